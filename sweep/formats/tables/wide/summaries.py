"""Finding the rows and columns that are worked out from others, and must not be counted again.

Each function takes values with a row for each line, and with 0 for what is missing. Those that
find lines return their indices in that array, or an empty list.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sweep.arrays import Floats
from sweep.formats.spelling import without_shared_ending
from sweep.formats.tables.vocabulary import series_of

_FEWEST = 4  # With fewer lines or values than this, a match could be chance.
_ENOUGH_VALUES = 40  # No more than this many values of a line are compared.
_MOST_STATISTICS = 4  # No more than this many stand side by side at one edge.


def find_total(values: Floats) -> list[int]:
    """Find the one line that is the sum of the rest, wherever it is and whatever it is called."""
    sums = values.sum(axis=0)
    if min(np.count_nonzero(values.any(axis=1)), np.count_nonzero(sums)) < _FEWEST:
        return []
    largest = int(values.sum(axis=1).argmax())
    # The sums include the total itself, so they are twice it.
    return [largest] if np.allclose(2 * values[largest], sums, rtol=1e-4, atol=0) else []


def find_statistics_at_edge(values: Floats, is_candidate: Sequence[bool]) -> list[int]:
    """Find the last or the first few lines, if all are candidates and summarise the rest."""
    lines = list(range(len(values)))
    for count in range(_MOST_STATISTICS, 0, -1):
        for edge, rest in ((lines[-count:], values[:-count]), (lines[:count], values[count:])):
            if all(is_candidate[n] for n in edge) and all(
                summarises(values[n], rest) for n in edge
            ):
                return edge
    return []


def summarises(line: Floats, others: Floats) -> bool:
    """Tell whether a line is the others' sum, mean or share, or another usual statistic."""
    step = 1 + len(line) // _ENOUGH_VALUES
    line, others = line[::step], others[:, ::step]
    if len(others) < _FEWEST - 1 or len(set(line)) < _FEWEST:
        return False
    if (others == line).all(axis=1).any():  # A copy is no summary, though it may be the maximum.
        return False
    return any(_is_rounded_from(line, statistic) for statistic in _statistics(line, others))


def _statistics(line: Floats, others: Floats) -> Iterator[Floats]:
    """Yield each statistic of the others that the line might be."""
    yield _scaled_to(others.sum(axis=0), line)  # This covers totals, means and shares.
    yield others.std(axis=0, ddof=1)
    if len(line) < 2 * _FEWEST:  # A few small counts could match the rest of these by chance.
        return
    present = np.count_nonzero(others, axis=0)
    yield present
    yield present / len(others)
    yield 100 * present / len(others)
    yield others.max(axis=0)
    yield others.min(axis=0)
    yield np.median(others, axis=0)


def _scaled_to(line: Floats, target: Floats) -> Floats:
    """Return a line scaled so that it has the same sum as the target."""
    total = line.sum()
    return line * (target.sum() / total) if total else line


def _is_rounded_from(line: Floats, exact: Floats) -> bool:
    """Tell whether a line is these values, rounded. Very coarse rounding would match anything."""
    slack = min(0.6 * _precision(line), 0.02 * np.abs(line).max())
    return np.allclose(line, exact, rtol=2e-3, atol=slack)


def _precision(values: Floats) -> float:
    """Return 1 for whole numbers, 0.1 for those with one decimal, and so on down to 1e-7."""
    decimals = next((n for n in range(7) if (values.round(n) == values).all()), 7)
    return 10.0**-decimals


def find_second_measures(labels: Sequence[str], values: Floats) -> list[int]:
    """Find the shares or parts in a table that has each line twice, as reads and as one of those.

    Bracken's tables have S1_num beside S1_frac, for example, and Kraken's S1_all beside S1_lvl.
    """
    half = len(labels) // 2
    if half < 2 or len(labels) % 2:
        return []
    lines = list(range(len(labels)))
    side_by_side = lines[::2], lines[1::2]
    in_two_blocks = lines[:half], lines[half:]
    for first, second in (side_by_side, in_two_blocks):
        if series_of(labels[first[0]]) == series_of(labels[second[0]]):
            continue  # Labels such as S1 and S2 are two samples, not two measures of one.
        if values[first].sum() < values[second].sum():
            first, second = second, first
        reads, other = values[first], values[second]
        names = without_shared_ending([labels[line] for line in first])
        is_named_alike = names == without_shared_ending([labels[line] for line in second])
        may_be_shares = other.sum(axis=1).max() < 101 and _precision(reads) == 1
        if (is_named_alike or may_be_shares) and _are_shares(other, reads):
            return second
        if is_named_alike and _are_parts(other, reads):
            return second
    return []


def _are_shares(shares: Floats, reads: Floats) -> bool:
    """Tell whether each line of shares is a rounded multiple of its line of reads."""
    precision = _precision(shares)
    is_too_rounded = precision == 1 or shares.max() < 10 * precision
    if is_too_rounded or np.count_nonzero(reads, axis=1).max() < _FEWEST:
        return False
    # In a table of one profile at several strengths, any two lines would pass.
    if _is_rounded_from(reads[0], _scaled_to(reads[-1], reads[0])) and reads[0].any():
        return False
    # Rounding spoils the sum of many small shares, so the largest value gives the scale.
    most = reads.max(axis=1)
    scales = shares.max(axis=1) / np.where(most > 0, most, 1)
    return np.allclose(shares, scales[:, None] * reads, rtol=2e-3, atol=1.1 * precision)


def _are_parts(parts: Floats, reads: Floats) -> bool:
    """Tell whether lines like S1_lvl never exceed those like S1_all, and often equal them."""
    equal = np.count_nonzero((parts == reads) & (parts > 0))
    return bool((parts <= reads).all() and equal >= _FEWEST)
