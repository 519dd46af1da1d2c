"""Whole handouts and problem sheets: each problem's heading, story, statements, questions and worked solutions.

Modelling is the exercise, so a sheet shows no statement of a problem whose questions are all in the author's words.
"""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.resources import files

import sympy as sp

from exactbayes.checking.spoilers import hinted
from exactbayes.errors import ExactBayesError
from exactbayes.language.problem import Prose, SolutionProse, Stated
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.asks import Gives
from exactbayes.model.model import Model, Observation
from exactbayes.model.questions import ask_of
from exactbayes.render.documents.blocks import Sentence
from exactbayes.render.documents.outline import Exercise, HandoutItem, Section, outline
from exactbayes.render.documents.standing_provisos import StandingProvisos
from exactbayes.render.documents.statement_blocks import ProblemWriter
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.typeset import centred, colour_definitions, typeset
from exactbayes.render.documents.worked_solutions import Workbook, instruction
from exactbayes.render.formulas.escapes import font_lines, needs
from exactbayes.render.formulas.line_breaking import PAGE
from exactbayes.render.formulas.prose import prose

_OWN_NUMBER = re.compile(
    r"\d+(?:\.\d+)*[.):] |(?i:problem|exercise|question|example|task|q) ?\d|[^\W\d]+ \d+(?:\.\d+)*(?:[.:)]|$)"
)
_MOST_PANELS = 2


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
    pages, count = [], 0
    for items in problems:
        setter = Pages(form, style, solutions, figures, count)
        pages.append(setter.text(items))
        count = setter.count
    return bound(pages, form, title, fragment, style)


def bound(pages: list[str], form: str, title: str, fragment: bool, style: Style) -> str:
    """The problems' texts under one title and preamble."""
    body, title = "\n\n".join(pages) + "\n", prose(title, form == "markdown", one_line=True)
    if form == "markdown":
        return f"# {title}\n\n{body}" if title else body
    if title:
        body = f"\\begin{{center}}\n  \\LARGE {title}\n\\end{{center}}\n\n{body}"
    colours = colour_definitions() if style.colour else ""
    if fragment:
        return f"{needs('amsmath,amssymb,booktabs,pgfplots', body)}{colours}\n{body}"
    preamble = files(__package__).joinpath("preamble.tex").read_text(encoding="utf-8")
    return f"{preamble}{colours}{font_lines(body)}\n\\begin{{document}}\n\n{body}\n\\end{{document}}\n"


class Pages:
    """Sets the problems of one file. `count` is how many have been set, in this file and before it."""

    def __init__(self, form: str, style: Style, solutions: bool, figures: bool, count: int) -> None:
        self.markdown, self.style = form == "markdown", style
        self.solutions, self.figures, self.count = solutions, figures, count
        self._workbook, self._problem = Workbook(form, style), ProblemWriter()
        self._drawn: set[str] = set()
        self._stages: dict[object, int] = {}
        self._numerals: dict[object, set[tuple[sp.Rational, str]]] = {}

    def text(self, items: Iterable[HandoutItem]) -> str:
        items = list(items)
        sections = outline(hinted(items) if self.style.hints else items)
        paragraphs = []
        for section in sections:
            paragraphs += [
                self._heading(section.title),
                *self._paragraphs(section, self.solutions or section.is_formal),
            ]
            if not self.solutions and (find := section.secret):
                list(self._problem.news(find.model, find.observations))  # as if said, so no later problem says it
        return "\n\n".join(paragraphs)

    def _paragraphs(self, section: Section, shows_model: bool) -> Iterator[str]:
        pictured = _pictured(section) if self.figures and self.solutions else []
        provisos, later = StandingProvisos(), [x.answer for x in section.items if isinstance(x, Exercise) and x.answer]
        for item, following in zip(section.items, [*section.items[1:], None], strict=False):
            match item:
                case SolutionProse():
                    yield from self._commentary([item.text])
                case Prose():
                    yield prose(item.text, self.markdown)
                case Stated() if shows_model and not isinstance(following, Stated):
                    yield from self._news(item.model, item.observations)
                case Exercise(answer=answer) if self.solutions or item.is_on_sheet:
                    if answer and shows_model:
                        yield from self._news(answer.find.model, answer.find.observations)
                    later = later[1:] if answer else later
                    yield from self._exercise(item, any(answer is one for one in pictured), provisos, later)

    def _commentary(self, paragraphs: list[str]) -> list[str]:
        """It may well tell the answer, so hints keep it back too."""
        return [prose(text, self.markdown) for text in paragraphs if self.solutions and not self.style.hints]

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
        self.count += 1
        is_numbered = not title or _OWN_NUMBER.match(title)
        title = prose(title, self.markdown, one_line=True) or f"Problem {self.count}"
        if self.markdown:
            return f"## {title}" if is_numbered else f"## {self.count}. {title}"
        title = f"\\boldmath {title}" if "$" in title else title
        return f"\\stepcounter{{section}}\\section*{{{title}}}" if is_numbered else f"\\section{{{title}}}"

    def _exercise(
        self, exercise: Exercise, is_pictured: bool, provisos: StandingProvisos, later: list[Answer]
    ) -> Iterator[str]:
        answer = exercise.answer and self._steady(exercise.answer)
        yield from self._question(exercise, answer)
        yield from self._commentary(exercise.preface)
        if not (answer and self.solutions):
            return
        blocks = self._workbook.blocks(answer, self._problem.latest)
        yield typeset(provisos.said_once(blocks, answer, later), self.markdown, ruled=True)
        if is_pictured:
            yield from self._figures(answer)

    def _question(self, exercise: Exercise, answer: Answer | None) -> list[str]:
        """Its paragraphs. In the solutions, the first is a heading."""
        asked = [prose(text, self.markdown, self.solutions and not n) for n, text in enumerate(exercise.words)]
        if answer and not asked:
            asked = [typeset([Sentence(*instruction(answer))], self.markdown)]
        points = answer.find.policy.points if answer and exercise.is_on_sheet else None
        if points is not None:
            worth = f"{points.normalize():f} point{'' if points == 1 else 's'}"
            place = 0 if self.solutions else -1
            if not self.markdown:  # at the right margin, on a line of its own if need be
                asked[place] += (
                    f"\\hspace{{1em plus 1fill}}\\mbox{{}}\\hspace*{{\\fill}}\\mbox{{\\normalfont[{worth}]}}"
                )
            else:
                asked[place] += ("\n\n" if asked[place].endswith("\n$$") else " ") + f"[{worth}]"
        label = exercise.label
        if self.solutions:
            heading = f"{label} {asked[0]}".lstrip()
            asked[0] = f"### {heading}" if self.markdown else f"\\subsubsection*{{\\boldmath {heading}}}"
        elif label and self.markdown:
            asked[0] = f"**{label}**" + ("\n\n" if asked[0].startswith("$$") else " ") + asked[0]
        elif label:
            return [f"\\begin{{itemize}}\n\\item[\\textbf{{{label}}}] " + "\n\n".join(asked) + "\n\\end{itemize}"]
        return asked

    def _figures(self, answer: Answer) -> Iterator[str]:
        from exactbayes.render import figures  # slow to import
        from exactbayes.render.figures.pgf import picture

        question, count = answer.find.question, len(answer.find.observations)
        # Where an earlier posterior has served as the prior, show them all.
        is_sequel = question.ask.record.states_law and 0 < self._stages.get(question.subjects, 0) < count
        self._stages[question.subjects] = count
        draw = figures.updates if is_sequel else figures.panels_of
        try:
            panels = draw(answer) if figures.is_pictured(answer) else []
        except ExactBayesError:  # it holds symbols
            return
        if isinstance(answer, Distribution) and answer.law:  # a family's curve alone adds nothing to its name
            panels = [panel for panel in panels if len(panel.series) > 1]
        for panel in panels[:_MOST_PANELS]:
            if (source := picture(panel, self.style.colour, small=True)) in self._drawn:
                continue
            self._drawn.add(source)
            if self.markdown:
                from exactbayes.render.figures.drawing import for_handout

                image = b64encode(for_handout(panel, self.style.colour)).decode()
                yield f"![A plot of the answer](data:image/png;base64,{image})"
            else:
                yield f"\\pagebreak[0]\n{centred(source, PAGE)}"


def _pictured(section: Section) -> list[Answer]:
    """The answers that a figure helps: one for each variable and its data, and an interval's if one is asked for."""
    chosen: dict[object, Answer] = {}
    for answer in (exercise.answer for exercise in section.exercises):
        if not isinstance(answer, Value | Values | Distribution) or not (ask := ask_of(answer.find.question)):
            continue
        question = answer.find.question
        is_wanted = ask.gives in (Gives.FUNCTION, Gives.INTERVAL)
        if isinstance(answer, Distribution):  # a small table shows itself
            is_wanted = bool(answer.marginal.pieces) or len(answer.marginal.atoms) > 4
        subjects = question.subjects[:1] if ask.gives is Gives.INTERVAL else question.subjects
        key = subjects, question.given, len(answer.find.observations)
        if is_wanted and (key not in chosen or not ask.record.of_data):
            chosen[key] = answer
    return list(chosen.values())
