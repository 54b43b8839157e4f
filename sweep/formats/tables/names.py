"""Which column of a wide table names its rows."""

from collections.abc import Collection, Sequence

import numpy as np

from sweep.errors import InputError
from sweep.formats.delimited import is_number, simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.grid import Grid


def name_column(grid: Grid, text_columns: Collection[int], taken: Collection[int]) -> int | None:
    """Return its place, or None if rows have no names. `taken` have other roles already."""
    free = [place for place in range(len(grid.header)) if place not in taken]
    if not free:
        return None
    first, others = free[0], free[1:]
    if first == 0 and grid.index_width > 1:
        return _naming_level(grid, [n for n in others if n < grid.index_width], text_columns)
    if _is_numbering(grid, first) and others:
        return _after_numbering(grid, others, text_columns, first)
    if first == 0 and grid.index_width:
        return first
    corner = grid.header[first]
    if first == 0:
        _require_header(grid)
    is_named = vocabulary.names_what(corner) is not None
    is_id = simplified(corner) in vocabulary.SAMPLE_IDS | vocabulary.TAXON_IDS
    if is_id or ((is_named or first in text_columns) and are_distinct(grid.column(first))):
        return first
    if (labelled := _best_labelled(grid, free, text_columns)) is not None:
        return labelled
    cells = grid.column(first)
    if vocabulary.describes_samples(corner) and 2 * len(set(cells)) <= len(cells):
        return None  # It has groups, such as sites.
    if is_named or not all(map(is_number, cells)):
        return first
    return first if _are_serial_numbers(grid, first) else None


def are_distinct(names: Sequence[str]) -> bool:
    """Tell whether names differ, leaving aside the few that are blank or like "uncultured"."""
    if len(set(names)) == len(names):
        return True
    proper = [name for name in names if not vocabulary.is_unassigned(name)]
    return len(set(proper)) == len(proper) > len(names) / 2


def _naming_level(grid: Grid, levels: list[int], text_columns: Collection[int]) -> int:
    """Return the level of an index that names the rows alone, or else the whole index."""
    distinct = [place for place in levels if are_distinct(grid.column(place))]
    if (labelled := _best_labelled(grid, distinct, text_columns)) is not None:
        return labelled
    return next((place for place in distinct if place in text_columns), 0)


def _is_numbering(grid: Grid, place: int) -> bool:
    """Tell whether a column may be the row numbers that R and pandas write."""
    is_neutral = vocabulary.names_what(grid.header[place]) == ""
    return is_neutral and all(cell.isdigit() for cell in grid.column(place))


def _after_numbering(
    grid: Grid, others: list[int], text_columns: Collection[int], numbering: int
) -> int:
    for place in others:
        label = simplified(grid.header[place])
        is_candidate = label in vocabulary.SAMPLE_IDS or label in vocabulary.TAXON_IDS
        if place == others[0]:
            is_labelled = label == "id" or bool(vocabulary.names_what(label))
            is_candidate = is_labelled or place in text_columns
        if is_candidate and are_distinct(grid.column(place)):
            return place
    return numbering


def _best_labelled(grid: Grid, free: list[int], text_columns: Collection[int]) -> int | None:
    """Return the column that is labelled as names. IDs are best, then names, then ranks."""
    labels = {place: simplified(grid.header[place]) for place in free}
    for wanted in (vocabulary.SAMPLE_IDS | vocabulary.TAXON_IDS | {"id"}, vocabulary.SAMPLE_NAMES):
        for place, label in labels.items():
            if label in wanted and are_distinct(grid.column(place)):
                return place
    for wanted in (frozenset({"name"}), vocabulary.LINEAGES):
        for place, label in labels.items():
            if label in wanted and place in text_columns:
                return place
    ranks = {
        vocabulary.rank_called(labels[place]): place for place in free if place in text_columns
    }
    for rank in reversed(vocabulary.RANKS):
        if rank in ranks:
            return ranks[rank]
    for place in reversed(free):
        if place in text_columns and vocabulary.is_numbered_rank(grid.header[place]):
            return place
    return None


def _require_header(grid: Grid) -> None:
    header = grid.header
    if all(map(is_number, header[1:])) and vocabulary.names_what(header[0]) is None:
        is_numbering = len(set(header)) == len(header) and "".join(header[1:]).isdigit()
        if not is_numbering:
            raise InputError(
                f"{grid.source} starts with a row of numbers; add a header of names above it"
            )


def _are_serial_numbers(grid: Grid, place: int) -> bool:
    """Tell whether a first column of numbers is 1, 2, 3 and so on. Ask if it may be other IDs."""
    corner, cells = grid.header[place], grid.column(place)
    is_like_the_rest = len({vocabulary.shape(label) for label in grid.header[place:]}) == 1
    if is_like_the_rest or not all(map(str.isdigit, cells)) or len(set(cells)) < len(cells):
        return False
    if (np.diff(grid.numbers[:, place]) == 1).all():
        return True
    if vocabulary.is_taxon_id(corner):
        return False
    raise InputError(
        f"{grid.source}: the first column, {corner!r}, has numbers that may be names or data; add "
        f"--role {corner}=name or --role {corner}=abundance"
    )
