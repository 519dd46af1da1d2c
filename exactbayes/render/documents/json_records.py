"""Answers as the records that `--json` prints."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Implicit, Whole
from exactbayes.calculus.algebra.spans import Span
from exactbayes.cutoffs import LONGEST_JSON_EXACT
from exactbayes.model.answers import Answer, Distribution, Key, Marginal, Piece, Range, Value, Values, Withheld
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.matrices import KnownEntry, entry_names
from exactbayes.model.questions import ask_of
from exactbayes.render.documents.answer_writer import as_one_formula
from exactbayes.render.documents.style import Style
from exactbayes.render.formulas.decimals import ALL_DIGITS, asks_chance, is_numeric, proven_digits
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.structure import brackets
from exactbayes.render.formulas.symbol_names import name_form
from exactbayes.render.formulas.sympy_text import sympy_text

Record = dict[str, Any]
Json = str | list["Json"] | None


def record(answer: Answer, style: Style) -> Record:
    is_chance, answer = asks_chance(answer.find.question), _with_vectors_named(as_one_formula(answer))
    match answer:
        case Value():
            body = {"kind": "value", **_numbers(answer.exact, style, is_chance)}
            if answer.sides:
                body["sides"] = [exact(value, style) for _, value in answer.sides]
        case Values():
            body = {"kind": "values", **_numbers(sp.Tuple(*answer.exact), style, is_chance)}
        case Range():
            body = {"kind": "range", **_numbers(sp.Tuple(answer.low, answer.high), style, is_chance)}
            if answer.low_open or answer.high_open:
                body["open"] = [answer.low_open, answer.high_open]
            if answer.whole:
                body["whole"] = True
        case Distribution():
            body = {"kind": "distribution", **_distribution(answer, style)}
        case Withheld():
            body = {"kind": "withheld"}
        case _:
            from exactbayes.render.documents.verdict_blocks import verdict_record  # most files have no checks

            body = verdict_record(answer, style)
    place = answer.find.place
    notes = {"provisos": [sympy_text(proviso) for proviso in answer.provisos], "remarks": list(answer.remarks)}
    said = {key: sentences for key, sentences in notes.items() if sentences}
    return {"line": place.line if place else None, **body, "question": answer.find.text, **said}


def _with_vectors_named(answer: Answer) -> Answer:
    """With the components of each vector after the bar as the entries of a matrix symbol."""
    names = {own: KnownEntry(entry) for own, entry in entry_names(answer.find).items()}
    if not names:
        return answer

    def named(value: sp.Basic) -> sp.Basic:
        return value.xreplace(names)

    match answer := replace(answer, provisos=tuple(map(named, answer.provisos))):
        case Value():
            return replace(answer, exact=named(answer.exact))
        case Values():
            return replace(answer, exact=tuple(map(named, answer.exact)))
        case Distribution():
            law = answer.law and replace(answer.law, arguments=tuple(map(named, answer.law.arguments)))
            return replace(answer, marginal=answer.marginal.substituted(names), law=law)
    return answer


def exact(value: sp.Basic, style: Style) -> Json:
    """Text, a list for a tuple, or None for a number that has no formula or too long a one."""
    if isinstance(value, sp.Tuple):
        return [exact(part, style) for part in value]
    if not value.is_Rational and value.has(Implicit):
        return None
    numbers = [value] if value.is_Rational else value.atoms(sp.Rational)
    sizes = (max(abs(number.p), number.q).bit_length() for number in numbers)
    if not style.full and any(bits > 4 * LONGEST_JSON_EXACT for bits in sizes):
        return None
    written = sympy_text(value)
    return written if style.full or len(written) <= LONGEST_JSON_EXACT else None


class _Decimals:
    """Gives the decimals of one result, and keeps the fewest digits that were proven of any."""

    def __init__(self, style: Style, is_chance: bool) -> None:
        self.asked = self.fewest = style.digits or ALL_DIGITS
        self.is_patient, self.is_chance = style.digits is not None, is_chance

    def of(self, value: sp.Basic) -> Json:
        if isinstance(value, sp.Tuple):
            return [self.of(part) for part in value]
        found = proven_digits(value, self.asked, self.is_chance, self.is_patient)
        if found is None:
            return None
        self.fewest = min(self.fewest, found.proven)
        return found.text

    def shortfall(self) -> Record:
        return {"digits": self.fewest} if self.fewest < self.asked else {}


def _holds_number(value: sp.Basic) -> bool:
    return any(map(_holds_number, value)) if isinstance(value, sp.Tuple) else is_numeric(value)


def _numbers(value: sp.Basic, style: Style, is_chance: bool) -> Record:
    numbers = {"exact": exact(value, style)}
    if _holds_number(value):
        decimals = _Decimals(style, is_chance)
        numbers["decimal"] = decimals.of(value)
        numbers |= decimals.shortfall()
    return numbers


def _distribution(answer: Distribution, style: Style) -> Record:
    marginal, law = answer.marginal, answer.law
    body: Record = {"variable": ", ".join(map(_variable_name, marginal.variables))}
    if law:
        body |= {"family": law.family.name, **_parameters(law, style, ask_of(answer.find.question))}
    if marginal.pieces:
        body["exact"] = exact(_formula(marginal), style)
    if marginal.pieces and marginal.pieces[0].spans:
        body["support"] = " or ".join(map(_ranges, _support(marginal)))
    if answer.is_proportional:
        body["proportional"] = True
    if marginal.atoms:
        masses = {_key(key): mass for key, mass in marginal.atoms.items()}
        body["atoms" if marginal.pieces else "table"] = {key: exact(mass, style) for key, mass in masses.items()}
        if all(map(is_numeric, masses.values())):
            decimals = _Decimals(style, is_chance=True)
            body["decimals"] = {key: decimals.of(mass) for key, mass in masses.items()}
            body |= decimals.shortfall()
    return body


def _variable_name(variable: sp.Expr) -> str:
    return text(name_form(str(variable)))


def _parameters(law: Named, style: Style, ask: Ask | None) -> Record:
    """A posterior's parameter is exact or null. In an approximation or a limit, its digits stand in for a null."""
    decimals = _Decimals(style, is_chance=False)

    def written(value: sp.Basic) -> Json:
        if isinstance(value, sp.Tuple):
            return list(map(written, value))
        found = exact(value, style)
        return decimals.of(value) if found is None and ask is not Ask.DISTRIBUTION else found

    def is_unwritten(value: sp.Basic) -> bool:
        if isinstance(value, sp.Tuple):
            return any(map(is_unwritten, value))
        return is_numeric(value) and exact(value, style) is None

    arguments = dict(zip(law.family.parameters, law.arguments, strict=True))
    found: Record = {"parameters": {name: written(value) for name, value in arguments.items()}}
    if unwritten := {name: decimals.of(value) for name, value in arguments.items() if is_unwritten(value)}:
        found["parameter_decimals"] = unwritten
    return found | decimals.shortfall()


def _key(key: Key) -> str:
    return ", ".join(map(sympy_text, key))


def _formula(marginal: Marginal) -> sp.Expr:
    if len(marginal.pieces) == 1:
        return marginal.pieces[0].formula
    formula = sp.S.Zero
    for piece in reversed(marginal.pieces):
        formula = Choice(_region(marginal.variables, piece), piece.formula_in_case, formula)
    return formula


def _region(variables: tuple[sp.Symbol, ...], piece: Piece) -> sp.Basic:
    return piece.region(variables).xreplace({Whole(x): sp.true for x in variables})


def _support(marginal: Marginal) -> list[Piece]:
    """The pieces, with those that touch joined. Their formulas mean nothing."""
    found = [marginal.pieces[0]]
    for piece in marginal.pieces[1:]:
        (*outer, span), (*earlier, below) = piece.spans, found[-1].spans
        if earlier == outer and found[-1].case == piece.case and _touch(below, span):
            found[-1] = replace(piece, spans=(*outer, replace(below, high=span.high, high_open=span.high_open)))
        else:
            found.append(piece)
    return found


def _ranges(piece: Piece) -> str:
    spans = ", ".join(map(_span, piece.spans))
    return spans if piece.case == sp.true else f"({spans} if {sympy_text(piece.case)})"


def _touch(below: Span, above: Span) -> bool:
    gap, open_ends = above.low - below.high, below.high_open + above.low_open
    if below.integer or above.integer:
        return bool(below.integer == above.integer and gap + open_ends == 1)
    return bool(gap == 0 and open_ends < 2)


def _span(span: Span) -> str:
    if span.integer:
        return f"{{{sympy_text(span.low + int(span.low_open))}..{sympy_text(span.high - int(span.high_open))}}}"
    opening, closing = brackets(span)
    return f"{opening}{sympy_text(span.low)}, {sympy_text(span.high)}{closing}"
