"""What a family declares beyond its density agrees with scipy, and one declaration is all that a new family takes."""

import pickle
import pydoc
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from catalogue import EXAMPLES, NAMES, R, law, number, x
from scipy import integrate, stats

import exactbayes as eb
from exactbayes.model.families import FAMILIES

UNQUOTED = {"mean": {"Categorical", "Cauchy"}, "variance": {"Categorical", "Cauchy", "Hypergeometric"}}


def having(trait):
    cases = [pytest.param(*pair, id=pair[0].family.name) for pair in EXAMPLES if getattr(pair[0].family, trait)]
    return pytest.mark.parametrize(("example", "reference"), cases)


def density(declared, value):
    name, arguments = declared
    return number(FAMILIES[name].density(value, *arguments))


@pytest.mark.parametrize(("example", "reference"), EXAMPLES, ids=NAMES)
def test_mean_and_variance_agree_with_scipy(example, reference):
    for trait, expected in (("mean", reference.mean), ("variance", reference.var)):
        formula = getattr(example.family, trait)
        assert (formula is None) == (example.family.name in UNQUOTED[trait])
        if formula:
            assert number(formula(*example.arguments)) == pytest.approx(expected())


@having("sum_of")
def test_the_sum_of_two_draws_is_their_convolution(example, reference):
    (span,) = example.family.support(x, *example.arguments)
    total = int(2 * reference.mean()) + 1 if example.family.mean else 3
    if span.integer:
        expected = sum(reference.pmf(k) * reference.pmf(total - k) for k in range(total + 1))
    else:
        low = reference.support()[0]
        expected, _ = integrate.quad(lambda t: reference.pdf(t) * reference.pdf(total - t), low, total - low)
    assert density(example.family.sum_of(R(2), *example.arguments), R(total)) == pytest.approx(expected)


@having("squared_deviations_of")
def test_squared_deviations_are_a_scaled_chi_squared(example, reference):
    declared = example.family.squared_deviations_of(R(6), *example.arguments)
    assert density(declared, R(20)) == pytest.approx(stats.chi2(5, scale=reference.var()).pdf(20))


@having("to_normal")
def test_the_declared_function_is_normal(example, reference):
    mean, var = map(float, example.arguments)
    value = number(example.family.to_normal(R(3, 2)))
    assert stats.norm(mean, var**0.5).cdf(value) == pytest.approx(reference.cdf(1.5))


@having("trials")
def test_a_count_of_successes_is_binomial(example, reference):
    trials, values = int(example.family.trials(*example.arguments)), np.arange(20)
    assert stats.binom(trials, float(example.arguments[-1])).pmf(values) == pytest.approx(reference.pmf(values))


@pytest.mark.parametrize(("example", "reference"), EXAMPLES, ids=NAMES)
def test_only_a_family_on_0_and_1_is_an_indicator(example, reference):
    assert example.family.is_indicator == (hasattr(reference, "pmf") and reference.support() == (0, 1))


def test_the_sum_of_no_draws_is_0_where_that_is_declared():
    empty = [law("Binomial", 0, R(1, 3)), law("Poisson", 0), law("Multinomial", 0, [R(1, 3), R(2, 3)])]
    assert {each.family for each in empty} == {family for family in FAMILIES.values() if family.allows_no_draws}
    for each in empty:
        assert all(need.condition is sp.true for need in each.family.requirements(*each.arguments))
        assert density((each.family.name, each.arguments), (R(0), R(0)) if each.family.size else R(0)) == 1


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_is_a_documented_class(name):
    kind = getattr(eb, name)
    assert issubclass(kind, eb.Distribution)
    assert f"`{name}(" in pydoc.render_doc(kind)
    assert pickle.loads(pickle.dumps(kind)) is kind


def test_a_class_can_be_subclassed_and_its_instances_pickled():
    class Coin(eb.Beta):
        pass

    assert repr(Coin(2, 3)) == "Beta(2, 3)"
    assert repr(pickle.loads(pickle.dumps(eb.Beta(2, 3)))) == "Beta(2, 3)"
    assert isinstance(Coin(2, 3).update(eb.Bernoulli, [1]), eb.Beta)


NEW_FAMILY = '''
import pickle
import sympy as sp
from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.model.families import FAMILIES
from exactbayes.model.families.continuous import POSITIVE
from exactbayes.model.families.requirements import positive
from exactbayes.model.family import Family

assert "Nakagami" not in FAMILIES
FAMILIES["Nakagami"] = Family(
    "Nakagami",
    ("m", "spread"),
    density=lambda x, m, w: 2 * power(m / w, m) / GammaFn(m) * power(x, 2 * m - 1) * sp.exp(-m * x**2 / w),
    support=lambda x, m, w: (POSITIVE,),
    requirements=lambda m, w: positive(m=m, spread=w),
)

import exactbayes as eb
from exactbayes import *

# t^5 exp(-3 t^2/2), times t exp(-t^2/2) and t exp(-2 t^2), is t^7 exp(-4 t^2).
problem = """
t ~ Nakagami(3, 2); y[i] ~ Normal(0, sd=1/t); observe y = [1, 2]
find t
check t ~ Nakagami(4, 1)
check t ~ Nakagami(4, 2)
"""
found, right, wrong = eb.solve(problem)
assert (found.family, found.parameters) == ("Nakagami", {"m": 4, "spread": 1})
assert (bool(right), bool(wrong)) == (True, False)
posterior = Nakagami(3, spread=2).update(lambda t: eb.Normal(0, sd=1 / t), [1, 2])
assert isinstance(posterior, Nakagami)
assert repr(posterior) == "Nakagami(4, 1)"
assert repr(pickle.loads(pickle.dumps(Nakagami(3, 2)))) == "Nakagami(3, 2)"
assert Nakagami.__doc__ == "`Nakagami(m, spread)`."
print(float(posterior.mean()))
'''


def test_one_declaration_adds_a_family_everywhere():
    done = subprocess.run([sys.executable, "-c", NEW_FAMILY], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(stats.nakagami(4).mean())
