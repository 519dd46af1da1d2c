"""Random formulas and points, with values from mpmath."""

import mpmath as mp
import sympy as sp
from sympy import Rational

from exactbayes.calculus.algebra.nodes import Choice, Whole, symbol
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts

a, b, c, k, n, p, t, x, y = map(symbol, "abcknptxy")
FACTS = Facts((a > 0, b > 0, c >= 0, c <= 1, p > 0, p < 1, Whole(k), Whole(n), k >= 0, k <= n, n >= 1))
NUMBERS = [*map(sp.Integer, (1, 1, 2, 2, 3, 6, -1, -2)), Rational(1, 2), Rational(-3, 4), Rational(5, 3)]
EXPONENTS = [*map(sp.Integer, (2, 2, 3, -1, -1, -2)), Rational(1, 2), Rational(-1, 2), Rational(3, 2), Rational(1, 3)]
EXPONENTS += [a, -a, a + 1, k, n - k, k + 1, n, 2 * n, n / 2, t]
SHAPES = [a, a + 1, a + 2, b, a + b, a + k, k + 1, n, n + 1, n - k + 1, a + Rational(1, 2), 2 * a]
SHAPES += [Rational(j, 2) for j in range(1, 9)] + [Rational(1, 3), Rational(7, 3), sp.Integer(30)]


class Undefined(Exception):
    """It has no real value at the point."""


def point(random):
    """One that FACTS allows, often on a boundary."""
    size = random.randint(1, 5)
    found = {n: size, k: random.randint(0, size), c: Rational(random.randint(0, 3), 3)}
    found |= {p: Rational(random.randint(1, 9), 10)} | {s: Rational(random.randint(1, 12), 4) for s in (a, b)}
    found |= {s: Rational(random.randint(-6, 6), 2) for s in (t, x, y)}
    return {name: sp.Rational(value) for name, value in found.items()}


def formula(random, depth, leaves=(a, b, c, k, n, p, t, x, 1 - p, 1 - c, n - k)):
    """Parts are reused, so that there is something to cancel."""
    pick, made = random.choice, []

    def part(level):
        if made and random.random() < 0.2:
            return pick(made)
        if level == 0:
            return pick(leaves) if random.random() < 0.7 else pick(NUMBERS)
        u, v = (lambda: part(level - 1)), (lambda: part(random.randrange(level)))
        makers = 4 * [lambda: u() + v(), lambda: u() - v(), lambda: u() * v(), lambda: u() / v()]
        makers += 4 * [lambda: u() ** pick(EXPONENTS)]
        makers += 2 * [lambda: sp.exp(v()), lambda: sp.log(u()), lambda: GammaFn(pick(SHAPES))]
        makers += [
            lambda: pick([sp.erf, sp.erfc, sp.Abs, sp.atan, sp.floor, sp.ceiling])(v(), evaluate=False),
            lambda: pick([sp.Min, sp.Max])(v(), v(), evaluate=False),
            lambda: Choice(pick(leaves) > pick(NUMBERS), v(), v()),
            lambda: BetaFn(pick(SHAPES), pick(SHAPES)),
            lambda: Choose(pick([n, n + 1, a + k, sp.Integer(4), x]), pick([k, k - 1, k + 1, sp.Integer(2)])),
            lambda: pick([LowerGamma, UpperGamma])(pick(SHAPES), pick([a, c, sp.Integer(2)])),
            lambda: BetaRatio(pick(SHAPES), pick(SHAPES), pick([p, 1 - p, c, Rational(1, 3)])),
            lambda: sp.polygamma(pick([0, 1]), pick(SHAPES), evaluate=False),
        ]
        found = pick(makers)()
        made.append(a if found.has(sp.zoo, sp.nan, sp.I) else found)
        return made[-1]

    return part(depth)


def _rounding(function):
    def rounded(value):
        return mp.nint(value) if abs(value - mp.nint(value)) < 1e-50 else function(value)

    return rounded


_FUNCTIONS = {
    sp.Add: lambda *terms: mp.chop(mp.fsum(terms), 1e-65 * max(map(abs, terms))),
    sp.Mul: lambda *factors: mp.fprod(factors),
    sp.Pow: mp.power,
    sp.Abs: abs,
    sp.Min: min,
    sp.Max: max,
    sp.floor: _rounding(mp.floor),
    sp.ceiling: _rounding(mp.ceil),
    sp.log: lambda value: mp.chop(mp.log(value), 1e-65),
    GammaFn: mp.gamma,
    BetaFn: mp.beta,
    Choose: mp.binomial,
    LowerGamma: lambda shape, end: mp.gammainc(shape, 0, end),
    UpperGamma: mp.gammainc,
    BetaRatio: lambda first, second, end: mp.betainc(first, second, 0, end, regularized=True),
    sp.polygamma: mp.psi,
}


def value_at(expression, values):
    with mp.workdps(80):
        return _value(expression, values)


def _value(node, values):
    node = values.get(node, node)
    if node.is_Rational:
        return mp.mpf(node.p) / node.q
    if isinstance(node, Choice):
        return _value(node.args[1 if holds_at(node.args[0], values) else 2], values)
    if hasattr(node, "ball"):
        return mp.mpf(node.ball(300).str(80, radius=False))
    try:
        parts = [_value(part, values) for part in node.args]
        found = (
            _FUNCTIONS.get(node.func, getattr(mp, node.func.__name__, None))(*parts) if parts else node._to_mpmath(270)
        )
    except (ZeroDivisionError, ValueError) as error:
        raise Undefined from error
    if isinstance(found, mp.mpc) or not mp.isfinite(found) or (found and not 1e-40 < abs(found) < 1e40):
        raise Undefined
    return found


def holds_at(condition, values):
    if isinstance(condition, Whole):
        return value_at(condition.args[0], values) % 1 == 0
    if condition.is_Relational:
        difference = value_at(sp.Add(condition.lhs, -condition.rhs, evaluate=False), values)
        return bool(condition.func(int(mp.sign(difference)), 0))
    return bool(condition.func(*(holds_at(part, values) for part in condition.args)))


def close(first, second):
    with mp.workdps(80):
        return abs(mp.mpf(first) - second) <= 1e-25 * (1 + abs(first))
