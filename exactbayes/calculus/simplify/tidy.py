"""A book's arrangement of a formula.

Each part is written in several ways, from its normal form and from its own shape, and the one that is easiest to read
is kept. So Γ(a + 1)Γ(a + b)/(Γ(a)Γ(a + b + 1)) becomes a/(a + b), while (1 - p)^10 is not multiplied out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

import sympy as sp

from exactbayes.calculus.algebra.exact import long_integers, to_fmpq
from exactbayes.calculus.algebra.factorials import prime_powers
from exactbayes.calculus.algebra.linear_forms import is_linear
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.polynomials import atoms_of, coefficients
from exactbayes.calculus.algebra.products import MINUS, ONE, Monomial, is_factorial, single
from exactbayes.calculus.algebra.sizes import factor_size, size, standalone_size
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn, Special
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import PIECEWISE, STEPPED, greatest, negated, settled
from exactbayes.calculus.simplify.casework import Casework, TooManyCases
from exactbayes.calculus.simplify.normal_form import NormalForm
from exactbayes.calculus.simplify.shortest_form import Arranger
from exactbayes.errors import Limit

_MOST_TIDIED_TERMS = 300  # a longer sum stays as it is written
_LARGEST_TIDIED = 40_000
_LARGEST_SEARCHED = 1500  # a larger formula is written from its normal form only
_SLACK = 4  # the extra size that positive bases and completed squares may cost
_INFINITE = (sp.oo, -sp.oo, sp.zoo, sp.nan)
_SLOW_TO_BUILD = (sp.polygamma, sp.harmonic, sp.zeta, sp.erf, sp.erfc, sp.Abs, sp.Min, sp.Max, *STEPPED)


def tidy(value: sp.Expr, facts: Facts) -> sp.Expr:
    """An equal expression under the facts, as a book would print it. A rational number comes out a Rational."""
    return value if not value.args or not isinstance(value, sp.Expr) else _tidy(value, facts)


@lru_cache(maxsize=4096)
def _tidy(value: sp.Expr, facts: Facts) -> sp.Expr:
    if _is_settled(value):
        return value
    infinite = [atom for atom in atoms_of(value) if atom in _INFINITE]
    if infinite:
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
    formula = settled(node, facts) if isinstance(node, PIECEWISE + STEPPED) else None
    if formula is not None:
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
        self.normal = NormalForm(facts, lambda node: respelt(node, self._argument, facts), _MOST_TIDIED_TERMS)
        self.arranger = Arranger(self.normal, self.best)
        self._found: dict[sp.Expr, list[sp.Expr]] = {}
        self._spellings: dict[sp.Expr, sp.Expr] = {}

    def _argument(self, value: sp.Expr) -> sp.Expr:
        """The one spelling that all equal arguments get, so that functions of them cancel."""
        if _is_plain(value):
            return value
        flat = self.normal.flattened(value)
        return flat if _is_plain(flat) else self._spellings.setdefault(flat, self.best(value))

    def best(self, value: sp.Expr) -> sp.Expr:
        quantile = self._quantile(value)
        if quantile is not None:
            return quantile
        found = value if _is_plain(value) else min(self._ways(value), key=standalone_size)
        slack = min(_SLACK, _SLACK + (40 - size(value)) / 8)  # a long formula is rearranged only for a clear gain
        return found if found.is_Rational or standalone_size(found) <= standalone_size(value) + slack else value

    def _quantile(self, value: sp.Expr) -> sp.Expr | None:
        """A normal quantile as a mean plus a multiple of the standard deviation; None for anything else."""
        scores = [atom for atom in set(atoms_of(value)) if isinstance(atom, sp.erfinv)]
        line = coefficients(value, scores[0]) if len(scores) == 1 else None
        if not line or len(line) != 2 or line[0] == 0:
            return None
        return self.best(line[0]) + self.best(line[1] * scores[0])

    def _ways(self, value: sp.Expr) -> list[sp.Expr]:
        if value not in self._found:
            self._found[value] = [value]  # ends circular requests
            self._found[value] = list(self._candidates(value))
        return self._found[value]

    def _candidates(self, value: sp.Expr) -> Iterator[sp.Expr]:
        if value.free_symbols and size(value) > _LARGEST_TIDIED:
            yield value
            return
        form = self.normal.form(value)
        if _is_rational(form):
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
            logs = [term for term in value.args if isinstance(term.as_coeff_Mul()[1], sp.log) and term.free_symbols]
            if 1 < len(logs) < len(value.args):  # log(s) - log(t) is log(s/t)
                yield self.best(sp.Add(*logs)) + sp.Add(*(self.best(term) for term in value.args if term not in logs))
        if value.is_Add or value.has(sp.Add, sp.log, Special, *_SLOW_TO_BUILD, sp.hyper):
            yield self.arranger.written(self._shaped(value, sharing=True))
        if not value.is_Add and any(factor.as_base_exp()[0].is_Add for factor in sp.Mul.make_args(value)):
            yield self.arranger.written(self._shaped(value, sharing=False))

    def _shaped(self, value: sp.Expr, sharing: bool) -> Monomial:
        """As a product, with nothing multiplied out; if `sharing`, each sum gives up what its terms share."""
        if value.is_Mul:
            return ONE.times(*(self._shaped(factor, sharing) for factor in value.args))
        if value.is_Pow:
            return self.normal.power(self._shaped(value.base, sharing), value.exp)
        if value.is_Add and not sharing:
            return self._literal(value if _is_plain(value) else min(self._ways(value), key=factor_size))
        if value.is_Add:
            terms = [self._shaped(part, sharing=False) for part in value.args]
            terms = [term for term in terms if term.number]
            if not terms:
                return self.normal.form(sp.S.Zero)
            common, rests = self.normal.adder.shared(terms)
            return common.times(self._literal(sp.Add(*map(self.arranger.written, rests))))
        form = self.normal.form(value)
        if not form.powers or not value.is_Function or isinstance(value, sp.exp | sp.Abs | GammaFn):
            return form
        if isinstance(value, BetaFn | Choose) and not value.free_symbols:
            return form
        spelt = self.normal.spell(value)
        simpler = self.arranger.written(form)
        return self._literal(simpler if size(simpler) < size(spelt) else spelt)

    def _literal(self, value: sp.Expr) -> Monomial:
        """As a product, with its sums and functions as they stand."""
        if value.is_Mul:
            return ONE.times(*map(self._literal, value.args))
        if value.is_Pow:
            return self.normal.power(self._literal(value.base), value.exp)
        if value.is_Rational or isinstance(value, sp.exp):
            return self.normal.form(value)
        turned = value.is_Add and self.facts.nonnegative(-value)
        return single(-value).times(MINUS) if turned else single(value)


def _is_plain(value: sp.Expr) -> bool:
    """Whether there is only one way to write it."""
    return not value.args or is_linear(value)


def _is_settled(value: sp.Expr) -> bool:
    """Whether it is a surd, a normal tail at one, or a normal quantile, in the form that a search would end in."""
    offset, term = value.args if value.is_Add and len(value.args) == 2 else (sp.S.Zero, value)
    calls = [factor for factor in sp.Mul.make_args(term) if not _is_reduced(factor)]
    if not offset.is_Rational or len(calls) > 1:
        return False
    if calls and isinstance(calls[0], sp.erfinv):
        return bool(calls[0].args[0].is_Rational and calls[0].args[0].p > 0)
    if calls and isinstance(calls[0], sp.erfc):
        argument = calls[0].args[0]
        return term is value and argument != 0 and all(map(_is_reduced, sp.Mul.make_args(argument)))
    return term is value and not calls


def _is_reduced(factor: sp.Expr) -> bool:
    """Whether it is a rational, or the square root of a whole number from which no square comes out."""
    if factor.is_Pow and factor.base.is_Integer and factor.base.p > 1 and factor.exp is sp.S.Half:
        return all(count == 1 for _, count in prime_powers(to_fmpq(factor.base)))
    return bool(factor.is_Rational)


def _is_rational(form: Monomial) -> bool:
    """Whether it is a product of factorials and powers of pi in which pi cancels."""
    if not all(base is sp.pi or is_factorial(base) for base in form.powers):
        return False
    halves = sum(n for base, n in form.powers.items() if base is not sp.pi and base.args[0].q == 2)
    return bool(halves + 2 * form.powers.get(sp.pi, 0) == 0)
