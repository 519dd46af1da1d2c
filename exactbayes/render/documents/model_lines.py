"""The lines of a model as a book states them, each with what it is conditioned on.

`y[i] ~ Normal(mu, sd=sigma)` is yᵢ | μ, σ ∼ iid N(μ, σ²), a formula is p(θ) ∝ 1/θ for θ > 0, and tables are tables.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Data, Label, Lookup
from exactbayes.calculus.algebra.spans import Span
from exactbayes.derivation.work import listed
from exactbayes.model.laws import (
    Formula,
    Jeffreys,
    Law,
    Named,
    Point,
    Table,
    UniformGrid,
    Urn,
    expressions,
    transformed,
)
from exactbayes.model.matrices import DEFINITE
from exactbayes.model.model import Case, Model, Variable
from exactbayes.model.sequences import Aggregate, Element, GroupElement, OrderStatistic, Run, Summary, declared_symbol
from exactbayes.render.documents.blocks import Block, Part, Sentence, Tabular
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.notation import names_event
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import (
    DOTS,
    REALS,
    grid_form,
    key_form,
    law_form,
    phrase,
    within_form,
    words,
)
from exactbayes.render.formulas.symbol_names import name_form

_MOST_COLUMNS = 10
Row = tuple[int | None, Case]
"""A case, after the index of the one draw that it is for, if it has one."""


def own_values(variable: Variable, index: sp.Expr | None) -> tuple[sp.Expr, ...]:
    """Its symbols, or their draws at this index."""
    if index is None:
        return variable.symbols
    if variable.group is None:
        return tuple(Element(x, index) for x in variable.symbols)
    return tuple(GroupElement(x, variable.group, index) for x in variable.symbols)


def shape_form(matrix: sp.MatrixSymbol, is_definite: bool, layout: Layout) -> Form:
    """That it lies among the vectors or the matrices of its shape."""
    name, rows, columns = layout.forms((matrix, *matrix.shape))
    size = rows if matrix.cols == 1 and not is_definite else f.joined("", rows, f.Spelt(" x ", r" \times "), columns)
    member = f.joined("in", name, f.Power(REALS, size))
    return phrase(member, "positive definite") if is_definite else member


def is_marked_independent(variable: Variable) -> bool:
    """Whether its lines say by "iid" or "ind" that its draws are independent."""
    is_plain = variable.index is not None and not (variable.starts or variable.defined)
    return is_plain and not any(isinstance(case.law, Formula | Urn | Point | Table) for case in variable.cases)


class ModelLines:
    def __init__(self, model: Model, layout: Layout) -> None:
        self.model, self.layout = model, layout

    def stated(self, variable: Variable, rows: Sequence[Row]) -> Iterator[Form | list[Block]]:
        """Each row as a formula to display, or as a clause that follows "Suppose that", with any table."""
        draws = [row for row in rows if row[0] is None]
        for some in filter(None, (*([row] for row in rows if row[0] is not None), draws)):
            if blocks := self._in_words(variable, some):
                yield blocks
            else:
                yield from (self._line(variable, start, part) for start, case in some for part in _by_choice(case))

    def _subject(self, variable: Variable, start: int | None) -> tuple[tuple[sp.Expr, ...], list[Form]]:
        own = own_values(variable, variable.index if start is None else sp.Integer(start))
        return own, [self._whole_vector(own[0])] if "[" in variable.symbols[0].name else [*map(self.layout.whole, own)]

    def _whole_vector(self, part: sp.Expr) -> Form:
        """A variable or a draw; for a component, its vector."""
        symbol = declared_symbol(part)
        if "[" not in symbol.name:
            return self.layout.whole(part)
        indices = part.args[1:] if symbol is not part else ()
        return name_form(self.model.owners[symbol].name, self.layout.forms(indices))

    def _givens(self, variable: Variable, case: Case) -> list[Form]:
        """Its condition, and then the other unknowns of its law, in the order in which they stand."""
        law, condition = case.law, case.condition
        values = [value for _, value in law.written] if isinstance(law, Named) and law.written else expressions(law)
        equations = () if condition is None else sp.And.make_args(condition)
        pinned = {x.lhs for x in equations if isinstance(x, sp.Eq)}
        parts = [x for value in values for x in self._unknowns(value) if x not in variable.symbols and x not in pinned]
        forms = [self.layout.whole(x) if isinstance(x, Run) else self._whole_vector(x) for x in parts]
        first = (
            [words("otherwise")]
            if condition is None
            else []
            if condition is sp.true
            else conjuncts(self.layout.whole(condition))
        )
        return first + list({text(form): form for form in forms}.values())

    def _unknowns(self, value: sp.Basic) -> Iterator[sp.Expr]:
        owner = self.model.owners.get(declared_symbol(value))
        if isinstance(value, Run):
            if any(x in self.model.owners and not self.model.owners[x].is_fixed for x in value.free_symbols):
                yield value
            return
        if owner and not owner.is_fixed:
            yield value
        for part in value.args[1:] if owner else value.args:
            yield from self._unknowns(part)

    def _line(self, variable: Variable, start: int | None, case: Case) -> Form:
        law, layout = case.law, self.layout
        own, subjects = self._subject(variable, start)
        subject = f.Group("(", tuple(subjects), ")") if subjects[1:] else subjects[0]
        if isinstance(law, Point) and names_event(variable):
            return f.joined("=", subject, f.Group("{", (layout.whole(law.value.args[0]),), "}"))
        if isinstance(law, Point):
            equation = f.joined("=", subject, self._defined(variable, law.value))
            if variable.defined and isinstance(law.value, OrderStatistic):
                return phrase(equation, "for the order statistic of rank", layout.whole(law.value.rank))
            if case.condition is None:
                return phrase(equation, "otherwise")
            return equation if case.condition is sp.true else phrase(equation, "if", layout.whole(case.condition))
        givens = self._givens(variable, case)
        if isinstance(law, Formula):
            formula = law.density.xreplace(dict(zip(variable.symbols, own, strict=True)))
            density = f.Call(layout.notation.density, (f.conditioned(subjects, givens),))
            if case.place and case.place.source and not re.search(r"\d\.\d|%", case.place.source):
                layout = Layout(replace(layout.notation, numerals={}))  # the data's 0.5 is not its 1/2
            statement = f.joined("propto" if law.proportional else "=", density, layout.whole(formula))
            ranges = self._ranges(own, law.spans)
            return phrase(statement, "for", f.joined(",", *ranges)) if ranges else statement
        sign = "~"
        if is_marked_independent(variable):
            values = sp.Tuple(
                *expressions(law), *(x.condition for x in (case, *variable.cases) if x.condition is not None)
            )
            sign = "iid" if values.free_symbols.isdisjoint({variable.index, variable.group}) else "ind"
        if isinstance(law, Named) and law.family.shape:
            law = replace(law, written=tuple((key, self._by_name(value)) for key, value in law.written))
        form = law_form(law, layout)
        if isinstance(law, Table) and _is_even(law):
            form = f.joined("", words("Uniform"), f.Group("{", tuple(key_form(x, layout) for x, _ in law.rows), "}"))
        if case.condition is None:
            return f.joined(sign, f.conditioned([subject], givens[1:]), phrase(form, "otherwise"))
        return f.joined(sign, f.conditioned([subject], givens), form)

    def _by_name(self, value: sp.Basic) -> sp.Basic:
        """A vector or a matrix that reading the problem wrote out, as 0, Xw, σ²V₀ or σ²I again."""
        if not isinstance(value, sp.Tuple) or len(value) < 2:
            return value
        matrix = sp.Matrix(value.args)
        named = {name: x.values if isinstance(x, Data) else x.args for name, x in self.model.lists}
        named |= {name: vector.args for vector, name in self.layout.notation.vectors.items()}
        known = {name: sp.Matrix(rows) for name, rows in named.items() if _is_array(rows)}
        options = [(sp.MatrixSymbol(name, *x.shape), x) for name, x in known.items()]
        options += [
            (a * b, x * y)
            for a, x in options
            for b, y in options
            if (x.rows, y.cols, x.cols) == (matrix.rows, 1, y.rows)
        ]
        options.append((sp.Identity(matrix.rows), sp.eye(matrix.rows)))
        if matrix.is_zero_matrix:
            return sp.ZeroMatrix(*matrix.shape)
        for symbol, x in (option for option in options if option[1].shape == matrix.shape):
            scale = next((mine / its for mine, its in zip(matrix, x, strict=True) if its != 0), sp.S.Zero)
            if matrix == scale * x and (scale == 1 or matrix.cols > 1):
                return scale * symbol
        return value

    def _ranges(self, own: Sequence[sp.Expr], spans: Sequence[Span]) -> list[Form]:
        """Those that are not the whole line."""
        if isinstance(own[0], sp.MatrixSymbol):
            return [shape_form(own[0], spans == (DEFINITE,), self.layout)]
        pairs = ((x, span) for x, span in zip(own, spans, strict=False) if not is_whole_line(span))
        return [within_form(self.layout.whole(x), span, self.layout) for x, span in pairs]

    def _defined(self, variable: Variable, value: sp.Expr) -> Form:
        """A statistic by its formula, in the names of those before it."""
        earlier = self.model.variables[: self.model.variables.index(variable)]
        names = {x for one in earlier for x in one.symbols}.union(self.model.symbols)
        notation = self.layout.notation
        known = {summary: name for summary, name in notation.statistics.items() if name.free_symbols <= names}
        if isinstance(value, Aggregate) and value.summary == Summary.MEAN and not value.high.is_Integer:
            total = Layout(replace(notation, statistics=known)).whole(Aggregate(Summary.SUM, *value.args[1:]))
            return f.Quotient(total, self.layout.whole(value.high - value.low + 1))
        if isinstance(value, Aggregate) and value.summary in (Summary.VAR, Summary.SD):
            deviation = value.body - Aggregate(Summary.MEAN, *value.args[1:])
            variance = Aggregate(Summary.SUM, deviation**2, *value.args[2:]) / (value.high - value.low)
            form = Layout(replace(notation, statistics=known)).whole(variance)
            return f.Call("sqrt", (form,)) if value.summary == Summary.SD else form
        return Layout(replace(notation, statistics=known)).whole(value)

    def jeffreys(self, variable: Variable) -> list[Part]:
        """The sentence that gives it the Jeffreys prior; none if it has another."""
        law = variable.cases[0].law
        if not isinstance(law, Jeffreys) or variable.cases[0].condition is not sp.true or variable.index is not None:
            return []
        own, subjects = self._subject(variable, None)
        ranges = self._ranges(own, law.spans)
        return [
            "Give ",
            *listed(subjects),
            " the Jeffreys prior",
            *([", for ", *listed(ranges)] if ranges else []),
            ".",
        ]

    def _in_words(self, variable: Variable, rows: Sequence[Row]) -> list[Block]:
        (start, case), layout = rows[0], self.layout
        own, subjects = self._subject(variable, start)
        law, is_alone = case.law, len(rows) == 1 and case.condition is sp.true
        if isinstance(law, Urn) and is_alone and variable.index is not None and variable.group is None:
            draws = f.joined(",", *(self._subject(variable, place)[1][0] for place in (1, 2)), DOTS)
            return self._urn(law, draws, " are drawn without replacement from ")
        tables = [table for _, case in rows if (table := _as_table(case.law))]
        is_listed = any(isinstance(case.law, Table) and (len(own) > 1 or not _is_even(case.law)) for _, case in rows)
        if not is_listed or len(tables) < len(rows) or any(len(dict(table.rows)) < len(table.rows) for table in tables):
            return []
        if len(own) == 2 and is_alone and variable.index is None:
            return self._two_way(variable, tables[0])
        keys = list(dict.fromkeys(key for table in tables for key, _ in table.rows))
        keys = sorted(keys) if all(x.is_Rational for key in keys for x in key) else keys
        if len(own) > 1 or len(keys) > _MOST_COLUMNS:
            return []
        body = []
        for (_, case), table in zip(rows, tables, strict=True):
            cells, total = dict(table.rows), sp.Add(*dict(table.rows).values()) if table.proportional else sp.S.One
            chance = f.Call("P", (f.conditioned(subjects, self._givens(variable, case)),))
            body.append([chance, *(layout.whole(cells.get(key, sp.S.Zero) / total) for key in keys)])
        header = [subjects[0], *(key_form(key, layout) for key in keys)]
        return [Sentence(subjects[0], " has these probabilities:"), Tabular(header, body)]

    def _urn(self, urn: Urn, *opening: Part) -> list[Block]:
        layout, contents = self.layout, urn.contents
        if not isinstance(contents, Table):
            return [Sentence(*opening, grid_form(contents.first, contents.last, contents.step, layout), ".")]
        rows: list[Sequence[Part]] = [("value", "how many")]
        rows += [(key_form(key, layout), layout.whole(count)) for key, count in contents.rows]
        header, *body = zip(*rows, strict=True) if len(contents.rows) <= _MOST_COLUMNS // 2 else rows
        return [Sentence(*opening, "these:"), Tabular(header, body)]

    def _two_way(self, variable: Variable, law: Table) -> list[Block]:
        """A joint table of two variables, with a row for each value of the first."""
        cells, layout = dict(law.rows), self.layout
        rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
        if len(columns) > _MOST_COLUMNS:
            return []
        first, second = layout.forms(variable.symbols)
        body = [[layout.whole(x) for x in (row, *(cells.get((row, x), sp.S.Zero) for x in columns))] for row in rows]
        what = "proportional to these numbers" if law.proportional else "as follows"
        return [
            Sentence("the joint distribution of ", first, " (rows) and ", second, f" (columns) is {what}."),
            Tabular(["", *layout.forms(columns)], body),
        ]


def conjuncts(condition: Form) -> list[Form]:
    """The parts of an `and`."""
    return [*condition.operands] if isinstance(condition, f.Infix) and condition.signs[0] == "and" else [condition]


def is_whole_line(span: Span) -> bool:
    return bool(span.low == -sp.oo and span.high == sp.oo and not span.integer)


def _is_array(rows: Sequence[sp.Basic]) -> bool:
    """Whether they are numbers, or rows of numbers of one length."""
    if all(isinstance(row, sp.Tuple) for row in rows):
        return len(set(map(len, rows))) == 1 and all(map(_is_number, chain(*rows)))
    return all(map(_is_number, rows))


def _is_number(value: sp.Basic) -> bool:
    return isinstance(value, sp.Expr) and not isinstance(value, Label | Data | sp.MatrixExpr)


def _is_even(law: Law) -> bool:
    """Whether it is a short table of equal chances."""
    return isinstance(law, Table) and 1 < len(law.rows) <= 12 and len({weight for _, weight in law.rows}) == 1


def _by_choice(case: Case) -> list[Case]:
    """A family whose arguments are chosen by one condition or one key, as a line for each way that it may fall."""
    choices = sp.Tuple(*expressions(case.law)).atoms(Choice, Lookup) if isinstance(case.law, Named) else set()
    ways = {choice: _ways(choice) for choice in choices}
    conditions = {tuple(way) for way in ways.values()}
    if len(conditions) != 1 or case.condition is not sp.true:
        return [case]

    def under(condition: sp.Basic) -> Case:
        chosen = {choice: way[condition] for choice, way in ways.items()}
        return Case(transformed(case.law, lambda value: value.xreplace(chosen)), condition)

    return list(map(under, conditions.pop())) or [case]


def _ways(choice: sp.Expr) -> dict[sp.Basic, sp.Expr]:
    """Its value under each condition."""
    deciding, first, second = choice.args
    if isinstance(choice, Lookup):
        return {sp.Eq(deciding, key, evaluate=False): value for key, value in zip(first, second, strict=True)}
    return {deciding: first, ~deciding: second} if deciding.is_Relational else {}


def _as_table(law: Law) -> Table | None:
    if (
        isinstance(law, UniformGrid)
        and (steps := (law.last - law.first) / law.step).is_Integer
        and steps < _MOST_COLUMNS
    ):
        return Table(tuple(((law.first + k * law.step,), 1 / (steps + 1)) for k in range(steps + 1)))
    if isinstance(law, Point) and not law.value.free_symbols:
        return Table((((law.value,), sp.S.One),))
    return law if isinstance(law, Table) else None
