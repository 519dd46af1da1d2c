"""Sums with a sine or a cosine of the index, from the power series of their other factors.

If the terms a(k) have an absolutely convergent sum, then Σ a(k) cos(ωk) is the real part of Σ a(k) z^k at z = exp(iω).
The rules find that series for 0 < z < 1, and its formula is continued to the circle. So Σ cos(ωk)/k! is the real part
of exp(z), which is exp(cos ω) cos(sin ω).
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import depends_on, line
from exactbayes.calculus.integration.complex_parts import Complex, NoRealForm, RealParts
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.summands import SumTask
from exactbayes.calculus.integration.rules.trigonometric import as_cosines
from exactbayes.calculus.integration.task import all_closed
from exactbayes.calculus.proving.facts import Facts

_Z = fresh("z")


def on_the_circle(series: SumTask, facts: Facts) -> Outcome | None:
    k, factors = series.x, sp.Mul.make_args(series.body)
    waves = [part for part in factors if isinstance(part.as_base_exp()[0], sp.sin | sp.cos) and depends_on(part, k)]
    cosines = as_cosines(waves, k)
    if not cosines or series.low.is_infinite:
        return None
    rest = sp.Mul(*(part for part in factors if part not in waves))
    inside = facts.given(_Z > 0, _Z < 1)
    parts = all_closed(series.again(body, known) for body, known in ((rest, facts), (rest * _Z**k, inside)))
    if parts is None:
        return None
    plain, power_series = parts
    if not _is_analytic(power_series.value, facts):
        return None
    terms, divisors = [], []
    for angle, weight in cosines.items():
        frequency, phase = line(angle, k) or (sp.S.Zero, angle)
        real_parts = RealParts(_Z, Complex(sp.S.One, angle=frequency), facts)
        try:
            terms.append(
                weight * (real_parts.of(power_series.value, phase) if frequency else sp.cos(phase) * plain.value)
            )
        except NoRealForm:
            return None
        divisors += real_parts.divisors
    # A condition on z only says where the series converges, which the plain sum has settled.
    needed = (*plain.provisos, *(proviso for proviso in power_series.provisos if not proviso.has(_Z)))
    parts = [replace(power_series, provisos=needed)]
    return series.answer("the power series on the unit circle", sp.Add(*terms), facts, nonzero=divisors, parts=parts)


def _is_analytic(value: sp.Expr, facts: Facts) -> bool:
    """Whether no root or logarithm in it meets its branch cut while z is in the unit disc."""
    branching = [part.args[0] for part in value.atoms(sp.log)]
    branching += [part.base for part in value.atoms(sp.Pow) if not facts.whole(part.exp)]
    for base in branching:
        if depends_on(base, _Z):
            slope, start = line(base, _Z) or (sp.S.One, sp.S.Zero)
            if not (facts.positive(start + slope) and facts.positive(start - slope)):
                return False
    return True
