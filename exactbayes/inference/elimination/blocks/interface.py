"""What solving a block leaves: its total weight, and the laws of what the rest of the network needs of it.

The rest seldom needs each variable. `Interface` finds the linear forms that it does use, such as b0 + 3 b1, and gives
each a variable of its own, so that a block of any size leaves only a few.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.proving.domains import rebuilt
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, LawTemplate, in_order
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.guarded_laws import changed
from exactbayes.model.laws import Named, Point

Coefficients = dict[sp.Expr, sp.Expr]
"""Of a linear form: one for each of its variables, and its constant under the key 1."""


def coefficients_in(value: sp.Expr, variables: Collection[sp.Symbol]) -> Coefficients | None:
    """None unless the value is written as a linear form in these variables."""
    if not _holds(value, variables):
        return {sp.S.One: value}
    if value.is_Symbol:
        return {value: sp.S.One}
    if value.is_Mul:
        inner, *others = (factor for factor in value.args if _holds(factor, variables))
        found = None if others else coefficients_in(inner, variables)
        scale = sp.Mul(*(factor for factor in value.args if factor is not inner))
        return found and {x: scale * coefficient for x, coefficient in found.items()}
    if isinstance(value, Choice) and not _holds(value.args[0], variables):
        then, otherwise = (coefficients_in(branch, variables) for branch in value.args[1:])
        if then is None or otherwise is None:
            return None
        zero = sp.S.Zero
        return {x: Choice(value.args[0], then.get(x, zero), otherwise.get(x, zero)) for x in then | otherwise}
    if not value.is_Add:
        return None
    terms: dict[sp.Expr, list[sp.Expr]] = {}
    for term in value.args:
        if (found := coefficients_in(term, variables)) is None:
            return None
        for x, coefficient in found.items():
            terms.setdefault(x, []).append(coefficient)
    return {x: sp.Add(*parts) for x, parts in terms.items()}


def _holds(value: sp.Basic, variables: Collection[sp.Symbol]) -> bool:
    return any(symbol in variables for symbol in value.free_symbols)


def with_expressions(
    network: GroundNetwork, variables: Collection[sp.Symbol], change: Callable[[sp.Basic], sp.Basic]
) -> GroundNetwork:
    """The network with a change made to each expression that holds any of these variables."""

    def node_with(node: DrawNode) -> DrawNode:
        if not any(symbol in variables for symbol in node.mentions):
            return node
        if not node.is_single:
            return replace(
                node, template=LawTemplate(node.own, changed(node.cases, change), node.template.place), names={}
            )
        cases, seen = node.with_data()
        template = LawTemplate(node.own, changed(cases, change), node.template.place)
        return replace(node, template=template, names={}, data=tuple(seen), rows=((tuple(seen.values()), 1),))

    return replace(
        network,
        nodes=list(map(node_with, network.nodes)),
        events=[(change(event), place) for event, place in network.events],
        factors=[(change(value), place) for value, place in network.factors],
        meanings=dict(network.meanings),
    )


def law_of(node: DrawNode) -> Named:
    """Of a single draw that has one named law."""
    law = node.with_data()[0][0][1]
    assert isinstance(law, Named)
    return law


def with_laws(network: GroundNetwork, laws: Sequence[DrawNode]) -> GroundNetwork:
    return replace(network, nodes=in_order([*laws, *network.nodes]))


class Interface:
    """Of some variables to the `rest` of a network, which is rewritten to use only the symbols of the `forms`."""

    def __init__(
        self, rest: GroundNetwork, variables: Collection[sp.Symbol], kept: Sequence[sp.Symbol], ranges: VariableRanges
    ) -> None:
        self._variables, self._ranges = variables, ranges
        self._varying = {slot for node in rest.nodes for slot in node.data}
        self.forms: dict[sp.Symbol, Coefficients] = {x: {x: sp.S.One} for x in kept if x in variables}
        self.rest = with_expressions(rest, variables, self._rewritten)
        used = dict.fromkeys(x for form in self.forms.values() for x in form)
        if len(used) <= len(self.forms):
            self.forms, self.rest = {x: {x: sp.S.One} for x in used}, rest

    def declare(self) -> None:
        """Give the new variables their ranges and their meanings."""
        for symbol, form in self.forms.items():
            if symbol not in self._variables:
                self._ranges.declare((symbol,), [Point(value_of(form))])
                self.rest.meanings[symbol] = value_of(form).xreplace(self.rest.meanings)

    def _rewritten(self, value: sp.Basic) -> sp.Basic:
        if not _holds(value, self._variables):
            return value
        if value.is_Symbol:
            self.forms[value] = {value: sp.S.One}
            return value
        if isinstance(value, Relational) and all(_holds(side, self._variables) for side in value.args):
            form, others = self._linear_part(value.lhs - value.rhs)
            if len(form) > 1:
                return value.func(self._named(form), self._rewritten(-others))
        if value.is_Add:
            form, others = self._linear_part(value)
            if len(form) > 1:
                return self._named(form) + self._rewritten(others)
        return rebuilt(value, [self._rewritten(part) for part in value.args])

    def _linear_part(self, total: sp.Expr) -> tuple[Coefficients, sp.Expr]:
        """The terms that are constant multiples of the variables, and the sum of the others."""
        form: Coefficients = {}
        others = []
        for term in sp.Add.make_args(total):
            found = coefficients_in(term, self._variables)
            if found is None or not all(self._is_constant(c) for x, c in found.items() if x != 1):
                others.append(term)
                continue
            others.append(found.pop(sp.S.One, sp.S.Zero))
            form |= {x: form.get(x, sp.S.Zero) + coefficient for x, coefficient in found.items()}
        return form, sp.Add(*others)

    def _is_constant(self, value: sp.Expr) -> bool:
        is_random = self._ranges.is_random
        return not any(symbol in self._varying or is_random(symbol) for symbol in value.free_symbols)

    def _named(self, form: Coefficients) -> sp.Symbol:
        symbol = stand_in(("form", value_of(form)))
        self.forms[symbol] = form
        return symbol


def value_of(form: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    return sp.Add(*(coefficient * x for x, coefficient in form.items()))
