"""A vector or matrix of answers, such as E(w), Var(w) or X @ E(w), when its entries are written out.

Each entry is a question by itself, and equal entries are asked once. The answer has the provisos of them all.
"""

from __future__ import annotations

from dataclasses import fields, replace

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import as_expression, nested
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.blocks.interface import coefficients_in
from exactbayes.inference.questions.distributions import has_normals
from exactbayes.inference.questions.finishing import Solver
from exactbayes.inference.questions.formulas import conditioned
from exactbayes.inference.trace import Reasoned
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.matrices import by_entries, entry_names, gives_entries
from exactbayes.model.model import assumed
from exactbayes.model.questions import REST, Find, Query, questions_in

_MOST_ASKED_APART = 3


def entry_by_entry(find: Find, solver: Solver) -> Values:
    found = _from_first_entry(find, solver) if isinstance(find.question, Query) else None
    return found or _from_each_entry(find, solver)


def in_matrix_form(found: Values) -> Answer:
    """For printing: a vector that is linear in vectors which stay symbols, as the one value A y + b."""
    exact, names = sp.Tuple(*found.exact), entry_names(found.find)
    if not gives_entries(found.find.question) or exact.free_symbols.isdisjoint(names) or isinstance(exact[0], sp.Tuple):
        return found
    forms = [coefficients_in(entry, names) for entry in exact]
    linear = [form for form in forms if form is not None]
    if len(linear) < len(forms):
        return found
    zero, vectors = sp.S.Zero, dict.fromkeys(entry.parent for entry in names.values())
    terms = [as_expression(sp.Tuple(*(reduced(form.get(sp.S.One, zero)) for form in linear)))]
    for vector in vectors:
        own = [x for x, entry in names.items() if entry.parent == vector]
        terms.append(as_expression(nested([[reduced(form.get(x, zero)) for x in own] for form in linear])) * vector)
    context = {field.name: getattr(found, field.name) for field in fields(Answer)}
    return Value(sp.MatAdd(*terms).doit(deep=False), **context)


def _from_each_entry(find: Find, solver: Solver) -> Values:
    questions = by_entries(find.question) if isinstance(find.question, Query) else find.question
    answers: dict[sp.Basic, Answer] = {}

    def value_of(question: sp.Basic) -> sp.Expr:
        if question not in answers:
            answers[question] = solver(replace(find, question=question, text=""))
        return _single(answers[question])

    # Many entries may be made of a few questions, as those of X @ E(w) are.
    plain = {query: value for query in questions_in(questions) if (value := value_of(query)).is_Rational}
    values = {}
    for entry in dict.fromkeys(sp.flatten(questions)):
        known = entry.xreplace(plain) if all(query in plain for query in questions_in(entry)) else entry
        values[entry] = known if known.is_Rational and answers else value_of(entry)
    exact = questions.xreplace(values)
    first, *others = answers.values()
    shared = (fact for fact in first.facts.conditions if all(fact in found.facts.conditions for found in others))
    provisos = dict.fromkeys(proviso for found in answers.values() for proviso in found.provisos)
    return Values(
        exact.args,
        find=find,
        facts=Facts(tuple(shared)).given(*provisos),
        provisos=tuple(assumed(find.model).irredundant(tuple(provisos))),
        remarks=tuple(dict.fromkeys(remark for found in answers.values() for remark in found.remarks)),
        trace=tuple(found for found in answers.values() if found.find.question.has(Query)),
    )


def _from_first_entry(find: Find, solver: Solver) -> Values | None:
    """The means or covariances of a long elliptical vector. Its first entry settles their existence and scale."""
    query: Query = find.question
    subjects = query.subjects[0].args
    if REST in query.held:
        return None
    if len(subjects) <= _MOST_ASKED_APART or isinstance(subjects[0], sp.Tuple) or not has_normals(find.model):
        return None
    from exactbayes.inference.questions.vector_laws import ellipse, scaled  # as late as the blocks are loaded

    first = solver(replace(find, question=Query(query.ask, subjects[:1], query.given, query.held), text=""))
    if not isinstance(first, Value) or first.exact.has(sp.oo, -sp.oo, Choice) or sp.Tuple(*subjects).has(Query):
        return None
    try:
        holding = conditioned(find).value
        found = ellipse(holding.inner, subjects)
    except Unsupported:
        return None
    if found is None or not all(first.facts.holds(one.xreplace(holding.shown.value)) for one in found.provisos):
        return None
    means, ratios = (part.xreplace(holding.shown.value) for part in found.value[:2])
    exact = means if query.ask is Ask.MEAN else scaled(first.exact, ratios, first.facts)
    own = [record for record in found.trace if isinstance(record, Reasoned)]
    return Values(
        exact.args, find=find, facts=first.facts, provisos=first.provisos, remarks=first.remarks, trace=(*own, first)
    )


def _single(found: Answer) -> sp.Expr:
    if isinstance(found, Value):
        return found.exact
    if isinstance(found, Values) and len(found.exact) == 1:
        return found.exact[0]
    raise Unsupported("an entry of this list is not one number", "Ask for each entry on a line of its own.")
