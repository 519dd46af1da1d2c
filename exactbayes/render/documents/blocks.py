"""Sentences, equations, tables and pictures: what all three outputs are set from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from exactbayes.render.formulas.forms import Form

Part = str | Form
"""Prose, or mathematics."""
Rights = Sequence[tuple[str, Form]]
"""Each sign (`=`, `≈`, `~`, `in`, `propto`) with what follows it."""


class Sentence:
    """A paragraph. Its title, if it has one, runs in at its start."""

    def __init__(self, *parts: Part, title: str = "") -> None:
        self.parts = parts
        self.title = title


class Aside(Sentence):
    """Advice on using the command. In a document it is a comment."""


@dataclass(eq=False)
class Equation:
    """`left` and what follows it; all of it holds `where` this does."""

    left: Form
    rights: Rights
    where: Form | None = None
    boxed: bool = False


@dataclass(eq=False)
class Working:
    """An equation with each step on a line of its own, beside its reason. The last step may be `boxed`."""

    left: Form
    steps: Sequence[tuple[Rights, Sequence[Part]]]
    where: Form | None = None
    boxed: bool = False


@dataclass(eq=False)
class SideBySide:
    """Statements that stand side by side, as many to a line as fit."""

    statements: Sequence[Form]


@dataclass(eq=False)
class Tabular:
    header: Sequence[Part]
    rows: Sequence[Sequence[Part]]
    subheader: Sequence[Part] = ()
    totals: Sequence[Part] = ()


@dataclass(eq=False)
class Twig:
    label: Form
    chance: Form
    joint: Form
    count: str
    heavy: bool


@dataclass(eq=False)
class Fork:
    label: Form
    chance: Form
    twigs: Sequence[Twig]


@dataclass(eq=False)
class Diagram:
    """A probability tree of two levels. `counted` heads the column of counts, if there is one."""

    forks: Sequence[Fork]
    counted: str


Block = Sentence | Equation | Working | SideBySide | Tabular | Diagram
