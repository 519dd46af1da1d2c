"""An answer in the names that its problem gives to statistics. This is for the reader: `check` and JSON keep the sums.

Each name is an equation between its symbol and the engine's own statistics. In the order of the file, each equation is
solved for one statistic that has no name yet, as `T = sum(y[1..n]^2)` gives Σ(y - ȳ)² = T - nȳ². A formula takes those
solutions if that leaves fewer sums to print. Then any name is put in wherever it makes the formula shorter, so that
Sxy/Sxx becomes `slope`. What has no name is last gathered into as few sums as it can be.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import line, reduced
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.integration.task import provisos
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import ExactBayesError
from exactbayes.inference.grounding.statistics import in_statistics
from exactbayes.inference.grounding.supports import VariableRanges, ranges_of
from exactbayes.inference.grounding.templates import formula_of
from exactbayes.inference.restating.answer_formulas import formulas_of, rewritten_answer
from exactbayes.inference.restating.gathering import printed_size, with_gathered_sums
from exactbayes.model.answers import Answer
from exactbayes.model.model import Model, assumed
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, GroupElement, Statistic, element_symbol

Equations = dict[sp.Symbol, sp.Expr]
_LONGEST_RESTATED = 600


def in_terms_of_names(statistics: set[Statistic], find: Find) -> Equations:
    """Each of these statistics that the problem's names settle, as a formula in those."""
    if not (statistics and any(variable.defined for variable in find.model.variables)):
        return {}
    return _wording(sp.Tuple(*in_fixed_order(statistics)), find, ())[0].solutions


def _wording(stated: sp.Tuple, find: Find, conditions: Iterable[Boolean]) -> tuple[_Wording, Facts]:
    """How to put these formulas into the problem's names, and what is always known of those."""
    model, question = find.model, find.question
    ranges = ranges_of(model, assumed(model))
    subjects = question.subjects if isinstance(question, Query) else tuple(question.free_symbols)
    canonical = {old: _canonical(old, ranges) for old in in_fixed_order(stated.atoms(Statistic))}
    given = stated.xreplace(canonical).free_symbols - sp.Tuple(*subjects).free_symbols
    names = {}
    for name, value in _names(model, _groups(stated.xreplace(canonical))).items():
        unknowns = (x for x in value.free_symbols if x in model.owners and not model.owners[x].is_fixed)
        if name not in subjects and not stated.has(name) and given.issuperset(unknowns):
            names[name] = value
    always = ranges.around(sp.Tuple(stated, *names.values()).free_symbols)
    return _Wording(names, canonical, always.given(*conditions)), _with_signs(always, names)


def in_own_names(answer: Answer) -> Answer:
    """An equal answer to print, in which the names are symbols."""
    stated = sp.Tuple(*formulas_of(answer), *answer.provisos)
    if not stated.has(Statistic):
        return answer
    model, question = answer.find.model, answer.find.question
    wording, known = _wording(stated, answer.find, answer.facts.conditions)
    is_arranged = isinstance(question, Query) and question.ask.record.is_arranged

    def said_of(value: sp.Expr) -> sp.Expr:
        named = wording.formula(value)
        return named if is_arranged else with_gathered_sums(named)

    found = rewritten_answer(answer, cache(said_of), wording.facts)
    said = dict.fromkeys(part for one in answer.provisos for part in wording.proviso(one, known))
    on_symbols = [one for one in said if one.free_symbols <= set(model.symbols)]
    on_data = [one for one in said if one not in on_symbols]
    return replace(found, provisos=(*known.irredundant(on_symbols), *on_data))


def _canonical(value: sp.Expr, ranges: VariableRanges) -> sp.Expr:
    """In the canonical statistics if it can be, which those of a full conditional are not."""
    with suppress(ExactBayesError):
        return in_statistics(value, ranges)
    return value


def _groups(stated: sp.Basic) -> tuple[sp.Expr, ...]:
    """The single groups that its statistics summarize."""
    draws = (draw for each in stated.atoms(Statistic) for draw in each.definition.atoms(GroupElement))
    return in_fixed_order({draw.group for draw in draws if not draw.group.has(GROUP_INDEX, SLICE_INDEX)})


@lru_cache(maxsize=16)
def _names(model: Model, groups: tuple[sp.Expr, ...]) -> Equations:
    """What each name of a statistic stands for. One with an index, as `ybar[j]`, is taken at each of the groups."""
    ranges, meanings = ranges_of(model, assumed(model)), {}
    for variable in (one for one in model.variables if one.defined and len(one.symbols) == 1):
        name = variable.symbols[0]
        if variable.index is None:
            meanings[name] = name
        elif variable.group is None and (formula := formula_of(variable)) is not None:
            meanings |= {element_symbol(name, j): formula.xreplace({variable.index: j}) for j in groups}
    values = {name: _canonical(meaning, ranges) for name, meaning in meanings.items()}
    return {
        name: _simplest(value, ranges.around(value.free_symbols))
        for name, value in values.items()
        if isinstance(value, sp.Expr) and value.has(Statistic)
    }


def _simplest(value: sp.Expr, facts: Facts) -> sp.Expr:
    return reduced(value) if value.is_rational_function() else tidy(value, facts)


def _with_signs(facts: Facts, names: Equations) -> Facts:
    """The facts, with the sign that they give each name."""
    signed = [
        name > 0 if facts.positive(value) else name >= 0 for name, value in names.items() if facts.nonnegative(value)
    ]
    return facts.given(*signed)


class _Wording:
    def __init__(self, names: Equations, canonical: Equations, facts: Facts) -> None:
        self.facts = _with_signs(facts, names)
        self.solutions: Equations = {}
        """Statistics in terms of names."""
        self.names = {name: value for name, value in names.items() if self._has_value(value)}
        for name, value in self.names.items():
            value = _simplest(value.xreplace(self.solutions), self.facts)
            unnamed = sorted(in_fixed_order(value.atoms(Statistic)), key=printed_size, reverse=True)
            for step in self._solved(name, value, unnamed):
                self.solutions = {old: formula.xreplace(step) for old, formula in self.solutions.items()} | step
                break
        for statistic, value in canonical.items():
            if statistic not in self.solutions and not (value := value.xreplace(self.solutions)).has(Statistic):
                self.solutions[statistic] = _simplest(value, self.facts)
        translated = (
            one.xreplace(self.solutions) for one in facts.conditions if one.is_Relational and one.has(Statistic)
        )
        self.facts = self.facts.given(*translated)

    def _has_value(self, value: sp.Expr) -> bool:
        """Whether no data make it divide by 0. A count such as n - 1 is taken on trust, as whoever named it did."""
        divisors = (power.base for power in value.atoms(sp.Pow) if power.exp.is_negative)
        counts = set().union(*(each.definition.high.free_symbols for each in value.atoms(Statistic)))
        return all(base.free_symbols <= counts or self.facts.nonzero(base) for base in divisors)

    def _solved(self, name: sp.Symbol, value: sp.Expr, unknowns: list[sp.Symbol]) -> Iterator[Equations]:
        """The equation `name = value`, solved for each of these for which that is safe."""
        for unknown in unknowns:
            solution = _inverted(value, name, unknown, self.facts)
            if solution is not None and self._has_value(solution + value):
                yield {unknown: solution}

    def formula(self, value: sp.Expr) -> sp.Expr:
        if not value.has(Statistic) or value.has(sp.Integral, sp.Sum) or size(value) > _LONGEST_RESTATED:
            return value.xreplace({old: new for old, new in self.solutions.items() if new.is_Symbol})
        plain = {old: new for old, new in self.solutions.items() if not new.has(sp.Add)}
        tried = [(self._put(value, solutions), solutions) for solutions in (plain, self.solutions)]
        value, used = min(tried, key=lambda way: _cost(way[0]))
        for name, meaning in self.names.items():
            meaning = _simplest(meaning.xreplace(used), self.facts)
            if meaning == name:
                continue
            shared = in_fixed_order(meaning.free_symbols & value.free_symbols)
            for step in self._solved(name, meaning, [x for x in shared if isinstance(x, Statistic) or x in self.names]):
                if _cost(shorter := self._put(value, step)) < _cost(value):
                    value, used = shorter, {old: new.xreplace(step) for old, new in used.items()} | step
                    break
            else:
                value = self._divided(value, name, meaning)
        return value

    def _divided(self, value: sp.Expr, name: sp.Symbol, meaning: sp.Expr) -> sp.Expr:
        """With a name for a product, as n x̄(1 - x̄), where all of that product is a factor or a divisor."""
        if not (meaning.is_Mul and meaning.free_symbols <= value.free_symbols and self.facts.positive(name)):
            return value
        return min(value, *(reduced(value * (name / meaning) ** side) for side in (1, -1)), key=_cost)

    def _put(self, value: sp.Expr, solutions: Equations) -> sp.Expr:
        found = value.xreplace(solutions)
        is_renamed = all(new.is_Symbol for old, new in solutions.items() if value.has(old))
        if is_renamed:
            return found
        found = tidy(found, self.facts)
        is_multiple = found.is_Add and any(all(term.has(name) for term in found.args) for name in self.names)
        # (n - 2)s²/2 reads better than ns²/2 - s², though it is a little longer.
        return reduced(found) if is_multiple and size(reduced(found)) <= size(found) + 3 else found

    def proviso(self, condition: Boolean, facts: Facts) -> tuple[Boolean, ...]:
        """Conditions that say the same under these facts, which do not hold it."""
        if not condition.has(Statistic) or not isinstance(condition, sp.Gt | sp.Lt):
            return (condition.xreplace({old: new for old, new in self.solutions.items() if new.is_Symbol}),)
        gap = condition.gts - condition.lts
        said = with_gathered_sums(self.formula(gap))
        factors = [factor for factor in sp.Mul.make_args(said) if not facts.positive(factor)]
        # A product of factors that are never negative is above 0 just where each is not 0.
        signed = [_never_negative(factor, facts) for factor in factors]
        if None not in signed and facts.nonnegative(said):
            return provisos(facts, signed) or (condition,)
        return (provisos(facts, [said]) if said != gap else None) or (condition,)


def _never_negative(factor: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The factor's base or its opposite, whichever is never negative."""
    value = factor.base if factor.is_Pow and factor.exp.is_Rational else factor
    return next((way for way in (value, -value) if facts.nonnegative(way)), None)


def _cost(value: sp.Expr) -> tuple[int, float]:
    return len(value.atoms(Statistic)), printed_size(value)


def _inverted(value: sp.Expr, result: sp.Expr, unknown: sp.Symbol, facts: Facts) -> sp.Expr | None:
    """The unknown at which the value is the result, if only steps that are one to one lie between them."""
    if facts.nonnegative(unknown) and (straight := line(value.xreplace({unknown**2: (square := fresh())}), square)):
        root = sp.sqrt((result - straight[1]) / straight[0])
        return None if root.has(unknown) else root
    while not (straight := line(value, unknown)):
        rest, varying = value.as_independent(unknown, as_Add=value.is_Add)
        if varying != value:
            result, value = result - rest if value.is_Add else result / rest, varying
        elif isinstance(value, sp.exp | sp.log):
            result, value = value.inverse()(result), value.args[0]
        elif value.is_Pow and value.exp.is_Rational and abs(value.exp.p) == 1:
            result, value = result ** (1 / value.exp), value.base
        else:
            return None
    return (result - straight[1]) / straight[0] if straight[0] != 0 else None
