"""Rules that integrate several variables in one go, where one at a time would be slow or would not close."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy as sp

from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.records import Removal
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight, WeightTerm
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.steps import Step

JointRule = Callable[[WeightTerm, Sequence[sp.Symbol], VariableRanges], tuple[WeightTerm, Step]]
"""Raises `Unsupported` to decline."""
_LEAST_DEGREE = 8  # a lower power of a sum is as quick one variable at a time


def jointly(factors: Sequence[Factor], variables: Sequence[sp.Symbol], ranges: VariableRanges) -> Removal | None:
    """The removal of some or all of the variables, which only these factors hold. None if no such rule applies."""
    if len(variables) < 2:
        return None
    if sum(_degree(factor, variables) for factor in factors) >= _LEAST_DEGREE:
        from exactbayes.inference.elimination.kernel_moments import by_moments, having_kernels  # few models need it

        for term in product([factor for factor in factors if not factor.numeric]).terms():
            variables = having_kernels(term, variables, ranges)
        return _removal(by_moments, factors, variables, ranges) if variables else None
    whole_line = [x for x in variables if (ranges.span(x).low, ranges.span(x).high) == (-sp.oo, sp.oo)]
    if len(whole_line) > 2:
        from exactbayes.inference.elimination.orthants import by_orthants  # as above

        return _removal(by_orthants, factors, whole_line, ranges)
    return None


def _degree(factor: Factor, variables: Sequence[sp.Symbol]) -> int:
    """Of the sums in it that hold several of the variables. Two on one line are left to the other rules."""
    if factor.numeric:
        return 0
    powers = (part.as_base_exp() for _, value in factor.terms() for part in sp.Mul.make_args(value))
    sums = [(base, n.p) for base, n in powers if base.is_Add and n.is_Integer and n.p > 0]
    mixed = ((base, n) for base, n in sums if len(base.free_symbols.intersection(variables)) > 1)
    return sum(n for base, n in mixed if len(variables) > 2 or any(len(term.free_symbols) > 1 for term in base.args))


def _removal(
    rule: JointRule, factors: Sequence[Factor], variables: Sequence[sp.Symbol], ranges: VariableRanges
) -> Removal | None:
    joined = [factor for factor in factors if not factor.free_symbols.isdisjoint(variables)]
    joint = product(joined)
    steps: list[Step] = []

    def integrated(weight: Weight) -> Weight:
        if any(region.infinite for region, _ in weight.terms):
            raise Unsupported("it diverges")
        found = [rule(term, variables, ranges) for term in weight.terms]
        steps.extend(step for _, step in found)
        return Weight(term for term, _ in found)

    try:
        result = joint.mapped(integrated)
    except Unsupported:
        return None
    return Removal(tuple(variables), result.free_symbols.union(result.scope), tuple(joined), (result,), tuple(steps))
