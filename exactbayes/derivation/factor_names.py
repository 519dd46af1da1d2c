"""What a reader calls the variables and the factors of a weighing, such as p(y = 2 | θ) for an observed draw's."""

from __future__ import annotations

from itertools import count

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.derivation.dependency_graph import DependencyGraph, has_masses, pinned
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.written import Called, Message, Repeated
from exactbayes.inference.bayes.conditioning import held_by
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.elimination.records import FactorSource
from exactbayes.inference.elimination.tables import product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode, SymbolicRows
from exactbayes.inference.trace import Weighed
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Point, Urn
from exactbayes.model.model import Likelihood, ObservedSample, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, declared_symbol


class FactorNames:
    """Of one weighing."""

    def __init__(self, stage: Stage, record: Weighed) -> None:
        self.stage, self.record, self.weighing = stage, record, record.weighing
        self.graph = DependencyGraph(self.weighing.rules.ranges.model)
        self.values = pinned(record.observations)
        self.names: dict[sp.Basic, sp.Basic] = dict(self.weighing.meanings)
        """What each of the engine's own symbols is called."""
        self.held = held_by(record.observations)
        """The symbol for the value of each part that is held fixed."""
        self.unnamed = [x for x in self.weighing.variables if x.is_Dummy and x not in self.names]
        equations = [source.origin for source in self.weighing.sources if isinstance(source.origin, sp.Eq)]
        for part, value in self.held.items():
            # A part that is still to be solved for cannot share a name with its value.
            is_solved_for = any(equation.has(value) for equation in equations)
            is_summary = isinstance(self.graph.opened(part), Aggregate) and part not in self.weighing.variables
            if isinstance(part, sp.Symbol | Element) and (is_summary or not is_solved_for):
                self.names[value] = part
            else:
                self.unnamed.append(value)
        letters = (stage.unused(iter([f"v{number}" if number > 1 else "v", f"w{number}"])) for number in count(1))
        self.names |= dict(zip(self.unnamed, letters, strict=False))
        self.names |= self.kept_formulas()

    def kept_formulas(self) -> dict[sp.Basic, sp.Basic]:
        """The answer's letter for each kept variable that was made up to equal a formula."""
        letters = zip(self.weighing.kept, names_for(self.graph.model, self.record.keep), strict=False)
        symbols = set(self.weighing.kept)
        kept = (source for source in self.weighing.sources if not symbols.isdisjoint(source.unknowns))
        defined = {source.unknowns[0] for source in kept if definition_of(source) is not None}
        return {x: letter for x, letter in letters if x.is_Dummy and x in defined and not self._is_draw(x)}

    def _is_draw(self, x: sp.Symbol) -> bool:
        return isinstance(self.weighing.meanings.get(x), Element)

    def named(self, value: sp.Basic) -> sp.Basic:
        return value.xreplace(self.names)

    def label(self, source: FactorSource) -> sp.Basic:
        node = source.origin
        if source is self.weighing.averaged:
            return self.record.times
        if not isinstance(node, DrawNode):
            seen = source.observations[0] if source.observations else None
            if isinstance(node, Boolean) and not node.is_Symbol:
                return _indicator(self.named(seen.event if isinstance(seen, Seen) else node))
            if isinstance(seen, Likelihood):
                is_event = isinstance(seen.formula, Choice) and seen.formula.args[1:] == (1, 0)
                return _indicator(seen.formula.args[0]) if is_event else seen.formula
            return self.stage.tidy(self.in_symbols(node))
        if (value := definition_of(source)) is not None:
            return _indicator(sp.Eq(self.named(node.own[0]), self.named(value), evaluate=False))
        draws = node.draws or tuple(map(self.named, node.own))
        if node.draws:
            parents = list(self.graph.parents(draws[0]))
        else:
            parents = [self.named(x) for x in node.mentions if x in self.names or x in self.graph.model.owners]
            if isinstance(summary := self.weighing.meanings.get(node.own[0]), Aggregate):
                parents += [x for x in self.graph.parents(summary) if x in self.values and x not in parents]
            parents += self._drawn_already(draws[0])
        is_discrete = all(x in self.weighing.domains for x in node.unknowns) if node.unknowns else None
        if not is_discrete:
            is_discrete = all(has_masses(law) for _, law in node.cases)
        own = [self._as_seen(draw, node) for draw in draws]
        is_point = any(isinstance(x, sp.Eq) for x in own)
        density = Ask.DENSITY_AT if is_point else Ask.DENSITY
        law = Query(Ask.PROBABILITY if is_discrete else density, own, held=[self._as_seen(x) for x in parents])
        return self._over_plate(law, node)

    def _over_plate(self, law: Query, node: DrawNode) -> sp.Basic:
        """The product of a law over the observed draws that the node stands for, if that is not just one."""
        index = node.draws[0].index if node.draws and isinstance(node.draws[0], Element) else sp.S.One
        if not index.is_Symbol or index in self.graph.model.symbols:
            return law
        [sample] = node.observations if len(node.observations) == 1 else [None]
        if isinstance(node.rows, SymbolicRows):
            return Repeated(law, index, node.rows.first, node.rows.last)
        if isinstance(sample, ObservedSample) and sum(times for _, times in node.rows) == len(sample.columns[0]):
            return Repeated(law, index, sample.first, sample.last)
        return Message(sp.Symbol("product"), law)

    def _drawn_already(self, draw: sp.Expr) -> list[sp.Basic]:
        """The known draws from the urn that this is from, if it is: its law is that of what they leave."""
        owners = self.graph.model.owners
        urns = {x for x in draw.free_symbols if x in owners and any(isinstance(c.law, Urn) for c in owners[x].cases)}
        known: list[sp.Basic] = [part for part in self.values if declared_symbol(part) in urns]
        for seen in self.record.observations:
            if isinstance(seen, ObservedSample) and not urns.isdisjoint(seen.symbols):
                known += self.stage.names((seen,))
        return [one for one in known if as_symbol(one) not in self.weighing.variables]

    def formula(self, source: FactorSource) -> sp.Expr | None:
        """Its one formula, if it has one."""
        joint = product(source.factors)
        terms = () if joint.scope else Weight.of(joint.exact(joint.entries.get((), 0))).terms
        return self.in_symbols(terms[0][1]) if len(terms) == 1 else None

    def in_symbols(self, formula: sp.Basic) -> sp.Basic:
        return formula.xreplace({x: as_symbol(name) for x, name in self.names.items()})

    def _as_seen(self, part: sp.Expr, node: DrawNode | None = None) -> sp.Basic:
        """A variable, with its value if that was observed."""
        value = None if as_symbol(part) in self.weighing.variables else self.values.get(part)
        if node and node.is_single and len(node.own) == 1 and not node.unknowns:
            value = node.with_data()[1][node.own[0]]
        is_plain = value is not None and not value.has(sp.Dummy) and value != as_symbol(part)
        return sp.Eq(part, value, evaluate=False) if is_plain else part


def definition_of(source: FactorSource) -> sp.Expr | None:
    """The formula of an unknown that is a function of others."""
    node = source.origin
    if not isinstance(node, DrawNode) or len(node.unknowns) != 1 or not node.is_single:
        return None
    (holds, law), *others = node.with_data()[0]
    return law.value if isinstance(law, Point) and holds is sp.true and not others else None


def _indicator(event: Boolean) -> sp.Expr:
    return Called(Choice(event, sp.S.One, sp.S.Zero), Message(sp.Symbol("1"), event))
