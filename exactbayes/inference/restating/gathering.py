"""Sums of symbolic data, gathered again into one sum.

The engine splits each sum into sums of monomials. That is canonical, but long, and it hides signs. Gathered,
Σy² - 2bΣxy + b²Σx² is Σ(y - bx)² again, which is plainly not negative.
"""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import line, reduced
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.inference.grounding.statistics import expanded, raw
from exactbayes.inference.grounding.supports import VariableRanges, ranges_of
from exactbayes.inference.restating.answer_formulas import with_parts
from exactbayes.model.model import Model, assumed
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic, Summary

_LONGEST_GATHERED = 600


class Gathered(NamedTuple):
    """A formula as `rest` plus, for each part, a scale times a sum whose body is a product."""

    rest: sp.Expr
    parts: list[tuple[sp.Expr, Aggregate]]


def gathered(total: sp.Expr) -> Gathered | None:
    """The formula with its sums over each slice as one; None unless it is linear in them."""
    if size(total) > _LONGEST_GATHERED:
        return None
    bodies: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
    rest = sp.S.Zero
    for term in sp.Add.make_args(expanded(raw(total))):
        coefficient, statistic = term.as_independent(*term.atoms(Statistic), as_Add=False)
        if not term.has(Statistic):
            rest += term
        elif _is_sum(statistic):
            ends = statistic.definition.low, statistic.definition.high
            bodies[ends] = bodies.get(ends, sp.S.Zero) + coefficient * statistic.definition.body
        else:
            return None
    parts = []
    for low, high in sorted(bodies, key=sp.default_sort_key):
        body, count = bodies[low, high], high - low + 1
        # A multiple of the count is the sum of a constant.
        straight = line(rest, high) if high.is_Symbol else None
        if straight and (reduced(body + straight[0]).has(sp.Pow) or reduced(body).is_Add):
            body, rest = body + straight[0], expanded(rest - straight[0] * count)
        scale, body = _factored(body)
        parts.append((scale, Aggregate(Summary.SUM, body, SLICE_INDEX, low, high)))
    return Gathered(rest, parts)


def _is_sum(value: sp.Expr) -> bool:
    if not isinstance(value, Statistic):
        return False
    return value.definition.summary is Summary.SUM and value.definition.index == SLICE_INDEX


def _factored(body: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A constant, and a product of factors that are turned as a book has them: (y - a - bx)², x(y - a), (1 - z)y."""
    scale, factors = sp.S.One, []
    for factor in sp.Mul.make_args(reduced(body)):
        base, times = factor.as_base_exp()
        if not factor.has(SLICE_INDEX):
            scale *= factor
        elif base.is_Add and times.is_Integer and _leading(base).could_extract_minus_sign():
            scale *= (-1) ** times
            factors.append((-base) ** times)
        else:
            factors.append(factor)
    return scale, sp.Mul(*factors)


def _leading(total: sp.Expr) -> sp.Expr:
    """The term that is best written first: a number, else the simplest that holds a draw."""
    return min(
        in_fixed_order(total.args)[::-1],
        key=lambda term: (not term.is_Rational, not term.has(SLICE_INDEX), size(term.as_coeff_Mul()[1])),
    )


def with_gathered_sums(value: sp.Expr) -> sp.Expr:
    """The formula with several statistics as one sum of products, if that is shorter and leaves fewer of them."""
    found = _gathered_within(value)
    return found if len(found.atoms(Statistic)) < len(value.atoms(Statistic)) else value


def _gathered_within(value: sp.Expr) -> sp.Expr:
    if not value.args or not value.has(Statistic) or value.has(sp.Integral, sp.Sum):
        return value
    parts = [_gathered_within(part) for part in value.args]
    ways = [with_parts(value, parts)]
    found = gathered(value) if value.is_Add and len(value.atoms(Statistic)) > 1 else None
    if found and not any(total.body.is_Add for _, total in found.parts):
        ways.append(found.rest + sp.Add(*(scale * Statistic(total) for scale, total in found.parts)))
    return min(ways, key=printed_size)


def printed_size(value: sp.Expr) -> float:
    """The size, with each statistic as long as its definition."""
    extra = 0.0
    for node in sp.preorder_traversal(value):
        if isinstance(node, Statistic):
            body = node.definition.body
            extra += printed_size(body.xreplace({draw: draw.sequence for draw in body.atoms(Element)}))
    return size(value) + extra


def always_holds(proviso: Boolean, model: Model) -> bool:
    """Whether a proviso on statistics follows from the ranges of the draws."""
    ranges = ranges_of(model, assumed(model))
    if ranges.around(proviso.free_symbols).holds(proviso):
        return True
    if not proviso.is_Relational:
        return False
    signs: list[Boolean] = []
    gap = _with_signed_sums(proviso.lhs - proviso.rhs, ranges, signs)
    return bool(signs and ranges.around(gap.free_symbols).given(*signs).holds(proviso.func(gap, 0)))


def _with_signed_sums(value: sp.Expr, ranges: VariableRanges, signs: list[Boolean]) -> sp.Expr:
    """With a new symbol for each gathered sum whose terms are not negative. That fact is added to `signs`."""
    if value.is_Mul or value.is_Pow:
        return value.func(*(_with_signed_sums(part, ranges, signs) for part in value.args))
    found = gathered(value) if value.is_Add and value.has(Statistic) else None
    if not found or not all(
        ranges.proves(total.body.xreplace({SLICE_INDEX: fresh()}) >= 0) for _, total in found.parts
    ):
        return value
    letters = [fresh() for _ in found.parts]
    signs += [letter >= 0 for letter in letters]
    return found.rest + sp.Add(*(scale * letter for (scale, _), letter in zip(found.parts, letters, strict=True)))
