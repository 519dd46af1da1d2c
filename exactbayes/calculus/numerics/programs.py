"""Expressions compiled to instructions over balls, with each shared part done once.

An instruction applies a function of `ball_functions` to earlier values: x (1 - x) is a product, a sum and a product.
The same list is run on plain balls here, on a grid of nodes in `gauss`, and on bounds in `bounding`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

import sympy as sp
from flint import arb, ctx

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD
from exactbayes.calculus.numerics.ball_functions import Function, choose, operation

_FEWEST_BITS = 8


class Totals:
    """How an integral or a sum inside an expression is evaluated. Quadrature is built on this module, so the package
    hands it in."""

    constant: ClassVar[Callable[[sp.Expr, int], arb]]
    """From one with no free symbol, and the bits that are wanted."""
    varying: ClassVar[Callable[[sp.Expr, list[sp.Symbol]], Function]]
    """One that holds these variables, as a function of their balls."""


def constant(number: sp.Basic) -> arb:
    """The ball of an expression without variables, at the working precision."""
    if number.is_Rational:
        return +arb(number.p) if number.q == 1 else arb(number.p) / arb(number.q)
    if isinstance(number, Implicit):
        return number.ball(max(ctx.prec - GUARD, _FEWEST_BITS))
    if isinstance(number, sp.Integral | sp.Sum):
        return Totals.constant(number, max(ctx.prec - GUARD, _FEWEST_BITS))
    return _constant(number, ctx.prec)


@lru_cache(maxsize=4096)
def _constant(number: sp.Basic, bits: int) -> arb:
    function, operands = operation(number)
    for part in operands:
        if number.is_Mul and part.is_Pow and part.exp.is_negative and part.has(sp.Integral, sp.Sum):
            constant(part)  # first, since the quadrature of a numerator can reuse that of its denominator
    if function is choose and (condition := constant(operands[0])).is_exact():
        return constant(operands[1 if condition == 1 else 2])
    return function(*map(constant, operands))


class Instruction(NamedTuple):
    node: sp.Basic
    function: Function
    operands: tuple[int, ...]


class BallProgram:
    """An expression as a list of values: first its variables, then its constants, then one for each instruction."""

    def __init__(self, expression: sp.Expr, variables: Sequence[sp.Symbol]) -> None:
        self.variables = tuple(variables)
        self._uses: dict[sp.Basic, int] = {x: 1 << i for i, x in enumerate(variables)}  # a bit for each variable
        self._operations: dict[sp.Basic, tuple[Function, tuple[sp.Basic, ...]]] = {}
        self._visit(expression)
        self.constants = [node for node, used in self._uses.items() if not used]
        self.nodes = [*variables, *self.constants, *self._operations]
        place = {node: i for i, node in enumerate(self.nodes)}
        self.steps = [
            Instruction(node, function, tuple(place[operand] for operand in operands))
            for node, (function, operands) in self._operations.items()
        ]
        self.uses = [self._uses[node] for node in self.nodes]
        self.result = place[expression]
        self._balls: dict[int, list[arb]] = {}

    def _visit(self, node: sp.Basic) -> None:
        if node not in self._uses:
            inside = [x for x in self.variables if x in node.free_symbols]
            if inside:
                self._operations[node] = self._compile(node, inside)
            self._uses[node] = sum(self._uses[x] for x in inside)

    def _compile(self, node: sp.Basic, inside: list[sp.Symbol]) -> tuple[Function, tuple[sp.Basic, ...]]:
        if isinstance(node, sp.Integral | sp.Sum):
            return Totals.varying(node, inside), tuple(inside)
        function, operands = operation(node)
        for operand in operands:
            self._visit(operand)
        return function, operands

    def balls(self) -> list[arb]:
        """The constants at the working precision."""
        if ctx.prec not in self._balls:
            self._balls[ctx.prec] = [constant(node) for node in self.constants]
        return self._balls[ctx.prec]

    def __call__(self, *point: arb) -> arb:
        values = [*point, *self.balls()]
        for _, function, operands in self.steps:
            values.append(function(*[values[i] for i in operands]))
        return values[self.result]
