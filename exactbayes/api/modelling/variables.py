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
from exactbayes.api.modelling.grouped_draws import Groups, size_of_group
from exactbayes.api.modelling.terms import Event, PlainEvent, Term
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, Declaration, caller
from exactbayes.api.values.operands import Input, Number, Prior, Symbolic, Value
from exactbayes.api.values.python_advice import usage
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.matrix_entries import nested
from exactbayes.calculus.algebra.nodes import Label, fresh, symbol
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.elaborate import declarations, lists, slices
from exactbayes.elaborate.linear_algebra import is_matrix
from exactbayes.elaborate.names import did_you_mean, listed, plain_name
from exactbayes.elaborate.scope import distinct, is_list
from exactbayes.errors import BadSyntax, Place, UndefinedName
from exactbayes.model.indices import local_symbol
from exactbayes.model.laws import Point, Urn, transformed
from exactbayes.model.model import Case, Model, Variable
from exactbayes.model.sequences import GROUP_INDEX
from exactbayes.model.shares import Shares, not_whole, share_count
from exactbayes.model.squares import root_name, square_name

Name: TypeAlias = str | Symbolic
Origin: TypeAlias = Prior | Term
"""A distribution, or an expression that is to have a name."""
Indexed: TypeAlias = Callable[[Term], Origin] | Callable[[Term, Term], Origin]
"""A function of the index, or of the group and the index."""
Recurrence: TypeAlias = Callable[..., Origin]
"""A function of the previous draw and, if it has a second argument, of the index."""
INDEX = local_symbol("i")
_GROUP = local_symbol("j")
_SQUARE = re.compile(r"(.+?)(?:\^2|\*\*2|²)")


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
    gives that expression a name, under which answers print it. The name may be that of a square, "sigma^2": the
    variable is then the square, and its `sqrt` prints as sigma.
    """
    declaration = declared(name, distribution)
    (variable,), context = declaration.part.variables, Context(declaration)
    if len(declaration.names) > 1:
        return tuple(Term(own, context) for own in variable.symbols)
    return Term(whole_value(variable), context)


@overload
def iid(name: tuple[Name, ...], distribution: Origin | Indexed) -> tuple[Sequence, ...]: ...
@overload
def iid(name: Name, distribution: Origin | Indexed) -> Sequence: ...
@usage('y = iid("y", Bernoulli(theta))', 'iid("y", Bernoulli(theta))[:10]')
def iid(name: Name | tuple[Name, ...], distribution: Origin | Indexed) -> Sequence | tuple[Sequence, ...]:
    """A sequence of draws, independent given the distribution's arguments: `y = iid("y", Normal(mu, sd=1))`.

    Where the distribution depends on the index, give a function of it: `lambda i: Binomial(n[i], theta[i])`.
    A function of two indices gives draws in groups: `lambda j, i: Normal(theta[j], sd=1)`.
    """
    group = None
    if inspect.isroutine(distribution):
        count = len(parameters(distribution))
        if count not in (1, 2):
            advice = "Write `lambda i: ...`, or for draws in groups `lambda j, i: ...`."
            raise BadSyntax("this function must take the index, and nothing else", advice)
        group = _GROUP if count == 2 else None
        distribution = called(distribution, *(Term(index, Context()) for index in (_GROUP, INDEX)[-count:]))
    declaration, kind = declared(name, distribution, INDEX, group), Sequence if group is None else Groups
    if len(declaration.names) > 1:
        return tuple(kind(declaration, own) for own in declaration.takes)
    return kind(declaration)


@usage('covariates("x", n)', 'covariates("t", n, sympy.Interval.open(0, sympy.oo))')
def covariates(name: str, count: Number | tuple[Number, Value], within: sp.Set | range | None = None) -> Sequence:
    """A sequence of known numbers that stay symbols. The evidence has no factor for them.

    Each lies `within` a range, or else is any real number. With two counts, `(m, n)`, they come in groups.
    """
    reader, own = ValueReader(), one_name(name, "covariates")
    counts = (
        [count[0], size_of_group(count[1], GROUP_INDEX)] if isinstance(count, tuple) and len(count) == 2 else [count]
    )
    lasts, span = list(map(reader.number, counts)), REALS if within is None else reader.span(within)
    for last in lasts:
        slices.check_length(last, reader)
    variable = declarations.covariates(own, span, lasts[-1], reader, has_groups=len(lasts) == 2)
    variable = replace(variable, cases=(replace(variable.cases[0], place=caller()),))
    return (Groups if len(lasts) == 2 else Sequence)(Declaration(Model(variables=(variable,)), reader))


def whole_value(variable: Variable) -> sp.Basic:
    if (count := share_count(variable.cases[0].law)) is not None:
        return Shares(variable.symbols[0], count)
    return variable.symbols[0] if variable.symbols[0].name == variable.name else sp.Tuple(*variable.symbols)


def declared(
    name: Input, distribution: Input, index: sp.Symbol | None = None, group: sp.Symbol | None = None
) -> Declaration:
    names, spelt = _names(name)
    if isinstance(distribution, Prior) and distribution._on_set and len(names) == 1 and index is None:
        variable, context = distribution._on_set(names[0])
        return Declaration(Model(variables=(variable,)), context, spelt)
    reader = ValueReader()
    variable = _with_cases(reader, None, names, distribution, index, group=group)
    return Declaration(Model(variables=(variable,)), reader, spelt)


def one_name(given: Input, function: str) -> str:
    (name, *others), _ = _names(given)
    if others:
        raise BadSyntax(f"`{function}` takes one name", "Call it once for each.")
    return name


def _names(given: Input) -> tuple[list[str], dict[str, sp.Symbol]]:
    parts = list(given) if isinstance(given, tuple | list) else [given]
    if not parts or not all(isinstance(part, str | sp.Symbol) for part in parts):
        raise BadSyntax("the name comes first", 'Write, for example, `rv("theta", Beta(2, 3))`.')
    names = list(map(_name, parts))
    words = list(map(root_name, names))
    for name, word in zip(names, words, strict=True):
        if not word.isidentifier() or words.count(word) > 1:
            advice = 'Use letters, digits and `_`; for a joint distribution give a tuple of names, `("a", "b")`.'
            raise BadSyntax(f"{name[:80]!r} is not a name to define", advice)
    return names, {name: part for name, part in zip(names, parts, strict=True) if isinstance(part, sp.Symbol)}


def _name(given: str | sp.Symbol) -> str:
    """`σ²` and `sigma**2` are `sigma^2`. A symbol keeps the name by which it is matched."""
    square = _SQUARE.fullmatch(given) if isinstance(given, str) else None
    return square_name(plain_name(square[1])) if square else plain_name(str(given))


def _with_cases(
    reader: ValueReader,
    variable: Variable | None,
    names: list[str],
    distribution: Input,
    index: sp.Symbol | None,
    start: int | None = None,
    group: sp.Symbol | None = None,
) -> Variable:
    """The variable, or else a new one, with the distribution's cases for the draw `start` or for all."""
    place = caller()
    for case in _cases(reader, distribution):
        for part in declarations.expressions([case]):
            check_in_model(part)
        if index is not None and share_count(case.law) is not None:
            not_whole()
        symbols = declarations.symbols_for(names, case.law, index is not None, reader)
        law = case.law.contents if isinstance(case.law, Urn) and index is None else case.law
        law = transformed(law, methodcaller("xreplace", {slot(k): own for k, own in enumerate(symbols)}))
        variable = variable or Variable(", ".join(names), symbols, (), index, defined=True, group=group)
        variable = declarations.with_case(variable, symbols, Case(law, case.condition, place), start, reader)
    assert variable
    return replace(variable, defined=variable.defined and not isinstance(distribution, Prior))


def _cases(reader: ValueReader, distribution: Input) -> tuple[Case, ...]:
    if isinstance(distribution, Prior):
        cases, context = distribution._stated()
        reader.absorb(context)
        return cases
    if isinstance(distribution, Term):
        if distribution._ends is None and is_matrix(distribution._body):
            raise BadSyntax("only a single value can be given a name", "Keep a vector or matrix in a Python variable.")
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


def column(file: str | os.PathLike[str], heading: str, *, by: str | None = None, encoding: str | None = None) -> Term:
    """The cells under a heading of a CSV, TSV or xlsx file, as a vector of exact numbers or labels.

    `by` is the heading of their groups. There is then one list for each, in the order in which they first appear.
    """
    from exactbayes.files import tables

    found = tables.column(Path(file), heading, encoding)
    found.check_alike()
    context = _of_file(file)
    context.labels = {value.name: value for value in distinct(found.values) if isinstance(value, Label)}
    if by is not None:
        return Term(nested(found.grouped_by(tables.column(Path(file), by, encoding))), context)
    return FileColumn(lists.list_of(found.values), context, found)


@usage('columns("doses.csv", "one", "dose")')
def columns(file: str | os.PathLike[str], heading: str, *more: str, encoding: str | None = None) -> Term:
    """The matrix that has the numbers under these headings as its columns."""
    from exactbayes.files import tables

    _, rows = tables.numeric_rows(Path(file), [heading, *more], encoding)
    return Term(nested(rows), _of_file(file))


def _of_file(file: str | os.PathLike[str]) -> Context:
    return Context(Declaration(Model(files=(Path(file).absolute(),)), Context()))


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
