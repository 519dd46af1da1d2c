"""The Python API. Its names are public through the package itself."""

from exactbayes.api.answers import Answer
from exactbayes.api.cases import Cases
from exactbayes.api.checks import Verdict
from exactbayes.api.display import Plot, Steps
from exactbayes.api.distribution import Distribution
from exactbayes.api.documents import Solution, notes, plot, solve
from exactbayes.api.families import (
    Bernoulli,
    Beta,
    BetaBinomial,
    BetaPrime,
    Binomial,
    Categorical,
    Cauchy,
    ChiSquared,
    Dirichlet,
    Exponential,
    Gamma,
    Geometric,
    HalfNormal,
    Hypergeometric,
    InverseGamma,
    Laplace,
    LogNormal,
    Lomax,
    Multinomial,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    Pareto,
    Poisson,
    Rayleigh,
    ScaledInvChiSquared,
    StudentT,
    Uniform,
    Weibull,
)
from exactbayes.api.functions import (
    Phi,
    all_of,
    any_of,
    apply,
    atan,
    ceil,
    choose,
    cos,
    erf,
    exp,
    expit,
    factorial,
    floor,
    log,
    logit,
    lookup,
    maximum,
    minimum,
    sin,
    sqrt,
    tan,
    where,
)
from exactbayes.api.knowing import Given, find, given
from exactbayes.api.marking import Marks, mark
from exactbayes.api.priors import Density, DiscreteUniform, Jeffreys, Mass, Mixture, Point, Table, Urn
from exactbayes.api.proven import Proven
from exactbayes.api.questions import (
    SD,
    Corr,
    Cov,
    E,
    P,
    Var,
    argmax,
    argmin,
    bayes_factor,
    density,
    entropy,
    evidence,
    hdi,
    interval,
    least,
    likelihood,
    median,
    mle,
    mode,
    odds,
    quantile,
    solve_for,
)
from exactbayes.api.statements import assume, disjoint, independent, partition, require
from exactbayes.api.terms import Event, Term
from exactbayes.api.variables import chain, column, event, events, iid, network, rv, vector
from exactbayes.errors import (
    AmbiguousArgument,
    BadData,
    BadSyntax,
    Contradiction,
    ExactBayesError,
    ImpossibleEvidence,
    ImproperPosterior,
    InvalidDistribution,
    Limit,
    Undefined,
    UndefinedName,
    Unsupported,
)

__all__ = [
    "SD", "AmbiguousArgument", "Answer", "BadData", "BadSyntax", "Bernoulli", "Beta", "BetaBinomial", "BetaPrime",
    "Binomial", "Cases", "Categorical", "Cauchy", "ChiSquared", "Contradiction", "Corr", "Cov", "Density", "Dirichlet",
    "DiscreteUniform", "Distribution", "E", "Event", "ExactBayesError", "Exponential", "Gamma", "Geometric", "Given",
    "HalfNormal", "Hypergeometric", "ImpossibleEvidence", "ImproperPosterior", "InvalidDistribution", "InverseGamma",
    "Jeffreys", "Laplace", "Limit", "LogNormal", "Lomax", "Marks", "Mass", "Mixture", "Multinomial",
    "MultivariateNormal", "NegativeBinomial", "Normal", "P", "Pareto", "Phi", "Plot", "Point", "Poisson", "Proven",
    "Rayleigh", "ScaledInvChiSquared", "Solution", "Steps", "StudentT", "Table", "Term", "Undefined", "UndefinedName",
    "Uniform", "Unsupported", "Urn", "Var", "Verdict", "Weibull", "all_of", "any_of", "apply", "argmax", "argmin",
    "assume", "atan", "bayes_factor", "ceil", "chain", "choose", "column", "cos", "density", "disjoint", "entropy",
    "erf", "event", "events", "evidence", "exp", "expit", "factorial", "find", "floor", "given", "hdi", "iid",
    "independent", "interval", "least", "likelihood", "log", "logit", "lookup", "mark", "maximum", "median", "minimum",
    "mle", "mode", "network", "notes", "odds", "partition", "plot", "quantile", "require", "rv", "sin", "solve",
    "solve_for", "sqrt", "tan", "vector", "where",
]  # fmt: skip
