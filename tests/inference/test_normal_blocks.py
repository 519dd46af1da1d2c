"""Linear-Gaussian models, against conditioning on a covariance matrix, a Kalman filter and least squares."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats
from solving import answers, number, refusal, values

from exactbayes.calculus.simplify.plain import plain
from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style

FLAT = "(a, b, v) ~ proportional 1/v on (-oo, oo), (-oo, oo), (0, oo)"


class RandomNetwork:
    """Each variable is a row of coefficients on 1 and on independent noises."""

    def __init__(self, seed, scale=""):
        pick = self.pick = random.Random(seed)
        size = pick.randint(6, 9)
        self.lines, self.rows, self.variances = [], [], []
        drawn = []
        for k in range(size):
            text, row = self.form(k, size, pick.randint(0, min(k, 3)))
            is_defined = k > 1 and any(row[1:]) and pick.random() < 0.25
            variance = 0 if is_defined else sp.Rational(pick.randint(1, 6), pick.randint(1, 3))
            self.lines.append(f"x{k} = {text}" if is_defined else f"x{k} ~ Normal({text}, var=({variance}) {scale})")
            row[k + 1] = int(not is_defined)
            drawn += [] if is_defined else [k]
            self.rows.append(row)
            self.variances.append(variance)
        self.size, self.seen, self.data = size, [], []
        candidates = [(f"x{k}", self.rows[k]) for k in pick.sample(drawn, 2)] + [self.form(size, size, 2)]
        for text, row in candidates[: pick.randint(1, 3)]:
            if self.covariance([*self.seen, row], [*self.seen, row]).det():
                self.seen.append(row)
                self.data.append(pick.randint(-3, 3))
                self.lines.append(f"observe {text} = {self.data[-1]}")

    def form(self, among, size, terms):
        constant = self.pick.randint(-2, 2)
        text, row = str(constant), sp.Matrix([[constant, *[0] * size]])
        for k in self.pick.sample(range(among), terms):
            slope = sp.Rational(self.pick.choice([-3, -1, 1, 2]), self.pick.randint(1, 2))
            text, row = f"{text} + ({slope}) x{k}", row + slope * self.rows[k]
        return text, row

    def covariance(self, ones, others):
        return sp.Matrix.vstack(*ones) * sp.diag(0, *self.variances) * sp.Matrix.vstack(*others).T

    def surprise(self):
        return sp.Matrix([value - row[0] for value, row in zip(self.data, self.seen, strict=True)])

    def posterior(self, rows):
        gain = self.covariance(rows, self.seen) * self.covariance(self.seen, self.seen).inv()
        means = sp.Matrix([row[0] for row in rows]) + gain * self.surprise()
        return means, self.covariance(rows, rows) - gain * self.covariance(self.seen, rows)


def check_network(seed):
    network = RandomNetwork(seed)
    (one, first), (other, second) = (network.form(network.size, network.size, 3) for _ in range(2))
    asked = [f"E({one})", f"Cov({one}, {other})", f"P({one} > 1)", "evidence"]
    mean, cov, chance, evidence = answers("\n".join([*network.lines, *(f"find {one}" for one in asked)]))
    means, covariances = network.posterior([first, second])
    assert (mean.exact, cov.exact) == (means[0], covariances[0, 1])
    sd = math.sqrt(covariances[0, 0])
    assert number(chance.exact) == pytest.approx(stats.norm.sf(1, float(means[0]), sd) if sd else bool(means[0] > 1))
    law = stats.multivariate_normal(cov=np.array(network.covariance(network.seen, network.seen), float))
    assert number(evidence.exact) == pytest.approx(law.pdf(np.array(network.surprise(), float).ravel()), rel=1e-9)


def check_network_with_a_scale(seed):
    network = RandomNetwork(seed, scale="v")
    text, row = network.form(network.size, network.size, 2)
    lines = ["v ~ InverseGamma(3, 2)", *network.lines, "find E(v)", f"find E({text})", f"find Var({text})"]
    means, covariances = network.posterior([row])
    away = network.surprise()
    squares = (away.T * network.covariance(network.seen, network.seen).inv() * away)[0]
    scale = (2 + squares / 2) / (2 + sp.Rational(len(network.seen), 2))
    assert values("\n".join(lines)) == [scale, means[0], scale * covariances[0, 0]]


@pytest.mark.parametrize("seed", range(8))
def test_a_network_agrees_with_conditioning_on_its_covariances(seed):
    check_network(seed)


@pytest.mark.parametrize("seed", range(4))
def test_a_common_scale_has_its_conjugate_update(seed):
    check_network_with_a_scale(seed)


def filtered(readings):
    mean, variance, log_evidence = Fraction(0), Fraction(9), 0.0
    for reading in readings:
        variance += 1
        log_evidence += stats.norm.logpdf(reading, float(mean), math.sqrt(variance + 2))
        gain = variance / (variance + 2)
        mean, variance = mean + gain * (reading - mean), (1 - gain) * variance
    return mean, variance, log_evidence


@pytest.mark.parametrize(
    ("steps", "length"),
    [
        ("z[i] ~ Normal(z[i-1], var=1); y[i] ~ Normal(z[i], var=2)", 600),
        ("e[i] ~ Normal(0, 1); u[i] ~ Normal(0, var=2); z[i] = z[i-1] + e[i]; y[i] = z[i] + u[i]", 30),
    ],
)
def test_a_chain_agrees_with_a_kalman_filter(steps, length):
    readings = [k * k % 7 for k in range(length)]
    asked = f"find z[{length}]; find log(evidence)"
    state, evidence = answers(f"z[1] ~ Normal(0, var=10); {steps}; observe y = {readings}; {asked}")
    mean, variance, log_evidence = filtered(readings)
    assert state.law.arguments == (mean, variance)
    assert number(evidence.exact) == pytest.approx(log_evidence)


X, Y = [0, 1, 2, 5, 6], [1, 2, 6, 7, 9]


def test_a_slope_with_symbolic_data_is_the_t_of_least_squares():
    [slope] = answers(
        f"assume n in {{3..oo}}; x[i] ~ Normal(0, 1); {FLAT}; y[i] ~ Normal(a + b x[i], var=v)\n"
        "observe x[1..n]; observe y[1..n]; find b"
    )

    def at_data(argument):
        def total(statistic):
            sums = statistic.definition
            rows = (dict(zip("xy", row, strict=True)) for row in zip(X, Y, strict=True))
            body = sums.body.xreplace({s: total(s) for s in sums.body.free_symbols if hasattr(s, "definition")})
            draws = [draw for draw in sp.preorder_traversal(body) if hasattr(draw, "sequence")]
            whole = sum(sp.S(body.xreplace({draw: row[draw.sequence.name] for draw in draws})) for row in rows)
            return whole / len(X) if sums.summary == "mean" else whole

        known = {s: sp.S(len(X) if s.name == "n" else total(s)) for s in argument.free_symbols}
        return float(argument.xreplace(known))

    fit = stats.linregress(X, Y)
    assert slope.law.family.name == "StudentT"
    assert list(map(at_data, slope.law.arguments)) == pytest.approx([3, fit.slope, fit.stderr])


@pytest.mark.parametrize("count", [5, 40, 400])
def test_a_regression_of_logarithms_is_that_of_least_squares(count):
    x, y = [k % 9 for k in range(count)], [2 + k * k % 11 + k for k in range(count)]
    [slope] = answers(f"{FLAT}; x = {x}; y[i] ~ LogNormal(a + b x[i], var=v); observe y = {y}; find b")
    fit = stats.linregress(x, np.log(y))
    assert slope.law.family.name == "StudentT"
    assert list(map(number, slope.law.arguments)) == pytest.approx([count - 2, fit.slope, fit.stderr])


def test_a_few_logarithms_keep_their_formula():
    data = list(range(2, 22))
    [mean] = values(f"m ~ Normal(0, 1); y[i] ~ LogNormal(m, sd=1); observe y = {data}; find E(m)")
    assert sp.exp(21 * mean).expand() == sp.factorial(21)


def test_weights_and_groups_enter_by_their_data():
    group, sd, y = [1, 2, 1, 2, 2], [1, 2, 2, 1, 3], [3, 5, 4, 6, 1]
    found = values(
        f"(a, b) ~ proportional 1 on (-oo, oo), (-oo, oo); g = {group}; s = {sd}\n"
        f"y[i] ~ Normal(a if g[i] = 1 else a + b, sd=s[i]); observe y = {y}; find E(a); find Var(b)"
    )
    assert found == [sp.Rational(3 + 1, 1) / sp.Rational(5, 4), sp.Rational(4, 5) + sp.Rational(36, 49)]


def test_covariates_that_fix_no_slope_leave_no_posterior():
    error = refusal(f"{FLAT}; x = [2, 2, 2, 2]; y[i] ~ Normal(a + b x[i], var=v); observe y = [1, 2, 3, 5]; find E(b)")
    assert error.kind == "improper-posterior"


def test_a_perfect_fit_leaves_no_posterior():
    error = refusal(f"{FLAT}; x = [1, 2, 3, 4]; y[i] ~ Normal(a + b x[i], var=v); observe y = [3, 5, 7, 9]; find b")
    assert error.kind == "improper-posterior"


def test_a_form_that_may_vanish_has_its_own_case():
    [chance] = values("assume c >= 0; z[1] ~ Normal(0, 1); z[i] ~ Normal(z[i-1], 1); find P(c z[5] + c z[2] >= 0)")
    assert [chance.subs("c", value) for value in (0, 2)] == [1, sp.S.Half]


def test_a_hierarchy_over_a_prior_of_another_kind():
    y = [1, 3, 2, 6, 4]
    [mean] = answers(f"m ~ Uniform(0, 2); t[j] ~ Normal(m, 1); y[j] ~ Normal(t[j], 1); observe y = {y}; find E(t[4])")
    sd = math.sqrt(2 / 5)
    centre = stats.truncnorm.mean(-3.2 / sd, -1.2 / sd, 3.2, sd)
    assert number(mean.exact) == pytest.approx((centre + 6) / 2)


def test_two_samples_need_only_the_law_of_each_mean():
    samples = {"c": [1, 2, 4, 3], "t": [3, 5, 4, 7, 6]}
    lines = [
        f"(m{k}, v{k}) ~ proportional 1/v{k} on (-oo, oo), (0, oo); {k}[i] ~ Normal(m{k}, var=v{k}); observe {k} = {y}"
        for k, y in samples.items()
    ]
    [difference] = answers("\n".join([*lines, "find mt - mc"]))
    [formula] = difference.marginal.formulas
    assert [len(integral.limits) for integral in formula.atoms(sp.Integral)] == [1]
    control, treated = (stats.t(len(y) - 1, np.mean(y), stats.sem(y)) for y in samples.values())
    expected = integrate.quad(lambda x: control.pdf(x) * treated.pdf(x + 2), -np.inf, np.inf)[0]
    assert number(formula.subs(difference.marginal.variables[0], 2)) == pytest.approx(expected, rel=1e-6)


GAMES = (
    "s[j] ~ Normal(0, 1); a ~ Normal(s[1] - s[2], var=3); b ~ Normal(s[2] - s[3], var=1); c ~ Normal(s[1] - s[3], 1)"
)


def test_orthants_in_three_dimensions_are_closed():
    won = "a > 0 and b > 0 and c < 0"
    found = answers(f"{GAMES}; find P({won}); find E(a | {won}); find E(a c | {won})")
    assert not any(plain(answer.exact).has(sp.Integral) for answer in found)
    # Given a and c, the chance of b > 0 is a normal tail, which leaves a double integral.
    outer = stats.multivariate_normal(cov=[[5, 1], [1, 3]])
    slopes = np.linalg.solve([[5, 1], [1, 3]], [-1, 1])
    sd = math.sqrt(3 - slopes @ [-1, 1])
    nodes, weights = np.polynomial.legendre.leggauss(80)
    a, c = np.meshgrid(10 * (nodes + 1), -10 * (nodes + 1))
    mass = 100 * np.outer(weights, weights) * outer.pdf(np.dstack([a, c]))
    mass *= stats.norm.cdf((slopes[0] * a + slopes[1] * c) / sd)
    expected = [mass.sum(), (a * mass).sum() / mass.sum(), (a * c * mass).sum() / mass.sum()]
    assert [number(answer.exact) for answer in found] == pytest.approx(expected, rel=1e-8)


def test_draws_that_are_needed_one_by_one_keep_their_parent():
    readings = [3, 3, 4, 4, 4, 3]
    [mean] = answers(
        f"m ~ Normal(0, sd=10); z[i] ~ Normal(m, 1); y[i] = floor(z[i]); observe y = {readings}; find E(m)"
    )
    grid = np.linspace(0, 8, 4001)
    weights = stats.norm.pdf(grid, 0, 10)
    for reading in readings:
        weights *= stats.norm.cdf(reading + 1 - grid) - stats.norm.cdf(reading - grid)
    assert number(mean.exact) == pytest.approx(weights @ grid / weights.sum())


def test_a_walk_stays_positive_as_sparre_andersen_says():
    text = "z[1] ~ Normal(0, 1); z[i] ~ Normal(z[i-1], 1); find P(z[1] > 0 and z[2] > 0 and z[3] > 0)"
    assert values(text) == [sp.Rational(math.comb(6, 3), 4**3)]


def test_json_gives_the_digits_of_a_parameter_that_is_too_long_to_write():
    data = list(range(2, 402))
    prior = "(m, v) ~ proportional 1/v on (-oo, oo), (0, oo)"
    [mean] = answers(f"{prior}; y[i] ~ LogNormal(m, var=v); observe y = {data}; find m")
    found = record(mean, Style())
    assert found["parameters"]["scale"] is None
    assert float(found["parameter_decimals"]["scale"]) == pytest.approx(stats.sem(np.log(data)))
