"""The mass of a stretch, and the point at which the mass so far comes to a given amount.

The mass so far is an integral or a sum with a moving end. It is inverted by algebra where that can work, by bisection
over whole numbers, and otherwise to proven digits. For e^(-x) it is 1 - e^(-t), which reaches 1/2 at log(2).
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd

import sympy as sp
from flint import arb, fmpq_poly

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.intervals import POSITIVE, ZERO
from exactbayes.calculus.algebra.nodes import Implicit, fresh
from exactbayes.calculus.algebra.polynomials import dense_fraction
from exactbayes.calculus.algebra.precision import GUARD, UNKNOWN, working
from exactbayes.calculus.algebra.rational_functions import at, depends_on, split
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.integration.outcome import Closed, Divergent
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.crossings import crossing
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import ceiling_of
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import HIGHEST_DEGREE_INVERTED, MOST_BITS_OF_WHOLE_QUANTILE, MOST_FUNCTIONS_INVERTED
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.summaries.case_splits import CaseSplit, UnprovenTie
from exactbayes.inference.summaries.curves import roots
from exactbayes.model.evaluation import balanced

_BITS = 66


def finite_total(formula: sp.Expr, x: sp.Symbol, span: Span, facts: Facts, case: CaseSplit) -> sp.Expr | None:
    """The integral or the sum over a span, or None if it diverges in this case."""
    outcome = over_span(formula, x, span, facts)
    if isinstance(outcome, Divergent) or (isinstance(outcome, Closed) and not all(map(case.holds, outcome.provisos))):
        return None
    return outcome.value


def mass(formula: sp.Expr, x: sp.Symbol, span: Span, case: CaseSplit, *conditions: sp.Basic) -> sp.Expr:
    """The mass of a span, where these further conditions hold."""
    total = finite_total(formula, x, span, case.facts.given(*conditions), case)
    if total is None:
        raise Undefined("the distribution has no finite mass")
    return total


def total_of(weights: Sequence[sp.Expr]) -> sp.Expr:
    rational = [to_fmpq(weight) for weight in weights if weight.is_Rational]
    exact = to_rational(balanced(rational, operator.add)) if rational else sp.S.Zero
    return sp.Add(exact, *(weight for weight in weights if not weight.is_Rational))


def first_reaching(weights: Sequence[sp.Expr], target: sp.Expr, case: CaseSplit) -> int:
    """The first place at which the running total reaches the target, which the whole total is known to do."""
    doubtful: Sequence[int] = range(len(weights) - 1)
    certain = len(weights) - 1
    if len(weights) > 1 and all(part.is_Rational or not part.free_symbols for part in (target, *weights[:-1])):
        doubtful, certain = _by_balls(weights[:-1], target)
    for place in doubtful:
        if case.has_sign(total_of(weights[: place + 1]) - target, POSITIVE | ZERO):
            return place
    return certain


def _by_balls(weights: Sequence[sp.Expr], target: sp.Expr) -> tuple[list[int], int]:
    """The places that balls cannot settle, and the first that is proven to reach the target, or else the next."""
    doubtful: list[int] = []
    with working(_BITS + GUARD):
        excess = -balls.enclose(target, _BITS)
        for place, weight in enumerate(weights):
            excess += constant(weight)
            if excess > 0:
                return doubtful, place
            if not excess < 0:
                doubtful.append(place)
    return doubtful, len(weights)


def least_whole(reaches: Callable[[int], bool], low: sp.Expr, high: sp.Expr) -> int:
    """The least whole number in a span at which a test passes, which then passes for all above, and at the top."""
    start = next((int(end) for end in (low, high) if not infinite(end)), 0)
    below, above, stride = start - 1, start, 1
    while infinite(low) and reaches(below):
        below, above, stride = below - stride, below, 2 * stride
    while above < high and not reaches(above):
        below, above, stride = above, int(min(above + stride, high)), 2 * stride
        if stride.bit_length() > MOST_BITS_OF_WHOLE_QUANTILE:
            raise Limit("the value that is sought lies past 10^300")
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (below, middle) if reaches(middle) else (middle, above)
    return above


@dataclass
class Cumulative:
    """The mass of one smooth piece, from its low end up to a point `t`."""

    formula: sp.Expr
    x: sp.Symbol
    span: Span
    case: CaseSplit

    @cached_property
    def t(self) -> sp.Symbol:
        return fresh(self.x.name)

    @cached_property
    def whole(self) -> sp.Expr:
        return mass(self.formula, self.x, self.span, self.case)

    @cached_property
    def so_far(self) -> sp.Expr:
        inside = self.span.inner_conditions(self.t)
        return mass(self.formula, self.x, replace(self.span, high=self.t), self.case, *inside)

    @cached_property
    def enclosed(self) -> Callable[..., arb]:
        return balls.compiled(self.so_far, self.t)

    def up_to(self, point: sp.Expr) -> sp.Expr:
        if not self.span.integer and point == self.span.low:
            return sp.S.Zero
        return self.whole if point == self.span.high else at(self.so_far, self.t, point)

    def reaching(self, amount: sp.Expr, description: str) -> sp.Expr:
        """The least point up to which the mass is this much, which is above 0 and below the whole."""
        span, x = self.span, self.x
        symbolic = sp.Tuple(self.formula, span.low, span.high, amount).free_symbols - {x}
        if span.integer and not symbolic:
            return sp.Integer(least_whole(lambda k: self._reaches(sp.Integer(k), amount), span.low, span.high))
        exact = self._inverted(amount) if symbolic or self._invertible(amount) else None
        if exact is not None:
            return ceiling_of(exact, self.case.facts) if span.integer else exact
        if symbolic:
            raise Unsupported(
                f"{description} has no formula in these symbols", "Give them values to get proven digits."
            )
        return self._crossing(amount, description)

    def _reaches(self, point: sp.Expr, amount: sp.Expr) -> bool:
        if not self.so_far.has(sp.Sum, sp.Integral):  # exact powers are slow far out, and only a tie needs them
            with suppress(Limit), working(_BITS + GUARD):
                excess = self.enclosed(int(point), bits=_BITS) - balls.enclose(amount, _BITS)
                if excess > 0 or excess < 0:
                    return bool(excess > 0)
        gap = at(self.so_far, self.t, point) - amount
        try:
            return self.case.sign(gap) >= 0
        except UnprovenTie:
            return self.case.sign(mass(self.formula, self.x, replace(self.span, high=point), self.case) - amount) >= 0

    def _invertible(self, amount: sp.Expr) -> bool:
        """Whether a formula for the inverse is worth looking for."""
        value, t = self.so_far, self.t
        if len(amount.atoms(sp.Function)) > MOST_FUNCTIONS_INVERTED:
            return False
        kinds = {type(node) for node in value.atoms(sp.Function, sp.Integral) if depends_on(node, t)}
        if value.count(t) == 1:
            return kinds <= {sp.exp, sp.log, sp.erf, sp.erfc, sp.atan, sp.tanh, sp.asin}
        if kinds - {sp.exp} or value.count(t) >= HIGHEST_DEGREE_INVERTED:
            return False
        if kinds and depends_on(value.xreplace(dict.fromkeys(value.atoms(sp.exp), sp.S.One)), t):
            return False  # it is both inside and outside an exponential
        exponents = (power.exp for power in value.atoms(sp.Pow) if depends_on(power, t))
        return all(exponent.is_Rational and abs(exponent) <= HIGHEST_DEGREE_INVERTED for exponent in exponents)

    def _inverted(self, amount: sp.Expr) -> sp.Expr | None:
        span = self.span
        if span.integer and (self.so_far.count(self.t) != 1 or self.so_far.has(sp.Sum)):
            return None
        if not amount.free_symbols and _has_no_radicals(self.so_far - tidy(amount, self.case.facts), self.t):
            return None
        reach = Span(span.low - int(span.integer), span.high, low_open=True)
        scale, _ = split(self.formula, self.x)
        facts = self.case.facts
        inside = facts.within(self.t, replace(reach, integer=False))
        gap = tidy(self.so_far / scale, inside) - tidy(amount / scale, facts)
        if gap.count(self.t) > self.so_far.count(self.t):
            gap = self.so_far - amount
        trial = CaseSplit(facts)
        try:
            found = roots(gap, self.t, reach, trial)
        except (Limit, Unsupported):
            return None
        if len(found) != 1 or found[0].has(Implicit):
            return None
        # There is exactly one such point, so a lone root needs no condition; one of several may be the wrong one.
        if trial.supposed and self.so_far.count(self.t) > 1 and not all(map(self.case.holds, trial.supposed)):
            return None
        return found[0]

    def _crossing(self, amount: sp.Expr, description: str) -> sp.Expr:
        if _is_joint(self.formula, self.x) and _is_joint(self.so_far, self.t):
            return self._joint_crossing(amount, description)
        wanted, density = balls.compiled(amount), balls.compiled(self.formula, self.x)

        def excess(point: arb, bits: int) -> arb:
            return self.enclosed(point, bits=bits) / wanted(bits=bits) - 1

        def slope(point: arb, bits: int) -> arb:
            # In a far tail it is withheld: a tangent would lead much farther astray.
            rate = density(point) / wanted()
            return rate if 4 * rate * (abs(point) + 1) > 1 else UNKNOWN

        return crossing(excess, self.span.low, self.span.high, description, slope)

    def _joint_crossing(self, amount: sp.Expr, description: str) -> sp.Expr:
        """The same, where the density is itself an integral or a sum."""
        wanted, share = balls.compiled(amount / self.whole), self._share_below()

        def excess(point: arb, bits: int) -> arb:
            return _in_log_odds(share(point, bits), wanted(bits=bits))

        return crossing(excess, self.span.low, self.span.high, description)

    def _share_below(self) -> Callable[[arb, int], arb]:
        """The share of the mass that lies below a point: by one quadrature if x can be integrated first, by rule."""
        from exactbayes.calculus.numerics.charts import VariableRange  # slow to import, and seldom needed
        from exactbayes.calculus.numerics.marginal_totals import MarginalTotal

        inside = self.span.inner_conditions(self.t)
        below = _swapped(self.formula, self.x, replace(self.span, high=self.t), self.case.facts.given(*inside))
        whole = None if below is None else _swapped(self.formula, self.x, self.span, self.case.facts)
        if whole is None:
            return MarginalTotal(self.formula, VariableRange(self.x, self.span.low, self.span.high)).share
        share = balls.compiled(below / whole, self.t)
        return lambda point, bits: share(point, bits=bits)


def _has_no_radicals(value: sp.Expr, t: sp.Symbol) -> bool:
    """Whether it is a polynomial over the rationals whose roots are out of the solver's reach.

    That is so if it is irreducible, of a degree above 2, and no polynomial in a power of t + c.
    """
    fraction = dense_fraction(value, t, HIGHEST_DEGREE_INVERTED)
    if fraction is None or fraction[1].degree() > 0 or fraction[0].degree() <= 2:
        return False
    polynomial, n = fraction[0], fraction[0].degree()
    depressed = polynomial(fmpq_poly([-polynomial[n - 1] / (n * polynomial[n]), 1]))
    step = gcd(*(power for power, coefficient in enumerate(depressed.coeffs()) if coefficient))
    return step == 1 and [factor.degree() for factor, _ in polynomial.factor()[1]] == [n]


def _is_joint(formula: sp.Expr, x: sp.Symbol) -> bool:
    return any(x in total.free_symbols for total in formula.atoms(sp.Integral, sp.Sum))


def _swapped(formula: sp.Expr, x: sp.Symbol, span: Span, facts: Facts) -> sp.Expr | None:
    """The mass of a span with the two integrals taken in the other order; None unless a rule then closes that of x."""
    inner = next((factor for factor in sp.Mul.make_args(formula) if isinstance(factor, sp.Integral)), None)
    if inner is None or len(inner.limits) > 1 or _is_joint(formula / inner * inner.function, x):
        return None
    ((y, low, high),) = inner.limits
    if low.free_symbols or high.free_symbols:
        return None
    between = Span(low, high, low_open=True, high_open=True)
    outcome = over_span(formula / inner * inner.function, x, span, facts.within(y, between))
    if not isinstance(outcome, Closed) or outcome.provisos or _is_joint(outcome.value, y):
        return None
    return sp.Integral(outcome.value, (y, low, high))


def _in_log_odds(share: arb, wanted: arb) -> arb:
    """A ball with the sign of share - wanted. On this scale a distribution function is nearly straight."""
    gap = share - wanted
    if gap.contains(0) or not gap.is_finite():
        return gap
    odds = (share.abs_upper() * (1 - wanted) / ((1 - share).abs_upper() * wanted)).log()
    near = (share.mid() * (1 - wanted) / ((1 - share.mid()) * wanted)).log()
    return next(guide for guide in (near, odds, gap) if guide * gap.sgn() > 0)
