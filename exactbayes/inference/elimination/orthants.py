"""Normal variables on a cone whose tip is their mean, and which has at most three faces.

The chance of the cone depends on the correlations of its faces alone: 1/8 + (asin ρ₁₂ + asin ρ₁₃ + asin ρ₂₃)/(4π), the
share of a sphere that a spherical triangle covers. A polynomial factor goes by Stein's identity, which trades each
power for a lower one or for a cone with one face fewer. No single integral on the way has a closed form.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.polynomials import Ring, atoms_of, collect
from exactbayes.calculus.algebra.quadratic_forms import regressions
from exactbayes.calculus.algebra.rational_functions import degree, reduced, vanishes
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.integration.kernel import positive_power
from exactbayes.calculus.numerics.balls import enclose
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.regions import Cell, joint_cells
from exactbayes.cutoffs import HIGHEST_ORTHANT_DEGREE
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.blocks.interface import coefficients_in, value_of
from exactbayes.inference.elimination.weights import WeightTerm
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.naming.fitting import completed_square
from exactbayes.steps import Step

Matrix = Sequence[Sequence[sp.Expr]]
Direction = Sequence[sp.Expr]
"""The coefficients of a linear form in the variables less their means."""
_MOST_FACES = 3


def by_orthants(term: WeightTerm, variables: Sequence[sp.Symbol], ranges: VariableRanges) -> tuple[WeightTerm, Step]:
    """The term with the variables integrated out, and that step. Raises `Unsupported` unless it is of this kind."""
    region, value = term
    inside = in_fixed_order(condition for condition in region.conditions if condition.has(*variables))
    rest = region._replace(conditions=region.conditions.difference(inside))
    constant, varying = value.as_independent(*variables, as_Add=False)
    exponent = sp.Add(*(factor.exp for factor in sp.Mul.make_args(varying) if isinstance(factor, sp.exp)))
    polynomial = sp.Mul(*(factor for factor in sp.Mul.make_args(varying) if not isinstance(factor, sp.exp)))
    is_plain = inside and not any(part.has(*variables) for part in rest.expressions)
    is_plain = is_plain and all(degree(polynomial, x) is not None for x in variables)
    moments = completed_square(sp.exp(exponent), tuple(variables)) if is_plain else None
    if moments is None:
        raise Unsupported("it is no normal kernel on a cone")
    means, cov = dict(zip(variables, moments[0], strict=True)), moments[1]
    facts = ranges.around(sp.Tuple(value, *inside).free_symbols.difference(variables))
    spreads = [variance for _, variance in regressions(cov, reduced)]
    if not all(map(facts.positive, spreads)):
        raise Unsupported("the kernel may have no finite mass")
    cones = [_faces(cell, means) for cell in joint_cells(inside, facts)]
    terms = _monomials(polynomial, means)
    mean = sp.Add(*(number * _mean(factors, faces, cov, facts) for faces in cones for number, factors in terms))
    roots = (sp.sqrt(2 * sp.pi) * positive_power(spread, sp.S.Half, facts) for spread in spreads)
    total = sp.Mul(mean, sp.exp(reduced(exponent.xreplace(means))), *roots)
    integral = sp.Integral(Choice(sp.And(*inside), varying, sp.S.Zero), *((x, -sp.oo, sp.oo) for x in variables))
    return (rest, constant * total), Step("the normal orthant formula", integral, total)


def _faces(cell: Cell, means: dict[sp.Symbol, sp.Expr]) -> list[Direction]:
    """Those that are above 0 in the cell."""
    faces: list[Direction] = []
    for condition in in_fixed_order(cell):
        is_bound = isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge) and len(cell) <= _MOST_FACES
        form = coefficients_in(condition.gts - condition.lts, means) if is_bound else None
        if form is None or not vanishes(value_of(form).xreplace(means)):
            raise Unsupported("it is no cone about the mean")
        faces.append([form.get(x, sp.S.Zero) for x in means])
    return faces


def _monomials(polynomial: sp.Expr, means: dict[sp.Symbol, sp.Expr]) -> list[tuple[sp.Expr, list[Direction]]]:
    """Its terms about the means: each a coefficient, and the factors that it multiplies."""
    centred = polynomial.xreplace({x: x + mean for x, mean in means.items()})
    ring, places = Ring([*means, *atoms_of(centred)]), range(len(means))
    top, bottom = ring.fraction(centred)
    units = [[sp.Integer(place == other) for other in places] for place in places]
    terms: list[tuple[sp.Expr, list[Direction]]] = []
    for powers, coefficient in collect(top, places).items():
        if sum(powers) > HIGHEST_ORTHANT_DEGREE:
            raise Unsupported("the polynomial is too long")
        factors = [unit for unit, power in zip(units, powers, strict=True) for _ in range(power)]
        terms.append((ring.expression(coefficient) / ring.expression(bottom), list(factors)))
    return terms


def _mean(factors: list[Direction], faces: list[Direction], cov: Matrix, facts: Facts) -> sp.Expr:
    """Of the product of the factors, times 1 where every face is above 0."""

    def with_variables(one: Direction) -> list[sp.Expr]:
        return [sp.Add(*map(sp.Mul, row, one)) for row in cov]

    def covariance(one: Direction, other: Direction) -> sp.Expr:
        return reduced(sp.Add(*map(sp.Mul, with_variables(one), other)))

    def over_sd(value: sp.Expr, *directions: Direction) -> sp.Expr:
        return value * positive_power(reduced(sp.Mul(*(covariance(one, one) for one in directions))), -sp.S.Half, facts)

    if not all(facts.positive(covariance(face, face)) for face in faces):
        raise Unsupported("a face may follow from the others")
    if not factors:
        correlations = [over_sd(covariance(*pair), *pair) for pair in combinations(faces, 2)]
        return (1 + 2 * _arcsines(correlations) / sp.pi) / 2 ** len(faces)
    first, *others = factors
    terms = []
    for place, other in enumerate(others):
        terms.append(covariance(first, other) * _mean(others[:place] + others[place + 1 :], faces, cov, facts))
    for place, face in enumerate(faces):
        pull, variance = with_variables(face), covariance(face, face)
        on_face = [
            [reduced(c - a * b / variance) for c, b in zip(row, pull, strict=True)]
            for row, a in zip(cov, pull, strict=True)
        ]
        within = _mean(others, faces[:place] + faces[place + 1 :], on_face, facts)
        terms.append(over_sd(covariance(first, face), face) * within / sp.sqrt(2 * sp.pi))
    return sp.Add(*terms)


def _arcsines(sines: list[sp.Expr]) -> sp.Expr:
    """The sum of the angles; as a multiple of π/12 if it is one, as for the steps of a random walk."""
    total = sp.Add(*map(sp.asin, sines))
    if total.free_symbols or len(total.atoms(sp.asin)) < 2:
        return total
    twelfths = enclose(12 * total / sp.pi, 64).unique_fmpz()
    if twelfths is None:
        return total
    angle = int(twelfths) * sp.pi / 12
    turned = sp.Mul(*(sp.sqrt(1 - sine**2) + sp.I * sine for sine in sines))
    return angle if sp.expand(turned - sp.cos(angle) - sp.I * sp.sin(angle)) == 0 else total
