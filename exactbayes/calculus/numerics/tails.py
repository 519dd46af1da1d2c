"""Bounds on a formula all the way to infinity.

A value is `factor * exp(exponent)`, and both parts are expansions that hold on the whole region. So the huge parts of
a product cancel in the exponent before anything is estimated. Each special function has an asymptotic form whose
remainder is proven: for z ≥ 1, erfc(z) is exp(-z²) (1 + [-1/2, 0]/z²)/(z √π). A function with no such form is bounded
by its values on the range of its argument, or raises `Unbounded`.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.precision import ONE, ZERO
from exactbayes.calculus.algebra.special_functions import BetaRatio, LowerGamma, UpperGamma
from exactbayes.calculus.numerics.bounding import Arithmetic, Unbounded, derivative_program
from exactbayes.calculus.numerics.expansions import (
    CONSTANT,
    LOGS,
    SHARE,
    Enclosure,
    Expansion,
    Monomial,
    Power,
    TailRegion,
    negated,
    number,
    plus,
    scaled,
)
from exactbayes.calculus.numerics.programs import Instruction, constant
from exactbayes.calculus.numerics.risings import RisingProduct

Real = Callable[[arb], arb]


class TailValue(NamedTuple):
    """`factor * exp(exponent)`."""

    factor: Expansion
    exponent: Expansion


def steady(value: Enclosure | arb | fmpq | Power, monomial: Monomial = CONSTANT) -> TailValue:
    """A number, or any function with values in an interval, times a monomial."""
    return TailValue(scaled(number(value), Enclosure.of(1), monomial), {})


def _negated(value: TailValue) -> TailValue:
    return TailValue(negated(value.factor), value.exponent)


class Tails(Arithmetic[TailValue]):
    def __init__(self, region: TailRegion) -> None:
        self.region = region

    def constant(self, node: sp.Basic, ball: arb) -> TailValue:
        if node.is_Pow and node.exp is sp.S.Half and node.base.is_Rational:
            return steady(Enclosure.of_root(fmpq(1), to_fmpq(node.base)))
        return steady(to_fmpq(node) if node.is_Rational else ball)

    def plain(self, value: TailValue) -> Expansion:
        return self.region.times(value.factor, self.region.exp(value.exponent)) if value.exponent else value.factor

    def span(self, value: TailValue) -> Enclosure:
        return self.region.span(self.plain(value))

    def sign(self, value: TailValue) -> int:
        return self.region.sign(value.factor)

    def largest(self, value: TailValue, weight: Expansion) -> arb:
        """An upper bound, maybe infinite, of the size times exp(weight)."""
        lead, rest = self.region.split(value.factor)
        top = self.region.highest(plus(value.exponent, weight, self.region.log_of(lead)))
        return (Enclosure(top, top).exp() * Enclosure(ZERO, self.region.span(rest).size())).high

    def either(self, one: TailValue, another: TailValue) -> TailValue:
        return self.add(self.multiply(one, steady(SHARE)), self.multiply(another, steady(SHARE)))

    def add(self, *terms: TailValue) -> TailValue:
        simple = TailValue(plus(*(term.factor for term in terms if not term.exponent)), {})
        return reduce(self._add_two, [term for term in terms if term.exponent], simple)

    def _add_two(self, one: TailValue, another: TailValue) -> TailValue:
        if not one.factor or not another.factor:
            return one if one.factor else another
        region = self.region
        gap = plus(another.exponent, negated(one.exponent))
        span = region.span(gap)
        if -span.low < span.high:
            one, another, gap = another, one, negated(gap)
        if span.low.is_finite() or span.high.is_finite():
            return TailValue(plus(one.factor, self.plain(TailValue(another.factor, gap))), one.exponent)
        # Neither outweighs the other throughout: take out whichever is larger at each point.
        side = self.sign(one)
        if side and side == self.sign(another):
            logs = [self.log(term if side > 0 else _negated(term)).factor for term in (one, another)]
            return TailValue(number(Enclosure(ONE, arb(2)) * Enclosure.of(side)), self._larger(*logs))
        shares = plus(scaled(one.factor, SHARE), scaled(another.factor, SHARE))
        return TailValue(shares, self._larger(one.exponent, another.exponent))

    def _larger(self, one: Expansion, another: Expansion) -> Expansion:
        gap = self.region.collapsed(plus(another, negated(one)))
        return plus(one, {monomial: Enclosure(ZERO, part.high) for monomial, part in gap.items() if part.high > 0})

    def multiply(self, *factors: TailValue) -> TailValue:
        product = reduce(self.region.times, [part.factor for part in factors])
        return TailValue(product, plus(*(part.exponent for part in factors)))

    def power(self, base: TailValue, exponent: sp.Expr) -> TailValue:
        if exponent.is_Rational:
            return self.raised(base, exponent.p if exponent.is_Integer else Fraction(exponent.p, exponent.q))
        return self._to_the(base, steady(constant(exponent)))

    def raised(self, base: TailValue, p: Power) -> TailValue:
        return TailValue(self.region.power(base.factor, p), scaled(base.exponent, Enclosure.of(p)))

    def _to_the(self, base: TailValue, exponent: TailValue) -> TailValue:
        return self.exp(self.multiply(exponent, self.log(base)))

    def exp(self, value: TailValue) -> TailValue:
        exponent, monomial = dict(self.plain(value)), [Fraction(0)] * 4
        for place, log in zip((0, 2), LOGS, strict=True):
            if log in exponent and (p := exponent[log].exact) is not None:
                monomial[place] = Fraction(int(p.p), int(p.q))
                del exponent[log]
        return TailValue({tuple(int(p) if p.denominator == 1 else p for p in monomial): Enclosure.of(1)}, exponent)

    def log(self, value: TailValue) -> TailValue:
        return TailValue(plus(self.region.log(value.factor), value.exponent), {})

    def _small(self, z: TailValue, p: int, low: arb | fmpq | int, high: arb | fmpq | int) -> TailValue:
        """Something between low/z^p and high/z^p."""
        return self.multiply(steady(Enclosure.of(low).hull(Enclosure.of(high))), self.raised(z, -p))

    def erfc(self, z: TailValue) -> TailValue:
        span = self.span(z)
        if span.size().is_finite():
            return self._bounded(z, lambda k, at: _erfc_slope(at) if k else at.through(arb.erfc))
        if span.high < -1:
            return self.add(steady(2), _negated(self.erfc(_negated(z))))
        if span.high.is_finite():
            return steady(Enclosure(span.high.erfc(), arb(2)))
        if span.low < 1:  # for the positive part x of z, it is exp(-x²) times at least 1/(√π (1 + x)), and at most 2
            positive = z if span.low >= 0 else TailValue(self._larger({}, self.plain(z)), {})
            highs = {own: Enclosure.of(part.high) for own, part in self._larger({}, self.plain(z)).items()}
            rest = scaled(self.region.log(plus(number(1), highs)), -SHARE)
            spread = TailValue(number(Enclosure(1 / arb.const_sqrt_pi(), arb(2))), rest)
            return self.multiply(self.exp(_negated(self.raised(positive, 2))), spread)
        gaussian = self.exp(_negated(self.raised(z, 2)))
        series = self.add(steady(1), self._small(z, 2, fmpq(-1, 2), 0))
        return self.multiply(gaussian, series, self.raised(z, -1), steady(1 / arb.const_sqrt_pi()))

    def erf_window(self, middle: TailValue, half: TailValue) -> TailValue:
        if self.sign(half) < 0:
            return _negated(self.erf_window(middle, _negated(half)))
        width = self.span(half)
        if not width.low > 0:  # by the mean value theorem
            somewhere = self.add(middle, self.multiply(half, steady(Enclosure(-ONE, ONE))))
            return self.multiply(steady(4 / arb.const_sqrt_pi()), half, self.exp(_negated(self.raised(somewhere, 2))))
        if side := self.sign(middle):
            size = middle if side > 0 else _negated(middle)
        else:
            size = TailValue({own: Enclosure(ZERO, part.size()) for own, part in self.plain(middle).items()}, {})
        # The share that it takes of the tail past |c| - h is least at c = 0, and grows with h.
        least = 1 - width.low.erfc() / (-width.low).erfc() if width.low < 8 else arb(0.99)
        return self.multiply(self.erfc(self.add(size, _negated(half))), steady(Enclosure(least, ONE)))

    def gamma(self, z: TailValue) -> TailValue:
        span = self.span(z)
        if span.low < 1 and self.sign(z) > 0 and span.low >= 0:
            return self.multiply(self._stirling(self.add(z, steady(1))), self.raised(z, -1))
        return self._stirling(z)

    def _stirling(self, z: TailValue) -> TailValue:
        span = self.span(z)
        if span.low > 0 and span.high.is_finite():  # convex, and never below 7/8
            ends = span.through(arb.gamma)
            return steady(ends if span.low > 1.47 or span.high < 1.46 else ends.hull(Enclosure.of(fmpq(7, 8))))
        main = self.multiply(self.add(z, steady(fmpq(-1, 2))), self.log(z))
        rest = self.add(steady((2 * arb.pi()).log() / 2), self._small(z, 1, 0, fmpq(1, 12)))
        return self.exp(self.add(main, _negated(z), rest))

    def rising(self, z: TailValue, length: TailValue) -> TailValue:
        span, d = self.span(z), self.span(length).ball()
        if span.low > 0 and span.high.is_finite():
            return steady(span.through(lambda x: x.rising(d)))
        if self.sign(z) <= 0:
            raise Unbounded
        if span.low > 0:  # its ratio to z^d rises to 1
            return self.multiply(self._to_the(z, length), steady(Enclosure(span.low.rising(d) / span.low**d, ONE)))
        shifted = self.multiply(self._to_the(self.add(z, steady(1)), length), steady(Enclosure((d + 1).gamma(), ONE)))
        return self.multiply(z, shifted, self.raised(self.add(z, length), -1))

    def risings(self, z: TailValue, product: RisingProduct) -> TailValue:
        span, degree, zeros = self.span(z), product.degree, product.zeros
        if self.sign(z) <= 0:
            raise Unbounded
        if 0 < span.low < product.longest and span.high.is_finite():
            return steady(span.through(product))
        if span.low > 0:  # its ratio to its highest power falls to 1
            ratio = Enclosure(ONE, product(span.low) / span.low**degree)
            return self.multiply(self.raised(z, degree), steady(ratio))
        lowest = self.multiply(self.raised(z, zeros), steady(product.lowest_coefficient()))
        if span.high.is_finite():  # and that to its lowest power rises
            ratio = Enclosure(ONE, product(span.high) / span.high**zeros / product.lowest_coefficient())
            return self.multiply(lowest, steady(ratio))
        # Each 1 + z/i lies between those for the first i and the last.
        between = self.add(steady(1), self.multiply(z, steady(Enclosure(ONE / product.longest, ONE))))
        return self.multiply(lowest, self.raised(between, degree - zeros))

    def _bounded(self, z: TailValue, coefficient: Callable[[int, Enclosure], Enclosure]) -> TailValue:
        return TailValue(self.region.taylor(self.plain(z), coefficient, ONE / 4, order=1), {})

    def other(self, step: Instruction, operands: list[TailValue]) -> TailValue:
        node, (*parameters, z) = step.node, operands
        if isinstance(node, sp.hyper) and not all(self.span(own).size().is_finite() for own in operands[1:]):
            return self._hyper_by_parameters(len(node.ap), *operands)
        span = self.span(z)
        fixed = not any(argument.free_symbols for argument in node.args[:-1])
        balls = [self.span(parameter).ball() for parameter in parameters]

        def function(x: arb) -> arb:
            return step.function(*balls, x)

        if isinstance(node, sp.floor | sp.ceiling) and not span.size().is_finite():
            return self.add(z, steady(-SHARE if isinstance(node, sp.floor) else SHARE))
        if isinstance(node, sp.Mod):
            return self.multiply(z, steady(SHARE))
        if isinstance(node, sp.sin | sp.cos) and not span.size() < 1:
            return steady(Enclosure(-ONE, ONE) if span.size() > 99 else function(span.ball()))
        if isinstance(node, sp.atan) and not span.size().is_finite():
            return self._far_atan(z, span)
        if isinstance(node, BetaRatio | LowerGamma | UpperGamma) and not fixed:
            if min(map(self.sign, parameters)) <= 0 or span.low < 0 or (isinstance(node, BetaRatio) and span.high > 1):
                raise Unbounded
            share = steady(SHARE)
            return share if isinstance(node, BetaRatio) else self.multiply(share, self.gamma(*parameters))
        if isinstance(node, sp.besselk) and not fixed and self.sign(z) > 0:
            return self._bessel_k_by_order(parameters[0], z)
        if fixed and self.sign(z) > 0 and type(node) in _AT_THE_ENDS:
            known: TailValue | None = getattr(self, _AT_THE_ENDS[type(node)])(function, z, span, *parameters)
            if known:
                return known
        if derivative := derivative_program(node):
            return self._bounded(
                z, lambda k, at: self.span(self.run(derivative, steady(at))) if k else at.through(function)
            )
        if isinstance(node, sp.sin | sp.cos):
            slope = arb.cos if isinstance(node, sp.sin) else lambda x: -x.sin()
            return self._bounded(z, lambda k, at: Enclosure.of((slope if k else function)(at.ball())))
        return steady(function(span.ball()))

    def _hyper_by_parameters(self, p: int, z: TailValue, *parameters: TailValue) -> TailValue:
        """With lower parameters of at least 1, and |z| = r^p, it is below the product of the series of (1 - r)^-|a|."""
        above, below, size = parameters[:p], parameters[p:], self.span(z).size()
        if not (0 < p <= len(below) + 1 and 0 < size < 1 and all(self.span(own).low >= 1 for own in below)):
            raise Unbounded
        if not all(map(self.sign, above)):
            raise Unbounded
        total = self.add(*(own if self.sign(own) > 0 else _negated(own) for own in above))
        rate = -(-size.root(p)).log1p()
        return self.multiply(steady(Enclosure(-ONE, ONE)), self.exp(self.multiply(total, steady(rate))))

    def _bessel_k_by_order(self, order: TailValue, z: TailValue) -> TailValue:
        """It is even in its order n, grows with it, and is below Γ(n) (2/z)^n / 2."""
        span = self.span(order)
        if span.size().is_finite():
            order = steady(span.size() + 1)
        elif span.high < 0:
            order = _negated(order)
        elif not span.low > 0:
            raise Unbounded
        power = self._to_the(self.multiply(steady(2), self.raised(z, -1)), order)
        return self.multiply(steady(SHARE), self.gamma(order), power)

    def _far_atan(self, z: TailValue, span: Enclosure) -> TailValue:
        if span.low > 1 or span.high < -1:
            series = self.add(_negated(self.raised(z, -1)), self._small(z, 3, 0, fmpq(1, 3)))
            return self.add(steady(self.sign(z) * arb.pi() / 2), series)
        return steady(span.through(arb.atan))

    # Each of the rest takes a positive z, and declines unless it knows better than plain intervals.

    def _polygamma(self, function: Real, z: TailValue, span: Enclosure, order: TailValue) -> TailValue | None:
        n = self.span(order).ball().unique_fmpz()
        if n is None or n < 0:
            return None
        if span.low > 0 and span.high.is_finite():
            return steady(span.through(function))
        if span.high.is_finite():
            pole = self.multiply(steady(-((-1) ** int(n)) * arb.fac_ui(n)), self.raised(z, -int(n) - 1))
            return self.add(pole, steady((span + Enclosure.of(1)).through(function)))
        if n == 0:
            half = self.multiply(steady(fmpq(-1, 2)), self.raised(z, -1))
            return self.add(self.log(z), half, self._small(z, 2, fmpq(-1, 12), 0))
        series = self.add(steady(1), self._small(z, 1, fmpq(n, 2), int(n)))
        return self.multiply(steady(-((-1) ** int(n)) * arb.fac_ui(n - 1)), self.raised(z, -int(n)), series)

    def _upper_gamma(self, function: Real, z: TailValue, span: Enclosure, shape: TailValue) -> TailValue | None:
        a = self.span(shape).ball()
        if span.high.is_finite():
            if span.low > 0 or a > 0:
                return None
            if a == 0:  # adding log z makes it rise from -γ, with a slope below 1
                rest = Enclosure(ZERO, span.high) + Enclosure.of(-arb.const_euler())
                return self.add(_negated(self.log(z)), steady(rest))
            return self.multiply(self._to_the(z, shape), steady(Enclosure(ZERO, -1 / a))) if a < 0 else None
        if not (span.low > 0 and span.low > 2 * (a - 1)):
            return steady(Enclosure(ZERO, function(max(span.low, ZERO))))
        spread = Enclosure.of(1).hull(Enclosure.of(1 / (1 - (a - 1) / span.low)))
        return self.multiply(self._to_the(z, self.add(shape, steady(-1))), self.exp(_negated(z)), steady(spread))

    def _lower_gamma(self, function: Real, z: TailValue, span: Enclosure, shape: TailValue) -> TailValue | None:
        a = self.span(shape).ball()
        if not a > 0:
            raise Unbounded
        if not span.high.is_finite():
            return steady(Enclosure(function(max(span.low, ZERO)), a.gamma()))
        if span.low > 0:
            return steady(span.through(function))
        return self.multiply(self._to_the(z, shape), steady(Enclosure((-span.high).exp() / a, 1 / a)))

    def _beta_ratio(self, function: Real, z: TailValue, span: Enclosure, *shapes: TailValue) -> TailValue | None:
        a, b = (self.span(shape).ball() for shape in shapes)
        if span.low > 0 or not span.high < 1:
            return steady(span.through(function))
        spread = Enclosure.of(1).hull(Enclosure.of((1 - span.high) ** (b - 1)))
        return self.multiply(self._to_the(z, shapes[0]), steady(spread), steady(b.rising(a) / (a + 1).gamma()))

    def _bessel_k(self, function: Real, z: TailValue, span: Enclosure, order: TailValue) -> TailValue | None:
        n = abs(self.span(order).ball())
        if span.low > 0:  # sqrt(z) exp(z) K(z) is monotone
            ends = Enclosure.of(span.low.sqrt() * span.low.bessel_k(n, scaled=True))
            spread = ends.hull(Enclosure.of((arb.pi() / 2).sqrt()))
            return self.multiply(steady(spread), self.raised(z, Fraction(-1, 2)), self.exp(_negated(z)))
        if n == 0:  # and so are K(z) + log z
            ends = Enclosure(arb(2).log() - arb.const_euler(), function(span.high) + span.high.log())
            return self.add(steady(ends), _negated(self.log(z)))
        ends = Enclosure(function(span.high) * span.high**n, 2 ** (n - 1) * n.gamma())  # and z^n K(z)
        return self.multiply(steady(ends), self._to_the(z, steady(-n)))

    def _bessel_i(self, function: Real, z: TailValue, span: Enclosure, order: TailValue) -> TailValue | None:
        n = self.span(order).ball()
        if not n >= 0:
            return None
        if not span.high.is_finite():
            return self.multiply(steady(SHARE), self.exp(z))
        ends = Enclosure((n + 1).rgamma() / 2**n, function(span.high) / span.high**n)
        return self.multiply(steady(ends), self._to_the(z, order))


_AT_THE_ENDS = {
    sp.polygamma: "_polygamma",
    UpperGamma: "_upper_gamma",
    LowerGamma: "_lower_gamma",
    BetaRatio: "_beta_ratio",
    sp.besselk: "_bessel_k",
    sp.besseli: "_bessel_i",
}


def _erfc_slope(at: Enclosure) -> Enclosure:
    return (-(at**2)).exp() * Enclosure.of(-2 / arb.const_sqrt_pi())
