"""What this package's objects have in common, and what Python, numpy and sympy may not do with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Protocol, SupportsFloat, TypeAlias

import sympy as sp

from exactbayes.api.values.context import Context
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.elaborate.names import shortened
from exactbayes.errors import BadSyntax
from exactbayes.model.model import Case, Variable

Input: TypeAlias = Any
"""What a user passed, before it has been examined. The public functions say what they take, in the types below."""

_REFLECTED = {
    "add": "radd", "subtract": "rsub", "multiply": "rmul", "divide": "rtruediv", "floor_divide": "rfloordiv",
    "remainder": "rmod", "power": "rpow", "matmul": "rmatmul", "equal": "eq", "not_equal": "ne", "less": "gt",
    "less_equal": "ge", "greater": "lt", "greater_equal": "le",
}  # fmt: skip


def refuse_caret(left: Input, right: Input) -> NoReturn:
    raise BadSyntax("in Python `^` is not a power", "Write `x**2`; for just one of two events, `A != B`.")


class Prior:
    """What a variable can be drawn from."""

    _on_set: Callable[[str], tuple[Variable, Context]] | None = None
    """For a formula on vectors or matrices, which needs its variable's name: that variable, and what it mentions."""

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


class Symbolic(Protocol):
    """Any sympy expression or condition. sympy ships no types, so its own classes would let anything pass."""

    @property
    def free_symbols(self) -> Any: ...


Number: TypeAlias = SupportsFloat | str | Operand
"""A Python, numpy or sympy number, a sympy formula, a string such as "1/3", or a variable. Other strings are labels."""
Value: TypeAlias = Number | Iterable["Value"]
"""A number, a label, or a list of any depth."""
EventLike: TypeAlias = Operand | Symbolic
"""An event, a variable that is 1 or 0, or a condition on sympy symbols."""
Conditions: TypeAlias = EventLike | Sequence[EventLike] | None
"""Events that are given, and variables that an answer is to be a function of."""
Bare: TypeAlias = sp.Expr | Any
"""Usually a sympy expression. A label is a string, several values are a tuple, and a range is an `Interval`."""
