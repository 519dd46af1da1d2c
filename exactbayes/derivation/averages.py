"""Probabilities and means: each is a total over the distribution of some unknowns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.nodes import Choice, Label, Lookup
from exactbayes.calculus.tidy import tidy
from exactbayes.derivation import textbook
from exactbayes.derivation.densities import Update, antiderivative, inside, is_short, method, over, ranges
from exactbayes.derivation.finite import MOST_ROWS, MOST_TERMS, abridged
from exactbayes.derivation.graph import Parts, conjuncts, is_known
from exactbayes.derivation.outline import outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import company, is_finite, posterior_of, size, stages, table_of
from exactbayes.derivation.work import Chain, Line, Note, Word, Work
from exactbayes.derivation.written import Over, Plus, Times, Typed, agrees, likely, meaning, posterior, prior
from exactbayes.model.answers import Distribution, Key, Marginal
from exactbayes.model.laws import Named, Point
from exactbayes.model.model import Seen
from exactbayes.model.questions import Ask, Query
from exactbayes.model.sequences import Aggregate, Element, element_symbol

_MOST_OUTCOMES = 3000


def opened(situation: Situation, value: sp.Basic) -> sp.Basic:
    """With definitions put in their place."""
    definitions = {}
    for part in value.atoms(sp.Symbol, Element):
        owner = situation.model.owners.get(situation.graph.symbol(part))
        is_plain = (
            owner and owner.defined and not owner.starts and (owner.index is not None) == isinstance(part, Element)
        )
        if is_plain and isinstance(law := situation.graph.cases(part)[0].law, Point):
            definitions[part] = law.value
    return opened(situation, value.xreplace(definitions)) if definitions else value


def causes(situation: Situation, parts: Parts) -> Parts:
    """The unknowns through which the data bear on these parts, if the parts are still to be drawn."""
    graph = situation.graph
    if any(part in graph.behind(situation.observations) for part in parts):
        return ()
    for part in parts:
        owner = graph.model.owners.get(graph.symbol(part))
        if is_known(part, situation.observations) or (
            owner
            and graph.symbol(part) in graph.behind(situation.observations)
            and (owner.starts or any(graph.is_sequence(x) for y in graph.parents(part) for x in y.free_symbols))
        ):
            return ()
        if isinstance(part, Aggregate) and any(
            not part.free_symbols.isdisjoint(seen.event.free_symbols)
            for seen in situation.observations
            if isinstance(seen, Seen)
        ):
            return ()
    found = graph.siblings(parent for part in parts for parent in graph.parents(part))
    found = tuple(x for x in found if x not in parts and not is_known(x, situation.observations))
    return found if len(found) <= 3 and not any(isinstance(x, Aggregate) for x in found) else ()


def belief(situation: Situation, value: sp.Expr) -> sp.Expr:
    """Tinted as a posterior if anything was observed."""
    return posterior(value) if situation.observations else prior(value)


def conditioned(situation: Situation, ask: Ask, subject: sp.Basic, unknowns: Parts, value: sp.Expr) -> Iterator[Work]:
    """A probability or a mean, as its average over the unknowns that it depends on."""
    law = "law of total probability" if ask is Ask.PROBABILITY else "law of total expectation"
    yield from posterior_of(situation, unknowns)
    if is_finite(situation, unknowns):
        shares = situation.distribution(*unknowns).marginal.atoms
        keys = sorted(shares, reverse=True) if set(unknowns) <= set(situation.model.events) else list(shares)

        def event(key: Key) -> Boolean:
            return situation.graph.outcome(unknowns, key)

        def term(key: Key) -> sp.Expr:
            return Times(Typed(situation.given(event(key)).value(ask, subject)), belief(situation, Typed(shares[key])))

        terms = (
            Times(situation.ask(ask, subject, given=(event(key),)), belief(situation, situation.chance(event(key))))
            for key in keys
        )
        lines = [Line(Plus(*terms), law)] if len(keys) <= 4 else []
        numbers = abridged(keys, term, lambda shown: value - sp.Add(*(meaning(term(key)) for key in shown)))
        lines += [Line(numbers, "substitute" if lines else law), Line(value, "multiply, then add")]
    else:
        inner = situation.value(ask, subject, held=unknowns)
        marginal = situation.distribution(*unknowns).marginal
        lines = []
        if len(marginal.pieces) == 1 and not marginal.atoms:
            weight = belief(situation, situation.ask(_kind(marginal), *unknowns))
            body = Times(situation.ask(ask, subject, given=unknowns), weight)
            lines.append(Line(over(body, ranges(marginal, marginal.pieces[0])), law))
        lines += _weighted(situation, marginal, inner, value, "substitute" if lines else law)
    yield Note(
        "Average over ",
        *_listed(unknowns),
        ".",
        title="Prediction" if situation.observations else "Total probability" if ask is Ask.PROBABILITY else "Mean",
    )
    yield Chain(situation.ask(ask, subject), lines)


def _kind(marginal: Marginal) -> Ask:
    return Ask.PROBABILITY if all(span.integer for piece in marginal.pieces for span in piece.spans) else Ask.DENSITY


def _listed(parts: Parts) -> list[Word]:
    return [word for part in parts for word in (" and " if part is parts[-1] else ", ", part)][1:]


def _weighted(situation: Situation, marginal: Marginal, times: sp.Expr, value: sp.Expr, reason: str) -> list[Line]:
    """The total of `times` under a distribution that has formulas."""
    shown = times.xreplace({x: element_symbol(*x.args) for x in times.atoms(Element) if x.index.is_Integer})
    if any(piece.formula.has(sp.Integral, sp.Sum) for piece in marginal.pieces) or len(marginal.pieces) > 4:
        return [Line(value, "no closed form" if value.has(sp.Integral, sp.Sum) else "simplify")]
    points = ((dict(zip(marginal.variables, key, strict=True)), mass) for key, mass in marginal.atoms.items())
    terms = [Times(situation.tidy(shown.xreplace(point)), belief(situation, mass)) for point, mass in points]
    terms += [
        over(Times(shown, belief(situation, piece.formula)), ranges(marginal, piece)) for piece in marginal.pieces
    ]
    lines = [Line(Plus(*terms), reason)]
    if len(terms) == 1 and (
        by_hand := antiderivative(shown * marginal.pieces[0].formula, ranges(marginal, marginal.pieces[0]))
    ):
        return [*lines, *by_hand, Line(value, "put in the ends")]
    return [*lines, Line(value, method(situation, value, times))]


def beliefs(situation: Situation, parts: Parts) -> Iterator[Work]:
    """The posterior of some unknowns: one by one if they are independent, else together."""
    graph = situation.graph
    apart = [
        graph.behind(graph.relevant(situation.observations, (part,))) | graph.ancestors(part.free_symbols)
        for part in parts
    ]
    if len(parts) > 1 and sum(map(len, apart)) == len(set().union(*apart)) and not situation.model.requirements:
        for part in parts:
            yield from posterior_of(situation, (part,))
        if situation.observations and situation.memory.is_new("independent", parts):
            yield Note(
                "Given the data, ", *_listed(parts), " are independent, so their joint distribution is the product."
            )
    else:
        yield from posterior_of(situation, parts)


def mean(situation: Situation, subject: sp.Expr, value: sp.Expr) -> Iterator[Work]:
    plain = opened(situation, subject)
    parts = situation.graph.parts(plain)
    left = situation.ask(Ask.MEAN, subject)
    if unknowns := causes(situation, parts):
        yield from conditioned(situation, Ask.MEAN, subject, unknowns, value)
        return
    count = size(situation, parts) if 0 < len(parts) <= 2 else None
    if parts and len(parts) <= 2 and (count is not None and (len(parts) == 1 or count <= MOST_ROWS)):
        yield from beliefs(situation, parts)
        yield Note("Weigh each value by its probability.", title="Mean")
        yield Chain(left, _over_table(situation, subject, parts, value))
    elif parts and len(parts) <= 2 and not any(isinstance(x, Aggregate) or is_finite(situation, (x,)) for x in parts):
        yield from beliefs(situation, parts)
        found = situation.distribution(*parts)
        yield Note(title="Mean")
        yield Chain(
            left,
            by_family(Ask.MEAN, found, plain, value)
            or _weighted(situation, found.marginal, plain, value, "definition"),
        )
    else:
        yield from outline(situation, parts)


def by_family(ask: Ask, found: Distribution, subject: sp.Expr, value: sp.Expr) -> list[Line]:
    """By the formula of a named distribution, if the subject is its variable."""
    if found.law is None or found.find.question.subjects != (subject,):
        return []
    formula = textbook.summary(ask, found.law)
    if formula is None or not agrees(formula, value, found.facts):
        return []
    what = "mean" if ask is Ask.MEAN else "variance"
    return [Line(formula, f"the {found.law.family.name} {what}"), Line(value, "simplify")]


def _over_table(situation: Situation, subject: sp.Expr, parts: Parts, value: sp.Expr) -> list[Line]:
    plain = opened(situation, subject)
    if (
        not situation.observations
        and parts == (plain,)
        and (lines := by_family(Ask.MEAN, situation.distribution(plain), plain, value))
    ):
        return lines
    is_direct = not plain.has(Aggregate) or parts == (plain,)
    over_what = parts if is_direct else (plain,)
    weights = situation.posterior.marginal(*over_what)

    def term(key: Key) -> sp.Expr:
        outcome = plain.xreplace(dict(zip(over_what, key, strict=True)))
        return Times(Typed(outcome), belief(situation, Typed(situation.tidy(weights.atoms[key] / weights.total))))

    total = abridged(list(weights.atoms), term, lambda shown: value - sp.Add(*(meaning(term(key)) for key in shown)))
    return [Line(total, "definition"), Line(value, "multiply, then add")]


def probability(situation: Situation, event: Boolean, value: sp.Expr) -> Iterator[Work]:
    graph = situation.graph
    plain = opened(situation, event)
    parts = graph.parts(plain)
    if unknowns := causes(situation, parts):
        yield from conditioned(situation, Ask.PROBABILITY, event, unknowns, value)
    elif not parts or len(parts) > 4:
        yield from _chain_rule(situation, event, value) or outline(situation, parts)
    elif size(situation, parts) is not None:
        yield from _of_outcomes(situation, event, parts, value)
    elif len(parts) <= 2:
        yield from _of_region(situation, event, parts, value)
    else:
        yield from outline(situation, parts)


def _of_outcomes(situation: Situation, event: Boolean, parts: Parts, value: sp.Expr) -> Iterator[Work]:
    graph, left = situation.graph, situation.chance(event)
    unknowns = graph.siblings(parts) if all(part in graph.model.events for part in parts) else parts
    if (size(situation, unknowns) or 0) > _MOST_OUTCOMES and len(unknowns) > 1:
        yield from (
            _chain_rule(situation, event, value) or _by_definition(situation, event, value) or outline(situation, parts)
        )
        return
    joint = company(situation, unknowns)
    is_about_data = not graph.behind(situation.observations).isdisjoint(unknowns) and all(
        graph.symbol(x)
        in {
            graph.symbol(y)
            for seen in situation.observations
            if isinstance(seen, Seen)
            for y in graph.parts(seen.event)
        }
        for x in unknowns
    )
    has_children = any(
        set(graph.parents(x)) & set(unknowns)
        for seen in situation.observations
        if isinstance(seen, Seen)
        for x in graph.parts(seen.event)
    )
    is_reversed = bool(graph.explaining(situation.observations)) and not (is_about_data and not has_children)
    is_draw = any(
        isinstance(x, Element) and not graph.model.owners[x.sequence].starts and not graph.parents(x) for x in unknowns
    )
    if (
        is_reversed
        and not is_draw
        and (len(unknowns) <= 2 or unknowns == graph.siblings(unknowns[:1]))
        and (table := table_of(situation, joint))
    ):
        keys = [key for key in table.keys if _holds(opened(situation, event), joint, key)]
        yield from outline(situation, joint)
        yield from table.shown(keys[0] if len(keys) == 1 else None, tabulate=len(keys) != 1)
        if len(keys) == 1:
            for step in table.rule(keys[0]):
                yield (
                    replace(step, left=posterior(left))
                    if isinstance(step, Chain)
                    and step.value == value
                    and step.left.has(Query)
                    and step.left.args[0] == table.after.chance(table.row(keys[0]).event)
                    else step
                )
            return
        keys = [key for key in table.possible if key in set(keys)] if len(keys) > MOST_TERMS else keys
        total = abridged(
            keys, lambda key: posterior(table.share(key)), lambda shown: value - sp.Add(*map(table.share, shown))
        )
        yield Note("Add the posterior probabilities of the rows in which the event holds.")
        yield Chain(left, [Line(total), Line(value, "add")])
    elif situation.observations:
        yield from _by_definition(situation, event, value) or outline(situation, parts)
    else:
        yield from _chain_rule(situation, event, value) or _counted(situation, event, parts, value)


def _holds(event: Boolean, parts: Parts, key: Key) -> bool:
    return event.xreplace(dict(zip(parts, key, strict=True))) is sp.true


def _by_definition(situation: Situation, event: Boolean, value: sp.Expr) -> list[Work]:
    """A conditional probability, as that of both events over that of the condition."""
    events = [seen.event for seen in situation.observations if isinstance(seen, Seen)]
    if not events or len(events) < len(situation.observations) or situation.posterior.order:
        return []
    start, names = situation.after(()), situation.names(situation.observations)
    steps: list[Work] = []
    sides = [
        (Query(Ask.PROBABILITY, (event, *names)), sp.And(event, *events)),
        (Query(Ask.PROBABILITY, names), sp.And(*events)),
    ]
    numbers = [start.value(Ask.PROBABILITY, whole) for _, whole in sides]
    for (asked, whole), number in zip(sides, numbers, strict=True):
        if asked not in situation.memory.values and number != 0:
            *lead, last = list(probability(start, whole, number)) or [None]
            steps += [*lead, replace(last, left=asked)] if isinstance(last, Chain) else []
    lines = [
        Line(Over(*(asked for asked, _ in sides)), "conditional probability"),
        Line(Over(*map(Typed, numbers)), "substitute"),
    ]
    return [
        *steps,
        Note(title="Conditional probability"),
        Chain(situation.chance(event), [*lines, Line(value, "simplify")]),
    ]


def _chain_rule(situation: Situation, event: Boolean, value: sp.Expr) -> list[Work]:
    """Events on one variable each, joined by `and`."""
    graph = situation.graph
    owners = {piece: graph.parts(piece) for piece in sp.And.make_args(event)}
    if not 1 < len(owners) <= 5 or value == 0 or any(len(parts) != 1 for parts in owners.values()):
        return []
    order = graph.ordered(parts[0] for parts in owners.values())
    if len(order) < len(owners):
        return []
    events = sorted(owners, key=lambda piece: order.index(owners[piece][0]))
    chances = [situation.given(sp.And(*events[:n])).value(Ask.PROBABILITY, one) for n, one in enumerate(events)]
    is_independent = all(situation.value(Ask.PROBABILITY, one) == p for one, p in zip(events, chances, strict=True))
    factors = (situation.chance(one, *events[:n] * (not is_independent)) for n, one in enumerate(events))
    lines = [Line(Times(*factors), "independence" if is_independent else "multiplication rule")]
    return [
        Chain(
            situation.chance(event), [*lines, Line(Times(*map(Typed, chances)), "substitute"), Line(value, "multiply")]
        )
    ]


def _counted(situation: Situation, event: Boolean, parts: Parts, value: sp.Expr) -> Iterator[Work]:
    """By the outcomes that make up the event."""
    left, graph = situation.chance(event), situation.graph
    weights = (
        situation.posterior.weigh(event, keep=parts) and situation.given(event).posterior.marginal(*parts)
        if value != 0
        else None
    )
    if weights is None:
        yield Note("No possible outcome is in this event.")
        return
    total = situation.posterior.normalizer
    masses = {key: situation.tidy(weight / total) for key, weight in weights.atoms.items()}
    if len(masses) == 1 and len(parts) == 1:
        formula = textbook.density(textbook.law_of(graph, parts[0], {}), parts, next(iter(masses)))
        is_formula = formula is not None and not isinstance(formula, Typed) and agrees(formula, value, situation.facts)
        if not is_formula:
            yield from outline(situation, parts)
        reason = ("the law of ", parts[0])
        yield Chain(left, [Line(formula, *reason), Line(value, "simplify")] if is_formula else [Line(value, *reason)])
    elif len(set(masses.values())) == 1 and len(masses) > 1:
        listed = [graph.outcome(parts, key) for key in masses] if len(parts) == 1 else []
        lines = [Line(Plus(*map(situation.chance, listed)), "the outcomes in the event")] * (0 < len(listed) <= 4)
        yield Note(
            f"The event holds for {len(masses):,} equally likely values of ",
            sp.Tuple(*parts) if parts[1:] else parts[0],
            ".",
        )
        yield Chain(
            left, [*lines, Line(Times(sp.Integer(len(masses)), Typed(next(iter(masses.values()))))), Line(value)]
        )
    else:
        keys = list(masses)
        lines = [
            Line(Plus(*(situation.chance(graph.outcome(parts, key)) for key in keys)), "the outcomes in the event")
        ] * (len(keys) <= 4)
        numbers = abridged(
            keys, lambda key: Typed(masses[key]), lambda shown: value - sp.Add(*(masses[key] for key in shown))
        )
        yield Chain(
            left,
            [
                *lines,
                Line(numbers, "substitute" if lines else f"the {len(keys):,} outcomes in the event"),
                Line(value, "add"),
            ],
        )


def _of_region(situation: Situation, event: Boolean, parts: Parts, value: sp.Expr) -> Iterator[Work]:
    """The density, integrated over where the event holds."""
    if any(isinstance(x, Aggregate) or is_finite(situation, (x,)) for x in parts):
        yield from outline(situation, parts)
        return
    yield from beliefs(situation, parts)
    if value == 0:
        return
    whole, region = situation.distribution(*parts).marginal, situation.given(event).posterior.marginal(*parts)
    terms = [situation.tidy(mass / situation.posterior.normalizer) for mass in region.atoms.values()]
    symbols, formula = [], None
    for piece in region.pieces:
        where = ranges(region, piece)
        formula = (
            whole.pieces[0].formula
            if len(whole.pieces) == 1
            else tidy(piece.formula / situation.posterior.normalizer, inside(situation.facts, where))
        )
        symbols.append(over(belief(situation, situation.ask(_kind(whole), *parts)), where))
        terms.append(over(belief(situation, formula), where))
    lines = [Line(Plus(*symbols), "where the event holds")] * (0 < len(symbols) <= 2 and not region.atoms)
    reason = method(situation.given(event), value)
    if len(terms) <= MOST_TERMS and not any(term.has(sp.Integral, sp.Sum) for term in terms):
        lines.append(Line(Plus(*terms), "substitute" if lines else "where the event holds"))
    if (
        len(terms) == 1
        and formula is not None
        and (by_hand := antiderivative(formula, ranges(region, region.pieces[0])))
    ):
        lines, reason = lines + by_hand, "put in the ends"
    yield Note(title="Probability")
    yield Chain(situation.chance(event), [*lines, Line(value, reason)])


def evidence(situation: Situation, value: sp.Expr) -> Iterator[Work]:
    graph, start = situation.graph, situation.after(())
    left = start.of_data(situation)
    unknowns = graph.explaining(situation.observations)
    direct = graph.parts(*(seen.event for seen in situation.observations if isinstance(seen, Seen)))
    events = [seen.event for seen in situation.observations if isinstance(seen, Seen)]
    is_plain = len(events) == len(situation.observations) and not situation.posterior.order
    if is_plain and (not unknowns or set(unknowns) <= set(direct)):
        for step in probability(start, sp.And(*events), value):
            yield replace(step, left=left) if isinstance(step, Chain) and step.value == value else step
        return
    finite = {is_finite(situation, (part,)) for part in unknowns} if len(unknowns) <= 3 else set()
    if len(finite) != 1 or (pair := stages(situation, unknowns)) is None:
        yield from outline(situation, ())
        return
    before, after = pair
    yield from outline(situation, unknowns)
    if finite == {True} and (table := table_of(situation, unknowns)):
        yield from table.shown(tabulate=False)
        chain = table.total()
    else:
        update = Update(before, after, unknowns)
        yield from update.ingredients()
        chain = update.total()
    if chain.left not in situation.memory.values or not before.observations:
        yield Note("Average the likelihood over the prior.", title="Evidence")
        yield chain
    if before.observations:
        earlier = before.value(Ask.EVIDENCE)
        lines = [
            Line(Times(chain.left, start.of_data(before)), "multiplication rule"),
            Line(Times(chain.value, Typed(earlier)), "substitute"),
        ]
        yield Chain(left, [*lines, Line(value, "multiply")])


def predictive(situation: Situation, subject: sp.Expr, unknowns: Parts, found: Distribution) -> Iterator[Work]:
    """The distribution of a variable that is still to be drawn."""
    marginal = found.marginal
    if not marginal.pieces and len(marginal.atoms) <= 3 and is_finite(situation, unknowns):
        for key, mass in marginal.atoms.items():
            steps = conditioned(situation, Ask.PROBABILITY, situation.graph.outcome((subject,), key), unknowns, mass)
            yield from (step for step in steps if not isinstance(step, Note) or key == next(iter(marginal.atoms)))
        return
    yield from posterior_of(situation, unknowns)
    yield Note(
        "Average the law of ",
        subject,
        " over ",
        *_listed(unknowns),
        ".",
        title="Prediction" if situation.observations else "Marginal distribution",
    )
    weights = None if is_finite(situation, unknowns) else situation.distribution(*unknowns).marginal
    if weights is None or len(weights.pieces) != 1 or weights.atoms:
        return
    where, kind = ranges(weights, weights.pieces[0]), _kind(marginal)
    body = Times(
        situation.ask(kind, subject, given=unknowns), belief(situation, situation.ask(_kind(weights), *unknowns))
    )
    lines = [Line(over(body, where), "law of total probability")]
    law, x = textbook.law_of(situation.graph, subject, {}), marginal.variables
    is_fixed = (
        isinstance(law, Named)
        and not law.family.size
        and not any(sp.Tuple(span.low, span.high).has(*unknowns) for span in law.family.support(*law.arguments))
    )
    formula = (
        textbook.density(law, x, x) if is_fixed and set(situation.graph.parents(subject)) <= set(unknowns) else None
    )
    if formula is not None and not weights.pieces[0].formula.has(sp.Integral, sp.Sum):
        lines.append(Line(over(Times(formula, belief(situation, weights.pieces[0].formula)), where), "substitute"))
    yield Chain(situation.ask(kind, subject), lines)
    steps = situation.posterior.weigh(keep=(subject,)).steps
    yield Note(f"By {steps[-1].reason}, this is:" if steps else "This comes to:")
