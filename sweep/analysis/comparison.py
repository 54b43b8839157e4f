"""`sweep.compare`: differences from a baseline."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from sweep.analysis.anova import anova
from sweep.analysis.measures import measure
from sweep.analysis.networks import described, over_networks, require_results
from sweep.analysis.statistics import mean_and_error
from sweep.arrays import Array, Floats
from sweep.catalog.values import suggest
from sweep.errors import InputError
from sweep.study.study import EQUILIBRIUM, show_time

_STATISTICS = (
    *("difference", "low", "high", "p_value", "n"),
    *("unpaired_difference", "unpaired_low", "unpaired_high", "mann_whitney_p"),
)


def compare(
    results: xr.Dataset, score: str = "f1", baseline: str | float | Mapping[str, Any] = "base"
) -> xr.Dataset:
    """A score minus that of a baseline, for every other label, lazily if `results` is lazy.

    `baseline` is the label of a scenario, estimator or rule, a time, or a mapping like
    {"hosts_count": 300} for the dimensions of a cube.

    Scenarios share networks, so `difference`, its 95% interval from `low` to `high`, and `p_value`
    are paired by network, over the `n` for which both are defined. The `unpaired_` ones (Welch),
    `mann_whitney_p`, and the `anova_` and `tukey_` ones treat the groups as independent, as the
    papers do.
    """
    require_results(results, "compare", "network")
    values = measure(results, score)
    chosen = _selection(values, baseline)
    statistics = over_networks(_compare, _STATISTICS, values, values.sel(chosen, drop=True))
    compared = described(statistics | anova(values, chosen), results)
    return compared.assign(n=compared.n.astype(int))


def _selection(values: xr.DataArray, baseline: Any) -> dict[Any, Any]:
    labels = {dim: values[dim].to_numpy().tolist() for dim in values.dims if dim != "network"}
    if not (isinstance(baseline, Mapping) and baseline):
        baseline = math.inf if baseline == EQUILIBRIUM and "time" in labels else baseline
        homes = [dim for dim in labels if baseline in labels[dim]]
        if len(homes) > 1:
            raise InputError(
                f"baseline = {baseline!r} is ambiguous; write {{{homes[0]!r}: {baseline!r}}}"
            )
        if not homes:
            remedy = suggest(str(baseline), (str(x) for known in labels.values() for x in known))
            if "scenario_name" in values.coords and baseline in values.scenario_name:
                remedy = "it is crossed with axes, so pass sweep.cube(results)"
            raise InputError(f"baseline = {baseline!r} labels nothing here; {remedy}")
        return {homes[0]: baseline}
    chosen = {
        dim: math.inf if (dim, x) == ("time", EQUILIBRIUM) else x for dim, x in baseline.items()
    }
    for dim, label in chosen.items():
        if dim not in labels:
            raise InputError(
                f"{dim} is not a dimension here; choose from {', '.join(map(str, labels))}, "
                "or pass sweep.cube(results) for an axis"
            )
        if label not in labels[dim]:
            known = map(show_time if dim == "time" else str, labels[dim])
            raise InputError(f"There is no {dim} {label!r}; {suggest(str(label), known)}")
    return chosen


def estimate(values: Floats) -> tuple[Floats, Floats, Floats, Floats, Array]:
    """The mean over the last axis, its 95% interval, the p-value against 0, and the count."""
    mean, error, n = mean_and_error(values)
    return mean, *interval(mean, error, n - 1), n


def interval(mean: Floats, error: Floats, freedom: Array) -> tuple[Floats, Floats, Floats]:
    """The ends of the 95% interval, and the p-value against 0."""
    half = np.where(error == 0, 0, special.stdtrit(freedom, 0.975) * error)
    with np.errstate(invalid="ignore", divide="ignore"):
        p = np.where((error == 0) & (mean == 0), 1, 2 * special.stdtr(freedom, -abs(mean) / error))
    return mean - half, mean + half, p


def _compare(values: Floats, reference: Floats) -> Sequence[Floats]:
    from scipy.stats import mannwhitneyu

    values, reference = np.broadcast_arrays(values, reference)
    (mean, error, n), (base, base_error, base_n) = map(mean_and_error, (values, reference))
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = error**2 + base_error**2
        freedom = variance**2 / (error**4 / (n - 1) + base_error**4 / (base_n - 1))
    low, high, _ = interval(mean - base, np.sqrt(variance), freedom)
    ranked = np.full(np.shape(mean), np.nan)
    for cell in np.ndindex(ranked.shape):
        groups = [group[cell][~np.isnan(group[cell])] for group in (values, reference)]
        if all(map(len, groups)):
            ranked[cell] = mannwhitneyu(*groups).pvalue if np.ptp(np.hstack(groups)) else 1
    return *estimate(values - reference), mean - base, low, high, ranked
