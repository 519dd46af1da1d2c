"""A distribution, and its modes, quantiles, intervals and other summaries."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Choice, Implicit
from exactbayes.calculus.proving.facts import Facts
from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.presentations import equation_steps, normals
from exactbayes.derivation.presentations.averages import belief, causes, predictive
from exactbayes.derivation.presentations.bayes_table import MOST_ROWS, MOST_TERMS, BayesTable, predicate
from exactbayes.derivation.presentations.density_update import DensityUpdate, log_slope
from exactbayes.derivation.presentations.transformations import transformed
from exactbayes.derivation.presentations.updating import beliefs, posterior_of, stages, summed_out, table_of
from exactbayes.derivation.presentations.weighed_distributions import distribution_steps
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import antiderivative, is_short, kernel, over, ranges, single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.trace_view import weight_steps
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Tabulation, Word, Work, listed
from exactbayes.derivation.written import (
    Area,
    Between,
    Called,
    Minus,
    Near,
    Plus,
    Score,
    Slope,
    Slot,
    Times,
    Typed,
    likely,
    meaning,
)
from exactbayes.inference.questions.count_records import ByChances, ThroughCount
from exactbayes.inference.trace import LikelihoodFound, Maximized, Reparametrized
from exactbayes.model.answers import Answer, Distribution, Key, Marginal, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Law, Named
from exactbayes.model.questions import Query

ANSWER = "Answer"
"""The title of a last paragraph that gives the answer in words, so that no equation need follow."""
_LONGEST_SUM = 200  # terms of a mass function that are added up
_MOST_FACTORS = 20  # the slope of a longer product would not be read


def leading_to(stage: Stage, found: Distribution) -> Steps:
    """The steps to a distribution, up to the line before it."""
    memory, subjects = stage.memory, found.find.question.subjects
    key = (stage.graph.ordered(subjects), stage.observations, stage.held)
    is_shown = ("posterior", *key) in memory.shown or key[1] in memory.updates.get(key[0], ())
    steps = attempt(memory, _presented(stage, found))
    if not steps and not is_shown:
        own = distribution_steps(stage, subjects, only_if_summed=steps is not None)
        # One that was read straight from the recorded factors has no weighing of its own.
        steps = optional(memory, _restricted(stage, found)) or (list(own) if steps is None else optional(memory, own))
    memory.is_new("posterior", *key)
    yield from steps or ()


def _presented(stage: Stage, found: Distribution) -> Steps:
    graph, subjects = stage.graph, found.find.question.subjects
    plain = tuple(map(graph.opened, subjects))
    parts = graph.parts(*plain)
    unknowns = () if stage.held else causes(stage, parts)
    if unknowns and parts == subjects and len(subjects) == 1:
        yield from predictive(stage, subjects[0], unknowns, found)
    elif set(parts) == set(subjects) and not unknowns:
        yield from posterior_of(stage, subjects, found)
    elif len(parts) <= 2 or set(parts) == set(subjects):
        yield from beliefs(stage, unknowns or parts)
        if set(parts) != set(plain):
            yield from transformed(stage, parts, found)
    else:
        raise NotRecorded


def _restricted(stage: Stage, found: Distribution) -> Steps:
    """A short table given data that do not descend from it, by the definition of conditional probability."""
    subjects, atoms = found.find.question.subjects, found.marginal.atoms
    if found.marginal.pieces or len(atoms) > MOST_ROWS or stage.held or not stage.observations:
        return
    if stage.order or stage.is_improper or stage.known_events(sp.true) is not None:
        return
    evidence = stage.value(Ask.EVIDENCE)
    joint = Query(Ask.PROBABILITY, (*subjects, *stage.names(stage.observations)))
    rows = [[*map(Typed, key), Typed(stage.tidy(share * evidence))] for key, share in atoms.items()]
    totals: list[Word] = ["Total", *[""] * (len(subjects) - 1), Typed(evidence)]
    yield Note("Find the probability of each value together with the data.", title="Conditioning")
    yield Tabulation([("", column) for column in (*subjects, joint)], rows, totals)
    yield Note("Dividing by the total, which is ", stage.after(()).of_data(stage), ", gives:")


def shown(stage: Stage, subjects: Parts) -> Steps:
    """The distribution that is summarized, unless the reader has seen it."""
    graph, unknowns = stage.graph, stage.graph.ordered(subjects)
    is_shown = ("posterior", unknowns, stage.observations, stage.held) in stage.memory.shown
    if graph.parts(*subjects) == unknowns and stages(stage, unknowns):
        yield from posterior_of(stage, subjects)
    elif not is_shown and (stage.size(subjects) or 0) <= MOST_ROWS:
        found = stage.distribution(*subjects)
        steps = list(leading_to(stage, found))
        yield from steps
        is_declared = (
            len(subjects) == 1 and found.law and [case.law for case in graph.cases(subjects[0])] == [found.law]
        )
        if steps or not is_declared:
            yield stage.result(found)


def _curve(stage: Stage, subjects: Parts) -> Marginal | None:
    """The distribution, if it is of one variable and has one density."""
    if len(subjects) > 1 or stage.is_finite(subjects):
        return None
    marginal = stage.distribution(*subjects).marginal
    piece = single(marginal)
    return marginal if piece and not piece.spans[0].integer else None


def _chances(stage: Stage, subject: sp.Expr, bounds: list[tuple[type, sp.Rational]]) -> Iterator[Calculation]:
    """The probability that the subject stands in each relation to each number, by adding up its masses."""
    masses, total = _masses(stage, subject, max(bound for _, bound in bounds))
    are_plain, x = all(mass.is_Rational for mass in masses.values()), sp.Dummy(real=True)
    for relation, bound in bounds:
        inside = [masses[key] for key in filter(predicate(relation(x, bound), (x,)), masses)]
        weight = to_rational(sum(map(to_fmpq, inside), to_fmpq(sp.S.Zero))) if are_plain else sp.Add(*inside)
        value = stage.divided(weight, total)
        event = relation(subject, bound, evaluate=False)
        yield Calculation(stage.chance(event), [Line(Typed(value) if value.is_Rational else value)])


def _masses(stage: Stage, subject: sp.Expr, highest: sp.Expr) -> tuple[dict[Key, sp.Expr], sp.Expr]:
    """The weight of each value up to the highest, and the total of all."""
    weights = stage.weights((subject,))
    if not weights.pieces and all(key[0].is_Rational for key in weights.atoms):
        return weights.atoms, weights.total
    marginal = stage.distribution(subject).marginal
    piece = single(marginal)
    low = piece.spans[0].low if piece and piece.spans[0].integer else sp.nan
    if not piece or not low.is_Integer or highest - low > _LONGEST_SUM or not piece.spans[0].high.is_number:
        raise NotRecorded
    values = map(sp.Integer, range(low, min(sp.floor(highest), piece.spans[0].high) + 1))
    return {(x,): stage.tidy(piece.formula.xreplace({marginal.variables[0]: x})) for x in values}, sp.S.One


def through_count(stage: Stage, subject: sp.Expr, summary: str) -> list[Work]:
    """The steps to a summary of a function of a count, or from single probabilities; none if it was found otherwise."""
    method = next((one for one in stage.records(ThroughCount) if one.subject == subject), None)
    if method is None:
        if not any(one.count == subject for one in stage.records(ByChances)):
            return []
        how = f" one at a time, going so far out that the rest cannot change the {summary}."
        return [Note("Find the probabilities of the values of ", subject, how, title="Probabilities of a count")]
    words: list[Word] = [subject]
    if not method.direction:
        words += [" may take one value at several values of ", method.count, ". Add up their probabilities, "]
        words += [f"going so far out that the rest cannot change the {summary}."]
    else:
        words += [" rises with " if method.direction > 0 else " falls as ", method.count]
        words += [
            "" if method.direction > 0 else " rises",
            ", so each of its values has the probability of one value of ",
        ]
        words += [method.count, f". Find the {summary} among those"]
        words += ["." if method.direction > 0 else ", taking them from the greatest down."]
    return [*optional(stage.memory, shown(stage, (method.count,))), Note(*words, title="Function of a count")]


def mode(stage: Stage, found: Answer, *subjects: sp.Expr) -> Steps:
    if steps := through_count(stage, subjects[0], "mode"):
        yield from steps
        return
    if len(subjects) > 2:
        yield from weight_steps(stage, keep=subjects)
        how = "Take the combination of values whose joint probability is greatest."
        if stage.records(Maximized):
            how += " To find it, remove these variables in turn too, with a maximum in place of the sum."
        yield Note(how, title="Mode")
        return
    yield from shown(stage, subjects)
    if curve := _curve(stage, subjects):
        yield from _peak(stage, stage.ask(Ask.DENSITY, *subjects), curve, found, "Mode")
        return
    yield Note(
        "Take the most probable value."
        if stage.is_finite(subjects)
        else "Take the value at which the distribution is highest.",
        title="Mode",
    )
    if (stage.size(subjects) or 0) > MOST_ROWS and isinstance(found, Values) and all(x.is_Integer for x in found.exact):
        values = (found.exact[0] - 1, found.exact[0], found.exact[-1] + 1)
        yield from optional(stage.memory, _chances(stage, subjects[0], [(sp.Eq, x) for x in values]))


def _peak(stage: Stage, asked: sp.Expr, curve: Marginal, found: Answer, title: str) -> Steps:
    (x,), (piece,) = curve.variables, curve.pieces
    shape, facts = kernel(piece.formula, [x]), stage.facts.within_all(ranges(curve, piece))
    kinks = (Choice, sp.Abs, sp.Max, sp.Min, sp.Integral, sp.Sum)
    over_data = _slope_over_data(stage, x, with_prior=isinstance(asked, Query))
    has_few_factors = over_data is not None or (shape != 1 and len(sp.Mul.make_args(shape)) <= _MOST_FACTORS)
    if isinstance(found, Values) and has_few_factors and not sp.Tuple(shape, *found.exact).has(*kinks):
        slope = log_slope(shape, x, facts) if over_data is None else over_data
        if not slope.has(sp.Derivative, sp.Subs) and is_short(slope):
            is_inside = {piece.spans[0].low, piece.spans[0].high}.isdisjoint(found.exact)
            yield Note("A function and its logarithm are greatest at the same place.", title=title)
            lines = [Line(Slope(shape, x), "a constant factor drops out"), Line(slope, "differentiate")]
            yield Calculation(Slope(asked, x), lines if over_data is None else lines[1:])
            if not is_inside:
                yield Note("The greatest value is at an end of the range:")
            elif over_data is None and len(found.exact) == 1 and _is_only_root(meaning(slope), x, facts):
                yield equation_steps.vanishing(meaning(slope), x, facts)
            else:
                yield Note("Set this to 0, and take the solution at which the function is greatest:")
            return
    yield Note("Compare the points where the slope changes sign with the ends of the range.", title=title)


def _slope_over_data(stage: Stage, x: sp.Symbol, with_prior: bool) -> sp.Expr | None:
    with suppress(NotRecorded):
        if x in stage.model.owners and not stage.held and stages(stage, (x,)):
            return DensityUpdate(stage.after(()), stage, (x,)).slope(with_prior)
    return None


def _is_only_root(slope: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    equation = equation_steps.cleared(slope, x, facts)
    return equation is not None and sp.degree(meaning(equation.lhs), x) == 1


def likelihood(stage: Stage, subjects: Parts) -> Steps:
    unknowns, start = stage.graph.ordered(subjects), stage.after(())
    if table_of(stage, unknowns):
        yield from BayesTable(start, stage, unknowns).shown()  # of all the data, and not just the last batch
    elif stages(stage, unknowns):
        yield from summed_out(stage, unknowns)
        yield from DensityUpdate(start, stage, unknowns).likelihood_shown()


def mle(stage: Stage, found: Answer, *subjects: sp.Expr) -> Steps:
    function = stage.records(LikelihoodFound)[-1]
    changes = [one for one in stage.records(Reparametrized) if one.parameters == function.subjects != subjects]
    if not changes:
        yield from _maximum(stage, function, found)
        return
    parameters, formulas, estimates = changes[-1].parameters, changes[-1].formulas, changes[-1].estimates
    yield from _maximum(stage, function, listing(estimates, find=found.find))
    if isinstance(estimates, tuple) and len(estimates) == 1:
        yield Calculation(stage.ask(Ask.MLE, *parameters), [Line(stage.tidy(estimates[0]))])
    words = "The estimate of a function is that function of the estimate. Put it into "
    yield Note(words, formulas[0] if len(formulas) == 1 else formulas, ".", title="Invariance")


def _maximum(stage: Stage, function: LikelihoodFound, found: Answer) -> Steps:
    subjects, curve = function.subjects, function.function
    if function.is_fixed_by_data:
        words = "The data single out values at which they have a positive probability. Take the best of those."
        yield Note(words, title="Maximum")
        return
    yield from likelihood(stage, subjects)
    piece = single(curve)
    if len(subjects) == 1 and piece and not piece.spans[0].integer:
        yield from _peak(stage, likely(stage.after(()).of_data(stage, *subjects)), curve, found, "Maximum")
    else:
        yield Note("Take the value with the greatest likelihood.", title="Maximum")


def quantiles(stage: Stage, subject: sp.Expr, levels: dict[sp.Expr, sp.Expr], title: str) -> Steps:
    """`levels` has the quantile at each level."""
    if steps := through_count(stage, subject, title.lower()):
        yield from steps
        return
    plain = stage.graph.opened(subject)
    parts = stage.graph.parts(plain)
    is_shift = (
        len(parts) == 1
        and (plain - parts[0]).is_number
        and ("posterior", parts, stage.observations, stage.held) in stage.memory.shown
    )
    yield from () if is_shift else shown(stage, (subject,))
    if not (curve := _curve(stage, (subject,))):
        yield Note("A quantile is the least value at which the cumulative probability reaches its level.", title=title)
        if bounds := [(relation, x) for x in levels.values() if x.is_Rational for relation in (sp.Lt, sp.Le)]:
            yield from optional(stage.memory, _chances(stage, subject, bounds))
        return
    if len(levels) > 1:
        names = [stage.unused("Ll"), stage.unused("Uu")]
        words = ["Its ends ", names[0], " and ", names[1], " cut off equal tails, so they solve"]
    else:
        names = [stage.unused("mq" if title == "Median" else "qm")]
        words = ["It is the value ", names[0], " that solves"]
    if by_scores := normals.quantiles(stage.distribution(subject), levels, names):
        yield Note("A normal quantile is the mean plus the standard one times the standard deviation.", title=title)
        yield from (*_scores(levels), *by_scores)
        return
    law = stage.distribution(subject).law
    if by_student := _by_student(stage, law, levels, names, title):
        yield from by_student
        return
    if isinstance(law, Named) and all(value.has(Implicit) for value in levels.values()):
        which = [*listed(map(Typed, levels)), " quantiles" if len(levels) > 1 else " quantile"]
        opening = ["Its ends ", *listed(names), " are the "] if len(levels) > 1 else ["It is ", *names, ", the "]
        words = [*opening, *which, f" of this {law.family.book.noun} distribution:"]
    yield Note(*words, title=title)
    (x,), (piece,) = curve.variables, curve.pieces
    by_hand = antiderivative(piece.formula, ranges(curve, piece))
    density = belief(stage, piece.formula if by_hand else stage.ask(Ask.DENSITY, subject))
    for name, (level, value) in zip(names, levels.items(), strict=True):
        end = Called(value, name)
        lines = [Line(Between(*line.value.args[:3], end)) for line in by_hand]
        yield Calculation(
            Area(density, x, piece.spans[0].low, end),
            [*lines, Line(Slot("half", level) if level is sp.S.Half else Typed(level))],
        )


def _scores(levels: dict[sp.Expr, sp.Expr]) -> Steps:
    """The standard normal quantile in decimals, where symbols keep it out of the lines that follow."""
    if any(value.free_symbols for value in levels.values()):
        score = Score(max(max(level, 1 - level) for level in levels))
        yield Calculation(score, [Line(Near(score))])


def _by_student(
    stage: Stage, law: Law | None, levels: dict[sp.Expr, sp.Expr], names: list[sp.Symbol], title: str
) -> list[Work]:
    """Each quantile of a t distribution as its centre and so many times its scale."""
    if not isinstance(law, Named) or law.family.name != "StudentT" or law.arguments[1:] == (0, 1):
        return []
    (freedom, centre, scale), (level, value) = law.arguments, list(levels.items())[-1]
    if not level.is_Rational or level == sp.S.Half or sp.Tuple(*law.arguments, value).free_symbols:
        return []
    score, letter = (value - centre) / scale * sp.sign(2 * level - 1), stage.unused("tq")
    words = (
        "Write ",
        letter,
        " for the ",
        Typed(max(level, 1 - level)),
        " quantile of the standard t distribution with ",
    )
    steps: list[Work] = [Note(*words, freedom, " degrees of freedom.", title=title)]
    steps.append(Calculation(Called(score, letter), [Line(Near(score))]))
    for name, (level, value) in zip(names, levels.items(), strict=True):
        forms = [
            (Slot("centre", centre), Called(score, letter), Slot("scale", scale)),
            map(Near, (centre, score, scale)),
        ]
        lines = [Line(Plus(m, Times(t, s) if 2 * level > 1 else Minus(Times(t, s)))) for m, t, s in forms]
        steps.append(Calculation(Called(value, name), lines))
    return steps


def hdi(stage: Stage, found: Answer, subject: sp.Expr, level: sp.Expr) -> Steps:
    if steps := through_count(stage, subject, "highest-density region"):
        yield from steps
        return
    yield from shown(stage, (subject,))
    title, curve = "Highest-density region", _curve(stage, (subject,))
    if not (curve and isinstance(found, Values) and len(found.exact) == 2) or curve.pieces[0].formula.has(Choice):
        how = "Lower a horizontal line through the distribution until the values where it is above the line"
        yield Note(f"{how} have probability at least ", Typed(level), ".", title=title)
        return
    (x,), (piece,) = curve.variables, curve.pieces
    limits, names = (piece.spans[0].low, piece.spans[0].high), (stage.unused("Ll"), stage.unused("Uu"))
    ends = [end if end in limits else Called(end, name) for end, name in zip(found.exact, names, strict=True)]
    tails = dict(zip(((1 - level) / 2, (1 + level) / 2), found.exact, strict=True))
    if by_scores := normals.quantiles(stage.distribution(subject), tails, list(names)):
        yield Note("A normal density is symmetric about its peak, so the region cuts off equal tails.", title=title)
        yield from (*_scores(tails), *by_scores)
        return
    free = [end for end in ends if isinstance(end, Called)]
    if len(free) == 2:
        words = ("The density is equally high at its ends ", names[0], " and ", names[1])
        yield Note(*words, ", and the area between them is ", Typed(level), ":", title=title)
        shape = kernel(piece.formula, [x])
        heights = [shape.xreplace({x: Slot(x.name, end)}) for end in free]
        if shape == 1 or not is_short(shape) or shape.has(sp.Integral, sp.Sum):
            asked = (stage.ask(Ask.DENSITY_AT, sp.Eq(subject, name, evaluate=False)) for name in names)
            heights = [Called(piece.formula.xreplace({x: end}), one) for end, one in zip(free, asked, strict=True)]
        yield Calculation(heights[0], [Line(heights[1], "equal heights")])
    elif free:
        why = "The density is highest at an end of the range, so the region runs from there to the point "
        yield Note(why, free[0], " that solves", title=title)
    density = belief(stage, Called(stage.ask(Ask.DENSITY, subject), stage.ask(Ask.DENSITY, x)))
    yield Calculation(Area(density, x, *ends), [Line(Typed(level), "the area" if len(free) == 2 else "")])


def entropy(stage: Stage, subjects: Parts, value: sp.Expr) -> Steps:
    yield from shown(stage, subjects)
    marginal = stage.distribution(*subjects).marginal
    yield Note("It is minus the mean of the logarithm of the density or mass, in nats.", title="Entropy")
    if piece := single(marginal):
        density = stage.ask(Ask.DENSITY, *subjects)
        total = Minus(over(Times(density, sp.log(density, evaluate=False)), ranges(marginal, piece)))
    elif not marginal.pieces and len(marginal.atoms) <= MOST_TERMS:
        total = Plus(*(Minus(Times(Typed(p), sp.log(Typed(p), evaluate=False))) for p in marginal.atoms.values()))
    else:
        return
    yield Calculation(stage.ask(Ask.ENTROPY, *subjects), [Line(total, "definition"), Line(value, "simplify")])
