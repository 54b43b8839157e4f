"""Whether the values of a row or column could be abundances, judged by those that are."""

from enum import Enum

import numpy as np

from sweep.arrays import Floats

_ENOUGH = 200  # So many lines show what the data are like.


class Likeness(Enum):
    UNLIKE = "unlike"  # No line of the data has such values.
    POSSIBLE = "possible"  # It would be an unusual line of the data.
    TYPICAL = "typical"


def likeness(line: Floats, data: Floats) -> Likeness:
    """Compare a line with the lines of the data. Both have 0 for what is missing."""
    total = data.sum(axis=0)
    data = data[data.any(axis=1)]
    if not len(data):
        return Likeness.UNLIKE
    if not line.any():
        return Likeness.POSSIBLE
    some = data[:: 1 + len(data) // _ENOUGH]
    if _is_another_kind(line, some):
        return Likeness.UNLIKE

    spread, spreads = _spread(line), [_spread(other) for other in some]
    if spread < min(spreads) / 2:
        return Likeness.UNLIKE
    usual = float(np.median(spreads))
    is_spread_alike = usual / 2 <= spread <= 2 * usual or min(spread, usual) > 1
    is_fuller = line.all() and some.all(axis=1).mean() < 0.1
    is_larger = len(data) > 2 and (line >= total).all()
    if is_spread_alike and not is_fuller and not is_larger:
        return Likeness.TYPICAL
    return Likeness.POSSIBLE


def _is_another_kind(line: Floats, data: Floats) -> bool:
    """Tell whether a line differs from most of the data in sign, in decimals or in regularity."""
    if line.min() < 0 <= data.min():
        return True
    are_whole = np.mean([_is_whole(other) for other in data])
    if _is_whole(line) and are_whole == 0:
        return True
    if not _is_whole(line) and are_whole > 0.5:
        return True
    return _is_planned(line) and 2 * sum(map(_is_planned, data)) < len(data)


def _is_whole(line: Floats) -> bool:
    return bool((line == line.round()).all())


def _is_planned(line: Floats) -> bool:
    """Tell whether values are a study's design: groups of like sizes, or steps such as days."""
    levels, sizes = np.unique(line, return_counts=True)
    if sizes.max() > 4 * sizes.min():
        return False
    is_rising = len(line) > 5 and (np.diff(line) >= 0).all()
    is_evenly_spaced = len(levels) > 3 and np.allclose(np.diff(levels), levels[1] - levels[0])
    return bool(sizes.min() > 1 or is_rising or is_evenly_spaced)


def _spread(line: Floats) -> float:
    """Return the coefficient of variation of a line that is not all 0."""
    return float(line.std() / np.abs(line).mean())
