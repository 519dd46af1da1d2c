"""The posterior of a normal linear model, in parts that are each shown once.

First the joint posterior and its completed square; then the scale, with the vector integrated out; then the vector,
with the scale integrated out. A later part builds on the earlier ones.
"""

from __future__ import annotations

from contextlib import suppress

import sympy as sp

from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.vectors.linear_model import LinearModel, Unknowns, law_of
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import ONE, inverted, split, total, trace
from exactbayes.derivation.vectors.scales import HALF, ZERO, Covariance, Variance, scale_of
from exactbayes.derivation.vectors.straight_line import StraightLine
from exactbayes.derivation.vectors.vector_squares import Completed, root_determinant, squares_of
from exactbayes.derivation.work import Calculation, Definitions, Line, Note, Steps, Word, listed
from exactbayes.derivation.written import Area, Over, Plus, Raised, Times
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.model import SymbolicSample
from exactbayes.model.questions import Query


def update_for(stage: Stage, query: Query) -> VectorUpdate:
    """A scale that is only held for this question stays unknown if it can, so that later questions go on from it."""
    unknowns = Unknowns(stage, query)
    if len(unknowns.held) == 1 and unknowns.coefficients and not unknowns.scales and query.ask is not Ask.EVIDENCE:
        before = stage.memory.copy()
        with suppress(NotRecorded):
            wider = Unknowns(stage, Query(query.ask, query.subjects, query.given))
            if wider.scales == unknowns.held:
                return VectorUpdate(wider, is_scale_held=True)
        stage.memory.restore(before)
    return VectorUpdate(unknowns)


class VectorUpdate:
    def __init__(self, unknowns: Unknowns, is_scale_held: bool = False) -> None:
        self.unknowns, self.is_scale_held = unknowns, is_scale_held
        self.letters, owners = Letters(unknowns.stage), unknowns.model.owners
        symbol = unknowns.scales[0] if unknowns.scales else None
        self.line: StraightLine | None = None
        self.model: LinearModel | None = None
        samples = unknowns.known.samples
        is_by_draws = any(isinstance(one, SymbolicSample) and not one.symbols[0].is_Matrix for one in samples.values())
        if is_by_draws:
            self.line = StraightLine(unknowns, self.letters)
            self.data, precision = [self.line.response.symbols[0]], 1 / self.line.variance
            self.givens = [*unknowns.held, *(variable.symbols[0] for variable in samples)]
        else:
            self.model = LinearModel(unknowns, self.letters, symbol)
            if not self.model.factors:
                raise NotRecorded
            self.data = [one.name for one in self.model.factors if one.name != self.model.vector]
            self.givens, precision = self.model.givens, self.model.factors[0].precision
        self.prior: Variance | None = None
        if symbol is not None:
            number, matrices = split(precision) if precision.is_Matrix else (precision, [])
            way = 1 if symbol in matrices or number.as_powers_dict().get(symbol) == 1 else -1
            self.prior = scale_of(symbol, unknowns.stated(law_of(owners[symbol])), way, self.letters)
        variance = self.prior.variance if self.prior else ONE
        self.front = self.prior.front if self.prior else -HALF
        if self.line:
            if self.prior and self.line.variance != variance:
                raise NotRecorded
            self.squares, self.front = self.line.squares(), -HALF * precision
        else:
            assert self.model
            self.squares = squares_of(self.model, variance)
        self.completed = self.squares.completed
        self.vectors = self.completed.vectors if self.completed else ()
        self.scale = self.prior and (self.prior.updated(self.squares, self.letters) if self.data else self.prior)

    def is_new(self, part: str) -> bool:
        key = (tuple(self.squares.terms), self.vectors, tuple(self.unknowns.scales))
        return self.unknowns.stage.memory.is_new("vectors", part, key)

    def asked(self, ask: Ask, *subjects: sp.Basic, given: tuple[sp.Basic, ...] = ()) -> Query:
        return Query(ask, subjects, held=(*given, *self.givens))

    def stated(self, subject: sp.Basic, law: Named, *given: sp.Basic) -> Reasoned:
        self.unknowns.stage.memory.is_new("vectors", subject, law)
        return Reasoned("", (Reason(self.asked(Ask.DISTRIBUTION, subject, given=given), "~", law),))

    def has_stated(self, subject: sp.Basic, law: Named) -> bool:
        return ("vectors", subject, law) in self.unknowns.stage.memory.shown

    def _densities(self) -> list[Query]:
        """The factors of Bayes' rule: the likelihood, and then the priors."""
        scales, held = self.unknowns.scales, [x for x in self.givens if x not in self.data]
        found = []
        for factor in self.model.factors if self.model else ():
            used = sp.Tuple(factor.mean, factor.precision)
            parents = (x for x in (*self.vectors, *scales, *self.givens) if used.has(*x.free_symbols, x))
            found.append(Query(Ask.DENSITY, [factor.name], held=[x for x in parents if x != factor.name]))
        if self.line:
            found.append(Query(Ask.DENSITY, self.data, held=(*self.vectors, *scales, *held)))
        flat = [x for x in self.vectors if all(x not in one.subjects for one in found)]
        return found + ([Query(Ask.DENSITY, (*flat, *scales))] if flat or scales else [])

    def joint(self, is_for_evidence: bool = False) -> Steps:
        """Up to the completed square."""
        if not self.data or not self.is_new("joint"):
            return
        squares, prior, completed = self.squares, self.prior, self.completed
        sizes = [completed.size] if completed else []
        yield from self.letters.introduced(
            *squares.terms, *([*squares.counts, prior.kernel(), *sizes] if prior else [])
        )
        yield from squares.splits
        title = "Joint posterior" if prior and completed else "Posterior"
        exponent = total(*squares.terms)
        if completed or len(squares.terms) > 1:
            exponent, whole = self.letters.new("Q", exponent), exponent
            if self.unknowns.stage.memory.is_new("letter", exponent):
                what = "the sum of squared errors" if self.line else "the sum of the model's quadratic forms"
                what = what if self.line or len(squares.terms) > 1 else "the quadratic form of the likelihood"
                yield Note(f"Start from {what},", title="" if is_for_evidence else title)
                yield Calculation(exponent, [Line(whole)])
                title = ""
        if not is_for_evidence:
            kernels = [sp.exp(self.front * exponent)]
            if prior:
                kernels = [prior.share(sp.Add(*squares.counts)) * kernels[0], prior.kernel()]
            lines = [Line(Times(*self._densities()), "Bayes' rule", proportional=True)]
            lines.append(Line(Times(*kernels), "drop constants", proportional=True))
            if self.scale and not completed:
                lines.append(Line(self.scale.kernel(), "collect powers"))
            yield Note(title=title) if title else Note("Then")
            yield Calculation(self.asked(Ask.DENSITY, *self.vectors, *self.unknowns.scales), lines)
        if completed and completed.lines:
            yield Note("Then", title="Complete the square")
            yield Calculation(exponent, completed.lines)
            yield from completed.afterwards

    def of_scale(self) -> Steps:
        """Up to the sentence that names its kernel. Nothing, if that has been shown."""
        prior, scale, completed = self.prior, self.scale, self.completed
        assert prior and scale
        yield from self.joint()
        if not self.data or not self.is_new("scale"):
            return
        if completed:
            noun = "precision" if scale.way == 1 else "covariance" if scale.symbol.is_Matrix else "variance"
            named = [x for x in (scale.count, scale.sum) if isinstance(x, Shorthand)]
            yield Definitions(named, title=f"The {noun}")
            if isinstance(scale, Covariance):
                yield from self._traces(prior, scale)
            body = self._over_vectors(sp.exp(completed.square(self.front)))
            lines = [
                Line(
                    Times(scale.kernel(completed.size), body),
                    "integrate ",
                    *listed(self.vectors),
                    " out",
                    proportional=True,
                ),
                Line(scale.kernel(), "the integral is ", scale.integral(completed), proportional=True),
            ]
            yield Calculation(self.asked(Ask.DENSITY, scale.symbol), lines)
        yield Note(f"This is the kernel of {scale.law.family.in_prose}:")

    def _traces(self, prior: Variance, scale: Variance) -> Steps:
        weight = inverted(scale.variance)
        left = total(trace(prior.sum, weight), self.squares.remainder)
        if isinstance(left, Plus):
            yield Note(
                "A quadratic form is a trace, so the terms that are free of ",
                self.vectors[0],
                " add up to ",
                trace(scale.sum, weight),
                ". Then",
            )

    def _over_vectors(self, body: sp.Expr) -> sp.Expr:
        for vector in self.vectors:
            body = Area(body, vector, -sp.oo, sp.oo)
        return body

    def scale_known(self) -> Steps:
        """The law of the scale, for another question to go on from."""
        assert self.scale
        if steps := list(self.of_scale()):
            yield from steps
            yield self.stated(self.scale.symbol, self.scale.law)

    def averaged(self, subject: sp.Expr, completed: Completed) -> Steps:
        """From a normal law given the scale to Student's kernel."""
        assert self.scale
        symbol = self.scale.symbol
        mixed = Times(self.asked(Ask.DENSITY, subject, given=(symbol,)), self.asked(Ask.DENSITY, symbol))
        lines = [Line(Area(mixed, symbol, ZERO, sp.oo), "integrate ", symbol, " out"), *self.scale.averaged(completed)]
        yield Note(title="Marginal posterior" if self.data else "Marginal distribution")
        yield Calculation(self.asked(Ask.DENSITY, subject), lines)

    def evidence(self) -> Steps:
        """Its last line is the evidence itself."""
        model, completed, prior, scale = self.model, self.completed, self.prior, self.scale
        if not (model and completed and self.data == self.givens and model.factors[-1].value == model.vector):
            raise NotRecorded
        if isinstance(prior, Covariance) or (prior and prior.sum == 0):
            raise NotRecorded
        yield from self.joint(is_for_evidence=True)
        variance, counts = prior.variance if prior else ONE, self.squares.counts
        roots = ONE
        for factor, count in zip(model.factors, counts, strict=True):
            size = completed.size if factor.ends else count
            if factor.ends and factor.value.rows != model.vector.rows:
                raise NotRecorded
            number, matrices = split(factor.precision)
            roots *= root_determinant(sp.MatMul(sp.cancel(number * variance), *matrices), size) ** (count / size)
        whole, left = sp.Add(*counts), sp.Add(*counts) - completed.size
        remainder, scales = sp.exp(self.front * self.squares.remainder), self.unknowns.scales
        area = self._over_vectors(sp.exp(completed.square(self.front)))
        reason: list[Word] = ["the integral is ", (2 * sp.pi * variance) ** (completed.size / 2) * completed.volume]
        ratio = roots * completed.volume
        lines = [
            Line(self._over_vectors(Times(*self._densities()[: len(counts)])), "integrate ", model.vector, " out"),
            Line(_normalized(variance, whole, roots * remainder, area), "the completed square"),
            Line(_normalized(variance, left, ratio * remainder), *reason),
        ]
        yield Note(title="Evidence")
        yield Calculation(Query(Ask.DENSITY, self.data, held=scales), lines)
        if prior and scale:
            mixed = Times(Query(Ask.DENSITY, self.data, held=scales), Query(Ask.DENSITY, scales))
            constant = _normalized(ONE, left, ratio)
            before = Over(prior.sum**prior.count, GammaFn(prior.count))
            after = Over(GammaFn(scale.count), scale.sum**scale.count)
            lines = [
                Line(Area(mixed, prior.symbol, ZERO, sp.oo), "integrate ", prior.symbol, " out"),
                Line(Times(constant, before, Area(scale.kernel(), prior.symbol, ZERO, sp.oo)), "collect powers"),
                Line(Times(constant, before, after), "the gamma integral"),
            ]
            yield Note("Then average over the prior of ", prior.symbol, ".")
            yield Calculation(Query(Ask.DENSITY, self.data), lines)


def _normalized(variance: sp.Expr, count: sp.Expr, *rest: sp.Expr) -> sp.Expr:
    """With the constant of so many standard normal densities."""
    return Times(Raised(2 * sp.pi * variance, -count / 2), *(x for x in rest if x != 1))
