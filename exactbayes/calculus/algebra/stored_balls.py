"""A number with no formula, in a form that can be pickled.

Its search holds compiled functions and balls, which cannot be. So a ball of twenty digits is stored, with the question
that gave the number. If more digits are asked for later, that question is solved again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol

from flint import arb

from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.errors import Limit

_STORED_BITS = 80


class Enclosed(Protocol):
    description: str
    ball: Callable[[int], arb]


class StoredBall:
    """Takes the place of a number's `ball`. `origin` gives the numbers of its answer, worked out again."""

    def __init__(self, number: Enclosed, origin: Callable[[], Iterable[Enclosed]] | None) -> None:
        self.description, self.origin = number.description, origin
        with working(_STORED_BITS + GUARD):
            ball = number.ball(_STORED_BITS)
        self.centre, self.radius = (tuple(map(int, part.man_exp())) for part in (ball.mid(), ball.rad()))

    def __call__(self, bits: int) -> arb:
        if bits > _STORED_BITS:
            return self._found_again.ball(bits)
        with working(self.centre[0].bit_length() + GUARD):
            return arb(self.centre, self.radius)

    @cached_property
    def _found_again(self) -> Enclosed:
        numbers = self.origin() if self.origin else ()
        for number in numbers:
            with working(_STORED_BITS + GUARD):
                if number.description == self.description and number.ball(_STORED_BITS).overlaps(self(_STORED_BITS)):
                    return number
        raise Limit("only twenty digits of this number were stored", "Ask its question again for more.")
