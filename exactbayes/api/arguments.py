"""What a user's function is called with. With sympy's own objects, `2 if p == 0.5 else 1` would silently be 1."""

from __future__ import annotations

import math
import numbers
import sys
from fractions import Fraction

import sympy as sp

from exactbayes.api.operands import Input


class Unknown(sp.Dummy):  # type: ignore[misc]
    """A symbol whose `==` with a number is an equation, which `if` refuses and `Piecewise` takes."""

    def __hash__(self) -> int:
        if _is_users_call(2):
            raise TypeError("a symbol is in no set or dict")  # or `k in {1, 6}` would silently be false
        return int(super().__hash__())

    def __eq__(self, other: object) -> Input:
        return sp.Eq(self, other) if _is_users_comparison(other) else super().__eq__(other)

    def __ne__(self, other: object) -> Input:
        return sp.Ne(self, other) if _is_users_comparison(other) else super().__ne__(other)


def _is_users_comparison(other: object) -> bool:
    return isinstance(other, numbers.Number) and _is_users_call(3)


def _is_users_call(depth: int) -> bool:
    """sympy and this package need to go on comparing and hashing structure."""
    package = sys._getframe(depth).f_globals.get("__name__", "").partition(".")[0]
    return package not in {"sympy", "exactbayes", *sys.stdlib_module_names}


class Exact(Fraction):
    """A value that meets `0.3` as the 3/10 that was typed."""

    __hash__ = Fraction.__hash__

    def __eq__(self, other: object) -> bool:
        return bool(Fraction(self) == _as_typed(other))

    def __lt__(self, other: Input) -> Input:
        return Fraction(self) < _as_typed(other)

    def __le__(self, other: Input) -> Input:
        return Fraction(self) <= _as_typed(other)

    def __gt__(self, other: Input) -> Input:
        return Fraction(self) > _as_typed(other)

    def __ge__(self, other: Input) -> Input:
        return Fraction(self) >= _as_typed(other)


def _as_typed(number: Input) -> Input:
    return Fraction(str(number)) if isinstance(number, float) and math.isfinite(number) else number


def comparable(value: Input) -> Input:
    """Whole numbers stay as they are, since a function may count or index with them."""
    return Exact(value.p, value.q) if isinstance(value, sp.Rational) and not value.is_Integer else value
