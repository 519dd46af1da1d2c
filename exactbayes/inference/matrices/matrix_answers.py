"""From a question about a model with whole vectors or matrices to its answer.

Each question is put in whole form, the joint density is integrated (`joint_density.py`), and the question goes to one
of three places: a law with a name, the moments of a polynomial, or a small problem for the scalar engine. A formula
in questions is filled in, and brought to the normal form.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import as_expression
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.letters import Matrix, mentioned
from exactbayes.calculus.matrices.matrix_notation import is_matrix
from exactbayes.calculus.proving.domains import NOT_REAL, domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.matrices.joint_density import JointDensity
from exactbayes.inference.matrices.matrix_laws import MatrixLaw
from exactbayes.inference.matrices.matrix_moments import Moments
from exactbayes.inference.matrices.matrix_naming import law_of
from exactbayes.inference.matrices.matrix_terms import Terms
from exactbayes.inference.matrices.scalar_problem import ScalarProblem, Solver
from exactbayes.inference.matrices.situation import Situation
from exactbayes.inference.matrices.whole_form import gathered_entries, in_whole_form
from exactbayes.inference.results import no_value
from exactbayes.model.answers import Answer, Distribution, Marginal, Piece, Range, Value, Values
from exactbayes.model.asks import Ask, Takes
from exactbayes.model.laws import transformed
from exactbayes.model.matrices import MOMENTS, MatrixDraw, MatrixQuestion, by_entries
from exactbayes.model.model import Model, Observation
from exactbayes.model.questions import Find, Query, questions_in

_OF_THE_POSTERIOR = (
    *("distribution", "density", "density_at", "P", "odds", "independent", "disjoint", "E", "Var", "SD", "Cov", "Corr"),
    *("entropy", "mode", "median", "quantile", "interval", "hdi", "normal_approximation"),
)
_OF_THE_LIKELIHOOD = (Ask.EVIDENCE, Ask.LIKELIHOOD, Ask.MLE, Ask.BAYES_FACTOR)
_OF_A_LAW = (Ask.DISTRIBUTION, Ask.DENSITY, Ask.MODE, Ask.ENTROPY)


def matrix_answer(find: Find, solver: Solver) -> Answer:
    """`solver` answers problems that hold no matrices."""
    query = find.question.query if isinstance(find.question, MatrixQuestion) else find.question
    if not isinstance(query, Query):
        return _formula(find, query, solver)
    inner = questions_in(sp.Tuple(*query.args[1:]))
    if not inner:
        return _plain(replace(find, question=query), solver, find)
    if query.ask.is_about_a_symbol:
        return _searched(find, solver)
    terms = Terms(find.model)
    held = [part for one in inner for part in one.held]
    if (
        query.held
        or query.given is not sp.true
        or not all(part.is_symbol or isinstance(part, MatrixDraw) for part in held)
    ):
        raise Unsupported("with matrices, these questions cannot stand inside one another", "Ask the inner one first.")
    subjects = _filled(find, sp.Tuple(*query.subjects), terms, solver)
    if any(proviso.has(*held) for proviso in terms.stated_all(terms.provisos)):
        raise Unsupported("an inner answer has a proviso on what is averaged over", "Ask for that answer alone.")
    model = find.model.assuming(*terms.stated_all(terms.provisos))
    return _after(terms, find, matrix_answer(replace(find, question=Query(query.ask, subjects), model=model), solver))


def check_matrices(model: Model, observations: tuple[Observation, ...], solver: Solver) -> None:
    """Refuse a faulty model or impossible data that no question has met."""
    with suppress(Unsupported, ImproperPosterior):
        _posed(Find(Query(Ask.MEAN, [sp.S.One]), model, observations), solver).check()


def _posed(find: Find, solver: Solver) -> ScalarProblem:
    problem = in_whole_form(find)
    query: Query = problem.find.question
    subjects = [_gathered(subject) for subject in query.subjects]
    if query.ask.record.takes == (Takes.VALUES,) and len(subjects) > 1:
        whole = gathered_entries(tuple(subjects))
        subjects = subjects if whole is None else [whole]
    situation = Situation(problem, Query(query.ask, subjects, query.given, query.held))
    try:
        return ScalarProblem(JointDensity(situation, in_full=query.ask.record.of_data), solver)
    except ImproperPosterior:
        if not situation.is_tangled:
            raise
        raise Unsupported(
            "a flat vector is pinned down only by data that are not normal", "Use a proper prior."
        ) from None


def _gathered(subject: sp.Basic) -> sp.Basic:
    whole = gathered_entries(tuple(subject)) if isinstance(subject, sp.Tuple) else None
    return subject if whole is None else whole


def _plain(find: Find, solver: Solver, asked: Find) -> Answer:
    """The answer to a question that holds no other."""
    ask = find.question.ask
    problem = _posed(find, solver)
    situation, subjects = problem.situation, problem.situation.query.subjects
    if ask in MOMENTS and any(isinstance(subject, sp.Tuple) for subject in subjects):
        return _formula(asked, by_entries(find.question), solver)
    if ask in _OF_THE_LIKELIHOOD:
        return _of_likelihood(asked, problem, solver)
    if ask not in _OF_THE_POSTERIOR and (situation.factors or situation.fresh):
        raise Unsupported(f"{ask} is not answered for a model with whole vectors or matrices", "Write them out.")
    is_whole = any(map(is_matrix, subjects))
    if is_whole and situation.is_tangled:
        raise Unsupported(
            "what is known of this vector is not all normal, or covers only some of its entries",
            "Ask about one entry, or one linear form.",
        )
    if ask in MOMENTS and not situation.is_tangled and (is_whole or list(situation.nodes_in(sp.Tuple(*subjects)))):
        try:
            return _moment(asked, problem)
        except (Undefined, Unsupported) as refusal:
            if is_whole:
                raise
            try:  # one that is infinite, or no polynomial
                return _of_numbers(asked, _posed(find, solver))
            except Unsupported:
                raise refusal from None
    if ask in _OF_A_LAW and is_whole:
        if len(subjects) > 1:
            raise Unsupported("a joint law with a whole vector or matrix has no name", "Ask for one given the other.")
        return _by_name(asked, problem, problem.terms.read(subjects[0]))
    if ask in _OF_A_LAW and len(subjects) > 1 and not situation.is_tangled:
        with suppress(Unsupported):
            return _by_name(asked, problem, problem.terms.read(sp.Tuple(*subjects)))
        problem = _posed(find, solver)
    try:
        return _of_numbers(asked, problem)
    except Unsupported:
        if ask not in (Ask.SD, Ask.CORRELATION):
            raise
    query: Query = find.question
    deviations = sp.sqrt(sp.Mul(*(Query(Ask.VARIANCE, [one], query.given, query.held) for one in query.subjects)))
    together = Query(Ask.COVARIANCE, query.subjects, query.given, query.held)
    return _formula(asked, deviations if ask is Ask.SD else together / deviations, solver)


def _finished(
    kind: Callable[..., Answer], find: Find, terms: Terms, *values: Any, facts: Facts | None = None
) -> Answer:
    provisos = terms.stated_all(terms.needed_provisos())
    known = terms.stated_all((*terms.known.facts.conditions, *(facts.conditions if facts else ())))
    context = {"facts": Facts(known), "provisos": provisos, "remarks": find.model.remarks, "trace": tuple(terms.trace)}
    return kind(*values, find=find, **context)


def _valued(find: Find, terms: Terms, value: Matrix | sp.Expr) -> Answer:
    stated = terms.stated(value if isinstance(value, Matrix) else terms.tidied(value))
    if stated.has(*NOT_REAL):
        raise no_value()
    if isinstance(stated, sp.Tuple):
        return _finished(Values, find, terms, tuple(stated))
    return _finished(Value, find, terms, stated)


def _moment(find: Find, problem: ScalarProblem) -> Answer:
    query, moments = problem.situation.query, Moments(problem)
    first, last = moments.read(query.subjects[0]), moments.read(query.subjects[-1])
    if query.ask is not Ask.MEAN and (first.shape[1], last.shape[1]) != (1, 1):
        raise Unsupported(f"{query.ask} takes vectors, and no matrix", "Ask about its entries.")
    found = moments.mean(first) if query.ask is Ask.MEAN else moments.covariance(first, last)
    problem.check()
    if any(map(is_matrix, query.subjects)):
        return _valued(find, problem.terms, found)
    return _finished(Value, find, problem.terms, problem.terms.stated(moments.term_by_term(words.trace(found))))


def _by_name(find: Find, problem: ScalarProblem, value: Matrix) -> Answer:
    terms, query = problem.terms, problem.situation.query
    if not value.mentions & problem.joint.unknown and query.ask is Ask.DISTRIBUTION:
        problem.check()
        return _valued(find, terms, value)
    law = law_of(problem, value)
    problem.check()
    if query.ask is Ask.MODE:
        return _finished(Values, find, terms, (terms.stated(law.mode(terms)),))
    if query.ask is Ask.ENTROPY:
        return _valued(find, terms, law.entropy())
    variables, density = _density(problem, law)
    if query.ask is Ask.DENSITY:
        return _finished(Value, find, terms, density)
    piece = Piece(density, () if is_matrix(variables[0]) else (REALS,) * len(variables))
    return _finished(Distribution, find, terms, Marginal(variables, pieces=(piece,)), law.named(terms))


def _density(problem: ScalarProblem, law: MatrixLaw) -> tuple[tuple[sp.Basic, ...], sp.Expr]:
    """The variables that it is written in, and the formula. A vector that is written out has one for each entry."""
    terms, situation = problem.terms, problem.situation
    subjects = situation.query.subjects
    whole = subjects[0]
    if len(subjects) > 1:
        variables = tuple(problem.symbol_for(terms.read_scalar(subject)) for subject in subjects)
    elif not situation.is_node(whole):
        variables = (sp.MatrixSymbol(terms.new_symbol("z").name, *whole.shape),)
    elif situation.problem.is_written_out(whole) and not law.named(terms).arguments[-1].has(sp.MatrixExpr):
        variables = tuple(situation.problem.name_of(whole[i, 0]) for i in range(whole.rows))
    else:
        variables = (whole,)
    value = terms.reader.matrix(variables[0] if is_matrix(variables[0]) else sp.Tuple(*variables))
    factors = sp.Mul.make_args(law.density(value))
    kernel = [factor for factor in factors if not mentioned([factor]).isdisjoint(variables)]
    constant = terms.tidied(sp.Mul(*(factor for factor in factors if factor not in kernel)))
    return variables, terms.stated(sp.Mul(constant, *kernel))


def _of_numbers(find: Find, problem: ScalarProblem) -> Answer:
    query = problem.situation.query
    return _restated(find, problem.terms, problem.answer(query.ask, query.subjects))


def _restated(find: Find, terms: Terms, found: Answer) -> Answer:
    """An answer of the scalar engine, with matrices for its letters."""
    meanings = {letter: terms.stated(letter) for letter in terms.letters}

    def full(value: sp.Basic) -> sp.Basic:
        return value.xreplace(meanings)

    match found:
        case Value():
            found = replace(found, exact=full(found.exact), sides=())
        case Values():
            found = replace(found, exact=tuple(map(full, found.exact)))
        case Range():
            found = replace(found, low=full(found.low), high=full(found.high))
        case Distribution():
            laws: list[Any] = [law and transformed(law, full) for law in (found.law, found.compound)]
            found = replace(found, marginal=found.marginal.substituted(meanings), law=laws[0], compound=laws[1])
    context = _finished(Answer, find, terms, facts=found.facts)
    remarks = (*context.remarks, *found.remarks)
    return replace(
        found, find=find, facts=context.facts, provisos=context.provisos, remarks=remarks, trace=context.trace
    )


def _of_likelihood(find: Find, problem: ScalarProblem, solver: Solver) -> Answer:
    situation, terms, query = problem.situation, problem.terms, problem.situation.query
    conditions = sp.Tuple(query.given, *query.held)
    if list(situation.nodes_in(sp.Tuple(situation.scalar_given, *situation.scalar_held))):
        raise Unsupported(f"{query.ask} cannot be given a part of a vector", "Give the whole of it.")
    is_given_wholes = bool(list(situation.nodes_in(conditions)))
    if list(situation.nodes_in(sp.Tuple(*query.subjects))) or (is_given_wholes and query.ask is not Ask.EVIDENCE):
        raise Unsupported(f"{query.ask} is not answered for this part of a vector or matrix", "Ask for its mode.")
    if query.ask in (Ask.MLE, Ask.BAYES_FACTOR):
        return _of_numbers(find, problem)
    if problem.joint.flat:
        raise Undefined(
            f"there is no {query.ask} under an improper prior, whose constant is arbitrary",
            "Use a proper prior; posteriors and predictives need none.",
        )
    value = _weight(problem)
    if not is_given_wholes:
        return _valued(find, terms, value)
    before = _posed(replace(situation.problem.find, observations=()), solver)
    divisor = terms.reader.scalar(before.terms.stated(_weight(before)))
    terms.accept(map(terms.reader.scalar, before.terms.stated_all(before.terms.provisos)))
    return _valued(find, terms, terms.reader.scalar(terms.stated(value)) / divisor)


def _weight(problem: ScalarProblem) -> sp.Expr:
    situation, query = problem.situation, problem.situation.query
    if (
        query.subjects
        or situation.scalar_observations
        or situation.scalar_ancestors & problem.joint.unknown_scalars
        or problem.joint.scales
    ):
        found = problem.answer(query.ask, query.subjects)
        assert isinstance(found, Value)
        return problem.constant() * found.exact
    problem.check()
    return problem.constant()


def _filled(find: Find, formula: sp.Basic, terms: Terms, solver: Solver) -> sp.Basic:
    """The formula with the answer in place of each question. The terms take in what those rest on."""
    values = {}
    for query in questions_in(formula):
        found = matrix_answer(replace(find, question=query, text=""), solver)
        if isinstance(found, Value):
            values[query] = found.exact
        elif isinstance(found, Values) and (query.ask in MOMENTS or len(found.exact) == 1):
            value = sp.Tuple(*found.exact) if query.ask in MOMENTS else found.exact[0]
            values[query] = as_expression(value) if is_matrix(value) else value
        else:
            raise Unsupported(
                f"{query.ask} gives no single value, so it cannot be part of a formula", "Ask for it alone."
            )
        terms.learn(*map(terms.reader.scalar, found.facts.conditions))
        terms.provisos += map(terms.reader.scalar, found.provisos)
        terms.trace.append(found)
    for divisor in in_fixed_order(power.base for power in formula.atoms(sp.Pow) if power.exp.is_negative):
        if divisor.has(Query) and not any(query.held for query in questions_in(divisor)):
            terms.require(sp.Ne(terms.read_scalar(divisor.xreplace(values)), 0), no_value())
    return formula.xreplace(values)


def _formula(find: Find, formula: sp.Basic, solver: Solver) -> Answer:
    terms = Terms(find.model)
    if not formula.has(Query):
        check_matrices(find.model, find.observations, solver)
    filled = _filled(find, formula, terms, solver)
    if is_matrix(filled):
        return _valued(find, terms, words.shorter(terms.read(filled)))
    value = terms.read_scalar(filled)
    if value.has(*NOT_REAL) or terms.known.about(value).holds(domain(value)) is False:
        raise no_value()
    return _valued(find, terms, value)


def _after(terms: Terms, find: Find, found: Answer) -> Answer:
    """An answer that also rests on what the terms have taken in."""
    provisos = tuple(dict.fromkeys((*terms.stated_all(terms.provisos), *found.provisos)))
    return replace(found, find=find, provisos=provisos, trace=(*terms.trace, found))


def _searched(find: Find, solver: Solver) -> Answer:
    raise Unsupported("todo", "")
