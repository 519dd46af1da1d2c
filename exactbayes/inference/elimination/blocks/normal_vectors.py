"""Draws of vectors, rewritten so that a normal block can take them.

A multivariate t is a normal vector whose covariance has a hidden inverse gamma factor. A long normal vector that was
observed is a plate of independent residuals: for y ~ MultivariateNormal(X @ w, cov=v*identity(500)), one template with
a slot for each column of X, and 500 rows. Correlated residuals are first taken from those before them, which leaves
the density as it is.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import sympy as sp
from flint import fmpq, fmpq_mat

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.matrix_entries import Rows, ScaledIdentity, common_factor, nested, times
from exactbayes.calculus.algebra.nodes import fresh, symbol
from exactbayes.calculus.algebra.quadratic_forms import regressions
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.inference.elimination.blocks.interface import law_of
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, LawTemplate, node_of
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named

MULTIVARIATE, MULTIVARIATE_T = FAMILIES["MultivariateNormal"], FAMILIES["MultivariateT"]
_LONGEST_TAKEN_WHOLE = 12

Regression = tuple[Sequence[sp.Expr], sp.Expr]


@lru_cache(maxsize=32)
def in_turn(cov: Rows) -> list[Regression]:
    """For each component of a normal vector: its slopes on those before it, and the variance that these leave."""
    if isinstance(cov, ScaledIdentity):
        return [((), cov.scale)] * len(cov)
    if all(entry == 0 for place, row in enumerate(cov) for entry in row[:place]):
        return [((), row[place]) for place, row in enumerate(cov)]
    if found := common_factor(cov):
        factor, numbers = found
        steps = regressions(numbers.tolist())
        return [(list(map(to_rational, slopes)), factor * to_rational(variance)) for slopes, variance in steps]
    limits.check("terms", len(cov) ** 3, "the elimination in this matrix of formulas")
    return list(regressions(cov, reduced))


def _only_law(node: DrawNode) -> Named | None:
    match node.template.cases:
        case [(sp.true, Named() as law)] if node.is_single:
            return law
    return None


@cache
def _hidden_scale(own: tuple[sp.Symbol, ...]) -> sp.Symbol:
    return fresh("mixing")


def with_hidden_scales(network: GroundNetwork, ranges: VariableRanges) -> tuple[GroundNetwork, set[sp.Symbol]]:
    """With each single draw of a multivariate t as a normal one, and the scales that this takes."""
    nodes, scales = [], set()
    for node in network.nodes:
        law = _only_law(node)
        if not (law and law.family is MULTIVARIATE_T):
            nodes.append(node)
            continue
        seen = node.with_data()[1]
        (df, loc, matrix), scale = law_of(node).arguments, _hidden_scale(node.own)
        mixing = Named(FAMILIES["InverseGamma"], (df / 2, df / 2))
        ranges.declare((scale,), [mixing])
        rows = times(scale, matrix)
        normal = Named(MULTIVARIATE, (loc, rows if isinstance(rows, ScaledIdentity) else nested(rows)))
        template = LawTemplate(node.own, ((sp.true, normal),), node.template.place)
        given_scale = replace(node, template=template, names={}, data=tuple(seen), rows=((tuple(seen.values()), 1),))
        nodes += [node_of((scale,), mixing), given_scale]
        scales.add(scale)
    return replace(network, nodes=nodes), scales


def with_plates(network: GroundNetwork) -> GroundNetwork:
    """With each long normal vector that was observed as plates of its residuals."""
    nodes: list[DrawNode] = []
    meanings = dict(network.meanings)
    for node in network.nodes:
        law = _only_law(node)
        if law and law.family is MULTIVARIATE and not node.unknowns and len(node.own) > _LONGEST_TAKEN_WHOLE:
            seen = node.with_data()[1]
            plates = _plates(node.own[0], tuple(seen.values()), *law_of(node).arguments)
            nodes += [replace(plate, observations=node.observations) for plate in plates] or [node]
            meanings |= {plate.own[0]: symbol(node.own[0].name.partition("[")[0]) for plate in plates}
        else:
            nodes.append(node)
    return replace(network, nodes=nodes, meanings=meanings)


@lru_cache(maxsize=16)
def _plates(first: sp.Symbol, values: tuple[sp.Expr, ...], means: sp.Tuple, cov: Rows) -> list[DrawNode]:
    """There are none unless the slopes are rational."""
    steps = in_turn(cov)
    if not all(slope.is_Rational for slopes, _ in steps for slope in slopes):
        return []
    terms, lines = _coefficients(values, means)
    if any(slopes for slopes, _ in steps):
        lines = (_less_slopes(steps) * fmpq_mat(lines)).tolist()
    is_tall = len(terms) < len(lines)  # otherwise a row has only the slots that it needs
    groups: dict[tuple[sp.Expr, tuple[int, ...]], Counter[tuple[sp.Expr, ...]]] = {}
    for line, (_, variance) in zip(lines, steps, strict=True):
        spread, scale = variance.as_coeff_Mul(rational=True)
        if spread <= 0:
            spread, scale = sp.S.One, variance
        places = tuple(place for place in range(1, len(terms)) if is_tall or line[place])
        row = (to_rational(-line[0]), spread, *(to_rational(line[place]) for place in places))
        groups.setdefault((scale, places), Counter())[row] += 1
    return list(_nodes(first, terms, groups))


def _coefficients(values: Sequence[sp.Expr], means: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[list[fmpq]]]:
    """Some terms, of which the first is 1, and the rational multiples of them that make each mean less its value."""
    places = {sp.S.One: 0}
    sparse = []
    for value, mean in zip(values, means, strict=True):
        line: dict[int, fmpq] = {}
        for side, formula in ((-1, value), (1, mean)):
            for part in sp.Add.make_args(formula):
                number, term = part.as_coeff_Mul(rational=True)
                place = places.setdefault(term, len(places))
                line[place] = line.get(place, 0) + side * to_fmpq(number)
        sparse.append(line)
    limits.check("cells", len(sparse) * len(places), "the means of this normal vector")
    zero = fmpq(0)
    return list(places), [[line.get(place, zero) for place in range(len(places))] for line in sparse]


def _less_slopes(steps: Sequence[Regression]) -> fmpq_mat:
    """The unit triangular matrix that takes from each residual its regression on those before it."""
    matrix = fmpq_mat(len(steps), len(steps))
    for row, (slopes, _) in enumerate(steps):
        matrix[row, row] = 1
        for column, slope in enumerate(slopes):
            matrix[row, column] = -to_fmpq(slope)
    return matrix


def _nodes(
    first: sp.Symbol,
    terms: Sequence[sp.Expr],
    groups: dict[tuple[sp.Expr, tuple[int, ...]], Counter[tuple[sp.Expr, ...]]],
) -> Iterator[DrawNode]:
    value, spread = stand_in((first, "value")), stand_in((first, "spread"))
    for (scale, places), rows in groups.items():
        slots = [stand_in((first, place)) for place in places]
        mean = sp.Add(*(slot * terms[place] for slot, place in zip(slots, places, strict=True)))
        template = LawTemplate((value,), ((sp.true, Named(FAMILIES["Normal"], (mean, spread * scale))),))
        yield DrawNode(template, {}, (value, spread, *slots), tuple(rows.items()))
