"""Proven values of integrals and sums."""

from __future__ import annotations

import sympy as sp
from flint import arb

from exactbayes.errors import Limit


def total(number: sp.Integral | sp.Sum, bits: int) -> arb:
    raise Limit("no digits could be proven for this integral")
