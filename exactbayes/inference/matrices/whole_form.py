"""A problem restated so that all of its normal part is in whole vectors.

A normal or flat variable that is written out, and is tied to a whole one by a mean, becomes whole too: a vector keeps
its name, and a scalar becomes a vector of one entry. So with a whole y ~ MultivariateNormal([mu[1], mu[2]], ...), the
mean is the matrix symbol mu, and `mu[1]` is its first entry. Definitions are written out where they are used.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Law, Named, Point, transformed
from exactbayes.model.matrices import KnownEntry, MatrixDraw, is_real_vector, is_whole
from exactbayes.model.model import Case, Likelihood, Observation, ObservedSample, Seen, SymbolicSample, Variable
from exactbayes.model.questions import REST, Find, Query
from exactbayes.model.sequences import Element, element_symbol

Change = Callable[[sp.Basic], sp.Basic]
NORMAL = FAMILIES["MultivariateNormal"]
STUDENT = FAMILIES["MultivariateT"]


@dataclass(frozen=True)
class WholeForm:
    find: Find
    joined: dict[sp.Basic, Variable]
    """The variable that each new vector stands for."""

    def is_written_out(self, node: sp.Basic) -> bool:
        return _sequence_of(node) in self.joined

    def is_of_scalars(self, node: sp.Basic) -> bool:
        """Whether the problem does not name it as a vector."""
        return self.is_written_out(node) and not _is_vector(self.joined[_sequence_of(node)])

    def name_of(self, entry: MatrixElement) -> sp.Symbol:
        """The symbol that stands in an answer for an entry of a whole variable or draw."""
        whole = entry.parent
        if self.is_written_out(whole):
            own = self.joined[_sequence_of(whole)].symbols[entry.i]
            return element_symbol(own, whole.index) if isinstance(whole, MatrixDraw) else own
        place = entry.i + 1 if whole.cols == 1 else f"{entry.i + 1}, {entry.j + 1}"
        return symbol(f"{whole}[{place}]")


def _sequence_of(node: sp.Basic) -> sp.Basic:
    return node.sequence if isinstance(node, MatrixDraw) else node


def in_whole_form(find: Find) -> WholeForm:
    model = find.model
    definitions = {variable.symbols[0]: variable for variable in model.variables if _is_written_out(variable, find)}
    converter = _Converter({own: variable.cases[0].law for own, variable in definitions.items()}, {})
    # A definition whose law is asked for keeps its name in the answer.
    query: Query = find.question
    is_named = query.ask.record.states_law and len(query.subjects) == 1 and REST not in query.held
    named = query.subjects if is_named else ()
    kept = (
        variable
        for variable in model.variables
        if variable.symbols[0] in named or variable.symbols[0] not in definitions
    )
    others = [changed_variable(variable, converter.expression) for variable in kept]
    joining = _joining(others)
    wholes = {variable: sp.MatrixSymbol(variable.name, len(variable.symbols), 1) for variable in joining}
    converter.entries |= {own: (whole, i) for v, whole in wholes.items() for i, own in enumerate(v.symbols)}
    variables = tuple(converter.variable(variable, wholes.get(variable)) for variable in others)
    requirements = tuple(replace(one, holds=converter.expression(one.holds)) for one in model.requirements)
    question = converter.expression(query)
    if named and named[0] in definitions:
        question = Query(query.ask, named, question.given, question.held)
    restated = replace(
        find,
        question=question,
        model=replace(model, variables=variables, requirements=requirements),
        observations=tuple(map(converter.observation, find.observations)),
    )
    return WholeForm(restated, {whole: variable for variable, whole in wholes.items()})


def _is_written_out(variable: Variable, find: Find) -> bool:
    """Whether it is a definition to put in. One that is given a value or is held stays a variable."""
    if not variable.defined or variable.index is not None or len(variable.cases) > 1:
        return False
    own, queries = variable.symbols[0], find.question.atoms(Query)
    events = [seen.event for seen in find.observations if isinstance(seen, Seen)] + [query.given for query in queries]
    is_given = any(equation.lhs == own for event in events for equation in event.atoms(sp.Eq))
    return not (is_given or any(own in query.held for query in queries))


def _is_vector(variable: Variable) -> bool:
    return is_real_vector(variable) or "[]" in variable.symbols[0].name


def _mean_of(law: Law) -> sp.Basic | None:
    """The centre of a normal law or a Student vector, 0 for a flat one, and None for any other."""
    if isinstance(law, Named) and law.family in (NORMAL, FAMILIES["Normal"], STUDENT):
        return law.arguments[law.family is STUDENT]
    if isinstance(law, Formula) and law.proportional and law.density == 1:
        return sp.S.Zero if all(span.closure == REALS for span in law.spans) else None
    return None


def _joining(variables: list[Variable]) -> list[Variable]:
    """Those that are written out, and that a chain of means ties to a whole one."""
    in_means: dict[Variable, set[sp.Basic]] = {}
    for variable in variables:
        means = [_mean_of(case.law) for case in variable.all_cases]
        if variable.group is None and all(mean is not None for mean in means):
            in_means[variable] = set(sp.Tuple(*means).free_symbols)
    members = [variable for variable in variables if is_whole(variable)]
    for member in members:
        for variable, used in in_means.items():
            is_parent = not in_means.get(member, set()).isdisjoint(variable.symbols)
            if variable not in members and (is_parent or not used.isdisjoint(member.symbols)):
                members.append(variable)
    return [variable for variable in members if not is_whole(variable)]


def changed_variable(variable: Variable, change: Change) -> Variable:
    def of_case(case: Case) -> Case:
        condition = None if case.condition is None else change(case.condition)
        return replace(case, law=transformed(case.law, change), condition=condition)

    return _by_cases(variable, of_case)


def _by_cases(variable: Variable, change: Callable[[Case], Case]) -> Variable:
    starts = tuple((start, tuple(map(change, cases))) for start, cases in variable.starts)
    return replace(variable, cases=tuple(map(change, variable.cases)), starts=starts)


def changed_observation(seen: Observation, change: Change) -> Observation:
    if isinstance(seen, Seen):
        return replace(seen, event=change(seen.event))
    if isinstance(seen, Likelihood):
        return replace(seen, formula=change(seen.formula))
    if isinstance(seen, ObservedSample):
        return replace(seen, columns=tuple(tuple(map(change, column)) for column in seen.columns))
    return seen


def gathered_entries(entries: tuple[sp.Basic, ...]) -> sp.Basic | None:
    """The vector whose entries these are, all of them and in order."""
    whole = entries[0].parent if isinstance(entries[0], MatrixElement) else None
    if whole is None or whole.shape != (len(entries), 1):
        return None
    return whole if entries == tuple(MatrixElement(whole, i, 0) for i in range(len(entries))) else None


@dataclass
class _Converter:
    definitions: dict[sp.Basic, Law]
    entries: dict[sp.Basic, tuple[sp.MatrixSymbol, int]]
    """Each scalar symbol that becomes an entry, with its vector and its place."""

    def expression(self, value: sp.Basic) -> sp.Basic:
        if isinstance(law := self.definitions.get(value), Point):
            return self.expression(law.value)
        if isinstance(value, KnownEntry):
            return value.entry
        if value in self.entries:
            return MatrixElement(*self.entries[value], 0)
        if isinstance(value, Element) and value.sequence in self.entries:
            whole, place = self.entries[value.sequence]
            return MatrixElement(MatrixDraw(whole, self.expression(value.index)), place, 0)
        parts = [self.expression(part) for part in value.args]
        if any(new is not old for new, old in zip(parts, value.args, strict=True)):
            value = value.func(*parts)
        return self.column(value) if isinstance(value, sp.MatrixBase) and value.cols == 1 else value

    def column(self, value: sp.Basic) -> sp.Basic:
        whole = gathered_entries(tuple(value)) if isinstance(value, sp.Tuple | sp.MatrixBase) else None
        return value if whole is None else whole

    def variable(self, variable: Variable, whole: sp.MatrixSymbol | None) -> Variable:
        if whole is not None:
            variable = replace(_by_cases(variable, lambda c: replace(c, law=_of_a_vector(c.law))), symbols=(whole,))
        if not is_whole(variable):
            return changed_variable(variable, self.expression)
        return changed_variable(variable, lambda value: self.column(self.expression(value)))

    def observation(self, seen: Observation) -> Observation:
        seen = changed_observation(seen, self.expression)
        if not isinstance(seen, ObservedSample | SymbolicSample) or seen.symbols[0] not in self.entries:
            return seen
        seen = replace(seen, symbols=(self.entries[seen.symbols[0]][0],))
        if isinstance(seen, ObservedSample):
            return replace(seen, columns=(tuple(sp.Tuple(*row) for row in zip(*seen.columns, strict=True)),))
        return seen


def _of_a_vector(law: Law) -> Law:
    if isinstance(law, Formula):
        return replace(law, spans=(REALS,))
    assert isinstance(law, Named)
    if law.family.shape:
        return law
    mean, variance = law.arguments
    return Named(NORMAL, (sp.Tuple(mean), sp.Tuple(sp.Tuple(variance))))
