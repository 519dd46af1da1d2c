"""Tables of whole numbers with few zeros, kept as flat lists, so that a sum of products runs inside `map`.

The cells come in the order of `itertools.product` over the variables' values. To sum x out of f(a, x) g(x, b), both
tables are read in the order (a, b, x), multiplied cell by cell, and added in runs as long as x has values. The product
is never held whole. Large tables that meet as matrices do are multiplied as such, in flint.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, compress, islice, product, repeat
from math import prod

import sympy as sp
from flint import fmpz, fmpz_mat

from exactbayes import limits
from exactbayes.inference.elimination.tables import Entry, Factor, FiniteDomains
from exactbayes.model.evaluation import Row

Scope = tuple[sp.Symbol, ...]
_SIZE = operator.attrgetter("size")
_MOST_CELLS_FOR_EACH_ENTRY = 8  # in a product with more zeros than this, only the other rows are visited
_MOST_FACTORS = 16  # more are multiplied in pairs, which is quicker once the numbers are long
_MOST_CELLS_PICKED = 1024  # the positions of so few cells are worth remembering
_SHORTEST_BLOCK = 32
_MOST_BITS_IN_PYTHON = 3000  # flint multiplies longer numbers several times as fast
_FEWEST_PRODUCTS_IN_MATRIX = 100
_WORK_FOR_EACH_CELL = 10  # a product that is never held may have this many times the cells that a table may


class DenseFactor(Factor):
    """A factor with one of `cells` for each combination of the values in `axes`. It lists its entries when asked."""

    axes: tuple[Row, ...]
    cells: Sequence[Entry]

    def __init__(
        self, scope: tuple[sp.Symbol, ...], axes: tuple[Row, ...], cells: Sequence[Entry], denominator: int | fmpz
    ) -> None:
        size = len(cells) if all(cells) else sum(map(bool, cells))
        vars(self).update(scope=scope, axes=axes, cells=cells, denominator=denominator)
        vars(self).update(symbols=frozenset(scope), size=size, is_full=size == len(cells), is_whole=True)

    @cached_property
    def entries(self) -> dict[Row, Entry]:
        return dict(compress(zip(product(*self.axes), self.cells, strict=True), self.cells))

    def in_flint(self) -> DenseFactor:
        return DenseFactor(self.scope, self.axes, list(map(fmpz, self.cells)), fmpz(self.denominator))

    def renamed(self, scope: Sequence[sp.Symbol]) -> Factor:
        return DenseFactor(tuple(scope), self.axes, self.cells, self.denominator)


def summed_densely(factors: Sequence[Factor], x: sp.Symbol, domains: FiniteDomains) -> Factor | None:
    """Their product with `x` summed out; None unless they hold whole numbers, and few of the products are 0."""
    if not 0 < len(factors) <= _MOST_FACTORS or not all(factor.is_whole for factor in factors):
        return None
    factors = sorted(factors, key=_SIZE)
    own = [tuple(map(domains.__getitem__, factor.scope)) for factor in factors]
    cells = prod(map(len, chain.from_iterable(own)))
    if not 0 < cells <= _MOST_CELLS_FOR_EACH_ENTRY * prod(map(_SIZE, factors)):
        return None
    values: dict[sp.Symbol, Row] = {}
    for factor, its_axes in zip(reversed(factors), reversed(own), strict=True):
        values.update(zip(factor.scope, its_axes, strict=True))
    summed = values.pop(x)
    scope, axes = tuple(values), tuple(values.values())
    size, most = prod(map(len, axes)), limits.current().cells
    if size > most or size * len(summed) > _WORK_FOR_EACH_CELL * most:
        return None
    tables = list(map(laid_out, factors, own))
    denominator = prod(table.denominator for table in tables)
    if denominator.bit_length() > _MOST_BITS_IN_PYTHON and type(denominator) is int:
        longest = max(range(len(tables)), key=lambda place: tables[place].denominator)
        tables[longest], denominator = tables[longest].in_flint(), fmpz(denominator)
    if size * len(summed) > _MOST_CELLS_PICKED:
        tables = [table for table in tables if table.cells[0] != 1 or set(table.cells) != {1}] or tables[-1:]
        tables = _small_ones_joined(tables, domains, min(most, size * len(summed) // 2))
        # A table of ones was left out, and it may have been the only one to hold some variable.
        is_pair = len(tables) == 2 and tables[0].symbols | tables[1].symbols == {x, *scope}
        if is_pair and _are_matrices(tables[0], tables[1], x, domains):
            return _by_matrices(tables[0], tables[1], x, domains, denominator)
    terms = iter(_products(tables, (*scope, x), (*axes, summed)))
    runs: Iterable[Iterable[Entry]]
    if len(summed) < _SHORTEST_BLOCK:
        runs = zip(*repeat(terms, len(summed)), strict=True)
    else:  # a long run is added as it is made, and never held
        runs = (islice(terms, len(summed)) for _ in range(size))
    return DenseFactor(scope, axes, list(map(sum, runs)), denominator)


def laid_out(factor: Factor, axes: tuple[Row, ...]) -> DenseFactor:
    """The factor over just these values of its variables."""
    if isinstance(factor, DenseFactor) and factor.axes == axes:
        return factor
    return DenseFactor(factor.scope, axes, list(map(factor.entries.get, product(*axes), repeat(0))), factor.denominator)


def _small_ones_joined(tables: list[DenseFactor], domains: FiniteDomains, most: int) -> list[DenseFactor]:
    """The same product, with the first tables multiplied while that takes at most so many cells."""
    while len(tables) > 2:
        first, second, *rest = tables
        scope = tuple(dict.fromkeys(second.scope + first.scope))
        axes = tuple(map(domains.__getitem__, scope))
        if prod(map(len, axes)) > most:
            break
        cells = list(_products([first, second], scope, axes))
        tables = [DenseFactor(scope, axes, cells, first.denominator * second.denominator), *rest]
    return tables


def _are_matrices(first: DenseFactor, second: DenseFactor, x: sp.Symbol, domains: FiniteDomains) -> bool:
    """Whether each cell meets enough others to pay for its way into flint."""
    rows, columns = (_count(part, domains) for part in _sides(first, second, x)[1:])
    return min(rows, columns) > 1 and rows * columns * len(domains[x]) >= _FEWEST_PRODUCTS_IN_MATRIX


def _by_matrices(
    first: DenseFactor, second: DenseFactor, x: sp.Symbol, domains: FiniteDomains, denominator: int | fmpz
) -> DenseFactor:
    """The sum over `x` as a product of two matrices, for each row of the other variables that both tables hold."""
    shared, left, right = _sides(first, second, x)
    cells: list[Entry] = []

    def matrices(table: DenseFactor, down: Scope, across: Scope) -> Iterator[fmpz_mat]:
        scope, rows, columns = shared + down + across, _count(down, domains), _count(across, domains)
        read = iter(_products([table], scope, tuple(map(domains.__getitem__, scope))))
        for _ in range(_count(shared, domains)):
            yield fmpz_mat(rows, columns, list(islice(read, rows * columns)))

    for matrix in map(operator.mul, matrices(first, left, (x,)), matrices(second, (x,), right)):
        cells += matrix.entries()
    scope = shared + left + right
    return DenseFactor(scope, tuple(map(domains.__getitem__, scope)), cells, denominator)


def _sides(first: Factor, second: Factor, x: sp.Symbol) -> tuple[Scope, Scope, Scope]:
    """The variables besides `x` that both hold, those of the first alone, and those of the second alone."""
    shared = (first.symbols & second.symbols) - {x}
    return (
        tuple(symbol for symbol in second.scope if symbol in shared),
        tuple(symbol for symbol in first.scope if symbol not in second.symbols),
        tuple(symbol for symbol in second.scope if symbol not in first.symbols),
    )


def _count(scope: Scope, domains: FiniteDomains) -> int:
    return prod(len(domains[symbol]) for symbol in scope)


def _products(tables: list[DenseFactor], scope: tuple[sp.Symbol, ...], axes: tuple[Row, ...]) -> Iterable[Entry]:
    """The product of the tables at each row of this scope, which holds all of theirs."""
    sizes, positions = tuple(map(len, axes)), {symbol: position for position, symbol in enumerate(scope)}
    first, *others = [_reader(sizes, tuple(map(positions.__getitem__, t.scope)))(t.cells) for t in tables]
    for other in others:
        first = map(operator.mul, first, other)
    return first


@lru_cache(maxsize=1024)
def _reader(sizes: tuple[int, ...], places: tuple[int, ...]) -> Callable[[Sequence[Entry]], Iterable[Entry]]:
    """A function from the cells of a table over the axes at these places, to its cell at each row of all the axes."""
    if places == tuple(range(len(sizes))) or prod(sizes) == 1:
        return iter
    strides, stride = [0] * len(sizes), 1
    for place in reversed(places):
        strides[place] = stride
        stride *= sizes[place]
    if prod(sizes) <= _MOST_CELLS_PICKED:
        return operator.itemgetter(*_offsets(sizes, strides))
    cut = len(sizes) - 1
    while prod(sizes[cut:]) < _SHORTEST_BLOCK:
        cut -= 1

    def read(cells: Sequence[Entry]) -> Iterable[Entry]:
        starts, within = _offsets(sizes[:cut], strides[:cut]), _offsets(sizes[cut:], strides[cut:])
        blocks = {start: [cells[start + offset] for offset in within] for start in set(starts)}
        return chain.from_iterable(map(blocks.__getitem__, starts))

    return read


def _offsets(sizes: Sequence[int], strides: Sequence[int]) -> list[int]:
    offsets = [0]
    for size, stride in zip(reversed(sizes), reversed(strides), strict=True):
        if stride:
            offsets = [start + offset for start in range(0, size * stride, stride) for offset in offsets]
        else:
            offsets *= size
    return offsets
