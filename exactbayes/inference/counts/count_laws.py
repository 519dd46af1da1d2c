"""A node's law, an event or a factor, read as a generating function.

Given its parents, a draw has a generating function in s that is a product of `Link`s, each of which holds at most one
parent, and that as an exponent. So Binomial(m + n, p) gives (1 - p + p s)^m (1 - p + p s)^n. A mixture is a sum of such
products, and a finite parent, called a switch, picks one such sum. Whatever has another form is `Unreadable`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import NO_VALUE, Label, Whole, fresh
from exactbayes.calculus.algebra.rational_functions import natural
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.cutoffs import HIGHEST_COUNT_MULTIPLE, MOST_COUNT_PLATE_DRAWS, MOST_COUNT_SWITCH_SETTINGS
from exactbayes.errors import BadData, UndefinedName
from exactbayes.inference.grounding.network import DrawNode, Stretch, SymbolicRows
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.evaluation import compiled, is_native, is_plain, native
from exactbayes.model.family import Generating
from exactbayes.model.guarded_laws import GuardedLaws, expressions, filled, symbols_in
from exactbayes.model.laws import Law, Mixture, Named, Point, Table, UniformGrid

Setting = dict[sp.Symbol, sp.Expr]
_S = fresh("s")
_FEW_TRIALS = 4  # a binomial variable with no more is a switch
_NO_NUMBERS = (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I, NO_VALUE)


class Unreadable(Exception):
    """This has no generating function of the form that a chain of counts needs."""


class Kind(Enum):
    """A count x has the generating function E(s^x), and a rate has E(exp(s x)). A switch's values are listed."""

    COUNT = "count"
    RATE = "rate"
    SWITCH = "switch"


class Link(NamedTuple):
    """(start + slope s)^(power × parent), or exp((start + slope s) × parent) if there is no power.

    No parent counts as 1. With a parent, a power is 1 or negative.
    """

    parent: sp.Symbol | None
    start: sp.Expr
    slope: sp.Expr
    power: sp.Expr | None

    def line(self, s: sp.Expr) -> sp.Expr:
        return self.start + self.slope * s


class LawBranch(NamedTuple):
    """A weight times a product of links."""

    weight: sp.Expr
    links: tuple[Link, ...] = ()
    value: sp.Expr | None = None
    """Of a hidden switch: the value that has this weight."""
    seen: tuple[int, ...] | None = None
    """Of a count that is not hidden: the values that it may have. None allows all."""
    monomial: tuple[tuple[sp.Symbol, int], ...] = ()
    """Powers of hidden variables, by which it is multiplied."""


@dataclass(frozen=True, eq=False)
class CountFactor:
    """The law of the hidden variable `own`, or else a factor, as a sum of branches at each setting of its switches."""

    own: sp.Symbol | None
    switches: tuple[sp.Symbol, ...]
    branches: dict[tuple[sp.Expr, ...], tuple[LawBranch, ...]]

    def at(self, setting: Setting) -> tuple[LawBranch, ...]:
        return self.branches[tuple(setting[switch] for switch in self.switches)]

    @cached_property
    def every_branch(self) -> list[LawBranch]:
        return list(dict.fromkeys(branch for branches in self.branches.values() for branch in branches))

    @cached_property
    def parents(self) -> tuple[sp.Symbol, ...]:
        """Its switches come first."""
        linked = [link.parent for branch in self.every_branch for link in branch.links if link.parent]
        raised = [parent for branch in self.every_branch for parent, _ in branch.monomial]
        return tuple(dict.fromkeys([*self.switches, *linked, *raised]))


class CountReader:
    """Reads nodes, parents first. Any symbol that it has not read is a parameter."""

    def __init__(self, ranges: VariableRanges) -> None:
        self.ranges = ranges
        self.kinds: dict[sp.Symbol, Kind] = {}
        self.values: dict[sp.Symbol, tuple[sp.Expr, ...]] = {}
        """Those of each switch."""
        self.sums: dict[sp.Symbol, CountFactor] = {}
        """The law of each variable that was made up for a sum of counts."""
        self._linked: set[sp.Symbol] = set()
        self._read: dict[tuple[Law, Kind], list[LawBranch]] = {}

    def settings(self, switches: Collection[sp.Symbol]) -> Iterator[Setting]:
        if prod(len(self.values[switch]) for switch in switches) > MOST_COUNT_SWITCH_SETTINGS:
            raise Unreadable
        for row in product(*(self.values[switch] for switch in switches)):
            yield dict(zip(switches, row, strict=True))

    def node(self, node: DrawNode) -> list[CountFactor]:
        """The law of a hidden node, or a factor for each draw of an observed one."""
        if len(node.own) != 1 or isinstance(node, Stretch) or isinstance(node.rows, SymbolicRows):
            raise Unreadable
        if sum(times for _, times in node.rows) > MOST_COUNT_PLATE_DRAWS:
            raise Unreadable
        factors = []
        for row, times in node.rows:
            cases, seen = replace(node, rows=((row, 1),)).with_data()
            if seen:
                factors += [self._observed(cases, *seen.values())] * times
            else:
                factors.append(self._hidden(cases, *node.own))
        return factors

    def event(self, event: Boolean) -> CountFactor:
        return self._factor(None, event.free_symbols, lambda setting: self._window(event.xreplace(setting)))

    def polynomial(self, value: sp.Expr) -> CountFactor:
        return self._factor(None, value.free_symbols, lambda setting: self._monomials(value.xreplace(setting)))

    def _factor(
        self, own: sp.Symbol | None, symbols: Collection[sp.Symbol], read: Callable[[Setting], list[LawBranch]]
    ) -> CountFactor:
        switches = in_fixed_order(symbol for symbol in symbols if symbol in self.values)
        try:
            branches = {tuple(setting.values()): tuple(read(setting)) for setting in self.settings(switches)}
        except (BadData, UndefinedName):  # perhaps only at a setting that cannot occur
            raise Unreadable from None
        factor = CountFactor(own, switches, branches)
        for branch in factor.every_branch:
            for part in (branch.weight, *(part for link in branch.links for part in (link.start, link.slope))):
                if part.has(*_NO_NUMBERS) or not self._linked.isdisjoint(part.free_symbols):
                    raise Unreadable
        return factor

    def _hidden(self, cases: GuardedLaws, own: sp.Symbol) -> CountFactor:
        for kind in (Kind.SWITCH, Kind.COUNT, Kind.RATE):
            try:
                factor = self._factor(own, symbols_in(cases), self._by_setting(cases, kind))
            except Unreadable:
                continue
            if not factor.every_branch:
                break
            self.kinds[own] = kind
            if kind is Kind.SWITCH:
                self.values[own] = tuple(dict.fromkeys(branch.value for branch in factor.every_branch))
            else:
                self._linked.add(own)
            return factor
        raise Unreadable

    def _observed(self, cases: GuardedLaws, value: sp.Expr) -> CountFactor:
        counts, listed = self._by_setting(cases, Kind.COUNT), self._by_setting(cases, Kind.SWITCH)

        def as_count(setting: Setting) -> list[LawBranch]:
            return [branch._replace(seen=(value.p,)) for branch in counts(setting)]

        def as_switch(setting: Setting) -> list[LawBranch]:
            return [LawBranch(branch.weight) for branch in listed(setting) if branch.value == value]

        if not is_plain(value):
            raise Unreadable
        if value.is_Integer and value >= 0:
            with suppress(Unreadable):
                return self._factor(None, symbols_in(cases), as_count)
        return self._factor(None, symbols_in(cases), as_switch)

    def _by_setting(self, cases: GuardedLaws, kind: Kind) -> Callable[[Setting], list[LawBranch]]:
        """The branches as a function of the switches. A change point has many values, but few that differ here."""
        relations = {part for formula in expressions(cases) for part in formula.atoms(Relational)}
        switches = in_fixed_order(symbols_in(cases).intersection(self.values))
        decided = [relation for relation in in_fixed_order(relations) if is_native(relation, switches)]
        tests = [compiled(relation, switches) for relation in decided]

        @cache
        def where(truths: tuple[object, ...]) -> tuple[GuardedLaws, frozenset[sp.Symbol]]:
            if not all(isinstance(truth, bool) for truth in truths):
                raise Unreadable
            known = filled(cases, dict(zip(decided, map(sp.S, truths), strict=True)))
            return known, symbols_in(known)

        def branches(setting: Setting) -> list[LawBranch]:
            row = tuple(native(setting[switch]) for switch in switches)
            known, symbols = where(tuple(test(row) for test in tests))
            return self._cases(filled(known, {x: value for x, value in setting.items() if x in symbols}), kind)

        return branches

    def _cases(self, cases: GuardedLaws, kind: Kind) -> list[LawBranch]:
        if len(cases) == 2 and cases[0][0] is not sp.true and kind is not Kind.SWITCH:
            return self._unless_empty(cases, kind)
        if any(holds is not sp.true for holds, _ in cases):
            raise Unreadable
        return [branch for _, law in cases for branch in self._law(law, kind)]

    def _unless_empty(self, cases: GuardedLaws, kind: Kind) -> list[LawBranch]:
        """A sum of n terms, with a case of its own for n = 0. The generating function needs none."""
        (is_empty, nothing), (has_terms, law) = sorted(cases, key=lambda case: not isinstance(case[1], Point))
        branches = self._law(law, kind)
        parents = {link.parent for branch in branches for link in branch.links}
        if nothing != Point(sp.S.Zero) or len(parents) != 1 or None in parents:
            raise Unreadable
        [n] = filter(None, parents)
        facts = self.ranges.facts.given(Whole(n), n >= 1)
        is_split_at_zero = is_empty.xreplace({n: sp.S.Zero}) is sp.true and facts.holds(has_terms)
        if self.kinds[n] is not Kind.COUNT or not is_split_at_zero:
            raise Unreadable
        return branches

    def _law(self, law: Law, kind: Kind) -> list[LawBranch]:
        if (law, kind) not in self._read:
            self._read[law, kind] = [branch for branch in self._branches(law, kind) if branch.weight != 0]
        return self._read[law, kind]

    def _branches(self, law: Law, kind: Kind) -> list[LawBranch]:
        match law:
            case Mixture(parts):
                shares = ((share, branch) for share, part in parts for branch in self._law(part, kind))
                return [branch._replace(weight=share * branch.weight) for share, branch in shares]
            case Table(rows, proportional):
                total = sp.Add(*(weight for _, weight in rows)) if proportional else sp.S.One
                return self._branches(Mixture(tuple((weight / total, Point(*key)) for key, weight in rows)), kind)
            case Point(value) if kind is Kind.SWITCH and is_plain(value):
                return [LawBranch(sp.S.One, value=value)]
            case Point(value) if kind is not Kind.SWITCH and not value.has(Label):
                generating = Generating(above=((_S, value),)) if kind is Kind.COUNT else Generating(value * _S)
                return [LawBranch(sp.S.One, self._links(generating))]
            case UniformGrid(first, last, step) if kind is Kind.SWITCH and first.is_Rational and step.is_Rational:
                values = _listed(first, last, step)
                return [LawBranch(sp.Rational(1, len(values)), value=value) for value in values]
            case Named(family, arguments) if kind is Kind.SWITCH:
                [span] = family.support(_S, *arguments)
                if not span.integer or not span.high.is_Integer or (family.generating and span.high > _FEW_TRIALS):
                    raise Unreadable
                values = _listed(span.low, span.high, sp.S.One)
                return [LawBranch(family.density(value, *arguments), value=value) for value in values]
            case Named(family, arguments) if family.generating and family.counts == (kind is Kind.COUNT):
                return [LawBranch(sp.S.One, self._links(family.generating(_S, *arguments)))]
        raise Unreadable

    def _links(self, generating: Generating) -> tuple[Link, ...]:
        links = []
        start, slope = _line(generating.exponent)
        starts = self._multiples(start)
        for parent, multiple in self._multiples(slope).items():
            self._check_positive(parent, multiple)
            links.append(Link(parent, starts.get(parent, sp.S.Zero), multiple, None))
        for base, power in generating.above:
            for parent, multiple in self._in_counts(power).items():
                if not natural(multiple) or (parent and multiple > HIGHEST_COUNT_MULTIPLE):
                    raise Unreadable
                if parent:
                    links += [Link(parent, *_line(base), sp.S.One)] * multiple.p
                else:
                    links.append(Link(None, *_line(base), multiple))
        for base, power in generating.below:
            for parent, multiple in self._in_counts(power).items():
                self._check_positive(parent, multiple)
                links.append(Link(parent, *_line(base), -multiple))
        return tuple(links)

    def _multiples(self, value: sp.Expr) -> dict[sp.Symbol | None, sp.Expr]:
        """As `_linear`, with one variable for a sum of counts. A sum that is used twice then needs only one axis."""
        multiples = _linear(value, self._linked)
        counts = [x for x in multiples if x and self.kinds[x] is Kind.COUNT]
        if len(counts) < 2 or len({multiples[x] for x in counts}) > 1:
            return multiples
        others = {x: multiple for x, multiple in multiples.items() if x not in counts}
        return {self._sum_of(set(counts)): multiples[counts[0]], **others}

    def _sum_of(self, counts: set[sp.Symbol]) -> sp.Symbol:
        for total, law in self.sums.items():
            if counts.issuperset(law.parents):
                counts = counts.difference(law.parents) | {total}
        if len(counts) == 1:
            return counts.pop()
        total, links = fresh("sum"), tuple(Link(x, sp.S.Zero, sp.S.One, sp.S.One) for x in in_fixed_order(counts))
        self.sums[total] = CountFactor(total, (), {(): (LawBranch(sp.S.One, links),)})
        self.kinds[total] = Kind.COUNT
        self._linked.add(total)
        return total

    def _in_counts(self, power: sp.Expr) -> dict[sp.Symbol | None, sp.Expr]:
        multiples = self._multiples(power)
        if power.has(*_NO_NUMBERS) or any(parent and self.kinds[parent] is Kind.RATE for parent in multiples):
            raise Unreadable
        return multiples

    def _check_positive(self, parent: sp.Symbol | None, multiple: sp.Expr) -> None:
        """With no negative multiple of a parent, each generating function is used only where it converges."""
        if multiple.is_Rational:
            is_positive = multiple > 0
        else:
            is_positive = not multiple.has(*_NO_NUMBERS) and (not parent or self.ranges.proves(multiple >= 0))
        if not is_positive:
            raise Unreadable

    def _window(self, event: Boolean) -> list[LawBranch]:
        """An event on one sum of counts: the few values at which it holds, or else all less those where it fails."""
        if event in (sp.true, sp.false):
            return [LawBranch(sp.S.One)] if event else []
        sums, bounds, in_sum = set(), [], {}
        for relation in event.atoms(Relational):
            constant, rest = (relation.lhs - relation.rhs).as_coeff_Add()
            scale, total = rest.as_content_primitive()
            if total.could_extract_minus_sign():
                scale, total = -scale, -total
            if not constant.is_Rational or not total.free_symbols:
                raise Unreadable
            sums.add(total)
            bounds.append(sp.floor(-constant / scale))
            in_sum[relation] = relation.func(scale * _S + constant, 0)
        condition = event.xreplace(in_sum)
        if len(sums) != 1 or condition.free_symbols - {_S}:
            raise Unreadable
        [branch] = self._law(Point(sums.pop()), Kind.COUNT)
        beyond = max(0, int(max(bounds)) + 1)
        if beyond > limits.current().terms:
            raise Unreadable
        holds = compiled(condition, (_S,))
        exceptions = tuple(value for value in range(beyond) if holds((value,)) != holds((beyond,)))
        if not holds((beyond,)):
            return [branch._replace(seen=exceptions)]
        return [LawBranch(sp.S.One), branch._replace(weight=sp.S.NegativeOne, seen=exceptions)]

    def _monomials(self, value: sp.Expr) -> list[LawBranch]:
        branches, sums = [], {}
        for part in in_fixed_order(value.atoms(sp.Add)):
            with suppress(Unreadable):
                sums[part] = sp.Add(*(multiple * (x or 1) for x, multiple in self._multiples(part).items()))
        for term in sp.Add.make_args(expanded(value.xreplace(sums))):
            weight, powers = [], []
            for factor in sp.Mul.make_args(term):
                base, exponent = factor.as_base_exp()
                if base in self._linked and exponent.is_Integer and 0 < exponent <= limits.current().terms:
                    powers.append((base, exponent.p))
                else:
                    weight.append(factor)
            branches.append(LawBranch(sp.Mul(*weight), monomial=tuple(powers)))
        return branches


def _listed(first: sp.Expr, last: sp.Expr, step: sp.Expr) -> list[sp.Expr]:
    steps = (last - first) / step
    if not (first.is_Rational and steps.is_Rational and steps < MOST_COUNT_SWITCH_SETTINGS):
        raise Unreadable
    return [first + k * step for k in range(sp.floor(steps) + 1)]


def _line(value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Its value at s = 0, and its slope."""
    multiples = _linear(value, {_S})
    return multiples.get(None, sp.S.Zero), multiples.get(_S, sp.S.Zero)


def _linear(value: sp.Expr, variables: set[sp.Symbol]) -> dict[sp.Symbol | None, sp.Expr]:
    """The multiple of each variable in the value, and under None what is left. Zeros are left out."""
    if variables.isdisjoint(value.free_symbols):
        return {} if value == 0 else {None: value}
    if value.is_Symbol:
        return {value: sp.S.One}
    if value.is_Add:
        multiples: dict[sp.Symbol | None, sp.Expr] = {}
        for term in value.args:
            for variable, multiple in _linear(term, variables).items():
                multiples[variable] = multiples.get(variable, sp.S.Zero) + multiple
        return {variable: multiple for variable, multiple in multiples.items() if multiple != 0}
    constant, rest = value.as_independent(*variables.intersection(value.free_symbols), as_Add=False)
    if not (rest.is_Symbol or rest.is_Add):
        raise Unreadable
    return {variable: constant * multiple for variable, multiple in _linear(rest, variables).items()}
