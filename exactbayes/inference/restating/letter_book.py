"""The letters of one problem, and which values deserve one.

The statistics of the data are ȳ, S and s. A long parameter of a named law is called after its prior's, so that
`Normal(mu0, var=tau0^2)` leads to μₙ and τₙ². A long part that a formula repeats is c.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import vanishes
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.inference.naming.describing import prior_law
from exactbayes.inference.restating.letter_search import abbreviated, length, with_arguments
from exactbayes.inference.restating.own_names import in_terms_of_names
from exactbayes.inference.restating.shorthands import Shorthand, shorthand, spelt_out
from exactbayes.model.free_names import as_set, first_unused, own_names
from exactbayes.model.laws import Named, expressions
from exactbayes.model.model import Model, SymbolicSample, assumed
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Run, Statistic, Summary
from exactbayes.model.squares import root_name

_LONG, _LONG_MATRIX = 5, 3  # symbols in a value, counted as often as they stand there
_SPARE_STEMS = "cdhuvw"
_STEMS = {"mean": "m", "loc": "m", "mu": "m", "var": "v", "cov": "V", "df": "nu", "shape": "a", "rate": "b"}
_STEMS |= {"scale": "b", "a": "a", "b": "b", "p": "p", "r": "r"}


def is_long(value: sp.Basic) -> bool:
    return isinstance(value, sp.Expr) and length(value) >= (_LONG_MATRIX if value.is_Matrix else _LONG)


@dataclass
class LetterBook:
    model: Model = field(default_factory=Model)
    data: frozenset[str] = frozenset()
    """The sequences that are observed and left symbolic."""
    compounds: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    """Each letter for a compound value, with that value spelt out."""
    statistics: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    """The letter of each statistic that the problem does not name."""
    named: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    """The other statistics, in the problem's own names."""
    reserved: frozenset[str] = frozenset()
    """Names of letters that a presentation keeps to itself."""
    in_sight: frozenset[str] = frozenset()
    """Names of the other symbols in the solution at hand."""

    def copy(self) -> LetterBook:
        return replace(self, compounds=dict(self.compounds), statistics=dict(self.statistics))

    def prepare(self, find: Find, formulas: sp.Basic) -> None:
        """Learn what the data of this question are, and what the problem calls the statistics in these formulas."""
        samples = (seen for seen in find.observations if isinstance(seen, SymbolicSample))
        self.data = frozenset(x.name for seen in samples for x in seen.symbols)
        self.named = in_terms_of_names(formulas.atoms(Statistic), find)
        self.in_sight = frozenset(x.name for x in formulas.atoms(sp.Symbol) if not isinstance(x, Shorthand))

    def for_model(self, model: Model) -> LetterBook:
        """Without any letter if the problem has since taken the name of one."""
        return (
            replace(self, model=model)
            if (self.names - self.reserved).isdisjoint(own_names(model))
            else LetterBook(model)
        )

    @property
    def names(self) -> set[str]:
        letters = (*self.compounds, *self.statistics.values())
        return {root_name(letter.name) for letter in letters} | self.reserved

    def _free(self, names: Iterable[str]) -> str | None:
        return first_unused(names, own_names(self.model) | self.names | self.in_sight, self.model)

    def letter(self, name: str, value: sp.Expr) -> sp.Expr:
        """The same one again for an equal value. If the name is taken, a number is its subscript."""
        plain = spelt_out(value)
        for letter, known in self.compounds.items():
            is_alike = known.free_symbols == plain.free_symbols and not (known.is_Matrix or plain.is_Matrix)
            if known == plain or (is_alike and vanishes(known - plain)):
                return letter
        letter = shorthand(str(self._free(self.names_like(name))), value)
        self.compounds[letter] = plain
        return letter

    def names_like(self, name: str) -> Iterator[str]:
        """The name, and then endless others for it."""
        stem, power = re.split(r"[_\[]", root_name(name))[0], "" if root_name(name) == name else "^2"
        if not self._is_numbered(stem):
            return chain([name], (f"{stem}_{n}{power}" for n in count(2 if "_" in name else 1)))
        others = "m" * (stem == "mu") + _SPARE_STEMS  # λₙ would be read as one of the λᵢ
        first = [others[0] + name.removeprefix(stem)] if "_" in name else [name]
        return chain(first, (f"{other}_{n}" for n in count(2) for other in others))

    def _is_numbered(self, stem: str) -> bool:
        """Whether the model has a sequence of this name, or variables such as `mu1` and `mu2`."""
        numbered = re.escape(as_set(stem)) + r"\d+"
        is_indexed = first_unused([f"{stem}_1"], (), self.model) is None
        return is_indexed or any(re.fullmatch(numbered, as_set(own.name)) for own in self.model.owners)

    def abbreviated(self, value: sp.Basic, letters: Iterable[sp.Expr] | None = None) -> sp.Basic:
        """In the problem's own names, and in these letters for compound values; by default, in all."""
        wanted = set(self.compounds if letters is None else letters)
        known = {letter: plain.xreplace(self.named) for letter, plain in self.compounds.items() if letter in wanted}
        return abbreviated(_replaced(value, self.named), known)

    def with_statistics(self, value: sp.Basic) -> sp.Basic:
        """With a letter for each mean, total and sum of squares."""
        for statistic in in_fixed_order(value.atoms(Statistic)):
            self.with_statistics(statistic.definition.xreplace(self.named))
            if statistic not in self.statistics and (name := self._free(self._names_for(statistic.definition))):
                self.statistics[statistic] = shorthand(name, statistic)
        return _replaced(value, self.statistics | {old.definition: new for old, new in self.statistics.items()})

    def definitions(self, value: sp.Basic, defined: set[sp.Expr]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """Each letter that the value needs and that is not yet `defined`, after those that its definition needs."""
        for letter in sp.preorder_traversal(value):
            if isinstance(letter, Shorthand) and letter not in defined:
                defined.add(letter)
                definition = self._definition(letter)
                yield from self.definitions(definition, defined)
                yield letter, definition

    def _definition(self, letter: sp.Expr) -> sp.Expr:
        """What it stands for, in the letters that were made before it."""
        if letter in self.compounds:
            earlier = list(self.compounds)[: list(self.compounds).index(letter)]
            return _prior_first(self.with_statistics(self.abbreviated(letter.value, earlier)), letter.name)
        if not isinstance(letter.value, Statistic):
            return self.with_statistics(self.abbreviated(letter.value, ()))
        summary = letter.value.definition
        body = self.with_statistics(summary.body.xreplace(self.named))
        total = Aggregate(Summary.SUM, body, summary.index, summary.low, summary.high)
        return total / summary.high if summary.summary == Summary.MEAN else total

    def _names_for(self, summary: Aggregate) -> list[str]:
        if summary.low != 1 or summary.index != SLICE_INDEX or summary.high.has(*self.model.owners):
            return []
        if summary.summary == Summary.MEAN and (name := _sequence(summary.body)):
            return [f"{name}bar"]
        if summary.summary != Summary.SUM:
            return []
        if name := _sequence(summary.body):
            return [] if name not in self.data else [f"s_{name}"] if len(self.data) > 1 else ["s", "t", f"s_{name}"]
        base, power = summary.body.as_base_exp()
        names = [_deviation(factor, summary) for factor in ((base, base) if power == 2 else summary.body.args)]
        if len(names) != 2 or not all(names) or not (summary.body.is_Mul or power == 2):
            return []
        is_alone = names[0] == names[1] and sum(x.definition.summary == Summary.MEAN for x in self.statistics) < 2
        return ["S"] * is_alone + [f"S_{''.join(sorted(names))}"]

    def name_parameters(self, law: Named, subjects: tuple[sp.Basic, ...]) -> None:
        """Make letters for the law of these subjects, if any of its arguments is long."""
        arguments = dict(law.written or zip(law.family.parameters, law.arguments, strict=True))
        if not any(is_long(self.abbreviated(value)) for value in arguments.values()):
            return
        index = subjects[0].index if isinstance(subjects[0], Element) else sp.S.NaN
        is_own = index.is_Integer or (index.is_Symbol and sp.Tuple(*arguments.values()).has(index))
        suffix = str(getattr(index, "name", index)) if is_own else "n" if "n" in own_names(self.model) else "1"
        prior = prior_law(self.model, subjects)
        before = dict(prior.written or zip(prior.family.parameters, prior.arguments, strict=True)) if prior else {}

        def name_long(of_matrices: bool) -> None:
            cores = {key: _core(self.abbreviated(value)) for key, value in arguments.items()}
            for key in sorted(cores, key=lambda key: length(cores[key])):
                if is_long(core := self.abbreviated(cores[key])) and bool(core.is_Matrix) == of_matrices:
                    self.letter(self._name_of(key, core, law, before, suffix), core)

        name_long(of_matrices=True)
        updates = (found for value in arguments.values() for found in self._updates(self.abbreviated(value)))
        for constant, value in sorted(updates, key=lambda found: length(found[1])):
            if name := _updated(constant, suffix):
                self.letter(name, value)
        name_long(of_matrices=False)

    def _updates(self, value: sp.Basic) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
        """Each sum that adds something to one positive constant of a prior: a + n/2 for the a of 2a + n."""
        if isinstance(value, Run) or (value.is_Pow and value.exp == 2):
            return
        for part in value.args:
            if isinstance(value, sp.MatMul | sp.Add | sp.Mul | sp.Pow) and not part.is_Matrix:
                yield from self._updates(part)
        terms = [term.as_coeff_Mul() for term in value.args] if value.is_Add and not value.is_Matrix else []
        own = [(scale, x) for scale, x in terms if x in self._prior_constants() and scale > 0]
        if len(own) == 1 and assumed(self.model).positive(own[0][1]):
            scale, constant = own[0]
            added = sp.Add(*(times / scale * x for times, x in terms if x != constant and x != 1))
            if added.free_symbols and not added.has(constant) and (is_long(added) or not added.has(*self.compounds)):
                yield constant, constant + added

    def _prior_constants(self) -> set[sp.Basic]:
        laws = (case.law for variable in self.model.variables for case in variable.cases if isinstance(case.law, Named))
        sizes = {x for matrix in self.model.matrices for x in sp.Tuple(*matrix.symbol.shape).free_symbols}
        stated = {x for law in laws if not law.family.counts for x in sp.Tuple(*expressions(law)).free_symbols}
        return stated.intersection(self.model.symbols) - sizes

    def _name_of(self, key: str, core: sp.Expr, law: Named, before: dict[str, sp.Basic], suffix: str) -> str:
        is_spread = key == "scale" and "loc" in law.family.parameters
        if is_spread:
            key = "cov" if core.is_Matrix else "var"
        old = before.get({"loc": "mean"}.get(key, key), before["sd"] ** 2 if key == "var" and "sd" in before else None)
        if old is not None and not (is_spread and not core.is_Matrix):
            old = _core(old) if old.is_Matrix else old
            constant, power = (old.base, "^2") if old.is_Pow and old.exp == 2 else (old, "")
            is_constant = constant in self.model.symbols or constant in (x.symbol for x in self.model.matrices)
            if is_constant and (name := _updated(constant, suffix)):
                return name + power
        return f"{'S' if core.is_Matrix and key == 'scale' else _STEMS.get(key, 'c')}_{suffix}"

    def name_repeated(self, formula: sp.Basic) -> None:
        """Make a letter for each long sum of constants that stands in the formula more than once."""
        constants = {*self.model.symbols, *(x for value in self.named.values() for x in value.free_symbols)}
        sums = Counter(part for part in sp.preorder_traversal(formula) if part.is_Add and not part.is_Matrix)
        for part, times in sums.items():
            is_constant = all(isinstance(x, Statistic) or x in constants for x in spelt_out(part).free_symbols)
            if times > 1 and length(part) > _LONG and is_constant and not part.has(Query):
                self.letter("c", part)
                return


def _core(value: sp.Basic) -> sp.Basic:
    """Without a root around it, or the number that multiplies a matrix."""
    if isinstance(value, sp.MatMul) and sum(bool(factor.is_Matrix) for factor in value.args) == 1:
        return next(factor for factor in value.args if factor.is_Matrix)
    return value.base if value.is_Pow and value.exp is sp.S.Half else value


def _updated(constant: sp.Expr, suffix: str) -> str | None:
    """`mu_n` for `mu0`, and `s_n^2` for `s0^2`."""
    root = root_name(constant.name)
    stem = root.removesuffix("0").removesuffix("_")
    return f"{stem}_{suffix}{'' if root == constant.name else '^2'}" if stem.isalpha() else None


def _prior_first(value: sp.Expr, name: str) -> sp.Expr:
    """bₙ = b + S/2 + ...: a sum opens with the constant that it updates."""
    terms = sorted(value.args, key=length) if value.is_Add and not value.is_Matrix else []
    own = [x for x in terms if type(x) is sp.Symbol and _updated(x, name.partition("_")[2]) == name]
    if not own or value != sp.Add(*terms):
        return value
    return sp.Add(sp.UnevaluatedExpr(own[0]), *(x for x in terms if x != own[0]), evaluate=False)


def _sequence(draw: sp.Basic) -> str:
    is_plain = isinstance(draw, Element) and draw.index == SLICE_INDEX and draw.sequence.name.isalpha()
    return str(draw.sequence.name) if is_plain else ""


def _deviation(value: sp.Expr, summary: Aggregate) -> str:
    """The `y` of yᵢ - ȳ."""
    for draw in value.args if value.is_Add else ():
        mean = Aggregate(Summary.MEAN, draw, summary.index, summary.low, summary.high)
        if _sequence(draw) and draw - value in (mean, Statistic(mean)):
            return _sequence(draw)
    return ""


def _replaced(value: sp.Basic, values: dict[sp.Expr, sp.Expr]) -> sp.Basic:
    """Questions stay as they were asked, and what was left unevaluated stays so."""
    if value in values:
        return values[value]
    if not values or isinstance(value, Query | Shorthand):
        return value
    return with_arguments(value, [_replaced(part, values) for part in value.args])
