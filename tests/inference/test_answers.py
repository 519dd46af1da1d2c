"""Worked problems. Each expected value is a textbook formula or a direct count, computed here."""

from fractions import Fraction as F
from itertools import combinations, pairwise, product
from math import comb, exp, factorial, inf, log, prod

import pytest
import sympy as sp
from scipy.integrate import quad
from solving import answers, number, values

from exactbayes import limits
from exactbayes.errors import ExactBayesError


def beta(a, b):
    return F(factorial(a - 1) * factorial(b - 1), factorial(a + b - 1))


def irwin_hall(n, x):
    return F(sum((-1) ** k * comb(n, k) * (x - k) ** n for k in range(x + 1)), factorial(n))


def mean(weights):
    return sum(value * weight for value, weight in weights.items()) / sum(weights.values())


def test_one_tail_from_a_uniform_coin():
    x = sp.Symbol("x")
    density, evidence = values("x ~ Uniform(0, 1); t ~ Bernoulli(x); observe t = 0; find density(x); find evidence")
    assert (sp.expand(density), evidence) == (2 - 2 * x, F(1, 2))


@pytest.mark.parametrize("length", [6, 40])
@pytest.mark.parametrize(
    "law", ["y[i] ~ Poisson(a if i <= k else b)", "y[i] | i <= k ~ Poisson(a); y[i] | i > k ~ Poisson(b)"]
)
def test_a_change_point(length, law):
    data = [(7 * i * i + i) % 5 for i in range(length)]

    def stretch(counts):
        return F(factorial(sum(counts) + 1), (len(counts) + 3) ** (sum(counts) + 2))

    weights = {k: stretch(data[:k]) * stretch(data[k:]) for k in range(length + 1)}
    early = sum(weight * F(sum(data[:k]) + 2, k + 3) for k, weight in weights.items()) / sum(weights.values())
    priors = f"k ~ Uniform{{0..{length}}}; a ~ Gamma(2, rate=3); b ~ Gamma(2, rate=3)"
    found = values(f"{priors}; {law}; observe y = {data}; find E(k); find E(a); find evidence")
    assert found == [mean(weights), early, sum(weights.values()) * 81 / (length + 1) / prod(map(factorial, data))]


def test_a_full_conditional_looks_up_a_change_point():
    priors = "k ~ Uniform{1..3}; a ~ Gamma(2, rate=1); b ~ Gamma(2, rate=1)"
    [found] = answers(f"{priors}; y[i] ~ Poisson(a if i <= k else b); observe y = [4, 5, 1]; find a | k")
    assert found.law.family.name == "Gamma"
    [k] = found.law.arguments[0].free_symbols
    at_each = [[argument.xreplace({k: sp.Integer(value)}) for argument in found.law.arguments] for value in (1, 2, 3)]
    assert at_each == [[2 + 4, 1 + 1], [2 + 9, 1 + 2], [2 + 10, 1 + 3]]


@pytest.mark.parametrize("most", [12, 90])
def test_an_unknown_number_of_trials_with_an_unknown_chance(most):
    data = [3, 7, 5]
    weights = {n: prod(comb(n, y) for y in data) * beta(17, 3 * n - 12) for n in range(7, most + 1)}
    model = f"n ~ Uniform{{0..{most}}}; p ~ Beta(2, 3); y[i] ~ Binomial(n, p); observe y = {data}"
    chance = sum(weight * F(17, 3 * n + 5) for n, weight in weights.items()) / sum(weights.values())
    assert values(f"{model}; find E(n); find E(p)") == [mean(weights), chance]


def test_a_sum_of_two_binomials():
    weights = {
        h: sum(
            comb(h, a) * F(1, 2**h) * comb(40 - h, 25 - a) * F(9, 10) ** (25 - a) * F(1, 10) ** (15 - h + a)
            for a in range(26)
        )
        for h in range(41)
    }
    model = "h ~ Uniform{0..40}; a ~ Binomial(h, 0.5); b ~ Binomial(40 - h, 0.9); observe a + b = 25"
    assert values(f"{model}; find E(h); find evidence") == [mean(weights), sum(weights.values()) / 41]


def test_thinned_counts():
    def poisson(k, rate):
        return exp(-rate) * rate**k / factorial(k)

    def binomial(k, n, p):
        return comb(n, k) * p**k * (1 - p) ** (n - k) if k <= n else 0

    weights = dict.fromkeys(range(80), 0)
    for n, new in product(range(40), repeat=2):
        for stay in range(n + 1):
            seen = binomial(2, n, 0.5) * binomial(3, stay + new, 0.5)
            weights[stay + new] += poisson(n, 4) * poisson(new, 3) * binomial(stay, n, 0.25) * seen
    model = "n ~ Poisson(4); stay ~ Binomial(n, 1/4); new ~ Poisson(3); m = stay + new"
    counts = "y ~ Binomial(n, 1/2); z ~ Binomial(m, 1/2); observe y = 2 and z = 3"
    found = answers(f"{model}; {counts}; find E(m); find evidence")
    assert [number(answer.exact) for answer in found] == pytest.approx([mean(weights), sum(weights.values())])


def test_the_most_likely_path():
    seen = [1, 1, 0, 1, 0]

    def chance(path):
        moves = prod(F(7, 10) if a == b else F(3, 10) for a, b in pairwise(path))
        return moves * prod(
            (F(1, 5), F(9, 10))[z] if y else (F(4, 5), F(1, 10))[z] for z, y in zip(path, seen, strict=True)
        )

    model = "z[1] ~ Bernoulli(1/2); z[i] ~ Bernoulli(0.3 + 0.4z[i-1]); y[i] ~ Bernoulli(0.2 + 0.7z[i])"
    [found] = answers(f"{model}; observe y = {seen}; find mode(z[1..5])")
    assert [tuple(path) for path in found.exact] == [max(product((0, 1), repeat=5), key=chance)]


def test_symbolic_categorical_data_enter_through_counts():
    model = "assume n in {1..oo}; p ~ Dirichlet([1, 2, 3]); x[i] ~ Categorical(p); observe x[1..n]"
    [posterior, *counts] = answers(f"{model}; find p; " + "; ".join(f"find E(count(x[1..n] = {k}))" for k in (1, 2, 3)))
    assert list(*posterior.law.arguments) == [prior + count.exact for prior, count in enumerate(counts, 1)]


@pytest.mark.parametrize("steps", [3, 400])
def test_a_chain_with_normal_emissions(steps):
    seen = [((37 * i * i) % 101) / 50 for i in range(steps)]
    belief = [0.5, 0.5]
    for position, y in enumerate(seen):
        moved = [0.7 * belief[z] + 0.3 * belief[1 - z] for z in (0, 1)] if position else belief
        weights = [moved[z] * exp(-((y - 2 * z) ** 2) / 2) for z in (0, 1)]
        belief = [weight / sum(weights) for weight in weights]
    model = "z[1] ~ Bernoulli(1/2); z[i] ~ Bernoulli(0.3 + 0.4z[i-1]); y[i] ~ Normal(2z[i], sd=1)"
    [found] = answers(f"{model}; observe y = {seen}; find P(z[{steps}] = 1)")
    assert number(found.exact) == pytest.approx(belief[1], rel=1e-9)


def test_a_grid_of_means_and_deviations():
    seen = [4.2, 5.1, 6.3]
    grid = [(F(m, 5), F(s, 4)) for m in range(51) for s in range(1, 13)]
    weights = {(m, s): prod(exp(-((y - m) ** 2) / (2 * s * s)) / s for y in seen) for m, s in grid}
    model = "m ~ Uniform{0, 0.2..10}; s ~ Uniform{0.25, 0.5..3}; y[i] ~ Normal(m, sd=s)"
    average, best = answers(f"{model}; observe y = {seen}; find E(s); find mode(m, s)")
    assert number(average.exact) == pytest.approx(sum(s * w for (_, s), w in weights.items()) / sum(weights.values()))
    assert [tuple(pair) for pair in best.exact] == [max(weights, key=weights.get)]


def test_a_gaussian_chain_is_the_kalman_filter():
    seen, centre, variance = [1, -2, 3, 0] * 3, F(0), F(0)
    for y in seen:
        centre, variance = centre / 2, variance / 4 + 1
        centre, variance = centre + variance / (variance + 4) * (y - centre), 4 * variance / (variance + 4)
    model = "z[1] ~ Normal(0, 1); z[i] ~ Normal(z[i-1]/2, sd=1); y[i] ~ Normal(z[i], sd=2)"
    assert values(f"{model}; observe y = {seen}; find E(z[12]); find Var(z[12])") == [centre, variance]


def test_prevalence_from_a_test_with_unknown_error_rates():
    weights = {}
    for true, missed in product(range(9), range(23)):
        ill, ways = true + missed, comb(8, true) * comb(22, missed)
        rates = beta(20 + true, 2 + missed) * beta(30 + 22 - missed, 2 + 8 - true)
        weights[ill] = weights.get(ill, 0) + ways * rates * beta(1 + ill, 31 - ill)
    priors = "p ~ Uniform(0, 1); se ~ Beta(20, 2); sp ~ Beta(30, 2)"
    found = values(f"{priors}; y ~ Binomial(30, p*se + (1 - p)*(1 - sp)); observe y = 8; find E(p)")
    assert found == [(1 + mean(weights)) / 32]


def test_the_horseshoe_shrinks_by_its_mean_factor():
    def weight(scale):
        return exp(-2 / (1 + scale**2)) / (1 + scale**2) ** 1.5

    kept = quad(lambda scale: weight(scale) * scale**2 / (1 + scale**2), 0, inf)[0] / quad(weight, 0, inf)[0]
    model = "l ~ Cauchy(0, 1) truncated to (0, oo); t ~ Normal(0, sd=l); y ~ Normal(t, sd=1)"
    assert number(answers(f"{model}; observe y = 2; find E(t)")[0].exact) == pytest.approx(2 * kept)


def test_a_linear_loss_with_symbolic_rates_is_least_at_a_quantile():
    loss = "a*(t - d) if t > d else b*(d - t)"
    [found] = answers(f"assume a, b > 0; t ~ Exponential(rate=1); find argmin(E({loss}), d)")
    [best] = found.exact
    at = {symbol: {"a": 3, "b": 1}[symbol.name] for symbol in best.free_symbols}
    assert number(best.subs(at)) == pytest.approx(log(4))


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        ("(x, y) ~ proportional x + 2y on {0..2}, {0..3}", "false"),
        ("(x, y) ~ proportional x*(1 + y) on {0..2}, {0..3}", "true"),
        ("(x, y) ~ density 8x*y on [0, 1], [0, x]", "false"),
        ("(x, y) ~ density 4x*y on [0, 1], [0, 1]", "true"),
        ("n ~ Poisson(4); x ~ Binomial(n, 1/3); y = n - x", "true"),
        ("a ~ Normal(0, 1); b ~ Normal(0, 1); x = a + b; y = a - b", "true"),
        ("assume -1 < r < 1; x ~ Normal(0, 1); y ~ Normal(r*x, sd=1)", "open"),
    ],
)
def test_independence_of_variables(model, verdict):
    assert answers(f"{model}; find independent(x, y)")[0].exact.name == verdict


def test_a_solution_must_fit_every_given_probability():
    model = "assume 0 < p < 1; P(A) = p; P(B) = 2p; disjoint A, B"
    found = answers(f"{model}; find solve(P(B) = 0.9, p); find solve(P(B) = 0.5, p)")
    assert [answer.exact for answer in found] == [(), (F(1, 4),)]


def test_a_hand_from_an_urn():
    hands = [hand for hand in combinations(range(1, 13), 4) if max(hand) == 10]
    found = values("b[i] ~ draw from {1..12}; observe max(b[1..4]) = 10; find P(sum(b[1..4]) > 24)")
    assert found == [F(sum(sum(hand) > 24 for hand in hands), len(hands))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n ~ Poisson(3); find P(n mod 2 = 0)", (1 + sp.exp(-6)) / 2),
        ("n ~ Geometric(1/2, count=trials); find P(n mod 3 = 1)", F(4, 7)),
        ("n ~ Geometric(1/2, count=failures); find E(floor(n/2))", F(1, 3)),
        ("z[i] ~ Normal(0, 1); find P(z[1]^2 + z[2]^2 < 1)", 1 - sp.exp(-sp.S.Half)),
        ("v ~ Exponential(mean=2); y ~ Normal(0, var=v); find P(y > 1)", sp.exp(-1) / 2),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1); observe x + y = 3/2; find E(x)", F(3, 4)),
        ("x ~ Mixture(1/2: Point(0), 1/2: Normal(0, 1)); observe x = 0; find evidence", F(1, 2)),
        ("a ~ Uniform(0, 1); b ~ Uniform(0, 1); require a < b; find E(a)", F(1, 3)),
        ("t ~ Beta(1, 1); x[i] ~ Bernoulli(t); observe x = [1]; find P(x[2] = 1 and x[3] = 1)", F(1, 2)),
        ("t ~ Beta(1, 1); observe likelihood t; observe likelihood t; find E(t)", F(3, 4)),
        ("t ~ Beta(1, 1); x[i] ~ Bernoulli(t); observe x = [1]*0; find E(t)", F(1, 2)),
        ("b[i] ~ Uniform{1..365}; find P(b[1] != b[2] and b[1] != b[3] and b[2] != b[3])", F(364 * 363, 365**2)),
        ("h[i] ~ draw from {1..8}; m[i] = (h[i] = i); find P(sum(m[1..8]) = 0)", sp.subfactorial(8) / factorial(8)),
        ("c[i] ~ draw from {r: 5, b: 7}; s[i] = (c[i] != c[i+1]); find E(sum(s[1..9]))", 9 * F(2 * 5 * 7, 12 * 11)),
        ("u[i] ~ Uniform(0, 1); find E(max(u[1..30]) - min(u[1..30]))", F(29, 31)),
        ("p ~ Dirichlet([1, 2, 3]); k ~ Categorical(p); find E(p[k])", F(1 * 2 + 2 * 3 + 3 * 4, 6 * 7)),
        ("(a[i], b[i]) ~ {(0, 0): 1/2, (1, 1): 1/4, (0, 1): 1/4}; observe a = [0, 0]; find P(b[1] = 1)", F(1, 3)),
        ("u[i] ~ Uniform(0, 1); find P(sum(u[1..12]) < 7)", irwin_hall(12, 7)),
        ("u[i] ~ Uniform(-1, 1); find P(mean(u[1..30]) < 1/5)", irwin_hall(30, 18)),
        ("x[i] ~ Beta(2, 3); find Var(sum(x[1..50]))", 50 * F(2 * 3, 25 * 6)),
        ("assume n in {2..oo}; x[i] ~ Laplace(1, 3); find E(var(x[1..n]))", 2 * 3**2),
        ("n ~ Poisson(4); x[i] ~ Uniform(0, 3); find Var(sum(x[1..n]))", 4 * 3),
        ("x[i] ~ Bernoulli(1/2); observe x[7] = 1; find E(sum(x[1..10]))", F(11, 2)),
        ("x[i] ~ Bernoulli(1/2); y[i] ~ Point(x[i]); observe y = [1, 1]; find E(sum(x[1..10]))", 6),
        ("x[i] ~ Bernoulli(1/2); w ~ Point(x[3]); observe w = 1; find E(sum(x[1..10]))", F(11, 2)),
        ("x[i] ~ Bernoulli(1/2); s = sum(x[1..6]); w ~ Point(s); observe w = 1; find E(sum(x[1..10]))", 3),
        ("(x, y) ~ proportional 1 on [-1, 1], [-sqrt(1 - x^2), sqrt(1 - x^2)]; find E(sqrt(x^2 + y^2))", F(2, 3)),
        ("assume x in Reals; P(A) = x; P(B) = 2x; P(A and B) = 0.1; P(A or B) = 0.8; find x", F(3, 10)),
        ("assume n in {1..oo}; p ~ Beta(2, 2); y ~ Binomial(n, p); find least(E(Var(p | y)) < 0.001, n)", 197),
        ("k ~ Gamma(2, rate=1); l ~ Gamma(1, rate=1); y ~ Gamma(k, rate=l); observe y = 2; find E(k/l)", 3),
        ("assume u, v > 0; s = [u, v]; y[i] ~ Normal(1, sd=s[i]); find E(y[1] + y[2])", 2),
        ("t ~ Bernoulli(1/2); x ~ Binomial(10, 0.2 + 0.6t); find Var(E(x | t))", 9),
        ("t ~ Bernoulli(1/2); x ~ Binomial(10, 0.2 + 0.6t); find E(x | t)", 8),
        ("t ~ Bernoulli(1/2); x ~ Binomial(10, 0.2 + 0.6t); find E(E(x | t = 1))", 8),
        ("t ~ Bernoulli(1/2); x ~ Binomial(10, 0.2 + 0.6t); find E((x - E(x | t))^2 | t)", F(8, 5)),
        ("c[i] ~ draw from {1..52}; m[i] = (c[i] = i); find E(sum(m[1..52]))", 1),
        ("c[i] ~ draw from {1..7}; m[i] = (c[i] = i); find Var(sum(m[1..7]))", 1),
        ("c[i] ~ draw from {r: 26, b: 26}; find E(count(c[1..51] != c[2..52]))", 26),
        ("d[i] ~ Uniform{1..6}; s = d[1] + d[2]; find E(d[1] | s)", sp.Symbol("s") / 2),
        ("x ~ Pareto(shape=1, minimum=1); find E(x)", sp.oo),
    ],
)
def test_known_values(text, expected):
    assert sp.expand(values(text)[0] - expected) == 0 if expected != sp.oo else values(text) == [expected]


@pytest.mark.parametrize(
    ("text", "kind", "line"),
    [
        ("x ~ Bernoulli(1/2)\nobserve x = 1\nobserve x = 0\nfind x", "impossible-evidence", 3),
        ("m ~ proportional 1 on (-oo, oo)\nfind m", "improper-posterior", 2),
        ("m ~ proportional 1 on (-oo, oo)\ny ~ Normal(m, sd=1)\nobserve y = 1\nfind evidence", "undefined", 4),
        ("x ~ Cauchy(0, 1)\nfind E(x)", "undefined", 2),
        ("p ~ Uniform(0, 2)\nx ~ Bernoulli(p)\nfind x", "invalid-distribution", 2),
        ("x ~ density x on [0, 1]\nfind x", "invalid-distribution", 1),
        ("c ~ {a: 1/2, b: 1/2}\nx | c = a ~ Bernoulli(1/2)\nfind x", "invalid-distribution", 2),
        ("x ~ Uniform(0, 1)\ny ~ Uniform(0, 1)\nobserve x = y\nfind x", "ambiguous-argument", 3),
        ("z[1] ~ Bernoulli(1/2)\nz[i] ~ Bernoulli(z[i-1]/2)\nfind z[10^12]", "limit", 3),
        ("h[i] ~ draw from {1..5}\nfind P(h[6] > 1)", "undefined", 2),
        ("p ~ Beta(1, 1)\nobserve likelihood p - 1/4\nfind E(p)", "invalid-distribution", 2),
        ("t ~ Bernoulli(1/2)\nx ~ Binomial(2, t/2)\nfind E((x - E(x | t))^2)", "ambiguous-argument", 3),
        ("p ~ Uniform{0, 1e-12..1}\nfind E(p)", "limit", 1),
    ],
)
def test_refusals(text, kind, line):
    with pytest.raises(ExactBayesError) as refusal:
        answers(text)
    assert (refusal.value.kind, refusal.value.place.line) == (kind, line)


def test_cost_follows_the_width_of_a_model():
    with limits.raised(cells=2000):
        [found] = values("x[i] ~ Bernoulli(1/(i + 1)); find P(sum(x[1..60]) = 0)")
    assert found == F(1, 61)
