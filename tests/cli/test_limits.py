"""Input past a limit is refused by name, and the answers before it are kept."""

import json
import re

import pytest

from exactbayes.cli import main
from exactbayes.limits import Limits


def doubling(first, step):
    return "\n".join([first, *(f"x{k + 1} = {step.replace('x', f'x{k}')}" for k in range(60)), "find x60"])


TOO_MUCH = {
    "a tower": ("find 9^9^9^9", "digits"),
    "an exponent": ("find 1e-999999999", "digits"),
    "a factorial": ("find (10^10)!", "digits"),
    "a huge binomial": ("k ~ Binomial(10^9, 0.3); find P(k = 3*10^8)", "digits"),
    "a repeated list": ("t = [1]*10^12", "items"),
    "a range": ("t = [1..10^15]", "items"),
    "brackets": ("find " + "(" * 50_000 + "1" + ")" * 50_000, "nesting"),
    "signs": ("find " + "-" * 500 + "1", "nesting"),
    "a formula that doubles": (doubling("assume x0 > 0", "x*(1 - x)"), "terms"),
    "a list of lists": ("t = [[1]*10^6]*10^6", "cells"),
    "a long sum": ("d[i] ~ Uniform{1..6}; find sum(d[1..10^6])", "cells"),
    "entangled events": (
        "".join(f"P(A{k} or A{k + 1} and A{(7 * k + 3) % 40}) = 0.5\n" for k in range(39)) + "find P(A0 | A5)",
        "events",
    ),
}


@pytest.fixture
def solved(tmp_path, capsys):
    def run(problem, *options):
        (tmp_path / "p.bayes").write_text(problem)
        main(["solve", "--json", str(tmp_path / "p.bayes"), *options])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(("problem", "limit"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_past_a_limit(solved, problem, limit):
    record = solved(f"find 1/2\n{problem}")
    assert [result["exact"] for result in record["results"]] == ["1/2"]
    assert record["error"]["kind"] == "limit"
    assert f"--limit {limit}=" in record["error"]["message"]


@pytest.mark.parametrize(
    ("problem", "exact"),
    [
        ("N ~ Uniform{1..10^15}; find 2*E(N)", str(10**15 + 1)),
        ("p ~ Beta(1, 1); x[i] ~ Bernoulli(p); observe x[10^12] = 1; find E(p)", "2/3"),
        ("p ~ Beta(1, 1); x[i] ~ Bernoulli(p); observe sum(x[1..10^12]) = 0; find 1/E(p)", str(10**12 + 2)),
    ],
)
def test_huge_sizes_that_need_no_writing_out(solved, problem, exact):
    assert solved(problem)["results"][0]["exact"] == exact


def test_the_advice_works(solved):
    problem = "find " + "1 + (" * 200 + "0" + ")" * 200
    option = re.search(r"--limit (\w+=\d+)", solved(problem)["error"]["message"])[1]
    assert solved(problem, "--limit", option)["results"][0]["exact"] == "200"


def test_the_manual_states_each_limit(request):
    page = (request.config.rootpath / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = {name: int(size.replace(",", "")) for name, size in re.findall(r"(?m)^\| `(\w+)` \| ([0-9,]+) \|", page)}
    assert stated == vars(Limits())
