"""The model so far, and the statements that define variables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate import law_building
from exactbayes.elaborate.names import nearest
from exactbayes.elaborate.scope import Meaning, Rule, Scope, is_event, is_list
from exactbayes.errors import BadSyntax, InvalidDistribution, Place
from exactbayes.language import law_trees, lists
from exactbayes.language.calls import LAWS
from exactbayes.language.expressions import Resolver
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import RESERVED
from exactbayes.language.heads import Head
from exactbayes.model.laws import Law, Named, Point
from exactbayes.model.model import Case, Model, Observation, Variable
from exactbayes.model.sequences import Element, component_symbol


class Builder:
    def __init__(self, source: Source, folder: Path) -> None:
        self.source = source
        self.scope = Scope()
        self.resolver = Resolver(source, self.scope, folder)
        self.observations: tuple[Observation, ...] = ()
        self.owners: dict[sp.Symbol, Variable] = {}
        self._model = Model()
        self._variables: dict[str, Variable] = {}
        self._parents: dict[str, set[str]] = {}
        self._indices: dict[str, sp.Symbol] = {}
        self._lines: dict[str, int] = {}
        self._stale = False

    @property
    def model(self) -> Model:
        spellings = self.resolver.spellings
        if new := len(spellings) - len(self._model.spellings):
            self.extend("spellings", *reversed(list(islice(reversed(spellings.items()), new))))
        for column in self.resolver.columns:
            self.note_file(column.path)
        self.resolver.columns.clear()
        if self._stale:
            self._model, self._stale = replace(self._model, variables=tuple(self._variables.values())), False
        return self._model

    def extend(self, part: str, *items: Any) -> None:
        self._model = replace(self._model, **{part: getattr(self._model, part) + items})

    def note_file(self, path: Path) -> None:
        self.extend("files", path.absolute())

    def observe(self, observation: Observation) -> None:
        self.observations += (observation,)
        self.scope.progress.add(self.owners, observation)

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

    def store(self, variable: Variable, new: Iterable[Law] | None = None) -> None:
        self._variables[variable.name], self._stale = variable, True
        self.owners.update(dict.fromkeys(variable.symbols, variable))
        self.scope.add_variable(variable, new)

    def distribute(self, left: Tree, right: Tree, place: Place) -> None:
        """`name | condition ~ law`."""
        resolver, head = self.resolver, Head(self.resolver, self._indices, left, right)
        with resolver.changed(local=head.local, unfinished=head.symbols):
            reader = law_trees.LawReader(resolver, head.symbols, head.own(), head.position)
            law = reader.read(right)
            otherwise = len(left.given) == 1 and left.given[0].is_name("otherwise")
            condition = None if otherwise else sp.And(*map(resolver.event, left.given))
        symbols = head.symbols
        if len(symbols) == 1 and law_building.is_vector(law):
            limits.check("variables", law_building.size(law), "this vector")
            symbols = tuple(
                component_symbol(head.name, k + 1, head.position is not None) for k in range(law_building.size(law))
            )
        elif len(symbols) != law_building.size(law):
            cause = f"this distribution gives {law_building.size(law)} value(s), not {len(symbols)}"
            raise resolver.refuse(
                right, cause, "Give each variable a line of its own, or use a joint table or formula."
            )
        self._add_case(head, symbols, Case(law, condition, place), bool(left.given), defined=False)

    def define(self, left: Tree, right: Tree, place: Place) -> None:
        """`name = value`."""
        resolver, head, tree = self.resolver, Head(self.resolver, self._indices, left, right), right.parts[0]
        if len(right.parts) > 1 or right.given:
            advice = "Put a list in `[...]`, write a number as `1000` or `0.5`, and put `;` between statements."
            raise resolver.refuse((right.parts + right.given)[1], "a definition has one value", advice)
        if len(head.names) > 1:
            raise resolver.refuse(left, "a definition has one name", "Define each on a line of its own.")
        if head.name in self.scope.names and (head.name not in self._variables or head.position is None):
            self.claim(head.name, head.places[0])
        if _looks_like_a_law(resolver, tree):
            advice = f"Write: {self.source.rewritten(left.end, tree.start, ' ~ ')}"
            raise resolver.refuse(tree, "a distribution follows `~`, not `=`", advice)
        with resolver.changed(local=head.local, unfinished=head.symbols):
            if tree.is_brackets("{}") and head.position is None:
                keys = [part.parts[0] for part in tree.parts if part.kind == "pair"]
                return self._inline(head, resolver.entries(tree, resolver.declaring(keys)))
            value = resolver.value(tree)
        if resolver.columns and tree.kind == "call" and tree.text == "column":
            resolver.columns[-1].check_alike()
        nodes, depth = lists.size(value)
        limits.check("cells" if is_list(value) else "terms", nodes, f"the definition of `{head.name}`, written out,")
        limits.check("nesting", depth // 2, f"the definition of `{head.name}`, written out,")
        self.scope.labels.update((label.name, label) for label in self.scope.takes(value) if not label.is_number)
        variables = set(self.scope.variables_in(value))
        written_out = is_list(value) or not variables or (is_event(value) and variables.isdisjoint(self.owners))
        if written_out and head.start is None and head.name not in self._variables:
            return self._inline(head, value if head.index is None else Rule(head.index, value))
        case = Case(Point(resolver.as_scalar(value, tree)), sp.true, place)
        return self._add_case(head, head.symbols, case, conditional=False, defined=True)

    def _inline(self, head: Head, meaning: Meaning) -> None:
        self.claim(head.name, head.places[0])
        self.scope.names[head.name] = meaning
        if isinstance(meaning, sp.Basic) and is_list(meaning) and not self.scope.is_random(meaning):
            self.extend("lists", (head.name, meaning))

    def _add_case(
        self, head: Head, symbols: tuple[sp.Symbol, ...], case: Case, conditional: bool, defined: bool
    ) -> None:
        variable = self._variables.get(head.name)
        starts = dict(variable.starts) if variable else {}
        if variable is None or not _has_room(variable, head, conditional):
            for name, place in zip(head.names, head.places, strict=True):
                self.claim(name, place)
            variable = Variable(head.name, symbols, (), head.index, defined=defined)
        elif variable.symbols != symbols:
            raise BadSyntax(
                f"the cases of `{head.name}` differ in length", "Give each the same number of components.", case.place
            )
        earlier = variable.cases if head.start is None else starts.get(head.start, ())
        if case.condition is None and any(other.condition is None for other in earlier):
            raise InvalidDistribution(f"`{head.name}` has two `otherwise` cases", "Keep one of them.", case.place)
        if head.start is None:
            variable = replace(variable, cases=(*earlier, case), index=head.index)
            if head.index is not None:
                self._indices[head.name] = head.index
        else:
            variable = replace(variable, starts=tuple(sorted({**starts, head.start: (*earlier, case)}.items())))
        parents = self._parents_in(head, symbols, case)
        is_new = head.name not in self._variables
        self.store(replace(variable, defined=variable.defined and defined), [case.law])
        if parents - self._parents.setdefault(head.name, set()):
            self._parents[head.name] |= parents
            if not is_new:
                self._reorder(head.name, case)

    def _parents_in(self, head: Head, symbols: tuple[sp.Symbol, ...], case: Case) -> set[str]:
        """The variables that must come first. A chain's earlier draws need not."""
        parents, pending = set(), list(_expressions((case.law, case.condition)))
        own_formula = () if isinstance(case.law, Named | Point) else symbols
        while pending:
            node = pending.pop()
            if isinstance(node, Element) and head.position is not None:
                lag = head.position - node.index
                if lag.is_Number and lag <= 0 and node.sequence in symbols:
                    advice = "A draw may depend on earlier ones only, as in `z[i] ~ Normal(z[i-1], sd=1)`."
                    raise InvalidDistribution(
                        f"this draw of `{head.name}` depends on itself or on a later one", advice, case.place
                    )
                if node.sequence in symbols or (lag.is_Number and lag > 0):
                    pending.append(node.index)
                    continue
            if node in self.owners and (node not in symbols or head.position is None) and node not in own_formula:
                parents.add(self.owners[node].name)
            pending += node.args
        if case.condition is not None and head.position is None and case.condition.free_symbols & set(symbols):
            parents.add(head.name)
        return parents

    def _reorder(self, name: str, case: Case) -> None:
        """Move a variable, with its descendants, behind the parents that a new case brought."""
        moved = {name: None}
        for other in self._variables:
            if not self._parents.get(other, set()).isdisjoint(moved):
                moved[other] = None
        if not self._parents[name].isdisjoint(moved):
            raise InvalidDistribution(
                f"`{name}` would depend on itself",
                "A variable may depend only on others that do not depend on it.",
                case.place,
            )
        for other in moved:
            self._variables[other] = self._variables.pop(other)


def _has_room(variable: Variable, head: Head, conditional: bool) -> bool:
    """Whether this line adds to the variable, rather than defining it again."""
    if (variable.index is None) != (head.index is None) or (head.start is not None and variable.cases):
        return False
    earlier = variable.cases if head.start is None else dict(variable.starts).get(head.start, ())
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


def _expressions(value: object) -> Iterator[sp.Basic]:
    """Every expression in a law."""
    if isinstance(value, sp.Basic):
        yield value
    elif isinstance(value, Named):
        yield from value.arguments
    elif isinstance(value, tuple):
        for part in value:
            yield from _expressions(part)
    elif is_dataclass(value):
        for part in fields(value):
            yield from _expressions(getattr(value, part.name))
