"""Forms as LaTeX that needs only amsmath and amssymb, and that KaTeX and MathJax read too."""

from __future__ import annotations

import re

from exactbayes.model.asks import Ask
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.escapes import GREEK, maths_text
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.stacking import (
    is_share_of_sum,
    size,
    suits_slashes,
    suits_superscript,
    unstacked,
    with_factor_in_front,
)

SIGNS = {
    "<=": r" \le ",
    ">=": r" \ge ",
    "!=": r" \ne ",
    "≈": r" \approx ",
    "→": r" \to ",
    "@": " ",
    "propto": r" \propto ",
    "in": r" \in ",
    "~": r" \sim ",
    "iid": r" \overset{\text{iid}}{\sim} ",
    "ind": r" \overset{\text{ind}}{\sim} ",
    "||": r" \parallel ",
    "|": r" \mid ",
    "mod": r" \bmod ",
    "and": r" \text{ and } ",
    "or": r" \text{ or } ",
    "..": r", \dots, ",
    ",": ", ",
    ":": r"\colon ",
    " ": r"\ ",
    "": "",
}
_SET_SIGNS = {"and": r" \cap ", "or": r" \cup "}
_BOOK_NAMES = {ask.value: ask.record.letter for ask in Ask if ask.record.letter}
_HEADS = {
    **{name: f"\\{name}" for name in ("log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "min", "max", "zeta", "Phi")},
    **dict.fromkeys(("gamma", "Γ", "uppergamma"), r"\Gamma"),
    **{name: name for name in ("P", *f.DENSITY_LETTERS, *_BOOK_NAMES.values()) if len(name) == 1},
    **{word: rf"\mathrm{{{name}}}" for word, name in _BOOK_NAMES.items() if len(name) > 1},
    "lowergamma": r"\gamma",
    "atan": r"\arctan",
    "asin": r"\arcsin",
    "acos": r"\arccos",
    "erfinv": r"\mathrm{erf}^{-1}",
    "InversePhi": r"\Phi^{-1}",
    "LambertW": "W",
    "det": r"\det",
    "trace": r"\mathrm{tr}",
}
_FENCES = {"abs": (r"\lvert ", r"\rvert "), "floor": (r"\lfloor ", r"\rfloor "), "ceil": (r"\lceil ", r"\rceil ")}
_SIZED = {"identity": "I", "zeros": r"\mathbf{0}", "ones": r"\mathbf{1}"}
RAISED = {"transpose": r"^{\top}", "inverse": "^{-1}"}
_MARKED = re.compile(
    rf"(?P<letter>{'|'.join(GREEK)}|[A-Za-z])(?:_?(?P<mark>bar|hat))?"
    r"(?:_(?P<word>[A-Za-z\d]+)|(?P<short>[0-9]+|(?<=[a-z])[A-Z]|(?<=S)[xyz]{2}))?"
)
_SPACED = (r"\left", r"\sum", r"\prod", r"\int", r"\exp", r"\log")
_WORDS = (r"\mathrm", r"\mathbf", r"\text{")
_NUMERIC = re.compile(r"(\\textcolor\{\w+\}\{|\\boldsymbol\{)*(\\t?frac|[\d.])")
_SLASHES = 2
"""The `small` of a script or of a part of a fraction, where even a factor such as ½ takes a slash."""
_TALL = re.compile(r"\\(t?frac|binom|int|sum|prod|begin|left)(?![a-z])")


def latex(form: Form | str, level: int = f.STATEMENT, small: int = False) -> str:
    """Its LaTeX, bracketed if it holds together less tightly than `level`. A `small` fraction takes a slash."""
    spelt = _spelt(_with_bare_log(form) if level <= f.SUM else form, small)
    own = level_of(form, small)
    if own >= level:
        return spelt
    return _fenced(spelt, *brackets_around(spelt)) if own > f.STATEMENT else _fenced(spelt)


def brackets_around(inside: str) -> tuple[str, str]:
    """Brackets nest as {[( )]}."""
    if "[" in inside:
        return r"\{", r"\}"
    return ("[", "]") if "(" in inside else ("(", ")")


def _fenced(inside: str, opening: str = "(", closing: str = ")") -> str:
    if opening and _TALL.search(inside):
        return rf"\left{opening}{inside}\right{closing}".rstrip()
    return f"{opening}{inside}{closing}".rstrip()


def level_of(form: Form | str, small: int = False) -> int:
    match inner := f.typeset_core(form):
        case f.Infix(_, ("@", *_)):
            return f.PRODUCT
        case f.Infix():
            return f.chain_level(inner)
        case f.Not(operand):
            return f.POWER if _is_set(operand) else f.NOT
        case f.Sum() | f.CaseRows():
            return f.SUM
        case f.BigOperator() | f.Call("rate" | "partial"):
            return f.RATIO
        case f.Quotient() if small:
            return f.RATIO
        case f.Quotient():
            return f.POWER if (set_out := unstacked(inner)) is inner else level_of(set_out)
        case f.Factors(factors):
            return f.RATIO if isinstance(f.typeset_core(factors[-1]), f.BigOperator) else f.PRODUCT
        case f.Number(digits) if "e" in digits.lower():
            return f.PRODUCT
        case f.Number(digits) if "%" in digits:
            return f.POWER
        case f.Power() | f.Call("factorial" | "exp" | "sqrt" | "transpose" | "inverse"):
            return f.POWER
    return f.ATOM


def _is_set(form: Form | str) -> bool:
    """Whether it is built of named events alone, so that it takes the notation of sets."""
    match f.typeset_core(form):
        case f.Infix(operands, ("and" | "or", *_)):
            return all(map(_is_set, operands))
        case f.Not(operand):
            return _is_set(operand)
    return isinstance(f.typeset_core(form), f.Name | f.Indexed)


def _name(name: str) -> str:
    """A letter with its marks and its subscript, as `ybar`, `mu0`, `thetaA` and `Sxy` have; or else a word."""
    if name.endswith("'") and name.strip("'"):
        return _name(name[:-1]) + "'"
    if name in GREEK or name == "ell":
        return f"\\{name}"
    if name == "const":
        return r"\text{const}"
    if len(name) == 1 and name.isascii() and name.isalpha():
        return name
    if parts := _MARKED.fullmatch(name):
        letter, mark, subscript = parts["letter"], parts["mark"], parts["word"] or parts["short"]
        stem = f"\\{mark}{{{_name(letter)}}}" if mark else _name(letter)
        if subscript:
            return f"{stem}_{{{subscript if re.fullmatch('[0-9]+|[xyz]{2}', subscript) else _name(subscript)}}}"
        return stem
    if name.endswith("_hat") and name[:-4].isidentifier():
        return rf"\widehat{{{_name(name[:-4])}}}"
    if name.isascii() and name.isidentifier():
        return r"\mathit{" + name.replace("_", r"\_") + "}"
    return maths_text(name, "textit")


def _number(digits: str) -> str:
    mantissa, _, exponent = digits.lower().replace("%", r"\%").partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent.lstrip("+-").isdecimal() else mantissa


def _listed(forms: tuple[Form, ...], small: int = False) -> str:
    return ", ".join(latex(form, small=small) for form in forms)


def _with_bare_log(term: Form | str) -> Form | str:
    """A term that nothing multiplies further, with a last factor log(θ) as log θ."""
    if isinstance(term, f.Factors):
        last = _with_bare_log(term.factors[-1])
        return term if isinstance(last, str) else f.Factors((*term.factors[:-1], last), term.dotted)
    if isinstance(term, f.Call) and term.name == "log" and len(term.arguments) == 1:
        inside = f.typeset_core(term.arguments[0])
        if isinstance(inside, f.Name | f.Indexed) or _is_question(inside) or latex(inside).isdecimal():
            return f.Call("bare log", term.arguments)
    return term


def _spelt(form: Form | str, small: int) -> str:
    match form:
        case str():
            return form
        case f.Number(digits):
            return _number(digits)
        case f.Name(name):
            return _name(name)
        case f.Upright(word):
            return maths_text(word)
        case f.Spelt(_, inner):
            return _spelt(inner, small)
        case f.Marked(macro, inner):
            return f"\\{macro}{{{_spelt(inner, small)}}}"
        case f.Sum(terms):
            spelt = "".join(f" {sign} {latex(_with_bare_log(term), f.RATIO, small)}" for sign, term in terms)
            return spelt[3:] if terms[0][0] == "+" else f"-{spelt[3:]}"
        case f.Factors():
            return _product(form, small)
        case f.Quotient(top, bottom) if small:
            if small != _SLASHES and is_share_of_sum(form):
                return _spelt(unstacked(form), small)
            return f"{latex(top, f.PRODUCT, _SLASHES)}/{latex(bottom, f.POWER, _SLASHES)}"
        case f.Quotient(top, bottom):
            if (set_out := unstacked(form)) is not form:
                return _spelt(set_out, small)
            return rf"\frac{{{latex(top, small=_SLASHES)}}}{{{latex(bottom, small=_SLASHES)}}}"
        case f.Power(base, exponent):
            return f"{latex(base, f.ATOM, small)}^{{{latex(exponent, small=_SLASHES)}}}"
        case f.Call():
            return _call(form, small)
        case f.Applied(head, arguments):
            return latex(head) + _fenced(_listed(arguments, small or suits_slashes(form)))
        case f.Indexed(base, indices):
            stem = latex(base, f.ATOM)
            if isinstance(base, f.Name) and re.search(r"_\{[A-Z]\}$", stem):  # yA[i] is y_{A, i}
                return f"{stem[:-1]}, {_listed(indices, _SLASHES)}}}"
            return (
                f"{{{stem}}}_{{{_listed(indices, _SLASHES)}}}"
                if "_" in stem
                else f"{stem}_{{{_listed(indices, _SLASHES)}}}"
            )
        case f.Infix(operands, signs):
            table = SIGNS | _SET_SIGNS if _is_set(form) else SIGNS
            first, *rest = (latex(operand, f.operand_level(form), small) for operand in operands)
            if signs[0] == " ":  # a minus after a word is no subtraction
                rest = [f"{{-}}{part[1:]}" if part.startswith("-") else part for part in rest]
            return first + "".join(table.get(sign, f" {sign} ") + part for sign, part in zip(signs, rest, strict=True))
        case f.Not(operand):
            return f"{latex(operand, f.ATOM)}^{{c}}" if _is_set(operand) else rf"\text{{not }} {latex(operand, f.SUM)}"
        case f.CaseRows(rows, otherwise):
            lines = [rf"{latex(x, small=small)} & \text{{if }} {latex(case, small=_SLASHES)}" for x, case in rows]
            lines += [rf"{latex(otherwise, small=small)} & \text{{otherwise}}"] if otherwise else []
            return r"\begin{cases} " + r" \\ ".join(lines) + r" \end{cases}"
        case f.BigOperator():
            opening, closing = over_ends(form)
            return f"{opening}{latex(form.body, f.RATIO, small)}{closing}"
        case f.Group(opening, items, closing):
            return _fenced(_listed(items, small), opening.replace("{", r"\{"), closing.replace("}", r"\}"))


def over_ends(form: f.BigOperator) -> tuple[str, str]:
    """What stands before and after the body of an integral, a sum or a summary."""
    sign = {"sum": r"\sum", "product": r"\prod", "min": r"\min", "max": r"\max", "lim": r"\lim"}.get(form.kind)
    sign = sign or rf"\mathrm{{{form.kind}}}"
    if len(form.bounds) == 1 and form.kind == "integral":
        return r"\int ", rf"\,d{latex(form.bounds[0])}"
    if len(form.bounds) == 1:
        return f"{sign}_{{{latex(form.bounds[0])}}} ", ""
    variable, low, high = (latex(bound, small=_SLASHES) for bound in form.bounds)
    if form.kind == "integral":
        return rf"\int_{{{low}}}^{{{high}}} ", rf"\,d{variable}"
    if form.kind in ("sum", "product"):
        return f"{sign}_{{{variable} = {low}}}^{{{high}}} ", ""
    return rf"{sign}_{{{low} \le {variable} \le {high}}} ", ""


def _product(form: f.Factors, small: int) -> str:
    parts = [latex(factor, f.PRODUCT, small) for factor in form.factors[:-1]]
    last = form.factors[-1]
    is_open_ended = level_of(last) == f.RATIO  # a sum or an integral takes in all that follows it
    parts.append(latex(last, f.RATIO if is_open_ended and level_of(last, small) == f.RATIO else f.PRODUCT, small))
    first = form.factors[0]
    is_lower = isinstance(first, f.Quotient) and size(first) <= 4 and (small or _is_half(first, parts))
    if is_lower and isinstance(first, f.Quotient) and small != _SLASHES and not form.dotted:
        parts[0] = rf"\tfrac{{{latex(first.top, small=_SLASHES)}}}{{{latex(first.bottom, small=_SLASHES)}}}"
    spelt = parts[0]
    for position, part in enumerate(parts[1:]):
        before, factor = f.typeset_core(form.factors[position]), f.typeset_core(form.factors[position + 1])
        is_numeric = _NUMERIC.match(part)
        is_plain = isinstance(factor, f.BigOperator) or (_is_question(before) and _is_question(factor))
        if is_numeric or (form.dotted and not is_plain):
            spelt += r" \cdot "
        elif part.startswith(_SPACED):
            spelt += " "
        elif isinstance(before, f.Call | f.Quotient) or "\\mathit" in parts[position] + part or part.startswith(_WORDS):
            spelt += r"\,"
        else:
            spelt += " "
        spelt += part
    return spelt


def _is_half(first: f.Quotient, parts: list[str]) -> bool:
    """Whether it is ½ before nothing tall."""
    return (latex(first.top), latex(first.bottom)) == ("1", "2") and not _TALL.search("".join(parts[1:]))


def _derivative(d: str, body: Form, variables: list[Form], small: int) -> str:
    """dy/dx of a letter, and d/dx in front of anything longer."""
    steps = [d + latex(x, f.ATOM) for x in variables]
    bottom = f"{steps[0]}^{{{len(steps)}}}" if steps[1:] and len(set(steps)) == 1 else r"\,".join(steps)
    top = f"{d.strip()}^{{{len(steps)}}}" if steps[1:] else d
    if isinstance(f.typeset_core(body), f.Name | f.Indexed):
        return f"{top}{latex(body)}/{bottom}" if small else rf"\frac{{{top}{latex(body)}}}{{{bottom}}}"
    operator = f"({top}/{bottom})" if small == _SLASHES else rf"\frac{{{top}}}{{{bottom}}}"
    return f"{operator} {latex(_with_bare_log(body), f.PRODUCT, small)}"


def _is_question(form: Form | str) -> bool:
    return isinstance(form, f.Call) and form.name in ("P", "E", "Var", "L", *f.DENSITY_LETTERS)


def _call(form: f.Call, small: int) -> str:
    match form.name, form.arguments:
        case "sqrt", (inside,):
            return rf"\sqrt{{{latex(inside, small=small)}}}"
        case "exp", (inside,) if suits_superscript(inside):
            return f"e^{{{latex(inside, small=_SLASHES)}}}"
        case "exp" | "Exp", (inside,):
            return r"\exp" + _fenced(latex(inside if small else with_factor_in_front(inside), small=small))
        case "indicator", (inside,):
            return r"\mathbf{1}" + _fenced(latex(inside, small=_SLASHES), r"\{", r"\}")
        case "bare log", (inside,):
            return rf"\log {latex(inside, small=small)}"
        case "factorial", (inside,):
            return f"{latex(inside, f.ATOM, small)}!"
        case "between", (body, *ends):
            start, end = (latex(x, small=_SLASHES) for x in ends)
            return rf"\Bigl[{latex(body, small=small)}\Bigr]_{{{start}}}^{{{end}}}"
        case "slope", (body, x):
            return rf"\frac{{d}}{{d{latex(x)}}} \log {latex(body, f.POWER)}"
        case "rate" | "partial", (y, *xs):
            return _derivative("d" if form.name == "rate" else r"\partial ", y, xs, small)
        case "hat", (inside,):
            return rf"\{'hat' if isinstance(inside, f.Name) else 'widehat'}{{{latex(inside)}}}"
        case "about", (inside,):
            return rf"{{\approx}}\,{latex(inside, small=small)}"
        case "bar", (inside,):
            return rf"\{'overline' if re.search('math|_', latex(inside)) else 'bar'}{{{latex(inside)}}}"
        case "choose", (top, bottom):
            return rf"\binom{{{latex(top, small=_SLASHES)}}}{{{latex(bottom, small=_SLASHES)}}}"
        case "betainc", (a, b, x):
            return f"I_{{{latex(x, small=_SLASHES)}}}{_fenced(_listed((a, b), small))}"
        case "besselk" | "besseli", (order, x):
            return f"{form.name[-1].upper()}_{{{latex(order, small=_SLASHES)}}}{_fenced(latex(x, small=small))}"
        case "polygamma", (order, x):
            mark = {"0": "", "1": "'"}.get(latex(order), f"^{{({latex(order)})}}")
            return rf"\psi{mark}{_fenced(latex(x, small=small))}"
        case "harmonic", (count, *order):
            return f"H_{{{_listed((count, *order), _SLASHES)}}}"
        case "hyper", (f.Group(_, above), f.Group(_, below), z):
            inside_text = "; ".join(_listed(part, small) or "-" for part in (above, below, (z,)))
            return f"{{}}_{{{len(above)}}}F_{{{len(below)}}}{_fenced(inside_text)}"
        case "argmin" | "argmax", (objective, action):
            return rf"\arg\{form.name[3:]}_{{{latex(action, small=_SLASHES)}}} {latex(objective, f.RATIO, small)}"
        case name, (inside,) if name in RAISED:
            return latex(inside, f.ATOM, small) + RAISED[name]
        case name, (length,) if name in _SIZED:
            return f"{_SIZED[name]}_{{{latex(length, small=_SLASHES)}}}"
        case "rows", rows:
            lines = (
                " & ".join(latex(x, small=_SLASHES) for x in row.items) for row in rows if isinstance(row, f.Group)
            )
            return r"\begin{pmatrix} " + r" \\ ".join(lines) + r" \end{pmatrix}"
        case "det" | "trace", (inside,) if isinstance(core := f.typeset_core(inside), f.Call) and core.name == "rows":
            return _HEADS[form.name] + latex(inside)
        case name, (inside,) if name in _FENCES:
            return _fenced(latex(inside, small=small), *_FENCES[name])
    head = _HEADS.get(form.name) or r"\mathrm{" + form.name.replace("_", r"\_") + "}"
    listed = _listed(form.arguments, small or form.name in ("P", *f.DENSITY_LETTERS) or suits_slashes(form))
    return head + _fenced(listed, *(brackets_around(listed) if form.name in ("E", "Var") else ()))
