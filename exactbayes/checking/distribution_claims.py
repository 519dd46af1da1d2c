"""A claimed distribution against a result: argument by argument, row by row, or else by its density."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import TypeGuard

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Whole, fresh, indicator
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.checking.formula_matching import UNSTEADY, FormulaMatcher
from exactbayes.checking.targets import Cell, Quantity
from exactbayes.checking.verdict import CORRECT, UNDECIDED, WRONG, Fit, Grade, worst
from exactbayes.elaborate.law_building import size, whole_shape
from exactbayes.errors import Unsupported
from exactbayes.inference.naming.fitting import FamilyInstance
from exactbayes.inference.naming.pieces import Variables
from exactbayes.inference.naming.recognize import recognize
from exactbayes.inference.questions.answering import answer
from exactbayes.language.answers.claims import Amount, AnswerStep, ClaimedLaw, Numeral, Several
from exactbayes.model.answers import Marginal, Value
from exactbayes.model.asks import Ask
from exactbayes.model.laws import (
    Formula,
    Law,
    Mixture,
    Named,
    Point,
    Table,
    Truncated,
    UniformGrid,
    expressions,
    nested,
)
from exactbayes.model.model import Case, Model, Variable
from exactbayes.model.questions import Find, Query
from exactbayes.model.spellings import requirements, spelled_like

_MOMENTS = {"mean": Ask.MEAN, "sd": Ask.SD, "var": Ask.VARIANCE, "scale": Ask.MEAN}


def law_fit(matcher: FormulaMatcher, claim: ClaimedLaw, target: Quantity, proportional: bool) -> Fit:
    law = claim.law
    is_whole = any(x.is_Matrix for x in target.variables) or whole_shape(law) is not None
    if not is_whole and size(law) != len(target.variables):
        return Fit(Grade.WRONG, reason="it is a distribution of another number of variables")
    by_entry = None
    alike = _in_family(target, law) if isinstance(law, Named) else None
    if isinstance(law, Named) and alike:
        exact = dict(spelled_like(alike, _with_keywords(law)) or _moments(alike, law, matcher.find.model))
        if exact.keys() == claim.entries.keys():
            by_entry = worst(
                matcher.entry(claim.entries[key], x, target.facts, f"the argument {key}", is_chance=key == "p")
                for key, x in exact.items()
            )
            # Only a family on the whole numbers can have one law under two sets of arguments.
            if by_entry.grade.passes or not any(cell.is_mass for cell in target.cells):
                return by_entry
    if is_whole:
        return _of_another_family(law, target)
    if isinstance(law, Named):
        for need in requirements(law):
            if need.condition is sp.false:
                return Fit(Grade.WRONG, reason=f"in {law.family.name}, {need.message}")
    if isinstance(law, Table) and claim.entries and not proportional and target.marginal and not target.marginal.pieces:
        return worst(_rows(matcher, claim, target.marginal, target.facts))
    if isinstance(law, Mixture | Truncated):
        found = _by_parts(matcher, claim, target.law, target.facts)
        if found.grade.passes:
            return found
    if by_entry:
        found = _by_density(matcher, replace(claim, template=law, figures=()), target, proportional)
        return found if found.grade is Grade.CORRECT else by_entry
    found = _by_density(matcher, claim, target, proportional)
    if isinstance(law, Mixture | Truncated) and found.grade is Grade.UNDECIDED and isinstance(target.law, type(law)):
        return _by_density(matcher, replace(claim, template=law, figures=()), target, proportional)
    return found


def _of_another_family(law: Law, target: Quantity) -> Fit:
    """Two families of vectors or matrices have no law in common."""
    if isinstance(law, Named) and isinstance(target.law, Named) and law.family is not target.law.family:
        shapes = [one.family.shape(*one.arguments) if one.family.shape else (1, 1) for one in (law, target.law)]
        if shapes != [(1, 1), (1, 1)]:
            return Fit(Grade.WRONG, reason="the answer is of another family")
    return UNDECIDED


def _with_keywords(law: Named) -> Named:
    return replace(law, written=law.written or tuple(zip(law.family.parameters, law.arguments, strict=True)))


def _moments(exact: Named, claimed: Named, model: Model) -> Iterator[tuple[str, sp.Basic]]:
    """The exact law's mean and spread, under the keywords by which the claimed one is written."""
    x = fresh("x")
    alone = Model((Variable(x.name, (x,), (Case(exact),)),), model.symbols, model.assumptions)
    for keyword, _ in claimed.written:
        found = answer(Find(Query(_MOMENTS[keyword], [x]), alone)) if keyword in _MOMENTS else None
        if isinstance(found, Value):
            yield keyword, found.exact


def _in_family(target: Quantity, law: Named) -> Named | None:
    def is_alike(found: Law | None) -> TypeGuard[Named]:
        return isinstance(found, Named) and found.family is law.family

    found = target.law
    if target.marginal and not is_alike(found) and not sp.Tuple(*target.variables, *law.arguments).has(sp.MatrixExpr):
        found = recognize(target.marginal, target.facts, law)
    return found if is_alike(found) else None


def _by_parts(matcher: FormulaMatcher, claim: ClaimedLaw, exact: Law | None, facts: Facts) -> Fit:
    """A mixture or a truncation against one that is built alike. Failing here proves nothing."""

    def entry(value: sp.Expr, template: sp.Expr, expected: sp.Expr, is_chance: bool = False) -> Fit:
        return matcher.entry(_as_typed(value, template, claim.figures), expected, facts, is_chance=is_chance)

    def parts(law: Law, template: Law, other: Law | None) -> Fit:
        match law, template, other:
            case Named(), Named(), Named() if (expected := spelled_like(other, _with_keywords(law))) and size(law) == 1:
                arguments = zip(_with_keywords(law).written, _with_keywords(template).written, expected, strict=True)
                return worst(entry(*(value for _, value in row)) for row in arguments)
            case Point(), Point(), Point():
                return entry(law.value, template.value, other.value)
            case Truncated(), Truncated(), Truncated() if not law.span.integer:
                ends = zip(*((one.span.low, one.span.high) for one in (law, template, other)), strict=True)
                return worst([parts(law.law, template.law, other.law), *(entry(*row) for row in ends)])
            case Mixture(), Mixture(), Mixture() if len(law.parts) == len(other.parts):
                waiting, fits = list(other.parts), []
                for (weight, part), (pattern, shape) in zip(law.parts, template.parts, strict=True):
                    weigh = partial(entry, weight, pattern, is_chance=True)
                    tried = ((x, worst([weigh(x[0]), parts(part, shape, x[1])])) for x in waiting)
                    match, fit = min(tried, key=lambda pair: pair[1].grade.rank)
                    waiting.remove(match)
                    fits.append(fit)
                return worst(fits)
        return WRONG

    return parts(claim.law, claim.template, exact)


def _as_typed(value: sp.Expr, template: sp.Expr, figures: tuple[Numeral, ...]) -> Amount:
    """An entry of a mixture or a truncation. A decimal is a lone number, even times a power of ten."""
    scale, rest = template.as_coeff_Mul(rational=True)
    is_shifted = str(abs(scale.p * scale.q)).rstrip("0") == "1" and 1 in (abs(scale.p), scale.q)
    lone = tuple(figure for figure in figures if is_shifted and rest == figure.symbol)
    return Amount(value, template, lone or figures, bool(lone))


def _rows(matcher: FormulaMatcher, claim: ClaimedLaw, marginal: Marginal, facts: Facts) -> Iterator[Fit]:
    """How each row fits. A row that either table leaves out has probability 0."""
    unmatched = {key: mass for key, mass in marginal.atoms.items() if key not in claim.entries}
    for key, row in claim.entries.items():
        assert isinstance(row, Several) and isinstance(key, tuple)
        *parts, chance = row.items
        mass = marginal.atoms.get(key, sp.S.Zero)
        if key not in marginal.atoms and isinstance(chance, Amount) and chance.value != 0:
            for other in unmatched:
                if (near := matcher.entry(Several(tuple(parts)), sp.Tuple(*other), facts)).grade.passes:
                    mass = unmatched.pop(other)
                    yield near
                    break
        yield _in_row(matcher.entry(chance, mass, facts, is_chance=True), marginal, key)
    for key, mass in unmatched.items():
        yield _in_row(matcher.entry(Amount.exactly(sp.S.Zero), mass, facts), marginal, key)


def _in_row(fit: Fit, marginal: Marginal, key: tuple[sp.Expr, ...]) -> Fit:
    if not fit.witness:
        return fit
    point = (*zip(marginal.variables, key, strict=True), *fit.witness.point)
    return replace(fit, witness=replace(fit.witness, point=point))


def _by_density(matcher: FormulaMatcher, claim: ClaimedLaw, target: Quantity, proportional: bool) -> Fit:
    law, variables = claim.law, target.variables
    proportional |= isinstance(law, Truncated) or (isinstance(law, Formula | Table) and law.proportional)

    def claimed(cell: Cell) -> Amount:
        value, template = (height(one, variables, cell.is_mass) for one in (law, claim.template))
        return Amount(value, template, claim.figures)

    if isinstance(law, Formula):
        found = matcher.formulas(claimed, target, proportional)
    else:
        # Its arguments and weights are entries: each needs the digits of a lone number, and has a swing of its own.
        leeway = replace(matcher.leeway, in_expression=matcher.leeway.alone)
        found = replace(matcher, leeway=replace(leeway, swing=None)).formulas(claimed, target, proportional)
        if found.grade is Grade.ROUNDED:
            steady = replace(matcher, leeway=leeway).keeps_still(claim.figures, _typed_entries(claim.template))
            if not steady:
                return UNDECIDED if steady is None else Fit(Grade.WRONG, reason=UNSTEADY)
    if not found.grade.passes or isinstance(law, Named | UniformGrid | Point) or not target.marginal:
        return found
    # Nothing says that the claim has mass 1, so it must also vanish off the support.
    outside = worst(
        [_vanishing(matcher, height(law, variables, is_mass), target, is_mass) for is_mass in (False, True)]
    )
    if outside.grade is Grade.WRONG:
        return Fit(Grade.WRONG, reason="it gives probability to values that have none")
    return worst([found, outside])


def _vanishing(matcher: FormulaMatcher, formula: sp.Expr, target: Quantity, is_mass: bool) -> Fit:
    """How the formula fits 0 outside the support."""
    assert target.marginal
    stray = Choice(_support(target.marginal, is_mass), sp.S.Zero, formula)
    return matcher.entry(Amount.exactly(stray), sp.S.Zero, target.facts)


def _typed_entries(law: Law) -> list[sp.Basic]:
    """Its expressions, without the variance that was worked out from a typed sd, and the like."""
    named = [part for part in nested(law) if isinstance(part, Named) and part.written]
    derived = {x for part in named for x in part.arguments} - {x for part in named for _, x in part.written}
    return [expression for expression in expressions(law) if expression not in derived]


def support_fit(matcher: FormulaMatcher, term: AnswerStep, target: Quantity) -> Fit:
    """The support that a term states, as in `for x > 0`, against the true one. A density's end points do not count."""
    variables, marginal = target.variables, target.marginal
    if not marginal or not term.where.free_symbols >= set(variables):
        return CORRECT
    stated = indicator(term.where)
    if isinstance(term.claim, Amount):
        stated = term.claim.value  # it may well be 0 on the rest of what it states
    else:
        flat = replace(target, cells=tuple(replace(cell, formula=sp.S.One) for cell in target.cells))
        covers = matcher.formulas(lambda _: Amount.exactly(stated), flat)
        if not covers.grade.passes:
            reason = "the range that it states leaves out possible values" if covers.witness else ""
            return Fit(covers.grade, reason=reason)
    is_mass = all(cell.is_mass for cell in target.cells)
    if is_mass and not all(part.is_Integer for key in marginal.atoms for part in key):
        return CORRECT  # nothing says which points of the range are meant
    facts = target.facts.given(*map(Whole, variables if is_mass else ()))
    found = _vanishing(matcher, stated, replace(target, facts=facts), is_mass)
    if found.grade is Grade.WRONG:
        return Fit(Grade.WRONG, reason="the range that it states takes in values outside the support")
    return found


def _support(marginal: Marginal, is_mass: bool) -> Boolean:
    variables = marginal.variables
    points = [sp.And(*map(sp.Eq, variables, key)) for key in marginal.atoms if is_mass]
    pieces = [piece for piece in marginal.pieces if _is_mass(piece.spans) == is_mass]
    closed = (replace(piece, spans=tuple(x if x.integer else x.closure for x in piece.spans)) for piece in pieces)
    return sp.Or(*points, *(piece.region(variables) for piece in closed))


def _is_mass(spans: tuple[Span, ...]) -> bool:
    return all(span.integer for span in spans)


def _within(variables: Variables, spans: tuple[Span, ...]) -> Boolean:
    return sp.And(*(condition for x, span in zip(variables, spans, strict=False) for condition in span.conditions(x)))


@lru_cache(maxsize=64)
def height(law: Law, variables: Variables, is_mass: bool, outermost: bool = True) -> sp.Expr:
    """The law's point masses, or its density, as one formula. Only an outermost law may lack its constant."""
    x = variables[0]
    match law:
        case Named():
            built = FamilyInstance(law.family, law.arguments, variables)
            return _on(variables, built.spans, built.density, is_mass)
        case Formula() if outermost or not law.proportional:
            return _on(variables, law.spans, law.density, is_mass)
        case Truncated() if outermost:
            return Choice(_within(variables, (law.span,)), height(law.law, variables, is_mass), sp.S.Zero)
        case Mixture():
            return sp.Add(*(weight * height(part, variables, is_mass, False) for weight, part in law.parts))
        case Point() | Table() | UniformGrid() if not is_mass:
            return sp.S.Zero
        case Point():
            return indicator(sp.Eq(x, law.value))
        case Table():
            total = sp.Add(*(weight for _, weight in law.rows)) if law.proportional else 1
            rows = (weight / total * indicator(sp.And(*map(sp.Eq, variables, key))) for key, weight in law.rows)
            return sp.Add(*rows)
        case UniformGrid():
            steps, last = (x - law.first) / law.step, (law.last - law.first) / law.step
            return Choice(sp.And(Whole(steps), steps >= 0, steps <= last), 1 / (last + 1), sp.S.Zero)
    raise Unsupported("a distribution written this way cannot be compared")


def _on(variables: Variables, spans: tuple[Span, ...], formula: sp.Expr, is_mass: bool) -> sp.Expr:
    return Choice(_within(variables, spans), formula, sp.S.Zero) if _is_mass(spans) == is_mass else sp.S.Zero
