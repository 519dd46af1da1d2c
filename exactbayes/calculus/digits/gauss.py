"""Nodes and weights that integrate or sum polynomials exactly, and a program's weighted sum over a grid of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import repeat
from math import prod
from operator import add, mul
from typing import NamedTuple

from flint import arb, arb_mat, arb_poly, ctx

from exactbayes.calculus.precision import ONE, working
from exactbayes.calculus.programs import Program


class Rule(NamedTuple):
    nodes: list[arb]
    weights: list[arb]


@lru_cache(maxsize=512)
def _legendre(size: int, bits: int) -> Rule:
    with working(bits):
        pairs = [arb.legendre_p_root(size, k, weight=True) for k in range(size)]
    return Rule([node for node, _ in pairs], [weight for _, weight in pairs])


def gauss(size: int, centre: arb, half: arb) -> Rule:
    """Exact for the integral of a polynomial of degree below twice the size."""
    nodes, weights = _legendre(size, ctx.prec)
    return Rule([centre + half * node for node in nodes], [half * weight for weight in weights])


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


def summation(size: int, first: int, last: int) -> Rule:
    """Exact for the sum, from first to last, of a polynomial of degree below the size."""
    if size > last - first:
        return Rule([arb(k) for k in range(first, last + 1)], [ONE] * (last - first + 1))
    pairs = (size + 3) // 4 * 2
    centre, half = arb(first + last) / 2, arb(last - first) / 2
    with working(bits := (ctx.prec // 256 + 1) * 256 + 6 * pairs):
        nodes, inverse = _interpolation(pairs, bits)
        moments = [[2 * (half + 1).bernoulli_poly(j + 1) / (j + 1) / half**j] for j in range(0, 2 * pairs, 2)]
        moments[0] = [2 * half + 1]
        weights = (inverse * arb_mat(moments)).entries()
    return Rule([centre + side * half * node for side in (1, -1) for node in nodes], weights * 2)


def weighted_sum(program: Program, rules: Sequence[Rule]) -> arb:
    """The sum over a grid of one or two rules. A part in one variable is computed once for each of its nodes."""
    sizes = [len(rule.nodes) for rule in rules]
    uses = program.uses
    values = [rule.nodes for rule in rules] + [[ball] for ball in program.balls()]

    def spread(column: list[arb], used: int, wanted: int) -> Iterable[arb]:
        if used == wanted:
            return column
        if not used:
            return repeat(column[0])
        return column * sizes[0] if used == 2 else [value for value in column for _ in range(sizes[1])]

    for node, function, operands in program.steps:
        wanted = uses[len(values)]
        if node.is_Add or node.is_Mul:
            first, *others = sorted(operands, key=uses.__getitem__)
            column, used = values[first], uses[first]
            for i in others:
                both = used | uses[i]
                pair = spread(column, used, both), spread(values[i], uses[i], both)
                column, used = list(map(add if node.is_Add else mul, *pair)), both
        elif node.is_Pow and node.exp.is_Integer:
            base = values[operands[0]]
            column = list(map(mul, base, base) if node.exp == 2 else map(pow, base, repeat(arb(node.exp.p))))
        else:
            column = list(map(function, *[spread(values[i], uses[i], wanted) for i in operands]))
        values.append(column)

    result, used = values[program.result], uses[program.result]
    for axis, rule in reversed(list(enumerate(rules))):
        if used >> axis & 1:
            rows = arb_mat(len(result) // sizes[axis], sizes[axis], result)
            result = (rows * arb_mat(sizes[axis], 1, rule.weights)).entries()
        else:
            result = [value * reduce(add, rule.weights) for value in result]
    return result[0]
