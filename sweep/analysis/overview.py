"""A store's summary and progress as columns, without xarray.

Every run ends by printing these. Through `sweep.summarize` the command would take over three times
as long, mostly to import xarray and Dask. Both ways apply the same `reductions.py`.
"""

import itertools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sweep.analysis.reductions import (
    PROGRESS,
    Reduction,
    Statistics,
    batch_shape,
    summary_reductions,
)
from sweep.arrays import Array
from sweep.catalog.variables import HOST_COUNTS, MEANS, SCORES
from sweep.store.store import Store

Columns = dict[str, Array]  # A table, by the names of its columns.
Region = Mapping[str, slice]  # A part of an array. It is whole along any dimension not named.
SUMMARY_DIMS = ["scenario", "time", "estimator", "rule"]  # What tells a summary's rows apart.


def summary_columns(store: Store) -> Columns:
    """Return the summary, with a row for each scenario, time, estimator and rule."""
    statistics = _reduce(store, summary_reductions(store.variables), SUMMARY_DIMS)
    order = [
        "n",
        *(score + suffix for score in SCORES for suffix in ("", "_se", "_median")),
        "pooled_precision",
        "empty",
        *(f"{score}_n" for score in SCORES),
        "redrawn",
        "not_found",
        *HOST_COUNTS,
        *MEANS,
    ]
    columns = {name: statistics[name] for name in order if name in statistics}
    return _row_labels(store, SUMMARY_DIMS) | columns


def status_columns(store: Store) -> Columns:
    """Return the number of networks in each state, with a row for each scenario and estimator."""
    dims = ["scenario", "estimator"]
    labels = _row_labels(store, dims)
    return {dim: labels[dim] for dim in dims} | _reduce(store, [PROGRESS], dims)


def _shape(store: Store, dims: Sequence[str]) -> list[int]:
    return [len(store.coordinates[dim][1]) for dim in dims]


def _row_labels(store: Store, dims: Sequence[str]) -> Columns:
    """Return the labels and varied settings of a table with a row for each point along `dims`."""
    positions = dict(zip(dims, np.indices(_shape(store, dims)), strict=True))
    return {
        name: labels[positions[dim].ravel()]
        for name, (dim, labels) in store.coordinates.items()
        if dim in dims and name not in ("key", "scenario_name")
    }


def _reduce(store: Store, reductions: Sequence[Reduction], dims: Sequence[str]) -> Columns:
    """Return the reductions' statistics, as columns with a row for each point along `dims`."""

    def reduce_batch(batch: tuple[Reduction, Region]) -> Statistics:
        reduction, region = batch
        return reduction.function(*(_read(store, name, region, dims) for name in reduction.needs))

    batches = [
        (reduction, region)
        for reduction in reductions
        for region in _regions(store, reduction.needs[0])
    ]
    shape = _shape(store, dims)
    table: Columns = {}
    # Small reads from a bucket mostly wait, so many go at once. Large ones would fill memory.
    with ThreadPoolExecutor(16 if store.study.networks <= 10_000 else 4) as pool:
        for (_, region), statistics in zip(batches, pool.map(reduce_batch, batches), strict=True):
            for name, values in statistics.items():
                if name not in table:
                    table[name] = np.empty(shape, values.dtype)
                table[name][tuple(region.get(dim, slice(None)) for dim in dims)] = values
    return {name: values.ravel() for name, values in table.items()}


def _regions(store: Store, name: str) -> list[Region]:
    """Divide a variable into regions that each have every network, and fit in memory."""
    array = store.array(name)
    sizes = dict(zip(array.dims, array.shape, strict=True))
    steps = batch_shape(dict(zip(array.dims, array.chunks, strict=True)), sizes["network"])
    slices = (
        [slice(start, start + step) for start in range(0, sizes[dim], step)]
        for dim, step in steps.items()
    )
    return [dict(zip(steps, region, strict=True)) for region in itertools.product(*slices)]


def _read(store: Store, name: str, region: Region, dims: Sequence[str]) -> Array:
    """Read a region of a variable, with an axis for each of `dims` and then the networks."""
    stored_dims = store.array(name).dims
    values = store.read(name, **{dim: region[dim] for dim in stored_dims if dim in region})
    values = np.moveaxis(values, stored_dims.index("network"), -1)
    return np.expand_dims(values, [axis for axis, dim in enumerate(dims) if dim not in stored_dims])
