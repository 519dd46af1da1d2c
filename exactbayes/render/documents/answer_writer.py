"""What is said of a value, a list of values, a range or a distribution."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from heapq import nlargest

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Implicit, Label, Whole
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.checking.targets import is_array
from exactbayes.inference.restating.book_forms import as_printed
from exactbayes.inference.restating.shorthands import letters_in
from exactbayes.model.answers import Answer, Distribution, Key, Marginal, Piece, Range, Value, Values, Withheld
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.laws import Law, expressions
from exactbayes.model.matrices import gives_entries
from exactbayes.model.questions import Query, ask_of
from exactbayes.model.sequences import Statistic
from exactbayes.render.documents.blocks import Aside, Block, Equation, Part, Sentence, Tabular
from exactbayes.render.documents.number_writer import NumberWriter, why_open
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.as_typed import worked_out_question
from exactbayes.render.formulas.decimals import (
    is_numeric,
    is_open,
)
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.long_numbers import is_rounded
from exactbayes.render.formulas.matrix_forms import of_full_rank
from exactbayes.render.formulas.question_forms import (
    DATA,
    DOTS,
    givens_of,
    key_form,
    within_form,
    words,
)
from exactbayes.render.formulas.rounded_forms import FEW_DIGITS, formula_form, rounded_law
from exactbayes.render.formulas.structure import brackets

LONGEST_TABLE = 30
_LONGEST_DENSITY = 32  # characters of one that is shown though its law has a name
_LONGEST_MASS = 64  # characters of an exact probability in a table


def as_one_formula(answer: Answer) -> Answer:
    """A vector of answers that hold a vector left symbolic, as a formula in that vector. Any other as it is."""
    if not (isinstance(answer, Values) and gives_entries(answer.find.question)):
        return answer
    from exactbayes.inference.questions.entrywise import in_matrix_form  # few questions are vectors

    return in_matrix_form(answer)


class AnswerWriter(NumberWriter):
    """Writes the parts of one answer."""

    def blocks(self, answer: Answer) -> list[Block]:
        answer = as_printed(as_one_formula(answer))
        match answer:
            case Value():
                blocks = list(self.value(answer))
            case Values():
                blocks = list(self.values(answer))
            case Range():
                blocks = list(self.range(answer))
            case Distribution():
                blocks = list(self.distribution(answer))
            case _:
                assert isinstance(answer, Withheld)
                blocks = [Sentence(self.question(), " is kept back, since the file checks an answer to it.")]
        return blocks + self.afterword(answer)

    def afterword(self, answer: Answer) -> list[Block]:
        """The provisos, the notes gathered so far, and the remarks."""
        provisos = [Sentence("provided that ", *self._in_words(sp.And(*answer.provisos)))] if answer.provisos else []
        notes = [Aside(note) if "--full" in note else Sentence(note) for note in dict.fromkeys(self.notes)]
        return [*provisos, *notes, *map(Sentence, answer.remarks)]

    def _in_words(self, condition: Boolean) -> list[Part]:
        conditions = clauses(condition)
        wholes = sorted((x.args[0] for x in conditions if isinstance(x, Whole)), key=sp.default_sort_key)
        ranks = {x: matrix for x in conditions if (matrix := of_full_rank(x)) is not None}
        rest = sp.And(*(x for x in conditions if not isinstance(x, Whole) and x not in ranks))
        parts: list[Part] = [part for x in wholes for part in (" and ", self.layout.whole(x))]
        if wholes:
            parts.append(" are whole numbers" if wholes[1:] else " is a whole number")
        for matrix in ranks.values():
            parts += [" and ", self.layout.whole(matrix), " has full column rank"]
        if rest is not sp.true:
            parts += [" and ", self.layout.whole(rest)]
        return parts[1:]

    def question(self) -> Form:
        question, typed = self.find.question, " ".join(self.find.text.split())
        form = worked_out_question(self.find) or self.as_typed.whole(question)
        if ask_of(question) is Ask.EVIDENCE and givens_of(question) and typed.startswith("evidence"):
            typed = f"({typed})"  # its condition must not run into the `=` that follows
        return f.Spelt(typed, form) if typed else form

    def value(self, answer: Value) -> Iterator[Block]:
        yield Equation(self.question(), self.stated(answer.exact), self._support(answer))
        for question, value in answer.sides:
            if question != value:
                yield Equation(self.as_typed.whole(question), self.stated(value))

    def _support(self, answer: Value) -> Form | None:
        """Where a density or a likelihood holds."""
        if self._gives is not Gives.FUNCTION:
            return None
        variables = {x for x in answer.exact.free_symbols if not isinstance(x, Statistic)}
        variables -= {*self.notation.constants, *self.find.question.held}
        bounds = [condition for condition in answer.facts.conditions if condition.free_symbols & variables]
        return self.as_measured.whole(sp.And(*bounds)) if bounds else None

    def values(self, answer: Values) -> Iterator[Block]:
        values = answer.exact
        if is_array(answer):
            yield Equation(self.question(), self.stated(sp.Tuple(*values)))
        elif self._gives is Gives.INTERVAL:
            pieces = [self._listed(values[start : start + 2], "[", "]") for start in range(0, len(values), 2)]
            if len(pieces) > 1:
                yield Sentence(self.question(), f" has {len(pieces)} pieces:")
            for count, rights in enumerate(pieces, 1):
                yield Equation(words(f"piece {count}") if len(pieces) > 1 else self.question(), rights)
        elif not values:
            yield Sentence(self.question(), ": there is none")
        elif len(values) > LONGEST_TABLE and not self.style.full:
            *first, last = (self._each(value) for value in (*values[:5], values[-1]))
            yield Equation(self.question(), [("=", f.Group("{", (*first, DOTS, last), "}"))])
            self._left_out(f"{len(values):,} values", "them all")
        else:
            yield Equation(self.question(), self._listed(values, *("{}" if len(values) > 1 else ("", ""))))

    def range(self, answer: Range) -> Iterator[Block]:
        (sign, first), *rest = self._listed([answer.low, answer.high], *brackets(answer))
        yield Equation(self.question(), [("in", first), *rest])
        if answer.whole:
            self.notes.append("whole numbers only")
        if sign != "=":
            self.notes.append("the ends are rounded")

    def distribution(self, answer: Distribution) -> Iterator[Block]:
        marginal, is_posterior = answer.marginal, ask_of(self.find.question) in (Ask.DISTRIBUTION, Ask.DENSITY)
        if law := answer.law or answer.compound:
            form, is_near = self.law(law)
            yield Equation(self.question(), [("~", form)])
            arguments = sp.Tuple(*expressions(law))
            if is_near and self.longest_fraction and not arguments.has(Implicit):
                self.notes.append("the parameters are rounded")
            self._note_rounding(arguments)
            if arguments.has(Implicit) and not is_posterior:
                self.notes.append("no closed form; the digits are proven")
            if not (marginal.atoms or (is_posterior and self._shows_density(answer))):  # the name says it all
                return
        elif is_posterior or marginal.atoms:
            yield Sentence("The distribution of ", self.question(), ":")
        subjects = [self.layout.whole(variable) for variable in marginal.variables]
        for piece in marginal.pieces:
            counts = (x for x, span in zip(marginal.variables, piece.spans, strict=False) if span.integer)
            notation = replace(self.notation, wholes=self.notation.wholes.union(counts))
            formula, where = piece.formula_in_case, self.region(marginal, piece)
            is_mass = bool(piece.spans) and all(span.integer for span in piece.spans)
            typed, typeset = ("P", "P") if is_mass else (self.density_name, self.notation.density)
            left = self._given(typed, typeset, subjects) if is_posterior else self.question()
            if textbook := self._textbook_form(answer):
                yield Equation(left, [("=", textbook)], where)
                continue
            self._note_rounding(formula)
            sign = "≈" if is_rounded(formula, self.notation) else "="
            yield Equation(
                left,
                [("propto" if answer.is_proportional else sign, formula_form(formula, notation, self.layout_for))],
                where,
            )
        if answer.is_proportional:
            self.notes.append("it is improper, and given up to a constant")
        yield from self._constants(marginal)
        if marginal.atoms:
            if marginal.pieces:
                yield Sentence("with these point masses:")
            yield self._table(marginal, subjects)

    def law(self, law: Law) -> tuple[Form, bool]:
        """Its form, and whether a rounded decimal stands for any of its arguments."""
        notation = self.as_measured.notation
        digits = self.style.digits or min(notation.digits, self.most_digits)
        return rounded_law(law, replace(notation, digits=digits), self.layout_for, self.longest_fraction)

    def region(self, marginal: Marginal, piece: Piece) -> Form | None:
        """Where the piece's formula holds."""
        pairs = zip(marginal.variables, piece.spans, strict=False)
        spans = [within_form(self.layout.whole(x), span, self.as_measured) for x, span in pairs]
        if piece.case != sp.true:
            spans.append(self.as_measured.whole(piece.case))
        return f.joined(",", *spans) if spans else None

    def _shows_density(self, answer: Distribution) -> bool:
        """Whether a named law is followed by its density: if that was asked for, or is short."""
        if self.style.full or ask_of(self.find.question) is Ask.DENSITY:
            return True
        formulas = answer.marginal.formulas
        is_lettered = any(map(letters_in, expressions(answer.law))) if answer.law else False
        return len(formulas) == 1 and not is_lettered and self._fits(formulas[0], _LONGEST_DENSITY)

    def _textbook_form(self, answer: Distribution) -> Form | None:
        """The family's own formula with the arguments put in, where multiplying out would give long numbers."""
        law, marginal = answer.law, answer.marginal
        numbers = marginal.pieces[0].formula.atoms(sp.Rational)
        if not law or len(marginal.pieces) > 1 or not all(x.is_Rational for x in law.arguments):
            return None
        if all(max(abs(x.p), x.q) < 10**7 for x in numbers):
            return None
        from exactbayes.derivation.written import Slot, meaning  # few answers need these
        from exactbayes.render.formulas.unevaluated import UnevaluatedLayout

        named = zip(law.family.parameters, law.arguments, strict=True)
        slots = [x if x.is_Integer else Slot(name, x) for name, x in named]
        hand = UnevaluatedLayout(self.notation, dict(self.find.model.numerals))
        formula = law.family.density(*marginal.variables, *slots)
        formula = formula.replace(lambda part: part.is_Pow, lambda power: power.base ** meaning(power.exp))
        return hand.whole(formula) if formula.has(Slot) and not hand.is_rounded(formula) else None

    def _given(self, typed: str, typeset: str, subjects: list[Form]) -> Form:
        """A density or a mass of the subjects, under these two names, given what the question is given."""
        question = self.find.question
        givens = [self.as_typed.whole(x) for x in givens_of(question)] if isinstance(question, Query) else []
        seen = [*givens, DATA] if self.notation.observed else givens
        in_text, in_latex = f.conditioned(subjects, givens), f.conditioned(subjects, seen)
        return f.Spelt(f.Call(typed, (in_text,)), f.Call(typeset, (in_latex,)))

    def _constants(self, marginal: Marginal) -> Iterator[Block]:
        """The digits of each normalizing constant that has no closed form."""
        formulas = [piece.formula for piece in marginal.pieces]
        if any(map(is_open, formulas)):
            self.notes.append(why_open(formulas))
        for constant in dict.fromkeys(x for formula in formulas for x in _open_numbers(formula)):
            if digits := self._as_asked(constant):
                yield Equation(self.layout.whole(constant), [("≈", f.number(digits))])

    def _table(self, marginal: Marginal, subjects: list[Form]) -> Tabular:
        keys = self._kept(marginal.atoms)
        masses = {key: marginal.atoms[key] for key in keys if key}
        has_digits = any(is_numeric(mass) and not mass.is_Integer for mass in masses.values())
        are_short = (not is_open(mass) and self._fits(mass, _LONGEST_MASS) for mass in masses.values())
        is_exact = self.style.full or not all(map(is_numeric, masses.values())) or all(are_short)
        if not is_exact:
            self._left_out("the exact probabilities are long", "them")
        header: list[Part] = [*subjects, "probability"] if is_exact or has_digits else [*subjects]
        if is_exact and has_digits:
            header.append("decimal")
        rows: list[list[Part]] = []
        for key in keys:
            if key is None:
                rows.append([DOTS, *[""] * (len(header) - 1)])
                continue
            row: list[Part] = [x.name if isinstance(x, Label) else key_form((x,), self.as_measured) for x in key]
            if is_exact:
                row.append(formula_form(masses[key], self.notation, self.layout_for))
            if has_digits:
                if is_exact:
                    digits = self._decimal(masses[key], is_chance=True)
                else:
                    digits = self._as_asked(masses[key], is_chance=True, usual=FEW_DIGITS)
                row.append(f.number(digits) if digits else "")
            rows.append(row)
        return Tabular(header, rows)

    def _kept(self, atoms: dict[Key, sp.Expr]) -> list[Key | None]:
        """The rows to show, with None for each gap. A long table keeps its ends and its most probable rows."""
        keys = list(atoms)
        if self.style.full or len(keys) <= LONGEST_TABLE:
            return list(keys)
        places, which = list(range(12)), "first"
        if all(mass.is_Rational for mass in atoms.values()):
            sizes = [(mass.p << 64) // mass.q for mass in atoms.values()]
            places, which = nlargest(12, range(len(keys)), key=sizes.__getitem__), "most probable"
        self._left_out(f"{len(keys):,} rows, of which the {which} and the ends are shown", "them all")
        kept: list[Key | None] = []
        shown = sorted({0, *places, len(keys) - 1})
        for before, place in zip([-1, *shown], shown, strict=False):
            kept += [None, keys[place]] if place > before + 1 else [keys[place]]
        return kept


def _open_numbers(formula: sp.Basic) -> Iterator[sp.Expr]:
    if not isinstance(formula, sp.Integral | sp.Sum):
        for part in formula.args:
            yield from _open_numbers(part)
    elif is_numeric(formula) and is_open(formula):
        yield formula
