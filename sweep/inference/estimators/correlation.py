"""Correlations and their t tests.

Tables are (table, species, host), and `usable` is (table, species). Each product or decomposition
covers one table, so its bits do not depend on the others.
"""

import numpy as np
from scipy import special

from sweep.arrays import Array, Flags, Floats
from sweep.inference.pairs import of_pairs, square
from sweep.inference.ranks import ranks


def pearson(tables: Floats, usable: Flags) -> Floats:
    centred = tables - tables.mean(axis=-1, keepdims=True)
    return _to_correlation(centred @ centred.mT, usable)


def spearman(tables: Floats, usable: Flags) -> Floats:
    return pearson(ranks(tables), usable)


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
    r, half = of_pairs(correlation), np.where(freedom > 0, freedom / 2, np.nan)
    return square(special.betainc(half[:, None], 0.5, (1 - r) * (1 + r)))
