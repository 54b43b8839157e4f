"""Statistics that need all of a cell's networks at once, computed lazily."""

from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr

from sweep.arrays import Array, Floats
from sweep.errors import InputError


def require_results(results: object, function: str, *dims: str) -> None:
    if not isinstance(results, xr.Dataset):
        raise InputError(
            f'{function} takes a Dataset, like sweep.open\'s; for one score, ds[["f1"]]'
        )
    for dim in (*dims, *results.dims):
        if not results.sizes.get(dim):
            raise InputError(f"{function} got no values along {dim}; check the selection")


def description(results: xr.Dataset) -> dict[str, str]:
    """The attributes that a reduction keeps. They are plain text, so any file format takes them."""
    return {name: results.attrs[name] for name in ("title", "axes") if name in results.attrs}


def over_networks(
    function: Callable[..., Floats], names: Sequence[str], *arrays: xr.DataArray
) -> dict[str, xr.DataArray]:
    """Apply a function that turns the last axis, the networks, into these statistics."""
    reduced = xr.apply_ufunc(
        function,
        *map(_gathered, arrays),
        input_core_dims=[["network"]] * len(arrays),
        output_core_dims=[["statistic"]],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {"statistic": len(names)}},
        keep_attrs=False,
    )
    return {name: reduced.isel(statistic=n) for n, name in enumerate(names)}


def _gathered(values: xr.DataArray) -> xr.DataArray:
    """Chunks that hold every network, and so few of everything else."""
    if not values.chunks:
        return values
    spare, chunks = max(1, 2**22 // values.sizes["network"]), {}
    for dim in reversed(values.dims):
        if dim != "network":
            chunks[dim] = min(max(values.chunksizes[dim]), spare)
            spare //= chunks[dim]
    return values.copy(data=values.variable.chunk(chunks | {"network": -1}).data)


def mean_and_error(values: Floats) -> tuple[Floats, Floats, Array]:
    """The mean, its standard error and the count, over the last axis. NaN is left out silently."""
    values = np.ascontiguousarray(values)  # The order of a sum follows the layout.
    n = (~np.isnan(values)).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=-1) / n
        return mean, np.sqrt(np.nansum((values - mean[..., None]) ** 2, axis=-1) / (n * (n - 1))), n
