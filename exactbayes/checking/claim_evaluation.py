"""Working out what an answer mentions: other questions, definitions, observed values, integrals and sums."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.nodes import symbol as plain_symbol
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.checking.data_sums import defined
from exactbayes.checking.targets import Quantity, Target, first_formulas, is_costly
from exactbayes.derivation.dependency_graph import DependencyGraph
from exactbayes.errors import BadSyntax, Limit, Undefined, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.answering import answer
from exactbayes.model.answers import Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import ancestry
from exactbayes.model.laws import Point
from exactbayes.model.matrices import MatrixDraw, MatrixSummary
from exactbayes.model.model import Seen
from exactbayes.model.questions import Find, NamedQuestion, Query, ask_of
from exactbayes.model.sequences import Aggregate, Element, GroupElement, Statistic, symbol_of
from exactbayes.model.squares import is_square


class ClaimEvaluator:
    def __init__(self, find: Find, target: Target) -> None:
        self.find, self.facts = find, target.facts
        self.variables = target.variables if isinstance(target, Quantity) else ()
        self._symbols = sp.Tuple(*self.variables, *first_formulas(target)).free_symbols
        self._keeps_totals = is_costly(target)
        self._posterior = Posterior(find.model, find.observations)
        self._graph = DependencyGraph(find.model)
        self._values: dict[sp.Expr, sp.Expr] = {}

    def evaluated(self, value: sp.Basic) -> sp.Basic:
        """The value as from `by_parts`; and open probabilities may still make up a whole that has one value."""
        found = self.by_parts(value)
        is_open = isinstance(found, sp.Expr) and found.has(Query) and found.free_symbols <= self._problem_symbols
        return self._answered(found) if is_open else found

    def by_parts(self, value: sp.Basic) -> sp.Basic:
        """The value with each question that has one answer, each definition and each observed value put in."""
        found = self._evaluated(value)
        if found.has(sp.nan, sp.zoo):
            raise Undefined("this divides by zero", "Check the divisor.")
        return found

    def _evaluated(self, value: sp.Basic) -> sp.Basic:
        if isinstance(value, Query):
            return self._answered(value)
        if isinstance(value, MatrixDraw | MatrixSummary):
            return value
        if isinstance(value, Element | GroupElement | Aggregate):
            return self._of_draws(value)
        if isinstance(value, MatrixElement) and (entry := _entry_symbol(value)) in self._symbols:
            return entry
        if isinstance(value, NamedQuestion):
            return self._answered(value)
        if value.is_Symbol:
            return self._meaning(value)
        parts = [self._evaluated(part) for part in value.args]
        if value.is_Pow and is_square(value.base) and parts[0].is_Pow and parts[0].base in self.variables:
            return parts[0].base ** (2 * parts[1])  # the root is positive
        value = value if all(new is old for new, old in zip(parts, value.args, strict=True)) else value.func(*parts)
        return self._worked_out(value) if isinstance(value, sp.Integral | sp.Sum | sp.harmonic) else value

    def _of_draws(self, value: sp.Expr) -> sp.Expr:
        """A draw or a summary in the terms of the answer. One of draws that are unknown stays as it is."""
        with suppress(Unsupported):
            value = self._posterior.constant(value).value
        if not isinstance(value, Aggregate):
            return self._by_its_root(symbol_of(value))
        scalars = [x for x in value.free_symbols if x in self.find.model.owners and not self._graph.is_sequence(x)]
        return Statistic(defined(value.xreplace({x: self._meaning(x) for x in scalars})))

    def _worked_out(self, total: sp.Expr) -> sp.Expr:
        """Its closed form if it has one, unless the answer too is left as an integral or a sum."""
        if isinstance(total, sp.harmonic):
            return tidy(total, self.facts)
        if self._keeps_totals or total.has(Choice, sp.Abs, sp.Min, sp.Max):
            return total
        value = total.function
        for x, low, high in total.limits:
            is_ordered = low == -sp.oo or high == sp.oo or self.facts.positive(high - low)
            span = Span(low, high, isinstance(total, sp.Sum))
            found = over_span(value, x, span, self.facts) if is_ordered else None
            if not isinstance(found, Closed) or found.provisos:
                return total
            value = found.value
        return tidy(value, self.facts)

    def _answered(self, question: sp.Expr) -> sp.Expr:
        """Its value; or the question itself, if the problem leaves it open."""
        if question not in self._values:
            self._values[question] = question
            with suppress(Unsupported, Limit):
                found = answer(replace(self.find, question=question))
                if not all(map(self.facts.holds, found.provisos)):
                    return question
                if isinstance(found, Value):
                    self._values[question] = found.exact
                elif isinstance(found, Values) and len(found.exact) == 1:
                    self._values[question] = found.exact[0]
        return self._values[question]

    def _by_its_root(self, value: sp.Expr) -> sp.Expr:
        """In the density of `sigma`, the unknown `sigma^2` is the square of that variable."""
        if not (value.is_Symbol and "^2" in value.name):
            return value
        return next((x**2 for x in self.variables if str(x) == value.name.replace("^2", "")), value)

    def _meaning(self, symbol: sp.Symbol) -> sp.Expr:
        variable = self.find.model.owners.get(symbol)
        held = self.find.question.held if isinstance(self.find.question, Query) else ()
        if (square := self._by_its_root(symbol)) != symbol:
            return square
        if not variable or symbol.is_Matrix or symbol in self.variables or symbol in held:
            return symbol
        if symbol in self._observed:
            return self._observed[symbol]
        law = variable.all_cases[0].law
        if variable.defined and isinstance(law, Point):
            return self._evaluated(law.value)
        if self.variables and symbol in self._transformed:
            names = ", ".join(x.name for x in self.variables)
            raise BadSyntax(f"`{symbol}` cannot stand in a formula for {names}", f"Write it in terms of {names}.")
        return symbol

    @cached_property
    def _problem_symbols(self) -> set[sp.Symbol]:
        return {*self.find.model.events, *self.find.model.symbols}

    @cached_property
    def _transformed(self) -> set[sp.Symbol]:
        """The variables that the subject is a function of."""
        if ask_of(self.find.question) in (None, Ask.INFORMATION, Ask.DERIVATIVE):
            return set()
        model, symbols = self.find.model, sp.Tuple(*self.find.question.subjects).free_symbols
        return set(symbols) | ancestry(model, (x for x in symbols if x in model.owners and model.owners[x].defined))

    @cached_property
    def _observed(self) -> dict[sp.Basic, sp.Expr]:
        events = [seen.event for seen in self.find.observations if isinstance(seen, Seen)]
        equations = (part for part in clauses(sp.And(*events)) if isinstance(part, sp.Eq))
        return {eq.lhs: eq.rhs for eq in equations if eq.rhs.free_symbols <= set(self.find.model.symbols)}


def _entry_symbol(entry: MatrixElement) -> sp.Symbol:
    """That which an answer uses for one entry of a whole variable."""
    places = [entry.i + 1] if entry.parent.cols == 1 else [entry.i + 1, entry.j + 1]
    return plain_symbol(f"{entry.parent}[{', '.join(map(str, places))}]")
