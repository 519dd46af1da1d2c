"""Generated models against the oracle, which enumerates and uses quadrature."""

import pytest
from random_models import outcome, problem

from exactbayes.inference.bayes.weigh import weigh
from exactbayes.inference.elimination.eliminator import Eliminator


@pytest.mark.parametrize("seed", range(0, 160, 2))
def test_finite_models_agree_exactly(seed):
    case = problem(seed)
    assert outcome(case) == "right", case.text


@pytest.mark.parametrize("seed", range(1, 60, 2))
def test_unbounded_models_agree(seed):
    case = problem(seed)
    assert outcome(case) == "right", case.text


@pytest.mark.parametrize("seed", range(200, 240, 2))
@pytest.mark.parametrize("stride", [1, -1, 7])
def test_any_elimination_order_gives_the_same_answers(seed, stride, monkeypatch):
    monkeypatch.setattr(Eliminator, "_cost", lambda self, graph, x, trail: (self.positions[x] * stride % 101,))
    weigh.cache_clear()
    case = problem(seed)
    assert outcome(case) == "right", case.text
