"""How answers to a question are marked, as a `marking` line sets it.

`marking points=2, within=1%` is `Policy(points=Decimal(2), within=Tolerance(Fraction(1, 100), is_relative=True))`.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from decimal import Decimal
from fractions import Fraction

CREDITED_MISTAKES = """
    arithmetic assumed-disjoint assumed-independence base-rate-neglect complement double-counted early-rounding
    evidence-only false-alarm-complement ignored-observation ignored-sample-size inverted-ratio kernel-exponents
    likelihood-subtraction mean-mode missing-coefficient missing-jacobian missing-percent mle-only odds-probability
    plug-in prior-only rate-scale sd-variance specificity-swap swapped-counts too-few-digits transposed-conditional
    trials-for-failures truncated unnormalized
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Tolerance:
    size: Fraction
    is_relative: bool


@dataclass(frozen=True)
class Policy:
    points: Decimal | None = None
    """None if they are not set: the question is then worth 1, and a sheet does not say so."""
    within: Tolerance | None = None
    digits: int = 2
    """The fewest significant digits in a rounded answer."""
    carried: Fraction = Fraction(0)
    """What an answer earns, out of 1, if it follows from an earlier mistake."""
    credit: tuple[tuple[str, Fraction], ...] = ()
    """The share for each named mistake."""

    @property
    def worth(self) -> Decimal:
        return Decimal(1) if self.points is None else self.points

    @property
    def obstacle(self) -> str:
        """Why no answer can be judged under it, if that is so. To ignore a setting would give wrong marks."""
        changed = [one.name for one in fields(self) if one.name != "points" and getattr(self, one.name) != one.default]
        settings = " and ".join(f"`{name}`" for name in changed)
        return settings and f"answers cannot yet be judged under {settings}, which the `marking` line above sets"
