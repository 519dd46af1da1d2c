"""The values of some questions that another compares: the two sides of an independence, or the scores of actions.

Most problems fix them. Statements about events may leave them open, and then a comparison is decided over all the
probabilities that the statements allow (`open_events.py`). Both are a `Valuation`, so that each question that compares
others is written once.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.solving.equality import compare
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.completion import Undetermined
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.finishing import Solver, recorded, tidied
from exactbayes.inference.questions.formulas import conditioned, evaluated, is_reciprocal
from exactbayes.inference.questions.hidden_symbols import exposed
from exactbayes.inference.questions.special_cases import holes, uncovered_cases, zeros
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Value
from exactbayes.model.questions import Find


class Valuation(Protocol):
    remarks: tuple[str, ...]

    @property
    def values(self) -> Result[Sequence[sp.Expr | None]]:
        """One for each question; None if it is open."""

    def are_equal(self) -> str:
        """Whether the two values are equal always (`true`), never (`false`) or sometimes (`open`)."""

    def best(self, way: int) -> tuple[list[int], bool]:
        """The places of the greatest values, or with `way` -1 of the least; and whether those are always so."""

    def condition_on(self, symbol: sp.Symbol, condition: Boolean, solver: Solver) -> Result[Boolean]:
        """A condition on the questions, as one on the symbol."""


def valuation(find: Find, questions: Sequence[sp.Expr]) -> Valuation:
    """Of questions that are given whatever the question of `find` is."""
    with suppress(Undetermined):
        return _Fixed(find, questions)
    from exactbayes.inference.questions.open_events import OpenValuation  # most models have no events

    return OpenValuation(find, questions)


class _Fixed:
    remarks: tuple[str, ...] = ()

    def __init__(self, find: Find, questions: Sequence[sp.Expr]) -> None:
        self._find, self._questions = find, questions
        self._start = conditioned(find)
        self._posterior = self._start.value.inner
        ledger = Ledger(self._posterior.facts)
        self._inner = ledger.result([ledger.use(_valued(question, self._posterior)) for question in questions])

    @property
    def values(self) -> Result[Sequence[sp.Expr | None]]:
        ledger = Ledger(self._start.facts)
        holding = ledger.use(self._start)
        values = ledger.use(holding.outside(self._inner))
        return ledger.result([value.xreplace(holding.shown.value) for value in values])

    def are_equal(self) -> str:
        (left, right), facts = self._inner.value, self._inner.facts
        equal = compare(left, right, facts).equal
        if not equal and (left - right).free_symbols:
            return "false" if facts.holds(sp.Ne(tidied(left - right, facts), 0)) else "open"
        if equal is None:
            raise Unsupported("the two sides could be proven neither equal nor different", "Ask for each of them.")
        return "true" if equal else "false"

    def best(self, way: int) -> tuple[list[int], bool]:
        scores, facts, best = self._inner.value, self._inner.facts, [0]
        for place, score in enumerate(scores[1:], 1):
            leader = scores[best[0]]
            is_finite = not (score.is_infinite or leader.is_infinite)
            if score == leader or (is_finite and compare(score, leader, facts).equal):
                best.append(place)
                continue
            is_better = facts.holds(score > leader if way > 0 else score < leader)
            if is_better is None or not (is_better or facts.holds(sp.Ne(score, leader))):
                advice = "Narrow their `assume`, or use `solve`."
                raise Unsupported("which action is best depends on the symbols", advice)
            if is_better:
                best = [place]
        return best, True

    def condition_on(self, symbol: sp.Symbol, condition: Boolean, solver: Solver) -> Result[Boolean]:
        from exactbayes.inference.summaries.equations import with_results  # summaries are slow to import

        found = self.values
        values = dict(zip(self._questions, found.value, strict=True))
        divisors = (*found.divisors, *(part.base.xreplace(values) for part in condition.find(is_reciprocal)))
        together = replace(self._find, question=sp.Tuple(*self._questions), model=self._posterior.model)
        usual = replace(found.having(sp.Tuple(*found.value)), divisors=divisors)
        cases = values_by_case(together, usual, symbol, self._start.provisos, solver)
        met = (
            sp.And(where, with_results(condition, dict(zip(self._questions, exact, strict=True))))
            for where, exact in cases.value
        )
        return cases.having(sp.Or(*met))


def values_by_case(
    find: Find, found: Result[sp.Basic], symbol: sp.Symbol, bounds: Collection[Boolean], solver: Solver
) -> Result[list[tuple[Boolean, sp.Basic]]]:
    """The value that was `found` and those in the cases that it leaves out, each with its condition on the symbol.

    Where the question has no value, no condition holds. The provisos among `bounds` are the model's, and stay facts.
    """
    value, provisos = exposed(sp.Tuple(found.value, sp.Tuple(*found.provisos)), symbol)
    found = replace(found, value=value, provisos=provisos.args)

    def is_own(proviso: Boolean) -> bool:
        return bool(proviso.has(symbol))

    special = [
        *holes(found.value, found.facts, [symbol]),
        *zeros((*found.divisors, *found.normalizers), found.facts, [symbol]),
    ]
    needed = [proviso for proviso in found.provisos if is_own(proviso) and proviso not in bounds]
    own = list(dict.fromkeys((*needed, *(~equation for equation in special))))
    usual = found.forgetting(lambda fact: fact in own)
    ledger = Ledger(usual.facts)
    ledger.use(replace(usual, provisos=tuple(proviso for proviso in usual.provisos if not is_own(proviso))))
    cases = [(sp.And(*own), found.value)]
    for case in uncovered_cases(find, own, solver, is_own):
        if not isinstance(case.answer, Value):
            raise Unsupported(f"the question cannot be answered for every {symbol}", "Narrow its range.")
        cases.append(
            (sp.And(*case.conditions, *filter(is_own, case.answer.provisos)), exposed(case.answer.exact, symbol))
        )
        ledger.require(*(proviso for proviso in case.answer.provisos if not is_own(proviso)))
        ledger.record(case)
    return ledger.result(cases)


def _valued(question: sp.Expr, posterior: Posterior) -> Result[sp.Expr]:
    found = evaluated(question, posterior)
    return recorded(question, posterior, found.having(tidied(found.value, found.facts)))
