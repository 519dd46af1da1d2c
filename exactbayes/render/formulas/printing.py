"""Print one formula, condition, question, span or law."""

from __future__ import annotations

from typing import TypeAlias

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
from exactbayes.model.laws import Law
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.latex import latex
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import law_form, span_form

Printable: TypeAlias = sp.Basic | Span | Law


def form_of(value: Printable, notation: Notation | None = None) -> Form:
    layout = Layout(notation or Notation())
    if isinstance(value, sp.Basic):
        return layout.whole(value)
    return span_form(value, layout) if isinstance(value, Span) else law_form(value, layout)


def as_text(value: Printable, notation: Notation | None = None) -> str:
    return text(form_of(value, notation))


def as_latex(value: Printable, notation: Notation | None = None) -> str:
    return latex(form_of(value, notation))
