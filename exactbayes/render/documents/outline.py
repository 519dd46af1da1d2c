"""What a file's items come to on a page: problems, each with its paragraphs, statements and lettered parts.

The outline is the same for a sheet and for its solutions, so that their letters agree. The lines `#? How likely?`,
`find P(A)` and `find P(B)` give a part "(a)" in the author's words, and a part "(b)" with none.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from string import ascii_lowercase

from exactbayes.checking.spoilers import without_checks_of_finds
from exactbayes.language.problem import Heading, Prose, QuestionWords, SolutionProse, Stated
from exactbayes.model.answers import Answer
from exactbayes.model.questions import Find

HandoutItem = Heading | Prose | Stated | Answer


@dataclass
class Exercise:
    """A question, in the author's `words` if there are any. Words that no question follows have no `answer`."""

    words: list[str] = field(default_factory=list)
    preface: list[str] = field(default_factory=list)
    """Prose for the solution, from between the words and the question."""
    answer: Answer | None = None
    is_on_sheet: bool = True
    label: str = ""


@dataclass
class Section:
    title: str
    items: list[Prose | Stated | Exercise] = field(default_factory=list)
    """Each `Prose` is a whole paragraph."""
    is_formal: bool = True
    """Whether a sheet shows its statements, because some question is not in the author's words."""
    secret: Find | None = None
    """Its last question, if a sheet keeps all the statements up to that back from later problems too."""

    @property
    def exercises(self) -> list[Exercise]:
        return [item for item in self.items if isinstance(item, Exercise) and item.is_on_sheet]


def outline(items: list[HandoutItem]) -> list[Section]:
    on_sheet = set(map(id, without_checks_of_finds(items)))
    sections, coming = [Section("")], Exercise()
    for before, item in itertools.pairwise([None, *_with_paragraphs(items)]):
        section = sections[-1]
        match item:
            case Heading() if not (section.items or coming.words):  # two headings in a row head one problem
                section.title = f"{section.title}: {item.text}" if section.title else item.text
            case Heading():
                section.items += [coming] if coming.words else []
                sections.append(Section(item.text))
                coming = Exercise()
            case QuestionWords() if coming.words and not isinstance(before, QuestionWords):  # a part in words alone
                section.items.append(coming)
                coming = Exercise([item.text])
            case QuestionWords():
                coming.words.append(item.text)
            case SolutionProse() if coming.words:
                coming.preface.append(item.text)
            case Answer():
                section.items.append(replace(coming, answer=item, is_on_sheet=id(item) in on_sheet))
                coming = Exercise()
            case Prose() | Stated():
                section.items.append(item)
    sections[-1].items += [coming] if coming.words else []
    for section in sections:
        if len(section.exercises) > 1:
            for exercise, label in zip(section.exercises, _labels(), strict=False):
                exercise.label = label
    _settle_what_is_shown(sections)
    return sections


def _settle_what_is_shown(sections: list[Section]) -> None:
    """A file's model goes on from one problem to the next, so a formal question may need an earlier one's."""
    is_any_worded = any(exercise.words for section in sections for exercise in section.exercises)
    needed: set[str] = set()
    for section in reversed(sections):
        asked = [(exercise.words, exercise.answer.find) for exercise in section.exercises if exercise.answer]
        # A model under a heading of its own may be that of the worded questions under the next.
        section.is_formal = not all(words for words, _ in asked) if asked else not is_any_worded
        texts = [item.text for item in section.items if isinstance(item, Stated)]
        mentioned = _names(*texts, *(find.question.free_symbols for _, find in asked))
        if asked and not section.is_formal:
            last = asked[-1][1]
            if needed.isdisjoint(_names(*last.model.owners, *last.model.events, *last.model.symbols)):
                section.secret = last
        if section.is_formal:
            needed |= mentioned


def _names(*things: object) -> set[str]:
    return {name for thing in things for name in re.findall(r"[^\W\d]\w*", str(thing))}


def _with_paragraphs(items: list[HandoutItem]) -> Iterator[HandoutItem]:
    """The items, with each run of lines of one kind as one paragraph. An empty line ends a run."""
    for kind, run in itertools.groupby(
        items, lambda item: type(item) if isinstance(item, Prose) and item.text else None
    ):
        if kind:
            lines = [item for item in run if isinstance(item, Prose)]
            yield replace(lines[0], text=" ".join(line.text for line in lines))
        else:
            yield from (item for item in run if not isinstance(item, Prose))


def _labels() -> Iterator[str]:
    return (f"({letter * times})" for times in itertools.count(1) for letter in ascii_lowercase)
