"""What a printer needs to know of a problem: which names are events, and what the user called things."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Whole, symbol
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.laws import Fixed, Formula, Law, Named, Point
from exactbayes.model.model import Model, Observation, SymbolicGroups, SymbolicSample, Variable
from exactbayes.model.sequences import Aggregate, Element, GroupElement, OrderStatistic, Statistic, Summary
from exactbayes.model.squares import root_name
from exactbayes.render.formulas.forms import DENSITY_LETTERS
from exactbayes.render.formulas.term_order import is_written


@dataclass(frozen=True)
class Notation:
    names: frozenset[str] = frozenset()
    """Those that the problem defines, which hide `e`, `pi` and `gamma`."""
    events: frozenset[sp.Symbol] = frozenset()
    constants: frozenset[sp.Symbol] = frozenset()
    """Symbols whose factors go in front of those of the variables."""
    statistics: Mapping[Aggregate, sp.Expr] = field(default_factory=dict)
    """Summaries of the data, in terms of the names that the problem gives them."""
    numerals: Mapping[sp.Rational, str] = field(default_factory=dict)
    decimals: bool = False
    """Write 1/4 as 0.25."""
    longest: int | None = None
    """A fraction of more digits is rounded."""
    digits: int = 10
    """In a number that is rounded, or has no formula."""
    observed: bool = False
    """In LaTeX, say that each question is given the data."""
    wholes: frozenset[sp.Symbol] = frozenset()
    """Symbols that count something, for which Γ(k + 1) is written k!."""
    lists: Mapping[sp.Basic, str] = field(default_factory=dict)
    """The name of each list of constants."""
    vectors: Mapping[sp.Basic, str] = field(default_factory=dict)
    """The name of each random vector that is written out, under the tuple of its components."""
    binary: frozenset[sp.Symbol] = frozenset()
    """Variables that are 0 or 1, for which `x != 1` is written `x = 0`."""
    indices: Mapping[sp.Symbol, str] = field(default_factory=dict)
    """The letter of each sequence's index."""
    summed: frozenset[sp.Symbol] = frozenset()
    """Sequences of like draws, whose data are stated with their sum."""
    cuts: frozenset[sp.Symbol] = frozenset()
    """Symbols at which a sample may be cut short: variables, and those that are assumed to be below another."""
    lengths: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    """How many draws of each sequence are observed and left as symbols."""
    order: Mapping[sp.Symbol, int] = field(default_factory=dict)
    """Where each event and variable stands in the problem."""
    groups: frozenset[sp.Expr] = frozenset()
    """Symbolic numbers of groups. A sum up to one of them runs over j."""
    is_prose: bool = False
    """Nothing has to be typed back, so the label `ace_of_spades` is typeset as three words."""

    def label(self, name: str) -> str:
        return re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", name) if self.is_prose and name.isidentifier() else name

    @property
    def density(self) -> str:
        """The letter for densities, which must not be that of a variable."""
        stems = {name.partition("[")[0] for name in self.names}
        return next((letter for letter in DENSITY_LETTERS if letter not in stems), "density")

    def is_over_all(self, summary: Aggregate) -> bool:
        """Whether it runs over a whole sample, so that its limits go without saying."""
        if summary.low != 1 or not summary.high.is_Symbol or summary.high in self.cuts:
            return False
        return all(self.lengths.get(x, summary.high) == summary.high for x in summary.body.free_symbols)

    def is_whole(self, value: sp.Expr) -> bool:
        if isinstance(value, Statistic):
            return self.is_whole(value.definition)
        if isinstance(value, Shorthand):
            return self.is_whole(value.value)
        if isinstance(value, Aggregate):
            return value.summary == Summary.SUM and self.is_whole(value.body)
        if isinstance(value, Element | GroupElement):
            return value.sequence in self.wholes
        return bool(value.is_Symbol) and (value in self.wholes or symbol(value.name.partition("[")[0]) in self.wholes)


def notation_of(model: Model, typed: bool = False, observations: Iterable[Observation] = ()) -> Notation:
    """The model's notation. With `typed`, numbers keep the spelling that the user gave them."""
    matrices = [assumed.symbol for assumed in model.matrices]
    covariates = [x for x, owner in model.owners.items() if owner.is_fixed]
    symbols = (*model.symbols, *model.events, *matrices)
    statistics = _statistics(model)
    statistic_names = {name for value in statistics.values() for name in value.free_symbols}
    bounds = [x for one in model.assumptions for x in one.holds.atoms(sp.Le, sp.Lt, sp.Ge, sp.Gt)]
    return Notation(
        names=frozenset(root_name(named.name) for named in (*symbols, *model.owners)),
        events=frozenset((*model.events, *(x for x, owner in model.owners.items() if names_event(owner)))),
        constants=frozenset({*model.symbols, *matrices, *covariates, *statistic_names}),
        statistics=statistics,
        numerals=dict(model.numerals) if typed else {},
        binary=frozenset(x for x, owner in model.owners.items() if all(_is_coin(c.law) for c in owner.all_cases)),
        indices={x: owner.index.name for x, owner in model.owners.items() if owner.index is not None},
        summed=frozenset(x for x, owner in model.owners.items() if _is_summed(owner)),
        cuts=frozenset((*model.owners, *(x for b in bounds if b.gts.free_symbols for x in b.lts.free_symbols))),
        lengths={x: seen.last for seen in observations if isinstance(seen, SymbolicSample) for x in seen.symbols},
        groups=frozenset(seen.high for seen in observations if isinstance(seen, SymbolicGroups)),
        order={symbol: place for place, symbol in enumerate((*model.events, *model.owners))},
        vectors={sp.Tuple(*x.symbols): x.name for x in model.variables if x.symbols[0].name == f"{x.name}[1]"},
        lists={value: name for name, value in reversed(model.lists)},
        wholes=frozenset(
            [whole.args[0] for assumption in model.assumptions for whole in assumption.holds.atoms(Whole)]
            + [x for x, variable in model.owners.items() if _counts(variable.all_cases[0].law)]
        ),
    )


def _is_summed(variable: Variable) -> bool:
    laws = kinds_of_law(variable.cases)
    return all(
        isinstance(law, Named)
        and law.family.mean
        and law.family.sum_of
        and variable.index not in sp.Tuple(*law.arguments).free_symbols
        for law in laws
    )


def names_event(variable: Variable) -> bool:
    """Whether it is a capital letter that is defined as a condition, as in `A = X > 3`."""
    law = variable.cases[0].law if variable.defined and variable.index is None else None
    is_indicator = isinstance(law, Point) and isinstance(law.value, Choice) and law.value.args[1:] == (1, 0)
    return is_indicator and variable.name[0].isupper()


def _is_coin(law: Law) -> bool:
    return isinstance(law, Named) and law.family.is_indicator


def _counts(law: Law) -> bool:
    if isinstance(law, Formula):
        return any(span.integer for span in law.spans[:1])
    if isinstance(law, Fixed):
        return law.span.integer
    return isinstance(law, Named) and law.family.counts


def _statistics(model: Model) -> dict[Aggregate, sp.Expr]:
    known: dict[Aggregate, sp.Expr] = {}
    for variable in model.variables:
        law = variable.cases[0].law if variable.defined and variable.index is None else None
        if not (isinstance(law, Point) and law.value.has(Aggregate)):
            continue
        scale, found = law.value.as_independent(Aggregate, as_Add=False)
        if isinstance(found, OrderStatistic):
            known[found] = variable.symbols[0] / scale
        elif isinstance(found, Aggregate) and not found.high.is_Integer:
            _learn(known, found, variable.symbols[0] / scale)
    return known


def _learn(known: dict[Aggregate, sp.Expr], found: Aggregate, value: sp.Expr) -> None:
    """Record this summary, and the others that it settles."""
    size, body = found.high - found.low + 1, renamed(found.body, known)

    def over(summary: Summary) -> sp.Expr:
        return Aggregate(summary, body, found.index, found.low, found.high)

    known[over(found.summary)] = value
    if found.summary == Summary.MEAN:
        known.setdefault(over(Summary.SUM), size * value)
    elif found.summary == Summary.SUM:
        known.setdefault(over(Summary.MEAN), value / size)
    elif found.summary in (Summary.VAR, Summary.SD):
        known.setdefault(over(Summary.VAR), value if found.summary == Summary.VAR else value**2)


def renamed(value: sp.Basic, known: Mapping[Aggregate, sp.Expr]) -> sp.Basic:
    """The value with each summary that has a name put in terms of it."""
    if isinstance(value, Statistic):
        return renamed(value.definition, known)
    parts = [renamed(part, known) for part in value.args]
    if any(new is not old for new, old in zip(parts, value.args, strict=True)):
        value = value.func(*parts, evaluate=False) if is_written(value) else value.func(*parts)
    if not isinstance(value, Aggregate):
        return value
    return known.get(value) or _squares(value, known) or value


def _squares(total: Aggregate, known: Mapping[Aggregate, sp.Expr]) -> sp.Expr | None:
    """A sum of squared deviations in terms of a named variance."""
    for spread, variance in known.items():
        if (spread.summary, total.summary) == (Summary.VAR, Summary.SUM) and spread.args[3:] == total.args[3:]:
            mean = Aggregate(Summary.MEAN, *spread.args[1:])
            deviation = spread.body - known.get(mean, mean)
            if total.body in (deviation**2, (-deviation) ** 2):
                return (total.high - total.low) * variance
    return None
