"""Bayes' rule: every question is a ratio of two weights."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.facts import Facts
from exactbayes.model.answers import Marginal
from exactbayes.model.model import Model, Observation


class Posterior:
    """A model given its observations. Results are not tidied; one that depends on a symbol's range is a `Choice`."""

    facts: Facts
    provisos: list[Boolean]
    """Conditions that the results so far have needed."""

    def __init__(self, model: Model, observations: tuple[Observation, ...] = ()) -> None: ...

    def given(self, event: Boolean) -> Posterior:
        raise NotImplementedError

    def evidence(self) -> sp.Expr:
        raise NotImplementedError

    def probability(self, event: Boolean) -> sp.Expr:
        raise NotImplementedError

    def expectation(self, value: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    def marginal(self, *subjects: sp.Expr) -> Marginal:
        raise NotImplementedError

    def likelihood(self, *subjects: sp.Expr) -> Marginal:
        """The likelihood on the prior's support, with total 1."""
        raise NotImplementedError
