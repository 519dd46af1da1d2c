"""The values at which a density, a mass or a likelihood is greatest.

Coordinates masses are compared directly, and a function of one variable by its `peaks`. One of several is profiled: it
is maximized over one variable for all values of the others, and what is left is maximized in turn. A normal likelihood
thus gives the mean first, and then the variance. Where that fails, the mode is searched for to proven digits.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cmp_to_key

import sympy as sp

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.intervals import POSITIVE
from exactbayes.calculus.algebra.nodes import Label, chosen
from exactbayes.calculus.algebra.rational_functions import at
from exactbayes.calculus.algebra.spans import REALS, Span, infinite
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import CaseSplit, every_case, joined, provided
from exactbayes.inference.summaries.curves import Run, is_never_zero, smooth, trimmed
from exactbayes.inference.summaries.peaks import peaks, places, summit
from exactbayes.model.answers import Key, Marginal, Piece

Spans = dict[sp.Symbol, Span]
Coordinates = dict[sp.Symbol, sp.Expr]


def modes(marginal: Marginal, facts: Facts) -> Result[tuple[sp.Basic, ...] | Span]:
    """Every maximizer on the closed support. A pole is one, and a point mass beats any density."""
    cases = []
    for supposed, found in every_case(facts, lambda case: modes_in_case(marginal, case)):
        if not supposed:
            if isinstance(found, Exception):
                raise found
            return Result(found, facts)
        if not (isinstance(found, tuple) and len(found) == 1 and isinstance(found[0], sp.Expr)):
            break
        cases.append((supposed, found[0]))
    else:
        formula = joined(cases, facts)
        if formula is not None:
            return Result((formula,), facts)
    return provided(facts, lambda case: modes_in_case(marginal, case))


def modes_in_case(marginal: Marginal, case: CaseSplit) -> tuple[sp.Basic, ...] | Span:
    variables = marginal.variables
    atoms = {key: weight for key, weight in marginal.atoms.items() if weight is not sp.S.Zero}
    pieces = [piece for piece in marginal.pieces if piece.formula != 0]
    if any(map(_dimension, pieces)):
        atoms = {key: weight for key, weight in atoms.items() if case.has_sign(weight, POSITIVE)}
    heaviest = _heaviest(atoms, case)
    fewest = 0 if atoms else min(map(_dimension, pieces), default=0)
    pieces = [piece for piece in pieces if _dimension(piece) == fewest]
    if not pieces:
        return tuple(key[0] if len(key) == 1 else sp.Tuple(*key) for key in heaviest)
    pieces += [Piece(atoms[key], tuple(Span(value, value, integer=True) for value in key)) for key in heaviest]
    if len(variables) == 1:
        return places(_peaks(pieces, variables[0], case), case, integer=fewest == 0)
    found = [pair for piece in pieces for pair in _piece_modes(piece, variables, case)]
    if len(pieces) > 1:
        found = case.greatest(found, lambda pair: pair[1])
    return tuple(sp.Tuple(*key) for key in _in_order([key for key, _ in found], case))


def _peaks(pieces: list[Piece], x: sp.Symbol, case: CaseSplit) -> list[Run]:
    pieces = smooth(pieces, x, case)
    try:
        return peaks(pieces, x, case, positive=True)
    except Limit as refusal:
        if len(pieces) > 1:
            raise
        return peaks([trimmed(pieces[0], x, refusal)[0]], x, case, positive=True)


def _dimension(piece: Piece) -> int:
    return sum(not span.integer and span.low != span.high for span in piece.spans)


def _heaviest(atoms: dict[Key, sp.Expr], case: CaseSplit) -> list[Key]:
    if not all(weight.is_Rational for weight in atoms.values()):
        return case.greatest(atoms, atoms.__getitem__)
    weights = list(map(to_fmpq, atoms.values()))
    most = max(weights, default=0)
    return [key for key, weight in zip(atoms, weights, strict=True) if weight == most]


def _in_order(keys: Sequence[Key], case: CaseSplit) -> list[Key]:
    def order(one: Key, other: Key) -> int:
        pairs = ((a, b) for a, b in zip(one, other, strict=True) if a != b)
        a, b = next(pairs)
        return 0 if isinstance(a, Label) else case.order(a, b)

    return sorted(dict.fromkeys(keys), key=cmp_to_key(order))


def _piece_modes(piece: Piece, variables: tuple[sp.Symbol, ...], case: CaseSplit) -> list[tuple[Key, sp.Expr]]:
    """The joint modes of one piece, each with its height."""
    spans = dict(zip(variables, piece.spans, strict=False))
    last = piece.remainder(variables)
    formula = piece.formula.xreplace(last)
    ends = sp.Tuple(*(end for span in spans.values() for end in (span.low, span.high)))
    numeric = not ends.free_symbols and formula.free_symbols == spans.keys() and _dimension(piece) == len(spans)
    numeric = numeric and (len(spans) == 2 or (len(spans) > 2 and _has_one_peak(formula, spans)))
    # Algebra finds nothing in a regression's many exponentials, and is slow to give up.
    if numeric and _has_many_sums(formula, *spans):
        points, top = _searched(formula, spans, case)
    else:
        try:
            points, top = _joint(formula, spans, case)
        except (Limit, Unsupported):
            if not numeric:
                raise
            points, top = _searched(formula, spans, case)
    return [(tuple(x.xreplace(last).xreplace(point) for x in variables), top) for point in points]


def _has_many_sums(formula: sp.Expr, *variables: sp.Symbol) -> bool:
    sums = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(formula))
    return sum(base.is_Add and sum(map(base.has, variables)) > 1 for base in sums) > 2


def _has_one_peak(formula: sp.Expr, spans: Spans) -> bool:
    from exactbayes.calculus.numerics.charts import VariableRange
    from exactbayes.calculus.numerics.maxima import has_one_peak

    return has_one_peak(formula, [VariableRange(x, span.low, span.high) for x, span in spans.items()])


def _searched(formula: sp.Expr, spans: Spans, case: CaseSplit) -> tuple[list[Coordinates], sp.Expr]:
    """The one maximizer, to proven digits. The search copes better with the whole plane than with a box's edges."""
    from exactbayes.calculus.numerics.charts import unexpanded

    shape = sp.Mul(*(factor for factor in sp.Mul.make_args(formula) if factor.free_symbols))
    point = None
    has_edge = any(not infinite(end) for span in spans.values() for end in (span.low, span.high))
    if has_edge and Facts().holds(domain(shape)) and is_never_zero(shape):
        with suppress(Limit):
            best = _highest(shape, dict.fromkeys(spans, REALS))
            if all(case.order(span.low, best[x]) < 0 < case.order(span.high, best[x]) for x, span in spans.items()):
                point = best
    point = point or _highest(shape, spans)
    return [point], unexpanded(formula).xreplace(point)


def _highest(shape: sp.Expr, spans: Spans) -> Coordinates:
    from exactbayes.calculus.numerics.charts import VariableRange
    from exactbayes.calculus.numerics.maxima import maximizer

    ranges = [VariableRange(x, span.low, span.high) for x, span in spans.items()]
    return dict(zip(spans, maximizer(shape, ranges), strict=True))


def _joint(formula: sp.Expr, spans: Spans, case: CaseSplit) -> tuple[list[Coordinates], sp.Expr]:
    """The maximizers and the maximum, by profiling with the first variable for which that works."""
    if not spans:
        return [{}], formula
    ends = sp.Tuple(*(end for span in spans.values() for end in (span.low, span.high))).free_symbols
    failure = None
    for x in sorted((x for x in reversed(spans) if x not in ends), key=lambda x: spans[x].integer):
        try:
            return _profiled(formula, x, spans, case)
        except Unsupported as refusal:
            failure = failure or refusal
    raise failure or Unsupported("the ranges of the variables depend on each other")


def _profiled(formula: sp.Expr, x: sp.Symbol, spans: Spans, case: CaseSplit) -> tuple[list[Coordinates], sp.Expr]:
    others = {other: span for other, span in spans.items() if other != x}

    def tops(inner: CaseSplit, point: Coordinates) -> tuple[list[Run], sp.Expr]:
        piece = Piece(formula.xreplace(point), (spans[x].substituted(point),))
        best = _peaks([piece], x, inner)
        return best, summit(best[0], x, inner)

    if not others:
        best, top = tops(case, {})
        return [{x: value} for value in _isolated(best, {}, case)], top
    facts = case.facts
    for other, span in others.items():
        if not isinstance(span.low, Label):
            facts = facts.within(other, span)
    cases = []
    for supposed, result in every_case(facts, lambda inner: tops(inner, {})):
        if all(case.holds(condition) for condition in supposed if not condition.has(*others)):
            if isinstance(result, Exception):
                raise result
            if infinite(result[1]):
                raise Undefined("the density has no bound along a whole edge, so no single point is its mode")
            cases.append((sp.And(*(condition for condition in supposed if condition.has(*others))), *result))
    profile = chosen([(condition, tidy(value, facts)) for condition, _, value in cases])
    points, top = _joint(profile, others, case)
    found = []
    for point in points:
        best = cases[0][1] if len(cases) == 1 else tops(case, point)[0]
        found += [{**point, x: value} for value in _isolated(best, point, case)]
    return found, top


def _isolated(best: Sequence[Run], point: Coordinates, case: CaseSplit) -> tuple[sp.Expr, ...]:
    def put(end: sp.Expr) -> sp.Expr:
        for x, value in point.items():
            end = at(end, x, value)
        return end

    found = places([Run(run.formula, put(run.low), put(run.high), run.direction) for run in best], case)
    if isinstance(found, Span):
        raise Unsupported("the joint modes fill a whole line or region", "Ask for the mode of one variable.")
    return found
