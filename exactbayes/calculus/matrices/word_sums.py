"""A normal form for matrix expressions: a sum of scalars times words, whose letters are matrices.

A letter is a symbol or its transpose, a matrix written out, an inverse that goes no further, or a sum kept in
brackets. Like terms are collected, A⁻¹A cancels, and scalars are pulled out of inverses and determinants, so the
inverse of XᵀX + XᵀX/g is g/(g + 1) (XᵀX)⁻¹. A stretch of a word that is 1 by 1 is a scalar. Such a stretch, a trace
and a determinant are plain symbols to the scalar algebra, and equal ones get the same symbol.

Each step is an identity wherever the inverses exist. Equal matrices may still have different forms, as the two sides
of Woodbury's identity do: see `matrix_equality.py`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from math import prod

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra import matrix_entries
from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import entries
from exactbayes.calculus.matrices.entries import Rows
from exactbayes.calculus.matrices.letters import (
    Bracket,
    DeterminantOf,
    Entries,
    Given,
    Inverted,
    Letter,
    Matrix,
    MatrixScalar,
    Shape,
    Term,
    TraceOf,
    UnitVector,
    Word,
    mirrored,
    order_of,
)

ONE = sp.S.One


def identity(size: sp.Expr, scalar: sp.Expr = ONE) -> Matrix:
    return _collected((size, size), [((), scalar)])


def is_unit(matrix: Matrix) -> bool:
    """Whether it is plus or minus the identity."""
    return matrix.terms in ((((), ONE),), (((), -ONE),))


def of_word(word: Word, shape: Shape | None = None) -> Matrix:
    """The product of the letters. Only the empty word needs its shape."""
    shape = shape or (word[0].shape[0], word[-1].shape[1])
    return _collected(shape, _simplified(word, ONE))


def of_rows(rows: Iterable[Iterable[sp.Expr]]) -> Matrix:
    letter = Entries(entries.in_lowest_terms(rows))
    return _collected(letter.shape, _written_out(letter.rows))


def unit_vector(place: sp.Expr, size: sp.Expr) -> Matrix:
    """With 1 at this place, which counts from 0."""
    if place.is_Integer and size.is_Integer:
        return of_rows(tuple((sp.Integer(i == place),) for i in range(size)))
    return of_word((Given(UnitVector(place, size)),))


def rows_of(matrix: Matrix) -> Rows | None:
    """Its entries, if it is written out."""
    rows, columns = matrix.shape
    if not (rows.is_Integer and columns.is_Integer):
        return None
    match matrix.terms:
        case ():
            return ((sp.S.Zero,) * int(columns),) * int(rows)
        case (((), scalar),):
            return entries.diagonal(rows.p, scalar)
        case (((Entries() as letter,), scalar),):
            return entries.scaled(letter.rows, scalar)
    return None


def leading(matrix: Matrix) -> sp.Expr:
    """Its first coefficient or entry that is not 0. Two matrices can be multiples only by the ratio of these."""
    rows = rows_of(matrix)
    return matrix.terms[0][1] if rows is None else next(entry for row in rows for entry in row if entry != 0)


def total(first: Matrix, *others: Matrix) -> Matrix:
    assert all(other.shape == first.shape for other in others)
    return _collected(first.shape, [term for matrix in (first, *others) for term in matrix.terms])


def times(scalar: sp.Expr, matrix: Matrix) -> Matrix:
    return _collected(matrix.shape, [(word, scalar * own) for word, own in matrix.terms])


def difference(left: Matrix, right: Matrix) -> Matrix:
    return total(left, times(-ONE, right))


def product(*matrices: Matrix) -> Matrix:
    """Multiplied out, apart from what is in brackets."""
    assert all(left.shape[1] == right.shape[0] for left, right in itertools.pairwise(matrices))
    limits.check("terms", prod(len(matrix.terms) for matrix in matrices), "a product of matrices")
    terms: list[Term] = []
    for chosen in itertools.product(*(matrix.terms for matrix in matrices)):
        word = tuple(letter for part, _ in chosen for letter in part)
        terms += _simplified(word, sp.Mul(*(scalar for _, scalar in chosen)))
    return _collected((matrices[0].shape[0], matrices[-1].shape[1]), terms)


def factored(matrix: Matrix) -> tuple[sp.Expr, Matrix]:
    """The scalar factor that all its terms share, and the rest."""
    scalars = [scalar for _, scalar in matrix.terms]
    common = _shared_factor(scalars)
    return common, times(1 / common, matrix)


def _shared_factor(scalars: list[sp.Expr]) -> sp.Expr:
    if len(set(scalars)) == 1:
        return scalars[0]
    powers = [dict(factor.as_base_exp() for factor in sp.Mul.make_args(scalar)) for scalar in scalars]
    return sp.Mul(*(_shared_power(base, powers) for base in in_fixed_order(powers[0] if powers else ())))


def _shared_power(base: sp.Expr, powers: list[dict[sp.Expr, sp.Expr]]) -> sp.Expr:
    exponents = [each.get(base, sp.S.Zero) for each in powers]
    if (base.is_number and len(set(exponents)) > 1) or not all(exponent.is_Rational for exponent in exponents):
        return ONE
    return base ** (max(min(exponents), 0) + min(max(exponents), 0))


def bracketed(matrix: Matrix) -> Matrix:
    """As one term, so that a product does not multiply it out. Unit vectors are left to pick their entries."""
    letters = (letter for word, _ in matrix.terms for letter in word)
    if len(matrix.terms) < 2 or any(isinstance(one, Given) and isinstance(one.symbol, UnitVector) for one in letters):
        return matrix
    common, rest = factored(matrix)
    return Matrix(matrix.shape, (((Bracket(rest),), common),))


def opened(matrix: Matrix) -> Matrix:
    """With the brackets in its words multiplied out."""

    def without_brackets(letter: Letter) -> Matrix:
        return opened(letter.inner) if isinstance(letter, Bracket) else alone(letter)

    return rebuilt(matrix, without_brackets, lambda scalar: scalar)


def shorter(matrix: Matrix) -> Matrix:
    """With its brackets multiplied out, if that takes fewer letters."""
    return min(matrix, opened(matrix), key=_length)


def _length(matrix: Matrix) -> int:
    letters = [letter for word, _ in matrix.terms for letter in word]
    numbers = [one for _, scalar in matrix.terms for one in scalar.free_symbols if isinstance(one, MatrixScalar)]
    inner = [letter.inner for letter in letters if isinstance(letter, Inverted | Bracket)]
    return len(letters) - len(inner) + sum(map(_length, (*inner, *(number.of for number in numbers))))


def sandwiched(outer: Matrix, inner: Matrix) -> Matrix:
    """A B Aᵀ, with neither multiplied out."""
    return product(bracketed(outer), bracketed(inner), bracketed(outer).mirror)


def rebuilt(matrix: Matrix, of_letter: Callable[[Letter], Matrix], of_scalar: Callable[[sp.Expr], sp.Expr]) -> Matrix:
    """With each letter of its words, and each coefficient, changed."""
    terms = (product(identity(matrix.shape[0], of_scalar(c)), *map(of_letter, word)) for word, c in matrix.terms)
    return total(Matrix(matrix.shape), *terms)


def as_projection(matrix: Matrix) -> tuple[sp.Expr, sp.Expr] | None:
    """The c for which it is c times a projection, and its rank, if the normal form shows that."""
    matrix = opened(matrix)
    squared = product(matrix, matrix)
    if not squared.terms:
        return None
    scale = reduced(leading(squared) / leading(matrix))
    return None if difference(squared, times(scale, matrix)).terms else (scale, reduced(trace(matrix) / scale))


def inverse(matrix: Matrix) -> Matrix:
    if not matrix.terms:
        raise entries.singular()
    common, rest = factored(matrix)
    if len(rest.terms) > 1:
        return Matrix(matrix.shape, (((Inverted(rest),), reduced(1 / common)),))
    [(word, scalar)] = rest.terms
    parts = (_inverse_of_word(part) for part in reversed(list(_square_parts(word))))
    return product(identity(matrix.shape[0], 1 / (common * scalar)), *parts)


def _inverse_of_word(word: Word) -> Matrix:
    match word:
        case (Entries() as letter,):
            return of_rows(entries.inverted(letter.rows))
        case (Inverted() as letter,):
            return bracketed(letter.inner)
        case (Bracket() as letter,):
            return inverse(letter.inner)
    return alone(Inverted(alone(*word)))


def determinant(matrix: Matrix) -> sp.Expr:
    if not matrix.terms:
        return sp.S.Zero
    common, rest = factored(matrix)
    size = matrix.shape[0]
    if len(rest.terms) > 1:
        return power(common, size) * DeterminantOf(min(rest, rest.mirror, key=lambda each: each.key))
    [(word, scalar)] = rest.terms
    return sp.Mul(power(common * scalar, size), *map(_determinant_of_word, _square_parts(word)))


def _determinant_of_word(word: Word) -> sp.Expr:
    match word:
        case (Entries() as letter,):
            return matrix_entries.determinant(letter.rows)
        case (Inverted() as letter,):
            return 1 / determinant(letter.inner)
        case (Bracket() as letter,):
            return determinant(letter.inner)
    return DeterminantOf(alone(*min(word, mirrored(word), key=order_of)))


def _square_parts(word: Word) -> Iterator[Word]:
    """The shortest square words whose product it is."""
    start = 0
    for end, letter in enumerate(word, 1):
        if letter.shape[1] == word[0].shape[0]:
            yield word[start:end]
            start = end


def trace(matrix: Matrix) -> sp.Expr:
    """That of a 1 by 1 matrix is its value."""
    return sp.Add(*(scalar * _trace_of_word(word, matrix.shape[0]) for word, scalar in matrix.terms))


def _trace_of_word(word: Word, size: sp.Expr) -> sp.Expr:
    match word:
        case ():
            return size
        case (Entries() as letter,):
            return reduced(sp.Add(*(row[i] for i, row in enumerate(letter.rows))))
    for turned in rotations(word):
        if (matrix := of_word(turned)) != alone(*turned):
            return trace(matrix)
    return TraceOf(alone(*min((*rotations(word), *rotations(mirrored(word))), key=order_of)))


def rotations(word: Word) -> list[Word]:
    return [word[start:] + word[:start] for start in range(len(word))]


def alone(*word: Letter) -> Matrix:
    """A word that is already as simple as it gets."""
    return Matrix((word[0].shape[0], word[-1].shape[1]), ((word, ONE),))


def _collected(shape: Shape, terms: Iterable[Term]) -> Matrix:
    """The sum of terms whose words are simple. Those that are written out become one."""
    scalars: dict[Word, list[sp.Expr]] = {}
    for word, scalar in terms:
        scalars.setdefault(word, []).append(scalar)
    sums = {word: reduced(sp.Add(*each)) for word, each in scalars.items()}
    written = [word[0] for word in sums if len(word) == 1 and isinstance(word[0], Entries)]
    if written:
        rows, *others = [entries.scaled(letter.rows, sums.pop((letter,))) for letter in written]
        if () in sums:
            others.append(entries.diagonal(len(rows), sums.pop(())))
        for other in others:
            rows = entries.added(rows, other)
        sums |= _written_out(rows)
    kept = ((word, scalar) for word, scalar in sums.items() if scalar != 0)
    return Matrix(shape, tuple(sorted(kept, key=lambda term: order_of(term[0]))))


def _written_out(rows: Rows) -> list[Term]:
    """As a term, or none if it is 0. The formula that its entries share is its coefficient, and so is a lone entry."""
    values = [entry for row in rows for entry in row if entry != 0]
    if not values:
        return []
    if len(rows) == len(rows[0]) and rows == entries.diagonal(len(rows), values[0]):
        return [((), values[0])]
    common = values[0]
    if len(values) > 1:
        common = _shared_factor(list(dict.fromkeys(value.as_coeff_Mul(rational=True)[1] for value in values)))
    return [((Entries(entries.scaled(rows, 1 / common)),), common)]


def _simplified(word: Word, scalar: sp.Expr) -> list[Term]:
    """The scalar times the product of the letters, as terms whose words are simple."""
    if len(word) == 1 and isinstance(word[0], Bracket):
        return [(inner, scalar * own) for inner, own in word[0].inner.terms]
    found = _cancelled(word) or _merged(word) or _scalar_stretch(word)
    if not found:
        return [(word, scalar)]
    start, end, terms = found
    return [term for middle, own in terms for term in _simplified(word[:start] + middle + word[end:], scalar * own)]


Replacement = tuple[int, int, list[Term]]
"""Where a stretch of a word starts and ends, and what it equals."""


def _cancelled(word: Word) -> Replacement | None:
    for place, letter in enumerate(word):
        if isinstance(letter, Inverted):
            terms = letter.inner.terms
            undone = terms[0][0] if len(terms) == 1 else (Bracket(letter.inner),)
            if word[place + 1 : place + 1 + len(undone)] == undone:
                return place, place + 1 + len(undone), [((), ONE)]
            if word[:place][-len(undone) :] == undone:
                return place - len(undone), place + 1, [((), ONE)]
    return None


def _merged(word: Word) -> Replacement | None:
    for place, (left, right) in enumerate(itertools.pairwise(word)):
        if isinstance(left, Entries) and isinstance(right, Entries):
            return place, place + 2, _written_out(entries.multiplied(left.rows, right.rows))
    return None


def _scalar_stretch(word: Word) -> Replacement | None:
    start = None
    for place, letter in enumerate(word):
        if letter.shape[0] == 1:
            start = place
        if letter.shape[1] == 1 and start is not None:
            return start, place + 1, [((), _number(word[start : place + 1]))]
    return None


def _number(word: Word) -> sp.Expr:
    """The value of a 1 by 1 word."""
    match word:
        case (Given(sp.OneMatrix() as ones), Given(sp.OneMatrix())):
            return ones.shape[0]
        case (Given(sp.OneMatrix()), Given(UnitVector())) | (Given(UnitVector()), Given(sp.OneMatrix())):
            return ONE
        case (Given(UnitVector() as first), Given(UnitVector() as second)):
            if (apart := first.args[0] - second.args[0]).is_Integer:
                return sp.Integer(apart == 0)
    return TraceOf(alone(*min(word, mirrored(word), key=order_of)))
