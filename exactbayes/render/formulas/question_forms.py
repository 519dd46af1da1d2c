"""Questions, spans and laws as forms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
from exactbayes.model import laws
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query
from exactbayes.model.spellings import spelled
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form

if TYPE_CHECKING:
    from exactbayes.render.formulas.layout import Layout

DATA = f.Word("data")
DOTS = f.Spelt("...", r"\dots")


def question_form(query: Query, layout: Layout) -> Form:
    ask, subjects = query.ask, list(layout.forms(query.subjects))
    givens = [layout.form(query.given)] * (query.given is not sp.true) + list(layout.forms(query.held))
    if ask in (Ask.ARGMIN, Ask.ARGMAX):
        objective, action, allowed = subjects
        if isinstance(allowed, f.Group):
            action = f.joined("in", action, f.Group("{", allowed.items, "}"))
        elif query.subjects[2] is not sp.true:
            action = allowed
        return f.Call(ask, (objective, action))
    if ask in (Ask.SOLVE, Ask.LEAST):
        return f.Call(ask, tuple(subjects))
    if ask == Ask.DISTRIBUTION and len(subjects) > 1:
        subjects = [f.Group("(", tuple(subjects), ")")]
    typed = _asked("density" if ask == Ask.DENSITY_AT else ask, subjects, givens)
    density = layout.notation.density
    if ask == Ask.EVIDENCE:
        return f.Spelt(typed if givens else f.Name("evidence"), _asked(density, [DATA], givens))
    seen = [DATA] * (layout.notation.observed and ask not in (Ask.LIKELIHOOD, Ask.MLE))
    name = {Ask.DENSITY: density, Ask.DENSITY_AT: density, Ask.LIKELIHOOD: "L", Ask.ENTROPY: "H"}.get(ask, ask)
    return f.Spelt(typed, _asked(name, subjects, givens + seen))


def _asked(name: str, subjects: list[Form], givens: list[Form]) -> Form:
    if givens:
        subjects = [f.joined("|", f.joined(",", *subjects or [DATA]), f.joined(",", *givens))]
    return subjects[0] if name == Ask.DISTRIBUTION else f.Call(name, tuple(subjects))


def span_form(span: Span, layout: Layout) -> Form:
    """`[0, 1)` or `{0..n}`."""
    if span.integer:
        return grid_form(span.low + int(span.low_open), span.high - int(span.high_open), sp.S.One, layout)
    opening = "(" if span.low_open or span.low == -sp.oo else "["
    closing = ")" if span.high_open or span.high == sp.oo else "]"
    return f.Group(opening, (layout.whole(span.low), layout.whole(span.high)), closing)


def grid_form(first: sp.Expr, last: sp.Expr, step: sp.Expr, layout: Layout) -> Form:
    low, second, high = map(layout.whole, (first, first + step, last))
    typed = (f.joined("..", low, high),) if step == 1 else (low, f.joined("..", second, high))
    shown: tuple[Form, ...]
    if first == -sp.oo:
        shown = (DOTS, f.Number("0"), f.Number("1"), DOTS) if last == sp.oo else (DOTS, high)
    elif last == sp.oo:
        shown = (low, second, DOTS)
    else:
        shown = (low, high) if last == first + step else (low, *[second] * (step != 1), DOTS, high)
    return f.Spelt(f.Group("{", typed, "}"), f.Group("{", shown, "}"))


def within_form(x: Form, span: Span, layout: Layout) -> Form:
    """`0 <= x <= 1`, `x > 0` or `k in {0..n}`."""
    if span.integer:
        return f.joined("in", x, span_form(span, layout))
    low, high = layout.whole(span.low), layout.whole(span.high)
    above = "<" if span.low_open or span.low == -sp.oo else "<="
    below = "<" if span.high_open or span.high == sp.oo else "<="
    if (span.low == -sp.oo) == (span.high == sp.oo):
        return f.Chain((low, x, high), (above, below))
    return f.joined(below, x, high) if span.low == -sp.oo else f.joined(above.replace("<", ">"), x, low)


def law_form(law: laws.Law, layout: Layout) -> Form:
    """What stands after `~`."""
    match law:
        case laws.Named():
            arguments = ((keyword, layout.whole(value)) for keyword, value in spelled(law))
            return f.Call(law.family.name, tuple(_keyed(keyword, value) for keyword, value in arguments))
        case laws.Point():
            return f.Call("Point", (layout.whole(law.value),))
        case laws.Table():
            rows = [f.joined(":", key_form(key, layout), layout.whole(weight)) for key, weight in law.rows]
            shown = rows if layout.notation.longest is None or len(rows) <= 12 else [*rows[:6], DOTS, rows[-1]]
            table = f.Group("{", tuple(shown), "}")
            return _phrase("proportional", table) if law.proportional else table
        case laws.Grid():
            return f.joined("", words("Uniform"), grid_form(law.first, law.last, law.step, layout))
        case laws.Formula():
            spans = f.joined(",", *(span_form(span, layout) for span in law.spans))
            return _phrase("proportional" if law.proportional else "density", layout.whole(law.density), "on", spans)
        case laws.Jeffreys():
            return _phrase("Jeffreys on", span_form(law.span, layout))
        case laws.Mixture():
            parts = (f.joined(":", layout.whole(weight), law_form(part, layout)) for weight, part in law.parts)
            return f.Call("Mixture", tuple(parts))
        case laws.Truncated():
            return _phrase(law_form(law.law, layout), "truncated to", span_form(law.span, layout))
        case laws.Urn(laws.Grid(first, last, step)):
            return _phrase("draw from", grid_form(first, last, step, layout))
        case laws.Urn(contents):
            assert isinstance(contents, laws.Table)
            return _phrase("draw from", law_form(laws.Table(contents.rows), layout))


def key_form(key: tuple[sp.Basic, ...], layout: Layout) -> Form:
    parts = tuple(map(layout.whole, key))
    return parts[0] if len(parts) == 1 else f.Group("(", parts, ")")


def _keyed(keyword: str, value: Form) -> Form:
    typeset = _phrase("counting" if keyword == "count" else keyword, value)
    return f.Spelt(f.joined("", words(f"{keyword}="), value), typeset) if keyword else value


def words(text: str) -> Form:
    return f.Spelt(text, f.Word(text))


def _phrase(*parts: str | Form) -> Form:
    return f.joined(" ", *(words(part) if isinstance(part, str) else part for part in parts))
