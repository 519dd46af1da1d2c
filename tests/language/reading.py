"""Short ways to read a problem and pick out its parts."""

import pytest

from exactbayes.errors import ExactBayesError
from exactbayes.language.problem import read

SETTING = """assume n in {1..oo}; assume 0 < p < 1; events A, B; t = [2, 3, 7]
theta ~ Beta(2, 3); x[i] ~ Bernoulli(theta); die ~ {red: 1/4, blue: 3/4}; v ~ Dirichlet([1, 1, 2])
"""


def last(text, folder=None):
    return list(read(SETTING + text, folder=folder))[-1]


def asked(text):
    return last(f"find {text}").question


def refusal(text, folder=None):
    with pytest.raises(ExactBayesError) as caught:
        last(text, folder)
    return caught.value
