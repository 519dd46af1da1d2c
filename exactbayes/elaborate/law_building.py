"""Laws from their parts. `model.spellings.named` builds a family's; whether a law is a distribution is the engine's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity, Shape
from exactbayes.calculus.algebra.spans import Span
from exactbayes.elaborate.coercions import as_item, numeric
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.lists import as_tuple
from exactbayes.elaborate.scope import is_list, items_of
from exactbayes.model.answers import Key
from exactbayes.model.laws import Formula, Jeffreys, Law, Mixture, Named, Table, Truncated, Urn


def argument(value: sp.Basic, at: Site) -> sp.Basic:
    """A family's argument: a number, a tuple of any depth, or a matrix that is not written out."""
    if isinstance(value, ScaledIdentity):
        return value
    return numeric(as_tuple(as_item(value)), at)


def parts_of(value: sp.Basic) -> Key:
    """A list's items, or else the one value."""
    return items_of(value) if is_list(value) else (value,)


def key(value: sp.Basic, width: int, at: Site) -> Key:
    """One of the values of a table of `width` variables."""
    parts = parts_of(value)
    if len(parts) != width or any(map(is_list, parts)):
        raise at.refusal(Fault.KEY_WIDTH, width=width)
    return parts


def counted(values: Sequence[sp.Basic], width: int, at: Site) -> Table:
    """The table in which each value weighs as many as the times that it is listed."""
    if not values:
        raise at.refusal(Fault.NO_VALUES)
    counts = Counter(key(value, width, at) for value in values)
    return Table(tuple((parts, sp.Integer(count)) for parts, count in counts.items()), proportional=True)


def equally_likely(values: Sequence[sp.Basic], width: int, at: Site) -> Table:
    rows = counted(values, width, at).rows
    if len(rows) < len(values):
        raise at.refusal(Fault.VALUE_TWICE)
    share = sp.Rational(1, len(rows))
    return Table(tuple((parts, share) for parts, _ in rows))


def mixture(parts: Sequence[tuple[sp.Expr, Law]], at: Site) -> Mixture:
    if len({(size(law), whole_shape(law)) for _, law in parts}) > 1:
        raise at.refusal(Fault.UNEQUAL_PARTS)
    return Mixture(tuple(parts))


def truncated(law: Law, span: Span, at: Site) -> Truncated:
    if size(law) != 1 or isinstance(law, Urn) or whole_shape(law):
        raise at.refusal(Fault.TRUNCATED_VECTOR)
    return Truncated(law, span)


def whole_shape(law: Law) -> Shape | None:
    """The shape of a draw that is not taken apart into components."""
    if isinstance(law, Mixture):
        return whole_shape(law.parts[0][1])
    if not (isinstance(law, Named) and law.family.shape):
        return None
    is_whole = law.family.is_of_matrices or any(isinstance(argument, sp.MatrixExpr) for argument in law.arguments)
    return law.family.shape(*law.arguments) if is_whole else None


def size(law: Law) -> int:
    """How many numbers or labels one draw holds. A whole vector or matrix counts as one."""
    match law:
        case Named() if whole_shape(law):
            return 1
        case Named() if law.family.size:
            return law.family.size(*law.arguments)
        case Table():
            return len(law.rows[0][0])
        case Formula() | Jeffreys():
            return len(law.spans)
        case Mixture():
            return size(law.parts[0][1])
        case Urn():
            return size(law.contents)
    return 1


def is_vector(law: Law) -> bool:
    """Whether a draw is one vector, and not a value for each of several names."""
    if isinstance(law, Mixture):
        return is_vector(law.parts[0][1])
    return isinstance(law, Named) and bool(law.family.size)


def name_count(law: Law) -> int:
    """How many names a draw takes."""
    return 1 if is_vector(law) else size(law)
