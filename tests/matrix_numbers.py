"""Answers in matrix symbols, worked out by numpy at given values. It shares no code with the normal form."""

import numpy as np
import sympy as sp
from scipy import special
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.simplify.plain import plain
from exactbayes.model.answers import Values
from exactbayes.model.matrices import MatrixDraw, MatrixSummary
from exactbayes.model.sequences import SLICE_INDEX, Summary


def at(value, point):
    """`point` goes by name. A vector is a flat array, and a sequence of them has one row for each draw."""
    found = _at(value, point)
    return found[:, 0] if np.ndim(found) == 2 and found.shape[1] == 1 else found


def value_at(answer, point):
    return at(sp.Tuple(*answer.exact) if isinstance(answer, Values) else answer.exact, point)


def law_at(answer, point):
    return answer.law.family.name, [at(argument, point) for argument in answer.law.arguments]


def _columns(array):
    array = np.asarray(array, dtype=float)
    return array.reshape(-1, 1) if array.ndim < 2 else array


def _at(value, point):
    def size(part):
        return round(_at(sp.S(part), point))

    if isinstance(value, sp.Tuple):
        return np.array([at(part, point) for part in value])
    if isinstance(value, sp.MatrixBase):
        return np.array([[_at(entry, point) for entry in row] for row in value.tolist()])
    if isinstance(value, sp.MatrixSymbol):
        return _columns(point[value.name])
    if isinstance(value, MatrixDraw):
        return _columns(point[value.sequence.name][size(value.index) - 1])
    if isinstance(value, MatrixSummary):
        run = value.aggregate
        terms = [_at(run.body, {**point, SLICE_INDEX.name: i}) for i in range(size(run.low), size(run.high) + 1)]
        return np.mean(terms, axis=0) if run.summary is Summary.MEAN else np.sum(terms, axis=0)
    if isinstance(value, sp.Identity | sp.ZeroMatrix | sp.OneMatrix):
        make = {sp.Identity: lambda shape: np.eye(shape[0]), sp.ZeroMatrix: np.zeros, sp.OneMatrix: np.ones}
        return make[type(value)](tuple(map(size, value.shape)))
    if isinstance(value, sp.MatAdd):
        return sum(_at(part, point) for part in value.args)
    if isinstance(value, sp.MatMul):
        matrices = [_at(part, point) for part in value.args if part.is_Matrix]
        product = np.linalg.multi_dot(matrices) if len(matrices) > 1 else matrices[0]
        return np.prod([_at(part, point) for part in value.args if not part.is_Matrix]) * product
    if isinstance(value, MatrixElement):
        return _at(value.parent, point)[size(value.i), size(value.j)]
    unary = {sp.Transpose: np.transpose, sp.Inverse: np.linalg.inv, sp.Trace: np.trace, sp.Determinant: np.linalg.det}
    if type(value) in unary:
        return unary[type(value)](_at(value.args[0], point))
    return float(_scalar(value, point))


def _scalar(value, point):
    if isinstance(value, sp.Trace | sp.Determinant | MatrixElement):
        return sp.Float(_at(value, point))
    if value.is_Symbol:
        return sp.Float(point[value.name])
    if isinstance(value, sp.Product):
        index, low, high = value.limits[0]
        places = range(int(low), round(_at(high, point)) + 1)
        return sp.Float(np.prod([_at(value.function, {**point, index.name: j}) for j in places]))
    if not value.args:
        return value
    found = plain(value.func(*(_scalar(part, point) for part in value.args)))
    if isinstance(found, sp.betainc_regularized):
        return sp.Float(special.betainc(*(float(found.args[k]) for k in (0, 1, 3))))
    return found


def holds(answer, point):
    """Whether its provisos do."""
    return all(bool(_scalar(proviso, point)) for proviso in answer.provisos)


def definite(source, size):
    root = source.normal(size=(size, size))
    return root @ root.T + np.eye(size)
