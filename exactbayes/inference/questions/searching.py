"""Where a question has no formula in the symbol that is sought: restating it, and trying whole values in turn.

`median(x) > 3` is restated as `P(x <= 3) < 1/2`. The least n at which the sum of n dice probably passes 20 is found by
solving the problem for n = 1, 2, ...
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import progress
from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.cutoffs import TERMS_PER_SOLVED_MODEL
from exactbayes.errors import ExactBayesError, Limit, Unsupported
from exactbayes.inference.questions.finishing import Solver
from exactbayes.inference.questions.special_cases import MEANINGLESS, each_expression, with_values
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.inference.summaries.equations import is_met, never_met, one_range, with_results
from exactbayes.inference.trace import Scanned
from exactbayes.model.answers import Answer, Distribution, Value, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.laws import UniformGrid, Urn, nested
from exactbayes.model.model import assumed
from exactbayes.model.questions import Find, Query, questions_in
from exactbayes.model.sequences import Aggregate, Element


def is_continuous(find: Find, subject: sp.Expr, given: Boolean, solver: Solver) -> bool:
    """Whether its distribution function has no jump and no flat stretch, so that each level has one quantile."""
    found = solver(replace(find, question=Query(Ask.DISTRIBUTION, [subject], given)))
    if not isinstance(found, Distribution) or found.marginal.atoms:
        return False
    spans = [piece.spans[0] for piece in found.marginal.pieces if piece.formula != 0]
    return not any(span.integer for span in spans) and len({s.low for s in spans} - {s.high for s in spans}) == 1


def without_quantile(condition: Boolean, find: Find, solver: Solver) -> Boolean | None:
    """A bound on a quantile, as one on the probability up to that bound; None for any other condition."""
    if not condition.is_Relational:
        return None
    relation = condition if isinstance(condition.lhs, Query) else condition.reversed
    query, value = relation.args
    if not isinstance(query, Query) or query.ask not in (Ask.MEDIAN, Ask.QUANTILE) or query.held or value.has(Query):
        return None
    subject, level = (*query.subjects, sp.S.Half)[:2]
    if not (level.is_Rational and 0 < level < 1):
        return None
    try:
        if not isinstance(relation, sp.Gt | sp.Le) and not is_continuous(find, subject, query.given, solver):
            return None
    except (Limit, Unsupported):
        return None
    return relation.func(level, Query(Ask.PROBABILITY, [subject <= value], query.given), evaluate=False)


class Scan:
    """Solves the problem afresh for each whole value in turn, so it leans on no monotonicity."""

    def __init__(self, find: Find, solver: Solver) -> None:
        self.find, self.solver = find, solver
        self.condition, self.symbol = find.question.subjects
        self.wants_least = find.question.ask is Ask.LEAST
        facts = assumed(find.model)
        self.is_whole = self.wants_least or facts.whole(self.symbol)
        self.span = facts.given(Whole(self.symbol)).bounds(self.symbol)
        ends = (self.span.low,) if self.wants_least and infinite(self.span.high) else (self.span.low, self.span.high)
        self.is_possible = self.is_whole and all(end.is_Integer for end in ends)
        self.next = int(self.span.low) if self.is_possible else 0
        self.sets_size = _sets_size(find, self.symbol)
        self.spent = 0
        self.found: list[sp.Expr] = []
        self.solved = False
        self.fault: ExactBayesError | None = None

    def answer(self, budget: int) -> Answer | None:
        """None if the values that the budget pays for do not settle it."""
        while self.next <= self.span.high and not (self.wants_least and self.found):
            if self.spent > budget:
                self._check_meaning()
                return None
            self.spent += TERMS_PER_SOLVED_MODEL
            if self.sets_size:
                self.spent += abs(self.next) // 2
            if self.next % 50 == 0:
                progress.report(f"trying {self.symbol} = {self.next}")
            met = self._is_met(sp.Integer(self.next))
            if met is None:
                self.is_possible = False
                return None
            if met:
                self.found.append(sp.Integer(self.next))
            self.next += 1
        self._check_meaning()
        trace = (Scanned(int(self.span.low), self.next - 1),)
        if not self.wants_least:
            found: tuple[sp.Expr, ...] | Span = tuple(self.found)
            if not self.condition.has(sp.Eq):
                found = one_range([Span(value, value, True) for value in self.found], self.symbol, CaseSplit(Facts()))
            return listing(found, find=self.find, trace=trace)
        if not self.found:
            raise never_met(self.symbol)
        return Value(self.found[0], find=self.find, trace=trace)

    def _check_meaning(self) -> None:
        """Refuse a problem that had no meaning at any value tried."""
        if self.fault and not self.solved:
            raise self.fault

    def _is_met(self, value: sp.Integer) -> bool | None:
        """Whether the problem has a meaning at this value and meets the condition; None if other symbols decide."""
        model, symbol, case = self.find.model, self.symbol, CaseSplit(Facts())
        own = [part for part in conjuncts(assumed(model).conditions) if part.has(symbol)]
        if any(part.free_symbols != {symbol} for part in own):
            return None
        if not all(is_met(part, symbol, value, case) for part in own):
            return False
        model = replace(model, symbols=tuple(other for other in model.symbols if other != symbol))
        model, observations = with_values((model, self.find.observations), {symbol: value})
        pinned = replace(self.find, model=model, observations=observations)
        results = {}
        for query in questions_in(self.condition):
            try:
                result = self.solver(replace(pinned, question=query.xreplace({symbol: value})))
            except MEANINGLESS as fault:
                self.fault = fault
                return False
            exact = result.exact if isinstance(result, Value | Values) else ()
            numbers = exact if isinstance(exact, tuple) else (exact,)
            if len(numbers) != 1 or numbers[0].free_symbols or result.provisos:
                return None
            results[query] = numbers[0]
        self.solved = True
        return is_met(with_results(self.condition, results), symbol, value, case)


def _sets_size(find: Find, symbol: sp.Symbol) -> bool:
    """Whether it ends a slice or a range, or numbers a draw."""
    laws = (law for variable in find.model.variables for case in variable.all_cases for law in nested(case.law))
    drawn_from = (law.contents if isinstance(law, Urn) else law for law in laws)
    sizes = [end for law in drawn_from if isinstance(law, UniformGrid) for end in (law.first, law.last)]

    def noted(expression: sp.Basic) -> sp.Basic:
        sizes.extend(expression.atoms(Aggregate, Element))
        return expression

    each_expression(find, noted)
    return any(symbol in size.free_symbols for size in sizes)
