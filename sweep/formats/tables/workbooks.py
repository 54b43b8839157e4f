"""The sheets of an Excel workbook, as rows of text."""

import io
from pathlib import Path
from typing import Any

from sweep.formats.delimited import Row
from sweep.formats.tables.archives import ZIP, damaged
from sweep.formats.tables.grid import as_written
from sweep.formats.tables.table import require_small

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP, _OLD_EXCEL))


def sheets_of(path: Path, content: bytes) -> dict[str, Any]:
    """Return the sheets that are not empty, by name."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
    except CalamineError as error:
        raise damaged(path, "Excel", error) from None
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def rows_of_sheet(path: Path, sheet: Any) -> list[Row]:
    require_small(path, sheet.height, sheet.width)
    rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
    return [Row(line, [*map(as_written, cells)]) for line, cells in rows]
