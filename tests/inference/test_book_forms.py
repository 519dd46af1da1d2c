"""Answers keep the form that a book gives them, and that form has the right value, also at the ends of its range."""

from math import prod

import numpy as np
import pytest
import sympy as sp
from catalogue import number
from scipy import special, stats
from solving import answers

from exactbayes.inference.restating.answer_formulas import formulas_of
from exactbayes.inference.restating.book_forms import as_printed
from exactbayes.model.sequences import SLICE_INDEX, Element, Statistic
from exactbayes.render.documents.answer_blocks import answer_text

X, Y = [0, 1, 2, 3, 9], [1, 4, 2, 6, 12]
LINE = """
assume n in {3..oo}; assume x[1..n] in Reals
(a, b, sigma^2) ~ proportional 1/sigma^2 on (-oo, oo), (-oo, oo), (0, oo)
y[i] ~ Normal(a + b*x[i], sd=sigma)
"""
CENTRED = """
xbar = mean(x[1..n]); ybar = mean(y[1..n])
Sxx = sum((x[1..n] - xbar)^2); Sxy = sum((x[1..n] - xbar)*(y[1..n] - ybar)); Syy = sum((y[1..n] - ybar)^2)
"""
FITTED = "bhat = Sxy/Sxx; ahat = ybar - bhat xbar; s2 = sum((y[1..n] - ahat - bhat x[1..n])^2)/(n - 2)\n"
RAW = "A = sum(x[1..n]); B = sum(y[1..n]); C = sum(x[1..n]^2); D = sum(x[1..n]*y[1..n]); T = sum(y[1..n]^2)\n"
SEEN = "observe y[1..n]\n"
NAMES = {"xbar": 3, "ybar": 5, "Sxx": 50, "Sxy": 59, "Syy": 76, "A": 15, "B": 25, "C": 95, "D": 134, "T": 201}
NAMES |= {"bhat": "59/50", "ahat": "73/50", "s2": "319/150"}


def at(formula, **known):
    """Its value, where a list is the draws of a sequence."""

    def value(symbol):
        if not isinstance(symbol, Statistic):
            return sp.S(known[symbol.name])
        whole = symbol.definition
        terms = [filled(whole.body.xreplace({SLICE_INDEX: i + 1})) for i in map(sp.S, range(filled(whole.high)))]
        total = prod(terms) if whole.summary == "product" else sp.Add(*terms)
        return total / len(terms) if whole.summary == "mean" else total

    def filled(part):
        part = part.xreplace({draw: sp.S(known[draw.sequence.name][draw.index - 1]) for draw in part.atoms(Element)})
        return part.xreplace({symbol: value(symbol) for symbol in part.free_symbols})

    return number(filled(formula))


def first_lines(problem):
    return [answer_text(found).splitlines()[0] for found in answers(problem)]


def test_a_regression_is_said_in_its_sums_of_squares():
    assert first_lines(LINE + CENTRED + SEEN + "find b | sigma^2; find E(sigma^2); find Var(b)") == [
        "b | sigma^2 ~ Normal(Sxy/Sxx, var=sigma^2/Sxx)",
        "E(sigma^2) = (Syy - Sxy^2/Sxx)/(n - 4)",
        "Var(b) = (Syy - Sxy^2/Sxx)/(Sxx*(n - 4))",
    ]


def test_a_name_for_a_formula_in_statistics_is_used_where_it_is_shorter():
    assert first_lines(LINE + CENTRED + FITTED + SEEN + "find b") == ["b ~ StudentT(n - 2, bhat, sqrt(s2/Sxx))"]


@pytest.mark.parametrize("names", ["", CENTRED, CENTRED + FITTED, RAW], ids=["none", "centred", "fitted", "raw"])
def test_a_regression_in_any_names_is_that_of_least_squares(names):
    fit = stats.linregress(X, Y)
    residuals = np.array(Y) - fit.intercept - fit.slope * np.array(X)
    expected = [
        [3, fit.slope, fit.stderr],
        [3, fit.intercept, fit.intercept_stderr],
        [5 / 2, sum((np.array(Y) - 1 - 2 * np.array(X)) ** 2) / 2],
        [residuals @ residuals],
    ]
    found = answers(LINE + names + SEEN + "find b; find a; find sigma^2 | a, b; find E(sigma^2)")
    point = {"n": 5, "x": X, "y": Y, "a": 1, "b": 2, **NAMES}
    for answer, wanted in zip(found, expected, strict=True):
        for form in (answer, as_printed(answer)):
            parts = form.law.arguments if hasattr(form, "law") else [form.exact]
            assert [at(part, **point) for part in parts] == pytest.approx(wanted)
        assert bool(names) != any(part.has(Statistic) for part in formulas_of(as_printed(answer)))
    for form in (found[0], as_printed(found[0])):
        assert at(form.marginal.pieces[0].formula, **point) == pytest.approx(stats.t(*expected[0]).pdf(2))


def test_a_name_that_may_have_no_value_is_not_used():
    problem = "assume n in {1..oo}; assume x[1..n] in Reals; b ~ Normal(0, 1); y[i] ~ Normal(b x[i], 1)\n"
    names = "C = sum(x[1..n]^2); bhat = sum(x[1..n]*y[1..n])/C\n"
    [found] = answers(problem + names + SEEN + "find E(b)")
    assert at(as_printed(found).exact, n=1, x=[0], y=[3], C=0) == 0


def test_split_sums_are_gathered_again():
    assert first_lines(LINE + SEEN + "find E(b | a, sigma^2); find sigma^2 | a, b") == [
        "E(b | a, sigma^2) = sum((y[1..n] - a)*x[1..n])/sum(x[1..n]^2)",
        "sigma^2 | a, b ~ InverseGamma(n/2, sum((y[1..n] - a - b*x[1..n])^2)/2)",
    ]


def test_a_standard_deviation_is_not_negative():
    [found] = answers(
        "assume n in {2..oo}; (mu, v) ~ proportional 1/v on (-oo, oo), (0, oo); y[i] ~ Normal(mu, var=v)\n"
        "ybar = mean(y[1..n]); s = sd(y[1..n]); observe y[1..n]; find mu"
    )
    lines = [line.strip() for line in answer_text(found).splitlines()]
    assert (lines[0], lines[-1]) == ("mu ~ StudentT(n - 1, ybar, s/sqrt(n))", "provided that s > 0")


def test_the_mean_of_a_group_has_its_name():
    [line] = first_lines(
        "assume n in {1..oo}; theta[j] ~ Normal(0, 1); y[j, i] ~ Normal(theta[j], 1); ybar[j] = mean(y[j, 1..n])\n"
        "observe y[1..2, 1..n]; find E(theta[2])"
    )
    assert line == "E(theta[2]) = n*ybar[2]/(n + 1)"


@pytest.mark.parametrize(
    ("draws", "rate"),
    [
        ("InverseGaussian(mean=c, shape=t)", lambda y: sum((y - 2) ** 2 / (8 * y))),
        ("Lomax(shape=t, scale=c)", lambda y: sum(np.log(1 + y / 2))),
        ("Beta(1, t)", lambda y: -sum(np.log(1 - y))),
    ],
    ids=["inverse Gaussian", "Lomax", "beta"],
)
def test_a_rate_that_is_a_sum_of_positive_terms_needs_no_proviso(draws, rate):
    [found] = answers(f"assume n in {{1..oo}}; assume c > 0; t ~ Gamma(2, rate=3); y[i] ~ {draws}; {SEEN}find t")
    assert not found.provisos
    for data in (["1/2"], ["1/2", "1/4", "3/4"]):
        expected = 3 + rate(np.array([float(sp.S(y)) for y in data]))
        for form in (found, as_printed(found)):
            assert at(form.law.arguments[1], n=len(data), c=2, y=data) == pytest.approx(expected)


def test_successes_never_exceed_their_trials():
    [found] = answers(
        "assume n in {1..oo}; assume k[1..n] in {1..oo}; assume b > 0; p ~ Beta(1, b); y[i] ~ Binomial(k[i], p)\n"
        "observe y[1..n]; find p"
    )
    assert not found.provisos


def test_a_proviso_that_data_can_fail_is_kept():
    [found] = answers(
        "assume n in {1..oo}; v ~ proportional 1/v on (0, oo); y[i] ~ Normal(0, var=v);" + SEEN + "find v"
    )
    assert answer_text(found).endswith("provided that sum(y[1..n]^2) > 0")


def test_a_mean_over_groups_is_weighted_by_precisions():
    sds, data = np.array([15, 10, 16, 11]), np.array([28, 8, -3, 7])
    law, mean = answers(
        f"(mu, tau) ~ proportional 1 on (-oo, oo), (0, oo); sigma = {sds.tolist()}; theta[j] ~ Normal(mu, sd=tau)\n"
        f"y[j] ~ Normal(theta[j], sd=sigma[j]); observe y = {data.tolist()}; find mu | tau; find E(mu | tau)"
    )
    [tau] = mean.exact.free_symbols
    weights = [1 / (tau**2 + sd**2) for sd in sds.tolist()]
    expected = sum(y * weight for y, weight in zip(data.tolist(), weights, strict=True)) / sum(weights)
    assert (mean.exact, *law.law.arguments) == (expected, expected, 1 / sum(weights))
    precisions = 1 / (9 + sds**2)
    reference = stats.norm(precisions @ data / precisions.sum(), precisions.sum() ** -0.5)
    assert at(law.marginal.pieces[0].formula, mu=5, tau=3) == pytest.approx(reference.pdf(5))


def test_three_readings_are_weighted_by_precisions():
    assert first_lines(
        "assume r, s, t > 0; mu ~ proportional 1 on (-oo, oo); sds = [r, s, t]; y[i] ~ Normal(mu, sd=sds[i])\n"
        "observe y = [2, 3, 5]; find E(mu)"
    ) == ["E(mu) = (2/r^2 + 3/s^2 + 5/t^2)/(1/r^2 + 1/s^2 + 1/t^2)"]


@pytest.mark.parametrize("shapes", ["a, b > 0", "a, b in {1..oo}"])
def test_a_beta_binomial_evidence_holds_at_its_ends(shapes):
    [found] = answers(
        f"assume {shapes}; assume n in {{0..oo}}; assume k in {{0..n}}; p ~ Beta(a, b); y ~ Binomial(n, p)\n"
        "observe y = k; find evidence"
    )
    assert answer_text(found) == "evidence = choose(n, k) B(a + k, b + n - k)/B(a, b)"
    for n, k in ((0, 0), (1, 0), (1, 1), (6, 0), (6, 2), (6, 6)):
        assert at(found.exact, a=1, b=3, n=n, k=k) == pytest.approx(stats.betabinom(n, 1, 3).pmf(k))


def test_counts_add_up_to_the_number_of_draws():
    chance, evidence = answers(
        "assume a > 0; assume N in {1..oo}; p ~ Dirichlet([a]*3); x[i] ~ Categorical(p); observe x[1..N]\n"
        "find P(x[next] = 1); find evidence"
    )
    assert answer_text(chance) == "P(x[next] = 1) = (a + count(x[1..N] = 1))/(N + 3a)"
    assert "gamma(N + 3a)" in answer_text(evidence)
    for data in ([2], [1, 3, 1]):
        expected = prod(special.poch(2, data.count(value)) for value in (1, 2, 3)) / special.poch(6, len(data))
        assert at(evidence.exact, a=2, N=len(data), x=data) == pytest.approx(expected)


def test_a_scale_mixture_of_normals_holds_at_its_centre():
    laplace, other = answers(
        "assume l > 0; sigma^2 ~ Exponential(rate=l^2/2); x ~ Normal(0, sd=sigma); find x\n"
        "v ~ Gamma(3, rate=1/2); y ~ Normal(0, var=v); find y"
    )
    assert answer_text(laplace).startswith("x ~ Laplace(0, 1/l)")
    for y in (0, -2):
        expected = stats.gamma(3, scale=2).expect(lambda v, y=y: stats.norm.pdf(y, scale=v**0.5))
        assert at(other.marginal.pieces[0].formula, y=y) == pytest.approx(expected)


def test_alternative_provisos_are_joined():
    [found] = answers("assume c in Reals; t ~ Uniform(-5, 5); x ~ Uniform(t - 1, t + 1); observe x = c; find E(t)")
    assert answer_text(found).endswith("provided that -6 < c < 6")


@pytest.mark.parametrize("family", ["Exponential(rate={})", "Poisson({})"])
def test_a_divergence_is_proven_not_negative(family):
    problem = f"assume l, m > 0; u ~ {family.format('l')}; v ~ {family.format('m')}\ncheck KL(u, v) >= 0"
    right, wrong = answers(problem + "\ncheck KL(u, v) > 0")
    assert "correct." in answer_text(right)
    assert "correct." not in answer_text(wrong)


def test_an_alternating_power_keeps_its_sign_inside():
    chain = "assume n in {1..oo}; z[0] ~ Point(0); z[i] ~ Bernoulli(1/4 if z[i-1] else 1/2); find P(z[n] = 1)"
    assert first_lines(chain) == ["P(z[n] = 1) = 2(1 - (-1/4)^n)/5"]
