"""A finite chain after n steps, and in the long run.

The long run solves the stationary equations. After n steps, two states need only a recursion; with more, the chance of
a state is a combination of the eigenvalues' n-th powers, whose constants the first few steps fix. A chain that stays in
state 1 with chance 3/5 and comes to it with chance 1/5 has p(n + 1) = 1/5 + (2/5) p(n), and so tends to 1/3.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import pinned
from exactbayes.derivation.presentations.theory.log_terms import signed_sum
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, listed
from exactbayes.derivation.written import Called, Minus, Plus, Raised, Slot, Times, Typed, agrees, meaning
from exactbayes.inference.grounding.index_checks import LONG_RUN
from exactbayes.inference.grounding.leaps import Leapt
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.sequences import element_symbol

_MOST_STATES = 5


def chain(stage: Stage, answer: Answer) -> Steps:
    query, records = answer.find.question, stage.records(Leapt)
    if not records or stage.held or stage.model.requirements or len(query.subjects) != 1:
        raise NotRecorded
    found, subject = records[0], stage.graph.opened(query.subjects[0])
    if len(found.states) > _MOST_STATES or stage.graph.parts(subject) != (_as_asked(found),):
        raise NotRecorded
    if stage.graph.parts(*sp.flatten(found.rows)):
        raise NotRecorded
    one = _Chain(stage, found, answer)
    yield from one.transitions()
    if isinstance(answer, Distribution) and query.ask is Ask.DISTRIBUTION and subject == one.last:
        wanted = {state: answer.marginal.atoms.get((state,), sp.S.Zero) for state in one.states}
        if one.is_long_run:
            yield from one.stationary()
        else:
            yield from one.after(wanted)
        if one.is_long_run and not all(agrees(x, wanted[state], one.facts) for state, x in one.shares.items()):
            raise NotRecorded
        return
    if not isinstance(answer, Value) or query.ask not in (Ask.PROBABILITY, Ask.MEAN):
        raise NotRecorded
    weights = {state: _weight(subject, one.last, state) for state in one.states}
    counted = [state for state, weight in weights.items() if weight != 0]
    if one.is_long_run:
        yield from one.stationary()
        shares = (one.share(x) if weights[x] == 1 else Times(weights[x], one.share(x)) for x in counted)
        if not agrees(total := Plus(*shares), answer.exact, one.facts):
            raise NotRecorded
        yield Calculation(stage.ask(query.ask, *query.subjects), [Line(total), Line(answer.exact)])
    elif [weights[state] for state in counted] == [1] and query.ask is Ask.PROBABILITY:
        yield from one.after({counted[0]: answer.exact})
    else:
        raise NotRecorded


def _as_asked(found: Leapt) -> sp.Expr:
    """The one draw that the chain went to."""
    if len(found.after) != 1:
        raise NotRecorded
    return found.after[0].xreplace({LONG_RUN: sp.oo})


def _weight(subject: sp.Basic, draw: sp.Expr, state: sp.Expr) -> sp.Expr:
    """The value of a formula in that state; for an event, 1 or 0."""
    value = subject.xreplace({draw: state})
    if isinstance(value, sp.Eq | sp.Ne) and all(isinstance(side, Label) for side in value.args):
        value = sp.S((value.lhs == value.rhs) == isinstance(value, sp.Eq))
    if value in (sp.true, sp.false):
        return sp.Integer(bool(value))
    if not value.is_Rational:
        raise NotRecorded
    return value


class _Chain:
    def __init__(self, stage: Stage, found: Leapt, answer: Answer) -> None:
        self.stage, self.facts, self.rows = stage, answer.facts, found.rows
        [self.first], self.last = found.before, _as_asked(found)
        self.states = [state for (state,) in found.states]
        self.matrix, self.is_long_run = sp.Matrix(found.rows), self.last.has(sp.oo)
        self.name = stage.unused("MQ")
        self._shares_name = stage.unused(iter(["pi", "nu"]))
        self.shares: dict[sp.Expr, sp.Expr] = {}

    def transitions(self) -> Steps:
        rows = sp.Tuple(*(sp.Tuple(*map(Typed, row)) for row in self.rows))
        if self.stage.memory.is_new("transitions", self.last.sequence, rows):
            words = ("Each row holds the chances of the next state. The states are ", *listed(self.states), ".")
            yield Note(*words, title="Transition matrix")
            yield Calculation(Called(rows, self.name), [Line(rows)])

    def share(self, state: sp.Expr) -> sp.Expr:
        return Called(self.shares[state], element_symbol(self._shares_name, str(state)))

    def stationary(self) -> Steps:
        solutions = (self.matrix.T - sp.eye(len(self.states))).nullspace()
        if len(solutions) != 1:  # then the start decides where the chain ends
            raise NotRecorded
        self.shares = {
            x: self.stage.tidy(w / sum(solutions[0])) for x, w in zip(self.states, solutions[0], strict=True)
        }
        if not self.stage.memory.is_new("stationary", self.last.sequence, self.matrix.as_immutable()):
            return
        shares = [self.share(state) for state in self.states]
        yield Note(
            "Write ",
            self._shares_name,
            " for the stationary distribution. One more step leaves it as it is:",
            title="Long run",
        )
        for place, share in enumerate(shares):
            terms = (_times(row[place], x) for row, x in zip(self.rows, shares, strict=True) if row[place] != 0)
            yield Calculation(share, [Line(Plus(*terms))])
        values = (sp.Eq(share, meaning(share), evaluate=False) for share in shares)
        yield Note("With ", sp.Eq(Plus(*shares), 1, evaluate=False), ", the one solution is ", *listed(values), ".")

    def _start(self) -> sp.Matrix:
        seen = pinned(self.stage.observations)
        if set(seen) == {self.first}:
            return sp.Matrix([[int(seen[self.first] == state) for state in self.states]])
        law = None if self.stage.observations else law_formulas.law_of(self.stage.graph, self.first, {})
        masses = [law_formulas.density(law, [self.first.sequence], [state]) for state in self.states]
        if None in masses or self.stage.graph.parts(*map(meaning, masses)):
            raise NotRecorded
        return sp.Matrix([[self.stage.tidy(meaning(mass)) for mass in masses]])

    def after(self, wanted: dict[sp.Expr, sp.Expr]) -> Steps:
        """The chance of each of these states at the last step. With two states, one gives the other."""
        for state, value in list(wanted.items())[-1 if len(self.states) == 2 else 0 :]:
            place, event = self.states.index(state), sp.Eq(self.last, state, evaluate=False)
            name = self.stage.unused("pqr")
            yield Note(
                "Write ",
                element_symbol(name, "k"),
                " for the chance of the state ",
                state,
                " at step ",
                symbol("k"),
                ".",
                title="Recursion" if len(self.states) == 2 else "Eigenvalues",
            )
            way = self._by_recursion if len(self.states) == 2 else self._by_eigenvalues
            *steps, formula = way(place, name)
            if not isinstance(formula, Calculation) or not agrees(formula.value, value, self.facts):
                raise NotRecorded
            yield from steps
            yield Calculation(self.stage.chance(event), [*formula.lines, Line(value, "simplify")])

    def _by_recursion(self, place: int, name: sp.Symbol) -> Steps:
        stay, come = self.rows[place][place], self.rows[1 - place][place]
        ratio, now = self.stage.tidy(stay - come), element_symbol(name, "k")
        if not self.facts.nonzero(1 - ratio):
            raise NotRecorded
        end, start = self.stage.tidy(come / (1 - ratio)), self._start()[place]
        step = Plus(_times(stay, now), _times(come, Plus(sp.S.One, Minus(now))))
        lines = [Line(step, "total probability"), Line(Plus(Typed(come), _times(ratio, now)), "collect")]
        yield Calculation(Called(step, element_symbol(name, "k + 1")), lines)
        first = sp.Eq(element_symbol(name, self.first.index), Typed(start), evaluate=False)
        yield Note(
            "Its fixed point is ",
            Typed(end),
            ", and each step multiplies the distance from that by ",
            Typed(ratio),
            ". From ",
            first,
            ",",
        )
        gap = Plus(Typed(start), Minus(Typed(end)))
        yield Calculation(
            now, [Line(Plus(Typed(end), Times(gap, self._power(ratio, self.last.index - self.first.index))))]
        )

    def _by_eigenvalues(self, place: int, name: sp.Symbol) -> Steps:
        x = self.stage.unused(iter(["lambda", "x"]))
        _, factors = sp.factor_list(self.matrix.charpoly(sp.Dummy()).as_expr(x), x)
        if any(sp.degree(factor, x) != 1 for factor, _ in factors):
            raise NotRecorded
        roots = {self.stage.tidy(-factor.subs(x, 0) / factor.coeff(x)): times for factor, times in factors}
        roots = dict(sorted(roots.items(), key=lambda pair: (pair[0] != 1, sp.default_sort_key(-pair[0]))))
        polynomial = Times(*(Raised(x - root, times) for root, times in roots.items()))
        if self.stage.memory.is_new("eigenvalues", self.matrix.as_immutable()):
            determinant = sp.Function("det")(Plus(Times(x, symbol("I")), Minus(self.name)))
            yield Calculation(Called(meaning(polynomial), determinant), [Line(polynomial)])
        skipped = roots.pop(sp.S.Zero, 0)  # the eigenvalue 0 shows only in the first steps
        modes = [(root, power) for root, times in roots.items() for power in range(times)]
        constants = [element_symbol(self.stage.unused("cb"), place + 1) for place in range(len(modes))]

        def terms(weights: list[sp.Expr], steps: sp.Expr) -> list[sp.Expr]:
            pairs = zip(weights, modes, strict=True)
            return [weight * steps**power * self._power(root, steps) for weight, (root, power) in pairs]

        counts = [sp.Integer(skipped + step) for step in range(len(modes))]
        laws = [sp.Tuple(*map(self.stage.tidy, self._start() * self.matrix**count)) for count in counts]
        known = [law[place] for law in laws]
        system = sp.Matrix([[count**power * root**count for root, power in modes] for count in counts])
        values = [self.stage.tidy(value) for value in system.LUsolve(sp.Matrix(known))]
        letters = [Called(value, constant) for value, constant in zip(values, constants, strict=True)]
        k = symbol("k")
        general = sp.Eq(element_symbol(name, k), Plus(*terms(constants, k - self.first.index)), evaluate=False)
        since = (" from step ", self.first.index + skipped, " on") if skipped else ()
        yield Note(
            "The roots are the eigenvalues, so ",
            general,
            *since,
            ". The distribution at each step is the one before times ",
            self.name,
            ": first ",
            *listed(laws),
            ". So",
        )
        for row, count, value in zip(system.tolist(), counts, known, strict=True):
            total = signed_sum(weight * letter for weight, letter in zip(row, letters, strict=True) if weight != 0)
            left = Called(value, element_symbol(name, self.first.index + count))
            yield Calculation(left, [Line(total), Line(Typed(value))])
        yield Note(
            "Solving gives ", *listed(sp.Eq(letter, meaning(letter), evaluate=False) for letter in letters), ", so"
        )
        filled = terms(
            [Slot("weight", value) if value != 0 else value for value in values], self.last.index - self.first.index
        )
        yield Calculation(k, [Line(Plus(*(term for term in filled if term != 0)))])

    @staticmethod
    def _power(root: sp.Expr, steps: sp.Expr) -> sp.Expr:
        return sp.S.One if root == 1 else Raised(Typed(root), steps)


def _times(chance: sp.Expr, value: sp.Expr) -> sp.Expr:
    return value if chance == 1 else Times(Typed(chance), value)
