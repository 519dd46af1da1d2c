"""The named law of a vector or a matrix, once all else is integrated out.

A vector is normal given the scalars. If its covariance is a fixed matrix C times a function s of them, the scalar
engine is asked for the law of s. An inverse gamma one, with shape a and scale b, leaves the kernel
(2b + (w - m)ᵀC⁻¹(w - m))^(-a - p/2), which is Student's with 2a degrees of freedom and the scale (b/a)C.
"""

from __future__ import annotations

from collections.abc import Set

import sympy as sp

from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import Affine, Nonlinear, affine, power_of
from exactbayes.calculus.matrices.letters import Matrix, mirrored
from exactbayes.errors import Unsupported
from exactbayes.inference.matrices.matrix_kernel import no_closed_form
from exactbayes.inference.matrices.matrix_laws import INVERSE_WISHART, WISHART, MatrixLaw
from exactbayes.inference.matrices.normal_mixtures import NormalMixture
from exactbayes.inference.matrices.scalar_problem import ScalarProblem
from exactbayes.inference.matrices.whole_form import NORMAL, STUDENT
from exactbayes.inference.trace import Reason
from exactbayes.model.answers import Distribution
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query


def law_of(problem: ScalarProblem, value: Matrix) -> MatrixLaw:
    joint = problem.joint
    if value.shape[1] != 1:
        return _of_matrix(problem, value)
    try:
        return _of_vector(problem, affine(value, joint.vectors))
    except Nonlinear:
        raise Unsupported(
            "no law is known for a vector that is not linear in the unknowns", "Ask for its mean."
        ) from None


def _of_vector(problem: ScalarProblem, form: Affine) -> MatrixLaw:
    terms, mixture = problem.terms, NormalMixture(problem.joint, [form])
    mean, cov = mixture.means[0], mixture.cov(0, 0)
    common, rest = words.factored(cov)
    amount, factor = problem.apart(common)
    if hidden := (mean.mentions | rest.mentions) & problem.joint.unknown:
        raise _no_name(problem, hidden)
    if not any(map(words.is_unit, form.slopes.values())):
        advice = "Ask for fewer of its entries, or for its mean and variance."
        flat = Unsupported("this vector lies in a smaller space, so it has no density", advice)
        terms.require(terms.known.needed(cov if factor == 1 else words.times(amount, rest)), flat)
    terms.vouch(cov)
    if factor == 1:
        return MatrixLaw(NORMAL, (mean, cov))
    if not terms.known.about(factor).positive(factor):
        raise _no_name(problem, factor.free_symbols)
    found = problem.answer(Ask.DISTRIBUTION, [factor])
    law = found.law if isinstance(found, Distribution) else None
    if law is None or law.family.name not in ("InverseGamma", "ScaledInvChiSquared"):
        raise _no_name(problem, factor.free_symbols)
    said = "a normal whose covariance it scales is then Student's"
    terms.explain("Average over the scale", Reason(Query(Ask.DISTRIBUTION, [factor]), "~", law, said))
    df, scale = law.arguments
    if law.family.name == "InverseGamma":
        df, scale = 2 * df, scale / df
    return MatrixLaw(STUDENT, (df, mean, words.times(amount * scale, rest)))


def _no_name(problem: ScalarProblem, unknowns: Set[sp.Basic]) -> Unsupported:
    names = ", ".join(str(one) for one in in_fixed_order(unknowns) if one in problem.situation.model.owners)
    if not names:
        return Unsupported("this vector has no named distribution", "Ask for its mean, its variance or one entry.")
    return Unsupported(
        f"averaged over {names}, this vector has no named distribution",
        f"Put `{names}` after the bar, or ask for its mean, its variance or one entry.",
    )


def _of_matrix(problem: ScalarProblem, value: Matrix) -> MatrixLaw:
    """That of c AΣAᵀ, or the same with Σ⁻¹."""
    joint, terms = problem.joint, problem.terms
    [(word, scalar), *others] = value.terms
    half, size = len(word) // 2, value.shape[0]
    found = [(one, power_of(word[half], one)) for one in joint.matrices if word and power_of(word[half], one)]
    outer = words.times(sp.sqrt(scalar), words.of_word(word[:half], (size, word[half].shape[0]))) if found else value
    if others or word != mirrored(word) or len(word) % 2 == 0 or outer.mentions & joint.unknown:
        raise Unsupported("no law is known for this matrix", "Ask for its mean, or for the law of one variable.")
    [(matrix, power)] = found
    law = joint.wisharts[matrix]
    if hidden := (law.scatter.mentions | law.df.free_symbols) & joint.unknown:
        raise no_closed_form(in_fixed_order(hidden)[0])
    inner = words.inverse(law.scatter) if power == law.power else law.scatter
    outer = words.of_word(word[:half], (size, matrix.shape[0]))
    scale = words.times(scalar, words.sandwiched(outer, inner))
    refusal = Unsupported("this matrix is not positive definite, so it has no density", "Ask for its mean.")
    terms.require((scalar > 0) & terms.known.needed(words.sandwiched(outer, words.identity(matrix.shape[0]))), refusal)
    terms.vouch(scale)
    if power == law.power:
        return MatrixLaw(WISHART, (law.df, scale))
    return MatrixLaw(INVERSE_WISHART, (law.df - matrix.shape[0] + size, scale))
