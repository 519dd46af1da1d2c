"""Worked solutions in vectors and matrices: what they show, and that each of their signs is true at numbers."""

import math

import any_point
import numpy as np
import pytest
import sympy as sp
from scipy.special import multigammaln
from steps_checker import check_symbolic

from exactbayes.checking.run import results
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.model.matrices import MatrixDraw
from exactbayes.model.sequences import Statistic
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.typed_algebra import with_algebra
from exactbayes.render.documents.worked_solutions import Workbook

DESIGN = "assume n, p in {1..oo}; assume a, b, g > 0; assume X in Matrices(n, p); "
PRIOR = "assume m0 in Vectors(p); assume V0 in PositiveDefinite(p); sigma^2 ~ InverseGamma(a, b); "
NOISE = "y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(n)); observe y; "
NUMBERS = "X = [[1, 0], [1, 1], [1, 2], [1, 4]]; "
SAMPLE = "assume d, n in {1..oo}; assume nu > d; assume W in PositiveDefinite(d); assume m in Vectors(d); "
LINE = (
    "assume n in {3..oo}; assume x[1..n] in Reals; assume z in Reals; "
    "(a, b, v) ~ proportional 1/v on (-oo, oo), (-oo, oo), (0, oo); "
)
PROBLEMS = {
    "conjugate": (
        f"{DESIGN}{PRIOR}w ~ MultivariateNormal(m0, cov=sigma^2*V0); {NOISE}"
        "find w | sigma^2; find sigma^2; find w; find Var(w); find evidence",
        ["w | sigma^2, y ~ MultivariateNormal(m_n, cov=sigma^2 * V_n)", "InverseGamma(a_n, b_n)", "[take out b_n]"],
    ),
    "g-prior": (
        f"{DESIGN}sigma^2 ~ InverseGamma(a, b); "
        f"w ~ MultivariateNormal(zeros(p), cov=g*sigma^2*inverse(transpose(X) @ X)); {NOISE}find evidence",
        ["V_n = g/(g + 1) * inverse(transpose(X) @ X)", "The determinants cancel"],
    ),
    "flat": (
        f"{DESIGN}assume n > p; w ~ proportional 1 on Vectors(p); sigma^2 ~ proportional 1/sigma^2 on (0, oo); "
        f"{NOISE}find w",
        ["InverseGamma((n - p)/2, R/2)", "MultivariateT(n - p, w_hat, "],
    ),
    "full conditionals": (
        f"{DESIGN}{PRIOR}w ~ MultivariateNormal(m0, cov=V0); {NOISE}find w | rest; find sigma^2 | rest",
        ["MultivariateNormal(m_n, cov=V_n)", "InverseGamma(a_n, b_n)"],
    ),
    "ridge": (
        f"{DESIGN}assume x in Vectors(p); w ~ MultivariateNormal(zeros(p), precision=a*identity(p)); "
        "y ~ MultivariateNormal(X @ w, precision=b*identity(n)); new ~ Normal(transpose(x) @ w, precision=b); "
        "find y; observe y; find new; find evidence",
        ["MultivariateNormal(zeros(n), cov=V_y)", "var=transpose(x) @ V_n @ x + 1/b"],
    ),
    "numbers": (
        f"{NUMBERS}K = [[2, 1], [1, 3]]; tau ~ Gamma(2, rate=1); w ~ MultivariateNormal([0, 1], precision=tau*K); "
        "y ~ MultivariateNormal(X @ w, precision=tau*identity(4)); observe y = [1, 2, 2, 6]; "
        "find w; find E(tau); find w[2]; find P(w[1] > w[2])",
        ["transpose(X) @ X = [[4, 7], [7, 21]]", "transpose(X) @ y = [11, 30]"],
    ),
    "draw by draw": (
        "x = [0, 1, 2, 4]; a ~ Normal(0, sd=3); b ~ Normal(1, sd=2); y[i] ~ Normal(a + b*x[i], sd=2); "
        "observe y = [1, 2, 2, 6]; find b; find interval(b, 95%); find a + 3*b",
        ["transpose(X) @ y = [11, 30]", "1.96"],
    ),
    "precision": (
        f"{SAMPLE}L ~ Wishart(nu, scale=W); x[i] ~ MultivariateNormal(m, precision=L); observe x[1..n]; find L",
        ["[the trace is cyclic]", "Wishart(nu_n, scale=inverse(Psi_n))"],
    ),
    "normal-Wishart": (
        f"{SAMPLE}assume c > 0; L ~ Wishart(nu, scale=W); mu ~ MultivariateNormal(m, precision=c*L); "
        "x[i] ~ MultivariateNormal(mu, precision=L); observe x[1..n]; find mu; find x[next]",
        ["kappa_n = n + c", "[the determinant lemma]"],
    ),
    "normal-inverse-Wishart": (
        "Sigma ~ InverseWishart(5, scale=[[3, 1], [1, 2]]); mu ~ MultivariateNormal(ones(2), cov=Sigma/2); "
        "y[i] ~ MultivariateNormal(mu, cov=Sigma); observe y = [[1, 2], [3, 1], [2, 6]]; "
        "find Sigma; find mu; find E(Sigma); find Sigma[1, 1]; find mu[2]",
        ["= [[2, -1], [-1, 14]]", "[Wishart's integral]"],
    ),
    "known covariance": (
        "mu ~ MultivariateNormal([0, 1], cov=[[2, 1], [1, 2]]); y[i] ~ MultivariateNormal(mu, cov=[[1, 0], [0, 4]]); "
        "observe y = [[1, 2], [3, 1]]; find mu; find evidence",
        ["[deviations from ybar sum to zero]"],
    ),
    "line": (
        f"{LINE}y[i] ~ Normal(a + b*x[i], var=v); new ~ Normal(a + b*z, var=v); observe y[1..n]; "
        "find v; find b; find a; find new",
        ["R = S_yy - S_xy^2/S_xx", "StudentT(n - 2, b_hat, "],
    ),
    "shares": (
        "assume alpha > 0; assume N in {1..oo}; theta ~ Dirichlet([alpha]*3); x[i] ~ Categorical(theta); "
        "observe x[1..N]; find P(x[next] = 1); find evidence",
        ["Dirichlet([alpha + n_1, alpha + n_2, alpha + n_3])", "[Dirichlet's integral]"],
    ),
}
DRAWS = {"shares": {f"x[{i}]": i % 3 + 1 for i in range(1, 8)}, "known covariance": {"y[1]": [1, 2], "y[2]": [3, 1]}}


def solution(text):
    book = Workbook("text", Style())
    return "\n".join(book.text(found) for found in results(read(text)) if isinstance(found, Answer))


def fitted(point, body, x, bound, places, features):
    """The coefficients of the body's logarithm in these features, which must give it exactly."""

    def height(place):
        own = dict(zip(map(str, x.value), place.ravel(), strict=True)) if isinstance(x, Shorthand) else {}
        given, point.given = point.given, point.given | {x.name: place}
        try:
            return math.log(np.asarray(point.at(body, bound | own)).item())
        finally:
            point.given = given

    rows, heights = np.array([[1, *features(place)] for place in places]), [height(place) for place in places]
    found = np.linalg.lstsq(rows, heights, rcond=None)[0]
    assert np.allclose(rows @ found, heights, atol=1e-7)
    return found


def over_matrices(point, body, x, low, bound):
    """The integral of a normal, Dirichlet or Wishart kernel, whose parameters are found from its values."""
    size, source = round(point.at(x.rows, bound)), np.random.default_rng(0)
    upper, draws = np.triu_indices(size), range(size * size + 6)

    def symmetric(entries):
        half = np.zeros((size, size))
        half[upper] = entries
        return -(half + half.T)

    if x.cols != 1:
        places = [root @ root.T + np.eye(size) for root in (source.normal(size=(size, size)) for _ in draws)]

        def features(place):
            return [np.linalg.slogdet(place)[1], *place[upper], *np.linalg.inv(place)[upper]]

        constant, power, *rest = fitted(point, body, x, bound, places, features)
        plain, inverse = map(symmetric, np.split(np.array(rest), 2))
        way, scatter = (1, plain) if abs(plain).max() > 1e-6 else (-1, inverse)
        df = way * (2 * power + size + 1)
        return math.exp(constant + multigammaln(df / 2, size) - df / 2 * np.linalg.slogdet(scatter / 2)[1])
    if low == 0:
        constant, *powers = fitted(point, body, x, bound, [source.dirichlet([3] * size) for _ in draws], np.log)
        return math.exp(constant + sum(math.lgamma(k + 1) for k in powers) - math.lgamma(sum(powers) + size))
    places = [source.uniform(0, 1, size) for _ in draws]
    constant, *rest = fitted(point, body, x, bound, places, lambda w: [*w, *np.outer(w, w)[upper]])
    pull, precision = np.array(rest[:size]), symmetric(rest[size:])
    volume = np.linalg.det(precision / (2 * math.pi)) ** -0.5
    return math.exp(constant + pull @ np.linalg.solve(precision, pull) / 2) * volume


@pytest.fixture
def with_matrix_integrals(monkeypatch):
    running, at, fixed = any_point.AnyPoint.running, any_point.AnyPoint.at, {}

    def remembering(point, value, bound):
        """What holds no variable of integration is worked out once."""
        if isinstance(value, Statistic) or (isinstance(value, Shorthand) and value.name.endswith(("_n", "_hat", "R"))):
            if (point, value) not in fixed:
                fixed[point, value] = at(point, value, bound)
            return fixed[point, value]
        if isinstance(value, MatrixDraw):
            seen = point.given.get(f"{value.sequence.name}[{round(at(point, value.index, bound))}]")
            value = seen if isinstance(seen, sp.Basic) else value
        return at(point, value, bound)

    def wider(point, kind, body, x, low, high, bound):
        if x.is_Matrix:
            return over_matrices(point, body, x, low, bound)
        return running(point, kind, body, x, low, high, bound)

    monkeypatch.setattr(any_point.AnyPoint, "running", wider)
    monkeypatch.setattr(any_point.AnyPoint, "at", remembering)
    # Sympy cannot list the free symbols of an integral over a matrix.
    monkeypatch.setattr(sp.Integral, "free_symbols", property(lambda x: x.function.free_symbols - {*x.variables}))


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_key_steps_are_shown_once(name):
    text, wanted = PROBLEMS[name]
    shown = solution(text)
    assert [part for part in wanted if part not in shown] == [], shown
    assert shown.count("Complete the square") <= 1
    assert "Elimination" not in shown


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.usefixtures("with_matrix_integrals")
def test_each_sign_is_true(name):
    assert check_symbolic(PROBLEMS[name][0], questions=False, **DRAWS.get(name, {})) >= 3


def test_a_long_design_is_not_written_out():
    rows = ", ".join(f"[1, {k}]" for k in range(101, 121))
    data = ", ".join(str(k * k % 7) for k in range(20))
    shown = solution(
        f"X = [{rows}]; w ~ MultivariateNormal(zeros(2), cov=identity(2)); "
        f"y ~ MultivariateNormal(X @ w, cov=identity(20)); observe y = [{data}]; find E(w)"
    )
    assert "transpose(X) @ X = [[20, 2210], [2210, 244870]]" in shown
    assert "[1, 102]" not in shown


def test_a_block_of_normals_shows_its_precision_and_its_mean():
    chain = "; ".join(f"{x} ~ Normal({before}, sd=1)" for before, x in zip("0abcd", "abcde", strict=True))
    text = f"{chain}; observe e = 2; find b"
    assert "[2/5, 4/5, 6/5, 8/5]" in solution(text)
    assert check_symbolic(text, questions=False) >= 4


def test_typed_algebra_shows_its_intermediate_matrices():
    text = (
        f"{NUMBERS}find det(transpose(X) @ X); find trace(X @ inverse(transpose(X) @ X + identity(2)) @ transpose(X))"
    )
    book = Workbook("text", Style())
    shown = "\n".join(book.text(with_algebra(found)) for found in results(read(text)) if isinstance(found, Answer))
    assert "4 * 21 - 7 * 7" in shown
    assert "inverse([[5, 7], [7, 22]])" in shown
