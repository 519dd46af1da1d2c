"""The exact simplex method against HiGHS."""

from random import Random

import pytest
from scipy.optimize import linprog

from exactbayes.inference.events.simplex import LinearProgram, NoOptimum


def random_program(seed):
    """Small entries and many zeros make most of these degenerate, and some rows repeat."""
    random = Random(seed)
    height, width = random.randint(1, 7), random.randint(1, 14)
    rows = [[random.choice([-2, -1, 0, 0, 0, 1, 1, 3]) for _ in range(width)] for _ in range(height)]
    rows += [rows[0]] * random.randint(0, 1) + [[1] * width] * random.randint(0, 1)
    point = [random.choice([0, 0, 1, 2]) for _ in range(width)]
    target = [sum(a * x for a, x in zip(row, point, strict=True)) + (random.random() < 0.1) for row in rows]
    return rows, target, [random.randint(-3, 5) for _ in range(width)]


def test_random_programs_agree_with_highs():
    statuses = set()
    for seed in range(300):
        rows, target, costs = random_program(seed)
        found = LinearProgram(list(zip(*rows, strict=True)), target).minimize(costs)
        expected = linprog(costs, A_eq=rows, b_eq=target, options={"presolve": False})
        statuses.add(expected.status)
        if expected.status:
            assert found is {2: NoOptimum.INFEASIBLE, 3: NoOptimum.UNBOUNDED}[expected.status], seed
        else:
            assert float(found.value) == pytest.approx(expected.fun, abs=1e-8), seed
            assert all(expected.x[j] < 1e-8 for j in found.idle), seed
    assert statuses == {0, 2, 3}


def test_beales_program_does_not_cycle():
    rows = [[1, -32, -4, 36, 4, 0, 0], [1, -24, -1, 6, 0, 2, 0], [0, 0, 1, 0, 0, 0, 1]]
    assert LinearProgram(list(zip(*rows, strict=True)), [0, 0, 1]).minimize([-3, 80, -2, 24, 0, 0, 0]).value == -5
