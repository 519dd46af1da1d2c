"""Questions that have not been asked yet. They combine by arithmetic, and compare to give statements."""

from __future__ import annotations

import inspect

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.api.calling import called
from exactbayes.api.context import assumption
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input
from exactbayes.api.terms import Bar, Event, Term
from exactbayes.api.variables import parameters
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate.names import two_readings
from exactbayes.elaborate.scope import is_event
from exactbayes.errors import AmbiguousArgument, BadSyntax, UndefinedName
from exactbayes.language import lists
from exactbayes.language.question_trees import flattened, is_switch, is_uncertain
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query


class Wording(Intake):
    """Reads the arguments of one question."""

    def __init__(self, ask: Ask, given: Input = None) -> None:
        super().__init__()
        self.ask = ask
        self.conditions = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]

    def before_bar(self, subject: Input) -> Input:
        """In `E(x | A)` the bar can only mean "given"."""
        if not isinstance(subject, Bar):
            return subject
        if isinstance(subject.left, Event):
            return self.unambiguous(subject)
        self.conditions[:0] = subject.right if isinstance(subject.right, tuple) else [subject.right]
        return subject.left

    def unambiguous(self, event: Input) -> Input:
        if isinstance(event, Bar) and not self.conditions:
            raise event.two_readings("P" if self.ask is Ask.DISTRIBUTION else self.ask)
        return event

    def quantity(self, subject: Input) -> sp.Expr:
        return self.number(self.before_bar(subject))

    def spread(self, *subjects: Input) -> list[sp.Expr]:
        """A vector or a slice gives one subject for each item."""
        if any(isinstance(subject, Bar) for subject in subjects[:-1]):
            advice = (
                "Join conditions with `&`, or list them in brackets: `x | (a, b)`. Put the bar after all the subjects."
            )
            raise AmbiguousArgument("what follows this bar and comma may be a condition or a subject", advice)
        found = [part for subject in subjects for part in flattened(self.item(self.before_bar(subject)))]
        if not found:
            raise BadSyntax(f"`{self.ask}` needs something to ask about", "Give it a random variable.")
        return found

    def level(self, given: Input) -> sp.Expr:
        level = self.number(given)
        if self.scope().is_random(level) or (level.is_Number and not 0 <= level <= 1):
            raise BadSyntax("a level is a fixed number between 0 and 1", 'Write, for example, `0.95` or `"95%"`.')
        return level

    def unknown(self, given: Input) -> sp.Symbol:
        if not isinstance(given, sp.Symbol):
            raise UndefinedName(f"`{given}` is not a symbol to solve for", "Build the model on a `sympy.Symbol`.")
        return self.adopt(given)

    def about(self, *subjects: Input) -> Term:
        return self.query(*self.spread(*subjects))

    def query(self, *subjects: sp.Basic) -> Term:
        events: list[Boolean] = []
        held: list[sp.Expr] = []
        for condition in self.conditions:
            value = self.read(condition) if isinstance(condition, Term) else self.event(condition)
            if is_event(value) or is_switch(self.scope(), value):
                events.append(self.as_event(value))
            else:
                held += flattened(value)
        self._check_inner_conditions(subjects, events)
        return Term(Query(self.ask, subjects, sp.And(*events), held), self)

    def _check_inner_conditions(self, subjects: tuple[sp.Basic, ...], events: list[Boolean]) -> None:
        """In E(E(x | t)) a Bernoulli t was surely meant as the variable, but it has been read as an event."""
        if self.ask not in (Ask.MEAN, Ask.VARIANCE, Ask.SD) or is_uncertain(self.scope(), subjects[0]):
            return
        for given in (part for inner in subjects[0].atoms(Query) for part in sp.And.make_args(inner.given)):
            if (
                isinstance(given, sp.Eq)
                and given.rhs == 1
                and given not in events
                and is_switch(self.scope(), given.lhs)
            ):
                raise AmbiguousArgument(
                    f"the inner question is given the event that `{given.lhs}` is 1, so there is nothing to average",
                    f"To be given the variable, define `{given.lhs}` by `Binomial(1, p)`.",
                )


def _of_event(ask: Ask, event: Input, others: tuple[Input, ...], given: Input) -> Term:
    if others:
        cause = f'in `{ask}(A, B)` the comma may mean "and" or "given"'
        raise AmbiguousArgument(cause, two_readings(f"{ask}(A & B)", f"{ask}(A, given=B)"))
    wording = Wording(ask, given)
    return wording.query(wording.event(wording.unambiguous(event)))


def _of_numbers(ask: Ask, given: Input, *subjects: Input) -> Term:
    wording = Wording(ask, given)
    return wording.query(*[wording.quantity(subject) for subject in subjects])


def _at_level(ask: Ask, given: Input, subject: Input, level: Input) -> Term:
    wording = Wording(ask, given)
    return wording.query(wording.quantity(subject), wording.level(level))


def P(event: Input, *others: Input, given: Input = None) -> Term:
    """The probability of an event: `P(A)`, `P(A & ~B)`, `P(A, given=B)`."""
    return _of_event(Ask.PROBABILITY, event, others, given)


def odds(event: Input, *others: Input, given: Input = None) -> Term:
    """The odds in favour of an event."""
    return _of_event(Ask.ODDS, event, others, given)


def E(x: Input, given: Input = None) -> Term:
    """The mean. Given an event it is a number; given a variable, a function of it."""
    return _of_numbers(Ask.MEAN, given, x)


def Var(x: Input, given: Input = None) -> Term:
    """The variance."""
    return _of_numbers(Ask.VARIANCE, given, x)


def SD(x: Input, given: Input = None) -> Term:
    """The standard deviation."""
    return _of_numbers(Ask.SD, given, x)


def Cov(x: Input, y: Input, given: Input = None) -> Term:
    """The covariance."""
    return _of_numbers(Ask.COVARIANCE, given, x, y)


def Corr(x: Input, y: Input, given: Input = None) -> Term:
    """The correlation."""
    return _of_numbers(Ask.CORRELATION, given, x, y)


def median(x: Input, given: Input = None) -> Term:
    """The least value whose CDF reaches 1/2."""
    return _of_numbers(Ask.MEDIAN, given, x)


def quantile(x: Input, level: Input, given: Input = None) -> Term:
    """The least value whose CDF reaches the level."""
    return _at_level(Ask.QUANTILE, given, x, level)


def interval(x: Input, level: Input = "95%", given: Input = None) -> Term:
    """The credible interval with equal tails."""
    return _at_level(Ask.INTERVAL, given, x, level)


def hdi(x: Input, level: Input = "95%", given: Input = None) -> Term:
    """The highest-density region, as two ends for each of its pieces."""
    return _at_level(Ask.HDI, given, x, level)


def entropy(*variables: Input, given: Input = None) -> Term:
    """The entropy, in nats."""
    return Wording(Ask.ENTROPY, given).about(*variables)


def mode(*variables: Input, given: Input = None) -> Term:
    """Every value at which the density or mass is greatest."""
    return Wording(Ask.MODE, given).about(*variables)


def mle(*variables: Input, given: Input = None) -> Term:
    """Every value, within the prior's support, at which the likelihood is greatest."""
    return Wording(Ask.MLE, given).about(*variables)


def likelihood(*variables: Input, given: Input = None) -> Term:
    """As a question, the likelihood of these variables. In `given(...)`, a likelihood written as a formula."""
    return Wording(Ask.LIKELIHOOD, given).about(*variables)


def density(*variables: Input, given: Input = None) -> Term:
    """The density or mass as a formula that holds on the support; or at a point, `density(x == "1/3")`."""
    if not any(isinstance(part, Event) and not isinstance(part, Bar) for part in variables):
        return Wording(Ask.DENSITY, given).about(*variables)
    wording = Wording(Ask.DENSITY_AT, given)
    point = sp.And(*map(wording.event, variables))
    if not all(isinstance(part, sp.Eq) for part in sp.And.make_args(point)):
        raise BadSyntax("a density is taken at a point", "Write `density(x == 0.5)`; for a range, ask `P(...)`.")
    return wording.query(point)


def evidence(given: Input = None) -> Term:
    """The probability or density of everything observed."""
    return Wording(Ask.EVIDENCE, given).query()


def bayes_factor(first: Input, second: Input, given: Input = None) -> Term:
    """The posterior odds of two events over their prior odds."""
    wording = Wording(Ask.BAYES_FACTOR, given)
    return wording.query(wording.event(first), wording.event(second))


def solve_for(equation: Input, unknown: sp.Symbol) -> Term:
    """The values of a symbol that make an equation between questions true: `solve_for(P(A) == 0.9, p)`."""
    wording = Wording(Ask.SOLVE)
    return wording.query(_about_questions(wording, equation), wording.unknown(unknown))


def least(condition: Input, unknown: sp.Symbol) -> Term:
    """The least whole value of a symbol that meets a condition on questions: `least(SD(theta) < 0.1, n)`."""
    wording = Wording(Ask.LEAST)
    return wording.query(_about_questions(wording, condition), wording.unknown(unknown))


def _about_questions(wording: Wording, condition: Input) -> Boolean:
    if isinstance(condition, bool):
        advice = "Compare a question that has not been asked: `P(A) == 0.9`, not `seen.P(A) == 0.9`."
        raise BadSyntax(f"this is Python's {condition}, not a condition", advice)
    return wording.event(condition)


def argmin(objective: Input, action: sp.Symbol | None = None, *, among: Input = None) -> Term:
    """The actions with the least expected loss: `argmin(lambda d: E(abs(theta - d)))`.

    The objective is a function of the action, or holds a sympy symbol that is named as `action`. `among` lists the
    actions, or is a sympy interval; without it they are the real numbers.
    """
    return _decision(Ask.ARGMIN, objective, action, among)


def argmax(objective: Input, action: sp.Symbol | None = None, *, among: Input = None) -> Term:
    """The actions with the greatest expected gain. The arguments are those of `argmin`."""
    return _decision(Ask.ARGMAX, objective, action, among)


def _decision(ask: Ask, objective: Input, action: sp.Symbol | None, among: Input) -> Term:
    wording = Wording(ask)
    if inspect.isroutine(objective) and action is None:
        action = sp.Dummy(parameters(objective)[0])
        objective = called(objective, Term(wording.adopt(action), wording))
    if not isinstance(action, sp.Symbol):
        raise BadSyntax("the action needs a name", f"Write `{ask}(lambda d: E(...), among=[...])`.")
    score, chosen = wording.number(objective), wording.release(action)
    options: sp.Basic = assumption(action)
    if isinstance(among, sp.Set) and not isinstance(among, sp.FiniteSet):
        options &= lists.within(chosen, wording.span(among))
    elif among is not None:
        options = sp.Tuple(*dict.fromkeys(map(wording.scalar, among)))
    if action.is_Dummy and action.name not in wording.names():
        score, chosen, options = sp.Tuple(score, chosen, options).xreplace({chosen: symbol(action.name)})
    return wording.query(score, chosen, options)
