"""A table's cells, as numbers where they are numbers, before any has been given a role."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.errors import InputError
from sweep.formats.cells import TRUTH_VALUES
from sweep.formats.delimited import MISSING, Sheet, is_number
from sweep.formats.tables.table import require_small

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Grid:
    source: str  # The file, for messages.
    header: list[str]
    numbers: Floats  # (row, column). It is NaN where a cell is missing or is a word.
    is_word: Flags  # (row, column)
    text: dict[int, Sequence[str]]  # Columns as they were written. Plain numbers may lack it.
    lines: Sequence[int] = ()  # Each row's line, if it came from a file that has lines.
    decimal_comma: bool = False
    index_width: int = 0  # So many of the first columns are a DataFrame's index and its levels.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def height(self) -> int:
        return len(self.numbers)

    def cell(self, row: int, column: int) -> str:
        if column in self.text:
            return self.text[column][row]
        return as_written(self.numbers[row, column].item())

    def column(self, column: int) -> list[str]:
        if column in self.text:
            return list(self.text[column])
        return [as_written(number) for number in self.numbers[:, column].tolist()]

    def place(self, row: int) -> str:
        if self.lines:
            return f"{self.source}, line {self.lines[row]}"
        return f"{self.source}, row {row + 1}"

    def no_number(self, row: int, column: int, name: str) -> InputError:
        """Return the error for a cell that should be an abundance. `name` is its row's."""
        mark = "a comma, as elsewhere in this file," if self.decimal_comma else "a point"
        return InputError(
            f"{self.place(row)}: {self.cell(row, column)!r} under {self.header[column]!r} for "
            f"{name!r} must be a finite number, with {mark} for decimals; write 0 for a taxon not "
            "seen, or add --role NAME=metadata for a row or column that holds no abundances"
        )

    def gap_beside_zero(self, gap: tuple[int, int], name: str, zero: tuple[int, int]) -> InputError:
        """Return the error for a missing cell in a table with a 0. Both are (row, column)."""
        row, column = gap
        if self.lines:
            fault, zero_row = "is missing", f"line {self.lines[zero[0]]}"
        else:  # These are the words that `Table` has for any NaN of a DataFrame.
            fault, zero_row = "is missing or infinite", f"row {zero[0] + 1}"
        return InputError(
            f"{self.place(row)}: {self.cell(row, column)!r} under {self.header[column]!r} for "
            f"{name!r} {fault}, and is not read as 0 because the table has a 0 elsewhere "
            f"({zero_row}, under {self.header[zero[1]]!r}); write 0 in each such cell if the taxon "
            "was not seen, or remove the sample or the taxon if it was not measured"
        )


def as_written(cell: Any) -> str:
    """Return a cell as text. Excel and pandas keep a name like 101 as the number 101.0."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    return str(cell).strip()


def grid_of_sheet(sheet: Sheet) -> Grid:
    height, width = len(sheet.rows), len(sheet.header)
    require_small(sheet.path, height, width)
    columns = zip(*(row.cells[:width] for row in sheet.rows), strict=True)
    numbers = np.full((height, width), np.nan, order="F")
    grid = _parsed(str(sheet.path), sheet.header, numbers, dict(enumerate(columns)), sheet)
    grid.lines = [row.line for row in sheet.rows]
    return grid


def grid_of_frame(source: str, header: list[str], frame: "pd.DataFrame") -> Grid:
    """Return the grid of a DataFrame's columns. Its index is left out."""
    require_small(source, *frame.shape)
    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    numbers = np.full(frame.shape, np.nan, order="F")
    numbers[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(float, na_value=np.nan)
    text: dict[int, Sequence[str]] = {}
    for place in np.flatnonzero(~is_numeric).tolist():
        cells = frame.iloc[:, place].to_numpy(object, na_value=None)
        text[place] = [as_written(cell) for cell in cells.tolist()]
    return _parsed(source, header, numbers, text)


def _parsed(
    source: str,
    header: list[str],
    numbers: Floats,
    text: dict[int, Sequence[str]],
    sheet: Sheet | None = None,
) -> Grid:
    """Return a grid, with the numbers filled in for the columns that are given as text."""
    decimal_comma = sheet is not None and sheet.decimal_comma
    is_word = np.zeros(numbers.shape, bool, order="F")
    truths = []
    for place, cells in text.items():
        if (plain := _plain_numbers(cells, decimal_comma)) is not None:
            numbers[:, place] = plain
            continue
        known = {cell: _number(cell, decimal_comma) for cell in set(cells)}
        words = {cell for cell in known if math.isnan(known[cell]) and cell.lower() not in MISSING}
        numbers[:, place] = [known[cell] for cell in cells]
        is_word[:, place] = [cell in words for cell in cells]
        if words and all(word.lower() in TRUTH_VALUES for word in words):
            truths.append(place)
    if 2 * len(truths) > len(header):  # It is a table of presence and absence.
        for place in truths:
            for row in np.flatnonzero(is_word[:, place]).tolist():
                numbers[row, place] = TRUTH_VALUES[text[place][row].lower()]
            is_word[:, place] = False
    return Grid(source, header, numbers, is_word, text, decimal_comma=decimal_comma)


def _plain_numbers(cells: Sequence[str], decimal_comma: bool) -> Floats | None:
    """Read a column the quick way, or return None if it has anything but plain numbers."""
    if decimal_comma or "_" in "".join(cells):  # Python would read the name 1_2 as twelve.
        return None
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None


def _number(cell: str, decimal_comma: bool) -> float:
    other_mark = "." if decimal_comma else ","
    if other_mark in cell or not is_number(cell):
        return math.nan
    return float(cell.replace("−", "-").replace(",", "."))
