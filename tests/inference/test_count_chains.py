"""Chains of hidden counts, against sums over truncated ranges that use scipy's mass functions."""

import random

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

from exactbayes.calculus.numerics.balls import enclose
from exactbayes.errors import ImpossibleEvidence
from exactbayes.inference.counts import count_chains
from exactbayes.inference.questions.answering import answer
from exactbayes.language.problem import read
from exactbayes.model.questions import Find

N = np.arange(90)
GIVEN, VALUE = N[:, None], N[None, :]


def answers(text):
    return [answer(item) for item in read(text) if isinstance(item, Find)]


def numbers(text):
    return [float(enclose(found.exact, 40).mid()) for found in answers(text)]


def added(mass):
    """The transition that adds an independent count."""
    return np.where(VALUE >= GIVEN, mass[VALUE - GIVEN], 0)


ARRIVALS = {
    "Poisson(2)": stats.poisson.pmf(N, 2),
    "Poisson(0)": N == 0,
    "Geometric(0.6, count=failures)": stats.geom.pmf(N + 1, 0.6),
    "Geometric(0.7, count=trials)": stats.geom.pmf(N, 0.7),
    "NegativeBinomial(1.5, 0.7, count=failures)": stats.nbinom.pmf(N, 1.5, 0.7),
    "Binomial(6, 0.3)": stats.binom.pmf(N, 6, 0.3),
    "Bernoulli(0.4)": stats.binom.pmf(N, 1, 0.4),
    "Mixture(0.3: Poisson(1), 0.7: Poisson(3))": 0.3 * stats.poisson.pmf(N, 1) + 0.7 * stats.poisson.pmf(N, 3),
    "Mixture(0.5: Point(0), 0.5: Poisson(2))": 0.5 * (N == 0) + 0.5 * stats.poisson.pmf(N, 2),
}
OFFSPRING = {
    "Binomial(@, 0.6)": stats.binom.pmf(VALUE, GIVEN, 0.6),
    "Binomial(@, 1)": VALUE == GIVEN,
    "Binomial(@, 0)": (VALUE == 0) + 0 * GIVEN,
    "Binomial(2*@ + 1, 0.3)": stats.binom.pmf(VALUE, 2 * GIVEN + 1, 0.3),
    "Poisson(@/2)": stats.poisson.pmf(VALUE, GIVEN / 2),
    "Poisson(0.3*@ + 1)": stats.poisson.pmf(VALUE, 0.3 * GIVEN + 1),
    "NegativeBinomial(@ + 1, 0.8, count=failures)": stats.nbinom.pmf(VALUE, GIVEN + 1, 0.8),
    "Mixture(0.2: Binomial(@, 0.1), 0.8: Binomial(@, 0.7))": (
        0.2 * stats.binom.pmf(VALUE, GIVEN, 0.1) + 0.8 * stats.binom.pmf(VALUE, GIVEN, 0.7)
    ),
}
LOOKS = [law for law in OFFSPRING if law != "Binomial(@, 0)"]


def random_chain(seed):
    """A problem of two or three steps, and the joint mass of its last count and its data."""
    rng = random.Random(seed)
    lines, mass = ["n0 ~ Poisson(3)"], stats.poisson.pmf(N, 3)
    if seed % 3 == 0:
        lines, mass = ["m ~ Gamma(6, rate=2)", "n0 ~ Poisson(m)"], stats.nbinom.pmf(N, 6, 2 / 3)
    for t in range(1, rng.choice((3, 4))):
        offspring, arrivals, look = rng.choice(list(OFFSPRING)), rng.choice(list(ARRIVALS)), rng.choice(LOOKS)
        lines += [f"s{t} ~ {offspring}".replace("@", f"n{t - 1}"), f"a{t} ~ {arrivals}", f"n{t} = s{t} + a{t}"]
        mass = mass @ OFFSPRING[offspring] @ added(ARRIVALS[arrivals])
        seen, sign = rng.randrange(4), rng.choice(("=", "=", "=", ">", "<="))
        lines += [f"y{t} ~ {look}".replace("@", f"n{t}"), f"observe y{t} {sign} {seen}"]
        mass = mass * (OFFSPRING[look] @ {"=": seen == N, ">": seen < N, "<=": seen >= N}[sign].astype(float))
    return "; ".join(lines), f"n{t}", mass


def check_chain(seed):
    text, n, mass = random_chain(seed)
    total = mass.sum()
    if total == 0:
        with pytest.raises(ImpossibleEvidence):
            numbers(f"{text}; find E({n})")
        return
    mean = mass @ N / total
    found = numbers(f"{text}; find evidence; find E({n}); find E(({n} - 2)^2); find P({n} = 3); find P({n} > 2)")
    wanted = [total, mean, mass @ (N - 2) ** 2 / total, mass[3] / total, mass[3:].sum() / total]
    assert found == pytest.approx(wanted, rel=1e-8, abs=1e-13), text


@pytest.mark.parametrize("seed", range(8))
def test_random_chains_exactly(seed):
    check_chain(seed)


@pytest.mark.parametrize("seed", range(8, 24))
def test_random_chains_in_balls(seed, monkeypatch):
    monkeypatch.setattr(count_chains, "MOST_EXACT_COUNT_WORK", 0)
    check_chain(seed)


def masses(found, values):
    """Those of a distribution of one count."""
    [x], total = found.marginal.variables, found.marginal.total
    listed = []
    for value in values:
        parts = [mass for (key,), mass in found.marginal.atoms.items() if key == value]
        inside = [piece for piece in found.marginal.pieces if piece.spans[0].low <= value <= piece.spans[0].high]
        parts += [piece.formula.xreplace({x: sp.Integer(value)}) for piece in inside]
        listed.append(float(enclose(sp.Add(*parts) / total, 40).mid()))
    return listed


@pytest.mark.parametrize(
    ("arrivals", "look", "seen"),
    [
        ("Poisson(2)", "Binomial(@, 0.6)", 15),
        ("Mixture(0.3: Poisson(1), 0.7: Poisson(3))", "Binomial(@, 0.6)", 2),
        ("Mixture(0.5: Point(0), 0.5: Poisson(2))", "Poisson(@/2)", 2),
        ("Bernoulli(0.4)", "Binomial(2*@ + 1, 0.3)", 2),
    ],
)
def test_the_distribution_of_a_count(arrivals, look, seen):
    first = f"n ~ Poisson(3); y ~ {look.replace('@', 'n')}; observe y = {seen}"
    second = f"s ~ Binomial(n, 0.6); a ~ {arrivals}; m = s + a; z ~ Binomial(m, 0.6); observe z = 1"
    before = stats.poisson.pmf(N, 3) * OFFSPRING[look][:, seen]
    step, likelihood = OFFSPRING["Binomial(@, 0.6)"] @ added(ARRIVALS[arrivals]), stats.binom.pmf(1, N, 0.6)
    for found, mass in zip(
        answers(f"{first}; {second}; find m; find n"),
        (before @ step * likelihood, before * (step @ likelihood)),
        strict=True,
    ):
        assert masses(found, range(20)) == pytest.approx(mass[:20] / mass.sum(), rel=1e-8, abs=1e-14)


def test_symbols_stay_symbols():
    text = "assume m > 0; assume 0 < p < 1; a ~ Poisson(m); b ~ Poisson(2); y ~ Binomial(a + b, p); observe y = 3"
    evidence, mean = answers(f"{text}; find evidence; find E(a)")
    m, p = sp.symbols("m p", real=True)
    assert sp.simplify(evidence.exact - (p * (m + 2)) ** 3 * sp.exp(-p * (m + 2)) / 6) == 0
    assert sp.simplify(mean.exact - 3 * m / (m + 2) - m * (1 - p)) == 0


def test_a_gamma_mixed_count_keeps_its_name():
    text = "r ~ Gamma(2, rate=1); n ~ Poisson(r); k ~ Binomial(n, 1/2); j ~ Binomial(k, 1/2)"
    prior, rate = answers(f"{text}; find j; observe j = 3; find r")
    assert (prior.law.family.name, prior.law.arguments[:2]) == ("NegativeBinomial", (2, sp.Rational(4, 5)))
    assert (rate.law.family.name, rate.law.arguments) == ("Gamma", (5, sp.Rational(5, 4)))


def test_a_long_sequence_with_disasters():
    seen = [3, 4, 0, 5, 3, 1, 6, 2, 3, 4, 0, 2]
    text = f"""
        n[0] ~ Poisson(5); s[i] ~ Binomial(n[i-1], 0.6); d[i] ~ Bernoulli(0.3); a[i] ~ Poisson(1 if d[i] = 1 else 3)
        n[i] = s[i] + a[i]; y[i] ~ Binomial(n[i], 0.6); observe y = {seen}
        find evidence; find Var(n[12]); find P(d[12] = 1)
    """
    thinned, mass = OFFSPRING["Binomial(@, 0.6)"], stats.poisson.pmf(N, 5)
    for value in seen:
        disaster = 0.3 * (mass @ thinned @ added(stats.poisson.pmf(N, 1))) * thinned[:, value]
        mass = disaster + 0.7 * (mass @ thinned @ added(stats.poisson.pmf(N, 3))) * thinned[:, value]
    total = mass.sum()
    wanted = [total, mass @ N**2 / total - (mass @ N / total) ** 2, disaster.sum() / total]
    assert numbers(text) == pytest.approx(wanted, rel=1e-9)


def test_sums_that_have_no_name():
    laws = "a[i] ~ Poisson(30); s[1] ~ Poisson(40); s[i] ~ Binomial(s[i-1] + a[i-1], 0.6)"
    text = f"{laws}; y[i] ~ Binomial(s[i] + a[i], 0.6); observe y = [41, 45, 38, 50]; find Var(s[4] + a[4])"
    values = np.arange(200)
    thinned = stats.binom.pmf(values[None, :], values[:, None], 0.6)
    arrivals, mass = stats.poisson.pmf(values[None, :] - values[:, None], 30), stats.poisson.pmf(values, 40)
    for value in (41, 45, 38, 50):
        last = mass @ arrivals * thinned[:, value]
        mass = last @ thinned
    assert numbers(text) == pytest.approx([last @ values**2 / last.sum() - (last @ values / last.sum()) ** 2])


def test_two_populations():
    text = """
        u0 ~ Poisson(4); v0 ~ Poisson(2); m ~ Binomial(u0, 0.3); su ~ Binomial(u0, 0.6); sv ~ Binomial(v0 + m, 0.6)
        a ~ Poisson(2); u = su + a; y ~ Binomial(u, 0.6); z ~ Binomial(sv, 0.6); observe y = 4 and z = 3
        find evidence; find E(u*sv)
    """
    thinned = OFFSPRING["Binomial(@, 0.6)"]
    to_u = thinned @ added(stats.poisson.pmf(N, 2)) * thinned[:, 4]
    to_v = stats.binom.pmf(VALUE, GIVEN, 0.3) @ added(stats.poisson.pmf(N, 2)) @ thinned * thinned[:, 3]
    total = stats.poisson.pmf(N, 4) @ (to_u.sum(1) * to_v.sum(1))
    assert numbers(text) == pytest.approx([total, stats.poisson.pmf(N, 4) @ (to_u @ N * (to_v @ N)) / total])


COUNTS = [2, 2, 4, 0, 0, 0, 1, 0, 4, 3, 5, 1, 2]


@pytest.mark.parametrize("stay", [0.5, 0.8])
def test_rates_that_a_chain_or_a_mixture_chooses(stay):
    choice = (
        "z[1] ~ Bernoulli(0.5); z[i] ~ Bernoulli(0.8 if z[i-1] = 1 else 0.2); y[i] ~ Poisson(b if z[i] = 1 else a/2)"
    )
    if stay == 0.5:
        choice = "y[i] ~ Mixture(1/2: Poisson(b), 1/2: Poisson(a/2))"
    priors = "a ~ Geometric(0.4, count=failures); b ~ Geometric(0.4, count=failures)"
    low = high = np.outer(stats.geom.pmf(N + 1, 0.4), stats.geom.pmf(N + 1, 0.4)) / 2
    for value in COUNTS:
        low, high = low * stats.poisson.pmf(value, GIVEN / 2), high * stats.poisson.pmf(value, VALUE)
        low, high = stay * low + (1 - stay) * high, stay * high + (1 - stay) * low
    mass = (low + high).sum(0)
    found = numbers(f"{priors}; {choice}; observe y = {COUNTS}; find evidence; find E(b)")
    assert found == pytest.approx([mass.sum(), mass @ N / mass.sum()])


def test_sites_that_are_each_visited_twice():
    first, second = [3, 0, 2], [1, 1, 4]
    text = "r ~ Gamma(6, rate=2); n[i] ~ Poisson(r); u[i] ~ Binomial(n[i], 0.6); v[i] ~ Binomial(n[i], 0.6)"
    rates, weights = special.roots_genlaguerre(60, 5)
    thinned = OFFSPRING["Binomial(@, 0.6)"]
    for u, v in zip(first, second, strict=True):
        weights = weights * (stats.poisson.pmf(VALUE, rates[:, None] / 2) @ (thinned[:, u] * thinned[:, v]))
    found = numbers(f"{text}; observe u = {first}; observe v = {second}; find E(r)")
    assert found == pytest.approx([weights @ rates / 2 / weights.sum()])


@pytest.mark.parametrize(
    ("offspring", "generating"),
    [
        ("Poisson(1.5*z[i-1])", lambda s: np.exp(1.5 * (s - 1))),
        ("Binomial(2*z[i-1], 0.6)", lambda s: (0.4 + 0.6 * s) ** 2),
    ],
)
def test_extinction(offspring, generating):
    chance = 0
    for _ in range(29):
        chance = generating(chance)
    assert numbers(f"z[1] ~ Point(1); z[i] ~ {offspring}; find P(z[30] = 0)") == pytest.approx([chance])


def test_a_compound_sum_that_may_be_empty():
    text = "n ~ Poisson(3); x[i] ~ Geometric(1/2, count=failures); y ~ Binomial(sum(x[1..n]), 0.6); observe y = 2"
    sums = np.vstack([N == 0, stats.nbinom.pmf(VALUE, GIVEN[1:], 0.5)])
    mass = stats.poisson.pmf(N, 3) * (sums @ stats.binom.pmf(2, N, 0.6))
    assert numbers(f"{text}; find evidence; find E(n)") == pytest.approx([mass.sum(), mass @ N / mass.sum()])


@pytest.mark.parametrize("data", ["j = 3 and k < 2", "j = 3 and k + j = 5", "j = 1/2", "k + j = 2 and k > 2"])
def test_impossible_data(data):
    with pytest.raises(ImpossibleEvidence):
        answers(
            f"assume 0 < p < 1; n ~ Poisson(4); k ~ Binomial(n, p); j ~ Binomial(k, 1/2); observe {data}; find E(n)"
        )


def test_the_root_of_a_very_long_variance():
    text = "n ~ Poisson(3.1415926535); s ~ Binomial(n, 0.6); a ~ Poisson(2); y ~ Binomial(s + a, 0.6); observe y = 2"
    chance = "0." + "123456789" * 50
    variance, deviation = numbers(f"{text}; z ~ Binomial(n, {chance}); observe z = 5; find Var(s); find SD(s)")
    assert deviation**2 == pytest.approx(variance)
