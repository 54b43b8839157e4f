"""Metadata of samples: from the table itself, or from elsewhere and joined on samples' names."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from sweep.catalog.values import suggest
from sweep.errors import InputError
from sweep.formats.cells import MISSING
from sweep.formats.spelling import NameFinder, simplified, without_shared_ending
from sweep.formats.tables.files import read_cells
from sweep.formats.tables.table import Table


class MetadataCell(NamedTuple):
    """What some metadata says of one sample in one column.

    Attributes:
        sample: The sample's name, as the metadata spells it.
        value: The text, or None if it is missing.
        place: Where it stands, for messages.
    """

    sample: str
    value: str | None
    place: str


def join(
    cells: Sequence[MetadataCell], samples: Sequence[str], column: str, source: str
) -> list[str]:
    """Return each sample's value in a column of metadata, whose cells may be in any order.

    Every sample must have one value. Cells of other samples are ignored. `column` and `source`
    name the column and the metadata in messages.
    """
    finder = _finder(samples, [cell.sample for cell in cells])
    matches: dict[int | None, list[MetadataCell]] = defaultdict(list)
    for cell in cells:
        matches[finder.find(cell.sample)].append(cell)

    if absent := [sample for n, sample in enumerate(samples) if n not in matches]:
        near = get_close_matches(absent[0], [cell.sample for cell in matches[None]], 1, 0.5)
        hint = f" (is it {near[0]!r}?)" if near else ""
        raise InputError(
            f"{source} lacks {len(absent)} of the table's {len(samples)} samples, such as "
            f"{absent[0]!r}; add them, or spell them as the table does{hint}"
        )
    values = []
    for n, sample in enumerate(samples):
        # Beside an exact match, a name that is only like it belongs to some other sample.
        found = [cell for cell in matches[n] if cell.sample == sample] or matches[n]
        for _, value, place in found:
            if value is None:
                raise InputError(
                    f"{place}: {sample} has no {column}; give one, or remove it from the table"
                )
            if value.casefold() != str(found[0].value).casefold():
                raise InputError(f"{place}: {sample} is here twice, in two groups; keep one")
        values.append(str(found[0].value))
    return values


def _finder(samples: Sequence[str], names: Sequence[str]) -> NameFinder:
    """Return what finds the samples by the names that some metadata has."""
    finder = NameFinder(samples)
    if any(finder.find(name) is not None for name in names):
        return finder
    return NameFinder(without_shared_ending(samples))  # Programs add one, such as _Abundance.


def read_groups(path: Path, column: str, samples: Sequence[str]) -> list[str]:
    """Return each sample's group, from a column of a file that has a row for each sample."""
    sheet = read_cells(path, column)
    header, rows = sheet.header, sheet.rows
    wanted = header.index(column) if column in header else sheet.column(simplified(column))
    if wanted is None:
        raise InputError(f"{path} has no column {column}; {suggest(column, header)}")
    finder = _finder(samples, [cell for row in rows for cell in row.cells])

    def merit(n: int) -> tuple[int, bool]:
        named = {finder.find(row.cells[n]) for row in rows} - {None}
        return len(named), bool(header[n])  # Row numbers, which have no label, lose a tie.

    name_column = max(range(len(header)), key=merit)  # The first that names the most samples.
    cells = []
    for row in rows:
        value = None if row.cells[wanted].lower() in MISSING else row.cells[wanted]
        cells.append(MetadataCell(row.cells[name_column], value, f"{path}, line {row.line}"))
    return _spelled_alike(join(cells, samples, column, str(path)))


def groups_in_table(table: Table, column: str) -> list[str]:
    """Return each sample's group, from metadata that the table itself holds."""
    labels = list(table.metadata)
    place = NameFinder(labels).find(column)
    if place is None:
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


def _spelled_alike(groups: Sequence[str]) -> list[str]:
    """Spell each group as it first appears, so that "Gut" and "gut" in a file are one group."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(group.casefold(), group) for group in groups]
