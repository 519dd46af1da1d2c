"""What to write instead, in Python's words: for each fault that `elaborate` finds, and for wrong calls."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

import sympy as sp

from exactbayes.elaborate.faults import Fault, Fields
from exactbayes.errors import BadSyntax, ExactBayesError, in_python

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_FIRST_DRAW = "Draws count as in a book: the first is `{name}[{first}]`."
_NOT_A_SLICE = "`.{name}()` summarizes a slice or a vector, but {it} is one value"

ADVICE = {
    Fault.LIST_FOR_VALUE: "Pick one item, or summarize it with `.sum()`.",
    Fault.LABEL_FOR_NUMBER: (
        'A string may hold a number such as "1/3" or "5%". For anything else use sympy, or a variable.'
    ),
    Fault.LABELS_FOR_NUMBER: "Compare labels with `==`, or turn them into numbers: `lookup(x, {{{label!r}: 1, ...}})`.",
    Fault.NOT_AN_EVENT: "Compare a variable with a value, and bracket each comparison: `(x > 3) & (coin == 'fair')`.",
    Fault.FUNCTION_ARITY: "Write `{name}(x)`.",
    Fault.NEITHER_ONE_NOR_ZERO: 'Write 1 and 0, or use a table with your own labels: `Table({{"H": p, "T": 1 - p}})`.',
    Fault.NO_STEP: "Give a `step` above 0.",
    Fault.ENDLESS_RANGE: "Put the lower end first, and choose a `step` that reaches the other.",
    Fault.DRAW_BEFORE_FIRST: _FIRST_DRAW,
    Fault.DRAW_WITHOUT_LAW: _FIRST_DRAW,
    Fault.NO_SUCH_ITEM: "Items count from 1, as in a book: the first is `[1]`. Or unpack them: `a, b, c = p`.",
    Fault.ENDLESS_SLICE: "A slice counts up in whole numbers: `x[:5]` or `x.draws(1, 5)`.",
    Fault.UNKNOWN_LENGTH: "Summarize it, as with `.sum()`.",
    Fault.NOT_A_SLICE: "Take a slice: `x[:5]`.",
    Fault.SUMMARY_FOR_MOMENT: "For a random variable ask `given(...).{moment}(x)`.",
    Fault.SUMMARY_OF_VECTORS: "Pick a component: `y.component(2)[:5]`.",
    Fault.KEY_WIDTH: "List single values, or tuples of one length.",
    Fault.NO_VALUES: "List some: `[1, 2, 3]`.",
    Fault.VALUE_TWICE: "List it once; or, to make it more likely, give weights: `Table({{...}}, proportional=True)`.",
    Fault.NAME_COUNT: 'Give one name for each value: `a, b = rv(("a", "b"), ...)`.',
    Fault.LATER_DRAW: "A draw may depend on earlier ones only.",
    Fault.LIST_FOR_VARIABLE: (
        'For repeated draws make it with `iid("{name}", ...)`; for any of several values write `.isin([...])`.'
    ),
    Fault.VALUE_FOR_SEQUENCE: "Write `{name} == [...]`, or name one draw: `{name}[1] == ...`.",
    Fault.OBSERVED_COVARIATES: "Leave this out. To give them values, make them with `vector([1, 2])`.",
    Fault.RANDOM_ASSUMPTION: (
        "Write `require` to restrict the prior, or pass the event to `given` for something that was seen."
    ),
    Fault.TOO_FEW_EVENTS: "Write `{tie}(A, B)`.",
    Fault.NOT_A_PLAIN_EVENT: "Say it with `Cases` when you make the variable; to ask it, use `seen.find(...)`.",
    Fault.CANNOT_BE_GIVEN: "Only `P(...)` and `odds(...)` can; use `rv` for the rest.",
    Fault.QUESTION_ARITY: "See `help({ask})`.",
    Fault.NO_SUBJECT: "Give it a random variable.",
    Fault.BAD_LEVEL: 'Write, for example, `0.95` or `"95%"`.',
    Fault.NOT_A_SYMBOL: "Build the model on a `sympy.Symbol`.",
    Fault.NOT_A_POINT: "Write `{ask}(x == 0.5)`; for a range, ask `P(...)`.",
    Fault.UNWANTED_CONDITION: "Put it inside the inner question: `E(x, given=A)`.",
    Fault.CONDITION_OUTSIDE: "Put it inside: `E(x, given=A)`.",
    Fault.AMBIGUOUS_SWITCH: "Write `{name} == 1` for the event. For the variable, make it with `Binomial(1, ...)`.",
    Fault.NOT_ALONE: "Ask it by itself.",
    Fault.SEVERAL_ANSWERS: "Ask for each item by itself.",
}

# Where the common advice is about lines of a text.
_OWN_ADVICE = {
    Fault.MIXED_SLICES: 'Name a term with two indices first: `iid("d", lambda j, i: y[j, i] - theta[j])[:m, :n]`.',
    Fault.UNKNOWN_PARITY: "Write that number as `2*m + 1` or as `2*m`, for a sympy symbol m.",
    Fault.MATRIX_FOR_VALUE: "Pick one entry by its indices, or make a number with `v @ v`, `.trace()` or `.det()`.",
    Fault.NOT_A_SIZE: "Give a whole number from 1, or a sympy symbol.",
    Fault.NOT_A_VECTOR_VARIABLE: "Compare it with its values: `y == [...]`.",
    Fault.TIED_VECTOR: "Make each with an `rv` of its own, the later given the earlier.",
    Fault.FORMULA_ON_MATRICES: "Make each column with an `rv` of its own.",
}

# Where the common cause shows the problem language, or quotes what only a text has.
_CAUSES = {
    Fault.LABEL_FOR_NUMBER: "{label!r:.82} is not a number",
    Fault.DRAW_BEFORE_FIRST: "`{name}[{index}]` is not defined",
    Fault.UNEQUAL_SLICES: "these slices or lists differ in length",
    Fault.DATA_LENGTH: "this list of {count} items does not fit this slice of {subject}",
    Fault.NOT_A_SLICE: _NOT_A_SLICE,
    Fault.SUMMARY_FOR_MOMENT: _NOT_A_SLICE,
    Fault.SUMMARY_OF_VECTORS: "`.{name}()` summarizes numbers, not vectors",
    Fault.TIED_VECTOR: "a formula on vectors or matrices is for one variable, with no index and no cases",
}
_FUNCTIONS = {"log": "It is natural; for another base write `log(x)/log(10)`.", "choose": "Write `choose(n, k)`."}


OTHER_NAMES = {
    "ppf": "quantile(level)", "variance": "var()", "E": "mean()", "expectation": "mean()", "map": "mode()",
    "MAP": "mode()", "credible_interval": "interval(level)", "ci": "interval(level)", "hpd": "hdi(level)",
    "density": "pdf(x)", "prob": "P(event)", "probability": "P(event)", "params": "parameters", "args": "parameters",
    "posterior": "update(likelihood, data)", "observe": "update(likelihood, data)", "fit": "update(likelihood, data)",
    "marginal_likelihood": "evidence", "predict": "predictive()", "truncate": "truncated(low, high)",
    "derivation": "steps", "to_latex": "latex()", "name": "family", "given": "update(event)",
    "keys": "table", "values": "table", "to_dict": "table",
}  # fmt: skip
"""For what other libraries call the members of a distribution, this one's."""


class Miscalled(BadSyntax, TypeError):
    """A call that Python itself refused."""


class NotAValue(BadSyntax, TypeError, sp.SympifyError):  # type: ignore[misc]
    """A random variable was used as one of Python's or sympy's own values. sympy's operators then defer to ours."""


def worded(fault: Fault, fields: Fields) -> ExactBayesError:
    advice = (_OWN_ADVICE.get(fault) or fault.advice or ADVICE[fault]).format(**fields).strip()
    if fault is Fault.FUNCTION_ARITY:
        advice = _FUNCTIONS.get(fields["name"], advice)
    # Python and numpy expect a TypeError of what has no `len`.
    kind = NotAValue if fault is Fault.UNKNOWN_LENGTH else fault.kind
    return kind(_CAUSES.get(fault, fault.cause).format(**fields), advice)


@contextmanager
def in_pythons_words() -> Iterator[None]:
    """Take Python's wording of a refusal that comes from below `elaborate`."""
    try:
        yield
    except ExactBayesError as error:
        error.reword(in_python(error.cause), in_python(error.advice))
        raise


def usage(*examples: str) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Answer a call whose arguments do not fit the function with these examples."""

    def decorated(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        signature, name = inspect.signature(function), function.__qualname__.removesuffix(".__init__")

        @wraps(function)
        def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:
                ways = " or ".join(f"`{example}`" for example in examples)
                raise Miscalled(f"in `{name}`: {error}", f"Write, for example, {ways}.") from None
            return function(*arguments, **keywords)

        return checked

    return decorated
