"""An answer in symbols and symbolic data, at some numbers."""

import sympy as sp

from exactbayes.calculus.simplify.plain import plain
from exactbayes.model.sequences import Aggregate, Element, Statistic, Summary


def at_numbers(value, point, data):
    """`point` gives each symbol its number by name, and `data` each sequence its list."""

    def filled(node):
        if isinstance(node, Statistic):
            return filled(node.definition)
        if isinstance(node, Aggregate):
            terms = [filled(node.at(sp.Integer(i))) for i in range(filled(node.low), filled(node.high) + 1)]
            total = sp.Add(*terms)
            return {Summary.SUM: total, Summary.MEAN: total / len(terms), Summary.PRODUCT: sp.Mul(*terms)}[node.summary]
        if isinstance(node, Element):
            return sp.sympify(data[node.sequence.name][filled(node.index) - 1])
        if node.is_Symbol:
            return sp.sympify(point[node.name])
        return node.func(*map(filled, node.args)) if node.args else node

    return plain(filled(value))
