"""What only Python has for groups, matrices and estimators: its spellings, its results, and its advice."""

import pickle

import numpy as np
import pytest
import sympy as sp
from sympy import oo

import exactbayes as eb
from exactbayes import Beta, E, Gamma, MultivariateNormal, Normal, Poisson, Var, given, iid, rest, rv
from exactbayes.language.problem import read

R, t = sp.Rational, sp.Symbol("t")
tau = sp.Symbol("tau", positive=True)
m, n, p = sp.symbols("m n p", integer=True, positive=True)
X, S = sp.MatrixSymbol("X", n, p), sp.MatrixSymbol("Σ", p, p)
A = [[2, 1], [1, 3]]

rate = iid("rate", Gamma(2, rate=1))
count = iid("count", lambda j, i: Poisson(rate[j]))
size = eb.covariates("k", m, sp.Naturals)
w = rv("w", MultivariateNormal([1, 2], cov=A))
whole = rv("v", MultivariateNormal(eb.zeros(p), cov=S))
chance = rv("chance", Beta(1, 1))
toss = iid("toss", eb.Bernoulli(chance))


def test_a_regression_in_groups_is_the_find_of_its_text():
    *_, theirs = read("""assume m, n, p in {1..oo}; assume X in Matrices(n, p); assume k[1..m] in {1..oo}
        w ~ proportional 1 on Vectors(p); y[j, i] ~ MultivariateNormal(X @ w, cov=2*identity(n))
        observe y[j, 1..k[j]] for j in 1..m; find E(transpose(w) @ transpose(X) @ X @ w | rest)""")
    flat = rv("w", eb.Density(1, eb.Vectors(p), proportional=True))
    y = iid("y", lambda j, i: MultivariateNormal(X @ flat, cov=2 * sp.Identity(n)))
    ours, _ = given(y[:m, :size])._knowledge.asked(E(flat @ (X.T * X) @ flat | rest))
    assert (ours.question, ours.observations) == (theirs.question, theirs.observations)
    assert (ours.model.variables, ours.model.matrices) == (theirs.model.variables, theirs.model.matrices)


def test_each_group_goes_on_from_its_own_last_draw():
    seen = given(count == [[4, 5], [3]])
    assert seen.given(count == [[1], [], [2]])[rate[1]] == Gamma(12, rate=4)
    assert seen.given(count[2] == [7])[rate[2]] == seen.given(count[2].next == 7)[rate[2]] == Gamma(12, rate=3)
    assert (seen.E(count[1].ahead(2).sum()), seen.E(count.next.next)) == (R(22, 3), 2)


def test_slices_with_two_indices():
    assert given(count[:2, : [2, 1]] == [[4, 5], [3]])[rate[1]] == Gamma(11, rate=3)
    assert given((count[:2, :3] == 0).all())[rate[2]] == Gamma(2, rate=4)
    assert given().E((count[:2, :3] ** 2 - count[:2, :3]).mean()) == 6
    assert given().Var(count[:3, 1].sum()) == 12
    assert given().P(count == [[0], [0]]) == R(1, 16)


def test_sums_over_groups_come_out_as_sympy_and_go_back_in():
    i, j, y, k = *sp.symbols("i j"), sp.IndexedBase("y"), sp.IndexedBase("k")
    lam = rv("lam", Gamma(2, rate=1))
    data = iid("y", lambda j, i: Poisson(lam * rate[j]))
    answer = given(data[:m, :size]).find(E(lam | rest))
    total, exposure = sp.Sum(y[j, i], (i, 1, k[j]), (j, 1, m)), sp.Sum(k[i] * sp.Indexed("rate", i), (i, 1, m))
    assert answer.exact == (2 + total) / (1 + exposure)
    assert answer.check(answer.exact).verdict == "correct"


def test_covariates_and_lists_in_groups():
    exposure = eb.covariates("e", (m, n), sp.Interval.open(0, oo))
    y = iid("y", lambda j, i: Poisson(rate[j] * exposure[j, i]))
    i = sp.Symbol("i")
    assert given(y[:m, :n])[rate[1] | rest].rate == 1 + sp.Sum(sp.Indexed("e", 1, i), (i, 1, n))
    hours = eb.vector([[5, 6], [7]])
    y = iid("y", lambda j, i: Poisson(rate[j] * hours[j, i]))
    assert given(y == [[1, 2], [3]])[rate[1]] == Gamma(5, rate=12)


@pytest.mark.parametrize("kind", [list, np.array, sp.Matrix, sp.ImmutableMatrix, eb.vector])
def test_any_kind_of_matrix_multiplies_a_variable(kind):
    B, mean, cov = np.array([[1, 4], [0, 2]]), np.array([1, 2]), np.array(A)
    matrix = kind(B.tolist())
    assert given().E(matrix @ w) == sp.Matrix(B @ mean)
    assert given().E(w @ matrix) == sp.Matrix(mean @ B)
    assert given().Var(matrix @ w - w) == sp.Matrix((B - np.eye(2, dtype=int)) @ cov @ (B - np.eye(2, dtype=int)).T)
    assert given().E(w @ matrix @ w) == given().E(w.T @ matrix @ w) == np.trace(B @ cov) + mean @ B @ mean
    assert given().E(chance * eb.inverse(matrix)) == sp.Matrix(B).inv() / 2


def test_a_sum_of_vectors_takes_numbers_and_reads_back():
    x = iid("x", MultivariateNormal(whole, cov=S))
    answer = given(sp.Q.positive_definite(S), x[:n]).find(E(whole))
    assert answer.check(answer.exact).verdict == answer.check(x[:n].sum() / (n + 1)).verdict == "correct"
    assert answer.check(x[:n].mean()).verdict == "wrong"
    assert str(answer.exact.subs(n, 2).doit().expand()) == "(1/3)*x[1] + (1/3)*x[2]"
    assert r"\sum" in sp.latex(answer.exact) and pickle.loads(pickle.dumps(answer.exact)) == answer.exact
    assert given(sp.Q.positive_definite(S)).Var(whole) == S


def test_a_matrix_from_a_file(tmp_path):
    (path := tmp_path / "doses.csv").write_text("one,dose\n1,0\n1,0.5\n1,2\n")
    assert given().E(eb.columns(path, "one", "dose") @ w) == sp.Matrix([1, 2, 5])


def test_updating_a_covariance():
    def likelihood(cov):
        return MultivariateNormal([0, 0], cov=cov)

    post = eb.InverseWishart(4, scale=A).update(likelihood, [1, 2]).update(likelihood, [[-1, 1]])
    assert post == eb.InverseWishart(6, scale=[[4, 2], [2, 8]]) != eb.InverseWishart(4, scale=A)
    assert post.mean() == sp.Matrix([[4, 2], [2, 8]]) / 3
    assert post.predictive().covariance() == post.mean()
    improper = eb.Density(lambda cov: cov.det() ** "-3/2", eb.PositiveDefinite(2), proportional=True)
    assert repr(improper).endswith("on PositiveDefinite(2)")
    assert improper.update(likelihood, [[1, 2], [0, 1], [3, 1]]) == eb.InverseWishart(3, scale=[[10, 5], [5, 6]])


def test_the_methods_of_a_prior_a_limit_or_an_approximation_are_of_its_own_law():
    mu = rv("mu", Normal(0, sd=tau))
    y = iid("y", Normal(mu, sd=1))
    assert given(y == [1, 2]).prior(mu).var() == tau**2
    vague, i = given(y[:n]).limit(mu, tau, oo), sp.Symbol("i")
    assert (vague.mean(), vague.var()) == (sp.Sum(sp.Indexed("y", i), (i, 1, n)) / n, 1 / n)
    near = Beta(3, 4).normal_approximation()
    assert (near.mean(), near.var(), near.cdf(0.4)) == (R(2, 5), R(6, 125), R(1, 2))
    assert near.pdf(t) == Normal(0.4, var="6/125").pdf(t) and "approximation" in repr(near)


def test_an_improper_prior_is_known_up_to_a_constant():
    lam = rv("lam", eb.Jeffreys(0, oo))
    found = given(eb.including(iid("y", Poisson(lam)))).prior(lam)
    assert found.exact == 1 / sp.sqrt(sp.Symbol("lam")) and found.check(2 / sp.sqrt(t), proportional=True)
    assert found.update(Poisson, [3]) == Gamma("7/2", rate=1)
    with pytest.raises(eb.ImproperPosterior):
        found.pdf(1)


def test_divergences_and_limits_of_distributions():
    assert Beta(1, 1).update(eb.Bernoulli, [1]).kl(Beta(1, 1)) == sp.log(2) - R(1, 2)
    assert given().KL(chance | (toss[1] == 1), chance) == sp.log(2) - R(1, 2)
    assert Normal(0, sd=tau).update(lambda mu: Normal(mu, sd=1), [1, 2]).limit(tau, oo) == Normal(1.5, var=0.5)


def test_an_estimator_sees_only_what_was_known_when_it_was_named():
    seen = given(toss == [1, 1])
    delta = seen.estimator("delta", E(chance | toss.next))
    assert (seen.E(delta), seen.given(toss == [0, 1, 1]).E(delta)) == (R(3, 4), R(3, 5))
    with pytest.raises(eb.BadSyntax, match="named after observations"):
        given(toss == [0, 0]).E(delta)


def test_answers_are_printed_in_the_statistics_that_are_included():
    total = rv("s", toss[:n].sum())
    assert repr(given(toss[:n], eb.including(total))[chance]) == "Beta(s + 1, n - s + 1)"


def test_both_bounds_of_a_check_must_hold():
    verdicts = (given().check(Var(chance).between(0.01, high)).verdict for high in (0.1, 0.05))
    assert tuple(verdicts) == ("correct", "wrong")


def test_a_star_import_leaves_the_names_of_sympy_and_numpy_alone():
    names = {"F": R, "limit": sp.limit, "zeros": np.zeros, "trace": np.trace}
    before = dict(names)
    exec("from exactbayes import *", names)
    assert {name: names[name] for name in before} == before and names["rest"] is rest


SLIPS = [
    (lambda: X * whole, "write `@`"),
    (lambda: X @ X.T @ whole, "n by n, times p by 1"),
    (lambda: whole + 1, "c*ones(n)"),
    (lambda: eb.exp(whole), "`.trace()`"),
    (lambda: list(whole), "not written out"),
    (lambda: chance * sp.HadamardProduct(X, X), "HadamardProduct cannot be used"),
    (lambda: chance * X[0, 0] * sp.MatrixSymbol("X", 2, 2), "different shapes"),
    (lambda: eb.assume(sp.Q.positive_definite(X)), "square"),
    (lambda: rv("z", A @ w), "Python variable"),
    (lambda: given(A @ w), "`y == [...]`"),
    (lambda: iid("z", eb.Density(1, eb.Vectors(2), proportional=True)), "an `rv` of its own"),
    (lambda: eb.Wishart(3, scale=A).var(), "`.covariance()`"),
    (lambda: count[:m], "`count[:m, :n]`"),
    (lambda: rate[1, 2], "`lambda j, i: ...`"),
    (lambda: count == [1, 2], "one list for each group"),
    (lambda: count[:m, :n] - rate[:m], "lambda j, i: y[j, i] - theta[j]"),
    (lambda: given(size[:m]), "`vector([1, 2])`"),
    (lambda: given(size[1] > 2), "one range"),
    (lambda: chance + rest, "`seen[mu | rest]`"),
    (lambda: eb.find(tau * rv("tau^2", Gamma(2, rate=1))), "both a sympy symbol and a random variable"),
    (lambda: rv("delta", E(chance | toss[1])), "`estimator`"),
    (lambda: eb.estimator("delta", chance), "`rv`"),
    (lambda: given(eb.estimator("delta", E(chance | toss[1])) > 0.5), "cannot be part of the model or the data"),
    (lambda: given().check(Var(chance)), "`check(Var(x) < 0.1)`"),
    (lambda: chance.sorted(), "`x[:5]`"),
    (lambda: toss[:3].sorted()[4], "no rank 4"),
    (lambda: eb.Dirichlet(1, 2, size=3), "`Dirichlet(1, size=K)`"),
]


@pytest.mark.parametrize(("slip", "advice"), SLIPS, ids=[advice for _, advice in SLIPS])
def test_a_slip_is_told_what_to_write(slip, advice):
    with pytest.raises(eb.ExactBayesError) as refusal:
        slip()
    assert advice in refusal.value.message


def test_a_later_update_leaves_a_jeffreys_prior_as_it_was():
    def waiting(p):
        return eb.Geometric(p, count="failures")

    posterior = eb.Jeffreys(0, 1).update(eb.Bernoulli, [1])
    assert posterior.update(waiting, 2).mean() == eb.Beta("3/2", "1/2").update(waiting, 2).mean()
