"""Tidying a table that was laid out for people, so that it has one header and no footnotes."""

from pathlib import Path

from sweep.errors import InputError
from sweep.formats.cells import is_numeral
from sweep.formats.sheets import Row, Sheet, find_header, sheet_of_rows
from sweep.formats.tables import vocabulary


def find_table(path: Path, rows: list[Row]) -> tuple[Sheet, list[str]]:
    """Return the table among these rows, and notes that tell the user what was done to it."""
    rows = [row for row in rows if any(row.cells)]
    notes = []
    if len(rows) > 2:
        end = _find_footnote(rows)
        if end < len(rows):
            notes.append(f"The text from line {rows[end].line} on is taken for a footnote.")
            rows = rows[:end]
        start = find_header(rows)
        if joined := _join_two_header_rows(rows, start):
            rows = joined
            notes.append(f"Two rows make the header, which gives names like {rows[0].cells[-1]!r}.")
        else:
            rows = _move_names_to_top(rows[start:])
        rows[0] = _label_last_column(path, rows[0], rows[1:21])
    return sheet_of_rows(path, rows), notes


def _find_footnote(rows: list[Row]) -> int:
    """Return the index of the row where a footnote starts, or the number of rows if none does.

    A footnote's rows have one cell each, and the first is a sentence or stands below a gap.
    """
    start = len(rows)
    while start > 2 and rows[start - 1].filled == 1:
        start -= 1
    for index in range(start, len(rows)):
        text = "".join(rows[index].cells)
        is_below_gap = rows[index].line > rows[index - 1].line + 1 and not is_numeral(text)
        is_sentence = len(text.split()) > 3 and not vocabulary.is_lineage(text)
        if is_below_gap or is_sentence:
            return index
    return len(rows)


def _has_repeats(cells: list[str]) -> bool:
    """Tell whether a name comes twice, leaving aside the first cell and the empty ones."""
    names = [cell for cell in cells[1:] if cell]
    return len(set(names)) < len(names)


def _fill_merged_cells(cells: list[str]) -> list[str]:
    """Fill each empty cell from the left, as merged cells are meant. The first cell fills none."""
    filled = list(cells)
    for column in range(2, len(cells)):
        filled[column] = cells[column] or filled[column - 1]
    return filled


def _join_two_header_rows(rows: list[Row], start: int) -> list[Row] | None:
    """Join a header like "Plot 1" over "1, 2, 3" into one row, or return None if it is not such.

    The upper row is at `start`, or just above it if it was mistaken for a title.
    """
    for index in range(max(start - 1, 0), min(start + 1, len(rows) - 2)):
        upper, lower = rows[index].cells, rows[index + 1].cells
        has_one_corner = not (upper[0] and lower[0])
        spans_columns = len(upper) == len(lower) and ("" in upper[1:] or _has_repeats(upper))
        if has_one_corner and spans_columns and _has_repeats(lower):
            groups = _fill_merged_cells(upper)
            names = [
                f"{groups[column]} {cell}".strip() if cell else upper[column]
                for column, cell in enumerate(lower)
            ]
            if not _has_repeats(names):
                return [Row(rows[index].line, names), *rows[index + 2 :]]
    return None


def _move_names_to_top(rows: list[Row]) -> list[Row]:
    """Move rows of groups that stand above the names to below them, where they are metadata."""
    for index, row in enumerate(rows[:5]):
        if index > 0 and row.has_numbers:
            break
        if not _has_repeats(row.cells):
            groups = [
                Row(above.line, [above.cells[0] or "group", *above.cells[1:]])
                for above in rows[:index]
            ]
            return [row, *groups, *rows[index + 1 :]]
    return rows


def _label_last_column(path: Path, header: Row, first_rows: list[Row]) -> Row:
    """Return the header with "taxonomy" added, if the last column has lineages and no label.

    Any other header that is too short is taken to lack its first label, as R's does. That is
    refused here if the header plainly has its first label.
    """
    width = header.width
    if not first_rows or len(first_rows[0].cells) <= width:
        return header
    labels, cells = header.cells[:width], first_rows[0].cells
    has_empty_label = len(header.cells) > width
    lacks_last_label = has_empty_label or (
        is_numeral(cells[0]) and not vocabulary.is_taxonomy(labels[-1])
    )
    last_column = [row.cells[width] for row in first_rows if len(row.cells) > width]
    if lacks_last_label and any(map(vocabulary.is_lineage, last_column)):
        return Row(header.line, [*labels, "taxonomy"])
    has_row_numbers = all(row.cells[0].isdigit() for row in first_rows)
    would_shift = not has_empty_label and cells[width] and not has_row_numbers
    if would_shift and vocabulary.kind_by_label(labels[0]) and is_numeral(cells[1]):
        raise InputError(
            f"{path}: the header has one name fewer than the rows have cells, so its names "
            "would shift; give each column a name"
        )
    return header
