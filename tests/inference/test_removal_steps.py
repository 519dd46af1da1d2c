"""A sum or an integral that no rule takes still leaves a true step."""

import pytest
import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Whole, symbol
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.model import Model

x, y = symbol("x"), symbol("y")
COUNTED = Region(counted=frozenset({x}))


def steps_of(weight):
    integrator = Integrator(ranges_of(Model(()), Facts()))
    integrator.without(weight, x)
    return integrator.steps


def test_a_short_sum_is_added_up():
    [step] = steps_of(Weight.of(1 / x, Whole(x), x >= 1, x <= 4, region=COUNTED))
    assert (step.reason, step.before, step.after) == ("adding the terms", sp.Sum(1 / x, (x, 1, 4)), sp.Rational(25, 12))


def test_a_sum_whose_equation_cannot_be_solved_is_added_up():
    region = COUNTED._replace(pins=frozenset({(y, 1 / x + 2**x)}))
    [step] = steps_of(Weight.of(x, Whole(x), x >= 1, x <= 3, region=region))
    assert step.reason == "adding the terms" and step.before.limits == ((x, 1, 3),) and step.after.has(Choice)
    for value, weight in ((3, 1), (sp.Rational(9, 2), 2), (5, 0)):
        at = {y: sp.S(value)}
        assert sum(step.before.function.xreplace(at | {x: sp.S(k)}) for k in (1, 2, 3)) == weight
        assert step.after.xreplace(at) == weight


def test_an_integral_is_left_standing():
    [step] = steps_of(Weight.of(3 * x**x, x >= 1, x <= 2))
    assert (step.reason, step.before) == ("no closed form", sp.Integral(3 * x**x, (x, 1, 2)))
    assert step.after.has(sp.Integral) and float(step.after) == pytest.approx(float(step.before))
