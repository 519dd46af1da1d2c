"""The expected Fisher information of some data: the mean product of their scores, given the parameters.

The data fall into blocks that are independent given the parameters, and the blocks' informations add up. Each is a mean
in a small model of its own (`sampling_models.py`). Where the density is one smooth formula on a fixed support, that is
the mean of minus the second derivative of its logarithm, which is simpler: for Bernoulli(p), y/p² + (1 - y)/(1 - p)²
has the mean 1/(p(1 - p)).
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise, product
from math import isqrt

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.nodes import Choice, InertNode, Item, Lookup
from exactbayes.calculus.algebra.rational_functions import at
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.numerics.bounding import derivative, score
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import PIECEWISE, STEPPED
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.marginal_reader import MarginalReader, names_for
from exactbayes.inference.bayes.sampling_models import SamplingModel
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.law_weights import LawWeigher
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.naming.fitting import FamilyInstance
from exactbayes.model.answers import Marginal, Piece, Record
from exactbayes.model.dependencies import atoms_of
from exactbayes.model.laws import Formula, Named
from exactbayes.model.model import Model, assumed
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Aggregate, Slice, Summary, declared_symbol

Weigh = Callable[..., Weighing]
Mean = Callable[[sp.Expr], tuple[sp.Expr, Sequence[Boolean]]]
"""Gives the mean of a function of the data, which is `oo` if it diverges, and what that needs of the symbols."""
Ends = tuple[tuple[sp.Symbol, sp.Expr, sp.Expr], ...]
"""The index and the two ends of each slice that a datum lies in, the outermost first."""


@dataclass(frozen=True)
class Information:
    """That of one block. `entries` are those of its matrix, row by row."""

    entries: tuple[sp.Expr, ...]
    is_regular: bool
    """Whether the support stays where it is as the parameters change."""
    provisos: tuple[Boolean, ...] = ()
    density: sp.Expr | None = None
    """The data's, if it is one formula."""
    is_curvature: bool = False
    """Whether the entries are then the means of minus its logarithm's second derivatives, or of products of scores."""
    law: Named | None = None
    """The datum's, if there is one and it has a family."""
    masses: tuple[sp.Expr, ...] = ()
    """The probability of each value, if the data have a table."""


@dataclass(frozen=True)
class Block:
    """Data that are independent of the others, or with `ends` one such group for each value of some indices."""

    data: tuple[sp.Expr, ...]
    ends: Ends
    sample: SamplingModel

    def information(self, weigh: Weigh) -> Information:
        """That of the data at one value of the indices. Its entries and provisos are in the whole model's terms."""
        sample = self.sample
        found = _information(sample.model, sample.data, sample.parameters, weigh)
        entries, provisos = sp.Tuple(found.entries, found.provisos).xreplace(sample.meanings)
        return replace(found, entries=entries.args, provisos=provisos.args)

    def total(self, entry: sp.Expr) -> sp.Expr:
        """Its sum over the indices."""
        for index, low, high in reversed(self.ends):
            constant, varying = entry.as_independent(index, as_Add=False)
            if index not in varying.free_symbols:
                entry *= high - low + 1
                continue
            total = Aggregate(Summary.SUM, varying, index, low, high)
            if not varying.has(InertNode):  # it holds the index, and no covariate
                outcome = over_span(varying, index, Span(low, high, integer=True), assumed(self.sample.model))
                total = outcome.value if isinstance(outcome, Closed) and not outcome.provisos else total
            entry = constant * total
        return entry


@dataclass(frozen=True, eq=False)
class Informed(Record):
    """That the information about the parameters has these entries, which are the sum of those of the blocks."""

    parameters: tuple[sp.Expr, ...]
    blocks: tuple[tuple[Block, Information], ...]
    entries: tuple[sp.Expr, ...]


def blocks_of(
    model: Model, data: Sequence[sp.Expr], parameters: Sequence[sp.Expr], held: Collection[sp.Expr] = ()
) -> list[Block]:
    """The data in groups that share no variable, once the parameters and what is `held` are given."""
    found: dict[int, Block] = {}
    homes: dict[tuple[sp.Expr, Ends], int] = {}
    for place, (datum, ends) in enumerate(dict.fromkeys(pair for whole in data for pair in _unsliced(whole, ()))):
        block = Block((datum,), ends, SamplingModel(model, [datum], parameters, held))
        tied = sorted({homes[part, ends] for part in block.sample.drawn if (part, ends) in homes})
        if tied:
            together = (*(part for other in tied for part in found.pop(other).data), datum)
            block = Block(together, ends, SamplingModel(model, together, parameters, held))
        found[place] = block
        homes |= {(part, ends): place for part in block.sample.drawn}
    blocks = list(found.values())
    for block in blocks:
        _check_apart(block, blocks, (*parameters, *held))
    return blocks


def rows_of(entries: Sequence[sp.Expr]) -> list[Sequence[sp.Expr]]:
    """Those of the square matrix that has these entries."""
    size = isqrt(len(entries))
    return [entries[start : start + size] for start in range(0, len(entries), size)]


def as_matrix(entries: Sequence[sp.Expr]) -> sp.Basic:
    """A Tuple of rows, or the one entry itself."""
    return entries[0] if len(entries) == 1 else sp.Tuple(*(sp.Tuple(*row) for row in rows_of(entries)))


def _unsliced(datum: sp.Basic, ends: Ends) -> list[tuple[sp.Expr, Ends]]:
    if isinstance(datum, sp.Tuple):
        return [pair for part in datum for pair in _unsliced(part, ends)]
    if isinstance(datum, Slice):
        return _unsliced(datum.body, (*ends, (datum.index, datum.low, datum.high)))
    return [(datum, ends)]


def _check_apart(block: Block, blocks: list[Block], given: Sequence[sp.Expr]) -> None:
    """Refuse draws at unknown indices that may be shared, within a slice or with another block."""
    indices = {index for index, _, _ in block.ends}
    for part in block.sample.drawn:
        is_shared = not indices <= set(part.args[1:])
        if not part.args or not all(index.is_Integer for index in part.args[1:]):
            others = [one for other in blocks if other is not block for one in other.sample.drawn]
            is_shared = is_shared or any(_may_coincide(part, other) for other in (*others, *given))
        if is_shared:
            raise Unsupported(
                "these draws are not known to be independent given the parameters",
                "Ask about one draw, or about a slice whose ends are numbers.",
            )


def _may_coincide(one: sp.Basic, other: sp.Basic) -> bool:
    if declared_symbol(one) != declared_symbol(other):
        return False
    pairs = zip(one.args[1:], other.args[1:], strict=False)
    return not any((a - b).is_Integer and a != b and not a.has(SLICE_INDEX, GROUP_INDEX) for a, b in pairs)


@lru_cache(maxsize=256)
def _information(model: Model, data: tuple[sp.Expr, ...], thetas: tuple[sp.Symbol, ...], weigh: Weigh) -> Information:
    facts = assumed(model)
    _check_continuous(model, thetas)
    if laws := _named_laws(model, data, thetas):
        density = sp.Mul(*(law.family.density(law.value, *law.arguments) for law in laws))
        density = density.xreplace({size: tidy(size, facts) for size in density.atoms(sp.Abs)})
        ends = sp.Tuple(*(end for law in laws for span in law.spans for end in (span.low, span.high)))
        found = _of_formula(density, thetas, not ends.has(*thetas), partial(_mean_in_model, model, weigh))
        return replace(found, law=Named(laws[0].family, laws[0].arguments)) if len(data) == 1 else found
    weighing = weigh(model, (), facts, data)
    reader = MarginalReader(weighing, 0)
    marginal = reader.marginal(names_for(model, data))
    if any(region.improper or region.infinite for region in reader.regions):
        raise Unsupported("the data have no law until an improper prior is updated", "Give that unknown after `|`.")
    facts = facts.given(*weighing.provisos)
    pieces = tuple(_whole(piece, marginal, facts) for piece in marginal.pieces)
    is_regular = _is_regular(replace(marginal, pieces=pieces), thetas, facts)
    masses = tuple(tidy(spelt_out(mass / marginal.total), facts) for mass in marginal.atoms.values())
    parts = [_of_mass(mass, thetas) for mass in masses]
    is_all = len(pieces) == 1 and not marginal.atoms
    for piece in pieces:
        own = marginal.variables[: len(piece.spans)]
        mean = partial(_mean_on_piece, model.assuming(*weighing.provisos), piece, own, is_all)
        parts.append(_of_formula(piece.formula, thetas, is_regular and is_all, mean))
    entries = tuple(tidy(sp.Add(*terms), facts) for terms in zip(*(part.entries for part in parts), strict=True))
    provisos = (*weighing.provisos, *(proviso for part in parts for proviso in part.provisos))
    if len(parts) == 1 and marginal.variables == data:
        return replace(parts[0], is_regular=is_regular, provisos=provisos)
    return Information(entries, is_regular, provisos, masses=() if pieces else masses)


def _check_continuous(model: Model, thetas: tuple[sp.Symbol, ...]) -> None:
    """Refuse a parameter that picks a case or an item by its exact value."""
    for variable in model.variables:
        keys = [*atoms_of(variable, sp.Eq), *atoms_of(variable, sp.Ne)]
        keys += [pick.args[0] for pick in atoms_of(variable, Lookup)]
        keys += [pick.args[1] for pick in atoms_of(variable, Item)]
        if sp.Tuple(*keys).has(*thetas):
            raise Undefined(
                "the parameter only chooses among cases, so there is no Fisher information about it",
                "Compare the cases with `KL`.",
            )


def _named_laws(model: Model, data: tuple[sp.Expr, ...], thetas: tuple[sp.Symbol, ...]) -> list[FamilyInstance] | None:
    """Each variable's law, if the data are just the variables, and each has a family's density with no jump."""
    laws = []
    for variable in model.variables:
        law = variable.cases[0].law
        if len(variable.cases) > 1 or variable.index is not None or not isinstance(law, Named):
            return None
        laws.append(FamilyInstance(law.family, law.arguments, variable.symbols))
        jumps = laws[-1].density.atoms(Choice, Lookup, sp.sign, *STEPPED)
        if any(jump.args[0].has(*thetas) or isinstance(jump, Lookup) for jump in jumps):
            return None
    return laws if set(data) == set(model.owners) else None


def _whole(piece: Piece, marginal: Marginal, facts: Facts) -> Piece:
    """With a tidy formula in the variables that have spans."""
    formula = spelt_out(piece.formula / marginal.total).xreplace(piece.remainder(marginal.variables))
    return replace(piece, formula=tidy(formula, facts.within_all(zip(marginal.variables, piece.spans, strict=False))))


def _is_regular(marginal: Marginal, thetas: tuple[sp.Symbol, ...], facts: Facts) -> bool:
    """Whether no point mass, end or jump moves with the parameters. A kink may."""
    pieces, x = marginal.pieces, marginal.variables[0]
    fixed = [*(value for key in marginal.atoms for value in key), *(piece.case for piece in pieces)]
    ends = [end for piece in pieces for span in piece.spans for end in (span.low, span.high)]
    for below, above in pairwise(pieces if len(marginal.variables) == 1 else ()):
        cut = below.spans[0].high
        if cut == above.spans[0].low and not below.spans[0].integer and cut.has(*thetas):
            heights = [at(piece.formula, x, cut) for piece in (below, above)]
            if not sp.Tuple(*heights).has(sp.nan, sp.zoo) and same(heights[0], heights[1], facts):
                ends.remove(cut)
                ends.remove(cut)
    return not sp.Tuple(*fixed, *ends).has(*thetas)


def _scores(density: sp.Expr, thetas: tuple[sp.Symbol, ...]) -> list[sp.Expr]:
    if not any(part.has(*thetas) for part in density.atoms(sp.Integral, sp.Sum)):
        scores = [score(density, theta) for theta in thetas]
        if not sp.Tuple(*scores).has(sp.Derivative, sp.Subs):
            return scores
    raise Unsupported("the density of the data has no formula to differentiate", "Give the latent variables after `|`.")


def _of_mass(mass: sp.Expr, thetas: tuple[sp.Symbol, ...]) -> Information:
    scores = _scores(mass, thetas)
    return Information(tuple(mass * one * other for one, other in product(scores, scores)), is_regular=True)


def _of_formula(density: sp.Expr, thetas: tuple[sp.Symbol, ...], is_regular: bool, mean: Mean) -> Information:
    """For a density whose total is 1 whatever the parameters are, if it `is_regular`; otherwise for a part of one."""
    scores = _scores(density, thetas)
    if is_regular and not any(part.has(*thetas) for part in density.atoms(*PIECEWISE)):
        bends = _symmetric(len(thetas), lambda row, column: -derivative(scores[row], thetas[column]))
        entries, provisos = _means(bends, mean)
        if not sp.Tuple(*entries).has(sp.Integral, sp.Sum, sp.oo):
            return Information(entries, is_regular, provisos, density, is_curvature=True)
    products = _symmetric(len(thetas), lambda row, column: scores[row] * scores[column])
    entries, provisos = _means(products, mean)
    if len(thetas) > 1 and sp.oo in entries:
        raise Unsupported("a part of the information matrix is infinite", "Ask about each parameter alone.")
    return Information(entries, is_regular, provisos, density)


def _symmetric(size: int, entry: Callable[[int, int], sp.Expr]) -> tuple[sp.Expr, ...]:
    upper = {(row, column): entry(row, column) for row in range(size) for column in range(row, size)}
    return tuple(upper[min(place), max(place)] for place in product(range(size), repeat=2))


def _means(values: Sequence[sp.Expr], mean: Mean) -> tuple[tuple[sp.Expr, ...], tuple[Boolean, ...]]:
    found = {value: mean(value) for value in dict.fromkeys(values)}
    provisos = dict.fromkeys(proviso for _, needed in found.values() for proviso in needed if proviso != sp.true)
    return tuple(found[value][0] for value in values), tuple(provisos)


def _mean_in_model(model: Model, weigh: Weigh, value: sp.Expr) -> tuple[sp.Expr, Sequence[Boolean]]:
    weighing = weigh(model, (), assumed(model), times=value)
    total = Total.of(weighing)
    diverges = total.infinite(0, assumed(model))
    if diverges == sp.true:
        return sp.oo, ()
    provisos = (*weighing.provisos, *clauses(~diverges))
    facts = assumed(model).given(*provisos)
    return tidy(spelt_out(total.value(0, facts)), facts), provisos


def _mean_on_piece(
    model: Model, piece: Piece, own: tuple[sp.Symbol, ...], is_all: bool, value: sp.Expr
) -> tuple[sp.Expr, Sequence[Boolean]]:
    """Its part of the mean. The piece may be all of the distribution."""
    if is_all and not value.has(*own):
        return tidy(value, assumed(model)), ()
    rules = Integrator(ranges_of(model, assumed(model)))
    total = rules.total(LawWeigher(own, rules.total).of(Formula(piece.formula * value, piece.spans)), own)
    return (sp.oo, ()) if total is None else (total, tuple(rules.provisos))
