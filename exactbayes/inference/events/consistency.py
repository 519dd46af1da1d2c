"""Whether the statements can all hold, and which of them clash if not.

They clash if some group of them has no solution. The lines at fault are then found by bisection: of P(A) = 0.3,
P(C) = 0.2 and P(A and B) = 0.35, they are the first and the last.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, islice

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.prover import SIGNS, conjuncts
from exactbayes.calculus.proving.relations import relation
from exactbayes.cutoffs import MOST_CLASHES_TRIED, MOST_LINES_FOR_SMALLEST_CLASH
from exactbayes.errors import Contradiction, InvalidDistribution, Limit, Unsupported, Wording
from exactbayes.inference.events.event_statements import Statements, out_of_range, stated
from exactbayes.inference.events.peeling import peeled
from exactbayes.model.asks import Ask
from exactbayes.model.model import Condition, Model, Structure, assumed

StatedLine = Condition | Structure


def check(model: Model) -> None:
    """Raise if the statements are proven not to hold together."""
    if model.statements:
        _check(replace(model, variables=(), symbols=(), requirements=()), limits.current())


@lru_cache(maxsize=64)
def _check(model: Model, _: limits.Limits) -> None:
    _check_ranges(model)
    if not _clash(model):
        return

    def clash(lines: Sequence[StatedLine]) -> bool:
        try:
            return _clash(replace(model, statements=tuple(lines)))
        except Limit:
            return False

    lines = _smallest(model.statements, clash)
    places = list({line.place.line: line.place for line in lines if line.place}.values())
    numbers = [str(place.line) for place in places]
    if len(numbers) > 1:
        cause = f"lines {', '.join(numbers[:-1])} and {numbers[-1]} cannot {'all' if numbers[2:] else 'both'} hold"
    else:
        cause = "this statement cannot hold" if len(lines) == 1 else "these statements cannot all hold"
    stated_at = [line.place for line in lines if line.place] if len(lines) > 1 else []
    shown = [f"line {at.line}: {at.source[at.column - 1 :][: min(at.width, 100)].strip()}" for at in stated_at]
    advice = "No probabilities fit. Correct or remove one statement"
    advice += " (giving P(A | B) also says that P(B) > 0)." if any(map(_is_conditional, lines)) else "."
    raise Contradiction(cause, "\n".join([*shown, advice]), lines[-1].place)


def allowed(model: Model, symbol: sp.Symbol) -> Boolean:
    """What the statements need of a symbol, even those that a question does not use."""
    from exactbayes.inference.events.chance_systems import ChanceSystem
    from exactbayes.inference.events.splitting import split

    leaves, core = peeled(Statements.of(model))
    chances = (chance for leaf in leaves for row in leaf.rows for chance in row.chances.values())
    needed = [relation(chance, SIGNS[">="]) for chance in chances if chance.has(symbol)]
    tied = core.around({symbol})
    if tied.items:
        needed.append(sp.Or(*(sp.And(*piece.provisos) for piece in split(ChanceSystem.of(tied)))))
    facts = assumed(model)
    return sp.And(*(part for part in conjuncts(needed) if part.free_symbols == {symbol} and not facts.holds(part)))


def _is_conditional(line: StatedLine) -> bool:
    found = stated(line.holds) if isinstance(line, Condition) else None
    return found is not None and found[0].given is not sp.true


def _check_ranges(model: Model) -> None:
    facts = assumed(model)
    for line in model.statements:
        if not isinstance(line, Condition):
            continue
        for query, value in filter(None, map(stated, clauses(line.holds))):
            if out_of_range(query, value, facts):
                typed = dict(model.numerals).get(value, value)
                if query.ask is Ask.ODDS:
                    raise InvalidDistribution(f"odds cannot be {typed}", "Odds are 0 or more.", line.place)
                advice = "A probability lies between 0 and 1; write a percentage with its sign, as in "
                advice += Wording("12%.", '"12%".')
                raise InvalidDistribution(f"a probability cannot be {typed}", advice, line.place)


def _clash(model: Model) -> bool:
    for group in peeled(Statements.of(model))[1].groups():
        from exactbayes.inference.events.chance_systems import ChanceSystem
        from exactbayes.inference.events.splitting import split

        try:
            if not split(ChanceSystem.of(group)):
                return True
        except Unsupported:
            continue  # A question that needs this group is refused in its turn.
    return False


def _smallest(lines: Sequence[StatedLine], clash: Callable[[Sequence[StatedLine]], bool]) -> list[StatedLine]:
    """Lines that clash and of which none can be spared; the fewest possible, unless there are too many sets to try."""
    needed: list[StatedLine] = []
    rest = list(lines)
    while rest and not clash(needed):
        enough = bisect_left(range(len(rest)), True, key=lambda count: clash(rest[:count] + needed))
        needed.insert(0, rest[enough - 1])
        del rest[enough - 1 :]
    if len(lines) > MOST_LINES_FOR_SMALLEST_CLASH:
        return needed
    smaller = (subset for size in range(1, len(needed)) for subset in combinations(lines, size))
    return list(next(filter(clash, islice(smaller, MOST_CLASHES_TRIED)), needed))
