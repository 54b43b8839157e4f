"""Kendall's score for a table of few hosts, from one bit for every ordered pair of hosts.

A species' bit for hosts (a, b) is set if b has less of it than a has. Two species are concordant on
the pairs of hosts for which both have the bit set, and the processor counts 64 of those at once.
With 100 hosts, that makes the permutation test over three times as fast as the general method.
"""

import math

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import count_bits, inlined, kernel

MOST_HOSTS = 256  # The work grows with the square of the number of hosts.
_SHUFFLES_AT_ONCE = 8  # So many copies of a species' bits stay in the processor's fastest cache.


def hosts_with_less(profiles: Floats) -> Array:
    """Return a row of bits for each species, which tells for each host the hosts that have less.

    Each host's bits are padded with zeros, to fill a whole number of 64-bit words.
    """
    hosts = profiles.shape[1]
    padding = 64 * math.ceil(hosts / 64) - hosts
    padded = np.pad(profiles, [(0, 0), (0, padding)], constant_values=np.inf)
    rows = [np.packbits(row < row[:hosts, None], bitorder="little") for row in padded]
    return np.array(rows).view(np.uint64)


@kernel
def scores_by_host_pairs(
    ascending: Array,
    tie_end: Array,
    with_less: Array,
    with_more: Array,
    first: Indices,
    second: Indices,
    orders: Array,
) -> Floats:
    """Return Kendall's (permutation, pair) scores, with the second species' hosts in each order.

    For each species, `ascending` lists the hosts by rising abundance, and `tie_end` gives for each
    place in that list the place just after its ties. `with_less` is from `hosts_with_less`, and
    `with_more` is the same for the hosts that have more.

    The first species is moved instead, in the opposite way. That gives the same score, and
    neighbouring pairs mostly have the same first species, so it is seldom done.
    """
    scores = np.empty((len(orders), len(first)))
    moved = np.empty((_SHUFFLES_AT_ONCE, with_less.shape[1]), np.uint64)
    for start in range(0, len(orders), _SHUFFLES_AT_ONCE):
        count = min(_SHUFFLES_AT_ONCE, len(orders) - start)
        for pair in range(len(first)):
            species = first[pair]
            if pair == 0 or species != first[pair - 1]:
                for n in range(count):
                    _move_hosts(ascending[species], tie_end[species], orders[start + n], moved[n])
            concordant, discordant = with_less[second[pair]], with_more[second[pair]]
            for n in range(count):
                bits = moved[n]
                score = 0
                for word in range(len(bits)):
                    score += count_bits(bits[word] & concordant[word])
                    score -= count_bits(bits[word] & discordant[word])
                scores[start + n, pair] = score
    return scores


@inlined
def _move_hosts(ascending: Array, tie_end: Array, order: Array, bits: Array) -> None:
    """Fill `bits` with one species' `hosts_with_less`, once each host h has moved to `order[h]`."""
    words = np.uintp(len(bits) // len(order))  # For each host.
    for word in range(words):
        # These are the hosts visited so far, and those of them that are not tied with this one.
        visited = with_less = np.uint64(0)
        for n in range(len(order)):
            host = np.uintp(order[ascending[n]])
            bits[host * words + word] = with_less
            is_in_word = host // np.uintp(64) == word
            visited |= np.uint64(is_in_word) << (host % np.uintp(64))
            if tie_end[n] == n + 1:
                with_less = visited
