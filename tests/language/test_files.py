import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from language.reading import last, refusal
from openpyxl import Workbook

from exactbayes.calculus.nodes import Label, symbol
from exactbayes.errors import BadData, ExactBayesError
from exactbayes.language.problem import load

OBSERVE = 'y[i] ~ Normal(0, 1); observe y = column("d.csv", "mass")'
MASSES = ((sp.Rational(3, 2), sp.Rational(-1, 4), 12),)


@pytest.mark.parametrize("text", ["a×b", "θ", "find P(θ ≤ ½)", "# Größe ± 5 €", "x = “é”", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_files_in_each_encoding(tmp_path, text, encoding):
    text = text.encode(encoding, "ignore").decode(encoding)
    (tmp_path / "f").write_bytes(text.encode(encoding))
    assert load(tmp_path / "f") == text


@pytest.mark.parametrize(("name", "said"), [("missing", "no file"), ("", "folder")])
def test_what_is_not_a_file(tmp_path, name, said):
    with pytest.raises(BadData, match=said):
        load(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "id,mass\n1,1.5\n2,-0.25\n3,12\n",
        "\ufeffID;Mass \r\n1;1,5\r\n2;-0,25\r\n3;12\r\n",
        "Weighed on Monday\n\nmass\tnote\n1.5\ta, b\n\n−25%\n1.2e1\n\n",
        "mass\n1,5\n-0,25\n12",
        'sep=,\nid,mass\n1,"1,5"\n2,-1/4\n3,12',
    ],
)
def test_a_column_however_it_was_saved(tmp_path, text):
    (tmp_path / "d.csv").write_text(text, encoding="utf-8", newline="")
    assert last(OBSERVE, tmp_path).observations[0].columns == MASSES


def test_a_workbook(tmp_path):
    book = Workbook()
    sheet = book.create_sheet()
    for row in [["Title"], ["id", "mass"], [1, 1.5], [2, 0.05 - 0.3], [3, 12]]:
        sheet.append(row)
    book.save(tmp_path / "d.xlsx")
    assert last(OBSERVE.replace("csv", "xlsx"), tmp_path).observations[0].columns == MASSES


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id,mass\n1,2\n2,\n3,4", "row 3"),
        ("id,mass\n1,2\n2,n/a", "row 3: `n/a`"),
        ("id;mass\n1;1,250", "thousands"),
        ("id,mass\n1,2\n2,3,5", "more cells"),
        ("id,mass\n1,2\nTotal,2", "total"),
        ("id,mas\n1,2", "`mas`"),
        ("mass,mass\n1,2", "two columns"),
        ("", "empty"),
    ],
)
def test_no_cell_is_dropped_or_guessed(tmp_path, text, said):
    (tmp_path / "d.csv").write_text(text)
    error = refusal(OBSERVE, tmp_path)
    assert error.kind == "data"
    assert said in error.message


def test_a_gap_in_a_lone_column_is_remarked_on(tmp_path):
    (tmp_path / "d.csv").write_text("mass\n1\n\n2\n")
    assert last(OBSERVE, tmp_path).model.remarks == ("In d.csv, empty rows were skipped: 3.",)


GARDEN = """network garden { property note "a; b"; }
variable Wet { type discrete [ 2 ] { <5, 5+ }; }  // litres
variable Rain { type discrete [ 2 ] { True, False }; property position = (1, 2); }
variable Hose { type discrete [ 2 ] { open, shut }; }
probability ( Wet | Rain, Hose ) { (False, shut) 1, 0; (True, open) 1e-1, 0.9; default 0.5, 0.5; }
probability ( Rain ) { table 0.3333333, 0.6666666; }
probability ( Hose | Rain ) { table 0.1, 0.4, 0.9, 0.6; }
"""


def test_a_network(tmp_path):
    (tmp_path / "g.bif").write_text(GARDEN)
    model = last('network "g.bif"; find P(Wet = "<5" | Rain = True)', tmp_path).model
    rain, hose, wet = model.variables[-3:]
    assert [weight for _, weight in rain.cases[0].law.rows] == [sp.Rational(1, 3), sp.Rational(2, 3)]
    assert [case.law.rows[0][1] for case in hose.cases] == [sp.Rational(1, 10), sp.Rational(2, 5)]
    dry = sp.And(sp.Eq(symbol("Rain"), Label("False")), sp.Eq(symbol("Hose"), Label("shut")))
    assert {case.condition: case.law.rows[0] for case in wet.cases}[dry] == ((Label("<5"),), 1)
    assert "1 row" in model.remarks[0]


@pytest.mark.parametrize(
    ("old", "new", "kind", "said"),
    [
        ("0.6666666", "0.66", "invalid-distribution", "line 6"),
        ("default 0.5, 0.5;", "", "invalid-distribution", "no row for (True, shut)"),
        ("(False, shut)", "(False, off)", "data", "line 5"),
        ("( Rain ) { table", "( Rain | Wet ) { default", "invalid-distribution", "circle"),
        ("| Rain )", "| Rian )", "data", "`Rain`"),
        ("0.6; }", "0.6;", "data", "line 7"),
    ],
)
def test_a_faulty_network(tmp_path, old, new, kind, said):
    (tmp_path / "g.bif").write_text(GARDEN.replace(old, new))
    error = refusal('network "g.bif"', tmp_path)
    assert error.kind == kind
    assert said in error.message


@settings(max_examples=80)
@given(st.integers(0, len(GARDEN)), st.integers(0, 9), st.text('{}();,|"\n 0.-ea\0', max_size=4))
def test_a_damaged_file_is_read_or_refused(tmp_path, start, length, inserted):
    for name, text, line in [("g.bif", GARDEN, 'network "g.bif"'), ("d.csv", "id,mass\n" + "1,2.5\n" * 70, OBSERVE)]:
        (tmp_path / name).write_text(text[:start] + inserted + text[start + length :])
        try:
            assert last(line, tmp_path).model.variables
        except ExactBayesError as error:
            assert error.place.line == 3
