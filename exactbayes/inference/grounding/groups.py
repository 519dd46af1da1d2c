"""A problem with two indices, as one with single indices, which is all that the engine knows.

Each group that is mentioned becomes a sequence of its own, whose symbol is a `GroupSymbol`: y[2, 3] is the third draw
of `y[2, :]`. A sequence that has one variable for each group, as `ybar[j] = mean(y[j, 1..n])` has, becomes those
variables. Summaries over the groups are written out, so `sum(y[1..2, 1..n])` is `sum(y[1, 1..n]) + sum(y[2, 1..n])`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.proving.domains import rebuilt, substituted
from exactbayes.errors import UndefinedName, Unsupported, located
from exactbayes.inference.grounding.aggregates import of_terms, terms_of
from exactbayes.model import laws
from exactbayes.model.dependencies import atoms_of
from exactbayes.model.model import (
    Case,
    Likelihood,
    Model,
    Observation,
    ObservedSample,
    Seen,
    SymbolicGroups,
    SymbolicSample,
    Variable,
    assumed,
)
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, GroupElement, GroupSymbol, Run, element_symbol


@lru_cache(maxsize=16)
def single_indexed(
    model: Model, observations: tuple[Observation, ...], asked: tuple[sp.Basic, ...]
) -> tuple[Model, tuple[Observation, ...], tuple[sp.Basic, ...]]:
    """The model, the observations and the expressions, with no second index left in them."""
    groups = _Groups(model)
    seen = tuple(groups.observation(observation) for observation in observations)
    asked = tuple(map(groups.expression, asked))
    requirements = tuple(replace(one, holds=groups.expression(one.holds)) for one in model.requirements)
    return replace(model, variables=groups.variables(), requirements=requirements), seen, asked


class _Groups:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.mentioned: dict[str, dict[sp.Expr, Variable | None]] = {}
        """For each variable that is taken apart, its groups, with the variable for each once that is made."""
        self._expressions: dict[sp.Basic, sp.Basic] = {}
        count = -1
        while count < len(self.mentioned):  # sequences may hold earlier draws of each other
            count = len(self.mentioned)
            for variable in model.variables:
                if variable.name not in self.mentioned and self._has_groups(variable):
                    self.mentioned[variable.name] = {}

    def _has_groups(self, variable: Variable) -> bool:
        if variable.group is not None or variable.index is None:
            return variable.group is not None
        draws = sp.Tuple(*atoms_of(variable, GroupElement), *atoms_of(variable, Element))
        return self._picks_group(variable.index, draws)

    def _picks_group(self, index: sp.Symbol, expression: sp.Basic) -> bool:
        """Whether the index says which group some draw in the expression belongs to."""
        draws = filter(self._is_of_group, expression.atoms(Element, GroupElement))
        return any(index in draw.args[1].free_symbols for draw in draws)

    def _is_of_group(self, draw: sp.Expr) -> bool:
        return isinstance(draw, GroupElement) or self.model.owners[draw.sequence].name in self.mentioned

    def _symbol(self, sequence: sp.Symbol, group: sp.Expr) -> sp.Symbol:
        """That of the group's draws, or of its one variable."""
        variable = self.model.owners.get(sequence)
        if variable is None:  # its groups were taken apart before
            if GroupSymbol(sequence, group) not in self.model.owners:
                raise Unsupported(f"the problem does not mention group {group} of {sequence}", "Leave it out.")
            return GroupSymbol(sequence, group)
        if not group.free_symbols.issubset(self.model.symbols):
            raise Unsupported(
                f"the first index of {variable.name} must be a number or an assumed symbol",
                "Ask about one group at a time.",
            )
        first = variable.first_index if variable.group is None else 1
        if group.is_Number and not (group.is_Integer and group.p >= first):
            raise UndefinedName(f"{variable.name} has no group {group}", f"Groups count from {first}.")
        self.mentioned[variable.name].setdefault(group, None)
        return element_symbol(sequence, group) if variable.group is None else GroupSymbol(sequence, group)

    def expression(self, value: sp.Basic) -> sp.Basic:
        if not value.args:
            return value
        if value not in self._expressions:
            self._expressions[value] = self._compound(value)
        return self._expressions[value]

    def _compound(self, value: sp.Basic) -> sp.Basic:
        if isinstance(value, GroupElement):
            return Element(self._symbol(value.sequence, value.group), self.expression(value.index))
        if isinstance(value, Element) and self._is_of_group(value):
            return self._symbol(value.sequence, value.index)
        if isinstance(value, Run) and self._picks_group(value.index, value.body):
            terms = list(map(self.expression, terms_of(value)))
            return of_terms(value, terms) if isinstance(value, Aggregate) else sp.Tuple(*terms)
        if isinstance(value, Query):
            held = sp.flatten(map(self.expression, value.held), cls=sp.Tuple)
            return Query(value.ask, map(self.expression, value.subjects), self.expression(value.given), held)
        parts = list(map(self.expression, value.args))
        return value if parts == list(value.args) else rebuilt(value, parts)

    def observation(self, seen: Observation) -> Observation:
        with located(seen.place):
            if isinstance(seen, Seen):
                return replace(seen, event=self.expression(seen.event))
            if isinstance(seen, Likelihood):
                return replace(seen, formula=self.expression(seen.formula))
            if isinstance(seen, SymbolicGroups):
                return seen
            if seen.group is not None:
                return replace(seen, symbols=tuple(self._symbol(own, seen.group) for own in seen.symbols), group=None)
            if self.model.owners[seen.symbols[0]].name not in self.mentioned:
                return seen
            return Seen(sp.And(*self._equations(seen)), seen.place)

    def _equations(self, sample: ObservedSample | SymbolicSample) -> Iterator[sp.Eq]:
        """Those for a sample that has one value for each group."""
        if isinstance(sample, SymbolicSample):
            raise Unsupported(f"the values of {sample.symbols[0]} cannot stay symbolic", "Observe values.")
        for own, column in zip(sample.symbols, sample.columns, strict=True):
            for offset, value in enumerate(column):
                yield sp.Eq(self._symbol(own, sample.first + offset), value)

    def variables(self) -> tuple[Variable, ...]:
        """Those of the model, with one for each group that anything has mentioned."""
        whole = {one.name: self._variable(one) for one in self.model.variables if one.name not in self.mentioned}
        apart = [variable for variable in self.model.variables if variable.name in self.mentioned]
        for variable in reversed(apart):
            if not self.mentioned[variable.name] and variable.cases:  # its law must still be validated
                self._symbol(variable.symbols[0], sp.Integer(max([0, *dict(variable.starts)]) + 1))
            self._make_groups(apart)
        found: list[Variable] = []
        for variable in self.model.variables:
            if variable.name in whole:
                found.append(whole[variable.name])
                continue
            groups = self.mentioned[variable.name]
            self._check_distinct(variable, list(groups))
            found += filter(None, map(groups.get, sorted(groups, key=sp.default_sort_key)))
        return tuple(found)

    def _make_groups(self, variables: Sequence[Variable]) -> None:
        while waiting := [(one, j) for one in variables for j, made in self.mentioned[one.name].items() if not made]:
            for variable, group in waiting:
                limits.check("variables", len(self.mentioned[variable.name]), "the number of groups")
                self.mentioned[variable.name][group] = self._variable(_of_group(variable, group))

    def _variable(self, variable: Variable) -> Variable:
        if variable.index is None and not (atoms_of(variable, GroupElement) or atoms_of(variable, Element)):
            return variable

        def changed(case: Case) -> Case:
            with located(case.place):
                condition = None if case.condition is None else self.expression(case.condition)
                return Case(laws.transformed(case.law, self.expression), condition, case.place)

        starts = tuple((start, tuple(map(changed, cases))) for start, cases in variable.starts)
        return replace(variable, cases=tuple(map(changed, variable.cases)), starts=starts)

    def _check_distinct(self, variable: Variable, groups: list[sp.Expr]) -> None:
        for group, other in product((group for group in groups if not group.is_Integer), groups):
            if group != other and not assumed(self.model).holds(sp.Ne(group, other)):
                raise Unsupported(
                    f"the groups {group} and {other} of {variable.name} may be one", "Narrow the symbol's `assume`."
                )


def _of_group(variable: Variable, group: sp.Expr) -> Variable:
    """The variable for one group. Its cases may still mention other groups."""
    is_single = variable.group is None
    symbols = tuple((element_symbol if is_single else GroupSymbol)(own, group) for own in variable.symbols)
    values = {variable.index if is_single else variable.group: group}

    def there(part: sp.Basic) -> sp.Basic:
        draws = {draw: substituted(draw, values) for draw in part.atoms(Element, GroupElement)}
        # In a formula, the bare symbol stands for the draw.
        return substituted(part, {**dict(zip(variable.symbols, symbols, strict=True)), **values, **draws})

    def filled(cases: tuple[Case, ...]) -> tuple[Case, ...]:
        conditions = (None if case.condition is None else there(case.condition) for case in cases)
        pairs = zip(cases, conditions, strict=True)
        with located(variable.place):
            return tuple(
                Case(laws.transformed(case.law, there), holds, case.place) for case, holds in pairs if holds != sp.false
            )

    name = symbols[0].name.partition("[]")[0]
    if not is_single:
        starts = tuple((start, filled(cases)) for start, cases in variable.starts)
        return Variable(name, symbols, filled(variable.cases), variable.index, starts, variable.defined)
    if variable.starts and not group.is_Integer:
        raise Unsupported(f"the law of {name} depends on a symbol", "Use a number.")
    cases = dict(variable.starts).get(group, variable.cases)
    return Variable(name, symbols, filled(cases), defined=variable.defined)
