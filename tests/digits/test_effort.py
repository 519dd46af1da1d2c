"""How many digits are printed where there is no closed form."""

import mpmath as mp
import pytest
from solving import answers

from exactbayes import limits
from exactbayes.errors import Limit
from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style


def posterior_mean(reading):
    """The problem, and its answer by mpmath."""

    def density(m):
        return mp.exp(-((m - reading) ** 2) / 2) / (1 + m**4)

    with mp.workdps(60):
        points = mp.linspace(reading - 16, reading + 16, 17)
        expected = mp.quad(lambda m: m * density(m), points) / mp.quad(density, points)
    return f"m ~ proportional 1/(1 + m^4) on (-oo, oo); y ~ Normal(m, sd=1); observe y = {reading}; find E(m)", expected


def test_text_has_six_digits_and_json_twenty():
    problem, expected = posterior_mean(2)
    (answer,) = answers(problem)
    assert f"≈ {mp.nstr(expected, 6, strip_zeros=False)}\n" in answer_text(answer)
    found = record(answer, Style())
    assert found["decimal"] == mp.nstr(expected, 20, strip_zeros=False)
    assert "digits" not in found


def test_digits_that_cost_too_much_give_way_to_those_that_are_proven():
    problem, expected = posterior_mean(3)
    (answer,) = answers(problem)
    style = Style(digits=3000)
    with limits.raised(evaluations=12_000):
        found, text = record(answer, style), answer_text(answer, "text", style)
    assert 6 <= found["digits"] <= 48
    assert found["decimal"] == mp.nstr(expected, found["digits"], strip_zeros=False)
    assert f"≈ {found['decimal']}\n" in text
    assert f"only {found['digits']} digits could be proven" in text


def test_a_median_that_may_be_zero_is_refused():
    (answer,) = answers("a ~ StudentT(4, 1, 2); b ~ StudentT(6, 1, 1); find median(a - b)")
    with pytest.raises(Limit, match="may be exactly 0"):
        answer_text(answer)
