"""Ranks and medians of many rows at once.

SciPy has ranks, but importing `scipy.stats` would add half a second to every command and worker.
NumPy has medians that skip NaN, but they would make `steady-state` up to 30% slower.
"""

import numpy as np

from sweep.arrays import Array, Floats


def ranks(values: Array, within_ties: float = 0.5) -> Floats:
    """Return ranks along the last axis, where the smallest value has rank 1.

    Equal values share one rank. It is the lowest of their ranks if `within_ties` is 0, their mean
    if it is 0.5, and the highest if it is 1.
    """
    length = values.shape[-1]
    # Each row is sorted, and the rows are laid end to end, so that one pass finds all ties.
    row_starts = np.arange(0, values.size, length)[:, None]
    order = (values.argsort(axis=-1).reshape(-1, length) + row_starts).ravel()
    ordered = values.take(order)
    starts_a_tie = np.append(True, ordered[1:] != ordered[:-1])
    starts_a_tie[::length] = True
    starts = np.flatnonzero(starts_a_tie)
    counts = np.diff(starts, append=values.size)
    result = np.empty(values.size)
    result[order] = np.repeat(starts % length + 1 + (counts - 1) * within_ties, counts)
    return result.reshape(values.shape)


def row_medians(values: Floats) -> Floats:
    """Return the median of each row without its NaN, or NaN for a row that has nothing else."""
    # NaN is sorted last. One more column of it serves rows of no length.
    ordered = np.sort(np.column_stack([values, np.full(len(values), np.nan)]))
    count = np.count_nonzero(~np.isnan(values), axis=1)
    rows = np.arange(len(values))
    return np.asarray((ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2)
