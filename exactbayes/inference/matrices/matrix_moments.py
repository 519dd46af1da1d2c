"""Means and covariances of polynomials in the unknown vectors and matrices.

A vector is its mean plus normal noises, and the mean of a product of noises is a sum over their pairings (Isserlis).
A Wishart matrix or its inverse has known moments of the first two orders. What is left holds only scalar variables,
and the scalar engine averages it. So for w ~ N(m, σ²V), E(wᵀAw) is mᵀAm + E(σ²) tr(AV).

A matrix M is averaged as the number uᵀMv, for fixed u and v. Each term is proven to have a mean, even if that is 0.
"""

from __future__ import annotations

import itertools

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import (
    Monomial,
    Nonlinear,
    affine,
    against,
    column_of,
    ends_of,
    exposed_scalar,
    monomials,
    power_of,
)
from exactbayes.calculus.matrices.entries import each_entry
from exactbayes.calculus.matrices.letters import Given, Letter, Matrix, MatrixScalar, Word, mentioned, mirrored
from exactbayes.calculus.matrices.matrix_notation import Reader
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.matrices.matrix_kernel import WishartLaw, no_closed_form
from exactbayes.inference.matrices.scalar_problem import ScalarProblem
from exactbayes.inference.trace import Reason
from exactbayes.model.answers import Value
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query

ONE = sp.S.One
BY_TERMS = "Average term by term"


class Moments:
    def __init__(self, problem: ScalarProblem) -> None:
        self._problem, self._joint, self._terms = problem, problem.joint, problem.terms
        self._nodes = {*self._joint.vectors, *self._joint.matrices}
        self._scalar_means: dict[sp.Expr, sp.Expr] = {}

    def read(self, value: sp.Basic) -> Matrix:
        """With each unknown vector as its mean plus noises. A noise goes by the name of its vector."""
        self._terms.read(value)
        value = self._terms.defined(value)
        values: dict[sp.Basic, sp.Basic | Matrix] = dict(self._terms.values)
        for vector in self._joint.vectors.intersection(self._joint.situation.nodes_in(value)):
            values[vector] = self._joint.spread(affine(column_of(vector), {vector})).whole
        return Reader(self._terms.signs, values).matrix(value)

    def covariance(self, left: Matrix, right: Matrix) -> Matrix:
        first, second = (words.bracketed(words.difference(side, self.mean(side))) for side in (left, right))
        return self.mean(words.product(first, second.mirror))

    def mean(self, matrix: Matrix) -> Matrix:
        u, v = (sp.MatrixSymbol(f"the {side}", size, 1) for side, size in zip("uv", matrix.shape, strict=True))
        value = words.trace(words.product(column_of(u).mirror, matrix, column_of(v)))
        parts = monomials(exposed_scalar(value, self._nodes), self._nodes)
        for monomial in parts:
            self._require_mean(monomial)
        value = sp.Add(*(scalar * self._over_noises(numbers) for scalar, numbers in parts))
        for node in self._joint.matrices:
            parts = monomials(exposed_scalar(value, {node}), {node})
            value = sp.Add(*(scalar * self._over_matrix(numbers, node) for scalar, numbers in parts))
        terms = (
            words.times(scalar, words.of_word(_between(numbers, u, v), matrix.shape))
            for scalar, numbers in monomials(value, {u, v})
            if numbers
        )
        return self._over_scalars(words.total(Matrix(matrix.shape), *terms))

    def term_by_term(self, value: sp.Expr) -> sp.Expr:
        """A polynomial in traces, tidied as a sum with one term for each product of them."""
        terms: dict[sp.Expr, sp.Expr] = {}
        try:
            for scalar, numbers in monomials(value, {one for one in mentioned([value]) if one.is_Matrix}):
                terms[sp.Mul(*numbers)] = terms.get(sp.Mul(*numbers), sp.S.Zero) + scalar
        except Unsupported:
            return self._terms.tidied(value)
        return sp.Add(*(self._terms.tidied(reduced(scalar)) * product for product, scalar in terms.items()))

    def _require_mean(self, monomial: Monomial) -> None:
        """That its absolute value has a finite mean."""
        scalar, numbers = monomial
        letters = [letter for number in numbers for letter in number.of.terms[0][0]]
        noises = [one.symbol for one in letters if isinstance(one, Given) and one.symbol in self._joint.vectors]
        others = [one for one in letters if not (isinstance(one, Given) and one.symbol in noises)]
        for chosen in itertools.product(*(self._joint.normals[noise].cov.terms for noise in noises)):
            halves = [letter for word, _ in chosen for letter in word]
            sizes = [scalar, *(sp.sqrt(own) for _, own in chosen)]
            orders = dict.fromkeys(self._joint.matrices, sp.S.Zero)
            for order, letter in (*zip(itertools.repeat(ONE), others), *zip(itertools.repeat(ONE / 2), halves)):
                if (matrix := self._heavy_matrix(letter)) is not None:
                    orders[matrix] += order
            for matrix, order in orders.items():
                if order:
                    self._terms.require(self._joint.wisharts[matrix].df > matrix.shape[0] - 1 + 2 * order, _no_mean())
            if mentioned(sizes) & self._nodes:
                raise Nonlinear
            size = sp.Mul(self._problem.apart(reduced(scalar))[1], *(self._root(own) for _, own in chosen))
            self._scalar_mean(self._terms.tidied(sp.Abs(size)))

    def _root(self, variance: sp.Expr) -> sp.Expr:
        return sp.sqrt(sp.Abs(self._problem.apart(variance)[1]))

    def _heavy_matrix(self, letter: Letter) -> sp.Basic | None:
        """The unknown matrix whose Wishart inverse it is, if any. A letter that hides an unknown is refused."""
        for matrix, law in self._joint.wisharts.items():
            if (power := power_of(letter, matrix)) is not None:
                if (law.scatter.mentions | law.df.free_symbols) & self._joint.unknown:
                    raise no_closed_form(matrix)
                return matrix if power == -law.power else None
        if letter.mentions & self._joint.unknown:
            raise Nonlinear
        return None

    def _over_noises(self, numbers: tuple[MatrixScalar, ...]) -> sp.Expr:
        """The mean of their product: one noise is paired with each other occurrence of it in turn."""
        vectors = self._joint.vectors
        place = next((k for k, number in enumerate(numbers) if number.of.mentions & vectors), None)
        if place is None:
            return sp.Mul(*numbers)
        rest = numbers[:place] + numbers[place + 1 :]
        noise, front = next(ends_of(numbers[place], vectors))
        size, cov = noise.shape[0], self._joint.normals[noise].cov
        paired = []
        if front and front[0] == Given(noise).mirror:
            paired.append((words.trace(words.product(words.of_word(front[1:], (size, size)), cov)), rest))
        row = words.of_word(front, (ONE, size))
        for k, other in enumerate(rest):
            for _, back in ends_of(other, {noise}):
                joined = words.product(row, cov, words.of_word(back, (ONE, size)).mirror)
                paired.append((words.trace(joined), rest[:k] + rest[k + 1 :]))
        terms = ((each, others) for value, others in paired for each in monomials(value, vectors))
        return sp.Add(*(scalar * self._over_noises(new + others) for (scalar, new), others in terms))

    def _over_matrix(self, numbers: tuple[MatrixScalar, ...], matrix: sp.Basic) -> sp.Expr:
        if not numbers:
            return ONE
        law, size = self._joint.wisharts[matrix], matrix.shape[0]
        ways, factors = zip(*(against(number, matrix) for number in numbers), strict=True)
        if len(numbers) > 2 or len(set(ways)) > 1:
            raise Unsupported(f"only the first two moments of {matrix} are known", "Ask for its distribution.")
        return _wishart_moment(law, ways[0] == law.power, size, factors)

    def _over_scalars(self, matrix: Matrix) -> Matrix:
        rows = words.rows_of(matrix)
        scalars = sp.flatten(rows) if rows else [scalar for _, scalar in matrix.terms]
        for factor in dict.fromkeys(self._problem.apart(scalar)[1] for scalar in scalars):
            if factor != 1:
                line = Reason(Query(Ask.MEAN, [self._terms.stated(factor)]), "=", self._scalar_mean(factor))
                self._terms.explain(BY_TERMS, line)
        if rows is not None:
            return words.of_rows(each_entry(rows, self._scalar_mean))
        for word, _ in matrix.terms:
            if any(letter.mentions & self._joint.unknown for letter in word):
                raise Nonlinear
        return words.rebuilt(matrix, words.alone, self._scalar_mean)

    def _scalar_mean(self, value: sp.Expr) -> sp.Expr:
        amount, factor = self._problem.apart(value)
        if factor == 1:
            return value
        if factor not in self._scalar_means:
            found = self._problem.answer(Ask.MEAN, [factor])
            assert isinstance(found, Value)
            if found.exact.has(sp.oo, -sp.oo):
                raise _no_mean()
            self._scalar_means[factor] = found.exact
        return amount * self._scalar_means[factor]


def _between(numbers: tuple[MatrixScalar, ...], u: sp.Basic, v: sp.Basic) -> Word:
    """The W for which their product is uᵀWv. It is one number, or uᵀa and bᵀv."""
    left, right = (next(front for number in numbers for _, front in ends_of(number, {side})) for side in (u, v))
    return right[1:] if len(numbers) == 1 else mirrored(left) + right


def _wishart_moment(law: WishartLaw, is_wishart: bool, size: sp.Expr, factors: tuple[Matrix, ...]) -> sp.Expr:
    """The mean of tr(AM), or of tr(AM) tr(BM), where M is the Wishart matrix or else its inverse."""
    scale = words.bracketed(words.inverse(law.scatter) if is_wishart else law.scatter)
    traces = sp.Mul(*(words.trace(words.product(factor, scale)) for factor in factors))
    spare = law.df - size - 1
    if len(factors) == 1:
        return traces * law.df if is_wishart else traces / spare
    crossed = words.trace(words.product(factors[0], scale, factors[1], scale))
    if is_wishart:
        return law.df**2 * traces + 2 * law.df * crossed
    return ((spare - 1) * traces + 2 * crossed) / ((spare + 1) * spare * (spare - 2))


def _no_mean() -> Undefined:
    return Undefined("this moment is not finite, as the tails are too heavy", "Ask for the distribution or the mode.")
