"""The terms in which one question about matrices is worked: what is known of its symbols, and what it comes to need.

Expressions are read into the normal form and stated again from it. A long scalar, such as a sum of squared residuals,
can go by a letter in between, so that neither the algebra nor the scalar engine looks into it.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.matrix_entries import as_entries, definiteness, nested, symmetry
from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice, Whole, symbol
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.definiteness import Definiteness
from exactbayes.calculus.matrices.entries import singular
from exactbayes.calculus.matrices.letters import Matrix, MatrixScalar, Sign, mentioned
from exactbayes.calculus.matrices.matrix_notation import Reader, written, written_scalar
from exactbayes.calculus.proving.domains import domain, partial_parts
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import BadData, ExactBayesError, InvalidDistribution, Unsupported
from exactbayes.inference.results import decided, no_value
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Record
from exactbayes.model.laws import Formula, Named
from exactbayes.model.matrices import DEFINITE, is_whole
from exactbayes.model.model import Model, Variable, assumed
from exactbayes.model.squares import root_name


def is_definite(variable: Variable) -> bool:
    """Whether the draws of a whole variable are positive definite matrices."""
    law = variable.cases[0].law
    return law.family.is_of_matrices if isinstance(law, Named) else isinstance(law, Formula) and DEFINITE in law.spans


def signs_of(model: Model) -> dict[sp.Basic, Sign]:
    """The matrix symbols that are positive definite."""
    stated = [matrix.symbol for matrix in model.matrices if matrix.is_positive_definite]
    drawn = [variable.symbols[0] for variable in model.variables if is_whole(variable) and is_definite(variable)]
    return dict.fromkeys((*stated, *drawn), Sign.DEFINITE)


class Terms:
    def __init__(self, model: Model) -> None:
        self.signs = signs_of(model)
        self.values: dict[sp.Basic, sp.Basic] = {}
        self.reader = Reader(self.signs, self.values)
        self._assumed = Facts(tuple(map(self.reader.scalar, assumed(model).conditions)))
        self.known = Definiteness(self._assumed)
        self.provisos: list[Boolean] = []
        self.trace: list[Record] = []
        self.random: set[sp.Basic] = set()
        """What no proviso may speak of."""
        self.letters: dict[sp.Symbol, sp.Expr] = {}
        """What each short name stands for."""
        self._taken = {root_name(one.name) for one in (*model.owners, *model.symbols, *model.events, *self.signs)}
        self._taken |= {matrix.symbol.name for matrix in model.matrices}

    def new_symbol(self, name: str) -> sp.Symbol:
        """The name, or if that is taken the name with a number."""
        names = (name if number == 1 else f"{name}{number}" for number in count(1))
        name = next(each for each in names if each not in self._taken)
        self._taken.add(name)
        return symbol(name)

    def learn(self, *facts: Boolean) -> None:
        self.known = self.known.given(*(fact for fact in facts if fact not in self.known.facts.conditions))

    def vouch(self, matrix: Matrix) -> None:
        """That it is positive definite."""
        self.known = self.known.vouching(matrix)

    def require(self, condition: Boolean, refusal: ExactBayesError) -> None:
        """Make a proviso of it unless it is proven, and refuse if it is proven false."""
        for part in clauses(condition):
            facts = self.known.about(part)
            if isinstance(part, sp.Gt) and part.rhs == 0:
                part = sp.Mul(*(factor for factor in sp.Mul.make_args(part.lhs) if not facts.positive(factor))) > 0
            part = decided(part, facts)
            if part is sp.false:
                raise refusal
            if part is sp.true:
                continue
            if mentioned([self.in_full(part)]) & self.random:
                raise Unsupported(
                    f"{self.stated(part)} is needed, and is not proven for all values of the variables in it",
                    "Narrow their ranges, or give their values.",
                )
            self.provisos.append(part)
            self.learn(part)

    def accept(self, provisos: Iterable[Boolean]) -> None:
        """Those of another answer, but for what the signs of traces and determinants prove."""
        for proviso in provisos:
            full = self.in_full(proviso)
            if not self.known.about(full).holds(full):
                self.provisos.append(proviso)
            self.learn(proviso)

    def needed_provisos(self) -> list[Boolean]:
        """Without those that follow from the others."""
        return self._assumed.irredundant(dict.fromkeys(self.provisos))

    def require_inverse(self, matrix: Matrix, refusal: ExactBayesError) -> None:
        is_semidefinite = self.known.sign(matrix)
        self.require(self.known.needed(matrix) if is_semidefinite else sp.Ne(words.determinant(matrix), 0), refusal)

    def read(self, value: sp.Basic) -> Matrix:
        """In the normal form. That each inverse in it exists is required."""
        value = self.defined(value)
        powers = in_fixed_order(power for power in value.atoms(sp.MatPow) if power.exp.is_negative)
        for power in sorted(powers, key=lambda power: len(power.atoms(sp.MatPow))):
            self.require_inverse(self.reader.matrix(power.args[0]), singular())
        return self.reader.matrix(value)

    def read_scalar(self, value: sp.Basic) -> sp.Basic:
        value = self.defined(value)
        for power in in_fixed_order(value.atoms(sp.MatPow)):
            self.read(power)
        return self.reader.scalar(value)

    def defined(self, value: sp.Basic) -> sp.Basic:
        """Without the choices that the facts settle. Its entries and its formulas in variables must have values."""
        for choice in in_fixed_order(value.atoms(Choice)):
            condition = self.reader.scalar(choice.args[0])
            if (verdict := self.known.about(condition).holds(condition)) is not None:
                return self.defined(value.xreplace({choice: choice.args[1 if verdict else 2]}))
        if value.has(NO_VALUE):
            raise Unsupported("a formula in this matrix may have no value", "Narrow the ranges of its variables.")
        for part in in_fixed_order(partial_parts(value)):
            if isinstance(part, sp.Expr) and not part.has(sp.MatrixExpr) and part.free_symbols & self.random:
                self.require(domain(self.reader.scalar(part)), no_value())
        for entry in in_fixed_order(value.atoms(MatrixElement)):
            for place, size in zip((entry.i, entry.j), map(sp.S, entry.parent.shape), strict=True):
                if not (place.is_Integer and size.is_Integer):
                    refusal = BadData(f"a size of {size} has no place {place + 1}", "Places start at 1.")
                    self.require(self.reader.scalar(Whole(place) & (place + 1 >= 1) & (size >= place + 1)), refusal)
        return value

    def read_definite(self, value: sp.Basic, name: str, kind: type[ExactBayesError] = InvalidDistribution) -> Matrix:
        """A matrix that must be positive definite."""
        matrix, refusal = self.read(value), kind(f"{name} must be positive definite", "Correct it.")
        sign = self.known.sign(matrix)
        if sign:
            self.require(self.known.needed(matrix), refusal)
        elif rows := words.rows_of(matrix):
            self.require(sp.And(*symmetry(nested(rows)), *definiteness(nested(rows))), refusal)
        else:
            common, rest = words.factored(matrix)
            if not self.known.sign(rest):
                raise Unsupported(
                    f"{name} is not known to be positive definite",
                    "Build it from matrices that are assumed `in PositiveDefinite(p)`, with positive coefficients.",
                )
            self.require((common > 0) & self.known.needed(rest), refusal)
        if sign is not Sign.DEFINITE:
            self.vouch(matrix)
        return matrix

    def short(self, value: sp.Expr, name: str = "c", sign: Sign = Sign.UNKNOWN) -> sp.Expr:
        """A letter for a scalar that holds matrices. The caller may vouch for its sign."""
        if not any(isinstance(one, MatrixScalar) for one in value.free_symbols) and not value.has(sp.Product):
            if sign and value.free_symbols and not self.known.facts.positive(value):
                self.learn(value > 0 if sign is Sign.DEFINITE else value >= 0)
            return value
        for letter, meaning in self.letters.items():
            if meaning == value:
                return letter
        letter, facts = self.new_symbol(name), self.known.about(value)
        self.letters[letter] = value
        if sign is Sign.DEFINITE or facts.positive(value):
            self.learn(letter > 0)
        elif sign or facts.nonnegative(value):
            self.learn(letter >= 0)
        self.explain("Name the long parts", Reason(letter, "=", self.stated(value)))
        return letter

    def in_full(self, value: sp.Basic) -> sp.Basic:
        """Without the letters that `short` gave."""
        while not value.free_symbols.isdisjoint(self.letters):
            value = value.xreplace(self.letters)
        return value

    def tidied(self, value: sp.Expr) -> sp.Expr:
        return value if value.is_Atom else tidy(value, self.known.about(value))

    def stated(self, value: sp.Basic | Matrix) -> sp.Basic:
        """As an answer holds it. A matrix that is written out is a (nested) `Tuple`."""
        found = written(value, self.tidied) if isinstance(value, Matrix) else written_scalar(value, self.tidied)
        used = [letter for letter in self.letters if found.has(letter)]
        found = found.xreplace({letter: self.stated(self.letters[letter]) for letter in used}) if used else found
        return as_entries(found) if isinstance(found, sp.MatrixBase) else found

    def stated_all(self, conditions: Iterable[Boolean]) -> tuple[Boolean, ...]:
        return tuple(dict.fromkeys(one for one in map(self.stated, conditions) if one is not sp.true))

    def explain(self, title: str, *lines: Reason) -> None:
        """Add to the trace. Lines that follow one another under one title are one record."""
        last = self.trace[-1] if self.trace else None
        if isinstance(last, Reasoned) and last.title == title:
            self.trace[-1] = Reasoned(title, last.lines + lines)
        else:
            self.trace.append(Reasoned(title, lines))
