"""A plain answer whose law is too long for a line, in letters: `Normal(mu_n, var=tau_n^2)`, and what those are."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.inference.restating.letter_book import LetterBook
from exactbayes.model.answers import Distribution
from exactbayes.model.laws import Named, expressions, transformed
from exactbayes.model.questions import Query


def with_letters(answer: Distribution, law: Named) -> tuple[Distribution, dict[sp.Expr, sp.Expr]]:
    """The answer, and the definition of each letter in it. It is left alone if no compound value gets one."""
    question, book = answer.find.question, LetterBook(answer.find.model)
    book.prepare(answer.find, sp.Tuple(*expressions(law)))
    book.name_parameters(law, question.subjects if isinstance(question, Query) else (question,))
    if not book.compounds:
        return answer, {}
    short = transformed(law, lambda value: book.with_statistics(book.abbreviated(value)))
    assert isinstance(short, Named)
    return replace(answer, law=short), dict(book.definitions(sp.Tuple(*expressions(short)), set()))
