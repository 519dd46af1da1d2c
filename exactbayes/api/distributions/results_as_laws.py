"""A distribution that has been worked out: as a prior again, compared with another, and by name."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.api.modelling.variables import slot
from exactbayes.api.values.context import Context, Declaration
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.solving.equality import compare
from exactbayes.elaborate import arithmetic
from exactbayes.errors import Unsupported
from exactbayes.model import laws
from exactbayes.model.answers import Distribution, Marginal, Piece
from exactbayes.model.model import Condition, Model
from exactbayes.model.questions import Find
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
    model, law = found.find.model, found.law or _law_of(found.marginal)
    mentioned = set().union(*(part.free_symbols for part in laws.expressions(law)))
    if not mentioned <= {*model.symbols, *map(slot, range(len(found.marginal.variables)))}:
        raise Unsupported(
            "this distribution depends on symbolic data or on another variable, so it cannot start a new model",
            "Go on from it with `.update(...)` or `.given(...)`.",
        )
    known, symbols = Context(), context.own_symbols()
    for own in model.symbols:
        known.adopt(symbols.get(own.name, sp.Symbol(own.name)))
    known.numerals = dict(model.numerals)
    conditions = (*model.assumptions, *map(Condition, found.provisos))
    return law, Context(known, Declaration(Model(assumptions=conditions), known)) if conditions else known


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
    if ours.atoms.keys() != theirs.atoms.keys() or len(ours.pieces) != len(theirs.pieces):
        return False
    pairs = [(mass, theirs.atoms[key], first.facts) for key, mass in ours.atoms.items()]
    for one, other in zip(_in_slots(ours), _in_slots(theirs), strict=True):
        if [span.closure for span in one.spans] != [span.closure for span in other.spans]:
            return False
        within = first.facts.within_all((slot(position), span) for position, span in enumerate(one.spans))
        pairs.append((one.formula, other.formula, within))
    return all(compare(*pair).equal for pair in pairs)
