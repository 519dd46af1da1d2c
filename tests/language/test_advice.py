"""A beginner's faults: the advice, once followed, gives the answer that was meant."""

import re

import pytest
import sympy as sp
from solving import answers, values

from exactbayes.errors import ExactBayesError, ImpossibleEvidence

TOSSES = "p ~ Uniform(0, 1); t[i] ~ Bernoulli(p)\n"
COUNT = "p ~ Uniform(0, 1); k ~ Binomial(10, p)\n"
TEST = "P(A) = 1/2; P(B | A) = 1/2\n"
MACHINES = "P(A) = 0.5; P(B) = 0.3; P(C) = 0.2; P(F | A) = 0.01; P(F | B) = 0.02; P(F | C) = 0.05\n"

# By the rule of succession, by k being uniform on 0..10, and by counting.
MEANT = {
    TOSSES + "observe t = 1,0,1; find E(p)": "3/5",
    TOSSES + "observe t[1..3] = 1, 0, 1 # so far\nfind E(p)": "3/5",
    TOSSES + "observe t = 1, 0, 1, p > 0; find E(p)": "3/5",
    TOSSES + "observe t = 1 0 1; find E(p)": "3/5",
    TOSSES + "observe t = 101; find E(p)": "3/5",
    TOSSES + "observe t = 1; find E(p)": "2/3",
    TOSSES + "observe t = c(1, 1); find E(p)": "3/4",
    TOSSES.replace("t[", "x[") + "observe 7 heads in 10 tosses\nfind E(p)": "2/3",
    "p ~ Uniform(0, 1); t[i] ~ {H: p, T: 1 - p}\nobserve t = H,T,H; find E(p)": "3/5",
    COUNT + "observe k is 7; find E(p)": "2/3",
    COUNT + "find P(k at least 7)": "4/11",
    COUNT + "find P(k is less than 7)": "7/11",
    COUNT + "find P(k between 2 and 4)": "3/11",
    COUNT + "P(k = 7) = ?": "1/11",
    COUNT + "find P(k = 7)?": "1/11",
    COUNT + "find the variance of p": "1/12",
    TEST + "P(B | !A) = 1/4; find P(B)": "3/8",
    TEST + "P(B | -A) = 1/4; find P(B)": "3/8",
    TEST + "P(B | no A) = 1/4; find P(B)": "3/8",
    "P(A): 0.3; find P(not A)": "7/10",
    "P(A) 0.3; find P(not A)": "7/10",
    "P(A) = 5 percent; find P(A)": "1/20",
    "x ~ Uniform(0.25, 0.5, 0.75); find P(x = 0.5)": "1/3",
    "x ~ Uniform[0, 4]; find P(x < 1)": "1/4",
    "x ~ Uniform(1..6); find P(x = 1)": "1/6",
    "prior: p ~ Beta(1, 3); find E(p)": "1/4",
}


def refusal(text):
    with pytest.raises(ExactBayesError) as caught:
        answers(text)
    return caught.value


@pytest.mark.parametrize(("text", "meant"), MEANT.items())
def test_the_suggested_line_gives_the_answer_that_was_meant(text, meant):
    error, lines = refusal(text), text.split("\n")
    lines[error.place.line - 1] = re.fullmatch("Write: (.*)", error.advice)[1]
    assert values("\n".join(lines)) == [sp.Rational(meant)]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        *((TOSSES + f"observe t = {data}", "1 and 0") for data in ("[H,T,H]", "H,T", "[True, False]", '["H"]', "HTH")),
        (TOSSES + "observe t[1] = heads", "1 and 0"),
        (TOSSES + "t = [1, 0]", "`observe t = ...`"),
        (TOSSES + "find predictive", "`find t[next]`"),
        (COUNT + "observe k = 7, 4", "`k[i] ~ ...`"),
        (COUNT + "observe k = [7, 4]", "`k[i] ~ ...`"),
        (COUNT + "find posterior", "below the `observe` lines: `find p`"),
        (COUNT + "find prior", "`find prior(p)`"),
        (COUNT + "find predictive", "`find k[next]`"),
        (COUNT + "find variance(p)", "`Var`"),
        (COUNT + "tell me more", "Start a question with `find`"),
        ("A = 0.3; find P(A)", "`P(A) = ...`"),
    ],
)
def test_a_refusal_says_what_to_write(text, advice):
    assert advice in refusal(text).advice


def test_a_variable_that_is_seen_twice_counts_once_and_says_so():
    once, twice = answers(COUNT + "observe k = 7; find E(p); observe k = 7; find E(p)")
    assert once.exact == twice.exact == sp.Rational(2, 3)
    assert not once.remarks and "`k[i] ~ ...`" in twice.remarks[0]
    error = refusal(COUNT + "observe k = 7\nobserve k = 4\nfind p")
    assert isinstance(error, ImpossibleEvidence) and error.place.line == 3 and "`k[i] ~ ...`" in error.advice


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (TEST + "P(B | not A) = 1/4; observe B; observe B; find P(A)", "`B` is one event"),
        ("d ~ Uniform(1, 6); find P(d = 3)", "`Uniform{1..6}`"),
        ("d[i] ~ Uniform(1, 6); find P(d[1] + d[2] = 7)", "`Uniform{1..6}`"),
        (MACHINES + "find P(A | F)", "`partition A, B, C` would settle it"),
        ("P(sick) = 0.01; P(pos | sick) = 0.9; P(pos | not Sick) = 0.05; find P(sick | pos)", "`sick` and `Sick`"),
        (TEST + "P(B | notA) = 1/4; find P(A | B)", "`not A`"),
    ],
)
def test_a_likely_misunderstanding_is_remarked_on(text, remark):
    assert remark in answers(text)[0].remarks[0]


@pytest.mark.parametrize(
    "text",
    [
        "d ~ Uniform(1, 6); find P(d = 3); find P(d < 3)",
        "d ~ Uniform(1, 6); find P(floor(d) = 3)",
        "d ~ Uniform{1..6}; observe d != 1; observe d != 2; observe d = 3; find E(d)",
        TOSSES + "observe t = [1]; observe t = [1]; find E(p)",
    ],
)
def test_a_sound_question_gets_no_remark(text):
    assert answers(text)[-1].remarks == ()
