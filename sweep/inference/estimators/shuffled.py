"""Correlations of one table's (species, host) profiles, as measures for the permutation test."""

from functools import partial

import numpy as np

from sweep.arrays import Floats
from sweep.inference.estimators.compositions import clr
from sweep.inference.estimators.correlation import pearson
from sweep.inference.estimators.sums import products
from sweep.inference.ranks import ranks
from sweep.inference.significance.nulls import Null, PairMeasure, Tails
from sweep.inference.significance.shuffles import shuffling_null


def pearson_measure(profiles: Floats, _: np.random.Generator) -> PairMeasure:
    """Return the linear correlation of each pair of species that vary."""
    varies = np.ptp(profiles, axis=1) > 0
    correlation = pearson(profiles[None], varies[None])[0]
    return PairMeasure(correlation, np.abs(correlation), shuffled_correlation(profiles))


def spearman_measure(profiles: Floats, generator: np.random.Generator) -> PairMeasure:
    """Return the correlation of each pair's ranks."""
    return pearson_measure(ranks(profiles), generator)


def clr_measure(
    profiles: Floats, generator: np.random.Generator, pseudocount: float | str
) -> PairMeasure:
    """Return the correlation of each pair's centred log ratios."""
    return pearson_measure(clr(profiles, pseudocount), generator)


def shuffled_correlation(profiles: Floats) -> Null:
    """Return the null of the linear correlation of two species, of which one is shuffled."""
    centred = profiles - profiles.mean(axis=1, keepdims=True)
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = centred / np.where(length > 0, length, 1)  # Products of these are correlations.
    return shuffling_null(partial(products, unit), profiles.shape[1], Tails.ABSOLUTE, 1.0)
