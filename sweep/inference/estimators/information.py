"""Mutual information between (species, host) profiles, in nats."""

from functools import partial

import numpy as np
from scipy import special

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.ranks import ranks
from sweep.inference.significance.nulls import Measure, Tails
from sweep.inference.significance.shuffles import over_all_pairs, pairwise


def mutual_information(profiles: Floats, _: np.random.Generator, bins: int | str) -> Measure:
    species, hosts = profiles.shape
    count = min(bins, hosts) if isinstance(bins, int) else max(2, round(hosts ** (1 / 3)))
    shares = np.arange(hosts + 1) / hosts
    terms = special.xlogy(shares, shares)
    joint = partial(_negative_entropy, equal_frequency(profiles, count), count, terms)
    negative = over_all_pairs(joint, species, hosts)
    own = negative.diagonal()
    information = np.maximum(negative - np.add.outer(own, own), 0)
    null = pairwise(joint, hosts, Tails.UPPER, float(np.log(hosts)))
    return Measure(information, information.round(12), null)  # Rounded, so that ties tie.


def equal_frequency(profiles: Floats, bins: int) -> Array:
    """Each value's bin. Equal values share one: that of their average rank."""
    doubled: Array = (2 * ranks(profiles)).astype(int)
    return np.asarray((doubled - 1) * bins // (2 * profiles.shape[-1]), np.uint16)


@kernel
def _negative_entropy(
    binned: Array, bins: int, terms: Floats, first: Indices, second: Indices, orders: Array
) -> Floats:
    """Of the joint table. A cell with c hosts adds terms[c]."""
    sums, table = np.empty((len(orders), len(first))), np.zeros(bins * bins, np.uint32)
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
