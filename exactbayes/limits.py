"""Counted budgets, so that whether a problem is answered does not depend on the machine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from exactbayes.errors import Limit


@dataclass(frozen=True)
class Limits:
    characters: int = 20_000_000  # in one file
    nesting: int = 60  # brackets and operators inside one another
    digits: int = 10_000_000  # in one number
    items: int = 10_000_000  # in one list
    variables: int = 200_000  # written out for one question
    cells: int = 2_000_000  # in one table
    terms: int = 20_000  # in one formula
    events: int = 14  # tied together by statements that spell out no network
    evaluations: int = 3_000_000  # of an integrand or a term, for one proven number
    seconds: int = 120  # for one file; only the command keeps this clock


UNITS = {"nesting": "levels of nesting"}
DEFAULTS = Limits()
_CURRENT: ContextVar[Limits] = ContextVar("limits", default=DEFAULTS)


def current() -> Limits:
    return _CURRENT.get()


@contextmanager
def raised(**changes: int) -> Iterator[None]:
    """Work under other limits, in this thread only."""
    token = _CURRENT.set(replace(current(), **changes))
    try:
        yield
    finally:
        _CURRENT.reset(token)


def exceeded(name: str, what: str) -> Limit:
    allowed = getattr(current(), name)
    refusal = Limit(
        f"{what} is past the limit of {allowed:,} {UNITS.get(name, name)}",
        f"Make the problem smaller, or raise the limit: --limit {name}={allowed * 10}, "
        f"or `with exactbayes.limits.raised({name}={allowed * 10})` in Python.",
    )
    refusal.budget = name
    return refusal


@contextmanager
def within_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise Limit(
            "the definitions are nested too deeply in one another", "Write a long chain as a sequence: `x[i] = ...`."
        ) from None


def check(name: str, needed: int, what: str) -> None:
    """Refuse before doing work of this size."""
    if needed > getattr(current(), name):
        raise exceeded(name, what)
