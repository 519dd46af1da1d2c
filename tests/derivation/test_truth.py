"""Every sign that a worked solution prints is true."""

from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from steps_checker import check_problem
from worked_problems import PROBLEMS

EXAMPLES = sorted((Path(__file__).parents[2] / "docs" / "examples").glob("*.bayes"))
SYMBOLS = {"a": "3/2", "b": "2", "n": "3", "k": "1", "s": "3/2", "m": "1/2", "kappa0": "5/2", "mu0": "1/3"}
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
        "sigma^2": "4/5",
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
        "sigma^2": "7/3",
    },
]
DATA = [2, 0, 3]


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
