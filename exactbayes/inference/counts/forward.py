"""The joint distribution of some counts of a chain, from its first factor on to its last.

The generating function of the variables that are still needed is a sum of terms P exp(Q)/Π B^r, with polynomials P, Q
and B. A draw is a substitution, and an observed count is a derivative. In the end each term is read as a finite count
from P, plus Poisson counts from Q and negative binomial ones from each B. With n ~ Poisson(m) and k ~ Binomial(n, p)
seen to be 3, the function is s³ exp(m (1 - p) s) times a constant, so n is 3 plus a Poisson(m (1 - p)).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from math import factorial
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_poly

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.spans import Span
from exactbayes.inference.counts.coefficients import ExactNumbers
from exactbayes.inference.counts.count_laws import CountFactor, CountReader, Kind, LawBranch, Link, Setting, Unreadable
from exactbayes.model.families import FAMILIES
from exactbayes.model.family import FAILURES
from exactbayes.model.laws import Formula, Law, Named

Counts = tuple[int, ...]
"""A number for each kept count."""
SHARE = fresh("share")
_SEEN = fresh("seen")
_LONG_TABLE = 12


class GeneratingTerm(NamedTuple):
    """polynomial × exp(exponent), over each base to its power."""

    polynomial: fmpq_mpoly
    exponent: fmpq_mpoly
    below: tuple[tuple[fmpq_mpoly, sp.Expr], ...]


class Component(NamedTuple):
    """A part of the distribution: the kept counts are a row of the table, plus each share times its multiples."""

    setting: tuple[sp.Expr, ...]
    scale: sp.Expr
    table: dict[Counts, sp.Expr]
    shares: list[tuple[Counts, Law]]
    """A formula among them is in `SHARE`."""


def is_polynomial(factor: CountFactor, kinds: Mapping[sp.Symbol, Kind]) -> bool:
    """Whether it keeps a generating function in the form that the forward pass holds."""
    for branch in factor.every_branch:
        if branch.monomial or (branch.seen is not None and len(branch.seen) != 1) or branch.weight.is_negative:
            return False
        for link in branch.links:
            is_substitution = link.parent is None or link.power == 1 or kinds[link.parent] is Kind.RATE
            if not is_substitution and not (_is_look(branch) and link.power is None):
                return False
    return True


def _is_look(branch: LawBranch) -> bool:
    """Whether it is a draw from one parent alone that was observed."""
    return branch.seen is not None and len(branch.links) == 1 and branch.links[0].parent is not None


class ForwardPass:
    """Takes the factors with parents before children."""

    def __init__(
        self, reader: CountReader, numbers: ExactNumbers, switches: Sequence[sp.Symbol], counts: Sequence[sp.Symbol]
    ) -> None:
        self.reader, self.numbers, self.switches, self.counts = reader, numbers, switches, counts
        self.one = numbers.ring.constant(1)

    def components(self, factors: Sequence[CountFactor]) -> list[Component]:
        uses = Counter([*self.switches, *self.counts, *(parent for factor in factors for parent in factor.parents)])
        state: list[tuple[Setting, list[GeneratingTerm]]] = [({}, [GeneratingTerm(self.one, 0 * self.one, ())])]
        for factor in factors:
            uses.subtract(factor.parents)
            finished = [x for x in (*factor.parents, factor.own) if x and not uses[x] and x not in self.reader.values]
            following: dict[tuple[tuple[sp.Symbol, sp.Expr], ...], list[GeneratingTerm]] = {}
            for setting, terms in state:
                for branch in factor.at(setting):
                    values = setting if branch.value is None else {**setting, factor.own: branch.value}
                    needed = tuple((switch, value) for switch, value in values.items() if uses[switch])
                    following.setdefault(needed, []).extend(self._after(terms, branch, factor.own, finished))
            state = [(dict(setting), _gathered(terms)) for setting, terms in following.items()]
            limits.check("terms", sum(len(terms) for _, terms in state), "a generating function")
        return [self._component(setting, term) for setting, terms in state for term in terms]

    def _after(
        self, terms: list[GeneratingTerm], branch: LawBranch, own: sp.Symbol | None, finished: list[sp.Symbol]
    ) -> list[GeneratingTerm]:
        """The terms after one branch of a factor, without the variables that are then finished."""
        of = self.numbers.of
        terms = [term._replace(polynomial=term.polynomial * of(branch.weight)) for term in terms]
        gone = {x: self.one if self.reader.kinds[x] is Kind.COUNT else 0 * self.one for x in finished}
        if branch.seen is not None and _is_look(branch):
            return self._substituted(self._looked(terms, branch.links[0], *branch.seen), gone)
        drawn = _SEEN if own is None else own
        s = gone[drawn] if drawn in gone else of(drawn)
        images = dict(gone)
        for link in branch.links:
            line = of(link.start) + of(link.slope) * s
            if link.parent:
                image = images.get(link.parent, of(link.parent))
                images[link.parent] = image + line if link.power is None else image * line
            else:
                terms = [_times(term, line, link.power) for term in terms]
        terms = self._substituted(terms, images)
        if branch.seen is None:
            return terms
        return self._substituted(self._derivative(terms, drawn, *branch.seen), {drawn: 0 * self.one})

    def _looked(self, terms: list[GeneratingTerm], link: Link, seen: int) -> list[GeneratingTerm]:
        """The chain rule for an observed draw from one parent, so that the draw needs no variable of its own."""
        of, parent = self.numbers.of, link.parent
        x, multiple = of(parent), of(link.slope) ** seen
        if link.power is not None:
            terms, image, multiple = self._derivative(terms, parent, seen), x * of(link.start), multiple * x**seen
        elif self.reader.kinds[parent] is Kind.RATE:
            terms, image = self._derivative(terms, parent, seen), x + of(link.start)
        else:
            terms, image = self._derivative(terms, parent, seen, times=x), x * of(sp.exp(link.start))
        return [
            term._replace(polynomial=term.polynomial * multiple) for term in self._substituted(terms, {parent: image})
        ]

    def _derivative(
        self, terms: list[GeneratingTerm], variable: sp.Symbol, order: int, times: fmpq_mpoly | int = 1
    ) -> list[GeneratingTerm]:
        """Over the factorial of its order. After each differentiation, it is multiplied by `times`."""
        place = self.numbers.place(variable)
        for _ in range(order):
            following = []
            for polynomial, exponent, below in terms:
                slope = polynomial.derivative(place) + polynomial * exponent.derivative(place)
                following.append(GeneratingTerm(slope * times, exponent, below))
                for position, (base, power) in enumerate(below):
                    slope = polynomial * (-base.derivative(place) * self.numbers.of(power))
                    raised = (*below[:position], (base, power + 1), *below[position + 1 :])
                    following.append(GeneratingTerm(slope * times, exponent, raised))
            terms = _gathered(following)
            limits.check("cells", sum(len(term.polynomial) for term in terms), "a generating function")
        return [term._replace(polynomial=term.polynomial * fmpq(1, factorial(order))) for term in terms]

    def _substituted(self, terms: list[GeneratingTerm], images: Mapping[sp.Symbol, fmpq_mpoly]) -> list[GeneratingTerm]:
        if not images:
            return terms
        every = list(self.numbers.ring.gens())
        for variable, image in images.items():
            every[self.numbers.place(variable)] = image
        return [
            GeneratingTerm(
                polynomial.compose(*every),
                exponent.compose(*every),
                tuple((base.compose(*every), r) for base, r in below),
            )
            for polynomial, exponent, below in terms
        ]

    def _component(self, setting: Setting, term: GeneratingTerm) -> Component:
        nothing = (0,) * len(self.counts)
        means = self.numbers.collected(term.exponent, self.counts)
        total = sp.exp(sp.Add(*means.values()))
        shares: list[tuple[Counts, Law]] = [
            (counts, Named(FAMILIES["Poisson"], (mean,))) for counts, mean in means.items() if counts != nothing
        ]
        for base, power in term.below:
            parts = self.numbers.collected(base, self.counts)
            whole = sp.Add(*parts.values())
            total *= whole**-power
            start = parts.pop(nothing)
            if len(parts) > 1:
                raise Unreadable
            for counts in parts:
                shares.append((counts, Named(FAMILIES["NegativeBinomial"], (power, whole / start, FAILURES))))
        values = tuple(setting[switch] for switch in self.switches)
        is_one_poisson = not term.below and list(means.keys() - {nothing}) == [(1,)] and means[1,].is_Rational
        if is_one_poisson and len(term.polynomial) > _LONG_TABLE:
            place = self.numbers.place(self.counts[0])
            if term.polynomial.degrees()[place] == sum(term.polynomial.degrees()):  # it holds no other variable
                mass = sum(term.polynomial.coeffs())
                masses = {int(powers[place]): part / mass for powers, part in term.polynomial.terms()}
                return Component(
                    values, total, {nothing: to_rational(mass)}, [((1,), _with_poisson(masses, means[1,]))]
                )
        return Component(values, total, self.numbers.collected(term.polynomial, self.counts), shares)


def _with_poisson(masses: dict[int, fmpq], mean: sp.Rational) -> Formula:
    """The law of a finite count plus a Poisson one, as a polynomial times one Poisson mass."""
    least, polynomial, scale = min(masses), fmpq_poly(), 1 / to_fmpq(mean)
    for k in range(max(masses), least - 1, -1):
        polynomial = polynomial * fmpq_poly([-k * scale, scale]) + masses.get(k, 0)
    terms = (to_rational(coefficient) * SHARE**k for k, coefficient in enumerate(polynomial.coeffs()))
    mass = sp.Add(*terms) * FAMILIES["Poisson"].density(SHARE - least, mean)
    return Formula(mass, (Span(sp.Integer(least), sp.oo, integer=True),))


def _times(term: GeneratingTerm, line: fmpq_mpoly, power: sp.Expr | None) -> GeneratingTerm:
    """The term times a link that has no parent."""
    if power is None:
        return term._replace(exponent=term.exponent + line)
    if power.is_Integer and power > 0:
        limits.check("terms", power.p, "a generating function")
        return term._replace(polynomial=term.polynomial * line**power.p)
    return term._replace(below=(*term.below, (line, -power)))


def _gathered(terms: list[GeneratingTerm]) -> list[GeneratingTerm]:
    """With like terms added, and zeros left out."""
    like: dict[object, GeneratingTerm] = {}
    for term in terms:
        if term.polynomial.is_zero():
            continue
        key = (str(term.exponent), *((str(base), power) for base, power in term.below))
        like[key] = term._replace(polynomial=term.polynomial + like[key].polynomial) if key in like else term
    return list(like.values())
