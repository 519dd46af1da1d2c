"""Finding the values of letters in a formula, also where they are scaled, shifted or multiplied out.

A letter's definition is solved for one of its symbols, as aₙ = a + n/2 gives a = aₙ - n/2. That is put into each part
of the formula that holds just those symbols, and kept if the part gets shorter: 2a + n + 1 becomes 2aₙ + 1. So the
result is equal to the formula by construction. A matrix is found only as it is written, or as its inverse.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import line, reduced
from exactbayes.calculus.algebra.sizes import size
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element, GroupElement, Run

_LONGEST_SEARCHED = 300
_SQUARE = sp.Dummy("square", positive=True)
_CLOSED = (Query, Run, Element, GroupElement, sp.MatrixSymbol)


def abbreviated(value: sp.Basic, letters: Mapping[sp.Expr, sp.Expr]) -> sp.Basic:
    """`letters` has the value of each, spelt out, in the order in which they were made."""
    earlier = dict(letters)
    while earlier and value.args:
        letter, meaning = earlier.popitem()
        value = _Search(letter, meaning, earlier).within(value)
    return value


def length(value: sp.Basic) -> int:
    """How many symbols stand in it. A summary of the data is one."""
    if isinstance(value, sp.Symbol | sp.MatrixSymbol | Run | Element | GroupElement):
        return 1
    return 0 if isinstance(value, sp.Identity) else sum(map(length, value.args))


def with_arguments(value: sp.Basic, parts: list[sp.Basic]) -> sp.Basic:
    """The node with other arguments. One that was left unevaluated stays so."""
    if parts == list(value.args):
        return value
    is_held = isinstance(value, sp.erf | sp.erfc) or not _is_evaluated(value)
    return value.func(*parts, evaluate=False) if is_held else value.func(*parts)


def _is_evaluated(value: sp.Basic) -> bool:
    if not isinstance(value, sp.Add | sp.Mul | sp.Pow) or value.is_Matrix:
        return True
    is_scaled_sum = value.is_Mul and len(value.args) == 2 and value.args[0].is_Rational and value.args[1].is_Add
    return bool(is_scaled_sum or value.func(*value.args) == value)


class _Search:
    def __init__(self, letter: sp.Expr, meaning: sp.Expr, earlier: Mapping[sp.Expr, sp.Expr]) -> None:
        self.letter, self.meaning, self.earlier = letter, meaning, earlier
        self.symbols = meaning.free_symbols

    def _symbols_of(self, value: sp.Basic) -> set[sp.Basic]:
        return {x for one in value.free_symbols for x in self.earlier.get(one, one).free_symbols}

    def within(self, value: sp.Basic) -> sp.Basic:
        if value == self.meaning:
            return self.letter
        if not value.args or isinstance(value, _CLOSED):
            return value
        if self.meaning.is_Matrix and (found := self._as_matrix(value)) is not None:
            return found
        by_parts = with_arguments(value, [self.within(part) for part in value.args])
        if by_parts.is_Relational and by_parts != value and by_parts.rhs.is_Rational:
            scale, rest = by_parts.lhs.as_coeff_Mul()
            return by_parts.func(rest, by_parts.rhs / scale) if scale > 0 else by_parts  # 2aₙ > 2 is aₙ > 1
        is_arithmetic = isinstance(value, sp.Add | sp.Mul | sp.Pow) and not (value.is_Matrix or self.meaning.is_Matrix)
        if not (is_arithmetic and self.symbols <= self._symbols_of(value) and _is_evaluated(value)):
            return by_parts
        return min([by_parts, *self._regrouped(value)], key=size)

    def _regrouped(self, value: sp.Expr) -> Iterator[sp.Expr]:
        """With the letter in the terms that share their other factors, if it makes any of those shorter."""
        groups: dict[sp.Expr, list[sp.Expr]] = {}
        for term in sp.Add.make_args(value):
            factors = sp.Mul.make_args(term)
            own = [factor for factor in factors if self._symbols_of(factor) <= self.symbols]
            groups.setdefault(sp.Mul(*(x for x in factors if x not in own)), []).append(sp.Mul(*own))
        totals = {other: sp.Add(*terms) for other, terms in groups.items()}
        shorter = {other: self._shortest(total) for other, total in totals.items()}
        if shorter != totals:
            yield sp.Add(*(self.within(other) * total for other, total in shorter.items()))

    def _shortest(self, part: sp.Expr) -> sp.Expr:
        if self._symbols_of(part) != self.symbols or size(part) > _LONGEST_SEARCHED:
            return part
        ways = _ways(part.xreplace(self.earlier), self.letter, self.meaning)
        return min([part, *(way for way in ways if self._stands_for_whole(way, part))], key=size)

    def _stands_for_whole(self, way: sp.Expr, part: sp.Expr) -> bool:
        """Whether the letter has replaced all of its value. Mere algebra can make log(aₙvₙ - 1) of log(aₙ/bₙ)."""
        if way.free_symbols == {self.letter}:
            return len(part.free_symbols) > 1 or length(part) >= length(self.letter.value)
        if not part.free_symbols.isdisjoint(self.earlier):  # somebody chose how to write it
            return False
        saved = min(length(self.meaning), length(self.letter.value)) - 1
        return len(way.free_symbols) < len(part.free_symbols) and length(way) + saved <= length(part)

    def _as_matrix(self, value: sp.Basic) -> sp.Basic | None:
        meaning = self.meaning
        if isinstance(meaning, sp.Inverse) and value == meaning.arg:
            return sp.Inverse(self.letter)
        if isinstance(value, sp.MatAdd) and isinstance(meaning, sp.MatAdd) and set(meaning.args) <= set(value.args):
            rest = [term for term in value.args if term not in meaning.args]
            return sp.MatAdd(self.letter, *rest) if rest else self.letter
        if isinstance(value, sp.MatMul) and isinstance(meaning, sp.MatMul):
            count = len(meaning.args)
            for start in range(len(value.args) - count + 1):
                if value.args[start : start + count] == meaning.args:
                    return self.within(sp.MatMul(*value.args[:start], self.letter, *value.args[start + count :]))
        return None


@lru_cache(maxsize=512)
def _ways(part: sp.Expr, letter: sp.Expr, meaning: sp.Expr) -> list[sp.Expr]:
    """Formulas in the letter that equal the part."""
    found, buried = [], _buried(part)
    for symbol, is_squared, solution in _solutions(letter, meaning):
        target = part.xreplace({symbol: sp.sqrt(_SQUARE)}) if is_squared else part
        if symbol not in buried and _SQUARE not in _buried(target):
            way = reduced(target.xreplace({_SQUARE if is_squared else symbol: solution}))
            found += [way, sp.expand_mul(way, deep=False)]
    return found


@lru_cache(maxsize=64)
def _solutions(letter: sp.Expr, meaning: sp.Expr) -> list[tuple[sp.Symbol, bool, sp.Expr]]:
    """Each symbol for which, or for whose square, the definition is a linear equation; and its solution."""
    top, bottom = meaning.as_numer_denom()
    equation, found = top - letter * bottom, []
    for symbol in sorted(meaning.free_symbols - _buried(meaning), key=str):
        in_square = equation.xreplace({symbol: sp.sqrt(_SQUARE)})
        is_squared = _SQUARE not in _buried(in_square)
        straight = line(in_square, _SQUARE) if is_squared else line(equation, symbol)
        if straight and straight[0] != 0:
            found.append((symbol, is_squared, -straight[1] / straight[0]))
    return found


def _buried(value: sp.Basic) -> set[sp.Basic]:
    """The symbols of which it is not a rational function."""
    if value.is_Symbol:
        return set()
    if value.is_Add or value.is_Mul or (value.is_Pow and value.exp.is_Integer):
        return set().union(*map(_buried, value.args))
    return {*value.free_symbols, *value.atoms(sp.Symbol)}
