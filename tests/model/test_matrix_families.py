"""The densities of the families that take matrices, against scipy's."""

import pytest
import sympy as sp
from scipy import stats
from solving import number

from exactbayes.model.families import FAMILIES

ROWS, VALUE = [[4, 1, 0], [1, 3, -1], [0, -1, 2]], [[2, 1, 1], [1, 3, 0], [1, 0, 5]]
CENTRE, POINT, DF = [1, -2, 0], [0, 1, 2], sp.Rational(9, 2)
SCALE = sp.Tuple(*(sp.Tuple(*row) for row in ROWS))
CASES = {
    "MultivariateNormal": ((sp.Tuple(*CENTRE), SCALE), POINT, stats.multivariate_normal(CENTRE, ROWS)),
    "MultivariateT": ((DF, sp.Tuple(*CENTRE), SCALE), POINT, stats.multivariate_t(CENTRE, ROWS, 4.5)),
    "Wishart": ((DF, SCALE), VALUE, stats.wishart(4.5, ROWS)),
    "InverseWishart": ((DF, SCALE), VALUE, stats.invwishart(4.5, ROWS)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_density_in_matrix_form(name):
    (*others, scale), point, reference = CASES[name]
    value = sp.ImmutableMatrix(point)
    x, matrix = sp.MatrixSymbol("x", *value.shape), sp.MatrixSymbol("S", 3, 3)
    for argument in (scale, matrix):
        density = FAMILIES[name].density(x, *others, argument)
        found = density.xreplace({x: value, matrix: sp.ImmutableMatrix(ROWS)}).doit()
        assert number(found) == pytest.approx(reference.pdf(point))


def test_the_density_of_a_t_in_its_components():
    arguments, point, reference = CASES["MultivariateT"]
    found = FAMILIES["MultivariateT"].density(tuple(map(sp.Integer, point)), *arguments)
    assert number(found) == pytest.approx(reference.pdf(point))
