"""From an answer to its worked solution."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.exact import long_integers
from exactbayes.derivation import averages, summaries
from exactbayes.derivation.algebra import MOST_EVENTS, Algebra, chance
from exactbayes.derivation.densities import is_short
from exactbayes.derivation.graph import Graph
from exactbayes.derivation.outline import outline
from exactbayes.derivation.regions import Regions
from exactbayes.derivation.situation import Memory, Situation
from exactbayes.derivation.updating import posterior_of, size, stages
from exactbayes.derivation.work import Chain, Letter, Line, Note, Result, Tabulation, Word, Work
from exactbayes.derivation.written import (
    Minus,
    Observed,
    Over,
    Plus,
    Raised,
    Slot,
    Times,
    Tinted,
    Typed,
    agrees,
    meaning,
)
from exactbayes.errors import ExactBayesError
from exactbayes.inference.answering import answer as engine_answer
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values
from exactbayes.model.model import Seen
from exactbayes.model.questions import Ask, Find, Query

Steps = Iterator[Work]


class Tutor:
    """Works the answers of one problem in order, and repeats nothing that it has shown."""

    def __init__(self) -> None:
        self._memory = Memory()
        self._introduced: set[Observed] = set()

    def work(self, answer: Answer) -> list[Work]:
        """The steps, of which the last is the answer. Where the engine cannot give the steps, the answer alone."""
        find, graph = answer.find, Graph(answer.find.model)
        with long_integers():
            situation = Situation(graph, find.observations, self._memory.copy())
            situation.names(find.observations)
            before = situation.memory.copy()
            try:
                steps = list(_remembering(situation, _steps(situation, find.question, answer)))
            except ExactBayesError:
                steps, situation = [], replace(situation, memory=before)
            steps = _concluded(steps, written(situation, find.question), answer)
        self._memory = situation.memory
        return list(self._introducing(steps))

    def _introducing(self, steps: list[Work]) -> Steps:
        used = {letter for step in steps for value in _expressions(step) for letter in value.atoms(Observed)}
        for letter in self._memory.letters.values():
            if letter in used and letter not in self._introduced:
                self._introduced.add(letter)
                yield Letter(letter)
        yield from steps


def _expressions(step: Work) -> list[sp.Basic]:
    match step:
        case Chain():
            words: list[Word] = [step.left, *(line.value for line in step.lines)]
        case Tabulation():
            words = [formula for _, formula in step.columns]
        case Result():
            words = [step.asked]
        case _:
            words = list(getattr(step, "words", ()))
    return [word for word in words if isinstance(word, sp.Basic)]


def _untinted(value: sp.Expr) -> sp.Expr:
    return value.args[0] if isinstance(value, Tinted) else value


def _remembering(situation: Situation, steps: Steps) -> Steps:
    for step in steps:
        if (
            isinstance(step, Chain)
            and step.lines
            and not step.value.has(Query)
            and not any(x.proportional for x in step.lines)
        ):
            situation.memory.values[_untinted(step.left)] = meaning(step.value)
        if not isinstance(step, Chain) or step.lines:
            yield step


def _concluded(steps: list[Work], asked: sp.Expr, answer: Answer) -> list[Work]:
    """The last chain, perhaps with a remark after it, is the answer if it ends in that value."""
    for step in steps[-2:][::-1]:
        if isinstance(step, Chain):
            if isinstance(answer, Value) and meaning(step.value) == answer.exact and _is_about(step, asked):
                step.final = answer
                return steps
            break
    return [*steps, Result(asked, answer, final=True)]


def _is_about(chain: Chain, asked: sp.Expr) -> bool:
    left = _untinted(chain.left)
    return left == asked or (
        isinstance(left, Query) and isinstance(asked, Query) and left.ask is asked.ask is Ask.PROBABILITY
    )


def within(situation: Situation, query: Query) -> Situation:
    return replace(situation.given(query.given), held=query.held) if query.held else situation.given(query.given)


def written(situation: Situation, question: sp.Basic) -> sp.Basic:
    """The question with the observations among what each part of it is given."""
    if not isinstance(question, Query):
        return question.func(*(written(situation, part) for part in question.args)) if question.has(Query) else question
    start, inner = situation.after(()), within(situation, question)
    if question.ask is Ask.EVIDENCE:
        return start.of_data(inner) if inner.observations else question
    if question.ask in (Ask.ARGMIN, Ask.ARGMAX, Ask.SOLVE, Ask.LEAST):
        return Query(question.ask, (written(situation, part) for part in question.subjects))
    if question.ask in (Ask.LIKELIHOOD, Ask.MLE, Ask.BAYES_FACTOR):
        return question
    return inner.ask(question.ask, *question.subjects)


def _steps(situation: Situation, question: sp.Expr, answer: Answer) -> Steps:
    if not isinstance(question, Query):
        yield from _combined(situation, question, answer)
        return
    inner = within(situation, question)
    inner.names(inner.observations)
    if rule := _WHOLE.get(question.ask):
        yield from rule(inner, answer, *question.subjects)
    elif question.ask is Ask.PROBABILITY and not isinstance(answer, Value):
        yield from _by_regions(inner, question.subjects[0], None) or ()
        yield Note("As the free probabilities vary over all that the statements allow,")
    elif isinstance(answer, Value):
        yield from scalar(inner, question.ask, question.subjects, answer.exact)


def scalar(situation: Situation, ask: Ask, subjects: tuple[sp.Basic, ...], value: sp.Expr | None = None) -> Steps:
    """The steps to one number, unless it has been shown. They end in a chain to it, if there is one to give."""
    asked = written(situation, Query(ask, subjects))
    is_goal = value is not None
    if asked in situation.memory.values:
        yield from [Chain(asked, [Line(value, "found above")])] * is_goal
        return
    value = situation.value(ask, *subjects) if value is None else value
    if situation.held:
        yield from _given_a_variable(situation, ask, subjects, value)
    else:
        yield from _SCALARS[ask](situation, value, *subjects)
    if not is_goal and asked not in situation.memory.values:
        yield Chain(asked, [Line(value)])


def _given_a_variable(situation: Situation, ask: Ask, subjects: tuple[sp.Basic, ...], value: sp.Expr) -> Steps:
    if (
        ask in (Ask.MEAN, Ask.VARIANCE)
        and situation.graph.parts(*subjects) == subjects
        and not size(situation, situation.held)
    ):
        yield from posterior_of(situation, subjects)
        yield Chain(
            situation.ask(ask, *subjects),
            averages.by_family(ask, situation.distribution(*subjects), subjects[0], value),
        )


def _by_rule(situation: Situation, left: sp.Expr, rule: sp.Expr, value: sp.Expr, reason: str, title: str = "") -> Steps:
    """Each question in a formula worked out, and then the formula."""
    numbers = {}
    for query in dict.fromkeys(part for part in _outermost(rule)):
        inner = within(situation, query)
        yield from scalar(inner, query.ask, query.subjects)
        numbers[query] = inner.value(query.ask, *query.subjects)
    lines = [Line(written(situation, rule), reason)] * bool(reason)
    substituted = rule.xreplace({query: Slot(f"q{n}", number) for n, (query, number) in enumerate(numbers.items())})
    if not any(number.is_infinite or number.has(sp.Integral) for number in (value, *numbers.values())):
        lines.append(Line(substituted, "substitute"))
    yield from [Note(title=title)] * bool(title)
    yield Chain(left, [*lines, Line(value, "simplify")])


def _outermost(value: sp.Basic) -> Iterator[Query]:
    if isinstance(value, Query):
        yield value
    else:
        for part in value.args:
            yield from _outermost(part)


def _combined(situation: Situation, question: sp.Expr, answer: Answer) -> Steps:
    if isinstance(answer, Value) and question.has(Query):
        yield from _by_rule(situation, written(situation, question), question, answer.exact, "")


def _about_events(situation: Situation, event: Boolean) -> Boolean | None:
    """All that is observed, if that and the event are about named events alone."""
    seen = [one.event for one in situation.observations if isinstance(one, Seen)]
    is_pure = len(seen) == len(situation.observations) and sp.Tuple(event, *seen).free_symbols <= set(
        situation.model.events
    )
    return sp.And(*seen) if is_pure and event.free_symbols else None


def _by_regions(situation: Situation, event: Boolean, value: sp.Expr | None) -> list[Work] | None:
    if (condition := _about_events(situation, event)) is None:
        return None
    statements = situation.graph.statements.around(sp.Tuple(event, condition).free_symbols)
    if len(statements.events) > MOST_EVENTS:
        return None
    regions = Regions(situation, statements)
    chain = regions.chain(situation.chance(event), event, condition)
    if chain is None or (value is not None and not agrees(chain.value, value, situation.facts)):
        return None
    if value is not None:
        chain.lines = [*chain.lines[:-1], Line(value, "simplify")]
    return [*regions.shown(), chain]


def _by_algebra(situation: Situation, event: Boolean, condition: Boolean, value: sp.Expr) -> list[Work] | None:
    statements = situation.graph.statements.around(sp.Tuple(event, condition).free_symbols)
    chains = (
        Algebra(situation, statements).steps(chance(event, condition))
        if len(statements.events) <= MOST_EVENTS
        else None
    )
    if not chains or not agrees(chains[-1].value, value, situation.facts):
        return None
    *first, last = chains
    return [*first, Chain(situation.chance(event), [*last.lines[:-1], Line(value, *last.lines[-1].reason)])]


def _probability(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    graph = situation.graph
    if (condition := _about_events(situation, event)) is None:
        yield from averages.probability(situation, event, value)
        return
    parts = graph.parts(event)
    is_causal = graph.is_network and (
        averages.causes(situation, parts)
        or (stages(situation, parts) and set(parts).isdisjoint(condition.free_symbols))
    )
    if (
        is_causal
        and _is_determined(situation, parts)
        and chance(event, condition)
        not in [chance(x.event, x.cell) for x in graph.statements.items if hasattr(x, "cell")]
    ):
        yield from averages.probability(situation, event, value)
    else:
        steps = _by_algebra(situation, event, condition, value) or _by_regions(situation, event, value)
        yield from steps or [Note("The statements, taken as equations, leave one value for this.")]


def _is_determined(situation: Situation, parts: tuple[sp.Expr, ...]) -> bool:
    try:
        situation.posterior.weigh(keep=parts)
    except ExactBayesError:
        return False
    return True


def _mean(value: sp.Expr) -> Query:
    return Query(Ask.MEAN, [value])


def _variance(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    left, parts = situation.ask(Ask.VARIANCE, subject), situation.graph.parts(subject)
    is_large = situation.observations and size(situation, parts[:1])
    if parts == (subject,) and not is_large and not averages.causes(situation, parts):
        if lines := averages.by_family(Ask.VARIANCE, situation.distribution(subject), subject, value):
            yield from posterior_of(situation, parts)
            yield Note(title="Variance")
            yield Chain(left, lines)
            return
    yield from _by_rule(
        situation, left, Plus(_mean(subject**2), Minus(Raised(_mean(subject), 2))), value, "definition", "Variance"
    )


def _deviation(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    rule = sp.sqrt(Query(Ask.VARIANCE, [subject]))
    yield from _by_rule(situation, situation.ask(Ask.SD, subject), rule, value, "definition")


def _covariance(situation: Situation, value: sp.Expr, first: sp.Expr, second: sp.Expr) -> Steps:
    rule = Plus(_mean(first * second), Minus(Times(_mean(first), _mean(second))))
    yield from _by_rule(
        situation, situation.ask(Ask.COVARIANCE, first, second), rule, value, "definition", "Covariance"
    )


def _correlation(situation: Situation, value: sp.Expr, *pair: sp.Expr) -> Steps:
    rule = Over(Query(Ask.COVARIANCE, pair), sp.sqrt(Times(*(Query(Ask.VARIANCE, [x]) for x in pair))))
    yield from _by_rule(situation, situation.ask(Ask.CORRELATION, *pair), rule, value, "definition", "Correlation")


def _odds(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    asked = Query(Ask.PROBABILITY, [event])
    yield from _by_rule(
        situation,
        situation.ask(Ask.ODDS, event),
        Over(asked, Plus(sp.S.One, Minus(asked))),
        value,
        "definition",
        "Odds",
    )


def _bayes_factor(situation: Situation, value: sp.Expr, *hypotheses: Boolean) -> Steps:
    start, sides = situation.after(()), []
    if not situation.observations:
        return
    for hypothesis in hypotheses:
        before = start.given(hypothesis)
        after = before.after((*before.observations, *situation.observations))
        sides.append(
            (
                start.of_data(situation, hypothesis),
                situation.tidy(after.posterior.normalizer / before.posterior.normalizer),
            )
        )
    unknowns = situation.graph.siblings(situation.graph.parts(*hypotheses))
    if (count := size(situation, unknowns)) and count <= 6:
        yield from posterior_of(situation, unknowns)
    lines = [Line(Over(*(asked for asked, _ in sides)), "definition")]
    numbers = Over(*(Typed(number) for _, number in sides))
    lines += [Line(numbers, "substitute")] * (not value.is_infinite and agrees(numbers, value, situation.facts))
    yield Note("Compare how well the two hypotheses predict the data.", title="Bayes factor")
    yield Chain(Query(Ask.BAYES_FACTOR, hypotheses), [*lines, Line(value, "simplify")])


def _density_at(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    if isinstance(event, sp.Eq) and not event.rhs.free_symbols:
        yield from _distribution(situation, found := situation.distribution(event.lhs), event.lhs)
        yield situation.result(found)
        yield Note("At ", event, ":")


def _density(situation: Situation, value: sp.Expr, *subjects: sp.Expr) -> Steps:
    yield from _distribution(situation, situation.distribution(*subjects), *subjects)


def _quantile(situation: Situation, value: sp.Expr, subject: sp.Expr, level: sp.Expr = sp.S.Half) -> Steps:
    yield from _leading_to(situation, subject)
    yield from summaries.quantiles(situation, subject, {level: value}, "Median" if level is sp.S.Half else "Quantile")


def _leading_to(situation: Situation, *subjects: sp.Expr) -> Steps:
    """The posterior of the unknowns behind something that is not itself updated."""
    parts = situation.graph.parts(*subjects)
    if (unknowns := averages.causes(situation, parts) or parts) != subjects and len(unknowns) <= 2:
        yield from averages.beliefs(situation, unknowns)


def _distribution(situation: Situation, answer: Answer, *subjects: sp.Expr) -> Steps:
    assert isinstance(answer, Distribution)
    graph = situation.graph
    plain = tuple(averages.opened(situation, subject) for subject in subjects)
    parts = graph.parts(*plain)
    unknowns = () if situation.held else averages.causes(situation, parts)
    if unknowns and parts == subjects and len(subjects) == 1:
        yield from averages.predictive(situation, subjects[0], unknowns, answer)
    elif set(parts) == set(subjects):
        yield from posterior_of(situation, subjects, answer)
    else:
        yield from _leading_to(situation, *subjects) if len(parts) <= 2 else outline(situation, parts)
        if set(parts) != set(plain):
            has_density = any(not span.integer for piece in answer.marginal.pieces for span in piece.spans)
            how = "Change variables, with the Jacobian" if has_density else "Add up the outcomes that give each value"
            yield Note(
                how,
                ", integrating out what is left" * (has_density and len(parts) > len(plain)),
                ":",
                title="Transformation",
            )
    situation.memory.is_new("posterior", subjects, situation.observations, situation.held)


def _interval(situation: Situation, answer: Answer, subject: sp.Expr, level: sp.Expr) -> Steps:
    assert isinstance(answer, Values)
    yield from _leading_to(situation, subject)
    levels = dict(zip(((1 - level) / 2, (1 + level) / 2), answer.exact, strict=True))
    yield from summaries.quantiles(situation, subject, levels, "Interval")


def _tie(situation: Situation, answer: Answer, first: Boolean, second: Boolean) -> Steps:
    assert isinstance(answer, Value)
    is_independence = answer.find.question.ask is Ask.INDEPENDENT
    both, each = Query(Ask.PROBABILITY, [first & second]), [Query(Ask.PROBABILITY, [x]) for x in (first, second)]
    test = sp.Eq(both, Times(*each) if is_independence else sp.S.Zero, evaluate=False)
    yield Note(
        f"The events are {answer.find.question.ask} just when ",
        test.func(*(written(situation, x) for x in test.args), evaluate=False),
        ".",
    )
    for query in [both, *each * is_independence] if answer.sides else ():
        if isinstance(situation.answer(query.ask, *query.subjects), Value):
            yield from scalar(situation, query.ask, query.subjects)


def _decision(situation: Situation, answer: Answer, objective: sp.Expr, action: sp.Symbol, allowed: sp.Basic) -> Steps:
    goal = "least" if answer.find.question.ask is Ask.ARGMIN else "greatest"
    parts = situation.graph.parts(*(subject for query in _outermost(objective) for subject in query.subjects))
    if 0 < len(parts) <= 2:
        yield from averages.beliefs(situation, parts)
    if isinstance(allowed, sp.Tuple) and len(allowed) <= 12:
        scores = [
            engine_answer(Find(objective.xreplace({action: one}), situation.model, situation.observations))
            for one in allowed
        ]
        if all(isinstance(score, Value) for score in scores):
            yield Note(f"Work out the objective for each action, and take the {goal}.", title="Decision")
            rows = [
                [one, Typed(score.exact)]
                for one, score in zip(allowed, scores, strict=True)
                if isinstance(score, Value)
            ]
            yield Tabulation([("", action), ("", written(situation, objective))], rows)
        return
    from exactbayes.model.model import Condition

    model = situation.model
    wider = replace(model, symbols=(*model.symbols, action), assumptions=(*model.assumptions, Condition(allowed)))
    score = engine_answer(Find(objective, wider, situation.observations))
    yield Note(f"Find where the objective is {goal}, as a function of ", action, ".", title="Decision")
    if isinstance(score, Value) and is_short(score.exact):
        yield Chain(written(situation, objective), [Line(score.exact)])


def _equation(situation: Situation, answer: Answer, condition: Boolean, symbol: sp.Symbol) -> Steps:
    numbers = {}
    for query in dict.fromkeys(_outermost(condition)):
        inner = within(situation, query)
        yield from scalar(inner, query.ask, query.subjects)
        numbers[query] = inner.value(query.ask, *query.subjects)
    if condition.is_Relational:
        known = condition.func(
            *(situation.tidy(side.xreplace(numbers)) if side.has(Query) else Typed(side) for side in condition.args),
            evaluate=False,
        )
        what = "Solve " if answer.find.question.ask is Ask.SOLVE else "Find the least whole number that makes "
        yield Note(what, known, *(" for ", symbol) if what == "Solve " else (" true",), ":")


def _summary(rule: Callable[..., Steps]) -> Callable[..., Steps]:
    def steps(situation: Situation, answer: Answer, *subjects: sp.Expr) -> Steps:
        yield from _leading_to(situation, *subjects) if len(subjects) <= 2 else ()
        yield from rule(situation, subjects, answer)

    return steps


_SCALARS: dict[Ask, Callable[..., Steps]] = {
    Ask.PROBABILITY: _probability,
    Ask.ODDS: _odds,
    Ask.MEAN: lambda situation, value, subject: averages.mean(situation, subject, value),
    Ask.VARIANCE: _variance,
    Ask.SD: _deviation,
    Ask.COVARIANCE: _covariance,
    Ask.CORRELATION: _correlation,
    Ask.ENTROPY: lambda situation, value, *subjects: summaries.entropy(situation, subjects, value),
    Ask.DENSITY: _density,
    Ask.DENSITY_AT: _density_at,
    Ask.MEDIAN: _quantile,
    Ask.QUANTILE: _quantile,
    Ask.EVIDENCE: lambda situation, value: averages.evidence(situation, value) if situation.observations else iter(()),
    Ask.LIKELIHOOD: lambda situation, value, *subjects: summaries.likelihood(situation, subjects),
    Ask.BAYES_FACTOR: _bayes_factor,
    Ask.MODE: lambda situation, value, *subjects: summaries.shown(situation, subjects),
    Ask.MLE: lambda situation, value, *subjects: summaries.likelihood(situation, subjects),
}
_WHOLE: dict[Ask, Callable[..., Steps]] = {
    Ask.DISTRIBUTION: _distribution,
    Ask.MODE: _summary(summaries.mode),
    Ask.MLE: lambda situation, answer, *subjects: summaries.mle(situation, subjects, answer),
    Ask.INTERVAL: _interval,
    Ask.HDI: lambda situation, answer, subject, level: summaries.hdi(situation, subject, level),
    Ask.INDEPENDENT: _tie,
    Ask.DISJOINT: _tie,
    Ask.ARGMIN: _decision,
    Ask.ARGMAX: _decision,
    Ask.SOLVE: _equation,
    Ask.LEAST: _equation,
}
