"""The cells of a CSV or Excel file, as text."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from daseg.core.errors import DasegError, describe
from daseg.core.files import read_text


class Sheet(NamedTuple):
    name: str
    lines: list[tuple[int, list[str]]]
    """Those that are not blank, each with its number."""


def read_sheets(path: Path) -> list[Sheet]:
    """A workbook's visible sheets; or a text file as each of the usual separators would part it."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise DasegError(f"daseg does not read {suffix} files. Save {path} as .xlsx or CSV.")
    sheets = _workbook(path) if suffix in (".xlsx", ".xlsm") else _text(path)
    return [Sheet(name, [(number, cells) for number, cells in lines if any(cells)]) for name, lines in sheets]


def _text(path: Path) -> list[Sheet]:
    text, sheets = read_text(path), []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            sheets.append(Sheet("", [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]))
        except csv.Error as error:
            raise DasegError(f"{path}, line {reader.line_num}: {error}.") from error
    return sheets


def _workbook(path: Path) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        workbook = load_workbook(path, data_only=True)
    except Exception as error:  # zip, XML and openpyxl each have their own
        raise DasegError(f"Cannot read {path} as an Excel workbook: {describe(error)}.") from error
    return [
        Sheet(
            sheet.title, [*enumerate((["" if v is None else str(v).strip() for v in row] for row in sheet.values), 1)]
        )
        for sheet in workbook.worksheets
        if sheet.sheet_state == "visible"
    ]
