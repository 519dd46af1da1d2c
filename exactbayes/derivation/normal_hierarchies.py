"""A model with normal groups about a common mean, read off its laws, and the letters in which a book solves it.

For `theta[j] ~ Normal(mu, sd=tau)` and `y[j] ~ Normal(theta[j], var=v[j])`, the weight w[j] is 1/(v[j] + tau²), and the
shrinkage B[j] is v[j] w[j]. A formula in such letters is `spelt` out with the data, to be compared with the engine's.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

import sympy as sp

from exactbayes.calculus.algebra.nodes import Item
from exactbayes.calculus.proving.domains import substituted
from exactbayes.derivation import plate_terms
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.written import Over, Plus, Series, Times, meaning
from exactbayes.inference.conditionals.index_boxes import OUTER, Loop
from exactbayes.inference.conditionals.situations import Situation
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Formula, Law, Named
from exactbayes.model.model import ObservedSample, SymbolicGroups, SymbolicSample, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Aggregate, Element, GroupElement, Summary


@dataclass(frozen=True)
class Groups:
    """The data. Each group j of `count` has a `mean`, with that `variance` about its own parameter."""

    parameter: sp.Symbol
    count: sp.Expr
    mean: sp.Expr
    variance: sp.Expr
    size: sp.Expr = sp.S.One
    rows: tuple[tuple[sp.Expr, sp.Expr, sp.Expr], ...] = ()
    """The size, the mean and its variance, for each numbered group. The formulas above then serve only as names."""

    @staticmethod
    def of(stage: Stage, j: sp.Symbol) -> Groups:
        owners = stage.model.owners
        match stage.observations:
            case [ObservedSample([y], sp.S.One, group=None) | SymbolicSample([y], sp.S.One, group=None) as seen] if (
                getattr(y, "group", None) is None
            ):
                centre, variance = (substituted(x, {owners[y].index: j}) for x in _normal(owners[y]))
                return Groups(_parameter(centre, j), seen.last, Element(y, j), variance)
            case [SymbolicGroups(symbols=[y], low=sp.S.One, first=sp.S.One) as seen]:
                centre, variance = (substituted(x, {owners[y].group: j}) for x in _normal(owners[y]))
                size = seen.last.xreplace({GROUP_INDEX: j})
                if variance.has(owners[y].index):
                    raise NotRecorded
                mean = Aggregate(Summary.MEAN, GroupElement(y, j, SLICE_INDEX), SLICE_INDEX, sp.S.One, size)
                return Groups(_parameter(centre, j), seen.high, mean, variance / size, size)
        rows, parameters = [], set()
        for group, sample in enumerate(stage.observations, 1):
            if not isinstance(sample, ObservedSample) or getattr(sample.symbols[0], "group", None) != group:
                raise NotRecorded
            variable, size = owners[sample.symbols[0]], sp.S(len(sample.columns[0]))
            centre, variance = _normal(variable)
            if variance.has(variable.index) or not size:
                raise NotRecorded
            parameters.add((_parameter(centre, sp.S(group)), sample.symbols[0].sequence))
            rows.append((size, sp.Add(*sample.columns[0]) / size, variance / size))
        if len(parameters) != 1:
            raise NotRecorded
        [(parameter, y)] = parameters
        return Groups(parameter, sp.S(len(rows)), y, sp.S.One, rows=tuple(rows))


def _normal(variable: Variable) -> tuple[sp.Expr, ...]:
    law = only_law(variable)
    if not isinstance(law, Named) or law.family.name != "Normal":
        raise NotRecorded
    return law.arguments


def only_law(variable: Variable) -> Law:
    if len(variable.all_cases) != 1 or variable.cases[0].condition is not sp.true:
        raise NotRecorded
    return variable.cases[0].law


def _parameter(centre: sp.Expr, group: sp.Expr) -> sp.Symbol:
    if not isinstance(centre, Element) or centre.index != group:
        raise NotRecorded
    return centre.sequence


class Hierarchy:
    """Declines unless the model is such a hierarchy, and the data are all its groups."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.j = stage, stage.unused("jgl")
        self.groups = groups = Groups.of(stage, self.j)
        self.theta, graph = Element(groups.parameter, self.j), stage.graph
        self.centre, self.spread = _normal(stage.model.owners[groups.parameter])
        noise = graph.parts(groups.variance, *(row[2] for row in groups.rows))
        scales = graph.ordered((*graph.parts(self.spread), *noise))
        is_shared = not sp.Tuple(self.centre, self.spread).has(stage.model.owners[groups.parameter].index)
        if not is_shared or stage.model.requirements or not all(x.is_Symbol for x in (*scales, *stage.held)):
            raise NotRecorded
        self.mu = self.centre if graph.parts(self.centre) else None
        if self.mu is not None and (not self.mu.is_Symbol or self.mu in scales):
            raise NotRecorded
        self.is_centred = self.mu is None or self.mu in stage.held
        """Whether the common mean is known."""
        self.hidden = [x for x in scales if x not in stage.held]
        self.scales = scales
        if (
            len(self.hidden) > 1
            or any(graph.parents(x) for x in scales)
            or not set(stage.held) <= {self.mu, *self.scales}
        ):
            raise NotRecorded
        self.prior, self.situation = self._prior(), Situation(stage.model, stage.observations, ())
        self.given = stage.within(Query(Ask.DISTRIBUTION, held=[*stage.held, *self.hidden]))
        """The stage at which the scales are known."""
        self.letters: dict[sp.Basic, sp.Expr] = {}
        """What each letter stands for, at the group j if it has that index."""
        self.y, self.v = groups.mean, groups.variance
        if groups.rows or groups.size != 1:
            stem = groups.mean.name if groups.rows else groups.mean.body.sequence.name
            self.y, self.v = self._letter([f"{stem}bar", "m"], groups.mean), self._letter("vsu", groups.variance)
        self.w = self._letter("wuh", 1 / (self.v + self.spread))
        self.shrinkage = self._letter("BCA", self.v * self.w)
        precision = self._sum(self.w) if self.prior is None else Plus(1 / self.prior[1], self._sum(self.w))
        pull = self._sum(self.w * self.y)
        pull = pull if self.prior is None or self.prior[0] == 0 else Plus(self.prior[0] / self.prior[1], pull)
        self.variance = self._letter("VUW", Over(sp.S.One, precision), indexed=False)
        self.mean = self._letter([f"{self.centre}hat", "M"], Times(self.variance, pull), indexed=False)

    def _prior(self) -> tuple[sp.Expr, ...] | None:
        """The mean and the variance of the common mean; None if its prior is flat, or it is known."""
        if self.mu is None:
            return None
        variable = self.stage.model.owners[self.mu]
        law = only_law(variable)
        if self.stage.graph.parents(self.mu):
            raise NotRecorded
        if isinstance(law, Formula) and not sp.Tuple(law.density, *(x for s in law.spans for x in (s.low, s.high))).has(
            self.mu
        ):
            span = law.spans[variable.symbols.index(self.mu)]
            if (span.low, span.high, span.integer) == (-sp.oo, sp.oo, False):
                return None
        return _normal(variable)

    # Letters.

    def _letter(self, names: str | list[str], value: sp.Expr, indexed: bool = True) -> sp.Expr:
        taken = [*(name for name, _ in self.stage.model.lists), *(str(x).partition("[")[0] for x in self.letters)]
        name = self.stage.unused(chain(names), *taken)
        letter = Element(name, self.j) if indexed else name
        self.letters[letter] = value
        return letter

    def _defined(self, letter: sp.Expr) -> sp.Basic:
        return sp.Eq(letter, self.letters[letter], evaluate=False)

    def _sum(self, body: sp.Expr) -> sp.Expr:
        return Series(body, self.j, sp.S.One, self.groups.count)

    def _at(self, value: sp.Expr, group: sp.Expr) -> sp.Expr:
        """For one group, whose item of a list keeps its name."""
        items = {item: plate_terms.named_item(item, group) for item in value.atoms(Item)}
        return value.xreplace({**items, self.j: group})

    def spelt(self, value: sp.Basic) -> sp.Basic:
        """In the model's own terms, with the data put in."""
        if isinstance(value, Series):
            body, loop = value.args[0], Loop(OUTER, sp.S.One, self.groups.count)
            if loop.values is None:
                return plate_terms.summed(self.spelt(self._at(body, OUTER)), (loop,))
            return sp.Add(*(self.spelt(self._at(body, group)) for group in loop.values))
        if isinstance(value, Element) and (generic := Element(value.sequence, self.j)) in self.letters:
            if self.groups.rows and generic in (self.y, self.v):
                return self.groups.rows[value.index - 1][1 if generic == self.y else 2]
            return self.spelt(self._at(self.letters[generic], value.index))
        if value in self.letters:
            return self.spelt(self.letters[value])
        if not value.args or isinstance(value, Aggregate):
            return value
        return meaning(value.func(*map(self.spelt, value.args)))

    def check(self, written: sp.Expr, value: sp.Expr) -> None:
        if not plate_terms.are_equal(self.situation, self.situation.written(self.spelt(written)), value):
            raise NotRecorded
