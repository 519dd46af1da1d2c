"""What a symbol's name holds besides its letters: the indices of a draw or a component, and a square.

`y[2, n + 1][3]` has the stem `y` and two brackets, of two indices and of one. `sigma^2[j]` is a draw of `sigma^2`,
and is written `sigma[j]^2`.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import sympy as sp

from exactbayes.model.sequences import declared_symbol
from exactbayes.model.squares import root_name
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form

_INDEXED = re.compile(r"([^\[]+)\[(.+)\]")


class SplitName(NamedTuple):
    stem: str
    brackets: list[list[str]]
    is_square: bool


def split_name(name: str) -> SplitName:
    """The gap that a sequence of vectors leaves for its draw is an empty bracket."""
    plain = root_name(name)
    indexed = _INDEXED.fullmatch(plain)
    if not indexed:
        return SplitName(plain, [], plain != name)
    stem = root_name(indexed[1])
    brackets = [_parts(inside, ", ") if inside else [] for inside in _parts(indexed[2], r"\]\[")]
    return SplitName(stem, brackets, plain != name or stem != indexed[1])


def is_named_square(value: sp.Basic) -> bool:
    """Whether it is a square with a name of its own, a draw of one, or the symbol for such a draw."""
    own = declared_symbol(value)
    return bool(own.is_Symbol) and split_name(own.name).is_square


def _parts(text: str, separator: str) -> list[str]:
    """The text, cut at each separator that no bracket holds."""
    parts, start = [], 0
    for found in re.finditer(separator, text):
        before = text[: found.start()]
        if before.count("[") + before.count("(") == before.count("]") + before.count(")"):
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def name_form(name: str, indices: tuple[Form, ...] = (), names: frozenset[str] = frozenset()) -> Form:
    """The form of a symbol, or with `indices` that of one of its draws. `names` are all those of the problem."""
    stem, brackets, is_square = split_name(name)
    inside = [indices, *(tuple(map(_index_form, bracket)) for bracket in brackets)]
    subscripts = tuple(f.joined(",", *bracket) for bracket in inside if bracket)
    letter: Form = f.Name(stem)
    if re.fullmatch(r"lam(\d+|[A-Z]|_[A-Za-z\d]+)?", stem) and stem in names and f"lambda{stem[3:]}" not in names:
        letter = f.Spelt(letter, f.Name(f"lambda{stem[3:]}"))
    elif stem in ("that", "what", "chat") and stem in names:  # a word, with no hat
        letter = f.Spelt(letter, rf"\mathit{{{stem}}}")
    elif stem in ("sigma2", "tau2") and not subscripts and [x for x in names if x.startswith(stem[:-1])] == [stem]:
        letter = f.Spelt(letter, f.Power(f.Name(stem[:-1]), f.Number("2")))
    form = f.Indexed(letter, subscripts) if subscripts else letter
    return f.Power(form, f.Number("2")) if is_square else form


def _index_form(index: str) -> Form:
    """An index inside a name, such as the `n + 1` of `x[n + 1]`."""
    first, *rest = _parts(index, " (?=[+-] )")
    if rest:
        return f.Sum((("+", _index_form(first)), *((term[0], _index_form(term[2:])) for term in rest)))
    if index == ":":
        return f.Spelt(":", r"\cdot")
    if index == "oo":
        return f.INFINITY
    return f.number(index) if index.lstrip("-").isdecimal() else name_form(index)
