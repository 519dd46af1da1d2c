"""One integral or sum on its way through the rules, and the ways in which a rule can answer."""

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
from exactbayes.steps import Step

_DEEPEST = 8
_MOST_ATTEMPTS = 1000
_MOST_WASTED = 600  # the total size of the formulas on which every rule may fail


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
    ends = ((sp.StrictGreaterThan, low), (sp.StrictLessThan, high))
    return facts.given(*(relation(x, end, evaluate=False) for relation, end in ends if not end.is_infinite))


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


@dataclass
class Search:
    """The rules, and how much trying is left. The counts are shared by all that one call leads to."""

    rules: Sequence[Callable[[Any, Facts], Outcome | None]]
    attempts: int = _MOST_ATTEMPTS
    patience: float = _MOST_WASTED

    def allows(self, depth: int) -> bool:
        self.attempts -= 1
        return depth < _DEEPEST and self.attempts >= 0 and self.patience > 0

    def first(self, task: Task, facts: Facts) -> Outcome | None:
        for rule in self.rules:
            try:
                if (outcome := rule(task, facts)) is not None:
                    return outcome
            except TooBig:
                continue
        self.patience -= size(task.body)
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
        value = value.xreplace(
            {each: side * each.args[0] for each in value.atoms(sp.Abs) if (side := sign(each.args[0], facts))}
        )
        before = unevaluated(self.kind, self.body, self.x, self.low, self.high)
        return Closed(value, needed, Step(reason, before, value, tuple(part.step for part in parts)))


@dataclass(frozen=True)
class Integrand(Task, Kernel):
    """A kernel between two ends."""

    changes: tuple[str, ...] = ()  # the substitutions that led here

    @staticmethod
    def solve(
        body: sp.Expr,
        x: sp.Symbol,
        low: sp.Expr,
        high: sp.Expr,
        facts: Facts,
        search: Search,
        depth: int = 0,
        changes: tuple[str, ...] = (),
    ) -> Outcome | None:
        inside = within(facts, x, low, high)
        kernel = Kernel.of(body, x, inside, (low, high))
        task = Integrand(
            **vars(kernel), body=body, low=low, high=high, kind=sp.Integral, search=search, depth=depth, changes=changes
        )
        return search.first(task, inside)

    def again(
        self, body: sp.Expr, facts: Facts, over: tuple[sp.Symbol, sp.Expr, sp.Expr] | None = None
    ) -> Closed | None:
        """Another integral that a rule has led to, if it has a closed form. Over a wider range, use a new variable."""
        if not self.search.allows(self.depth):
            return None
        x, low, high = over or (self.x, self.low, self.high)
        outcome = Integrand.solve(body, x, low, high, facts, self.search, self.depth + 1, self.changes)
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
        part = self.again(shape, facts)
        return part and self.closed(reason, part.value, facts, parts=[part])

    def beside(self, rest: sp.Expr) -> sp.Expr:
        """The shape with another rest."""
        return sp.Mul(self.product(), sp.exp(self.exponent), rest)

    def surrounds(self, point: sp.Expr, facts: Facts) -> bool:
        gaps = ((point - self.low, self.low), (self.high - point, self.high))
        return not point.is_infinite and all(end.is_infinite or facts.positive(gap) for gap, end in gaps)

    @property
    def lines(self) -> list[sp.Expr]:
        return [base for base in self.powers if line(base, self.x)]

    def root_of(self, base: sp.Expr, end: sp.Expr) -> bool:
        return not end.is_infinite and vanishes(at(base, self.x, end))

    def base_at(self, end: sp.Expr) -> sp.Expr | None:
        """The line among the bases that is zero at this end."""
        return next((base for base in self.lines if self.root_of(base, end)), None)

    def power_of(self, base: sp.Expr) -> sp.Expr:
        return self.powers.get(base, sp.S.Zero)
