"""Worked solutions as blocks, and as text, LaTeX or Markdown."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.derivation import work
from exactbayes.derivation.tutor import Tutor
from exactbayes.derivation.written import Times, Tinted, Typed, Written, likely, meaning, prior
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values
from exactbayes.model.model import Observation
from exactbayes.render import forms as f
from exactbayes.render.answers import Writer, answer_blocks
from exactbayes.render.blocks import Aside, Block, Diagram, Equation, Fork, Part, Rights, Sentence, Table, Twig, Working
from exactbayes.render.decimals import decimal, is_numeric, is_open
from exactbayes.render.forms import Form
from exactbayes.render.handwriting import Handwriting
from exactbayes.render.layout import Layout
from exactbayes.render.notation import notation_of
from exactbayes.render.questions import DOTS, within_form
from exactbayes.render.statements import observed, task
from exactbayes.render.style import Style
from exactbayes.render.terminal import LINE, lines_of, plain
from exactbayes.render.text import text

_LONGEST_IN_LINE, _LONGEST_IN_CELL, _LONGEST_ANSWER = 11, 7, 24  # digits of a fraction that is not rounded
_DIGITS = 4
_LONGEST_STEP = 420  # characters
_LONGEST_CELL = 34


def worked_text(answer: Answer, form: str = "text", style: Style | None = None) -> str:
    """The worked solution of one answer, as `text`, `latex` or `markdown`."""
    return Workbook(form, style or Style()).text(answer)


class Workbook:
    """The worked solutions of one problem's answers in turn. Each builds on those before it."""

    def __init__(self, form: str, style: Style) -> None:
        self.form, self.style = form, style
        self._tutor = Tutor()

    def text(self, answer: Answer) -> str:
        heading, blocks = instruction(answer), self.blocks(answer)
        if self.form == "text":
            return _on_terminal(plain(heading), blocks)
        from exactbayes.render.typeset import colour_definitions, typeset

        body = typeset([Sentence(*heading), *blocks], self.form == "markdown")
        return colour_definitions() * (self.form == "latex" and self.style.colour) + body

    def blocks(self, answer: Answer, stated: tuple[Observation, ...] = ()) -> list[Block]:
        """`stated` are the observations that the reader has just been told."""
        if isinstance(answer, Value | Values | Range | Distribution):
            scribe = Scribe(answer, self.style, stated)
            return [block for step in self._tutor.work(answer) for block in scribe.blocks(step)]
        right = None if self.style.hints else getattr(answer, "right", None)
        return [*(self.blocks(right, stated) if right else ()), *answer_blocks(answer, self.style)]


def instruction(answer: Answer) -> list[Part]:
    """What was asked; for a check, to judge its answer."""
    typed = getattr(answer, "typed", None)
    return task(answer.find) if typed is None else [*task(answer.find), f" Is the answer “{typed}” right?"]


def _on_terminal(heading: str, blocks: list[Block]) -> str:
    lines = [heading, "-" * min(len(heading), LINE)]
    for before, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, Sentence) and not isinstance(block, Aside):
            lines += [""] * bool(before and block.title)
            lines += textwrap.wrap(*lines_of(block), LINE, break_long_words=False, break_on_hyphens=False)
        else:
            lines += [""] * (isinstance(before, Working | Table | Diagram) and not isinstance(block, Aside))
            lines += [f"  {line}" for line in lines_of(block)]
    return "\n".join(lines)


class Scribe:
    """Turns the steps to one answer into blocks."""

    def __init__(self, answer: Answer, style: Style, stated: tuple[Observation, ...]) -> None:
        self.find, self.style, self.stated = answer.find, style, stated
        self.line, self.cell = (self._hand(longest) for longest in (_LONGEST_IN_LINE, _LONGEST_IN_CELL))
        self.typed = Layout(notation_of(self.find.model, typed=True))

    def _hand(self, longest: int) -> Handwriting:
        notation = replace(notation_of(self.find.model), longest=None if self.style.full else longest, digits=_DIGITS)
        return Handwriting(notation, dict(self.find.model.spellings), self.style.colour)

    def _writer(self, asked: sp.Expr) -> Writer:
        writer = Writer(replace(self.find, question=asked, observations=(), text=""), self.style, _LONGEST_ANSWER)
        writer.as_typed, writer.density_name = self.line, "p"
        return writer

    def blocks(self, step: work.Work) -> Iterator[Block]:
        match step:
            case work.Letter(letter) if letter.observations == self.stated:
                yield Sentence("Write ", self.line.whole(letter), " for these data.")
            case work.Letter(letter):
                yield Sentence(
                    "Write ",
                    self.line.whole(letter),
                    " for the data: ",
                    *observed(letter.observations, self.typed),
                    ".",
                )
            case work.Note():
                yield Sentence(*map(self._word, step.words), title=step.title)
            case work.Chain():
                yield from self._chain(step)
            case work.Tabulation():
                yield self._table(step)
            case work.Tree():
                yield self._tree(step)
            case work.Result():
                yield from self._result(step)

    def _word(self, word: work.Word) -> Part:
        if isinstance(word, sp.Tuple):
            return f.Group("(", tuple(map(self.line.whole, word)), ")")
        return word if isinstance(word, str) else self.line.whole(word)

    def _result(self, result: work.Result) -> Iterator[Block]:
        first, *rest = self._writer(result.asked).blocks(result.answer)
        blocks = rest if isinstance(result.answer, Distribution) and isinstance(first, Sentence) else [first, *rest]
        equations = [block for block in blocks if isinstance(block, Equation)]
        if result.final and equations and isinstance(blocks[0], Equation):
            equations[0].boxed = True
        yield from (block for block in blocks if result.final or not isinstance(block, Aside))

    def _chain(self, chain: work.Chain) -> Iterator[Block]:
        writer = self._writer(chain.left)
        steps: list[tuple[Rights, list[Part]]] = []
        shown, was_rounded = text(left := self.line.whole(chain.left)), False
        for line in chain.lines:
            is_last, is_rounded = line is chain.lines[-1], self.line.is_rounded(line.value)
            value = meaning(line.value) if is_last and chain.final else line.value
            rights: Rights
            if is_last and not line.proportional and (chain.final or (is_numeric(value) and not value.has(Written))):
                rights, is_rounded = writer.stated(value), False
            else:
                rights = [("propto" if line.proportional else "=", self.line.whole(value))]
            if not line.proportional and (is_rounded or was_rounded):
                rights = [("≈", rights[0][1]), *rights[1:]]
            spelt, reason = text(rights[0][1]), list(map(self._word, line.reason))
            if spelt == shown and steps:  # the step changed nothing
                (sign, _), *_ = steps[-1][0]
                steps[-1] = [(sign, rights[0][1]), *rights[1:]], steps[-1][1]
            elif is_last or len(spelt) <= _LONGEST_STEP:
                steps.append((rights, reason))
                shown, was_rounded = spelt, is_rounded
        spans = [within_form(self.line.whole(x), span, writer.as_measured) for x, span in chain.where]
        where = f.joined(",", *spans) if spans else None
        if len(steps) == 2 and not (steps[0][1] or steps[1][1]):
            steps = [([*steps[0][0], *steps[1][0]], [])] if not chain.final else steps
        yield Working(left, steps, where, boxed=chain.final is not None)
        if chain.final:
            yield from writer.afterword(chain.final)

    def _cell(self, word: work.Word) -> Part:
        if isinstance(word, str):
            return word
        form, value = self.cell.whole(word), meaning(word)
        is_long = is_numeric(value) and not value.is_Rational and (is_open(value) or len(text(form)) > _LONGEST_CELL)
        if is_long and (digits := decimal(value, _DIGITS)):
            return f.Call("about", (f.number(digits),))
        return f.Call("about", (form,)) if self.cell.is_rounded(word) else form

    def _table(self, table: work.Tabulation) -> Table:
        titles, formulas = [title for title, _ in table.columns], [self._cell(formula) for _, formula in table.columns]
        rows = [[DOTS] * len(titles) if row is None else list(map(self._cell, row)) for row in table.rows]
        totals = list(map(self._cell, table.totals))
        if any(titles) and any(formulas):
            return Table(titles, rows, formulas, totals)
        return Table(titles if any(titles) else formulas, rows, totals=totals)

    def _tree(self, tree: work.Tree) -> Diagram:
        def twig(branch: work.Branch, place: int) -> Twig:
            chance = branch.twigs[place]
            shown = (
                [Typed(chance), Typed(branch.prior)] if place else [likely(Typed(chance)), prior(Typed(branch.prior))]
            )
            joint = f.joined("=", self.line.whole(Times(*shown)), self.line.whole(Typed(chance * branch.prior)))
            count = str(chance * branch.prior * tree.population) if tree.population else ""
            return Twig(
                self.line.whole(tree.outcomes[place]), self.line.whole(shown[0]), joint, count, heavy=place == 0
            )

        forks = [
            Fork(
                self.line.whole(branch.event),
                self.line.whole(prior(Typed(branch.prior))),
                [twig(branch, 0), twig(branch, 1)],
            )
            for branch in tree.branches
        ]
        return Diagram(forks, f"Per {tree.population}" if tree.population else "")
