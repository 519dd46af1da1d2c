"""A distribution that has been worked out: as a prior again, compared with another, and by name."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.api.modelling.variables import slot
from exactbayes.api.values.context import Context, Declaration
from exactbayes.api.values.context import name_of as name_of_symbol
from exactbayes.api.values.outlet import Outlet
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import Choice, chosen, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.elaborate import arithmetic
from exactbayes.errors import Unsupported
from exactbayes.model import laws
from exactbayes.model.answers import Distribution, Marginal, Piece
from exactbayes.model.matrices import KnownEntry
from exactbayes.model.model import AssumedMatrix, Condition, Model
from exactbayes.model.questions import Find
from exactbayes.model.sequences import Element, GroupElement
from exactbayes.render.documents.answer_writer import AnswerWriter
from exactbayes.render.documents.style import Style
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import law_form


def name_of(law: laws.Named, find: Find) -> str:
    """`Beta(1, 2)`."""
    writer, is_symbolic = AnswerWriter(find, Style()), sp.Tuple(*law.arguments).free_symbols
    with long_integers():
        return text(law_form(law, writer.layout if is_symbolic else writer.as_measured))


def as_prior(found: Distribution, context: Context) -> tuple[laws.Law, Context]:
    """Its law, free of the model that it came from."""
    model, law = found.find.model, _law(found)
    assumed = [own for own in model.symbols if not isinstance(own, KnownEntry)]
    assumed += [matrix.symbol for matrix in model.matrices]
    if not _mentioned(found, law) <= set(assumed):
        raise _tied_to_its_model()
    known, outlet = Context(), Outlet(context.own_symbols(), Facts())
    for own in assumed:
        known.adopt(outlet.symbols.get(own.name, outlet(own) if own.is_Matrix else sp.Symbol(own.name)))
    known.numerals = dict(model.numerals)
    stated = Model(assumptions=(*model.assumptions, *map(Condition, found.provisos)), matrices=model.matrices)
    return law, Context(known, Declaration(stated, known)) if stated != Model() else known


def detached(found: Distribution, outlet: Outlet) -> tuple[laws.Law, Context]:
    """Its law in a model of its own. Symbolic data and other variables are plain symbols there, until they come out."""
    model, law = found.find.model, _law(found)
    if any(part.has(Element, GroupElement) for part in laws.expressions(law)):
        raise _tied_to_its_model()
    mentioned = sorted(_mentioned(found, law), key=str)
    scalars = [own for own in model.symbols if not isinstance(own, KnownEntry)]
    data = {
        own: symbol(name_of_symbol(sp.Dummy("data")))
        for own in mentioned
        if own.is_Symbol and not own.is_Matrix and own not in scalars
    }
    matrices = [*model.matrices, *(AssumedMatrix(own) for own in mentioned if own.is_Matrix)]
    known = {*scalars, *data, *(matrix.symbol for matrix in matrices)}
    facts = (holds for holds in (*found.facts.conditions, *found.provisos) if holds.free_symbols <= known)
    conditions = (*model.assumptions, *(Condition(holds.xreplace(data)) for holds in facts))
    stated = Model(symbols=(*scalars, *data.values()), assumptions=conditions, matrices=tuple(matrices))
    spelt = {data.get(own, own).name: outlet(own) for own in known}
    return laws.transformed(law, lambda part: part.xreplace(data)), Context(Declaration(stated, Context(), spelt))


def _tied_to_its_model() -> Unsupported:
    return Unsupported(
        "this distribution depends on symbolic data or on another variable, so it cannot start a new model",
        "Go on from it with `.update(...)` or `.given(...)`.",
    )


def _mentioned(found: Distribution, law: laws.Law) -> set[sp.Symbol]:
    symbols = set().union(*(part.free_symbols for part in laws.expressions(law)))
    return symbols - set(map(slot, range(len(found.marginal.variables))))


def _law(found: Distribution) -> laws.Law:
    if found.law:
        return found.law
    if found.marginal.variables[0].is_Matrix:
        raise Unsupported("this distribution of a vector or matrix has no name", "Go on from it with `.given(...)`.")
    law = _law_of(found.marginal)
    return replace(law, proportional=True) if found.is_proportional and isinstance(law, laws.Formula) else law


def kernel(found: Distribution) -> sp.Expr:
    """The formula of an improper one, up to a constant."""
    marginal = found.marginal
    rows = [(piece.region(marginal.variables), piece.formula) for piece in marginal.pieces]
    return rows[0][1] if len(rows) == 1 else chosen([*rows, (sp.true, sp.S.Zero)])


def _law_of(marginal: Marginal) -> laws.Law:
    table = laws.Table(tuple(marginal.atoms.items()))
    if not marginal.pieces:
        return table
    pieces = _in_slots(marginal)
    if any(len(piece.spans) < len(marginal.variables) for piece in pieces) or (len(pieces) > 1 < len(pieces[0].spans)):
        raise Unsupported("this joint distribution has no one formula", "Go on from it with `.update(...)`.")
    formula = laws.Formula(pieces[0].formula, pieces[0].spans)
    if len(pieces) > 1:
        density = sp.S.Zero
        for piece in reversed(pieces):
            density = Choice(piece.region([slot(0)]), piece.formula, density)
        formula = laws.Formula(density, (_hull([piece.spans[0] for piece in pieces]),))
    if not marginal.atoms:
        return formula
    share = sp.Add(*marginal.atoms.values())
    return laws.Mixture(((share, replace(table, proportional=True)), (1 - share, replace(formula, proportional=True))))


def _in_slots(marginal: Marginal) -> list[Piece]:
    slots = {own: slot(position) for position, own in enumerate(marginal.variables)}
    return [piece.substituted(slots) for piece in marginal.pieces]


def _hull(spans: list[Span]) -> Span:
    lows, highs = [span.low for span in spans], [span.high for span in spans]
    if any(span.integer != spans[0].integer for span in spans):
        raise Unsupported(
            "this distribution is partly discrete and partly continuous", "Ask about one value at a time."
        )
    return Span(arithmetic.extreme(sp.Min, lows), arithmetic.extreme(sp.Max, highs), spans[0].integer)


def inside(found: Distribution, x: sp.Symbol) -> Boolean:
    """What is known of `x` if it lies within the range of the one variable."""
    marginal = found.marginal
    if marginal.atoms:
        return sp.true
    hull, known = _hull([piece.spans[0] for piece in marginal.pieces]), {x, *found.find.model.symbols}
    return sp.And(*(c for c in hull.inner_conditions(x) if c.free_symbols <= known))


def same(first: Distribution, second: Distribution) -> bool:
    if first.law is not None and first.law == second.law:
        return True
    ours, theirs = first.marginal, second.marginal
    if ours.variables[0].is_Matrix or theirs.variables[0].is_Matrix:
        return False
    if ours.atoms.keys() != theirs.atoms.keys() or len(ours.pieces) != len(theirs.pieces):
        return False
    pairs = [(mass, theirs.atoms[key], first.facts) for key, mass in ours.atoms.items()]
    for one, other in zip(_in_slots(ours), _in_slots(theirs), strict=True):
        if [span.closure for span in one.spans] != [span.closure for span in other.spans]:
            return False
        within = first.facts.within_all((slot(position), span) for position, span in enumerate(one.spans))
        pairs.append((one.formula, other.formula, within))
    return all(compare(*pair).equal for pair in pairs)
