"""A header and rows of text, found among the titles, comments and blanks that people add."""

import math
import re
import statistics
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sweep.errors import InputError
from sweep.formats.cells import MISSING, TRUTH_VALUES, is_numeral, number_rule
from sweep.formats.spelling import simplified


@dataclass(frozen=True)
class Row:
    """The cells of one row, and the number of its line in the file, counted from 1."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells that are not empty."""
        return len(self.cells) - self.cells.count("")

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is not empty."""
        return next(n for n in range(len(self.cells), 0, -1) if self.cells[n - 1])

    @property
    def has_numbers(self) -> bool:
        """Whether any cell is a number, apart from the first, which may be a name."""
        return any(map(is_numeral, self.cells[1:]))


@dataclass(frozen=True)
class Sheet:
    """A table of text, in which every row has a cell under each label of the header."""

    path: Path
    header: list[str]
    rows: list[Row]
    decimal_comma: bool = False

    def number(self, row: Row, column: int, missing: float | None = None) -> float:
        """Return a cell as a finite number, or raise an error that says where the cell is.

        An empty cell or NA is read as `missing`, and is an error if that is None.
        """
        cell = row.cells[column]
        text = cell.replace("−", "-").lower()
        if text in MISSING and missing is not None:
            return missing
        if self.decimal_comma:  # A point might then mark thousands, so it must fail to parse.
            text = text.replace(".", "?").replace(",", ".")
        with suppress(ValueError):
            value = float(TRUTH_VALUES.get(text, text))
            if math.isfinite(value):
                return value
        where = f"under {self.header[column]!r}"
        if column > 0:
            where += f" for {row.cells[0]!r}"
        raise self.mistake(row, f"{cell!r} {where} {number_rule(self.decimal_comma)}; correct it")

    def mistake(self, row: Row, message: str) -> InputError:
        """Return an error that gives the file and the row's line before the message."""
        return InputError(f"{self.path}, line {row.line}: {message}")

    def without_row_numbers(self) -> "Sheet":
        """Return the sheet without the row numbers that R and pandas put before the names."""
        if len(self.header) < 3 or self.header[0] or not self.rows:
            return self
        if all(row.cells[0].isdigit() and not is_numeral(row.cells[1]) for row in self.rows):
            rows = [Row(row.line, row.cells[1:]) for row in self.rows]
            return replace(self, header=self.header[1:], rows=rows)
        return self

    def column(self, *names: str) -> int | None:
        """Return the index of the column with the first of these `simplified` names, or None."""
        labels = [simplified(label) for label in self.header]
        return next((labels.index(name) for name in names if name in labels), None)


def sheet_of_rows(path: Path, rows: list[Row]) -> Sheet:
    """Return the table in these rows, without empty rows and columns, comments or titles."""
    rows = [row for row in rows if row.filled]
    if not rows:
        return Sheet(path, [], [])
    usual_count = _usual_cell_count(rows)
    header, *body = rows[find_header(rows) :]
    is_numeric = any(row.has_numbers for row in body[-9:])

    def is_comment(row: Row) -> bool:
        # A name may start with # too, but then the rest of its row is like the other rows.
        if not row.cells[0].startswith("#") or row.has_numbers:
            return False
        return is_numeric or 2 * row.filled <= usual_count

    return _aligned(path, header, [row for row in body if not is_comment(row)])


def find_header(rows: list[Row]) -> int:
    """Return the index of the first row that is no title or comment. No row may be empty."""
    usual_count = _usual_cell_count(rows)
    index = 0
    while index + 1 < len(rows) and _is_above_header(rows[index], rows[index + 1], usual_count):
        index += 1
    return index


def _usual_cell_count(rows: list[Row]) -> int:
    """Return how many filled cells a row of data usually has, judging by the last rows."""
    last = rows[::-1][:51]
    uncommented = [row for row in last if not row.cells[0].startswith("#")]
    return statistics.mode(row.filled for row in uncommented or last)


def _is_above_header(row: Row, next_row: Row, usual_count: int) -> bool:
    """Tell whether a row is a title or a comment, so that the header is still to come."""
    if 2 * row.filled < usual_count:
        return True
    if next_row.has_numbers:
        return False
    if re.match(r"#\w", row.cells[0]) and row.filled >= max(usual_count, 2):
        return False  # It is a header that starts like #SampleID.
    is_title = row.filled == 1 and usual_count > 1 and row.cells[0] != ""
    return is_title or row.cells[0].startswith("#")


def _aligned(path: Path, header: Row, body: list[Row]) -> Sheet:
    """Match the header's labels to the rows' cells, and drop the columns that have neither."""
    labels = header.cells[: header.width]
    widths = {row.width for row in body}
    if widths == {len(labels) + 1} and len(header.cells) < len(body[0].cells):
        labels = ["", *labels]  # R writes no label over the rows' names.
    elif widths == {len(labels) - 1} and labels[-1].lower() == "taxonomy":
        labels.pop()  # QIIME can write this label with no column under it.
    for row in body:
        if not row.width <= len(labels) <= len(row.cells):
            raise InputError(
                f"{path}, line {row.line}: it has {row.width} cells, but the header on line "
                f"{header.line} has {len(labels)}; give every row the same columns"
            )
    used = [n for n, label in enumerate(labels) if label or any(row.cells[n] for row in body)]
    if len(used) < len(labels):
        body = [Row(row.line, [row.cells[n] for n in used]) for row in body]
    return Sheet(path, [labels[n] for n in used], body)
