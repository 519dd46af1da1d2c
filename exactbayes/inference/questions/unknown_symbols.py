"""`solve` and `least`: the values of a symbol at which a condition on questions holds.

The questions are answered as formulas in the symbol, and the condition is solved. Where there is no such formula, a
quantile is restated as a probability, or whole values are tried in turn.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.spans import infinite
from exactbayes.cutoffs import TERMS_BEFORE_ALGEBRA
from exactbayes.errors import Contradiction, InvalidDistribution, Limit, Unsupported
from exactbayes.inference.questions.finishing import Solver, each_of, finished, tidied
from exactbayes.inference.questions.searching import Scan, without_quantile
from exactbayes.inference.questions.special_cases import with_values
from exactbayes.inference.questions.valuations import valuation
from exactbayes.inference.results import Ledger
from exactbayes.inference.summaries import equations
from exactbayes.inference.trace import Posed
from exactbayes.model.answers import Answer, Range, Value, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Find, Query, questions_in


def sought(find: Find, solver: Solver) -> Answer:
    condition, symbol = find.question.subjects
    scan = Scan(find, solver)
    if scan.is_possible and scan.sets_size and (found := scan.answer(TERMS_BEFORE_ALGEBRA)):
        return found
    try:
        return _consistent(find, solver) if find.model.statements else _by_formulas(find, solver)
    except equations.SeveralRanges:
        raise
    except (Limit, Unsupported):
        restated = without_quantile(condition, find, solver)
        if restated is not None:
            question = Query(find.question.ask, [restated, symbol])
            return replace(sought(replace(find, question=question), solver), find=find)
        if scan.is_whole and not scan.wants_least and scan.span.low.is_Integer and infinite(scan.span.high):
            raise Limit(
                f"this cannot be solved for {symbol} by formulas, and there is no last value to try",
                f"Give it an end, as in `assume {symbol} in {{{scan.span.low}..100}}`, or use `least`.",
            ) from None
        if scan.is_possible and (found := scan.answer(limits.current().terms)):
            return found
        if not scan.is_possible:
            raise
    raise limits.exceeded("terms", f"the search for {symbol}, which got as far as {scan.next - 1},")


def _by_formulas(find: Find, solver: Solver) -> Answer:
    condition, symbol = find.question.subjects
    questions = questions_in(condition)
    valued = valuation(find, questions)
    posed = valued.condition_on(symbol, condition, solver)
    ledger = Ledger(posed.facts)
    on_symbol = ledger.use(posed)
    ledger.record(Posed(condition, dict(zip(questions, valued.values.value, strict=True))))
    if find.question.ask is Ask.LEAST:
        least = ledger.use(equations.least(on_symbol, symbol, ledger.facts))
        return finished(Value, find, ledger.result(least), *valued.remarks, exact=tidied(least, ledger.facts))
    found = each_of(ledger.use(equations.solve(on_symbol, symbol, ledger.facts)), lambda x: tidied(x, ledger.facts))
    return finished(listing, find, ledger.result(found), *valued.remarks, found=found)


def _consistent(find: Find, solver: Solver) -> Answer:
    """The solutions at which the given probabilities do not clash, even those that the question does not use."""
    from exactbayes.inference.events.consistency import allowed, check  # most models have no events

    model, symbol = find.model, find.question.subjects[1]

    def fits(value: sp.Expr) -> bool:
        try:
            if not (value.has(Implicit) or infinite(value)):
                check(with_values(replace(model, variables=(), symbols=()), {symbol: value}))
        except (Contradiction, InvalidDistribution):
            return False
        return True

    check(model)
    narrower = model.assuming(allowed(model, symbol))
    found = replace(_by_formulas(replace(find, model=narrower), solver), find=find)
    if isinstance(found, Range):
        # At an end, a condition of some P(A | B) may have probability 0.
        low_open, high_open = found.low_open or not fits(found.low), found.high_open or not fits(found.high)
        return replace(found, low_open=low_open, high_open=high_open)
    return replace(found, exact=tuple(filter(fits, found.exact))) if isinstance(found, Values) else found
