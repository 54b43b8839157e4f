"""Mutual information between (species, host) profiles, in nats."""

from functools import partial

import numpy as np
from scipy import special

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.ranks import ranks
from sweep.inference.significance.nulls import PairMeasure, Tails
from sweep.inference.significance.shuffles import over_all_pairs, shuffling_null


def mutual_information(profiles: Floats, _: np.random.Generator, bins: int | str) -> PairMeasure:
    """Return each pair's mutual information, with each species' values put in so many bins.

    With "auto" that is the cube root of the number of hosts.
    """
    species, hosts = profiles.shape
    bins = min(bins, hosts) if isinstance(bins, int) else max(2, round(hosts ** (1 / 3)))
    shares = np.arange(hosts + 1) / hosts
    terms = special.xlogy(shares, shares)
    joint = partial(_negative_entropy, equal_frequency(profiles, bins), bins, terms)
    together = over_all_pairs(joint, species, hosts)
    alone = together.diagonal()
    information = np.maximum(together - np.add.outer(alone, alone), 0)
    # Shuffling changes only the joint entropy, so the test needs nothing else.
    null = shuffling_null(joint, hosts, Tails.UPPER, float(np.log(hosts)))
    # Evidence is rounded, so that pairs which differ only by rounding errors rank together.
    return PairMeasure(information, information.round(12), null)


def equal_frequency(profiles: Floats, bins: int) -> Array:
    """Return each value's bin, counted from 0. Equal values get the bin of their average rank."""
    doubled: Array = (2 * ranks(profiles)).astype(int)  # An average rank may end in a half.
    return np.asarray((doubled - 1) * bins // (2 * profiles.shape[-1]), np.uint16)


@kernel
def _negative_entropy(
    binned: Array, bins: int, terms: Floats, first: Indices, second: Indices, orders: Array
) -> Floats:
    """Return the (permutation, pair) sums of p log p over the table of two species' bins.

    The second species' hosts are taken in each of the `orders`. A cell with c hosts adds terms[c].
    """
    sums = np.empty((len(orders), len(first)))
    table = np.zeros(bins * bins, np.uint32)
    for pair in range(len(first)):
        rows, columns = binned[first[pair]] * np.uint16(bins), binned[second[pair]]
        for permutation in range(len(orders)):
            for host in range(len(rows)):
                table[rows[host] + columns[orders[permutation, host]]] += 1
            total = 0.0
            for cell in range(len(table)):
                total += terms[table[cell]]
                table[cell] = 0
            sums[permutation, pair] = total
    return sums
