"""Any answer or verdict as blocks, and as text, LaTeX or Markdown."""

from __future__ import annotations

import sympy as sp

from exactbayes.inference.restating.book_forms import as_printed
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values, Withheld
from exactbayes.render.documents.answer_writer import AnswerWriter
from exactbayes.render.documents.blocks import Block, Equation
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.terminal import LINE, lines_of, text_of
from exactbayes.render.formulas.forms import Spelt
from exactbayes.render.formulas.long_numbers import is_rounded
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import phrase

_LONGEST_LAW = LINE * 6 // 5  # characters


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
        blocks = writer.blocks(answer)
        is_long = isinstance(answer, Distribution) and len(lines_of(blocks[0])[0]) > _LONGEST_LAW
        return _in_letters(answer, style) or blocks if is_long and not style.full else blocks
    from exactbayes.render.documents.verdict_blocks import verdict_blocks  # most files have no checks

    return list(verdict_blocks(answer, writer))


def _in_letters(answer: Answer, style: Style) -> list[Block]:
    """A named law with letters for its long arguments, and a `where` for each; nothing if it gets none."""
    from exactbayes.inference.restating.lettered_answers import with_letters  # few laws are so long
    from exactbayes.render.formulas.latex import latex

    printed = as_printed(answer)
    if not (isinstance(printed, Distribution) and printed.law):
        return []
    short, definitions = with_letters(printed, printed.law)
    writer = AnswerWriter(answer.find, style)
    if not definitions or is_rounded(sp.Tuple(*definitions.values()), writer.notation):
        return []
    law, *rest = writer.blocks(short)
    whole = writer.as_measured.whole
    lefts = (phrase("where", whole(letter)) for letter in definitions)
    sides = zip(lefts, map(whole, definitions.values()), strict=True)
    return [law, *(Equation(Spelt(text(left), latex(left)), [("=", right)]) for left, right in sides), *rest]
