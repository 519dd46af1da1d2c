"""Whether typed decimals, each moved by no more than its rounding, make a claim exact.

The decimals span a box, over which the claim is bounded with balls. It cannot be exact if the bound misses the true
value, and can if it is continuous and proven to lie on both sides. So `0.333 + 0.333` reaches 2/3, and not 0.67.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Choice, Lookup
from exactbayes.calculus.algebra.precision import working
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.cutoffs import MOST_ROUNDING_BOXES, ROUNDING_BITS
from exactbayes.errors import Limit
from exactbayes.language.answers.claims import Amount, Numeral

Box: TypeAlias = tuple[tuple[sp.Symbol, sp.Rational, sp.Rational], ...]
"""Each decimal that may move, with its least and greatest value."""

SWING = sp.Rational(1, 20)  # as much as a number of two digits is allowed
_FLOAT_ERROR = fmpq(5, 10**12)  # relative; room for what a long calculation in floating point gathers
_BITS, _ROUGH_BITS = 40, 25  # quadrature is dear, and the six digits that are printed mostly decide
_GLANCES = (4, 12)  # the bits at which a mistaken version is first compared
_JUMPING = (Choice, Lookup, sp.floor, sp.ceiling, sp.Mod)


@dataclass(frozen=True)
class Leeway:
    """How many significant digits a decimal must show to count as rounded, and how far that may reach."""

    alone: int = 2
    in_expression: int = 3
    swing: sp.Rational | None = SWING
    """The share by which a formula's rounded decimals may change it. None for a step on the way to the answer."""
    to_certainty: bool = False
    """Whether a probability may round to 0 or 1."""
    cut_off: bool = False
    """Whether a lone number may have been cut off, even without dots."""


def _ends(figure: Numeral, cut_off: bool = False) -> tuple[sp.Rational, sp.Rational]:
    """The least and the greatest number that it may stand for."""
    # In flint, since sympy takes seconds to reduce a fraction as long as 1e-200000.
    value, unit = to_fmpq(figure.value), to_fmpq(figure.unit)
    if figure.is_float:
        below = above = abs(value) * _FLOAT_ERROR
    else:
        below, above = unit / 2, unit if figure.dotted or cut_off else unit / 2
    return to_rational(value - below), to_rational(value + above)


def rounds_to(amount: Amount, exact: sp.Expr, leeway: Leeway) -> bool | None:
    """Whether a lone number is this one, rounded."""
    (figure,) = amount.figures
    ends = _reach(amount, leeway.cut_off) if figure.digits >= leeway.alone else ()
    if not ends:
        return False
    near, far = (order(end, exact) for end in ends)
    if near is None or far is None:
        return None
    return near * far <= 0 and not (far == 0 and (figure.dotted or leeway.cut_off))


@lru_cache(maxsize=256)
def _reach(amount: Amount, cut_off: bool) -> tuple[sp.Rational, ...]:
    (figure,) = amount.figures
    ends = tuple(amount.template.xreplace({figure.symbol: end}) for end in _ends(figure, cut_off))
    return ends if all(end.is_Rational for end in ends) else ()


def is_out_of_reach(amount: Amount, exact: sp.Expr) -> bool:
    """Whether a few digits of a number with no closed form tell it from the claim, or not even those can be had."""
    if amount.value.free_symbols or exact.free_symbols or not amount.value.is_number:
        return False
    if not balls.is_dear(exact) or balls.is_dear(amount.value):
        return False
    try:
        claimed = over(amount.template, tuple((one.symbol, *_ends(one, cut_off=True)) for one in amount.figures))
    except Limit:
        return False
    for bits in _GLANCES:
        ball = _ball(exact, bits)
        if not ball.overlaps(claimed):
            return True
    return not ball.is_finite()


def order(first: sp.Expr, second: sp.Expr) -> int | None:
    """The sign of the first number less the second, if it is proven."""
    if first.is_Rational and second.is_Rational:
        gap = first.p * second.q - second.p * first.q
        return int(gap > 0) - int(gap < 0)
    for bits in (_ROUGH_BITS, _BITS) if sp.Tuple(first, second).has(sp.Integral, sp.Sum) else (_BITS,):
        one, other = _ball(first, bits), _ball(second, bits)
        if one > other or one < other:
            return 1 if one > other else -1
    return 0 if compare(first, second, Facts()).equal else balls.sign(first - second)


@lru_cache(maxsize=1024)
def _ball(number: sp.Expr, bits: int = _BITS) -> arb:
    """A ball that holds it. They are kept, since a class's answers are all compared with the same few numbers."""
    try:
        return balls.enclose(number, bits)
    except Limit:
        return arb("nan")


def movable(
    figures: Sequence[Numeral], stated: Container[sp.Rational], least: int
) -> tuple[dict[sp.Symbol, sp.Expr], Box]:
    """What stands for each figure, and how far the leaders may move. Equals and complements follow a leader.

    A score for the table of Φ moves by itself, since only by chance is it stated, or the complement of another figure.
    """
    scores = [figure for figure in figures if figure.is_score]
    figures = [figure for figure in figures if not figure.is_score]
    images: dict[sp.Symbol, sp.Expr] = {score.symbol: score.symbol for score in scores}
    box = [(score.symbol, *_ends(score)) for score in scores]
    for leader in sorted(figures, key=lambda figure: (figure.value not in stated, figure.unit, -figure.digits)):
        if leader.symbol in images:
            continue
        image = leader.value
        if leader.value not in stated and leader.digits >= least:
            image = leader.symbol
            box.append((leader.symbol, *_ends(leader)))
        for figure in figures:
            if leader.value in (figure.value, 1 - figure.value):
                images.setdefault(figure.symbol, image if figure.value == leader.value else 1 - image)
    return images, tuple(box)


def reaches(template: sp.Expr, exact: sp.Expr, box: Box) -> bool | None:
    """Whether the template equals this number somewhere in the box.

    It does if it is continuous there and lies on both sides. The search for the other side follows proven slopes.
    """
    box = tuple(side for side in box if template.has(side[0]))
    try:
        whole, goal = over(template, box), _ball(exact)
        if whole > goal or whole < goal:
            return False
        side = _side(template, box, exact)
        if not side or not box:
            return None if side is None else side == 0
        if not whole.is_finite() or any(part.free_symbols for part in template.atoms(*_JUMPING)):
            return None
        pending = [box]
        for _ in range(MOST_ROUNDING_BOXES):
            if not pending:
                return False
            part = downhill(template, pending.pop(), side)
            if (found := _side(template, part, exact)) != side:
                return None if found is None else True
            values = over(template, part)
            if not (values > goal or values < goal):
                pending += halves(part)
    except Limit:
        pass
    return None


def _side(template: sp.Expr, box: Box, exact: sp.Expr) -> int | None:
    """The sign of the template less the number, at the centre of the box."""
    middle = centre(box)
    value, goal = over(template, pinned(middle)), _ball(exact)
    if value > goal or value < goal:  # balls come first, since sympy is slow to take a power such as 2.5345
        return 1 if value > goal else -1
    return order(template.xreplace(middle), exact)


def centre(box: Box) -> dict[sp.Symbol, sp.Rational]:
    return {symbol: (low + high) / 2 for symbol, low, high in box}


def pinned(point: dict[sp.Symbol, sp.Rational]) -> Box:
    return tuple((symbol, at, at) for symbol, at in point.items())


@lru_cache(maxsize=256)
def over(template: sp.Expr, box: Box) -> arb:
    """A ball that holds every value that the template takes in the box."""
    with working(ROUNDING_BITS):
        sides = [(arb(low.p) / low.q).union(arb(high.p) / high.q) for _, low, high in box]
    return _compiled(template, tuple(symbol for symbol, _, _ in box))(*sides, bits=ROUNDING_BITS)


@lru_cache(maxsize=256)
def _compiled(template: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Callable[..., arb]:
    return balls.compiled(template, *symbols)


def downhill(template: sp.Expr, box: Box, side: int) -> Box:
    """The face of the box that comes nearest to the other side, along each decimal whose slope has one sign."""
    face = []
    for symbol, low, high in box:
        try:
            slope = side * over(template.diff(symbol), box)
        except Limit:
            slope = arb("nan")
        if slope >= 0:
            face.append((symbol, low, low))
        else:
            face.append((symbol, high if slope <= 0 else low, high))
    return tuple(face)


def halves(box: Box) -> list[Box]:
    widest = symbol, low, high = max(box, key=lambda side: (side[2] - side[1]) / (abs(side[1]) + abs(side[2]) or 1))
    parts = ((symbol, low, (low + high) / 2), (symbol, (low + high) / 2, high)) if low != high else ()
    return [tuple(half if side == widest else side for side in box) for half in parts]
