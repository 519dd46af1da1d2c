"""What can be wrong with a problem as it is stated, and the sites that put it into words.

A constructor names the fault and its fields: `raise at.refusal(Fault.TOO_FEW_EVENTS, tie=tie)`. The kind and the cause
are the same for everyone. Advice that shows syntax comes from the front end, so a file is told to write
`partition A, B` and a Python program `partition(A, B)`.
"""

from __future__ import annotations

from enum import Enum

import sympy as sp

from exactbayes.elaborate.scope import Scope
from exactbayes.errors import (
    AmbiguousArgument,
    BadData,
    BadSyntax,
    Contradiction,
    ExactBayesError,
    InvalidDistribution,
    Undefined,
    UndefinedName,
    Unsupported,
)

Fields = dict[str, str]


class Fault(Enum):
    """`cause` and `advice` are templates, in which {it} quotes the value at fault.

    A fault with no `advice` here has some in each front end's table.
    """

    kind: type[ExactBayesError]
    cause: str
    advice: str

    def __new__(cls, kind: type[ExactBayesError], cause: str, advice: str = "") -> Fault:
        fault = object.__new__(cls)
        fault._value_ = len(cls.__members__)
        fault.kind, fault.cause, fault.advice = kind, cause, advice
        return fault

    # Values
    LIST_FOR_VALUE = BadSyntax, "{it} is a list, where one value is needed"
    LABEL_FOR_NUMBER = BadSyntax, "{it} is a label, where a number is needed"
    LABELS_FOR_NUMBER = BadSyntax, "{it} takes labels ({labels}), where a number is needed"
    NOT_AN_EVENT = BadSyntax, "{it} is not an event"
    FUNCTION_ARITY = BadSyntax, "`{name}` takes {wanted}, not {count}"

    # Comparisons and look-ups
    UNEQUAL_LISTS = (
        BadSyntax,
        "{subject} has {count} items, but the other side has {other}",
        "Give both sides the same length.",
    )
    NEVER_EQUAL = UndefinedName, "{subject} is never {other}", "{hint} Its values are {values}."
    NEITHER_ONE_NOR_ZERO = UndefinedName, "{subject} is never {other}"
    NO_KEY_FITS = UndefinedName, "no key is a value of {it}", "Its values are {values}; use those as the keys."
    KEY_TWICE = BadSyntax, "{it} is listed twice", "Keep one entry."

    # Ranges
    NO_STEP = BadSyntax, "this range has no step"
    ENDLESS_RANGE = BadSyntax, "this range never reaches its last value"
    REVERSED_INTERVAL = BadSyntax, "this interval's ends are the wrong way round", "Put the lower end first."

    # Sequences and slices
    DRAW_BEFORE_FIRST = UndefinedName, "{it} is not defined"
    DRAW_WITHOUT_LAW = UndefinedName, "{it} is not defined"  # noqa: PIE796
    NO_SUCH_GROUP = UndefinedName, "there is no group {index}", "Groups count from 1."
    NO_SUCH_ITEM = BadData, "a list of {count} items has no item {index}"
    ENDLESS_SLICE = BadSyntax, "this slice never reaches its end"
    UNKNOWN_LENGTH = BadSyntax, "a slice of unknown length cannot be written out"
    UNEQUAL_SLICES = BadSyntax, "the slices in one summary differ in length", "Give them the same length."
    NOT_A_SLICE = BadSyntax, "`{name}` summarizes a slice, such as `x[1..5]`"
    SUMMARY_FOR_MOMENT = BadSyntax, "`{name}` summarizes a slice, such as `x[1..5]`"  # noqa: PIE796
    SUMMARY_OF_VECTORS = BadSyntax, "`{name}` summarizes numbers, not vectors"
    MIXED_SLICES = (
        BadSyntax,
        "a slice with one index may run along the groups, or along the draws in them",
        "Give the group's index a name, and let only the draws run.",
    )
    TOO_MANY_INDICES = Unsupported, "a summary runs over two indices at most", "Define the inner sum by a name."
    UNKNOWN_PARITY = (
        Unsupported,
        "a median depends on whether the number of draws is odd or even",
        "Write that number as `2*m + 1` or as `2*m`.",
    )
    RANK_OUTSIDE = BadData, "{count} values have no rank {rank}", "The least value has rank 1."

    # Vectors and matrices
    MATRIX_FOR_VALUE = (
        BadSyntax,
        "{it} is {shape}, where one number is needed",
        "Pick one entry by its indices, or make a number with `transpose(v) @ v`, `trace` or `det`.",
    )
    NOT_A_MATRIX = BadSyntax, "{it} is not a vector or matrix", "List finite numbers, or rows of them of one length."
    PRODUCT_SHAPES = (
        BadSyntax,
        "these shapes do not fit: {left}, times {right}",
        "The left needs as many columns as the right has rows. A vector is one column.",
    )
    PRODUCT_OF_VECTORS = (
        BadSyntax,
        "these shapes do not fit: {left}, times {right}",
        "A vector is one column. To make it a row, write `transpose(...)` around it.",
    )
    SUM_SHAPES = (
        BadSyntax,
        "these shapes do not fit: {left}, plus or minus {right}",
        "Give both one shape. To add a number c to each component, add `c*ones(n)`.",
    )
    UNEQUAL_SHAPES = BadSyntax, "these shapes do not fit: {left}, and {right}", "Give both one shape."
    NOT_SQUARE = BadSyntax, "`{name}` takes a square matrix, but {it} is {shape}", "Give it as many columns as rows."
    SINGULAR = Undefined, "{it} has no inverse", "Its determinant is 0, so some column follows from the others."
    ENTRY_INDICES = (
        BadSyntax,
        "these indices do not pick one entry of what is {shape}",
        "Give a vector one index, and a matrix a row and a column.",
    )
    NOT_A_SIZE = (
        BadSyntax,
        "{it} is not a number of rows or columns",
        "Give a whole number from 1, or an assumed symbol.",
    )
    SPREAD_OF_MATRIX = BadSyntax, "`{ask}` takes a number or a vector, but {it} is a matrix", "Ask it of one entry."
    FORMULA_ON_MATRICES = (
        Unsupported,
        "a formula may be on vectors or on positive definite matrices, but not on all matrices",
        "Give each column a line of its own.",
    )
    TIED_VECTOR = (
        Unsupported,
        "a joint formula must be flat in each vector, and hold no other line's variables",
        "Give each a line of its own, the later given the earlier.",
    )
    NOT_A_VECTOR_VARIABLE = BadSyntax, "what was seen of {it} is missing", "Give its values after `=`."

    # Laws and variables
    KEY_WIDTH = BadSyntax, "each key needs {width} value(s), one for each variable"
    NO_VALUES = BadSyntax, "this is not a set of values"
    VALUE_TWICE = BadSyntax, "a value is listed twice"
    UNEQUAL_PARTS = BadSyntax, "the parts of this mixture differ in length", "Mix vectors of one length."
    TRUNCATED_VECTOR = BadSyntax, "only one number at a time can be truncated", "Restrict it with `require`."
    NAME_COUNT = BadSyntax, "this distribution gives {size} value(s), not {count}"
    UNEQUAL_CASES = (
        BadSyntax,
        "the cases of `{name}` differ in length",
        "Give each the same number of components, and matrix symbols to all of them or to none.",
    )
    OTHERWISE_TWICE = InvalidDistribution, "`{name}` has two `otherwise` cases", "Keep one of them."
    LATER_DRAW = InvalidDistribution, "this draw of `{name}` depends on itself or on a later one"
    CIRCULAR = (
        InvalidDistribution,
        "`{name}` would depend on itself",
        "A variable may depend only on others that do not depend on it.",
    )

    # Data
    LIST_FOR_VARIABLE = BadSyntax, "{subject} is one value, but this is a list"
    VALUE_FOR_SEQUENCE = BadSyntax, "{subject} is a sequence, so it is observed as a list"
    DATA_LENGTH = BadSyntax, "this list of {count} items does not fit {subject}", "Give the slice the list's length."
    DRAW_WIDTH = BadSyntax, "each draw of {subject} is {width} value(s)", "Write {shape}."
    NOT_BY_GROUP = (
        BadSyntax,
        "{subject} has two indices, so its data are one list for each group",
        "Write, for example, `[[4, 5, 7], [3, 9]]`.",
    )
    GROUP_COUNT = BadSyntax, "these {count} lists do not fit the groups of {subject}", "Give one list for each group."
    OBSERVED_COVARIATES = BadSyntax, "covariates are known already, and stay symbols"
    CELL_MISFIT = BadData, "{cell} is not {wanted}", "{remedy}"

    # Statements
    NOTHING_TO_RESTRICT = (
        BadSyntax,
        "`require` restricts random variables, and there is none here",
        "For symbols write `assume`.",
    )
    RANDOM_ASSUMPTION = BadSyntax, "`assume` is for symbols, but this holds a random variable"
    TIED_COVARIATES = (
        Unsupported,
        "all that can be assumed of covariates is one range, which they share",
        "Leave this out. An answer that needs it states it as a proviso.",
    )
    FALSE_ASSUMPTION = Contradiction, "this assumption is false", "Correct it or remove it."
    TOO_FEW_EVENTS = BadSyntax, "`{tie}` needs two events or more"
    NOT_A_PLAIN_EVENT = Unsupported, "`{name}` has a distribution, but this statement is about plain events"
    CANNOT_BE_GIVEN = Unsupported, "`{ask}(...)` cannot be given"

    # Questions
    QUESTION_ARITY = BadSyntax, "`{ask}` takes {wanted}, not {count}"
    NO_SUBJECT = BadSyntax, "`{ask}` needs something to ask about"
    BAD_LEVEL = BadSyntax, "a level is a fixed number between 0 and 1"
    NOT_A_SYMBOL = UndefinedName, "{it} is not a symbol to solve for"
    NOT_A_POINT = BadSyntax, "a {ask} is taken at a point"
    UNWANTED_CONDITION = BadSyntax, "`{ask}` takes no condition"
    CONDITION_OUTSIDE = BadSyntax, "this condition is outside the question"
    AMBIGUOUS_SWITCH = AmbiguousArgument, "after the inner `|`, `{name}` has two readings"
    NOT_ALONE = BadSyntax, "`{ask}` is not one number, so it stands alone"
    NAMED_QUESTION_IN_MODEL = (
        BadSyntax,
        "`{name}` is a question, so it cannot be part of the model or the data",
        "Use it inside other questions. For anything else, define it by its formula.",
    )
    SEVERAL_ANSWERS = BadSyntax, "a question has one answer"


class Site:
    """Where a value was written: a stretch of a file, or a call in Python."""

    @property
    def scope(self) -> Scope:
        """What is known there of the variables."""
        raise NotImplementedError

    def quoted(self, value: sp.Basic) -> str:
        """What its author would call the value that was written there."""
        raise NotImplementedError

    def worded(self, fault: Fault, fields: Fields, value: sp.Basic | None) -> ExactBayesError:
        """The exception, with advice in the syntax of that front end."""
        raise NotImplementedError

    def refusal(self, fault: Fault, value: sp.Basic | None = None, **fields: object) -> ExactBayesError:
        """The exception to raise. Its fields are text, so that it can leave the process that holds sympy."""
        texts = {name: str(field) for name, field in fields.items()}
        if value is not None:
            texts["it"] = self.quoted(value)
        error = self.worded(fault, texts, value)
        error.code, error.fields = fault.name.lower(), texts
        return error
