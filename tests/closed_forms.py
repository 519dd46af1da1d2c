"""Closed forms read with mpmath, to hold against mpmath's own quadrature and summation."""

import mpmath as mp
import sympy as sp

from exactbayes.calculus.algebra import special_functions
from exactbayes.calculus.algebra.nodes import Whole, symbol
from exactbayes.calculus.proving.facts import Facts

x, k, a, b, c, m, p, n, r = map(symbol, "xkabcmpnr")
FACTS = Facts((a > 0, b > 0, c > 0, p > 0, p < 1, Whole(n), n >= 1, Whole(r), r >= 0, r <= n))
R = sp.Rational
POINTS = [
    {a: R(7, 3), b: R(13, 4), c: R(3, 2), m: R(-2, 3), p: R(2, 7), n: sp.Integer(6), r: sp.Integer(2)},
    {a: R(9, 2), b: R(7, 5), c: R(4, 5), m: R(5, 4), p: R(3, 4), n: sp.Integer(3), r: sp.Integer(3)},
]
FUNCTIONS = {
    special_functions.GammaFn: mp.gamma,
    special_functions.BetaFn: mp.beta,
    special_functions.Choose: mp.binomial,
    special_functions.LowerGamma: lambda a, x: mp.gammainc(a, 0, x),
    special_functions.UpperGamma: mp.gammainc,
    special_functions.BetaRatio: lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True),
    sp.Add: lambda *terms: mp.fsum(terms),
    sp.Mul: lambda *factors: mp.fprod(factors),
    sp.Pow: mp.power,
    sp.Abs: abs,
    sp.Min: min,
    sp.Max: max,
    sp.Ei: mp.ei,
    sp.harmonic: lambda n, s=1: mp.fsum(mp.mpf(j) ** -s for j in range(1, int(n) + 1)),
}


def number(value, point):
    if value in point:
        return number(point[value], {}) if isinstance(point[value], sp.Basic) else point[value]
    if value.is_Rational:
        return mp.mpf(value.p) / value.q
    if value.is_Atom:
        return value._to_mpmath(mp.mp.prec)
    if isinstance(value, sp.hyper):
        above, below = ([number(each, point) for each in row] for row in (value.ap, value.bq))
        return mp.hyper(above, below, number(value.argument, point))
    function = FUNCTIONS.get(value.func) or getattr(mp, value.func.__name__)
    return function(*(number(part, point) for part in value.args))


def quadrature(body, variable, low, high, point):
    low, high = number(low, point), number(high, point)
    cuts = [cut for cut in (-4, 0, 1, 4, 30) if low + 0.01 < cut < high - 0.01]

    def height(t):
        return number(body, {**point, variable: t}) if low < t < high else 0

    return mp.quad(height, [low, *cuts, high], maxdegree=5)


def summation(term, variable, low, high, point):
    low, high = number(low, point), number(high, point)

    def height(j):
        return number(term, {**point, variable: mp.mpf(j)})

    if mp.isinf(low) or mp.isinf(high):
        return mp.nsum(height, [low, high])
    return mp.fsum(height(j) for j in range(int(low), int(high) + 1))


def assert_true(outcome, reference, steps=False):
    """The value of a closed outcome, or of each of its steps, at every point where its provisos hold."""
    assert outcome.step.after == outcome.value
    points = POINTS if outcome.step.before.free_symbols else POINTS[:1]
    allowed = [point for point in points if all(proviso.subs(point) for proviso in outcome.provisos)]
    assert allowed
    with mp.workdps(25):
        for point in allowed:
            assert_step(outcome.step, reference, point, children=steps and point is allowed[0])


def assert_step(step, reference, point, children):
    assert isinstance(step.before, sp.Integral if reference is quadrature else sp.Sum)
    variable, low, high = step.before.limits[0]
    found, expected = number(step.after, point), reference(step.before.function, variable, low, high, point)
    assert abs(mp.im(found)) < 1e-20, step
    assert mp.almosteq(found, expected, 1e-7, 1e-20 if expected else 1e-12), (step, found, expected)
    for child in step.children if children else ():
        # An antiderivative ends inside its parent's range, and a parameter to differentiate by lies near 0.
        new = dict.fromkeys(child.before.free_symbols - point.keys(), mp.mpf(1) / 64)
        if variable in child.before.free_symbols:
            new[variable] = interior(number(low, point), number(high, point))
        assert_step(child, reference, point | new, children)


def interior(low, high):
    if mp.isinf(low):
        return min(high - 1, mp.mpf(1) / 3)
    return low + min(high - low, 2) / 3


def reasons(step):
    """The tree of a step's reasons, with the children sorted."""
    return (step.reason, *sorted(map(reasons, step.children)))
