"""Running an exercise from a course, and the floating-point quadrature that its answers are held against."""

import re
from dataclasses import dataclass
from itertools import pairwise
from math import comb, exp, fsum, gamma, inf, pi, prod, sqrt

import pytest
import sympy as sp
from catalogue import number
from scipy.integrate import quad

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.checking.run import results
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer, Distribution, Values
from exactbayes.model.laws import Mixture, Named, Truncated
from exactbayes.model.sequences import Element, Statistic


def normal(x, mean, var):
    return exp(-((x - mean) ** 2) / (2 * var)) / sqrt(2 * pi * var)


def poisson(k, mean):
    return mean**k * exp(-mean) / gamma(k + 1)


def gamma_density(x, shape, rate):
    return rate**shape / gamma(shape) * x ** (shape - 1) * exp(-rate * x)


def beta_density(x, a, b):
    return gamma(a + b) / (gamma(a) * gamma(b)) * x ** (a - 1) * (1 - x) ** (b - 1)


def binomial(k, n, p):
    return comb(n, k) * p**k * (1 - p) ** (n - k)


def integral(function, low, high, *cuts):
    ends = [low, *cuts, high]
    return fsum(quad(function, *pair, epsabs=1e-14, epsrel=1e-10)[0] for pair in pairwise(ends))


class Belief:
    """Prior times likelihood in one variable, normalized by quadrature."""

    def __init__(self, weight, low=-inf, high=inf, *cuts):
        self.weight, self.ends = weight, (low, high, *cuts)
        self.evidence = self.total(weight)

    def total(self, function):
        return integral(function, *self.ends)

    def density(self, x):
        return self.weight(x) / self.evidence

    def mean(self, function=lambda x: x):
        return self.total(lambda x: function(x) * self.density(x))

    def variance(self):
        return self.mean(lambda x: x * x) - self.mean() ** 2


class Counts(Belief):
    """The same on whole numbers, of which those past `high` are negligible."""

    def total(self, function):
        return fsum(map(function, range(self.ends[0], self.ends[1] + 1)))


@dataclass
class Shape:
    """A distribution: its name, and a function that gives its density or mass at the points."""

    name: str | None
    density: object
    points: tuple


@dataclass
class Open:
    """A number with no closed form."""

    value: float


def answers(text):
    return [each for each in results(read(text)) if isinstance(each, Answer)]


def name_of(law):
    if isinstance(law, Truncated):
        return f"truncated {name_of(law.law)}"
    if isinstance(law, Mixture):
        return " + ".join(name_of(part) for _, part in law.parts)
    return law.family.name if isinstance(law, Named) else law and type(law).__name__


def check(text, *expected, data=None, at=None):
    """Symbols are checked twice `at` their values: put into the answers, and put into the problem."""
    symbols = at or {}
    values = {symbol(name): sp.Rational(str(value)) for name, value in symbols.items()}
    rows = {name: [sp.Rational(str(value)) for value in row] for name, row in (data or {}).items()}
    for answer, wanted in zip(answers(text), expected, strict=True):
        _compare(answer, wanted, values, rows, named=True)
    if symbols:
        numeric = "".join(f"{name} = {value}\n" for name, value in symbols.items()) + re.sub(
            r"assume [^;\n]*;?", "", text
        )
        numeric = re.sub(r"observe (\w+)\[1\.\.n\]", lambda found: f"observe {found[1]} = {rows[found[1]]}", numeric)
        for answer, wanted in zip(answers(numeric), expected, strict=True):
            _compare(answer, wanted, {}, {}, named=False)


def _compare(answer, wanted, values, rows, named):
    def evaluated(expression, point=()):
        expression = expression.xreplace({each: _statistic(each, values, rows) for each in expression.atoms(Statistic)})
        return expression.xreplace(values | dict(point))

    label = answer.find.question
    assert all(evaluated(proviso) for proviso in answer.provisos), label
    if isinstance(wanted, Shape):
        assert isinstance(answer, Distribution)
        assert not named or name_of(answer.law or answer.compound) == wanted.name, label
        for point in wanted.points:
            point = point if isinstance(point, tuple) else (point,)
            found = _height(answer.marginal, tuple(sp.Rational(str(each)) for each in point), evaluated)
            assert found == pytest.approx(wanted.density(*point), rel=1e-7), (label, point)
        return
    exact = answer.exact if isinstance(answer, Values) else (answer.exact,)
    assert sp.Tuple(*exact).has(sp.Integral, sp.Sum) == isinstance(wanted, Open), label
    wanted = wanted.value if isinstance(wanted, Open) else wanted
    wanted = wanted if isinstance(wanted, list) else [wanted]
    assert [number(evaluated(each)) for each in exact] == pytest.approx(wanted, rel=1e-7), label


def _height(marginal, key, evaluated):
    if key in marginal.atoms:
        return number(evaluated(marginal.atoms[key]))
    point = dict(zip(marginal.variables, key, strict=True))
    for piece in marginal.pieces:
        bounds = (c for x, span in zip(marginal.variables, piece.spans, strict=False) for c in span.conditions(x))
        if all(evaluated(condition, point) for condition in bounds):
            assert not piece.formula.has(sp.Integral, sp.Sum)
            return number(evaluated(piece.formula, point))
    return 0


def _statistic(statistic, values, rows):
    definition = statistic.definition
    inner = {each: _statistic(each, values, rows) for each in definition.body.atoms(Statistic)}
    bodies = [definition.at(sp.Integer(i + 1)) for i in range(values[definition.high])]
    draws = {each: rows[each.sequence.name][each.index - 1] for body in bodies for each in body.atoms(Element)}
    terms = [body.xreplace(inner | draws | values) for body in bodies]
    ways = {"sum": sum, "product": prod, "mean": lambda each: sum(each) / len(each), "max": max, "min": min}
    return ways[definition.summary](terms)
