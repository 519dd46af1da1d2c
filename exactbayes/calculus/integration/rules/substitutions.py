"""Changes of variable. Each is tried at most once on the way to an answer.

A rule finds a monotone u = forward(x) and writes the integrand in u. `_changed` takes the new ends as limits and
starts the rules afresh: with u = log x, exp(-log(x)²) from 0 to ∞ is the Gaussian integral of exp(u - u²).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import at, degree, depends_on, line, reduced, split
from exactbayes.calculus.algebra.special_functions import BetaRatio, LowerGamma, UpperGamma
from exactbayes.calculus.integration.asymptotics import limit
from exactbayes.calculus.integration.kernel import Kernel, positive_power, sign, square
from exactbayes.calculus.integration.outcome import Closed, Outcome
from exactbayes.calculus.integration.rules.kernel_masses import erfc
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_INNER_FUNCTIONS, MOST_SUBSTITUTIONS


def _new_variable(kernel: IntegralTask, positive: bool = False) -> sp.Symbol:
    """The next of u, v and w. Declaring it positive lets sympy undo sqrt(u²)."""
    name = "uvw"[len(kernel.changes) % 3]
    return sp.Dummy(name, positive=True) if positive else fresh(name)


def _changed(
    kernel: IntegralTask, name: str, forward: sp.Expr, side: int, u: sp.Symbol, body: sp.Expr, facts: Facts
) -> Closed | None:
    """The integral over u = forward(x), which rises (side 1) or falls. The body has the Jacobian, not the constant."""
    if name in kernel.changes or len(kernel.changes) >= MOST_SUBSTITUTIONS:
        return None
    ends = [limit(forward, kernel.x, end, -outward, facts) for outward, end in kernel.signed_ends]
    if None in ends:
        return None
    low, high = ends[::side]
    part = replace(kernel, changes=(*kernel.changes, name)).again(body, facts, (u, low, high))
    return part and kernel.answer(f"substituting {name}", _outside(kernel) * part.value, facts, parts=[part])


def _outside(kernel: IntegralTask) -> sp.Expr:
    return split(kernel.body, kernel.x)[0]


def _written(kernel: IntegralTask) -> sp.Expr:
    """The integrand before its bases were factored, which would hide that 1 - x² is a function of x²."""
    return split(kernel.body, kernel.x)[1]


def _inner(kernel: IntegralTask) -> sp.Tuple:
    """The bases, the statistics and the rest: all in which a function of `x` can stand."""
    return sp.Tuple(*kernel.powers, *kernel.exponentials, kernel.rest)


def _parts(value: sp.Expr, x: sp.Symbol, *kinds: type) -> list[sp.Expr]:
    """Its nodes of these kinds that hold `x`, in a fixed order."""
    return sorted((each for each in value.atoms(*kinds) if depends_on(each, x)), key=sp.default_sort_key)


def _monotone_line(value: sp.Expr, x: sp.Symbol, facts: Facts) -> tuple[sp.Expr, sp.Expr, int] | None:
    """The slope, the intercept and the slope's sign, if it is a line that is proven to rise or to fall."""
    straight = line(value, x)
    side = sign(straight[0], facts) if straight else None
    return (*straight, side) if straight and side else None


def _common_measure(values: list[sp.Expr]) -> sp.Expr | None:
    """The largest multiple of the first of which all are whole multiples."""
    ratios = [reduced(value / values[0]) for value in values]
    return values[0] * reduce(sp.Rational.gcd, ratios) if ratios and all(r.is_Rational for r in ratios) else None


def logarithm(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """For the logarithm of one line, as in a log-normal density."""
    x = kernel.x
    found = _parts(kernel.shape, x, sp.log)
    straight = _monotone_line(found[0].args[0], x, facts) if len(found) == 1 else None
    if straight is None:
        return None
    (slope, intercept, side), u = straight, _new_variable(kernel)
    body = at(_written(kernel), x, (sp.exp(u) - intercept) / slope) * sp.exp(u) / (side * slope)
    return _changed(kernel, "the logarithm", found[0], side, u, body, facts)


def exponential(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """For exp(kx) inside a sum or a function, as in a logistic density."""
    x = kernel.x
    found = [each for each in _parts(_inner(kernel), x, sp.exp, sp.Pow) if depends_on(each.exp, x)]
    lines = {each: straight for each in found if (straight := line(each.exp * sp.log(each.base), x))}
    k = _common_measure([slope for slope, _ in lines.values()])
    if k is None or not (side := sign(k, facts)):
        return None
    unbounded = kernel.low.is_infinite != kernel.high.is_infinite and (side == 1) == (kernel.high == sp.oo)
    if unbounded and not any(each.has(*lines) for each in kernel.exponentials):
        k, side = -k, -side  # a finite range has the more rules
    u = _new_variable(kernel, positive=True)
    images = {each: sp.exp(intercept) * u ** reduced(slope / k) for each, (slope, intercept) in lines.items()}
    body = kernel.constant / _outside(kernel) * at(kernel.shape.xreplace(images), x, sp.log(u) / k) / (side * k * u)
    return _changed(kernel, "the exponential", sp.exp(k * x), side, u, body, facts)


def _inner_exponents(value: sp.Expr, x: sp.Symbol, outermost: bool = True) -> Iterator[sp.Expr]:
    """The powers to which `x` is raised anywhere but as a factor of the whole or under a logarithm."""
    base, n = value.as_base_exp() if value.is_Pow else (value, sp.S.One)
    if base.is_Mul and split(base, x)[1] == x:
        base = x
    if base == x and not depends_on(n, x):
        if not outermost:
            yield n
    elif value != sp.log(x):
        for part in value.args:
            yield from _inner_exponents(part, x, outermost and value.is_Mul)


def power_of_x(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """For a function of x², of 1/x, of √x and so on."""
    x, written = kernel.x, _written(kernel)
    for body in dict.fromkeys((written, kernel.shape * kernel.constant / _outside(kernel))):
        exponents = list(_inner_exponents(body, x))
        c = _common_measure(exponents)
        if c is None or not (side := sign(c, facts)):
            continue
        if side < 0 and any(sign(n, facts) == 1 for n in exponents):
            c, side = -c, 1
        if list(kernel.exponentials) == [x ** -abs(c)]:  # which the change should make a plain exponential
            c, side = -abs(c), -1
        if c == 1:
            continue
        if not facts.nonnegative(kernel.low):
            return _folded(kernel, facts) if c.is_even else None
        u = _new_variable(kernel, positive=True)
        images = {
            each: positive_power(each.base / x, each.exp, facts) * u ** reduced(each.exp / c)
            for each in _parts(body, x, sp.Pow)
            if split(each.base, x)[1] == x and not depends_on(each.exp, x)
        }
        image = at(body.xreplace(images), x, u ** (1 / c)) * u ** (1 / c - 1) / (side * c)
        return _changed(kernel, "a power", x**c, side, u, image, facts)
    return None


def _folded(kernel: IntegralTask, facts: Facts) -> Closed | None:
    """The negative half of the range, reflected."""
    if not (kernel.low.is_infinite or facts.positive(-kernel.low)):
        return None
    x, u, zero = kernel.x, _new_variable(kernel, positive=True), sp.S.Zero
    if kernel.high.is_infinite or facts.positive(kernel.high):
        halves = [(-u, zero, -kernel.low), (u, zero, kernel.high)]
    elif facts.nonnegative(-kernel.high):
        halves = [(-u, -kernel.high, -kernel.low)]
    else:
        return None
    parts = (kernel.again(at(kernel.body, x, image), facts, (u, low, high)) for image, low, high in halves)
    return kernel.added("reflecting the negative values", parts, facts)


def shift(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """For a function of one line, such as exp(-(x - m)⁴)."""
    x, written = kernel.x, _written(kernel)
    inner = sp.Tuple(*(each for each in _parts(written, x, sp.Add, sp.exp) if not line(each, x)))
    bases = [each.base for each in _parts(inner, x, sp.Pow) if each.base.is_Add and line(each.base, x)]
    straight = _monotone_line(bases[0], x, facts) if len(set(bases)) == 1 else None
    if straight is None:
        return None
    (slope, intercept, side), u = straight, _new_variable(kernel)
    body = at(written.xreplace({bases[0]: u}), x, (u - intercept) / slope) / (side * slope)
    return _changed(kernel, "a linear function", bases[0], side, u, body, facts)


def real_roots(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A fractional power of a quadratic whose roots are real but irrational, as in a semicircle."""
    x = kernel.x
    for base, n in kernel.powers.items():
        if degree(base, x) == 2 and not n.is_Integer:
            a, centre, peak = square(base, x, facts)
            if sign(a, facts) == -1:
                radius, u = positive_power(reduced(-peak / a), sp.S.Half, facts), _new_variable(kernel)
                others = at(kernel.shape / base**n, x, centre + radius * u)
                body = kernel.constant / _outside(kernel) * others * peak**n * (1 - u) ** n * (1 + u) ** n * radius
                return _changed(kernel, "a linear function", (x - centre) / radius, 1, u, body, facts)
    return None


def inner_function(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A function of F times the derivative of F, as in the density of an order statistic."""
    x, u = kernel.x, _new_variable(kernel)
    kinds = (sp.erf, sp.erfc, BetaRatio, LowerGamma, UpperGamma, sp.atan, sp.asin, sp.acos, sp.sin, sp.cos)
    for function in _parts(_inner(kernel), x, *kinds)[:MOST_INNER_FUNCTIONS]:
        if isinstance(function, sp.erf):
            function = erfc(-function.args[0])
        if (slope := function.diff(x)).has(sp.Derivative):
            continue
        images = {each: image for each in _parts(kernel.body, x, *kinds) if (image := _image(each, function, u))}
        left = Kernel.of(_written(kernel).xreplace(images) / slope, x, facts)
        if left.shape == 1 and (side := sign(slope, facts)):
            body = side * left.scale * sp.exp(reduced(left.offset))
            return _changed(kernel, "the inner function", function, side, u, body, facts)
    return None


def _image(other: sp.Expr, function: sp.Expr, u: sp.Symbol) -> sp.Expr | None:
    """One function in terms of another that is u."""
    if other == function:
        return u
    if isinstance(other, sp.erf | sp.erfc) and isinstance(function, sp.erfc):
        ratio = reduced(other.args[0] / function.args[0])
        if ratio in (1, -1):
            odd = ratio * (1 - u)
            return odd if isinstance(other, sp.erf) else 1 - odd
    if isinstance(other, BetaRatio) and isinstance(function, BetaRatio):
        a, b, z = other.args
        return 1 - u if function.args[:2] == (b, a) and reduced(z + function.args[2]) == 1 else None
    if {other.func, function.func} == {LowerGamma, UpperGamma} and other.args == function.args:
        return LowerGamma(other.args[0], sp.oo) - u
    return None
