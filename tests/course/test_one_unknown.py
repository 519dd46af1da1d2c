"""One parameter: conjugate priors with symbolic data, and priors that no table lists."""

from math import exp, inf, log, pi, prod, sin

from exercises import Belief, Open, Shape, beta_density, binomial, check, gamma_density, integral, normal, poisson
from scipy.special import expit, ndtr

COUNTS, TIMES = [3, 0, 4], [0.5, 2.25, 1.5]


def test_beta_binomial():
    t = Belief(lambda t: beta_density(t, 2.5, 1.5) * binomial(2, 7, t), 0, 1)
    check(
        """assume a, b > 0; assume n, m in {1..oo}; assume k in {0..n}
        t ~ Beta(a, b); y ~ Binomial(n, t); z ~ Binomial(m, t); observe y = k
        find t; find z; find Var(t); find evidence; find E(logit(t))""",
        Shape("Beta", t.density, (0.2, 0.7)),
        Shape("BetaBinomial", lambda z: t.mean(lambda t: binomial(z, 4, t)), (0, 3)),
        t.variance(),
        t.evidence,
        t.mean(lambda t: log(t / (1 - t))),
        at={"a": 2.5, "b": 1.5, "n": 7, "m": 4, "k": 2},
    )


def test_gamma_poisson():
    rate = Belief(lambda r: gamma_density(r, 1.5, 0.5) * prod(poisson(k, r) for k in COUNTS), 0, 60)
    check(
        """assume a, b > 0; assume n in {1..oo}; r ~ Gamma(a, rate=b); x[i] ~ Poisson(r); observe x[1..n]
        find r; find x[next]; find evidence; find 1/r""",
        Shape("Gamma", rate.density, (1, 3.5)),
        Shape("NegativeBinomial", lambda k: rate.mean(lambda r: poisson(k, r)), (0, 5)),
        rate.evidence,
        Shape("InverseGamma", lambda t: rate.density(1 / t) / t**2, (0.4,)),
        data={"x": COUNTS},
        at={"a": 1.5, "b": 0.5, "n": 3},
    )


def test_exponential_lifetimes_with_a_survivor():
    rate = Belief(lambda r: gamma_density(r, 2, 3) * r**2 * exp(-7 * r) * exp(-4 * r) * (1 - exp(-r)), 0, inf)
    check(
        """assume a, b, c > 0; r ~ Gamma(a, rate=b); t[i] ~ Exponential(rate=r)
        observe t = [2, 5]; observe t[3] > c; observe t[4] < 1; find r; find P(t[next] > 2)""",
        Shape(None, rate.density, (0.25, 1)),
        rate.mean(lambda r: exp(-2 * r)),
        at={"a": 2, "b": 3, "c": 4},
    )


def test_normal_mean():
    mu = Belief(lambda mu: normal(mu, -1, 4) * prod(normal(x, mu, 2.25) for x in TIMES))
    check(
        """assume m in Reals; assume s, t > 0; assume n in {1..oo}
        mu ~ Normal(m, sd=t); x[i] ~ Normal(mu, sd=s); observe x[1..n]
        find mu; find x[next]; find evidence; find P(mu > 0)""",
        Shape("Normal", mu.density, (0, 2)),
        Shape("Normal", lambda x: mu.mean(lambda mu: normal(x, mu, 2.25)), (3,)),
        mu.evidence,
        integral(mu.density, 0, inf),
        data={"x": TIMES},
        at={"m": -1, "s": 1.5, "t": 2, "n": 3},
    )


def test_uniform_with_a_pareto_prior():
    top = Belief(lambda t: 2 * 2**2 / t**3 / t**3, 2.25, inf)
    check(
        """assume a, c > 0; assume n in {1..oo}; t ~ Pareto(shape=a, minimum=c); x[i] ~ Uniform(0, t); observe x[1..n]
        find t; find x[next]; find evidence""",
        Shape("Pareto", top.density, (2.5,)),
        Shape(None, lambda x: integral(lambda t: top.density(t) / t, max(x, 2.25), inf), (1, 2.1, 4)),
        top.evidence,
        data={"x": TIMES},
        at={"a": 2, "c": 2, "n": 3},
    )


def test_power_law_shape():
    shape = Belief(lambda t: gamma_density(t, 2, 1) * prod(t * x ** (t - 1) for x in (0.2, 0.9)), 0, inf)
    check(
        """assume a, b > 0; assume n in {1..oo}; t ~ Gamma(a, rate=b); x[i] ~ Beta(t, 1); observe x[1..n]
        find t; find evidence""",
        Shape("Gamma", shape.density, (1.5,)),
        shape.evidence,
        data={"x": [0.2, 0.9]},
        at={"a": 2, "b": 1, "n": 2},
    )


def test_jeffreys_prior_for_a_cauchy_scale():
    scale = Belief(lambda s: 1 / s * s / (s**2 + 4), 0, inf)
    check(
        "s ~ Jeffreys on (0, oo); y ~ Cauchy(0, s); observe y = 2; find s",
        Shape("truncated Cauchy", scale.density, (1, 5)),
    )


def test_mixture_of_betas():
    t = Belief(lambda t: (0.7 * beta_density(t, 4, 8) + 0.3 * beta_density(t, 9, 3)) * binomial(3, 10, t), 0, 1)
    text = "t ~ Mixture(0.7: Beta(4, 8), 0.3: Beta(9, 3)); y ~ Binomial(10, t); observe y = 3; find t; find E(t)"
    check(text, Shape("Beta + Beta", t.density, (0.3, 0.8)), t.mean())


def test_mixture_of_normals():
    mu = Belief(lambda mu: (0.9 * normal(mu, 0, 1) + 0.1 * normal(mu, 0, 9)) * normal(4, mu, 1))
    check(
        "mu ~ Mixture(0.9: Normal(0, 1), 0.1: Normal(0, sd=3)); x ~ Normal(mu, 1); observe x = 4; find mu; find E(mu)",
        Shape("Normal + Normal", mu.density, (1, 4)),
        mu.mean(),
    )


def test_spike_and_slab():
    slab, spike = Belief(lambda mu: normal(mu, 0, 9) * normal(1.5, mu, 1)), normal(1.5, 0, 1)
    null = spike / (spike + slab.evidence)
    check(
        """assume y in Reals; assume t > 0; mu ~ Mixture(1/2: Point(0), 1/2: Normal(0, sd=t)); x ~ Normal(mu, 1)
        observe x = y; find mu; find E(mu); find bayes_factor(mu = 0, mu != 0)""",
        Shape("Point + Normal", lambda mu: (1 - null) * slab.density(mu) if mu else null, (0, 1)),
        (1 - null) * slab.mean(),
        spike / slab.evidence,
        at={"y": 1.5, "t": 3},
    )


def test_a_mean_known_to_be_positive():
    mu = Belief(lambda mu: normal(-0.5, mu, 1), 0, inf)
    check(
        """assume y in Reals; mu ~ proportional 1 on (0, oo); x ~ Normal(mu, 1); observe x = y
        find mu; find E(mu); find Var(mu)""",
        Shape("truncated Normal", mu.density, (0.5,)),
        mu.mean(),
        mu.variance(),
        at={"y": -0.5},
    )


def test_truncated_gamma_prior():
    rate = Belief(lambda r: r * exp(-r) * prod(poisson(k, r) for k in COUNTS), 0, 3)
    text = "r ~ Gamma(2, rate=1) truncated to [0, 3]; y[i] ~ Poisson(r); observe y = [3, 0, 4]; find r; find E(r)"
    check(text, Shape("truncated Gamma", rate.density, (2,)), rate.mean())


def test_laplace_prior():
    mu = Belief(lambda mu: exp(-abs(mu)) / 2 * normal(0.7, mu, 1), -inf, inf, 0)
    text = "assume y in Reals; mu ~ Laplace(0, 1); x ~ Normal(mu, 1); observe x = y; find E(mu); find evidence"
    check(text, mu.mean(), mu.evidence, at={"y": 0.7})


def test_triangular_and_sine_priors():
    tent = Belief(lambda t: (2 - abs(4 * t - 2)) * binomial(4, 5, t), 0, 1, 0.5)
    arch = Belief(lambda t: sin(pi * t) * binomial(4, 5, t), 0, 1)
    for prior, t in (("density 2 - abs(4t - 2)", tent), ("proportional sin(pi*t)", arch)):
        text = f"t ~ {prior} on [0, 1]; y ~ Binomial(5, t); observe y = 4; find t; find E(t)"
        check(text, Shape(None, t.density, (0.25, 0.75)), t.mean())


def test_counts_over_a_known_background():
    rate = Belief(lambda r: r * exp(-r) * poisson(5, r + 3), 0, 80)
    text = "r ~ Gamma(2, rate=1); y ~ Poisson(r + 3); observe y = 5; find E(r); find evidence"
    check(text, rate.mean(), rate.evidence)


def test_censored_and_rounded_normal_data():
    mu = Belief(lambda mu: normal(mu, 0, 4) * ndtr(mu - 1) * normal(0.5, mu, 1))
    text = "mu ~ Normal(0, sd=2); y[i] ~ Normal(mu, 1); observe y[1] > 1 and y[2] = 0.5; find E(mu); find Var(mu)"
    check(text, mu.mean(), mu.variance())
    mu = Belief(lambda mu: ndtr(10.5 - mu) - ndtr(9.5 - mu), 0, 20)
    check("mu ~ proportional 1 on (-oo, oo); y ~ Normal(mu, 1); observe 9.5 < y < 10.5; find Var(mu)", mu.variance())


def test_log_odds_and_probit():
    b = Belief(lambda b: binomial(3, 10, expit(b)), -30, 30)
    check("b ~ proportional 1 on (-oo, oo); y ~ Binomial(10, expit(b)); observe y = 3; find Var(b)", b.variance())
    b = Belief(lambda b: normal(b, 0, 1) * ndtr(b) ** 2 * ndtr(-b))
    check("b ~ Normal(0, 1); y[i] ~ Bernoulli(Phi(b)); observe y = [1, 1, 0]; find E(b)", b.mean())


def test_cauchy_location():
    t = Belief(lambda t: prod(1 / (1 + (x - t) ** 2) for x in (-2, 3, 1)))
    check(
        "t ~ proportional 1 on (-oo, oo); x[i] ~ Cauchy(t, 1); observe x = [-2, 3, 1]; find E(t); find P(t > 0)",
        t.mean(),
        integral(t.density, 0, inf),
    )


def test_priors_on_a_scale_that_are_not_conjugate():
    v = Belief(lambda v: v * exp(-v) * normal(1, 0, v) * normal(-2, 0, v), 0, inf)
    check("v ~ Gamma(2, rate=1); y[i] ~ Normal(0, var=v); observe y = [1, -2]; find E(v)", v.mean())
    s = Belief(lambda s: 2 / (pi * (1 + s**2)) * normal(1, 0, s**2), 0, inf)
    text = "s ~ Cauchy(0, 1) truncated to [0, oo); y ~ Normal(0, sd=s); observe y = 1; find E(s); find evidence"
    check(text, s.mean(), s.evidence)


def test_no_closed_form():
    m = Belief(lambda m: normal(2, m, 1) / (pi * (1 + m**2)))
    check("m ~ Cauchy(0, 1); y ~ Normal(m, 1); observe y = 2; find evidence", Open(m.evidence))
