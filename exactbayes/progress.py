"""What the solver is doing, for a command that shows it. Without a listener these calls do nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from exactbayes.errors import Place

Listener = Callable[[str | Place], None]
_LISTENER: ContextVar[Listener | None] = ContextVar("progress", default=None)


class Aside(str):
    """The name of some work that the result can do without. The empty name says that it is over."""


def report(text: str) -> None:
    """Say in a few words what is under way, such as "summing out 40 of 300 variables"."""
    if listener := _LISTENER.get():
        listener(text)


def reached(place: Place | None) -> None:
    """Say which statement is under way, so that an overrun can name its line."""
    if place and (listener := _LISTENER.get()):
        listener(place)


@contextmanager
def aside(name: str) -> Iterator[None]:
    """Mark work that a command may give a clock of its own, and leave out if it overruns."""
    report(Aside(name))
    yield
    report(Aside(""))  # not after a fault, which is then known to lie in this work


@contextmanager
def heard_by(listener: Listener) -> Iterator[None]:
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
