"""The families of whole numbers."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.nodes import Item, Label, Whole
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.model.families.requirements import chance, chances, positive, whole_numbers
from exactbayes.model.family import TRIALS, Family, Generating, InBooks, Requirement, Requirements, Spelling


def _waiting(r: sp.Expr, p: sp.Expr, count: Label) -> Requirements:
    """What the wait for the r-th success requires."""
    needed = (*positive(r=r, p=p), Requirement(p <= 1, "p must be at most 1"))
    if count == TRIALS:
        return (*needed, Requirement(Whole(r), "r must be a whole number when trials are counted"))
    return needed


def _integers(low: sp.Expr | int, high: sp.Expr | int) -> tuple[Span, ...]:
    return (Span(sp.S(low), sp.S(high), integer=True),)


def _negative_binomial(x: sp.Expr, r: sp.Expr, p: sp.Expr, count: Label) -> sp.Expr:
    if count == TRIALS:
        return Choose(x - 1, r - 1) * power(p, r) * power(1 - p, x - r)
    return Choose(x + r - 1, x) * power(p, r) * power(1 - p, x)


def _generating_of_wait(s: sp.Expr, r: sp.Expr, p: sp.Expr, count: Label) -> Generating:
    successes = ((s, r),) if count == TRIALS else ()
    return Generating(above=successes, below=((1 / p - (1 - p) / p * s, r),))


DISCRETE = (
    Family(
        "Bernoulli",
        ("p",),
        doc="`Bernoulli(p)`: 1 with chance p, else 0.",
        density=lambda x, p: power(p, x) * power(1 - p, 1 - x),
        support=lambda x, p: _integers(0, 1),
        requirements=chance,
        aliases=("Bern",),
        mean=lambda p: p,
        variance=lambda p: p * (1 - p),
        counts=True,
        shows_arguments=False,
        sum_of=lambda n, p: ("Binomial", (n, p)),
        generating=lambda s, p: Generating(above=((1 - p + p * s, sp.S.One),)),
        trials=lambda p: sp.S.One,
        is_indicator=True,
    ),
    Family(
        "Binomial",
        ("n", "p"),
        book=InBooks("binomial"),
        doc="`Binomial(n, p)`: the successes in n trials.",
        density=lambda x, n, p: Choose(n, x) * power(p, x) * power(1 - p, n - x),
        support=lambda x, n, p: _integers(0, n),
        requirements=lambda n, p: whole_numbers(n=n) + chance(p),
        aliases=("Binom", "Bin"),
        mean=lambda n, p: n * p,
        variance=lambda n, p: n * p * (1 - p),
        counts=True,
        sum_of=lambda n, trials, p: ("Binomial", (n * trials, p)),
        generating=lambda s, n, p: Generating(above=((1 - p + p * s, n),)),
        trials=lambda n, p: n,
        allows_no_draws=True,
    ),
    Family(
        "Poisson",
        ("mean",),
        density=lambda x, mean: power(mean, x) * sp.exp(-mean) / GammaFn(x + 1),
        support=lambda x, mean: _integers(0, sp.oo),
        requirements=lambda mean: (Requirement(mean >= 0, "mean must be 0 or more"),),
        aliases=("Pois", "Po"),
        keyword_aliases={"lambda": "mean", "rate": "mean"},
        mean=lambda mean: mean,
        variance=lambda mean: mean,
        counts=True,
        sum_of=lambda n, mean: ("Poisson", (n * mean,)),
        generating=lambda s, mean: Generating(mean * (s - 1)),
        allows_no_draws=True,
    ),
    Family(
        "Geometric",
        ("p", "count"),
        book=InBooks("geometric"),
        doc='`Geometric(p, count="failures")`, or `count="trials"`: those up to the first success.',
        density=lambda x, p, count: p * power(1 - p, x - 1 if count == TRIALS else x),
        support=lambda x, p, count: _integers(1 if count == TRIALS else 0, sp.oo),
        requirements=lambda p, count: _waiting(sp.S.One, p, count),
        spellings=(Spelling("p count="),),
        aliases=("Geom",),
        mean=lambda p, count: 1 / p if count == TRIALS else 1 / p - 1,
        variance=lambda p, count: (1 - p) / p**2,
        counts=True,
        sum_of=lambda n, p, count: ("NegativeBinomial", (n, p, count)),
        generating=lambda s, p, count: _generating_of_wait(s, sp.S.One, p, count),
    ),
    Family(
        "NegativeBinomial",
        ("r", "p", "count"),
        book=InBooks("negative binomial", r"\text{Neg-Binomial}"),
        doc='`NegativeBinomial(r, p, count="failures")`, or `count="trials"`: those up to the r-th success.',
        density=_negative_binomial,
        support=lambda x, r, p, count: _integers(r if count == TRIALS else 0, sp.oo),
        requirements=_waiting,
        spellings=(Spelling("r p count="),),
        aliases=("NB", "NegBin"),
        mean=lambda r, p, count: r / p if count == TRIALS else r / p - r,
        variance=lambda r, p, count: r * (1 - p) / p**2,
        counts=True,
        sum_of=lambda n, r, p, count: ("NegativeBinomial", (n * r, p, count)),
        generating=_generating_of_wait,
    ),
    Family(
        "BetaBinomial",
        ("n", "a", "b"),
        book=InBooks("beta-binomial", r"\text{Beta-Binomial}"),
        density=lambda x, n, a, b: Choose(n, x) * BetaFn(x + a, n - x + b) / BetaFn(a, b),
        support=lambda x, n, a, b: _integers(0, n),
        requirements=lambda n, a, b: whole_numbers(n=n) + positive(a=a, b=b),
        mean=lambda n, a, b: n * a / (a + b),
        variance=lambda n, a, b: n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1)),
        counts=True,
    ),
    Family(
        "Hypergeometric",
        ("population", "successes", "draws"),
        book=InBooks("hypergeometric"),
        density=lambda x, size, good, draws: Choose(good, x) * Choose(size - good, draws - x) / Choose(size, draws),
        support=lambda x, size, good, draws: _integers(sp.Max(0, draws + good - size), sp.Min(good, draws)),
        requirements=lambda size, good, draws: (
            *whole_numbers(population=size, successes=good, draws=draws),
            Requirement(good <= size, "successes must be at most the population"),
            Requirement(draws <= size, "draws must be at most the population"),
        ),
        spellings=(
            Spelling("population= successes= draws="),
            Spelling("draws= successes= population=", lambda *values: values[::-1], lambda *values: values[::-1]),
            Spelling("successes= population= draws=", lambda k, n, d: (n, k, d), lambda n, k, d: (k, n, d)),
        ),
        mean=lambda size, good, draws: draws * good / size,
    ),
    Family(
        "Categorical",
        ("p",),
        book=InBooks("categorical"),
        doc="`Categorical([p1, p2, ...])`, on 1, 2, ...",
        density=lambda x, p: Item(p, x),
        support=lambda x, p: _integers(1, len(p)),
        requirements=chances,
        depths={"p": 1},
        shows_arguments=False,
        fits_any_table=True,
    ),
)
