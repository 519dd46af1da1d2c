"""Means and covariances of linear and quadratic formulas, from the means and variances that the families quote.

The variables go layer by layer, the last drawn first: by iterated expectation, or by the law of total variance. With
θ ~ Beta(a, b) and y ~ Binomial(n, θ), Var(y) = E(nθ(1 - θ)) + Var(nθ). A mean square is a variance plus a squared
mean, which makes an estimator's risk its variance plus its squared bias. The result must be the engine's value.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from itertools import combinations

import sympy as sp

from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import Parts, pinned
from exactbayes.derivation.presentations.updating import posterior_of
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, Work, listed
from exactbayes.derivation.written import Minus, Plus, Raised, Slot, Times, agrees, carried_out, meaning
from exactbayes.inference.restating.shorthands import letters_in
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.model import ObservedSample, Seen, SymbolicSample
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, Summary, declared_symbol

_MOST_PARTS = 4
Found = Generator[Work, None, sp.Expr]
"""Steps, and the value that they reach."""


@dataclass(frozen=True)
class _Moments:
    """Of one variable given its parents, as they are asked and as its family quotes them."""

    law: Named
    asked: tuple[sp.Expr, sp.Expr]
    quoted: tuple[sp.Expr, sp.Expr | None]


Layer = Mapping[sp.Expr, _Moments]
Lines = Generator[Work, None, list[Line]]


def mean(stage: Stage, value: sp.Expr, subject: sp.Expr, known: Mapping[sp.Basic, sp.Expr] | None = None) -> Steps:
    """`known` has the formula of each estimator or other question in the subject."""
    algebra = _Algebra(stage, known or {}, subject)
    yield from algebra.reaching(algebra.mean(subject), value)


def covariance(
    stage: Stage, value: sp.Expr, first: sp.Expr, second: sp.Expr, known: Mapping[sp.Basic, sp.Expr] | None = None
) -> Steps:
    algebra = _Algebra(stage, known or {}, first, second)
    yield from algebra.reaching(algebra.covariance(first, second), value)


class _Algebra:
    def __init__(self, stage: Stage, known: Mapping[sp.Basic, sp.Expr], *subjects: sp.Expr) -> None:
        if stage.model.requirements or stage.model.events:
            raise NotRecorded
        self.stage, self.graph, self.known = stage, stage.graph, known
        parts = self.graph.parts(*subjects)
        inputs = self.graph.ancestors(x for part in parts for x in part.free_symbols)
        self.uses_data = any(x in parts or x in inputs for x in pinned(stage.observations))

    def reaching(self, found: Found, value: sp.Expr) -> Steps:
        """The steps, which end in the engine's own form of the value."""
        steps = list(found)
        last = steps[-1] if steps else None
        if (
            not isinstance(last, Calculation)
            or value.is_infinite
            or not agrees(self._plain(last.value), self._plain(value), self.stage.facts)
        ):
            raise NotRecorded
        last.lines = [*last.lines[:-1], Line(value, *last.lines[-1].reason)]
        yield from steps

    # The variables.

    def _plain(self, value: sp.Expr) -> sp.Expr:
        """With definitions, estimators and observed values put in."""
        plain = self.graph.opened(value.xreplace(self.known)).xreplace(pinned(self.stage.observations))
        if plain.has(Query):
            raise NotRecorded
        return plain

    def _random(self, *values: sp.Expr) -> Parts:
        """A sum or a mean of draws is one variable, however few they are."""
        summaries = sp.Tuple(*values).atoms(Aggregate)
        others = self.graph.parts(*(value.xreplace(dict.fromkeys(summaries, sp.Dummy())) for value in values))
        parts = self.graph.ordered(x for x in (*summaries, *others) if x not in self.stage.held)
        sequences = [self._sequence(x) for x in parts if not (isinstance(x, Element) and x.index.is_Integer)]
        numbered = {x.sequence for x in parts if isinstance(x, Element) and x.index.is_Integer}
        if len(parts) > _MOST_PARTS or len({*sequences, *numbered}) < len(sequences) + len(numbered):
            raise NotRecorded  # two of them may share a draw
        return parts

    def _sequence(self, part: sp.Expr) -> sp.Basic:
        return declared_symbol(self._draw(part))

    def _draw(self, part: sp.Expr) -> sp.Expr:
        """The variable itself, or one of the draws that it adds up."""
        if not isinstance(part, Aggregate):
            return part
        draw = part.at(part.low)
        if part.summary not in (Summary.SUM, Summary.MEAN) or not isinstance(draw, Element) or draw.index != part.low:
            raise NotRecorded
        return draw

    def _is_fresh(self, part: sp.Expr) -> bool:
        """Whether it has its declared law given its parents, whatever is observed or held."""
        graph, draw = self.graph, self._draw(part)
        own, stage = declared_symbol(draw), self.stage
        if own not in graph.behind(stage.weighed):
            return True
        if not isinstance(draw, Element) or graph.informs(stage.weighed, (draw,)):
            return False
        for seen in stage.weighed:
            if isinstance(seen, ObservedSample | SymbolicSample):
                if own in seen.symbols and not stage.facts.positive(draw.index - seen.last):
                    return False
            elif not isinstance(seen, Seen) or own in graph.behind([seen]):
                return False
        return True

    def _layer(self, parts: Parts) -> Generator[Work, None, tuple[dict[sp.Expr, _Moments], Parts]]:
        """The parts that are drawn last, which are independent given the other variables that come with them."""
        graph, stage = self.graph, self.stage
        causes = {x: graph.ancestors([self._sequence(x)]) - {self._sequence(x)} for x in parts}
        last = [x for x in parts if self._is_fresh(x) and not any(self._sequence(x) in own for own in causes.values())]
        if not last:
            return (yield from self._posteriors(parts)), ()
        laws = {x: law_formulas.law_of(graph, self._draw(x), pinned(stage.observations)) for x in last}
        parents = (parent for x in last for parent in graph.parents(self._draw(x)))
        ends = [end for x in last if isinstance(x, Aggregate) for end in (x.low, x.high)]
        if not graph.ancestors(sp.Tuple(*ends).free_symbols).isdisjoint(map(self._sequence, last)):
            raise NotRecorded  # the draws decide how many there are
        given = self._random(*map(self._plain, (*parents, *ends)), *(x for x in parts if x not in last))
        found = {}
        for x, law in laws.items():
            is_alike = not isinstance(x, Aggregate) or law == law_formulas.law_of(
                graph, x.at(x.high), pinned(stage.observations)
            )
            if graph.is_linked(self._sequence(x)) or not is_alike:
                raise NotRecorded
            found[x] = self._moments(x, law, given)
        return found, given

    def _posteriors(self, parts: Parts) -> Generator[Work, None, dict[sp.Expr, _Moments]]:
        graph, stage = self.graph, self.stage
        reach = [graph.behind(graph.relevant(stage.weighed, (x,))) | graph.ancestors(x.free_symbols) for x in parts]
        if stage.held or sum(map(len, reach)) != len(set().union(*reach)):
            raise NotRecorded  # they may depend on each other
        found = {x: self._moments(x, stage.distribution(x).law, ()) for x in parts if not isinstance(x, Aggregate)}
        if len(found) < len(parts):
            raise NotRecorded
        for x in parts:
            yield from posterior_of(stage, (x,))
        return found

    def _moments(self, part: sp.Expr, law: object, given: Parts) -> _Moments:
        if not isinstance(law, Named) or law.family.size or law.family.shape:
            raise NotRecorded
        centre, spread = (law_formulas.moment(ask, law) for ask in (Ask.MEAN, Ask.VARIANCE))
        if centre is None or sp.Tuple(*map(meaning, filter(None, (centre, spread)))).has(sp.zoo, sp.nan):
            raise NotRecorded
        if isinstance(part, Aggregate):
            count = part.high - part.low + 1
            is_sum = part.summary is Summary.SUM
            centre, spread = (
                centre * count if is_sum else centre,
                spread and (spread * count if is_sum else spread / count),
            )
        name = next((x for x in self.stage.model.owners if self.graph.opened(x) == part), part)
        asked = (self._ask(Ask.MEAN, given, name), self._ask(Ask.VARIANCE, given, name))
        return _Moments(law, asked, (centre, spread))

    def _ask(self, ask: Ask, given: Parts, *subjects: sp.Expr) -> Query:
        """Given some more variables, beside which the data say nothing of a fresh draw."""
        if given and self.uses_data:
            raise NotRecorded
        stage = self.stage.after(()) if given else self.stage
        return stage.ask(ask, *subjects, given=given)

    def _polynomial(self, value: sp.Expr, layer: Parts) -> tuple[sp.Expr, list[sp.Dummy]]:
        """The value in plain symbols for the variables of the layer."""
        symbols = [sp.Dummy(f"x{place}", real=True) for place in range(len(layer))]
        plain = value.xreplace(dict(zip(layer, symbols, strict=True)))
        others = {one: sp.Dummy() for one in plain.atoms(Aggregate, Element)}
        if not plain.xreplace(others).is_polynomial(*symbols):
            raise NotRecorded
        return plain, symbols

    def _slopes(self, value: sp.Expr, layer: Parts) -> list[sp.Expr]:
        plain, symbols = self._polynomial(value, layer)
        slopes = [self.stage.tidy(plain.diff(x)) for x in symbols]
        if sp.Tuple(*slopes).has(*symbols):
            raise NotRecorded
        return slopes

    def _reason(self, layer: Layer, what: str) -> str:
        names = listed(dict.fromkeys(one.law.family.book.noun for one in layer.values()))
        draws = ", for iid draws" if any(isinstance(x, Aggregate) for x in layer) else ""
        return f"the {''.join(names)} {what}{draws}"

    # Means.

    def mean(self, subject: sp.Expr) -> Found:
        stage, plain = self.stage, self._plain(subject)
        left, parts = stage.ask(Ask.MEAN, subject), self._random(plain)
        if not parts:
            return plain
        if left in stage.memory.values:
            return self._plain(stage.memory.values[left])
        layer, given = yield from self._layer(parts)
        lines = yield from self._averaged(subject, layer, given)
        if not given:
            yield Calculation(left, lines)
            return lines[-1].value
        inner = self._ask(Ask.MEAN, given, subject)
        if len(lines) > 3 and letters_in(carried_out(lines[-2].value)):
            lines.pop()  # the form in letters is the one to go on with
        formula = carried_out(lines[-1].value)
        is_short_step = parts == (plain,)
        if not is_short_step and inner not in stage.memory.values:
            yield Calculation(inner, lines)
        outer = [Line(stage.ask(Ask.MEAN, inner), "iterated expectation")]
        reason = self._reason(layer, "mean") if is_short_step else "found above"
        if not self._random(formula):
            yield Calculation(left, [*outer, Line(formula, reason)])
            return formula
        steps = list(self.mean(formula))
        last = steps.pop() if steps else None
        rest = stage.ask(Ask.MEAN, formula)
        after = last.lines if isinstance(last, Calculation) else [Line(stage.memory.values[rest], "found above")]
        yield from steps
        yield Calculation(left, [*outer, Line(rest, reason), *after])
        return after[-1].value

    def _averaged(self, subject: sp.Expr, layer: Layer, given: Parts) -> Lines:
        """The mean of a quadratic, term by term. A square that is not centred at the mean has a chain of its own."""
        stage, variables = self.stage, tuple(layer)
        plain, symbols = self._polynomial(self._plain(subject), variables)
        if sp.Tuple(*(stage.tidy(plain.diff(x, 2)) for x in symbols)).has(*symbols):
            raise NotRecorded
        moments, back = dict(zip(symbols, layer.values(), strict=True)), dict(zip(symbols, variables, strict=True))
        centres = {x: meaning(one.quoted[0]) for x, one in moments.items()}
        terms = _multiplied_out(plain, symbols)
        asked = {x: one.asked[0] for x, one in moments.items()}
        quoted = {x: _slot(one.quoted[0]) for x, one in moments.items()}
        is_product = any(terms.diff(x, y) != 0 for x, y in combinations(symbols, 2))
        why: list[Word] = ["independence" if is_product else "linearity"]
        what, squares = "mean", in_fixed_order(x for x in terms.atoms(sp.Pow) if x.has(*symbols))
        for square in squares:
            x, *others = (x for x in symbols if square.has(x))
            if square.exp != 2 or any(square.base.diff(y).has(*symbols) for y in symbols):
                raise NotRecorded  # higher powers that cancel
            if any(one.quoted[1] is None for y, one in moments.items() if square.has(y)):
                raise NotRecorded
            slope, own = square.base.diff(x), moments[x]
            is_centred = not others and stage.tidy(meaning(square.base.xreplace(centres))) == 0
            if square == terms and not (is_centred and slope**2 == 1):
                return self._mean_square(subject, plain, moments, layer, given)
            if is_centred:
                asked[square], quoted[square] = (_scaled(slope**2, pair[1]) for pair in (own.asked, own.quoted))
                why = [
                    "since " if square == terms else "linearity, and ",
                    sp.Eq(own.asked[0], centres[x], evaluate=False),
                ]
                what = "variance" if len(squares) == 1 else "mean and variance"
                continue
            asked[square] = left = self._ask(Ask.MEAN, given, square.xreplace(back))
            lines = self._mean_square(square.xreplace(back), square, moments, layer, given)
            quoted[square] = _slot(lines[-1].value)
            if left not in stage.memory.values:
                yield Calculation(left, lines)
        rule, numbers = (put(terms, means) if squares else terms.xreplace(means) for means in (asked, quoted))
        lines, numbers = ([], moments[plain].quoted[0]) if plain in moments else ([Line(rule, *why)], numbers)
        lines.append(Line(numbers, "substitute" if squares and what == "mean" else self._reason(layer, what)))
        return [*lines, Line(stage.tidy(meaning(numbers)), "simplify")]

    def _mean_square(self, subject: sp.Expr, square: sp.Expr, moments: Layer, layer: Layer, given: Parts) -> list[Line]:
        """The subject is this square of a linear formula, in the symbols that have these moments."""
        stage, lines = self.stage, []

        def line(pairs: Mapping[sp.Expr, tuple[sp.Expr, sp.Expr | None]]) -> sp.Expr:
            spreads = (_scaled(stage.tidy(square.base.diff(x)) ** 2, pairs[x][1]) for x in pairs if square.has(x))
            return Plus(*spreads, square.xreplace({x: _slot(centre) for x, (centre, _) in pairs.items()}))

        estimate, target = self._estimate(subject.base, tuple(layer)) if subject.as_base_exp()[1] == 2 else (None, [])
        why = "variance plus squared bias" if target and not stage.observations else "variance plus squared mean"
        if estimate is not None and estimate not in layer:
            bias = Plus(self._ask(Ask.MEAN, given, estimate), *target)
            lines.append(Line(Plus(self._ask(Ask.VARIANCE, given, estimate), Raised(bias, 2)), why))
        lines.append(Line(line({x: one.asked for x, one in moments.items()}), "linearity" if lines else why))
        numbers = line({x: one.quoted for x, one in moments.items()})
        lines.append(Line(numbers, self._reason(layer, "mean and variance")))
        if meaning(numbers).free_symbols and square.base not in moments:
            *spreads, centre = map(carried_out, numbers.args)
            bias = stage.tidy(centre.base) ** 2 if centre.is_Pow and centre.exp == 2 else stage.tidy(centre)
            lines.append(Line(Plus(*map(stage.tidy, spreads), *[bias] * (bias != 0)), "simplify each term"))
        return [*lines, Line(stage.tidy(meaning(numbers)), "simplify")]

    def _estimate(self, error: sp.Expr, layer: Parts) -> tuple[sp.Expr, list[sp.Expr]]:
        """The terms of an error that hold these variables, and the others."""
        terms = sp.Add.make_args(error)
        moving = sp.Add(*(term for term in terms if self._plain(term).has(*layer)))
        sign = -1 if moving.could_extract_minus_sign() else 1
        rest = sign * (error - moving)
        return sign * moving, [] if rest == 0 else [Minus(-rest) if rest.could_extract_minus_sign() else rest]

    # Variances and covariances.

    def _spread(self, given: Parts, first: sp.Expr, second: sp.Expr) -> Query:
        return (
            self._ask(Ask.VARIANCE, given, first)
            if first == second
            else self._ask(Ask.COVARIANCE, given, first, second)
        )

    def covariance(self, first: sp.Expr, second: sp.Expr) -> Found:
        stage, pair = self.stage, (self._plain(first), self._plain(second))
        left, is_variance = self._spread((), first, second), first == second
        if not all(map(self._random, pair)):
            return sp.S.Zero
        if left in stage.memory.values:
            return self._plain(stage.memory.values[left])
        layer, given = yield from self._layer(self._random(*pair))
        variables = tuple(layer)
        scales = [a * b for a, b in zip(*(self._slopes(one, variables) for one in pair), strict=True)]
        terms = [(scale, one) for scale, one in zip(scales, layer.values(), strict=True) if scale != 0]
        if any(one.quoted[1] is None for _, one in terms):
            raise NotRecorded
        numbers = Plus(*(_scaled(scale, one.quoted[1]) for scale, one in terms))
        within = stage.tidy(meaning(numbers))
        if not given:
            why = (
                "independence"
                if len(layer) > 1
                else "a constant factor comes out squared"
                if is_variance
                else "linearity"
            )
            lines = (
                [Line(Plus(*(_scaled(scale, one.asked[1]) for scale, one in terms)), why)]
                if pair[0] not in layer or not is_variance
                else []
            )
            lines += [Line(numbers, self._reason(layer, "variance"))] if terms else []
            yield Calculation(left, [*lines, Line(within, "simplify")])
            return within
        centres = [stage.tidy(one.xreplace({x: meaning(own.quoted[0]) for x, own in layer.items()})) for one in pair]
        if not is_short(sp.Tuple(within, *centres)):
            raise NotRecorded
        inner = [self._ask(Ask.MEAN, given, one) for one in (first, second)]
        rule = Plus(stage.ask(Ask.MEAN, self._spread(given, first, second)), self._spread((), *inner))
        formulas = Plus(
            stage.ask(Ask.MEAN, within) if self._random(within) else within,
            self._spread((), *centres) if all(map(self._random, centres)) else sp.S.Zero,
        )
        why = self._reason(layer, "mean and variance") if terms else "they are conditionally independent"
        lines = [Line(rule, f"law of total {'variance' if is_variance else 'covariance'}"), Line(formulas, why)]
        if self._random(within) and all(map(self._random, centres)):  # the plan comes before its two parts
            yield from (Calculation(left, lines), Note("Take the two terms in turn."))
            lines = []
        average = yield from self.mean(within)
        between = yield from self.covariance(*centres)
        total = stage.tidy(average + between)
        lines.append(
            Line(Plus(Slot("within", average), Slot("between", between)), "substitute" if lines else "add the two")
        )
        lines.append(Line(total, "simplify"))
        yield Calculation(left, lines)
        return total


def _multiplied_out(value: sp.Expr, symbols: list[sp.Dummy]) -> sp.Expr:
    """With no symbol in two factors of one product. Squares, and the constants before a bracket, stay as they are."""
    if not (value.has(*symbols) and (value.is_Add or value.is_Mul)):
        return value
    if value.is_Add or all(sum(factor.has(x) for factor in value.args) < 2 for x in symbols):
        return value.func(*(_multiplied_out(part, symbols) for part in value.args))
    constant, product = value.as_independent(*symbols)
    return sp.Mul(constant, sp.collect(product.expand(), symbols), evaluate=False)


def put(value: sp.Expr, means: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """With these means in place of its terms, each after its constant, in one order whatever they are."""
    if value in means or not value.has(*means):
        return means.get(value, value)
    if value.is_Add:
        terms = sorted(value.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
        return Plus(*(Minus(put(-x, means)) if x.could_extract_minus_sign() else put(x, means) for x in terms))
    constant = sp.Mul(*(x for x in value.args if not x.has(*means)))
    return _scaled(constant, Times(*(put(x, means) for x in value.args if x.has(*means))))


def _slot(value: sp.Expr) -> sp.Expr:
    """What keeps a value whole inside a formula."""
    return value if isinstance(value, Query) or value.is_Atom else Slot("mean", carried_out(value))


def _scaled(factor: sp.Expr, value: sp.Expr) -> sp.Expr:
    if factor.could_extract_minus_sign() and not factor.is_Add:
        return Minus(_scaled(-factor, value))
    return value if factor == 1 else Times(factor, value)
