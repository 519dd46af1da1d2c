"""A distribution for each case."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp

from exactbayes.api.modelling.functions import all_of
from exactbayes.api.modelling.terms import Term
from exactbayes.api.modelling.variables import not_a_distribution
from exactbayes.api.values.context import Context
from exactbayes.api.values.operands import EventLike, Input, Prior
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.elaborate.faults import Fault
from exactbayes.errors import BadSyntax
from exactbayes.model.guarded_laws import explicit
from exactbayes.model.laws import transformed
from exactbayes.model.model import Case

Pair = tuple[EventLike, Prior]


class Cases(Prior):
    """For `rv`, `iid` and `chain`: a distribution in each case. The cases cover all that is possible, once.

    `Cases(coin, {"fair": Bernoulli(0.5), "trick": Bernoulli(1)})` goes by the value of a variable, an event or a
    tuple of them. `Cases((x > 0, Poisson(3)), otherwise=Poisson(1))` goes by any events.
    """

    def __init__(
        self, *cases: Term | Sequence[Term] | Mapping[Any, Prior] | Pair | list[Pair], otherwise: Prior | None = None
    ) -> None:
        reader = ValueReader()
        pairs = [(reader.event(event), distribution) for event, distribution in _pairs(cases)]
        self._cases: tuple[Case, ...] = ()
        self._context: Context = reader
        if isinstance(otherwise, Cases):
            pairs.append((sp.Not(sp.Or(*(holds for holds, _ in pairs))), otherwise))
        elif otherwise is not None:
            pairs.append((None, otherwise))
        for holds, distribution in pairs:
            if not isinstance(distribution, Prior):
                raise not_a_distribution(distribution)
            inner, context = distribution._stated()
            reader.absorb(context)
            self._cases += _within(holds, inner)

    @classmethod
    def changed(cls, cases: Iterable[Case], context: Context, changes: dict[sp.Symbol, sp.Expr]) -> Cases:
        def change(part: sp.Basic) -> sp.Basic:
            return part if part is None else part.xreplace(changes)

        made = object.__new__(cls)
        made._cases = tuple(Case(transformed(case.law, change), change(case.condition)) for case in cases)
        made._context = context
        return made

    def _stated(self) -> tuple[tuple[Case, ...], Context]:
        return self._cases, self._context

    def __repr__(self) -> str:
        return f"<{len(self._cases)} cases, to pass to rv or iid>"


def _pairs(cases: tuple[Input, ...]) -> Iterable[tuple[Input, Input]]:
    match cases:
        case (Term() as subject, Mapping() as table) if table:
            return ((subject == key, distribution) for key, distribution in table.items())
        case ((*subjects,), Mapping() as table) if table and all(isinstance(each, Term) for each in subjects):
            return ((_all_equal(subjects, key), distribution) for key, distribution in table.items())
        case (list() as pairs,):
            return _pairs(tuple(pairs))
    if not cases or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in cases):
        advice = 'Write `Cases(coin, {"fair": ..., "trick": ...})`, or `Cases((x > 0, ...), otherwise=...)`.'
        raise BadSyntax("each case needs a condition and a distribution", advice)
    return cases


def _all_equal(subjects: list[Term], key: Input) -> Term:
    if not isinstance(key, tuple) or len(key) != len(subjects):
        raise ValueReader().refusal(Fault.KEY_WIDTH, width=len(subjects))
    return all_of(*(subject == value for subject, value in zip(subjects, key, strict=True)))


def _within(holds: sp.Basic | None, cases: tuple[Case, ...]) -> tuple[Case, ...]:
    """Cases inside a case."""
    if holds is None:
        return (Case(cases[0].law, None),)
    return tuple(Case(law, holds & condition) for condition, law in explicit(cases))
