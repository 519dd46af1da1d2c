"""The language's own words and signs, and what people type in their place."""

from __future__ import annotations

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
        "MUL": ["* × · ⋅ ∙ ∗", "/ ÷ ∕ ⁄", "mod", "@"],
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
    "for": ("`for` belongs in a summary, in `observe` or after `|`", "Write `sum(x[j] for j in 1..5)`."),
    "law": ("a distribution belongs directly after `~`", "Give it a name on a line of its own: `x ~ ...`."),
}

ONES_AND_ZEROS = (
    "The values here are 1 and 0. Write those, or use a table with your own labels, such as `{H: p, T: 1 - p}`."
)
