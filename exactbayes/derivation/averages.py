"""Means, and anything else that is an average over the distribution of some unknowns."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import normals, textbook
from exactbayes.derivation.densities import antiderivative, is_short, kind, method, over, ranges, single
from exactbayes.derivation.finite import MOST_ROWS, abridged
from exactbayes.derivation.graph import Parts, is_known
from exactbayes.derivation.outline import is_crowded, last_state, outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import beliefs, is_finite, size
from exactbayes.derivation.work import Chain, Line, Note, Work, listed
from exactbayes.derivation.written import Plus, Slot, Times, Typed, agrees, likely, meaning, posterior, prior
from exactbayes.model.answers import Distribution, Key, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.model import Seen
from exactbayes.model.sequences import Aggregate, Element, element_symbol

_MOST_CAUSES = 3
_CONJUGATE = {"Beta": ("Uniform",), "Gamma": ("Exponential",), "Normal": (), "InverseGamma": ()}
"""Families whose mean moves from the prior's towards the data's, and the other names that their priors go by."""


def causes(situation: Situation, parts: Parts) -> Parts:
    """The unknowns that these parts depend on, if the parts are still to be drawn."""
    graph, observations = situation.graph, situation.observations
    match parts:
        case [Element() as draw] if (state := last_state(situation)) is not None and draw.sequence == state.sequence:
            return (state,) * bool((draw.index - state.index).is_positive)
    behind = graph.behind(observations)
    seen = graph.parts(*(one.event for one in observations if isinstance(one, Seen)))
    for part in parts:
        sequences = {x for x in part.free_symbols if graph.is_sequence(x)}
        if part in behind or part in seen or is_known(part, observations) or graph.informs(observations, (part,)):
            return ()
        if sequences & behind and (isinstance(part, Aggregate) or graph.is_linked(graph.symbol(part))):
            return ()
    found = graph.siblings(parent for part in parts for parent in graph.parents(part))
    found = tuple(x for x in found if x not in parts and not is_known(x, observations))
    return found if len(found) <= _MOST_CAUSES and not any(isinstance(x, Aggregate) for x in found) else ()


def belief(situation: Situation, value: sp.Expr) -> sp.Expr:
    """Tinted as a posterior if anything was observed."""
    return posterior(value) if situation.observations else prior(value)


def _forgetting(situation: Situation, subject: sp.Basic, unknowns: Parts) -> Situation:
    """Without the data, if they say nothing of a new draw once these unknowns are given."""
    graph, parts = situation.graph, situation.graph.parts(subject)
    is_plain = all(graph.symbol(x) in graph.model.owners and not graph.is_linked(graph.symbol(x)) for x in parts)
    is_fresh = not any(isinstance(seen, Seen) and seen.event.has(Aggregate) for seen in situation.observations)
    is_screened = all(set(graph.parents(part)) <= {*unknowns, *parts} for part in parts)
    return situation.after(()) if is_plain and is_fresh and is_screened and not graph.model.requirements else situation


def conditioned(situation: Situation, ask: Ask, subject: sp.Basic, unknowns: Parts, value: sp.Expr) -> Iterator[Work]:
    """A probability or a mean, as its average over the unknowns that it depends on."""
    law = "law of total probability" if ask is Ask.PROBABILITY else "law of total expectation"
    inner = _forgetting(situation, subject, unknowns)
    yield from beliefs(situation, unknowns)
    if is_finite(situation, unknowns):
        keys = situation.keys(unknowns)

        def event(key: Key) -> Boolean:
            return situation.graph.outcome(unknowns, key)

        def in_symbols(key: Key) -> sp.Expr:
            return Times(inner.ask(ask, subject, given=(event(key),)), belief(situation, situation.chance(event(key))))

        def in_numbers(key: Key) -> sp.Expr:
            share = belief(situation, Typed(situation.share(unknowns, key)))
            return Times(Typed(situation.given(event(key)).value(ask, subject)), share)

        lines = [Line(Plus(*map(in_symbols, keys)), law)] if len(keys) <= 4 else []
        lines += [Line(abridged(keys, in_numbers), "substitute" if lines else law), Line(value, "multiply, then add")]
    else:
        asked, formula = inner.ask(ask, subject, given=unknowns), situation.value(ask, subject, held=unknowns)
        lines = _integrated(situation, unknowns, asked, formula, value, law)
    if situation.memory.is_new("average", unknowns, situation.graph.parts(subject), situation.observations):
        title = "Prediction" if situation.observations else law.removeprefix("law of ").capitalize()
        yield Note("Average over ", *listed(unknowns), ".", title=title)
    yield Chain(situation.ask(ask, subject), lines)


def _integrated(
    situation: Situation, unknowns: Parts, asked: sp.Expr, formula: sp.Expr, value: sp.Expr, reason: str
) -> list[Line]:
    """The average of something, as it is `asked` and as a `formula`, under a distribution that has formulas."""
    marginal, lines = situation.distribution(*unknowns).marginal, []
    if piece := single(marginal):
        weight = belief(situation, situation.ask(kind(marginal), *unknowns))
        lines.append(Line(over(Times(asked, weight), ranges(marginal, piece)), reason))
    if len(marginal.pieces) <= 4 and not any(one.formula.has(sp.Integral, sp.Sum) for one in marginal.pieces):
        shown = formula.xreplace({x: element_symbol(*x.args) for x in formula.atoms(Element) if x in unknowns})
        points = ((dict(zip(marginal.variables, key, strict=True)), mass) for key, mass in marginal.atoms.items())
        terms = [Times(situation.tidy(shown.xreplace(point)), belief(situation, mass)) for point, mass in points]
        terms += [over(Times(shown, belief(situation, x.formula)), ranges(marginal, x)) for x in marginal.pieces]
        lines.append(Line(Plus(*terms), "substitute" if lines else reason))
        if piece and (by_hand := antiderivative(shown * piece.formula, ranges(marginal, piece))):
            return [*lines, *by_hand, Line(value, "put in the ends")]
    return [*lines, Line(value, method(situation, value, formula))]


def mean(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Iterator[Work]:
    graph, left = situation.graph, situation.ask(Ask.MEAN, subject)
    plain = graph.opened(subject)
    parts = graph.parts(plain)
    if is_crowded(situation) and not size(situation, parts):
        yield from outline(situation, parts)
    elif unknowns := causes(situation, parts):
        yield from conditioned(situation, Ask.MEAN, subject, unknowns, value)
    elif len(parts) > 1 and (terms := _linear_terms(plain)) and len(terms) <= 6:
        means = {term: situation.value(Ask.MEAN, term) for _, term in terms if term != 1}
        yield from beliefs(situation, parts) if len(parts) <= 2 else outline(situation, parts)
        yield Chain(left, _linearity(situation, terms, means, value))
    elif not 0 < len(parts) <= 2 or (plain.has(Aggregate) and not any(isinstance(x, Aggregate) for x in parts)):
        yield from outline(situation, parts)
    elif (count := size(situation, parts)) and (len(parts) == 1 or count <= MOST_ROWS):
        yield from beliefs(situation, parts)
        is_named = not situation.observations and parts == (plain,)
        lines = by_family(Ask.MEAN, situation.distribution(plain), value) if is_named else []
        yield Note("Weigh each value by its probability." * (not lines), title="Expectation")
        yield Chain(left, lines or [Line(_weighted(situation, plain, parts), "definition"), Line(value, "add")])
    elif not any(isinstance(part, Aggregate) or is_finite(situation, (part,)) for part in parts):
        yield from beliefs(situation, parts)
        lines = by_family(Ask.MEAN, situation.distribution(plain), value) if parts == (plain,) else []
        yield Chain(left, lines or _integrated(situation, parts, plain, plain, value, "definition"))
    else:
        yield from outline(situation, parts)


def _linear_terms(value: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """Each term of a sum, as a number and the rest. Nothing if it is no sum."""
    return [term.as_coeff_Mul() for term in value.as_ordered_terms()] if value.is_Add else []


def _linearity(
    situation: Situation, terms: list[tuple[sp.Expr, sp.Expr]], means: dict[sp.Expr, sp.Expr], value: sp.Expr
) -> list[Line]:
    if any(one.is_infinite for one in means.values()):
        return []
    asked = Plus(*(number * (1 if term == 1 else situation.ask(Ask.MEAN, term)) for number, term in terms))
    numbers = Plus(*(number if term == 1 else number * Typed(means[term]) for number, term in terms))
    return [Line(asked, "linearity"), Line(numbers, "substitute"), Line(value, "simplify")]


def by_family(ask: Ask, found: Distribution, value: sp.Expr) -> list[Line]:
    """By the formula of a named distribution, if it has one."""
    formula = found.law and textbook.summary(ask, found.law)
    if found.law is None or formula is None or not agrees(formula, value, found.facts):
        return []
    what = "mean" if ask is Ask.MEAN else "variance"
    return [Line(formula, f"the {found.law.family.name} {what}"), Line(value, "simplify")]


def compromise(situation: Situation, found: Value, subject: sp.Expr) -> Iterator[Work]:
    """The mean after a conjugate update, as a weighted average of the data's estimate and the prior mean."""
    start, facts = situation.after(()), found.facts
    was_shown = situation.observations in situation.memory.updates.get((subject,), ())
    if not was_shown or size(situation, (subject,)) or not situation.memory.is_new("weights", found.exact, subject):
        return
    after = situation.distribution(subject).law
    if not after or after.family.name not in _CONJUGATE or not (before := start.distribution(subject).law):
        return
    if before.family.name not in (after.family.name, *_CONJUGATE[after.family.name]):
        return
    best = situation.answer(Ask.MLE, subject)
    if not isinstance(best, Values) or len(best.exact) != 1 or not set(best.provisos) <= set(found.provisos):
        return
    estimate, earlier = best.exact[0], start.value(Ask.MEAN, subject)
    if sp.Tuple(estimate, earlier, found.exact).has(sp.oo, Choice) or tidy(estimate - earlier, facts) == 0:
        return
    weight = tidy((found.exact - earlier) / (estimate - earlier), facts)
    rest = tidy(1 - weight, facts)
    data, own = likely(Slot("estimate", estimate)), prior(Slot("mean", earlier))
    average = Plus(Times(weight, data), Times(rest, own))
    is_average = is_short(meaning(average)) and is_short(weight) and facts.positive(weight) and facts.positive(rest)
    if is_average and agrees(average, found.exact, facts):
        yield Note("This is a weighted average of the data's own estimate (the MLE) and the prior mean:")
        yield Chain(posterior(situation.ask(Ask.MEAN, subject)), [Line(average)])


def _weighted(situation: Situation, subject: sp.Expr, parts: Parts) -> sp.Expr:
    def term(key: Key) -> sp.Expr:
        outcome = subject.xreplace(dict(zip(parts, key, strict=True)))
        return Times(Typed(outcome), belief(situation, Typed(situation.share(parts, key))))

    return abridged(situation.keys(parts), term)


def predictive(situation: Situation, subject: sp.Expr, unknowns: Parts, found: Distribution) -> Iterator[Work]:
    """The distribution of a variable that is still to be drawn."""
    marginal, graph = found.marginal, situation.graph
    if not marginal.pieces and len(marginal.atoms) <= 3:
        for key, mass in marginal.atoms.items():
            yield from conditioned(situation, Ask.PROBABILITY, graph.outcome((subject,), key), unknowns, mass)
        return
    yield from beliefs(situation, unknowns)
    title = "Prediction" if situation.observations else "Marginal distribution"
    yield Note("Average the law of ", subject, " over ", *listed(unknowns), ".", title=title)
    if is_finite(situation, unknowns) or not (piece := single(weights := situation.distribution(*unknowns).marginal)):
        return
    where, inner = ranges(weights, piece), _forgetting(situation, subject, unknowns)
    weight = belief(situation, situation.ask(kind(weights), *unknowns))
    lines = [Line(over(Times(inner.ask(kind(marginal), subject, given=unknowns), weight), where), "total probability")]
    law, x = textbook.law_of(graph, subject, {}), marginal.variables
    if isinstance(law, Named) and not law.family.size and set(graph.parents(subject)) <= set(unknowns):
        (span,) = law.family.support(*x, *law.arguments)
        formula = textbook.density(law, x, x)
        if not sp.Tuple(span.low, span.high).has(*unknowns) and not piece.formula.has(sp.Integral, sp.Sum):
            lines.append(Line(over(Times(formula, belief(situation, piece.formula)), where), "substitute"))
    yield Chain(situation.ask(kind(marginal), subject), lines)
    yield from (by_noise := normals.prediction(situation, subject, unknowns, found))
    closed = [step for one in situation.posterior.weigh(keep=(subject,)).value.removals for step in one.steps]
    yield Note("So" if by_noise else f"By {closed[-1].reason}, this is:" if closed else "Worked out, this is:")
