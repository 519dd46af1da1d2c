"""The exercises of a graduate course, each stated in text and in Python, get the same answers or the same refusal."""

import numpy as np
import pytest
import sympy as sp
from sympy import Reals, oo

import exactbayes as eb
from exactbayes import (
    KL,
    Bernoulli,
    Beta,
    Binomial,
    Cases,
    Cov,
    Density,
    E,
    Gamma,
    InverseGamma,
    InverseWishart,
    Jeffreys,
    MultivariateNormal,
    Normal,
    P,
    Point,
    Poisson,
    Table,
    Uniform,
    Var,
    covariates,
    derivative,
    evidence,
    given,
    identity,
    iid,
    information,
    likelihood,
    limit,
    log,
    normal_approximation,
    prior,
    rest,
    rv,
    sqrt,
    zeros,
)

SYMBOLS = (
    *sp.symbols("a b c d g s u tau sigma alpha nu", positive=True),
    *sp.symbols("m n p r K", integer=True, positive=True),
    sp.Symbol("k", integer=True, nonnegative=True),
    *sp.symbols("mu0 m1 t0", real=True),
)
a, b, c, d, g, s, u, tau, sigma, alpha, nu, m, n, p, r, K, k, mu0, m1, t0 = SYMBOLS
X, m0, V0, L = (sp.MatrixSymbol(*each) for each in [("X", n, p), ("m0", p, 1), ("V0", p, p), ("L", p, p)])
POSITIVE = sp.Interval.open(0, oo)
FLAT = Density(lambda x: 1, Reals, proportional=True)
SCALE = Density(lambda x: 1 / x, POSITIVE, proportional=True)
EXERCISES = []


def exercise(text):
    """The function gives what is known, and then the questions."""

    def listed(function):
        EXERCISES.append(pytest.param(text, function, id=function.__name__))

    return listed


@exercise("assume n in {1..oo}; theta ~ Uniform(0, 1); y ~ Binomial(n, theta); find information(y, theta)")
def binomial_information():
    theta = rv("theta", Uniform(0, 1))
    return given(), information(rv("y", Binomial(n, theta)), theta)


@exercise("theta ~ Jeffreys on (0, oo); y ~ Poisson(theta); find prior(theta)")
def poisson_jeffreys_prior():
    theta = rv("theta", Jeffreys(0, oo))
    return given(rv("y", Poisson(theta)) == 3), prior(theta)


@exercise(
    "assume r in {1..oo}; theta ~ Jeffreys on (0, 1); x ~ NegativeBinomial(r, theta, count=trials); find prior(theta)"
)
def negative_binomial_jeffreys_prior():
    theta = rv("theta", Jeffreys(0, 1))
    return given(eb.including(rv("x", eb.NegativeBinomial(r, theta, count="trials")))), prior(theta)


@exercise("(mu, v) ~ Jeffreys on (-oo, oo), (0, oo); y[i] ~ Normal(mu, var=v); observe y = [1, 2, 6]; find v")
def normal_jeffreys_mean_and_variance():
    mu, v = rv(("mu", "v"), Jeffreys(Reals, (0, oo)))
    return given(iid("y", Normal(mu, var=v)) == [1, 2, 6]), v


@exercise("""assume r in {2..oo}; rate ~ proportional 1/rate on (0, oo); y ~ Poisson(rate); observe y = r
    find normal_approximation(rate); find normal_approximation(log(rate))""")
def photon_count():
    rate = rv("rate", SCALE)
    return given(r >= 2, rv("y", Poisson(rate)) == r), normal_approximation(rate), normal_approximation(log(rate))


@exercise("""(v, w) ~ proportional 1 on Reals, Reals; x = [-0.86, -0.30, -0.05, 0.73]
    y[i] ~ Binomial(5, expit(v + w*x[i])); observe y = [0, 1, 3, 5]; find normal_approximation(v, w)""")
def bioassay():
    v, w = rv(("v", "w"), Density(lambda v, w: 1, Reals, Reals, proportional=True))
    x = eb.vector([-0.86, -0.30, -0.05, 0.73])
    y = iid("y", lambda i: Binomial(5, eb.expit(v + w * x[i])))
    return given(y == [0, 1, 3, 5]), normal_approximation(v, w)


@exercise("""theta ~ Uniform(0, 1); y[i] ~ Cauchy(theta, 1); observe y = [-2, 0, 1.5]
    find derivative(log(likelihood(theta)), theta)""")
def cauchy_score():
    theta = rv("theta", Uniform(0, 1))
    return given(iid("y", eb.Cauchy(theta, 1)) == [-2, 0, 1.5]), derivative(log(likelihood(theta)), theta)


NORMAL = "assume mu0 in Reals; assume tau, sigma > 0; assume n in {1..oo}; theta ~ Normal(mu0, sd=tau); "


@exercise(
    NORMAL
    + "y[i] ~ Normal(theta, sd=sigma); observe y[1..n]; find limit(E(theta), tau, oo); find limit(theta, tau, oo)"
)
def vague_normal_prior():
    theta = rv("theta", Normal(mu0, sd=tau))
    return given(iid("y", Normal(theta, sd=sigma))[:n]), limit(E(theta), tau, oo), limit(theta, tau, oo)


@exercise(NORMAL + "x[i] ~ Normal(theta, sd=sigma); delta = E(theta | x[1..n]); find E((delta - theta)^2)")
def bayes_risk_of_a_normal_mean():
    theta = rv("theta", Normal(mu0, sd=tau))
    delta = eb.estimator("delta", E(theta | iid("x", Normal(theta, sd=sigma))[:n]))
    return given(), E((delta - theta) ** 2)


@exercise("""assume sigma > 0; theta ~ Uniform{1, 2}; y ~ Normal(theta, sd=sigma); observe y = 1
    find limit(P(theta = 1), sigma, 0); find limit(P(theta = 1), sigma, oo)""")
def sharp_and_vague_data():
    theta = rv("theta", eb.DiscreteUniform([1, 2]))
    return given(rv("y", Normal(theta, sd=sigma)) == 1), *(limit(P(theta == 1), sigma, end) for end in (0, oo))


@exercise("""assume sigma, tau > 0; assume n in {1..oo}; assume t0 in Reals
    theta ~ Mixture(1/2: Point(0), 1/2: Normal(0, sd=tau)); x[i] ~ Normal(theta, sd=sigma)
    observe mean(x[1..n]) = t0; find limit(P(theta = 0), tau, oo)""")
def lindley_paradox():
    theta = rv("theta", eb.Mixture((0.5, Point(0)), (0.5, Normal(0, sd=tau))))
    return given(iid("x", Normal(theta, sd=sigma))[:n].mean() == t0), limit(P(theta == 0), tau, oo)


@exercise(
    "assume mu0, m1 in Reals; assume sigma, s > 0; x ~ Normal(mu0, sd=sigma); y ~ Normal(m1, sd=s); find KL(x, y)"
)
def divergence_of_two_normals():
    return given(), KL(rv("x", Normal(mu0, sd=sigma)), rv("y", Normal(m1, sd=s)))


@exercise("""assume mu0 in Reals; assume tau, sigma > 0; theta[j] ~ Normal(mu0, sd=tau)
    y[j, i] ~ Normal(theta[j], sd=sigma)
    find Var(y[1, 1] | theta[1]); find Var(y[1, 1]); find Cov(y[1, 1], y[1, 2]); find Cov(y[1, 1], y[2, 1])""")
def within_and_between_groups():
    theta = iid("theta", Normal(mu0, sd=tau))
    y = iid("y", lambda j, i: Normal(theta[j], sd=sigma))
    return given(), Var(y[1, 1] | theta[1]), Var(y[1, 1]), Cov(y[1, 1], y[1, 2]), Cov(y[1][1], y[2][1])


@exercise("""assume m in {2..oo}; assume mu0 in Reals; assume g, a, b, s > 0
    mu ~ Normal(mu0, sd=g); tau^2 ~ InverseGamma(a, b); theta[j] ~ Normal(mu, var=tau^2); y[j] ~ Normal(theta[j], sd=s)
    observe y[1..m]; find mu | theta[1..m], tau^2; find tau^2 | theta[1..m], mu""")
def hyperparameters_given_group_means():
    mu, v = rv("mu", Normal(mu0, sd=g)), rv("tau^2", InverseGamma(a, b))
    theta = iid("theta", Normal(mu, var=v))
    return given(m >= 2, iid("y", lambda j: Normal(theta[j], sd=s))[:m]), mu | (theta[:m], v), v | (theta[:m], mu)


@exercise("""S ~ InverseWishart(4, scale=[[2, 1], [1, 2]]); y[i] ~ MultivariateNormal([0, 0], cov=S)
    observe y = [[1, 2], [-1, 1]]; find S; find E(S[1, 2])""")
def covariance_with_known_mean():
    S = rv("S", InverseWishart(4, scale=[[2, 1], [1, 2]]))
    return given(iid("y", MultivariateNormal([0, 0], cov=S)) == np.array([[1, 2], [-1, 1]])), S, E(S[1, 2])


@exercise("""X = [[1, 0], [1, 1], [1, 2]]; w ~ MultivariateNormal(zeros(2), precision=identity(2))
    t ~ MultivariateNormal(X @ w, precision=identity(3)); observe t = [1, 2, 4]; find E(w[1]); find w""")
def line_with_known_noise():
    w = rv("w", MultivariateNormal(np.zeros(2), precision=np.eye(2)))
    t = rv("t", MultivariateNormal(np.array([[1, 0], [1, 1], [1, 2]]) @ w, precision=sp.eye(3)))
    return given(t == [1, 2, 4]), E(w[1]), w


@exercise("""assume n, p in {1..oo}; assume m0 in Vectors(p); assume V0, L in PositiveDefinite(p)
    mu ~ MultivariateNormal(m0, precision=V0); x[i] ~ MultivariateNormal(mu, precision=L); observe x[1..n]; find mu""")
def normal_mean_in_any_dimension():
    mu = rv("mu", MultivariateNormal(m0, precision=V0))
    x = iid("x", MultivariateNormal(mu, precision=L))
    return given(sp.Q.positive_definite(V0) & sp.Q.positive_definite(L), x[:n]), mu


@exercise("""assume K in {2..oo}; assume alpha > 0; assume n in {1..oo}
    theta ~ Dirichlet([alpha]*K); x[i] ~ Categorical(theta); observe x[1..n]; find P(x[next] = 1); find E(theta[2])""")
def dirichlet_of_any_size():
    theta = rv("theta", eb.Dirichlet(alpha, size=K))
    x = iid("x", eb.Categorical(theta))
    return given(K >= 2, x[:n]), P(x.next == 1), E(theta[2])


@exercise("""assume n in {1..oo}; assume x[1..n] in Reals; w ~ Normal(0, 1); y[i] ~ Normal(w x[i], 1)
    observe y[1..n]; find evidence""")
def evidence_with_fixed_covariates():
    x, w = covariates("x", n), rv("w", Normal(0, 1))
    return given(iid("y", lambda i: Normal(w * x[i], 1))[:n]), evidence()


@exercise("σ² ~ InverseGamma(2, 2); y[i] ~ Normal(0, var=σ²); observe y = [1, 3]; find E(σ²); find σ²; find E(σ)")
def variance_with_known_mean():
    v = rv("σ²", InverseGamma(2, 2))
    return given(iid("y", Normal(0, var=v)) == [1, 3]), E(v), v, E(sqrt(v))


@exercise("""H ~ Uniform{0, 1}; w | H = 0 ~ Point(0); w | H = 1 ~ Uniform(-1, 1)
    x[i] ~ density (1 + w x[i])/2 on [-1, 1]; observe x = [0.3, 0.5, 0.7]; find evidence | H = 1""")
def evidence_for_a_sloping_density():
    H = rv("H", eb.DiscreteUniform([0, 1]))
    w = rv("w", Cases(H, {0: Point(0), 1: Uniform(-1, 1)}))
    x = iid("x", Density((1 + w * t0) / 2, (t0, -1, 1)))
    return given(x == [0.3, 0.5, 0.7]), evidence(given=H == 1)


@exercise("assume a > 0; lam ~ Gamma(1, rate=a); y[i] ~ Poisson(lam); observe y = [3, 1, 4]; find argmax(evidence, a)")
def empirical_bayes():
    return given(iid("y", Poisson(rv("lam", Gamma(1, rate=a)))) == [3, 1, 4]), eb.argmax(evidence(), a)


@exercise("x[i] ~ Uniform(0, 1); t = sorted(x[1..5])[3]; find t")
def middle_of_five_uniforms():
    return given(), rv("t", iid("x", Uniform(0, 1))[:5].sorted()[3])


@exercise("""assume n in {1..oo}; assume k in {1..n}; assume u > 0; x[i] ~ Uniform(0, u); t = sorted(x[1..n])[k]
    find t; find E(t); find Var(t); find P(median(x[1..5]) < u/3)""")
def kth_arrival_in_a_window():
    x = iid("x", Uniform(0, u))
    t = rv("t", x[:n].sorted()[k])
    return given(k >= 1, k <= n), t, E(t), Var(t), P(eb.median(x[:5]) < u / 3)


@exercise("""assume n in {1..oo}; z[0] ~ Bernoulli(1/2); z[i] ~ Bernoulli(0.6 if z[i-1] else 0.2)
    find P(z[oo] = 1); find P(z[n] = 1)""")
def two_state_weather():
    z = eb.chain("z", Bernoulli(0.5), lambda z: Bernoulli(eb.where(z, 0.6, 0.2)), start=0)
    return given(), P(z[oo] == 1), P(z[n] == 1)


@exercise("""assume n in {1..oo}; z[0] ~ {rain: 0, nice: 1, snow: 0}
    z[i] | z[i-1] = rain ~ {rain: 1/2, nice: 1/4, snow: 1/4}; z[i] | z[i-1] = nice ~ {rain: 1/2, snow: 1/2}
    z[i] | z[i-1] = snow ~ {rain: 1/4, nice: 1/4, snow: 1/2}; find P(z[n] = nice); find z[oo]""")
def three_kinds_of_weather():
    after = {
        "rain": Table({"rain": 0.5, "nice": 0.25, "snow": 0.25}),
        "nice": Table({"rain": 0.5, "snow": 0.5}),
        "snow": Table({"rain": 0.25, "nice": 0.25, "snow": 0.5}),
    }
    z = eb.chain("z", Table({"rain": 0, "nice": 1, "snow": 0}), lambda z: Cases(z, after), start=0)
    return given(), P(z[n] == "nice"), z[oo]


@exercise("""x ~ Logistic(0, 1); y ~ F(3, 5); z ~ Triangular(low=0, peak=1, high=3)
    w ~ InverseGaussian(mean=2, shape=3)
    find Var(x); find E(y); find E(z); find Var(w)""")
def moments_of_four_families():
    x, y = rv("x", eb.Logistic(0, 1)), rv("y", eb.F(3, 5))
    z, w = rv("z", eb.Triangular(low=0, peak=1, high=3)), rv("w", eb.InverseGaussian(mean=2, shape=3))
    return given(), Var(x), E(y), E(z), Var(w)


@exercise("""assume a, c > 0; x ~ ChiSquared(4); y ~ ChiSquared(6); v ~ Uniform(0, 1); w ~ Uniform(0, 1)
    h ~ InverseGamma(1, a^2/2); z ~ Normal(0, precision=h); observe z = c
    find (x/4)/(y/6); find 1 + 2*logit(v); find v + w; find h""")
def four_families_recognized():
    x, y, v, w = rv("x", eb.ChiSquared(4)), rv("y", eb.ChiSquared(6)), rv("v", Uniform(0, 1)), rv("w", Uniform(0, 1))
    h = rv("h", InverseGamma(1, a**2 / 2))
    return given(rv("z", Normal(0, precision=h)) == c), (x / 4) / (y / 6), 1 + 2 * eb.logit(v), v + w, h


@exercise("""X = [[1, 0], [1, 1], [1, 2], [1, 4]]; V0 = [[4, 0], [0, 1]]; sigma^2 ~ InverseGamma(2, 1)
    w ~ MultivariateNormal(zeros(2), cov=sigma^2*V0); y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(4))
    observe y = [1, 2, 2, 6]; find sigma^2; find w; find E(w); find Var(w); find w[2]; find det(transpose(X) @ X)
    find trace(X @ inverse(transpose(X) @ X + inverse(V0)) @ transpose(X))""")
def line_with_unknown_variance():
    X, V0 = eb.vector([[1, 0], [1, 1], [1, 2], [1, 4]]), sp.diag(4, 1)
    v = rv("sigma^2", InverseGamma(2, 1))
    w = rv("w", MultivariateNormal(zeros(2), cov=v * V0))
    y = rv("y", MultivariateNormal(X @ w, cov=v * identity(4)))
    hat = X @ (X.T @ X + V0.inv()).inv() @ X.T
    return given(y == [1, 2, 2, 6]), v, w, E(w), Var(w), w[2], (X.T @ X).det(), hat.trace()


REGRESSION = "assume n, p in {1..oo}; assume a, b, g > 0; assume X in Matrices(n, p); sigma^2 ~ InverseGamma(a, b); "
RESPONSE = "; y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(n)); observe y; find w | sigma^2; find sigma^2; "


def response(w, v):
    return rv("y", MultivariateNormal(X @ w, cov=v * sp.Identity(n)))


@exercise(
    REGRESSION + "assume m0 in Vectors(p); assume V0 in PositiveDefinite(p); w ~ MultivariateNormal(m0, cov=sigma^2*V0)"
    + RESPONSE + "find w; find E(w)"
)  # fmt: skip
def normal_inverse_gamma_regression():
    v = rv("sigma^2", InverseGamma(a, b))
    w = rv("w", MultivariateNormal(m0, cov=v * V0))
    return given(sp.Q.positive_definite(V0), response(w, v)), w | v, v, w, E(w)


@exercise(
    REGRESSION
    + "w ~ MultivariateNormal(zeros(p), cov=g*sigma^2*inverse(transpose(X) @ X))"
    + RESPONSE
    + "find evidence"
)
def g_prior():
    v = rv("sigma^2", InverseGamma(a, b))
    w = rv("w", MultivariateNormal(sp.ZeroMatrix(p, 1), cov=g * v * (X.T @ X).inv()))
    return given(response(w, v)), w | v, v, evidence()


@exercise(
    "assume p in {1..oo}; assume n in {p + 1..oo}; assume X in Matrices(n, p); w ~ proportional 1 on Vectors(p)"
    "; sigma^2 ~ proportional 1/sigma^2 on (0, oo)" + RESPONSE + "find w"
)
def flat_prior_regression():
    w, v = rv("w", Density(1, eb.Vectors(p), proportional=True)), rv("sigma^2", SCALE)
    return given(n >= p + 1, response(w, v)), w | v, v, w


@exercise("""S ~ InverseWishart(5, scale=[[3, 1], [1, 2]]); mu ~ MultivariateNormal(ones(2), cov=(1/2)*S)
    y[i] ~ MultivariateNormal(mu, cov=S); observe y = [[1, 2], [3, 1], [2, 6]]
    find S; find mu; find E(S); find S[1, 1]; find y[next]""")
def normal_inverse_wishart():
    S = rv("S", InverseWishart(5, scale=sp.Matrix([[3, 1], [1, 2]])))
    mu = rv("mu", MultivariateNormal(eb.ones(2), cov=S / 2))
    y = iid("y", MultivariateNormal(mu, cov=S))
    return given(y == [[1, 2], [3, 1], [2, 6]]), S, mu, E(S), S[1, 1], y.next


@exercise("""assume m in {2..oo}; assume size[1..m] in {1..oo}; assume mu0 in Reals; assume g, a, b, c, d > 0
    mu ~ Normal(mu0, var=g); tau^2 ~ InverseGamma(a, b); sigma^2 ~ InverseGamma(c, d)
    theta[j] ~ Normal(mu, sd=tau); y[j, i] ~ Normal(theta[j], sd=sigma); observe y[j, 1..size[j]] for j in 1..m
    find theta[1] | rest; find mu | rest; find tau^2 | rest; find sigma^2 | rest""")
def random_effects_with_unequal_groups():
    size, mu = covariates("size", m, sp.Naturals), rv("mu", Normal(mu0, var=g))
    between, within = rv("tau^2", InverseGamma(a, b)), rv("sigma^2", InverseGamma(c, d))
    theta = iid("theta", Normal(mu, sd=sqrt(between)))
    y = iid("y", lambda j, i: Normal(theta[j], sd=sqrt(within)))
    return given(m >= 2, y[:m, :size]), theta[1] | rest, mu | rest, between | rest, within | rest


@exercise("""assume n in {2..oo}; assume t[1..n] > 0; assume alpha, c, d > 0
    w ~ Gamma(c, rate=d); lam[i] ~ Gamma(alpha, rate=w); y[i] ~ Poisson(lam[i]*t[i]); observe y[1..n]
    find lam[1] | rest; find w | rest; find w | lam[1..n]; find lam[2] | w""")
def pump_failures():
    t, w = covariates("t", n, POSITIVE), rv("w", Gamma(c, rate=d))
    lam = iid("lam", Gamma(alpha, rate=w))
    y = iid("y", lambda i: Poisson(lam[i] * t[i]))
    return given(n >= 2, y[:n]), lam[1] | rest, w | rest, w | lam[:n], lam[2] | w


MIXTURE = """assume n in {2..oo}; assume a, b, g, s > 0; w ~ Beta(a, b); c0 ~ Normal(0, var=g); c1 ~ Normal(0, var=g)
    z[i] ~ Bernoulli(w); """


@exercise(
    MIXTURE
    + "y[i] ~ Normal(c1 if z[i] = 1 else c0, sd=s); observe y[1..n]; find z[1] | rest; find w | rest; find c1 | rest"
)
def labels_of_a_normal_mixture():
    w, c0, c1 = rv("w", Beta(a, b)), rv("c0", Normal(0, var=g)), rv("c1", Normal(0, var=g))
    z = iid("z", Bernoulli(w))
    y = iid("y", lambda i: Normal(eb.where(z[i] == 1, c1, c0), sd=s))
    return given(n >= 2, y[:n]), z[1] | rest, w | rest, c1 | rest


@exercise(
    MIXTURE + "y[i] | z[i] = 1 ~ Normal(c1, sd=s); y[i] | z[i] = 0 ~ Normal(c0, sd=s); observe y[1..n], z[1..n]; find w"
)
def mixture_with_its_labels_seen():
    w, c0, c1 = rv("w", Beta(a, b)), rv("c0", Normal(0, var=g)), rv("c1", Normal(0, var=g))
    z = iid("z", Bernoulli(w))
    y = iid("y", lambda i: Cases(z[i], {1: Normal(c1, sd=s), 0: Normal(c0, sd=s)}))
    return given(n >= 2, y[:n], z[:n]), w


@exercise("""assume n in {2..oo}; assume x[1..n] in Reals; assume g > 0; w ~ Normal(0, var=g)
    z[i] ~ Normal(w*x[i], sd=1); y[i] = 1 if z[i] > 0 else 0; observe y[1..n]; find w | rest; find z[1] | rest""")
def probit_utilities():
    x, w = covariates("x", n), rv("w", Normal(0, var=g))
    z = iid("z", lambda i: Normal(w * x[i], sd=1))
    return given(n >= 2, iid("y", lambda i: eb.where(z[i] > 0, 1, 0))[:n]), w | rest, z[1] | rest


@exercise("""assume n in {2..oo}; assume mu0 in Reals; assume nu, g, a, b > 0
    mu ~ Normal(mu0, var=g); sigma^2 ~ InverseGamma(a, b); lam[i] ~ Gamma(nu/2, rate=nu/2)
    y[i] ~ Normal(mu, var=sigma^2/lam[i]); observe y[1..n]; find lam[1] | rest; find mu | rest; find sigma^2 | rest""")
def student_errors_as_a_scale_mixture():
    mu, v = rv("mu", Normal(mu0, var=g)), rv("sigma**2", InverseGamma(a, b))
    lam = iid("lam", Gamma(nu / 2, rate=nu / 2))
    return given(n >= 2, iid("y", lambda i: Normal(mu, var=v / lam[i]))[:n]), lam[1] | rest, mu | rest, v | rest


@exercise("""assume n in {3..oo}; assume x[1..n] in Reals
    (h, w, sigma^2) ~ proportional 1/sigma^2 on Reals, Reals, (0, oo); y[i] ~ Normal(h + w*x[i], sd=sigma)
    xbar = mean(x[1..n]); ybar = mean(y[1..n]); Sxx = sum((x[1..n] - xbar)^2)
    Sxy = sum((x[1..n] - xbar)*(y[1..n] - ybar)); Syy = sum((y[1..n] - ybar)^2)
    observe y[1..n]; find sigma^2; find w; find w | sigma^2""")
def slope_in_sums_of_squares():
    x = covariates("x", n)
    h, w, v = rv(("h", "w", "sigma^2"), Density(lambda h, w, v: 1 / v, Reals, Reals, POSITIVE, proportional=True))
    y = iid("y", lambda i: Normal(h + w * x[i], sd=sqrt(v)))
    dx, dy = x[:n] - rv("xbar", x[:n].mean()), y[:n] - rv("ybar", y[:n].mean())
    sums = rv("Sxx", dx @ dx), rv("Sxy", dx @ dy), rv("Syy", dy @ dy)
    return given(n >= 3, y[:n], eb.including(*sums)), v, w, w | v


@exercise("""assume n in {1..oo}; (mu, t) ~ Jeffreys on (-oo, oo), (0, oo); y[i] ~ Normal(mu, sd=t)
    observe y = [2, 3, 5, 10]; find information(y[1], mu, t); find information(y[1..n], t); find prior(mu, t)
    find mu""")
def normal_information_matrix():
    mu, t = rv(("mu", "t"), Jeffreys((-oo, oo), (0, oo)))
    y = iid("y", Normal(mu, sd=t))
    return given(y == [2, 3, 5, 10]), information(y[1], mu, t), information(y[:n], t), prior(mu, t), mu


@exercise("""assume a, b > 1; assume n in {1..oo}; assume k in {0..n}; theta ~ Beta(a, b); y ~ Binomial(n, theta)
    observe y = k; find derivative(log(likelihood(theta)), theta)
    find normal_approximation(theta); find normal_approximation(logit(theta))""")
def proportion_on_two_scales():
    theta = rv("theta", Beta(a, b))
    seen = given(a > 1, b > 1, k <= n, rv("y", Binomial(n, theta)) == k)
    return seen, derivative(log(likelihood(theta)), theta), *map(normal_approximation, (theta, eb.logit(theta)))


@exercise("""assume tau > 0; mu ~ proportional 1 on Reals; theta[j] ~ Normal(mu, sd=tau)
    y[j, i] ~ Normal(theta[j], sd=2)
    observe y = column("scores.csv", "score", by="school")
    find limit(E(theta[1]), tau, oo); find limit(E(theta[1]), tau, 0); find limit(theta[2], tau, oo)
    find limit(mu, tau, 0)""")
def no_pooling_and_complete_pooling():
    mu = rv("mu", FLAT)
    theta = iid("theta", Normal(mu, sd=tau))
    seen = given(iid("y", lambda j, i: Normal(theta[j], sd=2)) == eb.column("scores.csv", "score", by="school"))
    return seen, *(limit(E(theta[1]), tau, end) for end in (oo, 0)), limit(theta[2], tau, oo), limit(mu, tau, 0)


@exercise("""rate[j] ~ Gamma(2, rate=1/2); y[j, i] ~ Poisson(rate[j]); observe y = [[4, 5, 7], [3, 9]]
    find rate[2]; find E(sum(y[2, 1..5])); find prior(rate[1]); find KL(rate[1], prior(rate[1]))
    find KL(rate[1], rate[2])""")
def information_gained_at_two_junctions():
    rate = iid("rate", Gamma(2, rate=0.5))
    y = iid("y", lambda j, i: Poisson(rate[j]))
    gained = KL(rate[1], prior(rate[1]))
    return given(y == [[4, 5, 7], [3, 9]]), rate[2], E(y[2, :5].sum()), prior(rate[1]), gained, KL(rate[1], rate[2])


@exercise("""assume a, b > 0; assume n in {1..oo}; theta ~ Beta(a, b); y ~ Binomial(n, theta); delta = E(theta | y)
    find E(delta - theta | theta); find E((delta - theta)^2 | theta); find E((delta - theta)^2)""")
def risk_of_a_binomial_bayes_rule():
    theta = rv("theta", Beta(a, b))
    error = eb.estimator("delta", E(theta | rv("y", Binomial(n, theta)))) - theta
    return given(), E(error | theta), E(error**2 | theta), E(error**2)


@exercise("""prior ~ Beta(2, 3); ones ~ Binomial(4, prior); rest ~ Bernoulli(prior); observe ones = 3
    find prior; find prior | rest""")
def new_words_as_variables():
    chance = rv("prior", Beta(2, 3))
    return given(rv("ones", Binomial(4, chance)) == 3), chance, chance | rv("rest", Bernoulli(chance))


@exercise("""assume n in {1..oo}; assume k in {0..n}; theta ~ Uniform(0, 1); y ~ Binomial(n, theta); observe y = k
    check Var(theta) < 1/12""")
def uniform_prior_variance_shrinks():
    theta = rv("theta", Uniform(0, 1))
    return given(k <= n, rv("y", Binomial(n, theta)) == k), Var(theta) < "1/12"


@exercise(
    NORMAL
    + """assume t0 in Reals; y ~ Normal(theta, var=sigma^2/n); observe y = t0
    check Var(theta) < tau^2; check Var(theta) < sigma^2/n; check Var(theta) < sigma^2/(n + 1); check E(theta) >= mu0"""
)
def bounds_on_a_normal_posterior():
    theta = rv("theta", Normal(mu0, sd=tau))
    bounds = (Var(theta) < bound for bound in (tau**2, sigma**2 / n, sigma**2 / (n + 1)))
    return given(rv("y", Normal(theta, var=sigma**2 / n)) == t0), *bounds, mu0 <= E(theta)


@exercise("X = [[1, 0], [1, 1]]; w ~ MultivariateNormal(zeros(3), cov=identity(3)); find X @ w")
def three_weights_for_two_columns():
    return given(), [[1, 0], [1, 1]] @ rv("w", MultivariateNormal(zeros(3), cov=identity(3)))


@exercise("S ~ InverseWishart(5, scale=[[2, 3], [3, 4]]); find S")
def wishart_scale_with_a_negative_eigenvalue():
    return given(), rv("S", InverseWishart(5, scale=[[2, 3], [3, 4]]))


@exercise("theta ~ Uniform(0, 1); y ~ Binomial(8, theta); observe y = 0; find normal_approximation(theta)")
def no_successes_and_no_curvature():
    theta = rv("theta", Uniform(0, 1))
    return given(rv("y", Binomial(8, theta)) == 0), normal_approximation(theta)


@exercise("z[0] ~ Point(0); z[i] | z[i-1] = 0 ~ Point(1); z[i] | z[i-1] = 1 ~ Point(0); find z[oo]")
def periodic_chain_has_no_limit():
    return given(), eb.chain("z", Point(0), lambda z: Cases(z, {0: Point(1), 1: Point(0)}), start=0)[oo]


REFUSED = {
    "three_weights_for_two_columns": eb.BadSyntax,
    "wishart_scale_with_a_negative_eigenvalue": eb.InvalidDistribution,
    "no_successes_and_no_curvature": eb.Undefined,
    "periodic_chain_has_no_limit": eb.Undefined,
}


def in_python(function):
    seen, *questions = function()
    return [seen.check(each) if type(each) is eb.Event else seen.find(each) for each in questions]


def content(result):
    if isinstance(result, eb.Verdict):
        return result.verdict
    if isinstance(result, eb.Distribution) and result.family:
        return result.family, str(result.parameters), result.provisos
    return result.exact, result.provisos


@pytest.mark.parametrize(("text", "function"), EXERCISES)
def test_python_answers_as_the_text_does(text, function, tmp_path, monkeypatch):
    (tmp_path / "scores.csv").write_text("school,score\nwest,7\neast,2\nwest,9\nnorth,5\neast,4\nwest,14\n")
    monkeypatch.chdir(tmp_path)
    if kind := REFUSED.get(function.__name__):
        for way in (lambda: eb.solve(text), lambda: in_python(function)):
            with pytest.raises(kind):
                way()
        return
    ours, theirs = in_python(function), eb.solve(text, symbols=SYMBOLS)
    assert list(map(content, ours)) == list(map(content, theirs))
    assert all(repr(result) and result._repr_markdown_() for result in ours)
