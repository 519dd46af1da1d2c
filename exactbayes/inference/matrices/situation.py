"""Which of the whole variables and their draws a question must weigh.

The known nodes and all that they descend from are the factors of the joint density. A symbolic slice of known draws is
one factor. Nodes that only the question mentions are *fresh*: they follow their own laws, and weigh nothing. So after
`observe y[1..n]`, `find y[next]` has the factors mu and y[1..n], and the fresh node y[n + 1].
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices.letters import Sign
from exactbayes.errors import ImpossibleEvidence, Place, Unsupported
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.matrices.matrix_terms import is_definite
from exactbayes.inference.matrices.whole_data import Node, Stretch, WholeData, shifted
from exactbayes.inference.matrices.whole_form import WholeForm
from exactbayes.model import laws
from exactbayes.model.dependencies import ancestry, parents_of, symbols_of
from exactbayes.model.guarded_laws import explicit, expressions
from exactbayes.model.laws import Jeffreys, Law
from exactbayes.model.matrices import MatrixDraw, MatrixSummary, is_whole
from exactbayes.model.model import Case, Seen, Variable, assumed
from exactbayes.model.questions import REST, Query
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Element, Run, declared_symbol, element_symbol


@dataclass(frozen=True)
class Factor:
    """A node and its law; or with a `stretch`, its draw at `SLICE_INDEX`."""

    node: Node
    law: Law
    place: Place | None
    stretch: Stretch | None = None
    hidden: Factor | None = None
    """In a stretch, an unknown draw that is the parent of this draw alone."""
    child: Factor | None = None
    """For such a draw that is asked for, the known draw below it."""


class Situation(WholeData):
    def __init__(self, problem: WholeForm, query: Query) -> None:
        super().__init__(problem, query)
        self.factors: list[Factor] = []
        self.fresh: dict[Node, Factor] = {}
        """Each after its parents."""
        self.scalar_ancestors: set[sp.Basic] = set()
        """The scalar variables that are known, or that something known descends from."""
        self.indices = {SLICE_INDEX, GROUP_INDEX, *(one for v in self.model.variables for one in (v.index, v.group))}
        self._starts: list[Node] = []
        self._hidden: dict[sp.Basic, Stretch] = {}
        """For a sequence whose draws are hidden parents, the stretch of their children."""
        self._met: set[sp.Basic] = set()
        self._draws: dict[sp.Basic, list[sp.Expr]] = {}
        self._is_rest, self._is_asking = REST in query.held, False

        self._weigh_ancestors()
        self._is_asking = True
        self._meet(sp.Tuple(*query.subjects, *(one.holds for one in self.model.requirements)))
        self.is_tangled = any(not self.is_known(node) for node in self._under_scalars())
        """Whether a scalar that is known or asked about depends on an unknown node, other than as its function."""
        self.unknown = [factor.node for factor in self.factors if not factor.stretch and not self.is_known(factor.node)]
        """The nodes that are integrated out, each after its parents."""
        self.unknown_scalars = self._fix_scalars()
        self._check_priors()
        self.terms.random |= {*self.unknown, *self.fresh, *self.scalars.owners, *self.indices}

    def _check_priors(self) -> None:
        """Refuse what would make the scalars' prior depend on the whole variables."""
        if any(self.is_below_wholes(one.holds) for one in self.model.requirements):
            raise Unsupported("`require` cannot restrict a whole vector or matrix", "Give the condition after `|`.")
        above = {own for variable in self.model.variables if is_whole(variable) for own in parents_of(variable)}
        for own in in_fixed_order(above.intersection(self.scalars.owners)):
            if any(isinstance(case.law, Jeffreys) for case in self.scalars.owners[own].all_cases):
                advice = "Write it out, as in `sigma^2 ~ proportional 1/sigma^2 on (0, oo)`."
                raise Unsupported("a Jeffreys prior is not worked out from whole vectors", advice)

    def is_below_wholes(self, value: sp.Basic) -> bool:
        """Whether it holds a whole variable, or a scalar that descends from one."""
        return any(map(self.is_node, ancestry(self.model, value.free_symbols)))

    def needs(self, variable: Variable) -> bool:
        """Whether the question or the data descend from this scalar variable."""
        return not self._met.isdisjoint(variable.symbols)

    def is_known(self, node: Node) -> bool:
        if node in self._known:
            return True
        return not (self._is_rest and node in self._subjects()) and self._lies_in_stretch(node)

    def _subjects(self) -> set[Node]:
        return set(self.nodes_in(sp.Tuple(*self.query.subjects)))

    def _lies_in_stretch(self, node: Node) -> bool:
        draws = isinstance(node, MatrixDraw)
        return draws and any(one.sequence == node.sequence and self._holds(one, node.index) for one in self._stretches)

    def _holds(self, stretch: Stretch, index: sp.Expr) -> bool:
        verdict = self.terms.known.facts.holds((index >= stretch.low) & (index <= stretch.high))
        if verdict is None:
            raise Unsupported(
                f"it is not known whether draw {index} is among {stretch.sequence}[{stretch.low}..{stretch.high}]",
                "Settle that with an `assume`.",
            )
        return verdict

    def _weigh_ancestors(self) -> None:
        stated, self._stretches = self._stretches, []
        for stretch in stated:
            self._add_stretch(stretch, is_data=True)
        for stretch in self._stretches:  # it grows
            for parent in self._running_in(self._factor(stretch)):
                if self._is_rest or any(one.sequence == parent.sequence for one in stated):
                    self._add_stretch(shifted(parent, SLICE_INDEX, stretch.low, stretch.high), is_data=False)
                else:
                    self._hide(parent, stretch)
        for stretch in self._stretches:
            self._weigh_stretch(stretch)
        for node in (*self._known, *self._starts):
            self._meet(node)
        if not (self._is_rest or all(map(self.is_known, self._starts))):
            raise Unsupported("a symbolic slice of a chain starts from a draw that is not known", "Observe that too.")
        for seen in self.scalar_observations:
            self._meet(seen.event if isinstance(seen, Seen) else sp.Tuple(*in_fixed_order(symbols_of(seen))))
        self._meet(sp.Tuple(self.scalar_given, *self.scalar_held))
        if self._is_rest:
            self._hold_the_rest()

    def _add_stretch(self, stretch: Stretch, is_data: bool) -> None:
        """Its draws with laws of their own are taken singly."""
        facts = self.terms.known.facts
        for start, _ in sorted(self.model.owners[stretch.sequence].starts):
            if stretch.low == start:
                if is_data and self._holds(stretch, stretch.low):
                    self._known[MatrixDraw(stretch.sequence, stretch.low)] = None
                self._starts.append(MatrixDraw(stretch.sequence, stretch.low))
                stretch = replace(stretch, low=stretch.low + 1)
            elif not facts.holds(stretch.low > start):
                raise _overlap(stretch)
        for other in (one for one in self._stretches if one.sequence == stretch.sequence):
            if facts.holds((other.low <= stretch.low) & (stretch.high <= other.high)):
                return
            if not facts.holds((other.high < stretch.low) | (stretch.high < other.low)):
                raise _overlap(stretch)
        if not (is_data or self._is_rest):
            raise _too_many(stretch)
        self._stretches.append(stretch)

    def _hide(self, parent: Node, children: Stretch) -> None:
        """Each child has a parent of its own, which is integrated out draw by draw."""
        own = replace(children, sequence=parent.sequence)
        is_plain = parent.index == SLICE_INDEX and not self.variable_of(parent).starts
        is_single = parent.sequence not in self._hidden and children not in self._hidden.values()
        if not (is_plain and is_single) or is_definite(self.variable_of(parent)) or self._running_in(self._factor(own)):
            raise _too_many(own)
        self._hidden[parent.sequence] = children

    def _weigh_stretch(self, stretch: Stretch) -> None:
        factor = self._factor(stretch)
        running = self._running_in(factor)
        for part in laws.expressions(factor.law):
            self._meet(part.xreplace({draw: sp.ZeroMatrix(*draw.shape) for draw in running}))
        asked = in_fixed_order(self._subjects()) if self._is_rest else ()
        inside = [node for node in asked if node in self._starts or self._lies_in_stretch(node)]
        if not inside:
            hidden = [
                self._factor(replace(stretch, sequence=d.sequence)) for d in running if d.sequence in self._hidden
            ]
            for part in (part for one in hidden for part in laws.expressions(one.law)):
                self._meet(part)
            self.factors.append(replace(factor, hidden=hidden[0]) if hidden else factor)
            return
        # Only the draws next to the one that is asked for tell anything of it.
        subject = inside[0]
        is_alone = len(asked) == 1 and sp.Tuple(*self.query.subjects).free_symbols.isdisjoint(self.scalars.owners)
        if not is_alone or any(part.has(subject) for part in laws.expressions(factor.law)):
            raise Unsupported("with `rest`, one draw of a symbolic slice is asked for at a time", "Ask for each alone.")
        for draw in (factor.node, *running):
            place = subject.index - (draw.index - SLICE_INDEX)
            if draw.sequence == subject.sequence and self._holds(stretch, place):
                self._meet(MatrixDraw(stretch.sequence, place), is_apart=True)

    def _running_in(self, factor: Factor) -> list[Node]:
        nodes = (node for part in laws.expressions(factor.law) for node in self.nodes_in(part))
        return list(dict.fromkeys(node for node in nodes if node.has(SLICE_INDEX)))

    def _factor(self, draws: Node | Stretch) -> Factor:
        stretch = draws if isinstance(draws, Stretch) else None
        node = MatrixDraw(stretch.sequence, SLICE_INDEX) if stretch else draws
        variable = self.variable_of(node)
        cases, position = variable.cases, {}
        if isinstance(node, MatrixDraw):
            cases, position = self._cases_at(variable, node.index), {variable.index: node.index}
            if is_definite(variable):
                self.terms.signs[node] = Sign.DEFINITE
        for case, (condition, law) in zip(cases, explicit(cases), strict=True):
            if self.terms.known.facts.holds(self.terms.reader.scalar(condition.xreplace(position))):
                if any(part.has(*position) for part in laws.expressions(law)):
                    law = laws.transformed(law, lambda part: part.xreplace(position))
                return Factor(node, law, case.place, stretch)
        advice = "Give the value that picks its case, after `|`."
        raise Unsupported(f"which law {variable.name} has depends on something unknown", advice, variable.place)

    def _cases_at(self, variable: Variable, index: sp.Expr) -> tuple[Case, ...]:
        facts = self.terms.known.facts
        if index.has(SLICE_INDEX):
            return variable.cases
        if not facts.holds(Whole(index) & (index >= variable.first_index)):
            raise Unsupported(f"{variable.name} is not known to have a draw {index}", "Check where it starts.")
        for start, cases in variable.starts:
            if index == start:
                return cases
            if not facts.holds(sp.Ne(index, start)):
                raise Unsupported(f"it is not known whether {index} is {start}", "Settle that with an `assume`.")
        return variable.cases

    def _meet(self, value: sp.Basic, is_apart: bool = False) -> None:
        """Take in each node and scalar in it, after its ancestors. A draw of a stretch is in the stretch's factor."""
        if value.is_Rational or (value in self._met and not is_apart):
            return
        if isinstance(value, Run | MatrixSummary):
            self._meet_summary(value)
        elif self.is_node(value):
            self._meet_node(value, is_apart)
        elif value in self.scalars.owners:
            self._met.add(value)
            if not self._is_asking:
                self.scalar_ancestors.add(value)
            variable = self.scalars.owners[value]
            for part in expressions(explicit(variable.all_cases)):
                self._meet(part)
        else:
            for part in value.args:
                self._meet(part)

    def _meet_summary(self, summary: sp.Basic) -> None:
        run = summary.aggregate if isinstance(summary, MatrixSummary) else summary
        running = [node for node in self.nodes_in(run.body) if node.has(run.index)]
        for node in self.nodes_in(run.body):
            ends = [node.xreplace({run.index: end}) for end in (run.low, run.high)]
            if not all(map(self.is_known, ends if node in running else [node])):
                raise Unsupported(
                    "a summary of vectors or matrices that are not known has no law here", "Observe them."
                )
        self._meet(sp.Tuple(*in_fixed_order(own for own in run.free_symbols if own in self.scalars.owners)))

    def _meet_node(self, node: Node, is_apart: bool) -> None:
        if any(factor.node == node for factor in self.factors) if is_apart else self._lies_in_stretch(node):
            if is_definite(self.variable_of(node)):
                self.terms.signs[node] = Sign.DEFINITE
            if node in self.terms.values:
                raise Unsupported(f"{node} is observed both as a symbol and as a value", "Keep one of them.")
            return
        self._met.add(node)
        limits.check("variables", len(self._met), "this model, written out,")
        if isinstance(node, MatrixDraw):
            self._check_apart(node)
        factor = self._factor(node)
        children = self._hidden.get(node.sequence) if isinstance(node, MatrixDraw) else None
        if children and self._holds(children, node.index):
            if not self._is_asking:
                raise _too_many(replace(children, sequence=node.sequence))
            factor = replace(factor, child=self._factor(MatrixDraw(children.sequence, node.index)))
        for part in laws.expressions(factor.law):
            self._meet(part)
        if self._is_asking:
            self.fresh[node] = factor
        else:
            self.factors.append(factor)

    def _check_apart(self, draw: MatrixDraw) -> None:
        """Refuse two draws that may be the same one."""
        symbolic, others = self._draws.setdefault((draw.sequence, 0), []), self._draws.setdefault(draw.sequence, [])
        for index in symbolic if draw.index.is_Integer else others:
            if not self.terms.known.facts.nonzero(index - draw.index):
                raise Unsupported(f"it is not known whether {index} is {draw.index}", "Settle that with an `assume`.")
        others.append(draw.index)
        if not draw.index.is_Integer:
            symbolic.append(draw.index)

    def _hold_the_rest(self) -> None:
        subjects = sp.Tuple(*self.query.subjects)
        nodes, asked = self._subjects(), subjects.atoms(Element) | subjects.free_symbols
        self._known |= dict.fromkeys(one.node for one in self.factors if not one.stretch and one.node not in nodes)
        self.scalar_held.remove(REST)
        for node in nodes - set(self.query.subjects):  # some of its entries are asked for
            self.scalar_held += _other_entries(node, self.query.subjects)
        used = [part for factor in self.factors for part in laws.expressions(factor.law)]
        draws = in_fixed_order(draw for part in used for draw in part.atoms(Element) if not self.is_node(draw.sequence))
        singles = (own for own in in_fixed_order(self.scalar_ancestors) if self.scalars.owners[own].index is None)
        for part in (*singles, *draws):
            variable = self.scalars.owners[declared_symbol(part)]
            if not (part in asked or part in self.terms.values or variable.defined or variable.is_fixed):
                self.scalar_held.append(part)
        self.scalar_held = list(dict.fromkeys(self.scalar_held))
        if any(self.scalars.owners[own].index is not None for own in self.scalar_ancestors):
            self.scalar_held.append(REST)

    def _under_scalars(self) -> list[Node]:
        """The nodes in what is known of scalars, and in the laws of the scalars that matter."""
        parts = [self.scalar_given, *self.scalar_held]
        for seen in self.scalar_observations:
            parts += [seen.event] if isinstance(seen, Seen) else symbols_of(seen)
        for own in self._met.intersection(self.scalars.owners):
            parts += expressions(explicit(self.scalars.owners[own].all_cases))
        return list(self.nodes_in(sp.Tuple(*parts)))

    def _fix_scalars(self) -> set[sp.Basic]:
        """Learn the ranges of the scalar variables. Returns those that are unknown."""
        terms, ranges = self.terms, ranges_of(self.scalars, assumed(self.scalars))
        used = [part for one in (*self.factors, *self.fresh.values()) for part in laws.expressions(one.law)]
        used += self.query.subjects
        draws = {draw for part in set(used) for draw in part.atoms(Element) if draw.sequence in self.scalars.owners}
        for draw in in_fixed_order(draws):
            is_known = draw in self.scalar_held or self.scalars.owners[draw.sequence].is_fixed
            name = element_symbol(*draw.args) if is_known and not draw.has(SLICE_INDEX) else draw
            if name != draw:
                terms.values.setdefault(draw, name)
            terms.learn(*map(terms.reader.scalar, ranges.of_expression(draw).conditions(name)))
        singles = [own for own in in_fixed_order(self._met) if own in self.scalars.owners]
        for own in singles:
            if own in terms.values and terms.values[own].is_Rational:
                if sp.false in ranges.span(own).closure.conditions(terms.values[own]):
                    raise ImpossibleEvidence(f"{own} cannot be {terms.values[own]}", "Check that value.")
            elif self.scalars.owners[own].index is None and own not in terms.values:
                terms.learn(*map(terms.reader.scalar, ranges.conditions(own)))
        for node in self._known:
            if self.problem.is_of_scalars(node) and node not in terms.values:
                names = [self.problem.name_of(MatrixElement(node, i, 0)) for i in range(node.rows)]
                terms.values[node] = sp.Tuple(*names)
        unknown = {own for own, variable in self.scalars.owners.items() if not variable.is_fixed} | {*self.model.events}
        return unknown - set(self.scalar_held) - set(terms.values)


def _too_many(stretch: Stretch) -> Unsupported:
    return Unsupported(
        f"a symbolic number of draws of {stretch.sequence} would have to be integrated out together",
        f"Put `{stretch.sequence}[{stretch.low}..{stretch.high}]` or `rest` after the bar, or write a number.",
    )


def _overlap(stretch: Stretch) -> Unsupported:
    return Unsupported(f"two slices of {stretch.sequence} may overlap", "Observe it in one slice, from its first draw.")


def _other_entries(node: Node, subjects: tuple[sp.Basic, ...]) -> list[sp.Basic]:
    size = sp.S(node.rows)
    own = [MatrixElement(node, i, 0) for i in range(size)] if size.is_Integer and node.cols == 1 else []
    if not own or not all(subject in own for subject in subjects if subject.has(node)):
        raise Unsupported(f"with `rest`, only the whole of {node} can be asked for", f"Ask for `{node} | rest`.")
    return [entry for entry in own if entry not in subjects]
