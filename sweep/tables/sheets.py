"""From a sheet's cells to a table: which are names, which are numbers, and which are neither."""

import re
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from sweep.arrays import Floats
from sweep.delimited import Row, Sheet, is_number, simplified
from sweep.errors import InputError
from sweep.tables.orientation import corner_says, samples_are_in
from sweep.tables.sums import RANKS
from sweep.tables.table import Table, require_small

# Columns that describe a taxon, and are no sample.
_ABOUT_TAXA = {*RANKS, "domain", "taxonomy", "taxon", "lineage", "consensuslineage", "confidence"}
_ABOUT_TAXA |= {"ncbitaxid", "cladetaxid", "taxid", "sequence"}
_TOTALS = ("total", "totals", "sum", "grandtotal")


def from_sheet(sheet: Sheet, kind: str, samples_in: str | None) -> Table:
    path, notes, header = sheet.path, [], [*map(simplified, sheet.header)]
    if len(header) < 2 or not sheet.rows:
        raise InputError(
            f"{path} has no table; it needs a header, and a row of numbers for each name"
        )
    require_small(path, len(sheet.rows), len(header))
    if {"label", "group"} < {*header[:4]} and {"numotus", "numasvs"} & {*header[:4]}:
        if samples_in == "columns":
            raise InputError(f"{path} is from mothur, with samples in rows; remove --samples-in")
        kind, samples_in, names = "mothur shared file", "rows", _mothur_samples(sheet, header)
        first = 3 + (header[0] not in ("label", "group"))
    elif _has_names(sheet):
        first = 2 if _is_numbered(sheet) else 1
        if (
            first == 1
            and not header[0]
            and corner_says(sheet.header[1])
            and is_number(sheet.rows[0].cells[1])
        ):
            raise InputError(
                f"{path}: the header has one name fewer than the rows have cells, so its names "
                "would shift; give each column a name"
            )
        names = [row.cells[first - 1] for row in sheet.rows]
    elif named := [n for n, name in enumerate(sheet.header) if corner_says(name) == "samples"]:
        order = [named[0], *(n for n in range(len(header)) if n != named[0])]
        rows = [Row(row.line, [row.cells[n] for n in order]) for row in sheet.rows]
        moved = replace(sheet, header=[sheet.header[n] for n in order], rows=rows)
        return from_sheet(moved, kind, samples_in)
    else:
        names, first = [str(n + 1) for n in range(len(sheet.rows))], 0
        notes.append("The first column is data, so rows are named by their numbers.")

    samples_in = samples_in or _orientation(sheet, names if first else [], first)
    dropped = [n for n in range(first, len(header)) if _is_no_data(sheet.header[n], samples_in)]
    totals = [n for n, name in enumerate(names) if simplified(name) in _TOTALS]
    if left_out := [*(sheet.header[n] for n in dropped), *(names[n] for n in totals)]:
        notes.append(f"Not read as data: {', '.join(left_out)}.")
    columns = [n for n in range(first, len(header)) if n not in dropped]
    kept = [n for n in range(len(names)) if n not in totals]
    values = _numbers(sheet, [sheet.rows[n] for n in kept], columns)
    down, across = [names[n] for n in kept], [sheet.header[n] for n in columns]
    if samples_in == "rows":
        return Table(str(path), f"{kind}, samples in rows", down, across, values, notes)
    return Table(str(path), f"{kind}, samples in columns", across, down, values.T, notes)


def _is_no_data(name: str, samples_in: str) -> bool:
    about = _ABOUT_TAXA if samples_in == "columns" else ()
    return simplified(name) in (*_TOTALS, *about) or bool(corner_says(name))


def _is_numbered(sheet: Sheet) -> bool:
    """Whether R or pandas has put row numbers before the column of names."""
    numbers, second = ([row.cells[n] for row in sheet.rows] for n in (0, 1))
    is_names = corner_says(sheet.header[1]) or simplified(sheet.header[1]) == "id"
    is_names = (is_names or not any(map(is_number, second))) and len({*second}) == len(second)
    return bool(corner_says(sheet.header[0]) == "" and "".join(numbers).isdigit() and is_names)


def _orientation(sheet: Sheet, names: list[str], first: int) -> str:
    has_taxonomy = simplified(sheet.header[-1]) in ("taxonomy", "consensuslineage")
    corner = "taxon" if has_taxonomy else sheet.header[first - 1] if first else ""
    if not (found := samples_are_in(corner, names, sheet.header[first:])):
        raise InputError(
            f"{sheet.path}: its labels do not say whether samples are the rows ({_some(names)}) or "
            f"the columns ({_some(sheet.header[first:])}); add --samples-in rows or --samples-in "
            "columns"
        )
    return found


def _some(names: list[str]) -> str:
    return ", ".join([*(name[:20] for name in names[:2]), "..."])


def _has_names(sheet: Sheet) -> bool:
    """Whether the first column is of names, which may be all digits."""
    corner, cells = sheet.header[0], [row.cells[0] for row in sheet.rows]
    if all(map(is_number, sheet.header[1:])) and corner_says(corner) is None:
        is_numbering = (
            len({*sheet.header}) == len(sheet.header) and "".join(sheet.header[1:]).isdigit()
        )
        if not is_numbering:
            raise InputError(
                f"{sheet.path} starts with a row of numbers; add a header of names above it"
            )
    if corner_says(corner) is not None or not all(map(is_number, cells)):
        return True
    if any(corner_says(name) == "samples" for name in sheet.header):
        return False
    shapes = {re.sub(r"\d+", "0", name) for name in sheet.header}
    is_whole = all(cell.isdigit() for cell in cells)
    if len(shapes) == 1 or not is_whole or len({*cells}) < len(cells):
        return False
    if np.ptp(np.diff([int(cell) for cell in cells], prepend=int(cells[0]) - 1)) == 0:
        return True  # 1, 2, 3 and so on.
    raise InputError(
        f"{sheet.path}: the first column, {corner!r}, has numbers that may be names or data. If "
        "they are names, call it sample_id or taxon_id; if not, put a column of names before it"
    )


def _mothur_samples(sheet: Sheet, header: list[str]) -> list[str]:
    label, first = header.index("label"), sheet.rows[0]
    if other := next((row for row in sheet.rows if row.cells[label] != first.cells[label]), None):
        raise sheet.mistake(other, "a second label starts here, with other OTUs; keep only one")
    return [row.cells[header.index("group")] for row in sheet.rows]


def _numbers(sheet: Sheet, rows: list[Row], columns: list[int]) -> Floats:
    values = np.empty((len(rows), len(columns)))
    is_data = np.isin(range(len(sheet.header)), columns).tolist()
    # Counts repeat, and looking one up is three times as fast as reading it.
    is_counts = all(cell.isdigit() for row in rows[:1] for cell in compress(row.cells, is_data))
    read = cache(float) if is_counts else float
    for own, row in zip(values, rows, strict=True):
        try:
            if sheet.decimal_comma:
                raise ValueError
            own[:] = np.fromiter(map(read, compress(row.cells, is_data)), float, len(own))
        except ValueError:  # The slow way reads more, and names the cell at fault.
            named = replace(
                sheet, remedy="write 0 for a taxon not seen, and remove what is no abundance"
            )
            own[:] = [named.number(row, n) for n in columns]
    return values
