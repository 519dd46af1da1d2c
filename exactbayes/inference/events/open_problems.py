"""A question on events whose joint distribution is open: the statements that bear on it, and the observations."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes.errors import ImpossibleEvidence, Undefined, Unsupported
from exactbayes.inference.events.chance_systems import ChanceSystem, Translator, above_zero
from exactbayes.inference.events.event_records import OpenEvents
from exactbayes.inference.events.event_statements import Statements
from exactbayes.inference.events.peeling import peeled
from exactbayes.inference.events.splitting import solve_system, split
from exactbayes.model.model import Model, Observation, Seen


class OpenProblem:
    def __init__(self, model: Model, observations: tuple[Observation, ...], question: sp.Basic) -> None:
        self.observations = tuple(one for one in observations if isinstance(one, Seen))
        symbols = sp.Tuple(question, *(one.event for one in self.observations)).free_symbols
        if len(self.observations) < len(observations) or not symbols.isdisjoint(model.owners):
            raise Unsupported(
                "events can govern variables only once the statements fix their joint probabilities",
                "Give the probabilities that are missing, or say which events are independent.",
            )
        self._model, self._all_statements = model, Statements.of(model)
        self._events = frozenset(symbols.intersection(model.events))
        self.statements = peeled(self._all_statements, symbols)[1].around(symbols)
        self.system = ChanceSystem.of(self.statements)
        self.worlds = self.system.worlds
        self.seen = sp.And(*(one.event for one in self.observations))

    def solve(self, questions: Sequence[sp.Expr]) -> OpenEvents:
        """The questions as formulas, and the assignments that define them all. If there are none, it raises why."""
        seen = self.worlds.mask(self.seen)
        translator = Translator(self.worlds, seen)
        formulas = {question: translator.formula(question) for question in questions}
        solved = solve_system(self._possible(seen).given(*dict.fromkeys(translator.needs)).asking(*formulas.values()))
        if solved.pieces:
            return OpenEvents(self._model, self._all_statements, self._events, solved, self.observations, formulas)
        seen = self.worlds.everything
        for observation in self.observations:
            seen &= self.worlds.mask(observation.event)
            if not split(self._possible(seen)):
                raise ImpossibleEvidence(
                    "what is observed here has probability 0",
                    "Check it against the probabilities that are given and the earlier observations.",
                    observation.place,
                )
        raise Undefined(
            "this needs a condition or a divisor that is 0 under the statements",
            "Ask about a condition that can happen.",
        )

    def _possible(self, seen: int) -> ChanceSystem:
        chance = self.worlds.chance(seen)
        return self.system if chance == 1 else self.system.given(above_zero(chance, self.worlds))
