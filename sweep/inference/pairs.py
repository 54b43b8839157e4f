"""Conversion between symmetric (..., species, partner) matrices and lists of pairs of species.

Pairs are listed as they lie above the diagonal, row by row: (0, 1), (0, 2), ..., (1, 2), ...
"""

import math

import numpy as np

from sweep.arrays import Flags, Floats


def above_diagonal(species: int) -> Flags:
    """Return a (species, partner) mask that selects each pair once."""
    return ~np.tri(species, dtype=bool)


def matrix_to_pairs(matrices: Floats) -> Floats:
    """Return the (..., pair) values that lie above the diagonal of each matrix."""
    return matrices[..., above_diagonal(matrices.shape[-1])]


def pairs_to_matrix(values: Floats) -> Floats:
    """Return symmetric matrices of these (..., pair) values, with NaN on the diagonal."""
    species = math.isqrt(2 * values.shape[-1]) + 1
    matrices = np.full((*values.shape[:-1], species, species), np.nan)
    upper = np.broadcast_to(above_diagonal(species), matrices.shape)
    matrices[upper] = matrices.mT[upper] = values.ravel()
    return matrices
