"""Factors: sparse tables over finite variables, with their products and sums.

Rational entries are integers over the table's one denominator, so no fraction is reduced until the end: a fair die is
{(1,): 1, ..., (6,): 1} over 6. An irrational entry is a `Constant`, and one that holds other symbols is a `Weight`.
"""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import sympy as sp
from flint import fmpq, fmpz

from exactbayes import limits
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.inference.elimination.constants import Constant
from exactbayes.inference.elimination.weights import Weight, WeightTerm
from exactbayes.model.evaluation import Row, balanced

Entry = Any
"""An int, an fmpz, an fmpq, a Constant or a Weight."""
FiniteDomains = Mapping[sp.Symbol, Row]
"""The values of each finite variable."""
MOST_BITS_IN_PYTHON = 400


class Tabled(sp.Dummy):  # type: ignore[misc]
    """A plain symbol to the algebra, which stands for `meaning`: a look-up by a finite variable."""

    meaning: sp.Expr

    def __new__(cls, meaning: sp.Expr) -> Tabled:
        symbol: Tabled = super().__new__(cls, "s", real=True)
        symbol.meaning = meaning
        return symbol


def finite_among(symbols: Iterable[sp.Symbol], domains: FiniteDomains) -> tuple[sp.Symbol, ...]:
    return tuple(in_fixed_order({symbol for symbol in symbols if symbol in domains}))


def rows_of(scope: Sequence[sp.Symbol], domains: FiniteDomains) -> Iterator[Row]:
    limits.check("cells", prod(len(domains[symbol]) for symbol in scope), "a table")
    return itertools.product(*(domains[symbol] for symbol in scope))


@dataclass(frozen=True, eq=False)
class Factor:
    """Rows of weight 0 are left out. Variables that are not finite stand inside the weights."""

    scope: tuple[sp.Symbol, ...]
    entries: dict[Row, Entry]
    denominator: int | fmpz = 1
    numeric: bool = True
    """No entry is a `Weight`."""

    is_full = False
    """It is known to have an entry for every row."""

    @staticmethod
    def of(scope: Sequence[sp.Symbol], entries: dict[Row, Entry]) -> Factor:
        entries = {row: entry for row, entry in entries.items() if entry}
        kinds = set(map(type, entries.values()))
        if Weight in kinds:
            return Factor(tuple(scope), entries, numeric=False).with_constants()
        if Constant in kinds:
            return Factor(tuple(scope), entries)
        numerators, denominator = over_one_denominator(list(entries.values()))
        return Factor(tuple(scope), dict(zip(entries, numerators, strict=True)), denominator)

    @staticmethod
    def stacked(scope: Sequence[sp.Symbol], parts: Sequence[tuple[Row, Factor]]) -> Factor:
        """The sum of tables, each for one setting of the first variables of the scope."""
        if len(parts) == 1 and not parts[0][0]:
            return parts[0][1]
        limits.check("cells", sum(len(part.entries) for _, part in parts), "a table")
        entries: dict[Row, Entry] = {}
        for setting, part in parts:
            for row, entry in part.entries.items():
                earlier = entries.get(setting + row)
                entries[setting + row] = Weight.sum([earlier, part.exact(entry)]) if earlier else part.exact(entry)
        return Factor.of(scope, entries)

    @cached_property
    def free_symbols(self) -> frozenset[sp.Symbol]:
        if self.numeric:
            return frozenset()
        weights = (entry for entry in self.entries.values() if isinstance(entry, Weight))
        symbols = frozenset().union(*(weight.free_symbols for weight in weights))
        return symbols.union(*(symbol.meaning.free_symbols for symbol in symbols if isinstance(symbol, Tabled)))

    @cached_property
    def symbols(self) -> frozenset[sp.Symbol]:
        """Those of its scope and those in its weights."""
        return frozenset(self.scope) if self.numeric else self.free_symbols.union(self.scope)

    @cached_property
    def size(self) -> int:
        """The number of its entries."""
        return len(self.entries)

    @property
    def room(self) -> int:
        """The memory that it takes, in entries that are short numbers."""
        return self.size * (1 + self.denominator.bit_length() // 1000)

    @cached_property
    def is_whole(self) -> bool:
        """Whether its entries are integers."""
        return self.numeric and set(map(type, self.entries.values())) <= {int, fmpz}

    def terms(self) -> Iterator[WeightTerm]:
        """Those of every entry, without the denominator."""
        return (term for entry in self.entries.values() for term in Weight.of(entry).terms)

    @cached_property
    def _only_selects(self) -> bool:
        """Whether it is an event or a uniform prior, which needs no multiplying."""
        return self.numeric and all(type(entry) is int and entry == 1 for entry in self.entries.values())

    def with_constants(self) -> Factor:
        """The same table with numbers for entries, if all its weights are numbers."""
        if not (self.scope and self.entries):
            return self
        entries = {}
        for row, entry in self.entries.items():
            number = entry.as_constant() if isinstance(entry, Weight) else entry
            if number is None:
                return self
            if number:
                entries[row] = number
        return Factor(self.scope, entries, self.denominator)

    def reduced(self) -> Factor:
        """The same table in lowest terms, which keeps the numbers short along a chain that repeats it."""
        if not self.is_whole:
            return self
        shared = fmpz(self.denominator)
        for entry in self.entries.values():
            if shared == 1:
                return self
            shared = shared.gcd(entry)
        divisor = int(shared)
        return Factor(self.scope, {row: n // divisor for row, n in self.entries.items()}, self.denominator // divisor)

    def renamed(self, scope: Sequence[sp.Symbol]) -> Factor:
        return Factor(tuple(scope), self.entries, self.denominator, self.numeric)

    def mapped(self, change: Callable[[Weight], Weight]) -> Factor:
        changed = {row: change(Weight.of(entry)) for row, entry in self.entries.items()}
        return Factor(self.scope, {row: entry for row, entry in changed.items() if entry}, self.denominator, False)

    def __mul__(self, other: Factor) -> Factor:
        if len(self.scope) < len(other.scope):
            return other * self
        if self.scope == other.scope and (self._only_selects or other._only_selects):
            kept, selecting = (other, self) if self._only_selects else (self, other)
            selected = kept.entries
            if not selected.keys() <= selecting.entries.keys():
                selected = {row: entry for row, entry in selected.items() if row in selecting.entries}
            return Factor(self.scope, selected, self.denominator * other.denominator, kept.numeric)
        held = set(self.scope)
        shared = [symbol for symbol in other.scope if symbol in held]
        extra = tuple(symbol for symbol in other.scope if symbol not in held)
        mine = picker(self.scope, shared)
        theirs, their_extra = picker(other.scope, shared), picker(other.scope, extra)
        if extra:
            matches: defaultdict[Row, list[tuple[Row, Entry]]] = defaultdict(list)
            for row, entry in other.entries.items():
                matches[theirs(row)].append((their_extra(row), entry))
            if len(self.entries) * len(other.entries) > limits.current().cells:
                limits.check("cells", sum(len(matches.get(mine(row), ())) for row in self.entries), "a table")
            entries = {
                row + rest: entry * factor
                for row, entry in self.entries.items()
                for rest, factor in matches.get(mine(row), ())
            }
        else:
            found = other.entries.get
            entries = {row: entry * factor for row, entry in self.entries.items() if (factor := found(mine(row)))}
        return Factor(self.scope + extra, entries, self.denominator * other.denominator, self.numeric and other.numeric)

    def without(self, symbol: sp.Symbol, combine: Callable[[list[Entry]], Entry] | None = None) -> Factor:
        """The variable summed out, or its entries combined in another way."""
        scope = tuple(other for other in self.scope if other != symbol)
        rest = picker(self.scope, scope)
        if combine is None and scope and self.is_whole:
            sums: dict[Row, Entry] = {}
            for row, entry in zip(map(rest, self.entries), self.entries.values(), strict=True):
                sums[row] = sums.get(row, 0) + entry
            return Factor(scope, dict(itertools.compress(sums.items(), sums.values())), self.denominator)
        groups: defaultdict[Row, list[Entry]] = defaultdict(list)
        if scope:
            for row, entry in self.entries.items():
                groups[rest(row)].append(entry)
        elif self.entries:
            groups[()] = list(self.entries.values())
        if combine is None:
            combine = _total if self.numeric else Weight.sum
        totals = {row: total for row, group in groups.items() if (total := combine(group))}
        return Factor(scope, totals, self.denominator, self.numeric)

    def exact(self, entry: Entry) -> Entry:
        return entry if self.denominator == 1 else entry * fmpq(1, self.denominator)


ONE = Factor((), {(): 1})


def over_one_denominator(numbers: list[Entry]) -> tuple[list[Entry], int | fmpz]:
    """Numerators and their denominator. Python's integers are the quicker while short, and flint's once long."""
    if set(map(type, numbers)) <= {int}:
        return numbers, 1
    fractions = [number if type(number) is fmpq else fmpq(number) for number in numbers]
    below = [fraction.q for fraction in fractions]
    common, room = fmpz(1), 2 * max(map(fmpz.bit_length, below)) + 256
    for denominator in below:
        common = common.lcm(denominator)
        if common.bit_length() > room:
            return numbers, 1  # as for 1/n: over one denominator, every entry would be huge
    numerators = [fraction.p * (common // denominator) for fraction, denominator in zip(fractions, below, strict=True)]
    return (
        (numerators, common) if common.bit_length() > MOST_BITS_IN_PYTHON else (list(map(int, numerators)), int(common))
    )


def product(factors: Sequence[Factor]) -> Factor:
    """Their product, taken with small tables first, so that zeros prune the large ones."""
    if len(factors) == 1:
        return factors[0]
    ordered = sorted(factors, key=lambda factor: (not factor.numeric, len(factor.scope), factor.size))
    alike: defaultdict[tuple[sp.Symbol, ...], list[Factor]] = defaultdict(list)
    for factor in ordered:
        alike[factor.scope].append(factor)
    result = ONE
    waiting = [balanced(group, operator.mul) for group in alike.values()]
    while waiting:
        following = min(waiting, key=lambda factor: _growth(result, factor))
        waiting.remove(following)
        result = following if result is ONE else result * following
    return result


def _growth(so_far: Factor, factor: Factor) -> tuple[bool, int]:
    """Whether the factor shares no variable with the product so far, and how many it would add."""
    fresh = len(set(factor.scope).difference(so_far.scope))
    return fresh > 0 and fresh == len(factor.scope) and bool(so_far.scope), fresh


def _total(entries: list[Entry]) -> Entry:
    if len(entries) < 64:
        return sum(entries)
    return Constant.sum(entries) if Constant in map(type, entries) else balanced(entries, operator.add)


def picker(scope: Sequence[sp.Symbol], wanted: Sequence[sp.Symbol]) -> Callable[[Row], Row]:
    """A function from a row to the values of these variables in it."""
    places = {symbol: position for position, symbol in enumerate(scope)}
    positions = [places[symbol] for symbol in wanted]
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
