"""Asking the engine on behalf of Python."""

from __future__ import annotations

import re
from dataclasses import replace

from exactbayes.elaborate.remarks import remarked
from exactbayes.errors import ExactBayesError
from exactbayes.inference.questions.answering import answer
from exactbayes.model.answers import Answer
from exactbayes.model.questions import Find

_IN_PYTHON = {
    r"`proportional( \{\.\.\.\})?`": "`proportional=True`",
    r"Correct this line": "Correct the arguments",
    r"observations above it": "observations before it",
    r"Drop one line": "Leave one observation out",
    r"Give it a line of its own": "Use it by itself",
    r"or a line with `\| otherwise`": "or an `otherwise`",
    r"`(\w+)\[i\] ~ \.\.\.`": r'`iid("\1", ...)`',
    r"(\w+)\[next\]": r"\1.next",
    r"`observe (\w+) = (\[.*?\])`": r"`given(\1 == \2)`",
    r"`observe (\w+)\[1\.\.(\w+)\]`": r"`given(\1[:\2])`",
    r"`theta ~ proportional 1/theta on \(0, oo\)`": "`Density(1/t, (t, 0, oo), proportional=True)`",
    r"`Uniform\{(\S+)\.\.(\S+)\}`": r"`DiscreteUniform(\1, \2)`",
    r"`draw from \{1\.\.N\}`": "`Urn(1, N)`",
    r"`draw from`": "`Urn`",
    r"`independent ([\w, ]+) given (\w+)`": r"`independent(\1, given=\2)`",
    r"`independent ([\w, ]+) given ([\w, ]+)`": r"`independent(\1, given=(\2))`",
    r"`(independent|partition) ([\w, ]+)`": r"`\1(\2)`",
    r"(?<=value for )P\((\w+) \| not (\w+)\)": r"P(\1, given=~\2)",
    r"(?<=value for )P\((\w+) \| (\w+)\)": r"P(\1, given=\2)",
    r"(?<=\w) and (?=\w+(?: and \w+)*\)(?: would|`))": " & ",
    r"`not (\w+)`": r"`~\1`",
    r"(?<=as in )12%|(?<=0\.95 or )95%": r'"\g<0>"',
}


def in_python(text: str) -> str:
    for pattern, python in _IN_PYTHON.items():
        text = re.sub(pattern, python, text)
    return text


def answered(find: Find) -> Answer:
    """The engine's answer or refusal, for someone who wrote no problem file."""
    try:
        found = answer(remarked(find))
    except ExactBayesError as error:
        error.cause, error.advice = in_python(error.cause), in_python(error.advice)
        error.args = (error.cause, error.advice, error.place)
        raise
    return replace(found, remarks=tuple(map(in_python, found.remarks))) if found.remarks else found
