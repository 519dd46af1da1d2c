"""Questions about a normal linear model, each answered from the posterior that the earlier ones have derived.

`find w` leads through the completed square to N(mₙ, Vₙ), and `find E(w[2])` then only reads an entry of mₙ. A law, a
moment or an evidence is shown only if it is proven to be the engine's answer.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.matrix_entries import as_entries, as_expression, rows_of
from exactbayes.derivation.presentations import dirichlet_steps
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.vectors.linear_model import is_named
from exactbayes.derivation.vectors.matrix_arithmetic import TypedAlgebra, arithmetic
from exactbayes.derivation.vectors.matrix_lines import ONE, computed, entry, inverted, mul, readable, split
from exactbayes.derivation.vectors.normal_forms import LinearForm, leading_form, linear_form
from exactbayes.derivation.vectors.scales import Covariance
from exactbayes.derivation.vectors.vector_update import VectorUpdate, update_for
from exactbayes.derivation.work import Calculation, Conclusion, Line, Note, Steps, Word
from exactbayes.derivation.written import Minus, Near, Over, Plus, Score, Standard, Times, carried_out
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named
from exactbayes.model.matrices import MatrixQuestion, holds_matrices, is_real_vector
from exactbayes.model.model import Model
from exactbayes.model.questions import Query, questions_in

_MOMENTS = (Ask.MEAN, Ask.VARIANCE, Ask.MODE, Ask.MEDIAN, Ask.SD)
_OF_TAILS = (Ask.PROBABILITY, Ask.INTERVAL, Ask.HDI, Ask.QUANTILE)


def steps(stage: Stage, answer: Answer) -> Steps:
    if typed := [record for record in answer.trace if isinstance(record, TypedAlgebra)]:
        return arithmetic(stage, typed[0], answer)
    if any(is_named(variable.cases[0].law, "Dirichlet") for variable in stage.model.variables):
        return dirichlet_steps.steps(stage, answer)
    return _of_linear_model(stage, answer)


def _of_linear_model(stage: Stage, answer: Answer) -> Steps:
    query = answer.find.question
    query = query.query if isinstance(query, MatrixQuestion) else query
    if not isinstance(query, Query) or questions_in(sp.Tuple(*query.args)) or not _may_be_linear(answer):
        raise NotRecorded
    if query.ask not in (Ask.DISTRIBUTION, Ask.EVIDENCE, *_MOMENTS, *_OF_TAILS):
        raise NotRecorded
    update = update_for(stage, query)
    if query.ask is Ask.EVIDENCE:
        yield from _evidence(update, answer)
        return
    subjects = query.subjects[:1] if query.ask in _OF_TAILS else query.subjects
    subject = subjects[0] if len(subjects) == 1 else sp.Tuple(*subjects)
    if update.scale and not update.is_scale_held and subject.free_symbols == {update.scale.symbol}:
        yield from _of_scale(update, query.ask, subject, answer)
    elif query.ask is Ask.PROBABILITY:
        yield from _probability(update, subject, answer)
    elif query.ask in _MOMENTS:
        yield from _moment(update, query.ask, linear_form(update, subject), answer)
    elif query.ask in _OF_TAILS:
        yield from _quantiles(update, query, linear_form(update, subject), answer)
    else:
        form = linear_form(update, subject)
        yield from _towards(update, form)
        yield from _law_found(update, form.name, _law(update, form), answer)


def _may_be_linear(answer: Answer) -> bool:
    model: Model = answer.find.model
    return holds_matrices(answer.find) or any(is_real_vector(x) or x.index is not None for x in model.variables)


def _held(update: VectorUpdate) -> tuple[sp.Basic, ...]:
    return tuple(update.unknowns.scales) if update.is_scale_held else ()


def _is_averaged(update: VectorUpdate) -> bool:
    return update.scale is not None and not update.is_scale_held


def _given_scale(update: VectorUpdate, form: LinearForm) -> Named:
    return form.normal(update.scale.variance if update.scale else ONE)


def _law(update: VectorUpdate, form: LinearForm) -> Named:
    if update.scale and _is_averaged(update):
        return form.student(update.scale.df, update.scale.typical)
    return _given_scale(update, form)


def _normal_kernel(update: VectorUpdate) -> Steps:
    """Up to the sentence before the law of the vector given the scale. Nothing, if that has been shown."""
    yield from update.joint()
    if update.data and update.is_new("normal"):
        name = leading_form(update).name
        if update.line:
            words: list[Word] = ["The integral over ", update.line.intercept, " is free of ", name, ", which leaves"]
        else:
            words = ["Only the completed square holds ", name, ", and it makes"]
        yield Note(*words, " the kernel of a normal distribution:")


def _normal_known(update: VectorUpdate) -> Steps:
    if found := list(_normal_kernel(update)):
        whole = leading_form(update)
        yield from found
        yield update.stated(whole.name, _given_scale(update, whole), *update.unknowns.scales)


def _student_kernel(update: VectorUpdate) -> Steps:
    assert update.completed
    yield from _normal_known(update)
    yield from update.scale_known()
    if update.is_new("student"):
        completed = replace(update.completed, size=ONE, square=update.line.tilt) if update.line else update.completed
        yield from update.averaged(leading_form(update).name, completed)
        yield Note(f"This is the kernel of {_law(update, leading_form(update)).family.in_prose}:")


def _towards(update: VectorUpdate, form: LinearForm) -> Steps:
    """Up to the sentence before its law."""
    if not form.why:
        found = list(_student_kernel(update) if _is_averaged(update) else _normal_kernel(update))
        yield from found or [Note("This was found above:")]
        return
    if not _is_averaged(update):
        yield from _normal_known(update)
        yield from list(_why_normal(update, form)) or [Note("As found above,")]
        return
    assert update.scale
    whole, symbol = leading_form(update), update.scale.symbol
    if found := list(_student_kernel(update)):
        yield from found
        yield update.stated(whole.name, _law(update, whole))
    yield from _normal_too(update, form)
    yield Note("Integrate ", symbol, " out, as for ", whole.name, ":")


def _why_normal(update: VectorUpdate, form: LinearForm) -> Steps:
    """Up to the line before its law given the scale. Nothing, if that has been shown."""
    scales = update.unknowns.scales
    if update.is_new(f"law of {form.name}"):
        given: list[Word] = [" given ", *scales] if scales else [" too"]
        yield Note("Since ", *form.why, ", it is normal", *given, ", with" if form.moments else ":")
        yield from form.moments
        if form.moments:
            yield Note("So")


def _normal_too(update: VectorUpdate, form: LinearForm) -> Steps:
    if found := list(_why_normal(update, form)):
        yield from found
        yield update.stated(form.name, _given_scale(update, form), *update.unknowns.scales)


def _law_found(update: VectorUpdate, subject: sp.Expr, law: Named, answer: Answer) -> Steps:
    """The answer in letters; or, if they stand for numbers, those and then the engine's own answer."""
    if not isinstance(answer, Distribution):
        raise NotRecorded
    found = answer.law
    if found and found.family.name == "ScaledInvChiSquared":
        df, square = found.arguments
        found = Named(FAMILIES["InverseGamma"], (df / 2, df * square / 2))
    if found is None or found.family is not law.family:
        raise NotRecorded
    for place, (mine, own) in enumerate(zip(law.arguments, found.arguments, strict=True)):
        is_root = law.family.name == "StudentT" and place == 2
        update.letters.require(*((mine.args[0], own**2) if is_root else (mine, own)), answer.facts)
    asked = update.asked(Ask.DISTRIBUTION, subject, given=_held(update))
    numbers, was_stated = list(update.letters.worked(*law.arguments)), update.has_stated(subject, law)
    update.stated(subject, law)
    is_numeric = not sp.Tuple(*found.arguments).free_symbols - set(update.unknowns.scales)
    if not (numbers or is_numeric) and found is answer.law:
        provisos = tuple(_on_remainder(update, proviso, answer) for proviso in answer.provisos)
        yield Conclusion(asked, replace(answer, law=law, provisos=provisos), final=True)
        return
    rounded = Named(found.family, tuple(map(_in_decimals, found.arguments)))
    is_rounded = sp.Tuple(*rounded.arguments).has(Near) and found is answer.law
    if not was_stated or numbers or is_rounded:
        yield update.stated(subject, law, *_held(update))
        yield from (Note("With the numbers of the problem,"), *numbers) if numbers else ()
        yield Note("So" if numbers else "That is", ", in rounded decimals," if is_rounded else "" if numbers else ",")
    yield Conclusion(asked, replace(answer, law=rounded) if is_rounded else answer, final=True)


def _on_remainder(update: VectorUpdate, proviso: Boolean, answer: Answer) -> Boolean:
    """As R > 0, if that is what it says."""
    remainder = update.squares.remainder
    if isinstance(proviso, sp.Gt) and remainder.is_Symbol and update.model:
        with suppress(NotRecorded):
            update.letters.require(remainder, proviso.lhs - proviso.rhs, answer.facts)
            return sp.Gt(remainder, 0)
    return proviso


def _in_decimals(value: sp.Basic) -> sp.Basic:
    """The argument of a law, if its fractions are long."""
    if value.is_Pow or value.is_Mul:  # the scale of a t is a root
        shown = _root(value**2) if (value**2).is_Rational else value
    else:
        shown = readable(sp.ImmutableMatrix(rows_of(value)) if isinstance(value, sp.Tuple) else value)
        shown = as_entries(shown) if isinstance(value, sp.Tuple) else shown
    return shown if shown.has(Near) else value


def _value_found(update: VectorUpdate, asked: Query, lines: list[Line], answer: Answer) -> Steps:
    """The chain, whose last line must be the answer."""
    letters, value = update.letters, lines[-1].value
    if not isinstance(answer, Value | Values):
        raise NotRecorded
    exact = answer.exact if isinstance(answer, Value) else sp.Tuple(*answer.exact)
    exact = exact[0] if isinstance(answer, Values) and len(exact) == 1 else exact
    letters.require(value, exact, answer.facts)
    if numbers := list(letters.worked(value)):
        yield from (Note("With the numbers of the problem,"), *numbers, Note("So"))
    if letters.is_number(value) or numbers:
        if letters.is_number(value) and not isinstance(value, MatrixElement):
            lines += [Line(line.value, "substitute") for line in letters.lines(value)[:-1][:1]]
        if isinstance(exact, sp.Tuple) and _in_decimals(exact) != exact:
            yield from (Calculation(asked, lines), Conclusion(asked, answer, final=True))
            return
        lines.append(Line(as_expression(exact) if isinstance(exact, sp.Tuple) else exact))
    yield Calculation(asked, lines, final=answer)


def _moment(update: VectorUpdate, ask: Ask, form: LinearForm, answer: Answer) -> Steps:
    asked, scale = update.asked(ask, form.name, given=_held(update)), update.scale
    yield from _normal_known(update)
    is_centre = ask not in (Ask.VARIANCE, Ask.SD)
    if _is_averaged(update) and not is_centre:
        yield from update.scale_known()
    if form.why and not isinstance(form.mean, MatrixElement):
        yield from _normal_too(update, form)
    if not (scale and _is_averaged(update)):
        value = form.mean if is_centre else _given_scale(update, form).arguments[1]
        lines = [Line(value, "the centre of the normal law" if is_centre else "read from the normal law")]
    elif is_centre:
        lines = [Line(form.mean, "the centre is the same for every ", scale.symbol)]
    else:
        inner = update.asked(Ask.VARIANCE, form.name, given=(scale.symbol,))
        lines = [
            Line(update.asked(Ask.MEAN, inner), "total variance; the mean is free of ", scale.symbol),
            Line(form.cov(scale.mean_variance), "the mean of ", scale.variance),
        ]
    if ask is Ask.SD:
        lines = [Line(sp.Pow(line.value, sp.S.Half, evaluate=False), *line.reason) for line in lines]
    yield from _value_found(update, asked, lines, answer)


def _of_scale(update: VectorUpdate, ask: Ask, subject: sp.Expr, answer: Answer) -> Steps:
    scale = update.scale
    assert scale
    law, is_entry = scale.law, isinstance(subject, MatrixElement) and subject.parent == scale.symbol
    if ask is Ask.DISTRIBUTION and subject == scale.symbol:
        yield from list(update.of_scale()) or [Note("This was found above:")]
        yield from _law_found(update, subject, law, answer)
        return
    yield from update.scale_known()
    if isinstance(scale, Covariance) and ask is Ask.DISTRIBUTION and is_entry and subject.i == subject.j:
        own, two = entry(law.arguments[1], subject.i, subject.j), sp.Integer(2)
        law = Named(FAMILIES["InverseGamma"], (Over(scale.df, two), own / 2))
        law = Named(FAMILIES["Gamma"], (scale.count / 2, 1 / (2 * own))) if scale.way == 1 else law
        yield Note(f"A diagonal entry of such a matrix has {law.family.in_prose}:")
        yield from _law_found(update, subject, law, answer)
    elif ask in (Ask.MEAN, Ask.VARIANCE, Ask.MODE) and (is_entry or subject == scale.symbol):
        value = _summary(update, ask)
        reason = f"the {law.family.book.noun} { {Ask.MEAN: 'mean', Ask.MODE: 'mode'}.get(ask, 'variance') }"
        if is_entry and ask is not Ask.MEAN:
            raise NotRecorded
        lines = [Line(entry(value, subject.i, subject.j) if is_entry else value, reason)]
        yield from _value_found(update, update.asked(ask, subject), lines, answer)
    else:
        raise NotRecorded


def _summary(update: VectorUpdate, ask: Ask) -> sp.Expr:
    scale = update.scale
    assert scale
    if not isinstance(scale, Covariance):
        count, rate, way = carried_out(scale.count), carried_out(scale.sum), scale.way
        formula = {Ask.MEAN: scale.law.family.mean, Ask.VARIANCE: scale.law.family.variance}.get(ask)
        if ask is Ask.MEAN and way == -1:
            return scale.mean_variance
        return formula(count, rate) if formula else ((count - way) / rate) ** way
    if ask is Ask.VARIANCE:
        raise NotRecorded
    if scale.way == 1:
        return mul(scale.count if ask is Ask.MEAN else Plus(scale.count, Minus(scale.size), -ONE), inverted(scale.sum))
    return scale.mean_variance if ask is Ask.MEAN else mul(1 / Plus(scale.count, scale.size, ONE), scale.sum)


def _evidence(update: VectorUpdate, answer: Answer) -> Steps:
    *before, last = update.evidence()
    assert isinstance(last, Calculation)
    if not isinstance(answer, Value):
        raise NotRecorded
    update.letters.require(last.value, answer.exact, answer.facts)
    completed, value, letters = update.completed, last.value, update.letters
    assert completed
    numbers = list(letters.worked(value))
    for part in filter(letters.is_number, sorted(value.atoms(sp.Determinant), key=sp.default_sort_key)):
        numbers.append(Calculation(part, [Line(readable(computed(letters.plain(part))))]))
    yield from before
    if numbers or letters.is_number(value):
        yield from (last, Note("With the numbers of the problem,"), *numbers, Note("So")) if numbers else (last,)
        yield Conclusion(last.left, answer, final=True)
    elif completed.afterwards:
        value, constants = carried_out(value), split(letters.simplified(completed.cov))[0].free_symbols
        parts = (x for x in sp.Mul.make_args(value) if x.has(sp.Determinant) or x.as_base_exp()[0] in constants)
        volumes = sp.Mul(*parts)
        short = letters.simplified(volumes)
        yield from (last, Note("The determinants cancel, since ", sp.Eq(volumes, short, evaluate=False), ". So"))
        yield Conclusion(last.left, replace(answer, exact=value / volumes * short), final=True)
    else:
        yield replace(last, final=answer)


def _standardized(update: VectorUpdate, form: LinearForm) -> Steps:
    """Its law, with the numbers of its centre and its scale."""
    if form.mean.is_Matrix:
        raise NotRecorded
    law = _law(update, form)
    if not update.has_stated(form.name, law):
        yield from _towards(update, form)
        yield update.stated(form.name, law, *_held(update))
    if numbers := list(update.letters.worked(*law.arguments)):
        yield from (Note("With the numbers of the problem,"), *numbers)


def _centre_and_spread(update: VectorUpdate, form: LinearForm) -> tuple[sp.Expr, sp.Expr, sp.Expr | None]:
    """And the degrees of freedom, if it is Student's."""

    def shown(value: sp.Expr) -> sp.Expr:
        return computed(update.letters.plain(value)) if update.letters.is_number(value) else value

    if update.scale and _is_averaged(update):
        return shown(form.mean), shown(form.cov(update.scale.typical)), shown(update.scale.df)
    return shown(form.mean), shown(_given_scale(update, form).arguments[1]), None


def _root(square: sp.Expr) -> sp.Expr:
    return sp.Pow(readable(square), sp.S.Half, evaluate=False)


def _probability(update: VectorUpdate, event: sp.Basic, answer: Answer) -> Steps:
    if not isinstance(event, sp.Gt | sp.Ge | sp.Lt | sp.Le) or not isinstance(answer, Value):
        raise NotRecorded
    is_bound = event.rhs.free_symbols.isdisjoint(update.unknowns.model.owners)
    subject, bound = event.args if is_bound else (event.lhs - event.rhs, sp.S.Zero)
    form = linear_form(update, subject)
    yield from _standardized(update, form)
    centre, square, df = _centre_and_spread(update, form)
    quotient = Over(Plus(bound, Minus(readable(centre))), _root(square))
    exact = (bound - centre) / sp.sqrt(square)
    score = update.letters.new("z" if df is None else "t", exact)
    yield Note("The standard score of the bound is")
    yield Calculation(score, [Line(quotient), *([Line(Near(exact))] if exact.is_number else [])])
    if df is None:
        value = Plus(ONE, Minus(Standard(score))) if isinstance(event, sp.Gt | sp.Ge) else Standard(score)
    else:
        name = update.unknowns.stage.unused("TZ")
        value = Query(Ask.PROBABILITY, [event.func(name, score, evaluate=False)])
        yield Note("Let ", name, " have the standard t distribution with ", df, " degrees of freedom. Then")
    asked = update.asked(Ask.PROBABILITY, event, given=_held(update))
    yield Calculation(asked, [Line(value), Line(answer.exact)], final=answer)


def _quantiles(update: VectorUpdate, query: Query, form: LinearForm, answer: Answer) -> Steps:
    yield from _standardized(update, form)
    centre, square, df = _centre_and_spread(update, form)
    level = query.subjects[1] if query.ask is Ask.QUANTILE else (1 + query.subjects[1]) / 2
    ends = answer.exact if isinstance(answer, Values) else (answer.exact,) if isinstance(answer, Value) else ()
    name = update.unknowns.stage.unused("qk")
    if not ends or not level.is_Rational:
        raise NotRecorded
    score = Score(level) if df is None else (ends[-1] - centre) / sp.sqrt(square)
    if score.free_symbols:
        raise NotRecorded
    law: list[Word] = ["normal distribution"] if df is None else ["t distribution with ", df, " degrees of freedom"]
    yield Note("Let ", name, " be the quantile at ", Near(level), " of the standard ", *law, ":")
    yield Calculation(name, [Line(Near(score))])
    step = Times(name, _root(square))
    if len(ends) == 1:
        yield Note("The quantile is ", Plus(readable(centre), step), ":")
    else:
        yield Note("The ends are ", Plus(readable(centre), Minus(step)), " and ", Plus(readable(centre), step), ":")
    yield Conclusion(update.asked(query.ask, form.name, *query.subjects[1:], given=_held(update)), answer, final=True)
