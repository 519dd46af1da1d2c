"""Making abbreviations, one for each meaning, so that those of a numerator and a denominator cancel."""

from __future__ import annotations

import operator
from functools import lru_cache

import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.abbreviations import AbbreviatedNumber, Abbreviation
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.numerics.balls import enclose
from exactbayes.calculus.numerics.programs import BallProgram
from exactbayes.calculus.proving.domains import put_in
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import MOST_TERMS_IN_CONSTANT
from exactbayes.model.evaluation import NativeLabel, Row, balanced, compiled, is_native, symbolic

_LONGEST_PLAIN_FRACTION = 250  # in `size`, about 300 digits above and below; sympy is slow to take a longer one's root
_LONGEST_TIDIED = 200  # an answer shows an abbreviation as it was made
_LONGEST_PLAIN_NUMBER = 40  # the same, for an irrational number


@lru_cache(maxsize=1024)
def abbreviated(value: sp.Expr, signs: int) -> sp.Expr:
    """A formula that has only these signs; or a number, if it is long."""
    if value.free_symbols and not value.has(sp.Add):
        return value  # as a letter, it would not cancel against its own symbols
    if value.free_symbols:
        return Abbreviation(tidy(value, Facts()) if size(value) <= _LONGEST_TIDIED else value, sp.Integer(signs))
    if size(value) <= (_LONGEST_PLAIN_FRACTION if value.is_Rational else _LONGEST_PLAIN_NUMBER):
        return value
    return AbbreviatedNumber(lru_cache(lambda bits: enclose(value, bits)), lambda: value)


@lru_cache(maxsize=256)
def abbreviated_sum(
    statistic: sp.Expr, data: tuple[sp.Symbol, ...], rows: tuple[tuple[Row, int], ...]
) -> sp.Expr | None:
    """The sum of an irrational statistic over rows of numbers. None if a term may have no value."""
    program = BallProgram(statistic, data)
    used = [statistic.has(slot) for slot in data]
    if any(is_used and isinstance(x, NativeLabel) for row, _ in rows for x, is_used in zip(row, used, strict=True)):
        return None

    @lru_cache
    def ball(bits: int) -> arb:
        with working(bits + GUARD + len(rows).bit_length()):
            points = (([arb(x if is_used else 0) for x, is_used in zip(row, used, strict=True)], n) for row, n in rows)
            return sum((program(*point) * times for point, times in points), arb(0))

    def formula() -> sp.Expr:
        settings = ((dict(zip(data, map(symbolic, row), strict=True)), times) for row, times in rows)
        return sp.Add(*(put_in(statistic, setting) * times for setting, times in settings))

    def of_product() -> sp.Expr:
        inside = compiled(statistic.args[0], data)
        return sp.log(symbolic(balanced([fmpq(inside(row)) ** times for row, times in rows], operator.mul)))

    if not ball(64).is_finite():
        return None
    if len(rows) > MOST_TERMS_IN_CONSTANT and isinstance(statistic, sp.log) and is_native(statistic.args[0], data):
        return AbbreviatedNumber(ball, of_product)
    return AbbreviatedNumber(ball, formula if len(rows) <= MOST_TERMS_IN_CONSTANT else None)
