"""For a model too large to write out, how its hidden variables are summed away."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from exactbayes.derivation.graph import Parts, is_known
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Note, Tabulation, Word, Work, listed
from exactbayes.derivation.written import Typed, posterior, prior
from exactbayes.inference.completion import symbols_of
from exactbayes.model.model import Sample
from exactbayes.model.questions import Ask
from exactbayes.model.sequences import Element

_MOST_NAMED = 8
_LONGEST_CHAIN = 8


def outline(situation: Situation, kept: Parts) -> Iterator[Work]:
    """Nothing, if only these unknowns stand behind the data."""
    graph, observations = situation.graph, situation.observations
    owners = situation.model.owners
    asked = {symbol for part in kept for symbol in part.free_symbols}
    chains = [x for x in graph.ordered(graph.behind(observations)) if x in owners and owners[x].starts]
    if len(chains) == 1 and situation.memory.is_new("filter", observations):
        yield from _filtered(situation, chains[0])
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


def _filtered(situation: Situation, chain: sp.Symbol) -> Iterator[Work]:
    """The forward pass of a short hidden chain with few states."""
    samples = [seen for seen in situation.observations if isinstance(seen, Sample)]
    if len(samples) < len(situation.observations) or {seen.symbols for seen in samples} != {samples[0].symbols}:
        return
    (signal, *others), first = samples[0].symbols, samples[0].first
    values = [value for seen in samples for value in seen.columns[0]]
    if others or signal == chain or len(values) > _LONGEST_CHAIN or not first.is_Integer:
        return
    rows: list[list[Word]] = []
    states = situation.after(()).posterior.marginal(Element(chain, first)).atoms
    if not 2 <= len(states) <= 3:
        return
    shown = [value for (value,) in states][:-1]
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
