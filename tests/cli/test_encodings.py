"""Files that are not UTF-8."""

import json
import warnings

import pytest

import exactbayes as eb
from exactbayes.cli import main

TOWNS = 't[i] ~ {"Łódź": p, Opole: 1 - p}\nobserve t = column("d.csv", "town")\nfind E(p)\n'
NETWORK = "variable Town { type discrete [ 2 ] { Łódź, Opole }; } probability ( Town ) { table 0.25, 0.75; }"


@pytest.fixture(autouse=True)
def polish_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.bayes").write_text(f"p ~ Uniform(0, 1)\n{TOWNS}", "utf-8")
    (tmp_path / "d.csv").write_text("n,town\n1,Łódź\n2,Łódź\n4,Opole\n", "cp1250")
    (tmp_path / "class.csv").write_text("name,Q1\nAnn,3/5\nMichał,1/2\n", "cp1250")
    (tmp_path / "n.bif").write_text(NETWORK, "cp1250")


def test_the_guess_is_said_once_and_beside_the_answers(tmp_path, capsys):
    (tmp_path / "q.bayes").write_text('find sum(column("d.csv", "n"))\nfind max(column("d.csv", "n"))')
    assert main(["solve", "q.bayes", "--json"]) == 0
    out, err = capsys.readouterr()
    assert [result["exact"] for result in json.loads(out)["results"]] == ["7", "4"]
    assert err.count("Windows-1252") == 1
    assert "line 2 has `£ódŸ`" in err
    assert "--encoding" in err


def test_the_guess_is_said_before_the_error_that_it_causes(capsys):
    assert main(["solve", "p.bayes"]) == 2
    assert capsys.readouterr().err.startswith("warning: d.csv is not UTF-8")


def test_a_letter_that_comes_out_as_a_sign_is_shown():
    with pytest.warns(UnicodeWarning, match="line 3 has `Micha³`"):
        assert eb.mark("find 3/5", "class.csv").scores == [1, 0]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("solve p.bayes", "E(p) = 3/5"),
        ("notes p.bayes", "Łódź"),
        ("mark p.bayes class.csv", "1 correct, 1 wrong"),
    ],
)
def test_a_named_encoding_leaves_utf_8_alone(command, said, capsys):
    assert main([*command.split(), "--encoding", "cp1250"]) == 0
    out, err = capsys.readouterr()
    assert (said in out, err) == (True, "")


def test_python_takes_the_name_wherever_it_reads_a_file(tmp_path):
    (tmp_path / "legacy.bayes").write_text(f"p ~ Uniform(0, 1)\n{TOWNS}find p", "cp1250")
    with warnings.catch_warnings(action="error", category=UnicodeWarning):
        assert str(eb.solve("legacy.bayes", encoding="cp1250")[0].exact) == "3/5"
        assert str(eb.solve('network "n.bif"; find P(Town = "Łódź")', encoding="cp1250")[0].exact) == "1/4"
        assert "Łódź" in eb.notes("p.bayes", encoding="cp1250")
        assert "tikzpicture" in eb.plot("legacy.bayes", encoding="cp1250").latex()
        assert eb.mark("p.bayes", "class.csv", encoding="cp1250").students == ("Ann", "Michał")
        assert "Łódź" in repr(eb.column("d.csv", "town", encoding="cp1250"))
        assert str(eb.find(eb.P(eb.network("n.bif", encoding="cp1250").Town == "Łódź")).exact) == "1/4"


@pytest.mark.parametrize(
    ("name", "encoding"), [("Иван", "cp1251"), ("Muñoz", "mac-roman"), ("山田", "cp932"), ("Ann", "utf-16-le")]
)
def test_names_arrive_whole(tmp_path, name, encoding):
    (tmp_path / "class.csv").write_text(f"name,Q1\n{name},1/2\n", encoding)
    assert eb.mark("find 2/4", "class.csv", encoding=encoding).students == (name,)


@pytest.mark.parametrize(
    ("data", "encoding", "said"),
    [
        ("find 1\n# Ťuk".encode("cp1250"), None, "Windows-1252: line 2"),
        ("find 1\n\n# é".encode("cp1252"), "utf-8", "utf-8: line 3"),
        (b"\xef\xbb\xbffind 1\n# \xe9", None, "UTF-8: line 2"),
        ("find 1".encode("utf-32"), None, "not text"),
        (b"PK\x03\x04", None, "workbook"),
        (b"find 1", "klingon", "no encoding"),
        (b"find 1", "base64", "no encoding"),
    ],
)
def test_what_cannot_be_decoded_is_refused(tmp_path, data, encoding, said):
    (tmp_path / "q.bayes").write_bytes(data)
    with pytest.raises(eb.BadData, match=said):
        eb.solve("q.bayes", encoding=encoding)


def test_an_unknown_name_is_a_bad_option(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["solve", "p.bayes", "--encoding", "klingon"])
    assert "cp1250" in capsys.readouterr().err
