"""A determinant, a trace, an inverse or a product of matrices of numbers, with each intermediate matrix."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import as_expression, rows_of
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import LARGEST_SHOWN, computed, mul, readable, split
from exactbayes.derivation.work import Calculation, Line, Steps
from exactbayes.derivation.written import Minus, Plus, Times
from exactbayes.model.answers import Answer, Record, Value, Values


@dataclass(frozen=True)
class TypedAlgebra(Record):
    """A question before its arithmetic was done, with a symbol for each matrix that the problem names."""

    formula: sp.Expr


def arithmetic(stage: Stage, record: TypedAlgebra, answer: Answer) -> Steps:
    if not isinstance(answer, Value | Values):
        raise NotRecorded
    letters, lists = Letters(stage), dict(stage.model.lists)
    named = record.formula.atoms(sp.MatrixSymbol)
    left = record.formula.xreplace({x: letters.own(x.name, sp.ImmutableMatrix(rows_of(lists[x.name]))) for x in named})
    exact = answer.exact if isinstance(answer, Value) else as_expression(sp.Tuple(*answer.exact))
    letters.require(left, exact, answer.facts)
    value, lines = left, []
    if isinstance(left, sp.Trace):
        number, (first, *others) = split(left.arg)
        if others and first.rows > first.cols:  # the smaller product has the same trace
            value = sp.Trace(mul(number, *others, first))
            lines.append(Line(value, "the trace is cyclic"))
    if steps := letters.lines(value, most=6)[:-1]:
        yield from letters.products(value)
    elif isinstance(value, sp.MatMul) and max(size for x in named for size in x.shape) <= LARGEST_SHOWN:
        steps = [Line(readable(mul(*(computed(letters.plain(x)) for x in value.args))))]
    lines += steps
    inner = computed(letters.plain(value.arg)) if isinstance(value, sp.Trace | sp.Determinant) else None
    if isinstance(inner, sp.MatrixBase) and isinstance(value, sp.Trace) and 1 < inner.rows <= 4:
        lines.append(Line(readable(Plus(*inner.diagonal())), "add the diagonal"))
    elif isinstance(inner, sp.MatrixBase) and inner.shape == (2, 2):
        a, b, c, d = inner
        lines.append(Line(readable(Plus(Times(a, d), Minus(Times(b, c))))))
    yield Calculation(left, [*lines, Line(exact)], final=answer)
