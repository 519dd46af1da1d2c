"""The logarithm of a density as a book writes it, one term for each factor, and its derivatives term by term.

For p^k (1 - p)^(n - k) the terms are k log p and (n - k) log(1 - p), with the slopes k/p and -(n - k)/(1 - p). A
factor is split only where its parts are proven not to be negative, so the terms add up to the logarithm.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Lookup, symbol
from exactbayes.calculus.numerics.bounding import derivative
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import same
from exactbayes.derivation import law_formulas
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.written import Called, Message, Minus, Plus, Rate, Repeated, Series, meaning
from exactbayes.model.sequences import Aggregate, Summary

ELL = symbol("ell")
_MOST_WRITTEN_OUT = 3  # terms; more are easier to read as a sum over the draws
Terms = tuple[sp.Expr, ...]


@dataclass(frozen=True)
class LogTerms:
    """The sum of the `plain` terms, and of `each` over a `run` (index, low, high). None is free of the variables."""

    variables: Terms
    plain: Terms
    constant: Terms = ()
    each: Terms = ()
    run: Terms = ()
    letter: sp.Symbol = ELL

    @staticmethod
    def of(formula: sp.Expr, variables: Sequence[sp.Expr], facts: Facts) -> LogTerms:
        own, terms, each = tuple(variables), [], []
        run: Terms = ()
        for factor in sp.Mul.make_args(formula):
            base, exponent = factor.as_base_exp()
            if isinstance(base, Aggregate) and base.summary is Summary.PRODUCT and base.has(*own) and not run:
                run = (base.index, base.low, base.high)
                each = [term for term in _logarithm(base.body, exponent, own, facts) if term.has(*own)]
            else:
                terms += _logarithm(factor, sp.S.One, own, facts)
        constant = () if run else tuple(term for term in terms if not term.has(*own))
        varying = (term for term in terms if term.has(*own))
        return LogTerms(own, gathered(varying, own), constant, gathered(each, own), run)

    def slope(self, x: sp.Expr) -> LogTerms:
        plain, each = (tuple(new for term in terms for new in _slopes(term, x)) for terms in (self.plain, self.each))
        return replace(self, plain=plain, each=each, constant=())

    def over(self, other: LogTerms) -> LogTerms:
        """Of the quotient, up to a constant. The other has no run."""
        return replace(self, plain=gathered((*self.plain, *(-x for x in other.plain)), self.variables), constant=())

    @property
    def with_squares(self) -> LogTerms:
        """With s (a x² + b x + c) as a square and a rest, up to a constant, where the formula has multiplied it out."""
        terms = self.plain
        for x in self.variables:
            weights = {shape: w for w, shape in (term.as_independent(*self.variables, as_Add=False) for term in terms)}
            for scale in [shape / x**2 for shape in weights if not (shape / x**2).has(x) and shape / x in weights]:
                a, b, c = (weights.pop(scale * x**power, sp.S.Zero) for power in (2, 1, 0))
                weights |= {scale * (x + sp.factor(b / (2 * a))) ** 2: a, scale: sp.factor(c - b**2 / (4 * a))}
                terms = tuple(w * shape for shape, w in weights.items() if w != 0 and shape != 1)
        return replace(self, plain=terms, constant=())

    @property
    def written(self) -> sp.Expr:
        """Without its constant."""
        if not self.each:
            return signed_sum(self.plain)
        if all(map(_is_negative, self.each)):
            return Plus(*_signed(self.plain), Minus(Series(signed_sum(map(_negated, self.each)), *self.run)))
        return Plus(Series(signed_sum(self.each), *self.run), *_signed(self.plain))

    @property
    def kernel(self) -> sp.Expr:
        """The density that has this logarithm, without its constant."""
        product = _exponential(self.plain, self.variables)
        return product * Repeated(_exponential(self.each, self.variables), *self.run) if self.each else product

    @property
    def name(self) -> sp.Expr:
        return Called(self.written, Message(self.letter, *self.variables))

    def slope_name(self, *variables: sp.Expr) -> sp.Expr:
        """With primes in one variable, and otherwise as a partial derivative."""
        value = Called(self.written, self.letter)
        for x in variables:
            value = Rate(value, x)
        return value if self.variables[1:] else Called(value, Message(self.primed(len(variables)), *self.variables))

    def primed(self, order: int) -> sp.Symbol:
        return symbol(self.letter.name + "'" * order)


def by_draws(stage: Stage, found: LogTerms, facts: Facts) -> LogTerms:
    """A long log likelihood as a sum over the draws, if the law of one is proven to give it. Otherwise it is itself."""
    if len(found.plain) <= _MOST_WRITTEN_OUT or found.each:
        return found
    product = law_formulas.likelihood(stage.graph, stage.observations, {})
    whole = law_formulas.written_out(product, stage.observations) if isinstance(product, Repeated) else None
    if product is None or whole is None:
        return found
    gap = sp.expand(sp.Add(*LogTerms.of(whole, found.variables, facts).over(found).plain))
    if gap.has(*found.variables) and not all(same(derivative(gap, x), sp.S.Zero, facts) for x in found.variables):
        return found
    body, *run = map(meaning, product.args)
    return LogTerms(found.variables, (), each=LogTerms.of(body, found.variables, facts).plain, run=tuple(run))


def gathered(terms: Iterable[sp.Expr], variables: Terms) -> Terms:
    """With like terms as one."""
    alike: dict[sp.Expr, list[sp.Expr]] = {}
    for term in terms:
        alike.setdefault(term.as_independent(*variables, as_Add=False)[1], []).append(term)
    totals = (
        some[0] if len(some) == 1 else sp.Add(*(x.as_independent(*variables, as_Add=False)[0] for x in some)) * shape
        for shape, some in alike.items()
    )
    return tuple(total for total in totals if total != 0)


def signed_sum(terms: Iterable[sp.Expr]) -> sp.Expr:
    """The terms as they stand, those with a minus sign last."""
    return Plus(*_signed(terms))


def _signed(terms: Iterable[sp.Expr]) -> list[sp.Expr]:
    return [Minus(_negated(term)) if _is_negative(term) else term for term in sorted(terms, key=_is_negative)]


def _is_all_negative(factor: sp.Expr) -> bool:
    return all(term.as_coeff_Mul()[0] < 0 for term in sp.Add.make_args(factor))


def _is_negative(term: sp.Expr) -> bool:
    return sum(map(_is_all_negative, sp.Mul.make_args(term))) % 2 == 1


def _negated(term: sp.Expr) -> sp.Expr:
    """Of a negative term."""
    return sp.Mul(*(-factor if _is_all_negative(factor) else factor for factor in sp.Mul.make_args(term)))


def _logarithm(value: sp.Expr, weight: sp.Expr, variables: Terms, facts: Facts) -> list[sp.Expr]:
    """The terms of `weight * log(value)`."""
    if value == 1:
        return []
    if isinstance(value, sp.exp):
        return [x for term in sp.Add.make_args(value.exp) for x in _of_exponent(term, weight, variables, facts)]
    if value.has(*variables) and value.has(Choice, Lookup, sp.Integral, sp.Sum):
        raise NotRecorded
    if value.is_Add and value.has(*variables):
        value = _over_one_denominator(value, variables)
    if value.is_Mul:
        factors = [x.base if x.is_Pow else x for x in value.args if x.has(*variables)]
        if not all(isinstance(x, sp.exp) or facts.nonnegative(x) for x in factors):
            raise NotRecorded
        fixed, varying = value.as_independent(*variables, as_Add=False)
        is_plain = all(map(facts.nonnegative, sp.Mul.make_args(fixed)))
        parts = value.args if is_plain else (fixed, *sp.Mul.make_args(varying))
        if value not in parts:
            return [term for part in parts for term in _logarithm(part, weight, variables, facts)]
    if value.is_Pow and (facts.nonnegative(value.base) or not value.exp.is_Integer or value.exp.is_odd):
        return _logarithm(value.base, weight * value.exp, variables, facts)
    if value.has(*variables) and facts.positive(-value):
        raise NotRecorded
    return [weight * sp.log(value)]


def _of_exponent(term: sp.Expr, weight: sp.Expr, variables: Terms, facts: Facts) -> list[sp.Expr]:
    scale, shape = term.as_independent(*variables, as_Add=False)
    if isinstance(shape, sp.log):
        return _logarithm(shape.args[0], weight * scale, variables, facts)
    return [weight * term]


def _over_one_denominator(total: sp.Expr, variables: Terms) -> sp.Expr:
    """1 - 1/(1 + exp(-t)) as 1/(1 + exp(t)), so that logistic factors have one form. Most sums stay as they are."""
    growths = [x for x in total.atoms(sp.exp) if x.has(*variables)]
    if not growths and not any(x.base.is_Add and x.exp.is_negative for x in total.atoms(sp.Pow)):
        return total
    masks: dict[sp.Basic, sp.Basic] = {}
    back: dict[sp.Basic, sp.Basic] = {}
    for growth in sorted(growths, key=sp.default_sort_key):
        rate = derivative(growth.exp, next(x for x in variables if growth.has(x)))
        sign = -1 if rate.could_extract_minus_sign() and 1 - growth != total else 1
        mask = back.setdefault(sp.exp(sign * growth.exp), sp.Dummy(positive=True))
        masks[growth] = mask**sign
    above, below = sp.fraction(sp.cancel(total.xreplace(masks)))
    if below.could_extract_minus_sign() or below.as_coeff_Add()[0] < 0:
        above, below = -above, -below
    return (sp.factor_terms(above) / sp.factor_terms(below)).xreplace({mask: x for x, mask in back.items()})


def _exponential(terms: Terms, variables: Terms) -> sp.Expr:
    pairs = [term.as_independent(*variables, as_Add=False) for term in terms]
    powers = (shape.args[0] ** weight for weight, shape in pairs if isinstance(shape, sp.log))
    return sp.Mul(*powers, sp.exp(sp.Add(*(w * shape for w, shape in pairs if not isinstance(shape, sp.log)))))


def _slopes(term: sp.Expr, x: sp.Expr) -> Iterator[sp.Expr]:
    """By the product rule, or as one term if that is shorter."""
    factors, found = sp.Mul.make_args(term), []
    for place, factor in enumerate(factors):
        if factor.has(x):
            found.append(sp.Mul(*factors[:place], *_chain_rule(factor, x), *factors[place + 1 :]))
    if len(found) > 1:
        masks = {part: sp.Dummy() for part in sorted(term.atoms(sp.exp), key=sp.default_sort_key)}
        squares = {square: mask**2 for part, mask in masks.items() for square in (part * part, part**2)}
        whole = sp.factor(sp.Add(*found).xreplace(squares | masks)).xreplace(
            {mask: part for part, mask in masks.items()}
        )
        found = [whole] if masks and sp.count_ops(whole) < sp.count_ops(sp.Add(*found)) else found
    if sp.Tuple(*found).has(sp.Derivative, sp.Subs, sp.DiracDelta):
        raise NotRecorded
    return (one for one in found if one != 0)


def _chain_rule(factor: sp.Expr, x: sp.Expr) -> list[sp.Expr]:
    """The factors of its derivative, so that no number is multiplied into a bracket."""
    if isinstance(factor, sp.log) and factor.args[0].is_Add:
        return [1 / factor.args[0], *_chain_rule(factor.args[0], x)]
    if factor.is_Pow and not factor.exp.has(x):
        return [factor.exp, factor.base ** (factor.exp - 1), *_chain_rule(factor.base, x)]
    if factor.is_Add and len(moving := [term for term in factor.args if term.has(x)]) == 1:
        fixed, varying = moving[0].as_independent(x, as_Add=False)
        return [fixed, *_chain_rule(varying, x)]
    return [derivative(factor, x)]
