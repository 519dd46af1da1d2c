import pytest
import sympy as sp
from closed_forms import FACTS, R, a, assert_true, b, k, m, n, p, r, reasons, summation
from sympy import exp, log, oo

from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.calculus.integration.outcome import Closed, Divergent, Open
from exactbayes.calculus.integration.sums import summate

poisson = a**k * exp(-a) / GammaFn(k + 1)
binomial = Choose(n, k) * p**k * (1 - p) ** (n - k)
waiting = Choose(k + a - 1, k) * p**a * (1 - p) ** k
beta_binomial = Choose(n, k) * BetaFn(a + k, b + n - k) / BetaFn(a, b)

CLOSED = [
    (binomial.subs(k, 2 * k), 0, sp.floor(n / 2)),
    (binomial.subs(k, 2 * k + 1), 0, sp.floor((n - 1) / 2)),
    (k * Choose(n, k) * Choose(n + 3, r + 4 - k), sp.Max(0, r + 1 - n), sp.Min(n, r + 4)),
    (a, r, n),
    (k**3, 1, n),
    ((k - m) ** 2 * (n - k), r, n),
    (log(k) * a**k, 2, 9),
    (p**k, 0, oo),
    (k**2 * p ** (k - 1), n, oo),
    (k * (1 + a) ** k, r, n),
    (exp(-b * k) * R(-1, 2) ** (2 * k + 1), 1, oo),
    (p * (1 - p) ** k * log(p * (1 - p) ** k), 0, oo),
    ((1 - p**k) ** 2 / 3**k, 1, oo),
    (2**k * k, -oo, r),
    (poisson, 0, oo),
    (poisson * (k - m) ** 3, 0, oo),
    (poisson, 0, r),
    (poisson * k, r, n),
    (poisson * k**2, r, oo),
    (poisson, 3, oo),
    (poisson / (k + 1), 0, oo),
    (poisson * Choose(k, r) * p**r * (1 - p) ** (k - r), 0, oo),
    (poisson * Choose(k, 3) * (1 - p) ** (k - 3), 3, oo),
    (poisson * Choose(k, 20) * R(1, 2) ** k, 20, oo),
    (poisson * b ** (n - k) / GammaFn(n - k + 1), 0, n),
    (poisson * b ** (k + r) / GammaFn(k + r + 1), 0, oo),
    (binomial, 0, n),
    (binomial * k**2, 0, n),
    (binomial * k, 1, n),
    (binomial * exp(m * k), 0, n),
    (binomial, 0, r),
    (binomial * k, r, n),
    (binomial / (k + 1), 0, n),
    (binomial * Choose(k, r) * R(1, 3) ** k, r, n),
    (binomial.subs(n, 40), 5, 17),
    (binomial.subs(n, 40), 25, 40),
    (waiting * k**2, 0, oo),
    (waiting, 0, n),
    (waiting * k, r, n),
    (waiting, r, oo),
    (waiting * Choose(k + b - 1, k) / 3**k, 0, oo),
    (beta_binomial, 0, n),
    (beta_binomial * k**2, 0, n),
    (Choose(n, k) * Choose(n + 3, r - k) * k, 0, r),
    (Choose(n, k) ** 2, 0, n),
    (Choose(k + 20, k), 0, n),
    (Choose(2 * k, k) * (p / 4) ** k, 0, oo),
    (Choose(k + 2, k) * BetaFn(9, b + k), 0, oo),
    (Choose(k + R(3, 2), k) * BetaFn(R(17, 2), k + R(5, 2)) * k, 0, oo),
    (BetaFn(k, 21), n, oo),
    (p**k / k, 1, oo),
    (p**k / k, 4, oo),
    (p**k / k**2, 1, oo),
    (p**k * (k + 2) / (k + a) ** 2, 1, oo),
    (1 / (k * (k + 1)), 1, n),
    (1 / Choose(k, 3), n + 2, oo),
    (k / (k**3 + 3 * k**2 + 2 * k) / (2 * k + 1), 1, oo),
    (1 / k, 1, n),
    (k**3 / (k + 1) ** 2, r, n),
    (1 / (k + a), 0, n),
    (k**-3, 4, oo),
    (k**-2, 1, oo),
    (k**-3, 60, 1000),
    (k**-a, 1, n),
    (sp.sqrt(k + a), 1, n),
]


def solved(term, low, high):
    return summate(term, k, sp.sympify(low), sp.sympify(high), FACTS)


@pytest.mark.parametrize(("term", "low", "high"), CLOSED, ids=str)
def test_closed_forms_agree_with_summation(term, low, high):
    outcome = solved(term, low, high)
    assert isinstance(outcome, Closed)
    assert not outcome.provisos
    assert outcome.step.before.args == (term, (k, low, high))
    assert_true(outcome, summation, steps=True)


@pytest.mark.parametrize(
    ("term", "low", "high", "expected"),
    [
        (k**3, 1, n, ("Faulhaber's formula",)),
        (p**k, 0, oo, ("the geometric series",)),
        (k**-2, 1, oo, ("the zeta series",)),
        (1 / (k * (k + 1)), 1, oo, ("a telescoping sum",)),
        (1 / (k * (2 * k + 1)), 1, oo, ("the digamma series",)),
        (1 / k, 1, n, ("the definition of the harmonic numbers",)),
        (poisson + p**k, 0, oo, ("summing term by term", ("the exponential series",), ("the geometric series",))),
    ],
    ids=str,
)
def test_a_step_names_its_rule_and_has_a_child_for_each_sum_it_used(term, low, high, expected):
    assert reasons(solved(term, low, high).step) == expected


@pytest.mark.parametrize(
    ("term", "value", "provisos"),
    [
        (k**-a, sp.zeta(a), (a > 1,)),
        (k ** (1 - a), sp.zeta(a - 1), (a > 2,)),
        (a**k, -a / (a - 1), (a < 1,)),
    ],
    ids=str,
)
def test_an_undecided_condition_is_a_proviso(term, value, provisos):
    outcome = solved(term, 1, oo)
    assert (outcome.value, outcome.provisos) == (value, provisos)


@pytest.mark.parametrize(
    "term",
    [
        sp.S.One,
        1 / k,
        (-1) ** k / k,
        k ** (-p),
        k / (k**2 + 1),
        1 / (k * log(k)),
        (1 + a) ** k / k**3,
        GammaFn(k + 1) * p**k,
        Choose(2 * k, k) / 4**k,
        k * BetaFn(k, 2),
        Choose(k + 70, 53) * Choose(k + 70, 57) * BetaFn(111, 2 * k + 31),
        1 / k + 2**-k,
    ],
    ids=str,
)
def test_divergence_is_proven(term):
    assert isinstance(solved(term, 2, oo), Divergent)


@pytest.mark.parametrize("term", [exp(-(k**2)), poisson * log(GammaFn(k + 1)), 1 / (k * log(k) ** 2)], ids=str)
def test_a_convergent_sum_with_no_rule_stays_open(term):
    assert isinstance(solved(term, 2, oo), Open)


def test_rational_terms_that_converge_only_together_are_summed_together():
    # The fractions telescope to 2/3, and 1/4 + 1/8 + ... is 1/2.
    assert solved(2 / k - 2 / (k + 1) + 2 ** (1 - k), 3, oo).value == R(2, 3) + R(1, 2)
