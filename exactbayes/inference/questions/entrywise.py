"""A vector or matrix of answers, such as E(w), Var(w) or X @ E(w), when its entries are written out.

Each entry is a question by itself, and equal entries are asked once. The answer has the provisos of them all.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported
from exactbayes.inference.questions.finishing import Solver
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.matrices import by_entries
from exactbayes.model.model import assumed
from exactbayes.model.questions import Find, Query


def entry_by_entry(find: Find, solver: Solver) -> Values:
    questions = by_entries(find.question) if isinstance(find.question, Query) else find.question
    asked = [entry for entry in dict.fromkeys(sp.flatten(questions)) if not entry.is_Rational] or [sp.S.One]
    answers = {entry: solver(replace(find, question=entry, text="")) for entry in asked}
    exact = questions.xreplace({entry: _single(found) for entry, found in answers.items()})
    first, *others = answers.values()
    shared = (fact for fact in first.facts.conditions if all(fact in found.facts.conditions for found in others))
    provisos = dict.fromkeys(proviso for found in answers.values() for proviso in found.provisos)
    return Values(
        exact.args,
        find=find,
        facts=Facts(tuple(shared)).given(*provisos),
        provisos=tuple(assumed(find.model).irredundant(tuple(provisos))),
        remarks=tuple(dict.fromkeys(remark for found in answers.values() for remark in found.remarks)),
        trace=tuple(found for found in answers.values() if found.find.question.has(Query)),
    )


def _single(found: Answer) -> sp.Expr:
    if isinstance(found, Value):
        return found.exact
    if isinstance(found, Values) and len(found.exact) == 1:
        return found.exact[0]
    raise Unsupported("an entry of this list is not one number", "Ask for each entry on a line of its own.")
