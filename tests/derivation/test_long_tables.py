"""A long table is read without its constant factors, and whatever is shown from it must get them back."""

import pytest
import sympy as sp
from scipy import stats
from solving import number, values

import exactbayes as eb


@pytest.mark.parametrize(
    ("problem", "likelihood"),
    [
        (
            "N ~ Uniform{50..500}; r ~ Hypergeometric(population=N, successes=23, draws=19); observe r = 4",
            f"≈{stats.hypergeom.pmf(4, 500, 23, 19):.4g}",
        ),
        ("k ~ Uniform{1..3}; y[i] ~ Bernoulli(k/7); observe y = [1]*400 + [0]*600", "≈9.693e-294"),  # by logarithms
    ],
)
def test_the_last_row_of_a_bayes_table(problem, likelihood):
    lines = eb.solve(f"{problem}; find evidence").steps.text().splitlines()
    total = next(place for place, line in enumerate(lines) if line.startswith("  Total"))
    assert lines[total - 1].split()[1] == likelihood


def test_a_likelihood_in_a_long_table_and_a_density():
    model = "k ~ Uniform{1..101}; m ~ Uniform(0, 1); y ~ Binomial(250, k/200); z ~ Bernoulli(m)"
    [found] = values(f"{model}; observe y = 10 and z = 1; find likelihood(k, m)")
    at = found.subs({sp.Symbol("k"): 7, sp.Symbol("m"): sp.S.Half})
    assert number(at.doit()) == pytest.approx(stats.binom.pmf(10, 250, 7 / 200) / 2)
