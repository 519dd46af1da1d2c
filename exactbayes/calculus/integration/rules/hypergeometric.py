"""Kernels with one factor too many, on their whole support: the integral representations of 2F1, 1F1 and Bessel K."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.rational_functions import at, depends_on, line, natural, reduced
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.integration.kernel import positive_power
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.classical import beta_bases, slope_of
from exactbayes.calculus.integration.rules.kernel_masses import erfc, gamma_mass, hypergeometric
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.special_values import rewritten
from exactbayes.cutoffs import MOST_SPECIAL_TERMS

HALF = sp.S.Half


def _other_lines(kernel: IntegralTask, facts: Facts, *bases: sp.Expr) -> list[sp.Expr] | None:
    """The other bases, if there is nothing else and they are lines that do not vanish at the lower end."""
    others = [base for base in kernel.powers if base not in bases]
    if kernel.rest != 1 or kernel.polynomial != 1 or kernel.low.is_infinite:
        return None
    usable = (line(base, kernel.x) and facts.positive(at(base, kernel.x, kernel.low)) for base in others)
    return others if all(usable) else None


def euler(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A beta kernel times an exponential or a power of a third line."""
    x, low, high = kernel.x, kernel.low, kernel.high
    if (bases := beta_bases(kernel)) is None:
        return None
    rising, falling, size = bases
    if (others := _other_lines(kernel, facts, rising, falling)) is None:
        return None
    a, b = kernel.power_of(rising) + 1, kernel.power_of(falling) + 1
    if list(kernel.exponentials) == [x] and not others:
        k = kernel.exponentials[x]
        reason, extra = "Kummer's integral", sp.exp(k * low) * hypergeometric([a], [a + b], reduced(k * (high - low)))
    elif len(others) == 1 and not kernel.exponentials and facts.positive(at(others[0], x, high)):
        n, start, stop = kernel.powers[others[0]], at(others[0], x, low), at(others[0], x, high)
        series = hypergeometric([-n, a], [a + b], reduced(1 - stop / start))
        reason, extra = "Euler's hypergeometric integral", power(start, n) * series
    else:
        return None
    return kernel.closed(reason, size * BetaFn(a, b) * extra, facts, (a, b))


def half_line(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A power of the distance from the lower end, times two other lines, or one and an exponential."""
    x, low = kernel.x, kernel.low
    if kernel.high != sp.oo or low.is_infinite:
        return None
    first = kernel.base_at(low) or x - low
    if not (others := _other_lines(kernel, facts, first)):
        return None
    a, exponents = kernel.power_of(first) + 1, [kernel.powers[base] for base in others]
    rates = [reduced(slope_of(base, x) / at(base, x, low)) for base in others]
    if not all(map(facts.positive, rates)):
        return None
    size = sp.Mul(*(power(at(base, x, low), kernel.powers[base]) for base in others))
    size *= power(slope_of(first, x), a - 1) * positive_power(rates[0], -a, facts)
    if len(others) == 2 and not kernel.exponentials:
        total = -sum(exponents)
        value = BetaFn(a, total - a) * hypergeometric([-exponents[1], a], [total], reduced(1 - rates[1] / rates[0]))
        return kernel.closed("Euler's hypergeometric integral", size * value, facts, (a, total - a))
    if len(others) == 1 and list(kernel.exponentials) == [x]:
        k = kernel.exponentials[x]
        if (value := _tricomi(a, exponents[0], reduced(-k / rates[0]), facts)) is not None:
            return kernel.closed("Tricomi's integral", size * sp.exp(k * low) * value, facts, (a, -k))
    return None


def _tricomi(a: sp.Expr, n: sp.Expr, z: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The integral of u^(a-1) (1 + u)^n exp(-zu) from 0 to infinity."""
    if n == -1:
        return GammaFn(a) * sp.exp(z) * gamma_mass(1 - a, z, sp.oo, facts)
    b = a + n + 1
    if not b.is_Rational or b.is_Integer:
        return None
    regular = 0 if natural(n) else GammaFn(a) * GammaFn(1 - b) / GammaFn(-n) * hypergeometric([a], [b], z)
    return regular + GammaFn(b - 1) * power(z, 1 - b) * hypergeometric([-n], [2 - b], z)


def bessel(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """x^(v-1) exp(-ax - b/x), the generalized inverse Gaussian kernel."""
    x = kernel.x
    if set(kernel.exponentials) != {x, 1 / x} or not _bare_half_line(kernel):
        return None
    a, b, order = -kernel.exponentials[x], -kernel.exponentials[1 / x], kernel.power_of(x) + 1
    z = 2 * positive_power(reduced(a * b), HALF, facts)
    if natural(n := order - HALF) and n <= MOST_SPECIAL_TERMS and facts.nonnegative(b) and not facts.positive(b):
        # Written out, it holds at b = 0 too, as at the centre of a normal whose variance is exponential.
        terms = (sp.ff(n + k, 2 * k) / sp.factorial(k) * (z / 2) ** (n - k) / 4**k for k in range(n + 1))
        value = sp.sqrt(sp.pi) * positive_power(a, -order, facts) * sp.exp(-z) * sp.Add(*terms)
        return kernel.closed("the Bessel integral", value, facts, (a,))
    function = sp.besselk(-order if order.is_negative else order, z, evaluate=False)
    function = rewritten(function, facts.given(z > 0)) or function
    value = 2 * positive_power(reduced(b / a), order / 2, facts) * function
    return kernel.closed("the Bessel integral", value, facts, (a, b))


def incomplete_bessel(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """x^(-3/2) or x^(-1/2), times exp(-ax - b/x), between any ends: the inverse Gaussian's distribution function."""
    x, exponent = kernel.x, kernel.power_of(kernel.x)
    if set(kernel.exponentials) != {x, 1 / x} or kernel.rest * kernel.product(x) != 1 or abs(exponent + 1) != HALF:
        return None
    a, b = reduced(-kernel.exponentials[x]), reduced(-kernel.exponentials[1 / x])
    if not (facts.positive(a) and facts.positive(b) and (kernel.low == 0 or facts.positive(kernel.low))):
        return None
    root_a, root_b = positive_power(a, HALF, facts), positive_power(b, HALF, facts)
    z = 2 * root_a * root_b

    def up_to(end: sp.Expr) -> sp.Expr:
        """The derivatives of the two terms are the exponential over √π, times √b x^(-3/2) ± √a x^(-1/2)."""
        if end in (0, sp.oo):
            return sp.S.Zero if end == 0 else 2 * sp.exp(-z)
        inner, outer = root_b / sp.sqrt(end), root_a * sp.sqrt(end)
        return sp.exp(-z) * erfc(inner - outer) - 2 * (exponent + 1) * sp.exp(z) * erfc(inner + outer)

    value = sp.sqrt(sp.pi) * (up_to(kernel.high) - up_to(kernel.low)) / (2 * (root_b if exponent < -1 else root_a))
    return kernel.closed("the incomplete Bessel integral", value, facts, ())


def parabolic(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """x^(s-1) exp(bx - ax²), by the even and the odd terms of the series of exp(bx)."""
    x = kernel.x
    if set(kernel.exponentials) != {x, x**2} or not _bare_half_line(kernel):
        return None
    a, b, s = reduced(-kernel.exponentials[x**2]), kernel.exponentials[x], (kernel.power_of(x) + 1) / 2
    z = reduced(b**2 / (4 * a))
    even = GammaFn(s) * hypergeometric([s], [HALF], z)
    odd = b * positive_power(a, -HALF, facts) * GammaFn(s + HALF) * hypergeometric([s + HALF], [3 * HALF], z)
    value = positive_power(a, -s, facts) * (even + odd) / 2
    return kernel.closed("the parabolic cylinder integral", value, facts, (a, s))


def laplace(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A gamma kernel times a hypergeometric series of a multiple of x, term by term. That adds one parameter."""
    x, series, s, scale = kernel.x, kernel.rest, kernel.power_of(kernel.x) + 1, sp.S.One
    if (kernel.low, kernel.high, kernel.product(x), list(kernel.exponentials)) != (0, sp.oo, 1, [x]):
        return None
    if isinstance(series, sp.besseli):
        order, z = series.args
        k = reduced(z**2 / (4 * x))
        if depends_on(order, x) or depends_on(k, x) or not (facts.positive(order + 1) and facts.positive(z)):
            return None
        series, s = sp.hyper([], [order + 1], k * x), s + order / 2
        scale = positive_power(k, order / 2, facts) / GammaFn(order + 1)
    if not isinstance(series, sp.hyper) or len(series.ap) > len(series.bq):
        return None
    rate, k = -kernel.exponentials[x], reduced(series.argument / x)
    if depends_on(sp.Tuple(k, *series.ap, *series.bq), x):
        return None
    value = GammaFn(s) * positive_power(rate, -s, facts) * hypergeometric([s, *series.ap], [*series.bq], k / rate)
    within_reach = [rate - k, rate + k] if len(series.ap) == len(series.bq) else []
    return kernel.closed("integrating a series term by term", scale * value, facts, (s, rate, *within_reach))


def _bare_half_line(kernel: IntegralTask) -> bool:
    return (kernel.low, kernel.high, kernel.rest, kernel.product(kernel.x)) == (0, sp.oo, 1, 1)
