"""Splitting a system into pieces on which it is linear, as far as that can be done.

The linear equations are solved and put into the other constraints, which are then factored. That is how independence
turns linear once enough is known. Where nothing factors, a Groebner basis looks for consequences that do. So
x + y = 7/10 and xy = 3/25 become (x - 3/10)(x - 2/5) = 0, which has two pieces.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_GROEBNER_ORDERS, MOST_SPLIT_SYSTEMS
from exactbayes.errors import Unsupported
from exactbayes.inference.events.chance_systems import ChanceSystem, Constraint, Sense
from exactbayes.inference.events.convex_pieces import ConvexPiece, rational_sum
from exactbayes.inference.events.event_statements import linear_terms
from exactbayes.inference.events.linear_constraints import Terms, solved
from exactbayes.inference.events.polytope import Polytope, dependencies
from exactbayes.inference.events.probability_polynomials import (
    consequences,
    factors,
    normal,
    public,
    real_factors,
    sign,
)

Cases = list[list[Constraint]]
"""One of these lists of constraints holds."""


@dataclass(frozen=True, eq=False)
class SolvedSystem:
    system: ChanceSystem
    rounds: list[ConvexPiece]
    """The solution of the linear equations, each time that more had turned linear, until the system first branched."""
    pieces: list[ConvexPiece]
    """Together they hold exactly the system's solutions. If there are none, it is proven to have none."""


def solve_system(system: ChanceSystem) -> SolvedSystem:
    rounds: list[ConvexPiece] = []
    pieces: list[ConvexPiece] = []
    waiting, has_branched = [system], False
    for _ in range(MOST_SPLIT_SYSTEMS):
        if not waiting:
            return SolvedSystem(system, rounds, pieces)
        linear_part, outcomes = _round(waiting.pop())
        if linear_part and not has_branched:
            rounds.append(linear_part)
        has_branched |= len(outcomes) > 1
        waiting += [outcome for outcome in outcomes if isinstance(outcome, ChanceSystem)]
        pieces += [outcome for outcome in outcomes if isinstance(outcome, ConvexPiece)]
    raise nonlinear()


def split(system: ChanceSystem) -> list[ConvexPiece]:
    return solve_system(system).pieces


def nonlinear() -> Unsupported:
    return Unsupported(
        "the statements stay nonlinear after all that is known is put in",
        "Give more of the probabilities, such as those of the independent events or of the conditions.",
    )


def _round(system: ChanceSystem) -> tuple[ConvexPiece | None, Sequence[ChanceSystem | ConvexPiece]]:
    """The solution of the linear constraints, if it needs no symbol pinned; and what then becomes of the system."""
    worlds = system.worlds
    linear: list[tuple[Terms, Sense]] = []
    others: list[Constraint] = []
    for constraint in system.constraints:
        terms = None if constraint.sense is Sense.NONZERO else linear_terms(constraint.polynomial, worlds.masks)
        if terms is None:
            others.append(constraint)
        else:
            linear.append((terms, constraint.sense))

    forms = [(rational_sum(terms, worlds), sense) for terms, sense in linear]
    equations = tuple(one for one, sense in forms if one and sense is Sense.ZERO)
    inequalities = tuple(dict.fromkeys(one for one, sense in forms if one and sense is not Sense.ZERO))
    polytope = Polytope(worlds.everything, equations, inequalities).tightened()
    if polytope is None or any(sense is Sense.POSITIVE and one in polytope.equations for one, sense in forms):
        return None, []
    # An inequality that can hold only with equality counts as an equation.
    level = [
        t
        for (t, sense), (one, _) in zip(linear, forms, strict=True)
        if sense is Sense.ZERO or one in polytope.equations
    ]

    bent = worlds.unknowns(sp.Tuple(*(one.polynomial for one in others if one.sense is not Sense.NONZERO)))
    # Single events and other wide masks are solved for last: they are what a reader would take as the unknowns.
    order = sorted(system.unknowns, key=lambda x: (x in bent, x in system.asked, worlds.width(x)))
    names = [sp.S.One, *reversed(order)]
    ties = dependencies([worlds.masks[x] & polytope.live for x in names])
    solution = solved([{names[j]: weight for j, weight in tie.items()} for tie in ties] + level, order, system.facts)

    piece = ConvexPiece(
        system,
        polytope,
        rational=all(one is not None for one, _ in forms),
        inequalities=tuple((terms, sense is Sense.POSITIVE) for terms, sense in linear if sense is not Sense.ZERO),
        values=solution.values,
        curved=(),
        demands=tuple(Constraint(divisor, Sense.NONZERO) for divisor in solution.divisors),
    )
    outcomes = _pinnings(system, solution.leftover[0]) if solution.leftover else _straightened(piece, others)
    if solution.divisors and not outcomes:
        # There is no solution in general, but there may be one where a divisor vanishes.
        return None, [pinned for divisor in solution.divisors for pinned in _pinnings(system, divisor)]
    return None if solution.leftover else piece, outcomes


def _pinnings(system: ChanceSystem, zero: sp.Expr) -> list[ChanceSystem]:
    """The system at each value of a symbol that makes this expression 0."""
    facts, found = system.facts, []
    for factor, _ in factors(normal(zero).as_numer_denom()[0]):
        if sign(factor, facts) or facts.holds(sp.Ne(public(factor), 0)):
            continue
        for symbol in sorted(factor.free_symbols, key=str, reverse=True):
            if (parts := real_factors(factor, symbol, facts)) is not None:
                found += [(symbol, normal(symbol - part)) for part in parts[1:]]
                break
        else:
            raise Unsupported(f"the statements need {factor} = 0, which cannot be solved", "Use fewer symbols.")
    return [system.pinned(symbol, value) for symbol, value in found if _allows(facts, symbol, value)]


def _allows(facts: Facts, symbol: sp.Symbol, value: sp.Expr) -> bool:
    if Whole(symbol) in facts.conditions and value.is_number and not value.is_Integer:
        return False
    conditions = [condition.xreplace({symbol: public(value)}) for condition in facts.conditions]
    return not (any(Facts().holds(one) is False for one in conditions) or Facts(tuple(conditions)).impossible())


def _straightened(piece: ConvexPiece, others: list[Constraint]) -> Sequence[ChanceSystem | ConvexPiece]:
    """Simpler systems, if any of the constraints that are not linear can be made so; or else the piece."""
    system, worlds = piece.system, piece.system.worlds
    splitter = _Splitter(piece)
    straight: dict[Constraint, Cases] = {}
    curved: list[Constraint] = []
    demands = list(piece.demands)
    for constraint in others:
        reduced = replace(constraint, polynomial=piece.reduced(constraint.polynomial))
        if constraint.sense is Sense.NONZERO:
            # It removes a set with no interior, unless it removes everything.
            if reduced.polynomial == 0:
                return []
            if not worlds.unknowns(reduced.polynomial):
                demands.append(reduced)
        elif (cases := splitter.cases(reduced)) is None:
            curved.append(reduced)
        elif not cases:
            return []
        else:
            straight[constraint] = cases
    if straight:
        sure = {constraint: cases[0] for constraint, cases in straight.items() if len(cases) == 1}
        first = next(iter(straight))
        changes = [sure] if sure else [{first: case} for case in straight[first]]
        return [
            replace(system, constraints=tuple(new for old in system.constraints for new in change.get(old, [old])))
            for change in changes
        ]
    cases = splitter.consequence([one.polynomial for one in curved if one.sense is Sense.ZERO])
    if cases is not None:
        return [system.given(*case) for case in cases]
    piece = replace(piece, curved=tuple(curved), demands=tuple(demands))
    return [] if piece.empty else [piece]


class _Splitter:
    """Factors constraints that are written in a piece's free chances."""

    def __init__(self, piece: ConvexPiece) -> None:
        self.piece = piece
        self.worlds = piece.system.worlds
        self.facts = piece.system.facts

    @cached_property
    def signs(self) -> dict[sp.Expr, int | None]:
        """Factors that are said not to be 0, with their signs where those follow."""
        signs: dict[sp.Expr, int | None] = {}
        for constraint in self.piece.system.constraints:
            if constraint.sense in (Sense.POSITIVE, Sense.NONZERO):
                top, bottom = self.piece.reduced(constraint.polynomial).as_numer_denom()
                side, open_ = self._parts(top * bottom, {})
                # A constraint that is not linear must not vouch for its own sign, since it is to be replaced.
                stays = linear_terms(constraint.polynomial, self.worlds.masks) is not None
                for factor, power in open_:
                    alone = constraint.sense is Sense.POSITIVE and stays and len(open_) == 1 and power % 2
                    known = side if alone else signs.get(factor)
                    signs |= {factor: known, -factor: known and -known}
        return signs

    def cases(self, constraint: Constraint) -> Cases | None:
        """The constraint as cases that are nearer to linear."""
        sense = constraint.sense
        top, bottom = constraint.polynomial.as_numer_denom()
        if top.is_Rational and bottom.is_Rational:
            return [[]] if sense.value(top, 0) else []
        side, open_ = self._parts(top if sense is Sense.ZERO else top * bottom, self.signs)
        if side == 0:
            return [] if sense is Sense.POSITIVE else [[]]
        lines = [(factor, power) for factor, power in open_ if self._line(factor) is not None]
        if sense is Sense.ZERO:
            roots = [factor for factor, _ in open_ if factor not in self.signs]
            if roots and not any(factor in roots for factor, _ in lines):
                return None
            return [[Constraint(self._line(factor) or factor, sense)] for factor in roots]
        if not open_:
            return [[]] if side > 0 else []
        if not lines:
            return None
        factor, power = lines[0]
        line = self._line(factor) or factor
        if open_ == [(factor, 1)]:
            return [[Constraint(side * line, sense)]]
        rest = side * sp.Mul(*(other**times for other, times in open_ if other != factor))
        cases = [[Constraint(way * line, Sense.POSITIVE), Constraint(way**power * rest, sense)] for way in (1, -1)]
        if sense is Sense.NONNEGATIVE:
            cases.append([Constraint(line, Sense.ZERO)])
        return cases

    def consequence(self, equations: list[sp.Expr]) -> Cases | None:
        """Linear cases, one of which the equations imply."""
        unknowns = self.worlds.unknowns(sp.Tuple(*equations))
        if not unknowns:
            return None
        tops = [equation.as_numer_denom()[0] for equation in equations]
        nonzero = [f for f in self.signs if not f.could_extract_minus_sign() and f.has(*unknowns)]
        unknowns = sorted(self.worlds.unknowns(sp.Tuple(*tops, *nonzero)), key=self.worlds.width)
        for last in range(len(unknowns))[::-1][:MOST_GROEBNER_ORDERS]:
            for member in consequences(tops, nonzero, unknowns[last + 1 :] + unknowns[: last + 1]):
                cases = self.cases(Constraint(normal(member), Sense.ZERO))
                if cases is not None and all(case and self._line(case[0].polynomial) is not None for case in cases):
                    return cases
        return None

    def _parts(self, polynomial: sp.Expr, known: dict[sp.Expr, int | None]) -> tuple[int, list[tuple[sp.Expr, int]]]:
        """The product of the signs that are known, and the other factors with their powers."""
        side, open_ = 1, []
        for factor, power in factors(polynomial):
            unknowns = self.worlds.unknowns(factor)
            at_roots = None
            if len(unknowns) == 1 and self._line(factor) is None:
                at_roots = real_factors(factor, unknowns[0], self.facts)
            for part in at_roots or [factor]:
                own = None if self.worlds.unknowns(part) else sign(part, self.facts)
                own = known.get(part) if own is None else own
                if own is None:
                    open_.append((part, power))
                else:
                    side *= own**power
        return side, open_

    def _line(self, factor: sp.Expr) -> sp.Expr | None:
        """The factor as a sum of terms, if it is linear."""
        terms = self.piece.terms(factor)
        return None if terms is None else sp.Add(*(coefficient * x for x, coefficient in terms.items()))
