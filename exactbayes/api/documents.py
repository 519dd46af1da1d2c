"""Whole problems: solving a text or a file, and making handouts and figures."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeAlias, Unpack, overload

import sympy as sp

from exactbayes.api.answering.display import File, Options, Plot, Shown, ShownResult, Steps, drawn, ending
from exactbayes.api.answering.judging import Verdict
from exactbayes.api.answering.knowledge import Knowledge
from exactbayes.api.distributions.distribution import Distribution, worked_out
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.checking import verdict
from exactbayes.checking.run import results
from exactbayes.checking.spoilers import hinted
from exactbayes.errors import BadSyntax, Unsupported
from exactbayes.files.text import check_encoding, load
from exactbayes.language.problem import Marking, files_read, read
from exactbayes.model import answers
from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.style import Style

_FILE_NAME = re.compile(r"[^\n#;]*\.bayes", re.IGNORECASE)


class Solution(Shown, Sequence[Distribution | Any]):
    """The answers and verdicts of one problem, in order."""

    def __init__(self, parts: Iterable[Any], symbols: Iterable[sp.Symbol] = ()) -> None:
        self._parts, self._symbols = list(parts), tuple(symbols)
        self._answers = [part for part in self._parts if isinstance(part, answers.Answer)]

    @overload
    def __getitem__(self, position: int) -> Distribution | Any: ...
    @overload
    def __getitem__(self, position: slice) -> Solution: ...
    def __getitem__(self, position: int | slice) -> Any:
        if isinstance(position, slice):
            return Solution(self._answers[position], self._symbols)
        return result(self._answers[position], self._symbols)

    def __len__(self) -> int:
        return len(self._answers)

    def _printed(self, form: str, style: Style) -> str:
        shown = hinted(self._answers) if style.hints else self._answers
        return "\n\n".join(answer_text(answer, form, style) for answer in shown)

    @property
    def steps(self) -> Steps:
        """The worked solution of each question."""
        return Steps(self._answers)


Problem: TypeAlias = File | Solution | ShownResult | Sequence["Problem"]


def result(found: answers.Answer, symbols: Iterable[sp.Symbol] = ()) -> ShownResult:
    if isinstance(found, verdict.Judgement):
        return Verdict(found)
    answer: ShownResult = worked_out(found, Knowledge.of(found.find, symbols))
    return answer


def source(problem: File, encoding: str | None) -> tuple[str, str, Path | None, str | None]:
    """The arguments of `read`. A path, or a name that ends in .bayes, is a file; any other string is the text."""
    check_encoding(encoding)
    if isinstance(problem, os.PathLike) or (isinstance(problem, str) and _FILE_NAME.fullmatch(problem)):
        return load(Path(problem), encoding), str(problem), Path(problem).parent, encoding
    if not isinstance(problem, str):
        advice = "For a model made in Python use `given(...)`; to solve an equation, `solve_for`."
        raise BadSyntax("a problem is a text in the problem language, or a file", advice)
    return problem, "<text>", None, encoding


def solve(problem: File, *, symbols: Iterable[sp.Symbol] = (), encoding: str | None = None) -> Solution:
    """Answer each `find` and judge each `check` of a text or a file. Answers use `symbols` for those of their names.

    `encoding` is that of any file that is neither UTF-8 nor UTF-16.
    """
    return Solution(results(read(*source(problem, encoding))), symbols)


def _parts(problem: Any, encoding: str | None) -> list[Any]:
    if isinstance(problem, Solution):
        return problem._parts
    if isinstance(problem, ShownResult):
        return [problem._found]
    if isinstance(problem, list | tuple):
        return _joined(_parts(each, encoding) for each in problem)
    return solve(problem, encoding=encoding)._parts


def _joined(pieces: Iterable[list[Any]]) -> list[Any]:
    """The parts of one problem. A `marking` line in one piece holds for the answers in those after it."""
    parts, policy = [], None
    for part in chain.from_iterable(pieces):
        if isinstance(part, Marking):
            policy = part.policy
        elif policy and isinstance(part, answers.Answer):
            part = replace(part, find=replace(part.find, policy=policy))
        parts.append(part)
    return parts


def notes(
    *problems: Problem,
    file: File | None = None,
    form: Literal["latex", "markdown"] = "latex",
    title: str = "",
    fragment: bool = False,
    solutions: bool = True,
    figures: bool = True,
    encoding: str | None = None,
    **options: Unpack[Options],
) -> str:
    """A handout, as `latex` or `markdown`; a `file` ending in .tex, .pdf or .md also gets it, and decides the form.

    Each problem is a text, a file, a `Solution`, an answer, or a list of answers about one model. Among those, texts
    such as `"#? How likely is it?"` give the heading, the prose, the wording and the points.
    """
    from exactbayes.render.handout import handout
    from exactbayes.render.publishing import FORMS, form_for, publish

    if file is not None:
        ending(file, tuple(FORMS))
        form = "latex" if form_for(Path(file), fragment) == "latex" else "markdown"
    if form not in ("latex", "markdown"):
        raise BadSyntax(f"there is no form called {form!r}", 'Write `form="latex"` or `form="markdown"`.')
    with long_integers():
        parts = [_parts(problem, encoding) for problem in problems]
        text = handout(
            parts, form, title=title, fragment=fragment, solutions=solutions, figures=figures, style=Style(**options)
        )
    return text if file is None else publish(Path(file), text, files_read(chain(*parts)))


def plot(
    *what: Problem,
    file: File | None = None,
    together: bool = False,
    updates: bool = False,
    colour: bool = True,
    encoding: str | None = None,
) -> Plot:
    """A panel for each distribution or answer, or for each that a problem asks for; `together` uses one axis."""
    from exactbayes.render.figures import is_pictured

    parts = _parts(what, encoding)
    found = [part for part in parts if isinstance(part, answers.Answer) and is_pictured(part)]
    if not found:
        advice = "Give a distribution, a likelihood, an interval, or a probability of one variable."
        raise Unsupported("there is nothing here that can be drawn", advice)
    return drawn(found, file, together, updates, colour, files_read(parts))
