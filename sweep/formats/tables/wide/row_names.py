"""Finding the column of a wide table that names its rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from sweep.errors import InputError
from sweep.formats.cells import is_numeral
from sweep.formats.spelling import simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.raw_table import RawTable
from sweep.formats.tables.roles import METADATA, NAME, SAMPLE, TAXON


def give_name_role(raw: RawTable, roles: list[str | None]) -> int | None:
    """Mark the column of names in the columns' `roles`, and return it, or None if there is none."""
    given = [column for column, role in enumerate(roles) if role in (NAME, SAMPLE, TAXON)]
    if len(given) > 1:
        raise InputError(
            f"{raw.source}: only one column can name the rows, but {raw.header[given[0]]!r} and "
            f"{raw.header[given[1]]!r} have that role; in a long table, call them sample and taxon"
        )
    free = [column for column, role in enumerate(roles) if role is None]
    name_column = given[0] if given else _find_name_column(raw, free)
    if name_column is not None:
        roles[name_column] = NAME
        if roles[0] is None and vocabulary.is_neutral(raw.header[0]):
            roles[0] = METADATA  # It has row numbers, or other IDs.
    return name_column


def are_distinct(names: Sequence[str]) -> bool:
    """Tell whether names differ, leaving aside the few that are blank or like "uncultured"."""
    if len(set(names)) == len(names):
        return True
    proper = [name for name in names if not vocabulary.is_placeholder(name)]
    return len(set(proper)) == len(proper) > len(names) / 2


def _find_name_column(raw: RawTable, free: list[int]) -> int | None:
    """Return the likeliest of the columns that have no role yet, or None if none has names."""
    if not free:
        return None
    first, *others = free
    label, cells = raw.header[first], raw.cells(first)
    if first == 0 and raw.index_width > 1:
        return _find_naming_level(raw, [column for column in others if column < raw.index_width])
    if others and vocabulary.is_neutral(label) and all(map(str.isdigit, cells)):
        # These may be the row numbers that R and pandas write. They name the rows if nothing does.
        return next(_names_after_row_numbers(raw, others), first)
    if first == 0:
        if raw.index_width:
            return first
        _require_header(raw)

    is_labelled = vocabulary.heads_names(label)
    if simplified(label) in vocabulary.ID_LABELS:
        return first
    if (is_labelled or first in raw.text_columns) and are_distinct(cells):
        return first
    best = _find_best_labelled(raw, free)
    if best is not None:
        return best
    if vocabulary.describes_samples(label) and len(set(cells)) <= len(cells) / 2:
        return None  # It has groups, such as sites.
    if is_labelled or not all(map(is_numeral, cells)) or _has_serial_numbers(raw, first):
        return first
    return None


def _find_naming_level(raw: RawTable, levels: list[int]) -> int:
    """Return the level of a DataFrame's index that names the rows alone, or 0 for the whole."""
    distinct = [column for column in levels if are_distinct(raw.cells(column))]
    best = _find_best_labelled(raw, distinct)
    if best is not None:
        return best
    return next((column for column in distinct if column in raw.text_columns), 0)


def _names_after_row_numbers(raw: RawTable, columns: list[int]) -> Iterator[int]:
    """Yield the columns that could name the rows. All but the first must be labelled as IDs."""
    for column in columns:
        label = simplified(raw.header[column])
        if column == columns[0]:
            fits = label == "id" or vocabulary.kind_by_label(label) or column in raw.text_columns
        else:
            fits = label in vocabulary.ID_LABELS
        if fits and are_distinct(raw.cells(column)):
            yield column


def _find_best_labelled(raw: RawTable, columns: list[int]) -> int | None:
    """Return the column that is best labelled as names: IDs, then names, then the lowest rank."""
    labels = {column: simplified(raw.header[column]) for column in columns}
    for wanted in (vocabulary.ID_LABELS | {"id"}, vocabulary.SAMPLE_LABELS):
        for column in columns:
            if labels[column] in wanted and are_distinct(raw.cells(column)):
                return column
    text = [column for column in columns if column in raw.text_columns]
    for wanted in (frozenset({"name"}), vocabulary.LINEAGE_LABELS):
        for column in text:
            if labels[column] in wanted:
                return column
    by_rank = {vocabulary.rank_called(labels[column]): column for column in text}
    for rank in reversed(vocabulary.RANKS):
        if rank in by_rank:
            return by_rank[rank]
    return max((n for n in text if vocabulary.is_numbered_rank(raw.header[n])), default=None)


def _require_header(raw: RawTable) -> None:
    """Refuse a table whose first row is data. Distinct whole numbers may be names, though."""
    corner, *labels = raw.header
    may_be_names = len(set(raw.header)) == len(raw.header) and "".join(labels).isdigit()
    if all(map(is_numeral, labels)) and not vocabulary.heads_names(corner) and not may_be_names:
        raise InputError(
            f"{raw.source} starts with a row of numbers; add a header of names above it"
        )


def _has_serial_numbers(raw: RawTable, column: int) -> bool:
    """Tell whether a first column of numbers counts up by 1. Ask if it may be other IDs."""
    label, cells = raw.header[column], raw.cells(column)
    is_one_series = len(set(map(vocabulary.series_of, raw.header[column:]))) == 1
    if is_one_series or not all(map(str.isdigit, cells)) or len(set(cells)) < len(cells):
        return False
    if (np.diff(raw.numbers[:, column]) == 1).all():
        return True
    if vocabulary.is_taxon_id(label):
        return False
    raise InputError(
        f"{raw.source}: the first column, {label!r}, has numbers that may be names or data; add "
        f"--role {label}=name or --role {label}=abundance"
    )
