"""What every printer reads off a value: names for its bound variables, the rows of a choice, a span's brackets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, count

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.algebra.spans import Span
from exactbayes.model.answers import Range
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Statistic
from exactbayes.model.squares import root_name


def _all_symbols(value: sp.Basic) -> set[sp.Symbol]:
    """Its free and bound symbols, those inside statistics too."""
    found = set()
    for atom in value.atoms(sp.Symbol):
        found |= _all_symbols(atom.definition) if isinstance(atom, Statistic) else {atom}
    return found


def dummy_names(value: sp.Basic, indices: Mapping[sp.Symbol, str]) -> dict[sp.Symbol, str]:
    """For each bound variable, a name that nothing else in the value has. `indices` are the sequences' own letters."""
    symbols = _all_symbols(value)
    taken = {root_name(symbol.name) for symbol in (*symbols, *value.atoms(sp.MatrixSymbol)) if not symbol.is_Dummy}
    integrated = {x for integral in value.atoms(sp.Integral) for x in integral.variables}
    names = {}
    usual = {indices[x] for x in symbols if x in indices} if GROUP_INDEX not in symbols else set()
    dummies = (symbol for symbol in symbols if symbol.is_Dummy)
    for dummy in sorted(dummies, key=lambda s: (s != SLICE_INDEX, s != GROUP_INDEX, s.dummy_index)):
        is_index = dummy.name in "ijkl"
        letters = "ijkl" if is_index and dummy not in integrated else "tuvw"
        own = [] if is_index and dummy in integrated else [dummy.name]
        own = [*usual, *own] if dummy == SLICE_INDEX and len(usual) == 1 else own
        candidates = chain(own, letters, (f"{letters[0]}{number}" for number in count(1)))
        names[dummy] = next(name for name in candidates if name not in taken)
        taken.add(names[dummy])
    return names


def choice_rows(value: sp.Expr) -> list[tuple[sp.Expr, sp.Basic]]:
    """Each value of a chain of choices with its condition. The last condition is `true`."""
    rows = []
    while isinstance(value, Choice):
        condition, then, value = value.args
        rows.append((then, condition))
    return [*rows, (value, sp.true)]


def whole_ranges(conditions: Sequence[sp.Basic]) -> tuple[dict[sp.Expr, Span], list[sp.Basic]]:
    """The range of each whole number that has a least value, and the conditions that those ranges leave unsaid."""
    ranges: dict[sp.Expr, Span] = {}
    rest = list(conditions)
    for whole in (x for x in conditions if isinstance(x, Whole)):
        x, bounds = whole.args[0], [bound for bound in rest if isinstance(bound, sp.Le | sp.Ge)]
        low = next((bound for bound in bounds if bound.gts == x and _is_whole(bound.lts, conditions)), None)
        high = next((bound for bound in bounds if bound.lts == x and _is_whole(bound.gts, [*map(Whole, ranges)])), None)
        if low is not None:
            ranges[x] = Span(low.lts, sp.oo if high is None else high.gts, integer=True)
            rest = [other for other in rest if other not in (whole, low, high)]
    return ranges, rest


def _is_whole(end: sp.Expr, conditions: Sequence[sp.Basic]) -> bool:
    number, rest = end.as_coeff_Add()
    return bool(number.is_Integer) and (rest == 0 or Whole(rest) in conditions)


def brackets(ends: Span | Range) -> tuple[str, str]:
    """Those that open and close it: round at an end that is left out or infinite."""
    opening = "(" if ends.low_open or ends.low == -sp.oo else "["
    closing = ")" if ends.high_open or ends.high == sp.oo else "]"
    return opening, closing
