"""Whole handouts: headings, prose, each problem's statements, its questions and their worked solutions."""

from __future__ import annotations

import itertools
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.resources import files
from string import ascii_lowercase

import sympy as sp

from exactbayes.checking.spoilers import hinted, without_checks_of_finds
from exactbayes.errors import ExactBayesError
from exactbayes.language.problem import Heading, Prose, Stated
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.asks import Gives
from exactbayes.model.model import Model, Observation
from exactbayes.model.questions import ask_of
from exactbayes.render.documents.blocks import Equation, Sentence, Working
from exactbayes.render.documents.statement_blocks import ProblemWriter
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.typeset import centred, colour_definitions, typeset
from exactbayes.render.documents.worked_solutions import Workbook, instruction
from exactbayes.render.formulas.escapes import prose, stand_ins

HandoutItem = Heading | Prose | Stated | Answer
_PACKAGES = "% Needs \\usepackage{amsmath,amssymb,booktabs,pgfplots} and \\pgfplotsset{compat=1.16}.\n"


def handout(
    problems: Iterable[Iterable[HandoutItem]],
    form: str,
    *,
    title: str = "",
    fragment: bool = False,
    solutions: bool = True,
    figures: bool = True,
    style: Style | None = None,
) -> str:
    """A document in `latex` or `markdown`. Each problem is what `checking.run.results` gives, or just its answers."""
    style = style or Style()
    pages = [Pages(form, style, solutions, figures, number).text(items) for number, items in enumerate(problems, 1)]
    return bound(pages, form, title, fragment, style)


def bound(pages: list[str], form: str, title: str, fragment: bool, style: Style) -> str:
    """The problems' texts under one title and preamble."""
    body = "\n\n".join(pages) + "\n"
    if form == "markdown":
        return f"# {prose(title, True)}\n\n{body}" if title else body
    if title:
        body = f"\\begin{{center}}\n  \\LARGE {prose(title, False)}\n\\end{{center}}\n\n{body}"
    colours = colour_definitions() if style.colour else ""
    if fragment:
        return f"{_PACKAGES}{colours}\n{body}"
    preamble = files(__package__).joinpath("preamble.tex").read_text(encoding="utf-8")
    return f"{preamble}{colours}{stand_ins(body)}\n\\begin{{document}}\n\n{body}\n\\end{{document}}\n"


class Pages:
    """Sets one problem."""

    def __init__(self, form: str, style: Style, solutions: bool, figures: bool, number: int) -> None:
        self.markdown, self.style = form == "markdown", style
        self.solutions, self.figures, self.number = solutions, figures, number
        self._workbook, self._problem = Workbook(form, style), ProblemWriter()
        self._labels = _labels()
        self._drawn: set[str] = set()
        self._stages: dict[object, int] = {}
        self._numerals: dict[object, set[tuple[sp.Rational, str]]] = {}

    def text(self, items: Iterable[HandoutItem]) -> str:
        items = list(items)
        if not self.solutions:
            items = without_checks_of_finds(items)
        elif self.style.hints:
            items = hinted(items)
        if not any(isinstance(item, Heading) for item in items[:1]):
            return "\n\n".join([self._heading(f"Problem {self.number}"), *self._paragraphs(items)])
        return "\n\n".join(self._paragraphs(items))

    def _paragraphs(self, items: list[HandoutItem]) -> Iterator[str]:
        is_lettered = sum(isinstance(item, Answer) for item in items) > 1
        story: list[str] = []
        for item, following in zip(items, [*items[1:], None], strict=False):
            match item:
                case Heading():
                    self._labels = _labels()
                    yield self._heading(item.text)
                case Prose():
                    story.append(item.text)
                    if not (story[0] and isinstance(following, Prose) and following.text):
                        if story[0]:
                            yield prose(" ".join(story), self.markdown)
                        story = []
                case Stated() if not isinstance(following, Stated):
                    yield from self._news(item.model, item.observations)
                case Answer():
                    yield from self._news(item.find.model, item.find.observations)
                    yield from self._question(self._steady(item), next(self._labels) if is_lettered else "Question.")

    def _steady(self, answer: Answer) -> Answer:
        """The answer without the numerals of other questions, whose decimals must not change how this is written."""
        find, model = answer.find, answer.find.model
        first = self._numerals.setdefault((model, find.observations), set(model.numerals))
        own = find.question.atoms(sp.Rational)
        kept = tuple(pair for pair in model.numerals if pair in first or pair[0] in own or -pair[0] in own)
        is_same = kept == model.numerals or not isinstance(answer, Value | Values | Distribution)
        return answer if is_same else replace(answer, find=replace(find, model=replace(model, numerals=kept)))

    def _news(self, model: Model, observations: tuple[Observation, ...]) -> Iterator[str]:
        if blocks := list(self._problem.news(model, observations)):
            yield typeset(blocks, self.markdown, ruled=True)

    def _heading(self, title: str) -> str:
        return f"## {prose(title, True)}" if self.markdown else f"\\section*{{{prose(title, False)}}}"

    def _question(self, answer: Answer, label: str) -> Iterator[str]:
        asked = typeset([Sentence(*instruction(answer))], self.markdown)
        if not self.solutions:
            yield f"**{label}** {asked}" if self.markdown else f"\\textbf{{{label}}} {asked}"
            return
        yield f"### {label} {asked}" if self.markdown else f"\\subsubsection*{{\\boldmath {label} {asked}}}"
        blocks = self._workbook.blocks(answer, self._problem.latest)
        solution = typeset(blocks, self.markdown, ruled=True)
        if not self.markdown and isinstance(blocks[0], Equation | Working):
            solution = f"\\vspace{{-\\baselineskip}}\n{solution}"  # or an empty line stands under the heading
        yield solution
        if self.figures:
            yield from self._figures(answer)

    def _figures(self, answer: Answer) -> Iterator[str]:
        """Of a distribution that a small table does not already show, a likelihood or an interval."""
        question, count = answer.find.question, len(answer.find.observations)
        ask = ask_of(question)
        is_wanted = ask is not None and ask.gives in (Gives.FUNCTION, Gives.INTERVAL)
        if isinstance(answer, Distribution):
            is_wanted = bool(answer.marginal.pieces) or len(answer.marginal.atoms) > 4
        if not is_wanted or not isinstance(answer, Value | Values | Distribution):
            return
        from exactbayes.render import figures  # slow to import
        from exactbayes.render.figures.pgf import picture

        # Where an earlier posterior has served as the prior, show them all.
        is_sequel = question.ask.record.states_law and 0 < self._stages.get(question.subjects, 0) < count
        self._stages[question.subjects] = count
        draw = figures.updates if is_sequel else figures.panels_of
        try:
            panels = draw(answer) if figures.is_pictured(answer) else []
        except ExactBayesError:  # it holds symbols
            return
        for panel in panels[:3]:
            if (source := picture(panel, self.style.colour)) not in self._drawn:
                self._drawn.add(source)
                if self.markdown:
                    image = b64encode(figures.image([panel], "png", self.style.colour)).decode()
                    yield f"![A plot of the answer](data:image/png;base64,{image})"
                else:
                    scaled = f"\\scalebox{{0.85}}{{%\n{source}}}"
                    yield f"\\pagebreak[0]\n{centred(scaled)}"


def _labels() -> Iterator[str]:
    return (f"({letter * times})" for times in itertools.count(1) for letter in ascii_lowercase)
