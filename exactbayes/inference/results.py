"""A result: a value, with all that it rests on.

Every step of the engine returns a `Result` and changes nothing. A step that is built on others opens a `Ledger`, takes
their values through `use`, and closes it with its own value. So a proviso cannot be left behind:

    ledger = Ledger(posterior.facts)
    top, bottom = ledger.use(chance(posterior, event)), ledger.use(chance(posterior, ~event))
    return ledger.result(top / bottom)
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import NO_VALUE
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.errors import Place, Undefined, Unsupported, Wording
from exactbayes.model.answers import Record, Trace

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")


@dataclass(frozen=True)
class Result(Generic[T_co]):
    value: T_co
    facts: Facts
    """What is known of the symbols in the value, the provisos among it."""
    provisos: tuple[Boolean, ...] = ()
    """What the value needs of the symbols, beyond `assume`."""
    trace: Trace = ()
    divisors: tuple[sp.Expr, ...] = ()
    """What it was divided by, which may since have cancelled."""
    normalizers: tuple[sp.Expr, ...] = ()
    """The same for Bayes' rule. That the data are possible goes without saying, so these give no proviso."""
    presumptions: tuple[Boolean, ...] = ()
    """What held variables must be for a question's own condition to be possible. It matters if they are averaged."""

    def having(self, value: T) -> Result[T]:
        """Another value that rests on the same."""
        return Result(value, self.facts, self.provisos, self.trace, self.divisors, self.normalizers, self.presumptions)

    def renamed(self, names: Mapping[sp.Basic, sp.Basic]) -> Result[T_co]:
        """With other symbols in its facts and provisos. The value is the caller's to rename."""
        facts = Facts(tuple(fact.xreplace(names) for fact in self.facts.conditions))
        return replace(self, facts=facts, provisos=tuple(proviso.xreplace(names) for proviso in self.provisos))

    def forgetting(self, is_void: Callable[[Boolean], bool]) -> Result[T_co]:
        """Without some facts and provisos, such as those on a symbol that has been solved for."""
        facts = Facts(tuple(fact for fact in self.facts.conditions if not is_void(fact)))
        return replace(self, facts=facts, provisos=tuple(proviso for proviso in self.provisos if not is_void(proviso)))


class Ledger:
    """Gathers what one step rests on. It never outlives that step."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._provisos: dict[Boolean, None] = {}
        self._trace: dict[int, Record] = {}
        self._divisors: dict[sp.Expr, None] = {}
        self._normalizers: dict[sp.Expr, None] = {}
        self._presumptions: dict[Boolean, None] = {}

    def use(self, result: Result[T]) -> T:
        """Its value."""
        if result.facts is not self.facts:
            self.learn(result.facts.conditions)
        self._provisos |= dict.fromkeys(result.provisos)
        self.record(*result.trace)
        self.divide_by(*result.divisors)
        self._normalizers |= dict.fromkeys(result.normalizers)
        self._presumptions |= dict.fromkeys(result.presumptions)
        return result.value

    def learn(self, facts: Iterable[Boolean]) -> None:
        known = set(self.facts.conditions)
        self.facts = self.facts.given(*dict.fromkeys(fact for fact in facts if fact not in known))

    def require(self, *conditions: Boolean) -> None:
        """Make a proviso of each that does not follow from the facts, and a fact of it from here on."""
        for condition in conditions:
            for part in clauses(condition):
                part = decided(part, self.facts)
                if part != sp.true:
                    self._provisos[part] = None
                    self.facts = self.facts.given(part)

    def record(self, *records: Record) -> None:
        self._trace |= {id(record): record for record in records}

    def divide_by(self, *divisors: sp.Expr) -> None:
        self._divisors |= dict.fromkeys(divisor for divisor in divisors if not divisor.is_Rational)

    def result(self, value: T) -> Result[T]:
        provisos, trace = tuple(self._provisos), tuple(self._trace.values())
        return Result(
            value,
            self.facts,
            provisos,
            trace,
            tuple(self._divisors),
            tuple(self._normalizers),
            tuple(self._presumptions),
        )


def no_value(place: Place | None = None) -> Undefined:
    return Undefined(
        "this is not defined for some values that have positive probability",
        "Look for a division by 0, a root or log of a negative number, a summary of no draws, or oo - oo.\n"
        "To leave those values out, give a condition, as in "
        + Wording(
            "`E(k/n | n > 0)`, or write `k/n if n > 0 else 0`.",
            "`E(k/n, given=n > 0)`, or write `where(n > 0, k/n, 0)`.",
        ),
        place,
    )


def decided(condition: Boolean, facts: Facts) -> Boolean:
    """True or false if the facts settle it, and else the condition itself. One on numbers alone must be settled."""
    if condition in (sp.true, sp.false):
        return condition
    verdict = facts.holds(condition)
    if verdict is None and condition.has(NO_VALUE):
        raise no_value()
    if verdict is None and not condition.free_symbols:
        equal = compare(condition.lhs, condition.rhs, facts).equal if isinstance(condition, sp.Eq | sp.Ne) else None
        if equal is None:
            raise Unsupported(f"whether {condition} holds could not be decided", "Write both sides in the same form.")
        verdict = equal == isinstance(condition, sp.Eq)
    return condition if verdict is None else sp.S(verdict)
