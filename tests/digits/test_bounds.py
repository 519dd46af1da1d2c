"""The bounds on which every proof rests, against the values of random formulas at random points."""

from fractions import Fraction
from random import Random

import mpmath as mp
import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.precision import working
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
]


def formula(random, depth):
    if depth == 0:
        return random.choice([x, y, x - 2, x * y, y / x, x + y, sp.Rational(random.randint(1, 9), 4)])
    return random.choice(SHAPES)(formula(random, depth - 1), formula(random, random.randrange(depth)))


def violation(seed):
    """A formula that passes its bound, or else whether it had one."""
    random = Random(seed)
    expression = formula(random, random.randint(1, 2))
    kind = random.choice(["real", "complex", "tail"])
    cell, points = [], []
    for axis in range(2):
        endless = kind == "tail" and (axis == seed % 2 or random.random() < 0.4)
        scale = random.choice([Scale.UP, Scale.DOWN] + [Scale.LINE] * (not endless))
        low = fmpq(random.randint(5, 12) if endless else random.randint(1, 12), 4)
        cell.append(side := Side(scale, low, None if endless else low + fmpq(1, 2 ** random.randint(0, 4))))
        start, stop = float(low), float(low + 2 if endless else side.high)
        turns = [mp.expjpi(random.random() * 2) * 2 for _ in range(12)]
        spots = turns if kind == "complex" else [random.choice([-1, 1, random.uniform(-1, 1)]) for _ in turns]
        along = [(start + stop) / 2 + (stop - start) / 2 * mp.mpmathify(spot) for spot in spots]
        points.append([mp.exp(side.direction * t) if side.direction else t for t in along])
    integrand = CompiledIntegrand(expression, [x, y])
    with working(128):
        if kind == "tail":
            bound = integrand.highest(tuple(cell), Fraction(0))
        else:
            near = integrand.near(tuple(cell), (1, 1) if kind == "real" else (2, 2), real=kind == "real")
            bound = near.largest() if near else arb.pos_inf()
    if not bound < 1e100:
        return False
    function = sp.lambdify([x, y], expression, "mpmath")
    with mp.workdps(60):
        largest = max(abs(function(*point)) for point in zip(*points, strict=True))
    return (expression, cell, kind) if largest > float(bound) * (1 + 1e-9) + 1e-50 else True


def test_no_value_passes_its_bound():
    outcomes = list(map(violation, range(250)))
    assert [outcome for outcome in outcomes if not isinstance(outcome, bool)] == []
    assert outcomes.count(True) > 150
