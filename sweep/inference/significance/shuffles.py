"""The null distribution of a statistic of two species, from shuffling one of them over the hosts.

Shuffling keeps each species' values, and breaks whatever link there is between the two.
"""

from collections.abc import Callable

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.significance.nulls import Null, Tails

_EPSILON = float(np.finfo(float).eps)
_MOST_CELLS = 2**23  # Of the (permutation, host) orders that are in memory at once.

# A statistic takes each pair's first species, its second species, and some (permutation, host)
# orders. It returns its (permutation, pair) values with the second species' hosts taken in each
# order. It may add columns after the last pair, which are ignored.
Statistic = Callable[[Indices, Indices, Array], Floats]


def shuffling_null(statistic: Statistic, hosts: int, tails: Tails, bound: Floats | float) -> Null:
    """Return the null distribution of a statistic that is a sum over hosts.

    `bound` is the most that the absolute values of the sum's terms can add up to, as one number or
    by species. It limits the sum's rounding error, and is 0 for a sum of whole numbers.
    """

    def observe(first: Indices, second: Indices) -> tuple[Floats, Floats | float]:
        largest = bound if isinstance(bound, float) else np.minimum(bound[first], bound[second])
        return _unshuffled(statistic, hosts, first, second), (hosts + 8) * _EPSILON * largest

    def draw(first: Indices, second: Indices, count: int, generator: np.random.Generator) -> Floats:
        orders = _original_orders(count, hosts)
        shuffle_rows(orders, generator)
        return statistic(first, second, orders)

    return Null(tails, observe, draw, draws_at_once=min(2048, _MOST_CELLS // hosts))


def over_all_pairs(statistic: Statistic, species: int, hosts: int) -> Floats:
    """Return the (species, partner) statistics of the unshuffled table, the diagonal included."""
    first, second = map(np.ascontiguousarray, np.triu_indices(species))
    matrix = np.empty((species, species))
    matrix[first, second] = matrix[second, first] = _unshuffled(statistic, hosts, first, second)
    return matrix


def _unshuffled(statistic: Statistic, hosts: int, first: Indices, second: Indices) -> Floats:
    return statistic(first, second, _original_orders(1, hosts))[0, : len(first)]


def _original_orders(count: int, hosts: int) -> Array:
    return np.arange(hosts, dtype=np.uint32)[None].repeat(count, axis=0)


def shuffle_rows(rows: Array, generator: np.random.Generator) -> None:
    """Shuffle each row on its own, in place.

    NumPy's `permuted` takes five times as long, and would give other orders from the same seed.
    """
    random_bits = generator.bit_generator.random_raw((rows.size + 1) // 2).view(np.uint32)
    _fisher_yates(rows, random_bits[: rows.size].reshape(rows.shape))


@kernel
def _fisher_yates(rows: Array, random_bits: Array) -> None:
    """Shuffle each row by Fisher and Yates's method, with 32 random bits for each cell."""
    for row in range(len(rows)):
        for last in range(1, rows.shape[1]):
            # The bits, as a fraction of 2³², choose a place from 0 to `last`.
            other = (np.uint64(random_bits[row, last]) * np.uint64(last + 1)) >> np.uint64(32)
            rows[row, last], rows[row, other] = rows[row, other], rows[row, last]
