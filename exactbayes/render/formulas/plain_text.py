"""Forms as plain text that can be typed back into the language."""

from __future__ import annotations

import re
from itertools import pairwise

from exactbayes.errors import printable
from exactbayes.language.grammar.words import RESERVED
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.escapes import GREEK
from exactbayes.render.formulas.forms import Form

_CALLABLE = {"B", "C", "E", "P", "Phi", "Gamma", "gamma", "zeta"}
"""Short names that would be read as a function if a bracket came next."""
_SIGNS = {"iid": " ~ ", "ind": " ~ ", "propto": " ∝ ", ",": ", ", ":": ": ", "..": "..", " ": " ", "": ""}


def text(form: Form | str, level: int = f.STATEMENT) -> str:
    """Its text, bracketed if it holds together less tightly than `level`."""
    spelt = form if isinstance(form, str) else _spelt(form)
    return f"({spelt})" if _level(form) < level else spelt


def _core(form: Form | str) -> Form | str:
    while isinstance(form, f.Spelt | f.Marked):
        form = form.text if isinstance(form, f.Spelt) else form.form
    return form


def _level(form: Form | str) -> int:
    match core := _core(form):
        case f.Infix():
            return f.chain_level(core)
        case f.CaseRows():
            return f.CASES
        case f.Not():
            return f.NOT
        case f.Sum():
            return f.SUM
        case f.Quotient():
            return f.RATIO
        case f.Factors(factors, dotted):
            return f.RATIO if dotted or any(_level(factor) == f.RATIO for factor in factors) else f.PRODUCT
        case f.Power() | f.Call("factorial"):
            return f.POWER
        case f.Number(digits) if digits.endswith("%"):
            return f.POWER
    return f.ATOM


def _listed(forms: tuple[Form, ...]) -> str:
    return ", ".join(map(text, forms))


def _spelt(form: Form) -> str:
    match form:
        case f.Number(digits):
            return digits
        case f.Name(name):
            return printable(name)
        case f.Upright(word) if word.isidentifier() and word not in RESERVED:
            return printable(word)
        case f.Upright(word):
            quote = "'" if '"' in word else '"'
            return f"{quote}{printable(word)}{quote}"
        case f.Spelt() | f.Marked():
            return printable(text(_core(form)))
        case f.Sum(terms):
            spelt = "".join(f" {sign} {text(term, f.RATIO)}" for sign, term in terms)
            return spelt[3:] if terms[0][0] == "+" else f"-{spelt[3:]}"
        case f.Factors():
            return _product(form)
        case f.Quotient(top, bottom):
            return f"{text(top, f.PRODUCT)}/{text(bottom, f.POWER)}"
        case f.Power(base, exponent):
            return f"{text(base, f.ATOM)}^{text(exponent, f.ATOM)}"
        case f.Call("factorial", (argument,)):
            return f"{text(argument, f.ATOM)}!"
        case f.Call("between", (body, start, end)):
            return f"[{text(body)}] from {text(start)} to {text(end)}"
        case f.Call("slope", (body, x)):
            return f"d/d{text(x)} log {text(body, f.POWER)}"
        case f.Call("rate" | "partial", (y, *xs)):
            return f"d{f'^{len(xs)} ' if xs[1:] else ''}{text(y, f.POWER)}/{' '.join(f'd{text(x)}' for x in xs)}"
        case f.Call("InversePhi", (chance,)):
            return f"Phi^-1({text(chance)})"
        case f.Call("about", (inside,)):
            return f"≈{text(inside)}"
        case f.Call(name, arguments):
            return f"{name}({_listed(arguments)})"
        case f.Applied(head, arguments):
            return f"{text(head)}({_listed(arguments)})"
        case f.Indexed(base, indices):
            return text(base, f.ATOM) + "".join(f"[{text(index)}]" for index in indices)
        case f.Infix(operands, signs):
            first, *rest = (text(operand, f.operand_level(form)) for operand in operands)
            return first + "".join(_SIGNS.get(sign, f" {sign} ") + part for sign, part in zip(signs, rest, strict=True))
        case f.Not(operand):
            return f"not {text(operand, f.SUM)}"
        case f.CaseRows(rows, otherwise):
            cases = [f"{text(value, f.OR)} if {text(condition, f.OR)}" for value, condition in rows]
            return " else ".join(cases + ([text(otherwise, f.OR)] if otherwise else []))
        case f.BigOperator(kind, body, (variable,)):
            return f"{kind}({text(body)}, over {text(variable)})"
        case f.BigOperator(kind, body, bounds):
            index, low, high = map(text, bounds)
            return f"{kind}({text(body)}, {index} from {low} to {high})"
        case f.Group(opening, items, closing):
            return f"{opening}{_listed(items)}{closing}"


def _product(form: f.Factors) -> str:
    spelt = text(form.factors[0], f.RATIO)
    for before, factor in pairwise(form.factors):
        following = text(factor, f.RATIO)
        is_spaced = form.dotted or f.RATIO in (_level(before), _level(factor))
        spelt += (" * " if is_spaced else _sign_between(spelt, before, following)) + following
    return spelt


def _sign_between(spelt: str, before: Form, following: str) -> str:
    """Nothing or a space where that has one reading, as in `20x(1 - x)^3` and `x^2 y`; else a star."""
    ending = re.search(r"[^\W\d]\w*$", spelt)
    if not (following[0].isalpha() or following[0] == "(") or re.search(r"(%|\de-?\d+)$", spelt):
        return "*"
    if isinstance(_core(before), f.Number):
        return "" if re.match(r"\(|[^\WeE](?![\w(])", following) and not ending else " "
    is_power = _level(before) == f.POWER
    if following[0] == "(":
        if ending and (ending[0] in _CALLABLE or (len(ending[0]) > 1 and ending[0] not in GREEK)):
            return "*"
        return " " if is_power or isinstance(_core(before), f.Call | f.Indexed) else ""
    return " " if is_power or re.match(r"\w+\(", following) else "*"
