"""Finding the arguments at which a family's own density is a given one. Every fit is verified by rebuilding it.

The family is built with unknown arguments. Its signature is laid on that of the given density, and its ends on the
given ends, and the equations are solved one unknown at a time. Against x² exp(-3x), the gamma family gives shape - 1 =
2 and -rate = -3. For a table, the equations are the ratios of neighbouring rows. No conjugate pair is listed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, islice, pairwise, product

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Label, fresh
from exactbayes.calculus.algebra.rational_functions import degree, depends_on, line, reduced
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.filling import is_monomial
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.inference.naming.pieces import Variables, inside
from exactbayes.inference.naming.signatures import LogTerm, signature, term_ratio
from exactbayes.model.answers import Key, Piece
from exactbayes.model.evaluation import compiled, native, symbolic
from exactbayes.model.families import FAILURES, TRIALS, determinant, inverse
from exactbayes.model.family import Family

Arguments = tuple[sp.Basic, ...]
Equation = tuple[sp.Expr, sp.Expr]

_LARGEST_SPECIAL = 5  # up to here a whole or half argument may cancel a Γ or a factor


class FamilyInstance:
    """A family at some arguments, which may be unknowns, as a function of the variables."""

    def __init__(self, family: Family, arguments: Arguments, variables: Variables) -> None:
        self.family, self.arguments, self.variables = family, arguments, variables
        self.value: sp.Expr | tuple[sp.Expr, ...] = variables if family.size else variables[0]
        self.spans = family.support(self.value, *arguments)
        self.free = variables[: len(self.spans)]
        self.last: dict[sp.Basic, sp.Basic] = {}
        if family.total:
            self.last = {variables[-1]: family.total(*arguments) - sp.Add(*self.free)}

    @cached_property
    def density(self) -> sp.Expr:
        return self.family.density(self.value, *self.arguments).xreplace(self.last)

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        return tuple(need.condition for need in self.family.requirements(*self.arguments))


@cache
def blanks(family: Family, size: int) -> tuple[Arguments, ...]:
    """Unknowns for the arguments, in each variant of the family. A vector family's last argument is a vector."""
    unknowns: list[sp.Basic] = [fresh(name) for name in family.parameters]
    if family.size:
        unknowns[-1] = sp.Tuple(*(fresh(family.parameters[-1]) for _ in range(size)))
    if family.parameters[-1] == "count":
        return tuple((*unknowns[:-1], count) for count in (FAILURES, TRIALS))
    return (tuple(unknowns),)


def is_ordinary(family: Family, arguments: Arguments) -> bool:
    """Whether the arguments are numbers at which the family's formulas are no simpler than they are in symbols."""
    numbers = [value for value in sp.flatten(arguments) if not isinstance(value, Label)]
    if family.parameters[-1] == "cov" or family.fits_any_table or not all(map(is_monomial, numbers)):
        return False
    return not any(one.is_Rational and one.q <= 2 and abs(one.p) <= _LARGEST_SPECIAL * one.q for one in numbers)


def generalized(
    family: Family, arguments: Arguments, variables: Variables
) -> tuple[FamilyInstance, dict[sp.Symbol, sp.Expr]]:
    """The family at unknowns, which is one object for all numbers; and what each unknown stands for."""
    variants = blanks(family, len(variables))
    blank = variants[-1] if arguments[-1] == TRIALS else variants[0]
    general = _at_unknowns(family, blank, len(variables))
    pairs = zip((*general.variables, *sp.flatten(blank)), (*variables, *sp.flatten(arguments)), strict=True)
    return general, {unknown: value for unknown, value in pairs if unknown != value}


@cache
def _at_unknowns(family: Family, blank: Arguments, size: int) -> FamilyInstance:
    return FamilyInstance(family, blank, tuple(fresh("x") for _ in range(size)))


def fit_piece(family: Family, piece: Piece, variables: Variables, facts: Facts) -> Arguments | None:
    """Arguments at which the family's density is a constant times the piece, on the same support."""
    known = inside(piece, variables, facts)
    for guess in _piece_guesses(family, piece, variables, known):
        built = FamilyInstance(family, guess, variables)
        if not sp.Tuple(*guess).has(*variables) and _is_piece(built, piece, facts, known):
            return guess
    return None


def _piece_guesses(family: Family, piece: Piece, variables: Variables, known: Facts) -> Iterator[Arguments]:
    if family.parameters[-1] == "cov":
        if len(piece.spans) == len(variables) and (moments := completed_square(piece.formula, variables)):
            yield moments
        return
    for blank in blanks(family, len(variables)):
        template = FamilyInstance(family, blank, variables)
        for ends in _end_equations(template.spans, piece.spans):
            formula = piece.formula.xreplace(piece.remainder(variables))
            wanted = _signatures(formula, template.free, piece.spans, known)
            offered = _signatures(template.density, template.free, template.spans, Facts())
            if wanted is not None and offered is not None:
                for pairings in product(*map(_pairings, offered, wanted)):
                    yield from _solved(template, [*ends, *(equation for each in pairings for equation in each)])


def fit_pieces(family: Family, pieces: Sequence[Piece], x: sp.Symbol, facts: Facts) -> Arguments | None:
    """As `fit_piece`, for a family whose density changes its formula, and pieces in ascending order.

    Where the family has more stretches than there are pieces, those at its ends are taken to have no width.
    """
    for blank in blanks(family, 1):
        template = FamilyInstance(family, blank, (x,))
        if not _may_lie_on(template.spans[0], pieces) or not template.density.has(Choice):
            continue
        offered = stretches(Piece(template.density, template.spans), x)
        for start in range(len(offered) - len(pieces) + 1):
            used = offered[start : start + len(pieces)]
            empty = [(one.spans[0].low, one.spans[0].high) for one in offered if one not in used]
            ways = (_laid_on(mine, theirs, x, facts) for mine, theirs in zip(used, pieces, strict=True))
            for equations in product(*ways):
                for guess in _solved(template, [*chain(*equations), *empty]):
                    if _are_pieces(FamilyInstance(family, guess, (x,)), pieces, facts):
                        return guess
    return None


def _may_lie_on(span: Span, pieces: Sequence[Piece]) -> bool:
    """Whether the outer ends can agree. Most families fail this, before their density is built."""
    whole = replace(pieces[0].spans[0], high=pieces[-1].spans[0].high)
    return next(_end_equations([span], [whole]), None) is not None


def stretches(piece: Piece, x: sp.Symbol) -> list[Piece]:
    """The density of one real variable, cut at each point where it chooses between formulas, in the order written."""
    (span,), density = piece.spans, piece.formula
    conditions = [part.args[0] for part in sp.preorder_traversal(density) if isinstance(part, Choice)]
    sides = {
        one: one.rhs if one.lhs == x else one.lhs
        for one in conditions
        if isinstance(one, sp.Lt | sp.Gt) and x in one.args
    }
    cuts = list(dict.fromkeys(sides.values()))
    found = []
    for place, (low, high) in enumerate(pairwise([span.low, *cuts, span.high])):
        truths = {one: sp.S((one.lts == x) == (place <= cuts.index(cut))) for one, cut in sides.items()}
        found.append(Piece(density.xreplace(truths), (replace(span, low=low, high=high),)))
    return found


def _laid_on(mine: Piece, theirs: Piece, x: sp.Symbol, facts: Facts) -> Iterator[list[Equation]]:
    """The equations of each way in which a stretch of a template may be the given piece."""
    for ends in _end_equations(mine.spans, theirs.spans):
        offered = signature(mine.formula, x, False, Facts())
        wanted = signature(theirs.formula, x, False, inside(theirs, (x,), facts))
        if offered is not None and wanted is not None:
            yield from ([*ends, *equations] for equations in _pairings(offered, wanted))


def _are_pieces(built: FamilyInstance, pieces: Sequence[Piece], facts: Facts) -> bool:
    """Whether each piece is one stretch of the family's density, times one and the same constant."""
    (x,) = built.variables
    offered = stretches(Piece(built.density, built.spans), x)
    if len(offered) != len(pieces) or sp.Tuple(*built.arguments).has(x) or not all(map(facts.holds, built.conditions)):
        return False
    constants = []
    for mine, theirs in zip(offered, pieces, strict=True):
        (one,), (other,) = mine.spans, theirs.spans
        if not (same(one.low, other.low, facts) and same(one.high, other.high, facts)):
            return False
        constants.append(tidy(theirs.formula / mine.formula, facts.within(x, other)))
    return not constants[0].has(x) and all(same(constants[0], other, facts) for other in constants[1:])


def completed_square(formula: sp.Expr, variables: Variables) -> tuple[sp.Tuple, sp.Tuple] | None:
    """The mean and covariance that the first two derivatives of a Gaussian's exponent show."""
    factors = [factor for factor in sp.Mul.make_args(formula) if factor.has(*variables)]
    exponent = sp.Add(*(factor.exp for factor in factors if isinstance(factor, sp.exp)))
    if any(degree(exponent, x) != 2 for x in variables):
        return None
    slopes = [exponent.diff(x) for x in variables]
    precision = [[reduced(-slope.diff(x)) for x in variables] for slope in slopes]
    if any(entry.has(*variables) for row in precision for entry in row) or determinant(precision) == 0:
        return None
    pull = [slope.xreplace(dict.fromkeys(variables, sp.S.Zero)) for slope in slopes]
    cov = inverse(precision)
    mean = (reduced(sp.Add(*map(sp.Mul, row, pull))) for row in cov)
    return sp.Tuple(*mean), sp.Tuple(*(sp.Tuple(*row) for row in cov))


def _signatures(
    formula: sp.Expr, variables: Variables, spans: Sequence[Span], facts: Facts
) -> list[tuple[LogTerm, ...]] | None:
    """One for each variable, if each has one."""
    found = [signature(formula, x, span.integer, facts) for x, span in zip(variables, spans, strict=True)]
    return None if None in found else [terms for terms in found if terms is not None]


def _end_equations(offered: Sequence[Span], wanted: Sequence[Span]) -> Iterator[list[Equation]]:
    """Each way for the supports to agree: the least or greatest of several ends is one of them."""
    if [span.integer for span in offered] != [span.integer for span in wanted]:
        return
    options = []
    for mine, theirs in zip(offered, wanted, strict=True):
        for end, target in ((mine.low, theirs.low), (mine.high, theirs.high)):
            if end != target and (end.is_infinite or target.is_infinite or (end.is_Rational and target.is_number)):
                return
            if not isinstance(end, sp.Min | sp.Max):
                options.append([(end, target)])
            elif not isinstance(target, sp.Min | sp.Max):
                options.append([(each, target) for each in end.args])
    yield from map(list, product(*options))


def _pairings(offered: tuple[LogTerm, ...], wanted: tuple[LogTerm, ...]) -> Iterator[list[Equation]]:
    """The equations of each way to lay the template's terms on the wanted ones, or on each other to cancel."""
    places = list(dict.fromkeys((term.kind, term.constants) for term in (*wanted, *offered)))
    targets = {(term.kind, term.constants) for term in wanted}
    options = [
        [place for place in places if place[0] == term.kind and not any(map(_clash, term.constants, place[1]))]
        for term in offered
    ]
    for chosen in product(*options):
        if not targets <= set(chosen):
            continue
        equations: list[Equation] = []
        for term, (_, constants) in zip(offered, chosen, strict=True):
            equations += zip(term.constants, constants, strict=True)
        for place in dict.fromkeys(chosen):
            mine = (term.weight for term, where in zip(offered, chosen, strict=True) if where == place)
            theirs = (term.weight for term in wanted if (term.kind, term.constants) == place)
            equations.append((sp.Add(*mine), sp.Add(*theirs)))
        if not any(_clash(*equation) for equation in equations):
            yield equations


def _clash(left: sp.Expr, right: sp.Expr) -> bool:
    return bool(left.is_Rational and right.is_Rational and left != right)


def _solved(template: FamilyInstance, equations: list[Equation]) -> Iterator[Arguments]:
    """The arguments, if the equations give up their unknowns one at a time."""
    arguments = sp.Tuple(*template.arguments)
    unknowns = arguments.free_symbols
    equations = equations + [condition.args for condition in template.conditions if isinstance(condition, sp.Eq)]
    while unknowns:
        sides = sorted(equations, key=lambda equation: len(sp.Tuple(*equation).free_symbols & unknowns))
        steps = (
            {unknown: value}
            for left, right in sides
            for unknown in sorted((left.free_symbols | right.free_symbols) & unknowns, key=sp.default_sort_key)
            if (value := _isolated(left, right, unknown)) is not None
        )
        step = next(steps, None)
        if step is None:
            return
        unknowns -= step.keys()
        arguments = arguments.xreplace(step)
        equations = [(left.xreplace(step), right.xreplace(step)) for left, right in sides]
        if any(_clash(*equation) for equation in equations) or arguments.has(sp.zoo, sp.nan, sp.I):
            return
    yield tuple(arguments)


def _isolated(left: sp.Expr, right: sp.Expr, unknown: sp.Symbol) -> sp.Expr | None:
    """Undo what is done to the unknown, taking the positive root; or else solve what is linear in it."""
    if depends_on(right, unknown):
        left, right = left - right, sp.S.Zero
    while left != unknown:
        varying = [part for part in left.args if depends_on(part, unknown)]
        if len(varying) != 1 or not (left.is_Add or left.is_Mul or (left.is_Pow and varying[0] == left.base)):
            above = reduced(left - right).as_numer_denom()[0]
            straight = line(sp.Mul(*(f for f in sp.Mul.make_args(above) if depends_on(f, unknown))), unknown)
            return reduced(-straight[1] / straight[0]) if straight else None
        rest = [part for part in left.args if part is not varying[0]]
        if left.is_Pow:
            right = right ** (1 / left.exp)
        else:
            right = right - sp.Add(*rest) if left.is_Add else right / sp.Mul(*rest)
        left = varying[0]
    return right


def _is_piece(built: FamilyInstance, piece: Piece, facts: Facts, known: Facts) -> bool:
    if len(built.spans) != len(piece.spans) or not _allowed(built, facts):
        return False
    for mine, theirs in zip(built.spans, piece.spans, strict=True):
        ends = ((mine.low, theirs.low), (mine.high, theirs.high))
        if mine.integer != theirs.integer or not all(same(one, other, facts) for one, other in ends):
            return False
    offered = _signatures(built.density, built.free, built.spans, known)
    wanted = _signatures(piece.formula.xreplace(built.last), built.free, piece.spans, known)
    if offered is None or wanted is None:
        return False
    return all(_alike(mine, theirs, known) for mine, theirs in zip(offered, wanted, strict=True))


def _allowed(built: FamilyInstance, facts: Facts) -> bool:
    """Whether the arguments are proper. Only a finite sum needs a proof: elsewhere a finite mass is one."""
    finite = built.spans[0].integer and not built.spans[0].high.is_infinite
    verdicts = (facts.holds(condition) for condition in built.conditions)
    return all(verdict is True if finite else verdict is not False for verdict in verdicts)


def _alike(mine: tuple[LogTerm, ...], theirs: tuple[LogTerm, ...], facts: Facts) -> bool:
    """Whether two signatures give each function the same total weight."""

    def is_same_function(one: LogTerm, other: LogTerm) -> bool:
        pairs = zip(one.constants, other.constants, strict=True)
        return one.kind == other.kind and all(same(a, b, facts) for a, b in pairs)

    totals: dict[LogTerm, list[sp.Expr]] = {}
    for side, terms in enumerate((mine, theirs)):
        for term in terms:
            first = next((each for each in totals if is_same_function(each, term)), term)
            totals.setdefault(first, [sp.S.Zero, sp.S.Zero])[side] += term.weight
    return all(same(ours, others, facts) for ours, others in totals.values())


def fit_table(family: Family, atoms: dict[Key, sp.Expr], variables: Variables, facts: Facts) -> Arguments | None:
    """Arguments at which the family's mass is a constant times the table, whose keys are whole and ascending."""
    if family.parameters[-1] == "cov":
        return None
    first, last = next(iter(atoms))[0], next(reversed(atoms))[0]
    for blank in blanks(family, len(variables)):
        template = FamilyInstance(family, blank, variables)
        for ends in _end_equations(template.spans[:1], [Span(first, last, integer=True)]):
            neighbours = islice(_neighbours(template, atoms), len(sp.Tuple(*blank).free_symbols) + len(variables))
            steps = [
                (ratio.xreplace(dict(zip(variables, key, strict=True))), atoms[after] / atoms[key])
                for ratio, key, after in neighbours
            ]
            for guess in _solved(template, ends + steps):
                if is_table(FamilyInstance(family, guess, variables), atoms, facts):
                    return guess
    return None


def _neighbours(template: FamilyInstance, atoms: dict[Key, sp.Expr]) -> Iterator[tuple[sp.Expr, Key, Key]]:
    """Each pair of rows one step apart, after the ratio of their masses in the family."""
    density = template.density
    ratios = [term_ratio(density, x) for x in template.free]
    for key in atoms:
        for place, ratio in enumerate(ratios):
            after = [*key[:place], key[place] + 1, *key[place + 1 :]]
            if template.last:
                after[-1] -= 1
            if tuple(after) in atoms:
                yield ratio, key, tuple(after)


def is_table(built: FamilyInstance, atoms: dict[Key, sp.Expr], facts: Facts) -> bool:
    """Whether the family has just these rows, in these ratios."""
    if not _allowed(built, facts) or not all(span.integer for span in built.spans):
        return False
    if list(islice(_points(built, {}), len(atoms) + 1)) != list(atoms):
        return False
    variables = (*built.free, *built.last)
    return all(
        same(symbolic(compiled(ratio, variables)(tuple(map(native, key)))), atoms[after] / atoms[key], facts)
        for ratio, key, after in _neighbours(built, atoms)
    )


def _points(built: FamilyInstance, chosen: dict[sp.Basic, sp.Basic]) -> Iterable[Key]:
    """The support in ascending order; nothing if its ends are not numbers."""
    if len(chosen) == len(built.spans):
        yield (*chosen.values(), *(last.xreplace(chosen) for last in built.last.values()))
        return
    span = built.spans[len(chosen)].substituted(chosen)
    if span.low.is_Integer and span.high.is_Integer:
        for value in range(span.low, span.high + 1):
            yield from _points(built, {**chosen, built.free[len(chosen)]: sp.Integer(value)})
