"""The trace itself, set out: each weighing's factors, and how each variable was summed or integrated away.

This is the worked solution wherever no textbook presentation matches. It only prints what was recorded, so it never
declines.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.block_steps import block_steps
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts, has_masses, pinned
from exactbayes.derivation.reading.recorded import Observations, are_same, flattened
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.shapes import is_short, over, rule_names
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Tabulation, Word, listed
from exactbayes.derivation.written import Called, Message, Over, Repeated, Times, Typed, agrees
from exactbayes.inference.bayes.conditioning import held_by, seen_as_symbols
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.constants import Constant
from exactbayes.inference.elimination.records import FactorSource, Removal
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode, Stretch, SymbolicRows
from exactbayes.inference.trace import LawLeft, Restated, Weighed
from exactbayes.model.answers import Trace
from exactbayes.model.asks import Ask
from exactbayes.model.evaluation import symbolic
from exactbayes.model.laws import Named, Point, Urn
from exactbayes.model.model import Likelihood, Observation, ObservedSample, Seen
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
    """Each weighing in the trace that the reader has not seen."""
    records = {id(one.weighing): one for one in flattened(trace) if isinstance(one, Weighed) and one.weighing.sources}
    unseen = [record for record in records.values() if ("weighed", record.weighing) not in stage.memory.shown]
    for restated in (one for one in flattened(trace) if isinstance(one, Restated)):
        yield _restating(restated)
    for record in unseen[:_MOST_WEIGHINGS]:
        yield from weighing_steps(stage, record)
    if rest := unseen[_MOST_WEIGHINGS:]:
        others = f"The other {len(rest):,} weights are" if rest[1:] else "One more weight is"
        yield Note(others, " found in the same way.")
    is_scaled = stage.model.requirements or any(record.observations for record in unseen)
    if is_scaled and any(record.times != 1 for record in unseen):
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
    weighing, account = record.weighing, _Account(stage, record)
    sources = [source for source in weighing.sources if not source.symbols.isdisjoint(weighing.kept)]
    others = weighing.rules.variables.union(weighing.domains).difference(weighing.kept)
    if weighing.blocks or any(not source.symbols.isdisjoint(others) for source in sources):
        raise NotRecorded
    return [(account.label(source), account.formula(source)) for source in sources]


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


class _Account:
    """Of one weighing."""

    def __init__(self, stage: Stage, record: Weighed) -> None:
        self.stage, self.record, self.weighing = stage, record, record.weighing
        self.graph = DependencyGraph(self.weighing.rules.ranges.model)
        self.values = pinned(record.observations)
        self.sources = {factor: source for source in self.weighing.sources for factor in source.factors}
        self.left: dict[Factor, sp.Expr] = {}
        """The name of each factor that a removal left."""
        self.names: dict[sp.Basic, sp.Basic] = dict(self.weighing.meanings)
        """What each of the engine's own symbols is called."""
        self.held = held_by(record.observations)
        """The symbol for the value of each part that is held fixed."""
        self.unnamed = [x for x in self.weighing.variables if x.is_Dummy and x not in self.names]
        equations = [source.origin for source in self.weighing.sources if isinstance(source.origin, sp.Eq)]
        for part, value in self.held.items():
            # A part that is still to be solved for cannot share a name with its value.
            if isinstance(part, sp.Symbol | Element) and not any(equation.has(value) for equation in equations):
                self.names[value] = part
            else:
                self.unnamed.append(value)
        letters = (stage.unused(iter([f"w{number}"])) for number in count(1))
        self.names |= dict(zip(self.unnamed, letters, strict=False))
        self.names |= self._kept_formulas()

    def _kept_formulas(self) -> dict[sp.Basic, sp.Basic]:
        """The answer's letter for each kept variable that was made up to equal a formula."""
        letters = zip(self.weighing.kept, names_for(self.graph.model, self.record.keep), strict=False)
        symbols = set(self.weighing.kept)
        kept = (source for source in self.weighing.sources if not symbols.isdisjoint(source.unknowns))
        defined = {source.unknowns[0] for source in kept if _definition(source) is not None}
        return {x: letter for x, letter in letters if x.is_Dummy and x in defined and not self._is_draw(x)}

    def _is_draw(self, x: sp.Symbol) -> bool:
        return isinstance(self.weighing.meanings.get(x), Element)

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
        if self.weighing.blocks or stretches:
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
        formulas = self._kept_formulas()
        for x, subject in zip(self.weighing.kept, self.record.keep, strict=False):
            if x in formulas and self.names[x] != as_symbol(subject):
                yield Note("Write ", self.names[x], " for ", subject, ".")
        for source in self.weighing.sources:
            node = source.origin
            if not isinstance(node, DrawNode) or node.draws or not node.own[0].is_Dummy:
                continue
            name, (_, law) = self._named(node.own[0]), node.cases[0]
            if (value := _definition(source)) is not None and node.own[0] in self.unnamed:
                yield Note("Write ", name, " for ", self._named(value), ".")
            elif value is None and not self.stage.memory.is_new("law", name):
                continue
            elif isinstance(law, Named) and len(node.cases) == 1:
                yield Note("As a summary of independent draws, ", name, f" has the {law.family.name} distribution.")
            elif value is None:
                yield Note("The law of ", name, " follows from those of the draws that it summarizes.")

    def _named(self, value: sp.Basic) -> sp.Basic:
        return value.xreplace(self.names)

    def _labels(self, factors: Iterable[Factor]) -> list[sp.Basic]:
        """Each factor as a reader knows it. Those of one source go by one name, and any that is plainly 1 by none."""
        factors = list(factors)
        sources = dict.fromkeys(self.sources[one] for one in factors if one in self.sources)
        labels = [self._share_of(one, factors) for one in sources if one.origin not in (sp.true, 1)]
        return labels + list({id(self.left[one]): self.left[one] for one in factors if one in self.left}.values())

    def _share_of(self, source: FactorSource, factors: list[Factor]) -> sp.Basic:
        """The engine keeps apart the part of a source that holds no finite variable, and may use it at another time."""
        if all(factor in factors for factor in source.factors):
            return self.label(source)
        apart = self._formula(source.factors[:1])
        apart = Message(sp.Symbol("c")) if apart is None else self.stage.tidy(apart)
        if source.factors[0] in factors:
            return apart
        label = self.label(source)
        divides = apart == 1 or set(sp.Mul.make_args(apart)) <= set(sp.Mul.make_args(label))
        return label / apart if divides else Over(label, apart)

    def label(self, source: FactorSource) -> sp.Basic:
        node = source.origin
        if source is self.weighing.averaged:
            return self.record.times
        if not isinstance(node, DrawNode):
            seen = source.observations[0] if source.observations else None
            if isinstance(node, Boolean) and not node.is_Symbol:
                return _indicator(self._named(seen.event if isinstance(seen, Seen) else node))
            if isinstance(seen, Likelihood):
                return seen.formula
            return self.stage.tidy(self._in_symbols(node))
        if (value := _definition(source)) is not None:
            return _indicator(sp.Eq(self._named(node.own[0]), self._named(value), evaluate=False))
        draws = node.draws or tuple(map(self._named, node.own))
        if node.draws:
            parents = list(self.graph.parents(draws[0]))
        else:
            parents = [self._named(x) for x in node.mentions if x in self.names or x in self.graph.model.owners]
            parents += self._drawn_already(draws[0])
        is_discrete = all(x in self.weighing.domains for x in node.unknowns) if node.unknowns else None
        if not is_discrete:
            is_discrete = all(has_masses(law) for _, law in node.cases)
        own = [self._as_seen(draw, node) for draw in draws]
        is_point = any(isinstance(x, sp.Eq) for x in own)
        density = Ask.DENSITY_AT if is_point else Ask.DENSITY
        law = Query(Ask.PROBABILITY if is_discrete else density, own, held=[self._as_seen(x) for x in parents])
        return self._over_plate(law, node)

    def _over_plate(self, law: Query, node: DrawNode) -> sp.Basic:
        """The product of a law over the observed draws that the node stands for, if that is not just one."""
        index = node.draws[0].index if node.draws and isinstance(node.draws[0], Element) else sp.S.One
        if not index.is_Symbol or index in self.graph.model.symbols:
            return law
        [sample] = node.observations if len(node.observations) == 1 else [None]
        if isinstance(node.rows, SymbolicRows):
            return Repeated(law, index, node.rows.first, node.rows.last)
        if isinstance(sample, ObservedSample) and sum(times for _, times in node.rows) == len(sample.columns[0]):
            return Repeated(law, index, sample.first, sample.last)
        return Message(sp.Symbol("product"), law)

    def _drawn_already(self, draw: sp.Expr) -> list[sp.Basic]:
        """The known draws from the urn that this is from, if it is: its law is that of what they leave."""
        owners = self.graph.model.owners
        urns = {x for x in draw.free_symbols if x in owners and any(isinstance(c.law, Urn) for c in owners[x].cases)}
        known: list[sp.Basic] = [part for part in self.values if self.graph.symbol(part) in urns]
        for seen in self.record.observations:
            if isinstance(seen, ObservedSample) and not urns.isdisjoint(seen.symbols):
                known += self.stage.names((seen,))
        return [one for one in known if as_symbol(one) not in self.weighing.variables]

    def formula(self, source: FactorSource) -> sp.Expr | None:
        return self._formula(source.factors)

    def _formula(self, factors: Sequence[Factor]) -> sp.Expr | None:
        """The one formula of their product, if it has one."""
        joint = product(factors)
        terms = () if joint.scope else Weight.of(joint.exact(joint.entries.get((), 0))).terms
        return self._in_symbols(terms[0][1]) if len(terms) == 1 else None

    def _in_symbols(self, formula: sp.Basic) -> sp.Basic:
        return formula.xreplace({x: as_symbol(name) for x, name in self.names.items()})

    def _as_seen(self, part: sp.Expr, node: DrawNode | None = None) -> sp.Basic:
        """A variable, with its value if that was observed."""
        value = None if as_symbol(part) in self.weighing.variables else self.values.get(part)
        if node and node.is_single and len(node.own) == 1 and not node.unknowns:
            value = node.with_data()[1][node.own[0]]
        is_plain = value is not None and not value.has(sp.Dummy) and value != as_symbol(part)
        return sp.Eq(part, value, evaluate=False) if is_plain else part

    def _removal(self, removal: Removal, rows: list[list[Word]]) -> Steps:
        memory, result = self.stage.memory, removal.results[-1]
        is_new = result not in memory.factors
        number = memory.factors.setdefault(result, len(memory.factors) + 1)
        letter = self.stage.unused(iter([f"g{number}", f"h{number}"]))
        symbols = result.free_symbols.union(result.scope)
        variables = [x for x in self.weighing.variables if x in symbols]
        name = Message(letter, *map(self._named, variables))
        self.left |= dict.fromkeys(removal.results, name)
        removed = listed(map(self._named, removal.variables))
        if not is_new:
            yield Note("Removing ", *removed, " gives ", name, ", as above.")
            return
        yield Note(*self._action(removal), ". That leaves ", name, ".")
        yield from self._integrals(removal.steps)
        if len(removal.results) == 1 and result.numeric and 0 < len(result.entries) <= _MOST_ROWS:
            for row, entry in result.entries.items():
                at = dict(zip(result.scope, map(symbolic, row), strict=True))
                point = (sp.Eq(self._named(x), at[x], evaluate=False) for x in variables)
                rows.append([Message(letter, *point), Typed(self.stage.tidy(_value(result, entry)))])

    def _action(self, removal: Removal) -> list[Word]:
        """What was done to which factors."""
        x, removed = removal.variables[0], listed(map(self._named, removal.variables))
        own = [one for one in map(self.sources.get, removal.joined) if one and x in one.unknowns]
        definition = _definition(own[0]) if own else None
        is_put_in = definition is not None and len(removal.joined) > len(own)
        factors = self._labels(one for one in removal.joined if not (is_put_in and self.sources.get(one) in own))
        named = listed(factors) if 0 < len(factors) <= _MOST_NAMED else ["the factors that hold ", *removed]
        if is_put_in:
            return ["Put ", sp.Eq(*removed, self._named(definition), evaluate=False), " into ", *named]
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
                after = self._in_symbols(step.after)
                if is_short(after) and not after.has(sp.Dummy):
                    yield Note(f"By {step.reason}, put ", after, " for ", self._named(step.before), ".")
        if done and not is_shown:
            is_open = all(step.after.has(sp.Integral, sp.Sum) for step in done)
            yield Note("It has no closed form." if is_open else f"It is done by {rule_names(done)}.")

    def _integral(self, step: Step) -> Calculation | None:
        if not all(self._in_symbols(x).is_Symbol for x in step.before.variables):
            return None
        before, after = map(self._in_symbols, (step.before, step.after))
        if sp.Tuple(before.function, *before.limits, after).has(*_UNSHOWN) or not is_short(after):
            return None
        where = [(x, Span(low, high, isinstance(before, sp.Sum))) for x, low, high in reversed(before.limits)]
        facts = self.weighing.rules.ranges.around(step.before.free_symbols).given(*self.stage.facts.conditions)
        facts = replace(facts, conditions=tuple(map(self._in_symbols, facts.conditions)))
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
        rest = self._labels(left)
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
        named = [self._named(x) for x in variables if x not in unnamed]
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
        if rules := rule_names([step for removal in removals for step in removal.steps]):
            words.append(
                f" Those that are not finite go by {rules}." if variables[1:] else f" That is done by {rules}."
            )
        yield Note(*words)

    def _total(self, left: sp.Expr | None) -> Steps:
        total, facts = Total.of(self.weighing), self.stage.facts
        if total.infinite(total.order, facts) == sp.true:
            yield Note("It is infinite.")
            return
        value = self._in_symbols(spelt_out(total.value(total.order, facts)))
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


def _definition(source: FactorSource) -> sp.Expr | None:
    """The formula of an unknown that is a function of others."""
    node = source.origin
    if not isinstance(node, DrawNode) or len(node.unknowns) != 1 or not node.is_single:
        return None
    (holds, law), *others = node.with_data()[0]
    return law.value if isinstance(law, Point) and holds is sp.true and not others else None


def _indicator(event: Boolean) -> sp.Expr:
    return Message(sp.Symbol("1"), event)


def _value(factor: Factor, entry: object) -> sp.Expr:
    exact = factor.exact(entry)
    return exact.expression() if isinstance(exact, Constant) else symbolic(exact)
