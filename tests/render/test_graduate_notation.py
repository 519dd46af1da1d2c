"""Matrices, squares, groups and slices in text, LaTeX and JSON."""

import pytest
import sympy as sp

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.model.sequences import GROUP_INDEX as J
from exactbayes.model.sequences import SLICE_INDEX as I
from exactbayes.model.sequences import Aggregate, Element, GroupElement, OrderStatistic, Slice, Statistic
from exactbayes.render.formulas.printing import as_latex, as_text
from exactbayes.render.formulas.sympy_text import sympy_text

n, p, m, g, k, x, z, theta, draws, square = map(symbol, ["n", "p", "m", "g", "k", "x", "z", "theta", "y", "sigma^2"])
X, V, y = sp.MatrixSymbol("X", n, p), sp.MatrixSymbol("V0", p, p), sp.MatrixSymbol("y", n, 1)
ONE = sp.S.One
GRAM = sp.Inverse(X.T * X)
WITHIN = Aggregate("sum", (GroupElement(draws, J, I) - Element(theta, J)) ** 2, I, ONE, Element(k, J))
MATRICES = [
    (sp.Inverse(sp.MatAdd(X.T * X, V.I)), "inverse(transpose(X) @ X + inverse(V0))", r"(X^{\top} X + V_{0}^{-1})^{-1}"),
    (
        g / (g + 1) * GRAM * X.T * y,
        "g/(g + 1) * inverse(transpose(X) @ X) @ transpose(X) @ y",
        r"\frac{g}{g + 1}\,(X^{\top} X)^{-1} X^{\top} y",
    ),
    (sp.Trace(y.T * y) / 2, "(transpose(y) @ y)/2", r"\frac{y^{\top} y}{2}"),
    (sp.Trace(V) + 1 / sp.Determinant(V), "trace(V0) + 1/det(V0)", r"\mathrm{tr}(V_{0}) + \frac{1}{\det(V_{0})}"),
    (square * sp.Identity(p) - V, "sigma^2 * identity(p) - V0", r"\sigma^{2} I_{p} - V_{0}"),
    (V[0, 1], "V0[1, 2]", "{V_{0}}_{1, 2}"),
]


@pytest.mark.parametrize(
    ("value", "text", "latex"),
    [
        *MATRICES,
        (square ** (-n / 2), "1/(sigma^2)^(n/2)", r"\frac{1}{(\sigma^{2})^{n/2}}"),
        (sp.sqrt(square) / sp.sqrt(n), "sigma/sqrt(n)", r"\frac{\sigma}{\sqrt{n}}"),
        (2 * square**2, "2 sigma^4", r"2 \sigma^{4}"),
        (Element(square, n), "sigma[n]^2", r"\sigma_{n}^{2}"),
        (symbol("sigma^2[3]") ** sp.Rational(3, 2), "sigma[3]^3", r"\sigma_{3}^{3}"),
        (symbol("y[1, k[1] + 1]"), "y[1, k[1] + 1]", "y_{1, k_{1} + 1}"),
        (Element(z, sp.oo), "z[oo]", r"z_{\infty}"),
        (Aggregate("sum", Element(theta, Element(z, I)), I, ONE, n), "sum(theta[z[1..n]])", r"\sum_{i} \theta_{z_{i}}"),
        (
            Aggregate("sum", WITHIN, J, ONE, m),
            "sum(sum((y[j, 1..k[j]] - theta[j])^2) for j in 1..m)",
            r"\sum_{j = 1}^{m} \sum_{i = 1}^{k_{j}} (y_{j, i} - \theta_{j})^{2}",
        ),
        (Slice(Element(theta, I), I, ONE, m), "theta[1..m]", r"\theta_{1{:}m}"),
        (Slice(Slice(GroupElement(draws, J, I), I, ONE, n), J, ONE, m), "y[1..m, 1..n]", "y_{1{:}m, 1{:}n}"),
        (OrderStatistic("sorted", Element(x, I), I, ONE, n, k), "sorted(x[1..n])[k]", "x_{(k{:}n)}"),
        (sp.Tuple((1, 2), (3, 4)), "[[1, 2], [3, 4]]", r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}"),
    ],
)
def test_text_and_latex(value, text, latex):
    assert (as_text(value), as_latex(value)) == (text, latex)


@pytest.mark.parametrize("value", [value for value, _, _ in MATRICES])
def test_sympy_reads_a_matrix_back(value):
    plain = value.xreplace({real: sp.Symbol(real.name) for real in (n, p, g, square)})
    assert sp.sympify(sympy_text(value)).doit() == plain.doit()


def test_sympy_reads_a_sum_over_groups():
    total = sympy_text(Aggregate("sum", Statistic(WITHIN) / Element(square, J), J, ONE, m))
    i, j, size = sp.symbols("i j m")
    data, means, sizes, sds = map(sp.IndexedBase, ("y", "theta", "k", "sigma"))
    assert sp.sympify(total) == sp.Sum(
        sp.Sum((data[j, i] - means[j]) ** 2, (i, 1, sizes[j])) / sds[j] ** 2, (j, 1, size)
    )
