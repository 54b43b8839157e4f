"""One-way analysis of variance, and Tukey's test of each group against a baseline group.

SciPy's `tukey_hsd` tests every pair of groups, which takes ten times as long with eight groups,
and it needs all of their values in memory. Here both tests follow lazily from each group's mean,
sum of squares and size.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import fdtrc
from scipy.stats import studentized_range

from sweep.analysis.arithmetic import ratio
from sweep.analysis.networks import reduce_score
from sweep.analysis.pooling import in_study
from sweep.arrays import Array

_range_quantile = cache(studentized_range.ppf)


def anova(values: xr.DataArray, baseline: Mapping[Any, Any]) -> dict[str, xr.DataArray]:
    """Return the `anova_` and `tukey_` variables of `sweep.compare`.

    `baseline` has a label for each of some dimensions, and the groups are all the labels along
    those that have any networks. Scenarios that were dropped from the study are left out, unless
    the baseline is one of them.
    """
    dims = list(baseline)
    included = in_study(values)
    baseline_scenario = {dim: baseline[dim] for dim in dims if dim in included.dims}
    if baseline_scenario:
        values = values.where(included | ~included.sel(baseline_scenario, drop=True))
    group = reduce_score(values)
    mean, n = group["mean"], group["n"]
    group_count = (n > 0).sum(dims)
    freedom = n.sum(dims) - group_count  # The degrees of freedom within groups.

    variance_within = ratio((group.se**2 * n * (n - 1)).sum(dims), freedom)
    grand_mean = ratio((mean * n).sum(dims), n.sum(dims))
    variance_between = ratio((n * (mean - grand_mean) ** 2).sum(dims), group_count - 1)
    f = _test_statistic(variance_between, variance_within)

    # Kramer's form of Tukey's test allows for groups of unequal size.
    difference = mean - mean.sel(baseline, drop=True)
    inverse_n = 1 / n.where(n > 0)
    se = (variance_within / 2 * (inverse_n + inverse_n.sel(baseline, drop=True))) ** 0.5
    margin = se * _elementwise(_critical_range, group_count, freedom)
    q = _test_statistic(abs(difference), se)
    return {
        "anova_f": f,
        "anova_p": _elementwise(fdtrc, group_count - 1, freedom, f),
        "tukey_low": difference - margin,
        "tukey_high": difference + margin,
        "tukey_p": _elementwise(studentized_range.sf, q, group_count, freedom),
    }


def _test_statistic(effect: xr.DataArray, spread: xr.DataArray) -> xr.DataArray:
    """Return effect / spread. With no spread, any effect gives infinity, and no effect gives 0."""
    return ratio(effect, spread).where(spread != 0, xr.where(effect > 0, np.inf, effect))


def _elementwise(function: Callable[..., Any], *arrays: xr.DataArray) -> Any:
    """Apply a function of NumPy arrays, lazily."""
    return xr.apply_ufunc(function, *arrays, dask="parallelized", output_dtypes=[float])


def _critical_range(groups: Array, freedom: Array) -> Array:
    """Return the studentized range's 95% point. It is slow, so each case is worked out once."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.vectorize(_range_quantile, otypes=[float])(0.95, groups, freedom))
