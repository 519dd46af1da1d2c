"""Declaring what is random: variables, sequences, chains, events and networks."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from operator import methodcaller
from pathlib import Path
from typing import TypeAlias, overload

import sympy as sp

from exactbayes.api.modelling.calling import called, parameters
from exactbayes.api.modelling.draws import FileColumn, Sequence, check_in_model
from exactbayes.api.modelling.terms import Event, PlainEvent, Term
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, Declaration, caller
from exactbayes.api.values.operands import Input, Prior, Symbolic, Value
from exactbayes.api.values.python_advice import usage
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import Label, fresh, symbol
from exactbayes.elaborate import declarations, lists
from exactbayes.elaborate.names import did_you_mean, listed, plain_name
from exactbayes.elaborate.scope import distinct, is_list
from exactbayes.errors import BadSyntax, Place, UndefinedName
from exactbayes.model.indices import local_symbol
from exactbayes.model.laws import Point, Urn, transformed
from exactbayes.model.model import Case, Model, Variable

Name: TypeAlias = str | Symbolic
Origin: TypeAlias = Prior | Term
"""A distribution, or an expression that is to have a name."""
Recurrence: TypeAlias = Callable[..., Origin]
"""A function of the previous draw and, if it has a second argument, of the index."""
INDEX = local_symbol("i")


@cache
def slot(position: int) -> sp.Symbol:
    """Stands for the variable in a formula, until the variable has a name."""
    return fresh("xyzuvw"[position % 6])


@overload
def rv(name: tuple[Name, ...], distribution: Origin) -> tuple[Term, ...]: ...
@overload
def rv(name: Name, distribution: Origin) -> Term: ...
@usage('rv("theta", Beta(2, 3))')
def rv(name: Name | tuple[Name, ...], distribution: Origin) -> Term | tuple[Term, ...]:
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
def iid(name: tuple[Name, ...], distribution: Origin | Callable[[Term], Origin]) -> tuple[Sequence, ...]: ...
@overload
def iid(name: Name, distribution: Origin | Callable[[Term], Origin]) -> Sequence: ...
@usage('y = iid("y", Bernoulli(theta))', 'iid("y", Bernoulli(theta))[:10]')
def iid(
    name: Name | tuple[Name, ...], distribution: Origin | Callable[[Term], Origin]
) -> Sequence | tuple[Sequence, ...]:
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


def declared(name: Input, distribution: Input, index: sp.Symbol | None = None) -> Declaration:
    names, spelt = _names(name)
    reader = ValueReader()
    variable = _with_cases(reader, None, names, distribution, index)
    return Declaration(Model(variables=(variable,)), reader, spelt)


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


def _with_cases(
    reader: ValueReader,
    variable: Variable | None,
    names: list[str],
    distribution: Input,
    index: sp.Symbol | None,
    start: int | None = None,
) -> Variable:
    """The variable, or else a new one, with the distribution's cases for the draw `start` or for all."""
    place = caller()
    for case in _cases(reader, distribution):
        for part in declarations.expressions([case]):
            check_in_model(part)
        symbols = declarations.symbols_for(names, case.law, index is not None, reader)
        law = case.law.contents if isinstance(case.law, Urn) and index is None else case.law
        law = transformed(law, methodcaller("xreplace", {slot(k): own for k, own in enumerate(symbols)}))
        variable = variable or Variable(", ".join(names), symbols, (), index, defined=True)
        variable = declarations.with_case(variable, symbols, Case(law, case.condition, place), start, reader)
    assert variable
    return replace(variable, defined=variable.defined and not isinstance(distribution, Prior))


def _cases(reader: ValueReader, distribution: Input) -> tuple[Case, ...]:
    if isinstance(distribution, Prior):
        cases, context = distribution._stated()
        reader.absorb(context)
        return cases
    if isinstance(distribution, Term):
        return (Case(Point(reader.scalar(distribution))),)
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


class Chain(Sequence):
    """A sequence whose draws depend on earlier ones."""

    def then(self, rule: Recurrence) -> Chain:
        """Give the chain its rule, once. This way the rule can mention the chain itself, or a later sequence."""
        declaration, reader = self._declaration, ValueReader()
        if not declaration.unfinished:
            raise BadSyntax(f"the chain `{self._name}` already has a rule", "Make a new chain.")
        if not inspect.isroutine(rule) or len(parameters(rule)) not in (1, 2):
            advice = "Write `lambda previous: ...`, or `lambda previous, i: ...` to use the index too."
            raise BadSyntax("a chain's rule is a function of the previous draw", advice)
        index, (variable,) = Term(INDEX, Context()), declaration.part.variables
        distribution = called(rule, *(self[index - 1], index)[: len(parameters(rule))])
        variable = _with_cases(reader, variable, [self._name], distribution, INDEX)
        for later in (known for known in reader.declarations if known.serial > declaration.serial):
            _check_lagged(later, variable)
        declaration.needs.absorb(reader)
        declaration.part = Model(variables=(variable,))
        declaration.learn()
        declaration.unfinished = False
        return self


def _check_lagged(later: Declaration, variable: Variable) -> None:
    """Of what was declared after a chain, its rule may mention only earlier draws."""
    if any(not declarations.needed_first(variable, case, None).isdisjoint(later.takes) for case in variable.cases):
        other = min(later.names)
        raise BadSyntax(f"`{variable.name}` depends on `{other}`, which came later", f"Make `{other}` first.")


def chain(name: str, first: Origin | list[Origin], then: Recurrence | None = None, *, start: int = 1) -> Chain:
    """A sequence in which each draw depends on earlier ones: `chain("z", Normal(0, 1), lambda z: Normal(z, sd=1))`.

    `first` is the distribution of the draw numbered `start` (0 or 1), or a list of them for the first few draws.
    `then` takes the previous draw and, if it has a second argument, the index.
    """
    if start not in (0, 1):
        raise BadSyntax("a chain starts at 0 or 1", "Leave `start` out, or write `start=0`.")
    (names, spelt), reader = _names(name), ValueReader()
    firsts = first if isinstance(first, list) and first else [first]
    if len(names) > 1:
        raise BadSyntax("a chain has one name, and draws of one length", "Make a chain for each, and use `.then`.")
    variable = _with_cases(reader, None, names, firsts[0], INDEX, start)
    for position, each in enumerate(firsts[1:], start + 1):
        variable = _with_cases(reader, variable, names, each, INDEX, position)
    begun = Chain(Declaration(Model(variables=(variable,)), reader, spelt, unfinished=True))
    return begun if then is None else begun.then(then)


@usage('event("A")', 'events("A B")')
def event(name: str) -> Event:
    """An event about which nothing is known until `given` is told its probabilities."""
    (own, *others), _ = _names(name)
    if others:
        raise BadSyntax("`event` takes one name", 'Write `A, B = events("A B")`.')
    holds = sp.Eq(symbol(own), 1, evaluate=False)
    return PlainEvent(holds, Context(Declaration(Model(events=(symbol(own),)), Context())))


def events(*names: str) -> tuple[Event, ...]:
    """Several events: `A, B = events("A B")`."""
    each = [name for text in names for name in re.split(r"[\s,]+", str(text).strip())]
    if len(each) < 2:
        raise BadSyntax("`events` takes several names", 'Write `A, B = events("A B")`, or `A = event("A")`.')
    return tuple(map(event, each))


def vector(values: Iterable[Value]) -> Term:
    """A list that a random index can pick from, counting from 1. Its floats are taken as measured."""
    reader = ValueReader()
    items = reader.read(values, floats.measured)
    if not is_list(items):
        raise BadSyntax("`vector` takes a list", "Write, for example, `vector([10, 12, 9])`.")
    return Term(items, reader)


def column(file: str | os.PathLike[str], heading: str, *, encoding: str | None = None) -> Term:
    """The cells under a heading of a CSV, TSV or xlsx file, as a vector of exact numbers or labels."""
    from exactbayes.files import tables

    found = tables.column(Path(file), heading, encoding)
    found.check_alike()
    context = Context(Declaration(Model(files=(found.path.absolute(),)), Context()))
    context.labels = {value.name: value for value in distinct(found.values) if isinstance(value, Label)}
    return FileColumn(lists.list_of(found.values), context, found)


class NetworkVariables(Mapping[str, Term]):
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


def network(file: str | os.PathLike[str], *, encoding: str | None = None) -> NetworkVariables:
    """The variables and tables of a BIF file."""
    from exactbayes.files.bif import read_network

    variables, remarks = read_network(Path(file), caller() or Place(str(file), 1, ""), encoding)
    model = Model(variables=tuple(variables), remarks=tuple(remarks), files=(Path(file).absolute(),))
    return NetworkVariables(Declaration(model, Context()))
