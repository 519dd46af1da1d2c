"""The table of a stretch of a chain, as a product of transfer matrices.

Each kind of step is tabulated once, as a matrix from the state before it to the state after it, with its data weighed
in. The matrices are multiplied in pairs, so that long numbers meet only at the end, and the cost grows about as fast
as the number of steps. A variable that all the steps share has a product for each of its values.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from math import prod

import sympy as sp
from flint import fmpz, fmpz_mat

from exactbayes import limits
from exactbayes.inference.elimination.dense import DenseFactor
from exactbayes.inference.elimination.tables import Factor, FiniteDomains, picker
from exactbayes.inference.grounding.network import DrawNode, Stretch
from exactbayes.model.evaluation import Row, balanced

StepTable = Callable[[Sequence[DrawNode], FiniteDomains, Sequence[sp.Symbol]], Factor | None]
"""The product of some nodes, given their parents' values, over those parents and some of their own variables."""
_MOST_STATES = 32  # with more, it is quicker to carry one row through the steps than to multiply whole matrices


def transferred(stretch: Stretch, domains: FiniteDomains, table_of: StepTable) -> tuple[Factor, list[Row]] | None:
    """Its table, and the values of the draws that it ends with; None unless its states are few and all is rational."""
    if not all(symbol in domains for symbol in stretch.mentions):
        return None
    shared = {symbol: domains[symbol] for symbol in stretch.shared}
    found = _step_tables(stretch, shared, [domains[symbol] for symbol in stretch.before], table_of)
    if found is None:
        return None
    tables, axes = found
    states = {state: number for number, state in enumerate(product(*axes))}
    cells = prod(map(len, shared.values())) * len(states) ** 2
    if not 0 < cells * len(tables) <= limits.current().cells:
        return None
    counts = Counter(stretch.order)
    digits = sum(tables[kind].denominator.bit_length() * count for kind, count in counts.items()) * 3 // 10
    limits.check("digits", digits, "the weight of this chain")
    limits.check("cells", cells * digits // 100, "the table of this chain, with its long numbers,")

    matrices = {row: [fmpz_mat(len(states), len(states)) for _ in tables] for row in product(*shared.values())}
    for kind, table in enumerate(tables):
        setting, before, after = (picker(table.scope, part) for part in (stretch.shared, stretch.before, stretch.after))
        for row, entry in table.entries.items():
            matrices[setting(row)][kind][states[before(row)], states[after(row)]] = entry
    entries = []
    for kinds in matrices.values():
        entries += balanced([kinds[kind] for kind in stretch.order], operator.mul).entries()
    denominator = prod(fmpz(tables[kind].denominator) ** count for kind, count in counts.items())
    scope = (*stretch.shared, *stretch.before, *stretch.own)
    whole = DenseFactor(scope, (*shared.values(), *axes, *axes), entries, denominator)
    return _possible(whole, domains, stretch.own)


def _step_tables(
    stretch: Stretch, shared: FiniteDomains, axes: list[Row], table_of: StepTable
) -> tuple[list[Factor], list[Row]] | None:
    """A table for each kind of step, over all the values that the state can reach from these; and those values."""
    while prod(map(len, axes)) <= _MOST_STATES:
        given = {**shared, **dict(zip(stretch.before, axes, strict=True))}
        tables, reached = [], [dict.fromkeys(values) for values in axes]
        for nodes in stretch.kinds:
            table = table_of(nodes, given, stretch.after)
            if table is None or not table.is_whole:
                return None
            tables.append(table)
            for symbol, values in zip(stretch.after, reached, strict=True):
                values.update(dict.fromkeys(map(operator.itemgetter(table.scope.index(symbol)), table.entries)))
        if list(map(len, reached)) == list(map(len, axes)):
            return tables, axes
        axes = list(map(tuple, reached))
    return None


def _possible(table: DenseFactor, domains: FiniteDomains, own: Sequence[sp.Symbol]) -> tuple[Factor, list[Row]]:
    """The table from just those states that the chain can enter it in, and the values that it can then end with."""
    entering = [set(domains[symbol]) for symbol in table.scope[: -len(own)]]
    entries = {row: entry for row, entry in table.entries.items() if all(map(operator.contains, entering, row))}
    ends = []
    for place in range(-len(own), 0):
        reached = {row[place] for row in entries}
        ends.append(tuple(value for value in table.axes[place] if value in reached))
    return Factor(table.scope, entries, table.denominator), ends
