"""Every sign that a worked solution prints is true."""

from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from steps_checker import check_problem

EXAMPLES = sorted((Path(__file__).parents[2] / "docs" / "examples").glob("*.bayes"))
SYMBOLS = {"a": "3/2", "b": "2", "n": "3", "k": "1", "s": "3/2", "m": "1/2"}
POINTS = [
    {
        **SYMBOLS,
        "x": "1/3",
        "theta": "2/5",
        "lambda": "1/2",
        "mu": "1/2",
        "v": "3/4",
        "w": "1",
        "N": "9",
        "t": "1/5",
        "z": "2",
        "r": "6",
    },
    {
        **SYMBOLS,
        "x": "3/4",
        "theta": "1/7",
        "lambda": "3",
        "mu": "-1",
        "v": "2",
        "w": "3",
        "N": "12",
        "t": "1/4",
        "z": "1",
        "r": "8",
    },
]
DATA = [2, 0, 3]
PROBLEMS = [
    "theta ~ Beta(2, 3); y ~ Binomial(6, theta); z ~ Binomial(4, theta); observe y = 4; find theta; find evidence;"
    "find SD(theta); find P(theta > 0.5); find mode(theta); find interval(theta, 90%); find z; find entropy(theta)",
    "x ~ proportional 1 + x on [0, 1]; y[i] ~ Bernoulli(x); observe y = [0]; find x; find median(x); "
    "observe y = [1, 1]; find x; find evidence; find P(y[next] = 1); find odds(x < 1/2)",
    "theta ~ Jeffreys on (0, oo); y[i] ~ Poisson(theta); observe y = [1, 0, 2, 1, 3]; find theta; find E(y[next])",
    "assume s > 0; assume m in Reals; assume n in {1..oo}; mu ~ Normal(m, sd=s); y[i] ~ Normal(mu, sd=2);"
    "observe y[1..n]; find mu; find mle(mu)",
    "v ~ InverseGamma(3, 2); mu ~ Normal(0, var=v); y[i] ~ Normal(mu, var=v); observe y = [1, 0.5, 2]; find mu; find v;"
    "find E(mu | v)",
    "x ~ Beta(2, 2); y[i] ~ Bernoulli(x); observe y = [1]; observe y = [0, 1]; find x; find evidence",
    "r ~ Pareto(shape=2, minimum=1); y[i] ~ Uniform(0, r); observe y = [2, 4]; find r; find evidence; find E(r)",
    "lambda ~ Exponential(rate=1); y[i] ~ Exponential(rate=lambda); w ~ Exponential(rate=lambda); observe y[1] > 2;"
    "find lambda; find w",
    "N ~ Poisson(4); y ~ Binomial(N, 0.25); observe y = 2; find N; find E(N); find P(N > 3)",
    "N ~ Uniform{1..40}; y[i] ~ Uniform{1..N}; observe y = [3, 8]; find P(N = 9); find median(N); find mode(N)",
    "theta ~ Mixture(1/2: Point(1/2), 1/2: Uniform(0, 1)); y ~ Binomial(4, theta); observe y = 3; find evidence;"
    "find P(theta = 1/2); find E(theta)",
    "x ~ Uniform(0, 1); theta ~ Uniform(0, 1); require x < theta; y ~ Bernoulli(x); observe y = 1; find x",
    "x ~ Uniform(0, 1); observe x > 0.25; find x; find evidence; find E(x)",
    "ball[i] ~ draw from {red: 3, blue: 4}; find P(ball[1] = red and ball[2] = blue); observe ball = [red, red];"
    "find evidence; find P(ball[next] = red)",
    "d[i] ~ Uniform{1..4}; find P(d[1] + d[2] = 5); find P(d[1] = 1 | d[1] + d[2] < 5); find Cov(d[1], d[1] + d[2])",
    "sky[1] ~ {wet: 0.5, dry: 0.5}; sky[i] ~ {wet: {wet: 0.7, dry: 0.2}[sky[i-1]], "
    "dry: {wet: 0.3, dry: 0.8}[sky[i-1]]};"
    "y[i] ~ Bernoulli({wet: 0.9, dry: 0.2}[sky[i]]); observe y = [1, 0]; find P(sky[1] = wet); find evidence;"
    "find P(sky[3] = dry)",
    "u ~ Bernoulli(0.3); c ~ Bernoulli(0.2 + 0.5u); e ~ Bernoulli(0.1 + 0.4c + 0.2u); observe e = 1 and u = 1;"
    "find P(c = 1); find bayes_factor(c = 1, c = 0); find evidence",
    "P(A) = 0.3; P(A or B) = 0.7; P(B | A) = 0.5; find P(A | B); find P(not A and not B); find independent(A, B)",
    "P(A) = 0.2; P(B | A) = 3*P(B | not A); find P(A | B)",
    "x ~ Exponential(rate=2); z = sqrt(x); find z; find log(x); find hdi(x, 90%)",
    "x ~ Normal(1, sd=2); find x^2; find P(abs(x) > 2); find interval(x, 90%)",
    "x ~ Exponential(rate=1); w ~ Exponential(rate=2); z = x + w; find z; find x/w",
    "x ~ Poisson(2); w ~ Poisson(3); z = x + w; find z",
    "x ~ Beta(2, 3); y ~ Binomial(5, x); observe y = 4; find E(x); find hdi(x, 80%);"
    "find bayes_factor(x > 1/2, x <= 1/2)",
    "mu ~ Normal(1, sd=2); y[i] ~ Normal(mu, sd=1); observe y = [0.5, 2]; find mu; find E(mu)",
    "h ~ {a: 0.8, b: 0.2}; x | h = a ~ Point(1/2); x | h = b ~ Uniform(0, 1); y ~ Binomial(4, x); observe y = 3;"
    "find P(h = a)",
    "lambda ~ Gamma(2, rate=1); y[i] ~ Exponential(rate=lambda); observe y = [2]; observe y[2] > 3; find lambda",
]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples(path):
    assert check_problem(path.read_text(encoding="utf-8"), POINTS, DATA, path.parent) >= 3


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem[:40])
def test_each_way_to_an_answer(problem):
    assert check_problem(problem, POINTS, DATA) >= problem.count("find")


chances = st.integers(1, 19).map(lambda n: f"{n / 20}")


@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.lists(st.tuples(st.integers(1, 5), chances), min_size=2, max_size=5),
    st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=4), min_size=1, max_size=2),
)
def test_generated_tables(hypotheses, batches):
    weights, rates = (", ".join(f"h{place}: {row[side]}" for place, row in enumerate(hypotheses)) for side in (0, 1))
    updates = "".join(f"observe y = {batch}; find P(h = h0); find P(y[next] = 1); find evidence;" for batch in batches)
    assert check_problem(f"h ~ proportional {{{weights}}}; y[i] ~ Bernoulli({{{rates}}}[h]); {updates}") >= 8


EVENTS = ["A", "B", "A and B", "A or B", "not A and B", "A or not B", "A | B", "B | A", "B | not A", "not A | not B"]


@settings(max_examples=20, phases=[Phase.generate])
@given(st.lists(st.integers(1, 6), min_size=4, max_size=4), st.permutations(EVENTS))
def test_generated_event_problems(counts, events):
    """Three true statements about a known table, and two questions."""

    def count(event):
        worlds = [{"A": a, "B": b} for a in (True, False) for b in (True, False)]
        return sum(size for size, world in zip(counts, worlds, strict=True) if eval(event, world))

    def stated(question):
        event, _, condition = question.partition(" | ")
        return f"P({question}) = {count(f'({event}) and ({condition or True})')}/{count(condition or 'True')}"

    problem = "; ".join([*map(stated, events[:3]), *(f"find P({event})" for event in events[3:5])])
    assert check_problem(f"events A, B; {problem}", [{"t": "1/100", "u": "1/50"}]) >= 1


@settings(max_examples=6, phases=[Phase.generate])
@given(
    st.sampled_from(["Beta({}, {})", "proportional x^{} + {} on [0, 1]"]),
    st.sampled_from(["Binomial(3, x)", "Geometric(x, count=failures)", "Bernoulli(x/2)"]),
    st.tuples(st.integers(1, 4), st.integers(1, 4)),
    st.lists(st.integers(0, 1), min_size=1, max_size=5),
)
def test_generated_densities(prior, law, arguments, data):
    problem = f"x ~ {prior.format(*arguments)}; y[i] ~ {law}; observe y = {data}; find x; find evidence; find E(x)"
    assert check_problem(problem, POINTS) >= 8
