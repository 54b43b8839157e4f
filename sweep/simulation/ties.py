"""Removing differences between hosts that solver error alone could have made."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.compiled.kernels import kernel


def tie(state: Floats, bounds: Floats) -> None:
    """Set equal a species' values that agree across hosts to within each time's relative bound.

    Otherwise a rank correlation reads the error as signal. `state` is (time, host, species).
    """
    # Each value carries its host in its last bits, since sorting is thrice as fast as argsort.
    mask = np.uint64((1 << (state.shape[1] - 1).bit_length()) - 1)
    keys = _tagged(state.view(np.uint64), mask)
    keys.view(np.int64).sort()  # Signed comparisons are the faster.
    _tie_sorted(state, keys, mask, bounds)


@kernel
def _tagged(bits: Array, mask: np.uint64) -> Array:
    """As integers, abundances keep their order, and NaN comes last."""
    times, hosts, species = bits.shape
    keys = np.empty((times, species, hosts), np.uint64)
    for t in range(times):
        for i in range(species):
            for m in range(hosts):
                keys[t, i, m] = bits[t, m, i] & ~mask & np.uint64(2**63 - 1) | np.uint64(m)
    return keys


@kernel
def _tie_sorted(state: Floats, keys: Array, mask: np.uint64, bounds: Floats) -> None:
    """A group ends at the widest gap within reach of its first value, so no cluster is split."""
    times, hosts, species = state.shape
    untagged = np.empty(hosts + 1, np.uint64)
    ranked = untagged.view(np.float64)
    for t in range(times):
        for i in range(species if bounds[t] else 0):
            for n in range(hosts):
                untagged[n] = keys[t, i, n] & ~mask
            count = hosts
            while count and np.isnan(ranked[count - 1]):
                count -= 1
            ranked[count] = np.inf
            first, stretch = 0, 1 + bounds[t]
            while first < count:
                reach, last, n = ranked[np.uintp(first)] * stretch, first, first + 1
                while ranked[np.uintp(n)] <= reach:
                    if ranked[n + 1] - ranked[n] >= ranked[last + 1] - ranked[last]:
                        last = n
                    n += 1
                if last > first:
                    middle = state[t, keys[t, i, (first + last) // 2] & mask, i]
                    for n in range(first, last + 1):
                        state[t, keys[t, i, n] & mask, i] = middle
                first = last + 1
