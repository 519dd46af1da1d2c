"""Panels as pgfplots code. Coordinates are shares of each axis, since TeX's arithmetic has few digits."""

from __future__ import annotations

from collections.abc import Sequence

from exactbayes.plotting.sampling import XY
from exactbayes.render.documents.displays import compact
from exactbayes.render.figures.description import POSTERIOR, Axis, Caption, Look, Panel, PlotSeries
from exactbayes.render.formulas.escapes import has_glyph, needs
from exactbayes.render.formulas.line_breaking import width

_MARKS = {"circle": "*", "triangle": "triangle*", "square": "square*", "diamond": "diamond*"}

_ALONE = "width=10.5cm, height=5cm"
_AMONG_TEXT = "width=7cm, height=3.1cm"
_LONGEST_BESIDE = 34  # the `width` of a legend that fits beside the smaller frame
_FRAME = (
    "scale only axis, xmin=0, xmax=1, ymin=0, ymax=1, label style={font=\\small}",
    "tick align=outside, tick label style={font=\\small}",
)


def pictures(panels: Sequence[Panel], colour: bool = True) -> str:
    """A file for `\\input`."""
    body = "\n\n\\medskip\n".join(picture(panel, colour) for panel in panels)
    # Stand-ins are declared in a preamble, which this file does not have.
    lacking = (c for c in set(body) if not has_glyph(c))
    codes = {ord(c): rf"\ifdefined\pdftexversion{{[U+{ord(c):04X}]}}\else {c}\fi{{}}" for c in lacking}
    return f"{needs('amsmath,amssymb,pgfplots', body)}{body.translate(codes)}\n"


def picture(panel: Panel, colour: bool = True, small: bool = False) -> str:
    """One `tikzpicture`. A `small` one is for a handout, and has its legend at its side if there is room."""
    size = _AMONG_TEXT if small else _ALONE
    captions = [panel.shade_caption, *(series.caption for series in panel.series)]
    is_beside = small and not panel.right and max(map(_caption_width, captions)) <= _LONGEST_BESIDE
    legend = "at={(1.03, 1)}, anchor=north west" if is_beside else "at={(0, 1.02)}, anchor=south west"

    def ink(look: Look) -> str:
        return f"ink{look.colour}" if colour else "black"

    colours = dict.fromkeys([*(series.look.colour for series in panel.series), POSTERIOR.colour]) if colour else {}
    options = [
        "axis lines=left, axis line style={-}, clip mode=individual, typeset ticklabels with strut",
        size,
        *_FRAME,
        _axis("x", panel.x),
        _axis("y", panel.y),
        *(["x tick label style={rotate=40, anchor=east}"] if panel.slants else []),
        f"legend cell align=left, legend style={{{legend}}}",
        "legend style={draw=none, fill=none, font=\\small, column sep=3pt}",
    ]
    shade = f"draw=none, fill={ink(POSTERIOR)}!18"
    body = [_plot(shade, corners, panel, " -- cycle") for corners in panel.shaded]
    for series in panel.series:
        body += _series(series, ink(series.look), panel)
    body += _entry(f"area legend, {shade}, draw=white", panel.shade_caption)
    return "\n".join(
        [
            r"\begin{tikzpicture}",
            *(rf"  \definecolor{{ink{code}}}{{HTML}}{{{code}}}" for code in colours),
            "  \\begin{axis}[" + ",\n      ".join(options) + "]",
            *(f"    {line}" for line in body),
            r"  \end{axis}",
            *([_right_axis(panel.right, size)] if panel.right else []),
            r"\end{tikzpicture}",
        ]
    )


def _caption_width(caption: Caption) -> float:
    return sum(0.9 * len(part) if isinstance(part, str) else width(compact(part).strip("$")) for part in caption)


def _right_axis(axis: Axis, size: str) -> str:
    options = ["axis y line=right, axis x line=none, axis line style={-}", size, *_FRAME, _axis("y", axis)]
    return "  \\begin{axis}[" + ",\n      ".join(options) + "]\n  \\end{axis}"


def _axis(name: str, axis: Axis) -> str:
    places = ", ".join(f"{min(max(axis.share(value), 0), 1):.4f}" for value, _ in axis.ticks)
    labels = ", ".join(f"{{{compact(label)}}}" for _, label in axis.ticks)
    return f"{name}label={{{compact(*axis.caption)}}}, {name}tick={{{places}}},\n      {name}ticklabels={{{labels}}}"


def _at(point: XY, panel: Panel) -> str:
    return f"({panel.x.share(point[0]):.4f},{min(panel.y.share(point[1]), 2):.4f})"


def _plot(style: str, points: list[XY], panel: Panel, ending: str = "") -> str:
    rows = (" ".join(_at(point, panel) for point in points[start : start + 6]) for start in range(0, len(points), 6))
    return rf"\addplot[{style}, forget plot] coordinates {{" + "\n      ".join(rows) + f"}}{ending};"


def _entry(style: str, caption: Caption) -> list[str]:
    return [rf"\addlegendimage{{{style}}}\addlegendentry{{{compact(*caption)}}}"] if caption else []


def _series(series: PlotSeries, ink: str, panel: Panel) -> list[str]:
    look = series.look
    pattern = " ".join(f"{'off' if i % 2 else 'on'} {1.3 * length:.1f}pt" for i, length in enumerate(look.dashes))
    line = f"{ink}, very thick, line join=round" + (f", dash pattern={pattern}" if pattern else "")
    fill = ink if look.fill == 1 else "white"
    mark = f"mark={_MARKS[look.marker]}, mark size=1.8pt, mark options={{solid, semithick, draw={ink}, fill={fill}}}"
    bar = f"draw={ink}, thick, fill={ink}!{look.fill * 100:.0f}"
    lines = [_plot(line, curve, panel) for curve in series.curves]
    lines += [_plot(bar, corners, panel, " -- cycle") for corners in series.bars]
    legend = line if series.curves else "only marks"
    if series.stems:
        lines.append(_plot(f"ycomb, {ink}, {mark}", series.stems, panel))
        legend += f", {mark}"
    return lines + _entry(f"area legend, {bar}" if series.bars else legend, series.caption)
