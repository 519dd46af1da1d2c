"""Information, approximations, limits, divergences, order statistics and chains: each sign is tested at numbers."""

import re

import pytest
import sympy as sp
from steps_checker import Checker, Unknowable

from exactbayes.calculus.algebra.nodes import Item
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.plain import plain
from exactbayes.checking.run import results
from exactbayes.derivation import written as w
from exactbayes.derivation.explainer import Explainer
from exactbayes.derivation.presentations.theory.log_terms import LogTerms
from exactbayes.derivation.work import Calculation, Line, Note
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

t = sp.Symbol("t", real=True)


class TheoryChecker(Checker):
    """A limit is the value very near its point. `new_scale` is what t stands for."""

    new_scale = None

    def resolved(self, value):
        if isinstance(value, w.Series) and value.has(Element):  # over the data
            body, index, low, high = value.args
            return sp.Add(*(self.resolved(body.xreplace({index: sp.S(n)})) for n in range(low, high + 1)))
        if isinstance(value, Item):
            return Item(*value.args)
        return super().resolved(value)

    def asked(self, query):
        if query.ask is Ask.LIMIT:
            formula, x, point = query.subjects
            return self.resolved(formula).xreplace({x: 10**12 if point is sp.oo else point + sp.Rational(1, 10**3)})
        if query.ask is Ask.DERIVATIVE:
            return self.resolved(query.subjects[0]).diff(query.subjects[1])
        if query.ask is Ask.EVIDENCE and query.held:
            query = Query(Ask.PROBABILITY, query.subjects, held=query.held)
        subjects = w.meaning(sp.Tuple(*query.subjects))
        draws = {x: re.fullmatch(r"(\w+)\[(\d+)\]", x.name) for x in subjects.atoms(sp.Symbol)}
        names = {x: Element(sp.Symbol(m[1], real=True), sp.S(int(m[2]))) for x, m in draws.items() if m}
        if self.new_scale is not None:
            names[t] = self.new_scale
        if query.ask is Ask.KL or (subjects.has(sp.Tuple) and query.ask is Ask.INFORMATION and len(subjects) > 2):
            raise Unknowable
        return super().asked(Query(query.ask, subjects.xreplace(names), held=query.held))


def signs_checked(problem, *points, new_scale=None):
    points = [{sp.Symbol(name, real=True): sp.Rational(x) for name, x in point.items()} for point in points or [{}]]
    explainer, count = Explainer(), 0
    for found in (one for one in results(read(problem)) if isinstance(one, Answer)):
        checker = TheoryChecker(found.find.model, points[0])
        checker.new_scale = new_scale
        steps = []
        for step in explainer.work(found):
            if isinstance(step, Note):
                stated = (x for x in step.words if isinstance(x, sp.Eq) and isinstance(x.lhs, Query))
                steps += [Calculation(x.lhs, [Line(x.rhs)]) for x in stated]
            elif isinstance(step, Calculation) and not any(isinstance(x.value, sp.Tuple) for x in step.lines):
                steps.append(step)
        count += checker.check(steps, found.find.observations, points)
    return count


def text(problem):
    workbook = Workbook("text", Style())
    return "\n".join(workbook.text(found) for found in results(read(problem)) if isinstance(found, Answer))


THETAS = ({"theta": "1/3", "y": 2, "y[1]": 2, "n": 4}, {"theta": "3/4", "y": 2, "y[1]": 2, "n": 4})
WEATHER = "assume n in {1..oo}; z[0] ~ Bernoulli(1/2); z[i] ~ Bernoulli(0.6 if z[i-1] else 0.2);"
THREE = """assume n in {1..oo}; z[0] ~ {1: 0, 2: 1, 3: 0}
z[i] | z[i-1] = 1 ~ {1: 1/2, 2: 1/4, 3: 1/4}; z[i] | z[i-1] = 2 ~ {1: 1/2, 3: 1/2}
z[i] | z[i-1] = 3 ~ {1: 1/4, 2: 1/4, 3: 1/2};"""
SAMPLE = "assume tau > 0; theta ~ Normal(0, sd=tau); y ~ Normal(theta, sd=1); observe y = 3;"
CASES = [
    ("assume n in {1..oo}; theta ~ Uniform(0, 1); y ~ Binomial(n, theta); find information(y, theta)", THETAS, 8),
    ("theta ~ Jeffreys on (0, oo); y[i] ~ Poisson(theta); find prior(theta)", THETAS, 8),
    ("theta ~ Gamma(2, rate=1); y[i] ~ Normal(1, sd=theta); find 1/information(y[1..3], theta)", THETAS, 10),
    ("theta ~ Beta(1, 1); y ~ {1: (2 + theta)/4, 2: (1 - theta)/2, 3: theta/4}; find information(y, theta)", THETAS, 2),
    ("theta ~ Beta(2, 3); y ~ Binomial(9, theta); observe y = 4; find normal_approximation(theta)", THETAS, 6),
    (
        "theta ~ Beta(1, 1); y[i] ~ Cauchy(theta, 1); observe y = [-2, 0, 1.5, 3]"
        "; find derivative(log(likelihood(theta)), theta)",
        THETAS,
        4,
    ),
    (f"{SAMPLE} find argmax(evidence, tau); find limit(E(theta), tau, oo)", [{"tau": 2, "theta": 1}], 8),
    (
        "assume m in Reals; x ~ Normal(1, sd=2); y ~ Normal(m, sd=3); find KL(x, y)",
        [{"m": 2, "x": 1}, {"m": -1, "x": 3}],
        9,
    ),
    ("x ~ Gamma(3, rate=2); y ~ Gamma(2, rate=1); find KL(x, y)", [{"x": 1}, {"x": 3}], 8),
    (
        "x[i] ~ Uniform(1, 3); m = sorted(x[1..5])[2]; find m; find E(m); find Var(m); find P(m < 2); find P(m > 2)",
        [{"m": "3/2"}, {"m": "5/2"}],
        12,
    ),
    (f"{WEATHER} find P(z[oo] = 1); find P(z[n] = 1)", [{"n": 3, "p[k]": "1/5"}], 7),
    (f"{THREE} find P(z[n] = 1); find z[oo]", [{"n": 3, "lambda": 2}], 10),
    (
        "theta ~ Mixture(1/3: Point(0), 2/3: Normal(0, sd=2)); y ~ Normal(theta, 1); observe y = 2; find P(theta = 0)",
        [{}],
        5,
    ),
    (
        "H ~ Bernoulli(1/2); theta | H = 1 ~ Beta(2, 2); theta | H = 0 ~ Point(1/2); y ~ Binomial(6, theta)"
        "; observe y = 4; find evidence | H = 1; find evidence | H = 0",
        [{}],
        3,
    ),
]


@pytest.mark.parametrize(("problem", "points", "least"), CASES)
def test_each_sign_is_true(problem, points, least):
    assert signs_checked(problem, *points) >= least
    assert "Elimination" not in text(problem)


def test_another_scale_brings_its_jacobian():
    problem = "theta ~ Beta(2, 3); y ~ Binomial(9, theta); observe y = 4; find normal_approximation(logit(theta))"
    theta = sp.Symbol("theta", real=True)
    points = [{"theta": x, "t": str(sp.log(x / (1 - x)).evalf(15))} for x in (sp.Rational(1, 3), sp.Rational(3, 4))]
    assert signs_checked(problem, *points, new_scale=sp.log(theta / (1 - theta))) >= 9


@pytest.mark.parametrize(
    "formula",
    [
        "x**3 * (1 - x)**k / 7",
        "exp(-(k - x)**2/(2*x**2)) / (sqrt(2*pi)*x)",
        "(1 - 1/(1 + exp(-3*x)))**k / (1 + exp(-3*x))**2",
        "(1 - exp(-x))**k * exp(k*log(x))",
        "1/(pi*(1 + (k - x)**2))",
        "(1 + x/(1 - x))**(-k) * (x - 2)**2",
        "k**x * exp(6*x - x**2)",
    ],
)
def test_the_terms_add_up_to_the_logarithm(formula):
    x, k = sp.symbols("x k", real=True)
    density = sp.sympify(formula, {"x": x, "k": k})
    terms = LogTerms.of(density, [x], Facts().given(x > 0, x < 1, k > 0))
    pairs = [
        (w.meaning(terms.written) + sp.Add(*terms.constant), sp.log(density)),
        (w.meaning(terms.with_squares.slope(x).written), sp.log(density).diff(x)),
        (w.meaning(terms.slope(x).slope(x).written), sp.log(density).diff(x, 2)),
        (sp.log(terms.kernel).diff(x), sp.log(density).diff(x)),
    ]
    for one, other in pairs:
        assert abs(plain(one - other).evalf(subs={x: 0.3, k: 2.5})) < 1e-10


def test_the_information_is_worked_out_once():
    shown = text(
        "(mu, sigma) ~ Jeffreys on (-oo, oo), (0, oo); y[i] ~ Normal(mu, sd=sigma)"
        "; find information(y[1], mu, sigma); find information(y[1..4], sigma); find prior(mu, sigma)"
    )
    assert shown.count("Log likelihood") == 1


def test_a_limit_says_what_it_holds_fixed():
    problem = "assume n in {1..oo}; m ~ Normal(0, 1); y[i] ~ Normal(m, 1); observe y[1..n]; find limit(E(m), n, oo)"
    [found] = (one for one in results(read(problem)) if isinstance(one, Answer))
    assert any("held fixed" in remark for remark in found.remarks)
