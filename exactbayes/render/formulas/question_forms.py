"""Questions, spans and laws as forms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Protocol

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import shape_of
from exactbayes.calculus.algebra.spans import Span
from exactbayes.model import laws
from exactbayes.model.asks import Ask, Takes
from exactbayes.model.questions import REST, Query, ask_of
from exactbayes.model.shares import Repeated
from exactbayes.model.spellings import spelled
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.structure import brackets

DATA = f.Upright("data")
REALS = f.Spelt("Reals", r"\mathbb{R}")
DOTS = f.Spelt("...", r"\dots")


class PartLayout(Protocol):
    """What lays out the expressions inside a question, a span or a law."""

    notation: Notation

    def whole(self, value: sp.Basic) -> Form: ...
    def forms(self, values: Iterable[sp.Basic]) -> tuple[Form, ...]: ...


def givens_of(query: Query) -> tuple[sp.Basic, ...]:
    """What stands after its `|`."""
    return query.held if query.given is sp.true else (query.given, *query.held)


def conditions_of(query: Query, layout: PartLayout) -> tuple[Form, ...]:
    """What a book writes after its `|`: the data too, unless they are among the rest."""
    record, givens = query.ask.record, _by_vectors(givens_of(query), layout)
    is_given_data = layout.notation.observed and not (record.of_data or record.ignores_data or record.of_answers)
    return (*givens, DATA) if is_given_data and REST not in query.held else givens


def _by_vectors(values: Sequence[sp.Basic], layout: PartLayout) -> tuple[Form, ...]:
    """Their forms, with a vector's name in the place of all its components."""
    vectors = [(vector, name) for vector, name in layout.notation.vectors.items() if set(vector) <= set(values)]
    names = {x: name for vector, name in vectors for x in vector}
    kept = dict.fromkeys(names.get(x, x) for x in values)
    return tuple(f.Name(x) if isinstance(x, str) else layout.forms([x])[0] for x in kept)


def question_form(query: Query, layout: PartLayout) -> Form:
    """In text, the question as it is typed; in LaTeX, with a book's letter and given the data."""
    record, subjects = query.ask.record, subject_forms(query, layout)
    if Takes.ACTION in record.takes:
        *others, action, allowed = subjects
        if isinstance(allowed, f.Group):
            action = f.joined("in", action, f.Group("{", allowed.items, "}"))
        elif query.subjects[-1] is not sp.true:
            action = allowed
        return f.Call(record.word, (*others, action))
    if query.ask.is_about_a_symbol:
        return f.Call(record.word, subjects)
    givens, seen = layout.forms(givens_of(query)), conditions_of(query, layout)
    if query.ask is Ask.DISTRIBUTION:  # it is asked for by its subjects alone
        subjects = (f.Group("(", subjects, ")"),) if len(subjects) > 1 else subjects
        return f.Spelt(f.conditioned(subjects, givens), f.conditioned(subjects, seen))
    word = record.typed_as or record.word
    letter = layout.notation.density if record.letter in f.DENSITY_LETTERS else record.letter
    typed = _asked(word, subjects, givens) if subjects else f.Name(word)
    if givens and not subjects:
        typed = f.Group("(", (f.conditioned([typed], givens),), ")")
    return f.Spelt(typed, _asked(letter or word, subjects, seen))


def subject_forms(query: Query, layout: PartLayout) -> tuple[Form, ...]:
    """A question among them that has a bar of its own is in brackets, and so are several data."""

    def subject(value: sp.Basic, is_data: bool) -> Form:
        if is_data:
            items = layout.forms(value)
            return items[0] if len(items) == 1 else f.Group("(", items, ")")
        if isinstance(value, sp.Tuple) and value in layout.notation.vectors:
            return f.Name(layout.notation.vectors[value])
        (form,) = layout.forms([value])
        if ask_of(value) is Ask.DISTRIBUTION and isinstance(form, f.Spelt):
            return f.Spelt(*(f.Group("(", (x,), ")") if isinstance(x, f.Infix) else x for x in (form.text, form.latex)))
        return form

    if query.ask.record.takes == (Takes.VALUES,) and query.subjects[1:] and query.args[1] in layout.notation.vectors:
        return (f.Name(layout.notation.vectors[query.args[1]]),)
    has_data = query.ask.record.takes[:1] == (Takes.DATA,)
    return tuple(subject(value, has_data and place == 0) for place, value in enumerate(query.subjects))


def _asked(name: str, subjects: Sequence[Form], givens: Sequence[Form]) -> Form:
    subjects = subjects or [DATA]
    return f.Call(name, (f.conditioned(subjects, givens),) if givens else tuple(subjects))


def span_form(span: Span, layout: PartLayout) -> Form:
    """`[0, 1)` or `{0..n}`."""
    if span.integer:
        return grid_form(span.low + int(span.low_open), span.high - int(span.high_open), sp.S.One, layout)
    opening, closing = brackets(span)
    return f.Group(opening, (layout.whole(span.low), layout.whole(span.high)), closing)


def grid_form(first: sp.Expr, last: sp.Expr, step: sp.Expr, layout: PartLayout) -> Form:
    low, second, high = map(layout.whole, (first, first + step, last))
    typed = (f.joined("..", low, high),) if step == 1 else (low, f.joined("..", second, high))
    shown: tuple[Form, ...]
    if first == -sp.oo:
        shown = (DOTS, f.Number("0"), f.Number("1"), DOTS) if last == sp.oo else (DOTS, high)
    elif last == sp.oo:
        shown = (low, second, DOTS)
    elif last == first + step:
        shown = (low, high)
    else:
        shown = (low, DOTS, high) if step == 1 else (low, second, DOTS, high)
    return f.Spelt(f.Group("{", typed, "}"), f.Group("{", shown, "}"))


def within_form(x: Form, span: Span, layout: PartLayout) -> Form:
    """`0 <= x <= 1`, `x > 0` or `k in {0..n}`."""
    if span.integer:
        return f.joined("in", x, span_form(span, layout))
    low, high = layout.whole(span.low), layout.whole(span.high)
    above, below = ("<" if bracket in "()" else "<=" for bracket in brackets(span))
    if (span.low == -sp.oo) == (span.high == sp.oo):
        between = f.Infix((low, x, high), (above, below))
        return f.Spelt(between, f.joined("in", x, REALS)) if span.low == -sp.oo else between
    return f.joined(below, x, high) if span.low == -sp.oo else f.joined(above.replace("<", ">"), x, low)


def law_form(law: laws.Law, layout: PartLayout) -> Form:
    """What stands after `~`: in text as it is typed, and in LaTeX as a book names it, which `book_laws` reads back."""
    match law:
        case laws.Named():
            arguments = tuple(_keyed(keyword, layout.whole(value)) for keyword, value in spelled(law))
            return f.NamedLaw(f.Call(law.family.name, arguments), _in_a_book(law, arguments, layout), law.family)
        case laws.Point():
            typed = f.Call("Point", (layout.whole(law.value),))
            is_taken = any(name.startswith("delta") for name in layout.notation.names)
            return typed if is_taken else f.Spelt(typed, f.Indexed(f.Name("delta"), typed.arguments))
        case laws.Table():
            rows = [f.joined(":", key_form(key, layout), layout.whole(weight)) for key, weight in law.rows]
            shown = rows if layout.notation.longest is None or len(rows) <= 12 else [*rows[:6], DOTS, rows[-1]]
            table = f.Group("{", tuple(shown), "}")
            return phrase("proportional", table) if law.proportional else table
        case laws.UniformGrid():
            return f.joined("", words("Uniform"), grid_form(law.first, law.last, law.step, layout))
        case laws.Formula():
            spans = f.joined(",", *(span_form(span, layout) for span in law.spans))
            return phrase("proportional" if law.proportional else "density", layout.whole(law.density), "on", spans)
        case laws.Jeffreys():
            return phrase("Jeffreys on", f.joined(",", *(span_form(span, layout) for span in law.spans)))
        case laws.Fixed():
            return phrase("fixed in", span_form(law.span, layout))
        case laws.Mixture():
            parts = [(layout.whole(weight), law_form(part, layout)) for weight, part in law.parts]
            typed = f.Call("Mixture", tuple(f.joined(":", *part) for part in parts))
            if not all(isinstance(part, laws.Named | laws.Point) for _, part in law.parts):
                return typed
            return f.Spelt(typed, f.Sum(tuple(("+", f.Factors(part)) for part in parts)))
        case laws.Truncated():
            cut = f.Spelt("truncated to", f.Upright("restricted to"))
            return phrase(law_form(law.law, layout), cut, span_form(law.span, layout))
        case laws.Urn(laws.UniformGrid(first, last, step)):
            return phrase("draw from", grid_form(first, last, step, layout))
        case laws.Urn(contents):
            assert isinstance(contents, laws.Table)
            return phrase("draw from", law_form(laws.Table(contents.rows), layout))


def _keyed(keyword: str, value: Form) -> Form:
    typeset = phrase("counting" if keyword == "count" else keyword, value)
    return f.Spelt(f.joined("", words(f"{keyword}="), value), typeset) if keyword else value


def _in_a_book(law: laws.Named, arguments: tuple[Form, ...], layout: PartLayout) -> Form:
    book = law.family.book
    head: Form = f.Spelt(law.family.name, book.symbol)
    vectors = [place for place, key in enumerate(law.family.parameters) if law.family.depths.get(key) == 1]
    for place in vectors:
        if isinstance(vector := arguments[place], f.Group):
            if len(arguments) == 1:  # Dirichlet(1, 2, 3)
                arguments = vector.items if vector.items[1:] else arguments
            elif law.family.shape:
                arguments = (*arguments[:place], column_form(vector.items), *arguments[place + 1 :])
    if law.family.name == "Dirichlet" and isinstance(law.arguments[0], Repeated):
        item, count = map(layout.whole, law.arguments[0].args)
        arguments = (f.Factors((item, f.Call("ones", (count,)))),)
    if book.spread:
        arguments = (*arguments[:-1], _spread(law, layout))
    if book.subscript == "size":
        head = f.Indexed(head, (layout.whole(sp.S(shape_of(law.arguments[0])[0])),))
    elif book.subscript:
        head, arguments = f.Indexed(head, arguments[:1]), arguments[1:]
        is_standard = law.arguments[1:] == (0, 1) and book.symbol not in layout.notation.names
        if is_standard or not arguments:
            return head
    return f.Applied(head, arguments)


def _spread(law: laws.Named, layout: PartLayout) -> Form:
    """The variance or the squared scale, from the last argument as it was written."""
    keyword, value = law.written[-1] if law.written else (law.family.parameters[-1], law.arguments[-1])
    if keyword == "precision":
        if not law.family.shape:
            return layout.whole(1 / value)
        is_plain = isinstance(value, sp.MatrixExpr) and not value.is_MatAdd
        return layout.whole(value.inverse()) if is_plain else f.Call("inverse", (layout.whole(value),))
    if keyword in ("var", "cov"):
        return layout.whole(value)
    root = layout.whole(value)
    return f.Power(root, f.Number("2")) if isinstance(root, f.Number) and value != 1 else layout.whole(value**2)


def column_form(items: Sequence[Form]) -> Form:
    """A vector. A short one is typeset as a column."""
    listed = f.Group("[", tuple(items), "]")
    rows = tuple(f.Group("[", (item,), "]") for item in items)
    return f.Spelt(listed, f.Call("rows", rows)) if 1 < len(items) <= 6 else listed


def key_form(key: tuple[sp.Basic, ...], layout: PartLayout) -> Form:
    parts = tuple(map(layout.whole, key))
    return parts[0] if len(parts) == 1 else f.Group("(", parts, ")")


def words(text: str) -> Form:
    return f.Spelt(text, f.Upright(text))


def phrase(*parts: str | Form) -> Form:
    """Words and formulas, with spaces between them."""
    return f.joined(" ", *(words(part) if isinstance(part, str) else part for part in parts))
