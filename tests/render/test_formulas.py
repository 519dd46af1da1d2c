from dataclasses import replace

import pytest
import sympy as sp
from hypothesis import given, settings
from printable_formulas import NAMES, agree, expressions, value_of

from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.calculus.simplify.plain import plain
from exactbayes.language.problem import read
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic
from exactbayes.render.formulas.line_breaking import latex_lines, width
from exactbayes.render.formulas.notation import Notation, notation_of
from exactbayes.render.formulas.printing import as_latex, as_text, form_of
from exactbayes.render.formulas.sympy_text import sympy_text

x, y, a, b, n, k, theta, rate = map(symbol, ["x", "y", "a", "b", "n", "k", "theta", "lambda"])
half = sp.S.Half
BOOK = Notation(constants=frozenset({a, b, n, k}), wholes=frozenset({n, k}))


def last(problem):
    return list(read(problem))[-1]


def statistic(summary, body):
    return Statistic(Aggregate(summary, body, SLICE_INDEX, sp.S.One, n))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2 - 2 * x, "2(1 - x)"),
        (20 * x * (1 - x) ** 3, "20x(1 - x)^3"),
        (-12 * x**2 * (x - 1), "12x^2 (1 - x)"),
        (theta ** (a + k - 1), "theta^(a + k - 1)"),
        (n - k + 1, "n - k + 1"),
        (a + n / 2, "a + n/2"),
        (n / 2 + half, "(n + 1)/2"),
        (3 * x**2 - 2 * x**3, "3x^2 - 2x^3"),
        (1 / (1 + sp.exp(-x)), "1/(1 + exp(-x))"),
        (sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi), "1/sqrt(2 pi) * exp(-x^2/2)"),
        (GammaFn(k + 1) / GammaFn(a + 1), "k!/gamma(a + 1)"),
        (1 - sp.erfc(x / sp.sqrt(2)) / 2, "Phi(x)"),
        (sp.erf(x), "erf(x)"),
        (sp.erfc(-half) / 2, "Phi(sqrt(2)/2)"),
        (sp.Integral(sp.exp(SLICE_INDEX), (SLICE_INDEX, 0, x)), "integral(exp(t), t from 0 to x)"),
        (sp.And(x > 0, x <= half), "0 < x <= 1/2"),
        (sp.Mul(sp.Rational(1, 4), half, evaluate=False), "1/4 * 1/2"),
        (sp.Mul(sp.UnevaluatedExpr(1 - x), sp.UnevaluatedExpr(x), evaluate=False), "(1 - x) * x"),
        (Label("not"), '"not"'),
    ],
)
def test_text_reads_like_a_book(value, text):
    assert as_text(value, BOOK) == text


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("rhat", r"\hat{r}"),
        ("lambda", r"\lambda"),
        ("x[3]", "x_{3}"),
        ("x[n + 1]", "x_{n + 1}"),
        ("says_blue", r"\mathit{says\_blue}"),
        ("p1", "p_{1}"),
        ("mu_0", r"\mu_{0}"),
        ("p1[2]", "{p_{1}}_{2}"),
    ],
)
def test_names_in_latex(name, latex):
    assert as_latex(symbol(name)) == latex


def test_a_density_is_its_constant_times_its_kernel():
    density = b**a / GammaFn(a) * rate ** (a - 1) * sp.exp(-b * rate)
    assert as_latex(density, BOOK) == r"\frac{b^{a}}{\Gamma(a)}\,\lambda^{a - 1} e^{-b \lambda}"


def test_events_print_bare_and_numbers_as_typed():
    find = last("P(A) = 0.60; P(B | A) = 11%; find P(A | not B and A)*0.60")
    notation = notation_of(find.model, typed=True)
    assert as_text(find.question, notation) == "0.60 P(A | A and not B)"
    assert as_latex(find.question, replace(notation, observed=True)) == r"0.60 P(A \mid A \cap B^{c}, \text{data})"


def test_statistics_appear_under_their_names():
    draw = Element(x, SLICE_INDEX)
    total, squares = statistic("sum", draw), statistic("sum", (draw - statistic("mean", draw)) ** 2)
    assert as_text(a + total, BOOK) == "a + sum(x[1..n])"
    assert as_latex(squares, BOOK) == r"\sum_{i} (x_{i} - \bar{x})^{2}"
    problem = "assume n in {2..oo}; x[i] ~ Normal(0, 1); xbar = mean(x[1..n]); s2 = var(x[1..n])"
    notation = notation_of(last(problem).model)
    assert as_text(total, notation) == "n*xbar"
    assert as_text(squares, notation) == "s2*(n - 1)"


@pytest.mark.parametrize(
    "law",
    [
        "Gamma(2, rate=3)",
        "Gamma(2, scale=3)",
        "Geometric(1/3, count=trials)",
        'proportional {red: 3, "dark blue": 1}',
        "Uniform{1..6}",
        "Uniform{0, 1/4..1}",
        "density 3z^2 on [0, 1]",
        "Mixture(1/4: Point(0), 3/4: Beta(2, 5))",
        "Normal(0, sd=2) truncated to [0, oo)",
        "Jeffreys on (0, 1)",
        "Dirichlet([1, 2, 3])",
    ],
)
def test_laws_print_as_they_are_typed(law):
    assert as_text(last(f"z ~ {law}").model.variables[0].cases[0].law) == law


def test_a_long_formula_breaks_into_lines_that_fit():
    lines = latex_lines(form_of(sp.exp(-x) * sum(x**power * (power + 1) ** 5 for power in range(40)) / (a + b)), 50)
    assert len(lines) > 5
    assert max(map(width, lines)) < 56
    assert all(line.count("{") == line.count("}") and line.count(r"\left") == line.count(r"\right") for line in lines)


@settings(max_examples=150)
@given(expressions)
def test_what_is_printed_parses_back(expression):
    declared = f"assume {', '.join(NAMES)} > 0; z ~ Normal(0, 1)\n"
    text = as_text(expression, notation_of(last(declared).model))
    (typed,) = last(f"{declared}find E({text})").question.subjects
    assert agree(value_of(plain(typed)), value_of(plain(expression))), text


@settings(max_examples=60)
@given(expressions)
def test_sympy_reads_exact_text_back(expression):
    assert agree(value_of(sp.sympify(sympy_text(expression))), value_of(plain(expression)))


def test_exact_text_of_data_keeps_its_index_apart_from_a_symbol_called_i():
    i = symbol("i")
    text = sympy_text(statistic("sum", i * Element(x, SLICE_INDEX)) + symbol("x[N + 1]"))
    data = {sp.Indexed("x", place): place**2 for place in range(1, 4)}
    assert sp.sympify(text).subs({"n": 2, "i": 10, sp.Symbol("N"): 2}).doit().subs(data) == 10 * (1 + 4) + 9
