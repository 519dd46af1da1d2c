"""Posteriors from prior times likelihood: each sign, each identity in a sentence and each letter, at numbers."""

import mpmath
import pytest
import sympy as sp
from steps_checker import Checker, check_problem, check_symbolic

from exactbayes.checking.run import results
from exactbayes.derivation import written as w
from exactbayes.derivation.explainer import Explainer
from exactbayes.derivation.work import Calculation, Note
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

DATA = ("1/2", "2", "3/2")
CONSTANTS = {"a": 3, "b": 2, "k": "3/2", "m0": "1/3", "n": 3, "s": "4/3", "x[1]": 1, "x[2]": 2, "x[3]": 4}
CONSTANTS |= {"u": 1, "w": 1, "j": 2, "r": 2, "c": 3}  # the letters of the gamma integral
POINTS = (
    CONSTANTS | {"mu": "3/4", "v": "5/4", "alpha": "1/2", "beta": "1/4", "theta": "2/5", "g": "3/2", "sigma": "3/2"},
    CONSTANTS | {"mu": "3/2", "v": "1/2", "alpha": "1/5", "beta": "2/3", "theta": "3/5", "g": "1/2", "sigma": "2/3"},
)
SYMBOLS = "assume a, b, k, s > 0; assume m0 in Reals; assume n in {3..oo}; assume x[1..n] in Reals\n"
SAMPLE = "y[i] ~ Normal(mu, var=v); observe y[1..n]\n"
CONJUGATE = SYMBOLS + "v ~ InverseGamma(a, b); mu ~ Normal(m0, var=v/k)\n" + SAMPLE
LINE = "alpha ~ Normal(0, sd=k); beta ~ Normal(0, sd=k); y[i] ~ Normal(alpha + beta x[i], sd=s)\n"

PROBLEMS = [
    (CONJUGATE + "find mu | v; find v; find mu", ["kappa_n*(mu - mu_n)^2", "InverseGamma(a_n, b_n)", "take out b_n"]),
    (SYMBOLS + "mu ~ Normal(m0, sd=k); y[i] ~ Normal(mu, sd=s); observe y[1..n]; find mu", ["add and subtract"]),
    (SYMBOLS + "beta ~ Normal(0, sd=k); y[i] ~ Normal(beta x[i], sd=s); observe y[1..n]; find beta", ["lambda_n"]),
    (SYMBOLS + LINE + "observe y[1..n]; find beta | alpha", ["add and subtract"]),
    (
        "mu ~ Normal(1, sd=2); v ~ Gamma(2, rate=1); y[i] ~ Normal(mu, precision=v); observe y = [1, 2, 2.5]\n"
        "find mu | v; find v | mu",
        ["Keep the factors of the joint posterior"],
    ),
    (
        "v ~ InverseGamma(2, 3); mu ~ Normal(-1, var=v/2); y[i] ~ Normal(mu, var=v)\n"
        "observe mean(y[1..4]) = 1.5 and sd(y[1..4]) = 0.8; find mu",
        ["3 * 0.8^2", "Student's t"],
    ),
    (
        "(mu, sigma) ~ proportional 1/sigma on (-oo, oo), (0, oo); y[i] ~ Normal(mu, sd=sigma)\n"
        "observe y = [1, 2, 4, 0.5]; find mu",
        ["integrate sigma out"],
    ),
    ("v ~ InverseGamma(2, 2); y[i] ~ Normal(1, var=v); observe y = [2, 4]; find v", ["= 10"]),
    (
        "theta ~ Mixture(1/4: Beta(2, 2), 3/4: Beta(5, 1)); y ~ Binomial(6, theta); observe y = 4; find theta",
        ["B(6, 4)/B(2, 2)", "w_2"],
    ),
    (
        "theta ~ Mixture(1/2: Point(1/2), 1/2: Uniform(0, 1)); y ~ Binomial(5, theta); observe y = 4; find theta",
        ["w_1"],
    ),
    (
        "mu ~ Mixture(0.8: Normal(0, sd=1), 0.2: Normal(3, sd=2)); y ~ Normal(mu, sd=1); observe y = 2; find mu",
        ["the variances add"],
    ),
    ("theta ~ Gamma(2, rate=1); y ~ Exponential(rate=theta); observe y > 3; find theta", ["y from 3 to oo"]),
    ("theta ~ Beta(2, 2); y ~ Binomial(9, theta); observe y > 4; find E(theta)", ["y from 5 to 9"]),
    ("theta ~ proportional 4 - theta on [0, 3]; find theta", ["Normalizing constant", "15/2"]),
    ("theta ~ Beta(mean=0.2, sd=0.1); find theta", ["alpha = 3 and beta = 12"]),
    (
        SYMBOLS + "mu ~ Normal(m0, sd=1); y[i] ~ Normal(mu, sd=s); observe y[1..n]; find evidence",
        ["complete the square"],
    ),
]


def answers(text):
    return [found for found in results(read(text)) if isinstance(found, Answer)]


def solution(text):
    book = Workbook("text", Style())
    return " ".join(" ".join(book.text(found) for found in answers(text)).split())


def summed(body, index, low, high):
    return sp.Add(*(body.xreplace({index: sp.S(n)}) for n in range(low, 1 + (high if high.is_Integer else len(DATA)))))


def identities(step):
    """Those with a sum or an integral on their left, in a sentence, in a reason, or as the value of a statistic."""
    words = step.words if isinstance(step, Note) else ()
    if isinstance(step, Calculation):
        words = [word for line in step.lines for word in line.reason]
        named = (line.value.args[::-1] for line in step.lines if isinstance(line.value, w.Called))
        words += [sp.Eq(*sides, evaluate=False) for sides in (*named, (step.left, step.value))]
    return [word for word in words if isinstance(word, sp.Eq) and isinstance(word.lhs, w.Running)]


@pytest.mark.parametrize(("text", "phrases"), PROBLEMS)
def test_the_key_step_is_shown_and_true(text, phrases):
    shown = solution(text)
    assert [phrase for phrase in phrases if phrase not in shown] == []
    assert "Elimination" not in shown
    signs = check_problem(text, POINTS, DATA)
    assert signs or "Parameters" in shown


@pytest.mark.parametrize("text", [text for text, _ in PROBLEMS[:5] + PROBLEMS[6:7]])
def test_the_identities_in_sentences_hold(text):
    points = [{sp.Symbol(name, real=True): sp.Rational(x) for name, x in point.items()} for point in POINTS]
    explainer, count = Explainer(), 0
    for found in answers(text):
        checker = Checker(found.find.model, points[0], DATA)
        checker.check([], found.find.observations, points)
        for identity in (one for step in explainer.work(found) for one in identities(step)):
            left, right = (checker.values(side.replace(w.Series, summed), points) for side in identity.args)
            assert all(mpmath.almosteq(*pair, 1e-5) for pair in zip(left, right, strict=True)), identity
            count += 1
    assert count


def test_the_joint_posterior_and_its_square_are_worked_once():
    shown = solution(CONJUGATE + "find mu | v; find v; find mu")
    assert shown.count("Joint posterior") == shown.count("Complete the square") == 1


def test_a_posterior_without_a_closed_form_is_left_as_its_kernel():
    shown = solution("theta ~ Beta(2, 2); y[i] ~ Cauchy(theta, 1); observe y = [1, 2, 4]; find E(theta)")
    assert "found numerically" in shown
    assert "Evidence" not in shown


def test_samples_that_observed_data_screen_off_are_left_out():
    text = "assume n in {1..oo}; p ~ Beta(2, 3); m ~ Normal(0, 1); x[i] ~ Bernoulli(p); y[i] ~ Normal(m x[i], 1)\n"
    assert "do not depend on p" in solution(text + "observe x[1..n]; observe y[1..n]; find p")
    assert "do not depend on p" not in solution(text + "observe x[1..n]; find p")


@pytest.mark.parametrize("question", ["a", "b", "a | b"])
def test_a_letter_that_holds_an_unknown_is_not_taken_for_a_constant(question):
    model = (
        "x = [1, 2, 4]; a ~ Normal(1, sd=2); b ~ Normal(a, 1); y[i] ~ Normal(b + a x[i], 1); observe y = [1, 2, 2]\n"
    )
    check_symbolic(model + f"find {question}", questions=False)


@pytest.mark.parametrize("prior", ["Beta(2, 3)", "Uniform(1/4, 1)"])
def test_each_hypothesis_of_a_bayes_factor_averages_its_own_prior(prior):
    text = f"H ~ Uniform{{0, 1}}; p | H = 0 ~ Point(1/2); p | H = 1 ~ {prior}; y ~ Binomial(5, p); observe y = 4\n"
    text += "find bayes_factor(H = 1, H = 0)"
    assert "average over the prior" in solution(text)
    assert check_problem(text) >= 5
