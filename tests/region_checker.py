"""Checks a printed table of regions against the problem's own statements, with nothing of the events engine.

The statements are written as formulas in one mass for each world. The letters are tried at exact points, on and around
every printed bound; scipy finds distributions that the statements allow, and the range of the working's formula.
"""

from itertools import combinations, product
from random import Random

import numpy as np
import sympy as sp
from scipy.optimize import least_squares, linprog

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.numerics.balls import enclose
from exactbayes.calculus.simplify.plain import plain
from exactbayes.derivation.work import Calculation, Note, Tabulation
from exactbayes.derivation.written import meaning
from exactbayes.model.answers import Range, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Condition, EventTie, Seen
from exactbayes.model.questions import Query

TESTS = {
    "==": lambda gap, slack: abs(gap) <= slack,
    "!=": lambda gap, slack: abs(gap) > slack,
    ">=": lambda gap, slack: gap >= -slack,
    ">": lambda gap, slack: gap > slack,
}
TINY = 1e-11


def is_region_table(step):
    return isinstance(step, Tabulation) and step.columns[0][0] == "Region"


def check_regions(table, steps, answer, point=None):
    """Checks the steps to an answer that use this table, which is among them or is the last that was drawn before them.

    `point` gives each assumed symbol a value that meets the answer's provisos. Returns how many checks were made.
    """
    point, model = dict(point or {}), answer.find.model
    for step in steps:
        if isinstance(step, Note) and step.words[0] == "They need ":
            point |= {word.lhs: meaning(word.rhs) for word in step.words if isinstance(word, sp.Eq)}
    working = Working(table, steps, point)
    if len(model.events) > 6 or not set(working.letters).isdisjoint(model.symbols):
        return 0
    space = Space(model, point)
    seen = sp.And(*(one.event for one in answer.find.observations if isinstance(one, Seen)))
    asked = space.needs_of(answer.find.question, seen)
    count = _check_range(working, answer, point)
    if working.is_new or working.summary or working.solutions:
        count += _check_points(working, space, asked) + _check_nothing_is_lost(working, space, asked)
    return count


def number(value):
    return float(enclose(value, 50).mid()) if value.has(Implicit) else float(plain(value))


def gap_of(relation):
    """A relation as (formula, test against 0)."""
    if relation.rel_op in ("<", "<="):
        relation = relation.reversed
    return meaning(relation.lhs) - meaning(relation.rhs), relation.rel_op


def meets(gaps, at, slack=TINY):
    return all(TESTS[test](number(gap.xreplace(at)), slack) for gap, test in gaps)


class Space:
    """Every world, and the statements as gaps in their masses. `needs` are the conditions, which cannot be 0."""

    def __init__(self, model, point):
        self.events, self.point = model.events, point
        self.masses = {world: sp.Dummy() for world in product((0, 1), repeat=len(model.events))}
        self.gaps, self.needs = [], []
        for statement in model.statements:
            if isinstance(statement, Condition):
                self.needs += self.needs_of(statement.holds, sp.true)
                self.gaps += map(self.cleared, sp.And.make_args(statement.holds))
            else:
                self.gaps += [(gap, "==") for gap in self.of_structure(statement)]

    def at(self, value, world):
        return value.xreplace(dict(zip(self.events, map(sp.Integer, world), strict=True)))

    def chance(self, event, weight=sp.S.One):
        return sp.Add(*(m * self.at(weight, world) for world, m in self.masses.items() if self.at(event, world)))

    def needs_of(self, formula, seen):
        conditions = [seen & query.given for query in formula.atoms(Query)]
        conditions += [seen & q.given & ~q.subjects[0] for q in formula.atoms(Query) if q.ask is Ask.ODDS]
        return [(self.chance(one), ">") for one in conditions if one.free_symbols <= set(self.events)]

    def ratio(self, query):
        subject, given = query.subjects[0], query.given
        if query.ask is Ask.MEAN:
            return self.chance(given, subject) / self.chance(given)
        top = self.chance(subject & given)
        bottom = self.chance(given & ~subject if query.ask is Ask.ODDS else given)
        return top if bottom == sp.Add(*self.masses.values()) else top / bottom

    def cleared(self, relation):
        """The denominators are conditions, and so above 0."""
        gap, test = gap_of(relation)
        gap = gap.xreplace({query: self.ratio(query) for query in gap.atoms(Query)}).xreplace(self.point)
        return gap.as_numer_denom()[0], test

    def of_structure(self, tie):
        if tie.tie is not EventTie.INDEPENDENT:
            yield from (self.chance(first & second) for first, second in combinations(tie.events, 2))
            if tie.tie is EventTie.PARTITION:
                yield self.chance(~sp.Or(*tie.events))
            return
        for cell in (sp.And(*sides) for sides in product(*((event, ~event) for event in tie.given))):
            for size in range(2, len(tie.events) + 1):
                for group in combinations(tie.events, size):
                    together = self.chance(sp.And(cell, *group)) * self.chance(cell) ** (size - 1)
                    yield together - sp.Mul(*(self.chance(cell & event) for event in group))

    def allows(self, regions, gaps):
        """Whether some distribution with these regions meets the gaps. None if that turns on nonlinear ones."""
        values, free, rows = dict.fromkeys(self.masses.values(), sp.S.Zero), [], []
        drawn = sp.Tuple(*regions).free_symbols
        for event, mass in regions.items():
            # A member of a partition stands for the world in which no other drawn event happens.
            unnamed = (sp.Ne(x, 1) for x in drawn - event.free_symbols)
            first, *others = sp.Add.make_args(self.chance(sp.And(event, *unnamed)))
            values |= {first: sp.Float(mass, 20) - sp.Add(*others)} | {other: other for other in others}
            free += others
            rows += [(values[first], ">=")]
        is_sure, lines = True, []
        for gap, test in (*rows, *((gap.xreplace(values), test) for gap, test in gaps)):
            terms = {x: float(c) for x, c in sp.expand(gap).as_coefficients_dict().items()}
            terms = {x: c for x, c in terms.items() if abs(c) > TINY / 10}
            if terms.keys() <= {1}:
                if not TESTS[test](terms.get(1, 0), TINY):
                    return False
            elif terms.keys() <= {1, *free} and test != "!=":
                lines.append(([terms.get(x, 0) for x in free], terms.get(1, 0), test))
            else:
                is_sure = False
        if lines:
            # The last column is a margin by which the strict inequalities hold.
            below = [([-c for c in row] + [test == ">"], constant) for row, constant, test in lines]
            below += [([*row, 0], -constant) for row, constant, test in lines if test == "=="]
            found = linprog([0] * len(free) + [-1], *zip(*below, strict=True), bounds=(0, 1))
            if found.status or -found.fun < 1e-9:
                return False
        return is_sure or None


class Working:
    """What was printed: the regions, the constraints on their letters, any solutions, and the last formula."""

    def __init__(self, table, steps, point):
        self.regions = {event: meaning(value).xreplace(point) for event, value in table.rows}
        self.letters = sorted(sp.Tuple(*self.regions.values()).free_symbols, key=str)
        self.constraints = [(value, ">=") for value in self.regions.values()]
        self.summary, self.solutions = [], []
        self.is_new = any(step is table for step in steps)
        for note in (step for step in steps if isinstance(step, Note) and isinstance(step.words[0], str)):
            relations = [x for word in note.words if isinstance(word, sp.Basic) for x in sp.And.make_args(word)]
            if note.words[0].startswith(("The other statements", "No condition", "In all")):
                gaps = [(gap.xreplace(point), test) for gap, test in map(gap_of, relations)]
                self.constraints += gaps
                self.summary += gaps if note.words[0].startswith("In all") else []
            elif note.words[0].startswith(("The only solution", "The solutions")):
                for relation in relations:
                    if not self.solutions or relation.lhs in self.solutions[-1]:
                        self.solutions.append({})
                    self.solutions[-1][relation.lhs] = meaning(relation.rhs).xreplace(point)
        chains = [step for step in steps if isinstance(step, Calculation)]
        self.formula = meaning(chains[-1].value).xreplace(point) if chains else None

    def points(self):
        """Values of the letters: at random, on each bound of one letter, and just either side of it."""
        random = Random(0)
        for attempt in range(6 if self.letters else 1):
            at = {x: sp.Rational(random.randint(1, 99), 100 * (1 + attempt)) for x in self.letters}
            yield from (at | solution for solution in self.solutions or [{}])
            # Under an earlier table, the solutions are repeated without the equations that they solve.
            if attempt < len(self.letters) and (self.is_new or not self.solutions):
                x = self.letters[attempt]
                lines = (sp.expand(gap.xreplace({**at, x: x})) for gap, _ in self.constraints)
                bounds = {-line.subs(x, 0) / line.coeff(x) for line in lines if sp.degree(line, x) == 1}
                yield from (at | {x: bound + sp.Rational(step, 1000)} for bound in bounds for step in (-1, 0, 1))


def _check_points(working, space, asked):
    """The printed constraints allow a point exactly if the statements allow its regions."""
    assert abs(number(sp.expand(sp.Add(*working.regions.values()) - 1))) < TINY
    count = 0
    for at in working.points():
        regions = {event: number(value.xreplace(at)) for event, value in working.regions.items()}
        allowed = space.allows(regions, space.gaps + space.needs + asked)
        printed = meets(working.constraints, at)
        is_solution = any(solution.items() <= at.items() for solution in working.solutions)
        if working.summary:
            assert meets(working.summary, at) == printed, at
        if allowed:
            assert printed and (is_solution or not working.solutions), at
        elif allowed is False:
            # Without the summary, that a condition cannot be 0 goes unsaid.
            is_on_edge = any(value.free_symbols and regions[x] < TINY for x, value in working.regions.items())
            assert not printed or (is_on_edge and not working.summary), at
        if is_solution and len(working.solutions[0]) == len(working.letters):
            assert printed and allowed is not False, at
        count += allowed is not None
    return count


def _check_nothing_is_lost(working, space, asked):
    """A distribution that the statements allow is in the table, at letters that meet what is printed."""
    masses, random = list(space.masses.values()), np.random.default_rng(0)
    gaps = [(sp.Add(*masses) - 1, "=="), *space.gaps, *((gap - 0.002, test) for gap, test in space.needs + asked)]
    chances = sp.lambdify([masses], [space.chance(event) for event in working.regions])
    count = 0
    for _ in range(2):
        found = _nearest(gaps, masses, [random.dirichlet([1] * len(masses))], 1e-7)
        if found is None:
            continue
        equal = [(value - x, "==") for value, x in zip(working.regions.values(), chances(found), strict=True)]
        starts = random.random((4, len(working.letters)))
        cases = [[(x - value, "==") for x, value in solution.items()] for solution in working.solutions or [{}]]
        fits = (_nearest(equal + working.constraints + case, working.letters, starts, 1e-3) for case in cases)
        assert any(fit is not None for fit in fits), found
        count += 1
    return count


def _nearest(gaps, unknowns, starts, tolerance):
    """Values in [0, 1] that meet the gaps to within the tolerance, if they are found from one of the starts."""
    gaps = [(gap.replace(lambda x: isinstance(x, Implicit), number), test) for gap, test in gaps if test != "!="]
    evaluate = sp.lambdify([unknowns], [gap for gap, _ in gaps])

    def misses(values):
        return [x if test == "==" else min(x, 0) for x, (_, test) in zip(evaluate(values), gaps, strict=True)]

    for start in starts:
        best = least_squares(misses, start, bounds=(0, 1), gtol=1e-15, max_nfev=60).x if unknowns else []
        if max(map(abs, misses(best))) < tolerance:
            return best
    return None


def _check_range(working, answer, point):
    """The values of the working's formula, under the printed constraints, are the answer's."""
    formula, letters = working.formula, working.letters
    if formula is None or not isinstance(answer, Range | Values) or formula.free_symbols.isdisjoint(letters):
        return 0
    if getattr(answer.find.question, "ask", Ask.MEAN).is_about_a_symbol:
        return 0
    assert working.summary or working.solutions, "an open formula needs the constraints on its letters"
    ends = answer.exact if isinstance(answer, Values) else (answer.low, answer.high)
    ends = [number(end.xreplace(point)) for end in ends]
    values = [number(formula.xreplace(at)) for at in working.points() if meets(working.constraints, at)]
    assert all(min(ends) - 1e-9 <= value <= max(ends) + 1e-9 for value in values), (values, ends)
    if isinstance(answer, Values):
        assert not working.solutions or {round(x, 9) for x in values} == {round(x, 9) for x in ends}
        return 1
    closed = [(gap, test) for gap, test in working.constraints if test != "!="]
    parts = [part.as_poly(*letters) for part in (*sp.cancel(formula).as_numer_denom(), *(gap for gap, _ in closed))]
    if working.solutions or not all(part is not None and part.is_linear for part in parts):
        return 1
    # Scaled so that the denominator is 1 or -1, a ratio is linear; the last column is the scale.
    top, bottom, *rows = (np.array([number(part.coeff_monomial(x)) for x in (*letters, 1)]) for part in parts)
    below = [-row for row in rows] + [row for row, (_, test) in zip(rows, closed, strict=True) if test == "=="]
    found = []
    for side, way in product((1, -1), repeat=2):
        best = linprog(way * side * top, below, [0] * len(below), [bottom], [side], options={"presolve": False})
        if best.status in (0, 3):
            found.append(way * (best.fun if best.status == 0 else -np.inf))
    assert np.allclose([min(found), max(found)], ends, atol=1e-7), (found, ends)
    return 2
