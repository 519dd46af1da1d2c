"""The letters of one problem, such as κₙ for κ₀ + n: which there are, and where each is defined."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.derivation.stage import Stage
from exactbayes.derivation.step_formulas import changed, formulas
from exactbayes.derivation.work import Definitions, Note, Work
from exactbayes.inference.restating.shorthands import letters_in, shorthand
from exactbayes.inference.trace import Reasoned


def lettered(stage: Stage, steps: list[Work]) -> list[Work]:
    """The steps in the problem's letters, each of which is defined before its first use."""
    steps = [_adopted(stage, step) if isinstance(step, Reasoned) else step for step in steps]
    steps = [changed(step, stage.in_letters) for step in steps]
    return _defining(stage, steps)


def _adopted(stage: Stage, record: Reasoned) -> Work:
    """With the problem's letter in the place of each that the method proposed."""
    own: dict[sp.Basic, sp.Basic] = {}
    for name, value in record.letters:
        letter = own[shorthand(name, value)] = stage.letter(name, value.xreplace(own))
        if name not in stage.own_names:
            own[sp.MatrixSymbol(name, *value.shape) if value.is_Matrix else sp.Symbol(name, real=True)] = letter
    return changed(record, lambda value: value.xreplace(own))


def _defining(stage: Stage, steps: list[Work]) -> list[Work]:
    found: list[Work] = []
    for step in steps:
        used = letters_in(sp.Tuple(*formulas(step)))
        new = [letter for letter in used if stage.memory.is_new("letter", letter)]
        opening = [found.pop()] if new and found and _leads_in(found[-1]) else []
        found += _after(new, *opening, step) if new else [step]
    return found


def _leads_in(step: Work) -> bool:
    """Whether it is a title or a sentence that the next step completes."""
    return isinstance(step, Note) and not (step.words and str(step.words[-1]).endswith("."))


def _after(letters: list[sp.Expr], first: Work, *rest: Work) -> Iterator[Work]:
    """The steps after these definitions, which take over their title."""
    yield Definitions(letters, first.title if isinstance(first, Note | Reasoned) else "")
    if isinstance(first, Reasoned):
        yield replace(first, title="")
    elif not isinstance(first, Note):
        yield first
    elif first.words:
        yield Note(*first.words)
    yield from rest
