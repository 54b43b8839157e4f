"""What can be compared between scenarios: one number for each network."""

from pkgutil import resolve_name

import xarray as xr

from sweep.analysis.networks import require_whole
from sweep.catalog.measures import MEASURES
from sweep.catalog.values import suggest
from sweep.catalog.variables import Status
from sweep.errors import InputError


def measure(results: xr.Dataset, name: str) -> xr.DataArray:
    known = [n for n, m in MEASURES.items() if not m.pooled and {*m.needs} <= results.keys()]
    if name not in known:
        raise InputError(f"{name} is not a score in these results; {suggest(str(name), known)}")
    function = MEASURES[name].function
    require_whole(results, name, MEASURES[name].needs, MEASURES[name].dims)
    values: xr.DataArray = resolve_name(function)(results) if function else results[name]
    return values


def found(results: xr.Dataset) -> xr.DataArray:
    status: xr.DataArray = results.status
    done = status == Status.DONE.value
    return done.where(done | (status == Status.NO_NETWORK_FOUND.value))
