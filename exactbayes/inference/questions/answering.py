"""From a question to its answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice, Label
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.errors import Unsupported, located
from exactbayes.inference.bayes.atoms import with_distinct_atoms
from exactbayes.inference.bayes.completion import Undetermined
from exactbayes.inference.bayes.conditioning import Merger, adopt, at_each, holding, listed_values
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.totals import no_value
from exactbayes.inference.bayes.validation import validated
from exactbayes.inference.grounding.supports import assumed
from exactbayes.inference.questions.scalars import is_reciprocal, prior_law, scalar
from exactbayes.inference.questions.special_cases import completed, holes, remaining, zeros
from exactbayes.model.answers import Answer, Distribution, Marginal, Piece, Value, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named, transformed
from exactbayes.model.model import Condition, Model, Observation
from exactbayes.model.questions import Find, Query, questions_in


def answer(find: Find) -> Answer:
    ask = find.question.ask if isinstance(find.question, Query) else None
    with located(find.place), long_integers(), limits.within_depth():
        if ask in (Ask.SOLVE, Ask.LEAST):
            from exactbayes.inference.questions.searching import searched

            return searched(find, _by_formulas)
        if ask in (Ask.ARGMIN, Ask.ARGMAX):
            from exactbayes.inference.questions.losses import decided

            return decided(find, _by_formulas)
        return completed(_by_formulas(find), _by_formulas)


def _by_formulas(find: Find) -> Answer:
    with located(find.place):
        model, provisos = validated(find.model, find.observations, find.question)
        if not _asks_for_a_stated_symbol(find):
            with suppress(Undetermined):
                return Asker(find, Posterior(model, find.observations), provisos).answer()
        from exactbayes.inference import events  # most models have no events

        return events.answer(find)


def _asks_for_a_stated_symbol(find: Find) -> bool:
    """As `find x` does after `P(A) = x`: the given probabilities may fix it."""
    stated = (statement.holds for statement in find.model.statements if isinstance(statement, Condition))
    symbols = find.question.free_symbols.intersection(find.model.symbols)
    return not find.question.has(Query) and any(holds.free_symbols & symbols for holds in stated)


def check_observations(model: Model, observations: tuple[Observation, ...]) -> None:
    """Refuse a faulty model or impossible data that no question has met."""
    with long_integers(), limits.within_depth():
        posterior = Posterior(validated(model, observations, sp.S.One)[0], observations)
        try:
            if not posterior.is_possible:
                _ = posterior.normalizer
        except Unsupported:  # nothing was asked of it
            return


class Asker:
    """Modules that only some questions need are imported when they do: start-up is most of a run."""

    def __init__(self, find: Find, posterior: Posterior, provisos: list[sp.Basic]) -> None:
        self.find = find
        self.posterior = posterior
        self.model_provisos = provisos
        self.names: dict[sp.Basic, sp.Basic] = {}

    def answer(self) -> Answer:
        question = self.find.question
        if not (isinstance(question, Query) and (rule := ANSWERS.get(question.ask))):
            return self.value(question)
        if question.ask is Ask.DISTRIBUTION and (merged := self.by_cases(question)):
            return merged
        outer = self.posterior
        self.posterior, names = holding(outer.given(scalar(question.given, outer)), question.held)
        self.names = {name: outer.constant(part) for name, part in names.items()}
        return rule(self, *question.subjects)

    def value(self, question: sp.Basic) -> Answer:
        """Provisos leave out a case that has no value, and the zeros of a divisor that has cancelled."""
        exact, posterior = self.scalar(question), self.posterior
        while isinstance(exact, Choice) and sp.nan in exact.args[1:]:
            condition, then, otherwise = exact.args
            posterior.require(~condition if then is sp.nan else condition)
            exact = otherwise if then is sp.nan else then
        exact = self.tidied(exact)
        known = (posterior.facts, posterior.model.symbols)
        if vanishing := zeros(posterior.divisors, *known):
            plain = list(holes(exact, *known))
            posterior.require(sp.And(*(~equation for equation in vanishing if equation not in plain)))
        return self.made(Value, exact=exact)

    def by_cases(self, query: Query) -> Answer | None:
        if not query.held or not (listed := listed_values(self.posterior.given(query.given), query.held)):
            return None
        finds = (replace(self.find, question=part) for part in at_each(query, *listed))
        each = [found for find in finds if isinstance(found := answer(find), Distribution)]
        merger = Merger(self.posterior.constant(listed[0]), listed[1])
        if (marginal := merger.marginal([found.marginal for found in each])) is None:
            return None
        provisos = tuple(dict.fromkeys(proviso for found in each for proviso in found.provisos))
        shared = (fact for fact in each[0].facts.conditions if all(fact in found.facts.conditions for found in each))
        law, facts = merger.law([found.law for found in each]), Facts(tuple(shared))
        return Distribution(marginal, law, find=self.find, facts=facts, provisos=provisos, remarks=each[0].remarks)

    def scalar(self, question: sp.Basic) -> sp.Basic:
        return self.posterior.constant(scalar(question, self.posterior))

    def tidied(self, value: sp.Basic) -> sp.Basic:
        if isinstance(value, sp.Tuple):
            return sp.Tuple(*map(self.tidied, value))
        if value.has(sp.nan, sp.zoo, sp.I) or value is NO_VALUE:
            raise no_value()
        return tidy(value, self.posterior.facts).xreplace(self.names)

    def made(self, kind: Callable[..., Answer], **fields: Any) -> Answer:
        posterior = self.posterior
        provisos = (proviso.xreplace(self.names) for proviso in (*self.model_provisos, *posterior.provisos))
        facts = replace(posterior.facts, conditions=tuple(c.xreplace(self.names) for c in posterior.facts.conditions))
        needed = strongest(list(dict.fromkeys(provisos)), self.find.model)
        return kind(find=self.find, facts=facts, provisos=needed, remarks=self.find.model.remarks, **fields)

    def listed(self, found: tuple[sp.Basic, ...] | Span) -> Answer:
        if isinstance(found, Span):
            return self.made(listing, found=replace(found, low=self.tidied(found.low), high=self.tidied(found.high)))
        return self.made(Values, exact=tuple(map(self.tidied, found)))

    def marginal(self, *subjects: sp.Expr) -> Marginal:
        return self.posterior.marginal(*(scalar(subject, self.posterior) for subject in subjects))

    def distribution(self, *subjects: sp.Expr) -> Answer:
        from exactbayes.inference.naming.recognize import normalized, recognize

        masses = self.posterior.masses(*(scalar(subject, self.posterior) for subject in subjects))
        weighed, may_coincide = with_distinct_atoms(masses, self.posterior.facts)
        prior = prior_law(self.posterior, subjects)
        marginal = normalized(weighed, self.posterior.facts)
        law, described = recognize(marginal, self.posterior.facts, prior), None
        if marginal.pieces and not law:
            from exactbayes.inference.naming.compounds import compound

            described = compound(weighed, self.posterior.facts, prior)
        if names := self.names:
            atoms = {
                tuple(v.xreplace(names) for v in key): mass.xreplace(names) for key, mass in marginal.atoms.items()
            }
            pieces = (
                Piece(p.formula.xreplace(names), tuple(s.substituted(names) for s in p.spans)) for p in marginal.pieces
            )
            marginal = replace(marginal, atoms=atoms, pieces=tuple(pieces))
            renamed = law and transformed(law, lambda argument: argument.xreplace(names))
            law = renamed if isinstance(renamed, Named) else None
        renamed = described and transformed(described, lambda argument: argument.xreplace(names))
        found = self.made(Distribution, marginal=marginal, law=law, compound=renamed)
        if may_coincide:
            return replace(found, remarks=(*found.remarks, "Where two values are equal, their probabilities add up."))
        return found

    def mode(self, *subjects: sp.Expr) -> Answer:
        from exactbayes.inference.bayes.max_product import most_likely
        from exactbayes.inference.summaries.modes import modes

        if len(subjects) > 1 and (paths := most_likely(self.posterior, subjects)):
            return self.listed(paths)
        return self.listed(modes(self.marginal(*subjects), self.posterior.facts, self.posterior.provisos))

    def mle(self, *subjects: sp.Expr) -> Answer:
        from exactbayes.inference.questions.mle import mle

        return self.listed(mle(self.posterior, tuple(scalar(subject, self.posterior) for subject in subjects)))

    def interval(self, subject: sp.Expr, level: sp.Expr) -> Answer:
        from exactbayes.inference.summaries.quantiles import check_level, quantile

        marginal = self.posterior.masses(scalar(subject, self.posterior))
        known = (self.posterior.facts, self.posterior.provisos)
        check_level(level, *known)
        return self.listed(tuple(quantile(marginal, (1 + side * level) / 2, *known) for side in (-1, 1)))

    def hdi(self, subject: sp.Expr, level: sp.Expr) -> Answer:
        from exactbayes.inference.summaries.hdi import hdi

        return self.listed(hdi(self.marginal(subject), level, self.posterior.facts, self.posterior.provisos))

    def independent(self, first: sp.Basic, second: sp.Basic) -> Answer:
        if not isinstance(first, sp.Expr):
            return self.verdict(_chance(first & second), _chance(first) * _chance(second))
        from exactbayes.inference.bayes.independence import independence

        word, sides = independence(self.posterior, first, second)
        return self.made(Value, exact=Label(word), sides=sides)

    def disjoint(self, first: sp.Basic, second: sp.Basic) -> Answer:
        return self.verdict(_chance(first & second), sp.S.Zero)

    def verdict(self, *sides: sp.Expr) -> Answer:
        left, right = (self.tidied(self.scalar(side)) for side in sides)
        facts = self.posterior.facts
        equal = compare(left, right, facts).equal
        if not equal and (left - right).free_symbols:
            word = "false" if facts.holds(sp.Ne(tidy(left - right, facts), 0)) else "open"
        elif equal is None:
            raise Unsupported("the two sides could be proven neither equal nor different", "Ask for each of them.")
        else:
            word = "true" if equal else "false"
        return self.made(Value, exact=Label(word), sides=tuple(zip(sides, (left, right), strict=True)))

    def best_action(self, objective: sp.Expr, action: sp.Symbol, allowed: sp.Basic, least: bool) -> Answer:
        from exactbayes.inference.summaries.decisions import optimizers

        if isinstance(allowed, sp.Tuple):
            scores = [self.tidied(self.scalar(objective.xreplace({action: choice}))) for choice in allowed]
            return self.listed(best_of(tuple(allowed), scores, self.posterior, least))
        inner = Posterior(self.posterior.model.assuming(allowed, symbols=[action]), self.posterior.observations)
        score = inner.constant(scalar(objective, inner))
        on_action = [proviso for proviso in inner.provisos if action in proviso.free_symbols]
        if on_action:
            raise Unsupported("the objective exists for only some actions", f"Restrict them: `{action} in [0, 1]`.")
        inner.facts = replace(inner.facts, conditions=tuple(c for c in inner.facts.conditions if not c.has(action)))
        adopt(self.posterior, inner, {})
        return self.listed(optimizers(score, action, allowed, self.posterior.facts, least, self.posterior.provisos))

    def solve(self, equation: sp.Basic, symbol: sp.Symbol) -> Answer:
        from exactbayes.inference.summaries.equations import solve

        condition = self.about(equation, symbol)
        return self.listed(solve(condition, symbol, self.posterior.facts, self.posterior.provisos))

    def least(self, condition: sp.Basic, symbol: sp.Symbol) -> Answer:
        from exactbayes.inference.summaries.equations import least

        condition = self.about(condition, symbol)
        found = least(condition, symbol, self.posterior.facts, self.posterior.provisos)
        return self.made(Value, exact=self.tidied(found))

    def about(self, condition: sp.Basic, symbol: sp.Symbol) -> sp.Basic:
        """A condition on the symbol alone. Where the results need something of it, the other cases are solved too."""
        from exactbayes.inference.summaries.equations import with_results

        def is_own(proviso: sp.Basic) -> bool:
            return bool(proviso.has(symbol))

        questions, posterior = sp.Tuple(*questions_in(condition)), self.posterior
        results = self.scalar(questions)
        own = list(filter(is_own, posterior.provisos))
        posterior.divisors += [self.scalar(part.base) for part in condition.find(is_reciprocal)]
        known = (posterior.facts, [symbol])
        special = (*holes(results, *known), *zeros((*posterior.divisors, *posterior.normalizers), *known))
        own = list(dict.fromkeys((*own, *(~equation for equation in special))))
        cases = [sp.And(*own, with_results(condition, dict(zip(questions, results, strict=True))))]
        find = replace(self.find, question=questions, model=posterior.model)
        for case in remaining(find, own, _by_formulas, is_own):
            if not isinstance(case.answer, Value):
                raise Unsupported(f"the question cannot be answered for every {symbol}", "Narrow its `assume`.")
            met = with_results(condition, dict(zip(questions, case.answer.exact, strict=True)))
            cases.append(sp.And(*case.conditions, *filter(is_own, case.answer.provisos), met))
            posterior.provisos += [proviso for proviso in case.answer.provisos if not is_own(proviso)]
        posterior.facts = Facts(tuple(fact for fact in posterior.facts.conditions if fact not in own))
        posterior.provisos[:] = [proviso for proviso in posterior.provisos if not is_own(proviso)]
        self.model_provisos = [proviso for proviso in self.model_provisos if not is_own(proviso)]
        return sp.Or(*cases)


def _chance(event: sp.Basic) -> Query:
    return Query(Ask.PROBABILITY, [event])


def best_of(
    choices: tuple[sp.Expr, ...], scores: list[sp.Expr], posterior: Posterior, least: bool
) -> tuple[sp.Expr, ...]:
    facts = posterior.facts
    best = [0]
    for position, score in enumerate(scores[1:], 1):
        leader = scores[best[0]]
        if score == leader or (not (score.is_infinite or leader.is_infinite) and compare(score, leader, facts).equal):
            best.append(position)
        elif (better := facts.holds(score < leader if least else score > leader)) is None or (
            not better and not facts.holds(sp.Ne(score, leader))
        ):
            raise Unsupported("which action is best depends on the symbols", "Narrow their `assume`, or use `solve`.")
        elif better:
            best = [position]
    found = [choices[position] for position in best]
    return tuple(sorted(found) if all(choice.is_Rational for choice in found) else found)


def strongest(provisos: list[sp.Basic], model: Model) -> tuple[sp.Basic, ...]:
    """Without those that the others imply."""
    for proviso in list(provisos):
        others = [other for other in provisos if other != proviso]
        if assumed(model).given(*others).holds(proviso):
            provisos = others
    return tuple(provisos)


ANSWERS: dict[Ask, Callable[..., Answer]] = {
    Ask.DISTRIBUTION: Asker.distribution,
    Ask.MODE: Asker.mode,
    Ask.MLE: Asker.mle,
    Ask.INTERVAL: Asker.interval,
    Ask.HDI: Asker.hdi,
    Ask.INDEPENDENT: Asker.independent,
    Ask.DISJOINT: Asker.disjoint,
    Ask.ARGMIN: lambda asker, *subjects: asker.best_action(*subjects, least=True),
    Ask.ARGMAX: lambda asker, *subjects: asker.best_action(*subjects, least=False),
    Ask.SOLVE: Asker.solve,
    Ask.LEAST: Asker.least,
}
