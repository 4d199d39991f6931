"""A sheet of a workbook as tab-separated text, so that the same rules and messages hold."""

from __future__ import annotations

import csv
import inspect
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from gingham._io.files import (
    FileError,
    check_zip,
    choose_part,
    format_of,
    import_extra,
    read_bytes,
    reading,
)

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_SHEET_CELLS = 100_000_000


def is_excel(path: Path) -> bool:
    return format_of(path) in SUFFIXES


def sheet_as_text(path: Path, part: str | None = None) -> tuple[str, bytes]:
    """The sheet's name for messages, and its cells in UTF-8, each row on the line of its number.

    Without `part`, the workbook must have one sheet that holds a table.
    """
    sheets = _load_sheets(path, part)
    return _as_text(path, sheets[choose_part(path, "sheet", list(sheets), part)])


def sheets_as_text(path: Path) -> list[tuple[str, bytes]]:
    """The same for each sheet that holds a table."""
    return [_as_text(path, sheet) for sheet in _load_sheets(path, None).values()]


def _load_sheets(path: Path, part: str | None) -> dict[str, Any]:
    calamine, file = import_extra(path, "python_calamine", "excel"), io.BytesIO(read_bytes(path))
    with reading(path, f"a readable {format_of(path)} file"):
        if zipfile.is_zipfile(file):
            check_zip(path, file)
            _check_sheet_sizes(path, file)
        file.seek(0)
        book = calamine.load_workbook(file)
        names = [part] if part and part in book.sheet_names else book.sheet_names
        # python-calamine 0.12 warns without this option, which its versions for Python 3.10 lack.
        can_skip = "load_merged_cells" in inspect.signature(book.get_sheet_by_name).parameters
        options = {"load_merged_cells": False} if can_skip else {}
        sheets = {name: book.get_sheet_by_name(name, **options) for name in names}
        filled = [name for name, sheet in sheets.items() if sheet.height]
        tables = [name for name in filled if min(sheets[name].height, sheets[name].width) > 1]
    return {name: sheets[name] for name in tables or filled}


def _as_text(path: Path, sheet: Any) -> tuple[str, bytes]:
    text = io.StringIO()
    with reading(path, f"a readable {format_of(path)} file"):
        text.write("\n" * sheet.start[0])
        csv.writer(text, delimiter="\t").writerows(map(_cell_texts, sheet.to_python()))
    return f"{path}, sheet {sheet.name!r}", text.getvalue().encode()


def _check_sheet_sizes(path: Path, file: Any) -> None:
    """One stray cell far from the table would make the reader fill everything between."""
    with zipfile.ZipFile(file) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as member:
                found = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096))
            if found:
                width = sum((letter - 64) * 26**k for k, letter in enumerate(found[1][::-1]))
                if width * int(found[2]) > _MAX_SHEET_CELLS:
                    corner = (found[1] + found[2]).decode()
                    cause = f"a sheet reaches cell {corner}, past {_MAX_SHEET_CELLS:,} cells"
                    raise FileError.at(path, None, cause)


def _cell_texts(row: list[Any]) -> list[Any]:
    """Excel holds the identifier 7 as 7.0."""
    return [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
