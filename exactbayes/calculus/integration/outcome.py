"""What comes of an integral or a sum. "Diverges" and "no rule applies" are different answers."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.steps import Step


@dataclass(frozen=True)
class Closed:
    """It converges absolutely to `value` where the provisos hold. The facts decide none of them."""

    value: sp.Expr
    provisos: tuple[Boolean, ...]
    step: Step


@dataclass(frozen=True)
class Divergent:
    """It is proven not to converge absolutely, wherever the facts hold."""

    reason: str


@dataclass(frozen=True)
class Open:
    """No rule applies: `value` holds the unevaluated `Integral` or `Sum`, with constants taken outside."""

    value: sp.Expr


Outcome = Closed | Divergent | Open
