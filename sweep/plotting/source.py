"""A store as plots read it: a slice at a time, and never to write."""

import itertools
import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from sweep.catalog.values import Invalid
from sweep.catalog.variables import BY_SPECIES, Status
from sweep.errors import StoreError
from sweep.plotting.defaults import fit
from sweep.store.lease import pulse
from sweep.store.location import Location, expand
from sweep.store.store import Store
from sweep.study.design import Design
from sweep.study.figures.view import View
from sweep.study.files import PathLike

Result = TypeVar("Result")
Labels = Mapping[str, Sequence[str]]
_FINAL = {Status.DONE, Status.DOES_NOT_APPLY}


class Source:
    def __init__(self, store: PathLike) -> None:
        self.location = Location.of(store)
        self._pulse = self._feel()
        self._load()
        self.version = 0  # Rises whenever the store may have changed.

    def _feel(self) -> object:
        """Give the store's pulse, which changes whenever a run writes."""
        try:
            return pulse(self.location)
        except StoreError:
            Store.open(self.location.path)  # If there is no store at all, this says so plainly.
            raise

    def _identity(self) -> tuple[int, bytes | None]:
        """Give what changes when the store is made anew, even of the same study, or has grown."""
        return self.location.birth(), self.location.read("zarr.json")

    def _load(self) -> None:
        # All that can fail comes first, so that a store that is out of reach changes nothing here.
        identity = self._identity()
        self.store = store = Store.open(self.location.path)
        manifest = store.manifest
        self._loaded, self.manifest = identity, manifest
        self.study, self.design = manifest.study, Design(manifest.study)
        self.coordinates = {name: values for name, (_, values) in store.coordinates.items()}
        self.replay = lru_cache(8)(self._replay)
        self._kept: dict[Hashable, Any] = {}

    def refresh(self) -> None:
        """Catch up with any run that is writing, or has written. A new store gives a new design."""
        if (now := self._feel()) != self._pulse:
            if self._identity() != self._loaded:
                self._load()
            self._pulse, self._kept = now, {}
            self.version += 1

    def kept(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Something small and slow to compute, which holds until the store changes."""
        if key not in self._kept:
            self._kept = dict(list(self._kept.items())[-31:]) | {key: compute()}
        result: Result = self._kept[key]
        return result

    def figures(self) -> dict[str, View]:
        """The study's own, fitted. A run with --set may have left out what some of them show."""
        fitted = {}
        for name, view in self.study.figures.items():
            with suppress(Invalid):
                fitted[name] = fit(self.design, view)
        return fitted

    def read(
        self, names: Iterable[str], rows: Sequence[int], at: Labels, networks: Sequence[int] = ()
    ) -> xr.Dataset:
        """These variables of ascending scenarios, which are labelled by their rows."""
        places = {"scenario": rows} | ({"network": networks} if networks else {})
        for dim in at.keys() & {"time", "estimator", "rule"}:
            known = list(self.design[dim].values)
            places[dim] = [known.index(label) for label in at[dim]]
        values = xr.Dataset(
            {n: (self.store.array(n).dims, self.store.select(n, places)) for n in names}
        )
        labels: dict[Hashable, Any] = {}
        for dim in {*map(str, values.dims)} - {"network"}:
            is_counted = dim in ("scenario", "host", *BY_SPECIES)
            known_values = None if is_counted else self.coordinates[dim]
            chosen = np.array(places.get(dim, range(values.sizes[dim])))
            labels[dim] = chosen if known_values is None else known_values[chosen]
        return values.assign_coords(labels)

    def cells(self, names: Iterable[str], at: Labels) -> int:
        """How many numbers `read` takes for each scenario."""
        sizes = (zip(a.dims, a.shape, strict=True) for a in map(self.store.array, names))
        few = {dim for dim in at.keys() & {"time", "estimator", "rule"} if len(at[dim]) == 1}
        return sum(math.prod(n for d, n in own if d not in {"scenario", *few}) for own in sizes)

    def status(self, row: int, network: int) -> list[Status]:
        """For each estimator."""
        return [Status(flag) for flag in self.store.read("status", scenario=row, network=network)]

    def has_detail(self, row: int, network: int, at: Labels) -> bool:
        flags = dict(zip(self.design["estimator"].values, self.status(row, network), strict=True))
        is_final = any(flags[label] in _FINAL for label in at.get("estimator", flags))
        return network < self.study.detailed and is_final

    def network(self, row: int, network: int, names: Sequence[str], at: Labels) -> xr.Dataset:
        """Variables of one network at one time and estimator: as stored, or else replayed."""
        settings = self.study.scenarios[row].settings
        if self.has_detail(row, network, at):
            one = self.read(names, [row], at, [network]).isel(scenario=0, network=0, drop=True)
        else:
            one = self.replay(row, network, None, "estimator" in at)[list(names)]
        own = {dim: self.design[dim].values[at[dim][0]] for dim in at.keys() & {*one.dims}}
        chosen = {dim: value for dim, value in own.items() if dim in ("time", "estimator")}
        sizes = dict.fromkeys(BY_SPECIES, slice(settings.community.species))
        sizes["host"] = slice(settings.hosts.count)
        return one.sel(chosen).isel(sizes, missing_dims="ignore")

    def _replay(
        self,
        row: int,
        network: int,
        times: tuple[float, ...] | None,
        infer: bool,
        window: bool = True,
    ) -> xr.Dataset:
        from sweep.engine.replay import replay  # It loads the solver.

        label = self.study.scenarios[row].label
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Captions say it.
            return replay(self.location.path, label, network, times, infer=infer, window=window)


def named(stores: Sequence[str]) -> dict[str, Source]:
    """Stores by their names, which are numbered where they would clash."""
    sources: dict[str, Source] = {}
    for source in map(Source, expand(stores)):
        stem = source.location.name
        names = (f"{stem}-{n}" if n > 1 else stem for n in itertools.count(1))
        sources[next(name for name in names if name not in sources)] = source
    return sources
