"""Whether two variables are independent: whether their joint distribution is the product of their own."""

from __future__ import annotations

from itertools import product

import sympy as sp

from exactbayes.calculus.equality import compare
from exactbayes.calculus.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.pieces import inside
from exactbayes.inference.posterior import Posterior
from exactbayes.inference.recognize import normalized
from exactbayes.model.questions import Ask, Query

Sides = tuple[tuple[sp.Expr, sp.Expr], ...]


def independence(posterior: Posterior, first: sp.Expr, second: sp.Expr) -> tuple[str, Sides]:
    """`true`, `false` or `open`, with the two sides where they tell."""
    subjects = ((first, second), (first,), (second,))
    joint, *own = (normalized(posterior.marginal(*parts), posterior.facts) for parts in subjects)
    if not joint.pieces:
        undecided: Sides = ()
        for ((x,), left), ((y,), right) in product(*(marginal.atoms.items() for marginal in own)):
            both, apart = joint.atoms.get((x, y), sp.S.Zero), tidy(left * right, posterior.facts)
            if not compare(both, apart, posterior.facts).equal:
                events = (sp.Eq(first, x), sp.Eq(second, y))
                chances = [Query(Ask.PROBABILITY, [event]) for event in (sp.And(*events), *events)]
                undecided = ((chances[0], both), (chances[1] * chances[2], apart))
                if posterior.facts.nonzero(tidy(both - apart, posterior.facts)):
                    return "false", undecided
        return "open" if undecided else "true", undecided
    if not any(marginal.atoms or len(marginal.pieces) > 1 for marginal in (joint, *own)):
        [piece], facts = joint.pieces, inside(joint.pieces[0], joint.variables, posterior.facts)
        renamed = zip(own, joint.variables, strict=True)
        apart = tidy(sp.Mul(*(one.pieces[0].formula.xreplace({one.variables[0]: x}) for one, x in renamed)), facts)
        densities = [Query(Ask.DENSITY, parts) for parts in subjects]
        sides = ((densities[0], piece.formula), (densities[1] * densities[2], apart))
        # Both have mass 1, so if they agree on the joint support there is nothing outside it.
        if equal := compare(piece.formula, apart, facts).equal:
            return "true", sides
        if equal is False:
            return "open" if tidy(piece.formula / apart, facts).free_symbols - set(joint.variables) else "false", sides
    raise Unsupported(
        "the joint distribution could not be compared with the product", "Ask for each, or for `Cov` of the two."
    )
