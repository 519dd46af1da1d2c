"""A distribution, whether it was stated or has been worked out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Number as PlainNumber
from typing import Any, ClassVar

import sympy as sp

from exactbayes.api.answering.answer import Answer, asked
from exactbayes.api.answering.knowledge import Knowledge
from exactbayes.api.distributions import results_as_laws, unknowns
from exactbayes.api.distributions.routine import Routine, may_wait
from exactbayes.api.distributions.summary_methods import OfTheUnknown, Summaries
from exactbayes.api.distributions.unknowns import Subject
from exactbayes.api.modelling import question_functions
from exactbayes.api.modelling.stating import assume
from exactbayes.api.modelling.terms import Event, Term
from exactbayes.api.modelling.variables import slot
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, Declaration
from exactbayes.api.values.operands import Bare, EventLike, Input, Number, Prior, Value
from exactbayes.api.values.outlet import Outlet
from exactbayes.api.values.python_advice import OTHER_NAMES, NotAValue, usage
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.proving.facts import Facts
from exactbayes.elaborate import law_building
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.scope import is_list
from exactbayes.errors import BadSyntax, ImproperPosterior, InvalidDistribution, Unsupported, in_python
from exactbayes.inference.bayes import obligations
from exactbayes.model import answers, laws
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.model import Case
from exactbayes.model.questions import Find, Query, ask_of
from exactbayes.model.shares import share_count
from exactbayes.model.spellings import spelled
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.printing import as_latex, as_text

KINDS: dict[str, type[Distribution]] = {}
"""Each public class by its name, so that a posterior that is a Beta is an instance of `Beta`."""


class Distribution(Summaries, Answer, Prior):
    """A prior, a posterior or a predictive. All are immutable, and their summaries are plain sympy."""

    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__: ClassVar[None] = None

    _law: laws.Law | None = None
    """As it was stated; None for one that was worked out."""
    _context: Context
    _own: tuple[sp.Symbol, ...] = ()
    """The symbols that its formula was written in."""

    def __init__(self) -> None:
        raise BadSyntax("`Distribution` is what all distributions have in common", "Use one such as `Beta` or `Table`.")

    def __init_subclass__(cls) -> None:
        KINDS.setdefault(cls.__name__, cls)

    def _state(self, law: laws.Law, context: Context, own: tuple[sp.Symbol, ...] = ()) -> None:
        with long_integers():
            for needed in obligations.of_law(law, tuple(map(slot, range(law_building.size(law))))):
                if needed.condition is sp.false:
                    raise InvalidDistribution(in_python(needed.message), "Correct the arguments.")
        self._law, self._context, self._own = law, context, own

    def _stated(self) -> tuple[tuple[Case, ...], Context]:
        if self._on_set:
            raise ValueReader().refusal(Fault.TIED_VECTOR)
        if self._law is None:
            law, context = results_as_laws.as_prior(self._found, self._knowledge.context)
            return (Case(law),), context
        return (Case(self._law),), self._context

    @cached_property
    def _subject(self) -> Subject:
        if self._law is None:  # a prior, a limit or an approximation: it is not the posterior of what was asked about
            return Subject.detached(self._found, self._outlet)
        return Subject.drawn_from(self, self._own, ["x"])

    @cached_property
    def _knowledge(self) -> Knowledge:  # type: ignore[override]
        return self._subject.knowledge

    @cached_property
    def _found(self) -> answers.Distribution:  # type: ignore[override]
        found = self._knowledge.answered(self._find)
        assert isinstance(found, answers.Distribution)
        if self._law is None:  # after routine updates, it may have come by a name
            self.__class__ = _kind_of(found)
        return found

    @cached_property
    def _find(self) -> Find:
        return self._knowledge.asked(self._subject.term, self._subject.conditions)[0]

    @property
    def _variables(self) -> tuple[sp.Symbol, ...]:
        return self._found.marginal.variables

    @usage("update(Bernoulli, [1, 0, 1])", "update(lambda p: Binomial(10, p), 7)")
    def update(self, likelihood: OfTheUnknown, data: Value | None = None) -> Distribution:
        """The posterior. The likelihood is one of these:

        - a family or a function of the unknown that gives a distribution, with data: `update(Bernoulli, [1, 0, 1])`,
          `update(lambda p: Binomial(10, p), 7)`;
        - a formula, `update(t**7 * (1 - t)**3)`, or an event, `update(t > 0.5)`, or a function that gives either;
        - a dict of each value's likelihood, or of each value's distribution for the data.
        """
        subject = self._unknown(likelihood).observing(likelihood, data)
        is_table = type(self) is KINDS["Table"]
        is_routine = subject.routine is Routine.ALWAYS or (subject.routine is Routine.IF_FINITE and is_table)
        if is_routine and self._keeps_its_kind and may_wait(subject.knowledge):
            return _unsolved(type(self), subject)
        return self._of(subject)

    @property
    def _keeps_its_kind(self) -> bool:
        """Whether more data of the same law leave its class as it is: it has no name, or that of its prior."""
        name = type(self).__name__
        return name not in FAMILIES or name == self._subject.family

    @cached_property
    def _carried_law(self) -> laws.Named | None:
        """Its law, where that can be had without its density."""
        return self._knowledge.updater.law(self._find)

    def predictive(self, likelihood: OfTheUnknown | None = None) -> Distribution:
        """The distribution of the next draw: from this likelihood, or else from that of the last update."""
        return self._of(self._unknown(likelihood).predicted(likelihood))

    def _unknown(self, likelihood: Input) -> Subject:
        if self._law is None:
            return self._subject
        return Subject.drawn_from(self, self._own, *unknowns.suggested_names(self._law, self._context, likelihood))

    @staticmethod
    def _of(subject: Subject) -> Distribution:
        find, knowledge = subject.knowledge.asked(subject.term, subject.conditions)
        found: Distribution = result_for(find, knowledge, subject)
        return found

    def normal_approximation(self) -> Distribution:
        """The normal distribution at its mode, with the curvature there."""
        return self._asked(question_functions.normal_approximation)

    def limit(self, symbol: sp.Symbol, point: Number) -> Distribution:
        """The same family, with each parameter at its limit as one of its symbols nears a point."""
        return self._asked(question_functions.limit, symbol, point)

    def _asked(self, question: Callable[..., Term], *arguments: Input) -> Distribution:
        subject = self._subject
        found: Distribution = result_for(
            *subject.knowledge.asked(question(subject.term, *arguments, given=subject.conditions))
        )
        return found

    def kl(self, other: Distribution) -> sp.Expr:
        """Its divergence from another distribution: E log(p/q) under this one, in nats."""
        if not isinstance(other, Distribution):
            raise BadSyntax("`kl` takes another distribution", "Write, for example, `posterior.kl(prior)`.")
        theirs = Subject.detached(other._found, other._outlet, self._subject.knowledge.context.names())
        return self._answer(question_functions.KL, self._subject.term, theirs.term)

    def assuming(self, *conditions: EventLike) -> Distribution:
        """The same, with more known of its symbols: `Beta(a, b).assuming(a > 1, b > 1)`."""
        statement = assume(*conditions)
        if self._law is None:
            return self._of(replace(self._subject, knowledge=self._subject.knowledge.told(statement)))
        return self._restated(type(self), self._law, statement._stated())

    def truncated(self, low: Number | range | sp.Set | None = None, high: Number | None = None) -> Distribution:
        """Cut to a range and normalized: `Normal(0, sd=2).truncated(low=0)`. It also takes a sympy interval."""
        ((case,), _), reader = self._stated(), ValueReader()
        is_range = isinstance(low, sp.Set | range) and high is None
        ends = [low] if is_range else [-sp.oo if low is None else low, sp.oo if high is None else high]
        return self._restated(Distribution, law_building.truncated(case.law, reader.span(*ends), reader), reader)

    def _restated(self, kind: type[Distribution], law: laws.Law, more: Context | Declaration) -> Distribution:
        restated = object.__new__(kind)
        restated._state(law, Context(self._stated()[1], more), self._own)
        return restated

    @property
    def evidence(self) -> sp.Expr:
        """The probability or density of all the data that it has been updated with."""
        return asked(self._knowledge, question_functions.evidence())._bare()

    @property
    def _named(self) -> laws.Named | None:
        if isinstance(self._law, laws.Named):
            return self._law
        return self._found.law if self._is_solved else self._carried_law or self._found.law

    @property
    def _is_solved(self) -> bool:
        return "_found" in vars(self)

    @property
    def family(self) -> str | None:
        """The name of its family, if it has one."""
        return self._named.family.name if self._named else None

    @property
    def parameters(self) -> dict[str, Any]:
        """Its family's arguments, under the keywords that rebuild it."""
        if (law := self._named) is None:
            return {}
        if law is self._law:
            outlet = Outlet(self._context.own_symbols(), Facts())
        else:
            outlet = self._outlet if self._is_solved else Outlet({}, Facts())
        if (size := share_count(law)) is not None:
            return {"a": outlet(law.arguments[0].args[0]), "size": outlet(size)}
        keywords = [keyword for keyword, _ in law.written] or law.family.parameters
        return {keyword: outlet(value) for keyword, (_, value) in zip(keywords, spelled(law), strict=True)}

    @property
    def table(self) -> dict[Any, sp.Expr]:
        """Each value that is listed with its own probability: all of a finite distribution, or the point masses."""
        atoms, outlet = self._found.marginal.atoms.items(), self._outlet
        return {outlet(key[0] if len(key) == 1 else sp.Tuple(*key)): outlet(mass) for key, mass in atoms}

    @property
    def exact(self) -> Bare:
        """The table of a finite distribution; of any other, `pdf()`; of an improper one, that up to a constant."""
        if self._found.is_proportional:
            return self._outlet(results_as_laws.kernel(self._found))
        return self.pdf() if self._found.marginal.pieces else self.table

    @property
    def support(self) -> sp.Set:
        """The set of one variable's possible values."""
        marginal = self._found.marginal
        if marginal.pieces and (len(marginal.variables) > 1 or marginal.variables[0].is_Matrix):
            raise Unsupported("the support of several variables is not one set", "Print the distribution to see it.")
        points = sp.FiniteSet(
            *(self._outlet.value(key[0] if len(key) == 1 else sp.Tuple(*key)) for key in marginal.atoms)
        )
        return sp.Union(points, *map(self._outlet.support, marginal.pieces))

    @property
    def _reading(self) -> floats.Reading:
        """A float that is a little off matters only where there are jumps."""
        marginal = self._found.marginal
        is_smooth = not marginal.atoms and not any(span.integer for p in marginal.pieces for span in p.spans)
        return floats.measured if is_smooth else floats.threshold

    def pdf(self, *at: Value) -> sp.Expr:
        """The density or mass. At a number it is that number's; at a symbol, a formula that holds on the support."""
        if self._is_solved and self._found.is_proportional:
            raise ImproperPosterior(
                "an improper distribution has no density", "`.exact` is its formula, up to a constant."
            )
        reader, subject = ValueReader(self._subject.knowledge.context), self._subject
        given: Input = at[0] if len(at) == 1 and len(subject.parts) > 1 else at
        if at and len(given) != len(subject.parts):
            raise BadSyntax(f"this density takes {len(subject.parts)} value(s)", "Give one for each variable.")
        point = [reader.key(part, each, self._reading) for part, each in zip(subject.parts, given, strict=False)]
        if subject.is_whole and point and not point[0].free_symbols:
            raise Unsupported("this density is had only as a formula", "Take it at a `sympy.MatrixSymbol`.")
        if any(map(is_list, point)):
            raise BadSyntax("a density is taken at one point", "For many, use `sympy.lambdify(t, d.pdf(t))`.")
        if point and not any(value.free_symbols for value in point):
            equations = (sp.Eq(*pair, evaluate=False) for pair in zip(subject.parts, point, strict=True))
            return self._answer(question_functions.density, Event(sp.And(*equations), reader))
        formula, outlet = self._answer(question_functions.density, subject.term), Outlet(reader.own_symbols(), Facts())
        return formula.xreplace({self._outlet(own): outlet(x) for own, x in zip(self._variables, point, strict=False)})

    pmf = pdf

    @usage("cdf(0.5)", "P(lambda x: x.between(0.2, 0.5))")
    def cdf(self, at: Number | None = None) -> sp.Expr:
        """The probability of a value up to this one. At a symbol, a formula that holds on the support."""
        reader, inner, inside = ValueReader(self._knowledge.context), ValueReader(), sp.Dummy("x")
        point = self._variables[0] if at is None else reader.number(at, self._reading)
        if not point.free_symbols:
            return self.P(self._subject.term <= Term(point, Context()))
        knowledge = self._subject.knowledge.told(
            assume(Event(results_as_laws.inside(self._found, inner.adopt(inside)), inner))
        )
        formula = asked(
            knowledge, question_functions.P(self._subject.term <= inside, given=self._subject.conditions)
        )._bare()
        if _is_short_polynomial(formula, inside):
            formula = sp.expand(formula)
        return formula.xreplace({inside: Outlet(reader.own_symbols(), Facts())(point)})

    def sf(self, at: Number | None = None) -> sp.Expr:
        """The probability of a value above this one."""
        reader = ValueReader(self._knowledge.context)
        point = None if at is None else reader.number(at, self._reading)
        if point is None or point.free_symbols:
            return 1 - self.cdf(at)
        return self.P(self._subject.term > Term(point, Context()))

    @usage("P(lambda p: p > 0.5)")
    def P(self, event: OfTheUnknown | Number) -> sp.Expr:
        """The probability of an event: `P(lambda p: p > 0.5)`, or `P(t > 0.5)` for any one sympy symbol.

        Of a discrete distribution, it may also be one value: `P("fair")`.
        """
        if isinstance(event, str | PlainNumber) and not isinstance(event, bool):
            if self._reading is floats.measured:
                raise BadSyntax(
                    f"{event!r} is not an event", "Write `P(lambda x: x > 0.5)`, or `pdf(0.5)` for a density."
                )
            return self[event]
        return self._answer(question_functions.P, self._subject.applied(event))

    def __getitem__(self, value: Value) -> sp.Expr:
        """The probability of one value."""
        return self.P(self._subject.term == value)

    def __iter__(self) -> Iterator[Any]:
        if self._found.marginal.pieces:
            raise NotAValue("this distribution has no list of values", "Use `.pdf(x)`, or `.parameters`.")
        return iter(self.table)

    def items(self) -> list[tuple[Any, sp.Expr]]:
        """Each value of a finite distribution, with its probability."""
        return list(zip(self, self.table.values(), strict=True))

    def __eq__(self, other: object) -> bool:
        """Whether they are proven to be the same distribution, under whatever names."""
        if not isinstance(other, Distribution):
            return NotImplemented
        if self is other or (self._law is not None and self._law == other._law):
            return True
        return results_as_laws.same(self._found, other._found)

    def __bool__(self) -> bool:
        return True

    def _bare(self) -> Distribution:
        return self

    def _refuse_arithmetic(self, other: Input = None) -> Any:
        advice = 'Make a variable of it first: `x = rv("x", ...)`. To apply a likelihood use `.update(...)`.'
        raise NotAValue("a distribution is not a random variable, so it has no arithmetic", advice)

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse_arithmetic
    __pow__ = __lt__ = __le__ = __gt__ = __ge__ = __float__ = _refuse_arithmetic

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or hasattr(type(self), name):
            raise AttributeError(name)
        if name in self.parameters:
            return self.parameters[name]
        if self._named and name in self._named.family.parameters:
            return self._outlet(self._named.arguments[self._named.family.parameters.index(name)])
        advice = f": write `.{OTHER_NAMES[name]}`" if name in OTHER_NAMES else ""
        if name in ("rvs", "sample"):
            advice = ": nothing here is simulated; pass `.parameters` to scipy for that"
        raise AttributeError(f"a distribution has no `{name}`{advice}", name=name, obj=self)

    def _as_written(self, printer: Callable[[laws.Law, Notation], str]) -> str:
        assert self._law is not None
        own = {slot(position): theirs for position, theirs in enumerate(self._own)}
        with long_integers():
            law = laws.transformed(self._law, lambda part: part.xreplace(own))
            return printer(law, Notation(numerals=self._context.numerals))

    def __repr__(self) -> str:
        if self._law is not None:
            return self._as_written(as_text)
        law = self._named
        is_approximate = self._is_solved and ask_of(self._found.find.question) is Ask.NORMAL_APPROXIMATION
        if law is None or is_approximate or (self._is_solved and self._found.provisos):
            return self.text()
        return results_as_laws.name_of(law, self._found.find if self._is_solved else self._find)

    def __str__(self) -> str:
        return repr(self)

    def _repr_markdown_(self) -> str:
        return self.markdown() if self._law is None else f"$$\n{self._as_written(as_latex)}\n$$"


def _is_short_polynomial(formula: sp.Expr, x: sp.Symbol) -> bool:
    """Books write such a CDF term by term, as integration leaves it."""
    powers = formula.atoms(sp.Pow)
    return formula.free_symbols == {x} and formula.is_polynomial(x) and sum(abs(power.exp) for power in powers) <= 6


def result_for(find: Find, knowledge: Knowledge, subject: Subject | None = None) -> Any:
    """The object for the answer to a question. In a long run, a law that is known by name gets its density later."""
    if ask_of(find.question) is Ask.DISTRIBUTION and may_wait(knowledge) and (law := knowledge.updater.law(find)):
        named = _unsolved(KINDS[law.family.name], subject or Subject.of(find.question, knowledge))
        named._knowledge, named._find, named._carried_law = knowledge, find, law
        return named
    return worked_out(knowledge.answered(find), knowledge, subject)


def _unsolved(kind: type[Distribution], subject: Subject) -> Distribution:
    """A distribution that is known to exist and to be of this class."""
    distribution = object.__new__(kind)
    distribution._subject = subject
    return distribution


def _kind_of(found: answers.Distribution) -> type[Distribution]:
    unnamed = "Distribution" if found.marginal.pieces else "Table"
    return KINDS.get(found.law.family.name if found.law else unnamed, Distribution)


def worked_out(found: answers.Answer, knowledge: Knowledge, subject: Subject | None = None) -> Any:
    """The object for an answer of the engine's."""
    if not isinstance(found, answers.Distribution):
        return Answer(found, knowledge)
    distribution = object.__new__(_kind_of(found))
    distribution._found, distribution._knowledge = found, knowledge
    query = found.find.question
    assert isinstance(query, Query)
    if query.ask is Ask.DISTRIBUTION:
        distribution._subject = subject or Subject.of(query, knowledge)
    return distribution
