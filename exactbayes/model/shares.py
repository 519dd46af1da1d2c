"""`Dirichlet([alpha]*K)` for a K that is no number, and categorical draws with those chances.

Such a vector cannot have a symbol for each share. It is a variable with one symbol, theta, and its k-th share is
`Element(theta, k)`. Its law has no density here: `grounding/polya_urns.py` averages over the vector.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import InertNode, Whole
from exactbayes.calculus.algebra.spans import Span
from exactbayes.errors import Unsupported
from exactbayes.model.family import Family, Requirement, Requirements
from exactbayes.model.laws import Law, Named


class Repeated(InertNode):
    """`[item]*count`."""

    def _sympystr(self, printer: object) -> str:
        return f"[{self.args[0]}]*({self.args[1]})"


class Shares(InertNode):
    """The vector as a whole: its symbol, and how many shares it has."""

    def _sympystr(self, printer: object) -> str:
        return str(self.args[0])


def not_whole(*_: object) -> sp.Expr:
    """Raises the refusal of any other use of such a vector."""
    raise Unsupported(
        "a Dirichlet vector of unknown size serves only for its single shares, and for Categorical draws",
        "Ask for a share, such as the first, or for a draw; or write a number for the size.",
    )


def _requirements(shapes: Repeated) -> Requirements:
    shape, size = shapes.args
    return (
        Requirement(shape > 0, "a must be above 0"),
        Requirement(Whole(size) & (size >= 2), "the number of shares must be a whole number, 2 or more"),
    )


SYMMETRIC_DIRICHLET = Family(
    "Dirichlet",
    ("a",),
    density=not_whole,
    support=lambda x, a: (Span(sp.S.Zero, sp.S.One),),
    requirements=_requirements,
    shows_arguments=False,
)
CATEGORICAL_OF_SHARES = Family(
    "Categorical",
    ("p",),
    density=not_whole,
    support=lambda x, p: (Span(sp.S.One, p.args[1], integer=True),),
    requirements=lambda p: (),
    shows_arguments=False,
)


def symmetric_dirichlet(shape: sp.Expr, size: sp.Expr) -> Named:
    return Named(SYMMETRIC_DIRICHLET, (Repeated(shape, size),))


def share_count(law: Law) -> sp.Expr | None:
    """The K of `Dirichlet([alpha]*K)`; None for any other law."""
    if isinstance(law, Named) and law.family is SYMMETRIC_DIRICHLET:
        return law.arguments[0].args[1]
    return None
