"""The text of vectors and matrices: its values against numpy's, and its refusals."""

import pickle
import random

import numpy as np
import pytest
import sympy as sp
from solving import answers, refusal, values

from exactbayes.language.problem import read
from exactbayes.model.matrices import Known, MatrixDraw, SameMatrix, holds_matrices, is_whole

NAMES = "A = [[1, 2], [3, 4]]; b = [1, 1]; "
SYMBOLS = (
    "assume n, p in {1..oo}; assume X in Matrices(n, p); assume m in Vectors(p); assume S in PositiveDefinite(p)\n"
)


def last(text, folder=None):
    return list(read(text, folder=folder))[-1]


def entries(value):
    return [entries(part) for part in value] if isinstance(value, sp.Tuple | tuple) else value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A + A", [[2, 4], [6, 8]]),
        ("2A - A/1", [[1, 2], [3, 4]]),
        ("-A @ b + b", [-2, -6]),
        ("2*A @ [1, 0]", [2, 6]),
        ("[[1, 2], [3, 4]] @ b", [3, 7]),
        ("transpose(b)", [[1, 1]]),
        ("transpose(b) @ A @ b", 10),
        ("b @ transpose(b)", [[1, 1], [1, 1]]),
        ("(A @ A)[2, 1]", 15),
        ("sum((A @ b - ones(2))^2)", 40),
        ("[1]*2 + [0]", [1, 1, 0]),
        ("2*ones(1)", [2]),
        ("det(2*identity(100))", 2**100),
        ("trace(identity(20) + 2*identity(20))", 60),
        ("(inverse(identity(20)/3) @ ones(20))[20] + identity(20)[3, 4]", 3),
    ],
)
def test_values(text, expected):
    assert entries(answers(f"{NAMES}find {text}")[0].exact) == expected


def formula(rng, rows, columns, depth):
    """The text of a matrix of this shape, in the names that `M` and a shape make, and its value."""
    kinds = ["transpose", "product", "sum", "scaled"] + ["inverse"] * (rows == columns)
    kind = rng.choice(kinds) if depth else "name"
    if kind == "transpose":
        text, value = formula(rng, columns, rows, depth - 1)
        return f"transpose({text})", value.T
    if kind == "product":
        inner = rng.choice([2, 3])
        (left, ours), (right, theirs) = formula(rng, rows, inner, depth - 1), formula(rng, inner, columns, depth - 1)
        return f"({left} @ {right})", ours @ theirs
    if kind == "name":
        return f"M{rows}{columns}", MATRICES[rows, columns]
    text, value = formula(rng, rows, columns, depth - 1)
    if kind == "sum":
        other, theirs = formula(rng, rows, columns, depth - 1)
        return f"({text} - 2*{other})", value - 2 * theirs
    if kind == "inverse" and np.linalg.cond(value) < 1e4:
        return f"inverse({text})", np.linalg.inv(value)
    return f"({text}*trace(M22)/5)", value * np.trace(MATRICES[2, 2]) / 5


MATRICES = {
    (rows, columns): np.random.default_rng(rows * 7 + columns).integers(1, 9, (rows, columns))
    for rows in (2, 3)
    for columns in (2, 3)
}


@pytest.mark.parametrize("form", ["numbers", "formulas", "symbols"])
def test_random_formulas_agree_with_numpy(form):
    rng, t = random.Random(5), sp.Symbol("t", real=True)
    lines, known = ["assume t > 0"], {t: 1}
    for (rows, columns), matrix in MATRICES.items():
        name, text = f"M{rows}{columns}", str(matrix.tolist())
        if form == "symbols":
            lines.append(f"assume {name} in Matrices({rows}, {columns})")
            known[sp.MatrixSymbol(name, rows, columns)] = sp.ImmutableMatrix(matrix)
        else:
            lines.append(f"{name} = {text if form == 'numbers' else text.replace('[[', '[[t*')}")
    cases = [formula(rng, rng.choice([2, 3]), rng.choice([2, 3]), 3) for _ in range(25)]
    finds = list(read("\n".join([*lines, *(f"find {text}" for text, _ in cases)])))[len(lines) :]
    for find, (text, expected) in zip(finds, cases, strict=True):
        found = find.question.xreplace(known).doit()
        found = found.as_explicit().tolist() if form == "symbols" else entries(found)
        assert np.array(found, dtype=float) == pytest.approx(expected, abs=1e-7), text


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        ("find A @ [1, 2, 3]", "syntax", "2 by 2, times 3 by 1"),
        ("find b @ b", "syntax", "transpose("),
        ("find A + b", "syntax", "2 by 2, plus or minus 2 by 1"),
        ("find A*A", "syntax", "`@`"),
        ("find A^T", "syntax", "transpose(A)"),
        ("find 1/A", "syntax", "inverse("),
        ("find b + [1, 2]", "syntax", "could be joined"),
        ("find 2*[[1, 0], [0, 1]] @ b", "syntax", "could be repeated"),
        ("find det(b)", "syntax", "2 by 1"),
        ("find det([[1, 2], [3]])", "syntax", "not a vector or matrix"),
        ("find inverse(b @ transpose(b))", "undefined", "no inverse"),
        ("find identity(1/2)", "syntax", "whole number"),
        ("find X @ X", "syntax", "n by p, times n by p"),
        ("find exp(m)", "syntax", "p by 1"),
        ("find X[1]", "syntax", "a row and a column"),
        ("find S[0, 1]", "data", "no item 0"),
        ("y ~ MultivariateNormal(X @ m, cov=S)", "syntax", "n rows of n numbers, but it is p by p"),
        ("y ~ MultivariateNormal(b, cov=A)", "invalid-distribution", "symmetric"),
        ("y ~ MultivariateNormal(b, precision=-identity(2))", "invalid-distribution", "precision must be positive"),
        ("y ~ MultivariateT(3, b, b @ transpose(b))", "invalid-distribution", "positive definite"),
        ("y ~ Wishart(1, scale=identity(2))", "invalid-distribution", "df must be above 1"),
        ("y ~ InverseWishart(5, scale=[[2, 3], [3, 4]])", "invalid-distribution", "positive definite"),
        ("y ~ Wishart(3, 2*identity(2))", "ambiguous-argument", "Wishart(3, scale=2*identity(2))"),
        ("y ~ Wishart(p, scale=X)", "syntax", "square"),
        ("y ~ MultivariateNormal(m, cov=S); observe y = b", "syntax", "p by 1, and 2 by 1"),
        ("(w, v) ~ proportional exp(-w[1]^2/v) on Vectors(2), (0, oo)", "unsupported", "flat in each vector"),
        ("k ~ Poisson(1); v = [k, k]; find E((v/k)[1])", "undefined", "not defined"),
        ("z ~ Cauchy(0, 1); v = [abs(z), 1]; find transpose([0, 1]) @ E(v)", "undefined", "not defined"),
    ],
)
def test_a_refusal_says_why(text, kind, said):
    error = refusal(SYMBOLS * any(name in text for name in ("X", "S[", "(m")) + NAMES + text)
    assert error.kind == kind
    assert said in error.message


def test_a_variable_is_whole_if_its_law_holds_a_matrix_symbol():
    find = last(
        SYMBOLS + "(w, sigma^2) ~ proportional 1/sigma^2 on Vectors(p), (0, oo); u ~ proportional 1 on Vectors(2)\n"
        "y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(n)); W ~ Wishart(3, scale=identity(2))\n"
        "z[i] ~ MultivariateNormal(u, precision=W); observe y; observe z = [[1, 2]]; find z[next] | w = m"
    )
    assert [variable.name for variable in find.model.variables if is_whole(variable)] == ["w", "y", "W", "z"]
    assert holds_matrices(find)
    assert isinstance(find.observations[0].event, Known)
    assert find.observations[1].columns == ((sp.ImmutableMatrix([1, 2]),),)
    assert find.question.subjects == (MatrixDraw(sp.MatrixSymbol("z", 2, 1), sp.Integer(2)),)
    assert isinstance(find.question.given, SameMatrix)
    assert pickle.loads(pickle.dumps(find)) == find


def test_columns_make_a_matrix_by_rows(tmp_path):
    (tmp_path / "doses.csv").write_text("one,dose,kind\n1,0.5,a\n1,2,b\n")
    assert entries(last('find columns("doses.csv", "one", "dose")', tmp_path).question) == [[1, sp.S.Half], [1, 2]]
    assert "row 2" in refusal(f'X = columns("{(tmp_path / "doses.csv").as_posix()}", "one", "kind")').message


@pytest.mark.parametrize("word", ["trace", "det", "ones", "inverse", "columns", "Vectors", "Wishart"])
def test_a_new_word_yields_to_a_name(word):
    assert values(f"{word} ~ density 6{word}(1 - {word}) on [0, 1]; find E({word}(1 - {word}))") == [sp.Rational(1, 5)]
    assert values(f"y[{word}] ~ Point({word}({word} + 1)^2); find E(y[2])") == [18]
    assert answers(f"x ~ Uniform(0, 1); find argmax(E({word}(x - {word})), {word})")[0].exact == (sp.Rational(1, 4),)


def test_a_value_may_take_the_name_of_its_function():
    assert values(NAMES + "det = det(A); find det(1 + 1)") == [-4]
