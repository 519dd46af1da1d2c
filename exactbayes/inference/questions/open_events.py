"""Answers where the statements do not fix the joint distribution of the events."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.errors import Limit, Undefined, Unsupported, located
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
from exactbayes.model.answers import Answer, Range, Value, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.model import Case, Model
from exactbayes.model.questions import Find, Query

_FORMULAS = {
    *(Ask.PROBABILITY, Ask.ODDS, Ask.EVIDENCE, Ask.BAYES_FACTOR),
    *(Ask.MEAN, Ask.VARIANCE, Ask.SD, Ask.COVARIANCE, Ask.CORRELATION),
}


def answer(find: Find) -> Answer:
    question = find.question
    with located(find.place):
        match question.ask if isinstance(question, Query) else None:
            case Ask.INDEPENDENT | Ask.DISJOINT:
                return _verdict(find)
            case Ask.SOLVE | Ask.LEAST:
                return _solution(find)
            case Ask.ARGMIN | Ask.ARGMAX if isinstance(question.subjects[2], sp.Tuple):
                return _decision(find)
        if all(query.ask in _FORMULAS and not query.held for query in question.atoms(Query)):
            try:
                return _scalar(find)
            except Limit:
                if (separately := _term_by_term(find)) is None:
                    raise
                return separately
        return _through_table(find)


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


def _verdict(find: Find) -> Answer:
    query = find.question
    first, second = (Query(Ask.PROBABILITY, [event], query.given) for event in query.subjects)
    both = Query(Ask.PROBABILITY, [sp.And(*query.subjects)], query.given)
    sides = (both, first * second) if query.ask is Ask.INDEPENDENT else (both,)
    setting = Setting(find.model, find.observations, sp.Tuple(*sides))
    system, formulas = setting.read(*sides)
    regions = setting.regions(system)
    difference = formulas[0] - sp.Add(*formulas[1:])
    equal, unequal = (possible(system.given(compared(difference, sense))) for sense in (Is.ZERO, Is.NONZERO))
    if False not in (equal, unequal) and not (equal and unequal):
        raise Unsupported(
            f"whether the statements make these events {query.ask} could not be settled",
            "Give more of the probabilities.",
        )
    label = Label("true" if unequal is False else "false" if equal is False else "open")
    context = _context(find, regions, agree=True)
    shown = []
    for side, formula in zip(sides, formulas, strict=True):
        values = {region.reduced(formula) for region in regions}
        if len(values) == 1 and not setting.worlds.unknowns(value := values.pop()):
            shown.append((side, public(value)))
    if len(shown) < len(sides):
        allowed = {"true": "always", "false": "never", "open": "sometimes, but not always,"}[label.name]
        context["remarks"] += (f"The assignments that the statements allow {allowed} make them {query.ask}.",)
    return Value(label, tuple(shown), **context)


def _decision(find: Find) -> Answer:
    """The actions that are best under every assignment; failing that, those that are best under some."""
    objective, action, actions = find.question.subjects
    way = 1 if find.question.ask is Ask.ARGMAX else -1
    scores = [way * objective.xreplace({action: one}) for one in actions]
    setting = Setting(find.model, find.observations, sp.Tuple(*scores))
    system, formulas = setting.read(*scores)
    context = _context(find, setting.regions(system), agree=True)

    def can(*constraints: Constraint) -> bool:
        if (found := possible(system.given(*constraints))) is None:
            raise Unsupported("the actions cannot be ranked from these statements", "Give more of the probabilities.")
        return found

    scored = list(zip(actions, formulas, strict=True))
    best = [one for one, own in scored if not any(can(compared(other - own, Is.POSITIVE)) for other in formulas)]
    if not best:
        best = [one for one, own in scored if can(*(compared(own - other, Is.NONNEGATIVE) for other in formulas))]
        context["remarks"] += ("The statements leave the choice open: each of these is best in some case.",)
    return Values(tuple(sorted(best) if all(one.is_Rational for one in best) else best), **context)


def _solution(find: Find) -> Answer:
    from exactbayes.inference.summaries import equations

    condition, symbol = find.question.subjects
    queries = sorted(condition.atoms(Query), key=str)
    setting = Setting(find.model, find.observations, sp.Tuple(symbol, *queries))
    system, formulas = setting.read(*queries)
    regions = setting.regions(system)
    values = {tuple(region.reduced(formula) for formula in formulas) for region in regions}
    first = sp.Tuple(*next(iter(values)))
    if len(values) > 1 or setting.worlds.unknowns(first) or any(region.system.pins for region in regions):
        raise Unsupported(
            f"the statements do not make this a function of {symbol} alone",
            f"Give the probabilities that are missing, and leave {symbol} free.",
        )
    context = _context(find, regions, agree=True)
    known = equations.with_results(condition, dict(zip(queries, map(public, first), strict=True)))
    provisos = [proviso for proviso in context.pop("provisos") if not proviso.has(symbol)]
    if find.question.ask is Ask.LEAST:
        least = equations.least(known, symbol, context["facts"], provisos)
        return Value(least, provisos=tuple(provisos), **context)
    found = equations.solve(known, symbol, context["facts"], provisos)
    return listing(found, provisos=tuple(provisos), **context)


def _through_table(find: Find) -> Answer:
    """Any other question, if the distribution of its events, given what is known, is determined."""
    from exactbayes.inference.questions.answering import answer as answer_fully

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
    return replace(answer_fully(Find(question, fixed, (), find.text, find.place)), find=find)
