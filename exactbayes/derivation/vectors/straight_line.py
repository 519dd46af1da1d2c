"""A regression on one covariate with an intercept, under a flat prior and for any number of observations.

Its sum of squares Σ(yᵢ - a - bxᵢ)² splits into R + Sxx(b - b̂)² + n(a + bx̄ - ȳ)². So given the variance, the slope and
the height of the line at x̄ are independent and normal, and every other linear form is made of those two.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.vectors.linear_model import Unknowns, is_named, law_of
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import ONE, total
from exactbayes.derivation.vectors.vector_squares import Completed, Squares
from exactbayes.derivation.work import Line
from exactbayes.derivation.written import Minus, Over, Plus, Raised
from exactbayes.inference.elimination.blocks.interface import coefficients_in
from exactbayes.model.laws import Formula, Named
from exactbayes.model.model import SymbolicSample
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic, Summary


class StraightLine:
    def __init__(self, unknowns: Unknowns, letters: Letters) -> None:
        self.unknowns, self.letters = unknowns, letters
        owners, samples = unknowns.model.owners, unknowns.known.samples
        found = [x for x in unknowns.holding(*unknowns.coefficients, *unknowns.scales) if x in samples or x.index]
        is_flat = all(isinstance(law_of(owners[own]), Formula) for own in unknowns.coefficients)
        if len(found) != 1 or len(unknowns.coefficients) != 2 or not is_flat or unknowns.known.values:
            raise NotRecorded
        self.response, law, sample = found[0], unknowns.stated(law_of(found[0])), samples.get(found[0])
        others = set(unknowns.holding(*unknowns.coefficients, *unknowns.scales)) - {self.response}
        is_alone = all(isinstance(law_of(variable), Formula) for variable in others)
        if not (isinstance(law, Named) and is_named(law, "Normal") and isinstance(sample, SymbolicSample) and is_alone):
            raise NotRecorded
        self.ends, self.variance = (sample.first, sample.last), law.arguments[1]
        self.mean = law.arguments[0].xreplace({self.response.index: SLICE_INDEX})
        form = coefficients_in(self.mean, unknowns.coefficients) or {}
        if set(form) != set(unknowns.coefficients) or self.variance.has(self.response.index, *form):
            raise NotRecorded
        self.intercept, self.slope = sorted(form, key=lambda own: form[own] != 1)
        self.shift, self.x = form[self.slope].as_independent(SLICE_INDEX, as_Add=True)
        if form[self.intercept] != 1 or not isinstance(self.x, Element) or self.x.index != SLICE_INDEX:
            raise NotRecorded
        self.y, self.count = Element(self.response.symbols[0], SLICE_INDEX), sample.last - sample.first + 1
        self.x_mean, self.y_mean = (self._over(Summary.MEAN, draw) for draw in (self.x, self.y))
        self.shift = as_statistics(self.shift)
        self.Sxx, self.Sxy, self.Syy = (self._sum(*pair) for pair in ((self.x,) * 2, (self.x, self.y), (self.y,) * 2))
        self.height = total(self.intercept, self.slope * (self.x_mean + self.shift))
        self.estimate = letters.new(f"{self.slope.name}_hat", self.Sxy / self.Sxx)

    def _over(self, summary: Summary, body: sp.Expr) -> sp.Expr:
        return Statistic(Aggregate(summary, body, SLICE_INDEX, *self.ends))

    def _sum(self, *draws: Element) -> sp.Expr:
        """Of products of deviations."""
        return self._over(Summary.SUM, sp.Mul(*(draw - self._over(Summary.MEAN, draw) for draw in draws)))

    def squares(self) -> Squares:
        a, b, x, y, n = self.intercept, self.slope, self.x, self.y, self.count
        height = n * Raised(total(self.height, Minus(self.y_mean)), 2)
        centred = Plus(Plus(y, Minus(self.y_mean)), Minus(b * Plus(x, Minus(self.x_mean))))
        remainder = self.letters.new("R", Plus(self.Syy, Minus(self.Sxy**2 / self.Sxx)))

        def square(front: sp.Expr) -> sp.Expr:
            return front * Plus(height, self.tilt(ONE))

        def summed(away: sp.Expr) -> sp.Expr:
            return Aggregate(Summary.SUM, Raised(away, 2), SLICE_INDEX, *self.ends)

        lines = [
            Line(Plus(height, summed(centred)), "deviations from a mean sum to zero"),
            Line(Plus(height, b**2 * self.Sxx, Minus(2 * b * self.Sxy), self.Syy), "multiply out"),
            Line(Plus(height, self.tilt(ONE), remainder), "add and subtract ", self.Sxy**2 / self.Sxx),
        ]
        mean, cov = sp.ImmutableMatrix([self.estimate]), sp.ImmutableMatrix([1 / self.Sxx])
        completed = Completed((a, b), sp.Integer(2), square, (n * self.Sxx) ** -sp.S.Half, mean, cov, lines)
        residual = Plus(y, Minus(a), Minus(b * (x + self.shift)))
        return Squares([n], [summed(residual)], remainder=remainder, completed=completed)

    def tilt(self, front: sp.Expr) -> sp.Expr:
        return front * self.Sxx * Raised(Plus(self.slope, Minus(self.estimate)), 2)

    def moments(self, value: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """A linear form in terms of the height and the slope; its mean; and its variance over that of an error."""
        form = coefficients_in(sp.expand(as_statistics(value)), (self.intercept, self.slope))
        if form is None or sp.Tuple(*form.values()).has(*self.unknowns.scales, self.y.sequence):
            raise NotRecorded
        level, slope, constant = (form.get(own, sp.S.Zero) for own in (self.intercept, self.slope, ONE))
        lever = slope - level * (self.x_mean + self.shift)
        parts = Plus(*(x for x in (level * self.height, lever * self.slope, constant) if x != 0))
        mean = total(level * self.y_mean, lever * self.estimate, constant)
        variance = total(level**2 / self.count, Over(lever**2, self.Sxx) if lever != 0 else lever)
        return parts, mean, variance


def as_statistics(value: sp.Basic) -> sp.Basic:
    """With a symbol for each summary, as the engine's answers have."""
    if not value.has(Aggregate):
        return value
    rebuilt = value.func(*map(as_statistics, value.args))
    return Statistic(rebuilt) if isinstance(value, Aggregate) else rebuilt
