"""An expression as a linear combination of its other parts, the atoms: 2xy - exp(x) + 3 has the atoms xy and exp(x)."""

from __future__ import annotations

from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import fmpq

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational


class LinearForm(NamedTuple):
    """The sum of coefficient times atom, plus the constant. The numbers are `fmpq`, or all of some other field.

    As an inequality it says that the sum is at least 0, or above 0 if `strict`.
    """

    terms: dict[Any, Any]
    constant: Any
    strict: bool = False
    origins: int = 0
    """One bit for each of the stated inequalities of which this one is a combination."""

    def scaled(self, factor: Any) -> LinearForm:
        terms = {atom: c * factor for atom, c in self.terms.items()}
        return LinearForm(terms, self.constant * factor, self.strict, self.origins)

    def plus(self, times: Any, other: LinearForm) -> LinearForm:
        """With a multiple of another added."""
        terms = dict(self.terms)
        for atom, c in other.terms.items():
            terms[atom] = terms[atom] + times * c if atom in terms else times * c
        terms = {atom: c for atom, c in terms.items() if c}
        constant = self.constant + times * other.constant
        return LinearForm(terms, constant, self.strict or other.strict, self.origins | other.origins)

    @property
    def content(self) -> fmpq:
        """The largest number of which every coefficient is a whole multiple."""
        return reduce(fmpq.gcd, self.terms.values(), fmpq(0))

    def expression(self) -> sp.Expr:
        return sp.Add(*(to_rational(c) * atom for atom, c in self.terms.items()), to_rational(self.constant))


@lru_cache(maxsize=8192)
def linear(value: sp.Expr) -> LinearForm:
    terms: dict[sp.Expr, fmpq] = {}
    for term in sp.Add.make_args(value):
        c, atom = term.as_coeff_Mul(rational=True)
        terms[atom] = terms.get(atom, 0) + to_fmpq(c)
    constant = terms.pop(sp.S.One, fmpq(0))
    return LinearForm({atom: c for atom, c in terms.items() if c}, constant)


def is_linear(value: sp.Expr) -> bool:
    """Whether it is linear in its symbols, with rational coefficients."""
    return all(atom.is_Symbol for atom in linear(value).terms)
