"""An answer with each of its formulas put in another form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.naming.fitting import FamilyInstance
from exactbayes.inference.naming.pieces import inside
from exactbayes.inference.naming.recognize import stated_density
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named, expressions, transformed
from exactbayes.model.questions import ask_of

Change = Callable[[sp.Expr], sp.Expr]


def formulas_of(answer: Answer) -> list[sp.Expr]:
    """The scalar formulas that it states. The arguments of a named law stand for its density."""
    found: list[sp.Basic] = []
    match answer:
        case Value():
            found = [answer.exact]
        case Values():
            found = list(answer.exact)
        case Range():
            found = [answer.low, answer.high]
        case Distribution():
            found = list(expressions(answer.law)) if answer.law else answer.marginal.formulas
    return [part for part in sp.flatten(found) if _is_scalar(part)]


def _is_scalar(value: sp.Basic) -> bool:
    return isinstance(value, sp.Expr) and not value.is_Rational and not value.has(sp.MatrixExpr)


def with_parts(value: sp.Expr, parts: list[sp.Expr]) -> sp.Expr:
    """The node with other arguments. sympy would turn erfc(-u) into 2 - erfc(u)."""
    if parts == list(value.args):
        return value
    return value.func(*parts, evaluate=False) if isinstance(value, sp.erf | sp.erfc) else value.func(*parts)


def rewritten_answer(answer: Answer, change: Change, facts: Facts) -> Answer:
    """`change` gives an equal formula, and `facts` hold what is known of any new symbols in it."""

    def each(value: sp.Basic) -> sp.Basic:
        if isinstance(value, sp.Tuple):
            return sp.Tuple(*map(each, value))
        return change(value) if _is_scalar(value) else value

    match answer:
        case Value():
            return replace(answer, exact=each(answer.exact))
        case Values():
            return replace(answer, exact=tuple(map(each, answer.exact)))
        case Range():
            return replace(answer, low=each(answer.low), high=each(answer.high))
        case Distribution():
            return _distribution(answer, each, facts)
    return answer


def changed_answer(answer: Answer, change: Change) -> Answer:
    """With one change made to all that is printed of it, matrices and provisos too. Nothing is worked out anew."""
    match answer:
        case Value():
            sides = tuple((change(side), change(value)) for side, value in answer.sides)
            answer = replace(answer, exact=change(answer.exact), sides=sides)
        case Values():
            answer = replace(answer, exact=tuple(map(change, answer.exact)))
        case Range():
            answer = replace(answer, low=change(answer.low), high=change(answer.high))
        case Distribution(marginal):
            law, compound = (one and transformed(one, change) for one in (answer.law, answer.compound))
            assert law is None or isinstance(law, Named)
            if not (law or compound) or marginal.atoms or ask_of(answer.find.question) is Ask.DENSITY:
                pieces = tuple(replace(piece, formula=change(piece.formula)) for piece in marginal.pieces)
                atoms = {key: mass if mass.is_Rational else change(mass) for key, mass in marginal.atoms.items()}
                marginal = replace(marginal, pieces=pieces, atoms=atoms)
            answer = replace(answer, marginal=marginal, law=law, compound=compound)
    return replace(answer, provisos=tuple(map(change, answer.provisos)))


def _distribution(answer: Distribution, change: Change, facts: Facts) -> Distribution:
    marginal, variables = answer.marginal, answer.marginal.variables
    law, compound = (one and transformed(one, change) for one in (answer.law, answer.compound))
    assert law is None or isinstance(law, Named)
    is_its_formula = len(marginal.pieces) == 1 and not marginal.atoms and marginal.pieces[0].case == sp.true
    pieces = []
    for piece in marginal.pieces:
        if not (law and answer.law and is_its_formula):
            formula = change(piece.formula)
        elif law.arguments == answer.law.arguments:
            formula = piece.formula
        else:  # the density is stated anew, so that the arguments can be seen in it
            built = FamilyInstance(law.family, law.arguments, variables)
            density = stated_density(built, variables, inside(piece, variables, facts))
            constant, kernel = density.as_independent(*variables, as_Add=False)
            formula = change(constant) * kernel
        spans = tuple(replace(span, low=change(span.low), high=change(span.high)) for span in piece.spans)
        pieces.append(replace(piece, formula=formula, spans=spans))
    atoms = {key: change(mass) for key, mass in marginal.atoms.items()}
    return replace(answer, marginal=replace(marginal, atoms=atoms, pieces=tuple(pieces)), law=law, compound=compound)
