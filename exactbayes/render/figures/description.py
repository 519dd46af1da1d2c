"""What a panel shows, in plain numbers. They place ink; no answer is read from them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from exactbayes.plotting.sampling import XY
from exactbayes.render.documents.blocks import Part
from exactbayes.render.documents.typeset import COLOURS
from exactbayes.render.formulas import forms as f

Caption = tuple[Part, ...]


@dataclass(frozen=True)
class Look:
    """Each differs from the others in its dashes, its marker and its fill, as well as in colour."""

    colour: str
    dashes: tuple[float, ...]
    marker: str
    fill: float
    """How opaque its bars are. A marker is hollow if this is below 1."""


PRIOR = Look(COLOURS["prior"], (4, 2), "circle", 0)
LIKELIHOOD = Look(COLOURS["likelihood"], (1, 1.5), "triangle", 0.35)
POSTERIOR = Look(COLOURS["posterior"], (), "circle", 1)
OTHERS = (
    Look("7B3294", (5, 1.5, 1, 1.5), "square", 0.6),
    Look("8C6D00", (8, 2), "diamond", 0.15),
    Look("B2182B", (2, 2), "triangle", 1),
    Look("444444", (5, 1.5, 1, 1.5, 1, 1.5), "square", 1),
    Look("008B9A", (1, 3), "diamond", 1),
)
MOST_LOOKS = len(OTHERS) + 3


def looks(count: int) -> list[Look]:
    """For curves that follow one another, from a prior to a posterior."""
    return [PRIOR, *[LIKELIHOOD, *OTHERS][: max(count - 2, 0)], POSTERIOR][-count:]


@dataclass
class PlotSeries:
    caption: Caption
    look: Look
    curves: list[list[XY]] = field(default_factory=list)
    stems: list[XY] = field(default_factory=list)
    bars: list[list[XY]] = field(default_factory=list)
    """The corners of each."""


@dataclass
class Axis:
    caption: Caption
    low: float
    high: float
    ticks: list[tuple[float, Part]]

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass
class Panel:
    x: Axis
    y: Axis
    series: list[PlotSeries]
    shaded: list[list[XY]] = field(default_factory=list)
    """The corners of each shaded region."""
    shade_caption: Caption = ()
    right: Axis | None = None
    """The scale of the stems, where the left axis measures a density."""

    @property
    def slants(self) -> bool:
        """Whether the words under the axis are too long to stand side by side."""
        words = [label for _, label in self.x.ticks if isinstance(label, str)]
        # A character outside the European scripts may be shown by its code.
        return max((sum(1 if c < "\u0250" else 8 for c in word) for word in words), default=0) * len(words) > 54


def ticks(low: float, high: float, most: int, whole: bool = False) -> list[tuple[float, Part]]:
    """Round values in the range, with just enough digits to tell them apart."""
    # Not matplotlib's `MaxNLocator`, which a LaTeX handout would otherwise never wait to import.
    power = math.floor(math.log10((high - low) / most))
    steps = [(size, power + lift) for lift in (0, 1) for size in (1, 2, 5)]
    size, power = next((size, power) for size, power in steps if (high - low) / (size * 10.0**power) <= most)
    if whole and power < 0:
        size, power = 1, 0
    step = size * 10.0**power
    values = [count * step for count in range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)]
    scale = math.floor(math.log10(max(abs(low), abs(high))))
    exponent = f"e{scale}" if not -4 <= scale <= 6 else ""
    scale = scale if exponent else 0
    labels = [f"{value / 10.0**scale:.{max(scale - power, 0)}f}{exponent}" if value else "0" for value in values]
    if len(labels) > 3 and max(map(len, labels)) * len(labels) > 50:
        return ticks(low, high, most - 2, whole)
    return [(value, f.number(label)) for value, label in zip(values, labels, strict=True)]
