"""Reading CSV, TSV and similar text, whichever separator and decimal mark it has."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sweep.errors import InputError
from sweep.formats.cells import is_numeral
from sweep.formats.sheets import Row, Sheet, sheet_of_rows

MAX_BYTES = 2**28
_SEPARATORS = "\t;, "  # If a file has several of them, the earliest here is preferred.
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_sheet(path: Path) -> Sheet:
    """Read a text file as a header and rows of cells."""
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} is no path; remove the null character from it")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB; is it a table?")
        return sheet_of_text(path, path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}; check the path") from None


def sheet_of_text(path: Path, content: bytes) -> Sheet:
    """Return the header and rows in a text file's content. `path` is only for messages."""
    lines = decode_lines(path, content)
    separator = find_separator(lines)
    return with_decimal_mark(sheet_of_rows(path, split_lines(path, lines, separator)), separator)


def decode_lines(path: Path, content: bytes) -> list[str]:
    """Return the lines of UTF-8 text, with every kind of line ending turned into a newline."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").readlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV or TSV, in UTF-8") from None


def split_lines(path: Path, lines: list[str], separator: str) -> list[Row]:
    """Split lines into cells, and remove the quotation marks and spaces around each cell."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return [Row(reader.line_num, list(map(str.strip, cells))) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); save it as CSV or TSV") from None


def find_separator(lines: list[str]) -> str:
    """Return the character that separates the cells.

    It is judged by the last lines, which are data even if there is a title above the header.
    """
    filled = (line.strip() for line in reversed(lines) if line.strip(f"{_SEPARATORS}\n"))
    last = [re.sub('"[^"]*"', "", line) for line in islice(filled, 9) if not line.startswith("# ")]
    common = [mark for mark in _SEPARATORS if sum(mark in line for line in last) > len(last) / 2]

    def numbers_found(separator: str) -> int:
        return sum(is_numeral(cell) for line in last for cell in line.split(separator))

    if common[:2] == [";", ","]:  # Commas may mark decimals, and lineages have semicolons in them.
        return max(";", ",", key=numbers_found)
    return common[0] if common else "\t"


def with_decimal_mark(sheet: Sheet, separator: str) -> Sheet:
    """Return the sheet with `decimal_comma` set. Refuse numbers that may be in thousands.

    If every number with a comma looks like 1,234, there is no telling what the comma means.
    """
    has_commas = any(_numerals_with(sheet, ","))
    mark = "," if has_commas else "."
    examples = list(islice(_numerals_with(sheet, mark), 5))
    if examples and all(_THOUSANDS.fullmatch(cell) for _, cell in _numerals_with(sheet, mark)):
        # 1.234 is doubted only beside whole numbers, and only if there are five like it, or if
        # semicolons suggest a country where points mark thousands.
        has_whole_numbers = any(cell.isdigit() for row in sheet.rows for cell in row.cells[1:])
        if has_commas or (has_whole_numbers and (len(examples) == 5 or separator == ";")):
            row, cell = examples[0]
            raise sheet.mistake(
                row,
                f"{cell!r} may be a decimal or may be in thousands; save the numbers with "
                "no separator of thousands, or with four decimals",
            )
    return replace(sheet, decimal_comma=has_commas)


def _numerals_with(sheet: Sheet, mark: str) -> Iterator[tuple[Row, str]]:
    """Yield each number that has this mark in it, with its row. The first column is skipped."""
    for row in sheet.rows:
        if mark in "".join(row.cells[1:]):  # One search of a row is far quicker than one per cell.
            yield from ((row, cell) for cell in row.cells[1:] if mark in cell and is_numeral(cell))
