"""A problem file, read statement by statement."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path

from exactbayes import limits, progress
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import Label
from exactbayes.elaborate.names import did_you_mean
from exactbayes.elaborate.remarks import remarked
from exactbayes.elaborate.scope import Scope
from exactbayes.errors import BadSyntax, Place, located
from exactbayes.language import statement_trees
from exactbayes.language.builder import ModelBuilder
from exactbayes.language.call_trees import YIELDING, is_call
from exactbayes.language.grammar.lexer import Lexer, Token, outermost
from exactbayes.language.grammar.parser import parse
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.syntax_hints import explained
from exactbayes.language.grammar.words import SHEET_ERROR, STATEMENTS
from exactbayes.language.marking_lines import marking_at, policy_of
from exactbayes.language.question_trees import question
from exactbayes.model.answers import Answer
from exactbayes.model.model import Model, Observation
from exactbayes.model.policy import Policy
from exactbayes.model.questions import Find

# An answer runs to a comment or the end of its line, or to a `;` outside brackets that another statement follows.
_NEXT_STATEMENT = rf";\s*(?:(?:{'|'.join(STATEMENTS)})\b|$|marking\s+\w+\s*=|\w+(?:\[\w+\])?\s*[~∼=]|Pr?\()"
_BRACKETED = r"\((?:[^()\n#]|\([^()\n#]*+\))*+\)"
_ANSWER = re.compile(rf"(?: *{SHEET_ERROR})?(?:\\[^\n]|{_BRACKETED}|(?!{_NEXT_STATEMENT})[^\n#])*+", re.MULTILINE)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Heading:
    """A line that starts with `##`."""

    text: str
    place: Place


@dataclass(frozen=True)
class Prose:
    """A line that starts with `#>`."""

    text: str
    place: Place


class QuestionWords(Prose):
    """A line that starts with `#? `: the author's wording of the next question."""


class SolutionProse(Prose):
    """A line that starts with `#! `, which no problem sheet shows."""


@dataclass(frozen=True)
class Stated:
    """Any statement but a question, with the state after it."""

    text: str
    place: Place
    model: Model
    observations: tuple[Observation, ...]


@dataclass(frozen=True)
class Marking(Stated):
    policy: Policy


@dataclass(frozen=True)
class Check:
    """A question and someone's answer, which is read only when it is judged."""

    find: Find
    answer: str
    relation: str
    """`=`, `≈`, `~`, `in`, `propto` or an inequality's sign; empty if the line has none, and `answer` is all of it."""
    scope: Scope = field(compare=False, repr=False)
    bounds: tuple[tuple[str, str], ...] = ()
    """For `a < question <= b`, which may also state a range: `>` with a, and `<=` with b."""

    @property
    def place(self) -> Place | None:
        return self.find.place

    @property
    def text(self) -> str:
        return f"{self.find.text} {self.relation} {self.answer}".rstrip()


Entry = Heading | Prose | Stated | Find | Check


def read(text: str, file: str = "<text>", folder: Path | None = None, encoding: str | None = None) -> Iterator[Entry]:
    """Each entry in turn. A faulty statement raises only when it is reached.

    A text that came from a file has that file's `folder`, where data files are looked for. `encoding` is for those
    of them that are not Unicode.
    """
    with explained():
        yield from ProblemReader(text, file, folder, encoding)


class ProblemReader:
    """The entries of a text, with the scope as it stands between them."""

    def __init__(
        self, text: str, file: str = "<text>", folder: Path | None = None, encoding: str | None = None
    ) -> None:
        self.source = Source(text, file)
        self.builder = ModelBuilder(self.source, folder or Path())
        self.builder.resolver.encoding = encoding
        if folder is not None:
            self.builder.note_file(Path(file))
        self._lexer = Lexer(self.source, partial(is_call, self.builder.scope), YIELDING)
        self._policy = Policy()

    def scope(self) -> Scope:
        return self.builder.scope.copy()

    def __iter__(self) -> Iterator[Entry]:
        while not self._lexer.finished:
            if line := marking_at(self.source.text, self._lexer.position, self.builder.scope.names):
                yield self._marking(line)
            elif tokens := self._tokens():
                place = self.source.at(tokens[0].start, tokens[-1].end)
                progress.reached(place)
                with located(place), guarded():
                    entry = self._entry(tokens, place)
                if entry:
                    yield entry

    def _marking(self, line: re.Match[str]) -> Marking:
        self._lexer.position, place = line.end(), self.source.at(*line.span(1))
        with located(place):
            self._policy = policy_of(line[2])
        return Marking(line[1].strip(), place, self.builder.model, self.builder.observations, self._policy)

    def _tokens(self) -> list[Token]:
        try:
            return self._lexer.statement()
        except BadSyntax:
            if self._lexer.is_checking:  # what follows the question is no relation
                return self._lexer.tokens
            self._check_first_word(self._lexer.tokens)
            raise

    def _check_first_word(self, tokens: list[Token]) -> None:
        """`fnd P(A)` starts with a misspelt word, not with a product."""
        if not tokens or tokens[0].type not in ("NAME", "BAR") or tokens[0].text in self.builder.scope.names:
            return
        word = tokens[0]
        spaced = re.match(r"[^\S\n]+[\w\"]", self.source.text[word.end : word.end + 20])
        meant = statement_trees.misspelt_statement(word.text) if spaced else None
        if meant and not any(token.type == "TILDE" for token in tokens):
            advice = f"{did_you_mean(meant, [meant])}\nWrite: {self.source.rewritten(word.start, word.end, meant)}"
            raise BadSyntax(f"no statement starts with {self.source.quoted(word)}", advice, self.source.place(word))

    def _entry(self, tokens: list[Token], place: Place) -> Entry | None:
        first, builder = tokens[0], self.builder
        if first.type == "NOTE":
            return _note(first.text, place)
        if first.type != "WORD":
            self._unmarked(tokens, place)
        elif first.text == "check":
            return self._check(tokens, place)
        elif first.text == "find":
            return self._find(self._after_word(tokens), place)
        else:
            group = self._after_word(tokens)
            if group.given and first.text not in ("independent", "partition", "disjoint"):
                raise builder.resolver.refuse(
                    group.given[0], f"`{first.text}` takes no `|`", "Join events with `and` or `or`."
                )
            statement_trees.HANDLERS[first.text](builder, group, place)
        typed = self.source.typed(Tree("group", "", first.start, tokens[-1].end))
        return Stated(typed, place, builder.model, builder.observations)

    def _after_word(self, tokens: list[Token]) -> Tree:
        word, place = tokens[0].text, self.source.place(tokens[0])
        if len(tokens) == 1:
            raise BadSyntax(f"something must follow `{word}`", "Finish the statement on the same line.", place)
        if tokens[1].text in ("=", "~"):
            raise BadSyntax(f"`{word}` starts a statement, so it cannot be defined", "Choose another name.", place)
        group, law = parse(self.source, tokens[1:])
        if law:
            raise self.builder.resolver.refuse(
                law, f"`{word}` takes no distribution", "Put `x ~ ...` on a line of its own."
            )
        return group

    def _find(self, group: Tree, place: Place) -> Find:
        asked = question(self.builder.resolver, group)
        find = Find(asked, self.builder.model, self.builder.observations, self.source.typed(group), place, self._policy)
        return remarked(find, self.builder.scope.progress)

    def _check(self, tokens: list[Token], place: Place) -> Check:
        relation = tokens[-1]
        is_whole = relation.type == "RELATION" and len(tokens) > 2
        answer = _ANSWER.match(self.source.text, relation.end if is_whole else tokens[0].end)
        assert answer
        self._lexer.position = answer.end()
        if is_whole:
            find = self._find(self._after_word(tokens[:-1]), place)
            return Check(find, answer[0].strip(), relation.text, self.scope())
        if found := self._inequality(tokens, answer, place):
            return found
        return Check(Find(Label("?"), self.builder.model, place=place), answer[0].strip(), "", self.scope())

    def _inequality(self, tokens: list[Token], line: re.Match[str], place: Place) -> Check | None:
        """`question < a`, or `a < question < b`. A condition may follow, after `for`."""
        outer = takewhile(lambda token: token.text != "for", outermost(tokens))
        signs = [token for token in outer if token.type == "COMPARE"]
        if not signs or any(sign.text not in _MIRRORED for sign in signs):
            return None
        first, last = tokens.index(signs[0]), tokens.index(signs[-1])
        high = self.source.text[signs[-1].end : line.end()].strip()
        if len(signs) == 1 and first > 1:
            return Check(self._find(self._after_word(tokens[:first]), place), high, signs[0].text, self.scope())
        if len(signs) != 2 or signs[0].text[0] != signs[1].text[0] or first + 1 == last:
            return None
        low = self.source.text[line.start() : signs[0].start].strip()
        find = self._find(self._after_word([tokens[0], *tokens[first + 1 : last]]), place)
        ends = f"[{low}; {high}]" if signs[0].text[0] == "<" else f"[{high}; {low}]"
        return Check(find, ends, "in", self.scope(), ((_MIRRORED[signs[0].text], low), (signs[1].text, high)))

    def _unmarked(self, tokens: list[Token], place: Place) -> None:
        """A distribution, a definition or given probabilities."""
        self._check_first_word(tokens)
        outer, builder = outermost(tokens), self.builder
        equals = next((token for token in outer if token[:2] == ("COMPARE", "=")), None)
        head = [token.type for token in outer[: outer.index(equals)]] if equals else []
        defines = head in (["NAME"], ["NAME", "POWER"], ["NAME", "POWER", "NUMBER"]) and outer[0] is tokens[0]
        if outer[:1] == tokens[:1] and tokens[0].text in builder.scope.names:
            defines &= not any(token.type == "CALL" and token.text in ("P", "Pr", "odds") for token in tokens)
        if defines:
            tokens = [token._replace(type="TILDE") if token is equals else token for token in tokens]
        left, right = parse(self.source, tokens)
        if right is None:
            statement_trees.probabilities(builder, left, place)
        elif defines:
            builder.define(left, right, place)
        else:
            builder.distribute(left, right, place)


def _note(comment: str, place: Place) -> Heading | Prose | None:
    """What a comment on a line of its own gives a handout."""
    mark, text = comment[:2], comment[2:].strip()
    if mark == "##":
        title = text.strip("# \t")
        return Heading(title, place) if title else None
    if mark == "#>":
        return Prose(text, place)
    names_a_program = place.line == 1 and text.startswith("/")  # as in `#! /usr/bin/env`
    if comment[2:3].strip() or names_a_program:
        return None
    kind = {"#?": QuestionWords, "#!": SolutionProse}.get(mark)
    return kind(text, place) if kind else None


def files_read(parts: Iterable[Entry | Answer]) -> list[Path]:
    """The problem, data and network files that these entries or answers come from."""
    files: dict[Path, None] = {}
    for part in parts:
        if isinstance(part, Heading | Prose):  # a file may hold nothing else
            files[Path(part.place.file)] = None
        else:
            model = part.find.model if isinstance(part, Check | Answer) else part.model
            files |= dict.fromkeys(model.files)
    return list(files)


@contextmanager
def guarded() -> Iterator[None]:
    """Read users' expressions, whose numbers may be long and which a raised limit lets nest very deeply."""
    try:
        with long_integers():
            yield
    except RecursionError:
        raise limits.exceeded("nesting", "this expression") from None
