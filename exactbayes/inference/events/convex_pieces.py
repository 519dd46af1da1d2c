"""One convex piece of what the statements allow.

Its linear equations are solved, so any formula can be written in the chances that stay free. Its inequalities are
projected to bound those chances, or to say what the symbols must meet: P(A) = a with P(A and B) = 1/4 needs a >= 1/4.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_OPEN_INDEPENDENT_EVENTS, MOST_PROJECTED_ATOMS
from exactbayes.errors import Unsupported
from exactbayes.inference.events.chance_systems import ChanceSystem, Constraint, Sense
from exactbayes.inference.events.event_statements import linear_terms
from exactbayes.inference.events.linear_constraints import Terms, projected
from exactbayes.inference.events.polytope import MaskSum, Polytope, dependencies
from exactbayes.inference.events.probability_polynomials import factors, normal, public, sign
from exactbayes.inference.events.worlds import Worlds, cut


@dataclass(frozen=True)
class ConvexPiece:
    """The solutions of a system's linear constraints, of which only those that meet the `curved` ones count."""

    system: ChanceSystem
    polytope: Polytope
    """The linear constraints that have rational coefficients."""
    rational: bool
    """There are no other linear constraints."""
    inequalities: tuple[tuple[Terms, bool], ...]
    """All that are linear, and whether each is strict."""
    values: dict[sp.Expr, sp.Expr]
    """The chances that the equations fix, in terms of the free ones."""
    curved: tuple[Constraint, ...]
    demands: tuple[Constraint, ...]
    """Constraints on assumed symbols alone."""

    def reduced(self, formula: sp.Expr) -> sp.Expr:
        """The formula in the free chances."""
        worlds, value = self.system.worlds, formula.xreplace(dict(self.system.pins)).xreplace(self.values)
        most = MOST_OPEN_INDEPENDENT_EVENTS
        if worlds.independent and len(worlds.unknowns(value)) > most and not linear_terms(value, worlds.masks):
            raise Unsupported(
                f"more than {most} independent events have open probabilities", "Give more of them values."
            )
        return normal(value)

    def chances(self, masks: Sequence[int]) -> list[sp.Expr]:
        """The probability of each mask in the free chances, by inclusion and exclusion from those that were solved.

        Where no statement tells how a chance is shared among the masks, the first of them are free too.
        """
        worlds = self.system.worlds
        own = [worlds.chance(mask) for mask in masks]
        if worlds.independent:
            return list(map(self.reduced, own))
        names = list(dict.fromkeys([sp.S.One, *self.system.unknowns, *own]))
        sums = {}
        for tie in dependencies([worlds.masks[x] & self.polytope.live for x in names]):
            last = max(tie)
            sums[names[last]] = sp.Add(*(weight * names[j] for j, weight in tie.items() if j != last))
        return [self.reduced(sums.get(x, x)) for x in own]

    def terms(self, formula: sp.Expr) -> Terms | None:
        """The coefficients of a polynomial in chances, if it is linear."""
        worlds = self.system.worlds
        if not (unknowns := worlds.unknowns(formula)):
            return {sp.S.One: formula}
        if (poly := formula.as_poly(*unknowns)) is None or poly.total_degree() > 1:
            return None
        return {x: normal(poly.coeff_monomial(x)) for x in (*unknowns, sp.S.One)}

    def shadow(self, kept: Sequence[sp.Expr], equations: Iterable[Terms] = ()) -> list[tuple[sp.Expr, bool]]:
        """The inequalities that bound these free chances, or the new unknowns that `equations` define."""
        worlds, one = self.system.worlds, sp.S.One
        stated = [linear_terms(x - value, worlds.masks) or {} for x, value in self.values.items()] + list(equations)
        used = {x: None for terms in (*stated, *(terms for terms, _ in self.inequalities)) for x in terms}
        chances = [x for x in {one: None, **dict.fromkeys(kept), **used} if x in worlds.masks]
        atoms, sums, floors = self._as_probabilities(chances)
        dropped = [*atoms, *sorted(set(chances) - {one, *kept}, key=lambda x: (x not in self.values, x.dummy_index))]
        try:
            return projected(sums + stated, [*self.inequalities, *floors], dropped, self.system.facts)
        except Unsupported:
            # That a sum of chances is above 0 moves no bound, but its coefficients may have unknown signs.
            weak = [(terms, strict) for terms, strict in self.inequalities if not self._is_mere_possibility(terms)]
            return projected(sums + stated, weak + floors, dropped, self.system.facts)

    def _as_probabilities(self, chances: list[sp.Expr]) -> tuple[list[sp.Expr], list[Terms], list[tuple[Terms, bool]]]:
        """New unknowns, equations and inequalities that say no more than that these are chances of their masks."""
        worlds, one = self.system.worlds, sp.S.One
        if worlds.independent:
            in_unit_interval = (terms for x in chances if x != 1 for terms in ({x: one}, {one: one, x: -one}))
            return [], [], [(terms, False) for terms in in_unit_interval]
        atoms = {fresh(): atom for atom in cut(self.polytope.live, (worlds.masks[x] for x in chances)).values()}
        if len(atoms) > MOST_PROJECTED_ATOMS:
            raise Unsupported("too many events are tied to symbols or irrational numbers", "Use fractions for them.")
        sums = [{x: -one} | {name: one for name, atom in atoms.items() if atom & worlds.masks[x]} for x in chances]
        return list(atoms), list(sums), [({name: one}, False) for name in atoms]

    def _is_mere_possibility(self, terms: Terms) -> bool:
        total = sp.Add(*(coefficient * x for x, coefficient in terms.items()))
        is_sum = all(weight.is_positive for weight in terms.values())
        return is_sum and bool(self.system.worlds.unknowns(self.reduced(total)))

    @cached_property
    def _feasibility(self) -> list[Constraint] | None:
        """What the inequalities need of the symbols; None if that cannot be written."""
        try:
            bounds = [] if self.rational else self.shadow(())
        except Unsupported:
            return None
        return [Constraint(bound, Sense.POSITIVE if strict else Sense.NONNEGATIVE) for bound, strict in bounds]

    @property
    def certain(self) -> bool:
        """Proven not to be empty wherever the provisos hold."""
        return not self.curved and self._feasibility is not None

    @cached_property
    def provisos(self) -> tuple[Boolean, ...]:
        """What the assumed symbols must meet, with nothing that follows from the rest."""
        facts = self.system.facts
        found = [_relation(one, facts) for one in (*self.demands, *(self._feasibility or ()))]
        return tuple(facts.irredundant(one for one in dict.fromkeys(found) if not facts.holds(one)))

    @property
    def facts(self) -> Facts:
        return self.system.facts.given(*self.provisos)

    @property
    def empty(self) -> bool:
        """Proven so."""
        refuted = any(one is sp.false or self.system.facts.holds(one) is False for one in self.provisos)
        return refuted or (bool(self.provisos) and self.facts.impossible())


def rational_sum(terms: Terms | None, worlds: Worlds) -> MaskSum | None:
    """The terms as a linear program takes them, if their coefficients are rational."""
    if terms is None or not all(coefficient.is_Rational for coefficient in terms.values()):
        return None
    return tuple((worlds.masks[x], coefficient) for x, coefficient in terms.items())


def open_part(constraint: Constraint, facts: Facts) -> sp.Expr:
    """Its polynomial with each factor of known sign replaced by that sign, which says the same under the facts."""
    value = normal(constraint.polynomial)
    side = sign(value, facts)
    if side is not None:
        return sp.Integer(side)
    top, bottom = value.as_numer_denom()
    parts = factors(top)
    if constraint.sense is not Sense.NONZERO:
        parts += factors(bottom)
    return public(sp.Mul(*((sign(factor, facts) or factor) ** power for factor, power in parts)))


def _relation(constraint: Constraint, facts: Facts) -> Boolean:
    """A constraint on symbols as one would write it: no factor of known sign, and no minus sign."""
    value = open_part(constraint, facts)
    negative = sp.Add(*(term for term in sp.Add.make_args(value) if term.could_extract_minus_sign()))
    relation = constraint.sense.value(value - negative, -negative)
    return relation.canonical if relation.is_Relational else relation
