"""Data: a list of values, as the draws of a sequence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Data, Label, symbol
from exactbayes.elaborate import linear_algebra
from exactbayes.elaborate.arithmetic import relation, substituted
from exactbayes.elaborate.coercions import as_scalar
from exactbayes.elaborate.comparisons import check_possible
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.names import stem
from exactbayes.elaborate.scope import BINARY, Draws, Scope, distinct, is_list, items_of, labels_in
from exactbayes.elaborate.slices import Ends
from exactbayes.errors import Place
from exactbayes.model.matrices import Known, KnownEntry, SameMatrix, entries_of_vector, is_real_vector, is_whole
from exactbayes.model.model import Model, Observation, ObservedSample, Seen, SymbolicGroups, SymbolicSample
from exactbayes.model.sequences import GROUP_INDEX


class Cells(Protocol):
    """The column of a file that data came from, so that a refusal can name the cell."""

    def describe(self, position: int) -> str: ...

    def advice(self, position: int, labels: list[str]) -> str: ...


def check_repeatable(subject: sp.Basic, subject_at: Site, data_at: Site) -> None:
    """Refuse a list of data for a variable that is drawn once."""
    scope = subject_at.scope
    if subject in scope.random and subject not in scope.events:
        raise data_at.refusal(Fault.LIST_FOR_VARIABLE, subject=subject_at.quoted(subject), name=subject)


def check_observable(draws: Draws, at: Site) -> None:
    """Refuse data for covariates."""
    if not at.scope.fixed.isdisjoint(draws.symbols):
        raise at.refusal(Fault.OBSERVED_COVARIATES)


def sample(
    draws: Draws,
    first: sp.Expr,
    last: sp.Expr | None,
    data: sp.Basic,
    draws_at: Site,
    data_at: Site,
    cells: Cells | None = None,
) -> ObservedSample:
    """The data as the draws from `first` on, which must end at `last` if that is given. It has no place yet."""
    subject, width = symbol(stem(draws.symbols[0].name)), len(draws.symbols)
    if not is_list(data):
        values = "binary" if draws_at.scope.any_of(draws.symbols) <= BINARY else "other"
        raise data_at.refusal(Fault.VALUE_FOR_SEQUENCE, subject=draws_at.quoted(subject), name=subject, values=values)
    rows = items_of(data)
    if last is not None and last - first + 1 != len(rows):
        raise data_at.refusal(Fault.DATA_LENGTH, subject=draws_at.quoted(subject), count=len(rows))
    columns: tuple[tuple[sp.Expr, ...], ...]
    if isinstance(draws.symbols[0], sp.MatrixSymbol) and width == 1:
        seen = tuple(linear_algebra.equation(draws.symbols[0], row, draws_at, data_at).args[1] for row in rows)
        return ObservedSample(draws.symbols, first, (seen,), group=draws.group)
    if not rows or (width == 1 and (isinstance(data, Data) or not any(map(is_list, rows)))):
        columns = (rows,) * width
    elif (width > 1 or draws.vector) and all(is_list(row) and len(row) == width for row in rows):
        columns = tuple(zip(*rows, strict=True))
    else:
        shape = "a list of such lists, as in `[[1, 2], [3, 4]]`" if width > 1 else "a plain list"
        raise data_at.refusal(Fault.DRAW_WIDTH, subject=draws_at.quoted(subject), width=width, shape=shape)
    for sequence, column in zip(draws.symbols, columns, strict=True):
        _check_values(sequence, column, draws_at, data_at, cells)
    return ObservedSample(draws.symbols, first, columns, group=draws.group)


def by_group(
    data: sp.Basic, count: sp.Expr | None, name: sp.Symbol, draws_at: Site, data_at: Site
) -> Sequence[sp.Basic]:
    """The data of each group, of which there must be `count` if that is given."""
    if not is_list(data) or not all(map(is_list, items_of(data))):
        raise data_at.refusal(Fault.NOT_BY_GROUP, subject=draws_at.quoted(name))
    if count is not None and count != len(items_of(data)):
        raise data_at.refusal(Fault.GROUP_COUNT, subject=draws_at.quoted(name), count=len(items_of(data)))
    return items_of(data)


def symbolic_groups(
    symbols: tuple[sp.Symbol, ...], groups: Ends, ends: Ends, place: Place | None = None
) -> list[Observation]:
    """Draws that stay symbols, between `ends` that may hold `GROUP_INDEX`, in each of these groups."""
    low, high = groups
    if not (high - low).is_Integer:
        return [SymbolicGroups(symbols, *groups, *ends, place)]
    limits.check("variables", (high - low).p + 1, "this slice")
    samples: list[Observation] = []
    for group in (low + step for step in range((high - low).p + 1)):
        first, last = (substituted(end, GROUP_INDEX, group) for end in ends)
        samples.append(SymbolicSample(symbols, first, last, place, group))
    return samples


def _check_values(
    sequence: sp.Symbol, column: tuple[sp.Expr, ...], draws_at: Site, data_at: Site, cells: Cells | None
) -> None:
    takes = draws_at.scope.takes(sequence)
    labels = labels_in(takes)
    for value in distinct(column):
        if value.is_Rational and not labels:
            continue
        if cells and value not in takes and (isinstance(value, Label) or len(labels) == len(takes)):
            position = column.index(value)
            raise data_at.refusal(
                Fault.CELL_MISFIT,
                cell=cells.describe(position),
                wanted=f"a value of {draws_at.quoted(sequence)}" if labels else "a number",
                remedy=cells.advice(position, labels),
            )
        check_possible(sequence, as_scalar(value, data_at), draws_at, data_at)


def left_symbolic(vector: sp.Basic, model: Model, at: Site) -> tuple[Boolean, tuple[sp.Symbol, ...]]:
    """`observe y` of a vector or matrix: the event that was seen, and the new symbols that it leaves in answers."""
    variable = model.owners.get(vector[0] if isinstance(vector, sp.Tuple) and vector else vector)
    if variable and is_whole(variable):
        return Known(vector), ()
    if not (variable and is_real_vector(variable) and variable.symbols == vector.args):
        raise at.refusal(Fault.NOT_A_VECTOR_VARIABLE, vector)
    known = {own: KnownEntry(entry) for own, entry in entries_of_vector(variable).items()}
    event = sp.And(*(relation("=", own, value) for own, value in known.items()))
    return event, tuple(value for value in known.values() if value not in model.symbols)


def _equal(draw: sp.Expr, value: sp.Expr) -> Boolean:
    return SameMatrix(draw, value) if isinstance(draw, sp.MatrixExpr) else relation("=", draw, value)


def equations(sample: ObservedSample) -> Boolean:
    """The event that the draws have these values."""
    draws = Draws(sample.symbols, group=sample.group)
    return sp.And(
        *(
            _equal(draws.draw(sequence, sample.first + step), value)
            for sequence, column in zip(sample.symbols, sample.columns, strict=True)
            for step, value in enumerate(column)
        )
    )


def observed(sample: ObservedSample, scope: Scope) -> ObservedSample | Seen:
    """The sample as the engine takes it, which is as an event if it is empty or holds variables."""
    values = (value for column in sample.columns for value in distinct(column) if not value.is_Rational)
    if not sample.columns[0] or any(map(scope.is_random, values)):
        return Seen(equations(sample), sample.place)
    return sample
