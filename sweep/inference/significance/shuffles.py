"""Shuffling hosts, and the null that this gives a statistic of two species."""

from collections.abc import Callable

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.significance.nulls import Null, Tails

EPSILON = float(np.finfo(float).eps)
# (first species, second species, orders[permutation, host]) -> [permutation, pair], with the
# second species' hosts taken in each order.
Statistic = Callable[[Indices, Indices, Array], Floats]


def pairwise(statistic: Statistic, hosts: int, tails: Tails, bound: Floats | float) -> Null:
    """The null of a sum over hosts, whose terms' sizes add up to at most `bound` for a species."""

    def observe(first: Indices, second: Indices) -> tuple[Floats, Floats | float]:
        size = bound if isinstance(bound, float) else np.minimum(bound[first], bound[second])
        return _unshuffled(statistic, hosts, first, second), (hosts + 8) * EPSILON * size

    def draw(first: Indices, second: Indices, count: int, source: np.random.Generator) -> Floats:
        orders = np.arange(hosts, dtype=np.uint32)[None].repeat(count, axis=0)
        shuffle_rows(orders, source)
        return statistic(first, second, orders)

    return Null(tails, observe, draw, draws_at_once=min(2048, 2**23 // hosts))


def over_all_pairs(statistic: Statistic, species: int, hosts: int) -> Floats:
    """The (species, partner) statistics of the table as it is."""
    first, second = map(np.ascontiguousarray, np.triu_indices(species))
    matrix = np.empty((species, species))
    matrix[first, second] = matrix[second, first] = _unshuffled(statistic, hosts, first, second)
    return matrix


def _unshuffled(statistic: Statistic, hosts: int, first: Indices, second: Indices) -> Floats:
    values: Floats = statistic(first, second, np.arange(hosts, dtype=np.uint32)[None])[0]
    return values[: len(first)]


def shuffle_rows(rows: Array, generator: np.random.Generator) -> None:
    """Each row on its own, in place. NumPy's `permuted` takes five times as long."""
    words = generator.bit_generator.random_raw((rows.size + 1) // 2)
    _fisher_yates(rows, words.view(np.uint32)[: rows.size].reshape(rows.shape))


@kernel
def _fisher_yates(rows: Array, words: Array) -> None:
    for row in range(len(rows)):
        for last in range(1, rows.shape[1]):
            other = np.uint64(words[row, last]) * np.uint64(last + 1) >> np.uint64(32)
            rows[row, last], rows[row, other] = rows[row, other], rows[row, last]
