"""Rows that sum up the other rows of a table, and so hold no data.

A workbook's formula shows this by the cells that it uses. Otherwise a word such as `Total` suggests it. But `total`
is also a kind of eclipse and `Max` a name, so more is needed: that the word heads its row, that the row stands at the
foot or is unlike the rest, or that its number is the sum of others.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain

import sympy as sp
from flint import fmpq

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.cutoffs import LONGEST_SUMMARY_LABEL, MOST_STATISTIC_ROWS, USUAL_ROWS
from exactbayes.files.tables.numerals import is_number
from exactbayes.files.tables.rows import SheetRow

_TOTAL = (
    r"(grand |sub-? ?)?(totals?|sums?|tot\.)|total[et]|totaal|totaux|total g[eé]n[eé]ral|sous-total|somme"
    r"|(zwischen|gesamt)?summe|(ins)?gesamt(ergebnis)?|razem|celkem|toplam|yhteensä|összesen|итого|всего|合計|合计|总计"
    r"|합계|[σ∑]"
)
_MEAN = re.compile("mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均", re.IGNORECASE)
_STATISTIC = (
    rf"{_MEAN.pattern}|median|count|m(in|ax)imum|var(iance)?|sd|std?\.? ?(dev)?|standard (deviation|error)"
    r"|(?-i:SEM)|s\.e\.m"
)
_ALSO_NAMES = "min|max|s[ou]m+a"
TOTAL = re.compile(rf"({_TOTAL})\s*:?", re.IGNORECASE)
STATISTIC = re.compile(rf"({_STATISTIC})\.?\s*:?", re.IGNORECASE)
_PART_OR_WHOLE = re.compile(r"(grand|sub)[- ]?total\W*", re.IGNORECASE)
_WORD = f"({_TOTAL}|{_STATISTIC}|overall)"
_PHRASE = re.compile(rf"(\S+ ){{0,3}}\W*{_WORD}\W*|{_WORD}(\W+\w+){{1,4}}\W*", re.IGNORECASE)
_SUGGESTIVE = re.compile(
    rf"{_PHRASE.pattern}|({_ALSO_NAMES}|all|altogether|combined|n|range|mode|sem?)\W*", re.IGNORECASE
)
_WORDY = re.compile(r"\0([-+.,%/0-9]*+[^\0]++)")


def is_summary_formula(row: SheetRow, position: int, header_line: int) -> bool:
    """Whether the cell's formula takes in several cells of its own column, or several rows above it."""
    own_lines: set[int] = set()
    for lines, positions in row.stored(position).reads:
        if len(lines) > 1 and header_line <= lines[0] and lines[-1] < row.line:
            return True
        if position in positions:
            own_lines.update(line for line in lines[-3:] if line > header_line and line != row.line)
    return len(own_lines) > 1


def formula_summary(header: SheetRow, rows: Sequence[SheetRow], position: int) -> SheetRow | None:
    """The first row whose formula under this heading is a summary, or is worked out beside one."""
    table = _table(header, rows, position)
    for row in rows:
        is_computed = row.stored(position).is_formula and any(stored.reads for stored in row.details)
        if is_computed and any(is_summary_formula(row, each, header.line) for each in table):
            return row
    return None


def typed_summary(
    header: SheetRow, rows: Sequence[SheetRow], position: int, values: Sequence[sp.Expr]
) -> SheetRow | None:
    """The first row that its words or numbers show to be a summary. `values` are those under the heading."""
    return min(_Rows(header, rows, position, values).summaries(), key=lambda row: row.line, default=None)


def _table(header: SheetRow, rows: Sequence[SheetRow], position: int) -> range:
    """The columns that adjoin this one. What lies beyond an empty column is another table."""
    left = right = position
    while left and (header.cell(left - 1) or rows[0].cell(left - 1)):
        left -= 1
    while header.cell(right + 1):
        right += 1
    return range(left, right + 1)


class _Rows:
    def __init__(self, header: SheetRow, rows: Sequence[SheetRow], position: int, values: Sequence[sp.Expr]) -> None:
        self.header, self.rows, self.position, self.values = header, rows, position, values
        self.table = _table(header, rows, position)
        self.labels = self._labels()
        self.labelled = sorted(set(chain(*self.labels.values())))
        self.is_labelled = set(self.labelled).__contains__
        self.foot = len(rows)
        """Where the run of labelled rows at the end starts."""
        while self.is_labelled(self.foot - 1):
            self.foot -= 1

    def _labels(self) -> dict[tuple[int, str], list[int]]:
        """For each suggestive text and its column, the indices of the rows that hold it beside a number."""
        # Most cells are numbers, and it is quickest to pass over them all in one search.
        cells = "\0".join(chain.from_iterable(row.cells for row in self.rows))
        texts = set(_WORDY.findall(f"\0{cells}"))
        texts = {text for text in texts if len(text) <= LONGEST_SUMMARY_LABEL and _SUGGESTIVE.fullmatch(text)}
        labels: dict[tuple[int, str], list[int]] = {}
        if not texts:
            return labels
        for index, (row, value) in enumerate(zip(self.rows, self.values, strict=True)):
            if value.is_Rational and not texts.isdisjoint(row.cells):
                for place, text in enumerate(row.cells):
                    if text in texts and not self._is_aside(row, place):
                        labels.setdefault((place, text), []).append(index)
        return labels

    def _is_aside(self, row: SheetRow, place: int) -> bool:
        """Whether the label has a number of its own, outside the table."""
        return bool(row.cell(place + 1)) and not (self.header.cell(place) or self.header.cell(place + 1))

    def summaries(self) -> Iterator[SheetRow]:
        for (place, text), indices in self.labels.items():
            if self._marks_summaries(place, text, indices):
                yield self.rows[indices[0]]
        # A total may have a label in any language, or none. But 1, 2, 3 adds up too, beside any note.
        last = len(self.rows) - 1
        odd = self._odd_places(last)
        if odd and self.values[last].is_Rational:
            is_headed = odd[0] < self.position
            if self._summands(last) >= (2 if is_headed else 3) or (is_headed and self._is_mean_of_group(last)):
                yield self.rows[last]

    def _marks_summaries(self, place: int, text: str, indices: list[int]) -> bool:
        first, is_once = indices[0], len(indices) == 1
        if _PART_OR_WHOLE.fullmatch(text):
            return True
        if any(not any(self.rows[index].cells[:place]) for index in indices):  # it heads its row
            is_outer = first == 0 or first >= len(self.rows) - MOST_STATISTIC_ROWS
            if TOTAL.fullmatch(text) or (STATISTIC.fullmatch(text) and is_once and is_outer):
                return True
        if all(map(self._summands, indices)) and max(map(self._summands, indices)) > 1:
            return True
        if _MEAN.search(text) and all(map(self._is_mean_of_group, indices)):
            return True
        if text.lower() == "n" and is_once and first >= self.foot and self.values[first] == self.foot:
            return True
        is_odd = place in self.table and all(map(self._odd_places, indices))
        if is_once and first >= self.foot > 0:
            return is_odd or bool(_PHRASE.fullmatch(text)) or len(self.rows) - self.foot > 1
        if is_once and TOTAL.fullmatch(text) and place in self.table and self._names_rows(place):
            return True
        return is_odd and bool(TOTAL.fullmatch(text) or STATISTIC.fullmatch(text))

    def _names_rows(self, place: int) -> bool:
        """Whether the column gives each row a name of its own, and not a category."""
        return len({row.cell(place) for row in self.rows}) == len(self.rows)

    @cached_property
    def _usual(self) -> dict[int, set[str]]:
        """For each other column of the table, what the rows of data have in it."""
        indices = range(len(self.rows) - 1)  # the last may be a total with no label
        sample = [self.rows[index] for index in indices[:USUAL_ROWS] if not self.is_labelled(index)]
        return {place: {_content(row.cell(place)) for row in sample} for place in self.table if place != self.position}

    def _odd_places(self, index: int) -> list[int]:
        """Where the row has a gap or a word, and no row of data has one."""
        row = self.rows[index]
        usual = self._usual.items()
        return [place for place, seen in usual if seen and _content(row.cell(place)) not in {*seen, "number"}]

    @cached_property
    def _running(self) -> tuple[list[fmpq], list[int]]:
        """The sum of the data above each row, and how many of them are not 0."""
        exact = {value: to_fmpq(value) if value.is_Rational else fmpq() for value in set(self.values)}
        data = [fmpq() if self.is_labelled(index) else exact[value] for index, value in enumerate(self.values)]
        return list(accumulate(data, initial=fmpq())), list(accumulate(map(bool, data), initial=0))

    def _summands(self, index: int) -> int:
        """How many data its number is the sum of, if any: those above or below it, up to the next label or the end."""
        if not self.values[index].is_Rational:
            return 0
        sums, counts = self._running
        turn, end = bisect_left(self.labelled, index), len(self.rows)
        before = self.labelled[turn - 1] if turn else 0
        after = self.labelled[turn + 1] if turn + 1 < len(self.labelled) else end
        runs = (0, index), (before, index), (index + 1, after), (index + 1, end)
        value = to_fmpq(self.values[index])
        sizes = (counts[stop] - counts[start] for start, stop in runs if sums[stop] - sums[start] == value)
        return max(sizes, default=0)

    def _is_mean_of_group(self, index: int) -> bool:
        """Whether its number is within 1% of the mean of the data just above it."""
        end = index
        while self.is_labelled(end - 1):
            end -= 1
        turn = bisect_left(self.labelled, end)
        start = self.labelled[turn - 1] + 1 if turn else 0
        sums, _ = self._running
        total = sums[end] - sums[start]
        return end - start > 1 and 100 * abs(to_fmpq(self.values[index]) * (end - start) - total) <= abs(total)


def _content(cell: str) -> str:
    if not cell:
        return "nothing"
    return "number" if is_number(cell) else "word"
