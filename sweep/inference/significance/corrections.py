"""Multiple testing: (table, species, partner) p-values to q-values. NaN is no test.

They are symmetric, with one test a pair, unless they are `directed`.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from sweep.arrays import Array, Floats
from sweep.inference.pairs import of_pairs, square


def benjamini_hochberg(p: Floats, directed: bool = False) -> Floats:
    return _over_pairs(p, _step_up, directed)


def benjamini_yekutieli(p: Floats, directed: bool = False) -> Floats:
    def adjust(family: Floats) -> Floats:
        harmonic_sum: Floats = special.digamma(_tests(family) + 1) + np.euler_gamma
        return _step_up(family) * harmonic_sum

    return _over_pairs(p, adjust, directed)


def bonferroni(p: Floats, directed: bool = False) -> Floats:
    return _over_pairs(p, lambda family: family * _tests(family), directed)


def benjamini_hochberg_per_species(p: Floats, directed: bool = False) -> Floats:
    """Pinto's script: each row alone, with 0 on the diagonal, read from the lower triangle."""
    own = np.eye(p.shape[-1], dtype=bool)
    return _over_pairs(_step_up(np.where(own, 0, p)), lambda lower: lower, directed)


def none(p: Floats, directed: bool = False) -> Floats:
    return p.copy()


def _over_pairs(p: Floats, adjust: Callable[[Floats], Floats], directed: bool) -> Floats:
    if not directed:
        return square(np.minimum(adjust(of_pairs(p.mT)), 1))
    others, q = ~np.eye(p.shape[-1], dtype=bool), np.full_like(p, np.nan)
    q[:, others] = np.minimum(adjust(p[:, others]), 1)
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
