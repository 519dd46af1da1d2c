"""The families of vectors and matrices. Those with a `shape` take matrix expressions too."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.matrix_entries import (
    Rows,
    ScaledIdentity,
    as_expression,
    definiteness,
    determinant,
    inverse,
    nested,
    shape_of,
    symmetry,
)
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.model.families.requirements import chances, positive, whole_numbers
from exactbayes.model.family import Arguments, Family, InBooks, Requirement, Requirements, Spelling, Vector
from exactbayes.model.indices import local_symbol


def _simplex(value: Vector, total: sp.Expr, integer: bool) -> tuple[Span, ...]:
    """The span of each component but the last: from 0 to what the earlier ones leave of the total."""
    return tuple(Span(sp.S.Zero, total - sp.Add(*value[:i]), integer) for i in range(len(value) - 1))


def _multinomial(x: Vector, n: sp.Expr, p: Vector) -> sp.Expr:
    return GammaFn(n + 1) * sp.Mul(*(power(p_k, k) / GammaFn(k + 1) for k, p_k in zip(x, p, strict=True)))


def _dirichlet(x: Vector, a: Vector) -> sp.Expr:
    shares = (power(share, shape - 1) / GammaFn(shape) for share, shape in zip(x, a, strict=True))
    return GammaFn(sp.Add(*a)) * sp.Mul(*shares)


def _inverted(mean: sp.Basic, matrix: sp.Basic) -> Arguments:
    if isinstance(matrix, sp.MatrixExpr):
        return mean, matrix.inverse()
    rows = inverse(matrix)
    return mean, rows if isinstance(rows, ScaledIdentity) else nested(rows)


def _half_distance(x: Vector, centre: Vector, matrix: Rows) -> sp.Expr:
    """Half of (x - centre)ᵀ matrix⁻¹ (x - centre)."""
    if isinstance(x, sp.MatrixExpr):
        away = x - as_expression(centre)
        return sp.Trace(away.T * as_expression(matrix).inverse() * away) / 2
    away = [value - middle for value, middle in zip(x, centre, strict=True)]
    if isinstance(matrix, ScaledIdentity):
        return sp.Add(*(each**2 for each in away)) / (2 * matrix.scale)
    limits.check("terms", len(away) ** 2 // 2, "the density of this vector")
    precision = inverse(matrix)
    pairs = ((i, j) for i in range(len(away)) for j in range(i + 1))
    return sp.Add(*(sp.Mul(precision[i][j] / (2 if i == j else 1), away[i], away[j]) for i, j in pairs))


def _determinant(matrix: sp.Basic) -> sp.Expr:
    return sp.Determinant(matrix) if isinstance(matrix, sp.MatrixExpr) else determinant(matrix)


def _multivariate_normal(x: Vector, mean: Vector, cov: Rows) -> sp.Expr:
    size = shape_of(mean)[0]
    return sp.exp(-_half_distance(x, mean, cov)) / (sp.sqrt(2 * sp.pi) ** size * sp.sqrt(_determinant(cov)))


def _multivariate_t(x: Vector, df: sp.Expr, loc: Vector, scale: Rows) -> sp.Expr:
    size = shape_of(loc)[0]
    constant = GammaFn((df + size) / 2) / (GammaFn(df / 2) * sp.sqrt(df * sp.pi) ** size * sp.sqrt(_determinant(scale)))
    return constant * (1 + 2 * _half_distance(x, loc, scale) / df) ** (-(df + size) / 2)


def _multivariate_gamma(size: sp.Expr, a: sp.Expr) -> sp.Expr:
    if size.is_Integer:
        gammas = sp.Mul(*(GammaFn(a - sp.Rational(j, 2)) for j in range(size)))
    else:
        j = local_symbol("j")
        gammas = sp.Product(GammaFn(a + (1 - j) / 2), (j, 1, size))
    return sp.pi ** (size * (size - 1) / 4) * gammas


def _wishart(x: sp.MatrixExpr, df: sp.Expr, scale: sp.Basic) -> sp.Expr:
    size = shape_of(scale)[0]
    total = 2 ** (df * size / 2) * _determinant(scale) ** (df / 2) * _multivariate_gamma(size, df / 2)
    exponent = sp.Trace(as_expression(scale).inverse() * x) / 2
    return sp.Determinant(x) ** ((df - size - 1) / 2) * sp.exp(-exponent) / total


def _inverse_wishart(x: sp.MatrixExpr, df: sp.Expr, scale: sp.Basic) -> sp.Expr:
    size = shape_of(scale)[0]
    total = 2 ** (df * size / 2) * _determinant(scale) ** (-df / 2) * _multivariate_gamma(size, df / 2)
    exponent = sp.Trace(as_expression(scale) * x.inverse()) / 2
    return sp.Determinant(x) ** (-(df + size + 1) / 2) * sp.exp(-exponent) / total


def _definite(name: str, matrix: sp.Basic) -> Requirements:
    """Of a matrix that is written out. One that is not gives no conditions on numbers."""
    if isinstance(matrix, sp.MatrixExpr):
        return (Requirement(sp.S(not matrix.is_ZeroMatrix), f"{name} must be positive definite"),)
    return (
        *(Requirement(condition, f"{name} must be symmetric") for condition in symmetry(matrix)),
        *(Requirement(condition, f"{name} must be positive definite") for condition in definiteness(matrix)),
    )


def _of_t(df: sp.Expr, loc: Vector, scale: Rows) -> Requirements:
    return positive(df=df) + _definite("scale", scale)


def _of_wishart(df: sp.Expr, scale: Rows) -> Requirements:
    least = shape_of(scale)[0] - 1
    return (Requirement(df > least, f"df must be above {least}, the size less 1"), *_definite("scale", scale))


def _each_real(centre: sp.Basic) -> tuple[Span, ...]:
    """A span for each component, if they are written out."""
    return (REALS,) * len(centre) if isinstance(centre, sp.Tuple) else ()


def _of_matrices(name: str, density: Callable[..., sp.Expr], mean: str, book: InBooks) -> Family:
    return Family(
        name,
        ("df", "scale"),
        doc=f"`{name}(df, scale=[[...], [...]])`: a positive definite p by p matrix, whose mean is {mean}.",
        book=book,
        density=density,
        support=lambda x, df, scale: (),
        requirements=_of_wishart,
        spellings=(Spelling("df scale=", requirements=_of_wishart),),
        depths={"scale": 2},
        size=lambda df, scale: len(scale) ** 2,
        shape=lambda df, scale: shape_of(scale),
        is_of_matrices=True,
        shows_arguments=False,
    )


VECTORS = (
    Family(
        "Multinomial",
        ("n", "p"),
        book=InBooks("multinomial"),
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
        book=InBooks("multivariate normal", r"\mathrm{N}", subscript="size", spread="cov={}"),
        doc="`MultivariateNormal([m1, m2], cov=[[...], [...]])`, or with `precision=`.",
        density=_multivariate_normal,
        support=lambda x, mean, cov: _each_real(mean),
        requirements=lambda mean, cov: _definite("cov", cov),
        spellings=(
            Spelling("mean cov=", requirements=lambda mean, cov: _definite("cov", cov)),
            Spelling("mean precision=", _inverted, _inverted, lambda mean, matrix: _definite("precision", matrix)),
        ),
        depths={"mean": 1, "cov": 2, "precision": 2},
        aliases=("MVN",),
        size=lambda mean, cov: len(mean),
        shape=lambda mean, cov: shape_of(mean),
        shows_arguments=False,
    ),
    Family(
        "MultivariateT",
        ("df", "loc", "scale"),
        book=InBooks(
            "multivariate t",
            r"\mathbf{t}",
            subscript="df",
            convention="The arguments of {} are its centre and its scale matrix.",
        ),
        doc="`MultivariateT(df, [m1, m2], [[...], [...]])`. In one dimension, Σ is `StudentT`'s scale squared.",
        density=_multivariate_t,
        support=lambda x, df, loc, scale: _each_real(loc),
        requirements=_of_t,
        spellings=(Spelling("df loc scale", requirements=_of_t),),
        depths={"loc": 1, "scale": 2},
        aliases=("MVT",),
        size=lambda df, loc, scale: len(loc),
        shape=lambda df, loc, scale: shape_of(loc),
        shows_arguments=False,
    ),
    _of_matrices("Wishart", _wishart, "`df*scale`", InBooks()),
    _of_matrices(
        "InverseWishart", _inverse_wishart, "`scale/(df - p - 1)`", InBooks("inverse Wishart", r"\text{Inv-Wishart}")
    ),
)
