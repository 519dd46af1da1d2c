"""A blanket as an ordinary problem, with no sequence of unknown length in it.

Each single draw is a variable, which is seen to equal a symbol if it is known. Each plate is a likelihood. Groups that
have unknowns of their own are a plate too: one generic group is a problem of the same kind, and the engine's weight for
it is multiplied over the groups. So y[j] ~ Normal(theta[j], s[j]²) with theta[j] ~ Normal(mu, tau²) gives the
likelihood of y[j] ~ Normal(mu, tau² + s[j]²).
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Label, Whole, symbol
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported, located
from exactbayes.inference.bayes.conditioning import SmallModel
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.conditionals.index_boxes import INNER, OUTER, Loop, Loops
from exactbayes.inference.conditionals.known_values import KnownValues
from exactbayes.inference.conditionals.plate_products import over_loop
from exactbayes.inference.conditionals.situations import Cell, formula_in, with_formula
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.law_weights import LawWeigher, observed
from exactbayes.inference.elimination.plates import NoStatistics, no_statistics
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.grounding.grounder import is_urn
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.dependencies import parents_of
from exactbayes.model.guarded_laws import GuardedLaws, changed, filled, symbols_in
from exactbayes.model.laws import Table
from exactbayes.model.model import Case, Condition, Likelihood, Model, Observation, ObservedSample, Seen, Variable
from exactbayes.model.sequences import declared_symbol
from exactbayes.model.shares import not_whole, share_count


class LocalProblem:
    """That of these cells. With loops `around` it, it is the problem of one turn, and their indices are symbols."""

    def __init__(self, values: KnownValues, cells: Sequence[Cell], around: Loops = ()) -> None:
        self.values, self.blanket, self.situation = values, values.blanket, values.situation
        self.around = around
        self.variables: list[Variable] = []
        self.observations: list[Observation] = []
        self.held: list[sp.Symbol] = []
        """The known variables in which a formula would say nothing, as for labels."""
        self.factors: list[tuple[Sequence[Cell], sp.Expr | None]] = []
        """The cells of each factor, and its formula if it is a plate."""
        self.groups: list[tuple[Sequence[Cell], Weight]] = []
        """The cells of each group that has unknowns of its own, and its weight with those integrated out."""
        self.is_improper = False
        """Whether a group's own unknowns have an improper prior."""
        self._symbols: set[sp.Symbol] = set()
        groups: dict[Loop, list[Cell]] = {}
        for cell in cells:
            loops = self._loops(cell)
            if loops and self._own_unknowns(cell, loops[0]):
                groups.setdefault(loops[0], []).append(cell)
            else:
                self._add(cell)
        for loop, members in groups.items():
            self.groups.append((members, weight := self._of_group(members, loop)))
            self._add_plate(members, loop, weight, self._all_groups(members, loop))

    def _loops(self, cell: Cell) -> Loops:
        return tuple(loop for loop in cell.loops if loop not in self.around)

    def _own_unknowns(self, cell: Cell, loop: Loop) -> list[sp.Expr]:
        """The unknowns in its laws that are others at each turn."""
        mentions = self.blanket.mentions(cell)
        varying = {one.symbol for one in cell.loops[cell.loops.index(loop) :]}
        return [draw for draw, loops in mentions if draw.has(*varying) and self.blanket.is_unknown(draw, loops)]

    def _laws(self, cell: Cell) -> GuardedLaws:
        return changed(self.blanket.laws(cell), lambda part: self.values.symbolized(part, cell.loops))

    def _add(self, cell: Cell) -> None:
        loops = self._loops(cell)
        with located(cell.variable.place):
            if len(loops) == 1 and not self._holds_known(cell) and self._add_sample(cell, loops[0]):
                return
            if is_urn(cell.variable):
                raise Unsupported("draws from an urn depend on one another", "Ask without `rest`, and with numbers.")
            if any(share_count(law) is not None for law in kinds_of_law(cell.variable.cases)):
                not_whole()
            if not loops:
                self._add_variable(cell)
                return
            try:
                weight = self._of_group([cell], loops[0]) if loops[1:] else self._of_draw(cell)
                self._add_plate([cell], loops[0], weight)
            except NoStatistics:
                if not loops[0].values:
                    raise
                if len(loops) == 1 and self._add_sample(cell, loops[0]):
                    return
                limits.check("variables", len(loops[0].values), "the model, written out,")
                for value in loops[0].values:
                    self._add(cell.at(loops[0], value))

    # Single draws.

    def _add_variable(self, cell: Cell) -> None:
        own, seen = [], []
        for draw in cell.own:
            name, value = self.values.symbolized(draw, cell.loops), self.situation.value_of(draw)
            if name in self.values.unknowns or (value is None and self._is_listed(name)):
                own.append(name)
            else:
                own.append(stand_in(("seen", draw)))
                seen.append(
                    Seen(sp.Eq(own[-1], name if value is None else self.values.symbolized(value), evaluate=False))
                )
        names = dict(zip((self.values.symbolized(draw, cell.loops) for draw in cell.own), own, strict=True))
        self._declare(tuple(own), filled(self._laws(cell), names), cell.variable.defined)
        self.add(*seen)
        self.factors.append(([cell], None))

    def _declare(
        self, own: tuple[sp.Symbol, ...], laws: GuardedLaws, defined: bool = False, index: sp.Symbol | None = None
    ) -> None:
        cases = tuple(Case(law, holds) for holds, law in laws)
        self.variables.append(Variable(f"{own[0].name}#{len(self.variables)}", own, cases, index, defined=defined))
        self._symbols |= symbols_in(laws) - {index}

    def define(self, name: sp.Symbol, laws: GuardedLaws) -> None:
        self._declare((name,), laws, defined=True)

    def add(self, *observations: Seen | Likelihood) -> None:
        self.observations += observations
        self._symbols.update(*(formula_in(one).free_symbols for one in observations))

    def _is_listed(self, name: sp.Symbol) -> bool:
        """Whether it is a known draw from a table, which the question then holds at each of its values."""
        draw = declared_symbol(self.values.meanings.get(name, sp.S.One))
        variable = self.situation.model.owners.get(draw)
        if not variable or name in self.values.unknowns or self.around or self.blanket.is_pointwise:
            return False
        listed = self.situation.ranges.listed(draw)
        is_table = any(isinstance(law, Table) for law in kinds_of_law(variable.all_cases))
        return bool(listed and not self.blanket.is_whole and (is_table or isinstance(listed[0], Label)))

    # Plates.

    def _holds_known(self, cell: Cell) -> bool:
        """Whether its law holds draws that stay symbols, of which the engine would make a polynomial or cases."""
        return not is_urn(cell.variable) and any(self.blanket.is_known(*one) for one in self.situation.parents(cell))

    def _add_sample(self, cell: Cell, loop: Loop) -> bool:
        """Leave a list of observed values to the engine, if their law holds no other draws that vary."""
        sample = self.situation.sample_with(cell.variable.symbols[0], cell.box)
        if not (sample and loop.values and loop.symbol == cell.indices[-1] and sample.symbols == cell.variable.symbols):
            return False
        if is_urn(cell.variable) and (loop.low != 1 or len(self.situation.active[cell.variable.name]) > 1):
            return False
        laws, own = self._laws(cell), [self.values.symbolized(draw, cell.loops) for draw in cell.own]
        varying = self.values.varying(sp.Tuple(*symbols_in(laws).difference(own)), loop)
        items = {name: self.values.meanings.get(name, name) for name in varying}
        if not all(meaning.free_symbols == {loop.symbol} for meaning in items.values()):
            return False
        names = tuple(symbol(f"{one.name}#{len(self.variables)}") for one in sample.symbols)
        self._declare(names, filled(laws, items | dict(zip(own, names, strict=True))), index=loop.symbol)
        start, stop = int(loop.low - sample.first), int(loop.high - sample.first) + 1
        columns = tuple(column[start:stop] for column in sample.columns)
        self.observations.append(ObservedSample(names, loop.low, columns, sample.place))
        self.factors.append(([cell], None))
        return True

    def _of_draw(self, cell: Cell) -> Weight:
        """The weight of one known draw."""
        laws, own = self._laws(cell), tuple(self.values.symbolized(draw, cell.loops) for draw in cell.own)
        facts = self.values.facts(symbols_in(laws))
        rules = Integrator(ranges_of(Model(symbols=in_fixed_order(symbols_in(laws).difference(own))), facts))
        weight = observed(LawWeigher(own, rules.total, pointwise=True).of_cases(laws), own)
        self._require(rules.provisos)
        return weight

    def _of_group(self, cells: Sequence[Cell], loop: Loop) -> Weight:
        """The weight of one group, with its own unknowns integrated out."""
        own = {draw for cell in cells for draw in cell.own}
        if not all(draw in own for cell in cells for draw in self._own_unknowns(cell, loop)):
            raise NoStatistics(
                "unknowns tie these draws to one another, so their number must be known",
                "Write a number for the last index, or ask for a full conditional, given `rest`.",
            )
        weighed = LocalProblem(self.values, cells, (*self.around, loop)).posterior().unchecked_weight
        self._require(weighed.provisos)
        terms = []
        for region, holds, value in weighed.value.parts:
            self.is_improper |= bool(region.improper)
            if region.infinite:
                raise Unsupported(
                    "the weight of one group may be infinite", "Give each group's unknowns a proper prior."
                )
            terms.append(
                (Region(frozenset(clauses(holds)) - {sp.true}, order=region.order), tidy(value, weighed.facts))
            )
        return Weight(terms)

    def _all_groups(self, cells: Sequence[Cell], loop: Loop) -> Loop | None:
        """The loop from which this one is left, once the groups that the question names are cut out of it."""
        cell = next(cell for cell in cells if any(self.blanket.is_unknown(draw, cell.loops) for draw in cell.own))
        is_partly_given = any(map(self.situation.given.get, cell.variable.symbols))
        if self.blanket.is_pointwise or self.blanket.is_whole or is_partly_given or len(cell.box) > 1:
            return None
        boxes = (box for box in self.situation.active[cell.variable.name] if box != cell.box)
        return next(
            (Loop(loop.symbol, *box[0]) for box in boxes if self.situation.order.is_within(cell.box, box)), None
        )

    def _require(self, provisos: Sequence[Boolean]) -> None:
        for proviso in provisos:
            if self.values.holds_target(proviso) or self.values.in_draws(proviso).has(OUTER, INNER):
                raise no_statistics()
            self.values.provisos.append(proviso)

    def _add_plate(self, cells: Sequence[Cell], loop: Loop, weight: Weight, whole: Loop | None = None) -> None:
        formula, conditions = over_loop(weight, loop, self.values, whole)
        self.add(*map(Seen, conditions))
        if formula != 1:
            self.add(Likelihood(formula))
        self.factors.append((cells, formula))

    # The whole.

    def posterior(self, asked: Sequence[sp.Basic] = ()) -> Posterior:
        """Each symbol that no variable owns is assumed, with all that is known of it."""
        values = self.values
        for seen in self.blanket.formulas if not self.around else ():
            self.add(with_formula(seen, values.symbolized(formula_in(seen))))
        symbols = self._symbols.union(*(part.free_symbols for part in asked))
        owned = {name for variable in self.variables for name in variable.symbols}
        self.held = list(filter(self._is_listed, in_fixed_order(symbols | owned)))
        for name in (name for name in self.held if name not in owned):
            listed = self.situation.ranges.listed(declared_symbol(values.meanings[name])) or ()
            table = Table(tuple(((value,), sp.S.One) for value in listed), proportional=True)
            self.variables.insert(0, Variable(name.name, (name,), (Case(table),)))
        return self._posterior(symbols, owned.union(self.held))

    def alone(self, variable: Variable, asked: Sequence[sp.Basic]) -> Posterior:
        """The problem of just this variable, whose law says all."""
        self.variables, self.observations = [variable], []
        return self._posterior(sp.Tuple(*asked).free_symbols | parents_of(variable), set(variable.symbols))

    def _posterior(self, symbols: set[sp.Symbol], owned: set[sp.Symbol]) -> Posterior:
        values, model = self.values, self.situation.model
        known = [*values.facts(symbols - owned).conditions, *values.provisos, *self._events_on(symbols - owned)]
        for loop in (loop for loop in self.around if loop.symbol in symbols):
            known += [Whole(loop.symbol), loop.symbol >= values.symbolized(loop.low)]
        conditions = tuple(Condition(one) for one in known if owned.isdisjoint(one.free_symbols))
        symbols = symbols.union(*(one.holds.free_symbols for one in conditions)) - owned - set(model.symbols)
        symbols.update(x for x, variable in model.owners.items() if variable.index)  # so that no answer takes the name
        small = SmallModel(tuple(self.variables), (*model.symbols, *in_fixed_order(symbols)), conditions)
        return Posterior(small, tuple(self.observations))

    def _events_on(self, symbols: set[sp.Symbol]) -> list[Boolean]:
        """What was observed of known values alone."""
        found = []
        for seen in self.situation.formulas:
            mentions = list(self.situation.mentions(formula_in(seen)))
            if isinstance(seen, Seen) and all(not loops and self.blanket.is_known(x, ()) for x, loops in mentions):
                event = self.values.symbolized(seen.event)
                if self.values.facts(event.free_symbols).holds(event) is False:
                    self.observations.append(Seen(sp.false, seen.place))
                elif event.free_symbols & symbols and not (self.blanket.is_whole or event.has(sp.Eq, Label)):
                    found.append(event)
        return found
