"""Properties of generated problems. `python tests/properties.py FIRST LAST` tries them over a range of seeds."""

import math
import re
import sys

import sympy as sp
from random_questions import problem
from solving import answers, number

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.proving.domains import substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Undefined, Unsupported
from exactbayes.model.answers import Distribution
from exactbayes.render.documents.answer_blocks import answer_text


def _asked(case, *questions):
    """The answers, and the symbols' values; no answers where a proviso or a refusal sets the problem aside."""
    point = {symbol(name): sp.Rational(value) for name, value in case.values.items()}
    try:
        found = answers("\n".join([*case.lines[:-1], *(f"find {question}" for question in questions)]))
    except Unsupported:
        return [], point
    provided = all(Facts().holds(substituted(proviso, point)) for each in found for proviso in each.provisos)
    return (found if provided else []), point


def complements_total_one(case):
    event = case.event().text
    found, point = _asked(case, f"P({event})", f"P(not {event})")
    return not found or math.isclose(sum(number(substituted(each.exact, point)) for each in found), 1)


def named_laws_have_mass_one(case):
    """A name is given to the printed masses and density, which must then have the total that the family has."""
    found, point = _asked(case, *(term.text for term in (*case.whole[:2], *case.real[:1])), *(y for _, y in case.tied))
    for marginal in (each.marginal for each in found if isinstance(each, Distribution) and each.law):
        total = sp.Add(*marginal.atoms.values())
        for piece in marginal.pieces:
            [x], [span] = marginal.variables, piece.spans
            total += (sp.Sum if span.integer else sp.Integral)(piece.formula, (x, span.low, span.high))
        if not math.isclose(number(substituted(total, point)), 1):
            return False
    return True


def printed_answers_pass(case):
    """The first line of an answer, pasted back as a check with its provisos."""
    try:
        [found] = answers(case.text)
    except (Undefined, Unsupported):
        return True
    first, *rest = re.sub(r"\n {4,}", " ", answer_text(found)).splitlines()
    if isinstance(found, Distribution) and not found.law:
        return True  # a table has no one line
    provisos = [line.strip().replace("provided that", " for") for line in rest if "provided that" in line]
    return answers("\n".join([*case.lines[:-1], f"check {first}{''.join(provisos)}"]))[0].passed


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        for holds in (complements_total_one, named_laws_have_mass_one, printed_answers_pass):
            if not holds(case := problem(seed)):
                print(f"# seed {seed}: {holds.__name__}\n{case.text}\n", flush=True)
