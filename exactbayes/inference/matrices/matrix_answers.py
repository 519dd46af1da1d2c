"""From any question about a model with whole vectors or matrices to its answer.

One that holds no other goes to `single_questions.py`. A formula in questions is filled in with their answers, and
brought to the normal form. A question about other answers, such as a limit or a best action, is put to the scalar
engine: as it stands if it is about the posterior of numbers, and else once those answers are filled in.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.matrix_entries import as_expression
from exactbayes.calculus.algebra.nodes import chosen
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import numbers_in
from exactbayes.calculus.matrices.letters import Matrix, Sign, mentioned
from exactbayes.calculus.matrices.matrix_notation import is_matrix
from exactbayes.calculus.proving.domains import NOT_REAL, domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_HELD_VALUES
from exactbayes.errors import ImpossibleEvidence, ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.matrices.matrix_finishing import concluded, valued
from exactbayes.inference.matrices.matrix_laws import MatrixLaw
from exactbayes.inference.matrices.matrix_limits import MatrixLimits
from exactbayes.inference.matrices.matrix_terms import Terms, signs_of
from exactbayes.inference.matrices.scalar_problem import Solver
from exactbayes.inference.matrices.single_questions import (
    OF_THE_POSTERIOR,
    of_numbers,
    posed,
    single_answer,
    situation_of,
)
from exactbayes.inference.results import no_value
from exactbayes.inference.trace import Reason
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.asks import Ask, Takes
from exactbayes.model.dependencies import parents_of
from exactbayes.model.matrices import MOMENTS, MatrixDraw, MatrixQuestion, MatrixSummary, is_whole
from exactbayes.model.model import AssumedMatrix, Likelihood, Model, Observation, assumed
from exactbayes.model.questions import Find, Query, questions_in


def matrix_answer(find: Find, solver: Solver) -> Answer:
    """`solver` answers any question. It is given those inside this one, and small problems without matrices."""
    question = find.question.query if isinstance(find.question, MatrixQuestion) else find.question
    own = replace(find, question=question)
    if not isinstance(question, Query):
        return _formula(find, solver)
    if question.ask.is_about_a_symbol or question.ask.record.of_answers or sp.Tuple(*question.args[1:]).has(Query):
        return replace(_of_answers(own, solver), find=find)
    try:
        return replace(single_answer(own, solver), find=find)
    except Unsupported:
        if found := _by_hypotheses(own, solver):
            return replace(found, find=find)
        raise


def check_matrices(model: Model, observations: tuple[Observation, ...], solver: Solver) -> None:
    """Refuse a faulty model or impossible data that no question has met."""
    with suppress(Unsupported, ImproperPosterior):
        posed(situation_of(Find(Query(Ask.MEAN, [sp.S.One]), model, observations)), solver).check()


class _Inner:
    """The answers to the questions inside another, and all that they rest on."""

    def __init__(self, find: Find, solver: Solver) -> None:
        self._find, self._solver = find, solver
        self.answers: list[Answer] = []

    def answer(self, query: Query) -> Answer:
        self.answers.append(self._solver(replace(self._find, question=query, text="")))
        return self.answers[-1]

    def filled(self, formula: sp.Basic) -> sp.Basic:
        return formula.xreplace({query: _value_of(self.answer(query)) for query in questions_in(formula)})

    @property
    def provisos(self) -> list[Boolean]:
        return [proviso for found in self.answers for proviso in found.provisos]

    @property
    def closed_model(self) -> Model:
        """A model in which all that the answers hold is assumed."""
        model = self._find.model
        facts = dict.fromkeys(fact for found in self.answers for fact in (*found.facts.conditions, *found.provisos))
        scalars = [own for variable in model.variables if variable.index is None for own in variable.symbols]
        matrices = tuple(AssumedMatrix(own, True) for own in signs_of(model))
        closed = Model(symbols=model.symbols, assumptions=model.assumptions, matrices=matrices, remarks=model.remarks)
        return closed.assuming(*facts, symbols=(own for own in scalars if not is_matrix(own)))

    def behind(self, found: Answer, find: Find) -> Answer:
        """An answer that rests on these too."""
        provisos = assumed(find.model).irredundant(dict.fromkeys((*self.provisos, *found.provisos)))
        return replace(found, find=find, provisos=tuple(provisos), trace=(*self.answers, *found.trace))


def _value_of(found: Answer) -> sp.Basic:
    ask = found.find.question.ask
    if isinstance(found, Value):
        return found.exact
    if isinstance(found, Values) and (ask in MOMENTS or len(found.exact) == 1):
        value = sp.Tuple(*found.exact) if ask in MOMENTS else found.exact[0]
        return as_expression(value) if is_matrix(value) else value
    raise Unsupported(f"{ask} gives no single value, so it cannot be part of a formula", "Ask for it alone.")


def _formula(find: Find, solver: Solver) -> Answer:
    formula, inner = find.question, _Inner(find, solver)
    if not formula.has(Query):
        check_matrices(find.model, find.observations, solver)
    powers = in_fixed_order(power for power in formula.atoms(sp.Pow) if power.exp.is_negative and power.has(Query))
    divisors = (power.base for power in powers if not any(query.held for query in questions_in(power)))
    filled, *divisors_filled = inner.filled(sp.Tuple(formula, *divisors))
    terms = Terms(inner.closed_model)
    for divisor in divisors_filled:
        terms.require(sp.Ne(terms.read_scalar(divisor), 0), no_value())
    if is_matrix(filled):
        return inner.behind(valued(find, terms, words.shorter(terms.read(filled))), find)
    value = terms.read_scalar(filled)
    if value.has(*NOT_REAL) or terms.known.about(value).holds(domain(value)) is False:
        raise no_value()
    return inner.behind(valued(find, terms, value), find)


def _of_answers(find: Find, solver: Solver) -> Answer:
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
    inner = _Inner(find, solver)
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
    return query.ask in OF_THE_POSTERIOR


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
        return terms.reader.scalar(_value_of(found))

    limit = MatrixLimits(symbol, of_scalar, terms).of(terms.reader.matrix(value))
    line = Reason(Query(Ask.LIMIT, [value, symbol, point]), "=", terms.stated(limit), "coefficient by coefficient")
    terms.explain("Take the limit", line)
    return limit


def _limit_of_law(find: Find, inner: _Inner, solver: Solver) -> Answer:
    subject, symbol, _ = find.question.subjects
    found = inner.answer(subject)
    closed = Find(find.question, inner.closed_model, place=find.place)
    terms = Terms(closed.model)
    family = _law_of(found, terms).family
    assert isinstance(found, Distribution) and found.law
    if any(proviso.has(symbol) for proviso in inner.provisos):
        raise Unsupported("the law has a proviso on the symbol that is varied", "Add it as an `assume`.")
    limits = [_limit(closed, terms, argument, solver) for argument in found.law.arguments]
    arguments = (
        one if is_matrix(old) else words.trace(one) for one, old in zip(limits, found.law.arguments, strict=True)
    )
    law = MatrixLaw(family, tuple(arguments))
    refusal = Undefined(
        f"the parameters tend to those of no {family.name} distribution", "Ask for the limit of a mean."
    )
    terms.require_inverse(law.spread, refusal)
    terms.vouch(law.spread)
    named = law.named(terms)
    if family.parameters[0] == "df":
        terms.require(terms.reader.scalar(family.requirements(*named.arguments)[0].condition), refusal)
    marginal = law.marginal(terms, found.marginal.variables)
    return inner.behind(concluded(Distribution, find, terms, marginal, named), find)


def _by_hypotheses(find: Find, solver: Solver) -> Answer | None:
    """The evidence, or a question about one variable with a few values, from the evidence under each value."""
    query: Query = find.question
    is_evidence = query.ask is Ask.EVIDENCE
    if not (is_evidence or query.ask in (*OF_THE_POSTERIOR, Ask.BAYES_FACTOR)) or query.held:
        return None
    few = ((variable, _few_values(variable, find.model)) for variable in find.model.variables)
    asked = query.free_symbols.intersection(find.model.owners)
    found = next(((one, values) for one, values in few if values and asked <= set(one.symbols)), None)
    if found is None or find.model.requirements or (is_evidence and asked):
        return None
    (variable, values), inner = found, _Inner(find, solver)
    hypotheses = [sp.Eq(variable.symbols[0], value) for value in values]
    try:
        weights = [_value_of(inner.answer(Query(Ask.EVIDENCE, (), hypothesis))) for hypothesis in hypotheses]
    except (Undefined, ImpossibleEvidence):
        return None
    if 0 in weights or situation_of(replace(find, question=Query(Ask.EVIDENCE, (), hypotheses[0]))).scalar_observations:
        return None
    closed = inner.closed_model
    others = tuple(symbol for symbol in closed.symbols if symbol not in variable.symbols)
    assumptions = tuple(one for one in closed.assumptions if not one.holds.has(*variable.symbols))
    situation = situation_of(
        Find(query, replace(closed, variables=(variable,), symbols=others, assumptions=assumptions))
    )
    terms = situation.terms
    unit = sp.S.One if is_evidence else weights[-1]  # what the hypotheses share then cancels
    shares = (terms.short(terms.tidied(terms.reader.scalar(weight / unit)), "B", Sign.DEFINITE) for weight in weights)
    situation.scalar_observations.append(Likelihood(chosen(list(zip(hypotheses, shares, strict=True)))))
    return inner.behind(of_numbers(find, posed(situation, solver)), find)


def _few_values(variable: Variable, model: Model) -> list[sp.Expr] | None:
    """Those of a scalar without parents, if they are few."""
    is_single = variable.index is None and len(variable.symbols) == 1 and not is_whole(variable)
    if not (is_single and parents_of(variable).isdisjoint(model.owners)):
        return None
    values = ranges_of(Model((variable,), model.symbols), Facts()).listed(variable.symbols[0])
    return values if values and len(values) <= MOST_HELD_VALUES else None
