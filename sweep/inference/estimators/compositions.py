"""Ways round a host's unknown total: centred log ratios, and its size. Arrays are by species."""

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.inference.estimators.correlation import pearson


def clr(profiles: Floats, pseudocount: float | str = "auto") -> Floats:
    """Of a (species, host) table, in which a negative measurement counts as 0.

    Counts get 1 added, and other tables with a zero their smallest positive value.
    """
    values = np.maximum(profiles, 0)
    if isinstance(pseudocount, str):
        is_counts = (values == values.round()).all()
        pseudocount = 1 if is_counts else 0 if values.all() else values[values > 0].min()
    logs = np.log(values + pseudocount)
    return np.asarray(logs - logs.mean(axis=0))


def size_factors(profiles: Floats) -> Floats:
    """Shares hide each host's total. This stands for it, if most species are near usual levels.

    It is the median ratio to those levels, over the species that the host has.
    """
    logs = np.log(np.where(profiles > 0, profiles, np.nan))
    totals = np.log(np.where(profiles.any(axis=0), profiles.sum(axis=0), 1))
    for _ in range(3):
        levels = _median(logs - totals)
        totals = _median((logs - levels[:, None]).T)
    return np.asarray(np.exp(totals))


def _median(values: Floats) -> Floats:
    """Of each row, without its NaN. NumPy's takes a row at a time."""
    ordered, count = np.sort(values), (~np.isnan(values)).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(count - 1) // 2, count // 2]).clip(0), 1)
    return np.asarray(np.nan_to_num(middle.mean(axis=1)))


def clr_pearson(tables: Floats, usable: Flags, pseudocount: float | str) -> Floats:
    ratios = np.zeros_like(tables)
    for table, own, some in zip(tables, ratios, usable, strict=True):
        if some.sum() > 2:
            own[some] = clr(table[some], pseudocount)
    return pearson(ratios, usable & (np.ptp(ratios, axis=-1) > 1e-12))


sizes = size_factors
