"""The named distributions. Where books disagree about an argument, it must be named."""

from __future__ import annotations

import re

import sympy as sp

from exactbayes.api.distribution import Distribution
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input
from exactbayes.errors import AmbiguousArgument, BadSyntax
from exactbayes.language import lists
from exactbayes.model.spellings import named


class Family(Distribution):
    """A family of the language's, under the name of the subclass."""

    def __init__(self, *arguments: Input, **keywords: Input) -> None:
        intake, name = Intake(), next(kind.__name__ for kind in type(self).__mro__ if Family in kind.__bases__)
        if arguments and isinstance(arguments[0], str) and arguments[0].isidentifier():
            advice = f'Name the variable instead: `rv("{arguments[0]}", {name}(...))`. For a symbol use `sympy.Symbol`.'
            raise BadSyntax("a distribution takes no name", advice)
        if name == "Uniform" and len(arguments) not in (0, 2) and not keywords:
            raise BadSyntax("Uniform takes the two ends of an interval", "For a list write `DiscreteUniform([...])`.")
        if name == "Uniform" and any(intake.item(end) in (sp.oo, -sp.oo) for end in arguments):
            raise BadSyntax("Uniform needs finite ends", "A flat prior is `Density(1, (t, 0, oo), proportional=True)`.")
        positional = [lists.as_tuple(intake.numeric(intake.item(each))) for each in arguments]
        keyed = {
            key: intake.item(each) if key == "count" else lists.as_tuple(intake.numeric(intake.item(each)))
            for key, each in keywords.items()
        }
        try:
            self._state(named(name, positional, keyed), intake)
        except (AmbiguousArgument, BadSyntax) as error:
            error.advice = re.sub(r"(?<=[=|])(failures|trials)", r'"\1"', error.advice).replace("^", "**")
            raise


class Bernoulli(Family):
    """`Bernoulli(p)`: 1 with chance p, else 0."""


class Binomial(Family):
    """`Binomial(n, p)`: the successes in n trials."""


class Poisson(Family):
    """`Poisson(mean)`."""


class Geometric(Family):
    """`Geometric(p, count="failures")`, or `count="trials"`: those up to the first success."""


class NegativeBinomial(Family):
    """`NegativeBinomial(r, p, count="failures")`, or `count="trials"`: those up to the r-th success."""


class BetaBinomial(Family):
    """`BetaBinomial(n, a, b)`."""


class Hypergeometric(Family):
    """`Hypergeometric(population=, successes=, draws=)`."""


class Categorical(Family):
    """`Categorical([p1, p2, ...])`, on 1, 2, ..."""


class Multinomial(Family):
    """`Multinomial(n, [p1, p2, ...])`: a vector of counts."""


class Dirichlet(Family):
    """`Dirichlet([a1, a2, ...])`: a vector of chances."""


class Uniform(Family):
    """`Uniform(low, high)`, on an interval. For separate values there is `DiscreteUniform`."""


class Beta(Family):
    """`Beta(a, b)`; or by `mean=` with `sd=` or `var=`."""


class BetaPrime(Family):
    """`BetaPrime(a, b)`."""


class Normal(Family):
    """`Normal(mean, sd=)`, or with `var=` or `precision=`."""


class LogNormal(Family):
    """`LogNormal(mu, sd=)`, or with `var=` or `precision=`; these describe its logarithm."""


class HalfNormal(Family):
    """`HalfNormal(sd=)`, or with `var=` or `precision=`; these describe the normal that is folded."""


class MultivariateNormal(Family):
    """`MultivariateNormal([m1, m2], cov=[[...], [...]])`, or with `precision=`."""


class StudentT(Family):
    """`StudentT(df, loc=0, scale=1)`."""


class Cauchy(Family):
    """`Cauchy(loc, scale)`."""


class Laplace(Family):
    """`Laplace(loc, scale)`."""


class Exponential(Family):
    """`Exponential(rate=)` or `Exponential(mean=)`."""


class Gamma(Family):
    """`Gamma(shape, rate=)` or `Gamma(shape, scale=)`; or by `mean=` with `sd=` or `var=`."""


class InverseGamma(Family):
    """`InverseGamma(shape, scale)`, with the kernel x^(-shape - 1) exp(-scale/x)."""


class ChiSquared(Family):
    """`ChiSquared(df)`."""


class ScaledInvChiSquared(Family):
    """`ScaledInvChiSquared(df, s2)`."""


class Pareto(Family):
    """`Pareto(shape=, minimum=)`."""


class Lomax(Family):
    """`Lomax(shape=, scale=)`."""


class Weibull(Family):
    """`Weibull(shape=, scale=)`."""


class Rayleigh(Family):
    """`Rayleigh(scale)`."""
