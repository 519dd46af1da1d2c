"""A class's marks, with their feedback in words."""

from __future__ import annotations

from exactbayes.checking.classes.marker import Marker
from exactbayes.checking.verdict import Verdict
from exactbayes.render.documents.verdict_blocks import feedback
from exactbayes.render.style import Style


class Paper(Marker):
    def feedback(self, verdict: Verdict, hints: bool) -> str:
        return feedback(verdict, Style(hints=hints))
