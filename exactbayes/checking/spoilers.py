"""A `find` and a `check` of the same question: each would give the other away."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

import sympy as sp

from exactbayes import progress
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.checking.run import results
from exactbayes.checking.verdict import Judgement
from exactbayes.errors import ExactBayesError
from exactbayes.language.problem import Check, Entry, Heading, Prose, Stated
from exactbayes.model.answers import Answer, Withheld
from exactbayes.model.asks import Ask
from exactbayes.model.model import Seen
from exactbayes.model.questions import Find, Query

Item = TypeVar("Item", bound=Heading | Prose | Stated | Answer)


def without_checks_of_finds(items: list[Item]) -> list[Item]:
    """The items of a problem sheet: no check of a question that a `find` asks."""
    found = {_asked(item.find) for item in items if isinstance(item, Answer) and not isinstance(item, Judgement)}
    return [item for item in items if not (isinstance(item, Judgement) and _asked(item.find) in found)]


def hinted(items: list[Item]) -> list[Item | Withheld]:
    """The items, with no answer to a `find` that one of them checks."""
    checked = {_asked(item.find) for item in items if isinstance(item, Judgement)}
    return [_withheld(item, checked) for item in items]


def hinted_results(entries: Iterable[Entry]) -> Iterator[Heading | Prose | Stated | Answer]:
    """Each result as it is found, as `hinted` has it. A check may come later, so the whole file is read first."""
    read: list[Entry] = []
    fault = None
    try:
        read.extend(entries)
    except ExactBayesError as error:
        fault = error

    def again() -> Iterator[Entry]:
        for entry in read:
            progress.reached(entry.place)
            yield entry
        if fault:
            raise fault

    checked = {_asked(entry.find) for entry in read if isinstance(entry, Check)}
    return (_withheld(item, checked) for item in results(again()))


def _withheld(item: Item, checked: set[Hashable]) -> Item | Withheld:
    if checked and isinstance(item, Answer) and not isinstance(item, Judgement) and _asked(item.find) in checked:
        return Withheld(find=item.find)
    return item


def _asked(find: Find) -> Hashable:
    """Equal for two spellings of a question, such as `P(A | B)` and `P(A)` after `observe B`.

    The model is left out, since a variable or a probability that is added in between seldom changes the answer.
    """
    question = find.question
    events = [seen.event for seen in find.observations if isinstance(seen, Seen)]
    events += [requirement.holds for requirement in find.model.requirements]
    if isinstance(question, Query):
        events.append(question.given)
        ask = Ask.DISTRIBUTION if question.ask.record.states_law else question.ask
        question = Query(ask, question.subjects, held=question.held)
    known = frozenset(part for event in events for part in clauses(event)) - {sp.true}
    return question, known, frozenset(seen for seen in find.observations if not isinstance(seen, Seen))
