"""Putting several shapes on one pair of axes that suit the most important of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.cutoffs import MOST_PLOTTED_LABELS
from exactbayes.elaborate.names import shortened
from exactbayes.errors import Unsupported
from exactbayes.plotting.answer_curves import Shading
from exactbayes.plotting.sampling import XY, Shape, Window, as_float
from exactbayes.render.documents.blocks import Part
from exactbayes.render.figures.description import Axis, Caption, Look, Panel, PlotSeries, ticks
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.printing import form_of

_MOST_BARS = 12  # more values are drawn as stems
_MOST_STEMS = 70  # and more than these as a line


@dataclass
class Layer:
    shape: Shape
    caption: Caption
    look: Look
    leads: bool = True
    """The axes must suit it. Other layers get room if that costs little."""
    scaled: bool = False
    """Only its shape counts, so it is given an area of 1 in the window."""


def panel(layers: Sequence[Layer], x_caption: Caption, region: Shading | None = None, y_caption: str = "") -> Panel:
    """The layers as bars, stems or curves, with the region shaded under the last."""
    shapes = [layer.shape for layer in layers]
    keys = list(dict.fromkeys(key for shape in shapes for key in shape.atoms))
    is_finite = not any(shape.pieces for shape in shapes)
    has_labels = any(shape.has_labels for shape in shapes)
    if has_labels and not (is_finite and len(keys) <= MOST_PLOTTED_LABELS):
        raise Unsupported(f"labels can be drawn only by themselves, and at most {MOST_PLOTTED_LABELS} of them")
    if has_labels or (is_finite and len(keys) <= _MOST_BARS and len(layers) <= 3):
        drawn = _bars(layers, keys, region)
    elif any(shape.has_density for shape in shapes):
        drawn = _densities(layers, region)
    else:
        drawn = _masses(layers, region)
    drawn.x.caption = x_caption
    drawn.y.caption = (y_caption,) if y_caption else drawn.y.caption
    return drawn


def _upright(caption: str, top: float) -> Axis:
    return Axis((caption,), 0, top, ticks(0, top, 6))


def _box(left: float, right: float, top: float) -> list[XY]:
    return [(left, 0), (left, top), (right, top), (right, 0)]


def _bars(layers: Sequence[Layer], keys: list[sp.Expr], region: Shading | None) -> Panel:
    if not any(isinstance(key, Label) for key in keys):
        keys = sorted(keys, key=as_float)
    width, series, top = 0.72 / len(layers), [], 0.0
    for order, layer in enumerate(layers):
        if layer.scaled:
            layer.shape.unit = layer.shape.peak
        heights = [layer.shape.height(layer.shape.atoms.get(key, -math.inf)) for key in keys]
        heights = [height / sum(heights) for height in heights] if layer.scaled else heights
        lefts = [place - 0.36 + order * width for place in range(len(keys))]
        bars = [_box(left + 0.06 * width, left + 0.94 * width, y) for left, y in zip(lefts, heights, strict=True)]
        series.append(PlotSeries(layer.caption, layer.look, bars=bars))
        top = max(top, 1.08 * max(heights))
    notation = Notation(decimals=all(key.is_Rational and 100 % key.q == 0 for key in keys), longest=6, digits=3)
    labels: list[Part] = [shortened(key.name, 28) if isinstance(key, Label) else form_of(key, notation) for key in keys]
    shaded = [_box(place - 0.5, place + 0.5, top) for place, key in enumerate(keys) if region and region.holds(key)]
    margin = 0.6 + max(0, 4 - len(keys) * len(layers)) / 2
    axis = Axis((), -margin, len(keys) - 1 + margin, list(enumerate(labels)))
    return Panel(axis, _upright("probability", top), series, shaded)


def _window(layers: Sequence[Layer], edges: list[float]) -> Window:
    leading = [layer.shape for layer in layers if layer.leads]
    ends = [end for shape in leading for end in shape.bulk()]
    low, high = min(ends), max(ends)
    width = high - low
    for wish in [(edge, edge) for edge in edges] + [layer.shape.bulk() for layer in layers if not layer.leads]:
        # A prior and a likelihood that are narrow but far apart are the point of the picture.
        room = (12 if 0 < wish[1] - wish[0] < 2.5 * width else 4) * width
        if max(high, *wish) - min(low, *wish) <= room:
            low, high = min(low, *wish), max(high, *wish)
    if high - low <= 1e-13 * abs(high):
        if any(shape.has_density for shape in leading):
            raise Unsupported("this distribution is too narrow to draw")
        return low - 3, high + 3
    least, greatest = min(layer.shape.support[0] for layer in layers), max(layer.shape.support[1] for layer in layers)
    width = high - low
    if greatest - least <= 3 * width:
        return least, greatest
    return (
        least if low - least < width / 2 else low - width / 20,
        greatest if greatest - high < width / 2 else high + width / 20,
    )


def _masses(layers: Sequence[Layer], region: Shading | None) -> Panel:
    low, high = window = _window(layers, region.edges if region else [])
    for layer in layers:
        if layer.scaled:
            layer.shape.unit = layer.shape.peak
    masses = [layer.shape.masses(window) for layer in layers]
    places = sorted({x for points in masses for x, _ in points})
    gap = min((b - a for a, b in pairwise(places)), default=1)
    is_sparse = len(places) <= _MOST_STEMS
    series = []
    for order, (layer, points) in enumerate(zip(layers, masses, strict=True)):
        total = sum(y for _, y in points) if is_sparse else _area(points) / gap
        if layer.scaled and total:
            points[:] = [(x, y / total) for x, y in points]
        if is_sparse:
            shift = (order - (len(layers) - 1) / 2) * gap * 0.6 / len(layers)
            series.append(PlotSeries(layer.caption, layer.look, stems=[(x + shift, y) for x, y in points]))
        else:
            series.append(PlotSeries(layer.caption, layer.look, curves=[points] if points else []))
    top = _top(layers, [max((y for _, y in points), default=0) for points in masses])
    for each in series:
        each.curves = [_trimmed(curve, window, top) for curve in _joined(each.curves, window)]
        each.stems = [(x, y) for x, y in each.stems if y > top / 2000]
    inside = [(x, y) for x, y in masses[-1] if region and region.holds(_exactly(x, layers[-1].shape))]
    if is_sparse:
        shaded = [_box(x - gap / 2, x + gap / 2, top) for x, _ in inside]
    else:
        runs = (list(run) for is_in, run in groupby(masses[-1], set(inside).__contains__) if is_in)
        shaded = [_under(_trimmed(run, window, top)) for run in runs]
    low, high = (places[0], places[-1]) if is_sparse and len(places) > 3 else window
    margin = max(0.7 * gap, (high - low) / 50) if is_sparse else 0
    axis = Axis((), low - margin, high + margin, ticks(low, high, 10, all(x.is_integer() for x in places)))
    return Panel(axis, _upright("probability", top), series, shaded)


def _exactly(x: float, shape: Shape) -> sp.Expr:
    return shape.keys.get(x) or sp.Rational(x)


def _densities(layers: Sequence[Layer], region: Shading | None) -> Panel:
    edges = region.edges if region else []
    low, high = window = _window(layers, edges)
    tallest = max((_clear_height(layer.shape, window) for layer in layers if not layer.scaled), default=0)
    for layer in layers:
        if layer.scaled:
            _scale(layer.shape, window, tallest)
    series = [PlotSeries(layer.caption, layer.look, layer.shape.curves(window, edges)) for layer in layers]
    heights = [_clear_height(layer.shape, window) for layer in layers]
    top = _top(layers, heights)
    shaded = [_under(_trimmed(run, window, top)) for curve in series[-1].curves for run in _runs(curve, region)]
    for layer, each in zip(layers, series, strict=True):
        each.curves = [_trimmed(curve, window, top) for curve in _joined(each.curves, window)]
        each.stems = [] if layer.scaled else layer.shape.masses(window)
    heaviest = 1.1 * max((mass for each in series for _, mass in each.stems), default=0)
    for each in series:
        each.stems = [(x, top * mass / heaviest) for x, mass in each.stems if mass]
    margin = (high - low) / 40 if heaviest else 0
    axis = Axis((), low - margin, high + margin, ticks(low, high, 8))
    right = _upright("probability of a point", heaviest) if heaviest else None
    return Panel(axis, _upright("density", top), series, shaded, right=right)


def _clear_height(shape: Shape, window: Window) -> float:
    """The greatest height in the window, but for the last stretch before a pole."""
    poles, near = shape.poles, (window[1] - window[0]) / 70
    points = (point for curve in shape.curves(window, []) for point in curve)
    return max((y for x, y in points if all(abs(x - pole) > near for pole in poles)), default=0)


def _scale(shape: Shape, window: Window, tallest: float) -> None:
    """Scale it to an area of 1 in the window, unless that would blow up a tail whose peak lies outside it."""
    shape.unit = shape.peak
    area = sum(map(_area, shape.curves(window, [])))
    least = 0.4 / tallest if tallest and not shape.poles else 0
    shape.unit += math.log(max(area, least) or 1)


def _top(layers: Sequence[Layer], heights: list[float]) -> float:
    needed = max(height for layer, height in zip(layers, heights, strict=True) if layer.leads) or max(heights) or 1
    return 1.06 * min(max(heights) or 1, 2.5 * needed)


def _area(curve: list[XY]) -> float:
    return sum((b - a) * (left + right) / 2 for (a, left), (b, right) in pairwise(curve))


def _joined(curves: list[list[XY]], window: Window) -> list[list[XY]]:
    """One line through all the pieces, which drops to the axis wherever the support stops inside the window."""
    line: list[XY] = []
    reached, slack = window[0], (window[1] - window[0]) / 400
    end: list[XY] = [(window[1], 0)]
    for curve in [*curves, end]:
        if curve[0][0] - reached > slack:
            line += [(reached, 0), (curve[0][0], 0)]
        line += curve
        reached = curve[-1][0]
    return [line[:-1]] if curves else []


def _runs(curve: list[XY], region: Shading | None) -> list[list[XY]]:
    """The stretches of a curve that lie in the region."""
    if not region:
        return []
    steps = groupby(pairwise(curve), lambda step: region.holds(sp.Rational((step[0][0] + step[1][0]) / 2)))
    return [[run[0][0], *(end for _, end in run)] for run in (list(run) for is_in, run in steps if is_in)]


def _under(curve: list[XY]) -> list[XY]:
    return [(curve[0][0], 0), *curve, (curve[-1][0], 0)]


def _trimmed(curve: list[XY], window: Window, top: float) -> list[XY]:
    """The curve cut off above the frame, and thinned by the Ramer-Douglas-Peucker algorithm."""
    points = [(x, min(y, 1.5 * top)) for x, y in curve]
    scaled = [complex((x - window[0]) / (window[1] - window[0]), y / top) for x, y in points]
    kept, spans = {0, len(points) - 1}, [(0, len(points) - 1)]
    while spans:
        first, last = spans.pop()
        chord = scaled[last] - scaled[first]
        along = chord / abs(chord) if chord else 1
        stray, place = max(
            ((abs(((scaled[i] - scaled[first]) / along).imag), i) for i in range(first + 1, last)), default=(0, 0)
        )
        if stray > 3e-4:
            kept.add(place)
            spans += [(first, place), (place, last)]
    return [points[place] for place in sorted(kept)] if points else []
