"""Worked solutions by the regions of a Venn diagram, against the problem's own statements."""

from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import pytest
import sympy as sp
from region_checker import check_regions, is_region_table
from solving import answers

from exactbayes.derivation.explainer import Explainer
from exactbayes.derivation.work import Calculation, Note
from exactbayes.derivation.written import Typed, meaning
from exactbayes.errors import ImpossibleEvidence, Undefined, Unsupported
from exactbayes.inference.events import linear_constraints, simplex
from exactbayes.inference.events.event_records import FixedEvents, OpenEvents
from exactbayes.model.answers import Answer

BOUNDED = "P(A) = 0.5; P(B) = 0.4; P(A and B) >= 0.3; find P(A | B)"
POINT = {sp.Symbol(name, real=True): sp.Rational(x) for name, x in {"a": "3/5", "b": "1/2"}.items()}
SYMBOLS = "assume 0 < a < 1; assume 0 < b < 1"
DRAWN = [
    f"{BOUNDED}; find odds(A and B); find Cov(A, B); find E(A*B | A or B); find P(A and B) + P(A or B)",
    "P(A) = 0.5; P(A | B) > 0.7; P(B) != 0.2; find P(B)",
    "P(A) = 0.5; P(B) = 0.4; P(A | B) > P(A); find P(A or B)",
    "P(A) >= 0.6; P(B) >= 0.7; find P(A and B)",
    "P(A) >= 0.6; P(B) >= 0.4; P(A and B) = 0; find P(A)",
    "P(T | S) = 0.75; P(T | not S) = 0.25; find P(S | T); find P(T)",
    "P(S) = 0.1; P(T | S) >= 0.9; P(T | not S) <= 0.05; observe T; find P(S)",
    "P(S) = 0.14; P(C | S) = 25*P(C | not S); find P(not S | C)",
    "odds(A) >= 2; P(B | A) = 0.5; P(B | not A) = 0.1; find P(A | B)",
    "P(A) + P(B) = 1.2; P(A) <= 0.5; find P(A and B)",
    "partition A, B, C; P(A) >= 2*P(B); P(C) = 0.1; find P(B)",
    "partition A, B, C; P(A) = 2*P(B); P(B) = 3*P(C); P(D|A) = 0.1; P(D|B) = 0.2; P(D|C) = 0.3; find P(A | D)",
    "disjoint A, B; P(A) = 0.3; find P(A | not B)",
    "P(A) = 0.5; P(B) = 0.4; P(C | A and B) = 0.3; find P(A or B)",
    "P(A) = 0.5; P(B) = 0.5; P(C) = 0.5; P(A, B) = 0.3; P(B, C) = 0.2; P(A, C) = 0.2; find P(A, B, C)",
    "P(S) = 0.1; P(T | S) = 0.9; P(U | S) = 0.8; P(T | not S) = 0.2; P(U | not S) = 0.1; find P(S | T and U)",
    "P(S) = 0.1; P(T | S) = 0.9; P(U | S) = 0.8; P(T | not S) = 0.2; independent T, U given S; find P(S | T, U)",
    "independent A, B; P(A and B) = 0.12; P(A or B) = 0.58; find P(A); find P(A and not B)",
    "independent A, B; P(A and B) = 1/6; P(A or B) = 2/3; P(A) > P(B); find P(A)",
    "independent A, B; P(A and B) = 0.12; find P(A or B)",
    "independent A, B; 0.2 <= P(A) <= 0.4; P(B) >= 0.5; find P(A or B)",
    "independent A, B, C; P(A) = P(B) = P(C); P(A or B or C) = 0.9; find P(A)",
    "P(A) = P(B); P(A and B) = P(A)^2; P(A or B) = 0.64; find P(A)",
    "P(A | B) = 0.5; P(B | A) = 0.25; P(A or B) = 0.8; P(C | A) = 0.3; P(C | not A) = 0.6; find P(C)",
    "P(A) = 2*P(not A); x | A ~ Poisson(3); x | not A ~ Poisson(1); observe x = 2; find P(A)",
    "P(S) = 0.1; P(T | S) >= 0.9; observe T; find evidence",
    "P(A | B) = 0.3; find entropy(A | B)",
    "assume 0 < x < 1; P(A) = x; P(not A) = 2*x; P(A and B) = 0.1; find P(B)",
    "P(A) = 1/sqrt(2); P(B) = 1/3; P(A and B) > 0.1; find P(A | B)",
    "independent A, B, C; P(A) = P(B) = P(C); P(A + B + C = 1) = 0.3; find P(A)",
    "assume 0 <= a <= 1; P(B | A) = a; P(B | not A) = a/2; P(A) >= 1/2; find P(B)",
    f"{SYMBOLS}; independent A, B; P(A) = P(B); P(A and B) = a; find P(A or B)",
    f"{SYMBOLS}; P(A) = a; P(B) = b; P(A or B) <= 0.9; find P(A and B)",
    f"{SYMBOLS}; P(T | S) = a; P(T | not S) = b; P(S) <= 0.2; find P(T and S)",
]


def worked(text):
    """Each answer with its steps, and the last table of regions so far."""
    explainer, table = Explainer(), None
    for answer in answers(text):
        steps = explainer.work(answer)
        table = next(filter(is_region_table, reversed(steps)), table)
        yield table, steps, answer


def checks(text):
    return sum(check_regions(table, steps, answer, POINT) for table, steps, answer in worked(text) if table)


def prose(steps):
    return " ".join(word for step in steps if isinstance(step, Note) for word in step.words if isinstance(word, str))


def records(answer):
    for record in answer.trace:
        yield from records(record) if isinstance(record, Answer) else [record]


def test_an_inequality_bounds_the_letter():
    [(_, steps, _)] = worked(BOUNDED)
    t = sp.Symbol("t", real=True)
    [summary] = (step for step in steps if isinstance(step, Note) and step.words[0].startswith("In all"))
    assert meaning(summary.words[1]).as_set() == sp.Interval(sp.Rational(3, 10), sp.Rational(2, 5))
    assert [meaning(step.value) for step in steps if isinstance(step, Calculation)] == [5 * t / 2]


@pytest.mark.parametrize("text", DRAWN)
def test_the_working_says_what_the_statements_do(text):
    assert checks(text) >= 2


def test_the_checker_notices_a_lost_inequality_and_a_wrong_region():
    [(table, steps, answer)] = worked(BOUNDED)
    [(_, loose, _)] = worked("P(A) = 0.5; P(B) = 0.4; find P(A | B)")
    with pytest.raises(AssertionError):
        check_regions(table, loose, answer)
    table.rows[1][1], table.rows[2][1] = table.rows[2][1], table.rows[1][1]
    with pytest.raises(AssertionError):
        check_regions(table, steps, answer)


def test_the_checker_notices_a_table_that_is_too_narrow():
    [(table, steps, answer)] = worked("P(S) = 0.14; P(C | S) = 25*P(C | not S); find P(not S | C)")
    for row in table.rows:
        row[1] = Typed(meaning(row[1]).subs(sp.Symbol("t", real=True), sp.Rational(1, 100)))
    with pytest.raises(AssertionError):
        check_regions(table, steps, answer)


def random_problem(seed):
    """Statements that one hidden distribution meets, of which some are inequalities with room to spare."""
    random = Random(seed)
    names = "ABC"[: random.choice([2, 2, 3])]
    worlds = list(product((0, 1), repeat=len(names)))
    lines, count = [f"events {', '.join(names)}"], random.randint(2, 3)
    masses = {world: random.choice([0, 1, 1, 2, 3, 5]) for world in worlds} | {worlds[-1]: 2}
    if random.random() < 0.25:
        own = [random.randint(1, 9) for _ in names]
        masses = {w: prod(x if on else 10 - x for x, on in zip(own, w, strict=True)) for w in worlds}
        lines.append(f"independent {', '.join(names[: random.randint(2, 3)])}")
    elif len(names) == 3:
        count += 4

    def event(most):
        parts = [random.choice(["", "", "not "]) + name for name in random.sample(names, random.randint(1, most))]
        text = random.choice([" and ", " or "]).join(parts)
        return text, {w for w in worlds if eval(text, dict(zip(names, w, strict=True)))}

    def chance():
        (text, holds), (given, cell) = event(len(names)), event(2)
        if random.random() < 0.6 or not any(masses[w] for w in cell):
            return f"P({text})", Fraction(sum(masses[w] for w in holds), sum(masses.values()))
        return f"P({text} | {given})", Fraction(sum(masses[w] for w in holds & cell), sum(masses[w] for w in cell))

    for _ in range(count):
        (text, value), sense = chance(), random.choice(["=", "=", "=", "=", "=", "<=", ">=", "<", ">"])
        room = Fraction(random.randint(len(sense) == 1, 2), 10)
        lines.append(f"{text} {sense} {value + room * {'=': 0, '<': 1, '>': -1}[sense[0]]}")
    if random.random() < 0.2:
        lines.append(f"observe {event(2)[0]}")
    return "\n".join([*lines, f"find {chance()[0]}"])


def test_random_problems():
    drawn = 0
    for seed in range(30):
        try:
            drawn += checks(random_problem(seed)) > 0
        except (ImpossibleEvidence, Undefined, Unsupported):
            continue
    assert drawn >= 15


def test_a_large_problem_is_described():
    [(table, steps, _)] = worked("P(A) = 0.5; P(B) = 0.4; P(C) = 0.3; P(A or B or C or D) <= 0.7; find P(A and B)")
    assert table is None
    assert "3 equations and 1 inequality in the probabilities of the 16 regions" in prose(steps)
    assert "by linear programming" in prose(steps)


@pytest.mark.parametrize("text", [BOUNDED, "independent A, B; P(A and B) = 0.12; P(A or B) = 0.58; find P(A)"])
def test_explaining_solves_nothing(text, monkeypatch):
    [answer] = answers(text)
    monkeypatch.delattr(simplex.LinearProgram, "minimize")
    monkeypatch.delattr(linear_constraints, "_Echelon")
    assert any(map(is_region_table, Explainer().work(answer)))


def test_statements_with_equal_tables_keep_their_own_records():
    for text in ("P(A) = 1/3", "2*P(A) = P(not A)", "odds(A) = 1/2"):
        [answer] = answers(f"{text}; find P(A)")
        [record] = {record for record in records(answer) if isinstance(record, FixedEvents)}
        assert record.model.statements == answer.find.model.statements
        assert (record.solved is not None) == ("not" in text)


@pytest.mark.parametrize(
    "question",
    ["independent(A, B)", "disjoint(A, B)", "argmax(E(d*A*B + (1 - d)/3), d in {0, 1})", "solve(P(A | B) = 1/2, a)"],
)
def test_a_comparison_has_a_record_and_a_view(question):
    given = "P(A and B) = a; P(B) = 0.4" if "solve" in question else "P(A) = 0.5; P(B) = 0.4"
    [answer] = answers(f"{SYMBOLS}; {given}; find {question}")
    assert any(isinstance(record, OpenEvents) for record in records(answer))
    steps = Explainer().work(answer)
    assert check_regions(next(filter(is_region_table, steps)), steps, answer, {x: y / 3 for x, y in POINT.items()})
