"""Where a distribution's mass lies, and its height there. These floats place ink; no answer is read from them.

Nothing is assumed of a density's scale. Its logarithm is evaluated at powers of 2 from each end of its span, and the
gaps that hold much mass or lie beside a peak are halved. That finds the bulk of Normal(6.02e23, sd=1e20) as it does
that of Beta(2, 5).
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property, lru_cache
from heapq import nlargest
from itertools import accumulate, pairwise

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import Label, fresh
from exactbayes.calculus.algebra.precision import good_bits, working
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.numerics import balls
from exactbayes.errors import Unsupported
from exactbayes.model.answers import Marginal, Piece

XY = tuple[float, float]
Window = tuple[float, float]
_UNSEEN = "this cannot be drawn, because no point was found at which its formula is above 0"
_FAR = 2.0**190  # mass this far out means that the area is infinite, as a likelihood's may be


def as_float(number: sp.Expr) -> float:
    if number.is_Rational and number.p.bit_length() < 1000:
        return float(number.p / number.q)
    return float(number) if number in (sp.oo, -sp.oo) else float(balls.enclose(number, 53).mid())


def _log_of(number: sp.Expr) -> float:
    if number.is_Rational and number.p > 0:  # a long fraction is slow to enclose
        return math.log(number.p) - math.log(number.q)
    return _logarithm(balls.enclose(number, 30))


def _logarithm(ball: arb) -> float:
    """Its logarithm, which is a float even for a likelihood far below the least float."""
    with working(64):
        return float(ball.mid().log()) if ball.is_finite() and ball > 0 else -math.inf


def _evaluator(formula: sp.Expr, variable: sp.Symbol) -> Callable[[arb, int], arb]:
    """The formula at a point, to so many bits. An integral that is a constant is found once, and only roughly."""
    constants = [part for part in in_fixed_order(formula.atoms(sp.Integral, sp.Sum)) if not part.free_symbols]
    names = {part: fresh() for part in constants}
    function = balls.compiled(formula.xreplace(names), variable, *names.values())
    values = [_roughly(part) for part in constants]
    return lambda x, bits: function(x, *values, bits=bits)


@lru_cache(maxsize=32)
def _roughly(constant: sp.Expr) -> arb:
    ball = balls.enclose(constant, 24)
    return ball.mid() if good_bits(ball) > 12 else ball


def _terms(formula: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The parts of a formula that is, or has as a factor, a short sum of more than plain powers."""
    for factor in sp.Mul.make_args(formula):
        is_mixture = factor.is_Add and not all(
            term.as_independent(variable)[1].as_base_exp()[0] in (variable, 1) for term in factor.args
        )
        if is_mixture and len(factor.args) <= 12:
            return [formula / factor * term for term in factor.args]
    return []


class SampledPiece:
    """One piece of a density or mass function, with the points at which it has been evaluated."""

    def __init__(self, piece: Piece, variable: sp.Symbol, total: sp.Expr, is_part: bool = False) -> None:
        (span,) = piece.spans
        self.whole = span.integer
        self.low = as_float(span.low) + (span.integer and span.low_open)
        self.high = as_float(span.high) - (span.integer and span.high_open)
        self.is_slow = any(part.has(variable) for part in piece.formula.atoms(sp.Integral, sp.Sum))
        self._formula = _evaluator(piece.formula / total, variable)
        self.logs: dict[float, float] = {}
        # A narrow component of a mixture hides under the tail of a wide one, so each is sought by itself.
        if not (is_part or self.is_slow):
            for term in _terms(piece.formula, variable):
                logs = SampledPiece(Piece(term, piece.spans), variable, total, is_part=True).logs
                for x in nlargest(3, logs, key=logs.__getitem__):
                    self._visit(x)
        self._explore()

    def log(self, x: float) -> float:
        if x not in self.logs:
            for bits in (20,) if self.is_slow else (64, 400, 4000):
                ball = self._formula(arb(x), bits)
                if good_bits(ball) > 12 or ball.is_zero() or not ball.is_finite():
                    break
            self.logs[x] = _logarithm(ball)
        return self.logs[x]

    def _visit(self, x: float) -> None:
        x = float(round(x)) if self.whole else x
        if self.low < x < self.high or (self.whole and x in (self.low, self.high)):
            self.log(x)

    def _explore(self) -> None:
        """Look on every scale, then halve each gap that holds much of the mass or lies beside a peak."""
        ends = [end for end in (self.low, self.high) if math.isfinite(end)]
        width = self.high - self.low if len(ends) == 2 else 1
        powers = range(-8, 9, 2) if self.is_slow else {*range(-40, 61), *range(-200, 201, 5)}
        for anchor in ends or [0]:
            for step in (0, *(sign * width * 2.0**power for power in powers for sign in (1, -1))):
                self._visit(anchor + step)
        if len(ends) == 2:
            for count in range(1, 32):
                self._visit(self.low + width * count / 32)
        for _ in range(6 if self.is_slow else 60):
            known = len(self.logs)
            for left, right in self._coarse_gaps():
                self._visit((left + right) / 2)
            if len(self.logs) == known or known > 3000:
                break

    def _coarse_gaps(self) -> list[Window]:
        xs = sorted(self.logs)
        logs = [self.logs[x] for x in xs]
        if (peak := max(logs, default=-math.inf)) == -math.inf:
            return []
        sizes = [(b - a) * math.exp(max(self.logs[a], self.logs[b]) - peak) for a, b in pairwise(xs)]
        enough = sum(sizes) / (20 if self.is_slow else 100)
        coarse = {i for i, size in enumerate(sizes) if size > enough}
        for i in range(1, len(xs) - 1):
            if logs[i - 1] <= logs[i] >= logs[i + 1] and logs[i] - min(logs[i - 1], logs[i + 1]) > 0.02:
                coarse |= {i - 1, i}
        return [(xs[i], xs[i + 1]) for i in coarse]

    @cached_property
    def poles(self) -> list[float]:
        """The ends at which the density grows without bound."""
        width = min(self.high - self.low, 1)
        inward = [(end, side * max(width, abs(end))) for end, side in ((self.low, 1), (self.high, -1))]
        ends = [] if self.whole or self.is_slow else [(end, step) for end, step in inward if math.isfinite(end)]
        return [end for end, step in ends if self.log(end + step * 1e-15) > self.log(end + step * 1e-12) + 0.1]

    def within(self, window: Window, extra: list[float]) -> list[float]:
        """The points at which to draw it."""
        low, high = max(self.low, window[0]), min(self.high, window[1])
        if low > high or (low == high and not self.whole):
            return []
        steps = 50 if self.is_slow else 240
        inside = [low + (high - low) * count / steps for count in range(steps + 1)]
        inside += [x for x in (*self.logs, *extra) if low <= x <= high]
        if self.whole:
            return sorted({float(min(max(round(x), math.ceil(low)), math.floor(high))) for x in inside})
        margin = (high - low) * (1e-3 if self.is_slow else 1e-9)
        return sorted({min(max(x, low + margin), high - margin) for x in inside})


class Shape:
    """A distribution or a likelihood of one variable. Heights are in units of exp(`unit`)."""

    def __init__(self, marginal: Marginal) -> None:
        (variable,) = marginal.variables
        parts = [marginal.total, *(part for key, mass in marginal.atoms.items() for part in (*key, mass))]
        for piece in marginal.pieces:
            parts += [piece.formula, piece.spans[0].low, piece.spans[0].high]
        if symbols := sorted({symbol.name for part in parts for symbol in part.free_symbols} - {variable.name}):
            raise Unsupported(
                f"the distribution of {variable.name} cannot be drawn, because it depends on {', '.join(symbols)}",
                f"Give {'them numbers' if symbols[1:] else 'it a number'}, as in `{symbols[0]} = 2`.",
            )
        self.pieces = [SampledPiece(piece, variable, marginal.total) for piece in marginal.pieces]
        total = _log_of(marginal.total)
        self.atoms = {key: _log_of(mass) - total for (key,), mass in marginal.atoms.items()}
        if not (self.atoms or any(log > -math.inf for piece in self.pieces for log in piece.logs.values())):
            raise Unsupported(_UNSEEN)
        self.has_labels = any(isinstance(key, Label) for key in self.atoms)
        self.has_density = any(not piece.whole for piece in self.pieces)
        self.unit = 0.0

    @cached_property
    def keys(self) -> dict[float, sp.Expr]:
        """The exact value of each point mass."""
        return {as_float(key): key for key in self.atoms}

    @cached_property
    def _places(self) -> dict[float, float]:
        return {x: self.atoms[key] for x, key in self.keys.items()}

    @property
    def peak(self) -> float:
        """The greatest logarithm that has been seen."""
        return max([*self.atoms.values(), *(log for piece in self.pieces for log in piece.logs.values())])

    @property
    def support(self) -> Window:
        ends = [*self._places, *(end for piece in self.pieces for end in (piece.low, piece.high))]
        return min(ends), max(ends)

    @property
    def poles(self) -> list[float]:
        return [pole for piece in self.pieces for pole in piece.poles]

    def height(self, log: float) -> float:
        return math.exp(min(log - self.unit, 700))

    def is_multiple_of(self, other: Shape) -> bool:
        """Whether, scaled, it would be drawn on top of the other."""
        gaps = [log - self.atoms.get(key, -math.inf) for key, log in other.atoms.items()]
        least = other.peak - 10
        for theirs in other.pieces:
            has_pole = bool(theirs.poles)
            seen = [x for x, log in theirs.logs.items() if log > least or (has_pole and math.isfinite(log))]
            for x in seen[:: len(seen) // 12 + 1]:
                mine = [piece.log(x) for piece in self.pieces if piece.low <= x <= piece.high]
                gaps.append(theirs.logs[x] - max(mine, default=-math.inf))
        covers = self.atoms.keys() <= other.atoms.keys() and (self.has_labels or self.support == other.support)
        return covers and max(gaps, default=1) - min(gaps, default=0) < 1e-2

    def masses(self, window: Window) -> list[XY]:
        logs = {x: log for x, log in self._places.items() if window[0] <= x <= window[1]}
        logs |= {x: piece.log(x) for piece in self.pieces if piece.whole for x in piece.within(window, [])}
        return [(x, self.height(logs[x])) for x in sorted(logs)]

    def curves(self, window: Window, extra: list[float]) -> list[list[XY]]:
        densities = sorted((piece for piece in self.pieces if not piece.whole), key=lambda s: s.low)
        found = [[(x, self.height(piece.log(x))) for x in piece.within(window, extra)] for piece in densities]
        return [curve for curve in found if curve]

    def bulk(self) -> Window:
        """Nearly all of the mass; of a heavy tail, only the part that would be seen above the axis."""
        peak = self.peak
        weights = [(x, math.exp(log - peak)) for x, log in self._places.items()]
        heights = list(weights)
        for piece in self.pieces:
            points = [(x, math.exp(piece.logs[x] - peak)) for x in sorted(piece.logs)]
            weights += [(a, (b - a) * math.sqrt(left * right)) for (a, left), (b, right) in pairwise(points)]
            heights += points
        weights.sort()
        totals = list(accumulate(weight for _, weight in weights))
        if not totals or not totals[-1] > 0:
            raise Unsupported(_UNSEEN)
        first, early, lower, middle, upper, late, last = (
            weights[min(bisect_left(totals, share * totals[-1]), len(totals) - 1)][0]
            for share in (0.0005, 0.01, 0.25, 0.5, 0.75, 0.99, 0.9995)
        )
        if max(-first, last) > _FAR and (changing := _where_changing(heights)):
            return changing
        typical = min(height for x, height in heights if x == middle)
        seen = [x for x, height in heights if height > typical / 40 and first <= x <= last]
        reach = 2.5 * (upper - lower)
        low, high = min(*seen, max(first, lower - reach)), max(*seen, min(last, upper + reach))
        if self.poles and last - first < 30 * (late - early):  # a pole may hold the quartiles and hide a light tail
            low, high = min(low, early), max(high, late)
        shown = self._places if self.has_density or len(self._places) <= 32 else ()
        return min([low, *shown]), max([high, *shown])


def _where_changing(heights: list[XY]) -> Window | None:
    """The window outside which the curve has all but reached its heights at the two far ends."""
    points = sorted(heights)
    (_, left), (_, right) = points[0], points[-1]
    low = next((x for x, height in points if abs(height - left) > 0.02), None)
    high = next((x for x, height in reversed(points) if abs(height - right) > 0.02), None)
    return None if low is None or high is None or low >= high else (low, high)
