"""Fisher information and priors, against a book's formulas and sums and quadratures of scipy's densities."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats
from solving import answers, refusal, values
from symbolic_data import at_numbers

GROUPS = "mu ~ Normal(0, 1); assume t > 0; u[j] ~ Normal(mu, sd=t)"


def same(found, expected):
    points = {symbol: sp.Rational(3 + place, 11) for place, symbol in enumerate(sp.ordered(expected.free_symbols))}
    return found.free_symbols <= expected.free_symbols and abs((found - expected).subs(points).evalf(30)) < 1e-25


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (
            "assume 0<p<1; assume n in {1..oo}; x[i] ~ Geometric(p, count=trials); find information(x[1..n], p)",
            "n/(p**2*(1-p))",
        ),
        ("assume 0<p<1; assume n in {1..oo}; x[i] ~ Bernoulli(p); find information(sum(x[1..n]), p)", "n/(p*(1-p))"),
        (
            "assume n in {1..oo}; b ~ Normal(0, 1); y[i] ~ Normal(b*i, sd=1); find information(y[1..n], b)",
            "n*(n+1)*(2*n+1)/6",
        ),
        ("p ~ Beta(1, 1); y ~ Binomial(20, p); u = logit(p); find information(y, u)", "20*exp(u)/(1+exp(u))**2"),
        ("p ~ Beta(1, 1); y ~ Binomial(20, p); find information(y, p | p = 1/2)", "80"),
        (
            "assume m in Reals; assume s > 0; y ~ Laplace(m, s); z ~ Cauchy(m, s); find information((y, z), m)",
            "3/(2*s**2)",
        ),
        ("assume 0<t<1; z ~ {a: t^2, b: 2t(1-t), c: (1-t)^2}; find information(z, t)", "2/(t*(1-t))"),
        ("assume r, c > 0; y ~ Exponential(rate=r); find information(min(y, c), r)", "(1-exp(-c*r))/r**2"),
        ("assume t > 0; x[i] ~ density t*x[i]^(t-1) on (0, 1); find information(x[1..4], t)", "4/t**2"),
        (
            "x = [-1, 0, 2]; b ~ Normal(0, 1); y[i] ~ Poisson(exp(b*x[i])); find information(y[1..3], b)",
            "4*exp(2*b)+exp(-b)",
        ),
        ("assume -1<r<1; z[1] ~ Normal(0, 1); z[i] ~ Normal(r*z[i-1], sd=1); find information(z[1..3], r)", "2+r**2"),
        (f"{GROUPS}; assume s > 0; y[j] ~ Normal(u[j], sd=s); find information(y[1..5], mu)", "5/(s**2+t**2)"),
        (f"{GROUPS}; y[j, i] ~ Normal(u[j], sd=1); find information(y[1, 1..3], mu)", "3/(1+3*t**2)"),
        ("assume m, n in {1..oo}; assume r > 0; y[j, i] ~ Poisson(r); find information(y[1..m, 1..n], r)", "m*n/r"),
        (
            "assume b > 0; x[i] ~ Normal(1, sd=2); y[i] ~ Normal(b*x[i], sd=1); "
            "find information((x[1..3], y[1..3]), b)",
            "15",
        ),
        ("sigma^2 ~ InverseGamma(1, 1); y ~ Normal(0, sd=sigma); find information(y, log(sigma))", "2"),
        ("assume a, b > 0; y ~ Gamma(a, rate=b); find det(information(y, a, b))", "(a*polygamma(1, a)-1)/b**2"),
    ],
)
def test_the_information_is_the_textbooks(problem, expected):
    [found] = values(problem)
    assert same(found, sp.sympify(expected))


def by_differences(log_density, point, values, total):
    """The mean product of the scores, each by a central difference."""
    steps = np.eye(len(point)) * 1e-5

    def entry(i, j):
        def term(y):
            scores = [(log_density(y, *(point + step)) - log_density(y, *(point - step))) / 2e-5 for step in steps]
            return np.exp(log_density(y, *point)) * scores[i] * scores[j]

        return total(term, values)

    return [[entry(i, j) for j in range(len(point))] for i in range(len(point))]


def added(term, values):
    return term(values).sum()


def integrated(term, ends):
    return integrate.quad(term, *ends)[0]


@pytest.mark.parametrize(
    ("law", "log_density", "support", "total"),
    [
        ("Beta(1 + a, 2 + b)", lambda y, a, b: stats.beta.logpdf(y, 1 + a, 2 + b), (0, 1), integrated),
        (
            "Weibull(shape=2 + a, scale=b)",
            lambda y, a, b: stats.weibull_min.logpdf(y, 2 + a, scale=b),
            (0, 4),
            integrated,
        ),
        (
            "Mixture(a: Point(0), 1 - a: Poisson(b))",
            lambda y, a, b: np.log(a * (y == 0) + (1 - a) * stats.poisson.pmf(y, b)),
            np.arange(40),
            added,
        ),
    ],
)
def test_the_matrix_is_the_mean_product_of_the_scores(law, log_density, support, total):
    [found] = answers(f"a ~ Uniform(0, 1); b ~ Uniform(0, 1); y ~ {law}; find information(y, a, b | a = 0.3, b = 0.7)")
    expected = by_differences(log_density, np.array([0.3, 0.7]), support, total)
    assert np.allclose([[float(entry) for entry in row] for row in found.exact], expected, rtol=1e-6)


def test_covariates_are_summed_over():
    text = "assume n in {1..oo}; assume t[1..n] > 0; r ~ Gamma(1, rate=1); y[i] ~ Poisson(r*t[i])"
    [found] = answers(f"{text}; find information(y[1..n], r)")
    assert at_numbers(found.exact, {"n": 2, "r": 5}, {"t": [3, 4]}) == sp.Rational(7, 5)


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        ("assume t > 0; y ~ Uniform(0, t); find information(y, t)", "undefined"),
        ("assume t > 0; u ~ Exponential(rate=1); find information(t + u, t)", "undefined"),
        ("H ~ Uniform{0, 1}; y | H = 0 ~ Poisson(1); y | H = 1 ~ Poisson(2); find information(y, H)", "undefined"),
        ("t ~ Beta(1, 1); y ~ Bernoulli(t); find information(t, y)", "unsupported"),
        ("p ~ Dirichlet([1, 1, 1]); y ~ Multinomial(3, p); find information(y, p)", "unsupported"),
        (
            "assume a > 0; assume n in {1..oo}; t ~ Beta(a, 1); y[i] ~ Bernoulli(t); find information(y[1..n], a)",
            "unsupported",
        ),
        ("m ~ Jeffreys on (-oo, oo); s ~ Gamma(1, rate=1); y ~ Normal(m, sd=s); find prior(m)", "unsupported"),
        ("t ~ Beta(1, 1); find prior(t) + 1", "syntax"),
    ],
)
def test_what_has_none_is_refused(problem, kind):
    assert refusal(problem).kind == kind


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        ("(m, s) ~ Jeffreys on (-oo, oo), (0, oo); y[i] ~ Normal(m, sd=s); find prior(m, s)", "1/s**2"),
        ("(m, s) ~ Jeffreys on (-oo, oo), (0, oo); y[i] ~ Normal(m, sd=s); find prior(s)", "1/s**2"),
        ("t ~ Jeffreys on (0, oo); y[i] ~ Uniform(0, t); observe y = [1]; find prior(t)", "1/t"),
        (
            "t ~ Jeffreys on (0, 1); x ~ Binomial(3, t); y ~ Geometric(t, count=trials); find prior(t)",
            "sqrt((3*t+1)/(1-t))/t",
        ),
        ("m ~ proportional 1 on (-oo, oo); find prior(exp(m))", "1/t"),
    ],
)
def test_an_improper_prior_is_given_up_to_a_constant(problem, expected):
    [found] = answers(problem)
    [piece] = found.marginal.pieces
    assert found.is_proportional
    assert same(piece.formula.xreplace({x: sp.Symbol(x.name) for x in found.marginal.variables}), sp.sympify(expected))


def test_a_sequence_with_groups_counts_once_in_a_jeffreys_prior():
    model = "t ~ Jeffreys on (0, 1); y[j, i] ~ Bernoulli(t); z ~ Geometric(t, count=trials); observe y = [[1, 0], [1]]"
    # The posterior is proportional to t sqrt(1 - t²).
    assert values(f"{model}; find E(t)") == [3 * sp.pi / 16]


def test_the_prior_stays_as_data_come():
    found = answers("t ~ Beta(2, 3); x[i] ~ Bernoulli(t)" + "; observe x = [1]; find prior(t)" * 5)
    assert {(each.law.arguments, each.is_proportional) for each in found} == {((2, 3), False)}
