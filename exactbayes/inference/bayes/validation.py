"""Refusing a model that is no distribution. A law may be meaningless only where its parents cannot be.

Each requirement is tried from the variables' ranges, then at every combination of their values, and at last by
weighing the event that it fails. With `y ~ Bernoulli(2*p)`, a p that is uniform on (0, 1) is refused, and an assumed
symbol p gives the proviso that 2p is at most 1.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Data, Item, fresh
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.domains import domain, fails_only_at_points
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare, same
from exactbayes.errors import Contradiction, InvalidDistribution, Limit, Unsupported, Wording, located
from exactbayes.inference.bayes import obligations
from exactbayes.inference.bayes.completion import Undetermined
from exactbayes.inference.bayes.possible_values import PossibleValues
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.bayes.weigh import weigh
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.law_weights import LawWeigher
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.conditional_tables import TableCases
from exactbayes.model.dependencies import ancestry, atoms_of
from exactbayes.model.evaluation import compiled, fixed_values
from exactbayes.model.family import Requirement
from exactbayes.model.guarded_laws import explicit
from exactbayes.model.indices import observed_indices
from exactbayes.model.laws import Fixed, Formula, nested
from exactbayes.model.model import Case, Likelihood, Model, Observation, Seen, Variable, assumed
from exactbayes.model.sequences import Element, GroupSymbol
from exactbayes.model.squares import is_square


def validated(model: Model, observations: Sequence[Observation], question: sp.Basic) -> tuple[Model, list[Boolean]]:
    """The model, assuming what it needs of its symbols, and those provisos."""
    _check_assumptions(model)
    if model.statements:
        from exactbayes.inference.events.consistency import check  # most models have no events

        check(model)
    reached = [element.index for element in question.atoms(Element)]
    if any(variable.index is not None for variable in model.variables):
        reached += observed_indices(model, observations).highest.values()
    horizon = max([3, *(index.p for index in reached if index.is_Integer)])
    provisos = _provisos(model, horizon, tuple(seen for seen in observations if isinstance(seen, Likelihood)))
    return model.assuming(*provisos) if provisos else model, provisos


def _check_assumptions(model: Model) -> None:
    """Anything follows from assumptions that contradict one another, so the first that does is refused."""
    if not assumed(model).impossible():
        return
    facts = Facts()
    for assumption in model.assumptions:
        facts = facts.given(*clauses(assumption.holds))
        if facts.impossible():
            advice = "Correct this assumption, or an earlier one on the same symbols."
            raise Contradiction("no values of the symbols meet all that is assumed of them", advice, assumption.place)


@lru_cache(maxsize=64)
def _provisos(model: Model, horizon: int, likelihoods: tuple[Likelihood, ...]) -> list[Boolean]:
    validator = _Validator(model, horizon)
    for variable in model.variables:
        for start, cases in (*variable.starts, (None, variable.cases)):
            if not isinstance(cases, TableCases) and cases:  # a table was checked as it was read
                validator.check(variable, start, cases)
    for likelihood in likelihoods:
        validator.check_likelihood(likelihood)
    return list(dict.fromkeys(validator.provisos))


class _Validator:
    """Sequences are checked up to the draw `horizon`, the last that the problem mentions."""

    def __init__(self, model: Model, horizon: int) -> None:
        self.model = model
        self.horizon = horizon
        self.ranges = ranges_of(model, assumed(model))
        self.values = PossibleValues(self.ranges)
        self.provisos: list[Boolean] = []

    def check(self, variable: Variable, start: int | None, cases: tuple[Case, ...]) -> None:
        conditions = [case.condition for case in cases]
        if conditions != [sp.true] and not self._is_partition(conditions):
            for position, needed in obligations.of_cases(conditions):
                with located(cases[position].place):
                    self._require(variable, start, sp.true, needed)
        for case, (holds, law) in zip(cases, explicit(cases), strict=True):
            with located(case.place):
                for needed in obligations.of_law(law, variable.symbols):
                    self._require(variable, start, holds, needed)
                for own in variable.symbols:
                    draw = own if variable.index is None else Element(own, variable.index)
                    name = own.sequence if isinstance(own, GroupSymbol) else own
                    if is_square(name):
                        self._require(variable, start, holds, Requirement(draw >= 0, f"{name} must be 0 or more"))
                for part in nested(law):
                    if isinstance(part, Formula):
                        self._check_formula(variable, start, holds, part)

    def check_likelihood(self, likelihood: Likelihood) -> None:
        needed = Requirement(likelihood.formula >= 0, "a likelihood must be 0 or more")
        with located(likelihood.place):
            self._require(Variable("", (), ()), None, sp.true, needed)

    def _is_partition(self, conditions: list[Boolean | None]) -> bool:
        stated = [condition for condition in conditions if condition is not None]
        cases = list(map(fixed_values, stated))
        if cases and self._is_grid(cases, has_otherwise=None in conditions):
            return True
        listed = self.values.combinations(stated)
        if listed is None:
            return False
        stated, symbols, rows = listed
        tests = [compiled(condition, symbols) for condition in stated]
        allowed = (0, 1) if None in conditions else (1,)
        return all(sum(test(row) is True for test in tests) in allowed for row in rows)

    def _is_grid(self, cases: list[dict[sp.Symbol, object] | None], has_otherwise: bool) -> bool:
        """Whether each case is one combination of the same variables' values, and each combination has one case."""
        symbols = list(cases[0] or ())
        rows = {tuple(map(case.get, symbols)) for case in cases if case and case.keys() == set(symbols)}
        if has_otherwise:
            return len(rows) == len(cases)
        domains = [self.values.of(symbol) or () for symbol in symbols]
        return len(rows) == len(cases) == prod(map(len, domains)) and rows == set(itertools.product(*domains))

    def _facts(self, *expressions: sp.Basic) -> tuple[dict[sp.Basic, sp.Basic], Facts]:
        parts, facts = self.ranges.about(*expressions)
        return parts, facts.given(*self.provisos)

    def _require(self, variable: Variable, start: int | None, holds: Boolean, needed: Requirement) -> None:
        must = needed.condition
        if must is sp.true:
            return
        parts, facts = self._facts(holds, must)
        facts = facts.given(*clauses(holds.xreplace(parts)))
        plain = must.xreplace(parts)
        if facts.holds(plain) or (isinstance(plain, sp.Eq) and same(plain.lhs, plain.rhs, facts)):
            return
        if listed := self.values.combinations([holds & ~must]):
            [violation], symbols, rows = listed
            if all(verdict is False for verdict in map(compiled(violation, symbols), rows)):
                return
        where = self._violated(self.model, variable, start, holds & ~must)
        if where == sp.true or (where != sp.false and isinstance(must, sp.Eq)):
            always = must is sp.false or must.free_symbols <= set(self.model.symbols)
            raise InvalidDistribution(
                needed.message if always else _sometimes(needed.message),
                Wording("Correct this line", "Correct the arguments")
                + ("." if always else ", or narrow the variables that it uses."),
            )
        if variable.index is not None and any(map(self.ranges.is_covariate, where.free_symbols)):
            raise Unsupported(
                needed.message + ", which fails for some values of the covariates", "Narrow their `assume`."
            )
        self.provisos += [part for part in clauses(sp.to_nnf(~where)) if part != sp.true]

    def _violated(self, model: Model, variable: Variable, start: int | None, violation: Boolean) -> Boolean:
        """The condition on the assumed symbols under which the violation has positive probability."""
        if violation == sp.false:
            return violation
        found = []
        indices = self._indices(variable, start, violation)
        for event in dict.fromkeys(violation.xreplace({variable.index: index}) for index in indices):
            if event.free_symbols <= set(model.symbols):
                found.append(event)
            else:
                try:
                    before, after = (Total.of(weigh(model, seen, assumed(model))) for seen in ((), (Seen(event),)))
                except Undetermined:  # as for cases on events that the statements leave open
                    continue
                found += [part.holds for part in after.at(before.order)]
            if sp.true in found:
                break
        where = sp.Or(*found)
        verdict = assumed(model).holds(where)
        return where if verdict is None else sp.S(verdict)

    def _indices(self, variable: Variable, start: int | None, violation: sp.Basic) -> list[sp.Integer]:
        """The draws at which to look for the violation: one, if all are alike."""
        if variable.index not in violation.free_symbols or start is not None:
            return [sp.Integer(start or 0)]
        behind = [self.model.owners[s] for s in ancestry(self.model, violation.free_symbols) if s in self.model.owners]
        items = violation.atoms(Item).union(*(atoms_of(ancestor, Item) for ancestor in behind))
        lists = (item.args[0] for item in items if isinstance(item.args[0], Data | sp.Tuple))
        lengths = [len(listed.values if isinstance(listed, Data) else listed) for listed in lists]
        declared = (case.law for one in behind for case in one.cases[:1] if one.is_fixed)
        lengths += [law.last.p for law in declared if isinstance(law, Fixed) and law.last.is_Integer]
        draws = dict.fromkeys((draw for draw in violation.atoms(Element) if draw.index == variable.index), fresh())
        varies = lengths or variable.index in violation.xreplace(draws).free_symbols or any(v.starts for v in behind)
        last = min([self.horizon, *lengths]) if varies else max([0, *dict(variable.starts)]) + 1
        return [sp.Integer(index) for index in range(1, last + 1) if index not in dict(variable.starts)]

    def _check_formula(self, variable: Variable, start: int | None, holds: Boolean, law: Formula) -> None:
        own = tuple(fresh(symbol.name) for symbol in variable.symbols)
        ends = [end for span in law.spans for end in (span.low, span.high)]
        parts, _ = self._facts(law.density, *ends)
        twins = {**{part: part for part in parts}, **dict(zip(variable.symbols, own, strict=True))}
        density, spans = law.density.xreplace(twins), tuple(span.substituted(twins) for span in law.spans)
        parts, facts = self._facts(holds, density, *(end.xreplace(twins) for end in ends))
        plain = Formula(density.xreplace(parts), tuple(span.substituted(parts) for span in spans))
        facts = facts.given(*clauses(holds.xreplace(parts)))
        inside = facts.within_all(zip(own, plain.spans, strict=True))
        continuous = not any(span.integer for span in spans)
        needs = [(part, "has no value") for part in clauses(domain(density)) if part.has(*own)]
        for needed, fault in (*needs, (density >= 0, "is negative")):
            if inside.holds(needed.xreplace(parts)):
                continue
            flat = Variable("", own, (Case(Formula(sp.S.One, spans)),))
            try:
                if variable.index is not None:
                    raise Unsupported("a draw has no twin")
                model = replace(self.model, variables=(*self.model.variables, flat))
                failing = self._violated(model, variable, start, holds & ~needed)
            except (Unsupported, Limit):
                is_point = continuous and fails_only_at_points(needed, needed.free_symbols)
                witness = None if is_point else inside.witness(~needed.xreplace(parts))
                failing = sp.false if witness is None else sp.true
            if failing == sp.true:
                raise InvalidDistribution(f"this formula {fault} on part of its range", "Correct it, or the range.")
            if failing != sp.false:
                self.provisos.append(sp.to_nnf(~failing))
        if not law.proportional:
            back = {symbol: part for part, symbol in parts.items()}
            self._require(variable, start, holds, self._total_is_one(plain, own, facts, back))

    def _total_is_one(
        self, law: Formula, own: tuple[sp.Symbol, ...], facts: Facts, back: dict[sp.Basic, sp.Basic]
    ) -> Requirement:
        """What it takes for the formula to be normalized. `back` gives the draws that its symbols stand for."""
        rules = Integrator(ranges_of(self.model, facts))
        total = rules.total(LawWeigher(own, rules.total).of(law), own)
        self.provisos += [proviso for proviso in rules.provisos if proviso.free_symbols <= set(self.model.symbols)]
        if total is None:
            must, found = sp.false, "no finite total"
        elif compare(total, sp.S.One, facts).equal is False:
            must = sp.Eq(total.xreplace(back), 1) if total.free_symbols else sp.false
            found = "another total" if total.has(sp.Integral) else f"the total {total}"
        else:
            return Requirement(sp.true, "")
        message = f"a density must have the total 1, and this has {found}; to have it scaled, write "
        return Requirement(must, message + Wording("`proportional`", "`proportional=True`"))


def _sometimes(message: str) -> str:
    """The message for a requirement that holds for only some values. One that ends in advice needs no more."""
    return message if isinstance(message, Wording) else message + ", which fails with positive probability"
