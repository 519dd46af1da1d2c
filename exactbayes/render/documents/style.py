"""What the reader asked to see."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    digits: int | None = None
    """Significant digits of a decimal; by default, few beside a closed form, six elsewhere, and 20 in JSON."""
    full: bool = False
    """Print huge numbers and long tables whole."""
    steps: bool = False
    hints: bool = False
    """Judge a check without giving the right answer away."""
    colour: bool = False
    """In LaTeX and Markdown, give prior, likelihood and posterior a colour each."""
    asking_for_full: str = "--full"
    """What this reader types to get `full`."""
