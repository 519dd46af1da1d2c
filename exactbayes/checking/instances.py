"""Small instances of formulas that hold sums over symbolic data, or matrix symbols.

Such formulas are shown to differ only by numbers that the problem allows, never by treating a sum as a free symbol.
So the sizes get small values, each sum is written out in draws within their supports, and each matrix gets entries.
At n = 3, `sum((x[1..n] - m)^2)` is a formula in m, x[1], x[2] and x[3].
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.exceptions import NonInvertibleMatrixError
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.checking.data_sums import defined
from exactbayes.derivation.dependency_graph import DependencyGraph
from exactbayes.elaborate.slices import summary_of_values
from exactbayes.errors import ExactBayesError, Unsupported
from exactbayes.model import laws
from exactbayes.model.model import Model
from exactbayes.model.sequences import Aggregate, Element, GroupElement, OrderStatistic, Run, Statistic, element_symbol

_TRIED = 3  # choices of the sizes
_LARGEST = 12
Chosen = tuple[tuple[sp.Basic, sp.Basic], ...]


@dataclass(frozen=True)
class Instance:
    """The `values` as plain formulas, a matrix as the tuple of its rows, once the `chosen` have their values."""

    values: sp.Tuple
    facts: Facts
    chosen: Chosen = ()


def has_structure(value: sp.Basic) -> bool:
    """Whether it holds a summary of symbolic data, or a matrix."""
    return bool(value.has(Statistic, Run, sp.MatrixExpr))


def instances(values: sp.Tuple, facts: Facts, model: Model) -> Iterator[Instance]:
    """A few that the facts allow, or none if none can be built. Values with no structure are their own."""
    if not has_structure(values):
        yield Instance(values, facts)
        return
    values, conditions = defined(values), [defined(condition) for condition in conjuncts(facts.conditions)]
    everything = sp.Tuple(values, *conditions)
    plain = Facts(tuple(condition for condition in conditions if not has_structure(condition)))
    sizes, wishes = _sizes(everything, model)
    # Matrices are worked out in numbers, so with them every symbol is chosen first.
    first = {x for x in values.free_symbols if x.is_Symbol} if values.has(sp.MatrixExpr) else set()
    first = sizes | {x for x in first if x not in model.owners or model.owners[x].index is None}
    for wish in wishes:
        plain = plain if plain.given(wish).impossible() else plain.given(wish)
    for turn, point in enumerate(islice(plain.witnesses(first), _TRIED)):
        writer = _Writer(model, {x: point[x] for x in sorted(first, key=str)}, turn)
        with suppress(ExactBayesError, NonInvertibleMatrixError, TypeError):  # it has no value there
            yield writer.instance(values, conditions)


def _sizes(value: sp.Basic, model: Model) -> tuple[set[sp.Symbol], list[Boolean]]:
    """The symbols in lengths and shapes, and the conditions under which those are small but not special."""
    lengths = [run.high - run.low + 1 for run in value.atoms(Run)]
    lengths = sorted((length for length in lengths if length.free_symbols <= set(model.symbols)), key=str)
    shapes = sorted({tuple(map(sp.S, matrix.shape)) for matrix in value.atoms(sp.MatrixExpr)}, key=str)
    sides = [side for shape in shapes for side in shape]
    sizes = sp.Tuple(*lengths, *sides).free_symbols
    tall = [rows > columns for rows, columns in shapes if rows != columns and columns != 1 != rows]
    tall = [wish for wish in tall if any(wish.args == matrix.shape for matrix in value.atoms(sp.MatrixSymbol))]
    wishes = [*tall, *(side >= 2 for side in sides), *(length >= 3 for length in lengths)]
    return set(sizes), [*wishes, *(size <= 5 for size in sorted(sizes, key=str))]


class _Writer:
    """Writes out one instance, and gathers the conditions that keep its draws possible."""

    def __init__(self, model: Model, chosen: dict[sp.Basic, sp.Basic], turn: int) -> None:
        self.model, self.graph, self.chosen, self.turn = model, DependencyGraph(model), chosen, turn
        self.supports: list[Boolean] = []
        self._met: set[sp.Basic] = set()

    def instance(self, values: sp.Tuple, conditions: list[Boolean]) -> Instance:
        written = sp.Tuple(*(_as_rows(self.written(value)) for value in values))
        conditions = [self.written(condition) for condition in conditions]
        pinned = sp.Tuple(written, *conditions, *self.supports).xreplace(self.chosen)
        chosen = ((_shown(key), _as_rows(value)) for key, value in self.chosen.items())
        return Instance(pinned[0], Facts(pinned.args[1:]), tuple(pair for pair in chosen if not pair[1].free_symbols))

    def written(self, value: sp.Basic) -> sp.Basic:
        if isinstance(value, Run):
            return self._summary(value)
        if isinstance(value, Element | GroupElement):
            return self._draw(value.func(value.sequence, *map(self._whole, value.args[1:])))
        if isinstance(value, sp.MatrixExpr):
            return self._matrix(value)
        if not value.args:
            return self.chosen.get(value, value)
        built = value.func(*map(self.written, value.args))
        return built.doit() if isinstance(built, sp.Trace | sp.Determinant | MatrixElement) else built

    def _whole(self, value: sp.Expr) -> sp.Integer:
        """A length or an index. A draw in it, such as a group's size, gets a small value."""
        written = self.written(value)
        for x in sorted(written.free_symbols & self._met, key=str):
            self.chosen.setdefault(x, sp.Integer(2 + (len(self.chosen) + self.turn) % 2))
        number = written.xreplace(self.chosen)
        if not (number.is_Integer and abs(number) <= _LARGEST):
            raise Unsupported("no small instance of it was found")
        return number

    def _summary(self, run: Run) -> sp.Basic:
        if not isinstance(run, Aggregate) or isinstance(run, OrderStatistic):
            raise Unsupported("it cannot be written out")
        places = range(self._whole(run.low), self._whole(run.high) + 1)
        return summary_of_values(run.summary, [self.written(run.at(sp.Integer(place))) for place in places])

    def _draw(self, draw: sp.Expr) -> sp.Basic:
        """The symbol for a draw or a variable, which is kept to the values that its law gives it."""
        own = element_symbol(*draw.args) if isinstance(draw, Element) else symbol(str(draw))
        if own not in self._met:
            self._met.add(own)
            cases = self.graph.cases(draw)
            if not cases:
                raise Unsupported("its values are not known")
            self._confine(own, cases[-1].law)
        return self.chosen.get(own, own)

    def _confine(self, x: sp.Symbol, law: laws.Law) -> None:
        spans: tuple[Span, ...] = ()
        match law:
            case laws.Named(family, arguments) if not family.size:
                spans = family.support(x, *arguments)
            case laws.Named(family) if family.total is None:
                return
            case laws.Formula(_, (span,)) | laws.Fixed(span):
                spans = (span,)
            case laws.Truncated(inner, span):
                self._confine(x, inner)
                spans = (span,)
            case laws.Mixture(parts):
                self._confine(x, parts[-1][1])
            case laws.Point(value):
                self.chosen[x] = self._with_parents(value)
            case laws.UniformGrid(first, last, _):
                self.chosen[x] = self._with_parents(last if (len(self._met) + self.turn) % 2 else first)
            case laws.Table(rows) if len(rows[0][0]) == 1:
                possible = [key for (key,), weight in rows if weight != 0]
                self.chosen[x] = self._with_parents(possible[(len(self._met) + self.turn) % len(possible)])
            case _:
                raise Unsupported("its values are not known")
        self.supports += [self._with_parents(bound) for span in spans for bound in span.inner_conditions(x)]

    def _with_parents(self, value: sp.Basic) -> sp.Basic:
        """Written out, with each variable in it kept to its own values."""
        variables = [x for x in value.free_symbols if x in self.model.owners and self.model.owners[x].index is None]
        return self.written(value.xreplace({x: self._draw(x) for x in sorted(variables, key=str)}))

    def _matrix(self, value: sp.MatrixExpr) -> sp.ImmutableMatrix:
        if isinstance(value, sp.MatrixBase):
            return value.applyfunc(self.written)
        if isinstance(value, sp.MatrixSymbol):
            if value not in self.chosen:
                rows, columns = (self._whole(sp.S(side)) for side in value.shape)
                self.chosen[value] = self._entries(rows, columns, self._is_definite(value))
            return self.chosen[value]
        if isinstance(value, sp.Identity | sp.ZeroMatrix | sp.OneMatrix):
            return value.func(*map(self._whole, value.args)).as_explicit()
        if not isinstance(value, sp.MatAdd | sp.MatMul | sp.MatPow | sp.Transpose):
            raise Unsupported("it cannot be written out")
        return sp.ImmutableMatrix(value.func(*map(self.written, value.args)).doit())

    def _is_definite(self, matrix: sp.MatrixSymbol) -> bool:
        """A square variable is a covariance or a precision."""
        if matrix in self.model.owners:
            return bool(matrix.cols != 1)
        return any(one.symbol == matrix and one.is_positive_definite for one in self.model.matrices)

    def _entries(self, rows: int, columns: int, is_definite: bool) -> sp.ImmutableMatrix:
        """Small whole numbers with no pattern, other ones for each matrix."""
        state, entries = 1 + len(self.chosen) + 31 * self.turn, []
        for _ in range(rows * columns):
            state = (state * 75 + 74) % 65537
            entries.append(state % 7 - 2)
        matrix = sp.ImmutableMatrix(rows, columns, entries)
        return matrix.T * matrix + sp.eye(rows) if is_definite else matrix


def _as_rows(value: sp.Basic) -> sp.Basic:
    if not isinstance(value, sp.MatrixBase):
        return value
    return sp.Tuple(*value) if value.cols == 1 else sp.Tuple(*(sp.Tuple(*row) for row in value.tolist()))


def _shown(key: sp.Basic) -> sp.Basic:
    return symbol(str(key)) if isinstance(key, sp.MatrixExpr) else key
