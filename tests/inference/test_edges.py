"""An answer holds on all that `assume` allows: at the ends of ranges, and where symbolic values meet."""

import itertools
import math
from fractions import Fraction

import pytest
import sympy as sp
from scipy import stats
from solving import answers, number, refusal, values

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.proving.domains import substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.errors import ImpossibleEvidence
from exactbayes.model.answers import Values

CLOSED = "assume n in {1..oo}; assume 0 <= p <= 1; x ~ Binomial(n, p); "


def at(problem, **point):
    [found] = answers(problem)
    assert not found.provisos
    [exact] = found.exact if isinstance(found, Values) else [found.exact]
    value = substituted(exact, {symbol(name): sp.Rational(value) for name, value in point.items()})
    return math.inf if value == sp.oo else number(value)


@pytest.mark.parametrize(
    ("question", "of"),
    [
        ("P(x >= 1)", lambda k, n: k >= 1),
        ("P(x >= 2)", lambda k, n: k >= 2),
        ("P(x < n)", lambda k, n: k < n),
        ("E(1/(x + 1))", lambda k, n: 1 / (k + 1)),
        ("E(x^2)", lambda k, n: k**2),
    ],
)
def test_a_binomial_sum_holds_at_both_ends(question, of):
    for n, p in itertools.product((1, 3), (0, 0.25, 1)):
        expected = sum(of(k, n) * stats.binom.pmf(k, n, p) for k in range(n + 1))
        assert at(f"{CLOSED}find {question}", n=n, p=p) == pytest.approx(expected)


def test_a_closed_range_gets_the_books_formula():
    n, p = sp.symbols("n p")
    assert values(f"{CLOSED}find P(x >= 1)") == [1 - (1 - p) ** n]


@pytest.mark.parametrize(
    ("problem", "point", "expected"),
    [
        (CLOSED + "find quantile(x, 1)", {"n": 3, "p": 0}, 0),
        (CLOSED + "find odds(x > 0)", {"n": 3, "p": 1}, math.inf),
        ("assume m >= 0; x ~ Poisson(m); find E(1/(x + 1))", {"m": 0}, 1),
        ("assume t in Reals; x ~ Uniform(0, 1); find E(exp(t*x))", {"t": 0}, 1),
        ("assume 0 <= p <= 1; x ~ Bernoulli(p); find entropy(x)", {"p": 1}, 0),
        ("assume a >= 1; x ~ Gamma(a, rate=3); find density(x = 0)", {"a": 1}, 3),
        ("assume a >= 1; x ~ Gamma(a, rate=3); find density(x = 0)", {"a": 2}, 0),
        ("assume a > 0; x ~ Weibull(shape=a, scale=4); y = 2x; find density(y = 0)", {"a": 1}, 1 / 8),
        ("assume a > 0; x ~ Uniform{0, 1, a}; find entropy(x)", {"a": 1}, stats.entropy([1, 2])),
        ("assume a > 0; x ~ Uniform{0, 1, a}; find entropy(x)", {"a": 5}, math.log(3)),
        ("assume m in Reals; x ~ Laplace(m, 1) truncated to [0, oo); find mode(x)", {"m": -1}, 0),
        ("assume 0 <= w <= 1; x ~ Mixture(w: Point(0), 1 - w: Normal(3, 1)); find mode(x)", {"w": 0}, 3),
        ("assume 0 <= w <= 1; x ~ Mixture(w: Point(0), 1 - w: Uniform(0, 4)); find density(x = 0)", {"w": 0}, 1 / 4),
        (
            "assume a, b > 0; x ~ Exponential(rate=a); y ~ Exponential(rate=b); find P(x + y < 1)",
            {"a": 2, "b": 2},
            stats.gamma.cdf(1, 2, scale=1 / 2),
        ),
    ],
)
def test_a_formula_has_a_case_where_it_needs_one(problem, point, expected):
    assert at(problem, **point) == pytest.approx(expected)


def test_a_chance_that_is_sometimes_one_needs_no_bound_on_the_trials():
    [found] = answers("n ~ Poisson(2); s ~ Bernoulli(1/2); k ~ Binomial(n, 1 if s else 1/2); find P(k >= 1)")
    assert number(found.exact) == pytest.approx(1 - (math.exp(-2) + math.exp(-1)) / 2)


def test_equal_values_written_differently_are_one():
    [found] = answers("x ~ Uniform{1, 2}; y = (1 + sqrt(2))^2 if x = 1 else 3 + 2*sqrt(2); find y")
    assert list(found.marginal.atoms.values()) == [1]


def test_a_mode_says_which_values_it_takes_to_differ():
    [found] = answers("assume a > 0; x ~ {0: 0.4, 1: 0.3, a: 0.3}; find mode(x)")
    assert (found.exact, str(found.provisos)) == ((0,), "(Ne(a, 1),)")


def test_an_entropy_counts_each_mass_once():
    problem = (
        "assume m in {1..oo}; x ~ Binomial(m, 1/2); y | x <= 1 ~ Point(0); y | otherwise ~ Point(1); observe y < 2"
    )
    assert at(f"{problem}; find entropy(x)", m=2) == pytest.approx(stats.entropy([1, 2, 1]))


def test_a_point_with_no_value_is_no_witness():
    p = symbol("p")
    holed = (1 - p) * sp.hyper([1], [2], 1 / (1 - p))
    assert compare(holed, sp.S.One, Facts((sp.Eq(p, 1),))).witness is None


def cases(sizes, law, step=1):
    names = "abcd"[: len(sizes)]
    rows = list(itertools.product(*(range(1, size + 1) for size in sizes)))
    lines = [f"{name} ~ Uniform{{1..{size}}}" for name, size in zip(names, sizes, strict=True)]
    for row in rows[::step]:
        condition = " and ".join(f"{name} = {value}" for name, value in zip(names, row, strict=True))
        lines.append(f"y | {condition} ~ {law.format(sum(row))}")
    chances = [Fraction(1, sum(row)) for row in rows[::step]]
    return "\n".join([*lines, f"y | otherwise ~ {law.format(1)}" * (step > 1)]), (
        sum(chances) + len(rows) - len(chances)
    ) / len(rows)


@pytest.mark.parametrize(("sizes", "step"), [((7, 7, 7), 1), ((70, 2, 2), 1), ((6, 6, 6, 6), 37)])
def test_a_table_with_many_cases_meets_no_limit(sizes, step):
    model, expected = cases(sizes, "Bernoulli(1/{})", step)
    assert values(f"{model}\nfind P(y = 1)") == [sp.Rational(expected)]


def test_an_event_with_many_alternatives_meets_no_limit():
    rows = {(k % 7 + 1, k // 7 + 1, k % 5 + 1) for k in range(45)}
    event = " or ".join(f"(a = {a} and b = {b} and c = {c})" for a, b, c in sorted(rows))
    model = "a ~ Uniform{1..7}; b ~ Uniform{1..7}; c ~ Uniform{1..7}"
    assert values(f"{model}; find P({event})") == [sp.Rational(45, 343)]


@pytest.mark.parametrize(
    ("question", "excluded"), [("Var(x)/E(x)", [0]), ("Corr(x, 1 - x)", [0, 1]), ("E(x)/(1 - E(x))", [])]
)
def test_a_divisor_that_cancels_leaves_a_proviso(question, excluded):
    [found] = answers(f"assume 0 <= p <= 1; x ~ Bernoulli(p); find {question}")
    holds = sp.And(*found.provisos)
    assert [p for p in (0, sp.S.Half, 1) if not holds.subs(symbol("p"), p)] == excluded


def test_a_tie_between_modes_stays_on_the_support():
    [found] = answers("assume m in {0..oo}; x ~ Poisson(m); find mode(x)")
    assert [bool(sp.And(*found.provisos).subs(symbol("m"), m)) for m in (0, 1)] == [False, True]


def test_symbols_may_be_assumed_equal():
    model = "assume a, b > 0; assume a = b; x ~ Exponential(rate=a); y ~ Exponential(rate=b)"
    assert at(f"{model}; find P(x + y > 1)", a=3, b=3) == pytest.approx(stats.gamma.sf(1, 2, scale=1 / 3))


@pytest.mark.parametrize("p", [0, 0.25, 1])
def test_a_draw_below_a_binomial_holds_at_both_ends(p):
    [found] = answers(f"{CLOSED.replace('(n, p)', '(n, 1 - p)')}y ~ Uniform{{0..x}}; find y")
    mass = substituted(found.marginal.atoms[0,], {symbol("n"): sp.Integer(3), symbol("p"): sp.Rational(p)})
    assert number(mass) == pytest.approx(sum(stats.binom.pmf(k, 3, 1 - p) / (k + 1) for k in range(4)))


def test_a_correlation_of_sums_without_a_closed_form():
    assert values("k ~ Poisson(2); y ~ Normal(k, var=3); observe y = 3; find Corr(k, k)") == [1]


@pytest.mark.parametrize(("assumed", "slopes"), [("r >= 0", (0, 2)), ("r in Reals", (-1, 0, 2))])
def test_an_observed_line_may_be_flat(assumed, slopes):
    problem = f"assume {assumed}; x ~ Normal(0, 1); z ~ Normal(0, 1); observe r*x + z = 1; find P(x < 2)"
    [found] = answers(problem)
    for r in slopes:
        expected = stats.norm.cdf(2, r / (1 + r**2), (1 + r**2) ** -0.5)
        assert number(substituted(found.exact, {symbol("r"): sp.Integer(r)})) == pytest.approx(expected)


@pytest.mark.parametrize(("a", "k"), [("1", 2), ("a", 1)])
def test_a_beta_binomial_holds_for_few_trials(a, k):
    problem = f"assume n in {{0..oo}}; assume a, b > 0; x ~ BetaBinomial(n, {a}, b); find P(x = {k})"
    for n, b in itertools.product((0, 1, 3), (0.5, 1, 2)):
        assert at(problem, n=n, a=1, b=b) == pytest.approx(stats.betabinom.pmf(k, n, 1, b))


@pytest.mark.parametrize("shape", [0.5, 1, 2])
def test_a_density_at_a_pole_is_infinite(shape):
    expected = stats.gamma.pdf(0, shape, scale=1 / 2)
    assert at("assume a > 0; x ~ Gamma(a, rate=2); find density(x = 0)", a=shape) == pytest.approx(expected)
    assert at(f"x ~ Gamma({shape}, rate=2); find density(x = 0)") == pytest.approx(expected)


def test_the_odds_of_a_certain_event_are_infinite():
    assert at(f"{CLOSED}find odds(x = 0)", n=2, p=0) == math.inf


@pytest.mark.parametrize(
    ("problem", "point"),
    [
        ("h ~ Bernoulli(p); x ~ Bernoulli(1 - h/2); observe x = 1; find mle(h)", {"p": 1}),
        ("u ~ Bernoulli(p); v ~ Bernoulli(q); find Corr(u + v, u + v)", {"p": 0, "q": 1}),
    ],
)
def test_a_proviso_leaves_out_a_corner_where_the_answer_fails(problem, point):
    [found] = answers(f"assume 0 <= p <= 1; assume 0 <= q <= 1; {problem}")
    assert sp.And(*found.provisos).subs({symbol(name): value for name, value in point.items()}) is sp.false


def test_a_median_for_a_symbolic_datum_that_may_be_impossible():
    [found] = answers("assume c in Reals; t ~ Uniform(-5, 5); x ~ Uniform(t - 1, t + 1); observe x = c; find median(t)")
    assert [substituted(found.exact, {symbol("c"): sp.Integer(c)}) for c in (1, 5)] == [1, sp.Rational(9, 2)]


NONE = math.exp(-1)  # the chance that a Poisson(1) is 0


@pytest.mark.parametrize(
    ("question", "at_zero", "at_two"),
    [
        ("P(r*j = 0)", 1, NONE),
        ("P(r*j + k = 0)", NONE, NONE**2),
        ("P(r*u*z = 0)", 1, 0),
        ("P(r*z != 0)", 0, 1),
        ("P(r*z - k != 0)", 1 - NONE, 1),
        ("P(j*z != 0)", 1 - NONE, 1 - NONE),
        ("P(r*(b - k) < 1)", 1, 1 - NONE / 3),
        ("E(b | r*b + k = 0)", 1 / 3, 0),
    ],
)
def test_a_coefficient_of_zero_settles_an_event_for_every_value(question, at_zero, at_two):
    model = "assume r >= 0; j ~ Poisson(1); k ~ Poisson(1); u ~ Uniform(0, 1); z ~ Normal(0, 1); b ~ Bernoulli(1/3)"
    assert [at(f"{model}; find {question}", r=r) for r in (0, 2)] == pytest.approx([at_zero, at_two])


def test_a_condition_that_no_value_of_a_symbol_allows():
    """It is refused if that can be proven, and otherwise has a proviso that no value meets."""
    try:
        needed = sp.And(*answers("assume r in {0..oo}; k ~ Poisson(1); find P(k < 1 | r*k = 1/2)")[0].provisos)
    except ImpossibleEvidence:
        needed = sp.false
    assert not any(Facts().holds(substituted(needed, {symbol("r"): sp.Integer(r)})) for r in range(1, 5))


def test_a_case_without_a_value_becomes_a_proviso():
    [found] = answers("assume a >= 0; k ~ Uniform{0..2}; observe k + a*k < 2; find Corr(k, k)")
    assert found.exact == 1
    assert [bool(sp.And(*found.provisos).subs(symbol("a"), a)) for a in (0, 1)] == [True, False]


def test_a_copy_of_a_label_can_be_observed():
    assert values("a ~ {rain: 0.3, sun: 0.7}; b ~ Point(a); find P(b = rain)") == [sp.Rational(3, 10)]


def test_an_infinite_variance_around_a_mean_with_no_closed_form():
    assert values("x[i] ~ Cauchy(0, 1); find Var(median(x[1..3]))") == [sp.oo]  # its tails fall as 1/x^3


def test_an_improper_posterior_has_no_normal_approximation():
    text = "s ~ proportional 1 on (0, oo); y ~ Normal(0, sd=s); observe y = 2; find normal_approximation(s)"
    assert refusal(text).kind == "improper-posterior"


def test_no_step_follows_the_long_run():
    text = "z[0] ~ Bernoulli(1); z[i] ~ Bernoulli(0.9 if z[i-1] else 0.2); find P(z[oo + 1] = 1 | z[oo] = 1)"
    assert "after the long run" in refusal(text).message
