"""Whether two events are independent or disjoint."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.inference.questions.finishing import Solver, finished
from exactbayes.inference.questions.formulas import conditioned
from exactbayes.inference.questions.valuations import valuation
from exactbayes.inference.results import Ledger
from exactbayes.model.answers import Answer, Value
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Find, Query, given_too

_HOW_OFTEN = {"true": "always", "false": "never", "open": "sometimes, but not always,"}


def independent(find: Find, solver: Solver) -> Answer:
    first, second = find.question.subjects
    if isinstance(first, sp.Expr):
        return _of_variables(find)
    return _verdict(find, _chance(first & second), _chance(first) * _chance(second))


def disjoint(find: Find, solver: Solver) -> Answer:
    return _verdict(find, _chance(sp.And(*find.question.subjects)), sp.S.Zero)


def _chance(event: sp.Basic) -> Query:
    return Query(Ask.PROBABILITY, [event])


def _verdict(find: Find, *sides: sp.Expr) -> Answer:
    valued = valuation(find, sides)
    word, values, remarks = valued.are_equal(), valued.values, valued.remarks
    pairs = zip(sides, values.value, strict=True)
    shown = tuple((given_too(side, find.question), value) for side, value in pairs if value is not None)
    if len(shown) < len(sides):
        shown = tuple((side, value) for side, value in shown if side.has(Query))
        remarks += (f"The assignments that the statements allow {_HOW_OFTEN[word]} make them {find.question.ask}.",)
    return finished(Value, find, values, *remarks, exact=Label(word), sides=shown)


def _of_variables(find: Find) -> Answer:
    from exactbayes.inference.questions.independence import (
        independence,  # it names distributions, which is slow to load
    )

    start = conditioned(find)
    ledger = Ledger(start.facts)
    holding = ledger.use(start)
    word, sides = ledger.use(holding.outside(independence(holding.inner, *find.question.subjects)))
    shown = tuple((given_too(side, find.question), value.xreplace(holding.shown.value)) for side, value in sides)
    return finished(Value, find, ledger.result(word), exact=Label(word), sides=shown)
