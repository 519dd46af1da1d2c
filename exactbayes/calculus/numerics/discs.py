"""Bounds on a formula over complex discs about a real point, with the proof that it is analytic there.

Plain balls forget that x^6000 rises just where (1 - x)^4000 falls. Here a value is `factor * exp(exponent)`, and both
parts are affine forms, so the slopes of a product's factors cancel in its exponent. Where a disc may touch a pole or a
branch cut, the method raises `Unbounded`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import sympy as sp
from flint import acb, arb

from exactbayes.calculus.algebra.precision import INFINITY, ONE, ZERO, within
from exactbayes.calculus.algebra.special_functions import BetaRatio, LowerGamma, UpperGamma
from exactbayes.calculus.numerics.affine_forms import FLOOR, HALF, NOUGHT, UNIT, Disc, Scaled
from exactbayes.calculus.numerics.bounding import Arithmetic, Unbounded, derivative_program
from exactbayes.calculus.numerics.programs import Instruction, constant
from exactbayes.calculus.numerics.risings import RisingProduct

_SHARE = Disc(HALF, error=HALF, is_real=True)
_MINUS = arb(-1)
_FAR = arb(2**16)
_WIDE = ONE
_FEW_TERMS = 4  # more are added at once, which is quicker than in pairs


class Discs(Arithmetic[Scaled]):
    """With `real`, the bounds hold for real u and v only, and the formula need not be analytic.

    Otherwise they hold where the imaginary parts of u and v are at most the `breadths`.
    """

    def __init__(self, real: bool, breadths: Sequence[float] = (1, 1)) -> None:
        self.real, self.breadths = real, breadths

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
                alike = [term.absorbed() for term in terms]
                together = _log_sum(alike, self.real) if len(alike) > _FEW_TERMS else None
                return together or reduce(self._add_alike, alike)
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
        return Scaled(UNIT, Disc((low + high) / 2, error=abs(high - low) / 2, is_real=True))

    def _add_alike(self, one: Scaled, another: Scaled) -> Scaled:
        """A sum of two terms of one sign is the larger times 1 + exp(gap)."""
        gap = another.exponent + one.exponent.scaled(_MINUS)
        if another.factor is not one.factor:
            gap += Disc((another.factor.centre / one.factor.centre).log())
        if gap.centre > 0:
            one, gap = another, gap.scaled(_MINUS)
        return Scaled(one.factor, one.exponent + self._softplus(gap))

    def _softplus(self, z: Disc) -> Disc:
        """log(1 + exp(z))."""
        ratio, distance, radius = z.centre.exp(), abs(z.centre), z.radius
        value, slope = ratio.log1p(), ratio / (1 + ratio)
        if self.real or z.is_real:
            half = _softplus_bend(distance, radius) * HALF
            return z.mapped(value + half, slope, half)
        height = self._height(z)
        remainder = _softplus_remainder(distance, radius, height)
        if remainder > 1 and height < 3:
            # Leaving the real line changes the real part by at most log cos(y/2), and the other by at most y.
            half = _softplus_bend(distance, radius) * HALF
            if (other := half + height - (height / 2).cos().log()) < remainder:
                return z.mapped(value + half, slope, other)
        return z.mapped(value, slope, remainder)

    def _height(self, z: Disc) -> arb:
        """A bound on its imaginary part."""
        parts = (abs(part) * breadth for part, breadth in zip((z.first, z.second), self.breadths, strict=False))
        return sum(parts, z.error).min(z.radius)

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
        if self.real and value.exponent.radius > _WIDE and self.sign(value) < 0 and value.largest() > _FAR:
            # Its upper end would be lost in the rounding of so wide a range.
            return Scaled(_SHARE, Disc((-value.least()).max(FLOOR)))
        return Scaled(UNIT, value.plain())

    def log(self, value: Scaled) -> Scaled:
        return Scaled(value.factor.positive().log_size() + value.exponent)

    def erfc(self, value: Scaled) -> Scaled:
        if self.real and value.exponent.radius > _WIDE:  # as for `exp`, a tangent would stray far
            side = self.sign(value)
            low = value.least() if side > 0 else -value.largest()
            high = -value.least() if side < 0 else value.largest()
            if not high < _FAR:
                return Scaled(_SHARE, Disc(_log_erfc(low.min(_FAR)).upper()))
            return Scaled(UNIT, _spread(_log_erfc(low).union(_log_erfc(high))).factor)
        z = value.plain()
        if z.is_real:  # its logarithm is concave, and bends most to the right
            here, end = (_log_erfc(x) for x in (z.centre, z.centre + z.radius))
            scaled = _scaled_erfc(z.centre) if z.centre > _FAR else (z.centre * z.centre + here).exp()
            slope = -2 / (arb.const_sqrt_pi() * scaled)
            return Scaled(UNIT, z.curved(here, slope, end - here - slope * z.radius))
        if z.centre < 0:
            factor, exponent = self.erfc(Scaled(z.scaled(_MINUS)))
            return Scaled(Disc(arb(2)) + Scaled(factor.scaled(_MINUS), exponent).plain())
        slope = 2 * z.centre * _scaled_erfc(z.centre) - 2 / arb.const_sqrt_pi()
        return Scaled(z.bent(_scaled_erfc, slope), (z * z).scaled(_MINUS))

    def erf_window(self, middle: Scaled, half: Scaled) -> Scaled:
        if half.factor.centre < 0:
            return _negated(self.erf_window(middle, _negated(half)))
        if middle.factor.centre < 0:
            middle = _negated(middle)
        # It is 4h/√π exp(-c²) times the mean of exp(-h²x²) cosh(2chx), a series in x², for x in [0, 1].
        h, both = half.largest(), self.multiply(middle, half).largest()
        stray = ((h * h).exp() * (2 * both).cosh() - 1) / 3 if h + both < 9 else INFINITY
        if stray < HALF:
            bell = self.exp(_negated(self.square(middle)))
            mean = Disc(ONE, error=stray, is_real=self.real).scaled(4 / arb.const_sqrt_pi())
            return self.multiply(half, bell, Scaled(mean))
        near = self.erfc(self.add(middle, _negated(half)))
        if self.real and self.sign(half) > 0:
            # The share of the nearer tail that it takes grows with both |c| and h.
            low, high = (_window_share(end(middle), end(half)) for end in (Scaled.least, Scaled.largest))
            if low > 0 and self.sign(middle) > 0:
                return self.multiply(near, _spread(low.union(high)))
            if low > 0:  # either tail may be the nearer
                lowest = _log_erfc(middle.largest() - half.least()) + low.log()
                highest = _log_erfc(-half.largest()) + high.log()
                return Scaled(UNIT, _spread(lowest.union(highest)).factor)
        return self.add(near, _negated(self.erfc(self.add(middle, half))))

    def gamma(self, value: Scaled) -> Scaled:
        z = value.plain()
        if 0 < z.centre < 1:
            z = (z + UNIT).positive()
            return self.multiply(Scaled(UNIT, z.bent(arb.lgamma, z.centre.digamma())), self.power(value, -sp.S.One))
        return Scaled(UNIT, z.positive().bent(arb.lgamma, z.centre.digamma()))

    def rising(self, value: Scaled, length: Scaled) -> Scaled:
        z, d = value.plain().positive(), length.factor.centre
        return Scaled(UNIT, z.bent(lambda x: x.rising(d).log(), (z.centre + d).digamma() - z.centre.digamma()))

    def risings(self, value: Scaled, product: RisingProduct) -> Scaled:
        # As a function of t = log z, its logarithm is a sum of softplus functions, so it is convex.
        t = self.log(value).factor
        x, r, growth = t.centre.exp(), t.radius, t.radius.exp()
        here, slope = product(x).log(), x * product.log_slope(x)
        above, below = product(x * growth).log() - here - slope * r, product(x / growth).log() - here + slope * r
        if self.real or t.is_real or r.is_zero():
            half = above.max(below) * HALF
            return Scaled(UNIT, t.mapped(here + half, slope, half))
        remainder, height = INFINITY, self._height(t)
        if height < 3:
            # The second derivative changes by at most a factor e per unit of t, and by 1/cos²(y/2) off the real line.
            bend = (above + below) / (2 * ((-r).expm1() + r))
            remainder = bend * (r.expm1() - r) / (height / 2).cos() ** 2
        # Far from the roots, the series of each log(1 + w) is bounded term by term.
        if (share := product.longest * growth / x) < 1:
            remainder = _least(remainder, product.root_sum * growth / x / (1 - share))
        if (share := x * growth) < 1:
            remainder = _least(remainder, product.degree * share / (1 - share))
        if not remainder.is_finite():
            raise Unbounded
        return Scaled(UNIT, t.mapped(here, slope, remainder))

    def other(self, step: Instruction, operands: list[Scaled]) -> Scaled:
        discs = [operand.plain() for operand in operands]
        centres = [disc.centre for disc in discs]
        if (known := self._by_slope(step, discs[-1], centres)) is not None:
            return known
        # On wide boxes, flint is slow with these two, and its balls are useless.
        is_wide = discs[-1].radius.is_zero() and any(16 * disc.radius > 1 for disc in discs)
        if is_wide and isinstance(step.node, BetaRatio) and 0 < centres[2] < 1:
            return self._beta_share(discs[0].positive(), discs[1].positive(), centres[2])
        if is_wide and isinstance(step.node, sp.besselk):
            return self._by_chord(lambda order: step.function(order, centres[1]).log(), discs[0])
        if self.real or isinstance(step.node, sp.floor | sp.ceiling):
            ball = step.function(*[disc.ball() for disc in discs])
            if not (self.real or ball.is_exact()):
                raise Unbounded
            return _spread(ball)
        value = step.function(*centres)
        boxes = [acb(disc.ball(), within(disc.radius)) for disc in discs]
        return Scaled(Disc(value, error=abs(_analytic(step.node, boxes) - value).upper()))

    def _beta_share(self, a: Disc, b: Disc, x: arb) -> Scaled:
        """The share of a beta distribution below x, as a function of its shapes."""
        (least_a, most_a), (least_b, most_b) = ((z.centre - z.radius, z.centre + z.radius) for z in (a, b))
        # |Γ(s + iy)| is at least Γ(s) exp(-y² (1/s + 1/s²)/2), and the integral at most that of the real parts.
        growth = ZERO
        for z, least in ((a, least_a), (b, least_b)):
            if not (self.real or z.is_real):
                growth += self._height(z) ** 2 * (1 + 1 / least) / (2 * least)
        # The distribution is sub-Gaussian, with a variance of at most 1/(4(a + b + 1)).
        above, below = least_a / (least_a + most_b) - x, x - most_a / (most_a + least_b)
        gap = above.max(below).max(ZERO)
        tail = Scaled(
            _SHARE if self.real else Disc(ZERO, error=ONE), Disc(growth - 2 * (least_a + least_b + 1) * gap**2)
        )
        return self.add(Scaled(UNIT), _negated(tail)) if below > 0 else tail

    def _by_chord(self, logarithm: Callable[[arb], arb], z: Disc) -> Scaled:
        """For the integral of exp(z t) against a positive weight. Its logarithm is convex, and so below its chord, and
        its size is at most its value at the real part of z."""
        low, middle, high = (logarithm(z.centre + side * z.radius) for side in (-1, 0, 1))
        chord, slope = (low + high) / 2, (high - low) / (2 * z.radius)
        if self.real or z.is_real:  # it sags by at most twice what it does in the middle
            return Scaled(UNIT, z.curved(chord, slope, 2 * (middle - chord)))
        return Scaled(Disc(ZERO, error=ONE), z.mapped(chord, slope, ZERO))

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
            slopes = Discs(self.real).run(derivative, Scaled(Disc(c, z.radius))).plain()
            return Scaled(z.mapped(step.function(*centres), slopes.centre, slopes.radius * z.radius))
        return None


def _spread(ball: arb) -> Scaled:
    if not ball.is_finite():
        raise Unbounded
    return Scaled(Disc(ball.mid(), error=ball.rad(), is_real=True))


def _log_sum(terms: Sequence[Scaled], real: bool) -> Scaled | None:
    """The sum of exponentials with constant factors of one sign; None if it may come near 0.

    Over its tangent exponential, it is a weighted mean of exp(d), where the linear parts of the d have mean 0.
    """
    exponents = [term.exponent for term in terms]
    top = max(own.centre.mid() for own in exponents)
    weights = [abs(factor.centre) * (own.centre - top).exp() for factor, own in terms]
    total = sum(weights, ZERO)
    first = sum((weight * own.first for weight, own in zip(weights, exponents, strict=True)), ZERO) / total
    second = sum((weight * own.second for weight, own in zip(weights, exponents, strict=True)), ZERO) / total
    error = bend = ZERO
    for weight, own in zip(weights, exponents, strict=True):
        reach = abs(own.first - first) + abs(own.second - second) + own.error
        error += weight * own.error
        bend += weight * (reach.expm1() - reach)
    error, stray = error / total, (error + bend) / total
    centre, side = top + total.log(), Disc(terms[0].factor.centre.sgn())
    if not stray.is_finite():
        return None
    if real or all(own.is_real for own in exponents):  # by Jensen's inequality, only the errors can lower it
        rise = stray.log1p()
        return Scaled(side, Disc(centre + (rise - error) / 2, first, second, (rise + error) / 2, is_real=True))
    return Scaled(side, Disc(centre, first, second, -(-stray).log1p())) if stray < HALF else None


def _softplus_bend(distance: arb, radius: arb) -> arb:
    """How far log(1 + exp(x)) rises above its tangent, about a real point this far from 0. It bends most towards 0."""
    ratio = (-distance).exp()
    return (radius - distance).exp().log1p() - ratio.log1p() - radius * ratio / (1 + ratio)


def _softplus_remainder(distance: arb, radius: arb, height: arb) -> arb:
    """How far log(1 + exp(z)) leaves its tangent, about a point at least this distance from 0.

    The imaginary part of z is at most the height. At x + iy, the second derivative has size 1/(2 cosh x + 2 cos y).
    """
    turn = height.cos() if height < 3 else _MINUS
    if distance > radius:  # the series of log(1 + w), term by term, may be better
        share = (radius - distance).exp()
        return (share / (1 - share)).min(radius * radius / (4 * ((distance - radius).min(arb(200)).cosh() + turn)))
    if not height < 3:
        raise Unbounded
    remainder = radius * radius / (4 + 4 * turn)
    return remainder.min(-(radius / 2).cos().log()) if radius < 3 else remainder


def _least(one: arb, another: arb) -> arb:
    """The lesser of two bounds, of which the first may not be finite."""
    return one.min(another) if one.is_finite() else another


def _negated(value: Scaled) -> Scaled:
    return Scaled(value.factor.scaled(_MINUS), value.exponent)


def _window_share(middle: arb, half: arb) -> arb:
    """The share of the tail past c - h that lies before c + h."""
    if middle * half > 64:  # what lies past that is less than exp(-4ch) of it
        return ONE + within(arb(2) ** -360)
    return -(_log_erfc(middle + half) - _log_erfc(middle - half)).expm1()


def _log_erfc(x: arb) -> arb:
    return _scaled_erfc(x).log() - x * x if x > _FAR else x.erfc().log()


def _scaled_erfc(x: arb) -> arb:
    if x > _FAR:  # flint gives up on so small a number. The series alternates
        y = 1 / (2 * x * x)
        return (1 - y + 3 * y * y + within(15 * y * y * y)) / (x * arb.const_sqrt_pi())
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
