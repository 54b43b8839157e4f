"""Multiple testing: symmetric (table, species, partner) p-values to q-values. NaN is no test."""

from collections.abc import Callable

import numpy as np
from scipy import special

from sweep.arrays import Array, Floats


def benjamini_hochberg(p: Floats) -> Floats:
    return _over_pairs(p, _step_up)


def benjamini_yekutieli(p: Floats) -> Floats:
    def adjust(family: Floats) -> Floats:
        harmonic_sum: Floats = special.digamma(_tests(family) + 1) + np.euler_gamma
        return _step_up(family) * harmonic_sum

    return _over_pairs(p, adjust)


def bonferroni(p: Floats) -> Floats:
    return _over_pairs(p, lambda family: family * _tests(family))


def benjamini_hochberg_per_species(p: Floats) -> Floats:
    """Pinto's script: each row alone, with 0 on the diagonal, read from the lower triangle."""
    own = np.eye(p.shape[-1], dtype=bool)
    return _over_pairs(_step_up(np.where(own, 0, p)), lambda lower: lower)


def _over_pairs(p: Floats, adjust: Callable[[Floats], Floats]) -> Floats:
    rows, columns = np.tril_indices(p.shape[-1], -1)
    q = np.full_like(p, np.nan)
    q[:, rows, columns] = q[:, columns, rows] = np.minimum(adjust(p[:, rows, columns]), 1)
    return q


def _tests(family: Floats) -> Array:
    return np.asarray((~np.isnan(family)).sum(axis=-1, keepdims=True))


def _step_up(family: Floats) -> Floats:
    order = family.argsort(axis=-1)  # NaN goes last.
    scaled = np.take_along_axis(family, order, -1) * _tests(family)
    scaled /= np.arange(1, family.shape[-1] + 1)
    q = np.empty_like(family)
    np.put_along_axis(q, order, np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1], -1)
    return q
