"""A question about a large or symbolic model, as the same question about a small one.

`reduced` keeps the factors that matter (`blankets.py`) and makes a problem of them (`local_problems.py`), which the
engine then answers as any other. So `lam[1] | rest`, with `y[i] ~ Poisson(lam[i] t[i])` and `observe y[1..n]`, is the
posterior of one gamma variable after one count, with b, t[1] and y[1] for assumed symbols.

Where the data have no sufficient statistics, the targets are taken at one value. The weight of all else is then a
formula in them: their `kernel`, which is the density but for a constant.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import lcm
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Whole, fresh, symbol
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.domains import substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.conditioning import Reduced
from exactbayes.inference.bayes.diagnosis import has_improper_prior
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.weigh import complete
from exactbayes.inference.conditionals.accounts import account
from exactbayes.inference.conditionals.blankets import Blanket
from exactbayes.inference.conditionals.index_boxes import DRAWS, indices_of
from exactbayes.inference.conditionals.known_values import KnownValues
from exactbayes.inference.conditionals.local_problems import LocalProblem
from exactbayes.inference.conditionals.share_draws import with_shares_as_draws
from exactbayes.inference.conditionals.situations import Situation
from exactbayes.inference.elimination.plates import NoStatistics, no_statistics
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Law, Named, Point, Table
from exactbayes.model.model import Case, Likelihood, Seen, Variable
from exactbayes.model.questions import REST, Query
from exactbayes.model.sequences import Slice, declared_symbol, symbol_of
from exactbayes.model.squares import square_under

T = TypeVar("T")


@dataclass(frozen=True)
class Reduction:
    """The `query` to put to the small `posterior`, in place of the one that was `asked`."""

    posterior: Posterior
    query: Query
    asked: Query
    problem: LocalProblem

    def shown(self, value: sp.Basic) -> sp.Basic:
        """Part of the small problem's answer, in the terms of the model."""
        return self.problem.values.shown(value)

    def outside(self, result: Result[T]) -> Result[T]:
        """What a result of the small problem rests on, in those terms. The value is the caller's to change."""
        values = self.problem.values
        provisos = [one for one in result.provisos if not self._is_possibility(one)]
        provisos += [one for one in values.provisos if not values.facts(one.free_symbols).holds(one)]
        return Result(
            result.value,
            Facts(tuple(map(self.shown, result.facts.conditions))),
            tuple(dict.fromkeys(map(self.shown, provisos))),
            self.trace,
            tuple(divisor for divisor in result.divisors if divisor.free_symbols.isdisjoint(values.meanings)),
        )

    @cached_property
    def trace(self) -> tuple[Reduced]:
        return (account(self.problem, self.asked),)

    def _is_possibility(self, proviso: Boolean) -> bool:
        """Whether it only says that known values are ones that can occur."""
        return not proviso.free_symbols.isdisjoint(self.problem.values.meanings) and proviso in self._possibilities

    @cached_property
    def _possibilities(self) -> set[Boolean]:
        weight = self.posterior.unchecked_weight
        parts = weight.value.at(weight.value.order)
        if any(part.region.infinite for part in parts):
            return set()
        usual = clauses(sp.Or(*(part.holds for part in parts)))
        return set(usual).difference(weight.provisos, self.posterior.order_provisos)


def reduced(posterior: Posterior, query: Query) -> Reduction:
    """Of a question that holds no other. Raises `NoStatistics` if all that can be had is a kernel."""
    if query.ask is Ask.EVIDENCE:
        return _of_evidence(posterior, query)
    situation = _situation(posterior, query)
    subjects = [situation.written(subject) for subject in query.subjects]
    if _is_label(situation, subjects) and not query.ask.record.of_data and query.ask is not Ask.BAYES_FACTOR:
        with suppress(Unsupported):
            return _by_table(situation, subjects, query)
    try:
        blanket = Blanket(situation, subjects, is_whole=query.ask.record.of_data)
        problem = LocalProblem(KnownValues(blanket), blanket.cells)
        asked = [_asked(problem, *pair) for pair in zip(query.subjects, blanket.subjects, strict=True)]
        small = problem.posterior(asked)
    except NoStatistics:
        if query.ask.record.of_data or query.ask is Ask.BAYES_FACTOR:
            raise
        return _by_table(situation, subjects, query)
    if blanket.is_whole or query.ask is Ask.BAYES_FACTOR:
        _check_prior_is_kept(problem, query)
    return Reduction(small, Query(query.ask, asked, held=problem.held), query, problem)


def _of_evidence(posterior: Posterior, query: Query) -> Reduction:
    """The question's conditions are a hypothesis and no data, so they stay with the question."""
    situation = _situation(posterior, Query(query.ask, (query.given, *query.held)))
    hypothesis = [situation.written(part) for part in (query.given, *query.held) if part != REST]
    blanket = Blanket(situation, hypothesis, is_whole=True)
    problem = LocalProblem(KnownValues(blanket), blanket.cells)
    if query.held or query.given is not sp.true or situation.model.requirements:
        _check_prior_is_kept(problem, Query(query.ask))
    mentioned = (mention for part in blanket.subjects for mention in situation.mentions(part))
    if REST in query.held or any(blanket.is_known(*mention) for mention in mentioned):
        raise Unsupported("the evidence can be given only a hypothesis about single unknowns", "Leave this one out.")
    if problem.is_improper or has_improper_prior(situation.model, situation.ranges.facts):
        raise Undefined("there is no evidence under an improper prior", "Use a proper prior.")
    given, *held = asked = list(map(problem.values.symbolized, blanket.subjects))
    return Reduction(problem.posterior(asked), Query(query.ask, (), given, held), query, problem)


def _check_prior_is_kept(problem: LocalProblem, query: Query) -> None:
    """Refuse a question that tells prior from data, unless the small problem has both as they were."""
    situation, blanket = problem.situation, problem.blanket
    unknown = [cell for cell in blanket.cells if not all(blanket.is_known(draw, cell.loops) for draw in cell.own)]
    parents = ((draw, loops) for cell in unknown for draw, loops in situation.parents(cell))
    is_mixed = any(
        blanket.is_known(draw, loops) and not situation.model.owners[declared_symbol(draw)].is_fixed
        for draw, loops in parents
    )
    is_held = any(not isinstance(part, Slice) for part in query.held)
    if is_held or situation.model.requirements or is_mixed:
        raise Unsupported(f"{query.ask} cannot be found for such data", "Observe numbers, or ask for a posterior.")


def _situation(posterior: Posterior, query: Query) -> Situation:
    observations = posterior.given(query.given).observations
    required = [Seen(one.holds) for one in posterior.model.requirements]
    model = complete(posterior.model, (*required, *observations), (*query.subjects, *query.held))
    model, held = with_shares_as_draws(model, observations, query)
    return Situation(model, observations, held)


def _asked(problem: LocalProblem, subject: sp.Basic, written: sp.Basic) -> sp.Basic:
    """A subject in the small problem's terms. A definition keeps its name, as does the root of a square."""
    value = problem.values.symbolized(written)
    variable = problem.situation.model.owners.get(declared_symbol(subject))
    name = symbol_of(subject) if variable and variable.defined and written != subject else None
    if isinstance(square := square_under(subject), DRAWS):
        name = symbol(symbol_of(square).name.replace("^2", "", 1))
    if name is None or not problem.values.holds_unknown(value):
        return value
    if not any(name in known.symbols for known in problem.variables):
        problem.define(name, ((sp.true, Point(value)),))
    return name


@dataclass(frozen=True)
class _Kernel:
    """A multiple of the targets' density, in the symbols of the small problem."""

    problem: LocalProblem
    small: Posterior
    formula: Result[sp.Expr]
    may_diverge: bool

    @staticmethod
    def of(situation: Situation, subjects: Sequence[sp.Basic]) -> _Kernel:
        blanket = Blanket(situation, subjects, is_pointwise=True)
        values = KnownValues(blanket)
        problem = LocalProblem(values, blanket.cells)
        small = problem.posterior([values.symbolized(target) for target in blanket.targets])
        weight = small.unchecked_weight
        parts = weight.value.parts
        if len({part.region.order for part in parts}) != 1 or any(part.region.infinite for part in parts):
            raise no_statistics()
        if any(map(values.holds_target, (*weight.provisos, *values.provisos))):
            raise no_statistics()
        # An equation may hold at single points only, where a formula that is integrated would lose their mass.
        smooth = [x for x in blanket.targets if not situation.model.owners[declared_symbol(x)].is_counted]
        equations = (equation for part in parts for equation in part.holds.atoms(sp.Eq, Whole))
        if any(values.in_draws(equation).has(*smooth) for equation in equations):
            raise no_statistics()
        factors = sp.Mul.make_args(tidy(weight.value.value(weight.value.order, weight.facts), weight.facts))
        formula = weight.having(sp.Mul(*filter(values.holds_target, factors)))
        is_improper = problem.is_improper or any(part.region.improper for part in parts)
        return _Kernel(problem, small, formula, is_improper or any(isinstance(x, Likelihood) for x in blanket.formulas))


def _is_label(situation: Situation, subjects: Sequence[sp.Basic]) -> bool:
    """Whether they are about one label given the rest, whose chances a book leaves as weights over their total."""
    mentioned = {draw for subject in subjects for draw, _ in situation.mentions(subject)}
    laws = [case.law for draw in mentioned for case in situation.model.owners[declared_symbol(draw)].all_cases[-1:]]
    are_named = all(isinstance(law, Named) and (law.family.is_indicator or law.family.fits_any_table) for law in laws)
    return situation.holds_rest and len(mentioned) == 1 and are_named


def _by_table(situation: Situation, subjects: Sequence[sp.Basic], query: Query) -> Reduction:
    """The problem whose one variable has a table of the kernel at each of its few values."""
    mentioned = {draw for subject in subjects for draw, _ in situation.mentions(subject)}
    listed = situation.ranges.listed(declared_symbol(*mentioned)) if len(mentioned) == 1 else None
    if not listed or not all(map(situation.order.is_fixed, indices_of(*mentioned))):
        raise no_statistics()
    kernel = _Kernel.of(situation, subjects)
    values, [target] = kernel.problem.values, mentioned
    if values.blanket.targets != [target]:
        raise no_statistics()
    formula, name = values.in_draws(kernel.formula.value), values.symbolized(target)
    weights = [values.symbolized(situation.written(substituted(formula, {target: x}))) for x in listed]
    weights = [values.abbreviated(weight) for weight in _without_shared(weights, values)]
    law: Law = Table(tuple(((x,), weight) for x, weight in zip(listed, weights, strict=True)), proportional=True)
    prior = situation.model.owners[declared_symbol(target)].all_cases[-1].law
    total = sp.Add(*weights)
    values.learn(total > 0)  # as the known values are possible
    if isinstance(prior, Named) and prior.family.fits_any_table and total != 0:
        law = Named(prior.family, (sp.Tuple(*(weight / total for weight in weights)),))
    values.provisos += kernel.formula.provisos
    problem = LocalProblem(values, ())
    problem.factors = kernel.problem.factors
    variable = Variable(name.name, (name,), (Case(law),))
    asked = [values.symbolized(subject) for subject in subjects]
    small = problem.alone(variable, asked)
    return Reduction(small, Query(query.ask, asked), query, problem)


def _without_shared(weights: list[sp.Expr], values: KnownValues) -> list[sp.Expr]:
    """The weights over the factors that they all have, with whole numbers in front where that can be."""
    factors = [set(sp.Mul.make_args(weight)) for weight in weights if weight != 0]
    shared = (one for one in set.intersection(*factors or [set()]) if values.facts(one.free_symbols).positive(one))
    common = sp.Mul(*shared)
    first = next((weight / common for weight in weights if weight != 0), sp.S.One)
    number = sp.Mul(*(one for one in sp.Mul.make_args(first) if one.is_number and one.is_positive))
    weights = [weight / common / number for weight in weights]
    whole = lcm(*(weight.as_coeff_Mul(rational=True)[0].q for weight in weights))
    return [whole * weight for weight in weights]


def unnormalized(posterior: Posterior, query: Query) -> Result[Marginal]:
    """The distribution of some draws as their kernel over its integral, which is left standing."""
    situation = _situation(posterior, query)
    subjects = [situation.written(subject) for subject in query.subjects]
    owners = [situation.model.owners.get(declared_symbol(subject)) for subject in subjects]
    if not all(owner and owner.is_counted is not None and not owner.defined for owner in owners):
        raise no_statistics()
    kernel = _Kernel.of(situation, subjects)
    values = kernel.problem.values
    spans = [situation.ranges.span(declared_symbol(subject)) for subject in subjects]
    are_counted = [owner.is_counted for owner in owners if owner]
    if values.blanket.targets != subjects or are_counted != [span.integer for span in spans]:
        raise no_statistics()
    names = tuple(map(values.symbolized, subjects))
    formula = values.shown(kernel.formula.value, names)
    twins = {name: fresh("k" if span.integer else "t") for name, span in zip(names, spans, strict=True)}
    total = formula.xreplace(twins)
    for name, span in zip(names, spans, strict=True):
        total = (sp.Sum if span.integer else sp.Integral)(total, (twins[name], span.low, span.high))
    ledger = Ledger(situation.ranges.facts)
    ledger.use(Reduction(kernel.small, query, query, kernel.problem).outside(kernel.formula))
    found = ledger.result(Marginal(names, pieces=(Piece(formula / total, tuple(spans)),)))
    finite = (sp.Lt(total, sp.oo, evaluate=False),) if kernel.may_diverge else ()
    return replace(found, provisos=(*found.provisos, *finite))
