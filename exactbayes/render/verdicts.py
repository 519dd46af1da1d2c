"""What is said of a checked answer: how it was read, the verdict, where it goes wrong and why."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes.calculus.nodes import Label
from exactbayes.checking.verdict import Grade, Verdict, Witness
from exactbayes.language.claims import Amount, Claim, Several, Spread, Term
from exactbayes.language.source import shortened
from exactbayes.model.answers import Answer, Distribution
from exactbayes.model.questions import Query
from exactbayes.render import forms as f
from exactbayes.render.answers import Writer, answer_blocks
from exactbayes.render.blocks import Block, Equation, Part, Sentence, Table, printed
from exactbayes.render.forms import Form
from exactbayes.render.layout import Layout
from exactbayes.render.questions import law_form
from exactbayes.render.style import Style
from exactbayes.render.text import text
from exactbayes.render.typed import typed_form

_SHORT = 30  # characters of a term that feedback repeats


def verdict_blocks(verdict: Answer, writer: Writer) -> Iterator[Block]:
    assert isinstance(verdict, Verdict)
    feedback = _Feedback(verdict, writer)
    if verdict.terms:
        yield Equation(writer.question(), [(term.relation, feedback.form(term)) for term in verdict.terms])
    else:
        yield Sentence(writer.question(), f" {verdict.relation} {shortened(verdict.typed)}".rstrip())
    yield from feedback.blocks()


def feedback(verdict: Verdict, style: Style) -> str:
    """On one line, and without the question."""
    lines = []
    for block in _Feedback(verdict, Writer(verdict.find, style)).blocks():
        if isinstance(block, Table):
            rows = (": ".join(printed([Sentence(cell)], "text") for cell in row[:2]) for row in block.rows)
            lines.append(f"{{{', '.join(rows)}}}")
        else:
            lines.append(printed([block], "text"))
    return " ".join(" ".join(lines).split())


def verdict_record(verdict: Answer, style: Style) -> dict[str, Any]:
    assert isinstance(verdict, Verdict)
    reader = _Feedback(verdict, Writer(verdict.find, style))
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
    def __init__(self, verdict: Verdict, writer: Writer) -> None:
        self.verdict, self.writer, self.hints = verdict, writer, writer.style.hints
        self.before_data = Layout(replace(writer.notation, observed=False))
        self.in_decimals = Layout(replace(writer.notation, decimals=True))

    def form(self, term: Term) -> Form:
        if not term.tree:
            return self._value(term.claim)
        return typed_form(term.tree, frozenset(label.name for label in _labels(term.claim)))

    def _value(self, claim: Claim) -> Form:
        if isinstance(claim, Several):
            return f.Group(
                "[" if claim.ordered else "{", tuple(map(self._value, claim.items)), "]" if claim.ordered else "}"
            )
        layout = self.in_decimals if claim.figures else self.writer.layout
        return layout.whole(claim.value) if isinstance(claim, Amount) else law_form(claim.law, layout)

    def blocks(self) -> Iterator[Block]:
        verdict = self.verdict
        reason = _in_one_line(verdict.reason)
        match verdict.grade:
            case Grade.CORRECT:
                yield Sentence("correct", *self._reading(verdict.terms[-1]), ".")
                return
            case Grade.ROUNDED:
                yield Sentence("rounded: right to the digits shown", *self._reading(verdict.terms[-1]), ".")
            case Grade.UNREADABLE:
                yield Sentence(f"unreadable: {reason}{'.' * (reason[-1:] != '?')}")
                return
            case Grade.UNDECIDED:
                yield Sentence(f"undecided: {reason or 'it could be proven neither right nor wrong'}.")
            case Grade.WRONG:
                yield from self._wrong(reason)
        if verdict.right and not self.hints:
            first, *rest = answer_blocks(verdict.right, self.writer.style)
            is_named = (
                isinstance(verdict.right, Distribution) and verdict.right.law and not verdict.right.marginal.atoms
            )
            yield from (Sentence("The exact answer:"), first)
            yield from [] if is_named and all(term.relation == "~" for term in verdict.terms) else rest

    def _reading(self, term: Term, opening: str = "; it reads as ") -> list[Part]:
        """The term's value, or its arguments' names, where those are not plain to see."""
        claim, typed = term.claim, text(self.form(term))
        if isinstance(claim, Spread):
            named = self._value(claim)
            return [opening, named] if text(named).count("=") > typed.count("=") else []
        if isinstance(claim, Several) or claim.value.free_symbols or claim.value.has(Query):
            return []
        is_plain = claim.lone and not (term.tree and term.tree.bare.kind in ("pair", "compare", "dots"))
        number = self._number(claim.value)
        return [] if is_plain or text(self.writer.layout.whole(claim.value)) == typed else [opening, *number]

    def _number(self, value: sp.Expr) -> list[Part]:
        """With its decimal; or the decimal alone, if it is long."""
        rights = self.writer.stated(value)
        (sign, first), *rest = rights[-1:] if len(text(rights[0][1])) > 12 else rights
        return ["about " * (sign == "≈"), f.Chain((first, rest[0][1]), (rest[0][0],)) if rest else first]

    def _wrong(self, reason: str) -> Iterator[Block]:
        verdict = self.verdict
        if not verdict.terms:
            yield Sentence(f"wrong: {reason}.")
            return
        link = verdict.link or 1
        term, is_chain = verdict.terms[link - 1], len(verdict.terms) > 1
        opening = f"wrong at step {link}" if is_chain else "wrong"
        yield Sentence(opening, f": {reason}" * bool(reason), *self._reading(term), ".")
        if verdict.mistake == "arithmetic" and (before := self._reading(verdict.terms[link - 2], "")):
            yield Sentence("The step before it comes to ", *before, ".")
        elif verdict.explanation:
            name = form if len(text(form := self.form(term))) <= _SHORT else "this step" if is_chain else "this"
            words = (word if isinstance(word, str) else self.before_data.whole(word) for word in verdict.explanation)
            is_certain = verdict.mistake in ("restated", "early-rounding", "arithmetic")
            yield Sentence("Note that " if is_certain else "Likely mistake: ", name, " ", *words, ".")
        if verdict.witness:
            yield from self._witness(verdict.witness, link)

    def _witness(self, witness: Witness, link: int) -> Iterator[Block]:
        whole = self.writer.as_measured.whole
        point = (
            f.joined(",", *(f.joined("=", whole(x), whole(at)) for x, at in witness.point)) if witness.point else None
        )
        claimed, expected = map(self._number, (witness.claimed, witness.expected))
        if witness.chances:
            sides = (self.in_decimals.whole(side) for side in (witness.expected, witness.claimed))
            where: list[Part] = [", with ", point] if point else []
            yield Sentence(
                "A counterexample",
                *where,
                ": the left side is ",
                next(sides),
                " and the right side ",
                next(sides),
                " if",
            )
            rows = [[self.before_data.whole(event), self.in_decimals.whole(mass)] for event, mass in witness.chances]
            yield Table(["event", "probability"], rows)
        elif point or witness.entry:
            place: list[Part] = ["At ", point, f" {witness.entry or 'it'}"] if point else [f"Here {witness.entry}"]
            rest: list[Part] = [", which is not right"] if self.hints else [" and should be ", *expected]
            yield Sentence(*place, " is ", *claimed, *rest, ".")


def _in_one_line(reason: str) -> str:
    """A cause, its advice and any choice of spellings."""
    cause, _, advice = reason.partition("\n")
    opening, *ways = advice.split("\n  ")
    choice = f"Write {' or '.join(f'`{way}`' for way in ways)}" if ways else opening
    return " ".join(f"{cause}. {choice}".split()).removesuffix(".")


def _labels(claim: Claim) -> set[Label]:
    if isinstance(claim, Amount):
        return set(claim.value.atoms(Label))
    parts = claim.items if isinstance(claim, Several) else claim.entries.values()
    return set().union(*map(_labels, parts))
