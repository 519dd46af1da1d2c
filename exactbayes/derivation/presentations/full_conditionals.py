"""One unknown, given all else that its factors hold: those factors, their product, and its kernel.

For `b | rest` with `lam[i] ~ Gamma(a, rate=b)`, the factors are b's prior and the laws of the lam[i]. Their product is
shown for one draw under a product sign, and then with its exponents summed.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Item, symbol
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.derivation import law_formulas, plate_terms
from exactbayes.derivation.kernels import Kernel
from exactbayes.derivation.plate_terms import Factor, Powers
from exactbayes.derivation.presentations import kernel_steps, latent_draws
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Tabulation, Word, Work, listed
from exactbayes.derivation.written import (
    Minus,
    Plus,
    Raised,
    Repeated,
    Series,
    Times,
    meaning,
)
from exactbayes.inference.conditionals.index_boxes import OUTER, indices_of
from exactbayes.inference.conditionals.situations import Situation
from exactbayes.inference.restating.shorthands import shorthand
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import atoms_of
from exactbayes.model.guarded_laws import changed, expressions
from exactbayes.model.laws import Named, Point
from exactbayes.model.model import ObservedSample
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, GroupElement, Statistic, declared_symbol, symbol_of

_MOST_FACTORS = 9
_MOST_WEIGHTS = 5


class FullConditional:
    def __init__(self, stage: Stage, x: sp.Expr) -> None:
        self.stage, self.x, self.name = stage, x, symbol_of(x)
        self.situation = Situation(stage.model, stage.observations, stage.held)
        self.factors = plate_terms.factors_holding(stage, self.situation, x)
        if not 1 < len(self.factors) <= _MOST_FACTORS:
            raise NotRecorded
        self.left = stage.ask(Ask.DENSITY, x)
        self.span = self.situation.ranges.span(declared_symbol(x))
        values = self.situation.ranges.listed(declared_symbol(x))
        self.values = values if values and len(values) <= _MOST_WEIGHTS else None
        """Those of a label."""
        self.law: Named | None = None
        self.shares: dict[sp.Expr, sp.Expr] = {}
        """What the steps come to: a named law, or the probability of each value."""

    def summarized(self, query: Query, answer: Answer) -> Steps:
        """The conditional, and then what is asked of it."""
        yield from self.stated()
        if not isinstance(answer, Value):
            return
        subject, lines = query.subjects[0], []
        if query.ask in (Ask.MEAN, Ask.VARIANCE) and subject == self.x and self.law:
            formula = law_formulas.moment(
                query.ask, Named(self.law.family, tuple(map(self._restated, self.law.arguments)))
            )
            lines = [Line(formula, "its mean" if query.ask is Ask.MEAN else "its variance")] if formula else []
        elif query.ask is Ask.PROBABILITY and isinstance(subject, sp.Eq) and subject.rhs in self.shares:
            lines = [Line(self.shares[subject.rhs], "its weight over the total")] if subject.lhs == self.x else []
        for line in lines:
            if not plate_terms.are_equal(self.situation, meaning(line.value), answer.exact):
                raise NotRecorded
            numbers = [line]
            reason: Sequence[Word] = ()
            if answer.exact.free_symbols:
                self.stage.restate(answer.exact, line.value)
                numbers, reason = [], line.reason
            yield Calculation(self.stage.ask(query.ask, subject), [*numbers, Line(answer.exact, *reason)])

    def stated(self) -> Steps:
        """With its law, where no answer states that."""
        is_new = self._key not in self.stage.memory.shown
        work = _in_paragraphs(self._derived(None))
        if is_new:
            self.stage.memory.is_new(*self._key)
            yield from work
        if self.law:
            law = Named(self.law.family, tuple(map(self._restated, self.law.arguments)))
            yield from [] if is_new else [Note("As found above,")]
            yield Reasoned("", (Reason(self.stage.ask(Ask.DISTRIBUTION, self.x), "~", law),))

    def steps(self, found: Distribution) -> Steps:
        """Down to the sentence before the engine's distribution, against which they are checked."""
        if not self.stage.memory.is_new(*self._key):
            yield Note("The same factors hold ", self.x, " as above, so its conditional is the same:")
        elif found.law and not self.values and (twin := self._twin()) is not None:
            yield Note("The steps for ", twin, " hold with the index ", self.x.index, " in place of ", twin.index, ":")
        else:
            yield from _in_paragraphs(self._derived(found))

    def _twin(self) -> sp.Expr | None:
        """An earlier draw of its sequence whose factors were these, but for the index."""
        if not isinstance(self.x, Element) or any(one.loops or one.values != one.cell.own for one in self.factors):
            return None

        def generic(part: sp.Basic) -> sp.Basic:
            return part.xreplace(
                {x: Element(x.sequence, OUTER) for x in part.atoms(Element) if x.index == self.x.index}
            )

        shape = tuple((generic(one.cell.own[0]), tuple(changed(one.laws, generic))) for one in self.factors)
        twins = [key[2] for key in self.stage.memory.shown if key[:2] == ("draw's conditional", shape)]
        if not twins:
            self.stage.memory.is_new("draw's conditional", shape, self.x)
        return twins[0] if twins else None

    @property
    def _key(self) -> tuple[Hashable, ...]:
        return (
            "conditional",
            self.x,
            tuple((one.cell.box, tuple(one.laws), one.values) for one in self.factors),
            self.stage.observations,
        )

    def _derived(self, found: Distribution | None) -> Steps:
        self.stage.memory.is_new("posterior", (self.x,), self.stage.observations, self.stage.held)  # for its summaries
        yield Note("Only ", *self._in_words(), " hold ", self.x, ".")
        rule = Line(Times(*(one.named for one in self.factors)), "all else is constant", proportional=True)
        if self.values:
            self.shares = yield from latent_draws.by_weights(self, self.values, rule, found)
        elif any(isinstance(law, Point) for one in self.factors for _, law in one.laws):
            yield from latent_draws.truncated(self, rule)
        else:
            yield from self._by_kernel(rule, found)

    def _in_words(self) -> list[Word]:
        phrases: dict[tuple[Word, ...], None] = {}
        for one in self.factors:
            draw = one.indexed(one.cell.own[0])
            if one.loops:
                phrases["the laws of the ", draw] = None
            else:
                phrases["the prior of " if draw == self.x and not one.parents else "the law of ", draw] = None
        return [word for item in listed(phrases) for word in ((item,) if isinstance(item, str) else item)]

    def _pieces(self) -> Iterator[tuple[Factor, Powers, Boolean]]:
        """For each law that holds the unknown, the powers that do, and the condition that picks that law."""
        for factor in self.factors:
            for holds, law in plate_terms.branches(factor.laws):
                is_own = factor.cell.own == (self.x,)
                if not (is_own or sp.Tuple(holds, *expressions([(holds, law)])).has(self.x)):
                    continue
                ends = factor.ends(law)
                is_narrower = is_own and ends and ends != [self.span.low, self.span.high]
                if is_narrower or sp.Tuple(*ends).has(self.x):
                    raise NotRecorded  # its range would be one more factor
                powers = plate_terms.holding(factor.powers(law), self.x)
                if (loops := plate_terms.cut(self.situation, factor.loops, holds)) is not None:
                    yield replace(factor, loops=loops), powers, sp.true
                elif holds.has(self.x):
                    raise NotRecorded
                else:
                    share = plate_terms.share(self.situation, holds)
                    yield factor, [(base, share * exponent) for base, exponent in powers], holds

    def _by_kernel(self, rule: Line, found: Distribution | None) -> Steps:
        pieces = list(self._pieces())
        if any(sp.Tuple(*one.loops).has(self.x) for one, _, _ in pieces):
            pieces = self._around_change_point()
        for factor, _, holds in pieces:
            if holds is not sp.true and factor.loops:
                draw, chosen = factor.indexed(factor.cell.own[0]), factor.indexed(holds)
                yield Note("The law of ", draw, " holds it only where ", chosen, ".")
        pieces = [(one, [power for power in powers if power[0] != 1], holds) for one, powers, holds in pieces]
        each = [one.repeated(plate_terms.written(powers)) for one, powers, _ in pieces if powers]
        reason = "put in each law" if pieces[0][1] else "the prior is flat"
        opening = [rule, Line(Times(*each), reason, proportional=True)]
        products = [plate_terms.multiplied(powers, one, self.x) for one, powers, _ in pieces if powers]
        said: list[Work] = []
        formulas = [self._with_data(product, said) for product in products]
        is_closed = not any(total.has(self.name) for x in formulas for total in x.atoms(Aggregate, Repeated))
        own = plate_terms.law_of_kernel(Kernel.of(sp.Mul(*formulas), (self.name,)), self.span) if is_closed else None
        self.law = own if own and (not found or self._are_one(own, found.law)) else found.law if found else None
        if values := self._single_values():
            yield Note("Here ", *listed(values), ".")
        if not (self.law and is_closed):
            if self.law or not found:
                raise NotRecorded
            if any(one.loops for one, _, _ in pieces) and not sp.Tuple(*products).has(Repeated) and not said:
                ranged = {x: plate_terms.as_series(x) for x in sp.Tuple(*formulas).atoms(Aggregate)}
                opening.append(Line(Times(*formulas).xreplace(ranged), "add the exponents", proportional=True))
            yield Note("Their product is the kernel of no standard distribution:")
            piece = single(found.marginal)
            yield Calculation(self.left, opening, [(self.x, piece.spans[0] if piece else self.span)])
            return
        yield from said
        if any(one.loops for one, _, _ in pieces) and (said or self.law.family.name == "Normal"):
            kernels = (Kernel.of(formula, (self.name,)).in_one_bracket for formula in formulas)
            reason = "expand and sum" if self.law.family.name == "Normal" else "put in the data"
            opening.append(Line(Times(*kernels), reason, proportional=True))
        facts = (found.facts if found else self.stage.facts).within(self.name, self.span)
        yield from kernel_steps.derived(self.stage, self.left, opening, formulas, self.name, self.law, facts, self._tag)
        if found and found.law:
            for value, written in zip(found.law.arguments, self.law.arguments, strict=True):
                is_other = (
                    said or written in self.stage.memory.restated or value.atoms(Statistic) != written.atoms(Statistic)
                )
                if is_other and value != written and value.free_symbols:
                    self.stage.restate(value, self._restated(written))

    def _restated(self, argument: sp.Expr) -> sp.Expr:
        return self.stage.memory.restated.get(argument, argument)

    def _are_one(self, own: Named, law: Named | None) -> bool:
        if law is None or law.family is not own.family:
            return False
        return all(
            plate_terms.are_equal(self.situation, meaning(x), y)
            for x, y in zip(own.arguments, law.arguments, strict=True)
        )

    def _around_change_point(self) -> list[tuple[Factor, Powers, Boolean]]:
        """The unknown says where one law gives way to another, so only what both share is a constant."""
        own, data, *others = self.factors
        ways = [
            (plate_terms.cut(self.situation, data.loops, holds), data.powers(law))
            for holds, law in plate_terms.branches(data.laws)
        ]
        if (
            others
            or not data.has_one_range
            or len(ways) != 2
            or len(own.laws) != 1
            or not all(loops for loops, _ in ways)
        ):
            raise NotRecorded
        common = [power for power in ways[0][1] if power in ways[1][1] and not sp.Tuple(*power).has(self.x)]
        sides = [
            (replace(data, loops=loops or ()), [x for x in powers if x not in common], sp.true)
            for loops, powers in ways
        ]
        return [(own, plate_terms.holding(own.powers(own.laws[0][1]), self.x), sp.true), *sides]

    def _single_values(self) -> list[sp.Basic]:
        """What the single draws in its factors were seen to be, and the items of lists that their laws hold."""
        found: dict[sp.Expr, sp.Expr] = {}
        for factor in (one for one in self.factors if not one.loops):
            found |= {draw: x for draw, x in zip(factor.cell.own, factor.values, strict=True) if draw != x}
            index, place = factor.cell.variable.index, factor.cell.indices[-1:]
            for item in in_fixed_order(atoms_of(factor.cell.variable, Item)):
                if item.args[1] == index and place[0].is_Integer:
                    found[plate_terms.named_item(item, place[0])] = Item(item.args[0], place[0])
        return [sp.Eq(*pair, evaluate=False) for pair in found.items()]

    @property
    def _tag(self) -> str:
        """The subscript of the letters that belong to this unknown."""
        indices = indices_of(self.x)
        return str(indices[0]) if len(indices) == 1 and indices[0].is_Atom else "n"

    def _with_data(self, product: sp.Expr, said: list[Work]) -> sp.Expr:
        """In the symbols of an answer. What each sum of observed numbers comes to is `said`."""
        values: dict[sp.Basic, sp.Basic] = {}
        sizes = {key: size for one in self.factors for key, size in one.sizes}
        for total in plate_terms.outer_sums(product):
            if (value := plate_terms.with_data(self.situation, total, sizes)) is None:
                continue
            if sizes and not said:
                said += self._table_of_groups()
            if value.is_Add and value.free_symbols:
                value = plate_terms.in_symbols(value, self.name)
                values[total] = letter = self._letter_for(value)
                said.append(
                    Calculation(
                        letter, [Line(total), Line(value, "split about each mean" if sizes else "put in the data")]
                    )
                )
            else:
                values[total] = value
                said.append(Note("Here ", sp.Eq(total, value, evaluate=False), "."))
        return plate_terms.in_symbols(product.xreplace(values), self.name)

    def _letter_for(self, value: sp.Expr) -> sp.Expr:
        """One that a line of its own defines. An equal value gets the same again."""
        memory = self.stage.memory
        known = [key[1] for key in memory.shown if key[0] == "sum of data" and key[2] == value]
        letter = (
            known[0] if known else shorthand(self.stage.unused(chain("S", (f"S_{n}" for n in count(2)))).name, value)
        )
        memory.is_new("sum of data", letter, value)
        memory.is_new("letter", letter)
        self.stage.reserve(letter)
        return letter

    def _table_of_groups(self) -> Steps:
        factor = next(one for one in self.factors if one.sizes)
        [y], j, i = factor.cell.variable.symbols, factor.cell.variable.group, factor.cell.variable.index
        samples = {
            x.group: x.columns[0] for x in self.stage.observations if isinstance(x, ObservedSample) and y in x.symbols
        }
        rows = []
        for group, values in samples.items():
            mean = sp.Add(*values) / len(values)
            rows.append([group, sp.S(len(values)), mean, sp.Add(*((value - mean) ** 2 for value in values))])
        heads = [j, Element(factor.sizes[0][0].sequence, j), Element(symbol(f"{y.name}bar"), j)]
        squares = Series(Raised(Plus(GroupElement(y, j, i), Minus(heads[2])), 2), i, sp.S.One, heads[1])
        yield Note("The groups have these sizes, means and sums of squares:")
        yield Tabulation([("", head) for head in (*heads, squares)], rows)


def _in_paragraphs(steps: Steps) -> list[Work]:
    """With sentences that follow one another joined."""
    found: list[Work] = []
    for step in steps:
        if found and isinstance(last := found[-1], Note) and isinstance(step, Note) and not step.title:
            found[-1] = Note(*last.words, " ", *step.words, title=last.title)
        else:
            found.append(step)
    return found
