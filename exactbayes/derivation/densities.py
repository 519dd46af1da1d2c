"""Bayes' rule for unknowns that have a formula: likelihood times prior, the kernel and the normalizing constant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import normals, textbook
from exactbayes.derivation.graph import Graph, Parts, conjuncts, pinned
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line, Note, Ranges, Word, Work
from exactbayes.derivation.written import (
    Area,
    Between,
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
from exactbayes.errors import ExactBayesError, Unsupported
from exactbayes.inference.bayes.likelihoods import likelihood
from exactbayes.inference.bayes.weigh import complete
from exactbayes.model.answers import Distribution, Marginal, Piece
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Formula, Jeffreys
from exactbayes.model.model import Sample, Seen

_MOST_FACTORS = 4
_LONGEST_CONSTANT = 8  # digits
_LONGEST_FORMULA = 60  # operations


def ranges(marginal: Marginal, piece: Piece) -> Ranges:
    return list(zip(marginal.variables, piece.spans, strict=False))


def single(marginal: Marginal) -> Piece | None:
    """Its piece, if it has one and no point masses."""
    return marginal.pieces[0] if len(marginal.pieces) == 1 and not marginal.atoms else None


def kind(marginal: Marginal) -> Ask:
    is_mass = all(span.integer for piece in marginal.pieces for span in piece.spans)
    return Ask.PROBABILITY if is_mass else Ask.DENSITY


def is_regular(marginal: Marginal, graph: Graph) -> bool:
    """Whether the data leave the variables free to vary, so that there is a likelihood to write down."""
    is_vector = graph.siblings(marginal.variables[:1]) == marginal.variables
    return bool(marginal.pieces) and all(
        (is_vector or len(piece.spans) == len(marginal.variables)) and all(x.low != x.high for x in piece.spans)
        for piece in marginal.pieces
    )


def inside(facts: Facts, where: Ranges) -> Facts:
    return facts.given(*(c for x, span in where for c in (span if span.integer else span.interior).conditions(x)))


def over(body: sp.Expr, where: Ranges) -> sp.Expr:
    """Integrated or summed, the last variable first."""
    for x, span in reversed(where):
        low, high = (
            (span.low + int(span.low_open), span.high - int(span.high_open)) if span.integer else (span.low, span.high)
        )
        body = (Series if span.integer else Area)(body, x, low, high)
    return body


def kernel(formula: sp.Expr, variables: Sequence[sp.Expr]) -> sp.Expr:
    """Without the factors that are free of the variables."""
    kept = []
    for factor in sp.Mul.make_args(formula):
        if isinstance(factor, sp.exp):
            factor = sp.exp(sp.Add(*(x for x in sp.Add.make_args(factor.exp) if x.free_symbols & set(variables))))
        kept += [factor] * (not factor.free_symbols.isdisjoint(variables))
    return sp.Mul(*kept)


def is_short(value: sp.Expr) -> bool:
    sizes = (max(abs(number.p), number.q) for number in value.atoms(sp.Rational))
    return all(size < 10**_LONGEST_CONSTANT for size in sizes) and sp.count_ops(value) <= _LONGEST_FORMULA


def antiderivative(body: sp.Expr, where: Ranges) -> list[Line]:
    """For a polynomial that a reader would integrate by hand."""
    (x, span), *others = where
    if others or span.integer or not is_small_polynomial(body, x, 4):
        return []
    return [Line(Between(body.as_poly(x).integrate().as_expr(), x, span.low, span.high), "integrate")]


def is_small_polynomial(body: sp.Expr, x: sp.Symbol, degree: int) -> bool:
    is_small = (
        body.free_symbols <= {x}
        and is_short(body)
        and all(abs(p.exp) <= degree for p in body.atoms(sp.Pow) if p.exp.is_number)
    )
    return bool(is_small and body.is_polynomial(x) and sp.degree(body, x) <= degree)


def method(situation: Situation, value: sp.Expr, times: sp.Expr = sp.S.One) -> str:
    """The rule by which the engine closed its last integral or sum."""
    if value.has(sp.Integral, sp.Sum):
        return "no closed form" if value.has(sp.Integral, sp.oo) else "simplify"
    steps = [step for one in situation.posterior.weigh(times=times).value.removals for step in one.steps]
    return steps[-1].reason if steps else "simplify"


class Update:
    """From the density of some unknowns `before` to that `after` more is observed."""

    def __init__(self, before: Situation, after: Situation, unknowns: Parts) -> None:
        self.before, self.after, self.unknowns = before, after, unknowns
        self.weights = after.weights(unknowns)
        if not is_regular(self.weights, after.graph):
            raise Unsupported("the data fix these unknowns, or a function of them")
        self.variables, self.piece, self.ask = self.weights.variables, single(self.weights), kind(self.weights)
        self.where = ranges(self.weights, self.piece) if self.piece else []
        self.facts = inside(after.provided, self.where)
        self.of_prior = prior(before.ask(self.ask, *unknowns))
        self.of_posterior = posterior(after.ask(self.ask, *unknowns))

    @cached_property
    def of_data(self) -> sp.Expr:
        """The likelihood in symbols. It is given the earlier data unless its formula shows that they do not matter."""
        asked, news = self.before.of_data(self.after), self.before.news(self.after)
        is_alone = self.likelihood and self.likelihood[0] is not None and not pinned(self.before.observations)
        known = self.before.after(()) if is_alone and all(isinstance(x, Sample) for x in news) else self.before
        return likely(known.ask(asked.ask, *asked.subjects, given=self.unknowns))

    @cached_property
    def earlier(self) -> Distribution | None:
        """None for an improper prior."""
        try:
            return self.before.distribution(*self.unknowns)
        except ExactBayesError:
            return None

    @cached_property
    def prior(self) -> tuple[sp.Expr, sp.Expr] | None:
        """Its one formula as the laws give it, and tidied; up to a constant if it is improper."""
        written = None if self.before.observations else self._from_laws()
        if self.earlier is None:
            return None if written is None else (written, tidy(meaning(written), self.facts))
        if not (piece := single(self.earlier.marginal)):
            return None
        facts = inside(self.after.facts, ranges(self.earlier.marginal, piece))
        is_worth = written is not None and written.has(Slot, Times) and agrees(written, piece.formula, facts)
        return (written if is_worth else piece.formula), piece.formula

    def _from_laws(self) -> sp.Expr | None:
        graph, factors = Graph(complete(self.after.model, (), self.unknowns)), []
        for own in dict.fromkeys(graph.siblings([part]) for part in self.unknowns):
            law = textbook.law_of(graph, own[0], {})
            if not set(graph.parents(own[0])) <= set(self.unknowns):
                return None
            is_improper = isinstance(law, Formula) and self.earlier is None
            factors.append(law.density if is_improper and isinstance(law, Formula) else textbook.density(law, own, own))
        return None if None in factors else Times(*factors)

    @cached_property
    def likelihood(self) -> tuple[sp.Expr | None, sp.Expr] | None:
        """Its one formula as the laws give it, if they do, and as the engine does."""
        try:
            stages = [likelihood(x.posterior, self.unknowns).value for x in (self.after, self.before) if x.observations]
        except Unsupported:  # other unknowns have improper priors
            return None
        formulas = [{piece.formula for piece in stage.pieces} for stage in stages]
        if any(len(found) != 1 for found in formulas) or any(stage.atoms for stage in stages):
            return None
        top, *bottom = (found.pop() for found in formulas)
        formula, news = tidy(top / sp.Mul(*bottom), self.facts), self.before.news(self.after)
        written = textbook.likelihood(self.after.graph, news, pinned(self.before.observations))
        if written is None:
            return None, formula
        value = textbook.written_out(written, news)
        if value is None:  # too many draws to multiply out; they need only be independent given these unknowns
            return (written if self._is_exchangeable() else None), formula
        # The last share of a vector that totals 1 is the rest, which the engine writes out.
        has_rest = self.piece and len(self.where) < len(self.variables)
        rest = {self.variables[-1]: 1 - sp.Add(*self.variables[:-1])} if has_rest else {}
        if agrees(value.xreplace(rest), formula, self.facts):
            return written, tidy(value, self.facts) if rest else formula
        return None, formula

    def _is_exchangeable(self) -> bool:
        graph = self.after.graph
        parts = [x for seen in self.before.news(self.after) for x in getattr(seen, "symbols", ())]
        return all(set(graph.parents(x)) <= set(self.unknowns) for x in parts) and bool(parts)

    def ingredients(self) -> Iterator[Work]:
        """The prior and the likelihood, unless the reader has seen them."""
        if self.after.memory.is_new("ingredients", self.unknowns, self.before.observations, self.after.observations):
            yield from self._prior()
            yield from self.likelihood_shown()

    def _prior(self) -> Iterator[Work]:
        words: list[Word] = []
        laws = [case.law for part in self.unknowns for case in self.after.graph.cases(part)]
        if self.before.observations in self.after.memory.updates.get(self.unknowns, ()):
            words = ["The last posterior now serves as the prior."]
        elif any(isinstance(law, Jeffreys) for law in laws):
            words = ["Jeffreys' prior is proportional to the square root of the Fisher information."]
        elif self.earlier is None:
            words = ["It is improper, so it is known only up to a constant."]
        if self.prior is None:
            if self.earlier:
                yield Note(*words, title="Prior")
                yield self.before.result(self.earlier)
            return
        written, formula = self.prior
        lines = [Line(prior(written), proportional=self.earlier is None)]
        lines += [Line(prior(formula))] * (is_short(formula) or written == formula)
        where = (
            ranges(self.earlier.marginal, self.earlier.marginal.pieces[0]) if self.earlier else self._improper_ranges()
        )
        yield Note(*words, title="Prior")
        yield Chain(self.of_prior, lines, where)

    def _improper_ranges(self) -> Ranges:
        found = []
        for x in self.unknowns:
            law = textbook.law_of(self.after.graph, x, {})
            spans = law.spans if isinstance(law, Formula) else (law.span,) if isinstance(law, Jeffreys) else ()
            found += [(x, span) for span in spans if len(spans) == 1]
        return found

    def likelihood_shown(self) -> Iterator[Work]:
        if self.likelihood is None or not self.after.memory.is_new("likelihood", self.of_data):
            return
        written, formula = self.likelihood
        news, lines = self.before.news(self.after), []
        hidden = self.after.graph.behind(news) - self.after.graph.ancestors(
            x for p in self.unknowns for x in p.free_symbols
        )
        if written is not None:
            is_product = isinstance(written, Times | Repeated) or any(
                isinstance(seen, Sample) and len(seen.columns[0]) > 1 for seen in news
            )
            lines.append(Line(likely(written), "independent observations" if is_product else "the law of the data"))
        else:
            lines += self._piece_by_piece(formula)
        reason = "simplify" if lines else "the other unknowns summed out" if len(hidden) > len(news) else "by the model"
        shape = kernel(formula, self.variables)
        if self._by_mean:
            lines.append(self._by_mean)
        elif is_short(formula) or shape == formula:
            lines.append(Line(likely(formula), reason))
        else:
            lines.append(Line(likely(shape), "drop the constant" if lines else reason, proportional=True))
        narrowed = [(x, span) for x, span in self.where if span not in self._prior_spans()]
        yield Note(title="Likelihood")
        yield Chain(self.of_data, lines, narrowed)

    @cached_property
    def _measurements(self) -> normals.Measurements | None:
        return normals.Measurements.of(self.after.graph, self.before.news(self.after), self.unknowns)

    @cached_property
    def _by_mean(self) -> Line | None:
        data = self._measurements
        return data.likelihood(self.likelihood[1], self.facts) if data and self.likelihood else None

    def _piece_by_piece(self, formula: sp.Expr) -> list[Line]:
        """For data that are partly events, such as a censored time: the chance of each, as a factor of its own."""
        start, news = self.before.after(()), self.before.news(self.after)
        pieces, symbols, numbers = [piece for seen in news for piece in conjuncts(seen)], [], []
        for piece in pieces if 1 < len(pieces) <= _MOST_FACTORS else ():
            if (written := textbook.likelihood(start.graph, [piece], {})) is not None:
                symbols.append(written)
                numbers.append(textbook.written_out(written, [piece]))
            elif isinstance(piece, Seen) and not piece.event.has(sp.Eq, *self.unknowns):
                symbols.append(start.ask(Ask.PROBABILITY, piece.event, given=self.unknowns))
                only = single(likelihood(start.after((piece,)).posterior, self.unknowns).value)
                numbers.append(only and only.formula)
        if len(numbers) < len(pieces) or None in numbers or not agrees(Times(*numbers), formula, self.facts):
            return []
        return [Line(likely(Times(*symbols)), "independent observations"), Line(likely(Times(*numbers)), "substitute")]

    def _prior_spans(self) -> list[Span]:
        if self.earlier is None:
            return [span for _, span in self._improper_ranges()]
        return [span for piece in self.earlier.marginal.pieces for span in piece.spans]

    def _product(self) -> sp.Expr | None:
        """Likelihood times prior, side by side, if both are short enough for that."""
        if self.piece and self.likelihood and self.prior and is_short(self.likelihood[1]) and is_short(self.prior[1]):
            return Times(likely(self.likelihood[1]), prior(self.prior[1]))
        return None

    @cached_property
    def _scale(self) -> sp.Expr:
        return (
            self.before.posterior.normalizer.value
            if self.before.observations or self.after.model.requirements
            else sp.S.One
        )

    @cached_property
    def evidence(self) -> sp.Expr:
        return self.after.tidy(self.weights.total / self._scale)

    def total(self) -> Chain:
        """The evidence of the new observations."""
        lines, weights, earlier = [], self.weights, self.earlier and self.earlier.marginal
        if earlier and (only := single(earlier)):
            whole = ranges(earlier, only)
            lines.append(Line(over(Times(self.of_data, self.of_prior), whole), "law of total probability"))
        if (product := self._product()) is not None:
            lines.append(Line(over(product, self.where), "substitute"))
        terms = [self.after.tidy(mass / self._scale) for mass in weights.atoms.values()]
        for piece in weights.pieces:
            where = ranges(weights, piece)
            formula = tidy(piece.formula / self._scale, facts := inside(self.after.facts, where))
            shape = kernel(formula, self.variables)
            constant = tidy(formula / shape, facts)
            terms.append(Times(*[constant] * (constant != 1), over(shape, where)))
        reason = method(self.after, self.evidence)
        if self.piece and (by_hand := antiderivative(formula, self.where)):
            lines += [Line(over(formula, self.where), "multiply")] * (product is None) + by_hand
            reason = "put in the ends"
        elif self.piece:
            lines.append(Line(terms[0], "collect powers" if constant == 1 else "take out the constants"))
            area = self.after.tidy(self.evidence / constant)
            if constant != 1 and is_short(area) and is_short(constant) and not area.has(sp.Integral, sp.Sum):
                lines.append(Line(Times(constant, area), reason))
                reason = "simplify"
        elif len(terms) <= 6:
            lines.append(Line(Plus(*terms), "likelihood times prior, part by part"))
        return Chain(self.before.of_data(self.after), [*lines, Line(self.evidence, reason)])

    def rule(self, found: Distribution) -> Iterator[Work]:
        """Bayes' rule for one unknown, up to the line before the engine's distribution."""
        yield from self.ingredients()
        evidence, piece = self.before.of_data(self.after), single(found.marginal)
        is_by_hand = piece and is_small_polynomial(piece.formula, self.variables[0], 2)
        if not self.earlier or (piece and found.law and not is_by_hand):
            yield Note("Multiply, and leave out the factors that do not hold ", *self.unknowns, ".", title="Posterior")
            yield self.proportional(kernel(piece.formula, self.variables) if piece else None, found)
            data, earlier = self._measurements, self.earlier
            yield from (data and earlier and list(data.update(self.after, earlier, found))) or [closing(found)]
            return
        if evidence not in self.after.memory.values:
            yield Note("Average the likelihood over the prior.", title="Evidence")
            yield self.total()
        lines = [Line(Over(Times(self.of_data, self.of_prior), evidence), "Bayes' rule")]
        product, is_closed = self._product(), not self.evidence.has(sp.Integral, sp.Sum)
        if piece and product is not None and is_closed and is_short(Over(product, self.evidence)):
            lines += [Line(Over(product, self.evidence), "substitute"), Line(posterior(piece.formula), "simplify")]
        yield Note("Dividing by the evidence makes the total probability 1.", title="Posterior")
        yield Chain(self.of_posterior, lines, self.where if lines[1:] else ())

    def proportional(self, shape: sp.Expr | None, found: Distribution | None = None) -> Chain:
        """Down to the kernel of the posterior, if that is one formula."""
        lines = [Line(Times(self.of_data, self.of_prior), "Bayes' rule", proportional=True)]
        if self.piece and self.likelihood and self.prior:
            data, before = (kernel(formula, self.variables) for _, formula in (self.likelihood, self.prior))
            data = self._by_mean.value if self._by_mean else data
            lines.append(Line(Times(likely(data), prior(before)), "drop constants", proportional=True))
        if shape is not None and not shape.has(Choice):
            is_normal = found and found.law and found.law.family.name in ("Normal", "MultivariateNormal")
            is_equal = len(lines) > 1 and agrees(lines[-1].value, shape, self.facts)
            lines.append(
                Line(shape, "complete the square" if is_normal else "collect powers", proportional=not is_equal)
            )
        return Chain(self.of_posterior, lines)


def closing(found: Distribution) -> Note:
    if found.law is None:
        return Note("Dividing by its total gives the distribution:")
    name = found.law.family.name
    return Note(f"This is the kernel of a{'n' * (name[0] in 'AEIO')} {name} distribution, which fixes the constant:")
