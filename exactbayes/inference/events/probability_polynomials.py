"""Polynomials in unknown probabilities, whose coefficients may hold symbols and algebraic numbers.

Statements of independence are not linear, and their roots are put back into other statements. So a root is kept as
sympy's `CRootOf`, with which arithmetic is exact: `normal` makes 0 of r³ + r - 1 where r is that polynomial's root.
`public` writes such roots in the form that the rest of the package knows.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import lcm
from typing import Any

import sympy as sp
from flint import arb, fmpz_mpoly, fmpz_mpoly_ctx, fmpz_mpoly_vec
from sympy.polys.domains import Domain
from sympy.polys.polyutils import parallel_dict_from_expr

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.polynomials import expression_of
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import GROEBNER_LIMITS, MOST_GROEBNER_UNKNOWNS

_X = sp.Dummy("x")


def sign(value: sp.Expr, facts: Facts) -> int | None:
    """-1, 0 or 1, if one is proven."""
    value = normal(value)
    if value.is_Rational:
        return int(value.p > 0) - int(value.p < 0)
    value = public(value)
    if facts.positive(value):
        return 1
    if facts.positive(-value):
        return -1
    return 0 if facts.holds(sp.Eq(value, 0)) else None


@lru_cache(maxsize=4096)
def normal(value: sp.Expr) -> sp.Expr:
    """A rational function in lowest terms, in which an algebraic number that is 0 is written 0."""
    if value.is_Atom or value.has(sp.oo, -sp.oo):
        return value
    root = _only_root(value)
    if root is not None:
        x = root.poly.gen
        minimal = root.poly.as_expr()
        top, bottom = (sp.rem(sp.expand(part), minimal, x) for part in value.xreplace({root: x}).as_numer_denom())
        if bottom.free_symbols == {x}:
            top, bottom = sp.rem(sp.expand(top * sp.invert(bottom, minimal, x)), minimal, x), sp.S.One
        return sp.cancel(top / bottom).xreplace({x: root})
    if not value.has(sp.CRootOf) and not _has_radical(value):
        return sp.cancel(value)
    if value.free_symbols:
        return sp.cancel(value, extension=True)
    field, (top, bottom) = field_of(value.as_numer_denom())
    return field.to_sympy(top / bottom) if bottom else sp.nan


def field_of(values: Sequence[sp.Expr]) -> tuple[Domain, list[Any]]:
    """The smallest of sympy's fields that holds the values, and the values as its elements."""
    together = sp.Tuple(*values)
    root = _only_root(together)
    if root is not None and not together.free_symbols:
        polynomials = [normal(value).xreplace({root: root.poly.gen}).as_poly(root.poly.gen) for value in values]
        if all(one is not None and (one.domain.is_ZZ or one.domain.is_QQ) for one in polynomials):
            field = sp.QQ.algebraic_field((sp.Poly(root.poly), root))
            return field, [field.new(list(map(sp.QQ.from_sympy, one.all_coeffs()))) for one in polynomials]
    field, elements = sp.construct_domain(list(values), field=True, extension=True)
    return field, elements


def _only_root(value: sp.Basic) -> sp.CRootOf | None:
    """Its one algebraic number, if it has no other. Working modulo that spares sympy's slow search for a field."""
    roots = value.atoms(sp.CRootOf)
    plain = all(power.exp.is_Integer for power in value.atoms(sp.Pow)) and not value.atoms(sp.Function)
    return roots.pop() if len(roots) == 1 and plain else None


def _has_radical(value: sp.Expr) -> bool:
    return any(power.is_number and not power.exp.is_Integer for power in value.atoms(sp.Pow))


def public(value: sp.Basic) -> sp.Expr:
    """With each root of a polynomial in radicals, if they are simple, or else as an `Implicit`."""
    roots = value.atoms(sp.CRootOf)
    return sp.expand(value.xreplace({root: _written(root) for root in roots})) if roots else value


@lru_cache(maxsize=256)
def _written(root: sp.CRootOf) -> sp.Expr:
    poly = sp.Poly(root.poly).to_field()
    centre = -poly.nth(poly.degree() - 1) / (poly.degree() * poly.LC())
    terms = poly.shift(centre).monic().terms()
    if len(terms) == 2:
        power = -terms[1][1]
        negative = power < 0 or (poly.degree() % 2 == 0 and root.index == 0)
        return centre + (-1 if negative else 1) * sp.root(abs(power), poly.degree())

    def ball(bits: int) -> arb:
        radius = sp.Rational(1, 2**bits)
        middle = root.eval_rational(dx=radius)
        return arb(to_fmpq(middle - radius)).union(arb(to_fmpq(middle + radius)))

    return Implicit(f"real root number {root.index + 1} of {poly.as_expr(sp.Symbol('x'))}", ball)


def factors(polynomial: sp.Expr) -> list[tuple[sp.Expr, int]]:
    """Irreducible factors with their powers, whose product is a positive multiple of the polynomial."""
    if polynomial.is_Rational:
        return [(polynomial, 1)]
    (converted,), generators = _integer_multiples([polynomial])
    content, found = converted.factor()
    return [(sp.Integer(int(content)), 1)] + [
        (expression_of(factor, generators), int(power)) for factor, power in found
    ]


def real_factors(polynomial: sp.Expr, x: sp.Symbol, facts: Facts) -> list[sp.Expr] | None:
    """An irreducible polynomial as its leading coefficient and `x - root` for each real root: the rest is positive."""
    poly = polynomial.as_poly(x)
    if poly is None or not sign(poly.LC(), facts):
        return None
    if poly.degree() == 1:
        roots = [-poly.nth(0) / poly.LC()]
    elif poly.degree() == 2:
        a, b, c = poly.all_coeffs()
        discriminant = normal((b**2 - 4 * a * c) / (4 * a**2))
        side = sign(discriminant, facts)
        if side is None or discriminant.has(sp.CRootOf):
            return None
        roots = [] if side < 0 else [normal(-b / (2 * a)) + way * sp.sqrt(discriminant) for way in (-1, 1)]
    elif poly.domain.is_ZZ or poly.domain.is_QQ:
        roots = poly.replace(x, _X).real_roots(radicals=False)
    else:
        return None
    return [poly.LC(), *(x - root for root in roots)]


def consequences(equations: Sequence[sp.Expr], nonzero: Sequence[sp.Expr], order: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """Polynomials that vanish wherever the equations do and the others do not: a lexicographic Groebner basis.

    Past its budget the basis is incomplete, but all that it holds is still true.
    """
    inverses = [sp.Dummy() for _ in nonzero]
    units = [1 - inverse * factor for inverse, factor in zip(inverses, nonzero, strict=True)]
    converted, generators = _integer_multiples([*equations, *units], [*inverses, *order])
    context = converted[0].context()
    converted = [p for p in converted if p]
    for position in range(len(inverses), len(inverses) + len(order) - 1):
        # An equation that gives an unknown outright removes it far more cheaply than a basis would.
        giving = [p for p in converted if p.degrees()[position] == 1 and p.derivative(position).is_constant()]
        if giving:
            shortest = min(giving, key=len)
            converted = [p.resultant(shortest, position) if p.degrees()[position] else p for p in converted]
            converted = [p.primitive()[1] for p in converted if p]
    if not converted or sum(map(any, zip(*(p.degrees() for p in converted), strict=True))) > MOST_GROEBNER_UNKNOWNS:
        return []
    basis, _ = fmpz_mpoly_vec(converted, context).buchberger_naive(limits=GROEBNER_LIMITS)
    free = [member for member in basis if member and not any(member.degrees()[: len(inverses)])]
    return [expression_of(member, generators) for member in sorted(free, key=len)]


def _integer_multiples(
    polynomials: Sequence[sp.Expr], first: Sequence[sp.Expr] = ()
) -> tuple[list[fmpz_mpoly], list[sp.Expr]]:
    """Positive multiples with integer coefficients, and their generators, of which these come first."""
    # Unlike a `Ring`, sympy's reader takes any number of unknowns, and knows that sqrt(2)² is 2.
    tables, found = parallel_dict_from_expr(list(polynomials))
    generators = [*first, *(generator for generator in found if generator not in first)]
    context = fmpz_mpoly_ctx.get(("x", len(generators)), "lex")
    converted = []
    for table in tables:
        scale = lcm(*(coefficient.q for coefficient in table.values()))
        terms = {}
        for powers, coefficient in table.items():
            named = dict(zip(found, powers, strict=True))
            terms[tuple(named.get(generator, 0) for generator in generators)] = int(coefficient * scale)
        converted.append(context.from_dict(terms))
    return converted, generators
