"""Solving problem text in tests."""

import pytest
import sympy as sp

from exactbayes.calculus.numerics.balls import enclose
from exactbayes.calculus.simplify.plain import plain
from exactbayes.checking.run import results
from exactbayes.errors import ExactBayesError
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer


def answers(text):
    return [result for result in results(read(text)) if isinstance(result, Answer)]


def refusal(text):
    with pytest.raises(ExactBayesError) as raised:
        answers(text)
    return raised.value


def values(text):
    """Each answer as plain sympy, in symbols that carry no assumptions."""
    found = [plain(answer.exact) for answer in answers(text)]
    return [value.xreplace({symbol: sp.Symbol(symbol.name) for symbol in value.free_symbols}) for value in found]


def number(value):
    return float(enclose(value, 40).mid())
