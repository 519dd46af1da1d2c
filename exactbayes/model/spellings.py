"""From a call such as `Normal(0, sd=2)` to a law, and back.

The call is tried against each of the family's spellings. It stands if every one that fits gives the same law, as for
`Normal(0, 1)`. Otherwise books disagree about its arguments, and they must be named.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product

import sympy as sp

from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity, as_expression, is_same_size, shape_of
from exactbayes.calculus.algebra.nodes import Data, Label
from exactbayes.errors import AmbiguousArgument, BadSyntax, InvalidDistribution, UndefinedName, Wording
from exactbayes.model.families import FAMILIES
from exactbayes.model.family import FAILURES, TRIALS, Family, Requirements, Spelling
from exactbayes.model.laws import Named
from exactbayes.model.shares import CATEGORICAL_OF_SHARES, Shares, symmetric_dirichlet


class UnnamedArguments(AmbiguousArgument):
    """Each reading has a keyword for each positional argument ("" if it needs none), then any `key=value` to add."""

    readings: tuple[tuple[str, ...], ...] = ()


def usage(family: Family) -> Wording:
    """Every way to call the family, such as `Exponential(rate=...) or Exponential(mean=...)`."""
    calls: dict[frozenset[str], str] = {}
    for spelling in family.spellings:
        arguments = ", ".join(spelling.signature.split()).replace("count=", "count:").replace("=", "=...")
        calls.setdefault(frozenset(spelling.keywords), f"{family.name}({arguments})")
    ways = " or ".join(calls.values())
    return Wording(ways.replace("count:", "count=failures|trials"), ways.replace("count:", 'count="failures"|"trials"'))


def named(name: str, positional: Sequence[sp.Basic], keywords: Mapping[str, sp.Basic]) -> Named:
    """The law that a call such as `Normal(0, sd=2)` stands for."""
    if name not in FAMILIES:
        raise UndefinedName(f"there is no distribution called {name}", f"These exist: {', '.join(FAMILIES)}.")
    family = FAMILIES[name]
    if name == "Categorical" and [type(value) for value in (*positional, *keywords.values())] == [Shares]:
        return Named(CATEGORICAL_OF_SHARES, (*positional, *keywords.values()))
    if name == "Dirichlet" and len(positional) == 1 and isinstance(positional[0], sp.MatrixExpr) and not keywords:
        shape, ones = positional[0].as_coeff_mmul()
        if ones.args[-1] == sp.OneMatrix(ones.rows, 1) and len(ones.args) == 1:
            return symmetric_dirichlet(shape, ones.rows)
    extras: list[dict[str, sp.Basic]] = [{}]
    if "count" in family.parameters and "count" not in keywords and len(positional) < len(family.parameters):
        extras = [{"count": FAILURES}, {"count": TRIALS}]
    readings = []
    for spelling, extra in product(family.spellings, extras):
        values = _bind(spelling, positional, {**keywords, **extra})
        if values is not None:
            readings.append((spelling, extra, _shaped(family, values)))
    if not readings:
        raise BadSyntax(_misfit(family, positional, keywords), "Write " + usage(family) + ".")
    faults = [_fault(spelling, values) for spelling, _, values in readings]
    if all(faults):
        raise InvalidDistribution(f"in {name}, {faults[0]}", "Check the arguments of " + usage(family) + ".")
    if not any(faults) and not _may_be_inverted(family, positional):
        laws = [Named(family, way.to_family(*values.values()), tuple(values.items())) for way, _, values in readings]
        if all(law == laws[0] for law in laws):
            return laws[0]
    raise _unnamed(family, positional, keywords, [(spelling, extra) for spelling, extra, _ in readings])


def _may_be_inverted(family: Family, positional: Sequence[sp.Basic]) -> bool:
    """Whether the scale of a family of matrices has no name. Some books write its inverse in that place."""
    if not family.is_of_matrices or len(positional) < len(family.parameters):
        return False
    return not as_expression(positional[-1]).is_Identity


def _bind(
    spelling: Spelling, positional: Sequence[sp.Basic], keywords: Mapping[str, sp.Basic]
) -> dict[str, sp.Basic] | None:
    """The value of each of the spelling's keywords, in order, if the call fits it."""
    placed = dict(zip(spelling.keywords, positional, strict=False))
    values = {**spelling.defaults, **placed, **keywords}
    if len(placed) < len(positional) or placed.keys() & keywords or values.keys() != set(spelling.keywords):
        return None
    if spelling.from_family is None and placed:
        return None
    return {keyword: values[keyword] for keyword in spelling.keywords}


def _fault(spelling: Spelling, values: dict[str, sp.Basic]) -> str | None:
    """The message of the first requirement of the spelling that the values plainly fail."""
    return next((need.message for need in spelling.requirements(*values.values()) if need.condition is sp.false), None)


def _misfit(family: Family, positional: Sequence[sp.Basic], keywords: Mapping[str, sp.Basic]) -> str:
    """Why the call fits no spelling."""
    known = {keyword for spelling in family.spellings for keyword in spelling.keywords}
    if strange := [keyword for keyword in keywords if keyword not in known]:
        return f"{family.name} has no argument called {strange[0]}"
    given, wanted = len(positional) + len(keywords), len(family.parameters)
    if given != wanted:
        return f"{family.name} takes {wanted} argument{'' if wanted == 1 else 's'}, not {given}"
    return f"these arguments of {family.name} do not go together"


def _shaped(family: Family, values: dict[str, sp.Basic]) -> dict[str, sp.Basic]:
    """The values with their lists as tuples, once each is seen to be of the right kind."""
    shaped = {}
    has_one_row = any(_is_one_row(value) for keyword, value in values.items() if keyword in family.depths)
    for keyword, value in values.items():
        if keyword == "count":
            found, kind = (value if value in (FAILURES, TRIALS) else None), "failures or trials"
        else:
            depth = family.depths.get(keyword, 0)
            found, kind = _nested(value, depth), ("a finite number", "a list of numbers", "a list of rows")[depth]
            if found is None and depth and family.shape:
                found = _as_matrix(value, depth, has_one_row)
        if found is None:
            raise BadSyntax(f"in {family.name}, {keyword} must be {kind}", "Write " + usage(family) + ".")
        shaped[keyword] = found
    if family.shape:
        _check_shapes(family, {keyword: value for keyword, value in shaped.items() if keyword in family.depths})
    return shaped


def _is_one_row(value: sp.Basic) -> bool:
    return isinstance(value, sp.Tuple) and len(value) == 1


def _as_matrix(value: sp.Basic, depth: int, has_one_row: bool) -> sp.Basic | None:
    """A vector (depth 1) or a matrix in any other form than a list of that depth; None if it is neither."""
    if isinstance(value, sp.MatrixExpr):
        return value if depth == 2 or value.cols == 1 else None
    if isinstance(value, ScaledIdentity):
        return value if depth == 2 else None
    if depth == 1 and (rows := _nested(value, 2)) and all(len(row) == 1 for row in rows):
        return sp.Tuple(*(row[0] for row in rows))
    if has_one_row and _nested(value, 0) is not None:  # a product of 1 row and 1 column has become a number
        return sp.Tuple(value) if depth == 1 else sp.Tuple(sp.Tuple(value))
    return None


def _check_shapes(family: Family, arguments: dict[str, sp.Basic]) -> None:
    """Refuse a matrix that is not square, or not of the size of the vector beside it."""
    first, *_ = arguments
    *_, last = arguments
    matrix, size = arguments[last], shape_of(arguments[first])[0]
    rows, columns = shape_of(matrix)
    if isinstance(matrix, sp.Tuple) and len(set(map(len, matrix))) > 1:
        found = "its rows differ in length"
    elif not (is_same_size(rows, size) and is_same_size(columns, size)):
        found = f"it is {rows} by {columns}"
    else:
        return
    if first == last:
        raise BadSyntax(f"in {family.name}, {last} must be square, but {found}", "Give it as many columns as rows.")
    raise BadSyntax(
        f"in {family.name}, {last} must have {size} rows of {size} numbers, but {found}",
        f"Give one row and one column for each component of the {first}, which is {size} by 1.",
    )


def _nested(value: sp.Basic, depth: int) -> sp.Basic | None:
    """The value as tuples this many deep around finite numbers; None if it is anything else."""
    if not isinstance(value, Data | sp.Tuple):
        number = isinstance(value, sp.Expr) and not isinstance(value, Label | sp.MatrixExpr)
        return value if number and depth == 0 and value not in (sp.oo, -sp.oo, sp.zoo, sp.nan) else None
    items = [_nested(item, depth - 1) for item in (value.values if isinstance(value, Data) else value.args)]
    return sp.Tuple(*items) if depth > 0 and items and all(item is not None for item in items) else None


def _unnamed(
    family: Family,
    positional: Sequence[sp.Basic],
    keywords: Mapping[str, sp.Basic],
    ways: list[tuple[Spelling, dict[str, sp.Basic]]],
) -> UnnamedArguments:
    """The refusal that lists each way to name the arguments."""
    readings, advice = [], "Write the one you mean:"
    for spelling, extra in ways:
        names = [keyword if spelling.needs(keyword) else "" for keyword in spelling.keywords[: len(positional)]]
        readings.append((*names, *(f"{keyword}={value}" for keyword, value in extra.items())))
        arguments = [*zip(names, positional, strict=True), *keywords.items(), *extra.items()]
        texts = [f"{keyword}=" + _text(value) if keyword else _text(value) for keyword, value in arguments]
        advice += f"\n  {family.name}(" + _listed(texts) + ")"
    subject = f"what {family.name} counts" if ways[0][1] else f"what the arguments of {family.name} mean"
    if family.is_of_matrices:
        subject = f"whether {family.name} takes its scale or the inverse of that"
    error = UnnamedArguments(f"books disagree about {subject}", advice)
    error.readings = tuple(readings)
    return error


def _text(value: sp.Basic) -> Wording:
    if isinstance(value, sp.Tuple):
        return "[" + _listed(list(map(_text, value))) + "]"
    if isinstance(value, Label):
        return Wording(value.name, f'"{value.name}"')
    with long_integers():
        return Wording(str(value).replace("**", "^"), str(value))


def _listed(texts: list[Wording]) -> Wording:
    return Wording(", ".join(texts), ", ".join(text.python for text in texts))


def _spelling_of(law: Named) -> Spelling | None:
    keywords = tuple(keyword for keyword, _ in law.written)
    return next((spelling for spelling in law.family.spellings if spelling.keywords == keywords), None)


def requirements(law: Named) -> Requirements:
    """What the arguments must satisfy: first as they were written, then as the family takes them."""
    spelling = _spelling_of(law)
    own = spelling.requirements(*(value for _, value in law.written)) if spelling else ()
    if own and law.family.shape:  # a matrix is definite just if its inverse is
        return own
    return own + law.family.requirements(*law.arguments)


def spelled(law: Named) -> tuple[tuple[str, sp.Basic], ...]:
    """The arguments as they can be typed back, each with its keyword, or "" where it needs none."""
    spelling = _spelling_of(law)
    written = law.written
    if spelling is None:
        written = tuple(zip(law.family.parameters, law.arguments, strict=True))
        spelling = next(way for way in law.family.spellings if way.keywords == law.family.parameters)
    return tuple((keyword if spelling.needs(keyword) else "", value) for keyword, value in written)


def spelled_like(law: Named, model: Named) -> tuple[tuple[str, sp.Basic], ...]:
    """The law's arguments under the keywords of another of its family; none if those suit only a prior."""
    spelling = _spelling_of(model)
    if spelling is None or spelling.from_family is None or model.family is not law.family:
        return ()
    return tuple(zip(spelling.keywords, spelling.from_family(*law.arguments), strict=True))
