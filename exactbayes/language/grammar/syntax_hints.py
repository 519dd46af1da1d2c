"""Habits from books and other languages, recognized in a line that has been refused, to say what to write instead."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from exactbayes.errors import BadSyntax, ExactBayesError, UndefinedName

_NAME = r"[^\W\d]\w*"
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_WORD = rf"(?!(?i:and|or|not|in|if|else|mod|on|given)\b){_NAME}"
_START = r"(?:^|(?<=;))\s*"
_END = r"(?=\s*(?:;|$))"
_COMPARISONS = {"at least": ">=", "at most": "<=", "more than": ">", "greater than": ">", "less than": "<", "is": "="}
_SUMMARIES = {
    "mean": "E",
    "expectation": "E",
    "variance": "Var",
    "standard deviation": "SD",
    "mode": "mode",
    "median": "median",
}
_CAPITALS = r"\b(?:AND|OR|NOT|And|Or|Not) "
_LONGEST_LINE = 400


class _Hint(NamedTuple):
    pattern: str
    """Only its group `it` is rewritten, and that must touch the place of the error."""
    cause: str
    mended: str | Callable[[re.Match[str]], str]


_HINTS = (
    # Probabilities
    _Hint(r"\b(?P<it>(?:p|pr|[Pp]rob)\((?P<of>[^()]*)\))", "a probability is written with a capital P", r"P(\g<of>)"),
    _Hint(rf"\bP\((?P<it>(?P<a>{_NAME}) ?/ ?(?P<b>{_NAME}))\)", '"given" is an upright bar', r"\g<a> | \g<b>"),
    _Hint(rf"\bP\((?P<it>(?P<a>{_NAME}) (?:U|u|\+) (?P<b>{_NAME}))[)|]", "a union is `or`", r"\g<a> or \g<b>"),
    _Hint(rf"\bP\((?P<it>(?P<a>{_NAME}) n (?P<b>{_NAME}))[)|]", "an intersection is `and`", r"\g<a> and \g<b>"),
    _Hint(
        rf"(?:\bP\(|\|) ?(?P<it>(?:[-!]|no )(?P<a>{_NAME})) ?[)|]", "the opposite of an event is `not`", r"not \g<a>"
    ),
    _Hint(rf"{_START}P\([^()]*\)(?P<it> ?: ?| is | +)(?=[0-9.])", "a probability is given with `=`", " = "),
    _Hint(r"[0-9](?P<it> ?per ?cent)\b", "a percentage has its sign", "%"),
    _Hint(
        rf"\w (?P<it>(?:is )?(?P<words>{'|'.join(_COMPARISONS)}) ){_NUMBER}",
        "a comparison is written with its sign",
        lambda found: _COMPARISONS[found["words"]] + " ",
    ),
    _Hint(
        rf"(?P<it>(?P<x>{_NAME}) (?:is )?between (?P<a>{_NUMBER}) and (?P<b>{_NUMBER}))",
        "a range is written with signs; `<` would leave an end out",
        r"\g<a> <= \g<x> <= \g<b>",
    ),
    _Hint(
        rf"(?P<it>[^;]*{_CAPITALS}[^;]*)",
        "`and`, `or` and `not` are in small letters",
        lambda found: re.sub(_CAPITALS, lambda word: word[0].lower(), found["it"]),
    ),
    _Hint(
        r"(?:\bP\(|\|) ?(?P<it>(?P<name>\w*)(?P<sign>[-+])(?P<end> ?[)|]))",
        "a name cannot hold `+` or `-`",
        lambda found: f"{found['name']}{'pos' if found['sign'] == '+' else 'neg'}{found['end']}",
    ),
    _Hint(
        rf"(?:\bP\(|[|{{,]) ?(?P<it>{_WORD}(?:[ -]{_WORD})+) ?(?::|\) ?= ?[0-9]|\|)",
        "a name cannot hold a space or a hyphen",
        lambda found: re.sub("[ -]", "_", found["it"]),
    ),
    _Hint(r"= ?(?P<it>(?P<a>[0-9]+) (?:in|out of) (?P<b>[0-9]+))", "a share is a fraction", r"\g<a>/\g<b>"),
    _Hint(
        rf"{_START}(?P<it>(?P<names>{_NAME}(?:(?:,| and) {_NAME})+) (?:are )?"
        r"(?P<tie>independent|disjoint|mutually exclusive))",
        "this statement starts with its word",
        lambda found: f"{found['tie'].replace('mutually exclusive', 'disjoint')} {found['names'].replace(' and', ',')}",
    ),
    # Distributions
    _Hint(
        rf"{_START}{_NAME}(?:\[\w+\])?(?P<it> ?\| ?(?P<parent>{_NAME})(?:, ?{_NAME})* ?)~(?=.*\b(?P=parent)\b)",
        "`|` before `~` starts a case, such as `coin = fair`; a variable in the arguments needs no mention there",
        " ",
    ),
    _Hint(r"~ ?(?P<it>(?:iid|i\.i\.d\.?) )", "the draws of a sequence `x[i]` are independent already", ""),
    _Hint(r"~.*\)(?P<it>,? +(?:for (?:each |all )?)?\w+ ?(?:in|=) ?[{0-9][^;]*)", "a sequence needs no loop", ""),
    _Hint(r"(?P<it>for (?P<a>[^<]+?) ?<=? ?\w+ ?<=? ?(?P<b>[^<;]+))", "a range follows `on`", r"on [\g<a>, \g<b>]"),
    _Hint(r"(?P<it>Uniform\((?P<of>[^()]*\.\.[^()]*)\))", "equally likely values go in braces", r"Uniform{\g<of>}"),
    _Hint(r"\bUniform(?P<it>\[(?P<of>[^][,]+,[^][,]+)\])", "arguments are in round brackets", r"(\g<of>)"),
    _Hint(r"(?P<it>, ?(?:\.\.\.|…) ?, ?)", "a range has two points and no commas", ".."),
    _Hint(r"(?P<it>\((?P<a>[^();]+); ?(?P<b>[^();]+)\))", "a comma separates arguments", r"(\g<a>, \g<b>)"),
    _Hint(
        rf"~ ?(?:proportional )?(?P<it>\{{ ?{_NAME} ?=[^{{}}:]*\}})",
        "a colon comes between a value and its probability",
        lambda found: re.sub(" ?= ?", ": ", found["it"]),
    ),
    _Hint(rf"(?P<it>: ?(?P<p>[0-9./%]+) +(?P<key>{_NAME}):)", "a comma is missing", r": \g<p>, \g<key>:"),
    _Hint(
        rf"{_START}(?P<it>if (?P<case>[^:~]+?)(?: then|:) (?P<name>\S+) ?~)",
        "a case stands between `|` and `~`",
        r"\g<name> | \g<case> ~",
    ),
    # Definitions and data
    _Hint(
        rf"{_START}(?P<it>(?:let|set|var|define) (?P<name>{_NAME}) ?)[=~]",
        "a definition starts with its name",
        r"\g<name> ",
    ),
    _Hint(
        rf"{_START}{_NAME}(?P<it> ?<- ?)(?P<law>[A-Z]\w+\()?",
        "a value follows `=`, and a distribution `~`",
        lambda found: " ~ " if found["law"] else " = ",
    ),
    _Hint(
        rf"{_START}(?P<it>(?!(?:Pr?|odds)\()(?P<name>{_NAME})\((?P<x>{_NAME})\) ?= ?(?P<formula>[^;]+))",
        "functions cannot be defined; a density is given like this, with its own range",
        r"\g<x> ~ density \g<formula> on [0, 1]",
    ),
    _Hint(rf"= ?(?P<it>(?:c\(|\{{)(?P<items>{_NUMBER}(?:, ?{_NUMBER})+)[)}}])", "a list is in `[...]`", r"[\g<items>]"),
    _Hint(
        rf"\bobserve \w+ ?= ?(?P<it>{_NUMBER}(?: +(?![0-9]{{3}}){_NUMBER})+){_END}",
        "a list is in `[...]`, with commas",
        lambda found: f"[{', '.join(found['it'].split())}]",
    ),
    _Hint(rf"{_START}(?P<it>(?i:prior|likelihood|model):? +){_NAME}(?:\[\w+\])? ?~", "a variable needs no title", ""),
    _Hint(
        rf"\[(?P<it>{_NUMBER}(?: +{_NUMBER})+)\]",
        "commas separate the items of a list",
        lambda found: ", ".join(found["it"].split()),
    ),
    _Hint(r"\w\[(?P<it>(?P<a>\w+):(?P<b>\w+))\]", "a slice has two points", r"\g<a>..\g<b>"),
    _Hint(
        r"(?:\bnetwork |\bcolumn\()(?P<it>[\w/-]+\.[a-z]{3,4}(?:, ?\w+(?=\)))?)",
        "the names of files and columns are in quotes",
        lambda found: ", ".join(f'"{name.strip()}"' for name in found["it"].split(",")),
    ),
    _Hint(r"[\w)\]%](?P<it>\.)$", "a statement ends without a full stop", ""),
    _Hint(r"(?P<it>, ?)[\]})]", "no comma follows the last item", ""),
    _Hint(
        r"\bobserve (?P<it>(?P<k>[0-9]+) \w+ (?:in|out of) (?P<n>[0-9]+)[\w ]*)",
        "a count is the sum of a slice, here for a sequence `x[i] ~ Bernoulli(...)`",
        r"sum(x[1..\g<n>]) = \g<k>",
    ),
    # Arithmetic
    _Hint(r"(?P<it>(?P<n>\w+) choose (?P<k>\w+))", "`choose` is a function", r"choose(\g<n>, \g<k>)"),
    _Hint(r"[0-9)](?P<it> x )[0-9(]", "the sign of a product is `*`", "*"),
    _Hint(
        r"\b(?P<it>log(?P<base>2|10)\((?P<of>[^()]*)\))",
        "the only logarithm is natural",
        r"(log(\g<of>)/log(\g<base>))",
    ),
    # Questions
    _Hint(
        rf"{_START}(?P<it>(?:find )?(?P<asked>(?:P|E|Var)\([^;?]*\)) ?=? ?\?){_END}",
        "a question starts with `find`, and has no `?`",
        r"find \g<asked>",
    ),
    _Hint(
        rf"\bfind (?P<it>(?:the )?(?:posterior )?(?P<word>{'|'.join(_SUMMARIES)}) of (?P<x>{_NAME})){_END}",
        "a summary is written as a function",
        lambda found: f"{_SUMMARIES[found['word']]}({found['x']})",
    ),
    _Hint(
        rf"{_START}(?P<it>(?:plot|draw|graph) )(?={_NAME}{_END})",
        "a file only asks questions; the command `exactbayes plot FILE` draws their answers",
        "find ",
    ),
    _Hint(r"\b(?P<it>find ?: ?)", "no colon follows `find`", "find "),
    _Hint(
        rf"\bfind (?P<it>(?:the )?(?:posterior|distribution)(?: distribution)?(?: of | for |\()(?P<x>{_NAME})\)?)",
        "a variable's name alone asks for its distribution, given what was observed above",
        r"\g<x>",
    ),
)


@contextmanager
def explained() -> Iterator[None]:
    """Reword a refusal if it falls on a known slip. Its kind and place stay, and no line is ever read differently."""
    try:
        yield
    except (BadSyntax, UndefinedName) as error:
        _reword(error)
        raise


def _reword(error: ExactBayesError) -> None:
    if not error.place or len(error.place.source) > _LONGEST_LINE:
        return
    line, start = error.place.source.partition("#")[0].rstrip(), error.place.column - 1
    for hint in _HINTS:
        for found in re.finditer(hint.pattern, line):
            first, last = found.span("it")
            if first <= start + error.place.width and start <= last:
                mended = found.expand(hint.mended) if isinstance(hint.mended, str) else hint.mended(found)
                error.reword(hint.cause, f"Write: {(line[:first] + mended + line[last:]).strip()}")
                return
