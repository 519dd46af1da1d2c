"""The mean of a polynomial in sums of exchangeable draws, from only a few draws at a time.

A product of sums has one term for each way in which their indices can coincide, and by symmetry the first draws can
stand for any. So E(Σx) = n E(x[1]), and E((Σx)²) = n E(x[1]²) + n(n - 1) E(x[1] x[2]).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.cutoffs import HIGHEST_DEGREE_BY_SYMMETRY, MOST_TERMS_OF_URN_SUM
from exactbayes.inference.grounding.grounder import formula_of, is_urn
from exactbayes.inference.grounding.statistics import COMBINE, expanded
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.dependencies import ancestry, atoms_of, parents_of
from exactbayes.model.guarded_laws import explicit, expressions
from exactbayes.model.indices import next_index
from exactbayes.model.model import Model, Observation, Variable, assumed
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Summary

_MOST_DRAWS_WRITTEN_OUT = 4


def by_symmetry(value: sp.Expr, model: Model, observations: Sequence[Observation]) -> sp.Expr:
    """An expression with the same mean, and no sums if they can be avoided."""
    spelt = _without_names(value, model)
    aggregates = spelt.atoms(Aggregate)
    if len({(part.low, part.high) for part in aggregates}) != 1:
        return value
    low, high = next((part.low, part.high) for part in aggregates)
    count = high - low + 1
    if (count.is_Integer and count <= _MOST_DRAWS_WRITTEN_OUT) or not _is_symmetric(
        aggregates, low, count, model, observations
    ):
        return value
    bodies: dict[sp.Symbol, sp.Expr] = {}

    def named(total: Aggregate) -> sp.Symbol:
        symbol = fresh()
        bodies[symbol] = total.body
        return symbol

    polynomial = spelt.xreplace({part: _in_sums(part, named) for part in aggregates})
    if polynomial.has(Element) or not polynomial.is_polynomial(*bodies):
        return value
    terms = []
    for term in sp.Add.make_args(expanded(polynomial)):
        coefficient, monomial = term.as_independent(*bodies, as_Add=False)
        powers = {} if monomial == 1 else monomial.as_powers_dict()
        if sum(powers.values()) > HIGHEST_DEGREE_BY_SYMMETRY or not powers.keys() <= bodies.keys():
            return value
        terms.append(coefficient * _of_product([bodies[s] for s, n in powers.items() for _ in range(n)], low, count))
    return sp.Add(*terms)


def term_by_term(value: sp.Expr, model: Model) -> list[sp.Expr]:
    """Terms that add up to the value. Those of a sum over an urn hold few draws, whose joint table is small."""
    behind = [model.owners[symbol] for symbol in ancestry(model, value.free_symbols) if symbol in model.owners]
    if not any(map(is_urn, behind)):
        return [value]
    spelt = _without_names(value, model)
    sums = [part for part in spelt.atoms(Aggregate) if part.summary is Summary.SUM]
    lengths = [part.high - part.low + 1 for part in sums]
    is_alike = all(_is_alike(part.body, SLICE_INDEX) for part in sums) and all(
        is_urn(variable) or _keeps_symmetry(variable, model, is_summed=True) for variable in behind
    )
    if (sums and is_alike) or not all(length.is_Integer and length <= MOST_TERMS_OF_URN_SUM for length in lengths):
        return [value]
    terms = sp.Add.make_args(expanded(spelt.xreplace({part: written_out(part) for part in sums})))
    return list(terms) if len(terms) <= MOST_TERMS_OF_URN_SUM else [value]


def written_out(aggregate: Aggregate) -> sp.Expr:
    """A summary of a known number of draws, as a formula in them."""
    if aggregate.summary not in COMBINE:
        return _in_sums(aggregate, written_out)
    offsets = range(aggregate.high - aggregate.low + 1)
    return COMBINE[aggregate.summary](*(aggregate.at(aggregate.low + offset) for offset in offsets))


def _in_sums(aggregate: Aggregate, value_of: Callable[[Aggregate], sp.Expr]) -> sp.Expr:
    """A sum, a mean, a variance or a standard deviation, as a formula in the values of sums."""
    low, high, body = aggregate.low, aggregate.high, aggregate.body
    count, total = high - low + 1, value_of(Aggregate(Summary.SUM, body, SLICE_INDEX, low, high))
    if aggregate.summary in (Summary.SUM, Summary.MEAN):
        return total if aggregate.summary is Summary.SUM else total / count
    squares = value_of(Aggregate(Summary.SUM, body**2, SLICE_INDEX, low, high))
    variance = (squares - total**2 / count) / (count - 1)
    return variance if aggregate.summary is Summary.VAR else sp.sqrt(variance)


def _of_product(bodies: list[sp.Expr], low: sp.Expr, count: sp.Expr) -> sp.Expr:
    """One term for each way in which the sums' indices can coincide."""
    terms = []
    for blocks in multiset_partitions(len(bodies)) if bodies else [[]]:
        draws = (bodies[k].xreplace({SLICE_INDEX: low + offset}) for offset, block in enumerate(blocks) for k in block)
        terms.append(sp.Mul(*(count - earlier for earlier in range(len(blocks))), *draws))
    return sp.Add(*terms)


def _without_names(value: sp.Expr, model: Model) -> sp.Expr:
    """The value with the formulas of definitions in place of their names."""
    named = (symbol for symbol in value.free_symbols if symbol in model.owners and model.owners[symbol].index is None)
    found = ((symbol, formula_of(model.owners[symbol])) for symbol in named)
    formulas = {symbol: formula for symbol, formula in found if formula is not None}
    return _without_names(value.xreplace(formulas), model) if formulas else value


def _is_symmetric(
    aggregates: set[Aggregate], low: sp.Expr, count: sp.Expr, model: Model, observations: Sequence[Observation]
) -> bool:
    """Whether nothing tells one draw from `low` on from another, and the summaries are defined."""
    ranges = ranges_of(model, assumed(model))
    facts = ranges.around(count.free_symbols)
    least = {Summary.SUM: 0, Summary.MEAN: 1, Summary.VAR: 2}
    if any(map(ranges.is_random, low.free_symbols)) or count.has(Element, Aggregate) or model.requirements:
        return False
    for part in aggregates:
        is_defined = part.summary in least and facts.holds(count >= least[part.summary])
        if not is_defined or not _is_alike(part.body, SLICE_INDEX):
            return False
    behind = ancestry(model, set().union(*(part.free_symbols for part in aggregates)))
    return all(
        _keeps_symmetry(variable, model, variable.symbols[0] in behind)
        and (variable.index is None or facts.holds(next_index(model, observations, variable.symbols[0]) <= low))
        for variable in model.variables
    )


def _keeps_symmetry(variable: Variable, model: Model, is_summed: bool) -> bool:
    has_draws = bool(atoms_of(variable, Element))
    if variable.index is None:
        # A statistic is put in its place, and so is seen in the observations.
        return not has_draws or (formula_of(variable) is not None and not _has_child(variable.symbols, model))
    if variable.starts or is_urn(variable):
        return False
    parts = expressions(explicit(variable.cases)) if is_summed or has_draws else []
    return all(_is_alike(part, variable.index) for part in parts)


def _has_child(symbols: tuple[sp.Symbol, ...], model: Model) -> bool:
    return any(not parents_of(variable).isdisjoint(symbols) for variable in model.variables)


def _is_alike(expression: sp.Basic, index: sp.Symbol) -> bool:
    """Whether its draws are all the index's own, and the index serves for nothing else."""
    draws = expression.atoms(Element)
    others = expression.xreplace(dict.fromkeys(draws, fresh())).free_symbols
    return all(draw.index == index for draw in draws) and index not in others and not expression.has(Aggregate)
