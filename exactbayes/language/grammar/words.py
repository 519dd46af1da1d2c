"""The language's own words and signs, and what people type in their place."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

STATEMENTS = (
    "observe",
    "find",
    "check",
    "assume",
    "require",
    "network",
    "events",
    "partition",
    "disjoint",
    "independent",
)

# Each spelling, with its terminal in the grammar and the one spelling that later stages see.
SIGNS = {
    spelling: (terminal, spellings.split()[0])
    for terminal, groups in {
        "ADD": ["+", "- − – ‐ ‑"],
        "MUL": ["* × · ⋅ ∙ ∗", "/ ÷ ∕ ⁄", "mod"],
        "POWER": ["^ **"],
        "COMPARE": ["= ==", "!= ≠", "<", "<= ≤ ⩽", ">", ">= ≥ ⩾", "in ∈", "∉", "≈", "∝"],
        "AND": ["and ∩ ∧"],
        "OR": ["or ∪ ∨"],
        "NOT": ["not ¬"],
        "IF": ["if"],
        "ELSE": ["else"],
        "ON": ["on"],
        "BAR": ["| ∣", "given"],
        "TILDE": ["~ ∼ ˜"],
        "MARK": ["!", "' ’ ′"],
        "ROOT": ["√"],
        "DOTS": [".."],
        "PAIR": [":"],
        "COMMA": [","],
        "OPEN": ["(", "[", "{"],
        "CLOSE": [")", "]", "}"],
        "NAME": ["oo ∞"],
    }.items()
    for spellings in groups
    for spelling in spellings.split()
}
RESERVED = frozenset({"and", "or", "not", "in", "if", "else", "mod", "on", "given", "otherwise", "next", "oo"})

SHEET_ERROR = r"#(?:[A-Z/0]+[!?]|N/A)"  # such as #DIV/0!

MISTYPED = {
    "&&": "Write `and`.",
    "&": "Write `and`.",
    "||": 'Write `or`; a single `|` means "given".',
    "<>": "Write `!=`.",
    "=<": "Write `<=`.",
    "=>": "Write `>=`.",
    ":=": "Write `=`.",
    "~=": 'Write `!=` for "differs from", or `~` before a distribution.',
    "//": "A comment starts with `#`. For a whole quotient write `floor(a/b)`.",
    "...": "A range has two points: `1..5`.",
    "…": "A range has two points: `1..5`.",
    ".": "A point needs a digit after it: write `5` or `5.0`. A name cannot hold a point.",
    "%": "`%` follows a number, as in `5%`. For a remainder write `a mod b`.",
    "$": "LaTeX is read only in the answer of a `check`.",
    "\\": "LaTeX is read only in the answer of a `check`, between `$` signs.",
    '"': "Close the quotation on the same line.",
    "—": "For a minus sign write `-`.",
    "“": "Close the quotation on the same line.",
    "?": "A question starts with `find`, as in `find P(A | B)`.",
}

MISPLACED = {
    "dots": ("a range needs brackets", "Write `{1..6}` for a set, `[1..6]` for a list or `x[1..6]` for a slice."),
    "pair": ("`:` belongs in a table or a `Mixture`", "Write odds of 3:1 as `3/1`, and a range as `1..5`."),
    "on": ("a range of values belongs after `~`", "Write, for example, `x ~ density 2x on [0, 1]`."),
    "law": ("a distribution belongs directly after `~`", "Give it a name on a line of its own: `x ~ ...`."),
}

ONES_AND_ZEROS = (
    "The values here are 1 and 0. Write those, or use a table with your own labels, such as `{H: p, T: 1 - p}`."
)

ALIASES = {
    "Binom": "Binomial", "Bin": "Binomial", "Bern": "Bernoulli", "norm": "Normal", "N": "Normal", "Gaussian": "Normal",
    "U": "Uniform", "Unif": "Uniform", "Exp": "Exponential", "Expo": "Exponential", "Pois": "Poisson", "Po": "Poisson",
    "Geom": "Geometric", "NB": "NegativeBinomial", "NegBin": "NegativeBinomial", "IG": "InverseGamma",
    "InvGamma": "InverseGamma", "t": "StudentT", "chi2": "ChiSquared", "MVN": "MultivariateNormal", "Dir": "Dirichlet",
    "inf": "oo", "infinity": "oo", "Prob": "P", "probability": "P", "expectation": "E", "variance": "Var", "std": "SD",
    "pdf": "density", "pmf": "density", "MAP": "mode", "comb": "choose", "C": "choose", "nCr": "choose",
    "arctan": "atan", "sigmoid": "expit", "prod": "product", "R": "Reals", "Z": "Integers",
}  # fmt: skip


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
