"""Numbers, operators and functions: exact, real, and sized before they are computed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from math import log10

import sympy as sp
from flint import fmpq, fmpz
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra import exact
from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.domains import is_outside
from exactbayes.cutoffs import LARGEST_ANGLE, MOST_RADICAND_BITS
from exactbayes.errors import Limit, Undefined

DECIMAL = r"(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+−]?[0-9]++)?"
_LITERAL = re.compile(r"([-+]?)([0-9]*)\.?([0-9]*)(?:[eE]([-+]?)0*([0-9]+))?\s*(%?)")
_GROWING = (sp.Pow, sp.exp, sp.sinh, sp.cosh, sp.Ei)
_RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_NAMES = {
    sp.Pow: "this power",
    GammaFn: "gamma",
    BetaFn: "B",
    Choose: "choose",
    LowerGamma: "lowergamma",
    UpperGamma: "uppergamma",
    BetaRatio: "betainc",
}
_DOMAINS = {
    "this power": "A negative number has no fractional power, and 0 has no negative one.",
    "log": "It needs a number above 0.",
    "B": "B(a, b) needs a and b above 0.",
    "lowergamma": "lowergamma(a, x) needs a above 0, and x of 0 or more.",
    "uppergamma": "uppergamma(a, x) needs x above 0, or x = 0 and a above 0.",
    "betainc": "betainc(a, b, x) needs a and b above 0, and x from 0 to 1.",
    **dict.fromkeys(("asin", "acos", "erfinv"), "It needs a number from -1 to 1."),
}


def digits_and_scale(text: str) -> tuple[int, int]:
    """A typed decimal as (m, e), for m·10^e with every digit that was typed in m."""
    found = _LITERAL.fullmatch(text.replace("−", "-"))
    assert found, text
    sign, whole, fraction, direction, exponent, percent = found.groups("")
    limits.check("digits", len(whole + fraction) + int(exponent[:20] or 0), "this number")
    digits = int(fmpz((whole + fraction).lstrip("0") or "0"))
    scale = int(direction + (exponent or "0")) - len(fraction)
    if percent:
        scale -= 2
    return -digits if sign == "-" else digits, scale


def number(text: str) -> sp.Rational:
    """`12`, `-0.11`, `1e-3`, `5%` or `½`."""
    if len(text) == 1 and not text.isascii():
        return sp.Rational(*map(int, unicodedata.normalize("NFKC", text).split("⁄")))
    digits, scale = digits_and_scale(text)
    return exact.to_rational(digits * fmpq(10) ** scale) if scale else sp.Integer(digits)


def _check_height(numbers: Iterable[sp.Rational]) -> None:
    """Refuse to multiply these, or to put them over one denominator."""
    limits.check("digits", sum(max(abs(n.p), n.q).bit_length() - 1 for n in numbers) * 3 // 10, "this number")


def real(value: sp.Expr) -> sp.Expr:
    """The value, once it is seen to be a real number of a size that can be worked with."""
    if value.is_Rational:
        return value
    for factor in _factors(value):
        if factor in (sp.nan, sp.zoo, sp.I):
            advice = "Look for 0/0, oo - oo, or a root or logarithm of a negative number."
            raise Undefined("this has no real value", advice)
        if is_outside(factor):
            name = _NAMES.get(type(factor), type(factor).__name__)
            raise Undefined(f"{name} has no real value here", _DOMAINS.get(name, "Check its arguments."))
        if isinstance(factor, _GROWING) and factor.is_number and not _is_small(factor.args[-1]):
            _check_growth(factor)
    return value


def _check_growth(factor: sp.Expr) -> None:
    """Refuse a tower such as exp(exp(100)) before sympy tries to find its sign."""
    from exactbayes.calculus.numerics.balls import enclose

    base, exponent = factor.args if factor.is_Pow else (sp.E, factor.args[0])
    digits = enclose(exponent, 30) * abs(enclose(base, 30)).log_base(10)
    if (abs(digits) if isinstance(factor, sp.sinh | sp.cosh) else digits) > limits.current().digits:
        raise limits.exceeded("digits", "this number")


def _is_small(exponent: sp.Expr) -> bool:
    return bool(exponent.is_Rational and abs(exponent.p) < 1000 * exponent.q)


def _factors(value: sp.Expr) -> list[sp.Expr]:
    return [factor for term in sp.Add.make_args(value) for factor in sp.Mul.make_args(term)]


def add(terms: Sequence[sp.Expr]) -> sp.Expr:
    rest = [term for term in terms if not term.is_Rational]
    fractions = [term for term in terms if term.is_Rational and term.q != 1]
    _check_height({fraction.q: fraction for fraction in fractions}.values())
    total = sum(map(exact.to_fmpq, fractions), fmpq(sum(term.p for term in terms if term.is_Integer)))
    return real(sp.Add(exact.to_rational(total), *rest))


def multiply(factors: Sequence[sp.Expr]) -> sp.Expr:
    _check_height(factor.as_coeff_Mul(rational=True)[0] for factor in factors)
    return real(exact.long_product(*factors))


def _check_divisor(divisor: sp.Expr) -> None:
    if divisor is sp.S.Zero:
        raise Undefined("this divides by zero", "Check the divisor.")


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if exponent.is_Number and exponent.is_extended_negative:
        _check_divisor(base)
    if base.is_Rational and base.p < 0 and exponent.is_Rational and not exponent.is_Integer:
        raise Undefined("a negative number has no fractional power", "Take the sign outside the power or the root.")
    number = base.as_coeff_Mul(rational=True)[0]
    if (
        exponent.is_Rational
        and not exponent.is_Integer
        and max(abs(number.p), number.q).bit_length() > MOST_RADICAND_BITS
    ):
        raise Limit("this is a root of a number of over 1,000 digits", "Take the root of each of its factors.")
    return real(exact.power(base, exponent))


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """A power as it is typed, where `e^x` is `exp(x)`."""
    return exp(exponent) if base is sp.E else power(base, exponent)


def divide(dividend: sp.Expr, divisor: sp.Expr) -> sp.Expr:
    return multiply([dividend, power(divisor, sp.S.NegativeOne)])


def modulo(dividend: sp.Expr, divisor: sp.Expr) -> sp.Expr:
    _check_divisor(divisor)
    if dividend.is_Rational and divisor.is_Rational:
        a, b = exact.to_fmpq(dividend), exact.to_fmpq(divisor)
        return exact.to_rational(a - b * (a / b).floor())
    return sp.Mod(dividend, divisor, evaluate=False)


def relation(sign: str, left: sp.Expr, right: sp.Expr) -> Boolean:
    """The sides stay as written, and only numbers that are plain to see are compared."""
    decided = all(side.is_Number or isinstance(side, Label) for side in (left, right))
    if left == right:
        return sp.true if sign in ("=", "<=", ">=") else sp.false
    return _RELATIONS[sign](left, right, evaluate=decided)


def _check_factors(count: int, largest: int, what: str) -> None:
    limits.check("digits", count * int(100 * log10(max(largest // 3, 2))) // 100, what)


def gamma(a: sp.Expr) -> sp.Expr:
    if not a.is_Integer:
        return GammaFn(a)
    if a.p < 1:
        raise Undefined("the factorial of a negative whole number has no value", "Note that gamma(n) is (n - 1)!.")
    _check_factors(a.p, a.p, "this factorial")
    return exact.to_rational(fmpz.fac_ui(a.p - 1))


def choose(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    if not (n.is_Integer and k.is_Integer and n.p >= 0):
        return Choose(n, k)
    if not 0 <= k.p <= n.p:
        return sp.S.Zero
    fewer = min(k.p, n.p - k.p)
    _check_factors(fewer, 8 * n.p // max(fewer, 1), "this binomial coefficient")
    if n.p.bit_length() < 32:
        return exact.to_rational(fmpz.bin_uiui(n.p, fewer))
    return exact.to_rational(fmpz(n.p - fewer + 1).rising(fewer) // fmpz.fac_ui(fewer))


def beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if not (a.is_Integer and b.is_Integer):
        return BetaFn(a, b)
    if min(a.p, b.p) < 1:
        raise Undefined("B(a, b) has no value here", "Whole arguments must be positive.")
    return divide(sp.S.One, multiply([a, choose(a + b - 1, a)]))


def exp(x: sp.Expr) -> sp.Expr:
    # sympy turns exp(n*log(2)) into a power.
    for term in sp.Add.make_args(x):
        times, rest = term.as_coeff_Mul(rational=True)
        for logarithm in rest.atoms(sp.log):
            if (base := logarithm.args[0].as_coeff_Mul(rational=True)[0]) != 1:
                exact.check_power(base, times)
    return real(sp.exp(x))


def substituted(value: sp.Basic, symbol: sp.Symbol, replacement: sp.Expr) -> sp.Basic:
    """As `xreplace`, with the checks that typed arithmetic gets."""
    if not value.args:
        return replacement if value == symbol else value
    parts = [substituted(part, symbol, replacement) for part in value.args]
    if all(new is old for new, old in zip(parts, value.args, strict=True)):
        return value
    if isinstance(value, sp.MatrixExpr):
        return value.func(*parts)
    if value.is_Add:
        return add(parts)
    if value.is_Mul:
        return multiply(parts)
    checked: dict[type, Callable[..., sp.Expr]]
    checked = {sp.Pow: power, sp.exp: exp, sp.Mod: modulo, GammaFn: gamma, BetaFn: beta, Choose: choose}
    rebuilt = checked.get(value.func, value.func)(*parts)
    return real(rebuilt) if isinstance(rebuilt, sp.Function | sp.Atom) and isinstance(rebuilt, sp.Expr) else rebuilt


def extreme(kind: type, values: Sequence[sp.Expr]) -> sp.Expr:
    """`sp.Min` or `sp.Max`, without sympy's comparison of every pair."""
    numbers = [value for value in values if value.is_Number]
    rest = list(dict.fromkeys(value for value in values if not value.is_Number))
    if numbers:
        rest.append(min(numbers) if kind is sp.Min else max(numbers))
    return kind(*rest, evaluate=False) if len(rest) > 1 else rest[0]


def _inert(function: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    """sympy works these out as they are built, however long that takes."""
    return lambda *arguments: function(*arguments, evaluate=False)


def _periodic(function: Callable[..., sp.Expr]) -> Callable[[sp.Expr], sp.Expr]:
    """To find the sign of a sine, sympy needs as many digits of pi as the argument has."""

    def build(x: sp.Expr) -> sp.Expr:
        from exactbayes.calculus.numerics.balls import enclose

        if x.is_number and abs(enclose(x, 30)) > LARGEST_ANGLE:
            raise Limit("this angle has over 1,000 digits", "Reduce it by a multiple of 2*pi first.")
        return function(x)

    return build


def _rounding(function: Callable[..., sp.Expr]) -> Callable[[sp.Expr], sp.Expr]:
    return lambda x: function(x, evaluate=x.is_Number)


Function = tuple[Callable[..., sp.Expr], tuple[int, ...]]
"""How to build it, and the numbers of arguments that it takes."""

FUNCTIONS: dict[str, Function] = {
    "exp": (exp, (1,)),
    "log": (sp.log, (1,)),
    "ln": (sp.log, (1,)),
    "sqrt": (lambda x: power(x, sp.S.Half), (1,)),
    "abs": (sp.Abs, (1,)),
    "floor": (_rounding(sp.floor), (1,)),
    "ceil": (_rounding(sp.ceiling), (1,)),
    "sin": (_periodic(sp.sin), (1,)),
    "cos": (_periodic(sp.cos), (1,)),
    "tan": (_periodic(sp.tan), (1,)),
    "atan": (sp.atan, (1,)),
    "factorial": (lambda n: gamma(n + 1), (1,)),
    "choose": (choose, (2,)),
    "gamma": (gamma, (1,)),
    "Γ": (gamma, (1,)),
    "B": (beta, (2,)),
    "erf": (sp.erf, (1,)),
    "Phi": (lambda x: sp.erfc(-x / sp.sqrt(2)) / 2, (1,)),
    "logit": (lambda p: sp.log(divide(p, 1 - p)), (1,)),
    "expit": (lambda x: 1 / (1 + exp(-x)), (1,)),
}

# Those that answers print. A name that the file defines wins over these.
PRINTED_FUNCTIONS: dict[str, Function] = {
    "erfc": (sp.erfc, (1,)),
    "erfinv": (sp.erfinv, (1,)),
    "polygamma": (_inert(sp.polygamma), (2,)),
    "zeta": (_inert(sp.zeta), (1, 2)),
    "harmonic": (_inert(sp.harmonic), (1, 2)),
    "Ei": (sp.Ei, (1,)),
    "besselk": (_inert(sp.besselk), (2,)),
    "besseli": (_inert(sp.besseli), (2,)),
    "hyper": (sp.hyper, (3,)),
    "lowergamma": (LowerGamma, (2,)),
    "uppergamma": (UpperGamma, (2,)),
    "betainc": (BetaRatio, (3,)),
    "asin": (sp.asin, (1,)),
    "acos": (sp.acos, (1,)),
    "sinh": (sp.sinh, (1,)),
    "cosh": (sp.cosh, (1,)),
    "tanh": (sp.tanh, (1,)),
    "LambertW": (_inert(sp.LambertW), (1, 2)),
}
CONSTANTS = {"pi": sp.pi, "e": sp.E, "oo": sp.oo, "euler_gamma": sp.EulerGamma}
