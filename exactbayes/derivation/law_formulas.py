"""The densities of the model's own laws, with the problem's numbers put into the textbook's formulas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.calculus.proving.facts import Facts
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts, conjuncts, filled, pinned
from exactbayes.derivation.written import Area, Plus, Raised, Repeated, Series, Slot, Times, Typed, meaning
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Formula, Jeffreys, Law, Named, Table, UniformGrid, expressions
from exactbayes.model.model import Likelihood, Observation, ObservedSample, Seen, SymbolicSample
from exactbayes.model.sequences import Aggregate, Element, Summary, declared_symbol

_MOST_FACTORS = 6
Values = dict[sp.Basic, sp.Basic]


def law_of(graph: DependencyGraph, part: sp.Expr, values: Values) -> Law | None:
    """The law of a variable or a draw where others have these values, if they settle which line holds."""
    if isinstance(part, Aggregate):
        return _of_mean(graph, part, values)
    for case in graph.cases(part):
        case = filled(case, {x: graph.opened(x) for x in graph.model.owners if not graph.is_sequence(x)})
        case = filled(case, values)
        if case.condition is None or case.condition is sp.true:
            return case.law
        if case.condition is not sp.false:
            return None
    return None


def _of_mean(graph: DependencyGraph, mean: Aggregate, values: Values) -> Law | None:
    """The law of a summary, if it is the mean of like normal draws."""
    draw = mean.body
    if mean.summary is not Summary.MEAN or not isinstance(draw, Element) or draw.index != mean.index:
        return None
    law = law_of(graph, draw, values)
    if not isinstance(law, Named) or law.family.name != "Normal" or sp.Tuple(*law.arguments).has(mean.index):
        return None
    return Named(law.family, (law.arguments[0], law.arguments[1] / (mean.high - mean.low + 1)))


def support(graph: DependencyGraph, x: sp.Expr) -> Span | None:
    """The values that its law allows a scalar variable."""
    match law_of(graph, x, {}):
        case Named(family, arguments) if family.size is None:
            return family.support(x, *arguments)[0]
        case Formula(spans=spans) | Jeffreys(spans=spans):
            return spans[graph.siblings([x]).index(x)]
    return None


def density(law: Law | None, own: Sequence[sp.Expr], at: Sequence[sp.Expr]) -> sp.Expr | None:
    """The formula of a law for the variables `own`, at these values. None if it has no one formula."""
    match law:
        case Named(family, arguments) if (family.size is not None) == (len(at) > 1):
            plain = family.density(tuple(at) if family.size else at[0], *arguments)
            if sp.count_ops(plain) <= 2 or not family.shows_arguments:
                return Typed(plain) if plain.is_Rational else plain
            point, slots = slotted("x", sp.Tuple(*at)), list(map(slotted, family.parameters, arguments))
            formula = family.density(point.args if family.size else point[0], *slots)
            formula = formula.xreplace(dict.fromkeys((GammaFn(1), GammaFn(2)), sp.S.One))
            # An sd and a precision are positive, so their roots need no care.
            if family.to_normal:
                formula = formula.xreplace({abs(x.base): x.base for x in slots if x.is_Pow and x.exp == 2})
            return formula.replace(_is_inverted_root, lambda root: root.base.base**-root.exp)
        case Formula(formula, _, False):
            return formula.xreplace({x: slotted("x", value) for x, value in zip(own, at, strict=True)})
        case UniformGrid(first, last, step):
            return step / (last - first + step)
        case Table(rows, proportional) if not any(value.free_symbols for value in at):
            weight = sp.Add(*(weight for key, weight in rows if key == tuple(at)))
            return Typed(weight / sp.Add(*(weight for _, weight in rows)) if proportional else weight)
    return None


def _is_inverted_root(value: sp.Basic) -> bool:
    return bool(value.is_Pow and value.base.is_Pow and value.base.exp == -1 and abs(value.exp) is sp.S.Half)


def slotted(name: str, value: sp.Basic) -> sp.Basic:
    if isinstance(value, sp.Tuple):
        return sp.Tuple(*(slotted(f"{name}{place}", part) for place, part in enumerate(value)))
    if value.free_symbols and (inverse := 1 / value).is_polynomial() and not value.is_Symbol:
        return 1 / slotted(name, inverse)
    if value.is_Pow and value.exp == 2:
        return slotted(name, value.base) ** 2
    return value if value in (0, 1) or isinstance(value, Label | sp.Symbol | Element) else Slot(name, value)


def prior(graph: DependencyGraph, unknowns: Parts) -> list[sp.Expr] | None:
    """The density of each given its parents, up to a constant, if those are among them."""
    factors = []
    for own in dict.fromkeys(graph.siblings([part]) for part in unknowns):
        law = law_of(graph, own[0], {})
        parents = graph.parents(own[0])
        # The constant that such a formula leaves out would depend on its parents.
        is_bare = isinstance(law, Formula) and not parents
        factor = law.density if isinstance(law, Formula) and is_bare else density(law, own, own)
        if factor is None or not set(parents) <= set(unknowns):
            return None
        factors.append(factor)
    return factors


def likelihood(graph: DependencyGraph, observations: Sequence[Observation], values: Values) -> sp.Expr | None:
    """The product of each observed value's density, where unknowns have these values.

    That is the likelihood only if no other unknown is in it and nothing is out of range, so the caller checks it.
    """
    pins = pinned(observations)
    factors = list(_factors(graph, observations, pins, values | pins))
    if None in factors or not factors:
        return None
    if len(factors) <= 3:
        return Times(*factors)
    powers = Counter(factors)
    return Times(*map(Raised, powers, powers.values())) if len(powers) <= _MOST_FACTORS else None


def _factors(
    graph: DependencyGraph, observations: Sequence[Observation], pins: Values, values: Values
) -> Iterator[sp.Expr | None]:
    for seen in observations:
        match seen:
            case Likelihood(formula):
                yield formula.xreplace(values)
            case ObservedSample() | SymbolicSample():
                yield from _of_sample(graph, seen, values)
            case Seen():
                parts = graph.ordered(pinned([seen]))
                if len(parts) < len(conjuncts(seen)):
                    yield None
                for own in dict.fromkeys(graph.siblings([part]) for part in parts):
                    law = law_of(graph, own[0], {x: value for x, value in values.items() if x not in own})
                    symbols = [declared_symbol(part) for part in own]
                    yield density(law, symbols, [pins[x] for x in own]) if pins.keys() >= set(own) else None


def _of_sample(
    graph: DependencyGraph, sample: ObservedSample | SymbolicSample, values: Values
) -> Iterator[sp.Expr | None]:
    """A few distinct values are written out, with a power for each that repeats; others make one product."""
    symbols, index = sample.symbols, graph.model.owners[sample.symbols[0]].index
    draws = [Element(x, index) for x in symbols]
    law = None if graph.is_linked(symbols[0]) else law_of(graph, draws[0], values)
    if law and isinstance(sample, ObservedSample) and not any(index in part.free_symbols for part in expressions(law)):
        rows = Counter(zip(*sample.columns, strict=True))
        each = {row: density(law, symbols, row) for row in rows} if len(rows) <= _MOST_FACTORS else {}
        if each and all(x is not None and (len(rows) <= 2 or sp.count_ops(x) <= 2) for x in each.values()):
            if rows.total() <= 3:
                yield from (each[row] for row in zip(*sample.columns, strict=True))
            else:
                yield from map(Raised, each.values(), rows.values())
            return
    general = density(law, symbols, draws)
    yield None if general is None else Repeated(general, index, sample.first, sample.last)


def chance(graph: DependencyGraph, event: sp.Basic, facts: Facts) -> sp.Expr | None:
    """That of one bound on one variable, as the integral or the sum of its law. A few terms are written out."""
    if not isinstance(event, sp.Lt | sp.Le | sp.Gt | sp.Ge) or len(parts := graph.parts(event)) != 1:
        return None
    [part], is_strict = parts, isinstance(event, sp.Lt | sp.Gt)
    law, x = law_of(graph, part, {}), declared_symbol(part)
    bound = event.gts if event.lts == part else event.lts
    if part not in event.args or bound.has(part) or not isinstance(law, Named) or law.family.size or not x.is_Symbol:
        return None
    [span] = law.family.support(x, *law.arguments)
    gaps = (bound - span.low, span.high - bound)
    if (span.integer and not bound.is_Integer) or not all(gap == sp.oo or facts.positive(gap) for gap in gaps):
        return None
    step = int(is_strict and span.integer)
    low, high = (span.low, bound - step) if event.lts == part else (bound + step, span.high)
    if span.integer and (high - low).is_Integer and high - low < 3:
        return Plus(*(density(law, [x], [low + place]) for place in range(high - low + 1)))
    return (Series if span.integer else Area)(density(law, [x], [x]), x, low, high)


def written_out(product: sp.Expr, observations: Sequence[Observation]) -> sp.Expr | None:
    """The value of a `likelihood`, with the data put into each product over a sample. None if it would be long."""
    draws = {
        Element(x, seen.first + place): value
        for seen in observations
        if isinstance(seen, ObservedSample) and len(seen.columns[0]) <= 30
        for x, column in zip(seen.symbols, seen.columns, strict=True)
        for place, value in enumerate(column)
    }
    whole = {}
    for repeated in product.atoms(Repeated):
        body, index, low, high = map(meaning, repeated.args)
        if not (high - low).is_Integer or high - low >= 30:
            return None
        whole[repeated] = sp.Mul(*(body.xreplace({index: low + step}) for step in range(high - low + 1)))
    return meaning(product.xreplace(whole)).xreplace(draws)


def moment(ask: Ask, law: Named) -> sp.Expr | None:
    """The family's own formula for its mean or its variance, with the law's arguments put in."""
    formula = law.family.mean if ask is Ask.MEAN else law.family.variance
    if formula is None:
        return None
    pairs = zip(law.family.parameters, law.arguments, strict=True)
    return formula(*(value if isinstance(value, Label) else Slot(name, value) for name, value in pairs))
