"""A ratio of long polynomials as a sum of terms over a sum of terms, which is how a book gives a weighted mean.

Adding up the precisions 1/(τ² + 81), 1/(τ² + 100), ... puts them over one denominator. Partial fractions undo that,
once the divisors are known: they are among the factors of the answer itself, and the pivots of its normal integrals.
A long factor is so replaced only if its weights come out short, and the divisors cancel against the other factors.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, reduce

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import line, reduced
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.inference.bayes.conditioning import held_by
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.inference.restating.answer_formulas import formulas_of, rewritten_answer, with_parts
from exactbayes.inference.trace import Weighed
from exactbayes.model.answers import Answer

_FEWEST_WEIGHTS = 3  # a book puts two over one denominator
_SHORTEST_SUM = 12
_LONGEST_PIVOT = 40
_LONGEST_SUM = 6000
Fractions = list[tuple[sp.Expr, sp.Expr]]
"""The terms of a sum, each a numerator and a divisor."""


def with_weighted_sums(answer: Answer) -> Answer:
    """The same answer, with each sum over groups as that sum."""
    formulas = formulas_of(answer)
    powers = {power for formula in formulas for power in formula.atoms(sp.Pow)}
    if not any(_is_long(power.base) for power in powers):
        return answer
    factors = {base for formula in formulas for base in _factors(formula)}
    known = [
        [each for each in in_fixed_order(group) if _is_short(each) and answer.facts.positive(each)]
        for group in (set(_pivots(answer)), factors)
    ]
    writer = _Writer(known, answer.facts)
    return rewritten_answer(answer, cache(writer.rewritten), answer.facts)


def _factors(value: sp.Expr) -> list[sp.Expr]:
    if value.is_Mul:
        return [base for part in value.args for base in _factors(part)]
    return _factors(value.base) if value.is_Pow else [value]


def _is_short(value: sp.Expr) -> bool:
    return bool(value.is_Add and len(value.args) <= 3 and value.is_polynomial() and _root(value, ()))


def _is_long(value: sp.Expr) -> bool:
    if not value.is_Add or not value.free_symbols or not _SHORTEST_SUM <= size(value) <= _LONGEST_SUM:
        return False
    return bool(value.is_polynomial())


def _pivots(answer: Answer) -> Iterator[sp.Expr]:
    """The sums whose roots its normal integrals divided by, with each held variable under its own name."""
    for record in answer.trace:
        if isinstance(record, Answer):
            yield from _pivots(record)
        elif isinstance(record, Weighed):
            names = {name: part for part, name in held_by(record.observations).items()}
            steps = (step for removal in record.weighing.removals for step in removal.steps)
            roots = (
                one for step in steps for one in sp.Mul.make_args(step.after) if one.is_Pow and one.exp == -sp.S.Half
            )
            pivots = [base for root in roots if size(root) < _LONGEST_PIVOT for base in _factors(reduced(root.base))]
            pivots += [pivot for block in record.weighing.blocks for pivot in block.pivots]
            yield from (pivot.xreplace(names) for pivot in pivots)


class _Writer:
    """Each list that is `known` may hold the divisors of a sum."""

    def __init__(self, known: list[list[sp.Expr]], facts: Facts) -> None:
        self.known, self.facts = known, facts

    def rewritten(self, value: sp.Expr) -> sp.Expr:
        if value.is_Atom or value.has(sp.Integral, sp.Sum) or not isinstance(value, sp.Expr):
            return value
        if (value.is_Mul or value.is_Pow) and (found := self._product(value)) is not None:
            return found
        return with_parts(value, [self.rewritten(part) for part in value.args])

    def _product(self, value: sp.Expr) -> sp.Expr | None:
        """The product with its long factors in partial fractions, if one of them is a sum of positive weights."""
        powers = dict(factor.as_base_exp() for factor in sp.Mul.make_args(value))
        long = [base for base, n in powers.items() if n.is_Rational and _is_long(base)]
        for total in sorted(long, key=lambda base: (powers[base], sp.default_sort_key(base))):
            for divisors in self._divisors(total):
                weights = _fractions(total, divisors) or []
                if len(weights) < _FEWEST_WEIGHTS or not all(self.facts.positive(top) for top, _ in weights):
                    continue
                if (found := self._over(powers, total, weights, divisors)) is not None:
                    return found
        return None

    def _over(
        self, powers: dict[sp.Expr, sp.Expr], total: sp.Expr, weights: Fractions, divisors: list[sp.Expr]
    ) -> sp.Expr | None:
        """The product, with `total` as these weights; None unless the divisors cancel."""
        unit = reduce(sp.gcd, (weight for weight, divisor in weights if divisor != 1))
        left = Counter(powers)
        above = [base for base, n in powers.items() if n == 1 and base != total and _is_long(base)]
        terms = _fractions(above[0], divisors) if len(above) == 1 else None
        replaced = [total, above[0]] if terms else [total]
        for base in replaced:
            del left[base]
            for divisor in divisors:
                root, times = divisor.as_base_exp()
                left[root] += times * powers[base]
        roots = [divisor.as_base_exp()[0] for divisor in divisors]
        if any(abs(left[root]) > abs(powers.get(root, 0)) for root in roots):
            return None
        rest = sp.Mul(unit ** powers[total], *(self.rewritten(base) ** n for base, n in left.items()))
        if terms:
            # What stands in front of a mean's numerator belongs to its terms.
            front = (each for each in sp.Mul.make_args(rest) if each.free_symbols <= unit.free_symbols)
            scale = sp.Mul(*(each for each in front if each.is_rational_function() and not each.is_irrational))
            if powers[total] != -1:
                scale = min((1 / unit, scale), key=lambda way: size(_added(terms, way, self.facts)))
            rest = rest / scale * _added(terms, scale, self.facts)
        return rest * _added(weights, 1 / unit, self.facts) ** powers[total]

    def _divisors(self, total: sp.Expr) -> Iterator[list[sp.Expr]]:
        """Lists whose product may be the common denominator that it stood over: known sums, or powers of symbols."""
        for known in self.known:
            sums = [each for each in known if each.free_symbols <= total.free_symbols and each != total]
            if len(sums) >= _FEWEST_WEIGHTS - 1:
                yield sums
        positive = [x for x in in_fixed_order(total.free_symbols) if self.facts.positive(x)]
        terms = sp.Add.make_args(expanded(total)) if len(positive) >= _FEWEST_WEIGHTS else ()
        powers = []
        for x in positive:
            exponents = [exponent for term in terms if (exponent := term.as_powers_dict().get(x))]
            if len(exponents) == len(terms) - 1 and len(set(exponents)) == 1:
                powers.append(x ** exponents[0])
        if len(powers) >= _FEWEST_WEIGHTS:
            yield powers


def _root(divisor: sp.Expr, preferred: Sequence[sp.Symbol]) -> tuple[sp.Symbol, int, sp.Expr] | None:
    """A symbol, a power of 1 or 2, and the value of that power at which the divisor is 0."""
    u = sp.Dummy(positive=True)
    for x in (*preferred, *in_fixed_order(divisor.free_symbols)):
        for times in (1, 2):
            if straight := line(divisor.xreplace({x: sp.root(u, times)}), u):
                return x, times, -straight[1] / straight[0]
    return None


def _fractions(total: sp.Expr, divisors: Sequence[sp.Expr]) -> Fractions | None:
    """The total over the product of the divisors, in partial fractions; None unless their numerators are short."""
    uses = Counter(x for divisor in divisors for x in in_fixed_order(divisor.free_symbols))
    preferred, u, found = [x for x, _ in uses.most_common()], sp.Dummy(positive=True), []
    for divisor in divisors:
        root = _root(divisor, preferred)
        if root is None:
            return None
        x, times, value = root
        others = sp.Mul(*(other for other in divisors if other != divisor))
        residue = (total / others).xreplace({x: sp.root(u, times)}).xreplace({u: value})
        if residue.has(sp.zoo, sp.nan, sp.I) or not (residue := reduced(residue)).is_polynomial():
            return None
        found.append((residue, divisor))
    # Whatever the residues are, this remainder makes the sum exact.
    whole = reduced(total / sp.Mul(*divisors) - sp.Add(*(top / divisor for top, divisor in found)))
    found = [(top, divisor) for top, divisor in (*found, (whole, sp.S.One)) if top != 0]
    is_short = sum(size(top) for top, _ in found) <= size(total)
    return found if is_short and whole.is_polynomial() else None


def _added(terms: Fractions, scale: sp.Expr, facts: Facts) -> sp.Expr:
    return sp.Add(*(tidy(top * scale, facts) / divisor for top, divisor in terms))
