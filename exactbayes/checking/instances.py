"""Small instances of formulas that hold sums over symbolic data, and the numbers that formulas come to.

Such formulas are shown to differ only by data that the problem allows, never by treating a sum as a free symbol. So
the lengths get small values, and each sum is written out in draws that stay within their supports. At n = 3,
`sum((x[1..n] - m)^2)` is a formula in m, x[1], x[2] and x[3].
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, islice
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.checking.data_sums import defined
from exactbayes.derivation.dependency_graph import DependencyGraph
from exactbayes.elaborate.slices import summary_of_values
from exactbayes.errors import ExactBayesError, Unsupported
from exactbayes.model import laws
from exactbayes.model.matrices import MatrixDraw, MatrixSummary
from exactbayes.model.model import Model
from exactbayes.model.sequences import (
    Aggregate,
    Element,
    GroupElement,
    OrderStatistic,
    Run,
    Statistic,
    Summary,
    element_symbol,
    symbol_of,
)

if TYPE_CHECKING:
    from exactbayes.calculus.matrices.letters import Sign

_TRIED = 2  # choices of the lengths
_LARGEST = 12
Chosen = tuple[tuple[sp.Basic, sp.Basic], ...]


@dataclass(frozen=True)
class Instance:
    """The `values` without sums, once the `chosen` symbols have theirs."""

    values: sp.Tuple
    facts: Facts
    model: Model
    chosen: Chosen = ()

    def numbers(self, *conditions: Boolean) -> Iterator[tuple[Chosen, sp.Tuple]]:
        """Points that meet the facts and the conditions, each with the values there. A matrix is a tuple of rows."""
        facts, symbols = self.facts.given(*conditions), self.values.free_symbols
        if has_matrices(self.values):
            yield from self._with_matrices(facts)
            return
        for point in facts.witnesses(symbols):
            with suppress(ExactBayesError, TypeError):  # a value does not exist there
                values = sp.Tuple(*(substituted(value, point) for value in self.values))
                if not values.has(*NOT_REAL):
                    yield (*self.chosen, *((x, at) for x, at in point.items() if x in symbols or not symbols)), values

    def _with_matrices(self, facts: Facts) -> Iterator[tuple[Chosen, sp.Tuple]]:
        from exactbayes.calculus.matrices import matrix_equality, matrix_notation, word_sums  # few models need them

        signs = definite_matrices(self.model, sp.Tuple(self.values, *facts.conditions))
        for point in matrix_equality.examples(self.values, facts, signs):
            with suppress(ExactBayesError, TypeError):
                found = [word_sums.rows_of(matrix_notation.Reader(values=point).matrix(value)) for value in self.values]
                values = sp.Tuple(*(_listed(sp.ImmutableMatrix(rows)) for rows in found if rows))
                if len(values) == len(self.values) and not (values.free_symbols or values.has(*NOT_REAL)):
                    shown = ((symbol(x.name), _listed(at)) for x, at in point.items() if self.values.has(x))
                    yield (*self.chosen, *shown), values


def _listed(value: sp.Basic) -> sp.Basic:
    if not isinstance(value, sp.MatrixBase):
        return value
    if value.cols == 1:
        return value[0] if value.rows == 1 else sp.Tuple(*value)
    return sp.Tuple(*(sp.Tuple(*row) for row in value.tolist()))


def has_matrices(value: sp.Basic) -> bool:
    return bool(value.has(sp.MatrixExpr))


def has_structure(value: sp.Basic) -> bool:
    """Whether it holds a summary of symbolic data, or a matrix."""
    return bool(value.has(Statistic, Run, sp.MatrixExpr))


def definite_matrices(model: Model, about: sp.Basic) -> dict[sp.Basic, Sign]:
    """Those that are assumed to be, and the square variables, each of which is a covariance or a precision."""
    from exactbayes.calculus.matrices.letters import Sign

    assumed = {one.symbol: one.is_positive_definite for one in model.matrices}
    matrices = about.atoms(sp.MatrixSymbol)
    return {x: Sign.DEFINITE for x in matrices if assumed.get(x, x.rows == x.cols != 1)}


def instances(values: sp.Tuple, facts: Facts, model: Model) -> Iterator[Instance]:
    """A few that the facts allow, or none if none can be built. Values with no sums or draws are their own."""
    if not values.has(Statistic, Run, MatrixDraw):
        yield Instance(values, facts, model)
        return
    values, conditions = defined(values), [defined(condition) for condition in conjuncts(facts.conditions)]
    plain = Facts(tuple(condition for condition in conditions if not has_structure(condition)))
    lengths = {run.high - run.low + 1 for run in sp.Tuple(values, *conditions).atoms(Run)}
    lengths = {length for length in lengths if length.free_symbols <= set(model.symbols)}
    ranks = (statistic.rank for statistic in values.atoms(OrderStatistic))
    sizes = sorted(sp.Tuple(*lengths, *ranks).free_symbols, key=str)
    # Short, but not so short that the sums are tied in ways in which they are not in general.
    for wish in [*(length >= 3 for length in sorted(lengths, key=str)), *(size <= 5 for size in sizes)]:
        plain = plain if plain.given(wish).impossible() else plain.given(wish)
    for turn, point in enumerate(islice(plain.witnesses(sizes), _TRIED)):
        with suppress(ExactBayesError, TypeError):  # it has no value there
            yield _Writer(model, {x: point[x] for x in sizes}, turn).instance(values, conditions)


class _Writer:
    """Writes out one instance, and gathers the conditions that keep its draws possible."""

    def __init__(self, model: Model, chosen: dict[sp.Basic, sp.Basic], turn: int) -> None:
        self.model, self.graph, self.chosen, self.turn = model, DependencyGraph(model), chosen, turn
        self.supports: list[Boolean] = []
        self._met: set[sp.Basic] = set()

    def instance(self, values: sp.Tuple, conditions: list[Boolean]) -> Instance:
        written = self.written(values)
        conditions = [self.written(condition) for condition in conditions]
        pinned = sp.Tuple(written, *conditions, *self.supports).xreplace(self.chosen)
        chosen = tuple((x, value) for x, value in self.chosen.items() if not value.free_symbols)
        return Instance(pinned[0], Facts(pinned.args[1:]), self.model, chosen)

    def written(self, value: sp.Basic) -> sp.Basic:
        if isinstance(value, Run):
            return self._summary(value)
        if isinstance(value, Element | GroupElement):
            return self._draw(value.func(value.sequence, *map(self._whole, value.args[1:])))
        if isinstance(value, MatrixSummary):
            return self._summary(value.aggregate)
        if isinstance(value, MatrixDraw):
            name = element_symbol(value.sequence, self.written(value.index)).name
            return sp.MatrixSymbol(name, *map(self.written, value.shape))
        if not value.args:
            return self.chosen.get(value, value)
        return value.func(*map(self.written, value.args))

    def _whole(self, value: sp.Expr) -> sp.Integer:
        """A length or an index. A draw in it, such as a group's size, gets a small value."""
        written = self.written(value)
        for x in sorted(written.free_symbols - set(self.model.symbols), key=str):
            self.chosen.setdefault(x, sp.Integer(2 + (len(self.chosen) + self.turn) % 2))
        number = written.xreplace(self.chosen)
        if not (number.is_Integer and abs(number) <= _LARGEST):
            raise Unsupported("no small instance of it was found")
        return number

    def _summary(self, run: Run) -> sp.Basic:
        if not isinstance(run, Aggregate):
            raise Unsupported("it cannot be written out")
        places = range(self._whole(run.low), self._whole(run.high) + 1)
        terms = [self.written(run.at(sp.Integer(place))) for place in places]
        if isinstance(run, OrderStatistic):
            return sp.Min(*(sp.Max(*some) for some in combinations(terms, self._whole(run.rank))))
        if run.body.is_Matrix and terms:
            return sp.MatMul(sp.Rational(1, len(terms) if run.summary is Summary.MEAN else 1), sp.MatAdd(*terms))
        return summary_of_values(run.summary, terms)

    def _draw(self, draw: sp.Expr) -> sp.Basic:
        """The symbol for a draw or a variable, which is kept to the values that its law gives it."""
        own = symbol_of(draw)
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
