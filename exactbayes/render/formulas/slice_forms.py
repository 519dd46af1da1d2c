"""Slices and their summaries as forms.

The language writes a whole slice where a book writes one index: `sum(x[1..n]^2)` is Σ x_i². Where that cannot say it,
as for a sum over groups of a sum within each, the index is named: `sum(sum(y[j, 1..k[j]]) for j in 1..m)`.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Item
from exactbayes.model.matrices import MatrixDraw
from exactbayes.model.questions import Query
from exactbayes.model.sequences import (
    GROUP_INDEX,
    SLICE_INDEX,
    Aggregate,
    Element,
    GroupElement,
    GroupSymbol,
    OrderStatistic,
    Run,
    Slice,
    Statistic,
    Summary,
)
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.question_forms import PartLayout, phrase


class SliceLayout:
    """Knows which indices stand for whole slices in the part that is being laid out."""

    def __init__(self, layout: PartLayout) -> None:
        self.layout = layout
        self._swept: dict[sp.Symbol, Run] = {}

    def index(self, index: sp.Expr) -> Form:
        (form,) = self.layout.forms([index])
        for run in self._swept.values():
            if _is_bare(run.index, index):
                ends = self.layout.forms(index.xreplace({run.index: end}) for end in (run.low, run.high))
                typeset = f.joined("", ends[0], f.Spelt(":", "{:}"), ends[1]) if isinstance(run, Slice) else form
                return f.Spelt(f.joined("..", *ends), typeset)
        return form

    def _inside(self, run: Run, part: sp.Basic, is_swept: bool = True) -> Form:
        outer = self._swept
        self._swept = {index: other for index, other in outer.items() if index != run.index}
        if is_swept:
            self._swept[run.index] = run
        (form,) = self.layout.forms([part])
        self._swept = outer
        return form

    def slice(self, value: Slice) -> Form:
        inner = value.body
        if not (isinstance(inner, Slice) and sp.Tuple(inner.low, inner.high).has(value.index)):
            return self._inside(value, inner)
        return self._looped(value, self._inside(value, inner, False))

    def _looped(self, run: Run, body: Form) -> Form:
        index, low, high = self.layout.forms((run.index, run.low, run.high))
        return phrase(body, "for", index, f.Spelt("in", r"\in"), f.joined("..", low, high))

    def summary(self, value: Aggregate) -> Form:
        if isinstance(value, OrderStatistic):
            return self._order_statistic(value)
        notation = self.layout.notation
        is_by_group = value.high in notation.groups and value.body.free_symbols <= {*notation.constants, value.index}
        if is_by_group and not (value.has(GROUP_INDEX) or "j" in notation.names):
            body = value.body.xreplace({value.index: GROUP_INDEX})
            value = Aggregate(value.summary, body, GROUP_INDEX, value.low, value.high)
        is_swept = _can_be_swept(value)
        body = self._inside(value, value.body, is_swept)
        index, low, high = self.layout.forms((value.index, value.low, value.high))
        typed = f.Call(value.summary, (body if is_swept else self._looped(value, body),))
        if is_swept and is_count(value):
            typed = f.Call("count", (self._inside(value, value.body.args[0]),))
        is_all = is_swept and self.layout.notation.is_over_all(value) and value.index == SLICE_INDEX
        is_all = is_all and not value.has(GroupElement, GroupSymbol)
        name = sequence_name(value.body) if is_all else None
        bounds = (index,) if is_all else (index, low, high)
        if value.summary == Summary.MEAN:
            if name and self.layout.notation.names.isdisjoint({f"{name}bar", f"{name}_bar"}):
                return f.Spelt(typed, f.Call("bar", (f.Name(name),)))
            share = f.Quotient(f.Number("1"), *self.layout.forms([value.high - value.low + 1]))
            return f.Spelt(typed, f.Factors((share, f.BigOperator("sum", body, bounds))))
        if value.summary in (Summary.SD, Summary.VAR) and name:
            spread = f.Indexed(f.Name("s"), (f.Name(name),))
            return f.Spelt(typed, spread if value.summary == Summary.SD else f.Power(spread, f.Number("2")))
        if value.summary in (Summary.SD, Summary.VAR) and is_swept:
            return f.Spelt(typed, f.Call(value.summary, (self.slice(Slice(*value.args[1:])),)))
        return f.Spelt(typed, f.BigOperator(value.summary, body, bounds))

    def _order_statistic(self, value: OrderStatistic) -> Form:
        whole = self.slice(Slice(value.body, value.index, value.low, value.high))
        rank, size = self.layout.forms((value.rank, value.high))
        typed = f.Indexed(f.Call("sorted", (whole,)), (rank,))
        name = sequence_name(value.body)
        if not (name and value.low == 1):
            return typed
        subscript = f.Group("(", (f.joined("", rank, f.Spelt(":", "{:}"), size),), ")")
        return f.Spelt(typed, f.Indexed(f.Name(name), (subscript,)))

    def quantified(self, count: Aggregate, is_none: bool) -> Form:
        """That a count is 0, as `all` of the opposite; that it is not, as `any`."""
        event = self._inside(count, ~count.body.args[0] if is_none else count.body.args[0])
        span = f.Infix(self.layout.forms((count.low, count.index, count.high)), ("<=", "<="))
        typeset = phrase(event, "for all" if is_none else "for some", span)
        return f.Spelt(f.Call("all" if is_none else "any", (event,)), typeset)


def is_count(value: sp.Basic) -> bool:
    is_sum = isinstance(value, Aggregate) and value.summary == Summary.SUM
    return is_sum and isinstance(value.body, Choice) and value.body.args[1:] == (1, 0)


def sequence_name(body: sp.Expr) -> str | None:
    """The name of the sequence whose plain draw this is."""
    body = body.args[0] if isinstance(body, MatrixDraw) else body
    is_draw = isinstance(body, Element) and body.index == SLICE_INDEX and body.sequence.name.isidentifier()
    return body.sequence.name if is_draw else None


def _can_be_swept(run: Run) -> bool:
    """Whether its index is only that of draws, and of none that another summary or a question holds."""
    inner = [*run.body.atoms(Run, Query), *(statistic.definition for statistic in run.body.atoms(Statistic))]
    if any(run.index in other.free_symbols for other in inner):
        return False
    return run.index in run.body.free_symbols and not _is_bare(run.index, run.body)


def _is_bare(index: sp.Symbol, value: sp.Basic) -> bool:
    """Whether the index stands in the value outside all brackets."""
    if isinstance(value, Element | GroupElement | Item | Run):
        return False
    return value == index or any(_is_bare(index, part) for part in value.args)
