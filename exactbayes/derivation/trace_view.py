"""The trace itself, set out: each weighing's factors, and how each variable was summed or integrated away.

This is the worked solution wherever no textbook presentation matches. It only prints what was recorded, so it never
declines.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.block_steps import block_steps
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.factor_names import FactorNames, definition_of
from exactbayes.derivation.reading.recorded import Observations, are_same, flattened
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.reasoning import records_in_full
from exactbayes.derivation.shapes import is_short, over, rule_names
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Tabulation, Word, listed
from exactbayes.derivation.written import Called, Message, Times, Typed, agrees
from exactbayes.inference.bayes.conditioning import seen_as_symbols
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.constants import Constant
from exactbayes.inference.elimination.records import Removal
from exactbayes.inference.elimination.rule_integration import NO_CLOSED_FORM
from exactbayes.inference.elimination.tables import Factor
from exactbayes.inference.grounding.network import DrawNode, Stretch
from exactbayes.inference.trace import LawLeft, Reasoned, Restated, Weighed
from exactbayes.model.answers import Trace
from exactbayes.model.asks import Ask
from exactbayes.model.evaluation import symbolic
from exactbayes.model.laws import Named
from exactbayes.model.matrices import gives_entries, holds_matrices
from exactbayes.model.model import Likelihood, Observation, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element
from exactbayes.steps import Step

_MOST_WEIGHINGS = 4
_MOST_REMOVALS = 6  # that are set out one by one
_MOST_NAMED = 8
_MOST_LABELLED = 100  # more factors are only counted
_MOST_ROWS = 4
_MOST_INTEGRALS = 4
_UNSHOWN = (sp.Dummy, sp.Integral, sp.Sum, sp.zoo)


def trace_steps(stage: Stage, trace: Trace) -> Steps:
    """Each argument and each weighing in the trace that the reader has not seen."""
    records = {id(one.weighing): one for one in flattened(trace) if isinstance(one, Weighed) and one.weighing.sources}
    unseen = [record for record in records.values() if ("weighed", record.weighing) not in stage.memory.shown]
    if holds_matrices(find := stage.recorded.answer.find):  # they are of a small problem in the scalar unknowns
        is_of_vector = gives_entries(find.question)
        unseen = [x for x in unseen if x.weighing.removals and x.observations and (x.times == 1 or not is_of_vector)]
    for restated in (one for one in flattened(trace) if isinstance(one, Restated)):
        yield _restating(restated)
    for record in records_in_full(stage, trace, find):
        if isinstance(record, Reasoned) and record.lines and stage.memory.is_new("reasoned", record):
            yield record
        elif isinstance(record, Weighed) and record in unseen[:_MOST_WEIGHINGS]:
            yield from weighing_steps(stage, record)
            if record is unseen[:_MOST_WEIGHINGS][-1]:
                yield from _after_weighings(stage, unseen)


def _after_weighings(stage: Stage, weighings: Sequence[Weighed]) -> Steps:
    if rest := weighings[_MOST_WEIGHINGS:]:
        others = f"The other {len(rest):,} weights are" if rest[1:] else "One more weight is"
        yield Note(others, " found in the same way.")
    is_scaled = stage.model.requirements or any(record.observations for record in weighings)
    if is_scaled and any(record.times != 1 for record in weighings):
        yield Note("The mean of a value is the weight with it as a factor, divided by the weight without it.")


def _restating(restated: Restated) -> Note:
    total = sp.Add(*restated.terms)
    if total.has(Element):
        reason, other = "By linearity and the symmetry of the draws, ", "a sum in a few draws at a time"
    else:
        reason = "Given their parents, the generating function of the draws' sum is a power of that of one draw. So "
        other = "a formula in which no draw is left"
    return Note(reason, restated.value, " has the same mean as ", total if is_short(total) else other, ".")


def distribution_steps(stage: Stage, subjects: Parts, only_if_summed: bool = False) -> Steps:
    """The weighing that kept these subjects, and its division by its total."""
    if known := [record for record in stage.records(LawLeft) if record.subjects == subjects]:
        yield from block_steps(known[-1].block, known[-1].meanings, stage)
        return
    record, is_divided = _keeping(stage, subjects), bool(stage.observations or stage.held or stage.model.requirements)
    if record.weighing.removals or record.weighing.blocks or (is_divided and not only_if_summed):
        yield from weighing_steps(stage, record)
        yield Note("Dividing by its total gives the distribution:" if is_divided else "That is the distribution:")


def weight_steps(stage: Stage, left: sp.Expr | None = None, keep: Parts = ()) -> Steps:
    """The weighing of the observations. If it keeps nothing, its result is called `left`."""
    yield from weighing_steps(stage, _keeping(stage, keep), left)


def factors_holding(stage: Stage, subjects: Parts) -> list[tuple[sp.Basic, sp.Expr | None]]:
    """The name and the one formula of each factor that holds these subjects, if no other unknown is in any of them."""
    record = _keeping(stage, subjects)
    weighing, names = record.weighing, FactorNames(stage, record)
    sources = [source for source in weighing.sources if not source.symbols.isdisjoint(weighing.kept)]
    others = weighing.rules.variables.union(weighing.domains).difference(weighing.kept)
    if weighing.blocks or any(not source.symbols.isdisjoint(others) for source in sources):
        raise NotRecorded
    return [(names.label(source), names.formula(source)) for source in sources]


def _keeping(stage: Stage, subjects: Parts) -> Weighed:
    for record in stage.records(Weighed):
        if record.keep == subjects and record.times == 1 and are_same(record.observations, stage.weighed):
            return record
    raise NotRecorded


def weighing_steps(stage: Stage, record: Weighed, left: sp.Expr | None = None) -> Steps:
    """How one weight was found. If it is a number, it is called `left`."""
    if not stage.memory.is_new("weighed", record.weighing):
        return
    if record.weighing.removals and not record.weighing.blocks and stage.memory.is_new("method"):
        yield Note(
            "The joint distribution is the product of each variable's law given its parents. ",
            "To remove a variable, multiply the factors that hold it, and sum or integrate over it.",
            title="Method",
        )
    yield from _Account(stage, record).steps(left)


class _Account(FactorNames):
    """Of one weighing."""

    def steps(self, left: sp.Expr | None) -> Steps:
        removals = self.weighing.removals
        yield Note(*self._task(), title="Elimination")
        for block in self.weighing.blocks:
            yield from block_steps(block, self.names, self.stage)
        stretches = [source.origin for source in self.weighing.sources if isinstance(source.origin, Stretch)]
        if length := sum(len(stretch.steps) for stretch in stretches):
            yield Note(
                f"Each of {length:,} steps of the chain is a matrix, from the state before it to the state after it, ",
                "with any data at that step weighed in. Multiplying the matrices adds over the states between them.",
            )
        if self.weighing.blocks or stretches or self.weighing.reasons:  # the factors are not the laws as stated
            if removals:
                yield from self._outline(removals)
        elif len(removals) <= _MOST_REMOVALS and all(removal.joined for removal in removals):
            yield from self._letters()
            rows: list[list[Word]] = []
            for removal in removals:
                yield from self._removal(removal, rows)
            if rows:
                yield Tabulation([("Factor", ""), ("Value", "")], rows)
            yield from self._rest()
        else:
            yield from self._outline(removals)
        if not self.weighing.kept:
            yield from self._total(left)

    def _seen(self) -> tuple[Observations, list[Observation]]:
        """The problem's data if they were all weighed, and what was weighed besides."""
        data, weighed = self.stage.recorded.answer.find.observations, pieces(self.record.observations)
        data = data if all(one in weighed for one in pieces(data)) else ()
        besides = (*pieces(data), *seen_as_symbols(tuple(self.held))[0])
        return data, [one for one in weighed if one not in besides]

    def _task(self) -> list[Word]:
        """What was weighed."""
        (data, others), record = self._seen(), self.record
        weighed: list[Word] = ["the data"] if data else []
        for one in others:
            if isinstance(one, Likelihood) and one not in self.stage.recorded.answer.find.observations:
                weighed.append("the prior of the other unknowns, times the likelihood that is left for them")
                continue
            weighed += [one.event] if isinstance(one, Seen) else self.stage.names((one,))
        words: list[Word] = ["Take ", *listed(weighed or ["the model"])]
        if record.times != 1:
            words += [", with ", record.times, " as one more factor"]
        if self.held:
            words += [", with ", *listed(self.held), " held fixed"]
        if record.keep and self.weighing.kept:
            return [*words, ", and keep ", *listed(record.keep), "."]
        return [*words, "."]

    def _name_of_total(self, total: Total) -> sp.Expr | None:
        """The probability or density that the weight is, if it is one."""
        data, others = self._seen()
        is_scaled = self.graph.model.requirements or any(part.region.improper for part in total.parts)
        if is_scaled or self.held or self.record.keep or not all(isinstance(one, Seen) for one in others):
            return None
        if self.record.times != 1:
            return None if data or others else Query(Ask.MEAN, [self.record.times])
        events = [sp.And(*(one.event for one in others if isinstance(one, Seen)))] if others else []
        return Query(Ask.DENSITY_AT if total.order else Ask.PROBABILITY, [*events, *self.stage.names(data)])

    def _letters(self) -> Steps:
        """Say what the quantities are that have no line of their own in the model."""
        for part, value in self.held.items():
            if value in self.unnamed:
                yield Note("Write ", self.names[value], " for the value at which ", part, " is held.")
        formulas = self.kept_formulas()
        for x, subject in zip(self.weighing.kept, self.record.keep, strict=False):
            if x in formulas and self.names[x] != as_symbol(subject):
                yield Note("Write ", self.names[x], " for ", subject, ".")
        for source in self.weighing.sources:
            node = source.origin
            if not isinstance(node, DrawNode) or node.draws or not node.own[0].is_Dummy:
                continue
            name, (_, law) = self.named(node.own[0]), node.cases[0]
            if (value := definition_of(source)) is not None and node.own[0] in self.unnamed:
                yield Note("Write ", name, " for ", self.named(value), ".")
            elif value is None and not self.stage.memory.is_new("law", name):
                continue
            elif isinstance(law, Named) and len(node.cases) == 1:
                yield Note("As a summary of independent draws, ", name, f" has the {law.family.name} distribution.")
            elif value is None:
                yield Note("The law of ", name, " follows from those of the draws that it summarizes.")

    def _removal(self, removal: Removal, rows: list[list[Word]]) -> Steps:
        memory, result = self.stage.memory, removal.results[-1]
        is_new = result not in memory.factors
        number = memory.factors.setdefault(result, len(memory.factors) + 1)
        letter = self.stage.unused(iter([f"g{number}", f"h{number}"]))
        symbols = result.free_symbols.union(result.scope)
        variables = [x for x in self.weighing.variables if x in symbols]
        name = Message(letter, *map(self.named, variables))
        self.left |= dict.fromkeys(removal.results, name)
        removed = listed(map(self.named, removal.variables))
        if not is_new:
            yield Note("Removing ", *removed, " gives ", name, ", as above.")
            return
        yield Note(*self._action(removal), ". That leaves ", name, ".")
        yield from self._integrals(removal.steps)
        if len(removal.results) == 1 and result.numeric and 0 < len(result.entries) <= _MOST_ROWS:
            for row, entry in result.entries.items():
                at = dict(zip(result.scope, map(symbolic, row), strict=True))
                point = (sp.Eq(self.named(x), at[x], evaluate=False) for x in variables)
                rows.append([Message(letter, *point), Typed(self.stage.tidy(_value(result, entry)))])

    def _action(self, removal: Removal) -> list[Word]:
        """What was done to which factors."""
        x, removed = removal.variables[0], listed(map(self.named, removal.variables))
        own = [one for one in map(self.sources.get, removal.joined) if one and x in one.unknowns]
        definition = definition_of(own[0]) if own else None
        is_put_in = definition is not None and len(removal.joined) > len(own)
        factors = self.labels(one for one in removal.joined if not (is_put_in and self.sources.get(one) in own))
        named = listed(factors) if 0 < len(factors) <= _MOST_NAMED else ["the factors that hold ", *removed]
        if is_put_in:
            return ["Put ", sp.Eq(*removed, self.named(definition), evaluate=False), " into ", *named]
        opening = ["Multiply " if factors[1:] else "Take ", *named, ", and "]
        if x in self.weighing.domains:
            return [*opening, "add over the values of ", *removed]
        kinds = {type(step.before) for step in removal.steps}
        if kinds.isdisjoint((sp.Sum, sp.Integral)):
            return [*opening, "solve for " if kinds else "remove ", *removed]
        return [*opening, "integrate over " if sp.Integral in kinds else "sum over ", *removed]

    def _integrals(self, steps: Sequence[Step]) -> Steps:
        """Each as an equation if they are few and short, and else their rules by name."""
        done = [step for step in steps if not step.before.is_Symbol]
        is_few = len(done) <= _MOST_INTEGRALS and len(steps) - len(done) <= _MOST_INTEGRALS
        chains = {step: self._integral(step) for step in done} if is_few else {}
        is_shown = is_few and None not in chains.values()
        for step in steps:
            if is_shown and (chain := chains.get(step)):
                yield chain
            elif is_few and step.before in self.weighing.variables:
                after = self.in_symbols(step.after)
                if is_short(after) and not after.has(sp.Dummy):
                    yield Note(f"By {step.reason}, put ", after, " for ", self.named(step.before), ".")
        if done and not is_shown:
            yield Note(*_by_which_rules(done, "It is done by"))

    def _integral(self, step: Step) -> Calculation | None:
        if not all(self.in_symbols(x).is_Symbol for x in step.before.variables):
            return None
        before, after = map(self.in_symbols, (step.before, step.after))
        if sp.Tuple(before.function, *before.limits, after).has(*_UNSHOWN) or not is_short(after):
            return None
        where = [(x, Span(low, high, isinstance(before, sp.Sum))) for x, low, high in reversed(before.limits)]
        facts = self.weighing.rules.ranges.around(step.before.free_symbols).given(*self.stage.facts.conditions)
        facts = replace(facts, conditions=tuple(map(self.in_symbols, facts.conditions)))
        body = tidy(before.function, facts.within_all(where))
        return (
            Calculation(over(body, where), [Line(tidy(after, facts), rule_names([step]))]) if is_short(body) else None
        )

    def _rest(self) -> Steps:
        """The factors that are left."""
        joined = {factor for removal in self.weighing.removals for factor in removal.joined}
        left = [factor for factor in (*self.sources, *self.left) if factor not in joined]
        if len(left) > _MOST_LABELLED:
            yield Note(f"The weight is the product of the {len(left):,} factors that are left.")
            return
        rest = self.labels(left)
        if len(rest) > _MOST_NAMED:
            yield Note(f"The weight is the product of the {len(rest):,} factors that are left.")
        elif rest[1:]:
            yield Note("The weight is the product of ", *listed(rest), ".")
        elif rest and self.weighing.kept and not self.weighing.removals:
            yield Note("The weight is ", *rest, ".")

    def _outline(self, removals: Sequence[Removal]) -> Steps:
        """Of an elimination that is too long to set out."""
        variables = [x for removal in removals for x in removal.variables]
        unnamed = set(self.unnamed)
        named = [self.named(x) for x in variables if x not in unnamed]
        order = listed(named) if 0 < len(named) <= _MOST_NAMED else []
        if len(named) > _MOST_NAMED:
            order = [*(word for x in named[:4] for word in (x, ", ")), "and so on up to ", named[-1]]
        words: list[Word] = [f"Remove {len(variables):,} variable{'s' if variables[1:] else ''}"]
        if len(named) == len(variables) == 1:
            words = ["Remove ", *named]
        elif order:
            words += [", in this order: " if len(named) == len(variables) else ", among them ", *order]
        random = set(self.weighing.variables)
        widest = max(len(removal.neighbours & random) for removal in removals)
        is_long = widest and len(variables) > _MOST_REMOVALS
        words.append(f". No factor that is left on the way holds more than {widest:,} of them." if is_long else ".")
        steps = [step for removal in removals for step in removal.steps]
        for sentence in _by_which_rules(
            steps, "Those that are not finite go by" if variables[1:] else "That is done by"
        ):
            words += [" ", sentence.strip()]
        yield Note(*words)

    def _total(self, left: sp.Expr | None) -> Steps:
        total, facts = Total.of(self.weighing), self.stage.facts
        if total.infinite(total.order, facts) == sp.true:
            yield Note("It is infinite.")
            return
        value = self.in_symbols(spelt_out(total.value(total.order, facts)))
        if not value.has(sp.Integral, sp.Sum, sp.nan, sp.zoo):
            value = self.stage.tidy(value)
            left = self._name_of_total(total) if left is None else left
            lines = [*self._by_laws(value), Line(Typed(value))]
            yield Calculation(Called(value, sp.Symbol("weight")) if left is None else left, lines)

    def _by_laws(self, value: sp.Expr) -> list[Line]:
        """Where there was nothing to remove, each law's formula at what was observed."""
        sources = [one for one in self.weighing.sources if one.origin not in (sp.true, 1)]
        nodes = [one.origin for one in sources if isinstance(one.origin, DrawNode) and one.origin.is_single]
        if self.weighing.removals or self.weighing.blocks or not 0 < len(nodes) == len(sources) <= _MOST_ROWS:
            return []
        formulas = []
        for node in nodes:
            cases, seen = node.with_data()
            formulas.append(law_formulas.density(cases[0][1], node.own, [seen[x] for x in node.own]))
        if None in formulas or formulas == [Typed(value)] or not agrees(Times(*formulas), value, self.stage.facts):
            return []
        return [Line(Times(*formulas), "substitute")]


def _by_which_rules(steps: Sequence[Step], opening: str) -> list[str]:
    """A sentence that names the rules, and one more if something was left standing."""
    rules = rule_names(step for step in steps if step.reason != NO_CLOSED_FORM)
    sentences = [f"{opening} {rules}."] if rules else []
    if any(step.reason == NO_CLOSED_FORM for step in steps):
        sentences.append(" The rest has no closed form." if rules else "It has no closed form.")
    return sentences


def _value(factor: Factor, entry: object) -> sp.Expr:
    exact = factor.exact(entry)
    return exact.expression() if isinstance(exact, Constant) else symbolic(exact)
