"""Calling a user's function, so that it means here what it means in plain Python with exact numbers.

A function that is called with a random variable or a symbol gives one formula for all values. But it may have gone
down one branch for all of them, or caught the error that said it could not. So a formula counts only if calls at
values agree with it. Where the values are finitely many, calls at each of them can take its place.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import cycle, islice
from math import isfinite
from types import CodeType

import sympy as sp
from flint import arb

from exactbayes import limits
from exactbayes.api.values.arguments import USES, Unknown, Uses, argument
from exactbayes.api.values.operands import Input, Prior
from exactbayes.api.values.python_advice import Miscalled
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.numerics.balls import enclose
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.cutoffs import MOST_TRIAL_DIGITS, TRIALS_OF_A_FORMULA
from exactbayes.elaborate.lists import flattened
from exactbayes.errors import BadData, ExactBayesError, Limit, Undefined
from exactbayes.model import laws

Function = Callable[..., Input]
TrialPoint = tuple[sp.Basic, ...]
"""A value for each argument."""

_FOR_VARIABLES = "For a choice write `where(event, a, b)`; for functions, this package's `minimum`, `exp` and `apply`."
_FOR_SYMBOLS = (
    "For `if` write `sympy.Piecewise((a, x < 0.5), (b, True))`; for `min` and `max`, `sympy.Min` and `sympy.Max`.\n"
    "For the functions of math and numpy write sympy's, such as `sympy.exp`."
)
_FOR_VALUES = (
    "The value is exact, as a `Fraction` is. The functions of math, numpy and scipy round, so use this package's\n"
    "`exp`, `log`, `sqrt` and `choose`, or give a distribution and data: `update(lambda p: Binomial(10, p), 7)`."
)
_SHARES = [sp.Rational(*pair) for pair in ((2, 7), (1, 2), (9, 10), (1, 10), (3, 4), (1, 4), (1, 100), (99, 100))]
_STEPS = [1, 2, 0, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 15, 20, 30, 50, 100]


def parameters(function: Function) -> list[str]:
    """The names of the arguments that it must be given."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # such as `math.log`
        return ["x"]
    return [each.name for each in found if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD]


def called(function: Function, *arguments: Input) -> Input:
    """The function's result for random variables, or for sympy's symbols."""
    symbols = all(isinstance(each, sp.Basic) for each in arguments)
    try:
        found = function(*map(Unknown, arguments) if symbols else arguments)
    except ExactBayesError:
        raise
    except Exception as error:  # whatever the user's own code raises
        cause = f"this function is called with a symbol, not a number, and failed: {error}"
        raise Miscalled(cause, _FOR_SYMBOLS if symbols else _FOR_VARIABLES) from error
    return found.formula if isinstance(found, Unknown) else found


def traced(function: Function, symbols: Sequence[sp.Symbol], spans: Sequence[Span]) -> Input:
    """The function's formula in these symbols, each of which ranges over a span."""
    formula = called(function, *symbols)
    own = [ValueReader().adopt(symbol) for symbol in symbols]
    check_agrees(function, formula, own, trial_points(function, spans))
    return formula


def check_agrees(
    function: Function, formula: Input, variables: Sequence[sp.Basic], points: Iterable[TrialPoint]
) -> None:
    point = _disagreement(function, formula, variables, points)
    if point is not None:
        raise Miscalled(
            f"this function gives one thing for a symbol and another for {_quoted(point)}, so it has no one formula",
            f"Leave out `if`, `try` and tests of the argument's type.\n{_FOR_VARIABLES}",
        )


def _disagreement(
    function: Function, formula: Input, variables: Sequence[sp.Basic], points: Iterable[TrialPoint]
) -> TrialPoint | None:
    """A point at which the function is not the formula. One at which it fails tells nothing: it may need a variable."""
    try:
        general = _parts(formula)
    except ExactBayesError:
        return None  # whoever uses the formula says what is wrong with it
    with limits.raised(digits=MOST_TRIAL_DIGITS):
        for point in points:
            try:
                result = _at(function, point)
                particular = [result] if isinstance(result, float) else _parts(result)
                values = dict(zip(variables, sp.flatten(point), strict=True))
                expected = [substituted(part, values) if isinstance(part, sp.Basic) else part for part in general]
            except ExactBayesError:
                continue
            if general and particular and (len(expected) != len(particular) or any(map(_differ, expected, particular))):
                return point
    return None


def at_each(function: Function, points: Sequence[TrialPoint]) -> list[Input]:
    """The function's result at each point."""
    uses = Uses()
    results = [_at(function, point, uses) for point in points]
    if uses.took_float and all(isinstance(result, float) and result == 0 for result in results):
        raise BadData("this function works in floats, which underflow to 0.0 at every value", _FOR_VALUES)
    return results


def _at(function: Function, point: TrialPoint, uses: Uses | None = None) -> Input:
    uses = uses or Uses()
    uses.is_hashed = False
    outcome = _attempt(function, point, uses)
    if uses.is_hashed:
        outcome = _with_look_ups(function, point)
    if isinstance(outcome, ExactBayesError):
        raise outcome
    if isinstance(outcome, ZeroDivisionError):
        raise Undefined(f"this function divides by zero at {_quoted(point)}", "Give that value a case of its own.")
    if isinstance(outcome, Exception):
        cause = f"this function fails at {_quoted(point)}: {type(outcome).__name__}: {outcome}"
        raise Miscalled(cause, _FOR_VALUES) from outcome
    return outcome


def _with_look_ups(function: Function, point: TrialPoint) -> Input:
    """A dict finds 3/10 under the key 0.3 only by that float's hash. So each kind of key is tried, and none."""
    missing = _attempt(function, point, Uses(lambda value: ("no key", value)))
    outcomes = (_attempt(function, point, Uses(kind)) for kind in (float, Fraction, sp.Rational))
    absent = _read(missing)
    found = [outcome for outcome in outcomes if _read(outcome) != absent]
    if any(_read(outcome) != _read(found[0]) for outcome in found[1:]):
        raise BadData(
            f"this function looks {_quoted(point)} up among both floats and fractions", "Use one kind of key."
        )
    if found:
        return found[0]
    # A pandas index does not go by the hash, and finds only Python's own numbers.
    plain = _read(_attempt(function, point, Uses(), _as_python))
    if isinstance(plain, list) and plain != absent:
        cause = f"this function gives one thing for the exact value {_quoted(point)} and another for Python's number"
        raise BadData(cause, "If it looks the value up in a pandas series, use `.to_dict()` of that.")
    return missing


def _as_python(value: sp.Basic) -> Input:
    if value.is_Integer:
        return int(value)
    return float(value) if value.is_Rational else argument(value)


def _read(outcome: Input) -> object:
    """Something to compare outcomes by: their parts, or else the kind of failure."""
    try:
        return type(outcome) if isinstance(outcome, Exception) else _parts(outcome)
    except ExactBayesError as refusal:
        return refusal.cause


def _attempt(function: Function, point: TrialPoint, uses: Uses, given: Callable[[sp.Basic], Input] = argument) -> Input:
    token = USES.set(uses)
    try:
        return function(*map(given, point))
    except Exception as error:  # whatever the user's own code raises
        return error
    finally:
        USES.reset(token)


def _quoted(point: TrialPoint) -> str:
    values = [repr(each.name) if isinstance(each, Label) else str(each) for each in sp.flatten(point)]
    return values[0] if len(values) == 1 else f"({', '.join(values)})"


def _parts(result: Input) -> list[object]:
    """What two results must have in common. Nothing for cases, which have many spellings."""
    if not isinstance(result, Prior):
        return list(flattened(ValueReader().item(result)))
    (case, *others), _ = result._stated()
    if others:
        return []
    kind = case.law.family if isinstance(case.law, laws.Named) else type(case.law)
    return [kind, *(each for part in laws.expressions(case.law) for each in flattened(part))]


def _differ(expected: object, found: object) -> bool:
    if expected == found:
        return False
    if isinstance(found, float):  # it may be rounded, but can still be far off
        is_number = isinstance(expected, sp.Expr) and expected.is_number and not expected.has(*NOT_REAL)
        return is_number and isfinite(found) and not _is_near(expected, found)
    if not all(isinstance(each, sp.Expr) and not isinstance(each, Label) for each in (expected, found)):
        return True
    return not sp.Tuple(expected, found).has(*NOT_REAL) and compare(expected, found, Facts()).equal is False


def _is_near(exact: sp.Expr, rounded: float) -> bool:
    try:
        return bool(enclose(exact, 30).overlaps(arb(rounded, 1e-9 + abs(rounded) / 1e6)))
    except Limit:
        return True


def trial_points(function: Function, spans: Sequence[Span], most: int = TRIALS_OF_A_FORMULA) -> list[TrialPoint]:
    """Some values in each span. Those at and beside the numbers in the function's own code come first."""
    marks = list(dict.fromkeys(_numbers_in(function)))
    columns = [list(dict.fromkeys(_trial_values(span, marks)))[:most] for span in spans]
    if not all(columns):
        return []
    # Each column starts at another place, so that the arguments differ.
    shifted = (islice(cycle(column), place, None) for place, column in enumerate(columns))
    return list(islice(zip(*shifted, strict=False), max(map(len, columns))))


def _trial_values(span: Span, marks: list[sp.Rational]) -> Iterator[sp.Rational]:
    low, high = (end if end.is_Rational else None for end in (span.low, span.high))
    steps = _STEPS if span.integer else [*_SHARES, *_STEPS]
    if low is not None and high is not None:
        usual = [low + (high - low) * share for share in _SHARES] + [low + step for step in _STEPS]
    elif low is not None:
        usual = [low + step for step in steps]
    elif high is not None:
        usual = [high - step for step in steps]
    else:
        usual = [sp.S.One * sign * step for step in steps for sign in (1, -1)]
    near = [mark + shift for shift in (0, 1, -1) for mark in marks]
    near += [mark * other**power for power in (1, -1) for mark in marks[:4] for other in marks[:4] if other]
    for value in (*usual[:2], *marks, *usual[2:], *near):
        value = sp.floor(value) if span.integer else value
        is_end = value in (low, high)
        if (low is None or value >= low) and (high is None or value <= high) and (span.integer or not is_end):
            yield value


def _numbers_in(function: Function) -> Iterator[sp.Rational]:
    if not inspect.isfunction(function):
        return
    outside = inspect.getclosurevars(function)
    waiting = [*outside.nonlocals.values(), *outside.globals.values(), function.__code__]
    while waiting:
        value = waiting.pop()
        if isinstance(value, CodeType):
            waiting += value.co_consts[:20]
        elif isinstance(value, tuple):
            waiting += value[:20]
        elif isinstance(value, frozenset):
            waiting += sorted(value, key=repr)[:20]
        elif isinstance(value, int | float | Fraction) and not isinstance(value, bool) and -(10**4) < value < 10**4:
            yield sp.Rational(str(value))
