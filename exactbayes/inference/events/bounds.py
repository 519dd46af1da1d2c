"""The exact least and greatest bounds of a formula over a piece. Where they cannot be had, it says so.

A ratio of linear sums with rational coefficients is a linear program: P(A) = 3/4 and P(B) = 1/3 put P(A | B) in
[1/4, 1]. Otherwise the free chances must range over a box, where the extremes lie at corners or where a slope is 0.
Under a nonlinear equation the formula is followed along the curve, or its few values are found one by one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_PROBED_SYMBOLIC_VALUES, MOST_PROBED_VALUES
from exactbayes.errors import Unsupported
from exactbayes.inference.events.chance_systems import Constraint, Sense, compared
from exactbayes.inference.events.convex_pieces import ConvexPiece, rational_sum
from exactbayes.inference.events.examples import example, possible
from exactbayes.inference.events.probability_polynomials import factors, normal, public, real_factors, sign
from exactbayes.inference.events.splitting import nonlinear, split

Side = list[sp.Expr]
"""The bounds on one side of an unknown, of which any may be the tightest."""
Box = dict[sp.Symbol, tuple[Side, Side]]


class ValueRange(NamedTuple):
    """A single value has equal ends."""

    low: sp.Expr
    high: sp.Expr
    method: str
    """How the ends were found, as the end of a sentence."""


def value_ranges(piece: ConvexPiece, formula: sp.Expr) -> list[ValueRange]:
    """The ranges that hold the values of a formula over a piece."""
    value = piece.reduced(formula)
    is_fixed = not piece.system.worlds.unknowns(value)
    if is_fixed and (not piece.curved or example(piece)):
        return [ValueRange(value, value, "by putting in each solution")]
    if not piece.curved:
        return [_bounds(piece, value)]
    return _on_hyperbola(piece, value) or _probed(piece, formula)


def tightest(values: Iterable[sp.Expr], side: int, facts: Facts) -> Side:
    """Those that may be the greatest, for side 1, or the least, for side -1."""
    kept = list(dict.fromkeys(values))
    for value in list(kept):
        if any(other != value and _at_least(side * other, side * value, facts) for other in kept):
            kept.remove(value)
    return kept


def extreme(values: Iterable[sp.Expr], side: int, facts: Facts) -> sp.Expr:
    kept = tightest(values, side, facts)
    return kept[0] if len(kept) == 1 else (sp.Max if side > 0 else sp.Min)(*kept)


def _at_least(value: sp.Expr, other: sp.Expr, facts: Facts) -> bool:
    if value.is_infinite or other.is_infinite:
        return value is sp.oo or other is -sp.oo
    return sign(value - other, facts) in (0, 1) or facts.nonnegative(public(value - other))


def _no_range() -> Unsupported:
    return Unsupported(
        "the statements leave this open, and it is too far from linear for an exact range",
        "Give more of the probabilities, or ask for each probability by itself.",
    )


def _on_hyperbola(piece: ConvexPiece, value: sp.Expr) -> list[ValueRange]:
    """Where one equation ties two unknowns and is linear in each, as that of two independent events is."""
    (curve, *others), facts = piece.curved, piece.facts
    unknowns = piece.system.worlds.unknowns(sp.Tuple(curve.polynomial, value))
    numeric = piece.rational and sp.Tuple(curve.polynomial, value).free_symbols == set(unknowns)
    if others or curve.sense is not Sense.ZERO or not numeric or len(unknowns) != 2 or not value.is_rational_function():
        return []
    (x, y), poly = unknowns, curve.polynomial.as_poly(*unknowns)
    if poly is None or poly.degree_list() != (1, 1) or not (poly.domain.is_QQ or poly.domain.is_ZZ):
        return []
    a, b, c, d = (poly.coeff_monomial(term) for term in (x * y, x, y, 1))
    box = None if a * d == b * c else _box(piece, unknowns)
    if box is None or not example(piece):
        return []
    ([left], [right]), ([low], [high]) = box[x], box[y]
    height = -(b * x + d) / (a * x + c)
    edges = (-(c * level + d) / (a * level + b) for level in (low, high) if a * level + b != 0)
    cuts = sorted({left, right, *(edge for edge in edges if left < edge < right)})

    def is_inside(point: sp.Expr) -> bool:
        return a * point + c != 0 and bool(low <= height.xreplace({x: point}) <= high)

    arcs = [(start, stop) for start, stop in pairwise(cuts) if is_inside((start + stop) / 2)]
    if any(is_inside(point) and all(point not in arc for arc in arcs) for point in cuts):
        return []  # A lone point on the edge may be barred by a strict inequality.
    return [_on_interval(normal(value.xreplace({y: height})), x, *arc, facts) for arc in arcs]


def _probed(piece: ConvexPiece, formula: sp.Expr) -> list[ValueRange]:
    """Over a curved piece: a few values and a proof that there is no other, or linear bounds that are reached."""
    system, worlds = piece.system, piece.system.worlds
    if not formula.is_rational_function(*worlds.unknowns(formula)):
        raise nonlinear()

    def differs(value: sp.Expr, sense: Sense = Sense.NONZERO) -> Constraint:
        return compared(formula - value, sense)

    symbols = sp.Tuple(formula, *(one.polynomial for one in system.constraints)).free_symbols - worlds.masks.keys()
    most = MOST_PROBED_SYMBOLIC_VALUES if symbols else MOST_PROBED_VALUES
    values: list[sp.Expr] = []
    for _ in range(most + 1):
        others = split(system.given(*map(differs, values)))
        if not others:
            return [ValueRange(x, x, "by trying solutions until no other value is possible") for x in values]
        point = next(filter(None, map(example, others)), None)
        if point is None:
            break
        values.append(point.reduced(formula))
    if len(values) > MOST_PROBED_VALUES:
        low, high, _ = _bounds(piece, piece.reduced(formula))
        if all(end.is_finite and possible(system.given(differs(end, Sense.ZERO))) for end in (low, high)):
            return [ValueRange(low, high, "from the linear constraints alone, and then shown to be reached")]
    raise nonlinear()


def _bounds(piece: ConvexPiece, value: sp.Expr) -> ValueRange:
    worlds, facts = piece.system.worlds, piece.facts
    unknowns = worlds.unknowns(value)
    if not value.is_rational_function(*unknowns):
        return _monotone(piece, value, unknowns)
    top, bottom = value.as_numer_denom()
    above, below = (rational_sum(piece.terms(part), worlds) for part in (top, bottom))
    if piece.rational and above is not None and below is not None:
        sides = [[tuple((mask, way * weight) for mask, weight in one) for one in (above, below)] for way in (1, -1)]
        found = [end for pair in sides for end in piece.polytope.extremes(*pair) or ()]
        return ValueRange(min(found), max(found), "by linear programming")
    box = _box(piece, unknowns)
    terms = piece.terms(value) if box is None else None
    if terms is not None:
        t = fresh()
        value, box = t, _sides(piece.shadow([t], [{**terms, t: sp.S.NegativeOne}]), [t], facts)
    if box is None:
        raise _no_range()
    if all(sp.degree(part, x) <= 1 for part in value.as_numer_denom() for x in box):
        low, high = (_at_corner(value, box, side, facts) for side in (-1, 1))
        return ValueRange(low, high, "at the ends of the ranges that the inequalities leave")
    if len(box) == 1 and all(len(side) == 1 for side in box[unknowns[0]]):
        (low,), (high,) = box[unknowns[0]]
        return _on_interval(value, unknowns[0], low, high, facts)
    raise _no_range()


def _monotone(piece: ConvexPiece, value: sp.Expr, unknowns: list[sp.Symbol]) -> ValueRange:
    """For a multiple of a root, an exponential, a logarithm or a size, plus a constant."""
    shift, rest = value.as_independent(*unknowns, as_Add=True)
    scale, core = rest.as_independent(*unknowns, as_Add=False)
    root = core.is_Pow and core.exp.is_Rational and core.exp > 0
    way = sign(scale, piece.facts)
    if not (way and (root or isinstance(core, sp.log | sp.exp | sp.Abs))):
        raise _no_range()
    low, high, method = _bounds(piece, normal(core.args[0]))
    if isinstance(core, sp.Abs):
        if normal(core.args[0]).as_numer_denom()[1].has(*unknowns) and sp.oo in (abs(low), abs(high)):
            raise _no_range()  # it may jump over 0 at a pole
        low, high = extreme([sp.S.Zero, low, -high], 1, piece.facts), extreme([-low, high], 1, piece.facts)
    elif not isinstance(core, sp.exp) and not _at_least(low, sp.S.Zero, piece.facts):
        raise _no_range()
    low, high = (shift + scale * core.func(end, *core.args[1:]).xreplace({sp.zoo: -sp.oo}) for end in (low, high))
    return ValueRange(low, high, method) if way > 0 else ValueRange(high, low, method)


def _box(piece: ConvexPiece, unknowns: list[sp.Symbol]) -> Box | None:
    """The bounds of each unknown, if they range without regard to one another."""
    worlds = piece.system.worlds
    if piece.rational and len(unknowns) == 1:
        low, high = piece.polytope.span(worlds.masks[unknowns[0]])
        return {unknowns[0]: ([low], [high])}
    return _sides(piece.shadow(unknowns), unknowns, piece.facts)


def _sides(inequalities: list[tuple[sp.Expr, bool]], unknowns: Sequence[sp.Symbol], facts: Facts) -> Box | None:
    """The bounds that hold one unknown alone, if they imply all the other inequalities."""
    found: Box = {x: ([], []) for x in unknowns}
    shared = []
    for bound, _ in inequalities:
        held = [x for x in unknowns if bound.has(x)]
        way = sign(bound.diff(held[0]), facts) if len(held) == 1 else None
        if way:
            found[held[0]][way < 0].append(normal(-bound.xreplace({held[0]: 0}) / bound.diff(held[0])))
        elif held:
            shared.append(bound)
    box = {x: (tightest(low, 1, facts), tightest(high, -1, facts)) for x, (low, high) in found.items()}
    if not all(low and high for low, high in box.values()):
        return None
    inside = _inside(box, facts)
    return box if all(inside.nonnegative(public(bound)) for bound in shared) else None


def _inside(box: Box, facts: Facts) -> Facts:
    for x, (low, high) in box.items():
        facts = facts.given(*(x >= public(end) for end in low), *(x <= public(end) for end in high))
    return facts


def _at_corner(value: sp.Expr, box: Box, side: int, facts: Facts) -> sp.Expr:
    """A ratio of functions that are linear in each unknown has its extremes at corners, if it has no pole inside."""
    top, bottom = value.as_numer_denom()
    inside = _inside(box, facts)
    if not inside.nonnegative(public(bottom)):
        top, bottom = -top, -bottom
        if not inside.nonnegative(public(bottom)):
            raise _no_range()
    choices = []
    for x in box:
        slope = public(normal(side * (top.diff(x) * bottom - top * bottom.diff(x))))
        if inside.nonnegative(slope):
            choices.append([1])
        else:
            choices.append([0] if inside.nonnegative(-slope) else [0, 1])
    values = []
    for corner in product(*choices):
        ends = {x: box[x][high] for x, high in zip(box, corner, strict=True)}
        point = {x: extreme(ends[x], -1 if high else 1, facts) for x, high in zip(box, corner, strict=True)}
        if len(box) == 1 and not bottom.has(*box) and len(choices[0]) == 1:
            # A line carries Max and Min through, and reads better inside them.
            ((x, bounds),) = ends.items()
            values.append(extreme((normal(value.xreplace({x: bound})) for bound in bounds), -side, facts))
        elif _signs(bottom, ends, inside) <= {1}:
            values.append(value.xreplace(point))
        elif _signs(bottom, ends, inside) == {0} and _signs(top, ends, inside) in ({1}, {-1}):
            values.append(_signs(top, ends, inside).pop() * sp.oo)
        else:
            raise _no_range()
    return extreme(values, side, facts)


def _signs(value: sp.Expr, ends: dict[sp.Symbol, Side], inside: Facts) -> set[int | None]:
    """At a corner, for each choice of the bounds that are the tightest there."""
    signs = set()
    for choice in product(*ends.values()):
        point = dict(zip(ends, choice, strict=True))
        there = Facts(
            tuple(condition.xreplace({x: public(v) for x, v in point.items()}) for condition in inside.conditions)
        )
        if not there.impossible():
            signs.add(sign(value.xreplace(point), there))
    return signs


def _on_interval(value: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> ValueRange:
    """A rational function of one unknown has its extremes at the ends or where its slope is 0."""

    def roots(polynomial: sp.Expr) -> list[sp.Expr]:
        found = []
        for factor, _ in factors(polynomial):
            parts = real_factors(factor, x, facts) if factor.has(x) else []
            if parts is None:
                raise _no_range()
            for root in (normal(x - part) for part in parts[1:]):
                sides = {sign(root - low, facts), sign(high - root, facts)}
                if -1 in sides:
                    continue
                if None in sides:
                    raise _no_range()
                found.append(root)
        return found

    top, bottom = value.as_numer_denom()
    values = []
    poles = roots(bottom)
    for pole in poles:
        power = next(k for k in range(1, sp.degree(bottom, x) + 1) if sign(bottom.diff(x, k).subs(x, pole), facts) != 0)
        way = sign((top * bottom.diff(x, power)).subs(x, pole), facts)
        if not way:
            raise _no_range()
        values += [way * step**power * sp.oo for step, end in ((1, high), (-1, low)) if sign(pole - end, facts)]
    for point in [low, high, *roots(normal(value.diff(x)).as_numer_denom()[0])]:
        if all(sign(point - pole, facts) for pole in poles):
            values.append(normal(value.xreplace({x: point})))
    method = "at the ends of one unknown's range, and where the slope is 0"
    return ValueRange(extreme(values, -1, facts), extreme(values, 1, facts), method)
