"""A question that comes after each observation: it costs one step, and its answer is that of a fresh problem."""

import random
from fractions import Fraction

import pytest
import sympy as sp
from scipy import stats
from solving import answers, refusal

import exactbayes as eb
from exactbayes.errors import ExactBayesError, ImpossibleEvidence
from exactbayes.inference.bayes import posterior
from exactbayes.inference.questions import answering
from exactbayes.inference.trace import Shortcut
from exactbayes.inference.updating.updater import Updater
from exactbayes.language.problem import read
from exactbayes.model.questions import Find
from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

COIN = "t ~ Beta(1/2, 1/2); y[i] ~ Bernoulli(t)"
MEAN = "t ~ Normal(0, sd=10); y[i] ~ Normal(t, sd=1)"
KALMAN = "z[1] ~ Normal(0, var=10); z[i] ~ Normal(z[i-1], var=1); y[i] ~ Normal(z[i], var=2)"
HIDDEN = "z[1] ~ Bernoulli(0.5); z[i] ~ Bernoulli(0.1 + 0.8*z[i-1]); y[i] ~ Bernoulli(0.2 + 0.7*z[i])"
WEATHER = """z[1] ~ {rain: 0.5, sun: 0.5}
z[i] | z[i-1] = rain ~ {rain: 0.7, sun: 0.3}; z[i] | z[i-1] = sun ~ {rain: 0.3, sun: 0.7}
y[i] | z[i] = rain ~ Bernoulli(0.9); y[i] | z[i] = sun ~ Bernoulli(0.2)"""
TOSSES = [1, 0, 0, 1, 1, 0, 1, 1, 0]
READINGS = [1.5, 0, -0.25, 2, 1, 0.5, 3, 1, -1]
LATE_ONE = [0, 0, 0, 0, 0, 0, 1, 0, 0, 0]


def stream(model, data, question, seed=0):
    """The data one at a time, in either form, with the question after each. In it, K is the last index."""
    generator, lines = random.Random(seed), [model]
    for index, value in enumerate(data, 1):
        seen = generator.choice([f"y = [{value}]", f"y[{index}] = {value}"])
        lines.append(f"observe {seen}; find {question.replace('K', str(index))}")
    return "\n".join(lines)


def finds(text):
    return [entry for entry in read(text) if isinstance(entry, Find)]


def printed(solve, find):
    try:
        found = solve(find)
    except ExactBayesError as error:
        return str(error)
    return answer_text(found), record(found, Style())


@pytest.fixture(autouse=True)
def carried_early(monkeypatch):
    monkeypatch.setattr("exactbayes.inference.updating.updater.QUESTIONS_BEFORE_CARRYING", 3)


@pytest.fixture
def weighings(monkeypatch):
    """A list that gains an item for each weighing."""
    made, weigh = [], posterior.weigh
    monkeypatch.setattr(posterior, "weigh", lambda *given, **named: made.append(1) or weigh(*given, **named))
    return made


@pytest.mark.parametrize(
    ("model", "data", "questions"),
    [
        (COIN, LATE_ONE, ["E(t)", "t", "y[next]", "mode(t)", "evidence", "E(y[2])"]),
        ("t ~ Uniform(0, 1); y[i] ~ Bernoulli(t)", [1] * 8, ["t", "P(t > 0.5)", "P(sum(y[next..next + 2]) = 2)"]),
        ("t ~ proportional 1/(t*(1 - t)) on (0, 1); y[i] ~ Bernoulli(t)", LATE_ONE, ["t"]),
        ("t ~ Exponential(mean=2); y[i] ~ Poisson(2*t)", LATE_ONE, ["t", "Var(t)"]),
        ("t ~ Gamma(2, scale=2); y[i] ~ Exponential(rate=t)", [1, 2, 1, 3, 1, 2, 0, 1, -1], ["t"]),
        (MEAN, READINGS, ["t", "P(t > 1)", "y[next]", "interval(t, 0.9)"]),
        ("t ~ Beta(14, 14); y[i] ~ Bernoulli(t)", [1, 0] * 4, ["t", "median(t)", "interval(t, 0.95)"]),
        ("t ~ Beta(14, 1); y[i] ~ Bernoulli(t)", [1] * 6 + [0, 1], ["quantile(t, 0.1)"]),
        ("t ~ Gamma(14, rate=2); y[i] ~ Poisson(t)", LATE_ONE[:8], ["y[next]", "quantile(t, 1e-30)"]),
        ("t ~ Pareto(shape=2, minimum=1); y[i] ~ Uniform(0, t)", [0.5, 1, 1, 2, 1, 1, 3, 3, 0], ["t"]),
        ("t ~ Dirichlet([1, 1, 1]); y[i] ~ Categorical(t)", [1, 1, 1, 1, 1, 2, 1, 2, 4], ["y[next]"]),
        ("t ~ Mixture(1/3: Point(1), 2/3: Beta(2, 1)); y[i] ~ Bernoulli(t)", [1] * 6 + [0, 1, 1], ["P(t = 1)"]),
        ("t ~ Uniform{1..6}; require t != 5; y[i] ~ Uniform{1..t}", [1, 2, 1, 1, 2, 1, 3, 6, 7], ["t", "median(t)"]),
        ("t ~ Uniform{0, 0.25 .. 1}; y[i] ~ Bernoulli(t)", LATE_ONE, ["SD(t)", "y[next]", "E(t | y[next] = 1)"]),
        ("t ~ Beta(2, 2); require t < 0.8; y[i] ~ Bernoulli(t)", TOSSES[:7], ["E(t)"]),
        ("assume a > 0; t ~ Beta(a, 2); y[i] ~ Bernoulli(t)", TOSSES[:7], ["E(t)"]),
        ("n = [3, 5, 4, 9, 2, 7, 8, 6]; t ~ Beta(1, 1); y[i] ~ Binomial(n[i], t)", [1, 2, 0, 2, 2, 1, 5, 7, 1], ["t"]),
        (HIDDEN, TOSSES, ["z[K]", "P(z[K + 1] > z[K])", "P(z[2] = 1)"]),
        (WEATHER, TOSSES, ["odds(z[K] = rain)", "P(y[next] = 1 | z[K] = rain)"]),
        (KALMAN, READINGS[:7], ["z[K]", "P(z[K] > 1)"]),
        # The walk can reach a chance below 0 only at its eighth step.
        ("z[1] ~ Point(6); z[i] ~ Uniform{z[i-1] - 1..z[i-1]}; y[i] ~ Bernoulli(z[i]/10)", TOSSES, ["E(z[K])"]),
        # A mass outweighs a density at each 0, and the 1s bring the other case back.
        (
            "t ~ Bernoulli(1/2); y[i] ~ Mixture(1/2: Point(t), 1/2: Uniform(-1, 2))",
            [0, 1, 0, 1, 0, 1, 1],
            ["P(t = 1)"],
        ),
    ],
)
def test_each_answer_or_refusal_is_that_of_a_fresh_problem(model, data, questions):
    for seed, question in enumerate(questions):
        updater = Updater()
        for step, find in enumerate(finds(stream(model, data, question, seed))):
            found = printed(updater.answer, find)
            if step >= 5:
                assert found == printed(answering._as_stated, find), (question, step)


def test_a_kalman_filter_costs_no_weighing_once_it_runs(weighings):
    generator, updater = random.Random(1), Updater()
    data = [Fraction(generator.randint(-30, 30), 10) for _ in range(40)]
    mean, variance = Fraction(0), Fraction(9)
    for step, (value, find) in enumerate(zip(data, finds(stream(KALMAN, data, "E(z[K])")), strict=True)):
        gain = (variance + 1) / (variance + 3)
        mean, variance = mean + gain * (value - mean), 2 * gain
        weighings.clear()
        assert updater.answer(find).exact == mean
        assert step < 6 or not weighings


def test_a_hidden_chain_is_filtered_as_by_the_forward_algorithm(weighings):
    generator, updater, chance = random.Random(2), Updater(), Fraction(1, 2)
    data = [generator.randint(0, 1) for _ in range(60)]
    for step, (value, find) in enumerate(zip(data, finds(stream(HIDDEN, data, "P(z[K] = 1)")), strict=True)):
        on, off = (chance * 9, (1 - chance) * 2) if value else (chance, (1 - chance) * 8)
        weighings.clear()
        assert updater.answer(find).exact == on / (on + off)
        assert step < 12 or not weighings
        chance = (1 + 8 * on / (on + off)) / 10


def test_an_unknown_mean_and_variance_are_carried_together():
    model = "v ~ InverseGamma(3, 2); m ~ Normal(0, var=v); y[i] ~ Normal(m, var=v)"
    data = [Fraction(str(value)) for value in READINGS]
    count = len(data)
    scale = 2 + (sum(value**2 for value in data) - sum(data) ** 2 / (count + 1)) / 2
    assert answers(stream(model, data, "E(v)"))[-1].exact == scale / (2 + Fraction(count, 2))


@pytest.mark.parametrize(
    ("model", "law"),
    [
        ("t ~ Beta(20, 30); y[i] ~ Bernoulli(t)", stats.beta(25, 34)),
        ("t ~ Beta(1/2, 3000); y[i] ~ Bernoulli(t)", stats.beta(5.5, 3004)),
        ("t ~ Gamma(41/2, rate=3); y[i] ~ Poisson(t)", stats.gamma(25.5, scale=1 / 12)),
        (
            "v ~ InverseGamma(9, 2); t ~ Normal(0, var=v); y[i] ~ Normal(t, var=v)",
            stats.t(27, loc=0.5, scale=(3.25 / 135) ** 0.5),
        ),
    ],
)
def test_an_interval_without_a_formula_costs_no_weighing_once_it_runs(model, law, weighings):
    updater = Updater()
    for find in finds(stream(model, TOSSES, "interval(t, 0.95)")):
        weighings.clear()
        found = updater.answer(find)
    assert not weighings
    assert list(map(float, record(found, Style())["decimal"])) == pytest.approx(law.interval(0.95), rel=1e-10)


def test_two_streams_may_alternate():
    model = "p ~ Beta(1, 1); q ~ Beta(1, 1); a[i] ~ Bernoulli(p); b[i] ~ Bernoulli(q)"
    found = answers(model + "\nobserve a = [1]; find E(p - q)\nobserve b = [0, 1]; find E(p - q)" * 6)
    assert found[-1].exact == sp.Rational(7, 8) - sp.Rational(1, 2)


@pytest.mark.parametrize(
    "line", ["observe y[2*K] = 1", "observe y[2*K] = 0; observe w[2*K] = 1", "observe (y, w) = [[1, 0], [1, 1]]"]
)
def test_a_chain_may_have_gaps_and_two_readings(line, weighings):
    lines = (f"{line}; find P(z[2*K] = 1)".replace("K", str(step)) for step in range(1, 9))
    updater = Updater()
    for find in finds("\n".join([HIDDEN, "w[i] ~ Bernoulli(0.4 + 0.3*z[i])", *lines])):
        weighings.clear()
        found = updater.answer(find)
    assert not weighings
    assert found.exact == answering._as_stated(find).exact


def test_an_impossible_line_among_many_is_named():
    lines = ["observe y = [1]"] * 30
    lines[17] = "observe y = [0, 2]"
    for ending in ("find E(t)", ""):
        error = refusal("\n".join([COIN, *lines, ending]))
        assert isinstance(error, ImpossibleEvidence)
        assert error.place.line == 19
        assert "item 2 of this list" in error.cause


def test_a_negative_likelihood_is_refused_though_it_comes_an_even_number_of_times():
    assert refusal("t ~ Uniform(0, 1)" + "\nobserve likelihood t - 1/2" * 8 + "\nfind t").place.line == 2


def test_steps_are_those_from_the_prior():
    text = stream(COIN, TOSSES, "E(t)")
    found = answers(text)[-1]
    assert isinstance(found.trace[0], Shortcut)
    fresh = answering._as_stated(finds(text)[-1])
    assert Workbook("text", Style()).text(found) == Workbook("text", Style()).text(fresh)


@pytest.mark.parametrize(
    ("prior", "likelihood", "data"),
    [
        (eb.Uniform(0, 1), eb.Bernoulli, LATE_ONE + TOSSES),
        (eb.Exponential(rate=1), eb.Poisson, [0] * 8 + [2, 0, 0, 2, 5]),
        (eb.Normal(0, sd=2), lambda m: eb.Normal(m, sd=2), READINGS),
        (eb.DiscreteUniform([4, 6, 8]), lambda n: eb.DiscreteUniform(1, n), [1, 2, 1, 1, 2, 1, 1, 2, 5, 1, 7]),
        (eb.Beta(sp.Symbol("a", positive=True), 1), eb.Bernoulli, TOSSES),
    ],
)
def test_updates_in_python_give_what_one_batch_does(prior, likelihood, data):
    history = [prior]
    for value in data:
        history.append(history[-1].update(likelihood, value))
    for count in range(7, len(data) + 1, 2):
        found, batch = history[count], prior.update(likelihood, data[:count])
        assert type(found) is type(batch)
        assert (repr(found), found.parameters, found.mean()) == (repr(batch), batch.parameters, batch.mean())
        assert (found.text(), found.evidence) == (batch.text(), batch.evidence)


def test_a_long_run_in_python_costs_no_weighing_and_refuses_at_once(weighings):
    post, heads, trials = eb.Beta(2, 2), 0, 0
    for step in range(100):
        size, count = 3 + step % 4, step % 3
        weighings.clear()
        post = post.update(lambda p: eb.Binomial(size, p), count)  # noqa: B023
        heads, trials = heads + count, trials + size
        assert post.mean() == sp.Rational(2 + heads, 4 + trials)
        assert step < 12 or not weighings
    with pytest.raises(ImpossibleEvidence):
        post.update(lambda p: eb.Binomial(3, p), 4)


def test_trying_an_update_leaves_the_posterior_as_it_was():
    post = eb.Table({"fair": 0.5, "bent": 0.5})
    for count in range(1, 12):
        post = post.update({"fair": 0.5, "bent": 1})
        assert post.update({"fair": 0.5, "bent": 0}).table == {"fair": 1}
        assert post["bent"] == sp.Rational(2**count, 2**count + 1)
