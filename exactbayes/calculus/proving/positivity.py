"""The signs that a polynomial can take when each of its atoms stays in an interval.

In one atom the answer is exact, from the roots. In several, each interval is mapped onto the positive numbers, where
coefficients of one sign settle the matter: for p and q in (0, 1), 1 - pq becomes a positive multiple of 1 + u + v.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import islice, permutations
from math import prod

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_poly

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.intervals import (
    ANY,
    BOTTOM,
    POSITIVE,
    TOP,
    ZERO,
    Interval,
    product_signs,
    sign_of,
    sum_signs,
)
from exactbayes.calculus.algebra.polynomials import (
    Degrees,
    Ring,
    TooBig,
    atoms_of,
    layers,
    limited_power,
    limited_product,
)
from exactbayes.calculus.algebra.real_zeros import isolated_roots
from exactbayes.calculus.proving.expression_ranges import ExpressionRanges
from exactbayes.cutoffs import (
    HIGHEST_SIGNED_DEGREE,
    MOST_PAIRED_SLACKS,
    MOST_POSITIVITY_WORK,
    MOST_SLACK_SUBSTITUTIONS,
)


def polynomial_signs(value: sp.Expr, ranges: ExpressionRanges) -> int:
    """The signs that a sum may have; `ANY` if it has a denominator."""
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


def _variants(value: sp.Expr, ranges: ExpressionRanges) -> Iterator[tuple[sp.Expr, dict[sp.Expr, Interval]]]:
    """The value, then the same with a symbol measured from a bound that other atoms set: n = k + slack."""
    yield value, {}
    atoms = dict.fromkeys(atoms_of(value))
    ties = ((x, row) for x in atoms if x.is_Symbol for row in ranges.system.ties.get(x, ()))
    moves = []
    for x, row in islice(ties, MOST_SLACK_SUBSTITUTIONS):
        slack, form = sp.Dummy(), row.expression()
        moves.append((x, x + (slack - form) / to_rational(row.terms[x]), {slack: ranges.of(form)}))
    for x, image, slacks in moves:
        yield _moved(value, x, image), slacks
    for (x, image, slacks), (y, other, more) in permutations(moves[:MOST_PAIRED_SLACKS], 2):
        if x != y and not other.has(x):
            yield _moved(_moved(value, x, image), y, other), slacks | more


def _moved(value: sp.Expr, x: sp.Symbol, image: sp.Expr) -> sp.Expr:
    """With `x` replaced, but not inside other atoms, which so keep their ranges."""
    return value.xreplace({atom: atom for atom in atoms_of(value)} | {x: image})


def _box_signs(polynomial: fmpq_mpoly, box: list[Interval]) -> int:
    if polynomial.is_constant():
        return sign_of(polynomial.leading_coefficient()) if polynomial else ZERO
    used = [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]
    if len(used) == 1:
        numbers = {int(powers[used[0]]): c for powers, c in polynomial.terms()}
        return _interval_signs(fmpq_poly([numbers.get(n, 0) for n in range(max(numbers) + 1)]), box[used[0]])
    if prod(int(polynomial.degrees()[index]) + 1 for index in used) * len(polynomial) > MOST_POSITIVITY_WORK:
        return ANY
    reached: dict[int, list[int]] = {}  # for each atom, the powers whose terms alone survive at a closed end
    for index in used:
        (low, low_open), (high, high_open) = box[index].ends
        if low is BOTTOM and high is TOP:
            continue
        u, degree = polynomial.context().gen(index), int(polynomial.degrees()[index])
        if low is BOTTOM:
            top, bottom, low_open, high_open = high - u, u**0, high_open, True
        elif high is TOP:
            top, bottom = low + u, u**0
        else:
            top, bottom = low + high * u, 1 + u
        polynomial = sum(
            limited_product(layer, limited_power(top, n) * limited_power(bottom, degree - n))
            for n, layer in enumerate(layers(polynomial, index))
            if layer
        )
        if not polynomial:  # an interval that is a single point made it vanish
            return ZERO
        reached[index] = [power for power, is_open in ((0, low_open), (degree, high_open)) if not is_open]
    free = [index for index in used if index not in reached]
    terms = list(polynomial.terms())
    if any(powers[index] % 2 for powers, _ in terms for index in free):
        return ANY
    signs = reduce(sum_signs, (sign_of(c) for _, c in terms), ZERO)
    reached |= {index: [0] for index in free}
    return signs if signs == ANY or _survives([powers for powers, _ in terms], list(reached.items())) else signs | ZERO


def _survives(monomials: list[Degrees], reached: list[tuple[int, list[int]]]) -> bool:
    """Whether some term is left at every corner that the box includes."""
    if not monomials or not reached:
        return bool(monomials)
    (index, powers), *others = reached
    if not powers:
        return _survives(monomials, others)
    return all(_survives([m for m in monomials if m[index] == power], others) for power in powers)


def _interval_signs(polynomial: fmpq_poly, interval: Interval) -> int:
    if polynomial.degree() > HIGHEST_SIGNED_DEGREE:
        return ANY
    low, high = interval.low, interval.high
    if low == high:
        return sign_of(polynomial(low))
    if low is BOTTOM:
        inner = fmpq(0) if high is TOP else high - 1
    elif high is TOP:
        inner = low + 1
    else:
        inner = (low + high) / 2
    constant, factors = polynomial.factor_squarefree()
    found = sign_of(constant)
    for factor, count in factors:
        if any(isolated_roots(factor, low, high)):
            signs = ANY if count % 2 else POSITIVE | ZERO
        else:
            signs = sign_of(factor(inner)) if count % 2 else POSITIVE
            if any(not is_open and factor(end) == 0 for end, is_open in interval.ends):
                signs |= ZERO
        found = product_signs(found, signs)
    return found
