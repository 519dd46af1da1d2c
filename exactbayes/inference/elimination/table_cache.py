"""Tables that one question made, kept for the next: questions about one model share most of their work."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache

from exactbayes.inference.elimination.tables import Factor
from exactbayes.inference.grounding.supports import VariableRanges

_MOST_CACHED_CELLS = 500_000


class TableCache:
    """Factors compare by identity, so giving the same ones back lets each later step be found here too."""

    def __init__(self) -> None:
        self._found: dict[Hashable, Sequence[Factor]] = {}
        self._cells = 0

    def recall(self, key: Hashable, make: Callable[[], Sequence[Factor]]) -> Sequence[Factor]:
        if (factors := self._found.get(key)) is None:
            factors = make()
            self._cells += sum(factor.room for factor in factors)
            if self._cells > _MOST_CACHED_CELLS:
                self._found, self._cells = {}, 0
            else:
                self._found[key] = factors
        return factors


@lru_cache(maxsize=4)
def table_cache_of(ranges: VariableRanges) -> TableCache:
    return TableCache()
