"""The laws that a book's LaTeX names, respelt as the language's.

Each family declares its symbol and what its arguments mean there. So `\\\\mathrm{N}(0, 4)` is `Normal(0, var=4)`,
whatever the prior's keyword was, and a weighted sum of laws is their mixture.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from exactbayes.model.families import FAMILIES
from exactbayes.model.family import Family

_SPECIAL = [family for family in FAMILIES.values() if family.book.symbol != rf"\text{{{family.name}}}"]


def book_law_pattern(names: Collection[str]) -> str:
    """A law's symbol, in a group that is named for its family, where it cannot be one of the problem's names."""
    ways = [f"(?P<{family.name}>{re.escape(family.book.symbol)})(?={_sequel(family, names)})" for family in _SPECIAL]
    if not any(name.startswith("delta") for name in names):
        ways.append(r"(?P<Point>\\delta)(?=_\{)")
    return "|".join(ways)


def _sequel(family: Family, names: Collection[str]) -> str:
    """What must follow its symbol."""
    if not family.book.subscript:
        return r"\s*(?:\\left|\\[bB]igl)?\("
    letter = re.search("[a-z]*", family.book.symbol.lstrip("\\"))
    if letter and any(re.fullmatch(rf"{letter[0]}(?![a-z])\w*", name) for name in names):
        return r"_\{(?:[^{}]|\{[^{}]*\})*\}(?:\\left|\\Bigl)?\(.*, "
    return "_"


def spelt_law(name: str, subscript: str, inside: str) -> str:
    """The call that stands for a family's symbol with this subscript, and these arguments in its brackets."""
    arguments = _split(inside, ",") if inside else []
    if name == "Point":
        return f"Point({subscript})"
    book = FAMILIES[name].book
    if book.spread and len(arguments) == 2 and "=" not in arguments[1]:
        arguments[1] = book.spread.format(arguments[1])
    first = [subscript] if book.subscript not in ("", "size") else []
    return f"{name}({', '.join(first + arguments)})"


def with_mixture(plain: str, names: Collection[str]) -> str:
    """The text, with a weighted sum of laws that ends it written as a mixture."""
    subject, sign, law = plain.rpartition("~")
    families = "|".join(name for name in (*FAMILIES, "Point") if name not in names)
    terms = [re.fullmatch(rf"(.*?[^\s*])[\s*]+((?:{families}) ?\(.*\))", term) for term in _split(law, "+")]
    parts = [f"{term[1]}: {term[2]}" for term in terms if term and not re.fullmatch(r"Gamma[^,]*", term[2])]
    return f"{subject}{sign} Mixture({', '.join(parts)})" if 1 < len(parts) == len(terms) else plain


def is_outer_bracket(plain: str, source: str) -> bool:
    """Whether square or curly brackets only group, around the next smaller kind, and make no list, set or table."""
    inner = {"[]": "(", "{}": "["}.get(plain[0] + plain[-1])
    return bool(inner and inner in source) and all(len(_split(plain[1:-1], sign)) == 1 for sign in ",:")


def _split(plain: str, separator: str) -> list[str]:
    """The text, cut at each separator that no bracket holds."""
    parts, depth = [""], 0
    for character in plain:
        depth += (character in "([{") - (character in ")]}")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]
