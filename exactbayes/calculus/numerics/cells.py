"""A cell of a range of integration or summation, and proven bounds for what it holds.

A cell has one side for each variable. A bounded cell is bounded by `discs`. One with an endless side is bounded by
`tails`: if the function is at most C X^-p past X₀, per unit of log X, the cell holds at most C X₀^-p / p. Where both
sides are endless, the corner is cut into wedges in each of which the ratio of the two variables is known.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from enum import Enum
from fractions import Fraction
from functools import cached_property
from math import prod, sqrt
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx, fmpq

from exactbayes.calculus.algebra.precision import INFINITY, ONE, ZERO
from exactbayes.calculus.numerics.affine_forms import UNIT, Disc, Scaled
from exactbayes.calculus.numerics.allowances import spend
from exactbayes.calculus.numerics.bounding import Unbounded, boundable, steadied
from exactbayes.calculus.numerics.discs import Discs
from exactbayes.calculus.numerics.expansions import Enclosure, Monomial, TailRegion, number, plus, scaled
from exactbayes.calculus.numerics.programs import BallProgram
from exactbayes.calculus.numerics.tails import Tails, steady
from exactbayes.cutoffs import MOST_CORNER_WEDGES


class Scale(Enum):
    """How a variable depends on the coordinate t in which its cells are cut."""

    LINE = "t"
    WHOLE = "t, a whole number"
    UP = "exp(t)"
    DOWN = "exp(-t)"


class Side(NamedTuple):
    """One variable's share of a cell: t from low to high, or with no high to infinity."""

    scale: Scale
    low: fmpq
    high: fmpq | None
    sign: int = 1
    """Of the variable, on a logarithmic scale."""

    @property
    def direction(self) -> int:
        """The sign of t in the exponent; 0 if the variable is t itself."""
        return (self.scale is Scale.UP) - (self.scale is Scale.DOWN)

    def length(self) -> arb:
        return arb(self.high - self.low + (self.scale is Scale.WHOLE))

    def centre(self) -> arb:
        return arb((self.low + self.high) / 2)

    def half(self) -> arb:
        return arb((self.high - self.low) / 2)

    def at(self, t: arb) -> arb:
        if not self.direction:
            return t
        size = (t if self.scale is Scale.UP else -t).exp()
        return size if self.sign > 0 else -size

    def halves(self) -> tuple[Side, Side]:
        """The side cut in two. A long run of whole numbers is cut at its geometric mean."""
        whole = self.scale is Scale.WHOLE
        if self.high is None:
            cut = self.low + (max(31, self.low**2 / 256) if whole else 2 + self.low)
        elif whole and self.high > 8 * self.low > 0:
            cut = fmpq((self.low * self.high).floor().isqrt())
        else:
            cut = (self.low + self.high) / 2
        cut = fmpq(cut.floor()) if whole else cut
        return self._replace(high=cut), self._replace(low=cut + whole)

    def start(self) -> arb:
        """Where an endless side starts, in the quantity X that runs to infinity: t itself, or exp(t)."""
        return (arb(self.low).exp() if self.direction else arb(self.low - 1)).lower()


Cell = tuple[Side, ...]
BOUND_COST = 60  # in evaluations
_USUAL_STEPS = 40
_RATES = (Fraction(1, 32), Fraction(1, 8192))  # the powers of X at which a tail is tried to fall
_LONG_SERIES = 8
_MOST_SHARP_WEDGES = 24
_WORTH_A_WEDGE = 2**12
_U: Monomial = (1, 0, 0, 0)
_V: Monomial = (0, 0, 1, 0)
_UV: Monomial = (1, 0, 1, 0)


class _Wedge(NamedTuple):
    """A part of a corner: one X is U and the other is U V, for V from low to high. It keeps its latest bound."""

    places: tuple[Monomial, Monomial]
    low: arb
    high: arb
    setting: Hashable = None
    bound: arb = INFINITY

    def halves(self) -> tuple[_Wedge, _Wedge]:
        middle = (self.low * self.high).sqrt().mid() if self.high.is_finite() else self.low * self.low
        return _Wedge(self.places, self.low, middle), _Wedge(self.places, middle, self.high)


def is_endless(cell: Cell) -> bool:
    return any(side.high is None for side in cell)


class CompiledIntegrand:
    """A function of one or two variables, per unit of their coordinates t."""

    def __init__(self, expression: sp.Expr, variables: Sequence[sp.Symbol]) -> None:
        self.expression, self.variables = expression, variables
        self._kept: dict[Hashable, dict[int, Scaled | arb | None]] = {}  # bounds of the parts that many cells share
        ends = ((ONE, arb(4)), (arb(4), INFINITY))
        self._wedges = [_Wedge(places, *pair) for places in ((_U, _UV), (_UV, _U)) for pair in ends]

    @cached_property
    def values(self) -> BallProgram:
        return BallProgram(steadied(self.expression), self.variables)

    @cached_property
    def bounds(self) -> BallProgram:
        return boundable(self.expression, self.variables)

    @cached_property
    def interior(self) -> BallProgram:
        """The quickest program for the points of a cell on which `near` has found the function analytic."""
        powers: dict[tuple[sp.Expr, Hashable], list[sp.Expr]] = {}
        for factor in sp.Mul.make_args(self.bounds.nodes[self.bounds.result]):
            exponent = factor.exp if factor.is_Pow else sp.S.One
            powers.setdefault((exponent, frozenset(factor.free_symbols)), []).append(factor)
        shared = []  # bases with one exponent are multiplied first, and raised once
        for (exponent, _), parts in powers.items():
            product = sp.Mul(*(part.base if part.is_Pow else part for part in parts), evaluate=False)
            shared.append(product if exponent == 1 else sp.Pow(product, exponent, evaluate=False))
        return BallProgram(sp.Mul(*shared, evaluate=False), self.variables)

    def spend(self, evaluations: int) -> None:
        """A long formula counts as several short ones, so that the limit on evaluations bounds the time."""
        spend(evaluations * max(1, len(self.bounds.steps) // _USUAL_STEPS))

    def near(self, cell: Cell, reaches: Sequence[float], real: bool) -> Scaled | None:
        """The function on discs about a bounded cell's centre, whose radii are these multiples of its half sides."""
        return self._on_discs(cell, reaches, [0 if real else 1] * len(cell))

    def around(self, cell: Cell, axis: int, reach: float) -> arb:
        """A bound where one side is widened to an ellipse, whose foci are its ends and whose long axis is this many
        sides. It is infinite unless the function is analytic there."""
        reaches, breadths = [1.0] * len(cell), [0.0] * len(cell)
        reaches[axis], breadths[axis] = reach, sqrt(1 - 1 / reach**2) + 1 / 1024
        value = self._on_discs(cell, reaches, breadths)
        return value.largest() if value else INFINITY

    def _on_discs(self, cell: Cell, reaches: Sequence[float], breadths: Sequence[float]) -> Scaled | None:
        """Each coordinate's imaginary part is at most its breadth times the radius of its disc."""
        self.spend(BOUND_COST)
        inputs, kept = [], [self._kept.setdefault(ctx.prec, {})]
        for axis, (side, reach, breadth) in enumerate(zip(cell, reaches, breadths, strict=True)):
            radii = (ZERO, side.half() * reach) if axis else (side.half() * reach, ZERO)
            t = Disc(side.centre(), *radii, is_real=not breadth)
            sign = UNIT if side.sign > 0 else Disc(-ONE)
            inputs.append(Scaled(sign, t.scaled(arb(side.direction))) if side.direction else Scaled(t))
            if len(cell) > 1:
                key = (ctx.prec, axis, side.scale, side.sign, str(side.low), str(side.high), reach, breadth)
                kept.append(self._kept.setdefault(key, {}))
        try:
            value = Discs(not any(breadths), breadths).run(self.bounds, *inputs, kept=kept)
        except Unbounded:
            return None
        return value if value.largest().is_finite() else None

    def beyond(self, cell: Cell) -> arb:
        """A bound, maybe infinite, for the total size over a cell with an endless side."""
        for p in _RATES[: 3 - len(cell)]:
            if (top := self.highest(cell, p)).is_finite():
                rate = Enclosure.of(p).ball()
                sizes = (side.start() ** -rate / rate if side.high is None else side.length() for side in cell)
                return top * prod(sizes)
        return INFINITY

    def highest(self, cell: Cell, p: Fraction = Fraction(0)) -> arb:
        """A bound, maybe infinite, for the size times X^p over a cell with an endless side."""
        endless = [side for side in cell if side.high is None]
        if not all(side.start() > 2.7 for side in endless):
            return INFINITY
        return self._on_strip(cell, p) if len(endless) == 1 else self._on_corner(cell, p)

    def _largest(self, cell: Cell, region: TailRegion, places: Sequence[Monomial | Enclosure], p: Fraction) -> arb:
        """The least C that was found. `places` holds X for each endless side, and exp(t) or t for the others."""
        self.spend(500)
        tails, inputs, weight = Tails(region), [], number(0)
        try:
            for side, place in zip(cell, places, strict=True):
                if isinstance(place, Enclosure):
                    inputs.append(steady(place))
                    continue
                monomial = tuple(-power for power in place) if side.scale is Scale.DOWN else place
                inputs.append(steady(side.sign, monomial))
                if side.high is None:
                    rate = Enclosure.of(p + (side.scale is Scale.WHOLE))
                    weight = plus(weight, scaled(region.log({place: Enclosure.of(1)}), rate))
            return tails.largest(tails.run(self.bounds, *inputs), weight)
        except Unbounded:
            return INFINITY

    def _on_strip(self, cell: Cell, p: Fraction) -> arb:
        start = next(side.start() for side in cell if side.high is None)
        places: list[Monomial | Enclosure] = []
        second = None
        for side in cell:
            if side.high is None:
                places.append(_U)
            elif side.direction:  # its powers may cancel, so it is a symbol too
                places.append(_V)
                second = Enclosure(arb(side.low), arb(side.high)).exp()
            else:
                places.append(Enclosure(arb(side.low), arb(side.high)))
        bound = self._largest(cell, TailRegion(start, second), places, p)
        if bound.is_finite() or len(cell) > 1:
            return bound
        # In the difference of a distribution function at two points, the first several terms cancel.
        return self._largest(cell, TailRegion(start, order=_LONG_SERIES), places, p)

    def _on_corner(self, cell: Cell, p: Fraction) -> arb:
        """In wedges, which are cut until each has a bound, and kept for next time."""
        top, done = ZERO, 0
        while done < len(self._wedges):
            wedge = self._wedges[done] = self._on_wedge(cell, self._wedges[done], p)
            if wedge.bound.is_finite():
                top, done = top.max(wedge.bound), done + 1
            elif not self._split(cell, done, p):
                return INFINITY
        return top

    def _on_wedge(self, cell: Cell, wedge: _Wedge, p: Fraction) -> _Wedge:
        setting = (p, *((side.scale, side.sign, str(side.low)) for side in cell))
        if wedge.setting == setting:
            return wedge
        region = TailRegion(min(side.start() for side in cell), Enclosure(wedge.low, wedge.high))
        return wedge._replace(setting=setting, bound=self._largest(cell, region, wedge.places, p))

    def _split(self, cell: Cell, place: int, p: Fraction) -> bool:
        """Cut a wedge in two, if the ray between the halves has a far lower bound."""
        wedge = self._wedges[place]
        first, second = wedge.halves()
        if len(self._wedges) >= MOST_CORNER_WEDGES or first.high > 2**64:
            return False
        ray = self._on_wedge(cell, first._replace(low=first.high), p)
        if not (ray.bound * _WORTH_A_WEDGE).upper() < wedge.bound.upper():
            return False
        self._wedges[place : place + 1] = first, second
        return True

    def sharpen(self, corner: Cell) -> bool:
        """Cut the wedge with the highest bound, if that may lower the corner's. Says whether it did."""
        if len(self._wedges) >= _MOST_SHARP_WEDGES:
            return False
        worst = max(range(len(self._wedges)), key=lambda place: self._wedges[place].bound.upper())
        return self._split(corner, worst, _RATES[0])
