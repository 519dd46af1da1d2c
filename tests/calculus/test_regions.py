from itertools import product
from random import Random

import pytest
import sympy as sp
from random_formulas import Undefined, holds_at, value_at
from sympy import Abs, Eq, Max, Min, Mod, Ne, Rational, erfc, exp, floor, log, sqrt

from exactbayes.calculus.algebra.nodes import Choice, Label, Lookup, Whole, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.regions import branches, cells, residues, slices
from exactbayes.errors import Unsupported

x, y, z = map(symbol, "xyz")
NOTHING = Facts()
GRID = [{x: Rational(i, 2), y: Rational(j, 2), z: Rational(i - j, 4)} for i in range(-3, 5) for j in range(-3, 4)]
CURVES = [
    x * y - z,
    x / (x + y) - Rational(1, 5),
    y / x - 1,
    x**2 + y**2 - 4,
    y * x**2 + z * x - 1,
    x**3 - y,
    x**4 - 3 * x**2 + y,
    x**3 - 4 * x + 1,
    (x - 1) ** 2 * (x + y),
    x * (x - y) / (x - 2),
    1 / (1 + exp(-x)) - y,
    exp(2 * x) - y * exp(x) + 1,
    2**x - y * 3**x,
    erfc(x - z) - y,
    log(x / (3 - x)) - y,
    log(x) + 2 * log(x + 1) - 1,
    sqrt(x) + x - y,
    sqrt(4 - x**2) - x * y,
    x ** Rational(-1, 3) - y,
    1 / (x - 1) ** 2 - y,
    Abs(x - y) - x / 2 - 1,
    floor(x / 2) - y,
    sp.ceiling(x) * y - z,
    x * exp(-x) - Rational(1, 5),
    sp.atan(x) - y,
]


def inside(cell, point):
    try:
        return all(holds_at(condition, point) for condition in cell)
    except Undefined:
        return False


@pytest.mark.parametrize(
    "event",
    [
        (x > 0) | (y > 0) | (z < 0),
        Abs(x - y) < 1,
        ~((Max(x, y, z) > 1) & (Min(x, y) <= 0)),
        Eq(Max(x, y), 1) | Ne(z, 0),
        sp.Xor(x > y, Abs(z) >= Rational(1, 2)),
        Choice(x > 0, y, -z) + sp.sign(y) * Abs(x) > 0,
        Eq(x, 1) | Eq(x, 2) | Whole(y),
        ~((x > 0) & ~Whole(y + z)),
        ~((x > 0) | ((y > 0) & ~((z > 0) & (x < -1)))),
        ~sp.Xor(Whole(x + 1), y > 0, z > 0),
        sp.Implies(Whole(y + z), sp.Equivalent(x > 0, y > 0)),
    ],
    ids=str,
)
def test_cells_cover_the_event_once(event):
    found = cells(event, NOTHING)
    assert not any(condition.has(Abs, Min, Max, Choice) for cell in found for condition in cell)
    for point in GRID:
        assert sum(inside(cell, point) for cell in found) == holds_at(event, point)


def test_cells_use_the_facts_and_keep_equations():
    assert cells((x > -1) & (y > x), Facts((x > 0,))) == [{y > x}]
    assert cells((x < 0) | Eq(2 * x + y, 3), Facts((x > 0,))) == [{Eq(2 * x + y, 3)}]


def test_labels():
    fair, bent = Label("fair"), Label("bent")
    chance = Lookup(x, sp.Tuple(fair, bent), sp.Tuple(Rational(1, 2), y))
    assert cells(chance > Rational(2, 3), NOTHING) == [{Eq(x, bent), y > Rational(2, 3)}]
    assert cells(Eq(x, fair) & Eq(x, bent), NOTHING) == []


def test_branches_agree_with_the_formula():
    value = Abs(x - 1) * Max(x, y) + floor(x) * Abs(z) + Choice(x < y, x, sp.S.One)
    found = branches(value, {x}, Facts((x >= -2, x <= 2)))
    for point in GRID:
        (formula,) = [formula for cell, formula in found if inside(cell, point)]
        assert formula.atoms(Abs, Max, floor, Choice) <= {Abs(z)}
        assert formula.xreplace(point) == value.xreplace(point)


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("curve", CURVES, ids=str)
def test_slices_cover_the_cell_once(curve, integer):
    random = Random(1)
    for kind in (sp.Lt, sp.Ge):
        cell = frozenset([kind(curve, 0), x > -3, x <= y + 4])
        found = slices(cell, x, NOTHING, integer)
        assert not any(x in condition.free_symbols for part, _ in found for condition in part)
        for _ in range(30):
            point = {y: Rational(random.randint(-4, 6), 2), z: Rational(random.randint(-2, 2))}
            point[x] = sp.Integer(random.randint(-4, 5)) + (0 if integer else Rational(random.randint(1, 100), 101))
            try:
                value_at(curve, point)
            except Undefined:
                continue
            spans = [span for part, span in found if inside(part, point)]
            assert all(inside([sp.Le(s.low, s.high, evaluate=False)], point) for s in spans)
            assert sum(inside(span.conditions(x), point) for span in spans) == inside(cell, point), point


@pytest.mark.parametrize("wave", [sp.sin, sp.cos, sp.tan])
@pytest.mark.parametrize("kind", [sp.Lt, sp.Ge])
def test_a_wave_is_cut_at_every_crossing(wave, kind):
    cell = frozenset([kind(wave(2 * x + 1), y), x > -2, x < 1])
    found = slices(cell, x, NOTHING)
    for level, place in product(range(-4, 5, 2), range(-21, 12, 3)):
        point = {y: Rational(level, 3), x: Rational(place, 10) + Rational(1, 97)}
        spans = [span for part, span in found if inside(part, point)]
        assert sum(inside(span.conditions(x), point) for span in spans) == inside(cell, point), point


def test_whole_ends_are_rounded_only_when_needed():
    facts = Facts((Whole(y), y >= 2))
    assert slices(frozenset([x > 0, x < y]), x, facts, True) == [(frozenset(), Span(1, y - 1, True))]
    assert slices(frozenset([x > sqrt(2), 2 * x <= y + 4]), x, facts, True)[0][1] == Span(2, floor(y / 2) + 2, True)
    assert [span for _, span in slices(frozenset([x >= 0, x <= 5, Ne(x, 2)]), x, facts, True)] == [
        Span(0, 1, True),
        Span(3, 5, True),
    ]


def test_many_constant_bounds():
    cell = frozenset(sp.Ge(x, Rational(j, 7), evaluate=False) for j in range(3000))
    assert slices(cell, x, NOTHING) == [(frozenset(), Span(Rational(2999, 7), sp.oo))]


def test_residues_cover_the_integers_once():
    cell = frozenset([x >= 0, x < 20, Eq(Mod(x, 2), 0)])
    found = {
        (image.xreplace({x: j}), value.xreplace({x: j}))
        for image, part, value in residues(cell, floor(x / 3), x, NOTHING)
        for j in map(sp.Integer, range(-2, 9))
        if inside(part, {x: j})
    }
    assert found == {(j, j // 3) for j in range(0, 20, 2)}


def test_refuses_what_it_cannot_solve():
    with pytest.raises(Unsupported):
        slices(frozenset([x * exp(x) < y]), x, NOTHING)
