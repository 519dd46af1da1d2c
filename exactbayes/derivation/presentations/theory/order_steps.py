"""One order statistic of independent draws, from the distribution function F and the density f of one draw.

The k-th least of n is at t if one draw is there, k - 1 are below and n - k above. It is below t if at least k draws
are. For uniform draws it is a beta variable, stretched to their range, which gives its moments.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.special_functions import Choose, GammaFn
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import over, single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Called, Message, Minus, Over, Plus, Raised, Series, Slot, Times, agrees
from exactbayes.inference.grounding.order_statistics import Ranked
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query

_MOST_TERMS = 4


def order_statistic(stage: Stage, answer: Answer) -> Steps:
    query, records = answer.find.question, stage.records(Ranked)
    if not records or stage.observations or stage.model.requirements or len(query.subjects) != 1:
        raise NotRecorded
    found, [subject] = records[0], query.subjects
    if stage.held or stage.graph.parts(found.below.xreplace({found.one.variables[0]: sp.S.Pi}), found.count):
        raise NotRecorded
    is_bound = isinstance(subject, sp.Lt | sp.Le | sp.Gt | sp.Ge)
    named = next((x for x in (subject.args if is_bound else [subject]) if stage.graph.opened(x) == found.value), None)
    if named is None:
        raise NotRecorded
    order = _Order(stage, found, named)
    if isinstance(answer, Distribution) and query.ask is Ask.DISTRIBUTION:
        piece = single(answer.marginal)
        yield from order.density(piece.formula if piece and answer.marginal.variables == (order.t,) else None)
    elif isinstance(answer, Value) and query.ask is Ask.PROBABILITY and is_bound:
        yield from order.chance(subject, answer.exact)
    elif isinstance(answer, Value) and query.ask in (Ask.MEAN, Ask.VARIANCE):
        yield from order.density()
        yield from order.moment(query.ask, answer.exact)
    else:
        raise NotRecorded


class _Order:
    def __init__(self, stage: Stage, found: Ranked, named: sp.Expr) -> None:
        self.stage, self.named, self.k, self.n = stage, named, found.rank, found.count
        [x], [piece] = found.one.variables, found.one.pieces
        self.t = named if named.is_Symbol else stage.unused("tus")
        self.where = [(self.t, piece.spans[0])]
        self.f, self.below = (one.xreplace({x: self.t}) for one in (piece.formula, found.below))
        self.names = stage.unused("fg"), stage.unused("FG")
        ways = GammaFn(self.n + 1) / (GammaFn(self.k) * GammaFn(self.n - self.k + 1))
        self.ways = self.n if self.k in (1, self.n) else stage.tidy(ways) if ways.free_symbols == set() else ways

    def _one_draw(self) -> Steps:
        if self.stage.memory.is_new("one draw", self.below.xreplace({self.t: sp.S.Pi})):
            f, big = (Message(name, self.t) for name in self.names)
            yield Note("Its density and its distribution function are", title="One draw")
            yield Calculation(Called(self.f, f), [Line(self.f)], self.where)
            yield Calculation(Called(self.below, big), [Line(self.below)])

    def _product(self, ways: sp.Expr, below: sp.Expr, above: sp.Expr, f: sp.Expr) -> sp.Expr:
        powers = ((below, self.k - 1), (above, self.n - self.k))
        return Times(ways, *(Raised(*power) for power in powers if power[1] != 0), *([] if f == 1 else [f]))

    @property
    def _filled(self) -> sp.Expr:
        above = 1 - self.below
        return self._product(self.ways, self.below, above, self.f)

    def density(self, answer: sp.Expr | None = None) -> Steps:
        if not self.stage.memory.is_new("order statistic", self.named):
            return
        yield from self._one_draw()
        k, n, t = self.k, self.n, self.t
        f, big = (Called(x, Message(name, t)) for x, name in zip((self.f, self.below), self.names, strict=True))
        ways = n if k in (1, n) else Over(_factorial(n), Times(_factorial(k - 1), _factorial(n - k)))
        places = [
            word
            for count, side in ((k - 1, "below"), (n - k, "above"))
            if count != 0
            for word in ((", " if side == "below" and k != n else " and "), count, f" {side} it")
        ]
        yield Note("One of the ", n, " draws must lie at ", t, *places, ". Count the ways:", title="Density")
        rule = self._product(ways, big, Plus(sp.S.One, Minus(big)), f)
        filled = self._product(ways, self.below, 1 - self.below, self.f) if self.ways.has(GammaFn) else self._filled
        asked = Query(Ask.DENSITY, [t]) if t == self.named else Query(Ask.DENSITY_AT, [sp.Eq(self.named, t)])
        lines = [Line(rule), Line(filled, "substitute")]
        yield Calculation(asked, lines if answer is None else [*lines, Line(answer, "simplify")], self.where)

    def chance(self, event: sp.Rel, value: sp.Expr) -> Steps:
        is_below, k, n = event.lts == self.named, self.k, self.n
        end = event.gts if is_below else event.lts
        if self.stage.graph.parts(end) or not self.stage.facts.holds(sp.And(*self.where[0][1].closure.conditions(end))):
            raise NotRecorded
        share = self.stage.tidy(self.below.xreplace({self.t: end}))
        below = Called(share, Message(self.names[1], end))
        low, high = (k, n) if is_below else (sp.S.Zero, k - 1)
        j = self.stage.unused("jil")
        chances = [Slot(name, x) for name, x in (("below", share), ("above", self.stage.tidy(1 - share)))]

        def term(count: sp.Expr) -> sp.Expr:
            powers = (Raised(*power) for power in zip(chances, (count, n - count), strict=True) if power[1] != 0)
            ways = [] if count in (0, n) else [Choose(Slot("n", n), Slot("count", count))]
            return Times(*ways, *powers)

        is_short = (high - low).is_Integer and high - low < _MOST_TERMS
        total = (
            Plus(*(term(low + step) for step in range(high - low + 1))) if is_short else Series(term(j), j, low, high)
        )
        if not is_short and (n - (high - low)) == 1:  # all counts but one
            total = Plus(sp.S.One, Minus(term(sp.S.Zero if is_below else n)))
        yield from self._one_draw()
        if low == high:
            side = "below" if is_below else "above"
            yield Note(f"Every draw must lie {side} ", end, ", and ", sp.Eq(below, share, evaluate=False), ":")
            yield Calculation(self.stage.chance(event), [Line(total, "independence"), Line(value, "simplify")])
            return
        yield Note(
            *("The number of draws below ", end, " is binomial, with ", n, " trials and the chance "),
            *(sp.Eq(below, share, evaluate=False), ". It must be ", "at least " if is_below else "less than ", k, ":"),
            title="Count",
        )
        yield Calculation(self.stage.chance(event), [Line(total), Line(value, "simplify")])

    def moment(self, ask: Ask, value: sp.Expr) -> Steps:
        stage, (t, span) = self.stage, self.where[0]
        asked = stage.ask(ask, self.named)
        if self.f.has(t):
            powers = [over(Times(t**power, self._filled), self.where) for power in (1, 2)]
            rule = powers[0] if ask is Ask.MEAN else Plus(powers[1], Minus(Raised(powers[0], 2)))
            yield Calculation(asked, [Line(rule, "definition"), Line(value, "integrate")])
            return
        width, (a, b) = span.high - span.low, (self.k, self.n - self.k + 1)
        if stage.memory.is_new("beta", self.named):
            unit = (self.named - span.low) / width
            yield Note("By its density, ", unit, " has the beta distribution with the parameters ", a, " and ", b, ".")
        shapes, total = (Slot("a", a), Slot("b", b)), Plus(Slot("a", a), Slot("b", b))
        if ask is Ask.MEAN:
            scale, rule = width, Over(shapes[0], total)
        else:
            scale, rule = (
                width**2,
                Over(Times(*shapes), Times(Raised(Slot("total", a + b), 2), Slot("next", a + b + 1))),
            )
        rule = rule if scale == 1 else Times(scale, rule)
        rule = Plus(span.low, rule) if ask is Ask.MEAN and span.low != 0 else rule
        if not agrees(rule, value, stage.facts):
            raise NotRecorded
        name = "mean" if ask is Ask.MEAN else "variance"
        yield Calculation(asked, [Line(rule, f"the {name} of a beta distribution"), Line(value)])


def _factorial(value: sp.Expr) -> sp.Expr:
    return sp.factorial(Slot("count", value), evaluate=False)
