"""A long polynomial times independent beta, gamma and normal kernels, integrated by their moments.

An imperfect test with unknown error rates gives one. Taken a variable at a time, it would pass through sympy at a
size that sympy cannot bear. Here flint multiplies it out, and each monomial is replaced by its moment. A variable on
a bounded range has two generators, its distances from the two ends, which keeps the powers short: with q = 1 - p, the
base p s + (1 - p)(1 - t) has two terms, and its 20th power 21.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from math import comb, prod
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpq_mpoly

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.polynomials import Ring, TooBig, coefficients
from exactbayes.calculus.algebra.rational_functions import at, natural, reduced
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.tables import Entry, over_one_denominator
from exactbayes.inference.elimination.weights import WeightTerm
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.steps import Step

Powers = tuple[int, int]
"""Of a variable's two generators."""


class _Kernel(NamedTuple):
    """The law of u = (x - origin)/unit: a beta with two `shapes`, a gamma with one, or else a normal about 0."""

    origin: fmpq
    unit: fmpq
    shapes: tuple[fmpq, ...] = ()
    variance: fmpq = fmpq(1)

    def moments(self, wanted: Sequence[Powers]) -> Iterator[fmpq]:
        """The mean of u^i (1 - u)^j for each pair. Each is found from the one before, which is quick if they rise."""
        moment, (i, j) = fmpq(1), (0, 0)
        for next_i, next_j in wanted:
            if not self.shapes:
                halves = i // 2, next_i // 2
                moment *= _rise(fmpq(1, 2), *halves) * (2 * self.variance) ** (halves[1] - halves[0])
            else:
                moment *= _rise(self.shapes[0], i, next_i)
            if len(self.shapes) == 2:
                moment *= _rise(self.shapes[1], j, next_j) / _rise(sum(self.shapes), i + j, next_i + next_j)
            i, j = next_i, next_j
            yield moment if self.shapes or i % 2 == 0 else fmpq(0)


def _rise(start: fmpq, before: int, after: int) -> fmpq:
    """Γ(start + after)/Γ(start + before)."""
    if after < before:
        return 1 / _rise(start, after, before)
    return prod((start + step for step in range(before, after)), start=fmpq(1))


def having_kernels(term: WeightTerm, variables: Sequence[sp.Symbol], ranges: VariableRanges) -> list[sp.Symbol]:
    """Those of the variables in which the term is a kernel times a polynomial."""
    return [x for x in variables if _read(term, x, ranges)]


def by_moments(term: WeightTerm, variables: Sequence[sp.Symbol], ranges: VariableRanges) -> tuple[WeightTerm, Step]:
    """The term with these variables, which have kernels, integrated out. Raises `Unsupported` if it is too large."""
    region, value = term
    constant, varying = value.as_independent(*variables, as_Add=False)
    readings = [reading for x in variables if (reading := _read(term, x, ranges))]
    factors = dict.fromkeys(factor for reading in readings for factor in reading.polynomials)
    powers = [(base, n.p) for base, n in (factor.as_base_exp() for factor in factors)]
    mean = _mean(powers, variables, [reading.kernel for reading in readings], ranges)
    spans = [(x, reading.span) for x, reading in zip(variables, readings, strict=True)]
    masses = []
    for reading, (x, span) in zip(readings, spans, strict=True):
        outcome = over_span(reading.formula, x, span, Facts())
        if not isinstance(outcome, Closed) or outcome.provisos:
            raise Unsupported("a kernel has no known mass")
        masses.append(outcome)
    beside = sp.Mul(*(factor for factor in _factors(varying) if not factor.has(*variables)))
    total = sp.Mul(beside, mean, *(mass.value for mass in masses))
    integral = sp.Integral(varying, *((x, span.low, span.high) for x, span in spans))
    step = Step("the moments of the kernels", integral, total, tuple(mass.step for mass in masses))
    outside = frozenset(condition for condition in region.conditions if not condition.has(*variables))
    return (region._replace(conditions=outside), constant * total), step


class _Reading(NamedTuple):
    """Of the factors that hold one variable: the `formula` of its kernel, and the powers of polynomials."""

    span: Span
    formula: sp.Expr
    kernel: _Kernel
    polynomials: list[sp.Expr]


@lru_cache(maxsize=64)
def _read(term: WeightTerm, x: sp.Symbol, ranges: VariableRanges) -> _Reading | None:
    region, value = term
    inside = in_fixed_order(condition for condition in region.conditions if condition.has(x))
    if any(part.has(x) for part in region._replace(conditions=frozenset()).expressions):
        return None
    span = ranges.around([x]).given(*inside).bounds(x).interior
    if span.integer or span.low >= span.high or not all(map(Facts().given(*span.conditions(x)).holds, inside)):
        return None
    own, polynomials = [], []
    for factor in (factor for factor in _factors(value) if factor.has(x)):
        base, exponent = factor.as_base_exp()
        is_power = natural(exponent) and _is_polynomial(base) and base.free_symbols.isdisjoint(ranges.model.symbols)
        if factor.free_symbols == {x} and not (is_power and not _vanishes_at_an_end(base, x, span)):
            own.append(factor)
        elif is_power:
            polynomials.append(factor)
        else:
            return None
    kernel = _kernel(sp.Mul(*own), x, span)
    return _Reading(span, sp.Mul(*own), kernel, polynomials) if kernel else None


def _factors(product: sp.Expr) -> Iterator[sp.Expr]:
    """Those of a product, with the exponential of a sum taken apart."""
    for factor in sp.Mul.make_args(product):
        if isinstance(factor, sp.exp):
            yield from map(sp.exp, sp.Add.make_args(factor.exp))
        else:
            yield factor


def _is_polynomial(value: sp.Expr) -> bool:
    if value.is_Pow:
        return bool(value.exp.is_Integer and 0 < value.exp < 20) and _is_polynomial(value.base)
    if value.is_Add or value.is_Mul:
        return all(map(_is_polynomial, value.args))
    return bool(value.is_Rational or value.is_Symbol)


def _vanishes_at_an_end(base: sp.Expr, x: sp.Symbol, span: Span) -> bool:
    """Whether it is a line that does, and so part of the kernel."""
    is_line = len(coefficients(base, x) or ()) == 2
    return is_line and any(end.is_Rational and at(base, x, end) == 0 for end in (span.low, span.high))


def _kernel(formula: sp.Expr, x: sp.Symbol, span: Span) -> _Kernel | None:
    """By Pearson's equation: with σ the product of the distances from the ends, (σ f)' = τ f for a line τ."""
    low, high = span.low, span.high
    if high.is_Rational and not low.is_Rational:
        return None
    sigma = (x - low if low.is_Rational else sp.S.One) * (high - x if high.is_Rational else sp.S.One)
    slope = sp.Add(*(factor.diff(x) / factor for factor in sp.Mul.make_args(formula)))
    tau = coefficients(reduced(sigma * slope + sigma.diff(x)), x)
    if not tau or len(tau) != 2 or not all(number.is_Rational for number in tau) or tau[1] >= 0:
        return None
    level, fall = to_fmpq(tau[0]), -to_fmpq(tau[1])
    if not low.is_Rational:
        return _Kernel(level / fall, fmpq(1), variance=1 / fall)
    start = to_fmpq(low)
    if not high.is_Rational:
        kernel = _Kernel(start, 1 / fall, (level - fall * start,))
    else:
        width = to_fmpq(high) - start
        first = (level - fall * start) / width
        kernel = _Kernel(start, width, (first, fall - first))
    return kernel if min(kernel.shapes) > 0 else None


def _mean(
    powers: list[tuple[sp.Expr, int]], variables: Sequence[sp.Symbol], kernels: list[_Kernel], ranges: VariableRanges
) -> sp.Expr:
    """Of the product of the powers, as a polynomial in any other variables."""
    others = in_fixed_order(set().union(*(base.free_symbols for base, _ in powers)) - set(variables))
    symbols = [*variables, *others]
    # Generator k is that of symbol k, and generator k + len(symbols) is 1 less that.
    ring = Ring([*symbols, *(fresh() for _ in symbols)])
    generators = ring.context.gens()
    scaled = [kernel.origin + kernel.unit * u for kernel, u in zip(kernels, generators, strict=False)]
    bounded = [place for place, kernel in enumerate(kernels) if len(kernel.shapes) == 2]
    bounded += [symbols.index(x) for x in others if (ranges.span(x).low, ranges.span(x).high) == (0, 1)]
    bases = [ring.fraction(base)[0].compose(*scaled, *generators[len(scaled) :]) for base, _ in powers]
    pending = [(_sparse(base, bounded), n) for base, (_, n) in zip(bases, powers, strict=True)]
    left = dict(enumerate(kernels))
    while left:
        # First the variable whose factors have the shortest product, with all that only those factors hold.
        holding = min((_holding(pending, place) for place in left), key=_size)
        pending = [power for power in pending if not any(power is other for other in holding)]
        if _size(holding) > limits.current().cells:
            raise TooBig
        gone = {place: left.pop(place) for place in list(left) if not _holding(pending, place)}
        joint = reduce(operator.mul, (base**n for base, n in holding), ring.one)
        pending.append((_averaged(joint, gone), 1))
    whole = [*generators[: len(symbols)], *(1 - u for u in generators[: len(symbols)])]
    return sp.Mul(*(ring.expression(base.compose(*whole)) ** n for base, n in pending))


def _holding(powers: list[tuple[fmpq_mpoly, int]], place: int) -> list[tuple[fmpq_mpoly, int]]:
    return [power for power in powers if max(power[0].degrees()[place :: len(power[0].degrees()) // 2]) > 0]


def _size(powers: list[tuple[fmpq_mpoly, int]]) -> int:
    """A bound on the terms of their product."""
    degrees = zip(*([n * max(int(degree), 0) for degree in base.degrees()] for base, n in powers), strict=True)
    dense = prod(1 + sum(column) for column in degrees)
    return min(dense, prod(comb(max(len(base), 1) + n - 1, n) for base, n in powers))


def _sparse(base: fmpq_mpoly, places: Sequence[int]) -> fmpq_mpoly:
    """The base in the fewest terms, where each of these generators u may also be used as 1 - u."""
    places = [place for place in places if base.degrees()[place] == 1]
    if len(base) < 2 or not places:
        return base
    place, *later = places
    generators = base.context().gens()
    u, complement = generators[place :: len(generators) // 2]
    low, high = base.subs({place: 0}), base.subs({place: 1})
    at_zero, at_one, rise = (_sparse(part, later) for part in (low, high, high - low))
    return min(at_zero + u * rise, at_one - complement * rise, complement * at_zero + u * at_one, key=len)


def _averaged(polynomial: fmpq_mpoly, kernels: dict[int, _Kernel]) -> fmpq_mpoly:
    """With each monomial in the generators at these places replaced by its moment."""
    if polynomial.is_zero():
        return polynomial
    half = polynomial.context().nvars() // 2
    monomials = [tuple(map(int, degrees)) for degrees in polynomial.monoms()]
    numbers: list[Entry] = polynomial.coeffs()
    denominator = 1
    for place, kernel in kernels.items():
        pairs = [(degrees[place], degrees[place + half]) for degrees in monomials]
        wanted = sorted(set(pairs))
        moments, below = over_one_denominator(list(kernel.moments(wanted)))
        numbers = list(map(operator.mul, numbers, map(dict(zip(wanted, moments, strict=True)).get, pairs)))
        denominator *= below
    mask = [int(place % half not in kernels) for place in range(2 * half)]
    totals: defaultdict[tuple[int, ...], fmpq] = defaultdict(fmpq)
    for degrees, number in zip(monomials, numbers, strict=True):
        totals[tuple(map(operator.mul, degrees, mask))] += number
    return polynomial.context().from_dict(totals) / denominator
