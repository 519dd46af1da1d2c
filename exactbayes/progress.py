"""What the solver is doing, for a command that shows it. Without a listener these calls do nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from exactbayes.errors import Place

Listener = Callable[[str | Place], None]
_LISTENER: ContextVar[Listener | None] = ContextVar("progress", default=None)


def report(text: str) -> None:
    """Say in a few words what is under way, such as "summing out 40 of 300 variables"."""
    if listener := _LISTENER.get():
        listener(text)


def reached(place: Place | None) -> None:
    """Say which statement is under way, so that an overrun can name its line."""
    if place and (listener := _LISTENER.get()):
        listener(place)


@contextmanager
def heard_by(listener: Listener) -> Iterator[None]:
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
