import pytest
import sympy as sp
from random_formulas import FACTS, a, b, close, k, n, p, value_at, x
from sympy import Rational

from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Label, Lookup, Whole
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.simplify.plain import inert, plain

POINT = {a: Rational(3, 2), b: Rational(7, 3), p: Rational(1, 4), n: sp.Integer(5), k: sp.Integer(2)}


@pytest.mark.parametrize(
    "value",
    [
        Choose(n, k) * BetaFn(a + k, b) / GammaFn(n + 1),
        sp.log(LowerGamma(a, b) / UpperGamma(a, 2)),
        1 - BetaRatio(a, b, p),
        Choice(a > 2, a, Choice(Whole(k / 2), GammaFn(b), p)),
    ],
    ids=str,
)
def test_same_value_and_back_again(value):
    converted = plain(value, FACTS)
    assert all(type(node).__module__.startswith("sympy") for node in sp.preorder_traversal(converted))
    assert close(sp.N(converted.subs(POINT), 40), value_at(value, POINT))
    assert inert(converted) == value


def test_large_arguments_stay_unexpanded():
    assert str(plain(LowerGamma(10**6, 3) / GammaFn(10**6))) == "lowergamma(1000000, 3)/gamma(1000000)"


def test_tables_become_piecewise():
    table = plain(Lookup(x, sp.Tuple(Label("fair"), Label("bent")), sp.Tuple(p, a)))
    assert table.subs(x, sp.Symbol("fair")) == p
    assert plain(Item(Data(map(sp.Integer, (4, 9))), k)).subs(k, 2) == 9
