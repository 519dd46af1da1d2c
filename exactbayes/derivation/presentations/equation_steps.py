"""Equations in one unknown, as a reader solves them: the one that a derivative of 0 gives, or one that tunes a prior."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, listed
from exactbayes.derivation.written import Called, Slot, agrees, meaning
from exactbayes.model.laws import Named

_HIGHEST_DEGREE = 3


def cleared(difference: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Eq | None:
    """What `difference = 0` becomes without its fractions, with the powers of x collected: a/x - 3 gives 3x = a."""
    if not is_short(difference) or not difference.is_rational_function(x):
        return None
    top = sp.cancel(sp.together(difference)).as_numer_denom()[0]
    if not top.is_polynomial(x) or not 0 < sp.degree(top, x) <= _HIGHEST_DEGREE:
        return None
    polynomial = sp.Poly(top, x).primitive()[1]
    if polynomial.LC().could_extract_minus_sign():
        polynomial = -polynomial
    terms = [tidy(coefficient, facts) * x**power for (power,), coefficient in polynomial.terms()]
    sides = (sp.Add(*terms), sp.S.Zero) if polynomial.degree() > 1 else (terms[0], tidy(-sp.Add(*terms[1:]), facts))
    return sp.Eq(*(Slot("side", side) for side in sides), evaluate=False) if is_short(sp.Tuple(*sides)) else None


def is_solved(equation: sp.Eq, x: sp.Symbol) -> bool:
    return bool(meaning(equation.lhs) == x)


def vanishing(slope: sp.Expr, x: sp.Symbol, facts: Facts) -> Note:
    """Leads up to the point at which a derivative is 0."""
    equation = cleared(slope, x, facts)
    if equation is None or is_solved(equation, x):
        return Note("Set this to 0, and solve for ", x, ":")
    return Note("Setting this to 0 gives ", equation, ", so")


def tuned(stage: Stage, part: sp.Expr) -> Steps:
    """The parameters of a law that was stated by its mean and its spread."""
    cases = stage.graph.cases(part)
    law = cases[0].law if len(cases) == 1 else None
    if not isinstance(law, Named) or law.family.to_normal or not (law.family.mean and law.family.variance):
        return
    stated = dict(law.written)
    if "mean" not in stated or len(stated) != len(law.arguments) or not stated.keys() & {"sd", "var"}:
        return
    first = stage.unused("aknr")
    letters = [first, stage.unused("bcdr", first.name)]
    spread = Slot("sd", stated["sd"]) ** 2 if "sd" in stated else Slot("var", stated["var"])
    sides = [(law.family.mean, Slot("mean", stated["mean"])), (law.family.variance, spread)]
    if len(stated) != 2 or not all(agrees(value, formula(*law.arguments), stage.facts) for formula, value in sides):
        return
    if not stage.memory.is_new("tuned", part):
        return
    roles: list[Word] = ["parameters ", letters[0], " and ", letters[1]]
    if law.family.parameters == ("shape", "rate") or law.family.parameters == ("shape", "scale"):
        roles = ["shape ", letters[0], f" and {law.family.parameters[1]} ", letters[1]]
    yield Note(f"Match the mean and the variance of a {law.family.name} distribution with ", *roles, ":")
    for formula, value in sides:
        yield Calculation(Called(formula(*law.arguments), formula(*letters)), [Line(value)])
    solved = (sp.Eq(x, Slot("value", value), evaluate=False) for x, value in zip(letters, law.arguments, strict=True))
    yield Note("These solve to ", *listed(solved), ".")
