"""What Bayes' rule promises, whatever the model."""

import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from solving import answers, number, values

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare

SHAPES = st.sampled_from(["1/2", "1", "2", "7/2", "5"])
COUNTS = st.lists(st.integers(0, 4), min_size=2, max_size=4)
MODELS = st.builds(
    str.format,
    st.sampled_from(
        [
            "t ~ Beta({}, {}); y[i] ~ Binomial(4, t)",
            "t ~ Beta({}, {}); y[i] ~ Geometric(t, count=failures)",
            "t ~ proportional {} + {}*t^2 on [0, 1]; y[i] ~ Binomial(5, t)",
            "t ~ Gamma({}, rate={}); y[i] ~ Poisson(t)",
            "t ~ Normal({}, var={}); y[i] ~ Normal(t, var=2)",
            "t ~ Mixture(1/3: Point(1/2), 2/3: Beta({}, {})); y[i] ~ Binomial(4, t)",
            "t ~ proportional {{4: {}, 6: {}, 20: 1}}; y[i] ~ Uniform{{0..t}}",
            "t ~ Pareto(shape=1 + {}, minimum={}); y[i] ~ Uniform(-t, t)",
        ]
    ),
    SHAPES,
    SHAPES,
)


def exact(text):
    return [answer.exact for answer in answers(text)]


def equal(left, right):
    return compare(left, right, Facts()).equal


@given(MODELS, COUNTS, st.randoms(use_true_random=False))
def test_batch_sequential_and_shuffled_updates_agree(model, data, random):
    questions = "find E(t); find evidence"
    batch = exact(f"{model}; observe y = {data}; {questions}")
    one_by_one = "; ".join(f"observe y = [{value}]" for value in data)
    shuffled = f"observe y = {random.sample(data, len(data))}"
    for seen in (one_by_one, shuffled):
        assert all(map(equal, batch, exact(f"{model}; {seen}; {questions}")))


@given(MODELS, COUNTS)
def test_the_evidence_is_the_product_of_the_predictives(model, data):
    updates = "; ".join(f"find density(y[next] = {value}); observe y = [{value}]" for value in data)
    *predictives, evidence = exact(f"{model}; {updates}; find evidence")
    assert equal(sp.Mul(*predictives), evidence)


@given(MODELS, COUNTS)
def test_a_posterior_has_mass_1(model, data):
    marginal = answers(f"{model}; observe y = {data}; find t")[0].marginal
    total = sp.Add(*marginal.atoms.values())
    for piece in marginal.pieces:
        total += sp.Integral(piece.formula, (*marginal.variables, piece.spans[0].low, piece.spans[0].high))
    assert abs(number(total) - 1) < 1e-10


@settings(max_examples=8)
@given(SHAPES, SHAPES)
def test_the_posterior_averaged_over_the_data_is_the_prior(a, b):
    terms = " + ".join(f"P(y = {k})*E(t^2 | y = {k})" for k in range(4))
    averaged, prior = values(f"t ~ Beta({a}, {b}); y ~ Binomial(3, t); find {terms}; find E(t^2)")
    assert averaged == prior
