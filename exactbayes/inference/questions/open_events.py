"""Answers where the statements do not fix the joint distribution of the events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.events.bounds import Ends, extreme, stretches
from exactbayes.inference.events.constraints import facts_of
from exactbayes.inference.events.convex_region import Region
from exactbayes.inference.events.event_tables import table, variable
from exactbayes.inference.events.examples import possible
from exactbayes.inference.events.joint import conditional
from exactbayes.inference.events.missing_statements import hint
from exactbayes.inference.events.probability_polynomials import public, sign
from exactbayes.inference.events.setting import Setting
from exactbayes.inference.events.system import Constraint, Is, compared
from exactbayes.inference.questions.finishing import Solver
from exactbayes.inference.results import Result
from exactbayes.model.answers import Answer, Range, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Case, Model
from exactbayes.model.questions import Find, Query, given_too

_FORMULAS = {
    *(Ask.PROBABILITY, Ask.ODDS, Ask.EVIDENCE, Ask.BAYES_FACTOR),
    *(Ask.MEAN, Ask.VARIANCE, Ask.SD, Ask.COVARIANCE, Ask.CORRELATION),
}
"""Those that `events.system` writes as formulas in the unknown probabilities."""


def open_answer(find: Find, solver: Solver) -> Answer:
    """`solver` answers a question once its events have a table."""
    if not all(query.ask in _FORMULAS and not query.held for query in find.question.atoms(Query)):
        return _through_table(find, solver)
    try:
        return _scalar(find)
    except Limit:
        separately = _term_by_term(find)
        if separately is None:
            raise
        return separately


class OpenValuation:
    """A `Valuation` over all the probabilities that the statements allow."""

    def __init__(self, find: Find, questions: Sequence[sp.Expr]) -> None:
        query: Query = find.question
        self._ask, self._questions = query.ask, questions
        asked = [given_too(question, query) for question in questions]
        # A symbol that is sought brings in the statements that hold it.
        sought = [subject for subject in query.subjects if subject in find.model.symbols]
        self._setting = Setting(find.model, find.observations, sp.Tuple(*sought, *asked))
        self._system, self._formulas = self._setting.read(*asked)
        self._regions = self._setting.regions(self._system)
        self._context = _context(find, self._regions, agree=True)
        self.remarks: tuple[str, ...] = self._context["remarks"]

    @cached_property
    def values(self) -> Result[Sequence[sp.Expr | None]]:
        return Result(list(map(self._settled, self._formulas)), self._context["facts"], self._context["provisos"])

    def _settled(self, formula: sp.Expr) -> sp.Expr | None:
        value, *others = {region.reduced(formula) for region in self._regions}
        return None if others or self._setting.worlds.unknowns(value) else public(value)

    def are_equal(self) -> str:
        difference = self._formulas[0] - self._formulas[1]
        equal, unequal = (possible(self._system.given(compared(difference, sense))) for sense in (Is.ZERO, Is.NONZERO))
        if unequal is False:
            return "true"
        if equal is False:
            return "false"
        if not (equal and unequal):
            cause = f"whether the statements make these events {self._ask} could not be settled"
            raise Unsupported(cause, "Give more of the probabilities.")
        return "open"

    def best(self, way: int) -> tuple[list[int], bool]:
        """Those that are best under every assignment; failing that, those that are best under some."""

        def can(*constraints: Constraint) -> bool:
            found = possible(self._system.given(*constraints))
            if found is None:
                advice = "Give more of the probabilities."
                raise Unsupported("the actions cannot be ranked from these statements", advice)
            return found

        scores = [way * formula for formula in self._formulas]
        leads = [[own - other for other in scores] for own in scores]
        unbeaten = [n for n, own in enumerate(leads) if not any(can(compared(-lead, Is.POSITIVE)) for lead in own)]
        if unbeaten:
            return unbeaten, True
        return [n for n, own in enumerate(leads) if can(*(compared(lead, Is.NONNEGATIVE) for lead in own))], False

    def condition_on(self, symbol: sp.Symbol, condition: Boolean, solver: Solver) -> Result[Boolean]:
        from exactbayes.inference.summaries.equations import with_results  # summaries are slow to import

        found = self.values
        if None in found.value or any(region.system.pins for region in self._regions):
            raise Unsupported(
                f"the statements do not make this a function of {symbol} alone",
                f"Give the probabilities that are missing, and leave {symbol} free.",
            )
        known = found.having(with_results(condition, dict(zip(self._questions, found.value, strict=True))))
        return replace(known, provisos=tuple(proviso for proviso in found.provisos if not proviso.has(symbol)))


def _scalar(find: Find, hinted: bool = True) -> Value | Values | Range:
    setting = Setting(find.model, find.observations, find.question)
    system, (formula,) = setting.read(find.question)
    found = [(region, pairs) for region in setting.regions(system) if (pairs := stretches(region, formula))]
    if not found:
        raise Undefined("no assignment that the statements allow defines this", "Check the statements.")
    regions = [region for region, _ in found]
    ends: list[Ends] = list(dict.fromkeys(pair for _, pairs in found for pair in pairs))
    context = _context(find, regions, agree=len(ends) == 1)
    facts = context["facts"]
    if any(low != high and sign(high - low, facts) != 0 for low, high in ends):
        context["remarks"] += (hint(setting, regions[0], system, formula),) if hinted else ()
        low, high = extreme((low for low, _ in ends), -1, facts), extreme((high for _, high in ends), 1, facts)
        return Range(public(low), public(high), **context)
    waiting, ascending = [low for low, _ in ends], []
    while waiting:
        least = next(v for v in waiting if all(sign(v - other, facts) != 1 for other in waiting))
        ascending.append(public(least))
        waiting = [value for value in waiting if sign(value - least, facts) != 0]
    if len(ascending) == 1:
        return Value(ascending[0], **context)
    context["remarks"] += ("The statements allow each of these. An inequality would tell them apart.",)
    return Values(tuple(ascending), **context)


def _context(find: Find, regions: list[Region], agree: bool) -> dict[str, Any]:
    """What is said beside an answer that is put together from these regions."""
    needs = list(dict.fromkeys(region.provisos for region in regions))
    if len(needs) > 1 and not agree:
        raise Unsupported(
            "the statements have solutions of different kinds for different values of the symbols",
            "Narrow the symbols' ranges with `assume`, or put numbers in their place.",
        )
    provisos = needs[0] if len(needs) == 1 else () if () in needs else (sp.Or(*(sp.And(*one) for one in needs)),)
    pins = [pin for pin in regions[0].system.pins if all(pin in region.system.pins for region in regions)]
    remarks = [f"The statements need {symbol} = {public(value)}." for symbol, value in pins]
    if any(not region.curved and not region.certain for region in regions):
        remarks.append("This holds for those values of the symbols at which the statements do not clash.")
    facts = facts_of(find.model).given(*provisos)
    return {"find": find, "facts": facts, "provisos": provisos, "remarks": tuple(remarks)}


def _term_by_term(find: Find) -> Answer | None:
    """A question on too many events at once, if each part of it is determined by itself."""
    question = find.question.replace(
        lambda part: isinstance(part, Query) and part.ask is Ask.MEAN,
        lambda mean: sp.Add(*(Query(Ask.MEAN, [term], mean.given) for term in sp.Add.make_args(mean.subjects[0]))),
    )
    if len(queries := question.atoms(Query)) < 2:
        return None
    parts = {query: _scalar(replace(find, question=query), hinted=False) for query in queries}
    values = {query: part.exact for query, part in parts.items() if isinstance(part, Value) and not part.provisos}
    if len(values) < len(parts) or (total := question.xreplace(values)).has(sp.nan, sp.zoo):
        return None
    return Value(total, find=find, facts=facts_of(find.model))


def _through_table(find: Find, solver: Solver) -> Answer:
    """Any other question, if the distribution of its events, given what is known, is determined."""
    question, model = find.question, find.model
    setting = Setting(model, find.observations, question)
    setting.regions(setting.read()[0])
    seen = setting.seen
    if isinstance(question, Query):
        seen &= setting.worlds.mask(question.given)
        setting.regions(setting.read(Query(Ask.PROBABILITY, [sp.true], question.given))[0])
        question = Query(question.ask, question.subjects, sp.true, question.held)
    symbols = setting.worlds.among(question)
    on_prior = any(q.ask in (Ask.EVIDENCE, Ask.BAYES_FACTOR, Ask.LIKELIHOOD, Ask.MLE) for q in question.atoms(Query))
    if on_prior or (chances := conditional(setting.system, symbols, seen)) is None:
        raise Unsupported(
            "the statements do not fix the probabilities that this question needs",
            f"Give more of them, or ask for `P({' and '.join(map(str, symbols[:3]))})`, which has a range.",
        )
    fixed = Model((variable(symbols, [Case(table(chances))]),), model.symbols, model.assumptions)
    return replace(solver(Find(question, fixed, (), find.text, find.place)), find=find)
