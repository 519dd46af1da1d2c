"""Normal approximations, against a book's formulas and against the root of the gradient that mpmath finds."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from solving import answers, number, refusal

GAMMA = "assume a > 1; assume b > 0; x ~ Gamma(a, rate=b)"


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (f"{GAMMA}; find normal_approximation(x)", "(a - 1)/b, (a - 1)/b**2"),
        (f"{GAMMA}; find normal_approximation(log(x))", "log(a/b), 1/a"),
        (f"{GAMMA}; find normal_approximation(1/x)", "b/(a + 1), b**2/(a + 1)**3"),
        (
            "assume a, b > 1; t ~ Beta(a, b); find normal_approximation(asin(sqrt(t)))",
            "asin(sqrt((a - 1/2)/(a + b - 1))), 1/(4*(a + b - 1))",
        ),
        ("u[i] ~ Uniform(0, 1); find normal_approximation(sum(u[1..4]))", "2, 1/3"),
        (
            "p ~ Dirichlet([3, 4, 5]); find normal_approximation(log(p[1]/p[3]), log(p[2]/p[3]))",
            "log(3/5), log(4/5), 8/15, 1/5, 1/5, 9/20",
        ),
        (
            "(m, s) ~ proportional 1/s on (-oo, oo), (0, oo); y[i] ~ Normal(m, sd=s); observe y = [1, 2, 6, 7]; "
            "find normal_approximation(m, log(s))",
            "4, log(13/2)/2, 13/8, 0, 0, 1/8",
        ),
    ],
)
def test_the_parameters_are_exact(problem, expected):
    [found] = answers(problem)
    assert not found.provisos
    assert "approximation" in found.remarks[0]
    for mine, theirs in zip(sp.flatten(found.law.arguments), sp.sympify(expected), strict=True):
        points = {x: {"a": 3, "b": 5}[x.name] for x in (mine - theirs).free_symbols}
        assert number((mine - theirs).xreplace(points)) == pytest.approx(0, abs=1e-11)


def test_a_mode_that_may_be_at_an_end_gives_a_proviso():
    [found] = answers("assume a, b > 0; t ~ Beta(a, b); find normal_approximation(t)")
    assert sorted(map(str, found.provisos)) == ["a > 1", "b > 1"]


def logistic(a, b, c):
    scores = [a + b * x + c * z for x, z in zip([-1, 0, 1, 2], [1, 0, 0, 1], strict=True)]
    fit = sum(y * u - 4 * mp.log(1 + mp.exp(u)) for y, u in zip([1, 1, 2, 4], scores, strict=True))
    return fit - (a**2 + b**2 + c**2) / 18


@pytest.mark.parametrize(
    ("problem", "log_density", "start"),
    [
        (
            "t ~ proportional 1 on (-oo, oo); y[i] ~ Cauchy(t, 1); observe y = [-2, -1, 0, 1.5, 2.5]; "
            "find normal_approximation(t)",
            lambda t: -sum(mp.log(1 + (y - t) ** 2) for y in (-2, -1, 0, 1.5, 2.5)),
            [-0.1],
        ),
        (
            "a ~ Normal(0, sd=3); b ~ Normal(0, sd=3); c ~ Normal(0, sd=3); x = [-1, 0, 1, 2]; z = [1, 0, 0, 1]; "
            "y[i] ~ Binomial(4, expit(a + b*x[i] + c*z[i])); observe y = [1, 1, 2, 4]; "
            "find normal_approximation(a, b, c)",
            logistic,
            [-1, 1, 1],
        ),
        (
            "m ~ Normal(0, sd=10); v ~ InverseGamma(2, 3); y[i] ~ Normal(m, var=v); observe y = [1, 2, 6]; "
            "find normal_approximation(m, log(v))",
            lambda m, u: -(m**2) / 200 - 3.5 * u - (3 + sum((y - m) ** 2 for y in (1, 2, 6)) / 2) * mp.exp(-u),
            [3, 1],
        ),
        (
            "t ~ Beta(4, 7); find normal_approximation(t + exp(t))",
            lambda u: (lambda t: 3 * mp.log(t) + 6 * mp.log(1 - t) - mp.log(1 + mp.exp(t)))(u - mp.lambertw(mp.exp(u))),
            [1.7],
        ),
    ],
)
def test_the_digits_are_those_of_the_gradients_root(problem, log_density, start):
    [found] = answers(problem)
    axes = np.eye(len(start), dtype=int)
    with mp.workdps(25):
        mode = list(mp.findroot(lambda *x: [mp.diff(log_density, x, tuple(axis)) for axis in axes], start))
        bends = mp.matrix([[-mp.diff(log_density, mode, tuple(one + other)) for one in axes] for other in axes])
        expected = [float(mp.re(value)) for value in (*mode, *bends**-1)]
    assert [number(value) for value in sp.flatten(found.law.arguments)] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ("x ~ Exponential(rate=1)", "boundary"),
        ("x ~ Uniform(0, 1)", "no single mode"),
        ("x ~ Laplace(0, 1)", "curvature"),
        ("x ~ proportional exp(-x^4) on (-oo, oo)", "no curvature"),
        ("x ~ proportional 1 on (-oo, oo); y[i] ~ Cauchy(x, 1); observe y = [-3, 3]", "no single mode"),
        ("x ~ Poisson(3)", "point masses"),
        ("x ~ Mixture(1/2: Point(0), 1/2: Normal(0, 1))", "point masses"),
    ],
)
def test_there_may_be_none(problem, cause):
    error = refusal(f"{problem}; find normal_approximation(x)")
    assert (error.kind, cause in error.cause) == ("undefined", True)


def test_a_lower_peak_of_a_function_that_is_not_log_concave_is_passed_over():
    bells = "exp(-(a^2 + b^2)) + 3exp(-((a - 6)^2 + (b - 6)^2))"
    [found] = answers(f"(a, b) ~ proportional {bells} on (-oo, oo), (-oo, oo); find normal_approximation(a, b)")
    assert [number(value) for value in found.law.arguments[0]] == pytest.approx([6, 6])
