"""The shape of a network's hidden counts, which tells whether generating functions are called for.

The rules for sums close a hidden count that is seen once, as in a textbook. They fail where a sum of counts is thinned
again. They are slow where several counts are each seen many times, or where many draws each choose their rate. Only the
families and the parents of the nodes are read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from exactbayes.cutoffs import MOST_COUNT_MIXTURE_WORK
from exactbayes.inference.grounding.network import DrawNode, LawTemplate, SymbolicRows
from exactbayes.model.conditional_tables import ConditionalTable
from exactbayes.model.laws import Mixture, Named, Point, Table, nested

_MANY_LOOKS = 6
_MANY_CHOICES = 12
_MANY_TRIALS = 200  # a table of a thinning has the square of this many cells


class _Traits(NamedTuple):
    """What the laws of a template have among them."""

    has_generating_function: bool
    has_family: bool
    counts: bool
    thins: bool
    mixes: bool
    is_wide: bool
    """It has too many values for a table, whatever its parents are, or multiplies them."""


@lru_cache(maxsize=1024)
def _traits(template: LawTemplate) -> _Traits:
    laws = [part for _, law in template.cases for part in nested(law)]
    named = [law for law in laws if isinstance(law, Named)]
    trials = [law.family.trials(*law.arguments) for law in named if law.family.trials]
    is_plain = all(isinstance(law, Named | Point | Table | Mixture) for law in laws)
    are_many = [n >= _MANY_TRIALS if n.is_Rational else n.as_coeff_Mul()[0] > 1 for n in trials]
    return _Traits(
        has_generating_function=is_plain and all(law.family.generating for law in named),
        has_family=bool(named),
        counts=any(law.family.counts for law in named),
        thins=bool(trials),
        mixes=any(isinstance(law, Mixture) for law in laws),
        is_wide=len(trials) < len(named) or any(are_many),
    )


class CountStructure:
    """Of nodes that are in order. Only those `among` some, if they are given, can call for generating functions."""

    def __init__(self, nodes: Iterable[DrawNode], among: Collection[DrawNode] | None = None) -> None:
        self.wide: set[sp.Symbol] = set()
        """The hidden counts and gamma rates that have too many values for a table."""
        self.is_chain = False
        """Whether a count is drawn from a sum of counts, or from one that was itself drawn from a count."""
        self._among = among
        self._counts: set[sp.Symbol] = set()
        self._derived: set[sp.Symbol] = set()
        self._finite: set[sp.Symbol] = set()
        self._looks: Counter[frozenset[sp.Symbol]] = Counter()
        """How many observed draws thin each sum of counts."""
        self._choosers: set[sp.Symbol] = set()
        """The finite variables that choose the rate of an observed draw."""
        self._mixed: Counter[sp.Expr] = Counter()
        """The values seen of draws from a mixture of several rates."""
        for node in nodes:
            self._add(node)

    @property
    def needs_generating_functions(self) -> bool:
        if self.is_chain or len(self._choosers) >= _MANY_CHOICES:
            return True
        if len(self.wide) > 1 and sum(looks for looks in self._looks.values() if looks > 1) >= _MANY_LOOKS:
            return True
        draws = self._mixed.total()
        total = sum(value * times for value, times in self._mixed.items() if value.is_Integer)
        return draws >= _MANY_CHOICES and bool(draws**2 * (draws + total) <= MOST_COUNT_MIXTURE_WORK)

    def _add(self, node: DrawNode) -> None:
        if isinstance(node.template.cases, ConditionalTable):  # its rows are built only when looked at
            self._finite.update(node.unknowns)
            return
        traits = _traits(node.template)
        if not traits.has_generating_function or isinstance(node.rows, SymbolicRows):
            return
        parents = frozenset(self.wide.intersection(node.mentions))
        if not (parents or traits.is_wide):
            self._finite.update(node.unknowns)
            return
        counts = parents & self._counts
        if traits.has_family and parents and (self._among is None or node in self._among):
            self.is_chain |= bool(counts) and (len(parents) > 1 or not counts.isdisjoint(self._derived))
            if not node.unknowns:
                self._choosers.update(self._finite.intersection(node.mentions))
                for row, times in node.rows:
                    if traits.thins and parents == counts:
                        self._looks[parents] += times
                    elif traits.mixes and len(parents) > 1:
                        self._mixed[row[-1]] += times
        self.wide.update(node.unknowns)
        if counts or traits.counts:
            self._counts.update(node.unknowns)
        if counts:
            self._derived.update(node.unknowns)
