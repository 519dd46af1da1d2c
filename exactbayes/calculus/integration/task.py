"""One integral or sum on its way through the rules, and the ways in which a rule can answer.

A rule takes a task and the facts, and returns an outcome or declines with None. It asks for other integrals with
`again`, and answers with `answer`, which turns its conditions into provisos and records its step.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import long_product
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.polynomials import TooBig
from exactbayes.calculus.algebra.rational_functions import at, line, reduced, split, vanishes
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.integration.kernel import Kernel, sign
from exactbayes.calculus.integration.outcome import Closed, Open, Outcome
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import relation
from exactbayes.cutoffs import DEEPEST_INNER_INTEGRAL, MOST_INNER_INTEGRALS, MOST_SIZE_WITHOUT_RULE
from exactbayes.steps import Step

Over = tuple[sp.Symbol, sp.Expr, sp.Expr]  # a variable and its two ends


def unevaluated(kind: type, body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """An `Integral` or a `Sum`, without its constructor's search of the body."""
    node = sp.Expr.__new__(kind, body, sp.Tuple(x, low, high))
    node.is_commutative = True
    return node


def left_open(kind: type, body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Outcome:
    """What comes of an integral or a sum that no rule closes."""
    constant, varying = split(body, x)
    return Open(constant * unevaluated(kind, varying, x, low, high))


def within(facts: Facts, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Facts:
    """The facts with low < x < high. Unlike `Facts.within`, it spends no time on letting sympy compare them."""
    ends = ((sp.StrictGreaterThan, low), (sp.StrictLessThan, high))
    return facts.given(*(order(x, end, evaluate=False) for order, end in ends if not end.is_infinite))


def provisos(facts: Facts, positive: Iterable[sp.Expr], nonzero: Iterable[sp.Expr] = ()) -> tuple[Boolean, ...] | None:
    """That these are positive and those not zero, but for what the facts prove. None if they refute any."""
    found, nonzero = [], list(nonzero)
    for value in positive:
        if sign(value, facts) == 1:
            continue
        if value.is_Rational or facts.nonnegative(-value):
            return None
        doubtful = [factor for factor in sp.Mul.make_args(value) if sign(factor, facts) != 1]
        squares = [factor for factor in doubtful if factor.is_Pow and factor.exp.is_even]
        nonzero += squares
        found.append(relation(sp.Mul(*(factor for factor in doubtful if factor not in squares)), POSITIVE))
    for value in nonzero:
        for factor in sp.Mul.make_args(reduced(value)):
            base, exponent = factor.as_base_exp()
            if not exponent.is_negative and not facts.nonzero(base):
                found.append(relation(base, POSITIVE | NEGATIVE))
    return None if sp.false in found else tuple(dict.fromkeys(each for each in found if each is not sp.true))


def all_closed(outcomes: Iterable[Closed | None]) -> list[Closed] | None:
    """The outcomes, or None as soon as one is missing."""
    parts = []
    for outcome in outcomes:
        if outcome is None:
            return None
        parts.append(outcome)
    return parts


Rule = Callable[[Any, Facts], Outcome | None]
"""From a task to its outcome, or to None if it declines."""


@dataclass
class Search:
    """The rules, and how much trying is left. The counts are shared by all that one call leads to."""

    rules: Callable[[], Iterable[Rule]]
    attempts: int = MOST_INNER_INTEGRALS
    size_left: float = MOST_SIZE_WITHOUT_RULE

    def allows(self, depth: int) -> bool:
        self.attempts -= 1
        return depth < DEEPEST_INNER_INTEGRAL and self.attempts >= 0 and self.size_left > 0

    def first(self, task: Task, facts: Facts) -> Outcome | None:
        for rule in self.rules():
            try:
                if (outcome := rule(task, facts)) is not None:
                    return outcome
            except TooBig:
                continue
        self.size_left -= size(task.body)
        return None


@dataclass(frozen=True)
class Task:
    """`body` is to be integrated or summed from `low` to `high`."""

    x: sp.Symbol
    body: sp.Expr
    low: sp.Expr
    high: sp.Expr
    kind: type
    search: Search
    depth: int

    @property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        return self.low, self.high

    @property
    def signed_ends(self) -> tuple[tuple[int, sp.Expr], ...]:
        """Each end, after the sign that an antiderivative takes there."""
        return (-1, self.low), (1, self.high)

    @property
    def is_unbounded(self) -> bool:
        return bool(self.low.is_infinite or self.high.is_infinite)

    def added(
        self, reason: str, outcomes: Iterable[Closed | None], facts: Facts, scale: sp.Expr = sp.S.One
    ) -> Closed | None:
        """The whole as a multiple of the sum of its parts, if all are closed. Each converges absolutely."""
        if (parts := all_closed(outcomes)) is None:
            return None
        return self.answer(reason, scale * sp.Add(*(part.value for part in parts)), facts, parts=parts)

    def answer(
        self,
        reason: str,
        value: sp.Expr,
        facts: Facts,
        positive: Iterable[sp.Expr] = (),
        nonzero: Iterable[sp.Expr] = (),
        parts: Sequence[Closed] = (),
    ) -> Closed | None:
        """The value of the whole, given its conditions and the parts it came from. None if a condition fails."""
        needed = provisos(facts, positive, nonzero)
        if needed is None or value.has(sp.nan, sp.zoo):
            return None
        needed = tuple(dict.fromkeys((*needed, *(proviso for part in parts for proviso in part.provisos))))
        sides = {each: sign(each.args[0], facts) for each in value.atoms(sp.Abs)}
        value = value.xreplace({each: side * each.args[0] for each, side in sides.items() if side})
        before = unevaluated(self.kind, self.body, self.x, self.low, self.high)
        return Closed(value, needed, Step(reason, before, value, tuple(part.step for part in parts)))


@dataclass(frozen=True)
class IntegralTask(Task, Kernel):
    """A kernel between two ends."""

    changes: tuple[str, ...] = ()  # the substitutions that led here

    @staticmethod
    def solve(
        body: sp.Expr, over: Over, facts: Facts, search: Search, depth: int = 0, changes: tuple[str, ...] = ()
    ) -> Outcome | None:
        """What the first rule that applies makes of the integral."""
        x, low, high = over
        inside = within(facts, x, low, high)
        kernel = Kernel.of(body, x, inside, (low, high))
        task = IntegralTask(
            **vars(kernel), body=body, low=low, high=high, kind=sp.Integral, search=search, depth=depth, changes=changes
        )
        return search.first(task, inside)

    def again(self, body: sp.Expr, facts: Facts, over: Over | None = None) -> Closed | None:
        """Another integral that a rule has led to, if it has a closed form. Over a wider range, use a new variable."""
        if not self.search.allows(self.depth):
            return None
        over = over or (self.x, self.low, self.high)
        outcome = IntegralTask.solve(body, over, facts, self.search, self.depth + 1, self.changes)
        return outcome if isinstance(outcome, Closed) else None

    def closed(
        self,
        reason: str,
        value: sp.Expr,
        facts: Facts,
        positive: Iterable[sp.Expr] = (),
        nonzero: Iterable[sp.Expr] = (),
        parts: Sequence[Closed] = (),
    ) -> Closed | None:
        """As `answer`, from the integral of the shape alone."""
        return self.answer(reason, long_product(self.constant, value), facts, positive, nonzero, parts)

    def rewritten(self, reason: str, shape: sp.Expr, facts: Facts) -> Closed | None:
        """The answer from the integral of an equal shape."""
        part = self.again(shape, facts)
        return part and self.closed(reason, part.value, facts, parts=[part])

    def beside(self, rest: sp.Expr) -> sp.Expr:
        """The shape with another rest."""
        return sp.Mul(self.product(), sp.exp(self.exponent), rest)

    @property
    def lines(self) -> list[sp.Expr]:
        """The bases of degree one."""
        return [base for base in self.powers if line(base, self.x)]

    def root_of(self, base: sp.Expr, end: sp.Expr) -> bool:
        return not end.is_infinite and vanishes(at(base, self.x, end))

    def base_at(self, end: sp.Expr) -> sp.Expr | None:
        """The line among the bases that is zero at this end."""
        return next((base for base in self.lines if self.root_of(base, end)), None)

    def power_of(self, base: sp.Expr) -> sp.Expr:
        return self.powers.get(base, sp.S.Zero)
