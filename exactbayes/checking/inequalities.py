"""A claim that an answer is above or below a bound: proven for all that the problem allows, or refuted at a point.

The sign of the gap is proven case by case, with each symbol's least value taken apart where that helps. So
(k + 1)(n - k + 1)/((n + 2)²(n + 3)) < 1/12 holds for n ≥ 1, and fails at n = 0. Decimals are taken as they stand.
Where statements about events leave probabilities open, it must hold under every assignment.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import facts_at
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.regions import branches
from exactbayes.checking.exercise import Exercise
from exactbayes.checking.instances import Instance, definite_matrices, has_matrices, instances
from exactbayes.checking.rounding import order
from exactbayes.checking.targets import Quantity, is_array, wanted_by
from exactbayes.checking.verdict import CORRECT, UNDECIDED, Fit, Grade, Witness, worst
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.questions.answering import answer
from exactbayes.inference.questions.special_cases import uncovered_cases
from exactbayes.language.answers.claims import Amount, AnswerStep
from exactbayes.model.answers import Answer, Range, Value, Values
from exactbayes.model.model import Model
from exactbayes.model.questions import Find, Query

_NOT_NUMBERS = Fit(Grade.UNREADABLE, reason="an inequality compares two numbers or formulas")
_OTHER_CASE = "it holds where the answer's condition does, and could not be settled elsewhere"
_SPLITS = 2  # symbols whose least value is taken apart, one after the other
_POINTS = 2  # tried near each end of a range
_FAR = (sp.Integer(10**3), sp.Integer(10**12))  # the second only for fractions, which cost little to work out


@dataclass(frozen=True)
class Inequality:
    """That a value has this `sign` against the `bound`."""

    sign: str
    bound: sp.Expr
    model: Model

    @property
    def is_strict(self) -> bool:
        return "=" not in self.sign

    def ordered(self, value: sp.Expr, bound: sp.Expr) -> sp.Tuple:
        """The side that is claimed to be the lesser, then the other."""
        return sp.Tuple(value, bound) if "<" in self.sign else sp.Tuple(bound, value)

    def of_answer(self, found: Answer) -> Fit:
        """It must hold of each value that the answer lists, and on all of a range."""
        facts = found.facts.given(*found.provisos)
        if isinstance(found, Range):
            ends = ((found.low, found.low_open), (found.high, found.high_open))
            weak = replace(self, sign=f"{self.sign[0]}=")
            return worst((weak if is_open else self).of_value(end, facts) for end, is_open in ends)
        if isinstance(found, Value):
            return self.of_value(found.exact, facts)
        if isinstance(found, Values) and not is_array(found):
            return worst(self.of_value(value, facts) for value in found.exact)
        return _NOT_NUMBERS

    def of_value(self, value: sp.Basic, facts: Facts) -> Fit:
        if not _is_number(value):
            return _NOT_NUMBERS
        fits = []
        for cell in Quantity.of(value, facts).cells:
            sides = sp.Tuple(cell.formula, cell.of(self.bound))
            if self._is_proven(sides, facts):
                continue
            witness = self._witness(sides, facts)
            fits.append(Fit(Grade.WRONG, replace(witness, point=(*cell.at, *witness.point))) if witness else UNDECIDED)
        return worst(fits)

    def _is_proven(self, sides: sp.Tuple, facts: Facts) -> bool:
        if has_matrices(sides):
            sides, facts = _without_matrices(sides, facts, self.model)
        cases = branches(self.ordered(*sides), sides.free_symbols, facts)
        return all(self._is_below(low, high, facts.given(*sorted(cell, key=str))) for cell, (low, high) in cases)

    def _is_below(self, low: sp.Expr, high: sp.Expr, facts: Facts, splits: int = _SPLITS) -> bool:
        if low == high:
            return not self.is_strict
        gap, holds = high - low, facts.positive if self.is_strict else facts.nonnegative
        if gap.has(*NOT_REAL):
            return False
        if holds(gap) or holds(tidy(gap, facts)) or facts.impossible():
            return True
        if not splits:
            return False
        for x in sorted(gap.free_symbols, key=str):
            least = facts.bounds(x).low
            if not least.is_Rational or facts.positive(x - least):
                continue
            there = [substituted(side, {x: least}) for side in (low, high)]
            above = facts.given(x >= least + 1 if facts.whole(x) else x > least)
            at_least = self._is_below(there[0], there[1], facts_at(facts, {x: least}), splits - 1)
            if at_least and self._is_below(low, high, above, splits - 1):
                return True
        return False

    def _witness(self, sides: sp.Tuple, facts: Facts) -> Witness | None:
        """A point where it fails; one where the two sides are equal, only if no other is found."""
        tie = None
        for instance in instances(sides, facts, self.model):
            for conditions in self._places(instance):
                for point, (value, bound) in islice(instance.numbers(*conditions), _POINTS if conditions else None):
                    if replace(self, sign=f"{self.sign[0]}=")._fails(*self.ordered(value, bound)):
                        return Witness(bound, value, point=point)
                    if not tie and self.is_strict and self._fails(*self.ordered(value, bound)):
                        tie = Witness(bound, value, point=point)
            if tie:
                break
        return tie

    def _places(self, instance: Instance) -> Iterator[tuple[Boolean, ...]]:
        """Where to look: anywhere, where a search finds that it fails, and near the ends of each range."""
        yield ()
        if has_matrices(instance.values):
            return
        low, high = self.ordered(*instance.values)
        is_rational = all(side.is_rational_function() for side in instance.values) and all(
            power.exp.is_Rational for power in sp.Tuple(*instance.facts.conditions).atoms(sp.Pow)
        )
        if not instance.values.has(GammaFn, BetaFn):  # a search among their values is slow
            yield (sp.Gt(low, high, evaluate=False),)
            if self.is_strict:
                yield (sp.Ge(low, high, evaluate=False),)
        for x, far in product(sorted(instance.values.free_symbols, key=str), _FAR if is_rational else _FAR[:1]):
            span = instance.facts.bounds(x)
            yield (x > (far if span.high.is_infinite else span.high - 1 / far),)
            yield (x < (-far if span.low.is_infinite else span.low + 1 / far),)

    def _fails(self, low: sp.Expr, high: sp.Expr) -> bool:
        if low == high:
            return self.is_strict
        if low.is_infinite or high.is_infinite:
            return bool(low == sp.oo or high == -sp.oo)
        return order(low, high) in ((0, 1) if self.is_strict else (1,))

    def of_open_question(self, find: Find) -> Fit:
        from exactbayes.inference.events.chance_systems import Sense  # most models have no events
        from exactbayes.inference.events.identities import identity

        low, high = self.ordered(find.question, self.bound)
        failing = Sense.NONNEGATIVE if self.is_strict else Sense.POSITIVE
        found = identity(find.model, find.observations, low, high, failing)
        if example := found.counterexample:
            value, bound = self.ordered(example.left, example.right)
            return Fit(Grade.WRONG, Witness(bound, value, point=example.symbols, chances=example.atoms))
        return CORRECT if found.holds else UNDECIDED


def inequality_fit(exercise: Exercise, term: AnswerStep) -> Fit:
    """How the answer stands to the term, by the sign before it."""
    find, right, claim = exercise.find, exercise.right, term.claim
    if not (isinstance(claim, Amount) and _is_number(claim.value)):
        return _NOT_NUMBERS
    claimed = Inequality(term.relation, claim.value, find.model)
    try:
        is_open = not isinstance(right, Value) and not wanted_by(find.question).is_listed
        if right is None or (find.model.events and (is_open or claim.value.has(Query))):
            return claimed.of_open_question(find) if _is_number(find.question) else _NOT_NUMBERS
        if not claim.value.has(Query):
            return _in_every_case(claimed, right, exercise.needed_for_an_answer)
        # The bound needs a proviso of its own, so the two sides are solved together.
        gap = answer(replace(find, question=find.question - claim.value))
        fit = _in_every_case(replace(claimed, bound=sp.S.Zero), gap)
        return replace(fit, witness=replace(fit.witness, entry="the left side less the right")) if fit.witness else fit
    except (Limit, Unsupported) as error:
        return Fit(Grade.UNDECIDED, reason=error.cause)


def _in_every_case(claimed: Inequality, found: Answer, stated: tuple[Boolean, ...] = ()) -> Fit:
    """Where a proviso fails there may be another answer, such as an infinite one.

    No problem can be posed in which a rank fails, so such a proviso is granted if the verdict has it `stated`.
    """
    fits = [claimed.of_answer(found)]
    if fits[0].grade in (Grade.WRONG, Grade.UNREADABLE):
        return fits[0]
    for case in uncovered_cases(found.find, found.provisos, answer, lambda x: not (has_matrices(x) and x in stated)):
        if case.answer is None:
            fits.append(fits[0] if not fits[0].grade.passes else Fit(Grade.UNDECIDED, reason=_OTHER_CASE))
            continue
        fit = replace(claimed, bound=substituted(claimed.bound, case.values)).of_answer(case.answer)
        if fit.witness:
            fit = replace(fit, witness=replace(fit.witness, point=(*case.values.items(), *fit.witness.point)))
        fits.append(fit)
    return worst(fits)


def _without_matrices(sides: sp.Tuple, facts: Facts, model: Model) -> tuple[sp.Tuple, Facts]:
    """With a symbol for each trace and determinant, whose sign is among the facts if it is known."""
    from exactbayes.calculus.matrices.definiteness import Definiteness  # few models have matrix symbols
    from exactbayes.calculus.matrices.matrix_notation import Reader

    reader = Reader(definite_matrices(model, sp.Tuple(sides, *facts.conditions)))
    numbers = sp.Tuple(*map(reader.scalar, sides))
    return numbers, Definiteness(Facts(tuple(map(reader.scalar, facts.conditions)))).about(*numbers)


def _is_number(value: sp.Basic) -> bool:
    return isinstance(value, sp.Expr) and not isinstance(value, Label | sp.MatrixExpr)
