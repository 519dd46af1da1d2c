"""The formulas in a step of a worked solution: to list them, or to change each in one way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from exactbayes.derivation.work import Calculation, Conclusion, Line, Note, Tabulation, Word, Work
from exactbayes.derivation.written import Slot
from exactbayes.inference.restating.answer_formulas import changed_answer
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.laws import Named, transformed

Change = Callable[[sp.Basic], sp.Basic]


def formulas(step: Work) -> list[sp.Basic]:
    """In the order in which they are read, with the values that stand in their slots."""
    found: list[sp.Basic] = []

    def noted(value: sp.Basic) -> sp.Basic:
        found.append(value)
        for slot in sorted(value.atoms(Slot), key=sp.default_sort_key):
            noted(slot.value)
        return value

    changed(step, noted)
    return found


def changed(step: Work, change: Change) -> Work:
    def word(one: Word) -> Word:
        return one if isinstance(one, str) else change(one)

    def reason(line: Reason) -> Reason:
        left = None if line.left is None else change(line.left)
        right = transformed(line.right, change) if isinstance(line.right, Named) else change(line.right)
        return line._replace(left=left, right=right)

    match step:
        case Note():
            return Note(*map(word, step.words), title=step.title)
        case Calculation():
            left = change(step.left)
            lines = [Line(change(x.value), *map(word, x.reason), proportional=x.proportional) for x in step.lines]
            final = step.final and replace(step.final, provisos=tuple(map(change, step.final.provisos)))
            return replace(step, left=left, lines=lines, final=final)
        case Tabulation():
            columns = [(title, word(formula)) for title, formula in step.columns]
            rows = [row and list(map(word, row)) for row in step.rows]
            return replace(step, columns=columns, rows=rows, totals=list(map(word, step.totals)))
        case Conclusion():
            return replace(step, asked=change(step.asked), answer=changed_answer(step.answer, change))
        case Reasoned():
            return replace(step, lines=tuple(map(reason, step.lines)))
    return step


def in_slots(change: Change) -> Change:
    """The change, made also to the value in each slot."""

    def whole(value: sp.Basic) -> sp.Basic:
        slots = (slot for slot in sorted(value.atoms(Slot), key=sp.default_sort_key) if slot.value.free_symbols)
        filled = {slot: Slot(slot.name, whole(slot.value)) for slot in slots}
        return change(value.xreplace({old: new for old, new in filled.items() if old != new}))

    return whole
