"""Removing one variable that is not finite from a weight: by its pin, by an equation, or by a sum or an integral."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Lookup, Whole, fresh, indicator
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.integrals import integrate
from exactbayes.calculus.integration.outcome import Closed, Divergent, Outcome
from exactbayes.calculus.integration.sums import summate
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.calculus.proving.relations import relation
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.calculus.solving.regions import Cell, branches, cells, joint_cells, periods, residues, slices
from exactbayes.calculus.solving.substitution import for_every_value, solutions, where_flat
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.weights import Region, Term, Weight, settled, substituted
from exactbayes.inference.grounding.supports import Ranges
from exactbayes.model.evaluation import Word, balanced, compiled, is_native
from exactbayes.steps import Step

KINKS = (Choice, Lookup, sp.Abs, sp.Min, sp.Max, sp.sign)
STAIRS = (sp.floor, sp.ceiling, sp.Mod)
SHORT_SUM = 2000
LONGEST_PERIOD = 100
SCALE_IT = "Ask for a multiple that is whole, such as a sum in place of a mean, or for a probability."


class Stuck(Unsupported):
    """This variable cannot go now; it may once another has."""


@dataclass
class Integrator:
    ranges: Ranges
    continuous: set[sp.Symbol] = field(default_factory=set)
    """The variables that may have a density."""
    variables: set[sp.Symbol] = field(default_factory=set)
    """All that are random and unobserved."""
    functions: set[sp.Symbol] = field(default_factory=set)
    """The variables that their parents determine."""
    partial: set[sp.Symbol] = field(default_factory=set)
    """The definitions that may have no value for some values of their parents."""
    closed_only: bool = False
    left_open: int = 0
    provisos: list[Boolean] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def without(self, weight: Weight, x: sp.Symbol, depth: int = 0) -> Weight:
        parts: list[Term | None] = []
        for region, value in weight.terms:
            if (pinned := dict(region.pins).get(x)) is not None:
                limits.check("terms", _size(value) * _size(pinned) // 100 if pinned.args else 0, "a formula")
                parts.append(substituted(region._replace(pins=region.pins - {(x, pinned)}), value, {x: pinned}))
                continue
            # Its range may have been dropped from the conditions while it was a fact.
            span = self.ranges.span(x).closure
            for term in self.smooth(region.where(span.conditions(x)), value, x):
                parts.extend(self._remove(*term, x, depth))
        return Weight(filter(None, parts))

    def facts(self, region: Region, value: sp.Expr, without: sp.Symbol | None = None) -> Facts:
        """What is known in the region; with `without`, nothing about that variable."""
        symbols = value.free_symbols.union(*(part.free_symbols for part in region.expressions)) - {without}
        usable = (
            condition
            for condition in region.conditions
            if isinstance(condition, Relational | Whole) and without not in condition.free_symbols
        )
        return self.ranges.around(symbols).given(*sorted(usable, key=hash))

    def smooth(self, region: Region, value: sp.Expr, x: sp.Symbol) -> Iterator[Term]:
        """The term in parts, in each of which no formula has a kink in `x`."""
        value = _with_look_ups(value, x)
        formulas = [value, *region.deltas, *(pinned for _, pinned in region.pins)]
        kinked = [kink for formula in formulas for kink in formula.atoms(*KINKS) if x in kink.free_symbols]
        if not kinked:
            yield region, value
            return
        kink = min(kinked, key=lambda part: (sp.count_ops(part), sp.default_sort_key(part)))
        plain = self.facts(region, value, x).given(*(c for c in region.conditions if isinstance(c, Relational | Whole)))
        for cell, branch in branches(kink, {x}, plain):
            if branch.has(kink):
                raise Stuck(f"{described(kink)} cannot be split into cases")
            if term := substituted(region, value, {kink: branch}):
                yield from self.smooth(term[0].where(cell), term[1], x)

    def _remove(self, region: Region, value: sp.Expr, x: sp.Symbol, depth: int) -> list[Term | None]:
        stairs = [s for part in (value, *region.expressions) for s in part.atoms(*STAIRS) if x in s.free_symbols]
        try:
            if x in region.counted and depth < 4 and _has_period(region, value, x):
                return self._by_remainders(region, value, x, depth)
            if stairs:
                return list(self._by_steps(region, value, x, min(stairs, key=sp.count_ops), depth).terms)
            if deltas := [delta for delta in region.deltas if x in delta.free_symbols]:
                return self._by_equation(region, value, x, min(deltas, key=sp.default_sort_key), None)
            if pins := [pin for pin in region.pins if x in pin[1].free_symbols]:
                target, formula = min(pins, key=sp.default_sort_key)
                return self._by_equation(region, value, x, formula, target)
            return self._by_rule(region, value, x)
        except Unsupported:
            if x not in region.counted or (values := self._few_values(region, value, x)) is None:
                raise
            region = region._replace(counted=region.counted - {x})
            return [substituted(region, value, {x: sp.Integer(k)}) for k in values]

    def _few_values(self, region: Region, value: sp.Expr, x: sp.Symbol) -> range | None:
        own = (condition for condition in region.conditions if isinstance(condition, Relational | Whole))
        bounds = self.facts(region, value).given(*own).bounds(x)
        if bounds.low.is_Rational and bounds.high.is_Rational and bounds.high - bounds.low <= SHORT_SUM:
            return range(sp.ceiling(bounds.low), sp.floor(bounds.high) + 1)
        return None

    def _by_remainders(self, region: Region, value: sp.Expr, x: sp.Symbol, depth: int) -> list[Term | None]:
        """A whole variable under `mod`, or divided under a floor, is summed over one remainder at a time."""
        pins, deltas = list(region.pins), list(region.deltas)
        formulas = sp.Tuple(value, sp.Tuple(*(pinned for _, pinned in pins)), sp.Tuple(*deltas))
        parts = []
        for _, cell, moved in residues(region.conditions, formulas, x, self.facts(region, value, x)):
            repinned = frozenset(zip(dict(pins), moved[1], strict=True))
            if term := settled(region._replace(conditions=cell, pins=repinned, deltas=frozenset(moved[2])), moved[0]):
                parts += self._remove(*term, x, depth + 1)
        return parts

    def _by_steps(self, region: Region, value: sp.Expr, x: sp.Symbol, stair: sp.Expr, depth: int) -> Weight:
        """A floor is one more whole variable, within 1 of its argument."""
        if depth > 2:
            raise Stuck(f"{described(stair)} is nested too deeply")
        k = fresh("k")
        inside = stair.args[0] / stair.args[1] if isinstance(stair, sp.Mod) else stair.args[0]
        near = (inside > k - 1, inside <= k) if isinstance(stair, sp.ceiling) else (inside >= k, inside < k + 1)
        stand_in = stair.args[0] - stair.args[1] * k if isinstance(stair, sp.Mod) else k
        step = Weight.of(1, *near, Whole(k), region=Region(counted=frozenset({k})))
        self.variables.add(k)
        weight = Weight([(region, value)]).substituted({stair: stand_in}) * step
        return self.without(self.without(weight, x, depth + 1), k, depth + 1)

    def _by_equation(
        self, region: Region, value: sp.Expr, x: sp.Symbol, formula: sp.Expr, target: sp.Symbol | None
    ) -> list[Term | None]:
        """Solve an observed `formula = 0`, or change the variable to `target = formula`."""
        counted = x in region.counted
        if counted and (formula.free_symbols & self.continuous) - region.counted:
            raise Stuck("a whole variable is tied to a continuous one")
        known = self.facts(region, value, x)
        if formula.count(x) > 1 and x not in (level := tidy(formula, self.facts(region, value))).free_symbols:
            term = settled(_with_formula(region, formula, level), value)
            return self._remove(*term, x, 0) if term else []
        bounded = known.given(*(c for c in region.conditions if x in c.free_symbols and isinstance(c, Relational)))
        if counted and target is not None and not bounded.given(*map(Whole, region.counted)).whole(formula):
            raise Stuck(f"{described(formula)} takes infinitely many values that are not whole", SCALE_IT)
        roots = solutions(formula, sp.S.Zero if target is None else target, x, bounded)
        if roots is None:
            raise Stuck(f"{described(formula)} cannot be solved for {described(x)}")
        if target is None:
            solved = region._replace(deltas=region.deltas - {formula}, order=region.order + (not counted))
        else:
            solved = region._replace(pins=region.pins - {(target, formula)})
            if counted:
                solved = solved._replace(counted=solved.counted | {target}).where([Whole(target)])
        # Only whole roots count, whether or not the conditions still say so.
        solved = solved._replace(counted=solved.counted - {x}).where([Whole(x)] if counted else [])
        parts = []
        for cell, root in roots:
            term = substituted(solved.where(cell), value, {x: root})
            if term and not counted:
                slope = 1 / formula.diff(x).xreplace({x: root}) if target is None else root.diff(target)
                if slope.has(sp.zoo, sp.nan):
                    raise Unsupported("the density of what was observed is infinite", "Observe a small interval.")
                facts = self.facts(term[0], slope)
                term = settled(term[0], term[1] * magnitude(tidy(slope, facts), facts))
            parts.append(term)
        flat = where_flat(formula, x, known)
        if flat and (term := settled(_with_formula(region, formula, flat[1]).where([flat[0]]), value)):
            parts += self._remove(*term, x, 0)
        return parts

    def _by_rule(self, region: Region, value: sp.Expr, x: sp.Symbol) -> list[Term | None]:
        counted = x in region.counted
        own = frozenset(condition for condition in region.conditions if x in condition.free_symbols)
        outside = region._replace(conditions=region.conditions - own, counted=region.counted - {x})
        facts = self.facts(region, value, x)
        parts: list[Term | None] = []
        for cell in cells(conjunction(own - {Whole(x)} if counted else own), facts):
            on_x = [condition for condition in cell if x in condition.free_symbols]
            equations = [condition for condition in on_x if isinstance(condition, sp.Eq)]
            equation = min(equations, key=sp.default_sort_key, default=None)
            if equation is not None and (flat := for_every_value(equation, x, facts)):
                there = region._replace(conditions=outside.conditions).where([*(cell - {equation}), *flat])
                parts += self._by_rule(*term, x) if (term := settled(there, value)) else ()
            if not counted and (equations or any(isinstance(condition, Whole) for condition in on_x)):
                continue  # a continuous variable hits no given point
            if equation is not None:
                if (roots := solutions(equation.lhs, equation.rhs, x, facts)) is None:
                    raise Stuck(f"{described(equation.lhs - equation.rhs)} cannot be solved for {described(x)}")
                rest = outside.where([*(cell - {equation}), Whole(x)])
                parts += [substituted(rest.where(where), value, {x: root}) for where, root in roots]
                continue
            for where, span in self.slices(cell, x, facts, counted):
                parts += self._over(outside.where(where), value, x, span, facts.given(*where))
        return parts

    def slices(self, cell: Cell, x: sp.Symbol, facts: Facts, integer: bool) -> list[tuple[Cell, Span]]:
        """Symbolic bounds whose order is unknown become one Max or Min, as a book has it, instead of cases."""
        for unequal in () if integer else sorted((c for c in cell if isinstance(c, sp.Ne) and c.has(x)), key=str):
            # It fails only at single points, unless a coefficient of 0 makes it fail everywhere.
            if flat := for_every_value(sp.Eq(*unequal.args, evaluate=False), x, facts):
                others = joint_cells((*(cell - {unequal}), ~sp.And(*flat)), facts)
                return [found for other in others for found in self.slices(other, x, facts, integer)]
        aliases: dict[sp.Basic, sp.Basic] = {}
        for extreme, side in ((sp.Max, "gts"), (sp.Min, "lts")):
            bounds = {
                condition: (end := condition.lts if side == "gts" else condition.gts)
                for condition in cell
                if getattr(condition, side, None) == x
                and not (condition.lhs - condition.rhs).free_symbols & (self.variables - {x})
                and not (integer and condition.rel_op in ("<", ">"))
            }
            beats = operator.ge if side == "gts" else operator.le
            ends = {end for end in bounds.values() if x not in end.free_symbols}
            if len(ends) < 2 or all(end.is_number for end in ends):
                continue
            for end in sorted(ends, key=sp.default_sort_key):
                if any(facts.holds(beats(other, end)) for other in ends - {end}):
                    ends.remove(end)
            if len(ends) > 1:
                alias = fresh("bound")
                aliases[alias] = extreme(*ends)
                whole = [Whole(alias)] if all(map(facts.whole, ends)) else []
                facts = facts.given(*(beats(alias, end) for end in ends), *whole)
                cell = cell - {c for c, end in bounds.items() if x not in end.free_symbols} | {beats(x, alias)}
        found = slices(cell, x, facts, integer)
        if not aliases:
            return found
        return [(frozenset(c.xreplace(aliases) for c in where), span.substituted(aliases)) for where, span in found]

    def _over(self, region: Region, value: sp.Expr, x: sp.Symbol, span: Span, facts: Facts) -> list[Term | None]:
        if region.infinite:
            return [settled(region, sp.S.One)]
        if span.integer and (exact := _native_sum(value, x, span, SHORT_SUM)) is not None:
            return [settled(region, exact)]
        outcome = _outcome(value, x, span, facts)
        bases = _vanishing_bases(value, x, facts) if span.integer else []
        if bases and _needs_nonzero(bases, outcome, value, x, span, facts):
            return self._apart_at_zeros(region, value, x, span, facts, bases)
        diverged = (region._replace(infinite=True), sp.S.One)
        if isinstance(outcome, Divergent):
            return [diverged]
        if isinstance(outcome, Closed):
            random = [proviso for proviso in outcome.provisos if proviso.free_symbols & self.variables]
            # A continuous variable hits no given point, unless it is observed there: then nothing is defined.
            null = [p for p in random if isinstance(p, sp.Ne) and p.free_symbols <= self.continuous - region.counted]
            random = [proviso for proviso in random if proviso not in null]
            failing = [(~proviso, *random[:position]) for position, proviso in enumerate(random)]
            if all(
                isinstance(_outcome(value, x, span, facts.given(*where)), Divergent)
                for where in failing
                if not facts.given(*where).impossible()
            ):
                self.provisos += [proviso for proviso in outcome.provisos if proviso not in (*random, *null)]
                self.steps += filter(None, [outcome.step])
                infinite = [settled(diverged[0].where(where), sp.S.One) for where in failing]
                undefined = [settled(region.where([~proviso]), sp.nan) for proviso in null]
                return [settled(region.where((*random, *null)), outcome.value), *infinite, *undefined]
        if span.integer and (exact := _native_sum(value, x, span, limits.current().cells)) is not None:
            return [settled(region, exact)]
        if self.closed_only:
            raise Stuck(f"no rule removes {x.name}")
        self.left_open = 1
        return [settled(region, _left_open(value, x, span))]

    def _apart_at_zeros(
        self, region: Region, value: sp.Expr, x: sp.Symbol, span: Span, facts: Facts, bases: list[sp.Expr]
    ) -> list[Term | None]:
        """A rule for a sum divides by its bases, so where one is 0 the sum is done by itself: one term is left."""
        nonzero = [relation(base, SIGNS["!="]) for base in bases]
        inside = facts.given(*nonzero)
        if not all(map(inside.nonzero, bases)):
            raise Stuck(f"a term of the sum over {x.name} may vanish in ways that cannot be told apart")
        usual = Weight(filter(None, self._over(region, value, x, span, inside)))
        usual = Weight((where, tidy(formula, inside)) for where, formula in usual.terms)
        summed = region._replace(counted=region.counted | {x}).where(span.conditions(x))
        parts: list[Term | None] = []
        exceptions: list[Boolean] = []
        for base, condition in zip(bases, nonzero, strict=True):
            there = (~condition, *exceptions)
            zeros = {power: 0**power.exp for power in sp.Mul.make_args(value) if power.is_Pow and power.base == base}
            term = None if facts.given(*there).impossible() else substituted(summed, value, zeros)
            edge = Weight(filter(None, self._by_rule(*term, x) if term else ()))
            if term and _agree(usual, edge, facts.given(*there)):
                continue
            parts += [settled(where.where(there), formula) for where, formula in edge.terms]
            exceptions.append(condition)
        return [*parts, *(settled(where.where(exceptions), formula) for where, formula in usual.terms)]

    def total(self, weight: Weight, own: tuple[sp.Symbol, ...]) -> sp.Expr | None:
        """The normalizer of a law as a function of its parents, or None if it is infinite."""
        # The variable's range may be narrower than this weight, so twins that have no range take its place.
        twins = {symbol: _bound(symbol) for symbol in own}
        weight = weight.renamed(twins)
        inner = replace(self, variables=self.variables | set(twins.values()), closed_only=False, steps=[])
        for symbol in reversed(twins.values()):
            weight = inner.without(weight, symbol)
        facts = self.ranges.around(weight.free_symbols)
        parts = [(facts.holds(conjunction(region.conditions)), region, value) for region, value in weight.terms]
        if any(region.infinite and holds for holds, region, _ in parts):
            return None
        if any(region.infinite and holds is None for holds, region, _ in parts):
            raise Unsupported("this formula can be normalized for only some values of its parents", "Restrict them.")
        parts = [part for part in parts if part[0] is not False]
        if len(parts) == 1:  # elsewhere the law has no mass, which validation refuses
            return tidy(parts[0][2], facts)
        terms = (
            value if holds else value * indicator(conjunction(region.conditions)) for holds, region, value in parts
        )
        return tidy(sp.Add(*terms), facts)


def described(value: sp.Basic) -> str:
    """For a message, which must not show this package's own symbols."""
    return "an intermediate quantity" if value.has(sp.Dummy) else str(value).replace("**", "^")


def conjunction(conditions: frozenset[Boolean]) -> Boolean:
    return sp.And(*conditions)


@lru_cache(maxsize=4096)
def _size(value: sp.Basic) -> int:
    """Of the formula written out, although its repeated parts are stored once."""
    return 1 + sum(map(_size, value.args))


def magnitude(value: sp.Expr, facts: Facts) -> sp.Expr:
    if facts.nonnegative(value):
        return value
    return -value if facts.nonnegative(-value) else sp.Abs(value)


def _with_formula(region: Region, old: sp.Expr, new: sp.Expr) -> Region:
    return region._replace(
        deltas=frozenset(new if delta == old else delta for delta in region.deltas),
        pins=frozenset((symbol, new if pinned == old else pinned) for symbol, pinned in region.pins),
    )


def _agree(one: Weight, other: Weight, facts: Facts) -> bool:
    """Whether two weights that differ only in their conditions and formulas are defined and equal."""
    if any(region.infinite for region, _ in (*one.terms, *other.terms)):
        return False
    first, second = (
        sp.Add(*(Choice(conjunction(region.conditions), value, sp.S.Zero) for region, value in weight.terms))
        for weight in (one, other)
    )
    return bool(facts.holds(domain(first)) and compare(first, second, facts).equal)


def _needs_nonzero(
    bases: list[sp.Expr], outcome: Outcome | None, value: sp.Expr, x: sp.Symbol, span: Span, facts: Facts
) -> bool:
    """Whether the sum's closed form fails where a base is 0, or there is a plainer one if none is."""
    if isinstance(outcome, Closed) and not facts.holds(domain(outcome.value)):
        return True
    if isinstance(outcome, Divergent) or (isinstance(outcome, Closed) and not outcome.value.has(sp.hyper)):
        return False
    inside = _outcome(value, x, span, facts.given(*(relation(base, SIGNS["!="]) for base in bases)))
    return isinstance(inside, Closed) and not inside.value.has(sp.hyper)


def _vanishing_bases(value: sp.Expr, x: sp.Symbol, facts: Facts) -> list[sp.Expr]:
    """The bases of its powers to the `x` that may be 0, as 1 - p may in a binomial term."""
    powers = (factor for factor in sp.Mul.make_args(value) if factor.is_Pow and x in factor.exp.free_symbols)
    return [power.base for power in powers if x not in power.base.free_symbols and not facts.nonzero(power.base)]


def _has_period(region: Region, value: sp.Expr, x: sp.Symbol) -> bool:
    return 1 < max(periods(sp.Tuple(value, *region.expressions), x).values(), default=1) <= LONGEST_PERIOD


def _with_look_ups(value: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """An item of a list at a position that holds `x`, as a look-up that can be split into cases."""
    look_ups = {}
    for item in value.atoms(Item):
        items, position = item.args
        if x in position.free_symbols:
            values = items.values if isinstance(items, Data) else items.args
            look_ups[item] = Lookup(position, sp.Tuple(*range(1, len(values) + 1)), sp.Tuple(*values))
    return value.xreplace(look_ups)


@lru_cache(maxsize=4096)
def _outcome(value: sp.Expr, x: sp.Symbol, span: Span, facts: Facts) -> Outcome | None:
    if any(x in inner.free_symbols for inner in value.atoms(sp.Integral, sp.Sum)):
        return None
    return (summate if span.integer else integrate)(value, x, span.low, span.high, facts)


def _native_sum(value: sp.Expr, x: sp.Symbol, span: Span, longest: int) -> sp.Expr | None:
    if not (span.low.is_Integer and span.high.is_Integer and span.high - span.low < longest):
        return None
    constant, term = value.as_independent(x, as_Add=False)
    if not is_native(term, [x]):
        return None
    evaluate = compiled(term, [x])
    terms = [evaluate((k,)) for k in range(span.low, span.high + 1)]
    if any(isinstance(part, sp.Basic | Word) for part in terms):
        return None
    return constant * to_rational(balanced([0, *terms], operator.add))


@cache
def _bound(x: sp.Symbol) -> sp.Symbol:
    """A twin of the variable for use under an integral sign, where no substitution reaches it."""
    return fresh(x.name)


def _left_open(value: sp.Expr, x: sp.Symbol, span: Span) -> sp.Expr:
    kind = sp.Sum if span.integer else sp.Integral
    constant, body = value.as_independent(x, as_Add=False)
    if body.is_Add and body.has(kind):
        return constant * sp.Add(*(_left_open(part, x, span) for part in body.args))
    inner = [factor for factor in sp.Mul.make_args(body) if isinstance(factor, kind)]
    limits_within: tuple[sp.Tuple, ...] = ()
    if len(inner) == 1:
        body, limits_within = body / inner[0] * inner[0].function, inner[0].limits
    twin = {x: _bound(x)}
    within = (limit.xreplace(twin) for limit in limits_within)
    return constant * kind(body.xreplace(twin), *within, (twin[x], span.low, span.high))
