"""The `marking` statement, such as `marking points=2, credit={missing-percent: 50%}`.

Its settings are plain numbers and words with hyphens, so it is read from the text and not by the grammar.
`marking` is no reserved word: `marking ~ Bernoulli(p)` and `marking = 2` define a name, as any other word would.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from decimal import Decimal
from fractions import Fraction
from typing import Any

from exactbayes.elaborate.names import did_you_mean, listed, shortened
from exactbayes.errors import BadSyntax
from exactbayes.model.policy import CREDITED_MISTAKES, Policy, Tolerance

_LINE = re.compile(r"[^\S\n]*+(marking\b((?:\{[^{};]*+\}|[^\n;#])*+))")
_FIRST_SETTING = re.compile(r"\s+(\w+)\s*(=?)")
_NUMBER = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,30})?|\.[0-9]{1,30})((?:[eE]-[0-9]{1,2})?)\s*(%?)")
_MOST_DIGITS = 15  # a longer decimal is taken for floating point


def marking_at(text: str, position: int, names: Container[str]) -> re.Match[str] | None:
    """The statement that starts here, and its settings, unless it could be about the file's own `names`."""
    line = _LINE.match(text, position)
    if not line:
        return None
    first = _FIRST_SETTING.match(line[2])
    is_setting = first is not None and first[1] in _SETTINGS
    if "marking" in names:
        return line if first and is_setting and first[1] not in names else None
    return line if is_setting or (first and first[2]) or not line[2].strip() else None


def policy_of(settings: str) -> Policy:
    found: dict[str, Any] = {}
    items = re.findall(r"(?:\{[^{}]*+\}|[^,])++", re.sub("#.*", "", settings).strip())
    for name, _, value in (map(str.strip, item.partition("=")) for item in items):
        if name not in _SETTINGS:
            advice = f"{did_you_mean(name, _SETTINGS)} It has {listed(_SETTINGS)}, each with `=` and a value."
            raise BadSyntax(f"`marking` has no setting `{shortened(name)}`", advice.strip())
        if name in found:
            raise BadSyntax(f"`{name}` is set twice", "Keep one of them.")
        reader, meaning, example = _SETTINGS[name]
        found[name] = reader(value)
        if found[name] is None:
            raise BadSyntax(
                f"`{name}` must be {meaning}", f"Write, for example, `{name}={example}`, with `,` between settings."
            )
    return Policy(**found)


def _number(text: str) -> Fraction | None:
    found = _NUMBER.fullmatch(text)
    return Fraction(found[1] + found[2]) / (100 if found[3] else 1) if found else None


def _points(text: str) -> Decimal | None:
    found = _NUMBER.fullmatch(text)
    return Decimal(text) if found and found[1] == text else None


def _within(text: str) -> Tolerance | None:
    size, is_relative = _number(text), text.endswith("%")
    return Tolerance(size, is_relative) if size and not (is_relative and size >= 1) else None


def _digits(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,2}", text) and 1 <= int(text) <= _MOST_DIGITS else None


def _share(text: str) -> Fraction | None:
    share = _number(text)
    return share if share is not None and share <= 1 else None


def _credit(text: str) -> tuple[tuple[str, Fraction], ...] | None:
    if not (text.startswith("{") and text.endswith("}")):
        return None
    shares: dict[str, Fraction] = {}
    for item in filter(str.strip, text[1:-1].split(",")):
        name, _, value = map(str.strip, item.partition(":"))
        if (share := _share(value)) is None:
            return None
        if name not in CREDITED_MISTAKES:
            advice = did_you_mean(name, CREDITED_MISTAKES) or "Use a name that a verdict gives, such as `complement`."
            raise BadSyntax(f"no mistake is called `{shortened(name)}`", advice)
        if name in shares:
            raise BadSyntax(f"`{name}` is given credit twice", "Keep one of them.")
        shares[name] = share
    return tuple(shares.items())


# For each: what reads its value or gives None, what the value must be, and an example.
_SETTINGS: dict[str, tuple[Callable[[str], object], str, str]] = {
    "points": (_points, "a plain number, 0 or more", "2"),
    "within": (_within, "a number above 0, or a percentage between 0% and 100%", "1%"),
    "digits": (_digits, f"a whole number from 1 to {_MOST_DIGITS}", "3"),
    "carried": (_share, "a share from 0% to 100%", "50%"),
    "credit": (_credit, "a table of mistakes, each with a share from 0% to 100%", "{missing-percent: 50%}"),
}
