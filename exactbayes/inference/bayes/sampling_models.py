"""The law of some data given parameters, as a small model in which the parameters are only symbols.

The data and the unknowns between them and the parameters are written out as single variables, and so is a latent
variable that each draw has for itself. Every other unknown is a constant, as covariates are. After
`y[i] ~ Normal(b*x[i], sd=s)`, the model of y[3] given b has one variable, and the symbols b, s and one for x[3].
Draws that differ only in such constants have equal models, so they are solved once.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Item, Whole, fresh
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.errors import Unsupported, Wording
from exactbayes.inference.bayes.definitions import cases_of, definition_of, indices_of, unknowns_in
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.dependencies import ancestry, parents_of
from exactbayes.model.guarded_laws import GuardedLaws, changed, explicit, symbols_in
from exactbayes.model.laws import Jeffreys, Named, Urn
from exactbayes.model.model import Case, Model, Variable, assumed
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Aggregate, Element, GroupElement, declared_symbol

Indices = dict[sp.Basic, sp.Basic]


@cache
def _letter(place: int) -> sp.Symbol:
    return fresh(f"part {place}")


def _no_law(cause: str) -> Unsupported:
    return Unsupported(cause, "Ask about one draw, or about a slice whose ends are numbers.")


class SamplingModel:
    """`data` and `parameters` are in the terms of the small `model`, and `meanings` leads back from those."""

    def __init__(
        self, whole: Model, data: Sequence[sp.Expr], parameters: Sequence[sp.Expr], held: Collection[sp.Expr] = ()
    ) -> None:
        self._whole, self._ranges = whole, ranges_of(whole, assumed(whole))
        self._names: dict[sp.Basic, sp.Symbol] = {}
        self._conditions: list[Boolean] = []
        self._variables: list[Variable] = []
        self._held, self._given = tuple(held), tuple(parameters)
        self._sources = {declared_symbol(part) for part in (*parameters, *unknowns_in(sp.Tuple(*data), whole))}
        self.meanings: dict[sp.Basic, sp.Basic] = {}
        self.drawn: list[sp.Expr] = []
        """The variables and draws that it writes out. A sequence stands for all its draws."""
        self.constants: list[sp.Expr] = []
        """The other variables, draws and items that their laws hold."""
        self.parameters = tuple(self._parameter(part) for part in parameters)
        self.data = tuple(self._plain(value, {}, None) for value in data)
        own = {symbol for variable in self._variables for symbol in variable.symbols}
        symbols = [name for name in self._names.values() if name not in own and name not in whole.symbols]
        small = Model(tuple(self._variables), whole.symbols, whole.assumptions)
        self.model = small.assuming(*self._conditions, symbols=symbols)
        self._check_direction()

    def _named(self, part: sp.Basic) -> sp.Symbol:
        name = part if part.is_Symbol and part not in (SLICE_INDEX, GROUP_INDEX) else _letter(len(self._names))
        self._names[part], self.meanings[name] = name, part
        return name

    def _parameter(self, part: sp.Expr) -> sp.Symbol:
        name, span = self._named(part), self._ranges.of_expression(part)
        if part not in self._whole.symbols and span.low != span.high:
            self._conditions += replace(span, integer=False).interior.conditions(name)
        return name

    def _constant(self, part: sp.Basic, like: sp.Basic) -> sp.Symbol:
        """A symbol for the part, with the range of another."""
        name = self._named(part)
        self.constants.append(part)
        if part in (SLICE_INDEX, GROUP_INDEX):
            self._conditions += [Whole(name), name >= 0]
        else:
            self._conditions += self._ranges.of_expression(like).conditions(name)
        return name

    def _plain(self, node: sp.Basic, at: Indices, child: sp.Basic | None) -> sp.Basic:
        """A part of the law of the `child`, or with None of the data, in the small model's terms."""
        if node in at:
            return self._plain(at[node], {}, child)
        if node in self._names:
            return self._names[node]
        if node in self._whole.owners and self._whole.owners[node].index is not None and child is not None:
            return self._names.get(child.func(node, *child.args[1:]), node)  # in its own formula, it is the draw
        if declared_symbol(node) in self._whole.owners or node in self._whole.events:
            return self._unknown(node.xreplace(at), child)
        if isinstance(node, Aggregate):
            return self._summary(node.xreplace(at), child)
        if node in (SLICE_INDEX, GROUP_INDEX):
            return self._constant(node, node)
        if isinstance(node, Item) and not unknowns_in(node, self._whole):
            item = node.xreplace(at)
            if isinstance(item, Item) or item.is_Rational:
                return self._names.get(item) or self._constant(item, node)
        parts = tuple(self._plain(part, at, child) for part in node.args)
        return node if parts == node.args else node.func(*parts)

    def _unknown(self, part: sp.Expr, child: sp.Basic | None) -> sp.Expr:
        if part in self._names:
            return self._names[part]
        variable = self._whole.owners.get(declared_symbol(part))
        if not variable or variable.is_fixed or part in self._held:
            return self._constant(part, part)
        if unknowns_in(sp.Tuple(*part.args[1:]), self._whole):
            raise Unsupported(f"an index of {variable.name} is itself unknown", "Write the law out case by case.")
        if (formula := definition_of(part, self._whole)) is not None:
            return self._plain(formula, {}, child)
        if child is not None and not self._is_latent(variable, part, child):
            return self._constant(part, part)
        return self._written_out(variable, part)

    def _is_latent(self, variable: Variable, part: sp.Expr, child: sp.Basic) -> bool:
        """Whether it lies between the parameters and the data, or belongs to just one draw."""
        if not self._sources.isdisjoint(ancestry(self._whole, parents_of(variable))):
            return True
        if declared_symbol(part) in self._sources.difference(map(declared_symbol, self._given)):
            return True
        is_own = isinstance(part, Element | GroupElement) and part.args[1:] == child.args[1:]
        return is_own and all(part.args[1:] != parameter.args[1:] for parameter in self._given)

    def _written_out(self, variable: Variable, part: sp.Expr) -> sp.Symbol:
        if variable.starts and not part.index.is_Integer:
            raise _no_law(f"each draw of {variable.name} depends on all those before it")
        cases = explicit(cases_of(variable, part))
        if any(isinstance(law, Urn | Jeffreys) for _, law in cases):
            raise Unsupported(f"{variable.name} has no density in the parameter", "Ask about a variable that has one.")
        siblings = [symbol if part.is_Symbol else part.func(symbol, *part.args[1:]) for symbol in variable.symbols]
        own = tuple(map(self._named, siblings))
        self.drawn += siblings
        at = indices_of(variable, part)
        self._add(Variable(own[0].name, own, ()), changed(cases, partial(self._plain, at=at, child=part)))
        return self._names[part]

    def _add(self, variable: Variable, cases: GuardedLaws) -> None:
        laws = [Case(law, holds) for holds, law in cases]
        self._variables.append(replace(variable, cases=tuple(laws)))
        law, drawn = laws[0].law, {symbol for each in self._variables for symbol in each.symbols}
        if len(laws) == 1 and isinstance(law, Named):  # the whole model is valid, so the arguments meet these
            needed = (part for need in law.family.requirements(*law.arguments) for part in clauses(need.condition))
            self._conditions += [part for part in needed if part.free_symbols and part.free_symbols.isdisjoint(drawn)]

    def _summary(self, summary: Aggregate, child: sp.Basic | None) -> sp.Expr:
        """One of covariates is a constant. One of like draws stays as it is, and their sequence comes along."""
        draws = unknowns_in(summary.body, self._whole)
        if not draws:
            return self._names.get(summary) or self._constant(summary, summary)
        variables = [self._whole.owners.get(declared_symbol(draw)) for draw in draws]
        for draw, variable in zip(draws, variables, strict=True):
            if not (variable and isinstance(draw, Element) and self._are_alike(variable)) or child is not None:
                raise _no_law("this summary is not of draws that all have one law")
            if draw.sequence not in self.drawn:
                self.drawn += variable.symbols
                self._add(variable, changed(explicit(variable.cases), partial(self._plain, at={}, child=draw)))
        if unknowns_in(sp.Tuple(summary.low, summary.high), self._whole):
            raise _no_law("the length of this slice is unknown")
        return summary

    @staticmethod
    def _are_alike(variable: Variable) -> bool:
        return not (variable.starts or variable.defined or variable.index in symbols_in(explicit(variable.cases)))

    def _check_direction(self) -> None:
        """Refuse to fix what depends on the variables that are drawn, since that would change their laws."""
        whole, drawn = self._whole, set(map(declared_symbol, self.drawn))
        if any(part.sequence in self.drawn for part in (*self.drawn, *self._given, *self._held) if not part.is_Symbol):
            raise _no_law("a summary and one of its own draws are not independent")
        for requirement in whole.requirements:
            if not drawn.isdisjoint(ancestry(whole, requirement.holds.free_symbols)):
                advice = "Write their law with " + Wording("`truncated to`.", "`.truncated(...)`.")
                raise Unsupported("`require` restricts the data too", advice)
        for part in (*self._given, *self._held):
            variable = whole.owners.get(declared_symbol(part))
            behind = ancestry(whole, parents_of(variable)) & drawn if variable else set()
            if any(declared_symbol(one) in behind and not _is_before(part, one) for one in self.drawn):
                raise Unsupported(
                    f"the data must depend on {part}, and not the other way round",
                    "Put the data first, and then the parameters.",
                )


def _is_before(part: sp.Basic, other: sp.Basic) -> bool:
    """Whether it is an earlier draw of the same chain."""
    is_alike = isinstance(part, Element) and declared_symbol(other) == part.sequence
    return is_alike and bool((other.index - part.index).is_positive)
