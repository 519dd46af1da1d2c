"""An inequality is correct if it is proven for all that the problem allows, and wrong only at such a point."""

import pytest
import sympy as sp
from solving import answers

from exactbayes.render.documents.answer_blocks import answer_text

COIN = "assume n in {%d..oo}; assume k in {0..n}; theta ~ Uniform(0, 1); y ~ Binomial(n, theta); observe y = k"
NORMAL = (
    "assume mu0, ybar in Reals; assume tau, sigma > 0; assume n in {1..oo}\n"
    "theta ~ Normal(mu0, sd=tau); y ~ Normal(theta, var=sigma^2/n); observe y = ybar"
)
COUNTS = "assume a, b > 0; assume n in {1..oo}; r ~ Gamma(a, rate=b); x[i] ~ Poisson(r); observe x[1..n]"
PROBLEMS = {
    COIN % 1: {
        "correct": ["Var(theta) <= 1/18", "0 < Var(theta) < 1/12", "1/12 > Var(theta)", "E(theta) > 1/2 for k > n/2"],
        "wrong": ["Var(theta) < 1/18", "Var(theta) > 0.000001", "1 > E(theta) >= 1/2"],
        "undecided": ["E(theta) > 1/2 for k > n"],
        "unreadable": ["theta < 3", "E(theta) < [1, 2]", "E(theta) < c"],
    },
    COIN % 0: {"correct": [r"Var(theta) ≤ $\frac{1}{12}$"], "wrong": ["Var(theta) < 1/12"]},
    NORMAL: {
        "correct": ["Var(theta) < sigma^2/n", "SD(theta) < tau", "E(theta) <= max(mu0, ybar)"],
        "wrong": ["Var(theta) < sigma^2/(n + 1)", "E(theta) >= mu0"],
    },
    COUNTS: {"correct": ["Var(r) < E(r)"], "wrong": ["E(r) >= mean(x[1..n])"]},
    "P(A) = 0.3; P(B) = 0.6": {
        "correct": ["P(A and B) <= 0.3", "P(A | B) <= P(B | A)", "0 <= P(A and B) <= 0.3", "0.1 <= P(A) <= 0.4"],
        "wrong": ["P(A and B) < 0.3", "P(A or B) >= 0.7", "P(A | B) < P(B | A)", "0 <= P(A and B) <= 0.4"],
    },
    "assume n, p in {1..oo}; assume X in Matrices(n, p); w ~ proportional 1 on Vectors(p)\n"
    "y ~ MultivariateNormal(X @ w, cov=identity(n)); observe y": {
        "correct": ["det(Var(w)) > 0"],
        "wrong": ["trace(Var(w)) > 100"],
    },
    "events A, B": {"correct": ["P(A or B) <= P(A) + P(B)"], "wrong": ["P(A and B) <= P(A)*P(B)"]},
    # The mean is infinite up to a = 1.
    "assume a > 0; x ~ Pareto(shape=a, minimum=1)": {"correct": ["E(x) > 1"], "wrong": ["E(x) <= a/(a - 1)"]},
    "x ~ Beta(2, 3)": {
        "correct": ["mode(x) < median(x) < E(x)", "0.3 < mode(x) < 0.4", "density(x) < 2", "interval(x, 90%) < 0.8"],
        "wrong": ["P(x < 0.5) < 0.6875", "density(x) < 1.7"],
    },
}


@pytest.mark.parametrize(("problem", "claims"), PROBLEMS.items())
def test_verdicts(problem, claims):
    expected = {claim: grade for grade, some in claims.items() for claim in some}
    found = answers("\n".join([problem, *(f"check {claim}" for claim in expected)]))
    assert dict(zip(expected, (verdict.grade for verdict in found), strict=True)) == expected


def test_a_witness_is_a_point_at_which_the_textbook_formula_fails():
    (verdict,) = answers(f"{COIN % 1}\ncheck Var(theta) > 1/5000")
    at = {x.name: value for x, value in verdict.witness.point}
    n, k = at["n"], at["k"]
    assert 0 <= k <= n
    assert verdict.witness.expected == (k + 1) * (n - k + 1) / ((n + 2) ** 2 * (n + 3)) <= sp.Rational(1, 5000)


def test_a_question_is_shown_between_its_bounds():
    (verdict,) = answers("x ~ Beta(2, 3); check 1 > E(x) >= 0.4")
    assert answer_text(verdict) == "1 > E(x) >= 0.4\n  correct."
