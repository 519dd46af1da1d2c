"""Formulas in a model's variables: with definitions put in their place, and the unknowns that they hold."""

from __future__ import annotations

import sympy as sp

from exactbayes.model.laws import Point
from exactbayes.model.model import Case, Model, Variable
from exactbayes.model.sequences import Element, GroupElement, Run, declared_symbol


def indices_of(variable: Variable, part: sp.Basic) -> dict[sp.Basic, sp.Basic]:
    """What the indices in the variable's law are for this draw of it."""
    if isinstance(part, GroupElement):
        return {variable.group: part.group, variable.index: part.index}
    return {variable.index: part.index} if isinstance(part, Element) else {}


def cases_of(variable: Variable, part: sp.Basic) -> tuple[Case, ...]:
    """The lines that give this draw its law."""
    if isinstance(part, Element | GroupElement):
        return dict(variable.starts).get(part.index, variable.cases)
    return variable.cases


def definition_of(part: sp.Basic, model: Model) -> sp.Expr | None:
    """The formula of a variable or a draw that was written with `=`."""
    variable = model.owners.get(declared_symbol(part))
    if not variable or not variable.defined or len(variable.symbols) > 1:
        return None
    if variable.starts and not part.index.is_Integer:
        return None
    law = cases_of(variable, part)[0].law
    return law.value.xreplace(indices_of(variable, part)) if isinstance(law, Point) else None


def inlined(value: sp.Basic, model: Model) -> sp.Basic:
    """With each definition put in its place, but inside summaries."""
    formulas = {part: definition_of(part, model) for part in unknowns_in(value, model) if not isinstance(part, Run)}
    return value.xreplace({part: inlined(one, model) for part, one in formulas.items() if one is not None})


def unknowns_in(value: sp.Basic, model: Model) -> list[sp.Expr]:
    """Its variables, draws and summaries of draws, each once and in the order in which they stand."""
    variable = model.owners.get(declared_symbol(value))
    if variable:
        return [] if variable.is_fixed else [value]
    if isinstance(value, Run):
        return [value] if unknowns_in(value.body, model) else []
    return list(dict.fromkeys(part for argument in value.args for part in unknowns_in(argument, model)))
