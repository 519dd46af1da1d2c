"""The likelihood of data that stay symbols and have no sufficient statistics: the product of their densities.

After `y[i] ~ Cauchy(t, 1)` and `observe y[1..n]`, that of t is the product of 1/(pi (1 + (y[i] - t)²)).
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.inference.bayes.definitions import unknowns_in
from exactbayes.inference.bayes.fisher import Block, blocks_of
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.law_weights import LawWeigher
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.guarded_laws import explicit
from exactbayes.model.model import SymbolicSample, assumed
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Slice, Summary


def draw_by_draw(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[sp.Expr] | None:
    """None unless the subjects are all the unknowns, and the draws are independent given them, on a fixed support."""
    model, samples = posterior.model, posterior.observations
    if not all(subject in model.owners and not model.owners[subject].defined for subject in subjects):
        return None
    slices = []
    for seen in samples:
        if not isinstance(seen, SymbolicSample) or seen.group is not None:
            return None
        slices += [Slice(Element(own, SLICE_INDEX), SLICE_INDEX, seen.first, seen.last) for own in seen.symbols]
    factors = []
    for block in blocks_of(model, slices, subjects):
        density = _density(block)
        if density is None or unknowns_in(sp.Tuple(*block.sample.constants), model):
            return None
        [(index, low, high)] = block.ends
        constant, varying = density.as_independent(index, as_Add=False)
        factors += [constant ** (high - low + 1), Aggregate(Summary.PRODUCT, varying, index, low, high)]
    ledger = Ledger(posterior.facts)
    ledger.learn(ranges_of(model, posterior.facts).around(subjects).conditions)
    return ledger.result(sp.Mul(*factors))


def _density(block: Block) -> sp.Expr | None:
    sample = block.sample
    if set(sample.data) != set(sample.model.owners):
        return None
    ranges, factors = ranges_of(sample.model, assumed(sample.model)), []
    for variable in sample.model.variables:
        rules = Integrator(ranges)
        terms = LawWeigher(variable.symbols, rules.total).of_cases(explicit(variable.cases)).terms
        if len(terms) != 1 or rules.provisos:
            return None
        [(region, formula)] = terms
        if region.pins or region.improper or sp.Tuple(*region.conditions).has(*sample.parameters):
            return None
        factors.append(formula)
    return tidy(sp.Mul(*factors), ranges.around(sample.data)).xreplace(sample.meanings)
