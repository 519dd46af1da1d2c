"""Worked solutions as blocks, and as text, LaTeX or Markdown."""

from __future__ import annotations

import textwrap
from dataclasses import replace

from exactbayes.checking.verdict import Judgement
from exactbayes.derivation.explainer import Explainer
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values, Withheld
from exactbayes.model.family import Family
from exactbayes.model.model import Observation
from exactbayes.render.documents.answer_blocks import answer_blocks
from exactbayes.render.documents.blocks import Aside, Block, Diagram, Equation, Part, Sentence, Tabular, Working
from exactbayes.render.documents.statement_blocks import task, with_conventions
from exactbayes.render.documents.step_blocks import StepWriter, as_prose
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.terminal import LINE, lines_of, plain
from exactbayes.render.documents.typed_algebra import with_algebra
from exactbayes.render.formulas import forms as f


class Workbook:
    """The worked solutions of one problem's answers in turn. Each builds on those before it."""

    def __init__(self, form: str, style: Style) -> None:
        self.form, self.style = form, style
        self._explainer = Explainer()
        self._conventions: set[Family] = set()

    def text(self, answer: Answer) -> str:
        heading, blocks = instruction(answer), self.blocks(answer)
        if self.form == "text":
            return _on_terminal(plain(heading), blocks)
        from exactbayes.render.documents.typeset import colour_definitions, typeset

        body = typeset([Sentence(*heading), *blocks], self.form == "markdown")
        return colour_definitions() + body if self.form == "latex" and self.style.colour else body

    def blocks(self, answer: Answer, stated: tuple[Observation, ...] = ()) -> list[Block]:
        """`stated` are the observations that the reader has just been told."""
        if isinstance(answer, Value | Values | Range | Distribution):
            blocks = StepWriter(answer.find, self.style, stated).blocks(self._explainer.work(with_algebra(answer)))
            return blocks if self.form == "text" else [*with_conventions(blocks, answer.find.model, self._conventions)]
        if isinstance(answer, Withheld):
            return answer_blocks(answer, self.style)
        right = None if self.style.hints else getattr(answer, "right", None)
        unworked = replace(answer, right=None) if right and isinstance(answer, Judgement) else answer
        verdict = list(map(as_prose, answer_blocks(unworked, self.style)))  # the working ends in the right answer
        if isinstance(verdict[0], Equation) and verdict[0].rights and verdict[1:]:
            del verdict[0]  # the instruction has stated the claim
        if type(verdict[0]) is Sentence:
            verdict[0] = Sentence(*verdict[0].parts, title="Verdict")
        else:
            verdict.insert(0, Sentence(title="Verdict"))
        if not (isinstance(right, Value) and getattr(answer, "is_inequality", False)):
            return [*(self.blocks(right, stated) if right else ()), *verdict]
        steps = self._explainer.work(
            right, [(term.relation, term.claim.value) for term in getattr(answer, "terms", ())]
        )
        return [*StepWriter(right.find, self.style, stated).blocks(steps), *verdict]


def instruction(answer: Answer) -> list[Part]:
    """What was asked; for a check, to judge its claim as that was read."""
    if isinstance(answer, Value | Values | Range | Distribution | Withheld):
        return task(answer.find)
    claim = answer_blocks(answer, Style(hints=True))[0]
    if not isinstance(claim, Equation) or not claim.rights:
        return [*task(answer.find), " Then check the answer given."]
    signs, sides = zip(*claim.rights, strict=True)
    return ["Check the claim ", f.Infix((claim.left, *sides), signs), "."]


def _on_terminal(heading: str, blocks: list[Block]) -> str:
    lines = [heading, "-" * min(len(heading), LINE)]
    for before, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, Sentence) and not isinstance(block, Aside):
            if before and block.title:
                lines.append("")
            lines += _wrapped(block)
        else:
            if isinstance(before, Working | Tabular | Diagram) and not isinstance(block, Aside):
                lines.append("")
            lines += [f"  {line}" for line in lines_of(block)]
    return "\n".join(lines)


def _wrapped(sentence: Sentence) -> list[str]:
    """No line ends inside a formula."""
    parts = (plain([part]) if isinstance(part, str) else plain([part]).replace(" ", "\0") for part in sentence.parts)
    whole = f"{sentence.title}. {''.join(parts)}" if sentence.title else "".join(parts)
    return [
        line.replace("\0", " ") for line in textwrap.wrap(whole, LINE, break_long_words=False, break_on_hyphens=False)
    ]
