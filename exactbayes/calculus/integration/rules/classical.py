"""The classical kernels, each times a polynomial, on the whole of its support or a part.

Each rule picks the bases that make its kernel, maps the range to the kernel's standard variable, takes the mass there
from `kernel_masses`, and leaves the polynomial to a `PearsonWeight`. So x^a (1 - x)^b (2 + x) from 0 to 1 is B(a + 1,
b + 1) times 2 plus the mean.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.exact import long_product, power
from exactbayes.calculus.algebra.rational_functions import at, degree, depends_on, line, natural, reduced
from exactbayes.calculus.algebra.special_functions import BetaFn
from exactbayes.calculus.integration.kernel import positive_power, sign, square
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.kernel_masses import (
    beta_mass,
    gamma_mass,
    gaussian_mass,
    growing_mass,
    student_mass,
)
from exactbayes.calculus.integration.rules.pearson import PearsonWeight
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import SMALL_DEGREE

_SMALL_CHANGE = 8  # the degree of a polynomial that counts as a small change to a kernel


def slope_of(base: sp.Expr, x: sp.Symbol) -> sp.Expr:
    return base.diff(x) if (straight := line(base, x)) is None else straight[0]


def _root(base: sp.Expr, x: sp.Symbol) -> sp.Expr:
    return -at(base, x, sp.S.Zero) / slope_of(base, x)


def _leftover(kernel: IntegralTask, *bases: sp.Expr) -> int | None:
    """The degree of the polynomial beside the powers of these bases; None if it is no polynomial."""
    return degree(kernel.product(*bases), kernel.x)


def _strongest(kernel: IntegralTask) -> list[sp.Expr]:
    """The lines among the bases, starting with those that could least be multiplied out."""
    return sorted(kernel.lines, key=lambda base: (1, -n) if natural(n := kernel.powers[base]) else (0, 0))


def beta_bases(kernel: IntegralTask) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """The lines that vanish at the two ends, and the factor by which their powers' integral exceeds B(a, b)."""
    x, low, high = kernel.x, kernel.low, kernel.high
    if kernel.is_unbounded:
        return None
    rising, falling = kernel.base_at(low) or x - low, kernel.base_at(high) or high - x
    peaks = (power(reduced(at(base, x, end)), kernel.power_of(base)) for base, end in ((rising, high), (falling, low)))
    return rising, falling, sp.Mul(*peaks, reduced(high - low))


def beta(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """Powers of the two lines that vanish at the ends."""
    bases = beta_bases(kernel) if kernel.is_algebraic and kernel.lines else None
    if bases is None:
        return None
    rising, falling, size = bases
    p, q, leftover = kernel.power_of(rising), kernel.power_of(falling), _leftover(kernel, rising, falling)
    if leftover is None or (leftover > _SMALL_CHANGE and natural(p) and natural(q)):
        return None
    if leftover > SMALL_DEGREE and _leftover(kernel, *_strongest(kernel)[:2]) == 0:
        return None
    if leftover and natural(p) and natural(q) and p + q + leftover <= SMALL_DEGREE:
        return None
    mass = size * BetaFn(p + 1, q + 1)
    return two_lines_weight("beta", kernel, rising, falling).integral(kernel, mass, [True, True], (p + 1, q + 1), facts)


def two_lines_weight(name: str, kernel: IntegralTask, first: sp.Expr, second: sp.Expr) -> PearsonWeight:
    p, q = kernel.power_of(first), kernel.power_of(second)
    tau = (p + 1) * slope_of(first, kernel.x) * second + (q + 1) * slope_of(second, kernel.x) * first
    return PearsonWeight(name, {first: p, second: q}, first * second, tau)


def two_lines(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """Powers of any two lines. A fractional linear map takes them to u^(a-1) (1 - u)^(b-1)."""
    x, bases = kernel.x, _strongest(kernel)[:2]
    leftover = _leftover(kernel, *bases) if kernel.is_algebraic and len(bases) == 2 else None
    if leftover is None:
        return None
    if leftover > _SMALL_CHANGE and all(natural(kernel.powers[base]) for base in bases):
        return None
    exponents = [kernel.powers[base] for base in bases]
    if all(n.is_Integer and -_SMALL_CHANGE <= n < 0 for n in exponents):
        return None  # partial fractions give logarithms
    sides = [sign(slope_of(base, x), facts) for base in bases]
    if not all(sides):
        return None
    opposed = sides[0] != sides[1]
    in_order = sides[0] == 1 if opposed else sign(reduced(at(bases[1], x, _root(bases[0], x))), facts) == 1
    first, second = bases if in_order else bases[::-1]  # u is 0 at the root of the first
    p, q, slope = kernel.powers[first], kernel.powers[second], slope_of(first, x)
    gap = reduced(at(second, x, _root(first, x)))
    if opposed:
        width = reduced(at(first, x, _root(second, x)))
        name, u, b, side = "beta", first / width, q + 1, 1
    elif sign(gap, facts) == 1:
        width = reduced(gap * slope / slope_of(second, x))
        name, u, b, side = "beta prime", first * gap / (width * second), -p - q - 1, 1 if sides[0] == 1 else -1
    else:
        return None
    ends = [sp.S.One if end.is_infinite else reduced(at(u, x, end)) for end in kernel.ends]
    start, stop = ends[::side]
    positive = ([p + 1] if start == 0 else []) + ([b if opposed else b - leftover] if stop == 1 else [])
    if (mass := beta_mass(p + 1, b, start, stop, facts)) is None:
        return None
    mass *= power(width, p + 1) * power(gap, q) / (side * slope)
    natural_ends = [end in (0, 1) for end in ends]
    return two_lines_weight(name, kernel, first, second).integral(kernel, mass, natural_ends, positive, facts)


def gamma(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A power of a line times an exponential."""
    x = kernel.x
    if list(kernel.exponentials) != [x] or kernel.rest != 1 or not kernel.lines:
        return None
    base, k = _strongest(kernel)[0], kernel.exponentials[x]
    p, slope = kernel.powers[base], slope_of(base, x)
    side, leftover = sign(slope, facts), _leftover(kernel, base)
    if not side or leftover is None:
        return None
    rate = -k / slope
    ends = [sp.oo if end.is_infinite else reduced(at(base, x, end)) for end in kernel.ends]
    start, stop = ends[::side]
    decays = stop == sp.oo or sign(rate, facts) == 1
    if natural(p) and (start, stop) != (0, sp.oo) and (p + leftover <= SMALL_DEGREE or not decays):
        return None
    if decays:
        far = stop if stop == sp.oo else rate * stop
        mass = positive_power(rate, -p - 1, facts) * gamma_mass(p + 1, rate * start, far, facts)
    elif (mass := growing_mass(p + 1, -rate, start, stop, facts)) is None:
        return None
    positive = ([p + 1] if start == 0 else []) + ([rate] if stop == sp.oo else [])
    weight = PearsonWeight("gamma", {base: p}, base, slope * (p + 1 - rate * base), k * (x - _root(base, x)))
    return weight.integral(kernel, mass / (side * slope), [end in (0, sp.oo) for end in ends], positive, facts)


def generalized_gamma(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """x^p exp(-b x^c), where c may be negative."""
    x = kernel.x
    if len(kernel.exponentials) != 1 or kernel.rest != 1 or kernel.product(x) != 1:
        return None
    [(statistic, k)] = kernel.exponentials.items()
    base, c = statistic.as_base_exp()
    side = sign(c, facts) if base == x and c != 1 and not depends_on(c, x) else None
    if not side or not facts.nonnegative(kernel.low):
        return None
    if c == 2 and natural(kernel.power_of(x)) and kernel.power_of(x) <= (0 if kernel.high == sp.oo else _SMALL_CHANGE):
        return None  # left to the Gaussian rule, which answers with erf
    extremes = dict(zip((sp.S.Zero, sp.oo), (sp.S.Zero, sp.oo)[::side], strict=True))  # of u = b x^c
    start, stop = [extremes[end] if end in extremes else -k * power(end, c) for end in kernel.ends][::side]
    if stop != sp.oo and sign(k, facts) != -1:
        return None
    a = reduced((kernel.power_of(x) + 1) / c)
    value = positive_power(-k, -a, facts) * gamma_mass(a, start, stop, facts) / (side * c)
    reason = "the gamma integral" if (start, stop) == (0, sp.oo) else "the incomplete gamma integral"
    return kernel.closed(reason, value, facts, ([a] if start == 0 else []) + ([-k] if stop == sp.oo else []))


def gaussian_weight(kernel: IntegralTask) -> tuple[PearsonWeight, sp.Expr, sp.Expr] | None:
    """The weight exp(-a (x - centre)²) with its a and centre, if the exponent is quadratic."""
    x = kernel.x
    if set(kernel.exponentials) - {x} != {x**2}:
        return None
    a = reduced(-kernel.exponentials[x**2])
    centre = reduced(kernel.exponentials.get(x, sp.S.Zero) / (2 * a))
    return PearsonWeight("Gaussian", {}, sp.S.One, -2 * a * (x - centre), -a * (x - centre) ** 2), a, centre


def gaussian(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """The exponential of a quadratic."""
    found = gaussian_weight(kernel) if kernel.rest == 1 and _leftover(kernel) is not None else None
    if found is None:
        return None
    weight, a, centre = found
    if not (kernel.is_unbounded or sign(a, facts) == 1):
        return None
    root = positive_power(a, sp.S.Half, facts)
    start, stop = (end if end.is_infinite else root * reduced(end - centre) for end in kernel.ends)
    mass = gaussian_mass(start, stop, facts) / root
    return weight.integral(kernel, mass, [start == -sp.oo, stop == sp.oo], (a,), facts)


def student(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A power of a quadratic without real roots."""
    x, low, high = kernel.x, kernel.low, kernel.high
    bases = [base for base, n in kernel.powers.items() if not natural(n)]
    if not kernel.is_algebraic or len(bases) != 1 or degree(bases[0], x) != 2:
        return None
    [base], leftover = bases, _leftover(kernel, *bases)
    p, (a, centre, least) = -kernel.powers[base], square(base, x, facts)
    whole_line = low.is_infinite and high.is_infinite
    if leftover is None or not (whole_line or (sign(a, facts) == 1 and facts.nonnegative(least))):
        return None
    spread = positive_power(least, sp.S.Half, facts) / positive_power(a, sp.S.Half, facts)
    start, stop = (end if end.is_infinite else reduced(end - centre) / spread for end in (low, high))
    mass = long_product(positive_power(least, -p, facts), spread, student_mass(p, start, stop, facts))
    positive = [a, least] + ([2 * p - 1 - leftover] if kernel.is_unbounded else [])
    weight = PearsonWeight("Student", {base: -p}, base, (1 - p) * 2 * a * (x - centre))
    return weight.integral(kernel, mass, [start == -sp.oo, stop == sp.oo], positive, facts)
