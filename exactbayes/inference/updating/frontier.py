"""The variables through which the observations so far bear on all that comes later, and problems that start from them.

These are the *carried* variables: the unknowns that the observations descend from, and the last state reached of each
chain. Given them, later draws are independent of the past. So the next observation, or a question, is a small problem
whose prior is their posterior, with time counted from the present. After 200 readings of a random walk z, the small
problem has a start z[0] for z[200], and `E(z[201])` is `E(z[1])` in it. It is the same problem at every step.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.proving.domains import substituted
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.joining import as_samples
from exactbayes.inference.bayes.validation import validated
from exactbayes.model.dependencies import atoms_of, parents_of, symbols_of
from exactbayes.model.evaluation import is_plain
from exactbayes.model.guarded_laws import changed, explicit, expressions, symbols_in
from exactbayes.model.laws import Jeffreys, Point, Urn, nested
from exactbayes.model.model import Case, Likelihood, Model, Observation, Seen, Variable
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element
from exactbayes.model.shares import share_count


class NotCarried(Unsupported):
    """This cannot be done from the carried posterior, and must be solved from the prior."""

    def __init__(self) -> None:
        super().__init__("the posterior cannot be carried forward")


@dataclass(frozen=True)
class Update:
    """One step, as a small problem: a `row` of values seen of the `datum`, or else the `observations`, if any."""

    variables: tuple[Variable, ...]
    """Those between the carried variables and what is observed."""
    after: tuple[sp.Expr, ...]
    """What is carried after it."""
    datum: Variable | None = None
    row: tuple[sp.Expr, ...] = ()
    observations: tuple[Observation, ...] = ()

    def posed(self, prior: Model) -> tuple[Model, tuple[Observation, ...]]:
        """Its model and its observations, under a prior for the carried variables."""
        if self.datum is None:
            return extended(prior, self.variables), self.observations
        seen = Seen(sp.And(*map(sp.Eq, self.datum.symbols, self.row)))
        return extended(prior, (*self.variables, self.datum)), (seen,)


@dataclass(frozen=True)
class LocalQuestion:
    """A question as a small problem."""

    variables: tuple[Variable, ...]
    question: sp.Expr


def extended(prior: Model, variables: Iterable[Variable]) -> Model:
    return replace(prior, variables=(*prior.variables, *variables))


@dataclass(frozen=True)
class Carried:
    """The carried variables."""

    scalars: tuple[Variable, ...]
    chains: tuple[Variable, ...]

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """As a small problem calls them."""
        return (*(own for scalar in self.scalars for own in scalar.symbols), *map(_last_state, self.chains))

    def at(self, indices: dict[str, int]) -> tuple[sp.Expr, ...]:
        """As a model calls them, when its chains have reached these indices."""
        states = (
            Element(chain.symbols[0], sp.Integer(indices[chain.name])) if chain.name in indices else _last_state(chain)
            for chain in self.chains
        )
        return (*(own for scalar in self.scalars for own in scalar.symbols), *states)


@dataclass(frozen=True)
class Frontier:
    model: Model
    carried: Carried
    reached: dict[str, int]
    """For each sequence, the last draw that an observation may descend from."""
    horizon: int = 0
    """The model is known to be valid up to this draw."""

    @staticmethod
    def of(model: Model, observations: tuple[Observation, ...]) -> Frontier:
        """Raises `NotCarried` where the past may bear on the future in some other way."""
        if model.symbols or model.events or model.statements or not all(map(_is_ordinary, model.variables)):
            raise NotCarried
        behind: set[Variable] = set()
        reached: dict[str, int] = {}
        for observation in (*(Seen(required.holds) for required in model.requirements), *observations):
            samples = as_samples(model, observation)
            if not samples:
                _check_timeless(model, observation)
                behind.update(_ancestors(model, symbols_of(observation)))
            for sample in samples:
                for own in sample.symbols:
                    _check_one_measure(model.owners[own])
                for variable in _ancestors(model, sample.symbols):
                    behind.add(variable)
                    reached[variable.name] = max(reached.get(variable.name, 0), sample.last.p)
        lagging = set().union(*map(_lagging, behind))
        ordered = [variable for variable in model.variables if variable in behind]
        scalars = tuple(variable for variable in ordered if variable.index is None and not variable.defined)
        chains = tuple(variable for variable in ordered if lagging.intersection(variable.symbols))
        if not (scalars or chains) or any(len(chain.symbols) > 1 for chain in chains):
            raise NotCarried
        return Frontier(model, Carried(scalars, chains), reached)

    def within(self, model: Model) -> Frontier:
        """The same in another model, which may differ in variables that nothing observed descends from."""
        if model == self.model:
            return self
        if replace(model, variables=()) != replace(self.model, variables=()):
            raise NotCarried
        if any(map(_is_jeffreys, self.carried.scalars)) or not all(map(_is_ordinary, model.variables)):
            raise NotCarried
        old, new = set(self.model.variables), set(model.variables)
        if any(variable.name in self.reached or variable in self.carried.scalars for variable in old - new):
            raise NotCarried
        _validate(Model(_ancestors(model, (variable.symbols[0] for variable in new - old))), self.horizon)
        return replace(self, model=model)

    def valid_to(self, index: int) -> Frontier:
        """The same, once the model is known to be valid up to this draw. A small problem shows that of no prior."""
        if index <= self.horizon:
            return self
        _validate(self.model, 2 * index)
        return replace(self, horizon=2 * index)

    def updates(self, observation: Observation) -> tuple[list[Update], Frontier]:
        """The steps that an observation consists of, and the frontier after it."""
        samples = as_samples(self.model, observation)
        if not samples:
            return [_timeless_update(self.model, self.carried, observation)], self
        updates: list[Update] = []
        frontier = self
        for sample in samples:
            variables = list(dict.fromkeys(self.model.owners[own] for own in sample.symbols))
            if sample.symbols != tuple(own for variable in variables for own in variable.symbols):
                raise NotCarried
            for index, row in enumerate(zip(*sample.columns, strict=True), sample.first.p):
                values = dict(zip(sample.symbols, row, strict=True))
                for variable in variables:
                    steps, frontier = frontier._seeing(variable, index, tuple(map(values.get, variable.symbols)))
                    updates += steps
        return updates, frontier

    def _seeing(self, observed: Variable, index: int, row: tuple[sp.Expr, ...]) -> tuple[list[Update], Frontier]:
        """The steps up to one observed draw, and the frontier after it."""
        if not all(map(is_plain, row)):
            raise NotCarried
        self._check_present([observed], index - 1)
        problem = self.model, self.carried, observed, index if _varies(observed) else None
        update, sequences = _draw(*problem, moves=True)
        chains = [self.reached[sequence.name] for sequence in sequences if sequence in self.carried.chains]
        now = max(chains, default=index - 1)
        if now > index:
            raise NotCarried
        self._check_present(sequences, now)
        if now == index:  # a second reading of the state that is carried
            update, sequences = _draw(*problem, moves=False)
        limits.check("variables", index - now, "this chain, written out,")
        unobserved = [replace(update, datum=None) for _ in range(now + 1, index)]
        reached = self.reached | {sequence.name: index for sequence in (*sequences, observed)}
        return [*unobserved, replace(update, row=row)], replace(self.valid_to(index), reached=reached)

    def localized(self, question: sp.Expr) -> tuple[LocalQuestion, Frontier]:
        """The question as a small problem, if it is about no past draw but the carried ones."""
        variables, sequences = _between(self.model, self.carried, frozenset(question.free_symbols))
        if not sequences:
            return LocalQuestion(variables, question), self
        now = max(self.reached.get(sequence.name, 0) for sequence in sequences)
        self._check_present(sequences, now)
        draws: list[Element] = []
        shifted = _shifted(question, now, draws)
        for draw in draws:
            first = now if self.model.owners[draw.sequence] in self.carried.chains else now + 1
            if not draw.index.is_Integer or draw.index.p < first:
                raise NotCarried
        present = {Element(chain.symbols[0], sp.S.Zero): _last_state(chain) for chain in self.carried.chains}
        shifted = shifted.xreplace(present)
        variables, _ = _between(self.model, self.carried, frozenset(shifted.free_symbols))
        return LocalQuestion(variables, shifted), self.valid_to(max([now, *(draw.index.p for draw in draws)]))

    def _check_present(self, sequences: Iterable[Variable], now: int) -> None:
        """Refuse unless the draws after `now` are new, have the sequences' usual laws, and follow the carried ones."""
        for sequence in sequences:
            reached = self.reached.get(sequence.name, 0)
            if reached > now or any(start > now for start, _ in sequence.starts):
                raise NotCarried
            if reached < now and sequence in self.carried.chains:
                raise NotCarried


def _last_state(chain: Variable) -> sp.Symbol:
    return symbol(f"last {chain.name}")


def _is_ordinary(variable: Variable) -> bool:
    """Whether it is no covariate, has one index at most, and has a symbol for each of its components."""
    is_sized = not variable.cases or share_count(variable.cases[0].law) is None
    return variable.group is None and not variable.is_fixed and is_sized


def _is_jeffreys(variable: Variable) -> bool:
    """Such a prior depends on the variable's children, so it may be another in another model."""
    return any(isinstance(case.law, Jeffreys) for case in variable.all_cases)


def _validate(model: Model, horizon: int) -> None:
    validated(model, (), Element(symbol("any draw"), sp.Integer(horizon)))


def _ancestors(model: Model, symbols: Iterable[sp.Symbol], known: Iterable[Variable] = ()) -> tuple[Variable, ...]:
    """Their variables and all that these descend from, in the model's order, up to the `known` and without them."""
    stop = {variable.name for variable in known}
    found: set[str] = set()
    pending = list(symbols)
    while pending:
        variable = model.owners.get(pending.pop())
        if variable and variable.name not in found and variable.name not in stop:
            found.add(variable.name)
            pending += parents_of(variable)
    return tuple(variable for variable in model.variables if variable.name in found)


@lru_cache(maxsize=256)
def _lagging(variable: Variable) -> frozenset[sp.Symbol]:
    """The sequences whose previous draw it uses. It may use no other draws but those and the present ones."""
    laws = (law for case in variable.all_cases for law in nested(case.law))
    if atoms_of(variable, Aggregate) or any(isinstance(law, Urn) for law in laws):
        raise NotCarried
    for start, cases in variable.starts:
        if not all(draw.index.is_Integer and draw.index <= start for draw in _draws_in(cases)):
            raise NotCarried
    draws = _draws_in(variable.cases)
    if draws and (variable.index is None or not {variable.index - draw.index for draw in draws} <= {0, 1}):
        raise NotCarried
    return frozenset(draw.sequence for draw in draws if draw.index != variable.index)


def _draws_in(cases: tuple[Case, ...]) -> set[Element]:
    return set().union(*(part.atoms(Element) for part in expressions(explicit(cases))))


@lru_cache(maxsize=256)
def _varies(variable: Variable) -> bool:
    """Whether its law changes with the index, as it does with a list of covariates."""
    draws = dict.fromkeys(_draws_in(variable.cases), SLICE_INDEX)
    return any(part.xreplace(draws).has(variable.index) for part in expressions(explicit(variable.cases)))


def _check_one_measure(variable: Variable) -> None:
    """Where a mass outweighs a density, the posterior forgets values that a later observation may bring back."""
    if variable.is_counted is None:
        raise NotCarried


def _check_timeless(model: Model, observation: Observation) -> None:
    """Refuse an observation that is about a draw, or that may be a mass for some values and a density for others."""
    if not isinstance(observation, Seen | Likelihood):
        raise NotCarried
    if any(variable.index is not None for variable in _ancestors(model, symbols_of(observation))):
        raise NotCarried
    if isinstance(observation, Seen) and observation.event.has(sp.Eq, sp.Ne):
        for variable in _ancestors(model, observation.event.free_symbols):
            if not (variable.defined or variable.is_counted):
                raise NotCarried


@lru_cache(maxsize=256)
def _between(
    model: Model, carried: Carried, symbols: frozenset[sp.Symbol]
) -> tuple[tuple[Variable, ...], tuple[Variable, ...]]:
    """The variables from the carried ones down to these symbols, as a small problem has them; and their sequences."""
    variables, sequences = [], []
    for variable in _ancestors(model, symbols, carried.scalars):
        _lagging(variable)
        if _is_jeffreys(variable):
            raise NotCarried
        if variable.index is None:
            variables.append(variable)
            continue
        if _varies(variable):
            raise NotCarried
        start = ((0, (Case(Point(_last_state(variable))),)),) if variable in carried.chains else ()
        variables.append(replace(variable, starts=start))
        sequences.append(variable)
    return tuple(variables), tuple(sequences)


def _check_no_new_unknown(variables: tuple[Variable, ...]) -> None:
    if any(variable.index is None and not variable.defined for variable in variables):
        raise NotCarried


@lru_cache(maxsize=256)
def _draw(
    model: Model, carried: Carried, observed: Variable, index: int | None, moves: bool
) -> tuple[Update, tuple[Variable, ...]]:
    """The step for a draw of this sequence, without its values, and the other sequences that it `moves` on by one."""
    _check_one_measure(observed)
    if observed in carried.chains or _lagging(observed).intersection(observed.symbols):
        raise NotCarried
    # The draw gets a name of its own, so that sequences with like laws make like problems.
    own = tuple(symbol(f"datum {position}") for position in range(len(observed.symbols)))
    names: dict[sp.Basic, sp.Basic] = dict(zip(observed.symbols, own, strict=True))
    if moves:
        draws = _draws_in(observed.cases)
        names |= {draw: Element(draw.sequence, draw.index - observed.index + 1) for draw in draws}
    else:
        names |= {Element(chain.symbols[0], observed.index): _last_state(chain) for chain in carried.chains}
    if index is not None:
        names[observed.index] = sp.Integer(index)
    laws = changed(explicit(observed.cases), lambda part: substituted(part, names))
    variables, sequences = _between(model, carried, symbols_in(laws))
    _check_no_new_unknown(variables)
    if observed in sequences or (sequences and not moves):
        raise NotCarried
    datum = Variable("datum 0", own, tuple(Case(law, holds) for holds, law in laws))
    return Update(variables, carried.at({sequence.name: 1 for sequence in sequences}), datum), sequences


@lru_cache(maxsize=256)
def _timeless_update(model: Model, carried: Carried, observation: Observation) -> Update:
    """The step for a likelihood, or for an event in the unknowns."""
    _check_timeless(model, observation)
    variables, _ = _between(model, carried, frozenset(symbols_of(observation)))
    _check_no_new_unknown(variables)
    validated(model, [observation], sp.S.One)
    return Update(variables, carried.symbols, observations=(observation,))


def _shifted(part: sp.Basic, now: int, draws: list[Element]) -> sp.Basic:
    """The part with its draws counted from `now`. They are added to the list as they were; a slice by its two ends."""
    if isinstance(part, Element):
        draws.append(part)
        return Element(part.sequence, part.index - now)
    if isinstance(part, Aggregate):
        inner = part.body.atoms(Element)
        rest = part.body.xreplace(dict.fromkeys(inner, symbol("any draw")))
        if (
            any(draw.index != SLICE_INDEX for draw in inner)
            or sp.Tuple(rest, *part.args[5:]).has(SLICE_INDEX, Element)
            or not inner
        ):
            raise NotCarried
        draws += [Element(draw.sequence, end) for draw in inner for end in (part.low, part.high)]
        return part.func(part.summary, part.body, SLICE_INDEX, part.low - now, part.high - now, *part.args[5:])
    parts = [_shifted(inner, now, draws) for inner in part.args]
    return part if parts == list(part.args) else part.func(*parts)
