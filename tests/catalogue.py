"""Each scalar family at some arguments, beside scipy's version of it, and ways to make a `Marginal`."""

from math import exp

import sympy as sp
from scipy import stats

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.numerics.balls import decimal
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.families import FAILURES, FAMILIES, TRIALS
from exactbayes.model.laws import Named

x = symbol("x")
R = sp.Rational
TIMES = R(7, 3)


def law(name, *arguments):
    return Named(FAMILIES[name], tuple(sp.Tuple(*a) if isinstance(a, list) else sp.S(a) for a in arguments))


EXAMPLES = [
    (law("Bernoulli", R(3, 10)), stats.bernoulli(0.3)),
    (law("Binomial", 12, R(2, 7)), stats.binom(12, 2 / 7)),
    (law("Poisson", R(9, 2)), stats.poisson(4.5)),
    (law("Geometric", R(1, 5), FAILURES), stats.geom(0.2, loc=-1)),
    (law("Geometric", R(1, 5), TRIALS), stats.geom(0.2)),
    (law("NegativeBinomial", R(7, 2), R(2, 5), FAILURES), stats.nbinom(3.5, 0.4)),
    (law("NegativeBinomial", 3, R(3, 7), TRIALS), stats.nbinom(3, 3 / 7, loc=3)),
    (law("BetaBinomial", 9, R(5, 2), 4), stats.betabinom(9, 2.5, 4)),
    (law("Hypergeometric", 20, 14, 9), stats.hypergeom(20, 14, 9)),
    (law("Categorical", [R(1, 5), R(9, 20), R(7, 20)]), stats.rv_discrete(values=([1, 2, 3], [0.2, 0.45, 0.35]))),
    (law("Uniform", -1, 4), stats.uniform(-1, 5)),
    (law("Beta", R(7, 2), 6), stats.beta(3.5, 6)),
    (law("Normal", -2, 9), stats.norm(-2, 3)),
    (law("Exponential", 3), stats.expon(scale=1 / 3)),
    (law("ChiSquared", 5), stats.chi2(5)),
    (law("Gamma", R(7, 3), 4), stats.gamma(7 / 3, scale=1 / 4)),
    (law("InverseGamma", 3, 5), stats.invgamma(3, scale=5)),
    (law("ScaledInvChiSquared", 5, 2), stats.invgamma(2.5, scale=5)),
    (law("Cauchy", 1, 2), stats.cauchy(1, 2)),
    (law("StudentT", 5, 3, 2), stats.t(5, 3, 2)),
    (law("Laplace", 1, 3), stats.laplace(1, 3)),
    (law("LogNormal", 1, R(1, 4)), stats.lognorm(0.5, scale=exp(1))),
    (law("HalfNormal", 2), stats.halfnorm(scale=2)),
    (law("Rayleigh", 3), stats.rayleigh(scale=3)),
    (law("Weibull", R(5, 2), 3), stats.weibull_min(2.5, scale=3)),
    (law("Pareto", 3, 2), stats.pareto(3, scale=2)),
    (law("Lomax", 4, 3), stats.lomax(4, scale=3)),
    (law("BetaPrime", 3, R(9, 2)), stats.betaprime(3, 4.5)),
    (law("F", 3, 7), stats.f(3, 7)),
    (law("Logistic", -1, R(3, 2)), stats.logistic(-1, 1.5)),
    (law("Triangular", -1, 0, 3), stats.triang(0.25, -1, 4)),
    (law("InverseGaussian", 2, 3), stats.invgauss(2 / 3, scale=3)),
]
NAMES = [example.family.name for example, _ in EXAMPLES]


def marginal_of(example, times=TIMES):
    """As the engine hands it over: not normalized, and a table if it has finitely many values."""
    (span,) = example.family.support(x, *example.arguments)
    formula = times * example.family.density(x, *example.arguments)
    if span.integer and span.high.is_Integer:
        values = map(sp.Integer, range(span.low, span.high + 1))
        return Marginal((x,), {(k,): tidy(formula.xreplace({x: k}), Facts()) for k in values}, total=times)
    return Marginal((x,), pieces=(Piece(formula, (span,)),), total=times)


def piece(formula, low, high, integer=False):
    return Piece(sp.S(formula), (Span(sp.S(low), sp.S(high), integer),))


def number(value):
    return float(decimal(value).replace("oo", "inf"))
