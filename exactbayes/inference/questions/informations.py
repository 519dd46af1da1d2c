"""`information`: the expected Fisher information in some data, about parameters or one-to-one functions of them.

It is found for the variables themselves (`bayes/fisher.py`), and carried to the functions by their Jacobian. So the
information n/(p(1 - p)) about p gives n p (1 - p) about logit(p).
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.numerics.bounding import derivative
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.substitution import solutions
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.definitions import inlined, unknowns_in
from exactbayes.inference.bayes.fisher import Block, Informed, as_matrix, blocks_of, rows_of
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.weigh import weigh
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.results import Ledger, Result, no_value
from exactbayes.model.answers import Record
from exactbayes.model.families import determinant, inverse
from exactbayes.model.laws import Named
from exactbayes.model.model import Model, Seen
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Run, declared_symbol

Matrix = list[list[sp.Expr]]


@dataclass(frozen=True, eq=False)
class Carried(Record):
    """That the parameters asked about are these formulas in those whose information was found."""

    formulas: tuple[sp.Expr, ...]


def information(prior: Posterior, data: sp.Tuple, *parameters: sp.Expr) -> Result[sp.Basic]:
    """A number, or for several parameters a Tuple of rows. The prior may be given values of unknowns."""
    model, given = prior.model, _given_values(prior)
    formulas = [inlined(parameter, model) for parameter in parameters]
    roots = _roots(parameters, formulas, model)
    ledger = Ledger(prior.facts)
    ledger.learn(ranges_of(model, prior.facts).around(root for root in roots if root not in given).conditions)
    blocks = blocks_of(model, data.args, roots, [part for part in given if part not in roots])
    if roots == parameters:
        _check_free(parameters, formulas, blocks, model)
    matrix = _total(blocks, roots, ledger)
    if roots != parameters:
        ledger.record(Carried(tuple(formulas)))
        matrix = _carried(matrix, roots, formulas, parameters, model, ledger)
    value = substituted(as_matrix(sp.flatten(matrix)), given)
    if value.has(*NOT_REAL):
        raise no_value()
    return ledger.result(value).renamed(given)


def _given_values(prior: Posterior) -> dict[sp.Basic, sp.Basic]:
    given = {}
    for part in (part for seen in prior.observations if isinstance(seen, Seen) for part in clauses(seen.event)):
        is_value = isinstance(part, sp.Eq) and not unknowns_in(part.rhs, prior.model)
        if not is_value or declared_symbol(part.lhs) not in prior.model.owners:
            raise Unsupported("the information can be given only unknowns and their values", "Name each by itself.")
        given[part.lhs] = part.rhs
    return given


def _roots(parameters: tuple[sp.Expr, ...], formulas: list[sp.Expr], model: Model) -> tuple[sp.Expr, ...]:
    """As many variables or symbols as there are parameters, of which those are functions."""
    roots: list[sp.Expr] = []
    for formula in formulas:
        roots += unknowns_in(formula, model) or in_fixed_order(formula.free_symbols.intersection(model.symbols))
    found = tuple(dict.fromkeys(roots))
    if len(found) != len(parameters):
        found = parameters
    are_plain = all(declared_symbol(part) in model.owners or part in model.symbols for part in found)
    if not are_plain or len(set(found)) < len(found):
        raise Unsupported(
            "the parameters must be variables or symbols, or as many functions of them",
            "Write the law of the data in the parameters that you ask about.",
        )
    for variable in (model.owners[own] for own in map(declared_symbol, found) if own in model.owners):
        if any(isinstance(case.law, Named) and case.law.family.total for case in variable.all_cases):
            raise Unsupported(
                f"the parts of {variable.name} have a fixed total, so none can change by itself",
                "Give all but the last a name and a prior, and write the last as what they leave.",
            )
    return found


def _check_free(parameters: tuple[sp.Expr, ...], formulas: list[sp.Expr], blocks: list[Block], model: Model) -> None:
    """Refuse a defined parameter if the data also depend on what it is made of."""
    behind = set(unknowns_in(sp.Tuple(*formulas), model)).difference(parameters)
    for block in blocks:
        if not behind.isdisjoint((*block.sample.constants, *block.sample.drawn)):
            raise Unsupported(
                "the data depend on more than this parameter says of its parts",
                "Ask about the variables that it is made of.",
            )


def _total(blocks: list[Block], roots: tuple[sp.Expr, ...], ledger: Ledger) -> Matrix:
    size, each = len(roots), []
    terms: list[list[sp.Expr]] = [[] for _ in range(size**2)]
    for block in blocks:
        found = block.information(weigh)
        if not found.is_regular:
            raise Undefined(
                "the values that the data can take depend on the parameter, so there is no Fisher information",
                "The score then has no mean 0, and the Cramér-Rao bound fails. Ask for the variance of an estimator.",
            )
        if sp.Tuple(*found.provisos).has(SLICE_INDEX, GROUP_INDEX):
            raise Unsupported("the information has a formula for only some draws", "Narrow the covariates' range.")
        ledger.require(*found.provisos)
        each.append((block, found))
        for own, entry in zip(terms, found.entries, strict=True):
            own.append(block.total(entry))
    entries = tuple(tidy(sp.Add(*own), ledger.facts) for own in terms)
    ledger.record(Informed(roots, tuple(each), entries))
    return [list(row) for row in rows_of(entries)]


def _carried(
    matrix: Matrix,
    roots: tuple[sp.Expr, ...],
    formulas: list[sp.Expr],
    parameters: tuple[sp.Expr, ...],
    model: Model,
    ledger: Ledger,
) -> Matrix:
    """The information about functions of the roots. It is said in a function that has a name and an inverse."""
    letters = {root: root if root.is_Symbol else fresh() for root in roots}
    back = {letter: root for root, letter in letters.items()}
    ranges = ranges_of(model, ledger.facts)
    facts = ledger.facts
    for root, letter in letters.items():
        facts = facts if root.is_Symbol else facts.given(*ranges.of_expression(root).conditions(letter))
    plain = [formula.xreplace(letters) for formula in formulas]
    slopes = [[tidy(derivative(formula, letter), facts) for letter in back] for formula in plain]
    if sp.Tuple(*sp.flatten(slopes)).has(sp.Derivative, sp.Subs, Run) or tidy(determinant(slopes), facts) == 0:
        raise Unsupported("these parameters are no smooth one-to-one function of the model's", "Ask about those.")
    rates, places = inverse(slopes), range(len(roots))
    inverses: dict[sp.Basic, sp.Basic] = {}
    for parameter, formula in zip(parameters, plain, strict=True):
        own = [letter for letter in back if formula.has(letter)]
        if parameter in model.owners and parameter not in roots and len(own) == 1:
            found = solutions(formula, parameter, own[0], facts) or []
            if len(found) == 1:
                inverses[own[0]] = found[0][1]
                ledger.learn(ranges.conditions(parameter))

    def entry(row: int, column: int) -> sp.Expr:
        terms = (rates[i][row] * matrix[i][j].xreplace(letters) * rates[j][column] for i, j in product(places, places))
        return tidy(tidy(sp.Add(*terms), facts).xreplace(inverses), ledger.facts).xreplace(back)

    return [[entry(row, column) for column in places] for row in places]
