"""Panels drawn by matplotlib, without pyplot and its global state."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.mathtext import MathTextParser
from matplotlib.patches import Patch, Polygon

from exactbayes.errors import printable
from exactbayes.render.documents.blocks import Part
from exactbayes.render.figures.description import POSTERIOR, Caption, Panel, PlotSeries
from exactbayes.render.formulas.escapes import GREEK
from exactbayes.render.formulas.latex import latex
from exactbayes.render.formulas.plain_text import text

_MARKERS = {"circle": "o", "triangle": "^", "square": "s", "diamond": "D"}
_SIGNS = GREEK | {"oo": "∞", "<=": "≤", ">=": "≥", "!=": "≠", "-": "−", "*": "·", "sqrt": "√"}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def figure(panels: Sequence[Panel], colour: bool = True) -> Figure:
    columns = 1 if len(panels) < 3 else 2
    rows = -(-len(panels) // columns)
    drawn = Figure(figsize=(6.4 * columns, 4.2 * rows), layout="constrained")
    for place, panel in enumerate(panels, 1):
        _draw(drawn.add_subplot(rows, columns, place), panel, colour)
    return drawn


def saved(panels: Sequence[Panel], kind: str, colour: bool = True, dpi: int = 160) -> bytes:
    stream = io.BytesIO()
    dpi = dpi if len(panels) < 20 else 70
    with rc_context({"svg.hashsalt": "exactbayes"}):  # or the ids in an SVG file are random
        # The picture grows to hold a legend that is wider than its axes.
        figure(panels, colour).savefig(stream, format=kind, dpi=dpi, metadata=_UNDATED[kind], bbox_inches="tight")
    return stream.getvalue()


def for_handout(panel: Panel, colour: bool) -> bytes:
    """A small PNG picture, with its captions in the notation of the page."""
    series = [replace(one, caption=_typeset(one.caption)) for one in panel.series]
    x = replace(panel.x, caption=_typeset(panel.x.caption))
    return saved([replace(panel, x=x, series=series, shade_caption=_typeset(panel.shade_caption))], "png", colour, 90)


class _Typeset(str):
    """A formula that matplotlib can set."""


def _typeset(caption: Caption) -> Caption:
    def tried(part: Part) -> Part:
        if isinstance(part, str):
            return part
        source = re.sub(r"\\[lg]e\b", r"\g<0>q", f"${latex(part, small=True)}$")
        try:
            MathTextParser("path").parse(source)
        except ValueError:
            return part
        return _Typeset(source) if source.isascii() else part

    return tuple(map(tried, caption))


def _words(*parts: Part) -> str:
    """Plain text, but for formulas that have been tried: matplotlib knows only part of LaTeX."""

    def spelt(part: Part) -> str:
        if isinstance(part, _Typeset):
            return part
        if not isinstance(part, str):
            part = re.sub(r"[Gg]amma\(|[A-Za-z]+|[<>!]=|[-*]", lambda found: _SIGNS.get(found[0], found[0]), text(part))
        return printable(part).replace("$", r"\$")

    font = get_font(findfont(FontProperties()))
    shown = (c if font.get_char_index(ord(c)) else f"[U+{ord(c):04X}]" for c in "".join(map(spelt, parts)))
    return "".join(shown)


def _draw(axes: Axes, panel: Panel, colour: bool) -> None:
    shade: dict[str, Any] = {"facecolor": to_rgba(f"#{POSTERIOR.colour}" if colour else "black", 0.18), "linewidth": 0}
    for corners in panel.shaded:
        axes.add_patch(Polygon(corners, **shade))
    entries = [(_series(axes, series, colour), series.caption) for series in panel.series]
    entries.append((Patch(**shade), panel.shade_caption))
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if panel.slants else {}
    axes.set_xticks([x for x, _ in panel.x.ticks], [_words(label) for _, label in panel.x.ticks], **slant)
    axes.set_yticks([y for y, _ in panel.y.ticks], [_words(label) for _, label in panel.y.ticks])
    axes.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high))
    axes.set(xlabel=_words(*panel.x.caption), ylabel=_words(*panel.y.caption))
    axes.spines[["top", "right"]].set_visible(False)
    if right := panel.right:
        side = axes.secondary_yaxis("right", ylabel=_words(*right.caption))
        side.set_yticks([right.share(y) * panel.y.high for y, _ in right.ticks], [_words(t) for _, t in right.ticks])
    if captioned := [(handle, _words(*caption)) for handle, caption in entries if caption]:
        handles, labels = zip(*captioned, strict=True)
        columns = len(labels)
        if sum(len(label) + 9 for label in labels) > 76:
            columns = 2 if max(map(len, labels)) < 36 else 1
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1.02), "borderaxespad": 0}
        axes.legend(handles, labels, ncols=columns, frameon=False, handlelength=3, fontsize=9, **place)


def _series(axes: Axes, series: PlotSeries, colour: bool) -> Artist:
    """Draw it, and return its sign for the legend."""
    look = series.look
    ink = f"#{look.colour}" if colour else "black"
    line: dict[str, Any] = {"color": ink, "linewidth": 2, "linestyle": (0, look.dashes) if look.dashes else "-"}
    marker: dict[str, Any] = {"marker": _MARKERS[look.marker], "markersize": 5, "markeredgecolor": ink}
    marker["markerfacecolor"] = ink if look.fill == 1 else "white"
    bar: dict[str, Any] = {"facecolor": to_rgba(ink, look.fill), "edgecolor": ink, "linewidth": 1.3}
    for curve in series.curves:
        axes.plot(*zip(*curve, strict=True), **line)
    for corners in series.bars:
        axes.add_patch(Polygon(corners, **bar))
    if series.stems:
        xs, ys = zip(*series.stems, strict=True)
        axes.vlines(xs, 0, ys, color=ink, linewidth=1)
        axes.plot(xs, ys, linestyle="none", zorder=3, clip_on=False, **marker)
    if series.bars:
        return Patch(**bar)
    return Line2D([], [], **(line if series.curves else {"linestyle": "none"}), **(marker if series.stems else {}))
