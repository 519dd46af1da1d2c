"""Whether two variables are independent: whether their joint distribution is the product of their own.

Where they have no joint formula to compare, as when one is a function of the other, a pair of events that are not
independent shows that the variables are not.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import product

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import NO_VALUE, Label
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.cutoffs import MOST_EVENTS_FOR_DEPENDENCE
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.naming.pieces import inside
from exactbayes.inference.naming.recognize import normalized
from exactbayes.inference.questions.chances import probability
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import ancestry, symbols_of
from exactbayes.model.questions import Query

Sides = tuple[tuple[sp.Expr, sp.Expr], ...]
Verdict = tuple[str, Sides]
"""`true`, `false` or `open`, with the two sides where they tell."""


def independence(posterior: Posterior, first: sp.Expr, second: sp.Expr) -> Result[Verdict]:
    ledger = Ledger(posterior.facts)
    own = [ledger.use(_outline(posterior, subject)) for subject in (first, second)]
    if any(len(marginal.atoms) == 1 and not marginal.pieces for marginal in own):
        return ledger.result(("true", ()))  # a constant is independent of everything
    found = None
    with suppress(Unsupported):
        joint = normalized(ledger.use(posterior.marginal(first, second)), ledger.facts)
        compared = _by_densities if joint.pieces else _by_tables
        found = compared((first, second), joint, own, ledger.facts)
    if found is None and _are_unconnected(posterior, first, second):
        found = "true", ()
    if found is None:
        found = ledger.use(_by_events(posterior, _events(first, own[0]), _events(second, own[1])))
    return ledger.result(found)


def _are_unconnected(posterior: Posterior, first: sp.Expr, second: sp.Expr) -> bool:
    """Whether they share no ancestor, nor are joined by a chain of observations that do."""
    model = posterior.model
    links = list(map(symbols_of, posterior.observations))
    links += [required.holds.free_symbols for required in model.requirements]
    links += [model.events, *(variable.symbols for variable in model.variables if len(variable.symbols) > 1)]
    one, other, *ties = (
        ancestry(model, symbols) - set(model.symbols) for symbols in (first.free_symbols, second.free_symbols, *links)
    )
    while touching := [tie for tie in ties if not tie.isdisjoint(one)]:
        one, ties = one.union(*touching), [tie for tie in ties if tie not in touching]
    return one.isdisjoint(other)


def _outline(posterior: Posterior, subject: sp.Expr) -> Result[Marginal]:
    """Its distribution; failing that, its range with no formula."""
    try:
        found = posterior.marginal(subject)
        return found.having(normalized(found.value, found.facts))
    except Unsupported:
        span = ranges_of(posterior.model, posterior.facts).of_expression(subject)
        outline = Marginal(names_for(posterior.model, (subject,)), pieces=(Piece(NO_VALUE, (span,)),))
        return Result(outline, posterior.facts)


def _by_tables(subjects: tuple[sp.Expr, ...], joint: Marginal, own: list[Marginal], facts: Facts) -> Verdict:
    undecided: Sides = ()
    for ((x,), left), ((y,), right) in product(*(marginal.atoms.items() for marginal in own)):
        both, apart = joint.atoms.get((x, y), sp.S.Zero), tidy(left * right, facts)
        if not compare(both, apart, facts).equal:
            undecided = _sides(sp.Eq(subjects[0], x), sp.Eq(subjects[1], y), both, apart)
            if facts.nonzero(tidy(both - apart, facts)):
                return "false", undecided
    return "open" if undecided else "true", undecided


def _by_densities(subjects: tuple[sp.Expr, ...], joint: Marginal, own: list[Marginal], facts: Facts) -> Verdict | None:
    if any(one.atoms or len(one.pieces) > 1 or one.pieces[0].formula is NO_VALUE for one in (joint, *own)):
        return None
    [piece] = joint.pieces
    if [span.integer for span in piece.spans] != [marginal.pieces[0].spans[0].integer for marginal in own]:
        return None
    facts = inside(piece, joint.variables, facts)
    renamed = zip(own, joint.variables, strict=True)
    apart = tidy(sp.Mul(*(one.pieces[0].formula.xreplace({one.variables[0]: x}) for one, x in renamed)), facts)
    densities = [Query(Ask.DENSITY, parts) for parts in (subjects, subjects[:1], subjects[1:])]
    sides = ((densities[0], piece.formula), (densities[1] * densities[2], apart))
    # Both have mass 1, so if they agree on the joint support there is nothing outside it.
    equal = compare(piece.formula, apart, facts).equal
    if equal is None:
        return None
    if equal:
        return "true", sides
    has_symbols = tidy(piece.formula / apart, facts).free_symbols - set(joint.variables)
    return "open" if has_symbols else "false", sides


def _by_events(posterior: Posterior, firsts: list[Boolean], seconds: list[Boolean]) -> Result[Verdict]:
    """A pair of these events that is not independent."""
    for first, second in product(firsts, seconds):
        ledger = Ledger(posterior.facts)
        with suppress(Unsupported):
            both, left, right = (ledger.use(probability(posterior, event)) for event in (first & second, first, second))
            both, apart = tidy(both, ledger.facts), tidy(left * right, ledger.facts)
            if ledger.facts.nonzero(tidy(both - apart, ledger.facts)):
                return ledger.result(("false", _sides(first, second, both, apart)))
    raise Unsupported(
        "the joint distribution could not be compared with the product", "Ask for each, or for `Cov` of the two."
    )


def _events(subject: sp.Expr, marginal: Marginal) -> list[Boolean]:
    """A few that cut its support."""
    cuts = []
    for piece in marginal.pieces:
        low, high = piece.spans[0].low, piece.spans[0].high
        if piece.spans[0].integer and not low.is_infinite:
            cuts += [low, low + 1]
        elif low.is_infinite and high.is_infinite:
            cuts += [sp.S.Zero, sp.S.One]
        elif low.is_infinite or high.is_infinite:
            cuts += [high - step if low.is_infinite else low + step for step in (1, 2)]
        else:
            cuts += [low + (high - low) / parts for parts in (2, 4)]
    room = MOST_EVENTS_FOR_DEPENDENCE - 1 if cuts else MOST_EVENTS_FOR_DEPENDENCE
    values = [value for (value,) in marginal.atoms][:room]
    events = [(sp.Eq if isinstance(value, Label) else sp.Le)(subject, value) for value in values]
    return [*events, *(subject <= cut for cut in cuts)][:MOST_EVENTS_FOR_DEPENDENCE]


def _sides(first: Boolean, second: Boolean, both: sp.Expr, apart: sp.Expr) -> Sides:
    chances = [Query(Ask.PROBABILITY, [event]) for event in (first & second, first, second)]
    return (chances[0], both), (chances[1] * chances[2], apart)
