"""Correlations of (species, host) profiles, as measures for the permutation test."""

from functools import partial

import numpy as np

from sweep.arrays import Floats
from sweep.inference.estimators.compositions import clr
from sweep.inference.estimators.correlation import pearson
from sweep.inference.estimators.sums import products
from sweep.inference.ranks import ranks
from sweep.inference.significance.nulls import Measure, Null, Tails
from sweep.inference.significance.shuffles import pairwise


def pearson_measure(profiles: Floats, _: np.random.Generator) -> Measure:
    (r,) = pearson(profiles[None], np.ptp(profiles, axis=1)[None] > 0)
    return Measure(r, np.abs(r), shuffled_correlation(profiles))


def spearman_measure(profiles: Floats, generator: np.random.Generator) -> Measure:
    return pearson_measure(ranks(profiles), generator)


def clr_measure(profiles: Floats, source: np.random.Generator, pseudocount: float | str) -> Measure:
    return pearson_measure(clr(profiles, pseudocount), source)


def shuffled_correlation(profiles: Floats) -> Null:
    centred = profiles - profiles.mean(axis=1, keepdims=True)
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = centred / np.where(length > 0, length, 1)
    return pairwise(partial(products, unit), profiles.shape[1], Tails.ABSOLUTE, 1.0)
