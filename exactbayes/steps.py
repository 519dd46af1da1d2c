"""The derivation, as data."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Step:
    """`before` equals `after`, for the short `reason` given ("the beta integral")."""

    reason: str
    before: sp.Basic
    after: sp.Basic
    children: tuple[Step, ...] = ()
