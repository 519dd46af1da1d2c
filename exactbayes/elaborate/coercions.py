"""Taking a value as what its place calls for: a number, one value or an event."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label, indicator
from exactbayes.elaborate.arithmetic import relation
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.names import listed
from exactbayes.elaborate.scope import BINARY, is_event, is_list, labels_in


def as_item(value: sp.Basic) -> sp.Basic:
    """A number, a label or a list. An event is 1 or 0."""
    return indicator(value) if is_event(value) else value


def as_scalar(value: sp.Basic, at: Site) -> sp.Expr:
    """A number or a label."""
    if is_list(value):
        raise at.refusal(Fault.LIST_FOR_VALUE, value)
    if isinstance(value, sp.MatrixExpr):
        raise at.refusal(Fault.MATRIX_FOR_VALUE, value, shape=f"{value.rows} by {value.cols}")
    return as_item(value)


def as_number(value: sp.Basic, at: Site) -> sp.Expr:
    return numeric(as_scalar(value, at), at)


def numeric(value: sp.Basic, at: Site) -> sp.Basic:
    """The value or list, once it is seen to hold no label."""
    if value.is_Rational or value.is_Add or value.is_Mul:
        return value
    labels = labels_in(at.scope.takes(value))
    if labels:
        fault = Fault.LABEL_FOR_NUMBER if isinstance(value, Label) else Fault.LABELS_FOR_NUMBER
        raise at.refusal(fault, value, label=labels[0], labels=listed(labels))
    return value


def as_event(value: sp.Basic, at: Site) -> Boolean:
    """What takes only 1 and 0 stands for the event that it is 1."""
    if is_event(value):
        return value
    if is_list(value) or not at.scope.takes(value) <= BINARY:
        raise at.refusal(Fault.NOT_AN_EVENT, value)
    return relation("=", value, sp.S.One)


def check_arity(name: str, counts: Sequence[int], count: int, at: Site) -> None:
    """Refuse to call a function with a number of arguments that is not among its `counts`."""
    if count not in counts:
        raise at.refusal(Fault.FUNCTION_ARITY, name=name, wanted=arguments(*counts), count=count)


def arguments(*counts: int) -> str:
    """`1 argument`, `1 or 2 arguments`."""
    return "1 argument" if counts == (1,) else f"{' or '.join(map(str, counts))} arguments"
