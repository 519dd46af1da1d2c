"""Columns of workbooks: formulas, number formats, dates and escapes."""

import datetime
import decimal

import pytest
import sympy as sp
from workbooks import Cell, calculated, edited, workbook

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.errors import BadData
from exactbayes.files.tables import column, readings
from exactbayes.files.tables.number_formats import padded, written

TABLE = [["id", "mass"], [1, 2], [2, 3], [3, 7]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "d.xlsx"


def masses(path):
    return column(path, "mass").values


@pytest.mark.parametrize(
    "cell",
    [Cell("=A5*2"), Cell("=A5*2", "0%"), Cell("=A5*2", "d-mmm"), Cell("=A5*2", result=""), Cell("=A5>2", result="0")],
)
def test_a_placeholder_is_no_datum(path, cell):
    with pytest.raises(BadData, match=r"row 5.*no saved value"):
        masses(workbook(path, [*TABLE, [4, cell], [5, Cell("=5*2", result=10)]]))


def test_a_placeholder_under_manual_calculation(path):
    workbook(path, [*TABLE, [4, "=A5*2"]], finish=lambda book, _: book.set_calc_mode("manual"))
    with pytest.raises(BadData, match="no saved value"):
        masses(path)


def test_the_placeholders_that_an_array_formula_fills(path):
    workbook(path, [["twice", "mass"]], finish=lambda _, sheet: sheet.write_array_formula("A2:B2", "{={4,5}}", None, 4))
    with pytest.raises(BadData, match=r"row 2.*no saved value"):
        masses(path)


def test_placeholders_that_libreoffice_saved_again(path):
    def saved(result):
        workbook(path, [["mass"], ["=1-1"], [Cell("=1+1", result=result)]])
        return edited(calculated(path), 'appName="xl"', 'appName="Calc"')

    assert masses(saved(2)) == [0, 2]
    with pytest.raises(BadData, match="Ctrl"):
        masses(saved(0))


def test_results_that_were_calculated_are_data(path):
    assert masses(workbook(path, [["mass"], [0], [Cell("=1+1", result=2)]])) == [0, 2]
    assert masses(calculated(workbook(path, [["mass"], ["=1-1"], [5]]))) == [0, 5]
    assert masses(workbook(path, [["mass", "twice"], [4, "=A2*2"]])) == [4]


@pytest.mark.parametrize(
    "formula",
    [
        *("=SUM(B2:B4)", "=AVERAGE($B$2:$B$4)", "=B2+B3+B4", "=SUM(B2,B4)", "=ROUND(STDEV(B2:B4),1)", "=B4-B2"),
        *("=SUBTOTAL(109,Trays[mass])", "=SUM(Trays[[#Data],[mass]])", "=SUM(Sheet1!B1:B4)", "=SUM(weighed)"),
        *("=SUMPRODUCT(A2:A4,A2:A4)", "=SUM(B2:OFFSET(B5,-1,0))+B3", "=SUM(B2:INDEX(B:B,ROW()-1))", "=sum(b2:b4)"),
    ],
)
@pytest.mark.parametrize("result", [0, 12.5])
def test_a_summary_formula_is_no_datum(path, formula, result):
    rows = [*TABLE, [4, Cell(formula, result=result)]]
    workbook(path, rows, finish=lambda book, _: book.define_name("weighed", "=Sheet1!$B$2:$B$4"))
    with pytest.raises(BadData, match="row 5: this formula is a summary"):
        masses(path)


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ([["mass"], [Cell("=SUM(A3:A4)", result=5)], [2], [3]], 2),
        ([["mass"], [2], [3], [Cell("=SUM(A2:A3)", result=5)], [4]], 4),
        ([["mass"], [2], [3], [], [Cell("=MAX(A2:A3)", result=3)]], 5),
        ([["n", "mass"], [2, Cell("=A2/2", result=1)], [4, Cell("=A3/2", result=2)],
          [Cell("=SUM(A2:A3)", result=6), Cell("=A4/2", result=3)]], 4),
    ],
)  # fmt: skip
def test_a_summary_formula_wherever_it_stands(path, rows, line):
    with pytest.raises(BadData, match=f"row {line}: this formula is a summary"):
        masses(workbook(path, rows))


@pytest.mark.parametrize(
    "formulas",
    [
        ["=SUM(C2:E2)", "=SUM(C3:E3)", "=C4+D4"],
        ["=A2/SUM(A$2:A$4)", "=A3/SUM(A$2:A$4)", "=A4/SUM(A$2:A$4)"],
        ["=SUM(A$2:A2)", "=SUM(A$2:A3)", "=SUM(A$2:A4)"],
        ["=1", "=1", "=B2+B3", "=B3+B4"],
        ["=1", "=B2+1", "=B3*2"],
        ["=COUNTIF(A:A,1)", "=COUNTIF(A:A,2)", "=COUNTIF(A2:A9,3)"],
        ["=SUM(Raw!B2:B3)", "=SUM(Raw!B4:B9)", '=LEN("B2:B3")'],
        ["=1", "=2", "=Trays[[#This Row],[id]]*2"],
    ],
)
def test_formulas_that_make_data(path, formulas):
    rows = [[k, Cell(formula, result=10 + k)] for k, formula in enumerate(formulas)]
    assert masses(workbook(path, [["id", "mass"], *rows])) == [10 + k for k in range(len(formulas))]


def test_a_summary_beside_the_table_is_left_alone(path):
    rows = [["id", "mass"], [1, 2], [2, 3, None, "Mean", Cell("=AVERAGE(B2:B4)", result=4)], [3, 7, None, "Total", 12]]
    assert masses(workbook(path, rows)) == [2, 3, 7]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        *((42.9, code, "42.9%") for code in (r"0.0\%", '0.0"%"', '0.0" %"', 'General"%"', "0.0[$%-409]", r"0\%;0")),
        *((0.429, code, "42.9%") for code in ("0%", "0.0%_)", "0.0%;[Red]-0.0%", '0.0%" of all"', "[<1]0.0%;0")),
        (0.14300000000000002, "0.0%", "14.3%"),
        (-0.4, "0.0;(0.0%)", "-40.0%"),
        (0, r"0.00%;-0.00%;\-", "0"),
        (4, "[<1]0.0%;0", "4"),
        (0.429, "0.0_%", "0.429"),
        (42900, r"0.00,\%", "42.90%"),
        *((0.4, code, "0.40") for code in ("0.00", "#.00", "#,##0.00", "0.00##", '"$"0.00', "[Red]0.00;@", "?.00?")),
        *((0.4, code, "0.4") for code in ("General", "0", "0.0#", "0.??", "@", '0.0" 00"', ";;;")),
        (0.4286, "0.00", "0.4286"),
        (3, "0.0", "3.0"),
        (0.4, "0.00%", "40.00%"),
        *((1250000, code, "1250000") for code in ("#,##0,", '0.000,,"M"', "0.00E+00", "#,##0")),
        (0.00004, "0.00E+00", "0.0000400"),
        (0.00004, "##0.0E+0", "0.0000400"),
        (4e-12, "0.0E+00", "4.0e-12"),
        (3 / 7, "# ?/?", "3/7"),
        (-2.75, "# ??/??", "-11/4"),
        (5 / 16, "# ?/16", "5/16"),
        (0.43, "# ?/?", "0.43"),
        (12 / 17, "# ?/?", "0.705882352941177"),
        (12 / 17, "0.00", "0.705882352941177"),
        (13 / 210, "0%", "6.19047619047619%"),
        (0.1619047619047601, "General", "0.161904761904760"),
        (0.1 + 0.2, "General", "0.3"),
        (12345678901234567890, "General", "12345678901234567890"),
    ],
)
def test_a_number_keeps_its_value_and_gains_what_its_format_shows(value, code, shown):
    with decimal.localcontext(prec=2):
        assert padded(*written(value, code)) == shown


def test_formats_give_exact_data(path):
    cells = [Cell(42.9, r"0.0\%"), Cell(0.429, "0%"), Cell(3 / 7, "# ?/?"), Cell(1.25, "0.000"), Cell(1500, "0.0,")]
    found = masses(workbook(path, [["mass"], *([cell] for cell in cells)]))
    assert found == [sp.Rational(429, 1000), sp.Rational(429, 1000), sp.Rational(3, 7), sp.Rational(5, 4), 1500]


@pytest.mark.parametrize("code", ["d-mmm", "m/d/yy", "yyyy-mm-dd hh:mm", "h:mm", "[h]:mm:ss", 14, 31, 56, 58, 81])
def test_a_column_of_dates_is_not_labels(path, code):
    with pytest.raises(BadData, match=r"row 2.*is a date or a time"):
        masses(workbook(path, [["mass"], [Cell(45358, code)], [Cell(45359, code)]]))


def test_dates_in_another_column_or_as_text_do_no_harm(path):
    rows = [["day", "mass"], [Cell(datetime.date(2024, 3, 7), "d-mmm"), "2024-03-07"]]
    assert masses(workbook(path, rows)) == [Label("2024-03-07")]


def test_escapes_are_undone(path):
    workbook(path, [["mass\r\n", "a\rb", "tab\x0bbed", "_x000D_", "box005F_", "SMILE", "2.5\r"]])
    edited(path, "SMILE", "_xD83D__xDE00__x00e9_")
    assert next(readings(path)).rows[0].cells == ["mass", "a\rb", "tab\x0bbed", "_x000D_", "box005F_", "😀é", "2.5"]


def test_a_stored_number_has_no_mark_of_thousands(path):
    assert masses(workbook(path, [["mass", "note"], [1.234, "2,5"]])) == [sp.Rational(1234, 1000)]
    assert masses(workbook(path, [["mass"], [0.5], ["1,250.0"]])) == [sp.S.Half, 1250]
    with pytest.raises(BadData, match=r"row 2.*may have lost a mark of thousands"):
        masses(workbook(path, [["mass"], [1.25], ["1.250.000"]]))
