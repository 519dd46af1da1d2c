"""Summaries of a whole number from its probabilities alone, where its mass function has no usable formula.

A quantile is found by bisection on P(n <= k). For a mode or a highest-density region, P(n = k) is listed outwards from
the middle, until each tail weighs less than the values that are taken. A mean gets digits likewise.
With a ~ Poisson(2) and n ~ Poisson(a),
P(n <= 1) is below 1/2 and P(n <= 2) is not, so the median is 2.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial

import sympy as sp
from flint import arb

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Implicit, Whole
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import substituted
from exactbayes.cutoffs import MOST_COUNT_CHANCE_TERMS
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.bayes.posterior import Posterior, converges
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.questions.chances import probability
from exactbayes.inference.questions.count_records import ByChances
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.inference.summaries.cumulative import least_whole
from exactbayes.inference.summaries.heaviest import heaviest
from exactbayes.inference.summaries.quantiles import check_level
from exactbayes.model.answers import Listed

_BITS = 60
_SPARE = 16
_FIRST_BOUNDED = 8  # from here on, most slowly growing functions are below a power


class CountChances:
    """It serves one question. Each summary raises `refusal` if it meets a symbol, or a level of 0 or 1."""

    def __init__(self, posterior: Posterior, count: sp.Expr, refusal: Limit | Unsupported) -> None:
        self.posterior, self.count, self.refusal = posterior, count, refusal
        self.span = ranges_of(posterior.model, posterior.facts).of_expression(count)
        if not self.span.integer:
            raise refusal
        self.ledger = posterior.ledger()
        self.ledger.record(ByChances(count))
        self.case = CaseSplit(self.ledger.facts)

    def quantile(self, level: sp.Expr) -> Result[sp.Expr]:
        return self.ledger.result(sp.Integer(self._quantile(level)))

    def interval(self, level: sp.Expr) -> Result[Listed]:
        return self.ledger.result(tuple(map(sp.Integer, self._interval(level))))

    def mode(self) -> Result[Listed]:
        median = self._quantile(sp.S.Half)
        masses = self._likely(median, median, lambda enclosed: max(ball.lower() for ball in enclosed))
        return self.ledger.result(tuple(self.case.greatest(masses, masses.__getitem__)))

    def hdi(self, level: sp.Expr) -> Result[Listed]:
        low, high = self._interval(level)

        def lightest(enclosed: Iterable[arb]) -> arb:
            """A bound below the last mass that it takes to reach the level."""
            wanted = balls.enclose(level, _BITS)
            for ball in sorted(enclosed, key=arb.lower, reverse=True):
                wanted -= ball
                if wanted < 0:
                    return ball.lower()
            return arb(0)

        stretches = heaviest(list(self._likely(low, high, lightest).items()), level, self.case)
        return self.ledger.result(tuple(end for stretch in stretches for end in stretch))

    def mean(self, formula: sp.Expr, k: sp.Symbol) -> Result[sp.Expr]:
        """Digits for the mean of a formula in the count k. Its tail is bounded by that of a moment."""
        low = self.span.low
        if not low.is_Integer or formula.free_symbols != {k}:
            raise self.refusal
        start = max(int(low), _FIRST_BOUNDED)
        far = self.ledger.facts.given(k >= start, Whole(k))
        order = next((m for m in (1, 2, 4) if far.holds(formula <= k**m) and far.holds(-formula <= k**m)), None)
        if order is None:
            raise self.refusal
        moment = self.posterior.share(
            self.posterior.total(self.posterior.weigh(times=self.count**order)), self.posterior.order
        )
        if moment.value.free_symbols or moment.provisos or not converges(moment.value):
            raise self.refusal
        if not balls.enclose(moment.value, _BITS) < (MOST_COUNT_CHANCE_TERMS // 3) ** order:
            raise self.refusal  # the terms that can be added would not cover the bulk
        mass = cache(partial(self._chance, sp.Eq))

        def ball(bits: int) -> arb:
            with working(bits + GUARD):
                total, rest = arb(0), balls.enclose(moment.value, bits + _SPARE)
                for value in range(low, start + MOST_COUNT_CHANCE_TERMS):
                    if mass(value) != 0:
                        chance = balls.enclose(mass(value), bits + _SPARE)
                        total += chance * balls.enclose(substituted(formula, {k: sp.Integer(value)}), bits + _SPARE)
                        rest -= chance * value**order
                    if value >= start and rest * 2**bits < abs(total):
                        break
                return total + arb(0, rest.abs_upper())

        return self.ledger.result(Implicit(f"the mean of a function of {self.count}", ball))

    def entropy(self) -> Result[sp.Expr]:
        raise self.refusal

    def _interval(self, level: sp.Expr) -> tuple[int, int]:
        self._check(level)
        return self._quantile((1 - level) / 2), self._quantile((1 + level) / 2)

    def _quantile(self, level: sp.Expr) -> int:
        self._check(level)
        low, high = self.span.low, self.span.high
        return least_whole(lambda k: self.case.order(self._chance(sp.Le, k), level) >= 0, low, high)

    def _check(self, level: sp.Expr) -> None:
        self.ledger.use(check_level(level, self.ledger.facts))
        if level in (0, 1) or sp.Tuple(level, self.span.low, self.span.high).free_symbols:
            raise self.refusal

    def _chance(self, relation: type[sp.Rel], k: int) -> sp.Expr:
        try:
            found = probability(self.posterior, relation(self.count, k))
        except Unsupported:
            raise self.refusal from None
        if found.value.free_symbols or found.provisos != self.posterior.normalizer.provisos:
            raise self.refusal
        return found.value

    def _likely(self, low: int, high: int, lightest: Callable[[Iterable[arb]], arb]) -> dict[sp.Expr, sp.Expr]:
        """The masses from `low` to `high` and beyond, in order, until each tail is below the `lightest` of them."""
        masses: dict[int, sp.Expr] = {}
        enclosed: dict[int, arb] = {}

        def listed(k: int) -> arb:
            limits.check("terms", len(masses), "the number of values to compare")
            masses[k] = self._chance(sp.Eq, k)
            enclosed[k] = balls.enclose(masses[k], _BITS)
            if not enclosed[k].is_finite():
                raise self.refusal
            return enclosed[k]

        with working(_BITS + GUARD):
            below = balls.enclose(self._chance(sp.Lt, low), _BITS)
            above = 1 - below - sum(map(listed, range(low, high + 1)), arb(0))
            while True:
                least = lightest(enclosed.values())
                if below < least and above < least:
                    return {sp.Integer(k): masses[k] for k in sorted(masses) if masses[k] != 0}
                if not above.rad() < max(below.mid(), above.mid()):
                    raise self.refusal  # the digits cannot tell whether any mass is left
                if below.mid() > above.mid():
                    low -= 1
                    below -= listed(low)
                else:
                    high += 1
                    above -= listed(high)
