"""The posterior of a few scalar unknowns, worked as one kernel from which each later part is read.

A conditional keeps the factors that hold its unknown. A marginal integrates the others out: first each mean, by
completing its square, and then a variance or a rate, by the gamma integral. So a normal sample with unknown mean and
variance gives a normal, an inverse gamma and Student's t, all in κₙ, μₙ, aₙ and bₙ. The last kernel of each part is
checked against the engine's distribution.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.kernels import Kernel, Term, holds, opened, terms_of
from exactbayes.derivation.presentations import kernel_steps
from exactbayes.derivation.presentations.kernel_steps import Square, letter
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_numerical, ranges, single
from exactbayes.derivation.shapes import kernel as without_constants
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Definitions, Line, Note, Steps, Word, Work
from exactbayes.derivation.written import Area, Minus, Over, Plus, Raised, Times, meaning, posterior
from exactbayes.inference.restating.shorthands import Shorthand, letters_in
from exactbayes.model.answers import Distribution
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named


class JointPosterior:
    """A kernel that the reader has seen, on these spans. It changes as unknowns are taken out of it."""

    def __init__(
        self, stage: Stage, kernel: Kernel, spans: dict[sp.Expr, Span], found: Distribution, kept: Parts, held: Parts
    ) -> None:
        self.stage, self.kernel, self.spans, self.found = stage, kernel, spans, found
        self.kept, self.held = kept, held
        self.left = list(kernel.variables)
        piece = single(found.marginal)
        if piece is None or any(span.integer for span in spans.values()):
            raise NotRecorded
        self.formula = without_constants(piece.formula, self.kept)
        self.facts = found.facts.within_all(spans.items())
        if any(span.closure != spans[x].closure for x, span in ranges(found.marginal, piece)):
            raise NotRecorded

    def steps(self) -> Steps:
        """Up to the line before the engine's distribution."""
        removed = [x for x in self.left if x not in (*self.kept, *self.held)]
        means = sorted(filter(self._is_mean, removed), key=lambda x: len(self.kernel.split(x)[0].terms))
        for x in means:
            yield from self._completed(x)
            yield from self._by_gaussian_integral(x, is_last=x == means[-1])
        scales = [x for x in removed if x not in means]
        if len(self.kept) > 1 and not removed:
            self._check()
            if self.found.law or is_numerical(self.found):
                yield kernel_steps.closing(self.found)
            else:
                yield Note("Divided by its integral, the joint posterior is")
        elif len(self.kept) > 1 or len(scales) > 1:
            raise NotRecorded
        elif scales:
            yield from self._by_gamma_integral(*scales)
        else:
            yield from self._read(self.kept[0], is_marginal=bool(removed))

    def predicted(self, draw: Named) -> Steps:
        """The kept variable is a new normal draw. It is normal given the variance, which is integrated out last."""
        [new], unknowns = self.kept, [x for x in self.left if x not in self.kept]
        means, (level, noise) = list(filter(self._is_mean, unknowns)), draw.arguments
        if len(unknowns) != 2 or len(means) != 1 or noise.has(*means) or (slope := level.diff(*means)).has(*unknowns):
            raise NotRecorded
        [x], [v] = means, [one for one in unknowns if one not in means]
        self.left = unknowns
        yield from self._completed(x)
        centre, variance = self._centre(x), self._normal(x)[1]
        yield from self._by_gaussian_integral(x, is_last=True)
        middle, total = level.xreplace({x: centre}), sp.factor(noise + slope**2 * variance)
        words: list[Word] = ["Given ", v, " and the data, ", x, " is normal with mean ", centre]
        words += [" and variance ", variance, ". Now ", new, " is ", level, " plus independent normal noise, so given "]
        yield Note(*words, v, " it is normal with mean ", middle, ", and", title="Posterior predictive")
        lines = [Line(Plus(noise, slope**2 * variance), "variances add"), Line(total)]
        yield Calculation(self.stage.ask(Ask.VARIANCE, new, given=(v,)), lines)
        variables = self.kernel.variables
        roots = tuple((base, -exponent / 2) for base, exponent in Kernel.of(meaning(total), variables).powers)
        weight, scale = (1 / (2 * total)).as_independent(v, as_Add=False)
        self.kernel *= Kernel(variables, roots, (Term(weight, scale, new - middle),))
        self.left = [v, new]
        factors = Times(self.stage.ask(Ask.DENSITY, new, given=(v,)), posterior(self.stage.ask(Ask.DENSITY, v)))
        yield from self._by_gamma_integral(v, Line(Area(factors, v, sp.S.Zero, sp.oo), "average over ", v))

    def _is_mean(self, x: sp.Expr) -> bool:
        own, span = self.kernel.split(x)[0], self.spans[x]
        return bool(own.terms) and not own.powers and (span.low, span.high) == (-sp.oo, sp.oo)

    def _density(self) -> sp.Expr:
        return posterior(self.stage.ask(Ask.DENSITY, *(x for x in self.left if x not in self.held), given=self.held))

    def _is_new(self, *key: Hashable) -> bool:
        return self.stage.memory.is_new(*key, tuple(self.left), self.stage.observations)

    def _check(self) -> None:
        if not replace(self.kernel, variables=self.kept).is_like(self.formula, self.facts):
            raise NotRecorded

    def _completed(self, x: sp.Expr) -> Steps:
        """Leaves x in one square."""
        terms = self.kernel.split(x)[0].terms
        if any(holds(one, x) for term in terms for one in letters_in(term.value)):
            raise NotRecorded  # an earlier letter hides x
        # Squares alone leave squares. So bare powers of x go first, before another mean comes into their centre.
        if any(not holds(term.deviation, x) for term in terms):
            others = [one for one in self.left if one != x]
            yield from self._joined(x, tuple(term for term in terms if not holds(term.deviation, *others)))
        yield from self._joined(x, self.kernel.split(x)[0].terms)

    def _joined(self, x: sp.Expr, terms: tuple[Term, ...]) -> Steps:
        """Makes one square of these terms."""
        if len(terms) < 2:
            return
        variables = self.kernel.variables
        square = Square.of(self.stage, Kernel(variables, terms=terms), x)
        rest = terms_of(sp.Add(*(square.front * one for one in square.remainder)), variables)
        weight, scale = square.term.weight.as_independent(*variables, as_Add=False)
        others = (term for term in self.kernel.terms if term not in terms)
        self.kernel = replace(self.kernel, terms=(*others, *rest, Term(weight, scale, square.term.deviation)))
        if self.stage.memory.is_new("square", x, terms):
            yield Note("Make one square in ", x, " of these terms of the exponent.", title="Complete the square")
            yield from square.definitions
            yield square.identity

    def _normal(self, x: sp.Expr) -> tuple[Term, sp.Expr]:
        """The one square that holds x, and the variance that it gives x."""
        term, *others = self.kernel.split(x)[0].terms
        if others or holds(term.scale, x) or not holds(term.deviation, x):
            raise NotRecorded
        return term, 1 / (2 * term.weight * term.scale * opened(term.deviation).diff(x) ** 2)

    def _centre(self, x: sp.Expr) -> sp.Expr:
        deviation = opened(self._normal(x)[0].deviation)
        return -deviation.xreplace({x: sp.S.Zero}) / deviation.diff(x)

    def _in_letters(self, v: sp.Expr, means: int) -> Iterator[Work]:
        """Gives letters to the shape and the scale that v will have, once so many means are integrated out."""
        own, others = self.kernel.split(v)
        scales = {term.scale for term in own.terms}
        if len(scales) != 1 or (scale := scales.pop()) not in (v, 1 / v) or [x for x, _ in own.powers] != [v]:
            return
        sign = 1 if scale == v else -1
        definitions: list[Work] = []
        shape = sign * (meaning(own.power(v)) + 1) - sp.S.Half * means
        if len(shape.free_symbols) > 1:
            shape = self.stage.letter("a_n", shape)
        constants = [term.weight for term in own.terms if term.deviation == 1]
        squares = [term for term in own.terms if term.deviation != 1]
        rate = letter(self.stage, "b_n", Plus(*constants), definitions) if constants[1:] else sp.Add(*constants)
        power = sign * (shape + sp.S.Half * means) - 1
        terms = ([Term(rate, scale)] if constants else []) + squares
        self.kernel = Kernel(own.variables, ((v, power),), tuple(terms)) * others
        yield from definitions
        if new := [
            x for x in (shape, rate) if isinstance(x, Shorthand) and ("letter", x) not in self.stage.memory.shown
        ]:
            yield Definitions(new)

    def _by_gaussian_integral(self, x: sp.Expr, is_last: bool) -> Steps:
        others = [one for one in self.left if one != x]
        definitions = list(self._in_letters(others[0], 1)) if is_last and len(others) == 1 else []
        (_, variance), (own, rest) = self._normal(x), self.kernel.split(x)
        root = Kernel.of(meaning(variance), own.variables).powers
        self.kernel = Kernel(own.variables, tuple((base, exponent / 2) for base, exponent in root)) * rest
        self.left.remove(x)
        if self._is_new("integrated", x) or set(self.left) == {*self.kept, *self.held}:
            top, bottom = sp.fraction(2 * sp.pi * variance)
            integral = Area(own.written, x, -sp.oo, sp.oo)
            value = sp.sqrt(Over(top, bottom) if bottom != 1 else top)
            yield Note(title="Marginal posterior")
            yield from definitions
            lines = [
                Line(_before(rest, integral), "integrate ", x, " out", proportional=True),
                Line(self.kernel.written, "the integral is ", value, proportional=True),
            ]
            yield Calculation(self._density(), lines)

    def _read(self, x: sp.Expr, is_marginal: bool) -> Steps:
        """The law of the one unknown that is left free."""
        law, own = self.found.law, self.kernel.split(x)[0]
        self._check()
        is_normal = law is not None and law.family.name == "Normal"
        if law and is_normal and len(own.groups) == 1:
            yield from self._completed(x)
            kernel_steps.restate(self.stage, law, (self._centre(x), self._normal(x)[1]), self.facts)
            yield Note("Only one square holds ", x, ", so what is left is a normal kernel:")
        elif is_marginal:
            kernel_steps.read_off(self.stage, replace(own, variables=(x,)), law, self.facts)
            yield kernel_steps.closing(self.found)
        else:
            yield Note("Keep the factors of the joint posterior that hold ", x, ".", title="Conditional")
            opening = [Line(own.written, proportional=True)] if is_normal else []
            alone = replace(own, variables=(x,))
            yield from kernel_steps.derived(self.stage, self._density(), opening, [alone], x, law, self.facts)

    def _by_gamma_integral(self, v: sp.Expr, *opening: Line) -> Steps:
        [x], law, span = self.kept, self.found.law, self.spans[v]
        is_student = law is not None and law.family.name == "StudentT"
        if is_student:
            yield from self._completed(x)
        definitions = list(self._in_letters(v, 1)) if is_student else []
        own, rest = self.kernel.split(v)
        scales = {term.scale.as_independent(v, as_Add=False)[1] for term in own.terms}
        base, degree = scales.pop().as_base_exp() if len(scales) == 1 else (None, sp.S.Zero)
        if base != v or not degree.is_Integer or (span.low, span.high) != (0, sp.oo):
            raise NotRecorded
        if any(one != v and holds(sp.Tuple(one, exponent), v) for one, exponent in own.powers):
            raise NotRecorded
        terms = sorted(own.terms, key=lambda term: holds(term.value, x))
        rate, shape = Plus(*(term.value / v**degree for term in terms)), (own.power(v) + 1) / degree
        rest *= replace(own, powers=tuple(power for power in own.powers if power[0] != v), terms=())
        inside = Raised(v, own.power(v)) * sp.exp(-rate * v**degree)
        self.kernel = rest * Kernel(own.variables, ((rate, -shape),))
        self.left.remove(v)
        self._check()
        why: list[Word] = ["substitute"] if opening else ["integrate ", v, " out"]
        lines = [
            *opening,
            Line(_before(rest, Area(inside, v, sp.S.Zero, sp.oo)), *why, proportional=True),
            Line(self.kernel.written, self._gamma_rule(degree), proportional=True),
        ]
        yield from [] if opening else [Note(title="Marginal posterior")]
        yield from definitions
        if law and is_student and len(terms) == 2 and not holds(terms[0].value, x) and not (rest.powers or rest.terms):
            constant, square = (term._replace(scale=sp.S.One) for term in terms)
            freedom = 2 * shape - 1
            standard = Raised(
                Plus(sp.S.One, square.value / constant.value), Minus(Over(Plus(freedom, sp.S.One), sp.S(2)))
            )
            lines.append(Line(standard, "take out ", constant.value, proportional=True))
            slope = opened(square.deviation).diff(x)
            centre, spread = x - opened(square.deviation) / slope, constant.value / (freedom * square.weight * slope**2)
            kernel_steps.restate(self.stage, law, (freedom, centre.expand(), sp.sqrt(spread)), self.facts)
            yield Calculation(self._density(), lines)
            words: list[Word] = [freedom, " degrees of freedom and squared scale ", spread]
            yield Note("This is the kernel of Student's t, with ", *words, ":")
        else:
            yield Calculation(self._density(), lines)
            yield kernel_steps.closing(self.found)

    def _gamma_rule(self, degree: sp.Expr) -> sp.Basic:
        u, k, c = (self.stage.unused(names) for names in ("vuw", "rjm", "cdh"))
        sign = sp.sign(degree)
        integral = Area(Raised(u, sign * k - 1) * sp.exp(-c * u**degree), u, sp.S.Zero, sp.oo)
        shape = k / abs(degree)
        return sp.Eq(integral, GammaFn(shape) * Raised(c, -shape) / abs(degree), evaluate=False)


def _before(outside: Kernel, integral: sp.Expr) -> sp.Expr:
    return integral if outside.written == 1 else Times(outside.written, integral)
