"""Displayed mathematics, on as many lines as it needs to stay on the page."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from exactbayes.render.documents.blocks import Equation, Part, Rights, SideBySide, Working
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.escapes import latex_text, markdown_text, maths_text
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.latex import SIGNS, latex
from exactbayes.render.formulas.line_breaking import PAGE, latex_lines, width

_LONGEST_LEFT = 27
_GAP = 4


def _sign(sign: str) -> str:
    return SIGNS.get(sign, f" {sign} ")


def _boxed(source: str) -> str:
    return rf"\boxed{{{source}}}"


def _left(left: Form, rights: Rights) -> str:
    return latex(left, f.beside(rights[0][0] if rights else "~"))


def _joined(rights: Rights, boxed: bool = False) -> str:
    sides = [latex(right) for _, right in rights]
    if boxed and sides:
        sides[0] = _boxed(sides[0])
    return "".join(_sign(sign) + side for (sign, _), side in zip(rights, sides, strict=True))


def _where(where: Form | None) -> str:
    return rf", \quad {latex(where, small=True)}" if where else ""


def display(equation: Equation) -> str:
    """The equation as LaTeX mathematics."""
    left, rights = _left(equation.left, equation.rights), equation.rights
    is_law = bool(rights) and rights[0][0] == "~"
    whole = left + _joined(rights, equation.boxed and not is_law) + _where(equation.where)
    room = PAGE - _GAP if equation.boxed else PAGE
    if width(whole) <= room or not rights:
        return _boxed(whole) if equation.boxed and is_law else whole
    return aligned(rows(Working(equation.left, [(rights, ())], equation.where, equation.boxed))[0])


def aligned(lines: Sequence[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def rows(working: Working) -> tuple[list[str], dict[int, Sequence[Part]]]:
    """The rows of an alignment, and the reason that goes with each row that ends a step."""
    left = _left(working.left, working.steps[0][0])
    widest = max(width(_joined(rights)) for rights, _ in working.steps)
    is_apart = width(left) > _LONGEST_LEFT and width(left) + widest > PAGE - 20
    found = [f"&{line}" for line in latex_lines(working.left, PAGE)] if is_apart else []
    start, room = (r"&\quad", PAGE - _GAP) if is_apart else ("&", PAGE - width(left))
    reasons = {}
    for count, (rights, reason) in enumerate(working.steps, 1):
        is_last = count == len(working.steps)
        where, boxed = working.where if is_last else None, working.boxed and is_last
        whole = _joined(rights, boxed) + _where(where)
        if width(whole) <= room:
            found.append(start + whole)
        else:
            for place, (sign, right) in enumerate(rights):
                first, *rest = latex_lines(right, room - 2 * _GAP)
                if boxed and not place:
                    stacked = r" \\ &\qquad ".join((first, *rest))
                    first, rest = _boxed(rf"\begin{{aligned}} &{stacked} \end{{aligned}}" if rest else first), []
                found += [f"{start}{_sign(sign)}{first}", *(rf"&\qquad {line}" for line in rest)]
            if where:
                found[-1] += ","
                found += [rf"&\qquad {line}" for line in latex_lines(where, room - 2 * _GAP, small=True)]
        if reason:
            reasons[len(found) - 1] = reason
    found[0] = found[0] if is_apart else f"{left} {found[0]}"
    return found, reasons


def aligned_width(lines: Sequence[str]) -> float:
    """How wide an alignment of these rows is."""
    return sum(max(map(width, column)) for column in zip(*(line.split("&", 1) for line in lines), strict=True))


def fits(workings: Sequence[Working]) -> bool:
    """Whether they can share one alignment."""
    return aligned_width([line for working in workings for line in rows(working)[0]]) <= PAGE


def with_reasons(workings: Sequence[Working], markdown: bool) -> list[list[str]]:
    """The rows of each working. Reasons stand in a column if there is room, and otherwise in tags or on lines below."""
    found = list(map(rows, workings))
    widest = max((width(_reason(reason)) for _, reasons in found for reason in reasons.values()), default=0)
    has_column = aligned_width([line for lines, _ in found for line in lines]) + _GAP + widest * 0.9 <= PAGE
    for lines, reasons in found:
        for place, reason in reasons.items():
            note = _reason(reason)
            if markdown:
                lines[place] += f" && {note}" if has_column else rf" \\ &\qquad\quad {note}"
            else:
                small = rf"\small {inline(reason, False)}"
                lines[place] += rf" && \text{{{small}}}" if has_column else rf" \tag*{{{small}}}"
    return [lines for lines, _ in found]


def inline(parts: Iterable[Part], markdown: bool) -> str:
    """Prose and mathematics within a line. In LaTeX, a long formula is in pieces between which the line may end."""
    if markdown:
        return "".join(markdown_text(x) if isinstance(x, str) else f"${latex(x, small=True)}$" for x in parts)
    return "".join(
        latex_text(x) if isinstance(x, str) else " ".join(f"${line}$" for line in latex_lines(x, PAGE / 2, small=True))
        for x in parts
    )


def compact(*parts: Part) -> str:
    """Prose and mathematics as LaTeX that is never broken, for a cell or a label."""
    return "".join(latex_text(part) if isinstance(part, str) else f"${latex(part, small=True)}$" for part in parts)


def _reason(parts: Sequence[Part]) -> str:
    return "".join(maths_text(part) if isinstance(part, str) else latex(part, small=True) for part in parts)


def gathered(listing: SideBySide) -> list[str]:
    """The lines of a listing. Statements of like length share a line evenly."""
    sources = [latex_lines(statement, PAGE - _GAP, small=True) for statement in listing.statements]
    total = sum(width(line) + _GAP for lines in sources for line in lines)
    room = min(PAGE - _GAP, total / -(-total // (PAGE - _GAP)) + 10)
    lines: list[str] = []
    can_share = False
    for first, *rest in sources:
        if can_share and not rest and width(lines[-1]) + _GAP + width(first) <= room:
            lines[-1] += rf", \qquad {first}"
        else:
            lines[-1:] = [f"{line}," for line in lines[-1:]]
            lines += [first, *rest]
        can_share = not rest
    return lines
