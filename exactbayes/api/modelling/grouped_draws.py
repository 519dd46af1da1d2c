"""Sequences with two indices: the group, and the draw within it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NoReturn

import sympy as sp

from exactbayes.api.modelling.draws import Drawn, Sequence, is_data
from exactbayes.api.modelling.extents import GROUP, POSITION, Extent, first_few
from exactbayes.api.modelling.terms import Event, Term, as_term
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context
from exactbayes.api.values.operands import Input, Number
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.elaborate import observations, slices
from exactbayes.elaborate.arithmetic import substituted
from exactbayes.elaborate.scope import Draws
from exactbayes.elaborate.slices import Ends


class Groups(Sequence):
    """`y[2]` is the sequence of one group, `y[2, 3]` one draw, and `y[:m, :n]` the first n of each of m groups.

    For groups of unequal sizes, n is a sequence or a list with one size for each.
    """

    @property
    def _body(self) -> NoReturn:
        name = self._name
        advice = f"Take `{name}[2, 3]`, `{name}[2, :5]` or `{name}[:m, :n]`; or observe `{name} == [[...], [...]]`."
        raise NotAValue(f"`{name}` has two indices, and is a whole sequence", advice)

    def _group(self, group: sp.Expr, reader: ValueReader) -> Sequence:
        draws = slices.group_at(self._draws, group, reader)
        assert isinstance(draws, Draws)
        return self._as(Sequence, draws, reader)

    def __getitem__(self, index: Number | slice | tuple[Number | slice, ...]) -> Any:
        reader = ValueReader(self._context)
        group, *draws = index if isinstance(index, tuple) and index else (index,)
        if len(draws) > 1 or (isinstance(group, slice) and not draws):
            return self._body
        if isinstance(group, slice):
            groups = slices.slice_ends(self._draws, sp.S.One, first_few(reader, group), reader, reader)
            return GroupSlice(self, reader, groups, draws[0])
        within = self._group(reader.number(group), reader)
        return within[draws[0]] if draws else within

    def draws(self, first: Number, last: Number | None = None) -> Term:
        return self._body

    ahead = draws  # type: ignore[assignment]

    def _compared(self, sign: str, other: Input) -> Event:
        if sign != "=":
            return self._body
        return self._drawn(ValueReader(self._context), None, None, other)

    def _drawn(self, reader: ValueReader, count: sp.Expr | None, ends: Ends | None, data: Input) -> Drawn:
        """One list for each group, from the first. Unless the ends are given, they are its next draws."""
        each = observations.by_group(reader.read(data, floats.measured), count, self._draws.symbols[0], reader, reader)
        samples = []
        for group, values in enumerate(each, 1):
            within = self._group(sp.Integer(group), reader)
            first, last = within._upcoming, None
            if ends:
                first, last = (substituted(end, GROUP, sp.Integer(group)) for end in ends)
            samples.append(within._sample(reader, first, last, values))
        return Drawn(reader, samples)

    def __repr__(self) -> str:
        return f"{self[1, 1]!r}, {self[1, 2]!r}, ..., {self[2, 1]!r}, ..."

    def _repr_latex_(self) -> str:
        return str(self[1]._repr_latex_())


class GroupSlice(Term):
    """The first few draws, or one draw, of each of the first few groups. It can be observed, as symbolic data."""

    def __init__(self, sequence: Groups, reader: ValueReader, groups: Ends, index: Number | slice) -> None:
        self.sequence, self.groups = sequence, groups
        if not isinstance(index, slice):
            draw = reader.number(index)
            self.ends = draw, draw
            body = slices.item_at(replace(sequence._draws, group=POSITION), draw, reader)
            super().__init__(body, reader, Extent(*groups))
            return
        within = replace(sequence._draws, has_groups=False, group=GROUP)
        size = first_few(reader, slice(index.start, size_of_group(index.stop, GROUP), index.step))
        first = sp.Integer(within.first)
        self.ends = slices.slice_ends(within, first, first + size - 1, reader, reader)
        super().__init__(slices.item_at(within, POSITION, reader), reader, Extent(*self.ends, groups))

    def _compared(self, sign: str, other: Input) -> Event:
        if sign != "=" or not is_data(other) or not (self._ends and self._ends.groups):
            return super()._compared(sign, other)
        return self.sequence._drawn(ValueReader(self._context), self.groups[1], self.ends, other)


def size_of_group(sizes: Input, group: sp.Symbol) -> Input:
    """From one size for all groups, or from a sequence or a list with one for each."""
    if isinstance(sizes, Iterable) and not isinstance(sizes, Term | str):
        sizes = as_term(sizes)
    if isinstance(sizes, Sequence) or (isinstance(sizes, Term) and sizes._sliced()[1]):
        return sizes[Term(group, Context())]
    return sizes
