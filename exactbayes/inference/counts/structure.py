"""The shape of a network's hidden counts, which tells whether generating functions are called for.

The rules for sums close a hidden count that is seen once, as in a textbook. They fail where a sum of counts is thinned
again, and are slow where one count is seen many times, or where many draws each choose among several rates. Only the
families and the parents of the nodes are read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable

import sympy as sp

from exactbayes.inference.grounding.network import DrawNode, SymbolicRows
from exactbayes.model.laws import Law, Mixture, Named, Point, Table, nested

_MANY_LOOKS = 6
_MANY_CHOICES = 12  # draws that each choose among several rates


class CountStructure:
    """Of nodes that are in order. Only those `among` some, if they are given, can call for generating functions."""

    def __init__(self, nodes: Iterable[DrawNode], among: Collection[DrawNode] | None = None) -> None:
        self.unbounded: set[sp.Symbol] = set()
        """The hidden counts and gamma rates that have no upper bound."""
        self.is_chain = False
        """Whether a count is drawn from a sum of counts, or from one that was itself drawn from a count."""
        self._among = among
        self._counts: set[sp.Symbol] = set()
        self._derived: set[sp.Symbol] = set()
        self._looks: Counter[frozenset[sp.Symbol]] = Counter()
        """How many observed draws thin each sum of counts."""
        self._choices = 0
        self._choosers: set[sp.Symbol] = set()
        for node in nodes:
            self._add(node)

    @property
    def needs_generating_functions(self) -> bool:
        repeated_looks = sum(looks for looks in self._looks.values() if looks > 1)
        return self.is_chain or repeated_looks >= _MANY_LOOKS or self._choices >= _MANY_CHOICES

    def _add(self, node: DrawNode) -> None:
        laws = [part for _, law in node.template.cases for part in nested(law)]
        families = [law.family for law in laws if isinstance(law, Named)]
        if not (families or self.unbounded) or not all(family.generating for family in families):
            return
        if isinstance(node.rows, SymbolicRows) or not all(
            isinstance(law, Named | Point | Table | Mixture) for law in laws
        ):
            return
        parents = frozenset(self.unbounded.intersection(node.mentions))
        counts = parents & self._counts
        if families and parents and (self._among is None or node in self._among):
            self.is_chain |= bool(counts) and (len(parents) > 1 or not counts.isdisjoint(self._derived))
            if not node.unknowns:
                self._observe(node, parents, laws)
        if parents or not all(family.trials for family in families):
            self.unbounded.update(node.unknowns)
            if counts or any(family.counts for family in families):
                self._counts.update(node.unknowns)
            if counts:
                self._derived.update(node.unknowns)

    def _observe(self, node: DrawNode, parents: frozenset[sp.Symbol], laws: list[Law]) -> None:
        draws = sum(times for _, times in node.rows)
        if any(isinstance(law, Named) and law.family.trials for law in laws):
            self._looks[parents] += draws if parents <= self._counts else 0
        elif len(parents) > 1 and any(isinstance(law, Mixture) for law in laws):
            self._choices += draws
        elif len(parents) > 1 and not self._choosers.issuperset(node.mentions):
            self._choices += 1
            self._choosers.update(node.mentions)
