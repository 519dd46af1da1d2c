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
from exactbayes.api.knowing import Given, find, given
from exactbayes.api.marking import Marks, mark
from exactbayes.api.modelling.cases import Cases
from exactbayes.api.modelling.functions import *
from exactbayes.api.modelling.question_functions import *
from exactbayes.api.modelling.stating import assume, disjoint, independent, partition, require
from exactbayes.api.modelling.terms import Event, Term
from exactbayes.api.modelling.variables import chain, column, event, events, iid, network, rv, vector
from exactbayes.api.values.proven import Proven
from exactbayes.errors import *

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

# A family that is added to the catalogue is public without being listed above.
globals().update(CLASSES)
__all__ += [name for name in CLASSES if name not in __all__]
