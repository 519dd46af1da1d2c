"""From an answer to its worked solution."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.derivation.graph import Graph
from exactbayes.derivation.questions import afterthoughts, steps_to, written
from exactbayes.derivation.situation import Memory, Situation
from exactbayes.derivation.work import Chain, Letter, Note, Result, Tabulation, Word, Work
from exactbayes.derivation.written import Observed, Tinted, meaning
from exactbayes.errors import ExactBayesError
from exactbayes.model.answers import Answer, Value
from exactbayes.model.asks import Ask
from exactbayes.model.model import Model
from exactbayes.model.questions import Query


class Tutor:
    """Works the answers of one problem in order, and repeats nothing that it has shown."""

    def __init__(self) -> None:
        self._memory = Memory()
        self._introduced: set[Observed] = set()
        self._model = Model()

    def work(self, answer: Answer) -> list[Work]:
        """The steps, and the answer. Where the engine refuses a quantity on the way, the answer alone."""
        find = answer.find
        self._memory, self._model = self._memory.carried(self._model, find.model), find.model
        situation = Situation(Graph(find.model), find.observations, self._memory)
        with long_integers():
            for observations in (*situation.batches, find.observations):
                situation.names(observations)
            before = self._memory.copy()
            try:
                steps = list(_remembering(self._memory, steps_to(situation, answer)))
            except ExactBayesError:
                steps, self._memory = [], before
            situation = replace(situation, memory=self._memory)
            steps = _concluded(steps, written(situation, find.question), answer)
            return list(self._introducing([*steps, *afterthoughts(situation, answer)]))

    def _introducing(self, steps: list[Work]) -> Iterator[Work]:
        used = {letter for step in steps for value in _expressions(step) for letter in value.atoms(Observed)}
        yield from map(Letter, sorted(used - self._introduced, key=lambda letter: (len(letter.name), letter.name)))
        self._introduced |= used
        yield from steps


def _expressions(step: Work) -> list[sp.Basic]:
    words: list[Word] = []
    match step:
        case Chain():
            words = [step.left, *(line.value for line in step.lines)]
        case Tabulation():
            words = [formula for _, formula in step.columns]
        case Result():
            words = [step.asked]
        case Note():
            words = list(step.words)
    return [word for word in words if isinstance(word, sp.Basic)]


def _untinted(value: sp.Expr) -> sp.Expr:
    return value.args[0] if isinstance(value, Tinted) else value


def _remembering(memory: Memory, steps: Iterable[Work]) -> Iterator[Work]:
    for step in steps:
        if not isinstance(step, Chain):
            yield step
        elif step.lines:
            if not step.value.has(Query) and not any(line.proportional for line in step.lines):
                memory.values[_untinted(step.left)] = meaning(step.value)
            yield step


def _concluded(steps: list[Work], asked: sp.Expr, answer: Answer) -> list[Work]:
    """The last chain, perhaps with remarks after it, is the answer if it ends in that value."""
    last = next((step for step in reversed(steps) if not isinstance(step, Note)), None)
    if isinstance(last, Chain) and isinstance(answer, Value) and meaning(last.value) == answer.exact:
        left = _untinted(last.left)
        if left == asked or (getattr(left, "ask", None) is Ask.PROBABILITY and left.subjects == asked.args[1].args):
            last.final = answer
            return steps
    return [*steps, Result(asked, answer, final=True)]
