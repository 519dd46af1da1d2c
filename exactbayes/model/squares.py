"""A square as the unknown. After `sigma^2 ~ ...` the symbol is named `sigma^2`, and `sigma` is its positive root."""

from __future__ import annotations

import sympy as sp

from exactbayes.model.sequences import declared_symbol

_SQUARED = "^2"


def square_name(root: str) -> str:
    return root + _SQUARED


def root_name(name: str) -> str:
    """`sigma` for `sigma^2`. Any other name is left as it is."""
    return name.removesuffix(_SQUARED)


def is_square(value: sp.Basic) -> bool:
    """Whether it is such a symbol, or a draw of one."""
    own = declared_symbol(value)
    return bool(own.is_Symbol and own.name.endswith(_SQUARED))


def square_under(value: sp.Basic) -> sp.Expr | None:
    """The square whose root this is, if it is one."""
    is_root = value.is_Pow and value.exp is sp.S.Half and is_square(value.base)
    return value.base if is_root else None
