"""The integral of a formula over a span of reals, or its sum over a span of whole numbers."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.proving.facts import Facts


def over_span(formula: sp.Expr, x: sp.Symbol, span: Span, facts: Facts) -> Outcome:
    """Most problems need the rules of only one kind, or none, so each is loaded when it is needed."""
    if span.integer:
        from exactbayes.calculus.integration.sums import summate

        return summate(formula, x, span.low, span.high, facts)
    from exactbayes.calculus.integration.integrals import integrate

    return integrate(formula, x, span.low, span.high, facts)
