"""Kendall's τ-b between (species, host) profiles."""

from functools import partial

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import count_bits, inlined, kernel
from sweep.inference.estimators.host_pairs import MOST_HOSTS, concordance_by_bits, lower_hosts
from sweep.inference.ranks import ranks
from sweep.inference.significance.nulls import Measure, Tails
from sweep.inference.significance.shuffles import over_all_pairs, pairwise

# For each host: its place among the species' sorted values, and where its ties start and end.
_PLACE, _START, _END = range(3)
_ONE = np.uint64(1)


def kendall(profiles: Floats, _: np.random.Generator) -> Measure:
    ascending = profiles.argsort(axis=1, kind="stable").astype(np.uint32)
    if profiles.shape[1] <= MOST_HOSTS:
        ties_end = np.sort(ranks(profiles, 1)).astype(np.uint32)
        sets = lower_hosts(profiles), lower_hosts(-profiles)
        score = partial(concordance_by_bits, ascending, ties_end, *sets)
    else:
        ends = (ranks(profiles, 0) - 1, ranks(profiles, 1))
        places = np.stack([ascending.argsort(axis=1), *ends], axis=-1).astype(np.uint32)
        score = partial(_concordance, ascending, places)
    scores = over_all_pairs(score, *profiles.shape)
    untied = scores.diagonal()  # A species agrees with itself on every pair of hosts that differ.
    tau = scores / np.sqrt(np.outer(untied, untied))
    return Measure(tau, np.abs(tau), pairwise(score, profiles.shape[1], Tails.ABSOLUTE, 0.0))


@inlined
def _seen_before(place: np.uint32, bits: Array, earlier: Array) -> int:
    word, mask = np.uintp(place >> 6), (_ONE << np.uint64(place & 63)) - _ONE
    count: int = earlier[word] + count_bits(bits[word] & mask)
    return count


@kernel
def _concordance(
    ascending: Array, places: Array, first: Indices, second: Indices, orders: Array
) -> Floats:
    """Concordant less discordant pairs of hosts.

    Hosts are visited in the first species' order. A set of bits holds the second species' places
    seen so far, so counting those below and above a host's own takes a few instructions.
    """
    hosts, last = orders.shape[1], np.uintp(orders.shape[1] // 64)
    scores = np.empty((len(orders), len(first)))
    bits, earlier = np.empty(hosts // 64 + 1, np.uint64), np.empty(hosts // 64 + 1, np.intp)
    for pair in range(len(first)):
        visit, theirs = ascending[first[pair]], places[second[pair]]
        ties_end = places[first[pair]][visit, _END]
        for permutation in range(len(orders)):
            bits[:], earlier[:] = 0, 0
            score, seen, n = 0, np.uintp(0), np.uintp(0)
            while n < hosts:
                # Hosts that are tied in the first species do not count against one another.
                end = np.uintp(ties_end[n])
                while n < end:
                    host = orders[permutation, visit[n]]
                    score += _seen_before(theirs[host, _START], bits, earlier)
                    score += _seen_before(theirs[host, _END], bits, earlier) - int(np.intp(seen))
                    n += _ONE
                while seen < end:
                    place = theirs[orders[permutation, visit[seen]], _PLACE]
                    own, word = np.uintp(place >> 6), last
                    bits[own] |= _ONE << np.uint64(place & 63)
                    earlier[last] += last > own
                    while word > _ONE:
                        word -= _ONE
                        earlier[word] += word > own
                    seen += _ONE
            scores[permutation, pair] = score
    return scores
