"""An answer's text, with informal notation put into the language's own signs: `3 out of 7` becomes `3 in 7`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

import sympy as sp

from exactbayes.elaborate.arithmetic import CONSTANTS, number
from exactbayes.elaborate.names import ALIASES, shortened, two_readings
from exactbayes.elaborate.scope import Scope
from exactbayes.errors import BadSyntax
from exactbayes.language import call_trees
from exactbayes.language.answers.latex_input import as_plain, barred, with_points
from exactbayes.language.grammar.lexer import FRACTIONS, RAISED
from exactbayes.language.grammar.words import RESERVED, SHEET_ERROR
from exactbayes.model.asks import Gives

CALLED = {
    "C": "choose",
    "nCr": "choose",
    "binomial": "choose",
    "beta": "B",
    "arctan": "atan",
    "tr": "trace",
    "integral": "integral",
    "InversePhi": "InversePhi",
}
"""Names that are functions in an answer, unless the problem defines them."""

Rewrites = tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...]
_SIGNS: Rewrites = (
    (r"…|\.{4,}|(?<=[0-9])\.\.(?=\s*(?:$|[%=≈]))", "..."),
    (r"(?<=[0-9])\s*\.\.\.\s*%", "%..."),
    (r",\s*\.\.\.\s*,", ".."),
    (r",\s*\.\.\.", "..oo"),
    (r"(?<!\.)\.$", ""),
    (rf"(?<![\w.^])([0-9]+) ?([{FRACTIONS}])(?![{RAISED}^])", r"(\1 + \2)"),
    (rf"(\([0-9]+ \+ [{FRACTIONS}]\)|[{FRACTIONS}]) ?%", r"(\1/100)"),
    (r"\)\s*%", ")/100"),
    (r"(?<![\w.])[0-9]+\{,\}[0-9]+", lambda digits: with_points(digits[0].replace("{,}", ","))),
    (r"(?:Phi|Φ) ?(?:\^ ?(?:\( ?[-−] ?1 ?\)|[-−]1)|⁻¹) ?(?=\()", "InversePhi"),
    (r"\bout of\b", "in"),
    (r"[Σ∑] ?([a-zA-Z])(?:_?[iᵢ]|\[i\])?(²|\^2)?(?![\w^(\[*])", r" sum(\1\2)"),
    (r"\^?[ᵀ⊤]", "^(top)"),
    (r"\b(\w+) has full column rank\b", r"det(transpose(\1) @ \1) > 0"),
    (r"~=|=~|[≅≃≐]", "≈"),
)
_WORDS = (
    (r"(?<=[0-9%)]) ?\(?(?:to )?(?<![0-9.])[0-9] ?(?:s\.? ?f|d\.? ?p|sig\.? ?figs?)\.?\)?\.?$", ""),
    (rf"(?<=[0-9){FRACTIONS}]) ?per ?cent\b", "%"),
    (r"(?: to |:)([^:=≈]+) against\b", r" odds_against \1"),
    (r" in favou?r\b", ""),
    (r",? provided that\b", " for"),
    (r" is not a whole number\b", " not in Integers"),
    (r" is a whole number\b", " in Integers"),
    (r"(?<![\w.^])([0-9]+)(?:C| choose )([0-9]+)(?![\w.])", r" choose(\1, \2)"),
)
"""These give way to a problem that has one of their words as a name."""

_NOT_CALLED = r"(?!\(| \([^\W\d]\w*(?:\[[^\]]*\])?(?:\^\(2\))? ?,)"
_INTERVAL_LABELS = (
    r"^[^:(\[]*[a-zA-Z][^:(\[]*: ?",
    rf"(?i)^(?:[0-9.]+ ?% ?)?(?:[a-z-]+ ){{0,2}}(?:CI|CrI|HPD|(?:HDI|interval){_NOT_CALLED})(?: is|\b) ?",
)
_FOR: dict[Gives, Rewrites] = {
    Gives.INTERVAL: (
        (r"(?i)\bbetween (.+) and ", r"\1 to "),
        (r"(?i)^from ", ""),
        (r"—", "-"),
        (r"(^|[=≈]) ?±", r"\1 0 ±"),
        (r"((?:^|[=≈(\[]) ?[0-9][0-9.,]*)(?= ?(?:[-–−±]|to) ?[0-9.,]+ ?%[)\]]?$)", r"\1%"),
        (r"^[^;()\[\]]+;[^;()\[\]]+$", r"[\g<0>]"),
    ),
    Gives.DISTRIBUTION: ((r"(?<=[,;]) ?(?:σ|sigma) ?(?:²|2|\^ ?2|\^ ?\( ?2 ?\)) ?=", " var="),),
}
_QUOTED_NUMBER = re.compile(r"""["“„‘'](?=.*[0-9])([^"“”„‘’']+)["“”’']""")
_PLUS_MINUS = re.compile(r"\+(?: ?/ ?)?[-−–‐‑]")
_TIMES = re.compile(r"(?<=[0-9%)]) [xX] (?=[0-9.(])|(?<=[0-9])[xX](?=[0-9.])")
_MIXED = re.compile(r"(?<![\w.^/])([0-9]+) ([0-9]+/[0-9]+)")


def formalized(answer: str, scope: Scope, wanted: Gives, level: sp.Expr | None = None) -> str:
    """The answer on one line, without LaTeX and with decimal points. `level` is that of an interval that is asked."""

    def is_word(word: str) -> bool:
        known = (scope.names, scope.labels, CONSTANTS, RESERVED, CALLED, ALIASES)
        return any(word in words for words in known) or call_trees.is_call(scope, word, "(")

    if re.fullmatch(SHEET_ERROR, answer):
        raise BadSyntax(f"`{answer}` is a spreadsheet's error, and no answer", "Mend its formula, or type the value.")
    if (quoted := _QUOTED_NUMBER.fullmatch(answer.strip())) and quoted[1] not in scope.labels:
        answer = quoted[1]
    answer = re.sub("[！-～]", lambda wide: unicodedata.normalize("NFKC", wide[0]), answer)
    answer = _PLUS_MINUS.sub("±", answer)  # before the LaTeX is read, which loses the spacing
    text = " ".join(as_plain(" ".join(answer.split()), scope, is_word).split())
    text = re.sub(r"(\w)[\u0304\u0305]", lambda found: f" {barred(found[1], scope)}", text.replace("ȳ", "y\u0304"))
    text = _without_words(text, {*scope.names, *scope.labels})
    text = _respelt(text, _SIGNS)
    if wanted is Gives.INTERVAL:
        text = _without_label(text, level)
    text = _respelt(text, _FOR.get(wanted, ()))
    if mixed := _MIXED.search(text):
        ways = (f"({mixed[1]}{sign}{mixed[2]})" for sign in (" + ", "*"))
        raise BadSyntax(f"`{shortened(mixed[0])}` may be a mixed number or a product", two_readings(*ways))
    return _with_points(text).strip()


def _respelt(text: str, rewrites: Rewrites) -> str:
    for pattern, plain in rewrites:
        text = re.sub(pattern, plain, text)
    return text


def _without_label(text: str, level: sp.Expr | None) -> str:
    """An interval without the words before it, which must not give it another level."""
    for pattern in _INTERVAL_LABELS:
        if not (label := re.match(pattern, text)):
            continue
        stated = re.findall(r"[0-9]*[.,]?[0-9]+ ?%", label[0])
        if stated and level is not None and level not in [number(x.replace(",", ".")) for x in stated]:
            cause = f"its label says {shortened(stated[0])}, and the question asks for another level"
            raise BadSyntax(cause, "Give the interval at the level that is asked for.")
        text = text[label.end() :]
    return text


def _without_words(text: str, names: set[str]) -> str:
    for pattern, plain in _WORDS:
        if all(names.isdisjoint(re.findall(r"[a-zA-Z]\w+", found[0])) for found in re.finditer(pattern, text)):
            text = re.sub(pattern, plain, text)
    # An `x` that also stands elsewhere is a variable.
    multiplied = _TIMES.sub(" * ", text)
    is_name = re.search(r"(?<![a-zA-Z])[xX]\b", multiplied) or names & {x.strip() for x in _TIMES.findall(text)}
    return text if is_name else multiplied


def _with_points(text: str) -> str:
    """A comma between digits is a decimal point outside brackets, and inside those whose items `;` separates."""
    parts = re.split(r"([()\[\]{};]|(?<![\w.])[0-9]+(?:[.,][0-9]+)+)", text)
    opened, holders = [-1], []
    for position, part in enumerate(parts):
        if part in ("(", "[", "{"):
            opened.append(position)
        elif part in (")", "]", "}") and len(opened) > 1:
            opened.pop()
        holders.append(opened[-1])
    pointed = {-1, *(holder for holder, part in zip(holders, parts, strict=True) if part == ";")}
    for position, (holder, part) in enumerate(zip(holders, parts, strict=True)):
        if holder in pointed and re.fullmatch("[0-9][0-9.,]+[0-9]", part):
            parts[position] = with_points(part)
        elif part == ";" and holder >= 0:
            parts[position] = ", "
    return "".join(parts)
