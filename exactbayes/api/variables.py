"""Declaring what is random: variables, sequences, chains, events and networks."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, overload

import sympy as sp

from exactbayes import limits
from exactbayes.api import floats
from exactbayes.api.advice import usage
from exactbayes.api.calling import called
from exactbayes.api.context import Context, Declaration, caller
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input, Prior
from exactbayes.api.sequences import Sequence, Upcoming
from exactbayes.api.terms import Event, Term
from exactbayes.calculus.algebra.nodes import fresh, symbol
from exactbayes.elaborate import law_building
from exactbayes.elaborate.names import did_you_mean, listed, plain_name
from exactbayes.elaborate.scope import is_list
from exactbayes.errors import BadSyntax, InvalidDistribution, Place, UndefinedName
from exactbayes.language import lists
from exactbayes.model.indices import local_symbol
from exactbayes.model.laws import Point, Urn, expressions, transformed
from exactbayes.model.model import Case, Model, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element, component_symbol

Name: TypeAlias = str | sp.Symbol
INDEX = local_symbol("i")


@cache
def slot(position: int) -> sp.Symbol:
    """Stands for the variable in a formula, until the variable has a name."""
    return fresh("xyzuvw"[position % 6])


@overload
def rv(name: tuple[Name, ...], distribution: Input) -> tuple[Term, ...]: ...
@overload
def rv(name: Name, distribution: Input) -> Term: ...
@usage('rv("theta", Beta(2, 3))')
def rv(name: Any, distribution: Input) -> Term | tuple[Term, ...]:
    """A random variable: `mu = rv("mu", Normal(0, sd=2))`.

    Several names, `a, b = rv(("a", "b"), ...)`, take a joint distribution. An expression in place of the distribution
    gives that expression a name, under which answers print it.
    """
    declaration = declared(name, distribution)
    (variable,), context = declaration.part.variables, Context(declaration)
    if len(declaration.names) > 1:
        return tuple(Term(own, context) for own in variable.symbols)
    return Term(whole_value(variable), context)


@overload
def iid(name: tuple[Name, ...], distribution: Input) -> tuple[Sequence, ...]: ...
@overload
def iid(name: Name, distribution: Input) -> Sequence: ...
@usage('y = iid("y", Bernoulli(theta))', 'iid("y", Bernoulli(theta))[:10]')
def iid(name: Any, distribution: Input) -> Sequence | tuple[Sequence, ...]:
    """A sequence of draws, independent given the distribution's arguments: `y = iid("y", Normal(mu, sd=1))`.

    Where the distribution depends on the index, give a function of it: `lambda i: Binomial(n[i], theta[i])`.
    """
    if inspect.isroutine(distribution):
        if len(parameters(distribution)) != 1:
            raise BadSyntax("this function must take the index, and nothing else", "Write `lambda i: ...`.")
        distribution = called(distribution, Term(INDEX, Context()))
    declaration = declared(name, distribution, INDEX)
    if len(declaration.names) > 1:
        return tuple(Sequence(declaration, own) for own in declaration.takes)
    return Sequence(declaration)


def whole_value(variable: Variable) -> sp.Basic:
    is_one = variable.symbols == (symbol(variable.name),)
    return variable.symbols[0] if is_one else sp.Tuple(*variable.symbols)


def parameters(function: Callable[..., Any]) -> list[str]:
    """The names of the arguments that it must be given."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # such as `math.log`
        return ["x"]
    return [each.name for each in found if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD]


def declared(name: Input, distribution: Input, index: sp.Symbol | None = None) -> Declaration:
    names, spelt = _names(name)
    intake = Intake()
    symbols, cases = _drawn(intake, names, distribution, index is not None)
    variable = Variable(", ".join(names), symbols, cases, index, defined=not isinstance(distribution, Prior))
    return Declaration(Model(variables=(variable,)), intake, spelt)


def _names(given: Input) -> tuple[list[str], dict[str, sp.Symbol]]:
    parts = list(given) if isinstance(given, tuple | list) else [given]
    if not parts or not all(isinstance(part, str | sp.Symbol) for part in parts):
        raise BadSyntax("the name comes first", 'Write, for example, `rv("theta", Beta(2, 3))`.')
    names = [plain_name(str(part)) for part in parts]
    for name in names:
        if not name.isidentifier() or names.count(name) > 1:
            advice = 'Use letters, digits and `_`; for a joint distribution give a tuple of names, `("a", "b")`.'
            raise BadSyntax(f"{name[:80]!r} is not a name to define", advice)
    return names, {name: part for name, part in zip(names, parts, strict=True) if isinstance(part, sp.Symbol)}


def _drawn(
    intake: Intake, names: list[str], distribution: Input, in_sequence: bool
) -> tuple[tuple[sp.Symbol, ...], tuple[Case, ...]]:
    """The variable's symbols, and its cases in terms of them."""
    cases = _cases(intake, distribution, in_sequence)
    sizes, symbols = {law_building.size(case.law) for case in cases}, tuple(map(symbol, names))
    if len(names) == 1 and len(sizes) == 1 and law_building.is_vector(cases[0].law):
        limits.check("variables", max(sizes), "this vector")
        symbols = tuple(component_symbol(names[0], k + 1, in_sequence) for k in range(max(sizes)))
    if sizes != {len(symbols)}:
        cause = f"this distribution gives {max(sizes - {len(symbols)})} value(s), not {len(symbols)}"
        raise BadSyntax(cause, 'Give one name for each value: `a, b = rv(("a", "b"), ...)`.')
    if any(part.args and part.has(Query, Upcoming) for part in _expressions(cases)):
        advice = "Ask the question first and use its answer; in place of `.next` give the draw's number."
        raise BadSyntax("a question, or a next draw, cannot be part of the model", advice)
    own, place = {slot(position): each for position, each in enumerate(symbols)}, caller()
    found = []
    for case in cases:
        law = case.law.contents if isinstance(case.law, Urn) and not in_sequence else case.law
        found.append(Case(transformed(law, lambda part: part.xreplace(own)), case.condition, place))
    return symbols, tuple(found)


def _cases(intake: Intake, distribution: Input, in_sequence: bool) -> tuple[Case, ...]:
    if isinstance(distribution, Prior):
        cases, context = distribution._stated()
        intake.absorb(context)
        return cases
    if isinstance(distribution, Term):
        return (Case(Point(intake.scalar(distribution))),)
    raise not_a_distribution(distribution)


def not_a_distribution(given: Input) -> BadSyntax:
    advice = "Use one of this package's, such as `Beta(2, 3)`, or `Point(v)` for a constant."
    if isinstance(given, Mapping):
        advice = "Write `Table({...})`, or `Cases(x, {...})` for a distribution in each case."
    elif isinstance(given, type) and issubclass(given, Prior):
        return BadSyntax(f"`{given.__name__}` needs its arguments", f"Write `{given.__name__}(...)`.")
    elif isinstance(given, sp.Expr) and given.free_symbols:
        advice = f"Give a formula its range: `Density(formula, ({min(given.free_symbols, key=str)}, 0, 1))`."
    elif isinstance(given, list | range | set):
        advice = "For equally likely values write `DiscreteUniform([...])`."
    return BadSyntax(f"this {type(given).__name__} is not a distribution", advice)


def _expressions(cases: Iterable[Case]) -> Iterator[sp.Basic]:
    for case in cases:
        yield from expressions(case.law)
        if case.condition is not None:
            yield case.condition


def _check_order(variable: Variable, cases: Iterable[Case]) -> None:
    for draw in (draw for part in _expressions(cases) for draw in part.atoms(Element)):
        if draw.sequence in variable.symbols and (draw.index - INDEX).is_nonnegative:
            cause = f"this draw of `{variable.name}` depends on itself or on a later one"
            raise InvalidDistribution(cause, "A draw may depend on earlier ones only.")


class Chain(Sequence):
    """A sequence whose draws depend on earlier ones."""

    def then(self, rule: Callable[..., Input]) -> Chain:
        """Give the chain its rule, once. This way the rule can mention the chain itself, or a later sequence."""
        declaration, intake = self._declaration, Intake()
        if not declaration.unfinished:
            raise BadSyntax(f"the chain `{self._name}` already has a rule", "Make a new chain.")
        if not inspect.isroutine(rule) or len(parameters(rule)) not in (1, 2):
            advice = "Write `lambda previous: ...`, or `lambda previous, i: ...` to use the index too."
            raise BadSyntax("a chain's rule is a function of the previous draw", advice)
        index, (variable,) = Term(INDEX, Context()), declaration.part.variables
        distribution = called(rule, *(self[index - 1], index)[: len(parameters(rule))])
        symbols, cases = _drawn(intake, [self._name], distribution, in_sequence=True)
        if symbols != variable.symbols:
            raise BadSyntax(f"the draws of `{self._name}` differ in length", "Give each as many components.")
        _check_order(variable, cases)
        for later in (known for known in intake.declarations if known.serial > declaration.serial):
            _check_lagged(self._name, later, cases)
        declaration.needs.absorb(intake)
        defined = variable.defined and not isinstance(distribution, Prior)
        declaration.part = Model(variables=(replace(variable, cases=cases, defined=defined),))
        declaration.learn()
        declaration.unfinished = False
        return self


def _check_lagged(name: str, later: Declaration, cases: Iterable[Case]) -> None:
    """Of what was declared after a chain, its rule may mention only earlier draws."""
    for part in _expressions(cases):
        earlier = {draw: fresh() for draw in part.atoms(Element) if (draw.index - INDEX).is_negative}
        if not part.xreplace(earlier).free_symbols.isdisjoint(later.takes):
            other = min(later.names)
            raise BadSyntax(f"`{name}` depends on `{other}`, which came later", f"Make `{other}` first.")


def chain(name: str, first: Input, then: Callable[..., Input] | None = None, *, start: int = 1) -> Chain:
    """A sequence in which each draw depends on earlier ones: `chain("z", Normal(0, 1), lambda z: Normal(z, sd=1))`.

    `first` is the distribution of the draw numbered `start` (0 or 1), or a list of them for the first few draws.
    `then` takes the previous draw and, if it has a second argument, the index.
    """
    if start not in (0, 1):
        raise BadSyntax("a chain starts at 0 or 1", "Leave `start` out, or write `start=0`.")
    (names, spelt), intake = _names(name), Intake()
    firsts = first if isinstance(first, list) and first else [first]
    drawn = [_drawn(intake, names[:1], each, in_sequence=True) for each in firsts]
    if len(names) > 1 or len({symbols for symbols, _ in drawn}) > 1:
        raise BadSyntax("a chain has one name, and draws of one length", "Make a chain for each, and use `.then`.")
    starts = tuple(enumerate((cases for _, cases in drawn), start))
    defined = not any(isinstance(each, Prior) for each in firsts)
    variable = Variable(names[0], drawn[0][0], (), INDEX, starts, defined)
    begun = Chain(Declaration(Model(variables=(variable,)), intake, spelt, unfinished=True))
    return begun if then is None else begun.then(then)


@usage('event("A")', 'events("A B")')
def event(name: str) -> Event:
    """An event about which nothing is known until `given` is told its probabilities."""
    (own, *others), _ = _names(name)
    if others:
        raise BadSyntax("`event` takes one name", 'Write `A, B = events("A B")`.')
    holds = sp.Eq(symbol(own), 1, evaluate=False)
    return Event(holds, Context(Declaration(Model(events=(symbol(own),)), Context())))


def events(*names: str) -> tuple[Event, ...]:
    """Several events: `A, B = events("A B")`."""
    each = [name for text in names for name in re.split(r"[\s,]+", str(text).strip())]
    if len(each) < 2:
        raise BadSyntax("`events` takes several names", 'Write `A, B = events("A B")`, or `A = event("A")`.')
    return tuple(map(event, each))


def vector(values: Input) -> Term:
    """A list that a random index can pick from, counting from 1. Its floats are taken as measured."""
    intake = Intake()
    if not is_list(items := intake.read(values, floats.measured)):
        raise BadSyntax("`vector` takes a list", "Write, for example, `vector([10, 12, 9])`.")
    return Term(items, intake)


def column(file: str | os.PathLike[str], heading: str, *, encoding: str | None = None) -> Term:
    """The cells under a heading of a CSV, TSV or xlsx file, as a vector of exact numbers or labels."""
    from exactbayes.files import tables

    found = tables.column(Path(file), heading, encoding)
    found.check_alike()
    read = Declaration(Model(files=(found.path.absolute(),)), Context())
    return Term(lists.list_of(found.values), Context(read))


class Network(Mapping[str, Term]):
    """The variables of a Bayesian network, by name: `net["Smoker"]` or `net.Smoker`."""

    def __init__(self, declaration: Declaration) -> None:
        context = Context(declaration)
        self._terms = {own.name: Term(own, context) for own in declaration.takes}

    def __getitem__(self, name: str) -> Term:
        if name not in self._terms:
            advice = did_you_mean(name, self._terms) or f"Its variables are {listed(self._terms)}."
            raise _NoSuchVariable(f"the network has no variable `{name}`", advice)
        return self._terms[name]

    def __getattr__(self, name: str) -> Term:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    def __repr__(self) -> str:
        return f"<network of {listed(self._terms)}>"


class _NoSuchVariable(UndefinedName, KeyError, AttributeError):
    pass


def network(file: str | os.PathLike[str], *, encoding: str | None = None) -> Network:
    """The variables and tables of a BIF file."""
    from exactbayes.files.bif import read_network

    variables, remarks = read_network(Path(file), caller() or Place(str(file), 1, ""), encoding)
    model = Model(variables=tuple(variables), remarks=tuple(remarks), files=(Path(file).absolute(),))
    return Network(Declaration(model, Context()))
