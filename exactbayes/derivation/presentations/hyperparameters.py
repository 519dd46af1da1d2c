"""The posterior of what the groups share, with each group's own parameter integrated out.

With `lam[j] ~ Gamma(a, rate=b)` and `y[j] ~ Poisson(lam[j])`, the integral over lam[j] is shown for one group. The
engine's value of it then stands under the product over the groups.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.derivation import plate_terms
from exactbayes.derivation.kernels import Kernel
from exactbayes.derivation.plate_terms import Factor, Powers
from exactbayes.derivation.presentations import kernel_steps
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import over
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, listed
from exactbayes.derivation.written import Times
from exactbayes.inference.conditionals.accounts import Accounted
from exactbayes.model.answers import Answer, Distribution
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query


def steps(stage: Stage, query: Query, answer: Answer) -> Steps:
    problems = [record.problem for record in stage.records(Accounted) if record.problem]
    if len(problems) != 1 or len(problems[0].groups) != 1 or not isinstance(answer, Distribution):
        raise NotRecorded
    [problem], targets = problems, query.subjects
    blanket, [(cells, weight)] = problem.blanket, problem.groups
    priors = [plate_terms.factor_of(stage, blanket, cell) for cell in blanket.cells if cell not in cells]
    own, *data = (plate_terms.factor_of(stage, blanket, cell) for cell in cells)
    is_plain = set(blanket.singles) == set(targets) == {x for one in priors for x in one.cell.own}
    if not is_plain or blanket.formulas or len(data) != 1 or data[0].loops != own.loops or len(weight.terms) != 1:
        raise NotRecorded
    [theta], [y], [(_, value)] = own.cell.own, data[0].cell.own, weight.terms
    if len(own.loops) != 1 or not blanket.is_known(y, own.loops) or own.cell.own[1:]:
        raise NotRecorded
    value = problem.values.in_draws(value)
    given = stage.graph.ordered(x for x in (*own.parents, *data[0].parents) if x != theta)
    marginal, span = Query(Ask.DENSITY, [y], held=given), blanket.situation.ranges.span(theta.sequence)
    rule = Times(*(Query(Ask.DENSITY, one.cell.own, held=one.parents) for one in (own, *data)))
    both = [*_powers(own), *_powers(data[0])]
    constant = sp.Mul(*(base**exponent for base, exponent in both if not sp.Tuple(base, exponent).has(theta)))
    name = fresh()
    inside = sp.Mul(*(base**exponent for base, exponent in plate_terms.holding(both, theta)))
    kernel = Kernel.of(inside.xreplace({theta: name}), (name,))
    inside, law = kernel.written.xreplace({name: theta}), plate_terms.law_of_kernel(kernel, span)
    reason = f"the {law.family.book.noun} integral" if law else "integrate"
    lines = [
        Line(over(rule, [(theta, span)]), "total probability"),
        Line(Times(constant, over(inside, [(theta, span)])), "put in each law"),
        Line(value, reason),
    ]
    yield Note("Integrate ", own.indexed(theta), " out.", title="One group")
    yield Calculation(own.indexed(marginal), [Line(own.indexed(line.value), *line.reason) for line in lines])
    kernels = [plate_terms.written(plate_terms.holding(_powers(one), *targets)) for one in priors]
    kernels.append(own.repeated(plate_terms.written(plate_terms.holding(plate_terms.powers_of(value), *targets))))
    lines = [
        Line(Times(*(one.named for one in priors), own.repeated(marginal)), "Bayes' rule", proportional=True),
        Line(Times(*(one for one in kernels if one != 1)), "put in each law", proportional=True),
    ]
    yield Note("Given ", *listed(given), ", the groups are independent.", title="All groups")
    yield Calculation(stage.ask(Ask.DENSITY, *targets), lines, [(x, blanket.situation.ranges.span(x)) for x in targets])
    if answer.law:
        yield kernel_steps.named(answer.law)


def _powers(factor: Factor) -> Powers:
    (holds, law), *others = factor.laws
    if others or holds is not sp.true or sp.Tuple(*factor.ends(law)).has(*factor.parents):
        raise NotRecorded
    return factor.powers(law)
