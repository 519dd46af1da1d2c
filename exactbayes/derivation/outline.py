"""For a model too large to write out, how its hidden variables are summed away."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from exactbayes.derivation.graph import Parts, is_known
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Note, Tabulation, Word, Work, listed
from exactbayes.derivation.written import Typed, posterior, prior
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.model import Sample
from exactbayes.model.sequences import Element

_MOST_NAMED = 8
_LONGEST_CHAIN = 8
_MOST_UNKNOWNS = 6


def outline(situation: Situation, kept: Parts) -> Iterator[Work]:
    """Nothing, if only these unknowns stand behind the data."""
    graph, observations = situation.graph, situation.observations
    owners = situation.model.owners
    asked = {symbol for part in kept for symbol in part.free_symbols}
    chains = _chains(situation)
    yield from forward_pass(situation)
    direct = {graph.symbol(part) for seen in observations for x in symbols_of(seen) for part in graph.parts(x)}
    hidden = [
        x
        for x in graph.ordered(graph.behind(observations) | graph.ancestors(asked))
        if x not in (direct | asked) - set(chains)
        and not is_known(x, observations)
        and not (x in owners and owners[x].defined)
    ]
    if hidden and situation.memory.is_new("outline", tuple(hidden)):
        named: list[Word] = listed(hidden)
        if hidden == chains:
            named = ["the hidden states ", Element(hidden[0], owners[hidden[0]].index)]
        yield Note(
            "The joint distribution is the product of each variable's law given its parents. ",
            "Summing or integrating out ",
            *(
                named
                if len(hidden) <= _MOST_NAMED
                else [f"the {len(hidden)} hidden variables that bear on the question"]
            ),
            ", one at a time," * (len(hidden) > 1 or hidden == chains),
            " gives the quantities below.",
            title="Method",
        )


def is_crowded(situation: Situation) -> bool:
    """Whether so many unknowns stand behind the data that the posterior of some would cost more than it taught."""
    graph, owners = situation.graph, situation.model.owners
    drawn = (x for x in graph.behind(situation.observations) if x in owners and not owners[x].defined)
    return sum(not is_known(x, situation.observations) for x in drawn) > _MOST_UNKNOWNS


def _chains(situation: Situation) -> list[sp.Symbol]:
    graph, owners = situation.graph, situation.model.owners
    return [x for x in graph.ordered(graph.behind(situation.observations)) if x in owners and owners[x].starts]


def _samples(situation: Situation) -> list[Sample]:
    return [seen for seen in situation.observations if isinstance(seen, Sample)]


def last_state(situation: Situation) -> Element | None:
    """Where the data end, if they are signals from a short hidden chain with few states."""
    samples, chains = _samples(situation), _chains(situation)
    if len(chains) != 1 or len(samples) < len(situation.observations) or len({x.symbols for x in samples}) != 1:
        return None
    (signal, *others), first, last = samples[0].symbols, samples[0].first, samples[-1].last
    if others or signal == chains[0] or not first.is_Integer or last - first >= _LONGEST_CHAIN:
        return None
    return Element(chains[0], last) if 2 <= len(_states(situation, Element(chains[0], first))) <= 3 else None


def _states(situation: Situation, state: Element) -> list[sp.Expr]:
    return [value for (value,) in situation.after(()).weights((state,)).atoms]


def is_filtered(situation: Situation, parts: Parts) -> bool:
    """Whether the forward pass ends in their posterior."""
    return len(parts) == 1 and isinstance(parts[0], Element) and parts[0] == last_state(situation)


def forward_pass(situation: Situation) -> Iterator[Work]:
    if (state := last_state(situation)) is None or not situation.memory.is_new("filter", situation.observations):
        return
    samples, chain = _samples(situation), state.sequence
    (signal,), first = samples[0].symbols, samples[0].first
    values = [value for seen in samples for value in seen.columns[0]]
    rows: list[list[Word]] = []
    shown = _states(situation, Element(chain, first))[:-1]
    for count, value in enumerate(values):
        pair = (
            situation.after((Sample((signal,), first, (tuple(values[:n]),)),) * (n > 0)) for n in (count, count + 1)
        )
        before, after = (
            [stage.value(Ask.PROBABILITY, sp.Eq(Element(chain, first + count), x)) for x in shown] for stage in pair
        )
        rows.append([first + count, value, *(prior(Typed(p)) for p in before), *(posterior(Typed(p)) for p in after)])
    index = situation.model.owners[chain].index
    events = [sp.Eq(Element(chain, index), state) for state in shown]
    columns: list[tuple[str, Word]] = [("", index), ("", Element(signal, index))]
    columns += [(title, event) for title in ("Predicted", "Filtered") for event in events]
    yield Note(
        "At each step, predict the state from the last by the law of total probability, "
        "and then update it on the new observation by Bayes' rule.",
        title="Forward pass",
    )
    yield Tabulation(columns, rows)
