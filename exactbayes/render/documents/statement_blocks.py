"""A problem's statements and questions, as a handout words them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import sympy as sp

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts
from exactbayes.derivation.work import listed
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.family import Family
from exactbayes.model.laws import Fixed, Named, Urn, expressions, nested
from exactbayes.model.matrices import KnownEntry
from exactbayes.model.model import (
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
from exactbayes.model.questions import Find
from exactbayes.model.sequences import (
    GROUP_INDEX,
    SLICE_INDEX,
    Aggregate,
    Element,
    GroupElement,
    GroupSymbol,
    Slice,
    declared_symbol,
)
from exactbayes.render.documents.blocks import Block, Equation, Part, Sentence, SideBySide, Working
from exactbayes.render.documents.model_lines import (
    ModelLines,
    Row,
    conjuncts,
    is_marked_independent,
    is_whole_line,
    own_values,
    shape_form,
)
from exactbayes.render.documents.task_wording import TaskWording
from exactbayes.render.documents.terminal import plain
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.notation import Notation, notation_of
from exactbayes.render.formulas.question_forms import DOTS, key_form, phrase, within_form
from exactbayes.render.formulas.structure import whole_ranges
from exactbayes.render.formulas.symbol_names import name_form

_LONGEST_NUMBER = 40  # digits
_MOST_LINES = 30
_SCALE = "squared scale"  # a lead-in that names it has stated the convention
_MOST_IN_LINE, _MOST_SHOWN = 8, 16  # values of a sample


def observation_form(seen: Observation, layout: Layout) -> Form:
    match seen:
        case Seen(event) if event.has(KnownEntry) and all(map(_leaves_symbolic, clauses(event))):
            return f.joined("and", *layout.forms(sorted({x.entry.parent for x in event.atoms(KnownEntry)}, key=str)))
        case Seen(event) if vector := _whole_vector(event, layout.notation):
            items = tuple(DOTS if n is None else layout.whole(vector[1][n]) for n in _places(len(vector[1])))
            return f.joined("=", f.Name(vector[0]), _listing(f.Group("[", items, "]")))
        case Seen(event):
            return layout.whole(event)
        case Likelihood(formula):
            return phrase("the likelihood", layout.whole(formula))
        case SymbolicGroups():
            each = [GroupElement(x, GROUP_INDEX, SLICE_INDEX) for x in seen.symbols]
            groups = (
                Slice(Slice(x, SLICE_INDEX, seen.first, seen.last), GROUP_INDEX, seen.low, seen.high) for x in each
            )
            limits = (seen.first, seen.last, seen.low, seen.high)
            first, last, low, high, i, j = layout.forms((*limits, SLICE_INDEX, GROUP_INDEX))
            runs = (
                f.joined("=", i, f.Group("", (first, DOTS, last), "")),
                f.joined("=", j, f.Group("", (low, DOTS, high), "")),
            )
            typeset = phrase(f.joined(",", *layout.forms(each)), "for", runs[0], "in groups", runs[1])
            return f.Spelt(f.joined(",", *map(layout.whole, groups)), typeset)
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
        if seen.first != 1 or count == 1 or group or len(seen.symbols) > 1:
            return draws
        return f.Spelt(draws, f.joined("=", name_form(seen.symbols[0].name), f.Group("(", (shown,), ")")))
    values = tuple(DOTS if n is None else key_form(tuple(x[n] for x in seen.columns), layout) for n in _places(count))
    if count == 1:
        return f.joined("=", draws, values[0])
    sides = (f.Spelt(draws, f.Group("(", (draws,), ")")), f.Spelt(f.Group("[", values, "]"), f.Group("(", values, ")")))
    return f.joined("=", *sides)


def _places(count: int) -> Iterable[int | None]:
    """Those of the values that are shown, with None for the gap."""
    return range(count) if count <= _MOST_SHOWN else [*range(8), None, count - 1]


def _whole_vector(event: sp.Basic, notation: Notation) -> tuple[str, list[sp.Expr]] | None:
    """The name and the values, if the event gives all the components of a vector."""
    parts = clauses(event)
    values = {str(part.lhs): part.rhs for part in parts if isinstance(part, sp.Eq) and part.lhs.is_Symbol}
    name = next(iter(values), "").partition("[")[0]
    names = [f"{name}[{place}]" for place in range(1, len(parts) + 1)]
    is_whole = values.keys() == set(names) and any(list(map(str, vector)) == names for vector in notation.vectors)
    return (name, [values[own] for own in names]) if is_whole else None


def _leaves_symbolic(event: sp.Basic) -> bool:
    """Whether it only gives a vector's component the symbol of its own name."""
    return isinstance(event, sp.Eq) and isinstance(event.rhs, KnownEntry) and str(event.lhs) == event.rhs.name


def observed(observations: Iterable[Observation], layout: Layout) -> list[Part]:
    """The observations as parts of a sentence. A long sample comes with its total."""
    items: list[list[Part]] = []
    for seen in observations:
        items.append([*listed(conjuncts(observation_form(seen, layout)))])
        values = (
            seen.columns[0] if isinstance(seen, ObservedSample) and seen.symbols[0] in layout.notation.summed else ()
        )
        if len(values) > 4 and all(value.is_Rational for value in values):
            items[-1] += [", with sum ", Layout(replace(layout.notation, decimals=True)).whole(sp.Add(*values))]
    return [part for item in items for part in ("; ", *item)][1:]


class ProblemWriter:
    """Says each statement of one problem once, when it is first reached."""

    def __init__(self) -> None:
        self._said: set[object] = set()
        self._conventions: set[Family] = set()
        self.observations: tuple[Observation, ...] = ()
        self.latest: tuple[Observation, ...] = ()
        """Those that were said last."""

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._said
        self._said.add(key)
        return is_new

    def news(self, model: Model, observations: tuple[Observation, ...]) -> Iterator[Block]:
        """The statements and observations that have not been said yet."""
        layout = Layout(replace(notation_of(model, True, observations), longest=_LONGEST_NUMBER, is_prose=True))
        lists = [(name, value) for name, value in model.lists if self._is_new(name)]
        items: list[Form | list[Block]] = [f.joined("=", f.Name(x), _listing(layout.whole(v))) for x, v in lists]
        statements = [one for one in model.statements if self._is_new(one)]
        items += [layout.whole(one.holds) for one in statements if isinstance(one, Condition)]
        rows = {x: [row for row in _cases(x) if self._is_new(x.name, *row)] for x in model.variables}
        rows = {variable: new for variable, new in rows.items() if new}
        limits = _assumed((one.holds for one in model.assumptions if self._is_new("assume", one)), layout)
        limits += [shape_form(x.symbol, x.is_positive_definite, layout) for x in model.matrices if self._is_new(x)]
        limits += [_covariates(variable, layout) for variable in rows if variable.is_fixed]
        remarks: list[Part] = []
        definitions: list[Form | list[Block]] = []
        if (count := sum(map(len, rows.values()))) > _MOST_LINES:
            yield Sentence(f"The model is a network of {len(rows)} variables, with {count:,} lines of probabilities.")
        else:
            lines = ModelLines(model, layout)
            for variable in (x for x in rows if not x.is_fixed):
                is_statistic = variable.defined and sp.Tuple(*expressions(variable.cases[0].law)).has(Aggregate)
                if sentence := lines.jeffreys(variable):
                    remarks += [" ", *sentence]
                else:
                    (definitions if is_statistic else items).extend(lines.stated(variable, rows[variable]))
            remarks += _independence(model, {variable.name for variable in rows}, layout)
        remarks += _conventions((item for item in items if not isinstance(item, list)), self._conventions)
        yield from self._supposed(items, limits, remarks)
        if definitions:
            yield Sentence("Write ", *listed(x for x in definitions if not isinstance(x, list)), ".")
        yield from (_structure(one, layout) for one in statements if isinstance(one, Structure))
        for required in model.requirements:
            if self._is_new("require", required):
                yield Sentence("The prior is restricted to ", layout.whole(required.holds), ".")
        if latest := observations[len(self.observations) :]:
            opening = "We then observe" if self.observations else "We observe"
            if sum(len(x.columns[0]) for x in latest if isinstance(x, ObservedSample)) > _MOST_IN_LINE:
                samples = (
                    phrase(*(x.strip(", ") if isinstance(x, str) else x for x in observed([one], layout)))
                    for one in latest
                )
                yield from (Sentence(opening), SideBySide(_closed(list(samples), ".")))
            else:
                yield Sentence(f"{opening} ", *observed(latest, layout), ".")
            self.observations, self.latest = observations, latest

    def _supposed(self, items: list[Form | list[Block]], limits: list[Form], remarks: list[Part]) -> Iterator[Block]:
        """Each run of formulas in one display, and the limits on the symbols in a clause after it."""
        is_displayed = False
        for is_displayed, run in groupby(items, lambda item: not isinstance(item, list)):
            statements = list(run)
            mark = "," if limits and statements[-1] is items[-1] else "."
            if is_displayed:
                yield Sentence(self._opening().rstrip())
                yield SideBySide(_closed([x for x in statements if not isinstance(x, list)], mark))
            for clause, *table in (x for x in statements if isinstance(x, list)):
                assert isinstance(clause, Sentence)
                yield from (Sentence(self._opening(), *clause.parts), *table)
        if limits:
            yield Sentence("with " if is_displayed else "Throughout, ", *listed(limits), ".", *remarks)
        elif remarks:
            yield Sentence(*remarks[1:])

    def _opening(self) -> str:
        return "Suppose that " if self._is_new("opening") else "Suppose also that "


def _independence(model: Model, news: set[str], layout: Layout) -> list[Part]:
    """What the laws leave unsaid: draws, and variables with the same parents, are independent given those."""
    graph = DependencyGraph(model)
    groups: dict[Parts, list[sp.Expr]] = {}
    for variable in model.variables:
        is_tied = variable.starts or any(isinstance(case.law, Urn) for case in variable.cases)
        if not (variable.defined or variable.is_fixed or is_tied) and len(variable.symbols) == 1:
            (part,) = own_values(variable, variable.index)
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
        owner = model.owners[declared_symbol(parts[0])]
        if is_new and (len(parts) > 1 or (owner.index is not None and not is_marked_independent(owner))):
            clauses += ["; ", *named(parts), " are independent", *([" given ", *named(parents)] if parents else [])]
    return [" ", "Here ", *clauses[1:], "."] if clauses else []


def _cases(variable: Variable) -> list[Row]:
    starts = [(start, case) for start, cases in variable.starts for case in cases]
    return [*starts, *((None, case) for case in variable.cases)]


def _covariates(variable: Variable, layout: Layout) -> Form:
    law = variable.cases[0].law
    assert isinstance(law, Fixed)
    first, last = (layout.whole(*own_values(variable, index)) for index in (sp.S.One, law.last))
    items = f.joined(",", first, DOTS, last)
    return phrase("known", items if is_whole_line(law.span) else _each_within(items, law.span, layout))


def _each_within(items: Form, span: Span, layout: Layout) -> Form:
    return within_form(f.Group("", (items,), ""), span, layout)


def _assumed(conditions: Iterable[sp.Basic], layout: Layout) -> list[Form]:
    """The conditions, with the symbols that share one bound or one range named together: a, b > 0."""
    ranges, others = whole_ranges([part for condition in conditions for part in clauses(condition)])
    lone = [x for x in others if isinstance(x, sp.Gt | sp.Ge) and x.lhs.is_Symbol and x.rhs.is_number]
    lone = [x for x in lone if sum(other.has(x.lhs) for other in others) == 1]
    spans = {x.lhs: Span(x.rhs, sp.oo, low_open=isinstance(x, sp.Gt)) for x in lone} | ranges
    shared: dict[Span, list[sp.Expr]] = {}
    for x, span in spans.items():
        shared.setdefault(span, []).append(x)
    forms = [_each_within(f.joined(",", *layout.forms(names)), span, layout) for span, names in shared.items()]
    rest = sp.And(*(x for x in others if x not in lone))
    return forms if rest is sp.true else [*forms, layout.whole(rest)]


def _closed(statements: list[Form], mark: str) -> list[Form]:
    return [*statements[:-1], f.joined("", statements[-1], f.Spelt(mark, mark))]


def _listing(form: Form) -> Form:
    """A list of numbers in a book's brackets."""
    return f.Spelt(form, f.Group("(", form.items, ")")) if isinstance(form, f.Group) else form


def with_conventions(blocks: Iterable[Block], model: Model, said: set[Family]) -> Iterator[Block]:
    """The blocks, and after the first use of a family whose arguments books differ on, how they are meant."""
    laws = (law for variable in model.variables for one in kinds_of_law(variable.cases) for law in nested(one))
    said.update(law.family for law in laws if isinstance(law, Named))  # the model's statement says theirs
    for before, block in pairwise([Sentence(), *blocks]):
        yield block
        if isinstance(block, Equation | Working):
            steps = block.steps if isinstance(block, Working) else [(block.rights, ())]
            parts = _conventions([form for rights, _ in steps for _, form in rights], said)
            if parts and not (isinstance(before, Sentence) and all(_SCALE in plain(x) for x in (before.parts, parts))):
                yield Sentence(*parts[1:])


def _conventions(forms: Iterable[Form], said: set[Family]) -> list[Part]:
    """Those not yet `said`, each after a space."""
    parts: list[Part] = []
    for law in (part for form in forms for part in f.typeset_within(form) if isinstance(part, f.NamedLaw)):
        before, is_stated, after = law.family.book.convention.partition("{}")
        if is_stated and law.family not in said and isinstance(law.latex, f.Applied):
            said.add(law.family)
            parts += [" ", before, f.Spelt(law.family.name, law.family.book.symbol), after]
    return parts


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
    return TaskWording(find).instruction()
