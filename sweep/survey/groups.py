"""The groups to test within, from one or several columns of metadata."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from sweep.errors import InputError
from sweep.formats.delimited import is_number
from sweep.inference.ranks import ranks

_MOST_VALUES = 10  # A column with more different numbers may be a measurement.
_NUMBERED = (
    "subject|person|participant|patient|individual|host|donor|volunteer|mouse|animal|cage|litter|"
    "family|household|pair|plot|block|site|station|tank|reactor|run|batch|plate|lane|group|cluster"
)
_IDENTIFIER = re.compile(rf"(.* )?(id|({_NUMBERED}) ?(id|no|num|number|code)?)")


def groups_of(wanted: Sequence[str], read: Callable[[str], list[str]]) -> list[str]:
    """Give each sample's group, which is its combination of the wanted columns.

    `read` gives a column's cells. COLUMN=4 cuts numbers into four ranges with equally many samples,
    and COLUMN=each makes a group of each number.
    """
    columns = []
    for one in wanted:
        parts = re.fullmatch(r"(.+)=(\d+|each)", one)
        column, how = parts.groups() if parts else (one, None)
        cells = read(column)
        if how is None:
            remedy = f"cut it into ranges, as in --group {column}=4, or write {column}=each"
            require_labels(column, cells, remedy)
        elif how != "each":
            cells = _ranges(column, cells, int(how))
        columns.append(cells)
    return [" / ".join(labels) for labels in zip(*columns, strict=True)]


def require_labels(column: str, cells: Sequence[str], remedy: str) -> None:
    """Refuse a measurement, like age, whose every value would be a group of its own."""
    different = set(cells)
    if len(different) <= _MOST_VALUES or not all(map(is_number, different)):
        return
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)).lower()
    if not _IDENTIFIER.fullmatch(words):
        raise InputError(
            f"{column} has {len(different)} different numbers, so it looks like a measurement, and "
            f"groups need labels; {remedy} if each number stands for a person or a place"
        )


def _ranges(column: str, cells: Sequence[str], count: int) -> list[str]:
    if text := next((cell for cell in cells if not is_number(cell)), None):
        raise InputError(
            f"{column} has {text!r}, and only numbers can be cut into ranges; remove ={count}"
        )
    if not 2 <= count <= len(cells):
        raise InputError(f"{column}={count} must ask for 2 to {len(cells)} ranges")
    values = np.array([float(cell.replace("−", "-").replace(",", ".")) for cell in cells])
    places = ((ranks(values) - 0.5) * count // len(values)).astype(int).tolist()  # Ties stay whole.
    members = {place: values[np.equal(places, place)] for place in set(places)}
    names = {place: f"{own.min():.10g} to {own.max():.10g}" for place, own in members.items()}
    return [names[place] for place in places]
