"""A worked solution in the letters of its problem, each of which is defined once, before its first use.

A letter that a presentation made is put in from the first line that uses it; those of a named law's long arguments,
from the start. So `Gamma(a + sum(y), b + n)` comes after "Write s = Σ yᵢ", and is `Gamma(a + s, b + n)`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.derivation.stage import Stage
from exactbayes.derivation.step_formulas import changed, formulas, in_slots
from exactbayes.derivation.work import Calculation, Conclusion, Definitions, Line, Note, Work
from exactbayes.inference.restating.answer_formulas import changed_answer
from exactbayes.inference.restating.book_forms import as_printed
from exactbayes.inference.restating.letter_search import length
from exactbayes.inference.restating.shorthands import Shorthand, letters_in, shorthand
from exactbayes.inference.trace import Reasoned
from exactbayes.model.answers import Distribution
from exactbayes.model.laws import Named
from exactbayes.model.questions import Query

_SHORT = 3  # symbols, as in b + n - k


def lettered(stage: Stage, steps: list[Work]) -> list[Work]:
    book, memory = stage.memory.letters, stage.memory
    steps = _without_short_letters(stage, [_adopted(stage, x) if isinstance(x, Reasoned) else x for x in steps])
    steps = [_as_printed(stage, step) for step in steps]
    everything = sp.Tuple(*(value for step in steps for value in formulas(step)), *book.compounds.values())
    if not (everything.free_symbols or any(isinstance(step, Definitions) for step in steps)):
        return steps
    book.prepare(stage.recorded.answer.find, everything)
    presented = set(book.compounds)
    for law, subjects in _laws(steps):
        book.name_parameters(law, subjects)
    in_use = {x for x in book.compounds if x not in presented or ("letter", x) in memory.shown}
    asked = [x for query in stage.recorded.answer.find.question.atoms(Query) for x in query.subjects]
    hiding = {x for x, value in book.compounds.items() if value.has(*asked)}  # a kernel must show its variable
    steps = [_abbreviated(stage, step, in_use, hiding) for step in steps]
    before = set(book.compounds)
    for step in steps:
        for value in formulas(step):
            book.name_repeated(book.abbreviated(value, set(book.compounds) - before))
    steps = [changed(step, in_slots(lambda x: book.abbreviated(x, set(book.compounds) - before))) for step in steps]
    steps = _defining(stage, [changed(step, in_slots(book.with_statistics)) for step in steps])
    book.in_sight = frozenset()
    return steps


def _adopted(stage: Stage, record: Reasoned) -> Work:
    """With the problem's letter in the place of each that the method proposed."""
    own: dict[sp.Basic, sp.Basic] = {}
    for name, value in record.letters:
        letter = own[shorthand(name, value)] = stage.letter(name, value.xreplace(own))
        if name not in stage.own_names:
            own[sp.MatrixSymbol(name, *value.shape) if value.is_Matrix else sp.Symbol(name, real=True)] = letter
    return changed(record, lambda value: value.xreplace(own)) if own else record


def _without_short_letters(stage: Stage, steps: list[Work]) -> list[Work]:
    """A sum such as a + k is worth a letter only beside a longer value that has one."""
    letters = stage.memory.letters.compounds
    is_short = (value.is_Add and length(value) <= _SHORT and not value.has(sp.MatrixExpr) for value in letters.values())
    is_spoken_of = any(isinstance(step, Definitions) or _worked_out(step) for step in steps)
    if not letters or not all(is_short) or is_spoken_of or any(("letter", x) in stage.memory.shown for x in letters):
        return steps
    steps = [changed(step, in_slots(lambda value: value.xreplace(letters))) for step in steps]
    letters.clear()
    stage.memory.restated.clear()
    return steps


def _as_printed(stage: Stage, step: Work) -> Work:
    """An answer as a presentation has restated it, or else as it is printed without steps."""

    def restated(value: sp.Basic) -> sp.Basic:
        if isinstance(value, sp.Tuple) and value not in stage.memory.restated:
            return sp.Tuple(*map(restated, value))
        return stage.memory.restated.get(value, value)

    if isinstance(step, Calculation) and step.final:
        *lines, last = step.lines
        last = Line(restated(last.value), *last.reason, proportional=last.proportional)
        return replace(step, lines=[*lines, last], final=as_printed(step.final) if step.final.provisos else step.final)
    if not isinstance(step, Conclusion):
        return step
    own, printed = changed_answer(step.answer, restated), as_printed(step.answer)
    return replace(step, answer=printed if own == step.answer else replace(own, provisos=printed.provisos))


def _laws(steps: list[Work]) -> Iterator[tuple[Named, tuple[sp.Basic, ...]]]:
    for step in steps:
        if isinstance(step, Conclusion) and isinstance(step.answer, Distribution) and step.answer.law:
            yield step.answer.law, step.asked.subjects if isinstance(step.asked, Query) else (step.asked,)
        elif isinstance(step, Reasoned):
            laws = (line for line in step.lines if isinstance(line.right, Named) and isinstance(line.left, Query))
            yield from ((line.right, line.left.subjects) for line in laws if line.left is not None)


def _worked_out(step: Work) -> list[sp.Basic]:
    """The letters that stand alone on the left of its equations."""
    lefts = [step.left] if isinstance(step, Calculation) else []
    if isinstance(step, Reasoned):
        lefts = [line.left for line in step.lines if line.relation == "="]
    elif isinstance(step, Note):
        lefts = [word.lhs for word in step.words if isinstance(word, sp.Eq)]
    return [left for left in lefts if isinstance(left, Shorthand)]


def _abbreviated(stage: Stage, step: Work, in_use: set[sp.Expr], barred: set[sp.Expr]) -> Work:
    """With the letters `in_use` that are not `barred`. Each letter that the step holds is in use from then on."""
    book, own = stage.memory.letters, _worked_out(step)
    if isinstance(step, Conclusion):
        in_use.update(book.compounds)
    elif isinstance(step, Definitions):
        in_use.update(letters_in(sp.Tuple(*step.letters)))

    def change(value: sp.Basic) -> sp.Basic:
        found = book.abbreviated(value, in_use.difference(own, barred))
        in_use.update(letters_in(found))
        return found

    return changed(step, in_slots(change))


def _defining(stage: Stage, steps: list[Work]) -> list[Work]:
    memory = stage.memory
    defined = {key[1] for key in memory.shown if key[0] == "letter"}
    found: list[Work] = []
    for step in steps:
        defined.update(_worked_out(step))
        used = step.letters if isinstance(step, Definitions) else formulas(step)
        new = dict(memory.letters.definitions(sp.Tuple(*used), defined))
        if isinstance(step, Definitions):
            found += [Definitions(list(new), step.title, list(new.values()))] if new else _titled(step.title)
        elif new:
            first, *rest = (found.pop(), step) if found and _leads_in(found[-1]) else (step,)
            title = first.title if isinstance(first, Note | Reasoned) else ""
            found += [Definitions(list(new), title, list(new.values())), *_untitled(first), *rest]
        else:
            found.append(step)
    memory.shown.update(("letter", letter) for letter in defined)
    return found


def _leads_in(step: Work) -> bool:
    """Whether it is a title or a sentence that the next step completes."""
    return isinstance(step, Note) and not (step.words and str(step.words[-1]).endswith("."))


def _titled(title: str) -> list[Work]:
    return [Note(title=title)] if title else []


def _untitled(step: Work) -> list[Work]:
    if isinstance(step, Note):
        return [Note(*step.words)] if step.words else []
    return [replace(step, title="") if isinstance(step, Reasoned) else step]
