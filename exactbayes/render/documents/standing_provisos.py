"""A proviso that several parts of a problem need is said once.

If (a), (b) and (c) all hold provided that s > 0, then (a) ends "…, which we assume from here on", and the others
do not mention it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

import sympy as sp

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values
from exactbayes.render.documents.blocks import Block, Part, Sentence
from exactbayes.render.documents.model_lines import conjuncts
from exactbayes.render.documents.terminal import plain

_OPENING = "This holds provided that "


class StandingProvisos:
    def __init__(self) -> None:
        self._assumed: set[tuple[object, ...]] = set()

    def said_once(self, blocks: list[Block], answer: Answer, later: Sequence[Answer]) -> Iterator[Block]:
        """The blocks of one solution, without what is assumed already. The `later` answers are of the same problem."""
        setting = answer.find.model.variables, answer.find.observations  # elsewhere a letter may mean something else
        for block in blocks:
            if not (isinstance(block, Sentence) and block.parts[:1] == (_OPENING,)):
                yield block
                continue
            conditions = {(setting, plain(parts)): parts for parts in _conditions(block.parts[1:-1])}
            new = {key: parts for key, parts in conditions.items() if key not in self._assumed}
            if not new:
                continue
            ending = "."
            if _can_stand(answer, later):
                self._assumed.update(new)
                ending = ", which we assume from here on."
            yield Sentence(_OPENING, *[part for parts in new.values() for part in (" and ", *parts)][1:], ending)


def _conditions(parts: Sequence[Part]) -> list[Sequence[Part]]:
    if " are whole numbers" in parts:  # its "and" joins no conditions
        return [parts]
    runs = [list(run) for is_gap, run in groupby(parts, lambda part: part == " and ") if not is_gap]
    return [[x, *rest] for first, *rest in runs for x in ([first] if isinstance(first, str) else conjuncts(first))]


def _can_stand(answer: Answer, later: Sequence[Answer]) -> bool:
    """Whether a later part needs some of its provisos, and none is a claim to judge or needs their opposite."""
    if not all(isinstance(one, Value | Values | Range | Distribution) for one in later):
        return False
    own, theirs = ([x for one in some for x in clauses(sp.And(*one.provisos))] for some in ([answer], later))
    scalars = (x for x in dict.fromkeys([*own, *theirs]) if not x.has(sp.MatrixSymbol, sp.Integral, sp.Sum))
    return not set(own).isdisjoint(theirs) and not Facts(tuple(scalars)).impossible()
