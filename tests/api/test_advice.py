"""A beginner's faults in Python get advice in Python's words."""

import math
import pickle

import numpy as np
import pytest
import sympy as sp

import exactbayes as eb
from exactbayes import Bernoulli, Density, DiscreteUniform, Mass, P, Table, Uniform, given, rv

t, flat, coins = sp.Symbol("t"), Uniform(0, 1), Table({"a": 0.5, "b": 0.5})
y = rv("y", Bernoulli(rv("theta", flat)))

SLIPS = [
    (lambda: Density(lambda p: 4 * p if p < 0.5 else 4 * (1 - p), (0, 1)), "sympy.Piecewise"),
    (lambda: Density(lambda p: min(p, 1 - p), (0, 1)), "sympy.Min"),
    (lambda: Density(lambda p: math.exp(-p), (0, 1)), "sympy.exp"),
    (lambda: Density(np.exp, (0, 1)), "sympy.exp"),
    (lambda: Mass(lambda k: 2 if k == 6 else 1, (1, sp.oo), proportional=True), "sympy.Piecewise"),
    (lambda: eb.Poisson(1).expect(lambda n: 0 if n == 0 else 1), "where(event, a, b)"),
    (lambda: eb.apply(math.exp, y), "sympy.exp"),
    (lambda: flat.expect(math.log), "`log`"),
    (lambda: flat.update(Bernoulli, ["H", "T"]), "a draw from this distribution is never `H`\nWrite 1 and 0"),
    (lambda: flat.update(Bernoulli, 1, 0, 1), "`update(Bernoulli, [1, 0, 1])`"),
    (lambda: flat.P(0.5), "`pdf(0.5)`"),
    (lambda: coins.update([0.2, 0.3]), "update({'a': ..., 'b': ...})"),
    (lambda: given(y == [1, 0]), 'iid("y", ...)'),
    (lambda: given(y == 1, y == 0)[y], 'iid("y", ...)'),
    (lambda: Density(t * (1 - t), (t, 0, 1)).mean(), "`proportional=True`\nCorrect the arguments."),
    (lambda: Uniform(0.25, 0.5, 0.75), "DiscreteUniform"),
    (lambda: Table(a=0.5, b=0.5), 'Table({"a": 0.3, "b": 0.7})'),
    (lambda: rv(flat), 'rv("theta", Beta(2, 3))'),
]


@pytest.mark.parametrize(("slip", "advice"), SLIPS, ids=[advice for _, advice in SLIPS])
def test_a_slip_is_told_what_to_write(slip, advice):
    with pytest.raises(eb.ExactBayesError) as refusal:
        slip()
    assert advice in refusal.value.message


def test_the_advice_works():
    def tent(p):
        return sp.Piecewise((4 * p, p < 0.5), (4 * (1 - p), True))

    assert Density(tent, (0, 1)).cdf(0.25) == flat.update(tent).cdf(0.25) == sp.Rational(1, 8)
    assert Mass(lambda k: sp.Piecewise((2, k == 6), (1, True)), (1, 6), proportional=True).P(6) == sp.Rational(2, 7)
    assert flat.update(lambda p: Table({"H": p, "T": 1 - p}), ["H", "T", "H"]) == eb.Beta(3, 2)
    assert coins.update({"a": 0.2, "b": 0.3}).P("a") == sp.Rational(2, 5)


@pytest.mark.parametrize(
    "chosen", [lambda p: p == 0.3, lambda p: p <= 0.3, lambda p: p in (0.1, 0.3), lambda p: not p > 0.3]
)
def test_a_function_compares_each_value_with_a_decimal_as_typed(chosen):
    assert DiscreteUniform([0.3, 0.5, 0.7]).update(lambda p: 2 if chosen(p) else 1)[0.3] == sp.Rational(1, 2)


def test_a_hint_is_python():
    A, B, C, F = eb.events("A B C F")
    seen = given(P(A) == 0.5, P(F, given=A) == 0.01)
    assert "P(F, given=~A)" in seen.find(P(A, given=F)).remarks[0]
    seen = seen.given(P(B) == 0.3, P(C) == 0.2, P(F, given=B) == 0.02, P(F, given=C) == 0.05)
    assert "`partition(A, B, C)`" in seen.find(P(A, given=F)).remarks[0]
    assert seen.given(eb.partition(A, B, C)).P(A, given=F) == sp.Rational(5, 21)


@pytest.mark.parametrize("weight", [lambda k: 2 if k in {1, 6} else 1, lambda k: {6: 2}.get(k, 1)])
def test_a_look_up_in_a_users_function_never_silently_misses(weight):
    weights = [weight(k) for k in range(1, 7)]
    assert eb.Mass(weight, (1, 6), proportional=True).pmf(6) == sp.Rational(weights[5], sum(weights))
    with pytest.raises(eb.ExactBayesError, match="called with a symbol"):
        eb.Mass(weight, (1, sp.oo), proportional=True)


def test_a_bernoulli_condition_that_could_be_either_is_refused():
    t = eb.rv("t", eb.Bernoulli("1/2"))
    x = eb.rv("x", eb.Binomial(10, t / 2))
    assert eb.given().E(eb.E(x | t)) == sp.Rational(5, 2)
    with pytest.raises(eb.AmbiguousArgument, match="`t == 1`"):
        eb.given().E(x - eb.E(x | t))


def test_two_variables_can_be_asked_about_independence():
    x, y = eb.rv("x", eb.Binomial(2, "1/2")), eb.rv("y", eb.Binomial(2, "1/2"))
    assert (eb.given().independent(x, y), eb.given().independent(x, x + y)) == (True, False)


def test_the_engines_advice_has_a_wording_for_each_way_in():
    with pytest.raises(eb.InvalidDistribution) as in_text:
        eb.solve("x ~ {0: 1, 1: 1}; find x")
    with pytest.raises(eb.InvalidDistribution) as in_python:
        Table({0: 1, 1: 1})
    copy = pickle.loads(pickle.dumps(in_text.value))
    assert copy.cause.endswith("write `proportional {...}`") and copy.advice == "Correct this line."
    assert in_python.value.cause.endswith("write `proportional=True`")
    assert "`DiscreteUniform(1, 6)`" in eb.find(P(rv("die", Uniform(1, 6)) == 3)).remarks[0]
