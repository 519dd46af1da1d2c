"""Questions that summarize one distribution. Each imports its method late, since start-up is most of a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Listed, Marginal

if TYPE_CHECKING:
    from exactbayes.inference.questions.count_chances import CountChances
    from exactbayes.inference.questions.count_images import CountImage

T = TypeVar("T")


def mode(posterior: Posterior, *subjects: sp.Expr) -> Result[Listed]:
    from exactbayes.inference.bayes.max_product import most_likely
    from exactbayes.inference.summaries.modes import modes

    paths = most_likely(posterior, subjects) if len(subjects) > 1 else None
    if paths and paths.value:
        return paths
    return _summary(posterior, subjects, modes, lambda image: image.mode())


def quantile(posterior: Posterior, subject: sp.Expr, level: sp.Expr = sp.S.Half) -> Result[sp.Expr]:
    from exactbayes.inference.summaries import quantiles

    def at_level(marginal: Marginal, facts: Facts) -> Result[sp.Expr]:
        return quantiles.quantile(marginal, level, facts)

    return _summary(posterior, (subject,), at_level, lambda image: image.quantile(level), distinct=False)


def interval(posterior: Posterior, subject: sp.Expr, level: sp.Expr) -> Result[Listed]:
    from exactbayes.inference.summaries import quantiles

    def ends(marginal: Marginal, facts: Facts) -> Result[Listed]:
        ledger = Ledger(facts)
        ledger.use(quantiles.check_level(level, ledger.facts))
        levels = ((1 - level) / 2, (1 + level) / 2)
        return ledger.result(tuple(ledger.use(quantiles.quantile(marginal, one, ledger.facts)) for one in levels))

    return _summary(posterior, (subject,), ends, lambda image: image.interval(level), distinct=False)


def hdi(posterior: Posterior, subject: sp.Expr, level: sp.Expr) -> Result[Listed]:
    from exactbayes.inference.summaries.hdi import hdi as highest

    def region(marginal: Marginal, facts: Facts) -> Result[Listed]:
        return highest(marginal, level, facts)

    return _summary(posterior, (subject,), region, lambda image: image.hdi(level))


def entropy(posterior: Posterior, *subjects: sp.Expr) -> Result[sp.Expr]:
    from exactbayes.inference.summaries.entropy import entropy as nats

    return _summary(posterior, subjects, nats, lambda image: image.entropy())


def _summary(
    posterior: Posterior,
    subjects: tuple[sp.Expr, ...],
    of_marginal: Callable[[Marginal, Facts], Result[T]],
    of_image: Callable[[CountImage | CountChances], Result[T]],
    distinct: bool = True,
) -> Result[T]:
    """From the subjects' own distribution; failing that, from that of a count of which the one subject is a function.

    A subject that is itself a count has only its probabilities to fall back on.
    With `distinct`, no two point masses may lie at one value.
    """
    try:
        marginal = posterior.marginal(*subjects) if distinct else posterior.masses(*subjects)
        ledger = Ledger(marginal.facts)
        return ledger.result(ledger.use(of_marginal(ledger.use(marginal), marginal.facts)))
    except (Limit, Unsupported) as refusal:
        from exactbayes.inference.questions.count_chances import CountChances
        from exactbayes.inference.questions.count_images import image_of

        if len(subjects) > 1:
            raise
        image = image_of(posterior, subjects[0]) or CountChances(posterior, subjects[0], refusal)
    return of_image(image)
