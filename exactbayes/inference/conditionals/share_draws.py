"""The shares of `Dirichlet([alpha]*K)` as a sequence, for a full conditional in a model with a symbolic K.

Where all the shares are known, each gets an equal part of the vector's density, and a categorical draw z has the mass
w[z]. Where one share is asked for, the others are integrated out: it is Beta(alpha, (K - 1) alpha), and a draw tells
only whether it fell there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.model.dependencies import ancestry, parents_of, symbols_of
from exactbayes.model.families import FAMILIES
from exactbayes.model.indices import local_symbol
from exactbayes.model.laws import Formula, Law, Named
from exactbayes.model.model import Case, Model, Observation, Variable
from exactbayes.model.questions import REST, Besides, Query
from exactbayes.model.sequences import SLICE_INDEX, Element, Slice
from exactbayes.model.shares import CATEGORICAL_OF_SHARES, not_whole, share_count


def with_shares_as_draws(
    model: Model, observations: Sequence[Observation], query: Query
) -> tuple[Model, tuple[sp.Expr, ...]]:
    """The model, and what the question holds. Without `rest` they are left as they are."""
    held = query.held
    if REST not in held:
        return model, held
    seen = [x for one in observations for x in symbols_of(one)]
    for vector in model.variables:
        law = vector.cases[0].law if len(vector.cases) == 1 else None
        if not isinstance(law, Named) or share_count(law) is None or vector.symbols[0] not in ancestry(model, seen):
            continue
        [w], (shape, size) = vector.symbols, law.arguments[0].args
        users = [variable for variable in model.variables if w in parents_of(variable)]
        subjects = sp.Tuple(*query.subjects, *(part for part in held if isinstance(part, Besides)))
        if w in seen or not all(map(_is_categorical, users)) or not size.free_symbols <= set(model.symbols):
            not_whole()
        if subjects.has(w):
            draws = subjects.atoms(Element)
            is_alone = len(draws) == 1 and subjects.free_symbols.intersection(model.owners) == {w}
            if not is_alone or any(part.has(w) for part in held):
                not_whole()
            [share] = draws
            own: Law = Named(FAMILIES["Beta"], (shape, (size - 1) * shape))
        else:
            share = None
            density = GammaFn(size * shape) ** (1 / size) * w ** (shape - 1) / GammaFn(shape)
            own = Formula(density, (Span(sp.S.Zero, sp.S.One),))
            held = (*held, Slice(Element(w, SLICE_INDEX), SLICE_INDEX, sp.S.One, size))
        changed = {user.name: _drawn_from(user, w, size, share) for user in users}
        changed[vector.name] = replace(vector, cases=(Case(own),), index=local_symbol("share"))
        model = replace(model, variables=tuple(changed.get(one.name, one) for one in model.variables))
    return model, held


def _is_categorical(variable: Variable) -> bool:
    first, *others = variable.all_cases
    return not others and isinstance(first.law, Named) and first.law.family is CATEGORICAL_OF_SHARES


def _drawn_from(variable: Variable, w: sp.Symbol, size: sp.Expr, share: Element | None) -> Variable:
    """With a mass that is right but for a factor free of the one `share`, if one is asked for."""
    [z] = variable.symbols
    mass = Element(w, z) if share is None else Choice(sp.Eq(z, share.index), share, 1 - share)
    return replace(variable, cases=(Case(Formula(mass, (Span(sp.S.One, size, integer=True),))),))
