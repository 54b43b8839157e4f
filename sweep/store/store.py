"""A store of results. The rest of the package reads one only through this object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sweep.arrays import Array, Flags
from sweep.catalog.values import suggest
from sweep.catalog.variables import Home, Status, Variable
from sweep.errors import InputError
from sweep.store.array import Region, StoredArray, one
from sweep.store.coordinates import Coordinates, coordinates
from sweep.store.damage import Damage, find_damage
from sweep.store.failures import describe_failures
from sweep.store.gaps import CELL, STALE, TIME_AXIS, empty_cells, must_have_chunk, unexplained
from sweep.store.guard import Guard
from sweep.store.layout import DetailGroup, root_array
from sweep.store.lazy import LazyArray, as_region
from sweep.store.location import Files, Location
from sweep.store.manifest import Manifest, find_manifest, read_manifest
from sweep.study.files import PathLike
from sweep.study.study import Study

STATUS_DIMS = ("scenario", "network", "estimator")


@dataclass(frozen=True)
class Store:
    """A store as its manifest described it when it was opened. Values are read as they are now.

    A scenario is given by its row, and an estimator by its column: their positions in the store.

    Attributes:
        location: Where the store is.
        manifest: What the store says about itself.
        known_status: All of `status`, if it is in memory and so need not be read.
    """

    location: Location
    manifest: Manifest
    known_status: Array | None = field(default=None, compare=False)

    @classmethod
    def open(cls, path: PathLike) -> "Store":
        """Open the store in this folder or at this URL."""
        location = Location.of(path)
        return cls(location, read_manifest(location))

    @classmethod
    def find(cls, location: Location) -> "Store | None":
        """Open the store at this location, or return None if the place is free."""
        manifest = find_manifest(location)
        return cls(location, manifest) if manifest else None

    @property
    def study(self) -> Study:
        """The scenarios, networks and estimators of all the studies that were run into it."""
        return self.manifest.study

    @property
    def variables(self) -> Mapping[str, Variable]:
        """The variables that it has. A store from an earlier release may lack newer ones."""
        return self.manifest.contents.variables

    @property
    def coordinates(self) -> Coordinates:
        """The labels of its dimensions, and the settings that tell its scenarios apart."""
        return coordinates(self.manifest)

    @cached_property
    def guard(self) -> Guard:
        """The check that the location still holds these results."""
        return Guard(self.location, self.manifest)

    def row(self, label: str) -> int:
        """Return the row of the scenario that a user has named."""
        if label not in self.manifest.row_by_label:
            remedy = suggest(label, self.manifest.row_by_label)
            raise InputError(f"{self.location} has no scenario {label}; {remedy}")
        return self.manifest.row_by_label[label]

    def read(self, name: str, **places: int | slice) -> Array:
        """Read a variable at these positions, like `read("f1", scenario=0, network=slice(8))`.

        A variable that each scenario has to itself takes one `scenario`, and comes at its size.
        It is an error if the store has lost any of the values.
        """
        region = {dim: at if isinstance(at, slice) else one(at) for dim, at in places.items()}
        array = self.stored_array(name, region)
        _, wanted = as_region(array, tuple(places.get(dim, slice(None)) for dim in array.dims))
        return np.asarray(self.read_region(name, region)[wanted])

    def array(self, name: str) -> LazyArray:
        """Return a variable over all scenarios, which is read only as it is indexed."""
        return LazyArray(self, name)

    def select(self, name: str, places: Mapping[str, Sequence[int]]) -> Array:
        """Read a variable at lists of positions. Those of `scenario` must be given, and ascend."""
        return self.array(name).select(places)

    def has_results(self) -> Flags:
        """Say of each estimator whether it has stored any result."""
        return np.asarray((self.read("status") == Status.DONE.value).any(axis=(0, 1)))

    def lacks_newer_variables(self, column: int) -> Flags:
        """Flag, by scenario and network, where an estimator may lack a variable added since."""
        lacking = np.zeros((len(self.study.scenarios), self.study.networks), bool)
        for name in self.manifest.contents.unfilled[column]:
            home = self.variables[name].home
            if home is not Home.ROOT:  # To look would take about as long as to compute it.
                lacking[:, : self.study.detailed if home is Home.DETAIL else None] = True
                continue
            array = self.stored_array(name)
            for region in map(array.region_of, array.chunks_in({"estimator": one(column)})):
                empty = np.all(empty_cells(array.read(region), array.dims), axis=TIME_AXIS)
                lacking[region["scenario"], region["network"]] |= empty[..., 0]
        return lacking

    def damage(self) -> list[Damage]:
        """Read every chunk, and list those that are corrupt, missing or out of date."""
        return find_damage(self).damage

    def failures(self) -> list[str]:
        """Describe each failure that no later run has made good."""
        return describe_failures(self)

    # The rest is for the code that checks and writes stores.

    def detail(self, row: int) -> DetailGroup:
        """Return the group of arrays that the scenario in this row has to itself."""
        return self._details[row]

    @cached_property
    def _details(self) -> list[DetailGroup]:
        rows = range(len(self.study.scenarios))
        return [DetailGroup.of(self.location, self.manifest, row) for row in rows]

    def stored_array(self, name: str, region: Region | None = None) -> StoredArray:
        """Return the array in which a variable has this region."""
        if self.variables[name].home is Home.ROOT:
            return root_array(self.location, self.manifest, name)
        assert region, "each scenario has its own array of this variable"
        return self.detail(region["scenario"].start).array(name)

    def read_unchecked(self, name: str, region: Region) -> Array:
        """Read a region of a variable, with NaN for whatever it lacks, rightly or not."""
        if name == "status" and self.known_status is not None:
            return self.known_status[tuple(region.get(dim, slice(None)) for dim in STATUS_DIMS)]
        return self.stored_array(name, region).read(region)

    def read_region(self, name: str, region: Region) -> Array:
        """Read a region of a variable, and raise if it lacks what `status` says was stored."""
        if name == "status":
            return self.read_unchecked(name, region)
        array = self.stored_array(name, region)
        # A scenario's own array may end before the region does, at `detail` networks.
        spans = zip(array.dims, array.spans(region), strict=True)
        region = {**region, **{dim: slice(span.start, span.stop) for dim, span in spans}}
        values = array.with_nan(array.decode(region, self.fetch(name, region)))
        suspect = unexplained(self, name, region, empty_cells(values, array.dims))
        if suspect.any():
            # Look again, at whole cells. Only a part of them may have been asked for, or a run may
            # have stored them, and then their status, since the first look.
            cells = {dim: part for dim, part in region.items() if dim in CELL}
            if (suspect & empty_cells(array.read(cells), array.dims)).any():
                raise array.damaged(f"one is {STALE}")
        return values

    def fetch(self, name: str, region: Region) -> Files:
        """Fetch the chunks of a region, and raise if one is missing that should not be."""
        array = self.stored_array(name, region)
        files = array.fetch(region)
        for index in array.chunks_in(region):
            key, chunk = array.key(index), {**region, **array.region_of(index)}
            if key not in files and must_have_chunk(self, name, chunk):
                # A run may have stored it, and then its status, since the first look.
                files |= array.fetch(chunk)
                if key not in files:
                    raise array.damaged(f"{key} is missing")
        return files
