"""Correlations and their t tests, for many tables at once.

`tables` is a (table, species, host) array, and `usable` has the (table, species) flags of the
species to test. Results are (table, species, partner) arrays, with NaN for the other species. Each
product or decomposition covers one table, so its bits do not depend on the others.
"""

import numpy as np
from scipy import special

from sweep.arrays import Array, Flags, Floats
from sweep.inference.pairs import matrix_to_pairs, pairs_to_matrix
from sweep.inference.ranks import ranks


def pearson(tables: Floats, usable: Flags) -> Floats:
    """Return the linear correlation of each pair."""
    centred = tables - tables.mean(axis=-1, keepdims=True)
    return _to_correlation(centred @ centred.mT, usable)


def spearman(tables: Floats, usable: Flags) -> Floats:
    """Return the correlation of each pair's ranks."""
    return pearson(ranks(tables), usable)


def partial_pearson(tables: Floats, usable: Flags) -> Floats:
    """Return the correlation of each pair with all other usable species held fixed.

    It is NaN for a species that is a linear function of others, since nothing is left of it.
    """
    identity = np.eye(usable.shape[-1])
    correlation = pearson(tables, usable)
    correlation = np.where(np.isnan(correlation), identity, correlation)
    is_singular = np.linalg.slogdet(correlation).sign <= 0
    precision = np.linalg.inv(np.where(is_singular[:, None, None], identity, correlation))

    # A matrix that is nearly singular shows by absurd variance inflation factors.
    inflation = precision.diagonal(axis1=1, axis2=2)
    is_singular |= ~((inflation > 0) & (inflation < 1e8)).all(axis=1)
    if is_singular.any():
        usable = usable.copy()
        precision[is_singular], is_collinear = _pseudo_inverse(correlation[is_singular])
        usable[is_singular] &= ~is_collinear
    return -_to_correlation((precision + precision.mT) / 2, usable)


def partial_spearman(tables: Floats, usable: Flags) -> Floats:
    """Return the partial correlation of each pair's ranks."""
    return partial_pearson(ranks(tables), usable)


def _pseudo_inverse(correlation: Floats) -> tuple[Floats, Array]:
    """Return the pseudo-inverses, and flags of the species that are linear functions of others.

    The pseudo-inverse gives the right partial correlations among the rest.
    """
    values, vectors = np.linalg.eigh(correlation)
    is_zero = values < 1e-13 * values[:, -1:]
    is_collinear = (vectors**2 * is_zero[:, None, :]).sum(axis=-1) > 1e-10
    return (vectors / np.where(is_zero, np.inf, values)[:, None, :]) @ vectors.mT, is_collinear


def _to_correlation(covariance: Floats, usable: Flags) -> Floats:
    sd = np.sqrt(np.where(usable, covariance.diagonal(axis1=1, axis2=2), np.nan))
    return np.asarray(np.clip(covariance / (sd[:, :, None] * sd[:, None, :]), -1, 1))


def t_test(correlation: Floats, hosts: int, usable: Flags) -> Floats:
    """Return the two-sided p-values of plain correlations."""
    return _t_test(correlation, np.full(len(usable), hosts - 2))


def partial_t_test(correlation: Floats, hosts: int, usable: Flags) -> Floats:
    """Return the two-sided p-values of partial correlations."""
    return _t_test(correlation, hosts - usable.sum(axis=-1))


def _t_test(correlation: Floats, degrees_of_freedom: Array) -> Floats:
    """Test each pair once, by the beta distribution that r² has if there is no correlation."""
    r = matrix_to_pairs(correlation)
    half_degrees = np.where(degrees_of_freedom > 0, degrees_of_freedom / 2, np.nan)
    return pairs_to_matrix(special.betainc(half_degrees[:, None], 0.5, (1 - r) * (1 + r)))
