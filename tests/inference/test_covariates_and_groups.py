"""Covariates, two indices and a Dirichlet of any size: with numbers put in, each agrees with the problem in numbers."""

import pickle

import numpy as np
import pytest
import sympy as sp
from solving import answers, number, refusal, values

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.errors import UndefinedName, Unsupported
from exactbayes.model.sequences import Aggregate, Element, GroupSymbol, Statistic, Summary, element_symbol


def at(value, **known):
    """The value with numbers for its symbols, and lists for its sequences."""
    numbers = {symbol(name): sp.S(item) for name, item in known.items() if not isinstance(item, list)}
    for name, items in known.items():
        if isinstance(items, list):
            numbers |= {element_symbol(symbol(name), k): sp.S(item) for k, item in enumerate(items, 1)}

    def written(part):
        if isinstance(part, Statistic):
            return written(part.definition)
        if isinstance(part, Aggregate):
            terms = [written(part.at(sp.S(k))) for k in range(written(part.low), written(part.high) + 1)]
            total = sp.Mul(*terms) if part.summary is Summary.PRODUCT else sp.Add(*terms)
            return total / len(terms) if part.summary is Summary.MEAN else total
        if isinstance(part, Element):
            return numbers[element_symbol(part.sequence, written(part.index))]
        return part.func(*map(written, part.args)) if part.args else numbers.get(part, part)

    return number(written(value))


def numbers_of(text):
    return [number(found.exact) for found in answers(text)]


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("in Reals", "w ~ Normal(1, 1); y[i] ~ Normal(w*x[i], 1)"),
        ("> 0", "w ~ Normal(1, 1); y[i] ~ Normal(w, var=1/x[i])"),
        ("> 0", "w ~ Gamma(2, rate=3); y[i] ~ Poisson(w*x[i])"),
        ("in {1..oo}", "w ~ Beta(2, 3); y[i] ~ Binomial(x[i], w)"),
    ],
)
def test_covariates_are_known_and_have_no_weight(kind, model):
    before = "find E(y[1]); find Var(sum(y[1..n])); find E(w | sum(y[1..n]) = 2)"
    after = "find evidence; find E(w)"
    found = answers(f"assume n in {{1..oo}}; assume x[1..n] {kind}; {model}; {before}; observe y[1..n]; {after}")
    assert not any(answer.provisos for answer in found[3:])
    for x, y in (([2], [1]), ([2, 1, 4], [2, 0, 3])):
        expected = numbers_of(f"n = {len(x)}; x = {x}; {model}; {before}; observe y = {y}; {after}")
        assert [at(answer.exact, n=len(x), x=x, y=y) for answer in found] == pytest.approx(expected)


def test_least_squares_has_its_sampling_distribution():
    model = """assume n in {3..oo}; assume x[1..n] in Reals; assume a, b in Reals; assume s > 0
        y[i] ~ Normal(a + b*x[i], sd=s); xbar = mean(x[1..n]); ybar = mean(y[1..n])
        slope = sum((x[1..n] - xbar)*(y[1..n] - ybar))/sum((x[1..n] - xbar)^2); level = ybar - slope*xbar
        find E(level); find Var(slope); find Cov(level, slope); find sum((y[1..n] - level - slope*x[1..n])^2)/s^2"""
    *moments, residuals = answers(model)
    x = [0, 1, 2, 5]
    design = np.array([[1, value] for value in x])
    covariance = 9 * np.linalg.inv(design.T @ design)
    found = [at(answer.exact, n=4, x=x, a=7, b=2, s=3) for answer in moments]
    assert found == pytest.approx([7, covariance[1, 1], covariance[0, 1]])
    assert (residuals.law.family.name, *map(str, residuals.law.arguments)) == ("ChiSquared", "n - 2")


def test_a_known_number_of_covariates_cancel():
    model = "assume x[1..4] in Reals; assume b in Reals; y[i] ~ Normal(b*x[i], 1)"
    assert values(model + "; find E(sum(x[1..4]*y[1..4])/sum(x[1..4]^2))") == [sp.Symbol("b")]


def test_a_covariate_past_the_last_is_refused_or_a_proviso():
    model = "assume n in {1..oo}; assume x[1..n] in Reals; y[i] ~ Normal(x[i], 1)"
    assert list(map(str, answers(model + "; find E(y[2])")[0].provisos)) == ["2 <= n"]
    assert isinstance(refusal(model + "; find E(y[n + 1])"), UndefinedName)
    assert isinstance(refusal(model + "; k[i] ~ Poisson(x[i]); find E(k[1])"), Unsupported)


def test_groups_agree_with_one_index_and_a_list_of_memberships():
    prior = "mu ~ Normal(0, sd=3); theta[j] ~ Normal(mu, sd=2)"
    grouped = f"{prior}; y[j, i] ~ Normal(theta[j], 1); observe y = [[4, 5, 7], [3], [9, 2]]"
    flat = f"{prior}; g = [1, 1, 1, 2, 3, 3, 2, 4]; y[i] ~ Normal(theta[g[i]], 1); observe y = [4, 5, 7, 3, 9, 2]"
    questions = "find evidence; find E(theta[3]); find Cov({}, {}); find E({})"
    assert numbers_of(f"{grouped}; " + questions.format("y[2, next]", "y[next, 1]", "mean(y[1..2, 1]) + y[2, 2]")) == (
        pytest.approx(numbers_of(f"{flat}; " + questions.format("y[7]", "y[8]", "(y[1] + y[4])/2 + y[7]")))
    )


def test_summaries_within_and_between_groups():
    model = """theta[j] ~ Normal(0, sd=2); y[j, i] ~ Normal(theta[j], 1); ybar[j] = mean(y[j, 1..4])
        find Var(mean(y[1..3, 1..4])); find E(var(ybar[1..3]))
        find E(sum((y[j, i] - ybar[j])^2 for i in 1..4 for j in 1..3)); find E(theta[2] | ybar[2] = 17)"""
    assert values(model) == [sp.Rational(17, 12), sp.Rational(17, 4), 9, 16]


def test_known_values_may_come_in_lists_of_unequal_length():
    model = "trials = [[1, 2], [3, 4, 5]]; p[j] ~ Beta(1, 1); y[j, i] ~ Binomial(trials[j, i], p[j])"
    assert values(model + "; observe y = [[1, 2], [2, 2, 3]]; find E(p[2])") == [sp.Rational(1 + 7, 2 + 12)]


def test_groups_of_symbolic_sizes():
    model = "assume k[1..2] in {1..oo}; r[j] ~ Gamma(2, rate=1); y[j, i] ~ Poisson(r[j])"
    [found] = answers(model + "; observe y[j, 1..k[j]] for j in 1..2; find E(y[2, next])")
    [total] = found.exact.atoms(Statistic)
    assert total.definition.body.sequence == pickle.loads(pickle.dumps(GroupSymbol(symbol("y"), sp.S(2))))
    assert at(found.exact.xreplace({total: sp.S(10)}), k=[7, 3]) == pytest.approx(12 / 4)


def test_symbolic_groups_must_differ():
    model = "assume m in {1..oo}; r[j] ~ Normal(0, 1); y[j, i] ~ Normal(r[j], 1)"
    assert values(model + "; find Cov(y[m, 1], y[m + 1, 1]); find Cov(y[m, 1], y[m, 2])") == [0, 1]
    for question in ("Cov(y[m, 1], y[1, 1])", "Var(sum(y[1..m, 1..2]))"):
        assert isinstance(refusal(f"{model}; find {question}"), Unsupported)


SHARES = "theta ~ Dirichlet([a]*K); x[i] ~ Categorical(theta)"
OF_CLASSES = (
    "find evidence; find P(x[next] = 1); find P(x[next] != 2); find Var(theta[1]); find Cov(theta[1], theta[2])"
)


@pytest.mark.parametrize(("size", "data"), [(2, [1]), (2, [2, 1, 2]), (4, [1, 3, 1])])
def test_a_dirichlet_of_any_size_agrees_with_one_of_that_size(size, data):
    known = f"K = {size}; a = 3/2; {SHARES}; observe x = {data}"
    assumed = f"assume K in {{2..oo}}; assume a > 0; assume N in {{1..oo}}; {SHARES}"
    found = answers(f"{assumed}; observe x[1..N]; {OF_CLASSES}")
    there = {"K": size, "a": "3/2", "N": len(data), "x": data}
    assert [at(answer.exact, **there) for answer in found] == pytest.approx(numbers_of(f"{known}; {OF_CLASSES}"))
    questions = OF_CLASSES + "; find E(x[next]); find P(x[7] = x[8]); find E(theta[1] | x[9] > 1)"
    found = answers(f"{assumed}; observe x = {data}; {questions}")
    assert [at(answer.exact, **there) for answer in found] == pytest.approx(numbers_of(f"{known}; {questions}"))


def test_a_share_is_a_beta_and_the_whole_vector_is_refused():
    model = f"assume K in {{3..oo}}; a = 2; {SHARES}; observe x = [1, 3, 1]"
    [share] = answers(model + "; find theta[1]")
    assert (share.law.family.name, *map(str, share.law.arguments)) == ("Beta", "4", "2*K - 1")
    assert isinstance(refusal(model + "; find theta"), Unsupported)
