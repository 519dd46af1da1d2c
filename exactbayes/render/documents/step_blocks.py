"""From the steps of a derivation to blocks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

import sympy as sp

from exactbayes.derivation import work
from exactbayes.derivation.written import Slot, Times, Typed, Written, carried_out, likely, meaning, prior
from exactbayes.inference.trace import Reasoned
from exactbayes.model.answers import Distribution, Values
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.model import Observation
from exactbayes.model.questions import Find, Query, ask_of
from exactbayes.render.documents.answer_writer import AnswerWriter
from exactbayes.render.documents.blocks import (
    Aside,
    Block,
    Diagram,
    Equation,
    Fork,
    Part,
    Rights,
    Sentence,
    SideBySide,
    Tabular,
    Twig,
    Working,
)
from exactbayes.render.documents.number_writer import LONGEST_FORMULA, LONGEST_FRACTION
from exactbayes.render.documents.statement_blocks import observed
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.terminal import plain
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.as_typed import worked_out_question
from exactbayes.render.formulas.decimals import decimal, is_numeric, is_open
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.notation import Notation, notation_of
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import DOTS, law_form, within_form
from exactbayes.render.formulas.unevaluated import UnevaluatedLayout

_LONGEST_IN_LINE, _LONGEST_ANSWER = 14, 20  # digits of a number that is not rounded
_DIGITS, _MOST_DIGITS = 4, 6
_LONGEST_STEP, _LONGEST_CELL, _LONGEST_RUN_IN = 360, 30, 44  # characters
_LONGEST_DEFINITION = 64  # characters of one that stands in a sentence
_LONGEST_PAIR = 56  # characters of exact values that are worth reading beside their decimals
_REMARKS = {
    "It is improper": "improper",
    "This is an approximation": "approx",
    "This was found": "numerically",
}
_IN_A_BOOK = {"no closed form; the digits are proven": "this was found numerically"}


class StepWriter:
    """`stated` are the observations that the reader has just been told."""

    def __init__(self, find: Find, style: Style, stated: tuple[Observation, ...]) -> None:
        self.find, self.style, self.stated = find, style, stated
        notation = notation_of(find.model, observations=find.observations)
        notation = replace(notation, longest=None if style.full else _LONGEST_IN_LINE, digits=_DIGITS)
        self._groups = notation.groups
        self.layout = self._layout_for(notation)

    def blocks(self, steps: Iterable[work.Work]) -> list[Block]:
        blocks: list[Block] = []
        for before, step in pairwise([None, *steps]):
            match step:
                case work.Letter(letter):
                    data = self._data(letter.observations)
                    blocks.append(Sentence("Write ", self.layout.whole(letter), " for the data ", *data, "."))
                case work.Definitions():
                    first, *rest = self._definitions(step)
                    blocks += [*_continued(blocks, first), *rest]
                case work.Note():
                    sentence = Sentence(*map(self._word, step.words), title=step.title)
                    blocks += _continued(blocks, sentence) if isinstance(before, work.Definitions) else [sentence]
                case work.Calculation():
                    if not (chain := list(self._chain(step))):
                        continue
                    working, *afterword = chain
                    joined = _run_in(blocks[-1], working) if blocks else None
                    if joined:
                        blocks.pop()
                    blocks += [joined or working, *afterword]
                case Reasoned():
                    blocks += self._argument(step)
                case work.Tabulation():
                    blocks.append(self._table(step))
                case work.ProbabilityTree():
                    blocks.append(self._tree(step))
                case work.Conclusion():
                    blocks += self._result(step, list(takewhile(lambda x: isinstance(x, Working), blocks[::-1])))
        return [block for place, block in enumerate(blocks) if not _is_said(block, blocks[:place])]

    def _data(self, observations: tuple[Observation, ...]) -> list[Part]:
        """They are compared as they read, since the engine may have written their groups out."""
        layout = Layout(replace(notation_of(self.find.model, typed=True), is_prose=True))
        data, stated = (observed(some, layout) for some in (observations, self.stated))
        return ["just observed"] if plain(data) == plain(stated) else data

    def _definitions(self, step: work.Definitions) -> Iterator[Block]:
        """In a sentence if they are short, and otherwise displayed."""
        pairs = zip(step.letters, step.values, strict=True)
        sides = [(self.layout.whole(x), self._sign(value), self.layout.whole(value)) for x, value in pairs]
        equations = [f.joined(sign, letter, value) for letter, sign, value in sides]
        if all(len(text(equation)) <= _LONGEST_DEFINITION for equation in equations):
            yield Sentence("Write ", *work.listed(equations), ".", title=step.title)
        else:
            yield Sentence("Write", title=step.title)
            yield SideBySide(equations)

    def _sign(self, value: sp.Basic) -> str:
        return "≈" if self.layout.is_rounded(value) else "="

    def _argument(self, record: Reasoned) -> Iterator[Block]:
        """A method's own lines. Those that go on from one left side are shown all together or not at all."""
        layout = self._layout_for(replace(self.layout.notation, longest=None if self.style.full else _LONGEST_ANSWER))
        chains: list[tuple[f.Form, list[tuple[Rights, list[Part]]]]] = []
        for left, relation, right, reason in record.lines:
            if left is not None:
                chains.append((layout.whole(left), []))
            is_law = isinstance(right, Named)
            sign = "≈" if relation == "=" and not is_law and layout.is_rounded(right) else relation
            form = law_form(right, layout) if is_law else layout.whole(right)
            chains[-1][1].append(([(sign.replace("∝", "propto"), form)], [reason] if reason else []))
        workings = [
            Working(subject, steps)
            for subject, steps in chains
            if [text(rights[0][1]) for rights, _ in steps] != [text(subject)]  # or it says that something is itself
            and (self.style.full or all(len(text(rights[0][1])) <= LONGEST_FORMULA for rights, _ in steps))
        ]
        if record.title and (workings or not record.lines):
            yield Sentence(title=record.title)
        yield from workings

    def _writer(self, asked: sp.Expr) -> AnswerWriter:
        writer = AnswerWriter(replace(self.find, question=asked, observations=(), text=""), self.style, _LONGEST_ANSWER)
        writer.as_typed, writer.density_name, writer.most_digits = self.layout, writer.notation.density, _MOST_DIGITS
        writer.layout_for = self._layout_for
        writer.longest_formula = _LONGEST_STEP
        writer.longest_fraction = None if self.style.full else LONGEST_FRACTION
        return writer

    def _word(self, word: work.Word) -> Part:
        if isinstance(word, sp.Tuple):
            return f.Group("(", tuple(map(self.layout.whole, word)), ")")
        return word if isinstance(word, str) else self.layout.whole(word)

    def _result(self, result: work.Conclusion, before: list[Block]) -> Iterator[Block]:
        """An equation that a working just `before` it has reached is not repeated."""
        writer, answer = self._writer(result.asked), result.answer
        if isinstance(answer, Distribution) and (kernel := _kernel(answer)) is not None:
            density = self.layout.whole(Query(Ask.DENSITY, result.asked.subjects, held=result.asked.held))
            last, where = before[0] if before else None, writer.region(answer.marginal, answer.marginal.pieces[0])
            if isinstance(last, Working) and text(last.left) == text(density) and _is_proportional(last):
                last.where, last.boxed = where, result.final
            else:
                yield Equation(density, [("propto", self.layout.whole(kernel))], where, result.final)
            plain_provisos = tuple(x for x in answer.provisos if not x.has(sp.Integral, sp.Sum))
            if plain_provisos != answer.provisos:
                yield Sentence("It is a distribution provided that its total is finite.")
            yield from map(as_prose, writer.afterword(replace(answer, provisos=plain_provisos)))
            return
        blocks = writer.blocks(answer)
        if isinstance(answer, Distribution) and answer.law and not all(map(is_numeric, answer.marginal.atoms.values())):
            blocks = [block for block in blocks if not isinstance(block, Tabular)]  # it would repeat the arguments
        if result.final and isinstance(blocks[0], Equation):
            blocks[0].left = worked_out_question(self.find) or blocks[0].left
        if (
            ask_of(asked := result.asked) is Ask.PRIOR
            and isinstance(law := blocks[0], Equation)
            and law.rights[0][0] == "~"
        ):
            law.left = f.Spelt(
                law.left, self.layout.whole(Query(Ask.DISTRIBUTION, asked.subjects, asked.given, asked.held))
            )
        if (
            isinstance(result.answer, Distribution)
            and isinstance(blocks[0], Sentence)
            and result.answer.marginal.pieces
        ):
            del blocks[0]
        if isinstance(result.answer, Values) and isinstance(blocks[0], Equation) and not self.style.full:
            exact, *near = blocks[0].rights
            blocks[0].rights = near if near and len(text(exact[1])) > _LONGEST_PAIR else blocks[0].rights
        is_piecewise = isinstance(blocks[0], Equation) and blocks[0].where is not None
        for block in blocks if is_piecewise else blocks[:1]:
            if isinstance(block, Equation) and (block.where or not is_piecewise):
                block.boxed = result.final
        if sides := len(getattr(result.answer, "sides", ())):  # what was compared comes before the verdict
            equations = [block for block in blocks[: sides + 1] if isinstance(block, Equation)]
            blocks[: len(equations)] = [*equations[1:], equations[0]]
        for block in blocks:
            workings = (x for x in before if isinstance(x, Working) and _repeats(block, x))
            if isinstance(block, Equation) and (working := next(workings, None)):
                working.where, working.boxed = block.where, block.boxed
            elif result.final or not (isinstance(block, Aside) or self._is_unreadable(block)):
                yield as_prose(block)

    def _is_unreadable(self, block: Block) -> bool:
        rights = block.rights if isinstance(block, Equation) and not self.style.full else ()
        return any(len(text(right)) > _LONGEST_STEP for _, right in rights)

    def _chain(self, chain: work.Calculation) -> Iterator[Block]:
        writer, left = self._writer(chain.left), self.layout.whole(chain.left)
        if not (steps := self._steps(chain, writer)):
            return
        if not chain.final and not any(reason for _, reason in steps):
            steps = [([right for rights, _ in steps for right in rights], [])]
        spans = [within_form(self.layout.whole(x), span, writer.as_measured) for x, span in chain.where]
        yield Working(left, steps, f.joined(",", *spans) if spans else None, boxed=chain.final is not None)
        if chain.final:
            yield from map(as_prose, writer.afterword(chain.final))

    def _steps(self, chain: work.Calculation, writer: AnswerWriter) -> list[tuple[Rights, list[Part]]]:
        """The lines worth reading. Each sign is true of the line shown before it, whatever is left out between."""
        counts = (x for x, span in chain.where if span.integer)
        layout = self._layout_for(replace(self.layout.notation, wholes=self.layout.notation.wholes.union(counts)))
        steps: list[tuple[Rights, list[Part]]] = []
        shown, was_rounded, is_proportional = text(layout.whole(chain.left)), False, False
        for line in chain.lines:
            is_last, is_proportional = line is chain.lines[-1], is_proportional or line.proportional
            is_answer = is_last and chain.final is not None
            value = carried_out(line.value) if is_answer else line.value
            is_number = is_last and not (is_proportional or chain.where or value.has(Written)) and is_numeric(value)
            if is_answer or is_number:
                rights, is_rounded = writer.stated(value), False
                if steps and not self.style.full and (is_open(value) or value.has(sp.hyper, sp.meijerg, sp.Ei)):
                    rights = rights[-1:]  # the lines above say more than such a formula; a number has its decimal last
            else:
                rights, is_rounded = [("=", layout.whole(value))], layout.is_rounded(value)
            if is_proportional or is_rounded or was_rounded:
                rights[0] = ("propto" if is_proportional else "≈", rights[0][1])
            spelt = text(rights[0][1])
            # A formula with a rounded constant would teach nothing, and a very long one would not be read.
            is_blurred = is_rounded and _has_letters(value)
            is_readable = self.style.full or len(spelt) <= _LONGEST_STEP
            if spelt == shown and steps:  # the step changed nothing
                steps[-1] = [steps[-1][0][0], *rights[1:]], steps[-1][1]
            elif is_last and steps and line.reason == ("simplify",) and _only_rearranges(rights, shown):
                if not is_answer:  # what follows may quote this form
                    steps[-1] = [(steps[-1][0][0][0], rights[0][1])], steps[-1][1]
            elif is_answer or (is_readable and (not is_blurred or (is_last and not is_proportional))):
                steps.append((rights, [self._word(word) for word in line.reason if word != ""]))
            else:
                continue
            shown, was_rounded, is_proportional = spelt, is_rounded, False
        return steps

    def _layout_for(self, notation: Notation) -> UnevaluatedLayout:
        return UnevaluatedLayout(
            replace(notation, groups=self._groups), dict(self.find.model.numerals), self.style.colour
        )

    def _is_near(self, word: work.Word) -> bool:
        """Whether a cell holds a number that is shown by its digits."""
        if isinstance(word, str) or not is_numeric(value := meaning(word)):
            return False
        return self.layout.is_rounded(word) or is_open(value) or len(text(self.layout.whole(word))) > _LONGEST_CELL

    def _column(self, words: list[work.Word | None]) -> list[Part]:
        """If one number is rounded, all fractions beside it are decimals too."""
        is_near = any(word is not None and self._is_near(word) for word in words)
        cells: list[Part] = []
        for word in words:
            cell = DOTS if word is None else self._word(word)
            if is_near and word is not None and not isinstance(cell, str):
                is_decimal = re.fullmatch(r"[\d.%]+", text(cell)) and not self._is_near(word)
                if not is_decimal and (digits := decimal(meaning(word), _DIGITS)):
                    cell = f.Call("about", (f.number(digits),))
            cells.append(cell)
        return cells

    def _table(self, table: work.Tabulation) -> Tabular:
        titles, formulas = [title for title, _ in table.columns], [self._word(word) for _, word in table.columns]
        given = [*table.rows, table.totals] if table.totals else table.rows
        columns = (self._column([row and row[place] for row in given]) for place in range(len(titles)))
        rows = list(zip(*columns, strict=True))
        totals = rows.pop() if table.totals else ()
        if any(titles) and any(formulas):
            return Tabular(titles, rows, formulas, totals)
        return Tabular(titles if any(titles) else formulas, rows, totals=totals)

    def _tree(self, tree: work.ProbabilityTree) -> Diagram:
        whole = self.layout.whole

        def twig(branch: work.Branch, heavy: bool) -> Twig:
            chance = branch.likelihood if heavy else 1 - branch.likelihood
            factors = [Typed(chance), Typed(branch.prior)]
            factors = [likely(factors[0]), prior(factors[1])] if heavy else factors
            joint = Typed(chance * branch.prior)
            product = f.joined("≈" if self.layout.is_rounded(joint) else "=", whole(Times(*factors)), whole(joint))
            count = str(chance * branch.prior * tree.population) if tree.population else ""
            return Twig(whole(tree.outcomes[not heavy]), whole(factors[0]), product, count, heavy)

        forks = [
            Fork(whole(x.event), whole(prior(Typed(x.prior))), [twig(x, True), twig(x, False)]) for x in tree.branches
        ]
        return Diagram(forks, f"Per {tree.population:,}" if tree.population else "")


def _continued(blocks: list[Block], sentence: Block) -> list[Block]:
    """A sentence with no title goes on with a paragraph that ends the blocks, which is then taken from them."""
    last = blocks[-1] if blocks else None
    if type(last) is not Sentence or not isinstance(sentence, Sentence) or sentence.title or not last.parts:
        return [sentence]
    if not str(last.parts[-1]).endswith("."):
        return [sentence]
    blocks.pop()
    return [Sentence(*last.parts, " ", *sentence.parts, title=last.title)]


def _is_said(block: Block, earlier: list[Block]) -> bool:
    """Whether it is a remark on the answer that the steps have made already."""
    opening = block.parts[0] if isinstance(block, Sentence) and block.parts else None
    words = [word for start, word in _REMARKS.items() if isinstance(opening, str) and opening.startswith(start)]
    said = (x.parts if isinstance(x, Sentence) else [x.left] for x in earlier if isinstance(x, Sentence | Equation))
    return bool(words) and any(words[0] in plain(parts).lower() for parts in said)


def _run_in(title: Block, working: Block) -> Sentence | None:
    """One short equation under a bare title goes on the title's line."""
    if not (isinstance(title, Sentence) and not title.parts and isinstance(working, Working)) or working.boxed:
        return None
    (rights, _), *others = working.steps
    equation = f.Infix((working.left, *(right for _, right in rights)), tuple(sign for sign, _ in rights))
    if others or len(text(equation)) > _LONGEST_RUN_IN:
        return None
    return Sentence(equation, *([" for ", working.where] if working.where else []), ".", title=title.title)


def _kernel(answer: Distribution) -> sp.Expr | None:
    """Of a conditional with no name, if its constant is only the integral or sum of that kernel."""
    marginal, question = answer.marginal, answer.find.question
    if (
        answer.law
        or answer.compound
        or marginal.atoms
        or len(marginal.pieces) != 1
        or marginal.pieces[0].case != sp.true
    ):
        return None
    constant, kernel = marginal.pieces[0].formula.as_independent(*marginal.variables, as_Add=False)
    is_open_ended = constant.has(sp.Integral, sp.Sum) and not is_numeric(constant)
    return kernel if is_open_ended and kernel != 1 and ask_of(question) is Ask.DISTRIBUTION else None


def _is_proportional(working: Working) -> bool:
    return any(sign == "propto" for rights, _ in working.steps for sign, _ in rights)


def _only_rearranges(rights: Rights, before: str) -> bool:
    """Whether it has the very letters, numbers and powers of the line before it, as k - n has those of -(n - k)."""
    (sign, form), *decimals = rights
    old, new = (sorted(re.findall(r"[\d.]+|\w+|\^", spelt)) for spelt in (before, text(form)))
    return sign == "=" and not decimals and old == new and before.count("/") <= text(form).count("/") + 1


def _has_letters(value: sp.Basic) -> bool:
    symbols = value.atoms(sp.Symbol)
    return any(_has_letters(x.value) if isinstance(x, Slot) else not x.is_Dummy for x in symbols)


def _repeats(equation: Block, working: Working) -> bool:
    if not isinstance(equation, Equation):
        return False
    if equation.where and working.where and text(equation.where) != text(working.where):
        return False
    (*_, (_, last)), _ = working.steps[-1]
    return [text(equation.left), *(text(right) for _, right in equation.rights)] == [text(working.left), text(last)]


def as_prose(block: Block) -> Block:
    """A note under an answer, as a sentence of a solution."""
    first = block.parts[0] if isinstance(block, Sentence) and not isinstance(block, Aside) else None
    if not (isinstance(block, Sentence) and isinstance(first, str) and first):
        return block
    first, last = re.sub("`([^`]*)`", r"“\1”", _IN_A_BOOK.get(first, first)), block.parts[-1]
    opening = f"This holds {first}" if first.startswith("provided") else first[0].upper() + first[1:]
    is_closed = isinstance(last, str) and last.endswith((".", ":", "?"))
    return Sentence(opening, *block.parts[1:], "" if is_closed else ".")
