"""Between (..., species, partner) matrices and their pairs, row by row above the diagonal."""

import math

import numpy as np

from sweep.arrays import Flags, Floats


def above_diagonal(species: int) -> Flags:
    return ~np.tri(species, dtype=bool)


def of_pairs(matrices: Floats) -> Floats:
    flat = matrices.reshape(*matrices.shape[:-2], -1)
    return flat.compress(above_diagonal(matrices.shape[-1]).ravel(), axis=-1)


def square(values: Floats) -> Floats:
    """Symmetric, with NaN on the diagonal."""
    species = math.isqrt(2 * values.shape[-1]) + 1
    matrices = np.full((*values.shape[:-1], species, species), np.nan)
    upper = np.broadcast_to(above_diagonal(species), matrices.shape)
    matrices[upper] = matrices.mT[upper] = values.ravel()
    return matrices
