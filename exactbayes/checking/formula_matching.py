"""A claimed number or formula against a result: `correct` is proven, and `wrong` has a place where the two differ.

The two are compared on each cell of the support. If they are not equal, the claim is `rounded` when its decimals, each
moved by no more than its rounding, make them so, and cannot change it by much. So against 2/3, `4/6` is correct,
`0.667` and `1 - 0.333` are rounded, and `0.66` is wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product

import sympy as sp
from sympy.core.numbers import Infinity, NegativeInfinity

from exactbayes.calculus.algebra.nodes import Label, fresh
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import Comparison, compare
from exactbayes.checking.instances import has_structure
from exactbayes.checking.rounding import Box, Leeway, movable, order, rounds_to
from exactbayes.checking.structured_matching import structured_fit
from exactbayes.checking.swing import Swing
from exactbayes.checking.targets import Cell, Quantity
from exactbayes.checking.unrounding import Pair, are_numbers, can_be_exact, is_within_reach, points
from exactbayes.checking.verdict import CORRECT, ROUNDED, UNDECIDED, WRONG, Fit, Grade, Witness, worst
from exactbayes.cutoffs import NO_VALUE_WITNESSES, SWING_SAMPLE_PARTS
from exactbayes.errors import Undefined, UndefinedName
from exactbayes.language.answers.claims import Amount, Claim, Numeral, Several, value_of
from exactbayes.model.questions import Find, Query

_PROBED_CELLS = 3  # rows of a long table, which show up most wrong formulas
UNSTEADY = "its rounded decimals could change it by more than 5%, so they need more digits"
_NOT_IN_PROPORTION = "its ratio to the answer is not constant"
_NO_VALUE = Fit(Grade.WRONG, reason="it has no real value at some possible points")
Formulas = Callable[[Cell], Amount]
"""What is claimed on each part of the support."""
Rows = Sequence[tuple[Cell, Amount]]


@dataclass(frozen=True)
class FormulaMatcher:
    find: Find
    stated: Container[sp.Rational]
    """The problem's own numbers, which are never rounded steps."""
    leeway: Leeway = field(default_factory=Leeway)

    def amount(self, claim: Amount, target: Quantity, proportional: bool = False) -> Fit:
        if target.value is not None and (claim.value.has(Query) or target.value.has(Query)):
            return self._identity(claim.value, target.value)
        if len(target.variables) == len(target.cells) == 1 and target.cells[0].formula == 1 and target.cells[0].at:
            certain = self.entry(claim, target.cells[0].at[0][1], target.facts)
            if certain.grade.passes:
                return certain
        return self.formulas(lambda _: claim, target, proportional)

    def entry(self, claim: Claim, exact: sp.Basic, facts: Facts, name: str = "", is_chance: bool = False) -> Fit:
        """How one entry of a list or a distribution fits. `name` is what a witness calls it."""
        value = value_of(claim)
        if value is not None and any(isinstance(side, sp.MatrixExpr) for side in (value, exact)):
            found = self._exact_fit(value, Cell(exact, facts))
        elif isinstance(exact, sp.Tuple) or not isinstance(claim, Amount):
            if not (isinstance(exact, sp.Tuple) and isinstance(claim, Several) and len(claim.items) == len(exact)):
                return Fit(Grade.WRONG, reason="it has the wrong number of parts")
            names = (_part_of(name, place) for place in range(1, len(exact) + 1))
            parts = zip(claim.items, exact, names, strict=True)
            return worst(self.entry(item, part, facts, own, is_chance) for item, part, own in parts)
        else:
            found = self.amount(claim, Quantity.of(exact, facts, is_chance))
        return replace(found, witness=replace(found.witness, entry=name)) if found.witness else found

    def formulas(self, claimed: Formulas, target: Quantity, proportional: bool = False) -> Fit:
        if not target.cells:
            return WRONG
        if len(target.cells) > 4 * _PROBED_CELLS:
            probe = self.formulas(claimed, replace(target, cells=target.cells[:_PROBED_CELLS]), proportional)
            if probe.grade is Grade.WRONG:
                return probe
        try:
            rows = [(cell, _inside(claimed(cell), cell)) for cell in target.cells]
        except (UndefinedName, Undefined, TypeError):
            return _NO_VALUE
        if proportional:
            if (positive := _is_positive(rows, target.variables)) is False:
                return Fit(Grade.WRONG, reason="it is not a positive multiple of the answer")
            rows = _relative(rows, target.variables)
        elif self._is_rounded_quadrature(rows, target.is_chance):
            return ROUNDED
        found = worst(self._exact_fit(amount.value, cell) for cell, amount in rows)
        if proportional and found.grade is Grade.WRONG:
            found = Fit(Grade.WRONG, reason=_NOT_IN_PROPORTION)
        if found is not CORRECT and self._may_be_rounded(rows, target.is_chance):
            is_steady = partial(self._is_steady, claimed, target, proportional)
            found = self._rounded(rows, found, is_steady)
        return UNDECIDED if proportional and found.grade.passes and not positive else found

    def _exact_fit(self, value: sp.Expr, cell: Cell) -> Fit:
        if value == cell.formula or not has_structure(sp.Tuple(value, cell.formula)):
            return _plain_fit(value, cell)
        return structured_fit(_aligned(value, cell.formula, cell.facts), cell, self.find.model, _plain_fit)

    def _is_rounded_quadrature(self, rows: Rows, is_chance: bool) -> bool:
        """Whether it is a number with no closed form, rounded. Proving it inexact too would only take more digits."""
        (cell, first), *others = rows
        if others or not first.lone or cell.formula.free_symbols or not cell.formula.has(sp.Integral, sp.Sum):
            return False
        return self._may_be_rounded(rows, is_chance) and bool(rounds_to(first, cell.formula, self.leeway))

    def _may_be_rounded(self, rows: Rows, is_chance: bool) -> bool:
        cell, first = rows[0]
        sides = (side for cell, amount in rows for side in (cell.formula, amount.value))
        if not first.figures or any(
            isinstance(side, Label | Infinity | NegativeInfinity) or side.has(sp.MatrixExpr) for side in sides
        ):
            return False
        if self.leeway.to_certainty or not is_chance or (self.leeway.swing is None and not first.lone):
            return True
        return not _is_too_certain(first.value, cell.formula)

    def _rounded(self, rows: Rows, inexact: Fit, is_steady: Callable[[], bool | None]) -> Fit:
        """How the rows fit once their decimals may move. `inexact` is how they fit as typed."""
        cell, first = rows[0]
        if first.lone and len(rows) == 1 and not cell.formula.free_symbols:
            return _graded(rounds_to(first, cell.formula, self.leeway), inexact)
        images, box = self._movable(first.figures, first.lone)
        pairs = [Pair(amount.template.xreplace(images), cell.formula, cell.facts) for cell, amount in rows if box]
        box = tuple(side for side in box if any(pair.template.has(side[0]) for pair in pairs))
        rounded = is_within_reach(pairs, box) if box else False
        if rounded is False:
            return inexact
        steady = first.lone or is_steady()
        if steady is False:
            return replace(inexact, reason=UNSTEADY)
        if not are_numbers(pairs, box):
            rounded = can_be_exact(pairs, box)
        return _graded(rounded and steady, inexact)

    def _movable(self, figures: Sequence[Numeral], lone: bool = False) -> tuple[dict[sp.Symbol, sp.Expr], Box]:
        if lone:
            return movable(figures, (), self.leeway.alone)
        return movable(figures, self.stated, self.leeway.in_expression)

    def _is_steady(self, claimed: Formulas, target: Quantity, proportional: bool) -> bool | None:
        if self.leeway.swing is None:
            return True
        figures = claimed(target.cells[0]).figures
        templates, samples = [], []
        for cell in target.cells[:: max(len(target.cells) // SWING_SAMPLE_PARTS, 1)]:
            template = claimed(cell).template
            if proportional:
                template = template.as_independent(*target.variables, as_Add=False)[1]
            pair = Pair(cell.of(template), cell.formula, cell.facts)
            templates.append(template)
            samples += [pair.template.xreplace(point) for point in points(pair, {x.symbol for x in figures})]
        return self.keeps_still(figures, templates, samples)

    def keeps_still(
        self, figures: Sequence[Numeral], templates: Sequence[sp.Basic], samples: Sequence[sp.Expr] = ()
    ) -> bool | None:
        """Whether the figures, moved as far as their rounding lets them, change these by no more than is allowed."""
        if self.leeway.swing is None:
            return True
        images, box = self._movable(figures)
        typed = {figure.symbol: figure.value for figure in figures}
        return Swing(box, typed, self.leeway.swing).allows(
            [template.xreplace(images) for template in templates], [sample.xreplace(images) for sample in samples]
        )

    def _identity(self, claimed: sp.Expr, expected: sp.Expr) -> Fit:
        from exactbayes.inference.events.identities import identity  # most answers hold no open probabilities

        try:
            found = identity(self.find.model, self.find.observations, expected, claimed)
        except Undefined:
            return Fit(Grade.WRONG, reason="it divides by zero, or is given what cannot happen")
        if example := found.counterexample:
            return Fit(Grade.WRONG, Witness(example.right, example.left, point=example.symbols, chances=example.atoms))
        return CORRECT if found.holds else UNDECIDED


def _part_of(name: str, place: int) -> str:
    """What a witness calls one item of a list that has a name."""
    if name.endswith("]"):
        return f"{name[:-1]}, {place}]"
    return f"{name}[{place}]" if name else ""


def _graded(is_rounded: bool | None, inexact: Fit) -> Fit:
    if is_rounded is None:
        return UNDECIDED
    return ROUNDED if is_rounded else inexact


def _is_too_certain(claimed: sp.Expr, exact: sp.Expr) -> bool:
    """Whether a probability has been rounded to 0 or 1, or past them."""
    if claimed.free_symbols or exact.free_symbols:
        return False
    ends = ((sp.S.Zero, (-1, 0)), (sp.S.One, (0, 1)))
    return any(order(claimed, end) in beyond and order(exact, end) not in beyond for end, beyond in ends)


def _inside(amount: Amount, cell: Cell) -> Amount:
    return replace(amount, value=cell.of(amount.value), template=cell.of(amount.template)) if cell.at else amount


def _plain_fit(value: sp.Expr, cell: Cell) -> Fit:
    expected = cell.formula
    if value.is_Rational and expected.is_Rational:
        return CORRECT if value == expected else Fit(Grade.WRONG, Witness(value, expected, point=cell.at))
    value = _aligned(value, expected, cell.facts)
    if value == expected:
        return CORRECT
    if value.has(sp.nan, sp.zoo, sp.I):
        return _NO_VALUE
    if isinstance(value, Label) or isinstance(expected, Label):
        found = Comparison(None if value.free_symbols or expected.free_symbols else False)
    elif not (value.free_symbols or expected.free_symbols) and order(value, expected):
        found = Comparison(False)
    else:
        found = compare(value, expected, cell.facts)
    if found.equal is False:
        point = {x: at for x, at in (found.witness or {}).items() if value.has(x) or expected.has(x)}
        shown = (*((x, at.xreplace(point)) for x, at in cell.at), *point.items())
        return Fit(Grade.WRONG, Witness(value.xreplace(point), expected.xreplace(point), point=shown))
    if found.equal:
        return CORRECT
    points = islice(cell.facts.witnesses(value.free_symbols), NO_VALUE_WITNESSES) if value.free_symbols else ()
    return _NO_VALUE if any(value.xreplace(point).has(sp.I) for point in points) else UNDECIDED


def _aligned(value: sp.Expr, expected: sp.Expr, facts: Facts) -> sp.Expr:
    """The value, with each integral or sum that equals one of the answer's term by term written as that one is."""
    kinds = (sp.Integral, sp.Sum, sp.Product)
    same = {}
    for total, other in product(value.atoms(*kinds), sorted(expected.atoms(*kinds), key=sp.default_sort_key)):
        renamed = total.xreplace(dict(zip(total.variables, other.variables, strict=False)))
        if renamed.func is other.func and renamed.limits == other.limits:
            spans = ((x, Span(low, high, other.func is not sp.Integral)) for x, low, high in other.limits)
            if renamed == other or compare(renamed.function, other.function, facts.within_all(spans)).equal:
                same[total] = other
    return value.xreplace(same)


def _is_positive(rows: Rows, variables: tuple[sp.Symbol, ...]) -> bool | None:
    """Whether the claim's ratio to the answer is above 0, given that the variables do not change it."""
    cell, amount = next((row for row in rows if row[0].formula != 0), rows[0])
    factors = (factor for factor in sp.Mul.make_args(amount.value) if not _is_above_zero(factor, cell.facts))
    if cell.facts.positive(rest := sp.Mul(*factors)):
        return True
    if rest.has(sp.MatrixExpr) or cell.formula.has(sp.MatrixExpr):
        return None
    for point in cell.facts.witnesses(rest.free_symbols | cell.formula.free_symbols):
        sides = rest.xreplace(point), cell.formula.xreplace(point)
        if not any(side.has(sp.nan, sp.zoo, sp.I) for side in sides) and order(sides[1], sp.S.Zero) == 1:
            if (sign := order(sides[0], sp.S.Zero)) in (0, -1):
                return False
            if sign and (rest.free_symbols | cell.formula.free_symbols) <= set(variables):
                return True
    pinned = {x: at for x, at in (cell.facts.witness() or {}).items() if x in variables}
    is_anywhere = all(c.xreplace(pinned) is sp.true for c in cell.facts.conditions if c.free_symbols & set(variables))
    return (is_anywhere and cell.facts.positive(rest.xreplace(pinned))) or None


def _is_above_zero(factor: sp.Expr, facts: Facts) -> bool:
    """A power that need not be whole is positive wherever a density that holds it has a value."""
    if factor.has(sp.MatrixExpr):
        return isinstance(factor, sp.exp) or bool(factor.is_Pow and not factor.exp.is_Integer)
    return facts.positive(factor)


def _relative(rows: Rows, variables: tuple[sp.Symbol, ...]) -> list[tuple[Cell, Amount]]:
    """Each side divided by its own value at a second point, which leaves no constant."""
    base, amount = next((row for row in rows if row[0].formula != 0), rows[0])
    other = {x: sp.MatrixSymbol(f"{x}'", *x.shape) if x.is_Matrix else fresh(x.name) for x in variables}
    there = tuple(c.xreplace(other) for c in base.facts.conditions if c.free_symbols & set(variables))
    exact, value, template = (side.xreplace(other) for side in (base.formula, amount.value, amount.template))
    return [
        (
            replace(cell, formula=cell.formula / exact, facts=cell.facts.given(*there)),
            Amount(claimed.value / value, claimed.template / template, claimed.figures),
        )
        for cell, claimed in rows
    ]
