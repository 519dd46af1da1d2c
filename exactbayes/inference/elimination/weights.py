"""A weight: an unnormalized density or mass function, as a sum of formulas that each hold on a `Region`.

The law "0 with probability 1/3, else uniform on (0, 2)" is a weight of two terms: 1/3 where x is pinned to 0, and 1/3
on the conditions 0 <= x <= 2. Weights multiply term by term, and their regions meet.

A region's order counts the continuous values that were observed. Think of each as seen to within a small ε: the term
then stands for its formula times ε^order, so only the lowest order of a sum matters. If x = 0 is observed above, the
first term has order 0 and the second order 1, and the point mass takes all the probability.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import check_power, power
from exactbayes.calculus.algebra.nodes import InertNode, Label, Whole
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.proving.domains import put_in
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.calculus.proving.relations import relation, replaced
from exactbayes.inference.elimination.constants import Constant
from exactbayes.model.evaluation import symbolic

_LARGE_EXPONENT = 10_000  # putting in a smaller number cannot make a power that takes long


class Region(NamedTuple):
    """Where a formula holds, and against what it is a density.

    A variable is pinned to a value, or counted over whole numbers, or else continuous.
    """

    conditions: frozenset[Boolean] = frozenset()
    deltas: frozenset[sp.Expr] = frozenset()
    """Observed to be 0. Solving one for a continuous variable raises the order."""
    pins: frozenset[tuple[sp.Symbol, sp.Expr]] = frozenset()
    counted: frozenset[sp.Symbol] = frozenset()
    order: int = 0
    """The number of continuous values observed. The lowest order outweighs all others."""
    improper: frozenset[object] = frozenset()
    """A token for the arbitrary constant of each improper prior."""
    infinite: bool = False
    """The term comes from an integral that diverges, and its formula means nothing."""

    def meet(self, other: Region) -> Region:
        """The region of a product of two terms."""
        if self is EVERYWHERE:
            return other
        if other is EVERYWHERE:
            return self
        return Region(
            self.conditions | other.conditions,
            self.deltas | other.deltas,
            self.pins | other.pins,
            self.counted | other.counted,
            self.order + other.order,
            self.improper | other.improper,
            self.infinite or other.infinite,
        )

    @property
    def expressions(self) -> list[sp.Basic]:
        return [*self.conditions, *self.deltas, *(part for pin in self.pins for part in pin), *self.counted]

    @property
    def relations(self) -> tuple[Boolean, ...]:
        """The conditions that can serve as facts, in a fixed order."""
        return in_fixed_order(condition for condition in self.conditions if isinstance(condition, Relational | Whole))

    def where(self, conditions: Iterable[Boolean]) -> Region:
        return self._replace(conditions=self.conditions.union(conditions))


EVERYWHERE = Region()
_NOT_NUMBERS = (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I, sp.Integral, sp.Sum, InertNode, Label)
WeightTerm = tuple[Region, sp.Expr]


class Weight:
    """Terms of value 0 and regions that are plainly empty are left out, so the weight 0 has no terms."""

    def __init__(self, terms: Iterable[WeightTerm] = ()) -> None:
        values: defaultdict[Region, list[sp.Expr]] = defaultdict(list)
        for region, value in terms:
            values[region].append(value)
        limits.check("terms", len(values), "the number of regions in a density")
        sums = ((region, parts[0] if len(parts) == 1 else _added(region, parts)) for region, parts in values.items())
        self.terms: tuple[WeightTerm, ...] = tuple((region, value) for region, value in sums if value is not sp.S.Zero)

    @staticmethod
    def of(value: object, *conditions: Boolean, region: Region = EVERYWHERE) -> Weight:
        if isinstance(value, Weight):
            return value
        if isinstance(value, Constant):
            region = region._replace(order=region.order + value.order)
            value = value.expression()
        term = settled_term(region.where(conditions) if conditions else region, symbolic(value))
        return Weight([term] if term else [])

    @staticmethod
    def sum(parts: Iterable[object]) -> Weight:
        return Weight(term for part in parts for term in Weight.of(part).terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __mul__(self, other: object) -> Weight:
        if type(other) is int and other == 1:
            return self
        theirs = Weight.of(other).terms
        limits.check("terms", len(self.terms) * len(theirs), "the number of regions in a product of densities")
        return Weight((mine.meet(region), value * factor) for mine, value in self.terms for region, factor in theirs)

    __rmul__ = __mul__

    def __pow__(self, times: int) -> Weight:
        if len(self.terms) == 1:
            [(region, value)] = self.terms
            return Weight([(region._replace(order=region.order * times), power(value, sp.Integer(times)))])
        if times == 1:
            return self
        half = self ** (times // 2)
        return half * half * self if times % 2 else half * half

    @property
    def free_symbols(self) -> frozenset[sp.Symbol]:
        parts = (part for region, value in self.terms for part in (value, *region.expressions))
        return frozenset().union(*(part.free_symbols for part in parts))

    def as_constant(self) -> Constant | None:
        """The weight as a table's number, if it is one."""
        total = Constant({})
        for region, value in self.terms:
            if region._replace(order=0) != EVERYWHERE or value.free_symbols or value.has(*_NOT_NUMBERS):
                return None
            total += Constant.of(value, region.order)
        return total

    def substituted(self, values: Mapping[sp.Basic, sp.Basic]) -> Weight:
        return Weight(filter(None, (substituted_term(region, value, values) for region, value in self.terms)))

    def renamed(self, names: Mapping[sp.Symbol, sp.Symbol]) -> Weight:
        def moved(region: Region) -> Region:
            pins = frozenset((names.get(symbol, symbol), pinned) for symbol, pinned in region.pins)
            return region._replace(pins=pins, counted=frozenset(names.get(symbol, symbol) for symbol in region.counted))

        return Weight((moved(region), value) for region, value in self.terms).substituted(names)

    def distributed(self) -> Weight:
        """Products of sums multiplied out, so that like terms meet and a long chain stays a short formula."""
        return Weight((region, term) for region, value in self.terms for term in _multiplied_out(value))


def _added(region: Region, parts: list[sp.Expr]) -> sp.Expr:
    """Their sum, in which infinite parts never cancel."""
    total = sp.Add(*parts)
    return parts[0] if region.infinite and total is sp.S.Zero else total


def _multiplied_out(value: sp.Expr) -> list[sp.Expr]:
    if value.is_Add:
        return [term for part in value.args for term in _multiplied_out(part)]
    sums = [factor for factor in sp.Mul.make_args(value) if factor.is_Add]
    terms = [sp.Mul(*(factor for factor in value.args if not factor.is_Add))] if sums else [value]
    for factor in sums:
        limits.check("terms", len(terms) * len(factor.args), "a formula")
        terms = list(sp.Add.make_args(sp.Add(*(term * part for term in terms for part in factor.args))))
    return terms


def substituted_term(region: Region, value: sp.Expr, values: Mapping[sp.Basic, sp.Basic]) -> WeightTerm | None:
    """The term with values put in, or None if it is then 0."""
    # Conditions go first: a formula need not make sense outside its region.
    if region is not EVERYWHERE:
        conditions = []
        for condition in in_fixed_order(region.conditions):
            conditions.append(replaced(condition, values))
            if conditions[-1] is sp.false:
                return None
        region = region._replace(
            conditions=frozenset(conditions),
            deltas=frozenset(delta.xreplace(values) for delta in region.deltas),
            pins=frozenset((symbol, pinned.xreplace(values)) for symbol, pinned in region.pins),
        )
    if any(number.is_Rational and abs(number.p) > _LARGE_EXPONENT for number in values.values()):
        for part in value.atoms(sp.Pow):
            base, exponent = (side.xreplace(values) for side in part.args)
            if base.is_Rational and exponent.is_Rational:
                check_power(base, exponent)
    return settled_term(region, put_in(value, values))


def settled_term(region: Region, value: sp.Expr) -> WeightTerm | None:
    """The term without what is already decided, or None if it is 0."""
    if value is sp.S.Zero:
        return None
    # A chance of 0 to the power k says that k is 0.
    factors = sp.Mul.make_args(value)
    if certain := [factor for factor in factors if factor.is_Pow and factor.base in (sp.S.Zero, sp.zoo)]:
        region = region.where(relation(factor.exp, SIGNS["=="]) for factor in certain)
        value = sp.Mul(*(factor for factor in factors if factor not in certain))
    if region is EVERYWHERE:
        return region, value
    conditions = {part for condition in region.conditions for part in clauses(condition)} - {sp.true}
    decided = {delta for delta in region.deltas if delta.is_Rational or (delta.has(Label) and not delta.free_symbols)}
    if sp.false in conditions or decided - {sp.S.Zero}:
        return None
    region = region._replace(conditions=frozenset(conditions), deltas=region.deltas - decided)
    return EVERYWHERE if region == EVERYWHERE else region, value
