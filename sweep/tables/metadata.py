"""Each sample's group, from a table of metadata that is joined on the samples' names."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from sweep.catalog.values import suggest
from sweep.delimited import MISSING, Names, simplified
from sweep.errors import InputError
from sweep.tables.files import read_cells


def read_groups(path: Path, column: str, samples: Sequence[str]) -> list[str]:
    sheet, finder = read_cells(path, column), Names(samples)
    wanted = (
        sheet.header.index(column) if column in sheet.header else sheet.column(simplified(column))
    )
    if wanted is None:
        raise InputError(f"{path} has no column {column}; {suggest(column, sheet.header)}")

    def matches(n: int) -> int:
        return len({finder.find(row.cells[n]) for row in sheet.rows} - {None})

    # The first column that names as many samples as any. Row numbers must not pass for names.
    names = max(range(len(sheet.header)), key=lambda n: (matches(n), bool(sheet.header[n]), -n))
    groups: dict[int, str] = {}
    spelled: dict[str, str] = {}  # "Gut" and "gut" are one group.
    for row in sheet.rows:
        if (place := finder.find(row.cells[names])) is not None:
            if (cell := row.cells[wanted]).lower() in MISSING:
                raise sheet.mistake(
                    row, f"{samples[place]} has no {column}; give one, or remove it from the table"
                )
            group = spelled.setdefault(cell.casefold(), cell)
            if groups.setdefault(place, group) != group:
                raise sheet.mistake(row, f"{samples[place]} is here twice, in two groups; keep one")
    if absent := [name for n, name in enumerate(samples) if n not in groups]:
        spare = [row.cells[names] for row in sheet.rows if finder.find(row.cells[names]) is None]
        near = "".join(
            f" (is it {name!r}?)" for name in get_close_matches(absent[0], spare, 1, 0.5)
        )
        raise InputError(
            f"{path} lacks {len(absent)} of the table's {len(samples)} samples, such as "
            f"{absent[0]!r}; add them, or spell them as the table does{near}"
        )
    return [groups[n] for n in range(len(samples))]
