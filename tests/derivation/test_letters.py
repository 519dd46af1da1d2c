"""Letters for compound values and for statistics: in worked solutions, in plain answers, and typed back."""

import re

import pytest
import sympy as sp
from steps_checker import check_symbolic, false_links

import exactbayes as eb
from exactbayes.checking.judge import judge_answer
from exactbayes.checking.run import results
from exactbayes.derivation import written as w
from exactbayes.inference.restating.letter_search import abbreviated
from exactbayes.inference.restating.shorthands import shorthand, spelt_out
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

NORMAL = """assume a, b, kappa0 > 0; assume mu0 in Reals; assume n in {1..oo}
sigma^2 ~ InverseGamma(a, b); mu ~ Normal(mu0, var=sigma^2/kappa0); y[i] ~ Normal(mu, var=sigma^2); observe y[1..n]
"""
COUNTS = "assume a, b > 0; assume n in {1..oo}; r ~ Gamma(a, rate=b); y[i] ~ Poisson(r); observe y[1..n]\n"
REGRESSION = """assume n, p in {1..oo}; assume X in Matrices(n, p); assume m0 in Vectors(p); assume v > 0
assume V0 in PositiveDefinite(p); w ~ MultivariateNormal(m0, cov=V0)
y ~ MultivariateNormal(X @ w, cov=v*identity(n)); observe y
"""
GROUPS = """assume m in {2..oo}; assume k[1..m] in {1..oo}; assume a, b, v0, s2 > 0
mu ~ Normal(0, var=v0); tau^2 ~ InverseGamma(a, b); theta[j] ~ Normal(mu, var=tau^2)
y[j, i] ~ Normal(theta[j], var=s2); observe y[j, 1..k[j]] for j in 1..m
"""
a, b, n, k, x, t = sp.symbols("a b n k x t", real=True)


def answers(text):
    return [found for found in results(read(text)) if isinstance(found, Answer)]


def steps(text, **style):
    return "\n".join(map(Workbook("text", Style(**style)).text, answers(text)))


@pytest.mark.parametrize(
    ("meaning", "formula", "shown"),
    [
        (a + n / 2, 2 * a + n + 1, "2*L + 1"),
        (a + n / 2, x ** (-a - n / 2 - 1), "x**(-L - 1)"),
        (a + n / 2, a + n, "a + n"),
        (a + n / 2, 2 * a / x + n / x + t, "t + 2*L/x"),
        ((a * b + n * k) / (a + n), x - (a * b + n * k) / (a + n), "x - L"),
        (1 / (1 / a**2 + n / b**2), (n * a**2 + b**2) / (a**2 * b**2), "1/L"),
        (a**2 + n, a + n, "a + n"),
    ],
)
def test_a_value_is_found_however_it_is_scaled(meaning, formula, shown):
    found = abbreviated(formula, {shorthand("L", meaning): meaning})
    assert str(found) == shown
    assert sp.simplify(spelt_out(found) - formula) == 0


def test_a_letter_hides_no_variable_from_a_derivative():
    assert w.meaning(w.Rate(shorthand("c", a + x**2), x)) == 2 * x


def test_each_letter_is_defined_once_and_then_used():
    page = steps(NORMAL + "find mu | sigma^2; find sigma^2; find mu; find Var(mu)")
    for letter in ("ybar", "kappa_n", "mu_n", "a_n", "b_n"):
        uses = re.findall(rf"\b{letter}\b( = )?", page)
        assert uses[0] and not any(uses[1:])
    assert "mu | y ~ StudentT(2 a_n, mu_n, sqrt(b_n/(a_n*kappa_n)))" in page
    assert "Write D" not in page
    assert "kappa0" not in page[page.rindex("Find") :]


def test_short_parameters_stay_and_a_total_is_named():
    page = steps(COUNTS + "find r")
    assert "s = sum(y[1..n])" in page
    assert page.endswith("r | y ~ Gamma(a + s, rate=b + n)")


def test_a_long_part_that_repeats_is_named():
    page = steps("assume a, b, g, h > 0; x ~ Exponential(rate=a*b + g*h + a*h + b*g*h); find Var(x) + E(x)")
    assert "Write c = " in page
    assert "1/c + 1/c^2" in page


def test_the_problems_own_names_come_first():
    assert steps(COUNTS + "T = sum(y[1..n]); find r").endswith("Gamma(T + a, rate=b + n)")
    page = steps("assume kappa_n, S > 0; " + NORMAL + "find sigma^2")
    assert "kappa_n" not in page
    assert "S = " not in page


def test_a_density_follows_a_named_law_only_if_it_is_short_or_asked_for():
    law, density = map(answer_text, answers(COUNTS + "find r; find density(r)"))
    assert "\n" not in law
    assert "exp(" in density
    assert "exp(" in answer_text(answers(COUNTS + "find r")[0], style=Style(full=True))


def test_a_long_fraction_gives_way_to_its_decimal():
    problem = "x ~ Beta(3, 4); find P(x < 17/41)"
    assert "4750104241" not in steps(problem)
    assert "4750104241" in steps(problem, full=True)


@pytest.mark.parametrize("form", ["text", "latex", "markdown"])
@pytest.mark.parametrize("problem", [NORMAL + "find mu", REGRESSION + "find w"])
def test_a_long_law_has_letters_and_passes_its_own_check(problem, form):
    [found] = answers(problem)
    printed = answer_text(found, form)
    assert "where" in printed
    assert "  correct." in answer_text(judge_answer(found.find, printed))


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [
        ("Gamma(A, rate=B) where A = a + s, B = b + n and s = sum(y[1..n])", "correct."),
        ("Gamma(a + sum(y), rate=rate) where rate = b + n", "correct."),
        ("Gamma(a + sum(y), rate=c^2) where c^2 = b + n", "correct."),
        ("Gamma(A, rate=B) where A = a + sum(y); B = b + 2n", "wrong"),
        ("Gamma(A, rate=B) where A = B + 1, B = A", "defined by themselves"),
        ("Gamma(A, rate=b + n) where A = 1, A = 2", "defined twice"),
        ("Gamma(A, rate=b + n) where A =", "has no value"),
    ],
)
def test_an_answer_may_define_its_own_letters(typed, verdict):
    [found] = answers(COUNTS + "find r")
    assert f" {verdict}" in answer_text(judge_answer(found.find, typed))


@pytest.mark.parametrize(
    ("problem", "least"),
    [
        (NORMAL + "find mu | sigma^2; find sigma^2; find mu; find E(sigma^2)", 15),
        (COUNTS + "T = sum(y[1..n]); find r; find y[next]; find E(r)", 6),
        (REGRESSION + "find w", 3),
        (GROUPS + "find theta[1] | rest; find mu | rest; find tau^2 | rest", 10),
        ("r ~ Jeffreys on (0, oo); y[i] ~ Poisson(r); observe y = [2, 5]; find r", 3),
    ],
)
def test_every_line_is_true(problem, least):
    assert check_symbolic(problem, questions=False) >= least


def test_the_checker_finds_a_false_line():
    [found] = answers(COUNTS + "find r")
    r = sp.Symbol("r", real=True)
    chain = [("", r**a), ("∝", b * r**a), ("=", r**a), ("∝", r**b)]
    assert [link is None for link in false_links(chain, found.find, None, {})] == [True, False, False]


@pytest.mark.parametrize(("first", "second"), [("mu1", "mu2"), ("mu_1", "mu_2"), ("lam1", "lam2")])
def test_no_letter_looks_like_a_name_of_the_problem(first, second):
    text = f"{first} ~ Normal(0, sd=2); {second} ~ Normal(1, sd=3); x ~ Normal({first}, 1); y ~ Normal({second}, 1)"
    page = eb.notes(f"{text}; observe x = 1; observe y = 4; find {first}; find {second}", figures=False)
    assert not re.search(r"\((\\\w+_\{\d\}) - \1\)|(\\\w+_\{\d\}) \2", page)


CHAIN = "assume n in {1..oo}; assume 0 < M < 1; v ~ Bernoulli(1/2); z[0] ~ Bernoulli(1/2)\n"
CHAIN += "z[i] ~ Bernoulli(0.9 if z[i-1] else M); find P(z[0] = v | z[n] = 1)"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (
            "t ~ Uniform(1, 2); g ~ Uniform(0, 1); x[i] ~ Uniform(0, t); find E(median(x[1..3]))",
            ["u = sorted(x[1..3])[2]", "h(u) = 6u(t - u)/t^3"],
        ),
        (CHAIN, ["Q = [[1 - M, M], [1/10, 9/10]]", "u(0, n) ="]),
    ],
)
def test_the_letters_of_a_grounded_law_are_not_the_models(text, lines):
    assert all(line in steps(text) for line in lines)


def test_the_square_is_completed_in_the_draws_of_a_hierarchy():
    model = "mu ~ Normal(0, 1); theta[j] ~ Normal(mu, sd=1); y[j, i] ~ Normal(theta[j], sd=1)\n"
    shown = steps(model + "observe y = [[1], [2], [5]]; observe y = [[3]]; find mu")
    # Each unknown's precision is the number of normal densities that hold it.
    assert "Lambda = [[4, -1, -1, -1], [-1, 3, 0, 0], [-1, 0, 2, 0], [-1, 0, 0, 2]]" in shown
    assert "h = [0, 4, 2, 5]" in shown
