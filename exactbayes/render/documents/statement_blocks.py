"""A problem's statements and questions, as a handout words them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from string import Formatter

import sympy as sp

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts
from exactbayes.derivation.work import listed
from exactbayes.model.laws import Fixed, Formula, Point, Table, Urn
from exactbayes.model.matrices import DEFINITE, KnownEntry
from exactbayes.model.model import (
    Case,
    Condition,
    EventTie,
    Likelihood,
    Model,
    Observation,
    ObservedSample,
    Seen,
    Structure,
    SymbolicGroups,
    Variable,
)
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import (
    GROUP_INDEX,
    SLICE_INDEX,
    Element,
    GroupElement,
    GroupSymbol,
    Slice,
    declared_symbol,
)
from exactbayes.render.documents.blocks import Block, Part, Sentence, SideBySide, Tabular
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.as_typed import worked_out_question
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.notation import Notation, notation_of
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import DOTS, givens_of, key_form, law_form, phrase, within_form, words
from exactbayes.render.formulas.symbol_names import name_form

_LONGEST_NUMBER = 40  # digits
_MOST_LINES = 30
_MOST_SHOWN = 16  # values of a sample


def observation_form(seen: Observation, layout: Layout) -> Form:
    match seen:
        case Seen(event) if event.has(KnownEntry) and all(map(_leaves_symbolic, clauses(event))):
            return f.joined("and", *layout.forms(sorted({x.entry.parent for x in event.atoms(KnownEntry)}, key=str)))
        case Seen(event) if vector := _whole_vector(event):
            items = tuple(DOTS if n is None else layout.whole(vector[1][n]) for n in _places(len(vector[1])))
            return f.joined("=", f.Name(vector[0]), f.Group("[", items, "]"))
        case Seen(event):
            return layout.whole(event)
        case Likelihood(formula):
            return phrase("the likelihood", layout.whole(formula))
        case SymbolicGroups():
            each = [GroupElement(x, GROUP_INDEX, SLICE_INDEX) for x in seen.symbols]
            groups = (
                Slice(Slice(x, SLICE_INDEX, seen.first, seen.last), GROUP_INDEX, seen.low, seen.high) for x in each
            )
            return f.joined(",", *map(layout.whole, groups))
    first_index = seen.symbols[0].group if isinstance(seen.symbols[0], GroupSymbol) else seen.group
    group = () if first_index is None else (layout.whole(first_index),)

    def drawn(index: Form) -> Form:
        if "[" in seen.symbols[0].name or len(seen.symbols) == 1:
            return name_form(seen.symbols[0].name.partition("[")[0], (*group, index))
        return f.Indexed(key_form(seen.symbols, layout), (f.joined(",", *group, index),))

    ends = [layout.whole(end) for end in (seen.first, seen.last)]
    (first, last), count = map(drawn, ends), seen.last - seen.first + 1
    shown = f.joined(",", first, last) if count == 2 else f.joined(",", first, DOTS, last)
    draws = first if count == 1 else f.Spelt(drawn(f.joined("..", *ends)), shown)
    if not isinstance(seen, ObservedSample):
        return draws
    values = tuple(DOTS if n is None else key_form(tuple(x[n] for x in seen.columns), layout) for n in _places(count))
    if count == 1:
        return f.joined("=", draws, values[0])
    sides = (f.Spelt(draws, f.Group("(", (draws,), ")")), f.Spelt(f.Group("[", values, "]"), f.Group("(", values, ")")))
    return f.joined("=", *sides)


def _places(count: int) -> Iterable[int | None]:
    """Those of the values that are shown, with None for the gap."""
    return range(count) if count <= _MOST_SHOWN else [*range(8), None, count - 1]


def _whole_vector(event: sp.Basic) -> tuple[str, list[sp.Expr]] | None:
    """The name and the values, if the event gives the first components of a vector, and more than a few."""
    parts = clauses(event)
    values = {str(part.lhs): part.rhs for part in parts if isinstance(part, sp.Eq) and part.lhs.is_Symbol}
    name = next(iter(values), "").partition("[")[0]
    names = [f"{name}[{place}]" for place in range(1, len(parts) + 1)]
    return (name, [values[own] for own in names]) if len(parts) > 4 and values.keys() == set(names) else None


def _leaves_symbolic(event: sp.Basic) -> bool:
    """Whether it only gives a vector's component the symbol of its own name."""
    return isinstance(event, sp.Eq) and isinstance(event.rhs, KnownEntry) and str(event.lhs) == event.rhs.name


def observed(observations: Iterable[Observation], layout: Layout) -> list[Part]:
    """The observations as parts of a sentence. A long sample comes with its total."""
    items: list[list[Part]] = []
    for seen in observations:
        items.append([observation_form(seen, layout)])
        values = seen.columns[0] if isinstance(seen, ObservedSample) and len(seen.columns) == 1 else ()
        if len(values) > 4 and all(value.is_Rational for value in values):
            items[-1] += [", with sum ", Layout(replace(layout.notation, decimals=True)).whole(sp.Add(*values))]
    return [part for item in items for part in ("; ", *item)][1:]


class ProblemWriter:
    """Says each statement of one problem once, when it is first reached."""

    def __init__(self) -> None:
        self._said: set[object] = set()
        self.observations: tuple[Observation, ...] = ()
        self.latest: tuple[Observation, ...] = ()
        """Those that were said last."""

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._said
        self._said.add(key)
        return is_new

    def news(self, model: Model, observations: tuple[Observation, ...]) -> Iterator[Block]:
        """The statements and observations that have not been said yet."""
        layout = Layout(replace(notation_of(model, typed=True), longest=_LONGEST_NUMBER))
        lines = [layout.whole(one.holds) for one in model.assumptions if self._is_new("assume", one)]
        lines += [_shape(one.symbol, one.is_positive_definite, layout) for one in model.matrices if self._is_new(one)]
        lines += [f.joined("=", f.Name(name), layout.whole(value)) for name, value in model.lists if self._is_new(name)]
        statements = [one for one in model.statements if self._is_new(one)]
        lines += [layout.whole(one.holds) for one in statements if isinstance(one, Condition)]
        laws = []
        for variable in model.variables:
            for start, case in _cases(variable):
                if not self._is_new(variable.name, start, case):
                    continue
                if table := _two_way(variable, case, layout):
                    yield from table
                else:
                    laws.append((variable, start, case))
        names = {variable.name for variable, _, _ in laws}
        if len(laws) > _MOST_LINES:
            yield Sentence(
                f"The model is a network of {len(names)} variables, with {len(laws):,} lines of probabilities."
            )
        else:
            lines += [_law(*law, layout) for law in laws]
        if lines:
            yield Sentence("Suppose that" if self._is_new("opening") else "Suppose also that")
            yield SideBySide(lines)
            if len(laws) <= _MOST_LINES:
                yield from _independence(model, names, layout)
        yield from (_structure(one, layout) for one in statements if isinstance(one, Structure))
        for required in model.requirements:
            if self._is_new("require", required):
                yield Sentence("The prior is restricted to ", layout.whole(required.holds), ".")
        if latest := observations[len(self.observations) :]:
            yield Sentence("We then observe " if self.observations else "We observe ", *observed(latest, layout), ".")
            self.observations, self.latest = observations, latest


def _independence(model: Model, news: set[str], layout: Layout) -> Iterator[Sentence]:
    """What the laws leave unsaid: draws, and variables with the same parents, are independent given those."""
    graph = DependencyGraph(model)
    groups: dict[Parts, list[sp.Expr]] = {}
    for variable in model.variables:
        is_tied = variable.starts or any(isinstance(case.law, Urn) for case in variable.cases)
        if not (variable.defined or variable.is_fixed or is_tied) and len(variable.symbols) == 1:
            (part,) = _own(variable, variable.index)
            groups.setdefault(graph.parents(part), []).append(part)

    def named(parts: Iterable[sp.Expr]) -> list[Part]:
        said: list[Part] = []
        for word in listed(parts):
            if isinstance(word, Element | GroupElement) and not word.index.is_number:
                said.append("the ")
            said.append(word if isinstance(word, str) else layout.whole(word))
        return said

    clauses: list[Part] = []
    for parents, parts in groups.items():
        is_new = any(model.owners[declared_symbol(part)].name in news for part in parts)
        if is_new and (len(parts) > 1 or isinstance(parts[0], Element | GroupElement)):
            clauses += ["; ", *named(parts), " are independent", *([" given ", *named(parents)] if parents else [])]
    if clauses:
        yield Sentence("Here ", *clauses[1:], ".")


def _cases(variable: Variable) -> list[tuple[int | None, Case]]:
    starts = [(start, case) for start, cases in variable.starts for case in cases]
    return [*starts, *((None, case) for case in variable.cases)]


def _two_way(variable: Variable, case: Case, layout: Layout) -> list[Block]:
    """A joint table of two variables, with a row for each value of the first. Nothing for any other law."""
    law = case.law
    is_pair = len(variable.symbols) == 2 and variable.index is None
    if not (isinstance(law, Table) and is_pair and case.condition is sp.true):
        return []
    cells = dict(law.rows)
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    if len(cells) < len(law.rows) or len(columns) > 8:
        return []
    first, second = layout.forms(variable.symbols)
    body = [[layout.whole(x) for x in (row, *(cells.get((row, x), sp.S.Zero) for x in columns))] for row in rows]
    what = "proportional to these numbers" if law.proportional else "as follows"
    return [
        Sentence("The joint distribution of ", first, " (rows) and ", second, f" (columns) is {what}."),
        Tabular(["", *layout.forms(columns)], body),
    ]


def _shape(matrix: sp.MatrixSymbol, is_definite: bool, layout: Layout) -> Form:
    """That it lies among the vectors or the matrices of its shape."""
    name, rows, columns = layout.forms((matrix, *matrix.shape))
    if is_definite:
        typeset = phrase(f.joined("in", name, _space(rows, columns)), "positive definite")
        return f.Spelt(f.joined("in", name, f.Call("PositiveDefinite", (rows,))), typeset)
    return f.joined("in", name, _space(rows) if matrix.cols == 1 else _space(rows, columns))


def _space(*sizes: Form) -> Form:
    """The vectors or the matrices of this shape."""
    exponent = f.joined("", sizes[0], f.Spelt("x", r" \times "), sizes[1]) if sizes[1:] else sizes[0]
    return f.Spelt(
        f.Call("Matrices" if sizes[1:] else "Vectors", sizes), f.Power(f.Spelt("R", r"\mathbb{R}"), exponent)
    )


def _own(variable: Variable, index: sp.Expr | None) -> tuple[sp.Expr, ...]:
    """Its symbols, or their draws at this index."""
    if index is None:
        return variable.symbols
    if variable.group is None:
        return tuple(Element(x, index) for x in variable.symbols)
    return tuple(GroupElement(x, variable.group, index) for x in variable.symbols)


def _covariates(variable: Variable, law: Fixed, layout: Layout) -> Form:
    (item,) = _own(variable, SLICE_INDEX)
    items = layout.whole(Slice(item, SLICE_INDEX, sp.S.One, law.last))
    if law.span.low == -sp.oo and law.span.high == sp.oo and not law.span.integer:
        return phrase(items, "fixed")
    return phrase(within_form(items, law.span, layout), "fixed")


def _law(variable: Variable, start: int | None, case: Case, layout: Layout) -> Form:
    law, own = case.law, _own(variable, variable.index if start is None else sp.Integer(start))
    if isinstance(law, Fixed):
        return _covariates(variable, law, layout)
    subject = key_form(own, layout)
    if "[" in variable.symbols[0].name:  # a vector
        indices = own[0].args[1:] if variable.index is not None else ()
        subject = name_form(variable.name, tuple(map(layout.whole, indices)))
    if variable.defined and isinstance(law, Point):
        return f.joined("=", subject, layout.whole(law.value))
    if case.condition is not sp.true:
        subject = f.joined("|", subject, words("otherwise") if case.condition is None else layout.whole(case.condition))
    rows = law.rows if isinstance(law, Table) and len(own) == 1 else ()
    if 1 < len(rows) <= 12 and len({weight for _, weight in rows}) == 1:
        values = f.Group("{", tuple(key_form(key, layout) for key, _ in rows), "}")
        return f.joined("~", subject, f.joined("", words("Uniform"), values))
    if not isinstance(law, Formula):
        return f.joined("~", subject, law_form(law, layout))
    formula = law.density.xreplace(dict(zip(variable.symbols, own, strict=True)))
    density = f.Call(layout.notation.density, (subject,))
    statement = f.joined("propto" if law.proportional else "=", density, layout.whole(formula))
    if isinstance(own[0], sp.MatrixSymbol):
        return phrase(statement, "for", _shape(own[0], law.spans == (DEFINITE,), layout))
    spans = (within_form(layout.whole(x), span, layout) for x, span in zip(own, law.spans, strict=False))
    return phrase(statement, "for", f.joined(",", *spans))


def _structure(structure: Structure, layout: Layout) -> Sentence:
    claim = {
        EventTie.PARTITION: "form a partition",
        EventTie.DISJOINT: "are disjoint",
        EventTie.INDEPENDENT: "are independent",
    }
    given = [" given ", *listed(map(layout.whole, structure.given))] if structure.given else []
    events = listed(map(layout.whole, structure.events))
    return Sentence("The events ", *events, f" {claim[structure.tie]}", *given, ".")


def task(find: Find) -> list[Part]:
    """The question as an instruction."""
    layout, question = Layout(notation_of(find.model, typed=True)), find.question
    if not isinstance(question, Query):
        return ["Find ", worked_out_question(find) or layout.whole(question), "."]
    if not question.ask.record.task:
        return ["Find ", layout.whole(question), ", given what was observed." if find.observations else "."]
    subjects, givens = layout.forms(question.subjects), layout.forms(givens_of(question))
    fields: dict[str | None, list[Part]] = {
        **{str(place): [subject] for place, subject in enumerate(subjects)},
        "subjects": listed(subjects) if subjects else [],
        "given": [" given ", *listed(givens)] if givens else [],
        "posterior": ["posterior "] if find.observations else [],
        "joint": ["joint "] if len(subjects) > 1 else [],
        None: [],  # after the last words
    }
    if (level := question.ask.level_among(question.subjects)) is not None:
        in_decimals = Layout(Notation(decimals=True))
        fields["percent"] = [f"{text(in_decimals.whole(100 * level))}%" if level.is_Rational else layout.form(level)]
    pieces = Formatter().parse(question.ask.record.task)
    return [part for before, field, _, _ in pieces for part in (before, *fields[field]) if part]
