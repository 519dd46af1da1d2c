"""The term of a sum, in the normal form that the rules for sums read."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.rational_functions import Field, at, degree, depends_on, line, natural, reduced
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.calculus.integration.kernel import gamma_factors
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.task import Task
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import WIDEST_SUMMAND_GAMMA_GAP


@dataclass(frozen=True)
class HypergeometricTerm:
    """constant × ratio^k × Π Γ(argument)^n × Π line^n × polynomial, where no power of a line is natural."""

    k: sp.Symbol
    constant: sp.Expr
    geometric: tuple[tuple[sp.Expr, sp.Expr], ...]  # (base, exponent), each exponent a line
    gammas: dict[sp.Expr, int]
    lines: dict[sp.Expr, sp.Expr]
    polynomial: sp.Expr

    @staticmethod
    def of(body: sp.Expr, k: sp.Symbol) -> HypergeometricTerm | None:
        constants, geometric = [], []
        gammas: Counter[sp.Expr] = Counter()
        powers: dict[sp.Expr, sp.Expr] = {}
        pending = [part.as_base_exp() if depends_on(part, k) else (part, sp.S.One) for part in sp.Mul.make_args(body)]
        for base, n in pending:
            if depends_on(n, k):
                if depends_on(base, k) or degree(n, k) != 1:
                    return None
                geometric.append((base, n))
            elif isinstance(base, GammaFn | BetaFn | Choose) and n.is_Integer and depends_on(base, k):
                for argument, side in gamma_factors(base):
                    gammas[sp.expand_mul(argument)] += side * int(n)
            elif not depends_on(base, k):
                constants.append(power(base, n))
            elif base.is_Add and n.is_Integer and not natural(n) and base.is_rational_function(k):
                field = Field(base)
                number, factors = field.factors(field.of(base))
                for factor, times in [(number, 1), *factors]:
                    powers[factor] = powers.get(factor, 0) + n * times
            elif base.is_Add and natural(n) and degree(base, k) is None and not reduced(base).is_Add:
                factored = (each.as_base_exp() for each in sp.Mul.make_args(reduced(base)))
                pending += [(factor, n * times) for factor, times in factored]
            else:
                powers[base] = powers.get(base, 0) + n
        _cancel(gammas, powers)
        constants += [GammaFn(argument) ** n for argument, n in gammas.items() if not depends_on(argument, k)]
        constants += [power(base, n) for base, n in powers.items() if not depends_on(base, k)]
        varying = {argument: n for argument, n in gammas.items() if n and depends_on(argument, k)}
        lines = {base: n for base, n in powers.items() if depends_on(base, k) and not natural(n)}
        polynomial = sp.Mul(*(base**n for base, n in powers.items() if depends_on(base, k) and natural(n)))
        if degree(polynomial, k) is None or not all(line(each, k) for each in (*varying, *lines)):
            return None
        return HypergeometricTerm(k, sp.Mul(*constants), tuple(geometric), varying, lines, polynomial)

    @cached_property
    def ratio(self) -> sp.Expr:
        return reduced(sp.Mul(*(power(base, n.diff(self.k)) for base, n in self.geometric)))

    def core(self, point: sp.Expr) -> sp.Expr:
        """All but the polynomial, at a point."""
        powers = [*self.geometric, *self.lines.items(), *((GammaFn(a), sp.Integer(n)) for a, n in self.gammas.items())]
        return sp.Mul(self.constant, *(power(at(base, self.k, point), at(n, self.k, point)) for base, n in powers))


def _cancel(gammas: Counter[sp.Expr], powers: dict[sp.Expr, sp.Expr]) -> None:
    """Γ(a + 3)/Γ(a) is a (a + 1) (a + 2)."""
    for above, below in permutations(list(gammas), 2):
        times, gap = min(gammas[above], -gammas[below]), above - below
        if times > 0 and gap.is_Integer and abs(gap) <= WIDEST_SUMMAND_GAMMA_GAP and above.free_symbols:
            gammas[above] -= times
            gammas[below] += times
            for j in range(abs(gap)):
                base = (below if gap > 0 else above) + j
                powers[base] = powers.get(base, sp.S.Zero) + (times if gap > 0 else -times)


@dataclass(frozen=True)
class SumTask(Task):
    """A term between two ends."""

    @cached_property
    def term(self) -> HypergeometricTerm | None:
        """The body in normal form; None if it has none, or if the lower end is infinite."""
        return None if self.low.is_infinite else HypergeometricTerm.of(self.body, self.x)

    def again(self, body: sp.Expr, facts: Facts, ends: tuple[sp.Expr, sp.Expr] | None = None) -> Closed | None:
        """Another sum that a rule has led to, if it has a closed form."""
        if not self.search.allows(self.depth):
            return None
        low, high = ends or self.ends
        outcome = self.search.first(replace(self, body=body, low=low, high=high, depth=self.depth + 1), facts)
        return outcome if isinstance(outcome, Closed) else None
