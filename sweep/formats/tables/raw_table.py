"""A table's cells, parsed as numbers where they are numbers, before any has been given a role."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.errors import InputError
from sweep.formats.cells import MISSING, TRUTH_VALUES, cell_text, is_numeral, number_rule
from sweep.formats.sheets import Sheet
from sweep.formats.tables.table import require_few_cells

# People write these in place of a number: 1 234, 12%, <5, n.d. and Excel's #DIV/0!.
_SPOILED_NUMBER = re.compile(r"[<>~≤]?[-\d\s,.'’]*[%*]?|n\.? ?d\.?|<.*|#.*", re.IGNORECASE)  # noqa: RUF001
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[-.]\d\d?[-.]\d{4}")


@dataclass
class RawTable:
    """A header and the cells below it. A cell is a number, is missing, or else is a "word"."""

    source: str  # Messages call the table by this, which is usually its path.
    header: list[str]
    numbers: Floats  # (row, column). It is NaN where a cell is missing or is a word.
    is_word: Flags  # (row, column)
    written: dict[int, Sequence[str]]  # Each column's text. One of plain numbers may have none.
    line_numbers: Sequence[int] = ()  # Each row has one, unless it came from a DataFrame.
    decimal_comma: bool = False
    index_width: int = 0  # This many of the first columns are a DataFrame's index and its levels.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def height(self) -> int:
        """The number of rows below the header."""
        return len(self.numbers)

    @cached_property
    def text_columns(self) -> set[int]:
        """The indices of the columns that hold text, rather than numbers."""
        return {
            column
            for column, cells in self.written.items()
            if self.is_word[:, column].any()
            and is_text(list(compress(cells, self.is_word[:, column])), self.numbers[:, column])
        }

    def cell(self, row: int, column: int) -> str:
        """Return the text of one cell."""
        if column in self.written:
            return self.written[column][row]
        return cell_text(self.numbers[row, column])

    def cells(self, column: int) -> list[str]:
        """Return the text of every cell in a column."""
        if column in self.written:
            return list(self.written[column])
        return [cell_text(number) for number in self.numbers[:, column].tolist()]

    def locate(self, row: int) -> str:
        """Return the words by which a user can find a row, such as "line 7"."""
        return f"line {self.line_numbers[row]}" if self.line_numbers else f"row {row + 1}"

    def describe_cell(self, row: int, column: int, row_name: str) -> str:
        """Say what a cell holds and where it is, as the start of an error message."""
        return (
            f"{self.source}, {self.locate(row)}: {self.cell(row, column)!r} under "
            f"{self.header[column]!r} for {row_name!r}"
        )

    def not_a_number(self, row: int, column: int, row_name: str) -> InputError:
        """Return the error for a cell that should hold an abundance and does not."""
        return InputError(
            f"{self.describe_cell(row, column, row_name)} {number_rule(self.decimal_comma)}; write "
            "0 for a taxon not seen, or add --role NAME=metadata for a row or column that holds no "
            "abundances"
        )


def is_text(words: Sequence[str], numbers: Floats) -> bool:
    """Tell whether a row or column is text, given the words in it and its cells as numbers.

    Abundances with some cells like "<5" are not, so that they are refused rather than set aside.
    """
    real_words = [
        word for word in set(words) if _DATE.match(word) or not _SPOILED_NUMBER.fullmatch(word)
    ]
    number_count = int(np.isfinite(numbers).sum())
    if number_count == 0:
        return bool(real_words)
    return len(real_words) > 2 and len(words) > number_count


def parse_sheet(sheet: Sheet, notes: Sequence[str] = ()) -> RawTable:
    """Parse the cells of a sheet. `notes` say what has been done to it so far."""
    height, width = len(sheet.rows), len(sheet.header)
    require_few_cells(sheet.path, height, width)
    columns = zip(*(row.cells[:width] for row in sheet.rows), strict=True)
    numbers = np.full((height, width), np.nan, order="F")
    raw = parse_columns(
        str(sheet.path), sheet.header, numbers, dict(enumerate(columns)), sheet.decimal_comma
    )
    raw.line_numbers = [row.line for row in sheet.rows]
    raw.notes += notes
    return raw


def parse_columns(
    source: str,
    header: list[str],
    numbers: Floats,
    written: dict[int, Sequence[str]],
    decimal_comma: bool = False,
) -> RawTable:
    """Parse the columns in `written` into `numbers`, which has the other columns already."""
    is_word = np.zeros(numbers.shape, bool, order="F")
    true_or_false_columns = []
    for column, cells in written.items():
        plain = None if decimal_comma else _parse_plain_numbers(cells)
        if plain is not None:
            numbers[:, column] = plain
            continue
        parsed = {cell: _parse_number(cell, decimal_comma) for cell in set(cells)}
        words = {
            c for c, number in parsed.items() if math.isnan(number) and c.lower() not in MISSING
        }
        numbers[:, column] = [parsed[cell] for cell in cells]
        is_word[:, column] = [cell in words for cell in cells]
        if words and all(word.lower() in TRUTH_VALUES for word in words):
            true_or_false_columns.append(column)

    if len(true_or_false_columns) > len(header) / 2:  # It is a table of presence and absence.
        for column in true_or_false_columns:
            truths = compress(written[column], is_word[:, column])
            numbers[is_word[:, column], column] = [TRUTH_VALUES[cell.lower()] for cell in truths]
            is_word[:, column] = False
    return RawTable(source, header, numbers, is_word, written, decimal_comma=decimal_comma)


def _parse_plain_numbers(cells: Sequence[str]) -> Floats | None:
    """Parse a column the quick way, or return None if it has anything but plain numbers."""
    if "_" in "".join(cells):  # Python would read the name 1_2 as twelve.
        return None
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None


def _parse_number(cell: str, decimal_comma: bool) -> float:
    """Return a cell's number, or NaN if it has none."""
    wrong_mark = "." if decimal_comma else ","
    if wrong_mark in cell or not is_numeral(cell):
        return math.nan
    return float(cell.replace("−", "-").replace(",", "."))
