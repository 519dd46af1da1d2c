"""The joint law of linear forms in the unknown vectors, given the scalar variables alone.

Given the matrices too, the forms are normal. If an unknown matrix enters only as the covariance of one combination z
of the noises, then z ~ N(0, Σ) has the kernel det(S + zzᵀ)^(-(ν + 1)/2) once Σ is integrated out. That is the kernel
which N(0, uS) leaves for u ~ InverseGamma((ν - p + 1)/2, 1/2), so the new scalar u takes the matrix's place.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import Affine, power_of
from exactbayes.calculus.matrices.letters import Matrix
from exactbayes.inference.matrices.joint_density import JointDensity
from exactbayes.inference.matrices.matrix_kernel import no_closed_form
from exactbayes.inference.trace import Reason


class NormalMixture:
    def __init__(self, joint: JointDensity, forms: Sequence[Affine]) -> None:
        self._joint = joint
        self._spreads = [joint.spread(form) for form in forms]
        self.means = [spread.constant for spread in self._spreads]
        self._covs = {noise: joint.normals[noise].cov for spread in self._spreads for noise in spread.slopes}
        self.matrices = [one for one in joint.matrices if any(one in cov.mentions for cov in self._covs.values())]
        """Those that were integrated out."""
        for matrix in self.matrices:
            self._integrate(matrix)
        slopes = (slope for spread in self._spreads for slope in spread.slopes.values())
        for part in (*self.means, *slopes, *self._covs.values()):
            for matrix in joint.matrices:
                if matrix in part.mentions:
                    raise no_closed_form(matrix)

    def cov(self, first: int, second: int) -> Matrix:
        left, right = self._spreads[first], self._spreads[second]
        shared = (noise for noise in left.slopes if noise in right.slopes)
        factors = ((left.slopes[noise], self._covs[noise], right.slopes[noise].mirror) for noise in shared)
        terms = (words.product(*map(words.bracketed, each)) for each in factors)
        return words.shorter(words.total(Matrix((left.constant.shape[0], right.constant.shape[0])), *terms))

    def _integrate(self, matrix: sp.Basic) -> None:
        law, terms = self._joint.wisharts[matrix], self._joint.terms
        noises = [noise for noise, cov in self._covs.items() if matrix in cov.mentions]
        for noise in noises:
            [(word, _), *others] = self._covs[noise].terms
            if others or len(word) != 1 or power_of(word[0], matrix) != -law.power:
                raise no_closed_form(matrix)
            if not self._are_parallel(noises[0], noise):
                raise no_closed_form(matrix)
        scale = self._joint.new_scale((law.df - matrix.shape[0] + 1) / 2, sp.S.Half)
        for noise in noises:
            self._covs[noise] = words.times(self._covs[noise].terms[0][1] * scale, law.scatter)
        own = self._joint.scales[-1].cases[0].law
        said = f"averaged over {matrix}, a normal noise has {scale} times the scale matrix in its place"
        terms.explain("Average over the covariance", Reason(scale, "~", own, said))

    def _are_parallel(self, first: sp.Basic, second: sp.Basic) -> bool:
        """Whether the forms' slopes in one noise are one multiple of those in the other."""
        ratios = set()
        for spread in self._spreads:
            if (first in spread.slopes) != (second in spread.slopes):
                return False
            if first in spread.slopes:
                ours, theirs = spread.slopes[first], spread.slopes[second]
                ratio = reduced(words.leading(theirs) / words.leading(ours))
                if words.difference(theirs, words.times(ratio, ours)).terms:
                    return False
                ratios.add(ratio)
        return len(ratios) == 1
