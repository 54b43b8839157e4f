"""`sweep.compare`: differences from a baseline."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.stats import mannwhitneyu

from sweep.analysis.anova import anova
from sweep.analysis.checks import require_results
from sweep.analysis.measures import requested_measure
from sweep.analysis.networks import as_dataset, over_networks
from sweep.analysis.reductions import Statistics
from sweep.analysis.statistics import mean_and_error, t_interval
from sweep.arrays import Floats
from sweep.catalog.values import suggest
from sweep.errors import InputError
from sweep.study.study import EQUILIBRIUM, show_time


def compare(
    results: xr.Dataset, score: str = "f1", baseline: str | float | Mapping[str, Any] = "base"
) -> xr.Dataset:
    """Return the differences between a score and its value at a baseline, with tests of them.

    Scenarios share networks, so the main comparison is paired by network. The others treat the
    groups as independent, as the papers do.

    Args:
        results: What `sweep.open`, `sweep.run` or `sweep.cube` returns, or a selection of it.
        score: The name of anything that each network has a value of, such as "precision" or
            "recovered".
        baseline: The label of a scenario, estimator or rule, or a time. It can also be a mapping
            from dimensions to labels, such as `{"hosts_count": 300}` for a cube.

    Returns:
        A Dataset without the dimension `network`, which is lazy if `results` is.

        - `difference`, `low`, `high`, `p_value`: the mean paired difference, its 95% interval,
          and the paired t test.
        - `n`: the number of networks for which both sides are defined.
        - `unpaired_difference`, `unpaired_low`, `unpaired_high`: the difference between the two
          means, with Welch's interval.
        - `mann_whitney_p`: the two-sided Mann-Whitney test.
        - `anova_f`, `anova_p`: a one-way analysis of variance along the baseline's dimensions.
        - `tukey_low`, `tukey_high`, `tukey_p`: Tukey's test of each group against the baseline.
    """
    require_results(results, "compare", "network")
    values = requested_measure(results, score)
    if not (isinstance(baseline, Mapping) and baseline):
        baseline = {_dimension_of(baseline, values): baseline}
    selection = {dim: _checked_label(values, dim, label) for dim, label in baseline.items()}
    statistics = over_networks(_compare, values, values.sel(selection, drop=True))
    return as_dataset(statistics | anova(values, selection), results)


def _labels(values: xr.DataArray) -> dict[Any, list[Any]]:
    """Return the labels along each dimension that a baseline can lie on."""
    return {dim: values[dim].to_numpy().tolist() for dim in values.dims if dim != "network"}


def _dimension_of(baseline: Any, values: xr.DataArray) -> Any:
    """Return the one dimension that has this label."""
    labels = _labels(values)
    if baseline == EQUILIBRIUM and "time" in labels:
        baseline = math.inf
    dims = [dim for dim in labels if baseline in labels[dim]]
    if len(dims) > 1:
        raise InputError(
            f"baseline = {baseline!r} is ambiguous; write {{{dims[0]!r}: {baseline!r}}}"
        )
    if not dims:
        remedy = suggest(str(baseline), (str(x) for known in labels.values() for x in known))
        if "scenario_name" in values.coords and baseline in values.scenario_name:
            remedy = "it is crossed with axes, so pass sweep.cube(results)"
        raise InputError(f"baseline = {baseline!r} labels nothing here; {remedy}")
    return dims[0]


def _checked_label(values: xr.DataArray, dim: str, label: Any) -> Any:
    """Return a baseline's label as the coordinate has it, and raise if it is not there."""
    labels = _labels(values)
    if dim not in labels:
        raise InputError(
            f"{dim} is not a dimension here; choose from {', '.join(map(str, labels))}, "
            "or pass sweep.cube(results) for an axis"
        )
    if dim == "time" and label == EQUILIBRIUM:
        label = math.inf
    if label not in labels[dim]:
        known = map(show_time if dim == "time" else str, labels[dim])
        raise InputError(f"There is no {dim} {label!r}; {suggest(str(label), known)}")
    return label


def _compare(values: Floats, baseline: Floats) -> Statistics:
    values, baseline = np.broadcast_arrays(values, baseline)
    paired = mean_and_error(values - baseline)

    first, second = mean_and_error(values), mean_and_error(baseline)
    variance = first.se**2 + second.se**2
    with np.errstate(invalid="ignore", divide="ignore"):
        welch_freedom = variance**2 / (first.se**4 / (first.n - 1) + second.se**4 / (second.n - 1))
    unpaired = t_interval(first.mean - second.mean, np.sqrt(variance), welch_freedom)
    mann_whitney_p = np.vectorize(_mann_whitney_p, otypes=[float], signature="(n),(n)->()")
    return {
        "difference": paired.mean,
        **paired.interval()._asdict(),
        "n": paired.n,
        "unpaired_difference": first.mean - second.mean,
        "unpaired_low": unpaired.low,
        "unpaired_high": unpaired.high,
        "mann_whitney_p": mann_whitney_p(values, baseline),
    }


def _mann_whitney_p(first: Floats, second: Floats) -> float:
    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if not (first.size and second.size):
        return np.nan
    are_all_tied = np.ptp(np.hstack([first, second])) == 0
    return 1 if are_all_tied else float(mannwhitneyu(first, second).pvalue)
