"""What stands over and under the line of a displayed fraction, so that no fraction stands inside another.

A tall factor leaves the fraction and stands beside it: exp(-x²/2)/√(2π) is 1/√(2π) · exp(-x²/2), and a tall factor
under the line takes a negative power. What stays inside is set with slashes, as in (a + n/2)/b.
"""

from __future__ import annotations

from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form

_ONE = f.Number("1")
_SHORT, _LONG = 5, 8  # letters and numbers


def size(form: Form | str) -> int:
    """How many letters and numbers it has, leaving out subscripts."""
    return 1 if isinstance(form, f.Indexed) else sum(map(size, f.typeset_parts(form))) or 1


def _holds(form: Form | str, kind: type) -> bool:
    return any(isinstance(part, kind) for part in f.typeset_within(form))


def suits_slashes(form: Form | str) -> bool:
    """Whether each fraction in it is so small that a slash reads better, as in Γ(n/2) or σ²/κ."""
    fractions = (part for part in f.typeset_within(form) if isinstance(part, f.Quotient))
    return all(size(x) <= _SHORT and not (_holds(x, f.Sum) or _holds(x, f.BigOperator)) for x in fractions)


def suits_superscript(exponent: Form) -> bool:
    """Whether its exponential is a power of e, and not exp(...)."""
    if any(isinstance(part, f.Infix) or _is_trace(part) for part in f.typeset_within(exponent)):
        return False
    if _holds(exponent, f.Quotient):
        return size(exponent) <= _SHORT and suits_slashes(f.unsigned(exponent)[1])
    return size(exponent) <= _LONG and not _holds(exponent, f.CaseRows)


def _is_tall(form: Form | str) -> bool:
    match f.typeset_core(form):
        case f.Call("exp" | "Exp", (exponent,)):
            return _holds(exponent, f.Quotient) or not suits_superscript(exponent)
        case f.Power(base, exponent) if not isinstance(exponent, f.Number):
            is_sum = isinstance(f.typeset_core(base), f.Sum)
            return (is_sum and (_holds(base, f.Quotient) or size(base) > _LONG)) or not suits_slashes(base)
        case f.Power(base) | f.Call("sqrt", (base,)):
            return _is_tall(base) or (isinstance(f.typeset_core(base), f.Quotient) and not suits_slashes(base))
        case f.Sum(terms):
            return not all(suits_slashes(term) for _, term in terms)
        case f.Factors(factors):
            return any(map(_is_tall, factors))
        case f.CaseRows() | f.BigOperator("integral"):
            return True
    return False


def _is_wide(form: Form | str) -> bool:
    """Whether a book puts the rest of an exponent in front of it."""
    core = f.typeset_core(form)
    return isinstance(core, f.BigOperator | f.Infix) or _is_trace(core) or (isinstance(core, f.Sum) and size(core) > 3)


def _is_trace(form: Form | str) -> bool:
    return isinstance(form, f.Call) and form.name == "trace"


def _factors(form: Form) -> list[Form]:
    core = form.latex if isinstance(form, f.Spelt) else form
    return [x for factor in core.factors for x in _factors(factor)] if isinstance(core, f.Factors) else [form]


def _reciprocal(form: Form) -> Form:
    match form:
        case f.Power(base, exponent):
            sign, magnitude = f.unsigned(exponent)
            return f.Power(base, magnitude if sign == "-" else f.negated(exponent))
        case f.Call("sqrt", (base,)):
            return f.Power(base, f.negated(f.Quotient(_ONE, f.Number("2"))))
    return f.Power(form, f.negated(_ONE))


def is_share_of_sum(fraction: f.Quotient) -> bool:
    """Whether it is a sum over something short, or half a square of letters: ½ Σ, or ½ κ(μ - m)²."""
    top, bottom = f.typeset_core(fraction.top), fraction.bottom
    if isinstance(top, f.BigOperator):
        return size(bottom) <= 3 and not _holds(bottom, f.BigOperator) and suits_slashes(bottom)
    squares = [x.base for x in _factors(fraction.top) if isinstance(x, f.Power) and isinstance(x.base, f.Sum)]
    is_half = isinstance(bottom, f.Number) and bottom.digits == "2"
    return is_half and any(_holds(base, f.Name) for base in squares) and not _holds(top, f.Quotient)


def unstacked(fraction: f.Quotient, in_exponent: bool = False) -> Form:
    """The fraction, with each tall factor beside it. A share of a total, such as Bayes' rule gives, stays whole."""
    above, below = _factors(fraction.top), _factors(fraction.bottom)
    if is_share_of_sum(fraction):
        return f.Factors((f.Quotient(_ONE, fraction.bottom), fraction.top))
    raised = [x for x in above if _is_tall(x) or (in_exponent and _is_wide(x))]
    lowered = [x for x in below if _is_tall(x)]
    if not (raised or lowered) or any(map(_is_total, below)):
        return fraction
    top, bottom = [x for x in above if x not in raised], [x for x in below if x not in lowered]
    if bottom:
        top = [f.Quotient(f.product(*top), f.product(*bottom))]
    elif len(top) == 1 and isinstance(top[0], f.Number) and top[0].digits == "1":
        top = []
    return f.product(*top, *map(_reciprocal, lowered), *raised)


def _is_total(divisor: Form) -> bool:
    core = f.typeset_core(divisor)
    if not isinstance(core, f.Sum):
        return isinstance(core, f.BigOperator)
    terms = [factor for _, term in core.terms for factor in _factors(term)]
    return not any(_holds(term, f.Name) and isinstance(term, f.Quotient) for term in terms) or suits_slashes(core)


def with_factor_in_front(exponent: Form) -> Form:
    """-[S + n(μ - ȳ)²]/(2σ²) as -1/(2σ²) · [S + n(μ - ȳ)²]."""
    if isinstance(exponent, f.Sum):
        return f.Sum(tuple((sign, with_factor_in_front(term)) for sign, term in exponent.terms))
    return unstacked(exponent, in_exponent=True) if isinstance(exponent, f.Quotient) else exponent
