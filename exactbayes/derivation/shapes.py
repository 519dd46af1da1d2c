"""The shapes of formulas and distributions, as the presentations need to tell them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp

from exactbayes.derivation.dependency_graph import DependencyGraph
from exactbayes.derivation.work import Line, Ranges, listed
from exactbayes.derivation.written import Area, Between, Series
from exactbayes.model.answers import Distribution, Marginal, Piece
from exactbayes.model.asks import Ask
from exactbayes.steps import Step

_LONGEST_CONSTANT = 8  # digits
_LONGEST_FORMULA = 60  # operations
_LONGEST_CLOSED_FORM = 15  # operations of a constant that is worth writing out
_MOST_RULES = 3


def ranges(marginal: Marginal, piece: Piece) -> Ranges:
    return list(zip(marginal.variables, piece.spans, strict=False))


def single(marginal: Marginal) -> Piece | None:
    """Its piece, if it has one and no point masses."""
    return marginal.pieces[0] if len(marginal.pieces) == 1 and not marginal.atoms else None


def kind(marginal: Marginal) -> Ask:
    is_mass = all(span.integer for piece in marginal.pieces for span in piece.spans)
    return Ask.PROBABILITY if is_mass else Ask.DENSITY


def is_regular(marginal: Marginal, graph: DependencyGraph) -> bool:
    """Whether the data leave the variables free to vary, so that there is a likelihood to write down."""
    is_vector = graph.siblings(marginal.variables[:1]) == marginal.variables
    return bool(marginal.pieces) and all(
        (is_vector or len(piece.spans) == len(marginal.variables)) and all(x.low != x.high for x in piece.spans)
        for piece in marginal.pieces
    )


def over(body: sp.Expr, where: Ranges) -> sp.Expr:
    """Integrated or summed, the last variable first."""
    for x, span in reversed(where):
        if span.integer:
            body = Series(body, x, span.low + int(span.low_open), span.high - int(span.high_open))
        else:
            body = Area(body, x, span.low, span.high)
    return body


def kernel(formula: sp.Expr, variables: Sequence[sp.Expr]) -> sp.Expr:
    """Without the factors that are free of the variables."""
    kept = []
    for factor in sp.Mul.make_args(formula):
        if isinstance(factor, sp.exp):
            factor = sp.exp(sp.Add(*(x for x in sp.Add.make_args(factor.exp) if x.free_symbols & set(variables))))
        if not factor.free_symbols.isdisjoint(variables):
            kept.append(factor)
    return sp.Mul(*kept)


def is_short(value: sp.Expr) -> bool:
    sizes = (max(abs(number.p), number.q) for number in value.atoms(sp.Rational))
    return all(size < 10**_LONGEST_CONSTANT for size in sizes) and sp.count_ops(value) <= _LONGEST_FORMULA


def is_numerical(found: Distribution) -> bool:
    """Whether it has no name, and one formula whose constant is of use only by its digits."""
    piece = single(found.marginal)
    if found.law or found.compound or not piece:
        return False
    variables = set(found.marginal.variables)
    constant = sp.Mul(*(x for x in sp.Mul.make_args(piece.formula) if variables.isdisjoint(x.free_symbols)))
    is_long = constant.has(sp.Function) and sp.count_ops(constant) > _LONGEST_CLOSED_FORM
    return bool(is_long or constant.has(sp.Integral, sp.Sum, sp.hyper, sp.Ei)) and not constant.free_symbols


def antiderivative(body: sp.Expr, where: Ranges, degree: int = 4) -> list[Line]:
    """For a polynomial that a reader would integrate by hand."""
    (x, span), *others = where
    if others or span.integer or not is_small_polynomial(body, x, degree):
        return []
    return [Line(Between(body.as_poly(x).integrate().as_expr(), x, span.low, span.high), "integrate")]


def is_small_polynomial(body: sp.Expr, x: sp.Symbol, degree: int) -> bool:
    if not (body.free_symbols <= {x} and is_short(body)):
        return False
    has_low_powers = all(abs(power.exp) <= degree for power in body.atoms(sp.Pow) if power.exp.is_number)
    return bool(has_low_powers and body.is_polynomial(x) and sp.degree(body, x) <= degree)


def rule_names(steps: Iterable[Step]) -> str:
    """The rules by which the engine did these integrals and sums. Empty if there are none."""
    names = list(dict.fromkeys(step.reason for step in steps if not step.before.is_Symbol))
    names = [name for name in names if not any(other.startswith(f"{name}, ") for other in names)]
    if len(names) > _MOST_RULES:
        names[_MOST_RULES - 1 :] = ["other rules"]
    return "".join(listed(names)) if names else ""
