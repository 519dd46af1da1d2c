"""The limits of the parts of one answer, as a symbol nears a point from inside its range.

The answer's provisos must hold near the point. Each limit is proven by leading terms (`limiting.py`), case by case
where it turns on the sign of another symbol. As a number of draws grows, their means stay as they are, so that
(a + Σx)/(a + b + n) tends to the mean of x.
"""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.nodes import Label, Lookup, fresh, indicator
from exactbayes.calculus.algebra.spans import infinite
from exactbayes.calculus.integration.asymptotics import Undecided
from exactbayes.calculus.integration.limiting import Approach, Like, MayVanish
from exactbayes.calculus.proving.domains import NOT_REAL
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.calculus.proving.relations import nonvanishing
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.questions.hidden_symbols import brought_out, check_unsummarized, hiding, sum_like
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.case_splits import CaseSplit, by_cases
from exactbayes.model.sequences import Aggregate, Element, Run, Statistic, Summary


class ProvisoFails(Undefined):
    """The answer's formula does not hold near the point."""

    proviso: Boolean


def no_limit_found() -> Unsupported:
    return Unsupported("no limit could be proven; there may be none", "Ask for the answer itself, to see its form.")


class Nearing:
    """`ledger` holds what the answer that was `found`, and the limits so far, rest on apart from the variable."""

    def __init__(self, posterior: Posterior, variable: sp.Expr, point: sp.Expr, found: Result[object]) -> None:
        self.posterior, self.variable, self.point = posterior, variable, point
        self._ranges = ranges_of(posterior.model, posterior.facts)
        self.x = variable if variable.is_Symbol else fresh()
        self._names = (
            {} if variable.is_Symbol else dict.fromkeys((variable, posterior.constant(variable).value), self.x)
        )
        self.holds_means = False
        """Whether a mean of a growing number of draws was kept as it is."""
        found = found.renamed(self._names)
        self._needed = [proviso for proviso in found.provisos if self._moves(proviso)]
        known = found.forgetting(lambda fact: fact in self._needed)
        ranges = [fact for fact in conjuncts(known.facts.conditions) if self._moves(fact)]
        self._range = [fact for fact in ranges if not fact.has(Statistic)]
        if variable not in posterior.model.symbols:
            self._range += self._ranges.of_expression(variable).conditions(self.x)
        lasting = known.forgetting(self._moves)
        divisors, normalizers = (
            tuple(value for value in values if not self._moves(value.xreplace(self._names)))
            for values in (found.divisors, found.normalizers)
        )
        self.ledger = Ledger(Facts(tuple(fact for fact in conjuncts(known.facts.conditions) if fact not in ranges)))
        self.ledger.use(replace(lasting, facts=self.ledger.facts, divisors=divisors, normalizers=normalizers))
        if Facts(tuple(self._range)).whole(self.x) and not infinite(point):
            raise Undefined(f"{variable} takes only whole values, so it cannot near {point}", "Put that value in.")

    def _moves(self, value: sp.Basic) -> bool:
        return bool(value.has(self.x)) or any(self._moves(each.definition) for each in value.atoms(Statistic))

    def branch(self) -> Nearing:
        """A copy with a ledger of its own, for a method that may come to nothing."""
        other = copy(self)
        other.ledger = Ledger(self.ledger.facts)
        other.ledger.use(self.ledger.result(None))
        return other

    def is_near(self, *conditions: Boolean) -> bool:
        """Whether they are proven to hold near the point."""
        return all(self.of(indicator(condition)) == 1 for condition in conditions)

    def of(self, value: sp.Basic) -> sp.Basic:
        """Its limit. What that needs of the other symbols goes into the ledger."""
        if isinstance(value, sp.Tuple):
            return sp.Tuple(*map(self.of, value))
        if isinstance(value, Label):
            return value
        if isinstance(value, Lookup) and not self._moves(value.args[0].xreplace(self._names)):
            return Lookup(value.args[0], value.args[1], self.of(value.args[2]))
        return self.ledger.use(self.within(value))

    def within(self, value: sp.Expr, *conditions: Boolean) -> Result[sp.Expr]:
        """Its limit where these hold too."""
        if self._names:
            check_unsummarized(value, self.variable)
        value = self._with_means(spelt_out(value).xreplace(self._names))
        needed = [self._with_means(proviso) for proviso in self._needed]
        ledger = Ledger(self.ledger.facts.given(*self._range, *conditions))
        if not value.has(Like):
            value = tidy(value, ledger.facts.given(*needed))
        while True:
            try:
                found = ledger.use(by_cases(ledger.facts, lambda case: self._limit(value, needed, case)))
                return ledger.result(found).forgetting(lambda fact: fact.has(self.x))
            except MayVanish as doubt:
                before = ledger.facts
                ledger.require(*nonvanishing(doubt.value, ledger.facts))
                if ledger.facts == before or ledger.facts.impossible():
                    raise no_limit_found() from None

    def _with_means(self, value: sp.Basic) -> sp.Basic:
        """With each sum of a growing number of draws as that number times their mean."""
        if any(run.has(self.x) for run in value.atoms(Run)):
            value = self.ledger.use(self.posterior.constant(value))
        value = brought_out(value, self.x)
        changes = {statistic: self._term_by_term(statistic) for statistic in hiding(value, self.x)}
        for statistic in sorted(value.atoms(Statistic), key=sp.default_sort_key):
            summary = statistic.definition
            if statistic in changes or not self._moves(statistic):
                continue
            # A term that holds its own index, as i y[i] does, has no mean that could stay as it is.
            is_trend = summary.body.xreplace(dict.fromkeys(summary.body.atoms(Element), self.x)).has(summary.index)
            if is_trend or summary.summary is Summary.PRODUCT or not infinite(self.point):
                raise self._moving_summary()
            self.holds_means, kept = True, statistic
            if summary.summary is Summary.SUM:
                kept = Statistic(Aggregate(Summary.MEAN, *summary.args[1:]))
                changes[statistic] = (summary.high - summary.low + 1) * kept
            self.ledger.learn(self._ranges.conditions(kept))
        if any(run.has(self.x) for run in value.atoms(Run)):
            raise no_limit_found()
        return value.xreplace(changes)

    def _moving_summary(self) -> Unsupported:
        return Unsupported(f"a summary of the data changes with {self.variable}", "Observe numbers instead.")

    def _term_by_term(self, statistic: Statistic) -> sp.Expr:
        """A sum of a fixed number of terms that all behave alike, as the sum of their leading terms."""
        summary = statistic.definition
        is_plain = not (
            hiding(summary.body, self.x) or summary.body.has(Run) or self._moves(summary.high - summary.low)
        )
        letters, known = self._ranges.about(summary.body)
        case = CaseSplit(self.ledger.facts.given(*self._range, *known.conditions))
        with suppress(Undecided, MayVanish):
            paths = self._paths([], case)
            if is_plain and summary.summary is Summary.SUM and len(paths) == 1:
                coefficient, scale = paths[0].leading(summary.body.xreplace(letters))
                body = tidy(coefficient, case.facts).xreplace({letter: part for part, letter in letters.items()})
                if not case.supposed and not scale.has(summary.index, *letters.values()):
                    constant, varying = body.as_independent(summary.index, as_Add=False)
                    total = sum_like(varying, summary)
                    self.ledger.learn(self._ranges.around(total.free_symbols).conditions)
                    return Like(constant * total, scale, fresh(), self.x)
        raise self._moving_summary()

    def _limit(self, value: sp.Expr, needed: list[Boolean], case: CaseSplit) -> sp.Expr:
        try:
            limits = [tidy(path.limit(value), case.facts) for path in self._paths(needed, case)]
        except Undecided:
            raise no_limit_found() from None
        if any(limit.has(*NOT_REAL, sp.AccumBounds) for limit in limits):
            raise no_limit_found()
        first, last = limits[0], limits[-1]
        if case.order(first, last):
            advice = f"Keep {self.variable} to one side with `assume`."
            raise Undefined("the limits from above and from below differ", advice)
        return first

    def _paths(self, needed: list[Boolean], case: CaseSplit) -> list[Approach]:
        """Those that stay inside the range. The provisos hold along each."""
        sides = [-int(sp.sign(self.point))] if infinite(self.point) else [1, -1]
        paths = [Approach(self.x, self.point, side, case) for side in sides]
        # Bounds by numbers go first, since they settle a side with no supposition.
        bounds = sorted(self._range, key=lambda fact: (not fact.is_Relational, len(fact.free_symbols)))
        paths = [path for path in paths if all(map(path.holds, bounds))]
        if not paths:
            raise Undefined(f"{self.variable} cannot near {self.point} within its range", "Widen its `assume`.")
        for proviso in needed:
            verdicts = [path.holds(proviso) for path in paths]
            if all(verdicts):
                continue
            cause = f"the answer has a formula only where {proviso}, which fails near the limit"
            if any(verdicts):
                raise Unsupported(cause, f"Keep {self.variable} to one side with `assume`.")
            refusal = ProvisoFails(cause, "Narrow the symbols to where it has an answer.")
            refusal.proviso = proviso
            raise refusal
        return paths
