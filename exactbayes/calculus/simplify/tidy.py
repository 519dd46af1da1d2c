"""A book's arrangement of a formula."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

import sympy as sp

from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.polynomials import atoms_of, coefficients
from exactbayes.calculus.algebra.products import MINUS, ONE, Product, is_factorial, single
from exactbayes.calculus.algebra.sizes import factor_size, size, standalone_size
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn, Special
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.fourier_motzkin import linear
from exactbayes.calculus.proving.relations import PIECEWISE, STEPPED, greatest, negated, settled
from exactbayes.calculus.simplify.casework import Casework, TooManyCases
from exactbayes.calculus.simplify.normal_form import Former
from exactbayes.calculus.simplify.shortest_form import Arranger
from exactbayes.errors import Limit

_MOST_TERMS = 300
_LARGEST = 40_000
_LARGEST_SEARCHED = 1500
_SLACK = 4  # the extra size that positive bases and completed squares may cost
_INFINITE = (sp.oo, -sp.oo, sp.zoo, sp.nan)
_SLOW_TO_BUILD = (sp.polygamma, sp.harmonic, sp.zeta, sp.erf, sp.erfc, sp.Abs, sp.Min, sp.Max, *STEPPED)


def tidy(value: sp.Expr, facts: Facts) -> sp.Expr:
    """An equal expression under the facts, as a book would print it. A rational number comes out a Rational."""
    return value if not value.args or not isinstance(value, sp.Expr) else _tidy(value, facts)


@lru_cache(maxsize=4096)
def _tidy(value: sp.Expr, facts: Facts) -> sp.Expr:
    if infinite := [atom for atom in atoms_of(value) if atom in _INFINITE]:
        return _tidy_infinite(value, infinite[0], facts)
    try:
        with long_integers():
            found = _Tidier(facts).best(value)
            # a/(a + b) may not become 1/(1 + b/a) if a is 0 in some cases.
            divides_anew = found.has(Choice) and any(not facts.nonzero(x) for x in _divisors(found) - _divisors(value))
            return _by_cases(value if divides_anew else found, facts)
    except ZeroDivisionError:
        return sp.nan
    except Limit:
        return value


def _divisors(value: sp.Expr) -> set[sp.Expr]:
    """The choices that it divides by."""
    return {power.base for power in value.atoms(sp.Pow) if isinstance(power.base, Choice) and power.exp.is_negative}


def _by_cases(value: sp.Expr, facts: Facts) -> sp.Expr:
    if not value.free_symbols or size(value) > _LARGEST_SEARCHED or not Casework.suits(value):
        return value
    try:
        return min(value, Casework(tidy).sorted_out(value, facts), key=size)
    except TooManyCases:
        return value


def _tidy_infinite(value: sp.Expr, infinity: sp.Expr, facts: Facts) -> sp.Expr:
    others = [part for part in value.args if part is not infinity]
    if len(others) < len(value.args) and not any(part.has(*_INFINITE) for part in others):
        if value.is_Add or facts.positive(sp.Mul(*others)):
            return infinity
        if facts.positive(-sp.Mul(*others)):
            return -infinity
    return value


def respelt(node: sp.Expr, argument: Callable[[sp.Expr], sp.Expr], facts: Facts) -> sp.Expr:
    """A function with its arguments rewritten, and decided if the facts allow. Other nodes stay as they are."""
    if isinstance(node, PIECEWISE + STEPPED) and (formula := settled(node, facts)) is not None:
        return formula
    if isinstance(node, Choice):
        condition, then, otherwise = node.args
        return Choice(condition, tidy(then, facts.given(condition)), tidy(otherwise, facts.given(negated(condition))))
    if isinstance(node, sp.hyper):
        return sp.hyper(list(map(argument, node.ap)), list(map(argument, node.bq)), argument(node.argument))
    parts = node.args
    if isinstance(node, sp.Min | sp.Max):
        parts = [part for _, part in greatest(parts, 1 if isinstance(node, sp.Max) else -1, facts)]
    elif not node.is_Function or not all(isinstance(part, sp.Expr) for part in parts):
        return node
    parts = tuple(part if part.has(*_INFINITE) else argument(part) for part in parts)
    if isinstance(node, sp.erf | sp.erfc) and parts[0] in (0, *_INFINITE):
        return node.func(*parts)
    return node if parts == node.args else node.func(*parts, evaluate=not isinstance(node, _SLOW_TO_BUILD))


class _Tidier:
    """Writes each part from its normal form and from its own shape, and keeps the shorter."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.former = Former(facts, lambda node: respelt(node, self._argument, facts), _MOST_TERMS)
        self.arranger = Arranger(self.former, self.best)
        self._found: dict[sp.Expr, list[sp.Expr]] = {}
        self._spellings: dict[sp.Expr, sp.Expr] = {}

    def _argument(self, value: sp.Expr) -> sp.Expr:
        """Equal arguments get one spelling, so that functions of them cancel."""
        if _is_linear(value):
            return value
        flat = self.former.flattened(value)
        return flat if _is_linear(flat) else self._spellings.setdefault(flat, self.best(value))

    def best(self, value: sp.Expr) -> sp.Expr:
        if (quantile := self._quantile(value)) is not None:
            return quantile
        found = value if _is_linear(value) else min(self._ways(value), key=standalone_size)
        slack = min(_SLACK, _SLACK + (40 - size(value)) / 8)  # a long formula is rearranged only for a clear gain
        return found if found.is_Rational or standalone_size(found) <= standalone_size(value) + slack else value

    def _quantile(self, value: sp.Expr) -> sp.Expr | None:
        """A normal quantile stays a mean plus a multiple of the standard deviation."""
        scores = [atom for atom in set(atoms_of(value)) if isinstance(atom, sp.erfinv)]
        line = coefficients(value, scores[0]) if len(scores) == 1 and value.free_symbols else None
        if not line or len(line) != 2 or line[0] == 0:
            return None
        return self.best(line[0]) + self.best(line[1] * scores[0])

    def _ways(self, value: sp.Expr) -> list[sp.Expr]:
        if value not in self._found:
            self._found[value] = [value]  # ends circular requests
            self._found[value] = list(self._candidates(value))
        return self._found[value]

    def _candidates(self, value: sp.Expr) -> Iterator[sp.Expr]:
        if value.free_symbols and size(value) > _LARGEST:
            yield value
            return
        form = self.former.form(value)
        if all(base is sp.pi or is_factorial(base) for base in form.powers) and _is_rational(form):
            form = form.evaluated()
        ways = list(self.arranger.ways(form))
        if rational := [way for way in ways if way.is_Rational]:
            yield rational[0]
            return
        yield from ways
        if size(value) > _LARGEST_SEARCHED:
            return
        if value.is_Add:
            yield sp.Add(*map(self.best, value.args))
        if value.is_Add or value.has(sp.Add, sp.log, Special, *_SLOW_TO_BUILD, sp.hyper):
            yield self.arranger.written(self._shaped(value, True))
        if not value.is_Add and any(factor.as_base_exp()[0].is_Add for factor in sp.Mul.make_args(value)):
            yield self.arranger.written(self._shaped(value, False))

    def _shaped(self, value: sp.Expr, sharing: bool) -> Product:
        """As a product, with nothing multiplied out; if `sharing`, each sum gives up what its terms share."""
        if value.is_Mul:
            return ONE.times(*(self._shaped(factor, sharing) for factor in value.args))
        if value.is_Pow:
            return self.former.power(self._shaped(value.base, sharing), value.exp)
        if value.is_Add and not sharing:
            return self._literal(value if _is_linear(value) else min(self._ways(value), key=factor_size))
        if value.is_Add:
            terms = [term for part in value.args if (term := self._shaped(part, False)).number]
            if not terms:
                return self.former.form(sp.S.Zero)
            common, rests = self.former.adder.shared(terms)
            return common.times(self._literal(sp.Add(*map(self.arranger.written, rests))))
        form = self.former.form(value)
        if not form.powers or not value.is_Function or isinstance(value, sp.exp | sp.Abs | GammaFn):
            return form
        if isinstance(value, BetaFn | Choose) and not value.free_symbols:
            return form
        spelt = self.former.spell(value)
        simpler = self.arranger.written(form)
        return self._literal(simpler if size(simpler) < size(spelt) else spelt)

    def _literal(self, value: sp.Expr) -> Product:
        """As a product, with its sums and functions as they stand."""
        if value.is_Mul:
            return ONE.times(*map(self._literal, value.args))
        if value.is_Pow:
            return self.former.power(self._literal(value.base), value.exp)
        if value.is_Rational or isinstance(value, sp.exp):
            return self.former.form(value)
        turned = value.is_Add and self.facts.nonnegative(-value)
        return single(-value).times(MINUS) if turned else single(value)


def _is_linear(value: sp.Expr) -> bool:
    return not value.args or all(atom.is_Symbol for atom in linear(value).terms)


def _is_rational(form: Product) -> bool:
    """For a product of factorials and pi."""
    halves = sum(n for base, n in form.powers.items() if base is not sp.pi and base.args[0].q == 2)
    return bool(halves + 2 * form.powers.get(sp.pi, 0) == 0)
