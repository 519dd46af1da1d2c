"""The records of `count_images.py` and `count_chances.py`, apart so that a worked solution need not load those."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.model.answers import Record


@dataclass(frozen=True)
class ThroughCount(Record):
    """That the subject was summarized as a function of a count, with which it rises (1), falls (-1) or neither (0)."""

    subject: sp.Expr
    count: sp.Expr
    direction: int


@dataclass(frozen=True)
class ByChances(Record):
    """That a count was summarized from the probabilities of its values, each found as a question of its own."""

    count: sp.Expr
