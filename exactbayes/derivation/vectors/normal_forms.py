"""What a question asks about, as a normal vector or number given the scale: w, an entry, cᵀw, or a new response."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.vectors.linear_model import LinearModel, is_named, law_of
from exactbayes.derivation.vectors.matrix_lines import (
    ONE,
    add,
    entry,
    inverted,
    mul,
    number_in,
    split,
    total,
    transposed,
)
from exactbayes.derivation.vectors.straight_line import StraightLine
from exactbayes.derivation.vectors.vector_update import VectorUpdate
from exactbayes.derivation.work import Calculation, Line, Word
from exactbayes.derivation.written import carried_out, meaning
from exactbayes.inference.elimination.blocks.interface import coefficients_in
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named
from exactbayes.model.matrices import MatrixDraw, MatrixQuestion
from exactbayes.model.sequences import Aggregate, Element, declared_symbol


@dataclass(frozen=True)
class LinearForm:
    """`cov` takes what stands for the unknown variance or covariance, or 1 if there is none."""

    name: sp.Expr
    mean: sp.Expr
    cov: Callable[[sp.Expr], sp.Expr]
    why: list[Word] = field(default_factory=list)
    """How its law follows from that of the vector; nothing for the vector itself."""
    moments: list[Calculation] = field(default_factory=list)
    """The working of a new response's mean and variance, given the scale."""

    def normal(self, variance: sp.Expr) -> Named:
        return Named(
            FAMILIES["MultivariateNormal" if self.mean.is_Matrix else "Normal"], (self.mean, self.cov(variance))
        )

    def student(self, df: sp.Expr, typical: sp.Expr) -> Named:
        if self.mean.is_Matrix:
            return Named(FAMILIES["MultivariateT"], (df, self.mean, self.cov(typical)))
        return Named(FAMILIES["StudentT"], (df, self.mean, sp.Pow(self.cov(typical), sp.S.Half, evaluate=False)))


def leading_form(update: VectorUpdate) -> LinearForm:
    """The unknown vector; or the slope of a line."""
    completed = update.completed
    if completed is None:
        raise NotRecorded
    if update.line:
        return _of_line(update, update.line, update.line.slope)
    return LinearForm(completed.vectors[0], completed.mean, lambda variance: mul(variance, completed.cov))


def linear_form(update: VectorUpdate, subject: sp.Basic) -> LinearForm:
    whole, model = leading_form(update), update.model
    if update.line:
        return _of_line(update, update.line, subject)
    assert model and model.vector is not None
    if subject in (model.vector, sp.Tuple(*model.components)):
        return whole
    if subject in model.components or (isinstance(subject, MatrixElement) and subject.parent == model.vector):
        k = subject.i if isinstance(subject, MatrixElement) else sp.Integer(model.components.index(subject))
        why: list[Word] = [subject, " is one entry of ", model.vector]
        return LinearForm(subject, entry(whole.mean, k, sp.S.Zero), lambda v: entry(whole.cov(v), k, k), why)
    name, mean, noise = _parts(update, model, subject)
    slope, offset = model.apart(mean)
    variance = update.prior.variance if update.prior else ONE
    cov, unscaled = mul(slope, whole.cov(ONE), transposed(slope)), sp.ZeroMatrix(mean.rows, mean.rows)
    if noise is not None:
        number, matrices = split(noise)
        is_same = variance.is_Matrix and matrices == [variance]
        unscaled = mul(number, sp.Identity(noise.rows)) if is_same else mul(sp.cancel(number / variance), *matrices)
    is_mixed = meaning(sp.Tuple(unscaled, slope, offset)).has(*variance.free_symbols, model.vector)
    if is_mixed or slope.is_ZeroMatrix or (variance.is_Matrix and not slope.is_Identity):
        raise NotRecorded
    is_number = not (name.is_Matrix or isinstance(name, sp.Tuple))
    centre, spread = add(mul(slope, whole.mean), offset), _summed(cov, unscaled)
    why = [name, " is linear in ", model.vector]
    if noise is not None:
        why = [name, " is ", number_in(mean) if is_number else mean, " plus an independent normal error"]
    elif is_number and name != number_in(mean):
        why = [name, " is ", number_in(mean)]
    shaped = number_in if is_number else add
    found = LinearForm(name, shaped(centre), lambda v: v * number_in(spread) if is_number else mul(v, spread), why)
    if noise is None:
        return found

    def asked(ask: Ask, of: sp.Expr) -> sp.Expr:
        return update.asked(ask, of, given=tuple(update.unknowns.scales))

    means, covs = (MatrixQuestion(asked(ask, model.vector)) for ask in (Ask.MEAN, Ask.VARIANCE))
    rules = (add(mul(slope, means), offset), add(mul(slope, covs, transposed(slope)), noise))
    lefts, values = [asked(Ask.MEAN, name), asked(Ask.VARIANCE, name)], (found.mean, found.cov(variance))
    if not (is_number or update.prior):
        mean, cov = (update.letters.new(f"{stem}_{_stem(name)}", x) for stem, x in zip("mV", values, strict=True))
        found = replace(found, mean=mean, cov=lambda _: cov)
        lefts = [new if new != old else left for left, new, old in zip(lefts, (mean, cov), values, strict=True)]
    chains = zip(lefts, rules, values, strict=True)
    return replace(found, moments=[Calculation(left, [Line(shaped(rule)), Line(x)]) for left, rule, x in chains])


def _stem(name: sp.Expr) -> str:
    return str((name.sequence if isinstance(name, MatrixDraw) else name).name)


def _summed(*covs: sp.MatrixExpr) -> sp.MatrixExpr:
    """Multiples of the identity share it."""
    if all(split(cov)[1][0].is_Identity and len(split(cov)[1]) == 1 for cov in covs):
        return mul(sp.together(sp.Add(*(split(cov)[0] for cov in covs))), sp.Identity(covs[0].rows))
    return add(*covs)


def _parts(
    update: VectorUpdate, model: LinearModel, subject: sp.Basic
) -> tuple[sp.Expr, sp.MatrixExpr, sp.MatrixExpr | None]:
    """Its name, its mean given the vector, and the covariance of its own error if it has one."""
    unknowns = update.unknowns
    first = subject[0] if isinstance(subject, sp.Tuple) else subject
    variable = model.owners.get(first.sequence if isinstance(first, MatrixDraw) else declared_symbol(first))
    if variable and not variable.defined and not set(variable.symbols) & {*model.components, *unknowns.scales}:
        _check_unseen(update, first)
        if is_named(law_of(variable), "MultivariateNormal"):
            if subject != sp.Tuple(*variable.symbols) and not isinstance(subject, sp.MatrixExpr):
                raise NotRecorded
            factor = model.factor(variable, subject if isinstance(subject, MatrixDraw) else None)
            return factor.name, _checked(update, factor.mean), _checked(update, inverted(factor.precision))
        mean, variance = _normal_draw(update, subject)
        return subject, _of_number(update, model, model.filled(mean)), mul(variance, sp.Identity(1))
    value = unknowns.stage.graph.opened(subject)
    if value.is_Matrix or isinstance(value, sp.Tuple):
        mean = _checked(update, model.linear(value, "c", "A"))
        return subject if subject.is_Matrix else mean, mean, None
    return subject, _of_number(update, model, value), None


def _of_number(update: VectorUpdate, model: LinearModel, value: sp.Expr) -> sp.MatrixExpr:
    """As a 1 by 1 matrix."""
    if isinstance(value, sp.Trace) and value.arg.shape == (1, 1):
        return _checked(update, model.linear(value.arg, "c", "A"))
    form = coefficients_in(sp.expand_mul(value), model.components)
    if not form or value.has(sp.MatrixExpr, Element):
        raise NotRecorded
    column = model.letters.matrix("c", sp.Tuple(*(form.get(own, sp.S.Zero) for own in model.components)))
    constant = [mul(form[ONE], sp.Identity(1))] if ONE in form else []
    return _checked(update, add(mul(transposed(column), model.vector), *constant))


def _normal_draw(update: VectorUpdate, subject: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    cases = update.unknowns.stage.graph.cases(subject)
    law = update.unknowns.stated(cases[0].law)
    if len(cases) > 1 or not (isinstance(law, Named) and is_named(law, "Normal")):
        raise NotRecorded
    return law.arguments[0], _checked(update, law.arguments[1])


def _check_unseen(update: VectorUpdate, draw: sp.Basic) -> None:
    """Nothing that is known may be this draw, or descend from it."""
    unknowns = update.unknowns
    variable = unknowns.model.owners[draw.sequence if isinstance(draw, MatrixDraw) else declared_symbol(draw)]
    sample = unknowns.known.samples.get(variable)
    is_later = sample is not None and unknowns.stage.facts.holds(draw.index > sample.last)
    if variable in unknowns.variables and not is_later:
        raise NotRecorded


def _checked(update: VectorUpdate, value: sp.Expr) -> sp.Expr:
    """It may hold no variable but those of the update and those that are known."""
    unknowns, owners = update.unknowns, update.unknowns.model.owners
    allowed = {*unknowns.coefficients, *unknowns.scales, *unknowns.held, *unknowns.known.values}
    if any(own in owners and not owners[own].is_fixed for own in meaning(value).free_symbols - allowed):
        raise NotRecorded
    return value


def _of_line(update: VectorUpdate, line: StraightLine, subject: sp.Basic) -> LinearForm:
    if not isinstance(subject, sp.Expr) or subject.is_Matrix:
        raise NotRecorded
    value, error = update.unknowns.stage.graph.opened(subject), sp.S.Zero
    if declared_symbol(value) in update.unknowns.model.owners and value not in update.unknowns.coefficients:
        _check_unseen(update, value)
        value, variance = _normal_draw(update, value)
        error = sp.cancel(variance / line.variance)
    loose = {own for draw in value.atoms(Element) for own in draw.free_symbols if own == line.x.sequence}
    _checked(update, value.xreplace(dict.fromkeys(value.atoms(Aggregate), ONE)) if loose else value)
    if error.free_symbols & set(update.unknowns.scales):
        raise NotRecorded
    parts, mean, share = line.moments(value)
    known, spread = ONE if update.prior else line.variance, total(error, share)
    why: list[Word] = []
    if subject != line.slope:
        why = [subject, " is ", parts, " plus an independent normal error" if error else ""]
        why += [", where ", line.height, " is normal with mean ", line.y_mean, " and variance "]
        why += [line.variance / line.count, " and independent of ", line.slope]
        if subject == line.height:
            why = [subject, " has a square of its own, about ", line.y_mean]
    return LinearForm(subject, mean, lambda v: v * known * (carried_out(spread) if not why else spread), why)
