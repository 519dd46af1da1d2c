"""Exercises of a graduate course. Each answer is put at numbers, and compared with numpy, scipy or a sum over cases."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, special, stats
from solving import answers

from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style

X = np.array([[1, 0], [1, 2], [1, 3], [1, 7]])
Y = np.array([1, 4, 3, 9])
V = np.array([[2, 1], [1, 3]])
GROUPS = [[4, 5, 9], [3, 8], [6]]


def at(text, point):
    """A formula of a JSON answer, or a list of them, as floats. A list in `point` is a sequence or a matrix."""
    if isinstance(text, list):
        return np.array([at(part, point) for part in text])
    value = sp.sympify(text).subs({sp.Symbol(name): sp.S(x) for name, x in point.items() if isinstance(x, int | str)})
    value = _written_out(value, point)
    matrices = {one: sp.ImmutableMatrix(np.array(point[one.name]).tolist()) for one in value.atoms(sp.MatrixSymbol)}
    matrices |= {one: one.as_explicit() for one in value.atoms(sp.Identity, sp.ZeroMatrix, sp.OneMatrix)}
    value = value.xreplace(matrices).doit()
    return np.array(value.as_explicit().tolist(), float).squeeze() if value.is_Matrix else float(value)


def _written_out(value, point):
    if isinstance(value, sp.Sum | sp.Product):
        *inner, (index, low, high) = value.limits
        body = value.func(value.function, *inner) if inner else value.function
        steps = range(_written_out(low, point), _written_out(high, point) + 1)
        terms = [_written_out(body.subs(index, step), point) for step in steps]
        return sp.Add(*terms) if isinstance(value, sp.Sum) else sp.Mul(*terms)
    if isinstance(value, sp.Indexed):
        item = point[value.base.name]
        for index in value.indices:
            item = item[index - 1]
        return sp.S(item)
    if not value.has(sp.Indexed, sp.Sum, sp.Product):
        return value
    return value.func(*(_written_out(part, point) for part in value.args))


def solved(text, **point):
    """For each answer: its value, or its family's name and its parameters."""
    found = []
    for reply in (record(answer, Style()) for answer in answers(text)):
        if reply.get("family"):
            found.append((reply["family"], *(at(part, point) for part in reply["parameters"].values())))
        else:
            found.append(at(reply["exact"] or reply["decimal"], point))
    return found


def close(value):
    return pytest.approx(value, rel=1e-5, abs=1e-7)


def mean_and_variance(log_density, low=-np.inf, high=np.inf):
    """By quadrature, of a density that is known up to a constant."""
    total, first, second = (
        integrate.quad(lambda t, k=k: t**k * np.exp(log_density(t)), low, high, epsabs=0, epsrel=1e-9)[0]
        for k in range(3)
    )
    return first / total, second / total - (first / total) ** 2


def curvature(function, point, step=1e-4):
    """Minus the second derivatives, by differences."""
    steps = np.eye(len(point)) * step
    signs = list(itertools.product((1, -1), repeat=2))
    rows = [[sum(s * t * function(point + s * u + t * v) for s, t in signs) for v in steps] for u in steps]
    return -np.array(rows) / (4 * step**2)


def test_slope_through_the_origin():
    text = """assume n in {1..oo}; assume x[1..n] in Reals; assume s, t > 0
        b ~ Normal(1, sd=t); y[i] ~ Normal(b x[i], sd=s); observe y[1..n]; find b"""
    [(family, *law)] = solved(text, n=4, x=X[:, 1], y=Y, s=2, t=3)
    expected = mean_and_variance(lambda b: stats.norm(1, 3).logpdf(b) + stats.norm(b * X[:, 1], 2).logpdf(Y).sum())
    assert (family, law) == ("Normal", close(expected))


def test_rate_with_exposures():
    text = """assume n in {1..oo}; assume t[1..n] > 0; assume a, b > 0
        lam ~ Gamma(a, rate=b); y[i] ~ Poisson(lam t[i]); observe y[1..n]; find evidence"""
    t = np.array([2, 5, 1, 3])
    joint = integrate.quad(lambda x: stats.gamma(2, scale=1 / 3).pdf(x) * stats.poisson(x * t).pmf(Y).prod(), 0, 20)
    assert solved(text, n=4, t=t, y=Y, a=2, b=3) == [pytest.approx(joint[0], rel=1e-4)]


def test_evidence_of_rat_tumours():
    text = """assume m in {1..oo}; assume k[1..m] in {1..oo}; assume a, b > 0
        theta[j] ~ Beta(a, b); y[j] ~ Binomial(k[j], theta[j]); observe y[1..m]; find evidence"""
    k = [5, 4, 10, 12]
    assert solved(text, m=4, k=k, y=Y, a=2, b=3) == [pytest.approx(stats.betabinom(k, 2, 3).pmf(Y).prod())]


def test_schools_given_their_spread():
    text = """assume m in {2..oo}; assume s[1..m] > 0; (mu, tau) ~ proportional 1 on Reals, (0, oo)
        theta[j] ~ Normal(mu, sd=tau); y[j] ~ Normal(theta[j], sd=s[j]); observe y[1..m]
        find E(theta[1] | tau); find Var(mu | tau)"""
    s = np.array([1, 2, 3, 2])
    # The precision of (theta, mu), and its linear term.
    ties = np.hstack([np.eye(4), -np.ones((4, 1))])
    covariance = np.linalg.inv(ties.T @ ties / 25 + np.diag([*(1 / s**2), 0]))
    mean = covariance @ [*(Y / s**2), 0]
    assert solved(text, m=4, s=s, y=Y, tau=5) == close([mean[0], covariance[4, 4]])


def test_each_group_has_its_own_variance():
    text = """assume m in {2..oo}; assume k[1..m] in {1..oo}; assume a > 0
        b ~ Gamma(2, rate=1); sigma[j]^2 ~ InverseGamma(a, b); theta[j] ~ Normal(0, sd=10)
        y[j, i] ~ Normal(theta[j], sd=sigma[j]); observe y[j, 1..k[j]] for j in 1..m
        find E(sigma[1]^2 | rest); find E(b | rest)"""
    variances = [2, 5, 3]
    own, shared = solved(text, m=3, k=[3, 2, 1], y=GROUPS, theta=[5, 4, 6], sigma=np.sqrt(variances), a=4, b=3)

    def of_variance(v):
        return stats.invgamma(4, scale=3).logpdf(v) + stats.norm(5, v**0.5).logpdf(GROUPS[0]).sum()

    def of_scale(b):
        return stats.gamma(2).logpdf(b) + stats.invgamma(4, scale=b).logpdf(variances).sum()

    assert [own, shared] == close([mean_and_variance(of_variance, 0)[0], mean_and_variance(of_scale, 0)[0]])


def test_rate_before_a_change_point():
    text = """assume n in {2..oo}; k ~ Uniform{1..n}; a ~ Gamma(2, rate=1); b ~ Gamma(2, rate=1)
        y[i] ~ Poisson(a if i <= k else b); observe y[1..n]; find E(b | rest)"""
    expected, _ = mean_and_variance(lambda b: stats.gamma(2).logpdf(b) + stats.poisson(b).logpmf(Y[1:]).sum(), 0)
    assert solved(text, n=4, k=1, y=Y) == [close(expected)]


def test_new_pupil_in_an_old_school():
    text = f"""mu ~ Normal(5, sd=4); theta[j] ~ Normal(mu, sd=2); y[j, i] ~ Normal(theta[j], sd=3)
        observe y = {GROUPS}; find y[2, next]; find y[next, 1]"""
    schools = np.array([0, 0, 0, 1, 1, 2, 1, 3])
    covariance = 16 + 4 * (schools[:, None] == schools) + 9 * np.eye(8)
    gain = covariance[6:, :6] @ np.linalg.inv(covariance[:6, :6])
    means = 5 + gain @ (np.concatenate(GROUPS) - 5)
    variances = np.diag(covariance[6:, 6:] - gain @ covariance[:6, 6:])
    assert [law[1:] for law in solved(text)] == [close(pair) for pair in zip(means, variances, strict=True)]


@pytest.mark.parametrize(
    ("law", "frozen", "point"),
    [
        ("Gamma(a, rate=b)", lambda a, b: stats.gamma(a, scale=1 / b), (3, 2)),
        ("Beta(a, b)", stats.beta, (3, 4)),
        ("LogNormal(a, sd=b)", lambda a, b: stats.lognorm(b, scale=np.exp(a)), (1, 1)),
        ("Cauchy(a, b)", stats.cauchy, (1, 2)),
    ],
)
def test_information_in_two_parameters(law, frozen, point):
    text = f"(a, b) ~ proportional 1 on (0, oo), (0, oo); y ~ {law}; find information(y, a, b)"
    levels, weights = special.roots_legendre(600)
    draws = frozen(*point).ppf((levels + 1) / 2)
    expected = curvature(lambda other: weights @ frozen(*other).logpdf(draws) / 2, np.array(point), 1e-3)
    assert solved(text, a=point[0], b=point[1])[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("first", "second", "p", "q"),
    [
        ("Gamma(a, rate=b)", "Gamma(3, rate=1)", stats.gamma(2, scale=1 / 5), stats.gamma(3)),
        ("Beta(a, b)", "Beta(3, 1)", stats.beta(2, 5), stats.beta(3, 1)),
        ("Normal(a, sd=b)", "Laplace(2, 3)", stats.norm(2, 5), stats.laplace(2, 3)),
    ],
)
def test_divergences(first, second, p, q):
    expected = p.expect(lambda x: p.logpdf(x) - q.logpdf(x), lb=p.ppf(1e-13), ub=p.isf(1e-13))
    assert solved(f"assume a, b > 0; x ~ {first}; y ~ {second}; find KL(x, y)", a=2, b=5) == [close(expected)]


def test_normal_approximation_on_the_log_scale():
    text = f"""(mu, sigma^2) ~ proportional 1/sigma^2 on Reals, (0, oo); y[i] ~ Normal(mu, sd=sigma)
        observe y = {Y.tolist()}; find normal_approximation(mu, log(sigma))"""
    [(_, mean, covariance)] = solved(text)

    def log_posterior(point):
        return stats.norm(point[0], np.exp(point[1])).logpdf(Y).sum()

    assert mean == pytest.approx(optimize.minimize(lambda point: -log_posterior(point), [0, 0]).x, abs=1e-4)
    assert covariance == pytest.approx(np.linalg.inv(curvature(log_posterior, mean)), abs=1e-4)


def test_normal_approximation_of_a_poisson_regression():
    text = f"""a ~ Normal(0, sd=2); b ~ Normal(0, sd=1); x = {X[:, 1].tolist()}
        y[i] ~ Poisson(exp(a + b x[i])); observe y = {Y.tolist()}; find normal_approximation(a, b)"""
    [(_, mean, covariance)] = solved(text)

    def log_posterior(w):
        return stats.norm(0, [2, 1]).logpdf(w).sum() + stats.poisson(np.exp(X @ w)).logpmf(Y).sum()

    assert mean == pytest.approx(optimize.minimize(lambda w: -log_posterior(w), [0, 0]).x, abs=1e-4)
    assert covariance == pytest.approx(np.linalg.inv(curvature(log_posterior, mean)), abs=1e-4)


def test_empirical_bayes_for_counts():
    text = f"assume b > 0; r[j] ~ Gamma(2, rate=b); y[j] ~ Poisson(r[j]); observe y = {Y.tolist()}"
    best = optimize.minimize_scalar(lambda b: -stats.nbinom(2, b / (1 + b)).logpmf(Y).sum(), bounds=(0.01, 10))
    assert solved(f"{text}; find argmax(evidence, b)")[0] == pytest.approx([best.x], abs=1e-4)


def test_limits_of_a_beta_posterior():
    text = """assume a > 0; assume n in {1..oo}; p ~ Beta(a, a); y ~ Binomial(n, p); observe y = n
        find limit(E(p), a, 0); find limit(n*(1 - E(p)), n, oo); find limit(a*Var(p), a, oo)"""
    vague, long, sharp = stats.beta(1e-9 + 3, 1e-9), stats.beta(2 + 1e8, 2), stats.beta(1e8 + 3, 1e8)
    assert solved(text, a=2, n=3) == close([vague.mean(), 1e8 * (1 - long.mean()), 1e8 * sharp.var()])


def test_risk_of_a_poisson_rule():
    text = """assume n in {1..oo}; theta ~ Gamma(3, rate=2); x[i] ~ Poisson(theta)
        d = E(theta | x[1..n]); find E((d - theta)^2 | theta)"""
    expected = stats.poisson(4 * 5).expect(lambda total: ((3 + total) / (2 + 4) - 5) ** 2)
    assert solved(text, n=4, theta=5) == [close(expected)]


def test_order_statistics_of_dice():
    text = "x[i] ~ Uniform{1..6}; find Var(median(x[1..4])); find Cov(sorted(x[1..4])[2], max(x[1..4]))"
    throws = np.sort(list(itertools.product(range(1, 7), repeat=4)))
    expected = [np.median(throws, axis=1).var(), np.cov(throws[:, 1], throws[:, 3], ddof=0)[0, 1]]
    assert solved(text) == close(expected)


def test_second_failure():
    text = "assume n in {2..oo}; x[i] ~ Exponential(rate=3); find P(sorted(x[1..n])[2] > 1/5)"
    assert solved(text, n=5) == [close(stats.binom(5, stats.expon(scale=1 / 3).cdf(0.2)).cdf(1))]


def test_walk_round_a_triangle():
    text = """assume n in {0..oo}; z[0] ~ Point(0)
        z[i] ~ {z[i-1]: 1/4, (z[i-1] + 1) mod 3: 3/4}; find P(z[n] = 1)"""
    step = np.eye(3) / 4 + np.roll(np.eye(3), 1, axis=1) * 3 / 4
    assert [solved(text, n=n)[0] for n in (0, 5)] == close([np.linalg.matrix_power(step, n)[0, 1] for n in (0, 5)])


def test_gamblers_ruin():
    text = """z[0] ~ Point(1); z[i] | z[i-1] = 0 ~ Point(0); z[i] | z[i-1] = 4 ~ Point(4)
        z[i] | otherwise ~ {z[i-1] - 1: 2/5, z[i-1] + 1: 3/5}; find P(z[oo] = 4)"""
    assert solved(text) == [close((1 - 2 / 3) / (1 - (2 / 3) ** 4))]


def test_ridge_regression():
    text = """assume n, p in {1..oo}; assume a, b > 0; assume X in Matrices(n, p); assume u in Vectors(p)
        w ~ MultivariateNormal(zeros(p), precision=a*identity(p)); t ~ Normal(transpose(u) @ w, precision=b)
        y ~ MultivariateNormal(X @ w, precision=b*identity(n)); observe y; find t; find evidence"""
    (_, *predictive), evidence = solved(text, n=4, p=2, a=3, b=2, X=X, y=Y, u=[1, 5])
    rows = np.vstack([X, [1, 5]])
    covariance = rows @ rows.T / 3 + np.eye(5) / 2
    gain = covariance[4, :4] @ np.linalg.inv(covariance[:4, :4])
    assert predictive == close([gain @ Y, covariance[4, 4] - gain @ covariance[:4, 4]])
    assert evidence == pytest.approx(stats.multivariate_normal(cov=covariance[:4, :4]).pdf(Y))


def test_evidence_with_an_unknown_variance():
    text = """assume n, p in {1..oo}; assume X in Matrices(n, p); assume V in PositiveDefinite(p)
        sigma^2 ~ InverseGamma(3, 2); w ~ MultivariateNormal(ones(p), cov=sigma^2*V)
        y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(n)); observe y; find evidence"""
    marginal = stats.multivariate_t(X.sum(axis=1), (X @ V @ X.T + np.eye(4)) * 2 / 3, df=6)
    assert solved(text, n=4, p=2, X=X, y=Y, V=V) == [pytest.approx(marginal.pdf(Y))]


def test_generalized_least_squares():
    text = """assume p in {1..oo}; assume n in {p..oo}; assume X in Matrices(n, p); assume C in PositiveDefinite(n)
        w ~ proportional 1 on Vectors(p); y ~ MultivariateNormal(X @ w, cov=C); observe y; find E(w)"""
    noise = np.eye(4, dtype=int) * 3 + np.minimum.outer(range(4), range(4))
    root = np.linalg.cholesky(noise)
    expected = np.linalg.lstsq(np.linalg.solve(root, X), np.linalg.solve(root, Y))[0]
    assert solved(text, n=4, p=2, X=X, y=Y, C=noise)[0] == close(expected)


def test_wishart_prior_on_a_precision():
    text = f"""L ~ Wishart(4, scale={V.tolist()}); x[i] ~ MultivariateNormal([1, 1], precision=L)
        observe x = {X.tolist()}; find L"""
    [(family, df, scale)] = solved(text)

    def ratio(precision):
        likelihood = stats.multivariate_normal([1, 1], np.linalg.inv(precision)).logpdf(X).sum()
        return stats.wishart(4, V).logpdf(precision) + likelihood - stats.wishart(df, scale).logpdf(precision)

    assert (family, ratio(np.eye(2))) == ("Wishart", close(ratio(V)))


def test_a_line_from_four_points():
    text = f"""X = {X.tolist()}; (w, sigma^2) ~ proportional 1/sigma^2 on Vectors(2), (0, oo)
        y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(4)); observe y = {Y.tolist()}; find P(w[2] > 0)"""
    assert solved(text) == [close(1 - stats.linregress(X[:, 1], Y, alternative="greater").pvalue)]


def test_ratio_of_two_variances():
    text = """u ~ proportional 1/u on (0, oo); v ~ proportional 1/v on (0, oo)
        x[i] ~ Normal(0, var=u); y[i] ~ Normal(0, var=v); observe x = [1, 2, 2]; observe y = [1, 1]; find P(u > v)"""
    assert solved(text) == [close(stats.f(2, 3).sf(1 / 3))]


def test_chance_of_an_unseen_class():
    text = """assume K in {3..oo}; p ~ Dirichlet([1/2]*K); x[i] ~ Categorical(p); observe x = [1, 1, 2]
        find Var(p[3]); find evidence"""
    shapes = np.full(5, 0.5)
    counts = np.array([2, 1, 0, 0, 0])
    evidence = special.poch(shapes, counts).prod() / special.poch(shapes.sum(), 3)
    assert solved(text, K=5) == close([stats.dirichlet(shapes + counts).var()[2], evidence])


def test_score_of_a_geometric_sample():
    text = """assume n in {1..oo}; p ~ Uniform(0, 1); y[i] ~ Geometric(p, count=trials); observe y[1..n]
        find derivative(derivative(log(likelihood(p)), p), p)"""
    expected = curvature(lambda p: stats.geom(p[0]).logpmf(Y).sum(), np.array([1 / 3]))
    assert solved(text, n=4, y=Y, p="1/3") == [close(-expected[0, 0])]


def test_evidence_of_one_model_among_two():
    text = """H ~ Bernoulli(1/10); p | H = 0 ~ Point(1/2); p | H = 1 ~ Beta(2, 2); y ~ Binomial(9, p)
        observe y = 7; find evidence | H = 1; find evidence | H = 0"""
    assert solved(text) == close([stats.betabinom(9, 2, 2).pmf(7), math.comb(9, 7) / 2**9])
