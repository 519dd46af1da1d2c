"""Information, approximations, limits and the other questions about a model or its answers."""

from __future__ import annotations

from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Steps
from exactbayes.model.answers import Answer


def steps(stage: Stage, answer: Answer, solution: object = None) -> Steps:
    raise NotRecorded
