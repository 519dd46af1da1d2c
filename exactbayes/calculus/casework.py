"""A formula whose parts change from case to case, as one formula for each case that really differs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import sympy as sp

from exactbayes.calculus.cases import negated, options, outermost
from exactbayes.calculus.facts import Facts
from exactbayes.calculus.nodes import Choice
from exactbayes.calculus.prover import is_numeric

_KINDS = (Choice, sp.Min, sp.Max)
_MOST_NODES = 8
_MOST_CASES = 24


class TooManyCases(Exception):
    """Listing them would not make the formula plainer."""


class Casework:
    """`tidy` arranges a formula that has no cases left."""

    def __init__(self, tidy: Callable[[sp.Expr, Facts], sp.Expr]) -> None:
        self.tidy = tidy
        self.cases: Iterator[int] = iter(range(_MOST_CASES))

    @staticmethod
    def suits(value: sp.Expr) -> bool:
        """Whether its cases are few, and turn on inequalities between symbols."""
        nodes = set(outermost(value, _KINDS))
        conditions = [node.args[0] for node in value.atoms(Choice)]
        plain = all(is_numeric(condition) and condition.rel_op[0] in "<>" for condition in conditions)
        plain = plain and all(len(node.args) == 2 for node in value.atoms(sp.Min, sp.Max))
        return plain and (len(nodes) > 1 or bool(nodes and conditions)) and len(value.atoms(*_KINDS)) <= _MOST_NODES

    def sorted_out(self, value: sp.Expr, facts: Facts) -> sp.Expr:
        """Raises `TooManyCases`."""
        nodes = sorted(outermost(value, _KINDS), key=sp.default_sort_key)
        if not nodes:
            if next(self.cases, None) is None:
                raise TooManyCases
            return self.tidy(value, facts)
        ways = options(nodes[0], facts) or []
        ways = [(case, part) for case, part in ways if not facts.given(*case).impossible()] or ways[:1]
        found = [self.sorted_out(value.xreplace({nodes[0]: part}), facts.given(*case)) for case, part in ways]
        if len(found) == 1:
            return found[0]
        ((condition,), _), _ = ways
        for kept, other, there in ((*found, negated(condition)), (*found[::-1], condition)):
            if self._agree(kept, other, facts.given(there)):
                return kept
        return Choice(condition, *found) if "<" in condition.rel_op else Choice(negated(condition), *found[::-1])

    def _agree(self, one: sp.Expr, other: sp.Expr, facts: Facts) -> bool:
        spans = {x: facts.bounds(x) for x in one.free_symbols | other.free_symbols}
        pinned = {x: span.low for x, span in spans.items() if span.low == span.high}
        try:
            sides = [side.xreplace(pinned) for side in (one, other)]
        except TypeError:  # a condition compares what has no value there
            return False
        return not sp.Tuple(*sides).has(sp.nan, sp.zoo) and self.sorted_out(sides[0] - sides[1], facts) == 0
