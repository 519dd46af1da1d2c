"""Bayesian networks in the Bayesian Interchange Format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import product
from math import prod
from pathlib import Path

import sympy as sp
from flint import fmpq
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.elaborate.arithmetic import DECIMAL, number
from exactbayes.elaborate.names import did_you_mean, listed, plain_name, shortened
from exactbayes.errors import BadData, ExactBayesError, InvalidDistribution, Place
from exactbayes.files.text import load
from exactbayes.model.laws import Table
from exactbayes.model.model import Case, Variable

_COMMENT = re.compile(r'"[^"\n]*"|(//[^\n]*|/\*.*?(?:\*/|\Z))|\bproperty\s(?:"[^"\n]*"|[^;{}"])*+(;)?', re.DOTALL)
_BLOCK = re.compile(r"\s*+(network|variable|probability)\b([^{}]*+)\{((?:[^{}]++|\{[^{}]*+\})*+)\}")
_STATES = re.compile(r"\s*type\s+discrete\s*\[\s*([0-9]{1,9})\s*\]\s*\{([^{}]*)\}\s*;?\s*")
_ENTRY = re.compile(r"\s*+(?:\(([^;]*)\)|(table|default)\b)([^;]*+)(?:;|\Z)")
_WORD = re.compile(r'"([^"]*)"|([^\s,"]+)')
_NUMBER = re.compile(rf"{DECIMAL}|[0-9]+\.")
_TOLERANCE = fmpq(1, 10**6)
_SHAPE = """A BIF file holds blocks like these:
  variable A { type discrete [ 2 ] { yes, no }; }
  probability ( B | A ) { (yes) 0.1, 0.9; (no) 0.2, 0.8; }"""


def read_network(path: Path, place: Place, encoding: str | None = None) -> tuple[list[Variable], list[str]]:
    """The variables, parents first, with one case for each row; and what the reader should be told."""
    network = _Network(str(path), re.sub(r"\r\n?", "\n", load(path, encoding)), place)
    network.read()
    variables = [network.variable(name) for name in network.ordered()]
    if not network.divided:
        return variables, []
    rows = "1 row" if network.divided == 1 else f"{network.divided} rows"
    return variables, [f"In {path.name}, {rows} within 1e-6 of totalling 1 had to be divided by the row's sum."]


def _conjunction(equations: list[sp.Eq]) -> Boolean:
    """`And` of equations in different variables, without sympy's search for repeats: a millisecond for each row."""
    if len(equations) < 2:
        return equations[0] if equations else sp.true
    both = sp.Basic.__new__(sp.And, *sorted(equations, key=lambda equation: equation.lhs.name))
    both._argset = frozenset(equations)
    return both


def _words(text: str) -> list[str]:
    return [quoted or plain for quoted, plain in _WORD.findall(text)]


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
    numbers: dict[str, sp.Rational] = field(default_factory=dict)
    divided: int = 0

    def refuse(self, offset: int, cause: str, advice: str, kind: type[ExactBayesError] = BadData) -> ExactBayesError:
        rest = self.text[offset:]
        line = self.source.count("\n", 0, offset + len(rest) - len(rest.lstrip())) + 1
        return kind(f"{self.file}, line {line}: {cause}", advice, self.place)

    def read(self) -> None:
        # Comments and properties are blanked, so that offsets still point into the file.
        self.text = _COMMENT.sub(lambda found: " " * len(found[0]) if found.lastindex else found[0], self.source)
        offset = 0
        while block := _BLOCK.match(self.text, offset):
            if block[1] == "variable":
                self._declare(block)
            elif block[1] == "probability":
                name, *parents = _words(re.sub("[()|]", " ", block[2])) or [""]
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

    def ordered(self) -> list[str]:
        for name, block in self.blocks.items():
            if unknown := sorted({name, *block.parents} - self.states.keys()):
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
        keys = [(Label(state),) for state in self.states[name]]
        equations = [
            {state: sp.Eq(symbol(plain_name(parent)), Label(state), evaluate=False) for state in self.states[parent]}
            for parent in block.parents
        ]
        rows: dict[tuple[str, ...] | None, Table] = {}
        for offset, states, texts in self._entries(name, block):
            if states in rows:
                raise self.refuse(offset, f"this row of `{name}` is given twice", "Keep one of them.")
            rows[states] = Table(tuple(zip(keys, self._weights(offset, name, texts), strict=True)))
        cases = []
        for states in product(*equations):
            table = rows.get(states) or rows.get(None)
            if table is None:
                cause = f"the table of `{name}` has no row for ({', '.join(states)})"
                raise self.refuse(block.start - 1, cause, "Add that row.", InvalidDistribution)
            parts = [options[state] for options, state in zip(equations, states, strict=True)]
            cases.append(Case(table, _conjunction(parts), self.place))
        return Variable(plain_name(name), (symbol(plain_name(name)),), tuple(cases))

    def _entries(self, name: str, block: _Block) -> Iterator[tuple[int, tuple[str, ...] | None, list[str]]]:
        """Each row's offset, its parents' states (None for `default`) and its numbers."""
        offset, options = block.start, [self.states[parent] for parent in block.parents]
        while entry := _ENTRY.match(self.text, offset, block.end):
            texts = entry[3].replace(",", " ").split()
            if entry[2] == "table":
                # The variable's own state changes slowest, and its last parent's fastest.
                combinations = list(product(*options))
                for position, states in enumerate(combinations):
                    yield offset, states, texts[position :: len(combinations)]
            elif entry[2] == "default":
                yield offset, None, texts
            else:
                states = tuple(_words(entry[1]))
                if len(states) != len(options) or any(s not in known for s, known in zip(states, options, strict=True)):
                    cause = f"({shortened(entry[1])}) are not states of the parents of `{name}`"
                    raise self.refuse(offset, cause, f"Give one state for each of: {listed(block.parents)}.")
                yield offset, states, texts
            offset = entry.end()
        if self.text[offset : block.end].strip():
            raise self.refuse(offset, f"this is not a row of the table of `{name}`", _SHAPE)

    def _weights(self, offset: int, name: str, texts: list[str]) -> list[sp.Rational]:
        for text in texts:
            if text not in self.numbers:
                if not _NUMBER.fullmatch(text):
                    kind = InvalidDistribution if _NUMBER.fullmatch(text.removeprefix("-")) else BadData
                    cause = f"`{shortened(text)}` is not a probability"
                    raise self.refuse(offset, cause, "Write a decimal from 0 to 1.", kind)
                self.numbers[text] = number(text)
        if len(texts) != len(self.states[name]):
            cause = f"`{name}` has {len(self.states[name])} states, but this row has {len(texts)} numbers"
            raise self.refuse(offset, cause, "Give one number for each state.")
        weights = [self.numbers[text] for text in texts]
        total = sum(map(to_fmpq, weights), fmpq())
        if total == 1:
            return weights
        if abs(total - 1) > _TOLERANCE:
            cause = f"this row of `{name}` does not total 1"
            raise self.refuse(offset, cause, "Correct it to within 1e-6.", InvalidDistribution)
        self.divided += 1
        return [to_rational(to_fmpq(weight) / total) for weight in weights]
