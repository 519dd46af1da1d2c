"""Solved statements about events, shown as the regions of a Venn diagram.

The engine's unknowns are the chances of whatever the statements mention. Here its solution is written in a reader's
letters, one for each region that stays free, and so is every constraint that remains. With P(A) = 0.5, P(B) = 0.4 and
P(A and B) >= 0.3, the regions are t, 0.5 - t, 0.4 - t and t + 0.1, where 0.3 <= t <= 0.4.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.proving.facts import Facts
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Tabulation, Word, Work, listed
from exactbayes.derivation.written import Over, Plus, Slot, Typed
from exactbayes.inference.events.chance_systems import Constraint, Sense
from exactbayes.inference.events.convex_pieces import ConvexPiece, open_part
from exactbayes.inference.events.event_records import EventRecord, OpenEvents
from exactbayes.inference.events.probability_polynomials import normal, public, sign
from exactbayes.inference.events.splitting import SolvedSystem

_MOST_DRAWN_REGIONS = 8
_LETTERS = "tuvwxyz"
_MOST_LETTERS = 3


def diagram_of(stage: Stage, record: EventRecord) -> VennDiagram | None:
    """That of the first round which left no linear equation to solve. None if it is too large to draw."""
    solved, diagram = record.solved, None
    if solved is None or not 1 < solved.system.worlds.everything.bit_count() <= _MOST_DRAWN_REGIONS:
        return None
    for linear_part in solved.rounds:
        diagram = VennDiagram(stage, record, solved, linear_part)
        if not any(isinstance(one, sp.Eq) and diagram.is_linear(one) for one in diagram.stated):
            break
    return diagram if diagram and len(diagram.letters) <= _MOST_LETTERS else None


def described(record: EventRecord) -> Iterator[Note]:
    """What the engine did, in place of a diagram."""
    if record.solved is None or not record.solved.system.worlds.symbols:
        return
    system, pieces = record.solved.system, record.solved.pieces
    senses = [one.sense for one in system.constraints if not one.is_implicit]
    equations = senses.count(Sense.ZERO)
    counts = _counted(equations, "equation", "equations")
    if equations < len(senses):
        counts += " and " + _counted(len(senses) - equations, "inequality", "inequalities")
    if system.worlds.independent:
        unknowns = f"the {len(system.worlds.symbols)} independent events"
    else:
        unknowns = f"the {system.worlds.everything.bit_count()} regions of a Venn diagram"
    sentences = [f"The statements come to {counts} in the probabilities of {unknowns}."]
    if equations:
        sentences.append("The linear equations are solved by elimination, and put into the rest.")
    if len(pieces) > 1:
        sentences.append(f"The solutions fall into {len(pieces)} cases.")
    if isinstance(record, OpenEvents) and record.methods:
        sentences.append(f"The values that the question can have are found {', and '.join(record.methods)}.")
    yield Note(" ".join(sentences), *_left_out(record, system.worlds.symbols), title="Regions")


class VennDiagram:
    """One round's solution of the linear equations, and all that it leaves of the constraints."""

    def __init__(self, stage: Stage, record: EventRecord, solved: SolvedSystem, linear: ConvexPiece) -> None:
        self._situation, self._record, self._solved = stage, record, solved
        self._pins, self._facts = dict(linear.system.pins), linear.system.facts
        self.worlds = worlds = solved.system.worlds
        cells = worlds.cells(worlds.symbols)
        self._regions = {
            cells[state]: stage.graph.outcome(worlds.symbols, map(sp.Integer, state))
            for state in sorted(cells, reverse=True)
        }
        # Independent events are known by their own chances, and others by those of the regions.
        masks = [worlds.mask(sp.Eq(x, 1)) for x in worlds.symbols] if worlds.independent else list(self._regions)
        self._chances = dict(zip(masks, linear.chances(masks), strict=True))
        self.letters: dict[sp.Symbol, int] = {}
        """The mask whose probability each stands for."""
        self._name_unknowns()

        nonnegative = list(self._chances.values())
        if worlds.independent:
            nonnegative += [1 - chance for chance in nonnegative]
        self._floors = self._relations((Constraint(x, Sense.NONNEGATIVE) for x in nonnegative), self._facts)
        implicit = [one for one in solved.system.constraints if one.is_implicit]
        self._implicit = self._relations(implicit, self._facts.given(*self._floors))
        stated = [one for one in solved.system.constraints if not one.is_implicit]
        equations = [one for one in stated if one.sense is Sense.ZERO]
        inequalities = [one for one in stated if one.sense is not Sense.ZERO]
        # An equation keeps the roots at which a region would be negative, since ruling them out is a step of its own.
        facts = self._facts.given(*self._implicit)
        self.stated = self._relations(equations, facts) + self._relations(inequalities, facts.given(*self._floors))
        self._solutions = self._isolated_solutions()

    # From the engine's unknowns to letters.

    def _name_unknowns(self) -> None:
        """Trade each free unknown for the first region that depends on it, or else give it a letter of its own."""
        for mask in self._chances:
            chance = self._chances[mask]
            for x in self.worlds.unknowns(chance):
                slope = normal(chance.diff(x))
                if sign(slope, self._facts):
                    self._substitute(x, x + (self._new_letter(mask) - chance) / slope)
                    break
        for x in self.worlds.unknowns(sp.Tuple(*self._chances.values())):
            self._substitute(x, self._new_letter(self.worlds.masks[x]))

    def _new_letter(self, mask: int) -> sp.Symbol:
        letter = self._situation.unused(_LETTERS, *(known.name for known in self.letters))
        self.letters[letter] = mask
        return letter

    def _substitute(self, x: sp.Symbol, value: sp.Expr) -> None:
        self._chances.update({mask: normal(chance.xreplace({x: value})) for mask, chance in self._chances.items()})

    def _in_letters(self, formula: sp.Expr) -> sp.Expr:
        sums = {
            x: sp.Add(*(chance for mask, chance in self._chances.items() if not mask & ~self.worlds.masks[x]))
            for x in self.worlds.unknowns(formula)
        }
        return formula.xreplace({**self._pins, **sums})

    def _relations(self, constraints: Iterable[Constraint], facts: Facts) -> list[Relational]:
        """Those that still hold a letter, as one would write them. Any on symbols alone are the answer's provisos."""
        found = []
        for constraint in constraints:
            value = open_part(replace(constraint, polynomial=self._in_letters(constraint.polynomial)), facts)
            if value.free_symbols.isdisjoint(self.letters):
                continue
            kind = constraint.sense.value
            if kind is sp.Ne and facts.nonnegative(value):
                kind = sp.Gt
            polynomial = value.as_poly(*self.letters)
            lead = polynomial.LC()
            side = sign(lead, facts)
            if side and polynomial.is_linear:
                right = normal(-polynomial.coeff_monomial(1) / lead)
                left = sp.Add(*(normal(polynomial.coeff_monomial(x) / lead) * x for x in self.letters))
            else:
                left, right = (side or 1) * polynomial.as_expr().as_content_primitive()[1], sp.S.Zero
            relation = kind(right, left, evaluate=False).reversed if side == -1 else kind(left, right, evaluate=False)
            found.append(relation)
        return list(dict.fromkeys(found))

    def is_linear(self, relation: Relational) -> bool:
        return bool(relation.lhs.as_poly(*self.letters).is_linear)

    def _isolated_solutions(self) -> list[dict[sp.Symbol, sp.Expr]]:
        """For each of the engine's pieces, the values of the letters that all of them fix."""
        pieces = self._solved.pieces
        if any(piece.curved or dict(piece.system.pins) != self._pins for piece in pieces):
            return []
        each = [dict(zip(self.letters, piece.chances(list(self.letters.values())), strict=True)) for piece in pieces]
        fixed = [x for x in self.letters if not any(self.worlds.unknowns(values[x]) for values in each)]
        points = sorted({tuple(values[x] for x in fixed) for values in each}, key=sp.default_sort_key)
        return [dict(zip(fixed, point, strict=True)) for point in points if point]

    # Questions.

    def _value(self, formula: sp.Expr) -> sp.Expr:
        """A formula in the engine's unknowns, in the letters that the statements leave free."""
        value = self._in_letters(formula)
        if len(self._solutions) == 1:
            value = normal(value.xreplace(self._solutions[0]))
        return value

    def _simplified(self, formula: sp.Expr) -> Line:
        return Line(Typed(self._situation.tidy(public(normal(self._value(formula))))), "simplify")

    def formula_chain(self, left: sp.Expr, formula: sp.Expr) -> Calculation:
        """A question that the engine wrote as this formula in its unknowns."""
        unknowns = enumerate(self.worlds.unknowns(formula))
        slots = {x: Slot(f"q{place}", public(normal(self._value(x)))) for place, x in unknowns}
        return Calculation(left, [Line(formula.xreplace(slots), "from the regions"), self._simplified(formula)])

    def chain(self, left: sp.Expr, event: Boolean, condition: Boolean) -> Calculation | None:
        """A probability as a sum of regions, or a ratio of two. None if the condition cannot happen."""

        def terms(inside: Boolean) -> list[sp.Expr]:
            return [self.worlds.chance(mask) for mask in self._regions if mask & self.worlds.mask(inside)]

        above, below = terms(event & condition), terms(condition)
        if normal(self._value(sp.Add(*below))) == 0:
            return None
        top, bottom = (Plus(*(Typed(public(self._value(x))) for x in part)) for part in (above, below))
        written = top if condition is sp.true else Over(top, bottom)
        return Calculation(
            left, [Line(written, "add up its regions"), self._simplified(sp.Add(*above) / sp.Add(*below))]
        )

    # The page.

    def shown(self, chains: Sequence[Calculation]) -> Iterator[Work]:
        """The table unless it is the last that was drawn, what limits the letters that these chains hold, and them."""
        memory = self._situation.memory
        key = ("regions", self.worlds.symbols, tuple(self._chances.values()), tuple(self.stated))
        is_new = memory.is_new(*key)
        if is_new:
            # Its letters take the place of any earlier table's.
            memory.shown -= {other for other in memory.shown if other[0] == "regions" and other != key}
            yield from self._table()
        is_open = self.is_open(chains)
        binding = self._binding() if is_open or self._solutions else []
        implicit = [one for one in self._implicit if one in binding and one not in self.stated]
        if implicit:
            yield Note("No condition or divisor can be 0, so ", *listed(map(self._written, implicit)), ".")
        if self._solutions and (is_new or is_open):
            yield self._solutions_note()
        if is_open and not (self._solutions and len(self._solutions[0]) == len(self.letters)):
            yield Note("In all, the table holds exactly when ", *listed(self._ranges(binding)), ".")
        yield from chains

    def is_open(self, chains: Sequence[Calculation]) -> bool:
        """Whether one of them ends in letters."""
        return any(not chain.value.free_symbols.isdisjoint(self.letters) for chain in chains)

    def _table(self) -> Iterator[Work]:
        yield Note(*self._opening(), *_left_out(self._record, self.worlds.symbols), title="Regions")
        if self._pins:
            yield Note("They need ", *listed(_equations(self._pins)), ".")
        chances = (public(self._in_letters(self.worlds.chance(mask))) for mask in self._regions)
        rows = [[event, Typed(chance)] for event, chance in zip(self._regions.values(), chances, strict=True)]
        yield Tabulation([("Region", ""), ("Probability", "")], rows, ["Total", sp.S.One])
        if self.stated:
            others = listed(map(self._written, self.stated))
            yield Note("The other statements come to ", *others, ", and no region can be negative.")

    def _opening(self) -> list[Word]:
        if self.worlds.independent:
            events = (self._situation.after(()).chance(sp.Eq(x, 1)) for x in self.worlds.symbols)
            own = listed(_equations(dict(zip(events, self._chances.values(), strict=True))))
            return ["The events are independent, so each region of a Venn diagram is a product, with ", *own, "."]
        constraints = self._solved.system.constraints
        has_inequalities = any(one.sense is not Sense.ZERO and not one.is_implicit for one in constraints)
        kinds = "equations and inequalities" if has_inequalities else "equations"
        opening = f"The statements are {kinds} for the probabilities of the regions of a Venn diagram. "
        if not self.letters:
            # A region or an inequality may have been squeezed to 0, which the equations alone do not show.
            floors = " and none negative" if has_inequalities or 0 in self._chances.values() else ""
            return [opening, f"With the regions adding up to 1{floors}, they solve to these."]
        if any(isinstance(one, sp.Eq) for one in self.stated):
            return [opening, "Those that are linear give them in terms of ", *listed(self.letters), "."]
        if self.stated:
            return [opening, "The equations leave ", *listed(self.letters), " free."]
        return [opening, "They leave ", *listed(self.letters), " free, but no region can be negative."]

    def _binding(self) -> list[Relational]:
        """All the constraints, without those that the linear ones imply."""
        relations = list(dict.fromkeys((*self._floors, *self._implicit, *self.stated)))
        linear = self._facts.irredundant(filter(self.is_linear, relations))
        facts = self._facts.given(*linear)
        return [*linear, *(one for one in relations if not self.is_linear(one) and not facts.holds(one))]

    def _ranges(self, relations: list[Relational]) -> list[Boolean]:
        """The bounds on each letter together, and then the rest."""
        ranges = (sp.And(*(self._written(one) for one in relations if one.lhs == x)) for x in self.letters)
        others = (self._written(one) for one in relations if one.lhs not in self.letters)
        return [*(one for one in ranges if one is not sp.true), *others]

    def _written(self, relation: Relational) -> Relational:
        left = relation.lhs
        if not self.is_linear(relation):
            left = Plus(*sorted(left.as_ordered_terms(), key=lambda term: -sp.total_degree(term, *self.letters)))
        elif left not in self.letters:
            left = Typed(left)
        return relation.func(left, Typed(relation.rhs), evaluate=False)

    def _solutions_note(self) -> Note:
        first, *others = (listed(_equations(solution)) for solution in self._solutions)
        if not others:
            return Note("The only solution that the statements allow is ", *first, ".")
        rest = (word for solution in others for word in (", or ", *solution))
        return Note("The solutions that the statements allow are ", *first, *rest, ".")


def _equations(values: dict[sp.Expr, sp.Expr]) -> list[Relational]:
    return [sp.Eq(x, Typed(public(value)), evaluate=False) for x, value in values.items()]


def _left_out(record: EventRecord, drawn: Sequence[sp.Symbol]) -> list[Word]:
    """A sentence on the events that are tied to the question, but were peeled off before solving."""
    others = [sp.Eq(x, 1) for x in record.statements.around(record.events).events if x not in drawn]
    if not others:
        return []
    names = listed(others) if len(others) <= _MOST_DRAWN_REGIONS else [f"{len(others)} other events"]
    return [" What is said of ", *names, " needs no regions, since it can be met whenever its conditions can happen."]


def _counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"
