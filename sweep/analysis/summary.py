"""`sweep.summarize`: statistics over networks."""

import numpy as np
import xarray as xr

from sweep.arrays import Floats
from sweep.catalog.variables import HOST_COUNTS, SCORES, Status
from sweep.errors import InputError

STATISTICS = ("", "_se", "_q25", "_median", "_q75", "_n")


def summarize(results: xr.Dataset) -> xr.Dataset:
    """Reduce over `network`, lazily if `results` is lazy.

    Each score gives its mean (`f1`), Monte Carlo standard error (`f1_se`), quartiles (`f1_q25`,
    `f1_median`, `f1_q75`), and the number of networks for which it is defined (`f1_n`). `n` counts
    the networks scored, `empty` is the share with no edge, and `pooled_precision` is over all their
    edges. `redrawn` is the share that took more than one attempt, `not_found` counts those that ran
    out of attempts, and `replaced`, `unsettled` and `diverged` are hosts per network.
    """
    if not isinstance(results, xr.Dataset) or "network" not in results.dims:
        raise InputError("summarize takes a Dataset with a network dimension, like sweep.open's")
    summary = {}
    if "tp" in results and "fp" in results:
        edges = results.tp + results.fp
        summary["n"] = n = edges.count("network")
        total = edges.sum("network")
        summary["pooled_precision"] = results.tp.sum("network") / total.where(total > 0)
        summary["empty"] = (edges == 0).sum("network") / n.where(n > 0)
    for score in (name for name in SCORES if name in results):
        statistics = _describe(results[score])
        summary |= {score + s: statistics.isel(statistic=k) for k, s in enumerate(STATISTICS)}
        summary[f"{score}_n"] = summary[f"{score}_n"].astype(int)
    if "attempts" in results:
        simulated = results.attempts.count("network")
        simulated = simulated.where(simulated > 0)
        summary["redrawn"] = (results.attempts > 1).sum("network") / simulated
        for name in (name for name in HOST_COUNTS if name in results):
            summary[name] = results[name].sum("network") / simulated
    if "status" in results:
        summary["not_found"] = (results.status == Status.NO_NETWORK_FOUND.value).sum("network")
    variables = {name: values.drop_attrs(deep=False) for name, values in summary.items()}
    return xr.Dataset(variables, attrs=results.attrs)


def _describe(score: xr.DataArray) -> xr.DataArray:
    if score.chunks:
        # Quartiles need every network at once, so take few of everything else.
        spare = max(1, 2**22 // score.sizes["network"])
        chunks = {}
        for dim in reversed(score.dims):
            if dim != "network":
                chunks[dim] = min(max(score.chunksizes[dim]), spare)
                spare //= chunks[dim]
        score = score.copy(data=score.variable.chunk(chunks | {"network": -1}).data)
    described: xr.DataArray = xr.apply_ufunc(
        _statistics,
        score,
        input_core_dims=[["network"]],
        output_core_dims=[["statistic"]],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {"statistic": len(STATISTICS)}},
    )
    return described


def _statistics(values: Floats) -> Floats:
    """STATISTICS of the numbers along the last axis. NaN is left out, and gives no warning."""
    ordered = np.sort(np.ascontiguousarray(values), axis=-1)  # NaN goes last.
    n = (~np.isnan(ordered)).sum(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(ordered, axis=-1, keepdims=True) / n
        error = np.sqrt(np.nansum((ordered - mean) ** 2, axis=-1, keepdims=True) / (n * (n - 1)))
    place = np.maximum(n - 1, 0) * np.array([0.25, 0.5, 0.75])
    low, high = (np.take_along_axis(ordered, f(place).astype(int), -1) for f in (np.floor, np.ceil))
    return np.concatenate([mean, error, low + (high - low) * (place % 1), n], axis=-1)
