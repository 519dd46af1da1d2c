"""What a question is given, and which draws that descends from, with no draw written out.

Draws are kept in boxes. After `observe y[1..n]` with `y[i] ~ Poisson(lam[i])`, the box 1..n of y is `given`, and it is
`active` with the box 1..n of lam and with lam's parents. All that is not active integrates to 1. A `Cell` is a box of
draws that have one law, which `laws` states for a generic draw, with the definitions and the observed values put in.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Label, fresh
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.proving.domains import rebuilt
from exactbayes.errors import ImpossibleEvidence, Place, UndefinedName, Unsupported, Wording
from exactbayes.inference.conditionals.index_boxes import (
    DRAWS,
    INNER,
    OUTER,
    Box,
    IndexOrder,
    Loop,
    Loops,
    draw_at,
    indices_of,
    undecided,
)
from exactbayes.inference.grounding.statistics import COMBINE
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.conditional_tables import TableCases
from exactbayes.model.dependencies import ancestry, parents_of
from exactbayes.model.guarded_laws import GuardedLaws, changed, explicit, expressions
from exactbayes.model.laws import Fixed, Point
from exactbayes.model.model import (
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
from exactbayes.model.questions import REST, Besides, Rest
from exactbayes.model.sequences import GROUP_INDEX, Aggregate, Run, Slice, Summary, declared_symbol
from exactbayes.model.shares import not_whole
from exactbayes.model.squares import square_under

Mention = tuple[sp.Expr, Loops]
"""A variable or a draw, with the loops that its indices may follow."""


@dataclass(frozen=True)
class Cell:
    variable: Variable
    box: Box

    @property
    def loops(self) -> Loops:
        pairs = zip((OUTER, INNER), self.box, strict=False)
        return tuple(Loop(symbol, low, high) for symbol, (low, high) in pairs if low != high)

    @property
    def indices(self) -> tuple[sp.Expr, ...]:
        pairs = zip((OUTER, INNER), self.box, strict=False)
        return tuple(low if low == high else symbol for symbol, (low, high) in pairs)

    @property
    def own(self) -> tuple[sp.Expr, ...]:
        """Its generic draw: one for each symbol of the variable."""
        return tuple(draw_at(symbol, self.indices) for symbol in self.variable.symbols)

    def slices(self, skipped: int) -> list[sp.Expr]:
        """Its own draws, as slices over all but its first few loops."""
        found = list(self.own)
        for loop in reversed(self.loops[skipped:]):
            found = [Slice(draw, *loop) for draw in found]
        return found

    def at(self, loop: Loop, value: sp.Expr) -> Cell:
        """Its draws at one turn of a loop."""
        box = [(low.xreplace({loop.symbol: value}), high.xreplace({loop.symbol: value})) for low, high in self.box]
        box[(OUTER, INNER).index(loop.symbol)] = value, value
        return Cell(self.variable, tuple(box))


class Situation:
    def __init__(self, model: Model, observations: Sequence[Observation], held: Sequence[sp.Expr]) -> None:
        self.model = model
        self.ranges = ranges_of(model, assumed(model))
        self.order = IndexOrder(self.ranges)
        self.holds_rest = REST in held
        self.given: defaultdict[sp.Symbol, list[Box]] = defaultdict(list)
        """The draws that are observed or held."""
        self.active: defaultdict[str, list[Box]] = defaultdict(list)
        """For each variable, disjoint boxes."""
        self.held_formulas: dict[sp.Symbol, sp.Expr] = {}
        """The symbol that each held formula, such as x + y, is seen to equal."""
        self._samples: defaultdict[sp.Symbol, list[ObservedSample]] = defaultdict(list)
        self._values: dict[sp.Expr, sp.Expr] = {}
        self._laws: dict[Cell, GuardedLaws] = {}
        required = (Seen(one.holds, one.place) for one in model.requirements)
        stated = [left for one in (*required, *observations) for left in self._observe(one)]
        stated += [left for part in held if not isinstance(part, Rest | Besides) for left in self._hold(part)]
        self.besides = [self.written(part) for part in held if isinstance(part, Besides)]
        """What `rest` leaves out, as it does the subjects."""
        self.formulas = [with_formula(one, self.written(formula_in(one))) for one in stated]
        """The events and likelihoods that are more than the value of a draw."""
        for symbol, boxes in list(self.given.items()):
            for box in boxes:
                self._activate(model.owners[symbol], box)
        for one in self.formulas:
            self._activate_all(self.mentions(formula_in(one)))

    # What is given.

    def _observe(self, seen: Observation) -> list[Seen | Likelihood]:
        """Note the draws that it gives, and return what else it says."""
        if isinstance(seen, Likelihood):
            return [seen]
        if isinstance(seen, Seen):
            return [Seen(part, seen.place) for part in clauses(seen.event) if not self._learn(part, seen.place)]
        if isinstance(seen, ObservedSample) and not seen.columns[0]:
            return []
        box: Box = ((seen.first, seen.last),)
        if isinstance(seen, SymbolicGroups):
            first, last = (end.xreplace({GROUP_INDEX: OUTER}) for end in box[0])
            box = ((seen.low, seen.high), (first, last))
        elif seen.group is not None:
            box = ((seen.group, seen.group), *box)
        for position, symbol in enumerate(seen.symbols):
            is_symbolic = isinstance(seen, SymbolicSample | SymbolicGroups)
            if not is_symbolic and not all(self.order.are_apart(box, other) for other in self.given[symbol]):
                raise Unsupported(f"some draws of {symbol} are observed twice", "Leave one of them out.", seen.place)
            self.given[symbol].append(box)
            if isinstance(seen, ObservedSample):
                self._samples[symbol].append(seen)
                for value in dict.fromkeys(seen.columns[position]):
                    self._check_possible(symbol, value, seen.place)
        return []

    def _learn(self, event: Boolean, place: Place | None) -> bool:
        """Whether the event gives one draw a value for the first time."""
        if not isinstance(event, sp.Eq):
            return False
        for draw, value in (event.args, event.args[::-1]):
            if (square := square_under(draw)) is not None and self.ranges.proves(value > 0):
                draw, value = square, value**2
            if self._is_draw(draw, ()) and self.order.is_fixed(value) and self.value_of(draw) is None:
                self._check_possible(declared_symbol(draw), value, place)
                self.given[declared_symbol(draw)].append(self.order.box_of(draw, ()))
                self._values[draw] = value
                return True
        return False

    def _is_draw(self, value: sp.Expr, loops: Loops) -> bool:
        """Whether it is a variable, or a draw whose indices are no unknowns."""
        variable = self.model.owners.get(declared_symbol(value))
        if not variable or (variable.index is None and indices_of(value)):
            return False
        return self.order.is_regular(value, loops)

    def _check_possible(self, symbol: sp.Symbol, value: sp.Expr, place: Place | None) -> None:
        """Refuse a value outside the variable's range, as its factor may never be looked at."""
        if isinstance(value, Label) or not value.is_Rational:
            return
        listed = self.ranges.listed(symbol)
        conditions = self.ranges.span(symbol).closure.conditions(value)
        if (listed and value not in listed) or False in map(self.ranges.facts.holds, conditions):
            advice = "Check the values, or widen the model so that they can happen."
            raise ImpossibleEvidence(f"the value {value} of {symbol} has probability 0", advice, place)

    def _hold(self, part: sp.Expr) -> list[Seen]:
        draw = part
        loops: list[Loop] = []
        while isinstance(draw, Slice):
            loops.append(Loop((OUTER, INNER)[len(loops)], draw.low, draw.high))
            draw = draw.at(loops[-1].symbol)
        draw = square_under(draw) or draw
        if self._is_draw(draw, tuple(loops)):
            self.given[declared_symbol(draw)].append(self.order.box_of(draw, tuple(loops)))
            return []
        if loops:
            raise Unsupported(
                "a slice after the bar must be one of a sequence",
                "Define a sequence by this formula, and give its slice.",
            )
        name = stand_in(("held", part))
        self.held_formulas[name] = part
        return [Seen(sp.Eq(part, name))]

    def value_of(self, draw: sp.Expr) -> sp.Expr | None:
        """The value that it was seen to have."""
        if draw in self._values or not isinstance(draw, DRAWS):
            return self._values.get(draw)
        sample = self.sample_with(draw.sequence, self.order.box_of(draw, ())) if self._is_single(draw) else None
        if sample is None or not (offset := draw.index - sample.first).is_Integer:
            return None
        return sample.columns[sample.symbols.index(draw.sequence)][offset.p]

    def has_values(self, symbol: sp.Symbol) -> bool:
        """Whether any draw of this sequence was seen to have one."""
        return symbol in self._samples or any(declared_symbol(draw) == symbol for draw in self._values)

    def _is_single(self, draw: sp.Expr) -> bool:
        return draw.sequence in self._samples and all(map(self.order.is_fixed, indices_of(draw)))

    def sample_with(self, symbol: sp.Symbol, box: Box) -> ObservedSample | None:
        """The list of observed values that holds all these draws."""
        for sample in self._samples.get(symbol, ()):
            groups = () if sample.group is None else ((sample.group, sample.group),)
            if box[:-1] == groups and self.order.is_within(box[-1:], ((sample.first, sample.last),)):
                return sample
        return None

    # Formulas.

    def written(self, node: sp.Basic, bound: Mapping[sp.Basic, sp.Basic] | None = None) -> sp.Basic:
        """With the values of the `bound` symbols, the definitions and the observed values put in."""
        bound = bound or {}
        if node.is_Symbol and node in bound:
            return bound[node]
        if declared_symbol(node) in self.model.owners:
            return self._written_draw(declared_symbol(node), [self.written(one, bound) for one in indices_of(node)])
        if isinstance(node, Run):
            return self._written_run(node, bound)
        parts = [self.written(part, bound) for part in node.args]
        return node if parts == list(node.args) else rebuilt(node, parts)

    def _written_draw(self, symbol: sp.Symbol, indices: Sequence[sp.Expr]) -> sp.Expr:
        variable, draw = self.model.owners[symbol], draw_at(symbol, indices)
        if any(index.is_infinite for index in indices):
            raise Unsupported("a chain's long run cannot be found from such data", "Observe numbers.")
        if indices and variable.index is None:  # a share of a Dirichlet vector
            not_whole()
        law = variable.cases[0].law if variable.defined and not variable.starts else None
        if isinstance(law, Point) and not self.given.get(symbol) and symbol not in parents_of(variable):
            return self.written(law.value, _positions(variable, indices))
        if indices and indices[-1].is_Rational and indices[-1] < variable.first_index:
            raise UndefinedName(f"there is no {draw}", f"Draws count from {variable.first_index}.")
        value = self.value_of(draw)
        return draw if value is None else value

    def _written_run(self, run: Run, bound: Mapping[sp.Basic, sp.Basic]) -> sp.Expr:
        low, high, *more = (self.written(part, bound) for part in run.args[run.args.index(run.index, 1) + 1 :])
        if not isinstance(run, Aggregate):
            raise Unsupported(
                "a slice of unknown length has no joint distribution to state",
                "Ask for one draw, such as the first, or the j-th after "
                + Wording("`assume j in {1..n}`.", "`assume(j <= n)`."),
            )
        loop = Loop(fresh(), low, high)
        if loop.values and run.summary in (*COMBINE, Summary.MEAN):
            limits.check("variables", len(loop.values), "a slice, written out,")
            terms = [self.written(run.body, {**bound, run.index: value}) for value in loop.values]
            return sp.Add(*terms) / len(terms) if run.summary is Summary.MEAN else COMBINE[run.summary](*terms)
        body = self.written(run.body, {**bound, run.index: loop.symbol})
        return run.func(run.summary, body, *loop, *more)

    def mentions(self, node: sp.Basic, loops: Loops = ()) -> Iterator[Mention]:
        if declared_symbol(node) in self.model.owners:
            yield node, loops
            parts: Sequence[sp.Basic] = indices_of(node)
        elif isinstance(node, Run):
            loop = Loop(fresh(), node.low, node.high)
            yield from self.mentions(node.at(loop.symbol), (*loops, loop))
            parts = (node.low, node.high)
        else:
            parts = node.args
        for part in parts:
            yield from self.mentions(part, loops)

    # Cells.

    def cells(self, variable: Variable, box: Box) -> list[Cell]:
        """The box, with each draw that has a law of its own in a cell of its own."""
        starts = [sp.Integer(start + step) for start, _ in variable.starts for step in (0, 1)]
        pieces = self.order.cut(box, len(box) - 1, starts, variable.name) if starts else [box]
        return [Cell(variable, piece) for piece in pieces]

    def laws(self, cell: Cell) -> GuardedLaws:
        """Those of its generic draw, which a formula holds as `cell.own`."""
        if cell not in self._laws:
            variable, cases = cell.variable, cell.variable.cases
            for start, own_cases in variable.starts:
                point = (sp.Integer(start), sp.Integer(start))
                if cell.box[-1] == point:
                    cases = own_cases
                elif not self.order.are_apart(cell.box[-1:], (point,)):
                    raise undecided(f"the law of {cell.own[0]}")
            if not cases:
                raise UndefinedName(f"some draws of {variable.name} have no law", "Give the sequence a general law.")
            bound = _positions(variable, cell.indices) | dict(zip(variable.symbols, cell.own, strict=True))
            self._laws[cell] = changed(explicit(cases), lambda part: self.written(part, bound))
        return self._laws[cell]

    def parents(self, cell: Cell) -> list[Mention]:
        if isinstance(cell.variable.cases, TableCases):
            return [(parent, ()) for parent in in_fixed_order(parents_of(cell.variable))]
        parts = (*expressions(self.laws(cell)), *(end for ends in cell.box for end in ends))
        return list(dict.fromkeys(mention for part in parts for mention in self.mentions(part, cell.loops)))

    def _activate_all(self, mentions: Iterator[Mention] | list[Mention]) -> None:
        for draw, loops in mentions:
            self._activate(self.model.owners[declared_symbol(draw)], self.order.box_of(draw, loops))

    def _activate(self, first: Variable, box: Box) -> None:
        waiting = [(first, box)]
        while waiting:
            variable, box = waiting.pop(0)
            if variable.is_fixed:
                self._check_covariates(variable, box)
                continue
            if variable.starts and variable.symbols[0] in ancestry(self.model, parents_of(variable)):
                box = (*box[:-1], (sp.Integer(variable.first_index), box[-1][1]))
            new = [box]
            for known in self.active[variable.name]:
                new = [part for piece in new for part in self.order.outside(piece, known, variable.name)]
            for piece in new:
                _add_box(self.active[variable.name], piece)
            limits.check("variables", len(self.active[variable.name]), "the model, written out,")
            for cell in (cell for piece in new for cell in self.cells(variable, piece)):
                for draw, loops in self.parents(cell):
                    parent = self.model.owners[declared_symbol(draw)]
                    waiting.append((parent, self.order.box_of(draw, loops)))

    def _check_covariates(self, variable: Variable, box: Box) -> None:
        law = variable.cases[0].law
        assert isinstance(law, Fixed)
        if len(box) == 1 and not self.order.at_most(box[0][1], law.last):
            raise UndefinedName(
                f"{variable.name} has {law.last} items, and the one at {box[0][1]} may be needed",
                Wording(f"Lengthen the slice in the `assume` of {variable.name}.", "Give `covariates` a larger count."),
            )


def _add_box(boxes: list[Box], box: Box) -> None:
    """A numbered draw that follows the last box lengthens it, so that they make one plate."""
    if boxes and len(box) == 1 and box[0][1].is_Integer and box[0][0] == boxes[-1][0][1] + 1:
        boxes[-1] = ((boxes[-1][0][0], box[0][1]),)
    else:
        boxes.append(box)


def _positions(variable: Variable, indices: Sequence[sp.Expr]) -> dict[sp.Basic, sp.Basic]:
    return dict(zip((variable.index, variable.group), reversed(indices), strict=False))


def formula_in(seen: Seen | Likelihood) -> sp.Basic:
    return seen.event if isinstance(seen, Seen) else seen.formula


def with_formula(seen: Seen | Likelihood, formula: sp.Basic) -> Seen | Likelihood:
    return replace(seen, event=formula) if isinstance(seen, Seen) else replace(seen, formula=formula)
