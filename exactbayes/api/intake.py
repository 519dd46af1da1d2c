"""The way in: Python, numpy and sympy values as exact expressions."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.api import floats
from exactbayes.api.arguments import Unknown
from exactbayes.api.context import Context
from exactbayes.api.operands import Input, Operand, Prior
from exactbayes.api.proven import unwrapped
from exactbayes.calculus.algebra.nodes import Label, indicator, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.simplify.plain import inert
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.arithmetic import DECIMAL
from exactbayes.elaborate.names import did_you_mean, listed, shortened, spelt_label
from exactbayes.elaborate.scope import BINARY, distinct, is_event, is_list, labels_in
from exactbayes.errors import BadData, BadSyntax, UndefinedName
from exactbayes.language import lists
from exactbayes.render.formulas.printing import as_text

_NUMBER = re.compile(rf"\s*([-+−]?{DECIMAL}\s*%?)\s*(?:/\s*({DECIMAL})\s*)?")
_MOST_SPELLINGS = 1000


class Intake(Context):
    """Reads values, and gathers what they mention. `reading` says how floats are taken."""

    def read(self, given: Input, reading: floats.Reading = floats.parameter) -> sp.Basic:
        """A number, a label, an event or a list."""
        if isinstance(given, Operand):
            value = given._value
            self.absorb(given._context)
            return value
        if isinstance(given, Unknown):
            given = given.formula
        if given is None or type(given).__name__ in ("NAType", "NaTType", "MaskedConstant"):
            raise BadData(f"a value is missing: it is {given}", "Fill it in, or leave it out.")
        if isinstance(given, Prior):
            raise BadSyntax("a distribution is not a value", 'Make a variable of it first: `x = rv("x", ...)`.')
        if type(given).__name__ in ("datetime64", "timedelta64"):
            raise BadData(f"{given} is a time, not a number", "Express it in a unit, such as days.")
        if isinstance(given, str):
            return self._text(given)
        if isinstance(given, sp.Basic) and not isinstance(given, sp.Tuple | sp.MatrixBase | sp.Set):
            return self._sympy(given, reading)
        if isinstance(given, numbers.Rational):
            return sp.Rational(int(given.numerator), int(given.denominator))
        if isinstance(given, numbers.Real | Decimal):
            return self._decimal(str(given) if isinstance(given, Decimal) else reading(given))
        if getattr(given, "shape", None) == ():
            return self.read(given.item(), reading)
        return self._list(given, reading)

    def _text(self, text: str) -> sp.Expr:
        if not (found := _NUMBER.fullmatch(text)):
            return Label(str(text))
        top, bottom = found.groups()
        return (
            arithmetic.divide(arithmetic.number(top.strip()), arithmetic.number(bottom))
            if bottom
            else self._decimal(top)
        )

    def _decimal(self, text: str) -> sp.Expr:
        if "nan" in text.lower():
            raise BadData("a value is missing: it is NaN", "Fill it in, or leave it out with `.dropna()`.")
        if "inf" in text.lower():
            return -sp.oo if text.startswith("-") else sp.oo
        value = arithmetic.number(text.strip())
        if not value.is_Integer and text.isascii() and len(self.spellings) < _MOST_SPELLINGS:
            self.spellings.setdefault(value, text.strip())
        return value

    def _sympy(self, given: sp.Basic, reading: floats.Reading) -> sp.Basic:
        if given.is_Rational:
            return given
        if unknown := given.atoms(AppliedUndef):
            raise UndefinedName(f"the function `{unknown.pop().func}` is not defined", "Write its formula out.")
        given = unwrapped(given)
        ours: dict[sp.Basic, sp.Basic] = {}
        for number in given.atoms(sp.Float):
            ours[number] = self.read(str(number) if number._prec > 53 else float(number), reading)
        for item in given.atoms(sp.Indexed):
            if not all(index.is_Integer for index in item.indices):
                raise BadSyntax(f"`{item}` is no variable of the model", "Make a sequence with `iid`, and index that.")
            ours[item] = self.adopt(sp.Symbol(item.base.name + "".join(f"[{index}]" for index in item.indices)))
        bases = {item.base.label for item in given.atoms(sp.Indexed)}
        for theirs in sorted(given.free_symbols - ours.keys() - bases, key=str):
            if not isinstance(theirs, sp.Symbol):
                advice = "Make random variables with this package's `rv`, and symbols with `sympy.Symbol`."
                raise BadSyntax(f"`{theirs}` is a sympy {type(theirs).__name__}, which cannot be used here", advice)
            ours[theirs] = self.adopt(theirs)
        value = inert(given.xreplace(ours))
        return arithmetic.real(value) if isinstance(value, sp.Expr) else value

    def _list(self, given: Input, reading: floats.Reading) -> sp.Basic:
        if isinstance(given, sp.MatrixBase):
            given = list(given) if given.cols == 1 else given.tolist()
        elif hasattr(given, "to_numpy"):
            given = given.to_numpy()
        if not isinstance(given, Iterable) or isinstance(given, Mapping | Set | sp.Set | bytes):
            raise BadSyntax(f"this {type(given).__name__} cannot be used here", _instead(given))
        if isinstance(given, range):
            limits.check("items", len(given), "this list")
        known: dict[tuple[type, Any], sp.Basic] = {}
        items: list[sp.Basic] = []
        for item in given:
            if not isinstance(item, numbers.Number | str):
                items.append(_as_item(self.read(item, reading)))
            elif (key := (type(item), item)) in known:
                items.append(known[key])
            else:
                items.append(known.setdefault(key, self.read(item, reading)))
            if len(items) % 100_000 == 1:
                limits.check("items", len(items), "this list")
        return lists.list_of(items)

    def item(self, given: Input, reading: floats.Reading = floats.parameter) -> sp.Basic:
        """A number, a label or a list."""
        return _as_item(self.read(given, reading))

    def scalar(self, given: Input, reading: floats.Reading = floats.parameter) -> sp.Expr:
        """A number or a label."""
        if is_list(value := self.item(given, reading)):
            raise BadSyntax(
                f"{quoted(value)} is a list, where one value is needed", "Pick one item, or summarize it with `.sum()`."
            )
        return value

    def number(self, given: Input, reading: floats.Reading = floats.parameter) -> sp.Expr:
        return self.numeric(self.scalar(given, reading))

    def numeric(self, value: sp.Basic) -> sp.Basic:
        value = _as_item(value)
        if value.is_Rational or not (labels := labels_in(self.scope().takes(value))):
            return value
        if isinstance(value, Label):
            advice = 'A string may hold a number such as "1/3" or "5%". For anything else use sympy, or a variable.'
            raise BadSyntax(f"{value.name[:80]!r} is not a number", advice)
        advice = f"Compare labels with `==`, or turn them into numbers: `lookup(x, {{{labels[0]!r}: 1, ...}})`."
        raise BadSyntax(f"{self._called(value)} takes labels ({listed(labels)}), where a number is needed", advice)

    def event(self, given: Input) -> Boolean:
        if isinstance(given, bool):
            raise BadSyntax(
                f"this is Python's {given}, not an event",
                "Compare a random variable, as in `x > 3`. Between sympy symbols write `sympy.Eq(a, b)` for `a == b`.",
            )
        return self.as_event(self.read(given, floats.threshold))

    def as_event(self, value: sp.Basic) -> Boolean:
        if is_event(value):
            return value
        if not is_list(value) and self.scope().takes(value) <= BINARY:
            return arithmetic.relation("=", value, sp.S.One)
        advice = "Compare a variable with a value, and bracket each comparison: `(x > 3) & (coin == 'fair')`."
        raise BadSyntax(f"{quoted(value)} is not an event", advice)

    def key(self, subject: sp.Expr, given: Input, reading: floats.Reading = floats.threshold) -> sp.Basic:
        """A value to compare the subject with. A string is first of all one of its labels."""
        if isinstance(given, str) and Label(given) in self.scope().takes(subject):
            return Label(given)
        value = self.item(given, reading)
        self.check_possible(subject, [value])
        return value

    def check_possible(self, subject: sp.Expr, values: Iterable[sp.Basic]) -> None:
        """Refuse a label that the subject never has, or a number where it has only labels."""
        scope = self.scope()
        if not scope.is_random(subject) or any(known.unfinished for known in self.declarations):
            return
        takes = scope.takes(subject)
        labels = labels_in(takes)
        for value in distinct(values):
            if value not in takes if isinstance(value, Label) else value.is_Number and len(labels) == len(takes):
                known = f"Its values are {listed(map(spelt_label, labels)) or 'numbers'}."
                if takes <= BINARY:
                    known = 'Write 1 and 0, or use a table with your own labels: `Table({"H": p, "T": 1 - p})`.'
                advice = f"{did_you_mean(str(value), labels)} {known}".strip()
                raise UndefinedName(f"{self._called(subject)} is never {quoted(value)}", advice)

    def _called(self, subject: sp.Basic) -> str:
        """By its name, unless the user did not choose that."""
        unnamed = any(known.unnamed and subject in known.takes for known in self.declarations)
        return "a draw from this distribution" if unnamed else quoted(subject)

    def span(self, *ends: Input) -> Span:
        """From two ends, a sympy interval or a range of whole numbers."""
        match ends:
            case (low, high):
                span = Span(self.number(low), self.number(high))
            case (sp.Interval() as interval,):
                low, high = self.number(interval.start), self.number(interval.end)
                span = Span(
                    low, high, False, interval.left_open and low != -sp.oo, interval.right_open and high != sp.oo
                )
            case (range(step=1) as whole,):
                span = Span(sp.Integer(whole.start), sp.Integer(whole.stop - 1), integer=True)
            case (sp.Set() as whole,) if whole in (sp.Naturals, sp.Naturals0, sp.Integers):
                span = Span(whole.inf, whole.sup, integer=True)
            case _:
                raise BadSyntax("this is not a range", "Give its two ends, a `sympy.Interval` or a `range`.")
        if arithmetic.relation(">", span.low, span.high) is sp.true:
            raise BadSyntax("this range's ends are the wrong way round", "Put the lower end first.")
        return span

    def release(self, theirs: sp.Symbol) -> sp.Symbol:
        """Take a user's symbol as bound, so that it is no symbol of the model."""
        own = self.adopt(theirs)
        del self.symbols[own.name]
        return symbol(own.name)


def _as_item(value: sp.Basic) -> sp.Basic:
    return indicator(value) if is_event(value) else value


def _instead(given: Input) -> str:
    if hasattr(given, "exact"):
        return "Use the answer's `.exact`."
    if isinstance(given, Mapping | Set):
        return (
            "Give a list, with each value as often as it occurs. For the probabilities of labels write `Table({...})`."
        )
    return "Give a number, a label, a list, a sympy expression or a random variable."


def quoted(value: sp.Basic) -> str:
    return f"`{shortened(as_text(value))}`"
