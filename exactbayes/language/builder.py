"""The model so far, and the statements that define variables."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from pathlib import Path

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Data, Label, symbol
from exactbayes.elaborate import declarations, lists, queries
from exactbayes.elaborate.faults import Site
from exactbayes.elaborate.names import nearest
from exactbayes.elaborate.scope import Meaning, Rule, Scope, is_event, is_list, with_root
from exactbayes.errors import BadSyntax, Place
from exactbayes.language import vector_priors
from exactbayes.language.call_trees import LAWS
from exactbayes.language.expressions import Resolver
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import RESERVED
from exactbayes.language.heads import Head
from exactbayes.language.law_trees import LawReader
from exactbayes.model.laws import Point
from exactbayes.model.model import Case, Model, Observation, Seen, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate


class ModelBuilder:
    def __init__(self, source: Source, folder: Path) -> None:
        self.source = source
        self.scope = Scope()
        self.resolver = Resolver(source, self.scope, folder)
        self.observations: tuple[Observation, ...] = ()
        self._model = Model()
        self._variables = declarations.OrderedVariables()
        self._lines: dict[str, int] = {}
        self._stale = False

    @property
    def model(self) -> Model:
        numerals = self.resolver.numerals
        new = len(numerals) - len(self._model.numerals)
        if new:
            self.extend("numerals", *reversed(list(islice(reversed(numerals.items()), new))))
        for column in self.resolver.columns:
            self.note_file(column.path)
        self.resolver.columns.clear()
        if self._stale:
            self._model, self._stale = replace(self._model, variables=tuple(self._variables.by_name.values())), False
        return self._model

    def extend(self, part: str, *items: object) -> None:
        self._model = replace(self._model, **{part: getattr(self._model, part) + items})

    def note_file(self, path: Path) -> None:
        self.extend("files", path.absolute())

    def observe(self, observation: Observation) -> None:
        if isinstance(observation, Seen) and observation.event is sp.true:  # an empty list tells nothing
            return
        self.observations += (observation,)
        self.scope.progress.add(self._variables.owners, observation)

    def claim(self, name: str, place: Place) -> None:
        """Refuse a name that is not free to be defined."""
        if name in self.scope.names:
            advice = f"Choose another name. To record a value that was seen, write `observe {name} = ...`."
            raise BadSyntax(f"`{name}` is already defined, on line {self._lines[name]}", advice, place)
        if name in self.scope.labels:
            raise BadSyntax(f"`{name}` is already a label", "Choose another name.", place)
        if name in RESERVED:
            raise BadSyntax(f"`{name}` is a reserved word", "Choose another name.", place)
        if name in self.resolver.constants_used:
            raise BadSyntax(
                f"`{name}` was used above as the constant",
                "Choose another name, or define it before it is used.",
                place,
            )
        self._lines[name] = place.line

    def event(self, tree: Tree) -> sp.Symbol:
        self.claim(tree.text, self.source.place(tree))
        event = symbol(tree.text)
        self.scope.add_event(event)
        self.extend("events", event)
        return event

    def store(self, variable: Variable) -> None:
        """Add a variable that comes with all its cases."""
        self._variables.store(variable)
        self.scope.add_variable(variable)
        self._stale = True

    def distribute(self, left: Tree, right: Tree, place: Place) -> None:
        """`name | condition ~ law`."""
        resolver, head = self.resolver, Head(self.resolver, self._variables.by_name, left, right)
        if vector_priors.is_on_sets(right):
            for own, symbols, law in vector_priors.laws_on_sets(resolver, head, left, right):
                self._add_case(own, symbols, Case(law, place=place), self._line(left, right), conditional=False)
            return
        with head.in_force():
            law = LawReader(resolver, head.symbols, head.own(), head.position, head.group).read(right)
            otherwise = len(left.given) == 1 and left.given[0].is_name("otherwise")
            condition = None if otherwise else sp.And(*map(resolver.event, left.given))
        symbols = declarations.symbols_for(head.names, law, head.position is not None, resolver.at(right))
        self._add_case(head, symbols, Case(law, condition, place), self._line(left, right), bool(left.given))

    def _line(self, left: Tree, right: Tree) -> Site:
        return self.resolver.at(Tree("group", "", left.start, right.end))

    def define(self, left: Tree, right: Tree, place: Place) -> None:
        """`name = value`."""
        resolver, head, tree = self.resolver, Head(self.resolver, self._variables.by_name, left, right), right.parts[0]
        if len(right.parts) > 1 or right.given:
            advice = "Put a list in `[...]`, write a number as `1000` or `0.5`, and put `;` between statements."
            raise resolver.refuse((right.parts + right.given)[1], "a definition has one value", advice)
        if len(head.names) > 1:
            raise resolver.refuse(left, "a definition has one name", "Define each on a line of its own.")
        is_variable = head.name in self._variables.by_name
        if head.words[0] in self.scope.names and (not is_variable or head.position is None):
            self.claim(head.words[0], head.places[0])
        if _looks_like_a_law(resolver, tree):
            advice = f"Write: {self.source.rewritten(left.end, tree.start, ' ~ ')}"
            raise resolver.refuse(tree, "a distribution follows `~`, not `=`", advice)
        with head.in_force():
            if tree.is_brackets("{}") and head.position is None:
                return self._inline(head, resolver.entries(tree, declares=True))
            with resolver.changed(asking=head.position is None, in_question=True):
                value = resolver.value(tree)
        if value.has(Query):
            self.scope.questions |= {head.words[0]}
            return self._inline(head, queries.named(head.name, value, len(self.observations), resolver.at(tree)))
        if resolver.columns and tree.kind == "call" and tree.text == "column":
            resolver.columns[-1].check_alike()
        nodes, depth = lists.extent(value)
        limits.check("cells" if is_list(value) else "terms", nodes, f"the definition of `{head.name}`, written out,")
        limits.check("nesting", depth // 2, f"the definition of `{head.name}`, written out,")
        self.scope.labels.update((label.name, label) for label in self.scope.takes(value) if not label.is_number)
        variables = set(self.scope.variables_in(value))
        is_constant = not variables and not (self.scope.is_fixed(value) and value.has(Aggregate))
        is_of_matrices = is_list(value) or value.has(sp.MatrixExpr)
        written_out = is_of_matrices or is_constant or (is_event(value) and variables <= self.scope.events)
        if written_out and head.start is None and not is_variable:
            return self._inline(head, value if head.index is None else Rule(head.index, value, head.group))
        case = Case(Point(resolver.as_scalar(value, tree)), sp.true, place)
        return self._add_case(head, head.symbols, case, self._line(left, right), conditional=False, defined=True)

    def _inline(self, head: Head, meaning: Meaning) -> None:
        self.claim(head.words[0], head.places[0])
        if head.name != head.words[0]:
            square = meaning.value if isinstance(meaning, Rule) else meaning
            if (
                not isinstance(square, sp.Expr)
                or isinstance(square, Data | Label | sp.MatrixExpr)
                or square.is_negative
            ):
                raise BadSyntax(f"`{head.name}` must be one number, 0 or more", "Choose a plain name.", head.places[0])
        self.scope.names |= with_root(head.name, meaning)
        if isinstance(meaning, Data | sp.Tuple) and not self.scope.is_random(meaning):
            self.extend("lists", (head.name, meaning))

    def _add_case(
        self, head: Head, symbols: declarations.Symbols, case: Case, at: Site, conditional: bool, defined: bool = False
    ) -> None:
        variable = self._variables.by_name.get(head.name)
        if variable is None or not _has_room(variable, head, conditional):
            for name, place in zip(head.words, head.places, strict=True):
                self.claim(name, place)
            variable = Variable(head.name, symbols, (), head.index, defined=defined, group=head.group)
        if head.start is None and head.index is not None:
            variable = replace(variable, index=head.index)
        variable = replace(variable, defined=variable.defined and defined)
        variable = declarations.with_case(variable, symbols, case, head.start, at)
        self._variables.store_case(variable, case, head.start, at)
        self.scope.add_variable(variable, [case.law])
        self._stale = True


def _has_room(variable: Variable, head: Head, conditional: bool) -> bool:
    """Whether this line adds to the variable, rather than defining it again."""
    if (variable.index is None) != (head.index is None) or (head.start is not None and variable.cases):
        return False
    if variable.group != head.group or variable.is_fixed:
        return False
    earlier = declarations.cases_at(variable, head.start)
    return not earlier or (conditional and not variable.defined and (len(earlier) > 1 or _is_conditional(earlier[0])))


def _is_conditional(case: Case) -> bool:
    """A condition on constants may come out true, so the text has the last word."""
    return case.condition is not sp.true or (case.place is not None and "|" in case.place.source.partition("~")[0])


def _looks_like_a_law(resolver: Resolver, tree: Tree) -> bool:
    if tree.kind == "on":
        return True
    if tree.kind == "mul" and tree.signs == [""] and tree.parts[0].kind == "name" and len(tree.parts[1].parts) > 1:
        return not resolver.defines(tree.parts[0].text) and nearest(tree.parts[0].text, LAWS) is not None
    return tree.kind == "call" and tree.text in LAWS
