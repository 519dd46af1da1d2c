"""The signs that a polynomial can take when each of its atoms stays in an interval."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import islice, pairwise, permutations
from math import prod
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_poly

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.intervals import (
    ANY,
    BOTTOM,
    NEGATIVE,
    POSITIVE,
    TOP,
    ZERO,
    Interval,
    product_signs,
    sum_signs,
)
from exactbayes.calculus.algebra.polynomials import Ring, TooBig, atoms_of, product, raised
from exactbayes.calculus.proving.expression_ranges import Ranges

_MOST_WORK = 200_000


def sign_of(number: Any) -> int:
    return POSITIVE if number > 0 else NEGATIVE if number < 0 else ZERO


def polynomial_signs(value: sp.Expr, ranges: Ranges) -> int:
    """For a sum with no denominator."""
    found = ANY
    try:
        for variant, slacks in _variants(value, ranges):
            ring = Ring(atoms_of(variant))
            top, bottom = ring.fraction(variant)
            if bottom.is_one():
                found &= _box_signs(top, [slacks.get(atom) or ranges.of(atom) for atom in ring.atoms])
            if found.bit_count() <= 1:
                break
    except TooBig:
        pass
    return found


def _variants(value: sp.Expr, ranges: Ranges) -> Iterator[tuple[sp.Expr, dict[sp.Expr, Interval]]]:
    """The value, then the same with a symbol measured from a bound that other atoms set: n = k + slack."""
    yield value, {}
    atoms = dict.fromkeys(atoms_of(value))
    ties = ((x, row) for x in atoms if x.is_Symbol for row in ranges.system.ties.get(x, ()))
    moves = []
    for x, row in islice(ties, 6):
        slack = sp.Dummy()
        form = sp.Add(*(to_rational(c) * atom for atom, c in row.terms.items()), to_rational(row.constant))
        moves.append((x, x + (slack - form) / to_rational(row.terms[x]), {slack: ranges.of(form)}))
    for x, image, slacks in moves:
        yield _moved(value, x, image), slacks
    for (x, image, slacks), (y, other, more) in permutations(moves[:4], 2):
        if x != y and not other.has(x):
            yield _moved(_moved(value, x, image), y, other), slacks | more


def _moved(value: sp.Expr, x: sp.Symbol, image: sp.Expr) -> sp.Expr:
    """Other atoms stay as they are, and so keep their ranges."""
    return value.xreplace({atom: atom for atom in atoms_of(value)} | {x: image})


def _box_signs(polynomial: fmpq_mpoly, box: list[Interval]) -> int:
    """Map each interval onto the positive numbers, where coefficients of one sign settle the matter."""
    if polynomial.is_constant():
        return sign_of(polynomial.leading_coefficient()) if polynomial else ZERO
    used = [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]
    if len(used) == 1:
        numbers = {int(powers[used[0]]): c for powers, c in polynomial.terms()}
        return _interval_signs(fmpq_poly([numbers.get(n, 0) for n in range(max(numbers) + 1)]), box[used[0]])
    if prod(int(polynomial.degrees()[index]) + 1 for index in used) * len(polynomial) > _MOST_WORK:
        return ANY
    context = polynomial.context()
    reached: dict[int, list[int]] = {}  # for each atom, the powers whose terms alone survive at a closed end
    for index in used:
        (low, low_open), (high, high_open) = box[index].ends
        if low is BOTTOM and high is TOP:
            continue
        u, degree = context.gen(index), int(polynomial.degrees()[index])
        if low is BOTTOM:
            top, bottom, low_open, high_open = high - u, u**0, high_open, True
        else:
            top, bottom = (low + u, u**0) if high is TOP else (low + high * u, 1 + u)
        layers: dict[int, dict[Any, Any]] = {}
        for powers, c in polynomial.terms():
            layers.setdefault(int(powers[index]), {})[(*powers[:index], 0, *powers[index + 1 :])] = c
        polynomial = sum(
            product(context.from_dict(layer), raised(top, n) * raised(bottom, degree - n))
            for n, layer in layers.items()
        )
        if not polynomial:  # an interval that is a single point made it vanish
            return ZERO
        reached[index] = [0] * (not low_open) + [degree] * (not high_open)
    free = [index for index in used if index not in reached]
    terms = list(polynomial.terms())
    if any(powers[index] % 2 for powers, _ in terms for index in free):
        return ANY
    signs = reduce(sum_signs, (sign_of(c) for _, c in terms), ZERO)
    reached |= {index: [0] for index in free}
    return signs if signs == ANY or _survives([powers for powers, _ in terms], list(reached.items())) else signs | ZERO


def _survives(monomials: list[Any], reached: list[tuple[int, list[int]]]) -> bool:
    """Whether some term is left at every corner that the box includes."""
    if not monomials or not reached:
        return bool(monomials)
    (index, powers), *others = reached
    if not powers:
        return _survives(monomials, others)
    return all(_survives([m for m in monomials if m[index] == power], others) for power in powers)


def _interval_signs(polynomial: fmpq_poly, interval: Interval) -> int:
    """Exact, by Sturm's theorem on each square-free factor."""
    if polynomial.degree() > 60:
        return ANY
    low, high = interval.low, interval.high
    if low == high:
        return sign_of(polynomial(low))
    inner = (
        (high - 1 if high is not TOP else fmpq(0)) if low is BOTTOM else low + 1 if high is TOP else (low + high) / 2
    )
    constant, factors = polynomial.factor_squarefree()
    found = sign_of(constant)
    for factor, count in factors:
        if _roots_between(factor, low, high):
            signs = ANY if count % 2 else POSITIVE | ZERO
        else:
            signs = sign_of(factor(inner)) if count % 2 else POSITIVE
            signs |= ZERO * any(not is_open and factor(end) == 0 for end, is_open in interval.ends)
        found = product_signs(found, signs)
    return found


def _roots_between(polynomial: fmpq_poly, low: Any, high: Any) -> int:
    chain = [polynomial, polynomial.derivative()]
    while chain[-1].degree() > 0:
        chain.append(-(chain[-2] % chain[-1]))

    def changes(point: Any) -> int:
        if point is TOP or point is BOTTOM:
            values = [p[p.degree()] * (1 if point is TOP else (-1) ** p.degree()) for p in chain]
        else:
            values = [p(point) for p in chain]
        return sum(a != b for a, b in pairwise(value > 0 for value in values if value))

    return changes(low) - changes(high) - (high is not TOP and polynomial(high) == 0)
