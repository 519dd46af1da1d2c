"""Variables from their laws: their symbols, their cases, and an order in which each comes behind its parents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.law_building import is_vector, size, whole_shape
from exactbayes.model import laws
from exactbayes.model.indices import local_symbol
from exactbayes.model.model import Case, Variable
from exactbayes.model.sequences import GROUP_INDEX, Element, GroupElement, component_symbol

Symbols = tuple[sp.Symbol, ...]


def symbols_for(names: Sequence[str], law: laws.Law, in_sequence: bool, at: Site) -> Symbols:
    """One for each name; or, for one name and the law of a vector that is written out, one for each component."""
    count = size(law)
    if len(names) == 1 and (shape := whole_shape(law)):
        return (sp.MatrixSymbol(names[0], *shape),)
    if len(names) == 1 and is_vector(law):
        limits.check("variables", count, "this vector")
        return tuple(component_symbol(names[0], k + 1, in_sequence) for k in range(count))
    if len(names) != count:
        raise at.refusal(Fault.NAME_COUNT, size=count, count=len(names))
    return tuple(map(symbol, names))


def cases_at(variable: Variable, start: int | None) -> tuple[Case, ...]:
    """Those of the draw numbered `start`, or with None the general ones."""
    return variable.cases if start is None else dict(variable.starts).get(start, ())


def with_case(variable: Variable, symbols: Symbols, case: Case, start: int | None, at: Site) -> Variable:
    """The variable with one more case, whose law gives these symbols."""
    if variable.symbols != symbols:
        raise at.refusal(Fault.UNEQUAL_CASES, name=variable.name)
    earlier = cases_at(variable, start)
    if case.condition is None and any(other.condition is None for other in earlier):
        raise at.refusal(Fault.OTHERWISE_TWICE, name=variable.name)
    if variable.index is not None:
        _check_earlier(variable, _position(variable, start), case, at)
    if start is None:
        return replace(variable, cases=(*earlier, case))
    return replace(variable, starts=tuple(sorted({**dict(variable.starts), start: (*earlier, case)}.items())))


def _position(variable: Variable, start: int | None) -> sp.Expr | None:
    return variable.index if start is None else sp.Integer(start)


def _check_earlier(variable: Variable, position: sp.Expr, case: Case, at: Site) -> None:
    for draw in sp.Tuple(*expressions([case])).atoms(Element, GroupElement):
        is_of_another_group = isinstance(draw, GroupElement) and draw.group != variable.group
        if draw.sequence in variable.symbols and (is_of_another_group or (position - draw.index).is_nonpositive):
            raise at.refusal(Fault.LATER_DRAW, name=variable.name)


def covariates(name: str, span: Span, last: sp.Expr, at: Site, has_groups: bool = False) -> Variable:
    """A sequence of known numbers, 1 to `last`, that stay symbols. With groups, `last` may hold `GROUP_INDEX`."""
    if at.scope.is_random(sp.Tuple(span.low, span.high, last)):
        raise at.refusal(Fault.RANDOM_ASSUMPTION)
    group = local_symbol("j") if has_groups else None
    law = laws.Fixed(span, last.xreplace({GROUP_INDEX: group}) if has_groups else last)
    return Variable(name, (symbol(name),), (Case(law),), local_symbol("i"), group=group)


def expressions(cases: Iterable[Case]) -> Iterator[sp.Basic]:
    """The arguments and conditions of these cases, but for plain numbers."""
    for case in cases:
        yield from (part for part in laws.expressions(case.law) if not part.is_Rational)
        if case.condition is not None:
            yield case.condition


def needed_first(variable: Variable, case: Case, start: int | None) -> set[sp.Symbol]:
    """The symbols whose variables must come before this case. Those of earlier draws need not."""
    position = _position(variable, start)
    found: set[sp.Symbol] = set()
    pending = list(expressions([case]))
    while pending:
        node = pending.pop()
        if isinstance(node, sp.Symbol | sp.MatrixSymbol):
            found.add(node)
        elif position is not None and isinstance(node, Element | GroupElement) and (position - node.index).is_positive:
            pending += node.args[1:]
        else:
            pending += node.args
    if position is not None or not isinstance(case.law, laws.Named | laws.Point):
        found -= set(variable.symbols)  # a formula holds its own variable
    if position is None and case.condition is not None:
        found |= case.condition.free_symbols
    return found


class OrderedVariables:
    """The variables of a model, each behind its parents, in whatever order their cases were stated."""

    def __init__(self) -> None:
        self.by_name: dict[str, Variable] = {}
        self.owners: dict[sp.Symbol, Variable] = {}
        self._parents: dict[str, set[str]] = {}

    def store(self, variable: Variable) -> None:
        self.by_name[variable.name] = variable
        self.owners.update(dict.fromkeys(variable.symbols, variable))

    def store_case(self, variable: Variable, case: Case, start: int | None, at: Site) -> None:
        """Store a variable that has just gained this case, and move it behind any new parents."""
        parents = {self.owners[own].name for own in needed_first(variable, case, start) if own in self.owners}
        known = self._parents.setdefault(variable.name, set())
        must_move = variable.name in self.by_name and not parents <= known
        known |= parents
        self.store(variable)
        if must_move:
            self._move_to_end(variable.name, at)

    def _move_to_end(self, name: str, at: Site) -> None:
        """Its descendants go with it."""
        moved = {name: None}
        for other in self.by_name:
            if not self._parents.get(other, set()).isdisjoint(moved):
                moved[other] = None
        if not self._parents[name].isdisjoint(moved):
            raise at.refusal(Fault.CIRCULAR, name=name)
        for other in moved:
            self.by_name[other] = self.by_name.pop(other)
