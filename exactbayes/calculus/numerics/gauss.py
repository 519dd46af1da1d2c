"""Nodes and weights that integrate or sum polynomials exactly, and a program's values on a grid of them.

An integral takes the Gauss-Legendre rule. A sum takes much the same nodes, with the weights that give the sums of
powers that Bernoulli's polynomials state; so a million smooth terms cost a few dozen values between whole numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from itertools import repeat
from math import prod
from operator import add, mul
from typing import NamedTuple

from flint import arb, arb_mat, arb_poly, ctx

from exactbayes.calculus.algebra.precision import ONE, working
from exactbayes.calculus.numerics.ball_functions import Square
from exactbayes.calculus.numerics.programs import BallProgram


class QuadratureRule(NamedTuple):
    nodes: list[arb]
    weights: list[arb]


@lru_cache(maxsize=512)
def _legendre(size: int, bits: int) -> QuadratureRule:
    with working(bits):
        pairs = [arb.legendre_p_root(size, k, weight=True) for k in range(size)]
    return QuadratureRule([node for node, _ in pairs], [weight for _, weight in pairs])


def gauss(size: int, centre: arb, half: arb) -> QuadratureRule:
    """A rule that is exact for the integral of a polynomial of degree below twice the size."""
    nodes, weights = _legendre(size, ctx.prec)
    return QuadratureRule([centre + half * node for node in nodes], [half * weight for weight in weights])


@lru_cache(maxsize=64)
def _interpolation(pairs: int, bits: int) -> tuple[list[arb], arb_mat]:
    """Short positive nodes, and what takes the even moments to the weights of each node and its mirror image."""
    nodes = [node.mid() for node in _legendre(2 * pairs, 30).nodes[:pairs]]
    squares = [node * node for node in nodes]
    rows = []
    for i, square in enumerate(squares):  # Lagrange's polynomials, in the square of the variable
        others = squares[:i] + squares[i + 1 :]
        scale = 2 * prod(square - other for other in others)
        rows.append([coefficient / scale for coefficient in arb_poly.from_roots(others).coeffs()])
    return nodes, arb_mat(rows)


def summation(size: int, first: int, last: int) -> QuadratureRule:
    """A rule that is exact for the sum, from first to last, of a polynomial of degree below the size."""
    if size > last - first:
        return QuadratureRule([arb(k) for k in range(first, last + 1)], [ONE] * (last - first + 1))
    pairs = (size + 3) // 4 * 2
    centre, half = arb(first + last) / 2, arb(last - first) / 2
    bits = (ctx.prec // 256 + 1) * 256 + 6 * pairs
    with working(bits):
        nodes, inverse = _interpolation(pairs, bits)
        moments = [[2 * (half + 1).bernoulli_poly(j + 1) / (j + 1) / half**j] for j in range(0, 2 * pairs, 2)]
        moments[0] = [2 * half + 1]
        weights = (inverse * arb_mat(moments)).entries()
    return QuadratureRule([centre + side * half * node for side in (1, -1) for node in nodes], weights * 2)


class NodeValues(NamedTuple):
    """A function's values at the nodes of one or two rules. `uses` has a bit for each axis along which they vary."""

    rules: Sequence[QuadratureRule]
    values: list[arb]
    uses: int

    def spread(self, wanted: int) -> Iterable[arb]:
        """The values, repeated along those of the `wanted` axes on which they do not vary."""
        if self.uses == wanted:
            return self.values
        if not self.uses:
            return repeat(self.values[0])
        across, along = (len(rule.nodes) for rule in self.rules)
        return self.values * across if self.uses == 2 else [value for value in self.values for _ in range(along)]

    def joined(self, other: NodeValues, operation: Callable[[arb, arb], arb] = mul) -> NodeValues:
        both = self.uses | other.uses
        return NodeValues(self.rules, list(map(operation, self.spread(both), other.spread(both))), both)

    def total(self) -> arb:
        """The sum of the values times their weights."""
        result = self.values
        for axis, (nodes, weights) in reversed(list(enumerate(self.rules))):
            if self.uses >> axis & 1:
                rows = arb_mat(len(result) // len(nodes), len(nodes), result)
                result = (rows * arb_mat(len(nodes), 1, weights)).entries()
            else:
                result = [value * reduce(add, weights) for value in result]
        return result[0]


def tabulated(program: BallProgram, rules: Sequence[QuadratureRule]) -> NodeValues:
    """The program's values at the rules' nodes. A part in one variable is computed once for each of its own."""
    grids = [NodeValues(rules, rule.nodes, 1 << axis) for axis, rule in enumerate(rules)]
    grids += [NodeValues(rules, [ball], 0) for ball in program.balls()]
    for node, function, places in program.steps:
        wanted, operands = program.uses[len(grids)], [grids[place] for place in places]
        if node.is_Add or node.is_Mul:
            grid, *others = sorted(operands, key=lambda operand: operand.uses)
            for other in others:
                grid = grid.joined(other, add if node.is_Add else mul)
            values = grid.values
        elif node.is_Pow and node.exp.is_Integer:
            base = operands[0].values
            values = list(map(mul, base, base) if node.exp == 2 else map(pow, base, repeat(arb(node.exp.p))))
        elif isinstance(node, Square):
            values = list(map(mul, operands[0].values, operands[0].values))
        else:
            values = list(map(function, *[operand.spread(wanted) for operand in operands]))
        grids.append(NodeValues(rules, values, wanted))
    return grids[program.result]
