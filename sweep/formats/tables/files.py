"""Reading a table from a file, whose content tells its format, or from a DataFrame."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.errors import InputError
from sweep.formats.delimited import sheet_of_text
from sweep.formats.sheets import Sheet, sheet_of_rows
from sweep.formats.spelling import simplified
from sweep.formats.tables.extracted import ExtractedTable
from sweep.formats.tables.long.long_table import extract_long
from sweep.formats.tables.messages import require_no_sheet
from sweep.formats.tables.raw_table import RawTable
from sweep.formats.tables.readers import biom_files, dataframes, text_files, workbooks
from sweep.formats.tables.readers.archives import unpack
from sweep.formats.tables.roles import NAME, SAMPLE, TAXON, UserRoles
from sweep.formats.tables.table import Table
from sweep.formats.tables.taxa.finishing import finish_table
from sweep.formats.tables.wide.wide_table import extract_wide

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: Path,
    samples_in: str | None = None,
    rank: str | None = None,
    sheet: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Table:
    """Read a table of abundances from a file in any of the formats that docs/tables.md lists.

    Args:
        path: The file, which may be gzipped or alone in a zip.
        samples_in: "rows" or "columns". By default the labels must tell.
        rank: The rank to keep, if the table has several stacked in it.
        sheet: The workbook's sheet or the mothur file's label to read.
        roles: The role of any row or column, by its label, to overrule what would be found.
    """
    user_roles = UserRoles(roles)
    content, is_qiime = unpack(path)
    if biom_files.is_biom(content):
        require_no_sheet(path, sheet)
        file_format = "QIIME 2 feature table" if is_qiime else "BIOM"
        extracted = biom_files.read_biom(path, content, file_format, user_roles)
        return finish_table(extracted, rank, user_roles)

    if dataframes.is_parquet(content):
        require_no_sheet(path, sheet)
        file_format, raw = "Parquet", dataframes.read_parquet(path, content)
    elif workbooks.is_workbook(content):
        file_format, raw = "Excel", workbooks.read_workbook(path, content, sheet)
    else:
        file_format = "text table"
        raw = text_files.read_text(path, content, sheet, user_roles.by_label)
    return finish_table(_extract(raw, file_format, samples_in, user_roles), rank, user_roles)


def read_frame(
    frame: "pd.DataFrame",
    samples_in: str | None = None,
    rank: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Table:
    """Read a DataFrame as `read_table` reads a file, but expect its samples to be in rows."""
    user_roles = UserRoles(roles)
    raw = dataframes.read_with_index("The DataFrame", frame)
    extracted = _extract(raw, "DataFrame", samples_in, user_roles, expect_rows=True)
    extracted.format = "DataFrame"
    if extracted.roles["columns"] == {"index": NAME}:  # That is too obvious to tell the user.
        extracted.roles["columns"] = {}
    return finish_table(extracted, rank, user_roles)


def read_cells(path: Path, column: str) -> Sheet:
    """Return the cells of a text file, or of a workbook's first sheet that has this column."""
    content, _ = unpack(path)
    if not workbooks.is_workbook(content):
        return sheet_of_text(path, content)
    sheet = Sheet(path, [], [])
    for worksheet in workbooks.open_worksheets(path, content).values():
        sheet = sheet_of_rows(path, workbooks.worksheet_rows(path, worksheet))
        if sheet.column(simplified(column)) is not None:
            break
    return sheet


def _extract(
    raw: RawTable,
    file_format: str,
    samples_in: str | None,
    user_roles: UserRoles,
    expect_rows: bool = False,
) -> ExtractedTable:
    """Take the samples, taxa and abundances out of a table, whether it is long or wide."""
    if len(raw.header) < 2 or not raw.height:
        raise InputError(
            f"{raw.source} has no table; it needs a header, and a row of numbers for each name"
        )
    given = set(user_roles.by_label.values())
    may_be_long = NAME not in given or {SAMPLE, TAXON} <= given
    if may_be_long and (extracted := extract_long(raw, file_format, user_roles)):
        return extracted
    return extract_wide(raw, file_format, samples_in, user_roles, expect_rows)
