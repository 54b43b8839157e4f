"""Reading the sheets of an Excel workbook."""

import io
from pathlib import Path
from typing import Any

from sweep.errors import InputError
from sweep.formats.cells import cell_text
from sweep.formats.sheets import Row
from sweep.formats.tables.messages import reporting_damage
from sweep.formats.tables.raw_table import RawTable, parse_sheet
from sweep.formats.tables.readers.archives import ZIP_START
from sweep.formats.tables.readers.headers import find_table
from sweep.formats.tables.table import require_few_cells

_XLS_START = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    """Tell whether unpacked content is a workbook. Any other zip has been opened by then."""
    return content.startswith((ZIP_START, _XLS_START))


def read_workbook(path: Path, content: bytes, name: str | None) -> RawTable:
    """Read the sheet with this name. None will do if only one sheet has anything in it."""
    worksheets = open_worksheets(path, content)
    names = list(worksheets)
    if not name and len(names) == 1:
        name = names[0]
    if name not in worksheets:
        raise InputError(f"{path} has the sheets {names}; say which is the table, with --sheet")
    sheet, notes = find_table(path, worksheet_rows(path, worksheets[name]))
    return parse_sheet(sheet, notes)


def open_worksheets(path: Path, content: bytes) -> dict[str, Any]:
    """Return Calamine's object for each sheet that is not empty, by its name."""
    from python_calamine import CalamineError, CalamineWorkbook

    with reporting_damage(path, "Excel", CalamineError):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def worksheet_rows(path: Path, worksheet: Any) -> list[Row]:
    """Return a sheet's rows as text, numbered as Excel numbers them."""
    require_few_cells(path, worksheet.height, worksheet.width)
    rows = worksheet.to_python(skip_empty_area=False)
    return [Row(line, list(map(cell_text, values))) for line, values in enumerate(rows, 1)]
