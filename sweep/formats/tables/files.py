"""Reading a table from a file, whose content tells its format, or from a DataFrame."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.errors import InputError
from sweep.formats.delimited import Sheet, sheet_of_text, simplified
from sweep.formats.sheets import sheet_of_rows
from sweep.formats.tables.archives import damaged, unpacked
from sweep.formats.tables.biom_files import is_biom, read_biom
from sweep.formats.tables.draft import Draft, finished
from sweep.formats.tables.grid import Grid, grid_of_frame, grid_of_sheet
from sweep.formats.tables.long import read_long
from sweep.formats.tables.margins import table_in
from sweep.formats.tables.roles import NAME, SAMPLE, TAXON, Chosen
from sweep.formats.tables.table import Table, require_small
from sweep.formats.tables.text import grid_of_text
from sweep.formats.tables.wide import read_wide
from sweep.formats.tables.workbooks import is_workbook, rows_of_sheet, sheets_of

if TYPE_CHECKING:
    import pandas as pd

_PARQUET = b"PAR1"


def read_table(
    path: Path,
    samples_in: str | None = None,
    rank: str | None = None,
    sheet: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Table:
    """Read a table of abundances. `roles` overrules the roles of rows and columns, by label."""
    chosen = Chosen(roles)
    content, is_qiime = unpacked(path)
    is_parquet = content.startswith(_PARQUET) and b"\0" in content
    if sheet and (is_parquet or is_biom(content)):
        raise InputError(f"{path} is no Excel workbook, so it has no sheet {sheet!r}")
    if is_biom(content):
        draft = read_biom(path, content, "QIIME 2 feature table" if is_qiime else "BIOM", chosen)
    elif is_parquet:
        draft = _draft(_grid_of_parquet(path, content), "Parquet", samples_in, chosen)
    elif is_workbook(content):
        draft = _draft(_grid_of_workbook(path, content, sheet), "Excel", samples_in, chosen)
    else:
        grid = grid_of_text(path, content, sheet, chosen.roles)
        draft = _draft(grid, "text table", samples_in, chosen)
    return finished(draft, rank, chosen)


def read_frame(
    frame: "pd.DataFrame",
    samples_in: str | None = None,
    rank: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Table:
    """Read a DataFrame as if it were a file, but with samples in rows unless it shows otherwise."""
    chosen = Chosen(roles)
    grid = _grid_with_index("The DataFrame", frame)
    draft = _draft(grid, "DataFrame", samples_in, chosen, usually_in="rows")
    draft.format = "DataFrame"
    if draft.roles["columns"] == {"index": NAME}:  # That goes without saying.
        draft.roles["columns"] = {}
    return finished(draft, rank, chosen)


def read_cells(path: Path, column: str) -> Sheet:
    """Return the cells of a text file, or of a workbook's first sheet that has this column."""
    content, _ = unpacked(path)
    if not is_workbook(content):
        return sheet_of_text(path, content)
    found = Sheet(path, [], [])
    for sheet in sheets_of(path, content).values():
        found = sheet_of_rows(path, rows_of_sheet(path, sheet))
        if found.column(simplified(column)) is not None:
            break
    return found


def _draft(
    grid: Grid, kind: str, samples_in: str | None, chosen: Chosen, usually_in: str | None = None
) -> Draft:
    if len(grid.header) < 2 or not grid.height:
        raise InputError(
            f"{grid.source} has no table; it needs a header, and a row of numbers for each name"
        )
    given = set(chosen.roles.values())
    may_be_long = NAME not in given or {SAMPLE, TAXON} <= given
    if may_be_long and (draft := read_long(grid, kind, chosen)):
        return draft
    return read_wide(grid, kind, samples_in, chosen, usually_in)


def _grid_of_workbook(path: Path, content: bytes, name: str | None) -> Grid:
    sheets = sheets_of(path, content)
    if name not in sheets and (name or len(sheets) != 1):
        raise InputError(f"{path} has the sheets {[*sheets]}; say which is the table, with --sheet")
    sheet, notes = table_in(path, rows_of_sheet(path, sheets[name or next(iter(sheets))]))
    grid = grid_of_sheet(sheet)
    grid.notes += notes
    return grid


def _grid_of_parquet(path: Path, content: bytes) -> Grid:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        require_small(path, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, "Parquet", error) from None
    if frame.index.name is None and frame.index.dtype.kind == "i":  # It only numbers the rows.
        return grid_of_frame(str(path), [str(label) for label in frame.columns], frame)
    return _grid_with_index(str(path), frame)


def _grid_with_index(source: str, frame: "pd.DataFrame") -> Grid:
    """Return a DataFrame's grid, with its index as the first column, and then its named levels."""
    import pandas as pd

    names = [str(name) for name in frame.index.tolist()]
    levels = 0
    if frame.index.nlevels > 1 and any(frame.index.names):  # As groupby and pivot_table leave it.
        levels = frame.index.nlevels
        if not frame.index.is_unique:
            names = [str(row) for row in range(len(frame))]
        frame = frame.reset_index(allow_duplicates=True)
    if frame.index.dtype.kind in "iu" and not frame.index.is_unique:
        names = [str(row) for row in range(len(frame))]  # As pd.concat leaves them: no names.
    corner = "index" if frame.index.name is None else str(frame.index.name)
    header = [corner, *(str(label) for label in frame.columns.tolist())]
    parts = [pd.DataFrame({0: names}, dtype=object), frame.reset_index(drop=True)]
    grid = grid_of_frame(source, header, pd.concat(parts, axis=1, ignore_index=True))
    grid.text[0], grid.index_width = names, 1 + levels
    return grid
