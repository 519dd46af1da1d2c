"""Bounds on a formula over complex discs about a real point, with the proof that it is analytic there.

Plain balls forget that x^6000 rises just where (1 - x)^4000 falls. Here a value is `factor * exp(exponent)`, and both
parts keep their linear term in each variable, so only terms of second order are overestimated. A function maps a
`Disc` along its tangent, and adds a bound on the remainder: exp(c + r u) is exp(c) (1 + r u), give or take exp(c)
(exp(r) - 1 - r). Where a disc may touch a pole or a branch cut, the method raises `Unbounded`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import sympy as sp
from flint import acb, arb

from exactbayes.calculus.algebra.precision import ONE, ZERO, within
from exactbayes.calculus.algebra.special_functions import BetaRatio, LowerGamma, UpperGamma
from exactbayes.calculus.numerics.bounding import Arithmetic, Unbounded, derivative_program
from exactbayes.calculus.numerics.programs import Instruction, constant


class Disc:
    """`centre + first*u + second*v`, give or take `error`, for all u and v of size at most 1."""

    __slots__ = ("centre", "error", "first", "radius", "second")

    def __init__(self, centre: arb, first: arb = ZERO, second: arb = ZERO, error: arb = ZERO) -> None:
        self.centre, self.first, self.second, self.error = centre, first, second, error
        self.radius = (abs(first) + abs(second) + error).upper()

    def __add__(self, other: Disc) -> Disc:
        if other is NOUGHT or self is NOUGHT:
            return other if self is NOUGHT else self
        return Disc(
            self.centre + other.centre, self.first + other.first, self.second + other.second, self.error + other.error
        )

    def __mul__(self, other: Disc) -> Disc:
        a, b = self.centre, other.centre
        error = abs(a) * other.error + abs(b) * self.error + self.radius * other.radius
        return Disc(a * b, a * other.first + b * self.first, a * other.second + b * self.second, error)

    def scaled(self, by: arb) -> Disc:
        if self is NOUGHT or by is ONE:
            return self
        return Disc(self.centre * by, self.first * by, self.second * by, self.error * abs(by))

    def mapped(self, value: arb, slope: arb, remainder: arb) -> Disc:
        """The image under a function with this tangent at the centre, which it leaves by at most the remainder."""
        return Disc(value, slope * self.first, slope * self.second, abs(slope) * self.error + abs(remainder))

    def bent(self, function: Callable[[arb], arb], slope: arb) -> Disc:
        """The image under a function whose derivatives alternate in sign: it strays most at the disc's left end."""
        value = function(self.centre)
        return self.mapped(value, slope, function(self.centre - self.radius) - value + slope * self.radius)

    def exp(self) -> Disc:
        value = self.centre.exp()
        return self.mapped(value, value, value * (self.radius.expm1() - self.radius))

    def log_size(self) -> Disc:
        share = self.radius / abs(self.centre)
        if not share < 1:
            raise Unbounded
        return self.mapped(abs(self.centre).log(), 1 / self.centre, (-share).log1p() + share)

    def ball(self) -> arb:
        return self.centre + within(self.radius)

    def positive(self) -> Disc:
        if not self.centre > self.radius:
            raise Unbounded
        return self


NOUGHT, UNIT = Disc(ZERO), Disc(ONE)
_SHARE = Disc(arb(0.5), error=arb(0.5))
_MINUS = arb(-1)
_WIDE = arb(0.75)
_FLOOR = arb(-(10**15))  # an exponent below which a ball would lose its size
_CLEAR = arb(0.625)  # a factor whose radius is less than this share of its centre is better kept as a logarithm


class Scaled(NamedTuple):
    """`factor * exp(exponent)`."""

    factor: Disc
    exponent: Disc = NOUGHT

    def plain(self) -> Disc:
        return self.factor if self.exponent is NOUGHT else self.factor * self.exponent.exp()

    def absorbed(self) -> Scaled:
        """The same, with a constant factor."""
        if self.factor is UNIT or self.factor.radius.is_zero():
            return self
        return Scaled(Disc(self.factor.centre.sgn()), self.exponent + self.factor.log_size())

    def is_clear(self) -> bool:
        """Whether the factor keeps well away from 0."""
        return self.factor is UNIT or bool(self.factor.radius < _CLEAR * abs(self.factor.centre))

    def largest(self) -> arb:
        top = (self.exponent.centre + self.exponent.radius).upper().max(_FLOOR)
        return ((abs(self.factor.centre) + self.factor.radius) * top.exp()).upper()

    def least(self) -> arb:
        factor = (abs(self.factor.centre) - self.factor.radius).lower().max(ZERO)
        return (factor * (self.exponent.centre - self.exponent.radius).lower().exp()).lower().max(ZERO)

    def least_mean(self) -> arb:
        """At most the mean size on the real points, by Jensen's inequality."""
        factor = (abs(self.factor.centre) - self.factor.radius).lower().max(ZERO)
        return factor * (self.exponent.centre - self.exponent.error).lower().exp()


class Discs(Arithmetic[Scaled]):
    """With `real`, the bounds hold for real u and v only, and the formula need not be analytic."""

    def __init__(self, real: bool) -> None:
        self.real = real

    def constant(self, node: sp.Basic, ball: arb) -> Scaled:
        return Scaled(UNIT if node == 1 else Disc(ball))

    def sign(self, value: Scaled) -> int:
        ball = value.factor.ball()
        return int(ball > 0) - int(ball < 0) if value.exponent.ball().is_finite() else 0

    def either(self, one: Scaled, another: Scaled) -> Scaled:
        if not self.real:
            raise Unbounded
        return _spread(one.plain().ball().union(another.plain().ball()))

    def add(self, *terms: Scaled) -> Scaled:
        if all(term.exponent is NOUGHT for term in terms):
            return Scaled(reduce(Disc.__add__, [term.factor for term in terms]))
        side = terms[0].factor.centre
        if all(term.factor.centre * side > 0 and term.is_clear() for term in terms):
            try:
                return reduce(self._add_alike, [term.absorbed() for term in terms])
            except Unbounded:
                pass
        lead = max(terms, key=lambda term: term.largest().mid()).exponent
        down = lead.scaled(_MINUS)
        parts = [factor if own is lead else Scaled(factor, own + down).plain() for factor, own in terms]
        return Scaled(reduce(Disc.__add__, parts), lead)

    def add_sizes(self, *terms: Scaled) -> Scaled:
        """Their sum, kept positive: a square about 0 looks as if it could be negative, and 1/(1 + z²) unbounded."""
        total = self.add(*terms)
        if not self.real or total.is_clear():
            return total
        least, most = (sum(map(end, terms), ZERO) for end in (Scaled.least, Scaled.largest))
        if not (least > 0 and most.is_finite()):
            return total
        low, high = least.log(), most.log()
        return Scaled(UNIT, Disc((low + high) / 2, error=abs(high - low) / 2))

    def _add_alike(self, one: Scaled, another: Scaled) -> Scaled:
        """A sum of two terms of one sign is the larger times 1 + exp(gap)."""
        gap = another.exponent + one.exponent.scaled(_MINUS)
        if another.factor is not one.factor:
            gap += Disc((another.factor.centre / one.factor.centre).log())
        if gap.centre > 0:
            one, gap = another, gap.scaled(_MINUS)
        ratio = gap.centre.exp()
        softplus = gap.mapped(ratio.log1p(), ratio / (1 + ratio), self._softplus_remainder(-gap.centre, gap.radius))
        return Scaled(one.factor, one.exponent + softplus)

    def _softplus_remainder(self, distance: arb, radius: arb) -> arb:
        """How far log(1 + exp(z)) leaves its tangent, about a point at least this distance from 0."""
        if distance > radius:  # the series of log(1 + w), term by term
            share = (radius - distance).exp()
            return (share / (1 - share)).min(self._near_remainder(distance - radius, radius))
        return self._near_remainder(ZERO, radius, needed=True)

    def _near_remainder(self, clearance: arb, radius: arb, needed: bool = False) -> arb:
        # The second derivative at x + iy has size 1/(2 cosh x + 2 cos y).
        if self.real:
            return (radius * radius / (4 * clearance.min(arb(200)).cosh() + 4)).min(radius)
        if not needed:
            return radius * radius / (4 * (clearance.min(arb(200)).cosh() + (radius.cos() if radius < 3 else -1)))
        if not radius < 3:
            raise Unbounded
        return -(radius / 2).cos().log()

    def multiply(self, *factors: Scaled) -> Scaled:
        varying = sum(not part.factor.radius.is_zero() for part in factors)
        if varying > 2 or (varying == 2 and any(part.exponent is not NOUGHT for part in factors)):
            factors = tuple(part.absorbed() if part.is_clear() else part for part in factors)
        number, product, exponent = ONE, UNIT, NOUGHT
        for factor, own in factors:
            exponent += own
            if factor is UNIT:
                continue
            if factor.radius.is_zero():
                number *= factor.centre
            else:
                product = factor if product is UNIT else product * factor
        return Scaled(product.scaled(number), exponent)

    def power(self, base: Scaled, exponent: sp.Expr) -> Scaled:
        p, (factor, own) = constant(exponent), base
        if factor is UNIT:
            return Scaled(UNIT, own.scaled(p))
        if p == 2:
            return Scaled(factor * factor, own.scaled(p))
        if exponent.is_Integer and p > 0 and not base.is_clear():
            c, r = factor.centre, factor.radius
            size = c.abs_upper()
            remainder = (size + r) ** p - size ** (p - 1) * (size + p * r)
            return Scaled(factor.mapped(c**p, p * c ** (p - 1), remainder), own.scaled(p))
        if self.real and p > 0 and factor.ball().contains(0):
            return Scaled(Disc(ZERO, error=factor.ball().abs_upper() ** p), own.scaled(p))
        factor, own = base.absorbed()
        return Scaled(Disc(factor.centre**p), own.scaled(p))

    def square(self, value: Scaled) -> Scaled:
        if not value.is_clear():
            return super().square(value)
        factor, own = value.absorbed()
        return Scaled(factor * factor, own + own)

    def exp(self, value: Scaled) -> Scaled:
        if self.real and value.exponent.radius > _WIDE and self.sign(value) < 0:
            # A tangent to the inner exponential would stray far above 0.
            return Scaled(_SHARE, Disc((-value.least()).max(_FLOOR)))
        return Scaled(UNIT, value.plain())

    def log(self, value: Scaled) -> Scaled:
        return Scaled(value.factor.positive().log_size() + value.exponent)

    def erfc(self, value: Scaled) -> Scaled:
        z = value.plain()
        if z.centre < 0:
            factor, exponent = self.erfc(Scaled(z.scaled(_MINUS)))
            return Scaled(Disc(arb(2)) + Scaled(factor.scaled(_MINUS), exponent).plain())
        slope = 2 * z.centre * _scaled_erfc(z.centre) - 2 / arb.const_sqrt_pi()
        return Scaled(z.bent(_scaled_erfc, slope), (z * z).scaled(_MINUS))

    def gamma(self, value: Scaled) -> Scaled:
        z = value.plain()
        if 0 < z.centre < 1:
            z = (z + UNIT).positive()
            return self.multiply(Scaled(UNIT, z.bent(arb.lgamma, z.centre.digamma())), self.power(value, -sp.S.One))
        return Scaled(UNIT, z.positive().bent(arb.lgamma, z.centre.digamma()))

    def rising(self, value: Scaled, length: Scaled) -> Scaled:
        d = length.factor.centre
        logs = []
        if d.is_integer():  # as a function of t = log z it is t plus the softplus of t - log i, for 0 < i < d
            t = self.log(value).factor
            x, distance = t.centre.exp(), (-t.centre).max(t.centre - d.log()).max(ZERO).lower()
            remainder = (d - 1) * self._softplus_remainder(distance, t.radius)
            logs.append(t.mapped(x.rising(d).log(), x * ((x + d).digamma() - x.digamma()), remainder))
        if not (logs and logs[0].error < 1):
            z = value.plain()
            if z.centre > z.radius:
                logs.append(z.bent(lambda x: x.rising(d).log(), (z.centre + d).digamma() - z.centre.digamma()))
        if not logs:
            raise Unbounded
        return Scaled(UNIT, min(logs, key=lambda log: log.error.upper()))

    def other(self, step: Instruction, operands: list[Scaled]) -> Scaled:
        discs = [operand.plain() for operand in operands]
        centres = [disc.centre for disc in discs]
        if (known := self._by_slope(step, discs[-1], centres)) is not None:
            return known
        if self.real or isinstance(step.node, sp.floor | sp.ceiling):
            ball = step.function(*[disc.ball() for disc in discs])
            if not (self.real or ball.is_exact()):
                raise Unbounded
            return _spread(ball)
        value = step.function(*centres)
        boxes = [acb(disc.ball(), within(disc.radius)) for disc in discs]
        return Scaled(Disc(value, error=abs(_analytic(step.node, boxes) - value).upper()))

    def _by_slope(self, step: Instruction, z: Disc, centres: list[arb]) -> Scaled | None:
        """The bound from the derivative in the last argument; None if that is not known."""
        node, (*parameters, c) = step.node, centres
        if isinstance(node, sp.sin | sp.cos):
            slope = c.cos() if isinstance(node, sp.sin) else -c.sin()
            if self.real and z.radius > 1:
                return Scaled(Disc(ZERO, error=ONE))
            return Scaled(z.mapped(step.function(c), slope, z.radius.expm1() - z.radius))
        if isinstance(node, sp.polygamma) and node.args[0].is_Integer and node.args[0] >= 0:
            slope = step.function(parameters[0] + 1, c)
            return Scaled(z.positive().bent(lambda x: step.function(*parameters, x), slope))
        if isinstance(node, sp.besselk) and not node.args[0].free_symbols:
            order = parameters[0]
            slope = c.exp() * (step.function(order, c) * (1 + order / c) - step.function(order + 1, c))
            return Scaled(z.positive().bent(lambda x: x.exp() * step.function(order, x), slope), z.scaled(_MINUS))
        if derivative := derivative_program(node):
            slopes = self.run(derivative, Scaled(Disc(c, z.radius))).plain()
            return Scaled(z.mapped(step.function(*centres), slopes.centre, slopes.radius * z.radius))
        return None


def _spread(ball: arb) -> Scaled:
    if not ball.is_finite():
        raise Unbounded
    return Scaled(Disc(ball.mid(), error=ball.rad()))


def _scaled_erfc(x: arb) -> arb:
    return x.erfc() * (x * x).exp()


def _analytic(node: sp.Basic, boxes: list[acb]) -> acb:
    """A function on complex boxes that keep off its branch cut; at a pole it is not finite."""
    if isinstance(node, sp.hyper):
        z, above, below = boxes[0], boxes[1 : 1 + len(node.ap)], boxes[1 + len(node.ap) :]
        if len(above) <= len(below) or (len(above) == len(below) + 1 and z.real < 1):
            return z.hypgeom_2f1(*above, *below) if (len(above), len(below)) == (2, 1) else z.hypgeom(above, below)
        raise Unbounded
    *parameters, z = boxes
    if isinstance(node, sp.zeta) and (not parameters or z.real > 0):
        return boxes[0].zeta(*boxes[1:])
    if isinstance(node, sp.polylog) and z.real < 1:
        return z.polylog(*parameters)
    if isinstance(node, sp.LambertW) and not parameters and z.real > -0.36:
        return z.lambertw()
    if isinstance(node, BetaRatio) and z.real > 0 and z.real < 1 and all(part.real > 0 for part in parameters):
        return z.beta_lower(*parameters, regularized=True)
    if type(node) in _RIGHT_OF_ZERO and z.real > 0:
        return _RIGHT_OF_ZERO[type(node)](z, *parameters)
    raise Unbounded


_RIGHT_OF_ZERO = {
    sp.besselk: acb.bessel_k,
    sp.besseli: acb.bessel_i,
    sp.besselj: acb.bessel_j,
    LowerGamma: acb.gamma_lower,
    UpperGamma: acb.gamma_upper,
}
