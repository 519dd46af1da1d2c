"""The real roots of a formula in one symbol, proven complete.

The formula is split into factors. A polynomial's roots are isolated exactly, and given as fractions or radicals where
those are short. Any other factor is bisected in ball arithmetic until it keeps its sign or is monotone on each part.
A root with no formula is an `Implicit`: (x² - 2)(exp(x) - 3x) on [0, 1.5] gives 0.6190... and sqrt(2).
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cmp_to_key

import sympy as sp
from flint import arb, arb_poly, fmpq, fmpq_poly

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.intervals import BOTTOM, TOP
from exactbayes.calculus.algebra.nodes import Implicit, fresh
from exactbayes.calculus.algebra.polynomials import dense_fraction
from exactbayes.calculus.algebra.precision import GUARD, magnitude, midpoint, working
from exactbayes.calculus.algebra.real_zeros import isolated_roots, vanishing_factors
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.numerics.affine_forms import Disc, Scaled
from exactbayes.calculus.numerics.balls import enclose, sign
from exactbayes.calculus.numerics.bounding import Unbounded, boundable, derivative, steadied
from exactbayes.calculus.numerics.crossings import crossing
from exactbayes.calculus.numerics.discs import Discs
from exactbayes.calculus.numerics.expansions import TailRegion
from exactbayes.calculus.numerics.programs import BallProgram, constant
from exactbayes.calculus.numerics.tails import Tails, steady
from exactbayes.cutoffs import HIGHEST_ROOT_DEGREE, ROOT_SEARCH_BITS
from exactbayes.errors import Limit

_TINY = arb(2.0**-100)
_UNEVEN = arb(0.9512294245)  # keeps the points of bisection off the short numbers where roots like to lie


def real_roots(expression: sp.Expr, x: sp.Symbol, span: Span) -> list[sp.Expr]:
    """Every root in a span with constant ends, ascending. Raises `Limit` if it cannot prove that they are all."""
    if expression == 0:
        raise Limit("every point is a root of this equation")
    found: list[sp.Expr] = []
    for factor in _factors(expression, x):
        fraction = dense_fraction(factor.xreplace(_factorials(factor)), x, HIGHEST_ROOT_DEGREE)
        if fraction is None:
            found += _smooth_roots(factor, x, span)
            continue
        top, bottom = fraction
        if top.is_zero():
            raise Limit("every point is a root of this equation")
        found += [root for root in _polynomial_roots(top / top.gcd(bottom), span) if _inside(root, span)]
    roots = [root for root in dict.fromkeys(found) if _is_defined(expression, x, root)]
    if span.integer:
        roots = [root for root in roots if _is_whole(root)]
    return sorted(roots, key=cmp_to_key(_order))


def _factors(expression: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Its vanishing factors, with what the terms of each sum share taken out."""
    found = []
    for part in vanishing_factors(expression, x):
        common = sp.factor_terms(part) if part.is_Add and not part.is_rational_function(x) else part
        if common.is_Mul:
            for factor in common.args:
                found += [factor] if factor.is_Add else _factors(factor, x)
        else:
            found.append(part)
    return found


def _factorials(expression: sp.Expr) -> dict[sp.Expr, sp.Rational]:
    """The value of each Γ and B of whole numbers in it, which would otherwise hide a polynomial."""
    found = {}
    for node in expression.atoms(BetaFn, GammaFn):
        if all(n.is_Integer and 0 < n < HIGHEST_ROOT_DEGREE for n in node.args):
            below = sp.factorial(sum(node.args) - 1) if isinstance(node, BetaFn) else 1
            found[node] = sp.Mul(*(sp.factorial(n - 1) for n in node.args)) / below
    return found


def _polynomial_roots(polynomial: fmpq_poly, span: Span) -> list[sp.Expr]:
    """At least the roots that lie in the span."""
    roots: list[sp.Expr] = []
    for factor, _ in polynomial.numer().factor()[1]:
        *lower, lead = map(int, factor.coeffs())
        degree, short = len(lower), factor.height_bits() < 100
        if degree == 1:
            roots.append(sp.Rational(-lower[0], lead))
        elif degree == 2 and short:
            discriminant = lower[1] ** 2 - 4 * lead * lower[0]
            if discriminant > 0:
                roots += [(-lower[1] + side * sp.sqrt(discriminant)) / (2 * lead) for side in (-1, 1)]
        elif short and not any(lower[1:]):
            size = sp.Rational(abs(lower[0]), lead) ** sp.Rational(1, degree)
            roots += [side * size for side in (-1, 1) if side**degree * lower[0] < 0]
        else:
            with working(20):
                low = BOTTOM if span.low.is_infinite else enclose(span.low, 20).lower().fmpq()
                high = TOP if span.high.is_infinite else enclose(span.high, 20).upper().fmpq()
            roots += [_algebraic(fmpq_poly(factor), *ends) for ends in isolated_roots(fmpq_poly(factor), low, high)]
    return roots


def _algebraic(polynomial: fmpq_poly, low: fmpq, high: fmpq) -> Implicit:
    rising = polynomial if polynomial(low) < 0 else -polynomial
    spare = polynomial.numer().height_bits() + 2 * polynomial.degree()

    def value(at: arb, bits: int) -> arb:
        with working(bits + spare + GUARD):
            return arb_poly(rising)(at)

    return crossing(
        value, to_rational(low), to_rational(high), f"a root of a polynomial of degree {polynomial.degree()}"
    )


def _smooth_roots(expression: sp.Expr, x: sp.Symbol, span: Span) -> list[sp.Expr]:
    ends = [end for end, is_open in ((span.low, span.low_open), (span.high, span.high_open)) if not is_open]
    roots = [end for end in ends if not end.is_infinite and _vanishes(expression.xreplace({x: end}))]
    if span.low == span.high:
        return roots
    with working(ROOT_SEARCH_BITS):
        search = _Bisection(expression, x)
        low, high = search.cut(span.low, 1), search.cut(span.high, -1)
        return roots + (search.roots(low, high) if low < high else [])


def _vanishes(value: sp.Expr) -> bool:
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or not enclose(value, 20).is_finite():
        return False
    side = sign(value)
    if side is None:
        raise Limit("could not prove whether an end of the range is a root")
    return side == 0


class _Bisection:
    """A stretch is done when the function keeps its sign there, or is monotone."""

    def __init__(self, expression: sp.Expr, x: sp.Symbol) -> None:
        self.expression, self.x = expression, x
        self.values = BallProgram(steadied(expression), [x])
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
                tails = Tails(TailRegion(start, order=order))
                with suppress(Unbounded):
                    if tails.sign(tails.run(program, steady(1, (-1 if finite else 1, 0, 0, 0)))):
                        if finite:
                            return (constant(end) + inward / start * _UNEVEN).mid()
                        return -inward * start / _UNEVEN.mid()
        raise Limit(f"could not prove how many roots lie near {end}")

    def roots(self, low: arb, high: arb) -> list[sp.Expr]:
        roots, pending, count = [], [(low.mid(), high.mid())], 0
        while pending:
            low, high = pending.pop()
            count += 300
            limits.check("evaluations", count, "the search for roots")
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

    def _over(self, program: BallProgram, low: arb, high: arb, real: bool) -> Scaled | None:
        try:
            return Discs(real).run(program, Scaled(Disc((low + high) / 2, (high - low) / 2)))
        except Unbounded:
            return None

    def _sign(self, program: BallProgram, low: arb, high: arb) -> int:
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
    is_doubtful = False
    for part in expression.atoms(sp.Pow, sp.log):
        base, exponent = part.args[0], part.exp if part.is_Pow else -sp.S.Half
        if not base.has(x) or (exponent.is_Integer and exponent > 0):
            continue
        side = sign(base.xreplace({x: root}))
        if (side == 0 and sign(exponent) == -1) or (side == -1 and exponent.is_Rational and not exponent.is_Integer):
            return False
        is_doubtful |= side is None and sign(exponent) != 1
    if is_doubtful:
        raise Limit("could not prove that a formula is defined at its root")
    return True


def _is_whole(root: sp.Expr) -> bool:
    if root.is_Rational or not enclose(root, 200).contains_integer():
        return bool(root.is_Integer)
    raise Limit("could not prove whether a root is a whole number")


def _order(one: sp.Expr, another: sp.Expr) -> int:
    side = sign(one - another)
    if side is None:
        raise Limit("could not tell a root from another root, or from an end of the range")
    return side
