"""Questions in a book's notation, for the worked solutions, where nothing has to be typed back.

`limit(E(x), tau, oo)` is lim E(x) as τ → ∞, and `information(y, theta)` is I_y(θ). Text keeps the language's spelling.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query, ask_of
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.question_forms import (
    PartLayout,
    conditions_of,
    phrase,
    question_form,
    subject_forms,
)


def book_question(query: Query, layout: PartLayout) -> Form:
    typed = question_form(query, layout)
    book = _in_a_book(query, layout)
    return f.Spelt(typed, book) if book else typed


def _in_a_book(query: Query, layout: PartLayout) -> Form | None:
    subjects, givens = subject_forms(query, layout), conditions_of(query, layout)
    match query.ask:
        case Ask.LIMIT | Ask.LIMIT_OF_INTERVAL:
            return f.BigOperator("lim", subjects[0], (f.joined("→", *subjects[1:]),))
        case Ask.LIMIT_OF_LAW:
            return phrase("as", f.joined(",", f.joined("→", *subjects[1:]), *layout.forms(query.subjects[:1])))
        case Ask.DERIVATIVE:
            return f.Call("rate", subjects)
        case Ask.KL if all(subject.is_Symbol for subject in query.subjects):  # the densities have letters
            return f.Call("KL", (f.joined("||", *subjects),))
        case Ask.KL:
            letters = [layout.notation.density, layout.notation.density if "q" in layout.notation.names else "q"]
            return f.Call(
                "KL",
                (
                    f.joined(
                        "||",
                        *(_density_of(x, letter, layout) for x, letter in zip(query.subjects, letters, strict=True)),
                    ),
                ),
            )
        case Ask.PRIOR:
            return f.Call(layout.notation.density, (f.conditioned(subjects, givens),))
        case Ask.INFORMATION:
            return f.Applied(f.Indexed(f.Name("I"), layout.forms(query.subjects[0])), subjects[1:])
        case Ask.NORMAL_APPROXIMATION:
            return phrase("approximately,", f.conditioned(subjects, givens))
        case Ask.BAYES_FACTOR:
            return f.Call("BF", (f.conditioned([phrase(subjects[0], "vs", subjects[1])], givens),))
        case Ask.QUANTILE:
            return f.Applied(f.Indexed(f.Name("q"), subjects[1:]), (f.conditioned(subjects[:1], givens),))
        case Ask.INTERVAL | Ask.HDI:
            name = f.Upright("HDI" if query.ask is Ask.HDI else "CI")
            head = f.Indexed(name, (percentage(query.subjects[1], layout),))
            return f.Applied(head, (f.conditioned(subjects[:1], givens),))
        case Ask.MLE if all(subject.is_Symbol for subject in query.subjects) and not givens:
            return _together([f.Call("hat", (subject,)) for subject in subjects])
        case Ask.SOLVE:
            return _together(list(subjects[1:]))
        case Ask.LEAST:
            return f.Indexed(subjects[1], (f.Spelt("min", r"\min"),))
    return None


def _together(forms: list[Form]) -> Form:
    return f.Group("(", tuple(forms), ")") if forms[1:] else forms[0]


def percentage(level: sp.Expr, layout: PartLayout) -> Form:
    """0.95 as 95%, if two decimals state it."""
    if not (10**4 * level).is_Integer:
        return layout.forms([level])[0]
    whole, rest = divmod(int(10**4 * level), 100)
    return f.Number(f"{whole}.{rest:02}".rstrip("0").rstrip(".") + "%")


def _density_of(law: sp.Basic, name: str, layout: PartLayout) -> Form:
    letter = f.Name(name)
    if not isinstance(law, Query):
        return f.Applied(letter, layout.forms([law]))
    kinds = {Ask.PRIOR: "prior", Ask.NORMAL_APPROXIMATION: "normal", Ask.LIMIT_OF_LAW: "limit"}
    head = f.Indexed(letter, (f.Upright(kinds[law.ask]),)) if ask_of(law) in kinds else letter
    if law.ask is Ask.LIMIT_OF_LAW:
        return f.Applied(head, layout.forms([law]))
    return f.Applied(head, (f.conditioned(subject_forms(law, layout), conditions_of(law, layout)),))
