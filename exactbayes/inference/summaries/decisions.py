"""The actions at which an expected loss is least, or an expected gain greatest."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.algebra.rational_functions import at, holds
from exactbayes.calculus.algebra.spans import REALS, Span, infinite
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import same
from exactbayes.calculus.solving.regions import branches, cells, slices
from exactbayes.errors import Undefined
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import Judge, provided
from exactbayes.inference.summaries.curves import Run, roots, smooth
from exactbayes.inference.summaries.peaks import peaks, places, summit
from exactbayes.model.answers import Piece


def optimizers(
    objective: sp.Expr, action: sp.Symbol, domain: Boolean, facts: Facts, least: bool
) -> Result[tuple[sp.Expr, ...] | Span]:
    """Every best action that the domain allows. `Whole(action)` in the domain keeps to whole ones."""
    domain = sp.And(domain, *(condition for condition in facts.conditions if condition.has(action)))
    gain = -objective if least else objective
    return provided(facts.apart_from(action), lambda judge: _best(gain, action, domain, judge))


def _best(gain: sp.Expr, x: sp.Symbol, domain: Boolean, judge: Judge) -> tuple[sp.Expr, ...] | Span:
    integer = domain.has(Whole(x))
    spans, singles = allowed_spans(domain, x, judge)
    pieces = [piece for piece in smooth([Piece(gain, (span,)) for span in spans], x, judge) if _finite(piece.formula)]

    def reached(point: sp.Expr) -> sp.Expr | None:
        """The gain at one action, which at a jump need not be the limit from either side."""
        if infinite(point) or not judge.meets([domain.xreplace({x: point})]):
            return None
        parts = branches(at(gain, x, point), sp.Tuple(gain, point).free_symbols, judge.facts)
        value = next(value for cell, value in parts if judge.meets(cell))
        return value if _finite(value) else None

    if not integer:
        for equation in (e for choice in gain.atoms(Choice) for e in choice.args[0].atoms(sp.Eq, sp.Ne) if holds(e, x)):
            singles += roots(equation.lhs - equation.rhs, x, REALS, judge)
        if gain.has(Choice, sp.sign, sp.floor, sp.ceiling, sp.Mod):
            singles += [end for piece in pieces for end in (piece.spans[0].low, piece.spans[0].high)]
    lone = {point: value for point in dict.fromkeys(singles) if (value := reached(point)) is not None}
    points = [Piece(value, (Span(point, point),)) for point, value in lone.items()]
    if not pieces and not points:
        raise Undefined("there is no action at which the objective is finite", "Check the range of the action.")
    best = peaks([*pieces, *points], x, judge, positive=False)

    def attained(run: Run, point: sp.Expr) -> bool:
        if all(point not in (piece.spans[0].low, piece.spans[0].high) for piece in pieces):
            return not infinite(top := summit(run, x, judge)) and _finite(top)
        value = lone[point] if point in lone else reached(point)
        return value is not None and same(value, summit(run, x, judge), judge.facts)

    kept = [run for run in best if not run.direction or attained(run, run.top)]
    if not kept:
        raise Undefined(
            "no action is best: the objective comes ever closer to its bound without reaching it",
            f"Give {x} a closed, bounded range.",
        )
    found = places(kept, judge, integer)
    if isinstance(found, Span) and not integer:
        flat = next(run for run in kept if not run.direction)
        low_open, high_open = (not infinite(end) and not attained(flat, end) for end in (found.low, found.high))
        return replace(found, low_open=low_open, high_open=high_open)
    return found


def allowed_spans(condition: Boolean, x: sp.Symbol, judge: Judge) -> tuple[list[Span], list[sp.Expr]]:
    """The stretches on which a condition holds, and the single points at which it may."""
    integer = condition.has(Whole(x))
    spans, singles = [], []
    for cell in cells(condition.xreplace({Whole(x): sp.true}), judge.facts):
        if equations := [c for c in sorted(cell, key=sp.default_sort_key) if isinstance(c, sp.Eq) and holds(c, x)]:
            singles += roots(equations[0].lhs - equations[0].rhs, x, REALS, judge)
        else:
            parts = slices(cell, x, judge.facts, integer)
            spans += [span for case, span in parts if judge.meets(case)]
    return spans, singles


def _finite(value: sp.Expr) -> bool:
    return not (infinite(value) or value.has(sp.nan, sp.zoo))
