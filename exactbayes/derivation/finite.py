"""Bayes' rule over finitely many hypotheses: the table, the tree and the counts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import lcm

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation import textbook
from exactbayes.derivation.graph import Parts, conjuncts
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Branch, Chain, Line, Note, Tabulation, Tree, Word, Work
from exactbayes.derivation.written import (
    Elided,
    Over,
    Plus,
    Raised,
    Repeated,
    Times,
    Typed,
    agrees,
    likely,
    posterior,
    prior,
)
from exactbayes.model.answers import Key
from exactbayes.model.model import Seen
from exactbayes.model.questions import Ask

MOST_ROWS = 12
MOST_TERMS = 6
_LARGEST_POPULATION = 10**6


@dataclass(frozen=True)
class Row:
    key: Key
    event: Boolean
    prior: sp.Expr
    likelihood: sp.Expr
    joint: sp.Expr

    @property
    def product(self) -> sp.Expr:
        return Times(likely(Typed(self.likelihood)), prior(Typed(self.prior)))


def abridged(keys: list[Key], term: Callable[[Key], sp.Expr], rest: Callable[[list[Key]], sp.Expr]) -> sp.Expr:
    """A sum over keys. A long one shows its ends; `rest` gives the total of all terms but those of some keys."""
    if len(keys) <= MOST_TERMS:
        return Plus(*map(term, keys))
    return Plus(term(keys[0]), term(keys[1]), Elided(rest([*keys[:2], keys[-1]])), term(keys[-1]))


class BayesTable:
    """From the distribution of some unknowns `before` to that `after` more is observed."""

    def __init__(self, before: Situation, after: Situation, unknowns: Parts) -> None:
        self.before, self.after, self.unknowns = before, after, unknowns
        self._priors = before.posterior.marginal(*unknowns)
        self._weights = after.posterior.marginal(*unknowns)
        self.keys = list(self._priors.atoms)
        if set(unknowns) <= set(after.model.events):
            self.keys.sort(reverse=True)  # an event before its opposite
        self.evidence = after.tidy(self._weights.total / self._priors.total)

    def row(self, key: Key) -> Row:
        tidy, total = self.after.tidy, self._priors.total
        before, weight = self._priors.atoms[key], self._weights.atoms.get(key, sp.S.Zero)
        event = self.after.graph.outcome(self.unknowns, key)
        return Row(key, event, tidy(before / total), tidy(weight / before), tidy(weight / total))

    def share(self, key: Key) -> sp.Expr:
        return self.after.tidy(self._weights.atoms.get(key, sp.S.Zero) / self._weights.total)

    @cached_property
    def possible(self) -> list[Key]:
        return [key for key in self.keys if key in self._weights.atoms]

    @property
    def is_new(self) -> bool:
        return self.after.observations not in self.after.memory.updates.get(self.unknowns, ())

    def shown(self, wanted: Key | None = None, tabulate: bool = True) -> Iterator[Work]:
        """The likelihoods, and the tree or the table, unless the reader has seen them."""
        if not self.is_new:
            return
        memory = self.after.memory
        is_sequel = self.before.observations in memory.updates.get(self.unknowns, ())
        if is_sequel:
            yield Note("The posterior after ", *_listed(self.before), " now serves as the prior.", title="Prior")
        yield from self._likelihoods()
        if tree := not is_sequel and self.tree:
            yield Note("The heavy paths are those that agree with what is known.", title="Tree")
            yield tree
        if tabulate or len(self.keys) > 3 or not (tree or is_sequel or self.evidence.free_symbols):
            yield Note("Multiply each likelihood by its prior, and divide by the total.", title="Bayes table")
            yield self._table(wanted)
        memory.updates.setdefault(self.unknowns, []).append(self.after.observations)

    def _likelihoods(self) -> Iterator[Work]:
        if len(self.keys) > MOST_TERMS:
            yield from self._formula()
            return
        chains = [chain for key in self.keys if (chain := self._likelihood(self.row(key)))]
        if chains:
            is_product = any(isinstance(line.value.args[0], Times | Raised) for chain in chains for line in chain.lines)
            how = "Under each hypothesis, multiply the chances of the observations." if is_product else ""
            yield Note(how or "Put each hypothesis into the law of the data.", title="Likelihood")
            yield from chains

    def _likelihood(self, row: Row) -> Chain | None:
        news = self.before.news(self.after)
        left = likely(self.before.of_data(self.after, row.event))
        last = Line(likely(Typed(row.likelihood)))
        product = textbook.likelihood(self.after.graph, news, dict(zip(self.unknowns, row.key, strict=True)))
        if product is not None and not product.has(Repeated) and agrees(product, row.likelihood, self.after.facts):
            return (
                None
                if isinstance(product, Typed) or product.is_Rational
                else Chain(left, [Line(likely(product)), last])
            )
        events = [piece.event for seen in news for piece in conjuncts(seen) if isinstance(piece, Seen)]
        if (
            1 < len(events) <= 4
            and row.likelihood != 0
            and all(x.free_symbols <= set(self.after.model.events) for x in events)
        ):
            inside = self.before.given(row.event)
            chances = Times(*(Typed(inside.value(Ask.PROBABILITY, event)) for event in events))
            if agrees(chances, row.likelihood, self.after.facts):
                split = Times(*(self.before.chance(event, row.event) for event in events))
                return Chain(left, [Line(likely(split), "independence"), Line(likely(chances)), last])
        return None

    def _formula(self) -> Iterator[Work]:
        """One likelihood for many hypotheses, if it is right for the first and the last that are possible."""
        news = self.before.news(self.after)
        product = textbook.likelihood(self.after.graph, news, {})
        if product is None or (value := textbook.written_out(product, news)) is None:
            return
        for key in (self.possible[0], self.possible[-1]):
            at = value.xreplace(dict(zip(self.unknowns, key, strict=True)))
            if not agrees(at, self.row(key).likelihood, self.after.facts):
                return
        where = "Where the data are possible," if len(self.possible) < len(self.keys) else "By the law of the data,"
        yield Note(where, title="Likelihood")
        yield Chain(likely(self.before.of_data(self.after, *self.unknowns)), [Line(likely(product))])

    @cached_property
    def tree(self) -> Tree | None:
        names = self.after.names(self.before.news(self.after))
        if len(self.keys) > 4 or len(names) > 1 or not isinstance(names[0], sp.Rel) or self.after.posterior.order:
            return None
        rows = [self.row(key) for key in self.keys]
        numbers = [number for row in rows for number in (row.prior, row.likelihood)]
        if not all(number.is_Rational and number.q <= _LARGEST_POPULATION for number in numbers):
            return None
        if not names[0].free_symbols.isdisjoint(self.unknowns):
            return None
        least = lcm(*(number.q for row in rows for number in (row.prior, row.joint)))
        population = next((size for size in (10**n for n in range(2, 7)) if size % least == 0), least)
        branches = [Branch(row.event, row.prior, row.likelihood) for row in rows]
        return Tree(branches, (names[0], ~names[0]), population if population <= _LARGEST_POPULATION else None)

    def _table(self, wanted: Key | None) -> Tabulation:
        is_events = any(part in self.after.model.events for part in self.unknowns)
        heads = [self.after.unused("H")] if is_events else list(self.unknowns)
        likelihood, before = (
            likely(self.before.of_data(self.after, *heads)),
            prior(self.before.ask(Ask.PROBABILITY, *heads)),
        )
        after = posterior(self.after.ask(Ask.PROBABILITY, *heads))
        rows: list[list[Word] | None] = []
        for key in self._kept(wanted):
            if key is None:
                rows.append(None)
                continue
            row = self.row(key)
            numbers = [
                likely(Typed(row.likelihood)),
                prior(Typed(row.prior)),
                Typed(row.joint),
                posterior(self.share(key)),
            ]
            rows.append([*([row.event] if is_events else map(Typed, key)), *numbers])
        columns: list[tuple[str, Word]] = [("", head) for head in heads]
        columns += [("Likelihood", likelihood), ("Prior", before), ("Product", ""), ("Posterior", after)]
        return Tabulation(columns, rows, ["Total", *[""] * len(heads), sp.S.One, Typed(self.evidence), sp.S.One])

    def _kept(self, wanted: Key | None) -> list[Key | None]:
        """A long table keeps the first possible rows, the most probable, the one asked for and the last."""
        if len(self.keys) <= MOST_ROWS:
            return list(self.keys)
        weights = self._weights.atoms
        best = max(self.possible, key=weights.__getitem__) if all(w.is_Rational for w in weights.values()) else None
        chosen = {*self.possible[:3], best, wanted, self.possible[-1]}
        kept: list[Key | None] = []
        for key in self.keys:
            if key in chosen or not kept or kept[-1] is not None:
                kept.append(key if key in chosen else None)
        return kept

    def _sums(self) -> tuple[sp.Expr | None, sp.Expr, sp.Expr]:
        """The law of total probability in symbols, if that is short; with numbers; and with each product done."""
        keys = self.keys if len(self.keys) <= MOST_TERMS else self.possible

        def rest(shown: list[Key]) -> sp.Expr:
            return self.evidence - sp.Add(*(self.row(key).joint for key in shown))

        symbols = Plus(*(self._in_symbols(self.row(key)) for key in keys)) if len(self.keys) <= 4 else None
        return (
            symbols,
            abridged(keys, lambda key: self.row(key).product, rest),
            abridged(keys, lambda key: Typed(self.row(key).joint), rest),
        )

    def _in_symbols(self, row: Row) -> sp.Expr:
        return Times(likely(self.before.of_data(self.after, row.event)), prior(self.before.chance(row.event)))

    def total(self) -> Chain:
        """The evidence of the new observations."""
        symbols, numbers, products = self._sums()
        lines = [Line(numbers, "law of total probability" if symbols is None else "substitute")]
        lines[:0] = [] if symbols is None else [Line(symbols, "law of total probability")]
        lines += [Line(products, "multiply")] * (not self.evidence.free_symbols)
        return Chain(self.before.of_data(self.after), [*lines, Line(Typed(self.evidence), "add")])

    def rule(self, key: Key) -> Iterator[Work]:
        """The posterior probability of one hypothesis."""
        row, evidence = self.row(key), self.before.of_data(self.after)
        left, last = posterior(self.after.chance(row.event)), Line(self.share(key), "simplify")
        is_known = evidence in self.after.memory.values
        divided = Over(Typed(row.joint), Typed(self.evidence))
        if len(self.keys) == 2 and not is_known:
            symbols, numbers, _ = self._sums()
            lines = [
                Line(Over(self._in_symbols(row), symbols), "Bayes' rule"),
                Line(Over(row.product, numbers), "substitute"),
            ]
            lines += [Line(divided, "the denominator is ", evidence)] * (not self.evidence.free_symbols)
            self.after.memory.values[evidence] = self.evidence
            yield Note("Divide its product by the total of the two.", title="Posterior")
            yield Chain(left, [*lines, last])
        else:
            if not is_known:
                yield Note("Add the products.", title="Evidence")
                yield self.total()
            yield Note("Divide the product by the evidence.", title="Posterior")
            lines = [Line(Over(self._in_symbols(row), evidence), "Bayes' rule")]
            yield Chain(left, [*lines, Line(Over(row.product, Typed(self.evidence)), "substitute"), last])
        yield from self._counts(row)

    def _counts(self, row: Row) -> Iterator[Note]:
        if self.tree and (size := self.tree.population) and self.after.memory.is_new("counts", self.unknowns):
            counts = Plus(*(self.row(key).joint * size for key in self.possible))
            total: list[Word] = [sp.Eq(counts, self.evidence * size, evaluate=False)] if counts.args else [counts]
            outcome, hits = self.tree.outcomes[0], row.joint * size
            yield Note(
                f"In counts: of {size} cases, ",
                *total,
                " have ",
                outcome,
                f", and {hits} of those have ",
                row.event,
                ".",
            )


def _listed(situation: Situation) -> list[Word]:
    return [word for name in situation.names(situation.observations) for word in (", ", name)][1:]
