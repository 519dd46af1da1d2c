"""Whether two expressions in matrix symbols are equal: yes, no with a witness, or undecided.

They differ if they do at exact matrices of small sizes that meet the assumptions. They are equal if their normal forms
are, once brackets are multiplied out and the relations between inverses are used (`rewriting.py`); or, where all sizes
are small numbers, if they are equal entry by entry. So (A⁻¹ + B⁻¹)⁻¹ equals A(A + B)⁻¹B, and AB differs from BA.
Agreement at examples never proves anything.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import entries
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.definiteness import Definiteness
from exactbayes.calculus.matrices.letters import (
    Bracket,
    DeterminantOf,
    Entries,
    Given,
    Inverted,
    Letter,
    Matrix,
    MatrixScalar,
    Sign,
    Word,
    mirrored,
    order_of,
)
from exactbayes.calculus.matrices.matrix_notation import NUMBERS_OF_MATRICES, Reader
from exactbayes.calculus.matrices.rewriting import Rules
from exactbayes.calculus.proving.domains import NOT_REAL
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.errors import ExactBayesError

Values = dict[sp.Basic, sp.Basic]
_LARGEST_EXAMPLE = 6
_MOST_EXAMPLES = 4
_MOST_OPENED_ENTRIES = 16


@dataclass(frozen=True)
class MatrixComparison:
    equal: bool | None
    witness: Values | None = None
    """A rational for each scalar symbol and size, and an `ImmutableMatrix` for each matrix symbol."""


def compare_matrices(left: sp.Basic, right: sp.Basic, facts: Facts, signs: Mapping[sp.Basic, Sign]) -> MatrixComparison:
    """Each side is a matrix expression, a (nested) `Tuple`, or a number that may hold traces and determinants.

    `signs` says which matrix symbols are positive definite. The facts may hold traces and determinants too. Equal
    means equal wherever the facts hold and both sides are defined.
    """
    if left == right:
        return MatrixComparison(True)
    for values in islice(examples(sp.Tuple(left, right), facts, signs), _MOST_EXAMPLES):
        with suppress(ExactBayesError, TypeError):  # a side has no value there
            if _differ(left, right, Reader(values=values)):
                return MatrixComparison(False, values)
    with suppress(ExactBayesError):
        if _are_equal(left, right, facts, Reader(signs)):
            return MatrixComparison(True)
        values = _general_entries(sp.Tuple(left, right), signs)
        if values and _are_equal(left, right, facts, Reader(signs, values)):
            return MatrixComparison(True)
    return MatrixComparison(None)


def examples(about: sp.Basic, facts: Facts, signs: Mapping[sp.Basic, Sign]) -> Iterator[Values]:
    """Values for its symbols and those of the facts, at which the facts hold. They are the same in every run."""
    whole = sp.Tuple(about, *facts.conditions)
    matrices = in_fixed_order(whole.atoms(sp.MatrixSymbol))
    if any(type(matrix) is not sp.MatrixSymbol for matrix in matrices):
        return  # it is defined by other matrices, so its entries are not free
    shapes = (part.shape for part in whole.atoms(sp.MatrixSymbol, sp.Identity, sp.ZeroMatrix, sp.OneMatrix))
    sizes = in_fixed_order({size for shape in shapes for size in shape if not size.is_Integer})
    of_matrices = [fact for fact in facts.conditions if fact.has(sp.MatrixExpr)]
    plain = Facts(tuple(fact for fact in facts.conditions if fact not in of_matrices))
    indices = {index for total in whole.atoms(sp.Product, sp.Sum, sp.Integral) for index in total.variables}
    scalars = whole.atoms(sp.Symbol) - indices
    source = random.Random(0)
    for least in (2, 1):  # 1 by 1 matrices commute, and tell little
        small = plain.given(*(bound for size in sizes for bound in (size >= least, size <= _LARGEST_EXAMPLE)))
        for point in small.witnesses(scalars):
            if not all(size.xreplace(point).is_Integer for size in sizes):
                continue
            values: Values = dict(point.items())
            for matrix in matrices:
                rows, columns = (size.xreplace(point).p for size in matrix.shape)
                values[matrix] = _example(rows, columns, signs.get(matrix, Sign.UNKNOWN), source)
            with suppress(ExactBayesError, TypeError):
                if all(Facts().holds(Reader(values=values).scalar(fact)) for fact in of_matrices):
                    yield values


def _example(rows: int, columns: int, sign: Sign, source: random.Random) -> sp.ImmutableMatrix:
    drawn = tuple(tuple(sp.Integer(source.randint(-3, 4)) for _ in range(columns)) for _ in range(rows))
    if sign:
        drawn = entries.added(entries.multiplied(entries.transposed(drawn), drawn), entries.diagonal(rows, sp.S.One))
    return sp.ImmutableMatrix(drawn)


def _differ(left: sp.Basic, right: sp.Basic, reader: Reader) -> bool:
    first, second = (words.rows_of(reader.matrix(side)) for side in (left, right))
    if first is None or second is None:
        return False
    if (len(first), len(first[0])) != (len(second), len(second[0])):
        return True
    pairs = list(zip(sp.flatten(first), sp.flatten(second), strict=True))
    if any(value.has(*NOT_REAL) or value.free_symbols for pair in pairs for value in pair):
        return False
    return any(compare(a, b, Facts()).equal is False for a, b in pairs)


def _general_entries(about: sp.Basic, signs: Mapping[sp.Basic, Sign]) -> Values:
    """Each matrix symbol as a matrix of new symbols, if they are few."""
    matrices = in_fixed_order(about.atoms(sp.MatrixSymbol))
    cells = sp.Add(*(matrix.shape[0] * matrix.shape[1] for matrix in matrices))
    if not (cells.is_Integer and cells <= _MOST_OPENED_ENTRIES):
        return {}
    values: Values = {}
    for matrix in matrices:
        rows = [[fresh() for _ in range(matrix.shape[1])] for _ in range(matrix.shape[0])]
        if signs.get(matrix):
            rows = [[rows[min(i, j)][max(i, j)] for j in range(len(rows))] for i in range(len(rows))]
        values[matrix] = sp.ImmutableMatrix(rows)
    return values


def _are_equal(left: sp.Basic, right: sp.Basic, facts: Facts, reader: Reader) -> bool:
    canon = _Canon()
    first, second = (canon.matrix(reader.matrix(side)) for side in (left, right))
    if first == second or first.shape != second.shape:
        return first == second
    usable = (fact for fact in facts.conditions if fact.has(*NUMBERS_OF_MATRICES) or not fact.has(sp.MatrixExpr))
    known = Definiteness(Facts(tuple(canon.scalar(reader.scalar(fact)) for fact in usable)))
    if _agree(first, second, known):
        return True
    if not canon.inverses:
        return False
    rewriter = _Canon(Rules(canon.inverses))
    return _agree(rewriter.matrix(first), rewriter.matrix(second), known)


def _agree(first: Matrix, second: Matrix, known: Definiteness) -> bool:
    """Whether each word has equal coefficients in them, or each entry is equal."""
    left, right = words.rows_of(first), words.rows_of(second)
    if left is not None and right is not None:
        pairs = list(zip(sp.flatten(left), sp.flatten(right), strict=True))
    else:
        ours, theirs = dict(first.terms), dict(second.terms)
        pairs = [(ours.get(word, sp.S.Zero), theirs.get(word, sp.S.Zero)) for word in ours | theirs]
    return all(compare(a, b, known.about(a, b)).equal for a, b in pairs)


@dataclass
class _Canon:
    """A stricter form: without brackets, with one multiple of each sum, and with its words rewritten by any rules."""

    rules: Rules | None = None
    inverses: dict[Inverted, None] = field(default_factory=dict)
    """Those that it has met."""

    def matrix(self, matrix: Matrix) -> Matrix:
        if self.rules:
            return self._rewritten(matrix, self.rules, self.scalar)
        return words.rebuilt(matrix, self._letter, self.scalar)

    def _letter(self, letter: Letter) -> Matrix:
        match letter:
            case Given():
                return words.of_word((letter,))
            case Entries():
                return words.of_rows(entries.each_entry(letter.rows, self.scalar))
            case Bracket():
                return self.matrix(letter.inner)
            case Inverted():
                inner = self.matrix(letter.inner)
                lead = inner.terms[0][1] if inner.terms else sp.S.One
                found = words.opened(words.times(1 / lead, words.inverse(words.times(1 / lead, inner))))
                met = (each for word, _ in found.terms for each in word if isinstance(each, Inverted))
                self.inverses |= dict.fromkeys(one for each in met for one in (each, each.mirror))
                return found

    def scalar(self, value: sp.Basic) -> sp.Basic:
        symbols = (symbol for symbol in in_fixed_order(value.free_symbols) if isinstance(symbol, MatrixScalar))
        return value.xreplace({symbol: self._number(symbol) for symbol in symbols})

    def _number(self, symbol: MatrixScalar) -> sp.Expr:
        if isinstance(symbol, DeterminantOf):
            return symbol if self.rules else _determinant(self.matrix(symbol.of))
        if not self.rules:
            return words.trace(self.matrix(symbol.of))
        # A trace is that of the transpose too, which the rules may rewrite in another way.
        sides = (self._rewritten(side, self.rules, lambda scalar: scalar) for side in (symbol.of, symbol.of.mirror))
        return words.trace(words.total(*sides)) / 2

    def _rewritten(self, matrix: Matrix, rules: Rules, of_scalar: Callable[[sp.Expr], sp.Expr]) -> Matrix:
        terms = rules.applied(dict(matrix.terms)).items()
        parts = (words.times(of_scalar(scalar), words.of_word(word, matrix.shape)) for word, scalar in terms)
        return words.total(Matrix(matrix.shape), *parts)


def _determinant(matrix: Matrix) -> sp.Expr:
    """With det(A + B) as det(A) det(I + A⁻¹B) if A has an inverse, where det(I + UV) is det(I + VU)."""
    if len(matrix.terms) < 2:
        return words.determinant(matrix)
    size = matrix.shape[0]
    pivots = [term for term in matrix.terms if all(map(_is_invertible, term[0]))]
    if len(matrix.terms) > 2 or not pivots:
        lead = matrix.terms[0][1]
        return lead**size * words.determinant(words.times(1 / lead, matrix))
    ways = []
    for pivot in pivots:
        first = Matrix(matrix.shape, (pivot,))
        rest = words.product(words.inverse(first), words.difference(matrix, first))
        if len(rest.terms) != 1:
            return words.determinant(matrix)
        ways.append((_least_turned(rest), first))
    rest, first = min(ways, key=lambda way: order_of(way[0].terms[0][0]) if way[0].terms else (0, []))
    return words.determinant(first) * words.determinant(words.total(words.identity(rest.shape[0]), rest))


def _is_invertible(letter: Letter) -> bool:
    if isinstance(letter, Inverted):
        return len(letter.inner.terms) == 1
    return isinstance(letter, Given) and letter.sign is Sign.DEFINITE


def _least_turned(matrix: Matrix) -> Matrix:
    """The first in order of the terms that this one gives by turning its word round, or transposing it."""
    if len(matrix.terms) != 1 or not matrix.terms[0][0]:
        return matrix
    [(word, scalar)] = matrix.terms
    turns: list[Word] = [*words.rotations(word), *words.rotations(mirrored(word))]
    turned = [words.times(scalar, words.of_word(turn)) for turn in turns]
    least = min(turned, key=lambda each: order_of(each.terms[0][0]) if each.terms else (0, []))
    return least if least == matrix else _least_turned(least)
