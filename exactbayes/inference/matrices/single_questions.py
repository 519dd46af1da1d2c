"""One question about a model with whole vectors or matrices.

The problem is put in whole form and its joint density is integrated. The question then goes to a law with a name, to
the moments of a polynomial, or to a small problem for the scalar engine.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import affine
from exactbayes.calculus.matrices.letters import Matrix
from exactbayes.calculus.matrices.matrix_notation import is_matrix, written_scalar
from exactbayes.errors import ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.matrices.joint_density import JointDensity
from exactbayes.inference.matrices.matrix_finishing import concluded, valued, with_matrices
from exactbayes.inference.matrices.matrix_laws import MatrixLaw
from exactbayes.inference.matrices.matrix_maxima import maximum
from exactbayes.inference.matrices.matrix_moments import BY_TERMS, Moments
from exactbayes.inference.matrices.matrix_naming import law_of
from exactbayes.inference.matrices.scalar_problem import ScalarProblem, Solver
from exactbayes.inference.matrices.situation import Situation
from exactbayes.inference.matrices.whole_form import NORMAL, gathered_entries, in_whole_form
from exactbayes.inference.trace import Reason
from exactbayes.model.answers import Answer, Distribution, Marginal, Piece, Value, Values
from exactbayes.model.asks import Ask, Takes
from exactbayes.model.dependencies import parents_of
from exactbayes.model.laws import Formula, Named
from exactbayes.model.matrices import MOMENTS, SameMatrix, by_entries
from exactbayes.model.model import assumed
from exactbayes.model.questions import REST, Find, Query
from exactbayes.model.sequences import Slice

OF_THE_POSTERIOR = (
    *(Ask.DISTRIBUTION, Ask.DENSITY, Ask.DENSITY_AT, Ask.PROBABILITY, Ask.ODDS, Ask.INDEPENDENT, Ask.DISJOINT),
    *(*MOMENTS, Ask.SD, Ask.CORRELATION, Ask.ENTROPY, Ask.MODE, Ask.MEDIAN, Ask.QUANTILE, Ask.INTERVAL, Ask.HDI),
    Ask.NORMAL_APPROXIMATION,
)
"""The questions whose answers the posterior alone decides."""
_OF_THE_LIKELIHOOD = (Ask.EVIDENCE, Ask.LIKELIHOOD, Ask.MLE, Ask.BAYES_FACTOR)
_OF_A_LAW = (Ask.DISTRIBUTION, Ask.DENSITY, Ask.MODE, Ask.ENTROPY, Ask.NORMAL_APPROXIMATION)


def situation_of(find: Find) -> Situation:
    problem = in_whole_form(find)
    query: Query = problem.find.question
    subjects = list(map(_gathered, query.subjects))
    if query.ask.record.takes == (Takes.VALUES,) and len(subjects) > 1:
        whole = gathered_entries(tuple(subjects))
        subjects = subjects if whole is None else [whole]
    return Situation(problem, Query(query.ask, subjects, query.given, query.held))


def _gathered(subject: sp.Basic) -> sp.Basic:
    whole = gathered_entries(tuple(subject)) if isinstance(subject, sp.Tuple) else None
    return subject if whole is None else whole


def posed(situation: Situation, solver: Solver, varying: Sequence[sp.Symbol] = ()) -> ScalarProblem:
    try:
        return ScalarProblem(JointDensity(situation), solver, varying)
    except ImproperPosterior:
        if not situation.is_tangled:
            raise
        raise Unsupported("only data that are not normal pin down a flat prior", "Use a proper prior.") from None


def single_answer(find: Find, solver: Solver) -> Answer:
    """To a question that holds no other."""
    query: Query = find.question
    if query.ask is Ask.PRIOR:
        return _prior(find, solver)
    if query.ask.record.ignores_data:
        return _information(replace(find, observations=()), solver)
    if query.ask is Ask.DENSITY_AT and isinstance(query.subjects[0], SameMatrix):
        return _density_at(find, solver)
    situation = situation_of(find)
    ask, subjects = query.ask, situation.query.subjects
    is_whole, has_nodes = any(map(is_matrix, subjects)), bool(list(situation.nodes_in(sp.Tuple(*subjects))))
    if ask in MOMENTS and any(isinstance(subject, sp.Tuple) for subject in subjects):
        return _same_as(find, by_entries(query), solver)
    if (ask is Ask.MLE and has_nodes) or (ask is Ask.MODE and is_whole and len(subjects) > 1):
        return maximum(find, situation, solver)
    if ask is Ask.LIKELIHOOD and is_whole:
        return _same_as(find, Query(Ask.EVIDENCE, (), query.given, (*query.subjects, *query.held)), solver)
    problem = posed(situation, solver)
    if ask in _OF_THE_LIKELIHOOD:
        return _of_likelihood(find, problem, solver)
    if ask not in OF_THE_POSTERIOR and (situation.factors or situation.fresh):
        raise Unsupported(f"{ask} is not answered for a model with whole vectors or matrices", "Write them out.")
    if is_whole and situation.is_tangled:
        cause = "this vector or matrix is tied to scalars that are not normal, or only a part of it is known"
        raise Unsupported(cause, "Ask about one entry, or one linear form.")
    if ask in MOMENTS and is_whole:
        return _moment(find, problem)
    if ask in _OF_A_LAW and is_whole:
        if len(subjects) > 1:
            raise Unsupported("a joint law with a whole vector or matrix has no name", "Ask for one given the other.")
        return _by_name(find, problem, problem.terms.read(subjects[0]))
    if has_nodes and not situation.is_tangled:
        return _of_entries(find, problem, solver)
    return of_numbers(find, problem)


def _same_as(find: Find, question: sp.Basic, solver: Solver) -> Answer:
    found = solver(replace(find, question=question, text=""))
    return replace(found, find=find, trace=(found,))


def _density_at(find: Find, solver: Solver) -> Answer:
    query: Query = find.question
    subject, point = query.subjects[0].args
    problem = posed(
        situation_of(replace(find, question=Query(Ask.DENSITY, [subject], query.given, query.held))), solver
    )
    terms, situation = problem.terms, problem.situation
    if situation.is_tangled or not point.free_symbols.isdisjoint(find.model.owners):
        raise Unsupported("this density has no formula at that point", "Ask for the distribution.")
    law = law_of(problem, terms.read(situation.query.subjects[0]))
    problem.check()
    value = terms.read_definite(point, "the point", Undefined) if law.family.is_of_matrices else terms.read(point)
    return valued(find, terms, law.density(value))


def _prior(find: Find, solver: Solver) -> Answer:
    query: Query = find.question
    before = replace(find, observations=())
    situation = situation_of(before)
    if not (situation.factors or situation.fresh):
        return of_numbers(find, posed(situation, solver))
    factor = situation.fresh.get(situation.query.subjects[0])
    is_alone = len(situation.fresh) == len(situation.query.subjects) == 1 and not situation.factors
    if factor and is_alone and isinstance(factor.law, Formula) and not factor.law.density.has(sp.exp):
        marginal = Marginal((factor.node,), pieces=(Piece(factor.law.density, ()),))
        return Distribution(marginal, is_proportional=True, find=find, facts=assumed(find.model))
    return replace(
        _same_as(before, Query(Ask.DISTRIBUTION, query.subjects, query.given, query.held), solver), find=find
    )


def _information(find: Find, solver: Solver) -> Answer:
    """Each normal draw with the mean Aw and the covariance C holds AᵀC⁻¹A about the vector w."""
    query: Query = find.question
    data, *parameters = query.subjects
    if not query.has(sp.MatrixExpr) and not (plain := situation_of(find)).factors and not plain.fresh:
        return of_numbers(find, posed(plain, solver))
    refusal = Unsupported(
        "with matrices, the information is known only for a vector in the mean of normal data",
        "Ask about that vector alone, as in `information(y, w)`.",
    )
    run = data[0] if isinstance(data[0], Slice) else None
    draw = run.at(run.low) if run else data[0]
    situation = situation_of(
        replace(find, question=Query(Ask.DISTRIBUTION, [draw, *parameters], query.given, query.held))
    )
    draw, *entries = situation.query.subjects
    vector = entries[0] if len(entries) == 1 else gathered_entries(tuple(entries))
    law = situation.fresh[draw].law if draw in situation.fresh and len(data) == 1 else None
    if not (isinstance(law, Named) and law.family is NORMAL and isinstance(vector, sp.MatrixSymbol)):
        raise refusal
    mean, cov = law.arguments
    is_alike = not run or situation.variable_of(draw).index not in parents_of(situation.variable_of(draw))
    if (
        not is_alike
        or set(situation.nodes_in(mean)) - {vector}
        or cov.has(vector)
        or situation.variable_of(draw).starts
    ):
        raise refusal
    terms = situation.terms
    slope = affine(terms.read(mean), {vector}).slopes.get(vector)
    if slope is None:
        raise refusal
    each = words.sandwiched(slope.mirror, words.inverse(terms.read_definite(cov, "cov")))
    value = words.times(run.high - run.low + 1 if run else sp.S.One, each)
    terms.explain("Fisher information", Reason(query, "=", terms.stated(value), "the curvature of the quadratic form"))
    return valued(find, terms, value)


def _of_entries(find: Find, problem: ScalarProblem, solver: Solver) -> Answer:
    """About numbers that are made of unknown nodes. The scalar engine takes what the matrices' own methods decline."""
    query: Query = find.question
    refusal: Undefined | Unsupported | None = None
    try:
        if query.ask in MOMENTS:
            return _moment(find, problem)
        if query.ask in _OF_A_LAW and len(query.subjects) > 1:
            return _by_name(find, problem, problem.terms.read(sp.Tuple(*problem.situation.query.subjects)))
    except (Undefined, Unsupported) as error:  # as for an infinite mean, or one that is no polynomial's
        refusal, problem = error, posed(situation_of(find), solver)
    try:
        return of_numbers(find, problem)
    except Unsupported as error:
        if query.ask not in (Ask.SD, Ask.CORRELATION):
            raise (refusal if isinstance(refusal, Undefined) else error) from None
    deviations = sp.sqrt(sp.Mul(*(Query(Ask.VARIANCE, [one], query.given, query.held) for one in query.subjects)))
    together = Query(Ask.COVARIANCE, query.subjects, query.given, query.held)
    return _same_as(find, deviations if query.ask is Ask.SD else together / deviations, solver)


def _moment(find: Find, problem: ScalarProblem) -> Answer:
    query, moments = problem.situation.query, Moments(problem)
    first, last = moments.read(query.subjects[0]), moments.read(query.subjects[-1])
    if query.ask is not Ask.MEAN and (first.shape[1], last.shape[1]) != (1, 1):
        raise Unsupported(f"{query.ask} takes vectors, and no matrix", "Ask about its entries.")
    found = moments.mean(first) if query.ask is Ask.MEAN else moments.covariance(first, last)
    problem.check()
    terms = problem.terms
    value = terms.stated(found if any(map(is_matrix, query.subjects)) else moments.term_by_term(words.trace(found)))
    terms.explain(BY_TERMS, Reason(find.question, "=", value, "the moments of the normal and Wishart laws"))
    if isinstance(value, sp.Tuple):
        return concluded(Values, find, terms, tuple(value))
    return concluded(Value, find, terms, value)


def _by_name(find: Find, problem: ScalarProblem, value: Matrix) -> Answer:
    terms, query = problem.terms, problem.situation.query
    if not value.mentions & problem.joint.unknown and query.ask is Ask.DISTRIBUTION:
        problem.check()
        return valued(find, terms, value)
    law = law_of(problem, value)
    problem.check()
    if query.ask is Ask.MODE:
        return concluded(Values, find, terms, (terms.stated(law.mode(terms)),))
    if query.ask is Ask.ENTROPY:
        return valued(find, terms, law.entropy())
    if query.ask is Ask.NORMAL_APPROXIMATION:
        law = law.approximated()
    marginal = law.marginal(terms, _variables(problem, law))
    if query.ask is Ask.DENSITY:
        return concluded(Value, find, terms, marginal.pieces[0].formula)
    return concluded(Distribution, find, terms, marginal, law.named(terms))


def _variables(problem: ScalarProblem, law: MatrixLaw) -> tuple[sp.Basic, ...]:
    """Those that the density is written in. A vector that is written out has one for each entry."""
    terms, situation = problem.terms, problem.situation
    whole, *others = subjects = situation.query.subjects
    if others:
        return tuple(problem.symbol_for(terms.read_scalar(subject)) for subject in subjects)
    if not situation.is_node(whole):
        return (sp.MatrixSymbol(terms.new_symbol("z").name, *whole.shape),)
    if situation.problem.is_written_out(whole) and not sp.Tuple(*law.named(terms).arguments).has(sp.MatrixExpr):
        return tuple(situation.problem.name_of(whole[i, 0]) for i in range(whole.rows))
    return (whole,)


def of_numbers(find: Find, problem: ScalarProblem) -> Answer:
    query = problem.situation.query
    return with_matrices(find, problem.terms, problem.answer(query.ask, query.subjects))


def _of_likelihood(find: Find, problem: ScalarProblem, solver: Solver) -> Answer:
    """The evidence given some nodes is the density of them and the data, over their own."""
    situation, terms, query = problem.situation, problem.terms, problem.situation.query
    if situation.is_below_wholes(sp.Tuple(situation.scalar_given, *situation.scalar_held, *query.subjects)):
        cause = f"{query.ask} is not answered for a number that depends on a whole vector or matrix"
        raise Unsupported(cause, "Name that vector or matrix as a whole.")
    given_nodes = set(situation.nodes_in(sp.Tuple(query.given, *query.held)))
    if REST in query.held or (given_nodes and query.ask not in (Ask.EVIDENCE, Ask.LIKELIHOOD)):
        raise Unsupported(f"{query.ask} is not answered given a whole vector or matrix", "Ask for the likelihood.")
    if query.ask in (Ask.MLE, Ask.BAYES_FACTOR):
        return of_numbers(find, problem)
    formulas = [one.law for one in situation.factors if isinstance(one.law, Formula) and one.node not in given_nodes]
    if any(law.density.has(sp.exp) for law in formulas):
        raise Unsupported("a matrix's prior is stated only up to a constant", "Write it as a Wishart or its inverse.")
    if formulas and not (query.ask is Ask.LIKELIHOOD and all(law.density == 1 for law in formulas)):
        cause = f"there is no {query.ask} under an improper prior, whose constant is arbitrary"
        raise Undefined(cause, "Use a proper prior; posteriors and predictives need none.")
    value = _weight(problem)
    if not given_nodes:
        reason = "the densities' constants and determinants, times what the integrals leave"
        terms.explain("Gather the factors", Reason(find.question, "=", written_scalar(value), reason))
        return valued(find, terms, value)
    before = posed(situation_of(replace(find, observations=())), solver)
    divisor = terms.reader.scalar(before.terms.stated(_weight(before)))
    terms.accept(map(terms.reader.scalar, before.terms.stated_all(before.terms.provisos)))
    return valued(find, terms, terms.in_full(value) / divisor)


def _weight(problem: ScalarProblem) -> sp.Expr:
    """The density of all that is known, given the scalars that the question holds or is a function of."""
    query = problem.situation.query
    if not query.subjects and problem.is_idle:
        problem.check()
        return problem.constant()
    found = problem.answer(query.ask, query.subjects)
    assert isinstance(found, Value)
    problem.terms.learn(*found.facts.conditions)
    return problem.constant() * found.exact
