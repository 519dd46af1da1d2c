"""Bayesian networks in the Bayesian Interchange Format."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import filterfalse, product
from math import lcm, prod
from pathlib import Path
from typing import cast

import sympy as sp
from flint import fmpq

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.elaborate.arithmetic import DECIMAL, number
from exactbayes.elaborate.names import did_you_mean, listed, plain_name, shortened
from exactbayes.errors import BadData, ExactBayesError, InvalidDistribution, Place
from exactbayes.files.text import load
from exactbayes.model.conditional_tables import ConditionalTable, TableCases
from exactbayes.model.model import Case, Variable

_COMMENT = re.compile(r'"[^"\n]*"|(//[^\n]*|/\*.*?(?:\*/|\Z))|\bproperty\s(?:"[^"\n]*"|[^;{}"])*+(;)?', re.DOTALL)
_BLOCK = re.compile(r"\s*+(network|variable|probability)\b([^{}]*+)\{((?:[^{}]++|\{[^{}]*+\})*+)\}")
_STATES = re.compile(r"\s*type\s+discrete\s*\[\s*([0-9]{1,9})\s*\]\s*\{([^{}]*)\}\s*;?\s*")
_ENTRY = re.compile(r"\s*+(?:\(([^;]*)\)|(table|default)\b)([^;]*+)(?:;|\Z)")
_WORD = re.compile(r'"([^"]*)"|([^\s,"]+)')
_NUMBER = re.compile(rf"{DECIMAL}|[0-9]+\.")
_PLACES = 18  # decimals with no more places than these are read straight into integers
_SHORT_NUMBER = re.compile(rf"[01](?:\.[0-9]{{0,{_PLACES}}})?")
_WHOLE: int = 10**_PLACES
_TOLERANCE = _WHOLE // 10**6
_NO_BRACKETS = str.maketrans("()|", "   ")
_label = lru_cache(maxsize=4096)(Label)
_SHAPE = """A BIF file holds blocks like these:
  variable A { type discrete [ 2 ] { yes, no }; }
  probability ( B | A ) { (yes) 0.1, 0.9; (no) 0.2, 0.8; }"""


def read_network(path: Path, place: Place, encoding: str | None = None) -> tuple[list[Variable], list[str]]:
    """The variables, parents first, with one case for each row; and what the reader should be told."""
    network = _Network(str(path), load(path, encoding).replace("\r\n", "\n").replace("\r", "\n"), place)
    network.read()
    variables = [network.variable(name) for name in network.ordered()]
    if not network.divided:
        return variables, []
    rows = "1 row" if network.divided == 1 else f"{network.divided} rows"
    return variables, [f"In {path.name}, {rows} within 1e-6 of totalling 1 had to be divided by the row's sum."]


def _words(text: str) -> list[str]:
    if '"' not in text:
        return text.replace(",", " ").split()
    return [quoted or plain for quoted, plain in _WORD.findall(text)]


@lru_cache(maxsize=4096)
def _states(head: str) -> tuple[str, ...]:
    """Those that a row is for. Most tables have the same few."""
    return tuple(_words(head))


@dataclass
class _Block:
    parents: list[str]
    start: int
    end: int


@dataclass
class _Network:
    file: str
    source: str
    place: Place
    text: str = ""
    states: dict[str, list[str]] = field(default_factory=dict)
    blocks: dict[str, _Block] = field(default_factory=dict)
    labels: dict[str, tuple[Label, ...]] = field(default_factory=dict)
    symbols: dict[str, sp.Symbol] = field(default_factory=dict)
    numbers: dict[str, int | fmpq] = field(default_factory=dict)
    """Each as a multiple of 1/`_WHOLE`."""
    rows: dict[tuple[str, ...], tuple[tuple[int, ...], bool]] = field(default_factory=dict)
    """The weights of each row of numbers that was read, and whether it had to be divided by its sum."""
    divided: int = 0

    def refuse(self, offset: int, cause: str, advice: str, kind: type[ExactBayesError] = BadData) -> ExactBayesError:
        rest = self.text[offset:]
        line = self.source.count("\n", 0, offset + len(rest) - len(rest.lstrip())) + 1
        return kind(f"{self.file}, line {line}: {cause}", advice, self.place)

    def read(self) -> None:
        # Comments and properties are blanked, so that offsets still point into the file.
        self.text = self.source
        if any(opening in self.source for opening in ("//", "/*", "property")):
            self.text = _COMMENT.sub(lambda found: " " * len(found[0]) if found.lastindex else found[0], self.source)
        offset = 0
        while block := _BLOCK.match(self.text, offset):
            if block[1] == "variable":
                self._declare(block)
            elif block[1] == "probability":
                name, *parents = _words(block[2].translate(_NO_BRACKETS)) or [""]
                if name in self.blocks or len(set(parents)) < len(parents):
                    raise self.refuse(offset, f"`{name}` has two tables, or one parent twice", "Keep one of them.")
                self.blocks[name] = _Block(parents, *block.span(3))
            offset = block.end()
        if self.text[offset:].strip() or not self.states:
            raise self.refuse(offset, "this is not a whole block of a BIF file", _SHAPE)

    def _declare(self, block: re.Match[str]) -> None:
        names, declared = _words(block[2]), _STATES.fullmatch(block[3])
        if len(names) != 1 or not declared:
            raise self.refuse(block.start(), "this is not a discrete variable", _SHAPE)
        states = _words(declared[2])
        if names[0] in self.states:
            raise self.refuse(block.start(), f"`{names[0]}` is declared twice", "Keep one declaration.")
        if not 0 < int(declared[1]) == len(states) == len(set(states)):
            cause = f"`{names[0]}` does not have {declared[1]} different states"
            raise self.refuse(block.start(), cause, "Correct the count or the states.")
        self.states[names[0]] = states
        self.labels[names[0]] = tuple(map(_label, states))
        self.symbols[names[0]] = symbol(plain_name(names[0]))

    def ordered(self) -> list[str]:
        for name, block in self.blocks.items():
            if unknown := sorted(each for each in (name, *block.parents) if each not in self.states):
                advice = did_you_mean(unknown[0], self.states) or _SHAPE
                raise self.refuse(block.start - 1, f"`{unknown[0]}` is not declared", advice)
        if lacking := sorted(self.states.keys() - self.blocks.keys()):
            advice = f"Add a block `probability ( {lacking[0]} ) {{ ... }}`."
            raise BadData(f"in {self.file}, `{lacking[0]}` has no table", advice, self.place)
        try:
            return list(TopologicalSorter({name: self.blocks[name].parents for name in self.states}).static_order())
        except CycleError as cycle:
            cause = f"in {self.file}, variables depend on each other in a circle: {listed(cycle.args[1])}"
            raise InvalidDistribution(cause, "Remove one of those arrows.", self.place) from None

    def variable(self, name: str) -> Variable:
        block = self.blocks[name]
        width = len(block.parents) + len(self.states[name])
        limits.check("cells", width * prod(len(self.states[each]) for each in block.parents), f"the table of `{name}`")
        options = [self.states[parent] for parent in block.parents]
        rows: dict[tuple[str, ...] | None, tuple[int, ...]] = dict.fromkeys((*product(*options), None), ())
        for offset, states, texts in self._entries(name, block, rows):
            if rows[states]:
                raise self.refuse(offset, f"this row of `{name}` is given twice", "Keep one of them.")
            rows[states] = self._weights(offset, name, texts)
        default = rows.pop(None)
        if not default and () in rows.values():
            lacking = next(states for states, row in rows.items() if not row) or ()
            cause = f"the table of `{name}` has no row for ({', '.join(lacking)})"
            raise self.refuse(block.start - 1, cause, "Add that row.", InvalidDistribution)
        table = ConditionalTable(
            tuple(self.symbols[parent] for parent in block.parents),
            tuple(self.labels[parent] for parent in block.parents),
            self.labels[name],
            tuple([row or default for row in rows.values()]),
        )
        own = self.symbols[name]
        return Variable(own.name, (own,), cast("tuple[Case, ...]", TableCases(table, self.place)))

    def _entries(
        self, name: str, block: _Block, known: Container[tuple[str, ...] | None]
    ) -> Iterator[tuple[int, tuple[str, ...] | None, tuple[str, ...]]]:
        """Each row's offset, its parents' states (None for `default`) and its numbers."""
        offset = block.start
        while entry := _ENTRY.match(self.text, offset, block.end):
            head, word, numbers = entry.groups()
            texts = tuple(numbers.replace(",", " ").split())
            if word == "table":
                # The variable's own state changes slowest, and its last parent's fastest.
                combinations = list(product(*(self.states[parent] for parent in block.parents)))
                for position, states in enumerate(combinations):
                    yield offset, states, texts[position :: len(combinations)]
            elif word == "default":
                yield offset, None, texts
            else:
                states = _states(head)
                if states not in known:
                    cause = f"({shortened(head)}) are not states of the parents of `{name}`"
                    raise self.refuse(offset, cause, f"Give one state for each of: {listed(block.parents)}.")
                yield offset, states, texts
            offset = entry.end()
        if self.text[offset : block.end].strip():
            raise self.refuse(offset, f"this is not a row of the table of `{name}`", _SHAPE)

    def _weights(self, offset: int, name: str, texts: tuple[str, ...]) -> tuple[int, ...]:
        """Whole numbers in proportion to a row's probabilities."""
        found = self.rows.get(texts)
        if found is None or len(texts) != len(self.states[name]):
            found = self.rows[texts] = self._checked(offset, name, texts)
        self.divided += found[1]
        return found[0]

    def _checked(self, offset: int, name: str, texts: tuple[str, ...]) -> tuple[tuple[int, ...], bool]:
        for text in filterfalse(self.numbers.__contains__, texts):
            self.numbers[text] = self._number(offset, text)
        if len(texts) != len(self.states[name]):
            cause = f"`{name}` has {len(self.states[name])} states, but this row has {len(texts)} numbers"
            raise self.refuse(offset, cause, "Give one number for each state.")
        weights = tuple(map(self.numbers.__getitem__, texts))
        total = sum(weights)
        if abs(total - _WHOLE) > _TOLERANCE:
            cause = f"this row of `{name}` does not total 1"
            raise self.refuse(offset, cause, "Correct it to within 1e-6.", InvalidDistribution)
        if type(total) is not int:
            common = lcm(*(int(weight.denominator) for weight in weights))
            weights = tuple(int((weight * common).numerator) for weight in weights)
        return weights, total != _WHOLE

    def _number(self, offset: int, text: str) -> int | fmpq:
        if _SHORT_NUMBER.fullmatch(text):
            return int((text[0] + text[2:]).ljust(_PLACES + 1, "0"))
        if not _NUMBER.fullmatch(text):
            kind = InvalidDistribution if _NUMBER.fullmatch(text.removeprefix("-")) else BadData
            raise self.refuse(offset, f"`{shortened(text)}` is not a probability", "Write a decimal from 0 to 1.", kind)
        return to_fmpq(number(text)) * _WHOLE
