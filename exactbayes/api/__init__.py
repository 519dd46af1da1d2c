"""The Python API: Python's objects to calls of `elaborate`, and answers to plain sympy.

Each folder imports only from those before it: `values`, `modelling`, `answering`, `distributions`. The modules beside
them are the ways to ask. The names are public through the package itself.
"""

# `__all__` lists the public names once, so the longer lists are imported whole.
# ruff: noqa: F403, F405

from exactbayes.api.answering.answer import Answer
from exactbayes.api.answering.display import Plot, Steps
from exactbayes.api.answering.judging import Verdict
from exactbayes.api.distributions.distribution import Distribution
from exactbayes.api.distributions.named import *
from exactbayes.api.distributions.named import CLASSES
from exactbayes.api.distributions.priors import Density, DiscreteUniform, Jeffreys, Mass, Mixture, Point, Table, Urn
from exactbayes.api.documents import Solution, notes, plot, solve
from exactbayes.api.knowing import Given, estimator, find, given
from exactbayes.api.marking import Marks, mark
from exactbayes.api.modelling.cases import Cases
from exactbayes.api.modelling.functions import *
from exactbayes.api.modelling.posing import rest
from exactbayes.api.modelling.question_functions import *
from exactbayes.api.modelling.set_formulas import PositiveDefinite, Vectors
from exactbayes.api.modelling.stating import assume, disjoint, including, independent, partition, require
from exactbayes.api.modelling.terms import Event, Term
from exactbayes.api.modelling.variables import (
    chain,
    column,
    columns,
    covariates,
    event,
    events,
    iid,
    network,
    rv,
    vector,
)
from exactbayes.api.values.proven import Proven
from exactbayes.errors import *

__all__ = [
    "KL", "SD", "AmbiguousArgument", "Answer", "BadData", "BadSyntax", "Bernoulli", "Beta", "BetaBinomial", "BetaPrime",
    "Binomial", "Cases", "Categorical", "Cauchy", "ChiSquared", "Contradiction", "Corr", "Cov", "Density", "Dirichlet",
    "DiscreteUniform", "Distribution", "E", "Event", "ExactBayesError", "Exponential", "Gamma", "Geometric", "Given",
    "HalfNormal", "Hypergeometric", "ImpossibleEvidence", "ImproperPosterior", "InvalidDistribution", "InverseGamma",
    "InverseGaussian", "InverseWishart", "Jeffreys", "Laplace", "Limit", "LogNormal", "Logistic", "Lomax", "Marks",
    "Mass", "Mixture", "Multinomial", "MultivariateNormal", "MultivariateT", "NegativeBinomial", "Normal", "P",
    "Pareto", "Phi", "Plot", "Point", "Poisson", "PositiveDefinite", "Proven", "Rayleigh", "ScaledInvChiSquared",
    "Solution", "Steps", "StudentT", "Table", "Term", "Triangular", "Undefined", "UndefinedName", "Uniform",
    "Unsupported", "Urn", "Var", "Vectors", "Verdict", "Weibull", "Wishart", "all_of", "any_of", "apply", "argmax",
    "argmin", "assume", "atan", "bayes_factor", "ceil", "chain", "choose", "column", "columns", "cos", "covariates",
    "density", "derivative", "disjoint", "entropy", "erf", "estimator", "event", "events", "evidence", "exp", "expit",
    "factorial", "find", "floor", "given", "hdi", "iid", "including", "independent", "information", "interval",
    "least", "likelihood", "log", "logit", "lookup", "mark", "maximum", "median", "minimum", "mle", "mode", "network",
    "normal_approximation", "notes", "odds", "partition", "plot", "prior", "quantile", "require", "rest", "rv", "sin",
    "solve", "solve_for", "sqrt", "tan", "vector", "where",
]  # fmt: skip

BY_NAME = ["F", "det", "identity", "inverse", "limit", "ones", "trace", "transpose", "zeros"]
"""Public, but left out of `import *`: a program may have these names from sympy or numpy, or as `Fraction as F`."""

# A family that is added to the catalogue is public without being listed above.
globals().update(CLASSES)
__all__ += [name for name in CLASSES if name not in (*__all__, *BY_NAME)]
