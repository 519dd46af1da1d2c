"""Numbers that leave the library evaluate by proven digits, also after arithmetic and pickling."""

import math
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from flint import arb
from scipy import integrate, stats

import exactbayes as eb
from exactbayes import Beta, Cauchy, Gamma, Normal, Poisson, Uniform
from exactbayes.api.values.proven import Proven
from exactbayes.calculus.algebra.nodes import Implicit

t, a = sp.symbols("t a", positive=True)
FAR = Cauchy(0, 1).update(lambda m: Normal(m, sd=1), 50)


def far_mean(of, low=35):
    def weight(m):
        return stats.cauchy.pdf(m) * stats.norm.pdf(50 - m)

    top = integrate.quad(lambda m: of(m) * weight(m), low, 75, epsabs=0, epsrel=1e-11)[0]
    return top / integrate.quad(weight, 35, 65, epsabs=0, epsrel=1e-11)[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: 2 * x + 1,
        lambda x: 1 / x - Fraction(1, 50),
        lambda x: np.float64(0.5) * x**2,
        lambda x: abs(49 - x),
        lambda x: round(x, 2),
    ],
)
def test_a_peak_far_from_zero_is_found_after_any_arithmetic(change):
    assert float(change(FAR.mean())) == pytest.approx(float(change(far_mean(lambda m: m))))


def test_sympy_keeps_the_digits_proven():
    mean, expected = FAR.mean(), far_mean(lambda m: m)
    found = [sp.N(mean, 12), sp.simplify(mean), mean.doit(), (t * mean).subs(t, 1), sp.exp(sp.log(mean) + t).subs(t, 0)]
    assert list(map(float, found)) == pytest.approx([expected] * 5)
    assert (mean < 50, mean > 49.9, sp.floor(mean), mean.has(sp.Integral)) == (True, True, 49, True)


def test_a_formula_is_proven_once_its_symbols_have_values():
    density = stats.cauchy.pdf(50) * stats.norm.pdf(0) / float(FAR.evidence)
    assert [float(FAR.pdf(t).subs(t, 50)), sp.lambdify(t, FAR.pdf(t))(50.0)] == pytest.approx([density] * 2)
    assert float(FAR.cdf(t).subs(t, 50)) == pytest.approx(1 - far_mean(lambda m: 1, low=50))


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (lambda: Normal(0, 1).sf(30), stats.norm.sf(30)),
        (lambda: 1 - Normal(0, 1).cdf(30), stats.norm.sf(30)),
        (lambda: Normal(0, 1).quantile(1 - sp.Rational(1, 10**30)), stats.norm.isf(1e-30)),
        (lambda: Poisson(10).sf(200), stats.poisson.sf(200, 10)),
        (lambda: Gamma(a, rate=1).cdf(10).subs(a, 200), stats.gamma.cdf(10, 200)),
        (lambda: Beta(4000.5, 4000.5).cdf(t).subs(t, 0.49), stats.beta.cdf(0.49, 4000.5, 4000.5)),
        (lambda: 1 - Beta(600.5, 400).cdf(0.9), stats.beta.sf(0.9, 600.5, 400)),
        (
            lambda: Uniform(0, 1).update(lambda p: p**200 * eb.exp(-p)).evidence,
            integrate.quad(lambda p: p**200 * math.exp(-p), 0.5, 1)[0],
        ),
    ],
)
def test_tails_and_sums_that_cancel_are_right(found, expected):
    assert float(found()) == pytest.approx(expected, rel=1e-8, abs=0)


def test_an_ordinary_result_is_plain_sympy():
    assert Poisson(2).pmf(0) == sp.exp(-2)
    assert sp.simplify(Gamma(a, rate=1).cdf(t) - sp.lowergamma(a, t) / sp.gamma(a)) == 0


def test_a_sum_inside_a_product_is_printed_in_brackets():
    assert str(t * (Beta(3, 2).median() + 1)).startswith("t*(")
    assert sp.latex(t * (Beta(3, 2).median() + 1)).startswith(r"t \left(")


def test_a_number_with_no_proof_is_refused():
    with pytest.raises(eb.Limit):
        float(Beta(3, 2).cdf(Beta(3, 2).median()) - Fraction(1, 2))


def test_numbers_are_pickled_with_all_their_digits():
    numbers = [Beta(3, 2).median(), 2 * Beta(3, 2).hdi(0.9)[1], FAR.mean()]
    assert pickle.loads(pickle.dumps(numbers)) == numbers
    program = "import pickle, sys; print(*(x.evalf(40) for x in pickle.load(sys.stdin.buffer)))"
    run = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(numbers), capture_output=True, check=True)
    assert run.stdout.decode().split() == [str(number.evalf(40)) for number in numbers]
    assert float(run.stdout.split()[0]) == pytest.approx(stats.beta.median(3, 2))


def test_a_ratio_of_numbers_with_no_formula_prints():
    two, four = (Implicit("a root", lambda bits, n=n: arb(n)) for n in (2, 4))
    assert str(Proven(1 / four)) == "0.25..."
    assert "0.25..." in str(Proven(two / four))
