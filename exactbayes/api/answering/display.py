"""Showing results: as text, LaTeX and Markdown, and as maths in Jupyter."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.checking.spoilers import hinted
from exactbayes.errors import BadData
from exactbayes.language.problem import files_read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.style import Style
from exactbayes.render.saving import save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from exactbayes.render.figures import Panel

File = str | os.PathLike[str]
_DISPLAYED = re.compile(r"(\$\$[^$]*\$\$\s*)+")


class Options(TypedDict, total=False):
    digits: int
    """Significant digits in each decimal."""
    full: bool
    """Print huge numbers and long tables whole."""
    hints: bool
    """Judge a check without giving the right answer away."""
    colour: bool
    """Colour prior, likelihood and posterior."""


class Shown:
    _hints = False

    def _printed(self, form: str, style: Style) -> str:
        raise NotImplementedError

    def _as(self, form: str, options: Options) -> str:
        with long_integers():
            style = Style(**({"hints": self._hints} | options), asking_for_full="`.text(full=True)`")
            return self._printed(form, style)

    def text(self, **options: Unpack[Options]) -> str:
        """As the command prints it."""
        return self._as("text", options)

    def latex(self, **options: Unpack[Options]) -> str:
        """LaTeX, ready to paste."""
        return self._as("latex", options)

    def markdown(self, **options: Unpack[Options]) -> str:
        """Markdown, ready to paste."""
        return self._as("markdown", options)

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _repr_latex_(self) -> str | None:
        """Only for sheer formulas: some notebooks prefer this form, and none of them sets LaTeX's tables."""
        text = self._repr_markdown_()
        return text if _DISPLAYED.fullmatch(text) else None


class Steps(Shown):
    """A worked solution."""

    def __init__(self, answers: Sequence[Answer], hints: bool = False) -> None:
        self._answers, self._hints = answers, hints

    def _printed(self, form: str, style: Style) -> str:
        from exactbayes.render.documents.worked_solutions import Workbook

        shown = hinted(list(self._answers)) if style.hints else self._answers
        return "\n\n".join(map(Workbook(form, style).text, shown))


class ShownResult(Shown):
    """What a question or a check gives."""

    def __init__(self, found: Answer, hints: bool = False) -> None:
        self._found, self._hints = found, hints

    def _printed(self, form: str, style: Style) -> str:
        return answer_text(self._found, form, style)

    @property
    def steps(self) -> Steps:
        """The worked solution."""
        return Steps([self._found], self._hints)


class Plot:
    """A figure. It shows in Jupyter, and `save` writes it."""

    def __init__(self, panels: Sequence[Panel], colour: bool, inputs: Sequence[Path]) -> None:
        self._panels, self._colour, self._inputs = panels, colour, inputs

    def save(self, file: File) -> None:
        """Write a .png, .svg or .pdf file, or .tex for pgfplots."""
        save(file, self._image(ending(file, ("png", "svg", "pdf", "tex"))), self._inputs)

    def latex(self) -> str:
        """The figure for pgfplots."""
        return self._image("tex").decode()

    def figure(self) -> Figure:
        """A matplotlib figure to go on with. pyplot is not involved."""
        from exactbayes.render.figures.drawing import figure

        return figure(self._panels, self._colour)

    def _image(self, kind: str) -> bytes:
        from exactbayes.render.figures import image

        return image(self._panels, kind, self._colour)

    def _repr_png_(self) -> bytes:
        return self._image("png")

    def __repr__(self) -> str:
        return f"<a figure of {len(self._panels)} panel(s); .save('figure.png') writes it>"


def drawn(
    answers: Sequence[Answer],
    file: File | None,
    together: bool,
    updates: bool,
    colour: bool,
    inputs: Sequence[Path] = (),
) -> Plot:
    """`inputs` are files that were read besides those behind the answers."""
    from exactbayes.render import figures

    with long_integers():
        each = figures.updates if updates else figures.panels_of
        panels = [figures.overlay(answers)] if together else [panel for answer in answers for panel in each(answer)]
    plot = Plot(panels, colour, [*files_read(answers), *inputs])
    if file is not None:
        plot.save(file)
    return plot


def ending(file: File, kinds: tuple[str, ...]) -> str:
    """The file's ending, which must be one of these."""
    kind = Path(file).suffix[1:].lower()
    if kind not in kinds:
        raise BadData(f"cannot tell what to write to {file}", f"End its name with one of .{', .'.join(kinds)}.")
    return kind
