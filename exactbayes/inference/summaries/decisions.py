"""The actions at which an expected loss is least, or an expected gain greatest.

The allowed actions are cut into spans on which the objective is smooth, and single points where it may jump. The
highest peaks among these are the answer, if they are attained: -a² has its best action on a >= 1, and none on a > 1.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.algebra.rational_functions import at, depends_on
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import REALS, Span, infinite
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import same
from exactbayes.calculus.solving.regions import branches, cells, slices
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import CaseSplit, provided
from exactbayes.inference.summaries.curves import Run, roots, smooth
from exactbayes.inference.summaries.peaks import peaks, places, summit
from exactbayes.model.answers import Piece


def optimizers(
    objective: sp.Expr, action: sp.Symbol, domain: Boolean, facts: Facts, least: bool, positive: bool = False
) -> Result[tuple[sp.Expr, ...] | Span]:
    """Every best action that the domain allows. `Whole(action)` in the domain keeps to whole ones.

    `positive` vouches that what is maximized is never negative, so that its logarithm can be differentiated.
    """
    domain = sp.And(domain, *(condition for condition in facts.conditions if condition.has(action)))
    holes = (test for test in domain.atoms(sp.Ne) if depends_on(test, action))
    domain = domain.xreplace({test: (test.lhs < test.rhs) | (test.lhs > test.rhs) for test in holes})
    gain = -objective if least else objective
    return provided(facts.apart_from(action), lambda case: _best(gain, action, domain, case, positive))


def _best(gain: sp.Expr, x: sp.Symbol, domain: Boolean, case: CaseSplit, positive: bool) -> tuple[sp.Expr, ...] | Span:
    integer = domain.has(Whole(x))
    spans, singles = allowed_spans(domain, x, case)
    pieces = [piece for piece in smooth([Piece(gain, (span,)) for span in spans], x, case) if _finite(piece.formula)]

    def reached(point: sp.Expr) -> sp.Expr | None:
        """The gain at one action, which at a jump need not be the limit from either side."""
        if infinite(point) or not case.meets([domain.xreplace({x: point})]):
            return None
        parts = branches(at(gain, x, point), sp.Tuple(gain, point).free_symbols, case.facts)
        value = next(value for cell, value in parts if case.meets(cell))
        return value if _finite(value) else None

    if not integer:
        tests = {
            test for choice in gain.atoms(Choice) for test in choice.args[0].atoms(sp.Eq, sp.Ne) if depends_on(test, x)
        }
        for equation in in_fixed_order(tests):
            singles += roots(equation.lhs - equation.rhs, x, REALS, case)
        if gain.has(Choice, sp.sign, sp.floor, sp.ceiling, sp.Mod):
            singles += [end for piece in pieces for end in (piece.spans[0].low, piece.spans[0].high)]
    gains = {point: reached(point) for point in dict.fromkeys(singles)}
    lone = {point: value for point, value in gains.items() if value is not None}
    points = [Piece(value, (Span(point, point),)) for point, value in lone.items()]
    if not pieces and not points:
        raise Undefined("there is no action at which the objective is finite", "Check the range of the action.")
    best = peaks([*pieces, *points], x, case, positive)

    def attained(run: Run, point: sp.Expr) -> bool:
        if all(point not in (piece.spans[0].low, piece.spans[0].high) for piece in pieces):
            return _finite(summit(run, x, case))
        value = lone[point] if point in lone else reached(point)
        return value is not None and same(value, summit(run, x, case), case.facts)

    kept = [run for run in best if not run.direction or attained(run, run.top)]
    if not kept:
        raise Undefined(
            "no action is best: the objective comes ever closer to its bound without reaching it",
            f"Give {x} a closed, bounded range, on all of which the objective has a value.",
        )
    found = places(kept, case, integer)
    if isinstance(found, Span) and not integer:
        ends = [(run, end) for run in kept if not run.direction for end in (run.low, run.high)]
        missed = {end for run, end in ends if not infinite(end) and not attained(run, end)}
        if missed - {found.low, found.high}:
            raise Unsupported("the best actions fill more than one stretch", "Narrow the range to one of them.")
        return replace(found, low_open=found.low in missed, high_open=found.high in missed)
    return found


def allowed_spans(condition: Boolean, x: sp.Symbol, case: CaseSplit) -> tuple[list[Span], list[sp.Expr]]:
    """The stretches on which a condition holds, and the single points at which it may."""
    integer = condition.has(Whole(x))
    spans, singles = [], []
    for cell in cells(condition.xreplace({Whole(x): sp.true}), case.facts):
        if equations := [c for c in sorted(cell, key=sp.default_sort_key) if isinstance(c, sp.Eq) and depends_on(c, x)]:
            singles += roots(equations[0].lhs - equations[0].rhs, x, REALS, case)
        else:
            parts = slices(cell, x, case.facts, integer)
            spans += [span for where, span in parts if case.meets(where)]
    return spans, singles


def _finite(value: sp.Expr) -> bool:
    return not (infinite(value) or value.has(sp.nan, sp.zoo))
