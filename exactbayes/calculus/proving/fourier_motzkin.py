"""Linear inequalities over opaque atoms, decided by Fourier-Motzkin elimination.

An atom is removed by adding each inequality that bounds it from below to each that bounds it from above. What is left
says all that the first ones said of the other atoms: x >= y and x < 1 leave y < 1. A `LinearSystem` removes every atom
to find a contradiction, and all but one to find a range. It rounds the bounds of whole atoms as it goes.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import sympy as sp
from flint import fmpq

from exactbayes.calculus.algebra.intervals import LINE, TOP, Infinite, Interval, closed
from exactbayes.calculus.algebra.linear_forms import LinearForm
from exactbayes.cutoffs import MOST_ELIMINATION_PAIRS

_TARGET = object()  # the atom that stands for the form whose range is wanted


def eliminate(
    rows: Sequence[LinearForm], atom: Hashable, sides: Sequence[int], most_origins: int = 0
) -> list[LinearForm]:
    """What the inequalities say without the atom, whose coefficient in each has the sign that `sides` gives.

    A sum with more origins than `most_origins` is left out.
    """
    found, lower, upper = [], [], []
    for row, side in zip(rows, sides, strict=True):
        if side > 0:
            lower.append(row)
        elif side < 0:
            upper.append(row)
        elif atom in row.terms:
            found.append(row._replace(terms={other: c for other, c in row.terms.items() if other != atom}))
        else:
            found.append(row)
    pairs = ((a, b) for a in lower for b in upper if (a.origins | b.origins).bit_count() <= most_origins)
    return found + [a.plus(-a.terms[atom] / b.terms[atom], b) for a, b in pairs]


class LinearSystem:
    """Bounds on single atoms, and the rows that tie several."""

    def __init__(self, whole: Callable[[sp.Expr], bool]) -> None:
        self.whole = whole
        self.box: dict[sp.Expr, Interval] = {}
        self.ties: dict[sp.Expr, list[LinearForm]] = {}
        self.broken = False

    def confine(self, atom: sp.Expr, interval: Interval) -> None:
        interval = self.box.get(atom, LINE).meet(interval)
        interval = interval.whole() if self.whole(atom) else interval
        if interval.empty:
            self.broken = True
        else:
            self.box[atom] = interval

    def add(self, row: LinearForm) -> None:
        if not row.terms:
            self.broken |= _false(row)
        elif len(row.terms) == 1:
            self.confine(next(iter(row.terms)), _interval(row))
        else:
            for atom in row.terms:
                self.ties.setdefault(atom, []).append(row)

    def extent(self, form: LinearForm, own: Callable[[sp.Expr], Interval]) -> Interval:
        """The range of a form, each of whose atoms also lies in its `own` interval. It may be empty."""
        ranges = {atom: own(atom).meet(self.box.get(atom, LINE)) for atom in form.terms}
        found = closed(form.constant, form.constant)
        for atom, c in form.terms.items():
            found = found.plus(ranges[atom].scaled(c))
        tied = self.connected(form.terms)
        if not tied:
            return found
        goal = form._replace(terms={**form.terms, _TARGET: fmpq(-1)})
        for row in self._project([*tied, goal, goal.scaled(-1)], ranges):
            found = found.meet(_interval(row) if row.terms else closed(1, 0))
        return found

    def contradictory(self) -> bool:
        seen: set[sp.Expr] = set()
        for atom in self.ties:
            if atom not in seen and not self.broken:
                rows = self.connected([atom])
                seen.update(other for row in rows for other in row.terms)
                self.broken = bool(self._project(rows, {}))
        return self.broken

    def connected(self, atoms: Iterable[sp.Expr]) -> list[LinearForm]:
        """The rows that are tied to these atoms, directly or through others."""
        waiting = [atom for atom in atoms if atom in self.ties]
        seen, rows = set(waiting), {}
        while waiting:
            for row in self.ties[waiting.pop()]:
                rows[id(row)] = row
                waiting += [atom for atom in row.terms if atom not in seen]
                seen.update(row.terms)
        return list(rows.values())

    def _project(self, rows: list[LinearForm], ranges: dict[sp.Expr, Interval]) -> list[LinearForm]:
        """What the rows imply of the target alone; a false row without atoms if they contradict each other."""
        atoms = dict.fromkeys(atom for row in rows for atom in row.terms if atom is not _TARGET)
        rows = rows + [r for atom in atoms for r in _rows_within(atom, ranges.get(atom) or self.box.get(atom, LINE))]
        whole = {atom for atom in atoms if self.whole(atom)}
        while True:
            rows = _strongest(rows, whole)
            counts = {atom: [0, 0] for atom in atoms}  # of its upper bounds and its lower ones
            for row in rows:
                if not row.terms:
                    return [row]
                for atom, c in row.terms.items():
                    if atom is not _TARGET:
                        counts[atom][c > 0] += 1
            if not counts:
                return rows
            atom = min(counts, key=lambda a: counts[a][0] * counts[a][1] - sum(counts[a]))
            del atoms[atom]
            if counts[atom][0] * counts[atom][1] > MOST_ELIMINATION_PAIRS:
                rows = [row for row in rows if atom not in row.terms]
            else:
                rows = eliminate(rows, atom, [row.terms.get(atom, 0) for row in rows])


def _rows_within(atom: sp.Expr, interval: Interval) -> Iterator[LinearForm]:
    for sign, (end, is_open) in zip((1, -1), interval.ends, strict=True):
        if not isinstance(end, Infinite):
            yield LinearForm({atom: fmpq(sign)}, -sign * end, is_open)


def _interval(row: LinearForm) -> Interval:
    """What an inequality in one atom says of it."""
    (c,) = row.terms.values()
    return Interval(-row.constant, TOP, row.strict).scaled(1 / c)


def _false(row: LinearForm) -> bool:
    return bool(row.constant < 0 or (row.constant == 0 and row.strict))


def _strongest(rows: list[LinearForm], whole: set[sp.Expr]) -> list[LinearForm]:
    """One row for each direction, rounded where its atoms are whole."""
    best: dict[frozenset[tuple[sp.Expr, int]], LinearForm] = {}
    for row in rows:
        if not row.terms:
            if _false(row):
                return [row]
            continue
        content = row.content
        if content != 1:
            row = row.scaled(1 / content)
        if whole.issuperset(row.terms):
            row = LinearForm(row.terms, fmpq(row.constant.ceil() - 1 if row.strict else row.constant.floor()))
        key = frozenset((atom, int(c.p)) for atom, c in row.terms.items())
        rival = best.get(key)
        if rival is None or (row.constant, not row.strict) < (rival.constant, not rival.strict):
            best[key] = row
    return list(best.values())
