"""Parsing the adjacent columns of plain numbers in a text table all at once, for speed."""

import csv
import io
from collections.abc import Collection
from itertools import groupby
from pathlib import Path

import numpy as np

from sweep.arrays import Floats
from sweep.formats.delimited import split_lines, with_decimal_mark
from sweep.formats.sheets import Sheet
from sweep.formats.tables import vocabulary
from sweep.formats.tables.raw_table import RawTable, parse_sheet

# pandas parses faster than NumPy, but only repays its import past this many characters.
PANDAS_THRESHOLD = 2**21
_OUTER_COLUMNS = 20  # Names and metadata stand within this many columns of either side.


def find_block(excerpt: RawTable, user_labels: Collection[str]) -> range:
    """Return the longest run of columns whose text need not be kept, as a name like 007 must."""
    width = len(excerpt.header)
    has_words = np.asarray(excerpt.is_word.any(axis=0))

    def needs_text(column: int) -> bool:
        label = excerpt.header[column]
        if column < 3 or has_words[column] or label in user_labels:
            return True
        is_outer = column < _OUTER_COLUMNS or column >= width - _OUTER_COLUMNS
        return is_outer and (vocabulary.heads_names(label) or vocabulary.describes_samples(label))

    runs = [list(run) for is_text, run in groupby(range(width), needs_text) if not is_text]
    longest = max(runs, key=len, default=[])
    return range(longest[0], longest[-1] + 1) if longest else range(0)


def parse_body(
    path: Path, lines: list[str], separator: str, header: list[str], block: range
) -> RawTable | None:
    """Parse the columns in `block` at once, and those on either side of it cell by cell.

    Return None if the lines are not all alike, or if the block has anything but numbers.
    """
    width = lines[0].count(separator) + 1  # A line may end in empty cells, past the header's last.
    if width < len(header):
        return None
    block_lines, side_lines = [], []
    for line in lines:
        if line.startswith("#") or line.count(separator) + 1 != width:
            return None
        *before, rest = line.removesuffix("\n").split(separator, block.start)
        middle, *after = rest.rsplit(separator, width - block.stop)
        block_lines.append(middle)
        side_lines.append(separator.join(before + after) + "\n")

    side_columns = [*range(block.start), *range(block.stop, len(header))]
    side_rows = split_lines(path, side_lines, separator)
    if len(side_rows) != len(lines):  # A quotation ran over several lines.
        return None
    for row in side_rows:
        if len(row.cells) != width - len(block) or any(row.cells[len(side_columns) :]):
            return None
    block_numbers = _parse_numbers(separator.join(block_lines), separator)
    if block_numbers is None or block_numbers.size != len(lines) * len(block):
        return None
    side_sheet = Sheet(path, [header[column] for column in side_columns], side_rows)
    if with_decimal_mark(side_sheet, separator).decimal_comma:
        return None

    sides = parse_sheet(side_sheet)
    numbers = np.empty((len(lines), len(header)))
    numbers[:, block.start : block.stop] = block_numbers.reshape(len(lines), len(block))
    numbers[:, side_columns] = sides.numbers
    is_word = np.zeros(numbers.shape, bool)
    is_word[:, side_columns] = sides.is_word
    written = dict(zip(side_columns, sides.written.values(), strict=True))
    return RawTable(str(path), header, numbers, is_word, written)


def _parse_numbers(text: str, separator: str) -> Floats | None:
    """Return the numbers between the separators, or None if some cell is not plainly a number."""
    if "\0" in text:  # pandas would end the cell there.
        return None
    try:
        if len(text) < PANDAS_THRESHOLD:
            numbers = np.loadtxt([text], delimiter=separator, comments=None, ndmin=1)
            return None if np.isnan(numbers).any() else numbers

        import pandas as pd

        # They are read as one long column, since pandas takes longer to make one than to fill it.
        frame = pd.read_csv(
            io.BytesIO((text + separator).encode()),
            sep="\0",
            lineterminator=separator,
            names=["value"],
            dtype=float,
            quoting=csv.QUOTE_NONE,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
        )
    except ValueError:
        return None
    return np.asarray(frame["value"])
