"""Workbooks as XlsxWriter saves them, and as if a spreadsheet had."""

import zipfile
from typing import NamedTuple

import xlsxwriter


class Cell(NamedTuple):
    value: object
    format: str | int = "General"
    result: object = 0
    """What is saved for a formula."""


def workbook(path, *sheets, finish=lambda book, sheet: None):
    with xlsxwriter.Workbook(path) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for line, row in enumerate(rows):
                for position, given in enumerate(row):
                    cell = given if isinstance(given, Cell) else Cell(given)
                    result = [cell.result] if str(cell.value).startswith("=") else []
                    sheet.write(line, position, cell.value, book.add_format({"num_format": cell.format}), *result)
        finish(book, sheet)
    return path


def edited(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert any(old in text for text in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text.replace(old, new))
    return path


def calculated(path):
    """Without the flag that says that the formulas' results are not to be trusted."""
    return edited(path, ' fullCalcOnLoad="1"', "")
