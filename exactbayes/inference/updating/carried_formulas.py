"""The formulas of a problem that was solved once in symbols, ready for the numbers of each step.

Rational formulas are compiled, and others are `filled`. So a/(a + b), which holds for a > 0 and b > 0, gives 2/5 at
(2, 3), and raises `NotCarried` at (0, 3).
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.proving.domains import NOT_REAL
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.filling import filled
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.inference.updating.frontier import NotCarried
from exactbayes.model.evaluation import UNDEFINED, Function, Row, compiled, is_native, symbolic
from exactbayes.model.model import Model


@dataclass(frozen=True)
class Formulas:
    """Formulas in the symbols of a small problem, and the conditions under which they hold."""

    symbols: tuple[sp.Symbol, ...]
    conditions: tuple[Boolean, ...]
    formulas: tuple[sp.Basic, ...]

    @staticmethod
    def of(model: Model, provisos: Iterable[Boolean], formulas: Iterable[sp.Basic]) -> Formulas:
        formulas = tuple(formulas)
        whole = sp.Tuple(*formulas)
        if not whole.free_symbols <= set(model.symbols) or whole.has(sp.Integral, sp.Sum, Implicit):
            raise NotCarried
        return Formulas(model.symbols, (*(one.holds for one in model.assumptions), *provisos), formulas)

    @cached_property
    def _compiled(self) -> tuple[list[Function], list[Function]]:
        tests = [compiled(condition, self.symbols) for condition in self.conditions]
        return tests, [self._function(formula) for formula in self.formulas]

    def _function(self, formula: sp.Basic) -> Function:
        if not isinstance(formula, sp.Expr) or is_native(formula, self.symbols) or not has_one_form(formula):
            return compiled(formula, self.symbols)

        def irrational(numbers: Row) -> object:
            with suppress(ZeroDivisionError):
                value = filled(formula, dict(zip(self.symbols, map(symbolic, numbers), strict=True)))
                if not value.has(*NOT_REAL):
                    return value
            return UNDEFINED

        return irrational

    def at(self, numbers: Row) -> list[sp.Basic]:
        """Their tidy values."""
        tests, functions = self._compiled
        if not all(test(numbers) is True for test in tests):
            raise NotCarried
        return [_tidy_value(function(numbers)) for function in functions]


def _tidy_value(value: object) -> sp.Basic:
    if value is UNDEFINED:
        raise NotCarried
    if isinstance(value, tuple | sp.Tuple):
        return sp.Tuple(*map(_tidy_value, value))
    return tidy(symbolic(value), Facts())


@lru_cache(maxsize=256)
def has_one_form(formula: sp.Basic) -> bool:
    """Whether its irrational values are written alike however they are found, as those of a beta integral are not."""
    calls = formula.atoms(sp.Function)
    if any(call.args[0].has(sp.erf, sp.erfc) for call in calls):
        return False
    functions = set(map(type, calls))
    return functions <= {sp.erf, sp.erfc, sp.erfinv} and all(power.exp.is_Rational for power in formula.atoms(sp.Pow))
