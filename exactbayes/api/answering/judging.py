"""Judging someone's answer from Python."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy as sp

from exactbayes.api.answering.display import ShownResult
from exactbayes.api.answering.knowledge import Knowledge
from exactbayes.api.modelling.terms import Event, Term
from exactbayes.api.modelling.variables import slot
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context
from exactbayes.api.values.operands import Input, Prior, Symbolic, Value
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.checking.verdict import MIRRORED
from exactbayes.elaborate import lists
from exactbayes.elaborate.law_building import parts_of
from exactbayes.errors import BadSyntax
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.model import laws
from exactbayes.model.asks import Ask
from exactbayes.model.model import Model
from exactbayes.model.questions import Find, Query, ask_of
from exactbayes.model.sequences import Aggregate, Element, GroupElement, Summary
from exactbayes.render.documents.style import Style

if TYPE_CHECKING:
    from exactbayes.checking import verdict

Attempt: TypeAlias = Value | Prior | Symbolic
"""Someone's answer: a number, a formula, a distribution, a dict, a pair, or text as it was typed."""

_DOUBLE = 53  # bits


class Verdict(ShownResult):
    """The judgement of someone's answer. It is true if the answer is `correct` or `rounded`."""

    _found: verdict.Judgement

    @property
    def verdict(self) -> str:
        """`correct`, `rounded`, `wrong`, `undecided` or `unreadable`."""
        return str(self._found.grade)

    @property
    def passed(self) -> bool:
        return self._found.passed

    @property
    def mistake(self) -> str | None:
        """The name of the likely mistake, such as `transposed-conditional`."""
        return self._found.mistake

    @property
    def link(self) -> int | None:
        """In a chain of equalities, the number of the first bad one."""
        return self._found.link

    @property
    def feedback(self) -> str:
        """The explanation alone, on one line."""
        from exactbayes.render.documents.verdict_blocks import feedback

        with long_integers():
            return feedback(self._found, Style(hints=self._hints))

    def __bool__(self) -> bool:
        return self.passed


class _Digits(ValueReader):
    """Keeps the digits of each decimal in an answer, also of a whole one such as 1.2e3."""

    def _decimal(self, text: str) -> sp.Expr:
        value = super()._decimal(text)
        if value.is_Integer and "e" in text.lower():
            self.numerals.setdefault(value, text.strip())
        return value


def judged(find: Find, knowledge: Knowledge, answer: Input, proportional: bool, hints: bool) -> Verdict:
    return _judged(find, knowledge, answer, "propto" if proportional else "=", hints)


def judged_inequality(knowledge: Knowledge, claim: Input, hints: bool) -> Verdict:
    """The verdict on `question < bound`; of several that are joined by `&`, the worst."""
    parts = clauses(claim._value) if isinstance(claim, Event) else []
    if not parts or not all(isinstance(part, sp.Rel) and part.rel_op in MIRRORED and part.has(Query) for part in parts):
        advice = "Write `check(P(A), 0.5)`; only an inequality stands alone, as in `check(Var(x) < 0.1)`."
        raise BadSyntax("a check needs a question and an answer", advice)
    verdicts = []
    for part in parts:
        inequality = part if part.lhs.has(Query) else part.reversed
        question, bound = (Term(side, claim._context) for side in inequality.args)
        verdicts.append(_judged(*knowledge.asked(question), bound, inequality.rel_op, hints))
    return max(verdicts, key=lambda each: each._found.grade.rank)


def _judged(find: Find, knowledge: Knowledge, answer: Input, relation: str, hints: bool) -> Verdict:
    from exactbayes.checking.judge import judge_answer

    reader = _Digits()
    claim = _claim(reader, answer, _variables(find), knowledge)
    if reader.declarations.keys() - set(knowledge.context.ancestry()):
        find = replace(find, model=Context(knowledge.context, *reader.declarations).model())
    with long_integers():
        found = judge_answer(find, claim, relation, tuple(reader.numerals.values()))
    return Verdict(found, hints)


def _variables(find: Find) -> tuple[sp.Symbol, ...]:
    """Those that a formula for the answer is written in."""
    query = find.question
    if ask_of(query) is Ask.LIMIT_OF_LAW:
        query = query.subjects[0]
    is_function = ask_of(query) in (Ask.DISTRIBUTION, Ask.PRIOR, Ask.NORMAL_APPROXIMATION, Ask.DENSITY, Ask.LIKELIHOOD)
    return names_for(find.model, query.subjects) if is_function else ()


def _claim(reader: ValueReader, given: Input, variables: tuple[sp.Symbol, ...], knowledge: Knowledge) -> Any:
    """Text, a law or an expression. Its floats may be rounded: that is for the judge to allow or not."""
    if isinstance(given, str | bool):
        return given if isinstance(given, str) else str(given).lower()
    if getattr(given, "shape", None) == ():
        given = given[()]  # a numpy scalar, which keeps its precision
    if isinstance(given, sp.Float) and given._prec != _DOUBLE:
        return str(given)
    if isinstance(given, numbers.Real | Decimal) and not isinstance(given, numbers.Rational | sp.Basic):
        return str(given) if isinstance(given, Decimal) else floats.claimed(given)
    if isinstance(given, Prior):
        (case, *others), context = given._stated()
        if others:
            raise BadSyntax("an answer is one distribution", "Check each case by itself.")
        reader.absorb(context)
        own = {slot(position): variable for position, variable in enumerate(variables)}
        return laws.transformed(case.law, lambda part: part.xreplace(own))
    if isinstance(given, Mapping):
        keys = (parts_of(reader.item(key, floats.claimed)) for key in given)
        return laws.Table(
            tuple(zip(keys, (reader.number(mass, floats.claimed) for mass in given.values()), strict=True))
        )
    given = (given.start, given.end) if isinstance(given, sp.Interval) else given
    value = reader.read(_with_draws(given, knowledge.context.model()), floats.claimed)
    value, new = knowledge.resolved(lists.as_tuple(value)), reader.symbols.keys() - knowledge.context.names()
    if len(new) == len(variables) == 1 and not value.has(*variables):
        return value.xreplace({reader.release(reader.symbols[new.pop()]): variables[0]})
    return value


def _with_draws(formula: Input, model: Model) -> Input:
    """Symbolic data as answers give them, `Sum(y[i], (i, 1, n))`, in the model's own terms."""
    if isinstance(formula, sp.MatrixBase):
        formula = list(formula) if formula.cols == 1 else formula.tolist()
    if isinstance(formula, tuple | list):
        return [_with_draws(part, model) for part in formula]
    if not isinstance(formula, sp.Basic):
        return formula
    sequences = {own.name: own for own, variable in model.owners.items() if variable.index is not None}
    draws = {}
    for item in formula.atoms(sp.Indexed):
        own = sequences.get(item.base.name)
        if own is not None and item.rank == (1 if model.owners[own].group is None else 2):
            draws[item] = (Element if item.rank == 1 else GroupElement)(own, *item.indices)
    return formula.xreplace(draws).replace(
        lambda part: isinstance(part, sp.Sum | sp.Product) and part.has(Element, GroupElement), _aggregate
    )


def _aggregate(total: sp.Sum | sp.Product) -> sp.Expr:
    value, summary = total.function, Summary.SUM if isinstance(total, sp.Sum) else Summary.PRODUCT
    for bounds in total.limits:
        value = Aggregate(summary, value, *bounds)
    return value
