import pytest
import sympy as sp
from language.reading import last

from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.elaborate.scope import Scope
from exactbayes.errors import BadSyntax
from exactbayes.language.problem import Check, Heading, Prose, Stated, read
from exactbayes.model.indices import local_symbol, next_index
from exactbayes.model.laws import Formula, Point, Table, UniformGrid, Urn
from exactbayes.model.model import EventTie, ObservedSample, SymbolicSample
from exactbayes.model.questions import Find
from exactbayes.model.sequences import Element

n, x, y = map(symbol, "nxy")
ONE, HALF = sp.S.One, sp.S.Half


def variable(text):
    return last(text).model.variables[-1]


def test_entries_come_in_order_until_the_first_fault():
    entries = read("## Title\n#> Words.\n# aside\nu ~ Beta(1,\n 2); find u\ncheck u ~ (\nfind $")
    found = [next(entries) for _ in range(5)]
    assert list(map(type, found)) == [Heading, Prose, Stated, Find, Check]
    assert [entry.text for entry in found] == ["Title", "Words.", "u ~ Beta(1, 2)", "u", "u ~ ("]
    assert [entry.place.line for entry in found] == [1, 2, 4, 5, 6]
    with pytest.raises(BadSyntax):
        next(entries)


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("y ~ Uniform{0, 0.25..1}", UniformGrid(0, 1, ONE / 4)),
        ("y ~ Uniform{d, e}", Table((((Label("d"),), HALF), ((Label("e"),), HALF)))),
        ("y ~ Uniform{0, pi}", Table((((0,), HALF), ((sp.pi,), HALF)))),
        ("y[i] ~ draw from {1..n}", Urn(UniformGrid(1, n))),
        ("y[i] ~ density 2y[i] on [0, 1)", Formula(2 * y, (Span(0, 1, high_open=True),))),
        ("y ~ proportional 1/y on {1..oo}", Formula(1 / y, (Span(1, sp.oo, integer=True),), proportional=True)),
        ("y = 2*x[3]", Point(2 * Element(x, sp.Integer(3)))),
    ],
)
def test_laws(text, law):
    assert variable(text).cases[0].law == law


def test_a_chain_may_be_written_forwards():
    start = "z[0] ~ Normal(0, 1)\n"
    chain = variable(start + "z[i + 1] ~ Normal(z[i], sd=2)")
    assert chain == variable(start + "z[i] ~ Normal(z[i - 1], sd=2)")
    assert chain.cases[0].law.arguments == (Element(symbol("z"), local_symbol("i") - 1), 4)
    assert chain.first_index == 0


def test_a_later_case_moves_a_variable_behind_its_new_parent():
    model = last("y | A ~ Point(0); c ~ Point(y); w ~ Bernoulli(0.3); y | otherwise ~ Point(w)").model
    assert [each.name for each in model.variables[-3:]] == ["w", "y", "c"]


@pytest.mark.parametrize(
    ("observed", "upcoming"),
    [
        ("observe theta > 0.1", 1),
        ("observe x = [1, 0]; observe x = [1]", 4),
        ("observe x[7] = 1; observe x[2] = 1", 8),
        ("observe sum(x[2..n]) = 1", n + 1),
        ("s = x[5] + x[1]; observe s = 1", 6),
        ("s[i] = x[i] + x[i + 1]; observe s = [1, 1]", 4),
        ("s[0] = 0; s[i] = s[i - 1] + x[i]; observe s[4] = 2", 5),
        ("y[i] ~ Bernoulli(x[i]/2); observe y = [1, 0]", 1),
    ],
)
def test_the_next_draw(observed, upcoming):
    find = last(f"{observed}; find x[next]")
    assert find.question.subjects[0].index == upcoming == next_index(find.model, find.observations, x)


def test_samples():
    first, second = last("observe x = [1]*2 + [0]; observe x[4..n]").observations
    assert first == ObservedSample((x,), 1, ((1, 1, 0),))
    assert second == SymbolicSample((x,), 4, n)


def test_a_sequence_of_vectors_is_observed_in_columns():
    (sample,) = last("y[i] ~ Multinomial(3, v); observe y = [[1, 1, 1], [0, 0, 3]]").observations
    assert sample.columns == ((1, 0), (1, 0), (1, 3))


def test_given_probabilities_declare_events_in_order():
    model = last("P(Z | Y^c) = 20%; independent W, Z given Y").model
    assert [event.name for event in model.events] == ["A", "B", "Z", "Y", "W"]
    assert model.statements[1].tie is EventTie.INDEPENDENT
    assert (ONE / 5, "20%") in model.numerals


def test_an_assumption_is_shared_between_names():
    assert last("assume a, b > 0").model.assumptions[-1].holds == sp.And(symbol("a") > 0, symbol("b") > 0)


@pytest.mark.parametrize(
    ("text", "relation", "answer"),
    [
        ("check P(A) ≈ 0.3 = 30%  # why", "≈", "0.3 = 30%"),
        ("check density(theta) ∝ θ(1 − θ", "propto", "θ(1 − θ"),
        ("check theta | die = red ~ Beta(1, 2)", "~", "Beta(1, 2)"),
        ("check P(A) = 1; check P(B) = $1\\;2$; maybe", "=", "$1\\;2$; maybe"),
        ("check P(A) =", "=", ""),
    ],
)
def test_a_check_keeps_its_answer_as_text(text, relation, answer):
    check = last(text)
    assert (check.relation, check.answer) == (relation, answer)


def test_a_scope_can_be_rebuilt_from_a_model():
    check = last("observe x = [1]; check P(A) = 1")
    rebuilt = Scope.of(check.find.model, check.find.observations)
    assert rebuilt.names == {name: meaning for name, meaning in check.scope.names.items() if name != "t"}
    assert (rebuilt.random, rebuilt.labels) == (check.scope.random, check.scope.labels)


def test_a_constant_list_keeps_its_name():
    assert [name for name, _ in last("w = [1, n]; pair = [theta, 1]").model.lists] == ["t", "w"]
