"""The values of the symbols that an answer's formula does not cover, each solved as a problem of its own.

A proviso leaves out part of what `assume` allows, and so does a formula that divides by 0 there. `restricted` gives the
problem for such a part, with a symbol put in where the part fixes it. `with_special_cases` uses that to extend a value
to the single points that it misses, and `uncovered_cases` gives the answers in all that the provisos leave out.
So E(e^(tx)) of a uniform x is (e^t - 1)/t, and solving again with t = 0 adds the case 1.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import islice, product
from typing import Any, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.algebra.rational_functions import line, reduced
from exactbayes.calculus.proving.domains import NOT_REAL, domain, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS, conjuncts, gap, is_numeric
from exactbayes.calculus.proving.relations import facts_at, negated, relation
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.cutoffs import MOST_CORNERS_TRIED, MOST_MENDED_POINTS, MOST_SPECIAL_CASES
from exactbayes.errors import (
    Contradiction,
    ExactBayesError,
    ImpossibleEvidence,
    ImproperPosterior,
    InvalidDistribution,
    Limit,
    Place,
    Undefined,
    Unsupported,
)
from exactbayes.inference.questions.finishing import Solver
from exactbayes.inference.results import no_value
from exactbayes.model.answers import Answer, Record, Value
from exactbayes.model.asks import Gives
from exactbayes.model.family import Family
from exactbayes.model.model import assumed
from exactbayes.model.questions import Find, Query

T = TypeVar("T")
SymbolValues = dict[sp.Basic, sp.Basic]
MEANINGLESS = (Contradiction, ImpossibleEvidence, ImproperPosterior, InvalidDistribution, Undefined)
"""The refusals which say that a problem has no answer, not that none was found."""


@dataclass(frozen=True)
class SpecialCase(Record):
    """`answer` is None if none could be found. It holds where the `conditions` and its own provisos do."""

    conditions: tuple[Boolean, ...]
    values: SymbolValues
    """Of the symbols that the conditions fix, which the answer does not hold."""
    answer: Answer | None

    @property
    def is_point(self) -> bool:
        """Whether it is an exception at single values, and no stretch of them."""
        return bool(self.values) or any(map(holds_at_points, self.conditions))


def holds_at_points(condition: Boolean) -> bool:
    return isinstance(condition, sp.Eq | Whole)


def with_values(part: T, values: SymbolValues) -> T:
    """Any part of a problem, with values put in for symbols."""
    changed: T = each_expression(part, lambda expression: substituted(expression, values))
    return changed


def each_expression(part: Any, change: Callable[[sp.Basic], sp.Basic]) -> Any:
    """Any part of a problem, with each of its expressions changed."""
    if isinstance(part, sp.Basic):
        return change(part)
    if isinstance(part, tuple):
        return tuple(each_expression(inner, change) for inner in part)
    if is_dataclass(part) and not isinstance(part, type | Family | Place):
        return replace(part, **{f.name: each_expression(getattr(part, f.name), change) for f in fields(part)})
    return part


def restricted(find: Find, conditions: Sequence[Boolean]) -> tuple[Find, SymbolValues]:
    """The problem with these assumed too, and the values of the symbols that they fix."""
    find = replace(find, model=find.model.assuming(*conditions))
    values: SymbolValues = {}
    while fixed := _fixed(conditions, assumed(find.model), find.model.symbols):
        symbols = tuple(symbol for symbol in find.model.symbols if symbol not in fixed)
        find = with_values(replace(find, model=replace(find.model, symbols=symbols)), fixed)
        conditions = with_values(tuple(conditions), fixed)
        values = {symbol: substituted(value, fixed) for symbol, value in values.items()} | fixed
    return find, values


def _fixed(conditions: Sequence[Boolean], facts: Facts, symbols: Sequence[sp.Symbol]) -> SymbolValues:
    """One symbol's value, if the facts leave it only one or an equation among the conditions gives it."""
    mentioned = [symbol for symbol in reversed(symbols) if any(condition.has(symbol) for condition in conditions)]
    for symbol in mentioned:
        span = facts.bounds(symbol)
        if span.low == span.high:
            return {symbol: span.low}
    for condition in filter(is_numeric, conjuncts(conditions)):
        for symbol in sorted(mentioned, key=facts.whole):
            found = line(gap(condition), symbol) if condition.has(symbol) else None
            if found and facts.nonzero(found[0]) and facts.holds(sp.Eq(gap(condition), 0, evaluate=False)):
                return {symbol: reduced(-found[1] / found[0])}
    return {}


def uncovered_cases(
    find: Find, provisos: Sequence[Boolean], solver: Solver, matters: Callable[[Boolean], bool]
) -> Iterator[SpecialCase]:
    """The cases in which a proviso that `matters` fails, but for those in which the question has no answer."""
    facts = assumed(find.model)
    waiting: list[tuple[tuple[Boolean, ...], Sequence[Boolean]]] = [((), provisos)]
    count = 0
    while waiting:
        known, provisos = waiting.pop()
        needed = [proviso for proviso in provisos if matters(proviso) and proviso not in known]
        for position, proviso in enumerate(needed):
            conditions = (*known, *needed[:position], *conjuncts([negated(proviso)]))
            if facts.given(*conditions).impossible():
                continue
            count += 1
            if (
                count > MOST_SPECIAL_CASES
                or negated(proviso) in known
                or not proviso.free_symbols <= set(find.model.symbols)
            ):
                yield SpecialCase(conditions, {}, None)
                continue
            problem, values = restricted(find, conditions)
            try:
                other = solver(problem)
            except MEANINGLESS:
                continue
            except (Limit, Unsupported):
                yield SpecialCase(conditions, values, None)
                continue
            yield SpecialCase(conditions, values, other)
            waiting.append((conditions, other.provisos))


def with_special_cases(found: Answer, solver: Solver, points: int = MOST_MENDED_POINTS) -> Answer:
    """A value with a case for each equation between its symbols at which it has an answer and its formula fails."""
    if sp.false in found.provisos:
        return _by_assumed_equation(found.find, solver)
    if not isinstance(found, Value) or not (found.exact.free_symbols or found.provisos) or found.sides:
        return found
    find, facts = found.find, found.facts.given(*found.provisos)
    if facts.holds(domain(found.exact)) is False:
        raise no_value()
    if any(query.ask.gives is Gives.FUNCTION or query.held for query in find.question.atoms(Query)):
        return found  # a function of variables, on a support that the case may change
    if (extended := _beyond_single_point(found, solver)) is not None:
        return extended
    excluded = [negated(proviso) for proviso in found.provisos if isinstance(proviso, sp.Ne)]
    equations = list(dict.fromkeys((*excluded, *holes(found.exact, facts, find.model.symbols))))
    exact, provisos, trace, known = found.exact, list(found.provisos), found.trace, found.facts
    for equation in equations:
        others = [proviso for proviso in provisos if proviso != negated(equation) and not isinstance(proviso, sp.Ne)]
        problem, values = restricted(find, (*others, equation))
        try:
            if not values or len(equations) > points:
                raise Unsupported("there are too many cases")
            special = with_special_cases(solver(problem), solver, points // 2)
        except MEANINGLESS:
            continue
        except ExactBayesError:
            special = found
        if special is found or not isinstance(special, Value) or special.provisos:
            provisos = list(dict.fromkeys((*provisos, negated(equation))))
            continue
        provisos = [proviso for proviso in provisos if proviso != negated(equation)]
        if negated(equation) in found.provisos:
            for symbol, value in values.items():
                known = known.widened(symbol, value)
        usual = substituted(exact, values)
        is_defined = not usual.has(*NOT_REAL) and special.facts.holds(substituted(domain(exact), values))
        if not (is_defined and same(usual, special.exact, special.facts)):
            exact = Choice(equation, special.exact, exact)
            trace = (*trace, SpecialCase((equation,), values, special))
    dropped = set(found.provisos) - set(provisos)
    stated = (*assumed(find.model).conditions, *provisos)
    kept = (fact for fact in found.facts.conditions if fact in known.conditions or fact in stated)
    known = Facts(tuple(fact for fact in kept if fact not in dropped))
    return replace(found, exact=exact, provisos=tuple(provisos), facts=known, trace=trace)


def _beyond_single_point(found: Value, solver: Solver) -> Value | None:
    """The value everywhere, if its one proviso leaves a symbol just one value, as n < 1 does a count."""
    find, facts = found.find, assumed(found.find.model)
    if len(found.provisos) != 1:
        return None
    [proviso] = found.provisos
    values = _fixed([proviso], facts.given(proviso), find.model.symbols)
    if isinstance(proviso, sp.Eq) or proviso.free_symbols != values.keys() or not values:
        return None
    conditions = tuple(conjuncts([negated(proviso)]))
    problem, fixed = restricted(find, conditions)
    try:
        other = solver(problem)
    except ExactBayesError:
        return None
    if not isinstance(other, Value) or other.provisos:
        return None
    [(symbol, point)] = values.items()
    there = tidy(substituted(found.exact, values), facts_at(found.facts, values))
    if there.has(*NOT_REAL) or not other.facts.holds(domain(other.exact)):
        return None
    exact = Choice(sp.Eq(symbol, point), there, other.exact)
    trace = (SpecialCase((sp.Eq(symbol, point),), values, found), SpecialCase(conditions, fixed, other))
    return replace(found, exact=exact, provisos=(), facts=facts, trace=trace)


def _by_assumed_equation(find: Find, solver: Solver) -> Answer:
    """The answer with one symbol put in for another, where they are assumed equal and a rule took them to differ."""
    problem, values = restricted(find, [part for part in conjuncts(assumed(find.model).conditions) if is_numeric(part)])
    if not values:
        raise Unsupported("no rule gives a formula that holds for just these values", "Ask about values near them.")
    found = with_special_cases(solver(problem), solver)
    return replace(found, find=find, facts=found.facts.given(*assumed(find.model).conditions))


def holes(formula: sp.Expr, facts: Facts, symbols: Sequence[sp.Symbol]) -> Iterator[Boolean]:
    """Equations that the facts allow, each for one symbol, at which the formula has no value."""
    for needed in conjuncts([domain(formula)]):
        if facts.holds(needed):
            continue
        failing = facts.given(*conjuncts([negated(needed)]))
        spans = ((symbol, failing.bounds(symbol)) for symbol in symbols if needed.has(symbol) and facts.whole(symbol))
        pinned = [sp.Eq(x, span.low) for x, span in spans if span.low == span.high]
        if pinned and failing.witness():
            yield pinned[0]  # as n = 0 is the only way for b + n to be 1 or less
            continue
        for part in sorted(filter(is_numeric, needed.atoms(sp.Rel)), key=sp.default_sort_key):
            for factor in sp.Mul.make_args(sp.numer(reduced(gap(part)))):
                equation = relation(factor.as_base_exp()[0], SIGNS["=="])
                if not equation.free_symbols or not equation.free_symbols <= set(symbols):
                    continue
                values = _fixed([equation], facts.given(equation), symbols)
                there = facts_at(failing, values)
                if values and not there.impossible() and there.witness() is not None:
                    yield equation


def zeros(values: Iterable[sp.Expr], facts: Facts, symbols: Sequence[sp.Symbol]) -> list[Boolean]:
    """Equations that make one of the values 0: from its linear factors, and from the ends of the symbols' ranges."""
    found: list[Boolean] = []
    for value in dict.fromkeys(values):
        mentioned = [symbol for symbol in symbols if symbol in value.free_symbols]
        if not mentioned or facts.nonzero(value):
            continue
        found += holes(1 / value, facts, mentioned)
        ends = {symbol: _closed_ends(symbol, facts) for symbol in mentioned}
        for symbol in mentioned:
            vanishing = [end for end in ends[symbol] if _vanishes(value, {symbol: end}, facts)]
            found += [relation(symbol - end, SIGNS["=="]) for end in vanishing]
            ends[symbol] = [end for end in ends[symbol] if end not in vanishing]
        closed = {symbol: own for symbol, own in ends.items() if own}
        tried = islice(product(*closed.values()), MOST_CORNERS_TRIED)
        corners = (dict(zip(closed, corner, strict=True)) for corner in tried)
        if len(closed) > 1 and any(_vanishes(value, corner, facts) for corner in corners):
            found.append(relation(value, SIGNS["=="]))
    return list(dict.fromkeys(found))


def _closed_ends(symbol: sp.Symbol, facts: Facts) -> list[sp.Expr]:
    span = facts.bounds(symbol)
    return [end for end in (span.low, span.high) if end.is_Rational and not facts.nonzero(symbol - end)]


def _vanishes(value: sp.Expr, point: SymbolValues, facts: Facts) -> bool:
    there = facts_at(facts, point)
    value = substituted(value, point)
    return not value.has(*NOT_REAL) and not there.impossible() and tidy(value, there) == 0
