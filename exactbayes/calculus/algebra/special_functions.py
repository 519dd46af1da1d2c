"""Special functions that stay as written.

sympy's own expand as they are built, which stalls on large arguments. `tidy` evaluates and cancels these, and
`plain` turns them into sympy's. erf, erfc, polygamma, zeta, harmonic, Ei, besselk, besseli and hyper are sympy's.
"""

from __future__ import annotations

import sympy as sp


class Special(sp.Function):  # type: ignore[misc]
    is_extended_real = True
    is_number = False


def _is_no_shape(a: sp.Expr) -> bool:
    """Whether the integral diverges at 0, so that the function must stay to be refused."""
    return bool(a.is_number and a.is_extended_nonpositive)


class GammaFn(Special):
    """Γ(a). A factorial n! is Γ(n + 1)."""

    nargs = 1

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * sp.polygamma(0, self.args[0], evaluate=False)


class BetaFn(Special):
    """B(a, b)."""

    nargs = 2

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        own, both = self.args[argindex - 1], sp.Add(*self.args)
        return self * (sp.polygamma(0, own, evaluate=False) - sp.polygamma(0, both, evaluate=False))


class Choose(Special):
    """The binomial coefficient; 0 for a whole k that is negative, or above a whole n >= 0."""

    nargs = 2


class LowerGamma(Special):
    """γ(a, x), the integral of t^(a-1) exp(-t) from 0 to x."""

    nargs = 2

    @classmethod
    def eval(cls, a: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        if _is_no_shape(a):
            return None
        if x is sp.oo:
            return GammaFn(a)
        return x if x is sp.S.Zero else None

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        a, x = self.args
        return x ** (a - 1) * sp.exp(-x) if argindex == 2 else super().fdiff(argindex)


class UpperGamma(Special):
    """Γ(a, x), the integral of t^(a-1) exp(-t) from x to infinity."""

    nargs = 2

    @classmethod
    def eval(cls, a: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        return sp.S.Zero if x is sp.oo else None

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        a, x = self.args
        return -(x ** (a - 1)) * sp.exp(-x) if argindex == 2 else super().fdiff(argindex)


class BetaRatio(Special):
    """I_x(a, b), the regularized incomplete beta function, with arguments (a, b, x)."""

    nargs = 3

    @classmethod
    def eval(cls, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        return x if x in (0, 1) and not (_is_no_shape(a) or _is_no_shape(b)) else None

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        a, b, x = self.args
        return x ** (a - 1) * (1 - x) ** (b - 1) / BetaFn(a, b) if argindex == 3 else super().fdiff(argindex)
