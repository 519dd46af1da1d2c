"""The unknown scale of a normal model: a variance or a precision, as a number or as a matrix.

Both kinds have a kernel with a `count` in its power and a `sum` of squares in its exponent, and data add to each. So
the shape a becomes a + n/2 and the rate b becomes b + R/2; or for a matrix, ν becomes ν + n and Ψ becomes Ψ + S.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.vectors.linear_model import is_named
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import ONE, add, form, inverted, less, mul, outer, split, total, trace
from exactbayes.derivation.vectors.vector_squares import Completed, Squares
from exactbayes.derivation.work import Line
from exactbayes.derivation.written import Area, Minus, Over, Plus, Raised, carried_out
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Law, Named

HALF, ZERO = sp.S.Half, sp.S.Zero


@dataclass(frozen=True)
class Variance:
    """`symbol ** way` is gamma, with the shape `count` and the rate `sum`."""

    symbol: sp.Expr
    way: int
    count: sp.Expr
    sum: sp.Expr

    @property
    def variance(self) -> sp.Expr:
        return self.symbol**-self.way

    @property
    def front(self) -> sp.Expr:
        """What multiplies a quadratic form in the exponent of a normal density."""
        return -HALF / self.variance

    @property
    def law(self) -> Named:
        return Named(FAMILIES["Gamma" if self.way == 1 else "InverseGamma"], (self.count, self.sum))

    @property
    def df(self) -> sp.Expr:
        """That of a normal vector, averaged over this scale."""
        return sp.expand(2 * carried_out(self.count))

    @property
    def typical(self) -> sp.Expr:
        """What then takes the place of the variance."""
        return 2 * carried_out(self.sum) / self.df

    @property
    def mean_variance(self) -> sp.Expr:
        return 2 * carried_out(self.sum) / (self.df - 2) if isinstance(self.sum, Over) else self.sum / (self.count - 1)

    def share(self, count: sp.Expr) -> sp.Expr:
        """The power of the scale in so many normal densities."""
        return Raised(self.symbol, self.way * count / 2)

    def power(self, more: sp.Expr = ZERO) -> sp.Expr:
        parts = [Over(self.df + more, sp.Integer(2))] if isinstance(self.count, Over) else [self.count, more / 2]
        terms = [x if self.way == 1 else Minus(x) for x in parts if x != 0]
        exponent = Plus(*terms, Minus(ONE))
        return Raised(self.symbol, carried_out(exponent) if carried_out(exponent).is_number else exponent)

    def kernel(self, more: sp.Expr = ZERO) -> sp.Expr:
        """With `more` normal densities' share of the power."""
        return self.power(more) * sp.exp(-carried_out(self.sum) / self.variance)

    def updated(self, squares: Squares, letters: Letters) -> Variance:
        counts = [*squares.counts, *([-squares.completed.size] if squares.completed else [])]
        count, added = total(self.count, Over(sp.Add(*counts), sp.Integer(2))), Over(squares.remainder, sp.Integer(2))
        if self.sum == 0:
            return replace(self, count=Over(sp.expand(2 * carried_out(count)), sp.Integer(2)), sum=added)
        return replace(self, count=letters.new("a_n", count), sum=letters.new("b_n", total(self.sum, added)))

    def integral(self, completed: Completed) -> sp.Expr:
        """That of the completed square's exponential."""
        return (2 * sp.pi * self.variance) ** (completed.size / 2) * completed.volume

    def _joined(self, size: sp.Expr) -> sp.Expr:
        return self.df + size if isinstance(self.count, Over) else Plus(self.df, size)

    def averaged(self, completed: Completed) -> list[Line]:
        """From the integral over the scale to Student's kernel."""
        inside, power = Plus(self.sum, completed.square(HALF)), Minus(Over(self._joined(completed.size), sp.Integer(2)))
        body = self.power(completed.size) * sp.exp(-inside / self.variance)
        last = Plus(ONE, completed.square(1 / (2 * carried_out(self.sum))))
        return [
            Line(Area(body, self.symbol, ZERO, sp.oo), "substitute", proportional=True),
            Line(Raised(inside, power), "the gamma integral", proportional=True),
            Line(Raised(last, power), "take out ", self.sum, proportional=True),
        ]


@dataclass(frozen=True)
class Covariance(Variance):
    """`symbol ** way` is Wishart, with `count` degrees of freedom and the inverse of `sum` as its scale."""

    size: sp.Expr

    @property
    def variance(self) -> sp.Expr:
        return inverted(self.symbol) if self.way == 1 else self.symbol

    @property
    def front(self) -> sp.Expr:
        return -HALF

    @property
    def law(self) -> Named:
        if self.way == 1:
            return Named(FAMILIES["Wishart"], (self.count, inverted(self.sum)))
        return Named(FAMILIES["InverseWishart"], (self.count, self.sum))

    @property
    def df(self) -> sp.Expr:
        return Plus(self.count, Minus(self.size), ONE)

    @property
    def typical(self) -> sp.Expr:
        return mul(1 / self.df, self.sum)

    @property
    def mean_variance(self) -> sp.Expr:
        return mul(1 / Plus(self.count, Minus(self.size), Minus(ONE)), self.sum)

    def share(self, count: sp.Expr) -> sp.Expr:
        return Raised(sp.Determinant(self.symbol), self.way * count / 2)

    def power(self, more: sp.Expr = ZERO) -> sp.Expr:
        """`more` is the size of one vector, or 0."""
        extra, two = ONE if more else ZERO, sp.Integer(2)
        if self.way == 1:
            exponent = Over(total(self.count, Minus(self.size), extra - 1), two)
        else:
            exponent = Minus(Over(total(self.count, self.size, extra + 1), two))
        return Raised(sp.Determinant(self.symbol), exponent)

    def kernel(self, more: sp.Expr = ZERO) -> sp.Expr:
        return self.power(more) * sp.exp(-HALF * trace(self.sum, inverted(self.variance)))

    def updated(self, squares: Squares, letters: Letters) -> Covariance:
        count = total(self.count, sp.Add(*squares.counts) - (1 if squares.completed else 0))
        scatter = add(self.sum, *squares.scatters)
        return replace(self, count=letters.new("nu_n", count), sum=letters.new("Psi_n", scatter))

    def integral(self, completed: Completed) -> sp.Expr:
        return (2 * sp.pi) ** (self.size / 2) * completed.volume * sp.Determinant(self.symbol) ** (-self.way * HALF)

    def averaged(self, completed: Completed) -> list[Line]:
        away, count = less(completed.vectors[0], completed.mean), 1 / split(completed.cov)[0]
        inside, power = add(self.sum, mul(count, outer(away))), Minus(Over(Plus(self.count, ONE), sp.Integer(2)))
        body = self.power(self.size) * sp.exp(-HALF * trace(inside, inverted(self.variance)))
        last = Plus(ONE, form(away, inverted(self.sum), count))
        return [
            Line(Area(body, self.symbol, ZERO, sp.oo), "substitute", proportional=True),
            Line(Raised(sp.Determinant(inside), power), "Wishart's integral", proportional=True),
            Line(Raised(last, power), "the determinant lemma", proportional=True),
        ]


def scale_of(symbol: sp.Expr, law: Law, way: int, letters: Letters) -> Variance:
    """Its prior. `way` is 1 if the model uses it as a precision, and -1 if as a variance."""
    size = letters.number("d", sp.S(symbol.rows)) if symbol.is_Matrix else ONE
    if isinstance(law, Formula) and law.proportional:
        base = sp.Determinant(symbol) if symbol.is_Matrix else symbol
        own, exponent = law.density.as_independent(symbol, as_Add=False)[1].as_base_exp()
        exponent = ZERO if own == 1 else exponent
        if own not in (base, 1) or exponent.has(symbol) or (law.spans[-1].low, law.spans[-1].high) != (0, sp.oo):
            raise NotRecorded
        if symbol.is_Matrix:
            count = sp.expand(way * (2 * exponent + symbol.rows + 1))
            return Covariance(symbol, way, count, sp.ZeroMatrix(*symbol.shape), size)
        return Variance(symbol, way, way * (exponent + 1), ZERO)
    if not (isinstance(law, Named) and len(law.arguments) == 2):
        raise NotRecorded
    first, second = law.arguments
    if is_named(law, "Wishart" if way == 1 else "InverseWishart"):
        is_whole = isinstance(second, sp.MatrixExpr) and not isinstance(second, sp.MatrixBase)
        matrix = second if is_whole else letters.matrix("W_0" if way == 1 else "Psi_0", second)
        return Covariance(symbol, way, letters.number("nu_0", first), inverted(matrix) if way == 1 else matrix, size)
    if way == -1 and is_named(law, "ScaledInvChiSquared"):
        return Variance(symbol, way, letters.new("a_0", first / 2), letters.new("b_0", first * second / 2))
    if not is_named(law, "Gamma" if way == 1 else "InverseGamma"):
        raise NotRecorded
    return Variance(symbol, way, letters.number("a_0", first), letters.number("b_0", second))
