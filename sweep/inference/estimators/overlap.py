"""Bray-Curtis and Jaccard similarity, between two species' (species, host) profiles."""

import math
from functools import partial

import numpy as np
from scipy import special

from sweep.arrays import Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.estimators.sums import minima, products
from sweep.inference.significance.nulls import Measure, Tails
from sweep.inference.significance.shuffles import over_all_pairs, pairwise


def bray_curtis(profiles: Floats, _: np.random.Generator) -> Measure:
    amounts = np.maximum(profiles, 0)  # Measurement noise can take a rare species below 0.
    shared, totals = partial(minima, amounts), amounts.sum(axis=1)
    mean_total = np.add.outer(totals, totals) / 2
    mean_total[mean_total == 0] = np.nan
    similarity = over_all_pairs(shared, *amounts.shape) / mean_total
    by_chance = _minima_by_chance(amounts, amounts.argsort(axis=None)) / mean_total
    null = pairwise(shared, amounts.shape[1], Tails.SMALLER, totals)
    return Measure(similarity, np.abs(similarity - by_chance), null)


def jaccard(profiles: Floats, _: np.random.Generator) -> Measure:
    present, hosts = (profiles != 0).astype(float), profiles.shape[1]
    both, counts = present @ present.T, np.count_nonzero(present, axis=1)
    similarity = both / (np.add.outer(counts, counts) - both)
    levels, level = np.unique(counts, return_inverse=True)
    by_chance = _jaccard_by_chance(levels, special.gammaln(np.arange(1.0, hosts + 2)))
    evidence = np.abs(similarity - by_chance[np.ix_(level, level)]).round(12)  # So that ties tie.
    return Measure(
        similarity, evidence, pairwise(partial(products, present), hosts, Tails.SMALLER, 0.0)
    )


@kernel
def _minima_by_chance(amounts: Floats, ascending: Indices) -> Floats:
    """The mean over all shuffles: hosts times the mean of min(x, y) over all pairs of hosts."""
    species, hosts = amounts.shape
    means = np.zeros((species, species))
    # As a level rises: the share of each species' hosts above it, and its mean capped at it.
    level, above, capped = 0.0, np.full(species, float(hosts)), np.zeros(species)
    for cell in ascending:
        own = cell // hosts
        rise, level = amounts[own, cell % hosts] - level, amounts[own, cell % hosts]
        for other in range(species):
            capped[other] += above[other] * rise
            means[own, other] += capped[other]
        above[own] -= 1
    means /= hosts
    return means


@kernel
def _jaccard_by_chance(counts: Indices, log_factorial: Floats) -> Floats:
    """The mean over all shuffles, under which the number of shared hosts is hypergeometric."""
    hosts, means = len(log_factorial) - 1, np.empty((len(counts), len(counts)))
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
