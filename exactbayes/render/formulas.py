"""Print one formula, condition, question, span or law."""

from __future__ import annotations

from typing import TypeAlias

import sympy as sp

from exactbayes.calculus.spans import Span
from exactbayes.model.laws import Law
from exactbayes.render.forms import Form
from exactbayes.render.latex import latex
from exactbayes.render.layout import Layout
from exactbayes.render.notation import Notation
from exactbayes.render.questions import law_form, span_form
from exactbayes.render.text import text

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
