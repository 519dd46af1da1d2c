"""Sums of powers and logarithms that hold on a whole unbounded region.

An expansion is a sum of monomials in U, log U, V and log V. Each coefficient is an interval, and stands for any
function with values in it. So a Taylor series that is cut short stays true, with its remainder in the last
coefficient: for U ≥ 10, log(1 + U) is log U + [10/11, 1]/U. A region knows how large each monomial can be on it, and
from that the range and the sign of an expansion.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import factorial, prod
from operator import add, sub

from flint import arb, fmpq

from exactbayes.calculus.algebra.precision import INFINITY, ONE, ZERO, good_bits
from exactbayes.calculus.numerics.bounding import Unbounded

Power = int | Fraction
Monomial = tuple[Power, ...]  # the powers of U, log U, V and log V
CONSTANT: Monomial = (0, 0, 0, 0)
LOGS: tuple[Monomial, Monomial] = ((0, 1, 0, 0), (0, 0, 0, 1))


class Enclosure:
    """An interval whose ends may be infinite. A rational number stays exact, so that equal terms cancel.

    So does a `surd` (q, n), which is q √n, since the square of a normal's z/√2 must cancel too.
    """

    __slots__ = ("exact", "high", "low", "surd")

    def __init__(self, low: arb, high: arb, exact: fmpq | None = None) -> None:
        self.low, self.high, self.exact = low.lower(), high.upper(), exact
        self.surd: tuple[fmpq, fmpq] | None = None
        if not self.low <= self.high:
            raise Unbounded

    @staticmethod
    def of_root(multiple: fmpq, square: fmpq) -> Enclosure:
        found = Enclosure.of(multiple * arb(square).sqrt())
        if found.exact is None:
            found.surd = multiple, square
        return found

    @staticmethod
    def of(number: arb | fmpq | Power) -> Enclosure:
        if isinstance(number, arb):
            if not number.is_finite():
                raise Unbounded
            return Enclosure.of(number.fmpq()) if number.is_integer() and abs(number) < 9 else Enclosure(number, number)
        if isinstance(number, int) and number in _SMALL:
            return _SMALL[number]
        exact = number if isinstance(number, fmpq) else fmpq(number.numerator, number.denominator)
        ball = arb(exact)
        return Enclosure(ball, ball, exact if exact.height_bits() < 4000 else None)

    def __add__(self, other: Enclosure) -> Enclosure:
        if self.exact is not None and other.exact is not None:
            return Enclosure.of(self.exact + other.exact)
        if self.surd and other.surd and self.surd[1] == other.surd[1]:
            return Enclosure.of_root(self.surd[0] + other.surd[0], self.surd[1])
        return Enclosure(self.low + other.low, self.high + other.high)

    def __mul__(self, other: Enclosure) -> Enclosure:
        if self is _SMALL[1] or other is _SMALL[1]:
            return other if self is _SMALL[1] else self
        if self.exact is not None and other.exact is not None:
            return Enclosure.of(self.exact * other.exact)
        if self.surd and other.surd and self.surd[1] == other.surd[1]:
            return Enclosure.of(self.surd[0] * other.surd[0] * self.surd[1])
        if self.surd and other.exact is not None:
            return Enclosure.of_root(self.surd[0] * other.exact, self.surd[1])
        if other.surd and self.exact is not None:
            return other * self
        if self.low > 0 and other.low > 0:
            return Enclosure(self.low * other.low, self.high * other.high)
        corners = [_times(a, b) for a in (self.low, self.high) for b in (other.low, other.high)]
        return Enclosure(min(map(arb.lower, corners)), max(map(arb.upper, corners)))

    def __neg__(self) -> Enclosure:
        if self.surd:
            return Enclosure.of_root(-self.surd[0], self.surd[1])
        return Enclosure(-self.high, -self.low, None if self.exact is None else -self.exact)

    def hull(self, other: Enclosure) -> Enclosure:
        return Enclosure(min(self.low, other.low), max(self.high, other.high))

    def through(self, monotone: Callable[[arb], arb]) -> Enclosure:
        return Enclosure.of(monotone(self.low)).hull(Enclosure.of(monotone(self.high)))

    def log(self) -> Enclosure:
        if not self.low > 0:
            raise Unbounded
        return Enclosure.of(0) if self.exact == 1 else Enclosure(self.low.log(), _at_upper_end(arb.log, self.high))

    def exp(self) -> Enclosure:
        if self.exact == 0:
            return Enclosure.of(1)
        # Far out, a ball's exponential loses its sign; cutting the ends only widens the interval.
        low = ZERO if self.low < -_FAR else min(self.low, _FAR).exp()
        return Enclosure(low, INFINITY if self.high > _FAR else max(self.high, -_FAR).exp())

    def __pow__(self, p: Power) -> Enclosure:
        if self.exact == 1 or p == 0:
            return Enclosure.of(1)
        if self.surd and p == 2:
            return self * self
        if p.denominator == 1 and self.exact and -64 < p < 64:
            return Enclosure.of(self.exact ** int(p))
        if p.denominator == 1 and self.low < 0:
            sizes = Enclosure(max(-self.high, ZERO), max(-self.low, self.high)) ** p
            if p % 2 == 0:
                return sizes
            return -sizes if self.high <= 0 else sizes.hull(-sizes)
        if p.denominator == 1 and self.low > 0 and self.high.is_finite():
            low, high = self.low ** int(p), self.high ** int(p)
            return Enclosure(low, high) if p > 0 else Enclosure(high, low)
        if self.low == 0 and p > 0:
            return Enclosure(ZERO, _at_upper_end(lambda x: x ** Enclosure.of(p).ball(), self.high))
        return (self.log() * Enclosure.of(p)).exp()

    def size(self) -> arb:
        return max(-self.low, self.high)

    def ball(self) -> arb:
        return self.low.union(self.high)


_FAR = arb(10**12)
_SMALL = {n: Enclosure(arb(n), arb(n), fmpq(n)) for n in (0, 1)}
SHARE = Enclosure(ZERO, ONE)
Expansion = dict[Monomial, Enclosure]


def _times(a: arb, b: arb) -> arb:
    if a.is_finite() and b.is_finite():
        return a * b
    if a == 0 or b == 0:
        return ZERO
    return INFINITY if (a > 0) == (b > 0) else -INFINITY


def _at_upper_end(function: Callable[[arb], arb], x: arb) -> arb:
    return function(x) if x.is_finite() else x


def number(value: Enclosure | arb | fmpq | Power) -> Expansion:
    return plus({CONSTANT: value if isinstance(value, Enclosure) else Enclosure.of(value)})


def plus(*sums: Expansion) -> Expansion:
    total: Expansion = {}
    for terms in sums:
        for monomial, coefficient in terms.items():
            total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
    return {monomial: part for monomial, part in total.items() if not (part.low == 0 and part.high == 0)}


def negated(terms: Expansion) -> Expansion:
    return {monomial: -coefficient for monomial, coefficient in terms.items()}


def scaled(terms: Expansion, by: Enclosure, monomial: Monomial = CONSTANT) -> Expansion:
    if monomial == CONSTANT:
        return {own: coefficient * by for own, coefficient in terms.items()}
    return {tuple(map(add, own, monomial)): coefficient * by for own, coefficient in terms.items()}


def _over(one: Monomial, another: Monomial) -> Monomial:
    return tuple(map(sub, one, another))


class TailRegion:
    """U from `start` up, and V in an interval, which may have no upper end. An unbounded one starts past e.

    `order` is the length of the Taylor series that are used.
    """

    def __init__(self, start: arb, second: Enclosure | None = None, order: int = 1) -> None:
        self.starts = (start, second.low if second else ONE)
        self.bounded = second if second and second.high.is_finite() else None
        self.is_corner = second is not None and self.bounded is None  # V is unbounded too
        self.order = order
        self._peaks: dict[Monomial, arb] = {}

    def peak(self, monomial: Monomial) -> arb:
        """An upper bound, maybe infinite, of a monomial in the unbounded variables."""
        if monomial not in self._peaks:
            first, second = _peak(self.starts[0], *monomial[:2]), _peak(self.starts[1], *monomial[2:])
            self._peaks[monomial] = _times(first, second).upper()
        return self._peaks[monomial]

    def collapsed(self, terms: Expansion) -> Expansion:
        """The same without a bounded V, which is kept as a symbol only for as long as terms may cancel."""
        if self.bounded is None or not any(monomial[2] for monomial in terms):
            return terms
        return plus(*({(*own[:2], 0, 0): part * self.bounded ** own[2]} for own, part in terms.items()))

    def highest(self, terms: Expansion) -> arb:
        """An upper bound, maybe infinite. Each term that grows must be outweighed by a negative one."""
        return self._highest({monomial: part.high for monomial, part in self.collapsed(terms).items()})

    def _highest(self, tops: dict[Monomial, arb]) -> arb:
        if not all(top.is_finite() for top in tops.values()):
            return INFINITY
        for monomial in [own for own, top in tops.items() if top > 0 and not self.peak(own).is_finite()]:
            weight = tops.pop(monomial)
            shares = {
                own: _times(weight / -top, self.peak(_over(monomial, own))) for own, top in tops.items() if top < 0
            }
            best = min(shares, key=lambda own: shares[own].upper(), default=None)
            if best is None or not shares[best] <= 1:
                return INFINITY
            tops[best] = (tops[best] * (1 - shares[best].upper())).upper()
        ends = (
            _times(top, self.peak(own)) if top >= 0 else top / self.peak(_over(CONSTANT, own))
            for own, top in tops.items()
        )
        return sum(ends, ZERO).upper()

    def span(self, terms: Expansion) -> Enclosure:
        terms = self.collapsed(terms)
        if terms.keys() <= {CONSTANT}:
            return terms.get(CONSTANT) or Enclosure.of(0)
        return Enclosure(-self._highest({own: -part.low for own, part in terms.items()}), self.highest(terms))

    def split(self, terms: Expansion) -> tuple[Monomial, Expansion]:
        """The least monomial that keeps up with every term, and the sum divided by it."""
        terms = self.collapsed(terms)
        if not terms:
            return CONSTANT, terms
        lead = max(own[:2] for own in terms) + max(own[2:] for own in terms)
        return lead, {_over(own, lead): part for own, part in terms.items()}

    def sign(self, terms: Expansion) -> int:
        span = self.span(self.split(terms)[1])
        return int(span.low > 0) - int(span.high < 0)

    def times(self, one: Expansion, another: Expansion) -> Expansion:
        """The product. If it is long, its small terms go into the coefficients of larger ones."""
        if len(one) < len(another):
            one, another = another, one
        rows = [scaled(one, part, monomial) for monomial, part in another.items()]
        product = rows[0] if len(rows) == 1 else plus(*rows)
        room = 6 + 2 * self.order
        if len(product) <= room:
            return product
        product = self.collapsed(product)
        kept: Expansion = {}
        for monomial in sorted(product, key=lambda own: (own[0] + own[2], own), reverse=True):
            hosts = (own for own in reversed(kept) if self.peak(_over(monomial, own)).is_finite())
            if len(kept) >= room and (host := next(hosts, None)):
                kept[host] += product[monomial] * Enclosure(ZERO, self.peak(_over(monomial, host)))
            else:
                kept[monomial] = product[monomial]
        return kept

    def taylor(
        self, terms: Expansion, coefficient: Callable[[int, Enclosure], Enclosure], reach: arb, order: int
    ) -> Expansion:
        """A function of a sum, by its series if the sum stays within `reach` of a known constant."""
        small = dict(self.collapsed(terms))
        centre = small.pop(CONSTANT, None) or Enclosure.of(0)
        if not small:
            return number(coefficient(0, centre))
        stray = self.span(small)
        if not (stray.size() < reach and (centre.exact is not None or good_bits(centre.ball()) > 30)):
            return number(coefficient(0, centre + stray))
        series = number(coefficient(order, centre + stray.hull(Enclosure.of(0))))
        for k in reversed(range(order)):
            series = plus(self.times(series, small), number(coefficient(k, centre)))
        return series

    def power(self, terms: Expansion, p: Power) -> Expansion:
        if self.bounded and terms:  # V stays a symbol where it can, so that it may yet cancel
            shared, *others = {own[2] for own in terms}
            if shared and not others:
                without = self.power(scaled(terms, Enclosure.of(1), (0, 0, -shared, 0)), p)
                return scaled(without, Enclosure.of(1), (0, 0, shared * p, 0))
            ranks = [own[:2] for own in terms]
            if p == 2 and others and ranks.count(max(ranks)) == 1 and self.sign(terms):
                return self.times(terms, terms)
        lead, rest = self.split(terms)
        sure = [own for own, part in rest.items() if part.low > 0] if p < 0 else []
        if sure and all(part.low >= 0 for part in rest.values()) and not self.sign(rest):
            # The leading term may vanish, as (m - y)²/s² does at m = y, but the sum is at least each of the others.
            most = Enclosure.of(rest[max(sure)].low) ** p
            return {tuple((own + common) * p for own, common in zip(max(sure), lead, strict=True)): most * SHARE}

        def coefficient(k: int, at: Enclosure) -> Enclosure:
            binomial = prod(Fraction(p - i, i + 1) for i in range(k))
            return at ** (p - k) * Enclosure.of(binomial)

        if p in (2, 3, 4) and len(rest) > 1 and (_is_one_sided(rest) or self.sign(rest)):
            rest = self.times(rest, rest if p == 2 else self.power(rest, p - 1))
        else:
            rest = self.taylor(rest, coefficient, _constant_size(rest) / (4 * (abs(int(p)) + 1)), self.order)
        return scaled(rest, Enclosure.of(1), tuple(own * p for own in lead))

    def log(self, terms: Expansion) -> Expansion:
        lead, rest = self.split(terms)
        if CONSTANT not in rest and rest and all(part.low >= 0 for part in rest.values()):
            # No term outweighs the others: the sum lies between one of them and the lead.
            one = max(rest, key=lambda own: rest[own].low)
            spread = Enclosure.of(rest[one].low).hull(Enclosure.of(self.highest(rest)))
            return plus(self.log_of(lead), scaled(self.log_of(one), SHARE), number(spread.log()))

        def coefficient(k: int, at: Enclosure) -> Enclosure:
            return at**-k * Enclosure.of(Fraction((-1) ** (k + 1), k)) if k else at.log()

        return plus(self.log_of(lead), self.taylor(rest, coefficient, _constant_size(rest) / 4, self.order))

    def log_of(self, monomial: Monomial) -> Expansion:
        parts = []
        for log, start, i, j in zip(LOGS, self.starts, monomial[::2], monomial[1::2], strict=True):
            if i:
                parts.append({log: Enclosure.of(i)})
            if j:  # log log U is a share of log U
                share = start.log().log() / start.log() if start > 16 else arb(0.375)
                parts.append({log: Enclosure(ZERO, share) * Enclosure.of(j)})
        return plus(*parts)

    def exp(self, terms: Expansion) -> Expansion:
        """The exponential. What outruns every power is kept as a high one, with 0 or infinity in its coefficient."""
        span = self.span(terms)
        if span.size().is_finite():
            return self.taylor(terms, lambda k, at: at.exp() * Enclosure.of(fmpq(1, factorial(k))), ONE / 4, self.order)
        falls = span.high.is_finite()
        for k in (8, 2, Fraction(1, 2), Fraction(1, 32)):
            power = -k if falls else k
            lead = (power, 0, power if self.is_corner else 0, 0)
            rest = self.span(plus(terms, negated(self.log_of(lead))))
            if (rest.high if falls else rest.low).is_finite():
                return {lead: rest.exp()}
        return number(span.exp())


def _is_one_sided(terms: Expansion) -> bool:
    return all(part.low > 0 for part in terms.values()) or all(part.high < 0 for part in terms.values())


def _constant_size(terms: Expansion) -> arb:
    return terms[CONSTANT].ball().abs_lower() if CONSTANT in terms else ZERO


def _peak(start: arb, i: Power, j: Power) -> arb:
    """The largest value of x^i (log x)^j from the start up."""
    if (i, j) >= (0, 0):
        return INFINITY if i or j else ONE
    power, log_power = Enclosure.of(i).ball(), Enclosure.of(j).ball()
    log = start.log() if j <= 0 else start.log().max(log_power / -power)
    return (power * log + log_power * log.log()).exp()
