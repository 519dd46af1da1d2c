"""A problem file from top to bottom: each question answered and each check judged, as it is reached."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from exactbayes.errors import located
from exactbayes.inference.questions.answering import check_observations
from exactbayes.inference.updating.updater import Updater
from exactbayes.language.problem import Check, Entry, Heading, Prose, Stated
from exactbayes.model.answers import Answer
from exactbayes.model.questions import Find


def results(entries: Iterable[Entry]) -> Iterator[Heading | Prose | Stated | Answer]:
    unchecked, updater = None, Updater()
    for entry in entries:
        if isinstance(entry, Find):
            unchecked = None
            yield updater.answer(entry)
        elif isinstance(entry, Check):
            from exactbayes.checking.judge import judge  # most files have no checks

            unchecked = None
            yield judge(entry)
        else:
            unchecked = entry if isinstance(entry, Stated) else unchecked
            yield entry
    if unchecked:
        with located(unchecked.place):
            check_observations(unchecked.model, unchecked.observations)
