"""Means, and anything else that is an average over the distribution of some unknowns."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.dependency_graph import Parts, is_known, pinned
from exactbayes.derivation.presentations import normals
from exactbayes.derivation.presentations.bayes_table import MOST_ROWS, abridged
from exactbayes.derivation.presentations.forward_pass import last_state
from exactbayes.derivation.presentations.updating import beliefs, normal_prediction, rules_leaving
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import antiderivative, is_numerical, is_short, kernel, kind, over, ranges, single
from exactbayes.derivation.stage import Stage, as_symbol, quoted_mean
from exactbayes.derivation.work import Calculation, Line, Note, Ranges, Steps, listed
from exactbayes.derivation.written import (
    Between,
    Over,
    Plus,
    Series,
    Slot,
    Times,
    Typed,
    agrees,
    likely,
    meaning,
    posterior,
    prior,
)
from exactbayes.inference.bayes.likelihoods import quotient
from exactbayes.inference.naming.recognize import recognize
from exactbayes.model.answers import Distribution, Key, Marginal, Piece, Value
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Mixture, Named, Point
from exactbayes.model.model import Seen
from exactbayes.model.sequences import Aggregate, Element, declared_symbol

_MOST_CAUSES = 3
_MOST_TERMS = 6


def causes(stage: Stage, parts: Parts) -> Parts:
    """The unknowns that these parts depend on, if the parts are still to be drawn."""
    graph, observations = stage.graph, stage.observations
    state = last_state(stage) if len(parts) == 1 and isinstance(parts[0], Element) else None
    if state is not None and parts[0].sequence == state.sequence:
        return (state,) if (parts[0].index - state.index).is_positive else ()
    behind = graph.behind(observations)
    seen = graph.parts(*(one.event for one in observations if isinstance(one, Seen)))
    for part in parts:
        sequences = {x for x in part.free_symbols if graph.is_sequence(x)}
        if part in behind or part in seen or is_known(part, observations) or graph.informs(observations, (part,)):
            return ()
        if sequences & behind and (isinstance(part, Aggregate) or graph.is_linked(declared_symbol(part))):
            return ()
    found = graph.siblings(parent for part in parts for parent in graph.parents(part))
    found = tuple(x for x in found if x not in parts and not is_known(x, observations))
    return found if len(found) <= _MOST_CAUSES and not any(isinstance(x, Aggregate) for x in found) else ()


def belief(stage: Stage, value: sp.Expr) -> sp.Expr:
    """Tinted as a posterior if anything was observed."""
    return posterior(value) if stage.observations else prior(value)


def _forgetting(stage: Stage, subject: sp.Basic, unknowns: Parts) -> Stage:
    """Without the data, if they say nothing of a new draw once these unknowns are given."""
    graph, parts = stage.graph, stage.graph.parts(subject)
    is_plain = all(declared_symbol(x) in graph.model.owners and not graph.is_linked(declared_symbol(x)) for x in parts)
    is_fresh = not any(isinstance(seen, Seen) and seen.event.has(Aggregate) for seen in stage.observations)
    is_screened = all(set(graph.parents(part)) <= {*unknowns, *parts} for part in parts)
    return stage.after(()) if is_plain and is_fresh and is_screened and not graph.model.requirements else stage


def conditioned(stage: Stage, ask: Ask, subject: sp.Basic, unknowns: Parts, value: sp.Expr) -> Steps:
    """A probability or a mean, as its average over the unknowns that it depends on."""
    if not unknowns:
        raise NotRecorded
    law = "law of total probability" if ask is Ask.PROBABILITY else "law of total expectation"
    inner = _forgetting(stage, subject, unknowns)
    yield from beliefs(stage, unknowns)
    if stage.is_finite(unknowns):
        keys = stage.keys(unknowns)

        def event(key: Key) -> Boolean:
            return stage.graph.outcome(unknowns, key)

        def in_symbols(key: Key) -> sp.Expr:
            return Times(inner.ask(ask, subject, given=(event(key),)), belief(stage, stage.chance(event(key))))

        def in_numbers(key: Key) -> sp.Expr:
            share = belief(stage, Typed(stage.share(unknowns, key)))
            return Times(Typed(stage.given(event(key)).value(ask, subject)), share)

        lines = [Line(Plus(*map(in_symbols, keys)), law)] if len(keys) <= 4 else []
        lines += [Line(abridged(keys, in_numbers), "substitute" if lines else law), Line(value, "multiply, then add")]
    else:
        if ask is Ask.PROBABILITY:
            formula, rules = stage.function(ask, subject, unknowns), stage.given(subject).rules(unknowns, value)
        else:
            formula, rules = _mean_given(stage, subject, unknowns, value)
        lines = _integrated(stage, unknowns, inner.ask(ask, subject, given=unknowns), formula, law)
        if ask is Ask.PROBABILITY and lines and not is_short(formula):
            lines[1:] = _term_by_term(stage, subject, unknowns)
        lines = _ended(lines, value, rules)
    if stage.memory.is_new("average", unknowns, stage.graph.parts(subject), stage.observations):
        title = "Predictive" if stage.observations else law.removeprefix("law of ").capitalize()
        yield Note("Average over ", *listed(unknowns), ".", title=title)
    yield Calculation(stage.ask(ask, subject), lines)


def _term_by_term(stage: Stage, event: Boolean, unknowns: Parts) -> list[Line]:
    """The chance that a new count lies beyond a bound, as a sum of its predictive probabilities."""
    marginal, is_bound = stage.distribution(*unknowns).marginal, isinstance(event, sp.Ge | sp.Gt | sp.Le | sp.Lt)
    law = law_formulas.law_of(stage.graph, event.lhs, {}) if is_bound and event.rhs.is_Integer else None
    piece = single(marginal)
    if (
        not (piece and isinstance(law, Named))
        or law.family.size
        or not set(stage.graph.parents(event.lhs)) <= set(unknowns)
    ):
        return []
    k, where = stage.unused("kj"), ranges(marginal, piece)
    [span] = law.family.support(k, *law.arguments)
    if not (
        span.integer and sp.Tuple(span.low, span.high).free_symbols == set() and span.low <= event.rhs <= span.high
    ):
        return []
    step = int(isinstance(event, sp.Gt | sp.Lt))
    ends = (event.rhs + step, span.high) if event.gts == event.lhs else (span.low, event.rhs - step)
    mass = law.family.density(k, *law.arguments)
    facts = stage.facts.given(Whole(k)).within(k, span)
    lines = [Line(over(Times(mass, piece.formula), where), "one term for each value")]
    lines += _by_kernel(mass * piece.formula, where, sp.S.Zero, "", facts)[:-1]
    return [Line(Series(line.value, k, *ends), *line.reason) for line in lines[::2]]


def _mean_given(stage: Stage, subject: sp.Expr, unknowns: Parts, value: sp.Expr) -> tuple[sp.Expr, str]:
    """A mean as a formula in the unknowns, and the rules by which the engine averaged that, if it did."""
    try:
        return stage.function(Ask.MEAN, subject, unknowns), stage.rules(unknowns, value, subject)
    except NotRecorded:  # the engine removed the unknowns first, but a family's own mean needs no integral
        if stage.graph.parts(subject) != (subject,):
            raise
    law = law_formulas.law_of(stage.graph, subject, pinned(stage.observations))
    marginal = stage.distribution(*unknowns).marginal
    piece = single(marginal)
    facts = stage.facts.within_all(ranges(marginal, piece)) if piece else stage.facts
    return tidy(quoted_mean(law, facts), facts), ""


def _integrated(stage: Stage, unknowns: Parts, asked: sp.Expr, formula: sp.Expr, reason: str) -> list[Line]:
    """The average of something, as it is `asked` and as a `formula`, under a distribution that has formulas."""
    marginal, lines = stage.distribution(*unknowns).marginal, []
    piece = single(marginal)
    if piece:
        weight = belief(stage, stage.ask(kind(marginal), *unknowns))
        lines.append(Line(over(Times(asked, weight), ranges(marginal, piece)), reason))
    if len(marginal.pieces) <= 4 and not any(one.formula.has(sp.Integral, sp.Sum) for one in marginal.pieces):
        shown = formula.xreplace({x: as_symbol(x) for x in unknowns})
        points = ((dict(zip(marginal.variables, key, strict=True)), mass) for key, mass in marginal.atoms.items())
        terms = [Times(stage.tidy(shown.xreplace(point)), belief(stage, mass)) for point, mass in points]
        terms += [over(Times(shown, belief(stage, x.formula)), ranges(marginal, x)) for x in marginal.pieces]
        lines.append(Line(Plus(*terms), "substitute" if lines else reason))
        if piece:
            lines += antiderivative(shown * piece.formula, ranges(marginal, piece))
    return lines


def _ended(lines: list[Line], value: sp.Expr, rules: str) -> list[Line]:
    is_by_hand = bool(lines) and isinstance(lines[-1].value, Between)
    return [*lines, Line(value, "put in the ends" if is_by_hand else rules)]


def mean(stage: Stage, value: sp.Expr, subject: sp.Expr) -> Steps:
    """By the first presentation that the trace bears out."""
    for way in (_by_total_expectation, _by_linearity, _by_definition):
        steps = attempt(stage.memory, way(stage, subject, value))
        if steps is not None:
            yield from steps
            return
    raise NotRecorded


def _by_total_expectation(stage: Stage, subject: sp.Expr, value: sp.Expr) -> Steps:
    yield from conditioned(stage, Ask.MEAN, subject, causes(stage, stage.graph.parts(subject)), value)


def _by_linearity(stage: Stage, subject: sp.Expr, value: sp.Expr) -> Steps:
    plain = stage.graph.opened(subject)
    parts = stage.graph.parts(plain)
    if len(parts) < 2 or not plain.is_Add or len(plain.args) > _MOST_TERMS:
        raise NotRecorded
    terms = [term.as_coeff_Mul() for term in plain.as_ordered_terms()]
    means = {term: stage.value(Ask.MEAN, term) for _, term in terms if term != 1}
    asked = Plus(*(number * (1 if term == 1 else stage.ask(Ask.MEAN, term)) for number, term in terms))
    numbers = Plus(*(number if term == 1 else number * Typed(means[term]) for number, term in terms))
    if value.is_infinite or not agrees(numbers, value, stage.facts):
        raise NotRecorded
    if len(parts) <= 2:
        yield from optional(stage.memory, beliefs(stage, parts))
    for term, number in means.items() if len(means) <= _MOST_CAUSES else ():
        if stage.ask(Ask.MEAN, term) not in stage.memory.values:
            yield from optional(stage.memory, mean(stage, number, term))
    lines = [Line(asked, "linearity"), Line(numbers, "substitute"), Line(value, "simplify")]
    yield Calculation(stage.ask(Ask.MEAN, subject), lines)


def _by_definition(stage: Stage, subject: sp.Expr, value: sp.Expr) -> Steps:
    left, plain = stage.ask(Ask.MEAN, subject), stage.graph.opened(subject)
    parts = stage.graph.parts(plain)
    count = stage.size(parts)
    is_listed = count and (len(parts) == 1 or count <= MOST_ROWS)
    has_formula = not any(stage.is_finite((part,)) for part in parts)
    if not 0 < len(parts) <= 2 or plain.has(Aggregate) or not (is_listed or has_formula):
        raise NotRecorded
    yield from beliefs(stage, parts)
    is_named = parts == (plain,) and not (is_listed and stage.observations)
    lines = by_family(Ask.MEAN, stage.distribution(plain), value) if is_named else []
    if is_listed:
        yield Note("" if lines else "Weigh each value by its probability.", title="Expectation")
        lines = lines or [Line(weighted(stage, plain, parts), "definition"), Line(value, "add")]
    elif not lines and (ratio := _by_kernel_ratio(stage, parts, plain)):
        lines = [*ratio, Line(value, "numerically")]
    elif not lines:
        lines = _ended(_integrated(stage, parts, plain, plain, "definition"), value, stage.rules(parts, value, subject))
    yield Calculation(left, lines)


def _by_kernel_ratio(stage: Stage, parts: Parts, subject: sp.Expr) -> list[Line]:
    """Where the normalizing constant has no simple form, it stays the total of the kernel."""
    found = stage.distribution(*parts)
    piece = single(found.marginal)
    if not (piece and is_numerical(found)):
        return []
    shape, where = kernel(piece.formula, found.marginal.variables), ranges(found.marginal, piece)
    body = Times(subject.xreplace({x: as_symbol(x) for x in parts}), shape)
    if shape.has(sp.Integral, sp.Sum) or not is_short(shape):
        return []
    return [
        *_integrated(stage, parts, subject, subject, "definition")[:1],
        Line(Over(over(body, where), over(shape, where)), "substitute"),
    ]


def weighted(stage: Stage, subject: sp.Expr, parts: Parts) -> sp.Expr:
    def term(key: Key) -> sp.Expr:
        outcome = subject.xreplace(dict(zip(parts, key, strict=True)))
        return Times(Typed(outcome), belief(stage, Typed(stage.share(parts, key))))

    return abridged(stage.keys(parts), term)


def by_family(ask: Ask, found: Distribution, value: sp.Expr) -> list[Line]:
    """By the formula of a named distribution, if it has one."""
    if isinstance(found.compound, Mixture) and ask is Ask.MEAN:
        return _of_mixture(found.compound, value, found.facts)
    formula = law_formulas.moment(ask, found.law) if found.law else None
    if found.law is None or formula is None or not agrees(formula, value, found.facts):
        return []
    what = "mean" if ask is Ask.MEAN else "variance"
    return [Line(formula, f"the {found.law.family.book.noun} {what}"), Line(value, "simplify")]


def _of_mixture(law: Mixture, value: sp.Expr, facts: Facts) -> list[Line]:
    terms = []
    for weight, part in law.parts:
        own = (
            part.value
            if isinstance(part, Point)
            else law_formulas.moment(Ask.MEAN, part)
            if isinstance(part, Named)
            else None
        )
        if own is None:
            return []
        terms.append(Times(Typed(weight), own))
    if len(terms) > _MOST_TERMS or not agrees(Plus(*terms), value, facts):
        return []
    return [Line(Plus(*terms), "the weighted means of the components"), Line(value, "simplify")]


def compromise(stage: Stage, found: Value, subject: sp.Expr) -> Steps:
    """The mean after a conjugate update, as a weighted average of the data's estimate and the prior mean."""
    from exactbayes.inference.summaries.modes import modes  # summaries are slow to import

    start, facts = stage.after(()), found.facts
    was_shown = stage.observations in stage.memory.updates.get((subject,), ())
    if not was_shown or stage.size((subject,)) or not stage.memory.is_new("weights", found.exact, subject):
        return
    before, after = (known.distribution(subject).law for known in (start, stage))
    if not before or not after or before.family.updates_to != after.family.name:
        return
    joint, own = (x.recorded.weights(x.observations, (subject,)).marginal for x in (stage, start))
    best = modes(quotient(joint, own, facts), facts)
    if not isinstance(best.value, tuple) or len(best.value) != 1 or best.provisos:
        return
    estimate, earlier = tidy(best.value[0], facts), tidy(quoted_mean(before, facts), facts)
    if sp.Tuple(estimate, earlier, found.exact).has(sp.oo, Choice) or tidy(estimate - earlier, facts) == 0:
        return
    weight = tidy((found.exact - earlier) / (estimate - earlier), facts)
    rest = tidy(1 - weight, facts)
    average = Plus(Times(weight, likely(Slot("estimate", estimate))), Times(rest, prior(Slot("mean", earlier))))
    is_average = is_short(meaning(average)) and is_short(weight) and facts.positive(weight) and facts.positive(rest)
    if is_average and agrees(average, found.exact, facts):
        yield Note("This is a weighted average of the data's own estimate (the MLE) and the prior mean:")
        yield Calculation(posterior(stage.ask(Ask.MEAN, subject)), [Line(average)])


def predictive(stage: Stage, subject: sp.Expr, unknowns: Parts, found: Distribution) -> Steps:
    """The distribution of a variable that is still to be drawn."""
    marginal, graph = found.marginal, stage.graph
    if not marginal.pieces and len(marginal.atoms) <= 3:
        for key, mass in marginal.atoms.items():
            yield from conditioned(stage, Ask.PROBABILITY, graph.outcome((subject,), key), unknowns, mass)
        return
    if steps := optional(stage.memory, normal_prediction(stage, subject, unknowns, found)):
        yield from steps
        return
    yield from beliefs(stage, unknowns)
    title = "Posterior predictive" if stage.observations else "Prior predictive"
    yield Note("Average the law of ", subject, " over ", *listed(unknowns), ".", title=title)
    if stage.is_finite(unknowns):
        return
    weights = stage.distribution(*unknowns).marginal
    piece = single(weights)
    if not piece:
        return
    where, inner = ranges(weights, piece), _forgetting(stage, subject, unknowns)
    weight = belief(stage, stage.ask(kind(weights), *unknowns))
    lines = [
        Line(over(Times(inner.ask(kind(marginal), subject, given=unknowns), weight), where), "law of total probability")
    ]
    law, x, body = law_formulas.law_of(graph, subject, {}), marginal.variables, None
    if isinstance(law, Named) and not law.family.size and set(graph.parents(subject)) <= set(unknowns):
        (span,) = law.family.support(*x, *law.arguments)
        formula = law_formulas.density(law, x, x)
        if not sp.Tuple(span.low, span.high).has(*unknowns) and not piece.formula.has(sp.Integral, sp.Sum):
            lines.append(Line(over(Times(formula, belief(stage, piece.formula)), where), "substitute"))
            body = meaning(formula) * piece.formula
    by_noise = normals.prediction(stage, subject, unknowns, found)
    if by_noise:
        yield from (Calculation(stage.ask(kind(marginal), subject), lines[:1]), *by_noise, Note("So"))
        return
    result, rules = single(marginal), rules_leaving(stage, (subject,), unknowns)
    value = result.formula if result else None
    if isinstance(found.law, Named) and not found.law.family.size:
        value = law_formulas.density(found.law, x, x)
    if body is not None and value is not None and is_short(meaning(value)) and not value.has(sp.Integral, sp.Sum):
        spans = found.law.family.support(*x, *found.law.arguments) if isinstance(found.law, Named) else ()
        inside = ranges(marginal, result) if result else list(zip(x, spans, strict=True))
        lines += _by_kernel(body, where, value, rules, found.facts.within_all(inside))
        yield Calculation(stage.ask(kind(marginal), subject), lines, inside)
        if found.law:
            yield Note("That is,")
        return
    yield Calculation(stage.ask(kind(marginal), subject), lines)
    yield Note(f"By {rules}, this is" if rules else "This comes to")


def _by_kernel(body: sp.Expr, where: Ranges, value: sp.Expr, rules: str, facts: Facts) -> list[Line]:
    """From an integral to its value: the constants go in front, and what is left is a kernel."""
    inside = facts.within_all(where)
    whole = sp.powsimp(body, combine="exp")
    shape = kernel(whole, [x for x, _ in where])
    constant = sp.Mul(*(factor for factor in sp.Mul.make_args(whole) if not factor.has(*(x for x, _ in where))))
    if constant == 1 or not is_short(whole) or not agrees(Times(constant, shape), body, inside):
        return [Line(value, rules)]
    lines = [Line(Times(constant, over(shape, where)), "take out the constants")]
    variables, spans = zip(*where, strict=True)
    law = recognize(Marginal(variables, {}, (Piece(shape, spans),)), facts) if len(where) == 1 else None
    integral = None if law is None else tidy(shape / law.family.density(*variables, *law.arguments), inside)
    if law is None or integral is None or integral.has(*variables):
        return [*lines, Line(value, rules)]
    return [*lines, Line(Times(constant, integral), f"the kernel of {law.family.in_prose}"), Line(value, "rearrange")]
