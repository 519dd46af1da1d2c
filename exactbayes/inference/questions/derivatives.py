"""`derivative`: that of a formula in answers, in a symbol or a variable that it is a function of.

A logarithm is differentiated factor by factor, as a book does a log likelihood: log(p^k (1 - p)^(n - k)) gives
k/p - (n - k)/(1 - p). Where the formula changes from case to case, a proviso leaves out the points at which it does.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.nodes import Lookup, chosen, fresh
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.numerics import bounding
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import gap, is_numeric
from exactbayes.calculus.proving.relations import STEPPED, relation
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.regions import branches
from exactbayes.errors import Undefined, Unsupported, Wording
from exactbayes.inference.bayes.definitions import inlined, unknowns_in
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.questions.formulas import with_answers
from exactbayes.inference.questions.hidden_symbols import check_unsummarized, hiding
from exactbayes.inference.questions.special_cases import holes
from exactbayes.inference.results import Ledger, Result, no_value
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.evaluation import TableMass
from exactbayes.model.model import Model
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Statistic, Summary


def derivative(posterior: Posterior, formula: sp.Expr, variable: sp.Expr) -> Result[sp.Expr]:
    model, ledger = posterior.model, Ledger(posterior.facts)
    value = _in_subjects(spelt_out(ledger.use(with_answers(formula, posterior))), formula, model)
    if value.has(sp.oo, -sp.oo) and not value.has(sp.Integral, sp.Sum):
        raise Undefined("an infinite answer has no derivative", "Narrow the symbols to where it is finite.")
    shown = value
    root, rate = variable, variable
    if variable not in unknowns_in(value, model) or _are_tied(variable, value, model):
        value, rate = inlined(value, model), inlined(variable, model)
        root = _only_unknown(rate, model)
    if not root.is_Symbol:
        value = value.xreplace({posterior.constant(root).value: root})
        check_unsummarized(value, root)
    if not value.has(root) and not hiding(value, root):
        _check_function_of(root, formula, model)
    ranges = ranges_of(model, posterior.facts)
    x = root if root.is_Symbol else fresh()
    ledger.learn(ranges.conditions(x))
    inner = Ledger(ledger.facts if x is root else ledger.facts.given(*ranges.of_expression(root).conditions(x)))
    if any(isinstance(proviso, sp.Eq) and proviso.has(x) for proviso in ledger.result(None).provisos):
        raise Unsupported(f"the answer has a formula only at single values of {root}", "Ask for it alone.")
    top, bottom = (_by_cases(_opened(part.xreplace({root: x}), x), x, inner) for part in (value, rate))
    slope = sp.Add(*(term / bottom for term in sp.Add.make_args(top)))
    slope = _by_terms(slope, inner.facts) if formula.has(sp.log) else tidy(slope, inner.facts)
    if slope.has(sp.nan, sp.zoo, sp.I):
        raise no_value()
    inner.require(*(~hole for hole in holes(slope, inner.facts, model.symbols)))
    ledger.require(*(proviso.xreplace({x: root}) for proviso in inner.result(None).provisos))
    slope = slope.xreplace({x: root})
    lines = [Reason(formula, "=", shown)] if formula.has(Query) else []
    lines.append(Reason(Query(Ask.DERIVATIVE, [formula, variable]), "=", slope, "term by term"))
    ledger.record(Reasoned("Differentiate", tuple(lines)))
    return ledger.result(slope)


def _by_terms(slope: sp.Expr, facts: Facts) -> sp.Expr:
    """Term by term, as a book leaves that of a logarithm, unless it is much shorter as a whole."""
    terms = sp.Add(*(tidy(term, facts) for term in sp.Add.make_args(slope)))
    whole = tidy(terms, facts)
    return whole if 3 * size(whole) < 2 * size(terms) else terms


def _in_subjects(value: sp.Basic, formula: sp.Basic, model: Model) -> sp.Basic:
    """The value of a formula in questions, with the subjects of a density or likelihood in place of their letters."""
    meanings: dict[sp.Basic, sp.Basic] = {}
    for query in formula.atoms(Query):
        if query.ask in (Ask.DENSITY, Ask.LIKELIHOOD):
            for letter, subject in zip(names_for(model, query.subjects), query.subjects, strict=True):
                if meanings.setdefault(letter, subject) != subject:
                    advice = "Give each a name with " + Wording("`=`.", "`define`.")
                    raise Unsupported("these are functions of different things", advice)
    return value.xreplace(meanings)


def _are_tied(variable: sp.Expr, value: sp.Expr, model: Model) -> bool:
    """Whether another unknown in the value moves with the variable, through a definition."""
    own = set(unknowns_in(inlined(variable, model), model))
    others = (part for part in unknowns_in(value, model) if part != variable)
    return any(not own.isdisjoint(unknowns_in(inlined(part, model), model)) for part in others)


def _only_unknown(formula: sp.Expr, model: Model) -> sp.Expr:
    parts = unknowns_in(formula, model) or in_fixed_order(formula.free_symbols.intersection(model.symbols))
    if len(parts) != 1 or isinstance(parts[0], Aggregate):
        raise Unsupported("a derivative is taken in one symbol or variable", "Name just one, or a function of one.")
    return parts[0]


def _check_function_of(root: sp.Expr, formula: sp.Expr, model: Model) -> None:
    """Refuse a variable that every question averages over, as E(x) does x."""
    if not formula.has(Query) and root in model.symbols and unknowns_in(formula, model):
        raise Undefined(f"a variable has no derivative in {root}", "Ask for that of its mean, or of its density.")
    if root in model.symbols or not formula.has(Query):
        return
    kept = [formula.xreplace(dict.fromkeys(formula.atoms(Query), sp.S.Pi))]
    for query in formula.atoms(Query):
        kept += [*query.held, *(query.subjects if query.ask.gives is Gives.FUNCTION else ())]
    if not any(part.has(root) or inlined(part, model).has(root) for part in kept):
        raise Undefined(f"this is no function of {root}", f"Give {root} after `|`, or leave it open with `assume`.")


def _opened(value: sp.Basic, x: sp.Symbol) -> sp.Basic:
    """With each statistic that depends on `x` as the summary that it stands for."""
    summaries = {statistic: _opened(statistic.definition, x) for statistic in value.atoms(Statistic)}
    return value.xreplace({statistic: summary for statistic, summary in summaries.items() if summary.has(x)})


def _by_cases(value: sp.Expr, x: sp.Symbol, ledger: Ledger) -> sp.Expr:
    """The derivative on each stretch on which the formula is smooth."""
    if any(node.args[0].has(x) for node in value.atoms(Lookup, TableMass)):
        raise Undefined("a table of values has no derivative", "Give the variable a prior with a density.")
    cases = []
    for cell, formula in branches(value, {x}, ledger.facts):
        cuts = [one for one in in_fixed_order(cell) if one.has(x)]
        if not all(map(is_numeric, cuts)):
            raise _no_formula()
        ledger.require(*(relation(gap(cut), NEGATIVE | POSITIVE) for cut in cuts))
        if not any(isinstance(cut, sp.Eq) for cut in cuts):
            slopes = ((term.has(sp.log), _slope(term, x)) for term in sp.Add.make_args(formula))
            terms = (slope if is_log else tidy(slope, ledger.facts) for is_log, slope in slopes)
            cases.append((sp.And(*cell), sp.Add(*terms)))
    return chosen(cases)


def _slope(value: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if any(node.has(x) for node in value.atoms(sp.Integral, sp.Sum, *STEPPED)):
        raise _no_formula()
    letters = {summary: fresh() for summary in _outermost(value, x)}
    plain = value.xreplace(letters)
    through = (bounding.derivative(plain, letter) * _of_summary(summary, x) for summary, letter in letters.items())
    slope = sp.Add(bounding.derivative(plain, x), *through).xreplace({v: k for k, v in letters.items()})
    if slope.has(sp.Derivative, sp.Subs):
        raise _no_formula()
    return slope


def _outermost(value: sp.Basic, x: sp.Symbol) -> list[Aggregate]:
    if isinstance(value, Aggregate):
        return [value] if value.has(x) else []
    return list(dict.fromkeys(summary for part in value.args for summary in _outermost(part, x)))


def _of_summary(summary: Aggregate, x: sp.Symbol) -> sp.Expr:
    kind, ends = summary.summary, (summary.index, summary.low, summary.high)
    if sp.Tuple(*ends).has(x):
        raise Undefined(f"the number of terms is {x}, so there is no derivative in it", "Compare two values of it.")
    if kind in (Summary.SUM, Summary.MEAN):
        return _summary_of(kind, _slope(summary.body, x), summary)
    if kind is Summary.PRODUCT:
        return summary * _summary_of(Summary.SUM, _slope(sp.log(summary.body), x), summary)
    raise _no_formula()


def _summary_of(kind: Summary, body: sp.Expr, like: Aggregate) -> sp.Expr:
    """A sum or a mean over the same draws, with its constant in front."""
    constant, varying = tidy(body, Facts()).as_independent(like.index, as_Add=False)
    if not varying.has(like.index):
        return body * (like.high - like.low + 1 if kind is Summary.SUM else 1)
    return constant * Aggregate(kind, varying, like.index, like.low, like.high)


def _no_formula() -> Unsupported:
    return Unsupported("this answer has no formula that can be differentiated", "Ask for it alone, to see its form.")
