"""Tables in text files, as people and programs save them: small ones, cell by cell."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sweep.errors import InputError

Cell = TypeVar("Cell")
MAX_BYTES = 2**28
_SEPARATORS = "\t;, "
_MISSING = {"", "na", "nan", "n/a", "#n/a", "null"}
_TRUTHS = {"true": 1.0, "false": 0.0}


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
    decimal_comma: bool

    def number(self, row: Row, column: int, missing: float | None = None) -> float:
        """`missing` is what an empty cell or NA stands for, if one is allowed."""
        cell = row.cells[column]
        text = cell.replace("−", "-").lower()
        if text in _MISSING and missing is not None:
            return missing
        if self.decimal_comma:
            text = text.replace(".", "?").replace(",", ".")
        try:
            if math.isfinite(value := _TRUTHS.get(text) or float(_TRUTHS.get(text, text))):
                return value
        except ValueError:
            pass
        mark = "a comma, as elsewhere in this file" if self.decimal_comma else "a point"
        raise self.mistake(
            row,
            f"{cell!r} under {self.header[column]!r} must be a finite number, "
            f"with {mark} for decimals",
        )

    def mistake(self, row: Row, what: str) -> InputError:
        return InputError(f"{self.path}, line {row.line}: {what}")

    def column(self, *names: str) -> int | None:
        """The first that has one of these names, in any letter case or punctuation."""
        simple = [simplified(cell) for cell in self.header]
        return next((simple.index(name) for name in names if name in simple), None)


def read_sheet(path: Path) -> Sheet:
    """Empty rows and columns, comment lines and titles above the header are passed over."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB; is it a table?")
        lines = path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV or TSV, in UTF-8") from None
    try:
        # The last line is surely data, whatever stands above the header.
        last = next((x for x in reversed(lines) if x.strip(_SEPARATORS) and x[0] != "#"), "")
        separator = next((s for s in _SEPARATORS if s in re.sub('"[^"]*"', "", last.strip())), "\t")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); save it as CSV or TSV") from None
    rows = [row for row in rows if any(row.cells)]
    while len(rows) > 1 and _is_remark(rows[0], rows[1:]):
        del rows[0]
    if not rows:
        return Sheet(path, [], [], False)
    header, *body = rows
    body = [row for row in body if not row.cells[0].startswith("#")]
    return _squared(path, header, body, separator != ",")


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_remark(row: Row, below: Sequence[Row]) -> bool:
    """A title or a comment is short or starts with #, and no row of numbers follows it."""
    usual = Counter(map(_filled, below[:50])).most_common(1)[0][0]
    looks_it = row.cells[0].startswith("#") or _filled(row) < max(2, usual - 1)
    return _filled(row) == 1 < usual - 1 or (
        looks_it and not any(map(_is_number, below[0].cells[1:]))
    )


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", cell, re.IGNORECASE))


def _squared(path: Path, header: Row, body: list[Row], may_have_commas: bool) -> Sheet:
    def width(row: Row) -> int:
        return max(n for n, cell in enumerate(row.cells) if cell) + 1

    names = header.cells[: width(header)]
    if body and all(width(row) == len(names) + 1 for row in body):
        names = ["", *names]
    for row in body:
        if width(row) > len(names) or len(row.cells) < len(names):
            raise InputError(
                f"{path}, line {row.line}: it has {width(row)} cells, but the header on line "
                f"{header.line} has {len(names)}; give every row the same columns"
            )
    used = [n for n, name in enumerate(names) if name or any(row.cells[n] for row in body)]
    rows = [Row(row.line, [row.cells[n] for n in used]) for row in body]
    numbers = (cell for row in rows for cell in row.cells if "," in cell and _is_number(cell))
    return Sheet(path, [names[n] for n in used], rows, may_have_commas and any(numbers))


def simplified(name: str) -> str:
    """What is left of a name when R has mended it, or someone has typed it again."""
    return re.sub(r"^x(?=\d)", "", "".join(c for c in name.casefold() if c.isalnum()))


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
