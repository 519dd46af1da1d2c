"""Answers as functions of other variables, as in `find mu | tau`.

Such a variable is held: it is observed to equal a new symbol, and that symbol is given its name in the result. Where a
formula in it would say nothing, as for labels, the question is asked at each of its values and the results are merged.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Item, Lookup
from exactbayes.calculus.algebra.rational_functions import line
from exactbayes.calculus.proving.relations import nonvanishing
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import MOST_HELD_VALUES
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.trace import Reasoned
from exactbayes.model.answers import Answer, Marginal, Trace
from exactbayes.model.dependencies import atoms_of
from exactbayes.model.laws import Named, Table
from exactbayes.model.model import Model, Observation, Seen, assumed
from exactbayes.model.questions import REST, Query
from exactbayes.model.sequences import Element, Slice, Statistic, declared_symbol

_MOST_LABELS_BY_CASES = 2
T = TypeVar("T")
Names = dict[sp.Basic, sp.Basic]


class SmallModel(Model):
    """One that a valid model was reduced to. It is not validated: its symbols may be tied in ways it does not state."""


@dataclass(frozen=True)
class Reduced(Reasoned):
    """That a question was put to a small problem."""

    draws: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    """The draw that each symbol of its answer stands for."""


def reductions_in(trace: Trace) -> Iterator[Reduced]:
    for record in trace:
        if isinstance(record, Reduced):
            yield record
        elif isinstance(record, Answer):
            yield from reductions_in(record.trace)


def in_variables(value: sp.Basic, trace: Trace) -> sp.Basic:
    """Part of an answer with this trace, with the summaries and the draws that its symbols stand for."""
    while statistics := value.atoms(Statistic):
        value = value.xreplace({statistic: statistic.definition for statistic in statistics})
    return value.xreplace({name: draw for record in reductions_in(trace) for name, draw in record.draws})


@dataclass(frozen=True)
class HeldPosterior:
    """A posterior, and the `inner` one in which each held variable is seen to equal a symbol."""

    outer: Posterior
    inner: Posterior
    names: Names
    """The variable that each of those symbols stands for."""

    @staticmethod
    def of(posterior: Posterior, held: tuple[sp.Expr, ...]) -> HeldPosterior:
        if not held:
            return HeldPosterior(posterior, posterior, {})
        if holds_many(held):
            raise Unsupported("this question cannot be given `rest` or a slice", "Ask for the distribution.")
        model = posterior.model
        seen, names = seen_as_symbols(held)
        ranges = ranges_of(model, assumed(model))
        known = (c for name, part in names.items() for c in ranges.of_expression(part).conditions(name))
        inner = Posterior(model.assuming(*known, symbols=names), (*posterior.observations, *seen))
        return HeldPosterior(posterior, inner, names)

    @cached_property
    def shown(self) -> Result[Names]:
        """As `names`, in the terms that answers use."""
        parts = self.outer.constant(sp.Tuple(*self.names.values()))
        return parts.having(dict(zip(self.names, parts.value, strict=True)))

    def point_masses(self) -> dict[Boolean, tuple[sp.Symbol, sp.Expr]]:
        """Each symbol and value at which its variable has a mass beside its density, by the proviso against that."""
        if not self.names:
            return {}
        found = {}
        for proviso in (one for one in self.inner.order_provisos if isinstance(one, sp.Ne)):
            names = proviso.free_symbols.intersection(self.names)
            slope_and_rest = line(proviso.lhs - proviso.rhs, *names) if len(names) == 1 else None
            if slope_and_rest and slope_and_rest[0].is_Rational and slope_and_rest[0] != 0:
                found[proviso] = names.pop(), -slope_and_rest[1] / slope_and_rest[0]
        return {
            proviso: (name, point)
            for proviso, (name, point) in found.items()
            if self.outer.given(sp.Eq(self.names[name], point)).is_possible
        }

    def support(self) -> Boolean:
        """What the held variables must be for the observations to be possible."""
        normalizer = self.inner.normalizer
        needed = (*normalizer.provisos, *nonvanishing(tidy(normalizer.value, normalizer.facts), normalizer.facts))
        usual = sp.And(*(one for one in needed if one.has(*self.names) and one not in self.inner.order_provisos))
        return (usual | self.inner.unchecked_weight.value.outweighed(self.inner.order)).xreplace(self.names)

    def outside(self, result: Result[T]) -> Result[T]:
        """A result of the inner posterior, with its facts and provisos said of the held variables."""
        if not self.names:
            return result
        # That the variables take values they can take is no proviso.
        possible = [p for p in self.inner.normalizer.provisos if p.has(*self.names) and not isinstance(p, sp.Ne)]
        possible = [proviso for proviso in possible if proviso not in self.inner.order_provisos]
        own = replace(
            result,
            provisos=tuple(proviso for proviso in result.provisos if proviso not in possible),
            divisors=tuple(divisor for divisor in result.divisors if not divisor.has(*self.names)),
            normalizers=(),
        )
        ledger = Ledger(self.outer.facts)
        return ledger.result(ledger.use(own.renamed(ledger.use(self.shown))))


def holds_many(held: Sequence[sp.Expr]) -> bool:
    """Whether `rest` or a slice of unknown length is among them."""
    return any(part == REST or isinstance(part, Slice) for part in held)


def holds_labels(model: Model, held: Sequence[sp.Expr]) -> bool:
    """Whether several draws that pick cases are among them, whose values would be taken in every combination."""
    sequences = [part.sequence for part in held if isinstance(part, Element)]
    numeric = [x for x in sequences if all(isinstance(case.law, Named) for case in model.owners[x].all_cases)]
    return len(numeric) > _MOST_LABELS_BY_CASES and sum(x in _choosers(model) for x in numeric) > _MOST_LABELS_BY_CASES


def seen_as_symbols(held: tuple[sp.Expr, ...]) -> tuple[list[Seen], Names]:
    """The observation that each held variable equals a symbol, and the variable that each symbol stands for."""
    names = {stand_in(("held", part)): part for part in held}
    return [Seen(sp.Eq(part, name)) for name, part in names.items()], names


def held_by(observations: Sequence[Observation]) -> dict[sp.Expr, sp.Basic]:
    """Each part that `seen_as_symbols` holds fixed among these observations, with its symbol."""
    equations = [one.event for one in observations if isinstance(one, Seen) and isinstance(one.event, sp.Eq)]
    return {one.lhs: one.rhs for one in equations if one.rhs == stand_in(("held", one.lhs))}


def listed_values(
    posterior: Posterior, held: tuple[sp.Expr, ...], is_tangled: bool = False
) -> tuple[sp.Expr, Result[list[sp.Expr]]] | None:
    """A held variable in which a formula would say nothing, or `is_tangled` with cases, and its few values."""
    model = posterior.model

    def values_of(part: sp.Expr) -> Result[list[sp.Expr]]:
        marginal = posterior.marginal(part)
        return marginal.having([value for (value,) in marginal.value.atoms])

    for part in held:
        symbol = declared_symbol(part)
        variable = model.owners.get(symbol)
        is_table = symbol in model.events or (variable and any(isinstance(c.law, Table) for c in variable.all_cases))
        span = ranges_of(model, assumed(model)).of_expression(part)
        is_short = span.integer and (span.high - span.low).is_Integer and span.high - span.low < MOST_HELD_VALUES
        if is_table or (is_short and symbol in _choosers(model)):
            return part, values_of(part)
        if is_tangled:
            weighing = posterior.weigh(keep=(part,)).value
            if weighing.kept[0] in weighing.domains:
                values = values_of(part)
                return (part, values) if len(values.value) <= MOST_HELD_VALUES else None
    return None


def at_each(query: Query, held: sp.Expr, values: Sequence[sp.Expr]) -> list[Query]:
    others = [other for other in query.held if other != held]
    return [Query(query.ask, query.subjects, query.given & sp.Eq(held, value), others) for value in values]


def _choosers(model: Model) -> set[sp.Symbol]:
    """The symbols that pick a case, a branch or an item."""
    picks = []
    for variable in model.variables:
        picks += [case.condition for case in variable.all_cases if case.condition is not None]
        picks += [part.args[0] for kind in (Choice, Lookup) for part in atoms_of(variable, kind)]
        picks += [part.args[1] for part in atoms_of(variable, Item)]
    return set().union(*(pick.free_symbols for pick in picks))


class Merger:
    """One result for each value of a variable, as one result that looks the variable up."""

    def __init__(self, held: sp.Expr, values: Sequence[sp.Expr]) -> None:
        self.held = held
        self.values = sp.Tuple(*values)

    def value(self, results: Sequence[sp.Basic]) -> sp.Basic:
        if len(set(results)) == 1:
            return results[0]
        if isinstance(results[0], sp.Tuple):
            return sp.Tuple(*map(self.value, zip(*results, strict=True)))
        if len(results) > 2 and all(value.is_Rational for value in (*self.values, *results)):
            slope = (results[1] - results[0]) / (self.values[1] - self.values[0])
            if len({result - slope * value for result, value in zip(results, self.values, strict=True)}) == 1:
                return slope * self.held + results[0] - slope * self.values[0]
        return Lookup(self.held, self.values, sp.Tuple(*results))

    def law(self, laws: Sequence[Named | None]) -> Named | None:
        named = [law for law in laws if law]
        if len(named) < len(laws) or len({law.family for law in named}) > 1:
            return None
        return Named(named[0].family, tuple(map(self.value, zip(*(law.arguments for law in named), strict=True))))

    def marginal(self, marginals: Sequence[Marginal]) -> Marginal | None:
        """None unless they all have pieces on the same spans."""
        if len({tuple((piece.spans, piece.case) for piece in marginal.pieces) for marginal in marginals}) > 1:
            return None
        keys = list(dict.fromkeys(key for marginal in marginals for key in marginal.atoms))
        if all(value.is_Rational for key in keys for value in key):
            keys.sort()
        atoms = {key: self.value([marginal.atoms.get(key, sp.S.Zero) for marginal in marginals]) for key in keys}
        alike = zip(*(marginal.pieces for marginal in marginals), strict=True)
        pieces = (replace(group[0], formula=self.value([piece.formula for piece in group])) for group in alike)
        return Marginal(marginals[0].variables, atoms, tuple(pieces))
