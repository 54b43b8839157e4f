"""A variable of all scenarios as one array, which is read only as it is indexed."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.arrays import Array
from sweep.catalog.variables import Home
from sweep.store.array import Region, StoredArray, one

if TYPE_CHECKING:
    from sweep.store.store import Store

_MOST_VALUES_IN_A_CHUNK = 2**23


class LazyArray:
    """It takes integers and slices, as Dask needs, for as long as its store is the one opened.

    Where each scenario has an array of its own, those are padded with NaN to the largest size,
    and to all of the study's networks.
    """

    def __init__(self, store: "Store", name: str) -> None:
        self._store, self._name = store, name
        self._is_padded = store.variables[name].home is not Home.ROOT
        first = store.stored_array(name, {"scenario": one(0)})
        self.dtype, self.attributes = first.dtype, first.attributes
        self.dims, self.shape, self.chunks = first.dims, first.shape, first.chunks
        if self._is_padded:
            groups = [store.detail(row) for row in range(len(store.study.scenarios))]
            largest = {dim: max(group.lengths[dim] for group in groups) for dim in first.dims}
            within_network = [1 if dim == "estimator" else largest[dim] for dim in first.dims[1:]]
            # Blocks are powers of two, so such a run of networks lies within one stored chunk.
            per_network = 2 ** math.prod(within_network).bit_length()  # Values, rounded up.
            fitting = max(1, _MOST_VALUES_IN_A_CHUNK // per_network)
            self.dims = ("scenario", *first.dims)
            self.shape = (len(groups), *largest.values())
            self.chunks = (1, min(fitting, *store.manifest.blocks), *within_network)
        self.ndim = len(self.dims)

    def __getitem__(self, where: Any) -> Array:
        region, wanted = as_region(self, where if isinstance(where, tuple) else (where,))
        try:
            if self._is_padded:
                return np.asarray(self._read_padded(region)[wanted])
            return np.asarray(self._store.read_region(self._name, region)[wanted])
        finally:
            # Only a look afterwards covers the read. It also explains what seemed to be damage.
            self._store.guard.require_same_store()

    def select(self, places: Mapping[str, Sequence[int]]) -> Array:
        """Read lists of positions. Those of `scenario` must be given, and ascend."""
        spans = {dim: slice(min(some), max(some) + 1) for dim, some in places.items()}
        others = [spans.get(dim, slice(None)) for dim in self.dims[1:]]
        # Scenarios may lie far apart. Those that share chunks are read together.
        rows = np.array(places["scenario"])
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > self.chunks[0]) + 1)
        values = np.concatenate([self[run[0] : run[-1] + 1, *others][run - run[0]] for run in runs])
        for axis, dim in enumerate(self.dims[1:], start=1):
            if dim in places:
                values = values.take(np.array(places[dim]) - spans[dim].start, axis)
        return values

    def _read_padded(self, region: Region) -> Array:
        values = np.full([part.stop - part.start for part in region.values()], np.nan, self.dtype)
        rows = range(region["scenario"].start, region["scenario"].stop)
        for row, padded in zip(rows, values, strict=True):
            stored = self._store.read_region(self._name, {**region, "scenario": one(row)})
            padded[tuple(map(slice, stored.shape))] = stored
        return values


def as_region(
    array: LazyArray | StoredArray, where: Sequence[int | slice]
) -> tuple[Region, tuple[int | slice, ...]]:
    """Return the region that an index spans, and the index that picks the same from that region."""
    region: dict[str, slice] = {}
    within: list[int | slice] = []
    where = [*where, *[slice(None)] * (len(array.dims) - len(where))]
    for dim, length, part in zip(array.dims, array.shape, where, strict=True):
        if isinstance(part, slice):
            start, stop, step = part.indices(length)
            region[dim] = slice(start, max(start, stop))
            within.append(slice(None, None, step))
        else:
            region[dim] = one(range(length)[part])
            within.append(0)
    return region, tuple(within)
