"""The normal form for matrices, its proofs of definiteness, and equality."""

import random

import pytest
import sympy as sp
from sympy import Determinant, Identity, Inverse, MatAdd, MatMul, Trace, Transpose

from exactbayes.calculus.algebra.nodes import Whole, symbol
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.definiteness import Definiteness
from exactbayes.calculus.matrices.letters import Sign
from exactbayes.calculus.matrices.matrix_equality import compare_matrices
from exactbayes.calculus.matrices.matrix_notation import Reader, written, written_scalar
from exactbayes.calculus.proving.facts import Facts

n, p, g, s = map(symbol, "npgs")
X, y, m, x = (sp.MatrixSymbol(*each) for each in (("X", n, p), ("y", n, 1), ("m", p, 1), ("x", p, 1)))
A, B, M = (sp.MatrixSymbol(name, p, p) for name in "ABM")
C = sp.MatrixSymbol("C", n, n)
SIGNS = dict.fromkeys((A, B, C), Sign.DEFINITE)
FACTS = Facts((Whole(n), Whole(p), n >= 1, p >= 1, g > 0, s > 0))
READER = Reader(SIGNS)
K = Inverse(X.T * X + Inverse(A))
G = Inverse(Identity(n) + X * A * X.T)
H = MatMul(X, Inverse(X.T * X), X.T)
MEAN = K * (Inverse(A) * m + X.T * y)


def square(vector, matrix=None):
    return Trace(MatMul(Transpose(vector), *([] if matrix is None else [matrix]), vector))


def test_like_terms_are_collected_and_scalars_leave_an_inverse():
    found = written(READER.matrix(Inverse(X.T * X / s + X.T * X / (g * s))))
    assert found == MatMul(g * s / (g + 1), Inverse(MatMul(X.T, X)))


EQUAL = [
    (MatMul(A, Inverse(A), B), B),
    (Inverse(A * B), Inverse(B) * Inverse(A)),
    (MatMul(H, H), H),
    (Trace(H), p),
    (Trace(A * B * M), Trace(Transpose(M) * B * A)),
    (Determinant(s * A * Inverse(B)), s**p * Determinant(A) / Determinant(B)),
    (MatMul(x, x.T, x, x.T), MatMul(square(x), x, x.T)),
    (Inverse(A / s + B), s * Inverse(A + s * B)),
    (Inverse(Inverse(A) + Inverse(B)), MatMul(A, Inverse(A + B), B)),
    (K, A - MatMul(A, X.T, G, X, A)),
    (MEAN, m + MatMul(A, X.T, G, y - X * m)),
    (Inverse(X.T * Inverse(C) * X + Inverse(A)) * X.T * Inverse(C), A * X.T * Inverse(C + X * A * X.T)),
    (square(y) + square(m, Inverse(A)) - square(MEAN, Inverse(K)), square(y - X * m, G)),
    (square(y - X * MEAN) + square(MEAN - m, Inverse(A)), square(y - X * m, G)),
    (square(y - MatMul(H, y)), square(y) - square(y, H)),
    (Determinant(Identity(n) + X * A * X.T), Determinant(A) * Determinant(X.T * X + Inverse(A))),
    (Determinant(Identity(n) + g * H), (1 + g) ** p),
    (Determinant(A + x * x.T), Determinant(A) * (1 + square(x, Inverse(A)))),
    (Determinant(Identity(n) * s + X * X.T / g), s**n * Determinant(Identity(p) * g + X.T * X / s) / g**p),
    (A[0, 1], A[1, 0]),
]
UNEQUAL = [
    (A * B, B * A),
    (M, Transpose(M)),
    (H, Identity(n)),
    (K, Inverse(X.T * X + A)),
    (Inverse(A + B), Inverse(A) + Inverse(B)),
    (Determinant(s * A), s * Determinant(A)),
    (Trace(A * B), Trace(A) * Trace(B)),
    (M[0, 1], M[1, 0]),
    (X, Transpose(X)),
]


@pytest.mark.parametrize(("left", "right"), EQUAL, ids=range(len(EQUAL)))
def test_identities_are_proven(left, right):
    assert compare_matrices(left, right, FACTS, SIGNS).equal is True


@pytest.mark.parametrize(("left", "right"), UNEQUAL, ids=range(len(UNEQUAL)))
def test_false_identities_get_a_witness(left, right):
    found = compare_matrices(left, right, FACTS, SIGNS)
    assert found.equal is False
    assert found.witness


def test_small_numeric_sizes_are_compared_entry_by_entry():
    S = sp.MatrixSymbol("S", 2, 2)
    assert compare_matrices(Determinant(S), S[0, 0] * S[1, 1] - S[0, 1] ** 2, Facts(), {S: Sign.DEFINITE}).equal


def test_a_witness_meets_the_facts_about_matrices():
    facts = FACTS.given(sp.Eq(Trace(M), 1000))
    assert compare_matrices(Trace(M), sp.Integer(1000), facts, {}).equal is not False


@pytest.mark.parametrize(
    ("matrix", "sign"),
    [
        (X.T * X + Inverse(A), Sign.DEFINITE),
        (X.T * Inverse(C) * X, Sign.SEMIDEFINITE),
        (s * Identity(n) + MatMul(X, K, X.T), Sign.DEFINITE),
        (A - B, Sign.UNKNOWN),
        (A * B, Sign.UNKNOWN),
        (M, Sign.UNKNOWN),
        (sp.ImmutableMatrix([[1, 1], [1, 1]]), Sign.SEMIDEFINITE),
        (sp.ImmutableMatrix([[0, 0], [0, -1]]), Sign.UNKNOWN),
    ],
)
def test_definiteness(matrix, sign):
    assert Definiteness(FACTS).sign(READER.matrix(matrix)) is sign


def test_a_rank_is_a_condition_on_a_determinant():
    gram = READER.matrix(X.T * Inverse(C) * X)
    assert written_scalar(Definiteness(FACTS).needed(gram)) == (Determinant(MatMul(X.T, X)) > 0)
    assert Definiteness(FACTS.given(n < p)).needed(gram) is sp.false


def test_the_normal_form_keeps_the_value_of_random_expressions():
    source = random.Random(1)
    S, N, u = sp.MatrixSymbol("S", 2, 2), sp.MatrixSymbol("N", 2, 2), sp.MatrixSymbol("u", 2, 1)
    numbers = {S: [[3, 1], [1, 2]], N: [[1, 5], [-2, 7]], u: [2, -3]}
    values = {name: sp.ImmutableMatrix(rows) for name, rows in numbers.items()} | {g: sp.Rational(5, 3)}
    leaves = [S, N, MatMul(u, u.T), sp.ImmutableMatrix([[1, g], [0, 2]]), sp.ImmutableMatrix([[2, 1], [1, 4]])]

    def drawn(depth):
        """An expression, and its value by sympy's arithmetic on entries."""
        if not depth:
            leaf = source.choice(leaves)
            return leaf, leaf.xreplace(values).doit()
        (a, at_a), (b, at_b) = drawn(depth - 1), drawn(source.randrange(depth))
        ways = [(MatAdd(a, b), at_a + at_b), (MatMul(a, b), at_a * at_b), (Transpose(a), at_a.T)]
        ways += [(MatMul(g, a), values[g] * at_a), (MatMul(Trace(b), a), at_b.trace() * at_a)]
        ways += [(MatMul(Determinant(b), a), at_b.det() * at_a)]
        ways += [(MatMul(Inverse(a), b), at_a.inv() * at_b)] * 2 if at_a.det() else []
        return source.choice(ways)

    for _ in range(60):
        expression, value = drawn(3)
        form = written(words.opened(Reader({S: Sign.DEFINITE}).matrix(expression)))
        assert written(Reader(values=values).matrix(form)) == value
