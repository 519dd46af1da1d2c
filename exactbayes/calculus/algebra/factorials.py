"""Factorials, finite series and prime factors of exact numbers, sized before they are computed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from math import lgamma, log

from flint import fmpq, fmpz


def gamma_product(powers: dict[fmpq, int], most_digits: int) -> tuple[fmpq, int] | None:
    """Π Γ(a)^power for positive whole or half-whole a: a rational, and the power of sqrt(pi). None if too long."""
    factorials: dict[int, int] = defaultdict(int)
    twos = roots = 0
    for a, power in powers.items():
        n = int(a.floor())
        if a.q == 1:
            factorials[n - 1] += power
        else:  # Γ(n + 1/2) = sqrt(pi) (2n)!/(4^n n!)
            twos, roots = twos - 2 * n * power, roots + power
            factorials[2 * n] += power
            factorials[n] -= power
    steps, size = [], abs(twos) * log(2)
    while factorials := {n: power for n, power in factorials.items() if power and n > 1}:
        # n! = C(n, m) m! (n - m)! lets a near neighbour cancel all but a few factors.
        n = max(factorials)
        power = factorials.pop(n)
        m = max(factorials, default=0)
        if m < n // 16 + 1:
            m = 0
            size += abs(power) * (lgamma(n + 1) if n < 10**15 else 1e18)
        else:
            size += abs(power) * min(n, 10**18, min(n - m, 10**18) * log(n))
            for part in (m, n - m):
                factorials[part] = factorials.get(part, 0) + power
        steps.append((n, m, power))
        if size > most_digits * log(10) * 2:
            return None
    sides = [fmpz(2) ** max(twos, 0), fmpz(2) ** max(-twos, 0)]
    for n, m, power in steps:
        sides[power < 0] *= (_binomial(n, m) if m else fmpz.fac_ui(n)) ** abs(power)
    return fmpq(*sides), roots


def _binomial(n: int, m: int) -> fmpz:
    return fmpz.bin_uiui(n, m) if n < 2**31 else fmpz(m + 1).rising(n - m) // fmpz.fac_ui(n - m)


def rising(start: fmpq, count: int) -> fmpq:
    """start (start + 1) ... (start + count - 1)."""
    return fmpq(_split(lambda j: (start.p + j * start.q, 1), 0, count)[0], start.q**count) if count else fmpq(1)


def series(ratio: Callable[[int], fmpq], count: int) -> fmpq:
    """The sum of `count` terms, the first being 1 and term j + 1 being `ratio(j)` times term j."""

    def parts(j: int) -> tuple[fmpz, fmpz]:
        step = ratio(j) if j < count - 1 else fmpq(0)
        return step.p, step.q

    if not count:
        return fmpq(0)
    _, bottom, total = _split(parts, 0, count)
    return fmpq(total, bottom)


def _split(ratio: Callable[[int], tuple[fmpz, fmpz]], start: int, stop: int) -> tuple[fmpz, fmpz, fmpz]:
    """Binary splitting: the products of the numerators and of the denominators, and the sum times the latter."""
    if stop - start == 1:
        top, bottom = ratio(start)
        return top, bottom, bottom
    middle = (start + stop) // 2
    (a, b, c), (d, e, f) = _split(ratio, start, middle), _split(ratio, middle, stop)
    return a * d, b * e, c * e + a * f


def reciprocal_powers(start: fmpq, count: int, exponent: int) -> fmpq:
    """The sum of (start + j)^-exponent for j below `count`."""
    return series(lambda j: ((start + j) / (start + j + 1)) ** exponent, count) / start**exponent


@lru_cache(maxsize=1024)
def prime_powers(number: fmpq) -> tuple[tuple[int, int], ...]:
    """The primes of a positive rational, with their powers. A large part with no small factor stands in for a prime."""
    return tuple((p, sign * n) for part, sign in ((number.p, 1), (number.q, -1)) for p, n in _factors(part))


@cache
def _small_primes() -> fmpz:
    return fmpz.primorial_ui(1 << 15)


def _factors(number: fmpz) -> list[tuple[int, int]]:
    if number.bit_length() <= 80:
        return [(int(prime), count) for prime, count in number.factor()]
    found = []
    for prime, _ in number.gcd(_small_primes()).factor(trial_limit=4000):
        count = valuation(number, prime)
        number //= prime**count
        found.append((int(prime), count))
    power = 1
    for degree in (2, 3, 5):
        while number > 1 and (root := number.root(degree)) ** degree == number:
            number, power = root, power * degree
    rest = _factors(number) if number.bit_length() <= 80 else [(int(number), 1)]
    return found + [(prime, count * power) for prime, count in rest]


def valuation(number: fmpz, base: fmpz) -> int:
    """How many times the base, which is above 1, divides the number."""
    return _divided_out(number, base)[0] if number else 0


def _divided_out(number: fmpz, base: fmpz) -> tuple[int, fmpz]:
    quotient, remainder = divmod(number, base)
    if remainder:
        return 0, number
    pairs, rest = _divided_out(quotient, base * base)
    quotient, remainder = divmod(rest, base)
    return (2 * pairs + 1, rest) if remainder else (2 * pairs + 2, quotient)
