"""What can be compared between scenarios: one number for each network."""

from pkgutil import resolve_name

import numpy as np
import xarray as xr

from sweep.analysis.networks import require_whole
from sweep.catalog.measures import MEASURES, PLOTTED
from sweep.catalog.values import suggest
from sweep.catalog.variables import Status
from sweep.errors import InputError


def measure(results: xr.Dataset, name: str) -> xr.DataArray:
    known = [n for n, m in MEASURES.items() if not m.pooled and {*m.needs} <= results.keys()]
    if name not in known:
        raise InputError(f"{name} is not a score in these results; {suggest(str(name), known)}")
    require_whole(results, name, MEASURES[name].needs, MEASURES[name].dims)
    return evaluate(results, name)


def evaluate(results: xr.Dataset, name: str) -> xr.DataArray:
    """With no check of the selection. A pooled measure takes its options from the coordinates."""
    function = PLOTTED[name].function
    if PLOTTED[name].pooled:
        return _pooled(results, name)
    values: xr.DataArray = resolve_name(function)(results) if function else results[name]
    return values


def _pooled(results: xr.Dataset, name: str) -> xr.DataArray:
    """Each scenario on its own."""
    record = PLOTTED[name]
    stored, function = results[list(record.needs)], resolve_name(record.function or "")
    along = {dim: results[dim].to_numpy() for dim in ("scenario", *record.dims, "network")}
    values = xr.DataArray(np.nan, along, list(along))
    for index in np.ndindex(values.shape[:-1]):
        at = {dim: along[dim][n] for dim, n in zip(along, index, strict=False)}
        options = {dim: at.pop(dim) for dim in record.dims if dim not in stored.dims}
        values[index] = function(stored.sel(at | {"scenario": [at["scenario"]]}), **options)
    return values


def found(results: xr.Dataset) -> xr.DataArray:
    status: xr.DataArray = results.status
    done = status == Status.DONE.value
    return done.where(done | (status == Status.NO_NETWORK_FOUND.value))
