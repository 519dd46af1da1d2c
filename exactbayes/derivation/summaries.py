"""A distribution, and its modes, quantiles, intervals and other summaries."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import normals
from exactbayes.derivation.averages import belief, causes, predictive
from exactbayes.derivation.densities import Update, antiderivative, inside, is_short, kernel, over, ranges, single
from exactbayes.derivation.finite import MOST_ROWS, MOST_TERMS, predicate
from exactbayes.derivation.graph import Parts
from exactbayes.derivation.outline import outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.transformations import transformed
from exactbayes.derivation.updating import beliefs, posterior_of, size, stages, table_of
from exactbayes.derivation.work import Chain, Line, Note, Tabulation, Word, Work
from exactbayes.derivation.written import Area, Between, Called, Minus, Plus, Slope, Slot, Times, Typed, likely
from exactbayes.inference.bayes import likelihoods
from exactbayes.inference.questions.mle import _parametrized as parametrized
from exactbayes.model.answers import Answer, Distribution, Marginal, Values
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query


def leading_to(situation: Situation, found: Distribution) -> Iterator[Work]:
    """The steps to a distribution, up to the line before it."""
    graph, subjects = situation.graph, found.find.question.subjects
    key = (graph.ordered(subjects), situation.observations, situation.held)
    is_shown = ("posterior", *key) in situation.memory.shown or key[1] in situation.memory.updates.get(key[0], ())
    if not (steps := list(_leading_to(situation, found))) and not is_shown:
        steps = list(_restricted(situation, found)) or list(outline(situation, graph.parts(*subjects)))
    situation.memory.is_new("posterior", *key)
    yield from steps


def _leading_to(situation: Situation, found: Distribution) -> Iterator[Work]:
    graph, subjects = situation.graph, found.find.question.subjects
    plain = tuple(map(graph.opened, subjects))
    parts = graph.parts(*plain)
    unknowns = () if situation.held else causes(situation, parts)
    if unknowns and parts == subjects and len(subjects) == 1:
        yield from predictive(situation, subjects[0], unknowns, found)
    elif set(parts) == set(subjects):
        yield from beliefs(situation, unknowns) if unknowns else posterior_of(situation, subjects, found)
    else:
        yield from beliefs(situation, unknowns or parts) if len(parts) <= 2 else outline(situation, parts)
        if set(parts) != set(plain):
            yield from transformed(situation, parts, found)


def _restricted(situation: Situation, found: Distribution) -> Iterator[Work]:
    """A short table given data that do not descend from it, by the definition of conditional probability."""
    subjects, atoms = found.find.question.subjects, found.marginal.atoms
    if found.marginal.pieces or len(atoms) > MOST_ROWS or situation.held or not situation.observations:
        return
    if situation.posterior.order or situation.posterior.is_improper or situation.known_events(sp.true) is not None:
        return
    evidence = situation.value(Ask.EVIDENCE)
    joint = Query(Ask.PROBABILITY, (*subjects, *situation.names(situation.observations)))
    rows = [[*map(Typed, key), Typed(situation.tidy(share * evidence))] for key, share in atoms.items()]
    totals: list[Word] = ["Total", *[""] * (len(subjects) - 1), Typed(evidence)]
    yield Note("Find the probability of each value together with the data.", title="Conditioning")
    yield Tabulation([("", column) for column in (*subjects, joint)], rows, totals)
    yield Note("Dividing by the total, which is ", situation.after(()).of_data(situation), ", gives:")


def shown(situation: Situation, subjects: Parts) -> Iterator[Work]:
    """The distribution that is summarized, unless the reader has seen it."""
    graph, unknowns = situation.graph, situation.graph.ordered(subjects)
    is_shown = ("posterior", unknowns, situation.observations, situation.held) in situation.memory.shown
    if graph.parts(*subjects) == unknowns and stages(situation, unknowns):
        yield from posterior_of(situation, subjects)
    elif not is_shown and (size(situation, subjects) or 0) <= MOST_ROWS:
        yield from leading_to(situation, found := situation.distribution(*subjects))
        yield situation.result(found)


def _curve(situation: Situation, subjects: Parts) -> Marginal | None:
    """The distribution, if it is of one variable and has one density."""
    if len(subjects) > 1 or size(situation, subjects) is not None:
        return None
    piece = single(marginal := situation.distribution(*subjects).marginal)
    return marginal if piece and not piece.spans[0].integer else None


def _chances(situation: Situation, subject: sp.Expr, events: list[Boolean]) -> Iterator[Chain]:
    """The probabilities of events on one variable, from its table if it has one of plain numbers."""
    weights = situation.weights((subject,)) if size(situation, (subject,)) else None
    for event in events:
        if weights and all(key[0].is_Rational and mass.is_Rational for key, mass in weights.atoms.items()):
            inside_event = map(weights.atoms.get, filter(predicate(event, (subject,)), weights.atoms))
            value = situation.divided(to_rational(sum(map(to_fmpq, inside_event), to_fmpq(sp.S.Zero))), weights.total)
        else:
            value = situation.value(Ask.PROBABILITY, event)
        yield Chain(situation.chance(event), [Line(Typed(value) if value.is_Rational else value)])


def mode(situation: Situation, subjects: Parts, found: Answer) -> Iterator[Work]:
    if len(subjects) > 2:
        yield from outline(situation, subjects)
        yield Note("Take the combination of values whose joint probability is greatest.", title="Mode")
        return
    yield from shown(situation, subjects)
    if curve := _curve(situation, subjects):
        yield from _peak(situation, situation.ask(Ask.DENSITY, *subjects), curve, found, "Mode")
        return
    yield Note("Take the value at which the distribution is highest.", title="Mode")
    if (size(situation, subjects) or 0) > MOST_ROWS and isinstance(found, Values) and found.exact[0].is_Integer:
        values = (found.exact[0] - 1, found.exact[0], found.exact[-1] + 1)
        yield from _chances(situation, subjects[0], [sp.Eq(subjects[0], value) for value in values])


def _peak(situation: Situation, asked: sp.Expr, curve: Marginal, found: Answer, title: str) -> Iterator[Work]:
    (x,), (piece,) = curve.variables, curve.pieces
    shape, facts = kernel(piece.formula, [x]), inside(situation.facts, ranges(curve, piece))
    kinks = (Choice, sp.Abs, sp.Max, sp.Min, sp.Integral, sp.Sum)
    if isinstance(found, Values) and shape != 1 and not sp.Tuple(shape, *found.exact).has(*kinks):
        terms = (tidy(factor.diff(x) / factor, facts) for factor in sorted(sp.Mul.make_args(shape), key=sp.count_ops))
        slope = Plus(*(Minus(-term) if term.could_extract_minus_sign() else term for term in terms))
        if not slope.has(sp.Derivative, sp.Subs) and is_short(slope):
            is_inside = {piece.spans[0].low, piece.spans[0].high}.isdisjoint(found.exact)
            yield Note("A function and its logarithm are greatest at the same place.", title=title)
            yield Chain(Slope(asked, x), [Line(slope, "differentiate")])
            yield Note(f"The greatest value is {'where this is 0' if is_inside else 'at an end of the range'}:")
            return
    yield Note("Compare the points where the slope changes sign with the ends of the range.", title=title)


def likelihood(situation: Situation, subjects: Parts) -> Iterator[Work]:
    unknowns, start = situation.graph.ordered(subjects), situation.after(())
    if table := table_of(situation, unknowns):
        yield from table.shown()
    elif stages(situation, unknowns):
        yield from outline(situation, unknowns)
        yield from Update(start, situation, unknowns).likelihood_shown()


def mle(situation: Situation, subjects: Parts, found: Answer) -> Iterator[Work]:
    parameters, formulas = parametrized(situation.posterior, subjects)
    if parameters != subjects:
        estimate = situation.answer(Ask.MLE, *parameters)
        yield from mle(situation, parameters, estimate)
        if isinstance(estimate, Values) and len(estimate.exact) == 1:
            yield Chain(situation.ask(Ask.MLE, *parameters), [Line(estimate.exact[0])])
        formula = formulas[0] if len(formulas) == 1 else formulas
        yield Note(
            "The estimate of a function is that function of the estimate. Put it into ",
            formula,
            ".",
            title="Invariance",
        )
        return
    if likelihoods.likelihood(situation.posterior, subjects, True).trace[-1].is_fixed_by_data:  # type: ignore[attr-defined]
        yield Note(
            "The data single out values at which they have a positive probability. Take the best of those.",
            title="Maximum",
        )
        return
    yield from likelihood(situation, subjects)
    curve = (
        None
        if subjects[1:] or size(situation, subjects)
        else likelihoods.likelihood(situation.posterior, subjects).value
    )
    if curve and (piece := single(curve)) and not piece.spans[0].integer:
        yield from _peak(situation, likely(situation.after(()).of_data(situation, *subjects)), curve, found, "Maximum")
    else:
        yield Note("Take the value with the greatest likelihood.", title="Maximum")


def quantiles(situation: Situation, subject: sp.Expr, levels: dict[sp.Expr, sp.Expr], title: str) -> Iterator[Work]:
    """`levels` has the quantile at each level."""
    yield from shown(situation, (subject,))
    if not (curve := _curve(situation, (subject,))):
        yield Note("A quantile is the least value at which the cumulative probability reaches its level.", title=title)
        events = [event for x in levels.values() if x.is_Rational for event in (subject < x, subject <= x)]
        yield from _chances(situation, subject, [event for event in events if event.is_Relational])
        return
    if len(levels) > 1:
        names = [situation.unused("Ll"), situation.unused("Uu")]
        words = ["Its ends ", names[0], " and ", names[1], " cut off equal tails, so they solve"]
    else:
        names = [situation.unused("mq" if title == "Median" else "qm")]
        words = ["It is the value ", names[0], " that solves"]
    if by_scores := normals.quantiles(situation.distribution(subject), levels, names):
        yield Note("A normal quantile is the mean plus the standard one times the standard deviation.", title=title)
        yield from by_scores
        return
    yield Note(*words, title=title)
    (x,), (piece,) = curve.variables, curve.pieces
    by_hand = antiderivative(piece.formula, ranges(curve, piece))
    density = belief(situation, piece.formula if by_hand else situation.ask(Ask.DENSITY, subject))
    for name, (level, value) in zip(names, levels.items(), strict=True):
        end = Called(value, name)
        lines = [Line(Between(*line.value.args[:3], end)) for line in by_hand]
        yield Chain(
            Area(density, x, piece.spans[0].low, end),
            [*lines, Line(Slot("half", level) if level is sp.S.Half else Typed(level))],
        )


def hdi(situation: Situation, found: Answer, subject: sp.Expr, level: sp.Expr) -> Iterator[Work]:
    yield from shown(situation, (subject,))
    title, curve = "Highest-density region", _curve(situation, (subject,))
    if not (curve and isinstance(found, Values) and len(found.exact) == 2) or curve.pieces[0].formula.has(Choice):
        how = "Lower a horizontal line through the distribution until the values where it is above the line"
        yield Note(f"{how} have probability ", Typed(level), ".", title=title)
        return
    (x,), (piece,) = curve.variables, curve.pieces
    limits, names = (piece.spans[0].low, piece.spans[0].high), (situation.unused("Ll"), situation.unused("Uu"))
    ends = [end if end in limits else Called(end, name) for end, name in zip(found.exact, names, strict=True)]
    tails = dict(zip(((1 - level) / 2, (1 + level) / 2), found.exact, strict=True))
    if by_scores := normals.quantiles(situation.distribution(subject), tails, list(names)):
        yield Note("A normal density is symmetric about its peak, so the region cuts off equal tails.", title=title)
        yield from by_scores
        return
    free = [end for end in ends if isinstance(end, Called)]
    if len(free) == 2:
        words = ("The density is equally high at its ends ", names[0], " and ", names[1])
        yield Note(*words, ", and the area between them is ", Typed(level), ":", title=title)
        shape = kernel(piece.formula, [x])
        heights = [shape.xreplace({x: Slot(x.name, end)}) for end in free]
        if shape == 1 or not is_short(shape) or shape.has(sp.Integral, sp.Sum):
            asked = (situation.ask(Ask.DENSITY_AT, sp.Eq(subject, name, evaluate=False)) for name in names)
            heights = [Called(piece.formula.xreplace({x: end}), one) for end, one in zip(free, asked, strict=True)]
        yield Chain(heights[0], [Line(heights[1], "equal heights")])
    elif free:
        why = "The density is highest at an end of the range, so the region runs from there to the point "
        yield Note(why, free[0], " that solves", title=title)
    density = belief(situation, Called(situation.ask(Ask.DENSITY, subject), situation.ask(Ask.DENSITY, x)))
    yield Chain(Area(density, x, *ends), [Line(Typed(level), *["the area"] * (len(free) == 2))])


def entropy(situation: Situation, subjects: Parts, value: sp.Expr) -> Iterator[Work]:
    yield from shown(situation, subjects)
    marginal = situation.distribution(*subjects).marginal
    yield Note("It is minus the mean of the logarithm of the density or mass, in nats.", title="Entropy")
    if piece := single(marginal):
        density = situation.ask(Ask.DENSITY, *subjects)
        total = Minus(over(Times(density, sp.log(density, evaluate=False)), ranges(marginal, piece)))
    elif not marginal.pieces and len(marginal.atoms) <= MOST_TERMS:
        total = Plus(*(Minus(Times(Typed(p), sp.log(Typed(p), evaluate=False))) for p in marginal.atoms.values()))
    else:
        return
    yield Chain(situation.ask(Ask.ENTROPY, *subjects), [Line(total, "definition"), Line(value, "simplify")])
