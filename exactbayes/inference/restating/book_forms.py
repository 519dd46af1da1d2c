"""The last touches to an answer. Each is loaded only for an answer that may need it, as most are plain numbers."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.regions import cells
from exactbayes.errors import ExactBayesError
from exactbayes.inference.restating.answer_formulas import formulas_of, rewritten_answer
from exactbayes.model.answers import Answer
from exactbayes.model.model import assumed
from exactbayes.model.sequences import Statistic

_LONGEST_CANCELLED = 600
_MOST_RELATIONS = 10
_CLEAR_GAIN = 0.85


def restated(answer: Answer) -> Answer:
    """With counts added up, sums over groups as sums, and no proviso that the ranges of the data make sure of."""
    if any(isinstance(proviso, sp.Or) for proviso in answer.provisos):
        facts = assumed(answer.find.model)
        answer = replace(answer, provisos=tuple(part for one in answer.provisos for part in _without_cases(one, facts)))
    if any(proviso.has(Statistic) for proviso in answer.provisos):
        from exactbayes.inference.restating.gathering import always_holds

        needed = (proviso for proviso in answer.provisos if not always_holds(proviso, answer.find.model))
        answer = replace(answer, provisos=tuple(needed))
    if any(formula.has(Statistic) for formula in formulas_of(answer)):
        from exactbayes.inference.restating.count_totals import with_count_totals

        answer = with_count_totals(rewritten_answer(answer, partial(_cancelled, answer.facts), answer.facts))
    bases = (power.base for formula in formulas_of(answer) for power in formula.atoms(sp.Pow))
    if any(base.is_Add and base.free_symbols for base in bases):
        from exactbayes.inference.restating.weighted_sums import with_weighted_sums

        return with_weighted_sums(answer)
    return answer


def _without_cases(proviso: Boolean, facts: Facts) -> list[Boolean]:
    """Alternatives as the relations that they share, if those say it all: -6 < c <= 4 or 4 < c < 6 is -6 < c < 6."""
    relations = in_fixed_order(proviso.atoms(Relational))
    if isinstance(proviso, sp.Or) and len(relations) <= _MOST_RELATIONS:
        with suppress(ExactBayesError):
            shared = [one for one in relations if not cells(proviso & ~one, facts)]
            if not cells(sp.And(*shared, ~proviso), facts):
                return facts.irredundant(shared)
    return [proviso]


def _cancelled(facts: Facts, value: sp.Expr) -> sp.Expr:
    """Tidied again if that gains much. Its parts were letters when it was tidied, and so could not cancel."""
    inner = (power for total in value.atoms(sp.Add) for power in total.atoms(sp.Pow))
    if size(value) > _LONGEST_CANCELLED or not any(power.exp.is_negative and power.has(Statistic) for power in inner):
        return value
    again = tidy(value, facts)
    return again if size(again) < _CLEAR_GAIN * size(value) else value


def as_printed(answer: Answer) -> Answer:
    """In the names that the problem gives its statistics. Those are then symbols, so it serves only to be read."""
    if not any(formula.has(Statistic) for formula in (*formulas_of(answer), *answer.provisos)):
        return answer
    from exactbayes.inference.restating.own_names import in_own_names

    return in_own_names(answer)
