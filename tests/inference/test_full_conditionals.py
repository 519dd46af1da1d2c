"""Full conditionals and symbolic groups, against joint densities that are written out here with scipy."""

import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
from scipy import integrate
from scipy import stats as st
from solving import answers, refusal

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.simplify.plain import plain
from exactbayes.model.sequences import Aggregate, Element, GroupElement, Statistic

SUMMARIES = {"sum": sp.Add, "product": sp.Mul, "min": sp.Min, "max": sp.Max}


def item(data, name, indices):
    value = data[name.replace("^2", "2")]
    for index in indices:
        assert index >= 1
        value = value[int(index) - 1]
    return sp.nsimplify(value, rational=True)


def put(value, data):
    """The formula with the data put in, and its sums written out."""
    if isinstance(value, Statistic):
        return put(value.definition, data)
    if isinstance(value, Aggregate):
        low, high = put(value.low, data), put(value.high, data)
        terms = [put(value.at(sp.Integer(index)), data) for index in range(low, high + 1)]
        return sp.Add(*terms) / len(terms) if value.summary == "mean" else SUMMARIES[value.summary](*terms)
    if isinstance(value, Element | GroupElement):
        return item(data, value.sequence.name, [put(index, data) for index in value.args[1:]])
    if isinstance(value, sp.Sum):
        [(index, low, high)] = value.limits
        steps = range(put(low, data), put(high, data) + 1)
        return sp.Add(*(put(value.function.xreplace({index: sp.Integer(step)}), data) for step in steps))
    if isinstance(value, sp.Integral):
        return sp.S.One  # only ratios are compared
    if isinstance(value, Choice):
        return put(value.args[1 if put(value.args[0], data) else 2], data)
    if value.is_Symbol:
        name, _, indices = value.name.removesuffix("]").partition("[")
        sizes = {key: sp.S(size) for key, size in data.items() if isinstance(size, int)}
        return item(data, name, [sp.sympify(index, sizes) for index in indices.split(",") if index])
    return value.func(*(put(part, data) for part in value.args)) if value.args else value


def evaluated(value, data):
    return float(sp.N(plain(put(value, data)), 20))


def changed(data, target, value):
    """The data with another value for the target."""
    name, *indices = re.findall(r"\w+", target.replace("^2", "2"))
    if not indices:
        return data | {name: value}
    values = list(data[name])
    values[(int(indices[0]) if indices[0].isdigit() else data[indices[0]]) - 1] = value
    return data | {name: values}


def density_of(answer, data):
    marginal = answer.marginal
    assert all(put(proviso, data) != sp.false for proviso in answer.provisos)
    point = tuple(put(variable, data) for variable in marginal.variables)
    if point in marginal.atoms:
        return evaluated(marginal.atoms[point], data)
    inside = [piece for piece in marginal.pieces if put(piece.region(marginal.variables), data)]
    return sum(evaluated(piece.formula, data) for piece in inside)


def check(model, data, joint, targets, given="rest"):
    """Each target has a family, or None, and the values at which its density must be in proportion to the joint."""
    bar = f" | {given}" if given else ""
    found = answers(model + "".join(f"; find {target}{bar}" for target in targets))
    for (target, (family, points)), answer in zip(targets.items(), found, strict=True):
        assert (answer.law and answer.law.family.name) == family, target
        settings = [changed(data, target, point) for point in points]
        ours = np.array([density_of(answer, setting) for setting in settings])
        arrays = ({key: np.array(value) if is_flat(value) else value for key, value in one.items()} for one in settings)
        theirs = np.array([joint(SimpleNamespace(**one)) for one in arrays])
        assert ours / ours.sum() == pytest.approx(theirs / theirs.sum(), rel=1e-6, abs=1e-12), target


def is_flat(value):
    return isinstance(value, list) and not isinstance(value[0], list)


def normal(x, mean, var):
    return st.norm.pdf(x, mean, np.sqrt(var)).prod()


def gamma(x, shape, rate):
    return st.gamma.pdf(x, shape, scale=1 / rate).prod()


def inverse_gamma(x, shape, scale):
    return st.invgamma.pdf(x, shape, scale=scale).prod()


REAL, POSITIVE, SHARE = (-1.5, 0.25, 2), (0.5, 1.25, 3), (0.1, 0.5, 0.75)
NORMAL, GAMMA, INVERSE, BETA = ("Normal", REAL), ("Gamma", POSITIVE), ("InverseGamma", POSITIVE), ("Beta", SHARE)
LABEL = ("Bernoulli", (0, 1))
EFFECTS = """assume m in {2..oo}; assume k[1..m] in {1..oo}; assume j in {1..m}
mu ~ Normal(1, var=4); tau^2 ~ InverseGamma(2, 3); s^2 ~ InverseGamma(3, 1)
theta[j] ~ Normal(mu, sd=tau); y[j, i] ~ Normal(theta[j], sd=s); observe y[j, 1..k[j]] for j in 1..m"""
GROUPS = {"m": 3, "j": 2, "k": [3, 2, 1], "y": [[1, 0.5, 2], [-1, 1], [3]], "mu": 0.5, "tau2": 2, "s2": 1.5}


def test_random_effects_in_unequal_groups():
    def joint(d):
        rows = math.prod(normal(row, theta, d.s2) for row, theta in zip(d.y, d.theta, strict=True))
        priors = normal(d.mu, 1, 4) * inverse_gamma(d.tau2, 2, 3) * inverse_gamma(d.s2, 3, 1)
        return rows * priors * normal(d.theta, d.mu, d.tau2)

    targets = {
        "theta[1]": NORMAL,
        "theta[j]": NORMAL,
        "theta[m]": NORMAL,
        "mu": NORMAL,
        "tau^2": INVERSE,
        "s^2": INVERSE,
    }
    check(EFFECTS, GROUPS | {"theta": [1, 0, 2]}, joint, targets)


def test_group_means_are_integrated_out():
    def joint(d):
        cov = (d.s2 * np.eye(len(row)) + d.tau2 for row in d.y)
        rows = (st.multivariate_normal.pdf(row, [d.mu] * len(row), one) for row, one in zip(d.y, cov, strict=True))
        return math.prod(rows) * normal(d.mu, 1, 4) * inverse_gamma(d.tau2, 2, 3) * inverse_gamma(d.s2, 3, 1)

    def without_mu(d):
        return integrate.quad(lambda mu: joint(SimpleNamespace(**vars(d) | {"mu": mu})), -12, 12, epsabs=0)[0]

    check(EFFECTS, GROUPS, joint, {"mu": NORMAL}, given="tau, s")
    check(EFFECTS, GROUPS, joint, {"s^2": (None, POSITIVE)}, given="tau, mu")
    check(EFFECTS, GROUPS, without_mu, {"tau^2": (None, POSITIVE[:2])}, given="s")


def test_a_symbolic_size_gives_the_answer_at_that_size():
    model = "mu ~ Normal(1, var=4); theta[j] ~ Normal(mu, var=2); y[j, i] ~ Normal(theta[j], var=3/2); "
    finds = "; find E(theta[2]); find Var(theta[2] - theta[1]); find E(y[M + 1, 1]^2)"
    finds += "; find evidence; find evidence | mu = 2"
    sizes = "assume M in {2..oo}; assume k[1..M] in {1..oo}; "
    general = answers(sizes + model + "observe y[j, 1..k[j]] for j in 1..M" + finds)
    special = answers("M = 3; " + model + "observe y = [[1, 0.5, 2], [-1, 1], [3]]" + finds)
    for one, other in zip(general, special, strict=True):
        assert not one.provisos
        assert evaluated(one.exact, GROUPS | {"M": 3}) == pytest.approx(evaluated(other.exact, {}))


def test_pump_failures():
    model = """assume n in {2..oo}; assume t[1..n] > 0; a ~ Exponential(rate=1); b ~ Gamma(2, rate=3)
    lam[i] ~ Gamma(a, rate=b); y[i] ~ Poisson(lam[i]*t[i]); observe y[1..n]"""
    data = {"n": 3, "t": [1, 2, 0.5], "y": [2, 0, 1], "a": 1.5, "b": 2, "lam": [1, 0.5, 2]}

    def joint(d):
        return gamma(d.a, 1, 1) * gamma(d.b, 2, 3) * gamma(d.lam, d.a, d.b) * st.poisson.pmf(d.y, d.lam * d.t).prod()

    check(model, data, joint, {"lam[2]": GAMMA, "b": GAMMA, "a": (None, POSITIVE)})
    check(model, data, joint, {"b": GAMMA}, given="lam[1..n], a")
    check(model, data, joint, {"lam[1]": GAMMA}, given="a, b")
    counts = lambda d: gamma(d.b, 2, 3) * st.nbinom.pmf(d.y, d.a, d.b / (d.b + d.t)).prod()  # noqa: E731
    check(model, data, counts, {"b": (None, POSITIVE)}, given="a")


@pytest.mark.parametrize("size", ["3", "K"])
def test_a_mixture_of_several_normals(size):
    model = f"""assume n in {{1..oo}}; assume K in {{2..oo}}; w ~ Dirichlet([2]*{size}); mu[k] ~ Normal(0, var=9)
    v[k] ~ InverseGamma(2, 2); z[i] ~ Categorical(w); y[i] ~ Normal(mu[z[i]], var=v[z[i]]); observe y[1..n]"""
    data = {
        "n": 4,
        "K": 3,
        "w": [0.2, 0.3, 0.5],
        "mu": [-1, 0, 2],
        "v": [1, 2, 3],
        "z": [2, 1, 2, 3],
        "y": [1, -2, 0, 3],
    }

    def joint(d):
        w = np.array([d.w[0], *(d.w[1:] * (1 - d.w[0]) / d.w[1:].sum())])
        priors = st.dirichlet.pdf(w, [2] * 3) * (1 - w[0]) * normal(d.mu, 0, 9) * inverse_gamma(d.v, 2, 2)
        return priors * w[d.z - 1].prod() * normal(d.y, d.mu[d.z - 1], d.v[d.z - 1])

    label = ("Categorical" if size == "3" else None, (1, 2, 3))
    check(model, data, joint, {"mu[2]": NORMAL, "v[2]": INVERSE, "z[1]": label, "w[1]": BETA})


def test_zero_inflated_counts():
    model = """assume n in {2..oo}; p ~ Beta(2, 3); lam ~ Gamma(2, rate=1); z[i] ~ Bernoulli(p)
    y[i] | z[i] = 1 ~ Point(0); y[i] | z[i] = 0 ~ Poisson(lam); observe y[1..n]"""

    def joint(d):
        counts = np.where(d.z == 1, d.y == 0, st.poisson.pmf(d.y, d.lam)).prod()
        return st.beta.pdf(d.p, 2, 3) * gamma(d.lam, 2, 1) * st.bernoulli.pmf(d.z, d.p).prod() * counts

    data = {"n": 4, "p": 0.3, "lam": 2, "z": [1, 0, 0, 0], "y": [0, 3, 0, 1]}
    check(model, data, joint, {"p": BETA, "lam": GAMMA, "z[1]": LABEL, "z[2]": LABEL})


def test_utilities_behind_a_threshold():
    model = """assume n in {2..oo}; assume x[1..n] in Reals; b ~ Normal(0, var=2); g ~ Uniform(-2, 3)
    z[i] ~ Normal(b*x[i], 1); y[i] = 1 if z[i] > g else 0; observe y[1..n]"""

    def joint(d):
        return normal(d.b, 0, 2) * normal(d.z, d.b * d.x, 1) * ((d.z > d.g) == d.y).all()

    data = {"n": 3, "x": [1, -2, 0.5], "b": 1, "g": 0.1, "z": [1, -1, 0.5], "y": [1, 0, 1]}
    targets = {
        "b": NORMAL,
        "z[1]": (None, REAL),
        "z[2]": (None, (-2, -1, 1)),
        "g": ("Uniform", (-1.5, -0.5, 0.25, 0.75)),
    }
    check(model, data, joint, targets)


def test_a_state_space_model():
    model = """assume n in {3..oo}; assume t in {2..n - 1}; q ~ InverseGamma(2, 3); f ~ Normal(0, 1)
    z[1] ~ Normal(0, var=5q); z[i] ~ Normal(f*z[i-1], var=q); y[i] ~ Normal(z[i], var=2); observe y[1..n]"""

    def joint(d):
        chain = normal(d.z[0], 0, 5 * d.q) * normal(d.z[1:], d.f * d.z[:-1], d.q)
        return inverse_gamma(d.q, 2, 3) * normal(d.f, 0, 1) * chain * normal(d.y, d.z, 2)

    data = {"n": 4, "t": 3, "q": 2, "f": 0.5, "z": [1, 2, 0, -1], "y": [0, 3, 1, -2]}
    check(
        model, data, joint, {"z[1]": NORMAL, "z[2]": NORMAL, "z[t]": NORMAL, "z[n]": NORMAL, "q": INVERSE, "f": NORMAL}
    )


def test_a_hidden_markov_chain():
    model = """assume n in {3..oo}; p ~ Beta(1, 2); q ~ Beta(2, 1); z[1] ~ Bernoulli(1/2)
    z[i] ~ Bernoulli(p if z[i-1] = 1 else q); y[i] ~ Poisson(1 + 3z[i]); observe y[1..n]"""

    def joint(d):
        chain = st.bernoulli.pmf(d.z[1:], np.where(d.z[:-1] == 1, d.p, d.q)).prod()
        return (1 - d.p) * d.q * chain * st.poisson.pmf(d.y, 1 + 3 * d.z).prod()

    data = {"n": 5, "p": 0.7, "q": 0.2, "z": [1, 1, 0, 0, 1], "y": [3, 2, 0, 1, 5]}
    check(model, data, joint, {"p": BETA, "q": BETA, "z[2]": LABEL, "z[n]": LABEL})


@pytest.mark.parametrize("seen", ["assume n in {2..oo}|y[1..n]", "n = 4|y = [4, 5, 1, 0]"])
def test_a_change_point(seen):
    size, sample = seen.split("|")
    model = f"""{size}; k ~ Uniform{{1..n}}; a ~ Gamma(2, rate=1); b ~ Gamma(3, rate=2)
    y[i] ~ Poisson(a if i <= k else b); observe {sample}"""

    def joint(d):
        return gamma(d.a, 2, 1) * gamma(d.b, 3, 2) * st.poisson.pmf(d.y, [d.a] * d.k + [d.b] * (4 - d.k)).prod()

    data = {"n": 4, "k": 2, "a": 3, "b": 0.5, "y": [4, 5, 1, 0]}
    check(model, data, joint, {"a": GAMMA, "b": GAMMA, "k": (None, (1, 2, 3, 4))})


def test_a_change_of_support():
    model = """assume n in {2..oo}; k ~ Uniform{1..n}; y[i] | i <= k ~ Uniform(0, 1); y[i] | otherwise ~ Uniform(0, 3)
    observe y[1..n]"""

    def joint(d):
        return st.uniform.pdf(d.y, 0, [1] * d.k + [3] * (4 - d.k)).prod()

    check(model, {"n": 4, "k": 1, "y": [0.5, 0.2, 2, 0.1]}, joint, {"k": (None, (1, 2, 3, 4))})


def test_crossed_effects():
    model = """assume m, n in {2..oo}; mu ~ Normal(0, 1); v ~ InverseGamma(1, 1); a[j] ~ Normal(0, var=2)
    b[i] ~ Normal(0, var=3); y[j, i] ~ Normal(mu + a[j] + b[i], var=v); observe y[1..m, 1..n]"""

    def joint(d):
        priors = normal(d.mu, 0, 1) * inverse_gamma(d.v, 1, 1) * normal(d.a, 0, 2) * normal(d.b, 0, 3)
        return priors * normal(np.array(d.y), d.mu + d.a[:, None] + d.b, d.v)

    data = {"m": 2, "n": 3, "mu": 1, "v": 2, "a": [1, -1], "b": [0, 2, 0.5], "y": [[1, 4, 2], [0, 1, -1]]}
    check(model, data, joint, {"a[1]": NORMAL, "b[2]": NORMAL, "mu": NORMAL, "v": INVERSE})


@pytest.mark.parametrize(
    "seen", ["assume n in {2..oo}; assume x[1..n] in Reals|y[1..n]", "x = [1, 2, 0, -1, 3]|y = [2, 3, 1, -2, 4]"]
)
def test_a_line_with_student_errors(seen):
    covariates, sample = seen.split("|")
    model = f"""{covariates}; a ~ Normal(0, 1); b ~ Normal(1, var=2); s^2 ~ InverseGamma(2, 1)
    lam[i] ~ Gamma(2, rate=2); y[i] ~ Normal(a + b*x[i], var=s^2/lam[i]); observe {sample}"""

    def joint(d):
        priors = normal(d.a, 0, 1) * normal(d.b, 1, 2) * inverse_gamma(d.s2, 2, 1) * gamma(d.lam, 2, 2)
        return priors * normal(d.y, d.a + d.b * d.x, d.s2 / d.lam)

    data = {"n": 5, "x": [1, 2, 0, -1, 3], "y": [2, 3, 1, -2, 4], "a": 0.5, "b": 1, "s2": 2, "lam": [1, 2, 0.5, 3, 1]}
    check(model, data, joint, {"a": NORMAL, "b": NORMAL, "s^2": INVERSE, "lam[2]": GAMMA})
    [block] = answers(model + "; find (a, b) | rest")
    design = np.column_stack([np.ones(5), data["x"]])
    weighted = design.T * data["lam"] / data["s2"]
    cov = np.linalg.inv(weighted @ design + np.diag([1, 1 / 2]))
    expected = [*cov @ (weighted @ data["y"] + [0, 1 / 2]), *cov.flat]
    assert [evaluated(one, data) for one in sp.flatten(block.law.arguments)] == pytest.approx(expected)
    assert not block.provisos


def test_one_coefficient_among_many():
    model = """assume n, p in {2..oo}; assume x[1..n, 1..p] in Reals; assume c in {1..p}; t[j] ~ Exponential(rate=2)
    b[j] ~ Normal(0, var=t[j]); v ~ InverseGamma(1, 1); y[i] ~ Normal(sum(x[i, 1..p]*b[1..p]), var=v)
    observe y[1..n]"""

    def joint(d):
        return normal(d.b, 0, d.t) * inverse_gamma(d.v, 1, 1) * normal(d.y, np.array(d.x) @ d.b, d.v)

    data = {
        "n": 2,
        "p": 3,
        "c": 2,
        "x": [[1, 2, 0.5], [-1, 1, 3]],
        "y": [2, 1],
        "b": [1, -1, 0.5],
        "t": [1, 2, 3],
        "v": 2,
    }
    check(model, data, joint, {"b[1]": NORMAL, "b[c]": NORMAL, "v": INVERSE})


def test_a_bound_is_divided_by_a_covariate():
    model = """assume n in {1..oo}; assume x[1..n] > 0; t ~ Pareto(shape=2, minimum=1); y[i] ~ Uniform(0, t*x[i])
    observe y[1..n]"""

    def joint(d):
        return st.pareto.pdf(d.t, 2) * st.uniform.pdf(d.y, 0, d.t * d.x).prod()

    for given in ("rest", ""):
        check(model, {"n": 2, "x": [4, 0.5], "y": [3, 1]}, joint, {"t": ("Pareto", (1.5, 2.5, 3.5))}, given)


def test_supports_events_and_requirements_are_factors():
    model = """assume n in {2..oo}; a ~ Gamma(2, rate=1); c ~ Gamma(2, rate=1); require a < c; u[i] ~ Uniform(0, a)
    y[i] ~ Normal(u[i], 1); x ~ Exponential(rate=a) truncated to [0, 2]; observe y[1..n]; observe x > u[1]"""

    def joint(d):
        waiting = st.expon.pdf(d.x, scale=1 / d.a) / st.expon.cdf(2, scale=1 / d.a) * (d.u[0] < d.x < 2)
        return gamma(d.a, 2, 1) * (d.a < d.c) * st.uniform.pdf(d.u, 0, d.a).prod() * normal(d.y, d.u, 1) * waiting

    data = {"n": 2, "a": 2, "c": 3, "u": [0.5, 1], "y": [1, 0], "x": 1.5}
    points = (None, (0.25, 0.75, 1.25, 1.75, 2.5, 3.5))
    check(model, data, joint, {"a": points, "u[1]": points, "u[2]": points, "x": points})


def test_a_choice_between_two_laws_keeps_their_constants():
    model = """assume n in {1..oo}; H ~ Bernoulli(1/3); r[i] ~ Gamma(1, rate=1); y[i] | H = 1 ~ Poisson(r[i])
    y[i] | H = 0 ~ Geometric(1/(1 + r[i]), count=trials); observe y[1..n]"""

    def joint(d):
        return (st.poisson.pmf(d.y, d.r) if d.H else st.geom.pmf(d.y, 1 / (1 + d.r))).prod() * (2 - d.H)

    for counts in ([3, 1, 4], [3, 0, 4]):
        [found] = answers(model + "; find P(H = 1 | rest)")
        data = {"n": 3, "r": [1, 2, 3], "y": counts}
        weights = [joint(SimpleNamespace(H=H, r=np.array(data["r"]), y=counts)) for H in (0, 1)]
        assert evaluated(found.exact, data) == pytest.approx(weights[1] / sum(weights))


def test_the_entries_of_a_vector_are_no_part_of_its_rest():
    model = (
        "w ~ MultivariateNormal([0, 0], cov=[[2, 1], [1, 2]]); v ~ InverseGamma(1, 1); y ~ Normal(w[1] + w[2], var=v)"
    )
    [mean, cov, twice] = answers(model + "; observe y = 1; find E(w | rest); find Var(w | rest); find 2*E(w | rest)")
    expected = np.linalg.inv(np.linalg.inv([[2, 1], [1, 2]]) + 1 / 4)
    found = [evaluated(one, {"v": 4}) for one in sp.flatten([mean.exact, cov.exact, twice.exact])]
    assert found == pytest.approx([*expected.sum(1) / 4, *expected.flat, *expected.sum(1) / 2])


def test_sums_keep_the_form_of_the_law():
    [found] = answers(EFFECTS + "; find s^2 | rest")
    [spread] = found.law.arguments[1].atoms(Statistic)
    inner = spread.definition.body.body
    assert inner.is_Pow and inner.exp == 2 and len(inner.base.args) == 2


def test_an_answer_given_a_slice_can_be_averaged():
    model = "assume n in {1..oo}; p ~ Beta(2, 3); x[i] ~ Bernoulli(p); "
    [mean, spread] = answers(model + "find E(E(p | x[1..n])); find Var(E(p | x[1..n]))")
    assert mean.exact == sp.Rational(2, 5)
    assert evaluated(spread.exact, {"n": 4}) == pytest.approx(st.betabinom.var(4, 2, 3) / 81)


CHAIN = "assume n in {2..oo}; z[1] ~ Normal(0, 1); z[i] ~ Normal(z[i-1], 1); y[i] ~ Normal(z[i], 1); observe y[1..n]; "
COUNTS = "b ~ Gamma(1, rate=1); r[i] ~ Gamma(2, rate=b); y[i] ~ Poisson(r[i]); "
SOME = "assume n in {1..oo}; assume j, k in {1..n}; " + COUNTS + "observe y[1..n]; "


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        (CHAIN + "find z[2] | rest", "unsupported"),  # z[3] may or may not be there
        (CHAIN + "find z[1]", "unsupported"),
        (CHAIN + "find P(z[oo] > 0 | rest)", "unsupported"),
        (SOME + "find r[2] | rest", "unsupported"),
        (SOME + "find (r[j], r[k]) | rest", "unsupported"),
        (SOME + "find E(r[j] - r[1] | b)", "unsupported"),
        (SOME + "find E(sum(r[1..n]) | rest)", "unsupported"),
        (SOME + "observe product(r[1..n]) = 3; find r[1] | rest", "unsupported"),
        (SOME + "observe sum(r[1..n]) < 3; find r[1] | b", "unsupported"),
        (EFFECTS + "; assume t > 0; find argmax(E(mu | tau = t, s = 1), t)", "unsupported"),  # t stands inside a sum
        (SOME + "find evidence | rest", "unsupported"),
        (SOME + "find r[1] | rest, b = -1", "impossible-evidence"),
        (SOME + "find r[1] | rest, b < 0", "impossible-evidence"),
        (COUNTS + "observe y = [1, -2]; find b | rest", "impossible-evidence"),
    ],
)
def test_refusals(problem, kind):
    assert refusal(problem).kind == kind
