"""A linear-Gaussian part of a network, solved by exact linear algebra.

The exponent of its density is a quadratic form. Completing the squares once gives the total weight, from the least
value and the determinant, and the normal law of each linear form that the rest of the network uses. For a random walk
with noisy readings, that is the work of a Kalman smoother; for a regression, of least squares.

The numbers are rational functions of the part's parameters, such as a common variance v, and of assumed symbols. What
is left then holds v, and the rules integrate that out as they would for a single mean.
"""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sympy as sp
from flint import fmpq
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.algebra.linear_forms import LinearForm
from exactbayes.calculus.algebra.matrix_entries import nested
from exactbayes.calculus.algebra.quadratic_forms import CompletedSquares, Number, QuadraticForm, regressions
from exactbayes.calculus.algebra.rational_functions import Field
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.integration.kernel import positive_power
from exactbayes.calculus.integration.task import provisos
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.blocks.block_records import SolvedNormals
from exactbayes.inference.elimination.blocks.interface import Coefficients, Interface
from exactbayes.inference.elimination.blocks.normal_residuals import NormalPart, Residual
from exactbayes.inference.elimination.blocks.row_sums import RowSums, Value, column_values, row_sums
from exactbayes.inference.elimination.records import SolvedBlock
from exactbayes.inference.elimination.shorthand import abbreviated
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.grounding.network import DrawNode, node_of
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.evaluation import balanced, symbolic
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Law, Named, Point

_MOST_CHAINED_LAWS = 3
_ANY_SIGN = NEGATIVE | ZERO | POSITIVE


class JointMoments(NamedTuple):
    """Of some linear forms, given the parameters. Their covariances are the first `variance` times the `ratios`."""

    means: sp.Tuple
    variance: sp.Expr
    ratios: sp.Tuple
    provisos: tuple[Boolean, ...]


class NormalBlock:
    """Each method raises `Unsupported` where the part is better left to the rules."""

    def __init__(self, part: NormalPart, ranges: VariableRanges) -> None:
        self.part, self.ranges = part, ranges
        self.variables = dict.fromkeys(part.variables)
        self.squared: list[tuple[DrawNode, Residual, RowSums]] = []
        self.definitions: list[Coefficients] = []
        for node, residuals in part.nodes.items():
            for residual in residuals:
                if residual.scale is None:
                    self.definitions.append(_at_row(residual, node))
                else:
                    self.squared.append((node, residual, row_sums(residual, node, ranges)))
        self.solutions: dict[sp.Symbol, LinearForm] = {}
        """Of the variables that equations fix, in terms of those that were free at the time."""
        self.jacobians: list[Number] = []

    def solved(self, interface: Interface) -> SolvedBlock:
        forms, squares = self._completed(interface)
        weights, needed = self._weights(squares, len(self.part.equations))
        laws = self._laws(list(interface.forms), forms, squares)
        parameters, pivots = in_fixed_order(self.part.parameters), self._short_pivots(squares)
        free = tuple(x for x in self.variables if x not in self.solutions)
        own = (tuple(self.variables), weights, laws, needed, parameters)
        return SolvedNormals("normal", *own, pivots=pivots, free=free, exponent=self._written_exponent)

    def _short_pivots(self, squares: CompletedSquares) -> tuple[sp.Expr, ...]:
        """The sums of two or three terms among the pivots' factors, by which a weighted mean is set out."""
        pivots = (square.pivot for square in squares.squares if not isinstance(square.pivot, fmpq))
        factors = (base for pivot in pivots if len(pivot.top) <= 3 for base, _ in self.field.factors(pivot)[1])
        return tuple(dict.fromkeys(base for base in factors if base.is_Add))

    def moments(self, interface: Interface) -> JointMoments:
        forms, squares = self._completed(interface)
        means, covariances = squares.moments(forms)
        if not all(variance for _, variance in regressions(covariances)):
            raise Unsupported("some form is a function of the others")
        expression, first = self.field.expression, covariances[0][0]
        ratios = nested([[expression(entry / first) for entry in row] for row in covariances])
        needed = self._weights(squares, len(self.part.equations))[1]
        return JointMoments(sp.Tuple(*map(expression, means)), expression(first), ratios, needed)

    def _completed(self, interface: Interface) -> tuple[list[LinearForm], CompletedSquares]:
        """The forms of the interface in the variables that are free, and the exponent as squares in those."""
        self.field = Field(*self._formulas(interface))
        self._solve_equations()
        forms = [self._resolved(self._linear(form)) for form in interface.forms.values()]
        _check_rank(forms)
        squares = self._exponent().completed()
        if squares is None:
            raise Unsupported("the data leave a flat prior improper")
        return forms, squares

    # Numbers.

    def _formulas(self, interface: Interface) -> Iterable[sp.Expr]:
        """All that may turn up as a number."""
        found: dict[sp.Expr, None] = {}
        readings = {self._key(node, residual): (node, residual) for node, residual, _ in self.squared}
        for node, residual in readings.values():
            found[_scale(node, residual)] = None
            found |= {c.xreplace(node.names): None for form in residual.forms for c in form.values()}
        for _, _, sums in self.squared:
            values = (sums.spreads, *(value for line in sums.products for value in line))
            found |= {value: None for value in values if isinstance(value, sp.Expr)}
        for form in (*self.definitions, *self.part.equations.values(), *interface.forms.values()):
            found |= dict.fromkeys(form.values())
        return found

    def _key(self, node: DrawNode, residual: Residual) -> tuple[object, ...]:
        """Equal for the nodes whose residuals have the same coefficients."""
        if not self.part.parameters:
            return (residual,)
        return residual, *(pair for pair in node.names.items() if pair[1] in self.part.parameters)

    def _number(self, value: Value) -> Number:
        return self.field.of(value) if isinstance(value, sp.Expr) else value

    def _linear(self, form: Mapping[sp.Expr, sp.Expr]) -> LinearForm:
        terms = {x: self.field.of(coefficient) for x, coefficient in form.items() if x != 1 and coefficient != 0}
        return LinearForm(terms, self.field.of(form.get(sp.S.One, sp.S.Zero)))

    # Equations.

    def _solve_equations(self) -> None:
        """Solve each definition and observed equation for one variable."""
        forms = [*self.definitions, *self.part.equations.values()]
        uses = Counter(x for form in forms for x in form)
        positions = {x: position for position, x in enumerate(self.variables)}
        for form in forms:
            linear = self._resolved(self._linear(form))
            options = [x for x, coefficient in linear.terms.items() if isinstance(coefficient, fmpq)]
            if not options:
                raise Unsupported("an equation may follow from the others")
            # A variable that no other equation holds, such as a noise term, keeps the matrix sparse.
            x = min(options, key=lambda x: (uses[x], -positions[x]))
            coefficient = linear.terms.pop(x)
            self.solutions[x] = linear.scaled(-1 / coefficient)
            self.jacobians.append(coefficient**2)
        for x in reversed(self.solutions):
            self.solutions[x] = self._resolved(self.solutions[x])

    def _resolved(self, form: LinearForm) -> LinearForm:
        """In the variables that are still free."""
        while fixed := [x for x in form.terms if x in self.solutions]:
            known = form
            form = LinearForm({x: c for x, c in known.terms.items() if x not in self.solutions}, known.constant)
            for x in fixed:
                form = form.plus(known.terms[x], self.solutions[x])
        return form

    # The total weight.

    def _exponent(self) -> QuadraticForm:
        """The sum of each squared residual over its variance."""
        exponent = QuadraticForm(x for x in self.variables if x not in self.solutions)
        for forms, weights in self._exponent_terms():
            exponent.add(forms, weights)
        return exponent

    def _written_exponent(self) -> list[sp.Expr]:
        expression, terms = self.field.expression, []
        for forms, weights in self._exponent_terms():
            sums = [
                sp.Add(expression(one.constant), *(expression(c) * x for x, c in one.terms.items())) for one in forms
            ]
            products = zip(itertools.product(sums, sums), itertools.chain(*weights), strict=True)
            terms.append(sp.Add(*(sp.Mul(expression(weight), *pair) for pair, weight in products)))
        return terms

    def _exponent_terms(self) -> Iterable[tuple[list[LinearForm], list[list[Number]]]]:
        """For each law, some linear forms and the weights of their products."""
        readings: dict[object, tuple[Number, list[LinearForm]]] = {}
        for node, residual, sums in self.squared:
            key = self._key(node, residual)
            if key not in readings:
                named = [{x: c.xreplace(node.names) for x, c in form.items()} for form in residual.forms]
                readings[key] = 1 / self.field.of(_scale(node, residual)), list(map(self._linear, named))
            precision, in_slots = readings[key]
            forms = [self._resolved(_renamed(form, node.names)) for form in in_slots]
            yield forms, [[precision * self._number(value) for value in line] for line in sums.products]

    def _weights(self, squares: CompletedSquares, equations: int) -> tuple[tuple[Weight, ...], tuple[Boolean, ...]]:
        """The factors of the total weight, and what it takes of the symbols to be finite."""
        counts: Counter[tuple[sp.Expr, bool]] = Counter()
        scales: dict[object, sp.Expr] = {}
        numbers, factors, order = [squares.determinant, *self.jacobians], [], equations
        for node, residual, sums in self.squared:
            key = self._key(node, residual)
            if key not in scales:
                scales[key] = _scale(node, residual)
            counts[scales[key], residual.is_observed] += sums.count
            numbers.append(self._number(sums.spreads))
            if residual.is_observed:
                factors.append(sums.jacobian)
                order += int(sums.count) if sp.S(sums.count).is_Integer else 1
        dimension = -len(squares.squares)
        for (scale, is_observed), count in counts.items():
            dimension += count
            if is_observed:
                factors.append(positive_power(scale, -sp.S(count) / 2, self.ranges.around(scale.free_symbols)))
            else:  # inside the determinant it cancels, so a draw that no datum depends on changes nothing
                numbers.append(self.field.of(scale) ** count)
        fixed, varying = self._apart(balanced(numbers, operator.mul))
        needed = self._provisos(fixed, varying)
        factors += [
            power(2 * sp.pi, -sp.S(dimension) / 2),
            self._abbreviated(fixed, POSITIVE) ** -sp.S.Half,
            positive_power(varying, -sp.S.Half, self.ranges.around(varying.free_symbols)),
            sp.exp(-self._formula(squares.least, POSITIVE | ZERO) / 2),
        ]
        region = Region(order=order, improper=frozenset((law, node.own) for node, law in self.part.flat.items()))
        factors += [law.density for node, law in self.part.flat.items() if all(x in self.variables for x in node.own)]
        factors = [part for factor in map(symbolic, factors) for part in sp.Mul.make_args(factor)]
        held = [factor for factor in factors if not self.part.parameters.isdisjoint(factor.free_symbols)]
        constant = Weight.of(sp.Mul(*(factor for factor in factors if factor not in held)), region=region)
        return (constant, Weight.of(sp.Mul(*held))) if held else (constant,), needed

    def _provisos(self, fixed: sp.Expr, varying: sp.Expr) -> tuple[Boolean, ...]:
        """That the determinant is above 0. Only a flat prior puts that in doubt."""
        if not self.part.flat:
            return ()
        facts = self.ranges.around(fixed.free_symbols | varying.free_symbols)
        needed = provisos(facts, [fixed]) if facts.positive(varying) else None
        if needed is None:
            raise Unsupported("the data may leave a flat prior improper")
        return needed

    # Back to formulas.

    def _apart(self, number: Number) -> tuple[sp.Expr, sp.Expr]:
        """A factor that is free of the parameters, and one that is above 0 wherever the number is."""
        constant, factors = self.field.factors(number)
        fixed: list[sp.Expr] = [constant]
        varying: list[sp.Expr] = []
        for base, times in factors:
            (fixed if self.part.parameters.isdisjoint(base.free_symbols) else varying).append(base**times)
        held, free = sp.Mul(*varying), sp.Mul(*fixed)
        facts = self.ranges.around(held.free_symbols | free.free_symbols)
        if facts.positive(held) or facts.positive(free):
            return free, held
        return (-free, -held) if facts.positive(-held) or facts.positive(-free) else (sp.S.One, free * held)

    def _abbreviated(self, value: sp.Expr, signs: int) -> sp.Expr:
        facts = self.ranges.around(value.free_symbols)
        hides_its_sign = facts.signs(value) & ~signs
        is_integrated = bool(self.part.parameters) and bool(self.part.flat or hides_its_sign) and value.has(sp.Add)
        return abbreviated(value, signs) if not value.free_symbols or hides_its_sign or is_integrated else value

    def _formula(self, number: Number, signs: int = _ANY_SIGN) -> sp.Expr:
        fixed, varying = self._apart(number)
        if not self.ranges.around(varying.free_symbols).positive(varying):
            return fixed * varying
        return self._abbreviated(fixed, signs) * varying

    def _laws(
        self, symbols: list[sp.Symbol], forms: list[LinearForm], squares: CompletedSquares
    ) -> tuple[DrawNode, ...]:
        """The law of each form, given those before it; or of all together, if they are many and all is rational."""
        numbers, covariances = squares.moments(forms)
        means, steps = list(map(self._formula, numbers)), regressions(covariances)
        if len(forms) > _MOST_CHAINED_LAWS and all(isinstance(variance, fmpq) and variance for _, variance in steps):
            cov = sp.Tuple(*(sp.Tuple(*map(self.field.expression, row)) for row in covariances))
            return (node_of(tuple(symbols), Named(FAMILIES["MultivariateNormal"], (sp.Tuple(*means), cov))),)
        away = [x - mean for x, mean in zip(symbols, means, strict=True)]
        nodes = []
        for place, (slopes, variance) in enumerate(steps):
            law: Law
            if variance:
                mean = means[place] + sp.Add(*map(sp.Mul, map(self._formula, slopes), away))
                law = Named(FAMILIES["Normal"], (mean, self._formula(variance, POSITIVE)))
            else:
                intercept = numbers[place] - sum(map(operator.mul, slopes, numbers))
                terms = map(sp.Mul, map(self.field.expression, slopes), symbols)
                law = Point(sp.Add(self.field.expression(intercept), *terms))
            nodes.append(node_of((symbols[place],), law))
        return tuple(nodes)


def _scale(node: DrawNode, residual: Residual) -> sp.Expr:
    assert residual.scale is not None
    return residual.scale.xreplace(node.names)


def _at_row(residual: Residual, node: DrawNode) -> Coefficients:
    """The residual of a definition."""
    total: Coefficients = {}
    for value, form in zip(column_values(residual, node), residual.forms, strict=True):
        for slot, coefficient in form.items():
            x = node.names.get(slot, slot)
            total[x] = total.get(x, sp.S.Zero) + value * coefficient.xreplace(node.names)
    return total


def _renamed(form: LinearForm, names: Mapping[sp.Symbol, sp.Symbol]) -> LinearForm:
    terms: dict[sp.Symbol, Number] = {}
    for slot, coefficient in form.terms.items():
        x = names.get(slot, slot)
        terms[x] = terms[x] + coefficient if x in terms else coefficient
    return LinearForm(terms, form.constant)


def _check_rank(forms: Iterable[LinearForm]) -> None:
    """Refuse forms that are independent for only some values of the symbols, as a x is unless a = 0."""
    pivots: dict[sp.Symbol, LinearForm] = {}
    for form in forms:
        for x, earlier in pivots.items():
            if x in form.terms:
                form = form.plus(-form.terms[x] / earlier.terms[x], earlier)
        pivot = next((x for x, coefficient in form.terms.items() if isinstance(coefficient, fmpq)), None)
        if pivot is not None:
            pivots[pivot] = form
        elif form.terms:
            raise Unsupported("a form may vanish")
