"""Corrections for testing many pairs at once, which turn p-values into q-values.

Each takes and returns (table, species, partner) matrices, and corrects each table on its own. NaN
marks a pair that was not tested, and does not count as a test. A pair is one test, unless the
matrices are `directed`: then each of its two directions is one.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from sweep.arrays import Array, Floats
from sweep.inference.pairs import matrix_to_pairs, pairs_to_matrix


def benjamini_hochberg(p: Floats, directed: bool) -> Floats:
    """Return q-values that control the false discovery rate, by Benjamini and Hochberg's method."""
    return _correct_each_table(p, _step_up, directed)


def benjamini_yekutieli(p: Floats, directed: bool) -> Floats:
    """Return q-values that control the false discovery rate however the tests are related."""

    def adjust(family: Floats) -> Floats:
        # This is 1 + 1/2 + ... + 1/m, for m tests.
        harmonic_sum: Floats = special.digamma(_count_tests(family) + 1) + np.euler_gamma
        return _step_up(family) * harmonic_sum

    return _correct_each_table(p, adjust, directed)


def bonferroni(p: Floats, directed: bool) -> Floats:
    """Return q-values that control the chance of any false edge at all."""
    return _correct_each_table(p, lambda family: family * _count_tests(family), directed)


def benjamini_hochberg_per_species(p: Floats, directed: bool) -> Floats:
    """Return the q-values of Pinto's script, which do not control the false discovery rate.

    The script corrects each row of the matrix alone, with a p-value of 0 on the diagonal, and reads
    each pair from the lower triangle.
    """
    diagonal = np.eye(p.shape[-1], dtype=bool)
    by_row = _step_up(np.where(diagonal, 0, p))
    return _correct_each_table(by_row, lambda corrected: corrected, directed)


def none(p: Floats, directed: bool) -> Floats:
    """Return the p-values as they are."""
    return p.copy()


def _correct_each_table(p: Floats, adjust: Callable[[Floats], Floats], directed: bool) -> Floats:
    """Apply `adjust` to the (table, test) p-values, and return its results as matrices.

    Undirected pairs are read from the lower triangle. No q-value is more than 1.
    """
    if not directed:
        return pairs_to_matrix(np.minimum(adjust(matrix_to_pairs(p.mT)), 1))
    off_diagonal = ~np.eye(p.shape[-1], dtype=bool)
    q = np.full_like(p, np.nan)
    q[:, off_diagonal] = np.minimum(adjust(p[:, off_diagonal]), 1)
    return q


def _count_tests(family: Floats) -> Array:
    return np.asarray((~np.isnan(family)).sum(axis=-1, keepdims=True))


def _step_up(family: Floats) -> Floats:
    """Return Benjamini and Hochberg's q-values along the last axis.

    The k-th smallest of m p-values is multiplied by m / k, and then lowered to the smallest such
    product that comes after it. SciPy's `false_discovery_control` allows no NaN.
    """
    order = family.argsort(axis=-1)  # NaN goes last.
    scaled = np.take_along_axis(family, order, axis=-1) * _count_tests(family)
    scaled /= np.arange(1, family.shape[-1] + 1)
    smallest_from_here = np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    q = np.empty_like(family)
    np.put_along_axis(q, order, smallest_from_here, axis=-1)
    return q
