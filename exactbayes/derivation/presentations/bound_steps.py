"""Why an answer with symbols lies on one side of a bound, or what decides its side: the sign of their difference.

τ² - Var(θ | y) = nτ⁴/(nτ² + σ²), and each factor of that is positive.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word
from exactbayes.derivation.written import Minus, Plus, Slot, agrees
from exactbayes.model.answers import Answer, Value


def comparison(stage: Stage, found: Answer, relation: str, bound: sp.Expr) -> Steps:
    """For the claim that the answer stands in this relation, such as `<`, to the bound."""
    assert isinstance(found, Value)
    pair, facts = sp.Tuple(found.exact, bound), found.facts
    if not pair.free_symbols or not is_short(pair) or not (found.exact - bound).is_rational_function():
        return
    sides = [(stage.in_full(found.find.question), found.exact), (Slot("bound", bound), bound)]
    (high, greater), (low, less) = sides[::-1] if relation[0] in "<≤" else sides
    difference = sp.factor(greater - less)
    if less == 0 or difference == 0 or not is_short(difference) or not agrees(difference, greater - less, facts):
        return
    yield Note("Find the sign of the difference.", title="Comparison")
    lines = [Line(Plus(_spelt(greater), Minus(_spelt(less))), "substitute")]
    yield Calculation(Plus(high, Minus(low)), [*lines, Line(_spelt(difference), "over one denominator")])
    doubtful = sp.Mul(*(x for x in sp.Mul.make_args(difference) if not _is_plainly_positive(x, facts)))
    if doubtful == 1:
        yield Note("Each factor of this is positive.")
    else:
        yield Note("This has the sign of ", _spelt(doubtful), *_why(stage, doubtful, facts), ".")


def _spelt(value: sp.Expr) -> sp.Expr:
    """In the problem's own symbols, whose signs are known, whatever letters the solution has made."""
    return value.xreplace({x: Slot(x.name, x) for x in value.free_symbols})


def _is_plainly_positive(factor: sp.Expr, facts: Facts) -> bool:
    return _has_no_negative_term(factor.as_base_exp()[0], facts) and facts.positive(factor)


def _has_no_negative_term(value: sp.Expr, facts: Facts) -> bool:
    return all(map(facts.nonnegative, sp.Add.make_args(value)))


def _why(stage: Stage, value: sp.Expr, facts: Facts) -> list[Word]:
    """A sum's sign may be plain once a symbol is measured from its bound, as n is by n - k."""
    sign = "positive" if facts.positive(value) else "never negative" if facts.nonnegative(value) else ""
    if not sign:
        return [", which is negative"] if facts.positive(-value) else []
    gap = stage.unused("jdm")
    for bound in (one for one in facts.conditions if isinstance(one, sp.Ge | sp.Le | sp.Gt | sp.Lt)):
        if bound.gts.is_Symbol and value.is_polynomial():
            shifted = sp.expand(value.xreplace({bound.gts: bound.lts + gap}))
            if is_short(shifted) and _has_no_negative_term(shifted, facts.given(gap >= 0)):
                known = sp.Eq(gap, bound.gts - bound.lts, evaluate=False)
                return [". With ", known, ", that is ", shifted, f", which has no negative term, and is {sign}"]
    return [f", which is {sign} for all the values allowed"]
