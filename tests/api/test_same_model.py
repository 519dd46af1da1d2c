"""Python and the problem language build equal models, observations and questions."""

import pytest
import sympy as sp
from both_ways import Problem, agree, outcomes
from hypothesis import given as for_all
from hypothesis import strategies as st

import exactbayes as eb
from exactbayes import Bernoulli, Beta, Cases, E, Gamma, Normal, P, Poisson, Table, given, iid, rv
from exactbayes.language.problem import read
from exactbayes.model.families import FAMILIES

t, s, d = sp.symbols("t s d")
a, b = sp.symbols("a b", positive=True)
n = sp.Symbol("n", integer=True, positive=True)


def assert_same(text, question, *facts):
    *_, theirs = read(text)
    ours, _ = given(*facts)._knowledge.asked(question)
    assert ours.model == theirs.model
    assert ours.observations == theirs.observations
    assert ours.question == theirs.question


FAMILY_CALLS = [
    ("Bernoulli(0.3)", eb.Bernoulli(0.3)),
    ("Binomial(10, 1/3)", eb.Binomial(10, "1/3")),
    ("Poisson(2.5)", eb.Poisson(2.5)),
    ("Geometric(5%, count=trials)", eb.Geometric("5%", count="trials")),
    ("NegativeBinomial(3, 0.5, count=failures)", eb.NegativeBinomial(3, 0.5, count="failures")),
    ("BetaBinomial(4, 1, 2)", eb.BetaBinomial(4, 1, 2)),
    ("Hypergeometric(population=9, successes=4, draws=3)", eb.Hypergeometric(draws=3, population=9, successes=4)),
    ("Categorical([0.2, 0.8])", eb.Categorical([0.2, 0.8])),
    ("Multinomial(3, [0.2, 0.8])", eb.Multinomial(3, (0.2, 0.8))),
    ("Dirichlet([1, 2, 3])", eb.Dirichlet(range(1, 4))),
    ("Uniform(-1, pi)", eb.Uniform(-1, sp.pi)),
    ("Beta(mean=0.5, sd=0.1)", eb.Beta(mean=0.5, sd=0.1)),
    ("BetaPrime(2, 3)", eb.BetaPrime(2, 3)),
    ("Normal(1, precision=4)", eb.Normal(1, sd=0.5)),
    ("LogNormal(0, var=2)", eb.LogNormal(0, var=2)),
    ("HalfNormal(sd=2)", eb.HalfNormal(sd=2)),
    (
        "MultivariateNormal([0, 1], cov=[[2, 1], [1, 2]])",
        eb.MultivariateNormal([0, 1], cov=sp.Matrix([[2, 1], [1, 2]])),
    ),
    ("StudentT(3)", eb.StudentT(3)),
    ("Cauchy(0, 2)", eb.Cauchy(0, 2)),
    ("Laplace(0, 2)", eb.Laplace(loc=0, scale=2)),
    ("Exponential(mean=2)", eb.Exponential(mean=2)),
    ("Gamma(2, scale=3)", eb.Gamma(2, scale=3)),
    ("InverseGamma(2, 3)", eb.InverseGamma(2, 3)),
    ("ChiSquared(4)", eb.ChiSquared(4)),
    ("ScaledInvChiSquared(4, 2)", eb.ScaledInvChiSquared(4, 2)),
    ("Pareto(shape=2, minimum=1)", eb.Pareto(shape=2, minimum=1)),
    ("Lomax(shape=2, scale=3)", eb.Lomax(shape=2, scale=3)),
    ("Weibull(shape=2, scale=3)", eb.Weibull(shape=2, scale=3)),
    ("Rayleigh(2)", eb.Rayleigh(2)),
    ("F(3, 5)", eb.F(3, 5)),
    ("Logistic(0, 2)", eb.Logistic(0, 2)),
    ("Triangular(low=0, peak=1, high=3)", eb.Triangular(low=0, peak=1, high=3)),
    ("InverseGaussian(mean=2, shape=3)", eb.InverseGaussian(mean=2, shape=3)),
    ("MultivariateT(4, zeros(2), identity(2))", eb.MultivariateT(4, [0, 0], sp.Identity(2))),
    ("Wishart(3, scale=[[2, 1], [1, 2]])", eb.Wishart(3, scale=[[2, 1], [1, 2]])),
    ("InverseWishart(3, scale=2*identity(2))", eb.InverseWishart(3, scale=2 * eb.identity(2))),
]
OTHER_LAWS = [
    ("{fair: 1/2, trick: 1/2}", Table({"fair": 0.5, "trick": "1/2"})),
    ("proportional {1: 3, 0.5: 1}", Table({1: 3, "1/2": 1}, proportional=True)),
    ("Uniform{4, 6, 8}", eb.DiscreteUniform([4, 6, 8])),
    ("Uniform{1..1000}", eb.DiscreteUniform(range(1, 1001))),
    ("Uniform{0, 0.01..1}", eb.DiscreteUniform(0, 1, step=0.01)),
    ("draw from {red: 9, blue: 6}", eb.Urn({"red": 9, "blue": 6})),
    ("density 3x^2 on [0, 1]", eb.Density(3 * t**2, (t, 0, 1))),
    ("density 3x^2 on [0, 1]", eb.Density(lambda p: 3 * p**2, (0, 1))),
    ("density 2^(-x) on {1..oo}", eb.Mass(2**-t, (t, 1, sp.oo))),
    ("proportional 1/x on (0, oo)", eb.Density(1 / t, (t, sp.Interval.open(0, sp.oo)), proportional=True)),
    ("Jeffreys on (0, 1)", eb.Jeffreys(0, 1)),
    ("Mixture(0.3: Beta(2, 5), 0.7: Point(1/2))", eb.Mixture((0.3, Beta(2, 5)), (0.7, eb.Point(0.5)))),
    ("Normal(0, sd=2) truncated to [0, oo)", Normal(0, sd=2).truncated(low=0)),
    ("proportional 1 on Reals", eb.Density(1, (t, sp.Reals), proportional=True)),
]


def test_every_family_is_tried():
    assert {distribution.family for _, distribution in FAMILY_CALLS} == set(FAMILIES)


@pytest.mark.parametrize(
    ("text", "distribution"), FAMILY_CALLS + OTHER_LAWS, ids=lambda each: each if isinstance(each, str) else ""
)
def test_laws(text, distribution):
    assert_same(f"x ~ {text}; find x", rv("x", distribution))


theta = rv("theta", Beta(1, 1))
toss = iid("toss", Bernoulli(theta))
COIN = "theta ~ Beta(1, 1); toss[i] ~ Bernoulli(theta); observe toss = [1, 0]; "
QUESTIONS = [
    ("theta/(1 - theta)", theta / (1 - theta)),
    ("(theta, toss[next])", (theta, toss.next)),
    ("theta | toss[3]", theta | toss[3]),
    ("toss[3] | theta", toss[3] | theta),
    ("P(theta > 0.4 and theta < 0.6 or not toss[4])", P(eb.any_of((theta > 0.4) & (theta < 0.6), ~toss[4]))),
    ("P(theta in [0, 0.5) | toss[next])", P(theta.isin(sp.Interval.Ropen(0, 0.5)), given=toss.next)),
    ("odds(sum(toss[next..next + 2]) in {1, 3})", eb.odds(toss.ahead(3).sum().isin([1, 3]))),
    ("E(exp(theta) | toss[3] = 0)/Var(theta)", E(eb.exp(theta) | (toss[3] == 0)) / eb.Var(theta)),
    ("SD(1 if theta > 0.5 else theta^2)", eb.SD(eb.where(theta > 0.5, 1, theta**2))),
    ("Cov(theta, max(theta, 0.5))", eb.Cov(theta, eb.maximum(theta, 0.5))),
    ("Corr(theta, mean(toss[3..5]))", eb.Corr(theta, toss.draws(3, 5).mean())),
    ("entropy(toss[3..4])", eb.entropy(toss.draws(3, 4))),
    ("density(theta)", eb.density(theta)),
    ("density(theta = 1/3)", eb.density(theta == "1/3")),
    ("mode(theta, toss[3])", eb.mode(theta, toss[3])),
    ("median(theta)", eb.median(theta)),
    ("quantile(theta, 0.9)", eb.quantile(theta, 0.9)),
    ("interval(theta, 95%)", eb.interval(theta)),
    ("hdi(theta, 50%)", eb.hdi(theta, 0.5)),
    ("evidence", eb.evidence()),
    ("likelihood(theta)", eb.likelihood(theta)),
    ("mle(theta)", eb.mle(theta)),
    ("bayes_factor(theta > 0.5, theta < 0.5)", eb.bayes_factor(theta > 0.5, theta < 0.5)),
    ("independent(toss[3], toss[4])", eb.independent(toss[3], toss[4])),
    ("disjoint(toss[3], toss[4] = 0)", eb.disjoint(toss[3], toss[4] == 0)),
    ("argmin(E(abs(theta - d)), d)", eb.argmin(E(abs(theta - d)), d)),
    ("argmin(E(abs(theta - d)), d in [0, 1])", eb.argmin(lambda d: E(abs(theta - d)), among=sp.Interval(0, 1))),
    (
        "argmax(E({buy: theta, wait: 0}[d]), d in {buy, wait})",
        eb.argmax(lambda d: E(eb.lookup(d, {"buy": theta, "wait": 0})), among=["buy", "wait"]),
    ),
    ("P(all(toss[1..5] = 1) and any(toss[6..7]))", P((toss[:5] == 1).all() & toss.draws(6, 7).any())),
    ("E(sum([1, 2][1..2]*toss[3..4]))", E(eb.vector([1, 2]) @ toss.draws(3, 4))),
]


@pytest.mark.parametrize(("text", "question"), QUESTIONS, ids=[text for text, _ in QUESTIONS])
def test_questions(text, question):
    assert_same(f"{COIN}find {text}", question, toss == [1, 0])


def test_data_of_each_kind():
    rate = rv("rate", Gamma(a, rate=b))
    y = iid("y", Poisson(rate))
    assert_same(
        "assume a > 0; assume b > 0; assume n in {1..oo}; rate ~ Gamma(a, rate=b); y[i] ~ Poisson(rate);"
        "observe y = [1, 2]; observe y[4] > 10; observe y[5..6] = [0, 3]; observe sum(y[7..9]) = n;"
        "observe likelihood rate^2; observe y[10..n + 9]; find y[next]",
        y.next,
        *(y == [1, 2], y[4] > 10, y.draws(5, 6) == [0, 3], y.draws(7, 9).sum() == n),
        *(eb.likelihood(rate**2), y.draws(10, n + 9)),
    )


def test_cases_and_look_ups():
    coin = rv("coin", Table({"fair": 0.5, "trick": 0.5}))
    x = rv("x", Cases((coin == "fair", Bernoulli(0.5)), otherwise=Bernoulli(1)))
    y = rv("y", Cases(coin, {"fair": Poisson(1), "trick": Poisson(eb.lookup(x, {0: 2, 1: 3}))}))
    assert_same(
        "coin ~ {fair: 0.5, trick: 0.5}; x | coin = fair ~ Bernoulli(0.5); x | otherwise ~ Bernoulli(1);"
        "y | coin = fair ~ Poisson(1); y | coin = trick ~ Poisson({0: 2, 1: 3}[x]); observe y = 2; find coin",
        coin,
        y == 2,
    )


def test_chains_and_definitions():
    z = eb.chain("z", Normal(0, 1), lambda previous: Normal(previous, sd=1), start=0)
    times = eb.vector([1, 2.5])
    y = iid("y", lambda i: Normal(z[i] * times[i], sd=1))
    gap = iid("gap", lambda i: y[i] - z[i])
    assert_same(
        "z[0] ~ Normal(0, 1); z[i] ~ Normal(z[i-1], sd=1); t = [1, 2.5]; y[i] ~ Normal(z[i]*t[i], sd=1);"
        "gap[i] = y[i] - z[i]; total = sum(gap[1..2]); observe y = [1]; find total",
        rv("total", gap[:2].sum()),
        y == [1],
    )


def test_joint_laws_urns_and_restrictions():
    u, v = rv(("u", "v"), eb.Density(t + s, (t, 0, 1), (s, 0, t), proportional=True))
    size = rv("N", eb.DiscreteUniform(2, 9))
    serial = iid("serial", eb.Urn(1, size))
    assert_same(
        "(u, v) ~ proportional u + v on [0, 1], [0, u]; N ~ Uniform{2..9}; serial[i] ~ draw from {1..N};"
        "require v < 0.5; observe serial = [3]; find (u, N)",
        (u, size),
        *(eb.require(v < 0.5), serial == [3]),
    )


def test_vectors():
    p = rv("p", eb.Dirichlet([1, 1]))
    y = iid("y", eb.Multinomial(3, p))
    text = "p ~ Dirichlet([1, 1]); y[i] ~ Multinomial(3, p); observe y = [[1, 2], [3, 0]]; find p[2]"
    assert_same(text, p[2], y == [[1, 2], [3, 0]])


def test_event_statements():
    A, B, C = eb.events("A, B, C")
    assert_same(
        "events A, B, C; assume a > 0; assume a < 1; P(A) = a; P(B | not A) = 2*P(C); odds(A or C) >= 1/2;"
        "independent B, C given A; disjoint A, B and C; partition A, not A; observe B; find solve(P(A) = 0.9, a)",
        eb.solve_for(P(A) == 0.9, a),
        *(a < 1, P(A) == a, P(B, given=~A) == 2 * P(C), eb.odds(eb.any_of(A, C)) >= 0.5),
        *(eb.independent(B, C, given=A), eb.disjoint(A, B & C), eb.partition(A, ~A), B),
    )


def test_files(tmp_path):
    bif, table = tmp_path / "rain.bif", tmp_path / "days.csv"
    bif.write_text(
        "network n {}\nvariable Rain { type discrete [2] { yes, no }; }\nvariable Wet { type discrete [2] { 0, 1 }; }\n"
        "probability ( Rain ) { table 0.2, 0.8; }\nprobability ( Wet | Rain ) { (yes) 0.1, 0.9; (no) 0.7, 0.3; }\n"
    )
    table.write_text("day;toss\n1;1\n2;0\n")
    net = eb.network(bif)
    assert_same(f'network "{bif.as_posix()}"; observe Wet = "1"; find Rain', net.Rain, net["Wet"] == "1")
    assert_same(f"{COIN}find theta", theta, toss == eb.column(table, "toss"))


@for_all(st.lists(st.decimals(-1000, 1000, places=3), min_size=1, max_size=12), st.decimals("0.01", 99, places=2))
def test_floats_are_read_as_the_text_is(data, sd):
    mu = rv("mu", Normal(0, sd=float(sd)))
    text = f"mu ~ Normal(0, sd={sd}); y[i] ~ Normal(mu, sd=1); observe y = [{', '.join(map(str, data))}]; find mu"
    assert_same(text, mu, iid("y", Normal(mu, sd=1)) == [float(value) for value in data])


@pytest.mark.parametrize("seed", range(90))
def test_a_generated_problem_has_the_same_outcome_either_way(seed):
    assert agree(*outcomes(Problem(seed)))


def test_an_inner_bernoulli_is_the_variable_only_where_it_stands_alone():
    switch = rv("t", Bernoulli("1/3"))
    x = rv("x", Normal(switch, sd=1))
    text = "t ~ Bernoulli(1/3); x ~ Normal(t, sd=1); find E(E(x | t) - E(x | t = 1)); find Var(E(x | t))"
    expected = [sp.Rational(1, 3) - 1, sp.Rational(2, 9)]
    assert [answer.exact for answer in eb.solve(text)] == expected
    assert [given().E(E(x | switch) - E(x | (switch == 1))), given().Var(E(x | switch))] == expected


def test_a_question_about_the_next_draw_does_not_cancel():
    y = iid("y", eb.Pareto(shape=1, minimum=1))
    with pytest.raises(eb.Undefined):
        eb.find(E(y.next) - E(y.next))


def test_a_symbol_is_compared_with_labels_only_as_an_action():
    coin = rv("coin", Table({"fair": 0.25, "trick": 0.75}))
    assert given().argmax(P(coin == d), d, among=["fair", "trick"]) == "trick"
    for question in (P(coin == d), rv("x", Cases((coin == d, Bernoulli(1)), otherwise=Bernoulli(0)))):
        with pytest.raises(eb.UndefinedName, match="never"):
            eb.find(question)


def test_a_cell_that_does_not_fit_is_named_either_way(tmp_path):
    table = tmp_path / "tosses.csv"
    table.write_text("toss\nH\nT\nX\n")
    text = f'y[i] ~ {{H: 0.5, T: 0.5}}; observe y = column("{table.as_posix()}", "toss")'
    for state in (lambda: eb.solve(text), lambda: iid("y", Table({"H": 0.5, "T": 0.5})) == eb.column(table, "toss")):
        with pytest.raises(eb.BadData, match="row 4: `X`"):
            state()
