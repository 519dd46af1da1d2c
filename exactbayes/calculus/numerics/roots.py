"""The real roots of a formula, proven complete, and the point at which an increasing function crosses zero."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cmp_to_key
from itertools import pairwise

import sympy as sp
from flint import arb, arb_poly, fmpq, fmpq_poly

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Implicit, fresh
from exactbayes.calculus.algebra.precision import GUARD, fraction, magnitude, midpoint, working
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.numerics.balls import enclose, sign
from exactbayes.calculus.numerics.bounding import Unbounded, boundable, derivative, steadied
from exactbayes.calculus.numerics.crossings import crossing
from exactbayes.calculus.numerics.discs import Disc, Discs, Scaled
from exactbayes.calculus.numerics.expansions import Region
from exactbayes.calculus.numerics.programs import Program, constant
from exactbayes.calculus.numerics.tails import Tails, steady
from exactbayes.errors import Limit

__all__ = ["crossing", "real_roots"]

_BITS = 192  # for isolating roots
_DEGREE = 5000  # a polynomial of higher degree is left unexpanded


def real_roots(expression: sp.Expr, x: sp.Symbol, span: Span) -> list[sp.Expr]:
    """Every root in a span with constant ends, ascending. Raises `Limit` if it cannot prove that they are all."""
    if expression == 0:
        raise Limit("every point is a root of this equation")
    found: list[sp.Expr] = []
    for factor in _factors(expression, x):
        ratio = _rational_function(factor, x)
        if ratio is None:
            found += _smooth_roots(factor, x, span)
        elif ratio[0].is_zero():
            raise Limit("every point is a root of this equation")
        else:
            found += [root for root in _polynomial_roots(ratio[0], span) if _inside(root, span)]
    roots = [root for root in dict.fromkeys(found) if _is_defined(expression, x, root)]
    if span.integer:
        roots = [root for root in roots if _is_whole(root)]
    return _ascending(roots)


def _factors(expression: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Parts of which one must vanish for the whole to."""
    if not expression.has(x) or isinstance(expression, sp.exp | sp.erfc | sp.cosh | GammaFn | BetaFn):
        return []
    if expression.is_Mul:
        return [part for factor in expression.args for part in _factors(factor, x)]
    if expression.is_Pow:
        return [] if sign(expression.exp) == -1 else _factors(expression.base, x)
    if isinstance(expression, sp.log):
        return _factors(expression.args[0] - 1, x)
    if isinstance(expression, sp.Abs):
        return _factors(expression.args[0], x)
    if expression.is_Add and not expression.is_rational_function(x) and (common := sp.factor_terms(expression)).is_Mul:
        return [part for factor in common.args for part in ([factor] if factor.is_Add else _factors(factor, x))]
    return [expression]


def _rational_function(node: sp.Expr, x: sp.Symbol) -> tuple[fmpq_poly, fmpq_poly] | None:
    """The numerator and denominator, in lowest terms, if they have rational coefficients and a modest degree."""
    top, bottom = fmpq_poly([int(node.is_Mul)]), fmpq_poly([1])
    if node == x or node.is_Rational:
        return fmpq_poly([0, 1] if node == x else [fraction(node)]), bottom
    if isinstance(node, BetaFn | GammaFn) and all(n.is_Integer and 0 < n < _DEGREE for n in node.args):
        below = sp.factorial(sum(node.args) - 1) if isinstance(node, BetaFn) else 1
        return _rational_function(sp.Mul(*(sp.factorial(n - 1) for n in node.args)) / below, x)
    if node.is_Pow and node.exp.is_Integer:
        base, n = _rational_function(node.base, x), node.exp.p
        if base is None or abs(n) * max(base[0].degree(), base[1].degree()) > _DEGREE:
            return None
        return (base[0] ** n, base[1] ** n) if n > 0 else (base[1] ** -n, base[0] ** -n)
    if not (node.is_Add or node.is_Mul):
        return None
    for argument in node.args:
        if (part := _rational_function(argument, x)) is None or max(top.degree(), bottom.degree()) > _DEGREE:
            return None
        top, bottom = top * part[0] if node.is_Mul else top * part[1] + bottom * part[0], bottom * part[1]
    common = top.gcd(bottom)
    return top // common, bottom // common


def _polynomial_roots(polynomial: fmpq_poly, span: Span) -> list[sp.Expr]:
    """At least the roots that lie in the span."""
    roots: list[sp.Expr] = []
    for factor, _ in polynomial.numer().factor()[1]:
        *lower, lead = map(int, factor.coeffs())
        degree, short = len(lower), factor.height_bits() < 100
        if degree == 1:
            roots.append(sp.Rational(-lower[0], lead))
        elif degree == 2 and short:
            if (discriminant := lower[1] ** 2 - 4 * lead * lower[0]) > 0:
                roots += [(-lower[1] + side * sp.sqrt(discriminant)) / (2 * lead) for side in (-1, 1)]
        elif short and not any(lower[1:]):
            size = sp.Rational(abs(lower[0]), lead) ** sp.Rational(1, degree)
            roots += [side * size for side in (-1, 1) if side**degree * lower[0] < 0]
        else:
            roots += [_algebraic(fmpq_poly(factor), *ends) for ends in _isolated(fmpq_poly(factor), span)]
    return roots


def _isolated(polynomial: fmpq_poly, span: Span) -> list[tuple[fmpq, fmpq]]:
    """Intervals with one root each, by Descartes' rule of signs. The polynomial has no rational or repeated root."""
    sizes = [coefficient.bit_length() for coefficient in polynomial.numer().coeffs()]
    reach = fmpq(2) ** (2 + max((size - sizes[-1] + 1) // k + 1 for k, size in enumerate(sizes[-2::-1], 1)))
    with working(20):
        low = -reach if span.low.is_infinite else enclose(span.low, 20).lower().fmpq()
        high = reach if span.high.is_infinite else enclose(span.high, 20).upper().fmpq()
    found, pending = [], [(low, high)] if low < high else []
    while pending:
        low, high = pending.pop()
        moved = fmpq_poly(polynomial(fmpq_poly([low, high - low])).numer().coeffs()[::-1]).numer()
        signs = [part > 0 for part in moved(type(moved)([1, 1])).coeffs() if part]
        changes = sum(a != b for a, b in pairwise(signs))
        if changes == 1:
            found.append((low, high))
        elif changes:
            pending += [(low, (low + high) / 2), ((low + high) / 2, high)]
    return found


def _algebraic(polynomial: fmpq_poly, low: fmpq, high: fmpq) -> Implicit:
    rising = polynomial if polynomial(low) < 0 else -polynomial
    spare = polynomial.numer().height_bits() + 2 * polynomial.degree()

    def value(at: arb, bits: int) -> arb:
        with working(bits + spare + GUARD):
            return arb_poly(rising)(at)

    return crossing(value, _exact(low), _exact(high), f"a root of a polynomial of degree {polynomial.degree()}")


def _exact(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))


def _smooth_roots(expression: sp.Expr, x: sp.Symbol, span: Span) -> list[sp.Expr]:
    ends = [end for end, is_open in ((span.low, span.low_open), (span.high, span.high_open)) if not is_open]
    roots = [end for end in ends if not end.is_infinite and _vanishes(expression.xreplace({x: end}))]
    if span.low == span.high:
        return roots
    with working(_BITS):
        search = _Search(expression, x)
        low, high = search.cut(span.low, 1), search.cut(span.high, -1)
        return roots + (search.between(low, high) if low < high else [])


def _vanishes(value: sp.Expr) -> bool:
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or not enclose(value, 20).is_finite():
        return False
    if (side := sign(value)) is None:
        raise Limit("could not prove whether an end of the range is a root")
    return side == 0


class _Search:
    """Bisection: a stretch is done when the function keeps its sign there, or is monotone."""

    def __init__(self, expression: sp.Expr, x: sp.Symbol) -> None:
        self.expression, self.x = expression, x
        self.values = Program(steadied(expression), [x])
        self.bounds = boundable(expression, [x])
        slope = derivative(expression, x)
        smooth = not slope.has(sp.Derivative, sp.DiracDelta, sp.Subs)
        self.slopes = boundable(slope, [x]) if smooth else None

    def cut(self, end: sp.Expr, inward: int) -> arb:
        """A point with no root from it to the end, the end itself aside."""
        finite = not end.is_infinite
        if finite and self._sign(self.bounds, constant(end) - _TINY, constant(end) + _TINY):
            return constant(end).mid()
        u = fresh()
        program = boundable(self.expression.xreplace({self.x: end + inward * u if finite else -inward * u}), [u])
        for doublings in range(1, 8):
            start = arb(2) ** 2**doublings
            for order in (1, 4):
                tails = Tails(Region(start, order=order))
                with suppress(Unbounded):
                    if tails.sign(tails.run(program, steady(1, (-1 if finite else 1, 0, 0, 0)))):
                        return (
                            (constant(end) + inward / start * _UNEVEN).mid()
                            if finite
                            else -inward * start / _UNEVEN.mid()
                        )
        raise Limit(f"could not prove how many roots lie near {end}")

    def between(self, low: arb, high: arb) -> list[sp.Expr]:
        roots, pending, count = [], [(low.mid(), high.mid())], 0
        while pending:
            low, high = pending.pop()
            limits.check("evaluations", (count := count + 300), "the search for roots")
            if self._sign(self.bounds, low, high):
                continue
            ends = self.values(low), self.values(high)
            if self.slopes and self._is_smooth(low, high) and self._sign(self.slopes, low, high):
                if ends[0] * ends[1] < 0:
                    roots.append(self._root(low, high, 1 if ends[1] > 0 else -1))
                if not (ends[0] * ends[1]).contains(0):
                    continue
            if high - low < _TINY * (abs(low) + _TINY):
                raise Limit(f"could not prove whether there is a root near {low.str(8, radius=False)}")
            middle = _middle(low, high)
            pending += [(middle, high), (low, middle)]
        return roots

    def _over(self, program: Program, low: arb, high: arb, real: bool) -> Scaled | None:
        try:
            return Discs(real).run(program, Scaled(Disc((low + high) / 2, (high - low) / 2)))
        except Unbounded:
            return None

    def _sign(self, program: Program, low: arb, high: arb) -> int:
        value = self._over(program, low, high, real=True)
        return Discs(real=True).sign(value) if value else 0

    def _is_smooth(self, low: arb, high: arb) -> bool:
        value = self._over(self.bounds, low, high, real=False)
        return value is not None and bool(value.largest().is_finite())

    def _root(self, low: arb, high: arb, side: int) -> sp.Expr:
        def value(at: arb, bits: int) -> arb:
            with working(bits + GUARD):
                return side * self.values(at)

        if low < 0 < high and self.expression.xreplace({self.x: sp.S.Zero}) == 0:
            return sp.S.Zero
        root = crossing(value, midpoint(low), midpoint(high), "a root of an equation")
        for guess in _short_forms(root.ball(80)):
            if low < constant(guess) < high and self.expression.xreplace({self.x: guess}) == 0:
                return guess
        return root


_TINY = arb(2.0**-100)
_UNEVEN = arb(0.9512294245)  # keeps the points of bisection off the short numbers where roots like to lie


def _middle(low: arb, high: arb) -> arb:
    if low * high > 0 and abs(magnitude(low) - magnitude(high)) > 4:
        return (low.sgn() * (low * high).sqrt() * _UNEVEN).mid()
    return (low + (high - low) * _UNEVEN / 2).mid()


def _short_forms(ball: arb) -> list[sp.Expr]:
    """Short numbers in the ball: a fraction, or the root, logarithm or exponential of one."""
    undone: list[tuple[arb, Callable[[sp.Expr], sp.Expr]]] = [
        (ball, lambda r: r),
        (ball * abs(ball), lambda r: sp.sign(r) * sp.sqrt(abs(r))),
        (ball.exp(), sp.log),
        (ball.log(), sp.exp),
        (ball / arb.pi(), lambda r: r * sp.pi),
    ]
    forms = []
    for image, form in undone:
        if image.is_finite() and abs(magnitude(image)) < 30:
            near = midpoint(image).limit_denominator(10**7)
            if image.overlaps(constant(near)):
                forms.append(form(near))
    return forms


def _inside(root: sp.Expr, span: Span) -> bool:
    above = span.low.is_infinite or _order(root, span.low) >= span.low_open
    return bool(above and (span.high.is_infinite or _order(span.high, root) >= span.high_open))


def _is_defined(expression: sp.Expr, x: sp.Symbol, root: sp.Expr) -> bool:
    """Whether the root of one factor is not a pole of another, or outside its domain."""
    for part in expression.atoms(sp.Pow, sp.log):
        base, exponent = part.args[0], part.exp if part.is_Pow else -sp.S.Half
        if not base.has(x) or (exponent.is_Integer and exponent > 0):
            continue
        side = sign(base.xreplace({x: root}))
        if (side == 0 and sign(exponent) == -1) or (side == -1 and exponent.is_Rational and not exponent.is_Integer):
            return False
        if side is None and sign(exponent) != 1:
            raise Limit("could not prove that a formula is defined at its root")
    return True


def _is_whole(root: sp.Expr) -> bool:
    if root.is_Rational or not enclose(root, 200).contains_integer():
        return bool(root.is_Integer)
    raise Limit("could not prove whether a root is a whole number")


def _order(one: sp.Expr, another: sp.Expr) -> int:
    if (side := sign(one - another)) is None:
        raise Limit("could not tell a root from another root, or from an end of the range")
    return side


def _ascending(roots: list[sp.Expr]) -> list[sp.Expr]:
    return sorted(roots, key=cmp_to_key(_order))
