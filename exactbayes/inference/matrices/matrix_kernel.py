"""The joint density of the whole variables, and its integral over those that are unknown.

The density is a product of powers of determinants and of exp(-q/2), where q is a sum of squares rᵀWr and of traces. A
vector is integrated out by completing the square, and a positive definite matrix by Wishart's integral. Each leaves
its law given those that are integrated later, and the kernel keeps its form. What is left at the end is the likelihood
of the scalar variables. So for w ~ N(0, σ²V) and y ~ N(Xw, σ²I), w has the precision (XᵀX + V⁻¹)/σ², and σ² is left
with (σ²)^(-n/2) exp(-Q/2σ²).
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.matrix_entries import as_expression
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import Affine, Nonlinear, against, exposed_scalar, numbers_in
from exactbayes.calculus.matrices.letters import DeterminantOf, Matrix, Sign, mentioned
from exactbayes.errors import ImproperPosterior, Unsupported
from exactbayes.inference.matrices.matrix_laws import INVERSE_WISHART, WISHART, MatrixLaw
from exactbayes.inference.matrices.matrix_terms import Terms
from exactbayes.inference.matrices.whole_form import NORMAL
from exactbayes.inference.trace import Reason
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.questions import Query

HALF = sp.S.Half
_MOST_SHOWN_SQUARES = 4
_SQUARE = "Complete the square"


@dataclass(frozen=True)
class Square:
    """rᵀWr. If it is the exponent of a normal law, `cov` is the inverse of the weight."""

    residual: Affine
    weight: Matrix
    cov: Matrix | None = None

    @property
    def value(self) -> sp.Expr:
        return words.trace(words.sandwiched(self.residual.whole.mirror, self.weight))


Squares = tuple[Square, ...]
"""Their sum is never negative, though a weight may be."""


@dataclass(frozen=True)
class NormalLaw:
    mean: Affine
    cov: Matrix


@dataclass(frozen=True)
class WishartLaw:
    """Σ^power is Wishart with `df` degrees of freedom, and its density holds exp(-tr(`scatter` Σ^power)/2)."""

    power: int
    df: sp.Expr
    scatter: Matrix

    @property
    def fitted(self) -> MatrixLaw:
        if self.power == 1:
            return MatrixLaw(WISHART, (self.df, words.inverse(self.scatter)))
        return MatrixLaw(INVERSE_WISHART, (self.df, self.scatter))


@dataclass
class Kernel:
    terms: Terms
    maximizes: bool = False
    squares: list[Squares] = field(default_factory=list)
    exponents: list[tuple[sp.Expr, bool]] = field(default_factory=list)
    """The other terms of q, each with whether it is known not to be negative."""
    powers: dict[sp.Expr, sp.Expr] = field(default_factory=dict)

    def multiply(self, base: sp.Expr, exponent: sp.Expr) -> None:
        """By a power of a base that is above 0."""
        doubtful = []
        for factor in sp.Mul.make_args(base):
            inner, count = factor.as_base_exp()
            if factor == 1:
                continue
            if not (isinstance(inner, sp.Product) or self.terms.known.about(inner).positive(inner)):
                doubtful.append(factor)
            elif inner.is_Mul or inner.is_Pow:
                self.multiply(inner, count * exponent)
            else:
                self._raise(inner, count * exponent)
        if doubtful:
            self._raise(sp.Mul(*doubtful), exponent)

    def _raise(self, base: sp.Expr, exponent: sp.Expr) -> None:
        self.powers[base] = sp.expand(self.powers.get(base, sp.S.Zero) + exponent)
        if self.powers[base] == 0:
            del self.powers[base]

    def multiply_by_normal(self, cov: Matrix, count: sp.Expr) -> None:
        """By the constant of so many normal densities."""
        self.multiply(2 * sp.pi, -count * cov.shape[0] / 2)
        self.multiply(words.determinant(cov), -count / 2)

    def degree(self, vector: sp.Basic) -> int:
        """How many squares hold it."""
        return sum(vector in square.residual.slopes for group in self.squares for square in group)

    def without_vector(self, vector: sp.Basic, is_proper: bool, unknown: set[sp.Basic]) -> NormalLaw:
        """Integrate it out. `is_proper` vouches that the integral converges."""
        terms = self.terms
        groups = [group for group in self.squares if vector in _vectors_of(group)]
        self.squares = [group for group in self.squares if vector not in _vectors_of(group)]
        law, own, left = self._completed(vector, groups, is_proper, unknown)
        volume, kept = words.determinant(law.cov), [left]

        # As in a Kalman filter, what is known of it alone is gathered first, and then passed on through its one link.
        pair, aside = groups, []
        alone = [group for group in groups if _vectors_of(group) == {vector}]
        if len(groups) - 1 == len(alone) > 1 and any(_is_centred_on(vector, group) for group in alone):
            _, gathered, rest = self._completed(vector, alone, True, unknown)
            pair, aside = [(gathered,), *(group for group in groups if group not in alone)], [rest]
        if merged := self._convolved(vector, pair):
            first, second, both = (words.determinant(one.cov) for one in (*pair[0], *pair[1], merged) if one.cov)
            volume, kept = first * second / both, [*aside, (merged,)]

        self.squares += filter(None, kept)
        self._explain_square([one for group in groups for one in group], own, [one for group in kept for one in group])
        if not self.maximizes:
            self.multiply(2 * sp.pi, vector.shape[0] / 2)
            self.multiply(volume, HALF)
            mean = law.mean.whole
            named = Named(NORMAL, (terms.stated(mean), terms.stated(law.cov)))
            terms.explain(_SQUARE, Reason(_given(vector, unknown, mean, law.cov), "~", named, "a normal kernel"))
        return law

    def _completed(
        self, vector: sp.Basic, groups: list[Squares], is_proper: bool, unknown: set[sp.Basic]
    ) -> tuple[NormalLaw, Square, Squares]:
        """The sum of the squares as one about the vector's mean, and what is left, which is free of the vector."""
        terms, size = self.terms, vector.shape[0]
        every = [square for group in groups for square in group]
        precision, pull = Matrix((size, size)), Affine(Matrix((size, sp.S.One)))
        for square in (one for one in every if vector in one.residual.slopes):
            slope = square.residual.slopes[vector].mirror
            precision = words.total(precision, words.sandwiched(slope, square.weight))
            weighted = words.product(words.bracketed(slope), words.bracketed(square.weight))
            pull += -square.residual.without(vector).after(weighted)
        if not is_proper:
            terms.require(terms.known.needed(precision), _improper(vector))
        if size == 1:  # a number would be multiplied out in all that follows
            amount, factor = apart(words.trace(precision), unknown)
            if terms.known.about(factor).positive(factor):
                precision = words.identity(size, factor * terms.short(terms.tidied(amount), "P", Sign.DEFINITE))
        terms.vouch(precision)
        cov = words.inverse(precision)
        mean = pull.after(cov)
        own = Square(Affine(Matrix(mean.constant.shape), {vector: words.identity(size)}) + -mean, precision, cov)
        if len(groups) == 1 and _is_centred_on(vector, groups[0]):
            return NormalLaw(mean, cov), own, ()
        at_zero = (Square(square.residual.without(vector), square.weight) for square in every)
        # The mean is free of an unknown matrix that the pull holds, if every weight is a multiple of that.
        by_mean = not unknown.isdisjoint(precision.mentions.intersection(terms.signs))
        saved = Square(mean, words.times(-1, precision)) if by_mean else Square(pull, words.times(-1, cov))
        return NormalLaw(mean, cov), own, tuple(one for one in (*at_zero, saved) if one.residual.whole.terms)

    def _convolved(self, vector: sp.Basic, groups: list[Squares]) -> Square | None:
        """What is left of two normal laws that the vector links, as one whose covariance is the sum of theirs.

        A regression's coefficients are not treated so: the sum would have a row for each observation.
        """
        if len(groups) != 2 or any(len(group) > 1 or group[0].cov is None for group in groups):
            return None
        (own,), (other,) = groups if _is_centred_on(vector, groups[0]) else reversed(groups)
        if not _is_centred_on(vector, (own,)):
            return None
        slope = other.residual.slopes[vector]
        centre = own.residual.without(vector).after(words.times(-1, own.residual.slopes[vector]))
        residual = other.residual.without(vector) + centre.after(slope)
        if not residual.slopes and any(word for word, _ in slope.terms):
            return None
        assert own.cov is not None and other.cov is not None
        cov = words.total(other.cov, words.sandwiched(slope, own.cov))
        self.terms.vouch(cov)
        return Square(residual, words.inverse(cov), cov)

    def _explain_square(self, every: list[Square], own: Square, left: list[Square]) -> None:
        if 1 < len(every) <= _MOST_SHOWN_SQUARES:
            before, after = (self.terms.stated(sp.Add(*(one.value for one in side))) for side in (every, (own, *left)))
            self.terms.explain(_SQUARE, Reason(before, "=", after, "the exponent, times -2"))

    def settle_squares(self) -> None:
        """Once no vector is left, the squares are numbers."""
        self.exponents += [(sp.Add(*(square.value for square in group)), True) for group in self.squares]
        self.squares = []

    def without_matrix(self, matrix: sp.Basic, is_proper: bool, unknown: set[sp.Basic]) -> WishartLaw:
        """Integrate it out, after the vectors."""
        terms, size = self.terms, matrix.shape[0]
        exponent = self.powers.pop(words.determinant(terms.reader.matrix(matrix)), sp.S.Zero)
        if size == 1:
            raise Unsupported(f"{matrix} has only one entry", "State it as a number, with `Gamma` or `InverseGamma`.")
        if matrix in mentioned((*self.powers, *self.powers.values())):
            raise no_closed_form(matrix)
        parts: list[tuple[int, Matrix]] = []
        for entry in [entry for entry in self.exponents if matrix in mentioned(entry[:1])]:
            self.exponents.remove(entry)
            parts += _traces_against(entry[0], matrix)
            value = exposed_scalar(entry[0], {matrix})
            self.exponents.append((value.xreplace(dict.fromkeys(numbers_in(value, {matrix}), sp.S.Zero)), False))
        if not parts:
            raise _improper(matrix)
        if len({each for each, _ in parts}) > 1:
            raise no_closed_form(matrix)
        way, scatter = parts[0][0], words.total(*(part for _, part in parts))
        df = sp.expand(2 * way * exponent + way * (size + 1))
        if not is_proper:
            terms.require(terms.known.needed(scatter) & (self.maximizes or df > size - 1), _improper(matrix))
        terms.vouch(scatter)
        law, own = WishartLaw(way, df, scatter), terms.reader.matrix(matrix)
        if self.maximizes:
            if mentioned([exponent]) & unknown:
                raise no_closed_form(matrix)
            self.multiply(words.determinant(scatter), -way * exponent)
            return law
        for factor in sp.Mul.make_args(law.fitted.density(own)):
            if matrix not in mentioned([factor]):  # the integral is one over the density's constant
                self.multiply(factor, -sp.S.One)

        given = _given(matrix, unknown, scatter, words.identity(size, df))
        traced = sp.Trace(sp.MatMul(_held_whole(terms, scatter), matrix if way == 1 else sp.Inverse(matrix)))
        kernel = terms.stated(power(words.determinant(own), exponent)) * sp.exp(-traced / 2)
        terms.explain(
            "Collect the determinants and traces",
            Reason(Query(Ask.DENSITY, [matrix], held=given.held), "∝", kernel, "each square is a trace"),
            Reason(given, "~", law.fitted.named(terms), "Wishart's integral"),
        )
        return law


def _held_whole(terms: Terms, matrix: Matrix) -> sp.MatrixExpr:
    return as_expression(terms.stated(matrix))


def _traces_against(value: sp.Expr, matrix: sp.Basic) -> Iterable[tuple[int, Matrix]]:
    value = exposed_scalar(value, {matrix})
    for number in numbers_in(value, {matrix}):
        slope = reduced(value.diff(number))
        if isinstance(number, DeterminantOf) or matrix in mentioned([slope]):
            raise no_closed_form(matrix)
        try:
            way, factor = against(number, matrix)
        except Nonlinear:
            raise no_closed_form(matrix) from None
        yield way, words.times(slope, factor)


def apart(value: sp.Expr, unknown: set[sp.Basic]) -> tuple[sp.Expr, sp.Expr]:
    """The factors without these unknowns, and the others."""
    factors = sp.Mul.make_args(value)
    varying = [factor for factor in factors if mentioned([factor]) & unknown]
    return sp.Mul(*(factor for factor in factors if factor not in varying)), sp.Mul(*varying)


def _vectors_of(group: Squares) -> set[sp.Basic]:
    return {vector for square in group for vector in square.residual.slopes}


def _is_centred_on(vector: sp.Basic, group: Squares) -> bool:
    """Whether it is one normal exponent, whose residual is plus or minus the vector, and other terms."""
    return len(group) == 1 and group[0].cov is not None and words.is_unit(group[0].residual.slopes[vector])


def _given(node: sp.Basic, unknown: set[sp.Basic], *arguments: Matrix) -> Query:
    """The question for its law given the unknowns that these hold."""
    held = in_fixed_order(one for argument in arguments for one in argument.mentions & unknown)
    return Query(Ask.DISTRIBUTION, [node], held=dict.fromkeys(held))


def _improper(node: sp.Basic) -> ImproperPosterior:
    return ImproperPosterior(
        f"the posterior of {node} has no finite total: the data do not pin it down in every direction",
        "Use a proper prior, or more data.",
    )


def no_closed_form(unknown: sp.Basic) -> Unsupported:
    return Unsupported(
        f"{unknown} cannot be integrated out in closed form, as it stays inside a sum of matrices",
        f"Put `{unknown}` after the bar, or ask for the full conditionals with `| rest`.",
    )
