"""What is said of a checked answer: how it was read, the verdict, where it goes wrong and why."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label, Whole
from exactbayes.calculus.proving.facts import Facts
from exactbayes.checking.verdict import MIRRORED, Grade, Judgement, Witness
from exactbayes.elaborate.names import shortened
from exactbayes.inference.questions.finishing import tidied
from exactbayes.language.answers.claims import Amount, AnswerStep, Claim, ClaimedLaw, Several, entries_of
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values
from exactbayes.model.questions import Query
from exactbayes.render.documents.answer_writer import AnswerWriter
from exactbayes.render.documents.blocks import Block, Equation, Part, Sentence, Tabular
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.terminal import plain, text_of
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.as_typed import typed_form
from exactbayes.render.formulas.decimals import decimal, is_open
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import law_form

_SHORT = 30  # characters of a term that feedback repeats
_DIGITS = 8  # of a number that has no closed form
_LINE = 70  # characters of an answer that fits into a sentence


def verdict_blocks(verdict: Answer, writer: AnswerWriter) -> Iterator[Block]:
    assert isinstance(verdict, Judgement)
    feedback = _Feedback(verdict, writer)
    if verdict.terms:
        rights = [(term.relation, feedback.form(term)) for term in verdict.terms]
        where = verdict.terms[-1].where.xreplace({Whole(x): sp.true for x in verdict.terms[-1].where.free_symbols})
        left = writer.question()
        if verdict.is_inequality and len(rights) == 2 and rights[1][0] in MIRRORED:  # it stands between its bounds
            left, rights[0] = rights[0][1], (MIRRORED[rights[0][0]], left)
        yield Equation(left, rights, None if where is sp.true else feedback.in_decimals.whole(where))
    elif not verdict.relation:
        yield Sentence(shortened(f"check {verdict.typed}".rstrip()))
    else:
        yield Sentence(writer.question(), f" {verdict.relation} {shortened(verdict.typed)}".rstrip())
    yield from feedback.blocks()
    yield from writer.afterword(verdict)


def feedback(verdict: Judgement, style: Style) -> str:
    """What is said of the answer, on one line and without the question."""
    lines = []
    for block in _Feedback(verdict, AnswerWriter(verdict.find, style)).blocks():
        if isinstance(block, Tabular):
            rows = (": ".join(plain([cell]) for cell in row[:2]) for row in block.rows)
            lines.append(f"{{{', '.join(rows)}}}")
        else:
            lines.append(text_of([block]))
    return " ".join(" ".join(lines).split())


def verdict_record(verdict: Answer, style: Style) -> dict[str, Any]:
    assert isinstance(verdict, Judgement)
    reader = _Feedback(verdict, AnswerWriter(verdict.find, style))
    diagnosis = {"mistake": verdict.mistake, "link": verdict.link} if verdict.mistake else {}
    return {
        "kind": "check",
        "verdict": str(verdict.grade),
        **diagnosis,
        "answer": verdict.typed,
        "read": [text(reader.form(term)) for term in verdict.terms],
        "feedback": feedback(verdict, style),
    }


class _Feedback:
    def __init__(self, verdict: Judgement, writer: AnswerWriter) -> None:
        self.verdict, self.hints = verdict, writer.style.hints
        self.writer = AnswerWriter(verdict.find, writer.style)  # its notes are on the answer's numbers, and go unsaid
        self.before_data = Layout(replace(writer.notation, observed=False))
        self.in_decimals = Layout(replace(writer.notation, decimals=True))

    def form(self, term: AnswerStep) -> Form:
        if not term.tree:
            return self._value(term.claim)
        return typed_form(term.tree, frozenset(label.name for label in _labels(term.claim)), is_whole_term=True)

    def _value(self, claim: Claim) -> Form:
        if isinstance(claim, Several):
            opening, closing = ("[", "]") if claim.ordered else ("{", "}")
            return f.Group(opening, tuple(map(self._value, claim.items)), closing)
        layout = self.in_decimals if claim.figures else self.writer.layout
        return layout.whole(claim.value) if isinstance(claim, Amount) else law_form(claim.law, layout)

    def blocks(self) -> Iterator[Block]:
        verdict = self.verdict
        reason = _in_one_line(verdict.reason)
        match verdict.grade:
            case Grade.CORRECT if verdict.is_inequality:
                yield Sentence("correct.")
                return
            case Grade.WRONG if verdict.is_inequality and verdict.witness:
                yield Sentence("wrong.")
                yield from self._failure(verdict.witness)
            case Grade.CORRECT:
                yield Sentence("correct", *self._reading(verdict.terms[-1]), ".")
                return
            case Grade.ROUNDED:
                reading = self._reading(verdict.terms[-1])
                yield Sentence("rounded: ", reason or "right to the digits shown", *reading, ".")
            case Grade.UNREADABLE:
                yield Sentence(f"unreadable: {reason}" if reason.endswith("?") else f"unreadable: {reason}.")
                return
            case Grade.UNDECIDED:
                yield Sentence(f"undecided: {reason or 'it could be proven neither right nor wrong'}.")
            case Grade.WRONG:
                yield from self._wrong(reason)
        is_identity = any(part.text == "P" for term in verdict.terms if term.tree for part in term.tree.walk())
        if verdict.right and not self.hints and not (is_identity and isinstance(verdict.right, Range)):
            yield from self._right(verdict.right)

    def _right(self, right: Answer) -> Iterator[Block]:
        style = self.writer.style
        if isinstance(right, Value | Values) and is_open(sp.Tuple(right.exact)):
            style = replace(style, digits=style.digits or _DIGITS)
        first, *rest = AnswerWriter(right.find, style).blocks(replace(right, remarks=()))
        claims_laws = all(isinstance(term.claim, ClaimedLaw) for term in self.verdict.terms)
        if isinstance(right, Distribution) and right.law and claims_laws:
            rest = []
        if style != self.writer.style:
            rest = [block for block in rest if isinstance(block, Equation)]
        if isinstance(first, Equation) and len(text_of([first])) <= _LINE:
            signs, forms = zip(*first.rights, strict=True)
            where: list[Part] = [" for ", first.where] if first.where else []
            yield Sentence("The answer: ", f.Infix((first.left, *forms), signs), *where, ".")
        elif isinstance(first, Equation):
            yield from (Sentence("The answer:"), first)
        else:
            yield first
        yield from rest

    def _reading(self, term: AnswerStep, opening: str = "; it comes to ") -> list[Part]:
        """The term's value, or its arguments' names, where those are not plain to see."""
        claim, typed = term.claim, text(self.form(term))
        if self.hints and (term.is_pending or self.verdict.passed):
            return []
        if isinstance(claim, ClaimedLaw):
            named = self._value(claim)
            return [opening and "; it is read as ", named] if text(named).count("=") > typed.count("=") else []
        if isinstance(claim, Several) or claim.value.free_symbols or claim.value.has(Query, Label, sp.MatrixExpr):
            return []
        is_plain = claim.lone and not (term.tree and term.tree.bare.kind in ("pair", "compare", "dots"))
        number = self._number(claim.value)
        return [] if is_plain or text(self.writer.layout.whole(claim.value)) == typed else [opening, *number]

    def _number(self, value: sp.Expr) -> list[Part]:
        """The number with its decimal; or the decimal alone, if that is exact or the number is long."""
        if is_open(value) and (digits := decimal(value, _DIGITS)):
            return ["about ", f.number(digits)]
        rights = self.writer.stated(value)
        (sign, first), *rest = rights[-1:] if rights[-1][0] == "=" or len(text(rights[0][1])) > 12 else rights
        return ["about " if sign == "≈" else "", f.Infix((first, rest[0][1]), (rest[0][0],)) if rest else first]

    def _wrong(self, reason: str) -> Iterator[Block]:
        verdict = self.verdict
        if not verdict.terms:
            yield Sentence(f"wrong: {reason}.")
            return
        link = verdict.link or 1
        term, is_chain = verdict.terms[link - 1], len(verdict.terms) > 1
        is_early = verdict.mistake == "early-rounding"
        if is_early:
            yield Sentence("wrong: each step follows, but the last is not the answer to the digits that it shows.")
        else:
            opening = f"wrong at step {link}" if is_chain else "wrong"
            yield Sentence(opening, f": {reason}" if reason else "", *self._reading(term), ".")
        before = self._reading(verdict.terms[link - 2], "") if verdict.mistake == "arithmetic" and not reason else []
        if before and not self.hints:
            yield Sentence("The step before it comes to ", *before, ".")
        elif verdict.explanation:
            name: Part = self.form(term)
            if is_early:
                name = f"step {link}"
            elif len(text(name)) > _SHORT or text(name).startswith("P("):
                name = "this step" if is_chain else "this"
            words = (word if isinstance(word, str) else self.before_data.whole(word) for word in verdict.explanation)
            yield Sentence("Likely mistake: " if verdict.is_guess else "Note that ", name, " ", *words, ".")
        # The values of the questions in a term, or of all the events, would give the answer away.
        if verdict.witness and not (self.hints and term.is_pending and not isinstance(verdict.right, Range | None)):
            yield from self._witness(verdict.witness)

    def _witness(self, witness: Witness) -> Iterator[Block]:
        whole = self.writer.as_measured.whole
        values = [f.joined("=", whole(x), whole(at)) for x, at in witness.point]
        if witness.chances:
            yield from self._counterexample(witness, values)
        elif values or witness.entry:
            claimed, expected = (self._number(tidied(x, Facts())) for x in (witness.claimed, witness.expected))
            entry = witness.entry or "it"
            place: list[Part] = ["At ", f.joined(",", *values), f", {entry}"] if values else [f"Here {entry}"]
            if self.hints:
                yield Sentence(*place, " is ", *claimed, ", which is not right.")
            elif isinstance(witness.claimed, sp.Expr) and plain(claimed).split()[-1] == plain(expected).split()[-1]:
                yield Sentence(*place, " is off by ", *self._number(witness.claimed - witness.expected), ".")
            else:
                yield Sentence(*place, " is ", *claimed, " and should be ", *expected, ".")

    def _failure(self, witness: Witness) -> Iterator[Block]:
        """Where an inequality does not hold. Without symbols, the answer itself shows that."""
        whole = self.writer.as_measured.whole
        values = [f.joined("=", whole(x), whole(at)) for x, at in witness.point]
        if witness.chances and not self.hints:
            yield from self._counterexample(witness, values)
        elif values and self.hints:
            yield Sentence("It fails at ", f.joined(",", *values), ".")
        elif values:
            value, bound = (self._number(tidied(x, Facts())) for x in (witness.expected, witness.claimed))
            against: list[Part] = [] if witness.entry else [" and the bound is ", *bound]
            yield Sentence("At ", f.joined(",", *values), f", {witness.entry or 'it'} is ", *value, *against, ".")

    def _counterexample(self, witness: Witness, values: list[Form]) -> Iterator[Block]:
        left, right = (self.in_decimals.whole(side) for side in (witness.expected, witness.claimed))
        sides: list[Part] = ["the left side is ", left, " and the right side is ", right]
        where: list[Part] = [f.joined(",", *values), " and "] if values else []
        yield Sentence("A counterexample: ", *sides, ", with ", *where, "these probabilities.")
        rows: list[list[Part]] = [[self.before_data.whole(x), self.in_decimals.whole(p)] for x, p in witness.chances]
        yield Tabular(["event", "probability"], rows)


def _in_one_line(reason: str) -> str:
    """A cause, its advice and any choice of spellings."""
    cause, _, advice = reason.partition("\n")
    opening, *ways = advice.split("\n  ")
    choice = f"Write {' or '.join(f'`{way}`' for way in ways)}" if ways else opening
    return " ".join(f"{cause}. {choice}".split()).removesuffix(".")


def _labels(claim: Claim) -> set[Label]:
    if isinstance(claim, Amount):
        return set(claim.value.atoms(Label))
    return set().union(*map(_labels, entries_of(claim)))
