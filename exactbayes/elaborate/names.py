"""Names as people write them: their plain spelling, the one that a misspelling meant, and how advice quotes them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

from exactbayes.model.families import FAMILIES

ALIASES = {
    **{alias: family.name for family in FAMILIES.values() for alias in family.aliases},
    "inf": "oo", "infinity": "oo", "Prob": "P", "probability": "P", "expectation": "E", "variance": "Var", "std": "SD",
    "pdf": "density", "pmf": "density", "MAP": "mode", "comb": "choose", "C": "choose", "nCr": "choose",
    "arctan": "atan", "sigmoid": "expit", "prod": "product", "R": "Reals", "Z": "Integers",
}  # fmt: skip
"""What other books and programs call things, with the name that they have here."""


def plain_name(word: str) -> str:
    """`θ` is `theta`, and `θ₁` is `theta1`. A Greek word stays as it is."""
    if word.isascii():
        return word
    word = unicodedata.normalize("NFKC", word)
    described = unicodedata.name(word[0], "").split()
    if len(described) != 4 or described[0] != "GREEK" or not word[1:].isascii():
        return word
    letter = described[3].lower().replace("lamda", "lambda")
    return (letter.title() if described[1] == "CAPITAL" else letter) + word[1:]


def stem(name: str) -> str:
    """The name of the whole, for that of a component such as `p[2]`."""
    return name.partition("[")[0]


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name that was most likely meant."""
    from difflib import get_close_matches

    # Of `var` and `Var`, the one that an alias stands for comes last and wins.
    folded = {name.lower(): name for name in sorted(known, key=lambda name: name == ALIASES.get(word))}
    word = word[:100].lower()
    aliased = [name.lower() for alias, name in ALIASES.items() if alias.lower() == word]
    sure = [name for name in [word, *aliased] if name in folded]
    close = sure or (get_close_matches(word, folded, n=1, cutoff=0.66) if len(word) > 2 else [])
    return folded[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    meant = nearest(word, known)
    return f"Did you mean `{meant}`?" if meant else ""


def listed(words: Iterable[str], most: int = 12) -> str:
    items = list(words)
    return ", ".join(items[:most]) + (", ..." if len(items) > most else "")


def spelt_label(name: str) -> str:
    return name if name.isidentifier() else f'"{name}"'


def two_readings(*readings: str) -> str:
    return "\n".join(["Write one of:", *(f"  {reading}" for reading in readings)])


def shortened(text: str, width: int = 80) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
