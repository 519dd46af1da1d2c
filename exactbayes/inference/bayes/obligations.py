"""What each line of a model must satisfy to be a distribution."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.spans import Span
from exactbayes.errors import Wording
from exactbayes.inference.grounding.supports import spans_of
from exactbayes.model.evaluation import native, symbolic
from exactbayes.model.family import Requirement
from exactbayes.model.laws import Formula, Law, Mixture, Named, Table, Truncated, UniformGrid, Urn
from exactbayes.model.spellings import requirements


def of_law(law: Law, own: tuple[sp.Symbol, ...]) -> Iterator[Requirement]:
    match law:
        case Named():
            for needed in requirements(law):
                yield Requirement(needed.condition, f"in {law.family.name}, {needed.message}")
        case Table(rows, proportional):
            remedy = "; to have them scaled, write " + Wording("`proportional {...}`", "`proportional=True`")
            yield from _shares([weight for _, weight in rows], proportional, "probabilities in this table", remedy)
        case UniformGrid(first, last, step):
            yield Requirement(step > 0, "the step of a range must be above 0")
            yield Requirement(last >= first, "a range must not end before it starts")
            if not (first.is_Rational and last.is_Rational) and step == 1:
                yield Requirement(Whole(first) & Whole(last), "the ends of this range must be whole numbers")
        case Formula(_, spans):
            yield from (_not_empty(span) for span in spans if not _holds_own(span, own))
        case Mixture(parts):
            yield from _shares([share for share, _ in parts], False, "weights of this mixture")
            for _, part in parts:
                yield from of_law(part, own)
        case Truncated(inner, cut):
            yield from of_law(inner, own)
            if isinstance(inner, Named | Formula):
                whole = spans_of(inner, own)[0]
                for low, high in ((cut.low, cut.high), (cut.low, whole.high), (whole.low, cut.high)):
                    yield _not_empty(Span(low, high, whole.integer))
        case Urn(Table(rows)):
            for _, count in rows:
                yield Requirement(Whole(count) & (count >= 0), "an urn holds a whole number of each kind, 0 or more")
        case Urn(contents):
            yield from of_law(contents, own)


def _holds_own(span: Span, own: tuple[sp.Symbol, ...]) -> bool:
    return not (span.low.free_symbols | span.high.free_symbols).isdisjoint(own)


def _not_empty(span: Span) -> Requirement:
    if span.low == -sp.oo or span.high == sp.oo:
        return Requirement(sp.true, "")
    return Requirement(span.low <= span.high if span.integer else span.low < span.high, "its range must not be empty")


def _shares(weights: list[sp.Expr], proportional: bool, what: str, remedy: str = "") -> Iterator[Requirement]:
    for weight in weights:
        if not (weight.is_Rational and weight.p >= 0):
            yield Requirement(weight >= 0, f"the {what} must be 0 or more")
    total = symbolic(sum(map(native, weights))) if all(weight.is_Rational for weight in weights) else sp.Add(*weights)
    if proportional:
        yield Requirement(total > 0, "some weight in this table must be above 0")
    elif total != 1:
        message = f"the {what} must total 1"
        if total.is_Rational:
            message += f", not {total}" + remedy
        yield Requirement(sp.Eq(total, 1), message)


def of_cases(conditions: list[Boolean | None]) -> Iterator[tuple[int, Requirement]]:
    """That the cases are disjoint and cover everything, each with the position of the line to blame."""
    stated = [condition for condition in conditions if condition is not None]
    for position in range(1, len(stated)):
        overlap = stated[position] & sp.Or(*stated[:position])
        yield conditions.index(stated[position]), Requirement(~overlap, "this case must not overlap an earlier one")
    if None not in conditions:
        gap = "the cases must cover all that is possible; add the missing one, or "
        gap += Wording("a line with `| otherwise`", "an `otherwise`")
        yield len(conditions) - 1, Requirement(sp.Or(*stated), gap)
