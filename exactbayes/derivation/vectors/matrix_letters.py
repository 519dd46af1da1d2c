"""The letters of a derivation in matrices, and the numbers that they stand for.

A model of numbers is derived in letters like any other. `worked` then gives the value of each letter once: XᵀX and Xᵀy
first, and Vₙ and mₙ from those, so that the data themselves are never written out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import rows_of
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.definiteness import Definiteness
from exactbayes.calculus.matrices.letters import Sign
from exactbayes.calculus.matrices.matrix_equality import compare_matrices
from exactbayes.calculus.matrices.matrix_notation import Reader, is_matrix, written, written_scalar
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.vectors.matrix_lines import LARGEST_SHOWN, computed, mul, readable, spelt, split, stepwise
from exactbayes.derivation.work import Calculation, Line, Note, Steps, listed
from exactbayes.derivation.written import Written
from exactbayes.inference.grounding.statistics import raw
from exactbayes.inference.matrices.matrix_terms import signs_of
from exactbayes.inference.restating.shorthands import Shorthand, letters_in, shorthand
from exactbayes.model.matrices import MatrixSummary
from exactbayes.model.sequences import Statistic, Summary

_ROLES = {"n": "the number of observations is ", "d": "the dimension is ", "X": "the design matrix is "}
_MOST_ADDED = 4  # draws whose terms in a sum are written out


class Letters:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.signs = stage, signs_of(stage.model)
        self.draws: dict[sp.Basic, Sequence[sp.Basic]] = {}
        """The values that the running draw of a sample takes."""
        self._lists = [(name, value) for name, value in stage.model.lists if is_matrix(value)]

    def own(self, name: str, value: sp.Expr) -> sp.Expr:
        """One that the reader has from the problem."""
        letter = shorthand(name, value)
        self.stage.memory.is_new("letter", letter)
        return letter

    def new(self, name: str, value: sp.Expr) -> sp.Expr:
        """Under this name if it is free. A value that is a letter already keeps it."""
        if isinstance(value, sp.Symbol | sp.MatrixSymbol | sp.Identity | sp.ZeroMatrix):
            return value
        for free in self.stage.memory.letters.names_like(name):
            letter = shorthand(free, value)
            if ("named", letter) in self.stage.memory.shown or self.stage.unused(iter([free])).name == free:
                break
        self.stage.memory.is_new("named", letter)
        self.stage.reserve(letter)
        return letter

    def number(self, name: str, value: sp.Expr) -> sp.Expr:
        return self.new(name, value) if value.is_number else value

    def matrix(self, name: str, rows: sp.Basic) -> sp.MatrixExpr:
        """One that is written out, as a multiple of a matrix that the problem names or else of a new letter."""
        value = Reader().matrix(rows)
        if not value.terms:
            return sp.ZeroMatrix(*value.shape)
        common, rest = words.factored(value)
        if not rest.terms[0][0]:
            return mul(common, sp.Identity(value.shape[0]))
        for own, stated in self._lists:
            if (shape := (len(rows_of(stated)), len(rows_of(stated)[0]))) == value.shape and shape != (1, 1):
                other = Reader().matrix(stated)
                ratio = words.leading(value) / words.leading(other) if other.terms else sp.S.Zero
                if words.times(ratio, other) == value and (ratio == 1 or shape[0] == shape[1]):
                    return mul(ratio, self.own(own, written(other)))
        return mul(common, self.new(name, written(rest)))

    def plain(self, value: sp.Basic) -> sp.Basic:
        """With no letter left. A sum over draws is worked out, or is a symbol that depends only on what is summed."""
        value = spelt(value)
        return value.xreplace({summary: self._summed(summary) for summary in value.atoms(MatrixSummary)})

    def _summed(self, summary: MatrixSummary) -> sp.MatrixExpr:
        run = summary.aggregate
        body, share = self.plain(run.body), 1 / (run.high - run.low + 1) if run.summary is Summary.MEAN else sp.S.One
        if terms := self._terms(body):
            return computed(mul(share, sp.MatAdd(*terms)))
        whole = sp.MatrixSymbol(f"{words.opened(Reader().matrix(body)).key} {run.low} {run.high}", *summary.shape)
        if summary.cols != 1:
            self.signs[whole] = Sign.SEMIDEFINITE
        return mul(share, whole)

    def _terms(self, body: sp.Basic) -> list[sp.MatrixExpr]:
        draw = next((draw for draw in self.draws if body.has(draw)), None)
        return [written(Reader(values={draw: row}).matrix(body)) for row in self.draws.get(draw, ())]

    def require(self, mine: sp.Basic, found: sp.Basic, facts: Facts) -> None:
        """Decline unless it is proven to be what the engine found."""
        ours, theirs = self.plain(mine), self.plain(found)
        if sp.Tuple(ours, theirs).has(Statistic):
            is_same = same(raw(ours), raw(theirs), facts)
        else:
            is_same = compare_matrices(ours, theirs, facts, self.signs).equal is True
        if not is_same:
            raise NotRecorded

    def simplified(self, value: sp.Expr) -> sp.Expr:
        """Without letters, and in the normal form."""
        reader, plain = Reader(self.signs), spelt(value)
        if plain.is_Matrix:
            return written(reader.matrix(plain))
        number = reader.scalar(plain)
        return written_scalar(tidy(number, Definiteness(self.stage.facts).about(number)))

    def is_number(self, value: sp.Basic) -> bool:
        return not self.plain(value).atoms(sp.MatrixSymbol, sp.Symbol)

    def worked(self, *values: sp.Basic) -> Steps:
        """The numbers of the letters in these formulas, where the reader does not have them yet."""
        used = (letter for letter in letters_in(sp.Tuple(*values)) if not _is_given(letter) and _fits(letter))
        new = [letter for letter in used if self.stage.memory.is_new("worked", letter)]
        yield from self.products(sp.Tuple(*(letter.value for letter in new)))
        for letter in filter(self.is_number, new):
            yield Calculation(letter, self.lines(letter.value))

    def products(self, value: sp.Basic) -> Steps:
        for product in self._products(value):
            if _fits(product) and self.is_number(product) and self.stage.memory.is_new("worked", product):
                yield Calculation(product, [Line(readable(computed(self.plain(product))))])

    def introduced(self, *values: sp.Basic) -> Steps:
        """What the letters in these formulas are that stand for numbers of the problem."""
        shown = self.stage.memory.shown
        given = [x for x in letters_in(sp.Tuple(*values)) if _is_given(x) and ("letter", x) not in shown]
        given.sort(key=lambda letter: (bool(letter.is_Matrix), letter.name != "n"))
        parts = [[_ROLES[x.name], _defined(x)] for x in given if x.name in _ROLES and _fits(x)]
        for long in (x for x in given if x.name in _ROLES and not _fits(x)):
            self.stage.memory.is_new("letter", long)
            parts.append(["the design matrix ", long, " has a row of covariates for each observation"])
        if priors := [_defined(x) for x in given if x.name.endswith("_0")]:
            parts.append(["the prior has ", *listed(priors)])
        if parts:
            said = (word for part in listed(parts) for word in ([part] if isinstance(part, str) else part))
            yield Note("Here ", *said, ".")

    def _products(self, value: sp.Basic) -> Iterator[sp.Expr]:
        """Those of given matrices alone, such as XᵀX, without any number in front."""
        if isinstance(value, sp.MatMul):
            for part in _grouped(value):
                if _is_product(part):
                    yield sp.Trace(part) if part.shape == (1, 1) else part
                else:
                    yield from self._products(part)
        elif not isinstance(value, Shorthand | MatrixSummary):
            for part in value.args:
                yield from self._products(part)

    def lines(self, value: sp.Expr, most: int = 3) -> list[Line]:
        """From the formula with numbers put in, to its value."""
        stages = [x for x in stepwise(self._filled(value)) if all(map(_fits, x.atoms(sp.MatrixBase)))]
        return [Line(readable(x)) for x in (stages if len(stages) <= most else [stages[0], *stages[1 - most :]])]

    def _filled(self, value: sp.Expr) -> sp.Expr:
        if isinstance(value, MatrixSummary):
            terms = self._terms(self.plain(value.aggregate.body))
            return sp.MatAdd(*terms) if 1 < len(terms) <= _MOST_ADDED else self.plain(value)
        if isinstance(value, sp.MatMul):
            parts = [computed(self.plain(x)) if _is_product(x) else self._filled(x) for x in _grouped(value)]
            return mul(self._filled(split(value)[0]), *parts)
        is_shown = isinstance(value, sp.Transpose | sp.Inverse) and isinstance(value.arg, Shorthand)
        if is_shown or isinstance(value, Shorthand) or (isinstance(value, sp.Trace) and _is_product(value.arg)):
            return computed(self.plain(value))
        if isinstance(value, sp.MatrixBase) or not value.args:
            return value
        parts = [self._filled(part) for part in value.args]
        if isinstance(value, sp.Transpose) and isinstance(parts[0], sp.MatrixBase):
            return parts[0].T
        return value.func(*parts)


def _defined(letter: sp.Expr) -> sp.Basic:
    return sp.Eq(letter, letter.value, evaluate=False)


def _is_given(letter: sp.Basic) -> bool:
    """Whether it is a letter for numbers of the problem."""
    if not isinstance(letter, Shorthand):
        return False
    return isinstance(letter.value, sp.MatrixBase) or (letter.value.is_number and not letter.value.has(Written))


def _is_of_given(matrix: sp.MatrixExpr) -> bool:
    """Whether it is a given matrix, its transpose or its inverse, or a sum of given vectors."""
    inner = matrix.arg if isinstance(matrix, sp.Transpose | sp.Inverse) else matrix
    is_plain = isinstance(inner, Shorthand) or (inner.cols == 1 and not inner.has(MatrixSummary))
    return is_plain and all(map(_is_given, matrix.atoms(sp.MatrixSymbol)))


def _is_product(value: sp.Basic) -> bool:
    return isinstance(value, sp.MatMul) and len(split(value)[1]) > 1 and all(map(_is_of_given, split(value)[1]))


def _grouped(product: sp.MatMul) -> list[sp.MatrixExpr]:
    """Its matrices, with each run of given ones as one product."""
    runs = groupby(split(product)[1], _is_of_given)
    return [part for is_given, run in runs for part in ([mul(*run)] if is_given else list(run))]


def _fits(value: sp.Expr) -> bool:
    return not value.is_Matrix or all(sp.S(size).is_Integer and size <= LARGEST_SHOWN for size in value.shape)
