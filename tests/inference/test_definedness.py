"""What has no value with positive probability is refused, and a guard makes it a question again."""

import math

import pytest
import sympy as sp
from solving import answers, number, refusal, values

import exactbayes as eb

SIGNED = "x ~ Uniform(-1, 1); "
SHARE = "n ~ Poisson(3); k ~ Binomial(n, 1/4); "
FEW = "n ~ Uniform{0..2}; d[i] ~ Uniform(0, 1); "


@pytest.mark.parametrize(
    "problem",
    [
        SIGNED + "y = sqrt(x); find y",
        SIGNED + "find P(log(x) < 0)",
        SIGNED + "find E(x^(1/3))",
        SIGNED + "find median(sqrt(x))",
        SIGNED + "find E((-2)^x)",
        SIGNED + "find E(betainc(2, 3, x))",
        SIGNED + "find P(asin(2x) < 0)",
        SIGNED + "find argmin(E((sqrt(x) - d)^2), d)",
        SIGNED + "observe sqrt(x) < 1/2; find x",
        SIGNED + "observe likelihood sqrt(x); find x",
        SIGNED + "require log(x) < 0; find x",
        SIGNED + "y ~ Normal(log(x), 1); observe y = 1; find E(x)",
        SIGNED + "y | sqrt(x) < 1/2 ~ Point(1); y | otherwise ~ Point(2); find E(y)",
        SIGNED + "observe x = -1/2; find P(sqrt(x) > 0)",
        SIGNED + "find exp(log(x))",
        SIGNED + "find E(sqrt(x)^2)",
        SIGNED + "find E(log(x) - log(x))",
        SIGNED + "y ~ Normal(sin(asin(2x)), 1); find y",
        SHARE + "find E(n*(k/n))",
        SHARE + "find E(1/(1/n))",
        SHARE + "find E(k/n)",
        SHARE + "find P(k/n > 1/2)",
        SHARE + "find P(7 mod n = 1)",
        SHARE + "find E({0: 1, 1: 5}[n])",
        SHARE + "t = [1, 2, 3]; find E(t[n])",
        SHARE + "d[i] ~ Normal(3, sd=1); find E(mean(d[1..n]))",
        FEW + "find E(mean(d[1..n]))",
        FEW + "find E(max(d[1..n]))",
        FEW + "find P(min(d[1..n]) > 1/2)",
        "n ~ Uniform{1..3}; d[i] ~ Normal(0, 1); find E(var(d[1..n]))",
        "d[i] ~ Uniform(-1, 1); find P(count(sqrt(d[1..30]) > 1/2) > 2)",
        "d[i] ~ Normal(0, 1); observe d = [1, -1]; find P(sum(sqrt(d[1..2])) > 1)",
        "x ~ Mixture(1/2: Point(0), 1/2: Uniform(0, 1)); find P(1/x > 2)",
        "x ~ Normal(0, 1); y ~ Normal(0, 1); observe x + y = 0; find P(1/(x + y) > 0)",
        "x ~ Uniform(0, 4); find asin(E(x))",
        "assume a < 0; find sqrt(a)",
    ],
)
def test_what_may_have_no_value_is_refused(problem):
    assert refusal(problem).kind == "undefined"


@pytest.mark.parametrize(
    "call",
    [
        *("betainc(2, 3, 2)", "betainc(-1, 2, 1)", "lowergamma(-1, 0)", "lowergamma(-1/2, 1)", "uppergamma(-1, 0)"),
        *("B(-1/2, 1)", "asin(2)", "erfinv(2)", "LambertW(-1)", "zeta(1)", "polygamma(0, 0)", "harmonic(-1)"),
        *("besselk(1, -1)", "hyper([1, 1], [2], 2)", "hyper([1], [-2], 1/2)", "(1 - sqrt(2))^(1/3)"),
    ],
)
def test_a_typed_function_keeps_to_its_domain(call):
    assert refusal(f"find {call}").kind == "undefined"


@pytest.mark.parametrize("law", ["proportional sqrt(x) on [-1, 1]", "proportional 1/x^2 on {0..oo}"])
def test_a_density_needs_a_value_on_all_its_range(law):
    assert "no value on part of its range" in refusal(f"x ~ {law}; find x").cause


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (SIGNED + "y = sqrt(x); find P(x > 0)", 1 / 2),
        (SIGNED + "y = sqrt(x); find E(y | x > 0)", 2 / 3),
        (SIGNED + "y = sqrt(x); find E(y if x > 0 else 0)", 1 / 3),
        (SIGNED + "y = sqrt(x); find P(x > 0 and y < 1/2)", 1 / 8),
        (SIGNED + "find P(log(x) < -1 or x^3 <= 0)", 1 / 2 + math.exp(-1) / 2),
        (SIGNED + "y ~ Normal(sqrt(x), 1); observe x = 1/4; find E(y)", 1 / 2),
        (SIGNED + "y | x > 0 ~ Normal(sqrt(x), 1); y | otherwise ~ Point(0); find E(y)", 1 / 3),
        (SHARE + "find E(k/n | n > 0)", 1 / 4),
        (SHARE + "find E(k/n if n > 0 else 0)", (1 - math.exp(-3)) / 4),
        (SHARE + "b ~ Bernoulli(1/2); find P(b = 0 or n + sqrt(b - 1) > 0)", 1 - math.exp(-3) / 2),
        (FEW + "find E(max(d[1..n]) | n > 0)", (1 / 2 + 2 / 3) / 2),
        ("x ~ Normal(0, 1); y ~ Normal(0, 1); find P(x/y > 1)", 1 / 4),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, x); find E(log(x - y))", -2),
    ],
)
def test_a_guard_or_a_null_set_leaves_an_answer(problem, expected):
    assert number(answers(problem)[0].exact) == pytest.approx(expected)


def test_a_domain_in_the_symbols_is_a_proviso():
    [found] = answers("assume n in {0..oo}; d[i] ~ Normal(3, sd=1); find E(mean(d[1..n]))")
    assert (found.exact, str(found.provisos)) == (3, "(Ne(n, 0),)")


@pytest.mark.parametrize(
    "problem",
    [
        "x ~ Cauchy(0, 1); s ~ Uniform{-1, 1}; find E(s*x)",
        "x ~ Cauchy(0, 1); s ~ Uniform{-1, 1}; y = s*abs(x); find E(y)",
        "x ~ Cauchy(0, 1); y ~ Normal(0, 1); find E(x^2*y)",
        "x ~ Uniform(-1, 1); y ~ Uniform(0, 1); find E(x/y)",
        "v ~ Pareto(shape=1, minimum=1); x ~ {-v: 1/2, v: 1/2}; find E(x)",
        "v ~ Pareto(shape=2, minimum=1); s ~ Uniform{-1, 1}; find Cov(s*v, v)",
        "n ~ Geometric(1/2, count=trials); k ~ Poisson(1); find E((k - 1)*2^n)",
    ],
)
def test_a_factor_of_mean_zero_does_not_hide_a_mean_that_does_not_exist(problem):
    assert "does not exist" in refusal(problem).cause


def test_a_factor_of_mean_zero_still_gives_a_mean_that_exists():
    assert values("v ~ Pareto(shape=2, minimum=1); s ~ Uniform{-1, 1}; find E(s*v); find Var(s*v)") == [0, sp.oo]
    [found] = answers("assume a > 0; v ~ StudentT(a); y ~ Normal(0, 1); find E(y*v)")
    assert (found.exact, str(found.provisos)) == (0, "(a > 1,)")


@pytest.mark.parametrize(
    ("model", "typed", "cancelled"),
    [
        (SHARE, "E(n*(k/n) | n > 0)", "E(k | n > 0)"),
        (SHARE, "E(n^2/n if n > 0 else 5)", "E(n if n > 0 else 5)"),
        (SIGNED, "P(x^2/x > 1/2)", "P(x > 1/2)"),
        ("assume m in {1..oo}; x[i] ~ Gamma(2, rate=1); ", "E(sum(sqrt(x[1..m])^2))", "E(sum(x[1..m]))"),
    ],
)
def test_a_part_that_has_a_value_may_cancel(model, typed, cancelled):
    assert values(f"{model}find {typed}") == values(f"{model}find {cancelled}")


def test_python_keeps_the_domain_of_what_cancels():
    n, x = eb.rv("n", eb.Poisson(2)), eb.rv("x", eb.Uniform(-1, 1))
    for term in (n / n, n // n, eb.sqrt(x) ** 2, eb.exp(eb.log(x))):
        with pytest.raises(eb.Undefined):
            eb.given().E(term)
    assert eb.given(n > 0).E(n / n) == 1


@pytest.mark.parametrize("question", ["E(x^2) - E(x^2)", "E(x^2)/E(x^2)", "0*E(x)"])
def test_a_question_without_a_finite_answer_does_not_cancel(question):
    assert refusal(f"x ~ Cauchy(0, 1); find {question}").kind == "undefined"


def test_a_pole_is_not_hidden_in_an_integral_with_symbols():
    assert "mean" in refusal("assume a in Reals; x ~ Laplace(a, 1); find E(1/x)").cause
