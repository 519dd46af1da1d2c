"""The distribution of a function of one or two unknowns: by a shift and a scaling, a Jacobian, or a convolution."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.calculus.solving.regions import Cell, joint_cells, slices
from exactbayes.calculus.solving.substitution import solutions
from exactbayes.derivation.dependency_graph import Parts, pinned
from exactbayes.derivation.presentations.kernel_steps import restate
from exactbayes.derivation.presentations.updating import posterior_of, stages
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_short, kernel, kind, over, ranges, single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, Work
from exactbayes.derivation.written import Called, Minus, Plus, Rate, Running, Slot, Times, agrees, meaning
from exactbayes.errors import Unsupported
from exactbayes.inference.conditionals.situations import Situation
from exactbayes.inference.grounding.statistics import in_statistics, raw
from exactbayes.inference.naming.recognize import recognize
from exactbayes.model.answers import Distribution, Marginal, Piece
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.model import ObservedSample, SymbolicSample
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element

_MOST_PIECES = 3
_MOST_TERMS = 2


def transformed(stage: Stage, parts: Parts, found: Distribution) -> Steps:
    """From the distribution of the parts to that of a function of them."""
    if kind(found.marginal) is Ask.PROBABILITY and not found.marginal.pieces:
        yield Note("Add up the probabilities of the outcomes that give each value:", title="Transformation")
    else:
        yield from Change(stage, parts, found).steps()


def rescaled(stage: Stage, found: Distribution) -> Steps:
    """A linear function of an unknown whose posterior is normal or Student's t: that law, shifted and scaled."""
    (subject, *others), new, facts = found.find.question.subjects, found.law, found.facts
    if others or stage.held or new is None or new.family.name not in ("Normal", "StudentT"):
        raise NotRecorded
    plain = stage.graph.opened(subject).xreplace(pinned(stage.observations))
    parts = [x for x in stage.graph.parts(plain) if not isinstance(x, Aggregate)]
    if len(parts) != 1 or not (x := parts[0]).is_Symbol or plain == x or not stages(stage, (x,)):
        raise NotRecorded
    if not all(_is_of_data(stage, one) for one in plain.atoms(Aggregate)):
        raise NotRecorded
    situation = Situation(stage.model, stage.observations, ())
    plain = in_statistics(situation.written(plain), situation.ranges)
    slope, is_normal = plain.diff(x), new.family.name == "Normal"
    factor = slope**2 if is_normal else -slope if slope.could_extract_minus_sign() else slope
    if slope.has(x) or not facts.positive(factor):
        raise NotRecorded
    # The unknown's own law is the engine's, with the function undone.
    *shape, location, size = new.arguments
    level = plain.xreplace({x: sp.S.Zero})
    old = Named(new.family, (*shape, tidy((location - level) / slope, facts), tidy(size / factor, facts)))
    if ("posterior", (x,), stage.observations, ()) not in stage.memory.shown:
        marginal = Marginal((x,), {}, (Piece(old.family.density(x, *old.arguments), (Span(-sp.oo, sp.oo),)),))
        own = Distribution(marginal, old, find=replace(found.find, question=Query(Ask.DISTRIBUTION, (x,))), facts=facts)
        yield from posterior_of(stage, (x,), own)
        yield stage.result(own)
    seen = stage.memory.restated.items()
    *shape, centre, spread = (
        next((written for value, written in seen if same(raw(value), raw(one), facts)), one) for one in old.arguments
    )
    place, width = ("mean", "variance") if is_normal else ("location", "scale")
    kept = "family" if is_normal else "family and the degrees of freedom"
    words: list[Word] = ["A linear function of ", x, f" keeps the {kept}. "]
    if (location, size) == (0, 1):
        words += [f"This one standardizes it, to {place} 0 and {width} 1:"]
    else:
        moved, scaled = (
            plain.xreplace({x: Slot("centre", centre)}),
            Times(Slot("factor", factor), Slot("spread", spread)),
        )
        if slope.is_Rational and centre.is_Rational:
            step = Times(Slot("slope", abs(slope)), Slot("centre", centre))
            moved = Plus(*[level] * (level != 0), step if slope > 0 else Minus(step))
        square = Times(Slot("factor", slope**2), Slot("spread", spread if is_normal else spread**2))
        words += [f"The {place} becomes ", moved, f", and the {width if is_normal else 'squared scale'} ", square, ":"]
        restate(stage, new, (*shape, moved, scaled), facts)
    stage.memory.is_new("posterior", (subject,), stage.observations, ())
    yield Note(*words, title="Shift and scale")


def _is_of_data(stage: Stage, summary: Aggregate) -> bool:
    """Whether it sums up one whole sample that was observed."""
    samples = (seen for seen in stage.observations if isinstance(seen, ObservedSample | SymbolicSample))
    return any(
        (summary.low, summary.high) == (seen.first, seen.last) and summary.body == Element(y, summary.index)
        for seen in samples
        for y in seen.symbols
    )


class Change:
    """The new variable takes the place of the last part, and any other part is integrated or summed out."""

    def __init__(self, stage: Stage, parts: Parts, found: Distribution) -> None:
        (subject, *others), self.new = found.find.question.subjects, found.marginal
        is_plain = len(parts) in (1, 2) and not (others or self.new.atoms or stage.held)
        if not is_plain or len(self.new.pieces) > _MOST_PIECES:
            raise Unsupported("this is no plain change of variable")
        self.stage, self.parts, self.facts = stage, parts, found.facts
        self.old = stage.distribution(*parts).marginal
        self.piece = _plain_piece(self.old)
        if len({span.integer for piece in (self.piece, *self.new.pieces) for span in piece.spans}) > 1:
            raise Unsupported("it mixes counts with continuous values")
        self.ask, self.z, self.y = kind(self.new), self.new.variables[0], self.old.variables[-1]
        self.function = stage.graph.opened(subject).xreplace(dict(zip(parts, self.old.variables, strict=True)))
        self.left = Called(stage.ask(Ask.DENSITY, subject), stage.ask(self.ask, self.z))
        self.factors = self._factors()

    def _factors(self) -> list[sp.Expr]:
        """The formula of each part if they are independent, else their joint one."""
        if len(self.parts) > 1 and not any(sp.Tuple(x.low, x.high).has(*self.old.variables) for x in self.piece.spans):
            own = [_plain_piece(self.stage.distribution(part).marginal).formula for part in self.parts]
            if agrees(Times(*own), self.piece.formula, self.facts.within_all(ranges(self.old, self.piece))):
                return own
        return [self.piece.formula]

    def steps(self) -> list[Work]:
        roots: dict[sp.Expr, None] = {}
        chains = []
        for piece in self.new.pieces:
            facts = self.facts.within_all(ranges(self.new, piece))
            terms = list(self._terms(facts))
            if not 0 < len(terms) <= _MOST_TERMS or not is_short(piece.formula) or piece.formula.has(sp.Integral):
                raise Unsupported("it would be too long to follow")
            roots |= dict.fromkeys(root for root, _ in terms)
            chains.append(self._chain(piece, terms, facts))
        return [self._introduction(list(roots)), *chains]

    def _terms(self, facts: Facts) -> Iterator[tuple[sp.Expr, Span | None]]:
        """Each branch of the inverse, with the range of the other part on it."""
        where = ranges(self.old, self.piece)
        if (branches := solutions(self.function, self.z, self.y, facts.within_all(where))) is None:
            raise Unsupported("the function cannot be inverted")
        for cell, root in branches:
            if len(where) == 1:
                _require(cell, facts)
                yield root, None
                continue
            x, span = where[0]
            for part in joint_cells((*cell, *span.conditions(x)), facts):
                for rest, stretch in slices(part, x, facts, span.integer):
                    _require(rest, facts)
                    yield root, stretch

    def _chain(self, piece: Piece, terms: list[tuple[sp.Expr, Span | None]], facts: Facts) -> Calculation:
        rows = [self._term(root, span, facts) for root, span in terms]
        symbols, numbers = (Plus(*column) for column in zip(*rows, strict=True))
        if len(self.parts) == 1 and not agrees(numbers, piece.formula, facts):
            raise Unsupported("the line is not proven")
        last = "integrate" if self.ask is Ask.DENSITY else "add"
        rule = "convolution" if self._is_convolution else "change of variable"
        lines = [Line(symbols, rule), Line(numbers, "substitute")]
        span = terms[0][1]
        if span and isinstance(numbers, Running):
            body, x, low, high = numbers.args
            inside = facts.within(x, span)
            whole = tidy(meaning(body), inside)
            shape = kernel(whole, [x])
            constant = tidy(whole / shape, inside)
            if shape != 1 and not constant.has(x) and is_short(whole):
                rest = type(numbers)(shape, x, low, high)
                lines.append(Line(rest if constant == 1 else Times(constant, rest), "collect powers"))
                law = recognize(Marginal((x,), {}, (Piece(shape, (span,)),)), facts)
                last = (
                    f"the kernel of {law.family.in_prose}"
                    if isinstance(law, Named) and self.ask is Ask.DENSITY
                    else last
                )
        lines.append(Line(piece.formula, last if self.parts[1:] else "simplify"))
        return Calculation(self.left, lines, ranges(self.new, piece))

    def _term(self, root: sp.Expr, span: Span | None, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
        """In symbols, and with the formulas put in."""
        where = [(self.old.variables[0], span)] if span else []
        at = Ask.DENSITY_AT if self.ask is Ask.DENSITY else self.ask
        points = [*self.parts[:-1], sp.Eq(self.parts[-1], root, evaluate=False)]
        names = [self.stage.ask(at, *x) for x in (zip(points) if len(self.factors) > 1 else [points])]
        numbers = [_at(factor, self.y, root, facts.within_all(where)) for factor in self.factors]
        symbols = [Called(meaning(number), name) for number, name in zip(numbers, names, strict=True)]
        slope = tidy(root.diff(self.z), facts.within_all(where))
        if self.ask is Ask.DENSITY and not (where and abs(slope) == 1):
            symbols.append(sp.Abs(Rate(Called(root, self.parts[-1]), self.z), evaluate=False))
            inside = facts.within_all(where)
            size = slope if inside.positive(slope) else -slope if inside.positive(-slope) else None
            numbers.append(sp.Abs(Slot("slope", slope), evaluate=False) if size is None else Slot("slope", size))
        return over(Times(*symbols), where), over(Times(*numbers), where)

    @property
    def _is_convolution(self) -> bool:
        return len(self.factors) > 1 and all(self.function.diff(x).is_Rational for x in self.old.variables)

    def _introduction(self, roots: list[sp.Expr]) -> Note:
        words: list[Word] = ["Solving ", sp.Eq(self.z, self.function, evaluate=False), " for ", self.y, " gives "]
        words += [x for root in roots for x in (" or ", sp.Eq(self.y, root, evaluate=False))][1:]
        if self.function == sp.sqrt(self.y) and "^2" in self.y.name:  # both sides of each equation would read alike
            words = ["Change the variable from ", self.y, " to its root ", self.z]
        if len(self.parts) > 1:
            verb = "Integrate" if self.ask is Ask.DENSITY else "Add"
            if len(self.factors) > 1 and not self.stage.observations:
                words.append(". The two are independent")
            words += [f". {verb} over the values of ", self.parts[0], " for which both are possible."]
        elif self.ask is Ask.DENSITY and len(roots) == 1:
            slope = tidy(roots[0].diff(self.z), self.facts.within_all(ranges(self.new, self.new.pieces[0])))
            jacobian = sp.Eq(Rate(Called(roots[0], self.y), self.z), slope, evaluate=False)
            words += [", with Jacobian ", jacobian, "."] if len(self.new.pieces) == 1 else ["."]
        else:
            words.append(". Each solution that is possible adds a term." if roots[1:] else ".")
        return Note(*words, title="Convolution" if self._is_convolution else "Transformation")


def _at(formula: sp.Expr, y: sp.Symbol, root: sp.Expr, facts: Facts) -> sp.Expr:
    """With the root for y. Where that is a fraction, a base or an exponent such as 1 - y is worked out."""
    parts = (x.exp if isinstance(x, sp.exp) else x.base for x in formula.atoms(sp.Pow, sp.exp))
    whole = [x for x in parts if x.has(y) and x != y and root.as_numer_denom()[1] != 1]
    slots = {x: Slot("part", tidy(x.xreplace({y: root}), facts)) for x in whole}
    return formula.xreplace({y: Slot(y.name, root), **slots})


def _plain_piece(marginal: Marginal) -> Piece:
    piece = single(marginal)
    if not piece or len(piece.spans) < len(marginal.variables) or piece.formula.has(sp.Integral, sp.Sum, Choice):
        raise Unsupported("it has no one formula")
    return piece


def _require(cell: Cell, facts: Facts) -> None:
    if not all(facts.holds(condition) for condition in cell):
        raise Unsupported("a branch covers only a part of the range")
