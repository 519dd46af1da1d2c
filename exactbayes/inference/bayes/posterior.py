"""Bayes' rule: every question is a ratio of two weights."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice, indicator, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.numerics.balls import enclose
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.errors import AmbiguousArgument, ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.bayes.atoms import MOST_CONDITIONS, with_distinct_atoms
from exactbayes.inference.bayes.definedness import needs
from exactbayes.inference.bayes.diagnosis import has_improper_prior, impossible, two_sided
from exactbayes.inference.bayes.marginals import Reader, no_joint_density
from exactbayes.inference.bayes.symmetric_sums import by_symmetry, term_by_term
from exactbayes.inference.bayes.totals import Total, decided
from exactbayes.inference.elimination.weigh import Weighed, closed_over, grounded, weigh
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.grounding.supports import assumed
from exactbayes.model.answers import Marginal
from exactbayes.model.model import Model, Observation, Seen
from exactbayes.model.sequences import Aggregate, Element, element_symbol

MORE_DATA = "Observe more data, or use a proper prior."


class Posterior:
    """A model given its observations. Results are not tidied; one that depends on a symbol's range is a `Choice`."""

    def __init__(self, model: Model, observations: tuple[Observation, ...] = ()) -> None:
        self.model = model
        self.observations = observations
        self.facts: Facts = assumed(model)
        """What is known of the symbols in the results so far."""
        self.provisos: list[Boolean] = []
        """Conditions that the results so far have needed."""
        self.divisors: list[sp.Expr] = []
        """What the results so far were divided by, which may since have cancelled."""
        self.normalizers: list[sp.Expr] = []
        """The same for Bayes' rule. That the data are possible goes without saying, so these give no proviso."""
        self._assumed = self.facts

    def given(self, event: Boolean) -> Posterior:
        """The posterior after one more observation, whose provisos are added to these."""
        if event is sp.true:
            return self
        later = Posterior(self.model, (*self.observations, Seen(event)))
        later.provisos, later.divisors, later.normalizers = self.provisos, self.divisors, self.normalizers
        return later

    @cached_property
    def prior(self) -> Posterior:
        prior = Posterior(self.model)
        prior.provisos = self.provisos
        return prior

    def probability(self, event: Boolean) -> sp.Expr:
        order, weighed = self.order, self.weigh(event)
        if weighed.exhaustible and self._drawn(indicator(event)).order is None:
            raise Undefined("the urn is empty before this draw", "Ask about an earlier draw.")
        if isinstance(event, sp.Lt | sp.Le | sp.Gt | sp.Ge):
            offset, difference = (event.lhs - event.rhs).as_coeff_Add()
            weighed = self._through(difference, weighed, lambda x: Weight.of(1, event.func(x, -offset)))
        return self._share(self._total(weighed), order)

    def _through(self, subject: sp.Expr, weighed: Weighed, of: Callable[[sp.Symbol], Weight]) -> Weighed:
        """The law of x - y may have a closed form where an integral over x and y yields to no rule."""
        if (
            weighed.is_closed
            or not self.weigh().is_closed
            or isinstance(subject.as_coeff_Mul()[1], sp.Symbol | Element)
        ):
            return weighed
        try:
            return closed_over(self.weigh(keep=(subject,)), of)
        except Unsupported:
            return weighed

    def density(self, event: Boolean) -> sp.Expr:
        """Of equations such as x = 1/3: their probability if they have any, else their density."""
        order, total = self.order, self._total(self.weigh(event))
        self.given(event).check_sides()
        self._check_untied(sp.And.make_args(event))
        *lower, highest = sorted({part.region.order for part in total.parts}) or [order]
        found = self._share(total, highest)
        for each in reversed(lower):  # a point mass counts for the values of the symbols at which it is there
            found = Choice(total.is_there(each, self.facts), self._share(total, each), found)
        return found

    def _check_untied(self, events: Collection[Boolean]) -> None:
        """Refuse a joint density of equations that each have a density, where some imply another."""
        equations = list(dict.fromkeys(event for event in events if isinstance(event, sp.Eq)))
        if len(equations) < 2:
            return

        def densities(event: Boolean) -> int | None:
            """How many continuous values it adds."""
            order = Total.of(self.weigh(event)).order
            return None if order is None else order - self.order

        together = densities(sp.And(*equations))
        if not together or together == len(equations):
            return
        continuous = [equation for equation in equations if densities(equation)]
        shares = sp.Add(*(equation.lhs for equation in continuous))
        if len(continuous) > together and (len(continuous) > together + 1 or densities(sp.Eq(shares, 1)) != 0):
            raise no_joint_density()

    def expectation(self, value: sp.Expr) -> sp.Expr:
        if all(variable.index is None for variable in self.model.variables):
            return self._mean(value)
        terms = term_by_term(by_symmetry(value, self.model, self.observations), self.model)
        return sp.Add(*map(self._mean, terms))

    def _mean(self, value: sp.Expr) -> sp.Expr:
        order, weighed = self.order, self._through(value, self.weigh(times=value), Weight.of)
        self._check_drawn(weighed, value)
        total = self._total(weighed)
        is_in_doubt = weighed.may_hide_divergence or _may_hide_pole(weighed, total, value)
        if total.infinite(order, self.facts) == sp.true or (is_in_doubt and not self._is_tame(value)):
            return self._by_sign(value)
        return self._share(total, order)

    def marginal(self, *subjects: sp.Expr) -> Marginal:
        """Its point masses are at different values. Where that turns on the symbols, it is a proviso."""
        marginal, needed = with_distinct_atoms(self.masses(*subjects), self.facts)
        if len(needed) > MOST_CONDITIONS:
            raise Unsupported(
                "which of its values are equal depends on the symbols in too many ways", "Give them values."
            )
        self.require(sp.And(*needed))
        return marginal

    def masses(self, *subjects: sp.Expr) -> Marginal:
        """As `marginal`, where it does not matter that two point masses may lie at one value."""
        order, weighed = self.order, self.weigh(keep=subjects)
        self._check_drawn(weighed, *subjects)
        reader = Reader(weighed, order)
        marginal = reader.marginal(self.names(subjects))
        self._check_proper(reader.regions)
        self.learn(weighed, *(piece.formula for piece in marginal.pieces), *marginal.atoms.values())
        return replace(marginal, total=_quotient(self.normalizer, 1 / marginal.total))

    def evidence(self) -> sp.Expr:
        """The probability or density of all that was observed."""
        if self.is_improper or has_improper_prior(self.model, self._assumed):
            raise Undefined(
                "there is no evidence under an improper prior, whose constant is arbitrary",
                "Use a proper prior; posteriors and predictives need none.",
            )
        seen = [part for one in self.observations if isinstance(one, Seen) for part in sp.And.make_args(one.event)]
        if self.order and any(self._is_derived(part.lhs) for part in seen if isinstance(part, sp.Eq)):
            self.prior._check_untied(seen)
        return self.normalizer / self.prior.normalizer if self.model.requirements else self.normalizer

    def _is_derived(self, value: sp.Expr) -> bool:
        """Whether it is a function of variables, and not one that was drawn."""
        variable = self.model.owners.get(value.sequence if isinstance(value, Element) else value)
        return variable.defined if variable else value not in self.model.events

    def likelihood(self, *subjects: sp.Expr) -> Marginal:
        """The likelihood on the prior's support, with total 1."""
        from exactbayes.inference.bayes.likelihoods import likelihood  # it is built on this class

        return likelihood(self, subjects)

    def weigh(self, event: Boolean = sp.true, keep: tuple[sp.Expr, ...] = (), times: sp.Expr = sp.S.One) -> Weighed:
        observations = self.observations if event is sp.true else (*self.observations, Seen(event))
        for condition in needs(self.model, observations, self._assumed, (times, *keep)):
            self.require(condition)
            self._assumed = self._assumed.given(condition)
        return weigh(self.model, observations, self._assumed, keep, times)

    def domain(self, *subjects: sp.Expr) -> tuple[Boolean, ...]:
        """What the symbols must meet for these to be defined."""
        return needs(self.model, self.observations, self._assumed, (sp.S.One, *subjects))

    @cached_property
    def normalizer(self) -> sp.Expr:
        """The denominator of Bayes' rule: the evidence, up to any constant that the prior leaves out."""
        if (value := self._evidence.value(self.order, self.facts)) == 0:
            raise impossible(self.model, self.observations, self._assumed)
        self.normalizers.append(value)
        return value

    @property
    def order(self) -> int:
        """How many continuous values were observed."""
        return self._evidence.order or 0

    @property
    def is_possible(self) -> bool:
        return Total.of(self.weigh()).order is not None

    @property
    def is_improper(self) -> bool:
        """Whether the observations descend from an improper prior."""
        return any(part.region.improper for part in Total.of(self.weigh()).parts)

    @cached_property
    def _evidence(self) -> Total:
        total = self._total(self.weigh())
        if total.order is None:
            raise impossible(self.model, self.observations, self._assumed)
        self.check_sides()
        parts = total.at(total.order)
        if (diverges := total.infinite(total.order, self.facts)) == sp.true:
            raise ImproperPosterior("prior times likelihood has no finite total, so there is no posterior", MORE_DATA)
        if len({part.region.improper for part in parts}) > 1:
            raise Undefined(
                "an improper prior holds in only some cases, so their weights are arbitrary", "Use proper priors there."
            )
        if any(part.value.has(sp.nan, sp.zoo, NO_VALUE) for part in parts):
            raise Undefined("the observations are not defined for some possible values", "Look for a division by 0.")
        lower = [part.holds for part in total.parts if part.region.order < total.order]
        is_possible = sp.Or(*(part.holds for part in parts if not part.region.infinite))
        if any(part.region.order > total.order for part in total.parts):
            is_possible &= total.is_there(total.order, self.facts)
        for needed in (is_possible, ~diverges, ~sp.Or(*lower)):
            self.require(needed)
        self._assumed = self._assumed.given(*self.provisos) if self.provisos else self._assumed
        return total

    def require(self, condition: Boolean) -> None:
        """Make a condition on the symbols a proviso, and a fact from here on."""
        for part in sp.And.make_args(condition):
            if (part := decided(part, self.facts)) != sp.true:
                self.provisos.append(part)
                self.facts = self.facts.given(part)

    def _total(self, weighed: Weighed) -> Total:
        total = Total.of(weighed)
        self.learn(weighed, *(expression for part in total.parts for expression in (part.holds, part.value)))
        return total

    def learn(self, weighed: Weighed, *results: sp.Basic) -> None:
        symbols = set().union(*(result.free_symbols for result in (*results, *weighed.provisos)))
        known = weighed.rules.ranges.around(symbols - weighed.rules.variables - set(weighed.kept)).conditions
        self.facts = self.facts.given(*(fact for fact in known if fact not in self.facts.conditions))
        for proviso in weighed.provisos:
            self.require(proviso)

    def _share(self, total: Total, order: int | None) -> sp.Expr:
        return _without_like_integrals(_quotient(self._finite(total, order), self.normalizer), self.facts)

    def _finite(self, total: Total, order: int | None) -> sp.Expr:
        self._check_proper({part.region._replace(infinite=False) for part in total.at(order)})
        self.require(~total.infinite(order, self.facts))
        return total.value(order, self.facts)

    def _check_proper(self, regions: set[Region]) -> None:
        constants = self._evidence.at(self.order)[0].region.improper
        if any(region.improper != constants or (region.infinite and not region.conditions) for region in regions):
            raise ImproperPosterior("the question needs an improper prior that no observation has updated", MORE_DATA)

    def _is_tame(self, value: sp.Expr) -> bool:
        """Whether the mean is safe from signs that cancel inside a divergent integral."""
        span = self.weigh(times=value).rules.ranges.of_expression(value)
        if span.low != -sp.oo or span.high != sp.oo:
            return True
        factors = sp.Mul.make_args(value.as_coeff_Mul()[1])
        # |uv| is at most u² + v², which asks less of the tails than (uv)² does.
        return (len(factors) == 2 and all(map(self._has_finite_square, factors))) or self._has_finite_square(value)

    def _has_finite_square(self, value: sp.Expr) -> bool:
        weighed = self.weigh(times=value**2)
        square = Total.of(weighed)
        if not set(weighed.provisos) <= set(self.provisos) or square.infinite(self.order, self.facts) != sp.false:
            return False
        return _converges(square.value(self.order, self.facts))

    def _by_sign(self, value: sp.Expr) -> sp.Expr:
        span = self.weigh(times=value).rules.ranges.of_expression(value)
        if span.low != -sp.oo or span.high != sp.oo:
            return sp.oo if span.low != -sp.oo else -sp.oo
        above, below = (self._total(self.weigh(side, times=value)) for side in (value > 0, value < 0))
        up, down = (side.infinite(self.order, self.facts) == sp.true for side in (above, below))
        if up and down:
            raise Undefined(
                "this mean does not exist: its integral diverges in both directions",
                "Ask for a median or a probability.",
            )
        if up or down:
            self.require(~(below if up else above).infinite(self.order, self.facts))
            return sp.oo if up else -sp.oo
        halves = self._finite(above, self.order) + self._finite(below, self.order)
        if not _converges(halves) or self.facts.holds(domain(halves)) is False:
            raise Unsupported("whether this mean exists could not be decided", "Ask for a median or a probability.")
        return self._share(self._total(self.weigh(times=value)), self.order)

    def _check_drawn(self, weighed: Weighed, *subjects: sp.Expr) -> None:
        if weighed.exhaustible:
            drawn = self._drawn(*subjects).value(self.order, self.facts)
            if not compare(drawn, self.normalizer, self.facts).equal:
                raise Undefined("the urn may be empty before this draw", "Ask about an earlier draw, or a probability.")

    def _drawn(self, *subjects: sp.Expr) -> Total:
        """The weight of the observations where the urns last for these draws too."""
        return Total.of(weigh(self.model, self.observations, self._assumed, mention=subjects))

    def check_sides(self) -> None:
        """An equation between two continuous sides has no one density."""
        for position, observation in enumerate(self.observations):
            for equation in two_sided(self.model, observation):
                before = (*self.observations[:position], Seen(sp.Ne(*equation.args)))
                after = (*self.observations[:position], Seen(equation))
                orders = [Total.of(weigh(self.model, seen, self._assumed)).order for seen in (before, after)]
                if None not in orders and orders[0] != orders[1]:
                    left, right = (f"({side})" if side.is_Add else str(side) for side in equation.args)
                    raise AmbiguousArgument(
                        "both sides of this equation are continuous, and the answer depends on how it is written",
                        f"Say which quantity was seen: `{left} - {right} = 0`, or `{left}/{right} = 1`.",
                        observation.place,
                    )

    def constant(self, value: sp.Expr) -> sp.Expr:
        """The expression with its draws and slices in the terms that answers use."""
        parts = [part for part in value.atoms(Element, Aggregate) if part.free_symbols <= value.free_symbols]
        known = {}
        for part in parts:
            network, ranges, [written] = grounded(self.model, self.observations, self._assumed, [part])
            if written.free_symbols.isdisjoint(symbol for node in network.nodes for symbol in node.unknowns):
                known[part] = written
                self.facts = self.facts.given(*ranges.around(written.free_symbols).conditions)
            elif isinstance(part, Element):
                known[part] = element_symbol(*part.args)
        return value.xreplace(known)

    def names(self, subjects: tuple[sp.Expr, ...]) -> tuple[sp.Symbol, ...]:
        """A symbol for each subject: its own, or a letter that the model does not use."""
        model = self.model
        taken = {known.name for known in (*model.owners, *model.symbols, *model.events)}
        letters = (
            name for suffix in ("", *range(1, 100)) for letter in "tzuvw" if (name := f"{letter}{suffix}") not in taken
        )
        names: list[sp.Symbol] = []
        for subject in subjects:
            own = element_symbol(*subject.args) if isinstance(subject, Element) else subject
            is_own = own.is_Symbol and own not in names and own not in model.symbols
            names.append(own if is_own else symbol(next(letters)))
        return tuple(names)


def _quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """sympy takes seconds to reduce fractions that flint reduces at once."""
    (numerator, above), (denominator, below) = (part.as_coeff_Mul(rational=True) for part in (top, bottom))
    return to_rational(to_fmpq(numerator) / to_fmpq(denominator)) * (above / below)


def _without_like_integrals(ratio: sp.Expr, facts: Facts) -> sp.Expr:
    """Two integrals with no closed form cancel if one integrand is a multiple of the other."""
    powers = {exponent: base for base, exponent in ratio.as_powers_dict().items() if isinstance(base, sp.Integral)}
    if powers.keys() != {1, -1} or powers[1].limits != powers[-1].limits:
        return ratio
    above, below = powers[1], powers[-1]
    inside = (condition for x, *ends in above.limits for condition in Span(*ends).interior.conditions(x))
    multiple = tidy(above.function / below.function, facts.given(*inside))
    is_constant = multiple.free_symbols.isdisjoint(above.variables)
    return ratio / above * below * multiple if is_constant and _converges(below) else ratio


def _may_hide_pole(weighed: Weighed, total: Total, value: sp.Expr) -> bool:
    """Whether the value may divide by 0 inside an integral that is left with symbols, which no digits will examine."""
    if weighed.is_closed or not any(part.value.free_symbols for part in total.parts):
        return False
    return not all(weighed.rules.ranges.proves(domain(power)) for power in value.atoms(sp.Pow) if power.exp.is_negative)


def _converges(value: sp.Expr) -> bool:
    """Whether every integral and sum that is left standing is proven finite."""
    return all(not part.free_symbols and enclose(part, 4).is_finite() for part in value.atoms(sp.Integral, sp.Sum))
