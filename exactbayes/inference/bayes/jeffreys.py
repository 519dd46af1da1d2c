"""The Jeffreys prior: the root of the determinant of the Fisher information of the parameters' children.

Each child counts once, and a sequence as one draw. For Bernoulli(p) the information is 1/(p(1 - p)), so the prior is
proportional to p^(-1/2) (1 - p)^(-1/2). Where the support moves, as for Uniform(0, t), the mean square of the score
stands in for the information, which gives the usual 1/t.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported, Wording, located
from exactbayes.inference.bayes.definitions import unknowns_in
from exactbayes.inference.bayes.fisher import Weigh, blocks_of
from exactbayes.inference.elimination.change_of_variables import absolute_value
from exactbayes.model.dependencies import parents_of
from exactbayes.model.families import determinant
from exactbayes.model.laws import Formula, Jeffreys
from exactbayes.model.model import Case, Model, Variable, assumed
from exactbayes.model.sequences import GROUP_INDEX, SLICE_INDEX, Element, GroupElement

_ADVICE = "Write the prior out, as in " + Wording(
    "`theta ~ proportional 1/theta on (0, oo)`.", "`Density(1/t, (t, 0, oo), proportional=True)`."
)


def with_jeffreys(model: Model, parameter: Variable, weigh: Weigh) -> Variable:
    """The parameter with that prior as its law."""
    law, thetas = parameter.cases[0].law, parameter.symbols
    with located(parameter.place):
        if len(parameter.cases) > 1 or parameter.index is not None or not isinstance(law, Jeffreys):
            raise Unsupported("a Jeffreys prior is for single parameters, on one line", _ADVICE)
        facts = assumed(model).within_all(zip(thetas, law.spans, strict=True))
        entries = [tidy(entry, facts) for entry in _information(model, parameter, facts, weigh)]
        if sp.oo in entries:
            raise Unsupported(f"the Fisher information about {parameter.name} is infinite", _ADVICE)
        size = len(thetas)
        volume = tidy(determinant([entries[start : start + size] for start in range(0, size**2, size)]), facts)
        if volume == 0:
            raise Unsupported(f"one draw does not tell all values of {parameter.name} apart", _ADVICE)
        shape = _shape(volume, thetas, facts)
        if shape.has(SLICE_INDEX, GROUP_INDEX):
            raise Unsupported(f"the draws give {parameter.name} different Jeffreys priors", _ADVICE)
    return replace(parameter, cases=(Case(Formula(shape, law.spans, proportional=True), place=parameter.place),))


def _information(model: Model, parameter: Variable, facts: Facts, weigh: Weigh) -> list[sp.Expr]:
    """The entries of the matrix, row by row."""
    draws = [_one_draw(child, symbol) for child in _children(model, parameter) for symbol in child.symbols]
    if not draws:
        raise Unsupported(f"nothing depends on {parameter.name} yet, so it has no Jeffreys prior", _ADVICE)
    matrices = []
    for block in blocks_of(replace(model, requirements=()), draws, parameter.symbols):
        held = sp.Tuple(*block.sample.constants, *block.sample.drawn)
        if others := [part for part in unknowns_in(held, model) if part not in draws]:
            advice = Wording("For a joint one write `(a, b) ~ Jeffreys on ..., ...`. ", "") + _ADVICE
            name = model.owners[next(iter(others[0].free_symbols & model.owners.keys()))].name
            raise Unsupported(f"the data depend on {name} too, so there is no one Jeffreys prior", advice)
        found = block.information(weigh)
        if not all(map(facts.holds, found.provisos)):
            raise Unsupported(f"the Fisher information has a formula for only some values of {parameter.name}", _ADVICE)
        matrices.append(found.entries)
    return [sp.Add(*terms) for terms in zip(*matrices, strict=True)]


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
    return children


def _one_draw(child: Variable, symbol: sp.Symbol) -> sp.Expr:
    if child.group is not None:
        return GroupElement(symbol, GROUP_INDEX, SLICE_INDEX)
    return symbol if child.index is None else Element(symbol, SLICE_INDEX)


def _shape(volume: sp.Expr, thetas: tuple[sp.Symbol, ...], facts: Facts) -> sp.Expr:
    """The square root, without constant factors."""
    _, varying = sp.factor(volume).as_independent(*thetas, as_Add=False)
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(varying))
    return sp.Mul(*(absolute_value(base, facts) ** (exponent / 2) for base, exponent in powers))
