"""Remarks on a question that is well put, but is probably not the one that was meant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.errors import Wording
from exactbayes.inference.bayes.diagnosis import seen_again
from exactbayes.model.asks import Ask
from exactbayes.model.indices import ObservedIndices
from exactbayes.model.laws import Named
from exactbayes.model.model import Model
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import declared_symbol


def remarked(find: Find, progress: ObservedIndices) -> Find:
    """The question, with any such remarks added to its model's."""
    model = find.model
    remarks = [*seen_again(model, progress.events).values(), *_points_of_intervals(model, find.question)]
    if not remarks:
        return find
    return replace(find, model=replace(model, remarks=tuple(dict.fromkeys((*model.remarks, *remarks)))))


def _points_of_intervals(model: Model, question: sp.Expr) -> Iterator[str]:
    """A die that was written `Uniform(1, 6)`."""
    events = sp.Tuple(*(query.subjects[0] for query in question.atoms(Query) if query.ask is Ask.PROBABILITY))
    terms = (term for one in events.atoms(sp.Eq) if one.rhs.is_Integer for term in sp.Add.make_args(one.lhs))
    compared = {declared_symbol(term) for term in terms}
    for symbol in sorted(compared & model.owners.keys(), key=str):
        match model.owners[symbol].cases:
            case [case] if isinstance(law := case.law, Named) and law.family.name == "Uniform":
                low, high = law.arguments
                if low.is_Integer and high.is_Integer and high - low > 1:
                    yield (
                        f"Uniform({low}, {high}) is continuous, so each single value has probability 0. "
                        "For whole numbers write "
                        + Wording(f"`Uniform{{{low}..{high}}}`.", f"`DiscreteUniform({low}, {high})`.")
                    )
