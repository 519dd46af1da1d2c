"""Transformations, order statistics, convolutions, thinning and unknown counts."""

from itertools import product
from math import comb, cos, exp, inf, pi, sqrt

from exercises import Belief, Counts, Shape, binomial, check, integral, normal, poisson
from scipy import stats
from scipy.special import gammainc, ndtr


def test_waves_of_a_uniform_angle():
    check(
        "u ~ Uniform(0, 1); find tan(pi*(u - 1/2)); find sin(pi*u/2)^2; find cos(2*pi*u); find P(cos(2*pi*u) > 1/2)",
        Shape("Cauchy", stats.cauchy.pdf, (-2, 1)),
        Shape("Beta", stats.arcsine.pdf, (0.1,)),
        Shape(None, stats.arcsine(-1, 2).pdf, (-0.5, 0.9)),
        integral(lambda u: cos(2 * pi * u) > 0.5, 0, 1, 1 / 6, 5 / 6),
    )


def test_two_friends_who_wait():
    for c in (0.25, 0.8):
        check(
            "assume 0 < c < 1; x ~ Uniform(0, 1); y ~ Uniform(0, 1); find P(abs(x - y) < c); find P(x + y < 2c)",
            integral(lambda x, c=c: min(1, x + c) - max(0, x - c), 0, 1, *sorted((c, 1 - c))),
            stats.triang(0.5, scale=2).cdf(2 * c),
            at={"c": c},
        )


def test_functions_of_two_normals():
    check(
        "x ~ Normal(0, 1); y ~ Normal(0, 1); find x/y; find x*y; find max(x, y); find sqrt(x^2 + y^2)",
        Shape("Cauchy", lambda t: integral(lambda y: 2 * y * normal(y, 0, 1) * normal(t * y, 0, 1), 0, inf), (2,)),
        Shape(None, lambda t: integral(lambda y: 2 * normal(y, 0, 1) * normal(t / y, 0, 1) / y, 0, inf), (-1, 0.5)),
        Shape(None, lambda t: 2 * normal(t, 0, 1) * ndtr(t), (1,)),
        Shape("Rayleigh", stats.chi(2).pdf, (1,)),
    )


def test_a_normal_folded_and_cut():
    x = Belief(lambda x: normal(x, 1, 4), -1, 2)
    check(
        """assume m in Reals; assume s > 0; x ~ Normal(m, sd=s)
        find abs(x); find E(x | -1 < x < 2); find quantile(x, 0.1)""",
        Shape("truncated Normal + truncated Normal", stats.foldnorm(0.5, scale=2).pdf, (0.5, 3)),
        x.mean(),
        stats.norm(1, 2).ppf(0.1),
        at={"m": 1, "s": 2},
    )


def test_exponential_clocks():
    check(
        """assume a, b > 0; assume n in {1..oo}; x[i] ~ Exponential(rate=a); y ~ Exponential(rate=b)
        find x[1] + y; find max(x[1], y); find floor(y); find E(max(x[1..n]))""",
        Shape(None, lambda t: integral(lambda x: 2 * exp(-2 * x) * 0.5 * exp(-0.5 * (t - x)), 0, t), (1,)),
        Shape(None, lambda t: 2 * exp(-2 * t) * (1 - exp(-t / 2)) + exp(-t / 2) / 2 * (1 - exp(-2 * t)), (1,)),
        Shape("Geometric", lambda k: exp(-k / 2) - exp(-(k + 1) / 2), (0, 3)),
        integral(lambda t: 1 - (1 - exp(-2 * t)) ** 3, 0, 20),
        at={"a": 2, "b": 0.5, "n": 3},
    )


def test_uniform_sums_and_ranges():
    check(
        "u[i] ~ Uniform(0, 1); find sum(u[1..3]); find max(u[1..3]) - min(u[1..3]); find -log(u[1]*u[2])",
        Shape(None, lambda t: integral(stats.triang(0.5, scale=2).pdf, t - 1, t, round(t - 0.5)), (0.5, 1.25, 2.5)),
        Shape("Beta", lambda t: 6 * t * (1 - t), (0.3,)),
        Shape("Gamma", stats.gamma(2).pdf, (1,)),
    )


def test_two_dice_of_any_size():
    for n in (1, 6):
        rolls = list(product(range(1, n + 1), repeat=2))
        check(
            """assume n in {1..oo}; x ~ Uniform{1..n}; y ~ Uniform{1..n}
            find x + y; find max(x, y); find E(abs(x - y))""",
            Shape(None, lambda t, rolls=rolls: sum(x + y == t for x, y in rolls) / len(rolls), (2, 3, 7, 8, 13)),
            Shape(None, lambda t, rolls=rolls: sum(max(roll) == t for roll in rolls) / len(rolls), (1, 2)),
            sum(abs(x - y) for x, y in rolls) / n**2,
            at={"n": n},
        )


def test_sums_of_counts():
    check(
        """assume m, n in {1..oo}; assume 0 < p < 1; assume a, b > 0; x ~ Binomial(m, p); y ~ Binomial(n, p)
        u ~ Poisson(a); v ~ Poisson(b); find x + y; find u - v; find P(u mod 2 = 0); find u | u + v = n""",
        Shape("Binomial", lambda t: binomial(t, 7, 0.3), (0, 3, 7)),
        Shape(None, stats.skellam(2, 1.5).pmf, (-2, 0, 3)),
        sum(poisson(k, 2) for k in range(0, 40, 2)),
        Shape("Binomial", lambda k: poisson(k, 2) * poisson(5 - k, 1.5) / poisson(5, 3.5), (2,)),
        at={"m": 2, "n": 5, "p": 0.3, "a": 2, "b": 1.5},
    )


def test_hypergeometric_moments():
    urn = stats.hypergeom(12, 9, 5)
    check(
        """assume N in {2..oo}; assume K in {0..N}; assume n in {1..N}
        x ~ Hypergeometric(population=N, successes=K, draws=n); find E(x); find Var(x)""",
        urn.mean(),
        urn.var(),
        at={"N": 12, "K": 9, "n": 5},
    )


def test_eggs_that_hatch():
    eggs = Counts(lambda n: poisson(n, 4) * binomial(3, n, 0.25), 3, 80)
    check(
        "assume r > 0; assume 0 < p < 1; N ~ Poisson(r); x ~ Binomial(N, p); observe x = 3; find N - 3; find evidence",
        Shape("Poisson", lambda k: eggs.density(k + 3), (0, 4)),
        eggs.evidence,
        at={"r": 4, "p": 0.25},
    )


def test_a_number_of_trials_that_is_unknown():
    n = Counts(lambda n: poisson(n, 10) * binomial(3, n, 0.5) * binomial(5, n, 0.5), 5, 100)
    check("N ~ Poisson(10); x[i] ~ Binomial(N, 1/2); observe x = [3, 5]; find E(N)", n.mean())


def test_cable_cars_and_tanks():
    cars = Counts(lambda n: 0.99**n / n, 203, 5000)
    check("N ~ Geometric(1/100, count=trials); x ~ Uniform{1..N}; observe x = 203; find SD(N)", sqrt(cars.variance()))
    tanks = Counts(lambda n: 1 / (n * comb(n, 5)), 60, 20_000)
    text = "N ~ proportional 1/N on {1..oo}; x[i] ~ draw from {1..N}; observe x = [19, 40, 42, 7, 60]; find E(N)"
    check(text, tanks.mean())


def test_a_geometric_number_of_waits():
    check(
        """assume 0 < p < 1; assume r > 0; N ~ Geometric(p, count=trials); x[i] ~ Exponential(rate=r)
        find P(sum(x[1..N]) < 2)""",
        sum(0.25 * 0.75 ** (n - 1) * gammainc(n, 3 * 2) for n in range(1, 100)),
        at={"p": 0.25, "r": 3},
    )
