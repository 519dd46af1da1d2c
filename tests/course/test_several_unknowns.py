"""Nuisance parameters, regression, hierarchies, comparisons and change-points."""

from math import exp, inf, prod, sqrt

import numpy as np
from exercises import Belief, Open, Shape, beta_density, binomial, check, gamma_density, integral, normal, poisson
from scipy import stats
from scipy.special import betainc, gammainc, ndtr

SAMPLE = [1, 2.5, -1, 0.5]


def test_normal_gamma():
    def joint(mu, tau):
        return gamma_density(tau, 3, 2) * normal(mu, 1, 1 / (2 * tau)) * prod(normal(x, mu, 1 / tau) for x in SAMPLE)

    mu = Belief(lambda mu: integral(lambda tau: joint(mu, tau), 0, inf))
    check(
        """assume m in Reals; assume k, a, b > 0; assume n in {1..oo}
        tau ~ Gamma(a, rate=b); mu ~ Normal(m, precision=k*tau); x[i] ~ Normal(mu, precision=tau); observe x[1..n]
        find mu; find tau; find evidence""",
        Shape("StudentT", mu.density, (0, 2)),
        Shape("Gamma", lambda tau: integral(lambda mu: joint(mu, tau), -inf, inf) / mu.evidence, (0.8,)),
        mu.evidence,
        data={"x": SAMPLE},
        at={"m": 1, "k": 2, "a": 3, "b": 2, "n": 4},
    )


def test_a_sample_known_by_its_mean_and_sd():
    check(
        """mu ~ proportional 1 on (-oo, oo); s ~ proportional 1/s on (0, oo); y[i] ~ Normal(mu, sd=s)
        observe mean(y[1..20]) = 5.2 and sd(y[1..20]) = 1.5; find mu; find s^2; find P(y[next] > 8)""",
        Shape("StudentT", stats.t(19, 5.2, 1.5 / sqrt(20)).pdf, (5,)),
        Shape("InverseGamma", stats.invgamma(9.5, scale=9.5 * 1.5**2).pdf, (2,)),
        stats.t(19, 5.2, 1.5 * sqrt(1 + 1 / 20)).sf(8),
    )


def test_a_straight_line_agrees_with_least_squares():
    t, y = [1, 2, 3, 4, 5], [1.2, 1.9, 3.2, 3.8, 5.1]
    fit = stats.linregress(t, y)
    slope, cross = stats.t(3, fit.slope, fit.stderr), -3 * fit.stderr**2
    both = stats.multivariate_t(
        [fit.intercept, fit.slope], [[fit.intercept_stderr**2, cross], [cross, fit.stderr**2]], 3
    )
    check(
        f"""t = {t}; a ~ proportional 1 on (-oo, oo); b ~ proportional 1 on (-oo, oo); v ~ proportional 1/v on (0, oo)
        y[i] ~ Normal(a + b*t[i], var=v); observe y = {y}; find b; find (a, b); find interval(b, 95%)""",
        Shape("StudentT", slope.pdf, (1,)),
        Shape("MultivariateT", lambda *point: both.pdf(point), ((0.1, 1),)),
        list(slope.interval(0.95)),
    )


def test_correlated_normals():
    cov = [[4, -1.8], [-1.8, 9]]
    pair = stats.multivariate_normal([1, 0], cov)
    check(
        """assume s, t > 0; assume -1 < r < 1; z ~ MultivariateNormal([1, 0], cov=[[s^2, r*s*t], [r*s*t, t^2]])
        find z; find z[1] - z[2]; observe z[2] = 2; find z[1]""",
        Shape("MultivariateNormal", lambda *point: pair.pdf(point), ((0, 1),)),
        Shape("Normal", lambda d: integral(lambda w: pair.pdf((w + d, w)), -30, 30), (2,)),
        Shape("Normal", lambda z: pair.pdf((z, 2)) / normal(2, 0, 9), (0.5,)),
        at={"s": 2, "t": 3, "r": -0.3},
    )


def test_a_gaussian_chain_agrees_with_matrix_conditioning():
    states = 1 + 0.5 * np.minimum.outer([1, 2], [1, 2])
    gain = states @ np.linalg.inv(states + 2 * np.eye(2))
    mean, cov = gain @ [1, -3], states - gain @ states
    check(
        """assume q, r > 0; z[0] ~ Normal(0, 1); z[i] ~ Normal(z[i-1], var=q); y[i] ~ Normal(z[i], var=r)
        observe y = [1, -3]; find z[1]; find Cov(z[1], z[2])""",
        Shape("Normal", lambda z: normal(z, mean[0], cov[0, 0]), (0,)),
        cov[0, 1],
        at={"q": 0.5, "r": 2},
    )


def test_dirichlet_shares():
    check(
        """assume a, b, c > 0; p ~ Dirichlet([a, b, c]); y ~ Multinomial(10, p); observe y = [5, 3, 2]
        find p[1]/(p[1] + p[2]); find evidence""",
        Shape("Beta", lambda t: beta_density(t, 5.5, 5), (0.4,)),
        stats.dirichlet_multinomial([0.5, 2, 1.5], 10).pmf([5, 3, 2]),
        at={"a": 0.5, "b": 2, "c": 1.5},
    )


def test_pumps_with_a_common_prior():
    pumps = [(94, 5), (16, 1), (63, 5)]
    b = Belief(lambda b: exp(-b) * prod(b**2 * (t / (b + t)) ** (k + 2) for t, k in pumps), 0, inf)
    check(
        """t = [94, 16, 63]; b ~ Gamma(1, rate=1); r[i] ~ Gamma(2, rate=b); y[i] ~ Poisson(r[i]*t[i])
        observe y = [5, 1, 5]; find E(r[1])""",
        Open(b.mean(lambda b: 7 / (b + 94))),
    )


def test_binomials_with_a_common_mean():
    def group(m, k):
        return prod(4 * m + j for j in range(k)) * prod(4 - 4 * m + j for j in range(5 - k))

    m = Belief(lambda m: prod(group(m, k) for k in (1, 4, 2)), 0, 1)
    text = "m ~ Uniform(0, 1); t[i] ~ Beta(4m, 4(1 - m)); y[i] ~ Binomial(5, t[i]); observe y = [1, 4, 2]; find E(t[1])"
    check(text, m.mean(lambda m: (4 * m + 1) / 9))


def test_two_proportions():
    first = Belief(lambda a: beta_density(a, 7.5, 3.5), 0, 1)
    check(
        """a ~ Beta(1/2, 1/2); b ~ Beta(1/2, 1/2); x ~ Binomial(10, a); y ~ Binomial(12, b); observe x = 7 and y = 4
        find P(a > b)""",
        first.mean(lambda a: betainc(4.5, 8.5, a)),
    )


def test_two_rates():
    first = Belief(lambda x: gamma_density(x, 2.5, 1), 0, inf)
    check(
        "assume a, b, c, d > 0; x ~ Gamma(a, rate=b); y ~ Gamma(c, rate=d); find P(x > y); find x/y; find x*y",
        first.mean(lambda x: gammainc(1.25, 2 * x)),
        Shape(None, lambda t: first.mean(lambda x: gamma_density(x / t, 1.25, 2) * x / t**2), (3,)),
        Shape(None, lambda t: first.mean(lambda x: gamma_density(t / x, 1.25, 2) / x), (1,)),
        at={"a": 2.5, "b": 1, "c": 1.25, "d": 2},
    )


def test_two_new_counts_that_tie():
    def predictive(k, shape, rate):
        return stats.nbinom.pmf(k, shape, rate / (rate + 1))

    check(
        "a ~ Gamma(5/2, rate=2); b ~ Gamma(4, rate=3); x ~ Poisson(a); y ~ Poisson(b); find P(x = y)",
        sum(predictive(k, 2.5, 2) * predictive(k, 4, 3) for k in range(60)),
    )


def test_means_known_to_be_in_order():
    a = Belief(lambda a: normal(a, 0, 1) * normal(1, a, 1) * normal(0, 0, 2) * ndtr(-a * sqrt(2)) * 2)
    check(
        """a ~ Normal(0, 1); b ~ Normal(0, 1); require a < b; x ~ Normal(a, 1); y ~ Normal(b, 1)
        observe x = 1 and y = 0; find E(a); find evidence""",
        a.mean(),
        a.evidence,
    )


def test_a_change_in_a_poisson_rate():
    y = [4, 5, 1, 0]

    def weight(rate, counts):
        return gamma_density(rate, 2, 1) * prod(poisson(k, rate) for k in counts)

    later = {k: integral(lambda b, k=k: weight(b, y[k:]), 0, 60) for k in (1, 2, 3)}
    a = Belief(lambda a: sum(weight(a, y[:k]) * later[k] for k in later), 0, 60)
    check(
        f"""k ~ Uniform{{1..3}}; a ~ Gamma(2, rate=1); b ~ Gamma(2, rate=1); y[i] ~ Poisson(a if i <= k else b)
        observe y = {y}; find a; find P(k = 2)""",
        Shape("Gamma + Gamma + Gamma", a.density, (2, 4)),
        integral(lambda rate: weight(rate, y[:2]), 0, 60) * later[2] / a.evidence,
    )


def test_scale_mixtures_of_normals():
    check(
        """assume nu > 0; w ~ Gamma(nu/2, rate=nu/2); x ~ Normal(0, precision=w)
        v ~ Exponential(mean=2); y ~ Normal(0, var=v); find x; find y""",
        Shape("StudentT", lambda x: integral(lambda w: gamma_density(w, 1.5, 1.5) * normal(x, 0, 1 / w), 0, inf), (1,)),
        Shape("Laplace", lambda y: integral(lambda v: exp(-v / 2) / 2 * normal(y, 0, v), 0, inf), (-1, 2)),
        at={"nu": 3},
    )


def test_a_zero_inflated_count():
    def likelihood(w, r):
        return prod(w * (k == 0) + (1 - w) * poisson(k, r) for k in (0, 0, 3))

    w = Belief(lambda w: integral(lambda r: gamma_density(r, 2, 1) * likelihood(w, r), 0, 60), 0, 1)
    check(
        """w ~ Beta(1, 1); r ~ Gamma(2, rate=1); y[i] ~ Mixture(w: Point(0), 1 - w: Poisson(r))
        observe y = [0, 0, 3]; find w""",
        Shape("Beta + Beta + Beta", w.density, (0.5,)),
    )


def test_an_imperfect_test_of_unknown_sensitivity():
    p = Belief(lambda p: (1 - p) ** 8 * integral(lambda s: s**8 * binomial(1, 5, p * s), 0, 1), 0, 1)
    check("p ~ Beta(1, 9); s ~ Beta(9, 1); y ~ Binomial(5, p*s); observe y = 1; find E(p)", p.mean())
