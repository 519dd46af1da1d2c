"""Statistics whose terms hold a symbol, as Σ(x - m)² holds m. To the algebra a statistic is a constant.

So whoever varies the symbol must first bring it out, as in Σx² - 2 m Σx + n m², or else refuse.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import degree
from exactbayes.errors import Unsupported
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.model.sequences import Aggregate, Run, Statistic, Summary


def hiding(value: sp.Basic, x: sp.Basic) -> list[Statistic]:
    """The statistics in it whose terms depend on `x`."""
    statistics = sorted(value.atoms(Statistic), key=sp.default_sort_key)
    return [each for each in statistics if each.definition.body.has(x) or hiding(each.definition.body, x)]


def brought_out(value: sp.Basic, x: sp.Symbol) -> sp.Basic:
    """With each sum of a polynomial in `x` as a polynomial in it, whose coefficients are statistics."""
    changes = {}
    for statistic in hiding(value, x):
        summary = statistic.definition
        body = brought_out(summary.body, x)
        if summary.summary is Summary.SUM and not hiding(body, x) and not body.has(Run) and degree(body, x) is not None:
            terms = (term.as_independent(summary.index, as_Add=False) for term in sp.Add.make_args(expanded(body)))
            changes[statistic] = sp.Add(*(constant * sum_like(varying, summary) for constant, varying in terms))
    return value.xreplace(changes)


def sum_like(body: sp.Expr, like: Aggregate) -> sp.Expr:
    """The sum of another term over the same draws."""
    if body == 1:
        return like.high - like.low + 1
    return Statistic(Aggregate(Summary.SUM, body, like.index, like.low, like.high))


def exposed(value: sp.Basic, x: sp.Symbol) -> sp.Basic:
    """The same value, in which no statistic hides `x`."""
    value = brought_out(value, x)
    if hiding(value, x):
        raise Unsupported(
            f"{x} stands inside a sum or a product over the data, so no formula gives the answer",
            "Observe numbers, or ask for the `derivative` that must be 0.",
        )
    return value


def check_unsummarized(value: sp.Basic, draw: sp.Expr) -> None:
    """Refuse to vary one draw if a summary in the value may be of that draw too."""
    if hiding(value, draw.sequence) or any(run.body.has(draw.sequence) for run in value.atoms(Run)):
        raise Unsupported(f"{draw} may be among the draws that this summarizes", "Use slices whose ends are numbers.")
