"""Questions about other answers, such as a limit, a divergence or a best action, in a model with matrices.

If the inner questions are about the posterior of numbers, the whole goes to the scalar engine as it stands. Otherwise
they are answered first, and their formulas take their places. So `argmax(evidence, g)` becomes the maximum of a
formula in g, in which each trace and determinant is a letter.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import numbers_in
from exactbayes.calculus.matrices.letters import Matrix, mentioned
from exactbayes.calculus.matrices.matrix_notation import is_matrix
from exactbayes.errors import Unsupported
from exactbayes.inference.matrices.inner_answers import InnerAnswers, value_of
from exactbayes.inference.matrices.matrix_finishing import concluded, valued, with_matrices
from exactbayes.inference.matrices.matrix_laws import MatrixLaw
from exactbayes.inference.matrices.matrix_limits import MatrixLimits
from exactbayes.inference.matrices.matrix_terms import Terms
from exactbayes.inference.matrices.scalar_problem import Solver
from exactbayes.inference.matrices.single_questions import (
    OF_THE_POSTERIOR,
    of_numbers,
    posed,
    situation_of,
)
from exactbayes.inference.naming.family_laws import of_law
from exactbayes.inference.trace import Reason
from exactbayes.model.answers import Answer, Distribution
from exactbayes.model.asks import Ask, Takes
from exactbayes.model.laws import Named
from exactbayes.model.matrices import MatrixDraw, MatrixSummary
from exactbayes.model.questions import REST, Find, Query


def of_answers(find: Find, solver: Solver) -> Answer:
    query: Query = find.question
    inside = sp.Tuple(*query.subjects).atoms(Query)
    if query.held or query.given is not sp.true:
        raise Unsupported("with matrices, a question that holds others takes no conditions", "Give them to those.")
    is_searching = query.ask.is_about_a_symbol or Takes.VARIABLE in query.ask.record.takes
    varying = list(query.subjects[1].free_symbols) if is_searching else []
    is_usual = is_searching or query.ask in (*OF_THE_POSTERIOR, Ask.KL)
    if is_usual and all(_is_of_the_posterior(one, find) for one in in_fixed_order(inside)):
        with suppress(Unsupported):
            return _by_numbers(find, solver, varying)
    inner = InnerAnswers(find, solver)
    if query.ask is Ask.KL:
        laws = [inner.answer(subject) for subject in query.subjects]
        terms = Terms(inner.closed_model)
        first, second = (_law_of(found, terms) for found in laws)
        return inner.behind(valued(find, terms, first.divergence(second)), find)
    if query.ask is Ask.LIMIT_OF_LAW:
        return _limit_of_law(find, inner, solver)
    asked = Query(query.ask, inner.filled(sp.Tuple(*query.subjects)))
    held = [part for one in inside for part in one.held]
    if any(proviso.has(*varying, *held) for proviso in inner.provisos):
        raise Unsupported("an inner answer has a proviso on what the outer one varies", "Add it as an `assume`.")
    if is_searching:
        closed = Find(asked, inner.closed_model, place=find.place)
        terms, value = Terms(closed.model), asked.subjects[0]
        if query.ask is Ask.LIMIT and (is_matrix(value) or numbers_in(terms.reader.scalar(value), set(varying))):
            limit = _limit(closed, terms, value, solver)
            return inner.behind(valued(find, terms, limit if is_matrix(value) else words.trace(limit)), find)
        return inner.behind(_by_numbers(closed, solver, varying), find)
    if not all(part.is_symbol or isinstance(part, MatrixDraw) for part in held):
        raise Unsupported("with matrices, an inner question can hold only variables", "Ask the inner one first.")
    return inner.behind(solver(replace(find, question=asked, model=find.model.assuming(*inner.provisos))), find)


def _is_of_the_posterior(query: Query, find: Find) -> bool:
    """Whether the small scalar problem gives it the same answer, as it does a prior of scalars alone."""
    if query.ask is Ask.PRIOR:
        before = situation_of(replace(find, question=query, observations=()))
        return not (before.factors or before.fresh)
    return query.ask in OF_THE_POSTERIOR and REST not in query.held


def _by_numbers(find: Find, solver: Solver, varying: list[sp.Symbol]) -> Answer:
    """The scalar engine's answer, where the matrices ask nothing of the symbols that it varies."""
    problem = posed(situation_of(find), solver, varying)
    sizes = sp.Tuple(find.question, *find.model.owners, *(one.symbol for one in find.model.matrices))
    if any(matrix.has(*varying) for matrix in sizes.atoms(sp.MatrixSymbol)):
        raise Unsupported("the size of a matrix cannot be varied", "Ask for the answer at that size.")
    if any(proviso.has(*varying) for proviso in problem.terms.stated_all(problem.terms.provisos)):
        raise Unsupported("the model has a proviso on the symbol that is varied", "Add it as an `assume`.")
    return of_numbers(find, problem)


def _law_of(found: Answer, terms: Terms) -> MatrixLaw:
    if not (isinstance(found, Distribution) and found.law and found.law.family.shape):
        raise Unsupported("with matrices, this is answered only for named laws of whole vectors", "Ask for each law.")
    read = (terms.reader.matrix(one) if is_matrix(one) else terms.reader.scalar(one) for one in found.law.arguments)
    law = MatrixLaw(found.law.family, tuple(read))
    terms.vouch(law.spread)
    return law


def _limit(closed: Find, terms: Terms, value: sp.Basic, solver: Solver) -> Matrix:
    """That of a matrix, where the question takes its limit."""
    _, symbol, point = closed.question.subjects
    if any(matrix.has(symbol) for matrix in value.atoms(sp.MatrixSymbol, sp.Identity, MatrixSummary)):
        raise Unsupported("the size of a matrix or a sample cannot be varied", "Ask for the answer at that size.")

    def of_scalar(scalar: sp.Expr) -> sp.Expr:
        if symbol not in mentioned([scalar]):
            return scalar
        asked = Query(Ask.LIMIT, [terms.stated(scalar), symbol, point])
        found = _by_numbers(replace(closed, question=asked), solver, [symbol])
        terms.accept(map(terms.reader.scalar, found.provisos))
        return terms.reader.scalar(value_of(found))

    limit = MatrixLimits(symbol, of_scalar, terms).of(terms.reader.matrix(value))
    line = Reason(Query(Ask.LIMIT, [value, symbol, point]), "=", terms.stated(limit), "coefficient by coefficient")
    terms.explain("Take the limit", line)
    return limit


def _limit_of_law(find: Find, inner: InnerAnswers, solver: Solver) -> Answer:
    """The same family, at the limits of its arguments."""
    subject, symbol, _ = find.question.subjects
    found = inner.answer(subject)
    if not (isinstance(found, Distribution) and found.law and found.marginal.pieces):
        raise Unsupported("with matrices, only a named law has its limit found", "Ask for the limit of a mean.")
    if any(proviso.has(symbol) for proviso in inner.provisos):
        raise Unsupported("the law has a proviso on the symbol that is varied", "Add it as an `assume`.")
    closed = Find(find.question, inner.closed_model, place=find.place)
    terms, family, variables = Terms(closed.model), found.law.family, found.marginal.variables
    refusal = Unsupported(f"the parameters tend to those of no {family.name} law", "Ask for the limit of a mean.")
    limits = [_limit(closed, terms, argument, solver) for argument in found.law.arguments]
    for fact in (one for one in found.facts.conditions if isinstance(one, sp.Ge) and one.has(sp.Trace)):
        with suppress(Unsupported):  # a sum of squares stays one
            terms.learn(words.trace(_limit(closed, Terms(closed.model), fact.lhs - fact.rhs, solver)) >= 0)
    if not family.shape:
        law = Named(family, tuple(terms.short(terms.tidied(words.trace(limit))) for limit in limits))
        terms.require(sp.And(*(need.condition for need in family.requirements(*law.arguments))), refusal)
        marginal = of_law(law, variables, terms.known.facts).marginal
        return inner.behind(with_matrices(find, terms, Distribution(marginal, law, find=find)), find)
    pairs = zip(limits, found.law.arguments, strict=True)
    whole = MatrixLaw(family, tuple(limit if is_matrix(old) else words.trace(limit) for limit, old in pairs))
    common, rest = words.factored(whole.spread)
    terms.require(common > 0, refusal)
    terms.require_inverse(rest, refusal)
    terms.vouch(whole.spread)
    law = whole.named(terms)
    if family.parameters[0] == "df":
        terms.require(terms.reader.scalar(family.requirements(*law.arguments)[0].condition), refusal)
    return inner.behind(concluded(Distribution, find, terms, whole.marginal(terms, variables), law), find)
