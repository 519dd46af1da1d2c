import pytest
import sympy as sp
from language.reading import last, refusal
from openpyxl import Workbook

from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.errors import BadData
from exactbayes.files.tables import readings
from exactbayes.files.text import load

OBSERVE = 'y[i] ~ Normal(0, 1); observe y = column("d.csv", "mass")'
MASSES = ((sp.Rational(3, 2), sp.Rational(-1, 4), 12),)


@pytest.mark.filterwarnings("ignore::UnicodeWarning")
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
        "mass\r\r\n1.5\r\r\n-0.25\r\r\n12\r\r\n",
        'note,mass,\n"two\nlines",1.50,\n,,\naverage, -.25\naverage,"12"\n',
        "id;mass\n1;1.500\n2;-0.25\n3;12",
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
        ("id,mass\n1,2\nTotal,2", "summary"),
        ("id,mass\n1,2\n2,3\nSum,5", "row 4: this looks like a summary"),
        ("id,mass\n1,2\n2,4\nMean,3\nSD,1.41", "row 4: this looks like a summary"),
        ("id,mass\n1,2\n2,4\nMedian,3", "summary"),
        ('id,mass,note\n1,2,"\n2,3,"', "ditto"),
        ('id,note,mass\n1,",2\n2,",3', "ditto"),
        ("id;mass\n1;2,5\n2;0.5", "has a comma, but `0.5` a point"),
        ("id,mas\n1,2", "`mas`"),
        ("mass,mass\n1,2", "two columns"),
        ("", "empty"),
        ("mass\n1\n\n2\n", "row 3: the cell"),
        ("mass\n\n1\n2\n", "row 2: the cell"),
        ("id;mass\n1;1.250\n2;950", "thousands"),
        ('mass,note\n1,"tall\n2,short\n', "row 2: a quote"),
        ("id,mass\n1,2\nSubtotal,2\n2,3", "row 3: this looks like a summary"),
        ("id,mass\n1,2\n2,02-Jan", "date"),
        ("id,mass\n1,yes\n2,no", "labels"),
        ("id,mass\n1,2\nid,mass\n2,3", "header appears again"),
    ],
)
def test_no_cell_is_dropped_or_guessed(tmp_path, text, said):
    (tmp_path / "d.csv").write_text(text)
    error = refusal(OBSERVE, tmp_path)
    assert error.kind == "data"
    assert said in error.message


@pytest.mark.parametrize("cell", ["1 234 567", "1'234'567", "1,234,567", "1.234.567", "1.234.567,0", "1,234,567.0"])
def test_marks_that_can_only_be_thousands(tmp_path, cell):
    (tmp_path / "d.csv").write_text(f'mass\n"{cell}"\n')
    assert last(OBSERVE, tmp_path).observations[0].columns == ((1234567,),)


def test_labels_match_however_their_accents_are_stored(tmp_path):
    (tmp_path / "d.csv").write_text("id,drink\n1,cafe\u0301\n2,average\n", encoding="utf-8")
    problem = 'y[i] ~ Uniform{"café", average}; observe y = column("d.csv", "drink")'
    assert last(problem, tmp_path).observations[0].columns == ((Label("café"), Label("average")),)
    assert "Did you mean `Average`?" in refusal(problem.replace("average", "Average"), tmp_path).message


def test_a_heading_on_two_sheets_is_not_guessed(tmp_path):
    book = Workbook()
    for sheet in (book.active, book.create_sheet()):
        sheet.append(["mass"])
        sheet.append([1])
    book.save(tmp_path / "d.xlsx")
    assert "two sheets" in refusal(OBSERVE.replace("csv", "xlsx"), tmp_path).message


def test_a_percentage_in_a_sheet_reads_as_it_was_typed(tmp_path):
    book = Workbook()
    book.active.append([0.943, 0.943])
    book.active["A1"].number_format = "0%"
    book.save(tmp_path / "d.xlsx")
    assert next(readings(tmp_path / "d.xlsx")).rows[0].cells == ["94.3%", "0.943"]


def test_a_problem_from_a_word_processor(tmp_path):
    clean = 'c ~ {"it is": 1/4, b: 3/4}\nfind 2*P(c = "it is") - 1\n'
    pasted = "c\u00a0~ {“it is”: ¼, b: ¾}\r\n\tfind 2×P(c = “it is”) – 1 \r\n"
    (tmp_path / "p.bayes").write_bytes(pasted.encode("cp1252"))
    found, expected = last(load(tmp_path / "p.bayes", "cp1252")), last(clean)
    assert (found.question, found.model.variables) == (expected.question, expected.model.variables)


@pytest.mark.parametrize(
    ("data", "said"), [(rb"{\rtf1\ansi P(A) = 0.3}", "rich text"), (b"\x81\x8d\x90", "not a text")]
)
def test_what_is_not_plain_text(tmp_path, data, said):
    (tmp_path / "p.bayes").write_bytes(data)
    with pytest.raises(BadData, match=said):
        load(tmp_path / "p.bayes")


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


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_named(tmp_path, encoding):
    (tmp_path / "f").write_bytes("find 1".encode(encoding))
    with pytest.raises(BadData, match="byte-order mark"):
        load(tmp_path / "f")


def test_a_dash_for_a_minus_and_a_note_of_two_lines(tmp_path):
    (tmp_path / "d.csv").write_text('mass,note\n–3,"tall,\nand thin"\n2,\n', encoding="utf-8")
    assert last(OBSERVE, tmp_path).observations[0].columns == ((-3, 2),)
