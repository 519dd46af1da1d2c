"""What it takes to declare a family of distributions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.spans import Span


@dataclass(frozen=True)
class Requirement:
    condition: Boolean
    message: str


@dataclass(frozen=True, eq=False)
class Family:
    """Each function takes one argument for each of `parameters`; `density` first takes the value.

    A vector family's value is a tuple. Its `support` has one span for each component, whose ends may hold earlier
    components, so it too takes the value first. Where the components have a fixed `total`, the last is that total
    less the rest: it has no span, and the density is that of the others.
    """

    name: str
    parameters: tuple[str, ...]
    density: Callable[..., sp.Expr]
    support: Callable[..., tuple[Span, ...]]
    requirements: Callable[..., tuple[Requirement, ...]]
    size: Callable[..., int] | None = None
    total: Callable[..., sp.Expr] | None = None
    shape_at_zero: Callable[..., sp.Expr] | None = None
    """The a of a density that starts as x^(a - 1). Its support holds 0 only if that is 1."""
    mean: Callable[..., sp.Expr] | None = None
    variance: Callable[..., sp.Expr] | None = None
    """The formulas that a book quotes. They hold where they are finite and positive; no answer rests on them."""
    counts: bool = False
    """Whether its values count something, so that a book sets a Γ of them as a factorial."""
    shows_arguments: bool = True
    """Whether a worked solution puts numbers into the density before it does the arithmetic."""
    updates_to: str = ""
    """As a conjugate prior: the posterior's family, whose mean lies between the prior's and the data's."""

    def __reduce__(self) -> tuple[Callable[[str], Family], tuple[str]]:
        """By its name, since its functions cannot be pickled and there is only one of each family."""
        return _catalogued, (self.name,)


def _catalogued(name: str) -> Family:
    from exactbayes.model.families import FAMILIES  # which is built on this module

    return FAMILIES[name]
