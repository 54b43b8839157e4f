"""A store as plots read it: a slice at a time, by labels, and following any run that writes."""

import math
import operator
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import xarray as xr

from sweep.catalog.values import Invalid
from sweep.catalog.variables import BY_SPECIES, Status
from sweep.errors import StoreError
from sweep.store.lease import activity_stamp
from sweep.store.location import Location, expand_patterns
from sweep.store.store import Store
from sweep.study.design import Design
from sweep.study.figures.fitting import fit
from sweep.study.figures.suggesting import opening
from sweep.study.figures.view import View
from sweep.study.files import PathLike

Labels = Mapping[str, Sequence[str]]  # By dimension.
NARROWED = {"time", "estimator", "rule"}  # Along these, only the labels asked for are read.


class Source:
    """An open store. Its `version` rises whenever `refresh` finds that it may have changed."""

    def __init__(self, store: PathLike) -> None:
        self.location = Location.of(store)
        self.version = 0
        # `cached(function, *arguments)` keeps a small, slow result until the store changes.
        self.cached = lru_cache(32)(operator.call)
        self._activity = self._read_activity()
        self._open()

    def _read_activity(self) -> object:
        """Return something that changes whenever a run writes."""
        try:
            return activity_stamp(self.location)
        except StoreError:
            Store.open(self.location.path)  # If there is no store at all, this says so plainly.
            raise

    def _read_identity(self) -> object:
        """Return what changes when the store is made anew, even of the same study, or has grown."""
        return self.location.store_id(), self.location.read("zarr.json")

    def _open(self) -> None:
        # All that can fail comes first, so that a store that is out of reach changes nothing here.
        identity = self._read_identity()
        self.store = Store.open(self.location.path)
        self._identity = identity
        self.study = self.store.study
        self.design = Design(self.study)
        self.methods = {method.label: method for method in self.study.estimators}
        self.replay = lru_cache(8)(self._replay)
        self._coordinates = {name: values for name, (_, values) in self.store.coordinates.items()}

    def refresh(self) -> None:
        """Catch up with any run that is writing, or has written. A new store gives a new design."""
        now = self._read_activity()
        if now == self._activity:
            return
        if self._read_identity() != self._identity:
            self._open()
        self._activity = now
        self.cached.cache_clear()
        self.version += 1

    def figures(self) -> dict[str, View]:
        """Return the study's figures, fitted. A run with --set may lack what some of them show."""
        fitted = {}
        for name, view in self.study.figures.items():
            with suppress(Invalid):
                fitted[name] = fit(self.design, view)
        return fitted

    def first_view(self) -> View:
        """Return the study's first figure, or else a view of what it varies."""
        return next(iter(self.figures().values()), None) or opening(self.design)

    def read(
        self, names: Iterable[str], rows: Sequence[int], at: Labels, networks: Sequence[int] = ()
    ) -> xr.Dataset:
        """Read variables of the scenarios in these ascending rows, which become their labels."""
        places = {"scenario": rows}
        if networks:
            places["network"] = networks
        for dim in at.keys() & NARROWED:
            known = list(self.design[dim].values)
            places[dim] = [known.index(label) for label in at[dim]]
        values = xr.Dataset(
            {name: (self.store.array(name).dims, self.store.select(name, places)) for name in names}
        )
        coordinates = {}
        for dim in set(map(str, values.dims)) - {"network"}:
            indices = np.array(places.get(dim, range(values.sizes[dim])))
            is_numbered = dim in ("scenario", "host", *BY_SPECIES)
            coordinates[dim] = indices if is_numbered else self._coordinates[dim][indices]
        return values.assign_coords(coordinates)

    def values_per_network(self, names: Iterable[str], at: Labels) -> int:
        """Return how many numbers `read` takes for each network of each scenario."""
        single = {dim for dim in at.keys() & NARROWED if len(at[dim]) == 1}
        single |= {"scenario", "network"}
        arrays = [self.store.array(name) for name in names if name in self.store.variables]
        sizes = (zip(array.dims, array.shape, strict=True) for array in arrays)
        return max(1, sum(math.prod(n for dim, n in size if dim not in single) for size in sizes))

    def status(self, row: int, network: int) -> list[Status]:
        """Return a network's status for each estimator."""
        flags = self.store.select("status", {"scenario": [row], "network": [network]})
        return [Status(flag) for flag in flags.ravel()]

    def has_detail(self, row: int, network: int, at: Labels) -> bool:
        """Say whether the store has a network's arrays, for the estimator in `at` or for any."""
        status = dict(zip(self.methods, self.status(row, network), strict=True))
        found = {status[label] for label in at.get("estimator", status)}
        return network < self.study.detailed and bool(found & {Status.DONE, Status.DOES_NOT_APPLY})

    def network(self, row: int, network: int, names: Sequence[str], at: Labels) -> xr.Dataset:
        """Return variables of one network at one time and estimator, as stored or else replayed."""
        if self.has_detail(row, network, at):
            values = self.read(names, [row], at, [network]).isel(scenario=0, network=0, drop=True)
        else:
            values = self.replay(row, network, infer="estimator" in at)[list(names)]
        for dim in ("time", "estimator"):
            if dim in at and dim in values.dims:
                values = values.sel({dim: self.design[dim].values[at[dim][0]]})
        # The store pads each scenario to the size of the largest.
        settings = self.study.scenarios[row].settings
        sizes = dict.fromkeys(BY_SPECIES, slice(settings.community.species))
        return values.isel(sizes | {"host": slice(settings.hosts.count)}, missing_dims="ignore")

    def _replay(
        self, row: int, network: int, times: tuple[float, ...] | None = None, **options: bool
    ) -> xr.Dataset:
        from sweep.engine.replay import replay  # It loads the solver.

        label = self.study.scenarios[row].label
        # If the replay differs from the store, the caption says so.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return replay(self.location.path, label, network, times, **options)


def open_sources(stores: Sequence[str]) -> dict[str, Source]:
    """Open stores, and return them by their names, which are numbered where they would clash."""
    sources: dict[str, Source] = {}
    for source in map(Source, expand_patterns(stores)):
        name, number = source.location.name, 1
        while name in sources:
            number += 1
            name = f"{source.location.name}-{number}"
        sources[name] = source
    return sources
