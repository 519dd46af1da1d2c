"""Sums and products of exchangeable draws, whose means need only a few draws at a time.

Draws that share their law and their parents, and that no observation tells apart, can stand for one another. So a
formula in their sums is read as terms whose means follow from one draw's generating function (`sum_transforms`). A
polynomial of low degree needs no more than symmetry: E((Σx)²) = n E(x[1]²) + n(n - 1) E(x[1] x[2]).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.cutoffs import HIGHEST_DEGREE_BY_SYMMETRY, MOST_TERMS_OF_URN_SUM
from exactbayes.inference.grounding import aggregates as slices
from exactbayes.inference.grounding.grounder import is_urn
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.grounding.templates import formula_of
from exactbayes.model.dependencies import ancestry, atoms_of, parents_of
from exactbayes.model.guarded_laws import explicit, expressions
from exactbayes.model.indices import next_index
from exactbayes.model.laws import Named
from exactbayes.model.model import Model, Observation, Variable, assumed
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Summary

if TYPE_CHECKING:
    from exactbayes.inference.bayes.sum_transforms import SumTerm

_MOST_DRAWS_WRITTEN_OUT = 4


@dataclass(frozen=True)
class SymmetricSums:
    """A value, as terms in the sums and products of the `count` draws from `low` on."""

    terms: list[SumTerm]
    low: sp.Expr
    count: sp.Expr
    parents: tuple[sp.Symbol, ...]
    """The variables given which the draws are independent."""
    has_named_law: bool
    """Whether it holds only the sum of draws whose family declares the law of that."""

    @staticmethod
    def of(value: sp.Expr, model: Model, observations: Sequence[Observation]) -> SymmetricSums | None:
        """None if the draws are not exchangeable, or are few enough to write out, or the value has another form."""
        spelt = _without_names(value, model)
        aggregates = spelt.atoms(Aggregate)
        if len({(part.low, part.high) for part in aggregates}) != 1:
            return None
        low, high = next((part.low, part.high) for part in aggregates)
        count, ranges = high - low + 1, ranges_of(model, assumed(model))
        if ranges.holds_random(count) and not ranges.proves(count >= 0):
            count = sp.Max(count, 0)  # a slice that ends before it starts is empty
        is_short = count.is_Integer and count <= _MOST_DRAWS_WRITTEN_OUT
        if is_short or not _is_symmetric(aggregates, low, count, model, observations):
            return None
        from exactbayes.inference.bayes.sum_transforms import terms_of  # most means hold no such sum

        names: dict[Aggregate, sp.Symbol] = defaultdict(fresh)
        formulas = {
            part: names[part] if part.summary is Summary.PRODUCT else _in_sums(part, names.__getitem__)
            for part in in_fixed_order(aggregates)
        }
        formula = spelt.xreplace(formulas)
        sums = {name: part.body for part, name in names.items() if part.summary is Summary.SUM}
        products = {name: part.body for part, name in names.items() if name not in sums}
        terms = terms_of(formula, sums, products, ranges.proves)
        if terms is None or formula.has(Element):
            return None
        parts = [part for term in terms for part in (term.each, term.phase, *dict(term.powers))]
        has_named_law = not products and _has_named_sum(list(sums.values()), model)
        return SymmetricSums(terms, low, count, _shared_parents(sp.Tuple(*parts), model), has_named_law)

    @property
    def degree(self) -> int:
        return max(term.degree for term in self.terms)

    def in_few_draws(self) -> sp.Expr | None:
        """A polynomial in the first few draws that has the same mean, if there is a short one."""
        if self.degree > HIGHEST_DEGREE_BY_SYMMETRY or not all(term.is_monomial for term in self.terms):
            return None
        parts = ((term, part) for term in self.terms for _, part in term.coincidences(self.count, self.in_draw))
        return sp.Add(*(term.coefficient * part for term, part in parts))

    def in_draw(self, offset: int, formula: sp.Expr) -> sp.Expr:
        return formula.xreplace({SLICE_INDEX: self.low + offset})


def _has_named_sum(bodies: list[sp.Expr], model: Model) -> bool:
    if len(bodies) != 1 or not isinstance(bodies[0], Element):
        return False
    variable = model.owners[bodies[0].sequence]
    laws = [case.law for case in variable.cases]
    return not atoms_of(variable, Element) and all(isinstance(law, Named) and law.family.sum_of for law in laws)


def _shared_parents(formula: sp.Basic, model: Model) -> tuple[sp.Symbol, ...]:
    """The variables outside all sequences that the formula holds, or that the laws of its draws do."""
    found, waiting = set(), set(formula.free_symbols)
    while waiting:
        symbol = waiting.pop()
        found.add(symbol)
        if symbol in model.owners and model.owners[symbol].index is not None:
            waiting |= parents_of(model.owners[symbol]) - found
    outside = (x for x in found if x in model.events or (x in model.owners and model.owners[x].index is None))
    return in_fixed_order(outside)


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
    return slices.of_terms(aggregate, slices.terms_of(aggregate))


def _in_sums(aggregate: Aggregate, value_of: Callable[[Aggregate], sp.Expr]) -> sp.Expr:
    """A sum, a mean, a variance or a standard deviation, as a formula in the values of sums."""
    low, high, body = aggregate.low, aggregate.high, aggregate.body
    count, total = high - low + 1, value_of(Aggregate(Summary.SUM, body, SLICE_INDEX, low, high))
    if aggregate.summary in (Summary.SUM, Summary.MEAN):
        return total if aggregate.summary is Summary.SUM else total / count
    squares = value_of(Aggregate(Summary.SUM, body**2, SLICE_INDEX, low, high))
    variance = (squares - total**2 / count) / (count - 1)
    return variance if aggregate.summary is Summary.VAR else sp.sqrt(variance)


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
    least = {Summary.SUM: 0, Summary.PRODUCT: 0, Summary.MEAN: 1, Summary.VAR: 2}
    if ranges.holds_random(low) or count.has(Element, Aggregate) or model.requirements:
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
    if variable.starts or is_urn(variable) or (variable.is_fixed and is_summed):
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
