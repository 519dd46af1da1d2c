"""Sines and cosines of lines."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import at, degree, depends_on, line, natural, reduced, split
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.calculus.integration.complex_parts import times_wave
from exactbayes.calculus.integration.kernel import positive_power, square
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.classical import gaussian_weight
from exactbayes.calculus.integration.rules.kernel_masses import beta_mass
from exactbayes.calculus.integration.rules.linearity import term_by_term
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import SMALL_DEGREE


def _is_wave(value: sp.Expr, x: sp.Symbol) -> bool:
    return isinstance(value, sp.sin | sp.cos) and line(value.args[0], x) is not None


def as_cosines(waves: Sequence[sp.Expr], x: sp.Symbol) -> dict[sp.Expr, sp.Expr] | None:
    """A product of powers of waves as a sum of cosines: the weight of each angle. None for any other factors."""
    powers = [factor.as_base_exp() for factor in waves]
    if not all(_is_wave(base, x) and natural(n) for base, n in powers):
        return None
    if not 0 < sum(n for _, n in powers) <= SMALL_DEGREE:
        return None
    cosines = {sp.S.Zero: sp.S.One}
    for wave, n in powers:
        cosines = times_wave(cosines, wave, int(n))
    return cosines


def products_to_sums(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    cosines = as_cosines(sp.Mul.make_args(kernel.rest), kernel.x)
    if cosines is None or _is_wave(kernel.rest, kernel.x):
        return None
    total = sp.Add(*(weight * sp.cos(angle) for angle, weight in cosines.items()))
    return term_by_term(kernel, sp.Add.make_args(total), kernel.product(), facts, "the product-to-sum formulas")


def damped_wave(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A polynomial times exp(kx) times a wave, whose antiderivative has the same form."""
    x, wave, polynomial = kernel.x, kernel.rest, kernel.product()
    order = degree(polynomial, x)
    if not _is_wave(wave, x) or list(kernel.exponentials) not in ([x], []) or order is None or order > SMALL_DEGREE:
        return None
    k, frequency = kernel.exponentials.get(x, sp.S.Zero), wave.args[0].diff(x)
    turned = wave.func(wave.args[0] - sp.pi / 2)
    size, along, across, terms = k**2 + frequency**2, sp.S.NegativeOne, sp.S.Zero, []
    while polynomial != 0:  # by parts: each integration divides by k + i × frequency
        along, across = -(k * along - frequency * across) / size, -(k * across + frequency * along) / size
        along, across = reduced(along), reduced(across)
        terms.append(polynomial * (along * wave + across * turned))
        polynomial = polynomial.diff(x)
    primitive, ends = sp.Add(*terms) * sp.exp(k * x), kernel.signed_ends
    value = sp.Add(*(side * at(primitive, x, end) for side, end in ends if not end.is_infinite))
    positive = [-side * k for side, end in ends if end.is_infinite]
    reason = "integrating by parts" if order or kernel.exponentials else "integrating a sine or a cosine"
    return kernel.closed(reason, value, facts, positive, (size,))


def fourier(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A wave against a whole gamma or Gaussian kernel."""
    x, wave = kernel.x, kernel.rest
    if not _is_wave(wave, x) or kernel.product(x) != 1 or kernel.high != sp.oo:
        return None
    angle, n = wave.args[0], kernel.power_of(x)
    frequency = angle.diff(x)
    if kernel.low == 0 and list(kernel.exponentials) == [x]:
        rate = -kernel.exponentials[x]
        phase = at(angle, x, sp.S.Zero) + (n + 1) * sp.atan(frequency / rate)
        value = GammaFn(n + 1) * (rate**2 + frequency**2) ** (-(n + 1) / 2) * wave.func(phase)
        return kernel.closed("the gamma integral at a complex rate", value, facts, (n + 1, rate))
    if kernel.low == -sp.oo and n == 0 and (found := gaussian_weight(kernel)):
        weight, a, centre = found
        value = sp.sqrt(sp.pi) * positive_power(a, -sp.S.Half, facts) * sp.exp(-(frequency**2) / (4 * a))
        value *= kernel.scale * weight.offset(kernel) * at(wave, x, centre)
        return kernel.answer("the Gaussian integral at a complex centre", value, facts, (a,))
    return None


def by_residue(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A wave over a whole power of a quadratic with no real zero, along the whole line, as for a Cauchy variable."""
    x, wave = kernel.x, kernel.rest
    if not _is_wave(wave, x) or kernel.exponentials or len(kernel.powers) != 1 or kernel.ends != (-sp.oo, sp.oo):
        return None
    [(base, n)] = kernel.powers.items()
    if kernel.polynomial != 1 or degree(base, x) != 2 or not n.is_Integer or not 0 < -n <= SMALL_DEGREE:
        return None
    leading, centre, least = square(base, x, facts)
    squared_width, width = reduced(least / leading), sp.Dummy(positive=True)
    value = sp.pi * sp.exp(-abs(wave.args[0].diff(x)) * width) / width
    for power in range(1, -n):  # each derivative in the squared width raises the power by one
        value = -value.diff(width) / (2 * width * power)
    value = value.xreplace({width: positive_power(squared_width, sp.S.Half, facts)})
    return kernel.closed("the residue theorem", leading**n * value * at(wave, x, centre), facts, (squared_width,))


def wallis(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """Any powers of the sine and the cosine, within the first quarter turn or over a whole arch."""
    x, (constant, body) = kernel.x, split(kernel.body, kernel.x)
    powers = dict(factor.as_base_exp() for factor in sp.Mul.make_args(body))
    if kernel.is_unbounded or not all(_is_wave(wave, x) and not depends_on(n, x) for wave, n in powers.items()):
        return None
    angle, *others = {wave.args[0] for wave in powers}
    slope = angle.diff(x)
    if others or not facts.positive(slope):
        return None
    a, b = ((powers.get(wave(angle), sp.S.Zero) + 1) / 2 for wave in (sp.sin, sp.cos))
    start, stop, halves = at(angle, x, kernel.low), at(angle, x, kernel.high), 1
    if (start, stop, b) == (0, sp.pi, sp.S.Half) or (start, stop, a) == (-sp.pi / 2, sp.pi / 2, sp.S.Half):
        start, stop, halves = sp.S.Zero, sp.pi / 2, 2
    if not (facts.nonnegative(start) and facts.nonnegative(sp.pi / 2 - stop)):
        return None
    if (mass := beta_mass(a, b, sp.sin(start) ** 2, sp.sin(stop) ** 2, facts)) is None:
        return None
    positive = [shape for shape, is_reached in ((a, start == 0), (b, stop == sp.pi / 2)) if is_reached]
    return kernel.answer("Wallis's integral", constant * halves * mass / (2 * slope), facts, positive)


def von_mises(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """exp(A cos x + B sin x) over a whole turn, alone or times a wave that fits the turn."""
    x, wave = kernel.x, kernel.rest
    if not kernel.exponentials or kernel.product() != 1 or kernel.is_unbounded:
        return None
    if not all(_is_wave(each, x) and each.args[0].diff(x) in (1, -1) for each in kernel.exponentials):
        return None
    if wave != 1 and not _is_wave(wave, x):
        return None
    n = sp.S.Zero if wave == 1 else wave.args[0].diff(x)
    if not n.is_Integer or abs(n) > SMALL_DEGREE or reduced(kernel.high - kernel.low) != 2 * sp.pi:
        return None
    along, across = at(kernel.exponent, x, sp.S.Zero), at(kernel.exponent, x, sp.pi / 2)
    [first, *others] = kernel.exponentials.values()
    size = sp.sqrt(along**2 + across**2) if others else first
    real, imaginary = sp.S.One, sp.S.Zero  # the nth power of the unit vector towards the peak
    for _ in range(abs(n)):
        real, imaginary = (real * along - imaginary * across) / size, (real * across + imaginary * along) / size
    peak = real * at(wave, x, sp.S.Zero) + imaginary * at(wave, x, sp.pi / (2 * abs(n))) if n else 1
    value = 2 * sp.pi * sp.besseli(abs(n), size, evaluate=False) * peak
    return kernel.closed("the Bessel integral", value, facts, nonzero=[size] if n else [])
