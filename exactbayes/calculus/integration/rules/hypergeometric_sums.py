"""Sums whose ratio of consecutive terms is a rational function.

A polynomial factor is first summed by parts, as in Gosper's algorithm. What is left is a hypergeometric series, which
is looked up by its numbers of parameters. So C(n, k) p^k (1 - p)^(n - k) has the ratio z (k - n)/(k + 1) with z = p/(p
- 1), and its sum is the binomial theorem's (1 - z)^n times the first term.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import sympy as sp
from flint import fmpq_poly

from exactbayes.calculus.algebra.rational_functions import Field, at, natural, reduced
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.kernel import positive_power
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.kernel_masses import Parameters, hypergeometric, no_pole, without_common
from exactbayes.calculus.integration.rules.pearson import Coefficients, evaluated, field_for
from exactbayes.calculus.integration.rules.rational import times
from exactbayes.calculus.integration.rules.summands import HypergeometricTerm, SumTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_SERIES_PARAMETERS, SMALL_DEGREE

NamedValue = tuple[str, sp.Expr]  # the name of a series, and its sum


@dataclass(frozen=True)
class HypergeometricSeries:
    """The series Σ z^j Π (a)_j / Π (b)_j, with j from 0. A factorial is the parameter 1 below."""

    above: Parameters
    below: Parameters
    z: sp.Expr

    @staticmethod
    def of(above: Parameters, below: Parameters, z: sp.Expr) -> HypergeometricSeries:
        return HypergeometricSeries(*without_common(above, below), z)

    def length(self, facts: Facts, most: sp.Expr = sp.oo) -> sp.Expr | None:
        """The last j whose term is not zero, if the series ends by itself no later than `most`."""
        ends = (-a for a in self.above if facts.whole(a) and facts.nonnegative(-a))
        return next((end for end in ends if most == sp.oo or facts.nonnegative(most - end)), None)


def hypergeometric_term(series: SumTask, facts: Facts) -> Outcome | None:
    k, term, high = series.x, series.term, series.high
    if term is None or (low := _first_nonzero(term, series.low, facts)) is None:
        return None
    if (found := _parameters(term, low, high, facts)) is None:
        return None
    if low != series.low and high != sp.oo and not facts.nonnegative(high - low):
        return None
    last = sp.oo if high is sp.oo else high - low  # sympy leaves oo - floor(1/r) as it is
    length = found.length(facts, last)
    polynomial = at(term.polynomial, k, k + low)
    field = field_for(polynomial, k, (*found.above, *found.below, found.z), (k,))
    quotient, left, divisors = _by_parts(polynomial, found, field)
    names, terms = [], []
    for order, weight in _falling(left, field).items():
        if (named := _derivative(found, order, sp.oo if length is not None else last, facts)) is None:
            return None
        names.append(named[0])
        terms.append(weight * named[1] * term.core(low))
    if quotient:
        terms.append(-evaluated(quotient, field, sp.S.Zero) * sp.Mul(*(b - 1 for b in found.below)) * term.core(low))
        if high != sp.oo and length is None:
            edge = evaluated(quotient, field, last + 1) * found.z * sp.Mul(*(a + last for a in found.above))
            terms.append(reduced(edge) * term.core(high))
    value = sp.Add(*terms)
    is_finite = high != sp.oo or length is not None
    positive = [] if is_finite else _convergence(found, len(field.coefficients(polynomial)) - 1)
    if positive is None:
        return None
    value = reduced(value) if not term.gammas and not term.geometric else value
    reason = " and ".join(dict.fromkeys(names)) or _name_without_remainder(found)
    return series.answer(reason, value, facts, positive, () if positive else divisors)


def _name_without_remainder(found: HypergeometricSeries) -> str:
    """The rule's name where summing by parts has left no series."""
    if found.above or found.below:
        return "summing by parts"
    return "Faulhaber's formula" if found.z == 1 else "the geometric series"


def vandermonde(series: SumTask, facts: Facts) -> Outcome | None:
    """Moments of a product of two binomial coefficients, over all that is not zero, whichever of them ends first."""
    k, term = series.x, series.term
    if term is None or term.lines or term.ratio != 1 or any(n > 0 for n in term.gammas.values()):
        return None
    arguments = [argument for argument, n in term.gammas.items() for _ in range(-n)]
    rising, falling = ([at(each, k, sp.S.Zero) for each in arguments if each.diff(k) == side] for side in (1, -1))
    if (len(rising), len(falling), len(arguments)) != (2, 2, 4) or series.high.is_infinite:
        return None
    covered = (series.low <= 1 - sp.Min(*rising), series.high >= sp.Min(*(each - 1 for each in falling)))
    sizes = [up + down - 2 for up in rising for down in falling]
    if not (all(map(facts.whole, (*rising, *falling))) and all(map(facts.holds, covered))):
        return None
    if not all(map(facts.nonnegative, sizes)):
        return None
    polynomial, total = at(term.polynomial, k, k + 1 - rising[0]), sizes[0] + sizes[3]
    field = field_for(polynomial, k, (), ())
    weights = _falling(field.coefficients(polynomial), field)
    steps = [(sizes[0] - j) * (sizes[1] - j) / (total - j) for j in range(max(weights, default=0))]
    moments = (weight * sp.Mul(*steps[:m]) for m, weight in weights.items())
    mass = GammaFn(total + 1) / sp.Mul(*(GammaFn(size + 1) for size in sizes))
    scale = sp.Mul(term.constant, *(base ** at(n, k, sp.S.Zero) for base, n in term.geometric))
    divisors = [total - j for j in range(len(steps))]
    return series.answer("Vandermonde's sum", scale * mass * reduced(sp.Add(*moments)), facts, nonzero=divisors)


def _first_nonzero(term: HypergeometricTerm, low: sp.Expr, facts: Facts) -> sp.Expr | None:
    """Where the term stops being zero through a factorial of a negative number below."""
    for argument, n in term.gammas.items():
        start = at(argument, term.k, low)
        if n < 0 and argument.diff(term.k).is_positive and not no_pole(start, facts):
            if not (argument.diff(term.k) == 1 and facts.whole(start) and facts.nonnegative(1 - start)):
                return None
            if not all(no_pole(at(each, term.k, low), facts) for each, m in term.gammas.items() if m > 0):
                return None
            low += 1 - start
    return low


def _parameters(term: HypergeometricTerm, low: sp.Expr, high: sp.Expr, facts: Facts) -> HypergeometricSeries | None:
    """The series of the term without its polynomial, over its value at `low`; None if it may have a pole."""
    k, z = term.k, term.ratio
    above: list[sp.Expr] = []
    below: list[sp.Expr] = []
    if any(not no_pole(each.args[0], facts) for each in term.constant.atoms(GammaFn) if each.args[0].is_number):
        return None
    for argument, n in term.gammas.items():
        slope, start = argument.diff(k), at(argument, k, low)
        if not slope.is_Integer or abs(slope * n) > MOST_SERIES_PARAMETERS:
            return None
        if n > 0 and slope < 0 and high == sp.oo:
            return None
        if n > 0 and not no_pole(start if slope > 0 else at(argument, k, high), facts):
            return None
        first = start if slope > 0 else 1 - start  # Γ(s - j) = Γ(s) (-1)^j / (1 - s)_j
        row = above if slope * n > 0 else below
        row += [(first + i) / abs(slope) for i in range(abs(slope))] * abs(n)
        z *= slope ** (slope * n)
    for base, n in term.lines.items():
        start = reduced(at(base, k, low) / base.diff(k)).expand()
        if not n.is_Integer or -n > MOST_SERIES_PARAMETERS:
            return None
        if not (no_pole(start, facts) or (high != sp.oo and facts.positive(low - high - start))):
            return None
        above += [start] * -n
        below += [start + 1] * -n
    found = HypergeometricSeries.of(above, below, z)
    return found if len(found.above) + len(found.below) <= MOST_SERIES_PARAMETERS else None


def _convergence(found: HypergeometricSeries, order: int) -> list[sp.Expr] | None:
    """What must be positive for the whole series to converge absolutely, times a polynomial of this degree."""
    if len(found.above) != len(found.below):
        return [] if len(found.above) < len(found.below) else None
    if found.z in (1, -1):
        return [sp.Add(*found.below) - sp.Add(*found.above) - 1 - order]
    return [reduced(1 - found.z), reduced(1 + found.z)]


def _by_parts(
    polynomial: sp.Expr, found: HypergeometricSeries, field: Field
) -> tuple[Coefficients, Coefficients, list[sp.Expr]]:
    """Q and a remainder R, with P t = Δ(Q(j) B(j - 1) t) + R t, where t(j + 1)/t(j) = A(j)/B(j); and the divisors."""
    j = field.x
    up = field.coefficients(found.z * sp.Mul(*(a + j for a in found.above)))
    down = field.coefficients(sp.Mul(*(b + j - 1 for b in found.below)))
    left, divisors = field.coefficients(polynomial), []
    quotient: Coefficients = [0] * (len(left) + 1)
    size = len(left)
    numbers = fmpq_poly(left) if field.numeric else None  # over one denominator, since long fractions reduce slowly
    for m in reversed(range(len(quotient))):
        image = times(up, [comb(m, i) for i in range(m + 1)]) + [0] * (len(down) + m)
        for i, c in enumerate(down):
            image[m + i] -= c
        top = max((i for i, c in enumerate(image) if c), default=size)
        if top < size and (leading := left[top] if numbers is None else numbers[top]):
            quotient[m] = leading / image[top]
            divisors.append(field.expression(image[top]))
            if numbers is None:
                left = [c - quotient[m] * d for c, d in zip(left, image + [0] * size, strict=False)]
            else:
                numbers -= quotient[m] * fmpq_poly(image)
    return (quotient if any(quotient) else []), left if numbers is None else numbers.coeffs(), divisors


def _falling(coefficients: Coefficients, field: Field) -> dict[int, sp.Expr]:
    """A polynomial in terms of j (j - 1) ... (j - m + 1), by m."""
    weights, left = {}, list(coefficients)
    for m in range(len(left)):
        for i in reversed(range(len(left) - 1)):
            left[i] += m * left[i + 1]
        if weight := left.pop(0):
            weights[m] = field.expression(weight)
    return weights


def _derivative(found: HypergeometricSeries, m: int, last: sp.Expr, facts: Facts) -> NamedValue | None:
    """The series with the factor j (j - 1) ... (j - m + 1), up to j = last."""
    if m == 0:
        return _whole(found, facts) if last == sp.oo else _partial(found, last, facts)
    above, below = [a + m for a in (*found.above, sp.S.One)], [*(b + m for b in found.below), sp.S.One]
    named = _whole(HypergeometricSeries.of(above, below, found.z), facts) if last == sp.oo else None
    if named is None:
        return None
    first = sp.Mul(*(sp.rf(a, m) for a in found.above)) / sp.Mul(*(sp.rf(b, m) for b in found.below))
    return named[0], sp.factorial(m) * found.z**m * first * named[1]


def _whole(found: HypergeometricSeries, facts: Facts) -> NamedValue | None:
    """The sum of the whole series."""
    z, length = found.z, found.length(facts)
    standard = HypergeometricSeries.of([*found.above, sp.S.One], found.below, z)
    above, below = (standard.above, standard.below) if 1 not in found.below else (found.above, standard.below)
    match len(above), len(below):
        case 0, 0:
            return "the exponential series", sp.exp(z)
        case 1, 0 if z != 1:
            return "the binomial theorem", positive_power(reduced(1 - z), -above[0], facts)
        case 0, 1 if facts.positive(z):
            root = positive_power(z, sp.S.Half, facts)
            bessel = sp.besseli(below[0] - 1, 2 * root, evaluate=False)
            return "the Bessel series", GammaFn(below[0]) * positive_power(z, (1 - below[0]) / 2, facts) * bessel
        case 1, 1 if above == (1,) and facts.positive(z) and facts.positive(below[0]):
            c = below[0]
            scale = positive_power(z, 1 - c, facts) * sp.exp(z)
            tail = (c - 1) * scale * LowerGamma(c - 1, z) if facts.positive(c - 1) else 1 + scale * LowerGamma(c, z)
            return "the incomplete gamma series", tail
        case 2, 1 if z == 1:
            return _gauss(above, below[0], length, facts)
        case 2, 1 if 1 in above and (named := _incomplete_beta(above[0] + above[1] - 1, below[0], z, facts)):
            return named
    if (z in (1, -1) and length is None and len(above) > len(below)) or (length is not None and length.is_Integer):
        return None
    if not all(no_pole(b, facts) for b in below):
        return None
    return "a hypergeometric series", hypergeometric(above, below, z)


def _gauss(above: Parameters, c: sp.Expr, length: sp.Expr | None, facts: Facts) -> NamedValue | None:
    """2F1(a, b; c; 1)."""
    a, b = above
    if length is None:
        value = GammaFn(c) * GammaFn(c - a - b) / (GammaFn(c - a) * GammaFn(c - b))
        return ("Gauss's sum", value) if all(no_pole(each, facts) for each in (c, c - a, c - b)) else None
    starts = (c - (a + b + length), c)  # the sum is the ratio of their rising factorials
    if not all(map(facts.positive, starts)):
        starts = (1 - starts[0] - length, 1 - c - length)
    if not all(map(facts.positive, starts)):
        return None
    up, down = starts
    return "Vandermonde's sum", GammaFn(up + length) * GammaFn(down) / (GammaFn(up) * GammaFn(down + length))


def _incomplete_beta(a: sp.Expr, c: sp.Expr, z: sp.Expr, facts: Facts) -> NamedValue | None:
    """Σ z^j (a)_j/(c)_j."""
    if natural(a) and c == a + 1 and a <= SMALL_DEGREE and facts.nonzero(z):
        start = sp.Add(*(z**j / j for j in range(1, a)))
        return "the logarithmic series", a * (-sp.log(reduced(1 - z)) - start) / z**a
    if facts.positive(-z):  # Pfaff's transformation
        named = _incomplete_beta(c - a, c, reduced(z / (z - 1)), facts)
        return named and (named[0], named[1] / reduced(1 - z))
    q = a - c + 1
    if not all(map(facts.positive, (z, c, q))):
        return None
    scale = positive_power(z, 1 - c, facts) * positive_power(reduced(1 - z), -q, facts)
    if facts.positive(c - 1):
        return "the incomplete beta series", (c - 1) * scale * BetaFn(c - 1, q) * BetaRatio(c - 1, q, z)
    return "the incomplete beta series", 1 + a * scale * BetaFn(c, q) * BetaRatio(c, q, z)


def _partial(found: HypergeometricSeries, last: sp.Expr, facts: Facts) -> NamedValue | None:
    """The exponential or the binomial series up to j = last, or a later stretch of one."""
    z = found.z
    if len(found.below) != 1 or len(found.above) > 1 or not facts.positive(found.below[0]):
        return None
    c = found.below[0]
    if not found.above:
        if not facts.positive(z):
            return None
        shares = [UpperGamma(n, z) / GammaFn(n) for n in (last + c, c)]
        before = 0 if c == 1 else shares[1] - positive_power(z, c - 1, facts) * sp.exp(-z) / GammaFn(c)
        scale = GammaFn(c) * positive_power(z, 1 - c, facts) * sp.exp(z)
        return "the incomplete gamma series", scale * (shares[0] - before)
    r = found.above[0] - c + 1
    if all(map(facts.positive, (z, 1 - z, r))):
        failure = reduced(1 - z)
        first = positive_power(z, c - 1, facts) * positive_power(failure, r, facts) * Choose(r + c - 2, c - 1)
        through = [BetaRatio(r, n, failure) for n in (last + c, c)]
    elif facts.positive(-z) and facts.whole(r) and facts.nonnegative(1 - r - last - c):
        success, failure = reduced(z / (z - 1)), reduced(1 / (1 - z))

        def mass(n: sp.Expr) -> sp.Expr:
            return Choose(-r, n) * positive_power(success, n, facts) * positive_power(failure, -r - n, facts)

        def at_most(n: sp.Expr) -> sp.Expr:
            if facts.positive(-r - n):
                return BetaRatio(-r - n, n + 1, failure)
            return BetaRatio(1 - r - n, n + 1, failure) + success * mass(n)

        first, through = mass(c - 1), [at_most(last + c - 1), at_most(c - 1)]
    else:
        return None
    first = first.xreplace({each: 1 for each in first.atoms(Choose) if each.args[1] == 0})
    return "the incomplete beta series", through[0] / first if c == 1 else 1 + (through[0] - through[1]) / first
