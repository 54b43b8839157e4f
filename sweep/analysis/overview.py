"""A store's summary and progress as columns, straight from its chunks.

Every run ends with these, and xarray and Dask would take longer to import than they to compute.
"""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sweep.analysis.statistics import COUNTS, PROGRESS, SUMMARY, Reduction
from sweep.arrays import Array
from sweep.catalog.variables import HOST_COUNTS, MEANS, SCORES
from sweep.store.array import StoredArray
from sweep.store.coordinates import coordinates
from sweep.store.layout import root_array
from sweep.store.location import Location
from sweep.study.study import Study

Columns = dict[str, Array]
ROW = ["scenario", "time", "estimator", "rule"]
_CELLS_AT_ONCE = 2**22


def summary_table(location: Location, study: Study) -> Columns:
    """One row for each scenario, time, estimator and rule."""
    names = ["n", *(score + part for score in SCORES for part in ("", "_se", "_median"))]
    names += ["pooled_precision", "empty", *(f"{score}_n" for score in SCORES)]
    names += ["redrawn", "not_found", *HOST_COUNTS, *MEANS]
    return _table(location, study, SUMMARY, ROW, names)


def status_table(location: Location, study: Study) -> Columns:
    """For each scenario and estimator, the number of networks in each state."""
    dims = ["scenario", "estimator"]
    table = _table(location, study, [PROGRESS], dims, PROGRESS.names)
    return {name: table[name] for name in (*dims, *PROGRESS.names)}


def _table(
    location: Location,
    study: Study,
    reductions: Sequence[Reduction],
    dims: Sequence[str],
    names: Sequence[str],
) -> Columns:
    labels = coordinates(study)
    shape = [len(labels[dim][1]) for dim in dims]
    table = {name: np.empty(shape, int if name in COUNTS else float) for name in names}

    def fill(reduction: Reduction, region: Mapping[str, slice]) -> None:
        stored = (_read(root_array(location, study, n), region, dims) for n in reduction.needs)
        for name, values in zip(reduction.names, reduction.function(*stored), strict=True):
            if name in table:
                table[name][tuple(region.get(dim, slice(None)) for dim in dims)] = values

    jobs = [(r, at) for r in reductions for at in _regions(root_array(location, study, r.needs[0]))]
    # Small reads from a bucket mostly wait, so many go at once; large ones would fill memory.
    with ThreadPoolExecutor(16 if study.networks <= 10_000 else 4) as pool:
        list(pool.map(fill, *zip(*jobs, strict=True)))
    places = dict(zip(dims, np.indices(shape).reshape(len(dims), -1), strict=True))
    columns = {
        name: values[places[dim]]
        for name, (dim, values) in labels.items()
        if dim in dims and name not in ("key", "scenario_name")
    }
    return columns | {name: values.ravel() for name, values in table.items()}


def _regions(array: StoredArray) -> list[dict[str, slice]]:
    """Each has all networks of one column of chunks, or if that is large, of some of its rows."""
    rows = max(1, _CELLS_AT_ONCE // (array.shape[1] * math.prod(array.chunks[2:])))
    return [
        region | {"scenario": slice(top, min(top + rows, own.stop)), "network": slice(None)}
        for region in map(array.region, array.touched((slice(None), 0)))
        for own in [region["scenario"]]
        for top in range(own.start, own.stop, rows)
    ]


def _read(array: StoredArray, region: Mapping[str, slice], dims: Sequence[str]) -> Array:
    """With an axis for each of `dims`, and then the networks."""
    values = np.moveaxis(array[tuple(region[dim] for dim in array.dims)], 1, -1)
    return values[tuple(slice(None) if dim in array.dims else None for dim in dims)]
