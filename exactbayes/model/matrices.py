"""Vectors and matrices in a model.

One whose entries are written out is a list (`calculus.algebra.matrix_entries`), and a random vector whose law has only
such arguments has one symbol for each component. Anything that holds a matrix symbol is one of sympy's `MatrixExpr`,
and a variable whose one symbol is a `MatrixSymbol` is *whole*. A number made of whole ones is a `Trace`, a
`Determinant` or a `MatrixElement`. So with `assume X in Matrices(n, p)`, `y ~ MultivariateNormal(X @ w, ...)` is whole.
"""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.matrix_entries import Shape, shape_of
from exactbayes.calculus.algebra.spans import Span
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named, nested
from exactbayes.model.model import Variable
from exactbayes.model.questions import REST, Besides, Find, Query, ask_of, questions_in
from exactbayes.model.sequences import Aggregate, Element

DEFINITE = Span(sp.S.Zero, sp.oo, low_open=True)
"""As the span of a whole variable's formula: the positive definite matrices. `REALS` is all vectors."""
MOMENTS = (Ask.MEAN, Ask.VARIANCE, Ask.COVARIANCE)
"""The questions that may be asked of vectors."""


class _InertMatrix(sp.MatrixExpr):  # type: ignore[misc]
    """A matrix that sympy takes as it takes a symbol."""

    def doit(self, **hints: object) -> sp.MatrixExpr:
        return self

    def _entry(self, i: sp.Expr, j: sp.Expr, **hints: object) -> sp.Expr:
        return MatrixElement(self, i, j)

    def _sympystr(self, printer: object) -> str:
        return str(self.args[0])


class MatrixDraw(_InertMatrix):
    """`y[index]`: one draw of a sequence of whole variables. It holds that draw's `Element` or `GroupElement`."""

    def __new__(cls, sequence: sp.MatrixSymbol | Element, index: sp.Expr | None = None) -> MatrixDraw:
        draw: MatrixDraw = sp.Basic.__new__(cls, sequence if index is None else Element(sequence, index))
        return draw

    @property
    def sequence(self) -> sp.MatrixSymbol:
        return self.args[0].sequence

    @property
    def index(self) -> sp.Expr:
        return self.args[0].index

    @property
    def shape(self) -> Shape:
        return shape_of(self.sequence)


class MatrixSummary(_InertMatrix):
    """`sum(x[1..n])` or `mean(x[1..n])` of whole vectors or matrices. It holds the `Aggregate` of that matrix."""

    @property
    def aggregate(self) -> Aggregate:
        aggregate: Aggregate = self.args[0]
        return aggregate

    @property
    def shape(self) -> Shape:
        return shape_of(self.aggregate.body)


class MatrixQuestion(_InertMatrix):
    """The mean or the covariances of whole vectors or matrices, as a part of a formula."""

    def __new__(cls, question: sp.Basic) -> sp.MatrixExpr:
        """Its answer, put in the question's place, takes the place of the whole."""
        return question if isinstance(question, sp.MatrixExpr) else sp.Basic.__new__(cls, question)

    @property
    def query(self) -> Query:
        return questions_in(self)[0]

    @property
    def shape(self) -> Shape:
        first, last = shape_of(self.query.subjects[0]), shape_of(self.query.subjects[-1])
        return first if self.query.ask is Ask.MEAN else (first[0], last[0])


class Known(Boolean):  # type: ignore[misc]
    """`observe y`: a whole variable is known, and stays a symbol."""


class SameMatrix(Boolean):  # type: ignore[misc]
    """The event that two matrix expressions are equal."""


class KnownEntry(sp.Symbol):  # type: ignore[misc]
    """What `observe y` leaves of one component of a vector that is written out: a plain symbol to the algebra."""

    entry: MatrixElement

    def __new__(cls, entry: MatrixElement) -> KnownEntry:
        known: KnownEntry = sp.Symbol.__xnew__(cls, f"{entry.parent.name}[{entry.i + 1}]", real=True)
        known.entry = entry
        return known

    def __getnewargs_ex__(self) -> tuple[tuple[MatrixElement], dict[str, object]]:
        return (self.entry,), {}


def is_whole(variable: Variable) -> bool:
    return isinstance(variable.symbols[0], sp.MatrixSymbol)


def holds_matrices(find: Find) -> bool:
    """Whether the problem has a vector or matrix that is not written out."""
    if find.model.matrices or any(map(is_whole, find.model.variables)):
        return True
    return bool(find.question.has(sp.MatrixExpr))


def entries_of_vector(variable: Variable) -> dict[sp.Symbol, MatrixElement]:
    """Each component of a vector that is written out, as an entry of a matrix symbol of the vector's name."""
    vector = sp.MatrixSymbol(variable.name, len(variable.symbols), 1)
    return {own: vector[position, 0] for position, own in enumerate(variable.symbols)}


def entry_names(find: Find) -> dict[sp.Symbol, MatrixElement]:
    """The symbols in an answer that are entries of a real vector which was left symbolic or stands after the bar."""
    names = {own: own.entry for own in find.model.symbols if isinstance(own, KnownEntry)}
    held = {part for query in find.question.atoms(Query) for part in query.held}
    for variable in find.model.variables:
        if is_real_vector(variable) and held.issuperset(variable.symbols):
            names |= entries_of_vector(variable)
    return names


def is_real_vector(variable: Variable) -> bool:
    """Whether it is one vector that is written out, and no shares or counts with a fixed total."""
    if variable.index is not None or variable.symbols[0].name != f"{variable.name}[1]":
        return False
    laws = (law for case in variable.cases for law in nested(case.law))
    return not any(isinstance(law, Named) and law.family.total for law in laws)


def by_entries(query: Query) -> sp.Tuple:
    """A moment of vectors or matrices that are written out, as the list of the questions about their entries."""
    held = query.held
    if REST in held:
        held += (Besides(*dict.fromkeys(sp.flatten(query.subjects))),)

    def asked(ask: Ask, *subjects: sp.Basic) -> sp.Basic:
        if isinstance(subjects[0], sp.Tuple):
            return sp.Tuple(*(asked(ask, part) for part in subjects[0]))
        return Query(ask, subjects, query.given, held)

    first, last = query.subjects[0], query.subjects[-1]
    if query.ask is Ask.MEAN:
        return asked(Ask.MEAN, first)

    def entry(i: int, j: int) -> sp.Basic:
        if first != last:
            return asked(Ask.COVARIANCE, first[i], last[j])
        if i == j:
            return asked(Ask.VARIANCE, first[i])
        return asked(Ask.COVARIANCE, first[min(i, j)], first[max(i, j)])

    return sp.Tuple(*(sp.Tuple(*(entry(i, j) for j in range(len(last)))) for i in range(len(first))))


def gathered(question: sp.Basic) -> sp.Basic:
    """The one question that a vector or matrix of answers is, as E(w) or Var(w) are. Any other is left as it is."""
    if isinstance(question, MatrixQuestion):
        return question.args[0]
    entries = sp.flatten(question) if isinstance(question, sp.Tuple) else []
    if not entries or not all(ask_of(entry) in MOMENTS for entry in entries):
        return question
    first = entries[0]
    if first.ask is Ask.MEAN:
        subject = question.xreplace({entry: entry.subjects[0] for entry in entries})
    else:
        subject = sp.Tuple(*(entry.subjects[0] for entry in entries if entry.ask is Ask.VARIANCE))
    held = [part for part in first.held if not isinstance(part, Besides)]
    whole = Query(Ask.MEAN if first.ask is Ask.MEAN else Ask.VARIANCE, [subject], first.given, held)
    return whole if by_entries(whole) == question else question


def gives_entries(question: sp.Basic) -> bool:
    """Whether it asks for a vector or matrix of numbers."""
    if ask_of(question) in MOMENTS:
        question = question.subjects[0]
    return isinstance(question, sp.Tuple | sp.MatrixExpr)
