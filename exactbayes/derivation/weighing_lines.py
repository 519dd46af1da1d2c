"""One weighing as the lines of a calculation: the named factors, their formulas, and one variable removed to a line.

    ∫∫ p(y | x) p(x) dx dy  =  ∫∫ (1/x) 2x dx dy  =  ∫ 2(1 - y) dy

Every formula and every end of an integral is a recorded one. A line that the record does not bear out is left out.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.factor_names import FactorNames, definition_of
from exactbayes.derivation.shapes import is_short, over, rule_names
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Ranges
from exactbayes.derivation.written import Called, Plus, Series, Times, Typed, agrees, meaning
from exactbayes.inference.elimination.constants import Constant
from exactbayes.inference.elimination.deferral import caught_up
from exactbayes.inference.elimination.records import FactorSource, Removal
from exactbayes.inference.elimination.tables import Factor, product, rows_of
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.grounding.network import DrawNode, Stretch
from exactbayes.inference.trace import Weighed
from exactbayes.model.asks import Ask
from exactbayes.model.evaluation import symbolic
from exactbayes.model.questions import Query
from exactbayes.steps import Step

_MOST_REMOVALS = 4
_MOST_FACTORS = 8
_MOST_CELLS = 400
_MOST_TERMS = 8
_MOST_INTEGRALS = 4
_UNSHOWN = (sp.Dummy, sp.Integral, sp.Sum, sp.zoo, sp.nan)


class WeighingLines(FactorNames):
    """Without the factors that are `cancelled`, which the caller divides by."""

    def __init__(self, stage: Stage, record: Weighed, cancelled: Collection[sp.Basic] = ()) -> None:
        super().__init__(stage, record)
        weighing = self.weighing
        self.is_small = (
            not (weighing.blocks or weighing.reasons)
            and len(weighing.removals) <= _MOST_REMOVALS
            and len(weighing.sources) <= _MOST_FACTORS + _MOST_REMOVALS
            and all(removal.joined or removal.variables[0] in weighing.domains for removal in weighing.removals)
            and not any(isinstance(source.origin, Stretch) for source in weighing.sources)
        )
        sources = [one for one in reversed(weighing.sources) if one.origin not in (sp.true, 1)] if self.is_small else []
        self.shown = [one for one in sources if self.label(one) not in cancelled]
        """A likelihood comes before its prior."""
        self.ranged = [one for one in weighing.removals if _integrals(one)]
        self.solved = [one for one in weighing.removals if not _integrals(one) and not self._is_listed(one)]

    def _is_listed(self, removal: Removal) -> bool:
        """Whether it adds up a table. A variable whose law is one number is only put in."""
        x = removal.variables[0]
        values = (definition_of(source) for source in self.shown if source.unknowns == (x,))
        return x in self.weighing.domains and not any(value is not None and value.is_number for value in values)

    def lines(self, value: sp.Expr | None) -> list[Line]:
        """Up to the line before the total, which has this `value` if it is known."""
        if not self.is_small:
            return []
        nested = self._nested()
        lines = self._by_names(bool(nested), value)
        numbers = nested or self._by_laws(value) or self._by_tables(value)
        if numbers and not lines and self.weighing.removals:
            numbers[0] = Line(numbers[0].value, "the joint density" if nested else "the outcomes in it")
        return [*lines, *numbers]

    # The factors by name.

    def _by_names(self, has_ends: bool, value: sp.Expr | None) -> list[Line]:
        if self.weighing.kept and self.graph.model.requirements:
            return []  # one name would stand for the declared law and for the one that is sought
        labels = {source: self.label(source) for source in self.shown}
        if not all(self._absorbed(removal, labels) for removal in self.solved):
            return []
        integrated = {
            x for one in self.ranged for x in one.variables if isinstance(_integrals(one)[0].before, sp.Integral)
        }
        # The ends of the integrals say where a condition holds.
        bounds = [x for x in labels if has_ends and _is_event(x) and x.symbols <= integrated]
        where = ["where ", sp.And(*(labels.pop(x).args[1].args[1] for x in bounds))] if bounds else []
        if not 0 < len(labels) <= _MOST_FACTORS:
            return []
        summed = [x for removal in self.weighing.removals if removal not in self.solved for x in removal.variables]
        if not all(self.in_symbols(x).is_Symbol for x in summed):
            return []  # a summary of draws makes no index
        body = Times(*labels.values())
        for removal in self.weighing.removals:
            if removal in self.ranged and any(region.pins for region, _ in _terms(removal.joined)):
                return []  # a point mass is no part of an integral
            for x in () if removal in self.solved else removal.variables:
                body = self._over(body, x, removal, has_ends)
        # A factor is here the law as declared, whatever is required, and 0 beyond the rows of its table.
        if self.graph.model.requirements or not self.weighing.domains.keys().isdisjoint(summed):
            body = Called(sp.Dummy() if value is None else value, body)
        if where or self.weighing.averaged:
            return [Line(body, *where or ["definition"])]
        is_summed = len(self.solved) < len(self.weighing.removals)
        if not is_summed and len(labels) == 1 and not self.solved:
            return []
        return [Line(body, "law of total probability" if is_summed else "the model")]

    def _absorbed(self, removal: Removal, labels: dict[FactorSource, sp.Basic]) -> bool:
        """Takes out the factor that only gives a variable its value. False if the rest would then need a Jacobian."""
        x = removal.variables[0]
        holding = [source for source in labels if x in source.symbols]
        own = next((source for source in holding if source.unknowns == (x,)), None)
        if own is None or len(removal.variables) > 1:
            return False
        if (value := definition_of(own)) is not None and not removal.steps:
            del labels[own]
            known = sp.Eq(self.named(x), self.named(value), evaluate=False)
            labels |= {one: _given(labels[one], self.named(x), known) for one in holding if one is not own}
            return not any(isinstance(one.origin, sp.Eq) for one in holding)
        law, others = labels[own], [source for source in holding if source is not own]
        if len(others) != 1 or not isinstance(others[0].origin, sp.Eq) or not isinstance(law, Query):
            return False
        if others[0].symbols.intersection(self.weighing.variables) != {x}:
            return False
        event = labels.pop(others[0]).args[1].args[1]
        if event is sp.true:  # the value of a held summary goes by the summary's own name
            [event] = (part for part, value in self.held.items() if value in others[0].symbols)
        is_point = law.ask is Ask.DENSITY and isinstance(event, sp.Eq)
        labels[own] = Query(Ask.DENSITY_AT if is_point else law.ask, [event], held=law.held)
        return True

    def _over(self, body: sp.Expr, x: sp.Symbol, removal: Removal, has_ends: bool) -> sp.Expr:
        name = self.in_symbols(x)
        if has_ends:
            return over(body, self._where([removal]))
        if removal in self.ranged:
            span = self.weighing.rules.ranges.of_expression(x)
            is_count = isinstance(_integrals(removal)[0].before, sp.Sum)
            return over(body, [(name, Span(span.low, span.high, is_count))])
        values = list(map(symbolic, self.weighing.domains[x]))
        is_run = values and all(one.is_Integer for one in values) and max(values) - min(values) == len(values) - 1
        is_run = is_run and x not in self.stage.model.events
        return Series(body, name, *((min(values), max(values)) if is_run else (sp.nan, sp.nan)))

    # Their formulas.

    def _where(self, removals: Sequence[Removal]) -> Ranges:
        found = []
        for removal in reversed(removals):
            before = removal.steps[0].before
            x, low, high = map(self.in_symbols, before.limits[0])
            found.append((x, Span(low, high, isinstance(before, sp.Sum))))
        return found

    def _tidied(self, value: sp.Expr) -> sp.Expr:
        value = spelt_out(value)
        facts = self.weighing.rules.ranges.around(value.free_symbols).given(*self.stage.facts.conditions)
        return self.in_symbols(tidy(value, facts))

    def _nested(self) -> list[Line]:
        """Where each variable goes by one integral or one sum, whose ends are then those of the whole."""
        removals = list(self.weighing.removals)
        if removals != [*self.solved, *self.ranged] or not all(map(_is_one_integral, self.ranged)):
            return []
        if not all(removal.joined for removal in removals) or not (removals or self.weighing.kept):
            return []
        groups, lines, reason = [source.factors for source in self.shown], [], "substitute"
        for place, removal in enumerate([*removals, None]):
            rest = removals[place:]
            if removal not in self.solved and (removal is not None or not self.ranged or self.weighing.kept):
                if any(_one_formula(group) is None for group in groups) and removal is not None:
                    groups = _replaced(groups, removal.joined, removal.joined)
                formulas = [_one_formula(group) for group in groups]
                if None in formulas:
                    return []
                factors = [self._tidied(formula) for formula in formulas if formula != 1] or [sp.S.One]
                if removal is None and self.ranged:
                    factors = [self._tidied(sp.Mul(*formulas))]
                line = over(Times(*factors), self._where(rest))
                if all(map(is_short, factors)) and not line.has(*_UNSHOWN):
                    lines.append(Line(line, reason))
                reason = rule_names(removal.steps) if removal else ""
            if removal is not None:
                groups = _replaced(groups, removal.joined, removal.results)
        return lines

    def last_reason(self) -> str:
        """For the step from the last of the `lines` to the total."""
        if not self.ranged:
            return "add" if len(self.solved) < len(self.weighing.removals) else "simplify"
        return rule_names(
            step
            for one in (self.ranged[-1:] if self.is_small and self._nested() else self.ranged)
            for step in one.steps
        )

    def integrals(self) -> Iterator[Calculation]:
        """A few short ones, where the sum has several."""
        steps = [step for removal in self.ranged for step in _integrals(removal)]
        if not self.is_small or len(steps) > _MOST_INTEGRALS or self._nested():
            return
        for step in steps:
            before = step.before
            where = [(x, Span(a, b, isinstance(before, sp.Sum))) for x, a, b in map(self.in_symbols, before.limits)]
            if sp.Tuple(before.function, step.after).has(sp.Integral, sp.Sum, sp.zoo) or not is_short(step.after):
                continue
            body, after = self._tidied(before.function), self._tidied(step.after)
            left = over(body, where[::-1])
            if is_short(body) and not sp.Tuple(left, after).has(*_UNSHOWN):
                yield Calculation(left, [Line(after, rule_names([step]))])

    def _by_laws(self, value: sp.Expr | None) -> list[Line]:
        """Where there was nothing to remove, each law's formula at what was observed."""
        nodes = [one.origin for one in self.shown if isinstance(one.origin, DrawNode) and one.origin.is_single]
        if value is None or self.weighing.removals or not 0 < len(nodes) == len(self.shown) <= _MOST_TERMS:
            return []
        formulas = []
        for node in nodes:
            cases, seen = node.with_data()
            formulas.append(law_formulas.density(cases[0][1], node.own, [seen[x] for x in node.own]))
        if None in formulas or not agrees(Times(*formulas), value, self.stage.facts):
            return []
        return [Line(Times(*formulas), "substitute")]

    def _by_tables(self, value: sp.Expr | None) -> list[Line]:
        """A sum of a few products that are not 0."""
        domains = self.weighing.domains
        if value is None or self.ranged or self.solved or not domains or prod(map(len, domains.values())) > _MOST_CELLS:
            return []
        tables = [product([caught_up(one, domains) for one in source.factors]) for source in self.shown]
        terms: list[sp.Expr] = []
        for row in rows_of(list(domains), domains):
            at = dict(zip(domains, row, strict=True))
            entries = [table.entries.get(tuple(at[x] for x in table.scope)) for table in tables]
            if all(entries):
                numbers = [_number(table.exact(entry)) for table, entry in zip(tables, entries, strict=True)]
                if None in numbers or len(terms) == _MOST_TERMS:
                    return []
                terms.append(Times(*[Typed(self._tidied(x)) for x in numbers if x != 1] or [sp.S.One]))
        total = Plus(*terms)
        is_shown = terms and is_short(meaning(total)) and agrees(total, value, self.stage.facts)
        return [Line(total, "substitute")] if is_shown else []


def _integrals(removal: Removal) -> list[Step]:
    return [step for step in removal.steps if isinstance(step.before, sp.Integral | sp.Sum)]


def _is_one_integral(removal: Removal) -> bool:
    """Whether it took just the integral or sum of the product that it joined."""
    if (
        len(removal.steps) != 1
        or len(removal.variables) != 1
        or removal.steps[0].before.variables != [*removal.variables]
    ):
        return False
    body, result = _one_formula(removal.joined), _one_formula(removal.results)
    step = removal.steps[0]
    return (
        body is not None
        and result is not None
        and _are_alike(body, step.before.function)
        and _are_alike(result, step.after)
    )


def _are_alike(one: sp.Expr, other: sp.Expr) -> bool:
    return bool(one == other or sp.powsimp(one / other) == 1)


def _terms(factors: Sequence[Factor]) -> list[tuple[Region, sp.Expr]]:
    joint = product(factors)
    return [term for entry in joint.entries.values() for term in Weight.of(joint.exact(entry)).terms]


def _one_formula(factors: Sequence[Factor]) -> sp.Expr | None:
    """Of their product, wherever that is not 0."""
    if any(factor.scope for factor in factors):
        return None
    terms = _terms(factors)
    if len(terms) != 1 or terms[0][0].pins or terms[0][0].deltas or terms[0][0].infinite:
        return None
    return terms[0][1]


def _replaced(
    groups: list[tuple[Factor, ...]], old: Sequence[Factor], new: Sequence[Factor]
) -> list[tuple[Factor, ...]]:
    """With the new factors first. What else their sources gave joins them."""
    touched = [group for group in groups if any(factor in old for factor in group)]
    rest = (factor for group in touched for factor in group if factor not in old)
    return [(*new, *rest), *(group for group in groups if group not in touched)]


def _is_event(source: FactorSource) -> bool:
    return isinstance(source.origin, Boolean) and not source.origin.is_Symbol and not source.origin.has(sp.Eq)


def _given(label: sp.Basic, x: sp.Basic, known: sp.Eq) -> sp.Basic:
    """With the value of a variable among what it is given, if that is a number."""
    laws = () if known.rhs.free_symbols else label.atoms(Query)
    return label.xreplace(
        {law: Query(law.ask, law.subjects, held=[known if one == x else one for one in law.held]) for law in laws}
    )


def _number(entry: object) -> sp.Expr | None:
    if isinstance(entry, Weight):
        return entry.terms[0][1] if len(entry.terms) == 1 else None
    return entry.expression() if isinstance(entry, Constant) else symbolic(entry)
