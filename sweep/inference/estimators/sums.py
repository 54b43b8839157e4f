"""Sums over hosts of two species' products or minima, with one of the two shuffled.

Each lane is a pair, so shuffling only changes which row is read, and the cost of a pair is the same
however few are left to test. Results are [permutation, pair], padded to whole sets of lanes.
"""

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import inlined, kernel
from sweep.compiled.lanes import WIDTH, LaneArray, Lanes, as_lanes, fill, scratch, smaller


@inlined
def _term(x: Lanes, y: Lanes, minimum: bool) -> Lanes:
    return smaller(x, y) if minimum else x * y


@inlined
def _sum_lanes(x: LaneArray, y: LaneArray, orders: Array, minimum: bool, sums: LaneArray) -> None:
    count, hosts = orders.shape
    for start in range(0, count, 3):  # Three at a time share the loads of x.
        a, b = np.uintp(start), np.uintp(min(start + 1, count - 1))
        c = np.uintp(min(start + 2, count - 1))
        one = two = three = fill(0.0)
        for host in range(hosts):
            one += _term(x[host], y[orders[a, host]], minimum)
            two += _term(x[host], y[orders[b, host]], minimum)
            three += _term(x[host], y[orders[c, host]], minimum)
        sums[a], sums[b], sums[c] = one, two, three


@inlined
def _pack(profiles: Floats, species: Indices, into: Floats) -> None:
    for lane in range(WIDTH):
        own = np.uintp(species[min(lane, len(species) - 1)])
        for host in range(len(into)):
            into[host, lane] = profiles[own, host]


@inlined
def _sums(
    profiles: Floats, first: Indices, second: Indices, orders: Array, minimum: bool
) -> Floats:
    count, hosts = orders.shape
    groups = (len(first) + WIDTH - 1) // WIDTH
    result, packed = scratch(count, groups), scratch(2, hosts)
    sums, x, y = as_lanes(result), as_lanes(packed)[0], as_lanes(packed)[1]
    for group in range(groups):
        pairs = slice(group * WIDTH, (group + 1) * WIDTH)
        _pack(profiles, second[pairs], packed[1])
        own = first[pairs]
        if own.min() == own.max():  # Loads limit the speed, and one number then fills the lanes.
            _sum_lanes(profiles[own[0]], y, orders, minimum, sums[:, group])
        else:
            _pack(profiles, own, packed[0])
            _sum_lanes(x, y, orders, minimum, sums[:, group])
    return np.asarray(result).reshape(count, groups * WIDTH)


@kernel
def products(profiles: Floats, first: Indices, second: Indices, orders: Array) -> Floats:
    return _sums(profiles, first, second, orders, False)


@kernel
def minima(profiles: Floats, first: Indices, second: Indices, orders: Array) -> Floats:
    return _sums(profiles, first, second, orders, True)
