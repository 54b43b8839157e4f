"""Two ways round a host's unknown total: centred log ratios, and an estimate of its size.

Profiles are (species, host) arrays.
"""

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.inference.estimators.correlation import pearson
from sweep.inference.ranks import row_medians


def clr(profiles: Floats, pseudocount: float | str) -> Floats:
    """Return each value's log, less the mean log in its host. A negative value counts as 0.

    The `pseudocount` is added first. With "auto" it is 1 for counts, and the smallest positive
    value for any other table that has a zero.
    """
    values = np.maximum(profiles, 0)
    if isinstance(pseudocount, str):
        if (values == values.round()).all():
            pseudocount = 1
        else:
            pseudocount = 0 if values.all() else values[values > 0].min()
    logs = np.log(values + pseudocount)
    return np.asarray(logs - logs.mean(axis=0))


def size_factors(profiles: Floats) -> Floats:
    """Return the number to divide each host's values by, so that hosts can be compared.

    It is the median ratio of the host's species to their usual levels. That undoes the host's
    unknown total, if most species are near those levels.
    """
    logs = np.log(np.where(profiles > 0, profiles, np.nan))
    log_sizes = np.log(np.where(profiles.any(axis=0), profiles.sum(axis=0), 1))
    for _ in range(3):  # Levels and sizes depend on each other, and a few rounds settle them.
        log_levels = np.nan_to_num(row_medians(logs - log_sizes))
        log_sizes = np.nan_to_num(row_medians((logs - log_levels[:, None]).T))
    return np.exp(log_sizes)


def clr_pearson(tables: Floats, usable: Flags, pseudocount: float | str) -> Floats:
    """Return the correlations of the usable species' centred log ratios, for each table."""
    ratios = np.zeros_like(tables)
    for n, species in enumerate(usable):
        if species.sum() > 2:  # The ratios of two species only mirror each other.
            ratios[n, species] = clr(tables[n, species], pseudocount)
    return pearson(ratios, usable & (np.ptp(ratios, axis=-1) > 1e-12))
