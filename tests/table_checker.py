"""Checks the tables of a forward pass and of an elimination.

Each probability that they use is put to the engine as a problem of its own. The sums that the words describe are then
done here, in fractions.
"""

from functools import cache
from math import prod

import sympy as sp

from exactbayes.calculus.simplify.plain import plain
from exactbayes.derivation import written as w
from exactbayes.derivation.work import Note, Tabulation
from exactbayes.errors import ImpossibleEvidence, ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.questions.answering import answer
from exactbayes.model.asks import Ask
from exactbayes.model.model import ObservedSample, Seen
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import Aggregate, Element, element_symbol


class Unchecked(Exception):
    """A factor is no probability of single values: it is a density, a plate or a summary."""


class TableChecker:
    def __init__(self, model, factors):
        self.model, self.factors = model, factors
        self.chance, self.values = cache(self.chance), cache(self.values)

    def chance(self, event, given=sp.true, observations=(), ask=Ask.PROBABILITY):
        try:
            return answer(Find(Query(ask, [event], given), self.model, observations)).exact
        except (ImpossibleEvidence, Undefined):
            return sp.S.Zero

    def values(self, variable):
        try:
            marginal = answer(Find(Query(Ask.DISTRIBUTION, [variable]), self.model)).marginal
        except (ImproperPosterior, Undefined, Unsupported):
            raise Unchecked from None
        if marginal.pieces:
            raise Unchecked
        return [value for (value,) in marginal.atoms]

    def check(self, step, observations):
        """The number of cells that were checked."""
        if isinstance(step, Note):
            self.define(step.words)
        titles = [title for title, _ in step.columns] if isinstance(step, Tabulation) else []
        if "Predicted" in titles:
            return self.forward_pass(step, observations)
        return sum(self.cell(*row) for row in step.rows) if titles == ["Factor", "Value"] else 0

    def forward_pass(self, table, observations):
        """Each cell is the engine's own answer, and also what the recursion gives from the row before."""
        draws = {seen.first + n: x for seen in observations for n, x in enumerate(seen.columns[0])}
        (_, index), (_, signal), *columns = table.columns
        chain, before = columns[0][1].lhs.sequence, None
        for time, value, *cells in table.rows:
            assert draws[time] == value
            states = [sp.Eq(Element(chain, time), state) for state in self.values(Element(chain, time))]
            stages = {}
            for title, last in (("Predicted", time - 1), ("Filtered", time)):
                seen = tuple(ObservedSample((signal.sequence,), t, ((x,),)) for t, x in draws.items() if t <= last)
                stages[title] = {state: self.chance(state, observations=seen) for state in states}
            for (title, event), cell in zip(columns, cells, strict=True):
                assert is_equal(w.meaning(cell), stages[title].get(event.xreplace({index: time}), 0)), (time, title)
            heard = sp.Eq(Element(signal.sequence, time), value)
            joint = {
                state: p * self.chance(heard, state, ask=Ask.DENSITY_AT) for state, p in stages["Predicted"].items()
            }
            for state in states:
                assert is_equal(stages["Filtered"][state], joint[state] / sum(joint.values()))
                if before:
                    total = sum(p * self.chance(state, last) for last, p in before.items())
                    assert is_equal(stages["Predicted"][state], total), "the states are no Markov chain"
            before = stages["Filtered"]
        return len(table.rows) * len(columns)

    def define(self, words):
        """Note what "Multiply ..., and add over the values of x. That leaves g(y)." says."""
        if ". That leaves " in words:
            name = words[-2].args[0]
            self.factors[name] = None
            if "add over the values of " in words:
                place = words.index("add over the values of ")
                if "the factors that hold " not in words:
                    self.factors[name] = [x for x in words[:place] if not isinstance(x, str)], words[place + 1]

    def cell(self, name, value):
        try:
            found = self.evaluated(name, {point.lhs: point.rhs for point in name.args[1:]})
        except Unchecked:
            return 0
        assert is_equal(found, w.meaning(value)), name
        return 1

    def evaluated(self, factor, point):
        """The value of a factor where its variables have these values."""
        if isinstance(factor, w.Over):
            return self.evaluated(factor.args[0], point) / self.evaluated(factor.args[1], point)
        if isinstance(factor, w.Message) and factor.args[0] in self.factors:
            if self.factors[factor.args[0]] is None:
                raise Unchecked
            factors, x = self.factors[factor.args[0]]
            if x.has(Aggregate) or not (isinstance(x, Element) or x in self.model.owners or x in self.model.events):
                raise Unchecked
            terms = ([self.evaluated(one, point | {x: value}) for one in factors] for value in self.values(x))
            return sum(0 if 0 in term else prod(term) for term in terms)
        if isinstance(factor, Query):
            if factor.ask is not Ask.PROBABILITY or self.model.requirements:
                raise Unchecked
            given = (
                x.observations if isinstance(x, w.DataLetter) else [Seen(self.event(x, point))] for x in factor.held
            )
            event = sp.And(*(self.event(part, point) for part in factor.subjects))
            return self.chance(event, observations=tuple(seen for part in given for seen in part))
        named = point | {element_symbol(*x.args): value for x, value in point.items() if isinstance(x, Element)}
        value = (factor.args[-1] if isinstance(factor, w.Message) else factor).xreplace(named)
        if value.free_symbols - set(self.model.symbols) or (isinstance(factor, w.Message) and value.free_symbols):
            raise Unchecked
        return sp.Integer(bool(value)) if isinstance(factor, w.Message) else value

    @staticmethod
    def event(part, point):
        if not isinstance(part, sp.Eq) and part not in point:
            raise Unchecked
        return part if isinstance(part, sp.Eq) else sp.Eq(part, point[part])


def is_equal(one, other):
    gap = plain(sp.S(one)) - plain(sp.S(other))
    return gap == 0 or abs(gap.subs(dict.fromkeys(gap.free_symbols, sp.Rational(2, 7))).evalf(30)) < 1e-20
