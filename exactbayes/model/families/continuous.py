"""The families of real numbers."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.model.families.requirements import positive
from exactbayes.model.family import Arguments, Family, Generating, InBooks, Requirement, Requirements, Spelling

NONNEGATIVE = Span(sp.S.Zero, sp.oo)
POSITIVE = Span(sp.S.Zero, sp.oo, low_open=True)


def _fixed(span: Span) -> Callable[..., tuple[Span, ...]]:
    """A support that is the same for all arguments."""
    return lambda *_: (span,)


def _from_zero(shape: sp.Expr) -> tuple[Span, ...]:
    """Where x^(shape - 1) is finite and above 0."""
    return (NONNEGATIVE if shape == 1 else POSITIVE,)


def _has_pole(shape: sp.Expr) -> bool:
    return bool(shape.is_Rational and shape < 1)


def _gamma(x: sp.Expr, shape: sp.Expr, rate: sp.Expr) -> sp.Expr:
    return power(rate, shape) / GammaFn(shape) * power(x, shape - 1) * sp.exp(-rate * x)


def _inverse_gamma(x: sp.Expr, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
    return power(scale, shape) / GammaFn(shape) * power(x, -shape - 1) * sp.exp(-scale / x)


def _normal(x: sp.Expr, mean: sp.Expr, var: sp.Expr) -> sp.Expr:
    return sp.exp(-((x - mean) ** 2) / (2 * var)) / (sp.sqrt(2 * sp.pi) * sp.sqrt(var))


def _student(x: sp.Expr, df: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
    constant = GammaFn((df + 1) / 2) / (GammaFn(df / 2) * sp.sqrt(sp.pi) * sp.sqrt(df) * scale)
    return constant * power(1 + (x - loc) ** 2 / (df * scale**2), -(df + 1) / 2)


def _fisher(x: sp.Expr, df1: sp.Expr, df2: sp.Expr) -> sp.Expr:
    constant = power(df1, df1 / 2) * power(df2, df2 / 2) / BetaFn(df1 / 2, df2 / 2)
    return constant * power(x, df1 / 2 - 1) * power(df1 * x + df2, -(df1 + df2) / 2)


def _inverse_gaussian(x: sp.Expr, mean: sp.Expr, shape: sp.Expr) -> sp.Expr:
    constant = sp.sqrt(shape) / sp.sqrt(2 * sp.pi)
    return constant * power(x, sp.Rational(-3, 2)) * sp.exp(-shape * (x - mean) ** 2 / (2 * mean**2 * x))


def _triangular(x: sp.Expr, low: sp.Expr, peak: sp.Expr, high: sp.Expr) -> sp.Expr:
    rising, falling = (x - low) / (peak - low), (high - x) / (high - peak)
    if peak in (low, high):
        return 2 * (falling if peak == low else rising) / (high - low)
    # The peak is a case of its own, since a side may turn out to have no width.
    return 2 * Choice(x < peak, rising, Choice(x > peak, falling, sp.S.One)) / (high - low)


def _last_converted(signature: str, there: Callable[..., sp.Basic], back: Callable[..., sp.Basic] | None) -> Spelling:
    """A spelling whose last argument, above 0, becomes the family's by `there` and is regained by `back`."""
    keyword = signature.split()[-1].rstrip("=")

    def on_last(convert: Callable[..., sp.Basic]) -> Callable[..., Arguments]:
        return lambda *values: (*values[:-1], convert(values[-1]))

    return Spelling(
        signature, on_last(there), on_last(back) if back else None, lambda *values: positive(**{keyword: values[-1]})
    )


def _reciprocal(value: sp.Expr) -> sp.Expr:
    return 1 / value


def _square(value: sp.Expr) -> sp.Expr:
    return value**2


def _spreads(centre: str) -> tuple[Spelling, ...]:
    """The spellings of a normal: by its sd, its variance or its precision."""
    return (
        _last_converted(f"{centre} sd=", _square, sp.sqrt),
        Spelling(f"{centre} var="),
        _last_converted(f"{centre} precision=", _reciprocal, _reciprocal),
    )


def _by_moments(convert: Callable[..., Arguments], needs: Callable[..., Requirements]) -> tuple[Spelling, ...]:
    """The spellings by mean and sd or variance. Both functions take the mean and the variance."""
    return (
        Spelling("mean= sd=", lambda m, sd: convert(m, sd**2), None, lambda m, sd: positive(sd=sd) + needs(m, sd**2)),
        Spelling("mean= var=", convert, None, lambda m, var: positive(var=var) + needs(m, var)),
    )


def _beta_moments(mean: sp.Expr, var: sp.Expr) -> Requirements:
    return (
        *(Requirement(condition, "mean must be between 0 and 1") for condition in (mean > 0, mean < 1)),
        Requirement(var < mean * (1 - mean), "the variance must be below mean*(1 - mean)"),
    )


def _either_order(first: str, second: str) -> tuple[Spelling, ...]:
    return Spelling(f"{first}= {second}="), Spelling(f"{second}= {first}=", lambda b, a: (a, b), lambda a, b: (b, a))


CONTINUOUS = (
    Family(
        "Uniform",
        ("low", "high"),
        book=InBooks("uniform"),
        doc="`Uniform(low, high)`, on an interval. For separate values there is `DiscreteUniform`.",
        density=lambda x, low, high: 1 / (high - low),
        support=lambda x, low, high: (Span(low, high),),
        requirements=lambda low, high: (Requirement(low < high, "low must be below high"),),
        aliases=("U", "Unif"),
        mean=lambda low, high: (low + high) / 2,
        variance=lambda low, high: (high - low) ** 2 / 12,
        shows_arguments=False,
        updates_to="Beta",
    ),
    Family(
        "Beta",
        ("a", "b"),
        book=InBooks("beta"),
        doc="`Beta(a, b)`; or by `mean=` with `sd=` or `var=`.",
        density=lambda x, a, b: power(x, a - 1) * power(1 - x, b - 1) / BetaFn(a, b),
        support=lambda x, a, b: (Span(sp.S.Zero, sp.S.One, low_open=_has_pole(a), high_open=_has_pole(b)),),
        requirements=lambda a, b: positive(a=a, b=b),
        spellings=(
            Spelling("a b"),
            *_by_moments(lambda m, var: tuple(part * (m * (1 - m) / var - 1) for part in (m, 1 - m)), _beta_moments),
        ),
        keyword_aliases={"alpha": "a", "beta": "b"},
        mean=lambda a, b: a / (a + b),
        variance=lambda a, b: a * b / ((a + b) ** 2 * (a + b + 1)),
        updates_to="Beta",
    ),
    Family(
        "Normal",
        ("mean", "var"),
        book=InBooks("normal", r"\mathrm{N}", spread="var={}", convention="Here {} takes a mean and a variance."),
        doc="`Normal(mean, sd=)`, or with `var=` or `precision=`.",
        density=_normal,
        support=_fixed(REALS),
        requirements=lambda mean, var: positive(var=var),
        spellings=_spreads("mean"),
        aliases=("norm", "N", "Gaussian"),
        keyword_aliases={"mu": "mean", "sigma": "sd", "std": "sd", "SD": "sd", "variance": "var", "Var": "var"},
        mean=lambda mean, var: mean,
        variance=lambda mean, var: var,
        updates_to="Normal",
        sum_of=lambda n, mean, var: ("Normal", (n * mean, n * var)),
        squared_deviations_of=lambda n, mean, var: ("Gamma", ((n - 1) / 2, 1 / (2 * var))),
        to_normal=lambda x: x,
    ),
    Family(
        "Exponential",
        ("rate",),
        book=InBooks("exponential"),
        doc="`Exponential(rate=)` or `Exponential(mean=)`.",
        density=lambda x, rate: rate * sp.exp(-rate * x),
        support=_fixed(NONNEGATIVE),
        requirements=lambda rate: positive(rate=rate),
        spellings=(
            Spelling("rate="),
            _last_converted("mean=", _reciprocal, _reciprocal),
            _last_converted("scale=", _reciprocal, None),
        ),
        aliases=("Exp", "Expo"),
        mean=lambda rate: 1 / rate,
        variance=lambda rate: 1 / rate**2,
        updates_to="Gamma",
        sum_of=lambda n, rate: ("Gamma", (n, rate)),
        generating=lambda s, rate: Generating(below=((1 - s / rate, sp.S.One),)),
    ),
    Family(
        "ChiSquared",
        ("df",),
        book=InBooks("chi-squared", r"\chi^{2}", subscript="df"),
        density=lambda x, df: _gamma(x, df / 2, sp.S.Half),
        support=lambda x, df: _from_zero(df / 2),
        requirements=lambda df: positive(df=df),
        aliases=("chi2",),
        shape_at_zero=lambda df: df / 2,
        mean=lambda df: df,
        variance=lambda df: 2 * df,
        sum_of=lambda n, df: ("ChiSquared", (n * df,)),
        generating=lambda s, df: Generating(below=((1 - 2 * s, df / 2),)),
    ),
    Family(
        "Gamma",
        ("shape", "rate"),
        book=InBooks("gamma"),
        doc="`Gamma(shape, rate=)` or `Gamma(shape, scale=)`; or by `mean=` with `sd=` or `var=`.",
        density=_gamma,
        support=lambda x, shape, rate: _from_zero(shape),
        requirements=lambda shape, rate: positive(shape=shape, rate=rate),
        spellings=(
            Spelling("shape rate="),
            _last_converted("shape scale=", _reciprocal, _reciprocal),
            *_by_moments(lambda mean, var: (mean**2 / var, mean / var), lambda mean, var: positive(mean=mean)),
        ),
        keyword_aliases={"alpha": "shape"},
        shape_at_zero=lambda shape, rate: shape,
        mean=lambda shape, rate: shape / rate,
        variance=lambda shape, rate: shape / rate**2,
        updates_to="Gamma",
        sum_of=lambda n, shape, rate: ("Gamma", (n * shape, rate)),
        generating=lambda s, shape, rate: Generating(below=((1 - s / rate, shape),)),
    ),
    Family(
        "InverseGamma",
        ("shape", "scale"),
        book=InBooks("inverse gamma", r"\text{Inv-Gamma}"),
        doc="`InverseGamma(shape, scale)`, with the kernel x^(-shape - 1) exp(-scale/x).",
        density=_inverse_gamma,
        support=_fixed(POSITIVE),
        requirements=lambda shape, scale: positive(shape=shape, scale=scale),
        aliases=("IG", "InvGamma"),
        mean=lambda shape, scale: scale / (shape - 1),
        variance=lambda shape, scale: scale**2 / ((shape - 1) ** 2 * (shape - 2)),
        updates_to="InverseGamma",
    ),
    Family(
        "ScaledInvChiSquared",
        ("df", "s2"),
        book=InBooks("scaled inverse chi-squared", r"\text{Inv-}\chi^{2}"),
        density=lambda x, df, s2: _inverse_gamma(x, df / 2, df * s2 / 2),
        support=_fixed(POSITIVE),
        requirements=lambda df, s2: positive(df=df, s2=s2),
        mean=lambda df, s2: df * s2 / (df - 2),
        variance=lambda df, s2: 2 * df**2 * s2**2 / ((df - 2) ** 2 * (df - 4)),
    ),
    Family(
        "Cauchy",
        ("loc", "scale"),
        density=lambda x, loc, scale: 1 / (sp.pi * scale * (1 + (x - loc) ** 2 / scale**2)),
        support=_fixed(REALS),
        requirements=lambda loc, scale: positive(scale=scale),
        sum_of=lambda n, loc, scale: ("Cauchy", (n * loc, n * scale)),
    ),
    Family(
        "StudentT",
        ("df", "loc", "scale"),
        book=InBooks(
            "Student's t",
            "t",
            subscript="df",
            spread="sqrt({})",
            convention="The arguments of {} are its centre and its squared scale.",
        ),
        doc="`StudentT(df, loc=0, scale=1)`.",
        density=_student,
        support=_fixed(REALS),
        requirements=lambda df, loc, scale: positive(df=df, scale=scale),
        spellings=(Spelling("df loc scale", defaults={"loc": sp.S.Zero, "scale": sp.S.One}),),
        aliases=("t",),
        mean=lambda df, loc, scale: loc,
        variance=lambda df, loc, scale: df * scale**2 / (df - 2),
    ),
    Family(
        "Laplace",
        ("loc", "scale"),
        density=lambda x, loc, scale: sp.exp(-sp.Abs(x - loc) / scale) / (2 * scale),
        support=_fixed(REALS),
        requirements=lambda loc, scale: positive(scale=scale),
        mean=lambda loc, scale: loc,
        variance=lambda loc, scale: 2 * scale**2,
    ),
    Family(
        "LogNormal",
        ("mu", "var"),
        book=InBooks("lognormal", r"\text{Lognormal}"),
        doc="`LogNormal(mu, sd=)`, or with `var=` or `precision=`; these describe its logarithm.",
        density=lambda x, mu, var: _normal(sp.log(x), mu, var) / x,
        support=_fixed(POSITIVE),
        requirements=lambda mu, var: positive(var=var),
        spellings=_spreads("mu"),
        mean=lambda mu, var: sp.exp(mu + var / 2),
        variance=lambda mu, var: (sp.exp(var) - 1) * sp.exp(2 * mu + var),
        to_normal=sp.log,
    ),
    Family(
        "HalfNormal",
        ("sd",),
        book=InBooks("half-normal", r"\text{Half-Normal}"),
        doc="`HalfNormal(sd=)`, or with `var=` or `precision=`; these describe the normal that is folded.",
        density=lambda x, sd: sp.sqrt(2 / sp.pi) / sd * sp.exp(-(x**2) / (2 * sd**2)),
        support=_fixed(NONNEGATIVE),
        requirements=lambda sd: positive(sd=sd),
        spellings=(
            Spelling("sd="),
            _last_converted("var=", sp.sqrt, _square),
            _last_converted("precision=", lambda precision: 1 / sp.sqrt(precision), lambda sd: sd**-2),
        ),
        mean=lambda sd: sd * sp.sqrt(2 / sp.pi),
        variance=lambda sd: sd**2 * (sp.pi - 2) / sp.pi,
    ),
    Family(
        "Rayleigh",
        ("scale",),
        density=lambda x, scale: x / scale**2 * sp.exp(-(x**2) / (2 * scale**2)),
        support=_fixed(NONNEGATIVE),
        requirements=lambda scale: positive(scale=scale),
        mean=lambda scale: scale * sp.sqrt(sp.pi / 2),
        variance=lambda scale: scale**2 * (4 - sp.pi) / 2,
    ),
    Family(
        "Weibull",
        ("shape", "scale"),
        density=lambda x, k, scale: k * power(scale, -k) * power(x, k - 1) * sp.exp(-power(x, k) * power(scale, -k)),
        support=lambda x, shape, scale: _from_zero(shape),
        requirements=lambda shape, scale: positive(shape=shape, scale=scale),
        spellings=_either_order("shape", "scale"),
        shape_at_zero=lambda shape, scale: shape,
        mean=lambda k, scale: scale * GammaFn(1 + 1 / k),
        variance=lambda k, scale: scale**2 * (GammaFn(1 + 2 / k) - GammaFn(1 + 1 / k) ** 2),
    ),
    Family(
        "Pareto",
        ("shape", "minimum"),
        density=lambda x, shape, minimum: shape * power(minimum, shape) * power(x, -shape - 1),
        support=lambda x, shape, minimum: (Span(minimum, sp.oo),),
        requirements=lambda shape, minimum: positive(shape=shape, minimum=minimum),
        spellings=_either_order("shape", "minimum"),
        mean=lambda shape, minimum: shape * minimum / (shape - 1),
        variance=lambda shape, minimum: shape * minimum**2 / ((shape - 1) ** 2 * (shape - 2)),
    ),
    Family(
        "Lomax",
        ("shape", "scale"),
        density=lambda x, shape, scale: shape * power(scale, shape) * power(x + scale, -shape - 1),
        support=_fixed(NONNEGATIVE),
        requirements=lambda shape, scale: positive(shape=shape, scale=scale),
        spellings=_either_order("shape", "scale"),
        mean=lambda shape, scale: scale / (shape - 1),
        variance=lambda shape, scale: shape * scale**2 / ((shape - 1) ** 2 * (shape - 2)),
    ),
    Family(
        "BetaPrime",
        ("a", "b"),
        book=InBooks("beta prime", r"\text{Beta-Prime}"),
        density=lambda x, a, b: power(x, a - 1) * power(1 + x, -a - b) / BetaFn(a, b),
        support=lambda x, a, b: _from_zero(a),
        requirements=lambda a, b: positive(a=a, b=b),
        shape_at_zero=lambda a, b: a,
        mean=lambda a, b: a / (b - 1),
        variance=lambda a, b: a * (a + b - 1) / ((b - 1) ** 2 * (b - 2)),
    ),
    Family(
        "F",
        ("df1", "df2"),
        density=_fisher,
        support=lambda x, df1, df2: _from_zero(df1 / 2),
        requirements=lambda df1, df2: positive(df1=df1, df2=df2),
        shape_at_zero=lambda df1, df2: df1 / 2,
        mean=lambda df1, df2: df2 / (df2 - 2),
        variance=lambda df1, df2: 2 * df2**2 * (df1 + df2 - 2) / (df1 * (df2 - 2) ** 2 * (df2 - 4)),
    ),
    Family(
        "Logistic",
        ("loc", "scale"),
        book=InBooks("logistic"),
        density=lambda x, loc, scale: sp.exp(-(x - loc) / scale) / (scale * (1 + sp.exp(-(x - loc) / scale)) ** 2),
        support=_fixed(REALS),
        requirements=lambda loc, scale: positive(scale=scale),
        mean=lambda loc, scale: loc,
        variance=lambda loc, scale: sp.pi**2 * scale**2 / 3,
    ),
    Family(
        "Triangular",
        ("low", "peak", "high"),
        book=InBooks("triangular"),
        density=_triangular,
        support=lambda x, low, peak, high: (Span(low, high),),
        requirements=lambda low, peak, high: (
            Requirement(low < high, "low must be below high"),
            *(Requirement(side, "peak must be between low and high") for side in (low <= peak, peak <= high)),
        ),
        spellings=(
            Spelling("low= peak= high="),
            Spelling("low= high= peak=", lambda a, b, c: (a, c, b), lambda a, c, b: (a, b, c)),
        ),
        keyword_aliases={"mode": "peak"},
        mean=lambda low, peak, high: (low + peak + high) / 3,
        variance=lambda low, peak, high: ((high - low) ** 2 - (peak - low) * (high - peak)) / 18,
        shows_arguments=False,
    ),
    Family(
        "InverseGaussian",
        ("mean", "shape"),
        book=InBooks("inverse Gaussian", r"\text{Inv-Gaussian}"),
        density=_inverse_gaussian,
        support=_fixed(POSITIVE),
        requirements=lambda mean, shape: positive(mean=mean, shape=shape),
        spellings=_either_order("mean", "shape"),
        aliases=("Wald",),
        mean=lambda mean, shape: mean,
        variance=lambda mean, shape: mean**3 / shape,
        sum_of=lambda n, mean, shape: ("InverseGaussian", (n * mean, n**2 * shape)),
    ),
)
