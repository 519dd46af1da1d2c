"""The Jeffreys prior: the root of the Fisher information of a parameter's children.

The information is the mean square of the score, which is weighed in a model of one draw. For Bernoulli(p) it is
1/(p(1 - p)), so the prior is proportional to p^(-1/2) (1 - p)^(-1/2). All the children must give the same shape.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Item, fresh
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported, Wording, located
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.change_of_variables import absolute_value
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.law_weights import LawWeigher, observed
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.dependencies import atoms_of, parents_of
from exactbayes.model.guarded_laws import explicit, filled
from exactbayes.model.laws import Formula, Jeffreys, Point, Table
from exactbayes.model.model import Case, Condition, Model, Variable, assumed
from exactbayes.model.sequences import Element

_ADVICE = "Write the prior out, as in " + Wording(
    "`theta ~ proportional 1/theta on (0, oo)`.", "`Density(1/t, (t, 0, oo), proportional=True)`."
)


def with_jeffreys(model: Model, parameter: Variable, weigh: Callable[..., Weighing]) -> Variable:
    """The parameter with that prior as its law."""
    law, theta = parameter.cases[0].law, parameter.symbols[0]
    with located(parameter.place):
        if (
            len(parameter.cases) > 1
            or len(parameter.symbols) > 1
            or parameter.index is not None
            or not isinstance(law, Jeffreys)
        ):
            raise Unsupported("a Jeffreys prior is for one parameter, on one line", _ADVICE)
        facts = assumed(model).given(*law.spans[0].interior.conditions(theta))
        informations = [_information(model, child, theta, facts, weigh) for child in _children(model, theta)]
        shapes = [_shape(information, theta, facts) for information in informations]
        if not shapes:
            raise Unsupported(f"nothing depends on {theta.name} yet, so it has no Jeffreys prior", _ADVICE)
        if any(theta in tidy(shape / shapes[0], facts).free_symbols for shape in shapes[1:]):
            raise Unsupported(f"the children of {theta.name} give different Jeffreys priors", _ADVICE)
    return replace(parameter, cases=(Case(Formula(shapes[0], law.spans, proportional=True), place=parameter.place),))


def _children(model: Model, theta: sp.Symbol) -> list[Variable]:
    """The variables that depend on it, with definitions put in their place."""
    formulas: dict[sp.Symbol, tuple[sp.Symbol | None, sp.Expr]] = {}

    def inlined(variable: Variable) -> Variable:
        cases = explicit(variable.all_cases)
        draws = [draw for draw in atoms_of(variable, Element) if draw.sequence in formulas]
        values = {symbol: value for symbol, (index, value) in formulas.items() if index is None}
        values |= {
            draw: formulas[draw.sequence][1].xreplace({formulas[draw.sequence][0]: draw.index}) for draw in draws
        }
        return replace(variable, cases=tuple(Case(law, holds) for holds, law in filled(cases, values)), starts=())

    children = []
    for variable in map(inlined, model.variables):
        law = variable.cases[0].law
        if variable.defined and isinstance(law, Point):
            formulas[variable.symbols[0]] = variable.index, law.value
        elif theta in parents_of(variable):
            children.append(variable)
    return children


def _information(
    model: Model, child: Variable, theta: sp.Symbol, facts: Facts, weigh: Callable[..., Weighing]
) -> sp.Expr:
    """The mean square of the score of one draw of the child."""
    others = parents_of(child) - {theta, *child.symbols}
    if not others.isdisjoint(model.owners) or atoms_of(child, Element):
        raise Unsupported(f"the law of {child.name} holds other unknowns, so there is no one Jeffreys prior", _ADVICE)
    ranges = ranges_of(model, assumed(model))
    constants = {part: fresh("c") for part in (*in_fixed_order(atoms_of(child, Item)), *filter(None, [child.index]))}
    for part, constant in constants.items():
        facts = facts.given(*ranges.of_expression(part).conditions(constant))
    cases = filled(explicit(child.cases), constants)
    single = Model(
        (Variable(child.name, child.symbols, tuple(Case(law, holds) for holds, law in cases)),),
        (*model.symbols, theta, *constants.values()),
        tuple(map(Condition, facts.conditions)),
    )
    law = cases[0][1]
    if len(cases) == 1 and isinstance(law, Table):
        total = sp.Add(*(weight for _, weight in law.rows))
        information = sp.Add(*((weight / total).diff(theta) ** 2 * total / weight for _, weight in law.rows if weight))
    else:
        densities = LawWeigher(child.symbols, Integrator(ranges_of(single, facts)).total, tabular=True)
        terms = observed(densities.of_cases(cases), child.symbols).terms
        if len(terms) != 1:
            raise Unsupported(f"the law of {child.name} has no single formula to differentiate", _ADVICE)
        powers = (factor.as_base_exp() for factor in sp.Mul.make_args(terms[0][1]))
        score = sp.Add(*((exponent * sp.log(base)).diff(theta) for base, exponent in powers))
        mean = Total.of(weigh(single, (), facts, times=score**2))
        if mean.infinite(0, facts) == sp.true:
            raise Unsupported(f"the Fisher information of {child.name} is infinite", _ADVICE)
        information = mean.value(0, facts)
    information = tidy(information, facts)
    if not _shape(information, theta, facts).free_symbols.isdisjoint(constants.values()):
        raise Unsupported(f"the draws of {child.name} give different Jeffreys priors", _ADVICE)
    return information


def _shape(information: sp.Expr, theta: sp.Symbol, facts: Facts) -> sp.Expr:
    """The square root, without constant factors."""
    _, varying = sp.factor(information).as_independent(theta, as_Add=False)
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(varying))
    return sp.Mul(*(absolute_value(base, facts) ** (exponent / 2) for base, exponent in powers))
