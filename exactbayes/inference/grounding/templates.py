"""The law of one draw, as a template that the draws of its sequence share.

A template has a slot for each part of the law that depends on the index, and all the rest is written out once. For
`y[i] ~ Normal(a + z[i-1], t[i])`, the slots stand for z[i-1] and t[i], and y[5] fills them with the variable z[4] and
the fifth number of t. A draw that fits no template gets its law written out in full.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from operator import attrgetter

import sympy as sp

from exactbayes.calculus.algebra.nodes import Data, Item, fresh
from exactbayes.errors import BadData, UndefinedName, Unsupported, Wording
from exactbayes.inference.grounding.index_checks import index_holds
from exactbayes.inference.grounding.network import LawTemplate
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.conditional_tables import ConditionalTable, place_of
from exactbayes.model.dependencies import ancestry
from exactbayes.model.guarded_laws import GuardedLaws, changed, explicit, filled
from exactbayes.model.laws import Point
from exactbayes.model.model import Case, Model, Variable
from exactbayes.model.sequences import Aggregate, Element

Slots = dict[sp.Symbol, sp.Expr]
"""What each slot of a template stands for, as an expression in the sequence's index."""
_NAME = attrgetter("name")


class Irregular(Exception):
    """The draws of a sequence do not share one template."""


@cache
def stand_in(meaning: object, name: str = "part") -> sp.Symbol:
    """One symbol for each meaning, so that equal templates are equal from question to question."""
    return fresh(name)


@lru_cache(maxsize=16)
def _templates_of(ranges: VariableRanges) -> dict[LawTemplate, LawTemplate]:
    """One object for each template, so that what is kept for it is found again without comparing its cases."""
    return {}


@lru_cache(maxsize=16)
def behind_chains(model: Model) -> set[sp.Symbol]:
    """The symbols of its chains, and of all that they descend from."""
    return ancestry(model, (variable.symbols[0] for variable in model.variables if variable.starts))


def formula_of(variable: Variable) -> sp.Expr | None:
    """The value of a definition that is put in its place: a sequence that is not recursive, or a statistic."""
    law = variable.cases[0].law if variable.defined and not variable.starts else None
    if not isinstance(law, Point):
        return None
    if variable.index is None:
        return law.value if law.value.has(Aggregate) else None
    return None if variable.symbols[0] in law.value.free_symbols else law.value


class Templates:
    """`expression` writes out an expression and `draw` one draw, and each asks for the nodes of what it mentions."""

    def __init__(
        self,
        ranges: VariableRanges,
        expression: Callable[..., sp.Basic],
        draw: Callable[[sp.Symbol, sp.Expr], sp.Expr],
    ) -> None:
        self.ranges = ranges
        self.expression = expression
        self.draw = draw
        self._templates: dict[tuple[str, object], tuple[LawTemplate, Slots] | None] = {}

    def _cases_at(self, variable: Variable, index: sp.Expr | None) -> tuple[object, tuple[Case, ...]]:
        """The draw's cases, after its index if they are its own and after None if they are the sequence's."""
        if index is not None and variable.starts:
            if not index.is_Integer and not index_holds(self.ranges, index > max(dict(variable.starts))):
                raise Unsupported(f"the law of {variable.name}[{index}] depends on a symbol", "Use a number.")
            for start, cases in variable.starts:
                if index.is_Integer and index.p == start:
                    return start, cases
        if not variable.cases:
            raise UndefinedName(
                f"{variable.name}[{index}] has no law",
                Wording(f"Add `{variable.name}[i] ~ ...`.", f'Add `iid("{variable.name}", ...)`.'),
            )
        return None, variable.cases

    def instance(
        self, variable: Variable, index: sp.Expr | None
    ) -> tuple[LawTemplate, dict[sp.Symbol, sp.Symbol], dict[sp.Symbol, sp.Expr]]:
        """A template for one draw, the variables in its slots, and the constants."""
        template, slots = self.of(variable, index) or (None, {})
        try:
            values = {slot: self._slot_value(meaning, variable.index, index) for slot, meaning in slots.items()}
        except (BadData, UndefinedName):  # perhaps only in a branch that this index does not take
            template = None
        else:
            names = {
                slot: value for slot, value in values.items() if value.is_Symbol and self.ranges.holds_random(value)
            }
            data = {slot: value for slot, value in values.items() if slot not in names}
            if template and not any(map(self.ranges.holds_random, data.values())):
                return template, names, data
        cases = filled(explicit(self._cases_at(variable, index)[1]), {variable.index: index})
        grounded = changed(cases, lambda part: self.expression(part, variable.symbols))
        return LawTemplate(variable.symbols, grounded, variable.place), {}, {}

    def _slot_value(self, meaning: sp.Expr, index: sp.Symbol, position: sp.Expr) -> sp.Expr:
        if meaning.is_Symbol:
            return position
        where = meaning.args[1]
        where = position if where is index else _at(where, index, position)
        if not isinstance(meaning, Element):
            is_constant = isinstance(meaning.args[0], Data) and where.is_Integer
            return Item(meaning.args[0], where) if is_constant else self.expression(meaning.xreplace({index: position}))
        if where.has(Element):
            where = self.expression(where)
        if not position.is_Integer and where != position and not self._may_lag(meaning.sequence):
            raise Unsupported("a chain cannot be followed for a symbolic number of steps", "Use a number of steps.")
        return self.draw(meaning.sequence, where)

    def _may_lag(self, sequence: sp.Symbol) -> bool:
        return self.ranges.is_covariate(sequence) or sequence in behind_chains(self.ranges.model)

    def of(self, variable: Variable, index: sp.Expr | None) -> tuple[LawTemplate, Slots] | None:
        """The template of the draws that have the cases of this one, with its slots; None if they share none."""
        start, cases = self._cases_at(variable, index)
        if (variable.name, start) not in self._templates:
            slots: Slots = {}

            def slot_for(part: sp.Expr) -> sp.Expr:
                position = part if part.is_Symbol else part.args[1]
                if isinstance(part, Aggregate) or self.ranges.holds_random(position):
                    raise Irregular
                slot = stand_in((variable.name, part))
                slots[slot] = part
                return slot

            try:
                general = self.shared(variable, explicit(cases), slot_for)
                template = LawTemplate(variable.symbols, general, place_of(cases))
                self._templates[variable.name, start] = _templates_of(self.ranges).setdefault(template, template), slots
            except Irregular:
                self._templates[variable.name, start] = None
        return self._templates[variable.name, start]

    def shared(
        self, variable: Variable, cases: GuardedLaws, varying: Callable[[sp.Expr], sp.Expr] = lambda part: part
    ) -> GuardedLaws:
        """The cases with what all draws share written out, and `varying` applied to what depends on the index."""
        if isinstance(cases, ConditionalTable):
            table = cases.given({parent: self.expression(parent) for parent in sorted(cases.symbols, key=_NAME)})
            if table is not None:
                return table
        return changed(cases, lambda part: self.apart(part, variable.index, variable.symbols, varying))

    def apart(
        self,
        part: sp.Basic,
        index: sp.Symbol | None,
        own: tuple[sp.Symbol, ...] = (),
        varying: Callable[[sp.Expr], sp.Expr] = lambda part: part,
    ) -> sp.Basic:
        """The part with `varying` applied to what depends on the index, and the rest written out."""
        if index is None or index not in part.free_symbols:
            return self.expression(part, own)
        if isinstance(part, Element):
            variable = self.ranges.model.owners[part.sequence]
            if (formula := formula_of(variable)) is not None:
                return self.apart(formula.xreplace({variable.index: part.index}), index, own, varying)
        is_item = (
            isinstance(part, Item) and not self.ranges.holds_random(part.args[1]) and not part.args[0].has(Element)
        )
        if part.is_Symbol or is_item or isinstance(part, Element | Aggregate):
            return varying(part)
        return part.func(*(self.apart(argument, index, own, varying) for argument in part.args))


def _at(where: sp.Expr, index: sp.Symbol, position: sp.Expr) -> sp.Expr:
    offset = offset_of(where, index)
    return where.xreplace({index: position}) if offset is None else shifted(position, offset)


@lru_cache(maxsize=1024)
def offset_of(where: sp.Expr, index: sp.Symbol) -> int | None:
    """The whole number by which this position is past the index, if it is always that far."""
    offset, rest = where.as_coeff_Add()
    return int(offset) if rest == index and offset.is_Integer else None


def shifted(position: sp.Expr, offset: int) -> sp.Expr:
    return sp.Integer(position.p + offset) if position.is_Integer else position + offset
