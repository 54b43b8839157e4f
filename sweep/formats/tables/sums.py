"""Rows and columns that are worked out from others, and must not be counted again.

Each function takes the values by line, which is a row or a column, with 0 for what is missing.
"""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from sweep.arrays import Floats
from sweep.formats.tables.vocabulary import shape

_FEWEST = 4  # With fewer lines or values than this, a match could be chance.
_ENOUGH = 40  # Values to compare.
_MOST_SUMMARIES = 4  # Side by side at one edge.


def total_among(values: Floats) -> int | None:
    """Return the line that is the sum of the rest, wherever it is and whatever it is called."""
    whole = values.sum(axis=0)
    if min(np.count_nonzero(values.any(axis=1)), np.count_nonzero(whole)) < _FEWEST:
        return None
    largest = int(values.sum(axis=1).argmax())
    return largest if np.allclose(2 * values[largest], whole, rtol=1e-4, atol=0) else None


def summaries_at_edges(values: Floats, may_be: Sequence[bool]) -> list[int]:
    """Return the first or last few lines, of those that `may_be`, if they summarise the rest."""
    places = list(range(len(values)))
    for count in range(_MOST_SUMMARIES, 0, -1):
        for edge, rest in ((places[-count:], values[:-count]), (places[:count], values[count:])):
            if all(may_be[n] for n in edge) and all(summarises(values[n], rest) for n in edge):
                return edge
    return []


def summarises(line: Floats, others: Floats) -> bool:
    """Tell whether a line is the others' sum, mean or share, or another usual statistic."""
    step = 1 + len(line) // _ENOUGH
    line, others = line[::step], others[:, ::step]
    if len(others) < _FEWEST - 1 or len(set(line.tolist())) < _FEWEST:
        return False
    if (others == line).all(axis=1).any():  # A copy is no summary, though it may be the maximum.
        return False
    return any(_agree(line, statistic) for statistic in _statistics(line, others))


def _statistics(line: Floats, others: Floats) -> Iterator[Floats]:
    yield _scaled(others.sum(axis=0), line)
    yield others.std(axis=0, ddof=1)
    if len(line) < 2 * _FEWEST:  # Small counts could match the rest of these by chance.
        return
    yield np.count_nonzero(others, axis=0).astype(float)
    yield np.count_nonzero(others, axis=0) / len(others)
    yield 100 * np.count_nonzero(others, axis=0) / len(others)
    yield others.max(axis=0)
    yield others.min(axis=0)
    yield np.median(others, axis=0)


def _scaled(line: Floats, like: Floats) -> Floats:
    total = line.sum()
    return line * (like.sum() / total) if total else line


def _agree(line: Floats, exact: Floats) -> bool:
    """Tell whether a line is these values, rounded. Very coarse rounding would match anything."""
    slack = min(0.6 * _last_digit(line), 0.02 * float(np.abs(line).max()))
    return bool(np.allclose(line, exact, rtol=2e-3, atol=slack))


def _last_digit(values: Floats) -> float:
    """Return 1 for whole numbers, 0.1 for those with one decimal, and so on."""
    return 10.0 ** -next((n for n in range(7) if (values.round(n) == values).all()), 7)


def second_measures(labels: Sequence[str], values: Floats) -> list[int]:
    """Find whether each line comes twice, as reads and as a share or a part of them.

    Return the places of the shares or the parts.
    """
    half = len(labels) // 2
    if half < 2 or len(labels) % 2:
        return []
    side_by_side = [(n, n + 1) for n in range(0, len(labels), 2)]
    in_two_blocks = [(n, n + half) for n in range(half)]
    for pairs in (side_by_side, in_two_blocks):
        if shape(labels[0]) == shape(labels[pairs[0][1]]):  # They are one series.
            continue
        firsts, seconds = ([pair[side] for pair in pairs] for side in (0, 1))
        if values[firsts].sum() < values[seconds].sum():
            firsts, seconds = seconds, firsts
        names, other_names = [labels[n] for n in firsts], [labels[n] for n in seconds]
        is_named_alike = stems(names) == stems(other_names)
        may_be_shares = values[seconds].sum(axis=1).max() < 101 and _last_digit(values[firsts]) == 1
        if (is_named_alike or may_be_shares) and _are_shares(values[seconds], values[firsts]):
            return seconds
        if is_named_alike and _are_parts(values[seconds], values[firsts]):
            return seconds
    return []


def _are_shares(shares: Floats, reads: Floats) -> bool:
    digit = _last_digit(shares)
    is_too_rounded = digit == 1 or shares.max() < 10 * digit
    if is_too_rounded or np.count_nonzero(reads, axis=1).max() < _FEWEST:
        return False
    # In a table of one profile at several strengths, any two lines would pass.
    if _agree(reads[0], _scaled(reads[-1], reads[0])) and reads[0].any():
        return False
    # Rounding spoils the sum of many small shares, so the largest value gives the scale.
    most = reads.max(axis=1)
    scales = shares.max(axis=1) / np.where(most > 0, most, 1)
    return bool(np.allclose(shares, scales[:, None] * reads, rtol=2e-3, atol=1.1 * digit))


def _are_parts(parts: Floats, wholes: Floats) -> bool:
    """Tell whether lines like S1_lvl never exceed S1_all, and often equal it."""
    equal = np.count_nonzero((parts == wholes) & (parts > 0))
    return bool((parts <= wholes).all() and equal >= _FEWEST)


def stems(labels: Sequence[str]) -> list[str]:
    """Return labels without the ending that they share, such as .bracken_num or _Abundance."""
    ending = os.path.commonprefix([label[::-1] for label in labels])[::-1]  # noqa: RUF071
    while ending[:1].isalnum():  # Only whole words go.
        ending = ending[1:]
    shortened = [label.removesuffix(ending) for label in labels]
    return shortened if all(shortened) else list(labels)
