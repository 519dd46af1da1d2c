"""Worked solutions for full conditionals and groups. Their lines are evaluated at made-up values of every draw."""

import zlib
from itertools import pairwise

import mpmath
import pytest
import sympy as sp
from steps_checker import check_symbolic

from exactbayes.calculus.algebra.nodes import Choice, Item
from exactbayes.calculus.numerics.balls import decimal
from exactbayes.calculus.simplify.plain import plain
from exactbayes.checking.run import results
from exactbayes.derivation import written as w
from exactbayes.derivation.explainer import Explainer
from exactbayes.derivation.work import Calculation, Note
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, GroupElement, Statistic
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

EFFECTS = """mu ~ Normal(1, var=4); tau^2 ~ InverseGamma(2, 1); sigma^2 ~ InverseGamma(3, 2)
theta[j] ~ Normal(mu, sd=tau); y[j, i] ~ Normal(theta[j], sd=sigma)
"""
ANY_GROUPS = f"assume m in {{2..oo}}; assume k[1..m] in {{1..oo}}\n{EFFECTS}observe y[j, 1..k[j]] for j in 1..m\n"
THREE_GROUPS = f"{EFFECTS}observe y = [[7, 9, 14], [2, 4], [5]]\n"
PUMPS = """assume n in {2..oo}; assume t[1..n] > 0; b ~ Gamma(2, rate=1); lam[i] ~ Gamma(3, rate=b)
y[i] ~ Poisson(lam[i]*t[i]); observe y[1..n]
"""
MIXTURE = """assume n in {2..oo}; w ~ Beta(2, 3); mu0 ~ Normal(0, 1); mu1 ~ Normal(0, 1); z[i] ~ Bernoulli(w)
y[i] ~ Normal(mu1 if z[i] = 1 else mu0, sd=2); observe y[1..n]
"""
CHANGE = """assume n in {2..oo}; c ~ Uniform{1..n}; l1 ~ Gamma(2, rate=1); l2 ~ Gamma(2, rate=1)
y[i] ~ Poisson(l1 if i <= c else l2); observe y[1..n]
"""
STATES = """assume n in {3..oo}; x[1] ~ Normal(0, 1); x[t] ~ Normal(x[t-1]/2, var=3); y[t] ~ Normal(x[t], var=2)
observe y[1..n]
"""
RATS = """assume m in {2..oo}; a ~ Exponential(rate=1); b ~ Exponential(rate=1); theta[j] ~ Beta(a, b)
y[j] ~ Binomial(9, theta[j]); observe y[1..m]
"""
SCHOOLS = """mu ~ Normal(1, var=30); tau ~ Uniform(0, 9); s = [3, 2, 4]; theta[j] ~ Normal(mu, sd=tau)
y[j] ~ Normal(theta[j], sd=s[j]); observe y = [8, 1, -3]
"""
WHOLES = {"m": 3, "n": 4, "c": 2, "k[1]": 2, "k[2]": 1, "k[3]": 3, "z[1]": 1, "z[2]": 0, "z[3]": 1, "z[4]": 1}
SCORES = {"n[1]": 3, "n[2]": 2, "n[3]": 1, "y[1, 1]": 7, "y[1, 2]": 9, "y[1, 3]": 14, "y[2, 1]": 2, "y[2, 2]": 4}


def worked(text):
    explainer = Explainer()
    return [(one, explainer.work(one)) for one in results(read(text)) if isinstance(one, Answer)]


def at(value, point, letters=None):
    """Each symbol or draw that the point leaves out is a number between 0 and 1."""
    letters = letters or {}

    def named(name):
        return sp.S(point.get(name, sp.Rational(zlib.crc32(name.encode()) % 89 + 5, 100)))

    def bound(body, index, place):
        return at(body, point | {str(index): place}, letters)

    match value:
        case w.Area():
            body, x, *ends = value.args
            name = str(x.func(x.args[0], at(x.args[1], point))) if x.args else str(x)
            ends = [float(ends[0]), 5, 20, min(float(ends[1]), 100)]
            return sp.S(
                mpmath.quad(
                    lambda t: at(body, point | {name: sp.Float(t)}, letters), ends, method="gauss-legendre", maxdegree=3
                )
            )
        case w.Running():
            body, index, low, high = value.args
            terms = [bound(body, index, n) for n in range(at(low, point), at(high, point) + 1)]
            return (sp.Mul if isinstance(value, w.Repeated) else sp.Add)(*terms)
        case Aggregate():
            places = range(at(value.low, point), at(value.high, point) + 1)
            return (sp.Mul if value.summary == "product" else sp.Add)(
                *(at(value.at(sp.S(n)), point, letters) for n in places)
            )
        case Statistic():
            return at(value.definition, point, letters)
        case Shorthand() | w.Slot():
            return at(value.value, point, letters)
        case w.Called():
            return at(value.args[0], point, letters)
        case Element() if value.sequence in letters:
            index, formula = letters[value.sequence]
            return bound(formula, index, at(value.index, point))
        case Element() | GroupElement():
            return named(str(value.func(value.sequence, *(at(index, point) for index in value.args[1:]))))
        case sp.Symbol():
            return at(letters[value][1], point, letters) if value in letters else named(str(value))
        case Item():
            return Item(value.args[0], at(value.args[1], point))
    parts = [at(part, point, letters) for part in value.args]
    result = (value.of if isinstance(value, w.Written) else value.func)(*parts) if parts else value
    return result if isinstance(value, Choice) or not isinstance(result, sp.Expr) else plain(result)


def is_close(one, other):
    return mpmath.almosteq(sp.N(one), sp.N(other), 1e-5)


def check_chain(steps, answer, name, values, point):
    """Every formula for the conditional is a multiple of the engine's density."""
    chains = [step for step in steps if isinstance(step, Calculation) and step.lines[0].proportional]
    formulas = [line.value for step in chains for line in step.lines if not line.value.has(Query)]
    density = answer.marginal.pieces[0].formula
    density = sp.Mul(*(x for x in sp.Mul.make_args(density) if not x.has(sp.Integral, sp.Sum)))
    assert len(formulas) > 1 or not answer.law
    for formula in formulas:
        ratios = [at(formula, point | {name: x}) / at(density, point | {name: x}) for x in map(sp.S, values)]
        assert is_close(*ratios), formula
    assert formulas


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (ANY_GROUPS, ["theta[1]", "mu", "tau^2", "sigma^2"]),
        (THREE_GROUPS, ["theta[1]", "sigma^2"]),
        (PUMPS, ["lam[1]", "b"]),
        (MIXTURE, ["w", "mu0", "mu1"]),
        (CHANGE, ["l1", "l2", "c"]),
        (STATES, ["x[2]"]),
        (RATS, ["theta[2]", "a"]),
    ],
    ids=["any groups", "three groups", "pumps", "mixture", "change point", "states", "rats"],
)
def test_each_line_of_a_full_conditional_is_proportional_to_it(model, names):
    point = WHOLES | SCORES | {"y[3, 1]": 5}
    found = worked(model + "\n".join(f"find {name} | rest" for name in names))
    for name, (answer, steps) in zip(names, found, strict=True):
        assert any(isinstance(step, Note) and "Only " in step.words for step in steps)
        check_chain(steps, answer, name, (1, 3) if name == "c" else ("1/3", "3/4"), point)


@pytest.mark.parametrize(
    "problem",
    [PUMPS + "find b | rest; find E(lam[1] | rest)", MIXTURE + "find z[1] | rest; find P(z[1] = 1 | rest)"],
    ids=["pumps", "mixture"],
)
def test_the_named_factors_and_the_letters_are_right(problem):
    assert check_symbolic(problem) >= 4


def test_a_label_has_a_weight_for_each_value():
    [(answer, steps)] = worked(MIXTURE + "find z[1] | rest")
    weights = [at(step.value, {}) for step in steps if isinstance(step, Calculation) and not step.left.has(Query)]
    assert is_close(weights[1] / sum(weights), at(answer.marginal.atoms[sp.S.One,], {}))


def test_one_group_is_integrated_out_before_the_product():
    [(_, steps)] = worked(PUMPS + "find b")
    point = WHOLES | {"i": 2, "_i": 2, "y[2]": 3}
    group = next(step for step in steps if isinstance(step, Calculation))
    assert all(is_close(at(one.value, point), at(other.value, point)) for one, other in pairwise(group.lines[1:]))


def test_the_scale_of_a_normal_hierarchy_has_the_marginal_posterior_that_is_shown():
    found = worked(SCHOOLS + "find E(theta[1]); find P(theta[1] > theta[2])")
    steps = [step for _, some in found for step in some]
    stated = [x.args for step in steps if isinstance(step, Note) for x in step.words if isinstance(x, sp.Eq)]
    stated += [(step.left, step.value) for step in steps if isinstance(step, Calculation) and step.left.is_Symbol]
    stated += [(x.left.base, sp.sqrt(x.value)) for x in steps if isinstance(x, Calculation) and x.left.is_Pow]
    letters = {x.args[0] if x.args else x: (x.args[1] if x.args else None, value) for x, value in stated}
    chains = [step for step in steps if isinstance(step, Calculation)]
    kernel = next(step.value for step in chains if isinstance(step.left, Query) and str(step.left.subjects) == "(tau,)")
    kernel = kernel.xreplace(dict.fromkeys(kernel.atoms(Query), sp.S.One))  # the prior is uniform
    nodes = mpmath.calculus.quadrature.GaussLegendre(mpmath.mp).get_nodes(0, 9, 4, 53)
    points = [({"tau": sp.Float(x), "y[1]": 8, "y[2]": 1, "y[3]": -3}, share) for x, share in nodes]
    masses = [share * at(kernel, point, letters) for point, share in points]
    averages = [step.lines[0].value.args[0].args[0] for step in chains if step.final]
    for (answer, _), body in zip(found, averages, strict=True):
        total = sum(mass * at(body, point, letters) for mass, (point, _) in zip(masses, points, strict=True))
        assert mpmath.almosteq(sp.N(total / sum(masses)), mpmath.mpf(decimal(answer.exact, 6)), 1e-4)


GROUPS = "assume tau > 0; theta[j] ~ Normal(0, sd=tau); y[j, i] ~ Normal(theta[j], sd=2)\n"
POOLED = """assume tau > 0; mu ~ proportional 1 on (-oo, oo); theta[j] ~ Normal(mu, sd=tau)
y[j, i] ~ Normal(theta[j], sd=2); observe y = [[7, 9, 14], [2, 4], [5]]
"""
CLASSES = "assume K in {2..oo}; assume n in {1..oo}; t ~ Dirichlet([2]*K); x[i] ~ Categorical(t); observe x[1..n]\n"
LABELS = """assume m in {2..oo}; w ~ Dirichlet([1, 2, 3]); z[i] ~ Categorical(w); y[i] ~ Normal(z[i], sd=1)
observe y[1..m]
"""
PROBIT = "assume n in {2..oo}; b ~ Normal(0, 1); z[i] ~ Normal(b, sd=1); y[i] = 1 if z[i] > 0 else 0; observe y[1..n]\n"


@pytest.mark.parametrize(
    ("problem", "said"),
    [
        (GROUPS + "find Var(y[1, 1])", "within and between groups"),
        (GROUPS + "find Cov(y[1, 1], y[2, 1])", "the groups are independent"),
        (GROUPS + "find Corr(y[1, 1], y[1, 2])", "total covariance"),
        (POOLED + "find limit(E(theta[1]), tau, 0)", "pooled completely"),
        (POOLED + "find theta[4]", "No data bear on theta[4]"),
        (CLASSES + "find P(x[next] = 1)", "the number of draws in class k"),
        (LABELS + "find w | rest", "w[1]^n[1] w[2]^n[2] w[3]^n[3]"),
        (PUMPS + "find lam[1] | rest; find lam[2] | b", "with the index 2 in place of 1"),
        (PROBIT + "find z[1] | rest", "truncated to z[1] > 0"),
        (PUMPS + "find b | rest; find b | lam[1..n]", "The same factors hold b"),
    ],
    ids=lambda text: text[-24:],
)
def test_the_key_step_is_said(problem, said):
    workbook = Workbook("text", Style())
    page = " ".join(" ".join(workbook.text(one) for one in results(read(problem)) if isinstance(one, Answer)).split())
    assert said in page
    assert "Elimination" not in page


def test_the_counts_of_a_dirichlet_of_any_size_are_its_powers():
    [(_, steps)] = worked(CLASSES + "find P(x[next] = 1)")
    chain = next(step for step in steps if isinstance(step, Calculation))
    point = {"K": 3, "n": 4, "x[1]": 1, "x[2]": 3, "x[3]": 1, "x[4]": 2}
    assert is_close(*(at(line.value, point) for line in chain.lines))


def test_two_sums_of_data_get_two_letters():
    [(_, steps)] = worked(
        "x = [1, 2, 3]; b ~ Normal(0, 1); w[i] ~ Gamma(2, rate=2); y[i] ~ Normal(b*x[i], var=1/w[i]);"
        "observe y = [2, 3, 1]; find b | rest"
    )
    letters = {step.left for step in steps if isinstance(step, Calculation) and isinstance(step.left, Shorthand)}
    assert len({letter.name for letter in letters}) == len(letters) >= 2


def test_a_change_of_range_is_not_taken_for_a_constant():
    [(_, steps)] = worked(
        "assume n in {2..oo}; c ~ Uniform{1..n}; y[i] ~ Uniform(0, 1 if i <= c else 3); observe y[1..n]; find c | rest"
    )
    assert not any(isinstance(step, Note) and "Only " in step.words for step in steps)


def test_a_share_of_a_dirichlet_of_any_size_is_no_draw():
    assert worked(CLASSES + "find Var(t[1])")
