"""Reading a weight as a distribution of the variables that were kept: point masses and disjoint pieces.

The terms of a weight may overlap. Those of one order that pin and count the same variables are added, the sum is cut
into disjoint cells, and each cell is sliced into a span for each variable, the last first. So 1/2 on (0, 1) plus 1/4
on (0, 2) becomes the pieces 3/4 on (0, 1) and 1/4 on (1, 2). A term with every variable fixed is a point mass.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import long_product
from exactbayes.calculus.algebra.nodes import Choice, Label, Whole, indicator
from exactbayes.calculus.algebra.nodes import symbol as plain_symbol
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.numerics.balls import sign
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.calculus.solving.null_sets import without_identities
from exactbayes.calculus.solving.regions import Cell, branches, joint_cells
from exactbayes.calculus.solving.substitution import for_every_value, solutions
from exactbayes.cutoffs import MOST_ROWS_OF_MASS_FUNCTION
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.totals import left_to_symbols
from exactbayes.inference.elimination.constants import PLAIN, Constant
from exactbayes.inference.elimination.tables import Factor, picker, product
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.elimination.weights import Region, Weight, WeightTerm, substituted_term
from exactbayes.model.answers import Key, Marginal, Piece
from exactbayes.model.evaluation import UNDEFINED, NativeLabel, Row, compiled, symbolic
from exactbayes.model.model import Model
from exactbayes.model.sequences import Element, element_symbol
from exactbayes.model.squares import root_name, square_under

_LONG_DENOMINATOR = 2000  # bits
_MOST_ROWS_AS_FORMULAS = 100
_Slice = tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, Span], sp.Expr, Boolean]
"""The values of some variables, the spans of the others, the formula there, and the case of the symbols it is for."""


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
        factors, total = _without_constants(self.weighing.factors)
        table = product(factors)
        if table.numeric and table.denominator.bit_length() > _LONG_DENOMINATOR:
            # Reducing each row would take most of the time.
            table, total = Factor(table.scope, table.entries), long_product(total, symbolic(table.denominator))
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
            for values, spans, formula, case in self._parts(table.exact(entry)):
                values |= fixed
                if not spans:
                    atoms[tuple(values[symbol] for symbol in self.kept)].append(formula)
                else:
                    pieces.append(Piece(formula, self._spans(values, spans), case))
        if len({len(piece.spans) for piece in pieces if not piece.spans[0].integer}) > 1:
            raise no_joint_density()
        renaming = {old: new for old, new in zip(self.kept, names, strict=True) if old != new}
        pieces.sort(key=lambda piece: cmp_to_key(self._compare)(piece.spans[0].low))
        pieces = [piece.substituted(renaming) for piece in pieces]
        keys = sorted(atoms, key=cmp_to_key(self._compare_keys)) if self.analytic else atoms
        return Marginal(names, {key: sp.Add(*atoms[key]) for key in keys}, tuple(pieces), total)

    def _rows(self, table: Factor) -> list[tuple[Row, object]]:
        """Its rows with numbers ascending, and labels as they were declared."""
        pick = picker(table.scope, self.finite)
        ranks = []
        for symbol in self.finite:
            domain = self.weighing.domains[symbol]
            ordered = domain if any(isinstance(value, NativeLabel) for value in domain) else sorted(domain)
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
        """A span for each variable but the last part of a simplex. A whole number that others fix has one value."""
        found: list[Span] = []
        for position, symbol in enumerate(self.kept):
            if symbol in spans:
                found.append(spans[symbol])
                continue
            value, earlier = values[symbol], dict(zip(self.kept, found, strict=False))
            if isinstance(value, Label) or not value.free_symbols.isdisjoint(self.kept[position:]):
                raise no_joint_density()
            inside = (c for x, span in earlier.items() for c in span.conditions(x))
            facts = self.rules.ranges.around(value.free_symbols - earlier.keys()).given(*inside)
            if symbol == self.kept[-1] and _completes_simplex(value, earlier, facts):
                break
            if not facts.whole(value):
                raise no_joint_density()
            found.append(Span(value, value, integer=True))
        return tuple(found)

    def _parts(self, weight: Weight) -> Iterator[_Slice]:
        """The weight in disjoint slices."""
        terms = [term for region, value in weight.terms for term in self._solved(region, value)]
        terms = [(region, value) for region, value in terms if region.order == self.order or self.order is None]
        counted = frozenset().union(*(region.counted for region, _ in terms))
        groups: defaultdict[tuple[frozenset[tuple[sp.Symbol, sp.Expr]], frozenset[sp.Symbol]], list[WeightTerm]]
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

    def _solved(self, region: Region, value: sp.Expr) -> Iterator[WeightTerm]:
        """The term in parts, with each kept variable either free or pinned to a smooth formula that is put in."""
        for x in self.analytic:
            simpler = self._simpler(region, value, x)
            if simpler is not None:
                for term in filter(None, simpler):
                    yield from self._solved(*term)
                return
        yield region, value

    def _simpler(self, region: Region, value: sp.Expr, x: sp.Symbol) -> Sequence[WeightTerm | None] | None:
        """The term one step nearer to being solved for `x`; None if it is solved."""
        pinned = dict(region.pins).get(x)
        if pinned is None:
            if not any(x in delta.free_symbols for delta in region.deltas):
                return None
            # An observed equation pins x: it is solved for a twin, to which x is pinned.
            twin = sp.Dummy(real=True)
            pin = Weight.of(1, *self._range(x, twin), region=Region(pins=frozenset({(x, twin)})))
            return self.rules.without(Weight([(region, value)]).renamed({x: twin}) * pin, twin).terms
        formulas = (value, *region.conditions, *region.deltas, *(other for _, other in region.pins))
        if any(x in formula.free_symbols for formula in formulas):
            return [substituted_term(region, value, {x: pinned})]
        if kinks := in_fixed_order(pinned.atoms(Choice)):
            holds, then, otherwise = kinks[0].args
            ways = ((holds, then), (~holds, otherwise))
            return [
                substituted_term(region.where([condition]), value, {kinks[0]: branch}) for condition, branch in ways
            ]
        last = self.kept[-1]
        if last in pinned.free_symbols and not (pinned + last).has(last) and not region.counted:
            # Of shares of a total, it is the last that the others fix.
            pins = region.pins - {(x, pinned)} | {(last, pinned + last - x)}
            return [(region._replace(pins=pins).where(self._range(last, last)), value)]
        return None

    def _range(self, x: sp.Symbol, value: sp.Expr) -> tuple[sp.Basic, ...]:
        return self.rules.ranges.span(x).closure.conditions(value)

    def _cells(
        self, terms: list[WeightTerm], free: list[sp.Symbol], counted: frozenset[sp.Symbol]
    ) -> Iterator[tuple[Cell, sp.Expr]]:
        """The sum of the terms, as one smooth formula on each of some disjoint cells."""
        symbols = Weight(terms).free_symbols.difference(self.kept)
        facts = self.rules.ranges.around(symbols)
        ranges = [condition for x in free for condition in self._range(x, x)]
        summands = []
        for region, value in terms:
            own = {condition for condition in region.conditions if not condition.free_symbols.isdisjoint(free)}
            outside = left_to_symbols(region._replace(conditions=region.conditions - own), facts)
            if outside != sp.false and not region.infinite:
                summands.append((own, Choice(outside, value, sp.S.Zero)))
        if not summands:
            return
        shared = set.intersection(*(own for own, _ in summands))
        # Terms with different gaps, as for odd and even values, interleave: cutting there would give no ranges.
        total, gapped = sp.S.Zero, {}
        for own, value in summands:
            if gaps := {c for c in own - shared if _is_gap(c) and c.free_symbols.intersection(free) <= counted}:
                stand_in = sp.Dummy(positive=True)
                gapped[stand_in] = Choice(sp.And(*gaps), value, sp.S.Zero)
                value = stand_in
            total += Choice(sp.And(*(own - shared - gaps)), value, sp.S.Zero)
        for cell in joint_cells((*in_fixed_order(shared), *ranges), facts):
            smooth = branches(total, set(free), facts.given(*in_fixed_order(cell))) if free else [(frozenset(), total)]
            for branch, formula in smooth:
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
    ) -> Iterator[_Slice]:
        """The cell in slices, which add the `free` variables to these values and spans."""
        facts = self.rules.ranges.around(formula.free_symbols.union(*(c.free_symbols for c in cell)) - set(self.kept))
        if not free:
            holds = left_to_symbols(Region(cell), facts)
            if holds != sp.false:
                # Where the spans are empty anyway, the slice needs no case.
                is_idle = holds == sp.true or facts.within_all(spans.items()).holds(holds)
                whole = (values, spans, formula * indicator(holds), sp.true if is_idle else holds)
                yield from _listed(whole, self.kept, facts)
            return
        *others, x = free
        plainer = cell if x in counted else without_identities(cell, x, set(free) - counted, facts)
        if plainer is None:
            return
        cell = plainer
        on_x = frozenset(condition for condition in cell if x in condition.free_symbols)
        equation = min((c for c in on_x if isinstance(c, sp.Eq)), key=sp.default_sort_key, default=None)
        flat = None if equation is None else for_every_value(equation, x, facts)
        if flat:
            for there in joint_cells((*in_fixed_order(cell - {equation}), *flat), facts):
                yield from self._sliced(there, formula, free, counted, values, spans)
        if x not in counted and any(isinstance(condition, sp.Eq | Whole) for condition in on_x):
            return
        if equation is not None:
            roots = solutions(equation.lhs, equation.rhs, x, facts)
            if roots is None:
                raise Unsupported(f"{equation.lhs} = {equation.rhs} cannot be solved", "Ask for a probability instead.")
            for where, root in roots:
                if term := substituted_term(Region(cell | where | {Whole(x)}), formula, {x: root}):
                    known = {symbol: value.xreplace({x: root}) for symbol, value in values.items()} | {x: root}
                    later = {symbol: span.substituted({x: root}) for symbol, span in spans.items()}
                    for smaller in joint_cells(in_fixed_order(term[0].conditions), facts):
                        yield from self._sliced(smaller, term[1], others, counted, known, later)
            return
        outside = cell - on_x
        # Gaps in a range of whole numbers, as for 2x, are values of mass 0.
        gaps = {condition for condition in on_x - {Whole(x)} if x in counted and condition.has(Whole)}
        on_x, formula = on_x - gaps, Choice(sp.And(*gaps), formula, sp.S.Zero)
        try:
            slices = self.rules.slices(on_x - {Whole(x)}, x, facts.given(*in_fixed_order(outside)), x in counted)
        except Unsupported:
            advice = "Ask for a probability or a mean, or for the variables that it is made of."
            raise Unsupported("the values that this can take do not form ranges", advice) from None
        for where, span in slices:
            yield from self._sliced(outside | where, formula, others, counted, values, spans | {x: span})


def names_for(model: Model, subjects: tuple[sp.Expr, ...]) -> tuple[sp.Symbol, ...]:
    """A symbol for each subject: its own, or a letter that the model does not use."""
    taken = {root_name(known.name) for known in (*model.owners, *model.symbols, *model.events)}
    candidates = (f"{letter}{suffix}" for suffix in ("", *range(1, 100)) for letter in "tzuvw")
    letters = (name for name in candidates if name not in taken)
    names: list[sp.Symbol] = []
    used = set(model.symbols)
    for subject in subjects:
        square = square_under(subject)
        own = subject if square is None else square
        own = element_symbol(*own.args) if isinstance(own, Element) else own
        if square is not None and own.is_Symbol:
            own = plain_symbol(own.name.replace("^2", "", 1))
        is_own = own.is_Symbol and own not in used
        names.append(own if is_own else plain_symbol(next(letters)))
        used.add(names[-1])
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


def _without_constants(factors: list[Factor]) -> tuple[list[Factor], sp.Expr]:
    """The factors, and what to divide them by in place of constants that would make a formula of many rows."""
    if all(factor.size <= _MOST_ROWS_AS_FORMULAS for factor in factors):
        return factors, sp.S.One
    kept, constants = [], []
    for factor in factors:
        weight = None if factor.numeric or factor.scope else Weight.of(factor.entries.get((), 0))
        if weight and len(weight.terms) == 1 and weight.as_constant():
            [(region, value)] = weight.terms
            constants.append(1 / value)
            factor = Factor((), {(): Constant({PLAIN: 1}, region.order) if region.order else 1}, factor.denominator)
        kept.append(factor)
    return kept, long_product(*constants)


def _is_gap(condition: sp.Basic) -> bool:
    return any(not whole.args[0].is_Symbol for whole in condition.atoms(Whole))


def _listed(whole: _Slice, kept: tuple[sp.Symbol, ...], facts: Facts) -> Iterator[_Slice]:
    """The slice; row by row, if it is on few whole numbers."""
    values, spans, formula, case = whole
    short = all(span.integer and span.low.is_Integer and span.high.is_Integer for span in spans.values())
    if (
        not spans
        or not short
        or prod(span.high.p - span.low.p + 1 for span in spans.values()) > MOST_ROWS_OF_MASS_FUNCTION
    ):
        tidied = {x: value if value.free_symbols & set(kept) else tidy(value, facts) for x, value in values.items()}
        yield tidied, spans, formula, case
        return
    constant, varying = formula.as_independent(*spans, as_Add=False)
    mass = compiled(varying, tuple(spans))
    for row in itertools.product(*(range(span.low, span.high + 1) for span in spans.values())):
        point = dict(zip(spans, map(sp.Integer, row), strict=True))
        known = {x: value.xreplace(point) for x, value in values.items()} | point
        yield known, {}, constant * symbolic(mass(row)), case
