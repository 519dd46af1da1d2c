"""Breaking a long LaTeX formula across lines.

TeX is not run: a width is estimated from the tokens. A form that is too wide is cut at its outermost signs, each piece
that is still too wide is cut again, and the lines are filled greedily. So `a + b + c` may become `a + b` and `+ c`.
"""

from __future__ import annotations

import re

from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.latex import RAISED, SIGNS, brackets_around, latex, level_of, over_ends
from exactbayes.render.formulas.stacking import unstacked, with_factor_in_front

PAGE = 82
"""The `width` that is sure to fit across a page."""
_LEADING_SIGN = re.compile(r"( [-+] | \\cdot |)(.*)", re.DOTALL)
_MATRIX = re.compile(r"\\begin\{pmatrix\}(.*?)\\end\{pmatrix\}")
_COLOUR = re.compile(r"\\textcolor\{\w+\}")
_TOKEN = re.compile(r"\\text\{[^{}]*\}|\\[a-zA-Z]+|\\.|\S")
_UNSEEN = {"\\left", "\\right", "\\text", "\\mathit", "\\mathrm", "\\mathbf", "\\bar", "\\boxed", "\\hat", "\\widehat"}
_WIDTHS = {
    **dict.fromkeys(("+", "-", "\\times", "\\cap", "\\cup", "\\quad", "\\int", "\\log", "\\dots"), 2.5),
    **dict.fromkeys(("=", "<", ">", "\\le", "\\ge", "\\ne", "\\approx", "\\sim", "\\in", "\\propto"), 2.8),
    **dict.fromkeys(("\\sum", "\\prod", "\\exp", "\\min", "\\max"), 3.4),
    **dict.fromkeys(("\\mid", "\\cdot", "\\sqrt", "\\%", "m", "w", *"ABCDGHKLMNOPQRTUVWXYZ"), 1.6),
    **dict.fromkeys("().!il", 0.8),
    "\\,": 0.35,
    "\\qquad": 4.2,
    "&": 0,
}


def width(source: str) -> float:
    """Roughly how many characters wide this LaTeX is when it is set."""
    source = _MATRIX.sub(lambda matrix: "(" + max(matrix[1].split(r"\\"), key=len).replace("&", r"\quad") + ")", source)
    rows = re.split(r"\\\\", source)
    if len(rows) > 1:
        return max(width(re.sub(r"\\(begin|end)\{\w+\}", "", row)) for row in rows)
    tokens = _TOKEN.findall(_COLOUR.sub("", source))[::-1]

    def item() -> float:
        token = tokens.pop() if tokens else "}"
        if token == "{":
            total = 0.0
            while tokens and tokens[-1] != "}":
                total += item()
            del tokens[-1:]
            return total
        if token in ("\\frac", "\\tfrac", "\\binom", "\\overset"):
            return max(item(), item()) + 1
        if token in "^_":
            return 0.65 * item()
        if token.startswith("\\text{"):
            return 0.95 * (len(token) - len("\\text{}"))
        return 0 if token in _UNSEEN else _WIDTHS.get(token, 1.05)

    total = 0.0
    while tokens:
        total += item()
    return total


def latex_lines(form: Form, room: float = PAGE, small: bool = False) -> list[str]:
    """Lines of about this width. Each after the first starts with its sign, and brackets may span lines."""
    if width(whole := latex(form, small=small)) <= room:
        return [whole]
    lines = [""]
    for chunk in _chunks(form, f.STATEMENT, room):
        if lines[-1] and width(lines[-1]) + width(chunk) > room:
            lines.append("")
        lines[-1] += chunk
    if not re.search(r"\\(frac|sum|prod|int|begin|binom)", "".join(lines)):  # nothing in them is tall
        lines = [re.sub(r"\\Big[lr]", "", line) for line in lines]
    return [line.strip() for line in lines]


def _chunks(form: Form, level: int, room: float) -> list[str]:
    """The formula in pieces, between any two of which a line may end."""
    whole = latex(form, level)
    if width(whole) <= room:
        return [whole]
    chunks = _split(form, room) or [latex(form)]
    opening, closing = brackets_around("".join(chunks))
    return _wrapped(rf"\Bigl{opening}", chunks, rf"\Bigr{closing}") if level_of(form) < level else chunks


def _split(form: Form, room: float) -> list[str] | None:
    match form:
        case f.Spelt(_, inner) if not isinstance(inner, str):
            return _split(inner, room)
        case f.Marked(macro, inner):
            parts = (_LEADING_SIGN.fullmatch(chunk) for chunk in _chunks(inner, f.STATEMENT, room))
            return [f"{part[1]}\\{macro}{{{part[2]}}}" for part in parts if part]
        case f.Sum(terms):
            signs = ["-" if terms[0][0] == "-" else "", *(f" {sign} " for sign, _ in terms[1:])]
            return _strung(signs, [term for _, term in terms], f.RATIO, room)
        case f.Factors(factors):
            signs = ["", *[r" \cdot "] * (len(factors) - 1)]
            first = _strung(signs[:-1], list(factors[:-1]), f.PRODUCT, room)
            return first + _strung(signs[-1:], [factors[-1]], f.RATIO, room)  # an integral may end it
        case f.Quotient() if (set_out := unstacked(form)) is not form:
            return _split(set_out, room)
        case f.Quotient(top, bottom):
            if width(latex(bottom)) <= room:
                return [
                    latex(f.Quotient(f.Number("1"), bottom)),
                    *_wrapped(r" \cdot ", _chunks(top, f.PRODUCT, room), ""),
                ]
            return _chunks(top, f.PRODUCT, room) + _wrapped(r" \Big/ ", _chunks(bottom, f.POWER, room), "")
        case f.Power(base, exponent):
            return _wrapped("", _chunks(base, f.ATOM, room), f"^{{{latex(exponent, small=True)}}}")
        case f.Infix(operands, signs):
            level = f.chain_level(form)
            spelt = ["", *(SIGNS.get(sign, f" {sign} ") for sign in signs)]
            return _strung(spelt, list(operands), level and level + 1, room)
        case f.BigOperator():
            opening, closing = over_ends(form)
            return _wrapped(opening, _chunks(form.body, f.RATIO, room), closing)
        case f.Call("sqrt", (inside,)):
            return _wrapped(r"\Bigl(", _chunks(inside, f.STATEMENT, room), r"\Bigr)^{1/2}")
        case f.Call(name, (inside,)) if name in RAISED:
            return _wrapped("", _chunks(inside, f.ATOM, room), RAISED[name])
        case f.Call("rows", rows):
            return _split(f.Group("[", rows, "]"), room)
        case f.Call("exp" | "Exp", (inside,)):
            return _wrapped(r"\exp\Bigl(", _chunks(with_factor_in_front(inside), f.STATEMENT, room), r"\Bigr)")
        case f.Applied(symbol, arguments):
            return _wrapped(rf"{latex(symbol)}\Bigl(", _listed(arguments, room), r"\Bigr)")
        case f.Call(name, arguments):
            head = latex(f.Call(name, (f.Name("z"),)))
            if head.endswith("(z)") and latex(form).startswith(head[:-3]):
                return _wrapped(rf"{head[:-3]}\Bigl(", _listed(arguments, room), r"\Bigr)")
        case f.Group(opening, items, closing):
            opening, closing = opening.replace("{", r"\{"), closing.replace("}", r"\}")
            return _wrapped(rf"\Bigl{opening}", _listed(items, room), rf"\Bigr{closing}")
        case f.Number(digits) if digits.isdecimal():
            step = int(room * 0.8)
            return [digits[start : start + step] for start in range(0, len(digits), step)]
    return None


def _strung(signs: list[str], parts: list[Form], level: int, room: float) -> list[str]:
    signed = zip(signs, parts, strict=True)
    return [chunk for sign, part in signed for chunk in _wrapped(sign, _chunks(part, level, room), "")]


def _listed(items: tuple[Form, ...], room: float) -> list[str]:
    chunks = [chunk for item in items for chunk in _wrapped("", _chunks(item, f.STATEMENT, room), ", ")]
    return [*chunks[:-1], chunks[-1].removesuffix(", ")]


def _wrapped(opening: str, chunks: list[str], closing: str) -> list[str]:
    chunks = [opening + chunks[0], *chunks[1:]]
    return [*chunks[:-1], chunks[-1] + closing]
