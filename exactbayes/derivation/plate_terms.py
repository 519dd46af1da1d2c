"""The factors of a model that hold one unknown, each for one draw of a plate, and the sums that their product makes.

With `theta[j] ~ Normal(mu, var=v)` for j in 1..m, the unknown v is held by its prior and by one `Factor` with a loop.
That factor's `powers` are v^(-1/2) and exp(-(theta[j] - mu)²/2v), and `summed` over the loop gives their exponents.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Item, Lookup, fresh, indicator
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.domains import rebuilt, substituted
from exactbayes.calculus.proving.relations import negated
from exactbayes.derivation.kernels import Kernel
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.written import Raised, Repeated, Series, carried_out, meaning
from exactbayes.inference.conditionals.blankets import Blanket
from exactbayes.inference.conditionals.index_boxes import DRAWS, INNER, OUTER, Loop, Loops, indices_of
from exactbayes.inference.conditionals.known_values import gathered, summarized
from exactbayes.inference.conditionals.situations import Cell, Situation
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.guarded_laws import GuardedLaws, changed, expressions
from exactbayes.model.laws import Formula, Law, Named, Table, UniformGrid
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, Statistic, Summary, symbol_of

_MOST_BRANCHES = 8
_LONGEST_WRITTEN_OUT = 500  # terms
_DEPTHS = (fresh("j"), fresh("i"), fresh("k"))
Powers = list[tuple[sp.Expr, sp.Expr]]
"""A product, as bases and their exponents."""


@dataclass(frozen=True)
class Factor:
    """The law of some draws, given their parents, at each turn of the `loops`."""

    cell: Cell
    loops: Loops
    laws: GuardedLaws
    values: tuple[sp.Expr, ...]
    """The draws, or what they were seen to be."""
    parents: tuple[sp.Expr, ...]
    sizes: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    """Where numbered groups make one plate: the letter for each one's size, and its value."""

    @property
    def named(self) -> sp.Expr:
        return self.repeated(Query(Ask.DENSITY, self.cell.own, held=self.parents))

    def indexed(self, value: sp.Basic) -> sp.Basic:
        """In the indices that the model's own line uses."""
        variable = self.cell.variable
        indices = (index for index in (variable.group, variable.index) if index is not None)
        return value.xreplace(dict(zip((OUTER, INNER), indices, strict=False)))

    def repeated(self, body: sp.Expr) -> sp.Expr:
        for loop in reversed(self.loops):
            body = Repeated(body, *loop)
        return self.indexed(body)

    def ends(self, law: Law) -> list[sp.Expr]:
        """Those of the range that the law gives its draws, if it has a formula."""
        spans = law.spans if isinstance(law, Formula) else ()
        if isinstance(law, Named):
            spans = law.family.support(self.values if law.family.size else self.values[0], *law.arguments)
        return [end for span in spans for end in (span.low, span.high)]

    @property
    def has_one_range(self) -> bool:
        """Whether its draws have the same range whichever law holds, so that no range tells the laws apart."""
        ends = {tuple(self.ends(law)) for _, law in branches(self.laws)}
        return len(ends) == 1 and not sp.Tuple(*ends).has(*self.parents)

    def powers(self, law: Law) -> Powers:
        """The density of one draw under one of its laws."""
        return powers_of(self._density(law))

    def _density(self, law: Law) -> sp.Expr:
        match law:
            case Named(family, arguments):
                return family.density(self.values if family.size else self.values[0], *arguments)
            case Formula(density, _, proportional) if not (proportional and self.parents):
                return substituted(density, dict(zip(self.cell.own, self.values, strict=True)))
            case UniformGrid(first, last, step):
                return step / (last - first + step)
            case Table(rows, proportional) if not sp.Tuple(*self.values).free_symbols:
                weight = sp.Add(*(weight for key, weight in rows if key == self.values))
                return weight / sp.Add(*(weight for _, weight in rows)) if proportional else weight
        raise NotRecorded


def powers_of(density: sp.Expr) -> Powers:
    return list(_powers(density, sp.S.One))


def holding(powers: Powers, *variables: sp.Expr) -> Powers:
    return [(base, exponent) for base, exponent in powers if sp.Tuple(base, exponent).has(*variables)]


def _powers(value: sp.Expr, outer: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The bases in a density are positive, so a power of a product is taken factor by factor."""
    for factor in sp.Mul.make_args(value):
        base, exponent = factor.as_base_exp()
        if exponent != 1 and (base.is_Pow or isinstance(base, sp.exp) or (base.is_Mul and not exponent.is_even)):
            yield from _powers(base, exponent * outer)
        else:
            yield base, exponent * outer


def factors_holding(stage: Stage, situation: Situation, x: sp.Expr) -> list[Factor]:
    """Its own law first. Declines unless all else in them is known."""
    blanket = Blanket(situation, [x])
    mentions = (mention for cell in blanket.cells for mention in blanket.mentions(cell))
    if (
        blanket.formulas
        or blanket.targets != [x]
        or any(one != x and blanket.is_unknown(one, at) for one, at in mentions)
    ):
        raise NotRecorded
    found = []
    for cell in sorted(blanket.cells if indices_of(x) else _joined(blanket.cells), key=lambda one: x not in one.own):
        found.append(factor_of(stage, blanket, cell))
    if not found or found[0].cell.own != (x,):
        raise NotRecorded
    return found if indices_of(x) else _groups_joined(stage, situation, found)


def factor_of(stage: Stage, blanket: Blanket, cell: Cell) -> Factor:
    values = tuple(map(blanket.situation.written, cell.own))
    return Factor(cell, cell.loops, blanket.laws(cell), values, stage.graph.parents(cell.own[0]))


def _groups_joined(stage: Stage, situation: Situation, factors: list[Factor]) -> list[Factor]:
    """The observed lists of the groups 1 to m, as one plate with two loops."""
    cells = [one.cell for one in factors if len(one.cell.box) == 2]
    if len(cells) < 2 or any(cell.variable is not cells[0].variable or cell.variable.starts for cell in cells):
        return factors
    variable, size = cells[0].variable, stage.unused("nkN")
    for group, cell in enumerate(cells, 1):
        sample = situation.sample_with(variable.symbols[0], cell.box)
        if not sample or cell.box != ((group, group), (1, len(sample.columns[0]))) or variable.symbols[1:]:
            return factors
    whole = Cell(variable, ((sp.S.One, sp.S(len(cells))), (sp.S.One, Element(size, OUTER))))
    sizes = tuple((Element(size, cell.box[0][0]), cell.box[1][1]) for cell in cells)
    plate = Factor(whole, whole.loops, situation.laws(whole), whole.own, stage.graph.parents(whole.own[0]), sizes)
    return [*(one for one in factors if one.cell not in cells), plate]


def _joined(cells: Sequence[Cell]) -> list[Cell]:
    """Draws that follow one another under one law, as one plate."""
    found: list[Cell] = []
    for cell in cells:
        last = found[-1] if found and found[-1].variable is cell.variable and not cell.variable.starts else None
        if last and len(cell.box) == 1 and cell.box[0][0] == last.box[0][1] + 1:
            found[-1] = Cell(cell.variable, ((last.box[0][0], cell.box[0][1]),))
        else:
            found.append(cell)
    return found


def branches(laws: GuardedLaws) -> list[tuple[Boolean, Law]]:
    """The same laws, with a line for each way that a choice in their arguments can go."""
    found, waiting = [], list(laws)
    while waiting:
        holds, law = waiting.pop(0)
        choices = in_fixed_order(sp.Tuple(*expressions([(sp.true, law)])).atoms(Choice, Lookup))
        if not choices:
            found.append((holds, law))
            continue
        node, first = choices[0], choices[0].args[0]
        if isinstance(node, Choice):
            ways = [(first, node.args[1]), (negated(first), node.args[2])]
        else:
            ways = [(sp.Eq(first, key), value) for key, value in zip(*node.args[1:], strict=True)]
        for condition, value in ways:
            waiting += changed([(holds & condition, law)], _putting({node: value}))
        if len(found) + len(waiting) > _MOST_BRANCHES:
            raise NotRecorded
    return found


def _putting(values: dict[sp.Basic, sp.Basic]) -> Callable[[sp.Basic], sp.Basic]:
    return lambda part: part.xreplace(values)


def at_value(situation: Situation, factor: Factor, x: sp.Expr, value: sp.Expr) -> Factor:
    """The factor where the unknown has this value."""

    def there(part: sp.Basic) -> sp.Basic:
        return situation.written(substituted(part, {x: value}))

    return replace(factor, laws=changed(factor.laws, there), values=tuple(map(there, factor.values)))


def cut(situation: Situation, loops: Loops, holds: Boolean) -> Loops | None:
    """The turns at which a bound on the index holds, such as i <= k. None for any other condition."""
    if len(loops) != 1 or not isinstance(holds, sp.Le | sp.Lt | sp.Ge | sp.Gt):
        return None
    [loop], gap = loops, int(holds.rel_op in ("<", ">"))
    is_early = holds.lts == loop.symbol
    last = holds.gts - gap if is_early else holds.lts + gap - 1
    if loop.symbol not in holds.args or last.has(loop.symbol) or not situation.ranges.of_expression(last).integer:
        return None
    if not (situation.order.at_most(loop.low - 1, last) and situation.order.at_most(last, loop.high)):
        return None
    return (loop._replace(high=last) if is_early else loop._replace(low=last + 1),)


def share(situation: Situation, holds: Boolean) -> sp.Expr:
    """1 where it holds and else 0. A label that is 0 or 1 serves for that itself."""
    if holds is sp.true:
        return sp.S.One
    if isinstance(holds, sp.Eq | sp.Ne) and holds.rhs in (0, 1):
        span = situation.ranges.of_expression(holds.lhs)
        if span.integer and (span.low, span.high) == (0, 1):
            return holds.lhs if isinstance(holds, sp.Eq) == (holds.rhs == 1) else 1 - holds.lhs
    return indicator(holds)


def named_item(item: Item, place: sp.Expr) -> sp.Expr:
    """The item at another place, which keeps the name of its list."""
    return sp.Expr.__new__(Item, item.args[0], place)


def summed(body: sp.Expr, loops: Loops) -> sp.Expr:
    """Term by term, with the constants in front."""
    for loop in reversed(loops):
        body = _summed(body, loop)
    return body


def _summed(body: sp.Expr, loop: Loop) -> sp.Expr:
    if not body.has(loop.symbol):
        return body * loop.length
    if body.is_Add:
        return sp.Add(*(_summed(term, loop) for term in body.args))
    constant, rest = body.as_independent(loop.symbol, as_Add=False)
    return constant * (_summed(rest, loop) if rest.is_Add else summarized(Summary.SUM, rest, loop))


def written(powers: Powers) -> sp.Expr:
    """With one exponential, and each other power as it stands."""
    exponent = sp.Add(*(exponent for base, exponent in powers if base is sp.E))
    return sp.Mul(
        *(1 / base if x == -1 and not base.is_Atom else Raised(base, x) for base, x in powers if base is not sp.E),
        sp.exp(exponent),
    )


def multiplied(powers: Powers, factor: Factor, x: sp.Expr) -> sp.Expr:
    """Their product over the factor's loops, up to a constant, with x taken out of each sum that lets it go."""
    indices, product = [loop.symbol for loop in factor.loops], []
    for base, exponent in powers:
        if base.has(*indices) and (base.has(x) or exponent.has(*indices)):
            product.append(factor.repeated(base**exponent))
        elif base.has(*indices):
            product.append(_product(base, factor.loops) ** exponent)
        elif exponent.has(x) and exponent.has(*indices):
            parts = (
                part.as_independent(x, as_Add=False)
                for term in sp.Add.make_args(exponent)
                for part in _in_powers(term, x)
            )
            terms = (
                summed(one * moving, factor.loops) if moving.has(*indices) else summed(one, factor.loops) * moving
                for one, moving in parts
                if moving != 1
            )
            product.append(base ** sp.Add(*terms))
        else:
            product.append(base ** summed(exponent, factor.loops))
    return sp.Mul(*product)


def _product(body: sp.Expr, loops: Loops) -> sp.Expr:
    for loop in reversed(loops):
        body = summarized(Summary.PRODUCT, body, loop)
    return body


def _in_powers(term: sp.Expr, x: sp.Expr) -> list[sp.Expr]:
    """A term that is a polynomial in x is multiplied out."""
    t = fresh()
    scale, moving = term.xreplace({x: t}).as_independent(t, as_Add=False)
    if not moving.is_polynomial(t):
        return [term]
    powers = sp.collect(sp.expand(moving), t, evaluate=False)
    terms = []
    for power, one in powers.items():
        number, rest = one.as_content_primitive()
        sign = -1 if power == t else 1  # the cross term of (y - x)² is -2 x y
        terms.append((sign * number * scale * power * (sign * rest)).xreplace({t: x}))
    return terms


def as_series(total: Aggregate) -> sp.Expr:
    """With its ends in sight, for a sum whose ends are the point."""
    return Series(total.body, total.index, total.low, total.high)


def outer_sums(value: sp.Basic) -> list[Aggregate]:
    return (
        [value]
        if isinstance(value, Aggregate)
        else list(dict.fromkeys(x for part in value.args for x in outer_sums(part)))
    )


def with_data(situation: Situation, total: Aggregate, sizes: dict[sp.Expr, sp.Expr]) -> sp.Expr | None:
    """The value of a sum whose terms hold observed values, the items of a list, or these sizes of groups."""
    draws = total.atoms(*DRAWS)
    is_sized = any(draw.sequence == size.sequence for draw in draws for size in sizes)
    if not (is_sized or total.has(Item) or any(situation.has_values(draw.sequence) for draw in draws)):
        return None
    places = Loop(total.index, total.low, total.high).values
    if places is None or len(places) > _LONGEST_WRITTEN_OUT:
        raise NotRecorded
    if is_sized:
        return sp.Add(*(gathered(situation.written(total.at(place).xreplace(sizes))) for place in places))
    return gathered(situation.written(total))


def in_symbols(value: sp.Basic, x: sp.Symbol) -> sp.Basic:
    """As answers have it: a symbol for each single draw, and for each summary that does not hold x."""
    if isinstance(value, Aggregate):
        return value if value.has(x) else Statistic(value)
    if isinstance(value, DRAWS) and not value.has(OUTER, INNER):
        return symbol_of(value)
    parts = [in_symbols(part, x) for part in value.args]
    return value if parts == list(value.args) else rebuilt(value, parts)


def normal_form(situation: Situation, value: sp.Basic, depth: int = 0) -> sp.Basic:
    """With each sum multiplied out into sums of monomials, so that two ways to write one total become the same."""
    if isinstance(value, Statistic):
        value = value.definition
    if isinstance(value, Aggregate) and value.summary in (Summary.SUM, Summary.MEAN):
        loop = Loop(_DEPTHS[depth], value.low, value.high)
        if loop.values is not None:
            return normal_form(situation, situation.written(value), depth)
        total = _summed(sp.expand(normal_form(situation, value.at(loop.symbol), depth + 1)), loop)
        return total / loop.length if value.summary is Summary.MEAN else total
    parts = [normal_form(situation, part, depth) for part in value.args]
    return value if parts == list(value.args) else rebuilt(value, parts)


def are_equal(situation: Situation, one: sp.Expr, other: sp.Expr) -> bool:
    """As rational functions of draws and sums."""
    difference = normal_form(situation, one - other)
    names = {part: fresh() for part in in_fixed_order(difference.atoms(Aggregate))}
    names |= {draw: symbol_of(draw) for draw in difference.atoms(*DRAWS)}
    return bool(sp.cancel(sp.together(difference.xreplace(names))) == 0)


def law_of_kernel(kernel: Kernel, span: Span) -> Named | None:
    """The law of a kernel on the whole range of its family, if it is normal, gamma, inverse gamma or beta."""
    [x], powers = kernel.variables, dict(kernel.powers)
    if any(meaning(exponent).has(x) for exponent in powers.values()):
        return None
    exponent = sp.expand(sp.Add(*(carried_out(term.value) for term in kernel.terms)))
    terms = {key: sp.factor_terms(one) for key, one in sp.collect(exponent, x, evaluate=False).items() if key != 1}
    ends = None if span.integer or sp.Tuple(*terms.values()).has(x) else (span.low, span.high)
    if ends == (-sp.oo, sp.oo) and not powers and x**2 in terms and terms.keys() <= {x, x**2}:
        return Named(FAMILIES["Normal"], (-terms.get(x, sp.S.Zero) / (2 * terms[x**2]), 1 / (2 * terms[x**2])))
    if ends == (0, sp.oo) and powers.keys() <= {x} and terms.keys() == {x}:
        return Named(FAMILIES["Gamma"], (kernel.power(x) + 1, terms[x]))
    if ends == (0, sp.oo) and powers.keys() <= {x} and terms.keys() == {1 / x}:
        return Named(FAMILIES["InverseGamma"], (-kernel.power(x) - 1, terms[1 / x]))
    if ends == (0, 1) and powers.keys() <= {x, 1 - x} and not terms:
        return Named(FAMILIES["Beta"], (kernel.power(x) + 1, kernel.power(1 - x) + 1))
    return None
