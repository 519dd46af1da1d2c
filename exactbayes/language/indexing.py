"""`x[...]`: draws, items, look-ups, and slices with their summaries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Data, Item, Lookup, fresh, indicator
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.names import listed
from exactbayes.elaborate.scope import Draws, Entries, Meaning, Rule, is_list, items_of, labels_in
from exactbayes.errors import Undefined, UndefinedName
from exactbayes.language import lists
from exactbayes.language.grammar.syntax import Tree
from exactbayes.model.sequences import Aggregate, Element, Summary

if TYPE_CHECKING:
    from exactbayes.language.expressions import Resolver

SUMMARIES = ("sum", "mean", "var", "sd", "min", "max", "count", "all", "any", "product")
_OF_A_VARIABLE = {"mean": "E", "var": "Var", "sd": "SD"}


@dataclass
class Sweep:
    """The slices inside one summary, which move together: `position` runs over the first of them."""

    position: sp.Symbol
    ends: tuple[sp.Expr, sp.Expr] | None = None

    def join(self, resolver: Resolver, tree: Tree, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        self.ends = self.ends or (low, high)
        if high - low != self.ends[1] - self.ends[0]:
            raise resolver.refuse(tree, "the slices in one summary differ in length", "Give them the same length.")
        return self.position + low - self.ends[0]


def indexed(resolver: Resolver, tree: Tree) -> Meaning:
    with resolver.changed(sweep=None) if tree.parts[0].kind != "index" else resolver.changed():
        value = resolver.meaning(tree.parts[0])
    for index in tree.parts[1:]:
        if isinstance(value, Entries):
            value = _looked_up(resolver, value, index)
        elif not (isinstance(value, Draws | Rule) or is_list(value)):
            value = resolver.indexed_number(tree, value)
        elif index.kind == "dots":
            value = _sliced(resolver, tree, value, index)
        else:
            value = at(resolver, tree, value, position(resolver, value, index))
    return value


def position(resolver: Resolver, sequence: Meaning, index: Tree) -> sp.Expr:
    upcoming = {"next": resolver.scope.progress.next(sequence.symbols[0])} if isinstance(sequence, Draws) else {}
    with resolver.changed(local={**resolver.local, **upcoming}, indexing=True):
        return resolver.number(index)


def at(resolver: Resolver, tree: Tree, sequence: Meaning, index: sp.Expr) -> sp.Basic:
    if not isinstance(sequence, Draws | Rule):
        return lists.item(sequence, index)
    first, only = (sequence.first, sequence.only) if isinstance(sequence, Draws) else (0, None)
    if index.is_Number and not (index.is_Integer and index.p >= first and (only is None or index.p in only)):
        name = resolver.source.typed(tree.parts[0])
        advice = f"Its indices are whole numbers, and its first draw is `{name}[{first}]`."
        if only is not None:
            advice = f"Give that draw a law, or give one to all the rest: `{name}[i] ~ ...`."
        raise resolver.refuse(tree, f"{resolver.source.quoted(tree)} is not defined", advice, UndefinedName)
    if isinstance(sequence, Rule):
        return arithmetic.substituted(sequence.value, sequence.index, index)
    draws = [Element(symbol, index) for symbol in sequence.symbols]
    return sp.Tuple(*draws) if sequence.vector else draws[0]


def slice_ends(resolver: Resolver, tree: Tree, sequence: Meaning, dots: Tree) -> tuple[sp.Expr, sp.Expr]:
    with resolver.changed(sweep=None):
        low, high = (position(resolver, sequence, end) for end in dots.parts)
    length = high - low + 1
    if length.is_Number and not (length.is_Integer and length.p >= 0):
        raise resolver.refuse(
            dots, "this slice never reaches its end", "A slice counts up in whole numbers: `x[1..5]`."
        )
    for end in (low, high) if length != 0 else ():
        at(resolver, tree, sequence, end)
    return low, high


def _sliced(resolver: Resolver, tree: Tree, sequence: Meaning, dots: Tree) -> sp.Basic:
    low, high = slice_ends(resolver, tree, sequence, dots)
    if resolver.sweep:
        return at(resolver, tree, sequence, resolver.sweep.join(resolver, tree, low, high))
    length = high - low + 1
    if not length.is_Integer:
        advice = f"Put it inside a summary, such as `sum({resolver.source.typed(tree)})`."
        raise resolver.refuse(tree, "a slice of unknown length cannot be written out", advice)
    if is_list(sequence) and low.is_Integer:
        return lists.list_of(items_of(sequence)[low.p - 1 : high.p])
    limits.check("variables", length.p, "this slice")
    return lists.list_of([at(resolver, tree, sequence, low + step) for step in range(length.p)])


def _looked_up(resolver: Resolver, entries: Entries, index: Tree) -> sp.Basic:
    key = resolver.scalar(index)
    takes, keyed = resolver.scope.takes(key), resolver.scope.any_of(entries.keys)
    if not resolver.is_unfinished(key) and (labels_in(takes) or labels_in(keyed)) and not takes & keyed:
        advice = f"Its values are {listed(labels_in(takes)) or 'numbers'}; use those as the keys."
        raise resolver.refuse(index, f"no key is a value of {resolver.source.quoted(index)}", advice, UndefinedName)
    return lists.by_component(lambda *values: Lookup(key, sp.Tuple(*entries.keys), sp.Tuple(*values)), entries.values)


def summary(resolver: Resolver, call: Tree) -> sp.Basic:
    """`sum(x[1..n]^2)`, `max(a, b)`, `all(t[4..20] > 12)` and their kin."""
    name = call.text
    if not call.parts:
        raise resolver.refuse(call, f"`{name}` needs something to summarize", f"Write, for example, `{name}(x[1..5])`.")
    if len(call.parts) > 1:
        with resolver.changed(sweep=None) if name not in ("min", "max") else resolver.changed():
            values = [term for part in call.parts for term in _terms(resolver, name, part)]
        total = of_values(name, values)
    else:
        total = _of_slices(resolver, call)
    if name in ("all", "any"):
        return arithmetic.relation("=" if name == "all" else "!=", total, sp.S.Zero)
    return total


def _terms(resolver: Resolver, name: str, tree: Tree) -> Sequence[sp.Expr]:
    """What is summarized: numbers, or the indicators that `count`, `any` and `all` add up."""
    value = resolver.value(tree)
    if is_list(value) and not any(map(is_list, items_of(value))) and name not in ("count", "any", "all"):
        resolver.check_numeric(value, tree)
        return items_of(value)
    parts = items_of(value) if is_list(value) else [value]
    if name not in ("count", "any", "all"):
        return [resolver.as_number(part, tree) for part in parts]
    events = [resolver.as_event(part, tree) for part in parts]
    return [indicator(sp.Not(event) if name == "all" else event) for event in events]


def _of_slices(resolver: Resolver, call: Tree) -> sp.Expr:
    name, sweep = call.text, Sweep(fresh("i"))
    with resolver.changed(sweep=sweep):
        terms = _terms(resolver, name, call.parts[0])
    if sweep.ends is None:
        if len(terms) == 1 and resolver.scope.is_random(terms[0]) and not call.parts[0].is_brackets("[]"):
            inside = resolver.source.typed(call.parts[0])
            advice = (
                f"For a random variable write `{_OF_A_VARIABLE[name]}({inside})`." if name in _OF_A_VARIABLE else ""
            )
            raise resolver.refuse(
                call, f"`{name}` summarizes a slice, such as `x[1..5]`", advice or "Give it a slice or a list."
            )
        return of_values(name, terms)
    if len(terms) != 1:
        raise resolver.refuse(call, f"`{name}` summarizes numbers, not vectors", "Pick a component: `y[1..5][2]`.")
    (body,), (low, high) = terms, sweep.ends
    length = high - low + 1
    drawn = any(draw.index.has(sweep.position) for draw in body.atoms(Element))
    if length.is_Integer and (not drawn or length.p < (2 if name in ("var", "sd") else 1)):
        if (
            isinstance(body, Item)
            and isinstance(body.args[0], Data)
            and body.args[1] == sweep.position
            and low.is_Integer
        ):
            return of_values(name, body.args[0].values[low.p - 1 : high.p])
        limits.check("variables", length.p, "this summary")
        return of_values(name, [arithmetic.substituted(body, sweep.position, low + step) for step in range(length.p)])
    return Aggregate(Summary("sum" if name in ("count", "any", "all") else name), body, sweep.position, low, high)


def of_values(name: str, values: Sequence[sp.Expr]) -> sp.Expr:
    if name == "product":
        return arithmetic.multiply(values)
    if name in ("sum", "count", "any", "all"):
        return arithmetic.add(values)
    if len(values) < (2 if name in ("var", "sd") else 1):
        raise Undefined(f"there are too few values for `{name}`", "`var` and `sd` need two values, the others one.")
    if name in ("min", "max"):
        return arithmetic.extreme(sp.Min if name == "min" else sp.Max, values)
    mean = arithmetic.add(values) / len(values)
    if name == "mean":
        return mean
    variance = arithmetic.add([arithmetic.power(value - mean, sp.Integer(2)) for value in values]) / (len(values) - 1)
    return variance if name == "var" else arithmetic.power(variance, sp.S.Half)
