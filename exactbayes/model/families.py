"""The catalogue of named distributions. Where two families fit one density, the more specific comes first."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy as sp
from flint import fmpq_mat

from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Item, Label, Whole
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.model.family import Family, Requirement

FAILURES, TRIALS = Label("failures"), Label("trials")
NONNEGATIVE = Span(sp.S.Zero, sp.oo)
POSITIVE = Span(sp.S.Zero, sp.oo, low_open=True)

Requirements = tuple[Requirement, ...]
Vector = Sequence[sp.Expr]


def positive(**values: sp.Expr) -> Requirements:
    return tuple(Requirement(value > 0, f"{name} must be above 0") for name, value in values.items())


def _counts(**values: sp.Expr) -> Requirements:
    return tuple(
        Requirement(condition, f"{name} must be a whole number, 0 or more")
        for name, value in values.items()
        for condition in (Whole(value), value >= 0)
    )


def _chance(p: sp.Expr, name: str = "p") -> Requirements:
    return tuple(Requirement(condition, f"{name} must be between 0 and 1") for condition in (p >= 0, p <= 1))


def _chances(p: Vector) -> Requirements:
    each = (Requirement(chance >= 0, f"p[{i}] must be 0 or more") for i, chance in enumerate(p, 1))
    return (*each, Requirement(sp.Eq(sp.Add(*p), 1), "the chances in p must total 1"))


def _waiting(r: sp.Expr, p: sp.Expr, count: Label) -> Requirements:
    whole = (Requirement(Whole(r), "r must be a whole number when trials are counted"),) if count == TRIALS else ()
    return (*positive(r=r, p=p), Requirement(p <= 1, "p must be at most 1"), *whole)


def _fixed(span: Span) -> Callable[..., tuple[Span, ...]]:
    return lambda *_: (span,)


def _whole(low: sp.Expr | int, high: sp.Expr | int) -> tuple[Span, ...]:
    return (Span(sp.S(low), sp.S(high), integer=True),)


def _from_zero(shape: sp.Expr) -> tuple[Span, ...]:
    """Where x^(shape - 1) is finite and above 0."""
    return (NONNEGATIVE if shape == 1 else POSITIVE,)


def _has_pole(shape: sp.Expr) -> bool:
    return bool(shape.is_Rational and shape < 1)


def _simplex(value: Vector, total: sp.Expr, integer: bool) -> tuple[Span, ...]:
    return tuple(Span(sp.S.Zero, total - sp.Add(*value[:i]), integer) for i in range(len(value) - 1))


def _gamma(x: sp.Expr, shape: sp.Expr, rate: sp.Expr) -> sp.Expr:
    return power(rate, shape) / GammaFn(shape) * power(x, shape - 1) * sp.exp(-rate * x)


def _inverse_gamma(x: sp.Expr, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
    return power(scale, shape) / GammaFn(shape) * power(x, -shape - 1) * sp.exp(-scale / x)


def _normal(x: sp.Expr, mean: sp.Expr, var: sp.Expr) -> sp.Expr:
    return sp.exp(-((x - mean) ** 2) / (2 * var)) / (sp.sqrt(2 * sp.pi) * sp.sqrt(var))


def _student(x: sp.Expr, df: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
    constant = GammaFn((df + 1) / 2) / (GammaFn(df / 2) * sp.sqrt(sp.pi) * sp.sqrt(df) * scale)
    return constant * power(1 + (x - loc) ** 2 / (df * scale**2), -(df + 1) / 2)


def _negative_binomial(x: sp.Expr, r: sp.Expr, p: sp.Expr, count: Label) -> sp.Expr:
    if count == TRIALS:
        return Choose(x - 1, r - 1) * power(p, r) * power(1 - p, x - r)
    return Choose(x + r - 1, x) * power(p, r) * power(1 - p, x)


def _multinomial(x: Vector, n: sp.Expr, p: Vector) -> sp.Expr:
    return GammaFn(n + 1) * sp.Mul(*(power(chance, k) / GammaFn(k + 1) for k, chance in zip(x, p, strict=True)))


def _dirichlet(x: Vector, a: Vector) -> sp.Expr:
    shares = (power(share, shape - 1) / GammaFn(shape) for share, shape in zip(x, a, strict=True))
    return GammaFn(sp.Add(*a)) * sp.Mul(*shares)


def _numeric(rows: Sequence[Vector]) -> fmpq_mat | None:
    if all(entry.is_Rational for row in rows for entry in row):
        return fmpq_mat([[to_fmpq(entry) for entry in row] for row in rows])
    return None


def determinant(rows: Sequence[Vector]) -> sp.Expr:
    if (matrix := _numeric(rows)) is not None:
        return to_rational(matrix.det())
    return sp.factor(sp.Matrix([list(row) for row in rows]).det(method="laplace"))


def inverse(rows: Sequence[Vector]) -> list[list[sp.Expr]]:
    if (matrix := _numeric(rows)) is not None:
        return [[to_rational(entry) for entry in row] for row in matrix.inv().tolist()]
    whole = determinant(rows)
    adjugate = sp.Matrix([list(row) for row in rows]).adjugate(method="laplace")
    return [[sp.factor(entry / whole) for entry in row] for row in adjugate.tolist()]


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


_DISCRETE = (
    Family(
        "Bernoulli",
        ("p",),
        lambda x, p: power(p, x) * power(1 - p, 1 - x),
        lambda x, p: _whole(0, 1),
        _chance,
        mean=lambda p: p,
        variance=lambda p: p * (1 - p),
        counts=True,
        shows_arguments=False,
    ),
    Family(
        "Binomial",
        ("n", "p"),
        lambda x, n, p: Choose(n, x) * power(p, x) * power(1 - p, n - x),
        lambda x, n, p: _whole(0, n),
        lambda n, p: _counts(n=n) + _chance(p),
        mean=lambda n, p: n * p,
        variance=lambda n, p: n * p * (1 - p),
        counts=True,
    ),
    Family(
        "Poisson",
        ("mean",),
        lambda x, mean: power(mean, x) * sp.exp(-mean) / GammaFn(x + 1),
        lambda x, mean: _whole(0, sp.oo),
        lambda mean: (Requirement(mean >= 0, "mean must be 0 or more"),),
        mean=lambda mean: mean,
        variance=lambda mean: mean,
        counts=True,
    ),
    Family(
        "Geometric",
        ("p", "count"),
        lambda x, p, count: p * power(1 - p, x - 1 if count == TRIALS else x),
        lambda x, p, count: _whole(1 if count == TRIALS else 0, sp.oo),
        lambda p, count: _waiting(sp.S.One, p, count),
        mean=lambda p, count: 1 / p if count == TRIALS else 1 / p - 1,
        variance=lambda p, count: (1 - p) / p**2,
        counts=True,
    ),
    Family(
        "NegativeBinomial",
        ("r", "p", "count"),
        _negative_binomial,
        lambda x, r, p, count: _whole(r if count == TRIALS else 0, sp.oo),
        _waiting,
        mean=lambda r, p, count: r / p if count == TRIALS else r / p - r,
        variance=lambda r, p, count: r * (1 - p) / p**2,
        counts=True,
    ),
    Family(
        "BetaBinomial",
        ("n", "a", "b"),
        lambda x, n, a, b: Choose(n, x) * BetaFn(x + a, n - x + b) / BetaFn(a, b),
        lambda x, n, a, b: _whole(0, n),
        lambda n, a, b: _counts(n=n) + positive(a=a, b=b),
        mean=lambda n, a, b: n * a / (a + b),
        variance=lambda n, a, b: n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1)),
        counts=True,
    ),
    Family(
        "Hypergeometric",
        ("population", "successes", "draws"),
        lambda x, size, good, draws: Choose(good, x) * Choose(size - good, draws - x) / Choose(size, draws),
        lambda x, size, good, draws: _whole(sp.Max(0, draws + good - size), sp.Min(good, draws)),
        lambda size, good, draws: (
            *_counts(population=size, successes=good, draws=draws),
            Requirement(good <= size, "successes must be at most the population"),
            Requirement(draws <= size, "draws must be at most the population"),
        ),
        mean=lambda size, good, draws: draws * good / size,
    ),
    Family(
        "Categorical",
        ("p",),
        lambda x, p: Item(p, x),
        lambda x, p: _whole(1, len(p)),
        _chances,
        shows_arguments=False,
    ),
)

_CONTINUOUS = (
    Family(
        "Uniform",
        ("low", "high"),
        lambda x, low, high: 1 / (high - low),
        lambda x, low, high: (Span(low, high),),
        lambda low, high: (Requirement(low < high, "low must be below high"),),
        mean=lambda low, high: (low + high) / 2,
        variance=lambda low, high: (high - low) ** 2 / 12,
        shows_arguments=False,
        updates_to="Beta",
    ),
    Family(
        "Beta",
        ("a", "b"),
        lambda x, a, b: power(x, a - 1) * power(1 - x, b - 1) / BetaFn(a, b),
        lambda x, a, b: (Span(sp.S.Zero, sp.S.One, low_open=_has_pole(a), high_open=_has_pole(b)),),
        lambda a, b: positive(a=a, b=b),
        mean=lambda a, b: a / (a + b),
        variance=lambda a, b: a * b / ((a + b) ** 2 * (a + b + 1)),
        updates_to="Beta",
    ),
    Family(
        "Normal",
        ("mean", "var"),
        _normal,
        _fixed(REALS),
        lambda mean, var: positive(var=var),
        mean=lambda mean, var: mean,
        variance=lambda mean, var: var,
        updates_to="Normal",
    ),
    Family(
        "Exponential",
        ("rate",),
        lambda x, rate: rate * sp.exp(-rate * x),
        _fixed(NONNEGATIVE),
        lambda rate: positive(rate=rate),
        mean=lambda rate: 1 / rate,
        variance=lambda rate: 1 / rate**2,
        updates_to="Gamma",
    ),
    Family(
        "ChiSquared",
        ("df",),
        lambda x, df: _gamma(x, df / 2, sp.S.Half),
        lambda x, df: _from_zero(df / 2),
        lambda df: positive(df=df),
        shape_at_zero=lambda df: df / 2,
        mean=lambda df: df,
        variance=lambda df: 2 * df,
    ),
    Family(
        "Gamma",
        ("shape", "rate"),
        _gamma,
        lambda x, shape, rate: _from_zero(shape),
        lambda shape, rate: positive(shape=shape, rate=rate),
        shape_at_zero=lambda shape, rate: shape,
        mean=lambda shape, rate: shape / rate,
        variance=lambda shape, rate: shape / rate**2,
        updates_to="Gamma",
    ),
    Family(
        "InverseGamma",
        ("shape", "scale"),
        _inverse_gamma,
        _fixed(POSITIVE),
        lambda shape, scale: positive(shape=shape, scale=scale),
        mean=lambda shape, scale: scale / (shape - 1),
        variance=lambda shape, scale: scale**2 / ((shape - 1) ** 2 * (shape - 2)),
        updates_to="InverseGamma",
    ),
    Family(
        "ScaledInvChiSquared",
        ("df", "s2"),
        lambda x, df, s2: _inverse_gamma(x, df / 2, df * s2 / 2),
        _fixed(POSITIVE),
        lambda df, s2: positive(df=df, s2=s2),
        mean=lambda df, s2: df * s2 / (df - 2),
        variance=lambda df, s2: 2 * df**2 * s2**2 / ((df - 2) ** 2 * (df - 4)),
    ),
    Family(
        "Cauchy",
        ("loc", "scale"),
        lambda x, loc, scale: 1 / (sp.pi * scale * (1 + (x - loc) ** 2 / scale**2)),
        _fixed(REALS),
        lambda loc, scale: positive(scale=scale),
    ),
    Family(
        "StudentT",
        ("df", "loc", "scale"),
        _student,
        _fixed(REALS),
        lambda df, loc, scale: positive(df=df, scale=scale),
        mean=lambda df, loc, scale: loc,
        variance=lambda df, loc, scale: df * scale**2 / (df - 2),
    ),
    Family(
        "Laplace",
        ("loc", "scale"),
        lambda x, loc, scale: sp.exp(-sp.Abs(x - loc) / scale) / (2 * scale),
        _fixed(REALS),
        lambda loc, scale: positive(scale=scale),
        mean=lambda loc, scale: loc,
        variance=lambda loc, scale: 2 * scale**2,
    ),
    Family(
        "LogNormal",
        ("mu", "var"),
        lambda x, mu, var: _normal(sp.log(x), mu, var) / x,
        _fixed(POSITIVE),
        lambda mu, var: positive(var=var),
        mean=lambda mu, var: sp.exp(mu + var / 2),
        variance=lambda mu, var: (sp.exp(var) - 1) * sp.exp(2 * mu + var),
    ),
    Family(
        "HalfNormal",
        ("sd",),
        lambda x, sd: sp.sqrt(2 / sp.pi) / sd * sp.exp(-(x**2) / (2 * sd**2)),
        _fixed(NONNEGATIVE),
        lambda sd: positive(sd=sd),
        mean=lambda sd: sd * sp.sqrt(2 / sp.pi),
        variance=lambda sd: sd**2 * (sp.pi - 2) / sp.pi,
    ),
    Family(
        "Rayleigh",
        ("scale",),
        lambda x, scale: x / scale**2 * sp.exp(-(x**2) / (2 * scale**2)),
        _fixed(NONNEGATIVE),
        lambda scale: positive(scale=scale),
        mean=lambda scale: scale * sp.sqrt(sp.pi / 2),
        variance=lambda scale: scale**2 * (4 - sp.pi) / 2,
    ),
    Family(
        "Weibull",
        ("shape", "scale"),
        lambda x, k, scale: k * power(scale, -k) * power(x, k - 1) * sp.exp(-power(x, k) * power(scale, -k)),
        lambda x, shape, scale: _from_zero(shape),
        lambda shape, scale: positive(shape=shape, scale=scale),
        shape_at_zero=lambda shape, scale: shape,
        mean=lambda k, scale: scale * GammaFn(1 + 1 / k),
        variance=lambda k, scale: scale**2 * (GammaFn(1 + 2 / k) - GammaFn(1 + 1 / k) ** 2),
    ),
    Family(
        "Pareto",
        ("shape", "minimum"),
        lambda x, shape, minimum: shape * power(minimum, shape) * power(x, -shape - 1),
        lambda x, shape, minimum: (Span(minimum, sp.oo),),
        lambda shape, minimum: positive(shape=shape, minimum=minimum),
        mean=lambda shape, minimum: shape * minimum / (shape - 1),
        variance=lambda shape, minimum: shape * minimum**2 / ((shape - 1) ** 2 * (shape - 2)),
    ),
    Family(
        "Lomax",
        ("shape", "scale"),
        lambda x, shape, scale: shape * power(scale, shape) * power(x + scale, -shape - 1),
        _fixed(NONNEGATIVE),
        lambda shape, scale: positive(shape=shape, scale=scale),
        mean=lambda shape, scale: scale / (shape - 1),
        variance=lambda shape, scale: shape * scale**2 / ((shape - 1) ** 2 * (shape - 2)),
    ),
    Family(
        "BetaPrime",
        ("a", "b"),
        lambda x, a, b: power(x, a - 1) * power(1 + x, -a - b) / BetaFn(a, b),
        lambda x, a, b: _from_zero(a),
        lambda a, b: positive(a=a, b=b),
        shape_at_zero=lambda a, b: a,
        mean=lambda a, b: a / (b - 1),
        variance=lambda a, b: a * (a + b - 1) / ((b - 1) ** 2 * (b - 2)),
    ),
)

_VECTORS = (
    Family(
        "Multinomial",
        ("n", "p"),
        _multinomial,
        lambda x, n, p: _simplex(x, n, integer=True),
        lambda n, p: _counts(n=n) + _chances(p),
        size=lambda n, p: len(p),
        total=lambda n, p: n,
        counts=True,
    ),
    Family(
        "Dirichlet",
        ("a",),
        _dirichlet,
        lambda x, a: _simplex(x, sp.S.One, integer=False),
        lambda a: positive(**{f"a[{i}]": shape for i, shape in enumerate(a, 1)}),
        size=len,
        total=lambda a: sp.S.One,
        shows_arguments=False,
    ),
    Family(
        "MultivariateNormal",
        ("mean", "cov"),
        _multivariate_normal,
        lambda x, mean, cov: (REALS,) * len(mean),
        _covariances,
        size=lambda mean, cov: len(mean),
        shows_arguments=False,
    ),
)

FAMILIES: dict[str, Family] = {family.name: family for family in (*_DISCRETE, *_CONTINUOUS, *_VECTORS)}
