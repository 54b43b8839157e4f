"""Reading a table from a text file.

Any table can be read cell by cell, but a large one then takes six times as long. So a regular
table's numbers are parsed as one block, wherever that is sure to give the same result.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from sweep.errors import InputError
from sweep.formats.delimited import decode_lines, find_separator, split_lines, with_decimal_mark
from sweep.formats.tables.raw_table import RawTable, parse_sheet
from sweep.formats.tables.readers import mothur
from sweep.formats.tables.readers.headers import find_table
from sweep.formats.tables.readers.number_block import find_block, parse_body
from sweep.formats.tables.table import require_few_cells

# This many lines from the top and from the bottom show how a table is laid out.
_TOP_LINES = 4
_BOTTOM_LINES = 2


def read_text(
    path: Path, content: bytes, mothur_label: str | None, user_labels: Collection[str]
) -> RawTable:
    """Read a text file's content. `user_labels` are those to which the user has given roles."""
    lines = decode_lines(path, content)
    separator = find_separator(lines)
    lines, warnings = mothur.keep_one_label(path, lines, separator, mothur_label)
    raw = None
    with suppress(InputError):  # Any fault is met again cell by cell, which can say where it is.
        raw = _read_with_block(path, lines, separator, user_labels)
    raw = raw or _read_cell_by_cell(path, lines, separator)
    raw.warnings += warnings
    return raw


def _read_cell_by_cell(path: Path, lines: list[str], separator: str) -> RawTable:
    sheet, notes = find_table(path, split_lines(path, lines, separator))
    return parse_sheet(with_decimal_mark(sheet, separator), notes)


def _read_with_block(
    path: Path, lines: list[str], separator: str, user_labels: Collection[str]
) -> RawTable | None:
    """Read a table the quick way, or return None if that might give another result.

    An excerpt is first read cell by cell, to find the header and the columns of numbers.
    """
    filled = [n for n, line in enumerate(lines) if not line.isspace()]
    uncommented = [n for n in filled if not lines[n].startswith("#")]
    if len(uncommented) <= _TOP_LINES + _BOTTOM_LINES or separator == " ":
        return None
    top = lines[: uncommented[_TOP_LINES]]
    bottom = [lines[n] for n in uncommented[-_BOTTOM_LINES:]]
    excerpt = _read_cell_by_cell(path, top + bottom, separator)
    top_rows = sum(number <= len(top) for number in excerpt.line_numbers)
    block = find_block(excerpt, user_labels)
    if not top_rows or not block or excerpt.decimal_comma:
        return None

    line_numbers = [n + 1 for n in filled if n + 1 >= excerpt.line_numbers[0]]
    require_few_cells(path, len(line_numbers), len(excerpt.header))
    body = [lines[number - 1] for number in line_numbers]
    raw = parse_body(path, body, separator, excerpt.header, block)
    if raw is None or _has_empty_row(raw) or _may_have_thousands(raw):
        return None
    raw.line_numbers = line_numbers
    raw.notes = excerpt.notes
    same_names = raw.written[0][:top_rows] == excerpt.written[0][:top_rows]
    same_numbers = np.allclose(
        raw.numbers[:top_rows], excerpt.numbers[:top_rows], atol=0, equal_nan=True
    )
    return raw if same_names and same_numbers else None


def _has_empty_row(raw: RawTable) -> bool:
    """Tell whether some row has nothing after its first cell, as a footnote has."""
    is_missing = np.isnan(raw.numbers) & ~raw.is_word
    return bool(is_missing[:, 1:].all(axis=1).any())


def _may_have_thousands(raw: RawTable) -> bool:
    """Tell whether all numbers with decimals are like 1.234, whose point may mark thousands."""
    decimals = raw.numbers[(raw.numbers != raw.numbers.round()) & ~np.isnan(raw.numbers)]
    return bool(decimals.size and decimals.min() >= 1 and decimals.max() < 1000)
