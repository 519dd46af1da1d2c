"""A search for rational points at which some conditions are proven to hold.

Each symbol in turn gets a simple value from the range that the conditions leave it, and the search backtracks when
they are refuted. For 0 < p < 1 and n > p it first gives n = 2 and p = 1/2. Finding no point proves nothing.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from flint import fmpq
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.intervals import BOTTOM, TOP, Interval, closed
from exactbayes.calculus.proving.prover import prover
from exactbayes.cutoffs import MOST_WITNESS_STEPS
from exactbayes.errors import ExactBayesError

Point = dict[sp.Symbol, sp.Rational]

_REALS = [fmpq(*pair) for pair in [(2, 1), (1, 2), (3, 1), (1, 3), (-1, 1), (5, 1), (3, 4), (3, 2), (-2, 1), (1, 5)]]
_REALS += [fmpq(*pair) for pair in [(7, 3), (-1, 2), (9, 10), (1, 1), (0, 1), (10, 1), (1, 100), (100, 1), (-10, 1)]]
_WHOLES = [fmpq(n) for n in (2, 3, 1, 5, 0, 4, -1, 7, 10, -2, 100)]
_SHARES = [fmpq(*pair) for pair in [(1, 2), (1, 3), (3, 4), (1, 10), (9, 10), (1, 1000), (999, 1000)]]


def points(conditions: tuple[Boolean, ...], symbols: set[sp.Symbol]) -> Iterator[Point]:
    """Different points, each found by a fresh search that starts from other values."""
    start = prover(conditions)
    ordered = sorted(symbols, key=lambda x: (not start.ranges.whole(x), x.name, x.sort_key()))
    seen: list[Point] = []
    for turn in range(len(_REALS)):
        point = _search(conditions, ordered, turn, iter(range(MOST_WITNESS_STEPS + len(ordered))))
        if point is None and not seen:
            return
        if point is not None and point not in seen:
            seen.append(point)
            yield point


def _search(conditions: tuple[Boolean, ...], symbols: list[sp.Symbol], turn: int, steps: Iterator[int]) -> Point | None:
    known = prover(conditions)
    if known.refuted or any(not c.free_symbols and prover(()).holds(c) is not True for c in known.stated):
        return None
    if not symbols:
        return {}
    x, *others = symbols
    if x in known.labels:
        candidates = [known.labels[x]]
    else:
        numbers = _candidates(known.ranges.of(x), known.ranges.whole(x))
        shift = turn % len(numbers) if numbers else 0
        candidates = [to_rational(number) for number in numbers[shift:] + numbers[:shift]]
    for value, _ in zip(candidates, steps, strict=False):
        try:
            rest = tuple(condition.xreplace({x: value}) for condition in known.stated)
        except (TypeError, ZeroDivisionError, ExactBayesError):  # a side is not a real number there
            continue
        if any(c.has(sp.nan, sp.zoo) for c in rest if not isinstance(c, bool)):
            continue
        point = _search(rest, others, turn + len(others) if turn else 0, steps)
        if point is not None:
            return {x: value} | point
    return None


def _candidates(interval: Interval, whole: bool) -> list[fmpq]:
    low, high = interval.low, interval.high
    usual = _WHOLES if whole else _REALS
    if low is not BOTTOM and high is not TOP:
        inner = [low + (high - low) * share for share in _SHARES]
        near = [*inner, low, high]
        if whole:
            near = [fmpq(number.floor()) for number in inner] + near
    elif low is not BOTTOM:
        near = [low.ceil() + step for step in usual] + [low]
    elif high is not TOP:
        near = [high.floor() - step for step in usual] + [high]
    else:
        near = []
    inside = (n for n in usual + near if not interval.meet(closed(n, n)).empty and (n.q == 1 or not whole))
    return list(dict.fromkeys(inside))
