"""The Kullback-Leibler divergence of one distribution from another, in nats: the mean of log(p/q) under p.

It is infinite where p has mass and q has none of that kind. Elsewhere the logarithm is taken factor by factor, as for
an entropy, and what the two share cancels first. For Poisson(a) and Poisson(b) that leaves b - a + log(a/b) E(x).
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import Implicit, Label
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.algebra.rational_functions import at
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Closed, Divergent, Outcome
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import MOST_TERMS_IN_ENTROPY
from exactbayes.errors import Unsupported
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import CaseSplit, by_cases
from exactbayes.inference.summaries.cumulative import mass as mass_of
from exactbayes.inference.summaries.curves import smooth
from exactbayes.inference.summaries.entropy import is_tangled, joint_total, logarithm
from exactbayes.model.answers import Key, Marginal, Piece


def relative_entropy(first: Marginal, second: Marginal, facts: Facts) -> Result[sp.Expr]:
    """Both have the total 1, and the same variables."""

    def work(case: CaseSplit) -> sp.Expr:
        parts = [_of_atoms(first, second, case)]
        pieces = first.pieces if len(first.variables) > 1 else smooth(first.pieces, first.variables[0], case)
        pieces = [piece for piece in pieces if piece.formula != 0]
        for piece in pieces:
            if sp.oo not in parts:
                parts.append(_of_piece(piece, second, case, is_all=len(pieces) == 1 and not first.atoms))
        return sp.oo if sp.oo in parts else tidy(sp.Add(*parts), case.facts)

    return by_cases(facts, work)


def _of_atoms(first: Marginal, second: Marginal, case: CaseSplit) -> sp.Expr:
    """Row by row, or gathered by the factors of the masses if that is shorter, as it is for two binomials."""
    pairs = [(mass, _mass_at(second, key, case)) for key, mass in first.atoms.items()]
    if any(other == 0 and case.sign(mass) for mass, other in pairs):
        return sp.oo
    pairs = [(mass, other) for mass, other in pairs if other != 0]
    if len(pairs) > MOST_TERMS_IN_ENTROPY and not sp.Tuple(*sp.flatten(pairs)).free_symbols:
        return _by_digits(pairs) if any(mass != other for mass, other in pairs) else sp.S.Zero
    rows = [mass * sp.log(mass / other) for mass, other in pairs]
    gathered: dict[sp.Expr, sp.Expr] = {}
    for mass, other in pairs:
        for factor in sp.Mul.make_args(mass / other):
            base, exponent = factor.as_base_exp()
            gathered[base] = gathered.get(base, sp.S.Zero) + mass * exponent
    by_rows = sp.Add(*rows)
    if len(rows) < 3 or not by_rows.free_symbols or not all(map(case.facts.nonnegative, gathered)):
        return by_rows
    by_factors = sp.Add(*(tidy(weight, case.facts) * sp.log(base) for base, weight in gathered.items()))
    return min(by_rows, by_factors, key=size)


def _by_digits(pairs: list[tuple[sp.Expr, sp.Expr]]) -> Implicit:
    def ball(bits: int) -> arb:
        with working(bits + 2 * GUARD):
            masses = ((constant(mass), constant(other)) for mass, other in pairs)
            return sum(mass * (mass / other).log() for mass, other in masses)

    return Implicit(f"a sum of {len(pairs):,} terms", ball)


def _mass_at(marginal: Marginal, key: Key, case: CaseSplit) -> sp.Expr:
    if key in marginal.atoms:
        return marginal.atoms[key]
    if any(isinstance(value, Label) for value in key):
        return sp.S.Zero
    for other, mass in marginal.atoms.items():
        pairs = list(zip(key, other, strict=True))
        if not any(isinstance(b, Label) for _, b in pairs) and not any(case.order(a, b) for a, b in pairs):
            return mass
    point = dict(zip(marginal.variables, key, strict=True))
    for piece in marginal.pieces:
        last = [sp.Eq(x, value, evaluate=False) for x, value in piece.remainder(marginal.variables).items()]
        inside = sp.Tuple(piece.region(marginal.variables), *last).xreplace(point)
        if all(span.integer for span in piece.spans) and case.meets(inside):
            formula = piece.formula
            for x, value in point.items():
                formula = at(formula, x, value)
            return tidy(formula, case.facts)
    return sp.S.Zero


def _of_piece(piece: Piece, second: Marginal, case: CaseSplit, is_all: bool) -> sp.Expr:
    """The part of the divergence on one piece of the first distribution, which `is_all` of it or not."""
    variables = second.variables
    kinds = [span.integer for span in piece.spans]
    others = [other for other in second.pieces if [span.integer for span in other.spans] == kinds]
    if len(variables) > 1:
        return _of_joint_piece(piece, others, second, case)
    [x], [span] = variables, piece.spans
    if span.integer:
        points = ((value, mass) for (value,), mass in second.atoms.items() if case.facts.whole(value))
        others += [Piece(mass, (Span(value, value, integer=True),)) for value, mass in points]
    step, start, end = int(span.integer), _closed(span).low, _closed(span).high
    stretches = []
    for other in (other for other in smooth(others, x, case) if other.formula != 0):
        own = _closed(other.spans[0])
        if case.order(own.high, start) < 1 - step:
            continue
        if case.order(own.low, start) > 0:
            break
        is_last = case.order(own.high, end) >= 0
        stretches.append((replace(span, low=start, high=end if is_last else own.high), other.formula))
        if is_last:
            is_all = is_all and len(stretches) == 1
            parts = [_on_stretch(piece.formula, formula, x, _closed(part), case, is_all) for part, formula in stretches]
            return sp.oo if sp.oo in parts else sp.Add(*parts)
        start = own.high + step
    return sp.oo


def _closed(span: Span) -> Span:
    if span.integer:
        return Span(span.low + int(span.low_open), span.high - int(span.high_open), integer=True)
    return span.closure


def _log_ratio(p: sp.Expr, q: sp.Expr, spans: dict[sp.Symbol, Span], facts: Facts) -> list[sp.Expr]:
    """The terms of log(p/q), those without a variable first."""
    (own, *above), (other, *below) = (logarithm(density, spans, facts) for density in (p, q))
    weights: dict[sp.Expr, sp.Expr] = {}
    for term in (*above, *(-term for term in below)):
        for part in sp.Add.make_args(term):
            weight, shape = part.as_independent(*spans, as_Add=False)
            weights[shape] = weights.get(shape, sp.S.Zero) + weight
    fixed = own - other + weights.pop(sp.S.One, sp.S.Zero)
    return [fixed, *(weight * shape for shape, weight in weights.items() if tidy(weight, facts) != 0)]


def _on_stretch(p: sp.Expr, q: sp.Expr, x: sp.Symbol, span: Span, case: CaseSplit, is_all: bool) -> sp.Expr:
    if span.low == span.high:
        mass, other = (tidy(at(formula, x, span.low), case.facts) for formula in (p, q))
        return mass * sp.log(mass / other)
    fixed, *terms = _log_ratio(p, q, {x: span}, case.facts.within(x, span))
    if any(is_tangled(node.args[0], x) for node in sp.Add(*terms).atoms(sp.log)):
        terms = [sp.Add(*terms)]
    mass = sp.S.One if is_all else mass_of(p, x, span, case)
    outcomes = [_outcome(p * term, x, span, case) for term in terms]
    # The negative part of p log(p/q) is at most q, so what does not converge absolutely is infinite.
    if sum(not isinstance(outcome, Closed) for outcome in outcomes) > 1:
        outcomes = [_outcome(p * sp.Add(*terms), x, span, case)]
    values = [outcome.value for outcome in outcomes if not isinstance(outcome, Divergent)]
    return fixed * mass + sp.Add(*values) if len(values) == len(outcomes) else sp.oo


def _outcome(formula: sp.Expr, x: sp.Symbol, span: Span, case: CaseSplit) -> Outcome:
    """Its total over the span, in a case in which that needs no proviso."""
    outcome = over_span(formula, x, span, case.facts)
    if isinstance(outcome, Closed) and not all(map(case.holds, outcome.provisos)):
        outcome = over_span(formula, x, span, case.facts)
        if not isinstance(outcome, Divergent):
            raise Unsupported("the divergence has a formula for only some values", "Narrow the symbols with `assume`.")
    return outcome


def _of_joint_piece(piece: Piece, others: list[Piece], second: Marginal, case: CaseSplit) -> sp.Expr:
    variables = second.variables
    spans = dict(zip(variables, piece.spans, strict=False))
    inside = case.facts.within_all(spans.items())
    if not others and not all(span.integer for span in piece.spans):
        return sp.oo
    for other in others:
        if inside.holds(other.region(variables)):
            p, q = (each.formula.xreplace(each.remainder(variables)) for each in (piece, other))
            if not all(inside.holds(sp.Eq(a, b)) for a, b in _remainders(piece, other, variables)):
                break
            return joint_total([p * term for term in _log_ratio(p, q, spans, inside)], spans, case)
    raise Unsupported(
        "the first joint distribution is not known to lie within the second's support", "Ask about each variable alone."
    )


def _remainders(piece: Piece, other: Piece, variables: tuple[sp.Symbol, ...]) -> list[tuple[sp.Expr, sp.Expr]]:
    return list(zip(piece.remainder(variables).values(), other.remainder(variables).values(), strict=True))
