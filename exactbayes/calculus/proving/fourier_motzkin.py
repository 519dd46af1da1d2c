"""Linear inequalities over opaque atoms, decided by Fourier-Motzkin elimination."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp
from flint import fmpq, fmpz

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.intervals import LINE, TOP, Infinite, Interval, closed

_MOST_PAIRS = 2500
_TARGET = object()


class Row(NamedTuple):
    """`sum of coefficient * atom, plus constant`; as a claim, that this is at least 0, or above it if strict."""

    terms: dict[Any, fmpq]
    constant: fmpq
    strict: bool = False

    def scaled(self, factor: Any) -> Row:
        return Row({atom: c * factor for atom, c in self.terms.items()}, self.constant * factor, self.strict)

    def plus(self, other: Row) -> Row:
        terms = dict(self.terms)
        for atom, c in other.terms.items():
            terms[atom] = terms.get(atom, 0) + c
        return Row({a: c for a, c in terms.items() if c}, self.constant + other.constant, self.strict or other.strict)

    @property
    def content(self) -> fmpq:
        """The largest number of which every coefficient is a whole multiple."""
        top, bottom = fmpz(0), fmpz(1)
        for c in self.terms.values():
            top, bottom = top.gcd(c.p), bottom.lcm(c.q)
        return fmpq(top, bottom)

    def interval(self) -> Interval:
        """What a claim on one atom says of it."""
        (c,) = self.terms.values()
        return Interval(-self.constant, TOP, self.strict).scaled(1 / c)


@lru_cache(maxsize=8192)
def linear(value: sp.Expr) -> Row:
    terms: dict[Any, fmpq] = {}
    constant = fmpq(0)
    for term in sp.Add.make_args(value):
        c, atom = term.as_coeff_Mul(rational=True)
        if atom is sp.S.One:
            constant += to_fmpq(c)
        else:
            terms[atom] = terms.get(atom, 0) + to_fmpq(c)
    return Row({atom: c for atom, c in terms.items() if c}, constant)


def rows_within(atom: Any, interval: Interval) -> Iterator[Row]:
    for sign, (end, is_open) in zip((1, -1), interval.ends, strict=True):
        if not isinstance(end, Infinite):
            yield Row({atom: fmpq(sign)}, -sign * end, is_open)


class System:
    """Bounds on single atoms, and the rows that tie several."""

    def __init__(self, whole: Callable[[Any], bool]) -> None:
        self.whole = whole
        self.box: dict[Any, Interval] = {}
        self.ties: dict[Any, list[Row]] = {}
        self.broken = False

    def confine(self, atom: Any, interval: Interval) -> None:
        interval = self.box.get(atom, LINE).meet(interval)
        interval = interval.whole() if self.whole(atom) else interval
        if interval.empty:
            self.broken = True
        else:
            self.box[atom] = interval

    def add(self, row: Row) -> None:
        if not row.terms:
            self.broken |= _false(row)
        elif len(row.terms) == 1:
            self.confine(next(iter(row.terms)), row.interval())
        else:
            for atom in row.terms:
                self.ties.setdefault(atom, []).append(row)

    def extent(self, form: Row, own: Callable[[Any], Interval]) -> Interval:
        """The range of a form, each of whose atoms also lies in its `own` interval. It may be empty."""
        ranges = {atom: own(atom).meet(self.box.get(atom, LINE)) for atom in form.terms}
        found = closed(form.constant, form.constant)
        for atom, c in form.terms.items():
            found = found.plus(ranges[atom].scaled(c))
        tied = self.connected(form.terms)
        if not tied:
            return found
        goal = form.plus(Row({_TARGET: fmpq(-1)}, fmpq(0)))
        left = self._project([*tied, goal, goal.scaled(-1)], ranges)
        for row in left:
            found = found.meet(row.interval() if row.terms else closed(1, 0))
        return found

    def contradictory(self) -> bool:
        seen: set[Any] = set()
        for atom in self.ties:
            if atom not in seen and not self.broken:
                rows = self.connected([atom])
                seen.update(other for row in rows for other in row.terms)
                self.broken = bool(self._project(rows, {}))
        return self.broken

    def connected(self, atoms: Iterable[Any]) -> list[Row]:
        waiting = [atom for atom in atoms if atom in self.ties]
        seen, rows = set(waiting), {}
        while waiting:
            for row in self.ties[waiting.pop()]:
                rows[id(row)] = row
                waiting += [atom for atom in row.terms if atom not in seen]
                seen.update(row.terms)
        return list(rows.values())

    def _project(self, rows: list[Row], ranges: dict[Any, Interval]) -> list[Row]:
        """What the rows imply of the target alone; a false row without atoms if they contradict each other."""
        atoms = dict.fromkeys(atom for row in rows for atom in row.terms if atom is not _TARGET)
        rows = rows + [r for atom in atoms for r in rows_within(atom, ranges.get(atom) or self.box.get(atom, LINE))]
        whole = {atom for atom in atoms if self.whole(atom)}
        while True:
            rows = _strongest(rows, whole)
            counts = {atom: [0, 0] for atom in atoms}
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
            scaled = [row.scaled(1 / abs(row.terms[atom])) for row in rows if atom in row.terms]
            rows = [row for row in rows if atom not in row.terms]
            if counts[atom][0] * counts[atom][1] <= _MOST_PAIRS:
                rows += [a.plus(b) for a in scaled if a.terms[atom] > 0 for b in scaled if b.terms[atom] < 0]


def _false(row: Row) -> bool:
    return bool(row.constant < 0 or (row.constant == 0 and row.strict))


def _strongest(rows: list[Row], whole: set[Any]) -> list[Row]:
    """One row for each direction, rounded where its atoms are whole."""
    best: dict[frozenset[Any], Row] = {}
    for row in rows:
        if not row.terms:
            if _false(row):
                return [row]
            continue
        if (content := row.content) != 1:
            row = row.scaled(1 / content)
        if whole.issuperset(row.terms):
            row = Row(row.terms, fmpq(row.constant.ceil() - 1 if row.strict else row.constant.floor()))
        key = frozenset((atom, int(c.p)) for atom, c in row.terms.items())
        rival = best.get(key)
        if rival is None or (row.constant, not row.strict) < (rival.constant, not rival.strict):
            best[key] = row
    return list(best.values())
