"""Nodes for the stretches of a sequence that are only summarized, and for draws from an urn."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Label, Lookup, fresh
from exactbayes.errors import ImproperPosterior, Place, Unsupported, Wording, located
from exactbayes.inference.grounding.aggregates import Stretch, Summaries, Wish
from exactbayes.inference.grounding.grounder import counted, is_urn, stand_in
from exactbayes.inference.grounding.network import Node, Template
from exactbayes.inference.grounding.ordering import by_name
from exactbayes.inference.grounding.repeats import Block, Repeats
from exactbayes.inference.grounding.urns import Contents, Hand
from exactbayes.model.answers import Marginal
from exactbayes.model.guarded_laws import Cases, explicit, expressions, filled, symbols_in
from exactbayes.model.laws import Grid, Law, Named, Point, Urn
from exactbayes.model.model import Case, Condition, Model, Sample, Variable
from exactbayes.model.sequences import SLICE_INDEX, Element, Summary, element_symbol

Setting = dict[sp.Basic, sp.Basic]
Blocks = list[tuple[Boolean, Block]]
ONE_DRAW = fresh("j")
MOST_SETTINGS = 2000


class Planner:
    """`marginal(model, *subjects)` solves the small model of a single draw."""

    def __init__(self, summaries: Summaries, marginal: Callable[..., Marginal]) -> None:
        self.summaries = summaries
        self.grounder = summaries.grounder
        self.marginal = marginal
        self.variables = {variable.name: variable for variable in self.grounder.model.variables}

    def plan(self) -> None:
        from_urns: dict[str, list[Wish]] = {}
        for group in self.summaries.groups():
            names = {name for wish in group for name in wish.family}
            urns = [name for name in names if is_urn(self.variables[name])]
            if not urns:
                self._plan_repeats(group)
            elif len(names) == 1 and all((wish.high - wish.low).is_Integer for wish in group):
                from_urns[urns[0]] = group
            else:
                self.summaries.write_out(group)
        self.grounder.drain()
        for name in dict.fromkeys([*from_urns, *self.grounder.indices]):
            if is_urn(variable := self.variables[name]):
                with located(variable.place):
                    self._plan_urn(variable, from_urns.get(name, []))

    def _plan_repeats(self, wishes: list[Wish]) -> None:
        family = {name: cases for wish in wishes for name, cases in wish.family.items()}
        for stretch in list(self.summaries.free_stretches(wishes)):
            wanted = [(wish.summary, wish.body.xreplace({SLICE_INDEX: ONE_DRAW})) for wish in stretch.wishes]
            key = (tuple(family.items()), tuple(wanted), stretch.first, stretch.last)
            cases = tuple(itertools.chain(*family.values()))
            shared = symbols_in(cases).union(*(body.free_symbols for _, body in wanted))
            # A body that holds a summary of its own draws is no function of one draw.
            circular = any(self.summaries.wishes.get(symbol) in wishes for symbol in shared)
            build = partial(self._repeats, family, wanted, stretch.count, key, circular)
            switches = [condition for condition, _ in cases]
            switches += [part.args[0] for expression in expressions(cases) for part in expression.atoms(Lookup)]
            values = self._added(build, switches, shared | stretch.count.free_symbols)
            if values is None and self.grounder.is_random(stretch.count):
                return self.summaries.write_out(wishes)
            if values is None:
                self.summaries.spell_out(stretch)
            for wish, value in zip(stretch.wishes, values or (), strict=False):
                wish.parts.append(value)
        return None

    def _repeats(
        self,
        family: dict[str, Cases],
        wanted: list[tuple[Summary, sp.Expr]],
        count: sp.Expr,
        key: object,
        circular: bool,
        setting: Setting,
    ) -> Blocks | None:
        family = {name: filled(cases, setting) for name, cases in family.items()}
        wanted = [(summary, body.xreplace(setting)) for summary, body in wanted]
        count = count.xreplace(setting)
        variables = tuple(
            Variable(name, variable.symbols, tuple(Case(law, holds) for holds, law in family[name]), variable.index)
            for name, variable in self.variables.items()
            if name in family
        )
        local = {ONE_DRAW, *(symbol for variable in variables for symbol in (*variable.symbols, variable.index))}
        shared = (
            count.free_symbols.union(*map(symbols_in, family.values()), *(b.free_symbols for _, b in wanted)) - local
        )
        facts = self.grounder.ranges.around(shared)
        model = Model(variables, by_name(shared), tuple(map(Condition, facts.conditions)))

        def law_of(draw: Element) -> Law | None:
            cases = family[model.owners[draw.sequence].name]
            return (
                cases[0][1] if len(cases) == 1 and not any(part.has(Element) for part in expressions(cases)) else None
            )

        repeats = Repeats(count, facts, lambda k: stand_in((key, k)), law_of, partial(self.marginal, model))
        try:
            block = repeats.polynomial(wanted) if circular else repeats.block(wanted)
        except (Unsupported, ImproperPosterior):
            return None
        if block is None:
            return None
        all_sums = all(summary is Summary.SUM for summary, _ in wanted)
        if facts.holds(count >= 1) or (all_sums and all(map(_may_be_empty, block.parts))):
            return [(sp.true, block)]
        if not all_sums or len(block.parts) > 1:
            return None
        empty = Block(((block.parts[0][0], Point(sp.S.Zero)),), block.values)
        return [(count >= 1, block), (count < 1, empty)]

    def _added(
        self, build: Callable[[Setting], Blocks | None], switches: list[sp.Basic], shared: Iterable[sp.Symbol]
    ) -> list[sp.Expr] | None:
        """Add a block's nodes and give its values: with parents as symbols if that works, else case by case."""
        grounder = self.grounder
        parents = by_name(filter(self._is_parent, shared))
        switching = set().union(*(part.free_symbols for part in switches))
        if (found := None if switching.intersection(parents) else build({})) is None:
            values = {symbol: grounder.values_of(grounder.sources.get(symbol, symbol)) for symbol in parents}
            finite = {symbol: listed for symbol, listed in values.items() if listed is not None}
            first = {s: listed for s, listed in finite.items() if s in switching or isinstance(listed[0], Label)}
            attempts = [first, finite] if len(first) < len(finite) else [finite]
            found = next(filter(None, (_by_cases(build, attempt) for attempt in attempts)), None)
        if not found or len({tuple(own for own, _ in block.parts) for _, block in found}) > 1:
            return None
        for position, (own, _) in enumerate(found[0][1].parts):
            cases = tuple((holds, block.parts[position][1]) for holds, block in found if holds != sp.false)
            grounder.ranges.declare(own, [law for _, law in cases])
            grounder.network.nodes.append(Node(Template(own, cases)))
        results = list(found[-1][1].values)
        for holds, block in found[:-1]:
            results = [Choice(holds, value, result) for value, result in zip(block.values, results, strict=True)]
        return results

    def _is_parent(self, symbol: sp.Symbol) -> bool:
        variable = self.grounder.model.owners.get(symbol)
        return variable.index is None if variable else symbol in self.grounder.sources

    def _plan_urn(self, variable: Variable, wishes: list[Wish]) -> None:
        grounder = self.grounder
        cases = grounder.shared(variable, explicit(variable.all_cases))
        if variable.starts or variable.index in symbols_in(cases) or not all(isinstance(law, Urn) for _, law in cases):
            raise Unsupported(
                "an urn must be the same for all draws",
                Wording("Use `draw from`", "Use `Urn`") + " in every case, with no index.",
            )
        stretches = list(self.summaries.free_stretches(wishes))
        while (found := self._hands(variable, cases, stretches)) is None:
            for stretch in stretches:
                self.summaries.spell_out(stretch)
            stretches = []
        seen, highest = found
        possible, likelihood = [], sp.S.Zero
        for holds, contents in _urns(cases, seen):
            fits, chance = contents.likelihood()
            possible.append(holds & fits & (contents.size >= highest))
            likelihood = Choice(holds, chance, likelihood)
            grounder.network.exhaustible |= (contents.size >= highest) != sp.true
        place = next((sample.place for sample in grounder.samples[variable.name]), variable.place)
        grounder.network.events.append((sp.Or(*possible), place))
        grounder.network.factors.append((likelihood, place))

    def _one_by_one(self, draws: list[sp.Symbol], urns: list[tuple[Boolean, Contents]], place: Place | None) -> None:
        """Each draw depends on all before it. For many, only on how many of each kind have gone."""
        ranges, nodes = self.grounder.ranges, self.grounder.network.nodes
        state = sp.S.Zero
        for position, draw in enumerate(draws):
            laws = [(holds, urn.next_state(state, position, len(draws))) for holds, urn in urns if len(draws) > 4]
            cases = tuple((holds, law) for holds, law in laws if law)
            if len(cases) < len(urns):
                cases = tuple((holds, urn.next_draw(draw, draws[:position])) for holds, urn in urns)
                nodes.append(Node(Template((draw,), cases, place)))
            else:
                state = stand_in((draw, len(draws), "state"))
                ranges.declare((state,), [Grid(sp.S.Zero, sp.oo)])
                nodes.append(Node(Template((draw, state), cases, place)))

    def _hands(
        self, variable: Variable, cases: Cases, stretches: list[Stretch]
    ) -> tuple[Counter[sp.Expr], sp.Expr] | None:
        """Add nodes for the draws that are not known. Gives the known ones, and the highest index of all."""
        grounder = self.grounder
        [own] = variable.symbols
        indices = [index for index in grounder.indices[variable.name] if index is not None]
        samples = [sample for sample in grounder.samples[variable.name] if isinstance(sample, Sample)]
        draws = [element_symbol(own, index) for index in indices]
        seen = Counter(grounder.known[draw] for draw in draws if draw in grounder.known)
        for sample in samples:
            seen.update({row[0]: count for row, count in counted(sample)})
        singles = [draw for draw in draws if draw not in grounder.known]
        highest = sp.Max(0, *indices, *(sample.last for sample in samples), *(stretch.last for stretch in stretches))
        if not stretches:
            self._one_by_one(singles, _urns(cases, seen), variable.place)
            return seen, highest
        wishes = [wish for stretch in stretches for wish in stretch.wishes]
        key = (cases, tuple(seen.items()), tuple(singles), *((s.first, s.last) for s in stretches))
        totals = tuple(stand_in((key, wish.source, position)) for position, wish in enumerate(wishes))

        def build(setting: Setting) -> Blocks | None:
            def on_ball(body: sp.Expr, ball: sp.Expr) -> sp.Expr:
                return body.xreplace({**setting, Element(own, SLICE_INDEX): ball})

            hands: list[Hand] = [
                (stretch.count.p, [(wish.summary, partial(on_ball, wish.body)) for wish in stretch.wishes])
                for stretch in stretches
            ]
            hands += [(1, [(Summary.MAX, lambda ball: ball)])] * len(singles)
            is_extreme = len(wishes) == 1 and not singles and isinstance(wishes[0].body, Element)
            blocks = []
            for holds, urn in _urns(filled(cases, setting), seen):
                law = (is_extreme and urn.extreme(totals[0], wishes[0].summary, hands[0][0])) or urn.deal(hands)
                if law is None:
                    return None
                blocks.append((holds, Block((((*totals, *singles), law),), totals)))
            return blocks

        shared = symbols_in(cases).union(*(wish.body.free_symbols for wish in wishes))
        if self._added(build, [], shared) is None:
            return None
        for wish, total in zip(wishes, totals, strict=True):
            wish.parts.append(total)
        return seen, highest


def _urns(cases: Cases, seen: Counter[sp.Expr]) -> list[tuple[Boolean, Contents]]:
    return [(holds, Contents(law.contents, seen)) for holds, law in cases if isinstance(law, Urn)]


def _may_be_empty(part: tuple[object, Law]) -> bool:
    return isinstance(part[1], Named) and part[1].family.allows_no_draws


def _by_cases(build: Callable[[Setting], Blocks | None], values: dict[sp.Symbol, list[sp.Expr]]) -> Blocks | None:
    if prod(map(len, values.values())) > MOST_SETTINGS:
        return None
    found: Blocks = []
    for row in itertools.product(*values.values()):
        setting = dict(zip(values, row, strict=True))
        if (blocks := build(setting)) is None:
            return None
        here = sp.And(*(sp.Eq(symbol, value) for symbol, value in setting.items()))
        found += [(here & holds, block) for holds, block in blocks]
    return found
