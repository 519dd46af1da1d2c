"""A distribution as a book states it: with mass 1, a tidy formula, and its name if it has one.

`recognize` offers the distribution to each family in turn, the prior's first, and `fitting` says whether it fits.
`normalized` states a named density in its family's own formula: x² (1 - x) on [0, 1] is Beta(3, 2), and so 12 x² (1 -
x). All arranging is left to `tidy`; this module only chooses which parts of a density it gets one at a time.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import sympy as sp
from flint import fmpq_mat

from exactbayes.calculus.algebra.exact import long_quotient, to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Choice, fresh
from exactbayes.calculus.algebra.rational_functions import degree, split
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.filling import filled
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.cutoffs import MOST_MIXTURE_PARTS, MOST_NAMED_SYMBOLIC_ROWS
from exactbayes.inference.naming.fitting import (
    Arguments,
    FamilyInstance,
    fit_piece,
    fit_pieces,
    fit_table,
    generalized,
    is_ordinary,
    is_table,
    stretches,
)
from exactbayes.inference.naming.pieces import Variables, inside, joined, parts, without_poles
from exactbayes.model.answers import Key, Marginal, Piece
from exactbayes.model.families import FAMILIES
from exactbayes.model.family import Family
from exactbayes.model.laws import Named
from exactbayes.model.spellings import spelled_like

_LONGEST_MIXED_IN = 14
_FEW_ROWS = 20
_ROWS_TRIED = 7  # their six ratios are one more than two quadratics can be fitted to
_MOST_TIDIED_VARIABLES = 4


def normalized(marginal: Marginal, facts: Facts) -> Marginal:
    """The same distribution with total 1 and tidy formulas, and without rows or pieces of mass 0."""
    marginal = joined(marginal, facts)
    variables, pieces, total = marginal.variables, marginal.pieces, marginal.total
    law = _name_piece(pieces[0], variables, facts, None) if len(pieces) == 1 and not marginal.atoms else None
    if law:
        built, known = FamilyInstance(law.family, law.arguments, variables), inside(pieces[0], variables, facts)
        formula = stated_density(built, variables, known)
        # A likelihood has total 1 whatever its mass is, and keeps its own constant.
        if total != 1 or compare(formula, pieces[0].formula, known).equal:
            return Marginal(variables, pieces=(Piece(formula, tuple(map(narrower, pieces[0].spans, built.spans))),))
    tidied = (_piece_over(piece, total, variables, facts) for piece in pieces)
    kept = tuple(without_poles(piece, variables) for piece in tidied if piece.formula != 0)
    whole = Marginal(variables, _shares(marginal.atoms, total, facts), kept)
    return joined(whole, facts) if len(kept) + len(whole.atoms) > 1 and kept else whole


def _piece_over(piece: Piece, total: sp.Expr, variables: Variables, facts: Facts) -> Piece:
    """The piece over the total, as simple as its own case of the symbols allows."""
    if piece.case != sp.true:
        facts = facts.given(*clauses(piece.case))
        spans = (replace(span, low=tidy(span.low, facts), high=tidy(span.high, facts)) for span in piece.spans)
        piece = replace(piece, spans=tuple(spans))
    share = _share(piece, total, variables, inside(piece, variables, facts))
    return replace(piece, formula=Choice(piece.case, share, sp.S.Zero))


def _share(piece: Piece, total: sp.Expr, variables: Variables, facts: Facts) -> sp.Expr:
    """The piece's formula over the total. A mixture of bells is tidied bell by bell, and so stays a sum of them."""
    formula, x = piece.formula, variables[0]
    terms = parts(formula, x) if len(variables) == 1 and not formula.has(sp.erf, sp.erfc) else []
    bells = {each for term in terms for each in term.atoms(sp.exp) if degree(each.exp, x) not in (0, 1)}
    if len(bells) < 2 or not 1 < len(terms) <= MOST_MIXTURE_PARTS:
        return tidy(formula / total, facts)
    scale = split(terms[0], x)[0]
    return tidy(scale / total, facts) * sp.Add(*(tidy(term / scale, facts) for term in terms))


def recognize(marginal: Marginal, facts: Facts, prior: Named | None = None) -> Named | None:
    """Its law: in the prior's family if that fits, else in the most specific that does; None if none does."""
    marginal, law = joined(marginal, facts), None
    if marginal.atoms and not marginal.pieces:
        law = _name_table(marginal, facts, prior)
    elif not marginal.atoms and len(marginal.pieces) == 1:
        law = _name_piece(marginal.pieces[0], marginal.variables, facts, prior.family if prior else None)
    if not law and not marginal.atoms and len(marginal.variables) == 1:
        law = _name_stretches(marginal.pieces, marginal.variables[0], facts, prior.family if prior else None)
    return spelled_as_prior(law, prior, facts) if law and prior else law


def narrower(span: Span, support: Span) -> Span:
    """The span without an end at which the family's formula does not hold."""
    return replace(span, low_open=span.low_open or support.low_open, high_open=span.high_open or support.high_open)


def stated_density(built: FamilyInstance, variables: Variables, facts: Facts) -> sp.Expr:
    """The family's density. A long argument is hidden from `tidy`, so that it stays in one piece, as in (x - mean)²."""
    is_finite = built.spans[0].integer and built.spans[0].high != sp.oo
    if not is_finite and is_ordinary(built.family, built.arguments):
        general, values = generalized(built.family, built.arguments, variables)
        return filled(general.density, values)
    if len(variables) > _MOST_TIDIED_VARIABLES:
        constant, kernel = built.density.as_independent(*variables, as_Add=False)
        return tidy(constant, facts) * kernel
    if built.family.parameters[-1] == "cov":
        means, cov = built.arguments
        deviations = {fresh(x.name): x - mean for x, mean in zip(variables, means, strict=True)}
        centred = FamilyInstance(built.family, (sp.Tuple(*[0] * len(variables)), cov), tuple(deviations))
        return tidy(centred.density, facts).xreplace(deviations)
    if bells := _bells(built, facts):
        letters = {bell: fresh() for bell in bells}
        known = facts.given(*built.conditions, *(x > 0 for x in letters.values()))
        return tidy(built.density.xreplace(letters), known).xreplace(
            {letters[bell]: shape for bell, shape in bells.items()}
        )
    scalars = [] if built.spans[0].integer else sp.flatten(built.arguments)
    names = {value: fresh() for value in scalars if _is_long(value)}
    short = FamilyInstance(built.family, sp.Tuple(*built.arguments).xreplace(names).args, variables)
    if not names or short.spans != built.spans:
        return tidy(built.density, facts)
    formula = tidy(short.density, facts.given(*short.conditions)).xreplace({name: v for v, name in names.items()})
    # The roots and powers in front are tidied with the arguments in them: 1/sqrt(1/k) is sqrt(k).
    factors = sp.Mul.make_args(formula)
    front = [each for each in factors if not each.has(*variables) and each.as_base_exp()[1].is_Rational]
    constant = tidy(sp.Mul(*front), facts.given(*built.conditions))
    return sp.Mul(constant, *(each for each in factors if each not in front))


def _bells(built: FamilyInstance, facts: Facts) -> dict[sp.Expr, sp.Expr]:
    """The positive parts of a density that a book keeps whole, each with its tidy form.

    They are an exponential inside a sum, as in the logistic; and 1 + (x - m)²/s² under a power with symbols in it.
    """
    x = built.variables[0]
    found: dict[sp.Expr, sp.Expr] = {}
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(built.density)):
        if not base.is_Add or not base.has(x):
            continue
        found |= {each: sp.exp(tidy(each.exp, facts)) for each in base.atoms(sp.exp) if each.has(x)}
        if exponent.free_symbols and degree(base, x) == 2 and 1 in base.args:
            scale, square = split(base - 1, x)
            found[base] = 1 + tidy(scale, facts) * square
    return found


def _is_long(argument: sp.Expr) -> bool:
    if not argument.free_symbols:
        return bool(argument.has(sp.log))
    return not argument.is_polynomial() or size(argument) > _LONGEST_MIXED_IN


def _shares(atoms: dict[Key, sp.Expr], total: sp.Expr, facts: Facts) -> dict[Key, sp.Expr]:
    """Each row's weight over the total, without the rows of 0."""
    if total.is_Rational and total and all(weight.is_Rational for weight in atoms.values()):
        scale = 1 / to_fmpq(total)  # once, since it may be long
        return {key: to_rational(to_fmpq(weight) * scale) for key, weight in atoms.items() if weight}
    is_long = len(atoms) > _FEW_ROWS and _is_long_sum(total)
    total = tidy(total, facts) if is_long else total
    if is_long and _is_long_sum(total):
        shares = {key: tidy(weight, facts) / total for key, weight in atoms.items()}
    else:
        shares = {key: _quotient(weight, total, facts) for key, weight in atoms.items()}
    return {key: share for key, share in shares.items() if share is not sp.S.Zero}


def _is_long_sum(total: sp.Expr) -> bool:
    """Of such a total nothing cancels against one row, and trying for each row is slow."""
    return any(len(factor.args) > _FEW_ROWS for factor in sp.Mul.make_args(total) if factor.is_Add)


def _quotient(weight: sp.Expr, total: sp.Expr, facts: Facts) -> sp.Expr:
    if weight.is_Rational and total.is_Rational and total:
        return long_quotient(weight, total)
    return tidy(weight / total, facts)


def _candidates(variables: Variables, first: Family | None) -> list[Family]:
    fitting = [f for f in FAMILIES.values() if (f.size is not None) == (len(variables) > 1) and not f.fits_any_table]
    return sorted(fitting, key=lambda family: family is not first)


def _name_piece(piece: Piece, variables: Variables, facts: Facts, first: Family | None) -> Named | None:
    laws = (_fitted(family, piece, variables, facts) for family in _candidates(variables, first))
    return next(filter(None, laws), None)


@lru_cache(maxsize=256)
def _fitted(family: Family, piece: Piece, variables: Variables, facts: Facts) -> Named | None:
    arguments = fit_piece(family, piece, variables, facts)
    return None if arguments is None else Named(family, _tidied(arguments, facts))


def _name_stretches(pieces: tuple[Piece, ...], x: sp.Symbol, facts: Facts, first: Family | None) -> Named | None:
    """A family of several formulas. One piece alone gets such a name only from its prior: a line is no triangle."""
    if not pieces or any(piece.case != sp.true or piece.spans[0].integer for piece in pieces):
        return None
    cut = [stretch for piece in pieces for stretch in stretches(piece, x)]
    for family in _candidates((x,), first):
        if len(cut) > 1 or family is first:
            arguments = fit_pieces(family, cut, x, facts)
            if arguments is not None:
                return Named(family, _tidied(arguments, facts))
    return None


def _name_table(marginal: Marginal, facts: Facts, prior: Named | None) -> Named | None:
    atoms, variables = marginal.atoms, marginal.variables
    if not all(value.is_Integer for key in atoms for value in key):
        return None
    if prior and prior.family.fits_any_table and len(variables) == 1:
        keys = [(sp.Integer(value),) for value in range(1, len(prior.arguments[0]) + 1)]
        shares = _shares(atoms, marginal.total, facts)
        chances = sp.Tuple(*(shares.get(key, sp.S.Zero) for key in keys))
        return Named(prior.family, (chances,)) if shares.keys() <= set(keys) else None
    if len(atoms) < 2 or (len(atoms) > MOST_NAMED_SYMBOLIC_ROWS and not all(w.is_Rational for w in atoms.values())):
        return None
    if any(weight.args and weight.has(sp.Integral, sp.Sum) for weight in atoms.values()):
        return None
    if len(variables) == 1 and max(key[0].p for key in atoms) - min(key[0].p for key in atoms) >= len(atoms):
        return None
    atoms = dict(sorted(atoms.items(), key=lambda row: [value.p for value in row[0]]))
    if len(variables) == 1 and not _has_simple_ratios(list(atoms.values())[:_ROWS_TRIED]):
        return None
    for family in _candidates(variables, prior.family if prior else None):
        # With no law to start from, a flat table or as many arguments as rows is a coincidence, not a name.
        if prior is None and len(family.parameters) > 2 and (len(atoms) < 4 or len(set(atoms.values())) == 1):
            continue
        if prior and family is prior.family and _is_prior(prior, atoms, variables, facts):
            return prior
        if (arguments := fit_table(family, atoms, variables, facts)) is not None:
            return Named(family, _tidied(arguments, facts))
    return None


def _has_simple_ratios(weights: list[sp.Expr]) -> bool:
    """Whether the ratio of row k + 1 to row k may be one quadratic in k over another, as it is in every family."""
    if len(weights) < _ROWS_TRIED or not all(weight.is_Rational for weight in weights):
        return True
    pairs = enumerate(pairwise(map(to_fmpq, weights)))
    rows = [[weight * k**power for weight in pair for power in range(3)] for k, pair in pairs]
    return bool(fmpq_mat(rows).det() == 0)


def _is_prior(prior: Named, atoms: dict[Key, sp.Expr], variables: Variables, facts: Facts) -> bool:
    """Whether the table is still the prior's: its arguments then stay as given, even if they could trade places."""
    numeric = all(argument.is_Rational for argument in prior.arguments)
    return numeric and is_table(FamilyInstance(prior.family, prior.arguments, variables), atoms, facts)


def _tidied(arguments: Arguments, facts: Facts) -> Arguments:
    return tuple(
        sp.Tuple(*_tidied(argument.args, facts)) if isinstance(argument, sp.Tuple) else tidy(argument, facts)
        for argument in arguments
    )


def spelled_as_prior(law: Named, prior: Named, facts: Facts) -> Named:
    """The law under the prior's keywords, unless that takes a root which the family's own do not."""
    written = spelled_like(law, prior)
    values = _tidied(tuple(value for _, value in written), facts)
    if not written or _roots(values) > _roots(law.arguments):
        return law
    return replace(law, written=tuple(zip((keyword for keyword, _ in written), values, strict=True)))


def _roots(arguments: Arguments) -> int:
    return sum(not power.exp.is_Integer for power in sp.Tuple(*arguments).atoms(sp.Pow))
