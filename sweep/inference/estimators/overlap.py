"""The Bray-Curtis and Jaccard similarities of species, from one table's (species, host) profiles.

Neither is 0 for unrelated species. So a pair's evidence is its distance from its mean over all
shuffles of the hosts, which is calculated exactly.
"""

import math
from functools import partial

import numpy as np
from scipy import special

from sweep.arrays import Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.estimators.sums import minima, products
from sweep.inference.significance.nulls import PairMeasure, Tails
from sweep.inference.significance.shuffles import over_all_pairs, shuffling_null


def bray_curtis(profiles: Floats, _: np.random.Generator) -> PairMeasure:
    """Return the abundance that each pair shares, over the mean of the two species' totals."""
    amounts = np.maximum(profiles, 0)  # Measurement noise can take a rare species below 0.
    shared = partial(minima, amounts)
    totals = amounts.sum(axis=1)
    mean_total = np.add.outer(totals, totals) / 2
    mean_total[mean_total == 0] = np.nan
    similarity = over_all_pairs(shared, *amounts.shape) / mean_total
    by_chance = _minima_by_chance(amounts, amounts.argsort(axis=None)) / mean_total
    null = shuffling_null(shared, amounts.shape[1], Tails.SMALLER, totals)
    return PairMeasure(similarity, np.abs(similarity - by_chance), null)


def jaccard(profiles: Floats, _: np.random.Generator) -> PairMeasure:
    """Return the number of hosts with both species of each pair, over the number with either."""
    present, hosts = (profiles != 0).astype(float), profiles.shape[1]
    both = present @ present.T
    counts = np.count_nonzero(present, axis=1)
    similarity = both / (np.add.outer(counts, counts) - both)
    # The mean depends only on the two species' numbers of hosts, which many pairs share.
    distinct, place = np.unique(counts, return_inverse=True)
    by_chance = _jaccard_by_chance(distinct, special.gammaln(np.arange(1.0, hosts + 2)))
    # Evidence is rounded, so that pairs which differ only by rounding errors rank together.
    evidence = np.abs(similarity - by_chance[np.ix_(place, place)]).round(12)
    return PairMeasure(
        similarity, evidence, shuffling_null(partial(products, present), hosts, Tails.SMALLER, 0.0)
    )


@kernel
def _minima_by_chance(amounts: Floats, ascending: Indices) -> Floats:
    """Return each pair's shared abundance, averaged over all shuffles.

    That is the number of hosts times the mean of min(x, y) over all pairs of hosts. `ascending`
    sorts the flattened amounts, so that one pass from the smallest to the largest finds it.
    """
    species, hosts = amounts.shape
    means = np.zeros((species, species))
    level = 0.0
    above = np.full(species, float(hosts))  # How many of each species' amounts are above the level.
    capped = np.zeros(species)  # The sum of each species' amounts, if they are capped at the level.
    for cell in ascending:
        row, host = divmod(cell, hosts)
        rise, level = amounts[row, host] - level, amounts[row, host]
        for other in range(species):
            capped[other] += above[other] * rise
            means[row, other] += capped[other]
        above[row] -= 1
    means /= hosts
    return means


@kernel
def _jaccard_by_chance(counts: Indices, log_factorial: Floats) -> Floats:
    """Return the mean similarity over all shuffles, for species in each two `counts` of hosts.

    Under shuffling, the number of hosts that have both species is hypergeometric.
    """
    hosts = len(log_factorial) - 1
    means = np.empty((len(counts), len(counts)))
    for i, a in enumerate(counts):
        for j, b in enumerate(counts[: i + 1]):
            margins = log_factorial[a] + log_factorial[hosts - a] - log_factorial[hosts]
            margins += log_factorial[b] + log_factorial[hosts - b]
            total = weighted = 0.0
            for both in range(max(0, a + b - hosts), min(a, b) + 1):
                cells = log_factorial[both] + log_factorial[hosts - a - b + both]
                chance = math.exp(
                    margins - cells - log_factorial[a - both] - log_factorial[b - both]
                )
                total += chance
                weighted += chance * both / (a + b - both)
            means[i, j] = means[j, i] = weighted / total
    return means
