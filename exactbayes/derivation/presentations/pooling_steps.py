"""The normal hierarchy, in the order of a textbook: one group, the product over the groups, and the shrinkage.

With `theta[j] ~ Normal(mu, sd=tau)` and normal data about each theta[j], a group's mean is N(mu, v + tau²) once its
theta[j] is integrated out. All else is said in the weights w = 1/(v + tau²), for a generic group j. Each formula is
compared with the engine's answer where that is a formula too.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.derivation import plate_terms
from exactbayes.derivation.normal_hierarchies import Hierarchy, only_law
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Tabulation, Word, listed
from exactbayes.derivation.written import Area, Minus, Over, Plus, Raised, Repeated, Series, Standard, Times
from exactbayes.inference.conditionals.index_boxes import Loop
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Named
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element

_MOST_ROWS = 12
_MOST_TERMS = 4


class Pooling(Hierarchy):
    def _is_new(self, what: str) -> bool:
        return self.stage.memory.is_new("pooling", what, self.stage.observations)

    # The steps that the questions share.

    def _one_group(self) -> Steps:
        if not self._is_new("one group"):
            return
        groups, y, v = self.groups, self.y, self.v
        if groups.rows:
            size = Element(self.stage.unused("nkN"), self.j)
            words: list[Word] = ["Given ", self.theta, ", the mean ", y, " of the ", size, " values in group ", self.j]
            yield Note(
                *words, " is sufficient for it, and normal about it with a variance ", v, ":", title="The groups"
            )
            noises = {row[0] * row[2] for row in groups.rows}
            head = sp.Eq(v, Over(*noises, size), evaluate=False) if len(noises) == 1 else v
            rows = [[sp.S(place), *row] for place, row in enumerate(groups.rows, 1)]
            shown = rows if len(rows) <= _MOST_ROWS else [*rows[: _MOST_ROWS - 2], None, rows[-1]]
            yield Tabulation([("", x) for x in (self.j, size, y, head)], shown)
        elif groups.size != 1:
            words = ["Given ", self.theta, ", the mean ", y, " of group ", self.j, " is sufficient for it, and normal"]
            yield Note(*words, " about it with the variance ", self._defined(v), ".", title="The groups")
        yield Note(
            *("The errors ", Plus(self.theta, Minus(self.centre)), " and ", Plus(y, Minus(self.theta))),
            *(" are independent and normal, with mean 0 and variances ", self.spread, " and ", v, "."),
            *(" Their sum is ", Plus(y, Minus(self.centre)), ", so with ", self.theta, " integrated out"),
            title="One group",
        )
        left = Query(Ask.DISTRIBUTION, [y], held=[x for x in (self.mu, *self.scales) if x is not None])
        yield Reasoned("", (Reason(left, "~", Named(FAMILIES["Normal"], (self.centre, Plus(v, self.spread)))),))
        yield Note("independently for each group. Its precision is the weight ", self._defined(self.w), ".")

    def _exponential(self, weight: sp.Expr, value: sp.Expr, centre: sp.Expr) -> sp.Expr:
        return sp.exp(-weight * Raised(Plus(value, Minus(centre)) if centre != 0 else value, 2) / 2)

    def _product(self, body: sp.Expr) -> sp.Expr:
        return Repeated(body, self.j, sp.S.One, self.groups.count)

    def _common_mean(self) -> Steps:
        yield from self._one_group()
        if self.is_centred or not self._is_new("common mean"):
            return
        mu, (precision,), (_, pull) = self.centre, self.letters[self.variance].args[1:], self.letters[self.mean].args
        product = self._product(self._exponential(self.w, self.y, mu))
        if self.prior:
            product = Times(self._exponential(1 / self.prior[1], mu, self.prior[0]), product)
        collected = sp.exp(-Plus(Times(mu**2, precision), Minus(Times(2 * mu, pull))) / 2)
        lines = [
            Line(product, "prior times the groups' laws" if self.prior else "the prior is flat", proportional=True),
            Line(collected, "collect powers of ", mu, proportional=True),
            Line(self._exponential(1 / self.variance, mu, self.mean), "complete the square", proportional=True),
        ]
        mean = sp.Eq(self.mean, Over(pull, precision), evaluate=False)
        words = ["Write ", mean, " for the precision-weighted mean, and ", self._defined(self.variance), ". Then"]
        if self.prior:
            words = [
                "Write ",
                self._defined(self.variance),
                " and ",
                self._defined(self.mean),
                ", a weighted mean. Then",
            ]
        yield Note(*words, title="All groups")
        yield Calculation(self.given.ask(Ask.DENSITY, mu), lines)
        yield Note(
            "This is the kernel of a normal distribution, with mean ", self.mean, " and variance ", self.variance, "."
        )
        if self._are_alike:
            count = self.groups.count
            plain = sp.Eq(self.mean, Over(self._sum(self.y), count), evaluate=False)
            variance = sp.Eq(self.variance, Over(Plus(self.v, self.spread), count), evaluate=False)
            yield Note("All the weights are equal here, so ", plain, " and ", variance, ".")

    @property
    def _are_alike(self) -> bool:
        """Whether all groups have one weight, and the prior none."""
        return not (self.groups.rows or self.groups.variance.has(self.j) or self.prior)

    def _own_parameter(self) -> Steps:
        if not self._is_new("own parameter"):
            return
        known = self.given.within(Query(Ask.DISTRIBUTION, held=[x for x in (self.mu, *self.scales) if x is not None]))
        factors = [
            self._exponential(1 / self.spread, self.theta, self.centre),
            self._exponential(1 / self.v, self.y, self.theta),
        ]
        fraction = sp.Eq(self.shrinkage, Over(self.v, Plus(self.v, self.spread)), evaluate=False)
        yield Note("Given ", self.centre, ", only two factors hold ", self.theta, ":", title="Shrinkage")
        yield Calculation(known.ask(Ask.DENSITY, self.theta), [Line(Times(*factors), proportional=True)])
        yield Note(
            *(
                "Their precisions ",
                1 / self.spread,
                " and ",
                1 / self.v,
                " add, and weigh their centres. With ",
                fraction,
            ),
            *(", that makes it normal with mean ", self._shrunk(self.centre), " and variance ", self._within, "."),
        )

    def _shrunk(self, centre: sp.Expr) -> sp.Expr:
        return Plus(self.shrinkage * centre, Plus(sp.S.One, Minus(self.shrinkage)) * self.y)

    @property
    def _within(self) -> sp.Expr:
        return self.shrinkage * self.spread

    def _moments(self, x: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The mean and the variance of the common mean or of a group's parameter, given the scales."""
        centre, doubt = (self.centre, []) if self.is_centred else (self.mean, [self.variance])
        if x == self.mu and doubt:
            return centre, self.variance
        if not (isinstance(x, Element) and x.sequence == self.groups.parameter):
            raise NotRecorded
        if self._is_unseen(x):
            return centre, Plus(self.spread, *doubt)
        if not (self.stage.facts.holds(x.index <= self.groups.count) and not self.stage.graph.parts(x.index)):
            raise NotRecorded
        variance = Plus(self._within, *(self.shrinkage**2 * one for one in doubt))
        return self._at(self._shrunk(centre), x.index), self._at(variance, x.index)

    def _is_unseen(self, x: sp.Expr) -> bool:
        return isinstance(x, Element) and bool(self.stage.facts.holds(x.index > self.groups.count))

    def _leading_to(self, x: sp.Expr, *asks: Ask) -> Steps:
        """Those moments of it, given the scales."""
        moments = dict(zip((Ask.MEAN, Ask.VARIANCE), self._moments(x), strict=True))
        yield from self._common_mean()
        if x == self.mu:
            return
        if self._is_unseen(x):
            yield Note(
                "No data bear on ",
                x,
                " itself. It is ",
                self.centre,
                " plus independent noise of variance ",
                self.spread,
                ".",
            )
        else:
            yield from self._own_parameter()
        for ask in asks:
            if self._is_new(f"{ask} {x}"):
                yield Calculation(self.given.ask(ask, x), [Line(moments[ask], *self._rule(ask))])

    def _rule(self, ask: Ask) -> list[Word]:
        rule = "total expectation over " if ask is Ask.MEAN else "total variance over "
        return [] if self.is_centred else [rule, self.centre]

    def _scale(self) -> Steps:
        """The marginal posterior of the one scale that is not known."""
        [tau] = self.hidden
        if self.y in self.letters and sp.Tuple(self.groups.variance, *self.groups.rows).has(tau):
            raise NotRecorded  # the spread within the groups would tell of it too
        if not set(self.stage.model.owners[tau].symbols) <= {tau, self.mu}:
            raise NotRecorded
        yield from self._common_mean()
        if not self._is_new(f"scale {self.is_centred}"):
            return
        law = only_law(self.stage.model.owners[tau])
        is_flat = isinstance(law, Formula) and not law.density.has(tau)
        prior: list[sp.Expr] = [] if is_flat else [Query(Ask.DENSITY, [tau])]
        if isinstance(law, Named):
            powers = plate_terms.holding(plate_terms.powers_of(law.family.density(tau, *law.arguments)), tau)
            prior, is_flat = [plate_terms.written(powers)] if powers else [], not powers
        elif isinstance(law, Formula) and not is_flat:
            prior = [law.density]
        centre = self.centre if self.is_centred else self.mean

        def joint(mu: sp.Expr) -> list[sp.Expr]:
            has_prior = self.prior and not self.is_centred
            own = [self._exponential(1 / self.prior[1], mu, self.prior[0])] if self.prior and has_prior else []
            return [*own, self._product(Raised(self.w, sp.S.Half) * self._exponential(self.w, self.y, mu))]

        lines = [Line(Times(*prior, *joint(centre)), "prior times the groups' laws", proportional=True)]
        if not self.is_centred:
            area = Area(Times(*joint(self.centre)), self.centre, -sp.oo, sp.oo)
            lines = [
                Line(Times(*prior, area), "integrate ", self.centre, " out", proportional=True),
                Line(
                    Times(*prior, Raised(self.variance, sp.S.Half), *joint(centre)),
                    "the normal integral",
                    proportional=True,
                ),
            ]
        words: list[Word] = [
            "The weights depend on ",
            tau,
            *([", and its prior is flat."] if is_flat else [", and the first factor below is its prior."]),
        ]
        if not self.is_centred:
            words += [" In ", self.centre, " the product is a normal curve, with its peak at ", self.mean]
            words += [" and the area ", Raised(2 * sp.pi * self.variance, sp.S.Half), " times its height there."]
        yield Note(*words, title="The spread between groups" if self.spread.has(tau) else "The scale")
        yield Calculation(self.stage.ask(Ask.DENSITY, tau), lines, [(tau, self.situation.ranges.span(tau))])

    def _averaged(self, body: sp.Expr, high: sp.Expr | None = None) -> sp.Expr:
        [tau] = self.hidden
        span = self.situation.ranges.span(tau)
        if span.integer or self.stage.model.owners[tau].is_counted is not False:
            raise NotRecorded
        density = self.stage.ask(Ask.DENSITY, tau)
        return Area(density if body == 1 else Times(body, density), tau, span.low, span.high if high is None else high)

    # The questions.

    def steps(self, query: Query, answer: Answer) -> Steps:
        x = query.subjects[0] if len(query.subjects) == 1 else None
        if self.hidden and self.stage.graph.parts(*query.subjects) == tuple(self.hidden):
            yield from self._of_scale(query, answer)
        elif x is None:
            raise NotRecorded
        elif self.hidden and isinstance(answer, Value):
            yield from self._over_scale(query.ask, x, answer.exact)
        elif isinstance(answer, Distribution) and answer.law and answer.law.family.name == "Normal":
            yield from self._leading_to(x, Ask.MEAN, Ask.VARIANCE)
            for own, written in zip(answer.law.arguments, self._moments(x), strict=True):
                self.check(written, own)
                yield from self._restated(own, written)
        elif isinstance(answer, Value) and query.ask in (Ask.MEAN, Ask.VARIANCE):
            written = self._moments(x)[query.ask is Ask.VARIANCE]
            self.check(written, answer.exact)
            yield from self._leading_to(x, *([] if answer.exact.free_symbols else [query.ask]))
            yield from self._restated(answer.exact, written)
            if answer.exact.free_symbols and x != self.mu:
                lines = [Line(answer.exact, *self._rule(query.ask))]
                yield Calculation(self.stage.ask(query.ask, x), lines)
        else:
            raise NotRecorded

    def _restated(self, value: sp.Expr, written: sp.Expr) -> Steps:
        """A formula stays in the letters. For a number, their values are given."""
        if value.free_symbols:
            if not (self._are_alike and written in (self.mean, self.variance)):
                self.stage.restate(value, written)
            return
        groups = Loop(self.j, sp.S.One, self.groups.count).values or []
        weights = [self._at(self.w, group) for group in groups] if len(groups) <= _MOST_ROWS else []
        own = [x for x in written.atoms(Element) if x.sequence == self.shrinkage.sequence]
        if weights and not self.is_centred and self._is_new("weights"):
            numbers = (self.situation.written(self.spelt(weight)) for weight in weights)
            yield Note("The weights are ", *listed(numbers), ".")
        letters = [*own] if self.is_centred else [self.variance, self.mean, *own]
        values = [(x, self.situation.written(self.spelt(x))) for x in letters if self._is_new(f"value {x}")]
        if values:
            yield Note("With the data put in,")
            yield from (Calculation(letter, [Line(number)]) for letter, number in values)

    def _of_scale(self, query: Query, answer: Answer) -> Steps:
        [tau] = self.hidden
        yield from self._scale()
        if query.ask in (Ask.MEDIAN, Ask.QUANTILE) and query.subjects[0] == tau:
            point, level = self.stage.unused("qc", *map(str, self.letters)), (*query.subjects, sp.S.Half)[1]
            equation = sp.Eq(self._averaged(sp.S.One, point), level, evaluate=False)
            yield Note(
                "With the density of ", tau, " scaled to a total of 1, the answer ", point, " solves ", equation, "."
            )
        elif query.ask is Ask.MEAN and isinstance(answer, Value):
            lines = [Line(self._averaged(query.subjects[0]), "definition"), Line(answer.exact)]
            yield Calculation(self.stage.ask(Ask.MEAN, *query.subjects), lines)

    def _over_scale(self, ask: Ask, subject: sp.Basic, value: sp.Expr) -> Steps:
        """A mean, or the chance of an inequality, as the average of that given the scale."""
        [tau] = self.hidden
        if ask is Ask.MEAN:
            body = self._moments(subject)[0]
            yield from self._leading_to(subject, Ask.MEAN)
        elif ask is Ask.PROBABILITY and isinstance(subject, sp.Gt | sp.Ge | sp.Lt | sp.Le):
            gap, parts = subject.gts - subject.lts, self.stage.graph.parts(subject)
            sides = [side for side in (subject.gts, subject.lts) if side in parts]
            if len(sides) != len(parts) or (sides[1:] and any(x == self.mu or self._is_unseen(x) for x in sides)):
                raise NotRecorded
            for side in sides:
                yield from self._leading_to(side)
            means = [self._moments(side)[0] if side in sides else side for side in (subject.gts, subject.lts)]
            variance = self._moments(sides[0])[1]
            if sides[1:]:
                first, second = (self._at(self.shrinkage, side.index) for side in sides)
                shared = [] if self.is_centred else [Raised(Plus(first, Minus(second)), 2) * self.variance]
                variance = Plus(Plus(first, second) * self.spread, *shared)
                yield Note(
                    "Given ",
                    self.centre,
                    " and ",
                    tau,
                    " the two are independent. Given ",
                    tau,
                    " alone, ",
                    gap,
                    " is normal, with",
                )
            else:
                yield Note("Given ", tau, ", ", gap, " is normal, with")
            d, s = (self.stage.unused(iter(names), *map(str, self.letters)) for names in (["delta", "g"], "src"))
            yield Calculation(d, [Line(Plus(means[0], Minus(means[1])) if means[1] != 0 else means[0], "its mean")])
            yield Calculation(s**2, [Line(variance, "its variance")])
            body = Standard(d / s)
        else:
            raise NotRecorded
        yield from self._scale()
        lines = [Line(self._averaged(body), "average over ", tau), Line(value)]
        yield Calculation(self.stage.ask(ask, subject), lines)

    def limit(self, inner: sp.Basic, tau: sp.Symbol, point: sp.Expr, answer: Answer) -> Steps:
        """No pooling as the spread between the groups grows, and complete pooling as it vanishes."""
        query = inner if isinstance(inner, Query) else Query(Ask.DISTRIBUTION, [inner])
        is_plain = not (query.held or self.hidden or self.prior or self.is_centred) and query.given is sp.true
        asks = [Ask.MEAN, Ask.VARIANCE] if query.ask is Ask.DISTRIBUTION else [query.ask]
        if (
            not is_plain
            or self.spread not in (tau, tau**2)
            or point not in (0, sp.oo)
            or asks[0] not in (Ask.MEAN, Ask.VARIANCE)
        ):
            raise NotRecorded
        [x], count, y, v = query.subjects, self.groups.count, self.y, self.v
        if self._is_unseen(x) or self.spelt(self._at(v, sp.S.One)).has(tau):
            raise NotRecorded
        yield from self._leading_to(x, *asks)
        if point == 0:
            precision = self._sum(1 / v)
            ends = {
                Ask.MEAN: Over(self._sum(y / v), precision),
                Ask.VARIANCE: Over(sp.S.One, precision),
            }
            words: list[Word] = [", each weight ", self.w, " tends to ", 1 / v]
            words += [
                " and " if x != self.mu else "",
                *([self.shrinkage, " to 1"] if x != self.mu else []),
                ": the groups are pooled completely.",
            ]
        elif x == self.mu:
            ends = {Ask.MEAN: Over(self._sum(y), count)}
            words = [", the ratio of any two weights tends to 1, so each group counts alike."]
        else:
            ends = {Ask.MEAN: self._at(y, x.index), Ask.VARIANCE: self._at(v, x.index)}
            words = [", ", self.shrinkage, " and ", self.shrinkage**2 * self.variance, " tend to 0 and "]
            words += [self._within, " to ", v, ": there is no pooling."]
            words = words if Ask.VARIANCE in asks else [", ", self.shrinkage, " tends to 0: there is no pooling."]
        values = (
            [answer.exact]
            if isinstance(answer, Value)
            else answer.law.arguments
            if isinstance(answer, Distribution) and answer.law
            else []
        )
        if len(values) != len(asks) or not ends.keys() >= set(asks):
            raise NotRecorded
        yield Note("As ", tau, " tends to ", point, *words, title="The limit")
        for ask, value in zip(asks, values, strict=True):
            self.check(ends[ask], value)
            left = self.stage.in_full(Query(Ask.LIMIT, [Query(ask, [x]), tau, point]))
            yield Calculation(left, [Line(ends[ask]), *self._written_out(ends[ask]), Line(value)])

    def _written_out(self, value: sp.Expr) -> list[Line]:
        """With the sums over a few numbered groups as their terms."""
        groups = Loop(self.j, sp.S.One, self.groups.count).values
        if not groups or len(groups) > _MOST_TERMS or not value.has(Series):
            return []
        terms = {
            total: Plus(*(self.situation.written(self.spelt(self._at(total.args[0], group))) for group in groups))
            for total in value.atoms(Series)
        }
        return [Line(value.xreplace(terms), "put in the data")]
