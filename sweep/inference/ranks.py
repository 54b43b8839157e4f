"""Ranks along the last axis. SciPy's take twice as long, and most of a second to import."""

import numpy as np

from sweep.arrays import Array, Floats


def ranks(values: Array, within_ties: float = 0.5) -> Floats:
    """From 1. Equal values share the lowest of theirs at 0, the mean at 0.5, the highest at 1."""
    size, order = values.shape[-1], values.argsort(axis=-1)
    cells = (order.reshape(-1, size) + np.arange(0, values.size, size)[:, None]).ravel()
    ordered, is_first = values.take(cells), np.empty(values.size, bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    is_first[::size] = True
    starts = np.flatnonzero(is_first)
    counts, result = np.diff(starts, append=values.size), np.empty(values.size)
    result[cells] = np.repeat(starts % size + 1 + (counts - 1) * within_ties, counts)
    return result.reshape(values.shape)
