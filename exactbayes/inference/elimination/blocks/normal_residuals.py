"""Finding the linear-Gaussian parts of a network.

A normal draw whose mean is linear in other such draws has a residual, its value less that mean, which is a linear form
too. So has a linear definition or an observed linear equation, with no variance. A flat prior has none. The draws of a
sequence share one template, which is read once: for y[i] ~ Normal(a + b x[i], var=v), the residual has the columns y,
1 and x, with the forms 1, -a and -b.

Any other variable that a part holds, such as v, is one of its `parameters`: the part is normal given those.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.cutoffs import MOST_BLOCK_PARAMETERS
from exactbayes.inference.elimination.blocks.interface import Coefficients, coefficients_in
from exactbayes.inference.elimination.blocks.normal_vectors import MULTIVARIATE, in_turn
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, LawTemplate
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.model.laws import Formula, Named, Point

Slots = tuple[sp.Symbol, ...]


@dataclass(frozen=True, eq=False)
class Residual:
    """Σ column × form, with the variance `scale` × `spread`, or none. Only columns and the spread hold the data."""

    columns: tuple[sp.Expr, ...]
    forms: tuple[Coefficients, ...]
    scale: sp.Expr | None = None
    spread: sp.Expr = sp.S.One
    is_observed: bool = False
    logged: sp.Symbol | None = None
    """The slot of a datum whose logarithm is normal."""


@dataclass
class NormalPart:
    variables: list[sp.Symbol] = field(default_factory=list)
    nodes: dict[DrawNode, tuple[Residual, ...]] = field(default_factory=dict)
    """A flat prior has no residuals, and may be the law of other variables too."""
    equations: dict[Boolean, Coefficients] = field(default_factory=dict)
    parameters: frozenset[sp.Symbol] = frozenset()
    drawn: Counter[sp.Symbol] = field(default_factory=Counter)
    """For each of its connected components, how many variables are not definitions."""

    @cached_property
    def flat(self) -> dict[DrawNode, Formula]:
        """Its flat priors."""
        laws = ((node, node.cases[0][1]) for node, residuals in self.nodes.items() if not residuals)
        return {node: law for node, law in laws if isinstance(law, Formula)}


def normal_parts(network: GroundNetwork) -> list[NormalPart]:
    """One for each set of parameters. No two share a variable."""
    finder = _Finder(network.nodes)
    equations = [part for event, _ in network.events for part in clauses(event) if isinstance(part, sp.Eq)]
    behind_data = _behind_data(network.nodes, equations)
    for node in network.nodes:
        if node in behind_data:
            finder.add_node(node)
    for equation in equations:
        finder.add_equation(equation)
    for node in network.nodes:
        if node not in behind_data:
            finder.add_node(node, keeps_apart=True)
    return finder.parts()


class _Finder:
    """Sorts each unknown, parents first: it is `normal`, or `downstream` of one that is, or may be a parameter."""

    def __init__(self, nodes: Sequence[DrawNode]) -> None:
        self.unknowns = {x for node in nodes for x in node.unknowns}
        self.behind_variances = _behind_variances(nodes)
        self.downstream: set[sp.Symbol] = set()
        self.normal: dict[sp.Symbol, sp.Symbol] = {}
        """Each variable with another of its connected component, as in a union-find."""
        self.parameters: dict[sp.Symbol, frozenset[sp.Symbol]] = {}
        """Those of each component, under its root."""
        self.nodes: list[tuple[sp.Symbol, DrawNode, tuple[Residual, ...]]] = []
        self.equations: list[tuple[sp.Symbol, Boolean, Coefficients]] = []
        """Each after one of its variables."""

    def add_node(self, node: DrawNode, keeps_apart: bool = False) -> None:
        """With `keeps_apart`, it may not join components that have other parameters, as those of two samples do."""
        parents = [x for x in node.mentions if x in self.normal]
        is_outside = not self.downstream.isdisjoint(node.mentions)
        if keeps_apart and parents:
            theirs = {self.parameters[self._root(x)] for x in parents} - {frozenset()}
            is_outside |= len(theirs) > 1 or len(self._others(node.mentions).union(*theirs)) > MOST_BLOCK_PARAMETERS
        own: Sequence[sp.Symbol] = node.unknowns
        residuals: tuple[Residual, ...] | None = None
        if flat := [x for x in _flat_among(node) if x not in self.behind_variances]:
            own, residuals = flat, ()
        elif (parents or own) and not is_outside and self.behind_variances.isdisjoint(own):
            slots = (slot for slot in node.template.symbols if node.names.get(slot, slot) in self.normal)
            residuals = _residuals(node.template, node.data, frozenset(slots))
        if residuals is not None:
            self.normal |= {x: x for x in own}
            self.nodes.append((self._joined([*parents, *own], node.mentions), node, residuals))
        elif parents or is_outside:
            self.downstream.update(node.unknowns)

    def add_equation(self, equation: sp.Eq) -> None:
        variables = in_fixed_order(x for x in equation.free_symbols if x in self.normal)
        if variables and self.downstream.isdisjoint(equation.free_symbols):
            form = coefficients_in(equation.lhs - equation.rhs, variables)
            if form is not None:
                self.equations.append((self._joined(variables, equation.free_symbols), equation, form))

    def _others(self, symbols: Iterable[sp.Symbol]) -> frozenset[sp.Symbol]:
        return frozenset(x for x in symbols if x in self.unknowns and x not in self.normal)

    def _root(self, x: sp.Symbol) -> sp.Symbol:
        while self.normal[x] != x:
            self.normal[x] = self.normal[self.normal[x]]
            x = self.normal[x]
        return x

    def _joined(self, variables: Sequence[sp.Symbol], mentioned: Iterable[sp.Symbol]) -> sp.Symbol:
        """The root of the one component that now holds these variables."""
        root = self._root(variables[0])
        parameters = self._others(mentioned)
        for other in map(self._root, variables):
            parameters = parameters.union(self.parameters.pop(other, ()))
            self.normal[other] = root
        self.parameters[root] = parameters
        return root

    def parts(self) -> list[NormalPart]:
        parts = {parameters: NormalPart(parameters=parameters) for parameters in self.parameters.values()}
        part_of = {x: parts[self.parameters[self._root(x)]] for x in self.normal}
        for x, part in part_of.items():
            part.variables.append(x)
        for x, node, residuals in self.nodes:
            part_of[x].nodes[node] = residuals
            if not residuals or residuals[0].scale is not None:
                part_of[x].drawn[self._root(x)] += sum(own in self.normal for own in node.unknowns)
        for x, equation, form in self.equations:
            part_of[x].equations[equation] = form
        return list(parts.values())


def _behind_data(nodes: Sequence[DrawNode], equations: Sequence[sp.Eq]) -> set[DrawNode]:
    """The nodes that were observed, and those that they or the equations descend from."""
    found = set()
    wanted = set().union(*(equation.free_symbols for equation in equations))
    for node in reversed(nodes):
        if len(node.unknowns) < len(node.own) or not wanted.isdisjoint(node.unknowns):
            found.add(node)
            wanted.update(node.mentions)
    return found


def _behind_variances(nodes: Sequence[DrawNode]) -> set[sp.Symbol]:
    """What the variances of normal draws descend from. As parameters, these leave those draws normal."""
    found: set[sp.Symbol] = set()
    for node in reversed(nodes):
        if not found.isdisjoint(node.unknowns):
            found.update(node.mentions)
        found.update(node.names.get(slot, slot) for slot in _in_variance(node.template))
    return found


@lru_cache(maxsize=256)
def _in_variance(template: LawTemplate) -> frozenset[sp.Symbol]:
    laws = [law for _, law in template.cases if isinstance(law, Named)]
    normal = [law for law in laws if law.family.to_normal or law.family is MULTIVARIATE]
    return frozenset().union(*(law.arguments[1].free_symbols for law in normal))


def _flat_among(node: DrawNode) -> list[sp.Symbol]:
    """Its variables that have a flat prior on the whole line, whatever its others are."""
    if len(node.template.cases) != 1:
        return []
    [(holds, law)] = node.template.cases
    if holds is not sp.true or node.data or not (isinstance(law, Formula) and law.proportional):
        return []
    ends = sp.Tuple(*(end for span in law.spans for end in (span.low, span.high)))
    if not (law.density.free_symbols | ends.free_symbols) <= set(node.template.own):
        return []
    return [
        x
        for slot, x, span in zip(node.template.own, node.own, law.spans, strict=True)
        if (span.low, span.high, span.integer) == (-sp.oo, sp.oo, False) and not sp.Tuple(law.density, ends).has(slot)
    ]


@lru_cache(maxsize=256)
def _residuals(template: LawTemplate, data: Slots, parents: frozenset[sp.Symbol]) -> tuple[Residual, ...] | None:
    """Those of a template, in which these slots are normal variables. None if it is not linear and normal in them."""
    if len(template.cases) != 1 or template.cases[0][0] is not sp.true:
        return None
    variables = parents.union(slot for slot in template.own if slot not in data)
    found = []
    for own, value, mean, variance in _regressions(template):
        is_observed = own in data
        if (value != own and not is_observed) or (variance is None and (is_observed or not parents)):
            return None
        columns = _columns(value - mean, variables, data)
        scale, spread = (None, sp.S.One) if variance is None else _apart_from_data(variance, data)
        if columns is None or not spread.free_symbols <= set(data) or (scale is not None and scale.has(*variables)):
            return None
        logged = own if value != own else None
        found.append(Residual(tuple(columns), tuple(columns.values()), scale, spread, is_observed, logged))
    return tuple(found) or None


def _regressions(template: LawTemplate) -> Iterator[tuple[sp.Symbol, sp.Expr, sp.Expr, sp.Expr | None]]:
    """Each variable, the function of it that is normal, and its mean and variance given the variables before it."""
    law, own = template.cases[0][1], template.own
    if isinstance(law, Point):
        yield own[0], own[0], law.value, None
    elif isinstance(law, Named) and law.family.to_normal:
        yield own[0], law.family.to_normal(own[0]), law.arguments[0], law.arguments[1]
    elif isinstance(law, Named) and law.family is MULTIVARIATE and isinstance(law.arguments[0], sp.Tuple):
        means, cov = law.arguments
        away = [x - mean for x, mean in zip(own, means, strict=True)]
        for x, mean, (slopes, variance) in zip(own, means, in_turn(cov), strict=True):
            yield x, x, mean + sp.Add(*map(sp.Mul, slopes, away)), variance


def _columns(value: sp.Expr, variables: Collection[sp.Symbol], data: Slots) -> dict[sp.Expr, Coefficients] | None:
    """A linear form as a sum of statistics of the data, each times a form that is free of them."""
    form = coefficients_in(value, variables)
    if form is None:
        return None
    columns: dict[sp.Expr, Coefficients] = {}
    for x, coefficient in form.items():
        for term in sp.Add.make_args(expanded(coefficient)):
            constant, column = _apart_from_data(term, data)
            if not column.free_symbols <= set(data):
                return None
            if constant != 0:
                own = columns.setdefault(column, {})
                own[x] = own.get(x, sp.S.Zero) + constant
    return columns


def _apart_from_data(product: sp.Expr, data: Slots) -> tuple[sp.Expr, sp.Expr]:
    return product.as_independent(*data, as_Add=False) if data else (product, sp.S.One)
