"""Whatever is printed as an answer passes its own check, in every format and to any number of digits."""

import pytest
from answer_sheets import judge_of
from hypothesis import given, settings
from hypothesis import strategies as st

import exactbayes as eb
from exactbayes.model.answers import Distribution
from exactbayes.render.documents.answer_blocks import answer_blocks, printed
from exactbayes.render.documents.blocks import Equation, Tabular
from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style
from exactbayes.render.formulas.latex import latex
from exactbayes.render.formulas.plain_text import text


def printings(answer, style):
    """Each line that states the answer, each of its forms alone, a table's last column, and the decimals of --json."""
    has_cases = isinstance(answer, Distribution) and answer.marginal.pieces and answer.marginal.atoms
    for block in answer_blocks(answer, style)[: 1 if has_cases else None]:
        if isinstance(block, Equation):
            yield from (printed([block], output) for output in ("text", "latex", "markdown"))
            yield from (typed for _, form in block.rights for typed in (text(form), f"${latex(form)}$"))
        elif isinstance(block, Tabular):
            yield ", ".join(
                f"{key if isinstance(key, str) else text(key)}: {text(row[-1])}" for key, *row in block.rows
            )
    found = record(answer, style)
    for decimals in (found.get("decimal"), None if has_cases else found.get("decimals")):
        if decimals:
            yield str(decimals).replace("'", "")


def assert_passes(problem, question, digits):
    judge = judge_of(problem, question)
    answers = set(printings(judge.exercise.right, Style(digits=digits)))
    assert answers
    assert [typed for typed in answers if not judge.typed(typed).passed] == []


DIGITS = st.sampled_from([None, 2, 3, 6, 14, 15, 30])
percents = st.integers(1, 99)


@settings(max_examples=25)
@given(percents, percents, st.integers(1, 150), st.sampled_from(["c", "P(c = a)", "c = b", "odds(c = a)"]), DIGITS)
def test_two_coins_and_any_weight_of_evidence(first, second, heads, question, digits):
    coins = f"y[i] | c = a ~ Bernoulli({first}%); y[i] | c = b ~ Bernoulli({second}%)"
    assert_passes(f"c ~ {{a: 1/3, b: 2/3}}; {coins}; observe sum(y[1..{heads + 3}]) = {heads}", question, digits)


@settings(max_examples=20)
@given(st.integers(-60, 60), st.sampled_from(["P(x < 0)", "x < 0", "interval(x, 99%)", "E(x^2)"]), DIGITS)
def test_a_normal_and_its_far_tails(mean, question, digits):
    assert_passes(f"x ~ Normal({mean}/3, var=1/7)", question, digits)


@pytest.mark.parametrize("digits", [None, 2])
@pytest.mark.parametrize(
    ("problem", "question"),
    [
        ("P(A) = 0.99999; P(B) = 0.999998", "P(A and B)"),
        ("x ~ Poisson(300)", "x > 220"),
        ("t ~ Mixture(1/2: Point(0.37), 1/2: Beta(1, 1)); k ~ Binomial(90, t); observe k = 70", "t"),
        ("t ~ Uniform(0, 1); k ~ Binomial(40, 0.07 + 0.83 t); observe k = 9", "t"),
        ("assume 0 < p < 1; P(H) = p; P(D | H) = 0.31^90; P(D | not H) = 0.33^40 + 0.1^37", "P(H | D)"),
        ("t ~ proportional exp(-t^4 - t) on [-3, 3]", "P(t < 2)"),
        ("assume a > 0; rate ~ Gamma(a, rate=2)", "log(rate)"),
    ],
)
def test_answers_that_hold_rounded_numbers(problem, question, digits):
    assert_passes(problem, question, digits)


@pytest.mark.parametrize(
    ("question", "digits", "expected"),
    [
        ("P(Z < 5)", 3, "0.9999997"),  # the tables give a tail of 2.8665e-7
        ("P(Z < 5)", 9, "0.999999713"),
        ("P(Z > 5)", 2, "2.9e-7"),
        ("P(Z < 100)", 4, "0." + "9" * 20),
        ("1 - P(Z > 5)", 2, "0.9999997"),
        ("1 + P(Z > 5)", 3, "1.00"),
        ("P(Z < 0) + P(Z > 0)", 3, "1"),
    ],
)
def test_only_certainty_is_printed_as_one(question, digits, expected):
    (answer,) = eb.solve(f"Z ~ Normal(0, 1); find {question}")
    assert answer.decimal(digits) == expected


def test_an_integral_is_read_back_whatever_its_variable_is_called():
    problem = "rate ~ Uniform(0, 1); s[i] ~ Uniform(0, 1)"
    for typed in (r"$\int_{0}^{1} \mathit{rate}\,d\mathit{rate}$", "integral(s[2], s[2] from 0 to 1)"):
        assert judge_of(problem, "E(rate)").typed(typed).grade == "correct"


def test_a_keyword_may_stand_before_a_line_break():
    typed = "$\\operatorname{Normal}(1, \\text{var} \\\\\n&\\qquad \\ (1 + 2))$"
    assert judge_of("x ~ Normal(1, sd=sqrt(3))", "x").typed(typed).grade == "correct"
