"""Sums over symbolic data in one form, so that two ways to write a sum are seen to be equal.

Each is split into sums of single products, with all that does not depend on the index taken out. So
`sum((x[1..n] - m)^2)` becomes Σx² - 2m Σx + n m². A draw that is 0 or 1 is its own square, and its own indicator.
"""

from __future__ import annotations

from itertools import product

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, fresh, indicator
from exactbayes.calculus.algebra.polynomials import factors_of
from exactbayes.derivation.dependency_graph import DependencyGraph
from exactbayes.elaborate.scope import BINARY, Scope
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.model.laws import Point
from exactbayes.model.matrices import MatrixDraw, MatrixSummary
from exactbayes.model.model import Model
from exactbayes.model.sequences import (
    Aggregate,
    Element,
    GroupElement,
    GroupSymbol,
    Statistic,
    Summary,
    symbol_of,
)


def defined(value: sp.Basic) -> sp.Basic:
    """With each statistic replaced by its definition, and each draw of a group under both its indices."""
    value = value.xreplace({statistic: defined(statistic.definition) for statistic in value.atoms(Statistic)})
    draws = (draw for draw in value.atoms(Element) if isinstance(draw.sequence, GroupSymbol))
    return value.xreplace({x: GroupElement(x.sequence.sequence, x.sequence.group, x.index) for x in draws})


class PlainSums:
    """For the sequences of one model."""

    def __init__(self, model: Model) -> None:
        self._graph, self._scope = DependencyGraph(model), Scope.of(model)

    def of(self, value: sp.Basic) -> sp.Basic:
        """The same value, with a symbol for each sum of single products, and for each single draw."""
        split = self._split(defined(value))
        single = (x for x in split.atoms(Element, GroupElement) if not x.has(sp.Dummy, sp.MatrixExpr))
        split = split.xreplace({draw: symbol_of(draw) for draw in single})
        letters = {x: sp.MatrixSymbol(str(x), *x.shape) for x in split.atoms(MatrixSummary, MatrixDraw)}
        return split.xreplace(letters | {total: Statistic(total) for total in split.atoms(Aggregate)})

    def _split(self, value: sp.Basic, is_inside: bool = False) -> sp.Basic:
        if is_inside and (definition := self._definition(value)) is not None:
            return self._split(definition, is_inside)
        if isinstance(value, MatrixSummary):
            return self._of_matrices(value.aggregate)
        if isinstance(value, Aggregate):
            return self._of_numbers(value)
        parts = [self._split(part, is_inside) for part in value.args]
        return value if parts == list(value.args) else value.func(*parts)

    def _definition(self, value: sp.Basic) -> sp.Expr | None:
        is_draw = isinstance(value, Element | GroupElement)
        owner = self._graph.model.owners.get(value.sequence if is_draw else value)
        if not (owner and owner.defined) or owner.starts or (owner.index is not None) != is_draw:
            return None
        law = self._graph.cases(value)[0].law
        return law.value if isinstance(law, Point) and law.value.has(Aggregate) else None

    def _of_numbers(self, summary: Aggregate) -> sp.Expr:
        index, low, high = fresh("k"), summary.low, summary.high
        body, size = self._split(summary.at(index), is_inside=True), high - low + 1

        def total(value: sp.Expr) -> sp.Expr:
            parts = []
            for term in sp.Add.make_args(expanded(self._factored(value, index))):
                factors = [self._once(factor) for factor in sp.Mul.make_args(term)]
                moving = sp.Mul(*(factor for factor in factors if index in factor.free_symbols))
                still = sp.Mul(*(factor for factor in factors if index not in factor.free_symbols))
                parts.append(still * (size if moving == 1 else Aggregate(Summary.SUM, moving, index, low, high)))
            return sp.Add(*parts)

        match summary.summary:
            case Summary.SUM:
                return total(body)
            case Summary.MEAN:
                return total(body) / size
            case Summary.VAR | Summary.SD:
                variance = (total(body**2) - total(body) ** 2 / size) / (size - 1)
                return variance if summary.summary is Summary.VAR else sp.sqrt(variance)
        return summary

    def _factored(self, value: sp.Expr, index: sp.Symbol) -> sp.Expr:
        """With each choice as a sum of indicators, and each divisor in its irreducible factors."""
        if index not in value.free_symbols:
            return value
        if value.is_Add or value.is_Mul:
            return value.func(*(self._factored(part, index) for part in value.args))
        if isinstance(value, Choice):
            condition, then, otherwise = value.args
            holds = self._indicator(condition)
            return holds * self._factored(then, index) + (1 - holds) * self._factored(otherwise, index)
        if not (value.is_Pow and value.exp.is_Integer):
            return value
        if value.exp > 0:
            return self._factored(value.base, index) ** value.exp
        if isinstance(value.base, Choice):
            condition, then, otherwise = value.base.args
            return self._factored(Choice(condition, then**value.exp, otherwise**value.exp), index)
        number, factors = factors_of(value.base)
        return sp.Mul(number**value.exp, *(factor ** (count * value.exp) for factor, count in factors))

    def _indicator(self, condition: sp.Basic) -> sp.Expr:
        if isinstance(condition, sp.Ne):
            return 1 - self._indicator(~condition)
        if isinstance(condition, sp.Eq) and self._scope.takes(condition.lhs) <= BINARY and condition.rhs in (0, 1):
            return condition.lhs if condition.rhs == 1 else 1 - condition.lhs
        return indicator(condition)

    def _once(self, factor: sp.Expr) -> sp.Expr:
        """A power of what is 0 or 1, as that itself."""
        base, exponent = factor.as_base_exp()
        return base if exponent.is_Integer and exponent > 0 and self._scope.takes(base) <= BINARY else factor

    def _of_matrices(self, summary: Aggregate) -> sp.MatrixExpr:
        index, low, high = fresh("k"), summary.low, summary.high
        size, terms = high - low + 1, []
        for number, word in _words(self._split(summary.at(index))):
            moving = [place for place, factor in enumerate(word) if index in factor.free_symbols]
            if index in number.free_symbols:
                terms.append(MatrixSummary(Aggregate(Summary.SUM, sp.MatMul(number, *word), index, low, high)))
            elif not moving:
                terms.append(sp.MatMul(number * size, *word))
            else:
                start, end = moving[0], moving[-1] + 1
                terms.append(sp.MatMul(number, *word[:start], _summed(word[start:end], index, low, high), *word[end:]))
        total = sp.MatAdd(*terms)
        return sp.MatMul(1 / size, total) if summary.summary is Summary.MEAN else total


def _summed(word: list[sp.MatrixExpr], index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.MatrixExpr:
    if len(word) == 1 and isinstance(word[0], sp.Transpose):
        return sp.Transpose(_summed([word[0].arg], index, low, high))
    return MatrixSummary(Aggregate(Summary.SUM, sp.MatMul(*word) if word[1:] else word[0], index, low, high))


def _words(matrix: sp.Expr) -> list[tuple[sp.Expr, list[sp.MatrixExpr]]]:
    """Its terms when it is multiplied out, each a number and a product of matrices."""
    if not matrix.is_Matrix:
        return [(matrix, [])]
    if isinstance(matrix, sp.MatAdd):
        return [term for part in matrix.args for term in _words(part)]
    if isinstance(matrix, sp.MatMul):
        choices = product(*map(_words, matrix.args))
        return [(sp.Mul(*(x for x, _ in terms)), [x for _, word in terms for x in word]) for terms in choices]
    if isinstance(matrix, sp.Transpose):
        return [(number, list(map(_mirrored, reversed(word)))) for number, word in _words(matrix.arg)]
    return [(sp.S.One, [matrix])]


def _mirrored(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    return matrix.arg if isinstance(matrix, sp.Transpose) else sp.Transpose(matrix)
