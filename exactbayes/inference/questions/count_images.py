"""Summaries of a function of a count, such as sqrt(x) or 1/(x + y + 1), whose values form no ranges of whole numbers.

The count itself has a distribution. A function that only rises or only falls carries its modes and quantiles over: for
x ~ Poisson(5/2) the mode is 2, so that of sqrt(x) is sqrt(2). Under any other, the likely counts are lumped by value
(`summaries/lumping.py`), and values that are too close to call are weighed exactly.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import line
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.proving.domains import domain, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import LUMPED_TAIL_BITS, MOST_LUMPED_RIVALS
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.weigh import needs
from exactbayes.inference.questions.chances import probability
from exactbayes.inference.questions.count_chances import CountChances
from exactbayes.inference.questions.count_records import ThroughCount
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries import entropy, hdi, modes, quantiles
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.inference.summaries.curves import Run, height, runs
from exactbayes.inference.summaries.lumping import Lumps, lumps
from exactbayes.model.answers import Listed, Marginal, Piece
from exactbayes.model.laws import Point
from exactbayes.model.model import Model
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Summary, declared_symbol

_CONTINUOUS = (sp.Add, sp.Mul, sp.Pow, sp.exp, sp.log, sp.atan, sp.erf, sp.erfc, sp.sinh, sp.cosh, sp.tanh)
"""Wherever they are defined."""


@dataclass(frozen=True)
class CountImage:
    posterior: Posterior
    method: ThroughCount
    law: Result[Marginal]
    """Of the count, with all that the subject needs to have a value."""
    formula: sp.Expr
    """The subject, in the variable of that law."""

    def mode(self) -> Result[Listed]:
        if self.method.direction:
            return self._carried(modes.modes, CountChances.mode)
        ledger = self._ledger()
        rivals, is_proven = self._rivals(Lumps.modes, ledger.facts)
        if not is_proven:
            masses = {value: self._chance(sp.Eq, value, ledger) for value in rivals}
            rivals = CaseSplit(ledger.facts).greatest(rivals, masses.__getitem__)
        return ledger.result(tuple(rivals))

    def quantile(self, level: sp.Expr) -> Result[sp.Expr]:
        ledger, direction = self._ledger(), self.method.direction
        ledger.use(quantiles.check_level(level, ledger.facts))
        if direction:
            # The subject rises with the count, or with its negative.
            rising = direction * self.method.count
            try:
                found = quantiles.quantile(ledger.use(self.posterior.masses(rising)), level, ledger.facts)
            except Limit as refusal:
                found = CountChances(self.posterior, rising, refusal).quantile(level)
            point = direction * ledger.use(found)
            return ledger.result(self._at(point, ledger.facts))
        if level.free_symbols or level in (0, 1):
            raise _not_monotone("its level must be a number between 0 and 1")
        rivals, is_proven = self._rivals(lambda lumped: lumped.quantiles(level), ledger.facts)
        case = CaseSplit(ledger.facts)
        for value in rivals:
            if is_proven:
                return ledger.result(value)
            below, up_to = (case.order(self._chance(relation, value, ledger), level) for relation in (sp.Lt, sp.Le))
            if below < 0 <= up_to:
                return ledger.result(value)
        raise _too_close()

    def interval(self, level: sp.Expr) -> Result[Listed]:
        ledger = self._ledger()
        ledger.use(quantiles.check_level(level, ledger.facts))
        return ledger.result(tuple(ledger.use(self.quantile((1 + side * level) / 2)) for side in (-1, 1)))

    def hdi(self, level: sp.Expr) -> Result[Listed]:
        return self._carried(lambda marginal, facts: hdi.hdi(marginal, level, facts), lambda count: count.hdi(level))

    def entropy(self) -> Result[sp.Expr]:
        if not self.method.direction:
            raise _not_monotone("it has only modes and quantiles")
        ledger = self._ledger()
        return ledger.result(ledger.use(entropy.entropy(self.law.value, ledger.facts)))

    def _ledger(self) -> Ledger:
        ledger = Ledger(self.posterior.facts)
        ledger.use(self.law)
        ledger.record(self.method)
        return ledger

    def _carried(
        self, summary: Callable[[Marginal, Facts], Result[Listed]], by_chances: Callable[[CountChances], Result[Listed]]
    ) -> Result[Listed]:
        """The subject at each of the counts that a summary gives, in ascending order."""
        if not self.method.direction:
            raise _not_monotone("it has only modes and quantiles")
        ledger = self._ledger()
        try:
            points = ledger.use(summary(self.law.value, ledger.facts))
        except Limit as refusal:
            points = ledger.use(by_chances(CountChances(self.posterior, self.method.count, refusal)))
        if isinstance(points, Span):
            raise Unsupported("the best values are too many to list, and fill no range", "Ask about the count itself.")
        return ledger.result(tuple(self._at(point, ledger.facts) for point in points[:: self.method.direction]))

    def _at(self, point: sp.Expr, facts: Facts) -> sp.Expr:
        [x] = self.law.value.variables
        if not infinite(point):
            return substituted(self.formula, {x: point})
        return height(Run(self.formula, -sp.oo, sp.oo, self.method.direction), x, point, CaseSplit(facts))

    def _rivals(self, of: Callable[[Lumps], tuple[list[sp.Expr], bool]], facts: Facts) -> tuple[list[sp.Expr], bool]:
        """What `of` gives for ever longer lists of counts, until that is proven."""
        marginal = self.law.value
        ends = (end for piece in marginal.pieces for end in (piece.spans[0].low, piece.spans[0].high))
        parts = sp.Tuple(self.formula, marginal.total, *marginal.formulas, *marginal.atoms, *ends)
        if parts.free_symbols - set(marginal.variables):
            raise _not_monotone("its symbols need values")
        for bits in LUMPED_TAIL_BITS:
            rivals, is_proven = of(lumps(marginal, self.formula, sp.S.Half**bits, CaseSplit(facts)))
            if is_proven:
                break
        if not 0 < len(rivals) <= MOST_LUMPED_RIVALS:
            raise _too_close()
        return rivals, is_proven

    def _chance(self, relation: type[sp.Rel], value: sp.Expr, ledger: Ledger) -> sp.Expr:
        return ledger.use(probability(self.posterior, relation(self.method.subject, value, evaluate=False)))


def image_of(posterior: Posterior, subject: sp.Expr) -> CountImage | None:
    """None unless the subject is a function of one simpler quantity, which has a discrete distribution."""
    found = _as_function(_opened(subject, posterior.model), posterior.model)
    if found is None:
        return None
    count, variable, formula = found
    ledger = Ledger(posterior.facts)
    try:
        marginal = ledger.use(posterior.marginal(count))
    except (Limit, Unsupported):
        return None
    if not marginal.pieces or not all(piece.spans[0].integer for piece in marginal.pieces):
        return None
    ledger.require(*needs(posterior.model, posterior.observations, ledger.facts, (subject,)))
    formula = formula.xreplace({variable: marginal.variables[0]})
    method = ThroughCount(subject, count, _direction(formula, marginal, ledger.facts))
    return CountImage(posterior, method, ledger.result(marginal), formula)


def mean_by_chances(posterior: Posterior, value: sp.Expr) -> Result[sp.Expr] | None:
    """Digits for the mean of a slowly growing function of one count; None for any other value."""
    found = _as_function(_opened(value, posterior.model), posterior.model)
    if found is None:
        return None
    count, variable, formula = found
    try:
        return CountChances(posterior, count, Unsupported("its tail has no bound")).mean(formula, variable)
    except (Limit, Unsupported):
        return None


def _opened(value: sp.Basic, model: Model) -> sp.Basic:
    """With definitions written out, and each mean as a sum over its length."""
    if isinstance(value, Aggregate):
        if value.summary is not Summary.MEAN:
            return value
        total = Aggregate(Summary.SUM, value.body, SLICE_INDEX, value.low, value.high)
        return total / _opened(value.high - value.low + 1, model)
    variable = model.owners.get(declared_symbol(value))
    if not variable:
        return value.xreplace({part: _opened(part, model) for part in value.args})
    case, *others = variable.all_cases
    if others or not isinstance(case.law, Point):
        return value
    index = {variable.index: value.index} if isinstance(value, Element) else {}
    return _opened(case.law.value.xreplace(index), model)


def _random_parts(value: sp.Basic, model: Model) -> list[sp.Basic]:
    if isinstance(value, Element | Aggregate) or value in model.owners or value in model.events:
        return [value]
    return [inner for part in value.args for inner in _random_parts(part, model)]


def _as_function(subject: sp.Expr, model: Model) -> tuple[sp.Expr, sp.Symbol, sp.Expr] | None:
    """The innermost quantity through which alone the subject is random, a symbol for it, and the subject in that."""
    names = {part: fresh() for part in _random_parts(subject, model)}
    plain, unknowns, count = subject.xreplace(names), list(names.values()), fresh()
    for node in sp.postorder_traversal(plain):
        if not (unknowns and isinstance(node, sp.Expr) and node.free_symbols.issuperset(unknowns)):
            continue
        varying = sp.factor_terms(node.as_independent(*unknowns, as_Add=True)[1])
        core = varying.as_independent(*unknowns, as_Add=False)[1]
        straight = line(core, unknowns[0])
        change = {unknowns[0]: (count - straight[1]) / straight[0]} if straight else {core: count}
        formula = plain.xreplace(change)
        if formula != count and formula.free_symbols.isdisjoint(unknowns):
            return core.xreplace({name: part for part, name in names.items()}), count, formula
    return None


def _direction(formula: sp.Expr, marginal: Marginal, facts: Facts) -> int:
    """1 if it is proven to rise from the least count to the greatest, -1 if to fall, and else 0."""
    [x], case = marginal.variables, CaseSplit(facts)
    nodes = (node for node in sp.preorder_traversal(formula) if node.args and node.has(x))
    if not all(isinstance(node, _CONTINUOUS) for node in nodes):
        return 0
    points = [value for (value,), mass in marginal.atoms.items() if mass != 0]
    spans = [piece.spans[0] for piece in marginal.pieces]
    try:
        low = case.ascending([*points, *(span.low for span in spans)])[0]
        high = case.ascending([*points, *(span.high for span in spans)])[-1]
        hull = Span(low, high)
        if not facts.within(x, hull).holds(domain(formula)):
            return 0
        stretches = runs(Piece(formula, (hull,)), x, case, positive=False)
    except (Limit, Unsupported):
        return 0
    directions = {run.direction for run in stretches}
    return directions.pop() if len(directions) == 1 and not case.supposed else 0


def _not_monotone(so: str) -> Unsupported:
    cause = f"this function of a count is not proven only to rise or only to fall, so {so}"
    return Unsupported(cause, "Ask about the count itself, or for a probability or a mean.")


def _too_close() -> Limit:
    cause = "the answer turns on counts far out in a tail, or on too many values that are nearly tied"
    return Limit(cause, "Ask for the probabilities of the values that are likely.")
