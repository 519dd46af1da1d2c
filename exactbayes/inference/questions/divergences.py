"""`KL`: the divergence of one distribution from another. Each is the answer to a question of its own."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Undefined
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.naming.family_laws import of_law
from exactbayes.inference.questions.formulas import inner_answer
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.relative_entropy import relative_entropy
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Distribution, Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query

_MOST_ROWS = 30  # of a table that is summed row by row, though it has a formula


def divergence(posterior: Posterior, first: Query, second: Query) -> Result[sp.Expr]:
    ledger = Ledger(posterior.facts)
    laws = [ledger.use(inner_answer(query, posterior)) for query in (first, second)]
    if any(law.is_proportional for law in laws):
        raise Undefined("an improper prior has an arbitrary constant, and so no divergence", "Use a proper prior.")
    sizes = [len(law.marginal.variables) for law in laws]
    if sizes[0] != sizes[1]:
        raise Undefined(f"one distribution is of {sizes[0]} value(s), and the other of {sizes[1]}", "Match them.")
    # One distribution may be given the other's variable, so neither keeps its own.
    taken = sp.Tuple(*(formula for law in laws[1:] for formula in law.marginal.formulas)).free_symbols
    taken -= set(laws[1].marginal.variables)
    variables = tuple(fresh(x.name) if x in taken else x for x in laws[0].marginal.variables)
    p, q = (_in_terms_of(_by_formula(law, ledger.facts), variables) for law in laws)
    value = ledger.use(relative_entropy(p, q, ledger.facts))
    asked = Query(Ask.KL, [first, second])
    lines = [Reason(asked, "=", value, "the mean of log(p/q) under the first")]
    if (total := _as_defined(p, q)) is not None:
        lines = [Reason(asked, "=", total, "the mean of log(p/q)"), Reason(None, "=", value, "factor by factor")]
    ledger.record(Reasoned("Divergence", tuple(lines)))
    held = [part for query in sp.Tuple(first, second).atoms(Query) for part in query.held]
    return ledger.result(value.xreplace({posterior.constant(part).value: part for part in held}))


def _by_formula(found: Distribution, facts: Facts) -> Marginal:
    """With its family's formula in place of a long table."""
    if found.law and len(found.marginal.atoms) > _MOST_ROWS and not found.law.family.fits_any_table:
        return of_law(found.law, found.marginal.variables, facts).marginal
    return found.marginal


def _in_terms_of(marginal: Marginal, variables: tuple[sp.Symbol, ...]) -> Marginal:
    marginal = marginal.substituted({formula: spelt_out(formula) for formula in marginal.formulas})
    return replace(marginal.substituted(dict(zip(marginal.variables, variables, strict=True))), variables=variables)


def _as_defined(p: Marginal, q: Marginal) -> sp.Expr | None:
    """The integral or the sum, where each has one formula on one range."""
    if p.atoms or q.atoms or len(p.variables) > 1 or len(p.pieces) > 1 or len(q.pieces) > 1:
        return None
    [one], [other] = p.pieces, q.pieces
    [span] = one.spans
    if span.closure != other.spans[0].closure:
        return None
    total = sp.Sum if span.integer else sp.Integral
    return total(one.formula * sp.log(one.formula / other.formula), (p.variables[0], span.low, span.high))
