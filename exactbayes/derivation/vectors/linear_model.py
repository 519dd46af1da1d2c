"""A problem read as normal laws in one unknown vector and one unknown scale, all in letters.

In y ~ N(Xw, σ²I), w ~ N(0, σ²V), the vector is w and the scale σ². A vector whose entries are written out gets its name
back, and a regression that is stated draw by draw gets a design matrix. Any other problem is declined.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import nested
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.matrix_notation import Reader, written, written_scalar
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import add, inverted, mul, split, terms_of
from exactbayes.inference.elimination.blocks.interface import coefficients_in
from exactbayes.model.dependencies import ancestry, parents_of
from exactbayes.model.laws import Formula, Law, Named, transformed
from exactbayes.model.matrices import Known, MatrixDraw, SameMatrix, is_real_vector, is_whole
from exactbayes.model.model import Observation, ObservedSample, Seen, SymbolicSample, Variable
from exactbayes.model.questions import REST, Query
from exactbayes.model.sequences import SLICE_INDEX, Element
from exactbayes.model.squares import square_under

Sample = ObservedSample | SymbolicSample
ONE = sp.S.One


@dataclass(frozen=True)
class NormalFactor:
    """`value` has this mean and precision. With `ends`, it is the running draw of a sample."""

    name: sp.Expr
    value: sp.MatrixExpr
    mean: sp.MatrixExpr
    precision: sp.MatrixExpr
    ends: tuple[sp.Expr, sp.Expr] | None = None

    def has(self, unknown: sp.Basic) -> bool:
        return bool(sp.Tuple(self.value, self.mean, self.precision).has(unknown))


@dataclass
class Knowledge:
    """What the data and the question's own conditions give."""

    values: dict[sp.Basic, sp.Basic] = field(default_factory=dict)
    samples: dict[Variable, Sample] = field(default_factory=dict)
    held: list[Variable] = field(default_factory=list)
    """Those that are known and stay symbols."""

    def take(self, seen: Observation, owners: dict[sp.Symbol, Variable]) -> None:
        if isinstance(seen, Sample) and seen.group is None and owners[seen.symbols[0]] not in self.samples:
            self.samples[owners[seen.symbols[0]]] = seen
            return
        if not isinstance(seen, Seen):
            raise NotRecorded
        for part in (part for part in clauses(seen.event) if part is not sp.true):
            if not isinstance(part, Known | SameMatrix | sp.Eq) or part.args[0] not in owners:
                raise NotRecorded
            if not isinstance(part, Known) and not part.args[1].free_symbols.isdisjoint(owners):
                raise NotRecorded
            self.values[part.args[0]] = part.args[-1]


def law_of(variable: Variable) -> Law:
    if len(variable.all_cases) > 1 or variable.group is not None:
        raise NotRecorded
    return variable.cases[0].law


def is_named(law: Law, *names: str) -> bool:
    return isinstance(law, Named) and law.family.name in names


def is_flat(law: Law, place: int, symbol: sp.Basic) -> bool:
    is_formula = isinstance(law, Formula) and law.proportional and not law.density.has(symbol)
    return is_formula and isinstance(law, Formula) and law.spans[place].closure == REALS


class Unknowns:
    """Which symbols a question leaves open: at most one scale, and the `coefficients`, which are normal or flat."""

    def __init__(self, stage: Stage, query: Query) -> None:
        self.stage, self.model, self.known = stage, stage.model, Knowledge()
        owners, known = self.model.owners, self.known
        if self.model.requirements or self.model.events:
            raise NotRecorded
        for seen in (*stage.observations, Seen(query.given)):
            known.take(seen, owners)
        held = [square_under(part) or part for part in query.held if part != REST]
        if not set(held) <= set(owners):
            raise NotRecorded
        given = {*known.values, *held, *(own for variable in known.samples for own in variable.symbols)}
        asked = stage.graph.opened(sp.Tuple(*query.subjects)).free_symbols
        above = ancestry(self.model, given)
        if not any(owners[own] for own in given if parents_of(owners[own]) & set(owners)):
            above |= ancestry(self.model, (x for own in asked if own in owners for x in parents_of(owners[own])))
        self.variables = [x for x in self.model.variables if above.intersection(x.symbols) and not x.defined]
        symbols = [own for x in self.variables if not x.is_fixed for own in x.symbols if own not in given]
        if REST in query.held:
            held += [own for own in symbols if own not in asked]
        self.held = list(dict.fromkeys(held))
        symbols = [own for own in symbols if own not in held]
        if any(owners[own].index is not None for own in symbols):
            raise NotRecorded
        self.coefficients = [own for own in symbols if self._is_coefficient(own)]
        self.scales = [own for own in symbols if own not in self.coefficients]
        if len(self.scales) > 1 or not symbols:
            raise NotRecorded

    def _is_coefficient(self, own: sp.Basic) -> bool:
        variable = self.model.owners[own]
        law = law_of(variable)
        return is_named(law, "Normal", "MultivariateNormal") or is_flat(law, variable.symbols.index(own), own)

    def stated(self, law: Law) -> Law:
        """With definitions opened, and the values of scalars put in."""
        values = {own: x for own, x in self.known.values.items() if not _is_vector(self.model.owners[own])}

        def change(part: sp.Basic) -> sp.Basic:
            return self.stage.graph.opened(part).xreplace(values)

        changed = transformed(law, change)
        if isinstance(law, Named) and isinstance(changed, Named):
            return replace(changed, written=tuple((key, change(value)) for key, value in law.written))
        return changed

    def holding(self, *unknowns: sp.Basic) -> list[Variable]:
        """The variables whose laws hold any of these, apart from the scale's own. The data come first."""
        found = []
        for variable in reversed(self.variables):
            used = self.stage.graph.opened(sp.Tuple(*parents_of(variable))).free_symbols | set(variable.symbols)
            if not used.isdisjoint(unknowns):
                found.append(variable)
        return found


def _is_vector(variable: Variable) -> bool:
    if is_whole(variable):
        return bool(variable.symbols[0].cols == 1)
    return is_real_vector(variable) or is_named(variable.cases[0].law, "MultivariateNormal")


class LinearModel:
    def __init__(self, unknowns: Unknowns, letters: Letters, scale: sp.Basic | None) -> None:
        self.unknowns, self.letters, self.owners = unknowns, letters, unknowns.model.owners
        self._wholes: dict[tuple[sp.Basic, ...], sp.MatrixExpr] = {}
        """The letter for each vector whose entries are written out."""
        self.components = tuple(unknowns.coefficients)
        self.vector = self._unknown_vector() if self.components else None
        self.factors: list[NormalFactor] = []
        for variable in unknowns.holding(*self.components, *([scale] if scale else [])):
            is_open = set(variable.symbols) <= {*self.components, scale}
            if variable in unknowns.known.samples and not _is_vector(variable):
                self.factors.append(self._of_responses(variable))
            elif not is_open or (_is_vector(variable) and is_named(law_of(variable), "MultivariateNormal")):
                self.factors.append(self.factor(variable))
        if self.components and not _is_vector(self.owners[self.components[0]]):
            self.factors += self._of_coefficients()

    def _unknown_vector(self) -> sp.MatrixExpr:
        variables = list(dict.fromkeys(self.owners[own] for own in self.components))
        if len(variables) == 1 and _is_vector(variables[0]):
            return self.whole(variables[0])
        if len(self.components) < 2 or any(map(_is_vector, variables)):
            raise NotRecorded
        name = next((one for one in ("beta", "theta") if one not in self.letters.stage.own_names), "w")
        vector = self._wholes[self.components] = self.letters.new(name, sp.ImmutableMatrix(self.components))
        return vector

    def whole(self, variable: Variable) -> sp.MatrixExpr:
        values, own = self.unknowns.known.values, variable.symbols
        if is_whole(variable):
            value = values.get(own[0], own[0])
            return own[0] if value == own[0] else self.letters.own(variable.name, written(Reader().matrix(value)))
        is_known = {x in values or x in self.unknowns.held for x in own}
        if len(is_known) > 1:
            raise NotRecorded
        self._wholes[own] = self.letters.own(variable.name, sp.ImmutableMatrix([values.get(x, x) for x in own]))
        return self._wholes[own]

    def factor(self, variable: Variable, draw: sp.MatrixExpr | None = None) -> NormalFactor:
        law, sample = self.unknowns.stated(law_of(variable)), self.unknowns.known.samples.get(variable)
        if not (isinstance(law, Named) and is_named(law, "MultivariateNormal")):
            raise NotRecorded
        if sp.Tuple(*law.arguments).has(Element) or variable.index in parents_of(variable):
            raise NotRecorded
        is_prior = variable.symbols[0] in self.components
        is_mean = is_prior and variable.name == "mu"
        mean = self.linear(law.arguments[0], "mu_0" if is_mean else "m_0" if is_prior else "c")
        precision = self.precision(law, "0" if is_prior else variable.name)
        if variable.index is None:
            return NormalFactor(self.whole(variable), self.whole(variable), mean, precision)
        name = variable.symbols[0] if is_whole(variable) else sp.MatrixSymbol(variable.name, len(variable.symbols), 1)
        if draw is not None:
            return NormalFactor(draw, draw, mean, precision)
        if sample is None:
            raise NotRecorded
        draw = MatrixDraw(name, SLICE_INDEX)
        if isinstance(sample, ObservedSample):
            rows = zip(*sample.columns, strict=True)
            self.letters.draws[draw] = [row[0] if is_whole(variable) else sp.Tuple(*row) for row in rows]
        return NormalFactor(name, draw, mean, precision, (sp.S(sample.first), sp.S(sample.last)))

    def linear(self, mean: sp.Basic, name: str, slope: str = "X") -> sp.MatrixExpr:
        """A vector in the letters of the vectors that it is made of. Its constant gets this name."""
        if not isinstance(mean, sp.Tuple | sp.MatrixBase):
            letters = {own: self.whole(self.owners[own]) for own in mean.atoms(sp.MatrixSymbol) if own in self.owners}
            for part in sorted(mean.atoms(sp.MatrixBase), key=sp.default_sort_key):
                letters[part] = self.linear(part, name) if part.cols == 1 else self.letters.matrix(slope, part)
            return mean.xreplace(letters)
        if mean.has(sp.MatrixSymbol):
            raise NotRecorded
        for variable in self.unknowns.variables:
            if _is_vector(variable) and not mean.free_symbols.isdisjoint(variable.symbols):
                self.whole(variable)
        used = [own for own in self._wholes if not mean.free_symbols.isdisjoint(own)]
        forms = [coefficients_in(sp.expand_mul(x), [own for each in used for own in each]) for x in mean]
        rows = [form for form in forms if form is not None]
        if len(rows) < len(forms):
            raise NotRecorded

        def block(name: str, columns: tuple[sp.Basic, ...]) -> sp.MatrixExpr:
            return self.letters.matrix(name, nested([[row.get(x, sp.S.Zero) for x in columns] for row in rows]))

        return add(*(mul(block(slope, own), self._wholes[own]) for own in used), block(name, (ONE,)))

    def precision(self, law: Named, subscript: str) -> sp.MatrixExpr:
        stated = dict(law.written).get("precision")
        matrix = law.arguments[1] if stated is None else stated
        if not isinstance(matrix, sp.MatrixExpr) or isinstance(matrix, sp.MatrixBase):
            letter = self.letters.matrix(f"{'V' if stated is None else 'Lambda'}_{subscript}", matrix)
            return inverted(letter) if stated is None else letter
        numbers = sorted(matrix.atoms(sp.MatrixBase), key=sp.default_sort_key)
        matrix = matrix.xreplace({part: self.letters.matrix(f"V_{subscript}", part) for part in numbers})
        read = Reader(self.letters.signs).matrix(matrix)
        common, rest = words.factored(words.inverse(read) if stated is None else read)
        return mul(written_scalar(common), sp.Identity(rest.shape[0]) if words.is_unit(rest) else written(rest))

    def _of_responses(self, variable: Variable) -> NormalFactor:
        """Numbers that were observed one by one, as one vector."""
        sample, law = self.unknowns.known.samples[variable], self.unknowns.stated(law_of(variable))
        if not (isinstance(sample, ObservedSample) and isinstance(law, Named) and is_named(law, "Normal")):
            raise NotRecorded
        if len(self.components) < 2 or law.arguments[1].has(variable.index) or not sp.S(sample.first).is_Integer:
            raise NotRecorded
        places = range(sample.first, sample.last + 1)
        means = sp.Tuple(*(self.filled(law.arguments[0].xreplace({variable.index: sp.S(i)})) for i in places))
        if means.has(Element) or len(set(means)) == 1:
            raise NotRecorded
        value = self.letters.own(variable.name, sp.ImmutableMatrix(sample.columns[0]))
        return NormalFactor(value, value, self.linear(means, "c"), mul(1 / law.arguments[1], sp.Identity(len(means))))

    def filled(self, value: sp.Expr) -> sp.Expr:
        """With the numbers of observed covariates."""
        found = {}
        for draw in value.atoms(Element):
            sample = self.unknowns.known.samples.get(self.owners[draw.sequence])
            if isinstance(sample, ObservedSample) and draw.index in range(sample.first, sample.last + 1):
                found[draw] = sample.columns[sample.symbols.index(draw.sequence)][draw.index - sample.first]
        return value.xreplace(found)

    def _of_coefficients(self) -> list[NormalFactor]:
        """Their separate priors as one."""
        laws = [self.unknowns.stated(law_of(self.owners[own])) for own in self.components]
        normal = [law.arguments for law in laws if isinstance(law, Named)]
        if not normal:
            return []
        if len(normal) < len(laws) or sp.Tuple(*normal).has(*self.components):
            raise NotRecorded
        means, variances = zip(*normal, strict=True)
        cov = self.letters.matrix("V_0", sp.ImmutableMatrix(sp.diag(*variances)))
        return [NormalFactor(self.vector, self.vector, self.linear(sp.Tuple(*means), "m_0"), inverted(cov))]

    def apart(self, mean: sp.MatrixExpr) -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
        """The A and the c of Aw + c."""
        vector = self.vector
        assert vector is not None
        slopes, others = [sp.ZeroMatrix(mean.rows, vector.rows)], [sp.ZeroMatrix(*mean.shape)]
        for term in terms_of(mean):
            number, (*before, last) = split(term)
            if not term.has(vector):
                others.append(term)
            elif last == vector and not sp.Tuple(number, *before).has(vector):
                slopes.append(mul(number, *before, sp.Identity(vector.rows)))
            else:
                raise NotRecorded
        return add(*slopes), add(*others)

    @property
    def givens(self) -> list[sp.Basic]:
        """All that is known, as it stands after the bar: what is held, and then the data."""
        known, found = self.unknowns.known, []
        for own in (*self.unknowns.held, *known.values):
            variable = self.owners[own]
            is_value = known.values.get(own, own) != own and not _is_vector(variable)
            plain = sp.Eq(own, known.values[own], evaluate=False) if is_value and not own.is_Matrix else own
            found.append(self.whole(variable) if _is_vector(variable) else plain)
        names = {factor.name.name: factor.name for factor in self.factors}
        return list(dict.fromkeys((*found, *(names.get(x.name, x.symbols[0]) for x in known.samples))))
