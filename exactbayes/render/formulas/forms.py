"""A formula as it is laid out. `layout` makes every decision; `plain_text` and `latex` only spell the result.

A form is a tree that keeps its order and its brackets, which a sympy expression does not. 2(1 - x) is
`Product((Number("2"), Sum((("+", Number("1")), ("-", Name("x"))))))`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from exactbayes.model.family import Family


@dataclass(eq=False, repr=False)
class Number:
    """Unsigned digits, as in `12`, `0.11`, `5%` or `1.5e-30`."""

    digits: str


@dataclass(eq=False, repr=False)
class Name:
    name: str


@dataclass(eq=False, repr=False)
class Upright:
    """A label, or other upright text."""

    text: str


@dataclass(eq=False, repr=False)
class Spelt:
    """Something that the two notations write in unrelated ways. A string is taken as it stands."""

    text: Form | str
    latex: Form | str


@dataclass(eq=False, repr=False)
class NamedLaw(Spelt):
    """A law, whose family may have a convention for the page to state."""

    family: Family


@dataclass(eq=False, repr=False)
class Sum:
    """Each term with its sign, `+` or `-`. A negation is a sum of one term."""

    terms: tuple[tuple[str, Form], ...]


@dataclass(eq=False, repr=False)
class Factors:
    factors: tuple[Form, ...]
    dotted: bool = False


@dataclass(eq=False, repr=False)
class Quotient:
    top: Form
    bottom: Form


@dataclass(eq=False, repr=False)
class Power:
    base: Form
    exponent: Form


@dataclass(eq=False, repr=False)
class Call:
    """A function, question or family, under its name in the language."""

    name: str
    arguments: tuple[Form, ...]


@dataclass(eq=False, repr=False)
class Applied:
    """A function or a family under a symbol, which may have a subscript."""

    head: Form
    arguments: tuple[Form, ...]


@dataclass(eq=False, repr=False)
class Indexed:
    base: Form
    indices: tuple[Form, ...]


@dataclass(eq=False, repr=False)
class Infix:
    """Operands with a sign of the language between each two: a relation, `and`, `or`, `mod`, `@`, `|`, `~`, `,`."""

    operands: tuple[Form, ...]
    signs: tuple[str, ...]


@dataclass(eq=False, repr=False)
class Not:
    operand: Form


@dataclass(eq=False, repr=False)
class CaseRows:
    """Rows of (value, condition)."""

    rows: tuple[tuple[Form, Form], ...]
    otherwise: Form | None


@dataclass(eq=False, repr=False)
class BigOperator:
    """An `integral`, a `sum`, a `product` or another summary."""

    kind: str
    body: Form
    bounds: tuple[Form, ...]
    """The variable, and its first and last values. The variable alone runs over all the data."""


@dataclass(eq=False, repr=False)
class Group:
    """A list, tuple, set or interval."""

    opening: str
    items: tuple[Form, ...]
    closing: str


@dataclass(eq=False, repr=False)
class Marked:
    """Set by this LaTeX macro, such as `textcolor{prior}`."""

    macro: str
    form: Form


Form: TypeAlias = (
    Number
    | Name
    | Upright
    | Spelt
    | Sum
    | Factors
    | Quotient
    | Power
    | Call
    | Applied
    | Indexed
    | Infix
    | Not
    | CaseRows
    | BigOperator
    | Group
) | Marked

DENSITY_LETTERS = ("p", "f", "g")
INFINITY = Spelt("oo", r"\infty")

# How tightly a form holds together, loosest first.
STATEMENT, CASES, OR, AND, NOT, RELATION, SUM, RATIO, PRODUCT, POWER, ATOM = range(11)
_SIGN_LEVELS = dict.fromkeys(("~", "iid", "ind", "|", "||", ",", ":", " ", ""), STATEMENT) | {
    "or": OR,
    "and": AND,
    "mod": SUM,
    "@": RATIO,
}


def typeset_core(form: Form | str) -> Form | str:
    """What LaTeX sets of it, without its colour."""
    while isinstance(form, Spelt | Marked):
        form = form.latex if isinstance(form, Spelt) else form.form
    return form


def typeset_parts(form: Form | str) -> Sequence[Form | str]:
    """The forms directly inside it, as LaTeX sets it, but for subscripts and bounds."""
    match form:
        case Spelt(_, inner) | Marked(_, inner) | Not(inner) | BigOperator(_, inner) | Indexed(inner):
            return (inner,)
        case Factors(parts) | Call(_, parts) | Applied(_, parts) | Infix(parts) | Group(_, parts):
            return parts
        case Quotient(first, second) | Power(first, second):
            return first, second
        case Sum(terms):
            return [term for _, term in terms]
        case CaseRows(rows, otherwise):
            return [part for row in rows for part in row] + ([otherwise] if otherwise else [])
    return ()


def typeset_within(form: Form | str) -> Iterator[Form | str]:
    """The form, and all that lie in it."""
    yield form
    for part in typeset_parts(form):
        yield from typeset_within(part)


def chain_level(form: Infix) -> int:
    return _SIGN_LEVELS.get(form.signs[0], RELATION)


def operand_level(form: Infix) -> int:
    """How tightly its operands must hold together."""
    if form.signs[0] == "mod":
        return POWER
    level = chain_level(form)
    return {STATEMENT: STATEMENT, OR: NOT}.get(level, level + 1)


def beside(sign: str) -> int:
    """How tightly the left side of an equation must hold together."""
    return STATEMENT if sign == "~" else SUM


def joined(sign: str, *operands: Form) -> Form:
    return operands[0] if len(operands) == 1 else Infix(operands, (sign,) * (len(operands) - 1))


def conditioned(subjects: Sequence[Form], givens: Sequence[Form]) -> Form:
    """`x, y | a, b`; with nothing given, `x, y`."""
    return joined("|", joined(",", *subjects), joined(",", *givens)) if givens else joined(",", *subjects)


def negated(form: Form) -> Form:
    return Sum((("-", form),))


def unsigned(form: Form) -> tuple[str, Form]:
    return form.terms[0] if isinstance(form, Sum) and len(form.terms) == 1 else ("+", form)


def product(*factors: Form, dotted: bool = False) -> Form:
    if len(factors) == 1:
        return factors[0]
    return Factors(factors, dotted) if factors else Number("1")


def multiplied(*matrices: Form) -> Form:
    """Their product by `@`, which needs no brackets around such products among them."""
    factors: list[Form] = []
    for matrix in matrices:
        factors += matrix.operands if isinstance(matrix, Infix) and matrix.signs[0] == "@" else [matrix]
    return joined("@", *factors)


def number(digits: str) -> Form:
    return negated(Number(digits[1:])) if digits.startswith("-") else Number(digits)
