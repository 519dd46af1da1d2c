"""The way in: Python, numpy and sympy values as exact expressions."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from decimal import Decimal
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.api.values import floats
from exactbayes.api.values.arguments import Unknown
from exactbayes.api.values.context import Context
from exactbayes.api.values.operands import Input, Operand, Prior
from exactbayes.api.values.proven import unwrapped
from exactbayes.api.values.python_advice import worded
from exactbayes.api.values.sympy_matrices import OF_MATRICES, rebuilt_matrix
from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.simplify.plain import inert
from exactbayes.elaborate import arithmetic, coercions, comparisons, linear_algebra, lists, sets
from exactbayes.elaborate.arithmetic import DECIMAL
from exactbayes.elaborate.faults import Fault, Fields, Site
from exactbayes.elaborate.names import shortened, stem
from exactbayes.elaborate.queries import settled
from exactbayes.elaborate.scope import is_list
from exactbayes.errors import BadData, BadSyntax, ExactBayesError, UndefinedName
from exactbayes.model.sequences import SLICE_INDEX
from exactbayes.render.formulas.printing import as_text

_NUMBER = re.compile(rf"\s*([-+−]?{DECIMAL}\s*%?)\s*(?:/\s*({DECIMAL})\s*)?")
_MOST_NUMERALS = 1000


class ValueReader(Context, Site):
    """Reads the arguments of one call, and gathers what they mention. `reading` says how floats are taken."""

    def quoted(self, value: sp.Basic) -> str:
        """By its name or formula, unless the user did not choose that name."""
        if value.is_Symbol and any(known.unnamed and stem(value.name) in known.names for known in self.declarations):
            return "a draw from this distribution"
        return f"`{shortened(as_text(settled(value)))}`"

    def worded(self, fault: Fault, fields: Fields, value: sp.Basic | None) -> ExactBayesError:
        return worded(fault, fields)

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
        found = _NUMBER.fullmatch(text)
        if not found:
            return self.labels.setdefault(str(text), Label(str(text)))
        top, bottom = found.groups()
        if bottom:
            return arithmetic.divide(arithmetic.number(top.strip()), arithmetic.number(bottom))
        return self._decimal(top)

    def _decimal(self, text: str) -> sp.Expr:
        if "nan" in text.lower():
            raise BadData("a value is missing: it is NaN", "Fill it in, or leave it out with `.dropna()`.")
        if "inf" in text.lower():
            return -sp.oo if text.startswith("-") else sp.oo
        value = arithmetic.number(text.strip())
        if not value.is_Integer and text.isascii() and len(self.numerals) < _MOST_NUMERALS:
            self.numerals.setdefault(value, text.strip())
        return value

    def _sympy(self, given: sp.Basic, reading: floats.Reading) -> sp.Basic:
        if given.is_Rational:
            return given
        if isinstance(given, sp.MatrixSymbol):
            for size in given.shape:
                linear_algebra.size(self.read(size), self)
            return self.adopt(given)
        if isinstance(given, (sp.MatrixExpr, *OF_MATRICES)):
            return rebuilt_matrix(given, partial(self.read, reading=reading), self)
        if unknown := given.atoms(AppliedUndef):
            raise UndefinedName(f"the function `{min(unknown, key=str).func}` is not defined", "Write its formula out.")
        given = unwrapped(given)
        ours = {part: self.read(part, reading) for part in sorted(given.atoms(*OF_MATRICES), key=str)}
        outside = given.xreplace({part: sp.Dummy() for part in ours}).free_symbols & given.free_symbols
        for number in sorted(given.atoms(sp.Float)):
            ours[number] = self.read(str(number) if number._prec > 53 else float(number), reading)
        for item in sorted(given.atoms(sp.Indexed), key=str):
            if not all(index.is_Integer for index in item.indices):
                raise BadSyntax(f"`{item}` is no variable of the model", "Make a sequence with `iid`, and index that.")
            ours[item] = self.adopt(sp.Symbol(item.base.name + "".join(f"[{index}]" for index in item.indices)))
        bases = {item.base.label for item in given.atoms(sp.Indexed)}
        for theirs in sorted(outside - ours.keys() - bases - {SLICE_INDEX}, key=str):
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
        known: dict[tuple[type, object], sp.Basic] = {}
        items: list[sp.Basic] = []
        for item in given:
            if not isinstance(item, numbers.Number | str):
                items.append(coercions.as_item(self.read(item, reading)))
            elif (key := (type(item), item)) in known:
                items.append(known[key])
            else:
                items.append(known.setdefault(key, self.read(item, reading)))
            if len(items) % 100_000 == 1:
                limits.check("items", len(items), "this list")
        return lists.list_of(items)

    def item(self, given: Input, reading: floats.Reading = floats.parameter) -> sp.Basic:
        """A number, a label or a list."""
        return coercions.as_item(self.read(given, reading))

    def scalar(self, given: Input, reading: floats.Reading = floats.parameter) -> sp.Expr:
        """A number or a label."""
        return coercions.as_scalar(self.read(given, reading), self)

    def number(self, given: Input, reading: floats.Reading = floats.parameter) -> sp.Expr:
        return coercions.as_number(self.read(given, reading), self)

    def event(self, given: Input) -> Boolean:
        if isinstance(given, bool):
            raise BadSyntax(
                f"this is Python's {given}, not an event",
                "Compare a random variable, as in `x > 3`. Between sympy symbols write `sympy.Eq(a, b)` for `a == b`.",
            )
        return coercions.as_event(self.read(given, floats.threshold), self)

    def beside(self, subject: sp.Basic, given: Input, reading: floats.Reading = floats.threshold) -> sp.Basic:
        """A value to compare the subject with. A string is first of all one of its labels, and declares none."""
        if isinstance(given, str) and (not _NUMBER.fullmatch(given) or Label(given) in self.scope.takes(subject)):
            return Label(str(given))
        return self.item(given, reading)

    def key(self, subject: sp.Basic, given: Input, reading: floats.Reading = floats.threshold) -> sp.Basic:
        """The same, once a single value is seen to be one that the subject can equal."""
        value = self.beside(subject, given, reading)
        if not is_list(value):
            comparisons.check_possible(subject, value, self, self)
        return value

    def span(self, *ends: Input) -> Span:
        """From two ends, a sympy interval or a range of whole numbers."""
        match ends:
            case (low, high):
                return sets.interval(self.number(low), self.number(high), self)
            case (sp.Interval() as real,):
                low, high = self.number(real.start), self.number(real.end)
                return sets.interval(low, high, self, bool(real.left_open), bool(real.right_open))
            case (range(step=1) as whole,):
                return replace(self.span(whole.start, whole.stop - 1), integer=True)
            case (sp.Set() as whole,) if whole in (sp.Naturals, sp.Naturals0, sp.Integers):
                return Span(whole.inf, whole.sup, integer=True)
        raise BadSyntax("this is not a range", "Give its two ends, a `sympy.Interval` or a `range`.")

    def release(self, theirs: sp.Symbol) -> sp.Symbol:
        """Take a user's symbol as bound, so that it is no symbol of the model."""
        own = self.adopt(theirs)
        del self.symbols[own.name]
        return symbol(own.name)


def _instead(given: Input) -> str:
    if hasattr(given, "exact"):
        return "Use the answer's `.exact`."
    if isinstance(given, Mapping | Set):
        return (
            "Give a list, with each value as often as it occurs. For the probabilities of labels write `Table({...})`."
        )
    return "Give a number, a label, a list, a sympy expression or a random variable."
