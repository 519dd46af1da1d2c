"""Chains of hidden counts, against sums over truncated ranges that use scipy's mass functions."""

import random

import numpy as np
import pytest
from scipy import stats

from exactbayes.calculus.numerics.balls import enclose
from exactbayes.errors import ImpossibleEvidence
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
