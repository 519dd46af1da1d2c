"""The trace of a reduction: the factors that were kept, and what each plate of them came to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.algebra.nodes import indicator
from exactbayes.inference.bayes.conditioning import Reduced
from exactbayes.inference.conditionals.local_problems import LocalProblem
from exactbayes.inference.conditionals.situations import Cell
from exactbayes.inference.trace import Reason
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Formula, Named
from exactbayes.model.model import Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Summary, declared_symbol, symbol_of


@dataclass(frozen=True, eq=False)
class Accounted(Reduced):
    """With the small problem itself, for a worked solution that shows one of its groups."""

    problem: LocalProblem | None = None


def account(problem: LocalProblem, asked: Query) -> Reduced:
    values = problem.values
    names = (name for name, meaning in values.meanings.items() if name == symbol_of(meaning) != meaning)
    draws = {name: values.meanings[name] for name in names}
    return Accounted(
        "Keep the factors that matter", tuple(_lines(problem, asked)), draws=tuple(draws.items()), problem=problem
    )


def _lines(problem: LocalProblem, asked: Query) -> Iterator[Reason]:
    blanket, values = problem.blanket, problem.values
    if not blanket.singles or blanket.is_whole:
        return
    left = Query(Ask.DENSITY, blanket.singles, asked.given, asked.held)
    named = [_named(problem, cells) for cells, _ in problem.factors]
    stated = [indicator(one.event) if isinstance(one, Seen) else one.formula for one in blanket.formulas]
    if any(isinstance(one, Seen) and one.event.has(sp.Eq) for one in blanket.formulas):
        return  # an equation may leave no joint density
    yield Reason(left, "∝", sp.Mul(*named, *stated), "all else is constant")
    each = [_formula(problem, cells, product) for cells, product in problem.factors]
    if None not in each:
        variables = list(map(values.symbolized, blanket.singles))
        formula = values.shown(sp.Mul(*each, *stated), variables)
        yield Reason(None, "∝", formula, "put in each law")


def _named(problem: LocalProblem, cells: Sequence[Cell]) -> sp.Expr:
    """The density of some draws given their parents. The unknowns of a group are integrated out of it."""
    situation, blanket = problem.situation, problem.blanket
    own = [draw for cell in cells for draw in cell.own]
    parents = dict.fromkeys(draw for cell in cells for draw, _ in situation.parents(cell) if draw not in own)
    held = [draw for draw in parents if not situation.model.owners[declared_symbol(draw)].is_fixed]
    if len(cells) == 1 and not (cells[0].loops and blanket.is_unknown(own[0], cells[0].loops)):
        factor = Query(Ask.DENSITY, own, held=held)
        for loop in reversed(cells[0].loops):
            factor = Aggregate(Summary.PRODUCT, factor, *loop)
        return factor
    seen = [cell.slices(1) for cell in cells if not blanket.is_unknown(cell.own[0], cell.loops)]
    return Aggregate(Summary.PRODUCT, Query(Ask.DENSITY, sp.flatten(seen), held=held), *cells[0].loops[0])


def _formula(problem: LocalProblem, cells: Sequence[Cell], product: sp.Expr | None) -> sp.Expr | None:
    """None for a law that is no one formula."""
    if product is not None:
        return product
    [cell] = cells
    (_, law), *others = problem.blanket.laws(cell)
    own = [problem.situation.written(draw) for draw in cell.own]
    if others or cell.loops or not isinstance(law, Named | Formula):
        return None
    if isinstance(law, Named):
        density = law.family.density(own if law.family.size else own[0], *law.arguments)
    elif law.proportional and any(draw not in cell.own for draw, _ in problem.situation.parents(cell)):
        return None
    else:
        density = law.density
    factors = sp.Mul.make_args(problem.values.symbolized(density))
    return sp.Mul(*filter(problem.values.holds_target, factors))
