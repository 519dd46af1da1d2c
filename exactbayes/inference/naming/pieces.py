"""A distribution in as few pieces as a book would give it.

Elimination cuts a range wherever a formula might change. `joined` undoes the cuts at which it did not: neighbours with
one formula become one piece, and exp(x) below 0 with exp(-x) above it becomes exp(-|x|).
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from math import prod

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, indicator
from exactbayes.calculus.algebra.rational_functions import at, degree, reduced, split
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare, same
from exactbayes.cutoffs import MOST_MIXTURE_PARTS
from exactbayes.model.answers import Marginal, Piece

Variables = tuple[sp.Symbol, ...]


def inside(piece: Piece, variables: Variables, facts: Facts) -> Facts:
    """The facts with each variable in its span, closed ends included."""
    return facts.given(*(c for x, span in zip(variables, piece.spans, strict=False) for c in span.conditions(x)))


def joined(marginal: Marginal, facts: Facts) -> Marginal:
    """The same distribution, without parts of mass 0, and with the parts that one formula covers made one."""
    variables = marginal.variables
    atoms = {key: weight for key, weight in marginal.atoms.items() if weight is not sp.S.Zero}
    pieces = _merged([piece for piece in marginal.pieces if piece.formula != 0], variables, facts)
    if len(variables) == 1 and len(pieces) > 1:
        whole = _mirrored(pieces, variables[0], facts) or _tiled(pieces, variables[0], facts)
        pieces = [whole] if whole else _without_gaps(pieces, variables[0], facts)
    while len(variables) == 1 and pieces and pieces[0].spans[0].integer:  # take in the rows just below it
        formula, span = pieces[0].formula, pieces[0].spans[0]
        below = span.low - 1
        if (below,) not in atoms or not same(at(formula, variables[0], below), atoms[below,], facts):
            break
        del atoms[below,]
        pieces[0] = replace(pieces[0], spans=(replace(span, low=below),))
    if len(pieces) == 1 and not atoms:  # it has nothing to overlap
        pieces = [replace(pieces[0], case=sp.true)]
    return replace(marginal, atoms=atoms, pieces=tuple(pieces))


def parts(formula: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The terms of a mixture: the formula with its sums opened, but for polynomials that are written out."""
    if formula.is_Add and not _is_written_out(formula, x):
        return [term for part in formula.args for term in parts(part, x)]
    sums = [factor for factor in sp.Mul.make_args(formula) if factor.is_Add and not _is_written_out(factor, x)]
    if not sums or prod(len(total.args) for total in sums) > MOST_MIXTURE_PARTS:
        return [formula]
    return [term for part in sums[0].args for term in parts(part * (formula / sums[0]), x)]


def _is_written_out(total: sp.Expr, x: sp.Symbol) -> bool:
    return degree(total, x) is not None and all(split(term, x)[1].as_base_exp()[0] in (x, 1) for term in total.args)


def without_poles(piece: Piece, variables: Variables) -> Piece:
    """The piece, open at an end of 0 or 1 where its formula has no value, as -log(x) has none at 0."""
    span = piece.spans[0]
    if len(variables) > 1 or span.integer or piece.formula.has(sp.Integral, sp.Sum, Choice):
        return piece
    risks = [*piece.formula.atoms(sp.log), *(each for each in piece.formula.atoms(sp.Pow) if each.exp.is_negative)]
    low, high = (
        end in (0, 1) and any(at(part.args[0], variables[0], end) == 0 for part in risks)
        for end in (span.low, span.high)
    )
    opened = replace(span, low_open=span.low_open or low, high_open=span.high_open or high)
    return replace(piece, spans=(opened,))


def _merged(pieces: list[Piece], variables: Variables, facts: Facts) -> list[Piece]:
    merged: list[Piece] = []
    for piece in pieces:
        for earlier in merged[::-1]:
            spans = _union(earlier, piece, variables, facts) or _union(piece, earlier, variables, facts)
            if not spans:
                continue
            for kept, other in ((earlier, piece), (piece, earlier)):
                point = {x: span.low for x, span in zip(variables, other.spans, strict=False) if span.low == span.high}
                if same(kept.formula.xreplace(point), other.formula.xreplace(point), inside(other, variables, facts)):
                    merged.remove(earlier)
                    piece = replace(kept, spans=spans)
                    break
        merged.append(piece)
    return merged


def _union(before: Piece, after: Piece, variables: Variables, facts: Facts) -> tuple[Span, ...] | None:
    """The union of two boxes that differ in one span, where the second goes on from the first. Either may be empty."""
    differing = [place for place, pair in enumerate(zip(before.spans, after.spans, strict=False)) if pair[0] != pair[1]]
    if len(differing) != 1 or len(before.spans) != len(after.spans) or before.case != after.case:
        return None
    place = differing[0]
    one, other = before.spans[place], after.spans[place]
    if one.integer != other.integer or one.high + int(one.integer) != other.low:
        return None
    known = inside(before, variables[:place], facts)
    first, second = (known.nonnegative(span.high - span.low + int(span.integer)) for span in (one, other))
    if not (first or second):
        return None
    low, high = one.low if first else sp.Min(one.low, other.low), other.high if second else sp.Max(one.high, other.high)
    union = replace(one, low=low, high=high, high_open=other.high_open)
    return (*before.spans[:place], union, *before.spans[place + 1 :])


def _mirrored(pieces: list[Piece], x: sp.Symbol, facts: Facts) -> Piece | None:
    """Two halves of the line that mirror each other, as a function of the distance."""
    left, right, *others = sorted(pieces, key=lambda piece: piece.spans[0].low != -sp.oo)
    (below,), (above,) = left.spans, right.spans
    ends = (below.low, below.high + int(below.integer), above.high)
    if others or below.integer != above.integer or ends != (-sp.oo, above.low, sp.oo):
        return None
    for centre in dict.fromkeys((below.high, above.low)):
        half = facts.given(*replace(above, low=centre).conditions(x))
        if same(left.formula.xreplace({x: 2 * centre - x}), right.formula, half):
            formula = right.formula.xreplace({x: centre + sp.Abs(x - centre)})
            return Piece(formula, (replace(REALS, integer=above.integer),))
    return None


def _tiled(pieces: list[Piece], x: sp.Symbol, facts: Facts) -> Piece | None:
    """Runs of whole numbers that share a formula and fill one span, whatever the order of their symbolic ends."""
    spans = [piece.spans[0] for piece in pieces]
    if not all(span.integer for span in spans) or not any((span.high - span.low).free_symbols for span in spans):
        return None
    lows = (span.low for span in spans if all(facts.holds(span.low <= other.low) for other in spans))
    highs = (span.high for span in spans if all(facts.holds(span.high >= other.high) for other in spans))
    low, high = next(lows, None), next(highs, None)
    sides = [piece.formula.as_independent(Choice, as_Add=False) for piece in pieces]
    if low is None or high is None:
        return None
    whole = Piece(sides[0][0], (Span(low, high, integer=True),))
    if not all(same(whole.formula, part[0], inside(p, (x,), facts)) for part, p in zip(sides, pieces, strict=True)):
        return None
    covering = (indicator(sp.And(*span.conditions(x))) * part[1] for span, part in zip(spans, sides, strict=True))
    return whole if compare(sp.Add(*covering), sp.S.One, inside(whole, (x,), facts)).equal else None


def _without_gaps(pieces: list[Piece], x: sp.Symbol, facts: Facts) -> list[Piece]:
    """With a point that neither of two neighbours holds given to the first, if their formulas agree there."""
    closed = list(pieces)
    for place, (piece, later) in enumerate(pairwise(pieces)):
        (one,), (other,) = piece.spans, later.spans
        if one.high_open and other.low_open and one.high == other.low:
            heights = sp.Tuple(*(reduced(at(each.formula, x, one.high)) for each in (piece, later)))
            divisors = (power.base for power in heights.atoms(sp.Pow) if power.exp.is_negative)
            is_plain = heights[0].is_rational_function() and not heights.has(sp.zoo, sp.nan, sp.oo)
            if is_plain and heights[0] == heights[1] and all(map(facts.nonzero, divisors)):
                closed[place] = replace(piece, spans=(replace(one, high_open=False),))
    return closed
