"""A class's answer sheet: one row for each student, and after the name one column for each question."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from exactbayes.errors import BadData
from exactbayes.language.tables import Row, readings

_NAME_HEADING = re.compile(
    r"(?i)((student|pupil|candidate|user|first|last|full|sur)?[ _]?(names?|id|no\.?|number)?|e-?mail|#)"
)
_QUESTION_HEADING = re.compile(
    r"(?i)(q|question|answer|problem|part|exercise|ex|no)[ ._#]*[0-9]*[a-z]?[.):]?|[0-9]*\(?[a-z][.)]"
)


def read_sheet(path: Path, questions: list[str]) -> list[Row]:
    """The students' rows, without any title and header. `questions` are as the problem file has them."""
    width, likeliest = len(questions) + 1, None
    for reading in readings(path):
        rows = [row for row in reading if row.cells]
        start = next((place for place, row in enumerate(rows) if len(row.cells) > 1), None)
        if start is None:
            continue
        # A line of several cells may still be a title, so a header is looked for a little further.
        tops = [place for place in range(start, min(start + 5, len(rows))) if _is_header(rows[place], questions)]
        if tops and len(rows[tops[0]].cells) == width:
            return _filled(path, rows[tops[0] + 1 :])
        widths = Counter(len(row.cells) for row in rows[start:])
        found = len(rows[tops[0]].cells) if tops else width if width in widths else max(widths)
        if found == width and widths[width] >= sum(count for size, count in widths.items() if size > width):
            return _filled(path, rows)
        likeliest = likeliest or (found if found != width else max(widths))
    if likeliest is None:
        raise BadData(f"{path.name} holds no answers", "Give one row for each student: a name, then the answers.")
    raise BadData(
        f"{path.name} has {likeliest - 1} column(s) of answers, but the problem has {width - 1} `find` line(s)",
        "The first column names the student, and the others answer the `find` lines in order. Remove any others,\n"
        "and in a CSV file put quotes around an answer that holds a comma.",
    )


def _filled(path: Path, rows: list[Row]) -> list[Row]:
    if not rows:
        raise BadData(f"{path.name} has a header but no students", "Put one row for each student below it.")
    return rows


def _is_header(row: Row, questions: list[str]) -> bool:
    name, *cells = row.cells
    labels = [cell.replace(" ", "") for cell in cells]
    numbers = [str(number) for number in range(1, len(cells) + 1)]
    is_asked = labels == [question.replace(" ", "") for question in questions] or (len(cells) > 2 and labels == numbers)
    is_named = bool(name and _NAME_HEADING.fullmatch(name)) or (not name and labels == numbers)
    return bool(cells) and (is_named or is_asked or all(map(_QUESTION_HEADING.fullmatch, cells)))
