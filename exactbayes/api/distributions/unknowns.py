"""The model behind `prior.update(likelihood, data)`: one unknown, and the draws that depend on it."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, islice, product
from numbers import Real

import sympy as sp

from exactbayes.api.answering.knowledge import Knowledge
from exactbayes.api.distributions import results_as_laws
from exactbayes.api.distributions.routine import Precedents, Routine
from exactbayes.api.modelling import calling, question_functions
from exactbayes.api.modelling.calling import parameters
from exactbayes.api.modelling.cases import Cases
from exactbayes.api.modelling.draws import Sequence
from exactbayes.api.modelling.functions import lookup
from exactbayes.api.modelling.terms import Event, Term, wrapped
from exactbayes.api.modelling.variables import INDEX, declared, whole_value
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, name_of
from exactbayes.api.values.operands import Input, Prior
from exactbayes.api.values.outlet import Outlet
from exactbayes.api.values.python_advice import Miscalled, NotAValue
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import Data, Label, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.cutoffs import TRIALS_OF_A_FORMULA, TRIALS_OF_A_RANDOM_FORMULA
from exactbayes.elaborate import law_building, lists
from exactbayes.elaborate.coercions import numeric
from exactbayes.elaborate.names import listed
from exactbayes.elaborate.scope import is_list, items_of
from exactbayes.errors import AmbiguousArgument, BadSyntax, ExactBayesError, UndefinedName
from exactbayes.inference.grounding.supports import VariableRanges, ranges_of
from exactbayes.model import answers, laws
from exactbayes.model.model import Case, Variable, assumed
from exactbayes.model.questions import Query


@dataclass(frozen=True)
class Subject:
    """What a distribution is the distribution of."""

    term: Term
    knowledge: Knowledge
    conditions: tuple[Term, ...] = ()
    """What stood after the bar."""
    draws: tuple[tuple[tuple[Case, ...], Sequence], ...] = ()
    """The sequences of data so far, each with its law; that of the last update comes last."""
    precedents: Precedents = field(default_factory=Precedents)
    routine: Routine = Routine.NEVER
    """Of the last update."""
    trusted: set[object] = field(default_factory=set, compare=False)
    """The code of each function that was tried at values, with the formula that it then agreed with."""

    @classmethod
    def of(cls, query: Query, knowledge: Knowledge) -> Subject:
        context, parts = knowledge.context, query.subjects
        conditions = [condition for condition in (query.given, *query.held) if condition is not sp.true]
        term = Term(parts[0] if len(parts) == 1 else sp.Tuple(*parts), context)
        return cls(term, knowledge, tuple(wrapped(condition, context) for condition in conditions))

    @classmethod
    def drawn_from(
        cls, prior: Prior, own: tuple[sp.Symbol, ...], names: list[Input], avoid: Iterable[str] = ()
    ) -> Subject:
        """A new variable. It is called by the symbols of the prior's formula, or else as `names` suggests."""
        chosen, size, context = own or names, 1, Context()
        if prior._on_set is None:
            (case,), context = prior._stated()
            size = law_building.name_count(case.law)
            if isinstance(case.law, laws.Jeffreys):
                prior = Cases.changed([Case(replace(case.law, of_first_child=True))], context, {})
        taken = context.names() | set(avoid)
        if len(chosen) != size:
            chosen = list("xyzuvw" * size)[:size]
        free = [each if isinstance(each, sp.Symbol) and name_of(each) not in taken else None for each in chosen]
        for position, each in enumerate(chosen):
            free[position] = free[position] or _unused(str(each), taken)
            taken.add(str(free[position]))
        declaration = declared(tuple(free), prior)
        declaration.unnamed = not declaration.spelt
        context = Context(declaration)
        return cls(Term(whole_value(*declaration.part.variables), context), Knowledge(context))

    @classmethod
    def detached(cls, found: answers.Distribution, outlet: Outlet, avoid: Iterable[str] = ()) -> Subject:
        """A new variable with this distribution, whose answers come out in the symbols of the old."""
        law, context = results_as_laws.detached(found, outlet)
        taken = {*avoid, *(name for known in context.declarations for name in known.spelt)}
        subject = cls.drawn_from(Cases.changed([Case(law)], context, {}), (), ["x"], taken)
        (declaration,), old = subject.term._context.declarations, map(outlet, found.marginal.variables)
        declaration.spelt = {new.name: own for new, own in zip(subject.parts, old, strict=True)}
        return subject

    @property
    def is_whole(self) -> bool:
        """Whether it is a vector or matrix that is not taken apart into components."""
        return isinstance(self.parts[0], sp.MatrixExpr)

    @property
    def parts(self) -> tuple[sp.Expr, ...]:
        return law_building.parts_of(self.term._value)

    @property
    def family(self) -> str | None:
        """That of its prior, if it is a variable with a named law."""
        for known in self.term._context.declarations:
            if variable := known.part.owners.get(self.parts[0]):
                law = variable.cases[0].law
                return law.family.name if isinstance(law, laws.Named) and variable.symbols == self.parts else None
        return None

    def is_behind(self, given: Input) -> bool:
        """Whether this expression or distribution is already built on the variable."""
        if not isinstance(given, Term | Prior):
            return False
        context = given._context if isinstance(given, Term) else given._stated()[1]
        own, ours = self.term._value.free_symbols, self.term._context.ancestry()
        return any(known in ours and not own.isdisjoint(known.takes) for known in context.ancestry())

    def applied(self, function: Input) -> Input:
        """A function, a dict or a formula in a sympy symbol, as a function of this variable."""
        if isinstance(function, Mapping):
            return self._by_value(function)
        if isinstance(function, type):
            return self._family(function)
        if isinstance(function, sp.Lambda) or (callable(function) and not isinstance(function, sp.Expr)):
            return self._called(function)
        return self._substituted(function)

    def _family(self, family: type) -> Input:
        try:
            return family(self.term)
        except (AmbiguousArgument, BadSyntax) as error:
            hint = f"Here give a function of the unknown, in the form `lambda {self.term}: {family.__name__}(...)`."
            raise type(error)(error.cause, f"{error.advice}\n{hint}") from None

    def _called(self, function: Callable[..., Input]) -> Input:
        """It gets the random variable; if that will not do, each value in turn, or else a sympy symbol."""
        names = [str(own) for own in function.variables] if isinstance(function, sp.Lambda) else parameters(function)
        names = names or ["unknown"]
        if len(names) not in (1, len(self.parts)):
            advice = "Write `lambda p: Binomial(10, p)`, and pass the data as the second argument of `update`."
            raise BadSyntax("this must be a function of the unknown, and of nothing else", advice)
        is_spread = len(names) > 1
        if self.is_whole:  # it has no values to try
            return calling.called(function, self.term)
        try:
            formula = calling.called(function, *(self.term if is_spread else [self.term]))
            self._check_agrees(function, formula, is_spread)
        except UndefinedName:  # a label that it never takes would be silently false at each value
            raise
        except ExactBayesError as refusal:
            if table := self._at_each_value(function, is_spread):
                return self._by_value(table)
            if not isinstance(refusal, TypeError) or not (is_spread or len(self.parts) == 1):
                raise
            return self._traced(function, refusal)
        table = self._at_each_value(function, is_spread) if isinstance(formula, Real) else {}
        return formula if all(entry is formula for entry in table.values()) else self._by_value(table)

    def _check_agrees(self, function: Callable[..., Input], formula: Input, is_spread: bool) -> None:
        """Try the function at values, unless an earlier update did so for the same code and the same formula."""
        trial = None
        if inspect.isfunction(function) and self.is_behind(formula):
            trial = function.__code__, formula._stated()[0] if isinstance(formula, Prior) else formula._body
            if trial in self.trusted:
                return
        calling.check_agrees(function, formula, self.parts, self._trial_points(function, formula, is_spread))
        self.trusted.add(trial)

    def _at_each_value(self, function: Callable[..., Input], is_spread: bool) -> dict[Input, Input]:
        keys = self._keys()
        points = keys if is_spread or len(self.parts) == 1 else [(sp.Tuple(*key),) for key in keys]
        return dict(zip(map(_as_given, keys), calling.at_each(function, points), strict=True))

    def _traced(self, function: Callable[..., Input], refusal: ExactBayesError) -> Input:
        symbols = [sp.Dummy() for _ in self.parts]
        try:
            formula = calling.traced(function, symbols, self._spans())
        except Miscalled as again:
            raise (refusal if isinstance(refusal, NotAValue) and again.__cause__ else again) from None
        return self._with(formula, dict(zip(map(name_of, symbols), self.parts, strict=True)))

    def _ranges(self) -> VariableRanges:
        model = Context(self.knowledge.context, self.term._context).model()
        return ranges_of(model, assumed(model))

    def _spans(self) -> list[Span]:
        return list(map(self._ranges().of_expression, self.parts))

    def _trial_points(
        self, function: Callable[..., Input], formula: Input, is_spread: bool
    ) -> list[calling.TrialPoint]:
        """A random variable refuses every test of its value, so few points are enough if the result is built on it."""
        most = TRIALS_OF_A_RANDOM_FORMULA if self.is_behind(formula) else TRIALS_OF_A_FORMULA
        known = list(map(self._ranges().listed, self.parts))
        if all(known):
            points = list(islice(product(*filter(None, known)), TRIALS_OF_A_FORMULA))
        elif any(isinstance(value, Label) for values in filter(None, known) for value in values):
            points = []
        else:
            points = calling.trial_points(function, self._spans(), most)
        return points if is_spread or len(self.parts) == 1 else [(sp.Tuple(*point),) for point in points]

    def _keys(self) -> list[answers.Key]:
        """The values that it can take, if they are finitely many."""
        found = self.knowledge.answered(self.knowledge.asked(self.term)[0])
        assert isinstance(found, answers.Distribution)
        return [] if found.marginal.pieces else list(found.marginal.atoms)

    def _values(self) -> list[Input]:
        return list(map(_as_given, self._keys()))

    def _by_value(self, table: Mapping[Input, Input]) -> Input:
        keys = {lists.as_tuple(ValueReader(self.term._context).key(self.term._value, key)) for key in table}
        for value in self._values():
            if lists.as_tuple(ValueReader(self.term._context).key(self.term._value, value)) not in keys:
                raise UndefinedName(f"this dict has no entry for {value!r}", "Give one for each possible value.")
        if any(isinstance(entry, Prior) for entry in table.values()):
            return Cases(self.term, table)
        if len(self.parts) == 1:
            return lookup(self.term, table)
        indicators = [self.term == key for key in table]
        return sum(map(operator.mul, table.values(), indicators))

    def _substituted(self, given: Input) -> Input:
        """The sympy symbol that has the variable's name stands for it; failing that, the only new one does."""
        if self.is_behind(given):
            return given
        mentioned, known = _mentioned(given), self.knowledge.context.whole().symbols
        named = {part.name: part for part in self.parts if part.is_Symbol and part.name in mentioned}
        new = sorted(mentioned.keys() - known.keys())
        if not named and len(new) == len(self.parts) == 1:
            named = {new[0]: self.parts[0]}
        if not named:
            cause = f"which of {', '.join(new)} stands for the unknown is not said"
            advice = "Give a function of it, such as `lambda p: p**k * (1 - p)**(n - k)`."
            raise AmbiguousArgument(cause if new else "this does not depend on the unknown", advice)
        return self._with(given, named)

    def _with(self, given: Input, values: Mapping[str, sp.Expr]) -> Input:
        reader, changes = ValueReader(), {symbol(name): value for name, value in values.items()}
        if isinstance(given, Prior):
            cases, context = given._stated()
            reader.absorb(context)
        else:
            value = reader.read(given).xreplace(changes)
        reader.symbols = {name: theirs for name, theirs in reader.symbols.items() if name not in values}
        reader.absorb(self.term._context)
        return Cases.changed(cases, reader, changes) if isinstance(given, Prior) else wrapped(value, reader)

    def observing(self, likelihood: Input, data: Input) -> Subject:
        if isinstance(likelihood, list | tuple):
            advice = "The likelihood comes before the data: `update(Bernoulli, [1, 0, 1])`."
            values = self._values() if data is None else []
            if values and len(values) == len(likelihood):
                pairs = listed((f"{value!r}: ..." for value in values), 3)
                advice = f"Give each value its likelihood in a dict: `update({{{pairs}}})`.\n{advice}"
            raise BadSyntax("a list is not a likelihood", advice)
        applied = self.applied(likelihood)
        if isinstance(applied, Prior) != (data is not None):
            if data is None:
                raise BadSyntax("this likelihood needs data", "Give them second: `update(Bernoulli, [1, 0, 1])`.")
            advice = "Put the data into the formula, or give a distribution: `update(lambda p: Binomial(10, p), 7)`."
            raise BadSyntax("a likelihood that is a formula takes no data", advice)
        if data is None:
            is_event = isinstance(applied, Event)
            return self._told(applied if is_event else question_functions.likelihood(applied))
        subject, reader = self._drawing(applied), ValueReader()
        sequence, values = subject.draws[-1][1], reader.read(data, floats.measured)
        if _depth(values) <= _depth_of_a_draw(sequence):
            values = reader.read([Term(values, reader)])
        return subject._told(sequence == Term(values, reader), sequence._declaration.part.variables[0])

    def _told(self, fact: Input, sequence: Variable | None = None) -> Subject:
        knowledge = self.knowledge.told(fact)
        new = knowledge.observations[len(self.knowledge.observations) :]
        precedents, routine = self.precedents.after(new, sequence, knowledge)
        return replace(self, knowledge=knowledge, precedents=precedents, routine=routine)

    def _drawing(self, distribution: Prior) -> Subject:
        """Data from the same law go on in the same sequence."""
        cases, context = distribution._stated()
        earlier = [pair for pair in self.draws if pair[0] == cases]
        if not earlier:
            if law_building.name_count(cases[0].law) > 1:
                raise BadSyntax(
                    "these data are pairs", "Make their variables with `iid`, and observe them with `given`."
                )
            taken = Context(self.knowledge.context, context).names()
            declaration = declared(_unused("x" if "y" in taken else "y", taken), distribution, INDEX)
            declaration.unnamed = True
            earlier = [(cases, Sequence(declaration))]
        return replace(self, draws=(*(pair for pair in self.draws if pair[0] != cases), *earlier))

    def predicted(self, likelihood: Input) -> Subject:
        subject = self
        if likelihood is not None:
            applied = self.applied(likelihood)
            if not isinstance(applied, Prior):
                raise BadSyntax("a prediction needs a distribution for the data", "Write `predictive(Bernoulli)`, say.")
            subject = self._drawing(applied)
        if not subject.draws:
            raise BadSyntax("there is no likelihood to predict from", "Give one: `predictive(Bernoulli)`.")
        sequence = subject.draws[-1][1]
        knowledge = replace(self.knowledge, context=Context(self.knowledge.context, sequence._context))
        return Subject(Term(knowledge.resolved(sequence.next._value), knowledge.context), knowledge, self.conditions)


def _depth(value: sp.Basic) -> int:
    """0 for a number, 1 for a list of numbers, and so on."""
    if not is_list(value):
        return 0
    return 1 if isinstance(value, Data) else 1 + max(map(_depth, items_of(value)), default=0)


def _depth_of_a_draw(sequence: Sequence) -> int:
    own = sequence._draws.symbols[0]
    if isinstance(own, sp.MatrixSymbol):
        return 1 if own.cols == 1 else 2
    return int(sequence._draws.vector)


def _as_given(key: answers.Key) -> Input:
    """A value as a user writes it."""
    parts = tuple(part.name if isinstance(part, Label) else part for part in key)
    return parts if len(parts) > 1 else parts[0]


def _mentioned(given: Input) -> dict[str, sp.Symbol]:
    """The user's symbols that could stand for a number."""
    reader = ValueReader()
    if isinstance(given, Prior):
        reader.absorb(given._stated()[1])
    else:
        numeric(reader.item(given), reader)
    return {name: theirs for name, theirs in reader.symbols.items() if not theirs.is_Matrix}


def suggested_names(prior: laws.Law, context: Context, likelihood: Input) -> tuple[list[Input], set[str]]:
    """What the likelihood calls the unknown, and the names that it uses for other things."""
    has_labels = isinstance(prior, laws.Table) and isinstance(prior.rows[0][0][0], Label)
    if inspect.isfunction(likelihood):
        outside = inspect.getclosurevars(likelihood)
        others = {name_of(v) for v in (outside.nonlocals | outside.globals).values() if isinstance(v, sp.Symbol)}  # type: ignore[operator]
        return list(parameters(likelihood)), others
    if isinstance(likelihood, Prior | sp.Basic):
        known = context.whole().symbols
        new = [theirs for name, theirs in _mentioned(likelihood).items() if name not in known]
        if len(new) == 1:
            return new, set()
        return [_unused("theta", set(map(name_of, new)))], set()
    return ["hypothesis" if has_labels else "theta"], set()


def _unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name}{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name
