"""Random statements, against a floating-point program over every world and against the distribution they came from."""

import re
from fractions import Fraction
from itertools import combinations, product
from math import prod
from random import Random

import pytest
from scipy.optimize import linprog
from solving import answers, number

from exactbayes.errors import Contradiction, ImpossibleEvidence, Limit, Undefined, Unsupported
from exactbayes.model.answers import Range, Values


class Space:
    """Events as their text and the set of worlds in which they hold."""

    def __init__(self, random, size):
        self.random, self.names = random, "ABCDF"[:size]
        self.worlds = list(product((0, 1), repeat=size))
        self.everything = frozenset(self.worlds)

    def plain(self, position):
        return self.names[position], frozenset(world for world in self.worlds if world[position])

    def event(self, depth=1):
        kind = self.random.choice(["plain", "plain", "not", "and", "or"][: 5 if depth else 3])
        if kind in ("plain", "not"):
            text, holds = self.plain(self.random.randrange(len(self.names)))
            return (text, holds) if kind == "plain" else (f"not {text}", self.everything - holds)
        (one, first), (other, second) = self.event(depth - 1), self.event(depth - 1)
        return f"({one} {kind} {other})", first & second if kind == "and" else first | second

    def chance(self):
        """The text of a probability, and the worlds of its numerator and denominator."""
        text, holds = self.event(2)
        given, cell = self.event() if self.random.random() < 0.5 else ("", self.everything)
        return f"P({text}{' | ' * bool(given)}{given})", holds & cell, cell

    def statements(self, masses, count, senses=("=", "=", "=", "<=", ">=")):
        found = []
        while len(found) < count:
            text, part, cell = self.chance()
            if (value := ratio(masses, part, cell)) is not None:
                found.append((text, part, cell, self.random.choice(senses), value))
        return found

    def row(self, part, cell, value):
        return [(world in part) - float(value) * (world in cell) for world in self.worlds]

    def least(self, statements, costs, cell):
        """Over the assignments that are scaled to give the cell mass 1."""
        equal = [self.row(*s[1:3], s[4]) for s in statements if s[3] == "="]
        below = [[x if s[3] == "<=" else -x for x in self.row(*s[1:3], s[4])] for s in statements if s[3] != "="]
        equal.append(self.row(cell, cell, 0))
        levels = [0] * (len(equal) - 1) + [1]
        found = linprog(costs, A_eq=equal, b_eq=levels, A_ub=below or None, b_ub=[0] * len(below) or None)
        return None if found.status else found.fun

    def holds(self, statements):
        """Whether some assignment meets them all, and gives each condition some probability."""
        cells = [self.everything, *(statement[2] for statement in statements)]
        return all((self.least(statements, self.row((), cell, 1), self.everything) or 0) < -1e-9 for cell in cells)

    def text(self, statements, *more):
        lines = [f"{text} {sense} {value}" for text, _, _, sense, value in statements]
        return "\n".join([f"events {', '.join(self.names)}", *lines, *more])


def ratio(masses, part, cell):
    total = sum(masses[world] for world in cell)
    return Fraction(sum(masses[world] for world in part)) / total if total else None


def ends(answer):
    if isinstance(answer, Range):
        return number(answer.low), number(answer.high)
    values = answer.exact if isinstance(answer, Values) else [answer.exact]
    return number(values[0]), number(values[-1])


@pytest.mark.parametrize("seed", range(25))
def test_linear_statements(seed):
    space = Space(random := Random(seed), random.randint(2, 4))
    masses = {world: random.choice([0, 1, 1, 2, 5]) for world in space.worlds} | {space.worlds[-1]: 1}
    statements = space.statements(masses, random.randint(1, 7))
    if random.random() < 0.3:
        statements[0] = (*statements[0][:4], Fraction(random.randint(0, 10), 10))
    question, part, cell = space.chance()
    text = space.text(statements, f"find {question}")
    if not space.holds(statements):
        with pytest.raises(Contradiction) as clash:
            answers(text)
        lines = [int(line) for line in re.findall(r"\d+", clash.value.cause)] or [clash.value.place.line]
        named = [statements[line - 2] for line in lines]
        assert not space.holds(named)
        assert all(map(space.holds, combinations(statements, len(named) - 1)))
    elif (low := space.least(statements, space.row(part, (), 0), cell)) is None:
        with pytest.raises((Undefined, ImpossibleEvidence)):
            answers(text)
    else:
        high = -space.least(statements, space.row((), part, 1), cell)
        assert ends(answers(text)[0]) == pytest.approx((low, high), abs=1e-7), text


def check_allows_the_truth(space, masses, statements, ties):
    question, part, cell = space.chance()
    if (truth := ratio(masses, part, cell)) is None:
        return False
    text = space.text(statements, *ties, f"find {question}")
    try:
        (answer,) = answers(text)
    except (Limit, Unsupported):
        return False
    if isinstance(answer, Values):
        assert any(number(value) == pytest.approx(truth) for value in answer.exact), text
    low, high = ends(answer)
    assert low - 1e-9 <= truth <= high + 1e-9, text
    return True


def independent_problem(seed):
    space = Space(random := Random(seed), random.randint(2, 3))
    chances = [Fraction(random.choice([0, 2, 3, 5, 6, 9]), 10) for _ in space.names]
    masses = {w: prod(p if on else 1 - p for p, on in zip(chances, w, strict=True)) for w in space.worlds}
    statements = space.statements(masses, random.randint(1, 3), ("=", "=", "=", "=", ">="))
    return check_allows_the_truth(space, masses, statements, [f"independent {', '.join(space.names)}"])


def network_problem(seed):
    """Tables that come from any joint distribution at all, so an independence that is not stated must not be used."""
    space = Space(random := Random(seed), random.randint(3, 4))
    masses = {world: random.randint(1, 9) for world in space.worlds}
    statements = []
    for child in range(len(space.names)):
        parents = [space.plain(p) for p in random.sample(range(child), min(child, random.randint(1, 2)))]
        name, holds = space.plain(child)
        for state in product((0, 1), repeat=len(parents)):
            pairs = list(zip(parents, state, strict=True))
            cell = space.everything.intersection(*(own if on else space.everything - own for (_, own), on in pairs))
            given = " and ".join(parent if on else f"not {parent}" for (parent, _), on in pairs)
            text = f"P({name}{' | ' * bool(given)}{given})"
            statements.append((text, holds & cell, cell, "=", ratio(masses, holds & cell, cell)))
    return check_allows_the_truth(space, masses, statements, [])


@pytest.mark.parametrize(("problem", "answered"), [(independent_problem, 15), (network_problem, 18)])
def test_the_true_distribution_is_always_allowed(problem, answered):
    assert sum(map(problem, range(20))) >= answered
