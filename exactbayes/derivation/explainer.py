"""From an answer to its worked solution.

A worked solution is a view of the answer's trace. A textbook's presentation is used where the trace holds what it
needs; otherwise the trace itself is set out (`trace_view.py`). Nothing here asks the engine a question.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.proving.facts import Facts
from exactbayes.derivation.attempts import optional, untinted
from exactbayes.derivation.dependency_graph import DependencyGraph
from exactbayes.derivation.lettering import lettered
from exactbayes.derivation.memory import ReaderMemory
from exactbayes.derivation.presentations.bound_steps import comparison
from exactbayes.derivation.presentations.by_question import afterthoughts, steps_to
from exactbayes.derivation.presentations.summary_steps import ANSWER
from exactbayes.derivation.reading.recorded import Recorded
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.step_formulas import formulas
from exactbayes.derivation.work import Calculation, Conclusion, Letter, Note, Work
from exactbayes.derivation.written import Called, DataLetter, meaning
from exactbayes.inference.trace import with_whole_trace
from exactbayes.model.answers import Answer, Value
from exactbayes.model.asks import Ask
from exactbayes.model.free_names import own_names
from exactbayes.model.model import Model, assumed
from exactbayes.model.questions import Query, ask_of

_MOST_REMEMBERED = 8  # weighings


class Explainer:
    """Works the answers of one problem in order, and repeats nothing that it has shown."""

    def __init__(self) -> None:
        self._memory = ReaderMemory()
        self._introduced: set[DataLetter] = set()
        self._stated = self._model = Model()

    def work(self, answer: Answer, bounds: Sequence[tuple[str, sp.Expr]] = ()) -> list[Work]:
        """The steps, the answer, and how it compares with any `bounds`, each after its sign."""
        stated, answer = answer.find.model, _as_solved(with_whole_trace(answer))
        find = answer.find
        memory = self._memory = self._memory.carried(self._stated, stated)
        if find.model != stated and find.model != self._model:  # it has other groups written out
            memory.weighings = []
        self._stated, self._model = stated, find.model
        recorded = Recorded(answer, memory.weighings, DependencyGraph(find.model), _facts_on_symbols(answer))
        stage = Stage(recorded, find.observations, memory)
        with long_integers():
            for observations in (*stage.batches, find.observations):
                stage.names(observations)
            steps = _concluded(steps_to(stage, answer), stage.in_full(find.question), _in_full(stage, answer))
            steps += optional(memory, afterthoughts(stage, answer))
            for bound in bounds if isinstance(answer, Value) else ():
                steps += optional(memory, comparison(stage, answer, *bound))
            steps = lettered(stage, steps)
        # What a proviso made true need not hold for the next question.
        memory.weighings = [] if answer.provisos else recorded.weighings[:_MOST_REMEMBERED]
        return list(self._introducing(steps))

    def _introducing(self, steps: list[Work]) -> Iterator[Work]:
        """The steps, after the meaning of each letter that is new in them."""
        used = {letter for step in steps for value in formulas(step) for letter in value.atoms(DataLetter)}
        used = {letter for letter in used if letter.name not in own_names(self._stated)}  # y needs no introduction
        yield from map(Letter, sorted(used - self._introduced, key=lambda letter: (len(letter.name), letter.name)))
        self._introduced |= used
        yield from steps


def _as_solved(answer: Answer) -> Answer:
    """A problem with two indices is solved group by group, as the one inner answer of its trace."""
    has_groups = any(variable.group is not None for variable in answer.find.model.variables)
    match answer.trace:
        case (Answer() as inner,) if has_groups and type(inner) is type(answer) and inner.find.text == answer.find.text:
            return inner
    return answer


def _in_full(stage: Stage, answer: Answer) -> Answer:
    """With the data named in the two sides that it compares, since the steps also show them without."""
    if not (isinstance(answer, Value) and answer.sides):
        return answer
    return replace(answer, sides=tuple((stage.in_full(side), value) for side, value in answer.sides))


def _facts_on_symbols(answer: Answer) -> Facts:
    """Without the ranges of the variables that the answer is a function of, which hold only of the answer."""
    model, queries = answer.find.model, answer.find.question.atoms(Query)
    variables = {as_symbol(part) for query in queries for part in (*query.subjects, *query.held)}
    variables = variables.union(model.owners) - set(model.symbols)
    stated = assumed(model)
    learnt = (fact for fact in answer.facts.conditions if fact not in stated.conditions)
    return stated.given(*(fact for fact in learnt if fact.free_symbols.isdisjoint(variables)))


def _concluded(steps: list[Work], asked: sp.Expr, answer: Answer) -> list[Work]:
    """The last chain, perhaps with remarks after it, is the answer if it ends in that value."""
    if steps and isinstance(steps[-1], Note) and steps[-1].title == ANSWER:
        return steps
    last = next((step for step in reversed(steps) if not isinstance(step, Note)), None)
    if isinstance(last, Conclusion | Calculation) and last.final:  # the presentation has proven it equal
        return steps
    if isinstance(last, Calculation) and isinstance(answer, Value) and meaning(last.value) == answer.exact:
        left = last.left.args[0] if isinstance(last.left, Called) else untinted(last.left)
        is_its_chance = ask_of(left) is Ask.PROBABILITY and isinstance(asked, Query) and left.subjects == asked.subjects
        if left == asked or is_its_chance:
            last.final = answer
            return steps
    return [*steps, Conclusion(asked, answer, final=True)]
