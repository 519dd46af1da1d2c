"""Summaries of a count whose mass function is itself a sum, against a table of its masses."""

import numpy as np
import pytest
from scipy import stats

from exactbayes.calculus.numerics.balls import enclose
from exactbayes.inference.questions.answering import answer
from exactbayes.language.problem import read

K = np.arange(200)
STEP = stats.poisson.pmf(K[None, :], K[:, None])
NEYMAN = stats.poisson.pmf(K, 2) @ STEP
MODELS = {
    "a ~ Poisson(2); n ~ Poisson(a)": NEYMAN,
    "a ~ Geometric(1/3, count=failures); n ~ Poisson(a)": stats.geom.pmf(K + 1, 1 / 3) @ STEP,
    "a ~ Poisson(2); n ~ Poisson(a); m ~ Poisson(n); observe m = 3": NEYMAN * STEP[:, 3] / (NEYMAN @ STEP[:, 3]),
}


def exact(text):
    *_, find = read(text)
    return answer(find).exact


@pytest.mark.parametrize("model", MODELS)
def test_quantiles_modes_and_regions(model):
    mass = MODELS[model]
    assert exact(model + "; find median(n)") == np.searchsorted(mass.cumsum(), 0.5)
    assert exact(model + "; find mode(n)") == (mass.argmax(),)
    ranked = np.argsort(-mass)
    taken = ranked[: np.searchsorted(mass[ranked].cumsum(), 0.8) + 1]
    assert exact(model + "; find hdi(n, 80%)") == (taken.min(), taken.max())


def test_a_generation_of_a_branching_process():
    mass = stats.poisson.pmf(K, 0.9) @ stats.poisson.pmf(K[None, :], 0.9 * K[:, None]) * stats.poisson.pmf(2, 0.9 * K)
    found = exact("z[0] ~ Point(1); z[i] ~ Poisson(0.9*z[i-1]); observe z[3] = 2; find median(z[2])")
    assert found == np.searchsorted(mass.cumsum(), mass.sum() / 2)


def test_functions_of_the_count():
    model = "a ~ Poisson(2); n ~ Poisson(a); find "
    assert exact(model + "median(sqrt(n))") ** 2 == np.searchsorted(NEYMAN.cumsum(), 0.5)
    assert float(enclose(exact(model + "E(sqrt(n))"), 24).mid()) == pytest.approx(NEYMAN @ np.sqrt(K))
