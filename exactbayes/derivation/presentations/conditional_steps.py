"""Full conditionals, and models with groups."""

from __future__ import annotations

from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Steps
from exactbayes.model.answers import Answer


def steps(stage: Stage, answer: Answer) -> Steps:
    raise NotRecorded
