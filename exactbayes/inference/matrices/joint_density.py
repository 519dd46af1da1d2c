"""The factors of a situation, multiplied into a kernel and integrated.

Draws with one law and known values count through their mean and their scatter matrix. A Student vector is a normal one
whose covariance is scaled by a new inverse gamma variable. Any other density is taken apart into powers and traces.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import as_expression, nested
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import Affine, Nonlinear, affine
from exactbayes.calculus.matrices.letters import Matrix, Sign, Term, mentioned
from exactbayes.errors import ImproperPosterior, InvalidDistribution, Unsupported, located
from exactbayes.inference.matrices.matrix_kernel import Kernel, NormalLaw, Square, WishartLaw
from exactbayes.inference.matrices.matrix_laws import MatrixLaw
from exactbayes.inference.matrices.matrix_terms import is_definite
from exactbayes.inference.matrices.situation import Factor, Situation
from exactbayes.inference.matrices.whole_data import Node, Stretch
from exactbayes.inference.matrices.whole_form import NORMAL, STUDENT
from exactbayes.model import laws
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Named
from exactbayes.model.matrices import MatrixSummary
from exactbayes.model.model import Case, Variable
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Summary

ONE = sp.S.One


class JointDensity:
    """With `maximized` the unknown nodes are maximized out in place of integrated, and constants are not kept."""

    def __init__(self, situation: Situation, maximized: bool = False) -> None:
        self.situation, self.terms = situation, situation.terms
        self.kernel = Kernel(self.terms, maximized)
        self.normals: dict[Node, NormalLaw] = {}
        """Each unknown vector's law, given the vectors that follow it here, the matrices and the scalars."""
        self.wisharts: dict[Node, WishartLaw] = {}
        """Likewise for the matrices."""
        self.scales: list[Variable] = []
        """The scalar variables that Student laws brought in."""
        self.unknown_scalars = set(situation.unknown_scalars)
        nodes = [*situation.unknown, *situation.fresh]
        self.matrices = [node for node in nodes if is_definite(situation.variable_of(node))]
        self.vectors = {node for node in nodes if node not in self.matrices}
        factors = (*situation.factors, *situation.fresh.values())
        self.flat = [one.node for one in factors if isinstance(one.law, Formula) and one.node in nodes]
        """Those whose priors may be improper."""
        self._needs_constants = situation.query.ask in (Ask.EVIDENCE, Ask.LIKELIHOOD)

        for factor in reversed(situation.fresh.values()):
            with located(factor.place):
                self._add_fresh(factor)
        for factor, values in self._grouped():
            with located(factor.place):
                self._multiply(factor, values)
        self._integrate()

    @property
    def unknown(self) -> set[sp.Basic]:
        return {*self.vectors, *self.matrices, *self.unknown_scalars}

    def _grouped(self) -> Iterator[tuple[Factor, list[Node]]]:
        """Each factor with its node; or one factor with all the normal draws that share its law and have numbers."""
        groups: dict[object, tuple[Factor, list[Node]]] = {}
        for factor in self.situation.factors:
            value = self.terms.values.get(factor.node)
            is_normal = isinstance(factor.law, Named) and factor.law.family is NORMAL
            is_listed = isinstance(value, sp.Tuple | sp.MatrixBase) and not value.free_symbols
            groups.setdefault(factor.law if is_normal and is_listed else factor, (factor, []))[1].append(factor.node)
        yield from groups.values()

    def _add_fresh(self, factor: Factor) -> None:
        if isinstance(factor.law, Formula) and factor.node in self.vectors:
            raise ImproperPosterior(f"{factor.node} has an improper prior and no data", "Observe something first.")
        if factor.child:
            self.normals[factor.node] = self._given_child(factor, factor.child)
        elif factor.node in self.vectors:
            self.normals[factor.node] = self._normal(factor)
        else:
            self._multiply_by_density(factor)

    def _given_child(self, *factors: Factor) -> NormalLaw:
        """The law of a hidden draw, from its own factor and that of the known draw below it."""
        kernel = Kernel(self.terms)
        for factor in factors:
            law, value = self._normal(factor), affine(self.terms.reader.matrix(factor.node), self.vectors)
            kernel.squares.append((Square(value + -law.mean, words.inverse(law.cov), law.cov),))
        return kernel.without_vector(factors[0].node, True, self.unknown)

    def _normal(self, factor: Factor) -> NormalLaw:
        """Its law, with any hidden parent integrated out."""
        if not factor.hidden:
            return self._stated_normal(factor, self.vectors)
        parent, above = factor.hidden.node, self._normal(factor.hidden)
        law = self._stated_normal(factor, self.vectors | {parent})
        slope = law.mean.slopes.get(parent)
        if slope is None:
            return law
        cov = words.total(law.cov, words.sandwiched(slope, above.cov))
        self.terms.vouch(cov)
        self.terms.explain(f"Integrate out each draw of {parent.sequence}: its covariance adds to that of its child")
        return NormalLaw(law.mean.without(parent) + above.mean.after(slope), cov)

    def _stated_normal(self, factor: Factor, vectors: set[Node]) -> NormalLaw:
        law, terms = factor.law, self.terms
        if not (isinstance(law, Named) and law.family in (NORMAL, STUDENT)):
            raise _unknown_kind(factor)
        self._check_numbers(law)
        *df, centre, spread = law.arguments
        cov = terms.read_definite(spread, law.family.parameters[-1])
        if cov.mentions & vectors:
            raise Unsupported("a covariance holds a vector that is not known", "Put that vector after the bar.")
        if df:
            if factor.stretch:
                raise Unsupported("a symbolic number of Student vectors has no closed form", "Write a number for it.")
            cov = words.times(self.new_scale(terms.read_scalar(df[0]) / 2, terms.read_scalar(df[0]) / 2), cov)
        try:
            return NormalLaw(affine(terms.read(centre), vectors), cov)
        except Nonlinear:
            advice = "Put all but one of the vectors that are multiplied after the bar."
            raise Unsupported(f"the mean of {factor.node} is not linear in the unknown vectors", advice) from None

    def new_scale(self, shape: sp.Expr, scale: sp.Expr) -> sp.Symbol:
        """A new inverse gamma variable."""
        own = self.terms.new_symbol("u")
        self.scales.append(Variable(own.name, (own,), (Case(Named(FAMILIES["InverseGamma"], (shape, scale))),)))
        self.unknown_scalars.add(own)
        self.terms.random.add(own)
        self.terms.learn(own > 0)
        return own

    def _check_numbers(self, law: Named) -> None:
        """What it needs of its degrees of freedom."""
        if law.family.parameters[0] == "df":
            needed = law.family.requirements(*law.arguments)[0]
            refusal = InvalidDistribution(needed.message, "Correct it.")
            self.terms.require(self.terms.read_scalar(needed.condition), refusal)

    def _multiply(self, factor: Factor, nodes: list[Node]) -> None:
        if isinstance(factor.law, Formula) and factor.law.spans[0].closure == REALS:
            if factor.law.density.free_symbols or not factor.law.proportional or factor.stretch:
                raise _unknown_kind(factor)
        elif is_definite(self.situation.variable_of(factor.node)):
            self._multiply_by_density(factor)
        else:
            self._multiply_by_normal(factor, nodes)

    def _multiply_by_normal(self, factor: Factor, nodes: list[Node]) -> None:
        law, terms = self._normal(factor), self.terms
        value = terms.reader.matrix(factor.node)
        if not (self._needs_constants or (law.mean.whole.mentions | law.cov.mentions | value.mentions) & self.unknown):
            return
        weight, count, scatter = words.inverse(law.cov), sp.Integer(len(nodes)), None
        residual: Affine | None
        if factor.stretch:
            count = factor.stretch.high - factor.stretch.low + 1
            residual, scatter = self._of_stretch(factor.stretch, Affine(value) + -law.mean, law.cov)
        elif len(nodes) > 1:
            centre, scatter = _mean_and_scatter(terms.reader.matrix(nested([terms.values[node] for node in nodes])))
            residual = Affine(centre) + -law.mean
        else:
            residual = affine(value, self.vectors) + -law.mean
        self.kernel.multiply_by_normal(law.cov, count)
        if residual is not None:
            self.kernel.squares.append((Square(residual, words.times(count, weight), words.times(1 / count, law.cov)),))
        if scatter is not None:
            self.kernel.exponents.append((words.trace(words.product(weight, scatter)), True))

    def _of_stretch(self, stretch: Stretch, residual: Affine, cov: Matrix) -> tuple[Affine | None, Matrix]:
        """The mean residual, and the scatter about it. If no residual holds an unknown, the scatter is about 0."""
        terms, constant = self.terms, words.opened(residual.constant)
        running = Matrix(constant.shape, tuple(term for term in constant.terms if _runs(constant, term)))
        is_alike = not any(SLICE_INDEX in matrix.mentions for matrix in (cov, *residual.slopes.values()))
        if not is_alike or running.mentions & self.unknown or self.situation.problem.is_of_scalars(stretch.sequence):
            raise Unsupported(
                f"a symbolic number of draws of {stretch.sequence} cannot be summed up by their mean and scatter",
                "State them as one vector, as in `y ~ MultivariateNormal(X @ w, ...)`, or give their number.",
            )

        def summary(kind: Summary, body: sp.MatrixExpr) -> MatrixSummary:
            return MatrixSummary(Aggregate(kind, body, SLICE_INDEX, stretch.low, stretch.high))

        def scatter_of(away: Matrix) -> Matrix:
            scatter = summary(Summary.SUM, as_expression(terms.stated(words.sandwiched(away, words.identity(ONE)))))
            terms.signs[scatter] = Sign.SEMIDEFINITE
            return terms.reader.matrix(scatter)

        if not residual.whole.mentions & self.unknown:
            return None, scatter_of(constant)
        terms.require(stretch.high >= stretch.low, Unsupported("the slice is empty", "Leave it out."))
        centre = terms.reader.matrix(summary(Summary.MEAN, as_expression(terms.stated(running))))
        shift = words.difference(centre, running)
        return Affine(words.total(constant, shift), residual.slopes), scatter_of(words.times(-ONE, shift))

    def _multiply_by_density(self, factor: Factor) -> None:
        """That of a positive definite matrix."""
        law, terms, node = factor.law, self.terms, factor.node
        if isinstance(law, Named) and not factor.stretch:
            self._check_numbers(law)
            df, scale = terms.read_scalar(law.arguments[0]), terms.read_definite(law.arguments[1], "scale")
            density = MatrixLaw(law.family, (df, scale)).density(terms.reader.matrix(node))
        elif isinstance(law, Formula) and law.proportional and not factor.stretch:
            own = self.situation.variable_of(node).symbols[0]
            if not law.density.free_symbols.isdisjoint(set(self.situation.model.owners) - {own}) or node != own:
                raise _unknown_kind(factor)
            density = terms.read_scalar(law.density)
        else:
            raise _unknown_kind(factor)
        if mentioned([density]) & self.vectors:
            raise Unsupported(f"the law of {node} holds a vector that is not known", "Put that vector after the bar.")
        for part in sp.Mul.make_args(density):
            if isinstance(part, sp.exp):
                self.kernel.exponents.append((-2 * part.exp, isinstance(law, Named)))
            elif terms.known.about(part).positive(part) or isinstance(law, Named):
                self.kernel.multiply(part, ONE)
            else:
                raise _unknown_kind(factor)

    def _integrate(self) -> None:
        """The vectors that are asked for go late. A flat parent goes last, so that its child's integral converges."""
        kernel, asked = self.kernel, set(self.situation.nodes_in(sp.Tuple(*self.situation.query.subjects)))
        waiting = [node for node in self.situation.unknown if node in self.vectors]
        means = (laws.expressions(one.law) for one in self.situation.factors if one.node in waiting)
        last = set(self.situation.nodes_in(sp.Tuple(*chain(*means)))).intersection(self.flat)
        while waiting:
            vector = min(waiting, key=lambda node: (node in last, node in asked, kernel.degree(node)))
            waiting.remove(vector)
            self.normals[vector] = kernel.without_vector(vector, vector not in self.flat, self.unknown)
        kernel.settle_squares()
        for matrix in reversed(self.matrices):
            self.wisharts[matrix] = kernel.without_matrix(matrix, matrix not in self.flat, self.unknown)

    def spread(self, form: Affine) -> Affine:
        """The form as its mean given the matrices and scalars, plus slopes in each vector's own noise."""
        noises = {}
        for vector, law in self.normals.items():
            if vector in form.slopes:
                noises[vector] = form.slopes[vector]
                form = form.without(vector) + law.mean.after(noises[vector])
        return Affine(form.constant, noises)


def _runs(matrix: Matrix, term: Term) -> bool:
    return SLICE_INDEX in Matrix(matrix.shape, (term,)).mentions


def _mean_and_scatter(data: Matrix) -> tuple[Matrix, Matrix]:
    """Of its rows."""
    count = data.shape[0]
    centre = words.product(data.mirror, words.of_rows([[1 / count]] * int(count)))
    squares = words.product(data.mirror, data)
    return centre, words.difference(squares, words.times(count, words.product(centre, centre.mirror)))


def _unknown_kind(factor: Factor) -> Unsupported:
    return Unsupported(
        f"the law of {factor.node} is of no kind that can be worked as a whole",
        "A vector may be normal, Student or flat. A matrix may be Wishart or inverse Wishart, or proportional to a "
        "power of its determinant.",
    )
