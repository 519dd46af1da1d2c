"""Long finite chains, against the forward algorithm in fractions."""

import itertools
import random
from collections import defaultdict
from fractions import Fraction as F

import pytest
from scipy.stats import norm

import exactbayes

DAYS = 70
SIGNALS = random.Random(5).choices((0, 1), k=DAYS)
SEASONS = random.Random(6).choices((0, 1), k=DAYS + 10)


def exact(text):
    value = exactbayes.solve(text)[-1].exact
    return F(value.p, value.q)


def coin(chance, value):
    return chance if value else 1 - chance


def weight(start, step, last=DAYS):
    """The total weight of a forward pass. `step(day, state)` gives each next state with its weight."""
    weights = start
    for day in range(2, last + 1):
        following = defaultdict(F)
        for state, before in weights.items():
            for after, chance in step(day, state):
                following[after] += before * chance
        weights = following
    return sum(weights.values())


def umbrellas(held, wet=lambda day, before: F(3, 10) + F(2, 5) * before, last=DAYS):
    def signal(day, rain):
        seen = coin(F(1, 5) + F(7, 10) * rain, SIGNALS[day - 1]) if day <= DAYS else 1
        return seen * (held.get(day, rain) == rain)

    def step(day, before):
        return [(rain, coin(wet(day, before), rain) * signal(day, rain)) for rain in (0, 1)]

    return weight({rain: signal(1, rain) / F(2) for rain in (0, 1)}, step, last)


def hidden(chance="0.3 + 0.4 z[i-1]"):
    return f"z[1] ~ Bernoulli(1/2); z[i] ~ Bernoulli({chance}); y[i] ~ Bernoulli(0.2 + 0.7 z[i]); observe y = {SIGNALS}"


@pytest.mark.parametrize("day", [1, 2, 35, DAYS - 1, DAYS, DAYS + 50])
def test_filtering_smoothing_and_forecasting(day):
    assert exact(f"{hidden()}; find P(z[{day}] = 1)") == umbrellas({day: 1}, last=max(day, DAYS)) / umbrellas({})


def test_evidence_with_a_state_that_was_seen():
    assert exact(f"{hidden()}; observe z[44] = 0; find evidence") == umbrellas({44: 0})


def test_a_list_and_a_shared_unknown_in_the_step():
    def given(k):
        return umbrellas({}, lambda day, before: F(k + SEASONS[day - 1], 10) + F(before, 2))

    text = f"k ~ Uniform{{0..2}}; c = {SEASONS}; {hidden('k/10 + c[i]/10 + z[i-1]/2')}; find P(k = 2)"
    assert exact(text) == given(2) / sum(map(given, range(3)))


def test_a_second_order_chain():
    def step(day, state):
        chance = F(1, 10) + F(state[1], 2) + F(3, 10) * state[0] if day > 2 else F(1, 2)
        return [((state[1], z), coin(chance, z) * coin(F(1, 5) + F(7, 10) * z, SIGNALS[day - 1])) for z in (0, 1)]

    start = {(0, z): coin(F(1, 5) + F(7, 10) * z, SIGNALS[0]) / 2 for z in (0, 1)}
    text = hidden("0.1 + z[i-1]/2 + 0.3 z[i-2]").replace("z[i] ~", "z[2] ~ Bernoulli(1/2); z[i] ~")
    assert exact(f"{text}; find evidence") == weight(start, step)


def test_signals_that_all_depend_on_one_late_state():
    def total(late):
        def signal(day, z):
            return coin(F(1, 10) + F(2, 5) * z + F(3, 10) * late, SIGNALS[day - 1]) * (day != 60 or z == late)

        def step(day, before):
            return [(z, coin(F(3, 10) + F(2, 5) * before, z) * signal(day, z)) for z in (0, 1)]

        return weight({z: signal(1, z) / 2 for z in (0, 1)}, step)

    text = hidden().replace("0.2 + 0.7 z[i]", "0.1 + 0.4 z[i] + 0.3 z[60]")
    assert exact(f"{text}; find evidence") == total(0) + total(1)


@pytest.mark.parametrize("top", [3, 40])
def test_a_walk_between_walls(top):
    def step(day, x):
        moves = ((max(x - 1, 0), F(2, 5)), (min(x + 1, top), F(3, 5)))
        return [(to, chance * coin(F(1, 5) + F(3, 5) * (to % 2), SIGNALS[day - 1])) for to, chance in moves]

    text = f"""x[1] ~ Point(2); x[i] ~ {{max(x[i-1] - 1, 0): 0.4, min(x[i-1] + 1, {top}): 0.6}}
        y[i] ~ Bernoulli(0.2 + 0.6 (x[i] mod 2)); observe y = {SIGNALS}; find evidence"""
    assert exact(text) == weight({2: coin(F(1, 5), SIGNALS[0])}, step)


def test_two_chains_that_feed_each_other():
    def step(day, state):
        for u, z in itertools.product((0, 1), repeat=2):
            chance = coin(F(1, 10) + F(3, 5) * state[1], u) * coin(F(1, 5) + F(u, 2) + F(state[1], 5), z)
            yield (u, z), chance * coin(F(1, 5) + F(7, 10) * z, SIGNALS[day - 1])

    start = {(0, z): coin(F(1, 5) + F(7, 10) * z, SIGNALS[0]) / 2 for z in (0, 1)}
    text = hidden("0.2 + u[i]/2 + z[i-1]/5").replace("z[i] ~", "u[i] ~ Bernoulli(0.1 + 0.6 z[i-1]); z[i] ~")
    assert exact(f"{text}; find evidence") == weight(start, step)


def test_impossible_data_inside_a_stretch():
    text = (
        f"z[1] ~ Point(0); z[i] ~ Bernoulli(z[i-1]/2); y[i] ~ Bernoulli(z[i]); observe y = {[0] * 30 + [1] + [0] * 30}"
    )
    with pytest.raises(exactbayes.errors.ImpossibleEvidence):
        exact(f"{text}; find P(z[61] = 0)")


def test_a_chance_that_passes_1_only_late_is_refused():
    text = "x[1] = 0; x[i] = min(x[i-1] + 1, 60); y[i] ~ Bernoulli(x[i]/50); find P(y[55] = 1)"
    with pytest.raises(exactbayes.errors.InvalidDistribution):
        exact(text)


def test_a_hundred_thousand_steps():
    text = "z[1] ~ Point(1); z[i] ~ Bernoulli(1/4 + z[i-1]/2); find P(z[100001] = 1)"
    assert exact(text) == F(1, 2) + F(1, 2**100001)


def test_the_mean_of_a_long_sum():
    days = range(1, DAYS + 1)
    expected = sum((day - 30) * umbrellas({day: 1}) for day in days[::7]) / umbrellas({})
    weights = [day - 30 if day % 7 == 1 else 0 for day in days]
    ones = sum(umbrellas({day: 1}) for day in days) / umbrellas({})
    text = f"{hidden()}; c = {weights}; s[i] = (c[i] + 1) z[i] - 2; find E(sum(s[1..{DAYS}]))"
    assert exact(text) == expected + ones - 2 * DAYS


def test_the_most_likely_path():
    best = {z: (coin(F(1, 5) + F(7, 10) * z, SIGNALS[0]), [(z,)]) for z in (0, 1)}
    for signal in SIGNALS[1:]:
        following = {}
        for z in (0, 1):
            scores = {before: best[before][0] * coin(F(1, 10) + F(7, 10) * before, z) for before in (0, 1)}
            top = max(scores.values())
            paths = [(*path, z) for before in (0, 1) if scores[before] == top for path in best[before][1]]
            following[z] = top * coin(F(1, 5) + F(7, 10) * z, signal), paths
        best = following
    top = max(score for score, _ in best.values())
    expected = sorted(path for score, paths in best.values() if score == top for path in paths)
    [found] = exactbayes.solve(f"{hidden('0.1 + 0.7 z[i-1]')}; find mode(z[1..{DAYS}])")
    assert [tuple(path) for path in found.exact] == expected


def test_normal_signals_that_all_differ():
    draw = random.Random(7)
    signals = [round(draw.gauss(1, 1.5), 2) for _ in range(30)]

    def step(day, before):
        return [(z, coin(0.1 + 0.8 * before, z) * norm.pdf(signals[day - 1], 2 * z, 1 + z)) for z in (0, 1)]

    text = f"""z[1] ~ Bernoulli(1/2); z[i] ~ Bernoulli(0.1 + 0.8 z[i-1])
        y[i] ~ Normal(2 z[i], sd=1 + z[i]); observe y = {signals}; find evidence"""
    expected = weight({z: norm.pdf(signals[0], 2 * z, 1 + z) / 2 for z in (0, 1)}, step, len(signals))
    assert float(exactbayes.solve(text)[0].exact) == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_long_list_of_words():
    words = ["up", '"far down"', "up", "level"] * 10
    text = 'k ~ Uniform{1..2}; y[i] ~ {up: k/4, "far down": 1/4, level: (3 - k)/4}; observe y = [%s]; find P(k = 1)'
    assert exact(text % ", ".join(words)) == F(2**10, 2**10 + 2**20)
    with pytest.raises(exactbayes.errors.UndefinedName) as refusal:
        exact(text % ", ".join([*words, "sideways", *words]))
    place = refusal.value.place
    assert place.source[place.column - 1 :].startswith("sideways")
