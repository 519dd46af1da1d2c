import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from language.reading import SETTING, refusal

from exactbayes.errors import ExactBayesError
from exactbayes.language.problem import read


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        ("y = Normal(0, 1)", "syntax", "y ~ Normal(0, 1)"),
        ("y ~ Binom(3, 0.1)", "undefined-name", "`Binomial`"),
        ("y ~ norm(0, 1)", "undefined-name", "`Normal`"),
        ("y ~ Gamma(2, 1 + p)", "ambiguous-argument", "y ~ Gamma(2, rate=1 + p)\n  y ~ Gamma(2, scale=1 + p)"),
        ("y ~ {1, 2}", "syntax", "Uniform{1, 2}"),
        ("y ~ Uniform{0, 0.3..1}", "syntax", "never reaches"),
        ("y ~ Binomial(1,000, p)", "syntax", "`1000`"),
        ("y ~ Poisson(die)", "syntax", "takes labels"),
        ("z[i] ~ Normal(z[i-1], sd=1)", "undefined-name", "z[1] ~"),
        ("y | A ~ Point(0); w ~ Point(y); y | not A ~ Point(w)", "invalid-distribution", "itself"),
        ("y[n] ~ Binomial(n, p)", "syntax", "another letter"),
        ("theta = 3", "syntax", "on line 2"),
        ("red = 3", "syntax", "already a label"),
        ("y = 2pi; pi ~ Beta(1, 1)", "syntax", "as the constant"),
        ("y = t + [1, 2, 3]", "syntax", "could be joined"),
        ("gamma = 2; find gamma(1 - p)", "syntax", "gamma*(1 - p)"),
        ("assume 0 < a, b < 1", "syntax", "0 < a < 1, 0 < b < 1"),
        ("assume k in {0..m}", "undefined-name", "`m`"),
        ("assume theta > 0.5", "syntax", "`require`"),
        ("P(A | B)", "syntax", "find P(A | B)"),
        ("fnd P(A)", "syntax", "find P(A)"),
        ("find P(A | B | A)", "syntax", "B and C"),
        ("find P(A && B)", "syntax", "`and`"),
        ("find P(C)", "undefined-name", "`C`"),
        ("find P(A\nfind P(B)", "syntax", "never closed"),
        ("find 1/2p", "syntax", "find 1/(2*p)\n  find 1/2*p"),
        ("find e^2p", "syntax", "find e^(2*p)\n  find e^2*p"),
        ("find 10 % n", "syntax", "`mod`"),
        ("find 1 000", "syntax", "`1000`"),
        ("find x[0]", "undefined-name", "`x[1]`"),
        ("find t[4]", "data", "3 items"),
        ("find E(thetta)", "undefined-name", "`theta`"),
        ("find mean(theta)", "syntax", "E(theta)"),
        ("find P(die = rde)", "undefined-name", "`red`"),
        ("find P(die = 1)", "undefined-name", "blue, red"),
        ("find P(theta = red)", "undefined-name", "numbers"),
        ("find P(red)", "syntax", "P(die = red)"),
        ("find E(die + 1)", "syntax", "look-up"),
        ("observe x = [1, red]", "undefined-name", "`red`"),
        ("find 1/(2 - 2)", "undefined", "zero"),
        ("find log(-1)", "undefined", "no real value"),
    ],
)
def test_a_refusal_says_what_to_write(text, kind, said):
    error = refusal(text)
    assert (error.kind, error.place.line) == (kind, 3)
    assert said in error.message


def test_the_caret_is_under_the_fault():
    place = refusal("y ~ Binomial(10,\n   thetta)").place
    assert (place.line, place.column, place.width) == (4, 4, 6)


@pytest.mark.parametrize(
    "text",
    [
        "find " + "(" * 50_000,
        "find " + "-" * 500 + "1",
        "find 9^9^9^9",
        "find 1e999999999",
        "find (10^9)!",
        "find choose(10^9, 10^8)",
        "find abs(exp(exp(exp(99))) - 3)",
        "find exp(10^10*log(2))",
        "w[i] = 2^i; find w[10^12]",
        "y = [1]*10^12",
        "y = [[1]*10^4]*10^6",
        "y = [1..10^12]",
        "a0 = p\n" + "\n".join(f"a{k + 1} = a{k}*(a{k} + 1)" for k in range(99)),
        "a0 = p\n" + "\n".join(f"a{k + 1} = erf(a{k})" for k in range(999)),
    ],
    ids=lambda text: text[:24],
)
def test_input_past_a_limit_is_refused(text):
    assert refusal(text).kind == "limit"


ATOMS = ["0", "1", "2", "0.5", "oo", "n", "p", "theta", "x", "x[1]", "x[1..3]", "x[1..n]", "die", "red", "A", "t", "v"]
ATOMS += ["y", "y[i]", "i", "next", '"s"', "[]", "{}", "()", "evidence", "Reals", "otherwise"]
SHAPES = ["# + #", "# * #", "#/#", "#^#", "# mod #", "# = #", "# < #", "# in #", "# and #", "not #", "-#", "#!", "#'"]
SHAPES += ["(#)", "(#, #)", "[#]", "[#, #]", "[#..#]", "{#..#}", "{#, #..#}", "{#, #}", "{#: #}", "#[#]", "#[#..#]"]
SHAPES += ["# if # else #", "P(# | #)", "E(#)", "density(#)", "argmax(#, y in #)", "solve(#, #)", "quantile(#, #)"]
SHAPES += ["sum(#)", "sd(#)", "max(#, #)", "all(#)", "log(#)", "floor(#)", "choose(#, #)", "sin(#)", "hyper(#, #, #)"]
LINES = [
    "find #",
    "find # | #",
    "observe #",
    "observe x = #",
    "y = #",
    "y[i] = #",
    "y[1] = #",
    "#",
    "P(#) = #",
    "y ~ #",
]
LINES += ["assume #", "require #", "partition #, #", "# ~ Normal(#, sd=#)", "y[i] | # ~ Categorical(#)", "y ~ Point(#)"]
LINES += ["y ~ Uniform{#}", "y[i] ~ draw from #", "y ~ density # on #", "y ~ Mixture(#: Beta(#, #) truncated to #)"]


def filled(shapes, inner):
    def fill(shape, parts):
        for part in parts:
            shape = shape.replace("#", part, 1)
        return shape

    return st.builds(fill, st.sampled_from(shapes), st.lists(inner, min_size=4, max_size=4))


PROGRAMS = st.lists(
    filled(LINES, st.recursive(st.sampled_from(ATOMS), lambda inner: filled(SHAPES, inner), max_leaves=9)),
    min_size=1,
    max_size=2,
).map("\n".join)
NOISE = st.text() | st.lists(st.sampled_from([*ATOMS, *"()[]{},:;|~=.\n²√\"'", "find ", "check ", " on "])).map("".join)


@settings(max_examples=200)
@given(PROGRAMS | NOISE)
def test_any_text_gives_entries_or_a_placed_refusal(text):
    try:
        assert all(entry.place for entry in read(SETTING + text))
    except ExactBayesError as error:
        assert error.place and error.advice
