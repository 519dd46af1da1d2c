"""Lists: building, joining and choosing among them, each sized before it is written out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity
from exactbayes.calculus.algebra.nodes import Choice, Data, Item
from exactbayes.elaborate.coercions import as_item
from exactbayes.elaborate.scope import distinct, is_list, items_of
from exactbayes.errors import BadSyntax, Unsupported
from exactbayes.model.questions import Query


def list_of(items: Sequence[sp.Basic]) -> sp.Basic:
    """`Data` for plain constants, else a `Tuple`."""
    if all(
        item.is_Rational or not (is_list(item) or item.free_symbols or item.has(Query, sp.MatrixExpr))
        for item in distinct(items)
    ):
        return Data(items)
    limits.check("cells", sum(extent(item)[0] for item in distinct(items)), "this list")
    return sp.Tuple(*map(as_tuple, items), sympify=False)


def as_tuple(value: sp.Basic) -> sp.Basic:
    """With `Data` or a large identity opened up, so that sympy can see its items."""
    return sp.Tuple(*items_of(value), sympify=False) if isinstance(value, Data | ScaledIdentity) else value


def extent(value: sp.Basic, known: dict[int, tuple[int, int]] | None = None) -> tuple[int, int]:
    """How many nodes it has when written out, and how deep they go. Shared parts are visited once."""
    if not value.args:
        return 1, 0
    known = {} if known is None else known
    if id(value) not in known:
        sizes = [extent(part, known) for part in value.args]
        known[id(value)] = 1 + sum(nodes for nodes, _ in sizes), 1 + max(depth for _, depth in sizes)
    return known[id(value)]


def repeated(value: sp.Basic, times: sp.Expr) -> sp.Basic:
    if not (times.is_Integer and times.p >= 0):
        raise BadSyntax(
            "a list repeats a whole number of times",
            "Write, for example, `[1]*7`. To scale a vector or matrix, name it first: `A = [...]`.",
        )
    items = items_of(value)
    limits.check("items", max(len(items), 1) * times.p, "this list")
    if isinstance(value, Data):
        return Data(items * times.p)
    limits.check("cells", extent(value)[0] * times.p, "this list")
    return sp.Tuple(*items * times.p, sympify=False)


def joined(values: Sequence[sp.Basic]) -> sp.Basic:
    limits.check("items", sum(len(items_of(value)) for value in values), "this list")
    items = [item for value in values for item in items_of(value)]
    return Data(items) if all(isinstance(value, Data) for value in values) else list_of(items)


def by_component(build: Callable[..., sp.Basic], options: Sequence[sp.Basic]) -> sp.Basic:
    """A choice among lists is a list of choices, so that its length is known."""
    if any(isinstance(option, sp.MatrixExpr) for option in options):
        raise Unsupported(
            "there is no choice among matrices that hold matrix symbols", "Give each case a line of its own."
        )
    if not any(map(is_list, options)):
        return build(*options)
    if not all(map(is_list, options)) or len({len(items_of(option)) for option in options}) > 1:
        raise BadSyntax("these alternatives differ in length", "Give each of them the same number of items.")
    return sp.Tuple(*(by_component(build, column) for column in zip(*map(items_of, options), strict=True)))


def item(items: sp.Basic, index: sp.Expr) -> sp.Basic:
    """The item at an index that counts from 1, and may be random."""
    if isinstance(items, ScaledIdentity):
        items = as_tuple(items)
    if isinstance(items, Data) or index.is_Rational:
        return Item(items, index)
    return by_component(lambda *column: Item(list_of(column), index), items.args)


def choice(event: Boolean, then: sp.Basic, otherwise: sp.Basic) -> sp.Basic:
    """`then` if the event happens, else `otherwise`."""
    return by_component(lambda *options: Choice(event, *options), [as_item(then), as_item(otherwise)])


def flattened(value: sp.Basic) -> Iterator[sp.Expr]:
    """Each number or label in a list of any depth."""
    if is_list(value):
        for part in items_of(value):
            yield from flattened(part)
    else:
        yield value
