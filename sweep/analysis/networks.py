"""Reducing xarray objects over `network`. The results are lazy if the input is."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import xarray as xr

from sweep.analysis.reductions import Reduction, Statistics, batch_shape, describe_values
from sweep.analysis.statistics import t_interval
from sweep.arrays import Array, Floats


def reduce_score(values: xr.DataArray, quantiles: Mapping[str, float] | None = None) -> xr.Dataset:
    """Return the statistics of a score, or of a difference between scores, over networks.

    They are the `mean`, its standard error `se`, its 95% interval from `low` to `high`, the number
    `n` of networks that have a value, and any `quantiles`, such as {"median": 0.5}.
    """
    return xr.Dataset(over_networks(partial(_describe_with_interval, quantiles or {}), values))


def _describe_with_interval(quantiles: Mapping[str, float], values: Floats) -> Statistics:
    statistics = describe_values(values, quantiles)
    interval = t_interval(statistics["mean"], statistics["se"], statistics["n"] - 1)
    return statistics | {"low": interval.low, "high": interval.high}


def reduce_variables(
    results: xr.Dataset, reductions: Iterable[Reduction]
) -> dict[str, xr.DataArray]:
    """Return, by name, the statistics that these reductions make of the results' variables."""
    statistics: dict[str, xr.DataArray] = {}
    for reduction in reductions:
        statistics |= over_networks(reduction.function, *(results[n] for n in reduction.needs))
    return statistics


def over_networks(
    function: Callable[..., Statistics], *arrays: xr.DataArray
) -> dict[str, xr.DataArray]:
    """Apply a function of NumPy arrays that reduces their last axis, the networks."""
    # Dask must know the statistics' names and types beforehand, so try one empty network.
    example = function(*[np.full(1, np.nan)] * len(arrays))
    stacked = xr.apply_ufunc(
        partial(_stack_statistics, function),  # Unlike a lambda, this can be pickled.
        *map(_in_batches, arrays),
        input_core_dims=[["network"]] * len(arrays),
        output_core_dims=[["statistic"]],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {"statistic": len(example)}},
        keep_attrs=False,
    )
    return {
        name: stacked.isel(statistic=index).astype(value.dtype)
        for index, (name, value) in enumerate(example.items())
    }


def _stack_statistics(function: Callable[..., Statistics], *arrays: Array) -> Array:
    return np.stack(list(function(*arrays).values()), axis=-1, dtype=float)


def _in_batches(values: xr.DataArray) -> xr.DataArray:
    """Rechunk a lazy array so that each chunk has every network, and still fits in memory."""
    if not values.chunks:
        return values
    chunks = {dim: max(sizes) for dim, sizes in values.variable.chunksizes.items()}
    shape = batch_shape(chunks, values.sizes["network"])
    # Chunking the DataArray itself would make its coordinates lazy too.
    return values.copy(data=values.variable.chunk(shape | {"network": -1}).data)


def as_dataset(statistics: Mapping[str, xr.DataArray], results: xr.Dataset) -> xr.Dataset:
    """Return statistics of these results as a Dataset that `sweep.cube` can take.

    Only attributes that are text are kept, so that it can be saved in any format.
    """
    attributes = {name: results.attrs[name] for name in ("title", "axes") if name in results.attrs}
    variables = {name: values.drop_attrs(deep=False) for name, values in statistics.items()}
    return xr.Dataset(variables, attrs=attributes)
