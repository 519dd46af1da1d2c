"""A distribution, and its modes, quantiles, intervals and other summaries."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import normals
from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.averages import belief, causes, predictive
from exactbayes.derivation.densities import Update
from exactbayes.derivation.elimination import distribution_steps, weight_steps
from exactbayes.derivation.finite import MOST_ROWS, MOST_TERMS, predicate
from exactbayes.derivation.graph import Parts
from exactbayes.derivation.replay import NotRecorded
from exactbayes.derivation.shapes import antiderivative, is_short, kernel, over, ranges, single
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.transformations import transformed
from exactbayes.derivation.updating import beliefs, posterior_of, stages, summed_out, table_of
from exactbayes.derivation.work import Chain, Line, Note, Steps, Tabulation, Word
from exactbayes.derivation.written import Area, Between, Called, Minus, Plus, Slope, Slot, Times, Typed, likely
from exactbayes.inference.bayes.likelihoods import LikelihoodFound
from exactbayes.inference.bayes.max_product import Maximized
from exactbayes.inference.questions.mle import Reparametrized
from exactbayes.model.answers import Answer, Distribution, Key, Marginal, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query

_LONGEST_SUM = 200  # terms of a mass function that are added up


def leading_to(situation: Situation, found: Distribution) -> Steps:
    """The steps to a distribution, up to the line before it."""
    memory, subjects = situation.memory, found.find.question.subjects
    key = (situation.graph.ordered(subjects), situation.observations, situation.held)
    is_shown = ("posterior", *key) in memory.shown or key[1] in memory.updates.get(key[0], ())
    steps = attempt(memory, _presented(situation, found))
    if not steps and not is_shown:
        own = distribution_steps(situation, subjects, only_if_summed=steps is not None)
        # One that was read straight from the recorded factors has no weighing of its own.
        steps = optional(memory, _restricted(situation, found)) or (
            list(own) if steps is None else optional(memory, own)
        )
    memory.is_new("posterior", *key)
    yield from steps or ()


def _presented(situation: Situation, found: Distribution) -> Steps:
    graph, subjects = situation.graph, found.find.question.subjects
    plain = tuple(map(graph.opened, subjects))
    parts = graph.parts(*plain)
    unknowns = () if situation.held else causes(situation, parts)
    if unknowns and parts == subjects and len(subjects) == 1:
        yield from predictive(situation, subjects[0], unknowns, found)
    elif set(parts) == set(subjects) and not unknowns:
        yield from posterior_of(situation, subjects, found)
    elif len(parts) <= 2 or set(parts) == set(subjects):
        yield from beliefs(situation, unknowns or parts)
        if set(parts) != set(plain):
            yield from transformed(situation, parts, found)
    else:
        raise NotRecorded


def _restricted(situation: Situation, found: Distribution) -> Steps:
    """A short table given data that do not descend from it, by the definition of conditional probability."""
    subjects, atoms = found.find.question.subjects, found.marginal.atoms
    if found.marginal.pieces or len(atoms) > MOST_ROWS or situation.held or not situation.observations:
        return
    if situation.order or situation.is_improper or situation.known_events(sp.true) is not None:
        return
    evidence = situation.value(Ask.EVIDENCE)
    joint = Query(Ask.PROBABILITY, (*subjects, *situation.names(situation.observations)))
    rows = [[*map(Typed, key), Typed(situation.tidy(share * evidence))] for key, share in atoms.items()]
    totals: list[Word] = ["Total", *[""] * (len(subjects) - 1), Typed(evidence)]
    yield Note("Find the probability of each value together with the data.", title="Conditioning")
    yield Tabulation([("", column) for column in (*subjects, joint)], rows, totals)
    yield Note("Dividing by the total, which is ", situation.after(()).of_data(situation), ", gives:")


def shown(situation: Situation, subjects: Parts) -> Steps:
    """The distribution that is summarized, unless the reader has seen it."""
    graph, unknowns = situation.graph, situation.graph.ordered(subjects)
    is_shown = ("posterior", unknowns, situation.observations, situation.held) in situation.memory.shown
    if graph.parts(*subjects) == unknowns and stages(situation, unknowns):
        yield from posterior_of(situation, subjects)
    elif not is_shown and (situation.size(subjects) or 0) <= MOST_ROWS:
        found = situation.distribution(*subjects)
        yield from leading_to(situation, found)
        yield situation.result(found)


def _curve(situation: Situation, subjects: Parts) -> Marginal | None:
    """The distribution, if it is of one variable and has one density."""
    if len(subjects) > 1 or situation.is_finite(subjects):
        return None
    marginal = situation.distribution(*subjects).marginal
    piece = single(marginal)
    return marginal if piece and not piece.spans[0].integer else None


def _chances(situation: Situation, subject: sp.Expr, bounds: list[tuple[type, sp.Rational]]) -> Iterator[Chain]:
    """The probability that the subject stands in each relation to each number, by adding up its masses."""
    masses, total = _masses(situation, subject, max(bound for _, bound in bounds))
    are_plain, x = all(mass.is_Rational for mass in masses.values()), sp.Dummy(real=True)
    for relation, bound in bounds:
        inside = [masses[key] for key in filter(predicate(relation(x, bound), (x,)), masses)]
        weight = to_rational(sum(map(to_fmpq, inside), to_fmpq(sp.S.Zero))) if are_plain else sp.Add(*inside)
        value = situation.divided(weight, total)
        event = relation(subject, bound, evaluate=False)
        yield Chain(situation.chance(event), [Line(Typed(value) if value.is_Rational else value)])


def _masses(situation: Situation, subject: sp.Expr, highest: sp.Expr) -> tuple[dict[Key, sp.Expr], sp.Expr]:
    """The weight of each value up to the highest, and the total of all."""
    weights = situation.weights((subject,))
    if not weights.pieces and all(key[0].is_Rational for key in weights.atoms):
        return weights.atoms, weights.total
    marginal = situation.distribution(subject).marginal
    piece = single(marginal)
    low = piece.spans[0].low if piece and piece.spans[0].integer else sp.nan
    if not piece or not low.is_Integer or highest - low > _LONGEST_SUM or not piece.spans[0].high.is_number:
        raise NotRecorded
    values = map(sp.Integer, range(low, min(sp.floor(highest), piece.spans[0].high) + 1))
    return {(x,): situation.tidy(piece.formula.xreplace({marginal.variables[0]: x})) for x in values}, sp.S.One


def mode(situation: Situation, found: Answer, *subjects: sp.Expr) -> Steps:
    if len(subjects) > 2:
        yield from weight_steps(situation, keep=subjects)
        how = "Take the combination of values whose joint probability is greatest."
        if situation.records(Maximized):
            how += " To find it, remove these variables in turn too, with a maximum in place of the sum."
        yield Note(how, title="Mode")
        return
    yield from shown(situation, subjects)
    if curve := _curve(situation, subjects):
        yield from _peak(situation, situation.ask(Ask.DENSITY, *subjects), curve, found, "Mode")
        return
    yield Note("Take the value at which the distribution is highest.", title="Mode")
    if (
        (situation.size(subjects) or 0) > MOST_ROWS
        and isinstance(found, Values)
        and all(x.is_Integer for x in found.exact)
    ):
        values = (found.exact[0] - 1, found.exact[0], found.exact[-1] + 1)
        yield from optional(situation.memory, _chances(situation, subjects[0], [(sp.Eq, x) for x in values]))


def _peak(situation: Situation, asked: sp.Expr, curve: Marginal, found: Answer, title: str) -> Steps:
    (x,), (piece,) = curve.variables, curve.pieces
    shape, facts = kernel(piece.formula, [x]), situation.facts.within_all(ranges(curve, piece))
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


def likelihood(situation: Situation, subjects: Parts) -> Steps:
    unknowns, start = situation.graph.ordered(subjects), situation.after(())
    if table := table_of(situation, unknowns):
        yield from table.shown()
    elif stages(situation, unknowns):
        yield from summed_out(situation, unknowns)
        yield from Update(start, situation, unknowns).likelihood_shown()


def mle(situation: Situation, found: Answer, *subjects: sp.Expr) -> Steps:
    function = situation.records(LikelihoodFound)[-1]
    changes = [one for one in situation.records(Reparametrized) if one.parameters == function.subjects != subjects]
    if not changes:
        yield from _maximum(situation, function, found)
        return
    parameters, formulas, estimates = changes[-1].parameters, changes[-1].formulas, changes[-1].estimates
    yield from _maximum(situation, function, listing(estimates, find=found.find))
    if isinstance(estimates, tuple) and len(estimates) == 1:
        yield Chain(situation.ask(Ask.MLE, *parameters), [Line(situation.tidy(estimates[0]))])
    words = "The estimate of a function is that function of the estimate. Put it into "
    yield Note(words, formulas[0] if len(formulas) == 1 else formulas, ".", title="Invariance")


def _maximum(situation: Situation, function: LikelihoodFound, found: Answer) -> Steps:
    subjects, curve = function.subjects, function.function
    if function.is_fixed_by_data:
        words = "The data single out values at which they have a positive probability. Take the best of those."
        yield Note(words, title="Maximum")
        return
    yield from likelihood(situation, subjects)
    piece = single(curve)
    if len(subjects) == 1 and piece and not piece.spans[0].integer:
        yield from _peak(situation, likely(situation.after(()).of_data(situation, *subjects)), curve, found, "Maximum")
    else:
        yield Note("Take the value with the greatest likelihood.", title="Maximum")


def quantiles(situation: Situation, subject: sp.Expr, levels: dict[sp.Expr, sp.Expr], title: str) -> Steps:
    """`levels` has the quantile at each level."""
    yield from shown(situation, (subject,))
    if not (curve := _curve(situation, (subject,))):
        yield Note("A quantile is the least value at which the cumulative probability reaches its level.", title=title)
        if bounds := [(relation, x) for x in levels.values() if x.is_Rational for relation in (sp.Lt, sp.Le)]:
            yield from optional(situation.memory, _chances(situation, subject, bounds))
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


def hdi(situation: Situation, found: Answer, subject: sp.Expr, level: sp.Expr) -> Steps:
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
    yield Chain(Area(density, x, *ends), [Line(Typed(level), "the area" if len(free) == 2 else "")])


def entropy(situation: Situation, subjects: Parts, value: sp.Expr) -> Steps:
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
