"""Evaluates both sides of every step of a derivation.

Arithmetic, sums and integrals are done here with mpmath. A question such as P(D | theta) is put to the engine afresh,
as a problem of its own, so nothing that the derivation computed is reused.

`check_problem` works at the points that it is given. `check_symbolic` chooses its own, and so takes matrices and any
symbolic data; it also checks a method's own lines, each definition of a letter, and each answer as it is printed.
"""

from contextlib import suppress
from functools import cache
from itertools import pairwise

import mpmath
import numpy as np
import sympy as sp
from any_point import AnyPoint, Unknowable
from region_checker import check_regions, is_region_table
from table_checker import TableChecker

from exactbayes.calculus.algebra.nodes import Implicit, Label
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.simplify.plain import plain
from exactbayes.checking.run import results
from exactbayes.derivation import written as w
from exactbayes.derivation.explainer import Explainer
from exactbayes.derivation.work import Calculation, Conclusion, Definitions, Note, ProbabilityTree, Tabulation
from exactbayes.errors import ExactBayesError, ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.bayes.likelihoods import likelihood
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.answering import answer
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.inference.trace import Reasoned
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.free_names import own_names
from exactbayes.model.laws import expressions
from exactbayes.model.model import Likelihood, ObservedSample, Seen
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import Aggregate, Element, Statistic, element_symbol


class Checker:
    """`point` gives a value to each symbol and variable, and `data` to each draw that is left symbolic."""

    def __init__(self, model, point, data=(), factors=None):
        self.tables = TableChecker(model, {} if factors is None else factors)
        self.model, self.point, self.data = model, point, list(map(sp.S, data))

    def asked(self, query):
        """The formula for a question whose conditions are all among its `held`."""
        observations, held = [], []
        for part in query.held:
            if isinstance(part, w.DataLetter):
                observations += part.observations
            elif isinstance(part, sp.logic.boolalg.Boolean) and not part.is_Symbol:
                observations.append(Seen(part))
            else:
                held.append(part)
        is_data = query.ask in (Ask.PROBABILITY, Ask.DENSITY_AT) and not all(map(self.is_variable, query.subjects))
        if is_data:
            news = [x for s in query.subjects for x in (s.observations if isinstance(s, w.DataLetter) else [Seen(s)])]
            if held and not any(isinstance(x, w.DataLetter) for x in query.subjects) and query.ask is Ask.PROBABILITY:
                event = sp.And(*query.subjects)
                if not event.has(*held):
                    return self.value(Query(Ask.PROBABILITY, [event], held=held), tuple(observations))
            if query.ask is Ask.PROBABILITY and not held and self.is_density(tuple(observations), tuple(news)):
                return sp.S.Zero
            return self.of_data(tuple(observations), tuple(news), tuple(held))
        ask = Ask.DENSITY if query.ask is Ask.PROBABILITY else query.ask
        return self.value(Query(ask, query.subjects, held=held), tuple(observations))

    @staticmethod
    def is_variable(subject):
        return subject.is_Symbol or isinstance(subject, Element)

    def is_density(self, earlier, news):
        if self.model.events:
            return False
        before, after = Posterior(self.model, earlier), Posterior(self.model, (*earlier, *news))
        return after.is_possible and not after.is_improper and after.order > (before.order if earlier else 0)

    def of_data(self, earlier, news, held):
        """By the multiplication rule, from the evidence or the likelihood function before and after."""
        if self.model.events and not held:
            event = sp.And(*(seen.event for seen in news))
            return self.value(Query(Ask.PROBABILITY, [event]), earlier)
        return self.weight((*earlier, *news), held) / self.weight(earlier, held)

    def weight(self, observations, held):
        posterior = Posterior(self.model, observations)
        if not observations or not posterior.is_possible:
            return sp.Integer(not observations)
        if not held:
            return self.value(Query(Ask.EVIDENCE), observations)
        curve = likelihood(posterior, held).value
        cases = [(mass, sp.And(*map(sp.Eq, held, key))) for key, mass in curve.atoms.items()]
        for piece in curve.pieces:
            bounds = (c for x, span in zip(held, piece.spans, strict=False) for c in span.conditions(x))
            cases.append((piece.formula, sp.And(*(bound for bound in bounds if bound.is_Relational))))
        return sp.Piecewise(*cases, (0, True))

    def value(self, query, observations):
        try:
            found = answer(Find(query, self.model, observations))
        except (ImproperPosterior, Undefined, Unsupported):
            raise Unknowable from None
        if not isinstance(found, Value):
            raise Unknowable
        return found.exact

    def resolved(self, value):
        """With questions answered and dressing taken off; integrals and sums stay."""
        if isinstance(value, w.Elided | w.Message):
            raise Unknowable
        if isinstance(value, w.Called | w.Near):
            return self.resolved(value.args[0])
        if isinstance(value, Query):
            return self.resolved(self.asked(value))
        if isinstance(value, w.Slot | Shorthand | Statistic):
            return self.resolved(value.definition if isinstance(value, Statistic) else value.value)
        if value.is_Symbol and (owner := self.model.owners.get(value)) and is_statistic(owner):
            return self.resolved(owner.cases[0].law.value)
        if isinstance(value, Implicit):
            return sp.Rational(balls.decimal(value, 18))
        if isinstance(value, Aggregate | w.Repeated):
            return self.spread(value)
        if isinstance(value, Element):
            index = value.index.xreplace(self.point)
            return self.draws.get((value.sequence, index), element_symbol(value.sequence, value.index))
        if not value.args:
            return value
        parts = [self.resolved(part) for part in value.args]
        if isinstance(value, w.Running):
            return type(value)(*parts)
        return (value.of if isinstance(value, w.Written) else value.func)(*parts)

    def spread(self, value):
        if isinstance(value, Aggregate):
            low, high, term, kind = value.low, value.high, value.at, value.summary
        else:
            body, index, low, high = value.args
            term, kind = (lambda n: body.xreplace({index: n})), "product"
        terms = [self.resolved(term(sp.S(n))) for n in range(low.xreplace(self.point), high.xreplace(self.point) + 1)]
        total = {"product": sp.Mul, "max": sp.Max, "min": sp.Min}.get(kind, sp.Add)(*terms)
        return total / len(terms) if kind == "mean" else total

    def function(self, value):
        """From a point to the number there."""
        running = {part: sp.Dummy() for part in outermost(value)}
        inner = {dummy: self.running(part) for part, dummy in running.items()}
        formula = plain(value.xreplace(running))
        symbols = sorted(formula.free_symbols, key=str)
        compiled = sp.lambdify(symbols, formula, "mpmath", dummify=True)
        by_name = {dummy.name: function for dummy, function in inner.items()}
        return lambda at: compiled(*(by_name[x.name](at) if x.name in by_name else at[x.name] for x in symbols))

    def running(self, part):
        if isinstance(part, sp.Integral | sp.Sum):
            *inner, outer = part.limits
            body, x, low, high = part.func(part.function, *inner) if inner else part.function, *outer
        else:
            body, x, low, high = part.args
        body, low, high = map(self.function, (body, low, high))

        def total(at):
            ends = [low(at), high(at)]
            if isinstance(part, w.Area | sp.Integral):
                middle = [mpmath.mpf(n) for n in (-3, 0, 0.25, 0.5, 1, 2, 4, 7, 20) if ends[0] < n < ends[1]]
                return mpmath.quad(lambda t: body({**at, x.name: t}), [ends[0], *middle, ends[1]], maxdegree=5)
            if ends[1] - ends[0] < 500:
                return mpmath.fsum(body({**at, x.name: mpmath.mpf(n)}) for n in range(int(ends[0]), int(ends[1]) + 1))
            return mpmath.nsum(lambda n: body({**at, x.name: n}), ends)

        return total

    def values(self, value, points):
        if (formula := self.resolved(value)).has(Label):
            raise Unknowable
        function = self.function(formula)
        try:
            return [function({x.name: mpmath.mpf(n.p) / n.q for x, n in point.items()}) for point in points]
        except KeyError:  # it holds a symbol that the points give no value
            raise Unknowable from None

    def check(self, steps, observations, points):
        """The number of signs that were checked."""
        count = 0
        self.draws = {}
        for seen in observations:
            if not isinstance(seen, Seen | Likelihood):
                values = seen.columns[0] if isinstance(seen, ObservedSample) else self.data
                self.draws |= {(seen.symbols[0], seen.first + place): x for place, x in enumerate(values)}
        for step in steps:
            count += self.tables.check(step, observations)
            for left, right, is_proportional in claims(step):
                # A constant of proportionality may hold the variables that are given.
                given = [x for query in step.left.atoms(Query) for x in query.held] if is_proportional else []
                is_posterior = is_proportional and getattr(step.left, "role", None) is w.Role.POSTERIOR
                at = [point | {x: points[0][x] for x in given if is_posterior and x in point} for point in points]
                try:
                    with mpmath.workdps(11):
                        sides = [self.values(side, at) for side in (left, right)]
                except Unknowable:
                    continue
                scale = sides[0][0] / sides[1][0] if is_proportional else 1
                for one, other in zip(*sides, strict=True):
                    assert one == other or mpmath.almosteq(one, scale * other, 1e-6, 1e-200), (left, right, sides)
                count += 1
        return count


def is_statistic(variable):
    """Whether it is the problem's own name for a summary of symbolic data."""
    runs = variable.cases[0].law.value.atoms(Aggregate) if variable.defined and len(variable.cases) == 1 else ()
    return variable.index is None and any(run.high.free_symbols for run in runs)


def outermost(value):
    if isinstance(value, w.Running | sp.Integral | sp.Sum):
        return [value]
    return [found for part in value.args for found in outermost(part)]


def claims(step):
    """Each (left, right, whether they are only proportional) that a step asserts."""
    if isinstance(step, Calculation):
        sides = [step.left, *(line.value for line in step.lines)]
        yield from ((*pair, line.proportional) for pair, line in zip(pairwise(sides), step.lines, strict=True))
    elif isinstance(step, Note):
        for word in step.words:  # a sum with letters in it is an equation to be solved
            if isinstance(word, sp.Eq) and isinstance(word.lhs, w.Rate if word.free_symbols else w.Plus):
                yield *word.args, False
    elif isinstance(step, ProbabilityTree):
        for branch in step.branches:
            yield Query(Ask.PROBABILITY, step.outcomes[:1], held=[branch.event]), branch.likelihood, False
    elif isinstance(step, Tabulation) and step.columns[-1][0] == "Posterior":
        heads = [head for _, head in step.columns[:-4]]
        for row in filter(None, step.rows):
            names = row[:-4]
            event = names[0] if not isinstance(names[0], w.Typed) else sp.And(*map(sp.Eq, heads, map(w.meaning, names)))
            yield w.Times(row[-4], row[-3]), row[-2], False
            yield w.Over(row[-2], step.totals[-2]), row[-1], False
            for (_, formula), cell in zip(step.columns[-4:], row[-4:], strict=True):
                if formula:
                    query = formula.args[0]
                    sides = (query.subjects, query.held)
                    subjects, held = ([event] * (heads[0] in xs) + [x for x in xs if x not in heads] for xs in sides)
                    yield Query(query.ask, subjects, held=held), cell, False


def check_problem(text, points=({},), data=(), folder=None):
    """Checks every step to every answer, at `points` given by name. Returns how many signs were checked."""
    points = [{sp.Symbol(name, real=True): sp.Rational(x) for name, x in point.items()} for point in points]
    explainer, count, factors = Explainer(), 0, {}
    for found in results(read(text, folder=folder)):
        if isinstance(found, Answer) and isinstance(found, Value | Values | Range | Distribution):
            checker = Checker(found.find.model, points[0], data, factors)
            steps = explainer.work(found)
            count += checker.check(steps, found.find.observations, points)
            for table in filter(is_region_table, steps):
                count += check_regions(table, steps, found, {x: points[0][x] for x in found.find.model.symbols})
    return count


def chains(step, found):
    """Each run of sides that a step joins, with the sign before each: `=`, `∝`, or another that claims no value."""
    if isinstance(step, Calculation):
        yield [("", step.left), *(("∝" if line.proportional else "=", line.value) for line in step.lines)]
        if isinstance(step.final, Value):
            yield [("", step.value), ("=", found.exact)]
    elif isinstance(step, Reasoned):
        runs = []
        for line in step.lines:
            runs += [] if line.left is None else [[("", line.left)]]
            runs[-1].append((line.relation, line.right))
        yield from runs
    elif isinstance(step, Definitions):
        yield from ([("", letter), ("=", value)] for letter, value in zip(step.letters, step.values, strict=True))
    elif isinstance(step, Note):
        equations = (word for word in step.words if isinstance(word, sp.Eq))
        yield from (
            [("", x.lhs), ("=", x.rhs)] for x in equations if isinstance(x.lhs, Aggregate | Shorthand | w.Series)
        )
    elif isinstance(step, Conclusion) and step.final:
        if isinstance(found, Value | Values) and type(step.answer) is type(found):
            yield [("", sp.Tuple(step.answer.exact)), ("=", sp.Tuple(found.exact))]
        elif isinstance(found, Distribution) and found.law:
            assert step.answer.law.family is found.law.family
            pairs = zip(step.answer.law.arguments, found.law.arguments, strict=True)
            yield from ([("", shown), ("=", own)] for shown, own in pairs)
            if step.answer.law.written:
                pairs = zip(expressions(step.answer.law), expressions(found.law), strict=False)
                yield from ([("", shown), ("=", own)] for shown, own in pairs)


def strangers(value, find, given):
    """The names in it that only a sentence or a table has explained."""
    names = {
        x.name.partition("[")[0] for x in w.meaning(value).free_symbols if not (x.is_Dummy or isinstance(x, Statistic))
    }
    return names - own_names(find.model) - set(given) - set("ijk")


def false_links(chain, find, asked, given):
    """For each sign that can be evaluated: None if it holds, and otherwise its two sides and their values."""
    left = chain[0][1]
    if type(left) in (sp.Symbol, sp.MatrixSymbol) and left.name not in own_names(find.model):  # the line defines it
        given[left.name] = chain[-1][1]
    queries = sorted(left.atoms(Query), key=str)[:1] or [x for x in [find.question] if isinstance(x, Query)]
    subjects = [x for query in queries for x in query.subjects]
    if any(isinstance(x, w.DataLetter) or (not Checker.is_variable(x) and not x.is_Matrix) for x in subjects):
        subjects = [x for query in queries for x in query.held]  # a likelihood is a function of what it is given
    elif not queries:
        subjects = []
    here = AnyPoint(find, asked, given)
    moved = [here.name(x, {}) for x in subjects if isinstance(x, sp.Symbol | sp.MatrixSymbol | Element)]
    points, last, is_proportional = [here, AnyPoint(find, asked, given, moved)], None, False
    for sign, side in chain:
        last = last if sign in ("=", "∝") else None
        is_proportional |= sign == "∝"
        with suppress(Unknowable):
            if not isinstance(side, sp.Basic):
                raise Unknowable
            values = np.array([np.ravel(point(side)) for point in points])
            if is_proportional and not values.any(axis=1).all():
                raise Unknowable  # it is too small for floating point
            if last and strangers(last[0], find, given) != strangers(side, find, given):
                last = None
            if last and np.isfinite(values).all() and np.isfinite(last[1]).all():
                scale = last[1].flat[0] / values.flat[0] if is_proportional and values.flat[0] else 1
                holds = values.shape == last[1].shape and np.allclose(
                    last[1], scale * values, 1e-5, 1e-12 * abs(last[1]).max() or 1e-9
                )
                yield None if holds else (last[0], "∝" if is_proportional else "=", side, last[1], values)
            last, is_proportional = (side, values), False


def check_symbolic(text, folder=None, questions=True, **given):
    """Checks every step at arbitrary values of all but the symbols `given`. Returns how many signs were checked.

    Without `questions`, which is quicker, a side such as p(theta | y) is passed over.
    """
    explainer, count = Explainer(), 0
    for found in results(read(text, folder=folder)):
        if not isinstance(found, Value | Values | Range | Distribution):
            continue

        @cache
        def asked(query, model=found.find.model):
            with suppress(ExactBayesError, AttributeError, KeyError):  # a step may ask what the language cannot
                if questions:
                    return Checker(model, {}).asked(query)
            raise Unknowable

        for step in explainer.work(found):
            for chain in chains(step, found):
                for false in false_links(chain, found.find, asked, given):
                    assert false is None, (found.find.text, *false)
                    count += 1
    return count
