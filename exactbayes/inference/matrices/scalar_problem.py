"""Questions about numbers, put to the scalar engine as a small ordinary problem.

That problem has the model's scalar variables, and as its data the likelihood that the matrices left for them. A number
made of known matrices is an assumed symbol of known sign. One made of unknown ones is a new variable: a linear form of
the vectors is normal given the scalars, and aᵀΣa or det(Σ) is made of gamma variables. So `P(w[1] > 0)` in a regression
becomes `P(z > 0)` for z ~ Normal(m, σ²V), after `observe likelihood (σ²)^(-n/2) exp(-Q/2σ²)`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import Affine, Nonlinear, affine, against, exposed_scalar, numbers_in
from exactbayes.calculus.matrices.letters import DeterminantOf, MatrixScalar, Sign, mentioned, mirrored
from exactbayes.calculus.matrices.matrix_notation import NUMBERS_OF_MATRICES, written_scalar
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.validation import validated
from exactbayes.inference.matrices.joint_density import JointDensity
from exactbayes.inference.matrices.matrix_kernel import apart, no_closed_form
from exactbayes.inference.matrices.normal_mixtures import NormalMixture
from exactbayes.inference.matrices.whole_form import changed_observation, changed_variable
from exactbayes.inference.trace import Reason
from exactbayes.model import laws
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import parents_of
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Law, Named, Point
from exactbayes.model.model import Case, Condition, Likelihood, Variable
from exactbayes.model.questions import Find, Query

Solver = Callable[[Find], Answer]


class ScalarProblem:
    """`varying` are assumed symbols that the question searches over, so that no letter may hide them."""

    def __init__(self, joint: JointDensity, solver: Solver, varying: Sequence[sp.Symbol] = ()) -> None:
        self.joint, self.situation, self.terms = joint, joint.situation, joint.terms
        self._solver, self._varying = solver, set(varying)
        self._forms: dict[sp.Expr, tuple[sp.Symbol, Affine]] = {}
        self._gammas: dict[sp.Basic, tuple[MatrixScalar, sp.Expr]] = {}
        self._squares: dict[MatrixScalar, sp.Expr] = {}
        self._added: list[Variable] = []
        self._was_asked = False
        self.constant, self._likelihood = self._taken_apart()
        """The factor of the joint density that holds no unknown."""

    @property
    def _open(self) -> set[sp.Basic]:
        return self.joint.unknown | self._varying

    def is_open(self, value: sp.Basic) -> bool:
        return not mentioned([value]).isdisjoint(self._open)

    def apart(self, value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        return apart(value, self._open)

    def _taken_apart(self) -> tuple[Callable[[], sp.Expr], sp.Expr]:
        kernel, terms = self.joint.kernel, self.terms
        fixed: list[sp.Expr] = []
        sums: dict[tuple[sp.Expr, bool], list[sp.Expr]] = {}
        for value, is_nonnegative in kernel.exponents:
            parts = [self.apart(term) for term in sp.Add.make_args(value) if term != 0]
            is_whole = len({factor for _, factor in parts}) == 1
            for amount, factor in parts:
                is_signed = is_nonnegative and is_whole and terms.known.about(factor).positive(factor)
                (fixed if factor == 1 else sums.setdefault((factor, is_signed), [])).append(amount)
        likelihood, powers = sp.S.One, []
        for base, exponent in kernel.powers.items():
            if self.is_open(base) or self.is_open(exponent):
                likelihood *= power(self._lettered(base), self._lettered(exponent))
            else:
                powers.append((base, exponent))
        for (factor, is_signed), amounts in sums.items():
            amount = terms.short(sp.Add(*amounts), "Q", Sign.SEMIDEFINITE if is_signed else Sign.UNKNOWN)
            likelihood *= sp.exp(-amount * self._lettered(factor) / 2)

        def constant() -> sp.Expr:
            factors = (power(terms.short(base, "D", Sign.DEFINITE), exponent) for base, exponent in powers)
            return sp.Mul(*factors) * sp.exp(-terms.short(sp.Add(*fixed), "Q") / 2)

        return constant, likelihood

    @property
    def is_idle(self) -> bool:
        """Whether nothing was seen of the scalars, and none that the data descend from is unknown."""
        is_informed = self.situation.scalar_observations or self._likelihood != 1
        return not is_informed and self.situation.scalar_ancestors.isdisjoint(self.joint.unknown_scalars)

    def check(self) -> None:
        """Refuse faulty laws of the scalars, impossible data, or an improper posterior."""
        if self._was_asked:
            return
        if self.is_idle and self.situation.scalar_given is sp.true:
            find = self._posed(Ask.MEAN, [sp.S.One])
            self.terms.accept(validated(find.model, (), find.question)[1])
        else:
            self.terms.accept(self._solver(self._posed(Ask.MEAN, [sp.S.One])).provisos)

    def answer(self, ask: Ask, subjects: Sequence[sp.Basic]) -> Answer:
        """In letters. Its provisos and its trace are taken in."""
        find = self._posed(ask, subjects)
        if mentioned(self.terms.letters.values()) & self._varying:
            raise Unsupported("the symbol that is varied is hidden in a long formula", "Ask for that formula itself.")
        found = self._solver(find)
        self._was_asked = True
        self.terms.accept(found.provisos)
        self.terms.trace.append(found)
        return found

    def _posed(self, ask: Ask, subjects: Sequence[sp.Basic]) -> Find:
        situation, terms, model = self.situation, self.terms, self.situation.scalars
        self._forms, self._gammas, self._squares, self._added = {}, {}, {}, []
        held = [self._restated(part) for part in situation.scalar_held]
        query = Query(ask, map(self._restated, subjects), self._restated(situation.scalar_given), held)
        observations = [changed_observation(seen, self._restated) for seen in situation.scalar_observations]
        if self._likelihood != 1:
            observations.append(Likelihood(self._likelihood))
        above, below = self._variables()
        self._add_forms()
        scales = [changed_variable(scale, self._lettered) for scale in self.joint.scales]
        requirements = tuple(replace(one, holds=self._restated(one.holds)) for one in model.requirements)
        variables = (*above, *scales, *self._added, *below)

        taken = {own for variable in variables for own in variable.symbols} | set(model.events)
        shown = {name for value in terms.values.values() for name in value.free_symbols if name.is_Symbol}
        symbols = dict.fromkeys((*model.symbols, *terms.letters, *in_fixed_order(shown - taken)))
        letters = {meaning: letter for letter, meaning in terms.letters.items() if meaning.is_Symbol}
        lettered = (fact.xreplace(letters) for fact in terms.known.facts.conditions)
        facts = dict.fromkeys(fact for fact in lettered if fact.free_symbols <= symbols.keys())
        model = replace(model, variables=variables, requirements=requirements, matrices=(), remarks=())
        model = replace(model, symbols=tuple(symbols), assumptions=tuple(map(Condition, facts)))
        return Find(query, model, tuple(observations), place=situation.problem.find.place)

    def _variables(self) -> tuple[list[Variable], list[Variable]]:
        """The scalar variables that no unknown node is an ancestor of, and the others that the question needs."""
        situation, above, below = self.situation, [], []
        nodes, late = {*self.joint.vectors, *self.joint.matrices}, set[sp.Basic]()
        for variable in situation.scalars.variables:
            parts = sp.Tuple(*(part for case in variable.all_cases for part in _expressions(case)))
            is_late = not (nodes.isdisjoint(situation.nodes_in(parts)) and late.isdisjoint(parents_of(variable)))
            is_needed = situation.needs(variable)
            if is_late or (parts.has(sp.MatrixExpr) and not is_needed):
                late.update(variable.symbols)
                below += [changed_variable(variable, self._restated)] if is_needed else []
            else:
                above.append(changed_variable(variable, self._restated) if parts.has(sp.MatrixExpr) else variable)
        for factor in (*situation.factors, *situation.fresh.values()):
            if any(not late.isdisjoint(part.free_symbols) for part in laws.expressions(factor.law)):
                advice = "Put the vector or matrix above it after the bar."
                raise Unsupported(f"the law of {factor.node} holds a scalar that depends on an unknown whole", advice)
        return above, below

    def _restated(self, value: sp.Basic) -> sp.Basic:
        """An expression of the problem, without matrices."""

        def numbered(part: sp.Basic) -> sp.Basic:
            if isinstance(part, NUMBERS_OF_MATRICES):
                if part.free_symbols & self.situation.indices:
                    advice = "State the draws as one normal vector, or write each on a line of its own."
                    raise Unsupported("the draws of a sequence of numbers cannot run through a matrix", advice)
                return self.terms.read_scalar(part)
            if isinstance(part, sp.MatrixExpr):
                raise Unsupported("this takes numbers, and no whole vector or matrix", "Ask about one entry of it.")
            return part.func(*map(numbered, part.args)) if part.has(sp.MatrixExpr) else part

        return self._lettered(numbered(value))

    def _lettered(self, value: sp.Basic) -> sp.Basic:
        if not (value.has(MatrixScalar) or value.has(sp.Product)):
            return value
        if isinstance(value, sp.Expr) and not (self.is_open(value) or value.has(Query) or self._has_variables(value)):
            return self.terms.short(value)
        if isinstance(value, MatrixScalar):
            return self._drawn(value)
        if isinstance(value, sp.Product):
            raise Unsupported("the degrees of freedom are unknown, and the size is a symbol", "Give one of them.")
        if isinstance(value, sp.Lt | sp.Le | sp.Gt | sp.Ge) and len(numbers_in(value, self.joint.vectors)) > 1:
            return value.func(self._lettered(value.lhs - value.rhs), 0)
        parts = list(value.args)
        if value.is_Add and len(numbers_in(linear := sp.Add(*filter(self._is_linear, parts)), self.joint.vectors)) > 1:
            return self._form(linear) + self._lettered(value - linear)
        if value.is_Add or value.is_Mul:
            fixed = [part for part in parts if part.has(MatrixScalar) and not self.is_open(part)]
            if 1 < len(fixed) < len(parts):
                others = (self._lettered(part) for part in parts if part not in fixed)
                return value.func(self._lettered(value.func(*fixed)), *others)
        return value.func(*map(self._lettered, parts))

    def _has_variables(self, value: sp.Basic) -> bool:
        return not value.free_symbols.isdisjoint(self.situation.scalars.owners)

    def _is_linear(self, term: sp.Expr) -> bool:
        try:
            return bool(affine(words.identity(words.ONE, term), self.joint.vectors).slopes)
        except Nonlinear:
            return False

    def _drawn(self, number: MatrixScalar) -> sp.Expr:
        """A number that holds unknowns, in new variables."""
        inside = number.of.mentions
        if inside & self.joint.vectors:
            return self._form(number) if self._is_linear(number) else self._of_squares(number)
        for matrix in self.joint.matrices:
            if matrix in inside:
                return self._of_matrix(number, matrix)
        if (opened := exposed_scalar(number, self._open)) != number:
            return self._lettered(opened)
        if inside.isdisjoint(self.joint.unknown):
            raise Unsupported("the symbol that is varied stays inside a sum of matrices", "Ask for the formula itself.")
        raise no_closed_form(in_fixed_order(inside & self.joint.unknown)[0])

    def symbol_for(self, value: sp.Expr) -> sp.Symbol:
        stated = written_scalar(value)
        whole = stated.arg if isinstance(stated, sp.Trace) and stated.arg.shape == (1, 1) else None
        entry = stated if whole is None else MatrixElement(whole, 0, 0)
        if isinstance(entry, MatrixElement) and self.situation.is_node(entry.parent):
            return self.situation.problem.name_of(entry)
        own = self.terms.new_symbol("z")
        self.terms.explain("Name the long parts", Reason(own, "=", self.terms.stated(value)))
        return own

    def _form(self, value: sp.Expr) -> sp.Symbol:
        if value not in self._forms:
            self._forms[value] = self.symbol_for(value), affine(words.identity(words.ONE, value), self.joint.vectors)
        return self._forms[value][0]

    def _add_forms(self) -> None:
        """Each is normal given those before it."""
        if self._squares and (self._forms or self._gammas or len(self._squares) > 1):
            raise _no_law()
        if not self._forms:
            return
        names, forms = zip(*self._forms.values(), strict=True)
        mixture, places = NormalMixture(self.joint, forms), range(len(forms))
        for matrix in mixture.matrices:
            if matrix in self._gammas:
                raise Unsupported(f"no joint law is known for {matrix} and a vector", f"Put `{matrix}` after the bar.")
        means = [words.trace(mean) for mean in mixture.means]
        cov = [[reduced(words.trace(mixture.cov(i, j))) for j in places] for i in places]
        means = [self._lettered(mean) if self.is_open(mean) else self.terms.short(mean, "m") for mean in means]
        for k in places:
            if cov[k][k] == 0:
                self._add(names[k], Point(means[k]))
                continue
            amount, factor = self.apart(cov[k][k])
            if not self.terms.known.about(factor).positive(factor):
                amount, factor = sp.S.One, cov[k][k]
            elif not self._are_entries(list(self._forms)[: k + 1]):
                self.terms.require(amount > 0, Unsupported("this number is not uncertain", "Ask for its mean."))
            variance = self.terms.short(amount, "V", Sign.DEFINITE) * self._lettered(factor)
            self._add(names[k], Named(FAMILIES["Normal"], (means[k], variance)))
            for i in places[k + 1 :]:
                slope = reduced(cov[i][k] / cov[k][k])
                means[i] += self._lettered(slope) * (names[k] - means[k])
                cov[i] = [reduced(cov[i][j] - slope * cov[k][j]) for j in places]

    def _are_entries(self, values: list[sp.Expr]) -> bool:
        """Whether they are made of entries at numbered places, so that a variance is 0 only if its formula is."""
        for value in values:
            numbers = numbers_in(value, self.joint.vectors)
            is_fixed = [value.diff(number).is_Rational for number in numbers]
            if not all(map(self._is_entry, numbers)) or not (all if len(values) > 1 else any)(is_fixed):
                return False
        return True

    def _is_entry(self, number: MatrixScalar) -> bool:
        stated = written_scalar(number)
        if isinstance(stated, MatrixElement):
            return self.situation.is_node(stated.parent) and (stated.i.is_Integer or len(self._forms) == 1)
        return self.situation.is_node(stated.arg)

    def _of_squares(self, number: MatrixScalar) -> sp.Expr:
        """For r ~ N(0, C), rᵀMr is c times a chi-squared if MC is c times a projection, whose rank it has for df."""
        if number in self._squares:
            return self._squares[number]
        word, vectors = number.of.terms[0][0], self.joint.vectors
        if number.of.shape[0] != 1 or word != mirrored(word) or isinstance(number, DeterminantOf) or len(word) < 2:
            raise _no_law()
        half = len(word) // 2
        residual = affine(words.of_word(word[-half:]), vectors)
        size = residual.constant.shape[0]
        mixture = NormalMixture(self.joint, [residual])
        weighted = words.product(words.of_word(word[half:-half], (size, size)), mixture.cov(0, 0))
        projection = words.as_projection(weighted)
        if words.opened(mixture.means[0]).terms or not projection or weighted.mentions & vectors:
            raise _no_law()
        (scale, count), own = projection, self.terms.new_symbol("v")
        self.terms.require(count > 0, _no_law())
        self._add(own, Named(FAMILIES["ChiSquared"], (self._lettered(count),)))
        self._squares[number] = self._lettered(scale) * own
        self.terms.explain("Cochran's theorem", Reason(self.terms.stated(number), "=", self._squares[number]))
        return self._squares[number]

    def _of_matrix(self, number: MatrixScalar, matrix: sp.Basic) -> sp.Expr:
        """aᵀWa/aᵀVa is chi-squared for W ~ Wishart(V), and so is aᵀV⁻¹a/aᵀW⁻¹a. det(W)/det(V) is a product of such."""
        if matrix in self._gammas and self._gammas[matrix][0] == number:
            return self._gammas[matrix][1]
        law, size, word = self.joint.wisharts[matrix], matrix.shape[0], number.of.terms[0][0]
        refusal = Unsupported(
            f"no law is known for this function of {matrix}",
            "Ask for its mean or its variance, or for the law of one entry on the diagonal.",
        )
        if matrix in self._gammas or law.scatter.mentions.intersection(self.joint.matrices):
            raise refusal
        if number == words.determinant(self.terms.reader.matrix(matrix)) and size.is_Integer:
            parts = [self.terms.new_symbol("v") for _ in range(size)]
            for lost, own in enumerate(parts):
                self._add(own, Named(FAMILIES["ChiSquared"], (self._lettered(law.df - lost),)))
            value = (sp.Mul(*parts) / self._lettered(words.determinant(law.scatter))) ** law.power
            self.terms.explain("Bartlett's decomposition", Reason(self.terms.stated(number), "=", value))
        elif isinstance(number, DeterminantOf) or number.of.shape[0] != 1 or word != mirrored(word):
            raise refusal
        else:
            way, square = against(number, matrix)
            scale = words.trace(words.product(square, words.inverse(law.scatter) if way == law.power else law.scatter))
            self.terms.require(scale > 0, refusal)
            scale, df, value = self._lettered(scale), self._lettered(law.df), self.symbol_for(number)
            if way == law.power:
                self._add(value, Named(FAMILIES["Gamma"], (df / 2, 1 / (2 * scale))))
            else:
                self._add(value, Named(FAMILIES["InverseGamma"], ((df - size + 1) / 2, scale / 2)))
        self._gammas[matrix] = number, value
        return value

    def _add(self, own: sp.Symbol, law: Law) -> None:
        self._added.append(Variable(own.name, (own,), (Case(law),)))
        if isinstance(law, Named):
            drawn = self.joint.unknown_scalars.union(variable.symbols[0] for variable in self._added)
            held = in_fixed_order(sp.Tuple(*law.arguments).free_symbols & drawn)
            self.terms.explain("Pass to numbers", Reason(Query(Ask.DISTRIBUTION, [own], held=held), "~", law))


def _no_law() -> Unsupported:
    return Unsupported(
        "no law is known for this number, which is not linear in the unknown vectors",
        "Ask for its mean or its variance.",
    )


def _expressions(case: Case) -> list[sp.Basic]:
    return [*laws.expressions(case.law), *([] if case.condition is None else [case.condition])]
