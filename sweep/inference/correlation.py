"""Correlations, their t tests, and their permutation nulls.

Tables are (table, species, host), and `usable` is (table, species). Each product or decomposition
covers one table, so its bits do not depend on the others.
"""

from functools import partial

import numpy as np
from scipy import special

from sweep.arrays import Array, Flags, Floats
from sweep.inference.nulls import Measure, Null, Tails, pairwise
from sweep.inference.sums import products


def pearson(tables: Floats, usable: Flags) -> Floats:
    centred = tables - tables.mean(axis=-1, keepdims=True)
    return _to_correlation(centred @ centred.mT, usable)


def spearman(tables: Floats, usable: Flags) -> Floats:
    return pearson(ranks(tables), usable)


def ranks(profiles: Floats, ties: str = "average") -> Floats:
    from scipy.stats import rankdata  # Slow to import, and many workers never need it.

    return np.asarray(rankdata(profiles, ties, axis=-1))


def pearson_measure(profiles: Floats, _: np.random.Generator) -> Measure:
    (r,) = pearson(profiles[None], np.ptp(profiles, axis=1)[None] > 0)
    return Measure(r, np.abs(r), shuffled_correlation(profiles))


def spearman_measure(profiles: Floats, generator: np.random.Generator) -> Measure:
    return pearson_measure(ranks(profiles), generator)


def shuffled_correlation(profiles: Floats) -> Null:
    centred = profiles - profiles.mean(axis=1, keepdims=True)
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = centred / np.where(length > 0, length, 1)
    return pairwise(partial(products, unit), profiles.shape[1], Tails.ABSOLUTE, 1.0)


def partial_pearson(tables: Floats, usable: Flags) -> Floats:
    """NaN for a species that is a linear function of others: nothing is left to correlate."""
    identity, correlation = np.eye(usable.shape[-1]), pearson(tables, usable)
    correlation = np.where(np.isnan(correlation), identity, correlation)
    singular = np.linalg.slogdet(correlation).sign <= 0
    precision = np.linalg.inv(np.where(singular[:, None, None], identity, correlation))
    inflation = precision.diagonal(axis1=1, axis2=2)
    if (shaky := singular | ~((inflation > 0) & (inflation < 1e8)).all(axis=1)).any():
        usable = usable.copy()
        precision[shaky], collinear = _pseudo_inverse(correlation[shaky])
        usable[shaky] &= ~collinear
    return -_to_correlation((precision + precision.mT) / 2, usable)


def partial_spearman(tables: Floats, usable: Flags) -> Floats:
    return partial_pearson(ranks(tables), usable)


def _pseudo_inverse(correlation: Floats) -> tuple[Floats, Array]:
    """It is right for the species outside the null space. The second result marks those within."""
    values, vectors = np.linalg.eigh(correlation)
    null = values < 1e-13 * values[:, -1:]
    collinear = (vectors**2 * null[:, None, :]).sum(axis=-1) > 1e-10
    return (vectors / np.where(null, np.inf, values)[:, None, :]) @ vectors.mT, collinear


def _to_correlation(covariance: Floats, usable: Flags) -> Floats:
    scale = np.sqrt(np.where(usable, covariance.diagonal(axis1=1, axis2=2), np.nan))
    return np.asarray(np.clip(covariance / (scale[:, :, None] * scale[:, None, :]), -1, 1))


def t_test(correlation: Floats, hosts: int, usable: Flags) -> Floats:
    return _two_sided(correlation, np.full(len(usable), hosts - 2))


def partial_t_test(correlation: Floats, hosts: int, usable: Flags) -> Floats:
    return _two_sided(correlation, hosts - usable.sum(axis=-1))


def _two_sided(correlation: Floats, freedom: Array) -> Floats:
    rows, columns = np.triu_indices(correlation.shape[-1], 1)
    r = correlation[:, rows, columns]
    p = np.full_like(correlation, np.nan)
    p[:, rows, columns] = p[:, columns, rows] = special.betainc(
        np.where(freedom > 0, freedom / 2, np.nan)[:, None], 0.5, (1 - r) * (1 + r)
    )
    return p
