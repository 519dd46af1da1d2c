"""What a question sees: the statements that bear on it, and the observations."""

from __future__ import annotations

import sympy as sp

from exactbayes.errors import ImpossibleEvidence, Undefined, Unsupported
from exactbayes.inference.events.constraints import Statements
from exactbayes.inference.events.convex_region import Region
from exactbayes.inference.events.peeling import peeled
from exactbayes.inference.events.splitting import regions
from exactbayes.inference.events.system import Reader, System, above_zero
from exactbayes.model.model import Model, Observation, Seen


class Setting:
    def __init__(self, model: Model, observations: tuple[Observation, ...], question: sp.Basic) -> None:
        self.observations = [one for one in observations if isinstance(one, Seen)]
        symbols = sp.Tuple(question, *(one.event for one in self.observations)).free_symbols
        if len(self.observations) < len(observations) or not symbols.isdisjoint(model.owners):
            raise Unsupported(
                "events can govern variables only once the statements fix their joint probabilities",
                "Give the probabilities that are missing, or say which events are independent.",
            )
        self.statements = peeled(Statements.of(model), symbols)[1].around(symbols)
        self.system = System.of(self.statements)
        self.worlds = self.system.worlds
        self.seen = self.worlds.mask(sp.And(*(one.event for one in self.observations)))

    def read(self, *questions: sp.Expr) -> tuple[System, list[sp.Expr]]:
        """The questions as formulas, and the system of the assignments that define them all."""
        reader = Reader(self.worlds, self.seen)
        formulas = [reader.formula(question) for question in questions]
        return self._possible(self.seen).given(*dict.fromkeys(reader.needs)).asking(*formulas), formulas

    def regions(self, system: System) -> list[Region]:
        """The regions of a system that `read` gave; if there are none, the reason why."""
        if found := regions(system):
            return found
        seen = self.worlds.everything
        for observation in self.observations:
            seen &= self.worlds.mask(observation.event)
            if not regions(self._possible(seen)):
                raise ImpossibleEvidence(
                    "what is observed here has probability 0",
                    "Check it against the probabilities that are given and the earlier observations.",
                    observation.place,
                )
        raise Undefined(
            "this needs a condition or a divisor that is 0 under the statements",
            "Ask about a condition that can happen.",
        )

    def _possible(self, seen: int) -> System:
        chance = self.worlds.chance(seen)
        return self.system if chance == 1 else self.system.given(above_zero(chance, self.worlds))
