"""A class's marks, with their feedback in words."""

from __future__ import annotations

from exactbayes.checking.classes.marker import Marker
from exactbayes.checking.verdict import Judgement
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.verdict_blocks import feedback


class Paper(Marker):
    def feedback(self, verdict: Judgement, hints: bool) -> str:
        return feedback(verdict, Style(hints=hints))
