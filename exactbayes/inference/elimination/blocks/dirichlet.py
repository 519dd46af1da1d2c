"""A Dirichlet vector and its categorical or multinomial draws, kept whole.

Observed counts add to the exponents of the kernel, whose integral is a ratio of gamma functions. Shares that the rest
of the network only adds up are merged into cells, which have a Dirichlet law again. So of a hundred shares, a question
about p[1] leaves two cells. If only their ratios matter, as in p[1]/(p[1] + p[2]), the unused cell goes too, and a
polynomial in the cells is averaged by their moments.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational

from exactbayes.calculus.algebra.nodes import Data, Item, indicator
from exactbayes.calculus.algebra.polynomials import Ring, TooBig, atoms_of, collect
from exactbayes.calculus.algebra.rational_functions import natural
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.inference.elimination.blocks.block_records import SolvedShares
from exactbayes.inference.elimination.blocks.interface import Interface, law_of, with_expressions, with_laws
from exactbayes.inference.elimination.records import SolvedBlock
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, SymbolicRows, node_of
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.families import FAMILIES
from exactbayes.model.guarded_laws import expressions
from exactbayes.model.laws import Formula, Named, Point

DIRICHLET, MULTINOMIAL, CATEGORICAL = (FAMILIES[name] for name in ("Dirichlet", "Multinomial", "Categorical"))
_MOST_SHARES_BY_RULE = 5  # so few are as quick one at a time, which is how a course works them
_MOST_URN_DRAWS = 3  # each unobserved categorical draw depends on all before it


def without_dirichlet_blocks(
    network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]
) -> tuple[GroundNetwork, list[SolvedBlock]]:
    """The network with each vector that is worth it replaced by the laws that it leaves."""
    vectors = [node.own for node in network.nodes if _law(node, DIRICHLET) and node.unknowns == node.own]
    is_large = sum(map(len, vectors)) > _MOST_SHARES_BY_RULE
    blocks = []
    for shares in vectors:
        vector = _Vector(network, shares, ranges, kept)
        if is_large or vector.needs_only_ratios:
            network, block = vector.solved()
            blocks.append(block)
    return network, blocks


def _law(node: DrawNode, *families: object) -> Named | None:
    """Its one law, if that is of these families."""
    match node.template.cases:
        case [(sp.true, Named(family))] if family in families:
            law = node.cases[0][1]
            return law if isinstance(law, Named) else None
    return None


class _Vector:
    def __init__(
        self, network: GroundNetwork, shares: tuple[sp.Symbol, ...], ranges: VariableRanges, kept: Sequence[sp.Symbol]
    ) -> None:
        self.shares, self.ranges, self.kept = shares, ranges, kept
        self.counts = [0] * len(shares)
        self.factors: list[sp.Expr] = []
        self.categorical: list[DrawNode] = []
        self.multinomial: list[DrawNode] = []
        """The draws that were not observed."""
        others = []
        for node in network.nodes:
            if node.own == shares:
                self.prior: Sequence[sp.Expr] = law_of(node).arguments[0].args
            elif not self._is_draw(node):
                others.append(node)
        if len(self.categorical) > _MOST_URN_DRAWS or (self.categorical and self.multinomial):
            others, self.categorical = [*others, *self.categorical], []
        self.rest = replace(network, nodes=others)
        vectors = [shares, *(node.own for node in self.multinomial)]
        self.places = {x: place for vector in vectors for place, x in enumerate(vector)}
        self.cells, self.unused = self._cells()

    def _is_draw(self, node: DrawNode) -> bool:
        """Whether it is drawn with just these chances. Its counts are then added, or it is noted as unobserved."""
        law = _law(node, MULTINOMIAL, CATEGORICAL)
        if not law or law.arguments[-1].args != self.shares or isinstance(node.rows, SymbolicRows):
            return False
        size = law.arguments[0] if law.family is MULTINOMIAL else sp.S.One
        if not size.free_symbols.isdisjoint(self.shares):
            return False
        if node.unknowns == node.own:
            (self.categorical if law.family is CATEGORICAL else self.multinomial).append(node)
            return True
        found = []
        for row, times in node.rows:
            values = dict(zip(node.data, row, strict=True))
            seen = [values.get(x, x) for x in node.own]
            if not all(map(natural, seen)):
                return False
            counts = {seen[0].p - 1: 1} if law.family is CATEGORICAL else dict(enumerate(count.p for count in seen))
            if sum(counts.values()) != size.xreplace(values) or not all(0 <= k < len(self.shares) for k in counts):
                return False
            found.append((counts, times))
        for counts, times in found:
            for place, count in counts.items():
                self.counts[place] += count * times
            self.factors.append(GammaFn(sum(counts.values()) + 1) ** times)
            self.factors += [GammaFn(count + 1) ** -times for count in counts.values() if count > 1]
        return True

    def _cells(self) -> tuple[list[list[int]], list[int]]:
        """The places that every form treats alike, and those that none uses."""
        uses: list[list[tuple[int, int, sp.Expr]]] = [[] for _ in self.shares]
        forms = Interface(self.rest, self.places, self.kept, self.ranges).forms.values()
        vectors = {x: number for number, node in enumerate(self.multinomial, 1) for x in node.own}
        for number, form in enumerate(forms):
            for x, coefficient in form.items():
                uses[self.places[x]].append((number, vectors.get(x, 0), coefficient))
        cells: dict[frozenset[object], list[int]] = {}
        for place, used in enumerate(uses):
            cells.setdefault(frozenset(used), []).append(place)
        unused = cells.pop(frozenset(), [])
        return list(cells.values()), unused

    @property
    def needs_only_ratios(self) -> bool:
        """Whether some cell is unused, and nothing changes if the others are scaled together."""
        if not self.unused or len(self.cells) < 2 or self.categorical or self.multinomial:
            return False
        if any(x in self.places for x in self.kept):
            return False
        parts = [part for node in self.rest.nodes for part in expressions(node.cases)]
        parts += [part for part, _ in (*self.rest.events, *self.rest.factors)]
        return all(_degree(part, self.places) == 0 for part in parts)

    def solved(self) -> tuple[GroundNetwork, SolvedBlock]:
        shapes = [shape + count for shape, count in zip(self.prior, self.counts, strict=True)]
        moved = [place for place, count in enumerate(self.counts) if count]
        if moved:
            self.factors += [GammaFn(shapes[place]) / GammaFn(self.prior[place]) for place in moved]
            self.factors.append(GammaFn(sp.Add(*self.prior)) / GammaFn(sp.Add(*shapes)))
        laws = [self._from_urn(position, shapes) for position in range(len(self.categorical))]
        rest = self.rest
        left: list[DrawNode] = []
        if self.cells or self.multinomial:
            rest, left = self._in_cells(shapes)
        weights, prior, counts = (Weight.of(sp.Mul(*self.factors)),), tuple(self.prior), tuple(map(sp.S, self.counts))
        block = SolvedShares("Dirichlet", self.shares, weights, (*laws, *left), prior=prior, counts=counts)
        if len(left) == 1 and (mean := self._mean_of_last_factor(rest, left[0])) is not None:
            formula, place = rest.factors[-1]
            rest = replace(rest, factors=[*rest.factors[:-1], (mean, place)])
            return with_laws(rest, laws), replace(block, averaged=(formula, mean))
        return with_laws(rest, block.laws), block

    def _mean_of_last_factor(self, rest: GroundNetwork, node: DrawNode) -> sp.Expr | None:
        """Under the cells' law, if that factor is a polynomial in them and nothing else holds any."""
        law, cells = node.cases[0][1], set(node.own)
        others = [*self.kept, *(x for other in rest.nodes for x in other.mentions)]
        others += [x for part, _ in (*rest.events, *rest.factors[:-1]) for x in part.free_symbols]
        if not (rest.factors and isinstance(law, Named) and cells.isdisjoint(others)):
            return None
        formula, shapes = rest.factors[-1][0], law.arguments[0].args
        try:
            ring = Ring([*node.own, *atoms_of(formula)])
            top, bottom = ring.fraction(formula)
        except TooBig:
            return None
        places = range(len(cells))
        if any(bottom.degrees()[: len(cells)]) or any(atom.free_symbols & cells for atom in ring.atoms[len(cells) :]):
            return None
        terms = []
        for powers, coefficient in collect(top, places).items():
            above = (_rising(shape, power) for shape, power in zip(shapes, powers, strict=True) if power)
            terms.append(sp.Mul(ring.expression(coefficient), *above) / _rising(sp.Add(*shapes), sum(powers)))
        return sp.Add(*terms) / ring.expression(bottom)

    def _shape_of(self, cell: list[int], shapes: Sequence[sp.Expr]) -> sp.Expr:
        """With the unobserved categorical draws that fall in the cell counted."""
        shape, inside = sp.Add(*(shapes[place] for place in cell)), set(cell)
        for node in self.categorical:
            shape += Item(Data(sp.Integer(place in inside) for place in range(len(shapes))), node.own[0])
        return shape

    def _from_urn(self, position: int, shapes: Sequence[sp.Expr]) -> DrawNode:
        """Given the earlier ones, a draw is as from Pólya's urn."""
        node, total = self.categorical[position], sp.Add(*shapes) + position
        if position == 0:
            return node_of(node.own, Named(CATEGORICAL, (sp.Tuple(*(shape / total for shape in shapes)),)))
        [x] = node.own
        repeats = (indicator(sp.Eq(x, earlier.own[0])) for earlier in self.categorical[:position])
        mass = (
            sp.Add(Item(Data(shapes) if all(shape.is_Rational for shape in shapes) else sp.Tuple(*shapes), x), *repeats)
            / total
        )
        return node_of(node.own, Formula(mass, (Span(sp.S.One, sp.Integer(len(shapes)), integer=True),)))

    def _in_cells(self, shapes: Sequence[sp.Expr]) -> tuple[GroundNetwork, list[DrawNode]]:
        """The rest of the network in terms of the cells, and their laws."""
        is_scaled = self.needs_only_ratios
        cells = self.cells if is_scaled or not self.unused else [*self.cells, self.unused]
        rest = replace(self.rest, meanings=dict(self.rest.meanings))
        values: dict[sp.Basic, sp.Basic] = {}

        def merged(vector: tuple[sp.Symbol, ...], whole: sp.Expr) -> tuple[sp.Symbol, ...]:
            """A variable for each cell. It takes the place of the cell's first member, and the others become 0."""
            symbols = []
            for cell in cells:
                total = sp.Add(*(vector[place] for place in cell))
                symbol = total if total.is_Symbol and not is_scaled else stand_in(("cell", total, whole))
                if symbol != total:
                    rest.meanings[symbol] = (total / whole).xreplace(rest.meanings)
                    self.ranges.origins[symbol] = self.ranges.origins.get(vector[0], vector[0])
                    values.update({vector[place]: sp.S.Zero for place in cell[1:]} | {vector[cell[0]]: symbol})
                symbols.append(symbol)
            return tuple(symbols)

        if len(cells) == 1:
            wholes = {self.shares: sp.S.One} | {node.own: law_of(node).arguments[0] for node in self.multinomial}
            for vector, whole in wholes.items():
                values |= dict.fromkeys(vector, sp.S.Zero) | {vector[0]: whole}
            fixed = [node_of((x,), Point(values[x])) for x in self.kept if x in values]
            return with_expressions(rest, values, lambda part: part.xreplace(values)), fixed
        used = sp.Add(*(self.shares[place] for cell in cells for place in cell)) if is_scaled else sp.S.One
        shares = merged(self.shares, used)
        law = Named(DIRICHLET, (sp.Tuple(*(self._shape_of(cell, shapes) for cell in cells)),))
        laws = [node_of(shares, law)]
        for node in self.multinomial:
            counts = Named(MULTINOMIAL, (law_of(node).arguments[0], sp.Tuple(*shares)))
            laws.append(node_of(merged(node.own, sp.S.One), counts, node.template.place))
        return with_expressions(rest, values, lambda part: part.xreplace(values)), laws


def _rising(start: sp.Expr, times: int) -> sp.Expr:
    return sp.Mul(*(start + step for step in range(times)))


def _degree(value: sp.Basic, shares: Collection[sp.Symbol]) -> sp.Expr | None:
    """The d for which scaling the shares by t scales the value by t^d, if that is plain."""
    if not any(symbol in shares for symbol in value.free_symbols):
        return sp.S.Zero
    if value.is_Symbol:
        return sp.S.One
    if isinstance(value, Relational) and not isinstance(value, sp.Eq | sp.Ne):
        return None if _degree(value.lhs - value.rhs, shares) is None else sp.S.Zero
    degrees = [_degree(part, shares) for part in value.args]
    if None in degrees:
        return None
    if value.is_Mul:
        return sp.Add(*degrees)
    if value.is_Pow and degrees[1] == 0:
        return degrees[0] * value.exp
    return degrees[0] if len(set(degrees)) == 1 and (value.is_Add or degrees[0] == 0) else None
