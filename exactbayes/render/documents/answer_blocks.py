"""Any answer or verdict as blocks, and as text, LaTeX or Markdown."""

from __future__ import annotations

from exactbayes.model.answers import Answer, Distribution, Range, Value, Values, Withheld
from exactbayes.render.documents.answer_writer import AnswerWriter
from exactbayes.render.documents.blocks import Block
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.terminal import text_of


def answer_text(answer: Answer, output: str = "text", style: Style | None = None) -> str:
    """The answer as `text`, `latex` or `markdown`."""
    return printed(answer_blocks(answer, style or Style()), output)


def printed(blocks: list[Block], output: str) -> str:
    if output == "text":
        return text_of(blocks)
    from exactbayes.render.documents.typeset import typeset  # most runs print text

    return typeset(blocks, output == "markdown")


def answer_blocks(answer: Answer, style: Style) -> list[Block]:
    writer = AnswerWriter(answer.find, style)
    if isinstance(answer, Value | Values | Range | Distribution | Withheld):
        return writer.blocks(answer)
    from exactbayes.render.documents.verdict_blocks import verdict_blocks  # most files have no checks

    return list(verdict_blocks(answer, writer))
