"""Nodes for the runs of a sequence that are only summarized, and for draws from an urn.

Given their parents, the draws of a run are independent with one law, so `repeats` may know the law of their summaries.
It is tried with the parents as symbols, then for each value of the finite ones; failing that, the run is written out.
`sum(y[1..100])` of Bernoulli(p) draws thus becomes one Binomial(100, p) node.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Label, Lookup, fresh
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.cutoffs import MOST_PARENT_SETTINGS
from exactbayes.errors import ImproperPosterior, Place, Unsupported, Wording, located
from exactbayes.inference.grounding.aggregates import IndexRun, SliceSummaries, SliceSummary
from exactbayes.inference.grounding.grounder import is_urn
from exactbayes.inference.grounding.network import DrawNode, LawTemplate, counted
from exactbayes.inference.grounding.repeats import IidSummaries, SummaryLaws, Want, Wanted
from exactbayes.inference.grounding.statistics import Statistics
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.inference.grounding.urns import Hand, UrnContents
from exactbayes.model.answers import Marginal
from exactbayes.model.free_names import spare_name
from exactbayes.model.guarded_laws import GuardedLaws, explicit, expressions, filled, symbols_in
from exactbayes.model.laws import Law, Named, Point, UniformGrid, Urn
from exactbayes.model.model import Case, Condition, Model, ObservedSample, Variable
from exactbayes.model.ranks import is_rank
from exactbayes.model.sequences import SLICE_INDEX, Element, Summary, draws_in, element_symbol

Setting = dict[sp.Basic, sp.Basic]
LawsByCase = list[tuple[Boolean, SummaryLaws]]
Build = Callable[[Setting], LawsByCase | None]
ONE_DRAW = fresh("j")
_FEW_URN_DRAWS = 4  # up to this many, a state that counts the balls saves nothing


class SummaryPlanner:
    """Gives each pending summary its parts. `marginal(model, *subjects)` solves the small model of a single draw."""

    def __init__(self, slices: SliceSummaries, marginal: Callable[..., Marginal]) -> None:
        self.slices = slices
        self.grounder = slices.grounder
        self.marginal = marginal
        self.variables = {variable.name: variable for variable in self.grounder.model.variables}

    def plan(self) -> None:
        from_urns: dict[str, list[SliceSummary]] = {}
        for group in self.slices.groups():
            names = {name for summary in group for name in summary.sequences}
            urns = [name for name in names if is_urn(self.variables[name])]
            if not urns:
                self._plan_repeats(group)
            elif len(names) == 1 and all(_may_be_dealt(summary) for summary in group):
                from_urns[urns[0]] = group
            else:
                self.slices.write_out(group)
        self.grounder.drain()
        for name in dict.fromkeys([*from_urns, *self.grounder.indices]):
            variable = self.variables[name]
            if is_urn(variable):
                with located(variable.place):
                    self._plan_urn(variable, from_urns.get(name, []))

    def _plan_repeats(self, summaries: list[SliceSummary]) -> None:
        sequences = {name: cases for summary in summaries for name, cases in summary.sequences.items()}
        cases = tuple(itertools.chain(*sequences.values()))
        switches = [condition for condition, _ in cases]
        switches += [part.args[0] for expression in expressions(cases) for part in expression.atoms(Lookup)]
        for run in list(self.slices.free_runs(summaries)):
            wanted = [_want(summary, run) for summary in run.summaries]
            key = (tuple(sequences.items()), tuple(wanted), run.first, run.last)
            shared = symbols_in(cases).union(*map(_symbols_of, wanted))
            # A body that holds a summary of its own draws is no function of one draw.
            circular = any(self.slices.pending.get(symbol) in summaries for symbol in shared)
            build = partial(self._repeats, sequences, wanted, run.count, key, circular)
            if any(map(self.slices.has_covariates, run.summaries)):
                build = partial(self._weighted, sequences, run, key)
            values = self._added(build, switches, shared | run.count.free_symbols)
            if values is not None:
                for summary, value in zip(run.summaries, values, strict=True):
                    summary.parts.append(value)
                    if value.is_Dummy:
                        self.slices.meanings[value] = summary.over(run)
            elif self.grounder.is_random(run.count):
                self.slices.write_out(summaries)
                return
            else:
                self.slices.write_out_run(run)

    def _repeats(
        self,
        sequences: dict[str, GuardedLaws],
        wanted: Wanted,
        count: sp.Expr,
        key: object,
        circular: bool,
        setting: Setting,
    ) -> LawsByCase | None:
        """The laws of the wanted summaries of `count` draws, where some parents have the values in `setting`."""
        sequences = {name: filled(cases, setting) for name, cases in sequences.items()}
        wanted = [
            one._replace(body=one.body.xreplace(setting), rank=one.rank and one.rank.xreplace(setting))
            for one in wanted
        ]
        count = count.xreplace(setting)
        variables = tuple(
            Variable(name, variable.symbols, tuple(Case(law, holds) for holds, law in sequences[name]), variable.index)
            for name, variable in self.variables.items()
            if name in sequences
        )
        shared = count.free_symbols.union(*map(symbols_in, sequences.values()), *map(_symbols_of, wanted))
        model = self.small_model(variables, shared - {ONE_DRAW})
        facts = self.grounder.ranges.around(model.symbols)
        if not all(facts.holds(is_rank(one.rank, count)) for one in wanted if one.rank is not None):
            return None

        def law_of(draw: Element) -> Law | None:
            cases = sequences[model.owners[draw.sequence].name]
            is_single = len(cases) == 1 and not any(part.has(Element) for part in expressions(cases))
            return cases[0][1] if is_single else None

        name = "t" if any(one.kind is Summary.SORTED for one in wanted) else "part"
        spare = partial(spare_name, self.grounder.model)
        draws = IidSummaries(
            count, facts, lambda k: stand_in((key, k), name), law_of, partial(self.marginal, model), spare
        )
        try:
            found = draws.polynomial(wanted) if circular else draws.laws(wanted)
        except (Unsupported, ImproperPosterior):
            return None
        if found is None:
            return None
        if facts.holds(count >= 1):
            return [(sp.true, found)]
        if any(one.kind is not Summary.SUM for one in wanted):
            return None
        if all(isinstance(law, Named) and law.family.allows_no_draws for _, law in found.parts):
            return [(sp.true, found)]
        if len(found.parts) > 1:
            return None
        empty = SummaryLaws(((found.parts[0][0], Point(sp.S.Zero)),), found.values)
        return [(count >= 1, found), (count < 1, empty)]

    def _weighted(
        self, sequences: dict[str, GuardedLaws], run: IndexRun, key: object, setting: Setting
    ) -> LawsByCase | None:
        """As `_repeats`, for sums of draws that have covariates."""
        from exactbayes.inference.grounding.weighted_draws import WeightedDraws  # most models have no covariates

        (name, cases), *others = sequences.items()
        variable, grounder = self.variables[name], self.grounder
        cases = filled(cases, {**setting, variable.index: SLICE_INDEX})
        is_plain = not others and len(cases) == len(variable.symbols) == 1 and grounder.holds(run.count >= 1)
        if not (is_plain and isinstance(cases[0][1], Named)) or any(
            one.kind is not Summary.SUM for one in run.summaries
        ):
            return None
        draw, bodies = Element(variable.symbols[0], SLICE_INDEX), [one.body.xreplace(setting) for one in run.summaries]
        covariates = [one for one in draws_in(sp.Tuple(*bodies, *expressions(cases))) if one != draw]
        if grounder.is_random(run.count) or not grounder.is_symbolic_data(sp.Tuple(*covariates), run.first, run.last):
            return None
        statistics = Statistics(grounder.ranges, run.first, run.last)
        found = WeightedDraws(draw, cases[0][1], statistics, lambda k: stand_in((key, k))).laws(bodies)
        return [(sp.true, found)] if found else None

    def small_model(self, variables: Sequence[Variable], mentioned: set[sp.Symbol]) -> Model:
        """One of just these variables. All else that they mention is assumed to be in its range."""
        shared = mentioned - {symbol for variable in variables for symbol in (*variable.symbols, variable.index)}
        known = self.grounder.ranges.around(shared).conditions
        return Model(tuple(variables), in_fixed_order(shared), tuple(map(Condition, known)))

    def by_parents(self, build: Build, switches: list[sp.Basic], shared: Iterable[sp.Symbol]) -> LawsByCase | None:
        """The laws with the parents as symbols, or else case by case. Those in the `switches` go case by case."""
        grounder = self.grounder
        parents = in_fixed_order(filter(self._is_parent, shared))
        switching = set().union(*(part.free_symbols for part in switches))
        found = build({}) if switching.isdisjoint(parents) else None
        if found is None:
            values = {symbol: grounder.values_of(grounder.sources.get(symbol, symbol)) for symbol in parents}
            finite = {symbol: listed for symbol, listed in values.items() if listed is not None}
            needed = {s: listed for s, listed in finite.items() if s in switching or isinstance(listed[0], Label)}
            found = _by_cases(build, needed)
            if not found and len(needed) < len(finite):
                found = _by_cases(build, finite)
        return found

    def note(self, found: LawsByCase) -> None:
        """Give the network what these laws rest on."""
        network = self.grounder.network
        network.provisos += dict.fromkeys(proviso for _, laws in found for proviso in laws.provisos)
        arguments = dict.fromkeys(laws.argument for _, laws in found)
        if len(arguments) == 1:
            network.arguments += filter(None, arguments)
            network.records += filter(None, [found[0][1].record])

    def _added(self, build: Build, switches: list[sp.Basic], shared: Iterable[sp.Symbol]) -> list[sp.Expr] | None:
        """The values of the summaries, once their nodes are added."""
        grounder, found = self.grounder, self.by_parents(build, switches, shared)
        if not found or len({tuple(own for own, _ in laws.parts) for _, laws in found}) > 1:
            return None
        for position, (own, _) in enumerate(found[0][1].parts):
            cases = tuple((holds, laws.parts[position][1]) for holds, laws in found if holds != sp.false)
            grounder.ranges.declare(own, [law for _, law in cases])
            grounder.network.nodes.append(DrawNode(LawTemplate(own, cases)))
        self.note(found)
        results = list(found[-1][1].values)
        for holds, laws in found[:-1]:
            results = [Choice(holds, value, result) for value, result in zip(laws.values, results, strict=True)]
        return results

    def _is_parent(self, symbol: sp.Symbol) -> bool:
        variable = self.grounder.model.owners.get(symbol)
        if variable:
            return variable.index is None
        return symbol in self.grounder.sources and self.grounder.is_random(symbol)

    def _plan_urn(self, variable: Variable, summaries: list[SliceSummary]) -> None:
        grounder = self.grounder
        cases = grounder.templates.shared(variable, explicit(variable.all_cases))
        if variable.starts or variable.index in symbols_in(cases) or not all(isinstance(law, Urn) for _, law in cases):
            raise Unsupported(
                "an urn must be the same for all draws",
                Wording("Use `draw from`", "Use `Urn`") + " in every case, with no index.",
            )
        runs = list(self.slices.free_runs(summaries))
        seen, singles, highest = self._drawn(variable)
        if runs and self._add_hands(variable, cases, runs, seen, singles):
            highest = sp.Max(highest, *(run.last for run in runs))
        else:
            for run in runs:
                self.slices.write_out_run(run)
            if runs:  # their draws are now needed one by one
                seen, singles, highest = self._drawn(variable)
            self._one_by_one(singles, _urns(cases, seen), variable.place)
        possible, likelihood = [], sp.S.Zero
        for holds, contents in _urns(cases, seen):
            fits, chance = contents.likelihood()
            possible.append(holds & fits & (contents.size >= highest))
            likelihood = Choice(holds, chance, likelihood)
            grounder.network.exhaustible |= (contents.size >= highest) != sp.true
        place = next((sample.place for sample in grounder.samples[variable.name]), variable.place)
        grounder.network.events.append((sp.Or(*possible), place))
        grounder.network.factors.append((likelihood, place))

    def _one_by_one(self, draws: list[sp.Symbol], urns: list[tuple[Boolean, UrnContents]], place: Place | None) -> None:
        """Add a node for each draw, which depends on all before it or, for many, on how many of each kind have gone."""
        ranges, nodes = self.grounder.ranges, self.grounder.network.nodes
        state = sp.S.Zero
        for position, draw in enumerate(draws):
            cases: GuardedLaws = ()
            if len(draws) > _FEW_URN_DRAWS:
                laws = [(holds, urn.next_state(state, position, len(draws))) for holds, urn in urns]
                cases = tuple((holds, law) for holds, law in laws if law)
            if len(cases) < len(urns):
                cases = tuple((holds, urn.next_draw(draw, draws[:position])) for holds, urn in urns)
                nodes.append(DrawNode(LawTemplate((draw,), cases, place)))
            else:
                state = stand_in((draw, len(draws), "state"))
                ranges.declare((state,), [UniformGrid(sp.S.Zero, sp.oo)])
                nodes.append(DrawNode(LawTemplate((draw, state), cases, place)))

    def _drawn(self, variable: Variable) -> tuple[Counter[sp.Expr], list[sp.Symbol], sp.Expr]:
        """Of an urn's draws outside all runs: the known values, the unknown draws, and the highest index."""
        grounder = self.grounder
        [own] = variable.symbols
        indices = [index for index in grounder.indices[variable.name] if index is not None]
        samples = [sample for sample in grounder.samples[variable.name] if isinstance(sample, ObservedSample)]
        draws = [element_symbol(own, index) for index in indices]
        seen = Counter(grounder.known[draw] for draw in draws if draw in grounder.known)
        for sample in samples:
            seen.update({row[0]: count for row, count in counted(sample)})
        singles = [draw for draw in draws if draw not in grounder.known]
        return seen, singles, sp.Max(0, *indices, *(sample.last for sample in samples))

    def _add_hands(
        self,
        variable: Variable,
        cases: GuardedLaws,
        runs: list[IndexRun],
        seen: Counter[sp.Expr],
        singles: list[sp.Symbol],
    ) -> bool:
        """Whether one node could be added for the summaries of the runs and the single draws together."""
        [own] = variable.symbols
        summaries = [summary for run in runs for summary in run.summaries]
        key = (cases, tuple(seen.items()), tuple(singles), *((run.first, run.last) for run in runs))
        totals = tuple(stand_in((key, summary.source, position)) for position, summary in enumerate(summaries))

        def build(setting: Setting) -> LawsByCase | None:
            def on_ball(body: sp.Expr, ball: sp.Expr) -> sp.Expr:
                return body.xreplace({**setting, Element(own, SLICE_INDEX): ball})

            hands: list[Hand] = [
                (run.count.p, [(summary.kind, partial(on_ball, summary.body)) for summary in run.summaries])
                for run in runs
            ]
            hands += [(1, [(Summary.MAX, lambda ball: ball)])] * len(singles)
            is_extreme = len(summaries) == 1 and not singles and isinstance(summaries[0].body, Element)
            found = []
            for holds, urn in _urns(filled(cases, setting), seen):
                extreme = urn.extreme(totals[0], summaries[0].kind, hands[0][0]) if is_extreme else None
                law = extreme or urn.deal(hands)
                if law is None:
                    return None
                found.append((holds, SummaryLaws((((*totals, *singles), law),), totals)))
            return found

        shared = symbols_in(cases).union(*(summary.body.free_symbols for summary in summaries))
        if self._added(build, [], shared) is None:
            return False
        for summary, total in zip(summaries, totals, strict=True):
            summary.parts.append(total)
        return True


def _symbols_of(wanted: Want) -> set[sp.Symbol]:
    return set(sp.Tuple(wanted.body, wanted.rank or 0).free_symbols)


def _may_be_dealt(summary: SliceSummary) -> bool:
    return bool((summary.high - summary.low).is_Integer and summary.kind is not Summary.SORTED)


def _want(summary: SliceSummary, run: IndexRun) -> Want:
    rank = {Summary.MIN: sp.S.One, Summary.MAX: run.count}.get(summary.kind, summary.rank)
    return Want(summary.kind, summary.body.xreplace({SLICE_INDEX: ONE_DRAW}), rank, summary.over(run))


def _urns(cases: GuardedLaws, seen: Counter[sp.Expr]) -> list[tuple[Boolean, UrnContents]]:
    return [(holds, UrnContents(law.contents, seen)) for holds, law in cases if isinstance(law, Urn)]


def _by_cases(build: Build, values: dict[sp.Symbol, list[sp.Expr]]) -> LawsByCase | None:
    """The laws at every combination of these values, each under its condition; None if any is missing."""
    if prod(map(len, values.values())) > MOST_PARENT_SETTINGS:
        return None
    found: LawsByCase = []
    for row in itertools.product(*values.values()):
        setting = dict(zip(values, row, strict=True))
        here = build(setting)
        if here is None:
            return None
        is_set = sp.And(*(sp.Eq(symbol, value) for symbol, value in setting.items()))
        found += [(is_set & holds, laws) for holds, laws in here]
    return found
