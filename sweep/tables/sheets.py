"""From a sheet's cells to a table: which are names, which are numbers, and which are neither."""

import re
from dataclasses import replace

import numpy as np

from sweep.arrays import Floats
from sweep.delimited import Row, Sheet, is_number, simplified
from sweep.errors import InputError
from sweep.tables.orientation import corner_says, samples_are_in
from sweep.tables.table import Table, require_small

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_PREFIXES = dict(zip(RANKS, "kpcofgst", strict=True))
# Columns that describe a taxon, and are no sample.
_ABOUT_TAXA = {*RANKS, "domain", "taxonomy", "taxon", "lineage", "consensuslineage", "confidence"}
_ABOUT_TAXA |= {"ncbitaxid", "cladetaxid", "taxid", "sequence"}
_TOTALS = ("total", "totals", "sum", "grandtotal")


def from_sheet(sheet: Sheet, kind: str, samples_in: str | None, rank: str | None) -> Table:
    path, notes = sheet.path, []
    if len(sheet.header) < 2 or not sheet.rows:
        raise InputError(
            f"{path} has no table; it needs a header, and a row of numbers for each name"
        )
    require_small(path, len(sheet.rows), len(sheet.header))
    settled, first = None, 1
    if [*map(simplified, sheet.header[:3])] in (
        ["label", "group", n] for n in ("numotus", "numasvs")
    ):
        kind, settled, first = "mothur shared file", "rows", 3
        rows, names = sheet.rows, _mothur_samples(sheet)
    elif _is_stacked(sheet):
        kind, settled = "MetaPhlAn profile", "columns"
        rows, names = _one_rank(sheet, rank or "species")
        notes.append(f"Only the {rank or 'species'} rank is used, out of {len(sheet.rows)} rows.")
    elif _has_names(sheet):
        rows, names = sheet.rows, [row.cells[0] for row in sheet.rows]
    else:
        rows, names, first = sheet.rows, [str(n + 1) for n in range(len(sheet.rows))], 0
        notes.append("The first column is data, so rows are named by their numbers.")
    if rank and kind != "MetaPhlAn profile":
        raise InputError(f"{path} has no ranks stacked in it; remove --rank")
    if settled and samples_in not in (None, settled):
        raise InputError(f"{path} is a {kind}, whose samples are in {settled}; remove --samples-in")

    columns = list(range(first, len(sheet.header)))
    samples_in = settled or samples_in or _orientation(sheet, names if first else [], first)
    dropped = [n for n in columns if _is_no_data(sheet.header[n], samples_in)]
    totals = [n for n, name in enumerate(names) if simplified(name) in _TOTALS]
    if left_out := [*(sheet.header[n] for n in dropped), *(names[n] for n in totals)]:
        notes.append(f"Not read as data: {', '.join(left_out)}.")
    columns = [n for n in columns if n not in dropped]
    kept = [n for n in range(len(rows)) if n not in totals]
    rows, names = [rows[n] for n in kept], [names[n] for n in kept]
    values, header = _numbers(sheet, rows, columns), [sheet.header[n] for n in columns]
    if samples_in == "rows":
        return Table(str(path), f"{kind}, samples in rows", names, header, values, notes)
    return Table(str(path), f"{kind}, samples in columns", header, names, values.T, notes)


def _is_no_data(name: str, samples_in: str) -> bool:
    return (
        simplified(name) in (*_TOTALS, *_ABOUT_TAXA)
        if samples_in == "columns"
        else simplified(name) in _TOTALS
    )


def _orientation(sheet: Sheet, names: list[str], first: int) -> str:
    has_taxonomy = simplified(sheet.header[-1]) in ("taxonomy", "consensuslineage")
    corner = "taxon" if has_taxonomy else sheet.header[0] * first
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


def _mothur_samples(sheet: Sheet) -> list[str]:
    if other := next((row for row in sheet.rows if row.cells[0] != sheet.rows[0].cells[0]), None):
        raise sheet.mistake(
            other, "a second label starts here, with other OTUs; keep only one label"
        )
    return [row.cells[1] for row in sheet.rows]


def _is_stacked(sheet: Sheet) -> bool:
    """Whether some rows are the sums of others, as k__Bacteria is of k__Bacteria|p__Firmicutes."""
    names = {row.cells[0] for row in sheet.rows}
    return any(name.rpartition("|")[0] in names and "__" in name for name in names - {""})


def _one_rank(sheet: Sheet, rank: str) -> tuple[list[Row], list[str]]:
    lasts = [row.cells[0].rpartition("|")[2] for row in sheet.rows]
    there = [
        name for name in RANKS if any(last.startswith(f"{_PREFIXES[name]}__") for last in lasts)
    ]
    if rank not in there:
        raise InputError(f"{sheet.path} has no {rank} rank; give --rank one of {', '.join(there)}")
    chosen = [n for n, last in enumerate(lasts) if last.startswith(f"{_PREFIXES[rank]}__")]
    names = [lasts[n] for n in chosen]
    is_clear = len({*names}) == len(names)
    return [sheet.rows[n] for n in chosen], names if is_clear else [
        sheet.rows[n].cells[0] for n in chosen
    ]


def _numbers(sheet: Sheet, rows: list[Row], columns: list[int]) -> Floats:
    values = np.empty((len(rows), len(columns)))
    for own, row in zip(values, rows, strict=True):
        try:
            if sheet.decimal_comma:
                raise ValueError
            own[:] = [row.cells[n] for n in columns]
        except ValueError:  # The slow way reads more, and names the cell at fault.
            named = replace(
                sheet, remedy="write 0 for a taxon not seen, and remove what is no abundance"
            )
            own[:] = [named.number(row, n) for n in columns]
    return values
