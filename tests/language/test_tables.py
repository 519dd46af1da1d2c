"""What only the whole table shows: which rows are totals, and which marks are of thousands."""

import pytest
import sympy as sp

from exactbayes.errors import BadData
from exactbayes.files.tables import column


@pytest.fixture
def masses(tmp_path):
    def read(text):
        (tmp_path / "d.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return column(tmp_path / "d.csv", "mass").values

    return read


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("mass,tray / 2,a / 4,b / 6,Total", 4),
        ("mass,tray / 2,a / 4,b / 99,TOTAL:", 4),
        ("id,tray,mass / 1,a,2 / 2,b,4 / 3,Sum,6", 4),
        ("n,mass,tray / 1,2,a / 1,4,b / 2,6,Grand total", 4),
        ("mass,tray / 6,Total / 2,a / 4,b", 2),
        ("mass,tray / 2,a / 4,b / 6,Total / 5,c / 5,Total / 1,d", 4),
        ("mass,tray / 2,a / 4,b / 6.1,Total / 5,c", 4),
        ("tray,mass / a,2 / b,4 / Suma,6", 4),
        ("mass,tray / 2,a / 2.1,Subtotal / 5,c", 3),
        ("id,mass,note / 1,2, / 2,4, / ,7,Total / 3,1,", 4),
        ("tray,mass / a,2 / b,4 / Group A total,6 / c,5", 4),
        ("tray,mass / a,2 / b,4 / Total (both trays),6.1", 4),
        ("tray,mass / a,2 / b,4 / Mean mass,3", 4),
        ("mass,tray / 2,a / 4,b / 3,Average", 4),
        ("tray,mass / a,2 / b,4 / Min,2 / Max,4", 4),
        ("id,mass / 1,2 / 2,4 / Max,4", 4),
        ("id,mass / 1,2 / 2,4 / Mean,3 / 3,5 / 4,7 / Mean,6 / 5,1", 4),
        ("tray,mass / a,2 / a,4 / Mean,3 / b,5 / b,7 / b,8 / Mean,6.67", 4),
        ("mass,tray / 2,a / 4,a / 3,Average / 5,b / 7,b / 6,Average / 1,c", 4),
        ("id,mass / 1,1 / 2,2 / 3,6 / , / ,3", 6),
        ("tray,mass / a,1 / b,2 / c,6 / Tot.,9", 5),
        ("tray,mass / a,1 / b,2 / c,6 / SEM,1.53", 5),
        ("tray,mass / a,1 / b,2 / c,6 / n,3", 5),
        (",mass / a,2 / b,4 / All,6", 4),
        ("tray,mass / a,2 / b,4 / Итого,6", 4),
        ("id,mass / 1,2 / 2,4 / Cyfanswm,6", 4),
        ("id,mass / 1,2 / 2,4 / , / ,6", 5),
        ("mass,tray / 2,a / 4,b / 1,c / 7,", 5),
    ],
)
def test_a_summary_row_wherever_its_label_stands(masses, text, line):
    with pytest.raises(BadData, match=f"row {line}: this looks like a summary"):
        masses(text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("mass,eclipse / 2,partial / 4,total / 5,partial", [2, 4, 5]),
        ("mass,eclipse / 1,partial / 2,partial / 3,total / 7,partial / 4,total", [1, 2, 3, 7, 4]),
        ("mass,eclipse / 2,total / 4,total", [2, 4]),
        ("mass,size / 2,average / 1,small / 3,average", [2, 1, 3]),
        ("name,mass / Ann,2 / Bo,4 / Max,4", [2, 4, 4]),
        ("name,mass / Soma,2 / Bo,4 / Suma,5", [2, 4, 5]),
        ("film,mass / Up,2 / Total Recall,4 / Heat,5", [2, 4, 5]),
        ("id,mass,note / 1,1, / 2,2, / 3,3,late", [1, 2, 3]),
        ("id,mass,total / 1,1,4 / 2,2,5 / 3,3,9", [1, 2, 3]),
        ("mass / 1 / 2 / 3 / 6", [1, 2, 3, 6]),
    ],
)
def test_data_that_only_sound_like_summaries(masses, text, values):
    assert masses(text) == values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("mass / 1.250 / 1.250.000 / 950", ["1250", "1250000", "950"]),
        ("id;mass / 1;−1.250 / 2;1.250,5 / 3;2,5", ["-1250", "2501/2", "5/2"]),
        ('mass / "1,250" / "1,250,000"', ["1250", "1250000"]),
        ("id\tmass / 1\t1,250 / 2\t1,250.5 / 3\t2.125", ["1250", "2501/2", "17/8"]),
        ("id;mass / 1;1,250 / 2;1.250,5", ["5/4", "2501/2"]),
        ("id,mass / 1,1.250 / 2,1 250 000", ["5/4", "1250000"]),
        ("id,mass / 1,1.250 / 2,2.125", ["5/4", "17/8"]),
        ("id;mass / 0,5;1,250", ["5/4"]),
        ("id,mass / 192.168.100.200,1.250 / 1,2.5", ["5/4", "5/2"]),
    ],
)
def test_marks_are_judged_from_the_whole_column(masses, text, values):
    assert masses(text) == [*map(sp.Rational, values)]


@pytest.mark.parametrize(
    "text",
    [
        "mass / 1.250 / 1.250.000 / 2.5",
        "id\tmass / 1\t1.250 / 2\t2,5",
        "id\tmass / 1\t1.250 / 2\t1 250,5",
        "id\tmass / 1\t1,250 / 2\t1.250.000",
        "count\tmass / 1.250.000\t1.250",
        "id;mass / 1;−1,250",
    ],
)
def test_marks_that_stay_in_doubt(masses, text):
    with pytest.raises(BadData, match=r"row 2.*a decimal mark or a mark of thousands"):
        masses(text)


def test_a_stray_quote_swallows_no_rows(masses):
    with pytest.raises(BadData, match="row 2: a quote opens here"):
        masses('mass,note / 1,"tall / 2,short / 3,"thin"')
    assert masses('mass,note / 1,"tall / and thin" / 2,"5"" wide"') == [1, 2]
