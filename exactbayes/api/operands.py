"""What this package's objects have in common, and what Python, numpy and sympy may not do with them."""

from __future__ import annotations

from typing import Any, NoReturn, TypeAlias

import sympy as sp

from exactbayes.api.context import Context
from exactbayes.elaborate.names import shortened
from exactbayes.errors import BadSyntax
from exactbayes.model.model import Case

Input: TypeAlias = Any
"""Whatever a user passes for a number, a label, a list or an event."""

_REFLECTED = {
    "add": "radd", "subtract": "rsub", "multiply": "rmul", "divide": "rtruediv", "floor_divide": "rfloordiv",
    "remainder": "rmod", "power": "rpow", "matmul": "rmatmul", "equal": "eq", "not_equal": "ne", "less": "gt",
    "less_equal": "ge", "greater": "lt", "greater_equal": "le",
}  # fmt: skip


class NotAValue(BadSyntax, TypeError, sp.SympifyError):  # type: ignore[misc]
    """A random variable was used as one of Python's or sympy's own values. sympy's operators then defer to ours."""


def refuse_caret(left: Input, right: Input) -> NoReturn:
    raise BadSyntax("in Python `^` is not a power", "Write `x**2`; for just one of two events, `A != B`.")


class Prior:
    """What a variable can be drawn from."""

    def _stated(self) -> tuple[tuple[Case, ...], Context]:
        raise NotImplementedError


class Operand:
    """An expression that may be random."""

    _op_priority = __pandas_priority__ = 10_000
    _context: Context

    @property
    def _value(self) -> sp.Basic:
        raise NotImplementedError

    @property
    def _holds_question(self) -> bool:
        raise NotImplementedError

    @property
    def _quoted(self) -> str:
        return f"`{shortened(repr(self))}`"

    def __bool__(self) -> NoReturn:
        if self._holds_question:
            self._refuse_value()
        raise NotAValue(
            f"{self._quoted} is random, so Python cannot take it as true or false",
            "For `and`, `or` and `not` write `&`, `|` and `~`, with each comparison in brackets.\n"
            "For `a < x < b` write `(a < x) & (x < b)`, and for `x in [1, 2]` write `x.isin([1, 2])`.\n"
            "For `if`, `max` and `min` write `where(event, a, b)`, `maximum(a, b)` and `minimum(a, b)`.",
        )

    def _refuse_value(self, *_: object, **__: object) -> NoReturn:
        if self._holds_question:
            advice = "Ask it: `given(...).P(A)` or `find(P(A)).exact`. State `P(A) == P(B)` one pair at a time."
            raise NotAValue(f"{self._quoted} is a question that has not been asked yet", advice)
        raise NotAValue(
            f"{self._quoted} is not a value that math, numpy or sympy can take",
            "Use this package's `exp`, `log`, `sqrt` and `where`, or `apply(sympy.erf, x)` for any function.\n"
            "To index a list by it write `vector(values)[i]`; for a dict, `lookup(x, table)`.",
        )

    __float__ = __index__ = __array__ = __round__ = _refuse_value

    def __array_ufunc__(self, function: Any, method: str, *operands: Input, **options: object) -> Any:
        """numpy's operators come here, as in `array * x`."""
        if function.__name__ not in _REFLECTED or method != "__call__" or options or operands[1] is not self:
            self._refuse_value()
        return getattr(self, f"__{_REFLECTED[function.__name__]}__")(operands[0])

    __xor__ = __rxor__ = refuse_caret
