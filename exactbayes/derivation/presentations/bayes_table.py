"""Bayes' rule over finitely many hypotheses: the table, the tree and the counts.

It applies where the trace holds each hypothesis's weight both before and after the new data. Their ratio is the
likelihood.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import lcm, log
from operator import eq, ge, gt, le, lt, ne

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.presentations.density_update import DensityUpdate
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Branch, Calculation, Line, Note, ProbabilityTree, Steps, Tabulation, Word, listed
from exactbayes.derivation.written import (
    Elided,
    Odds,
    Over,
    Plus,
    Raised,
    Repeated,
    Times,
    Tinted,
    Typed,
    agrees,
    likely,
    meaning,
    posterior,
    prior,
)
from exactbayes.errors import ImproperPosterior
from exactbayes.model.answers import Key
from exactbayes.model.asks import Ask
from exactbayes.model.model import Seen

MOST_ROWS = 12
MOST_TERMS = 6
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_MOST_BRANCHES = 4
_LARGEST_POPULATION = 10**6
_LONGEST_NAMES = 18  # characters of a hypothesis and the data, for Bayes' rule to fit on one line with its denominator


@dataclass(frozen=True)
class Hypothesis:
    event: Boolean
    prior: sp.Expr
    likelihood: sp.Expr
    joint: sp.Expr

    @property
    def product(self) -> sp.Expr:
        return Times(likely(Typed(self.likelihood)), prior(Typed(self.prior)))


def abridged(keys: list[Key], term: Callable[[Key], sp.Expr]) -> sp.Expr:
    """A sum over keys. A long one shows its ends."""
    if len(keys) <= MOST_TERMS:
        return Plus(*map(term, keys))
    return Plus(term(keys[0]), term(keys[1]), Elided(), term(keys[-1]))


def predicate(event: Boolean, parts: Parts) -> Callable[[Key], bool]:
    """Whether the event holds at a key. Bounds are compared as integers, since sympy is slow over a long table."""
    if isinstance(event, sp.And | sp.Or):
        tests, join = [predicate(one, parts) for one in event.args], all if isinstance(event, sp.And) else any
        return lambda key: join(test(key) for test in tests)

    def by_sympy(key: Key) -> bool:
        holds = event.xreplace(dict(zip(parts, key, strict=True)))
        if holds not in (sp.true, sp.false):
            raise NotRecorded  # it turns on a symbol
        return holds is sp.true

    bound = event.canonical if event.is_Relational else None
    if bound is None or bound.lhs not in parts or not bound.rhs.is_Rational:
        return by_sympy
    place, holds, top, bottom = parts.index(bound.lhs), _COMPARISONS[bound.rel_op], bound.rhs.p, bound.rhs.q
    return lambda key: holds(x.p * bottom, top * x.q) if (x := key[place]).is_Rational else by_sympy(key)


class BayesTable:
    """From the distribution of some unknowns `before` to that `after` more is observed."""

    def __init__(self, before: Stage, after: Stage, unknowns: Parts) -> None:
        self.before, self.after, self.unknowns = before, after, unknowns
        self.keys, self.news = before.keys(unknowns), before.news(after)
        self._priors, self._weights = before.weights(unknowns), after.weights(unknowns)
        self.evidence = after.divided(*(stage.after(stage.weighed).total for stage in (after, before)))

    def row(self, key: Key) -> Hypothesis:
        divided = self.after.divided
        before, weight = self._priors.atoms[key], self._weights.atoms.get(key, sp.S.Zero)
        product = divided(weight, self._scale)
        prior = divided(before, self._priors.total)
        return Hypothesis(self.after.graph.outcome(self.unknowns, key), prior, divided(product, prior), product)

    @cached_property
    def _scale(self) -> sp.Expr:
        """What a later weight is divided by to give prior times likelihood. A long table leaves out a constant."""
        return self.after.divided(self._weights.total, self.evidence)

    def share(self, key: Key) -> sp.Expr:
        return self.after.share(self.unknowns, key)

    def possible(self, keys: Iterable[Key]) -> list[Key]:
        return [key for key in keys if key in self._weights.atoms]

    @cached_property
    def _known(self) -> Stage:
        """What the likelihood is given: not the earlier data, if the hypothesis makes them irrelevant."""
        start = self.before.after(())
        if not self.before.observations or len(self.keys) > MOST_ROWS:
            return self.before
        if self._is_screened():
            return start
        try:
            alone = BayesTable(start, start.after(self.news), self.unknowns)
        except (NotRecorded, ImproperPosterior):
            return self.before
        is_same = all(key in alone.keys and alone.row(key).likelihood == self.row(key).likelihood for key in self.keys)
        return start if is_same else self.before

    def _is_screened(self) -> bool:
        """Whether the new data are on variables whose only parents are the unknowns, and the earlier data lie above."""
        graph = self.after.graph
        seen = graph.parts(*(one.event for one in self.news if isinstance(one, Seen)))
        is_plain = all(isinstance(one, Seen) for one in self.news) and all(x in graph.model.owners for x in seen)
        has_no_other_cause = all(set(graph.parents(x)) <= set(self.unknowns) for x in seen)
        is_above = graph.behind(self.before.observations).isdisjoint(seen)
        return is_plain and has_no_other_cause and is_above and not graph.model.requirements

    def _of_data(self, *given: sp.Basic) -> sp.Expr:
        asked = self.before.of_data(self.after)
        return likely(self._known.ask(asked.ask, *asked.subjects, given=given))

    def shown(self, wanted: Key | None = None, tabulate: bool = True) -> Steps:
        """The likelihoods, and the tree or the table, unless the reader has seen them."""
        memory, seen_so_far = self.after.memory, self.after.observations
        done = memory.updates.setdefault(self.unknowns, [])
        is_sequel = self.before.observations in done
        if seen_so_far not in done:
            done.append(seen_so_far)
            if is_sequel:
                names = listed(self.before.names(self.before.observations))
                yield Note("The posterior after ", *names, " now serves as the prior.", title="Update")
            yield from self._likelihoods()
            is_drawn = not (is_sequel or tabulate) and self.tree
            if is_drawn and self.tree and memory.is_new("tree", self.unknowns, frozenset(self.tree.outcomes)):
                yield Note("The heavy paths are those that end in ", self.tree.outcomes[0], ".", title="Tree")
                yield self.tree
            tabulate |= not is_drawn and (len(self.keys) > 2 or not (is_sequel or self.evidence.free_symbols))
        if tabulate and memory.is_new("table", self.unknowns, seen_so_far):
            yield Note("Multiply each likelihood by its prior, and divide by the total.", title="Bayes table")
            yield self._table(wanted)

    def _likelihoods(self) -> Steps:
        if len(self.keys) > _MOST_BRANCHES:
            yield from self._formula()
        elif chains := [chain for key in self.keys if (chain := self._likelihood(key))]:
            firsts = (chain.lines[0].value for chain in chains)
            is_product = any(isinstance(x, Tinted) and x.args[0].func in (Times, Raised) for x in firsts)
            how = "multiply the chances of the observations" if is_product else "use the law of the data"
            yield Note(f"Under each hypothesis, {how}.", title="Likelihood")
            yield from chains

    def _likelihood(self, key: Key) -> Calculation | None:
        row, facts = self.row(key), self.after.facts
        left, last = self._of_data(row.event), Line(likely(Typed(row.likelihood)))
        product = law_formulas.likelihood(self.after.graph, self.news, dict(zip(self.unknowns, key, strict=True)))
        if product is not None and not product.has(Repeated) and agrees(product, row.likelihood, facts):
            is_plain = isinstance(product, Typed) or product.is_Rational
            return None if is_plain else Calculation(left, [Line(likely(product)), last])
        for way in (self._by_independence, self._through_hidden):
            with suppress(NotRecorded, ImproperPosterior):
                if lines := way(key):
                    return Calculation(left, lines)
        return None

    def _by_independence(self, key: Key) -> list[Line]:
        """The likelihood of a few events that are independent under the hypothesis."""
        row, parts = self.row(key), pieces(self.news)
        events = sorted((x.event for x in parts if isinstance(x, Seen)), key=self.after.graph.rank)
        if not 1 < len(events) == len(parts) <= _MOST_BRANCHES or self._known.known_events(sp.And(*events)) is None:
            return []
        inside = self._known.given(row.event)
        chances = Times(*(Typed(inside.value(Ask.PROBABILITY, event)) for event in events))
        if not agrees(chances, row.likelihood, self.after.facts):
            return []
        split = Times(*(self._known.chance(event, row.event) for event in events))
        last = Line(likely(Typed(row.likelihood)))
        return [Line(likely(split), "independence"), Line(likely(chances), "substitute"), last]

    def _through_hidden(self, key: Key) -> list[Line]:
        """The likelihood of a hypothesis that acts on the data through one other unknown."""
        graph, row = self.after.graph, self.row(key)
        hidden = tuple(x for x in graph.explaining(self.news) if x not in self.unknowns)
        if len(hidden) != 1 or self.before.observations or row.likelihood == 0 or self.after.model.events:
            return []
        inside = self.before.given(row.event)
        if inside.names(inside.observations) != (row.event,):
            return []
        later, known = inside.after((*inside.observations, *self.news)), inside.weights(hidden)
        if not known.pieces and len(known.atoms) == 1:
            (point,) = known.atoms
            values = dict(zip((*self.unknowns, *hidden), (*key, *point), strict=True))
            product = law_formulas.likelihood(graph, self.news, values)
            if product is None or product.has(Repeated) or not agrees(product, row.likelihood, self.after.facts):
                return []
            return [Line(likely(product), "here ", graph.outcome(hidden, point)), Line(likely(Typed(row.likelihood)))]
        update = DensityUpdate(inside, later, hidden) if known.pieces else BayesTable(inside, later, hidden)
        return list(update.total().lines) if agrees(update.evidence, row.likelihood, self.after.facts) else []

    def _formula(self) -> Steps:
        """One likelihood for many hypotheses, if it is right for a few dozen across the range of those possible."""
        product, keys = law_formulas.likelihood(self.after.graph, self.news, {}), self.possible(self.keys)
        if product is None or (value := law_formulas.written_out(product, self.news)) is None:
            return
        for key in (*keys[:: len(keys) // 24 + 1], keys[-1]):
            at = value.xreplace(dict(zip(self.unknowns, key, strict=True)))
            if not agrees(at, self.row(key).likelihood, self.after.facts):
                return
        where = "Where the data are possible," if len(keys) < len(self.keys) else "By the law of the data,"
        yield Note(where, title="Likelihood")
        yield Calculation(self._of_data(*self.unknowns), [Line(likely(product))])

    @cached_property
    def tree(self) -> ProbabilityTree | None:
        seen, *others = self.after.names(self.news)
        if self.before.observations or others:
            return None
        if len(self.keys) > _MOST_BRANCHES or not isinstance(seen, sp.Rel) or self.after.order:
            return None
        rows = [self.row(key) for key in self.keys]
        numbers = [number for row in rows for number in (row.prior, row.likelihood)]
        if seen.has(*self.unknowns) or not all(x.is_Rational and x.q <= _LARGEST_POPULATION for x in numbers):
            return None
        least = lcm(*(number.q for row in rows for number in (row.prior, row.joint)))
        population = next((size for size in (10**n for n in range(2, 7)) if size % least == 0), least)
        branches = [Branch(row.event, row.prior, row.likelihood) for row in rows]
        return ProbabilityTree(branches, (seen, ~seen), population if population <= _LARGEST_POPULATION else None)

    def _table(self, wanted: Key | None) -> Tabulation:
        is_events = any(part in self.after.model.events for part in self.unknowns)
        heads = [self.after.unused("HE")] if is_events else list(self.unknowns)

        def cells(key: Key) -> list[Word]:
            row, share = self.row(key), posterior(Typed(self.share(key)))
            names = [row.event] if is_events else list(map(Typed, key))
            return [*names, *row.product.args, Typed(row.joint), share]

        columns: list[tuple[str, Word]] = [("", head) for head in heads]
        columns += [
            ("Likelihood", self._of_data(*heads)),
            ("Prior", prior(self.before.ask(Ask.PROBABILITY, *heads))),
            ("Product", ""),
            ("Posterior", posterior(self.after.ask(Ask.PROBABILITY, *heads))),
        ]
        rows = [None if key is None else cells(key) for key in self._kept(wanted)]
        return Tabulation(columns, rows, ["Total", *[""] * len(heads), sp.S.One, Typed(self.evidence), sp.S.One])

    def _kept(self, wanted: Key | None) -> list[Key | None]:
        """A long table keeps the first possible rows, the most probable, the one asked for and the last."""
        if len(self.keys) <= MOST_ROWS:
            return list(self.keys)
        weights, possible = self._weights.atoms, self.possible(self.keys)
        is_plain = all(weight.is_Rational and weight.p > 0 for weight in weights.values())
        # Floats only choose a row to show; comparing the fractions would be slow.
        best = max(possible, key=lambda key: log(weights[key].p) - log(weights[key].q)) if is_plain else None
        chosen = {*possible[:3], best, wanted, possible[-1]}
        kept: list[Key | None] = []
        for key in self.keys:
            if key in chosen or not kept or kept[-1] is not None:
                kept.append(key if key in chosen else None)
        return kept

    def _in_symbols(self, key: Key) -> sp.Expr:
        event = self.row(key).event
        return Times(self._of_data(event), prior(self.before.chance(event)))

    def total(self) -> Calculation:
        """The evidence of the new observations."""
        keys, law = self.keys if len(self.keys) <= MOST_TERMS else self.possible(self.keys), "law of total probability"
        lines = [Line(Plus(*map(self._in_symbols, keys)), law)] if len(self.keys) <= _MOST_BRANCHES else []
        lines.append(Line(abridged(keys, lambda key: self.row(key).product), "substitute" if lines else law))
        if not self.evidence.free_symbols:
            lines.append(Line(abridged(keys, lambda key: Typed(self.row(key).joint)), "multiply"))
        return Calculation(self.before.of_data(self.after), [*lines, Line(Typed(self.evidence), "add")])

    def rule(self, key: Key, event: Boolean) -> Steps:
        """The posterior probability of one hypothesis, which the question wrote as `event`."""
        row, evidence, values = self.row(key), self.before.of_data(self.after), self.after.memory.values
        names = sp.Tuple(row.event, *self.after.names(self.after.observations))
        length = sum(len(str(atom)) + (1 if atom in self.after.model.events else 3) for atom in names.atoms() - {1})
        is_tabulated = ("table", self.unknowns, self.after.observations) in self.after.memory.shown
        if len(self.keys) == 2 and evidence not in values and length <= _LONGEST_NAMES and not is_tabulated:
            values[evidence] = self.evidence
            symbols, numbers, *_ = self.total().lines
            lines = [Line(Over(self._in_symbols(key), symbols.value), "Bayes' rule")]
            lines.append(Line(Over(row.product, numbers.value), "substitute"))
            if not self.evidence.free_symbols:
                lines.append(Line(Over(Typed(row.joint), Typed(self.evidence)), "multiply, then add"))
            yield Note("The denominator is ", evidence, ", by the law of total probability.", title="Posterior")
        else:
            if evidence not in values:
                yield Note("Add the products of likelihood and prior.", title="Evidence")
                yield self.total()
            lines = [Line(Over(self._in_symbols(key), evidence), "Bayes' rule")]
            lines.append(Line(Over(row.product, Typed(self.evidence)), "substitute"))
            yield Note("Divide likelihood times prior by the evidence.", title="Posterior")
        yield Calculation(posterior(self.after.chance(event)), [*lines, Line(self.share(key), "simplify")])
        yield from self._counts(row)
        yield from self._odds(key)

    def _odds(self, key: Key) -> Iterator[Note]:
        """For two hypotheses, the same update in the odds form of Bayes' rule."""
        if len(self.keys) != 2 or not self.after.memory.is_new("odds", self.unknowns, self.after.observations):
            return
        (other,) = set(self.keys) - {key}
        one, another = self.row(key), self.row(other)
        pairs = (one.likelihood, another.likelihood), (one.prior, another.prior), (self.share(key), self.share(other))
        if not all(number.is_Rational and number.p > 0 and is_short(number) for pair in pairs for number in pair):
            return
        ratio, before, after = odds = [Odds(*pair) for pair in pairs]
        is_small = all(side < _LARGEST_POPULATION for each in odds for side in each.args)
        if is_small and agrees(Times(ratio, before), meaning(after), self.after.facts):
            yield Note(
                *("For ", one.event, " against ", another.event, ", the likelihood ratio ", likely(ratio)),
                *(" times the prior odds ", prior(before), " gives the posterior odds ", posterior(after), "."),
                title="In odds",
            )

    def _counts(self, row: Hypothesis) -> Iterator[Note]:
        if self.tree and (size := self.tree.population) and self.after.memory.is_new("counts", self.unknowns):
            counts = Plus(*(self.row(key).joint * size for key in self.possible(self.keys)))
            total = sp.Eq(counts, self.evidence * size, evaluate=False) if counts.args else counts
            seen = (self.tree.outcomes[0], " holds in ", total)
            yield Note(
                f"Out of {size:,} cases, ",
                *seen,
                ", and ",
                row.event,
                f" in {row.joint * size} of those.",
                title="In counts",
            )
