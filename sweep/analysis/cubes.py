"""`sweep.cube`: a study's axes as dimensions."""

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.checks import require_results
from sweep.arrays import Array, Indices
from sweep.catalog.variables import Status
from sweep.errors import InputError


def cube(results: xr.Dataset) -> xr.Dataset:
    """Return the results with a dimension for each key of [vary] and each of [axes].

    In a store that several studies have grown, earlier axes stay, and a setting that changed
    between the runs becomes an axis too. A scenario's label on an axis that it never had is NaN.

    Args:
        results: What `sweep.open`, `sweep.run` or `sweep.summarize` returns, or a selection of it.

    Returns:
        A Dataset with the same variables, which is lazy if `results` is. Select from it as in
        `cube(ds).f1.sel(hosts_count=300)`. Numeric axes ascend. Named scenarios stay along
        `scenario`, and that dimension goes if there are axes and no named scenarios. A combination
        that the store lacks is NaN, or "not run" in `status`.
    """
    require_results(results, "cube")
    if "axes" not in results.attrs:
        raise InputError(
            "cube needs the attributes of a Dataset from sweep.open or sweep.summarize"
        )
    axes = results.attrs["axes"].split()
    if not axes or "scenario" not in results.dims:
        return results

    # For each new dimension, the coordinate that has every scenario's label on it.
    coordinates = {"scenario": "scenario_name"} if "scenario_name" in results.coords else {}
    coordinates |= {axis: axis for axis in axes}
    positions, labels = {}, {}
    for dim, name in coordinates.items():
        values = results[name].to_numpy()
        # Numbers ascend, so that slices and lines work however the store grew.
        is_numeric = values.dtype.kind in "if"
        positions[dim], labels[dim] = pd.factorize(values, sort=is_numeric, use_na_sentinel=False)
    rows = _grid_of_rows(results.scenario.to_numpy(), positions)

    flat = results.drop_vars(["scenario", *coordinates.values()]).rename_dims(scenario="row")
    cubed = flat.isel(row=rows.clip(min=0))
    if (rows < 0).any():
        for key, variable in flat.variables.items():
            if "row" in variable.dims:
                cubed[key] = cubed[key].variable.where(rows >= 0, _filler(key, variable))
    # hvplot.explorer takes the coordinates to be in the order of the dimensions.
    in_order = labels | dict(cubed.coords.variables)
    return xr.Dataset(cubed.data_vars.variables, in_order, cubed.attrs)


def _grid_of_rows(scenarios: Array, positions: dict[str, Indices]) -> xr.Variable:
    """Return the row of the scenario at each point of the cube, or -1 where there is none."""
    points = tuple(positions.values())
    rows = np.arange(len(scenarios))
    grid = np.full([position.max() + 1 for position in points], -1)
    grid[points] = rows
    overwritten = rows[grid[points] != rows]
    if overwritten.size:
        first = overwritten[0]
        raise InputError(
            f"Scenarios {scenarios[first]!r} and {scenarios[grid[points][first]]!r} lie at the "
            "same place on every axis; leave one out first, with .drop_sel(scenario=...)"
        )
    return xr.Variable(list(positions), grid)


def _filler(name: object, variable: xr.Variable) -> object:
    """Return what a variable holds at a point of the cube that has no scenario."""
    if name == "status":
        return Status.NOT_RUN.value
    return "" if variable.dtype.kind in "OU" else np.nan
