"""Whatever is typed or saved is either read, or refused with one of our errors at a line."""

import random
import re
import zipfile

import pytest
from language.reading import SETTING
from language.test_files import GARDEN, OBSERVE
from openpyxl import Workbook

from exactbayes.checking.run import results
from exactbayes.errors import ExactBayesError
from exactbayes.language.problem import read

LINES = """y[i] ~ Normal(2theta^2 - t[2], sd=1/3); observe y = [1.5]*2 + [0]
w | die = red ~ Mixture(30%: Point(0), 0.7: Gamma(2, rate=1) truncated to [1, oo)); w | otherwise ~ Uniform{1..n}
(a, b) ~ proportional a + b on [0, 1], [0, a]; require a < b + 1/2
z[1] ~ Categorical(v); z[i] ~ Binomial(3, {1: p, 2: 1/2, 3: 0}[z[i-1]])
card[i] ~ draw from {"ace": 4, other: 48}; observe count(card[1..5] = ace) >= 1
partition C, D; P(A | not C) = 2*P(B or D); independent A, B given C
s = sum((x[1..n] - mean(x[1..n]))^2); observe x[1..n]; observe likelihood theta*exp(-theta)
find P(x[next] = 1 | 0 < θ ≤ ½)/odds(A'); find argmin(E(abs(theta - d)), d in {0, 1}); find hdi(theta, 95%)
assume k in {0..n}; find solve(E(theta | x[1]) = choose(n, k)/3! if p > 0 else 1 mod 2, p)""".splitlines()
ANSWERS = r"""= 0.4; = 40%; = 2/(2 + 3) = 0.40; = $\frac{2}{5}$; ≈ 4e-1; ~ Beta(2, 3); propto theta(1 - theta)^2
= [0.1, 0.9]; = {red: 1/4}; = \dfrac{\Gamma(3)}{5} \cdot 1^{2}; = 2:3""".replace("\n", "; ").split("; ")
TOKEN = re.compile(r"[0-9.]+|\\?\w+|\s+|.")
ODD = [*"()[]{}\"'\\|~,;:#$%!^_\n\0²√", "..", "0", "-1", "oo", "1e9", "[]", "1/0", "next"]


def mutants(texts, count):
    chance = random.Random(7)
    pool = [token for text in texts for token in TOKEN.findall(text)] + ODD * 3
    for _ in range(count):
        tokens = TOKEN.findall(chance.choice(texts))
        for _ in range(chance.randint(1, 2)):
            start = chance.randrange(len(tokens) + 1)
            tokens[start : start + chance.randint(0, 2)] = chance.choices(pool, k=chance.randint(0, 2))
        yield "".join(tokens)


def outcome(entries):
    try:
        list(entries)
    except ExactBayesError as error:
        assert f":{error.place.line}: {error.kind}: " in str(error)
        return error.kind
    return "read"


def test_problems():
    assert {outcome(read(SETTING + line)) for line in LINES} == {"read"}
    assert {outcome(read(SETTING + text)) for text in mutants(LINES, 400)} >= {"read", "syntax", "undefined-name"}


def test_answers():
    setting = "theta ~ Beta(2, 3)\ncheck "
    for count, text in enumerate(mutants(ANSWERS, 200)):
        question = ("E(theta)", "theta", "density(theta)")[count % 3]
        assert outcome(results(read(f"{setting}{question} {text}"))) in {
            "read",
            "syntax",
            "undefined-name",
            "undefined",
        }


@pytest.mark.parametrize(
    ("name", "clean", "line"),
    [("g.bif", GARDEN, 'network "g.bif"'), ("d.csv", 'id;mass;"note"\n' + '1;2,5;"a;b"\n' * 4, OBSERVE)],
)
def test_files(tmp_path, name, clean, line):
    outcomes = set()
    for text in mutants([clean], 300):
        (tmp_path / name).write_text(text, encoding="utf-8")
        outcomes.add(outcome(read(line, folder=tmp_path)))
    assert {"read", "data"} <= outcomes <= {"read", "data", "invalid-distribution", "syntax", "limit"}


def test_workbooks(tmp_path):
    book, path, chance, outcomes = Workbook(), tmp_path / "d.xlsx", random.Random(7), set()
    for row in (["mass"], [1.5], [2]):
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = members.pop("xl/worksheets/sheet1.xml")
    for value in re.finditer(rb'(?<==")[^"]+|(?<=>)[^<]+', sheet):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
            odd = chance.choice([b"", b"s", b"999", b"<"])
            archive.writestr("xl/worksheets/sheet1.xml", sheet[: value.start()] + odd + sheet[value.end() :])
        outcomes.add(outcome(read(OBSERVE.replace("csv", "xlsx"), folder=tmp_path)))
    assert outcomes == {"read", "data"}
