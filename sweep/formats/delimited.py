"""Tables in text files, as people and programs save them, cell by cell."""

import csv
import io
import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from sweep.errors import InputError

Cell = TypeVar("Cell")
MAX_BYTES = 2**28
_SEPARATORS = "\t;, "
MISSING = {"", "na", "nan", "n/a", "#n/a", "null"}
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
TRUTHS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """A header and rows of one width. R's header lacks the first cell, which is empty here."""

    path: Path
    header: list[str]
    rows: list[Row]
    decimal_comma: bool = False

    def number(self, row: Row, column: int, missing: float | None = None) -> float:
        """`missing` is what an empty cell or NA stands for, if one is allowed."""
        cell = row.cells[column]
        text = cell.replace("−", "-").lower()
        if text in MISSING and missing is not None:
            return missing
        if self.decimal_comma:
            text = text.replace(".", "?").replace(",", ".")
        try:
            if math.isfinite(value := TRUTHS.get(text) or float(TRUTHS.get(text, text))):
                return value
        except ValueError:
            pass
        mark = "a comma, as elsewhere in this file," if self.decimal_comma else "a point"
        where = f"under {self.header[column]!r}" + f" for {row.cells[0]!r}" * bool(column)
        rule = f"must be a finite number, with {mark} for decimals"
        raise self.mistake(row, f"{cell!r} {where} {rule}; correct it")

    def mistake(self, row: Row, what: str) -> InputError:
        return InputError(f"{self.path}, line {row.line}: {what}")

    def without_row_numbers(self) -> "Sheet":
        """R and pandas write them before a column of names."""
        if len(self.header) < 3 or self.header[0] or not self.rows:
            return self
        if all(row.cells[0].isdigit() and not is_number(row.cells[1]) for row in self.rows):
            rows = [Row(row.line, row.cells[1:]) for row in self.rows]
            return replace(self, header=self.header[1:], rows=rows)
        return self

    def column(self, *names: str) -> int | None:
        """The first that has one of these names, in any letter case or punctuation."""
        simple = [simplified(cell) for cell in self.header]
        return next((simple.index(name) for name in names if name in simple), None)


def read_sheet(path: Path) -> Sheet:
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} is no path; remove the null character from it")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB; is it a table?")
        return sheet_of_text(path, path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}; check the path") from None


def sheet_of_text(path: Path, content: bytes) -> Sheet:
    lines = lines_of(path, content)
    separator = separator_of(lines)
    return with_decimals(sheet_of_rows(path, rows_of(path, lines, separator)), separator)


def lines_of(path: Path, content: bytes) -> list[str]:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").readlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV or TSV, in UTF-8") from None


def rows_of(path: Path, lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return [Row(reader.line_num, [*map(str.strip, cells)]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); save it as CSV or TSV") from None


def separator_of(lines: list[str]) -> str:
    """By the last lines, which are data whatever stands above the header."""
    filled = (line.strip() for line in reversed(lines) if line.strip(f"{_SEPARATORS}\n"))
    last = [re.sub('"[^"]*"', "", line) for line in islice(filled, 9) if line[:2] != "# "]
    common = [s for s in _SEPARATORS if 2 * sum(s in line for line in last) > len(last)]
    if common[:2] == [";", ","]:  # Commas may mark decimals, and semicolons may part a lineage.
        return max(";,", key=lambda s: sum(is_number(c) for line in last for c in line.split(s)))
    return common[0] if common else "\t"


def sheet_of_rows(path: Path, rows: list[Row]) -> Sheet:
    """Empty rows and columns, comments, and titles above the header are passed over."""
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        return Sheet(path, [], [])
    usual = _usually_filled(rows)
    header, *body = rows[header_place(rows) :]
    # A name may start with # too, but then its row is like the others.
    is_numeric = any(is_number(cell) for row in body[-9:] for cell in row.cells[1:])
    body = [row for row in body if not _is_comment(row, usual, is_numeric)]
    return _squared(path, header, body)


def header_place(rows: list[Row]) -> int:
    """Return the place of the first row that is no title or comment. No row may be empty."""
    usual, place = _usually_filled(rows), 0
    while place + 1 < len(rows) and _is_remark(rows[place], rows[place + 1], usual):
        place += 1
    return place


def _usually_filled(rows: list[Row]) -> int:
    last = rows[:-52:-1]
    return statistics.mode(map(filled, [row for row in last if row.cells[0][:1] != "#"] or last))


def filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _is_remark(row: Row, below: Row, usual: int) -> bool:
    """It is far shorter than the rows of data, or starts with # and has the header below it."""
    is_title = filled(row) == 1 < usual and row.cells[0]
    is_header = re.match(r"#\w", row.cells[0]) and filled(row) >= max(usual, 2)  # Like #SampleID.
    is_comment = (row.cells[0].startswith("#") and not is_header) or is_title
    is_short = 2 * filled(row) < usual
    return is_short or bool(is_comment and not any(map(is_number, below.cells[1:])))


def _is_comment(row: Row, usual: int, is_numeric: bool) -> bool:
    if not row.cells[0].startswith("#") or any(map(is_number, row.cells[1:])):
        return False
    return is_numeric or 2 * filled(row) <= usual


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _width(row: Row) -> int:
    return next(n for n in range(len(row.cells), 0, -1) if row.cells[n - 1])


def _squared(path: Path, header: Row, body: list[Row]) -> Sheet:
    names, widths = header.cells[: _width(header)], {*map(_width, body)}
    if widths == {len(names) + 1} and len(header.cells) < len(body[0].cells):
        names = ["", *names]
    elif widths == {len(names) - 1} and names[-1].lower() == "taxonomy":  # As QIIME can write it.
        names.pop()
    for row in body:
        if _width(row) > len(names) or len(row.cells) < len(names):
            raise InputError(
                f"{path}, line {row.line}: it has {_width(row)} cells, but the header on line "
                f"{header.line} has {len(names)}; give every row the same columns"
            )
    used = [n for n, name in enumerate(names) if name or any(row.cells[n] for row in body)]
    if len(used) < len(names):
        body = [Row(row.line, [row.cells[n] for n in used]) for row in body]
    return Sheet(path, [names[n] for n in used], body)


def with_decimals(sheet: Sheet, separator: str) -> Sheet:
    """Whether commas mark decimals. Among whole numbers, 1,234 may be either, and so may 1.234."""

    def marked(mark: str) -> Iterator[tuple[Row, str]]:
        rows = (row for row in sheet.rows if mark in "".join(row.cells[1:]))
        return ((r, cell) for r in rows for cell in r.cells[1:] if mark in cell and is_number(cell))

    for mark in ",.":
        first = list(islice(marked(mark), 5))
        is_doubtful = mark == "," or separator == ";" or len(first) == 5
        is_doubtful = is_doubtful and all(_THOUSANDS.fullmatch(cell) for _, cell in marked(mark))
        # If every number has its three decimals, as in 796.000, they are decimals.
        bare = (cell.isdigit() for row in sheet.rows for cell in row.cells[1:])
        if first and is_doubtful and (mark == "," or any(bare)):
            raise sheet.mistake(
                first[0][0],
                f"{first[0][1]!r} may be a decimal or may be in thousands; save the numbers with "
                "no separator of thousands, or with four decimals",
            )
        if first and mark == ",":
            return replace(sheet, decimal_comma=True)
    return sheet


def simplified(name: str) -> str:
    """What is left of a name when R has mended it, or someone has typed it again."""
    simple = name.casefold()
    if not simple.isalnum():
        simple = re.sub(r"[\W_]+", "", simple)
    return simple[1:] if simple[:1] == "x" and simple[1:2].isdigit() else simple


class Names:
    """Finds a species by its name, or else by what is left of it, if only one has that."""

    def __init__(self, names: Sequence[str]) -> None:
        simple = Counter(map(simplified, names))
        self._places = {
            simplified(name): n for n, name in enumerate(names) if simple[simplified(name)] == 1
        }
        self._exact = {name: n for n, name in enumerate(names)}

    def find(self, name: str) -> int | None:
        place = self._exact.get(name, self._exact.get(name.removeprefix("'")))
        return self._places.get(simplified(name)) if place is None else place


def as_text(cell: Cell) -> Cell | str:
    """A spreadsheet would take a label that starts like this for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
