"""Sums of symbolic data, gathered again into one sum.

The engine splits each sum into sums of monomials. That is canonical, but long, and it hides signs. Gathered,
Σy² - 2bΣxy + b²Σx² is Σ(y - bx)² again, which is plainly not negative.
"""

from __future__ import annotations

from itertools import product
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
from exactbayes.model.laws import Named
from exactbayes.model.model import Model, assumed
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, GroupElement, Statistic, Summary

_LONGEST_GATHERED = 600


class Gathered(NamedTuple):
    """A formula as `rest` plus, for each part, a scale times a sum whose body is a product."""

    rest: sp.Expr
    parts: list[tuple[sp.Expr, Aggregate]]


def gathered(total: sp.Expr) -> list[Gathered]:
    """The formula with its sums over each slice as one, if it is linear in them.

    A multiple of a slice's length is the sum of a constant, so there is a way with it inside and one without.
    """
    if not (total.is_Add and total.has(Statistic)) or size(total) > _LONGEST_GATHERED:
        return []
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
            return []
    return [_with_bodies(rest, bodies, takes_lengths) for takes_lengths in (True, False)]


def _with_bodies(rest: sp.Expr, bodies: dict[tuple[sp.Expr, sp.Expr], sp.Expr], takes_lengths: bool) -> Gathered:
    parts = []
    for low, high in sorted(bodies, key=sp.default_sort_key):
        body = bodies[low, high]
        if takes_lengths and high.is_Symbol and (straight := line(rest, high)):
            body, rest = body + straight[0], expanded(rest - straight[0] * (high - low + 1))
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
    if len(value.atoms(Statistic)) == 1:
        return ways[0]
    for found in gathered(value):
        if not any(total.body.is_Add for _, total in found.parts):
            ways.append(found.rest + sp.Add(*(scale * Statistic(total) for scale, total in found.parts)))
    return min(ways, key=printed_size)


def printed_size(value: sp.Expr) -> float:
    """The size, with each statistic as long as its definition."""
    extra = 0.0
    for node in sp.preorder_traversal(value):
        if isinstance(node, Statistic):
            body = node.definition.body
            extra += printed_size(body.xreplace({draw: draw.sequence for draw in body.atoms(Element, GroupElement)}))
    return size(value) + extra


def always_holds(proviso: Boolean, model: Model) -> bool:
    """Whether a proviso on statistics follows from where the model's laws put the draws."""
    ranges = ranges_of(model, assumed(model))
    if ranges.around(proviso.free_symbols).given(*_orders(proviso)).holds(proviso):
        return True
    if not proviso.is_Relational:
        return False
    signs: list[Boolean] = []
    gap = _with_known_signs(proviso.lhs - proviso.rhs, ranges, signs)
    return bool(signs and ranges.around(gap.free_symbols).given(*signs).holds(proviso.func(gap, 0)))


def _orders(proviso: Boolean) -> list[Boolean]:
    """That the least of a slice is at most its greatest."""
    statistics = in_fixed_order(proviso.atoms(Statistic))
    return [
        least <= greatest
        for least, greatest in product(statistics, statistics)
        if (least.definition.summary, greatest.definition.summary) == (Summary.MIN, Summary.MAX)
        and least.definition.args[1:] == greatest.definition.args[1:]
    ]


def _with_known_signs(value: sp.Expr, ranges: VariableRanges, signs: list[Boolean]) -> sp.Expr:
    """With a new symbol for each summary whose terms have one sign. That sign is added to `signs`."""
    if isinstance(value, Statistic):
        return _signed(value.definition, ranges, signs) or value
    for found in gathered(value):
        letters = [_signed(total, ranges, signs) for _, total in found.parts]
        if letters and None not in letters:
            return found.rest + sp.Add(*(part[0] * x for part, x in zip(found.parts, letters, strict=True)))
    if value.is_Add or value.is_Mul or value.is_Pow:
        return value.func(*(_with_known_signs(part, ranges, signs) for part in value.args))
    return value


def _signed(summary: Aggregate, ranges: VariableRanges, signs: list[Boolean]) -> sp.Symbol | None:
    if summary.summary not in (Summary.SUM, Summary.MEAN, Summary.MIN, Summary.MAX):
        return None
    body, supports = summary.body, _supports(summary.body, ranges.model)
    letters, facts = ranges.about(body, *supports)
    facts = facts.given(*(condition.xreplace(letters) for condition in supports))
    for side in (1, -1):
        if facts.nonnegative(side * body.xreplace(letters)):
            signs.append(side * (letter := fresh()) >= 0)
            return letter
    return None


def _supports(body: sp.Expr, model: Model) -> list[Boolean]:
    """What its law says of each draw, such as y[i] <= k[i], which a range with fixed ends cannot."""
    found: list[Boolean] = []
    for draw in in_fixed_order(body.atoms(Element)):
        variable = model.owners[draw.sequence]
        law = variable.cases[0].law
        if (
            len(variable.all_cases) == 1
            and isinstance(law, Named)
            and len(variable.symbols) == 1
            and not law.family.size
        ):
            arguments = (argument.xreplace({variable.index: draw.index}) for argument in law.arguments)
            found += law.family.support(draw, *arguments)[0].closure.conditions(draw)
    return found
