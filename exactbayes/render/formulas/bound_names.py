"""Names: those of bound variables, which must not clash with the names around them, and those with an index."""

from __future__ import annotations

import re
from itertools import chain, count

import sympy as sp

from exactbayes.model.sequences import SLICE_INDEX, Statistic
from exactbayes.render.formulas import forms as f

INDEXED_NAME = re.compile(r"([^\[]+)\[(.+)\]")


def _all_symbols(value: sp.Basic) -> set[sp.Symbol]:
    """Its free and bound symbols, those inside statistics too."""
    found = set()
    for atom in value.atoms(sp.Symbol):
        found |= _all_symbols(atom.definition) if isinstance(atom, Statistic) else {atom}
    return found


def dummy_names(value: sp.Basic) -> dict[sp.Symbol, str]:
    """For each bound variable, a name that nothing else in the value has."""
    symbols = _all_symbols(value)
    taken = {symbol.name for symbol in symbols if not symbol.is_Dummy}
    integrated = {x for integral in value.atoms(sp.Integral) for x in integral.variables}
    names = {}
    for dummy in sorted((s for s in symbols if s.is_Dummy), key=lambda s: (s is not SLICE_INDEX, s.dummy_index)):
        is_index = dummy.name in "ijkl"
        letters = "ijkl" if is_index and dummy not in integrated else "tuvw"
        own = [] if is_index and dummy in integrated else [dummy.name]
        candidates = chain(own, letters, (f"{letters[0]}{number}" for number in count(1)))
        names[dummy] = next(name for name in candidates if name not in taken)
        taken.add(names[dummy])
    return names


def index_form(index: str) -> f.Form:
    """The index inside a symbol's name, such as the `n + 1` of `x[n + 1]`."""
    parts = re.split(r" ([+-]) ", index)
    terms = [f.number(part) if part.lstrip("-").isdecimal() else f.Name(part) for part in parts[::2]]
    return f.Sum(tuple(zip(["+", *parts[1::2]], terms, strict=True))) if len(terms) > 1 else terms[0]
