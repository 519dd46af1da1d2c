"""The bounds on which every proof rests, against the values of random formulas at random points."""

from fractions import Fraction
from functools import partial
from random import Random

import mpmath as mp
import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.precision import within, working
from exactbayes.calculus.algebra.special_functions import BetaRatio
from exactbayes.calculus.numerics.cells import CompiledIntegrand, Scale, Side

x, y = symbol("x"), symbol("y")
SHAPES = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / (1 + b**2),
    lambda a, b: (1 + a**2 / x**2) ** sp.Rational(-3, 2),
    lambda a, b: a**3,
    lambda a, b: sp.exp(-a),
    lambda a, b: sp.exp(-(a**2)) * b,
    lambda a, b: sp.exp(-x * sp.exp(y)) * b,
    lambda a, b: 1 - 1 / (1 + sp.exp(a)),
    lambda a, b: sp.log(1 + a**2),
    lambda a, b: 1 - sp.erfc(a) / 2,
    lambda a, b: sp.atan(a),
    lambda a, b: sp.sin(a),
    lambda a, b: b * sp.gamma(x + 1) / sp.gamma(x + sp.Rational(7, 2)),
    lambda a, b: (sp.erf(a + x) - sp.erf(a - x)) * b,
    lambda a, b: 1 / (sp.erf((y - 2) / (sp.sqrt(2) * x)) + sp.erf((3 - y) / (sp.sqrt(2) * x))),
    lambda a, b: sp.exp(-((y - 1) ** 2) / (2 * x**2)) / sp.erfc((y - 2) / (sp.sqrt(2) * x)),
    lambda a, b: sp.gamma(x + 5) / sp.gamma(x) / (1 + x) ** 5,
    lambda a, b: sp.gamma(x + 3) ** 2 * sp.gamma(x + 140) / sp.gamma(x) ** 3 / (x + 50) ** 140,
    lambda a, b: sp.besselk(3 * x - 2, 4) / sp.gamma(3 * x + 1),
    lambda a, b: 1 / (1 + sp.exp(9 * y - 7 * x)) ** 3,
    lambda a, b: sp.exp(-(sp.log(x * sp.exp(y)) ** 2)) * b,
]


def formula(random, depth):
    if depth == 0:
        return random.choice([x, y, x - 2, x * y, y / x, x + y, sp.Rational(random.randint(1, 9), 4)])
    return random.choice(SHAPES)(formula(random, depth - 1), formula(random, random.randrange(depth)))


def violation(seed, expression=None):
    """A formula that passes its bound, or else whether it had one."""
    random = Random(seed)
    expression = expression or formula(random, random.randint(1, 2))
    kind = random.choice(["real", "real", "disc", "ellipse", "tail", "tail"])
    cell, spots, points = [], [], []
    for axis in range(2):
        endless = kind == "tail" and (axis == seed % 2 or random.random() < 0.4)
        scale = random.choice([Scale.UP, Scale.DOWN] + [Scale.LINE] * (not endless))
        low = fmpq(random.randint(5, 12) if endless else random.randint(1, 12), 4)
        high = None if endless else low + fmpq(4, 2 ** random.randint(0, 6))
        sign = random.choice([1, -1]) if axis and scale is not Scale.LINE else 1
        cell.append(side := Side(scale, low, high, sign))
        start, stop = float(low), float(low + 2 if endless else side.high)
        turns = [mp.expjpi(random.random() * 2) for _ in range(12)]
        own = [mp.mpf(random.choice([-1, 1, random.uniform(-1, 1)])) for _ in turns]
        if kind == "disc":
            own = [2 * turn for turn in turns]
        elif kind == "ellipse" and axis == seed % 2:
            own = [mp.mpc(1.5 * turn.real, 1.118 * turn.imag) for turn in turns]
        along = [(start + stop) / 2 + (stop - start) / 2 * spot for spot in own]
        spots.append(own)
        points.append([sign * mp.exp(side.direction * t) if side.direction else t for t in along])
    integrand, cell, near = CompiledIntegrand(expression, [x, y]), tuple(cell), None
    with working(128):
        if kind == "tail":
            bound = integrand.highest(cell, Fraction(0))
        elif kind == "ellipse":
            bound = integrand.around(cell, seed % 2, 1.5)
        else:
            near = integrand.near(cell, (1, 1) if kind == "real" else (2, 2), real=kind == "real")
            bound = near.largest() if near else arb.pos_inf()
    if not bound < 1e100:
        return False
    function = sp.lambdify([x, y], expression, "mpmath")
    with mp.workdps(120), working(400):
        try:
            values = [function(*point) for point in zip(*points, strict=True)]
        except (ZeroDivisionError, OverflowError):
            return False
        holds = max(map(abs, values)) <= float(bound) * (1 + 1e-9) + 1e-50
        if kind == "real":
            holds &= all(map(partial(follows, near), values, *spots))
    return True if holds else (seed, expression, cell, kind)


def follows(near, value, u, v):
    """Whether the value is as near as is claimed to what the linear parts give at this spot."""
    factor, exponent = (
        disc.centre + disc.first * float(u) + disc.second * float(v) + within(disc.error) for disc in near
    )
    ends = [factor * end.exp() for end in (exponent.lower(), exponent.upper())]
    found = arb(mp.nstr(value, 40)) if abs(value) > 1e-60 else arb(0)
    slack = abs(found) / 10**9 + 1e-50
    return not (all(found + slack < end for end in ends) or all(found - slack > end for end in ends))


def test_an_incomplete_beta_function_of_complex_shapes():
    random = Random(1)
    integrand = CompiledIntegrand(BetaRatio(x + 2, y + 3, sp.Rational(1, 3)), [x, y])
    for _ in range(40):
        lows = [random.randint(2, 60), random.randint(2, 60)]
        cell = tuple(Side(Scale.LINE, fmpq(low), fmpq(low + 4)) for low in lows)
        turn = mp.expjpi(random.random() * 2)
        a, b = lows[0] + 4 + mp.mpc(3 * turn.real, 2.236 * turn.imag), lows[1] + 3 + random.choice([0, 4])
        with working(128):
            assert abs(mp.betainc(a, b, 0, mp.mpf(1) / 3, regularized=True)) <= float(integrand.around(cell, 0, 1.5))


def test_no_value_passes_its_bound():
    outcomes = list(map(violation, range(250)))
    assert [outcome for outcome in outcomes if not isinstance(outcome, bool)] == []
    assert outcomes.count(True) > 150


def test_long_sums_arctangents_and_long_products_keep_their_bounds():
    formulas = [
        sum((k * k + 1) * x**k for k in range(9)),
        1 / sum(x**k * y ** (2 * (k % 3)) * (k + 2) for k in range(7)),
        -sum(sp.exp(k * y - x / (k + 1)) for k in range(6)),
        1 / (sp.atan(y) / sp.pi + sp.S.Half),
        sp.atan(x * y) - sp.pi / 2,
        1 / (sp.atan(y) + sp.atan(3 - y)),
        sp.gamma(x + 150) * sp.gamma(x + 230) / sp.gamma(x) ** 2 / (x + 90) ** 380,
        sp.hyper([x + 1, -x], [x + 2], sp.Rational(-1, 3)) * sp.exp(-3 * x),
    ]
    for expression in formulas:
        outcomes = [violation(seed, expression) for seed in range(12)]
        assert [outcome for outcome in outcomes if not isinstance(outcome, bool)] == []
        assert True in outcomes
