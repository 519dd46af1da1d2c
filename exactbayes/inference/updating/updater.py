"""Answers the questions of a problem whose observations come a few at a time."""

from __future__ import annotations

from exactbayes.inference.questions.answering import answer
from exactbayes.model.answers import Answer
from exactbayes.model.questions import Find


class Updater:
    """The questions of one problem, in order."""

    def answer(self, find: Find) -> Answer:
        return answer(find)
