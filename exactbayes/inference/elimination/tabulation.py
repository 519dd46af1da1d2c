"""Listing the values that a law can give, and a weight as a table over its finite variables.

A weight is compiled once and run at each row. What is rational is computed in Python and flint, an exponential
becomes a `Constant`, and sympy sees only what is left. So k/6 · p^k over k gives the entries p/6, p²/3, and so on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, compress, cycle
from math import ceil, floor, gcd, lcm
from operator import itemgetter
from typing import Any

import sympy as sp
from flint import fmpq

from exactbayes import limits
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.inference.elimination.constants import Constant
from exactbayes.inference.elimination.dense import DenseFactor
from exactbayes.inference.elimination.tables import Entry, Factor, FiniteDomains, picker
from exactbayes.inference.elimination.vectorized import Columns, numeric_table
from exactbayes.inference.elimination.weights import EVERYWHERE, Region, Weight
from exactbayes.inference.grounding.supports import spans_of
from exactbayes.model.conditional_tables import ConditionalTable
from exactbayes.model.evaluation import (
    UNDEFINED,
    Function,
    Row,
    compiled,
    is_native,
    is_plain,
    native,
    symbolic,
    whole_as_int,
)
from exactbayes.model.guarded_laws import GuardedLaws
from exactbayes.model.laws import Formula, Law, Mixture, Named, Point, Table, Truncated, UniformGrid

Scope = tuple[sp.Symbol, ...]
Candidates = Callable[[Row], Iterable[Row]]
_FEWEST_ROWS_VECTORIZED = 31
_MOST_BITS_IN_TABLE = 500_000_000  # rows with many different totals have too long a common denominator


class NotFinite(Exception):
    """The values of a law cannot be listed, or are too many to be worth listing."""


class _Grid(tuple[Any, ...]):
    """The values of a grid. They key caches, and hashing every fraction would take longer than tabulating."""

    def __hash__(self) -> int:
        return hash((len(self), self[:2]))


def tabulated(weight: Weight, scope: Scope, rows: list[Row]) -> Factor:
    return tabulated_at(weight, Columns.of(scope, rows))


def tabulated_at(weight: Weight, rows: Columns) -> Factor:
    scope = rows.scope
    if len(weight.terms) == 1 and rows.length >= _FEWEST_ROWS_VECTORIZED:
        [(region, value)] = weight.terms
        tests = _tests(region.conditions, region.deltas)
        only_tests = region._replace(conditions=frozenset(), deltas=frozenset()) == EVERYWHERE
        if only_tests and all(is_native(part, scope) for part in (value, *tests)):
            table = numeric_table(tests, value, rows)
            if table:
                return table
    entry_at = evaluator(weight, scope)
    return Factor.of(scope, {row: entry_at(row) for row in rows.rows()})


def _tests(conditions: Iterable[sp.Basic], deltas: Iterable[sp.Expr]) -> tuple[sp.Basic, ...]:
    return in_fixed_order((*conditions, *map(_as_test, deltas)))


def _as_test(delta: sp.Expr) -> sp.Basic:
    """That it is 0. The subtracted terms go on the other side, since labels can be compared but not subtracted."""
    subtracted = sp.Add(*(term for term in sp.Add.make_args(delta) if term.could_extract_minus_sign()))
    return sp.Eq(delta - subtracted, -subtracted, evaluate=False)


def evaluator(weight: Weight, scope: Scope) -> Callable[[Row], Entry]:
    """A function from a row to the weight's entry there."""
    terms = [_term_evaluator(region, value, scope) for region, value in weight.terms]
    if len(terms) == 1:
        return terms[0]

    def evaluate(row: Row) -> Entry:
        entries = [entry for term in terms if (entry := term(row))]
        return Weight.sum(entries) if any(isinstance(entry, Weight) for entry in entries) else sum(entries)

    return evaluate


def _term_evaluator(region: Region, value: sp.Expr, scope: Scope) -> Callable[[Row], Entry]:
    """A function from a row to the term's value there."""
    conditions = {condition for condition in region.conditions if is_native(condition, scope)}
    deltas = {delta for delta in region.deltas if is_native(delta, scope)}
    tests = [compiled(test, scope) for test in _tests(conditions, deltas)]
    factors = sp.Mul.make_args(value)
    rational = [factor for factor in factors if is_native(factor, scope)]
    number = compiled(value if len(rational) == len(factors) else sp.Mul(*rational), scope)
    numbers = _constant_evaluator(region, factors, rational, conditions | deltas, scope)
    if numbers:
        factors = ()
        region = region._replace(order=0)
    rest = Weight.of(
        sp.Mul(*(factor for factor in factors if factor not in rational)),
        region=region._replace(conditions=region.conditions - conditions, deltas=region.deltas - deltas),
    )
    is_one = rest.terms == ((EVERYWHERE, sp.S.One),)
    varying = [(position, symbol) for position, symbol in enumerate(scope) if symbol in rest.free_symbols]

    def evaluate(row: Row) -> Entry:
        undecided = []
        for test in tests:
            verdict = test(row)
            if verdict is False:
                return 0
            if verdict is not True:
                undecided.append(verdict)
        entry = number(row)
        if entry is UNDEFINED or UNDEFINED in undecided:
            return Weight.of(sp.nan)
        if undecided or isinstance(entry, sp.Basic):
            entry = Weight.of(entry, *undecided)
        if numbers and entry:
            return numbers(row) * entry
        if is_one or not entry:
            return entry
        if not varying:
            return rest * entry
        return _simplest(rest.substituted({symbol: symbolic(row[place]) for place, symbol in varying}) * entry)

    return evaluate


def _constant_evaluator(
    region: Region, factors: Sequence[sp.Expr], rational: list[sp.Expr], tested: set[sp.Basic], scope: Scope
) -> Callable[[Row], Entry] | None:
    """For a term that is a number at each row: its exponential natively, and all else once for each value."""
    exponentials = [factor for factor in factors if isinstance(factor, sp.exp) and is_native(factor.exp, scope)]
    others = sp.Mul(*(factor for factor in factors if factor not in rational and factor not in exponentials))
    left = region._replace(conditions=region.conditions - tested, deltas=region.deltas - tested, order=0)
    if not exponentials or left != EVERYWHERE or not others.free_symbols <= set(scope):
        return None
    power = sp.Add(*(factor.exp for factor in exponentials))
    exponent, varying = compiled(power, scope), tuple(others.free_symbols)
    pick = picker(scope, varying)

    def at(values: Row, part: sp.Expr = others, symbols: Scope = varying) -> Entry:
        weight = Weight.of(
            part.xreplace(dict(zip(symbols, map(symbolic, values), strict=True))), region=Region(order=region.order)
        )
        number = weight.as_constant()
        return weight if number is None else number

    rest = cache(at)

    def evaluate(row: Row) -> Entry:
        x = exponent(row)
        if not hasattr(x, "denominator") or isinstance(x, sp.Basic):
            return at(row, others * sp.exp(power), scope)
        return Constant({(x, 1, sp.S.One): 1}) * rest(pick(row))

    return evaluate


def _simplest(weight: Weight) -> Entry:
    if len(weight.terms) == 1 and weight.terms[0][0] is EVERYWHERE and weight.terms[0][1].is_Rational:
        return native(weight.terms[0][1])
    return weight


def is_constant_table(law: Law) -> bool:
    return isinstance(law, Table) and all(mass.is_Rational and all(map(is_plain, key)) for key, mass in law.rows)


def masses_of(law: Law) -> dict[Row, Entry]:
    assert isinstance(law, Table)
    masses: defaultdict[Row, Entry] = defaultdict(int)
    for key, mass in law.rows:
        masses[tuple(map(native, key))] += native(mass)
    total = fmpq(sum(masses.values())) if law.proportional else 1
    return {key: mass / total for key, mass in masses.items()} if total not in (0, 1) else masses


def of_table(
    table: GuardedLaws, own: sp.Symbol, seen: sp.Expr | None, tests: list[Function], domains: FiniteDomains
) -> DenseFactor | None:
    """A conditional table as a factor, at the value that was `seen`, or else over the values that pass the tests.

    None where it has to be read case by case.
    """
    if not isinstance(table, ConditionalTable):
        return None
    scope = table.symbols
    axes = [domains.get(parent, (None,)) for parent in scope]
    places = list(map(_places, table.open_states))
    if len(scope) == len(table.parents) and axes == list(map(tuple, places)):
        rows: Sequence[tuple[int, ...]] = table.rows
    elif all(known.keys() >= set(values) for known, values in zip(places, axes, strict=True)):
        rows = table.rows_at([map(known.__getitem__, values) for known, values in zip(places, axes, strict=True)])
    else:
        return None
    values = _places(table.values)
    if not rows or (seen is not None and seen not in table.values):
        return None
    totals = list(map(sum, rows))
    denominator = lcm(*set(totals))
    if denominator.bit_length() * len(rows) * len(values) > _MOST_BITS_IN_TABLE:
        return None
    if totals.count(denominator) < len(rows):
        rows = [tuple(map((denominator // total).__mul__, row)) for row, total in zip(rows, totals, strict=True)]
    if seen is None:
        is_kept = list(map(any, zip(*rows, strict=True)))
        for test in tests:
            is_kept = [is_possible and test((value,)) for is_possible, value in zip(is_kept, values, strict=True)]
        scope += (own,)
        axes.append(tuple(compress(values, is_kept)))
        cells = list(compress(chain.from_iterable(rows), cycle(is_kept)))
    else:
        cells = list(map(itemgetter(table.values.index(seen)), rows))
    shared = gcd(denominator, *cells)
    return DenseFactor(scope, tuple(axes), [cell // shared for cell in cells], denominator // shared)


def of_grid(law: Law, own: sp.Symbol, tests: list[Function]) -> DenseFactor | None:
    """A uniform law on rational numbers as a factor, over the values that pass the tests; None for any other law."""
    if not isinstance(law, UniformGrid) or not all(end.is_Rational for end in (law.first, law.last, law.step)):
        return None
    values = _grid(native(law.first), native(law.last), native(law.step))
    kept = tuple(values)
    for test in tests:
        kept = tuple(compress(kept, map(test, zip(kept))))
    return DenseFactor((own,), (_Grid(kept),), [1] * len(kept), len(values)) if values else None


@lru_cache(maxsize=4096)
def _places(states: tuple[sp.Expr, ...]) -> dict[Any, int]:
    return {native(state): place for place, state in enumerate(states)}


def candidates(law: Law, own: Scope, parents: Scope, most: int) -> Candidates:
    """The values that a law can give for each row of its parents. A formula may list at most `most`."""

    def exactly(expression: sp.Expr, scope: Scope = parents) -> Function:
        if not expression.free_symbols <= set(scope) or expression.is_infinite:
            raise NotFinite
        evaluate = compiled(expression, scope)

        def checked(row: Row) -> Any:
            value = evaluate(row)
            if isinstance(value, sp.Basic):
                raise NotFinite
            return value

        return checked

    match law:
        case Point(value):
            point = exactly(value)
            return lambda row: [(point(row),)]
        case Table(rows):
            keys = [[exactly(part) for part in key] for key, _ in rows]
            return lambda row: [tuple(part(row) for part in key) for key in keys]
        case UniformGrid():
            first, last, step = exactly(law.first), exactly(law.last), exactly(law.step)
            return lambda row: zip(_grid(first(row), last(row), step(row)))
        case Mixture(parts):
            each = [candidates(part, own, parents, most) for _, part in parts]
            return lambda row: [values for part in each for values in part(row)]
        case Truncated(inner):
            return candidates(inner, own, parents, most)
        case Named() | Formula():
            spans = spans_of(law, own)
            if not all(span.integer for span in spans):
                raise NotFinite
            ends = [
                (exactly(s.low, parents + own[:k]), exactly(s.high, parents + own[:k])) for k, s in enumerate(spans)
            ]
            if isinstance(law, Named) and law.family.total:
                rest = exactly(law.family.total(*law.arguments) - sp.Add(*own[:-1]), parents + own[:-1])
                ends.append((rest, rest))
            return lambda row: _lattice(row, ends, most)
    raise NotFinite


def _grid(first: int | fmpq, last: int | fmpq, step: int | fmpq) -> Sequence[int | fmpq]:
    if UNDEFINED in (first, last, step) or step == 0:
        return []
    count = int((fmpq(last - first) / step).floor()) + 1
    if count > limits.current().cells // 2:
        raise NotFinite
    if type(first) is type(step) is int:
        return range(first, first + count * step, step)
    return [whole_as_int(first + k * step) for k in range(count)]


def _lattice(parents: Row, ends: Sequence[tuple[Function, Function]], most: int) -> list[Row]:
    rows: list[Row] = [()]
    for low, high in ends:
        spans = [(row, low(parents + row), high(parents + row)) for row in rows]
        ranges = [(row, range(ceil(a), floor(b) + 1)) for row, a, b in spans if UNDEFINED not in (a, b)]
        if sum(max(0, values.stop - values.start) for _, values in ranges) > most:
            raise NotFinite
        rows = [(*row, value) for row, values in ranges for value in values]
    return rows
