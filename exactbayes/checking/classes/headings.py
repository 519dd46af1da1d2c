"""The words by which the headings and labels of an answer sheet are told from students and their answers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from exactbayes.files.tables.summary_rows import STATISTIC, TOTAL


def _vocabulary(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()), re.IGNORECASE)


_WHO = _vocabulary(
    "(student|user|first|last|full|sur|fore|net)?(name|id|number)s? (?-i:[SU]ID) students? pupils? candidates? users?"
    " who no nr matri[ck](ul.*|el.*)? emails? timestamp time date login roll registration enrol+ment participant"
    " respondent learner person team group code identifier first last"
    " noms? prénom nombre apellidos? nome naam vorname nachname élève étudiant alumno estudiante schüler zeitstempel"
)
_BESIDE_WHO = _vocabulary("your what is full family given and address num reg exam school university anonymous of")
_SCORING = _vocabulary(
    "points? pts totals? subtotal sum mean average median maximum minimum count scores? weights? answers? solutions?"
    " questions? correct"
)
_QUALIFYING = _vocabulary(
    "possible available max min marks key model sample expected right class overall grand out of per number percent"
    " standard deviation"
)
_TITLE = _vocabulary(
    "quiz(zes)? tests? exam(ination)?s? midterm homework hw assignment worksheet sheet week class course section group"
    " tutorial lab answers results responses export(ed)? generated printed downloaded stat(istic)?s? probability"
    " bayesian term semester date teacher instructor notes?"
)
_BOOKKEEPING = re.compile(
    r"(\w+\W+){0,2}(e-?mail|timestamp|(sur|user|first|last)?name|matri[ck]\w*|s?id)(\W+\w+)?\W*"
    r"|total (score|points)|grade\b.*|feedback|comments?|sections?|status|submitted|(start|completion) time"
    r"|.*\[(score|feedback)\]|(points|feedback) - .*",
    re.IGNORECASE,
)
_GIVING_UP = re.compile(
    r"\W+|n/?a|no|none|nothing|blank|idk|dunno|pass|skip(ped)?|absent|missing|unsure|unknown"
    r"|.*\b(no (idea|clue|answer|time)|not (sure|done|attempted)|sorry|forgot|(do|did|ca|could)(n['’]?t| ?not))\b.*",
    re.IGNORECASE,
)
_QUESTION = r"(q|question|problem|part|task|exercise)[ _.#]*[1-9][0-9]?(\.[0-9]{1,2})*[a-z]?"
_POINTS = r"[.:)]?( ?[(\[][0-9.]+ ?(points?|pts?|marks?)[)\]])?"
_BARE_HEADING = re.compile(rf"({_QUESTION}|answers?|(a|answer|response)[ _.#]*1){_POINTS}", re.IGNORECASE)
_NUMBERED = re.compile(r"[^\W\d]*[ .#]*([0-9]{1,3})(?![\w/%]|[.,][0-9])")
_LABEL = re.compile(rf"{_NUMBERED.pattern}[\s.:)=-]+(is )?|{_QUESTION}[\s.:)=-]+|(answer|ans|a)\b[\s.:=]*", re.I)
_MOST_NAME_WORDS = 10


_words = re.compile(r"[^\W_]+").findall


def heads_names(cell: str) -> bool:
    """`Student ID`, `Matric no.`, `Timestamp`; not `Student 7`."""
    words = [word for word in _words(re.sub(r"(?i)e-mail", "email", cell)) if not _BESIDE_WHO.fullmatch(word)]
    return cell == "#" or (bool(words) and all(map(_WHO.fullmatch, words)))


def heads_questions(cells: Sequence[str]) -> bool:
    """`Q1`, `Question 2 (3 points)` or `Frage 1`, `Frage 2`. `Q1 3/7` may be an answer."""
    if len(cells) > 1 and numbering(cells) and all(_NUMBERED.fullmatch(cell) and cell[0].isalpha() for cell in cells):
        return True
    is_labelled = all(is_question_label(cell) or _NUMBERED.match(cell) or _LABEL.match(cell) for cell in cells)
    return is_labelled and any(map(is_question_label, cells))


def is_question_label(cell: str) -> bool:
    return bool(_BARE_HEADING.fullmatch(cell))


def numbering(headings: Sequence[str]) -> list[int]:
    """The numbers of headings such as `Frage 1`, if they are 1, 2, ... in any order."""
    numbers = [int(found[1]) for heading in headings if (found := _NUMBERED.match(heading))]
    return numbers if sorted(numbers) == list(range(1, len(headings) + 1)) else []


def unlabelled(cell: str) -> str:
    """What follows a label such as `Q1` or `Answer:`."""
    if is_question_label(cell):
        return ""
    label = _LABEL.match(cell)
    return cell[label.end() :] if label else cell


def heads_bookkeeping(cell: str, beside_labels: bool) -> bool:
    """Whether a column holds no answers. `Total` may be a question, but not beside `Q1` and `Q2`."""
    is_score = beside_labels and cell.lower() in ("total", "score", "marks", "points", "sum")
    return is_score or bool(_BOOKKEEPING.fullmatch(cell))


def gives_up(cell: str) -> bool:
    """`?`, `pass` or `no idea`. A heading may hold such words too, but then it is a question."""
    is_question = cell.endswith("?") and len(_words(cell)) > 2
    return not is_question and bool(_GIVING_UP.fullmatch(cell[:100]))


def labels_scoring(name: str) -> bool:
    """`Total`, `Points possible` or `Answer key`; not `Max`, who may be a student."""
    words = _words(re.sub(r"\([^()]*\)|(?<=of )[0-9]+", "", name))
    if len(words) == 1:
        return bool(_SCORING.fullmatch(words[0]))
    return bool(words) and all(_SCORING.fullmatch(word) or _QUALIFYING.fullmatch(word) for word in words)


def may_label_scoring(name: str) -> bool:
    """Whether a name is also a label, in English or another language."""
    is_label = TOTAL.fullmatch(name) or STATISTIC.fullmatch(name)
    return bool(is_label) or name.lower() in ("key", "marks", "soma", "somma", "suma", "summa")


def title_words(name: str) -> set[str]:
    """Those of its words that suggest a title or a remark; or all of it, if it is a sentence, a comment or a rule."""
    words = _words(name.lower())
    if len(words) > _MOST_NAME_WORDS or re.match(r"#\s|sep=|\W+$", name):
        return {name}
    return {word for word in words if _TITLE.fullmatch(word.rstrip("0123456789"))}
