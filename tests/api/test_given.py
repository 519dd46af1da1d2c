"""Variables, `given` and `solve`. Expected values are worked out apart from the engine."""

import pytest
import sympy as sp

import exactbayes as eb
from exactbayes import Bernoulli, Beta, E, Gamma, Normal, P, Poisson, given, iid, rv

R = sp.Rational
a, b = sp.symbols("a b", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
theta = rv("theta", Beta(1, 1))
toss = iid("toss", Bernoulli(theta))


def test_a_normal_with_both_parameters_unknown():
    v = rv("v", eb.InverseGamma(2, 3))
    mu = rv("mu", Normal(0, var=v))
    y = iid("y", Normal(mu, var=v))
    seen = given(y == [1.2, 0.7, 2.1])
    shape, scale = R(7, 2), 3 + (R(634, 100) - R(16, 4)) / 2
    assert seen[mu] == eb.StudentT(7, 1, sp.sqrt(scale / shape / 4))
    assert seen[y.next] == eb.StudentT(7, 1, sp.sqrt(scale / shape * R(5, 4)))
    assert seen.E(v) == scale / (shape - 1)
    assert seen.Var(mu | v) == sp.Symbol("v") / 4


def test_given_never_changes_and_next_moves_on():
    first = given(toss == [1])
    second = first.given(toss == [1, 0])
    assert (first.P(toss.next), second.P(toss.next), given().P(toss.next)) == (R(2, 3), R(3, 5), R(1, 2))
    assert second.P(toss == [1, 1]) == second.P(toss.ahead(2).sum() == 2) == R(2, 5)
    assert second[theta].update(toss.next == 1) == Beta(4, 2)


def test_symbolic_data_come_back_as_sums():
    rate = rv("rate", Gamma(a, rate=b))
    mean = given(iid("y", Poisson(rate))[:n]).E(rate)
    y = sp.IndexedBase("y")
    assert mean.subs(n, 2).doit().subs({y[1]: 3, y[2]: 4}) == (a + 7) / (b + 2)


def test_events():
    A, B = eb.events("A B")
    spam = given(P(A) == 0.6, P(B, given=A) == 0.11, P(B, given=~A) == 0.01)
    assert spam.P(A, given=B) == spam.given(B).P(A) == R(33, 35)
    loose = given(P(A) == 0.6, P(B) == 0.7)
    assert loose.P(A & B) == sp.Interval(R(3, 10), R(3, 5))
    assert (spam.independent(A, B), loose.independent(A, B), loose.disjoint(A, ~A)) == (False, None, True)
    assert loose.given(eb.independent(A, B)).P(~(A | B)) == R(12, 100)


def test_decisions_and_design():
    seen = given(toss == [1, 1, 0])
    assert seen.argmin(lambda d: E((theta - d) ** 2)) == R(3, 5)
    assert seen.argmax(lambda d: E(eb.where(d == "bet", 2 * theta - 1, 0)), among=["bet", "pass"]) == "bet"
    assert given(toss[:n].sum() == n).least(P(toss.next) > 0.9, n) == 9


def test_chains_that_mention_themselves_and_each_other():
    f = eb.chain("f", [Normal(0, 1), Normal(0, 1)])
    f.then(lambda previous, i: Normal(previous + f[i - 2], sd=1))
    assert given().Var(f[4]) == 1 + 4 + 1 + 1
    x = eb.chain("x", Normal(0, 1))
    y = iid("y", lambda i: Normal(x[i], sd=1))
    x.then(lambda _, i: Normal(y[i - 1], sd=1))
    assert given().Var(x[3]) == 5


def test_one_side_of_a_sequence_of_pairs():
    left, right = iid(("left", "right"), eb.Table({(0, 0): 0.5, (1, 1): 0.25, (0, 1): 0.25}))
    assert given(left == [0, 0]).P(right[1] == 1) == R(1, 3)


def test_a_symbol_stands_for_the_variable_of_its_name():
    t = sp.Symbol("t")
    chance = rv(t, Beta(1, 1))
    assert given(eb.likelihood(t**2))[chance].pdf() == 3 * t**2
    assert given().E(eb.apply(sp.sin, sp.pi * chance)) == 2 / sp.pi


def test_solve_takes_a_text_or_a_file(tmp_path):
    text = 'assume a > 0; x ~ Beta(a, 1); y[i] ~ Bernoulli(x); observe y = column("y.csv", "y"); find x; find E(x)'
    (tmp_path / "y.csv").write_text("y\n1\n0\n")
    (tmp_path / "coin.bayes").write_text(text)
    post, mean = eb.solve(tmp_path / "coin.bayes", symbols=[a])
    assert post.update(Bernoulli, 1) == Beta(a + 2, 2)
    assert mean.exact == (a + 1) / (a + 3)
    assert eb.solve(str(tmp_path / "coin.bayes"))[1].exact.subs("a", 1) == R(1, 2)


def test_an_answer():
    [answer] = eb.solve("P(A) = 0.6; P(B | A) = 0.11; P(B | not A) = 0.01; find P(A | B)")
    assert (answer.exact, answer.decimal(5), answer.provisos) == (R(33, 35), "0.94286", ())
    assert repr(answer) == "P(A | B) = 33/35 ≈ 0.9429"
    assert r"\frac{33}{35}" in answer.latex()
    assert "$$" in answer.markdown()


def test_a_refusal_has_the_commands_text_and_points_to_the_users_line():
    with pytest.raises(eb.AmbiguousArgument, match=r"<text>:1: ambiguous-argument(.|\n)*Gamma\(2, rate=3\)"):
        eb.solve("x ~ Gamma(2, 3)")
    possible = given(toss == [1])
    impossible = possible.given(toss == [2])
    with pytest.raises(eb.ImpossibleEvidence, match=r"test_given.py:\d+(.|\n)*possible.given\(toss == \[2\]\)"):
        impossible[theta]
