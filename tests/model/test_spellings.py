import re
from pathlib import Path

import pytest
import sympy as sp
from catalogue import R, law

from exactbayes.errors import AmbiguousArgument, BadSyntax, InvalidDistribution, UndefinedName
from exactbayes.model.families import FAMILIES
from exactbayes.model.spellings import named, usage

PAGE = (Path(__file__).parents[2] / "docs" / "distributions.md").read_text(encoding="utf-8")


def called(name, *positional, **keywords):
    return named(name, [sp.S(each) for each in positional], {key: sp.S(each) for key, each in keywords.items()})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (called("Normal", 1, sd=2), law("Normal", 1, 4)),
        (called("Normal", 1, precision=2), law("Normal", 1, R(1, 2))),
        (called("Normal", 0, 1), law("Normal", 0, 1)),
        (called("Gamma", 3, scale=2), law("Gamma", 3, R(1, 2))),
        (called("Gamma", mean=6, sd=2), law("Gamma", 9, R(3, 2))),
        (called("Beta", mean=R(2, 5), sd=R(1, 5)), law("Beta", 2, 3)),
        (called("Exponential", mean=4), law("Exponential", R(1, 4))),
        (called("Pareto", minimum=2, shape=3), law("Pareto", 3, 2)),
        (called("StudentT", 5), law("StudentT", 5, 0, 1)),
    ],
)
def test_spellings_mean_what_books_mean(written, meant):
    assert written == meant


@pytest.mark.parametrize(
    ("name", "positional", "keywords", "error", "words"),
    [
        ("Normal", (0, 4), {}, AmbiguousArgument, "Normal(0, sd=4)"),
        ("Geometric", (R(1, 2),), {}, AmbiguousArgument, "count=trials"),
        ("Beta", (1,), {}, BadSyntax, "takes 2 arguments"),
        ("Gamma", (1,), {"speed": 2}, BadSyntax, "no argument called speed"),
        ("Normal", (0,), {"sd": -1}, InvalidDistribution, "sd must be above 0"),
        ("Beta", (), {"mean": R(1, 2), "sd": 1}, InvalidDistribution, "variance must be below"),
        ("Gauss", (), {}, UndefinedName, "Normal"),
    ],
)
def test_a_bad_call_is_explained(name, positional, keywords, error, words):
    with pytest.raises(error) as caught:
        called(name, *positional, **keywords)
    assert words in caught.value.message


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_manual_lists_every_spelling_and_no_other(family):
    calls = re.findall(rf"^\| `{family.name}\((.*?)\)`|<br>`{family.name}\((.*?)\)`", PAGE, re.MULTILINE)
    listed = {f"{family.name}({first or later})".replace("\\|", "|") for first, later in calls}
    assert listed == {call.replace("...", "") for call in usage(family).split(" or ")}
    assert len(listed) == len({frozenset(spelling.keywords) for spelling in family.spellings})
