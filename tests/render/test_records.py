"""The printers and the checker go by a question's record, and the printers' folders import one way."""

from dataclasses import replace

from exactbayes.checking.run import results
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask, Gives
from exactbayes.plotting.answer_curves import is_pictured
from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.statement_blocks import task
from exactbayes.render.documents.terminal import plain

COIN = "p ~ Beta(1, 1); k ~ Bernoulli(p); observe k = 1; "


def last(problem):
    return [found for found in results(read(problem)) if isinstance(found, Answer)][-1]


def change(monkeypatch, ask, **fields):
    monkeypatch.setattr(ask, "record", replace(ask.record, **fields))


def test_a_question_is_worded_and_set_by_its_record(monkeypatch):
    change(monkeypatch, Ask.QUANTILE, task="Below what does {percent} of the {posterior}mass of {0} lie?", letter="Q")
    found = last(COIN + "find quantile(p, 0.25)")
    assert plain(task(found.find)) == "Below what does 25% of the posterior mass of p lie?"
    assert r"\mathrm{Q}(p, 0.25 \mid \text{data}) = \frac{1}{2}" in answer_text(found, "latex")


def test_a_question_is_plotted_by_its_record(monkeypatch):
    assert not is_pictured(last(COIN + "find mode(p)"))
    change(monkeypatch, Ask.MODE, of_data=True)
    assert is_pictured(last(COIN + "find mode(p)"))


def test_an_answer_is_read_by_the_record_of_its_question(monkeypatch):
    assert not last(COIN + "check E(p) = 2:1").passed
    change(monkeypatch, Ask.MEAN, gives=Gives.CHANCE)
    assert last(COIN + "check E(p) = 2:1").passed
