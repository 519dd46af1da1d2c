"""The kinds of question. Each is one record: how it is typed, what it takes and gives, its wording and its solver.

The readers, the checker and the printers go by these fields, so a new kind of question needs its record here and the
function that its `solver` names.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import TypeVar

Subject = TypeVar("Subject")


class Takes(Enum):
    """What one argument is."""

    NUMBER = auto()
    EVENT = auto()
    LEVEL = auto()
    """A fixed number from 0 to 1."""
    SYMBOL = auto()
    """An assumed symbol."""
    ACTION = auto()
    """Two subjects: the action's symbol, and a Tuple of actions or a condition on a real one."""
    VALUES = auto()
    """Any number of expressions. A vector or a slice is spread into one subject for each part."""
    EVENTS = auto()
    """Any number of events, joined by `and` into one subject."""
    DATA = auto()
    """What may be seen: variables, draws or slices, as one subject that is a Tuple."""
    VARIABLE = auto()
    """What an answer is a function of: an assumed symbol, a variable, or a formula in one."""
    LAW = auto()
    """A question that gives a distribution. Values stand for the question that asks for theirs."""
    ANSWER = auto()
    """A formula in questions, or a question of any kind. Uncertain values are taken as for a `LAW`."""


class Gives(Enum):
    """What an answer is."""

    NUMBER = auto()
    CHANCE = auto()
    """A probability, unless continuous values were observed."""
    ODDS = auto()
    FUNCTION = auto()
    """A formula in the subjects."""
    DISTRIBUTION = auto()
    OPTIMA = auto()
    """The values at which something is greatest or least; usually there is one."""
    SOLUTIONS = auto()
    INTERVAL = auto()
    TRUTH = auto()

    @property
    def is_listed(self) -> bool:
        """Whether it may be several values."""
        return self in (Gives.OPTIMA, Gives.SOLUTIONS, Gives.INTERVAL)

    @property
    def stands_alone(self) -> bool:
        """Whether it can be no part of a formula."""
        return self in (Gives.DISTRIBUTION, Gives.INTERVAL, Gives.TRUTH)


@dataclass(frozen=True)
class Question:
    word: str
    takes: tuple[Takes, ...]
    gives: Gives
    solver: str
    """A function in `inference.questions`, by name, so that start-up loads only the solvers that a file needs."""
    example: str = ""
    """Empty for one that is not typed by its `word`."""
    task: str = ""
    """The question as an instruction. It may hold {subjects}, {0}, {1}, {percent} for the level, {given}, {posterior}
    and the other fields of `task_wording`. If it is empty, the question is set as a formula."""
    task_after_data: str = ""
    """The instruction, for one that is set as a formula only before anything is observed."""
    letter: str = ""
    """What a book writes in place of the word. `p` gives way to another letter where a variable has that name."""
    has_cases: bool = False
    """Whether there may be another answer where a proviso fails. Otherwise there is none, but at single points."""
    of_data: bool = False
    """Whether it is about the data, so that it is not written as given them."""
    of_variables: bool = False
    """Whether it may be asked of variables in place of its events."""
    at_a_point: str = ""
    """The word of the question that it becomes when it is given equations in place of its values."""
    states_law: bool = False
    """Whether its answer is the subjects' distribution, so that any way of stating that distribution will do."""
    typed_as: str = ""
    """The word that is typed for it, if that is another question's."""
    yields: bool = False
    """Whether its word is built in only where a file does not define that name."""
    ignores_data: bool = False
    """Whether its answer is the same whatever was observed."""
    of_answers: bool = False
    """Whether it is about the answers to the questions in its subjects, so that its solver works those out itself."""
    is_arranged: bool = False
    """Whether its solver gives the answer a book's form, which is then kept though another may be shorter."""
    variants: tuple[str, ...] = ()
    """The words of the questions that it becomes, so as to give what its first subject gives."""


_NUMBER, _EVENT, _LEVEL, _VALUES, _EVENTS = Takes.NUMBER, Takes.EVENT, Takes.LEVEL, Takes.VALUES, Takes.EVENTS
_TO_A_LIMIT = "Find the limit of {0} as {approach}."
_OF_A_LIMIT = (Takes.ANSWER, Takes.VARIABLE, _NUMBER)


class Ask(StrEnum):
    """A member is its word, and holds its `record`."""

    record: Question

    def __new__(cls, record: Question) -> Ask:
        member = str.__new__(cls, record.word)
        member._value_ = record.word
        member.record = record
        return member

    DISTRIBUTION = Question(
        "distribution",
        (_VALUES,),
        Gives.DISTRIBUTION,
        "distributions.distribution",
        task="Find the {joint}{posterior}distribution of {subjects}{given}.",
        states_law=True,
    )
    DENSITY = Question(
        "density",
        (_VALUES,),
        Gives.FUNCTION,
        "distributions.density",
        "density(x)",
        "Find the {joint}{posterior}density of {subjects}{given}.",
        at_a_point="density_at",
        letter="p",
        states_law=True,
    )
    DENSITY_AT = Question("density_at", (_EVENTS,), Gives.NUMBER, "chances.density_at", letter="p", typed_as="density")
    LIKELIHOOD = Question(
        "likelihood",
        (_VALUES,),
        Gives.FUNCTION,
        "distributions.likelihood",
        "likelihood(x)",
        "Find the likelihood function of {subjects}{given}.",
        letter="L",
        of_data=True,
    )

    PRIOR = Question(
        "prior",
        (_VALUES,),
        Gives.DISTRIBUTION,
        "prior_laws.prior",
        "prior(x)",
        "Find the {joint}prior distribution of {subjects}{given}.",
        yields=True,
        ignores_data=True,
    )
    NORMAL_APPROXIMATION = Question(
        "normal_approximation",
        (_VALUES,),
        Gives.DISTRIBUTION,
        "approximations.normal_approximation",
        "normal_approximation(x)",
        "Find the normal approximation to the {joint}{posterior}distribution of {subjects}{given}.",
        has_cases=True,
        yields=True,
    )
    INFORMATION = Question(
        "information",
        (Takes.DATA, _VALUES),
        Gives.FUNCTION,
        "informations.information",
        "information(x, p)",
        "Find the Fisher information about {others} in {0}{given}.",
        yields=True,
        ignores_data=True,
    )

    PROBABILITY = Question(
        "P",
        (_EVENTS,),
        Gives.CHANCE,
        "chances.probability",
        "P(x)",
        task_after_data="Find the {posterior}probability {that} {0}{given}.",
    )
    ODDS = Question(
        "odds",
        (_EVENTS,),
        Gives.ODDS,
        "chances.odds",
        "odds(x)",
        task_after_data="Find the {posterior}odds {that} {0}{given}.",
    )
    EVIDENCE = Question(
        "evidence",
        (),
        Gives.CHANCE,
        "chances.evidence",
        "evidence",
        "Find the marginal likelihood of the data{given}.",
        letter="p",
        of_data=True,
    )
    BAYES_FACTOR = Question(
        "bayes_factor",
        (_EVENT, _EVENT),
        Gives.NUMBER,
        "chances.bayes_factor",
        "bayes_factor(H = a, H = b)",
        "Find the Bayes factor for {0} against {1}{given}.",
        letter="BF",
    )
    INDEPENDENT = Question(
        "independent",
        (_EVENT, _EVENT),
        Gives.TRUTH,
        "ties.independent",
        "independent(A, B)",
        "Are {subjects} independent{given}?",
        has_cases=True,
        of_variables=True,
    )
    DISJOINT = Question(
        "disjoint", (_EVENT, _EVENT), Gives.TRUTH, "ties.disjoint", "disjoint(A, B)", "Are {subjects} disjoint{given}?"
    )

    MEAN = Question(
        "E", (_NUMBER,), Gives.NUMBER, "moments.mean", "E(x)", task_after_data="Find the {posterior}mean of {0}{given}."
    )
    VARIANCE = Question(
        "Var",
        (_NUMBER,),
        Gives.NUMBER,
        "moments.variance",
        "Var(x)",
        task_after_data="Find the {posterior}variance of {0}{given}.",
    )
    SD = Question(
        "SD",
        (_NUMBER,),
        Gives.NUMBER,
        "moments.deviation",
        "SD(x)",
        task_after_data="Find the {posterior}standard deviation of {0}{given}.",
    )
    COVARIANCE = Question(
        "Cov",
        (_NUMBER, _NUMBER),
        Gives.NUMBER,
        "moments.covariance",
        "Cov(x, y)",
        task_after_data="Find the {posterior}covariance of {subjects}{given}.",
    )
    CORRELATION = Question(
        "Corr",
        (_NUMBER, _NUMBER),
        Gives.NUMBER,
        "moments.correlation",
        "Corr(x, y)",
        task_after_data="Find the {posterior}correlation of {subjects}{given}.",
    )

    ENTROPY = Question(
        "entropy",
        (_VALUES,),
        Gives.NUMBER,
        "summarizing.entropy",
        "entropy(x)",
        "Find the {posterior}entropy of {subjects}{given}.",
        letter="H",
        has_cases=True,
    )
    MODE = Question(
        "mode",
        (_VALUES,),
        Gives.OPTIMA,
        "summarizing.mode",
        "mode(x)",
        "Find the {posterior}mode of {subjects}{given}.",
        has_cases=True,
    )
    MEDIAN = Question(
        "median",
        (_NUMBER,),
        Gives.NUMBER,
        "summarizing.quantile",
        "median(x)",
        "Find the {posterior}median of {subjects}{given}.",
        has_cases=True,
    )
    QUANTILE = Question(
        "quantile",
        (_NUMBER, _LEVEL),
        Gives.NUMBER,
        "summarizing.quantile",
        "quantile(x, 0.9)",
        "Find the {1} {posterior}quantile of {0}{given}.",
        has_cases=True,
    )
    INTERVAL = Question(
        "interval",
        (_NUMBER, _LEVEL),
        Gives.INTERVAL,
        "summarizing.interval",
        "interval(x, 95%)",
        "Find the {percent} equal-tailed {posterior}interval for {0}{given}.",
        has_cases=True,
    )
    HDI = Question(
        "hdi",
        (_NUMBER, _LEVEL),
        Gives.INTERVAL,
        "summarizing.hdi",
        "hdi(x, 95%)",
        "Find the {percent} highest-density {posterior}region for {0}{given}.",
        letter="HDI",
        has_cases=True,
    )
    MLE = Question(
        "mle",
        (_VALUES,),
        Gives.OPTIMA,
        "mle.mle",
        "mle(x)",
        "Find the maximum likelihood estimate of {subjects}{given}.",
        letter="MLE",
        has_cases=True,
        of_data=True,
    )

    KL = Question(
        "KL",
        (Takes.LAW, Takes.LAW),
        Gives.NUMBER,
        "divergences.divergence",
        "KL(x, y)",
        "Find the Kullback-Leibler divergence of {0} from {1}.",
        has_cases=True,
        yields=True,
        of_answers=True,
    )
    DERIVATIVE = Question(
        "derivative",
        (_NUMBER, Takes.VARIABLE),
        Gives.FUNCTION,
        "derivatives.derivative",
        "derivative(E(x), p)",
        is_arranged=True,
        has_cases=True,
        yields=True,
        of_answers=True,
    )
    LIMIT = Question(
        "limit",
        _OF_A_LIMIT,
        Gives.NUMBER,
        "approaches.limit",
        "limit(E(x), p, 0)",
        _TO_A_LIMIT,
        has_cases=True,
        yields=True,
        of_answers=True,
        variants=("limit_of_law", "limit_of_interval"),
    )
    LIMIT_OF_LAW = Question(
        "limit_of_law",
        _OF_A_LIMIT,
        Gives.DISTRIBUTION,
        "approaches.limit_of_law",
        task=_TO_A_LIMIT,
        has_cases=True,
        typed_as="limit",
        of_answers=True,
    )
    LIMIT_OF_INTERVAL = Question(
        "limit_of_interval",
        _OF_A_LIMIT,
        Gives.INTERVAL,
        "approaches.limit_of_interval",
        task=_TO_A_LIMIT,
        has_cases=True,
        typed_as="limit",
        of_answers=True,
    )

    ARGMIN = Question(
        "argmin",
        (_NUMBER, Takes.ACTION),
        Gives.OPTIMA,
        "actions.argmin",
        "argmin(E(abs(x - d)), d)",
        "Find the {action} that minimizes {0}.",
        has_cases=True,
    )
    ARGMAX = Question(
        "argmax",
        (_NUMBER, Takes.ACTION),
        Gives.OPTIMA,
        "actions.argmax",
        "argmax(P(x = d), d in {1, 2, 3})",
        "Find the {action} that maximizes {0}.",
        has_cases=True,
    )
    SOLVE = Question(
        "solve",
        (_EVENT, Takes.SYMBOL),
        Gives.SOLUTIONS,
        "unknown_symbols.sought",
        "solve(P(A | B) = 0.9, p)",
        "For which {1} is {0}?",
        has_cases=True,
    )
    LEAST = Question(
        "least",
        (_EVENT, Takes.SYMBOL),
        Gives.NUMBER,
        "unknown_symbols.sought",
        "least(SD(x) < 0.1, n)",
        "Find the least {1} for which {0}.",
        has_cases=True,
    )

    @property
    def gives(self) -> Gives:
        return self.record.gives

    @property
    def is_about_a_symbol(self) -> bool:
        """Whether it looks for a symbol's or an action's value. Its conditions belong to the questions inside it."""
        return not {Takes.SYMBOL, Takes.ACTION}.isdisjoint(self.record.takes)

    def level_among(self, subjects: Sequence[Subject]) -> Subject | None:
        """The subject that is a level, if it takes one."""
        return dict(zip(self.record.takes, subjects, strict=False)).get(Takes.LEVEL)


ASKS: dict[str, Ask] = {ask.value: ask for ask in Ask}
