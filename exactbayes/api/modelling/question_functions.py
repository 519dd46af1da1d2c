"""Questions that have not been asked yet. They combine by arithmetic, and compare to give statements.

Each function here is also a method of `Given`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import sympy as sp

from exactbayes.api.modelling.posing import decision, posed
from exactbayes.api.modelling.terms import Event, Term
from exactbayes.api.values.operands import Conditions, EventLike, Number, Value
from exactbayes.model.asks import Ask

Objective = Number | Callable[[Term], Number]


def P(event: EventLike, *others: EventLike, given: Conditions = None) -> Term:
    """The probability of an event: `P(A)`, `P(A & ~B)`, `P(A, given=B)`."""
    return posed(Ask.PROBABILITY, event, *others, given=given)


def odds(event: EventLike, *others: EventLike, given: Conditions = None) -> Term:
    """The odds in favour of an event."""
    return posed(Ask.ODDS, event, *others, given=given)


def E(x: Number, given: Conditions = None) -> Term:
    """The mean, also of a vector or matrix. Given an event it is a number; given a variable, a function of it."""
    return posed(Ask.MEAN, x, given=given)


def Var(x: Number, given: Conditions = None) -> Term:
    """The variance; of a vector, the matrix of covariances."""
    return posed(Ask.VARIANCE, x, given=given)


def SD(x: Number, given: Conditions = None) -> Term:
    """The standard deviation."""
    return posed(Ask.SD, x, given=given)


def Cov(x: Number, y: Number, given: Conditions = None) -> Term:
    """The covariance."""
    return posed(Ask.COVARIANCE, x, y, given=given)


def Corr(x: Number, y: Number, given: Conditions = None) -> Term:
    """The correlation."""
    return posed(Ask.CORRELATION, x, y, given=given)


def median(x: Number, given: Conditions = None) -> Term:
    """The least value whose CDF reaches 1/2. Of a slice or a vector it is the sample's median, a variable."""
    if isinstance(x, Term) and not isinstance(x, Event) and given is None and x._sliced()[1]:
        return x.median()
    return posed(Ask.MEDIAN, x, given=given)


def quantile(x: Number, level: Number, given: Conditions = None) -> Term:
    """The least value whose CDF reaches the level."""
    return posed(Ask.QUANTILE, x, level, given=given)


def interval(x: Number, level: Number = "95%", given: Conditions = None) -> Term:
    """The credible interval with equal tails."""
    return posed(Ask.INTERVAL, x, level, given=given)


def hdi(x: Number, level: Number = "95%", given: Conditions = None) -> Term:
    """The highest-density region, as two ends for each of its pieces."""
    return posed(Ask.HDI, x, level, given=given)


def entropy(*variables: Value, given: Conditions = None) -> Term:
    """The entropy, in nats."""
    return posed(Ask.ENTROPY, *variables, given=given)


def mode(*variables: Value, given: Conditions = None) -> Term:
    """Every value at which the density or mass is greatest."""
    return posed(Ask.MODE, *variables, given=given)


def mle(*variables: Value, given: Conditions = None) -> Term:
    """Every value, within the prior's support, at which the likelihood is greatest."""
    return posed(Ask.MLE, *variables, given=given)


def likelihood(*variables: Value, given: Conditions = None) -> Term:
    """As a question, the likelihood of these variables. In `given(...)`, a likelihood written as a formula."""
    return posed(Ask.LIKELIHOOD, *variables, given=given)


def density(*variables: Value, given: Conditions = None) -> Term:
    """The density or mass as a formula that holds on the support; or at a point, `density(x == "1/3")`."""
    return posed(Ask.DENSITY, *variables, given=given)


def evidence(given: Conditions = None) -> Term:
    """The probability or density of everything observed, perhaps within one model: `evidence(given=H == 1)`."""
    return posed(Ask.EVIDENCE, given=given)


def bayes_factor(first: EventLike, second: EventLike, given: Conditions = None) -> Term:
    """The posterior odds of two events over their prior odds."""
    return posed(Ask.BAYES_FACTOR, first, second, given=given)


def prior(*variables: Value, given: Conditions = None) -> Term:
    """The distribution before anything is observed. An improper one is known up to a constant."""
    return posed(Ask.PRIOR, *variables, given=given)


def normal_approximation(*variables: Value, given: Conditions = None) -> Term:
    """The normal distribution at the mode of their posterior, with the curvature there."""
    return posed(Ask.NORMAL_APPROXIMATION, *variables, given=given)


def information(data: Value, *parameters: Value, given: Conditions = None) -> Term:
    """The expected Fisher information in a variable, a draw or a slice; about several parameters, its matrix."""
    return posed(Ask.INFORMATION, data, *parameters, given=given)


def KL(first: Value, second: Value, given: Conditions = None) -> Term:
    """The divergence E log(p/q) under the first, in nats. Each is a variable, or a question such as `prior(x)`."""
    return posed(Ask.KL, first, second, given=given)


def derivative(formula: Number, variable: Number, given: Conditions = None) -> Term:
    """The derivative of a formula or of an answer, by a variable or a sympy symbol."""
    return posed(Ask.DERIVATIVE, formula, variable, given=given)


def limit(question: Value, symbol: Number, point: Number, given: Conditions = None) -> Term:
    """The limit of an answer, or of a variable's distribution, as a symbol nears a point from inside its range."""
    return posed(Ask.LIMIT, question, symbol, point, given=given)


def solve_for(equation: EventLike, unknown: sp.Symbol) -> Term:
    """The values of a symbol that make an equation between questions true: `solve_for(P(A) == 0.9, p)`."""
    return posed(Ask.SOLVE, equation, unknown)


def least(condition: EventLike, unknown: sp.Symbol) -> Term:
    """The least whole value of a symbol that meets a condition on questions: `least(SD(theta) < 0.1, n)`."""
    return posed(Ask.LEAST, condition, unknown)


def argmin(
    objective: Objective, action: sp.Symbol | None = None, *, among: Iterable[Number] | sp.Set | None = None
) -> Term:
    """The actions with the least expected loss: `argmin(lambda d: E(abs(theta - d)))`.

    The objective is a function of the action, or holds a sympy symbol that is named as `action`. `among` lists the
    actions, or is a sympy interval; without it they are the real numbers.
    """
    return decision(Ask.ARGMIN, objective, action, among)


def argmax(
    objective: Objective, action: sp.Symbol | None = None, *, among: Iterable[Number] | sp.Set | None = None
) -> Term:
    """The actions with the greatest expected gain. The arguments are those of `argmin`."""
    return decision(Ask.ARGMAX, objective, action, among)
