"""The probability of a combination of named events: by Bayes' rule, by algebra or by regions."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation import probabilities
from exactbayes.derivation.algebra import Algebra, chance
from exactbayes.derivation.averages import causes
from exactbayes.derivation.regions import Regions
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line, Note, Work
from exactbayes.derivation.written import Typed, agrees
from exactbayes.inference.events.constraints import Given, Statements

_MOST_EVENTS = 6


def probability(situation: Situation, value: sp.Expr | None, event: Boolean) -> Iterator[Work]:
    """The value is None if the statements leave it open."""
    condition = situation.known_events(event)
    if condition is None or (value is not None and _is_causal(situation, event, condition)):
        yield from () if value is None else probabilities.probability(situation, value, event)
        return
    statements = situation.graph.statements.around(sp.Tuple(event, condition).free_symbols)
    steps = None
    if len(statements.events) <= _MOST_EVENTS:
        is_drawn = ("regions", statements.events) in situation.memory.shown
        ways = (_by_regions, _by_algebra) if is_drawn else (_by_algebra, _by_regions)
        steps = next(filter(None, (way(situation, statements, event, condition, value) for way in ways)), None)
    yield from steps or [Note("The statements are equations and inequalities in the probabilities of the outcomes.")]
    if value is None:
        yield Note("Over all the probabilities that the statements allow,")


def _is_causal(situation: Situation, event: Boolean, condition: Boolean) -> bool:
    """Whether this asks for an effect from its causes, or for a cause from its effects, and was not simply given."""
    graph = situation.graph
    parts = graph.parts(event)
    is_reversed = graph.informs(situation.observations, parts) and condition.free_symbols.isdisjoint(parts)
    is_given = any(isinstance(x, Given) and (x.event, x.cell) == (event, condition) for x in graph.statements.items)
    if is_given or not graph.is_network or not (is_reversed or causes(situation, parts)):
        return False
    return bool(situation.recorded.weighings)


def _by_algebra(
    situation: Situation, statements: Statements, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    chains = None if value is None else Algebra(situation, statements).steps(chance(event, condition))
    if not chains or not agrees(chains[-1].value, value, situation.facts):
        return None
    *lines, last = chains[-1].lines
    return [*chains[:-1], Chain(situation.chance(event), [*lines, Line(Typed(value), *last.reason)])]


def _by_regions(
    situation: Situation, statements: Statements, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    regions = Regions(situation, statements)
    chain = regions.chain(situation.chance(event), event, condition)
    if chain is None or (value is not None and not agrees(chain.value, value, situation.facts)):
        return None
    if value is not None:
        chain.lines = [*chain.lines[:-1], Line(value, "simplify")]
    return [*regions.shown(), chain]
