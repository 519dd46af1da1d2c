"""Coordinates in which the bulk of a function of two variables is centred, and its ridges are upright.

A slanting ridge would take very many cells. It is set upright by adding a multiple of one variable to the other, as for
an intercept and a slope, or by multiplying one by the other, as for the two shapes of a beta distribution. All this is
guesswork, on which only the cost of a proof depends.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.precision import magnitude, midpoint
from exactbayes.calculus.numerics.bounding import boundable
from exactbayes.calculus.numerics.cells import Cell
from exactbayes.calculus.numerics.hill_climbing import START, Summit, ascend
from exactbayes.calculus.numerics.programs import BallProgram, constant

_BULK = 12  # standard deviations on each side of a peak that stay on a linear scale
_FAR = (6, 9)  # the logarithms of two distances from the bulk, at which a ridge is looked for


class VariableRange(NamedTuple):
    x: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    whole: bool = False


class Frame(NamedTuple):
    """Each variable in terms of new ones with the same symbols and ranges, and the volume that this adds."""

    places: dict[sp.Symbol, sp.Expr]
    stretch: sp.Expr = sp.S.One

    def then(self, x: sp.Symbol, unit: sp.Expr, start: sp.Expr = sp.S.Zero) -> Frame:
        """With x replaced by `start + unit*x`, where the unit is positive and neither holds x."""
        change = {x: start + unit * x}
        places = {y: place.xreplace(change) for y, place in self.places.items()}
        return Frame(places, self.stretch.xreplace(change) * unit)


def unbounded(own: VariableRange) -> tuple[sp.Expr, sp.Expr]:
    """A standard variable as a function of one that runs over the whole line, and the slope of that function."""
    if own.low.is_infinite:
        return own.x, sp.S.One
    place = sp.exp(own.x) if own.high.is_infinite else own.high / (1 + sp.exp(-own.x))
    return place, place.diff(own.x)


class Ridges:
    """The frames for a function over standard ranges. An `upright` variable never leans on the other."""

    def __init__(self, function: sp.Expr, ranges: Sequence[VariableRange], upright: Collection[sp.Symbol]) -> None:
        self.ranges, self.upright = ranges, upright
        self.variables = [own.x for own in ranges]
        self.bulk = Frame({x: x for x in self.variables})
        """Brings the bulk to [-1, 1] on a whole line, and near 1 on half a line."""
        self._far: dict[tuple[int, int], Frame] = {}
        if len(ranges) < 2 or any(own.whole for own in ranges) or all(own.high.is_finite for own in ranges):
            return
        self._function = boundable(function, self.variables)
        self._lines = [[BallProgram(part, [own.x]) for part in unbounded(own)] for own in ranges]
        if summit := ascend(self._height, [START, START]):
            self._centre(summit)

    def _height(self, *point: arb) -> arb:
        """The function per unit of the unbounded variables."""
        (first, one), (second, another) = (
            [part(t) for part in line] for line, t in zip(self._lines, point, strict=True)
        )
        return self._function(first, second) * one * another

    def _centre(self, summit: Summit) -> None:
        spread, peak = summit.spread, list(summit.point)
        variances = [spread[0, 0], spread[1, 1]]
        if 2 * spread[0, 1] ** 2 > variances[0] * variances[1]:
            for axis in (0, 1):
                slant = spread[0, 1] / variances[1 - axis]
                narrow = variances[axis] - slant * spread[0, 1]
                if (shift := self._lean(axis, summit, slant, narrow.sqrt())) is not None:
                    peak[axis], variances[axis] = peak[axis] - shift, narrow
                    break
        is_upright = all(place.is_Symbol for place in self.bulk.places.values())
        for own, middle, variance in zip(self.ranges, peak, variances, strict=True):
            deviation = variance.sqrt()
            if own.low.is_infinite:
                self.bulk = self.bulk.then(own.x, _short(_BULK * deviation, deviation), _short(middle, deviation))
            elif own.high.is_infinite:
                self.bulk = self.bulk.then(own.x, _power_of_two(middle))
        for axis, (own, other) in enumerate((self.ranges, self.ranges[::-1])):
            if is_upright and own.low.is_infinite and _is_half_line(other) and other.x not in self.upright:
                for sign in (1, -1):
                    self._follow(axis, sign, summit)

    def _lean(self, axis: int, summit: Summit, slant: arb, deviation: arb) -> arb | None:
        """Lean this variable on the other, if it may. Gives how far that moves its peak."""
        own, other, there = self.ranges[axis], self.ranges[1 - axis], summit.point[1 - axis]
        if own.x in self.upright:
            return None
        if own.low.is_infinite:
            at, rate = (part(there) for part in self._lines[1 - axis])
            lean = _short(slant / rate, deviation / (_BULK * rate * summit.spread[1 - axis, 1 - axis].sqrt()))
            self.bulk = self.bulk.then(own.x, sp.S.One, lean * other.x)
            return constant(lean) * at
        if _is_half_line(own) and _is_half_line(other) and 0.6 < abs(slant) < 1.6:
            power = 1 if slant > 0 else -1
            self.bulk = self.bulk.then(own.x, other.x**power)
            return power * there
        return None

    def _follow(self, axis: int, sign: int, summit: Summit) -> None:
        """Far along a whole line, the other variable may peak in proportion to it, as a scale does, or inversely."""
        reach, crests = _BULK * summit.spread[axis, axis].sqrt(), [summit.point[1 - axis]]
        for distance in _FAR:
            at = (summit.point[axis] + sign * reach * arb(distance).exp()).mid()
            crest = ascend(partial(self._across, axis, at), crests[-1:])
            if crest is None:
                return
            crests += crest.point
        slope = (crests[2] - crests[1]) / (_FAR[1] - _FAR[0])
        if abs(abs(slope) - 1) < 0.1:
            power = 1 if slope > 0 else -1
            unit = _power_of_two(crests[1] - power * _FAR[0] - crests[0]) * (sign * self.variables[axis]) ** power
            self._far[axis, sign] = self.bulk.then(self.variables[1 - axis], unit)

    def _across(self, axis: int, at: arb, t: arb) -> arb:
        return self._height(t, at) if axis else self._height(at, t)

    def frame(self, cell: Cell) -> Frame:
        """The one for a chart. Where a variable on the whole line is far out, the other may lean on it."""
        far = (self._far.get((axis, side.sign)) for axis, side in enumerate(cell) if side.direction)
        return next(filter(None, far), self.bulk)


def _is_half_line(own: VariableRange) -> bool:
    return bool(own.low.is_finite and own.high.is_infinite)


def _power_of_two(logarithm: arb) -> sp.Rational:
    """About the number with this logarithm; 1 if that is absurdly far off."""
    if not abs(logarithm) < 2000:
        return sp.S.One
    return sp.Integer(2) ** round(midpoint(logarithm / arb.const_log2()))


def _short(number: arb, unit: arb) -> sp.Rational:
    """Rounded to a binary fraction of about half the unit."""
    step = sp.Integer(2) ** (magnitude(unit) - 2)
    return round(midpoint(number) / step) * step
