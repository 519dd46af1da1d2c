"""The mean of a sum of terms in one variable, from the moments that a book quotes for its law.

For y ~ Binomial(n, p), the mean of y/p² + (n - y)/(1 - p)² needs only E(y) = n p. The lines with the moments put in are
written only if they come to the engine's value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.plain import plain
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.presentations.theory.log_terms import signed_sum
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import over
from exactbayes.derivation.stage import quoted_mean
from exactbayes.derivation.work import Calculation, Line, Note, Steps, listed
from exactbayes.derivation.written import Slot, Times, agrees, meaning
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.questions import Query

_SIEVE = 10_000  # the greatest prime that is looked for


class TermMeans:
    """Of functions of `x`, which has this law. `ask` writes a mean or a variance with what it is given."""

    def __init__(self, x: sp.Expr, law: Named | None, facts: Facts, ask: Callable[[Ask, sp.Expr], sp.Expr]) -> None:
        self.x, self.law, self.facts, self.ask = x, law, facts, ask
        self._quoted: dict[sp.Expr, sp.Expr] = {}
        self._worked: dict[sp.Expr, list[Line]] = {}

    def lines(self, terms: Sequence[sp.Expr], value: sp.Expr) -> list[Line]:
        """From the mean of their sum to that value."""
        spread, filled = [], []
        for term in terms:
            part, mask = self._part(term), sp.Dummy()
            if part is None:
                spread.append(term)
                filled.append(term)
                continue
            weight, shape = term.as_independent(self.x, as_Add=False)
            form = weight * mask if part == shape else term.xreplace({part: mask})
            spread.append(form.xreplace({mask: self.ask(Ask.MEAN, part)}))
            with suppress(NotRecorded):
                filled.append(form.xreplace({mask: Slot("mean", self._mean(part))}))
        if not sp.Tuple(*terms).has(self.x):
            return [Line(signed_sum(terms), "it does not depend on ", self.x), Line(value)]
        lines = [Line(signed_sum(spread), "linearity")]
        if len(filled) == len(terms) and _comes_to(meaning(sp.Add(*filled)), value, self.facts):
            return [*lines, Line(signed_sum(filled), "substitute"), Line(value, "simplify")]
        self._quoted, self._worked = {}, {}
        density = law_formulas.density(self.law, [self.x], [self.x])
        if self.law and density is not None:
            where = [(self.x, self.law.family.support(self.x, *self.law.arguments)[0])]
            lines = [Line(over(Times(signed_sum(terms), density), where), "average over the law of ", self.x)]
        return [*lines, Line(value, "evaluate")]

    def moments(self, title: str) -> Steps:
        """Those that the lines have used."""
        if self._quoted:
            equations = (sp.Eq(asked, value, evaluate=False) for asked, value in self._quoted.items())
            yield Note("Since ", *listed(equations), ",", title=title)
        elif title:
            yield Note(title=title)
        for asked, lines in self._worked.items():
            yield Calculation(asked, lines)

    def quote(self, ask: Ask) -> sp.Expr:
        """The law's mean or variance."""
        value = quoted_mean(self.law, self.facts)
        if ask is Ask.VARIANCE:
            if self.law is None or self.law.family.variance is None:
                raise NotRecorded
            value = self.law.family.variance(*self.law.arguments)
            if not self.facts.nonnegative(value):
                raise NotRecorded
        self._quoted[self.ask(ask, self.x)] = value
        return value

    def _part(self, term: sp.Expr) -> sp.Expr | None:
        """The function of x in which the term is linear."""
        if not term.has(self.x):
            return None
        mask = sp.Dummy()
        is_linear = not term.xreplace({self.x: mask}).diff(mask).has(mask)
        return self.x if is_linear else term.as_independent(self.x, as_Add=False)[1]

    def _mean(self, part: sp.Expr) -> sp.Expr:
        if part == self.x:
            return self.quote(Ask.MEAN)
        mask, asked = sp.Dummy(), self.ask(Ask.MEAN, part)
        shape = part.xreplace({self.x: mask})
        if not shape.is_polynomial(mask) or (bend := tidy(shape.diff(mask, 2) / 2, self.facts)).has(mask):
            self._quoted[asked] = _of_logarithm(part, self.x, self.law)
            return self._quoted[asked]
        mean, variance = self.quote(Ask.MEAN), self.quote(Ask.VARIANCE)
        at_mean = shape.xreplace({mask: mean})
        value = at_mean + bend * variance
        value = min(value, tidy(value, self.facts), key=sp.count_ops)
        if at_mean != 0 or bend != 1:  # otherwise it is the variance itself
            rule = [shape.xreplace({mask: self.ask(Ask.MEAN, self.x)}), bend * self.ask(Ask.VARIANCE, self.x)]
            self._worked[asked] = [Line(signed_sum(rule), "the mean of a quadratic"), Line(meaning(value))]
        return value


def _comes_to(total: sp.Expr, value: sp.Expr, facts: Facts) -> bool:
    """Logarithms of numbers are compared prime by prime."""
    if total.free_symbols or not total.has(sp.log):
        return agrees(total, value, facts)
    gap = sp.expand(plain(total - value))
    primes = {
        term: sp.Add(*(power * sp.log(prime) for prime, power in sp.factorrat(term.args[0], limit=_SIEVE).items()))
        for term in gap.atoms(sp.log)
        if term.args[0].is_Rational
    }
    return agrees(sp.expand(gap.xreplace(primes), log=False), sp.S.Zero, facts)


def _of_logarithm(part: sp.Expr, x: sp.Expr, law: Named | None) -> sp.Expr:
    """The means of the other terms in the logarithm of a gamma or a beta density."""
    if law is None or len(law.arguments) != 2:
        raise NotRecorded
    a, b = (Slot(name, value) for name, value in zip("ab", law.arguments, strict=True))
    both = Slot("total", sp.Add(*law.arguments))
    known = {
        ("Gamma", sp.log(x)): sp.polygamma(0, a) - sp.log(b),
        ("InverseGamma", sp.log(x)): sp.log(b) - sp.polygamma(0, a),
        ("InverseGamma", 1 / x): a / b,
        ("Beta", sp.log(x)): sp.polygamma(0, a) - sp.polygamma(0, both),
        ("Beta", sp.log(1 - x)): sp.polygamma(0, b) - sp.polygamma(0, both),
    }
    if (law.family.name, part) not in known:
        raise NotRecorded
    return known[law.family.name, part]


def given(*held: sp.Basic) -> Callable[[Ask, sp.Expr], sp.Expr]:
    return lambda ask, subject: Query(ask, [subject], held=held)
