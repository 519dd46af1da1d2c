"""Lists, ranges and sets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra import exact
from exactbayes.calculus.algebra.nodes import Data, Item, Whole
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.elaborate.arithmetic import relation
from exactbayes.elaborate.scope import distinct, is_list, items_of
from exactbayes.errors import BadSyntax
from exactbayes.language.grammar.syntax import Tree
from exactbayes.model.laws import Grid

if TYPE_CHECKING:
    from exactbayes.language.expressions import Resolver

NAMED_SETS = {"Reals": REALS, "Integers": Span(-sp.oo, sp.oo, integer=True)}


def list_of(items: Sequence[sp.Basic]) -> sp.Basic:
    """`Data` for plain constants, else a `Tuple`."""
    if all(item.is_Rational or not (is_list(item) or item.free_symbols) for item in distinct(items)):
        return Data(items)
    limits.check("cells", sum(size(item)[0] for item in distinct(items)), "this list")
    return sp.Tuple(*map(as_tuple, items), sympify=False)


def as_tuple(value: sp.Basic) -> sp.Basic:
    return sp.Tuple(*value.values, sympify=False) if isinstance(value, Data) else value


def size(value: sp.Basic, known: dict[int, tuple[int, int]] | None = None) -> tuple[int, int]:
    """How many nodes it has when written out, and how deep they go. Shared parts are visited once."""
    if not value.args:
        return 1, 0
    known = {} if known is None else known
    if id(value) not in known:
        sizes = [size(part, known) for part in value.args]
        known[id(value)] = 1 + sum(nodes for nodes, _ in sizes), 1 + max(depth for _, depth in sizes)
    return known[id(value)]


def repeated(value: sp.Basic, times: sp.Expr) -> sp.Basic:
    if not (times.is_Integer and times.p >= 0):
        raise BadSyntax(
            "a list repeats a whole number of times", "Write, for example, `[1]*7`. To scale a list, scale each item."
        )
    items = items_of(value)
    limits.check("items", max(len(items), 1) * times.p, "this list")
    if isinstance(value, Data):
        return Data(items * times.p)
    limits.check("cells", size(value)[0] * times.p, "this list")
    return sp.Tuple(*items * times.p, sympify=False)


def joined(values: Sequence[sp.Basic]) -> sp.Basic:
    limits.check("items", sum(len(items_of(value)) for value in values), "this list")
    items = [item for value in values for item in items_of(value)]
    return Data(items) if all(isinstance(value, Data) for value in values) else list_of(items)


def by_component(build: Callable[..., sp.Basic], options: Sequence[sp.Basic]) -> sp.Basic:
    """A choice among lists is a list of choices, so that its length is known."""
    if not any(map(is_list, options)):
        return build(*options)
    if not all(map(is_list, options)) or len({len(items_of(option)) for option in options}) > 1:
        raise BadSyntax("these alternatives differ in length", "Give each of them the same number of items.")
    return sp.Tuple(*(by_component(build, column) for column in zip(*map(items_of, options), strict=True)))


def item(items: sp.Basic, index: sp.Expr) -> sp.Basic:
    if isinstance(items, Data) or index.is_Rational:
        return Item(items, index)
    return by_component(lambda *column: Item(list_of(column), index), items.args)


def written_out(grid: Grid) -> list[sp.Expr]:
    steps = (grid.last - grid.first) / grid.step
    if not steps.is_Integer:
        raise BadSyntax("this range cannot be written out", "Here its ends must be finite numbers.")
    limits.check("items", steps.p + 1, "this range")
    if not (grid.first.is_Rational and grid.step.is_Rational):
        limits.check("terms", steps.p + 1, "this range")
        return [grid.first + position * grid.step for position in range(steps.p + 1)]
    first, step = exact.to_fmpq(grid.first), exact.to_fmpq(grid.step)
    limits.check("digits", max(first.height_bits(), step.height_bits()) * 3 // 100 * steps.p, "this range")
    return [exact.to_rational(first + position * step) for position in range(steps.p + 1)]


def grid(resolver: Resolver, parts: list[Tree]) -> Grid | None:
    """`first..last`, or `first, second..last`."""
    if not 1 <= len(parts) <= 2 or parts[-1].kind != "dots" or (len(parts) == 2 and parts[0].kind == "dots"):
        return None
    values = [resolver.number(part) for part in [*parts[:-1], *parts[-1].parts]]
    first, last = values[0], values[-1]
    step = values[1] - first if len(values) == 3 else sp.S.One
    if step == 0 or step.is_infinite:
        raise resolver.refuse(parts[-1], "this range has no step", "Its first two values set the step: `0, 0.1..1`.")
    steps = (last - first) / step
    if steps is sp.nan or steps is -sp.oo or (steps.is_Rational and not (steps.is_Integer and steps.p >= 0)):
        advice = "A range counts up by 1, or by the step between its first two values: `1..6`, `0, 0.1..1`."
        raise resolver.refuse(parts[-1], "this range never reaches its last value", advice)
    return Grid(first, last, step)


def members(resolver: Resolver, parts: list[Tree], resolve: Callable[[Tree], sp.Basic]) -> list[sp.Basic]:
    """The items between brackets, with ranges written out."""
    if whole := grid(resolver, parts):
        return written_out(whole)
    found: list[sp.Basic] = []
    for part in parts:
        stretch = grid(resolver, [part])
        found += written_out(stretch) if stretch else [resolve(part)]
        limits.check("items", len(found), "this list")
    return found


def span(resolver: Resolver, tree: Tree) -> Span:
    """`[0, 1)`, `{0..n}` or `Reals`."""
    if tree.kind == "name" and tree.text in NAMED_SETS:
        return NAMED_SETS[tree.text]
    if tree.is_brackets("{}") and not tree.given:
        if (whole := grid(resolver, tree.parts)) is None:
            values = [resolver.number(part) for part in tree.parts]
            if values and all(value == values[0] + position for position, value in enumerate(values)):
                whole = Grid(values[0], values[-1])
        if whole and whole.step == 1 and Whole(whole.first) is not sp.false:
            return Span(whole.first, whole.last, integer=True)
    elif tree.kind == "brackets" and len(tree.parts) == 2 and not tree.given:
        low, high = map(resolver.number, tree.parts)
        if relation(">", low, high) is sp.true:
            raise resolver.refuse(tree, "this interval's ends are the wrong way round", "Put the lower end first.")
        return Span(low, high, False, tree.text[0] == "(" and low != -sp.oo, tree.text[1] == ")" and high != sp.oo)
    advice = "Write an interval such as `[0, 1]` or `(0, oo)`, whole numbers such as `{0..n}`, or `Reals`."
    raise resolver.refuse(tree, f"{resolver.source.quoted(tree)} is not a range", advice)


def membership(resolver: Resolver, element: Tree, tree: Tree) -> Boolean:
    """`element in tree`."""
    if tree.is_brackets("{}") and not tree.given:
        if whole := grid(resolver, tree.parts):
            return _on_grid(resolver.number(element), whole)
        options = [
            _on_grid(resolver.number(element), stretch)
            if (stretch := grid(resolver, [part]))
            else resolver.compared("=", element, part)
            for part in tree.parts
        ]
        return sp.Or(*options)
    if tree.kind == "name" and is_list(listed := resolver.scope.names.get(tree.text)):
        value, options = resolver.value(element), list(dict.fromkeys(items_of(listed)))
        limits.check("terms", len(options), "this set")
        return sp.Or(*(resolver.equation(value, option, element, tree) for option in options))
    if tree.is_brackets("[]") and len(tree.parts) != 2:
        inside = resolver.source.typed(tree)[1:-1]
        advice = f"For a set write braces: {resolver.source.rewritten(tree.start, tree.end, '{' + inside + '}')}"
        raise resolver.refuse(tree, "an interval has two ends", advice)
    return within(resolver.number(element), span(resolver, tree))


def within(value: sp.Expr, span: Span) -> Boolean:
    above = relation(">" if span.low_open else ">=", value, span.low) if span.low != -sp.oo else sp.true
    below = relation("<" if span.high_open else "<=", value, span.high) if span.high != sp.oo else sp.true
    return sp.And(above, below, Whole(value) if span.integer else sp.true)


def _on_grid(value: sp.Expr, grid: Grid) -> Boolean:
    if grid.step == 1 and Whole(grid.first) is not sp.false:
        return within(value, Span(grid.first, grid.last, integer=True))
    steps = (grid.last - grid.first) / grid.step
    return within((value - grid.first) / grid.step, Span(sp.S.Zero, steps, integer=True))
