"""Questions that summarize one distribution. Each imports its method late, since start-up is most of a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Listed, Marginal

T = TypeVar("T")


def mode(posterior: Posterior, *subjects: sp.Expr) -> Result[Listed]:
    from exactbayes.inference.bayes.max_product import most_likely
    from exactbayes.inference.summaries.modes import modes

    paths = most_likely(posterior, subjects) if len(subjects) > 1 else None
    return paths if paths and paths.value else _summary(posterior.marginal(*subjects), modes)


def quantile(posterior: Posterior, subject: sp.Expr, level: sp.Expr = sp.S.Half) -> Result[sp.Expr]:
    from exactbayes.inference.summaries import quantiles

    return _summary(posterior.masses(subject), lambda marginal, facts: quantiles.quantile(marginal, level, facts))


def interval(posterior: Posterior, subject: sp.Expr, level: sp.Expr) -> Result[Listed]:
    from exactbayes.inference.summaries import quantiles

    ledger = Ledger(posterior.facts)
    marginal = ledger.use(posterior.masses(subject))
    ledger.use(quantiles.check_level(level, ledger.facts))
    low, high = (ledger.use(quantiles.quantile(marginal, (1 + side * level) / 2, ledger.facts)) for side in (-1, 1))
    return ledger.result((low, high))


def hdi(posterior: Posterior, subject: sp.Expr, level: sp.Expr) -> Result[Listed]:
    from exactbayes.inference.summaries.hdi import hdi as region

    return _summary(posterior.marginal(subject), lambda marginal, facts: region(marginal, level, facts))


def entropy(posterior: Posterior, *subjects: sp.Expr) -> Result[sp.Expr]:
    from exactbayes.inference.summaries.entropy import entropy as nats

    return _summary(posterior.marginal(*subjects), nats)


def _summary(marginal: Result[Marginal], of: Callable[[Marginal, Facts], Result[T]]) -> Result[T]:
    ledger = Ledger(marginal.facts)
    return ledger.result(ledger.use(of(ledger.use(marginal), marginal.facts)))
