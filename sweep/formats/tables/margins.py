"""What people put round a table: a header of two rows, a column with no label, and footnotes."""

from pathlib import Path

from sweep.errors import InputError
from sweep.formats.delimited import is_number
from sweep.formats.sheets import Row, Sheet, find_header, sheet_of_rows
from sweep.formats.tables import vocabulary


def table_in(path: Path, rows: list[Row]) -> tuple[Sheet, list[str]]:
    """Return the table among these rows, with one header, and notes on what was done."""
    rows = [row for row in rows if any(row.cells)]
    notes = []
    if len(rows) > 2:
        if footnotes := _footnotes(rows):
            notes.append(f"The text from line {rows[-footnotes].line} on is taken for a footnote.")
            rows = rows[:-footnotes]
        start = find_header(rows)
        if joined := _with_joined_header(rows, start):
            rows = joined
            notes.append(f"Two rows make the header, which gives names like {rows[0].cells[-1]!r}.")
        else:
            rows = _with_names_on_top(rows[start:])
        rows = [_mended_header(path, rows[0], rows[1:]), *rows[1:]]
    return sheet_of_rows(path, rows), notes


def _footnotes(rows: list[Row]) -> int:
    """Count the last rows that are one cell of text, and are sentences or stand below a gap."""
    start = len(rows)
    while start > 2 and rows[start - 1].filled == 1:
        start -= 1
    for place in range(start, len(rows)):
        row = rows[place]
        text = "".join(row.cells)
        is_apart = row.line > rows[place - 1].line + 1 and not is_number(text)
        is_sentence = len(text.split()) > 3 and not vocabulary.is_lineage(text)
        if is_apart or is_sentence:
            return len(rows) - place
    return 0


def _has_repeats(cells: list[str]) -> bool:
    names = [cell for cell in cells[1:] if cell]
    return len(set(names)) < len(names)


def _spread(cells: list[str]) -> list[str]:
    """Fill each gap from the left, as merged cells are meant. The first cell spreads nowhere."""
    spread = list(cells)
    for place in range(2, len(cells)):
        spread[place] = cells[place] or spread[place - 1]
    return spread


def _with_joined_header(rows: list[Row], start: int) -> list[Row] | None:
    """Join "Plot 1" over "1, 2, 3" into names. The upper row may have passed for a title."""
    for place in range(max(start - 1, 0), min(start + 1, len(rows) - 2)):
        upper, lower = rows[place].cells, rows[place + 1].cells
        is_one_corner = not (upper[0] and lower[0])
        is_spanning = len(upper) == len(lower) and ("" in upper[1:] or _has_repeats(upper))
        if is_one_corner and is_spanning and _has_repeats(lower):
            names = []
            for own, above, below in zip(upper, _spread(upper), lower, strict=True):
                names.append(f"{above} {below}".strip() if below else own)
            if not _has_repeats(names):
                return [Row(rows[place].line, names), *rows[place + 2 :]]
    return None


def _with_names_on_top(rows: list[Row]) -> list[Row]:
    """Move rows of groups that stand above the names to below them, where they are metadata."""
    for place, row in enumerate(rows[:5]):
        if place and any(map(is_number, row.cells[1:])):
            break
        if not _has_repeats(row.cells):
            groups = [
                Row(one.line, [one.cells[0] or "group", *one.cells[1:]]) for one in rows[:place]
            ]
            return [row, *groups, *rows[place + 1 :]]
    return rows


def _mended_header(path: Path, header: Row, body: list[Row]) -> Row:
    """Label a last column of lineages that has no label. R's missing label is the first."""
    labels = list(header.cells)
    while not labels[-1]:
        labels.pop()
    if not body or len(cells := body[0].cells) <= len(labels):
        return header
    last = [row.cells[len(labels)] for row in body[:20] if len(row.cells) > len(labels)]
    has_own_cell = len(header.cells) > len(labels)
    is_unlabelled = has_own_cell or (is_number(cells[0]) and not vocabulary.is_taxonomy(labels[-1]))
    if is_unlabelled and any(map(vocabulary.is_lineage, last)):
        return Row(header.line, [*labels, "taxonomy"])
    is_numbered = all(row.cells[0].isdigit() for row in body[:20])
    is_shifted = not has_own_cell and cells[len(labels)] and not is_numbered
    if is_shifted and vocabulary.names_what(labels[0]) and is_number(cells[1]):
        raise InputError(
            f"{path}: the header has one name fewer than the rows have cells, so its names "
            "would shift; give each column a name"
        )
    return header
