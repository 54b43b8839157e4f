"""Each sample's group: from the table's own metadata, or from a file joined on samples' names."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from sweep.catalog.values import suggest
from sweep.errors import InputError
from sweep.formats.delimited import MISSING, Names, Sheet, simplified
from sweep.formats.tables.files import read_cells
from sweep.formats.tables.sums import stems
from sweep.formats.tables.table import Table


def own_groups(table: Table, column: str) -> list[str]:
    """Return each sample's group, from metadata that the table itself holds."""
    labels = list(table.metadata)
    if (place := Names(labels).find(column)) is None:
        if column in table.taxa:
            remedy = f"it is read as a taxon, so add --role {column}=metadata"
        elif labels:
            remedy = f"give --metadata FILE, or {suggest(column, labels)}"
        else:
            remedy = "give --metadata FILE"
        raise InputError(f"{table.source} has no metadata called {column}; {remedy}")
    cells = table.metadata[labels[place]]
    for sample, cell in zip(table.samples, cells, strict=True):
        if cell.lower() in MISSING:
            raise InputError(
                f"{table.source}: {sample} has no {column}; give one, or leave the sample out "
                f"with --role {sample}=summary"
            )
    return _spelled_alike(cells)


def read_groups(path: Path, column: str, samples: Sequence[str]) -> list[str]:
    """Return each sample's group, from a file with a row for each sample."""
    sheet = read_cells(path, column)
    wanted = (
        sheet.header.index(column) if column in sheet.header else sheet.column(simplified(column))
    )
    if wanted is None:
        raise InputError(f"{path} has no column {column}; {suggest(column, sheet.header)}")
    names, finder = _joining(sheet, samples)
    groups: dict[int, str] = {}
    for row in sheet.rows:
        if (place := finder.find(row.cells[names])) is not None:
            if (cell := row.cells[wanted]).lower() in MISSING:
                raise sheet.mistake(
                    row, f"{samples[place]} has no {column}; give one, or remove it from the table"
                )
            if groups.setdefault(place, cell).casefold() != cell.casefold():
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
    return _spelled_alike([groups[n] for n in range(len(samples))])


def _joining(sheet: Sheet, samples: Sequence[str]) -> tuple[int, Names]:
    """Return the column that names the samples, and what finds a sample by such a name."""

    def matches(finder: Names, column: int) -> int:
        return len({finder.find(row.cells[column]) for row in sheet.rows} - {None})

    columns, finder = range(len(sheet.header)), Names(samples)
    if not any(matches(finder, column) for column in columns):
        finder = Names(stems(samples))  # Programs add an ending to all, such as _Abundance.
    # The first column that names as many samples as any. Row numbers must not pass for names.
    return max(columns, key=lambda n: (matches(finder, n), bool(sheet.header[n]), -n)), finder


def _spelled_alike(groups: Sequence[str]) -> list[str]:
    """Make "Gut" and "gut" one group."""
    spelled: dict[str, str] = {}
    return [spelled.setdefault(group.casefold(), group) for group in groups]
