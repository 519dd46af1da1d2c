"""One claim of any kind against one result: a formula, a distribution, an interval or a list of values."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import cycle

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.checking.distribution_claims import law_fit
from exactbayes.checking.formula_matching import FormulaMatcher
from exactbayes.checking.targets import Quantity, Target, ValueList
from exactbayes.checking.verdict import Fit, Grade, worst
from exactbayes.errors import Limit, Unsupported
from exactbayes.language.answers.answer_lexer import MISPLACED_MARGIN
from exactbayes.language.answers.claims import Amount, Claim, ClaimedLaw, Several, paired
from exactbayes.model.laws import Formula

_NOT_A_TABLE = "this is a list; write a formula, a named distribution or a table such as `{1: 0.2, 2: 0.8}`"


class Matcher(FormulaMatcher):
    def fit(self, claim: Claim, target: Target, proportional: bool = False) -> Fit:
        try:
            return self._fit(claim, target, proportional)
        except (Limit, Unsupported) as error:
            return Fit(Grade.UNDECIDED, reason=error.cause)

    def _fit(self, claim: Claim, target: Target, proportional: bool) -> Fit:
        if proportional and not (isinstance(target, Quantity) and target.variables):
            return Fit(Grade.UNREADABLE, reason="`propto` needs a variable, and this question has none")
        if isinstance(claim, Several) and claim.centred and not _may_be_pair(target):
            return Fit(Grade.UNREADABLE, reason="\n".join(MISPLACED_MARGIN))
        if isinstance(target, ValueList) and target.is_array:
            return self.entry(claim, sp.Tuple(*target.items), target.facts, "its entry ")
        if isinstance(target, ValueList):
            return self._listing(claim, target)
        if isinstance(target.value, sp.MatrixExpr):
            return self.entry(claim, target.value, target.facts)
        if target.is_improper:
            if isinstance(claim, ClaimedLaw) and not (isinstance(claim.law, Formula) and claim.law.proportional):
                return Fit(Grade.WRONG, reason="the answer is improper, and has no finite total")
            proportional = True
        if isinstance(claim, Several):
            if target.allowed:
                return self._listing(claim, target.allowed, target.is_chance)
            if target.variables:
                return Fit(Grade.UNREADABLE, reason=_NOT_A_TABLE)
            return Fit(Grade.UNREADABLE, reason="this is a list, and one value is asked for")
        if isinstance(claim, ClaimedLaw):
            return law_fit(self, claim, target, proportional)
        return self.amount(claim, target, proportional)

    def is_value_of(self, formula: Claim, claim: Claim, facts: Facts, is_chance: bool) -> bool:
        """Whether the claim is the formula worked out and rounded, entry by entry. Other entries stay as typed."""
        if isinstance(formula, Amount) and isinstance(claim, Amount):
            if formula.lone or not claim.lone:
                return _is_repeated(formula, claim)
            return self.entry(claim, formula.value, facts, is_chance=is_chance).grade.passes
        # Nothing says which of a distribution's entries are probabilities, so none may be rounded to 0 or 1.
        is_chance |= isinstance(claim, ClaimedLaw)
        entries = paired(formula, claim)
        return bool(entries) and all(self.is_value_of(*pair, facts, is_chance) for pair in entries)

    def _listing(self, claim: Claim, target: ValueList, is_chance: bool = False) -> Fit:
        items = claim.items if isinstance(claim, Several) else (claim,)
        if target.are_ends:
            return self._ends(claim, items, target, is_chance)
        is_one_point = _depth(claim) == max(map(_exact_depth, target.items), default=0) > 0
        waiting = [claim] if is_one_point else list(items)
        if len(waiting) != len(target.items):
            how = "few" if len(waiting) < len(target.items) else "many"
            return Fit(Grade.WRONG, reason=f"it lists too {how} values")
        fits = []
        for exact in target.items:
            fit_of = partial(self.entry, exact=exact, facts=target.facts, is_chance=is_chance)
            best = next((item for item in waiting if fit_of(item).grade.passes), waiting[0])
            waiting.remove(best)
            fits.append(fit_of(best))
        return worst(fits)

    def _ends(self, claim: Claim, items: tuple[Claim, ...], target: ValueList, is_chance: bool) -> Fit:
        ends = [end for item in items for end in (item.items if isinstance(item, Several) else (item,))]
        if len(items) == len(ends) > len(target.items):
            return Fit(Grade.UNREADABLE, reason="an interval has two ends; inside brackets a comma separates")
        if len(ends) == 1:
            return Fit(Grade.WRONG, reason="an interval needs two ends, as in `[low, high]`")
        is_set = isinstance(claim, Several) and not claim.ordered
        if len(ends) != len(target.items) or (target.is_range and is_set):
            return Fit(Grade.WRONG, reason="it should be a whole range of values, or more than one")
        entries = zip(ends, target.items, cycle(("the lower end", "the upper end")))
        if isinstance(claim, Several) and claim.centred:
            low, high = target.items
            exact = (high + low) / 2, (high - low) / 2
            entries = zip(claim.centred, exact, ("the centre", "the margin"), strict=True)
        fit = worst(self.entry(end, x, target.facts, name, is_chance) for end, x, name in entries)
        return (_wrong_bracket(claim, target) if fit.grade.passes else None) or fit


def _depth(claim: Claim) -> int:
    """0 for a number, 1 for a list of numbers, and so on."""
    return 1 + _depth(claim.items[0]) if isinstance(claim, Several) and claim.items else 0


def _exact_depth(value: sp.Basic) -> int:
    return 1 + _exact_depth(value[0]) if isinstance(value, sp.Tuple) and value else 0


def _wrong_bracket(claim: Claim, target: ValueList) -> Fit | None:
    """Two round brackets say nothing of the ends, since they are also how a pair is written."""
    if not (isinstance(claim, Several) and claim.brackets in ("[]", "[)", "(]") and target.holds_ends):
        return None
    for name, bracket, end, is_held in zip(
        ("lower", "upper"), claim.brackets, target.items, target.holds_ends, strict=True
    ):
        if not end.is_infinite and is_held != (bracket in "[]"):
            return Fit(Grade.WRONG, reason=f"the {name} end {'belongs' if is_held else 'does not belong'} to the range")
    return None


def _may_be_pair(target: Target) -> bool:
    """Whether `a ± b` is the right kind of answer: the ends of an interval, or two values."""
    listing = target if isinstance(target, ValueList) else target.allowed
    return listing is not None and not any(isinstance(item, sp.Tuple) for item in listing.items)


def _is_repeated(first: Amount, second: Amount) -> bool:
    """Whether the second is the same number to the same digits, or the same exact value."""
    if first.lone and second.lone:
        (one,), (other,) = first.figures, second.figures
        return first.value == second.value and one == replace(other, symbol=one.symbol)
    return first.value == second.value and not (first.figures or second.figures)
