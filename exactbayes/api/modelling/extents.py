"""What a slice runs over, and what indices pick from it.

A slice is one expression in `POSITION` and, if it has two indices, in `GROUP`.
So `y[:m, :k]` is y[GROUP, POSITION], as `GROUP` runs from 1 to m and `POSITION` from 1 to k[GROUP].
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.api.values.operands import Input
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.elaborate import linear_algebra, slices
from exactbayes.elaborate.cancelling import replaced
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.scope import Rule
from exactbayes.elaborate.slices import Ends, Sweep
from exactbayes.errors import AmbiguousArgument, BadSyntax
from exactbayes.model.shares import Shares

POSITION = fresh("i")
GROUP = fresh("j")


@dataclass(frozen=True)
class Extent:
    """The ends of `POSITION`, which may hold `GROUP`, and those of the `groups` if there are any."""

    low: sp.Expr
    high: sp.Expr
    groups: Ends | None = None

    @classmethod
    def of(cls, sweep: Sweep) -> Extent | None:
        """None if no slice has joined the sweep."""
        if sweep.ends is None:
            return None
        return cls(*sweep.ends, sweep.groups.ends if sweep.groups else None)

    @property
    def sweeps(self) -> list[Sweep]:
        """Outermost first."""
        inner = Sweep(POSITION, (self.low, self.high))
        return [Sweep(GROUP, self.groups), inner] if self.groups else [inner]

    def cut(self, body: sp.Basic, index: slice, reader: ValueReader) -> Extent:
        """That of the first few items."""
        count = first_few(reader, index)
        if count.is_positive:
            slices.check_position(count, self.high - self.low + 1, reader)
        return Extent(*slices.slice_ends(Rule(POSITION, body), self.low, self.low + count - 1, reader, reader))

    def joined(self, body: sp.Basic, sweep: Sweep, at: Site) -> sp.Basic:
        """The slice's expression, once it moves with the others that have joined this sweep."""
        if sweep.ends and (self.groups is None) != (sweep.groups is None):
            raise at.refusal(Fault.MIXED_SLICES)
        changes = {}
        if self.groups:
            sweep.groups = sweep.groups or Sweep(GROUP)
            changes[GROUP] = sweep.groups.join(*self.groups, at)
        changes[POSITION] = sweep.join(self.low.xreplace(changes), self.high.xreplace(changes), at)
        return replaced(body, {old: new for old, new in changes.items() if old != new})


def summary(name: str, body: sp.Basic, extent: Extent | None, at: Site) -> sp.Basic:
    """That of a slice; or, with no extent, of what is written out."""
    *groups, sweep = extent.sweeps if extent else [Sweep(POSITION)]
    if groups:
        return slices.summary_by_groups(name, body, groups[0], sweep, at, at)
    of_matrices = linear_algebra.summary(name, body, sweep, at)
    return slices.summary(name, body, sweep, at, at) if of_matrices is None else of_matrices


def sample(name: str, body: sp.Basic, extent: Extent | None, at: Site) -> tuple[sp.Basic, Sweep]:
    """The values that `sorted` or `median` puts in order."""
    if extent is None:
        raise at.refusal(Fault.NOT_A_SLICE, body, name=name)
    if extent.groups:
        raise BadSyntax(f"`.{name}()` takes a slice with one range", "Take one group: `y[1, :n]`.")
    return body, extent.sweeps[0]


def entry(value: sp.Basic, indices: tuple[Input, ...], reader: ValueReader) -> sp.Basic | None:
    """That of what is not written out, or of rows that differ in length. None for any other value."""
    if isinstance(value, sp.MatrixExpr):
        return linear_algebra.entry(value, list(map(reader.number, indices)), reader)
    if isinstance(value, Shares) and len(indices) == 1:
        return slices.item_at(value, reader.number(indices[0]), reader)
    if len(indices) != 2 or isinstance(indices[0], slice):
        return None
    row = slices.ragged_row(value, reader.number(indices[0]), reader)
    return slices.item_at(row, reader.number(indices[1]), reader) if row else None


def first_few(reader: ValueReader, index: slice) -> sp.Expr:
    """The n of `[:n]`: the one slice that means the same in Python and in a book."""
    if index.start is not None or index.step is not None or index.stop is None:
        low, high = (default if end is None else end for end, default in ((index.start, 1), (index.stop, "n")))
        raise AmbiguousArgument(
            "Python's slices count from 0 and leave out their end, but draws and items count from 1",
            f"Write `x[:n]` for the first n, or `x.draws({low or 1}, {high})` for a run with both ends in it.",
        )
    return reader.number(index.stop)
