"""Bayes' rule for unknowns that have a formula: likelihood times prior, the kernel and the normalizing constant.

It applies where the trace holds the weight of the unknowns both before and after the new data. The prior is the first,
and the likelihood their ratio. Each is also written as the model's laws give it, if that is proven to be the same.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.attempts import optional
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts, pinned
from exactbayes.derivation.kernels import Kernel
from exactbayes.derivation.presentations import declared_priors, kernel_steps
from exactbayes.derivation.presentations.kernel_steps import Square
from exactbayes.derivation.presentations.theory.information_steps import jeffreys_prior
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.shapes import (
    antiderivative,
    is_numerical,
    is_regular,
    is_short,
    is_small_polynomial,
    kernel,
    kind,
    over,
    ranges,
    single,
)
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Ranges, Steps, Word
from exactbayes.derivation.written import (
    Minus,
    Over,
    Plus,
    Repeated,
    Series,
    Slot,
    Times,
    agrees,
    likely,
    meaning,
    posterior,
    prior,
)
from exactbayes.errors import ImproperPosterior, Unsupported
from exactbayes.inference.bayes.likelihoods import quotient
from exactbayes.model.answers import Distribution, Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Mixture
from exactbayes.model.model import Observation, ObservedSample, Seen
from exactbayes.model.sequences import Statistic

_MOST_FACTORS = 4
_MOST_TERMS = 6


def log_slope(formula: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Expr:
    """The derivative of its logarithm, factor by factor."""
    factors = sorted(sp.Mul.make_args(kernel(formula, [x])), key=sp.count_ops)
    terms = (tidy(factor.diff(x) / factor, facts) for factor in factors)
    return Plus(*(Minus(-term) if term.could_extract_minus_sign() else term for term in terms))


class DensityUpdate:
    """From the density of some unknowns `before` to that `after` more is observed."""

    def __init__(self, before: Stage, after: Stage, unknowns: Parts) -> None:
        self.before, self.after, self.unknowns, self.news = before, after, unknowns, before.news(after)
        self.read = after.recorded.weights(after.observations, unknowns)
        self.read_before = before.recorded.weights(before.observations, unknowns)
        self.weights = self.read.marginal
        if self.weights.total != 1 or not is_regular(self.weights, after.graph):
            raise NotRecorded  # the data fix these unknowns, or a function of them
        self.variables, self.piece, self.ask = self.weights.variables, single(self.weights), kind(self.weights)
        self.where = ranges(self.weights, self.piece) if self.piece else []
        self.facts = after.facts.within_all(self.where)
        self.of_prior = prior(before.ask(self.ask, *unknowns))
        self.of_posterior = posterior(after.ask(self.ask, *unknowns))

    # The prior.

    @cached_property
    def earlier(self) -> Distribution | None:
        """None for a prior that is known only up to a constant: an improper one, or one cut by a requirement."""
        try:
            return self.before.distribution(*self.unknowns)
        except ImproperPosterior:
            return None
        except NotRecorded:
            if self.before.observations or not self.before.model.requirements:
                raise
            return None

    @cached_property
    def prior(self) -> tuple[sp.Expr, sp.Expr] | None:
        """Its one formula as the laws give it, and tidied; up to a constant if it is improper."""
        written = None if self.before.observations else self._from_laws()
        piece = single(self._prior_weights)
        if not piece:
            return None
        if self.earlier is None:
            formula = tidy(piece.formula, self.facts)
            is_alike = written is not None and not tidy(meaning(written) / formula, self.facts).has(*self.variables)
            return (written, tidy(meaning(written), self.facts)) if is_alike else (formula, formula)
        facts = self.after.facts.within_all(ranges(self.earlier.marginal, piece))
        is_worth = written is not None and written.has(Slot, Times) and agrees(written, piece.formula, facts)
        return (written if is_worth else piece.formula), piece.formula

    def _from_laws(self) -> sp.Expr | None:
        # In the model that was weighed, a Jeffreys prior has its formula.
        factors = law_formulas.prior(DependencyGraph(self.read.weighing.rules.ranges.model), self.unknowns)
        return None if factors is None else Times(*factors)

    def _prior_shown(self) -> Steps:
        if not self.before.observations:
            yield from optional(self.after.memory, declared_priors.steps(self.before, self.unknowns))
        if by_information := optional(self.after.memory, jeffreys_prior(self.after, self.unknowns)):
            yield from by_information
            return
        words: list[Word] = []
        if self.before.observations in self.after.memory.updates.get(self.unknowns, ()):
            words = ["The last posterior now serves as the prior."]
        elif self.earlier is None and self.read_before.is_improper:
            words = ["It is improper, so it is known only up to a constant."]
        elif self.earlier is None:
            words = ["With the requirement put in, it is known up to a constant."]
        if self.prior is None:
            if self.earlier:
                yield Note(*words, title="Prior")
                yield self.before.result(self.earlier)
            return
        written, formula = self.prior
        lines = [Line(prior(written), proportional=self.earlier is None)]
        if is_short(formula) or written == formula:
            lines.append(Line(prior(formula)))
        yield Note(*words, title="Prior")
        yield Calculation(self.of_prior, lines, ranges(self._prior_weights, self._prior_weights.pieces[0]))

    @property
    def _prior_weights(self) -> Marginal:
        return self.earlier.marginal if self.earlier else self.read_before.marginal

    # The likelihood.

    @cached_property
    def of_data(self) -> sp.Expr:
        """The likelihood in symbols. It is given the earlier data unless its formula shows that they do not matter."""
        asked = self.before.of_data(self.after)
        is_alone = self.likelihood and self.likelihood[0] is not None and not pinned(self.before.observations)
        known = (
            self.before.after(()) if is_alone and all(isinstance(x, ObservedSample) for x in self.news) else self.before
        )
        return likely(known.ask(asked.ask, *asked.subjects, given=self.unknowns))

    @cached_property
    def likelihood(self) -> tuple[sp.Expr | None, sp.Expr] | None:
        """Its one formula as the laws give it, if they do, and as the trace does."""
        if self.read.is_improper != self.read_before.is_improper:  # other unknowns have improper priors
            return None
        formula = self._ratio(self.after, self.before)
        if formula is None:
            return None
        formula = tidy(formula, self.facts)
        written = law_formulas.likelihood(self.after.graph, self.news, pinned(self.before.observations))
        if written is None:
            return None, formula
        value = None if formula.atoms(Statistic) else law_formulas.written_out(written, self.news)
        if value is None:  # the draws are summarized or too many; they need only be independent given these unknowns
            return (written if self._is_exchangeable() else None), formula
        # The last share of a vector that totals 1 is the rest, which the engine writes out.
        rest = self.piece.remainder(self.variables) if self.piece else {}
        if agrees(value.xreplace(rest), formula, self.facts):
            return written, tidy(value, self.facts) if rest else formula
        return None, formula

    def _ratio(self, later: Stage, earlier: Stage) -> sp.Expr | None:
        """The one formula of the later weight over the earlier, if there is one."""
        top, bottom = (x.recorded.weights(x.observations, self.unknowns).marginal for x in (later, earlier))
        try:
            ratio = quotient(top, bottom, later.facts)
        except Unsupported:
            return None
        formulas = {piece.formula for piece in ratio.pieces}
        return formulas.pop() if len(formulas) == 1 and not ratio.atoms else None

    def _is_exchangeable(self) -> bool:
        parts = [x for seen in self.news for x in getattr(seen, "symbols", ())]
        return bool(parts) and all(set(self.after.graph.parents(x)) <= set(self.unknowns) for x in parts)

    def likelihood_shown(self) -> Steps:
        if self.likelihood is None or not self.after.memory.is_new("likelihood", self.of_data):
            return
        written, formula = self.likelihood
        if written is None:
            lines = self._piece_by_piece(formula) or self._censored(*self.news)
        else:
            has_many = any(isinstance(seen, ObservedSample) and len(seen.columns[0]) > 1 for seen in self.news)
            is_product = has_many or isinstance(written, Times | Repeated)
            lines = [Line(likely(written), "independent observations" if is_product else "the law of the data")]
        reason = (
            "the other unknowns summed out"
            if self.after.recorded.hidden(self.after.observations, self.unknowns)
            else "by the model"
        )
        shape = kernel(formula, self.variables)
        if is_short(formula) or shape == formula:
            last = Line(likely(formula), "simplify" if lines else reason)
        else:
            last = Line(likely(shape), "drop the constant" if lines else reason, proportional=True)
        lines += [] if self._stays_a_product else [last]
        where = self._where_data_are_possible(formula)
        words = ["It is 0 for any ", where[0][0], " under which the data could not occur."] if len(where) == 1 else []
        yield Note(*words, title="Likelihood")
        for part in pieces(self.news) if len(lines) > 2 and written is None else ():
            if (opening := self._censored(part)) and (factor := next(iter(self._factors([part])), None)):
                yield Calculation(factor[0], [*opening, Line(factor[1])])
        yield Calculation(self.of_data, lines, where)

    @cached_property
    def _stays_a_product(self) -> bool:
        """Whether the data have no short summary, so that writing their factors out would only be longer."""
        written, formula = self.likelihood or (None, sp.S.One)
        factors = sp.Mul.make_args(kernel(formula, self.variables))
        return isinstance(written, Repeated) and len(self.variables) == 1 and len(factors) > _MOST_FACTORS

    def slope(self, with_prior: bool) -> sp.Expr | None:
        """Of the log likelihood or the log posterior, as a sum over the data, where those stay a product."""
        written, earlier = self.likelihood and self.likelihood[0], self.prior if with_prior else (sp.S.One, sp.S.One)
        if not (self._stays_a_product and isinstance(written, Repeated) and earlier):
            return None
        [x], (body, *run) = self.variables, written.args
        total = Series(log_slope(meaning(body), x, self.facts), *run)
        return Plus(log_slope(earlier[1], x, self.facts), total) if earlier[1].has(x) else total

    def _censored(self, seen: Observation, *others: Observation) -> list[Line]:
        """The chance of a bound on one value whose law holds only these unknowns."""
        graph = self.after.graph
        if others or not isinstance(seen, Seen) or self.before.observations:
            return []
        total = law_formulas.chance(graph, seen.event, self.facts)
        if total is None or not set(graph.parents(*graph.parts(seen.event))) <= set(self.unknowns):
            return []
        if not set(graph.parts(seen.event)).isdisjoint(self.unknowns):
            return []
        return [Line(total, "over the values that it allows")]

    def _where_data_are_possible(self, formula: sp.Expr) -> Ranges:
        """The ranges that the data narrow. The prior's bounds are left out, if the trace tells them apart."""
        own = [span for piece in self._prior_weights.pieces for span in piece.spans]
        narrowed = [(x, span) for x, span in self.where if span not in own]
        if len(narrowed) != 1 or len(self.where) != 1:
            return narrowed
        [x], factor = self.variables, self.read.given_by(self.news)
        if factor and agrees(factor[0], formula, self.after.facts.within(x, factor[1])):
            return [(x, factor[1])]
        return narrowed

    def _piece_by_piece(self, formula: sp.Expr) -> list[Line]:
        """For data that are partly events, such as a censored time: the chance of each, as a factor of its own."""
        parts = pieces(self.news)
        factors = list(self._factors(parts)) if 1 < len(parts) <= _MOST_FACTORS else []
        if len(factors) < len(parts) or any(number is None for _, number in factors):
            return []
        symbols, numbers = (Times(*column) for column in zip(*factors, strict=True))
        if not agrees(numbers, formula, self.facts):
            return []
        return [Line(likely(symbols), "independent observations"), Line(likely(numbers), "substitute")]

    def _factors(self, parts: list[Observation]) -> Iterable[tuple[sp.Expr, sp.Expr | None]]:
        """Each in symbols, and as a formula."""
        start = self.before.after(())
        for part in parts:
            written = law_formulas.likelihood(start.graph, [part], {})
            if written is not None:
                yield written, law_formulas.written_out(written, [part])
            elif isinstance(part, Seen) and not part.event.has(sp.Eq, *self.unknowns):
                with suppress(NotRecorded):
                    chance = self._ratio(start.after((part,)), start)
                    yield start.ask(Ask.PROBABILITY, part.event, given=self.unknowns), chance

    def ingredients(self) -> Steps:
        """The prior and the likelihood, unless the reader has seen them."""
        if self.after.memory.is_new("ingredients", self.unknowns, self.before.observations, self.after.observations):
            yield from self._prior_shown()
            yield from self.likelihood_shown()

    # The evidence and the posterior.

    def _product(self) -> sp.Expr | None:
        """Likelihood times prior, side by side, if both are short enough for that."""
        if self.piece and self.likelihood and self.prior and is_short(self.likelihood[1]) and is_short(self.prior[1]):
            return Times(likely(self.likelihood[1]), prior(self.prior[1]))
        return None

    @cached_property
    def evidence(self) -> sp.Expr:
        return self.after.tidy(self.after.total / self.before.total)

    def total(self) -> Calculation:
        """The evidence of the new observations."""
        lines, weights, scale, product = [], self.weights, self.before.total, self._product()
        if self.earlier and (only := single(self.earlier.marginal)):
            whole = ranges(self.earlier.marginal, only)
            lines.append(Line(over(Times(self.of_data, self.of_prior), whole), "law of total probability"))
        if product is not None:
            lines.append(Line(over(product, self.where), "substitute"))
        terms = [self.after.tidy(mass / scale) for mass in weights.atoms.values()]
        for piece in weights.pieces:
            where = ranges(weights, piece)
            facts = self.after.facts.within_all(where)
            formula = tidy(piece.formula / scale, facts)
            shape = kernel(formula, self.variables)
            constant = tidy(formula / shape, facts)
            terms.append(over(shape, where) if constant == 1 else Times(constant, over(shape, where)))
        reason = self.after.rules(self.unknowns, self.evidence)
        if self.piece and (by_hand := antiderivative(formula, self.where)):
            if product is None:
                lines.append(Line(over(formula, self.where), "multiply"))
            lines += by_hand
            reason = "put in the ends"
        elif self.piece and (by_square := self._gaussian()):
            lines[1:] = by_square
            reason = "simplify"
        elif self.piece:
            lines.append(Line(terms[0], "collect powers" if constant == 1 else "take out the constants"))
            area = self.after.tidy(self.evidence / constant)
            if constant != 1 and is_short(area) and is_short(constant) and not area.has(sp.Integral, sp.Sum):
                lines.append(Line(Times(constant, area), reason))
                reason = "simplify"
        elif len(terms) <= _MOST_TERMS:
            lines.append(Line(Plus(*terms), "likelihood times prior, part by part"))
        return Calculation(self.before.of_data(self.after), [*lines, Line(self.evidence, reason)])

    def _gaussian(self) -> list[Line]:
        """The integral of a normal likelihood times a normal prior in symbols, by completing its square."""
        if not (self.likelihood and self.prior):
            return []
        factors = self.likelihood[1], self.prior[1]
        (x, span), own = self.where[0], Kernel.product(factors, self.variables)
        if self.where[1:] or own.powers or not own.terms[1:] or (span.low, span.high) != (-sp.oo, sp.oo):
            return []
        if not self.evidence.free_symbols or not all(term.scale in (1, x) for term in own.terms):
            return []
        square = Square.of(self.after, own, x)
        constant = self.after.tidy((sp.Mul(*factors) / meaning(own.written)).xreplace({x: sp.S.Zero}))
        front = Times(constant, sp.exp(-square.front * sp.Add(*square.remainder)))
        value = Times(front, sp.sqrt(Over(*sp.fraction(2 * sp.pi * square.variance))))
        if square.definitions or not agrees(value, self.evidence, self.after.facts):
            return []
        return [
            Line(Times(constant, over(own.written, self.where)), "take out the constants"),
            Line(Times(front, over(sp.exp(-square.term.value), self.where)), "complete the square"),
            Line(value, "the Gaussian integral"),
        ]

    def rule(self, found: Distribution) -> Steps:
        """Bayes' rule for one unknown, up to the line before the engine's distribution."""
        yield from self.ingredients()
        evidence, piece = self.before.of_data(self.after), single(found.marginal)
        is_by_hand = piece and is_small_polynomial(piece.formula, self.variables[0], 2)
        if not self.earlier or (piece and found.law and not is_by_hand) or is_numerical(found):
            yield Note("Multiply, and leave out the factors that do not hold ", *self.unknowns, ".", title="Posterior")
            yield from optional(self.after.memory, self._by_square(found)) or self._by_powers(found)
            return
        if evidence not in self.after.memory.values:
            yield Note("Average the likelihood over the prior.", title="Evidence")
            yield self.total()
        lines = [Line(Over(Times(self.of_data, self.of_prior), evidence), "Bayes' rule")]
        product, is_closed = self._product(), not self.evidence.has(sp.Integral, sp.Sum)
        if piece and product is not None and is_closed and is_short(Over(product, self.evidence)):
            lines += [Line(Over(product, self.evidence), "substitute"), Line(posterior(piece.formula), "simplify")]
            lines += self._as_mixture(found, piece.formula)
        yield Note("Dividing by the evidence makes the total probability 1.", title="Posterior")
        yield Calculation(self.of_posterior, lines, self.where if lines[1:] else ())

    def _as_mixture(self, found: Distribution, formula: sp.Expr) -> list[Line]:
        """The posterior as the weighted densities of its components, if it has a few."""
        parts = found.compound.parts if isinstance(found.compound, Mixture) else ()
        densities = [law_formulas.density(law, self.variables, self.variables) for _, law in parts]
        if not 0 < len(parts) <= _MOST_FACTORS or None in densities:
            return []
        total = Plus(*(Times(weight, density) for (weight, _), density in zip(parts, densities, strict=True)))
        return [Line(total, "term by term")] if agrees(total, formula, self.facts) else []

    def _by_square(self, found: Distribution) -> Steps:
        if found.law and found.law.family.name == "Normal" and self.likelihood and self.prior:
            opening, factors = self.proportional(None).lines, (self.likelihood[1], self.prior[1])
            [x] = self.variables
            yield from kernel_steps.derived(self.after, self.of_posterior, opening, factors, x, found.law, self.facts)

    def _by_powers(self, found: Distribution) -> Steps:
        piece = single(found.marginal)
        formula = piece.formula if piece else None
        if is_numerical(found) and self.likelihood and self.prior:  # the engine's has no tidier constant to offer
            formula = self.likelihood[1] * self.prior[1]
        shape = None if formula is None else kernel(formula, self.variables)
        chain = self.proportional(shape)
        is_symbolic = shape is not None and shape.free_symbols > set(self.variables)
        if is_symbolic and chain.lines[2:] and found.law and found.law.family.name in kernel_steps.WITH_SHAPES:
            chain.lines[-1].value = kernel_steps.read_off(
                self.after, Kernel.of(shape, self.variables), found.law, self.facts
            )
        # The range is news if the data have narrowed it, or if no family comes to say it.
        earlier = [span.closure for own in self._prior_weights.pieces for span in own.spans]
        if is_numerical(found) or any(span.closure not in earlier for _, span in self.where):
            chain.where = self.where
        yield chain
        if shape is not None and piece and not (found.law or found.compound or is_numerical(found)):
            total = tidy(shape / piece.formula, self.facts)
            if not total.has(sp.Integral, sp.Sum, *self.variables):
                yield Calculation(over(shape, self.where), [Line(total, self.after.rules(self.unknowns, total))])
        yield kernel_steps.closing(found)

    def proportional(self, shape: sp.Expr | None) -> Calculation:
        """Down to the kernel of the posterior, if that is one formula."""
        lines = [Line(Times(self.of_data, self.of_prior), "Bayes' rule", proportional=True)]
        if self.piece and self.likelihood and self.prior:
            data, before = (kernel(formula, self.variables) for _, formula in (self.likelihood, self.prior))
            if self._stays_a_product:
                product = Times(likely(self.likelihood[0]), *([] if before == 1 else [prior(before)]))
                return Calculation(self.of_posterior, [*lines, Line(product, "substitute", proportional=True)])
            if 1 in (data, before) and shape is not None and agrees(data * before, shape, self.facts):
                return Calculation(self.of_posterior, [*lines, Line(shape, "drop constants", proportional=True)])
            lines.append(Line(Times(likely(data), prior(before)), "drop constants", proportional=True))
        if shape is not None and not shape.has(Choice):
            is_equal = len(lines) > 1 and agrees(lines[-1].value, shape, self.facts)
            lines.append(Line(shape, "collect powers", proportional=not is_equal))
        return Calculation(self.of_posterior, lines)
