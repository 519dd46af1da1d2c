"""Removing a variable x that only conditions restrict, by the rules for integrals and sums.

The conditions on x are cut into disjoint spans, each with conditions on the other symbols, and the formula is summed
or integrated over each. So 1 on 0 < x < 1, x < y becomes y where 0 < y < 1, and 1 where y >= 1. What a rule needs of
assumed symbols is a proviso. What it needs of other variables is a condition, outside which the integral must diverge.
An integral that no rule closes is left standing, unless the state asks for closed forms only.
"""

from __future__ import annotations

import operator
from functools import cache, lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.nodes import Choice, Whole, fresh
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Closed, Divergent, Outcome
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.integration.task import unevaluated
from exactbayes.calculus.proving.domains import domain, fails_only_at_points
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.calculus.proving.relations import relation
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.calculus.solving.null_sets import without_identities
from exactbayes.calculus.solving.regions import Cell, cells, joint_cells, slices
from exactbayes.calculus.solving.substitution import for_every_value, solutions
from exactbayes.cutoffs import MOST_TERMS_ADDED_AT_ONCE
from exactbayes.inference.elimination.integration_state import IntegrationState, Stuck, described
from exactbayes.inference.elimination.weights import Region, Weight, WeightTerm, settled_term, substituted_term
from exactbayes.model.evaluation import NativeLabel, balanced, compiled, is_native
from exactbayes.steps import Step

ADDING_THE_TERMS = "adding the terms"
NO_CLOSED_FORM = "no closed form"
"""The reasons of the steps that no rule took."""


def by_rule(state: IntegrationState, region: Region, value: sp.Expr, x: sp.Symbol) -> list[WeightTerm | None]:
    """The terms that are left once `x` is summed or integrated out."""
    counted = x in region.counted
    own = frozenset(condition for condition in region.conditions if x in condition.free_symbols)
    outside = region._replace(conditions=region.conditions - own, counted=region.counted - {x})
    facts = state.facts(region, value, x)
    parts: list[WeightTerm | None] = []
    for whole in cells(sp.And(*(own - {Whole(x)} if counted else own)), facts):
        cell = whole if counted else without_identities(whole, x, state.continuous, facts)
        if cell is None:
            continue
        on_x = [condition for condition in cell if x in condition.free_symbols]
        equation = min((c for c in on_x if isinstance(c, sp.Eq)), key=sp.default_sort_key, default=None)
        flat = None if equation is None else for_every_value(equation, x, facts)
        if flat:
            there = region._replace(conditions=outside.conditions).where([*(cell - {equation}), *flat])
            if term := settled_term(there, value):
                parts += by_rule(state, *term, x)
        if not counted and any(isinstance(condition, sp.Eq | Whole) for condition in on_x):
            continue  # a continuous variable hits no given point
        if equation is None:
            for where, span in spans_in(state, cell, x, facts, counted):
                parts += _over_span(state, outside.where(where), value, x, span, facts.given(*in_fixed_order(where)))
            continue
        roots = solutions(equation.lhs, equation.rhs, x, facts)
        if roots is None:
            raise Stuck(f"{described(equation.lhs - equation.rhs)} cannot be solved for {described(x)}")
        rest = outside.where([*(cell - {equation}), Whole(x)])
        parts += [substituted_term(rest.where(where), value, {x: root}) for where, root in roots]
    return parts


def spans_in(state: IntegrationState, cell: Cell, x: sp.Symbol, facts: Facts, integer: bool) -> list[tuple[Cell, Span]]:
    """The `slices` of a cell, where symbolic bounds of unknown order make one Max or Min, as in a book, not cases."""
    if not integer:
        for unequal in sorted((c for c in cell if isinstance(c, sp.Ne) and c.has(x)), key=str):
            # It fails only at single points, unless a coefficient of 0 makes it fail everywhere.
            if flat := for_every_value(sp.Eq(*unequal.args, evaluate=False), x, facts):
                others = joint_cells((*in_fixed_order(cell - {unequal}), ~sp.And(*flat)), facts)
                return [found for other in others for found in spans_in(state, other, x, facts, integer)]
    aliases: dict[sp.Basic, sp.Basic] = {}
    for extreme, beats, side, other_side in ((sp.Max, operator.ge, "gts", "lts"), (sp.Min, operator.le, "lts", "gts")):
        bounds = {
            condition: getattr(condition, other_side)
            for condition in cell
            if getattr(condition, side, None) == x
            and x not in getattr(condition, other_side).free_symbols
            and not (condition.lhs - condition.rhs).free_symbols & (state.variables - {x})
            and not (integer and condition.rel_op in ("<", ">"))
        }
        if len(bounds) < 2 or all(end.is_number for end in bounds.values()):
            continue
        ends = sorted(set(bounds.values()), key=sp.default_sort_key)
        for end in tuple(ends):
            if any(facts.holds(beats(other, end)) for other in ends if other != end):
                ends.remove(end)
        if len(ends) > 1:
            alias = fresh("bound")
            aliases[alias] = extreme(*ends)
            whole = [Whole(alias)] if all(map(facts.whole, ends)) else []
            facts = facts.given(*(beats(alias, end) for end in ends), *whole)
            cell = cell.difference(bounds) | {beats(x, alias)}
    found = slices(cell, x, facts, integer)
    if not aliases:
        return found
    return [(frozenset(c.xreplace(aliases) for c in where), span.substituted(aliases)) for where, span in found]


def _over_span(
    state: IntegrationState, region: Region, value: sp.Expr, x: sp.Symbol, span: Span, facts: Facts
) -> list[WeightTerm | None]:
    """The sum or the integral over one span, on a region that is free of `x`."""

    def record(reason: str, result: sp.Expr) -> None:
        before = unevaluated(sp.Sum if span.integer else sp.Integral, value, x, span.low, span.high)
        state.steps.append(Step(reason, before, result))

    def recorded(reason: str, result: sp.Expr) -> list[WeightTerm | None]:
        record(reason, result)
        return [settled_term(region, result)]

    if region.infinite:
        return [settled_term(region, sp.S.One)]
    added = _added_up(value, x, span, MOST_TERMS_ADDED_AT_ONCE)
    if added is not None:
        return recorded(ADDING_THE_TERMS, added)
    outcome = _outcome(value, x, span, facts)
    bases = _vanishing_bases(value, x, facts) if span.integer else []
    if bases and _needs_nonzero(bases, outcome, value, x, span, facts):
        return _apart_at_zeros(state, region, value, x, span, facts, bases)
    infinite = region._replace(infinite=True)
    if isinstance(outcome, Divergent):
        record("a test of divergence", sp.zoo)
        return [(infinite, sp.S.One)]
    if isinstance(outcome, Closed):
        on_variables = [proviso for proviso in outcome.provisos if proviso.free_symbols & state.variables]
        # A continuous variable hits no given point, unless it is observed there: then nothing is defined.
        almost_sure = [p for p in on_variables if fails_only_at_points(p, state.continuous - region.counted)]
        needed = [proviso for proviso in on_variables if proviso not in almost_sure]
        failing = [(~proviso, *needed[:position]) for position, proviso in enumerate(needed)]
        possible = (there for there in (facts.given(*where) for where in failing) if not there.impossible())
        if all(isinstance(_outcome(value, x, span, there), Divergent) for there in possible):
            state.provisos += [proviso for proviso in outcome.provisos if proviso not in on_variables]
            state.steps.append(outcome.step)
            return [
                settled_term(region.where(on_variables), outcome.value),
                *(settled_term(infinite.where(where), sp.S.One) for where in failing),
                *(settled_term(region.where([~proviso]), sp.nan) for proviso in almost_sure),
            ]
    added = _added_up(value, x, span, limits.current().cells)
    if added is not None:
        return recorded(ADDING_THE_TERMS, added)
    if state.closed_only:
        raise Stuck(f"no rule removes {x.name}")
    state.left_open = 1
    return recorded(NO_CLOSED_FORM, _standing(value, x, span))


def _apart_at_zeros(
    state: IntegrationState,
    region: Region,
    value: sp.Expr,
    x: sp.Symbol,
    span: Span,
    facts: Facts,
    bases: list[sp.Expr],
) -> list[WeightTerm | None]:
    """The sum by cases: a rule divides by its bases, so where one is 0 the one term that is left is taken by itself."""
    nonzero = [relation(base, SIGNS["!="]) for base in bases]
    inside = facts.given(*nonzero)
    if not all(map(inside.nonzero, bases)):
        raise Stuck(f"a term of the sum over {x.name} may vanish in ways that cannot be told apart")
    usual = Weight(filter(None, _over_span(state, region, value, x, span, inside)))
    usual = Weight((where, tidy(formula, inside)) for where, formula in usual.terms)
    summed = region._replace(counted=region.counted | {x}).where(span.conditions(x))
    parts: list[WeightTerm | None] = []
    exceptions: list[Boolean] = []
    for base, condition in zip(bases, nonzero, strict=True):
        there = (~condition, *exceptions)
        zeros = {power: 0**power.exp for power in sp.Mul.make_args(value) if power.is_Pow and power.base == base}
        term = None if facts.given(*there).impossible() else substituted_term(summed, value, zeros)
        if term:
            edge = Weight(filter(None, by_rule(state, *term, x)))
            if _agree(usual, edge, facts.given(*there)):
                continue
            parts += [settled_term(where.where(there), formula) for where, formula in edge.terms]
        exceptions.append(condition)
    return [*parts, *(settled_term(where.where(exceptions), formula) for where, formula in usual.terms)]


def _agree(one: Weight, other: Weight, facts: Facts) -> bool:
    """Whether two weights that differ only in their conditions and formulas are defined and equal."""
    if any(region.infinite for region, _ in (*one.terms, *other.terms)):
        return False
    first, second = (
        sp.Add(*(Choice(sp.And(*region.conditions), value, sp.S.Zero) for region, value in weight.terms))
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


@lru_cache(maxsize=4096)
def _outcome(value: sp.Expr, x: sp.Symbol, span: Span, facts: Facts) -> Outcome | None:
    if any(x in inner.free_symbols for inner in value.atoms(sp.Integral, sp.Sum)):
        return None
    return over_span(value, x, span, facts)


def _added_up(value: sp.Expr, x: sp.Symbol, span: Span, most_terms: int) -> sp.Expr | None:
    """A sum of so few terms, if each is a rational multiple of one constant."""
    if not (span.integer and span.low.is_Integer and span.high.is_Integer and span.high - span.low < most_terms):
        return None
    constant, term = value.as_independent(x, as_Add=False)
    if not is_native(term, [x]):
        return None
    evaluate = compiled(term, [x])
    terms = [evaluate((k,)) for k in range(span.low, span.high + 1)]
    if any(isinstance(part, sp.Basic | NativeLabel) for part in terms):
        return None
    return constant * to_rational(balanced([0, *terms], operator.add))


@cache
def bound_twin(x: sp.Symbol) -> sp.Symbol:
    """A twin of the variable for use under an integral sign, where no substitution reaches it."""
    return fresh(x.name)


def _standing(value: sp.Expr, x: sp.Symbol, span: Span) -> sp.Expr:
    """The integral or the sum unevaluated, with constants outside, and as one with any that it holds."""
    kind = sp.Sum if span.integer else sp.Integral
    constant, body = value.as_independent(x, as_Add=False)
    if body.is_Add and body.has(kind):
        return constant * sp.Add(*(_standing(part, x, span) for part in body.args))
    inner = [factor for factor in sp.Mul.make_args(body) if isinstance(factor, kind)]
    limits_within: tuple[sp.Tuple, ...] = ()
    if len(inner) == 1:
        body, limits_within = body / inner[0] * inner[0].function, inner[0].limits
    twin = {x: bound_twin(x)}
    within = (limit.xreplace(twin) for limit in limits_within)
    return constant * kind(body.xreplace(twin), *within, (twin[x], span.low, span.high))
