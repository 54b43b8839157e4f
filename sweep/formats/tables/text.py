"""From a text file to a grid. Where the body is regular, its numbers are parsed as one block."""

import csv
import io
from collections.abc import Collection
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import numpy as np

from sweep.arrays import Floats
from sweep.errors import InputError
from sweep.formats.delimited import (
    Sheet,
    decode_lines,
    find_separator,
    split_lines,
    with_decimal_mark,
)
from sweep.formats.tables import mothur, vocabulary
from sweep.formats.tables.grid import Grid, grid_of_sheet
from sweep.formats.tables.margins import table_in
from sweep.formats.tables.table import require_small

LARGE = 2**21  # Characters. NumPy parses a smaller block before pandas could be imported.
_HEAD, _TAIL = 4, 2  # The lines that show how a table is laid out.
_EDGE = 20  # Names and metadata stand within so many columns of either side.


def grid_of_text(path: Path, content: bytes, label: str | None, named: Collection[str]) -> Grid:
    """`label` picks one of a mothur file's tables. `named` are the labels in the user's roles."""
    lines = decode_lines(path, content)
    separator = find_separator(lines)
    lines, warnings = mothur.one_label(path, lines, separator, label)
    grid = None
    # Whatever is wrong with it is met again cell by cell, which can name the place.
    with suppress(InputError):
        grid = _by_block(path, lines, separator, named)
    grid = grid or _cell_by_cell(path, lines, separator)
    grid.warnings += warnings
    return grid


def _cell_by_cell(path: Path, lines: list[str], separator: str) -> Grid:
    sheet, notes = table_in(path, split_lines(path, lines, separator))
    grid = grid_of_sheet(with_decimal_mark(sheet, separator))
    grid.notes += notes
    return grid


def _by_block(path: Path, lines: list[str], separator: str, named: Collection[str]) -> Grid | None:
    """Return None unless the body is sure to be read just as it would be cell by cell."""
    filled = [n for n, line in enumerate(lines) if not line.isspace()]
    plain = [n for n in filled if not lines[n].startswith("#")]
    if len(plain) <= _HEAD + _TAIL or separator == " ":
        return None
    head = lines[: plain[_HEAD]]
    excerpt = _cell_by_cell(path, head + [lines[n] for n in plain[-_TAIL:]], separator)
    shown = sum(line <= len(head) for line in excerpt.lines)
    block = _block_of_numbers(excerpt, named)
    if not shown or not block or excerpt.decimal_comma:
        return None
    places = [n for n in filled if n + 1 >= excerpt.lines[0]]
    require_small(path, len(places), len(excerpt.header))
    grid = _body(path, [lines[n] for n in places], separator, excerpt.header, block)
    if grid is None or _needs_a_closer_look(grid):
        return None
    grid.lines, grid.notes = [n + 1 for n in places], excerpt.notes
    is_same = np.allclose(grid.numbers[:shown], excerpt.numbers[:shown], atol=0, equal_nan=True)
    return grid if is_same and grid.text[0][:shown] == excerpt.text[0][:shown] else None


def _block_of_numbers(excerpt: Grid, named: Collection[str]) -> range:
    """Return the longest run of columns that need not stay text, as a name like 007 must."""
    width = len(excerpt.header)
    is_text = np.asarray(excerpt.is_word.any(axis=0))
    is_text[:3] = True
    for place, label in enumerate(excerpt.header):
        if label in named:
            is_text[place] = True
        elif place < _EDGE or place >= width - _EDGE:
            is_names = vocabulary.names_what(label) is not None
            is_text[place] |= is_names or vocabulary.describes_samples(label)
    runs = [list(run) for text, run in groupby(range(width), is_text.__getitem__) if not text]
    longest = max(runs, key=len, default=[])
    return range(longest[0], longest[-1] + 1) if longest else range(0)


def _body(
    path: Path, lines: list[str], separator: str, header: list[str], block: range
) -> Grid | None:
    """Parse the block of numbers at once, and the cells on either side of it one by one."""
    width = lines[0].count(separator) + 1  # It may end in empty cells, past the header's last.
    if width < len(header):
        return None
    middles, sides = [], []
    for line in lines:
        if line.startswith("#") or line.count(separator) + 1 != width:
            return None
        *before, rest = line.removesuffix("\n").split(separator, block.start)
        middle, *after = rest.rsplit(separator, width - block.stop)
        middles.append(middle)
        sides.append(separator.join(before + after) + "\n")

    places = [*range(block.start), *range(block.stop, len(header))]
    rows = split_lines(path, sides, separator)
    if len(rows) != len(lines):  # A quotation ran over several lines.
        return None
    if any(len(row.cells) != width - len(block) or any(row.cells[len(places) :]) for row in rows):
        return None
    middle_numbers = _numbers(middles, separator)
    if middle_numbers is None or middle_numbers.size != len(lines) * len(block):
        return None

    sheet = Sheet(path, [header[place] for place in places], rows)
    if with_decimal_mark(sheet, separator).decimal_comma:
        return None
    outer = grid_of_sheet(sheet)
    shape = len(lines), len(header)
    numbers, is_word = np.empty(shape), np.zeros(shape, bool)
    numbers[:, block.start : block.stop] = middle_numbers.reshape(len(lines), len(block))
    numbers[:, places], is_word[:, places] = outer.numbers, outer.is_word
    text = {place: outer.text[n] for n, place in enumerate(places)}
    return Grid(str(path), header, numbers, is_word, text)


def _numbers(lines: list[str], separator: str) -> Floats | None:
    """Return all the cells' numbers in one row, or None if some cell is not plainly a number."""
    text = separator.join(lines) + separator
    if "\0" in text:  # pandas would end the cell there.
        return None
    try:
        if len(text) <= LARGE:
            numbers = np.loadtxt([text[:-1]], delimiter=separator, comments=None, ndmin=1)
            return None if np.isnan(numbers).any() else numbers

        import pandas as pd

        # As one long column, since pandas spends longer on making a column than on filling it.
        column = pd.read_csv(
            io.BytesIO(text.encode()),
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
    return np.asarray(column["value"])


def _needs_a_closer_look(grid: Grid) -> bool:
    """Tell whether it has a row with no number, or values like 1.234 that may be thousands."""
    is_missing = np.isnan(grid.numbers)
    if (is_missing & ~grid.is_word)[:, 1:].all(axis=1).any():
        return True
    first = grid.numbers[:_HEAD]
    if ((first > 0) & (first < 1)).any():
        return False
    broken = grid.numbers[(grid.numbers != grid.numbers.round()) & ~is_missing]
    return bool(broken.size and broken.min() >= 1 and broken.max() < 1000)
