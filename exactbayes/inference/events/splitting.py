"""Splitting a system into regions on which it is linear, as far as that can be done.

The linear equations are solved and put into the other constraints, which are then factored. That is how independence
turns linear once enough is known. Where nothing factors, a Groebner basis looks for consequences that do.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported
from exactbayes.inference.events.constraints import linear_terms
from exactbayes.inference.events.convex_region import Region, form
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
from exactbayes.inference.events.system import Constraint, Is, System

Cases = list[list[Constraint]]
"""One of these lists of constraints holds."""
_SYSTEMS_BUDGET = 200
_ORDERS_TRIED = 4


def regions(system: System) -> list[Region]:
    """Regions that together hold exactly the system's solutions. If there are none, it is proven to have none."""
    found: list[Region] = []
    waiting = [system]
    for _ in range(_SYSTEMS_BUDGET):
        if not waiting:
            return found
        for outcome in _step(waiting.pop()):
            if isinstance(outcome, System):
                waiting.append(outcome)
            else:
                found.append(outcome)
    raise nonlinear()


def nonlinear() -> Unsupported:
    return Unsupported(
        "the statements stay nonlinear after all that is known is put in",
        "Give more of the probabilities, such as those of the independent events or of the conditions.",
    )


def _step(system: System) -> Sequence[System | Region]:
    worlds = system.worlds
    linear: list[tuple[Terms, Is]] = []
    others: list[Constraint] = []
    for constraint in system.constraints:
        terms = None if constraint.sense is Is.NONZERO else linear_terms(constraint.polynomial, worlds.masks)
        if terms is None:
            others.append(constraint)
        else:
            linear.append((terms, constraint.sense))

    forms = [(form(terms, worlds), sense) for terms, sense in linear]
    equations = tuple(one for one, sense in forms if one and sense is Is.ZERO)
    inequalities = tuple(dict.fromkeys(one for one, sense in forms if one and sense is not Is.ZERO))
    polytope = Polytope(worlds.everything, equations, inequalities).tightened()
    if polytope is None or any(sense is Is.POSITIVE and one in polytope.equations for one, sense in forms):
        return []
    level = [
        t for (t, sense), (one, _) in zip(linear, forms, strict=True) if sense is Is.ZERO or one in polytope.equations
    ]

    bent = worlds.unknowns(sp.Tuple(*(one.polynomial for one in others if one.sense is not Is.NONZERO)))
    every = worlds.unknowns(sp.Tuple(*system.asked, *(one.polynomial for one in system.constraints)))
    # Single events and other wide masks are solved for last: they are what a reader would take as the unknowns.
    order = sorted(every, key=lambda x: (x in bent, x in system.asked, worlds.width(x)))
    names = [sp.S.One, *reversed(order)]
    ties = dependencies([worlds.masks[x] & polytope.live for x in names])
    solution = solved([{names[j]: weight for j, weight in tie.items()} for tie in ties] + level, order, system.facts)

    region = Region(
        system,
        polytope,
        rational=all(one is not None for one, _ in forms),
        inequalities=tuple((terms, sense is Is.POSITIVE) for terms, sense in linear if sense is not Is.ZERO),
        values=solution.values,
        curved=(),
        demands=tuple(Constraint(divisor, Is.NONZERO) for divisor in solution.divisors),
    )
    outcomes = _pinnings(system, solution.leftover[0]) if solution.leftover else _straightened(region, others)
    if solution.divisors and not outcomes:
        # There is no solution in general, but there may be one where a divisor vanishes.
        return [pinned for divisor in solution.divisors for pinned in _pinnings(system, divisor)]
    return outcomes


def _pinnings(system: System, zero: sp.Expr) -> list[System]:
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


def _straightened(region: Region, others: list[Constraint]) -> Sequence[System | Region]:
    """Simpler systems, if any of the constraints that are not linear can be made so; or else the region."""
    system, worlds = region.system, region.system.worlds
    splitter = _Splitter(region)
    straight: dict[Constraint, Cases] = {}
    curved: list[Constraint] = []
    demands = list(region.demands)
    for constraint in others:
        reduced = replace(constraint, polynomial=region.reduced(constraint.polynomial))
        if constraint.sense is Is.NONZERO:
            # It removes a set with no interior, unless it removes everything.
            if reduced.polynomial == 0:
                return []
            demands += [] if worlds.unknowns(reduced.polynomial) else [reduced]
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
    if (cases := splitter.consequence([one.polynomial for one in curved if one.sense is Is.ZERO])) is not None:
        return [system.given(*case) for case in cases]
    region = replace(region, curved=tuple(curved), demands=tuple(demands))
    return [] if region.empty else [region]


class _Splitter:
    """Factors constraints that are written in a region's free chances."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.worlds = region.system.worlds
        self.facts = region.system.facts
        self._signs: dict[sp.Expr, int | None] | None = None

    @property
    def signs(self) -> dict[sp.Expr, int | None]:
        """Factors that are said not to be 0, with their signs where those follow."""
        if self._signs is None:
            self._signs = {}
            for constraint in self.region.system.constraints:
                if constraint.sense in (Is.POSITIVE, Is.NONZERO):
                    top, bottom = self.region.reduced(constraint.polynomial).as_numer_denom()
                    side, open_ = self._parts(top * bottom, {})
                    # A constraint that is not linear must not vouch for its own sign, since it is to be replaced.
                    stays = linear_terms(constraint.polynomial, self.worlds.masks) is not None
                    for factor, power in open_:
                        alone = constraint.sense is Is.POSITIVE and stays and len(open_) == 1 and power % 2
                        known = side if alone else self._signs.get(factor)
                        self._signs |= {factor: known, -factor: known and -known}
        return self._signs

    def cases(self, constraint: Constraint) -> Cases | None:
        """The constraint as cases that are nearer to linear."""
        sense = constraint.sense
        top, bottom = constraint.polynomial.as_numer_denom()
        if top.is_Rational and bottom.is_Rational:
            return [[]] if sense.value(top, 0) else []
        side, open_ = self._parts(top if sense is Is.ZERO else top * bottom, self.signs)
        if side == 0:
            return [] if sense is Is.POSITIVE else [[]]
        lines = [(factor, power) for factor, power in open_ if self._line(factor) is not None]
        if sense is Is.ZERO:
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
        cases = [[Constraint(way * line, Is.POSITIVE), Constraint(way**power * rest, sense)] for way in (1, -1)]
        return cases + ([[Constraint(line, Is.ZERO)]] if sense is Is.NONNEGATIVE else [])

    def consequence(self, equations: list[sp.Expr]) -> Cases | None:
        """Linear cases, one of which the equations imply."""
        unknowns = self.worlds.unknowns(sp.Tuple(*equations))
        if not unknowns:
            return None
        tops = [equation.as_numer_denom()[0] for equation in equations]
        nonzero = [f for f in self.signs if not f.could_extract_minus_sign() and f.has(*unknowns)]
        unknowns = sorted(self.worlds.unknowns(sp.Tuple(*tops, *nonzero)), key=self.worlds.width)
        for last in range(len(unknowns))[::-1][:_ORDERS_TRIED]:
            for member in consequences(tops, nonzero, unknowns[last + 1 :] + unknowns[: last + 1]):
                cases = self.cases(Constraint(normal(member), Is.ZERO))
                if cases is not None and all(case and self._line(case[0].polynomial) is not None for case in cases):
                    return cases
        return None

    def _parts(self, polynomial: sp.Expr, known: dict[sp.Expr, int | None]) -> tuple[int, list[tuple[sp.Expr, int]]]:
        """The product of the signs that are known, and the other factors with their powers."""
        side, open_ = 1, []
        for factor, power in factors(polynomial):
            unknowns = self.worlds.unknowns(factor)
            split = None
            if len(unknowns) == 1 and self._line(factor) is None:
                split = real_factors(factor, unknowns[0], self.facts)
            for part in split or [factor]:
                own = None if self.worlds.unknowns(part) else sign(part, self.facts)
                own = known.get(part) if own is None else own
                if own is None:
                    open_.append((part, power))
                else:
                    side *= own**power
        return side, open_

    def _line(self, factor: sp.Expr) -> sp.Expr | None:
        terms = self.region.terms(factor)
        return None if terms is None else sp.Add(*(coefficient * x for x, coefficient in terms.items()))
