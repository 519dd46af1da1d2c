"""The Jeffreys prior: the root of the determinant of the Fisher information of the parameters' children.

The information is summed over the children, with one draw of each sequence. For Bernoulli(p) it is 1/(p(1 - p)), so the
prior is proportional to p^(-1/2) (1 - p)^(-1/2). Where the support moves, as for Uniform(0, t), the mean square of the
score stands in for the information, which gives the usual 1/t.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import zip_longest

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported, Wording, located
from exactbayes.inference.bayes.definitions import unknowns_in
from exactbayes.inference.bayes.fisher import Block, Information, Informed, Weigh, blocks_of, rows_of
from exactbayes.inference.elimination.change_of_variables import absolute_value
from exactbayes.model.dependencies import parents_of
from exactbayes.model.families import determinant
from exactbayes.model.laws import Formula, Jeffreys
from exactbayes.model.model import Case, Model, Variable, assumed
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Element, GroupElement, GroupSymbol, declared_symbol
from exactbayes.model.squares import root_name

_JOINT = Wording("`(a, b) ~ Jeffreys on ..., ...`. ", '`rv(("a", "b"), Jeffreys((0, 1), (0, 1)))`. ')
_ADVICE = "Write the prior out, as in " + Wording(
    "`theta ~ proportional 1/theta on (0, oo)`.", "`Density(1/t, (t, 0, oo), proportional=True)`."
)


@dataclass(frozen=True, eq=False)
class JeffreysPrior(Informed):
    """That the root of this information's determinant is proportional to the `law`."""

    law: Formula


def with_jeffreys(model: Model, parameter: Variable, weigh: Weigh) -> tuple[Variable, JeffreysPrior]:
    """The parameter with that prior as its law, and how it was found."""
    law, thetas = parameter.cases[0].law, parameter.symbols
    with located(parameter.place):
        if len(parameter.cases) > 1 or parameter.index is not None or not isinstance(law, Jeffreys):
            raise Unsupported("a Jeffreys prior is for single parameters, on one line", _ADVICE)
        facts = assumed(model).within_all(zip(thetas, law.spans, strict=True))
        choices = _information(model, parameter, facts, weigh)
        shape, *others = (_root(one.entries, parameter, facts) for one in choices)
        if shape.has(SLICE_INDEX, GROUP_INDEX) or any(tidy(other / shape, facts).has(*thetas) for other in others):
            raise Unsupported(f"the draws give {parameter.name} different Jeffreys priors", _ADVICE)
    found = JeffreysPrior(thetas, choices[0].blocks, choices[0].entries, Formula(shape, law.spans, proportional=True))
    return replace(parameter, cases=(Case(found.law, place=parameter.place),)), found


def _draws(model: Model, parameter: Variable) -> list[sp.Expr]:
    return [_one_draw(child, symbol) for child in _children(model, parameter) for symbol in child.symbols]


def _information(model: Model, parameter: Variable, facts: Facts, weigh: Weigh) -> list[Informed]:
    """That for each group whose draw may be the one that counts."""
    draws = _draws(model, parameter)
    if not draws:
        advice = Wording("", "Name its data: `given(including(y)).prior(theta)`, or `.update(...)` it. ") + _ADVICE
        raise Unsupported(f"nothing depends on {parameter.name} yet, so it has no Jeffreys prior", advice)
    groups: dict[frozenset[sp.Basic], list[tuple[Block, Information]]] = {}
    for block in blocks_of(replace(model, requirements=()), draws, parameter.symbols):
        held = sp.Tuple(*block.sample.constants, *block.sample.drawn)
        if others := [part for part in unknowns_in(held, model) if part not in draws]:
            advice = "For a joint one write " + _JOINT + _ADVICE
            name = root_name(str(declared_symbol(others[0])))
            raise Unsupported(f"the data depend on {name} too, so there is no one Jeffreys prior", advice)
        found = block.information(weigh)
        if not all(map(facts.holds, found.provisos)):
            raise Unsupported(f"the Fisher information has a formula for only some values of {parameter.name}", _ADVICE)
        groups.setdefault(_sequence(block), []).append((block, found))
    # Groups that differ in their constants must not differ in the prior that they give.
    totals: dict[tuple[sp.Expr, ...], Informed] = {}
    for choice in zip_longest(*groups.values()):
        blocks = tuple(one or alike[0] for one, alike in zip(choice, groups.values(), strict=True))
        entries = tuple(tidy(sp.Add(*terms), facts) for terms in zip(*(one.entries for _, one in blocks), strict=True))
        totals.setdefault(entries, Informed(parameter.symbols, blocks, entries))
    return list(totals.values())


def _children(model: Model, parameter: Variable) -> list[Variable]:
    """The variables that depend on it, directly or through definitions."""
    reached, children = set(parameter.symbols), []
    for variable in model.variables:
        if variable is parameter or reached.isdisjoint(parents_of(variable)):
            continue
        if variable.defined:
            reached.update(variable.symbols)
        else:
            children.append(variable)
    law = parameter.cases[0].law
    return children[:1] if isinstance(law, Jeffreys) and law.of_first_child else children


def _sequence(block: Block) -> frozenset[sp.Basic]:
    """What its data are draws of. The groups of a sequence with two indices may each be a variable by now."""
    symbols = map(declared_symbol, block.data)
    return frozenset(own.sequence if isinstance(own, GroupSymbol) else own for own in symbols)


def _one_draw(child: Variable, symbol: sp.Symbol) -> sp.Expr:
    if child.group is not None:
        return GroupElement(symbol, GROUP_INDEX, SLICE_INDEX)
    return symbol if child.index is None else Element(symbol, SLICE_INDEX)


def _root(entries: tuple[sp.Expr, ...], parameter: Variable, facts: Facts) -> sp.Expr:
    """The square root of the matrix's determinant, without constant factors."""
    if sp.oo in entries:
        raise Unsupported(f"the Fisher information about {parameter.name} is infinite", _ADVICE)
    volume = tidy(determinant(rows_of(entries)), facts)
    if volume == 0:
        raise Unsupported(f"one draw does not tell all values of {parameter.name} apart", _ADVICE)
    _, varying = sp.factor(volume).as_independent(*parameter.symbols, as_Add=False)
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(varying))
    return sp.Mul(*(absolute_value(base, facts) ** (exponent / 2) for base, exponent in powers))
