"""A distribution that no one family fits, named as a mixture or a truncation of those that do."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import MOST_MIXTURE_PARTS
from exactbayes.inference.naming.pieces import joined, parts
from exactbayes.inference.naming.recognize import recognize
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.laws import Law, Mixture, Named, Point, Truncated


def compound(marginal: Marginal, facts: Facts, prior: Named | None = None) -> Mixture | Truncated | None:
    """The mixture or the truncation, if it is one. The marginal must be untidied: tidying blends a mixture's parts."""
    marginal = joined(marginal, facts)
    if len(marginal.variables) != 1 or len(marginal.pieces) != 1 or marginal.total.has(sp.Integral, sp.Sum):
        return None
    (x,), (piece,) = marginal.variables, marginal.pieces
    terms = parts(piece.formula, x)
    if len(terms) + len(marginal.atoms) == 1:
        return _truncated(piece, x, facts, prior)
    if len(terms) + len(marginal.atoms) > MOST_MIXTURE_PARTS:
        return None
    masses: dict[Law, sp.Expr] = {Point(value): mass for (value,), mass in marginal.atoms.items()}
    for term in terms:
        part, (span,) = Piece(term, piece.spans), piece.spans
        law = _named(part, x, facts, prior) or _truncated(part, x, facts, prior)
        mass = law and over_span(term, x, span, facts)
        if law is None or not isinstance(mass, Closed) or mass.provisos:
            return None
        masses[law] = masses.get(law, 0) + mass.value
    if len(masses) < 2 or not all(facts.nonnegative(tidy(mass, facts)) for mass in masses.values()):
        return None
    shares = [(tidy(mass / marginal.total, facts), law) for law, mass in masses.items()]
    return Mixture(tuple(sorted(shares, key=lambda share: _rank(share[1]))))


def _rank(law: Law) -> tuple[object, ...]:
    """Point masses first, then by the arguments."""
    inner = law.law if isinstance(law, Truncated) else law
    return (sp.default_sort_key(sp.Tuple(*inner.arguments)),) if isinstance(inner, Named) else ()


def _named(piece: Piece, x: sp.Symbol, facts: Facts, prior: Named | None) -> Named | None:
    """Its law, if the arguments are proven proper: on a wider support than its own, a kernel may have no mass."""
    law = recognize(Marginal((x,), pieces=(piece,)), facts, prior)
    return law if law and all(facts.holds(need.condition) for need in law.family.requirements(*law.arguments)) else None


def _truncated(piece: Piece, x: sp.Symbol, facts: Facts, prior: Named | None) -> Truncated | None:
    (span,) = piece.spans
    half_line = Span(sp.S.Zero, sp.oo, span.integer)
    supports = [half_line] if span.integer else [REALS, half_line, Span(sp.S.Zero, sp.S.One)]
    for support in (*supports, replace(span, high=sp.oo)):
        wider = (support.low, support.high) != (span.low, span.high)
        holding = wider and facts.holds(support.low <= span.low) and facts.holds(span.high <= support.high)
        if holding and (law := _named(Piece(piece.formula, (support,)), x, facts, prior)):
            return Truncated(law, span)
    return None
