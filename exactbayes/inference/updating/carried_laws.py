"""A carried posterior that has a name: a law for each variable, given those before it.

No conjugate pair is listed. The laws' numbers are replaced by symbols, and the engine solves a small problem once in
those: for p ~ Beta(a, b) and a head it finds Beta(a + 1, b), and for `E(p)` it finds a/(a + b). After that, an update
or a question only puts numbers into formulas. Wherever the numbers fail an assumption or a proviso of the formulas,
`NotCarried` is raised.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import nonvanishing
from exactbayes.cutoffs import MOST_CARRIED_LAWS
from exactbayes.errors import ExactBayesError
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.grounding.supports import spans_of
from exactbayes.inference.naming.describing import prior_law
from exactbayes.inference.naming.fitting import FamilyInstance
from exactbayes.inference.naming.pieces import inside
from exactbayes.inference.naming.recognize import spelled_as_prior, stated_density
from exactbayes.inference.questions.answering import answer
from exactbayes.inference.questions.finishing import posterior_for
from exactbayes.inference.updating.carried_formulas import Formulas, has_one_form
from exactbayes.inference.updating.carried_table import table_answer
from exactbayes.inference.updating.frontier import Carried, LocalQuestion, NotCarried, Update, extended
from exactbayes.model.answers import Answer, Distribution, Marginal, Piece, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.evaluation import Row, is_plain, native, symbolic
from exactbayes.model.laws import Law, Mixture, Named, Point, transformed
from exactbayes.model.model import Case, Model, Observation, Seen, Variable
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import Element, element_symbol

Block = tuple[sp.Symbol, ...]
"""The symbols that one law is for."""

_SPECIAL = frozenset({sp.S.Zero, sp.S.Half, sp.S.One, sp.Integer(2)})
"""The arguments at which one family may be another, as Gamma(1, r) is exponential."""


class _Generalizer:
    """Puts a new symbol in the place of each constant of some laws, and gathers what is then assumed."""

    def __init__(self, stem: str, unknowns: Iterable[sp.Symbol], fixed: Iterable[sp.Expr] = ()) -> None:
        self.stem, self.unknowns, self.fixed = stem, frozenset(unknowns), frozenset(fixed)
        self.constants: dict[sp.Symbol, sp.Expr] = {}
        self.conditions: list[Boolean] = []

    def law(self, law: Law) -> Law:
        if isinstance(law, Point) and is_plain(law.value):
            return law
        if isinstance(law, Mixture):
            shares = [self.named(share) for share, _ in law.parts[:-1]]
            shares.append(1 - sp.Add(*shares))
            self.conditions += [share > 0 for share in shares]
            return Mixture(tuple((share, self.law(part)) for share, (_, part) in zip(shares, law.parts, strict=True)))
        if not isinstance(law, Named):
            raise NotCarried
        arguments = tuple(map(self._argument, law.arguments))
        # An unknown counts as 1, so that a variance c*v gives c > 0. What that misses, validation finds.
        ones = dict.fromkeys(self.unknowns, sp.S.One)
        for need in law.family.requirements(*arguments):
            if need.condition.free_symbols.isdisjoint(self.unknowns):
                self.conditions.append(need.condition)
            elif len(need.condition.free_symbols & self.constants.keys()) == 1 and not need.condition.has(Element):
                self.conditions.append(need.condition.xreplace(ones))
        return Named(law.family, arguments)

    def named(self, constant: sp.Expr) -> sp.Symbol:
        name = symbol(f"{self.stem} {len(self.constants)}")
        self.constants[name] = constant
        return name

    def _argument(self, argument: sp.Basic) -> sp.Basic:
        if isinstance(argument, sp.Tuple):
            return sp.Tuple(*map(self._argument, argument))
        if is_plain(argument) and not argument.is_Rational:
            return argument
        coefficients: dict[sp.Expr, sp.Expr] = {}
        for coefficient, part in self._terms(argument):
            if not part.free_symbols <= self.unknowns:
                raise NotCarried
            coefficients[part] = coefficients.get(part, sp.S.Zero) + coefficient
        terms = []
        for part in sorted(coefficients, key=sp.default_sort_key):
            coefficient = coefficients[part]
            is_fixed = coefficient in self.fixed and (coefficient == 0 or part != 1)
            terms.append(part * (coefficient if is_fixed else self.named(coefficient)))
        return sp.Add(*terms)

    def _terms(self, value: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """The value as a sum of products, each of a constant and a part that holds the unknowns."""
        for term in sp.Add.make_args(value):
            outer, part = term.as_independent(*self.unknowns, as_Add=False) if term else (term, sp.S.One)
            if part.is_Add:
                yield from ((outer * inner, rest) for inner, rest in self._terms(part))
            else:
                yield outer, part

    def assuming(self, model: Model) -> Model:
        parts = (part for condition in self.conditions for part in clauses(condition) if part != sp.true)
        return model.assuming(*dict.fromkeys(parts), symbols=self.constants)


@dataclass(frozen=True)
class _Shape:
    """The laws of the carried variables with symbols for their numbers, in the order in which they are given."""

    symbols: tuple[sp.Symbol, ...]
    model: Model

    @staticmethod
    def of(symbols: tuple[sp.Symbol, ...], laws: dict[Block, Law]) -> tuple[_Shape, list[sp.Expr]]:
        """The shape of these laws, and what its symbols stand for."""
        general = _Generalizer("parameter", symbols)
        variables = tuple(Variable(block[0].name, block, (Case(general.law(law)),)) for block, law in laws.items())
        return _Shape(symbols, general.assuming(Model(variables))), list(general.constants.values())


@dataclass(frozen=True)
class CarriedLaws:
    shape: _Shape
    numbers: Row

    @staticmethod
    def of(carried: Carried, subjects: tuple[sp.Expr, ...], model: Model, seen: tuple[Observation, ...]) -> CarriedLaws:
        """The posterior of a model in which the carried variables are the `subjects`."""
        vectors = [one.symbols for one in carried.scalars if isinstance(one.cases[0].law, Named)]
        blocks = list(dict.fromkeys(next((one for one in vectors if own in one), (own,)) for own in carried.symbols))
        if len(blocks) > MOST_CARRIED_LAWS:
            raise NotCarried
        # A mean given its variance has a simple law, and the variance given the mean has none.
        for order in dict.fromkeys((tuple(blocks), tuple(reversed(blocks)))):
            with suppress(ExactBayesError):
                parts = dict(zip(carried.symbols, subjects, strict=True))
                laws, provisos = _laws(model, seen, order, parts)
                shape, constants = _Shape.of(carried.symbols, laws)
                if not provisos:
                    return CarriedLaws(shape, _rational(constants))
        raise NotCarried

    @property
    def prior(self) -> Model:
        """The posterior, as the prior of a small problem."""
        model = self.shape.model
        values = dict(zip(model.symbols, map(symbolic, self.numbers), strict=True))
        variables = []
        for variable in model.variables:
            law = transformed(variable.cases[0].law, lambda part: part.xreplace(values))
            variables.append(replace(variable, cases=(Case(law),)))
        return Model(tuple(variables))

    def updated(self, update: Update) -> CarriedLaws:
        general, assumptions, constants = _generalized(replace(update, row=()))
        found = _recurrence(self.shape, general, assumptions) if general.row else None
        if found:
            constants += _rational(update.row)
        elif update.datum is None or update.datum.is_counted:  # its few values may each have a formula
            found, constants = _recurrence(self.shape, update, Model()), ()
        if found is None:
            raise NotCarried
        shape, formulas = found
        return CarriedLaws(shape, _rational(formulas.at(self.numbers + constants)))

    def named(self, local: LocalQuestion) -> Named:
        """The law that a question for a distribution asks for, if that is no table. It may have a simpler name."""
        found, values = self._solved(local)
        if not isinstance(found, Distribution) or not found.law or found.marginal.atoms:
            raise NotCarried
        spans = found.marginal.pieces[0].spans
        if any(span.integer and span.high != sp.oo for span in spans):  # a short range is stated as a table
            raise NotCarried
        return Named(found.law.family, tuple(values))

    def law(self, local: LocalQuestion, find: Find) -> Named:
        """The law in the answer to `find`, which is the `local` question for a distribution that is no table."""
        law, prior = self.named(local), prior_law(find.model, find.question.subjects)
        keeps_name = prior is not None and prior.family is law.family and not law.family.counts
        if not keeps_name and not _SPECIAL.isdisjoint(law.arguments):
            raise NotCarried
        return spelled_as_prior(law, prior, Facts()) if prior else law

    def answer(self, local: LocalQuestion, find: Find, exemplar: Answer) -> Answer:
        """The answer to `find`, which is the `local` question. The `exemplar` is its answer after fewer data."""
        found, values = self._solved(local)
        if isinstance(found, Value | Values):
            if not (all(value.is_Rational for value in values) or has_one_form(sp.Tuple(*_parts(found)))):
                raise NotCarried
            return Value(values[0], find=find) if isinstance(found, Value) else Values(tuple(values), find=find)
        assert isinstance(found, Distribution)
        names = names_for(find.model, find.question.subjects)
        if found.marginal.atoms:
            return table_answer(Marginal(names, dict(zip(found.marginal.atoms, values, strict=True))), find)
        law = self.law(local, find)
        built = FamilyInstance(law.family, law.arguments, names)
        spans = _spans_like(built, exemplar, names)
        density = stated_density(built, names, inside(Piece(sp.S.One, spans), names, Facts()))
        return Distribution(Marginal(names, pieces=(Piece(density, spans),)), law, find=find)

    def _solved(self, local: LocalQuestion) -> tuple[Answer, list[sp.Basic]]:
        found = _in_symbols(self.shape, local)
        if found is None:
            raise NotCarried
        return found[0], found[1].at(self.numbers)


def _spans_like(built: FamilyInstance, exemplar: Answer, names: Block) -> tuple[Span, ...]:
    """The family's support with the exemplar's brackets, which the prior and the likelihood have a say in."""
    if not isinstance(exemplar, Distribution) or exemplar.law is None or exemplar.law.family is not built.family:
        raise NotCarried
    before = FamilyInstance(built.family, exemplar.law.arguments, names)
    spans = []
    for stated, old, new in zip(exemplar.marginal.pieces[0].spans, before.spans, built.spans, strict=True):
        if (old.low_open, old.high_open) != (new.low_open, new.high_open):
            raise NotCarried
        spans.append(replace(stated, low=new.low, high=new.high))
    return tuple(spans)


def _rational(values: Iterable[sp.Basic]) -> Row:
    values = tuple(values)
    if not all(value.is_Rational for value in values):
        raise NotCarried
    return tuple(map(native, values))


def _laws(
    model: Model, observations: tuple[Observation, ...], blocks: Sequence[Block], parts: dict[sp.Symbol, sp.Expr]
) -> tuple[dict[Block, Law], list[Boolean]]:
    """The posterior law of each block given those before it, and their provisos. `parts` are the model's own terms."""
    names = {element_symbol(*part.args): own for own, part in parts.items() if isinstance(part, Element)}
    laws: dict[Block, Law] = {}
    provisos: list[Boolean] = []
    for block in blocks:
        held = [parts[own] for earlier in laws for own in earlier]
        found = answer(Find(Query(Ask.DISTRIBUTION, [parts[own] for own in block], held=held), model, observations))
        assert isinstance(found, Distribution)
        law = found.law or found.compound
        if law is None and len(block) == 1 and not found.marginal.pieces and len(found.marginal.atoms) == 1:
            [(value,)] = found.marginal.atoms
            law = Point(value)
        if law is None:
            raise NotCarried
        laws[block] = transformed(law, lambda part: part.xreplace(names))
        provisos += found.provisos
    return laws, provisos


@lru_cache(maxsize=256)
def _generalized(update: Update) -> tuple[Update, Model, Row]:
    """The update with symbols for its datum and for the constants of its law; what they assume; and the constants.

    A datum that only picks one of a few cases gets no symbol, and the row is then left empty.
    """
    datum = update.datum
    law = datum.cases[0].law if datum and len(datum.cases) == 1 else None
    if datum is None or not isinstance(law, Named) or law.family.fits_any_table or law.family.is_indicator:
        return update, Model(), ()
    unknowns = sp.Tuple(*law.arguments).free_symbols
    general = _Generalizer("constant", unknowns, fixed=map(sp.Integer, (-1, 0, 1)))
    law = general.law(law)
    assert isinstance(law, Named)
    constants = _rational(general.constants.values())
    row = tuple(general.named(own) for own in datum.symbols)
    # On the edge of its range a datum may have the density 0, which no proviso would say.
    for value, span in zip(row, spans_of(law, row), strict=False):
        general.conditions += [one for one in span.inner_conditions(value) if one.free_symbols.isdisjoint(unknowns)]
    return replace(update, datum=replace(datum, cases=(Case(law),)), row=row), general.assuming(Model()), constants


@lru_cache(maxsize=256)
def _recurrence(shape: _Shape, update: Update, assumptions: Model) -> tuple[_Shape, Formulas] | None:
    """The shape after an update, and the formulas for its numbers; None if the posterior then has no name."""
    prior = shape.model.assuming(*(one.holds for one in assumptions.assumptions), symbols=assumptions.symbols)
    try:
        if len(prior.variables) == 1 and isinstance(prior.variables[0].cases[0].law, Mixture):
            laws, provisos = _mixture_after(prior, update)
        else:
            laws, provisos, _ = _laws_after(prior, update, shape.symbols)
        after, formulas = _Shape.of(shape.symbols, laws)
        return shape if after == shape else after, Formulas.of(prior, provisos, formulas)
    except ExactBayesError:
        return None


def _laws_after(prior: Model, update: Update, symbols: Block) -> tuple[dict[Block, Law], list[Boolean], sp.Expr]:
    """The laws after an update, the conditions under which they hold, and its evidence."""
    model, observations = update.posed(prior)
    blocks = [variable.symbols for variable in prior.variables]
    laws, provisos = _laws(model, observations, blocks, dict(zip(symbols, update.after, strict=True)))
    evidence, possible = _evidence(model, observations)
    return laws, [*provisos, *possible], evidence


def _evidence(model: Model, observations: tuple[Observation, ...]) -> tuple[sp.Expr, list[Boolean]]:
    """The weight of the observations, and the conditions that it is not 0, which an answer leaves unsaid."""
    evidence = posterior_for(Find(sp.S.One, model, observations)).value.normalizer
    return evidence.value, [*evidence.provisos, *nonvanishing(evidence.value, evidence.facts)]


def _mixture_after(prior: Model, update: Update) -> tuple[dict[Block, Law], list[Boolean]]:
    """As `_laws_after`. Each part is updated by itself, and its share is multiplied by its own evidence."""
    (variable,), parts, provisos = prior.variables, [], []
    mixture = variable.cases[0].law
    assert isinstance(mixture, Mixture)
    if any(isinstance(observation, Seen) for observation in update.observations):  # it may be a mass for one part only
        raise NotCarried
    for share, part in mixture.parts:
        alone = replace(prior, variables=(replace(variable, cases=(Case(part),)),))
        laws, needed, evidence = _laws_after(alone, update, variable.symbols)
        parts.append((share * evidence, laws[variable.symbols]))
        provisos += needed
    total = sp.Add(*(weight for weight, _ in parts))
    return {variable.symbols: Mixture(tuple((weight / total, law) for weight, law in parts))}, provisos


@lru_cache(maxsize=256)
def _in_symbols(shape: _Shape, local: LocalQuestion) -> tuple[Answer, Formulas] | None:
    """The answer to a question in the shape's symbols, and the formulas that it consists of; None if it has none."""
    model = extended(shape.model, local.variables)
    with suppress(ExactBayesError):
        found = answer(Find(local.question, model))
        provisos = list(found.provisos)
        for query in local.question.atoms(Query):
            if query.given is not sp.true:
                provisos += _evidence(model, (Seen(query.given),))[1]
        return found, Formulas.of(model, provisos, _parts(found))
    return None


def _parts(found: Answer) -> Iterable[sp.Basic]:
    match found:
        case Value():
            return [found.exact]
        case Values() if found.find.question.ask is Ask.INTERVAL or len(found.exact) == 1:  # others might tie
            return found.exact
        case Distribution(marginal) if not marginal.pieces and all(map(is_plain, sp.flatten(marginal.atoms))):
            return marginal.atoms.values()
        case Distribution(marginal, law) if law and not marginal.atoms:
            return law.arguments
    raise NotCarried
