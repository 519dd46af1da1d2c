"""The worked solution wherever no textbook presentation matches: each quantity that the engine weighed, by its name.

A weighing is a probability, a density or a mean, and is set out as the sum or integral that defines it:

    E(q | D) = 1/P(D) ∫∫ q p(D | p, q) p(p) p(q) dp dq = ...

Only what was recorded is printed, so this never declines.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.derivation.block_steps import block_steps
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.factor_names import FactorNames, definition_of
from exactbayes.derivation.reading.recorded import Observations, are_same, flattened
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.reasoning import records_in_full
from exactbayes.derivation.shapes import is_short, rule_names
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.weighing_lines import WeighingLines
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, listed
from exactbayes.derivation.written import Called, Over, Times, Typed, posterior
from exactbayes.inference.bayes.conditioning import held_by, seen_as_symbols
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.rule_integration import NO_CLOSED_FORM
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.grounding.network import DrawNode, Stretch
from exactbayes.inference.trace import Reasoned, Restated, Weighed
from exactbayes.model.answers import Trace
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.matrices import gives_entries, holds_matrices
from exactbayes.model.model import Likelihood, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element

_MOST_WEIGHINGS = 4
_MOST_NAMED = 6


def trace_steps(stage: Stage, trace: Trace) -> Steps:
    """Each argument and each weighing in the trace that the reader has not seen."""
    records = {id(one.weighing): one for one in flattened(trace) if isinstance(one, Weighed) and one.weighing.sources}
    unseen = [record for record in records.values() if ("weighed", record.weighing) not in stage.memory.shown]
    if holds_matrices(find := stage.recorded.answer.find):  # they are of a small problem in the scalar unknowns
        is_of_vector = gives_entries(find.question)
        unseen = [x for x in unseen if x.weighing.removals and x.observations and (x.times == 1 or not is_of_vector)]
    accounts = [_Account(stage, record, _base_of(stage, record)) for record in unseen[: 2 * _MOST_WEIGHINGS]]
    needed = {id(one.record): one for one in accounts if one.is_needed(accounts)}
    shown = dict(list(needed.items())[:_MOST_WEIGHINGS])
    for restated in (one for one in flattened(trace) if isinstance(one, Restated)):
        yield _restating(restated)
    title = ""
    for record in records_in_full(stage, trace, find):
        if isinstance(record, Reasoned):
            lines = record.lines
            if lines and stage.memory.is_new("reasoned", tuple(line[:3] for line in lines)):
                yield replace(record, title="") if record.title == title else record
                title = record.title
        elif account := shown.pop(id(record), None):
            yield from account.steps()
            title = ""
    if len(needed) > _MOST_WEIGHINGS or len(unseen) > len(accounts):
        yield Note("The others are found in the same way.")


def _restating(restated: Restated) -> Note:
    total = sp.Add(*restated.terms)
    if total.has(Element):
        reason, other = "By linearity and the symmetry of the draws, ", "a sum in a few draws at a time"
    else:
        reason = "Given their parents, the generating function of the draws' sum is a power of that of one draw. So "
        other = "a formula in which no draw is left"
    return Note(reason, restated.value, " has the same mean as ", total if is_short(total) else other, ".")


def weight_steps(stage: Stage, left: sp.Expr | None = None, keep: Parts = ()) -> Steps:
    """The weighing of the observations. If it keeps nothing, its result is called `left`."""
    yield from _Account(stage, keeping(stage, keep)).steps(left)


def share_steps(stage: Stage, earlier: Stage, left: sp.Expr) -> Steps:
    """The probability or density, called `left`, of what this stage has observed beyond an earlier one."""
    base = _Account(stage, keeping(earlier, ()))
    account = _Account(stage, keeping(stage, ()), base.record)
    if account.base is None:
        raise NotRecorded
    if not account.cancelled:
        yield from base.steps()
    yield from account.steps(left)


def factors_holding(stage: Stage, subjects: Parts) -> list[tuple[sp.Basic, sp.Expr | None]]:
    """The name and the one formula of each factor that holds these subjects, if no other unknown is in any of them."""
    record = keeping(stage, subjects)
    weighing, names = record.weighing, FactorNames(stage, record)
    sources = [source for source in weighing.sources if not source.symbols.isdisjoint(weighing.kept)]
    others = weighing.rules.variables.union(weighing.domains).difference(weighing.kept)
    if weighing.blocks or any(not source.symbols.isdisjoint(others) for source in sources):
        raise NotRecorded
    return [(names.label(source), names.formula(source)) for source in sources]


def keeping(stage: Stage, subjects: Parts) -> Weighed:
    """The weighing of the observations that kept just these subjects."""
    for record in stage.records(Weighed):
        if record.keep == subjects and record.times == 1 and are_same(record.observations, stage.weighed):
            return record
    raise NotRecorded


def _base_of(stage: Stage, record: Weighed) -> Weighed | None:
    """The weighing that this one is divided by: that of its observations for a mean, else that of most of them."""
    own = pieces(record.observations)

    def is_base(other: Weighed) -> bool:
        theirs = pieces(other.observations)
        if other.keep or other.times != 1 or not other.weighing.sources or any(one not in own for one in theirs):
            return False
        news = [one for one in own if one not in theirs]
        if other.weighing.rules.ranges.model != record.weighing.rules.ranges.model or held_by(news):
            return False
        return not news if record.times != 1 else bool(news) and all(isinstance(one, Seen) for one in news)

    bases = [] if record.keep else list(filter(is_base, stage.records(Weighed)))
    return max(bases, key=lambda one: len(pieces(one.observations)), default=None)


class _Account:
    """Of one weighing, as a share of its `base` if it has one."""

    def __init__(self, stage: Stage, record: Weighed, base: Weighed | None = None) -> None:
        self.stage, self.record, self.weighing = stage, record, record.weighing
        self.parts = WeighingLines(stage, record)
        total = self.total = None if record.weighing.kept else Total.of(record.weighing)
        self.is_infinite = total is not None and total.infinite(total.order, stage.facts) == sp.true
        self.value = None if self.is_infinite else self._value()
        self.base = _Account(stage, base) if base else None
        if self.base and (self.base.is_infinite or self.base.value == 0):
            self.base = None
        self.cancelled = self._cancelled()
        if self.cancelled:
            self.parts = WeighingLines(stage, record, self.cancelled)

    def _value(self) -> sp.Expr | None:
        if self.total is None:
            return None
        value = self.parts.in_symbols(spelt_out(self.total.value(self.total.order, self.stage.facts)))
        return None if value.has(sp.Integral, sp.Sum, sp.nan, sp.zoo) else self.stage.tidy(value)

    def _cancelled(self) -> list[sp.Basic]:
        """The factors of the base, if it is just their product and this weighing has them too, as they stand."""
        if not self.base or self.base.weighing.removals or not self.base.parts.is_small:
            return []
        joined = {factor for removal in self.weighing.removals for factor in removal.joined}
        own = [self.parts.label(source) for source in self.parts.shown if joined.isdisjoint(source.factors)]
        theirs = list(map(self.base.parts.label, self.base.parts.shown))
        return theirs if all(own.count(label) == theirs.count(label) for label in theirs) else []

    def is_needed(self, accounts: Sequence[_Account]) -> bool:
        """A base is not if it cancels wherever it divides, nor a table that only lists the cases to be weighed."""
        kept = self.weighing.kept
        if kept and set(kept) <= self.weighing.domains.keys() and any(one.base for one in accounts):
            return False
        shares = [one for one in accounts if one.base and one.base.weighing is self.weighing]
        return not shares or not all(one.cancelled for one in shares)

    def steps(self, left: sp.Expr | None = None) -> Steps:
        """If the weighing keeps nothing, its result is called `left`."""
        if not self.stage.memory.is_new("weighed", self.weighing):
            return
        parts, base, left = self.parts, self.base, self.name() if left is None else left
        value = self.value
        if base and value is not None:
            value = None if base.value is None else self.stage.divided(value, base.value)
        lines = parts.lines(value if self.cancelled else self.value)
        is_named = bool(lines) and lines[0].value.has(Query)
        for block in self.weighing.blocks:
            yield from block_steps(block, parts.names, self.stage)
        yield from self._letters() if parts.is_small else ()
        if self.weighing.removals and not is_named and (not lines or self._changes()):
            yield Note(*self._outline(left))
        reason = parts.last_reason() if lines else ""
        if base and not self.cancelled:
            share = Over(sp.S.One, base.name())
            lines = [Line(Times(share, line.value), *line.reason) for line in lines]
        if lines and self.weighing.kept and (self.record.observations or self._is_scaled):
            lines[0] = Line(lines[0].value, "Bayes' rule" if is_named else "", proportional=True)
        if integrals := list(parts.integrals()):
            yield Calculation(left, lines)
            yield Note(
                *(self._changes() if is_named else ()), "The integrals and sums in it are:" if integrals[1:] else "Here"
            )
            yield from integrals
            lines, reason = [], ""
        if base and not self.cancelled and value is not None:
            lines.append(Line(Over(Typed(self.value), Typed(base.value)), reason))
            reason = "simplify"
        if value is not None:
            lines.append(Line(Typed(value) if value.is_Rational and not base else value, reason))
        yield Calculation(left, lines)
        if self.is_infinite:
            yield Note("By a test of divergence, ", left, " is infinite.")

    # What it is called.

    @property
    def _is_scaled(self) -> bool:
        """Whether it is a probability only up to a constant."""
        if self.total is None:
            return bool(self.parts.graph.model.requirements) or any(region.improper for region in self._regions)
        return bool(self.parts.graph.model.requirements) or any(part.region.improper for part in self.total.parts)

    @property
    def _regions(self) -> list[Region]:
        entries = (entry for factor in self.weighing.factors if not factor.numeric for entry in factor.entries.values())
        return [region for entry in entries if isinstance(entry, Weight) for region, _ in entry.terms]

    def _named(self, observations: Observations) -> list[sp.Basic]:
        """Events, then held variables, then the problem's data under their letter."""
        data, weighed = self.stage.recorded.answer.find.observations, pieces(observations)
        data = data if all(one in weighed for one in pieces(data)) else ()
        held = held_by(weighed)
        others = [one for one in weighed if one not in (*pieces(data), *seen_as_symbols(tuple(held))[0])]
        events = [one.event for one in others if isinstance(one, Seen)]
        rest = self.stage.names(tuple(one for one in others if not isinstance(one, Seen | Likelihood)))
        values = (self.parts.in_symbols(value) for value in held.values())
        at = [
            x if value == as_symbol(x) else sp.Eq(x, value, evaluate=False)
            for x, value in zip(held, values, strict=True)
        ]
        return [*([sp.And(*events)] if events else []), *at, *rest, *self.stage.names(data)]

    def name(self) -> sp.Expr:
        record, base, given = self.record, self.base, self._named(self.record.observations)
        if self.total is None:
            names = [self.parts.named(x) for x in self.weighing.kept]
            counted = set(self.weighing.domains).union(*(region.counted for region in self._regions))
            is_mass = counted.issuperset(self.weighing.kept)
            asked = Query(Ask.DENSITY, record.keep, held=given)
            return posterior(Called(asked, Query(Ask.PROBABILITY if is_mass else Ask.DENSITY, names, held=given)))
        if record.times != 1 and (base or not (given or self._is_scaled)):
            return Query(Ask.MEAN, [record.times], held=given)
        order = (self.total.order or 0) - ((base.total.order or 0) if base and base.total else 0)
        ask = Ask.DENSITY_AT if order else Ask.PROBABILITY
        if base:
            known = pieces(base.record.observations)
            news = tuple(one for one in pieces(record.observations) if one not in known)
            return Query(ask, self._named(news), held=self._named(base.record.observations))
        value = sp.Dummy() if self.value is None else self.value
        stated = self.stage.recorded.answer.find.observations
        is_reduced = any(isinstance(one, Likelihood) and one not in stated for one in record.observations)
        if given and record.times == 1 and not (self._is_scaled or is_reduced):
            return Called(value, Query(ask, given)) if self.parts.held else Query(ask, given)
        number = self.stage.memory.factors.setdefault(self.weighing, len(self.stage.memory.factors) + 1)
        return Called(value, self.stage.unused(iter(["Z" if number == 1 else f"Z_{number}", f"C_{number}"])))

    # What is said of it.

    def _letters(self) -> Steps:
        """Say what the quantities are that have no line of their own in the model."""
        parts, memory = self.parts, self.stage.memory
        for part, value in parts.held.items():
            if value in parts.unnamed and memory.is_new("held value", part):
                yield Note("Write ", parts.names[value], " for the value of ", part, ".")
        formulas = parts.kept_formulas()
        for x, subject in zip(self.weighing.kept, self.record.keep, strict=False):
            if x in formulas and parts.names[x] != as_symbol(subject):
                yield Note("Write ", parts.names[x], " for ", subject, ".")
        for source in self.weighing.sources:
            node = source.origin
            if not isinstance(node, DrawNode) or node.draws or not node.own[0].is_Dummy:
                continue
            name, (_, law) = parts.named(node.own[0]), node.cases[0]
            if (value := definition_of(source)) is not None and node.own[0] in parts.unnamed:
                yield Note("Write ", name, " for ", parts.named(value), ".")
            elif value is None and not memory.is_new("law", name):
                continue
            elif isinstance(law, Named) and len(node.cases) == 1:
                yield Note("As a summary of independent draws, ", name, f" has {law.family.in_prose}.")
            elif value is None:
                yield Note("The law of ", name, " follows from those of the draws that it summarizes.")
        if not self.base and not self.weighing.kept and self.record.times == 1 and self._is_scaled:
            laws = "the laws as declared" if parts.graph.model.requirements else "likelihood times prior"
            yield Note(f"It is the total of {laws}, over the values that are allowed.", title="Normalizing constant")

    def _changes(self) -> list[Word]:
        """A sentence for each change of variable."""
        parts = self.parts
        words: list[Word] = []
        for removal in self.weighing.removals if parts.is_small else ():
            for step in (step for step in removal.steps if step.before.is_Symbol):
                x, after = parts.named(step.before), parts.in_symbols(step.after)
                if is_short(after) and not after.has(sp.Dummy):
                    words += [f"By {step.reason}, put ", after, " for ", x, ". "]
        return words

    def _outline(self, left: sp.Expr) -> list[Word]:
        """In a sentence, where there is no line of named factors."""
        parts, removals = self.parts, self.weighing.removals
        times: list[Word] = ["together"] if self.record.times == 1 else ["by ", self.record.times]
        words: list[Word] = ["For ", left, ", multiply the laws of all the variables ", *times, ". "]
        if self.weighing.blocks:
            words = []
        words += self._changes()
        stretches = [source.origin for source in self.weighing.sources if isinstance(source.origin, Stretch)]
        if length := sum(len(stretch.steps) for stretch in stretches):
            words.append(f"The sum over {length:,} steps of the chain is a product of their transition matrices. ")
        summed = [one for one in removals if not (parts.is_small and one in parts.solved)]
        named = [parts.named(x) for removal in summed for x in removal.variables if x not in parts.unnamed]
        steps = [step for removal in summed for step in removal.steps]
        kinds = {isinstance(step.before, sp.Integral) for step in steps if not step.before.is_Symbol} | {
            False for one in summed if not one.steps
        }
        verb = "Sum" if True not in kinds else "Integrate" if False not in kinds else "Sum or integrate"
        if len(named) > _MOST_NAMED:
            words += [f"{verb} out ", named[0], ", ", named[1], f" and the other {len(named) - 2:,} variables in turn"]
        elif named:
            words += [f"{verb} out ", *listed(named), " in turn" if named[1:] else ""]
        if named:
            rules = "" if parts.is_small else rule_names(step for step in steps if step.reason != NO_CLOSED_FORM)
            words.append(f", by {rules}." if rules else ".")
        if words and isinstance(words[-1], str):
            words[-1] = words[-1].rstrip()
        return words
