"""The families of vectors, and the exact matrix algebra that the multivariate normal needs."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from flint import fmpq_mat

from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.polynomials import factors_of
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.model.families.requirements import chances, positive, whole_numbers
from exactbayes.model.family import Arguments, Family, Requirement, Requirements, Spelling, Vector


def _simplex(value: Vector, total: sp.Expr, integer: bool) -> tuple[Span, ...]:
    """The span of each component but the last: from 0 to what the earlier ones leave of the total."""
    return tuple(Span(sp.S.Zero, total - sp.Add(*value[:i]), integer) for i in range(len(value) - 1))


def _multinomial(x: Vector, n: sp.Expr, p: Vector) -> sp.Expr:
    return GammaFn(n + 1) * sp.Mul(*(power(p_k, k) / GammaFn(k + 1) for k, p_k in zip(x, p, strict=True)))


def _dirichlet(x: Vector, a: Vector) -> sp.Expr:
    shares = (power(share, shape - 1) / GammaFn(shape) for share, shape in zip(x, a, strict=True))
    return GammaFn(sp.Add(*a)) * sp.Mul(*shares)


def _numeric(rows: Sequence[Vector]) -> fmpq_mat | None:
    if all(entry.is_Rational for row in rows for entry in row):
        return fmpq_mat([[to_fmpq(entry) for entry in row] for row in rows])
    return None


def determinant(rows: Sequence[Vector]) -> sp.Expr:
    matrix = _numeric(rows)
    if matrix is not None:
        return to_rational(matrix.det())
    return _factored(_by_cofactors(rows))


def _by_cofactors(rows: Sequence[Vector]) -> sp.Expr:
    """The determinant, not multiplied out. sympy's own simplifies it, which is slow for fractions."""
    if not rows:
        return sp.S.One
    return sp.Add(*(entry * _cofactor(rows, 0, j) for j, entry in enumerate(rows[0]) if entry != 0))


def _cofactor(rows: Sequence[Vector], i: int, j: int) -> sp.Expr:
    minor = [[*row[:j], *row[j + 1 :]] for k, row in enumerate(rows) if k != i]
    return (-1) ** (i + j) * _by_cofactors(minor)


def _factored(value: sp.Expr) -> sp.Expr:
    number, factors = factors_of(value)
    return sp.Mul(number, *(factor**count for factor, count in factors))


def inverse(rows: Sequence[Vector]) -> list[list[sp.Expr]]:
    matrix = _numeric(rows)
    if matrix is not None:
        return [[to_rational(entry) for entry in row] for row in matrix.inv().tolist()]
    whole = determinant(rows)
    places = range(len(rows))
    return [[_factored(_cofactor(rows, j, i) / whole) for j in places] for i in places]


def _inverted(mean: sp.Tuple, matrix: sp.Tuple) -> Arguments:
    return mean, sp.Tuple(*(sp.Tuple(*row) for row in inverse(matrix)))


def _multivariate_normal(x: Vector, mean: Vector, cov: Sequence[Vector]) -> sp.Expr:
    away = [value - centre for value, centre in zip(x, mean, strict=True)]
    precision = inverse(cov)
    pairs = ((i, j) for i in range(len(away)) for j in range(i + 1))
    distance = sp.Add(*(sp.Mul(precision[i][j] / (2 if i == j else 1), away[i], away[j]) for i, j in pairs))
    return sp.exp(-distance) / (sp.sqrt(2 * sp.pi) ** len(away) * sp.sqrt(determinant(cov)))


def _covariances(mean: Vector, cov: Sequence[Vector]) -> Requirements:
    size = len(mean)
    mirrored = (sp.Eq(cov[i][j], cov[j][i]) for i in range(size) for j in range(i))
    minors = (determinant([row[:k] for row in cov[:k]]) for k in range(1, size + 1))
    return (
        *(Requirement(condition, "cov must be symmetric") for condition in mirrored),
        *(Requirement(minor > 0, "cov must be positive definite") for minor in minors),
    )


VECTORS = (
    Family(
        "Multinomial",
        ("n", "p"),
        doc="`Multinomial(n, [p1, p2, ...])`: a vector of counts.",
        density=_multinomial,
        support=lambda x, n, p: _simplex(x, n, integer=True),
        requirements=lambda n, p: whole_numbers(n=n) + chances(p),
        depths={"p": 1},
        size=lambda n, p: len(p),
        total=lambda n, p: n,
        counts=True,
        allows_no_draws=True,
    ),
    Family(
        "Dirichlet",
        ("a",),
        doc="`Dirichlet([a1, a2, ...])`: a vector of chances.",
        density=_dirichlet,
        support=lambda x, a: _simplex(x, sp.S.One, integer=False),
        requirements=lambda a: positive(**{f"a[{i}]": shape for i, shape in enumerate(a, 1)}),
        depths={"a": 1},
        aliases=("Dir",),
        size=len,
        total=lambda a: sp.S.One,
        shows_arguments=False,
    ),
    Family(
        "MultivariateNormal",
        ("mean", "cov"),
        doc="`MultivariateNormal([m1, m2], cov=[[...], [...]])`, or with `precision=`.",
        density=_multivariate_normal,
        support=lambda x, mean, cov: (REALS,) * len(mean),
        requirements=_covariances,
        spellings=(
            Spelling("mean cov="),
            Spelling(
                "mean precision=",
                _inverted,
                _inverted,
                lambda mean, matrix: (Requirement(determinant(matrix) > 0, "precision must be positive definite"),),
            ),
        ),
        depths={"mean": 1, "cov": 2, "precision": 2},
        aliases=("MVN",),
        size=lambda mean, cov: len(mean),
        shows_arguments=False,
    ),
)
