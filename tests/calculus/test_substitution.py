import pytest
import sympy as sp
from random_formulas import Undefined, close, holds_at, value_at
from sympy import Abs, Max, Rational, erfc, exp, log, sqrt

from exactbayes.calculus.algebra.nodes import Implicit, symbol
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.substitution import solutions

x, y, z = map(symbol, "xyz")
NOTHING, UNIT = Facts(), Facts((x > 0, x < 1, z > 0))


@pytest.mark.parametrize(
    ("left", "facts"),
    [
        (x * z + 1, NOTHING),
        (x**2, NOTHING),
        (x**3 + z, NOTHING),
        (x**4 - x**2, NOTHING),
        (x + 1 / x, NOTHING),
        ((x + z) / (x - 2), NOTHING),
        (exp(x) / (1 + exp(x)), NOTHING),
        (exp(x) + exp(-x), NOTHING),
        (exp(-(x**2)), NOTHING),
        (Abs(x - 1) + x / 2, NOTHING),
        (erfc(x), NOTHING),
        (2**x * 3 ** (1 - x), NOTHING),
        (x * (1 - x), UNIT),
        (log(x) - log(1 - x), UNIT),
        ((1 - x) ** z, UNIT),
        (x**z / (1 - x) ** z, UNIT),
        (x + sqrt(x), UNIT),
    ],
    ids=str,
)
def test_every_solution_is_found_once_and_no_other(left, facts):
    found = solutions(left, y, x, facts)
    for start in (Rational(1, 5), Rational(2, 3), *([] if facts is UNIT else [Rational(-7, 4), sp.Integer(3)])):
        level = left.xreplace({x: start, z: Rational(3, 2)})
        point = {y: level, z: Rational(3, 2)}
        roots = []
        for cell, root in found:
            try:
                if all(holds_at(condition, point) for condition in cell):
                    roots.append(root.xreplace(point))
            except Undefined:
                continue
        assert sum(close(value_at(root, {}), value_at(start, {})) for root in roots) == 1
        assert all(close(value_at(left, point | {x: root}), value_at(level, {})) for root in roots)


def test_numbers():
    assert [root for _, root in solutions(x**2, sp.Integer(2), x, UNIT)] == []
    assert solutions(1 / sqrt(x + 4), Rational(1, 10), x, NOTHING) == [(frozenset(), 96)]
    roots = [root for _, root in solutions(x**3 - 4 * x, sp.S.One, x, NOTHING)]
    assert len(roots) == 3
    assert all(isinstance(root, Implicit) and close(value_at(root**3 - 4 * root, {}), 1) for root in roots)


@pytest.mark.parametrize("left", [x * exp(x), Max(x, 0), sp.floor(x)], ids=str)
def test_declines(left):
    assert solutions(left, y, x, NOTHING) is None
