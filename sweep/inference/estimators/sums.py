"""Sums over hosts of two species' products or minima, with one of the two species shuffled.

The permutation tests of correlations and of the Bray-Curtis and Jaccard similarities spend most of
their time here. `WIDTH` pairs of species are summed at once, each in one lane of a vector (see
`sweep.compiled.lanes`). Shuffling then only changes which host's row is read, and the cost of a
pair is the same however few are left to test.

Results are (permutation, pair), with extra columns at the end up to a multiple of `WIDTH`.
"""

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import inlined, kernel
from sweep.compiled.lanes import WIDTH, LaneArray, Lanes, as_lanes, fill, scratch, smaller


@kernel
def products(profiles: Floats, first: Indices, second: Indices, orders: Array) -> Floats:
    """Return each pair's sum of products, with the second species' hosts taken in each order."""
    return _sums(profiles, first, second, orders, use_minimum=False)


@kernel
def minima(profiles: Floats, first: Indices, second: Indices, orders: Array) -> Floats:
    """Return each pair's sum of minima, with the second species' hosts taken in each order."""
    return _sums(profiles, first, second, orders, use_minimum=True)


@inlined
def _sums(
    profiles: Floats, first: Indices, second: Indices, orders: Array, use_minimum: bool
) -> Floats:
    permutations, hosts = orders.shape
    batches = (len(first) + WIDTH - 1) // WIDTH
    result = scratch(permutations, batches)
    sums = as_lanes(result)
    packed = scratch(2, hosts)  # The first and the second species of one batch of pairs.
    x, y = as_lanes(packed)[0], as_lanes(packed)[1]
    for batch in range(batches):
        pairs = slice(batch * WIDTH, (batch + 1) * WIDTH)
        _pack(profiles, second[pairs], packed[1])
        species = first[pairs]
        if species.min() == species.max():
            # Reading memory limits the speed, and here one number serves all of the lanes.
            _sum_batch(profiles[species[0]], y, orders, use_minimum, sums[:, batch])
        else:
            _pack(profiles, species, packed[0])
            _sum_batch(x, y, orders, use_minimum, sums[:, batch])
    return np.asarray(result).reshape(permutations, batches * WIDTH)


@inlined
def _pack(profiles: Floats, species: Indices, into: Floats) -> None:
    """Copy these species to the (host, lane) array `into`. The last one fills any spare lanes."""
    for lane in range(WIDTH):
        row = np.uintp(species[min(lane, len(species) - 1)])
        for host in range(len(into)):
            into[host, lane] = profiles[row, host]


@inlined
def _sum_batch(
    x: LaneArray, y: LaneArray, orders: Array, use_minimum: bool, sums: LaneArray
) -> None:
    """Fill `sums` with the sum over hosts for each order of y."""
    permutations, hosts = orders.shape
    # Three orders at a time share the reading of x. The last order is repeated to make up three.
    for start in range(0, permutations, 3):
        a = np.uintp(start)
        b = np.uintp(min(start + 1, permutations - 1))
        c = np.uintp(min(start + 2, permutations - 1))
        sum_a = sum_b = sum_c = fill(0.0)
        for host in range(hosts):
            sum_a += _term(x[host], y[orders[a, host]], use_minimum)
            sum_b += _term(x[host], y[orders[b, host]], use_minimum)
            sum_c += _term(x[host], y[orders[c, host]], use_minimum)
        sums[a], sums[b], sums[c] = sum_a, sum_b, sum_c


@inlined
def _term(x: Lanes, y: Lanes, use_minimum: bool) -> Lanes:
    return smaller(x, y) if use_minimum else x * y
