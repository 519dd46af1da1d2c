"""Formulas and laws are set as a book sets them, and what is set is read back as the same thing."""

import re

import pytest
import sympy as sp
from answer_sheets import judge_of
from hypothesis import given, settings
from printable_formulas import NAMES, agree, expressions, value_of
from solving import answers

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.simplify.plain import plain
from exactbayes.elaborate.scope import Scope
from exactbayes.language.answers.latex_input import as_plain
from exactbayes.language.problem import read
from exactbayes.render.formulas.line_breaking import latex_lines
from exactbayes.render.formulas.notation import notation_of
from exactbayes.render.formulas.printing import as_latex, form_of
from exactbayes.render.handout import handout

x, a, b, n, v = map(symbol, "xabnv")


def last(problem):
    return list(read(problem))[-1]


def has_stacked_fractions(source):
    """Whether a \\frac stands in an argument of another, or in a script."""
    open_braces, is_numerator_closed = [], False
    for token in re.findall(r"\\frac\{|[_^]\{|\\.|.", source.replace("tfrac", "frac")):
        if token == r"\frac{" and any(open_braces):
            return True
        if token.endswith("{") and token != r"\{":
            open_braces.append(token if token != "{" else "denominator" * is_numerator_closed)
        is_numerator_closed = token == "}" and open_braces.pop() == r"\frac{"
    return False


def test_stacked_fractions_are_told():
    assert all(map(has_stacked_fractions, [r"\frac{\frac{1}{2}}{3}", r"\frac{1}{\frac{1}{2}}", r"e^{\frac{1}{2}}"]))
    assert not has_stacked_fractions(r"\frac{a_{1}}{2} \sqrt{\frac{1}{2}}")


@pytest.mark.parametrize(
    ("value", "latex"),
    [
        (sp.exp(-(b + n * (x - a) ** 2) / (2 * v)), r"\exp\left(-\frac{1}{2 v}\,[b + n (x - a)^{2}]\right)"),
        (sp.exp(-((x - a) ** 2) / v), r"\exp\left(-\frac{(x - a)^{2}}{v}\right)"),
        ((a + n / 2) / b, r"\frac{a + n/2}{b}"),
        (1 / (1 / a + n / v), r"\frac{1}{1/a + n/v}"),
        (a / (b * (1 + (x - a) ** 2 / v) ** n), r"\frac{a}{b} \left[1 + \frac{(x - a)^{2}}{v}\right]^{-n}"),
        (a * (1 + b * (1 + n * (x + 1))), r"a \{1 + b [1 + n (x + 1)]\}"),
    ],
)
def test_tall_factors_stand_beside_the_fraction(value, latex):
    assert as_latex(value).replace("-a + x", "x - a") == latex


@settings(max_examples=100)
@given(expressions)
def test_no_fraction_stands_in_another_and_the_value_is_kept(expression):
    declared = f"assume {', '.join(NAMES)} > 0; z ~ Normal(0, 1)\n"
    model = last(declared).model
    source = as_latex(expression, notation_of(model))
    assert not any(map(has_stacked_fractions, [source, *latex_lines(form_of(expression), 20)])), source
    typed = as_plain(f"${source}$", Scope.of(model), lambda word: word in NAMES)
    (again,) = last(f"{declared}find E({typed})").question.subjects
    assert agree(value_of(plain(again)), value_of(plain(expression))), source


@pytest.mark.parametrize(
    ("law", "latex"),
    [
        ("Normal(1, sd=2)", r"\mathrm{N}(1, 2^{2})"),
        ("Normal(1, sd=sqrt(3))", r"\mathrm{N}(1, 3)"),
        ("Normal(1, precision=a)", r"\mathrm{N}(1, 1/a)"),
        ("InverseGamma(a, 2)", r"\text{Inv-Gamma}(a, 2)"),
        ("Gamma(a, rate=2)", r"\text{Gamma}(a, \text{rate}\ 2)"),
        ("StudentT(5, 1, a)", "t_{5}(1, a^{2})"),
        ("StudentT(a)", "t_{a}"),
        ("ChiSquared(a)", r"\chi^{2}_{a}"),
        ("ScaledInvChiSquared(3, a)", r"\text{Inv-}\chi^{2}(3, a)"),
        ("LogNormal(0, sd=2)", r"\text{Lognormal}(0, \text{sd}\ 2)"),
        ("NegativeBinomial(3, 1/2, count=trials)", r"\text{Neg-Binomial}(3, 1/2, \text{counting}\ \text{trials})"),
        (
            "Mixture(1/4: Point(0), 3/4: Normal(0, sd=a))",
            r"\frac{1}{4}\,\delta_{0} + \frac{3}{4}\,\mathrm{N}(0, a^{2})",
        ),
        ("Normal(1, var=3) truncated to [0, oo)", r"\mathrm{N}(1, 3)\ \text{restricted to}\ [0, \infty)"),
        ("MultivariateNormal([0, 1], cov=[[2, 1], [1, 2]])", None),
        ("MultivariateNormal([0, 1], precision=[[2, 1], [1, 2]])", None),
        ("MultivariateT(3, [0, 1], [[2, 1], [1, 2]])", None),
        ("InverseWishart(4, scale=[[2, 1], [1, 2]])", None),
    ],
)
def test_a_law_has_a_books_name_and_passes_its_check(law, latex):
    problem = f"assume a > 0; z ~ {law}"
    source = as_latex(last(problem).model.variables[0].cases[0].law)
    assert source == (latex or source)
    assert judge_of(problem, "z").typed(f"${source}$").grade == "correct"


def test_an_upright_n_takes_the_variance_whatever_the_prior_took():
    assert not judge_of("z ~ Normal(1, sd=3)", "z").typed(r"$\mathrm{N}(1, 3)$").passed


@pytest.mark.parametrize("name", ["thetaA", "ybar", "x_bar", "phat", "Sxy", "lam", "sigma2", "yA[2]", "zbar[1]"])
def test_a_name_in_a_books_spelling_is_read_back(name):
    problem = f"{name.partition('[')[0]}{'[i]' * ('[' in name)} ~ Beta(2, 3); u ~ Uniform(0, {name})"
    question = f"E(u | {name})"
    (given,) = last(f"{problem}; find E({name})").question.subjects
    source = as_latex(given / 2, notation_of(last(problem).model))
    assert "mathit" not in source
    assert judge_of(problem, question).typed(f"${source}$").grade == "correct"


def test_no_fraction_stands_in_another_in_a_handout():
    problem = """assume a, b, k > 0; assume n in {1..oo}
    v ~ InverseGamma(a, b); mu ~ Normal(0, var=v/k); y[i] ~ Normal(mu, var=v); observe y[1..n]; find mu | v; find mu"""
    page = handout([answers(problem)], "latex", fragment=True, figures=False)
    assert not has_stacked_fractions(page)
    assert "operatorname" not in page
