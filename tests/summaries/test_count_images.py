"""Summaries of functions of a count, against scipy's masses added up value by value."""

import math
from collections import defaultdict
from itertools import accumulate

import pytest
import sympy as sp
from scipy import stats
from solving import answers, number, refusal, values

COUNTS = {
    "Poisson(5/2)": stats.poisson(2.5),
    "Poisson(3)": stats.poisson(3),
    "NegativeBinomial(4, 0.35, count=failures)": stats.nbinom(4, 0.35),
}
FUNCTIONS = {
    "sqrt(x)": math.sqrt,
    "log(x + 1)": math.log1p,
    "1/(x + 1)": lambda x: 1 / (x + 1),
    "(x - 3)^2": lambda x: (x - 3) ** 2,
    "abs(x - 2.2)": lambda x: abs(x - 2.2),
    "1/(x - 2.5)": lambda x: 1 / (x - 2.5),
    "atan(x)/2 - x/9": lambda x: math.atan(x) / 2 - x / 9,
    "sqrt(floor(x/2))": lambda x: math.sqrt(x // 2),
}


def lumped(law, function):
    masses = defaultdict(float)
    for x, mass in enumerate(law.pmf(range(200))):
        masses[round(function(x), 10)] += mass
    return dict(sorted(masses.items()))


def quantile(masses, level):
    return next(value for value, total in zip(masses, accumulate(masses.values()), strict=True) if total >= level)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("count", COUNTS)
def test_modes_and_quantiles(count, function):
    masses = lumped(COUNTS[count], FUNCTIONS[function])
    mode, interval = answers(f"x ~ {count}; find mode({function}); find interval({function}, 60%)")
    best = [value for value, mass in masses.items() if math.isclose(mass, max(masses.values()))]
    assert [number(value) for value in mode.exact] == pytest.approx(best)
    assert [number(end) for end in interval.exact] == pytest.approx([quantile(masses, 0.2), quantile(masses, 0.8)])


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("median(1/x)", "1/2"),  # P(1/x <= 1/2) = P(x >= 2) is just 1/2
        ("quantile(1/x, 1/4)", "1/3"),
        ("quantile(1/x, 0)", "0"),
        ("quantile(sqrt(x), 1)", "oo"),
        ("quantile(abs(x - 2)/3, 7/8)", "1/3"),
        ("quantile(-abs(x - 2)/3, 1/8)", "-2/3"),  # the whole tail from 4 on has mass 1/8
        ("median(tan(x))", "tan(1)"),  # tan rises between its poles, and is not monotone
    ],
)
def test_levels_that_are_met_exactly(question, expected):
    assert values(f"x ~ Geometric(1/2, count=trials); find {question}") == [sp.S(expected)]


def test_the_count_may_be_a_sum_or_a_draw():
    found = answers(
        "x[i] ~ Poisson(5/2); s = x[1] + x[2] + x[3]; r[i] = sqrt(x[i])"
        "; find mode(mean(x[1..5])); find mode(s/(s + 1)); find mode(r[2]); find hdi(1/(x[1] + 1), 80%)"
    )
    assert [one.exact for one in found] == list(map(sp.S, ["(12/5,)", "(7/8,)", "(sqrt(2),)", "(1/5, 1/2)"]))


def test_symbols_keep_their_provisos():
    [found] = answers("assume b in Reals; x ~ Poisson(5/2); find mode(sqrt(x + b))")
    assert str(found.exact) == "(sqrt(b + 2),)"
    assert found.provisos


@pytest.mark.parametrize(
    ("question", "kind"),
    [("mode(log(x))", "undefined"), ("hdi(abs(x - 2)/2, 90%)", "unsupported"), ("mode(b*sqrt(x))", "unsupported")],
)
def test_refusals(question, kind):
    assert refusal(f"assume b in Reals; x ~ Poisson(3); find {question}").kind == kind
