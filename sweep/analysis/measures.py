"""Computing a measure of `catalog/measures.py`, which is one number for each network."""

from collections.abc import Container
from pkgutil import resolve_name

import numpy as np
import xarray as xr

from sweep.analysis.checks import require_all_labels
from sweep.arrays import Floats
from sweep.catalog.measures import MEASURES, PLOTTED, computable
from sweep.catalog.values import suggest
from sweep.catalog.variables import Status
from sweep.errors import InputError


def requested_measure(results: xr.Dataset, name: str) -> xr.DataArray:
    """Return each network's value of a measure that a user has named, after checking the name."""
    if not isinstance(name, str) or name not in MEASURES or MEASURES[name].pooled:
        available = [known for known, record in computable(results).items() if not record.pooled]
        raise InputError(f"{name} is not a score in these results; {suggest(str(name), available)}")
    require_stored(results, name)
    require_all_labels(results, name, MEASURES[name].needs, except_along=MEASURES[name].dims)
    return evaluate(results, name)


def require_stored(stored: Container[object], name: str) -> None:
    """Raise unless the variables that a measure is computed from are among those stored."""
    missing = [variable for variable in PLOTTED[name].needs if variable not in stored]
    if missing:
        raise InputError(
            f"{name} is not a score in these results, which lack {' and '.join(missing)}. It was "
            "left out of the selection or of the study's analyses, or the store is older than the "
            "score; select it, or run the study into another store"
        )


def evaluate(results: xr.Dataset, name: str) -> xr.DataArray:
    """Return each network's value of anything that can be plotted, with no check of the selection.

    A pooled measure is computed for each scenario alone. Its options, such as `threshold`, must be
    among the coordinates of the results.
    """
    record = PLOTTED[name]
    if not record.pooled:
        return resolve_name(record.function)(results) if record.function else results[name]

    dims = ["scenario", *record.dims, "network"]
    values = xr.DataArray(np.nan, {dim: results[dim].to_numpy() for dim in dims}, dims)
    for index in np.ndindex(values.shape[:-1]):
        labels = {dim: values[index][dim].item() for dim in dims[:-1]}
        values[index] = evaluate_pooled(results, name, labels | {"scenario": [labels["scenario"]]})
    return values


def evaluate_pooled(results: xr.Dataset, name: str, labels: dict[str, object]) -> Floats:
    """Return values by network whose mean and standard error are those of a pooled measure.

    `labels` has a list of the scenarios to pool, and one label for each of the measure's
    dimensions. Those that no stored variable has are options of the measure's function.
    """
    record = PLOTTED[name]
    stored = results[list(record.needs)]
    selection = {dim: label for dim, label in labels.items() if dim in stored.dims}
    options = {dim: label for dim, label in labels.items() if dim not in stored.dims}
    return np.asarray(resolve_name(str(record.function))(stored.sel(selection), **options))


def found(results: xr.Dataset) -> xr.DataArray:
    """Return 1 for a network that was found, 0 if the attempts ran out, and otherwise NaN."""
    done = results["status"] == Status.DONE.value
    return done.where(done | (results.status == Status.NO_NETWORK_FOUND.value))
