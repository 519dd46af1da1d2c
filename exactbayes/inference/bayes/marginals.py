"""Reading a weight as a distribution of the variables that were kept: point masses and disjoint pieces."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cmp_to_key
from math import prod

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Label, Whole, indicator
from exactbayes.calculus.algebra.nodes import symbol as plain_symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.numerics.balls import sign
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.calculus.solving.regions import Cell, branches, joint_cells
from exactbayes.calculus.solving.substitution import for_every_value, solutions
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.totals import remaining
from exactbayes.inference.elimination.constants import Constant
from exactbayes.inference.elimination.tables import Factor, picker, product
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.elimination.weights import Region, Term, Weight, substituted
from exactbayes.model.answers import Key, Marginal, Piece
from exactbayes.model.evaluation import UNDEFINED, Row, Word, compiled, symbolic
from exactbayes.model.model import Model
from exactbayes.model.sequences import Element, element_symbol

LONG = 2000
"""Bits."""
MOST_ROWS = 5000
"""A mass function on more whole numbers than these stays a formula."""


class MarginalReader:
    """Reads the terms of one order. `regions` then holds those that it saw, for the caller to judge."""

    def __init__(self, weighing: Weighing, order: int | None) -> None:
        self.weighing = weighing
        self.order = order
        self.rules = weighing.rules
        self.kept = weighing.kept
        self.finite = tuple(symbol for symbol in self.kept if symbol in weighing.domains)
        self.analytic = tuple(symbol for symbol in self.kept if symbol not in weighing.domains)
        self.regions: set[Region] = set()

    def marginal(self, names: tuple[sp.Symbol, ...]) -> Marginal:
        atoms: defaultdict[Key, list[sp.Expr]] = defaultdict(list)
        pieces: list[Piece] = []
        table, total = product(self.weighing.factors), sp.S.One
        if table.numeric and table.denominator.bit_length() > LONG:  # reducing each row would take most of the time
            table, total = replace(table, denominator=1), symbolic(table.denominator)
        for row, entry in self._rows(table):
            if UNDEFINED in row:
                raise Undefined("this is not defined for some possible values", "Look for a division by 0.")
            fixed = dict(zip(self.finite, map(symbolic, row), strict=True))
            if isinstance(entry, Constant):
                if self.order in (None, entry.order):
                    atoms[tuple(fixed.values())].append(table.exact(entry).expression())
                continue
            if not isinstance(entry, Weight):
                if not self.order:
                    atoms[tuple(fixed.values())].append(symbolic(table.exact(entry)))
                continue
            for values, spans, formula in self._parts(table.exact(entry)):
                values |= fixed
                if not spans:
                    atoms[tuple(values[symbol] for symbol in self.kept)].append(formula)
                else:
                    pieces.append(Piece(formula, self._spans(values, spans)))
        if len({len(piece.spans) for piece in pieces if not piece.spans[0].integer}) > 1:
            raise no_joint_density()
        renaming = {old: new for old, new in zip(self.kept, names, strict=True) if old != new}
        pieces = [
            Piece(piece.formula.xreplace(renaming), tuple(span.substituted(renaming) for span in piece.spans))
            for piece in sorted(pieces, key=lambda piece: cmp_to_key(self._compare)(piece.spans[0].low))
        ]
        keys = sorted(atoms, key=cmp_to_key(self._compare_keys)) if self.analytic else atoms
        return Marginal(names, {key: sp.Add(*atoms[key]) for key in keys}, tuple(pieces), total)

    def _rows(self, table: Factor) -> list[tuple[Row, object]]:
        """Numbers ascending, and labels as they were declared."""
        pick = picker(table.scope, self.finite)
        ranks = []
        for symbol in self.finite:
            domain = self.weighing.domains[symbol]
            ordered = domain if any(isinstance(value, Word) for value in domain) else sorted(domain)
            ranks.append({value: rank for rank, value in enumerate(ordered)})
        rows = [(pick(row), entry) for row, entry in table.entries.items()]
        return sorted(rows, key=lambda row: [rank[value] for rank, value in zip(ranks, row[0], strict=True)])

    def _compare(self, left: sp.Expr, right: sp.Expr) -> int:
        if left == right or isinstance(left, Label) or isinstance(right, Label):
            return 0
        if left.is_Number and right.is_Number:
            return -1 if left < right else 1
        if left.is_infinite or right.is_infinite:
            return -1 if left == -sp.oo or right == sp.oo else 1
        if not (left - right).free_symbols:
            return sign(left - right) or 0
        return {True: -1, False: 1, None: 0}[self.rules.ranges.facts.holds(left <= right)]

    def _compare_keys(self, left: Key, right: Key) -> int:
        return next(filter(None, map(self._compare, left, right)), 0)

    def _spans(self, values: dict[sp.Symbol, sp.Expr], spans: dict[sp.Symbol, Span]) -> tuple[Span, ...]:
        """The last part of a simplex has none; a whole number that earlier variables fix has one of one value."""
        found: list[Span] = []
        for position, symbol in enumerate(self.kept):
            if symbol in spans:
                found.append(spans[symbol])
                continue
            value, earlier = values[symbol], dict(zip(self.kept, found, strict=False))
            if isinstance(value, Label) or not value.free_symbols.isdisjoint(self.kept[position:]):
                raise no_joint_density()
            inside = (condition for x, span in earlier.items() for condition in span.conditions(x))
            facts = self.rules.ranges.around(value.free_symbols - earlier.keys()).given(*inside)
            if symbol == self.kept[-1] and _completes_simplex(value, earlier, facts):
                break
            if not facts.whole(value):
                raise no_joint_density()
            found.append(Span(value, value, integer=True))
        return tuple(found)

    def _parts(self, weight: Weight) -> Iterator[tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, Span], sp.Expr]]:
        """Terms that pin and count the same variables are added, and cut into disjoint cells."""
        terms = [term for region, value in weight.terms for term in self._solved(region, value)]
        terms = [(region, value) for region, value in terms if region.order == self.order or self.order is None]
        counted = frozenset().union(*(region.counted for region, _ in terms))
        groups: defaultdict[tuple[frozenset[tuple[sp.Symbol, sp.Expr]], frozenset[sp.Symbol]], list[Term]]
        groups = defaultdict(list)
        for region, value in terms:
            self.regions.add(region)
            # A point mass among whole numbers is one of them.
            whole = {(symbol, pinned) for symbol, pinned in region.pins if symbol in counted and self._is_whole(pinned)}
            region = region.where(sp.Eq(*pin) for pin in whole)
            groups[region.pins - whole, region.counted.union(dict(whole))].append((region, value))
        for (pins, whole_numbers), group in groups.items():
            free = [symbol for symbol in self.analytic if symbol not in dict(pins)]
            for cell, formula in self._cells(group, free, whole_numbers):
                yield from self._sliced(cell, formula, free, whole_numbers, dict(pins), {})

    def _is_whole(self, value: sp.Expr) -> bool:
        return (
            value.free_symbols.isdisjoint(self.kept)
            and not isinstance(value, Label)
            and self.rules.ranges.facts.whole(value)
        )

    def _solved(self, region: Region, value: sp.Expr) -> Iterator[Term]:
        """Kinks are split, an observed equation in a kept variable pins it, and pins are put in."""
        for x in self.analytic:
            if (pinned := dict(region.pins).get(x)) is not None:
                inside = any(x in part.free_symbols for part in (value, *region.conditions, *region.deltas))
                if inside or any(x in other.free_symbols for _, other in region.pins):
                    term = substituted(region, value, {x: pinned})
                    yield from self._solved(*term) if term else ()
                    return
                if kink := next(iter(pinned.atoms(Choice)), None):
                    for holds, branch in ((kink.args[0], kink.args[1]), (~kink.args[0], kink.args[2])):
                        term = substituted(region.where([holds]), value, {kink: branch})
                        yield from self._solved(*term) if term else ()
                    return
                if (
                    (last := self.kept[-1]) in pinned.free_symbols
                    and not (pinned + last).has(last)
                    and not region.counted
                ):
                    # Of shares of a total, it is the last that the others fix.
                    pins = region.pins - {(x, pinned)} | {(last, pinned + last - x)}
                    yield from self._solved(region._replace(pins=pins).where(self._range(last, last)), value)
                    return
            elif any(x in delta.free_symbols for delta in region.deltas):
                twin = sp.Dummy(real=True)
                copy = Weight([(region, value)]).renamed({x: twin}) * Weight.of(
                    1, region=Region(pins=frozenset({(x, twin)}))
                )
                for term in self.rules.without(copy * Weight.of(1, *self._range(x, twin)), twin).terms:
                    yield from self._solved(*term)
                return
        yield region, value

    def _range(self, x: sp.Symbol, value: sp.Expr) -> tuple[sp.Basic, ...]:
        return self.rules.ranges.span(x).closure.conditions(value)

    def _cells(
        self, terms: list[Term], free: list[sp.Symbol], counted: frozenset[sp.Symbol]
    ) -> Iterator[tuple[Cell, sp.Expr]]:
        symbols = Weight(terms).free_symbols.difference(self.kept)
        facts = self.rules.ranges.around(symbols)
        ranges = [condition for x in free for condition in self._range(x, x)]
        summands = []
        for region, value in terms:
            own = {condition for condition in region.conditions if not condition.free_symbols.isdisjoint(free)}
            outside = remaining(region._replace(conditions=region.conditions - own), facts)
            if outside != sp.false and not region.infinite:
                summands.append((own, Choice(outside, value, sp.S.Zero)))
        shared = set.intersection(*(own for own, _ in summands)) if summands else set()
        # Terms with different gaps, as for odd and even values, interleave: cutting there would give no ranges.
        total, gapped = sp.S.Zero, {}
        for own, value in summands:
            if gaps := {c for c in own - shared if _is_gap(c) and c.free_symbols.intersection(free) <= counted}:
                gapped[stand_in := sp.Dummy(positive=True)] = Choice(sp.And(*gaps), value, sp.S.Zero)
                value = stand_in
            total += Choice(sp.And(*(own - shared - gaps)), value, sp.S.Zero)
        for cell in joint_cells((*shared, *ranges), facts) if summands else ():
            for branch, formula in branches(total, set(free), facts.given(*cell)) if free else [(frozenset(), total)]:
                if formula != 0:
                    yield cell | branch, formula.xreplace(gapped)

    def _sliced(
        self,
        cell: Cell,
        formula: sp.Expr,
        free: list[sp.Symbol],
        counted: frozenset[sp.Symbol],
        values: dict[sp.Symbol, sp.Expr],
        spans: dict[sp.Symbol, Span],
    ) -> Iterator[tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, Span], sp.Expr]]:
        facts = self.rules.ranges.around(formula.free_symbols.union(*(c.free_symbols for c in cell)) - set(self.kept))
        if not free:
            if (holds := remaining(Region(cell), facts)) != sp.false:
                yield from _listed(values, spans, formula * indicator(holds), self.kept, facts)
            return
        *others, x = free
        on_x = frozenset(condition for condition in cell if x in condition.free_symbols)
        equation = min((c for c in on_x if isinstance(c, sp.Eq)), key=sp.default_sort_key, default=None)
        if equation is not None and (flat := for_every_value(equation, x, facts)):
            for there in joint_cells((*(cell - {equation}), *flat), facts):
                yield from self._sliced(there, formula, free, counted, values, spans)
        if x not in counted and any(isinstance(condition, sp.Eq | Whole) for condition in on_x):
            return
        if equation is not None:
            if (roots := solutions(equation.lhs, equation.rhs, x, facts)) is None:
                raise Unsupported(f"{equation.lhs} = {equation.rhs} cannot be solved", "Ask for a probability instead.")
            for where, root in roots:
                if term := substituted(Region(cell | where | {Whole(x)}), formula, {x: root}):
                    known = {symbol: value.xreplace({x: root}) for symbol, value in values.items()} | {x: root}
                    later = {symbol: span.substituted({x: root}) for symbol, span in spans.items()}
                    for smaller in joint_cells(tuple(term[0].conditions), facts):
                        yield from self._sliced(smaller, term[1], others, counted, known, later)
            return
        outside = cell - on_x
        # Gaps in a range of whole numbers, as for 2x, are values of mass 0.
        gaps = {condition for condition in on_x - {Whole(x)} if x in counted and condition.has(Whole)}
        on_x, formula = on_x - gaps, Choice(sp.And(*gaps), formula, sp.S.Zero)
        try:
            slices = self.rules.slices(on_x - {Whole(x)}, x, facts.given(*outside), x in counted)
        except Unsupported:
            advice = "Ask for a probability or a mean, or for the variables that it is made of."
            raise Unsupported("the values that this can take do not form ranges", advice) from None
        for where, span in slices:
            yield from self._sliced(outside | where, formula, others, counted, values, spans | {x: span})


def names_for(model: Model, subjects: tuple[sp.Expr, ...]) -> tuple[sp.Symbol, ...]:
    """A symbol for each subject: its own, or a letter that the model does not use."""
    taken = {known.name for known in (*model.owners, *model.symbols, *model.events)}
    candidates = (f"{letter}{suffix}" for suffix in ("", *range(1, 100)) for letter in "tzuvw")
    letters = (name for name in candidates if name not in taken)
    names: list[sp.Symbol] = []
    for subject in subjects:
        own = element_symbol(*subject.args) if isinstance(subject, Element) else subject
        is_own = own.is_Symbol and own not in names and own not in model.symbols
        names.append(own if is_own else plain_symbol(next(letters)))
    return tuple(names)


def no_joint_density() -> Unsupported:
    return Unsupported(
        "these variables have no joint density or table, as when one is a function of the others",
        "Ask for each one alone, or for one given another.",
    )


def _completes_simplex(value: sp.Expr, earlier: dict[sp.Symbol, Span], facts: Facts) -> bool:
    """Whether the earlier variables are shares or counts, and this value is what they leave of their total."""
    if len({span.integer for span in earlier.values()}) != 1:
        return False
    [remainder] = Piece(sp.S.One, tuple(earlier.values())).remainder((*earlier, sp.Dummy())).values()
    return not remainder.has(sp.oo) and same(value, remainder, facts) and all(map(facts.nonnegative, (*earlier, value)))


def _is_gap(condition: sp.Basic) -> bool:
    return any(not whole.args[0].is_Symbol for whole in condition.atoms(Whole))


def _listed(
    values: dict[sp.Symbol, sp.Expr],
    spans: dict[sp.Symbol, Span],
    formula: sp.Expr,
    kept: tuple[sp.Symbol, ...],
    facts: Facts,
) -> Iterator[tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, Span], sp.Expr]]:
    """A piece on few whole numbers, row by row."""
    short = all(span.integer and span.low.is_Integer and span.high.is_Integer for span in spans.values())
    if not spans or not short or prod(span.high.p - span.low.p + 1 for span in spans.values()) > MOST_ROWS:
        tidied = {
            symbol: value if value.free_symbols & set(kept) else tidy(value, facts) for symbol, value in values.items()
        }
        yield tidied, spans, formula
        return
    constant, varying = formula.as_independent(*spans, as_Add=False)
    mass = compiled(varying, tuple(spans))
    for row in itertools.product(*(range(span.low, span.high + 1) for span in spans.values())):
        point = dict(zip(spans, map(sp.Integer, row), strict=True))
        yield (
            {symbol: value.xreplace(point) for symbol, value in values.items()} | point,
            {},
            constant * symbolic(mass(row)),
        )
