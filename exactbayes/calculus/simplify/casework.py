"""A formula whose parts change from case to case, as one formula for each case that really differs.

It splits on one node at a time and tidies each case under its condition. Two cases become one if the formula of one
also serves in the other. So max(a, b) + min(a, b) is a + b.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import is_numeric
from exactbayes.calculus.proving.relations import negated, options, outermost

_KINDS = (Choice, sp.Min, sp.Max)
_MOST_SORTED_NODES = 8
_MOST_SORTED_CASES = 24


class TooManyCases(Exception):
    """Listing them would not make the formula plainer."""


class Casework:
    """`tidy` arranges a formula that has no cases left."""

    def __init__(self, tidy: Callable[[sp.Expr, Facts], sp.Expr]) -> None:
        self.tidy = tidy
        self.cases = 0

    @staticmethod
    def suits(value: sp.Expr) -> bool:
        """Whether its cases are few, and turn on relations between symbols."""
        nodes = set(outermost(value, _KINDS))
        conditions = [node.args[0] for node in value.atoms(Choice)]
        plain = all(map(is_numeric, conditions))
        plain = plain and all(len(node.args) == 2 for node in value.atoms(sp.Min, sp.Max))
        return (
            plain and (len(nodes) > 1 or bool(nodes and conditions)) and len(value.atoms(*_KINDS)) <= _MOST_SORTED_NODES
        )

    def sorted_out(self, value: sp.Expr, facts: Facts) -> sp.Expr:
        """The value with its choices outermost. Raises `TooManyCases`."""
        nodes = sorted(outermost(value, _KINDS), key=sp.default_sort_key)
        if not nodes:
            self.cases += 1
            if self.cases > _MOST_SORTED_CASES:
                raise TooManyCases
            fixed = substituted(value, _pinned(value, facts))
            return self.tidy(value if fixed.has(*NOT_REAL) else fixed, facts)
        ways = options(nodes[0], facts) or []
        ways = [(case, part) for case, part in ways if not facts.given(*case).impossible()] or ways[:1]
        found = [self.sorted_out(value.xreplace({nodes[0]: part}), facts.given(*case)) for case, part in ways]
        if len(found) == 1:
            return found[0]
        ((condition,), _), _ = ways
        for kept, other, there in ((*found, negated(condition)), (*found[::-1], condition)):
            if self._agree(kept, other, facts.given(there)):
                return kept
        if condition.rel_op in ("<", "<=", "=="):
            return Choice(condition, *found)
        return Choice(negated(condition), *found[::-1])

    def _agree(self, one: sp.Expr, other: sp.Expr, facts: Facts) -> bool:
        pinned = _pinned(sp.Tuple(one, other), facts)
        sides = [substituted(side, pinned) for side in (one, other)]
        return not sp.Tuple(*sides).has(*NOT_REAL) and self.sorted_out(sides[0] - sides[1], facts) == 0


def _pinned(value: sp.Basic, facts: Facts) -> dict[sp.Basic, sp.Basic]:
    """The value of each symbol that the facts leave only one."""
    spans = {x: facts.bounds(x) for x in value.free_symbols}
    return {x: span.low for x, span in spans.items() if span.low == span.high}
