"""How far a formula's rounded decimals can move it. Unbounded, `1000*(1.23 - 1.11 - 0.120)` would be any number.

Each constant of the formula is bounded with balls over the box of its decimals, which is halved until that decides.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp
from flint import arb

from exactbayes.checking.rounding import Box, centre, downhill, halves, over, pinned
from exactbayes.cutoffs import MOST_SWING_BOXES
from exactbayes.errors import Limit

_TIE = sp.Rational(1, 10**9)  # balls cannot prove a tie, and a swing of just the share is allowed


@dataclass(frozen=True)
class Swing:
    """The decimals in `box` may change a formula by `share` of the value that it has with them as `typed`."""

    box: Box
    typed: dict[sp.Symbol, sp.Rational]
    share: sp.Rational

    def allows(self, formulas: Sequence[sp.Basic], samples: Sequence[sp.Expr] = ()) -> bool | None:
        """Whether no constant in the formulas moves too far.

        Constants can still cancel across a variable, which shows in `samples`: the formula at some of its points.
        Only most of those need keep still, since near a zero or on a narrow peak any rounding is a large change.
        """
        constants = dict.fromkeys(constant for formula in formulas for constant in self._constants(formula))
        found = [self._keeps_still(constant) for constant in constants]
        if False in found:
            return False
        varying = [sample for sample in samples if sample not in constants]
        if 2 * sum(self._keeps_still(sample, in_tail=True) is False for sample in varying) > len(varying):
            return False
        return None if None in found else True

    def _constants(self, formula: sp.Basic) -> Iterator[sp.Expr]:
        """The largest parts that hold a decimal and no variable, with like terms collected."""
        variables = formula.free_symbols - self.typed.keys()
        if variables == formula.free_symbols or formula.is_Symbol:
            return
        if isinstance(formula, sp.Expr) and not variables:
            yield formula
            return
        parts = formula.args
        if formula.is_Add or (formula.is_Mul and any(not factor.has(*variables) for factor in parts)):
            coefficients: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
            for term in sp.Add.make_args(formula):
                coefficient, rest = term.as_independent(*variables, as_Add=False)
                coefficients[rest] += coefficient
            parts = (*coefficients.values(), *coefficients)
        for part in parts:
            yield from self._constants(part)

    def _keeps_still(self, number: sp.Expr, in_tail: bool = False) -> bool | None:
        """With `in_tail`, a value far from 1 is held to the share of its logarithm, as a density's exponent is."""
        box = tuple(side for side in self.box if number.has(side[0]))
        try:
            value = over(number, pinned({x: self.typed[x] for x, _, _ in box}))
            if not value.is_finite():  # a ball around 0 has no root, though 0 has
                value = over(number.xreplace(self.typed), ())
            if not value.is_finite():
                return None
            share = over(self.share + _TIE, ())
            if in_tail and abs(size := abs(value).log()) > 1:
                share = (share * abs(size)).expm1()
            margin = abs(value) * share
            found = [_stays(number, box, value - side * margin, side) for side in (1, -1)]
        except Limit:
            return None
        return False if False in found else all(found) or None


def _stays(number: sp.Expr, box: Box, bound: arb, side: int) -> bool | None:
    """Whether it is at least the bound all over the box; or at most, if `side` is -1."""
    pending, is_proven = [box], True
    for _ in range(MOST_SWING_BOXES):
        if not pending:
            return is_proven or None
        part = pending.pop(0)
        if side * (over(number, part) - bound) >= 0:
            continue
        part = downhill(number, part, side)
        room = side * (over(number, pinned(centre(part))) - bound)
        if room < 0:
            return False
        smaller = halves(part)
        is_proven &= bool(smaller) or room >= 0
        pending += smaller
    return None
