"""The Kullback-Leibler divergence: the two laws, the logarithm of the ratio of their densities, and its mean.

For Poisson(a) and Poisson(b) the logarithm is (log a - log b) x - a + b, so its mean needs only E(x) = a.
"""

from __future__ import annotations

from itertools import count

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.derivation import law_formulas
from exactbayes.derivation.presentations.theory.inner_solutions import Solution, answer_to, worked
from exactbayes.derivation.presentations.theory.log_terms import LogTerms, gathered, signed_sum
from exactbayes.derivation.presentations.theory.term_means import TermMeans, given
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Called, Message, Near, Over, Plus, Times, Typed, meaning
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query

_MOST_ROWS = 6
_MOST_CONSTANTS = 2  # terms that are carried through every line


def divergence(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    queries = answer.find.question.subjects
    first, second = (answer_to(stage, query) for query in queries)
    if not (isinstance(first, Distribution) and isinstance(second, Distribution) and isinstance(answer, Value)):
        raise NotRecorded
    for found in (first, second):
        is_stated = found.find.question.ask is Ask.PRIOR and not stage.graph.parents(found.find.question.subjects[0])
        if not is_stated:
            yield from worked(stage, found, solution)
    asked, value = stage.in_full(answer.find.question), answer.exact
    if value is sp.oo:
        yield Note("The mean of the log ratio of the two distributions, under the first, is infinite:")
    elif first.marginal.pieces or (first.law and second.law and len(first.marginal.atoms) > _MOST_ROWS):
        yield from _by_terms(stage, asked, first, second, answer)
    else:
        masses = [(mass, second.marginal.atoms.get(key)) for key, mass in first.marginal.atoms.items()]
        if len(masses) > _MOST_ROWS or any(other is None for _, other in masses):
            raise NotRecorded
        total = Plus(*(Times(Typed(a), sp.log(Over(Typed(a), Typed(b)), evaluate=False)) for a, b in masses))
        yield Note("Weigh the log ratio of the two probabilities of each value by the first.", title="Divergence")
        yield Calculation(asked, [Line(total), Line(value, "simplify")])


def _by_terms(stage: Stage, asked: sp.Expr, first: Distribution, second: Distribution, answer: Value) -> Steps:
    (x, *others), piece = first.marginal.variables, single(first.marginal)
    if others or (sp.Tuple(*second.marginal.formulas).has(x) and x not in second.marginal.variables):
        raise NotRecorded
    if not x.name.isalpha():  # a draw's name would seem to belong to both densities
        x = stage.unused("xut")
        piece = piece and piece.substituted({first.marginal.variables[0]: x})
    spans = first.law.family.support(x, *first.law.arguments) if first.law else piece.spans if piece else ()
    if not spans:
        raise NotRecorded
    [span] = spans
    facts = answer.facts.within(x, span)
    densities = [_density(found, x) for found in (first, second)]
    densities = [one if one.has(x) else stage.tidy(meaning(one)) for one in densities]
    p, q = _density_letters(stage, first, x)
    names = [Called(one, Message(name, x)) for one, name in zip(densities, (p, q), strict=True)]
    above, below = (_terms(density, x, facts) for density in densities)
    terms = [*(term for term in above if term not in below), *(-term for term in below if term not in above)]
    fixed = [term for term in terms if not term.has(x)]
    letter = stage.unused(f"c{number}" if number > 1 else "c" for number in count(1))
    constant = Called(signed_sum(fixed), letter) if len(fixed) > _MOST_CONSTANTS else None
    terms = [*([constant] if constant else fixed), *gathered((term for term in terms if term.has(x)), (x,))]
    ratio = sp.log(Over(*names), evaluate=False)
    ask = given(*stage.names(first.find.observations)) if x in first.marginal.variables else given()
    means = TermMeans(x, first.law, answer.facts, ask)
    lines = means.lines(terms, answer.exact)
    kind = "mass functions" if span.integer else "densities"
    yield Note(
        "Write ",
        p,
        " and ",
        q,
        f" for the two {kind}, in that order. Means are taken under ",
        p,
        ".",
        title="Log ratio",
    )
    for name, density in zip(names, densities, strict=True):
        yield Calculation(name, [Line(density)])
    yield Calculation(ratio, [Line(signed_sum(terms))])
    if constant:
        stage.reserve(letter)
        total = meaning(constant)
        yield Note("with the constant")
        yield Calculation(constant, [Line(constant.args[0]), *([] if total.free_symbols else [Line(Near(total))])])
    yield from means.moments("Divergence")
    yield Calculation(Called(asked, Query(Ask.KL, (p, q))), [Line(ask(Ask.MEAN, ratio), "definition"), *lines])


def _density_letters(stage: Stage, first: Distribution, x: sp.Symbol) -> tuple[sp.Symbol, sp.Symbol]:
    """The page's own p(x) is the law of x before any data, so another first law takes another letter."""
    usual = stage.unused("pfg")
    is_usual = not first.find.observations and first.find.question == Query(Ask.DISTRIBUTION, [x])
    p = usual if is_usual else stage.unused("fgu", usual.name)
    return p, stage.unused("qg" if p.name == "p" else "gq", usual.name, p.name)


def _density(found: Distribution, x: sp.Symbol) -> sp.Expr:
    piece = single(found.marginal)
    formula = law_formulas.density(found.law, [x], [x])
    if formula is None and piece is None:
        raise NotRecorded
    return piece.formula.xreplace({found.marginal.variables[0]: x}) if formula is None and piece else formula


def _terms(density: sp.Expr, x: sp.Symbol, facts: Facts) -> list[sp.Expr]:
    """Of its logarithm. The constant keeps its numbers apart, as in 18 log(7/2) - log Γ(18)."""
    fixed, varying = density.as_independent(x, as_Add=False)
    found = LogTerms.of(meaning(varying), [x], facts)
    terms = [*found.constant, *found.plain]
    for factor in sp.Mul.make_args(fixed):
        base, exponent = factor.as_base_exp()
        if not facts.positive(meaning(base)):
            raise NotRecorded
        terms += [meaning(exponent) * sp.log(base)] if meaning(base) != 1 else []
    return terms
