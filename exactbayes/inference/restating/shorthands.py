"""Letters that stand for compound values, as κₙ does for κ₀ + n.

`shorthand("kappa_n", kappa0 + n)` is a plain symbol to the algebra and to the printers, and `spelt_out` puts its value
back. The value may be a matrix, and may hold earlier letters.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp


class Shorthand:
    name: str
    value: sp.Expr


class _Scalar(Shorthand, sp.Symbol):  # type: ignore[misc]
    def __new__(cls, name: str, value: sp.Expr) -> _Scalar:
        letter: _Scalar = sp.Symbol.__xnew__(cls, name, real=True)
        letter.value = value
        return letter

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.value)


class _Matrix(Shorthand, sp.MatrixSymbol):  # type: ignore[misc]
    def __new__(cls, name: str, value: sp.MatrixExpr) -> _Matrix:
        letter: _Matrix = sp.MatrixSymbol.__new__(cls, name, *value.shape)
        letter.value = value
        return letter

    @property
    def func(self) -> Callable[..., _Matrix]:
        """Sympy rebuilds a matrix symbol from its name and its sizes, which would lose the value."""
        return lambda *_: self

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.value)


def shorthand(name: str, value: sp.Expr) -> sp.Expr:
    return _Matrix(name, value) if value.is_Matrix else _Scalar(name, value)


def spelt_out(value: sp.Basic) -> sp.Basic:
    """With no letter left in it."""
    return value.xreplace({letter: spelt_out(letter.value) for letter in value.atoms(_Scalar, _Matrix)})


def letters_in(value: sp.Basic) -> list[sp.Expr]:
    """In the order in which they stand, but each after those that its own value holds."""
    found = (part for part in sp.preorder_traversal(value) if isinstance(part, Shorthand))
    return list(dict.fromkeys(letter for part in found for letter in (*letters_in(part.value), part)))
