"""Models whose vectors and matrices are written out, against numpy and against the same models in scalars."""

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats
from solving import answers, number, refusal, values

LINE = "X = [[1, 0], [1, 1], [1, 2], [1, 4]]\n"


def floats(value):
    if isinstance(value, sp.Tuple | tuple):
        return np.array([floats(part) for part in value])
    return number(value)


def check(answer, family, *arguments):
    assert answer.law.family.name == family
    for found, expected in zip(answer.law.arguments, arguments, strict=True):
        assert floats(found) == pytest.approx(expected)


def definite(rng, size):
    root = rng.integers(-2, 3, (size, size))
    return root @ root.T + np.identity(size, dtype=int)


@pytest.mark.parametrize(
    ("rows", "columns", "noise"),
    [
        (3, 2, "plain"),
        (5, 3, "correlated"),
        (30, 6, "plain"),
        (14, 2, "correlated"),
        (14, 3, "unequal"),
        (13, 14, "plain"),
    ],
)
def test_a_regression_with_an_unknown_variance(rows, columns, noise):
    rng = np.random.default_rng(rows + columns)
    design, y = rng.integers(-4, 5, (rows, columns)), rng.integers(-9, 10, rows)
    mean, prior, new = rng.integers(-2, 3, columns), definite(rng, columns), rng.integers(-4, 5, (2, columns))
    spread = {"plain": np.identity(rows), "correlated": definite(rng, rows), "unequal": np.diag(1 + np.arange(rows))}[
        noise
    ]
    found = answers(
        f"X = {design.tolist()}; Z = {new.tolist()}; V = {prior.tolist()}\n"
        f"R = {f'identity({rows})' if noise == 'plain' else spread.tolist()}; sigma^2 ~ InverseGamma(3, 2)\n"
        f"w ~ MultivariateNormal({mean.tolist()}, cov=sigma^2*V); y ~ MultivariateNormal(X @ w, cov=sigma^2*R)\n"
        f"z ~ MultivariateNormal(Z @ w, cov=sigma^2*identity(2)); observe y = {y.tolist()}\n"
        "find sigma^2; find w; find z; find E(w); find Var(w); find evidence; find w | sigma^2 = 5"
    )
    weights, before = np.linalg.inv(spread), np.linalg.inv(prior)
    cov = np.linalg.inv(before + design.T @ weights @ design)
    centre = cov @ (before @ mean + design.T @ weights @ y)
    a, b = 3 + rows / 2, 2 + (y @ weights @ y + mean @ before @ mean - centre @ np.linalg.solve(cov, centre)) / 2
    check(found[0], "InverseGamma", a, b)
    check(found[1], "MultivariateT", 2 * a, centre, b / a * cov)
    check(found[2], "MultivariateT", 2 * a, new @ centre, b / a * (np.identity(2) + new @ cov @ new.T))
    assert floats(found[3].exact) == pytest.approx(centre)
    assert floats(found[4].exact) == pytest.approx(b / (a - 1) * cov)
    evidence = stats.multivariate_t(design @ mean, 2 / 3 * (spread + design @ prior @ design.T), 6).logpdf(y)
    assert np.log(number(found[5].exact)) == pytest.approx(evidence)
    check(found[6], "MultivariateNormal", centre, 5 * cov)


@pytest.mark.parametrize(
    "prior", ["MultivariateNormal([1, 0], precision=c*identity(2))", "proportional 1 on Vectors(2)"]
)
def test_matrices_agree_with_scalars(prior):
    start = "assume c > 0; assume t in Reals; v ~ Uniform{1, 2}\n"
    parts = (
        ["Normal(1, precision=c)", "Normal(0, precision=c)"] if "Normal" in prior else ["proportional 1 on Reals"] * 2
    )
    in_matrices = answers(
        f"{start}X = [[1, 0], [1, t], [1, 2]]; w ~ {prior}; y ~ MultivariateNormal(X @ w, cov=v*identity(3))\n"
        "observe y = [1, 2, 4]; find E(w | v = 2); find Var(w | v = 2); find P(v = 1)"
    )
    in_scalars = answers(
        f"{start}x = [0, t, 2]; a ~ {parts[0]}; b ~ {parts[1]}; y[i] ~ Normal(a + b*x[i], var=v)\n"
        "observe y = [1, 2, 4]; find E(a | v = 2); find E(b | v = 2); find Var(a | v = 2); find Cov(a, b | v = 2)\n"
        "find Cov(b, a | v = 2); find Var(b | v = 2); find P(v = 1)"
    )
    point = {sp.Symbol("c", real=True): sp.Rational(3, 2), sp.Symbol("t", real=True): sp.Integer(-1)}
    ours, theirs = (
        sp.Tuple(*sp.flatten(one.exact for one in each)).xreplace(point) for each in (in_matrices, in_scalars)
    )
    assert floats(ours) == pytest.approx(floats(theirs))


def test_a_long_file_with_a_flat_prior(tmp_path):
    rng = np.random.default_rng(0)
    design, y = rng.integers(-9, 10, (300, 5)), rng.integers(-50, 50, 300)
    path = (tmp_path / "rows.csv").as_posix()
    np.savetxt(path, np.column_stack([design, y]), "%d", ",", header="a,b,c,d,e,y", comments="")
    [found] = answers(
        f'X = columns("{path}", "a", "b", "c", "d", "e"); (w, v) ~ proportional 1/v on Vectors(5), (0, oo)\n'
        f'y ~ MultivariateNormal(X @ w, cov=v*identity(300)); observe y = column("{path}", "y"); find w'
    )
    fit, [residual], *_ = np.linalg.lstsq(design, y)
    check(found, "MultivariateT", 295, fit, residual / 295 * np.linalg.inv(design.T @ design))


@pytest.mark.parametrize(
    "text",
    [
        "X = [[1, 2], [2, 4], [3, 6]]; w ~ proportional 1 on Vectors(2); v = 1",
        "X = [[1, 2, 0], [2, 5, 0], [0, 0, 1]]; (w, v) ~ proportional 1/v on Vectors(3), (0, oo)",
        "X = [[1, 2, 1, 1, 1], [2, 5, 0, 1, 3], [0, 0, 0, 1, 1]]; w ~ proportional 1 on Vectors(5); v = 1",
    ],
)
@pytest.mark.parametrize("question", ["w", "E(w)"])
def test_a_flat_prior_needs_enough_rank(text, question):
    data = "y ~ MultivariateNormal(X @ w, cov=v*identity(3)); observe y = [1, 2, 4]"
    assert refusal(f"{text}; {data}; find {question}").kind == "improper-posterior"


def test_a_rank_that_turns_on_a_symbol_is_a_proviso():
    [found] = answers(
        "assume t in Reals; X = [[1, 0], [1, t]]; w ~ proportional 1 on Vectors(2)\n"
        "y ~ MultivariateNormal(X @ w, cov=identity(2)); observe y = [1, 2]; find E(w)"
    )
    t = sp.Symbol("t", real=True)
    assert (found.exact, found.provisos) == ((1, 1 / t), (sp.Ne(t, 0),))


def test_a_t_as_a_prior():
    found = answers(
        "w ~ MultivariateT(5, [1, 2, 0], [[2, 1, 0], [1, 3, 1], [0, 1, 2]])\n"
        "find w[1] + w[2]; find Var(w); find (w[1], w[2]) | w[3] = 2"
    )
    check(found[0], "StudentT", 5, 3, 7**0.5)
    assert floats(found[1].exact) == pytest.approx(5 / 3 * np.array([[2, 1, 0], [1, 3, 1], [0, 1, 2]]))
    check(found[2], "MultivariateT", 6, [1, 3], (5 + 2) / 6 * np.array([[2, 1], [1, 2.5]]))


@pytest.mark.parametrize(("df", "question"), [(1, "E(w)"), (2, "Var(w)")])
@pytest.mark.parametrize("size", [2, 4])
def test_a_t_has_only_its_first_moments(df, question, size):
    assert refusal(f"w ~ MultivariateT({df}, ones({size}), identity({size})); find {question}").kind == "undefined"


def test_a_t_as_a_likelihood_with_a_normal_prior():
    [found] = values("m ~ Normal(0, sd=1); y ~ MultivariateT(3, m*ones(2), identity(2)); observe y = [1, 3]; find E(m)")
    grid = np.linspace(-10, 10, 4001)
    weights = special.softmax(-(grid**2) / 2 - 2.5 * np.log1p(((1 - grid) ** 2 + (3 - grid) ** 2) / 3))
    assert number(found) == pytest.approx(weights @ grid)


def test_a_vector_left_symbolic_gives_the_answer_at_any_values():
    model = LINE + "v ~ InverseGamma(2, 1); w ~ MultivariateNormal(zeros(2), cov=v*identity(2))\n"
    model += "y ~ MultivariateNormal(X @ w, cov=v*identity(4))\n"
    [general], [special_case] = (answers(f"{model}observe y{data}; find w") for data in ("", " = [1, 2, 2, 6]"))
    known = dict(zip(general.find.model.symbols, map(sp.Integer, (1, 2, 2, 6)), strict=True))
    assert sp.Tuple(*general.law.arguments).xreplace(known).args == special_case.law.arguments


def test_the_moments_of_any_list():
    found = answers("p ~ Dirichlet(2*ones(3)); find E(p); find Var(p); find Cov(p, [p[1], 1]); find trace(Var(p))")
    reference = stats.dirichlet([2, 2, 2])
    assert floats(found[0].exact) == pytest.approx(reference.mean())
    assert floats(found[1].exact) == pytest.approx(reference.cov())
    assert floats(found[2].exact) == pytest.approx(np.column_stack([reference.cov()[0], np.zeros(3)]))
    assert number(found[3].exact) == pytest.approx(reference.var().sum())


def test_a_covariance_of_symbolic_data_needs_finite_variances():
    [found] = answers(
        "assume n in {3..oo}; assume x[1..n] in Reals; xbar = mean(x[1..n])\n"
        "(a, b, v) ~ proportional 1/v on (-oo, oo), (-oo, oo), (0, oo); y[i] ~ Normal(a + b*(x[i] - xbar), var=v)\n"
        "observe y[1..n]; find Cov(a, b)"
    )
    assert found.exact == 0
    assert found.facts.holds(sp.Symbol("n", real=True) > 4)
