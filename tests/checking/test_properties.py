"""What holds of any answer: printed ones are correct, rounded ones rounded, nudged ones neither."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

import pytest
from answer_sheets import judge_of
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from exactbayes.checking.verdict import Grade
from exactbayes.render.documents.answer_blocks import answer_blocks, answer_text, printed
from exactbayes.render.documents.blocks import Equation
from exactbayes.render.documents.style import Style
from exactbayes.render.formulas.latex import latex
from exactbayes.render.formulas.plain_text import text

percents = st.integers(1, 99)
counts = st.integers(1, 9)


def screening(prior, hit, alarm):
    """The judge of P(H | D), and its value by Bayes' rule."""
    judge = judge_of(f"P(H) = {prior}%; P(D | H) = {hit}%; P(D | not H) = {alarm}%", "P(H | D)")
    return judge, Fraction(prior * hit, prior * hit + (100 - prior) * alarm)


def rounded(value, digits):
    near = Context(digits, ROUND_HALF_UP).divide(Decimal(value.numerator), Decimal(value.denominator))
    return near.quantize(Decimal(1).scaleb(near.adjusted() - digits + 1))


@settings(max_examples=15)
@given(percents, percents, percents, st.integers(2, 12))
def test_proper_rounding_passes_and_a_nudge_does_not(prior, hit, alarm, digits):
    judge, exact = screening(prior, hit, alarm)
    near = rounded(exact, digits)
    assume(near != 1)
    expected = Grade.CORRECT if Fraction(near) == exact else Grade.ROUNDED
    for typed in (f"{near:f}", f"{near:e}", f"{near.scaleb(2):f}%", f"{near:f}".replace(".", ",")):
        assert judge.typed(typed).grade is expected
    unit = Decimal(1).scaleb(near.as_tuple().exponent)
    for nudged in (near + unit, near - unit):
        if abs(Fraction(nudged) - exact) > Fraction(unit) / 2:
            assert judge.typed(f"{nudged:f}").grade is Grade.WRONG


@settings(max_examples=10)
@given(percents, percents, percents, st.integers(1, 40))
def test_a_fraction_is_exact_or_wrong(prior, hit, alarm, power):
    judge, exact = screening(prior, hit, alarm)
    top, bottom = exact.numerator * 10**power, exact.denominator * 10**power
    assert judge.typed(f"{top}/{bottom}").grade is Grade.CORRECT
    assert judge.typed(f"{top}:{bottom - top}").grade is Grade.CORRECT
    assert judge.typed(f"{top + 1}/{bottom}").grade is Grade.WRONG


def assert_reads_back(problem, question):
    judge = judge_of(problem, question)
    equations = [block for block in answer_blocks(judge.exercise.right, Style()) if isinstance(block, Equation)]
    assert equations
    for equation in equations:
        sign, form = equation.rights[0]
        for typed in (text(form), f"${latex(form)}$"):
            assert judge.typed(typed).grade is (Grade.ROUNDED if sign == "≈" else Grade.CORRECT), typed
        for output in ("text", "latex"):
            assert judge.typed(printed([equation], output)).passed, printed([equation], output)


@settings(max_examples=8)
@given(counts, counts, counts, st.sampled_from(["theta", "E(theta)", "SD(theta)", "evidence", "P(theta < 1/3)"]))
def test_a_printed_answer_is_correct(a, b, k, question):
    assert_reads_back(f"theta ~ Beta({a}/2, {b}); y ~ Binomial(9, theta); observe y = {k}", question)


@pytest.mark.parametrize(
    ("problem", "questions"),
    [
        (
            "assume a, b > 0; assume n in {1..oo}; r ~ Gamma(a, scale=b); x[i] ~ Poisson(r); observe x[1..n]",
            ["r", "x[next]", "evidence"],
        ),
        ("m ~ Normal(1, sd=2); y ~ Normal(m, var=3); observe y = 0.5", ["m", "P(m > 0)", "entropy(m)", "hdi(m, 90%)"]),
        ("t ~ Gamma(1/2, rate=1) truncated to [0, 2]", ["t", "E(t)"]),
        ("t ~ proportional exp(-t^3 - t) on [0, 1]", ["density(t)", "E(t)"]),
        ("v ~ Exponential(rate=1); y ~ Normal(0, var=v); observe y = 1", ["E(v)", "argmin(E((v - d)^2), d)"]),
        (
            'c ~ {"big one": 2/3, small_one: 1/3}; x | c = small_one ~ Poisson(1); x | otherwise ~ Poisson(2)',
            ["mode(c)", "E(x | c)"],
        ),
        ("P(A) = 0.6; P(B) = 0.7", ["P(A and B)"]),
    ],
)
def test_printed_answers_of_many_kinds_are_correct(problem, questions):
    for question in questions:
        assert_reads_back(problem, question)


@settings(max_examples=3)
@given(st.integers(-300, 300), st.integers(11, 400))
def test_a_density_with_rounded_constants(centre, width):
    mean, variance = Fraction(centre, 7), Fraction(width, 3)
    assume(mean.denominator > 1)
    judge = judge_of(f"x ~ Normal({mean}, var={variance})", "density(x)")
    twice = rounded(2 * variance, 5)

    def grade(near):
        return judge.typed(f"∝ exp(-(x - ({near:f}))^2/{twice:f})").grade

    assert grade(rounded(mean, 4)) is Grade.ROUNDED
    assert grade(rounded(mean, 4) + Decimal("0.1")) is Grade.WRONG


PIECES = re.findall(
    r"\S+| ",
    r"0 1 2 0.5 94% 1e-3 ½ t k Beta N P E e oo sum exp in to not and if else for on data + - * / ^ ( ) [ ] { } | , : ="
    r" ~ ∝ ≈ ! √ ² $ _ . ' < ... \frac \sqrt \left( \right) \text{ \sum \int \bar \begin{cases} \end{cases} & \\",
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["t", "P(t < 1/2)", "mode(t)"]))
def test_any_text_gets_a_verdict(pieces, question):
    verdict = judge_of("t ~ Beta(2, 2); k ~ Binomial(2, t); observe k = 2", question).typed("".join(pieces))
    assert verdict.grade in answer_text(verdict)
    assert (verdict.link is not None) == (verdict.grade is Grade.WRONG)
