"""Whether the values of a row or column could be abundances, judged by the lines that are.

`line` is the values of one line, and `data` has a row for each line of abundances. Both have 0
for what is missing.
"""

from enum import IntEnum

import numpy as np

from sweep.arrays import Floats

_ENOUGH_LINES = 200  # This many lines show what the data are like.


class Resemblance(IntEnum):
    """How much the values of a line are like those of the data."""

    UNLIKE = 0  # No line of the data has such values.
    POSSIBLE = 1  # It would be an unusual line of the data.
    TYPICAL = 2


def resemblance(line: Floats, data: Floats) -> Resemblance:
    """Compare a line with the data in its sign, decimals, spread, zeros and size."""
    data = data[data.any(axis=1)]
    if len(data) == 0:
        return Resemblance.UNLIKE
    if not line.any():
        return Resemblance.POSSIBLE
    some = data[:: 1 + len(data) // _ENOUGH_LINES]
    if _is_another_kind(line, some):
        return Resemblance.UNLIKE

    spread = _spread(line)
    spreads = [_spread(other) for other in some]
    if spread < min(spreads) / 2:
        return Resemblance.UNLIKE
    usual = float(np.median(spreads))
    has_usual_spread = usual / 2 <= spread <= 2 * usual or min(spread, usual) > 1
    lacks_usual_zeros = line.all() and some.all(axis=1).mean() < 0.1
    exceeds_total = len(data) > 2 and (line >= data.sum(axis=0)).all()
    if has_usual_spread and not lacks_usual_zeros and not exceeds_total:
        return Resemblance.TYPICAL
    return Resemblance.POSSIBLE


def is_extreme(line: Floats, data: Floats) -> bool:
    """Tell whether a line is never 0, and is far fuller, flatter or larger than the data."""
    if not line.all() or len(line) < 5:
        return False
    is_fuller = (data == 0).mean(axis=1).min() > 0.3
    is_flatter = line.std() < 0.25 * line.mean() and np.median(data.std(axis=1)) > data.mean() / 2
    is_larger = line.sum() > 20 * data.sum(axis=1).max()
    return bool(is_fuller or is_flatter or is_larger)


def _is_another_kind(line: Floats, data: Floats) -> bool:
    """Tell whether a line differs from most of the data in sign, in decimals or in regularity."""
    if line.min() < 0 <= data.min():
        return True
    is_whole = (line == line.round()).all()
    whole_share = (data == data.round()).all(axis=1).mean()
    if (is_whole and whole_share == 0) or (not is_whole and whole_share > 0.5):
        return True
    return _is_regular(line) and sum(map(_is_regular, data)) < len(data) / 2


def _is_regular(line: Floats) -> bool:
    """Tell whether values look like a study's design: groups of like sizes, or steps like days."""
    levels, sizes = np.unique(line, return_counts=True)
    if sizes.max() > 4 * sizes.min():
        return False
    is_rising = len(line) > 5 and (np.diff(line) >= 0).all()
    is_evenly_spaced = len(levels) > 3 and np.allclose(np.diff(levels), levels[1] - levels[0])
    return bool(sizes.min() > 1 or is_rising or is_evenly_spaced)


def _spread(line: Floats) -> float:
    """Return the coefficient of variation of a line that is not all 0."""
    return float(line.std() / np.abs(line).mean())
