"""Answers where the statements do not fix the joint distribution of the events.

The question is written as a formula in unknown chances, and bounded over all that the statements allow: P(A) = 3/4 and
P(B) = 1/3 give P(A and B) in [1/12, 1/3]. A question that is no such formula needs the distribution of its own events,
given what is known, to be fixed.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.events.bounds import extreme, value_ranges
from exactbayes.inference.events.chance_systems import Constraint, Sense, compared
from exactbayes.inference.events.convex_pieces import ConvexPiece
from exactbayes.inference.events.event_records import OpenEvents
from exactbayes.inference.events.event_tables import table, variable
from exactbayes.inference.events.examples import possible
from exactbayes.inference.events.joint import joint_table
from exactbayes.inference.events.missing_statements import settling_hint
from exactbayes.inference.events.open_problems import OpenProblem
from exactbayes.inference.events.probability_polynomials import public, sign
from exactbayes.inference.events.worlds import happening
from exactbayes.inference.questions.finishing import Solver, finished
from exactbayes.inference.results import Result
from exactbayes.model.answers import Answer, Range, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Case, Model, assumed
from exactbayes.model.questions import Find, Query, given_too

_FORMULAS = {
    *(Ask.PROBABILITY, Ask.ODDS, Ask.EVIDENCE, Ask.BAYES_FACTOR),
    *(Ask.MEAN, Ask.VARIANCE, Ask.SD, Ask.COVARIANCE, Ask.CORRELATION),
}
"""Those that `Translator` writes as formulas in the unknown probabilities."""


def open_answer(find: Find, solver: Solver) -> Answer:
    """`solver` answers a question once its events have a table."""
    if not all(query.ask in _FORMULAS and not query.held for query in find.question.atoms(Query)):
        return _through_table(find, solver)
    try:
        return _scalar(find)
    except Limit:
        separately = _term_by_term(find)
        if separately is None:
            raise
        return separately


class OpenValuation:
    """A `Valuation` over all the probabilities that the statements allow."""

    def __init__(self, find: Find, questions: Sequence[sp.Expr]) -> None:
        query: Query = find.question
        self._ask, self._questions = query.ask, questions
        asked = [given_too(question, query) for question in questions]
        # A symbol that is sought brings in the statements that hold it.
        sought = [subject for subject in query.subjects if subject in find.model.symbols]
        record = OpenProblem(find.model, find.observations, sp.Tuple(*sought, *asked)).solve(asked)
        self._system, self._pieces = record.solved.system, record.solved.pieces
        self._formulas = [record.formulas[question] for question in asked]
        self._basis = _basis(record, self._pieces, agree=True)
        self.remarks = self._basis.value

    @cached_property
    def values(self) -> Result[Sequence[sp.Expr | None]]:
        return self._basis.having(list(map(self._settled, self._formulas)))

    def _settled(self, formula: sp.Expr) -> sp.Expr | None:
        value, *others = {piece.reduced(formula) for piece in self._pieces}
        return None if others or self._system.worlds.unknowns(value) else public(value)

    def are_equal(self) -> str:
        difference = self._formulas[0] - self._formulas[1]
        equal, unequal = (
            possible(self._system.given(compared(difference, sense))) for sense in (Sense.ZERO, Sense.NONZERO)
        )
        if unequal is False:
            return "true"
        if equal is False:
            return "false"
        if not (equal and unequal):
            cause = f"whether the statements make these events {self._ask} could not be settled"
            raise Unsupported(cause, "Give more of the probabilities.")
        return "open"

    def best(self, way: int) -> tuple[list[int], bool]:
        """Those that are best under every assignment; failing that, those that are best under some."""

        def can(*constraints: Constraint) -> bool:
            found = possible(self._system.given(*constraints))
            if found is None:
                advice = "Give more of the probabilities."
                raise Unsupported("the actions cannot be ranked from these statements", advice)
            return found

        scores = [way * formula for formula in self._formulas]
        leads = [[own - other for other in scores] for own in scores]
        unbeaten = [n for n, own in enumerate(leads) if not any(can(compared(-lead, Sense.POSITIVE)) for lead in own)]
        if unbeaten:
            return unbeaten, True
        return [n for n, own in enumerate(leads) if can(*(compared(lead, Sense.NONNEGATIVE) for lead in own))], False

    def condition_on(self, symbol: sp.Symbol, condition: Boolean, solver: Solver) -> Result[Boolean]:
        from exactbayes.inference.summaries.equations import with_results  # summaries are slow to import

        found = self.values
        if None in found.value or any(piece.system.pins for piece in self._pieces):
            raise Unsupported(
                f"the statements do not make this a function of {symbol} alone",
                f"Give the probabilities that are missing, and leave {symbol} free.",
            )
        known = found.having(with_results(condition, dict(zip(self._questions, found.value, strict=True))))
        return replace(known, provisos=tuple(proviso for proviso in found.provisos if not proviso.has(symbol)))


def _scalar(find: Find, hinted: bool = True) -> Value | Values | Range:
    problem = OpenProblem(find.model, find.observations, find.question)
    record = problem.solve([find.question])
    formula = record.formulas[find.question]
    pieces, ranges = [], []
    for piece in record.solved.pieces:
        if own := value_ranges(piece, formula):
            pieces.append(piece)
            ranges += own
    if not pieces:
        raise Undefined("no assignment that the statements allow defines this", "Check the statements.")
    ends = list(dict.fromkeys((one.low, one.high) for one in ranges))
    record = replace(record, methods=tuple(dict.fromkeys(one.method for one in ranges)))
    basis = _basis(record, pieces, agree=len(ends) == 1)
    remarks, facts = basis.value, basis.facts
    if any(low != high and sign(high - low, facts) != 0 for low, high in ends):
        if hinted:
            remarks += (settling_hint(problem, pieces[0], record.solved.system, formula),)
        low, high = extreme((low for low, _ in ends), -1, facts), extreme((high for _, high in ends), 1, facts)
        return finished(Range, find, basis, *remarks, low=public(low), high=public(high))
    waiting, ascending = [low for low, _ in ends], []
    while waiting:
        least = next(v for v in waiting if all(sign(v - other, facts) != 1 for other in waiting))
        ascending.append(public(least))
        waiting = [value for value in waiting if sign(value - least, facts) != 0]
    if len(ascending) == 1:
        return finished(Value, find, basis, *remarks, exact=ascending[0])
    remarks += ("The statements allow each of these. An inequality would tell them apart.",)
    return finished(Values, find, basis, *remarks, exact=tuple(ascending))


def _basis(record: OpenEvents, pieces: list[ConvexPiece], agree: bool) -> Result[tuple[str, ...]]:
    """The remarks on an answer that is put together from these pieces, with all that it rests on."""
    needs = list(dict.fromkeys(piece.provisos for piece in pieces))
    if len(needs) == 1:
        provisos = needs[0]
    elif agree:
        provisos = () if () in needs else (sp.Or(*(sp.And(*one) for one in needs)),)
    else:
        raise Unsupported(
            "the statements have solutions of different kinds for different values of the symbols",
            "Narrow the symbols' ranges with `assume`, or put numbers in their place.",
        )
    pins = [pin for pin in pieces[0].system.pins if all(pin in piece.system.pins for piece in pieces)]
    remarks = [f"The statements need {symbol} = {public(value)}." for symbol, value in pins]
    if any(not piece.curved and not piece.certain for piece in pieces):
        remarks.append("This holds for those values of the symbols at which the statements do not clash.")
    return Result(tuple(remarks), record.statements.facts.given(*provisos), provisos, trace=(record,))


def _term_by_term(find: Find) -> Answer | None:
    """A question on too many events at once, if each part of it is determined by itself."""
    question = find.question.replace(
        lambda part: isinstance(part, Query) and part.ask is Ask.MEAN,
        lambda mean: sp.Add(*(Query(Ask.MEAN, [term], mean.given) for term in sp.Add.make_args(mean.subjects[0]))),
    )
    queries = sorted(question.atoms(Query), key=str)
    if len(queries) < 2:
        return None
    parts = {query: _scalar(replace(find, question=query), hinted=False) for query in queries}
    values = {query: part.exact for query, part in parts.items() if isinstance(part, Value) and not part.provisos}
    total = question.xreplace(values)
    if len(values) < len(parts) or total.has(sp.nan, sp.zoo):
        return None
    return finished(Value, find, Result(total, assumed(find.model), trace=tuple(parts.values())), exact=total)


def _through_table(find: Find, solver: Solver) -> Answer:
    """Any other question, if the distribution of its events, given what is known, is determined."""
    question, model = find.question, find.model
    problem = OpenProblem(model, find.observations, question)
    record, given = problem.solve([]), sp.true
    if isinstance(question, Query):
        problem.solve([Query(Ask.PROBABILITY, [sp.true], question.given)])  # for its refusal of an impossible condition
        given, question = question.given, Query(question.ask, question.subjects, sp.true, question.held)
    symbols = problem.worlds.among(question)
    on_prior = any(q.ask in (Ask.EVIDENCE, Ask.BAYES_FACTOR, Ask.LIKELIHOOD, Ask.MLE) for q in question.atoms(Query))
    on_prior = on_prior or (bool(find.observations) and any(q.ask.record.ignores_data for q in question.atoms(Query)))
    found = None if on_prior else joint_table(problem.system, symbols, problem.worlds.mask(problem.seen & given))
    if found is None:
        raise Unsupported(
            "the statements do not fix the probabilities that this question needs",
            f"Give more of them, or ask for `P({' and '.join(map(str, symbols[:3]))})`, which has a range.",
        )
    chances, solved = found
    fixed = Model((variable(symbols, [Case(table(chances))]),), model.symbols, model.assumptions)
    inner = solver(Find(question, fixed, (), find.text, find.place))
    formulas = {Query(Ask.PROBABILITY, [happening(symbols, state)], given): x for state, x in chances.items()}
    return replace(inner, find=find, trace=(replace(record, solved=solved, formulas=formulas), inner))
