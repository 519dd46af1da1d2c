"""No student is dropped or invented, and each cell is marked as the student gave it."""

import pytest
from workbooks import Cell, workbook

from exactbayes.errors import BadData
from exactbayes.render.documents.class_marks import Paper

ALARM = "P(F) = 0.04; P(A | F) = 0.9; P(A | not F) = 0.05\nfind P(F | A)\n"
PAPER, SHORT = Paper(ALARM + "find P(A)"), Paper(ALARM)
CLASS = "Ann,3/7,0.084 / Bo,0.9,0.084"


@pytest.fixture
def marks(tmp_path):
    def marked(text, paper=PAPER):
        (tmp_path / "class.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return paper.marks(tmp_path / "class.csv")

    return marked


@pytest.mark.parametrize(
    "answers",
    [
        *("Q1 3/7,Q2 0.084", "Q1: 3/7,", "Question 1 is 0.43,Question 2 is hard", "A1 = 0.4,A2 = 0.1", "1) 0.4,2) 0.1"),
        *("Answer: 3/7,Answer: 0.1", "a 0.43,b 0.08", "Part 1 about 0.4,Part 2 ???", "Q1 no idea,Q2 not sure", "1,2"),
        *("Q1 1,Q2 0", "answer,0.084", "Q1,0.084", "no idea,sorry", "-,?", "hard,hard", ",", "too hard,"),
    ],
)
@pytest.mark.parametrize("above", [[], ["Al"]])
def test_with_no_header_every_row_is_a_student(marks, answers, above):
    text = " / ".join([*above, f"Cy,{answers}", CLASS])
    assert marks(text).students == (*above, "Cy", "Ann", "Bo")


def test_a_first_student_is_known_by_a_name_like_the_others(marks):
    assert marks("s1,P(F | A),P(A) / s2,3/7,1").students == ("s1", "s2")
    assert marks("s1,one half,a little / s2,3/7,1").students == ("s1", "s2")


@pytest.mark.parametrize(
    "header",
    [
        *("Timestamp,Chance of a fault?,Chance of an alarm?", "Matric,posterior,evidence", "Matric. No.,a,b"),
        *("Student ID #,1,2", "Roll no,1.1,1.2", "What is your name?,P(F given A),95% sure?", "E-mail,first,total"),
        *("Kandidat,Q1,Q2", "Kandidat,Frage 1,Frage 2", "Kandidat,Q3 (2 points),Q4 (1 point)", "Kandidat,P(F|A),P(A)"),
        *("Quiz 3 / Course,101 / Date,2027-01-12 / name,a,b", ",Part A,Part B / name,Q1,Q2", "Name,Stats / name,a,b"),
        *("Points possible,1,1 / name,Q1,Q2", "Quiz 3", "sep=,", "a remark / " * 12 + "name,a,b"),
    ],
)
def test_a_header_or_a_title_is_no_student(marks, header):
    found = marks(f"{header} / {CLASS}")
    assert (found.students, found.scores) == (("Ann", "Bo"), [2, 1])


def test_a_word_above_numbers_is_a_header_and_the_summary_says_so(marks):
    found = marks("Kennung,Fehler,Alarm / 1001,3/7,0.084 / 1002,1,1")
    assert found.students == ("1001", "1002")
    assert "taken for the header: row 1 (Kennung)" in found.summary()


@pytest.mark.parametrize(
    "row",
    [
        *("Points possible,1,1", "    Points Possible,2.00,1.00", "Total,1,2", "TOTAL:,,", "Class average,0.5,1"),
        *("Answer key,3/7,0.084", "Solution,3/7,0.084", "Max points,1,1", "Marks available,2,2", "Out of 2,1,1"),
        *("Average (%),50,100", "Exported on 12 January 2027", "Section B,,", "# checked by hand"),
    ],
)
@pytest.mark.parametrize("layout", ["name,Q1,Q2 / {} / " + CLASS, CLASS + " / {}", "{} / " + CLASS])
def test_a_row_of_totals_or_remarks_is_left_out_and_named(marks, row, layout):
    found = marks(layout.format(row))
    assert found.students == ("Ann", "Bo")
    assert f"({row.split(',')[0].strip()})" in found.summary()


@pytest.mark.parametrize(
    "name", ["Max", "Mark", "Min Lee", "Alicia Key", "Student 7", "User", "Page Turner", "Solution 2"]
)
def test_a_name_that_sounds_like_a_label(marks, name):
    assert marks(f"name,Q1,Q2 / {CLASS} / {name},3/7,1 / Total,2,2").students == ("Ann", "Bo", name)


@pytest.mark.parametrize("name", ["E", "Sid", "Anonymous", "Ann Winter", "María de los Ángeles de la Cruz García"])
@pytest.mark.parametrize("answers", ["4,7", "one half,a little", ","])
def test_no_name_is_taken_for_a_heading_or_a_remark(marks, name, answers):
    assert marks(f"{CLASS} / {name},{answers}").students == ("Ann", "Bo", name)


def test_students_who_answered_nothing_are_kept(marks):
    assert marks("name,Q1,Q2 / Cy,, / Ann,3/7,1 / Di").students == ("Cy", "Ann", "Di")
    assert marks("team,Q1,Q2 / Group 1,3/7,1 / Group 2,,").students == ("Group 1", "Group 2")


def test_teams_need_no_header(marks):
    assert marks("Group 1,3/7,1 / Group 2,1,1").students == ("Group 1", "Group 2")


def test_a_table_may_start_in_any_column(marks):
    assert marks(",,name,Q1,Q2 / ,,Ann,3/7,0.084 / ,,---").scores == [2]


def test_joined_sheets_may_word_their_headers_differently(marks):
    assert marks("name,Q1,Q2 / Ann,3/7,1 / Student,Question 1,Question 2 / Bo,1,1").students == ("Ann", "Bo")


def test_the_summary_names_repeats_and_rows_without_a_name(marks):
    summary = marks("name,Q1,Q2 / Ann Lee,3/7,1 / ,1,1 / ann  lee,1,1").summary()
    assert summary.endswith("marked, though it has no name: row 3\nlisted more than once: Ann Lee")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"Kandidat,Fehler,Alarm / {CLASS}", "row 1.*could be a header"),
        (f"Cy,Q1 one half,Q2 a little / {CLASS}", "row 1.*could be a header"),
        (f"Student,3/7,0.084 / {CLASS}", "row 1.*could be a header"),
        (f"Course,101 / {CLASS}", "row 1.*could be a header, a title"),
        (f"Weekly report / {CLASS}", "row 1.*could be a header, a title"),
        (f"Klausur / , / {CLASS}", "row 1.*could be a header, a title"),
        (f"Klausur / Kandidat,Fehler,Alarm / {CLASS}", "row 2.*could be a header"),
        ("Ann,3/7,1 / name,Q1,Q2 / Zoe,1,1", "row 1.*above the header in row 2"),
        (f"name,Q1,Q2 / ,the posterior,the evidence / {CLASS}", "row 2.*more headings"),
        (f"name,Q1,Q2 / Key,3/7,0.084 / {CLASS}", "row 2.*a key or a student"),
        (f"name,Q1,Q2 / {CLASS} / Min,0,0 / Max,1,1", "row 4.*a summary"),
        (f"name,Q1,Q2 / {CLASS} / name,Q2,Q1 / Cy,1,1", "row 4.*another order"),
        (f"name,Q1,Q2 / {CLASS} / name,Q2 / Cy,1", "1 column"),
        ("name,Ann,Bo / Q1,3/7,1 / Q2,1,1", "row 2.*a question's"),
        ("Timestamp,Email Address,Chance? / 1/12/2027 10:03:11,a@example.org,0.43", '"Email Address" does not seem'),
        ("Last name,First name,Q1 / Lee,Ann,3/7", '"First name" does not seem'),
        ("name,Q1,Total / Ann,3/7,1", '"Total" does not seem'),
        ("Timestamp,Email,Q1,Q2 / 10:03,a@example.org,1,1", "headings in row 1 are.*Email"),
        ('name,Q1,Q2 / Ann,"3/7,1 / Bo,"0.9",1', "row 2: a quote"),
    ],
)
def test_a_sheet_in_doubt_is_refused(marks, text, said):
    with pytest.raises(BadData, match=said):
        marks(text)


@pytest.mark.parametrize("header", ["name;Q1;Q2 / ", ""])
def test_a_decimal_comma_does_not_make_columns_fit(marks, header):
    with pytest.raises(BadData, match="2 column"):
        marks(f"{header}Ann;0,43;3/7 / Bo;0,9;1", SHORT)


@pytest.mark.parametrize(
    "answer",
    ["3/7/24", "2024/3/7", "24/3/7", "03/07/2024", "3-7-24", "2024-3-7", "3.7.24", "7-Mar", "Mar-07", "7-Mar-24",
     "3/7/2024 0:00", "3:01", "3:04:00 AM"],
)  # fmt: skip
def test_a_date_that_a_spreadsheet_made_is_marked_by_hand(answer):
    mark = SHORT.mark(0, answer)
    assert (mark.verdict, "date or a time" in mark.feedback) == ("unreadable", True)


@pytest.mark.parametrize("answer", ["3/7", "3:4", "30:40", "6/2/7", "36/2/42", "(3/7)/1"])
def test_arithmetic_is_no_date(answer):
    assert SHORT.mark(0, answer).verdict == "correct"


@pytest.mark.parametrize(
    ("question", "cell", "answer", "verdict"),
    [
        ("3/7", Cell(42.9, r"0.0\%"), "42.9%", "rounded"),
        ("3/7", Cell(0.429, "0.0%_)"), "42.9%", "rounded"),
        ("3/7", Cell(3 / 7, "# ?/?"), "3/7", "correct"),
        ("3/7", Cell(0.4286, "0.0"), "0.4286", "rounded"),
        ("3/7", Cell(0.43, "0.0000"), "0.43", "rounded"),
        ("3/7", Cell(0.429, "0.00%"), "42.9%", "rounded"),
        ("27/67", Cell(0.4, "0.0000"), "0.40", "rounded"),
        ("3/7", Cell(0.44, "0.0000"), "0.4400", "wrong"),
        ("3/7", Cell(45358, 56), "2024-03-07", "unreadable"),
        ("3/7", Cell(1.5, "[h]:mm"), "1 day, 12:00:00", "unreadable"),
        ("3/7", Cell("3/7\r\n"), "3/7", "correct"),
        ("3/7", Cell("=3/7", result=3 / 7 + 1e-16), "0.428571428571429", "rounded"),
        ("27/67", Cell(0.4, "0.00"), "0.40", "rounded"),
        ("27/67", Cell(0.4), "0.4", "wrong"),
        ("0", Cell("=3/7"), "(a formula with no saved value)", "unreadable"),
    ],
)
def test_a_cell_is_marked_as_it_was_typed(tmp_path, question, cell, answer, verdict):
    sheet = workbook(tmp_path / "class.xlsx", [["name", "Q1"], ["Ann", cell]])
    ((mark,),) = Paper(f"x ~ Bernoulli({question}); find E(x)").marks(sheet).rows
    assert (mark.answer, mark.verdict) == (answer, verdict)


def test_a_row_of_formulas_and_another_sheet_are_named(tmp_path):
    answers = [["name", "Q1"], ["Ann", 0.43], ["Bo", 0.9], ["Schnitt", Cell("=AVERAGE(B2:B3)", result=0.665)]]
    found = SHORT.marks(workbook(tmp_path / "class.xlsx", [["name", "email"], ["Ann", "a@example.org"]], answers))
    assert found.students == ("Ann", "Bo")
    assert found.summary().endswith(
        "row 4 (Schnitt)\nnot marked, as its columns do not fit the questions: sheet Sheet1"
    )


def test_a_name_that_is_a_placeholder_is_refused(tmp_path):
    with pytest.raises(BadData, match=r"row 2.*no name that can be read"):
        SHORT.marks(workbook(tmp_path / "class.xlsx", [["name", "Q1"], ['="Ann"&" Lee"', 0.43]]))
