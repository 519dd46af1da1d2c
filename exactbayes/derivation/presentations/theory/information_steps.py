"""The Fisher information, and the Jeffreys prior that is its root.

For each kind of draw: the log likelihood, its derivatives, and their mean. For y ~ Poisson(θ) that is y log θ - θ, then
-y/θ², and with E(y) = θ the information 1/θ. Independent draws then add up.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product

import sympy as sp

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.numerics.bounding import derivative
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.attempts import optional
from exactbayes.derivation.presentations.theory.log_terms import LogTerms
from exactbayes.derivation.presentations.theory.term_means import TermMeans, given
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.work import Calculation, Line, Note, Steps, listed
from exactbayes.derivation.written import Called, Minus, Over, Plus, Raised, Rate, Series, Slot, Times, agrees, prior
from exactbayes.inference.bayes.fisher import Block, Information, Informed, as_matrix, rows_of
from exactbayes.inference.bayes.jeffreys import JeffreysPrior
from exactbayes.inference.questions.informations import Carried
from exactbayes.model.answers import Answer, Value
from exactbayes.model.asks import Ask
from exactbayes.model.families import determinant
from exactbayes.model.laws import Named
from exactbayes.model.model import assumed
from exactbayes.model.questions import Query, ask_of
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, declared_symbol

_MOST_BLOCKS = 3
_MOST_MASSES = 6


def information(stage: Stage, answer: Answer, data: sp.Tuple, *parameters: sp.Expr) -> Steps:
    found = next((one for one in stage.records(Informed) if not isinstance(one, JeffreysPrior)), None)
    if found is None:
        raise NotRecorded
    asked, value = _asked(data, found.parameters), as_matrix(found.entries)
    if stage.memory.values.get(asked) != value:
        yield from _total(stage, found, asked)
    elif found.parameters == parameters:
        yield Calculation(asked, [Line(value, "found above")])
    for carried in stage.records(Carried):
        yield from _carried(stage, answer, asked, found, carried)


def jeffreys_prior(stage: Stage, unknowns: Sequence[sp.Expr], is_asked: bool = False) -> Steps:
    """The working of each Jeffreys prior of these unknowns, once. One that `is_asked` stops short of its last line."""
    for found in stage.records(JeffreysPrior):
        thetas = found.parameters
        if set(thetas).isdisjoint(unknowns) or not stage.memory.is_new("Jeffreys", thetas, found.law):
            continue
        asked = _asked([x for block, one in found.blocks for x in _Draw(stage, block, one).data], thetas)
        value = as_matrix(found.entries).xreplace(_Draw(stage, *found.blocks[0]).indices)
        if stage.memory.values.get(asked) != value:
            yield from _total(stage, found, asked)
        where = list(zip(thetas, found.law.spans, strict=True))
        if len(thetas) > 1:
            asked, value = sp.Function("det")(asked), tidy(determinant(rows_of(sp.flatten(value))), stage.facts)
        lines = [Line(sp.sqrt(asked), "Jeffreys' rule", proportional=True), Line(sp.sqrt(Slot("information", value)))]
        if not is_asked:
            is_same = agrees(value, found.law.density**2, stage.facts.within_all(where))
            reason = "simplify" if is_same else "drop constants"
            lines.append(Line(prior(found.law.density), reason, proportional=not is_same))
        yield Note(title="Jeffreys prior")
        yield Calculation(prior(Query(Ask.DENSITY, thetas)), lines, () if is_asked else where)


def _asked(data: Sequence[sp.Expr], parameters: Sequence[sp.Expr]) -> Query:
    return Query(Ask.INFORMATION, [sp.Tuple(*data), *parameters])


class _Draw:
    """The data of a block at one value of its indices: the first, or any if the draws' laws differ."""

    def __init__(self, stage: Stage, block: Block, found: Information) -> None:
        self.stage, self.block, self.found = stage, block, found
        self.differs = sp.Tuple(*found.entries, *block.sample.constants).has(SLICE_INDEX, GROUP_INDEX)
        self.indices: dict[sp.Basic, sp.Basic] = dict.fromkeys((SLICE_INDEX, GROUP_INDEX), sp.S.One)
        for index, low, _ in block.ends:
            self.indices[index] = low.xreplace(self.indices)
        if self.differs:
            self.indices = {SLICE_INDEX: stage.unused("ik"), GROUP_INDEX: stage.unused("jl")}
        self.data = [datum.xreplace(self.indices) for datum in block.data]
        self.parameters = [self.shown(theta) for theta in block.sample.parameters]
        self.asked = _asked(self.data, self.parameters)
        self.value = as_matrix(found.entries).xreplace(self.indices)
        self.facts = assumed(block.sample.model)

    def shown(self, value: sp.Basic) -> sp.Basic:
        return value.xreplace(self.block.sample.meanings).xreplace(self.indices)

    def steps(self) -> Steps:
        if self.stage.memory.values.get(self.asked) == self.value:
            return
        if self._is_in_matrix():
            yield Calculation(self.asked, [Line(self.value, "from the matrix above")])
            return
        steps = optional(self.stage.memory, self._by_masses() if self.found.density is None else self._by_density())
        yield from steps or [Calculation(self.asked, [Line(self.value, "the mean square of the score")])]

    def _is_in_matrix(self) -> bool:
        """Whether the reader has the information in these data about more parameters."""
        data, *own = self.asked.subjects
        known = (query.subjects for query in self.stage.memory.values if ask_of(query) is Ask.INFORMATION)
        return any(seen == data and set(own) < set(others) for seen, *others in known)

    def _by_masses(self) -> Steps:
        masses, (theta, *others) = self.found.masses, self.block.sample.parameters
        if others or not 0 < len(masses) <= _MOST_MASSES:
            raise NotRecorded
        pairs = ((tidy(derivative(mass, theta), self.facts), mass) for mass in masses)
        terms = [Over(Raised(Slot("slope", self.shown(a)), 2), self.shown(b)) for a, b in pairs if a != 0]
        words = ("The values have the probabilities ", *listed(map(self.shown, masses)), ". ")
        yield Note(*words, "Each adds the square of its derivative, over itself.", title="Information")
        yield Calculation(
            self.asked, [Line(Plus(*terms), "the mean square of the score"), Line(self.value, "simplify")]
        )

    def _by_density(self) -> Steps:
        sample, law, memory = self.block.sample, self.found.law, self.stage.memory
        facts = self.facts
        if law and not law.family.size:
            facts = facts.within(sample.data[0], law.family.support(sample.data[0], *law.arguments)[0])
        own = LogTerms.of(self.found.density, sample.parameters, facts)
        thetas, places = tuple(map(as_symbol, self.parameters)), range(len(self.parameters))
        names = dict(zip(self.parameters, thetas, strict=True))
        logarithm = replace(own, variables=thetas, plain=tuple(self.shown(x).xreplace(names) for x in own.plain))
        held = self.stage.graph.ordered(self.stage.graph.parts(*self.parameters, *map(self.shown, sample.constants)))
        slopes = [logarithm.slope(theta) for theta in thetas]
        pairs = list(combinations_with_replacement(places, 2))
        bends = {(i, j): slopes[i].slope(thetas[j]) for i, j in pairs if self.found.is_curvature}
        if memory.is_new("log likelihood", logarithm):
            constant = Called(sp.S.Zero, symbol("const"))  # which no derivative sees
            ask = Ask.PROBABILITY if all(map(self.stage.graph.is_discrete, self.data)) else Ask.DENSITY
            density = sp.log(Query(ask, self.data, held=held), evaluate=False)
            yield Note("Write ", logarithm.name, " for ", density, ", and differentiate it.", title="Log likelihood")
            yield Calculation(logarithm.name, [Line(Plus(*_terms(logarithm.written), constant))])
            for theta, slope in zip(thetas, slopes, strict=True):
                yield Calculation(logarithm.slope_name(theta), [Line(slope.written)])
            for (i, j), bend in bends.items():
                yield Calculation(logarithm.slope_name(thetas[i], thetas[j]), [Line(bend.written)])
        named = law and Named(law.family, self.shown(sp.Tuple(*law.arguments)).args)
        shown_facts = Facts(tuple(self.shown(fact) for fact in self.facts.conditions))
        means = TermMeans(self.data[0], named, shown_facts, given(*held))
        entries, chains = sp.flatten([self.value]), {}
        for i, j in pairs:
            value = entries[i * len(thetas) + j]
            if not self.found.is_curvature:
                scores = (logarithm.slope_name(thetas[k]) for k in (i, j))
                body = Raised(next(scores), 2) if i == j else Times(*scores)
                chains[i, j] = [Line(means.ask(Ask.MEAN, body), "the mean square of the score"), Line(value)]
                continue
            rule = Minus(means.ask(Ask.MEAN, logarithm.slope_name(thetas[i], thetas[j])))
            rest = means.lines([-term for term in bends[i, j].plain], value) if len(self.data) == 1 else [Line(value)]
            chains[i, j] = [Line(rule, "definition"), *rest]
        yield from means.moments("Information")
        if not self.found.is_regular:
            yield Note("The support moves with the parameter, so the mean square of the score stands in for it:")
        if len(thetas) == 1:
            yield Calculation(self.asked, chains[0, 0])
            return
        for first, *rest in chains.values():
            yield Calculation(first.value, [Line(line.value) for line in rest])
        yield Calculation(self.asked, [Line(self.value)])


def _terms(total: sp.Expr) -> tuple[sp.Expr, ...]:
    return total.args if isinstance(total, Plus) else (total,)


def _total(stage: Stage, found: Informed, asked: Query) -> Steps:
    """The information in each kind of block, and their sum."""
    draws = [_Draw(stage, block, one) for block, one in found.blocks]
    value = as_matrix(found.entries).xreplace({} if draws[0].block.ends else draws[0].indices)
    first: dict[object, _Draw] = {}
    for draw in draws:
        first.setdefault((draw.block.sample.model, draw.value), draw)
    worked = set()
    for draw in list(first.values())[:_MOST_BLOCKS]:
        if (sequences := tuple(map(declared_symbol, draw.data))) in worked:
            yield Calculation(draw.asked, [Line(draw.value, "in the same way")])
        else:
            yield from draw.steps()
        worked.add(sequences)
    if draws[0].asked == asked:
        return
    terms: Counter[sp.Expr] = Counter()
    for draw in draws:
        term = first[draw.block.sample.model, draw.value].asked
        for index, low, high in reversed(draw.block.ends):
            ends = sp.Tuple(low, high).xreplace(draw.indices)
            term = Series(term, draw.indices[index], *ends) if draw.differs else Times(high - low + 1, term)
        terms[term] += 1
    total = Plus(*(term if count == 1 else Times(sp.Integer(count), term) for term, count in terms.items()))
    lines = [Line(total, "independent draws add up")]
    if len(first) > _MOST_BLOCKS:
        yield Note("The others are found in the same way, and independent draws add up:")
        lines = []
    yield Calculation(asked, [*lines, Line(value)])


def _carried(stage: Stage, answer: Answer, asked: Query, found: Informed, carried: Carried) -> Steps:
    """To other parameters, by the Jacobian."""
    new, roots = answer.find.question.subjects[1:], tuple(map(as_symbol, found.parameters))
    formulas = sp.Tuple(*carried.formulas).xreplace(dict(zip(found.parameters, roots, strict=True)))
    slopes = [tidy(derivative(formula, root), answer.facts) for formula, root in product(formulas, roots)]
    if len(roots) > 1 or not isinstance(answer, Value):
        jacobian = Called(as_matrix(slopes), stage.unused("JA"))
        words = ("Let ", sp.Eq(jacobian.args[1], jacobian.args[0], evaluate=False), " hold their derivatives. ")
        yield Note(
            *words, "Multiply by its inverse on the right, and by that transposed on the left:", title="New parameters"
        )
        return
    name = new[0] if new[0].is_Symbol else stage.unused(iter(["phi", "eta"]))
    rate = sp.Eq(Rate(Called(formulas[0], name), roots[0]), slopes[0], evaluate=False)
    chain = ("For ", sp.Eq(name, formulas[0], evaluate=False), ", the chain rule divides the score by ", rate, ".")
    yield Note(*chain, " So the information is multiplied by the square of its inverse:", title="New parameter")
    square = Raised(Slot("rate", tidy(1 / slopes[0], answer.facts)), 2)
    filled = Times(square, found.entries[0])
    lines = [Line(Times(square, asked)), Line(filled, "substitute")]
    reason = "simplify" if agrees(filled, answer.exact, answer.facts) else "in the new parameter"
    yield Calculation(_asked(asked.subjects[0], new), [*lines, Line(answer.exact, reason)])
