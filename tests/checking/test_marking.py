"""A class's sheet, as spreadsheets save it."""

import csv
import datetime
import subprocess
import sys

import pytest
from openpyxl import Workbook

from exactbayes.checking.classes.marks import Mark, MarkSheet
from exactbayes.errors import BadData
from exactbayes.files.tables import column
from exactbayes.render.documents.class_marks import Paper

PROBLEM = "t ~ Beta(1, 1); k ~ Binomial(4, t); observe k = 3\nfind E(t)\nfind t\n"
PAPER = Paper(PROBLEM)
CLEAN = 'id,Q1,Q2\na,0.67,"Beta(4, 2)"\nb,3/4,"Beta(2, 4)"\n'


def outcomes(path):
    marks = PAPER.marks(path)
    return {
        name: [mark.mistake or mark.verdict for mark in row]
        for name, row in zip(marks.students, marks.rows, strict=True)
    }


def saved(folder, text, encoding="utf-8"):
    path = folder / "sheet.csv"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.filterwarnings("ignore::UnicodeWarning")
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.partition("\n")[2], "utf-8"),
        ("Quiz 3,,\n\n" + CLEAN + ",,\n", "cp1252"),
        ("Quiz 3,autumn\n" + CLEAN, "utf-8"),
        (CLEAN.replace("id,Q1,Q2", "Who,Question 1: the mean,Question 2"), "utf-8"),
        (CLEAN.replace("id,Q1,Q2", "Who,E(t),t"), "utf-8"),
        (CLEAN.replace("id,Q1,Q2", ",1,2"), "utf-8"),
        (CLEAN.replace("id,Q1,Q2", "Nom,Réponse 1,Réponse 2"), "cp1252"),
        (CLEAN.replace("b,", "id,Q1,Q2\nb,"), "utf-8"),
        (CLEAN.replace("0.67", "“0.67”"), "utf-8"),
        ("Name;1;2\na;0,67;Beta(4, 2)\nb;3/4;Beta(2, 4)\n", "utf-8"),
        ("Student\tQ1\tQ2\na\t0.67\tBeta(4, 2)\nb\t3/4\tBeta(2, 4)\n", "utf-16"),
    ],
)
def test_sheets_as_they_are_saved(tmp_path, text, encoding):
    assert outcomes(saved(tmp_path, text, encoding)) == {
        "a": ["rounded", "correct"],
        "b": ["mean-mode", "swapped-counts"],
    }


@pytest.mark.parametrize("header", ["id,Q2,Q1", "id,t,E(t)", "Who,t,E(t)", "Name,2,1"])
def test_a_header_in_another_order_is_refused(tmp_path, header):
    with pytest.raises(BadData, match="another order"):
        outcomes(saved(tmp_path, CLEAN.replace("id,Q1,Q2", header)))


def test_an_answer_that_equals_its_question_is_no_header(tmp_path):
    marks = Paper("find 1/2\nfind 1/4").marks(saved(tmp_path, "Ann,1/2,1/4\nBob,1/3,1/4"))
    assert marks.students == ("Ann", "Bob")


def test_a_second_sheet_of_students_is_not_passed_over(tmp_path):
    book = Workbook()
    for sheet, student in ((book.active, "a"), (book.create_sheet(), "b")):
        sheet.append(["id", "Q1", "Q2"])
        sheet.append([student, "2/3", "Beta(4, 2)"])
    book.save(tmp_path / "sheet.xlsx")
    with pytest.raises(BadData, match="2 sheets"):
        outcomes(tmp_path / "sheet.xlsx")


def test_a_workbook(tmp_path):
    book = Workbook()
    for row in (["id", "Q1", "Q2"], ["a", 0.667, "Beta(4, 2)"], ["b", datetime.date(2026, 2, 3), None]):
        book.active.append(row)
    book.save(tmp_path / "sheet.xlsx")
    assert outcomes(tmp_path / "sheet.xlsx") == {"a": ["rounded", "correct"], "b": ["unreadable", "blank"]}


def test_a_formula_with_no_saved_value_is_not_a_blank(tmp_path):
    book = Workbook()
    for row in (["id", "Q1", "Q2"], ["a", 0.667, "=B2"], ["b", "=2/3", None]):
        book.active.append(row)
    book.save(tmp_path / "sheet.xlsx")
    assert outcomes(tmp_path / "sheet.xlsx") == {"a": ["rounded", "unreadable"], "b": ["unreadable", "blank"]}
    assert "no saved value" in PAPER.marks(tmp_path / "sheet.xlsx").rows[1][0].feedback
    with pytest.raises(BadData, match=r"row 3.*no saved value"):
        column(tmp_path / "sheet.xlsx", "Q1")


def test_a_first_student_who_wrote_prose_is_no_header(tmp_path):
    sheet = saved(tmp_path, '"Roe, A",no idea,sorry\n"Poe, B",pass,"Beta(4, 2)"\n')
    assert "mark by hand: Roe, A; Poe, B" in PAPER.marks(sheet).summary()


@pytest.mark.parametrize("answer", ["1 - E(1 - t)", "1*E(t)", "E(t | k = 3)", "2/3 = E(2t)/2"])
def test_an_answer_that_still_holds_a_question_is_left_to_the_marker(answer):
    mark = PAPER.mark(0, answer, hints=True)
    assert mark.is_doubtful
    assert not mark.passed
    assert "2/3" not in mark.feedback


def test_questions_may_stand_in_the_working_or_answer_an_open_question():
    assert PAPER.mark(0, "1 - E(1 - t) = 2/3").passed
    assert Paper("events A, B; find P(A and B)").mark(0, "P(A | B)*P(B)").passed


def test_a_bad_cell_or_row_costs_only_itself(tmp_path):
    found = outcomes(saved(tmp_path, CLEAN + f'c,9^9^9^9,"Beta(4, 2)"\nd,2/3,Beta(4, 2)\ne,{"1" * 200_000}\n'))
    assert [found[name] for name in "acde"] == [
        ["rounded", "correct"],
        ["unreadable", "correct"],
        ["unreadable", "unreadable"],
        ["unreadable", "blank"],
    ]


def test_columns_that_do_not_fit_the_questions_are_refused(tmp_path):
    with pytest.raises(BadData, match=r"3 column.* 2 `find`"):
        PAPER.marks(saved(tmp_path, "id,email,Q1,Q2\na,a@example.org,0.67,1\n"))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "a;=1", "＝1"])
def test_no_cell_becomes_a_formula(text):
    written = MarkSheet(("E(t)",), (text,), ((Mark(text, "wrong", "", text),),), (1,)).csv()
    _, row = csv.reader(written.splitlines())
    assert not any(part.strip().startswith(tuple("=+-@＝")) for cell in row for part in cell.split(";"))


def mark(folder, *arguments):
    (folder / "quiz.bayes").write_text(PROBLEM)
    command = [sys.executable, "-m", "exactbayes", "mark", "quiz.bayes", "sheet.csv", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_command_writes_marks_and_a_summary(tmp_path):
    saved(tmp_path, CLEAN)
    done = mark(tmp_path, "-o", "marks.csv", "--hints")
    first, second = csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines())
    assert done.returncode == 0
    assert "1 swapped-counts" in done.stdout
    assert (first["score"], second["score"], second["Q1 mistake"]) == ("2", "0", "mean-mode")
    assert "2/3" not in second["Q1 feedback"]


def test_a_fault_in_the_sheet_points_to_no_line_of_the_problem(tmp_path):
    saved(tmp_path, "id,Q1\na,1\n")
    assert mark(tmp_path).stderr.startswith("data: sheet.csv has 1 column(s)")


def test_the_command_never_writes_over_the_sheet(tmp_path):
    sheet = saved(tmp_path, CLEAN)
    assert mark(tmp_path, "-o", "sheet.csv").returncode == 2
    assert sheet.read_text() == CLEAN


def test_a_variance_taken_for_a_deviation_is_found_in_a_long_chain():
    data, mean, variance = [1, 2, 0, 3, 1, 2, 4, 3], 0, 0
    for value in data:  # a Kalman filter, with sqrt(3) for the variance of 3
        variance += 1
        gain = variance / (variance + 3**0.5)
        mean, variance = mean + gain * (value - mean), (1 - gain) * variance
    chain = "z[1] ~ Normal(0, var=1); z[i] ~ Normal(z[i-1], var=1); y[i] ~ Normal(z[i], var=3)"
    assert Paper(f"{chain}; observe y = {data}; find E(z[8])").mark(0, f"{mean:.6f}").mistake == "sd-variance"
