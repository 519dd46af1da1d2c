"""The law of z[n] for a symbol n, and of z[oo], in a chain with finitely many states.

Such draws wait until all others are written out. From the highest down, each is then written out as usual while another
is a known few steps below it. The rest of the way down is one leap: a node for the chain's state, whose law given the
state at the other end is a row of a power of the transition matrix. With y[1..3] observed and z[n + 1] and z[n] asked
for, z[n + 1] gets its own law, and z[n] that of n - 3 steps from z[3].
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.nodes import Lookup
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import InvalidDistribution, Unsupported, located
from exactbayes.inference.grounding.chain_powers import Transitions
from exactbayes.inference.grounding.grounder import is_urn
from exactbayes.inference.grounding.index_checks import LONG_RUN, draw_name
from exactbayes.inference.grounding.network import Argument, DrawNode, LawTemplate
from exactbayes.inference.grounding.repeats import SummaryLaws
from exactbayes.inference.grounding.stretches import ChainGrounder, Recurrence, behind
from exactbayes.inference.grounding.summarized import LawsByCase, Setting, SummaryPlanner
from exactbayes.inference.naming.recognize import normalized
from exactbayes.model.answers import Record
from exactbayes.model.dependencies import ancestry, atoms_of
from exactbayes.model.evaluation import is_plain
from exactbayes.model.free_names import spare_name
from exactbayes.model.guarded_laws import expressions, filled, symbols_in
from exactbayes.model.laws import Table
from exactbayes.model.model import Case, Variable
from exactbayes.model.sequences import Element, element_symbol

_MOST_STATES = 200
State = tuple[sp.Expr, ...]
Part = tuple[sp.Symbol, int]
"""One part of a chain's state: a sequence, and how many steps before the latest its draw is."""


@dataclass(frozen=True, eq=False)
class Leapt(Record):
    """That a chain went from the draws `before` to those `after`, by the transitions in these rows."""

    before: Sequence[sp.Expr]
    after: Sequence[sp.Expr]
    states: Sequence[State]
    rows: Sequence[Sequence[sp.Expr]]


class Leaps:
    """Gives a node to each draw that the grounder holds back for its symbolic index."""

    def __init__(self, grounder: ChainGrounder, planner: SummaryPlanner) -> None:
        self.grounder, self.planner, self.model = grounder, planner, grounder.model

    def take(self) -> None:
        grounder = self.grounder
        while grounder.far_draws:
            chain = next((one for one, _ in grounder.far_draws if self._is_recurrent(one)), None)
            if chain is None:
                grounder.write_out(list(grounder.far_draws))
                continue
            with located(chain.place):
                self._lower(chain)

    def _is_recurrent(self, variable: Variable) -> bool:
        """Whether its draws descend from earlier ones."""
        sequences = {draw.sequence for draw in atoms_of(variable, Element)}
        return not ancestry(self.model, sequences).isdisjoint(variable.symbols)

    def _lower(self, chain: Variable) -> None:
        """Deal with the highest of the waiting draws that are tied to this chain."""
        grounder = self.grounder
        recurrences = grounder.recurrences(self._tied_to(chain))
        if recurrences is None or any(len(one.draws) < len(one.slots) for one in recurrences.values()):
            raise _cannot_follow("its steps differ")
        active = behind(recurrences.values(), recurrences, {})
        active.sort(key=lambda one: self.model.variables.index(one.variable))
        variables = [one.variable for one in active]
        waiting = [(variable, index) for variable, index in grounder.far_draws if variable in variables]
        top = self._highest([index for _, index in waiting])
        state = list(dict.fromkeys((x, back) for one in active for x, lag in one.draws for back in range(lag)))
        near = [(variable, index) for variable, index in waiting if (top - index).is_Integer]
        marks = [index for one in variables for index in grounder.indices[one.name]]
        marks += [sample.last for one in variables for sample in grounder.samples[one.name]]
        marks += [sp.Integer(start) for one in variables for start, _ in one.starts]
        # What was written out above the top needs no more than the draws that are waiting.
        marks = [index for index in marks if index not in grounder.written_far or index == top]
        fits = all((own, top - index) in state for variable, index in near for own in variable.symbols)
        if not fits or not state or any((top - index).is_Integer for index in marks):
            grounder.write_out([(variable, index) for variable, index in near if index == top])
            return
        floor = self._highest([*marks, *(index for variable, index in waiting if (variable, index) not in near)])
        if not (grounder.holds(floor <= top) and (top.has(LONG_RUN) or grounder.ranges.facts.whole(top))):
            raise Unsupported(
                f"{draw_name(chain, top)} must be a whole number of steps after {draw_name(chain, floor)}",
                f"Assume that {top} is in {{{floor}..oo}}.",
            )
        summarized = {name for summary in self.planner.slices.pending.values() for name in summary.sequences}
        if any(is_urn(variable) or variable.is_fixed or variable.name in summarized for variable in variables):
            raise _cannot_follow("its steps differ")
        for draw in near:
            del grounder.far_draws[draw]
        _Leap(self.planner, active, state, floor, top).add(grounder)
        grounder.drain()

    def _tied_to(self, chain: Variable) -> list[sp.Symbol]:
        """The waiting chains that share a sequence with this one, even through a third."""
        waiting = dict.fromkeys(one for one, _ in self.grounder.far_draws if self._is_recurrent(one))
        owners, tied = self.model.owners, [chain]
        for variable in tied:
            sequences = {x for x in ancestry(self.model, variable.symbols) if x in owners and owners[x].index}
            tied += [one for one in waiting if one not in tied and sequences & ancestry(self.model, one.symbols)]
        return [variable.symbols[0] for variable in tied]

    def _highest(self, indices: Sequence[sp.Expr]) -> sp.Expr:
        numbers = [index for index in indices if index.is_Integer]
        candidates = [*dict.fromkeys(index for index in indices if not index.is_Integer), *sorted(numbers)[-1:]]
        for index in candidates:
            if all(self.grounder.holds(other <= index) for other in candidates):
                return index
        raise Unsupported(
            f"which of the steps {', '.join(map(str, candidates))} is the last depends on a symbol",
            "Narrow the symbol's `assume`.",
        )


class _Leap:
    """From the state at the step `floor` to that at the step `top`."""

    def __init__(
        self, planner: SummaryPlanner, active: list[Recurrence], state: list[Part], floor: sp.Expr, top: sp.Expr
    ) -> None:
        self.planner, self.active, self.state = planner, active, state
        self.steps = top - floor
        self.before = [Element(sequence, floor - back) for sequence, back in state]
        self.after = [Element(sequence, top - back) for sequence, back in state]
        self.own = tuple(element_symbol(*draw.args) for draw in self.after)
        self.refusal = _cannot_follow("its transitions depend on unknowns in too many ways")
        self.shared = {x for one in active for x in one.template.symbols if x not in one.slots}

    def add(self, grounder: ChainGrounder) -> None:
        entry = [grounder.draw(*draw.args) for draw in self.before]
        pairs = zip(entry, self.before, strict=True)
        values = [[value] if is_plain(value) else grounder.values_of(draw) for value, draw in pairs]
        if None in values:
            raise _cannot_follow("it has too many states")
        cases = [case for one in self.active for case in one.template.cases]
        switches = [holds for holds, _ in cases] + [
            x.args[0] for part in expressions(cases) for x in part.atoms(Lookup)
        ]
        build = partial(self._laws, entry, list(product(*filter(None, values))))
        found = self.planner.by_parents(build, switches, self.shared)
        if not found:
            raise self.refusal
        network, place = grounder.network, self.active[0].variable.place
        usual, in_phase = (
            tuple((holds, laws.parts[k][1]) for holds, laws in found if holds != sp.false) for k in (0, 1)
        )
        node = DrawNode(LawTemplate(self.own, usual, place), draws=tuple(self.after))
        network.nodes.append(node)
        if in_phase != usual:
            network.in_phase[node] = DrawNode(LawTemplate(self.own, in_phase, place))
        self.planner.note(found)
        for symbol, draw in zip(self.own, self.after, strict=True):
            grounder.adopt(symbol, draw)

    def _laws(self, entry: list[sp.Expr], starts: list[State], setting: Setting) -> LawsByCase | None:
        """For each state at the floor, the law at the top, and that law along the multiples of the chain's period."""
        ranges = self.planner.grounder.ranges
        facts = ranges.around(self.shared - setting.keys())
        try:
            steps = self._steps(starts, setting, facts)
            states = list(steps)
            matrix = Transitions([[step.get(state, sp.S.Zero) for state in states] for step in steps.values()], facts)
            if self.steps.has(LONG_RUN):
                usual = [matrix.in_long_run(k) for k in range(len(starts))]
                period = matrix.period
                in_phase = usual if period == 1 else [matrix.in_long_run(k, period) for k in range(len(starts))]
            else:
                usual = in_phase = [matrix.after(k, self.steps) for k in range(len(starts))]
        except Unsupported as refusal:
            self.refusal = refusal
            return None
        signs = (chance >= 0 for step in steps.values() for chance in step.values())
        provisos = (*(needed for needed in signs if not facts.holds(needed)), *matrix.provisos)
        if any(map(ranges.holds_random, provisos)):
            return None
        order = sorted(states, key=lambda state: (self._place((state, sp.S.One)), sp.default_sort_key(state)))
        rows = [[steps[one].get(other, sp.S.Zero) for other in order] for one in order]
        record, found = Leapt(self.before, self.after, order, rows), []
        argument = self._argument(matrix, record, starts, [[law[states.index(x)] for x in order] for law in usual])
        for start, *laws in zip(starts, usual, in_phase, strict=True):
            tables = (Table(tuple(sorted(zip(states, law, strict=True), key=self._place))) for law in laws)
            parts = tuple((self.own, table) for table in tables)
            found.append((sp.And(*map(sp.Eq, entry, start)), SummaryLaws(parts, (), argument, provisos, record)))
        return found

    def _place(self, row: tuple[State, sp.Expr]) -> list[int]:
        """Where a row stands in a table, which gives labels in the order in which they were declared."""
        declared = (self.planner.grounder.ranges.listed(sequence) or [] for sequence, _ in self.state)
        return [values.index(x) if x in values else 0 for values, x in zip(declared, row[0], strict=True)]

    def _steps(self, starts: list[State], setting: Setting, facts: Facts) -> dict[State, dict[State, sp.Expr]]:
        """For each state that can be reached, and first for these, the chance of each next state."""
        found: dict[State, dict[State, sp.Expr]] = {}
        waiting = list(starts)
        for state in waiting:
            if len(waiting) > _MOST_STATES:
                raise _cannot_follow("it has too many states")
            found[state] = self._step(dict(zip(self.state, state, strict=True)), setting, facts)
            waiting += [following for following in found[state] if following not in waiting]
        return found

    def _step(self, state: dict[Part, sp.Expr], setting: Setting, facts: Facts) -> dict[State, sp.Expr]:
        variables = []
        for one in self.active:
            slots = {slot: state[x, lag - 1] if lag else x for slot, (x, lag) in one.slots.items()}
            cases = tuple(Case(law, holds) for holds, law in filled(one.template.cases, {**setting, **slots}))
            variables.append(Variable(one.variable.name, one.variable.symbols, cases))
        invalid = InvalidDistribution(
            f"this chain can reach {', '.join(map(str, state.values()))}, where its next step is no distribution",
            "Give that state a law.",
        )
        if not all(variable.cases for variable in variables):
            raise invalid
        latest = [sequence for sequence, back in self.state if back == 0]
        shared = set().union(*(symbols_in([(case.condition, case.law) for case in one.cases]) for one in variables))
        law = normalized(self.planner.marginal(self.planner.small_model(variables, shared), *latest), facts)
        if law.pieces or not all(is_plain(value) for key in law.atoms for value in key):
            raise _cannot_follow("it has too many states")
        total = tidy(sp.Add(*law.atoms.values()), facts)
        if facts.holds(sp.Eq(total, 1)) is False or any(facts.positive(-mass) for mass in law.atoms.values()):
            raise invalid
        return {
            tuple(state[x, back - 1] if back else key[latest.index(x)] for x, back in self.state): mass
            for key, mass in law.atoms.items()
        }

    def _argument(self, matrix: Transitions, leap: Leapt, starts: list[State], laws: list[list[sp.Expr]]) -> Argument:
        states = leap.states
        name, v = (spare_name(self.planner.grounder.model, *names) for names in ("MQT", "vuw"))
        transitions = sp.MatrixSymbol(name, len(states), len(states))
        order = "; ".join(", ".join(map(str, state)) for state in states)
        rows = sp.Tuple(*(sp.Tuple(*row) for row in leap.rows))
        lines: list[tuple[sp.Basic | None, str, sp.Basic, str]] = [
            (transitions, "=", rows, f"the transition chances, with the states in the order {order}")
        ]
        if matrix.eigenvalues:
            lines.append((sp.Mul(*matrix.eigenvalues), "=", sp.S.Zero, "the equation of the eigenvalues that matter"))
        steps, reason = self.steps, f"a row of that power of {name}, which is a combination of the eigenvalues' powers"
        if steps.has(LONG_RUN):
            steps, reason = sp.oo, f"the share of the time in each state, which {name} leaves as it is"
        for start, law in zip(starts, laws, strict=True):
            lines.append((sp.Function(v)(*start, steps), "=", spelt_out(sp.Tuple(*law)), reason))
        return f"The chain's law {v}, from a state and after a number of steps", tuple(lines)


def _cannot_follow(cause: str) -> Unsupported:
    return Unsupported(
        f"a chain cannot be followed for a symbolic number of steps if {cause}", "Use a number of steps."
    )
