"""Effort that is worth spending on a better result, when a good one is already in hand.

Quadrature reports its evaluations to `spend`. Work inside `with Allowance(1000):` is abandoned once it has reported
more than 1000, and the code after the block goes on with what it had.
"""

from __future__ import annotations

from contextvars import ContextVar


class _Spent(Exception):
    """Not a `Limit`, since nothing on the way out may catch it or remember it as a refusal."""


class Allowance:
    """A block that may spend so many evaluations, or any number. `spent` counts them."""

    def __init__(self, most: int | None = None) -> None:
        self.most, self.spent = most, 0

    def __enter__(self) -> Allowance:
        self._token = _OPEN.set((*_OPEN.get(), self))
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        _OPEN.reset(self._token)
        return isinstance(error, _Spent) and error.args[0] is self


_OPEN: ContextVar[tuple[Allowance, ...]] = ContextVar("allowances", default=())


def spend(evaluations: int) -> None:
    for allowance in _OPEN.get():
        allowance.spent += evaluations
        if allowance.most is not None and allowance.spent > allowance.most:
            raise _Spent(allowance)
