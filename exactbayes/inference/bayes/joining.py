"""Many observations as a few that say the same, so that their number does not slow a solution.

Draws of a sequence that follow one another become one sample, and so one plate: `observe y = [1]` and then
`observe y[2] = 0` become `observe y = [1, 0]`. A likelihood that comes again and again becomes a power. The result no
longer tells which line gave which value, so a refusal must come from the observations as they were stated.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from exactbayes.model.evaluation import is_plain
from exactbayes.model.model import Likelihood, Model, Observation, ObservedSample, Seen
from exactbayes.model.sequences import Element


@dataclass(frozen=True, kw_only=True)
class _Repeats(Likelihood):
    """The repeats of a likelihood. The first stays by itself, since a power could hide that it is negative."""

    base: sp.Expr
    times: int


def joined(model: Model, earlier: tuple[Observation, ...], later: Iterable[Observation]) -> tuple[Observation, ...]:
    """Observations that say the same as all of these, of which the `earlier` are joined already."""
    parts = list(earlier)
    for observation in later:
        if isinstance(observation, Likelihood):
            _add_likelihood(parts, observation)
        elif samples := as_samples(model, observation):
            for sample in samples:
                _add_sample(parts, sample)
        else:
            parts.append(observation)
    return tuple(parts)


def as_samples(model: Model, observation: Observation) -> list[ObservedSample]:
    """The samples that an observation consists of, if it only gives values to draws with known indices; else none."""
    if isinstance(observation, ObservedSample):
        return [observation] if observation.first.is_Integer and observation.group is None else []
    if not isinstance(observation, Seen):
        return []
    samples = []
    for part in sp.And.make_args(observation.event):
        if not (isinstance(part, sp.Eq) and isinstance(part.lhs, Element)):
            return []
        draw, value = part.args
        variable = model.owners[draw.sequence]
        if variable.defined or len(variable.symbols) > 1 or not (draw.index.is_Integer and is_plain(value)):
            return []
        samples.append(ObservedSample(variable.symbols, draw.index, ((value,),), observation.place))
    return sorted(samples, key=lambda sample: sample.first.p)


def _add_sample(parts: list[Observation], sample: ObservedSample) -> None:
    for position in reversed(range(len(parts))):
        before = parts[position]
        if isinstance(before, Seen):  # what an event means may depend on what was observed above it
            break
        if not isinstance(before, ObservedSample) or before.symbols != sample.symbols:
            continue
        if before.first.is_Integer and before.first.p + len(before.columns[0]) == sample.first.p:
            columns = tuple(old + new for old, new in zip(before.columns, sample.columns, strict=True))
            parts[position] = ObservedSample(before.symbols, before.first, columns, before.place)
            return
        break
    parts.append(sample)


def _add_likelihood(parts: list[Observation], likelihood: Likelihood) -> None:
    formula = likelihood.formula
    for position, before in enumerate(parts):
        if isinstance(before, _Repeats) and before.base == formula:
            parts[position] = _Repeats(formula ** (before.times + 1), base=formula, times=before.times + 1)
            return
    parts.append(_Repeats(formula, base=formula, times=1) if likelihood in parts else likelihood)
