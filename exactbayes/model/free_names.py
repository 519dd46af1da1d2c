"""The names that a model uses, and those that it leaves free for a worked solution."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain, count

from exactbayes.model.model import Model
from exactbayes.model.squares import root_name


def own_names(model: Model) -> set[str]:
    named = (*model.owners, *model.symbols, *model.events, *(matrix.symbol for matrix in model.matrices))
    names = {known.name.partition("[")[0] for known in named}.union(name for name, _ in model.lists)
    return names | set(map(root_name, names))


def as_set(name: str) -> str:
    """What tells names apart on a page, where `mu2` and `mu_2` are both μ₂, and `lam` is λ."""
    return re.sub("^lam(?!bda)", "lambda", root_name(name).replace("_", ""))


def first_unused(names: Iterable[str], taken: Iterable[str], model: Model) -> str | None:
    """The first that looks like none that is taken, and like no draw or component of a variable."""
    looks = set(map(as_set, taken))
    indexed = {as_set(x.name.partition("[")[0]) for x, own in model.owners.items() if own.index or "[" in x.name}

    def is_free(name: str) -> bool:
        numbered = re.fullmatch(r"(\D+)\d+", as_set(name))
        return as_set(name) not in looks and not (numbered and numbered[1] in indexed)

    return next(filter(is_free, names), None)


def spare_name(model: Model, *names: str) -> str:
    """The first of these that the model leaves free, or else the first of them with a tail."""
    longer = (names[0] + "x" * length for length in count(1))
    return str(first_unused(chain(names, longer), own_names(model), model))
