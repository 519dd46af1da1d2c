"""Blocks as LaTeX, or as Markdown whose mathematics KaTeX and MathJax read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from exactbayes.render.documents.blocks import (
    Aside,
    Block,
    Diagram,
    Equation,
    Part,
    Sentence,
    SideBySide,
    Tabular,
    Working,
)
from exactbayes.render.documents.displays import (
    aligned,
    aligned_width,
    compact,
    display,
    fits,
    gathered,
    inline,
    with_reasons,
)
from exactbayes.render.documents.terminal import plain
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas import markdown_maths
from exactbayes.render.formulas.latex import latex
from exactbayes.render.formulas.line_breaking import PAGE, width

COLOURS = {"prior": "0067A5", "likelihood": "B84A00", "posterior": "00785A"}
_LONGEST_TABULAR = 34  # rows that a page holds


def typeset(blocks: Iterable[Block], markdown: bool, ruled: bool = False) -> str:
    """The blocks as LaTeX or Markdown. With `ruled`, LaTeX tables use booktabs."""
    blocks = _with_cases(blocks)
    if markdown:
        body = "\n\n".join(map(_markdown, blocks))
        return re.sub(rf"(?<=\\textcolor\{{)({'|'.join(COLOURS)})(?=\}})", lambda role: f"#{COLOURS[role[0]]}", body)
    body, groups = "", _grouped(blocks)
    for before, block, after in zip([None, *groups], groups, [*groups[1:], None], strict=False):
        runs_on = type(before) is Sentence and isinstance(block, Sentence) and not block.title
        # A display belongs to the paragraph before it; a blank line would add an empty one.
        body += "\n" if runs_on or isinstance(block, Equation | list | SideBySide | Aside) else "\n\n"
        source = _alignment(block) if isinstance(block, list) else _latex(block, ruled)
        if isinstance(block, list) and isinstance(after, Equation) and after.boxed:  # no page starts with a bare answer
            source = f"{{\\postdisplaypenalty=10000\n{source}}}%"
        body += source
    return body.lstrip("\n")


def _with_cases(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, with the pieces of one formula under one brace if that fits the page."""
    for left, group in groupby(blocks, lambda x: latex(x.left) if isinstance(x, Equation) and x.where else None):
        run = list(group)
        pieces = [x for x in run if isinstance(x, Equation) and [sign for sign, _ in x.rights] == ["="]]
        rows = tuple((x.rights[0][1], x.where) for x in pieces if x.where)
        if left and 1 < len(rows) == len(run) and all(width(left + latex(a) + latex(b)) < PAGE - 16 for a, b in rows):
            run = [Equation(pieces[0].left, [("=", f.CaseRows(rows, None))], boxed=pieces[0].boxed)]
        yield from run


def _grouped(blocks: Iterable[Block]) -> list[Block | list[Working]]:
    """The blocks, with each run of workings that can share an alignment in a list."""
    groups: list[Block | list[Working]] = []
    for block in blocks:
        if isinstance(block, Working) and groups and isinstance(groups[-1], list) and fits([*groups[-1], block]):
            groups[-1].append(block)
        else:
            groups.append([block] if isinstance(block, Working) else block)
    return groups


def _alignment(workings: list[Working]) -> str:
    """One alignment, in which a page may end between workings and within a long one."""
    if not fits(workings):
        return _displayed(aligned(*with_reasons(workings, True)), PAGE + 1)
    chains = map(_chain, with_reasons(workings, False))
    return "\\begin{align*}\n  " + " \\\\[4pt]\n  ".join(chains) + "\n\\end{align*}"


def _chain(lines: list[str]) -> str:
    """The rows, of which the first two and the last two stay together."""
    ends = (" \\\\*\n  " if place in (0, len(lines) - 2) else " \\\\\n  " for place in range(len(lines) - 1))
    return "".join(map(str.__add__, lines, ends)) + lines[-1]


def colour_definitions() -> str:
    return "".join(f"\\definecolor{{{role}}}{{HTML}}{{{code}}}\n" for role, code in COLOURS.items())


def _markdown(block: Block) -> str:
    match block:
        case Aside():
            return f"<!-- {plain(block.parts).replace('>', ' >')} -->"
        case Sentence():
            title = f"**{block.title}.** " if block.title else ""
            return (title + markdown_maths.line(inline(block.parts, True))).rstrip()
        case Equation():
            source = display(block)
        case Working():
            source = aligned(*with_reasons([block], True))
        case SideBySide():
            source = "\\begin{gathered}\n" + " \\\\\n".join(gathered(block)) + "\n\\end{gathered}"
        case Tabular(header, body, subheader, totals):
            heads = [[title] for title in header]
            if subheader:
                heads = [[title, " ", formula] for title, formula in zip(header, subheader, strict=True)]
            cells = [heads, *([[cell] for cell in row] for row in (*body, totals) if row)]
            lines = [" | ".join(markdown_maths.line(inline(cell, True)).strip() for cell in row) for row in cells]
            return "\n".join(f"| {line} |" for line in (lines[0], " | ".join(["---"] * len(header)), *lines[1:]))
        case Diagram():
            return _markdown(_as_table(block))
    return markdown_maths.displayed(source)


def _as_table(diagram: Diagram) -> Tabular:
    """The tree as a table, since Markdown has no way to draw that all its readers share."""
    body: list[list[Part]] = []
    for fork in diagram.forks:
        for place, twig in enumerate(fork.twigs):
            stem: list[Part] = ["", ""] if place else [fork.label, fork.chance]
            label = f.Marked("boldsymbol", twig.label) if twig.heavy else twig.label
            body.append([*stem, label, twig.chance, twig.joint, twig.count])
    header = ["Branch", "Chance", "Then", "Chance", "Joint probability", diagram.counted]
    return Tabular(header, body) if diagram.counted else Tabular(header[:-1], [row[:-1] for row in body])


def _latex(block: Block, ruled: bool) -> str:
    match block:
        case Aside():
            return f"% {plain(block.parts)}"
        case Sentence():
            title = rf"\textbf{{{block.title}.}} " if block.title else ""
            return (title + inline(block.parts, False)).rstrip()
        case Equation():
            source = display(block)
            lines = source.split("\n")[1:-1]
            if (
                len(lines) > 4 and source.startswith(r"\begin{aligned}") and aligned_width(lines) <= PAGE
            ):  # it may run over a page
                return source.replace("{aligned}", "{align*}")
            return _displayed(source, aligned_width(lines) if lines else width(source))
        case Working():
            return _alignment([block])
        case SideBySide():
            lines = gathered(block)
            source = " \\\\\n  ".join(lines)
            if max(map(width, lines)) > PAGE:
                return _displayed(f"\\begin{{gathered}}\n  {source}\n\\end{{gathered}}", PAGE + 1)
            return f"\\begin{{gather*}}\n  {source}\n\\end{{gather*}}"
        case Tabular():
            starts = range(0, len(block.rows), _LONGEST_TABULAR)
            return "\n".join(_tabular(block, block.rows[start : start + _LONGEST_TABULAR], ruled) for start in starts)
        case Diagram():
            from exactbayes.render.documents.tikz_trees import tikz

            return centred(*tikz(block))


def _fitted(source: str) -> str:
    """Shrunk to the width of the page if it is wider: the last resort for what cannot be broken."""
    return f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{source}}}"


def _displayed(source: str, size: float) -> str:
    return "\\[\n" + (_fitted(f"$\\displaystyle {source}$") if size > PAGE else source) + "\n\\]"


def centred(source: str, size: float = 0) -> str:
    return "\\begin{center}\n" + (_fitted(source) if size > 0.9 * PAGE else source) + "\n\\end{center}"


def _tabular(table: Tabular, body: Sequence[Sequence[Part]], ruled: bool) -> str:
    def lines(*some: Sequence[Part]) -> list[str]:
        return ["  " + " & ".join(map(compact, row)) + r" \\" for row in some if row]

    top, middle, bottom = (rf"  \{name}" for name in (("toprule", "midrule", "bottomrule") if ruled else ["hline"] * 3))
    totals = [middle, *lines(table.totals)] if table.totals else []
    columns = zip(*(row for row in (table.header, table.subheader, *body, table.totals) if row), strict=True)
    size = sum(max(width(compact(part).strip("$")) for part in column) + 2.5 for column in columns)
    if size > 1.1 * PAGE and table.subheader:  # the titles can stand alone
        header = [title or formula for title, formula in zip(table.header, table.subheader, strict=True)]
        return _tabular(Tabular(header, body, totals=table.totals), body, ruled)
    source = [
        rf"\begin{{tabular}}{{l{'c' * (len(table.header) - 1)}}}",
        *(top, *lines(table.header, table.subheader), middle, *lines(*body), *totals, bottom),
        r"\end{tabular}",
    ]
    return centred("\n".join(source), size)
