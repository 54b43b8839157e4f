"""Removing differences between hosts that solver error alone could have made."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.compiled.kernels import kernel


def tie_close_values(state: Floats, error: Floats) -> None:
    """Set equal a species' values that agree across hosts to within each time's relative error.

    Otherwise a rank correlation reads the error as signal. `state` is (time, host, species), and
    is changed in place.
    """
    # Each value carries its host's number in its last bits, since sorting the values is three
    # times as fast as argsort. Those bits are then ignored, so results depend on this.
    host_mask = np.uint64((1 << (state.shape[1] - 1).bit_length()) - 1)
    keys = _sort_keys(state.view(np.uint64), host_mask)
    keys.view(np.int64).sort()  # Signed comparisons are the faster.
    _tie_sorted(state, keys, host_mask, error)


@kernel
def _sort_keys(bits: Array, host_mask: np.uint64) -> Array:
    """Return (time, species, host) integers that sort as the abundances do, with NaN last."""
    times, hosts, species = bits.shape
    value_mask = ~host_mask & np.uint64(2**63 - 1)  # A NaN can have its sign bit set.
    keys = np.empty((times, species, hosts), np.uint64)
    for t in range(times):
        for i in range(species):
            for host in range(hosts):
                keys[t, i, host] = bits[t, host, i] & value_mask | np.uint64(host)
    return keys


@kernel
def _tie_sorted(state: Floats, keys: Array, host_mask: np.uint64, error: Floats) -> None:
    """Give each group of close values the value of its middle member.

    A group ends at the widest gap within reach of its first value, so no cluster is split.
    """
    times, hosts, species = state.shape
    bits = np.empty(hosts + 1, np.uint64)
    ranked = bits.view(np.float64)
    for t in range(times):
        if error[t] == 0:
            continue
        reach_factor = 1 + error[t]
        for i in range(species):
            for n in range(hosts):
                bits[n] = keys[t, i, n] & ~host_mask
            count = hosts
            while count and np.isnan(ranked[count - 1]):
                count -= 1
            ranked[count] = np.inf  # This ends the last group.
            first = 0
            while first < count:
                reach = ranked[np.uintp(first)] * reach_factor
                last = first
                n = first + 1
                while ranked[np.uintp(n)] <= reach:
                    if ranked[n + 1] - ranked[n] >= ranked[last + 1] - ranked[last]:
                        last = n
                    n += 1
                if last > first:
                    middle = state[t, keys[t, i, (first + last) // 2] & host_mask, i]
                    for n in range(first, last + 1):
                        state[t, keys[t, i, n] & host_mask, i] = middle
                first = last + 1
