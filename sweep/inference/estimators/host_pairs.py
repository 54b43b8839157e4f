"""Kendall's score for few hosts: each species is a bit for every pair of hosts, 64 to a word."""

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import count_bits, inlined, kernel

MOST_HOSTS = 256  # The work goes with their square.
_AT_ONCE = 8  # Shuffles of a species, which stay in the first-level cache.


def lower_hosts(profiles: Floats) -> Array:
    """[species, host × word]: for each host, the set of those with less."""
    width = -(-profiles.shape[1] // 64) * 64
    padded = np.pad(profiles, [(0, 0), (0, width - profiles.shape[1])], constant_values=np.inf)
    rows = (
        np.packbits(every < own[:, None], bitorder="little")
        for own, every in zip(profiles, padded, strict=True)
    )
    return np.array([*rows]).view(np.uint64)


@inlined
def _shuffled(visit: Array, ties_end: Array, order: Array, lower: Array) -> None:
    """`lower_hosts` of one species, with each host moved to its place in `order`."""
    words = np.uintp(len(lower) // len(order))
    for word in range(words):
        before = seen = np.uint64(0)
        for n in range(len(order)):
            place = np.uintp(order[visit[n]])
            lower[place * words + word] = before
            seen |= np.uint64(place >> np.uintp(6) == word) << (place & np.uintp(63))
            before = seen if ties_end[n] == n + 1 else before


@kernel
def concordance_by_bits(
    ascending: Array,
    ties_end: Array,
    lower: Array,
    higher: Array,
    first: Indices,
    second: Indices,
    orders: Array,
) -> Floats:
    """The first species is the one that moves, as neighbouring pairs mostly share it."""
    scores = np.empty((len(orders), len(first)))
    moved = np.empty((_AT_ONCE, lower.shape[1]), np.uint64)
    for start in range(0, len(orders), _AT_ONCE):
        count = min(_AT_ONCE, len(orders) - start)
        for pair in range(len(first)):
            if pair == 0 or first[pair] != first[pair - 1]:
                visit, ends = ascending[first[pair]], ties_end[first[pair]]
                for n in range(count):
                    _shuffled(visit, ends, orders[start + n], moved[n])
            alike, opposed = lower[second[pair]], higher[second[pair]]
            for n in range(count):
                own, score = moved[n], 0
                for word in range(len(own)):
                    score += count_bits(own[word] & alike[word])
                    score -= count_bits(own[word] & opposed[word])
                scores[start + n, pair] = score
    return scores
