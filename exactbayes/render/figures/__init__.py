"""Figures: one description of each panel, drawn by matplotlib or by pgfplots."""

from __future__ import annotations

from collections.abc import Sequence

from exactbayes.plotting.answer_curves import is_pictured
from exactbayes.render.figures.description import Panel
from exactbayes.render.figures.panels import overlay, panels_of, updates

__all__ = ["Panel", "image", "is_pictured", "overlay", "panels_of", "updates"]


def image(panels: Sequence[Panel], kind: str, colour: bool = True) -> bytes:
    """The contents of a `png`, `svg`, `pdf` or `tex` file."""
    if kind == "tex":
        from exactbayes.render.figures.pgf import pictures

        return pictures(panels, colour).encode()
    from exactbayes.render.figures.drawing import saved

    return saved(panels, kind, colour)
