"""A function of one variable, cut into smooth pieces and those into runs on which it only rises or only falls.

The runs are the sign chart of the derivative, or of the derivative of the logarithm for a density, whose factors are
simpler. x²(1 - x) on (0, 1) rises up to 2/3 and then falls. Where symbols leave a sign open, the case supposes one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.algebra.nodes import Choice, Implicit
from exactbayes.calculus.algebra.polynomials import coefficients
from exactbayes.calculus.algebra.precision import midpoint
from exactbayes.calculus.algebra.rational_functions import at, degree, depends_on, reduced, split
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.integration.asymptotics import limit
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.bounding import derivative, score, steadied
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import PIECEWISE, STEPPED
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare, same
from exactbayes.calculus.solving.regions import branches, slices
from exactbayes.calculus.solving.sign_intervals import sign_chart
from exactbayes.calculus.solving.substitution import solutions
from exactbayes.cutoffs import MOST_DIGAMMA_FRACTIONS
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.summaries.bracketing import bracketed
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.model.answers import Piece

_FEW_FUNCTIONS = 4  # a sum with more exponentials and error functions is not put over one denominator
_LONG_EXPONENT = 2000  # an exponent past which an exact power costs more than it tells


@dataclass(frozen=True)
class Run:
    """`direction` is 1 where the formula rises, -1 where it falls and 0 where it is flat."""

    formula: sp.Expr
    low: sp.Expr
    high: sp.Expr
    direction: int

    @property
    def top(self) -> sp.Expr:
        return self.high if self.direction > 0 else self.low

    @property
    def bottom(self) -> sp.Expr:
        return self.low if self.direction > 0 else self.high


def smooth(pieces: Iterable[Piece], x: sp.Symbol, case: CaseSplit) -> list[Piece]:
    """The pieces in ascending order, cut wherever a formula changes from case to case."""
    found = []
    for piece in _in_this_case(list(pieces), x, case):
        span = piece.spans[0]
        if not any(depends_on(node, x) for node in piece.formula.atoms(*PIECEWISE, *STEPPED)):
            found.append(piece)
            continue
        for cell, formula in branches(piece.formula, {x}, case.facts.within(x, span)):
            if any(depends_on(node, x) for node in formula.atoms(*STEPPED)):
                raise Unsupported(f"the formula has too many steps in {x}", f"Give {x} a narrower range.")
            if not any(isinstance(condition, sp.Eq) and depends_on(condition, x) for condition in cell):
                parts = slices(cell | frozenset(span.conditions(x)), x, case.facts, span.integer)
                found += [Piece(formula, (part,)) for where, part in parts if case.meets(where)]
            elif span.integer:
                gaps = (c.lhs - c.rhs for c in in_fixed_order(cell) if isinstance(c, sp.Eq))
                points = (point for gap in gaps for point in roots(gap, x, span, case))
                found += [
                    Piece(formula, (Span(point, point, integer=True),))
                    for point in dict.fromkeys(points)
                    if case.meets(c.xreplace({x: point}) for c in (*cell, *span.conditions(x)))
                ]
    return case.ascending(found, lambda piece: piece.spans[0].low)


def _in_this_case(pieces: list[Piece], x: sp.Symbol, case: CaseSplit) -> list[Piece]:
    """Without the pieces that are there only for other values of the symbols."""
    if len(pieces) < 2 or not any(_choices_without(piece.formula, x) for piece in pieces):
        return pieces
    found = []
    for piece in pieces:
        formula = piece.formula
        while choices := _choices_without(formula, x):
            condition, then, otherwise = choices[0].args
            formula = formula.xreplace({choices[0]: then if case.meets([condition]) else otherwise})
        if formula != 0:
            found.append((formula, piece.spans[0]))
    return [
        Piece(formula, (replace(span, low=tidy(span.low, case.facts), high=tidy(span.high, case.facts)),))
        for formula, span in found
    ]


def _choices_without(formula: sp.Expr, x: sp.Symbol) -> list[Choice]:
    return sorted((node for node in formula.atoms(Choice) if not depends_on(node.args[0], x)), key=str)


def roots(value: sp.Expr, x: sp.Symbol, span: Span, case: CaseSplit) -> list[sp.Expr]:
    """The real zeros in a span, in ascending order."""
    facts = case.facts.given(*replace(span, integer=False).conditions(x))
    found = solutions(value, sp.S.Zero, x, facts)
    if found is None:
        advice = "Give the other symbols values." if value.free_symbols - {x} else ""
        raise Unsupported(f"the equation that decides the answer cannot be solved for {x}", advice)
    return case.ascending(root for cell, root in found if case.meets(cell))


def trimmed(piece: Piece, x: sp.Symbol, refusal: Limit) -> tuple[Piece, arb]:
    """A numeric density without its far tails, in which turns are hard to rule out, and a bound for it there."""
    from exactbayes.calculus.numerics.charts import VariableRange
    from exactbayes.calculus.numerics.maxima import bulk

    (span,) = piece.spans
    if span.integer or sp.Tuple(piece.formula, span.low, span.high).free_symbols != {x}:
        raise refusal
    if any(part.free_symbols for part in piece.formula.atoms(sp.Integral, sp.Sum)):
        raise Limit(
            "the density is itself an integral or a sum with no closed form, so its peaks cannot be proven",
            "Ask for a median or an `interval`, or for the joint mode.",
        )
    low, high, bound = bulk(piece.formula, VariableRange(x, span.low, span.high))
    if (low, high) == (span.low, span.high):
        raise refusal
    return Piece(piece.formula, (Span(low, high),)), bound


def runs(piece: Piece, x: sp.Symbol, case: CaseSplit, positive: bool) -> list[Run]:
    """The runs of a smooth piece. `positive` vouches that its formula is never negative."""
    formula, span = piece.formula, replace(piece.spans[0], integer=False)
    factors = _slope(formula, x, case.facts.within(x, span), positive)
    return [Run(formula, *stretch) for stretch in signs(factors, x, span, case)]


def _slope(formula: sp.Expr, x: sp.Symbol, facts: Facts, positive: bool) -> list[sp.Expr]:
    """Factors whose product has the sign of the derivative."""
    if not positive:
        return list(sp.Mul.make_args(_gathered(formula.diff(x), x)))
    constant, varying = split(_gathered(formula, x), x)
    factors = sp.Mul.make_args(varying)
    sums = [part for part in factors if part.is_Add and not part.is_rational_function(x) and not is_never_zero(part)]
    doubtful = [factor for factor in factors if factor not in sums]
    rate = _without_digammas(score(sp.Mul(*doubtful), x), x)
    if not sums:
        return [rate] if depends_on(rate, x) else list(sp.Mul.make_args(rate))
    # Dividing by a sum would leave its zeros to be found; what remains of the product only lends its sign.
    rest = sp.Mul(*sums)
    signed = [] if facts.nonnegative(rest) else [constant, *doubtful]
    return [*signed, *sp.Mul.make_args(_gathered(derivative(rest, x) + rate * rest, x))]


def _without_digammas(rate: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """As fractions, if each ψ(u + k) - ψ(u) in it is a short sum of them, as for a beta-binomial in its shapes."""
    changes, count = {}, 0
    for node in rate.atoms(sp.polygamma):
        shift, start = node.args[1].as_coeff_Add()
        if node.args[0] == 0 and depends_on(start, x) and shift.is_Integer and 0 < shift <= MOST_DIGAMMA_FRACTIONS:
            steps = (1 / (start + step) for step in range(shift))
            changes[node], count = sp.Add(sp.polygamma(0, start, evaluate=False), *steps), count + shift
    if not changes or count > MOST_DIGAMMA_FRACTIONS:
        return rate
    fractions = sp.expand_mul(rate.xreplace(changes), deep=False)
    return rate if fractions.has(sp.polygamma) else fractions


def is_never_zero(value: sp.Expr) -> bool:
    """Whether its shape shows that it is positive, as for the chances of logistic and probit regression."""

    def is_positive(part: sp.Expr) -> bool:
        if part.is_Add or part.is_Mul:
            return all(map(is_positive, part.args))
        if part.is_Pow:
            return is_positive(part.base)
        return bool(part.p > 0 if part.is_Rational else isinstance(part, sp.exp | sp.erfc))

    return is_positive(steadied(value))


def _gathered(value: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """With the powers that all the terms of a sum share taken out of it, however high they are."""
    if value.is_Mul:
        return sp.Mul(*(_gathered(factor, x) for factor in value.args))
    if not value.is_Add or not depends_on(value, x):
        return value
    terms = []
    for term in value.args:
        powers: dict[sp.Expr, sp.Expr] = {}
        for base, exponent in map(sp.Expr.as_base_exp, sp.Mul.make_args(_gathered(term, x))):
            powers[base] = powers.get(base, sp.S.Zero) + exponent
        terms.append(powers)
    shared = {}
    for base, first in terms[0].items():
        shifts = [powers.get(base, sp.S.Zero) - first for powers in terms]
        if depends_on(base**first, x) and all(shift.is_Rational for shift in shifts):
            shared[base] = first + min(shifts)
    left = ({**dict.fromkeys(shared, sp.S.Zero), **powers} for powers in terms)
    inner = sp.Add(*(sp.Mul(*(base ** (n - shared.get(base, 0)) for base, n in powers.items())) for powers in left))
    return sp.Mul(inner, *(base**n for base, n in shared.items()))


def _changes_sign(value: sp.Expr, x: sp.Symbol, span: Span) -> bool:
    """Whether a few values show that a long sum has both signs, which spares the search for a proof that it has one."""
    if len(value.atoms(sp.Function)) <= _FEW_FUNCTIONS or value.has(sp.Integral, sp.Sum) or span.integer:
        return False
    if value.free_symbols != {x} or not all(end.is_Rational or infinite(end) for end in (span.low, span.high)):
        return False
    points = (side * sp.Integer(4) ** n / 3 for n in range(-2, 5) for side in (-1, 1))
    with suppress(Limit):
        function = balls.compiled(value, x)
        values = [function(to_fmpq(point)) for point in points if span.low < point < span.high]
        return any(ball > 0 for ball in values) and any(ball < 0 for ball in values)
    return False


def signs(
    factors: Sequence[sp.Expr], x: sp.Symbol, span: Span, case: CaseSplit, reach: Span | None = None
) -> list[tuple[sp.Expr, sp.Expr, int]]:
    """The stretches of a span on which a product keeps one sign. A symbolic zero is looked for within `reach`."""
    sign, moving = 1, []
    for factor in _opened(factors, x):
        base, exponent = factor.as_base_exp()
        if not depends_on(factor, x):
            sign *= case.sign(factor)
            continue
        if not exponent.is_Integer and not case.facts.whole(exponent) and not depends_on(exponent, x):
            continue
        base, odd = (base, exponent.p % 2) if exponent.is_Integer else (factor, 1)
        possible = POSITIVE | NEGATIVE if _changes_sign(base, x, span) else case.facts.within(x, span).signs(base)
        if possible & POSITIVE and possible & NEGATIVE:
            if odd or exponent < 0:
                moving.append((base, odd))
        elif possible & NEGATIVE and odd:
            sign = -sign
    if not sign or not moving:
        return [(span.low, span.high, sign)]
    product = sp.Mul(*(base for base, odd in moving if odd))
    if sp.Tuple(span.low, span.high, *(base for base, _ in moving)).free_symbols - {x}:
        if any(not odd for _, odd in moving):
            raise Unsupported(f"the formula may have a pole in {x}", "Give the other symbols values.")
        return _symbolic_signs(sign * product, x, reach or span, case)
    cuts = dict.fromkeys(root for base, _ in moving for root in _numeric_roots(base, x, span.interior, case))
    ends = [span.low, *case.ascending(cuts), span.high]
    return [(low, high, sign * side) for low, high, side in sign_chart(product, x, ends, case.sign)]


def _numeric_roots(value: sp.Expr, x: sp.Symbol, span: Span, case: CaseSplit) -> list[sp.Expr]:
    """The zeros in a span. Algebra goes first on a short equation: a search finds 4/log(3) only as digits."""
    from exactbayes.calculus.numerics.roots import real_roots

    plain = not value.atoms(sp.Function, sp.NumberSymbol) and all(p.exp.is_Integer for p in value.atoms(sp.Pow))
    if not plain and value.count(x) <= 4 and not value.has(sp.Integral, sp.Sum):
        with suppress(Unsupported):
            return roots(value, x, span, case)
    return real_roots(value, x, bracketed(value, x, span))


def _opened(factors: Sequence[sp.Expr], x: sp.Symbol) -> list[sp.Expr]:
    """With each sum put over one denominator and factored, unless that only multiplies it out."""
    found = []
    for factor in factors:
        if depends_on(factor, x) and not factor.is_Pow and len(factor.atoms(sp.exp, sp.erfc, sp.erf)) <= _FEW_FUNCTIONS:
            single = reduced(factor)
            if factor.is_rational_function(x) or (not single.is_Add and single.count(x) <= factor.count(x) + 2):
                factor = single
        found += sp.Mul.make_args(factor)
    return found


def _symbolic_signs(value: sp.Expr, x: sp.Symbol, span: Span, case: CaseSplit) -> list[tuple[sp.Expr, sp.Expr, int]]:
    """The sign chart where there are symbols. The first case supposed is that of a peak inside the span."""
    low, high = span.low, span.high
    numbers = coefficients(value, x) if (degree(value, x) or 3) <= 2 else None
    if numbers is None:
        cuts = roots(value, x, span.interior, case)
        if len(cuts) == 1:
            slope = at(value.diff(x), x, cuts[0])
            turn = -1 if case.has_sign(slope, NEGATIVE) else case.sign(slope)
            if turn:
                return [(low, cuts[0], -turn), (cuts[0], high, turn)]
        return sign_chart(value, x, [low, *cuts, high], case.sign)

    def towards(end: sp.Expr) -> sp.Expr:
        return numbers[-1] * sp.sign(end) ** (len(numbers) - 1) if infinite(end) else at(value, x, end)

    def leans(side: int, end: sp.Expr) -> bool:
        """Whether the sign at an end is `side`; a zero there counts where the facts allow no other sign."""
        there = side * towards(end)
        weakly = not infinite(end) and there != 0 and len(numbers) == 2 and case.facts.nonnegative(reduced(there))
        return weakly or case.has_sign(there, POSITIVE)

    for side in (1, -1):
        if leans(side, low) and leans(-side, high):
            if len(numbers) == 3 and case.sign(numbers[2]):
                c, b, a = numbers
                root = (-b - side * sp.sqrt(reduced(b**2 - 4 * a * c))) / (2 * a)
            elif case.has_sign(-side * numbers[1], POSITIVE):
                root = reduced(-numbers[0] / numbers[1])
            else:
                break
            return [(low, root, side), (root, high, -side)]
    cuts = roots(value, x, span.interior, case) if len(numbers) == 3 else []
    if len(numbers) == 2 and not (infinite(low) and infinite(high)):
        outer = (towards(low), towards(high))
        sides = (side for side in (-1, 1) if all(case.has_sign(side * end, POSITIVE | ZERO) for end in outer))
        side = next(sides, 0)
        return [(low, high, side if case.has_sign(side * sp.Add(*outer), POSITIVE) else 0)]
    return sign_chart(value, x, [low, *cuts, high], case.sign)


def height(run: Run, x: sp.Symbol, end: sp.Expr, case: CaseSplit) -> sp.Expr:
    """The limit of the formula at one end of the run."""
    formula = run.formula
    if not depends_on(formula, x):
        return formula
    powers = [power for power in formula.atoms(sp.Pow) if depends_on(power, x)]
    vanishing = [p for p in powers if infinite(end) or (not p.base.has(sp.Pow) and at(p.base, x, end) == 0)]
    if not infinite(end) and not any(power.exp.free_symbols for power in vanishing):
        exponents = (at(power.exp, x, end) for power in powers)
        long = not vanishing and end.is_Rational and any(n.is_Rational and abs(n) > _LONG_EXPONENT for n in exponents)
        value = at(formula, x, _as_ball(end) if long and formula.free_symbols == {x} else end)
        poles = (part for part in value.atoms(GammaFn, BetaFn) if any(n.is_Integer and n <= 0 for n in part.args))
        if not value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, *poles):
            return value
    side = 1 if end == run.low else -1
    found = limit(formula, x, end, side, case.facts)
    if found is None:
        # The limit may turn on the signs of exponents, which are then supposed.
        for exponent in sorted({power.exp for power in vanishing if not depends_on(power.exp, x)}, key=str):
            case.sign(exponent)
        found = limit(formula, x, end, side, case.facts)
    if found is None:
        raise Unsupported("the formula's limit at an end of its range cannot be found", "Give it a narrower range.")
    return found


@lru_cache(maxsize=256)
def _as_ball(number: sp.Rational) -> Implicit:
    """The number, in a form whose high powers are enclosed and not worked out."""
    return Implicit(str(number), partial(balls.enclose, number))


def centre(pieces: Sequence[Piece], x: sp.Symbol, case: CaseSplit, turns: Sequence[sp.Expr] = ()) -> sp.Expr | None:
    """The point about which the pieces are proven symmetric. On the whole line, the turning points suggest it."""
    low, high = pieces[0].spans[0].low, pieces[-1].spans[0].high
    if infinite(low) != infinite(high):
        return None
    if infinite(low) and not turns:
        return sp.S.Zero if len(pieces) == 1 and _is_even_margin(pieces[0].formula, x) else None
    middle = (turns[0] + turns[-1]) / 2 if infinite(low) else (low + high) / 2
    if middle.has(Implicit):
        middle = midpoint(balls.enclose(middle, 80)).limit_denominator(10**9)  # a guess, which is proven below
    for piece, mirror in zip(pieces, reversed(pieces), strict=True):
        span, other = piece.spans[0], mirror.spans[0]
        if not (infinite(span.low) or same(span.low, 2 * middle - other.high, case.facts)):
            return None
        here = at(piece.formula, x, x + middle)
        there = at(mirror.formula, x, middle - x)
        shifted = Span(span.low - middle, span.high - middle)
        if not same(_even(here, x), _even(there, x), case.facts.within(x, shifted)):
            return None
    return middle


def _is_even_margin(formula: sp.Expr, x: sp.Symbol) -> bool:
    """Whether it is the margin of a smooth joint density that is symmetric in x, or in both variables at once."""
    factors = sp.Mul.make_args(split(formula, x)[1])
    inner = next((factor for factor in factors if isinstance(factor, sp.Integral)), None)
    if inner is None or len(inner.limits) > 1:
        return False
    ((y, low, high),) = inner.limits
    joint = sp.Mul(*(factor for factor in factors if factor is not inner), inner.function)
    if joint.free_symbols - {x, y} or joint.has(sp.Integral, sp.Sum, *PIECEWISE, *STEPPED):
        return False
    if not all(end.is_Rational or infinite(end) for end in (low, high)):
        return False
    mirrors = [y]
    if infinite(low) == infinite(high):
        mirrors.append(-y if infinite(low) else low + high - y)
    facts = Facts().within(y, Span(low, high).interior).within(x, Span(-sp.oo, sp.oo))
    return any(_is_kept(joint, {x: -x, y: mirror}, facts) for mirror in mirrors)


def _is_kept(value: sp.Expr, change: dict[sp.Symbol, sp.Expr], facts: Facts) -> bool:
    """Whether the change is proven to leave the value as it is. A look at one point mostly shows that it does not."""
    image, point = value.xreplace(change), (arb(3) / 7, arb(5) / 11)
    with suppress(Limit):
        here, there = (balls.compiled(side, *change)(*point) for side in (value, image))
        return bool(here.overlaps(there)) and compare(value, image, facts).equal is True
    return False


def _even(value: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """With small polynomials multiplied out, so that mirror images look alike."""
    if value.is_Atom or not depends_on(value, x):
        return value
    if (degree(value, x) or 3) <= 2:
        return sp.expand(value)
    return value.func(*(_even(part, x) for part in value.args))
