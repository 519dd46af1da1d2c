"""Entropy, in nats: the mean of -log p.

The logarithm of a density is taken factor by factor, so that each term is a moment that the rules know. For 2e^(-2x)
it is -log(2) + 2 E(x). The logarithm of a mixture stays under an integral sign.
"""

from __future__ import annotations

from collections import Counter

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import Choice, Implicit, fresh
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.algebra.rational_functions import degree, split
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.regions import branches
from exactbayes.cutoffs import MOST_TERMS_IN_ENTROPY
from exactbayes.errors import Undefined, Unsupported, Wording
from exactbayes.inference.naming.recognize import normalized
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import CaseSplit, by_cases
from exactbayes.inference.summaries.cumulative import finite_total
from exactbayes.inference.summaries.curves import smooth
from exactbayes.model.answers import Marginal, Piece


def entropy(marginal: Marginal, facts: Facts) -> Result[sp.Expr]:
    """Of a density, the differential entropy."""
    pieces = [piece for piece in marginal.pieces if piece.formula != 0]
    weights = Counter(weight for weight in marginal.atoms.values() if weight is not sp.S.Zero)
    kinds = {tuple(span.integer or span.low == span.high for span in piece.spans) for piece in pieces}
    if len(kinds) > 1 or (weights and not all(map(all, kinds))):
        raise Undefined(
            "a distribution with both point masses and a density has no entropy",
            "Ask for that of one part, as in " + Wording("`entropy(x | x != 0)`.", "`entropy(x, given=x != 0)`."),
        )
    if not pieces:
        return Result(_of_atoms(weights, marginal.total, facts), facts)
    # A total with no closed form is only a positive constant here.
    total = fresh() if marginal.total.has(sp.Integral, sp.Sum) else marginal.total
    facts = facts.given(total > 0) if total != marginal.total else facts
    whole = normalized(Marginal(marginal.variables, marginal.atoms, tuple(pieces), total), facts)
    # A point mass may now be part of a piece.
    of_atoms, tidied = _of_atoms(Counter(whole.atoms.values()), sp.S.One, facts), whole.pieces

    def of_pieces(case: CaseSplit) -> sp.Expr:
        parts = smooth(tidied, marginal.variables[0], case) if len(marginal.variables) == 1 else tidied
        return sp.Add(*(_of_piece(piece, marginal.variables, case) for piece in parts if piece.formula != 0))

    found = by_cases(facts, of_pieces)
    if total == marginal.total:
        return found.having(of_atoms + found.value)
    value = (of_atoms + found.value).xreplace({total: marginal.total})
    return found.having(value).forgetting(lambda fact: fact.has(total))


def _of_atoms(weights: Counter[sp.Expr], total: sp.Expr, facts: Facts) -> sp.Expr:
    if sp.Tuple(total, *weights).has(Choice):
        return sp.Add(*(times * _surprise(weight, total, facts) for weight, times in weights.items()))
    if len(weights) <= MOST_TERMS_IN_ENTROPY or total.free_symbols or any(weight.free_symbols for weight in weights):
        return -sp.Add(*(times * weight / total * sp.log(weight / total) for weight, times in weights.items()))

    def ball(bits: int) -> arb:
        with working(bits + 2 * GUARD):
            whole = constant(total)
            shares = ((constant(weight) / whole, times) for weight, times in weights.items())
            return -sum(times * share * share.log() for share, times in shares)

    return Implicit(f"a sum of {len(weights):,} terms", ball)


def _surprise(weight: sp.Expr, total: sp.Expr, facts: Facts) -> sp.Expr:
    """-p log(p) for a weight that changes from case to case, which is 0 in the cases where p is."""
    both = sp.Tuple(weight, total)
    terms = []
    for cell, (above, below) in branches(both, both.free_symbols, facts):
        if tidy(above, facts.given(*in_fixed_order(cell))) != 0:
            terms.append(Choice(sp.And(*cell), -above / below * sp.log(above / below), sp.S.Zero))
    return sp.Add(*terms)


def _of_piece(piece: Piece, variables: tuple[sp.Symbol, ...], case: CaseSplit) -> sp.Expr:
    spans = dict(zip(variables, piece.spans, strict=False))
    density = piece.formula.xreplace(piece.remainder(variables))
    logarithms = logarithm(density, spans, case.facts.within_all(spans.items()))
    if len(spans) == 1 and any(is_tangled(node.args[0], *spans) for node in sp.Add(*logarithms).atoms(sp.log)):
        ((x, span),) = spans.items()
        scale, shape = split(density, x)
        kind = sp.Sum if span.integer else sp.Integral
        standing = kind(shape * sp.Add(*logarithms[1:]), (x, span.low, span.high))
        return -logarithms[0] * _total(density, x, span, case.facts, case) - scale * standing
    return joint_total([-density * term for term in logarithms], spans, case)


def joint_total(terms: list[sp.Expr], spans: dict[sp.Symbol, Span], case: CaseSplit) -> sp.Expr:
    """The sum of their integrals, each of which must be finite."""
    outside = [case.facts]
    for x, span in spans.items():
        outside.append(outside[-1].within(x, span))
    for (x, span), facts in reversed(list(zip(spans.items(), outside, strict=False))):
        terms = [_total(part, x, span, facts, case) for term in terms for part in sp.Add.make_args(term)]
    return sp.Add(*terms)


def is_tangled(value: sp.Expr, x: sp.Symbol) -> bool:
    """Whether it is a sum such as a mixture's, whose logarithm no rule integrates."""
    return bool(value.is_Add and value.count(x) > 1 and (degree(value, x) or 3) > 2)


def logarithm(density: sp.Expr, spans: dict[sp.Symbol, Span], facts: Facts) -> list[sp.Expr]:
    """The terms of the density's logarithm, those without a variable as one."""
    terms, left = [], []
    for factor in sp.Mul.make_args(density):
        base, exponent = factor.as_base_exp()
        if isinstance(factor, sp.exp):
            terms.append(factor.exp)
        elif facts.positive(base) or (factor.has(*spans) and facts.nonnegative(base)):
            terms.append(exponent * sp.log(base))
        else:
            left.append(factor)
    terms.append(sp.log(sp.Mul(*left)))
    return [sp.Add(*(term for term in terms if not term.has(*spans))), *(term for term in terms if term.has(*spans))]


def _total(term: sp.Expr, x: sp.Symbol, span: Span, facts: Facts, case: CaseSplit) -> sp.Expr:
    if span.low == span.high:
        return term.xreplace({x: span.low})
    total = finite_total(term, x, span, facts, case)
    if total is None:
        raise Unsupported("the mean of a part of the log density diverges")
    return total
