"""What the reader has been shown so far in one problem."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import sympy as sp

from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.reading.recorded import Observations
from exactbayes.inference.restating.letter_book import LetterBook
from exactbayes.inference.trace import Weighed
from exactbayes.model.laws import Jeffreys
from exactbayes.model.model import Model


@dataclass
class ReaderMemory:
    names: dict[Observations, tuple[sp.Basic, ...]] = field(default_factory=dict)
    updates: dict[Parts, list[Observations]] = field(default_factory=dict)
    """For some unknowns, the observations after which their posterior has been worked out."""
    shown: set[tuple[Hashable, ...]] = field(default_factory=set)
    values: dict[sp.Basic, sp.Expr] = field(default_factory=dict)
    factors: dict[Hashable, int] = field(default_factory=dict)
    """The number of each factor that an elimination has been shown to leave."""
    weighings: list[Weighed] = field(default_factory=list)
    """The latest that earlier answers made."""
    letters: LetterBook = field(default_factory=LetterBook)
    restated: dict[sp.Basic, sp.Basic] = field(default_factory=dict)
    """Arguments of laws as the engine has them, and as a presentation has written them in letters."""

    def copy(self) -> ReaderMemory:
        updates = {parts: list(stages) for parts, stages in self.updates.items()}
        copied = (dict(self.names), updates, set(self.shown), dict(self.values), dict(self.factors))
        return ReaderMemory(*copied, self.weighings, self.letters.copy(), dict(self.restated))

    def restore(self, earlier: ReaderMemory) -> None:
        vars(self).update(vars(earlier))

    def carried(self, old: Model, new: Model) -> ReaderMemory:
        """What still holds after the problem's later statements have made one model of the other."""
        letters = self.letters.for_model(new)
        self.restated = self.restated if letters.compounds else {}
        self.letters = letters
        has_jeffreys = any(isinstance(case.law, Jeffreys) for variable in old.variables for case in variable.cases)
        kept = new.variables if has_jeffreys else new.variables[: len(old.variables)]
        if old.requirements != new.requirements or old.variables != kept:
            return ReaderMemory(
                self.names, shown={key for key in self.shown if key[0] == "letter"}, letters=self.letters
            )
        if old.statements == new.statements:
            return self
        # More statements leave a settled probability as it was, but not one that was in terms of free regions.
        known = {*new.symbols, *new.owners}
        values = {asked: value for asked, value in self.values.items() if value.free_symbols <= known}
        shown = {key for key in self.shown if key[0] != "regions"}
        return ReaderMemory(self.names, self.updates, shown, values, self.factors, self.weighings, self.letters)

    def is_new(self, *key: Hashable) -> bool:
        """True only the first time."""
        is_new = key not in self.shown
        self.shown.add(key)
        return is_new
