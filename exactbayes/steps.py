"""How an integral or a sum was done, as a tree that the rules build while they work."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Step:
    """The unevaluated integral or sum `before` equals `after`, wherever the outcome's provisos hold.

    The `reason` names the rule, as a noun phrase that can stand alone or follow "By": "the beta integral". The
    `children` are the steps of the other integrals or sums that the rule used. A child may hold a symbol that its
    parent lacks: the moving end of an antiderivative, or a parameter by which it is then differentiated.

    Where `before` is a symbol, the step is a change of variable: `after` was put in its place.
    """

    reason: str
    before: sp.Basic
    after: sp.Basic
    children: tuple[Step, ...] = ()
