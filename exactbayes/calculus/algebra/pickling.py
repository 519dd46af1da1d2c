"""A number with no formula, in a form that can be pickled.

Its search holds compiled functions and balls, which cannot be. So a ball of twenty digits is stored, with the question
that gave the number. If more digits are asked for later, that question is solved again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.errors import Limit

Origin = Callable[[], Iterable[Implicit]] | None
Binary = tuple[int, int]
"""A mantissa and a power of 2."""
_BITS = 80


def reduced(number: Implicit) -> tuple[Any, ...]:
    with working(_BITS + GUARD):
        ball = number.ball(_BITS)
    centre, radius = (tuple(map(int, part.man_exp())) for part in (ball.mid(), ball.rad()))
    return _restored, (number.description, number._identity, centre, radius, number.origin)


def _restored(description: str, identity: sp.Dummy, centre: Binary, radius: Binary, origin: Origin) -> Implicit:
    with working(centre[0].bit_length() + GUARD):
        number = Implicit(description, _Stored(description, arb(centre, radius), origin).ball)
    number.origin, number._identity = origin, identity
    return number


class _Stored:
    def __init__(self, description: str, known: arb, origin: Origin) -> None:
        self.description, self.known, self.origin = description, known, origin

    def ball(self, bits: int) -> arb:
        found: arb = self.known if bits <= _BITS else self._again.ball(bits)
        return found

    @cached_property
    def _again(self) -> Implicit:
        alike = (number for number in (self.origin() if self.origin else ()) if number.description == self.description)
        with working(_BITS + GUARD):
            found = [number for number in alike if number.ball(_BITS).overlaps(self.known)]
        if not found:
            raise Limit("only twenty digits of this number were stored", "Ask its question again for more.")
        return found[0]
