"""A finite chain at a symbolic step and in the long run, against powers of its matrix."""

import random

import numpy as np
import pytest
import sympy as sp
from solving import answers, refusal, values

from exactbayes.errors import InvalidDistribution, Undefined, Unsupported

WEATHER = "z[0] ~ Bernoulli(1/2); z[i] ~ Bernoulli(0.6 if z[i-1] else 0.2)"


def at(value, **symbols):
    return float(value.subs({sp.Symbol(name): sp.S(number) for name, number in symbols.items()}))


def chain(rows, start):
    rows = [[sp.Rational(weight, sum(row)) for weight in row] for row in rows]
    text = f"M = {rows}; z[0] ~ Point({start + 1}); z[i] ~ Categorical(M[z[i-1]])"
    return text, np.array(rows, dtype=float)


def random_rows(seed, size=3):
    """Sparse weights, so that zero, repeated and complex eigenvalues and periods all occur."""
    generator = random.Random(seed)
    rows = [[generator.choice((0, 0, 0, 1, 1, 2)) for _ in range(size)] for _ in range(size)]
    for row in rows:
        row[generator.randrange(size)] += 1
    return rows


SPECIAL = [
    [[1, 1, 0], [0, 1, 1], [0, 0, 1]],
    [[0, 1, 0], [0, 0, 1], [0, 0, 1]],
    [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    [[1, 1, 0], [1, 0, 1], [0, 0, 1]],
    [[1, 1, 0, 0, 0], [1, 0, 1, 0, 0], [0, 0, 1, 1, 0], [0, 0, 1, 0, 1], [0, 0, 0, 0, 1]],
    [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0]],
]


@pytest.mark.parametrize("rows", [*SPECIAL, *map(random_rows, range(12))], ids=str)
def test_a_symbolic_step_and_the_long_run_agree_with_the_matrix(rows):
    text, matrix = chain(rows, 0)
    found = values(f"assume n in {{0..oo}}; {text}; find P(z[n] = 1); find E(z[n])")
    for steps in range(6):
        law = np.linalg.matrix_power(matrix, steps)[0]
        assert [at(value, n=steps) for value in found] == pytest.approx([law[0], law @ np.arange(1, len(rows) + 1)])
    late = np.linalg.matrix_power(matrix, 3000)[0]
    if np.allclose(late, late @ matrix):
        assert at(*values(f"{text}; find P(z[oo] = 1)")) == pytest.approx(late[0], abs=1e-9)
    else:
        assert isinstance(refusal(f"{text}; find P(z[oo] = 1)"), Undefined)


HIDDEN = "z[1] ~ Bernoulli(1/2); z[i] ~ Bernoulli(0.7 if z[i-1] else 0.2); y[i] ~ Bernoulli(0.9 if z[i] else 0.3)"


@pytest.mark.parametrize(
    ("least", "problem"),
    [
        (0, WEATHER + "; find P(z[0] = 1 | z[{n} + 1] = 0 and z[{n}] = 1)"),
        (0, WEATHER + "; find Cov(z[{n}], z[2*{n}])"),
        (3, HIDDEN + "; observe y = [1, 1, 0]; find P(z[{n}] = 1)"),
        (4, HIDDEN + "; observe y = [1, 1, 0]; find P(z[2] = 1 | y[{n}] = 1)"),
        (3, HIDDEN + "; observe z = [1, 1, 0]; find P(z[{n}] = 1)"),
        (0, "z[0] ~ Point(0); e[i] ~ Bernoulli(1/3); z[i] = (z[i-1] + e[i]) mod 3; find P(z[{n}] = 1)"),
        (1, "z[0] ~ Point(0); e[i] ~ Bernoulli(1/3); z[i] = (z[i-1] + e[i]) mod 3; find E(e[{n}]*z[{n}])"),
        (2, "z[1] ~ Point(1); z[2] ~ Point(0); z[i] ~ Bernoulli(3/4 if z[i-2] = 1 else 1/2); find E(z[{n}])"),
        (0, "p ~ Beta(2, 2); z[0] ~ Point(1); z[i] ~ Bernoulli(p*z[i-1]); find E(p | z[{n}] = 1)"),
        (0, "h ~ {{a: 1/3, b: 2/3}}; z[0] ~ Point(1); z[i] ~ Bernoulli(1/2 if h = a else z[i-1]/3); find E(z[{n}])"),
        (0, WEATHER + "; w[0] ~ Point(0); w[i] ~ Bernoulli((w[i-1] + z[i])/3); find E(w[{n}])"),
    ],
)
def test_a_number_put_in_gives_the_answer_at_that_step(least, problem):
    [value] = values(f"assume n in {{{least}..oo}}; " + problem.format(n="n"))
    for steps in (least, least + 1, least + 3):
        assert at(value, n=steps) == pytest.approx(at(*values(problem.format(n=steps))))


def test_transition_chances_may_be_symbols():
    model = "assume n in {0..oo}; assume a, b in (0, 1); z[0] ~ Point(0); z[i] ~ Bernoulli(1 - b if z[i-1] = 1 else a)"
    later, limit = values(model + "; find P(z[n] = 1); find P(z[oo] = 1)")
    a, b = sp.symbols("a b")
    assert limit == a / (a + b)
    for chances in ((0.25, 0.5), (0.5, 0.5), (0.75, 0.875)):
        matrix = np.array([[1 - chances[0], chances[0]], [chances[1], 1 - chances[1]]])
        for steps in range(3):
            expected = np.linalg.matrix_power(matrix, steps)[0, 1]
            assert at(later, a=chances[0], b=chances[1], n=steps) == pytest.approx(expected)


def test_an_absorbing_chain_ends_with_its_absorption_chances():
    walk = "z[i] | z[i-1] in {0, 4} ~ Point(z[i-1]); z[i] | otherwise ~ {z[i-1] + 1: p, z[i-1] - 1: 1 - p}"
    [ruin] = values(f"assume p in (0, 1); z[0] ~ Point(1); {walk}; find P(z[oo] = 4)")
    assert at(ruin, p="1/2") == pytest.approx(1 / 4)
    assert at(ruin, p="1/3") == pytest.approx((1 - 2) / (1 - 2**4))


def test_a_periodic_chain_converges_only_from_its_stationary_law():
    flip = "z[0] ~ Bernoulli(1/2); z[i] = 1 - z[i-1]"
    assert values(flip + "; find P(z[oo] = 1)") == [sp.S.Half]
    for question in ("P(z[oo] = z[0])", "P(z[oo] = 1 | z[3] = 1)", "(z[0], z[oo])"):
        assert isinstance(refusal(f"{flip}; find {question}"), Undefined)


def test_the_long_run_tells_a_step_from_the_one_before():
    [change] = values(WEATHER + "; y[i] = z[i] - z[i-1]; w[i] ~ Point(y[i]); find P(w[oo] = 1)")
    assert change == sp.Rational(2, 3) * sp.Rational(1, 5)


def test_labels_keep_their_declared_order():
    model = "z[0] ~ {b: 0, a: 1}; z[i] | z[i-1] = a ~ {b: 1/2, a: 1/2}; z[i] | z[i-1] = b ~ {b: 1/4, a: 3/4}"
    [found] = answers(model + "; find z[oo]")
    assert [key.name for (key,) in found.marginal.atoms] == ["b", "a"]


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        ("z[0] ~ Point(0); z[i] ~ Normal(z[i-1]/2, 1); find Var(z[n])", Unsupported),
        ("z[0] ~ Point(0); z[i] ~ Bernoulli(z[i-1]/2 + 1/(i + 2)); find E(z[n])", Unsupported),
        (WEATHER + "; y[i] ~ Normal(z[i] + 1/i, 1); find E(y[oo])", Unsupported),
        (WEATHER + "; observe z[3] = 1; find E(z[n])", Unsupported),
        ("z[0] ~ Point(0); z[i] | z[i-1] < 5 ~ {z[i-1]: 1/2, z[i-1] + 1: 1/2}; find E(z[n])", InvalidDistribution),
    ],
)
def test_what_cannot_be_followed_is_refused(problem, kind):
    assert isinstance(refusal("assume n in {1..oo}; " + problem), kind)
