"""Identities between inverses of sums, such as Woodbury's, proven by rewriting words.

Each inverse K of a matrix P gives the relations KP = I and PK = I, and a relation is a rule that replaces its longest
word by the others. Where the left sides of two rules overlap, the two ways of rewriting give a new relation: this is
Buchberger's method for words. It may never end, so the rules are counted. Whatever they turn into 0 is 0.

Coefficients are divided by freely. An identity for almost all values of the scalars holds, by continuity, wherever
both sides are defined.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from itertools import count

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.matrices.letters import Inverted, Word, order_of

Sum = dict[Word, sp.Expr]
_MOST_RULES = 40
_MOST_RELATIONS = 400


class Rules:
    """What follows from these being inverses. What they invert holds no brackets."""

    def __init__(self, inverses: Iterable[Inverted]) -> None:
        self._rules: dict[Word, Sum] = {}
        self._waiting: list[tuple[int, int, Sum]] = []
        self._turns = count()
        for letter in inverses:
            terms = dict(letter.inner.terms)
            for side in (_within((letter,), terms, ()), _within((), terms, (letter,))):
                self._put_off(_less(side, {(): sp.S.One}))
        for _ in range(_MOST_RELATIONS):
            if self._waiting and len(self._rules) < _MOST_RULES:
                self._adopt(self.applied(heapq.heappop(self._waiting)[2]))

    def applied(self, terms: Sum) -> Sum:
        """An equal sum, to none of whose words a rule applies."""
        waiting, done = dict(terms), {}
        while waiting:
            word = max(waiting, key=order_of)
            scalar = reduced(waiting.pop(word))
            if scalar == 0:
                continue
            rewritten = self._rewritten(word)
            if rewritten is None:
                done[word] = scalar
                continue
            for other, own in rewritten.items():
                waiting[other] = waiting.get(other, sp.S.Zero) + scalar * own
        return done

    def _rewritten(self, word: Word) -> Sum | None:
        for start in range(len(word)):
            for end in range(start + 1, len(word) + 1):
                if word[start:end] in self._rules:
                    return _within(word[:start], self._rules[word[start:end]], word[end:])
        return None

    def _put_off(self, relation: Sum) -> None:
        heapq.heappush(self._waiting, (max(map(len, relation), default=0), next(self._turns), relation))

    def _adopt(self, relation: Sum) -> None:
        if not any(relation):
            return
        lead = max(relation, key=order_of)
        rule = {word: reduced(-scalar / relation[lead]) for word, scalar in relation.items() if word != lead}
        for other in list(self._rules):
            if any(other[start : start + len(lead)] == lead for start in range(len(other))):
                self._put_off(_less({other: sp.S.One}, self._rules.pop(other)))
        self._rules[lead] = rule
        for other in self._rules:
            for overlap in (*self._overlaps(lead, other), *self._overlaps(other, lead)):
                self._put_off(overlap)

    def _overlaps(self, first: Word, second: Word) -> Iterator[Sum]:
        """The relations from each word that starts with the first and ends with the second, which overlap in it."""
        for shared in range(1, min(len(first), len(second))):
            if first[-shared:] == second[:shared]:
                by_first = _within((), self._rules[first], second[shared:])
                yield _less(by_first, _within(first[:-shared], self._rules[second], ()))


def _within(before: Word, terms: Sum, after: Word) -> Sum:
    return {before + word + after: scalar for word, scalar in terms.items()}


def _less(left: Sum, right: Sum) -> Sum:
    return {word: left.get(word, sp.S.Zero) - right.get(word, sp.S.Zero) for word in left | right}
