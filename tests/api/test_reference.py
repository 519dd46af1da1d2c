"""The reference lists every public name."""

import re
from pathlib import Path

import pytest

import exactbayes as eb
from exactbayes.api.modelling.draws import Sequence
from exactbayes.api.modelling.variables import Chain

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
CODE = " ".join(re.findall(r"`([^`]+)`", PAGE))


def test_every_name_is_listed():
    assert set(dir(eb)) - {"limits"} - set(re.findall(r"\w+", CODE)) == set()
    assert set(eb.__all__) <= set(dir(eb))


@pytest.mark.parametrize("kind", [eb.Distribution, eb.Given, eb.Verdict, eb.Plot, eb.Marks, eb.Event, Sequence, Chain])
def test_every_member_is_listed(kind):
    pattern = r"\w+" if kind is eb.Given else r"(?<=\.)\w+"
    assert {name for name in dir(kind) if not name.startswith("_")} - set(re.findall(pattern, CODE)) == set()
