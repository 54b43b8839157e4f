"""The groups to test within, from one or several columns of metadata."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from sweep.errors import InputError
from sweep.formats.cells import is_numeral
from sweep.inference.ranks import ranks

_MOST_LABELS = 10  # A column with more different numbers may be a measurement.
_NUMBERED_THINGS = (
    "subject|person|participant|patient|individual|host|donor|volunteer|mouse|animal|cage|litter|"
    "family|household|pair|plot|block|site|station|tank|reactor|run|batch|plate|lane|group|cluster"
)
# The name of a column whose numbers are labels, such as "sample id", "cage" or "mouse no".
_IDENTIFIER = re.compile(rf"(.* )?(id|({_NUMBERED_THINGS}) ?(id|no|num|number|code)?)")


def groups_of(wanted: Sequence[str], read: Callable[[str], list[str]]) -> list[str]:
    """Return each sample's group, which is its combination of the wanted columns.

    Args:
        wanted: The values of `--group`. Each is a column's name. COLUMN=4 cuts numbers into four
            ranges with equally many samples, and COLUMN=each makes a group of each number.
        read: Returns each sample's cell in a column.
    """
    columns = []
    for request in wanted:
        match = re.fullmatch(r"(.+)=(\d+|each)", request)
        column, cut = match.groups() if match else (request, None)
        cells = read(column)
        if cut is None:
            remedy = f"cut it into ranges, as in --group {column}=4, or write {column}=each"
            require_labels(column, cells, remedy)
        elif cut != "each":
            cells = _ranges(column, cells, int(cut))
        columns.append(cells)
    return [" / ".join(labels) for labels in zip(*columns, strict=True)]


def require_labels(column: str, cells: Sequence[str], remedy: str) -> None:
    """Refuse a measurement, like age, whose every value would be a group of its own."""
    different = set(cells)
    if len(different) <= _MOST_LABELS or not all(map(is_numeral, different)):
        return
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)  # MouseID has two.
    if not _IDENTIFIER.fullmatch(" ".join(words).lower()):
        raise InputError(
            f"{column} has {len(different)} different numbers, so it looks like a measurement, and "
            f"groups need labels; {remedy} if each number stands for a person or a place"
        )


def _ranges(column: str, cells: Sequence[str], count: int) -> list[str]:
    """Cut numbers into so many ranges, and return the range of each, like "20 to 29"."""
    for cell in cells:
        if not is_numeral(cell):
            raise InputError(
                f"{column} has {cell!r}, and only numbers can be cut into ranges; remove ={count}"
            )
    if not 2 <= count <= len(cells):
        raise InputError(f"{column}={count} must ask for 2 to {len(cells)} ranges")
    values = np.array([float(cell.replace("−", "-").replace(",", ".")) for cell in cells])
    bins = (ranks(values) - 0.5) * count // len(values)  # Equal values share a rank, and so a bin.
    names = {
        n: f"{values[bins == n].min():.10g} to {values[bins == n].max():.10g}" for n in set(bins)
    }
    return [names[n] for n in bins]
