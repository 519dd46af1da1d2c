"""A carried posterior that is a finite table of rational weights: the forward algorithm.

The engine weighs a small problem once under a flat prior on the table's rows, which gives a matrix from each row to
each value of some expressions. After that, an update or a question multiplies the weights by that matrix. For a coin
that is fair or has two heads, a head gives the diagonal matrix (1, 2), and three heads the weights (1, 8).
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import sympy as sp
from flint import fmpq, fmpz

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import indicator
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import ExactBayesError
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.elimination.tables import Entry, over_one_denominator, picker
from exactbayes.inference.naming.describing import described, prior_law
from exactbayes.inference.naming.recognize import normalized, spelled_as_prior
from exactbayes.inference.questions.formulas import solver_of
from exactbayes.inference.results import Result
from exactbayes.inference.updating.frontier import LocalQuestion, NotCarried, Update, extended
from exactbayes.model.answers import Answer, Distribution, Key, Marginal, Value, listing
from exactbayes.model.asks import Ask, Gives, Takes
from exactbayes.model.evaluation import balanced, is_plain
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named, Table
from exactbayes.model.model import Case, Model, Observation, Seen, Variable
from exactbayes.model.questions import Find, Query

_MOMENTS = (Ask.PROBABILITY, Ask.MEAN, Ask.VARIANCE, Ask.SD)
_SUMMARIES = (Ask.DISTRIBUTION, Ask.MEDIAN, Ask.QUANTILE, Ask.INTERVAL, Ask.HDI, Ask.MODE)
_NO_AND_YES = [(sp.S.Zero,), (sp.S.One,)]


@dataclass(frozen=True, eq=False)
class _Rows:
    """The possible values of the carried variables."""

    symbols: tuple[sp.Symbol, ...]
    keys: tuple[Key, ...]

    def prior(self, weights: list[sp.Expr]) -> Model:
        table = Table(tuple(zip(self.keys, weights, strict=True)), proportional=True)
        return Model((Variable("carried rows", self.symbols, (Case(table),)),))


_rows = lru_cache(maxsize=256)(_Rows)
"""One object for equal rows, which then key a cache at no cost."""


@dataclass(frozen=True)
class _Matrix:
    """For each value of some expressions, the rows that lead to it and their weights, up to one constant."""

    keys: tuple[Key, ...]
    sources: list[tuple[list[int], list[Entry]]]

    def times(self, weights: list[Entry]) -> list[Entry]:
        return [
            weights[rows[0]] * entries[0] if len(rows) == 1 else _dot([weights[row] for row in rows], entries)
            for rows, entries in self.sources
        ]


def _total(numbers: Iterable[Entry]) -> Entry:
    return balanced(list(numbers), operator.add)


def _dot(left: Iterable[Entry], right: Iterable[Entry]) -> Entry:
    return _total(map(operator.mul, left, right))


@dataclass(frozen=True)
class CarriedTable:
    rows: _Rows
    weights: list[Entry]
    """One for each row. All are above 0."""

    @staticmethod
    def of(symbols: tuple[sp.Symbol, ...], masses: Marginal) -> CarriedTable:
        weights = _in_proportion(masses)
        return CarriedTable(_rows(symbols, tuple(masses.atoms)), weights)

    @property
    def prior(self) -> Model:
        """The posterior, as the prior of a small problem."""
        return self.rows.prior(list(map(to_rational, self.weights)))

    def updated(self, update: Update) -> CarriedTable:
        matrix, rows = _transition(self.rows, update)
        return CarriedTable(rows, matrix.times(self.weights))

    def answer(self, local: LocalQuestion, find: Find, exemplar: Answer) -> Answer:
        """The answer to `find`, which is the `local` question. Raises `NotCarried` unless it is a plain summary."""
        found = _question(self.rows, local)
        if found is None:
            raise NotCarried
        matrix, values = found
        weights, ask = matrix.times(self.weights), local.question.ask
        if ask in _MOMENTS:
            return Value(_moment(ask, values, weights), find=find)
        subjects = find.question.subjects
        atoms = dict(zip(matrix.keys, map(to_rational, weights), strict=True))
        names = names_for(find.model, subjects[: len(matrix.keys[0])])
        masses = Marginal(names, atoms, (), to_rational(_total(weights)))
        if ask is Ask.DISTRIBUTION:
            return table_answer(masses, find)
        result = solver_of(ask)(_KnownMasses(find.model, marginal_of_subjects=masses), *subjects)
        return Value(result.value, find=find) if ask.gives is Gives.NUMBER else listing(result.value, find=find)


def table_answer(masses: Marginal, find: Find) -> Distribution:
    """The answer to a question for a distribution that has these point masses."""
    prior = prior_law(find.model, find.question.subjects)
    if list(masses.atoms) == _NO_AND_YES and (prior is None or prior.family.is_indicator):  # it needs no fitting
        marginal = normalized(masses, Facts())
        if len(marginal.atoms) == 2:
            law = Named(FAMILIES["Bernoulli"], (marginal.atoms[sp.S.One,],))
            return Distribution(marginal, spelled_as_prior(law, prior, Facts()) if prior else law, find=find)
    table = described(masses, Facts(), prior)
    return Distribution(table.marginal, table.law, find=find)


@dataclass(frozen=True, kw_only=True)
class _KnownMasses(Posterior):
    """For the solvers that ask a posterior only for the distribution of their subjects."""

    marginal_of_subjects: Marginal = field(compare=False)

    def masses(self, *subjects: sp.Expr) -> Result[Marginal]:
        return Result(self.marginal_of_subjects, self.facts)


def _moment(ask: Ask, values: list[fmpq], weights: list[Entry]) -> sp.Expr:
    total = _total(weights)
    mean = _dot(values, weights) / total
    if ask in (Ask.PROBABILITY, Ask.MEAN):
        return to_rational(mean)
    square = _dot((value * value for value in values), weights) / total
    variance = to_rational(square - mean * mean)
    return variance if ask is Ask.VARIANCE else tidy(sp.sqrt(variance), Facts())


def _in_proportion(masses: Marginal) -> list[Entry]:
    """Rational numbers in the proportion of the point masses, which must be all there is."""
    if masses.pieces or not masses.atoms or not all(is_plain(value) for key in masses.atoms for value in key):
        raise NotCarried
    weights = list(masses.atoms.values())
    _, unit = weights[0].as_coeff_Mul(rational=True)
    parts = [weight.as_coeff_Mul(rational=True) for weight in weights]
    if any(rest != unit or share.p <= 0 for share, rest in parts):
        raise NotCarried
    whole, _ = over_one_denominator([to_fmpq(share) for share, _ in parts])
    return [fmpz(weight) if isinstance(weight, int) else weight for weight in whole]


def _matrix(rows: _Rows, model: Model, observations: tuple[Observation, ...], subjects: tuple[sp.Expr, ...]) -> _Matrix:
    """The joint weights of the subjects and the rows, where the model's prior on the rows is flat."""
    kept = tuple(dict.fromkeys((*subjects, *rows.symbols)))
    masses = Posterior(model, observations).masses(*kept).value
    subjects_of, row_of = picker(kept, subjects), picker(kept, rows.symbols)
    positions = {key: position for position, key in enumerate(rows.keys)}
    sources: dict[Key, tuple[list[int], list[Entry]]] = {}
    for key, weight in zip(masses.atoms, _in_proportion(masses), strict=True):
        origins, entries = sources.setdefault(subjects_of(key), ([], []))
        origins.append(positions[row_of(key)])
        entries.append(weight)
    return _Matrix(tuple(sources), list(sources.values()))


def _flat(rows: _Rows) -> Model:
    return rows.prior([sp.S.One] * len(rows.keys))


@lru_cache(maxsize=1024)
def _transition(rows: _Rows, update: Update) -> tuple[_Matrix, _Rows]:
    matrix = _matrix(rows, *update.posed(_flat(rows)), update.after)
    return matrix, _rows(rows.symbols, matrix.keys)


@lru_cache(maxsize=256)
def _question(rows: _Rows, local: LocalQuestion) -> tuple[_Matrix, list[fmpq]] | None:
    """The matrix to the values that a plain summary is of, and for a moment those values; None for other questions."""
    query = local.question
    if not isinstance(query, Query) or query.ask not in (*_MOMENTS, *_SUMMARIES) or len(query.atoms(Query)) > 1:
        return None
    subjects = query.subjects if Takes.VALUES in query.ask.record.takes else query.subjects[:1]
    if query.ask is Ask.MODE and len(subjects) > 1:
        return None
    if query.ask is Ask.PROBABILITY:
        subjects = (indicator(subjects[0]),)
    given = () if query.given is sp.true else (Seen(query.given),)
    try:
        matrix = _matrix(rows, extended(_flat(rows), local.variables), given, subjects)
    except ExactBayesError:
        return None
    if query.ask not in _MOMENTS:
        return matrix, []
    if not all(value.is_Rational for (value,) in matrix.keys):
        return None
    return matrix, [to_fmpq(value) for (value,) in matrix.keys]
