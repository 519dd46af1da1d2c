"""The `Interval` that holds an expression's values, wherever it is defined and the linear facts hold.

The expression is read as a linear form in its atoms. Each atom's range follows from those of its arguments by the
arithmetic of `algebra.intervals`, which knows no expressions, and the facts that tie atoms together are then used by
elimination. Given x <= y, the range of exp(x - y) is (0, 1]. Which expressions are whole is found along the way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache, reduce

import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.abbreviations import Abbreviation
from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.intervals import (
    ABOVE,
    LINE,
    NONNEGATIVE,
    OF_SIGNS,
    POSITIVE,
    TOP,
    ZERO,
    End,
    Interval,
    around,
    closed,
    hull,
)
from exactbayes.calculus.algebra.linear_forms import LinearForm, linear
from exactbayes.calculus.algebra.nodes import Choice, Data, Implicit, Item, Lookup
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.fourier_motzkin import LinearSystem

_ONE = closed(1, 1)


def alternatives(value: sp.Expr) -> tuple[sp.Expr, ...]:
    """The expressions of which this one always equals one, if it is such a node."""
    if isinstance(value, Choice):
        return tuple(value.args[1:])
    if isinstance(value, Lookup):
        return tuple(value.args[2])
    if isinstance(value, Item):
        return _items(value.args[0])
    return tuple(value.args) if isinstance(value, sp.Min | sp.Max) else ()


@lru_cache(maxsize=64)
def _items(items: sp.Basic) -> tuple[sp.Expr, ...]:
    if not isinstance(items, Data | sp.Tuple):
        return ()
    values = items.values if isinstance(items, Data) else items.args
    return tuple(dict.fromkeys(values)) if all(isinstance(value, sp.Expr) for value in values) else ()


class ExpressionRanges:
    """`system` starts empty. Whoever adds facts to it calls `forget` afterwards."""

    def __init__(self, wholes: Iterable[sp.Expr]) -> None:
        self._whole: dict[sp.Expr, bool] = {}
        self._whole_sums: list[sp.Expr] = []
        self._ranges: dict[sp.Expr, Interval] = {}
        self._shapes: dict[sp.Expr, Interval] = {}
        self.system = LinearSystem(self.whole)
        self._learn_wholes(sorted(wholes, key=lambda value: len(linear(value).terms)))

    def _learn_wholes(self, wholes: list[sp.Expr]) -> None:
        known = dict.fromkeys(wholes, True)
        for value in wholes:
            if not value.is_Symbol:
                self._whole = dict(known)
                for atom, c in linear(value).terms.items():
                    if abs(c.p) == 1 and self.whole(atom - value / to_rational(c)):
                        known[atom] = True
                self._whole_sums.append(value)
        self._stated_whole = known
        self.forget()

    def forget(self) -> None:
        """Drop what was worked out while the system was incomplete."""
        self._whole, self._ranges, self._shapes = dict(self._stated_whole), {}, {}

    def signs(self, value: sp.Expr) -> int:
        form, signs = linear(value), self.of(value).signs
        skips_zero = form.terms and all(map(self.whole, form.terms)) and (form.constant / form.content).q != 1
        return signs & ~ZERO if skips_zero else signs

    def whole(self, value: sp.Expr) -> bool:
        if value.is_Rational:
            return bool(value.is_Integer)
        if value not in self._whole:
            self._whole[value] = False  # ends circular reasoning
            self._whole[value] = self._whole_by_shape(value) or self._whole_by_shift(value)
        return self._whole[value]

    def _whole_by_shape(self, value: sp.Expr) -> bool:
        if value.is_Add or value.is_Mul or isinstance(value, sp.Mod | sp.Abs | Choose | GammaFn):
            return all(map(self.whole, value.args))
        if value.is_Pow:
            return all(map(self.whole, value.args)) and (value.base == -1 or self.of(value.exp).low >= 0)
        if options := alternatives(value):
            return all(map(self.whole, options))
        return isinstance(value, sp.floor | sp.ceiling | sp.sign)

    def _whole_by_shift(self, value: sp.Expr) -> bool:
        terms = linear(value).terms if self._whole_sums else {}
        for known in self._whole_sums:
            for atom, c in linear(known).terms.items():
                times = terms.get(atom, 0) / c
                if times and times.q == 1:
                    rest = value - to_rational(times) * known
                    if len(linear(rest).terms) < len(terms) and self.whole(rest):
                        return True
        return False

    def of(self, value: sp.Expr) -> Interval:
        if value.is_Rational:
            return closed(to_fmpq(value), to_fmpq(value))
        if value not in self._ranges:
            found = self._of_form(linear(value))
            self._ranges[value] = LINE if found.empty else found
        return self._ranges[value]

    def _of_form(self, form: LinearForm) -> Interval:
        found = self.system.extent(form, self.shape)
        if form.terms and all(map(self.whole, form.terms)):
            step, start = form.content, closed(form.constant, form.constant)
            return found.plus(start.scaled(-1)).scaled(1 / step).whole().scaled(step).plus(start)
        return found

    def shape(self, atom: sp.Expr) -> Interval:
        """What the outermost operation allows."""
        if atom.is_Symbol:
            return LINE
        if atom not in self._shapes:
            self._shapes[atom] = self._shape(atom)
        return self._shapes[atom]

    def _shape(self, atom: sp.Expr) -> Interval:
        if atom.is_Mul:
            return reduce(Interval.times, map(self.of, atom.args))
        if atom.is_Pow:
            return self._power(*atom.args)
        if isinstance(atom, sp.Min | sp.Max):
            sign = 1 if isinstance(atom, sp.Max) else -1
            parts = [self.of(part).scaled(sign) for part in atom.args]
            low, low_open = max(part.ends[0] for part in parts)
            return hull(parts).meet(Interval(low, TOP, low_open)).scaled(sign)
        if options := alternatives(atom):
            return hull(map(self.of, options))
        if isinstance(atom, Abbreviation):
            return OF_SIGNS[atom.args[1].p]
        if isinstance(atom, Implicit):
            return around(atom.ball(64))
        if atom in _CONSTANTS:
            return around(_CONSTANTS[atom]())
        if atom.is_Function and all(isinstance(part, sp.Expr) for part in atom.args):
            return self._function(atom)
        return LINE

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Interval:
        inside = self.of(base)
        if exponent.is_Integer:
            return inside.power(exponent.p)
        if exponent.is_Rational and exponent.q < 100:
            return inside.root(exponent.q).power(exponent.p)
        if inside.low < 0:
            if self.whole(exponent / 2):
                return NONNEGATIVE
            return closed(-1, 1) if base == -1 else LINE
        powers = self.of(exponent)
        parts = [inside.log().times(powers).exp()] if inside.high > 0 else []
        if inside.signs & ZERO and powers.signs & POSITIVE:
            parts.append(closed(0, 0))
        if inside.signs & powers.signs & ZERO:
            parts.append(_ONE)
        return hull(parts)

    def _function(self, atom: sp.Expr) -> Interval:
        parts = [self.of(part) for part in atom.args]
        first, last, kind = parts[0], parts[-1], atom.func
        if kind in _UNARY and len(parts) == 1:
            return _UNARY[kind](first)
        if kind is sp.Mod and last.low > 0:
            return Interval(fmpq(0), last.high, False, True)
        if kind is Choose:
            gap = self.of(atom.args[0] - atom.args[1])
            if last.low > -1 and gap.low > -1 and first.low > -1:
                return Interval(fmpq(1), TOP, False) if self.whole(atom) else ABOVE
            return NONNEGATIVE if first.low >= 0 and all(map(self.whole, atom.args)) else LINE
        if kind is BetaRatio and first.signs == parts[1].signs == POSITIVE and last.low >= 0 and last.high <= 1:
            return Interval(fmpq(0), fmpq(1), last.signs == POSITIVE, last.high < 1 or last.high_open)
        if kind is LowerGamma and first.signs == POSITIVE and last.low >= 0:
            return OF_SIGNS[last.signs]
        positive = (
            (kind in (GammaFn, BetaFn, sp.gamma, sp.beta) and all(part.signs == POSITIVE for part in parts))
            or (kind in (UpperGamma, sp.besselk) and last.signs == POSITIVE)
            or (kind is UpperGamma and first.signs == POSITIVE and last.low >= 0)
            or (kind is sp.besseli and first.low > -1 and last.signs == POSITIVE)
            or (kind is sp.zeta and first.plus(closed(-1, -1)).signs == last.signs == POSITIVE)
            or (kind is sp.polygamma and atom.args[0].is_odd and last.signs == POSITIVE)
        )
        return ABOVE if positive else LINE


def _odd(inside: Interval, function: Callable[[arb], arb], limit: End) -> Interval:
    """Under a rising odd function that stays below `limit`."""
    found = inside.image(function, lambda end: end if end == 0 else None)
    return found.meet(Interval(-limit, limit)).meet(OF_SIGNS[inside.signs])


def _floor(inside: Interval) -> Interval:
    return inside.plus(Interval(fmpq(-1), fmpq(0), True, False)).whole()


def _erfc(inside: Interval) -> Interval:
    tail = inside.scaled(-1).image(lambda ball: (-ball).erfc(), lambda end: fmpq(1) if end == 0 else None)
    return tail.meet(_odd(inside, arb.erf, fmpq(1)).scaled(-1).plus(_ONE))


_CONSTANTS = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler}
_UNARY: dict[type, Callable[[Interval], Interval]] = {
    sp.exp: Interval.exp,
    sp.log: Interval.log,
    sp.Abs: Interval.absolute,
    sp.floor: _floor,
    sp.ceiling: lambda inside: _floor(inside.scaled(-1)).scaled(-1),
    sp.erf: lambda inside: _odd(inside, arb.erf, fmpq(1)),
    sp.erfc: _erfc,
    sp.erfinv: lambda inside: OF_SIGNS[inside.signs],
    sp.atan: lambda inside: _odd(inside, arb.atan, fmpq(11, 7)),
    sp.asin: lambda inside: OF_SIGNS[inside.signs].meet(closed(-2, 2)),
    sp.tanh: lambda inside: _odd(inside, arb.tanh, fmpq(1)),
    sp.sinh: lambda inside: _odd(inside, arb.sinh, TOP),
    sp.cosh: lambda inside: Interval(fmpq(1), TOP, False),
    sp.sign: lambda inside: closed(-1, 1).meet(OF_SIGNS[inside.signs]).whole(),
    sp.sin: lambda inside: closed(-1, 1),
    sp.cos: lambda inside: closed(-1, 1),
    sp.harmonic: lambda inside: OF_SIGNS[inside.signs] if inside.low > -1 else LINE,
}
