"""The last resort: ask sympy, under a clock, and believe it only where proven digits agree."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from itertools import islice

import sympy as sp
from flint import arb
from sympy.polys.polyerrors import BasePolynomialError

from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.task import unevaluated
from exactbayes.calculus.numerics import balls
from exactbayes.errors import ExactBayesError
from exactbayes.steps import Step

_SECONDS = 1.5
_MOST_NODES = 24
_BITS = 40
_KNOWN = (
    *(sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan, sp.sinh, sp.cosh, sp.tanh, sp.asinh),
    *(sp.erf, sp.erfc, sp.Ei, sp.zeta, sp.polylog, sp.besseli, sp.besselk, sp.besselj),
)


class _OutOfTime(BaseException):
    """Not an `Exception`, which sympy would swallow."""


def ask_sympy(kind: type, constant: sp.Expr, body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Closed | None:
    """Only for a number, since digits at a few points prove nothing of a formula."""
    problem = unevaluated(kind, body, x, low, high)
    if problem.free_symbols or not _hopeful(body, x):
        return None
    solve = sp.integrate if kind is sp.Integral else sp.summation
    value = _in_time(lambda: solve(body, (x, low, high)))
    if value is None or not _printable(value):
        return None
    try:
        claimed, proven = balls.enclose(value, _BITS), balls.enclose(problem, _BITS)
    except ExactBayesError:
        return None
    if not abs(claimed - proven) < abs(proven) * arb(2) ** (8 - _BITS):
        return None
    before = unevaluated(kind, constant * body, x, low, high)
    return Closed(constant * value, (), Step("computer algebra, confirmed numerically", before, constant * value))


def _hopeful(body: sp.Expr, x: sp.Symbol) -> bool:
    """Small, and with one kind of difficulty. sympy spends its whole time on anything more, and finds nothing."""
    if len(list(islice(sp.preorder_traversal(body), _MOST_NODES + 1))) > _MOST_NODES:
        return False
    functions = [each for each in body.atoms(sp.Function) if each.has(x)]
    roots = [each for each in body.atoms(sp.Pow) if each.has(x) and not each.exp.is_Integer]
    if any(abs(each.exp) > 6 for each in body.atoms(sp.Pow) if each.exp.is_Rational):
        return False
    if any(isinstance(each, sp.exp) for each in functions):  # the rules know more of exponentials than sympy does
        return False
    plain = all(isinstance(f, _KNOWN) and not f.args[-1].atoms(sp.Function) for f in functions)
    return plain and len(functions) + len(roots) <= 1


def _printable(value: sp.Expr) -> bool:
    if value.has(sp.I, sp.nan, sp.oo, -sp.oo, sp.zoo, sp.Integral, sp.Sum, sp.RootSum, sp.CRootOf, sp.Float):
        return False
    return all(isinstance(each, _KNOWN) for each in value.atoms(sp.Function))


def _in_time(work: Callable[[], sp.Expr]) -> sp.Expr | None:
    """In a thread of its own, so that the interruption can never land in the caller's code."""
    found: list[sp.Expr] = []

    def run() -> None:
        try:
            found.append(work())
        except (_OutOfTime, ArithmeticError, ValueError, TypeError, NotImplementedError, BasePolynomialError):
            return

    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    try:
        worker.join(_SECONDS)
    finally:
        if worker.is_alive():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker.ident or 0), ctypes.py_object(_OutOfTime))
            worker.join(_SECONDS)
    return found[0] if found else None
