"""The expression nodes that sympy lacks. Each evaluates as soon as its arguments decide it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import sympy as sp
from flint import arb
from sympy.core.expr import AtomicExpr
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.stored_balls import StoredBall
from exactbayes.errors import BadData, UndefinedName


def symbol(name: str) -> sp.Symbol:
    """The one symbol of this name. Ranges live in `Facts`, never in sympy's assumptions."""
    return sp.Symbol(name, real=True)


def fresh(name: str = "t") -> sp.Symbol:
    return sp.Dummy(name, real=True)


class InertNode(sp.Expr):  # type: ignore[misc]
    """An inert real expression."""

    is_commutative = True
    is_number = False
    is_extended_real = True


class InertAtom(AtomicExpr):  # type: ignore[misc]
    """An inert atom that wraps a Python value."""

    is_commutative = True
    is_number = False


class Label(InertAtom):
    """A value that is a word, such as `fair`."""

    name: str

    def __new__(cls, name: str) -> Label:
        label: Label = super().__new__(cls)
        label.name = name
        return label

    def __getnewargs__(self) -> tuple[str]:
        return (self.name,)

    def _hashable_content(self) -> tuple[str]:
        return (self.name,)

    def _eval_Eq(self, other: sp.Basic) -> Boolean | None:
        if isinstance(other, Label) or other.is_number:
            return sp.true if self == other else sp.false
        return None

    def _sympystr(self, printer: object) -> str:
        return self.name


class NoValue(InertAtom):
    """What 1/0 or the maximum of nothing gives. Unlike sympy's `nan` it may stand in a comparison or a branch."""

    is_extended_real = True

    def _sympystr(self, printer: object) -> str:
        return "undefined"


NO_VALUE = NoValue()


class Data(InertAtom):
    """A list of constants, however long, that sympy never walks through."""

    values: tuple[sp.Expr, ...]

    def __new__(cls, values: Iterable[sp.Expr]) -> Data:
        data: Data = super().__new__(cls)
        data.values = tuple(values)
        return data

    def __getnewargs__(self) -> tuple[tuple[sp.Expr, ...]]:
        return (self.values,)

    def _hashable_content(self) -> tuple[sp.Basic, ...]:
        return self.values

    def __hash__(self) -> int:
        return hash((len(self.values), self.values[:8]))

    def _sympystr(self, printer: object) -> str:
        return f"[{', '.join(map(str, self.values[:8]))}{', ...' if len(self.values) > 8 else ''}]"


_last_tally: tuple[object, list[tuple[sp.Basic, int]]] = ((), [])


def tally(values: tuple[sp.Basic, ...]) -> list[tuple[sp.Basic, int]]:
    """Each object with how often it occurs. It goes by identity: hashing a million sympy numbers takes seconds."""
    global _last_tally
    counted, found = _last_tally
    if counted is not values:
        identities = list(map(id, values))
        counts = Counter(identities)
        if len(counts) < 5:  # a search for each is then quicker than a table of all
            objects = {identity: values[identities.index(identity)] for identity in counts}
        else:
            objects = dict(zip(identities, values, strict=True))
        found = [(objects[identity], count) for identity, count in counts.items()]
        _last_tally = values, found
    return found


TOO_LONG = "a sum of too many terms to write out"
"""The description of an `Implicit` that has a formula, which is not worth keeping."""


class Implicit(InertAtom):
    """A real number with no formula: `ball(bits)` gives an `arb` that is proven to hold it."""

    description: str
    ball: Callable[[int], arb]
    origin: Callable[[], Iterable[Implicit]] | None
    """Works out again the answer that held it, and gives that answer's implicit numbers."""
    _identity: sp.Dummy

    def __new__(cls, description: str, ball: Callable[[int], arb], identity: sp.Dummy | None = None) -> Implicit:
        number: Implicit = super().__new__(cls)
        number.description, number.ball, number.origin = description, ball, None
        number._identity = sp.Dummy() if identity is None else identity
        return number

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return Implicit, (self.description, StoredBall(self, self.origin), self._identity), {"origin": self.origin}

    def _hashable_content(self) -> tuple[sp.Dummy]:
        return (self._identity,)

    def _sympystr(self, printer: object) -> str:
        return f"<{self.description}>"


class Choice(InertNode):
    """`then if condition else otherwise`."""

    def __new__(cls, condition: Boolean, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
        if condition is sp.true or then == otherwise:
            return then
        if condition is sp.false:
            return otherwise
        return super().__new__(cls, condition, then, otherwise)

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        condition, then, otherwise = self.args
        return Choice(condition, then.diff(x), otherwise.diff(x))


def chosen(cases: Sequence[tuple[Boolean, sp.Expr]]) -> sp.Expr:
    """The value of the first case that holds. They cover everything, so the last needs no condition."""
    *earlier, (_, formula) = cases
    for condition, value in reversed(earlier):
        formula = Choice(condition, value, formula)
    return formula


def indicator(condition: Boolean) -> sp.Expr:
    return Choice(condition, sp.S.One, sp.S.Zero)


class Lookup(InertNode):
    """`{keys[0]: values[0], ...}[key]`."""

    def __new__(cls, key: sp.Expr, keys: sp.Tuple, values: sp.Tuple) -> sp.Expr:
        if key in keys.args:
            return values[keys.args.index(key)]
        if (isinstance(key, Label) or key.is_Rational) and not keys.free_symbols:
            raise UndefinedName(f"the look-up has no entry for {key}", f"Add `{key}: ...` inside its braces.")
        return super().__new__(cls, key, keys, values)


class Item(InertNode):
    """`items[index]`, from 1, of a `Data` or a `Tuple`. An item of a nested list is itself a list."""

    def __new__(cls, items: sp.Basic, index: sp.Expr) -> sp.Expr:
        if not index.is_Rational or not isinstance(items, Data | sp.Tuple):
            return super().__new__(cls, items, index)
        values = items.values if isinstance(items, Data) else items.args
        if not (index.is_Integer and 1 <= index.p <= len(values)):
            raise BadData(f"a list of {len(values)} items has no item {index}", "Lists start at 1; check its length.")
        return values[index.p - 1]


class Whole(Boolean):  # type: ignore[misc]
    """The condition that an expression is an integer."""

    def __new__(cls, value: sp.Expr) -> Boolean:
        if value.is_Rational:
            return sp.true if value.is_Integer else sp.false
        return super().__new__(cls, value)
