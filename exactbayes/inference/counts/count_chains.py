"""Summing out a chain of hidden counts at once, by generating functions, before any other variable is removed.

If the rest of the network needs none of the counts, the backward pass gives their weight: exactly while that is cheap,
and else as a ball that can be made as narrow as is asked. If it needs some, the forward pass gives their distribution,
which goes back into the network as a finite variable and a few independent counts.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import sympy as sp
from flint import arb, fmpq_mpoly

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit, Lookup, fresh
from exactbayes.calculus.algebra.precision import GUARD, good_bits, working
from exactbayes.calculus.numerics.balls import sign
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import LONGEST_COUNT_FORMULA, MOST_COUNT_CHAIN_BITS, MOST_EXACT_COUNT_WORK
from exactbayes.inference.counts.backward import BackwardPass
from exactbayes.inference.counts.chain_blocks import ChainBlock
from exactbayes.inference.counts.coefficients import Balls, ExactNumbers, TooManyAtoms, TooMuchWork
from exactbayes.inference.counts.count_laws import CountFactor, Unreadable
from exactbayes.inference.counts.count_structure import CountStructure
from exactbayes.inference.counts.forward import SHARE, Component, Counts, ForwardPass
from exactbayes.inference.elimination.records import SolvedBlock
from exactbayes.inference.elimination.weighing import Weighing, eliminated
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, LawTemplate, in_order, node_of
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.guarded_laws import GuardedLaws, filled
from exactbayes.model.laws import Law, Point, UniformGrid

T = TypeVar("T")
Row = tuple[sp.Expr, ...]
_FIRST_BITS = 160
_FEW_ATOMS = 16


def without_chain(
    network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol], factor: sp.Expr
) -> Weighing | None:
    """As `eliminated`. None if too little of the network has generating functions."""
    block = ChainBlock.of(network, ranges, kept)
    structure = CountStructure(network.nodes, set(block.nodes))
    if not (structure.is_chain if block.counts else structure.needs_generating_functions):
        return None
    factors = block.ordered()
    try:
        components = _by_forward_pass(block, factors) if block.counts else _by_backward_pass(block, factors)
    except Unreadable:
        return None
    rest = block.rest
    if not rest.factors or rest.factors[-1][0] != factor:
        factor = sp.S.One  # it was summed with the chain
    rest.factors.insert(len(rest.observed_factors), (_restore(block, components), None))
    rest.nodes = in_order(rest.nodes)
    weighing = eliminated(rest, ranges, kept, factor)
    solved = SolvedBlock(
        "count", tuple(x for x in block.reader.kinds if x not in (*block.counts, *block.switches)), (), ()
    )
    return replace(weighing, blocks=(solved, *weighing.blocks))


def _with_enough_atoms(work: Callable[[ExactNumbers], T]) -> T:
    size = _FEW_ATOMS
    while True:
        try:
            return work(ExactNumbers(size))
        except TooManyAtoms:
            size *= 4


def _by_forward_pass(block: ChainBlock, factors: list[CountFactor]) -> list[Component]:
    def components(numbers: ExactNumbers) -> list[Component]:
        return ForwardPass(block.reader, numbers, block.switches, block.counts).components(factors[::-1])

    return _with_enough_atoms(components)


def _by_backward_pass(block: ChainBlock, factors: list[CountFactor]) -> list[Component]:
    if any(map(_has_symbols, factors)):
        weights = _with_enough_atoms(partial(_exact_weights, block, factors))
    else:
        try:
            weights = _exact_weights(block, factors, ExactNumbers(4 * _FEW_ATOMS, MOST_EXACT_COUNT_WORK))
        except TooMuchWork:
            weights = _BallWeights(block, factors).numbers()
    return [Component(setting, weight, {(): sp.S.One}, []) for setting, weight in weights.items()]


def _exact_weights(block: ChainBlock, factors: list[CountFactor], numbers: ExactNumbers) -> dict[Row, sp.Expr]:
    terms: defaultdict[Row, list[sp.Expr]] = defaultdict(list)
    length = 0
    for setting, scale, number in BackwardPass(block.reader, numbers, block.switches).weights(factors):
        terms[setting].append(scale * numbers.expression(number))
        length += len(number) if isinstance(number, fmpq_mpoly) else 1
        if numbers.budget is not None and length > LONGEST_COUNT_FORMULA:
            raise TooMuchWork
        limits.check("terms", length, "a generating function")
    weights = {setting: sp.Add(*parts) for setting, parts in terms.items()}
    has_signs = any(branch.weight.is_negative for factor in factors for branch in factor.every_branch)
    for setting, weight in weights.items():
        if numbers.budget is not None and len(list(sp.preorder_traversal(weight))) > LONGEST_COUNT_FORMULA:
            raise TooMuchWork
        # A difference may be 0 without showing it.
        if has_signs and (weight.free_symbols or not sign(weight)):
            weights[setting] = tidy(weight, block.reader.ranges.facts)
    return weights


def _has_symbols(factor: CountFactor) -> bool:
    for branch in factor.every_branch:
        parts = [branch.weight, *(part for link in branch.links for part in link[1:] if part is not None)]
        if any(part.free_symbols for part in parts):
            return True
    return False


class _BallWeights:
    """The weight of each setting of the kept switches. The pass is run again when more digits are asked for."""

    def __init__(self, block: ChainBlock, factors: list[CountFactor]) -> None:
        self.block, self.factors = block, factors
        self.precision = 0
        self.balls: dict[Row, arb] = {}

    def numbers(self) -> dict[Row, sp.Expr]:
        """Those that are not 0. Each is proven not to be, so that impossible data are still found out."""
        self._refine(1)
        if self._accuracy() < 1:
            raise Unreadable
        return {setting: Implicit(TOO_LONG, partial(self._ball, setting)) for setting in self.balls}

    def _ball(self, setting: Row, bits: int) -> arb:
        self._refine(bits)
        return self.balls[setting]

    def _accuracy(self) -> int:
        return min(map(good_bits, self.balls.values()), default=self.precision)

    def _refine(self, bits: int) -> None:
        while self._accuracy() < bits and self.precision < bits + MOST_COUNT_CHAIN_BITS:
            self.precision = max(_FIRST_BITS, bits + GUARD, 2 * self.precision)
            totals: defaultdict[Row, arb] = defaultdict(arb)
            with working(self.precision):
                backward = BackwardPass(self.block.reader, Balls(), self.block.switches)
                for setting, _, ball in backward.weights(self.factors):
                    totals[setting] += ball
            self.balls = {setting: ball for setting, ball in totals.items() if not ball.is_zero()}


def _restore(block: ChainBlock, components: list[Component]) -> sp.Expr:
    """Add nodes for the kept variables to the rest of the network, and give the factor that goes with them."""
    values = [block.reader.values[switch] for switch in block.switches]
    if not components:
        components = [
            Component(tuple(listed[0] for listed in values), sp.S.Zero, {(0,) * len(block.counts): sp.S.One}, [])
        ]
    components = sorted(components, key=lambda one: list(map(tuple.index, values, one.setting)))
    rows = [
        (place, counts, one.scale * mass) for place, one in enumerate(components) for counts, mass in one.table.items()
    ]

    def variable(cases: GuardedLaws) -> sp.Symbol:
        symbol = fresh("part")
        cases = filled(cases, {SHARE: symbol})
        block.reader.ranges.declare((symbol,), [law for _, law in cases])
        block.rest.nodes.append(DrawNode(LawTemplate((symbol,), cases)))
        return symbol

    row = variable(((sp.true, UniformGrid(sp.S.One, sp.Integer(len(rows)))),)) if len(rows) > 1 else None

    def by_row(entries: Sequence[sp.Expr | int]) -> sp.Expr:
        if len(set(entries)) == 1:
            return sp.S(entries[0])
        return Lookup(row, sp.Tuple(*range(1, len(rows) + 1)), sp.Tuple(*entries))

    def named(value: sp.Expr) -> sp.Expr:
        return variable(((sp.true, Point(value)),)) if value.free_symbols else value

    laws: defaultdict[tuple[Counts, int], dict[int, Law]] = defaultdict(dict)
    for place, component in enumerate(components):
        earlier: Counter[Counts] = Counter()
        for multiples, law in component.shares:
            laws[multiples, earlier[multiples]][place] = law
            earlier[multiples] += 1
    which = named(by_row([place for place, _, _ in rows])) if laws else None
    totals = [named(by_row([counts[k] for _, counts, _ in rows])) for k in range(len(block.counts))]
    for (multiples, _), by_place in laws.items():
        share = variable(tuple((sp.Eq(which, k), by_place.get(k, Point(sp.S.Zero))) for k in range(len(components))))
        totals = [total + multiple * share for total, multiple in zip(totals, multiples, strict=True)]
    settings = [by_row([components[place].setting[k] for place, _, _ in rows]) for k in range(len(values))]
    for symbol, value in zip((*block.switches, *block.counts), (*settings, *totals), strict=True):
        block.rest.nodes.append(node_of((symbol,), Point(value)))
    return by_row([len(rows) * mass for _, _, mass in rows])
