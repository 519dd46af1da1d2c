"""Any formula of a worked solution at one point, where each symbol, draw and matrix has an arbitrary small value.

Sums over data are added up, matrices multiplied by numpy, and integrals and derivatives taken numerically.
"""

import math
import warnings
from functools import reduce
from zlib import crc32

import numpy as np
import sympy as sp
from scipy import integrate
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity, as_expression
from exactbayes.calculus.algebra.nodes import Choice, Data, Implicit, Item, Label, Whole
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.simplify.plain import plain
from exactbayes.derivation import written as w
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.model.laws import Fixed, Named, Point
from exactbayes.model.matrices import KnownEntry, MatrixDraw, MatrixSummary
from exactbayes.model.model import ObservedSample, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, GroupElement, GroupSymbol, Statistic, element_symbol

SUMMARIES = {
    "sum": sum,
    "product": math.prod,
    "mean": lambda terms: sum(terms) / len(terms),
    "var": lambda terms: np.var(terms, ddof=1),
    "sd": lambda terms: np.std(terms, ddof=1),
    "min": min,
    "max": max,
}
OF_ONE = {sp.exp: math.exp, sp.log: math.log, sp.Transpose: np.transpose, sp.Inverse: np.linalg.inv}
OF_ONE |= {sp.Trace: np.trace, sp.Determinant: np.linalg.det}


class Unknowable(Exception):
    """A side has no one value to compare: it holds dots, a label, an improper prior or an open probability."""


class AnyPoint:
    """`given` fixes values by name. The variables called `moved` take other values than they otherwise would.

    `asked` gives the formula for a question.
    """

    def __init__(self, find, asked, given=(), moved=()):
        self.model, self.asked, self.moved = find.model, asked, set(moved)
        self.given = {name: np.array(x, float) if isinstance(x, list) else x for name, x in dict(given).items()}
        self.wholes = {whole.args[0] for one in self.model.assumptions for whole in one.holds.atoms(Whole)}
        self.owners = {x.name.partition("[")[0]: owner for x, owner in self.model.owners.items()}
        events = sp.Tuple(*(seen.event for seen in find.observations if isinstance(seen, Seen)))
        self.summarized = {x.sequence.name for run in events.atoms(Aggregate) for x in run.atoms(Element)}
        for seen in find.observations:
            if isinstance(seen, ObservedSample) and seen.first.is_Integer:
                for x, column in zip(seen.symbols, seen.columns, strict=True):
                    x = x if seen.group is None else GroupSymbol(x, seen.group)
                    self.given |= {element_symbol(x, seen.first + k).name: one for k, one in enumerate(column)}
            elif isinstance(seen, Seen):
                for part in clauses(seen.event):
                    if isinstance(part, sp.Eq) and isinstance(part.lhs, sp.Symbol | Element) and part.lhs != part.rhs:
                        self.given.setdefault(str(part.lhs), part.rhs)

    def __call__(self, value):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                return self.at(value, {})
            except (ArithmeticError, TypeError, ValueError, IndexError, Warning):
                raise Unknowable from None

    def source(self, name):
        is_moved = name in self.moved or name.partition("[")[0] in self.moved
        return np.random.default_rng([crc32(name.encode()), is_moved])

    def number(self, name, bound, indices=()):
        if name in bound:
            return bound[name]
        if name in self.given:
            return self.at(self.given[name], bound) if isinstance(self.given[name], sp.Basic) else self.given[name]
        owner, source = self.owners.get(name.partition("[")[0]), self.source(name)
        law = owner.cases[0].law if owner else None
        if isinstance(law, Point) and len(owner.cases) == 1:
            own = [x for x in (owner.group, owner.index) if x is not None]
            if len(own) != len(indices):
                raise Unknowable
            return self.at(law.value, bound | {key(x): place for x, place in zip(own, indices, strict=True)})
        if any(x.name == name for x in self.wholes):
            return {"n": 5, "N": 7, "i": 1, "j": 2}.get(name, 2 if name in "pdk" else 3)
        if name.partition("[")[0] in self.summarized:
            raise Unknowable
        if isinstance(law, Named) and law.family.name == "Dirichlet":
            return self.share(name, owner, bound)
        if isinstance(law, Named) and law.family.name == "Categorical":
            return int(source.integers(1, 3))
        if isinstance(law, Named) and law.family.is_indicator:
            return int(source.integers(2))
        if (isinstance(law, Named) and law.family.counts) or (isinstance(law, Fixed) and law.span.integer):
            return int(source.integers(1, 3)) + isinstance(law, Fixed)
        return source.uniform(0.2, 0.8) + 6 * name.startswith("nu")  # a Wishart needs its degrees of freedom

    def share(self, name, owner, bound):
        names = [x.name for x in owner.symbols]
        if name not in names[:-1]:
            return 1 - sum(self.number(x, bound) for x in names[:-1]) if name in names else self.source(name).random()
        return self.source(name).uniform(0.3, 1) / len(names)

    def matrix(self, name, shape, bound):
        rows, columns = (round(self.at(size, bound)) for size in shape)
        if name in self.given:
            return np.reshape(self.number(name, bound), (rows, columns))
        found = self.source(name).uniform(0.2, 1.8, (rows, columns))
        is_general = any(x.symbol.name == name and not x.is_positive_definite for x in self.model.matrices)
        return found if is_general or shape[0] != shape[1] else found @ found.T + np.eye(rows)

    def draw(self, value, bound):
        """Its name, and its indices."""
        sequence, indices = value.sequence, value.args[1:]
        if isinstance(sequence, GroupSymbol):
            sequence, indices = sequence.sequence, (sequence.group, *indices)
        places = [round(min(self.at(index, bound), 999)) for index in indices]
        is_next = indices[-1].is_Add and all(key(x) not in bound for x in indices[-1].free_symbols)
        return element_symbol(sequence, indices[-1] if is_next else ", ".join(map(str, places))).name, places

    def at(self, value, bound):
        def parts():
            return [self.at(part, bound) for part in value.args]

        match value:
            case Shorthand() | w.Slot():
                return self.at(value.value, bound)
            case sp.UnevaluatedExpr():
                return self.at(value.args[0], bound)
            case Statistic():
                return self.at(value.definition, bound)
            case KnownEntry():
                return self.at(value.entry, bound)
            case w.Elided() | w.Message() | Label() | w.DataLetter():
                raise Unknowable
            case Query() if any(key(x) in bound for x in value.atoms(sp.Dummy)):
                raise Unknowable
            case Query():
                return self.at(self.asked(value), bound)
            case Implicit():
                return float(balls.decimal(value, 12))
            case sp.Symbol():
                if value.is_Dummy and key(value) not in bound:
                    raise Unknowable
                return self.number(key(value), bound)
            case Element() | GroupElement():
                if value.sequence.name.partition("[")[0] not in self.owners:  # only a sentence has explained it
                    raise Unknowable
                name, places = self.draw(value, bound)
                return self.number(name, bound, places)
            case Item():
                items, place = value.args[0], round(self.at(value.args[1], bound)) - 1
                return self.at((items.values if isinstance(items, Data) else items)[place], bound)
            case Aggregate() if value.summary in SUMMARIES:
                return SUMMARIES[value.summary](self.terms(value.body, value.index, value.low, value.high, bound))
            case w.Running():
                return self.running(value.sympy_kind, *value.args, bound)
            case sp.Integral() | sp.Sum() | sp.Product() if len(value.limits) == 1:
                return self.running(type(value), value.function, *value.limits[0], bound)
            case w.Between():
                body, x, low, high = value.args
                low, high = (self.at(body, bound | {self.name(x, bound): self.at(end, bound)}) for end in (low, high))
                return high - low
            case w.Rate() | w.Slope():
                body, x = value.args[:2]
                if len(value.args) > 2 or x.is_Matrix:
                    raise Unknowable
                low, high = (self.at(body, bound | {self.name(x, bound): self.at(x, bound) + h}) for h in (-1e-4, 1e-4))
                return (high - low) / 2e-4 / (self.at(body, bound) if isinstance(value, w.Slope) else 1)
            case Choice():
                return self.at(value.args[1 if self.at(value.args[0], bound) else 2], bound)
            case sp.Add() | w.Plus():
                return sum(parts())
            case sp.Mul() | w.Times():
                return reduce(
                    lambda left, right: left @ right if np.ndim(left) * np.ndim(right) else left * right, parts()
                )
            case sp.Pow():
                return math.pow(*(np.asarray(part).item() for part in parts()))
            case w.Written() if value.of is w.Written.of:
                return self.at(value.args[0], bound)
            case w.Written():
                return self.at(value.of(*value.args), bound)
        return self.of_matrices(value, bound) if isinstance(value, OF_MATRICES) else self.other(value, bound)

    def name(self, x, bound):
        return self.draw(x, bound)[0] if isinstance(x, Element | GroupElement) else key(x)

    def terms(self, body, index, low, high, bound):
        low, high = (round(min(self.at(end, bound), 120)) for end in (low, high))
        return [self.at(body, bound | {self.name(index, bound): place}) for place in range(low, high + 1)]

    def running(self, kind, body, x, low, high, bound):
        if x.is_Matrix or isinstance(x, sp.Tuple) or (kind is sp.Integral and "inside" in bound):
            raise Unknowable
        if kind is not sp.Integral:
            terms = self.terms(body, x, low, high, bound)
            if self.at(high, bound) > 120 and abs(terms[-1]) > 1e-12 * abs(sum(terms)):
                raise Unknowable
            return (sum if kind is sp.Sum else math.prod)(terms)
        name, low, high = self.name(x, bound), self.at(low, bound), self.at(high, bound)
        ends = [low, *(cut for cut in (0, 0.5, 1, 2, 5, 20, 100, 1000) if low < cut < high), high]

        def height(place):
            return self.at(body, bound | {name: place, "inside": True})

        pieces = zip(ends, ends[1:], strict=False)  # noqa: RUF007
        return sum(integrate.quad(height, *piece, epsabs=0, epsrel=1e-7)[0] for piece in pieces)

    def of_matrices(self, value, bound):
        match value:
            case sp.MatrixSymbol():
                return self.matrix(value.name, value.shape, bound)
            case MatrixDraw():
                return self.matrix(f"{value.sequence.name}[{round(self.at(value.index, bound))}]", value.shape, bound)
            case MatrixSummary():
                return self.at(value.aggregate, bound)
            case ScaledIdentity():
                return self.at(as_expression(value), bound)
            case MatrixElement():
                return self.at(value.parent, bound)[round(self.at(value.i, bound)), round(self.at(value.j, bound))]
            case sp.MatrixBase():
                return np.array([[self.at(entry, bound) for entry in row] for row in value.tolist()])
            case sp.Tuple():
                return np.array([self.at(part, bound) for part in value])
            case sp.Identity() | sp.ZeroMatrix() | sp.OneMatrix():
                make = np.eye if value.is_Identity else lambda *shape: np.full(shape, float(not value.is_ZeroMatrix))
                return make(*(round(self.at(size, bound)) for size in value.shape))
            case sp.MatPow():
                return np.linalg.matrix_power(self.at(value.base, bound), int(value.exp))
        return self.other(value, bound)

    def other(self, value, bound):
        if type(value) in OF_ONE:
            return OF_ONE[type(value)](self.at(value.args[0], bound))
        if isinstance(value, sp.logic.boolalg.BooleanAtom):
            return bool(value)
        if not value.args:
            return float(value)
        parts = [self.at(part, bound) for part in value.args]
        found = plain(value.func(*(sp.Integer(x) if x % 1 == 0 and x is not bool(x) else sp.S(x) for x in parts)))
        return bool(found) if isinstance(found, sp.logic.boolalg.Boolean) else float(found)


OF_MATRICES = sp.MatrixExpr | sp.MatrixBase | sp.Tuple | MatrixElement | ScaledIdentity


def key(x):
    return f"{x.name}#{x.dummy_index}" if x.is_Dummy else x.name
