"""Bayes' rule: every question is a ratio of two weights.

A `Posterior` is a model and its observations, and never changes. The denominator of each ratio is its `normalizer`, the
weight of the observations. For the numerator, a question weighs them with one more event, with a factor to average, or
with some variables kept, and `share` or `masses` divides. Each returns a `Result`, which holds its own provisos.

Values are not tidied, and one that depends on a symbol's range is a `Choice`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import long_quotient
from exactbayes.calculus.algebra.nodes import NO_VALUE
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.numerics.balls import enclose
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.cutoffs import MOST_CONDITIONS_ON_ATOMS
from exactbayes.errors import AmbiguousArgument, ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.bayes.diagnosis import impossible, two_sided
from exactbayes.inference.bayes.marginal_reader import MarginalReader, names_for
from exactbayes.inference.bayes.redundancy import without_redundancy
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.bayes.weigh import completion_trace, grounded, needs, weigh
from exactbayes.inference.elimination.weighing import Weighing, closed_over
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.naming.atoms import with_distinct_atoms
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.trace import Marginalized, Weighed
from exactbayes.model.answers import Marginal
from exactbayes.model.model import Model, Observation, Seen, SymbolicGroups, SymbolicSample, assumed
from exactbayes.model.sequences import Aggregate, Element, element_symbol

T = TypeVar("T")
MORE_DATA = "Observe more data, or use a proper prior."


@dataclass(frozen=True)
class Posterior:
    model: Model
    observations: tuple[Observation, ...] = ()

    @property
    def facts(self) -> Facts:
        """What `assume` says of the symbols."""
        return assumed(self.model)

    def given(self, event: Boolean) -> Posterior:
        return self if event is sp.true else Posterior(self.model, (*self.observations, Seen(event)))

    def supposing(self, hypothesis: Boolean) -> Posterior:
        """As `given`, but ahead of the observations: of two equations that say the same, the first has the density."""
        return Posterior(self.model, (Seen(hypothesis), *self.observations))

    @cached_property
    def prior(self) -> Posterior:
        return Posterior(self.model)

    # The denominator.

    @cached_property
    def normalizer(self) -> Result[sp.Expr]:
        """The evidence, up to any constant that the prior leaves out. Impossible data are refused here."""
        evidence = self._evidence
        value = evidence.value.value(self.order, evidence.facts)
        if value == 0:
            raise impossible(self.model, self.observations, self._provided)
        return replace(evidence.having(value), normalizers=(value,))

    def ledger(self) -> Ledger:
        """One for a question of this posterior: it opens with all that the normalizer rests on."""
        ledger = Ledger(self.facts)
        ledger.use(self.normalizer)
        return ledger

    @property
    def order(self) -> int:
        """How many continuous values were observed."""
        return self._evidence.value.order or 0

    @cached_property
    def unchecked_weight(self) -> Result[Total]:
        """The weight of the observations, which may be 0 or infinite."""
        return self.total(self.unnormalized())

    @property
    def is_possible(self) -> bool:
        return self.unchecked_weight.value.order is not None

    def check_possible(self) -> None:
        """Refuse observations of probability 0, and name the first that makes it so."""
        if not self.is_possible:
            raise impossible(self.model, self.observations, self.unnormalized().facts)

    @property
    def is_improper(self) -> bool:
        """Whether the observations descend from an improper prior."""
        return any(part.region.improper for part in self.unchecked_weight.value.parts)

    @cached_property
    def _evidence(self) -> Result[Total]:
        """The weight of the observations, provided that it is above 0 and finite."""
        ledger = Ledger(self.facts)
        total = ledger.use(self.unchecked_weight)
        self.check_possible()
        self.check_sides()
        order = total.order or 0
        parts, diverges = total.at(order), total.infinite(order, ledger.facts)
        if diverges == sp.true:
            raise ImproperPosterior("prior times likelihood has no finite total, so there is no posterior", MORE_DATA)
        if len({part.region.improper for part in parts}) > 1:
            raise Undefined(
                "an improper prior holds in only some cases, so their weights are arbitrary", "Use proper priors there."
            )
        if any(part.value.has(sp.nan, sp.zoo, NO_VALUE) for part in parts):
            raise Undefined("the observations are not defined for some possible values", "Look for a division by 0.")
        # The data are possible at a point mass too, so that is a proviso of its own, which a special case can mend.
        ledger.require(_or_at_points(self._usual, total.outweighed(order)), ~diverges, *self.order_provisos)
        if total.outweighed(order) != sp.false:
            ledger.learn(clauses(self._usual))
        return ledger.result(total)

    @cached_property
    def _usual(self) -> Boolean:
        """The condition on the symbols under which the observations have a finite weight of their usual order."""
        total = self.unchecked_weight.value
        return sp.Or(*(part.holds for part in total.at(total.order or 0) if not part.region.infinite))

    @cached_property
    def order_provisos(self) -> tuple[Boolean, ...]:
        """What it takes for the observations to have their usual order. Otherwise there may be another posterior."""
        weight = self.unchecked_weight
        order = weight.value.order or 0
        needed = (weight.value.leads(order, weight.facts), sp.to_nnf(~weight.value.outweighed(order), simplify=False))
        return tuple(part for condition in needed for part in clauses(condition) if part != sp.true)

    @cached_property
    def _provided(self) -> Facts:
        """The facts under which there is a posterior."""
        evidence = self._evidence
        has_masses = evidence.value.outweighed(self.order) != sp.false
        return self.facts.given(*evidence.provisos, *(clauses(self._usual) if has_masses else ()))

    def check_sides(self) -> None:
        """Refuse an equation between two continuous sides, which has no one density."""
        for position, observation in enumerate(self.observations):
            for equation in two_sided(self.model, observation):
                earlier = Posterior(self.model, self.observations[:position])
                orders = [earlier.given(event).unchecked_weight.value.order for event in (~equation, equation)]
                if None not in orders and orders[0] != orders[1]:
                    left, right = (f"({side})" if side.is_Add else str(side) for side in equation.args)
                    raise AmbiguousArgument(
                        "both sides of this equation are continuous, and the answer depends on how it is written",
                        f"Say which quantity was seen: `{left} - {right} = 0`, or `{left}/{right} = 1`.",
                        observation.place,
                    )

    # Numerators.

    def weigh(
        self, event: Boolean = sp.true, keep: tuple[sp.Expr, ...] = (), times: sp.Expr = sp.S.One
    ) -> Result[Weighing]:
        """The observations and the event, multiplied by `times`, as a function of the expressions in `keep`."""
        return self.given(event)._weighed(self._provided, keep, times)

    def unnormalized(self, keep: tuple[sp.Expr, ...] = ()) -> Result[Weighing]:
        """As `weigh`, for what exists even where the posterior does not, such as a likelihood."""
        return self._weighed(self.facts, keep, sp.S.One)

    def _weighed(self, facts: Facts, keep: tuple[sp.Expr, ...], times: sp.Expr) -> Result[Weighing]:
        ledger = Ledger(facts)
        ledger.require(*needs(self.model, self.observations, facts, (times, *keep)))
        weighing = weigh(self.model, without_redundancy(self.model, self.observations), ledger.facts, keep, times)
        ledger.record(*completion_trace(self.model, self.observations, (times, *keep)))
        ledger.record(*weighing.reasons, Weighed(self.observations, keep, times, weighing))
        return ledger.result(weighing)

    def through(
        self, subject: sp.Expr, direct: Result[Weighing], of: Callable[[sp.Symbol], Weight]
    ) -> Result[Weighing]:
        """The same weight as `direct`, which is the mean of a function `of` the subject, in closed form if possible.

        The law of x - y may have a closed form where an integral over x and y yields to no rule.
        """
        is_variable = isinstance(subject.as_coeff_Mul()[1], sp.Symbol | Element)
        if direct.value.is_closed or is_variable or not self.unnormalized().value.is_closed:
            return direct
        try:
            law = self.weigh(keep=(subject,))
            closed = closed_over(law.value, of)
        except Unsupported:
            return direct
        ledger = Ledger(self.facts)
        ledger.use(replace(direct, trace=()))
        ledger.use(replace(law, trace=(Weighed(self.observations, (subject,), sp.S.One, closed),)))
        return ledger.result(closed)

    def total(self, weighed: Result[Weighing]) -> Result[Total]:
        """A weighing that kept nothing, as a number at each order."""
        total = Total.of(weighed.value)
        return read_as(weighed, total, *(formula for part in total.parts for formula in (part.holds, part.value)))

    # Ratios.

    def share(self, total: Result[Total], order: int | None) -> Result[sp.Expr]:
        """The weight of this order over the normalizer."""
        ledger = self.ledger()
        weight = ledger.use(self.finite(total, order))
        return ledger.result(_without_like_integrals(long_quotient(weight, self.normalizer.value), ledger.facts))

    def finite(self, total: Result[Total], order: int | None) -> Result[sp.Expr]:
        """The weight of this order, provided that it is finite."""
        ledger = self.ledger()
        weight = ledger.use(total)
        self.check_updated(weight, order)
        ledger.require(~weight.infinite(order, ledger.facts))
        return ledger.result(weight.value(order, ledger.facts))

    def marginal(self, *subjects: sp.Expr) -> Result[Marginal]:
        """Its point masses are at different values. Where that turns on the symbols, it is a proviso."""
        ledger = Ledger(self.facts)
        masses = ledger.use(self.masses(*subjects))
        marginal, needed = with_distinct_atoms(masses, ledger.facts)
        if len(needed) > MOST_CONDITIONS_ON_ATOMS:
            raise Unsupported(
                "which of its values are equal depends on the symbols in too many ways", "Give them values."
            )
        ledger.require(*needed)
        return ledger.result(marginal)

    def masses(self, *subjects: sp.Expr) -> Result[Marginal]:
        """As `marginal`, where it does not matter that two point masses may lie at one value."""
        ledger, weighed = self.ledger(), self.weigh(keep=subjects)
        self.check_drawn(weighed.value, *subjects)
        reader = MarginalReader(weighed.value, self.order)
        marginal = reader.marginal(names_for(self.model, subjects))
        self._check_proper(reader.regions)
        ledger.use(read_as(weighed, marginal, *marginal.formulas))
        marginal = replace(marginal, total=long_quotient(self.normalizer.value, 1 / marginal.total))
        ledger.record(Marginalized(self.observations, subjects, marginal))
        return ledger.result(marginal)

    def check_updated(self, weight: Total, order: int | None) -> None:
        """Refuse a weight, finite or not, that holds an improper prior which the normalizer does not."""
        self._check_proper({part.region._replace(infinite=False) for part in weight.at(order)})

    def _check_proper(self, regions: set[Region]) -> None:
        constants = self._evidence.value.at(self.order)[0].region.improper
        if any(region.improper != constants or (region.infinite and not region.conditions) for region in regions):
            raise ImproperPosterior("the question needs an improper prior that no observation has updated", MORE_DATA)

    # Urns.

    def check_drawn(self, weighing: Weighing, *subjects: sp.Expr) -> None:
        """Refuse subjects that are missing with positive probability, because an urn has run out."""
        if weighing.exhaustible:
            facts = self.normalizer.facts
            if not compare(self.drawn(*subjects).value(self.order, facts), self.normalizer.value, facts).equal:
                raise Undefined("the urn may be empty before this draw", "Ask about an earlier draw, or a probability.")

    def drawn(self, *subjects: sp.Expr) -> Total:
        """The weight of the observations where the urns last for these draws too."""
        return Total.of(weigh(self.model, self.observations, self._provided, mention=subjects))

    def constant(self, value: sp.Basic) -> Result[sp.Basic]:
        """The expression with its draws and slices in the terms that answers use."""
        ledger, known = Ledger(self.facts), {}
        parts = (part for part in value.atoms(Element, Aggregate) if part.free_symbols <= value.free_symbols)
        for part in sorted(parts, key=sp.default_sort_key):
            try:
                network, ranges, [written] = grounded(self.model, self.observations, self.facts, [part])
            except Unsupported:
                if not any(isinstance(seen, SymbolicSample | SymbolicGroups) for seen in self.observations):
                    raise
                if isinstance(part, Element):  # of data that cannot be written out
                    known[part] = element_symbol(*part.args)
                continue
            if written.free_symbols.isdisjoint(symbol for node in network.nodes for symbol in node.unknowns):
                known[part] = written
                ledger.learn(ranges.around(written.free_symbols).conditions)
            elif isinstance(part, Element):
                known[part] = element_symbol(*part.args)
        return ledger.result(value.xreplace(known))


def read_as(weighed: Result[Weighing], value: T, *formulas: sp.Basic) -> Result[T]:
    """A value that was read from a weighing, with the provisos of its rules and the ranges of the formulas' symbols."""
    ledger = Ledger(weighed.facts)
    weighing = ledger.use(weighed)
    symbols = set().union(*(formula.free_symbols for formula in (*formulas, *weighing.provisos)))
    ledger.learn(weighing.rules.ranges.around(symbols - weighing.rules.variables - set(weighing.kept)).conditions)
    ledger.require(*weighing.provisos)
    return ledger.result(value)


def _or_at_points(condition: Boolean, points: Boolean) -> Boolean:
    """Either of them. A point at the open end of a range closes it, so that c < 3 or c = 3 is c <= 3."""
    if not isinstance(points, sp.Eq):
        return condition | points
    there = Facts((points,))
    ends = (end for end in condition.atoms(sp.Lt, sp.Gt) if there.holds(sp.Eq(*end.args, evaluate=False)))
    closed = condition.xreplace({end: end.weak for end in ends})
    return closed if there.holds(closed) else condition | points


def converges(value: sp.Expr) -> bool:
    """Whether every integral and sum that is left standing is proven finite."""
    return all(not part.free_symbols and enclose(part, 4).is_finite() for part in value.atoms(sp.Integral, sp.Sum))


def _without_like_integrals(ratio: sp.Expr, facts: Facts) -> sp.Expr:
    """Two integrals with no closed form cancel if one integrand is a multiple of the other."""
    powers = {exponent: base for base, exponent in ratio.as_powers_dict().items() if isinstance(base, sp.Integral)}
    if powers.keys() != {1, -1} or powers[1].limits != powers[-1].limits:
        return ratio
    above, below = powers[1], powers[-1]
    multiple = tidy(above.function / below.function, facts.within_all((x, Span(*ends)) for x, *ends in above.limits))
    is_constant = multiple.free_symbols.isdisjoint(above.variables)
    return ratio / above * below * multiple if is_constant and converges(below) else ratio
