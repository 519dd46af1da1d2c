"""A probability tree as a TikZ picture."""

from __future__ import annotations

from collections.abc import Iterable

from exactbayes.render.documents.blocks import Diagram
from exactbayes.render.documents.displays import compact
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.latex import latex
from exactbayes.render.formulas.line_breaking import width

_UNIT = 0.19  # centimetres to one of `width`
_EDGE = 2.4
_ROW = 1.0


def _room(forms: Iterable[Form]) -> float:
    return max(width(latex(form, small=True)) for form in forms) * _UNIT + 0.3


def tikz(diagram: Diagram) -> tuple[str, float]:
    """The picture, and its `width`."""
    twigs = [twig for fork in diagram.forks for twig in fork.twigs]
    tips = 2 * _EDGE + _room(fork.label for fork in diagram.forks)
    joints = tips + _room(twig.label for twig in twigs) + max(_room(twig.joint for twig in twigs), 3)
    counts = joints + len(diagram.counted) * _UNIT + 0.4
    top = len(twigs) * _ROW / 2 + 0.1
    lines = [
        r"\fill (0, 0) circle (2pt);",
        rf"\node[font=\small, anchor=base east] at ({joints:.2f}, {top:.2f}) {{Joint probability}};",
        rf"\node[font=\small, anchor=base east] at ({counts:.2f}, {top:.2f}) {{{diagram.counted}}};",
    ]
    heights = iter((len(twigs) - 1 - 2 * place) * _ROW / 2 for place in range(len(twigs)))
    for fork in diagram.forks:
        own = [next(heights) for _ in fork.twigs]
        middle = sum(own) / len(own)
        lines += [
            rf"\node[anchor=west] (fork) at ({_EDGE}, {middle:.2f}) {{{compact(fork.label)}}};",
            rf"\draw[very thick] (0, 0) -- (fork.west) node[chance, {_side(middle)}] {{{compact(fork.chance)}}};",
        ]
        for twig, height in zip(fork.twigs, own, strict=True):
            ink, count = ("black", rf"\textbf{{{twig.count}}}") if twig.heavy else ("black!65", twig.count)
            lines += [
                rf"\node[anchor=west, {ink}] (tip) at ({tips:.2f}, {height:.2f}) {{{compact(twig.label)}}};",
                rf"\draw[{'very thick' if twig.heavy else ink}] (fork.east) -- (tip.west)"
                rf" node[chance, {_side(height - middle)}] {{{compact(twig.chance)}}};",
                rf"\node[anchor=east, {ink}] at ({joints:.2f}, {height:.2f}) {{{compact(twig.joint)}}};",
                rf"\node[anchor=east, {ink}] at ({counts:.2f}, {height:.2f}) {{{count}}};",
            ]
    opening = r"\begin{tikzpicture}[chance/.style={pos=0.6, sloped, font=\small, inner sep=2.5pt}]"
    return "\n  ".join([opening, *lines]) + "\n\\end{tikzpicture}", counts / _UNIT


def _side(rise: float) -> str:
    return "above" if rise >= 0 else "below"
