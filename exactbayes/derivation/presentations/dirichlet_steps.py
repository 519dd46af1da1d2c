"""A Dirichlet vector and counts: they add to its powers, and all else is read from the new parameters.

With the counts nₖ, Dirichlet(a) becomes Dirichlet(a + n). A share is then beta, the chance of the next draw is a mean,
and the evidence is a ratio of two Dirichlet constants. Nothing is shown unless it gives the engine's answer.
"""

from __future__ import annotations

from collections import Counter

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.derivation.presentations.moment_steps import put
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.vectors.linear_model import Knowledge, is_named, law_of
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import ONE, total
from exactbayes.derivation.work import Calculation, Conclusion, Line, Note, Steps, listed
from exactbayes.derivation.written import Area, Minus, Over, Plus, Raised, Times
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named
from exactbayes.model.model import ObservedSample
from exactbayes.model.questions import Query
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic, Summary

_MOST_SHARES = 8  # whose powers are written out


class _Update:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.letters, model, known = stage, Letters(stage), stage.model, Knowledge()
        for seen in stage.observations:
            known.take(seen, model.owners)
        seen_of = {*known.samples, *(model.owners[own] for own in known.values)}
        if len(seen_of) != 1 or model.requirements:
            raise NotRecorded
        [self.draws] = seen_of
        law = law_of(self.draws)
        shares = law.arguments[-1] if isinstance(law, Named) else None
        parent = model.owners.get(shares[0]) if isinstance(shares, sp.Tuple) else None
        prior = law_of(parent) if parent and shares == sp.Tuple(*parent.symbols) else None
        if not (parent and isinstance(prior, Named) and is_named(prior, "Dirichlet") and isinstance(law, Named)):
            raise NotRecorded
        self.shares, self.before = parent.symbols, tuple(prior.arguments[0])
        if not 2 < len(self.shares) <= _MOST_SHARES or sp.Tuple(*self.before, *law.arguments[:-1]).has(*model.owners):
            raise NotRecorded
        self.vector = self.letters.own(parent.name, sp.ImmutableMatrix(self.shares))
        self.ways, sample, kinds = ONE, known.samples.get(self.draws), range(1, len(self.shares) + 1)
        if is_named(law, "Multinomial") and set(known.values) == set(self.draws.symbols):
            self.counts, self.size = [known.values[own] for own in self.draws.symbols], law.arguments[0]
            self.ways = Over(GammaFn(self.size + 1), Times(*(GammaFn(count + 1) for count in self.counts)))
        elif is_named(law, "Categorical") and sample:
            self.size, draw = sp.S(sample.last - sample.first + 1), Element(self.draws.symbols[0], SLICE_INDEX)
            if isinstance(sample, ObservedSample):
                tally = Counter(sample.columns[0])
                self.counts = [sp.Integer(tally[sp.Integer(k)]) for k in kinds]
                if sum(self.counts) != self.size:
                    raise NotRecorded
            else:
                ends = (SLICE_INDEX, sample.first, sample.last)
                sums = (Aggregate(Summary.SUM, Choice(sp.Eq(draw, k), ONE, sp.S.Zero), *ends) for k in kinds)
                self.counts = [self._count(k, Statistic(each)) for k, each in zip(kinds, sums, strict=True)]
        else:
            raise NotRecorded
        self.sample = sample
        self.after = [a + count for a, count in zip(self.before, self.counts, strict=True)]
        self.whole = sp.Add(*self.before) + self.size

    def _count(self, kind: int, statistic: Statistic) -> sp.Expr:
        return self.stage.memory.letters.letter(f"n_{kind}", statistic)

    def powers(self, exponents: list[sp.Expr]) -> sp.Expr:
        return sp.Mul(*(Raised(x, power) for x, power in zip(self.shares, exponents, strict=True) if power != 0))

    @property
    def kernel(self) -> sp.Expr:
        return self.powers([total(*_terms(a, n), Minus(ONE)) for a, n in zip(self.before, self.counts, strict=True)])

    @property
    def law(self) -> Named:
        return Named(FAMILIES["Dirichlet"], (sp.Tuple(*self.after),))

    def factors(self) -> sp.Expr:
        start = self.stage.after(())
        return Times(
            Query(Ask.PROBABILITY, self.stage.names(self.stage.observations), held=[self.vector]),
            start.ask(Ask.DENSITY, self.vector),
        )

    def counted(self) -> Steps:
        if isinstance(self.sample, ObservedSample) and self.stage.memory.is_new("counts", self.sample):
            yield Note(
                "The values ",
                *listed(map(str, range(1, len(self.counts) + 1))),
                " were seen ",
                *listed(self.counts),
                " times.",
            )

    def posterior(self) -> Steps:
        """Up to the sentence before its law. Nothing, if that has been shown."""
        stage = self.stage
        if not stage.memory.is_new("posterior", self.shares, stage.observations, ()):
            return
        stage.memory.updates[self.shares] = [*stage.memory.updates.get(self.shares, ()), stage.observations]
        prior = self.powers([Plus(a, Minus(ONE)) for a in self.before])
        yield from self.counted()
        yield Note(title="Posterior")
        lines = [
            Line(self.factors(), "Bayes' rule", proportional=True),
            Line(Times(self.powers(self.counts), prior), "drop constants", proportional=True),
            Line(self.kernel, "the counts add to the powers"),
        ]
        yield Calculation(stage.ask(Ask.DENSITY, self.vector), lines)
        yield Note("This is the kernel of a Dirichlet distribution:")

    def known(self) -> Steps:
        if found := list(self.posterior()):
            yield from found
            yield Reasoned("", (Reason(self.stage.ask(Ask.DISTRIBUTION, self.vector), "~", self.law),))

    def next_value(self, event: sp.Basic) -> sp.Expr | None:
        """The share that is the chance of this event about a later draw."""
        draw, value = event.args if isinstance(event, sp.Eq) else (event, event)
        if not (self.sample and isinstance(draw, Element) and draw.sequence == self.draws.symbols[0]):
            return None
        is_later = self.stage.facts.holds(draw.index > self.sample.last)
        return self.shares[value - 1] if is_later and value in range(1, len(self.shares) + 1) else None


def _terms(before: sp.Expr, count: sp.Expr) -> list[sp.Expr]:
    return [before + count] if (before + count).is_number else [before, count]


def steps(stage: Stage, answer: Answer) -> Steps:
    query = answer.find.question
    if not isinstance(query, Query) or query.held or query.given is not sp.true:
        raise NotRecorded
    update = _Update(stage)
    shares, subject = update.shares, query.subjects[0] if len(query.subjects) == 1 else sp.Tuple(*query.subjects)
    share = update.next_value(subject) if query.ask is Ask.PROBABILITY else subject
    found = answer.law if isinstance(answer, Distribution) else None
    if query.ask is Ask.EVIDENCE and isinstance(answer, Value):
        yield from _evidence(update, answer)
    elif found and found.family.name == "Dirichlet" and subject == sp.Tuple(*shares):
        for mine, own in zip(update.after, found.arguments[0], strict=True):
            update.letters.require(mine, own, answer.facts)
        yield from list(update.posterior()) or [Note("This was found above:")]
        yield Conclusion(stage.ask(Ask.DISTRIBUTION, update.vector), answer, final=True)
    elif query.ask is Ask.MEAN and isinstance(answer, Values) and subject == sp.Tuple(*shares):
        for mine, own in zip(update.after, answer.exact, strict=True):
            update.letters.require(mine / update.whole, own, answer.facts)
        yield from update.known()
        yield Note("The mean of a share is its parameter over the total of all, which is ", update.whole, ":")
    elif share not in shares and query.ask is Ask.MEAN and isinstance(answer, Value):
        yield from _linear_mean(update, stage.graph.opened(subject), answer)
    elif share not in shares:
        raise NotRecorded
    elif found and found.family.name == "Beta":
        own = update.after[shares.index(share)]
        update.letters.require(own, found.arguments[0], answer.facts)
        yield from update.known()
        yield Note("Merging the other shares adds their parameters, and leaves a beta distribution:")
    elif query.ask in (Ask.MEAN, Ask.PROBABILITY) and isinstance(answer, Value):
        mean = Over(update.after[shares.index(share)], update.whole)
        update.letters.require(mean, answer.exact, answer.facts)
        yield from update.known()
        lines = [Line(mean, "its parameter over the total"), Line(answer.exact)]
        if query.ask is Ask.PROBABILITY:
            lines.insert(0, Line(stage.ask(Ask.MEAN, share), "average over ", update.vector))
            yield Note(title="Prediction")
        yield Calculation(stage.in_full(query), lines)
    else:
        raise NotRecorded


def _linear_mean(update: _Update, formula: sp.Expr, answer: Value) -> Steps:
    stage, shares = update.stage, update.shares
    if not formula.has(*shares) or not set(stage.graph.parts(formula)) <= set(shares):
        raise NotRecorded
    if not isinstance(formula, sp.Expr) or any(formula.diff(x).has(*shares) for x in shares):
        raise NotRecorded
    means = {x: Over(own, update.whole) for x, own in zip(shares, update.after, strict=True)}
    rule, numbers = put(formula, {x: stage.ask(Ask.MEAN, x) for x in shares}), put(formula, means)
    update.letters.require(numbers, answer.exact, answer.facts)
    yield from update.known()
    lines = [Line(rule, "linearity"), Line(numbers, "each parameter over the total"), Line(answer.exact)]
    yield Calculation(stage.in_full(answer.find.question), lines)


def _evidence(update: _Update, answer: Value) -> Steps:
    def gammas(parameters: list[sp.Expr]) -> sp.Expr:
        return sp.Mul(*(Raised(GammaFn(x), times) for x, times in Counter(parameters).items()))

    def integral(body: sp.Expr) -> sp.Expr:
        return Area(body, update.vector, sp.S.Zero, ONE)

    constants = [x for x in (update.ways, Over(GammaFn(sp.Add(*update.before)), gammas(list(update.before)))) if x != 1]
    value = Times(*constants, Over(gammas(update.after), GammaFn(update.whole)))
    update.letters.require(value, answer.exact, answer.facts)
    lines = [
        Line(integral(update.factors()), "average over the prior"),
        Line(Times(*constants, integral(update.kernel)), "the counts add to the powers"),
        Line(value, "Dirichlet's integral"),
    ]
    yield from update.counted()
    yield Note(title="Evidence")
    yield Calculation(
        update.stage.in_full(answer.find.question),
        [*lines, Line(answer.exact)] if answer.exact.is_number else lines,
        final=answer,
    )
