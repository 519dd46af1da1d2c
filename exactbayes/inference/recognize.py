"""A distribution as a book states it: with mass 1, a tidy formula, and its name if it has one."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import sympy as sp

from exactbayes.calculus.equality import compare
from exactbayes.calculus.exact import to_fmpq, to_rational
from exactbayes.calculus.facts import Facts
from exactbayes.calculus.nodes import fresh
from exactbayes.calculus.spans import REALS, Span
from exactbayes.calculus.tidy import tidy
from exactbayes.inference.fitting import Arguments, Template, Variables, fit_piece, fit_table, is_table, same
from exactbayes.model.answers import Key, Marginal, Piece
from exactbayes.model.families import FAMILIES
from exactbayes.model.family import Family
from exactbayes.model.laws import Named
from exactbayes.model.spellings import spelled_like

_MOST_SYMBOLIC_ROWS = 200


def normalized(marginal: Marginal, facts: Facts) -> Marginal:
    """The same distribution with total 1 and tidy formulas, and without rows or pieces of mass 0."""
    variables, total = marginal.variables, marginal.total
    pieces = _merged(marginal, facts)
    if not marginal.atoms and (whole := _as_one(pieces, variables, facts)):
        law = _name_piece(whole, variables, facts, None)
        if law is not None:
            inside = _inside(whole, variables, facts)
            formula = _density(law, variables, inside)
            # A likelihood has total 1 whatever its mass is, and keeps its own constant.
            if total != 1 or compare(formula, whole.formula, inside).equal:
                return Marginal(variables, pieces=(Piece(formula, whole.spans),))
    tidied = (Piece(tidy(piece.formula / total, _inside(piece, variables, facts)), piece.spans) for piece in pieces)
    return Marginal(variables, _shares(marginal.atoms, total, facts), tuple(p for p in tidied if p.formula != 0))


def recognize(marginal: Marginal, facts: Facts, prior: Named | None = None) -> Named | None:
    """The prior's family if it fits, else the most specific that does."""
    atoms = {key: weight for key, weight in marginal.atoms.items() if weight != 0}
    pieces = _merged(marginal, facts)
    law = None
    if atoms and not pieces:
        law = _name_table(replace(marginal, atoms=atoms), facts, prior)
    elif not atoms and (whole := _as_one(pieces, marginal.variables, facts)):
        law = _name_piece(whole, marginal.variables, facts, prior.family if prior else None)
    return _spelled(law, prior, facts) if law and prior else law


def _inside(piece: Piece, variables: Variables, facts: Facts) -> Facts:
    return facts.given(*(c for x, span in zip(variables, piece.spans, strict=False) for c in span.conditions(x)))


def _density(law: Named, variables: Variables, facts: Facts) -> sp.Expr:
    """A density keeps a long symbolic argument in one piece, as in (x - mean)², where tidying would mix it in."""
    built = Template(law.family, law.arguments, variables)
    scalars = sp.flatten(law.arguments) if not built.spans[0].integer else []
    long = {fresh(): value for value in scalars if value.free_symbols and not value.is_Atom and not value.is_polynomial()}
    short = Template(law.family, sp.Tuple(*law.arguments).xreplace({v: name for name, v in long.items()}).args, variables)
    if not long or short.spans != built.spans:
        return tidy(built.density, facts)
    return tidy(short.density, facts.given(*short.conditions)).xreplace(long)


def _shares(atoms: dict[Key, sp.Expr], total: sp.Expr, facts: Facts) -> dict[Key, sp.Expr]:
    divisor = to_fmpq(total) if total.is_Rational else None
    shares = (
        (key, to_rational(to_fmpq(weight) / divisor) if divisor and weight.is_Rational else tidy(weight / total, facts))
        for key, weight in atoms.items()
    )
    return {key: share for key, share in shares if share is not sp.S.Zero}


def _merged(marginal: Marginal, facts: Facts) -> list[Piece]:
    """The pieces, with those that touch and share a formula made one."""
    merged: list[Piece] = []
    for piece in marginal.pieces:
        if piece.formula == 0:
            continue
        for earlier in merged[::-1]:
            spans = _joined(earlier.spans, piece.spans) or _joined(piece.spans, earlier.spans)
            if spans and same(
                earlier.formula, piece.formula, _inside(Piece(sp.S.One, spans), marginal.variables, facts)
            ):
                merged.remove(earlier)
                piece = Piece(earlier.formula, spans)
        merged.append(piece)
    return merged


def _joined(before: tuple[Span, ...], after: tuple[Span, ...]) -> tuple[Span, ...] | None:
    """The union of two boxes that differ in one span, where the second goes on from the first."""
    differing = [place for place, (one, other) in enumerate(zip(before, after, strict=False)) if one != other]
    if len(differing) != 1 or len(before) != len(after):
        return None
    place = differing[0]
    one, other = before[place], after[place]
    if one.integer != other.integer or one.high + int(one.integer) != other.low:
        return None
    return (*before[:place], replace(one, high=other.high, high_open=other.high_open), *before[place + 1 :])


def _as_one(pieces: list[Piece], variables: Variables, facts: Facts) -> Piece | None:
    """The only piece; or two halves of the real line that mirror each other, as a function of the distance."""
    if len(pieces) != 2 or len(variables) != 1:
        return pieces[0] if len(pieces) == 1 else None
    left, right = sorted(pieces, key=lambda piece: piece.spans[0].low != -sp.oo)
    whole = _joined(left.spans, right.spans)
    if not whole or whole[0].integer or (whole[0].low, whole[0].high) != (-sp.oo, sp.oo):
        return None
    x, centre = variables[0], right.spans[0].low
    if not same(left.formula.xreplace({x: 2 * centre - x}), right.formula, _inside(right, variables, facts)):
        return None
    return Piece(right.formula.xreplace({x: centre + sp.Abs(x - centre)}), (REALS,))


def _candidates(variables: Variables, first: Family | None) -> list[Family]:
    fitting = [f for f in FAMILIES.values() if (f.size is not None) == (len(variables) > 1) and f.name != "Categorical"]
    return sorted(fitting, key=lambda family: family is not first)


def _name_piece(piece: Piece, variables: Variables, facts: Facts, first: Family | None) -> Named | None:
    laws = (_fitted(family, piece, variables, facts) for family in _candidates(variables, first))
    return next(filter(None, laws), None)


@lru_cache(maxsize=256)
def _fitted(family: Family, piece: Piece, variables: Variables, facts: Facts) -> Named | None:
    arguments = fit_piece(family, piece, variables, facts)
    return None if arguments is None else Named(family, _tidied(arguments, facts))


def _name_table(marginal: Marginal, facts: Facts, prior: Named | None) -> Named | None:
    atoms, variables = marginal.atoms, marginal.variables
    if not all(value.is_Integer for key in atoms for value in key):
        return None
    if prior and prior.family.name == "Categorical" and len(variables) == 1:
        keys = [(sp.Integer(value),) for value in range(1, len(prior.arguments[0]) + 1)]
        shares = _shares(atoms, marginal.total, facts)
        chances = sp.Tuple(*(shares.get(key, sp.S.Zero) for key in keys))
        return Named(prior.family, (chances,)) if shares.keys() <= set(keys) else None
    if len(atoms) < 2 or (len(atoms) > _MOST_SYMBOLIC_ROWS and not all(w.is_Rational for w in atoms.values())):
        return None
    if len(variables) == 1 and max(key[0].p for key in atoms) - min(key[0].p for key in atoms) >= len(atoms):
        return None
    atoms = dict(sorted(atoms.items(), key=lambda row: [value.p for value in row[0]]))
    for family in _candidates(variables, prior.family if prior else None):
        # With no law to start from, a flat table or as many arguments as rows is a coincidence, not a name.
        if prior is None and len(family.parameters) > 2 and (len(atoms) < 4 or len(set(atoms.values())) == 1):
            continue
        if prior and family is prior.family and _is_prior(prior, atoms, variables, facts):
            return prior
        if (arguments := fit_table(family, atoms, variables, facts)) is not None:
            return Named(family, _tidied(arguments, facts))
    return None


def _is_prior(prior: Named, atoms: dict[Key, sp.Expr], variables: Variables, facts: Facts) -> bool:
    """Arguments that can trade places, as a hypergeometric's can, stay as the user gave them."""
    numeric = all(argument.is_Rational for argument in prior.arguments)
    return numeric and is_table(Template(prior.family, prior.arguments, variables), atoms, facts)


def _tidied(arguments: Arguments, facts: Facts) -> Arguments:
    return tuple(
        sp.Tuple(*_tidied(argument.args, facts)) if isinstance(argument, sp.Tuple) else tidy(argument, facts)
        for argument in arguments
    )


def _spelled(law: Named, prior: Named, facts: Facts) -> Named:
    """Under the prior's keywords, unless that takes a root which the family's own do not."""
    written = spelled_like(law, prior)
    values = _tidied(tuple(value for _, value in written), facts)
    if not written or _roots(values) > _roots(law.arguments):
        return law
    return replace(law, written=tuple(zip((keyword for keyword, _ in written), values, strict=True)))


def _roots(arguments: Arguments) -> int:
    return sum(not power.exp.is_Integer for power in sp.Tuple(*arguments).atoms(sp.Pow))
