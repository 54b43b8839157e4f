"""Kendall's rank correlation τ-b, from the (species, host) abundances of a table.

Two hosts are concordant for two species if both species are more abundant in the same one of them,
and discordant if the species disagree. Kendall's score is the number of concordant pairs of hosts
less that of discordant ones, and τ-b scales it to lie between -1 and 1, allowing for ties.

The method here suits many hosts. `host_pairs` gives the same scores faster for a few hundred.
"""

from functools import partial

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import count_bits, inlined, kernel
from sweep.inference.estimators.host_pairs import MOST_HOSTS, hosts_with_less, scores_by_host_pairs
from sweep.inference.ranks import ranks
from sweep.inference.significance.nulls import PairMeasure, Tails
from sweep.inference.significance.shuffles import over_all_pairs, shuffling_null

# With a species' hosts sorted by its abundance, each host has a place, counted from 0. The hosts
# that are tied with it take the places from `_TIE_START` to just before `_TIE_END`.
_PLACE, _TIE_START, _TIE_END = range(3)
_ONE = np.uint64(1)  # Unsigned, because Numba checks every signed index for being negative.


def kendall(profiles: Floats, _: np.random.Generator) -> PairMeasure:
    """Return τ-b for every pair of species, with its null distribution under shuffling."""
    species, hosts = profiles.shape
    ascending = profiles.argsort(axis=1, kind="stable").astype(np.uint32)
    tie_end = ranks(profiles, within_ties=1).astype(np.uint32)
    if hosts <= MOST_HOSTS:
        with_less, with_more = hosts_with_less(profiles), hosts_with_less(-profiles)
        score = partial(scores_by_host_pairs, ascending, np.sort(tie_end), with_less, with_more)
    else:
        tie_start = ranks(profiles, within_ties=0) - 1
        places = np.stack([ascending.argsort(axis=1), tie_start, tie_end], axis=-1)
        score = partial(_scores_by_places, ascending, places.astype(np.uint32))
    scores = over_all_pairs(score, species, hosts)
    untied = scores.diagonal()  # A species agrees with itself on every pair of hosts that differ.
    tau = scores / np.sqrt(np.outer(untied, untied))
    return PairMeasure(tau, np.abs(tau), shuffling_null(score, hosts, Tails.ABSOLUTE, bound=0.0))


@kernel
def _scores_by_places(
    ascending: Array, places: Array, first: Indices, second: Indices, orders: Array
) -> Floats:
    """Return Kendall's (permutation, pair) scores, with the second species' hosts in each order.

    Hosts are visited from the first species' lowest abundance to its highest. So a host is
    concordant with each earlier one that has less of the second species, and discordant with each
    that has more. To count those quickly, the earlier hosts' places in the second species are kept
    as a set of bits.
    """
    hosts = orders.shape[1]
    scores = np.empty((len(orders), len(first)))
    taken = np.empty(hosts // 64 + 1, np.uint64)  # A bit for each place, 64 to a word.
    taken_before_word = np.empty(len(taken), np.intp)
    last_word = np.uintp(hosts // 64)
    for pair in range(len(first)):
        visits = ascending[first[pair]]
        tie_end = places[first[pair]][visits, _TIE_END]
        in_second = places[second[pair]]
        for permutation in range(len(orders)):
            taken[:], taken_before_word[:] = 0, 0
            score = 0
            scored = added = np.uintp(0)  # The hosts that have been scored, and added to the set.
            while scored < hosts:
                # Hosts that are tied in the first species must not count against one another, so
                # all of them are scored before any is added.
                end = np.uintp(tie_end[scored])
                while scored < end:
                    host = orders[permutation, visits[scored]]
                    less = _count_below(in_second[host, _TIE_START], taken, taken_before_word)
                    no_more = _count_below(in_second[host, _TIE_END], taken, taken_before_word)
                    score += less - (int(np.intp(added)) - no_more)
                    scored += _ONE
                while added < end:
                    place = in_second[orders[permutation, visits[added]], _PLACE]
                    word = np.uintp(place // 64)
                    taken[word] |= _ONE << np.uint64(place % 64)
                    # Each later word now has one more place before it. The loop is written to
                    # have the same length every time, which the processor can predict.
                    other = last_word
                    taken_before_word[other] += int(other > word)
                    while other > _ONE:
                        other -= _ONE
                        taken_before_word[other] += int(other > word)
                    added += _ONE
            scores[permutation, pair] = score
    return scores


@inlined
def _count_below(place: np.uint32, taken: Array, taken_before_word: Array) -> int:
    """Return how many of the places below this one are in the set."""
    word = np.uintp(place // 64)
    lower_bits = (_ONE << np.uint64(place % 64)) - _ONE
    return int(taken_before_word[word] + count_bits(taken[word] & lower_bits))
