"""Refusals are data, and questions are built from their records."""

import inspect
import pickle

import pytest
from solving import refusal

import exactbayes as eb
from exactbayes.api.modelling import question_functions
from exactbayes.api.values import python_advice
from exactbayes.elaborate.faults import Fault
from exactbayes.language import text_advice
from exactbayes.language.problem import read
from exactbayes.model.asks import Ask


@pytest.mark.parametrize("table", [text_advice.ADVICE, python_advice.ADVICE], ids=["text", "python"])
def test_each_front_end_words_just_the_faults_that_need_it(table):
    assert set(table) == {fault for fault in Fault if not fault.advice}


def test_a_fault_has_one_code_and_two_wordings():
    in_text = refusal("events A; partition A")
    with pytest.raises(eb.BadSyntax) as raised:
        eb.partition(eb.event("A"))
    for error in (in_text, raised.value, pickle.loads(pickle.dumps(in_text))):
        assert (error.code, error.fields) == ("too_few_events", {"tie": "partition"})
    assert "`partition A, B`" in in_text.advice
    assert "`partition(A, B)`" in raised.value.advice


@pytest.mark.parametrize("ask", [ask for ask in Ask if ask.record.example])
def test_a_question_can_be_typed_as_its_record_shows(ask):
    setting = "assume p > 0; assume n > 0; events A, B; x ~ Bernoulli(p); y ~ Poisson(1); H ~ Uniform{a, b}"
    *_, find = read(f"{setting}; find {ask.record.example}")
    assert find.question.ask is ask


def test_each_question_is_a_method_of_given():
    functions = dict(inspect.getmembers(question_functions, inspect.isfunction))
    assert functions.keys() - {"posed", "decision"} <= set(vars(eb.Given)) & set(dir(eb))
