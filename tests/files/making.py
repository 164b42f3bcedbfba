"""Workbooks as scripts and spreadsheets save them."""

import csv
import io
import zipfile

import openpyxl


def workbook(path, **sheets):
    """Each sheet is a list of rows. A cell may be a pair of its value and its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                value, shown = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(row, column, value)
                written.number_format = shown or written.number_format
    book.save(path)
    return path


def as_workbook(table, delimiter=",", **other_sheets):
    """Replaces a CSV file. Whole numbers become numbers, as they do when a spreadsheet opens it."""
    rows = list(csv.reader(io.StringIO(table.read_text()), delimiter=delimiter))
    table.unlink()
    cells = [[int(cell) if cell.strip().isdecimal() else cell for cell in row] for row in rows]
    return workbook(table.with_suffix(".xlsx"), **other_sheets, data=cells)


def edit(path, old, new, part="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new, 1)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path
