"""Arithmetic as a person writes it down before doing it: nothing is reordered, merged or cancelled.

Each node has a `meaning`, so that a line can be checked against the engine before it is printed.
"""

from __future__ import annotations

from enum import StrEnum

import sympy as sp
from sympy.core.symbol import Str

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.nodes import InertAtom, InertNode
from exactbayes.calculus.integration.task import unevaluated
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.inference.restating.shorthands import spelt_out
from exactbayes.model.model import Observation


class Written(InertNode):
    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        """What the node comes to, from what its arguments do. Most nodes only dress their first."""
        return parts[0]


class Plus(Written):
    def __new__(cls, *terms: sp.Expr) -> sp.Expr:
        return super().__new__(cls, *terms) if len(terms) > 1 else sp.Add(*terms)

    of = staticmethod(sp.Add)


class Minus(Written):
    """A term of a `Plus` that is taken away."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return -parts[0]


class Times(Written):
    def __new__(cls, *factors: sp.Expr) -> sp.Expr:
        return super().__new__(cls, *factors) if len(factors) > 1 else sp.Mul(*factors)

    of = staticmethod(sp.Mul)


class Over(Written):
    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return parts[0] / parts[1]


class Raised(Written):
    def __new__(cls, base: sp.Expr, exponent: sp.Expr | int) -> sp.Expr:
        return base if exponent == 1 else super().__new__(cls, base, sp.S(exponent))

    of = staticmethod(power)


class Running(Written):
    """(body, variable, low, high)."""

    sympy_kind: type

    @classmethod
    def of(cls, *parts: sp.Expr) -> sp.Expr:
        return unevaluated(cls.sympy_kind, *parts)


class Area(Running):
    sympy_kind = sp.Integral


class Series(Running):
    sympy_kind = sp.Sum


class Repeated(Running):
    sympy_kind = sp.Product


class Between(Written):
    """An antiderivative between two ends: (body, variable, low, high)."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        body, x, low, high = parts
        return body.xreplace({x: high}) - body.xreplace({x: low})


class Slope(Written):
    """The derivative of the logarithm: (body, variable)."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return parts[0].diff(parts[1]) / parts[0]


class Rate(Written):
    """A derivative: (body, variable)."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return parts[0].diff(parts[1])


class Standard(Written):
    """Φ, the standard normal distribution function."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return sp.erfc(-parts[0] / sp.sqrt(2)) / 2


class Score(Written):
    """The inverse of Φ."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return sp.sqrt(2) * sp.erfinv(2 * parts[0] - 1)


class Near(Written):
    """A number that is shown by a few of its digits."""

    def __new__(cls, value: sp.Expr) -> Near:
        # In a slot, it is out of reach of the printer's rewriting.
        near: Near = super().__new__(cls, value if isinstance(value, Slot) else Slot("near", meaning(value)))
        return near


class Odds(Over):
    """Two whole numbers with a colon between them."""

    def __new__(cls, *sides: sp.Rational) -> Odds:
        odds: Odds = super().__new__(cls, *(sides[0] / sides[1]).as_numer_denom())
        return odds


class Typed(Written):
    """A probability, written in the manner of those that the user typed."""


class Elided(Written):
    """The dots that stand for terms too many to show."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return sp.Dummy("rest")


class Called(Written):
    """A value, shown by the name that is its second argument."""


class Message(Written):
    """A factor that an elimination left: its name, and the variables or values at which it is taken."""

    @staticmethod
    def of(*parts: sp.Expr) -> sp.Expr:
        return sp.Dummy("factor")


class Role(StrEnum):
    PRIOR = "prior"
    LIKELIHOOD = "likelihood"
    POSTERIOR = "posterior"


class Tinted(Written):
    """An expression that plays a role in Bayes' rule."""

    def __new__(cls, value: sp.Expr, role: Role | Str) -> Tinted:
        tinted: Tinted = super().__new__(cls, value, Str(str(role)))
        return tinted

    @property
    def role(self) -> Role:
        return Role(self.args[1].name)


class Slot(sp.Symbol):  # type: ignore[misc]
    """A value put into a textbook formula. To the algebra it is a plain symbol, so the formula keeps its shape."""

    value: sp.Expr

    def __new__(cls, name: str, value: sp.Expr) -> Slot:
        slot: Slot = sp.Symbol.__xnew__(cls, name, real=True)
        slot.value = value
        return slot

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.value)

    def sort_key(self, order: str | None = None) -> tuple[object, ...]:
        """Two of one name go by their values. A tie would leave their order to the hash seed."""
        kind, (size, names), *rest = super().sort_key(order)
        return kind, (size, (*names, str(self.value))), *rest


class DataLetter(InertAtom):
    """A letter that stands for some observations."""

    name: str
    observations: tuple[Observation, ...]

    def __new__(cls, name: str, observations: tuple[Observation, ...]) -> DataLetter:
        observed: DataLetter = super().__new__(cls)
        observed.name = name
        observed.observations = observations
        return observed

    def _hashable_content(self) -> tuple[str, int]:
        return (self.name, hash(self.observations))


def meaning(value: sp.Basic) -> sp.Basic:
    """The expression with its arithmetic done, and its letters spelt out."""
    return spelt_out(carried_out(value))


def carried_out(value: sp.Basic) -> sp.Basic:
    """The expression with its arithmetic done. Its letters stay, but where they could hide a variable."""
    if isinstance(value, Slot):
        return value.value
    if not value.has(Written, Slot):
        return value
    parts = map(meaning if isinstance(value, Running | Between | Slope | Rate) else carried_out, value.args)
    return (value.of if isinstance(value, Written) else value.func)(*parts)


def agrees(written: sp.Expr, value: sp.Expr, facts: Facts) -> bool:
    """Whether it is proven to come to the engine's value."""
    return compare(meaning(written), spelt_out(value), facts).equal is True


def prior(value: sp.Expr) -> sp.Expr:
    return Tinted(value, Role.PRIOR)


def likely(value: sp.Expr) -> sp.Expr:
    return Tinted(value, Role.LIKELIHOOD)


def posterior(value: sp.Expr) -> sp.Expr:
    return Tinted(value, Role.POSTERIOR)
