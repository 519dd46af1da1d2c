"""Whole vectors and matrices: answers in symbols, against textbook formulas and the same models written out."""

import numpy as np
import pytest
import sympy as sp
from matrix_numbers import at, definite, holds, law_at, value_at
from scipy import optimize, stats
from solving import answers, refusal

from exactbayes.inference.trace import Reasoned
from exactbayes.model.laws import Named

X = np.array([[1, -1], [1, 0], [1, 2], [1, 3], [1, 7]])
Y, M0, V0, NEW = np.array([0, 2, 3, 7, 9]), np.array([1, -1]), np.array([[2, 1], [1, 3]]), np.array([1, 4])
POINT = {"n": 5, "p": 2, "X": X, "y": Y, "m0": M0, "V0": V0, "x": NEW, "a": 3, "b": 2, "g": 5, "sigma^2": 4}
POINT |= {"w": np.array([0.5, 1.5]), "s": 2}
DESIGN = """
assume p in {1..oo}; assume n in {p + 1..oo}; assume a, b, g, s > 0
assume X in Matrices(n, p); assume m0, x in Vectors(p); assume V0 in PositiveDefinite(p)
"""
NUMBERS = f"n = 5; p = 2; a = 3; b = 2; g = 5; X = {X.tolist()}; m0 = {M0.tolist()}; V0 = {V0.tolist()}; x = [1, 4]\n"
DATA = "y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(n)); new ~ Normal(transpose(x) @ w, var=sigma^2)\n"
CONJUGATE = "sigma^2 ~ InverseGamma(a, b); w ~ MultivariateNormal(m0, cov=sigma^2*V0)\n"
ZELLNER = "sigma^2 ~ InverseGamma(a, b); w ~ MultivariateNormal(m0, cov=g*sigma^2*inverse(transpose(X) @ X))\n"
FLAT = "sigma^2 ~ proportional 1/sigma^2 on (0, oo); w ~ proportional 1 on Vectors(p)\n"
RIDGE = "w ~ MultivariateNormal(zeros(p), cov=g*identity(p)); y ~ MultivariateNormal(X @ w, cov=s^2*identity(n))\n"
OLS = np.linalg.lstsq(X, Y, rcond=None)[0]
RSS = np.sum((Y - X @ OLS) ** 2)


def asked(model, *questions):
    return answers("\n".join([model, *(f"find {question}" for question in questions)]))


def assert_law(answer, point, family, *arguments):
    name, found = law_at(answer, point)
    assert name == family and holds(answer, point)
    assert all(np.allclose(ours, theirs) for ours, theirs in zip(found, arguments, strict=True))


def assert_values(found, point, *wanted):
    for answer, value in zip(found, wanted, strict=True):
        assert holds(answer, point)
        assert np.allclose(value_at(answer, point), value), answer.find.text


@pytest.mark.parametrize("prior", [CONJUGATE, ZELLNER, FLAT], ids=["conjugate", "g", "flat"])
def test_a_regression_in_symbols_is_the_same_model_written_out(prior):
    laws = ("w", "sigma^2", "w | sigma^2", "w[2]", "new", "w[1] - w[2]")
    numbers = ("E(w)", "Var(w)", "E(sigma^2)", "Cov(w[1], w[2])", "E(w[1]^2)", "P(w[2] > 1)")
    general = asked(DESIGN + prior + DATA + "observe y", *laws, *numbers)
    written = asked(NUMBERS + prior + DATA + f"observe y = {Y.tolist()}", *laws, *numbers)
    for ours, theirs in zip(general[: len(laws)], written, strict=False):
        family, arguments = law_at(theirs, POINT)
        assert_law(ours, POINT, family, *arguments)
    assert_values(general[len(laws) :], POINT, *(value_at(theirs, POINT) for theirs in written[len(laws) :]))


def test_an_answer_is_in_the_form_of_a_book():
    [found] = asked(DESIGN + ZELLNER.replace("m0", "zeros(p)") + DATA + "observe y", "w | sigma^2")
    assert [str(argument) for argument in found.law.arguments] == [
        "(g/(g + 1))*(X.T*X)**(-1)*X.T*y",
        "(g*sigma^2/(g + 1))*(X.T*X)**(-1)",
    ]
    assert list(map(str, found.provisos)) == ["Determinant(X.T*X) > 0"]


def test_provisos_are_those_that_are_needed():
    law, mean, variance = asked(DESIGN + CONJUGATE + DATA + "observe y", "w", "E(w)", "Var(w)")
    assert law.provisos == mean.provisos == variance.provisos == ()
    mean, variance, entry = asked(DESIGN + FLAT + DATA + "observe y", "E(w)", "Var(w)", "E(w[3] | sigma^2)")
    assert [holds(one, POINT | {"n": 4}) for one in (mean, variance)] == [True, False]
    assert not holds(mean, POINT | {"n": 3}) and not holds(entry, POINT)
    assert not holds(mean, POINT | {"X": np.ones((5, 2))})


def test_full_conditionals_of_a_semiconjugate_regression():
    model = DESIGN + CONJUGATE.replace("sigma^2*V0", "V0") + DATA + "observe y"
    weights, variance = asked(model, "w | rest", "sigma^2 | rest")
    cov = np.linalg.inv(np.linalg.inv(V0) + X.T @ X / 4)
    assert_law(weights, POINT, "MultivariateNormal", cov @ (np.linalg.solve(V0, M0) + X.T @ Y / 4), cov)
    assert_law(variance, POINT, "InverseGamma", 5.5, 2 + np.sum((Y - X @ POINT["w"]) ** 2) / 2)
    assert "| rest" in refusal(model + "\nfind w").advice


def test_maxima_and_limits_are_least_squares():
    [joint] = asked(DESIGN + FLAT + DATA + "observe y", "mle(w, sigma^2)")
    assert np.allclose(at(joint.exact[0][0], POINT), OLS) and at(joint.exact[0][1], POINT) == pytest.approx(RSS / 5)
    limit, entry = asked(DESIGN + RIDGE + "observe y", "limit(w, g, oo)", "limit(E(w[1]), g, oo)")
    assert_law(limit, POINT, "MultivariateNormal", OLS, 4 * np.linalg.inv(X.T @ X))
    assert_values([entry], POINT, OLS[0])
    assert limit.provisos


def test_a_likelihood_with_flat_weights_integrated_out():
    [found] = asked(DESIGN + FLAT + DATA + "observe y", "likelihood(sigma^2)")
    wanted = (8 * np.pi) ** -1.5 * np.exp(-RSS / 8) / np.linalg.det(X.T @ X) ** 0.5
    assert value_at(found, POINT) == pytest.approx(wanted)


def test_a_joint_mode_maximizes_the_joint_density():
    def height(z):
        normals = (
            stats.multivariate_normal(M0, z[2] * V0).logpdf(z[:2]) + stats.norm(X @ z[:2], z[2] ** 0.5).logpdf(Y).sum()
        )
        return -normals - stats.invgamma(3, scale=2).logpdf(z[2])

    best = optimize.minimize(height, [1, 1, 1], bounds=[(-9, 9), (-9, 9), (0.1, 9)]).x
    [found] = asked(DESIGN + CONJUGATE + DATA + "observe y", "mode(w, sigma^2)")
    assert np.allclose(np.hstack([at(part, POINT) for part in found.exact[0]]), best, atol=1e-3)


def test_evidence_divergence_entropy_and_information():
    questions = ("evidence", "evidence | w", "entropy(w)", "KL(w, prior(w))", "information(y, w)")
    cov = np.linalg.inv(np.eye(2) / 5 + X.T @ X / 4)
    mean = cov @ X.T @ Y / 4
    evidence = stats.multivariate_normal(cov=4 * np.eye(5) + 5 * X @ X.T).pdf(Y)
    entropy = stats.multivariate_normal(mean, cov).entropy()
    divergence = -entropy - stats.multivariate_normal(cov=5 * np.eye(2)).logpdf(mean) + np.trace(cov) / 10
    given = stats.norm(X @ POINT["w"], 2).pdf(Y).prod()
    found = asked(DESIGN + RIDGE + "observe y", *questions)
    assert_values(found, POINT, evidence, given, entropy, divergence, X.T @ X / 4)
    assert value_at(found[0], POINT) == pytest.approx(evidence) and value_at(found[1], POINT) == pytest.approx(given)


def test_empirical_bayes_for_a_g_prior():
    model = DESIGN + RIDGE.replace("g*identity(p)", "g*s^2*inverse(transpose(X) @ X)") + "observe y"
    [found] = asked(model, "argmax(evidence, g)")
    assert at(found.exact[0], POINT) == pytest.approx((Y @ Y - RSS) / 8 - 1)


def test_a_choice_between_two_models():
    model = (
        DESIGN
        + """H ~ {line: 1/4, noise: 3/4}; w ~ MultivariateNormal(m0, cov=V0)
    y | H = line ~ MultivariateNormal(X @ w, cov=s^2*identity(n))
    y | H = noise ~ MultivariateNormal(zeros(n), cov=g^2*identity(n)); observe y"""
    )
    line = stats.multivariate_normal(X @ M0, 4 * np.eye(5) + X @ V0 @ X.T).pdf(Y)
    noise = stats.norm(0, 5).pdf(Y).prod()
    share, cov = line / (line + 3 * noise), np.linalg.inv(np.linalg.inv(V0) + X.T @ X / 4)
    mean = cov @ (np.linalg.solve(V0, M0) + X.T @ Y / 4)
    spread = share * cov + (1 - share) * V0 + share * (1 - share) * np.outer(mean - M0, mean - M0)
    found = asked(model, "P(H = line)", "bayes_factor(H = line, H = noise)", "E(w)", "Var(w)")
    assert_values(found, POINT, share, line / noise, share * mean + (1 - share) * M0, spread)


def test_the_sampling_laws_of_least_squares():
    model = DESIGN + "y ~ MultivariateNormal(X @ m0, cov=s^2*identity(n))\n"
    model += "fit = inverse(transpose(X) @ X) @ transpose(X) @ y; r = y - X @ fit"
    fit, squares, cross = asked(model, "fit", "transpose(r) @ r/s^2", "Cov(fit, r)")
    assert_law(fit, POINT, "MultivariateNormal", M0, 4 * np.linalg.inv(X.T @ X))
    assert_law(squares, POINT, "ChiSquared", 3)
    assert_values([cross], POINT, np.zeros((2, 5)))
    assert "no density" in refusal(model + "\nfind r").cause


def test_moments_of_quadratic_forms():
    model = "assume p in {1..oo}; assume m0, x in Vectors(p); assume V0, A in PositiveDefinite(p)\n"
    model += "w ~ MultivariateNormal(m0, cov=V0)"
    a = np.array([[3, -1], [-1, 1]])
    form = "transpose(w) @ A @ w"
    found = asked(model, f"E({form})", f"Var({form})", f"Cov({form}, transpose(x) @ w)", "E(w @ transpose(w))")
    variance = 2 * np.trace(a @ V0 @ a @ V0) + 4 * M0 @ a @ V0 @ a @ M0
    wanted = (np.trace(a @ V0) + M0 @ a @ M0, variance, 2 * NEW @ V0 @ a @ M0, V0 + np.outer(M0, M0))
    assert_values(found, POINT | {"A": a}, *wanted)


SOURCE = np.random.default_rng(0)
ROWS, S0, MU = SOURCE.integers(-4, 5, size=(4, 3)), definite(SOURCE, 3).round(), np.array([1, 0, 2])
SAMPLE = {"d": 3, "N": 4, "nu": 7, "k": 2, "S0": S0, "m0": MU, "x": ROWS, "mu": MU / 2, "Sigma": S0 + 1}
SYMBOLS = """
assume N, d in {1..oo}; assume nu > d - 1; assume k > 0; assume m0 in Vectors(d); assume S0 in PositiveDefinite(d)
"""
AWAY = ROWS.mean(axis=0) - MU
SCATTER = S0 + 4 * np.cov(ROWS.T, bias=True) + 4 / 3 * np.outer(AWAY, AWAY)
CENTRE = (2 * MU + ROWS.sum(axis=0)) / 6


@pytest.mark.parametrize("is_symbolic", [True, False])
@pytest.mark.parametrize("by_precision", [True, False])
def test_a_normal_sample_with_unknown_mean_and_covariance(is_symbolic, by_precision):
    numbers = f"nu = 7; k = 2; m0 = {MU.tolist()}; S0 = {S0.astype(int).tolist()}\n"
    prior = (
        "L ~ Wishart(nu, scale=inverse(S0)); Sigma = inverse(L)"
        if by_precision
        else "Sigma ~ InverseWishart(nu, scale=S0)"
    )
    model = (SYMBOLS if is_symbolic else numbers) + prior
    model += "; mu ~ MultivariateNormal(m0, cov=Sigma/k); x[i] ~ MultivariateNormal(mu, cov=Sigma)\n"
    model += "observe x[1..N]" if is_symbolic else f"observe x = {ROWS.tolist()}"
    laws = asked(model, "Sigma", "inverse(Sigma)", "mu", "x[next]", "Sigma[2, 2]", "mu[3]")
    assert_law(laws[0], SAMPLE, "InverseWishart", 11, SCATTER)
    assert_law(laws[1], SAMPLE, "Wishart", 11, np.linalg.inv(SCATTER))
    assert_law(laws[2], SAMPLE, "MultivariateT", 9, CENTRE, SCATTER / 54)
    assert_law(laws[3], SAMPLE, "MultivariateT", 9, CENTRE, 7 * SCATTER / 54)
    assert_law(laws[4], SAMPLE, "InverseGamma", 4.5, SCATTER[1, 1] / 2)
    assert_law(laws[5], SAMPLE, "StudentT", 9, CENTRE[2], (SCATTER[2, 2] / 54) ** 0.5)
    law, other = stats.invwishart(11, SCATTER), stats.wishart(11, np.linalg.inv(SCATTER))
    questions = ("E(Sigma)", "Var(Sigma[1, 2])", "Var(inverse(Sigma)[1, 2])", "Var(mu)", "evidence")
    *moments, evidence = asked(model, *questions)
    assert_values(moments, SAMPLE, law.mean(), law.var()[0, 1], other.var()[0, 1], law.mean() / 6)
    # Bayes' rule, solved for the evidence at one point.
    joint = stats.invwishart(7, S0).pdf(S0) * stats.multivariate_normal(MU, S0 / 2).pdf(MU)
    joint *= stats.multivariate_normal(MU, S0).pdf(ROWS).prod()
    posterior = law.pdf(S0) * stats.multivariate_normal(CENTRE, S0 / 6).pdf(MU)
    assert value_at(evidence, SAMPLE) == pytest.approx(joint / posterior, rel=1e-8, abs=0)


def test_the_determinant_of_a_wishart_matrix():
    mean, logarithm = asked("L ~ Wishart(5, scale=[[2, 1], [1, 2]])", "E(det(L))", "E(log(det(L)))")
    assert mean.exact == 3 * 5 * 4
    assert value_at(logarithm, {}) == pytest.approx(float(sp.digamma(2.5) + sp.digamma(2) + sp.log(12)))


def test_a_hierarchy_of_vectors():
    model = SYMBOLS + "mu ~ MultivariateNormal(m0, cov=S0); Sigma ~ InverseWishart(nu, scale=S0)\n"
    model += "t[j] ~ MultivariateNormal(mu, cov=Sigma); x[j] ~ MultivariateNormal(t[j], cov=k*identity(d))\n"
    point, sigma = SAMPLE | {"t": ROWS[::-1] / 2}, SAMPLE["Sigma"]
    matrix, draw, given, pooled = asked(
        model + "observe x[1..N]", "Sigma | rest", "t[1] | rest", "t[1] | mu, Sigma", "mu | Sigma"
    )
    away = point["t"] - point["mu"]
    assert_law(matrix, point, "InverseWishart", 11, S0 + away.T @ away)
    cov = np.linalg.inv(np.linalg.inv(sigma) + np.eye(3) / 2)
    for found in (draw, given):
        assert_law(found, point, "MultivariateNormal", cov @ (np.linalg.solve(sigma, point["mu"]) + ROWS[0] / 2), cov)
    each = np.linalg.inv(sigma + 2 * np.eye(3))
    cov = np.linalg.inv(np.linalg.inv(S0) + 4 * each)
    assert_law(pooled, point, "MultivariateNormal", cov @ (np.linalg.solve(S0, MU) + each @ ROWS.sum(axis=0)), cov)


def test_a_draw_of_a_chain_is_tied_to_both_its_neighbours():
    model = "assume d in {1..oo}; assume N in {3..oo}; assume m0 in Vectors(d); assume S0 in PositiveDefinite(d)\n"
    model += "z[1] ~ MultivariateNormal(m0, cov=S0); z[i] ~ MultivariateNormal(z[i-1], cov=S0)\n"
    model += "x[i] ~ MultivariateNormal(z[i], cov=S0); observe x[1..N]"
    point = SAMPLE | {"z": ROWS[::-1]}
    z = point["z"]
    first, second, last = asked(model, "z[1] | rest", "z[2] | rest", "z[N] | rest")
    assert_law(first, point, "MultivariateNormal", (MU + z[1] + ROWS[0]) / 3, S0 / 3)
    assert_law(second, point, "MultivariateNormal", (z[0] + z[2] + ROWS[1]) / 3, S0 / 3)
    assert_law(last, point, "MultivariateNormal", (z[2] + ROWS[3]) / 2, S0 / 2)


def test_a_vector_that_is_written_out_joins_a_whole_one():
    model = "mu ~ MultivariateNormal([5, 5], cov=[[4, 2], [2, 4]]); Sigma ~ InverseWishart(4, scale=identity(2))\n"
    model += "y[i] ~ MultivariateNormal(mu, cov=Sigma); observe y = [[1, 2], [3, 1], [2, 6]]"
    rows, point = np.array([[1, 2], [3, 1], [2, 6]]), {"mu": np.array([1, -1]), "Sigma": V0}
    mean, matrix = asked(model, "mu | rest", "Sigma | rest")
    prior = np.linalg.inv([[4, 2], [2, 4]])
    cov = np.linalg.inv(prior + 3 * np.linalg.inv(V0))
    assert_law(mean, point, "MultivariateNormal", cov @ (prior @ [5, 5] + np.linalg.solve(V0, rows.sum(axis=0))), cov)
    assert_law(matrix, point, "InverseWishart", 7, np.eye(2) + (rows - point["mu"]).T @ (rows - point["mu"]))


def test_a_scale_of_symbols_leaves_no_unknown_in_a_predictive():
    model = "assume a, b > 0; Sigma ~ InverseWishart(4, scale=[[a, 0], [0, b]])\n"
    [found] = asked(model + "y[i] ~ MultivariateNormal([0, 0], cov=Sigma); observe y = [[1, 2], [-1, 1]]", "y[next]")
    assert_law(found, POINT, "MultivariateT", 5, [0, 0], np.array([[5, 1], [1, 7]]) / 5)


def test_a_scalar_below_a_vector_is_not_independent_of_it():
    model = "assume V0 in PositiveDefinite(2); w ~ MultivariateNormal(zeros(2), cov=V0); k ~ Poisson(exp(w[1]))"
    assert_values(asked(model, "E(k*w[2])"), POINT, V0[0, 1] * np.exp(V0[0, 0] / 2))


def test_a_search_keeps_the_vectors_among_the_rest():
    [found] = asked(DESIGN + CONJUGATE + DATA + "observe y", "limit(E(sigma^2 | rest), b, 0)")
    away = POINT["w"] - M0
    assert_values([found], POINT, (np.sum((Y - X @ POINT["w"]) ** 2) + away @ np.linalg.solve(V0, away)) / 11)


def test_the_trace_completes_the_square_truly():
    [found] = asked(DESIGN + CONJUGATE + DATA + "observe y", "w")
    square = next(record for record in found.trace if isinstance(record, Reasoned))
    identity, law = square.lines
    assert at(identity.left, POINT) == pytest.approx(at(identity.right, POINT))
    assert isinstance(law.right, Named) and law.right.family.name == "MultivariateNormal"


JEFFREYS = """
Sigma ~ proportional det(Sigma)^(-3/2) on PositiveDefinite(2); mu ~ proportional 1 on Vectors(2)
y[i] ~ MultivariateNormal(mu, cov=Sigma)
"""


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (JEFFREYS + "observe y = [[1, 2], [-1, 1]]; find Sigma", "improper-posterior"),
        (JEFFREYS + "observe y = [[1, 1], [2, 2], [3, 3], [5, 5]]; find mu", "improper-posterior"),
        (JEFFREYS + "observe y = [[1, 2], [-1, 1], [4, 0]]; find E(mu)", "undefined"),
        (JEFFREYS + "observe y = [[1, 2], [-1, 1], [4, 0], [0, 0]]; find E(Sigma[1, 2])", "undefined"),
        (DESIGN + FLAT + DATA + "observe y; find evidence", "undefined"),
        (DESIGN + FLAT + DATA + "find w", "improper-posterior"),
        (DESIGN.replace("p + 1..oo", "1..p - 1") + FLAT + DATA + "observe y; find w", "improper-posterior"),
        (DESIGN + CONJUGATE + DATA + "find w | sigma^2 = -1", "impossible-evidence"),
        (DESIGN + CONJUGATE + DATA + "observe y; find w | w[1] > 0", "unsupported"),
        (DESIGN + CONJUGATE + DATA + "observe y; find bayes_factor(w[1] > 0, w[1] < 0)", "unsupported"),
        (DESIGN + "w ~ MultivariateNormal(m0, cov=V0 - identity(p)); find w", "unsupported"),
        (DESIGN + "w ~ MultivariateNormal(m0, cov=-g*V0); find w", "invalid-distribution"),
        (DESIGN + "w ~ MultivariateNormal(m0, cov=V0); require w[1] > 0; find w", "unsupported"),
        (DESIGN + RIDGE + "k ~ Poisson(exp(w[1])); observe y; find evidence | k = 1", "unsupported"),
        (DESIGN + RIDGE + "k ~ Poisson(exp(w[1])); find E(k*w)", "unsupported"),
        (DESIGN + RIDGE + "k[i] ~ Poisson(exp(w[i])); observe k = [1, 2]; find w[1]", "unsupported"),
        ("L ~ Wishart(3, scale=identity(2)); find P(L[1, 2] > 0)", "unsupported"),
        ("L ~ Wishart(3, scale=identity(2)); find mode(L)", "undefined"),
    ],
)
def test_refusals(text, kind):
    assert refusal(text).kind == kind
